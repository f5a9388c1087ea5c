/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads as the engine's host; see engine/base/platform.h. Whatever orders two threads
 * here could hide a race, so this orders only what the kernel does.
 */
#ifndef WEIR_PLAT_H
#define WEIR_PLAT_H

#include <weir_rcu.h>
#include <weir_user.h>

#include "host/host.h"
#include "thread.h"

#define HOST_CPUS	3

struct weir_plat {
	struct weir_hca *hca;
	struct weir_plat *other;	/* at the far end of its wire */
	u32 paths_off;			/* FAST_* */
	u64 counters[WEIR_NR_COUNTERS];
	u32 interrupts[SIM_VECTORS];
};

static inline void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n)
{
	relaxed_add(&plat->counters[id], n);
}

/*
 * Locks sleep, since a thread may lose its CPU while it holds one. Nothing asserts that
 * one is held, since ThreadSanitizer finds what that would.
 */
struct weir_lock {
	pthread_mutex_t mutex;	/* its user says what it protects */
};

#define weir_lock_init(l)	pthread_mutex_init(&(l)->mutex, NULL)
#define weir_lock(l)		pthread_mutex_lock(&(l)->mutex)
#define weir_trylock(l)		(!pthread_mutex_trylock(&(l)->mutex))
#define weir_unlock(l)		pthread_mutex_unlock(&(l)->mutex)

struct weir_rwlock {
	pthread_rwlock_t rw;
};

void weir_rwlock_init(struct weir_rwlock *lock);

#define weir_read_lock(l)	pthread_rwlock_rdlock(&(l)->rw)
#define weir_read_trylock(l)	(!pthread_rwlock_tryrdlock(&(l)->rw))
#define weir_read_unlock(l)	pthread_rwlock_unlock(&(l)->rw)
#define weir_write_lock(l)	pthread_rwlock_wrlock(&(l)->rw)
#define weir_write_unlock(l)	pthread_rwlock_unlock(&(l)->rw)

/* Something for a CPU to do. */
struct job {
	struct job *next;
	void (*run)(struct job *job);
};

struct weir_task {
	struct job job;
	void (*fn)(struct weir_task *task);
	unsigned int cpu;
	atomic_uint state;

	struct cpu *base;	/* whose timer lock protects the rest */
	struct list_head timer;
	u64 when;		/* 0 unless the timer is set */
	bool shut_down;
};

/* Only so that there is something to race for. */
struct weir_route {
	bool cached;
};

struct weir_tx_buf {
	struct wire_burst *wire;
};

struct weir_rx_buf {
	struct wire_burst *wire;
};

/* cpu.c */
void cpus_begin(void);
void cpus_end(void);
void cpu_queue(unsigned int cpu, struct job *job);
void cpu_migrate(void);

/* rcu.c */
void rcu_begin(void);
void rcu_end(void);
void rcu_read_lock(void);
void rcu_read_unlock(void);

/* net.c */
void net_begin(void);
void net_drain(void);

/* host.c */
void hosts_end(void);

#endif /* WEIR_PLAT_H */
