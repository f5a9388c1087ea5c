/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel as the engine's host; see engine/base/platform.h. The data path runs
 * after weir_engine_enter(), with bottom halves disabled, which makes it an RCU reader.
 */
#ifndef WEIR_PLAT_H
#define WEIR_PLAT_H

#include <linux/bitfield.h>
#include <linux/hrtimer.h>
#include <linux/libnvdimm.h>
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <linux/skbuff.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/weir/compat/kernel.h>
#include <linux/weir/compat/work.h>
#include <rdma/weir-hw.h>

#include "trace.h"

struct weir_counters {
	u64 value[WEIR_NR_COUNTERS];
};

/* Part of a struct weir_link. */
struct weir_plat {
	struct weir_counters __percpu *counters;
};

static inline void weir_plat_count(struct weir_plat *plat, enum weir_counter id,
				   u32 n)
{
	this_cpu_add(plat->counters->value[id], n);
}

/*
 * With virtual DMA, an address is a pointer that a kernel consumer has vouched
 * for. This only catches the likely mistakes: NULL, user and physical addresses.
 */
static inline void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len,
				  bool write)
{
	if (addr < PAGE_OFFSET || addr > ULONG_MAX - len)
		return NULL;
	return (void *)(uintptr_t)addr;
}

static inline bool weir_cmpxchg(u64 *word, u64 *old, u64 new)
{
	return try_cmpxchg64(word, old, new);
}

u32 weir_crc(u32 crc, const void *data, u32 len);
u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len);
void weir_copy_payload(u8 *dst, const u8 *src, u32 len);

#define WEIR_HOST_FEATURES	(IS_ENABLED(CONFIG_CRC_T10DIF) * WEIR_FEATURE_PI | \
				 IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API) * WEIR_FEATURE_PERSIST)

u16 weir_crc_t10dif(u16 crc, const u8 *data, u32 len);
u16 weir_ip_sum(const u8 *data, u32 len);

static inline void weir_persist(const void *data, u32 len)
{
	arch_wb_cache_pmem((void *)data, len);
	pmem_wmb();
}

struct weir_lock {
	spinlock_t spin;	/* its user says what it protects */
};

/*
 * With bottom halves off, readers of an rwlock pass a waiting writer, so streams
 * that overlap could put an invalidation off for ever.
 */
struct weir_rwlock {
	rwlock_t rw;
	spinlock_t writer;	/* a waiting writer holds it, against new readers */
	bool writer_waits;
};

/* Macros, so that each use has its own lockdep class. */
#define weir_lock_init(l)	spin_lock_init(&(l)->spin)
#define weir_rwlock_init(l) do {		\
	struct weir_rwlock *__l = (l);		\
						\
	rwlock_init(&__l->rw);			\
	spin_lock_init(&__l->writer);		\
	__l->writer_waits = false;			\
} while (0)

#define weir_assert_held(l)		lockdep_assert_held(&(l)->spin)
#define weir_assert_read_held(l)	lockdep_assert_held(&(l)->rw)
#define weir_assert_write_held(l)	lockdep_assert_held_write(&(l)->rw)

/*
 * The engine keeps a lock from one packet of a burst to the next, which sparse
 * cannot follow. So these balance its count, and leave the checking to lockdep.
 */
static inline void weir_lock(struct weir_lock *lock)
{
	spin_lock_bh(&lock->spin);
	__release(&lock->spin);
}

static inline bool weir_trylock(struct weir_lock *lock)
{
	if (!spin_trylock_bh(&lock->spin))
		return false;
	__release(&lock->spin);
	return true;
}

static inline void weir_unlock(struct weir_lock *lock)
{
	__acquire(&lock->spin);
	spin_unlock_bh(&lock->spin);
}

static inline void weir_read_lock(struct weir_rwlock *lock)
{
	if (unlikely(READ_ONCE(lock->writer_waits))) {
		spin_lock_bh(&lock->writer);
		spin_unlock_bh(&lock->writer);
	}
	read_lock_bh(&lock->rw);
	__release(&lock->rw);
}

static inline bool weir_read_trylock(struct weir_rwlock *lock)
{
	local_bh_disable();
	if (READ_ONCE(lock->writer_waits) || !read_trylock(&lock->rw)) {
		local_bh_enable();
		return false;
	}
	__release(&lock->rw);
	return true;
}

static inline void weir_read_unlock(struct weir_rwlock *lock)
{
	__acquire(&lock->rw);
	read_unlock_bh(&lock->rw);
}

static inline void weir_write_lock(struct weir_rwlock *lock)
{
	spin_lock_bh(&lock->writer);
	WRITE_ONCE(lock->writer_waits, true);
	write_lock_bh(&lock->rw);
	WRITE_ONCE(lock->writer_waits, false);
	spin_unlock_bh(&lock->writer);
	__release(&lock->rw);
}

static inline void weir_write_unlock(struct weir_rwlock *lock)
{
	__acquire(&lock->rw);
	write_unlock_bh(&lock->rw);
}

struct weir_rcu {
	struct rcu_head head;
};

/* Unchecked, since the control path, which is the only writer, uses it too. */
#define weir_rcu_deref(ptr)		rcu_dereference_check(ptr, true)
#define weir_free_rcu(obj, member)	kvfree_rcu(obj, member.head)

struct weir_task {
	struct weir_bh work;
	struct weir_bh relay;
	union {
		struct timer_list timer;
		struct hrtimer hrtimer;
	};
	u64 due;		/* of the timer, while that is pending */
	void (*fn)(struct weir_task *task);
	unsigned int cpu;
	bool hres;
};

struct weir_route {
	struct dst_entry *dst;
	u32 cookie;
	unsigned long neighbour_seen;	/* in jiffies */
};

/* Where the engine writes a packet */
enum weir_tx_place {
	WEIR_TX_IN_PAGE,
	WEIR_TX_IN_HEAD,
	WEIR_TX_IN_BOUNCE,	/* to be copied to the pages that its socket buffer has */
};

struct weir_tx_buf {
	struct sk_buff *skb;
	u8 *next;		/* where the next packet goes */
	u32 room;
	u32 pending;		/* bytes before @next that @skb does not have yet */
	u8 place;		/* of those bytes */
	bool memalloc;
};

struct weir_rx_buf {
	struct sk_buff *skb;
	u32 offset;		/* of the UDP payload */
	/* The contiguous bytes from @start to @end of that */
	const u8 *piece;
	u32 start;
	u32 end;
	struct skb_seq_state seq;
};

#endif /* WEIR_PLAT_H */
