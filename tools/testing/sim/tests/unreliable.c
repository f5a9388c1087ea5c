// SPDX-License-Identifier: GPL-2.0
/* UC QPs. Their binds and invalidations are tested beside those of RC. */
#include "test.h"

#define MTU	1024

static struct drv_qp *uc_connect(void)
{
	config.type = WEIR_QPT_UC;
	return peer_connect();
}

/* A SEND at @psn completes the next receive, @buf. Nothing was ever answered. */
static void expect_alive(struct drv_qp *qp, u32 psn, struct buffer *buf)
{
	const u8 *data = buffer_bytes(buffer_dma(dev_a, buf->len));
	u32 count = DIV_ROUND_UP(buf->len, MTU);

	expect_no_completion(qp);
	for (u32 i = 0; i < count; i++)
		peer_send(qp, FRAME(nth_opcode(UC + SEND_FIRST, i, count), .psn = psn + i,
				    .ack_req = true, .len = min(buf->len - i * MTU, MTU),
				    .payload = data + i * MTU));
	CHECK_EQ(le32_to_cpu(expect_recv(qp, WEIR_WC_SUCCESS).length), buf->len);
	CHECK(buffer_holds(buf, data));
	peer_expect_silence();
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

static struct buffer *receive(struct drv_qp *qp, u32 len)
{
	struct buffer *buf = buffer_dma(dev_a, len);

	post_recv(qp, buf);
	return buf;
}

TEST(uc_requests_on_the_wire)
{
	static const struct {
		u8 opcode, first, last, only;
	} cases[] = {
		{ WEIR_OP_SEND, 0x20, 0x22, 0x24 },
		{ WEIR_OP_SEND_IMM, 0x20, 0x23, 0x25 },
		{ WEIR_OP_SEND_INV, 0x20, 0x36, 0x37 },
		{ WEIR_OP_WRITE, 0x26, 0x28, 0x2a },
		{ WEIR_OP_WRITE_IMM, 0x26, 0x29, 0x2b },
	};
	struct buffer *buf = buffer_dma(dev_a, 2 * MTU + 1);
	struct drv_qp *qp = uc_connect();
	u32 psn = 0, i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct drv_wr wr = wr_rdma(cases[i].opcode, buf, buf);
		struct frame f;

		wr.desc.key = rnd_u64();
		run_wr(qp, wr, WEIR_WC_SUCCESS);
		CHECK(!peer_expect(cases[i].first, psn++).ack_req);
		CHECK(!peer_expect(cases[i].first + 1, psn++).ack_req);
		f = peer_expect(cases[i].last, psn++);
		CHECK(!f.ack_req && f.len == 1);
		if (wr.opcode == WEIR_OP_SEND_INV)
			CHECK_EQ(f.rkey, le32_to_cpu(wr.desc.key));

		run_wr(qp, wr_rdma(wr.opcode, NULL, NULL), WEIR_WC_SUCCESS);
		CHECK(!peer_expect(cases[i].only, psn++).ack_req);
	}
	sim_run_until_idle();
	peer_expect_silence();
}

TEST(uc_has_no_window_to_fill)
{
	struct buffer *src = buffer_dma(dev_a, 700 * MTU);
	struct buffer *dst = buffer_mr(dev_b, src->len, FULL_ACCESS);
	struct pair p;

	config.type = WEIR_QPT_UC;
	p = pair_create();
	sim_faults.tx_buffer = 20;
	post_recv(p.b, NULL);
	run_wr(p.a, wr_rdma(WEIR_OP_WRITE_IMM, src, dst), WEIR_WC_SUCCESS);
	CHECK_EQ(le32_to_cpu(expect_recv(p.b, WEIR_WC_SUCCESS).length), src->len);
	CHECK(buffer_holds(dst, buffer_bytes(src)));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 700);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_TX_PACKETS), 0);
}

