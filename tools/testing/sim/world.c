// SPDX-License-Identifier: GPL-2.0
/* One run of the simulator: its clock and its end. */
#include "test.h"

/* More than any test needs, so that a livelock fails and does not hang. */
#define SIM_MAX_STEPS	5000000

static struct list_head timers;		/* earliest first */
static u64 now;
static u64 steps;

void sim_begin(void)
{
	now = SEC;
	steps = 0;
	INIT_LIST_HEAD(&timers);
	sim_faults = (struct sim_faults) {};
	sim_net_begin();
	pager_begin();
	pmem_begin();
}

/* Take everything down, and fail if the engine has left anything behind. */
void sim_end(void)
{
	sim_hosts_end();
	sim_net_end();
	CHECK(list_empty(&timers));
	sim_memory_end();
}

u64 now_ns(void)
{
	return now;
}

static u64 sim_timer_at(struct list_head *node)
{
	return container_of(node, struct sim_timer, node)->when;
}

/* Timers of the same time fire in the order in which they were set. */
void sim_timer_set(struct sim_timer *timer, u64 when)
{
	struct list_head *front, *back;

	sim_timer_cancel(timer);
	front = timers.next;
	back = timers.prev;
	timer->when = max(when, now);

	/* On a long path, thousands of packets lie between the near timers and the far. */
	while (back != &timers && sim_timer_at(back) > timer->when &&
	       sim_timer_at(front) <= timer->when) {
		back = back->prev;
		front = front->next;
	}
	if (back == &timers || sim_timer_at(back) <= timer->when)
		list_add(&timer->node, back);
	else
		list_add_tail(&timer->node, front);
}

void sim_timer_cancel(struct sim_timer *timer)
{
	if (timer->when)
		list_del(&timer->node);
	timer->when = 0;
}

struct sim_timer *sim_timer_next(void)
{
	if (list_empty(&timers))
		return NULL;
	return list_first_entry(&timers, struct sim_timer, node);
}

bool time_step(void)
{
	struct sim_timer *timer = sim_timer_next();

	if (!timer)
		return false;
	CHECK(++steps < SIM_MAX_STEPS);
	now = timer->when;
	sim_timer_cancel(timer);
	timer->fn(timer);
	return true;
}

/* Let @ns pass. Returns how many things happened. */
u64 sim_run(u64 ns)
{
	u64 end = now + ns, before = steps;

	while (sim_timer_next() && sim_timer_next()->when <= end)
		time_step();
	now = end;
	return steps - before;
}

void sim_run_until_idle(void)
{
	while (time_step())
		;
}
