/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Fast registration that is safe to pipeline, on every provider. An MR is used
 * again, and its pages go back to the caller, only when its key is known to be
 * dead.
 */
#ifndef RDMA_FAST_REG_H
#define RDMA_FAST_REG_H

#include <rdma/ib_verbs.h>
#include <rdma/mr_roles.h>

struct rdma_fr_mr;
struct rdma_fr_pool;

/**
 * enum rdma_fr_pool_flags - kinds of pool
 * @RDMA_FR_POOL_NO_GAPS: refuse lists with gaps even if the device can map them,
 *	so that a consumer behaves the same everywhere
 * @RDMA_FR_POOL_PHYS: also take bus addresses, with rdma_fr_ctx_init_phys()
 */
enum rdma_fr_pool_flags {
	RDMA_FR_POOL_NO_GAPS	= BIT(0),
	RDMA_FR_POOL_PHYS	= BIT(1),
};

/**
 * struct rdma_fr_pool_attr - the shape of a pool
 * @nr_mrs: how many registrations can exist at once
 * @max_pages: the most pages in each, and the most scatterlist entries
 * @page_size: one that the device supports, or 0 for PAGE_SIZE
 * @flags: of &enum rdma_fr_pool_flags
 */
struct rdma_fr_pool_attr {
	u32 nr_mrs;
	u32 max_pages;
	u32 page_size;
	u32 flags;
};

/**
 * struct rdma_fr_ctx - one registration, within the caller's own request
 * @lkey: the key for local work requests
 * @rkey: the key for the peer
 * @iova: the address of the first byte, under either key
 * @length: the number of bytes
 *
 * These are set by a successful init. The caller makes one call at a time for
 * each context, and keeps it until its done function has been called. A context
 * that has ended, whose init has failed or that is all zeros may still be passed to
 * every call, and then causes no work request and no call of a done function.
 */
struct rdma_fr_ctx {
	u32 lkey;
	u32 rkey;
	u64 iova;
	u64 length;

	/* private: */
	struct rdma_fr_mr *mr;
};

/**
 * typedef rdma_fr_done_t - tells the caller that a registration has ended
 * @ctx: the context, which may now be freed or used again
 *
 * The key is dead, and the pages are unmapped and the caller's again. This is
 * called once for each successful init: from rdma_fr_ctx_inv_wr() or
 * rdma_fr_ctx_abort(), from the send CQ's poller, or from a work item. It must
 * not sleep.
 */
typedef void (*rdma_fr_done_t)(struct rdma_fr_ctx *ctx);

struct rdma_fr_pool *rdma_fr_pool_create(struct ib_pd *pd,
					 const struct rdma_fr_pool_attr *attr);
void rdma_fr_pool_destroy(struct rdma_fr_pool *pool);

int rdma_fr_ctx_init(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		     struct scatterlist *sg, u32 sg_cnt, u32 roles,
		     rdma_fr_done_t done);
int rdma_fr_ctx_init_phys(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			  const u64 *pages, u32 nr_pages, u64 iova, u64 length,
			  u32 roles, rdma_fr_done_t done);
struct ib_mr *rdma_fr_ctx_mr(const struct rdma_fr_ctx *ctx);
struct ib_send_wr *rdma_fr_ctx_reg_wr(struct rdma_fr_ctx *ctx, struct ib_cqe *cqe,
				      struct ib_send_wr *chain_wr);
struct ib_send_wr *rdma_fr_ctx_inv_wr(struct rdma_fr_ctx *ctx,
				      const struct ib_wc *reply,
				      struct ib_send_wr *chain_wr);
void rdma_fr_ctx_abort(struct rdma_fr_ctx *ctx);

#endif /* RDMA_FAST_REG_H */
