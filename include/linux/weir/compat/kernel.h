/* SPDX-License-Identifier: GPL-2.0 */
/* A part of <linux/weir/compat.h>: the core of the kernel. */
#ifndef _LINUX_WEIR_COMPAT_KERNEL_H
#define _LINUX_WEIR_COMPAT_KERNEL_H

#include <linux/dma-mapping.h>
#include <linux/hrtimer.h>
#include <linux/irq.h>
#include <linux/kthread.h>
#include <linux/local_lock.h>
#include <linux/math.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/rt.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/version.h>

#ifdef WEIR_HAVE_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#ifdef WEIR_HAVE_KUNIT_STUBS
#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#else
#define EXPORT_SYMBOL_IF_KUNIT(...)
#endif

#ifndef KUNIT_STATIC_STUB_REDIRECT
#define KUNIT_STATIC_STUB_REDIRECT(...)	do { } while (0)
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef WEIR_HAVE_QUOTED_IMPORT_NS
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns)	MODULE_INFO(import_ns, ns)
#endif

#ifndef WEIR_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Without it, an affinity change waits for a step that only x86's chips take. */
#ifdef WEIR_HAVE_IRQ_MOVE_PCNTXT
#define WEIR_IRQ_MOVE_AT_ONCE	IRQ_MOVE_PCNTXT
#else
#define WEIR_IRQ_MOVE_AT_ONCE	0
#endif

#ifndef WEIR_HAVE_TIMER_SHUTDOWN
/* The caller has stopped whatever could start the timer again. */
#define timer_shutdown_sync	del_timer_sync
#endif

#ifndef WEIR_HAVE_LOCAL_LOCK_NESTED_BH
#define local_lock_nested_bh	local_lock
#define local_unlock_nested_bh	local_unlock
#endif

#ifndef WEIR_HAVE_RT_OR_DL_TASK
#define rt_or_dl_task		rt_task
#endif

#ifndef WEIR_HAVE_MEMALLOC_FLAGS
static inline unsigned int memalloc_flags_save(unsigned int flags)
{
	flags &= ~current->flags;
	current->flags |= flags;
	return flags;
}

static inline void memalloc_flags_restore(unsigned int added)
{
	current->flags &= ~added;
}
#endif

#ifndef __counted_by
#define __counted_by(...)
#endif

#ifndef abs_diff
static inline u64 abs_diff(u64 a, u64 b)
{
	return a > b ? a - b : b - a;
}
#endif

#ifndef WEIR_HAVE_KTHREAD_STOP_PUT
static inline void kthread_stop_put(struct task_struct *task)
{
	kthread_stop(task);
	put_task_struct(task);
}
#endif

/* The tracing headers define __assign_str() anew for each of their passes. */
#ifdef WEIR_HAVE_ASSIGN_STR_SOURCE
#define weir_assign_str(field, source)	__assign_str(field, source)
#else
#define weir_assign_str(field, ...)	__assign_str(field)
#endif

/*
 * From Linux 6.18, softirqs of one CPU may preempt each other on PREEMPT_RT, and irq_poll then
 * corrupts its list. No header shows that change.
 */
#if defined(CONFIG_PREEMPT_RT) && !defined(CONFIG_PREEMPT_RT_NEEDS_BH_LOCK) && \
	LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL >= 618
#define WEIR_AVOID_IRQ_POLL	true
#else
#define WEIR_AVOID_IRQ_POLL	false
#endif

#endif /* _LINUX_WEIR_COMPAT_KERNEL_H */
