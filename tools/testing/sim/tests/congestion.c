// SPDX-License-Identifier: GPL-2.0
/* ECN, congestion notification packets, and what they slow down. */
#include "test.h"

#define MTU		256
#define FIRST_WINDOW	16
#define ECT_0		2
#define CNP_SIZE	16

static struct drv_qp *connect_with(bool ecn)
{
	fast_paths(FAST_ADAPTIVE, true);
	fast_paths(FAST_ECN, ecn);
	config.log_mtu = 8;
	return peer_connect();
}

static void notify(struct drv_qp *qp)
{
	peer_send(qp, FRAME(CNP, .len = CNP_SIZE));
}

static u8 class_sent(bool ecn)
{
	post(connect_with(ecn), wr_send(NULL));
	return peer_expect(wire_opcode(SEND_ONLY), 0).tclass;
}

TEST(only_rc_is_ecn_capable)
{
	u8 dscp = rnd_range(0, 63) << 2, bits;

	for (config.gid_index = GID_IPV4; config.gid_index <= GID_IPV6; config.gid_index++) {
		for (bits = 0; bits <= SIM_ECN_BITS; bits++) {
			config.tclass = dscp | bits;
			config.type = WEIR_QPT_RC;
			CHECK_EQ(class_sent(false), config.tclass);
			CHECK_EQ(class_sent(true), dscp | (bits ?: ECT_0));
			config.type = WEIR_QPT_UC;
			CHECK_EQ(class_sent(true), config.tclass);
			post(ud_create(dev_a, WEIR_QPT_UD), wr_datagram(NULL, HOST_PEER, PEER_QP));
			CHECK_EQ(peer_expect(UD_SEND, 0).tclass, config.tclass);
		}
	}
}

/* The peer checks the ICRC and the BECN bit of all that it gets. */
static void expect_cnp(void)
{
	static const u8 zeros[CNP_SIZE];
	struct frame f = peer_expect(CNP, -config.psn & 0xffffff);

	CHECK(f.len == CNP_SIZE && !memcmp(f.payload, zeros, CNP_SIZE));
	CHECK(!f.ack_req && !f.solicited);
	CHECK_EQ(f.tclass, 48 << 2);
}

TEST(a_mark_is_answered_with_a_cnp)
{
	struct drv_qp *qp = connect_with(true);

	peer_send(qp, FRAME(WRITE_ONLY, .marked = true));
	expect_cnp();
	peer_expect_reply(ACK, 0);
	settle();

	post(qp, wr_read(8));
	peer_expect(READ_REQUEST, 0);
	peer_send(qp, FRAME(READ_ONLY, .len = 8, .marked = true));
	expect_cnp();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_ECN_MARKED), 2);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_CNPS_SENT), 2);
}

TEST(marks_that_get_no_cnp)
{
	struct drv_qp *qp = connect_with(true);

	peer_send(qp, FRAME(ACKNOWLEDGE, .marked = true));
	peer_send_unanswered(qp, FRAME(CNP, .len = CNP_SIZE, .marked = true));

	config.type = WEIR_QPT_UC;
	peer_send_unanswered(connect_with(true), FRAME(UC + WRITE_ONLY, .marked = true));

	config.type = WEIR_QPT_RC;
	peer_request(connect_with(false), FRAME(WRITE_ONLY, .marked = true), ACK, 0);
	peer_expect_silence();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_ECN_MARKED), 4);
}

TEST(one_cnp_in_50_microseconds)
{
	struct drv_qp *qp = connect_with(true);
	u32 i;

	for (i = 0; i < 100; i++) {
		peer_send(qp, FRAME(WRITE_ONLY, .psn = i, .marked = true));
		sim_run(10 * USEC);
	}
	CHECK_EQ(peer_discard(), 100 + 20);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_CNPS_SENT), 20);
}

/* The window after so many CNPs in one round trip. */
static u32 window_after(bool ecn, u32 cnps)
{
	struct drv_qp *qp = connect_with(ecn);
	u32 window;

	post(qp, wr_send(NULL));
	CHECK_EQ(peer_discard(), 1);
	peer_complete(qp, 0);
	while (cnps--) {
		notify(qp);
		sim_run(100 * USEC);
	}
	window = window_of(qp);
	qp_destroy(qp);
	return window;
}

TEST(cnps_cut_the_window_once_a_round_trip)
{
	CHECK(window_after(true, 1) < FIRST_WINDOW);
	CHECK_EQ(window_after(true, 5), window_after(true, 1));
	CHECK(window_after(true, 8) < window_after(true, 1));
	CHECK_EQ(window_after(false, 1), FIRST_WINDOW);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_CNPS_RECEIVED), 17);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RETRANSMITS), 0);
}

