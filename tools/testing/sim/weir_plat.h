/* SPDX-License-Identifier: GPL-2.0 */
/* The simulator as the engine's host; see engine/base/platform.h. */
#ifndef WEIR_PLAT_H
#define WEIR_PLAT_H

#define WEIR_CHECKED_HOST

#include <weir_rcu.h>
#include <weir_user.h>

#include "engine/base/limits.h"
#include "sim.h"

struct weir_plat {
	struct weir_hca *hca;
	u32 paths_off;		/* FAST_* */
	u64 counters[WEIR_NR_COUNTERS];
	u32 interrupts[SIM_VECTORS];
	u32 queued[WEIR_NR_TXQS];
	u32 watched[WEIR_NR_TXQS];
	/* In picoseconds */
	u64 nic_free_at;
	u64 link_free_at;
	u64 last_arrival;	/* of all that it has sent */
};

void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n);

#define WEIR_HOST_FEATURES	(WEIR_FEATURE_PI | WEIR_FEATURE_PERSIST)
void weir_persist(const void *data, u32 len);

/* There is one thread, so a lock only checks how it is used. */
struct weir_lock {
	const char *class;
	u32 holders;
	bool shared;
	bool tried;
};

void sim_lock(struct weir_lock *lock, bool shared);
bool sim_trylock(struct weir_lock *lock, bool shared);
void weir_unlock(struct weir_lock *lock);
void weir_assert_control_path(void);

#define weir_lock_init(l)	(*(l) = (struct weir_lock) { .class = __FILE__ })
#define weir_lock(l)		sim_lock(l, false)
#define weir_trylock(l)		sim_trylock(l, false)

struct weir_rwlock {
	struct weir_lock lock;
};

#define weir_rwlock_init(l)	weir_lock_init(&(l)->lock)
#define weir_read_lock(l)	sim_lock(&(l)->lock, true)
#define weir_read_trylock(l)	sim_trylock(&(l)->lock, true)
#define weir_read_unlock(l)	weir_unlock(&(l)->lock)
#define weir_write_lock(l)	weir_lock(&(l)->lock)
#define weir_write_unlock(l)	weir_unlock(&(l)->lock)

#define weir_assert_held(l)		CHECK((l)->holders)
#define weir_assert_read_held(l)	weir_assert_held(&(l)->lock)
#define weir_assert_write_held(l)	sim_assert_exclusive(&(l)->lock)
#define weir_assert_data_path()		CHECK_EQ(sim_context(), SIM_DATA)

static inline void sim_assert_exclusive(const struct weir_lock *lock)
{
	CHECK(lock->holders && !lock->shared);
}

struct weir_task {
	void (*fn)(struct weir_task *task);
	struct sim_timer soon;
	struct sim_timer timer;
	unsigned int cpu;
	unsigned int queued_on;
	bool stopped;
};

/* Counted, so that a route which is never released shows as a leak. */
struct weir_route {
	bool cached;
};

struct weir_tx_buf {
	struct sim_packet *packets[SIM_BURST];
	struct sim_packet *reserved;
	u32 count;
};

struct weir_rx_buf {
	struct sim_packet *packets[SIM_BURST];
	u32 count;
	u32 next;
	u32 segment;
};

/* Between the parts of the host */

enum sim_context {
	SIM_OUTSIDE,
	SIM_CONTROL,
	SIM_DATA,
	SIM_ATOMIC,	/* neither path, as in a hard interrupt */
};

void sim_enter(enum sim_context context, unsigned int cpu);
void sim_leave(void);
enum sim_context sim_context(void);
unsigned int sim_cpu(void);
struct weir_plat *sim_host_other(const struct weir_plat *host);
struct weir_plat *sim_host_find(const u8 *gid, u16 *gid_index);

#endif /* WEIR_PLAT_H */
