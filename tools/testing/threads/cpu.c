// SPDX-License-Identifier: GPL-2.0
/*
 * A thread for each CPU, which runs its packets, tasks and timers. The clock ticks
 * only once each of them has run what it had, so a busy host times nothing out.
 */
#include <time.h>

#include "engine/engine.h"

#define TICK		MSEC

#define TASK_QUEUED	1
#define TASK_STOPPED	2
#define TASK_RUNNING	4	/* for each CPU that runs it */

struct cpu {
	pthread_t thread;
	u64 caught_up;		/* it has run all that came before this time */

	pthread_mutex_t lock;	/* for these three */
	pthread_cond_t wake;
	struct job *jobs, **last;

	pthread_mutex_t timer_lock;
	struct list_head timers;
};

static struct cpu cpus[HOST_CPUS];
static __thread unsigned int this_cpu;
static u64 now;
static bool ending;

u64 now_ns(void)
{
	return READ_ONCE(now);
}

/* For a thread that is no CPU's own. */
void cpu_migrate(void)
{
	this_cpu = rnd_range(0, HOST_CPUS - 1);
}

void cpu_queue(unsigned int index, struct job *job)
{
	struct cpu *cpu = &cpus[index];

	pthread_mutex_lock(&cpu->lock);
	job->next = NULL;
	*cpu->last = job;
	cpu->last = &job->next;
	pthread_mutex_unlock(&cpu->lock);
	pthread_cond_signal(&cpu->wake);
}

/* All that it has, after waiting up to a tick of real time for any. */
static struct job *cpu_take_jobs(struct cpu *cpu)
{
	struct timespec until;
	struct job *jobs;

	pthread_mutex_lock(&cpu->lock);
	if (!cpu->jobs) {
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_sec += (until.tv_nsec + TICK) / SEC;
		until.tv_nsec = (until.tv_nsec + TICK) % SEC;
		pthread_cond_timedwait(&cpu->wake, &cpu->lock, &until);
	}
	jobs = cpu->jobs;
	cpu->jobs = NULL;
	cpu->last = &cpu->jobs;
	pthread_mutex_unlock(&cpu->lock);
	return jobs;
}

static void timer_cancel(struct weir_task *task)
{
	if (task->when)
		list_del(&task->timer);
	task->when = 0;
}

static void cpu_run_timers(struct cpu *cpu)
{
	struct list_head *pos;

	pthread_mutex_lock(&cpu->timer_lock);
	for (pos = cpu->timers.next; pos != &cpu->timers;) {
		struct weir_task *task = container_of(pos, struct weir_task, timer);

		pos = pos->next;
		if (task->when <= now_ns()) {
			timer_cancel(task);
			weir_task_schedule(task);
		}
	}
	pthread_mutex_unlock(&cpu->timer_lock);
}

static void clock_tick(u64 from)
{
	u32 i;

	for (i = 0; i < HOST_CPUS; i++)
		if (READ_ONCE(cpus[i].caught_up) != from)
			return;
	__atomic_compare_exchange_n(&now, &from, from + TICK, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static void cpu_main(u32 index)
{
	struct cpu *cpu = &cpus[index];

	this_cpu = index;
	while (!READ_ONCE(ending)) {
		u64 began = now_ns();
		struct job *job, *next;

		for (job = cpu_take_jobs(cpu); job; job = next) {
			next = job->next;
			job->run(job);
		}
		if (began != READ_ONCE(cpu->caught_up))
			cpu_run_timers(cpu);
		WRITE_ONCE(cpu->caught_up, began);
		clock_tick(began);
	}
}

void cpus_begin(void)
{
	u32 i;

	now = SEC;
	ending = false;
	for (i = 0; i < HOST_CPUS; i++) {
		cpus[i] = (struct cpu) {
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.wake = PTHREAD_COND_INITIALIZER,
			.last = &cpus[i].jobs,
			.timer_lock = PTHREAD_MUTEX_INITIALIZER,
		};
		INIT_LIST_HEAD(&cpus[i].timers);
	}
	for (i = 0; i < HOST_CPUS; i++)
		thread_start(&cpus[i].thread, cpu_main, i);
}

void cpus_end(void)
{
	u32 i;

	WRITE_ONCE(ending, true);
	for (i = 0; i < HOST_CPUS; i++)
		pthread_join(cpus[i].thread, NULL);
	for (i = 0; i < HOST_CPUS; i++)
		CHECK(!cpus[i].jobs && list_empty(&cpus[i].timers));
}

static void task_run(struct job *job)
{
	struct weir_task *task = container_of(job, struct weir_task, job);

	if (!(atomic_fetch_add(&task->state, TASK_RUNNING - TASK_QUEUED) & TASK_STOPPED)) {
		rcu_read_lock();
		task->fn(task);
		rcu_read_unlock();
	}
	atomic_fetch_sub_explicit(&task->state, TASK_RUNNING, memory_order_release);
}

void weir_task_init(struct weir_task *task, void (*fn)(struct weir_task *task))
{
	*task = (struct weir_task) {
		.job.run = task_run,
		.fn = fn,
		.cpu = this_cpu,
		.base = &cpus[this_cpu],
	};
}

/* As with a work item, the next run sees what came before, even if it was due. */
static void task_queue(struct weir_task *task, u32 cpu)
{
	unsigned int state = atomic_load_explicit(&task->state, memory_order_relaxed);

	do {
		if (state & TASK_STOPPED)
			return;
	} while (!atomic_compare_exchange_weak(&task->state, &state, state | TASK_QUEUED));
	if (!(state & TASK_QUEUED))
		cpu_queue(cpu, &task->job);
}

void weir_task_schedule(struct weir_task *task)
{
	task_queue(task, READ_ONCE(task->cpu));
}

void weir_task_schedule_here(struct weir_task *task)
{
	task_queue(task, this_cpu);
}

void weir_task_schedule_at(struct weir_task *task, u64 when)
{
	pthread_mutex_lock(&task->base->timer_lock);
	/* The kernel's fine timer would start again, in memory that is to be freed. */
	CHECK(!task->shut_down);
	if (!task->when)
		list_add(&task->timer, &task->base->timers);
	task->when = min(task->when ?: when, when);
	pthread_mutex_unlock(&task->base->timer_lock);
}

bool weir_task_is_local(const struct weir_task *task)
{
	return task->cpu == this_cpu;
}

void weir_task_bind_here(struct weir_task *task)
{
	WRITE_ONCE(task->cpu, this_cpu);
}

void weir_task_stop(struct weir_task *task)
{
	atomic_fetch_or(&task->state, TASK_STOPPED);
	while (atomic_load(&task->state) != TASK_STOPPED)
		time_step();

	pthread_mutex_lock(&task->base->timer_lock);
	timer_cancel(task);
	task->shut_down = true;
	pthread_mutex_unlock(&task->base->timer_lock);
}
