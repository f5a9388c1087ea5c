// SPDX-License-Identifier: GPL-2.0
/* A test's threads, and one more that does all that is allowed at any time. */
#include <weir_plat.h>

#include "test.h"

#define MAX_STRESSED	8

static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
/* The latest QP numbers of each device. Their QPs may have gone. */
static u32 stressed[2][MAX_STRESSED], nr_stressed[2];
static bool done;

void control_lock(void)
{
	pthread_mutex_lock(&control);
}

void control_unlock(void)
{
	pthread_mutex_unlock(&control);
}

/* Returns @qp. */
struct drv_qp *stress_qp(struct drv_qp *qp)
{
	bool side = qp->dev == dev_b;

	WRITE_ONCE(stressed[side][relaxed_add(&nr_stressed[side], 1) % MAX_STRESSED], qp->number);
	return qp;
}

static void stress_once(struct drv_dev *dev, u32 number)
{
	struct weir_eqe eqe;

	sim_doorbell(dev->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_QP, number);
	sim_reg_read(dev->host, rnd_range(0, WEIR_REG_CMDQ_KICK / 4) * 4);
	switch (rnd_range(0, 15)) {
	case 0:
		WITH_CONTROL(drv_cmd_on(dev, WEIR_CMD_QUERY_QP, number));
		break;
	case 1:
		WITH_CONTROL(drv_cmd_on(dev, WEIR_CMD_QUERY_HOLD, number));
		break;
	case 2:
		sim_set_link(dev->host, true, rnd_range(1500, 9000));
		break;
	case 3:
		control_lock();
		while (drv_eq_poll(dev, WEIR_ASYNC_VECTOR, &eqe))
			;
		control_unlock();
		break;
	}
}

static void stress(u32 index)
{
	while (!READ_ONCE(done)) {
		u32 i = rnd_range(0, MAX_STRESSED - 1);

		stress_once(dev_a, READ_ONCE(stressed[0][i]));
		stress_once(dev_b, READ_ONCE(stressed[1][i]));
		time_step();
	}
}

/* Short packets and short timers make the most of a little data. */
void threads_begin(void)
{
	memset(stressed, 0, sizeof(stressed));
	config.log_mtu = WEIR_MIN_LOG_MTU;
	config.timeout = 11;
	config.min_rnr_timer = 1;
	config.log_cq_depth = 6;
}

/* Run @fn in @count threads, each with its index, until all have returned. */
void threads_run(void (*fn)(u32 index), u32 count)
{
	pthread_t stressor;

	done = false;
	thread_start(&stressor, stress, 0);
	run_threads(count, fn);
	WRITE_ONCE(done, true);
	pthread_join(stressor, NULL);
}

struct pair locked_pair(struct drv_dev *a, struct drv_dev *b)
{
	struct pair p = WITH_CONTROL(pair_between(a, b));

	stress_qp(p.a);
	stress_qp(p.b);
	return p;
}

struct buffer *locked_mr(struct drv_dev *dev, u32 len, u32 access)
{
	return WITH_CONTROL(buffer_mr(dev, len, access));
}

/* A QP with CQs of its own, and those. */
void destroy_with_cqs(struct drv_qp *qp)
{
	control_lock();
	qp_destroy(qp);
	drv_ring_revoke(&qp->sq);
	drv_ring_revoke(&qp->rq);
	cq_destroy(qp->send_cq);
	cq_destroy(qp->recv_cq);
	drv_ring_revoke(&qp->send_cq->ring);
	drv_ring_revoke(&qp->recv_cq->ring);
	control_unlock();
}
