// SPDX-License-Identifier: GPL-2.0
/* Many work requests, many QPs, and QPs that do nothing. */
#include <stdio.h>

#include "engine/engine.h"
#include "test.h"

#define SENDS		12
#define BUSY_QPS	1000
#define DEPTH		2

static void ring_inline(struct drv_qp *qp)
{
	const struct drv_wr wr = wr_send(NULL);

	drv_write_send(qp, &wr);
	drv_ring_publish(&qp->sq);
	if (qp->sq.record->need_kick)
		sim_doorbell_inline(dev_a->host, WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP, qp->number);
}

/* The bursts that it takes for SENDS that are posted one after another. */
static u64 bursts_for_sends(void)
{
	struct drv_qp *qp = peer_connect();
	u64 before = sim_net_bursts();
	u32 i;

	settle();
	ring_inline(qp);
	/* With nothing in flight, a SEND does not wait for company. */
	CHECK_EQ(sim_net_bursts(), before + 1);
	for (i = 1; i < SENDS; i++)
		ring_inline(qp);

	for (i = 0; i < SENDS; i++)
		peer_expect(SEND_ONLY, i);
	CHECK(qp->sq.record->need_kick);
	peer_reply(qp, ACK, SENDS - 1);
	expect_sends(qp, 0, SENDS);
	return sim_net_bursts() - before;
}

TEST(deferred_doorbells_share_a_burst)
{
	fast_paths(FAST_BURSTS | FAST_BATCH_SENDS, true);
	CHECK_EQ(bursts_for_sends(), 2);
	fast_paths(FAST_BATCH_SENDS, false);
	CHECK_EQ(bursts_for_sends(), SENDS);
	fast_paths(FAST_BATCH_SENDS, true);
	fast_paths(FAST_BURSTS, false);
	CHECK_EQ(bursts_for_sends(), SENDS);
}

static u32 sending_cpus;

static bool note_cpu(struct sim_packet *pkt)
{
	sending_cpus |= BIT(sim_cpu());
	return true;
}

/* Some seeds leave the task queued on the CPU that the QP is about to leave. */
SEEDED_TEST(a_late_task_does_not_overtake, 64)
{
	struct drv_qp *qp = peer_connect();
	u32 i;

	settle();
	for (i = 0; i < 2; i++)
		drv_qp_doorbell(qp);
	sending_cpus = 0;
	sim_net.filter = note_cpu;
	for (i = 0; i < 2; i++)
		ring_inline(qp);
	for (i = 0; i < 2; i++)
		peer_expect(SEND_ONLY, i);
	CHECK_EQ(sending_cpus, BIT(0));
}

static bool batches(const struct drv_qp *qp)
{
	bool deferred;

	sim_enter(SIM_ATOMIC, 0);
	deferred = weir_hca_defer_doorbell(qp->dev->host->hca,
					   WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP, qp->number);
	sim_leave();
	return deferred;
}

static bool batches_after_an_event(void)
{
	struct pair p = pair_create();

	CHECK(!batches(p.a));
	drv_cq_arm(p.a->send_cq, false);
	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, NULL, buffer_mr(dev_b, 1, FULL_ACCESS)),
	       WEIR_WC_SUCCESS);
	return batches(p.a);
}

TEST(only_a_kernel_consumer_that_sleeps_is_batched)
{
	fast_paths(FAST_BATCH_SENDS, false);
	CHECK(!batches_after_an_event());
	fast_paths(FAST_BATCH_SENDS, true);
	CHECK(batches_after_an_event());
	config.owner = 1;
	CHECK(!batches_after_an_event());
}

TEST(a_deferred_doorbell_outlives_a_change_of_state)
{
	struct drv_qp *qp;

	fast_paths(FAST_BATCH_SENDS, true);
	qp = peer_connect();
	settle();
	ring_inline(qp);
	ring_inline(qp);
	CHECK(!qp->sq.record->need_kick);
	qp_move(qp, WEIR_QPS_SQD);
	CHECK_EQ(peer_discard(), 1);
	qp_move(qp, WEIR_QPS_RTS);
	CHECK_EQ(peer_discard(), 1);

	ring_inline(qp);
	qp_move(qp, WEIR_QPS_ERR);
	ring_inline(qp);
	settle();
	CHECK_EQ(drv_ring_dev_index(&qp->sq), 4);
}

