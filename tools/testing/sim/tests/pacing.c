// SPDX-License-Identifier: GPL-2.0
/* The adaptive window and early retries, mostly against a scripted responder. */
#include <stdio.h>

#include "test.h"

#define MTU		256
#define FULL_WINDOW	256
#define LEAST_WINDOW	16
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

TEST(a_loss_cuts_the_window_and_it_grows_again)
{
	struct drv_qp *qp = connect_with(true);
	u32 window = FULL_WINDOW, psn = 0, next;

	post_packets(qp, 3000);
	CHECK_EQ(peer_discard(), FULL_WINDOW);
	while (window > LEAST_WINDOW) {
		peer_reply(qp, NAK_SEQUENCE, ++psn);
		window = max(window * 3 / 4, (u32)LEAST_WINDOW);
		CHECK_EQ(peer_discard(), window);
	}
	peer_reply(qp, NAK_SEQUENCE, ++psn);
	CHECK_EQ(peer_discard(), LEAST_WINDOW);

	for (; window < FULL_WINDOW; window = next) {
		psn += window;
		peer_reply(qp, ACK, psn - 1);
		next = peer_discard();
		CHECK(next > window && next <= window + window / 4 + 1);
	}
	peer_reply(qp, ACK, psn + window - 1);
	CHECK_EQ(peer_discard(), FULL_WINDOW);

	/* After a long clean run, it loses only an eighth. */
	peer_reply(qp, NAK_SEQUENCE, psn + window + 1);
	CHECK_EQ(peer_discard(), FULL_WINDOW * 7 / 8);
}

/* If it did, each ACK would make room for one packet, which would ask for the next. */
TEST(the_edge_of_the_window_asks_for_no_ack)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn, asked = 0;

	post_packets(qp, 3 * FULL_WINDOW);
	CHECK_EQ(peer_discard(), FULL_WINDOW);
	for (psn = 0; psn < FULL_WINDOW; psn++) {
		peer_reply(qp, ACK, psn);
		asked += peer_expect(SEND_MIDDLE, FULL_WINDOW + psn).ack_req;
	}
	CHECK_EQ(asked, 4);
}

TEST(a_fixed_window_has_no_early_retry)
{
	struct drv_qp *qp = connect_with(false);

	post_packets(qp, 600);
	CHECK_EQ(peer_discard(), FULL_WINDOW);
	peer_reply(qp, NAK_SEQUENCE, 1);
	CHECK_EQ(peer_discard(), FULL_WINDOW);
	sim_run(TIMEOUT_NS - MSEC);
	peer_expect_silence();
}

/* Some peers answer only when asked, and others say more than they were asked. */
TEST(the_window_waits_only_for_an_answer_that_will_come)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn, asked = 0, sent = 0;

	fast_paths(FAST_ECN, true);
	post_packets(qp, 2000);
	while (asked < 1500) {
		u64 count;

		settle();
		count = drv_counter(dev_a, WEIR_CNT_TX_PACKETS);
		for (psn = asked; sent < count; sent++)
			if (peer_expect(sent ? SEND_MIDDLE : SEND_FIRST, sent).ack_req)
				asked = sent + 1;
		CHECK(asked > psn && sent - asked < FULL_WINDOW / 4);
		if (rnd_chance(700))
			peer_send(qp, FRAME(CNP, .len = 16));
		peer_reply(qp, ACK, asked - 1);
	}
}

/* A part of a READ may be larger than the window. */
TEST(a_read_passes_a_small_window)
{
	struct drv_qp *qp = connect_with(true);
	u32 psn;

	post_packets(qp, 20);
	for (psn = 1; psn < 12; psn++) {
		peer_discard();
		peer_reply(qp, NAK_SEQUENCE, psn);
	}
	post(qp, wr_read(128 * MTU));
	CHECK_EQ(peer_discard(), 9);
	peer_reply(qp, ACK, 19);
	CHECK(time_until(READ_REQUEST, 20) < MSEC);
}

TEST(a_burst_that_the_host_loses)
{
	struct drv_qp *qp = connect_with(true);

	sim_net.refuse = true;
	post_packets(qp, 600);
	peer_expect_silence();
	sim_net.refuse = false;

	/* It was cut once for the host's report, and once for the early retry. */
	peer_expect(SEND_FIRST, 0);
	CHECK_EQ(1 + peer_discard(), FULL_WINDOW * 9 / 16);
	CHECK_EQ(early_retries(), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 0);
}

