// SPDX-License-Identifier: GPL-2.0
/* SQD: the send queue finishes what it has begun, and begins nothing. */
#include "test.h"

static void to_sqd(struct drv_qp *qp)
{
	const struct weir_qp_attr attr = { .state = WEIR_QPS_SQD };

	CHECK_EQ(drv_qp_modify(qp, WEIR_QPA_STATE | WEIR_QPA_DRAINED_EVENT, &attr), WEIR_CMD_OK);
}

static bool draining(struct drv_qp *qp)
{
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_SQD);
	return qp->dev->reply.qp_attr.draining;
}

/* In SQD, with a SEND that has not been acknowledged. */
static struct drv_qp *undrained(void)
{
	struct drv_qp *qp = peer_connect();

	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	to_sqd(qp);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK(draining(qp));
	return qp;
}

TEST(sqd_finishes_what_has_begun)
{
	struct drv_qp *qp = undrained();

	post(qp, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	peer_expect(SEND_ONLY, 0);
	peer_complete(qp, 0);
	expect_qp_event(qp, WEIR_EVENT_QP_DRAINED);
	CHECK(!draining(qp));

	/* It still receives, and tells only once. */
	post_recv(qp, NULL);
	peer_request(qp, FRAME(SEND_ONLY), ACK, 0);
	to_sqd(qp);
	expect_idle();
	peer_expect_silence();
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);

	qp_move(qp, WEIR_QPS_RTS);
	peer_expect(WRITE_ONLY, 1);
}

RC_AND_UC_TEST(sqd_does_not_cut_a_long_message)
{
	struct buffer *src = buffer_dma(dev_a, 1 << 20);
	struct buffer *dst = buffer_mr(dev_b, src->len, FULL_ACCESS);
	struct pair p = pair_create();

	post(p.a, wr_rdma(WEIR_OP_WRITE, src, dst));
	post(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	sim_run(2 * USEC);
	to_sqd(p.a);
	CHECK(draining(p.a));
	expect_send(p.a, WEIR_WC_SUCCESS);
	expect_qp_event(p.a, WEIR_EVENT_QP_DRAINED);
	expect_no_completion(p.a);
	CHECK(buffer_holds(dst, buffer_bytes(src)));
	qp_move(p.a, WEIR_QPS_RTS);
	expect_send(p.a, WEIR_WC_SUCCESS);
}

TEST(an_idle_qp_drains_at_once)
{
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	post(qp, wr_datagram(NULL, HOST_PEER, PEER_QP));
	peer_expect(UD_SEND, 0);
	to_sqd(qp);
	expect_qp_event(qp, WEIR_EVENT_QP_DRAINED);
	post(qp, wr_datagram(NULL, HOST_PEER, PEER_QP));
	peer_expect_silence();
	qp_move(qp, WEIR_QPS_RTS);
	peer_expect(UD_SEND, 1);

	/* The event must be asked for each time. */
	qp_move(qp, WEIR_QPS_SQD);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK(!draining(qp));
}

TEST(leaving_sqd_early_gives_no_event)
{
	struct drv_qp *qp = undrained();

	qp_move(qp, WEIR_QPS_RTS);
	peer_complete(qp, 0);

	qp = undrained();
	post(qp, wr_send(NULL));
	peer_reply(qp, NAK_INVALID, 0);
	expect_send(qp, WEIR_WC_REMOTE_INVALID);
	expect_send(qp, WEIR_WC_FLUSHED);
	CHECK_EQ(drv_qp_move(qp, WEIR_QPS_SQD), WEIR_CMD_BAD_STATE);

	qp_move(undrained(), WEIR_QPS_RESET);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

TEST(a_wait_that_holds_has_not_begun)
{
	struct drv_qp *source = cross_create();
	struct drv_qp *qp = cross_create();

	post(qp, wr_wait(source->send_cq, 1));
	settle();
	to_sqd(qp);
	expect_qp_event(qp, WEIR_EVENT_QP_DRAINED);
	add_cqes(source, 1);
	expect_no_completion(qp);
	qp_move(qp, WEIR_QPS_RTS);
	expect_send(qp, WEIR_WC_SUCCESS);
}

TEST(attributes_change_once_it_has_drained)
{
	struct weir_qp_attr attr = qp_attr(WEIR_QPS_SQD, HOST_PEER, PEER_QP);
	u32 mask = (RTS_MASK & ~WEIR_QPA_SQ_PSN) | WEIR_QPA_AV;
	struct drv_qp *qp = undrained();

	attr.retry_count = 0;
	attr.av.udp_sport = cpu_to_le16(0xbeef);
	CHECK_EQ(drv_qp_modify(qp, mask, &attr), WEIR_CMD_BAD_STATE);
	peer_complete(qp, 0);

	CHECK_EQ(drv_qp_modify(qp, mask | WEIR_QPA_SQ_PSN, &attr), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(drv_qp_modify(qp, mask | WEIR_QPA_MTU, &attr), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(drv_qp_modify(qp, mask | WEIR_QPA_MAX_DEST_RD_ATOMIC, &attr), WEIR_CMD_OK);
	attr.max_dest_rd_atomic++;
	CHECK_EQ(drv_qp_modify(qp, WEIR_QPA_MAX_DEST_RD_ATOMIC, &attr), WEIR_CMD_BAD_PARAM);
	attr.state = WEIR_QPS_RTS;
	CHECK_EQ(drv_qp_modify(qp, mask, &attr), WEIR_CMD_BAD_PARAM);

	qp_move(qp, WEIR_QPS_RTS);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_RTS);
	CHECK_EQ(le16_to_cpu(dev_a->reply.qp_attr.av.udp_sport), 0xbeef);
	run_wr(qp, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 1);
}
