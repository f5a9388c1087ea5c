// SPDX-License-Identifier: GPL-2.0
/* The start of a registration: taking an MR, and mapping memory into it. */
#include <linux/t10-pi.h>

#include "fast_reg.h"

#define RDMA_FR_MAP_FLAGS \
	(RDMA_FR_MAP_DMA_MAPPED | RDMA_FR_MAP_PARTIAL | RDMA_FR_MAP_IOVA)

#define RDMA_MRR_LOCAL	(RDMA_MRR_RECV | RDMA_MRR_SEND | RDMA_MRR_READ_DEST | \
			 RDMA_MRR_WRITE_SOURCE | RDMA_MRR_ATOMIC_SOURCE)
#define RDMA_MRR_TO_DEVICE \
	(RDMA_MRR_SEND | RDMA_MRR_READ_SOURCE | RDMA_MRR_WRITE_SOURCE)
#define RDMA_MRR_FROM_DEVICE \
	(RDMA_MRR_RECV | RDMA_MRR_READ_DEST | RDMA_MRR_WRITE_DEST | \
	 RDMA_MRR_ATOMIC_SOURCE)

/* What follows from the roles of a registration. */
struct rdma_fr_use {
	int access;
	enum dma_data_direction dir;
	bool local;
};

static int rdma_fr_use_init(struct rdma_fr_use *use, const struct rdma_fr_pool *pool, u32 roles)
{
	use->access = rdma_device_access_flags(pool->pd, roles, 0);
	use->local = roles & RDMA_MRR_LOCAL;
	if (!(roles & ~RDMA_MRR_TO_DEVICE))
		use->dir = DMA_TO_DEVICE;
	else if (!(roles & ~RDMA_MRR_FROM_DEVICE))
		use->dir = DMA_FROM_DEVICE;
	else
		use->dir = DMA_BIDIRECTIONAL;
	return roles && use->access >= 0 ? 0 : -EINVAL;
}

/* The entries of a list that go into one MR. */
struct rdma_fr_part {
	struct scatterlist *sg;
	u32 count;
	unsigned int offset;		/* in the first */
	bool mapped;			/* for DMA */
};

static u32 rdma_fr_entry_len(const struct rdma_fr_part *part, struct scatterlist *sg)
{
	return part->mapped ? sg_dma_len(sg) : sg->length;
}

static int rdma_fr_seek(struct rdma_fr_part *part, u64 offset)
{
	while (part->count && offset && offset >= rdma_fr_entry_len(part, part->sg)) {
		offset -= rdma_fr_entry_len(part, part->sg);
		if (--part->count)
			part->sg = sg_next(part->sg);
	}
	part->offset = offset;
	return part->count ? 0 : -EINVAL;
}

/*
 * Count the entries that fit an MR whole, and return why the next does not. Providers
 * do not say that. Entries that touch in memory may lie apart once they are mapped.
 */
static int rdma_fr_fit(const struct rdma_fr_pool *pool, const struct rdma_fr_part *part,
		       u32 *count)
{
	u64 mask = pool->attr.page_size - 1, pages = 0, end = 0;
	struct scatterlist *sg;
	u32 i;

	for_each_sg(part->sg, sg, part->count, i) {
		u64 base = part->mapped ? sg_dma_address(sg) : sg_phys(sg);
		u64 start = base + (i ? 0 : part->offset);

		*count = i;
		if (!rdma_fr_entry_len(part, sg))
			return -EINVAL;
		if (pool->type == IB_MR_TYPE_SG_GAPS)
			continue;

		if (i && part->mapped && start == end)
			start = round_up(start, mask + 1);
		else if (i && (start | end) & mask)
			return -EOPNOTSUPP;
		end = base + rdma_fr_entry_len(part, sg);
		pages += (round_up(end, mask + 1) - (start & ~mask)) >>
			 ilog2(pool->attr.page_size);
		if (pages > pool->attr.max_pages)
			return -E2BIG;
	}
	*count = part->count;
	return 0;
}

