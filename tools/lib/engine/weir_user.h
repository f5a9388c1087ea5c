/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the <weir_plat.h> of every host in user space has; see engine/base/platform.h.
 * Each also defines weir_assert_data_path(), which may do nothing.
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

static inline bool weir_cmpxchg(u64 *word, u64 *old, u64 new)
{
	return __atomic_compare_exchange_n(word, old, new, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write);
u32 weir_crc(u32 crc, const void *data, u32 len);
u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len);

#define trace_weir_drop(...)		((void)0)
#define trace_weir_retransmit(...)	((void)0)
#define trace_weir_work_error(...)	((void)0)
#define trace_weir_qp_error(...)	((void)0)
#define trace_weir_wait_hold(...)	((void)0)
#define trace_weir_wait_wake(...)	((void)0)
#define trace_weir_enable(...)		((void)0)

#endif /* WEIR_USER_H */
