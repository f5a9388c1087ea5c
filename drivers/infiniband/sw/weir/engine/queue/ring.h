/* SPDX-License-Identifier: GPL-2.0 */
/* Rings in the driver's memory, which all queues are made of. */
#ifndef WEIR_ENGINE_QUEUE_RING_H
#define WEIR_ENGINE_QUEUE_RING_H

#include "engine/base/dma.h"

struct weir_ring {
	__le64 *pages;		/* our own copy */
	u64 record;
	u8 log_depth;
	u8 log_stride;
};

enum weir_cmd_status weir_ring_init(struct weir_hca *hca,
				    struct weir_ring *ring,
				    const struct weir_ring_attr *attr,
				    u32 max_depth, u8 min_log_stride,
				    u8 max_log_stride);
void weir_ring_fini(struct weir_ring *ring);
void weir_ring_need_kick(struct weir_hca *hca, const struct weir_ring *ring,
			 enum weir_kick kick);
bool weir_ring_produce(struct weir_hca *hca, const struct weir_ring *ring,
		       u32 *index, const void *entry);
void weir_entry_publish(void *dst, const void *entry, u32 size, u32 phase);

static inline u32 weir_ring_depth(const struct weir_ring *ring)
{
	return 1U << ring->log_depth;
}

static inline void *weir_ring_entry(struct weir_hca *hca, const struct weir_ring *ring, u32 index)
{
	u32 offset = (index & (weir_ring_depth(ring) - 1)) << ring->log_stride;
	u64 page = le64_to_cpu(ring->pages[offset / WEIR_PAGE_SIZE]);

	return weir_dma_map_or_fail(hca, page + offset % WEIR_PAGE_SIZE, 1U << ring->log_stride);
}

static inline struct weir_record *weir_ring_record(struct weir_hca *hca,
						   const struct weir_ring *ring)
{
	return weir_dma_map_or_fail(hca, ring->record, sizeof(struct weir_record));
}

static inline u32 weir_ring_host_index(struct weir_hca *hca, const struct weir_ring *ring)
{
	/* The driver has written, or read, the entries before it moves its index. */
	__le32 index = smp_load_acquire(&weir_ring_record(hca, ring)->host_index);

	return le32_to_cpu(index);
}

#endif /* WEIR_ENGINE_QUEUE_RING_H */
