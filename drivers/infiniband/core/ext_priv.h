/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_EXT_PRIV_H
#define RDMA_EXT_PRIV_H

#include <rdma/fast_reg.h>
#include <rdma/ib_ext.h>

const struct ib_ext_ops *ib_ext_device_ops(const struct ib_device *device);

/*
 * An MR of a pool. It has one owner at a time: the free list, a context, or the
 * pool's repair work.
 */
struct rdma_fr_mr {
	struct list_head node;
	struct rdma_fr_pool *pool;
	struct ib_mr *mr;		/* NULL while it awaits a new one */
	struct scatterlist *phys_sg;

	/* While a context has it */
	struct rdma_fr_ctx *ctx;
	rdma_fr_done_t done;
	struct sg_table sgt;		/* empty for bus addresses */
	enum dma_data_direction dir;
	bool local;			/* local work requests use its key */
	bool exposed;			/* its REG_MR has been handed out */
	struct ib_reg_wr reg_wr;
	struct ib_send_wr inv_wr;
	struct ib_cqe inv_cqe;
};

struct rdma_fr_pool {
	struct ib_pd *pd;
	struct rdma_fr_pool_attr attr;
	enum ib_mr_type type;
	struct delayed_work repair_work;

	/* Protects the lists and @busy. */
	spinlock_t lock;
	struct list_head free;
	struct list_head broken;
	u32 busy;			/* contexts whose done has not returned */
	wait_queue_head_t idle;

	struct rdma_fr_mr mrs[];
};

struct rdma_fr_mr *rdma_fr_pool_get(struct rdma_fr_pool *pool);
void rdma_fr_pool_put(struct rdma_fr_mr *fr);
void rdma_fr_pool_finish(struct rdma_fr_mr *fr);
void rdma_fr_pool_revoke(struct rdma_fr_mr *fr);

#endif /* RDMA_EXT_PRIV_H */
