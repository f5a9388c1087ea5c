// SPDX-License-Identifier: GPL-2.0
/* The regions of processes, whose pages stay while they last. */
#include <linux/ioport.h>

#include "weir_ib.h"

/* Give the device the pages in @chain for @mr, which is new unless it has a key. */
int weir_ib_mr_set_pages(struct weir_ib_mr *mr, struct ib_pd *pd, const struct weir_ib_chain *chain,
			 u8 page_shift, u64 iova, u64 length, int access)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(mr->ibmr.lkey), .raw = {} };
	int err;

	cmd.mr.type = WEIR_MR_USER;
	cmd.mr.iova = cpu_to_le64(iova);
	cmd.mr.length = cpu_to_le64(length);
	cmd.mr.chain = cpu_to_le64(chain->nr_pages ? chain->links[0].dma : 0);
	cmd.mr.nr_pages = cpu_to_le32(chain->nr_pages);
	cmd.mr.page_shift = page_shift;
	cmd.mr.access = cpu_to_le32(weir_ib_access_encode(access));
	cmd.mr.pd = cpu_to_le32(to_weir_pd(pd)->number);
	err = cmd.number ? weir_ib_cmd(to_weir_dev(pd->device), WEIR_CMD_MODIFY_MR, &cmd, NULL) :
			   weir_ib_mr_create(mr, pd, &cmd);
	if (!err) {
		mr->ibmr.page_size = BIT(page_shift);
		mr->access = access;
	}
	return err;
}

static bool weir_ib_umem_is_persistent(struct ib_umem *umem)
{
	struct scatterlist *sg;
	int i;

	for_each_sgtable_sg(&umem->sgt_append.sgt, sg, i)
		if (region_intersects(sg_phys(sg), sg->length, IORESOURCE_MEM,
				      IORES_DESC_PERSISTENT_MEMORY) != REGION_INTERSECTS ||
		    !is_zone_device_page(sg_page(sg)))
			return false;
	return true;
}

/* The same with the pages of @umem, which is NULL for a region of length 0. */
int weir_ib_mr_set_umem(struct weir_ib_mr *mr, struct ib_umem *umem, struct ib_pd *pd, u64 iova,
			int access)
{
	struct weir_ib_dev *dev = to_weir_dev(pd->device);
	struct weir_ib_chain chain = {};
	struct ib_block_iter block;
	unsigned long page_size;
	size_t nr_pages;
	int err;

	if (!umem)
		return weir_ib_mr_set_pages(mr, pd, &chain, WEIR_PAGE_SHIFT, iova, 0, access);

	if (access & IB_ACCESS_FLUSH_PERSISTENT && !weir_ib_umem_is_persistent(umem))
		return weir_ib_refuse_user(&dev->ibdev, -EOPNOTSUPP,
					   "register MR: a flush for persistence needs persistent memory");
	/* For a zero-based region, the iova gives only its offset in a page. */
	if (access & IB_ZERO_BASED)
		iova = umem->address;
	page_size = ib_umem_find_best_pgsz(umem, dev->ibdev.attrs.page_size_cap, iova);
	if (!page_size)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "register MR: iova %#llx has another page offset than the memory",
					   iova);
	nr_pages = ib_umem_num_dma_blocks(umem, page_size);
	if (nr_pages > le32_to_cpu(dev->attr.max_mr_pages))
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "register MR: %zu pages is above the limit of %u",
					   nr_pages, le32_to_cpu(dev->attr.max_mr_pages));

	err = weir_ib_chain_alloc(dev, &chain, nr_pages);
	if (err)
		return err;
	rdma_umem_for_each_dma_block(umem, &block, page_size)
		weir_ib_chain_add(&chain, rdma_block_iter_dma_address(&block));
	err = weir_ib_mr_set_pages(mr, pd, &chain, ilog2(page_size), iova, umem->length, access);
	weir_ib_chain_free(dev, &chain);
	return err;
}

/* @access without the right that only pinned pages can have, if the device has it. */
static int weir_ib_common_access(struct ib_device *ibdev, int access)
{
	return ibdev->attrs.device_cap_flags & IB_DEVICE_FLUSH_PERSISTENT ?
	       access & ~IB_ACCESS_FLUSH_PERSISTENT : access;
}

