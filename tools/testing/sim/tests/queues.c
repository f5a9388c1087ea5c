// SPDX-License-Identifier: GPL-2.0
/* Descriptors, doorbells, completions and events. */
#include "engine/wire/burst.h"
#include "test.h"

static void deliver(struct pair p, u32 flags)
{
	struct drv_wr wr = wr_send(NULL);

	wr.flags |= flags;
	post_recv(p.b, NULL);
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
}

TEST(arming_gives_one_event)
{
	struct pair p = pair_create();

	deliver(p, WEIR_DESC_SOLICITED);
	drv_cq_arm(p.b->recv_cq, false);
	expect_no_event(dev_b, DRV_COMPLETION_VECTOR);
	CHECK_EQ(sim_take_interrupts(dev_b->host, DRV_COMPLETION_VECTOR), 0);

	deliver(p, 0);
	deliver(p, 0);
	CHECK_EQ(sim_take_interrupts(dev_b->host, DRV_COMPLETION_VECTOR), 1);
	expect_cq_event(p.b->recv_cq);
	expect_no_event(dev_b, DRV_COMPLETION_VECTOR);
}

TEST(arming_for_solicited_only)
{
	struct pair p = pair_create();

	drv_cq_arm(p.b->recv_cq, true);
	deliver(p, 0);
	expect_no_event(dev_b, DRV_COMPLETION_VECTOR);
	deliver(p, WEIR_DESC_SOLICITED);
	expect_cq_event(p.b->recv_cq);

	/* The wider request stands, and its event uses up both. */
	drv_cq_arm(p.b->recv_cq, false);
	drv_cq_arm(p.b->recv_cq, true);
	deliver(p, 0);
	expect_cq_event(p.b->recv_cq);
	deliver(p, WEIR_DESC_SOLICITED);
	expect_no_event(dev_b, DRV_COMPLETION_VECTOR);

	drv_cq_arm(p.b->recv_cq, true);
	post_recv(p.b, NULL);
	qp_move(p.b, WEIR_QPS_ERR);
	expect_cq_event(p.b->recv_cq);
}

TEST(a_full_event_queue_loses_nothing)
{
	struct drv_qp *qps[12];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = qp_create(dev_a, WEIR_QPT_RC);
		drv_cq_arm(qps[i]->send_cq, false);
		qp_move(qps[i], WEIR_QPS_ERR);
		run_wr(qps[i], wr_send(NULL), WEIR_WC_FLUSHED);
	}

	/* The event of a CQ that is destroyed while it waits goes with it. */
	qp_destroy(qps[6]);
	cq_destroy(qps[6]->send_cq);
	for (i = 0; i < ARRAY_SIZE(qps); i++)
		if (i != 6)
			expect_cq_event(qps[i]->send_cq);
	expect_no_event(dev_a, DRV_COMPLETION_VECTOR);
	CHECK(!dev_a->eqs[DRV_COMPLETION_VECTOR].record->need_kick);
}

TEST(cq_overrun)
{
	struct drv_qp *qp;
	u32 key = fast_mr_create(dev_a, 1), i;

	config.log_cq_depth = 2;
	qp = peer_connect();
	post_recv(qp, NULL);
	for (i = 0; i < 6; i++)
		post(qp, wr_inv(key));
	expect_overrun(qp->send_cq);
	expect_qp_event(qp, WEIR_EVENT_QP_FATAL);
	expect_recv(qp, WEIR_WC_FLUSHED);

	expect_sends(qp, 0, 4);
	post(qp, wr_inv(key));
	expect_no_completion(qp);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_CQ_OVERRUNS), 1);
}

/* This is how the kernel drains a QP, also one that never connected. */
TEST(everything_is_flushed_in_order)
{
	struct drv_qp *qps[] = { peer_connect(), qp_create(dev_a, WEIR_QPT_RC) };
	struct drv_wr wr = unsignalled(wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	u32 q, i;

	for (q = 0; q < ARRAY_SIZE(qps); q++) {
		struct drv_qp *qp = qps[q];

		for (i = 0; i < 100; i++) {
			if (i == 20 || i == 50)
				qp_move(qp, WEIR_QPS_ERR);
			post(qp, wr);
			post_recv(qp, NULL);
			sim_run(i % 3 * 2 * USEC);
		}
		for (i = 0; i < 100; i++) {
			CHECK_EQ(le32_to_cpu(expect_send(qp, WEIR_WC_FLUSHED).index), i);
			CHECK_EQ(le32_to_cpu(expect_recv(qp, WEIR_WC_FLUSHED).index), i);
		}
		expect_no_completion(qp);
	}
}

/* One store posts a whole queue, which must not buy a long turn on the CPU. */
TEST(late_work_is_flushed_a_part_at_a_time)
{
	u64 *flushed = &dev_a->host->counters[WEIR_CNT_FLUSHED_COMPLETIONS], before = 0;
	struct drv_qp *qp;

	config.log_depth = 11;
	config.cq_flags = WEIR_CQ_COUNTER;
	qp = qp_create(dev_a, WEIR_QPT_RC);
	qp_move(qp, WEIR_QPS_ERR);

	qp->rq.index += 2000;
	post_recv(qp, NULL);
	do {
		CHECK(*flushed - before <= WEIR_TX_BUDGET);
		before = *flushed;
	} while (time_step());
	CHECK_EQ(*flushed, 2001);
}

TEST(sends_wait_for_rts)
{
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_RC);

	qp_move(qp, WEIR_QPS_INIT);
	post(qp, wr_send(NULL));
	peer_expect_silence();
	qp_bring_up(qp, WEIR_QPS_RTS, HOST_PEER, PEER_QP);
	peer_expect(SEND_ONLY, 0);
}

