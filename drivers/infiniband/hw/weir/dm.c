// SPDX-License-Identifier: GPL-2.0
/*
 * Device memory. The device has none of its own, so these are pages of the host, which a
 * process maps to copy to and from them.
 */
#include "weir_ib.h"

struct weir_ib_dm {
	struct ib_dm ibdm;
	struct rdma_user_mmap_entry entry;	/* its last reference frees all */
	u32 nr_pages;
	struct {
		struct page *page;
		u64 dma;
	} pages[];
};

#define to_weir_dm(p)	container_of(p, struct weir_ib_dm, ibdm)

static int weir_ib_dm_grow(struct ib_device *ibdev, struct weir_ib_dm *dm)
{
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	u64 dma;

	if (!page)
		return -ENOMEM;
	dma = ib_dma_map_page(ibdev, page, 0, PAGE_SIZE, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(ibdev, dma)) {
		put_page(page);
		return -ENOMEM;
	}

	dm->pages[dm->nr_pages].page = page;
	dm->pages[dm->nr_pages++].dma = dma;
	return weir_ib_check_bounce(ibdev, dma);
}

static void weir_ib_dm_unmap(struct ib_device *ibdev, struct weir_ib_dm *dm)
{
	u32 i;

	for (i = 0; i < dm->nr_pages; i++)
		ib_dma_unmap_page(ibdev, dm->pages[i].dma, PAGE_SIZE, DMA_BIDIRECTIONAL);
}

/* A page that a process still has mapped stays, and stays charged to it. */
void weir_ib_dm_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct weir_ib_dm *dm = container_of(entry, struct weir_ib_dm, entry);

	while (dm->nr_pages)
		put_page(dm->pages[--dm->nr_pages].page);
	kvfree(dm);
}

static struct ib_dm *weir_ib_dm_create(struct ib_ucontext *context, u32 nr_pages)
{
	struct weir_ib_dm *dm = kvzalloc(struct_size(dm, pages, nr_pages), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!dm)
		return ERR_PTR(-ENOMEM);
	while (!err && dm->nr_pages < nr_pages)
		err = weir_ib_dm_grow(context->device, dm);
	/* The doorbell is at offset 0. */
	if (!err)
		err = rdma_user_mmap_entry_insert_range(context, &dm->entry, nr_pages * PAGE_SIZE,
							1, U32_MAX);
	if (!err)
		return &dm->ibdm;

	weir_ib_dm_unmap(context->device, dm);
	weir_ib_dm_mmap_free(&dm->entry);
	return ERR_PTR(err);
}

struct ib_dm *weir_ib_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			       struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	u32 nr_pages = PFN_UP(attr->length);
	struct ib_dm *ibdm;
	int err;

	if (!attr->length || attr->length > WEIR_IB_MAX_DM || attr->alignment > PAGE_SHIFT)
		return ERR_PTR(weir_ib_refuse_user(ibdev, -EINVAL,
						   "allocate DM: %llu bytes aligned to 2^%u; the limits are 1 to %u, and 2^%u",
						   attr->length, attr->alignment, WEIR_IB_MAX_DM,
						   PAGE_SHIFT));
	err = weir_ib_quota_take_many(ibdev, WEIR_IB_DM_PAGES, nr_pages, true);
	if (err)
		return ERR_PTR(err);

	ibdm = weir_ib_dm_create(context, nr_pages);
	if (IS_ERR(ibdm))
		weir_ib_quota_put_many(ibdev, WEIR_IB_DM_PAGES, nr_pages);
	return ibdm;
}

int weir_ib_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct weir_ib_dm *dm = to_weir_dm(ibdm);

	weir_ib_dm_unmap(ibdm->device, dm);
	weir_ib_quota_put_many(ibdm->device, WEIR_IB_DM_PAGES, dm->nr_pages);
	rdma_user_mmap_entry_remove(&dm->entry);
	return 0;
}

/* ib_core has checked the range, and that the region is zero-based. */
struct ib_mr *weir_ib_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
				struct uverbs_attr_bundle *attrs)
{
	u32 i = PFN_DOWN(attr->offset), end = PFN_UP(attr->offset + attr->length);
	struct weir_ib_dev *dev = to_weir_dev(pd->device);
	struct weir_ib_chain chain;
	struct weir_ib_mr *mr;
	int err;

	mr = weir_ib_user_mr_alloc(pd, attr->length, attr->access_flags, &attrs->driver_udata);
	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->ibmr.length = attr->length;

	err = weir_ib_chain_alloc(dev, &chain, end - i);
	if (err)
		return weir_ib_mr_finish(mr, err);
	for (; i < end; i++)
		weir_ib_chain_add(&chain, to_weir_dm(ibdm)->pages[i].dma);
	err = weir_ib_mr_set_pages(mr, pd, &chain, PAGE_SHIFT, attr->offset, attr->length,
				   attr->access_flags);
	weir_ib_chain_free(dev, &chain);
	return weir_ib_mr_finish(mr, err);
}

/* For mmap() */
u64 weir_ib_dm_offset(struct ib_dm *ibdm)
{
	return rdma_user_mmap_get_offset(&to_weir_dm(ibdm)->entry);
}

int weir_ib_mmap_dm(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	struct weir_ib_dm *dm;
	int err = 0;
	u32 i;

	if (!entry)
		return weir_ib_refuse_user(context->device, -EINVAL,
					   "mmap: %lu pages at page %lu are not one piece of device memory, shared",
					   vma_pages(vma), vma->vm_pgoff);

	dm = container_of(entry, struct weir_ib_dm, entry);
	for (i = 0; !err && i < dm->nr_pages; i++)
		err = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE, dm->pages[i].page);
	rdma_user_mmap_entry_put(entry);
	return err;
}
