// SPDX-License-Identifier: GPL-2.0
/* A list of the simulator's DMA memory, so that a record can pick a piece. */
#include "simulated.h"

WRAP(sim_mem_alloc);

struct sim_mem *pieces[MAX_MEMORIES];
u32 nr_pieces;

struct sim_mem *__wrap_sim_mem_alloc(struct weir_plat *host, size_t size)
{
	struct sim_mem *mem = __real_sim_mem_alloc(host, size);

	if (nr_pieces < MAX_MEMORIES)
		pieces[nr_pieces++] = mem;
	return mem;
}