TEST(a_loss_soon_after_a_cnp_cuts_no_more)
{
	struct drv_qp *qp = connect_with(true);
	u32 window;

	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	sim_run(100 * USEC);
	peer_complete(qp, 0);
	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 1);
	notify(qp);
	sim_run(20 * USEC);
	window = window_of(qp);
	CHECK(window < FIRST_WINDOW);
	peer_reply(qp, NAK_SEQUENCE, 1);
	peer_expect(SEND_ONLY, 1);
	CHECK_EQ(window_of(qp), window);
}

TEST(marked_read_data_slows_only_the_reads)
{
	struct drv_qp *qp = connect_with(true);

	post(qp, wr_read(8));
	CHECK_EQ(peer_discard(), 1);
	peer_send(qp, FRAME(READ_ONLY, .len = 8, .marked = true));
	expect_cnp();
	CHECK(le32_to_cpu(drv_qp_transport(qp).read.window) < FIRST_WINDOW);
	CHECK_EQ(window_of(qp), FIRST_WINDOW);
}

/* It is in RTR, as a mere responder may be. */
static struct drv_qp *congested_responder(bool ecn)
{
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_RC);

	fast_paths(FAST_ADAPTIVE, true);
	fast_paths(FAST_ECN, ecn);
	config.log_mtu = 8;
	qp_bring_up(qp, WEIR_QPS_RTR, HOST_PEER, PEER_QP);
	notify(qp);
	settle();
	return qp;
}

/* Take the response to a READ of all of @buf. Returns how long it lasted. */
static u64 expect_data(const struct buffer *buf, u32 psn)
{
	const u8 *data = buffer_bytes(buf);
	u32 count = buf->len / MTU, i;
	u64 start = 0;

	for (i = 0; i < count; i++) {
		u8 opcode = nth_opcode(READ_FIRST, i, count);

		CHECK(!memcmp(peer_expect(opcode, psn + i).payload, data + i * MTU, MTU));
		start = start ?: now_ns();
	}
	return now_ns() - start;
}

TEST(cnps_pace_read_responses)
{
	struct buffer *buf = buffer_mr(dev_a, 128 * MTU, FULL_ACCESS);
	struct drv_qp *qp = congested_responder(true);
	u32 psn = 129;
	u64 took, start;

	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	peer_send(qp, FRAME(WRITE_ONLY, .psn = 128));
	/* A burst, and the next when that has had its 800 ns a packet */
	took = expect_data(buf, 0);
	CHECK(took >= 50 * USEC && took < 60 * USEC);
	peer_expect_reply(ACK, 128);

	/* More CNPs slow it down further and further, and without them the pacing ends. */
	for (; took < 100 * MSEC; psn += 128) {
		CHECK(psn < 80 * 128);
		notify(qp);
		peer_send(qp, frame_rdma(READ_REQUEST, psn, buf, 0));
		took = expect_data(buf, psn);
	}

	/* A peer that has timed out gets a packet at once. */
	peer_send(qp, frame_rdma(READ_REQUEST, psn - 128, buf, 0));
	start = now_ns();
	peer_expect(READ_FIRST, psn - 128);
	CHECK(now_ns() - start < 100 * USEC);
	sim_run(SEC);
	peer_discard();

	for (; took; psn += 128) {
		CHECK(psn < 120 * 128);
		peer_send(qp, frame_rdma(READ_REQUEST, psn, buf, 0));
		took = expect_data(buf, psn);
	}
	expect_idle();

	peer_send(congested_responder(false), frame_rdma(READ_REQUEST, 0, buf, 0));
	CHECK_EQ(expect_data(buf, 0), 0);
}

TEST(pacing_does_not_put_off_an_error)
{
	struct buffer *buf = buffer_mr(dev_a, 128 * MTU, FULL_ACCESS);
	struct drv_qp *qp = congested_responder(true);

	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	peer_send(qp, FRAME(READ_REQUEST, .psn = 128, .rkey = ~buf->key, .dma_len = 1));
	CHECK(expect_data(buf, 0) < 10 * USEC);
	peer_expect_reply(NAK_ACCESS, 128);
}

TEST(pacing_does_not_refuse_an_invalidation)
{
	struct buffer *buf = buffer_fast(pair_create().a, 128 * MTU);
	struct drv_qp *qp = congested_responder(true);

	post_recv(qp, NULL);
	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	peer_send(qp, FRAME(SEND_ONLY_INV, .psn = 128, .rkey = buf->key));
	expect_data(buf, 0);
	peer_expect_reply(ACK, 128);
}
