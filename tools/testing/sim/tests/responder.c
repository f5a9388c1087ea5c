// SPDX-License-Identifier: GPL-2.0
/* The RC responder, against a scripted requester. */
#include "test.h"

#define MTU	1024

/* The NAK ends the connection, and with no receive to fail, an event says so. */
static void expect_refusal(struct drv_qp *qp, u8 syndrome, u32 psn)
{
	peer_expect_reply(syndrome, psn);
	expect_qp_event(qp, syndrome == NAK_ACCESS ? WEIR_EVENT_QP_ACCESS :
						     WEIR_EVENT_QP_REQUEST);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
}

/* As the first request of a new connection. */
static void expect_first_refused(struct frame request, u8 syndrome)
{
	struct drv_qp *qp = peer_connect();

	peer_send(qp, request);
	expect_refusal(qp, syndrome, 0);
}

TEST(responses_on_the_wire)
{
	struct buffer *buf = buffer_mr(dev_a, 2 * MTU + 3, FULL_ACCESS);
	struct drv_qp *qp = peer_connect();
	const u8 *bytes = buffer_bytes(buf);
	struct weir_cqe cqe;
	struct frame f;

	post_recv(qp, NULL);
	peer_send(qp, FRAME(SEND_ONLY_IMM, .imm = 0x01020304));
	CHECK_EQ(peer_expect_reply(ACK, 0).msn, 1);
	cqe = expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK_EQ(be32_to_cpu(cqe.imm), 0x01020304);

	peer_send(qp, frame_rdma(READ_REQUEST, 1, buf, 0));
	CHECK(!memcmp(peer_expect(READ_FIRST, 1).payload, bytes, MTU));
	CHECK(!memcmp(peer_expect(READ_MIDDLE, 2).payload, bytes + MTU, MTU));
	f = peer_expect(READ_LAST, 3);
	CHECK(f.len == 3 && !memcmp(f.payload, bytes + 2 * MTU, 3));
	CHECK(f.msn == 2 && f.syndrome == ACK);
	peer_expect_silence();
}

TEST(invalid_requests)
{
	static const struct frame cases[] = {
		{ .opcode = SEND_MIDDLE, .len = MTU },
		{ .opcode = SEND_LAST, .len = 4 },
		{ .opcode = SEND_FIRST, .len = MTU - 4 },
		{ .opcode = SEND_ONLY, .len = MTU + 4 },
		{ .opcode = WRITE_LAST, .len = 4 },
		{ .opcode = WRITE_ONLY, .len = 8, .dma_len = 4 },
		{ .opcode = WRITE_ONLY, .len = 4, .dma_len = 8 },
		{ .opcode = WRITE_FIRST, .len = MTU, .dma_len = MTU },
		{ .opcode = READ_REQUEST, .len = 4, .dma_len = 4 },
		{ .opcode = READ_REQUEST, .dma_len = 0x80000001 },
		{ .opcode = FLUSH, .flush = 1, .len = 4 },
		{ .opcode = FLUSH, .flush = 0 },
		{ .opcode = FLUSH, .flush = 5 },
		{ .opcode = FLUSH, .flush = 0x21 },
		{ .opcode = ATOMIC_WRITE, .len = 4, .dma_len = 8 },
		{ .opcode = ATOMIC_WRITE, .len = 8, .dma_len = 4 },
	};
	struct buffer *buf = word_mr(dev_a, 2 * MTU, FULL_ACCESS | WEIR_ACCESS_FLUSH);
	const u8 *before = buffer_bytes(buf);
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct frame f = cases[i];

		f.addr = buf->addr;
		f.rkey = buf->key;
		expect_first_refused(f, NAK_INVALID);
	}
	CHECK(buffer_holds(buf, before));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ERROR_NAKS_SENT), i);
}

TEST(operations_that_the_qp_forbids)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);

	config.access = WEIR_ACCESS_REMOTE_READ;
	config.rd_atomic = 0;
	expect_first_refused(frame_rdma(WRITE_ONLY, 0, buf, 8), NAK_INVALID);
	expect_first_refused(frame_rdma(READ_REQUEST, 0, buf, 0), NAK_INVALID);

	config.access = WEIR_ACCESS_REMOTE_WRITE;
	config.rd_atomic = 1;
	expect_first_refused(frame_rdma(READ_REQUEST, 0, buf, 0), NAK_INVALID);
}

