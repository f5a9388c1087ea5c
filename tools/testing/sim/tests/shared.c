// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "test.h"

#define MTU		1024
#define SRQ_SENDERS	4
#define SRQ_MESSAGES	30

static u32 srq_limit(struct drv_srq *srq)
{
	return le32_to_cpu(drv_query(dev_a, WEIR_CMD_QUERY_SRQ, srq->number)->limit);
}

static void expect_tag(struct drv_qp *qp, u32 tag, enum weir_wc_status status)
{
	CHECK_EQ(le32_to_cpu(expect_recv(qp, status).index), tag);
}

static void deliver(struct pair p, u32 tag)
{
	run_wr(p.b, wr_send(NULL), WEIR_WC_SUCCESS);
	expect_tag(p.a, tag, WEIR_WC_SUCCESS);
}

/* A QP that has taken a receive for the first packet of a message. */
static struct drv_qp *in_mid_message(struct drv_srq *srq, u32 tag)
{
	struct drv_qp *qp = peer_connect();

	srq_post(srq, buffer_dma(dev_a, 2 * MTU), tag);
	peer_send(qp, FRAME(wire_opcode(SEND_FIRST), .len = MTU));
	expect_no_completion(qp);
	CHECK_EQ(drv_ring_dev_index(&srq->ring), srq->ring.index);
	return qp;
}

TEST(every_type_of_qp_takes_from_one_srq)
{
	struct buffer *target = buffer_mr(dev_a, 8, FULL_ACCESS);
	struct drv_srq *srq = srq_create(2);
	struct drv_qp *ud = ud_create(dev_a, WEIR_QPT_UD);
	struct pair rc = pair_create(), uc;

	config.type = WEIR_QPT_UC;
	uc = pair_create();
	srq_post(srq, NULL, 0xffffffff);
	srq_post(srq, NULL, 0);
	srq_post(srq, buffer_dma(dev_a, WEIR_GRH_SIZE), 0x12345678);
	srq_post(srq, NULL, 7);

	deliver(rc, 0xffffffff);
	deliver(uc, 0);
	post(ud_create(dev_b, WEIR_QPT_UD), wr_datagram(NULL, HOST_A, ud->number));
	expect_tag(ud, 0x12345678, WEIR_WC_SUCCESS);
	run_wr(rc.b, wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_SUCCESS);
	run_wr(rc.b, wr_rdma(WEIR_OP_WRITE_IMM, buffer_dma(dev_b, 8), target), WEIR_WC_SUCCESS);
	expect_tag(rc.a, 7, WEIR_WC_SUCCESS);

	post(rc.b, wr_send(NULL));
	expect_no_completion(rc.b);
	CHECK(drv_counter(dev_a, WEIR_CNT_RNR_NAKS_SENT));
	srq_post(srq, NULL, 8);
	expect_tag(rc.a, 8, WEIR_WC_SUCCESS);
}

/* They wait for a page, and then go together. The third overruns the CQ. */
TEST(datagrams_take_no_receive_after_an_overrun)
{
	struct drv_qp *sender = ud_create(dev_b, WEIR_QPT_UD), *ud;
	struct drv_srq *srq = srq_create(3);
	struct buffer *to = buffer_on_demand(dev_a, WEIR_GRH_SIZE, FULL_ACCESS);

	config.log_cq_depth = 1;
	ud = ud_create(dev_a, WEIR_QPT_UD);
	for (u32 i = 0; i < 6; i++) {
		srq_post(srq, to, i);
		run_wr(sender, wr_datagram(NULL, HOST_A, ud->number), WEIR_WC_SUCCESS);
	}
	settle();
	pager_run();
	CHECK_EQ(drv_qp_state(ud), WEIR_QPS_ERR);
	CHECK_EQ(drv_ring_dev_index(&srq->ring), 3);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_QP_STATE), 3);
}

