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

#endif /* WEIR_ENGINE_QUEUE_RING_H */
