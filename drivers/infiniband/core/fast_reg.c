// SPDX-License-Identifier: GPL-2.0
/* The life of one registration: map, register, invalidate. */
#include "ext_priv.h"

#define RDMA_MRR_LOCAL	(RDMA_MRR_RECV | RDMA_MRR_SEND | RDMA_MRR_READ_DEST | \
			 RDMA_MRR_WRITE_SOURCE | RDMA_MRR_ATOMIC_SOURCE)
#define RDMA_MRR_TO_DEVICE \
	(RDMA_MRR_SEND | RDMA_MRR_READ_SOURCE | RDMA_MRR_WRITE_SOURCE)
#define RDMA_MRR_FROM_DEVICE \
	(RDMA_MRR_RECV | RDMA_MRR_READ_DEST | RDMA_MRR_WRITE_DEST | \
	 RDMA_MRR_ATOMIC_SOURCE)

static enum dma_data_direction rdma_fr_direction(u32 roles)
{
	if (!(roles & ~RDMA_MRR_TO_DEVICE))
		return DMA_TO_DEVICE;
	if (!(roles & ~RDMA_MRR_FROM_DEVICE))
		return DMA_FROM_DEVICE;
	return DMA_BIDIRECTIONAL;
}

/* Providers map part of a list that does not fit, and do not say why. */
static int rdma_fr_check_list(const struct rdma_fr_pool *pool,
			      struct scatterlist *list, u32 count)
{
	u64 mask = pool->attr.page_size - 1, pages = 0, end = 0;
	struct scatterlist *sg;
	u32 i;

	for_each_sg(list, sg, count, i) {
		u64 start = sg_dma_address(sg);

		if (!sg_dma_len(sg))
			return -EINVAL;
		if (pool->type == IB_MR_TYPE_SG_GAPS)
			continue;

		if (i && start == end)
			start = round_up(start, mask + 1);
		else if (i && (start | end) & mask)
			return -EOPNOTSUPP;
		end = sg_dma_address(sg) + sg_dma_len(sg);
		pages += (round_up(end, mask + 1) - (start & ~mask)) >>
			 ilog2(pool->attr.page_size);
	}
	return pages > pool->attr.max_pages ? -E2BIG : 0;
}

static int rdma_fr_map(struct rdma_fr_mr *fr, struct scatterlist *list, u32 count)
{
	int ret = rdma_fr_track_prepare(fr);

	if (ret)
		return ret;
	fr->first_byte = sg_dma_address(list);
	ret = ib_map_mr_sg(fr->mr, list, count, NULL, fr->pool->attr.page_size);
	if (ret < 0)
		return ret;
	return ret == count ? 0 : -E2BIG;
}

/* An unsignalled REG_MR completes only if it fails, and the QP then says so too. */
static void rdma_fr_reg_failed(struct ib_cq *cq, struct ib_wc *wc)
{
}

/* It is shared, since the completion may come after its pool has gone. */
static struct ib_cqe rdma_fr_reg_cqe = { .done = rdma_fr_reg_failed };

/*
 * Take on the end of the registration of @ctx. Only one caller succeeds, so an abort
 * may race with a completion. From here on the API treats @ctx as ended.
 */
static bool rdma_fr_claim(struct rdma_fr_mr *fr, struct rdma_fr_ctx *ctx)
{
	if (!ctx || cmpxchg(&fr->unclaimed, ctx, NULL) != ctx)
		return false;
	WRITE_ONCE(ctx->mr, NULL);
	return true;
}

static void rdma_fr_inv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdma_fr_mr *fr = container_of(wc->wr_cqe, typeof(*fr), inv_cqe);

	/* An abort has come first, which its caller must not do with a LOCAL_INV queued. */
	if (!READ_ONCE(fr->invalidating) || !rdma_fr_claim(fr, READ_ONCE(fr->unclaimed)))
		return;

	if (wc->status == IB_WC_SUCCESS)
		rdma_fr_pool_finish(fr);
	else
		rdma_fr_pool_revoke(fr);
}