TEST(shared_receives_end_in_any_order)
{
	struct drv_srq *srq = srq_create(0);
	struct drv_qp *first = in_mid_message(srq, 1), *second = in_mid_message(srq, 2);

	peer_send(second, FRAME(SEND_LAST, .psn = 1, .len = 4));
	expect_tag(second, 2, WEIR_WC_SUCCESS);
	peer_send(first, FRAME(SEND_LAST, .psn = 1, .len = MTU));
	expect_tag(first, 1, WEIR_WC_SUCCESS);
}

TEST(shared_receives_have_keys_of_the_srqs_pd)
{
	struct buffer *good = buffer_mr(dev_a, 8, FULL_ACCESS), *bad;
	struct drv_srq *srq = srq_create(1);
	struct buffer *src = buffer_dma(dev_b, 8);
	struct pair p;

	config.pd++;
	p = pair_create();
	bad = buffer_mr(dev_a, 8, FULL_ACCESS);
	srq_post(srq, good, 1);
	srq_post(srq, bad, 2);
	run_wr(p.b, wr_send(src), WEIR_WC_SUCCESS);
	expect_tag(p.a, 1, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(good, buffer_bytes(src)));
	run_wr(p.b, wr_send(src), WEIR_WC_REMOTE_OP);
	expect_tag(p.a, 2, WEIR_WC_LOCAL_PROTECTION);
	expect_no_completion(p.a);
}

RC_AND_UC_TEST(a_qp_that_ends_gives_back_only_its_own_receive)
{
	struct drv_srq *srq = srq_create(2);
	struct drv_qp *failed = in_mid_message(srq, 1), *reset = in_mid_message(srq, 2);
	struct drv_qp *destroyed = in_mid_message(srq, 3);

	srq_post(srq, NULL, 4);
	qp_move(failed, WEIR_QPS_ERR);
	expect_tag(failed, 1, WEIR_WC_FLUSHED);
	expect_qp_event(failed, WEIR_EVENT_QP_LAST_RECEIVE);
	qp_move(failed, WEIR_QPS_ERR);
	run_wr(failed, wr_send(NULL), WEIR_WC_FLUSHED);
	expect_no_completion(failed);

	qp_move(reset, WEIR_QPS_RESET);
	expect_tag(reset, 2, WEIR_WC_FLUSHED);
	qp_destroy(destroyed);
	expect_tag(destroyed, 3, WEIR_WC_FLUSHED);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	deliver(pair_create(), 4);
}

TEST(uc_keeps_the_shared_receive_of_a_lost_message)
{
	struct drv_srq *srq = srq_create(1);
	struct drv_qp *qp;

	config.type = WEIR_QPT_UC;
	qp = in_mid_message(srq, 1);
	srq_post(srq, NULL, 2);
	peer_send(qp, FRAME(UC + SEND_ONLY, .psn = 5, .len = 8));
	peer_send(qp, FRAME(UC + SEND_ONLY, .psn = 6));
	expect_tag(qp, 1, WEIR_WC_SUCCESS);
	expect_tag(qp, 2, WEIR_WC_SUCCESS);
}

