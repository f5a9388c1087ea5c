// SPDX-License-Identifier: GPL-2.0
/*
 * Threads post to one queue, and ring after they have unlocked. Another only polls its
 * small CQ, so nothing but that ring's index orders the reuse of an entry.
 */
#include <pthread.h>

#include "test.h"

#define POSTERS		3
#define REQUESTS	40
#define LOG_CQ_DEPTH	2

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *sources[POSTERS * REQUESTS], *targets[POSTERS * REQUESTS];
static struct drv_qp *qp;

static bool try_post(void)
{
	u32 polled = le32_to_cpu(READ_ONCE(qp->send_cq->ring.record->host_index)), i;
	struct drv_wr wr;
	bool room;

	pthread_mutex_lock(&queue_lock);
	i = qp->sq.index;
	room = i - polled < BIT(LOG_CQ_DEPTH) && !drv_wq_full(&qp->sq);
	if (room) {
		wr = wr_rdma(WEIR_OP_WRITE, sources[i], targets[i]);
		drv_write_send(qp, &wr);
		drv_ring_publish(&qp->sq);
	}
	pthread_mutex_unlock(&queue_lock);

	if (room)
		drv_wq_kick(qp, &qp->sq);
	return room;
}

static void take_part(u32 index)
{
	u32 i;

	if (index < POSTERS) {
		for (i = 0; i < REQUESTS; i++)
			WAIT_UNTIL(try_post());
		return;
	}
	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		CHECK_EQ(le32_to_cpu(expect_send(qp, WEIR_WC_SUCCESS).index), i);
		CHECK(buffer_holds(targets[i], buffer_bytes(sources[i])));
	}
}

/* No other thread rings for this QP, so a lost doorbell hangs it. */
PROPERTY_TEST(posters_share_a_queue, USUAL_SEEDS)
{
	u32 i;

	threads_begin();
	config.log_cq_depth = LOG_CQ_DEPTH;
	qp = pair_create().a;
	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		sources[i] = buffer_dma(dev_a, rnd_range(1, 600));
		targets[i] = buffer_mr(dev_b, sources[i]->len, FULL_ACCESS);
	}
	threads_run(take_part, POSTERS + 1);
}