static int rdma_fr_check_args(const struct rdma_fr_pool *pool, u32 count, u32 roles,
			      rdma_fr_done_t done)
{
	if (rdma_device_access_flags(pool->pd, roles, 0) < 0 || !roles || !count || !done)
		return -EINVAL;
	return count > pool->attr.max_pages ? -E2BIG : 0;
}

/*
 * Check all that can be checked first. Others may be told to wait for this MR, and
 * if the init then fails, it goes back with no call of a done function.
 */
static struct rdma_fr_mr *rdma_fr_take(struct rdma_fr_pool *pool, u32 roles,
				       rdma_fr_done_t done)
{
	struct rdma_fr_mr *fr = rdma_fr_pool_get(pool);

	if (IS_ERR(fr))
		return fr;

	fr->done = done;
	fr->dir = rdma_fr_direction(roles);
	fr->local = roles & RDMA_MRR_LOCAL;
	fr->exposed = false;
	WRITE_ONCE(fr->invalidating, false);
	fr->reg_wr.access = rdma_device_access_flags(pool->pd, roles, 0);
	return fr;
}

/* Give the MR to @ctx if it could be mapped, and otherwise back to the pool. */
static int rdma_fr_attach(struct rdma_fr_ctx *ctx, struct rdma_fr_mr *fr, int err)
{
	struct ib_mr *mr = fr->mr;

	if (err) {
		rdma_fr_pool_put(fr);
		return err;
	}

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	fr->reg_wr.mr = mr;
	fr->reg_wr.key = mr->rkey;
	fr->ctx = ctx;
	WRITE_ONCE(fr->unclaimed, ctx);
	*ctx = (struct rdma_fr_ctx) {
		.lkey = mr->lkey,
		.rkey = mr->rkey,
		.iova = mr->iova,
		.length = mr->length,
		.mr = fr,
	};
	return 0;
}

/**
 * rdma_fr_ctx_init() - map a scatterlist under a new key
 * @ctx: the context to fill in
 * @pool: where to take an MR from
 * @sg: the memory, not yet mapped for DMA. The list and its pages must stay until
 *	@done is called.
 * @sg_cnt: the number of entries
 * @roles: of &enum rdma_mr_roles; at least one
 * @done: called when the registration has ended
 *
 * Context: Any. It does not sleep. The provider may allocate, and on rxe and siw so
 * does the core if the MR's last two REG_MRs have yet to be polled.
 * Return: 0, or with nothing taken or mapped, and @ctx as if it had ended:
 *
 * * -EAGAIN - the pool is empty, until another registration ends
 * * -ENOMEM, or another error of ib_alloc_mr() - the pool is empty, and has failed to
 *   replace an MR. It keeps trying, and calls no done function when it succeeds
 * * -E2BIG - the list has more entries or pages than the pool's MRs
 * * -EOPNOTSUPP - it has a gap within a page, and the MRs cannot have gaps
 * * -EINVAL - it is empty or has an empty entry, or @roles is not valid
 * * another error of the DMA API or the provider
 */
int rdma_fr_ctx_init(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		     struct scatterlist *sg, u32 sg_cnt, u32 roles,
		     rdma_fr_done_t done)
{
	struct sg_table sgt = { .sgl = sg, .orig_nents = sg_cnt };
	enum dma_data_direction dir = rdma_fr_direction(roles);
	struct ib_device *device = pool->pd->device;
	struct rdma_fr_mr *fr;
	int err;

	ctx->mr = NULL;
	err = rdma_fr_check_args(pool, sg_cnt, roles, done) ?:
	      ib_dma_map_sgtable_attrs(device, &sgt, dir, 0);
	if (err)
		return err;

	err = rdma_fr_check_list(pool, sg, sgt.nents);
	fr = err ? ERR_PTR(err) : rdma_fr_take(pool, roles, done);
	if (IS_ERR(fr)) {
		ib_dma_unmap_sgtable_attrs(device, &sgt, dir, 0);
		return PTR_ERR(fr);
	}

	fr->sgt = sgt;
	return rdma_fr_attach(ctx, fr, rdma_fr_map(fr, sg, sgt.nents));
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_init);

