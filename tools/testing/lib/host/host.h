/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the simulator and the host on threads share. It orders no two threads, since
 * that could hide a race.
 */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include "world.h"

/* A sum that orders nothing. Returns what it was. */
#define relaxed_add(p, n)	__atomic_fetch_add(p, n, __ATOMIC_RELAXED)

/* platform.c */
u32 sim_engine_allocations(void);
u64 sim_engine_bytes(void);
u64 sim_engine_atomic_bytes(void);

/* memory.c */
void sim_mem_revoke_all(struct weir_plat *host);
void sim_memory_end(void);

#endif /* HOST_HOST_H */
