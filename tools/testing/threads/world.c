// SPDX-License-Identifier: GPL-2.0
/* What the simulator's world gives its tests, for any number of threads. */
#include <stdlib.h>
#include <unistd.h>
#include <weir_plat.h>

#define MAX_BLOCKS	65536
#define MEM_SHIFT	36
/* By a clock that stands still while the host is busy. */
#define SEED_TIME	(30 * SEC)

static void *blocks[MAX_BLOCKS];
static struct sim_mem mems[MAX_BLOCKS];
static u32 nr_blocks, nr_mems;

const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0";
}

void sim_begin(void)
{
	net_begin();
	rcu_begin();
	cpus_begin();
}

void sim_end(void)
{
	hosts_end();
	cpus_end();
	while (nr_blocks)
		free(blocks[--nr_blocks]);
	nr_mems = 0;
}

/* Let the other threads do something. */
bool time_step(void)
{
	if (now_ns() > SEED_TIME)
		FAIL("something hangs");
	usleep(200);
	return true;
}

void *sim_zalloc(size_t size)
{
	u32 index = relaxed_add(&nr_blocks, 1);

	CHECK(index < MAX_BLOCKS);
	blocks[index] = calloc(1, size);
	CHECK(blocks[index]);
	return blocks[index];
}

/* Clearing its @host races with any access that the engine has not ended by then. */
struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size)
{
	u8 *cpu = sim_zalloc(size);
	u64 index = relaxed_add(&nr_mems, 1);

	mems[index] = (struct sim_mem) { cpu, (index + 1) << MEM_SHIFT, size, host };
	return &mems[index];
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	const struct sim_mem *mem = &mems[((addr >> MEM_SHIFT) - 1) % MAX_BLOCKS];

	if (mem->host != plat || addr < mem->dma || addr - mem->dma + len > mem->size)
		FAIL("stray DMA of %u bytes at %#llx", len, addr);
	return mem->cpu + (addr - mem->dma);
}