static int rdma_fr_check_phys(const struct rdma_fr_pool *pool, const u64 *pages,
			      u32 count, u64 iova, u64 length)
{
	u32 page_size = pool->attr.page_size, i;
	u64 room = (u64)count * page_size - (iova & (page_size - 1));

	if (!length || length > room || room - length >= page_size)
		return -EINVAL;
	for (i = 0; i < count; i++)
		if (pages[i] & (page_size - 1))
			return -EINVAL;
	return 0;
}

static int rdma_fr_map_phys(struct rdma_fr_mr *fr, const u64 *pages, u32 count,
			    u64 iova, u64 length)
{
	u32 page_size = fr->pool->attr.page_size;
	u32 offset = iova & (page_size - 1), i;
	int err;

	sg_init_table(fr->phys_sg, count);
	for (i = 0; i < count; i++, offset = 0) {
		u32 part = min_t(u64, length, page_size - offset);

		sg_dma_address(&fr->phys_sg[i]) = pages[i] + offset;
		sg_dma_len(&fr->phys_sg[i]) = part;
		length -= part;
	}

	err = rdma_fr_map(fr, fr->phys_sg, count);
	fr->mr->iova = iova;
	return err;
}

/**
 * rdma_fr_ctx_init_phys() - map a list of bus addresses: a physical MR
 * @ctx: the context to fill in
 * @pool: a pool with RDMA_FR_POOL_PHYS
 * @pages: addresses of whole pages of the pool's size, as ib_dma_map_page()
 *	gives them. The array is copied, and the pages must stay mapped until
 *	@done is called.
 * @nr_pages: their number
 * @iova: the address for the first byte, which lies at the same offset in the
 *	first page
 * @length: the number of bytes, which must end in the last page
 * @roles: of &enum rdma_mr_roles; at least one
 * @done: called when the registration has ended
 *
 * This replaces the FMR, strictly: the mapping is a work request that can have
 * a completion, and there is no map count and no lazy unmap.
 *
 * Context: As rdma_fr_ctx_init().
 * Return: as rdma_fr_ctx_init(). -EINVAL also means the wrong kind of pool, a
 * page that is not aligned, or a length that does not fit the pages.
 */
int rdma_fr_ctx_init_phys(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			  const u64 *pages, u32 nr_pages, u64 iova, u64 length,
			  u32 roles, rdma_fr_done_t done)
{
	struct rdma_fr_mr *fr;
	int err;

	ctx->mr = NULL;
	if (!(pool->attr.flags & RDMA_FR_POOL_PHYS))
		return -EINVAL;
	err = rdma_fr_check_args(pool, nr_pages, roles, done) ?:
	      rdma_fr_check_phys(pool, pages, nr_pages, iova, length);
	if (err)
		return err;

	fr = rdma_fr_take(pool, roles, done);
	if (IS_ERR(fr))
		return PTR_ERR(fr);
	return rdma_fr_attach(ctx, fr,
			      rdma_fr_map_phys(fr, pages, nr_pages, iova, length));
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_init_phys);

/**
 * rdma_fr_ctx_mr() - the MR of a registration, to bind a window to
 * @ctx: a context with the role RDMA_MRR_MW_BIND
 *
 * The registration cannot end while a window is bound to it.
 *
 * Return: the MR, which stays the pool's, or NULL if the registration has ended.
 */
struct ib_mr *rdma_fr_ctx_mr(const struct rdma_fr_ctx *ctx)
{
	struct rdma_fr_mr *fr = READ_ONCE(ctx->mr);

	return fr ? fr->mr : NULL;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_mr);

/**
 * rdma_fr_ctx_reg_wr() - get the work request that makes the key live
 * @ctx: the context
 * @cqe: to hear of its completion, or NULL
 * @chain_wr: what is to follow it, and may use or send the key; or NULL
 *
 * Post it once. From now on the key counts as live, whatever becomes of the post.
 *
 * Without @cqe it is unsignalled, except on rxe and siw. There the core needs the
 * completion itself, and passes it on to @cqe. Leave the request's wr_cqe and
 * IB_SEND_SIGNALED as they are.
 *
 * Context: Any.
 * Return: the head of the chain to post, which is @chain_wr if the registration has
 * ended.
 */
