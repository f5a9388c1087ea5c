// SPDX-License-Identifier: GPL-2.0
/* Rings in the driver's memory. */
#include "ring.h"

static bool weir_ring_reachable(struct weir_hca *hca, u64 addr, u32 len)
{
	return !(addr % WEIR_DMA_ALIGN) && weir_plat_map(hca->plat, addr, len, true);
}

/* After a failure the ring holds nothing, and weir_ring_fini() is harmless. */
enum weir_cmd_status weir_ring_init(struct weir_hca *hca,
				    struct weir_ring *ring,
				    const struct weir_ring_attr *attr,
				    u32 max_depth, u8 min_log_stride,
				    u8 max_log_stride)
{
	enum weir_cmd_status status;
	u32 size, nr_pages, i;

	if (attr->log_depth > 31 || 1U << attr->log_depth > max_depth ||
	    attr->log_stride < min_log_stride ||
	    attr->log_stride > max_log_stride)
		return WEIR_CMD_BAD_PARAM;

	ring->log_depth = attr->log_depth;
	ring->log_stride = attr->log_stride;
	ring->record = le64_to_cpu(attr->record);
	if (!weir_ring_reachable(hca, ring->record, sizeof(struct weir_record)))
		return WEIR_CMD_BAD_ADDRESS;

	size = weir_ring_depth(ring) << ring->log_stride;
	nr_pages = DIV_ROUND_UP(size, WEIR_PAGE_SIZE);
	status = weir_chain_read(hca, le64_to_cpu(attr->chain), nr_pages,
				 &ring->pages);
	if (status)
		return status;

	for (i = 0; i < nr_pages; i++) {
		if (!weir_ring_reachable(hca, le64_to_cpu(ring->pages[i]),
					 min(size, WEIR_PAGE_SIZE))) {
			weir_ring_fini(ring);
			return WEIR_CMD_BAD_ADDRESS;
		}
	}
	return WEIR_CMD_OK;
}

void weir_ring_fini(struct weir_ring *ring)
{
	weir_free(ring->pages);
	ring->pages = NULL;
}

/* After asking for a kick, look at the driver's index once more. */
void weir_ring_need_kick(struct weir_hca *hca, const struct weir_ring *ring,
			 enum weir_kick kick)
{
	WRITE_ONCE(weir_ring_record(hca, ring)->need_kick, cpu_to_le32(kick));
	if (!kick)
		return;
	/* Pairs with the driver's barrier between its index and this flag. */
	smp_mb();
}

/* Hand the driver an entry, whose control word comes with the phase clear. */
void weir_entry_publish(void *dst, const void *entry, u32 size, u32 phase)
{
	const __le32 *from = entry;
	__le32 *to = dst;

	memcpy(to + 1, from + 1, size - sizeof(*to));
	/* Pairs with the driver's barrier after it has seen the phase. */
	smp_store_release(to, *from | cpu_to_le32(phase));
}

/* Append to a CQ or EQ at *@index. Returns false if the ring is full. */
bool weir_ring_produce(struct weir_hca *hca, const struct weir_ring *ring,
		       u32 *index, const void *entry)
{
	if (*index - weir_ring_host_index(hca, ring) >= weir_ring_depth(ring))
		return false;

	weir_entry_publish(weir_ring_entry(hca, ring, *index), entry,
			   1U << ring->log_stride,
			   weir_phase(*index, ring->log_depth));
	++*index;
	return true;
}
