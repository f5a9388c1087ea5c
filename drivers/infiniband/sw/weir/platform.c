// SPDX-License-Identifier: GPL-2.0
/* Memory, time and deferred work for the engine. */
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "soft.h"

struct weir_cpu __percpu *weir_cpus;
EXPORT_SYMBOL_IF_KUNIT(weir_cpus);

int weir_platform_init(void)
{
	unsigned int cpu;

	weir_cpus = alloc_percpu(struct weir_cpu);
	if (!weir_cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(weir_cpus, cpu)->lock);
	return 0;
}

void weir_platform_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct page *page = per_cpu_ptr(weir_cpus, cpu)->frag.page;

		if (page)
			put_page(page);
	}
	free_percpu(weir_cpus);
}

void weir_engine_enter(void)
{
	local_bh_disable();
	local_lock_nested_bh(&weir_cpus->lock);
	this_cpu_write(weir_cpus->in_engine, true);
}
EXPORT_SYMBOL_IF_KUNIT(weir_engine_enter);

void weir_engine_leave(void)
{
	weir_crc_end();
	this_cpu_write(weir_cpus->in_engine, false);
	local_unlock_nested_bh(&weir_cpus->lock);
	local_bh_enable();
}
EXPORT_SYMBOL_IF_KUNIT(weir_engine_leave);

/*
 * Transmitting needs interrupts on, and the engine does not nest. On RT, interrupts
 * are on even while the caller holds a lock that its own handlers take.
 */
bool weir_engine_may_enter(void)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && !irqs_disabled() && !in_hardirq() &&
	       !this_cpu_read(weir_cpus->in_engine);
}

/*
 * A command runs in the context of whoever wants the object, whose cgroup pays for it.
 * All other commands wait meanwhile, so the first try does not reclaim, which spares it that
 * cgroup's throttling and limit. The driver has met both before, in weir_ib_charge().
 */
void *weir_alloc(size_t size)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_NOMEMALLOC | __GFP_NOWARN;
	unsigned int flags;
	void *mem;

	KUNIT_STATIC_STUB_REDIRECT(weir_alloc, size);
	flags = memalloc_noreclaim_save();
	mem = kvzalloc(size, gfp);
	memalloc_noreclaim_restore(flags);
	return mem ?: kvzalloc(size, gfp);
}
EXPORT_SYMBOL_IF_KUNIT(weir_alloc);

void weir_free(void *mem)
{
	KUNIT_STATIC_STUB_REDIRECT(weir_free, mem);
	kvfree(mem);
}
EXPORT_SYMBOL_IF_KUNIT(weir_free);

/* This must not use up the reserves, which the packets that fill a gap may need. */
void *weir_alloc_atomic(size_t size)
{
	return kmalloc(size, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
}

void weir_free_atomic(const void *mem)
{
	kfree(mem);
}

u32 weir_random(void)
{
	KUNIT_STATIC_STUB_REDIRECT(weir_random);
	return get_random_u32();
}
EXPORT_SYMBOL_IF_KUNIT(weir_random);

u64 weir_now(void)
{
	return ktime_get_ns();
}

u64 weir_plat_counter(struct weir_plat *plat, enum weir_counter id)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(plat->counters, cpu)->value[id]);
	return sum;
}

/*
 * Bottom-half work needs no thread and no memory, so it makes progress under
 * reclaim. It runs on @cpu, or here if that is offline.
 */
void weir_queue_bh(unsigned int cpu, struct weir_bh *work)
{
	unsigned int here = get_cpu();

	weir_bh_queue_on(cpu_online(cpu) ? cpu : here, work);
	put_cpu();
}

static void weir_task_work(struct weir_bh *work)
{
	struct weir_task *task = container_of(work, struct weir_task, work);

	weir_engine_enter();
	if (unlikely(!cpu_online(READ_ONCE(task->cpu))))
		weir_task_bind_here(task);
	this_cpu_write(weir_cpus->task, task);
	task->fn(task);
	this_cpu_write(weir_cpus->task, NULL);
	weir_engine_leave();
}

/*
 * Work that is queued while it runs stays on that CPU. A task that did so could not
 * get home, and would keep a CPU from going offline.
 */
static void weir_task_relay(struct weir_bh *work)
{
	struct weir_task *task = container_of(work, struct weir_task, relay);

	weir_queue_bh(READ_ONCE(task->cpu), &task->work);
}

static void weir_task_timer(struct timer_list *timer)
{
	weir_task_schedule(container_of(timer, struct weir_task, timer));
}

void weir_task_init(struct weir_task *task, void (*fn)(struct weir_task *task))
{
	weir_bh_init(&task->work, weir_task_work);
	weir_bh_init(&task->relay, weir_task_relay);
	timer_setup(&task->timer, weir_task_timer, 0);
	task->fn = fn;
	task->cpu = raw_smp_processor_id();
	task->hres = false;
}

static enum hrtimer_restart weir_task_hrtimer(struct hrtimer *timer)
{
	weir_task_schedule(container_of(timer, struct weir_task, hrtimer));
	return HRTIMER_NORESTART;
}

void weir_task_init_hres(struct weir_task *task,
			 void (*fn)(struct weir_task *task))
{
	weir_task_init(task, fn);
	hrtimer_setup(&task->hrtimer, weir_task_hrtimer, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS);
	task->hres = true;
}

void weir_task_schedule(struct weir_task *task)
{
	weir_queue_bh(READ_ONCE(task->cpu),
		      this_cpu_read(weir_cpus->task) == task ? &task->relay : &task->work);
}

void weir_task_schedule_here(struct weir_task *task)
{
	weir_queue_bh(raw_smp_processor_id(), &task->work);
}

void weir_task_schedule_at(struct weir_task *task, u64 when)
{
	s64 delay;

	/* A busy QP comes here with every ACK. */
	if (when >= task->due &&
	    (task->hres ? hrtimer_is_queued(&task->hrtimer) : timer_pending(&task->timer)))
		return;

	task->due = when;
	if (task->hres) {
		hrtimer_start(&task->hrtimer, when, HRTIMER_MODE_ABS);
	} else {
		delay = max_t(s64, when - weir_now(), 0);
		timer_reduce(&task->timer, jiffies + nsecs_to_jiffies(delay) + 1);
	}
}

bool weir_task_is_local(const struct weir_task *task)
{
	return READ_ONCE(task->cpu) == smp_processor_id();
}

void weir_task_bind_here(struct weir_task *task)
{
	WRITE_ONCE(task->cpu, smp_processor_id());
}

void weir_task_stop(struct weir_task *task)
{
	weir_bh_disable_sync(&task->work);
	weir_bh_disable_sync(&task->relay);
	if (task->hres)
		hrtimer_cancel(&task->hrtimer);
	else
		timer_shutdown_sync(&task->timer);
}