/* It has lost a packet, and then timed a round trip of @rtt. Its next PSN is 3. */
static struct drv_qp *qp_after_loss(u64 rtt)
{
	struct drv_qp *qp = connect_with(true);

	post_packets(qp, 2);
	CHECK_EQ(peer_discard(), 2);
	peer_reply(qp, NAK_SEQUENCE, 1);
	peer_expect(SEND_LAST, 1);
	peer_complete(qp, 1);

	post_packets(qp, 1);
	peer_expect(SEND_ONLY, 2);
	sim_run(rtt);
	peer_complete(qp, 2);
	return qp;
}

/* The same, with that packet on its way. */
static struct drv_qp *sending_after_loss(u64 rtt)
{
	struct drv_qp *qp = qp_after_loss(rtt);

	post_packets(qp, 1);
	peer_expect(SEND_ONLY, 3);
	return qp;
}

TEST(an_early_retry_for_a_lost_tail)
{
	u64 rtt = rnd_range(0, 10 * MSEC), wait;
	struct drv_qp *qp = sending_after_loss(rtt);

	wait = time_until(SEND_ONLY, 3);
	CHECK(wait > 2 * rtt && wait < 4 * rtt + 3 * MSEC);
	peer_complete(qp, 3);

	sim_run_until_idle();
	peer_expect_silence();
	CHECK_EQ(early_retries(), 1);
}

static u32 to_lose[2];

/* Each device loses the packets whose bits are set, counted from the lowest. */
static bool lose_chosen(struct sim_packet *pkt)
{
	u32 *bits = &to_lose[pkt->sender == dev_b->host];
	bool lost = *bits & 1;

	*bits >>= 1;
	return !lost;
}

/* The time that a WRITE of three packets takes with these losses. */
static u64 lossy_write(struct pair p, u32 requests, u32 responses)
{
	struct buffer *from = buffer_dma(dev_a, 3 * MTU);
	struct buffer *to = buffer_mr(dev_b, 3 * MTU, FULL_ACCESS);
	u64 start = now_ns();

	to_lose[0] = requests;
	to_lose[1] = responses;
	sim_net.filter = lose_chosen;
	run_rdma(p.a, WEIR_OP_WRITE, from, to);
	CHECK(!to_lose[0] && !to_lose[1]);
	return now_ns() - start;
}

static void lose_twice(u32 requests, u32 responses)
{
	struct pair p;
	u32 on;

	config.log_mtu = 8;
	config.timeout = TIMEOUT;
	for (on = 0; on < 2; on++) {
		u64 took;

		fast_paths(FAST_ADAPTIVE, on);
		p = pair_create();
		CHECK(lossy_write(p, BIT(1), 0) < MSEC);
		lossy_write(p, 0, 0);
		took = lossy_write(p, requests, responses);
		CHECK(on ? took < 5 * MSEC : took > TIMEOUT_NS);
		CHECK_EQ(early_retries(), on);
	}
}

TEST(an_early_retry_for_a_lost_nak)
{
	lose_twice(BIT(1), BIT(0));
}

TEST(an_early_retry_for_a_lost_retransmission)
{
	lose_twice(BIT(1) | BIT(3), 0);
}

TEST(early_retries_back_off_and_use_no_retry)
{
	struct drv_qp *qp;
	u64 start, wait;
	u32 i;

	config.retry_count = rnd_range(1, 7);
	qp = sending_after_loss(0);
	start = now_ns();
	wait = time_until(SEND_ONLY, 3);
	for (i = 1; i < 8; i++)
		CHECK_EQ((time_until(SEND_ONLY, 3) + wait / 2) / wait, BIT(i));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 0);

	expect_send(qp, WEIR_WC_RETRY_EXCEEDED);
	CHECK(now_ns() - start + 100 * USEC - (config.retry_count + 1) * TIMEOUT_NS < 200 * USEC);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), config.retry_count + 1);
}

/* Only the answer to a packet that went once ends the back-off. */
TEST(early_retries_learn_a_longer_round_trip)
{
	struct drv_qp *qp = qp_after_loss(0);
	u64 learnt = 0;
	u32 psn;

	for (psn = 3; psn < 40; psn++) {
		post_packets(qp, 1);
		sim_run(20 * MSEC);
		peer_complete(qp, psn);
		if (psn == 10)
			learnt = early_retries();
	}
	CHECK(learnt && early_retries() == learnt);
}