TEST(a_reset_qp_starts_afresh)
{
	struct pair p = pair_create();
	u32 round;

	for (round = 0; round < 3; round++) {
		deliver(p, 0);
		CHECK_EQ(le32_to_cpu(expect_recv(p.b, WEIR_WC_SUCCESS).index), 0);
		post(p.a, wr_send(NULL));
		settle();
		qp_move(p.a, WEIR_QPS_RESET);
		qp_move(p.b, WEIR_QPS_RESET);
		config.psn = rnd_range(0, 0xffffff);
		pair_connect(p);
		sim_run_until_idle();
		expect_no_completion(p.a);
	}
}

TEST(bad_descriptors)
{
	/* The opcode, flags and count */
	static const struct drv_wr cases[] = {
		{ 0, 0, 0 },
		{ 0xff, 0, 0 },
		{ WEIR_OP_CMP_SWAP, WEIR_DESC_INLINE, 8 },
		{ WEIR_OP_BIND_MW, 0, 1 },
		{ WEIR_OP_CQE_WAIT, 0, 0 },
		{ WEIR_OP_SEND, BIT(7), 0 },
		{ WEIR_OP_SEND, 0, WEIR_MAX_SGE + 1 },
		{ WEIR_OP_SEND, WEIR_DESC_INLINE, WEIR_MAX_INLINE + 1 },
		{ WEIR_OP_READ, WEIR_DESC_INLINE, 0 },
		{ WEIR_OP_LOCAL_INV, 0, 1 },
	};
	struct drv_wr wr = wr_send(NULL);
	struct drv_qp *qp;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		qp = peer_connect();
		run_wr(qp, cases[i], WEIR_WC_LOCAL_QP_OP);
		CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
	}

	qp = peer_connect();
	drv_write_send(qp, &wr)->ctrl ^= cpu_to_le32(WEIR_PHASE);
	drv_wq_publish(qp, &qp->sq);
	expect_send(qp, WEIR_WC_LOCAL_QP_OP);

	wr.count = 2;
	wr.sge[0].length = cpu_to_le32(0xffffffff);
	wr.sge[1].length = cpu_to_le32(2);
	run_wr(peer_connect(), wr, WEIR_WC_LOCAL_LENGTH);

	config.rd_atomic = 0;
	run_wr(peer_connect(), wr_rdma(WEIR_OP_READ, NULL, NULL), WEIR_WC_LOCAL_QP_OP);
	peer_expect_silence();
}

TEST(descriptors_that_change_in_flight)
{
	u32 read;

	for (read = 0; read < 2; read++) {
		struct drv_qp *qp = peer_connect();
		struct weir_send_desc *desc = drv_ring_entry(&qp->sq, 0);

		post(qp, wr_rdma(read ? WEIR_OP_READ : WEIR_OP_WRITE,
				 buffer_dma(dev_a, 8), NULL));
		CHECK_EQ(peer_discard(), 1);
		((struct weir_sge *)(desc + 1))->length = cpu_to_le32(4);
		if (read)
			peer_send(qp, FRAME(READ_ONLY, .len = 8));
		expect_send(qp, WEIR_WC_LOCAL_QP_OP);
	}
}

TEST(the_longest_lists_and_inline_data)
{
	struct buffer *src = buffer_dma(dev_a, WEIR_MAX_INLINE);
	struct buffer *dst = buffer_dma(dev_b, WEIR_MAX_INLINE);
	u32 size = WEIR_MAX_INLINE / WEIR_MAX_SGE, i;
	struct weir_sge scatter[WEIR_MAX_SGE];
	struct drv_wr wr = wr_send(NULL);
	struct pair p = pair_create();

	for (i = 0; i < WEIR_MAX_SGE; i++) {
		wr.sge[wr.count++] = buffer_sge(buffer_part(src, i * size, size));
		scatter[i] = buffer_sge(buffer_part(dst, i * size, size));
	}
	drv_post_recv(p.b, scatter, WEIR_MAX_SGE);
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(dst, buffer_bytes(src)));

	wr.flags |= WEIR_DESC_INLINE;
	wr.count = WEIR_MAX_INLINE;
	rnd_fill(wr.data, wr.count);
	post_recv(p.b, dst);
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(dst, wr.data));
}

