// SPDX-License-Identifier: GPL-2.0
/* The window and the probes, against a scripted responder that is not ours. */
#include "test.h"

#define MTU		256
#define FIRST_WINDOW	16
#define FIXED_WINDOW	256
/* 537 ms */
#define TIMEOUT		17
#define TIMEOUT_NS	(4096ULL << TIMEOUT)

static u64 early_retries(void)
{
	return drv_counter(dev_a, WEIR_CNT_EARLY_RETRIES);
}

static struct drv_qp *connect_with(bool adaptive)
{
	fast_paths(FAST_ADAPTIVE, adaptive);
	config.log_mtu = 8;
	config.timeout = TIMEOUT;
	config.psn = rnd_range(0, 0xff0000);
	return peer_connect();
}

static void post_packets(struct drv_qp *qp, u32 count)
{
	post(qp, wr_send(buffer_dma(dev_a, count * MTU)));
}

/* How long it is until the device sends this. */
static u64 time_until(u8 opcode, u32 psn)
{
	u64 start = now_ns();

	peer_expect(opcode, psn);
	return now_ns() - start;
}

TEST(the_window_starts_small_and_doubles)
{
	struct drv_qp *qp = connect_with(true);
	u32 window, psn = 0;

	post_packets(qp, 3000);
	for (window = FIRST_WINDOW; window <= 1024; window *= 2) {
		CHECK_EQ(peer_discard(), window);
		CHECK_EQ(le32_to_cpu(drv_qp_transport(qp).unacked), window);
		psn += window;
		peer_reply(qp, ACK, psn - 1);
	}
}

TEST(a_window_that_is_not_used_does_not_grow)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn;

	for (psn = 0; psn < 100; psn++) {
		post_packets(qp, 1);
		peer_expect(SEND_ONLY, psn);
		peer_complete(qp, psn);
	}
	CHECK_EQ(window_of(qp), FIRST_WINDOW);
}

/* If it did, each ACK would make room for one packet, which would ask for the next. */
TEST(the_window_does_not_slide_by_single_packets)
{
	struct drv_qp *qp = connect_with(false);
	u32 psn;

	post_packets(qp, 3 * FIXED_WINDOW);
	CHECK_EQ(peer_discard(), FIXED_WINDOW);
	for (psn = 0; psn < FIXED_WINDOW; psn++) {
		peer_reply(qp, ACK, psn);
		CHECK_EQ(peer_discard(), psn % 64 == 63 ? 64 : 0);
	}
}

TEST(the_adaptive_window_does_not_slide_by_single_packets)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn = 0, end, bursts = 0, sent = 0, packets;

	post_packets(qp, 3000);
	for (; (packets = peer_discard()) < FIXED_WINDOW; psn += packets)
		peer_reply(qp, ACK, psn + packets - 1);
	for (end = psn + packets; psn < end; psn++) {
		peer_reply(qp, ACK, psn);
		packets = peer_discard();
		bursts += !!packets;
		sent += packets;
	}
	CHECK(sent >= FIXED_WINDOW && sent >= 32 * bursts);
}

TEST(a_fixed_window_has_no_early_retry)
{
	struct drv_qp *qp = connect_with(false);

	config.peer_sees_polls = true;
	post_packets(qp, 600);
	CHECK_EQ(peer_discard(), FIXED_WINDOW);
	peer_reply(qp, NAK_SEQUENCE, 1);
	CHECK_EQ(peer_discard(), FIXED_WINDOW);
	sim_run(TIMEOUT_NS - MSEC);
	peer_expect_silence();
}

/* Some peers answer only when asked. */
TEST(the_window_waits_only_for_an_answer_that_will_come)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn = 0;

	fast_paths(FAST_ECN, true);
	post_packets(qp, 2000);
	while (psn < 1500) {
		while (!peer_expect(psn ? SEND_MIDDLE : SEND_FIRST, psn).ack_req)
			psn++;
		if (rnd_chance(50))
			peer_send(qp, FRAME(CNP, .len = 16));
		peer_reply(qp, ACK, psn++);
	}
	CHECK_EQ(early_retries(), 0);
}

