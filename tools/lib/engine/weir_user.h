/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the <weir_plat.h> of every host in user space has; see engine/base/platform.h.
 * Each has a counters[] in its struct weir_plat.
 */
#ifndef WEIR_USER_H
#define WEIR_USER_H

#include <asm/barrier.h>
#include <linux/atomic.h>
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/list.h>
#include <linux/unaligned.h>
#include <rdma/weir-hw.h>

struct weir_plat;

/* The driver may be in another process. */
#define smp_mb			virt_mb
#define smp_load_acquire	virt_load_acquire
#define smp_store_release	virt_store_release

#define __uninitialized
#define weir_copy_payload(...)	({ weir_assert_data_path(); memcpy(__VA_ARGS__); })

static inline bool weir_cmpxchg(u64 *word, u64 *old, u64 new)
{
	return __atomic_compare_exchange_n(word, old, new, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write);
u32 weir_crc(u32 crc, const void *data, u32 len);
u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len);
u16 weir_crc_t10dif(u16 crc, const u8 *data, u32 len);
u16 weir_ip_sum(const u8 *data, u32 len);

/* A host that defines WEIR_CHECKED_HOST has its own, to hold the engine to the rules. */
#ifndef WEIR_CHECKED_HOST
#define weir_assert_held(l)		((void)(l))
#define weir_assert_read_held(l)	((void)(l))
#define weir_assert_write_held(l)	((void)(l))
#define weir_assert_control_path()	((void)0)
#define weir_assert_data_path()		((void)0)
#define WEIR_HOST_FEATURES		WEIR_FEATURE_PI
#define weir_persist(...)		((void)0)
#endif

#define trace_weir_drop(...)		((void)0)
#define trace_weir_retransmit(...)	((void)0)
#define trace_weir_work_error(...)	((void)0)
#define trace_weir_qp_error(...)	((void)0)
#define trace_weir_reason(...)		((void)0)
#define trace_weir_wait_hold(...)	((void)0)
#define trace_weir_wait_wake(...)	((void)0)
#define trace_weir_enable(...)		((void)0)

#endif /* WEIR_USER_H */
