/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulator as the engine's host; see engine/platform.h. It has one thread,
 * so nothing needs a lock or a grace period.
 */
#ifndef WEIR_PLAT_H
#define WEIR_PLAT_H

#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/list.h>
#include <linux/unaligned.h>
#include <linux/weir/hw.h>

#include "frame.h"

struct weir_plat {
	u64 counters[WEIR_NR_COUNTERS];
};

static inline void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n)
{
	plat->counters[id] += n;
}

static inline bool weir_cmpxchg(u64 *word, u64 *old, u64 new)
{
	return __atomic_compare_exchange_n(word, old, new, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write);
u32 weir_crc(u32 crc, const void *data, u32 len);
u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len);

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

#define trace_weir_wait_hold(...)	((void)0)
#define trace_weir_wait_wake(...)	((void)0)
#define trace_weir_enable(...)		((void)0)

#include "engine/heap.h"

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
