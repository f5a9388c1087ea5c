/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_BENCH_H
#define RDMA_BENCH_H

#include <linux/ktime.h>

#include "conn.h"

/* The most work requests that a test may post for one operation. */
#define BENCH_WRS_PER_OP	3

/* The client starts each operation. */
struct bench_pair {
	struct conn *client;
	struct conn *server;
};

/**
 * struct bench - one run of one test, with both ends in this kernel
 * @address: the server's
 * @pairs: the connections, for a test that has any
 * @nr_pairs: how many
 * @size: bytes in an operation
 * @depth: operations in flight on each connection
 * @create_flags: of the QPs
 * @count: objects, for a test that makes them
 * @interval: bytes of a block, for T10 protection
 * @duration: for how long to start new operations
 * @start: when the first began
 * @elapsed: until the last had ended
 * @ops: how many ended
 * @least: of those, the fewest on one connection
 * @most: and the most
 */
struct bench {
	struct sockaddr_storage address;
	struct bench_pair *pairs;
	u32 nr_pairs;
	u32 size;
	u32 depth;
	u32 create_flags;
	u32 count;
	u32 interval;
	ktime_t duration;
	ktime_t start;
	ktime_t elapsed;
	u64 ops;
	u64 least;
	u64 most;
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
int bench_write(struct bench *b);
int bench_read(struct bench *b);
int bench_send(struct bench *b);
int bench_latency(struct bench *b);
int bench_qps(struct bench *b);
int bench_mrs(struct bench *b);
int bench_tcp(struct bench *b);
int bench_memcpy(struct bench *b);

#endif /* RDMA_BENCH_H */
