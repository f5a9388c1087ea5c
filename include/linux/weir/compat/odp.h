/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pages of a struct ib_umem_odp. Older kernels map them for DMA themselves. This part is
 * not in <linux/weir/compat.h>, since few files need its headers.
 */
#ifndef _LINUX_WEIR_COMPAT_ODP_H
#define _LINUX_WEIR_COMPAT_ODP_H

#include <linux/hmm.h>
#include <linux/pci-p2pdma.h>
#include <rdma/ib_umem_odp.h>

#ifdef WEIR_HAVE_ODP_HMM_DMA
#define WEIR_ODP_READ	0
#define WEIR_ODP_WRITE	HMM_PFN_WRITE

static inline unsigned long weir_odp_pfn(struct ib_umem_odp *odp, size_t i)
{
	return odp->map.pfn_list[i];
}

/* The DMA address of a valid page, until ib_umem_odp_unmap_dma_pages(). */
static inline int weir_odp_map(struct ib_umem_odp *odp, size_t i, u64 *dma)
{
	struct ib_device *ibdev = odp->umem.ibdev;
	struct pci_p2pdma_map_state p2pdma = {};

	if (ib_uses_virt_dma(ibdev))
		*dma = (uintptr_t)page_address(hmm_pfn_to_page(weir_odp_pfn(odp, i)));
	else
		*dma = hmm_dma_map_pfn(ibdev->dma_device, &odp->map, i, &p2pdma);
	return ib_dma_mapping_error(ibdev, *dma);
}
#else
#define WEIR_ODP_READ	ODP_READ_ALLOWED_BIT
#define WEIR_ODP_WRITE	(ODP_READ_ALLOWED_BIT | ODP_WRITE_ALLOWED_BIT)

static inline unsigned long weir_odp_pfn(struct ib_umem_odp *odp, size_t i)
{
	return odp->pfn_list[i];
}

static inline int weir_odp_map(struct ib_umem_odp *odp, size_t i, u64 *dma)
{
	*dma = odp->dma_list[i] & ODP_DMA_ADDR_MASK;
	return 0;
}
#endif

#endif /* _LINUX_WEIR_COMPAT_ODP_H */