TEST(uc_loses_a_message_with_any_of_its_packets)
{
	static const u8 opcodes[] = { SEND_FIRST, SEND_MIDDLE, SEND_MIDDLE, SEND_LAST };
	struct drv_qp *qp = uc_connect();
	u32 lost, psn = 0, i;

	for (lost = 1; lost < 16; lost++, psn += 8) {
		struct buffer *buf = receive(qp, 4 * MTU);
		u64 before = settled_counter(WEIR_CNT_RX_OUT_OF_SEQUENCE);

		for (i = 0; i < 4; i++)
			if (!(lost & BIT(i)))
				peer_send(qp, FRAME(UC + opcodes[i], .psn = psn + i,
						    .len = MTU));
		expect_alive(qp, psn + 4, buf);
		CHECK_EQ(settled_counter(WEIR_CNT_RX_OUT_OF_SEQUENCE) > before, lost != 15);
	}
}

TEST(uc_does_not_join_the_ends_of_two_writes)
{
	struct buffer *buf = buffer_mr(dev_a, 2 * MTU, FULL_ACCESS);
	struct drv_qp *qp = uc_connect();
	struct buffer *next = receive(qp, 8);
	const u8 *before;

	peer_send(qp, frame_rdma(UC + WRITE_FIRST, 0, buf, MTU));
	settle();
	before = buffer_bytes(buf);
	peer_send(qp, FRAME(UC + WRITE_LAST_IMM, .psn = 3, .len = MTU));
	expect_alive(qp, 4, next);
	CHECK(buffer_holds(buf, before));
}

TEST(uc_resynchronises_at_any_psn_but_the_recent_past)
{
	static const u32 steps[] = { 5, 0x7fffff, 0x800000, 0xc00000, -65537 };
	struct drv_qp *qp = uc_connect();
	struct buffer *buf;
	u32 psn = -1, i;

	/* Before the first packet there is no past. */
	expect_alive(qp, psn++, receive(qp, 8));
	for (i = 0; i < ARRAY_SIZE(steps); i++) {
		psn += steps[i];
		expect_alive(qp, psn, receive(qp, MTU + 1));
		psn += 2;
	}

	buf = receive(qp, 8);
	peer_send(qp, FRAME(UC + SEND_ONLY, .psn = psn - 1));
	peer_send(qp, FRAME(UC + SEND_ONLY, .psn = psn - 65536));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_DUPLICATE), 2);
	expect_alive(qp, psn, buf);
}

TEST(uc_duplicates_do_not_break_a_message)
{
	static const u8 opcodes[] = { SEND_FIRST, SEND_MIDDLE, SEND_LAST };
	static const u8 order[] = { 0, 0, 1, 0, 1, 2, 2, 0, 1, 2 };
	struct drv_qp *qp = uc_connect();
	struct buffer *buf = receive(qp, 3 * MTU), *next = receive(qp, 3 * MTU);
	const u8 *data = buffer_bytes(next);
	u32 i;

	for (i = 0; i < ARRAY_SIZE(order); i++)
		peer_send(qp, FRAME(UC + opcodes[order[i]], .psn = order[i], .len = MTU,
				    .payload = data + order[i] * MTU));
	expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(buf, data));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_DUPLICATE), ARRAY_SIZE(order) - 3);
	expect_alive(qp, 3, next);
}

TEST(uc_drops_what_finds_no_receive)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS), *next;
	struct drv_qp *qp = uc_connect();
	u32 key = buffer_fast(qp, 8)->key;

	peer_send(qp, frame_rdma(UC + WRITE_ONLY_IMM, 0, buf, 8));
	peer_send(qp, FRAME(UC + SEND_ONLY_INV, .psn = 1, .rkey = key));
	peer_send(qp, FRAME(UC + SEND_FIRST, .psn = 2, .len = MTU));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_NO_RECEIVE), 3);
	CHECK_EQ(settled_counter(WEIR_CNT_REMOTE_INVALIDATIONS), 0);

	next = receive(qp, 8);
	peer_send(qp, FRAME(UC + SEND_LAST, .psn = 3, .len = 8));
	expect_alive(qp, 4, next);
}

