// SPDX-License-Identifier: GPL-2.0
/* What the simulator's world gives its tests, for any number of threads. */
#include <unistd.h>
#include <weir_plat.h>

/* By a clock that stands still while the host is busy. */
#define SEED_TIME	(30 * SEC)

const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0";
}

void sim_begin(void)
{
	net_begin();
	rcu_begin();
	cpus_begin();
}

void sim_end(void)
{
	hosts_end();
	cpus_end();
	sim_memory_end();
}

/* Let the other threads do something. */
bool time_step(void)
{
	if (now_ns() > SEED_TIME)
		FAIL("something hangs");
	usleep(200);
	return true;
}