TEST(an_srq_limit_gives_one_event)
{
	struct drv_srq *srq = srq_create(2);
	struct pair p = pair_create();
	u32 i;

	for (i = 0; i < 4; i++)
		srq_post(srq, NULL, i);
	drv_srq_arm(srq, 3);
	deliver(p, 0);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK_EQ(srq_limit(srq), 3);

	deliver(p, 1);
	expect_event(dev_a, WEIR_ASYNC_VECTOR, WEIR_EVENT_SRQ_LIMIT, srq->handle, srq->number);
	CHECK_EQ(srq_limit(srq), 0);
	deliver(p, 2);
	drv_srq_arm(srq, 4);
	drv_srq_arm(srq, 0);
	deliver(p, 3);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

TEST(resizing_an_srq_keeps_its_receives)
{
	struct drv_srq *srq = srq_create(2);
	struct pair p = pair_create();
	u32 posted = 0, taken = 0, i;

	for (i = 0; i < 50; i++) {
		u32 log_depth = rnd_range(0, 8), count = rnd_range(0, 20);

		while (count-- && !drv_wq_full(&srq->ring))
			srq_post(srq, NULL, posted++);
		CHECK_EQ(drv_srq_resize(srq, log_depth),
			 posted - taken > BIT(log_depth) ? WEIR_CMD_BAD_PARAM : WEIR_CMD_OK);
		CHECK_EQ(drv_ring_dev_index(&srq->ring), taken);
		for (count = rnd_range(0, posted - taken); count; count--)
			deliver(p, taken++);
	}

	srq = srq_create(2);
	drv_srq_arm(srq, 3);
	CHECK_EQ(drv_srq_resize(srq, 1), WEIR_CMD_BAD_PARAM);
}

TEST(a_bad_shared_descriptor_fails_only_the_qp_that_takes_it)
{
	struct drv_srq *srq = srq_create(1);
	struct pair p = pair_create();

	srq_post(srq, NULL, 1);
	srq_post(srq, NULL, 2);
	*(__le32 *)drv_ring_entry(&srq->ring, 0) |= le32_encode_bits(4, WEIR_DESC_COUNT);
	run_wr(p.b, wr_send(NULL), WEIR_WC_REMOTE_OP);
	expect_tag(p.a, 1, WEIR_WC_LOCAL_QP_OP);
	deliver(pair_create(), 2);
}

TEST(a_corrupt_srq_index_fails_its_qps)
{
	struct drv_srq *srq = srq_create(1);
	u32 i;

	for (i = 0; i < 2; i++) {
		struct drv_qp *qp = peer_connect();

		/* A sound index does not bring it back. */
		srq->ring.record->host_index = cpu_to_le32(i ? 1 : 3);
		peer_send(qp, FRAME(SEND_ONLY));
		if (!i)
			expect_event(dev_a, WEIR_ASYNC_VECTOR, WEIR_EVENT_SRQ_FATAL,
				     srq->handle, srq->number);
		expect_qp_event(qp, WEIR_EVENT_QP_LAST_RECEIVE);
		expect_qp_event(qp, WEIR_EVENT_QP_FATAL);
		expect_no_completion(qp);
	}
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_BAD_RING_INDEX), 1);
}

struct sender {
	struct pair p;
	struct buffer *messages[SRQ_MESSAGES];
	u32 arrived;
};

static void sender_start(struct sender *s)
{
	u32 i;

	s->p = pair_create();
	netem_spare_qp(s->p.b);
	for (i = 0; i < SRQ_MESSAGES; i++) {
		s->messages[i] = buffer_dma(dev_b, rnd_range(1, 4 * MTU));
		post(s->p.b, wr_send(s->messages[i]));
	}
}

/* A message may take any receive, but each takes exactly one, and arrives whole. */
PROPERTY_TEST(senders_share_an_srq_on_a_lossy_network, 50)
{
	struct buffer *receives[SRQ_SENDERS * SRQ_MESSAGES];
	struct drv_srq *srq = srq_create(rnd_range(0, 4));
	struct sender senders[SRQ_SENDERS] = {};
	u32 posted = 0, done = 0, i;
	struct weir_cqe cqe;

	config.timeout = 9;
	netem_begin();
	for (i = 0; i < SRQ_SENDERS; i++)
		sender_start(&senders[i]);

	while (done < ARRAY_SIZE(receives)) {
		struct sender *s = &senders[rnd_range(0, SRQ_SENDERS - 1)];

		CHECK(now_ns() < 60 * SEC);
		sim_run(rnd_range(0, 100 * USEC));
		if (posted < ARRAY_SIZE(receives) && !drv_wq_full(&srq->ring)) {
			receives[posted] = buffer_dma(dev_a, 4 * MTU);
			srq_post(srq, receives[posted], posted);
			posted++;
		}
		if (!drv_cq_poll(s->p.a->recv_cq, &cqe))
			continue;

		i = le32_to_cpu(cqe.index);
		CHECK(i < posted && receives[i] && s->arrived < SRQ_MESSAGES);
		CHECK_EQ(le32_to_cpu(cqe.length), s->messages[s->arrived]->len);
		CHECK(buffer_holds(s->messages[s->arrived++], buffer_bytes(receives[i])));
		receives[i] = NULL;
		done++;
	}
	expect_idle();
}