/* Cut @part down to what fits. The provider may then go on into one more mapped entry. */
static int rdma_fr_shorten(const struct rdma_fr_pool *pool, struct rdma_fr_part *part)
{
	u32 count;
	int err;

	part->count = min(part->count, pool->attr.max_pages);
	err = rdma_fr_fit(pool, part, &count);
	if (err == -EINVAL)
		return err;
	part->count = count + (err == -E2BIG && part->mapped);
	return part->count ? 0 : err;
}

static int rdma_fr_check_whole(const struct rdma_fr_pool *pool, const struct rdma_fr_part *part)
{
	u32 count;

	return part->count > pool->attr.max_pages ? -E2BIG : rdma_fr_fit(pool, part, &count);
}

/*
 * Returns how many entries the MR has to their end, or an error. siw ignores an offset
 * when it places data, so a shortened copy stands in for the first entry.
 */
static int rdma_fr_map(struct rdma_fr_mr *fr, const struct rdma_fr_part *part)
{
	struct scatterlist head[2], *list = part->sg;
	int err = rdma_fr_track_prepare(fr);

	if (part->offset) {
		list = head;
		sg_init_table(head, ARRAY_SIZE(head));
		sg_dma_address(head) = sg_dma_address(part->sg) + part->offset;
		sg_dma_len(head) = sg_dma_len(part->sg) - part->offset;
		if (part->count > 1)
			sg_chain(head, ARRAY_SIZE(head), sg_next(part->sg));
	}
	fr->first_byte = sg_dma_address(list);
	return err ?: ib_map_mr_sg(fr->mr, list, part->count, NULL, fr->pool->attr.page_size);
}

static int rdma_fr_map_whole(struct rdma_fr_mr *fr, const struct rdma_fr_part *part)
{
	int ret = rdma_fr_map(fr, part);

	return ret < 0 || ret == part->count ? ret : -E2BIG;
}

static int rdma_fr_set_iova(struct rdma_fr_mr *fr, u64 first_page)
{
	struct ib_mr *mr = fr->mr;

	mr->iova = first_page | (mr->iova & (fr->pool->attr.page_size - 1));
	return mr->length - 1 > U64_MAX - mr->iova ? -EINVAL : 0;
}

/*
 * Check all that can be checked first. Others may be told to wait for this MR, and
 * if the init then fails, it goes back with no call of a done function.
 */
static struct rdma_fr_mr *rdma_fr_take(struct rdma_fr_pool *pool, const struct rdma_fr_use *use,
				       rdma_fr_done_t done)
{
	struct rdma_fr_mr *fr = rdma_fr_pool_get(pool);

	if (IS_ERR(fr))
		return fr;

	fr->done = done;
	fr->dir = use->dir;
	fr->local = use->local;
	fr->reg_wr.access = use->access;
	return fr;
}

/* Every init begins with this, so that one that fails leaves @ctx as if it had ended. */
static void rdma_fr_ctx_clear(struct rdma_fr_ctx *ctx)
{
	WRITE_ONCE(ctx->mr, NULL);
	ctx->status.fail_status = 0;
}

/* Give the MR to @ctx if @ret is a count of entries, and otherwise back to the pool. */
static int rdma_fr_attach(struct rdma_fr_ctx *ctx, struct rdma_fr_mr *fr, int ret)
{
	struct ib_mr *mr = fr->mr;
	unsigned long flags;

	if (ret < 0) {
		rdma_fr_pool_put(fr);
		return ret;
	}

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	fr->reg_wr.mr = mr;
	fr->reg_wr.key = mr->rkey;
	ctx->lkey = mr->lkey;
	ctx->rkey = mr->rkey;
	ctx->iova = mr->iova;
	ctx->length = mr->length;
	ctx->sg_cnt = ret;

	spin_lock_irqsave(&fr->lock, flags);
	fr->ctx = ctx;
	fr->serial++;
	fr->claimed = false;
	fr->exposed = false;
	WRITE_ONCE(ctx->mr, fr);
	spin_unlock_irqrestore(&fr->lock, flags);
	return 0;
}