/* No READ arrives whole, but the beginning of each shows that the link is alive. */
TEST(reads_that_lose_their_tails_do_not_back_off)
{
	struct drv_qp *qp = qp_after_loss(0);
	u32 psn;

	for (psn = 3; psn < 23; psn += 2) {
		post(qp, wr_read(2 * MTU));
		peer_expect(READ_REQUEST, psn);
		peer_send(qp, FRAME(READ_FIRST, .psn = psn, .len = MTU));
		CHECK(time_until(READ_REQUEST, psn + 1) < 3 * MSEC);
		peer_send(qp, FRAME(READ_ONLY, .psn = psn + 1, .len = MTU));
		expect_send(qp, WEIR_WC_SUCCESS);
	}
}

TEST(no_early_retry_cuts_an_rnr_wait_short)
{
	struct drv_qp *qp = sending_after_loss(0);

	/* 40.96 ms */
	peer_reply(qp, NAK_RNR | 24, 3);
	CHECK(time_until(SEND_ONLY, 3) > 40 * MSEC);
	CHECK_EQ(early_retries(), 0);
	CHECK(time_until(SEND_ONLY, 3) < 3 * MSEC);
}

TEST(an_early_retry_outlasts_a_lack_of_buffers)
{
	struct drv_qp *qp = sending_after_loss(0);

	sim_faults.tx_buffer = 1000;
	post_packets(qp, 1);
	sim_run(10 * MSEC);
	sim_faults.tx_buffer = 0;
	peer_expect(SEND_ONLY, 4);
	CHECK(time_until(SEND_ONLY, 3) < 3 * MSEC);
}

TEST(early_retries_drain_sqd_and_end_at_a_reset)
{
	struct drv_qp *qp = sending_after_loss(0);

	qp_move(qp, WEIR_QPS_SQD);
	CHECK(time_until(SEND_ONLY, 3) < 3 * MSEC);

	qp_move(qp, WEIR_QPS_RESET);
	qp_bring_up(qp, WEIR_QPS_RTS, HOST_PEER, PEER_QP);
	post_packets(qp, 600);
	CHECK_EQ(peer_discard(), FULL_WINDOW);
	CHECK(time_until(SEND_FIRST, 0) > TIMEOUT_NS - MSEC);
}

TEST(no_early_retry_on_a_clean_link)
{
	fast_paths(FAST_ADAPTIVE | FAST_ECN, true);
	config.timeout = TIMEOUT;
	/* Until there is trouble, even a long round trip is none. */
	sim_net.delay = 50 * MSEC;
	stream_mbit_per_s(WEIR_OP_WRITE, 8);

	/* Marks turn early retries on. */
	sim_net.delay = rnd_range(0, 5 * MSEC);
	sim_net.mark = 10;
	stream_mbit_per_s(WEIR_OP_WRITE, 16);
	CHECK(drv_counter(dev_a, WEIR_CNT_CNPS_RECEIVED));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RETRANSMITS), 0);
}

static struct {
	u32 psn;
	u32 critical;
} senders[2];

/*
 * A fixed window waits for the time-out if it loses a NAK, or the first packet after
 * going back. Those few losses decide its figure, so they are not left to chance.
 */
static bool lose_one_percent(struct sim_packet *pkt)
{
	typeof(*senders) *sender = &senders[pkt->sender == dev_b->host];
	u32 psn = get_unaligned_be32(pkt->data + 8) << 8;
	bool critical = pkt->data[0] == ACKNOWLEDGE ? pkt->data[12] == NAK_SEQUENCE :
						   (s32)(psn - sender->psn) <= 0;

	sender->psn = psn;
	return critical ? ++sender->critical % 100 != 50 : !rnd_chance(10);
}

static u32 lossy_goodput(u8 opcode, bool adaptive)
{
	memset(senders, 0, sizeof(senders));
	fast_paths(FAST_ADAPTIVE, adaptive);
	return stream_mbit_per_s(opcode, 800);
}

SEEDED_TEST(goodput_with_delay_and_loss, 1)
{
	u32 i;

	config.timeout = TIMEOUT;
	sim_net.delay = MSEC;
	sim_net.filter = lose_one_percent;
	for (i = 0; i < 2; i++) {
		u8 opcode = i ? WEIR_OP_READ : WEIR_OP_WRITE;
		u32 on = lossy_goodput(opcode, true), off = lossy_goodput(opcode, false);

		printf("# %s, 1 ms each way and 1%% loss: %u Mbit/s, and %u with a fixed window\n",
		       i ? "READ" : "WRITE", on, off);
		CHECK(2 * on > (i ? 3 : 6) * off);
	}
}