/* A responder replays only what it has seen, however small the window has become. */
TEST(a_read_goes_again_in_the_parts_that_it_had)
{
	struct drv_qp *qp;
	u32 len;

	config.rd_atomic = 1;
	fast_paths(FAST_ECN, true);
	qp = connect_with(true);
	post(qp, wr_read(128 * MTU));
	len = peer_expect(READ_REQUEST, 0).dma_len;
	CHECK_EQ(len, FIRST_WINDOW * MTU);
	peer_reply(qp, NAK_SEQUENCE, 0);
	CHECK_EQ(peer_expect(READ_REQUEST, 0).dma_len, len);

	peer_send(qp, FRAME(READ_FIRST, .len = MTU, .marked = true));
	peer_expect(CNP, -config.psn & 0xffffff);
	CHECK_EQ(peer_expect(READ_REQUEST, 1).dma_len, len - MTU);
	CHECK(le32_to_cpu(drv_qp_transport(qp).read.window) < FIRST_WINDOW);
}

/* It has timed a round trip of @rtt, and has PSN 1 on its way. */
static struct drv_qp *sending_with_rtt(u64 rtt)
{
	struct drv_qp *qp = connect_with(true);

	post_packets(qp, 1);
	peer_expect(SEND_ONLY, 0);
	sim_run(rtt);
	peer_complete(qp, 0);
	post_packets(qp, 1);
	peer_expect(SEND_ONLY, 1);
	return qp;
}

/* The same with PSN 2, once the peer has shown that it ignores polls. */
static struct drv_qp *sending_after_loss(u64 rtt)
{
	struct drv_qp *qp = sending_with_rtt(rtt);

	peer_reply(qp, NAK_SEQUENCE, 1);
	peer_expect(SEND_ONLY, 1);
	peer_complete(qp, 1);
	post_packets(qp, 1);
	peer_expect(SEND_ONLY, 2);
	return qp;
}

TEST(the_first_nak_gets_one_packet_and_a_poll)
{
	struct drv_qp *qp = connect_with(true);
	struct frame poll;

	config.peer_sees_polls = true;
	post_packets(qp, 8);
	CHECK_EQ(peer_discard(), 8);
	peer_reply(qp, NAK_SEQUENCE, 2);
	poll = peer_expect(WRITE_ONLY, 1);
	CHECK(poll.addr == (POLL_MAGIC << 24 | (config.psn + 8)) && !poll.dma_len && poll.ack_req);
	CHECK(peer_expect(SEND_MIDDLE, 2).ack_req);
	peer_reply(qp, NAK_SEQUENCE, 2);
	peer_expect_silence();

	/* With no SACK, the rest follows, and from then on a NAK gets all of it. */
	config.peer_sees_polls = false;
	peer_reply(qp, ACK, 2);
	CHECK_EQ(peer_discard(), 5);
	peer_reply(qp, NAK_SEQUENCE, 4);
	peer_reply(qp, NAK_SEQUENCE, 4);
	CHECK_EQ(peer_discard(), 4);
	CHECK_EQ(le64_to_cpu(drv_qp_transport(qp).retransmits), 10);
	CHECK_EQ(drv_qp_transport(qp).flags, 0);
}

/* Soft-RoCE could answer it with that PSN, which would pass for an ACK. */
TEST(no_poll_shortly_before_the_last_psn)
{
	struct drv_qp *qp;

	config.psn -= rnd_range(0, 1) * 30000;
	fast_paths(FAST_ADAPTIVE, true);
	config.peer_sees_polls = true;
	qp = peer_connect();
	post(qp, wr_send(NULL));
	post(qp, wr_send(NULL));
	CHECK_EQ(peer_discard(), 2);
	sim_run(50 * MSEC);
	CHECK(early_retries());
	peer_expect_silence();
}

TEST(a_burst_that_the_host_loses)
{
	struct drv_qp *qp = sending_after_loss(0);
	u32 window;

	peer_complete(qp, 2);
	sim_run(10 * MSEC);
	window = window_of(qp);
	sim_net.refuse = true;
	post_packets(qp, 1);
	sim_run(10 * USEC);
	sim_net.refuse = false;
	CHECK(window_of(qp) < window);
	CHECK(time_until(SEND_ONLY, 3) < 2 * MSEC);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_ERRORS), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 0);
}

