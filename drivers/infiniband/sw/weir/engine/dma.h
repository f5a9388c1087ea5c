/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's view of host memory: page lists and rings. */
#ifndef WEIR_ENGINE_DMA_H
#define WEIR_ENGINE_DMA_H

#include "platform.h"

struct weir_hca;

struct weir_ring {
	__le64 *pages;		/* our own copy */
	u64 record;
	u8 log_depth;
	u8 log_stride;
};

/* How much of @len lies in the device page that holds @addr. */
static inline u32 weir_page_part(u64 addr, u32 len)
{
	return min_t(u32, len, WEIR_PAGE_SIZE - (addr & (WEIR_PAGE_SIZE - 1)));
}

bool weir_dma_read(struct weir_hca *hca, void *dst, u64 addr, u32 len);
void *weir_dma_vital(struct weir_hca *hca, u64 addr, u32 len);
enum weir_cmd_status weir_chain_read(struct weir_hca *hca, u64 addr,
				     u32 nr_pages, __le64 **pages);

enum weir_cmd_status weir_ring_init(struct weir_hca *hca,
				    struct weir_ring *ring,
				    const struct weir_ring_attr *attr,
				    u32 max_depth, u8 min_log_stride,
				    u8 max_log_stride);
void weir_ring_fini(struct weir_ring *ring);
void *weir_ring_entry(struct weir_hca *hca, const struct weir_ring *ring,
		      u32 index);
struct weir_record *weir_ring_record(struct weir_hca *hca,
				     const struct weir_ring *ring);
u32 weir_ring_host_index(struct weir_hca *hca, const struct weir_ring *ring);
void weir_ring_need_kick(struct weir_hca *hca, const struct weir_ring *ring,
			 bool need);
bool weir_ring_produce(struct weir_hca *hca, const struct weir_ring *ring,
		       u32 *index, const void *entry);
void weir_entry_publish(void *dst, const void *entry, u32 size, u32 phase);

static inline u32 weir_ring_depth(const struct weir_ring *ring)
{
	return 1U << ring->log_depth;
}

#endif /* WEIR_ENGINE_DMA_H */