/* Soft-RoCE and mlx5 have as many outstanding as the next power of two. */
SEEDED_TEST(every_read_that_a_peer_has_outstanding_is_replayed, 1)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	u32 outstanding = 1, pass, i;

	for (config.rd_atomic = 1; config.rd_atomic <= 64; config.rd_atomic++) {
		struct drv_qp *qp = peer_connect();

		if (outstanding < config.rd_atomic)
			outstanding *= 2;
		for (pass = 0; pass < 2; pass++) {
			for (i = 0; i < outstanding; i++) {
				peer_send(qp, frame_rdma(READ_REQUEST, i, buf, 0));
				peer_expect(READ_ONLY, i);
			}
		}
	}
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REPLAYS_REFUSED), 0);
}

TEST(a_bad_key_fails_the_receive_of_a_write_with_immediate)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	struct frame f = frame_rdma(WRITE_ONLY_IMM, 0, buf, 8);
	struct drv_qp *qp = peer_connect();

	f.rkey ^= 1;
	post_recv(qp, NULL);
	peer_request(qp, f, NAK_ACCESS, 0);
	expect_recv(qp, WEIR_WC_LOCAL_ACCESS);

	/* A receive would not mend it, so the peer is not asked to wait for one. */
	expect_first_refused(f, NAK_ACCESS);
}

TEST(too_many_reads)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	struct drv_qp *qp = peer_connect();
	u32 i;

	for (i = 0; i < config.rd_atomic + 2U; i++)
		peer_send(qp, frame_rdma(READ_REQUEST, i, buf, 0));
	for (i = 0; i < config.rd_atomic; i++)
		peer_expect(READ_ONLY, i);
	expect_refusal(qp, NAK_INVALID, i);
}

static void expect_no_access(struct buffer buf)
{
	expect_first_refused(frame_rdma(WRITE_ONLY, 0, &buf, buf.len), NAK_ACCESS);
	expect_first_refused(frame_rdma(READ_REQUEST, 0, &buf, 0), NAK_ACCESS);
}

TEST(remote_access_errors)
{
	struct buffer *good = buffer_mr(dev_a, 64, FULL_ACCESS), bad;
	const u8 *before = buffer_bytes(good);

	bad = *good;
	bad.addr--;
	expect_no_access(bad);
	bad.addr += 2;
	expect_no_access(bad);
	bad = *good;
	bad.key = next_key(bad.key);
	expect_no_access(bad);
	bad.key = good->key ^ BIT(31);
	expect_no_access(bad);
	expect_no_access(*buffer_mr(dev_a, 64, WEIR_ACCESS_LOCAL_WRITE));

	bad = *buffer_dma(dev_a, 64);
	expect_no_access(bad);
	bad.key = dma_mr_create(dev_a);
	expect_no_access(bad);

	config.pd++;
	expect_no_access(*good);
	config.pd--;
	mr_destroy(dev_a, good->key);
	expect_no_access(*good);
	CHECK(buffer_holds(good, before));
}

TEST(zero_length_needs_no_key)
{
	struct drv_qp *qp = peer_connect();

	peer_request(qp, FRAME(WRITE_ONLY, .rkey = 0xbad), ACK, 0);
	peer_send(qp, FRAME(READ_REQUEST, .psn = 1, .rkey = 0xbad));
	CHECK_EQ(peer_expect(READ_ONLY, 1).len, 0);
}

static void expect_failed_receive(struct drv_qp *qp, u8 syndrome, u32 psn,
				  enum weir_wc_status status)
{
	peer_expect_reply(syndrome, psn);
	expect_recv(qp, status);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
}

TEST(receives_that_fail)
{
	struct weir_recv_desc *desc;
	struct drv_qp *qp;

	qp = peer_connect();
	post_recv(qp, buffer_dma(dev_a, MTU + 7));
	peer_send(qp, FRAME(SEND_FIRST, .len = MTU));
	peer_send(qp, FRAME(SEND_LAST, .psn = 1, .len = 8));
	expect_failed_receive(qp, NAK_INVALID, 1, WEIR_WC_LOCAL_LENGTH);

	qp = peer_connect();
	post_recv(qp, buffer_mr(dev_a, 8, 0));
	peer_send(qp, FRAME(SEND_ONLY, .len = 8));
	expect_failed_receive(qp, NAK_OPERATION, 0, WEIR_WC_LOCAL_PROTECTION);

	qp = peer_connect();
	post_recv(qp, buffer_dma(dev_a, 2 * MTU));
	peer_send(qp, FRAME(SEND_FIRST, .len = MTU));
	peer_send(qp, FRAME(WRITE_LAST, .psn = 1, .len = 8));
	expect_failed_receive(qp, NAK_INVALID, 1, WEIR_WC_REMOTE_INVALID);

	qp = peer_connect();
	post_recv(qp, NULL);
	desc = drv_ring_entry(&qp->rq, 0);
	desc->ctrl |= le32_encode_bits(WEIR_MAX_SGE + 1, WEIR_DESC_COUNT);
	peer_send(qp, FRAME(SEND_ONLY));
	expect_failed_receive(qp, NAK_OPERATION, 0, WEIR_WC_LOCAL_QP_OP);
}

