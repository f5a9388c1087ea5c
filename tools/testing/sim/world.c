// SPDX-License-Identifier: GPL-2.0
/* One run of the simulator: its chance, its clock and its end. */
#include <stdlib.h>

#include "sim.h"

/* More than any test needs, so that a livelock fails and does not hang. */
#define SIM_MAX_STEPS	5000000

struct sim_block {
	struct sim_block *next;
	max_align_t data[];
};

static struct sim_block *blocks;
static struct list_head timers;		/* earliest first */
static u64 random_state;
static u64 now;
static u64 steps;

void sim_begin(u64 seed)
{
	random_state = seed;
	random_state = sim_random();
	now = SEC;
	steps = 0;
	INIT_LIST_HEAD(&timers);
	sim_faults = (struct sim_faults) {};
	sim_net_begin();
}

/* Take everything down, and fail if the engine has left anything behind. */
void sim_end(void)
{
	sim_hosts_end();
	sim_net_end();
	CHECK(list_empty(&timers));
	sim_memory_end();

	while (blocks) {
		struct sim_block *block = blocks;

		blocks = block->next;
		free(block);
	}
}

/* Zeroed memory that lasts until sim_end(). */
void *sim_zalloc(size_t size)
{
	struct sim_block *block = calloc(1, sizeof(*block) + size);

	CHECK(block);
	block->next = blocks;
	blocks = block;
	return block->data;
}

/* SplitMix64 */
u64 sim_random(void)
{
	u64 z = random_state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

/* Both bounds are included. */
u32 sim_range(u32 low, u32 high)
{
	return low + sim_random() % ((u64)high - low + 1);
}

bool sim_chance(u32 permille)
{
	return permille && sim_range(0, 999) < permille;
}

static __with(no_sanitize("address", "undefined"))
void sim_spread(u64 *block, size_t count, u64 word)
{
	u64 step = word >> 32 | word << 32 | 1;

	for (; count--; word += step)
		*block++ = word;
}

void sim_random_fill(void *buf, size_t len)
{
	u8 *to = buf;

	/* Tests fill gigabytes, so one draw serves a block. */
	while (len) {
		u64 block[32];
		size_t part = min(len, sizeof(block));

		sim_spread(block, ARRAY_SIZE(block), sim_random());
		memcpy(to, block, part);
		to += part;
		len -= part;
	}
}

u64 sim_now(void)
{
	return now;
}

/* Timers of the same time fire in the order in which they were set. */
void sim_timer_set(struct sim_timer *timer, u64 when)
{
	struct list_head *pos;

	sim_timer_cancel(timer);
	timer->when = max(when, now);
	pos = timers.prev;
	while (pos != &timers &&
	       container_of(pos, struct sim_timer, node)->when > timer->when)
		pos = pos->prev;
	list_add(&timer->node, pos);
}

void sim_timer_cancel(struct sim_timer *timer)
{
	if (timer->when)
		list_del(&timer->node);
	timer->when = 0;
}

struct sim_timer *sim_timer_next(void)
{
	if (list_empty(&timers))
		return NULL;
	return list_first_entry(&timers, struct sim_timer, node);
}

/* Let the next thing happen. Returns false if nothing ever will. */
bool sim_step(void)
{
	struct sim_timer *timer = sim_timer_next();

	if (!timer)
		return false;
	CHECK(++steps < SIM_MAX_STEPS);
	now = timer->when;
	sim_timer_cancel(timer);
	timer->fn(timer);
	return true;
}

/* Let @ns pass. Returns how many things happened. */
u64 sim_run(u64 ns)
{
	u64 end = now + ns, before = steps;

	while (sim_timer_next() && sim_timer_next()->when <= end)
		sim_step();
	now = end;
	return steps - before;
}

void sim_run_until_idle(void)
{
	while (sim_step())
		;
}