/* On failure @sgt has no list, and so nothing to unmap. */
static int rdma_fr_dma_map(const struct rdma_fr_pool *pool, struct sg_table *sgt,
			   struct scatterlist *sg, u32 count, enum dma_data_direction dir)
{
	int err;

	*sgt = (struct sg_table) { .sgl = sg, .orig_nents = count };
	err = ib_dma_map_sgtable_attrs(pool->pd->device, sgt, dir, 0);
	if (err)
		sgt->sgl = NULL;
	return err;
}

/* Find the part that @attr asks for, and map it for DMA into @sgt unless the caller has. */
static int rdma_fr_prepare(const struct rdma_fr_pool *pool, const struct rdma_fr_map_attr *attr,
			   enum dma_data_direction dir, struct rdma_fr_part *part,
			   struct sg_table *sgt)
{
	bool partial = attr->flags & RDMA_FR_MAP_PARTIAL;
	int err;

	if (attr->flags & ~RDMA_FR_MAP_FLAGS || pool->type == IB_MR_TYPE_INTEGRITY ||
	    (attr->flags & RDMA_FR_MAP_IOVA && attr->iova & (pool->attr.page_size - 1)))
		return -EINVAL;
	err = rdma_fr_seek(part, attr->offset);
	if (!err && partial)
		err = rdma_fr_shorten(pool, part);
	if (err)
		return err;
	if (part->mapped)
		return partial ? 0 : rdma_fr_check_whole(pool, part);
	if (part->count > pool->attr.max_pages)
		return -E2BIG;

	err = rdma_fr_dma_map(pool, sgt, part->sg, part->count, dir);
	if (err)
		return err;
	part->count = sgt->nents;
	part->mapped = true;
	/* Only real DMA can move what has been cut to fit. */
	if (partial && ib_uses_virt_dma(pool->pd->device))
		return 0;
	return rdma_fr_check_whole(pool, part);
}

/**
 * rdma_fr_ctx_map() - map a scatterlist, or a part of one, under a new key
 * @ctx: the context to fill in
 * @pool: where to take an MR from
 * @attr: the memory, and what it is for
 *
 * @ctx->length and @ctx->sg_cnt say how much was taken. For the next part of the list,
 * add that length to the offset.
 *
 * Context: Any. It does not sleep. The provider may allocate, and on rxe and siw so
 * does the core if the MR's last two REG_MRs have yet to be polled.
 * Return: 0, or with nothing taken or mapped, and @ctx as if it had ended:
 *
 * * -EAGAIN - the pool is empty, until it calls its ready function or a done function
 * * -ENOMEM, or another error of ib_alloc_mr() - the pool is empty, has failed to
 *   replace an MR, and has no ready function to announce one with. It keeps trying
 * * -E2BIG - the list has more entries or pages than the pool's MRs
 * * -EOPNOTSUPP - it has a gap within a page, and the MRs cannot have gaps
 * * -EINVAL - it has an empty entry or nothing after the offset, the roles or flags are
 *   not valid, or the addresses would be unaligned or wrap
 * * another error of the DMA API or the provider
 */
