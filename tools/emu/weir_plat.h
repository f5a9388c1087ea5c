/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulator as the engine's host; see engine/base/platform.h. It has one thread,
 * so nothing needs a lock or a grace period.
 */
#ifndef WEIR_PLAT_H
#define WEIR_PLAT_H

#include <weir_user.h>

#include "frame.h"

struct weir_plat {
	u64 counters[WEIR_NR_COUNTERS];
};

static inline void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n)
{
	plat->counters[id] += n;
}

struct weir_lock {};
struct weir_rwlock {};
struct weir_rcu {};

#define weir_lock_init(l)		((void)(l))
#define weir_lock(l)			((void)(l))
#define weir_trylock(l)			((void)(l), true)
#define weir_unlock(l)			((void)(l))
#define weir_rwlock_init(l)		((void)(l))
#define weir_read_lock(l)		((void)(l))
#define weir_read_trylock(l)		((void)(l), true)
#define weir_read_unlock(l)		((void)(l))
#define weir_write_lock(l)		((void)(l))
#define weir_write_unlock(l)		((void)(l))
#define weir_rcu_deref(ptr)		(ptr)
#define weir_free_rcu(obj, ...)		weir_free(obj)

struct weir_task {
	void (*fn)(struct weir_task *task);
	struct list_head ready;		/* .next is NULL unless it is due */
	struct weir_heap_node timer;	/* .key is 0 unless it is set */
	bool stopped;
};

/* The address vector has the next hop. */
struct weir_route {};

struct weir_tx_buf {
	struct emu_frames frames;
	struct emu_frame *reserved;
};

struct weir_rx_buf {
	const u8 *payloads[EMU_BATCH];
	u32 segment;
};

#endif /* WEIR_PLAT_H */
