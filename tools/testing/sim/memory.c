// SPDX-License-Identifier: GPL-2.0
/*
 * DMA memory. An address is a table index and an offset, never a pointer, and
 * every access by a device is checked against its allocation and its host.
 */
#include <stdlib.h>
#include <weir_plat.h>

#define SIM_MEM_SHIFT	36

static struct sim_mem **table;
static size_t used, room;

/* Zeroed, aligned to any page size, and good until sim_end(). */
struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size)
{
	struct sim_mem *mem = sim_zalloc(sizeof(*mem));

	if (used == room) {
		room = 2 * room + 64;
		table = realloc(table, room * sizeof(*table));
		CHECK(table);
	}
	table[used++] = mem;

	mem->cpu = sim_zalloc(size);
	mem->dma = (u64)used << SIM_MEM_SHIFT;
	mem->size = size;
	mem->host = host;
	return mem;
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	u64 index = (addr >> SIM_MEM_SHIFT) - 1;

	if (index < used && table[index]->host == plat &&
	    addr - table[index]->dma + len <= table[index]->size)
		return table[index]->cpu + (addr - table[index]->dma);

	if (!sim_faults.stray_dma)
		FAIL("stray DMA of %u bytes at %#llx", len, addr);
	return NULL;
}

/* From here on, its device reaches nothing that it has had so far. */
void sim_mem_revoke_all(struct weir_plat *host)
{
	size_t i;

	for (i = 0; i < used; i++)
		if (table[i]->host == host)
			table[i]->host = NULL;
}

void sim_memory_end(void)
{
	free(table);
	table = NULL;
	used = 0;
	room = 0;
}
