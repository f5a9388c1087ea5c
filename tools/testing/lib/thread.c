// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "check.h"
#include "rnd.h"
#include "thread.h"

struct start {
	void (*fn)(u32 index);
	u32 index;
	u64 seed;
};

static void *thread_main(void *arg)
{
	struct start *start = arg;

	rnd_seed(start->seed);
	start->fn(start->index);
	free(start);
	return NULL;
}

void thread_start(pthread_t *thread, void (*fn)(u32 index), u32 index)
{
	struct start *start = CHECK(malloc(sizeof(*start)));

	*start = (struct start) { fn, index, rnd_u64() };
	CHECK_OK(pthread_create(thread, NULL, thread_main, start));
}

/* Run @fn in @count threads, until all have returned. */
void run_threads(u32 count, void (*fn)(u32 index))
{
	pthread_t *threads = CHECK(calloc(count, sizeof(*threads)));

	for (u32 i = 0; i < count; i++)
		thread_start(&threads[i], fn, i);
	for (u32 i = 0; i < count; i++)
		CHECK_OK(pthread_join(threads[i], NULL));
	free(threads);
}
