/* SPDX-License-Identifier: GPL-2.0 */
/* Threads that get an index, and a seed from their parent's sequence. */
#ifndef TEST_THREAD_H
#define TEST_THREAD_H

#include <linux/types.h>
#include <pthread.h>

void thread_start(pthread_t *thread, void (*fn)(u32 index), u32 index);
void run_threads(u32 count, void (*fn)(u32 index));

#endif /* TEST_THREAD_H */
