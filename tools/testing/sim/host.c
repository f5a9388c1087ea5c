// SPDX-License-Identifier: GPL-2.0
/* The engine's host, which holds it to the rules of engine/base/platform.h. */
#include "engine/engine.h"

#define SIM_MAX_HOSTS		9
#define SIM_MAX_LOCKS		6
#define SIM_MAX_NESTINGS	32
#define SIM_TASK_LATENCY	(2 * USEC)

static struct weir_plat *hosts[SIM_MAX_HOSTS];
static u32 nr_hosts;
static struct weir_rcu *rcu_pending;

static enum sim_context context;
static unsigned int this_cpu;
static struct weir_lock *held[SIM_MAX_LOCKS];
static u32 nr_held;

/* The pairs of lock classes that have been seen one inside the other. */
static struct {
	const char *outer, *inner;
} nestings[SIM_MAX_NESTINGS];
static u32 nr_nestings;

void sim_enter(enum sim_context new, unsigned int cpu)
{
	CHECK_EQ(context, SIM_OUTSIDE);
	context = new;
	this_cpu = cpu;
}

void sim_leave(void)
{
	CHECK_EQ(nr_held, 0);
	context = SIM_CONTROL;
	while (rcu_pending) {
		void *object = rcu_pending->object;

		rcu_pending = rcu_pending->next;
		weir_free(object);
	}
	context = SIM_OUTSIDE;
}

enum sim_context sim_context(void)
{
	return context;
}

unsigned int sim_cpu(void)
{
	return this_cpu;
}

static void sim_enter_anywhere(enum sim_context new)
{
	sim_enter(new, rnd_range(0, SIM_CPUS - 1));
}

void weir_assert_control_path(void)
{
	CHECK_EQ(context, SIM_CONTROL);
	CHECK_EQ(nr_held, 0);
}

void weir_engine_enter(void)
{
	weir_assert_control_path();
	context = SIM_DATA;
}

void weir_engine_leave(void)
{
	CHECK_EQ(nr_held, 0);
	context = SIM_CONTROL;
}

static void sim_note_nesting(const char *outer, const char *inner)
{
	u32 i;

	if (outer == inner)
		FAIL("two locks of %s are held at once", outer);
	for (i = 0; i < nr_nestings; i++) {
		if (nestings[i].outer == outer && nestings[i].inner == inner)
			return;
		if (nestings[i].outer == inner && nestings[i].inner == outer)
			FAIL("locks of %s and %s nest both ways", outer, inner);
	}
	CHECK(nr_nestings < SIM_MAX_NESTINGS);
	nestings[nr_nestings].outer = outer;
	nestings[nr_nestings++].inner = inner;
}

static void sim_hold(struct weir_lock *lock, bool shared, bool tried)
{
	CHECK(context == SIM_CONTROL || context == SIM_DATA);
	CHECK(lock->class && nr_held < SIM_MAX_LOCKS);
	lock->holders++;
	lock->shared = shared;
	lock->tried = tried;
	held[nr_held++] = lock;
}

void sim_lock(struct weir_lock *lock, bool shared)
{
	u32 i;

	CHECK(!lock->holders);
	for (i = 0; i < nr_held; i++)
		sim_note_nesting(held[i]->class, lock->class);
	sim_hold(lock, shared, false);
}

/* It cannot deadlock, so it may come in any order. */
bool sim_trylock(struct weir_lock *lock, bool shared)
{
	if ((lock->holders && !(shared && lock->shared)) || rnd_chance(sim_faults.trylock))
		return false;
	sim_hold(lock, shared, true);
	return true;
}

void weir_unlock(struct weir_lock *lock)
{
	u32 i = nr_held;

	while (i && held[i - 1] != lock)
		i--;
	CHECK(i && (i == nr_held || lock->tried));
	for (; i < nr_held; i++)
		held[i - 1] = held[i];
	lock->holders--;
	nr_held--;
}

void weir_defer_free(void *object, size_t offset)
{
	struct weir_rcu *rcu = object + offset;

	weir_assert_control_path();
	rcu->object = object;
	rcu->next = rcu_pending;
	rcu_pending = rcu;
}

void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n)
{
	plat->counters[id] += n;
}

static void sim_task_run(struct sim_timer *timer)
{
	struct weir_task *task = container_of(timer, struct weir_task, soon);

	sim_enter(SIM_DATA, task->queued_on);
	task->fn(task);
	sim_leave();
}

