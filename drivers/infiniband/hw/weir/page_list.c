// SPDX-License-Identifier: GPL-2.0
/* The page lists of fast registrations, which MRs and posted requests share. */
#include "weir_ib.h"

struct weir_ib_page_list *weir_ib_page_list_alloc(struct ib_device *ibdev, u32 capacity, gfp_t gfp)
{
	struct weir_ib_page_list *list;

	list = kzalloc(sizeof(*list), gfp);
	if (!list)
		return NULL;

	list->pages = kcalloc(capacity, sizeof(*list->pages), gfp);
	if (!list->pages)
		goto err_free;

	refcount_set(&list->refs, 1);
	list->capacity = capacity;
	list->ibdev = ibdev;
	list->dma = ib_dma_map_single(ibdev, list->pages,
				      weir_ib_page_list_size(list), DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ibdev, list->dma))
		goto err_free;
	return list;

err_free:
	kfree(list->pages);
	kfree(list);
	return NULL;
}

void weir_ib_page_list_put(struct weir_ib_page_list *list)
{
	if (!list || !refcount_dec_and_test(&list->refs))
		return;
	ib_dma_unmap_single(list->ibdev, list->dma, weir_ib_page_list_size(list),
			    DMA_TO_DEVICE);
	kfree(list->pages);
	kfree(list);
}