TEST(uc_survives_refused_requests)
{
	struct buffer *closed = buffer_mr(dev_a, 2 * MTU, WEIR_ACCESS_LOCAL_WRITE);
	struct buffer *open = buffer_mr(dev_a, 8, FULL_ACCESS);
	const u8 *bytes[] = { buffer_bytes(closed), buffer_bytes(open) };
	struct drv_qp *qp = uc_connect();
	struct buffer *next = receive(qp, 2 * MTU);

	peer_send(qp, frame_rdma(UC + WRITE_FIRST, 0, closed, MTU));
	peer_send(qp, FRAME(UC + WRITE_LAST_IMM, .psn = 1, .len = MTU));
	peer_send(qp, frame_rdma(UC + WRITE_ONLY_IMM, 2, open, 4));
	peer_send(qp, FRAME(UC + SEND_FIRST, .psn = 3, .len = MTU - 4));
	peer_send(qp, FRAME(UC + SEND_FIRST, .psn = 4, .len = MTU));
	peer_send(qp, FRAME(UC + WRITE_LAST, .psn = 5, .len = 4));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_UC_REFUSED), 4);
	expect_alive(qp, 6, next);

	config.access = 0;
	qp = uc_connect();
	peer_send(qp, frame_rdma(UC + WRITE_ONLY, 0, open, 8));
	expect_alive(qp, 1, receive(qp, 8));
	CHECK(buffer_holds(closed, bytes[0]) && buffer_holds(open, bytes[1]));
}

TEST(uc_keeps_the_receive_of_a_write_whose_key_died)
{
	struct drv_qp *qp = uc_connect();
	struct buffer *buf = buffer_fast(qp, 2 * MTU), *next = receive(qp, 8);

	peer_send(qp, frame_rdma(UC + WRITE_FIRST, 0, buf, MTU));
	settle();
	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	peer_send(qp, FRAME(UC + WRITE_LAST_IMM, .psn = 1, .len = MTU));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_UC_REFUSED), 1);
	expect_alive(qp, 2, next);
}

TEST(uc_receives_that_fail)
{
	struct drv_qp *qp = uc_connect();
	struct buffer *small = receive(qp, MTU + 1), *next = receive(qp, 8);

	peer_send(qp, FRAME(UC + SEND_FIRST, .len = MTU));
	peer_send(qp, FRAME(UC + SEND_MIDDLE, .psn = 1, .len = MTU));
	peer_send(qp, FRAME(UC + SEND_LAST, .psn = 2, .len = 1));
	expect_recv(qp, WEIR_WC_LOCAL_LENGTH);
	buffer_check_guards(small);
	expect_alive(qp, 3, next);

	post_recv(qp, buffer_mr(dev_a, 8, 0));
	post_recv(qp, NULL);
	peer_send(qp, FRAME(UC + SEND_ONLY, .psn = 4, .len = 8));
	expect_recv(qp, WEIR_WC_LOCAL_PROTECTION);
	expect_recv(qp, WEIR_WC_FLUSHED);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
	peer_expect_silence();
}

TEST(uc_and_rc_do_not_hear_each_other)
{
	static const u8 foreign[] = {
		SEND_ONLY, ACKNOWLEDGE, MASKED_FETCH_ADD, UD_SEND, UC + READ_REQUEST,
		UC + READ_ONLY, UC + ACKNOWLEDGE, UC + FETCH_ADD, UC + 0x1c,
	};
	struct drv_qp *rc = peer_connect(), *qp = uc_connect();
	struct buffer *next = receive(qp, 8);
	u32 i;

	for (i = 0; i < ARRAY_SIZE(foreign); i++)
		peer_send(qp, FRAME(foreign[i]));
	peer_send(rc, FRAME(UC + WRITE_ONLY));
	peer_send(rc, FRAME(0xc0 + WRITE_ONLY));
	CHECK_EQ(settled_counter(WEIR_CNT_RX_BAD_OPCODE), i + 2);
	expect_alive(qp, 0, next);
}