static void sim_task_expire(struct sim_timer *timer)
{
	weir_task_schedule(container_of(timer, struct weir_task, timer));
}

void weir_task_init(struct weir_task *task, void (*fn)(struct weir_task *task))
{
	*task = (struct weir_task) {
		.fn = fn,
		.soon.fn = sim_task_run,
		.timer.fn = sim_task_expire,
		.cpu = this_cpu,
	};
}

/* As in the kernel, it stays where it is queued even if its home moves. */
static void sim_task_queue(struct weir_task *task, u32 cpu)
{
	if (task->stopped || task->soon.when)
		return;
	task->queued_on = cpu;
	sim_timer_set(&task->soon, now_ns() + SIM_TASK_LATENCY);
}

void weir_task_schedule(struct weir_task *task)
{
	sim_task_queue(task, task->cpu);
}

void weir_task_schedule_here(struct weir_task *task)
{
	sim_task_queue(task, this_cpu);
}

void weir_task_schedule_at(struct weir_task *task, u64 when)
{
	when += sim_net.timer_delay;
	if (!task->stopped && (!task->timer.when || when < task->timer.when))
		sim_timer_set(&task->timer, when);
}

bool weir_task_is_local(const struct weir_task *task)
{
	return task->cpu == this_cpu;
}

void weir_task_bind_here(struct weir_task *task)
{
	task->cpu = this_cpu;
}

void weir_task_stop(struct weir_task *task)
{
	weir_assert_control_path();
	task->stopped = true;
	sim_timer_cancel(&task->soon);
	sim_timer_cancel(&task->timer);
}

/* A host with one HCA, or NULL if the engine's memory was refused. */
struct weir_plat *sim_host_create(void)
{
	struct weir_plat *host = sim_zalloc(sizeof(*host));

	sim_enter_anywhere(SIM_CONTROL);
	host->hca = weir_hca_create(host, nr_hosts + 1, SIM_VECTORS);
	sim_leave();
	if (!host->hca)
		return NULL;

	CHECK(nr_hosts < SIM_MAX_HOSTS);
	hosts[nr_hosts++] = host;
	return host;
}

void sim_hosts_end(void)
{
	sim_enter_anywhere(SIM_CONTROL);
	while (nr_hosts)
		weir_hca_destroy(hosts[--nr_hosts]->hca);
	sim_leave();
	CHECK_EQ(sim_engine_allocations(), 0);
}

/* The first host that is not @host. */
struct weir_plat *sim_host_other(const struct weir_plat *host)
{
	return nr_hosts > 1 ? hosts[hosts[0] == host] : NULL;
}

struct weir_plat *sim_host_find(const u8 *gid, u16 *gid_index)
{
	u32 index, i;

	for (index = 0; index < WEIR_NR_GIDS; index++) {
		for (i = 0; i < nr_hosts; i++) {
			const struct weir_gid_attr *attr;

			attr = weir_hca_gid(hosts[i]->hca, index);
			if (attr && !memcmp(attr->gid, gid, WEIR_GID_SIZE)) {
				*gid_index = index;
				return hosts[i];
			}
		}
	}
	return NULL;
}

u32 sim_reg_read(struct weir_plat *host, u32 reg)
{
	u32 value;

	sim_enter_anywhere(SIM_ATOMIC);
	value = weir_hca_read(host->hca, reg);
	sim_leave();
	return value;
}

void sim_reg_write(struct weir_plat *host, u32 reg, u32 value)
{
	sim_enter_anywhere(SIM_CONTROL);
	weir_hca_write(host->hca, reg, value);
	sim_leave();
}

/* From any CPU, and as often as not from where the engine cannot run. */
void sim_doorbell(struct weir_plat *host, u32 offset, u32 value)
{
	bool run = rnd_chance(500);

	sim_enter_anywhere(run ? SIM_DATA : SIM_ATOMIC);
	weir_hca_doorbell(host->hca, offset, value, run);
	sim_leave();
}

/* From where it can, and always from the same CPU. */
void sim_doorbell_inline(struct weir_plat *host, u32 offset, u32 value)
{
	sim_enter(SIM_DATA, 0);
	weir_hca_doorbell(host->hca, offset, value, true);
	sim_leave();
}

void sim_set_link(struct weir_plat *host, bool up, u32 mtu)
{
	sim_enter_anywhere(SIM_DATA);
	weir_hca_set_link(host->hca, up, mtu);
	sim_leave();
}