/* Send a window at a time, until it has grown to @window. Returns how often. */
static u32 grow_window(struct drv_qp *qp, u32 *psn, u32 window)
{
	u32 trips, packets, i;

	for (trips = 0; (packets = window_of(qp)) < window; trips++) {
		post_packets(qp, packets);
		for (i = 1; i < packets; i++)
			if (peer_expect(i == 1 ? SEND_FIRST : SEND_MIDDLE, ++*psn).ack_req)
				peer_reply(qp, ACK, *psn);
		peer_expect(SEND_LAST, ++*psn);
		peer_complete(qp, *psn);
		CHECK(trips < 200);
	}
	return trips;
}

/* The first loss has ended slow start. */
TEST(a_loss_cuts_the_window_and_it_grows_again)
{
	struct drv_qp *qp = sending_after_loss(0);
	u32 psn = 2, window;

	peer_complete(qp, psn);
	grow_window(qp, &psn, 40);
	window = window_of(qp);
	post_packets(qp, 1);
	peer_expect(SEND_ONLY, ++psn);
	peer_reply(qp, NAK_SEQUENCE, psn);
	peer_expect(SEND_ONLY, psn);
	CHECK(abs_diff(window_of(qp), window * 7 / 10) <= 1);
	peer_complete(qp, psn);
	CHECK(grow_window(qp, &psn, window) < 20);
}

/* The first probe is only a poll. */
TEST(an_early_retry_for_the_first_lost_tail)
{
	u64 rtt = rnd_range(0, 10 * MSEC), wait;
	struct drv_qp *qp = sending_with_rtt(rtt);

	wait = time_until(SEND_ONLY, 1);
	CHECK(wait > 4 * rtt && wait < 3 * max(2 * rtt, 4 * MSEC) + 2 * MSEC);
	peer_complete(qp, 1);
	expect_idle();
	peer_expect_silence();
}

TEST(an_early_retry_for_a_later_lost_tail)
{
	u64 rtt = rnd_range(0, 10 * MSEC), wait;
	struct drv_qp *qp = sending_after_loss(rtt);

	wait = time_until(SEND_ONLY, 2);
	CHECK(wait > 2 * rtt && wait < 2 * rtt + 2 * MSEC);
	peer_complete(qp, 2);
}

TEST(early_retries_back_off_and_use_no_retry)
{
	struct drv_qp *qp;
	u64 start, wait, next;
	u32 i;

	config.retry_count = rnd_range(1, 7);
	qp = sending_after_loss(MSEC);
	start = now_ns();
	wait = time_until(SEND_ONLY, 2);
	for (i = 1; i < 7; i++, wait = next) {
		next = time_until(SEND_ONLY, 2);
		CHECK_EQ((next + wait / 2) / wait, 2);
	}
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 0);

	expect_send(qp, WEIR_WC_RETRY_EXCEEDED);
	CHECK(now_ns() - start + 100 * USEC - (config.retry_count + 1) * TIMEOUT_NS < 200 * USEC);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), config.retry_count + 1);
}

/* Only the answer to a packet that went once ends the back-off. */
TEST(early_retries_learn_a_longer_round_trip)
{
	struct drv_qp *qp = sending_after_loss(0);
	u64 learnt = 0;
	u32 psn;

	for (psn = 2; psn < 40; psn++) {
		sim_run(20 * MSEC);
		peer_complete(qp, psn);
		post_packets(qp, 1);
		if (psn == 15)
			learnt = early_retries();
	}
	CHECK(learnt && early_retries() == learnt);
}

/* No READ arrives whole, but the beginning of each shows that the link is alive. */
TEST(reads_that_lose_their_tails_do_not_back_off)
{
	struct drv_qp *qp = sending_after_loss(0);
	u32 psn;

	peer_complete(qp, 2);
	config.rd_atomic = 1;
	for (psn = 3; psn < 23; psn += 2) {
		post(qp, wr_read(2 * MTU));
		peer_expect(READ_REQUEST, psn);
		peer_send(qp, FRAME(READ_FIRST, .psn = psn, .len = MTU));
		CHECK(time_until(READ_REQUEST, psn + 1) < 5 * MSEC);
		peer_send(qp, FRAME(READ_ONLY, .psn = psn + 1, .len = MTU));
		expect_send(qp, WEIR_WC_SUCCESS);
	}
}