static int weir_ib_check_user_mr(struct ib_device *ibdev, u64 length, int access)
{
	if (!weir_ib_access_supported(access))
		return weir_ib_refuse_user(ibdev, -EOPNOTSUPP,
					   "register MR: access %#x is not supported", access);
	if (length > ibdev->attrs.max_mr_size)
		return weir_ib_refuse_user(ibdev, -EINVAL,
					   "register MR: %llu bytes is above the limit of %llu",
					   length, ibdev->attrs.max_mr_size);
	return 0;
}

/* An MR for @length fixed bytes, which has neither memory nor a key yet; or an ERR_PTR(). */
struct weir_ib_mr *weir_ib_user_mr_alloc(struct ib_pd *pd, u64 length, int access,
					 struct ib_udata *udata)
{
	struct weir_ib_mr *mr;
	int err;

	err = weir_ib_check_user_mr(pd->device, length, access) ?:
	      weir_ib_pd_verb_fault(pd, WEIR_IB_VERB_REG_MR, udata);
	if (err)
		return ERR_PTR(err);
	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	return mr ?: ERR_PTR(-ENOMEM);
}

struct ib_mr *weir_ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				  u64 iova, int access, struct ib_dmah *dmah,
				  struct ib_udata *udata)
{
	bool paged = weir_ib_has_paging(to_weir_dev(pd->device)) && access & IB_ACCESS_ON_DEMAND;
	struct weir_ib_mr *mr;
	struct ib_umem *umem;

	if (paged)
		access &= ~IB_ACCESS_ON_DEMAND;
	mr = paged ? weir_ib_user_mr_alloc(pd, 0, access, udata) :
		     weir_ib_user_mr_alloc(pd, length, weir_ib_common_access(pd->device, access),
					   udata);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	if (paged)
		return weir_ib_mr_finish(mr, weir_ib_mr_set_paged(mr, pd, start, length, iova,
								  access));

	umem = length ? weir_ib_umem_get(pd->device, start, length, access) : NULL;
	if (IS_ERR(umem))
		return weir_ib_mr_finish(mr, PTR_ERR(umem));
	mr->umem = umem;
	return weir_ib_mr_finish(mr, weir_ib_mr_set_umem(mr, umem, pd, iova, access));
}

/* The MR keeps its key, and after a failure all else too. */
struct ib_mr *weir_ib_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start,
				    u64 length, u64 iova, int access,
				    struct ib_pd *pd, struct ib_udata *udata)
{
	struct weir_ib_mr *mr = to_weir_mr(ibmr);
	struct ib_umem *umem = mr->umem;
	int err;

	if (mr->backing || (umem && umem->is_dmabuf))
		return ERR_PTR(weir_ib_refuse_user(ibmr->device, -EOPNOTSUPP,
						   "reregister MR: key %#x is of a paged or dma-buf region",
						   ibmr->lkey));
	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->access;
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = umem ? umem->address : 0;
		length = umem ? umem->length : 0;
		iova = ibmr->iova;
	}
	err = weir_ib_check_user_mr(ibmr->device, length,
				    weir_ib_common_access(ibmr->device, access)) ?:
	      weir_ib_pd_verb_fault(ibmr->pd, WEIR_IB_VERB_REREG_MR, udata);
	if (err)
		return ERR_PTR(err);

	/* Pages that were pinned for reading may be shared, or not writable at all. */
	if (!length) {
		umem = NULL;
	} else if (flags & IB_MR_REREG_TRANS || (ib_access_writable(access) && !umem->writable)) {
		umem = weir_ib_umem_get(ibmr->device, start, length, access);
		if (IS_ERR(umem))
			return ERR_CAST(umem);
	}

	err = weir_ib_mr_set_umem(mr, umem, pd, iova, access);
	if (!err)
		swap(mr->umem, umem);
	if (umem != mr->umem)
		ib_umem_release(umem);
	if (err == -EBUSY)
		return ERR_PTR(weir_ib_refuse_user(ibmr->device, err,
						   "reregister MR: key %#x has a window bound",
						   ibmr->lkey));
	return ERR_PTR(err);
}
