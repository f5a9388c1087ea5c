// SPDX-License-Identifier: GPL-2.0
/* Waits, enables and managed queues, with the thresholds that a driver works out. */
#include "engine/rc/rc.h"
#include "test.h"

#define MANAGED		(WEIR_QP_MANAGED_SEND | WEIR_QP_MANAGED_RECV)

static struct drv_qp *waiting(const struct drv_cq *cq, u64 threshold)
{
	struct drv_qp *qp = cross_create();

	post(qp, wr_wait(cq, threshold));
	expect_no_completion(qp);
	return qp;
}

static void enable(u8 opcode, const struct drv_qp *target, u64 threshold)
{
	run_wr(cross_create(), wr_enable(opcode, target, threshold), WEIR_WC_SUCCESS);
}

static void expect_only_sends(struct drv_qp *qp, u32 count, enum weir_wc_status status)
{
	while (count--)
		expect_send(qp, status);
	expect_no_completion(qp);
}

static void expect_refused(struct drv_qp *qp, struct drv_wr wr)
{
	run_wr(qp, wr, WEIR_WC_LOCAL_QP_OP);
	CHECK_EQ(drv_qp_state(qp), qp->type == WEIR_QPT_RC ? WEIR_QPS_ERR : WEIR_QPS_SQE);
}

TEST(a_completion_wakes_only_the_waits_that_it_meets)
{
	static const u8 thresholds[] = { 3, 1, 2, 3, 1, 4 };
	struct drv_qp *source = cross_create(), *qps[ARRAY_SIZE(thresholds)];
	u32 count, i;

	for (i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = waiting(source->send_cq, thresholds[i]);
	for (count = 1; count <= 4; count++) {
		u32 met = 0;

		post(source, unsignalled(wr_nothing(source)));
		add_cqes(source, 1);
		for (i = 0; i < ARRAY_SIZE(qps); i++)
			met += thresholds[i] == count;
		/* One task for each, and at most one more for the source's doorbell. */
		CHECK(sim_run(MSEC) - met <= 1);
		for (i = 0; i < ARRAY_SIZE(qps); i++)
			expect_only_sends(qps[i], thresholds[i] == count, WEIR_WC_SUCCESS);
	}
	run_wr(source, wr_wait(source->send_cq, 4), WEIR_WC_SUCCESS);
}

TEST(a_held_queue_wants_no_doorbell)
{
	struct drv_qp *source = cross_create(), *held = waiting(source->send_cq, 1);
	struct drv_qp *managed = loop_create(MANAGED);

	expect_idle();
	while (!drv_wq_full(&held->sq)) {
		post(held, wr_nothing(held));
		post(managed, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
		CHECK(!sim_timer_next());
	}
	CHECK(!held->sq.record->need_kick && !managed->sq.record->need_kick);

	/* One that comes all the same lets nothing through. */
	drv_qp_doorbell(held);
	expect_no_completion(held);
	add_cqes(source, 1);
	expect_only_sends(held, BIT(config.log_depth), WEIR_WC_SUCCESS);
	add_cqes(held, 1);
}

TEST(an_enable_never_shuts_a_gate)
{
	struct drv_qp *qp = loop_create(WEIR_QP_MANAGED_SEND | WEIR_QP_CROSS_CHANNEL);
	u32 i;

	enable(WEIR_OP_SEND_ENABLE, qp, 3);
	enable(WEIR_OP_SEND_ENABLE, qp, 1);
	for (i = 0; i < 5; i++)
		post(qp, wr_nothing(qp));
	expect_only_sends(qp, 3, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ENABLES), 2);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_WAITS), 3);
}

