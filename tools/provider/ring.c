// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Rings lie in our own memory, in whole pages, and the driver pins them. */
#include <sys/mman.h>
#include <unistd.h>

#include "weir.h"

static u8 weir_order(u32 n)
{
	return n > 1 ? 32 - __builtin_clz(n - 1) : 0;
}

static size_t weir_ring_record_offset(const struct weir_ring *ring)
{
	return max_t(size_t, weir_ring_depth(ring) << ring->log_stride,
		     sizeof(*ring->record));
}

static size_t weir_ring_size(const struct weir_ring *ring)
{
	size_t used = weir_ring_record_offset(ring) + sizeof(*ring->record);
	size_t page = getpagesize();

	return (used + page - 1) / page * page;
}

static u64 weir_ring_resource_type(const struct weir_ring *ring)
{
	return (u64)WEIR_DRIVER_ID << 32 | ring->resource;
}

static void *weir_ring_get_pages(struct weir_ring *ring)
{
	void *pages = IBV_ALLOCATOR_USE_DEFAULT;
	size_t size = weir_ring_size(ring);
	struct weir_pd *pd = ring->pd;

	if (pd && pd->parent.alloc)
		pages = pd->parent.alloc(&pd->ibpd, pd->parent.pd_context, size,
					 getpagesize(), weir_ring_resource_type(ring));
	ring->lent = pages != IBV_ALLOCATOR_USE_DEFAULT;
	if (ring->lent)
		return pages ? memset(pages, 0, size) : NULL;

	pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return pages == MAP_FAILED ? NULL : pages;
}

static void weir_ring_put_pages(struct weir_ring *ring)
{
	struct weir_pd *pd = ring->pd;

	if (ring->lent)
		pd->parent.free(&pd->ibpd, pd->parent.pd_context, ring->entries,
				weir_ring_resource_type(ring));
	else
		munmap(ring->entries, weir_ring_size(ring));
	ring->entries = NULL;
}

/* Both sizes are rounded up to powers of two. @pd may be NULL. */
int weir_ring_alloc(struct weir_ring *ring, struct weir_pd *pd,
		    enum weirdv_resource resource, u32 entries, u32 entry_size)
{
	*ring = (struct weir_ring) {
		.log_depth = weir_order(entries),
		.log_stride = weir_order(entry_size),
		.resource = resource,
		.pd = pd,
	};
	ring->entries = weir_ring_get_pages(ring);
	if (!ring->entries)
		return ENOMEM;
	if (ibv_dontfork_range(ring->entries, weir_ring_size(ring))) {
		weir_ring_put_pages(ring);
		return ENOMEM;
	}

	ring->record = ring->entries + weir_ring_record_offset(ring);
	if (pd)
		atomic_fetch_add(&pd->users, 1);
	return 0;
}

/* It takes a ring that is zeroed, or that could not be allocated, too. */
void weir_ring_free(struct weir_ring *ring)
{
	if (!ring->entries)
		return;
	ibv_dofork_range(ring->entries, weir_ring_size(ring));
	weir_ring_put_pages(ring);
	if (ring->pd)
		atomic_fetch_sub(&ring->pd->users, 1);
}

struct weir_ib_user_ring weir_ring_describe(const struct weir_ring *ring)
{
	return (struct weir_ib_user_ring) {
		.addr = (uintptr_t)ring->entries,
		.log_depth = ring->log_depth,
		.log_stride = ring->log_stride,
	};
}

/* Explain the error of a command that pins memory, and return it. */
int weir_pin_refused(struct ibv_context *ibctx, int err)
{
	bool limit = err == ENOMEM || err == EPERM;

	return weir_refuse(ibctx, err, "the driver says: %s%s", strerror(err),
			   limit ? "; is \"ulimit -l\" too low?" : "");
}

/* Copy an entry between rings of one stride, with the phase of its new place. */
void weir_ring_copy(struct weir_ring *to, u32 to_index,
		    const struct weir_ring *from, u32 from_index)
{
	__le32 *ctrl = weir_ring_entry(to, to_index);

	memmove(ctrl, weir_ring_entry(from, from_index), 1U << to->log_stride);
	*ctrl = cpu_to_le32((le32_to_cpu(*ctrl) & ~WEIR_PHASE) |
			    weir_phase(to_index, to->log_depth));
}
