// SPDX-License-Identifier: GPL-2.0
/* XRC: one connection, and the SRQs of several owners behind its target. */
#include "test.h"

#define DOMAIN		TEST_PD
#define XRC		0xa0
#define LONG_MESSAGE	(200 * 1024)

/* What one process has at the target's host */
struct inbox {
	struct drv_cq *cq;
	struct drv_srq *srq;
	struct buffer *buf;
};

static struct pair xrc_pair(struct drv_dev *far)
{
	struct pair p = { qp_create(dev_a, WEIR_QPT_XRC_INI), qp_create(far, WEIR_QPT_XRC_TGT) };

	pair_connect(p);
	return p;
}

/* It has an owner and a PD of its own. */
static struct inbox inbox_create(struct drv_dev *dev, u32 owner, u32 domain, u32 len)
{
	const struct qp_config before = config;
	struct inbox in;

	config.owner = owner;
	config.pd = 100 + owner;
	in.cq = cq_create(dev);
	in.srq = xrc_srq_create(in.cq, domain);
	in.buf = buffer_mr_at(dev, len, 0, FULL_ACCESS);
	config = before;
	return in;
}

static struct drv_wr via(const struct inbox *in, struct drv_wr wr)
{
	wr.desc.xrc_srq = cpu_to_le32(in->srq->number);
	return wr;
}

static void expect_arrival(const struct inbox *in, const struct drv_qp *target, u32 tag, u32 status)
{
	struct weir_cqe cqe;

	WAIT_UNTIL(drv_cq_poll(in->cq, &cqe));
	CHECK_EQ(cqe_status(&cqe), status);
	CHECK(le32_to_cpu(cqe.ctrl) & WEIR_CQE_XRC);
	CHECK_EQ(le32_to_cpu(cqe.handle), in->srq->number);
	CHECK_EQ(le32_to_cpu(cqe.src_qp), target->number);
	CHECK_EQ(le32_to_cpu(cqe.index), tag);
}

static void expect_refusal(struct pair p, struct drv_wr wr, u32 status, enum weir_cause cause)
{
	run_wr(p.a, wr, status);
	CHECK_EQ(drv_query(p.b->dev, WEIR_CMD_QUERY_REASON, p.b->number)->reason.cause, cause);
}

/* The READs of two PDs are answered while later requests go through a third. */
PROPERTY_TEST(xrc_serves_each_srq_in_its_own_pd, 40)
{
	struct pair p = xrc_pair(rnd_chance(300) ? dev_a : dev_b);
	u32 len = rnd_range(8, rnd_chance(500) ? 5000 : LONG_MESSAGE);
	struct buffer *local[5];
	struct inbox in[5];
	u64 word;

	for (u32 i = 0; i < ARRAY_SIZE(in); i++) {
		in[i] = inbox_create(p.b->dev, 1 + i, DOMAIN, i == 4 ? 8 : len);
		local[i] = buffer_dma(dev_a, in[i].buf->len);
	}
	word = buffer_word(in[4].buf);
	sim_net.loss = rnd_range(0, 20);
	sim_net.duplicate = rnd_range(0, 20);
	post(p.a, via(&in[0], wr_rdma(WEIR_OP_READ, local[0], in[0].buf)));
	post(p.a, via(&in[1], wr_rdma(WEIR_OP_READ, local[1], in[1].buf)));
	post(p.a, via(&in[2], wr_rdma(WEIR_OP_WRITE, local[2], in[2].buf)));
	post(p.a, via(&in[3], wr_send(local[3])));
	post(p.a, via(&in[4], wr_increment(local[4], in[4].buf)));
	sim_run(rnd_range(0, MSEC));
	srq_post(in[3].srq, in[3].buf, 77);

	expect_sends(p.a, 0, ARRAY_SIZE(in));
	expect_arrival(&in[3], p.b, 77, WEIR_WC_SUCCESS);
	for (u32 i = 0; i < 4; i++)
		CHECK(buffer_holds(in[i].buf, buffer_bytes(local[i])));
	CHECK_EQ(buffer_word(local[4]), word);
	CHECK_EQ(buffer_word(in[4].buf), word + 1);
}

TEST(xrc_reaches_only_its_domain)
{
	struct inbox own = inbox_create(dev_a, 1, DOMAIN, 8), other = own;
	struct inbox foreign = inbox_create(dev_a, 2, DOMAIN + 1, 8);
	struct drv_wr write = wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 8), foreign.buf);

	expect_refusal(xrc_pair(dev_a), write, WEIR_WC_REMOTE_INVALID, WEIR_CAUSE_XRC_SRQ);
	expect_refusal(xrc_pair(dev_a), via(&foreign, write), WEIR_WC_REMOTE_INVALID,
		       WEIR_CAUSE_XRC_SRQ);
	expect_refusal(xrc_pair(dev_a), via(&own, write), WEIR_WC_REMOTE_ACCESS,
		       WEIR_CAUSE_RKEY_PD);

	/* A basic SRQ has the domain 0. */
	other.srq = srq_create(2);
	config.srq = NULL;
	config.pd = 0;
	expect_refusal(xrc_pair(dev_a), via(&other, wr_send(NULL)), WEIR_WC_REMOTE_INVALID,
		       WEIR_CAUSE_XRC_SRQ);
}

TEST(an_xrc_receive_fails_in_its_srq)
{
	struct inbox in = inbox_create(dev_b, 1, DOMAIN, 8);
	struct pair p = xrc_pair(dev_b);

	srq_post(in.srq, in.buf, 5);
	run_wr(p.a, via(&in, wr_send(buffer_dma(dev_a, 9))), WEIR_WC_REMOTE_INVALID);
	expect_arrival(&in, p.b, 5, WEIR_WC_LOCAL_LENGTH);
	expect_no_event(dev_b, WEIR_ASYNC_VECTOR);
}