/* Only RC can ask the sender to wait. The others lose the message. */
TEST(managed_unreliable_queues)
{
	struct drv_qp *ud;
	struct pair uc;
	u32 i;

	config.flags = MANAGED;
	config.type = WEIR_QPT_UC;
	ud = ud_create(dev_a, WEIR_QPT_UD);
	uc = pair_between(dev_a, dev_a);
	for (i = 0; i < 3; i++) {
		post_recv(ud, buffer_dma(dev_a, WEIR_GRH_SIZE));
		post(ud, wr_datagram(NULL, HOST_A, ud->number));
		post_recv(uc.b, NULL);
		post(uc.a, wr_send(NULL));
	}
	expect_no_completion(ud);
	expect_no_completion(uc.a);

	enable(WEIR_OP_RECV_ENABLE, ud, 1);
	enable(WEIR_OP_RECV_ENABLE, uc.b, 1);
	enable(WEIR_OP_SEND_ENABLE, ud, 2);
	enable(WEIR_OP_SEND_ENABLE, uc.a, 2);
	expect_recv(ud, WEIR_WC_SUCCESS);
	expect_recv(uc.b, WEIR_WC_SUCCESS);
	expect_only_sends(ud, 2, WEIR_WC_SUCCESS);
	expect_only_sends(uc.a, 2, WEIR_WC_SUCCESS);
	expect_no_completion(uc.b);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_NO_RECEIVE), 2);
}

/* No test has the time for 2^32 completions, so this one sets the counts. */
TEST(counts_pass_32_bits)
{
	struct drv_qp *source = loop_create(WEIR_QP_MANAGED_SEND | WEIR_QP_CROSS_CHANNEL);
	struct weir_qp *inside = weir_qp_find(dev_a->host->hca, source->number);
	u64 start = BIT_ULL(32) * rnd_range(1, 3) - 2;
	struct drv_qp *early, *late;
	u32 i;

	inside->sq.cq->count = start;
	inside->sq.finished = start;
	inside->sq.tail = start;
	inside->sq.head = start;
	to_weir_rc(inside)->req.cur = start;
	source->sq.index = start;
	source->sq.record->dev_index = cpu_to_le32(start);
	source->sq.record->host_index = cpu_to_le32(start);
	for (i = 0; i < 4; i++)
		post(source, wr_nothing(source));
	post(source, wr_send_inv(buffer_part(buffer_dma(dev_a, 8), 0, ~0U), 0));
	early = waiting(source->send_cq, start + 4);
	late = waiting(source->send_cq, start + 5);

	enable(WEIR_OP_SEND_ENABLE, source, start + 3);
	expect_only_sends(source, 3, WEIR_WC_SUCCESS);
	expect_no_completion(early);
	CHECK_EQ(le64_to_cpu(drv_qp_hold(source).sq.posted), start + 5);

	enable(WEIR_OP_SEND_ENABLE, source, start + 5);
	expect_send(early, WEIR_WC_SUCCESS);
	expect_send(late, WEIR_WC_WAIT_BROKEN);
}

TEST(an_error_breaks_the_waits_from_its_position_on)
{
	struct drv_qp *source = cross_create(), *other, *exact, *beyond, *next;

	config.send_cq = source->send_cq;
	other = cross_create();
	config.send_cq = NULL;
	exact = waiting(source->send_cq, 3);
	beyond = waiting(source->send_cq, ~0ULL);
	post(beyond, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	next = waiting(beyond->send_cq, 1);

	add_cqes(source, 2);
	run_wr(source, unsignalled(wr_inv(0)), WEIR_WC_MEMORY_OP);
	expect_send(exact, WEIR_WC_WAIT_BROKEN);
	expect_send(beyond, WEIR_WC_WAIT_BROKEN);
	expect_send(beyond, WEIR_WC_FLUSHED);
	expect_send(next, WEIR_WC_WAIT_BROKEN);
	CHECK_EQ(drv_qp_state(next), WEIR_QPS_ERR);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 0);

	/* Neither a success nor another error moves that position. */
	add_cqes(other, 2);
	run_wr(source, wr_nothing(source), WEIR_WC_FLUSHED);
	run_wr(cross_create(), wr_wait(source->send_cq, 2), WEIR_WC_SUCCESS);
	run_wr(cross_create(), wr_wait(source->send_cq, 4), WEIR_WC_WAIT_BROKEN);
}

/* Three completions on a CQ that has room for two, and a wait for them. */
static struct drv_qp *overfill(u32 flags, enum weir_wc_status status)
{
	struct drv_qp *waiter = cross_create(), *source;
	u32 i;

	config.send_cq = drv_cq_create(dev_a, 1, WEIR_OWNER_KERNEL, 0, flags);
	source = cross_create();
	config.send_cq = NULL;
	post(waiter, wr_wait(source->send_cq, 3));
	for (i = 0; i < 3; i++)
		post(source, wr_nothing(source));
	expect_send(waiter, status);
	return source;
}