TEST(a_key_that_dies_within_a_write)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, MTU + 8);
	const u8 *before;

	post_recv(qp, NULL);
	peer_send(qp, frame_rdma(WRITE_FIRST, 0, buf, MTU));
	settle();
	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	before = buffer_bytes(buf);
	peer_send(qp, FRAME(WRITE_LAST_IMM, .psn = 1, .len = 8));
	expect_failed_receive(qp, NAK_ACCESS, 1, WEIR_WC_LOCAL_ACCESS);
	CHECK(buffer_holds(buf, before));
}

/* Leave the response to a READ of @buf waiting for a packet buffer. */
static void stall_read(struct drv_qp *qp, struct buffer *buf)
{
	sim_faults.tx_buffer = 1000;
	peer_send_unanswered(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
}

/* A duplicate does not turn the first response into a replay that may be dropped. */
static const struct {
	const char *name;
	u32 copies;
} reads[] = { { "single", 1 }, { "repeated", 2 } };

TABLE_TEST(a_key_that_dies_before_its_read_response, reads)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 8);

	for (u32 i = 0; i < row->copies; i++)
		stall_read(qp, buf);
	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	sim_faults.tx_buffer = 0;
	expect_refusal(qp, NAK_ACCESS, 0);
}

/* It is held until they have gone, or else the peer must send it again. */
TEST(send_with_invalidate_waits_for_read_responses)
{
	u32 holds;

	for (holds = 0; holds < 2; holds++) {
		struct frame send = FRAME(SEND_ONLY_INV, .psn = 1);
		struct buffer *buf;
		struct drv_qp *qp;

		fast_paths(FAST_ADAPTIVE, holds);
		qp = peer_connect();
		buf = buffer_fast(qp, 8);
		send.rkey = buf->key;
		post_recv(qp, NULL);
		stall_read(qp, buf);
		peer_send_unanswered(qp, send);
		expect_no_completion(qp);

		sim_faults.tx_buffer = 0;
		CHECK(buffer_holds(buf, peer_expect(READ_ONLY, 0).payload));
		if (!holds) {
			peer_expect_reply(NAK_SEQUENCE, 1);
			peer_send(qp, send);
		}
		peer_expect_reply(ACK, 1);
		expect_recv(qp, WEIR_WC_SUCCESS);
	}
}

/* With no buffers, each try to send shows in a counter. */
TEST(copies_of_a_deferred_invalidation_get_no_budget)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 8);
	u64 tries;
	u32 i;

	post_recv(qp, NULL);
	stall_read(qp, buf);
	tries = drv_counter(dev_a, WEIR_CNT_TX_NO_BUFFER);
	for (i = 0; i < 32; i++)
		peer_send(qp, FRAME(SEND_ONLY_INV, .psn = 1, .rkey = buf->key));
	sim_run(100 * USEC);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_PACKETS), 33);
	CHECK(drv_counter(dev_a, WEIR_CNT_TX_NO_BUFFER) - tries < 8);
	sim_faults.tx_buffer = 0;
}

TEST(send_with_invalidate_behind_a_failed_read)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 8);

	post_recv(qp, NULL);
	stall_read(qp, buf);
	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	sim_faults.tx_buffer = 0;
	peer_send(qp, FRAME(SEND_ONLY_INV, .psn = 1, .rkey = buf->key));
	expect_refusal(qp, NAK_ACCESS, 0);
	expect_recv(qp, WEIR_WC_FLUSHED);
}

