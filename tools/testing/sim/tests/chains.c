// SPDX-License-Identifier: GPL-2.0
/* What long chains and many waiters cost. */
#include <stdio.h>

#include "engine/wire/burst.h"
#include "test.h"

#define CHAIN_LINKS	2000
#define LOG_LONG_QUEUE	14
#define COST_BATCH	200

static u64 waits_run(void)
{
	return drv_counter(dev_a, WEIR_CNT_WAITS);
}

/* Were a completion to run its waiters itself, one step would take many links. */
SEEDED_TEST(a_long_chain_does_not_recurse, 1)
{
	struct drv_qp *first, *last, *qp;
	u32 i;

	config.log_depth = 1;
	config.log_cq_depth = 1;
	first = cross_create();
	qp_move(first, WEIR_QPS_SQD);
	post(first, wr_nothing(first));
	for (i = 1, last = first; i < CHAIN_LINKS; i++, last = qp) {
		if (i % 2) {
			qp = cross_create();
			post(qp, wr_wait(last->send_cq, 1));
		} else {
			qp = loop_create(WEIR_QP_CROSS_CHANNEL | WEIR_QP_MANAGED_SEND);
			post(qp, wr_nothing(qp));
			post(last, wr_enable(WEIR_OP_SEND_ENABLE, qp, 1));
		}
	}
	expect_idle();
	CHECK_EQ(waits_run(), 0);

	qp_move(first, WEIR_QPS_RTS);
	for (i = 1; time_step(); i++)
		CHECK_EQ(waits_run(), i);
	CHECK_EQ(waits_run(), CHAIN_LINKS);
	expect_send(last, WEIR_WC_SUCCESS);
}

/* While @total waits run back to back, another connection has its round trips. */
static void expect_fair_shares(u64 total)
{
	u64 done = waits_run(), trips = 0;
	struct weir_cqe cqe;
	struct pair p;

	config.log_depth = 0;
	p = pair_create();
	post(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	while (done < total) {
		CHECK(time_step());
		CHECK(waits_run() - done <= WEIR_TX_BUDGET);
		done = waits_run();
		if (drv_cq_poll(p.a->send_cq, &cqe)) {
			CHECK_EQ(cqe_status(&cqe), WEIR_WC_SUCCESS);
			post(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
			trips++;
		}
	}
	CHECK(trips >= 4);
}

static struct drv_qp *long_queue(void)
{
	config.log_depth = LOG_LONG_QUEUE;
	config.cq_flags = WEIR_CQ_COUNTER;
	return cross_create();
}

SEEDED_TEST(a_long_queue_of_met_waits_starves_nobody, 2)
{
	struct drv_qp *qp = long_queue();
	u32 i;

	/* Each waits for the completion of the one before it. */
	for (i = 0; i < BIT(LOG_LONG_QUEUE); i++) {
		struct drv_wr wr = wr_wait(qp->send_cq, i);

		drv_write_send(qp, &wr);
	}
	drv_wq_publish(qp, &qp->sq);
	expect_fair_shares(i);
}

SEEDED_TEST(two_queues_that_wake_each_other_starve_nobody, 2)
{
	struct drv_qp *ping = long_queue(), *pong = long_queue();
	u32 i;

	for (i = 0; i < BIT(LOG_LONG_QUEUE); i++) {
		post(pong, wr_wait(ping->send_cq, i + 1));
		post(ping, wr_wait(pong->send_cq, i));
	}
	expect_fair_shares(2 * i);
}

static struct drv_qp *source_with_waiters(u32 count)
{
	struct drv_qp *source = cross_create();

	while (count--)
		post(cross_create(),
		     wr_wait(source->send_cq, BIT(30) + rnd_range(0, 1000)));
	expect_idle();
	return source;
}

static u64 blocks_run;

__with(no_sanitize("address", "undefined")) void __sanitizer_cov_trace_pc(void)
{
	blocks_run++;
}

/* The engine's basic blocks, from posting a request to its completion. */
static u64 completion_cost(struct drv_qp *source)
{
	u64 start = blocks_run;
	u32 i;

	for (i = 0; i < COST_BATCH; i++) {
		post(source, wr_nothing(source));
		/* The doorbell may leave the work to a task. No waiter's task runs. */
		CHECK(sim_run(MSEC) <= 1);
		expect_send(source, WEIR_WC_SUCCESS);
	}
	return (blocks_run - start) / COST_BATCH;
}

SEEDED_TEST(unmet_waiters_cost_a_completion_nothing, 1)
{
	u64 with_few = completion_cost(source_with_waiters(10));
	u64 with_many = completion_cost(source_with_waiters(1000));

	printf("# a completion: %llu basic blocks with 10 waiters, %llu with 1,000\n",
	       with_few, with_many);
	/* Chance picks which doorbells go by way of a task. */
	CHECK(with_few && with_many <= with_few * 21 / 20);
}