int rdma_fr_ctx_map(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		    const struct rdma_fr_map_attr *attr)
{
	struct rdma_fr_part part = {
		.sg = attr->sg,
		.count = attr->sg_cnt,
		.mapped = attr->flags & RDMA_FR_MAP_DMA_MAPPED,
	};
	struct sg_table sgt = {};
	struct rdma_fr_use use;
	struct rdma_fr_mr *fr;
	int ret;

	rdma_fr_ctx_clear(ctx);
	ret = rdma_fr_use_init(&use, pool, attr->roles) ?:
	      rdma_fr_prepare(pool, attr, use.dir, &part, &sgt);
	fr = ret ? ERR_PTR(ret) : rdma_fr_take(pool, &use, attr->done);
	if (IS_ERR(fr)) {
		if (sgt.sgl)
			ib_dma_unmap_sgtable_attrs(pool->pd->device, &sgt, use.dir, 0);
		return PTR_ERR(fr);
	}

	fr->sgt = sgt;
	if (attr->flags & RDMA_FR_MAP_PARTIAL && !sgt.sgl)
		ret = rdma_fr_map(fr, &part);
	else
		ret = rdma_fr_map_whole(fr, &part);
	/* The DMA API may have merged entries. */
	if (ret >= 0 && sgt.sgl)
		ret = sgt.orig_nents;
	if (ret >= 0 && attr->flags & RDMA_FR_MAP_IOVA)
		ret = rdma_fr_set_iova(fr, attr->iova) ?: ret;
	return rdma_fr_attach(ctx, fr, ret);
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_map);

/**
 * rdma_fr_ctx_init() - map a whole scatterlist under a new key
 * @ctx: the context to fill in
 * @pool: where to take an MR from
 * @sg: the memory, not yet mapped for DMA
 * @sg_cnt: the number of entries
 * @roles: of &enum rdma_mr_roles; at least one
 * @done: called when the registration has ended
 *
 * Context: As rdma_fr_ctx_map().
 * Return: as rdma_fr_ctx_map().
 */
int rdma_fr_ctx_init(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
		     struct scatterlist *sg, u32 sg_cnt, u32 roles,
		     rdma_fr_done_t done)
{
	const struct rdma_fr_map_attr attr = {
		.sg = sg,
		.sg_cnt = sg_cnt,
		.roles = roles,
		.done = done,
	};

	rdma_fr_ctx_clear(ctx);
	return done ? rdma_fr_ctx_map(ctx, pool, &attr) : -EINVAL;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_init);

static int rdma_fr_check_phys(const struct rdma_fr_pool *pool, const u64 *pages,
			      u32 count, u64 iova, u64 length)
{
	u32 page_size = pool->attr.page_size, i;
	u64 room = (u64)count * page_size - (iova & (page_size - 1));

	if (count > pool->attr.max_pages)
		return -E2BIG;
	if (!count || !length || length > room || room - length >= page_size)
		return -EINVAL;
	for (i = 0; i < count; i++)
		if (pages[i] & (page_size - 1))
			return -EINVAL;
	return 0;
}