TEST(a_lost_completion_breaks_a_wait)
{
	struct drv_cq *cq = overfill(0, WEIR_WC_WAIT_BROKEN)->send_cq;

	expect_overrun(cq);
	run_wr(cross_create(), wr_wait(cq, 2), WEIR_WC_SUCCESS);
}

TEST(a_full_counter_cq_only_counts)
{
	struct drv_qp *source = overfill(WEIR_CQ_COUNTER, WEIR_WC_SUCCESS);

	expect_only_sends(source, 2, WEIR_WC_SUCCESS);
	add_cqes(source, 1);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_CQ_OVERRUNS), 0);

	/* Even an error that it has no room for counts as one. */
	post(source, wr_nothing(source));
	post(source, wr_nothing(source));
	post(source, wr_inv(0));
	run_wr(cross_create(), wr_wait(source->send_cq, 6), WEIR_WC_SUCCESS);
	run_wr(cross_create(), wr_wait(source->send_cq, 7), WEIR_WC_WAIT_BROKEN);
}

TEST(a_wait_lets_earlier_work_finish)
{
	struct pair p;

	config.flags = WEIR_QP_CROSS_CHANNEL;
	p = pair_create();
	sim_net.loss = 1000;
	post(p.a, wr_rdma(WEIR_OP_READ, NULL, NULL));
	post(p.a, wr_wait(p.a->send_cq, 1));
	expect_no_completion(p.a);
	sim_net.loss = 0;
	expect_only_sends(p.a, 2, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_WAITS), 1);
}

TEST(a_waiter_can_leave)
{
	struct drv_qp *source = cross_create(), *qps[4];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = waiting(source->send_cq, rnd_range(1, 2));
	qp_destroy(qps[0]);
	qp_move(qps[1], WEIR_QPS_ERR);
	CHECK_EQ(drv_qp_hold(qps[1]).cq, 0);
	qp_move(qps[2], WEIR_QPS_RESET);
	qp_bring_up(qps[2], WEIR_QPS_RTS, HOST_A, qps[2]->number);
	add_cqes(qps[2], 1);

	add_cqes(source, 2);
	expect_only_sends(qps[1], 1, WEIR_WC_FLUSHED);
	expect_no_completion(qps[2]);
	expect_only_sends(qps[3], 1, WEIR_WC_SUCCESS);
}