TEST(uc_send_errors_stop_only_the_send_queue)
{
	struct buffer *word = buffer_dma(dev_a, 8), *bad = buffer_mr(dev_a, 8, 0);
	struct drv_wr broken = wr_send(buffer_dma(dev_a, MTU));
	struct {
		struct drv_wr wr;
		enum weir_wc_status status;
	} cases[] = {
		{ wr_rdma(WEIR_OP_READ, word, word), WEIR_WC_LOCAL_QP_OP },
		{ wr_atomic(WEIR_OP_FETCH_ADD, word, word, 0), WEIR_WC_LOCAL_QP_OP },
		{ wr_inv(bad->key), WEIR_WC_MEMORY_OP },
		{ wr_bind(bad->key, bad, 0), WEIR_WC_MEMORY_OP },
		{ broken, WEIR_WC_LOCAL_PROTECTION },
	};
	struct drv_qp *qp = uc_connect();
	u32 psn = 0, i;

	/* The last case fails after its first packet. */
	bad->key = next_key(bad->key);
	cases[4].wr.sge[cases[4].wr.count++] = buffer_sge(bad);

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		drv_write_send(qp, &cases[i].wr);
		post(qp, wr_send(NULL));
		expect_send(qp, cases[i].status);
		expect_send(qp, WEIR_WC_FLUSHED);
		run_wr(qp, wr_send(NULL), WEIR_WC_FLUSHED);
		CHECK_EQ(drv_qp_state(qp), WEIR_QPS_SQE);
		if (cases[i].status == WEIR_WC_LOCAL_PROTECTION)
			peer_expect(UC + SEND_FIRST, psn++);
		expect_alive(qp, i, receive(qp, 8));

		qp_move(qp, WEIR_QPS_RTS);
		run_wr(qp, fenced(wr_send(NULL)), WEIR_WC_SUCCESS);
		peer_expect(UC + SEND_ONLY, psn++);
	}
}

TEST(uc_states)
{
	struct weir_qp_attr attr = qp_attr(WEIR_QPS_RTR, HOST_PEER, PEER_QP);
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_UC);

	qp_move(qp, WEIR_QPS_INIT);
	CHECK_EQ(drv_qp_modify(qp, RTR_MASK, &attr), WEIR_CMD_BAD_PARAM);
	qp_bring_up(qp, WEIR_QPS_RTR, HOST_PEER, PEER_QP);
	attr.state = WEIR_QPS_RTS;
	CHECK_EQ(drv_qp_modify(qp, RTS_MASK, &attr), WEIR_CMD_BAD_PARAM);

	peer_send(qp, FRAME(UC + WRITE_ONLY));
	expect_qp_event(qp, WEIR_EVENT_QP_ESTABLISHED);
	post(qp, wr_send(NULL));
	expect_alive(qp, 1, receive(qp, 8));
}

#define MESSAGES	60

/* Whatever the network does, what completes is whole, in order, and there once. */
PROPERTY_TEST(uc_over_a_bad_network, 100)
{
	struct buffer *sent[MESSAGES], *room[MESSAGES];
	u32 arrived = 0, next = 0, i;
	struct weir_cqe cqe;
	struct pair p;

	config.type = WEIR_QPT_UC;
	config.log_mtu = 8;
	config.log_depth = 6;
	p = pair_create();
	sim_net.loss = rnd_range(0, 50);
	sim_net.duplicate = rnd_range(0, 100);
	sim_net.reorder = rnd_range(0, 50);
	sim_net.jitter = rnd_range(0, 200 * USEC);

	for (i = 0; i < MESSAGES; i++) {
		room[i] = buffer_dma(dev_b, 1500);
		post_recv(p.b, room[i]);
		sent[i] = buffer_dma(dev_a, rnd_range(0, 1500));
		run_wr(p.a, wr_send_imm(sent[i], i), WEIR_WC_SUCCESS);
		sim_run(rnd_range(0, 50 * USEC));
	}
	sim_run_until_idle();

	for (; drv_cq_poll(p.b->recv_cq, &cqe); arrived++, next = i + 1) {
		i = be32_to_cpu(cqe.imm);
		CHECK(!cqe_status(&cqe) && i >= next);
		CHECK_EQ(le32_to_cpu(cqe.length), sent[i]->len);
		CHECK(buffer_holds(sent[i], buffer_bytes(room[arrived])));
	}
	CHECK(arrived > MESSAGES / 4);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_TX_PACKETS), 0);
}
