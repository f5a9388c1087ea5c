/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_EXT_PRIV_H
#define RDMA_EXT_PRIV_H

#include <linux/weir/compat/cleanup.h>
#include <linux/weir/compat/work.h>
#include <rdma/fast_reg.h>
#include <rdma/ib_ext.h>

const struct ib_ext_ops *ib_ext_device_ops(const struct ib_device *device);

/* How long an access that a software provider has begun is given to end. */
#define RDMA_FR_GRACE	(HZ / 20)

/* How far a revoked MR that cannot be deregistered yet has been closed. */
enum rdma_fr_closure {
	RDMA_FR_OPEN,
	RDMA_FR_CUT,			/* the length in its ib_mr is 0 */
	RDMA_FR_EMPTY,			/* the provider has mapped it to nothing */
};

/*
 * An MR of a pool. It has one owner at a time: the free list, a context, or the
 * pool's repair work.
 */
struct rdma_fr_mr {
	struct list_head node;
	struct rdma_fr_pool *pool;
	struct ib_mr *mr;		/* NULL while it awaits a new one */
	struct scatterlist *phys_sg;
	struct rdma_fr_tracker *tracker; /* NULL if the provider needs none */
	bool missing;			/* it counts in the pool's @nr_missing */

	/* While a context has it */
	struct rdma_fr_ctx *ctx;
	struct rdma_fr_ctx *unclaimed;	/* @ctx, until one party takes on its end */
	rdma_fr_done_t done;
	struct sg_table sgt;		/* empty for bus addresses */
	enum dma_data_direction dir;
	bool local;			/* local work requests use its key */
	bool exposed;			/* its REG_MR has been handed out */
	bool invalidating;		/* so has its LOCAL_INV */
	struct ib_reg_wr reg_wr;
	struct ib_send_wr inv_wr;
	struct ib_cqe inv_cqe;

	/* The same, with a tracker */
	struct rdma_fr_watch *watch;
	u64 first_byte;			/* its DMA address */
	enum rdma_fr_closure closure;
	unsigned long grace_end;
};

struct rdma_fr_pool {
	struct ib_pd *pd;
	struct rdma_fr_pool_attr attr;
	enum ib_mr_type type;
	struct delayed_work repair_work;

	/* Protects the members from here to @idle, and the trackers. */
	spinlock_t lock;
	struct list_head free;
	struct list_head broken;
	struct list_head retired;	/* trackers whose MR a REG_MR may still name */
	struct list_head released;	/* those whose last REG_MR has completed */
	u32 nr_missing;			/* MRs that could not be replaced */
	int missing_err;		/* why the last of them could not */
	u32 busy;			/* contexts whose done has not returned */
	wait_queue_head_t idle;

	struct rdma_fr_mr mrs[];
};

struct rdma_fr_mr *rdma_fr_pool_get(struct rdma_fr_pool *pool);
void rdma_fr_pool_put(struct rdma_fr_mr *fr);
void rdma_fr_pool_finish(struct rdma_fr_mr *fr);
void rdma_fr_pool_revoke(struct rdma_fr_mr *fr);
void rdma_fr_pool_kick(struct rdma_fr_pool *pool);

int rdma_fr_tracker_alloc(struct rdma_fr_mr *fr);
void rdma_fr_tracker_free(struct rdma_fr_tracker *tracker);
int rdma_fr_track_prepare(struct rdma_fr_mr *fr);
struct ib_cqe *rdma_fr_track_reg(struct rdma_fr_mr *fr, struct ib_cqe *cqe);
int rdma_fr_track_close(struct rdma_fr_mr *fr);
void rdma_fr_track_reap(struct rdma_fr_pool *pool, struct list_head *list);

#endif /* RDMA_EXT_PRIV_H */
