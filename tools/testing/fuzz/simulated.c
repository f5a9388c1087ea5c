// SPDX-License-Identifier: GPL-2.0
/* The simulator's world, with a limit to the work that one input can ask of it. */
#include "simulated.h"

#define BUDGET		0x80000
/* A step takes about as long as moving so many bytes. */
#define STEP_COST	1024

static u64 spent;

void world_begin(void)
{
	spent = 0;
	numbers_restart();
	rnd_seed(1);
	sim_begin();
	fixture_begin();
}

void world_spend(u32 bytes)
{
	spent += bytes;
}

bool world_spent(void)
{
	return spent > BUDGET;
}

void world_run(u64 ns)
{
	u64 end = now_ns() + ns;

	while (sim_timer_next() && sim_timer_next()->when <= end) {
		if (world_spent())
			return;
		world_spend(STEP_COST);
		time_step();
	}
	sim_run(end - now_ns());
}

void play_time(struct record *rec)
{
	world_run(record_word(rec));
}

void play_faults(struct record *rec)
{
	struct faults plan;

	record_take(rec, &plan, sizeof(plan));
	fast_paths(plan.paths_off, false);
	sim_faults.alloc_countdown = plan.alloc_countdown;
	sim_faults.tx_buffer = 2 * plan.tx_buffer;
	sim_faults.trylock = 2 * plan.trylock;
	sim_net.nic_mbit_per_s = 100 * plan.nic;
	sim_net.refuse = plan.refuse & 1;
	sim_net.loss = 2 * plan.loss;
	sim_net.duplicate = 2 * plan.duplicate;
	sim_net.reorder = 2 * plan.reorder;
	sim_net.mark = 2 * plan.mark;
	sim_net.jitter = 50 * USEC;
}
