// SPDX-License-Identifier: GPL-2.0
/* Memory, time and deferred work for the engine. */
#include <err.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "emu.h"

static size_t allocated, limit;
static struct list_head ready = { &ready, &ready };
static struct weir_heap_node *timers;

void emu_alloc_limit(size_t bytes)
{
	limit = bytes;
}

size_t emu_allocated(void)
{
	return allocated;
}

/* The device's limits would let a guest ask for terabytes of page lists. */
void *weir_alloc(size_t size)
{
	void *mem = NULL;

	if (allocated <= limit && size <= limit - allocated)
		mem = calloc(1, size);
	if (!mem) {
		emu_count(WEIR_PCI_CNT_NO_MEMORY);
		emu_complain("no memory for %zu more bytes of objects; see --max-memory", size);
	}
	allocated += malloc_usable_size(mem);
	return mem;
}

void weir_free(void *mem)
{
	allocated -= malloc_usable_size(mem);
	free(mem);
}

/* The engine bounds what it holds, and does without if it must. */
void *weir_alloc_atomic(size_t size)
{
	return malloc(size);
}

void weir_free_atomic(const void *mem)
{
	free((void *)mem);
}

u32 weir_random(void)
{
	u32 value;

	if (getrandom(&value, sizeof(value), 0) != sizeof(value))
		err(EXIT_FAILURE, "cannot get random numbers");
	return value;
}

u64 weir_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * EMU_SECOND + now.tv_nsec;
}

void weir_engine_enter(void)
{
}

void weir_engine_leave(void)
{
}

void weir_task_init(struct weir_task *task, void (*fn)(struct weir_task *task))
{
	*task = (struct weir_task) { .fn = fn };
}

void weir_task_schedule(struct weir_task *task)
{
	if (!task->stopped && !task->ready.next)
		list_add_tail(&task->ready, &ready);
}

void weir_task_schedule_here(struct weir_task *task)
{
	weir_task_schedule(task);
}

static void emu_timer_cancel(struct weir_task *task)
{
	if (task->timer.key)
		weir_heap_remove(&timers, &task->timer);
	task->timer.key = 0;
}

void weir_task_schedule_at(struct weir_task *task, u64 when)
{
	if (task->stopped || (task->timer.key && task->timer.key <= when))
		return;
	emu_timer_cancel(task);
	task->timer.key = when;
	weir_heap_add(&timers, &task->timer);
}

bool weir_task_is_local(const struct weir_task *task)
{
	return true;
}

void weir_task_bind_here(struct weir_task *task)
{
}

void weir_task_stop(struct weir_task *task)
{
	task->stopped = true;
	emu_timer_cancel(task);
	if (task->ready.next)
		list_del(&task->ready);
}

u64 emu_tasks_deadline(void)
{
	if (!list_empty(&ready))
		return EMU_NOW;
	return timers ? timers->key : EMU_NEVER;
}

/* A task that asks to run again does so after the link has had its turn. */
void emu_tasks_run(void)
{
	struct weir_task *task, *last;
	u32 budget = EMU_BATCH;
	u64 now = weir_now();

	while (timers && timers->key <= now) {
		task = container_of(timers, struct weir_task, timer);
		emu_timer_cancel(task);
		weir_task_schedule(task);
	}
	if (list_empty(&ready))
		return;

	last = container_of(ready.prev, struct weir_task, ready);
	do {
		task = list_first_entry(&ready, struct weir_task, ready);
		list_del(&task->ready);
		task->fn(task);
	} while (task != last && --budget);
}
