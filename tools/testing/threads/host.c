// SPDX-License-Identifier: GPL-2.0
/* The two hosts, as the engine and the model driver see them. */
#include <stdlib.h>

#include "engine/engine.h"

static struct weir_plat *hosts[2];
static u32 nr_hosts;
static u32 allocations;

void *weir_alloc(size_t size)
{
	void *mem = calloc(1, size);

	relaxed_add(&allocations, !!mem);
	return mem;
}

void weir_free(void *mem)
{
	relaxed_add(&allocations, -!!mem);
	free(mem);
}

/* A waiting writer shuts new readers out, as in the kernel. */
void weir_rwlock_init(struct weir_rwlock *lock)
{
	pthread_rwlockattr_t attr;

	pthread_rwlockattr_init(&attr);
	pthread_rwlockattr_setkind_np(&attr, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	pthread_rwlock_init(&lock->rw, &attr);
}

u32 weir_random(void)
{
	return rnd_u64();
}

u64 weir_plat_counter(struct weir_plat *plat, enum weir_counter id)
{
	return READ_ONCE(plat->counters[id]);
}

void weir_plat_interrupt(struct weir_plat *plat, u32 vector)
{
	relaxed_add(&plat->interrupts[vector], 1);
}

u32 sim_take_interrupts(struct weir_plat *host, u32 vector)
{
	return __atomic_exchange_n(&host->interrupts[vector], 0, __ATOMIC_RELAXED);
}

struct weir_plat *sim_host_create(void)
{
	struct weir_plat *host = sim_zalloc(sizeof(*host));

	CHECK(nr_hosts < ARRAY_SIZE(hosts));
	hosts[nr_hosts++] = host;
	host->hca = weir_hca_create(host, nr_hosts, SIM_VECTORS);
	CHECK(host->hca);
	host->other = hosts[0];
	hosts[0]->other = host;
	return host;
}

void hosts_end(void)
{
	u32 i;

	for (i = 0; i < nr_hosts; i++)
		sim_reg_write(hosts[i], WEIR_REG_CONTROL, 0);
	net_drain();
	while (nr_hosts)
		weir_hca_destroy(hosts[--nr_hosts]->hca);
	rcu_end();
	CHECK_EQ(allocations, 0);
}

u32 sim_reg_read(struct weir_plat *host, u32 reg)
{
	return weir_hca_read(host->hca, reg);
}

void sim_reg_write(struct weir_plat *host, u32 reg, u32 value)
{
	cpu_migrate();
	weir_hca_write(host->hca, reg, value);
}

void sim_doorbell(struct weir_plat *host, u32 offset, u32 value)
{
	cpu_migrate();
	rcu_enter();
	weir_hca_doorbell(host->hca, offset, value, rnd_chance(500));
	rcu_leave();
}

void sim_set_link(struct weir_plat *host, bool up, u32 mtu)
{
	rcu_enter();
	weir_hca_set_link(host->hca, up, mtu);
	rcu_leave();
}