TEST(a_deep_queue_of_small_work)
{
	struct drv_wr write = wr_rdma(WEIR_OP_WRITE, NULL, NULL);
	struct drv_wr inv = wr_inv(fast_mr_create(dev_a, 1));
	struct pair p;
	u32 i;

	config.log_depth = 10;
	config.log_cq_depth = 10;
	p = pair_create();
	for (i = 0; i < 1024; i++)
		drv_write_send(p.a, i < 400 || i > 900 ? &inv : &write);
	drv_wq_publish(p.a, &p.a->sq);
	expect_sends(p.a, 0, 1024);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), 0);
}

TEST(corrupt_ring_indices)
{
	struct drv_qp *qp = peer_connect();

	qp->sq.index = BIT(config.log_depth) + 1;
	drv_wq_publish(qp, &qp->sq);
	expect_qp_event(qp, WEIR_EVENT_QP_FATAL);
	expect_no_completion(qp);
	CHECK(drv_counter(dev_a, WEIR_CNT_BAD_RING_INDEX));

	/* It takes back a descriptor that is in flight. */
	qp = peer_connect();
	post(qp, wr_send(NULL));
	CHECK_EQ(peer_discard(), 1);
	qp->sq.index = 0;
	drv_wq_publish(qp, &qp->sq);
	expect_qp_event(qp, WEIR_EVENT_QP_FATAL);

	qp = peer_connect();
	qp->rq.index = -1;
	drv_wq_publish(qp, &qp->rq);
	peer_send(qp, FRAME(SEND_ONLY));
	expect_qp_event(qp, WEIR_EVENT_QP_FATAL);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);

	qp = peer_connect();
	qp->send_cq->ring.record->host_index = cpu_to_le32(1);
	post(qp, wr_inv(0));
	expect_overrun(qp->send_cq);
}

TEST(doorbells_in_the_wrong_place)
{
	struct drv_wr wr = wr_send(NULL);
	u32 own = WEIR_DB_PAGE(USER_OWNER);
	struct drv_qp *qp;

	config.owner = USER_OWNER;
	qp = peer_connect();
	settle();
	drv_write_send(qp, &wr);
	qp->sq.record->host_index = cpu_to_le32(1);

	sim_doorbell(dev_a->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL), qp->number);
	sim_doorbell(dev_a->host, WEIR_DB_PAGE(USER_OWNER + 1), qp->number);
	sim_doorbell(dev_a->host, own + 8, qp->number);
	sim_doorbell(dev_a->host, own, qp->number | BIT(24));
	sim_doorbell(dev_a->host, own + WEIR_DB_EQ, 0);
	sim_doorbell(dev_a->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_EQ,
		     SIM_VECTORS);
	peer_expect_silence();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_BAD_DOORBELLS), 6);

	sim_doorbell(dev_a->host, own + WEIR_DB_QP, qp->number);
	peer_expect(SEND_ONLY, 0);
}

TEST(port_events)
{
	static const struct {
		bool link, up;
		u32 mtu, log_mtu;
	} cases[] = {
		{ true, true, 1500, 10 }, { false, false, 1500, 10 },
		{ true, true, 4191, 11 }, { true, true, 4192, 12 },
		{ true, true, 352, 8 }, { true, false, 351, 8 },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		sim_set_link(dev_a->host, cases[i].link, cases[i].mtu);
		expect_event(dev_a, WEIR_ASYNC_VECTOR, WEIR_EVENT_PORT, 0, 0);
		sim_set_link(dev_a->host, cases[i].link, cases[i].mtu);
		expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
		CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_QUERY_PORT, 0), WEIR_CMD_OK);
		CHECK_EQ(dev_a->reply.port.up, cases[i].up);
		CHECK_EQ(dev_a->reply.port.log_mtu, cases[i].log_mtu);
	}
}

/* A server of rdma_cm must take its client's, and may never send a packet that long. */
TEST(a_path_mtu_may_exceed_the_ports)
{
	struct buffer *from = buffer_dma(dev_a, 9000), *to = buffer_mr(dev_a, 9000, FULL_ACCESS);

	sim_set_link(dev_a->host, true, 1500);
	config.log_mtu = WEIR_MAX_LOG_MTU;
	run_wr(pair_create().a, wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 1024),
					buffer_mr(dev_b, 1024, FULL_ACCESS)), WEIR_WC_SUCCESS);

	/* Within the device, no link limits it. */
	run_rdma(loop_create(0), WEIR_OP_WRITE, from, to);
}

/* Its driver flushes, so the last time-out must not do that too. */
TEST(a_failed_device_lets_no_request_time_out)
{
	struct drv_qp *qp;

	config.retry_count = 0;
	qp = pair_create().a;
	sim_net.loss = 1000;
	post(qp, wr_send(NULL));
	settle();
	dev_fail(dev_a);
	expect_idle();
	expect_no_completion(qp);
}