TEST(a_target_that_has_gone)
{
	struct drv_qp *target = loop_create(MANAGED), *qp;
	struct drv_wr old = wr_enable(WEIR_OP_SEND_ENABLE, target, 9);
	struct drv_cq *cq = cq_create(dev_a);

	qp = waiting(cq, 1);
	cq_destroy(cq);
	expect_send(qp, WEIR_WC_LOCAL_QP_OP);
	expect_refused(cross_create(), wr_wait(cq, 0));

	run_wr(cross_create(), old, WEIR_WC_SUCCESS);
	enable(WEIR_OP_RECV_ENABLE, target, 9);
	qp_move(target, WEIR_QPS_RESET);
	qp_bring_up(target, WEIR_QPS_RTS, HOST_A, target->number);
	expect_refused(cross_create(), old);
	post(target, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	expect_no_completion(target);
	CHECK_EQ(drv_qp_hold(target).rq.enabled, 0);
	enable(WEIR_OP_SEND_ENABLE, target, 1);
	expect_send(target, WEIR_WC_SUCCESS);

	qp_destroy(target);
	expect_refused(cross_create(), wr_enable(WEIR_OP_RECV_ENABLE, target, 1));
}

TEST(a_number_that_is_used_again)
{
	struct drv_cq *cq = cq_create(dev_a);
	struct drv_qp *first, *second;

	/* QP1 is the one object that gets its number back at once. */
	config.flags = MANAGED;
	first = ud_create(dev_a, WEIR_QPT_GSI);
	qp_destroy(first);
	second = ud_create(dev_a, WEIR_QPT_GSI);
	CHECK_EQ(second->number, first->number);
	expect_refused(cross_create(), wr_enable(WEIR_OP_SEND_ENABLE, first, 1));
	CHECK_EQ(drv_qp_hold(second).sq.enabled, 0);
	enable(WEIR_OP_SEND_ENABLE, second, 1);

	cq_destroy(cq);
	cq->number = cq_create(dev_a)->number;
	expect_refused(cross_create(), wr_wait(cq, 0));
}

TEST(a_request_names_only_objects_of_its_owner)
{
	static const u32 owners[] = { WEIR_OWNER_KERNEL, USER_OWNER, USER_OWNER + 1 };
	u32 i, j;

	for (i = 0; i < ARRAY_SIZE(owners); i++) {
		for (j = 0; j < ARRAY_SIZE(owners); j++) {
			u32 status = i == j ? WEIR_WC_SUCCESS : WEIR_WC_LOCAL_QP_OP;
			struct weir_hold_attr hold;
			struct drv_qp *target;

			config.owner = owners[i];
			target = loop_create(MANAGED);
			config.owner = owners[j];
			run_wr(cross_create(), wr_wait(target->send_cq, 0), status);
			run_wr(cross_create(), wr_enable(WEIR_OP_SEND_ENABLE, target, 1), status);
			run_wr(cross_create(), wr_enable(WEIR_OP_RECV_ENABLE, target, 1), status);
			hold = drv_qp_hold(target);
			CHECK_EQ(le64_to_cpu(hold.sq.enabled), i == j);
			CHECK_EQ(le64_to_cpu(hold.rq.enabled), i == j);
		}
	}
}

TEST(cross_channel_refusals)
{
	struct drv_qp *target = loop_create(MANAGED);
	const struct drv_wr wrs[] = {
		wr_wait(target->send_cq, 0),
		wr_enable(WEIR_OP_SEND_ENABLE, target, 1),
		wr_enable(WEIR_OP_RECV_ENABLE, target, 1),
	};
	u32 i;

	config.flags = WEIR_QP_CROSS_CHANNEL;
	config.type = WEIR_QPT_UC;
	for (i = 0; i < ARRAY_SIZE(wrs); i++) {
		struct drv_wr with_data = wrs[i];

		with_data.count = 1;
		expect_refused(cross_create(), with_data);
		expect_refused(loop_create(0), wrs[i]);
		expect_refused(pair_create().a, wrs[i]);
		expect_refused(ud_create(dev_a, WEIR_QPT_UD), wrs[i]);
	}
	expect_refused(cross_create(),
		       wr_enable(WEIR_OP_SEND_ENABLE, loop_create(WEIR_QP_MANAGED_RECV), 1));
	expect_refused(cross_create(),
		       wr_enable(WEIR_OP_RECV_ENABLE, loop_create(WEIR_QP_MANAGED_SEND), 1));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_WAITS) + drv_counter(dev_a, WEIR_CNT_ENABLES), 0);
}

TEST(why_a_queue_stands_still)
{
	struct drv_qp *source = cross_create(), *qp = loop_create(WEIR_QP_FLAGS);
	static const struct weir_hold_attr none;
	struct weir_hold_attr hold;

	add_cqes(source, 2);
	post(qp, wr_nothing(qp));
	post(qp, wr_wait(source->send_cq, 7));
	post(qp, wr_nothing(qp));
	post_recv(qp, NULL);
	enable(WEIR_OP_RECV_ENABLE, qp, 4);
	hold = drv_qp_hold(qp);
	CHECK(le64_to_cpu(hold.sq.posted) == 3 && !hold.sq.enabled && !hold.cq);
	CHECK(le64_to_cpu(hold.rq.posted) == 1 && le64_to_cpu(hold.rq.enabled) == 4);

	enable(WEIR_OP_SEND_ENABLE, qp, 2);
	expect_only_sends(qp, 1, WEIR_WC_SUCCESS);
	hold = drv_qp_hold(qp);
	CHECK(le64_to_cpu(hold.sq.posted) == 3 && le64_to_cpu(hold.sq.enabled) == 2);
	CHECK(le64_to_cpu(hold.threshold) == 7 && le64_to_cpu(hold.count) == 2);
	CHECK_EQ(le32_to_cpu(hold.cq), source->send_cq->number);
	CHECK_EQ(le32_to_cpu(hold.cq_handle), source->send_cq->handle);

	qp_move(qp, WEIR_QPS_RESET);
	hold = drv_qp_hold(qp);
	CHECK(!memcmp(&hold, &none, sizeof(hold)));
	hold = drv_qp_hold(source);
	CHECK(!memcmp(&hold, &none, sizeof(hold)));
}
