// SPDX-License-Identifier: GPL-2.0
/* A function that has stopped. The driver must end all work in its place. */
#include <linux/irq.h>

#include "fake.h"

#define DEAD_DEPTH	8
/* The receives that ib_core keeps posted on QP1 */
#define DEAD_MADS	512

static void dead_stop(struct fake *fake)
{
	struct wt_events *seen = wt_device_events(fake->test, fake->dev);

	fake->status |= WEIR_STATUS_FAILED;
	fake_interrupt(fake, 0);
	KUNIT_ASSERT_TRUE(fake->test,
			  wt_eventually(atomic_read(&seen->async[IB_EVENT_DEVICE_FATAL])));
}

/* Both queues are full, and a wait is first among the sends. */
static struct wt_end *dead_full_end(struct fake *fake, struct ib_cq *cq, u64 id)
{
	struct wt_end *end = fake_end(fake, &(struct wt_opts) {
		.cq = cq, .cap = { DEAD_DEPTH, DEAD_DEPTH }, .create_flags = WT_CROSS,
	});

	wt_wait(end, id, end->cq, 1, 0);
	wt_fill_queues(end, id, DEAD_DEPTH);
	return end;
}

static void dead_flushes_after_what_completed(struct kunit *test)
{
	struct wt_end *end = dead_full_end(test->priv, NULL, 0);

	fake_complete(end, 0, 0);
	fake_complete(end, 1, 0);
	KUNIT_ASSERT_EQ(test, ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP), 0);
	dead_stop(test->priv);
	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&end->events.completions) == 1));
	wt_done(end, 0);
	wt_done(end, 1);
	wt_expect_only(end, 2, 2 * DEAD_DEPTH - 2, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, atomic_read(&end->events.completions), 1);
}

static void dead_flushes_new_work(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);

	dead_stop(test->priv);
	KUNIT_ASSERT_EQ(test, ib_req_notify_cq(end->cq, IB_CQ_SOLICITED), 0);
	wt_post(end, &(struct ib_send_wr) { .wr_id = 1, .opcode = IB_WR_SEND });
	wt_recv(end, 2, wt_sge(end, 0, 0));
	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&end->events.completions) == 1));
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP |
						IB_CQ_REPORT_MISSED_EVENTS), 1);
	wt_expect_only(end, 1, 2, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_counter(test, end->dev, "driver_flushes") ==
					      DEAD_MADS + 2));
}

/* A QP that goes takes its flush along, and leaves that of the others. */
static void dead_moves(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct ib_cq *cq = wt_cq(test, fake->dev, 8 * DEAD_DEPTH, NULL);
	struct wt_end *reset = dead_full_end(fake, cq, 0), *gone = dead_full_end(fake, cq, 0);
	struct wt_end *failed = dead_full_end(fake, cq, 0);

	dead_stop(fake);
	wt_qp_destroy(test, gone->qp);
	KUNIT_EXPECT_EQ(test, wt_move(failed, IB_QPS_ERR), 0);
	KUNIT_EXPECT_EQ(test, wt_move(reset, IB_QPS_RESET), 0);
	KUNIT_EXPECT_EQ(test, wt_move(reset, IB_QPS_INIT), -EIO);
	KUNIT_EXPECT_EQ(test, wt_state(failed), IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, wt_state(reset), IB_QPS_RESET);
	wt_expect_only(failed, 0, 2 * DEAD_DEPTH, IB_WC_WR_FLUSH_ERR);
}

KUNIT_ARRAY_PARAM_DESC(dead_pollers, wt_poll_contexts, name);

static struct ib_cq *dead_polled_cq(struct kunit *test)
{
	const struct wt_poll_context *param = test->param_value;
	struct fake *fake = test->priv;

	return wt_polled_cq(test, fake->dev, param->context);
}

/* With no interrupt, it is the drain's own command that finds the device dead. */
static void dead_drain(struct kunit *test)
{
	struct wt_flush_counter *first = wt_flush_counter(test), *second = wt_flush_counter(test);
	struct fake *fake = test->priv;
	struct wt_end *a = dead_full_end(fake, dead_polled_cq(test), wt_flush_wr_id(first));
	struct wt_end *b = dead_full_end(fake, a->cq, wt_flush_wr_id(second));

	fake->status |= WEIR_STATUS_FAILED;
	ib_drain_qp(a->qp);
	KUNIT_EXPECT_EQ(test, first->flushed, 2 * DEAD_DEPTH);
	ib_drain_qp(b->qp);
	KUNIT_EXPECT_EQ(test, second->flushed, 2 * DEAD_DEPTH);
}

