/* SPDX-License-Identifier: GPL-2.0 */
/* A part of <linux/weir/compat.h>: disabling work, and work in a bottom half. */
#ifndef _LINUX_WEIR_COMPAT_WORK_H
#define _LINUX_WEIR_COMPAT_WORK_H

#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/smp.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#ifndef WEIR_HAVE_DISABLE_WORK
/*
 * Nobody can queue work that counts as pending. Unlike the kernel's, this does not nest:
 * to disable or cancel the work again is to wait for enable_work().
 */
static inline void disable_work_sync(struct work_struct *work)
{
	do
		cancel_work_sync(work);
	while (test_and_set_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work)));
	flush_work(work);
}

static inline void enable_work(struct work_struct *work)
{
	clear_bit_unlock(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
}

/* Only the work itself may still queue it. */
#define disable_delayed_work_sync	cancel_delayed_work_sync
#endif

/*
 * struct weir_bh is work that runs in a softirq, and never twice at once. It is queued on
 * a CPU that is online, with preemption off, or on this CPU ahead of the other work.
 */
#if defined(WEIR_HAVE_BH_WORKQUEUE) && defined(WEIR_HAVE_DISABLE_WORK)
#define weir_bh				work_struct
#define weir_bh_init			INIT_WORK
#define weir_bh_queue_on(cpu, bh)	queue_work_on(cpu, system_bh_wq, bh)
#define weir_bh_queue_first(bh)		queue_work(system_bh_highpri_wq, bh)
#define weir_bh_disable_sync		disable_work_sync
#else
enum {
	WEIR_BH_PENDING,	/* whoever sets it may use the other members */
	WEIR_BH_DISABLED,
};

struct weir_bh {
	struct tasklet_struct tasklet;
	struct __call_single_data call;
#ifdef CONFIG_PREEMPT_RT
	struct irq_work irq;
#endif
	unsigned long flags;
	void (*func)(struct weir_bh *bh);
};

static inline void weir_bh_run(struct tasklet_struct *tasklet)
{
	struct weir_bh *bh = container_of(tasklet, struct weir_bh, tasklet);

	clear_bit(WEIR_BH_PENDING, &bh->flags);
	/* We see what was written before a queueing, or a disabling, that found the bit set. */
	smp_mb__after_atomic();
	if (test_bit(WEIR_BH_DISABLED, &bh->flags))
		wake_up_bit(&bh->flags, WEIR_BH_PENDING);
	else
		bh->func(bh);
}

#ifdef CONFIG_PREEMPT_RT
static inline void weir_bh_interrupt(struct irq_work *irq)
{
	tasklet_schedule(&container_of(irq, struct weir_bh, irq)->tasklet);
}

/* The idle task may be the caller, and on RT that must raise no softirq. */
static inline void weir_bh_called(void *info)
{
	struct weir_bh *bh = info;

	bh->irq = IRQ_WORK_INIT_HARD(weir_bh_interrupt);
	irq_work_queue(&bh->irq);
}
#else
static inline void weir_bh_called(void *info)
{
	struct weir_bh *bh = info;

	tasklet_schedule(&bh->tasklet);
}
#endif

static inline void weir_bh_init(struct weir_bh *bh, void (*func)(struct weir_bh *bh))
{
	tasklet_setup(&bh->tasklet, weir_bh_run);
	INIT_CSD(&bh->call, weir_bh_called, bh);
	bh->flags = 0;
	bh->func = func;
}

static inline bool weir_bh_claim(struct weir_bh *bh)
{
	/* A test_and_set_bit() that fails need not be a barrier. */
	smp_mb__before_atomic();
	return !test_and_set_bit(WEIR_BH_PENDING, &bh->flags);
}

static inline void weir_bh_queue_on(unsigned int cpu, struct weir_bh *bh)
{
	if (!weir_bh_claim(bh))
		return;
	if (cpu == smp_processor_id())
		tasklet_schedule(&bh->tasklet);
	else
		smp_call_function_single_async(cpu, &bh->call);
}

static inline void weir_bh_queue_first(struct weir_bh *bh)
{
	if (weir_bh_claim(bh))
		tasklet_hi_schedule(&bh->tasklet);
}

/* Once only. It leaves the work pending for good. */
static inline void weir_bh_disable_sync(struct weir_bh *bh)
{
	set_bit(WEIR_BH_DISABLED, &bh->flags);
	/* Pairs with the barrier in weir_bh_run(). */
	smp_mb__after_atomic();
	wait_on_bit_lock(&bh->flags, WEIR_BH_PENDING, TASK_UNINTERRUPTIBLE);
	tasklet_kill(&bh->tasklet);
}
#endif

#endif /* _LINUX_WEIR_COMPAT_WORK_H */
