// SPDX-License-Identifier: GPL-2.0
/* The two hosts, as the engine and the model driver see them. */
#include "engine/engine.h"

static struct weir_plat *hosts[2];
static u32 nr_hosts;

/* A waiting writer shuts new readers out, as in the kernel. */
void weir_rwlock_init(struct weir_rwlock *lock)
{
	pthread_rwlockattr_t attr;

	pthread_rwlockattr_init(&attr);
	pthread_rwlockattr_setkind_np(&attr, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	pthread_rwlock_init(&lock->rw, &attr);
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
	CHECK_EQ(sim_engine_allocations(), 0);
}

u32 sim_reg_read(struct weir_plat *host, u32 reg)
{
	return weir_hca_read(host->hca, reg);
}

void weir_engine_enter(void)
{
	rcu_read_lock();
}

void weir_engine_leave(void)
{
	rcu_read_unlock();
}

void sim_reg_write(struct weir_plat *host, u32 reg, u32 value)
{
	cpu_migrate();
	weir_hca_write(host->hca, reg, value);
}

void sim_doorbell(struct weir_plat *host, u32 offset, u32 value)
{
	cpu_migrate();
	rcu_read_lock();
	weir_hca_doorbell(host->hca, offset, value, rnd_chance(500));
	rcu_read_unlock();
}

void sim_set_link(struct weir_plat *host, bool up, u32 mtu)
{
	rcu_read_lock();
	weir_hca_set_link(host->hca, up, mtu);
	rcu_read_unlock();
}
