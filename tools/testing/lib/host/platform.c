// SPDX-License-Identifier: GPL-2.0
/* The engine's memory, chance, time and interrupts, and the switches of its fast paths. */
#include <malloc.h>
#include <stdlib.h>

#include "engine/engine.h"

struct sim_faults sim_faults;

static u32 allocations;
static u64 allocated_bytes;
static u64 atomic_bytes;

void *weir_alloc(size_t size)
{
	weir_assert_control_path();
	if (sim_faults.alloc_countdown && !--sim_faults.alloc_countdown)
		return NULL;
	if (rnd_chance(sim_faults.alloc)) {
		sim_faults.allocs_failed++;
		return NULL;
	}
	relaxed_add(&allocations, 1);
	relaxed_add(&allocated_bytes, size);
	return CHECK(calloc(1, size));
}

void weir_free(void *mem)
{
	weir_assert_control_path();
	if (mem)
		relaxed_add(&allocations, -1);
	free(mem);
}

void *weir_alloc_atomic(size_t size)
{
	void *mem;

	if (rnd_chance(sim_faults.alloc))
		return NULL;
	mem = CHECK(malloc(size));
	relaxed_add(&allocations, 1);
	relaxed_add(&atomic_bytes, malloc_usable_size(mem));
	return mem;
}

void weir_free_atomic(const void *mem)
{
	relaxed_add(&allocations, -!!mem);
	relaxed_add(&atomic_bytes, -malloc_usable_size((void *)mem));
	free((void *)mem);
}

/* What the data path has allocated, and not freed. */
u64 sim_engine_atomic_bytes(void)
{
	return atomic_bytes;
}

u32 sim_engine_allocations(void)
{
	return allocations;
}

/* All that the engine has allocated so far, whether or not it has freed it. */
u64 sim_engine_bytes(void)
{
	return allocated_bytes;
}

u32 weir_random(void)
{
	weir_assert_control_path();
	return rnd_u64();
}

u64 weir_now(void)
{
	return now_ns();
}

void weir_plat_interrupt(struct weir_plat *plat, u32 vector)
{
	relaxed_add(&plat->interrupts[vector], 1);
}

/* How often @vector has been raised since the last call. */
u32 sim_take_interrupts(struct weir_plat *host, u32 vector)
{
	return __atomic_exchange_n(&host->interrupts[vector], 0, __ATOMIC_RELAXED);
}

/* Turn these of the fast paths on or off, before any QP is connected. */
void sim_host_tune(struct weir_plat *host, u32 paths, bool on)
{
	u32 off = on ? host->paths_off & ~paths : host->paths_off | paths;

	host->paths_off = off;
	weir_hca_tune(host->hca, &(struct weir_tuning) {
		.bursts = !(off & FAST_BURSTS),
		.predict = !(off & FAST_PREDICT),
		.batch_sends = !(off & FAST_BATCH_SENDS),
		.same_host = !(off & FAST_SAME_HOST),
		.adaptive = !(off & FAST_ADAPTIVE),
		.ecn = !(off & FAST_ECN),
	});
}
