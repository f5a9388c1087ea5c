// SPDX-License-Identifier: GPL-2.0
/* Deferred freeing. A reader writes only a word of its own, and so waits for nobody. */
#include <semaphore.h>

#include "engine/engine.h"

#define MAX_READERS	32

/* Each is odd while its thread is in the engine. */
static atomic_uint readers[MAX_READERS];
static u32 nr_readers;
static __thread atomic_uint *reader;

static struct weir_rcu *pending;
static pthread_t reaper;
static sem_t due;

void rcu_read_lock(void)
{
	if (!reader) {
		u32 index = relaxed_add(&nr_readers, 1);

		CHECK(index < MAX_READERS);
		reader = &readers[index];
	}
	CHECK(!(atomic_fetch_add(reader, 1) % 2));
}

void rcu_read_unlock(void)
{
	atomic_fetch_add(reader, 1);
}

static void synchronize_rcu(void)
{
	u32 i;

	/* Either we see that a reader has entered, or it sees that the object has gone. */
	virt_mb();
	for (i = 0; i < MAX_READERS; i++) {
		unsigned int seen = atomic_load(&readers[i]);

		while (seen % 2 && atomic_load(&readers[i]) == seen)
			time_step();
	}
}

/* One object for each time that it is woken. A time with none is the last. */
static void reap(u32 index)
{
	struct weir_rcu *batch = NULL, *rcu;

	while (!sem_wait(&due)) {
		if (!batch) {
			batch = __atomic_exchange_n(&pending, NULL, __ATOMIC_ACQUIRE);
			synchronize_rcu();
		}
		if (!batch)
			return;
		rcu = batch;
		batch = rcu->next;
		weir_free(rcu->object);
	}
}

void weir_defer_free(void *object, size_t offset)
{
	struct weir_rcu *rcu = object + offset;

	rcu->object = object;
	rcu->next = READ_ONCE(pending);
	while (!__atomic_compare_exchange_n(&pending, &rcu->next, rcu, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	sem_post(&due);
}

void rcu_begin(void)
{
	nr_readers = 0;
	reader = NULL;
	sem_init(&due, 0, 0);
	thread_start(&reaper, reap, 0);
}

void rcu_end(void)
{
	sem_post(&due);
	pthread_join(reaper, NULL);
	sem_destroy(&due);
}
