// SPDX-License-Identifier: GPL-2.0
/* A test's threads, and one more that does all that is allowed at any time. */
#include <weir_plat.h>

#include "crowd.h"

#define MAX_PESTERED	8

static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
/* The latest QP numbers of each device. Their QPs may have gone. */
static u32 pestered[2][MAX_PESTERED], nr_pestered[2];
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
struct drv_qp *crowd_pester(struct drv_qp *qp)
{
	bool side = qp->dev == dev_b;

	WRITE_ONCE(pestered[side][relaxed_add(&nr_pestered[side], 1) % MAX_PESTERED], qp->number);
	return qp;
}

static void pester_once(struct drv_dev *dev, u32 number)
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

static void pester(u32 index)
{
	while (!READ_ONCE(done)) {
		u32 i = rnd_range(0, MAX_PESTERED - 1);

		pester_once(dev_a, READ_ONCE(pestered[0][i]));
		pester_once(dev_b, READ_ONCE(pestered[1][i]));
		time_step();
	}
}

/* Short packets and short timers make the most of a little data. */
void crowd_begin(void)
{
	memset(pestered, 0, sizeof(pestered));
	config.log_mtu = WEIR_MIN_LOG_MTU;
	config.timeout = 11;
	config.min_rnr_timer = 1;
	config.log_cq_depth = 6;
}

/* Run @fn in @count threads, each with its index, until all have returned. */
void crowd_run(void (*fn)(u32 index), u32 count)
{
	pthread_t pesterer;

	done = false;
	thread_start(&pesterer, pester, 0);
	run_threads(count, fn);
	WRITE_ONCE(done, true);
	pthread_join(pesterer, NULL);
}

struct pair crowd_pair(struct drv_dev *a, struct drv_dev *b)
{
	struct pair p = WITH_CONTROL(pair_between(a, b));

	crowd_pester(p.a);
	crowd_pester(p.b);
	return p;
}

struct buffer *crowd_mr(struct drv_dev *dev, u32 len, u32 access)
{
	return WITH_CONTROL(buffer_mr(dev, len, access));
}

/* A QP with CQs of its own, and those. */
void crowd_destroy(struct drv_qp *qp)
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