static int rdma_fr_map_phys(struct rdma_fr_mr *fr, const u64 *pages, u32 count,
			    u64 iova, u64 length)
{
	struct rdma_fr_part all = { .sg = fr->phys_sg, .count = count, .mapped = true };
	u32 page_size = fr->pool->attr.page_size;
	u32 offset = iova & (page_size - 1), i;
	int ret;

	sg_init_table(fr->phys_sg, count);
	for (i = 0; i < count; i++, offset = 0) {
		u32 part = min_t(u64, length, page_size - offset);

		sg_dma_address(&fr->phys_sg[i]) = pages[i] + offset;
		sg_dma_len(&fr->phys_sg[i]) = part;
		length -= part;
	}

	ret = rdma_fr_map_whole(fr, &all);
	fr->mr->iova = iova;
	return ret;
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
 * Context: As rdma_fr_ctx_map().
 * Return: as rdma_fr_ctx_map(). -EINVAL also means the wrong kind of pool, a
 * page that is not aligned, or a length that does not fit the pages.
 */
int rdma_fr_ctx_init_phys(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			  const u64 *pages, u32 nr_pages, u64 iova, u64 length,
			  u32 roles, rdma_fr_done_t done)
{
	struct rdma_fr_use use;
	struct rdma_fr_mr *fr;
	int err;

	rdma_fr_ctx_clear(ctx);
	if (!(pool->attr.flags & RDMA_FR_POOL_PHYS) || !done)
		return -EINVAL;
	err = rdma_fr_use_init(&use, pool, roles) ?:
	      rdma_fr_check_phys(pool, pages, nr_pages, iova, length);
	if (err)
		return err;

	fr = rdma_fr_take(pool, &use, done);
	if (IS_ERR(fr))
		return PTR_ERR(fr);
	return rdma_fr_attach(ctx, fr,
			      rdma_fr_map_phys(fr, pages, nr_pages, iova, length));
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_init_phys);

/* Returns the count for the provider. @sgt stays empty if there is nothing to unmap. */
static int rdma_fr_dma_map_list(struct rdma_fr_mr *fr, struct sg_table *sgt, struct scatterlist *sg,
				u32 count, u32 flags)
{
	if (!count || flags & RDMA_FR_MAP_DMA_MAPPED)
		return count;
	return rdma_fr_dma_map(fr->pool, sgt, sg, count, fr->dir) ?: sgt->nents;
}

static int rdma_fr_map_sig(struct rdma_fr_mr *fr, const struct rdma_fr_map_attr *attr,
			   const struct rdma_fr_sig_attr *sig)
{
	int data, tuples;

	data = rdma_fr_dma_map_list(fr, &fr->sgt, attr->sg, attr->sg_cnt, attr->flags);
	if (data < 0)
		return data;
	tuples = rdma_fr_dma_map_list(fr, &fr->sig_sgt, sig->sg, sig->sg_cnt, attr->flags);
	if (tuples < 0)
		return tuples;

	*fr->mr->sig_attrs = sig->attrs;
	return rdma_fr_track_prepare(fr) ?:
	       ib_map_mr_sg_pi(fr->mr, attr->sg, data, NULL, sig->sg, tuples, NULL,
			       fr->pool->attr.page_size);
}

/**
 * rdma_fr_ctx_map_sig() - map a whole scatterlist under a new key, with T10 protection
 * @ctx: the context to fill in
 * @pool: one with RDMA_FR_POOL_INTEGRITY, for QPs with IB_QP_CREATE_INTEGRITY_EN
 * @attr: the data, in whole blocks. It has no offset, and no flag but RDMA_FR_MAP_DMA_MAPPED.
 * @sig: its protection
 *
 * @ctx->length is the length on the wire, with any tuples there. rdma_fr_ctx_sig_err() has
 * the result of the checks.
 *
 * Context: As rdma_fr_ctx_map().
 * Return: as rdma_fr_ctx_map().
 */
int rdma_fr_ctx_map_sig(struct rdma_fr_ctx *ctx, struct rdma_fr_pool *pool,
			const struct rdma_fr_map_attr *attr, const struct rdma_fr_sig_attr *sig)
{
	const struct ib_sig_domain *wire = &sig->attrs.wire;
	u32 interval = wire->sig_type == IB_SIG_TYPE_NONE ? 0 : wire->sig.dif.pi_interval;
	struct rdma_fr_use use;
	struct rdma_fr_mr *fr;
	u64 bytes;
	int err;

	rdma_fr_ctx_clear(ctx);
	if (rdma_fr_use_init(&use, pool, attr->roles) || pool->type != IB_MR_TYPE_INTEGRITY ||
	    !attr->sg_cnt || attr->offset || attr->flags & ~RDMA_FR_MAP_DMA_MAPPED)
		return -EINVAL;
	if (max(attr->sg_cnt, sig->sg_cnt) > pool->attr.max_pages)
		return -E2BIG;
	fr = rdma_fr_take(pool, &use, attr->done);
	if (IS_ERR(fr))
		return PTR_ERR(fr);

	err = rdma_fr_map_sig(fr, attr, sig);
	if (err)
		return rdma_fr_attach(ctx, fr, err);
	bytes = fr->mr->length - fr->mr->sig_attrs->meta_length;
	rdma_fr_attach(ctx, fr, attr->sg_cnt);
	ctx->length = bytes;
	if (interval)
		ctx->length += div_u64(bytes, interval) * sizeof(struct t10_pi_tuple);
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_map_sig);
