// SPDX-License-Identifier: GPL-2.0
/* What the simulator's world gives its tests, for any number of threads. */
#include <stdlib.h>
#include <unistd.h>
#include <weir_plat.h>

#define MAX_BLOCKS	65536
#define MEM_SHIFT	36
/* By a clock that stands still while the host is busy. */
#define PATIENCE	(30 * SEC)

static void *blocks[MAX_BLOCKS];
static struct sim_mem mems[MAX_BLOCKS];
static u32 nr_blocks, nr_mems;
static __thread unsigned short random_state[3];

struct start {
	void (*fn)(u32 index);
	u32 index;
	u64 seed;
};

const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0";
}

static void seed_thread(u64 seed)
{
	seed *= 0x9e3779b97f4a7c15ULL;
	memcpy(random_state, &seed, sizeof(random_state));
}

static void *thread_main(void *arg)
{
	const struct start *start = arg;

	seed_thread(start->seed);
	start->fn(start->index);
	return NULL;
}

void thread_start(pthread_t *thread, void (*fn)(u32 index), u32 index)
{
	struct start *start = sim_zalloc(sizeof(*start));

	*start = (struct start) { fn, index, sim_random() };
	CHECK_EQ(pthread_create(thread, NULL, thread_main, start), 0);
}

void sim_begin(u64 seed)
{
	seed_thread(seed);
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
bool sim_step(void)
{
	if (sim_now() > PATIENCE)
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

u64 sim_random(void)
{
	u64 high = jrand48(random_state);

	return high << 32 | (u32)jrand48(random_state);
}

u32 sim_range(u32 low, u32 high)
{
	return low + sim_random() % ((u64)high - low + 1);
}

bool sim_chance(u32 permille)
{
	return sim_range(0, 999) < permille;
}

/* One copy costs ThreadSanitizer far less than its words would. */
void sim_random_fill(void *buf, size_t len)
{
	size_t done = min(len, sizeof(u64) - 1);
	u64 word = sim_random();

	memcpy(buf, &word, done);
	for (; done < len; done *= 2)
		memcpy(buf + done, buf, min(done, len - done));
}
