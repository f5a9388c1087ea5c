/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_BENCH_H
#define RDMA_BENCH_H

#include <linux/ktime.h>

#include "../example/conn.h"

/* The most work requests that a test may post for one operation. */
#define BENCH_WRS_PER_OP	3

/**
 * struct bench - one run of one test, with both ends in this kernel
 * @client: the end that starts each operation
 * @server: the other
 * @size: bytes in an operation
 * @depth: operations in flight
 * @duration: for how long to start new ones
 * @start: when the first began
 * @elapsed: until the last had ended
 * @ops: how many ended, each with its data checked
 */
struct bench {
	struct conn *client;
	struct conn *server;
	u32 size;
	u32 depth;
	ktime_t duration;
	ktime_t start;
	ktime_t elapsed;
	u64 ops;
};

static inline void bench_start(struct bench *b)
{
	b->start = ktime_get();
}

static inline bool bench_running(const struct bench *b)
{
	return ktime_get() - b->start < b->duration;
}

static inline void bench_stop(struct bench *b)
{
	b->elapsed = ktime_get() - b->start;
}

/* A test calls this before it frees memory that it has posted. */
void bench_drain(struct bench *b);

int bench_fast_reg(struct bench *b);

#endif /* RDMA_BENCH_H */