/* Its CQ goes too, so a later use of either would be seen. */
PROPERTY_TEST(an_xrc_srq_may_go_at_any_moment, 60)
{
	struct pair p = xrc_pair(rnd_chance(500) ? dev_a : dev_b);
	struct inbox in = inbox_create(p.b->dev, 1, DOMAIN, LONG_MESSAGE);
	u32 status;
	u8 *bytes;

	if (rnd_chance(800))
		srq_post(in.srq, in.buf, 0);
	post(p.a, via(&in, wr_send(buffer_dma(dev_a, LONG_MESSAGE))));
	sim_run(rnd_range(0, 60 * USEC));
	CHECK_EQ(drv_cmd_on(p.b->dev, WEIR_CMD_DESTROY_CQ, in.cq->number), WEIR_CMD_IN_USE);
	CHECK_EQ(drv_cmd_on(p.b->dev, WEIR_CMD_DESTROY_SRQ, in.srq->number), WEIR_CMD_OK);
	cq_destroy(in.cq);
	bytes = buffer_bytes(in.buf);

	status = next_send_status(p.a);
	CHECK(status == WEIR_WC_SUCCESS || status == WEIR_WC_REMOTE_INVALID);
	CHECK(buffer_holds(in.buf, bytes));
	qp_move(p.b, WEIR_QPS_ERR);
}

/* The first packet has taken a receive, and waits for its page. */
TEST(an_xrc_message_keeps_to_its_srq)
{
	struct inbox in[] = {
		inbox_create(dev_b, 1, DOMAIN, 8), inbox_create(dev_b, 1, DOMAIN, 8),
	};
	struct pair p = xrc_pair(dev_b);
	struct weir_send_desc *desc;

	config.pd = 101;
	srq_post(in[0].srq, buffer_on_demand(dev_b, 8, FULL_ACCESS), 5);
	srq_post(in[1].srq, in[1].buf, 6);
	desc = drv_ring_entry(&p.a->sq, 0);
	post(p.a, via(&in[0], wr_send(buffer_dma(dev_a, 8))));
	WAIT_UNTIL(drv_counter(dev_b, WEIR_CNT_PAGE_FAULTS));
	desc->xrc_srq = cpu_to_le32(in[1].srq->number);
	CHECK(pager_serve());
	expect_send(p.a, WEIR_WC_REMOTE_INVALID);
	expect_arrival(&in[0], p.b, 5, WEIR_WC_FLUSHED);
}

TEST(an_xrc_target_shares_no_window_with_the_kernel)
{
	struct pair kernel, xrc;

	fast_paths(FAST_ADAPTIVE, true);
	kernel = pair_create();
	xrc = xrc_pair(dev_b);
	run_rdma(kernel.b, WEIR_OP_WRITE, buffer_dma(dev_b, 8), buffer_mr(dev_a, 8, FULL_ACCESS));
	CHECK(drv_qp_transport(kernel.b).send.rtt);
	CHECK(!drv_qp_transport(xrc.b).send.rtt);
}

static u8 heard[2][20];

static bool hear(struct sim_packet *pkt)
{
	memcpy(heard[pkt->sender == dev_b->host], pkt->data, sizeof(*heard));
	return true;
}

TEST(xrc_has_the_standard_headers)
{
	struct inbox in = inbox_create(dev_b, 1, DOMAIN, 8);
	struct pair p = xrc_pair(dev_b);

	sim_net.filter = hear;
	srq_post(in.srq, in.buf, 0);
	run_wr(p.a, via(&in, wr_send_imm(NULL, 0x01020304)), WEIR_WC_SUCCESS);
	CHECK_EQ(heard[0][0], XRC | SEND_ONLY_IMM);
	CHECK_EQ(get_unaligned_be32(heard[0] + 12), in.srq->number);
	CHECK_EQ(get_unaligned_be32(heard[0] + 16), 0x01020304);
	CHECK_EQ(heard[1][0], XRC | ACKNOWLEDGE);
	CHECK_EQ(heard[1][12], ACK);
}

TEST(xrc_and_rc_do_not_mix)
{
	static const enum weir_qp_type types[][2] = {
		{ WEIR_QPT_RC, WEIR_QPT_XRC_TGT }, { WEIR_QPT_XRC_INI, WEIR_QPT_RC },
		{ WEIR_QPT_XRC_INI, WEIR_QPT_XRC_INI },
	};

	for (u32 i = 0; i < ARRAY_SIZE(types); i++) {
		struct pair p = { qp_create(dev_a, types[i][0]), qp_create(dev_b, types[i][1]) };
		u64 before = drv_counter(dev_b, WEIR_CNT_RX_BAD_OPCODE);

		pair_connect(p);
		run_wr(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_RETRY_EXCEEDED);
		CHECK(drv_counter(dev_b, WEIR_CNT_RX_BAD_OPCODE) > before);
	}
}

TEST(an_xrc_target_goes_through_every_state)
{
	static const enum weir_qp_state states[] = {
		WEIR_QPS_SQD, WEIR_QPS_RTS, WEIR_QPS_ERR, WEIR_QPS_RESET
	};
	struct pair p = xrc_pair(dev_b);

	for (u32 i = 0; i < ARRAY_SIZE(states); i++) {
		qp_move(p.b, states[i]);
		drv_qp_doorbell(p.b);
		settle();
		CHECK_EQ(drv_qp_state(p.b), states[i]);
	}
	run_wr(p.a, wr_atomic(WEIR_OP_MASKED_FETCH_ADD, buffer_dma(dev_a, 8), counter_mr(dev_b), 0),
	       WEIR_WC_LOCAL_QP_OP);
}
