// SPDX-License-Identifier: GPL-2.0
/*
 * DMA memory. An address is a table index and an offset, never a pointer, and
 * every access by a device is checked against its allocation and its host.
 */
#include <stdlib.h>
#include <weir_plat.h>

#define MEM_SHIFT	36
#define MAX_MEMS	BIT(20)

struct block {
	struct block *next;
	max_align_t data[];
};

static struct block *blocks;
static struct sim_mem *table[MAX_MEMS];
static u32 used;

void *sim_zalloc(size_t size)
{
	struct block *block = CHECK(calloc(1, sizeof(*block) + size));

	block->next = __atomic_exchange_n(&blocks, block, __ATOMIC_RELAXED);
	return block->data;
}

/*
 * Aligned to any page size. On threads, clearing its @host races with any access that
 * the engine has not ended by then.
 */
struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size)
{
	struct sim_mem *mem = sim_zalloc(sizeof(*mem));
	u64 index = relaxed_add(&used, 1);

	CHECK(index < MAX_MEMS);
	table[index] = mem;
	mem->cpu = sim_zalloc(size);
	mem->dma = (index + 1) << MEM_SHIFT;
	mem->size = size;
	mem->host = host;
	return mem;
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	u64 index = (addr >> MEM_SHIFT) - 1;

	if (index < READ_ONCE(used) && table[index]->host == plat &&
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
	used = 0;
	while (blocks) {
		struct block *block = blocks;

		blocks = block->next;
		free(block);
	}
}
