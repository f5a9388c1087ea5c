/* SPDX-License-Identifier: GPL-2.0 */
/* Access to the host's memory by DMA address. */
#ifndef WEIR_ENGINE_BASE_DMA_H
#define WEIR_ENGINE_BASE_DMA_H

#include "hca.h"

bool weir_dma_read(struct weir_hca *hca, void *dst, u64 addr, u32 len);
enum weir_cmd_status weir_chain_read(struct weir_hca *hca, u64 addr,
				     u32 nr_pages, __le64 **pages);

/*
 * Map memory that the device cannot work without. If it has gone, the device
 * fails, and the caller finishes harmlessly on the sink, which it trusts no more
 * than it would have trusted the host.
 */
static inline void *weir_dma_map_or_fail(struct weir_hca *hca, u64 addr, u32 len)
{
	void *mem = weir_plat_map(hca->plat, addr, len, true);

	if (likely(mem))
		return mem;
	weir_hca_fail(hca);
	return hca->sink;
}

#endif /* WEIR_ENGINE_BASE_DMA_H */
