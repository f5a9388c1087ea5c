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
 * @RDMA_FR_POOL_INTEGRITY: its MRs have T10 protection, and take only
 *	rdma_fr_ctx_map_sig(). It goes with no other flag.
 */
enum rdma_fr_pool_flags {
	RDMA_FR_POOL_NO_GAPS	= BIT(0),
	RDMA_FR_POOL_PHYS	= BIT(1),
	RDMA_FR_POOL_INTEGRITY	= BIT(2),
};

/**
 * struct rdma_fr_pool_attr - the shape of a pool
 * @nr_mrs: how many MRs it has at first; a registration takes one
 * @max_pages: the most pages in each, and the most scatterlist entries
 * @page_size: one that the device supports, or 0 for PAGE_SIZE
 * @flags: of &enum rdma_fr_pool_flags
 * @max_mrs: how many it may grow to when it runs empty, or 0 for @nr_mrs
 * @ready: called from a work item when an MR is free again after an init has found
 *	none; or NULL. It must not sleep.
 * @context: its argument
 */
struct rdma_fr_pool_attr {
	u32 nr_mrs;
	u32 max_pages;
	u32 page_size;
	u32 flags;
	u32 max_mrs;
	void (*ready)(void *context);
	void *context;
};

/**
 * struct rdma_fr_ctx - one registration, within the caller's own request
 * @lkey: the key for local work requests
 * @rkey: the key for the peer
 * @iova: the address of the first byte, under either key
 * @length: the number of bytes
 * @sg_cnt: how many entries of the list it covers to their end
 *
 * These are set by a successful init. The caller keeps the context until the
 * registration has ended. Every other call is legal at any time, from any CPU: on a
 * context that has ended, whose init has failed or that is all zeros, it causes no work
 * request and no call of a done function.
 */
struct rdma_fr_ctx {
	u32 lkey;
	u32 rkey;
	u64 iova;
	u64 length;
	u32 sg_cnt;

	/* private: */
	struct rdma_fr_mr *mr;
	struct ib_mr_status status;
};

/**
 * typedef rdma_fr_done_t - tells the caller that a registration has ended
 * @ctx: the context, which may now be freed or used again
 *
 * The key is dead, and the pages are unmapped and the caller's again. This is
 * called once for each successful init: from the call that ends the registration, from
 * the send CQ's poller, or from a work item. It must not sleep.
 */
typedef void (*rdma_fr_done_t)(struct rdma_fr_ctx *ctx);

/**
 * enum rdma_fr_map_flags - ways to map a list
 * @RDMA_FR_MAP_DMA_MAPPED: the caller has mapped the list for DMA, and unmaps it when
 *	the registration has ended. The count is the one that ib_dma_map_sg() gave.
 * @RDMA_FR_MAP_PARTIAL: take as much as one MR can hold. That is whole entries, unless
 *	the caller has mapped the list.
 * @RDMA_FR_MAP_IOVA: the caller chooses the address
 */
enum rdma_fr_map_flags {
	RDMA_FR_MAP_DMA_MAPPED	= BIT(0),
	RDMA_FR_MAP_PARTIAL	= BIT(1),
	RDMA_FR_MAP_IOVA	= BIT(2),
};

/**
 * struct rdma_fr_map_attr - what to register
 * @sg: the memory. The list and its pages must stay until the registration has ended.
 * @sg_cnt: the number of entries
 * @offset: how many of their bytes to skip
 * @roles: of &enum rdma_mr_roles; at least one
 * @flags: of &enum rdma_fr_map_flags
 * @iova: with RDMA_FR_MAP_IOVA, the address of the first page, aligned to the pool's
 *	page size. The first byte keeps its offset in that page.
 * @done: called when the registration has ended; or NULL
 */
struct rdma_fr_map_attr {
	struct scatterlist *sg;
	u32 sg_cnt;
	u64 offset;
	u32 roles;
	u32 flags;
	u64 iova;
	rdma_fr_done_t done;
};

/**
 * struct rdma_fr_sig_attr - the protection of what is registered
 * @sg: the tuples in memory, mapped for DMA if the data is; or NULL
 * @sg_cnt: the number of entries
 * @attrs: the two domains, and what to check
 */
struct rdma_fr_sig_attr {
	struct scatterlist *sg;
	u32 sg_cnt;
	struct ib_sig_attrs attrs;
};

struct rdma_fr_pool *rdma_fr_pool_create(struct ib_pd *pd,
					 const struct rdma_fr_pool_attr *attr);
int rdma_fr_pool_drain(struct rdma_fr_pool *pool);
int rdma_fr_pool_destroy(struct rdma_fr_pool *pool);

int rdma_fr_ctx_map(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		    const struct rdma_fr_map_attr *attr);
int rdma_fr_ctx_init(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		     struct scatterlist *sg, u32 sg_cnt, u32 roles,
		     rdma_fr_done_t done);
int rdma_fr_ctx_init_phys(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			  const u64 *pages, u32 nr_pages, u64 iova, u64 length,
			  u32 roles, rdma_fr_done_t done);
int rdma_fr_ctx_map_sig(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			const struct rdma_fr_map_attr *attr, const struct rdma_fr_sig_attr *sig);
const struct ib_sig_err *rdma_fr_ctx_sig_err(struct rdma_fr_ctx *ctx);
struct ib_mr *rdma_fr_ctx_mr(const struct rdma_fr_ctx *ctx);
struct ib_send_wr *rdma_fr_ctx_reg_wr(struct rdma_fr_ctx *ctx, struct ib_cqe *cqe,
				      struct ib_send_wr *chain_wr);
struct ib_send_wr *rdma_fr_ctx_inv_wr(struct rdma_fr_ctx *ctx,
				      const struct ib_wc *reply,
				      struct ib_send_wr *chain_wr);
int rdma_fr_post_inv(struct ib_qp *qp, struct ib_send_wr *wr);
void rdma_fr_ctx_inv_sync(struct rdma_fr_ctx *ctx, struct ib_qp *qp);
void rdma_fr_ctx_abort(struct rdma_fr_ctx *ctx);

#endif /* RDMA_FAST_REG_H */