TEST(no_early_retry_cuts_an_rnr_wait_short)
{
	struct drv_qp *qp = sending_after_loss(0);

	/* 40.96 ms */
	peer_reply(qp, NAK_RNR | 24, 2);
	CHECK(time_until(SEND_ONLY, 2) > 40 * MSEC);
	CHECK_EQ(early_retries(), 0);
	CHECK(time_until(SEND_ONLY, 2) < 3 * MSEC);
}

TEST(an_early_retry_outlasts_a_lack_of_buffers)
{
	struct drv_qp *qp = sending_after_loss(0);

	sim_faults.tx_buffer = 1000;
	sim_run(10 * MSEC);
	sim_faults.tx_buffer = 0;
	CHECK(time_until(SEND_ONLY, 2) < 20 * MSEC);
	peer_complete(qp, 2);
}

TEST(early_retries_drain_sqd_and_end_at_a_reset)
{
	struct drv_qp *qp = sending_after_loss(0);

	qp_move(qp, WEIR_QPS_SQD);
	CHECK(time_until(SEND_ONLY, 2) < 3 * MSEC);

	qp_move(qp, WEIR_QPS_RESET);
	expect_idle();
	peer_expect_silence();
	qp_bring_up(qp, WEIR_QPS_RTS, HOST_PEER, PEER_QP);
	post_packets(qp, 600);
	CHECK_EQ(peer_discard(), FIRST_WINDOW);
}

/* The peer's QP may be gone, while the others to its address are in use. */
TEST(a_qp_that_gets_no_answer_leaves_the_window_to_others)
{
	struct drv_qp *dead, *live;

	fast_paths(FAST_ADAPTIVE, true);
	config.timeout = rnd_chance(500) ? 0 : TIMEOUT;
	dead = peer_connect();
	live = peer_connect();
	post(dead, wr_send(buffer_dma(dev_a, 100 * 1024)));
	CHECK_EQ(peer_discard(), FIRST_WINDOW);
	post(live, wr_send(buffer_dma(dev_a, 2048)));
	peer_expect_silence();
	CHECK(time_until(SEND_FIRST, 0) < 5 * MSEC);
	peer_expect(SEND_LAST, 1);
	peer_complete(live, 1);
}

TEST(owners_and_classes_share_no_window)
{
	u32 i;

	for (i = 0; i < 4; i++) {
		config.owner = i % 2 ? USER_OWNER : WEIR_OWNER_KERNEL;
		config.tclass = i / 2 * 8;
		post(connect_with(true), wr_send(buffer_mr(dev_a, 100 * MTU, 0)));
		CHECK_EQ(peer_discard(), FIRST_WINDOW);
	}
}

/* Every packet that the host refuses is a loss, and the window ends far below one packet. */
TEST(an_outage_leaves_no_long_pause)
{
	struct drv_qp *qp = sending_after_loss(MSEC);
	u32 i;

	peer_complete(qp, 2);
	sim_net.refuse = true;
	for (i = 0; i < 64; i++)
		post_packets(connect_with(true), 1);
	sim_run(10 * SEC);
	sim_net.refuse = false;
	post_packets(qp, 2);
	sim_run(200 * MSEC);
	CHECK(le32_to_cpu(drv_qp_transport(qp).unacked));
}

TEST(one_overflow_of_many_qps_cuts_the_window_once)
{
	struct drv_qp *qps[4];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = i ? peer_connect() : connect_with(true);
		post_packets(qps[i], 2);
	}
	for (i = 0; i < ARRAY_SIZE(qps); i++) {
		peer_discard();
		peer_reply(qps[i], NAK_SEQUENCE, 0);
	}
	peer_discard();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RETRANSMITS), ARRAY_SIZE(qps));
	CHECK_EQ(window_of(qps[0]), FIRST_WINDOW / 2);

	/* Nor does it grow again before a round trip has been measured. */
	for (i = 0; i < ARRAY_SIZE(qps); i++)
		peer_complete(qps[i], 1);
	CHECK_EQ(window_of(qps[0]), FIRST_WINDOW / 2);
}
