// SPDX-License-Identifier: GPL-2.0
/* Resizing a CQ, moderating its events, and timestamps. */
#include "test.h"

static void moderate(struct drv_cq *cq, u16 count, u16 period)
{
	drv_cq_moderate(cq, count, period);
	drv_cq_arm(cq, false);
}

static u32 interrupts(void)
{
	return sim_take_interrupts(dev_a->host, DRV_COMPLETION_VECTOR);
}

TEST(resizing_a_cq_keeps_its_entries)
{
	struct drv_qp *qp = cross_create(), *waiter = cross_create();
	struct drv_cq *cq = qp->send_cq;
	u32 polled = 0;

	post(waiter, wr_wait(cq, 500));
	while (qp->sq.index < 500) {
		u32 log_depth = rnd_range(0, 9), count = rnd_range(0, 30);

		expect_no_completion(waiter);
		while (count-- && qp->sq.index - polled < BIT(cq->ring.attr.log_depth))
			post(qp, wr_nothing(qp));
		settle();
		CHECK_EQ(drv_cq_resize(cq, log_depth),
			 qp->sq.index - polled > BIT(log_depth) ? WEIR_CMD_BAD_PARAM : WEIR_CMD_OK);
		for (count = rnd_range(0, qp->sq.index - polled); count; count--)
			expect_sends(qp, polled++, 1);
	}
	expect_send(waiter, WEIR_WC_SUCCESS);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

TEST(resizing_a_cq_leaves_it_armed_or_not)
{
	struct drv_qp *qp = cross_create();

	drv_cq_arm(qp->send_cq, false);
	CHECK_EQ(drv_cq_resize(qp->send_cq, 2), WEIR_CMD_OK);
	add_cqes(qp, 1);
	expect_cq_event(qp->send_cq);
	CHECK_EQ(drv_cq_resize(qp->send_cq, 3), WEIR_CMD_OK);
	add_cqes(qp, 1);
	expect_no_event(dev_a, DRV_COMPLETION_VECTOR);
}

TEST(moderation_by_count)
{
	struct drv_qp *qp = cross_create();
	u32 count;

	for (count = 1; count < 5; count++) {
		moderate(qp->send_cq, count, 5000);
		add_cqes(qp, count - 1);
		settle();
		CHECK_EQ(interrupts(), 0);
		add_cqes(qp, 1);
		CHECK_EQ(interrupts(), 1);
		expect_cq_event(qp->send_cq);
	}
	/* The timers that are left tell nothing, even to a CQ that is armed again. */
	drv_cq_arm(qp->send_cq, false);
	expect_idle();
	CHECK_EQ(interrupts(), 0);
}

TEST(moderation_by_time)
{
	struct drv_qp *qp = cross_create();
	u32 count;

	/* This leaves a timer behind that is too early for the next event. */
	moderate(qp->send_cq, 2, 1000);
	add_cqes(qp, 2);
	expect_cq_event(qp->send_cq);
	interrupts();

	for (count = 0; count <= 10; count += 10) {
		moderate(qp->send_cq, count, 1000);
		add_cqes(qp, 1);
		sim_run(900 * USEC);
		add_cqes(qp, 3);
		sim_run(90 * USEC);
		CHECK_EQ(interrupts(), 0);
		sim_run(20 * USEC);
		CHECK_EQ(interrupts(), 1);
		expect_cq_event(qp->send_cq);
	}
}

TEST(what_moderation_does_not_hold_back)
{
	struct drv_qp *qp = cross_create(), *waiter = cross_create();

	moderate(qp->send_cq, 100, 0);
	add_cqes(qp, 1);
	CHECK_EQ(interrupts(), 1);

	moderate(qp->send_cq, 100, 5000);
	post(waiter, wr_wait(qp->send_cq, 2));
	add_cqes(qp, 1);
	expect_send(waiter, WEIR_WC_SUCCESS);
	CHECK_EQ(interrupts(), 0);
	run_wr(qp, wr_inv(0), WEIR_WC_MEMORY_OP);
	CHECK_EQ(interrupts(), 1);
}

TEST(a_destroyed_cq_takes_its_held_event_along)
{
	struct drv_qp *qp = cross_create();

	moderate(qp->send_cq, 0, 5000);
	add_cqes(qp, 1);
	qp_destroy(qp);
	cq_destroy(qp->send_cq);
	expect_idle();
	CHECK_EQ(interrupts(), 0);
}

static u64 device_clock(void)
{
	return le64_to_cpu(drv_query(dev_a, WEIR_CMD_QUERY_CLOCK, 0)->clock);
}

TEST(timestamps_are_of_the_devices_clock)
{
	struct drv_qp *plain = cross_create(), *qp;
	u64 start = device_clock();
	struct weir_cqe cqe;

	sim_run(5 * SEC);
	CHECK_EQ(device_clock() - start, 5 * SEC);
	CHECK_EQ(run_wr(plain, wr_nothing(plain), WEIR_WC_SUCCESS).timestamp, 0);

	config.cq_flags = WEIR_CQ_TIMESTAMPS;
	qp = cross_create();
	post_recv(qp, NULL);
	start = device_clock();
	cqe = run_wr(qp, wr_send(NULL), WEIR_WC_SUCCESS);
	CHECK_EQ(le64_to_cpu(cqe.timestamp), device_clock());
	cqe = expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK(le64_to_cpu(cqe.timestamp) > start && le64_to_cpu(cqe.timestamp) < device_clock());
}
