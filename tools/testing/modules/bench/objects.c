// SPDX-License-Identifier: GPL-2.0
/*
 * The time to create, find and destroy each of many QPs or MRs, and their memory.
 * They are found and destroyed in random order, so that caches help no more than
 * they would in use.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/random.h>

#include "bench.h"

#define OBJECT_DEPTH	16
#define OBJECT_PAGES	16
#define OBJECT_LOOKUPS	100000

struct object_ops {
	void *(*create)(struct conn *conn);
	/* Have the device find it by its number. */
	int (*find)(struct conn *conn, void *object);
	void (*destroy)(void *object);
};

/* It takes the path of the connection's own QP, and never sends. */
static int qp_connect(struct conn *conn, struct ib_qp *qp)
{
	struct ib_qp_attr attr = {};
	int mask, err = 0;

	for (attr.qp_state = IB_QPS_INIT; !err && attr.qp_state <= IB_QPS_RTS; attr.qp_state++)
		err = rdma_init_qp_attr(conn->id, &attr, &mask) ?: ib_modify_qp(qp, &attr, mask);
	return err;
}

static void *qp_create(struct conn *conn)
{
	struct ib_qp_init_attr init = {
		.send_cq = conn->cq,
		.recv_cq = conn->cq,
		.cap = { OBJECT_DEPTH, OBJECT_DEPTH, 1, 1 },
		.qp_type = IB_QPT_RC,
	};
	struct ib_qp *qp = ib_create_qp(conn->pd, &init);
	int err;

	if (IS_ERR(qp))
		return qp;
	err = qp_connect(conn, qp);
	if (!err)
		return qp;
	ib_destroy_qp(qp);
	return ERR_PTR(err);
}

static int qp_find(struct conn *conn, void *qp)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	return ib_query_qp(qp, &attr, IB_QP_STATE, &init) ?:
	       attr.qp_state == IB_QPS_RTS ? 0 : -EPROTO;
}

static void qp_destroy(void *qp)
{
	ib_destroy_qp(qp);
}

static void *mr_create(struct conn *conn)
{
	return ib_alloc_mr(conn->pd, IB_MR_TYPE_MEM_REG, OBJECT_PAGES);
}

static int mr_find(struct conn *conn, void *mr)
{
	struct ib_send_wr wr = {
		.wr_cqe = &conn->tx.cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = ((struct ib_mr *)mr)->rkey,
	};

	return ib_post_send(conn->qp, &wr, NULL) ?: conn_wait_sent(conn);
}

static void mr_destroy(void *mr)
{
	ib_dereg_mr(mr);
}

/* What is freed after a grace period has gone by then. */
static long slab_bytes(void)
{
	rcu_barrier();
	msleep(20);
	return global_node_page_state_pages(NR_SLAB_UNRECLAIMABLE_B) * PAGE_SIZE;
}

/* The nanoseconds since bench_start(), for each of @count. */
static u64 objects_each(struct bench *b, u32 count)
{
	bench_stop(b);
	return div_u64(ktime_to_ns(b->elapsed), max(count, 1U));
}

static int bench_objects(struct bench *b, const struct object_ops *ops)
{
	void **objects = kvcalloc(b->count, sizeof(*objects), GFP_KERNEL);
	struct conn *conn = b->pairs->client;
	u64 create, find, destroy;
	u32 count = 0, i;
	long bytes;
	int err = 0;

	if (!objects)
		return -ENOMEM;

	bytes = slab_bytes();
	for (bench_start(b); !err && count < b->count; count += !err) {
		objects[count] = ops->create(conn);
		err = PTR_ERR_OR_ZERO(objects[count]);
		cond_resched();
	}
	create = objects_each(b, count);
	bytes = slab_bytes() - bytes;

	for (i = count; i > 1; i--) {
		u32 other = get_random_u32_below(i);

		swap(objects[i - 1], objects[other]);
	}
	for (bench_start(b), i = 0; !err && i < OBJECT_LOOKUPS; i++) {
		err = ops->find(conn, objects[i % count]);
		cond_resched();
	}
	find = objects_each(b, OBJECT_LOOKUPS);

	bench_drain(b);
	for (bench_start(b), i = 0; i < count; i++) {
		ops->destroy(objects[i]);
		cond_resched();
	}
	destroy = objects_each(b, count);
	kvfree(objects);

	b->ops = count;
	if (!err)
		pr_info("each create_ns=%llu find_ns=%llu destroy_ns=%llu bytes=%ld\n",
			create, find, destroy, bytes / count);
	return err;
}

int bench_qps(struct bench *b)
{
	static const struct object_ops ops = { qp_create, qp_find, qp_destroy };

	return bench_objects(b, &ops);
}

int bench_mrs(struct bench *b)
{
	static const struct object_ops ops = { mr_create, mr_find, mr_destroy };

	return bench_objects(b, &ops);
}