/* ib_core waits a minute for the last receive of a QP with an SRQ. */
static void dead_drain_with_an_srq(struct kunit *test)
{
	struct wt_flush_counter *counter = wt_flush_counter(test);
	struct fake *fake = test->priv;
	struct wt_opts opts = { .cq = dead_polled_cq(test), .pd = wt_pd(test, fake->dev) };
	struct wt_end *end;

	opts.srq = wt_srq(test, opts.pd, 1, NULL);
	end = fake_end(fake, &opts);
	wt_empty_write(end, wt_flush_wr_id(counter));
	dead_stop(fake);
	ib_drain_qp(end->qp);
	KUNIT_EXPECT_EQ(test, counter->flushed, 1);
	KUNIT_EXPECT_TRUE(test,
			  wt_eventually(wt_event_count(end, IB_EVENT_QP_LAST_WQE_REACHED) == 1));

	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_RESET), 0);
	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_ERR), 0);
	KUNIT_EXPECT_TRUE(test,
			  wt_eventually(wt_event_count(end, IB_EVENT_QP_LAST_WQE_REACHED) == 2));
	KUNIT_EXPECT_PTR_NE(test, end->events.async_task, current);
}

static void dead_drain_counter_cq(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct wt_end *end = dead_full_end(fake, wt_counter_cq(test, fake->dev, 1), 0);

	dead_stop(fake);
	ib_drain_qp(end->qp);
	wt_expect_only(end, 0, 2 * DEAD_DEPTH, IB_WC_WR_FLUSH_ERR);
}

static void dead_reset_forgets_the_devices_index(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct wt_end *end = dead_full_end(fake, wt_counter_cq(test, fake->dev, 1), 0);
	int i;

	fake_qp(end)->rq.record->dev_index = cpu_to_le32(2);
	dead_stop(fake);
	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_RESET), 0);
	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_ERR), 0);
	for (i = 0; i < 3; i++)
		wt_recv(end, i, wt_sge(end, 0, 0));
	wt_expect_only(end, 0, 3, IB_WC_WR_FLUSH_ERR);
}

struct dead_late {
	unsigned int irq;
	int depth;
	int deepest;
};

/* The device's last interrupt comes while it runs. */
static void dead_late_handler(struct ib_cq *cq, void *context)
{
	struct dead_late *late = context;

	WRITE_ONCE(late->deepest, max(late->deepest, late->depth + 1));
	if (!late->depth++)
		generic_handle_irq_safe(late->irq);
	late->depth--;
}

static void dead_handler_does_not_nest(struct kunit *test)
{
	struct dead_late *late = wt_alloc(test, sizeof(*late));
	struct fake *fake = test->priv;
	struct wt_end *end = dead_full_end(fake, NULL, 0);

	late->irq = fake->first_irq + FAKE_COMP_VECTOR;
	end->cq->comp_handler = dead_late_handler;
	end->cq->cq_context = late;
	KUNIT_ASSERT_EQ(test, ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP), 0);
	fake_write_eqe(fake, FAKE_COMP_VECTOR, WEIR_EVENT_COMPLETION, fake_cq(end));
	dead_stop(fake);
	KUNIT_ASSERT_TRUE(test, wt_eventually(READ_ONCE(late->deepest)));
	wt_settle();
	KUNIT_EXPECT_EQ(test, late->deepest, 1);
}

static struct kunit_case dead_cases[] = {
	KUNIT_CASE(dead_reset_forgets_the_devices_index),
	KUNIT_CASE(dead_handler_does_not_nest),
	KUNIT_CASE(dead_flushes_after_what_completed),
	KUNIT_CASE(dead_flushes_new_work),
	KUNIT_CASE(dead_moves),
	KUNIT_CASE_PARAM(dead_drain, dead_pollers_gen_params),
	KUNIT_CASE_PARAM(dead_drain_with_an_srq, dead_pollers_gen_params),
	KUNIT_CASE(dead_drain_counter_cq),
	{}
};

kunit_test_suite(WT_SUITE("weir_dead", dead_cases, .init = fake_test_init));
