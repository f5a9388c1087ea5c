// SPDX-License-Identifier: GPL-2.0
/* MRs for fast registration. post.c registers them. */
#include "weir_ib.h"

static int weir_ib_mr_alloc_lists(struct ib_device *ibdev, struct weir_ib_mr *mr, size_t size)
{
	u32 words = DIV_ROUND_UP(size, sizeof(*mr->list->pages));

	mr->list = weir_ib_page_list_alloc(ibdev, words, GFP_KERNEL);
	mr->spare = weir_ib_page_list_alloc(ibdev, words, GFP_KERNEL);
	return mr->list && mr->spare ? 0 : -ENOMEM;
}

struct ib_mr *weir_ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
			       u32 max_pages)
{
	struct ib_device *ibdev = pd->device;
	bool gaps = type == IB_MR_TYPE_SG_GAPS;
	size_t entry_size = gaps ? sizeof(struct weir_extent) : sizeof(__le64);
	struct weir_cmd cmd = {};
	struct weir_ib_mr *mr;
	int err;

	err = weir_ib_pd_verb_fault(pd, WEIR_IB_VERB_ALLOC_MR, NULL);
	if (err)
		return ERR_PTR(err);
	if (type != IB_MR_TYPE_MEM_REG && !gaps)
		return ERR_PTR(weir_ib_refuse(ibdev, -EOPNOTSUPP,
					      "allocate MR: type %d is not supported", type));
	if (!max_pages || max_pages > ibdev->attrs.max_fast_reg_page_list_len)
		return ERR_PTR(weir_ib_refuse(ibdev, -EINVAL,
					      "allocate MR: %u pages is outside 1 to %u", max_pages,
					      ibdev->attrs.max_fast_reg_page_list_len));

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	err = weir_ib_mr_alloc_lists(ibdev, mr, max_pages * entry_size);
	if (err)
		return weir_ib_mr_finish(mr, err);

	cmd.mr.type = gaps ? WEIR_MR_GAPS : WEIR_MR_FAST;
	cmd.mr.nr_pages = cpu_to_le32(max_pages);
	return weir_ib_mr_finish(mr, weir_ib_mr_create(mr, pd, &cmd));
}

/* Make @mr->list one that no posted REG_MR refers to. */
static int weir_ib_mr_unshare(struct weir_ib_mr *mr)
{
	struct weir_ib_page_list *list;

	if (refcount_read(&mr->list->refs) == 1)
		return 0;

	if (!mr->spare || refcount_read(&mr->spare->refs) > 1) {
		list = weir_ib_page_list_alloc(mr->ibmr.device, mr->list->capacity,
					       GFP_ATOMIC | __GFP_MEMALLOC | __GFP_NOWARN);
		if (!list)
			return -ENOMEM;
		weir_ib_page_list_put(mr->spare);
		mr->spare = list;
	}
	swap(mr->list, mr->spare);
	return 0;
}

/* Between these two, @mr->list may be written. */
int weir_ib_mr_begin_map(struct weir_ib_mr *mr)
{
	int err = weir_ib_mr_unshare(mr);

	if (err)
		return err;
	ib_dma_sync_single_for_cpu(mr->ibmr.device, mr->list->dma, weir_ib_page_list_size(mr->list),
				   DMA_TO_DEVICE);
	mr->list->count = 0;
	return 0;
}

void weir_ib_mr_end_map(struct weir_ib_mr *mr, bool mapped)
{
	ib_dma_sync_single_for_device(mr->ibmr.device, mr->list->dma,
				      weir_ib_page_list_size(mr->list), DMA_TO_DEVICE);
	mr->mapped = mapped;
}

static int weir_ib_set_page(struct ib_mr *ibmr, u64 page)
{
	struct weir_ib_page_list *list = to_weir_mr(ibmr)->list;

	if (list->count == list->capacity)
		return -ENOMEM;
	list->pages[list->count++] = cpu_to_le64(page);
	return 0;
}

/* As ib_sg_to_pages(), for an MR that takes the entries as they are. */
static int weir_ib_sg_to_extents(struct ib_mr *ibmr, struct scatterlist *sgl,
				 int sg_nents, unsigned int *sg_offset)
{
	struct weir_ib_page_list *list = to_weir_mr(ibmr)->list;
	struct weir_extent *extents = (void *)list->pages;
	unsigned int offset = sg_offset ? *sg_offset : 0;
	struct scatterlist *sg;
	int i;

	if (sg_nents <= 0 || offset > sg_dma_len(sgl))
		return -EINVAL;

	list->count = min_t(u32, sg_nents, list->capacity / 2);
	ibmr->iova = sg_dma_address(sgl) + offset;
	ibmr->length = 0;
	for_each_sg(sgl, sg, list->count, i) {
		extents[i].addr = cpu_to_le64(sg_dma_address(sg) + offset);
		extents[i].length = cpu_to_le64(sg_dma_len(sg) - offset);
		ibmr->length += sg_dma_len(sg) - offset;
		offset = 0;
	}

	if (sg_offset)
		*sg_offset = 0;
	return list->count;
}

/* A failure leaves the MR with no mapping, so that a REG_MR is refused. */
int weir_ib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset)
{
	struct weir_ib_mr *mr = to_weir_mr(ibmr);
	struct ib_device *ibdev = ibmr->device;
	int ret;

	mr->mapped = false;
	if (!mr->list || ibmr->type == IB_MR_TYPE_INTEGRITY)
		return weir_ib_refuse(ibdev, -EINVAL,
				      "map MR: key %#x is not of a fast-registration MR",
				      ibmr->lkey);
	if (!is_power_of_2(ibmr->page_size) ||
	    !(ibmr->page_size & ibdev->attrs.page_size_cap))
		return weir_ib_refuse(ibdev, -EINVAL, "map MR: page size %u is not one of %#llx",
				      ibmr->page_size, ibdev->attrs.page_size_cap);
	ret = weir_ib_mr_begin_map(mr);
	if (ret)
		return ret;

	if (ibmr->type == IB_MR_TYPE_SG_GAPS)
		ret = weir_ib_sg_to_extents(ibmr, sg, sg_nents, sg_offset);
	else
		ret = ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, weir_ib_set_page);
	weir_ib_mr_end_map(mr, ret >= 0);
	return ret;
}