struct ib_send_wr *rdma_fr_ctx_reg_wr(struct rdma_fr_ctx *ctx, struct ib_cqe *cqe,
				      struct ib_send_wr *chain_wr)
{
	struct rdma_fr_mr *fr = READ_ONCE(ctx->mr);

	if (!fr)
		return chain_wr;

	cqe = rdma_fr_track_reg(fr, cqe);
	fr->exposed = true;
	fr->reg_wr.wr = (struct ib_send_wr) {
		.next = chain_wr,
		.wr_cqe = cqe ?: &rdma_fr_reg_cqe,
		.opcode = IB_WR_REG_MR,
		.send_flags = cqe ? IB_SEND_SIGNALED : 0,
	};
	return &fr->reg_wr.wr;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_reg_wr);

/**
 * rdma_fr_ctx_inv_wr() - end a registration
 * @ctx: the context
 * @reply: the completion of the receive that ended the peer's use of it, or NULL
 * @chain_wr: what is to follow, or NULL
 *
 * If @reply shows that the peer has invalidated this very key, the done function
 * is called before this returns. Otherwise a LOCAL_INV goes in front of
 * @chain_wr, for the QP that had the REG_MR. It is fenced if a role is local, so
 * a READ and both requests can be posted as one chain. The done function follows
 * its completion, also if that is an error or a flush. Nothing goes in front if the
 * registration has ended already.
 *
 * Context: Any.
 * Return: the head of the chain to post, which is NULL if there is nothing to.
 */
struct ib_send_wr *rdma_fr_ctx_inv_wr(struct rdma_fr_ctx *ctx,
				      const struct ib_wc *reply,
				      struct ib_send_wr *chain_wr)
{
	struct rdma_fr_mr *fr = READ_ONCE(ctx->mr);

	if (!fr)
		return chain_wr;

	if (reply && reply->status == IB_WC_SUCCESS &&
	    reply->wc_flags & IB_WC_WITH_INVALIDATE &&
	    reply->ex.invalidate_rkey == fr->reg_wr.key &&
	    reply->qp->device == fr->pool->pd->device) {
		if (rdma_fr_claim(fr, ctx))
			rdma_fr_pool_finish(fr);
		return chain_wr;
	}

	WRITE_ONCE(fr->invalidating, true);
	fr->inv_cqe.done = rdma_fr_inv_done;
	fr->inv_wr = (struct ib_send_wr) {
		.next = chain_wr,
		.wr_cqe = &fr->inv_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED | (fr->local ? IB_SEND_FENCE : 0),
		.ex.invalidate_rkey = fr->reg_wr.key,
	};
	return &fr->inv_wr;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_inv_wr);

/**
 * rdma_fr_ctx_abort() - end a registration without a work request
 * @ctx: a context that has no LOCAL_INV left to complete
 *
 * This is for when a post has failed, the QP is in error, or no reply will come.
 * If the REG_MR was never handed out, the done function is called at once.
 * Otherwise it is called from a work item, once the key opens nothing. The QP may be
 * live and the REG_MR still queued. Any work request that is still queued and moves
 * data with the key then fails.
 *
 * This does nothing if the registration has ended or been aborted, or its init failed.
 *
 * Context: Any.
 */
void rdma_fr_ctx_abort(struct rdma_fr_ctx *ctx)
{
	struct rdma_fr_mr *fr = READ_ONCE(ctx->mr);

	if (!fr || !rdma_fr_claim(fr, ctx))
		return;

	if (fr->exposed) {
		rdma_fr_pool_revoke(fr);
		return;
	}
	/* So that the next key is never the one that the device saw last. */
	ib_update_fast_reg_key(fr->mr, fr->reg_wr.key - 1);
	rdma_fr_pool_finish(fr);
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_abort);