TEST(a_gap_is_reported_once)
{
	struct drv_qp *qp;

	fast_paths(FAST_ADAPTIVE, false);
	qp = peer_connect();
	peer_request(qp, FRAME(WRITE_ONLY, .psn = 1), NAK_SEQUENCE, 0);
	peer_send_unanswered(qp, FRAME(WRITE_ONLY, .psn = 2));
	peer_request(qp, FRAME(WRITE_ONLY), ACK, 0);
	peer_request(qp, FRAME(WRITE_ONLY, .psn = 2), NAK_SEQUENCE, 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_OUT_OF_SEQUENCE), 3);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_SEQ_NAKS_SENT), 2);
}

TEST(duplicates_never_run_twice)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 8);
	struct frame write = frame_rdma(WRITE_ONLY, 0, buf, 8);
	struct frame send = FRAME(SEND_ONLY_INV, .psn = 1, .rkey = buf->key);
	const u8 *before;

	post_recv(qp, NULL);
	post_recv(qp, NULL);
	peer_send(qp, write);
	peer_send(qp, send);
	expect_recv(qp, WEIR_WC_SUCCESS);
	peer_discard();

	run_wr(qp, wr_reg(buf, buf->key, FULL_ACCESS), WEIR_WC_SUCCESS);
	before = buffer_bytes(buf);
	peer_request(qp, write, ACK, 1);
	peer_request(qp, send, ACK, 1);
	expect_no_completion(qp);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_DUPLICATE), 2);

	peer_send(qp, frame_rdma(READ_REQUEST, 2, buf, 0));
	CHECK(!memcmp(peer_expect(READ_ONLY, 2).payload, before, 8));
}

TEST(read_replays)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 2 * MTU);
	struct frame rest = frame_rdma(READ_REQUEST, 1, buf, 0);

	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	CHECK_EQ(peer_discard(), 2);

	/* It is not a part of the first request. */
	peer_send_unanswered(qp, rest);

	rest.addr += MTU;
	rest.dma_len = MTU;
	peer_send(qp, rest);
	CHECK(!memcmp(peer_expect(READ_ONLY, 1).payload, buffer_bytes(buf) + MTU, MTU));

	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	peer_send_unanswered(qp, rest);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REPLAYS_REFUSED), 2);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_RTS);
}

/* A requester may ask again for less, and then takes no more than that. */
TEST(a_replay_ends_where_its_request_does)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 4 * MTU);
	struct frame part = frame_rdma(READ_REQUEST, 1, buf, 0);

	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	CHECK_EQ(peer_discard(), 4);
	part.addr += MTU;
	part.dma_len = 2 * MTU;
	peer_send(qp, part);
	peer_expect(READ_FIRST, 1);
	peer_expect(READ_LAST, 2);
	peer_expect_silence();

	part.dma_len--;
	peer_send_unanswered(qp, part);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REPLAYS_REFUSED), 1);
}

/* It is more than the responder sends in one turn. */
TEST(a_long_read_in_one_request)
{
	struct buffer *buf = buffer_mr(dev_a, 600 * 256, FULL_ACCESS);
	struct drv_qp *qp;
	u32 i;

	config.log_mtu = 8;
	qp = peer_connect();
	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	peer_send(qp, FRAME(WRITE_ONLY, .psn = 600));
	for (i = 0; i < 600; i++)
		peer_expect(nth_opcode(READ_FIRST, i, 600), i);
	peer_expect_reply(ACK, 600);
}

TEST(established_once_and_only_in_rtr)
{
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_RC);

	qp_bring_up(qp, WEIR_QPS_RTR, HOST_PEER, PEER_QP);
	peer_request(qp, FRAME(WRITE_ONLY), ACK, 0);
	expect_qp_event(qp, WEIR_EVENT_QP_ESTABLISHED);
	peer_request(qp, FRAME(WRITE_ONLY, .psn = 1), ACK, 1);

	peer_request(peer_connect(), FRAME(WRITE_ONLY), ACK, 0);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

/* A message that the consumer will never hear of must not be acknowledged. */
TEST(a_lost_completion_is_not_acknowledged)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	const u8 *before = buffer_bytes(buf);
	struct drv_qp *qp;

	config.log_cq_depth = 0;
	qp = peer_connect();
	post_recv(qp, NULL);
	post_recv(qp, buffer_dma(dev_a, 24));
	peer_request(qp, FRAME(SEND_ONLY), ACK, 0);

	/* These two are of one size, and so come in one burst. */
	peer_send(qp, FRAME(SEND_ONLY, .psn = 1, .len = 24));
	peer_send_unanswered(qp, frame_rdma(WRITE_ONLY, 2, buf, 8));
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
	CHECK(buffer_holds(buf, before));
}