/* They all share one link, whose queue marks their packets. */
SEEDED_TEST(a_thousand_busy_qps_starve_none, 1)
{
	const struct drv_wr wr = wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 2048),
					 buffer_mr(dev_b, 2048, FULL_ACCESS));
	struct drv_qp **qps = sim_zalloc(BUSY_QPS * sizeof(*qps));
	u32 least = ~0U, most = 0, i;
	struct weir_cqe cqe;
	u64 end;

	config.log_depth = 2;
	config.log_cq_depth = 2;
	config.timeout = 0;
	for (i = 0; i < BUSY_QPS; i++)
		qps[i] = pair_create().a;
	sim_net.mbit_per_s = 10000;
	sim_net.mark_wait = MSEC;

	for (end = now_ns() + 20 * MSEC; now_ns() < end; sim_run(200 * USEC)) {
		for (i = 0; i < BUSY_QPS; i++) {
			while (drv_cq_poll(qps[i]->send_cq, &cqe))
				CHECK(!cqe_status(&cqe));
			while (qps[i]->sq.index - qps[i]->send_cq->ring.index < DEPTH)
				post(qps[i], wr);
		}
	}
	for (i = 0; i < BUSY_QPS; i++) {
		least = min(least, qps[i]->send_cq->ring.index);
		most = max(most, qps[i]->send_cq->ring.index);
	}
	printf("# each of %u QPs completed %u to %u WRITEs\n", BUSY_QPS, least, most);
	CHECK(least >= 4 * DEPTH && most - least <= DEPTH);
}

/* The engine's memory for one more connected QP. The rings are the host's. */
static u64 bytes_of_qp(u8 log_depth, u8 rd_atomic)
{
	u64 before;

	config.log_depth = log_depth;
	config.rd_atomic = rd_atomic;
	config.send_cq = cq_create(dev_a);
	config.recv_cq = config.send_cq;
	before = sim_engine_bytes();
	peer_connect();
	return sim_engine_bytes() - before;
}

SEEDED_TEST(the_memory_of_an_idle_qp, 1)
{
	static const u16 shapes[][3] = {
		{ 5, 16, 4608 }, { 7, 1, 8192 }, { 7, 16, 8192 }, { 7, 64, 8192 },
		{ 7, WEIR_MAX_RD_ATOMIC, 10752 },
	};
	u32 i;

	/* The first also pays for the table. */
	peer_connect();
	for (i = 0; i < ARRAY_SIZE(shapes); i++) {
		u64 bytes = bytes_of_qp(shapes[i][0], shapes[i][1]);

		printf("# a connected RC QP, depth %u, READ depth %u: %llu bytes\n",
		       1 << shapes[i][0], shapes[i][1], bytes);
		CHECK(bytes <= shapes[i][2]);
	}
}

TEST(an_idle_qp_has_no_timer)
{
	struct buffer *local = buffer_mr(dev_a, 65536, FULL_ACCESS);
	struct buffer *remote = buffer_mr(dev_b, 65536, FULL_ACCESS);
	struct pair p = pair_create();

	settle();
	CHECK(!sim_timer_next());

	/* Nor has one that has met loss and congestion, once its timers have run out. */
	sim_net.loss = 20;
	sim_net.mark = 200;
	while (!drv_counter(dev_a, WEIR_CNT_RETRANSMITS)) {
		run_wr(p.a, wr_rdma(WEIR_OP_WRITE, local, remote), WEIR_WC_SUCCESS);
		run_wr(p.a, wr_rdma(WEIR_OP_READ, local, remote), WEIR_WC_SUCCESS);
	}
	expect_idle();
}
