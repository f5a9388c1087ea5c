// SPDX-License-Identifier: GPL-2.0
/* Access to the host's memory by DMA address. */
#include "dma.h"

bool weir_dma_read(struct weir_hca *hca, void *dst, u64 addr, u32 len)
{
	u32 done, part;

	for (done = 0; done < len; done += part) {
		const void *src;

		part = weir_page_part(addr + done, len - done);
		src = weir_plat_map(hca->plat, addr + done, part, false);
		if (!src)
			return false;
		memcpy((u8 *)dst + done, src, part);
	}
	return true;
}

/* Copy a chain of page addresses into a new array, which is the caller's. */
enum weir_cmd_status weir_chain_read(struct weir_hca *hca, u64 addr,
				     u32 nr_pages, __le64 **pages)
{
	__le64 *copy = weir_alloc((size_t)nr_pages * sizeof(*copy));
	__le64 next;
	u32 done, n;

	if (!copy)
		return WEIR_CMD_NO_RESOURCES;

	for (done = 0; done < nr_pages; done += n) {
		n = min_t(u32, nr_pages - done, WEIR_CHAIN_ENTRIES);
		if (!weir_dma_read(hca, copy + done, addr, n * sizeof(*copy)))
			goto err_free;
		if (done + n == nr_pages)
			break;
		if (!weir_dma_read(hca, &next,
				   addr + offsetof(struct weir_page_chain, next),
				   sizeof(next)))
			goto err_free;
		addr = le64_to_cpu(next);
	}
	*pages = copy;
	return WEIR_CMD_OK;

err_free:
	weir_free(copy);
	return WEIR_CMD_BAD_ADDRESS;
}
