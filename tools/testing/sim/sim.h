/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The simulated world: time, hosts and their network. It runs in one thread,
 * and all that happens in it follows from the seed.
 */
#ifndef SIM_H
#define SIM_H

#include "host/host.h"

#define SIM_CPUS	2
#define SIM_BURST	64

/* world.c */

void sim_timer_set(struct sim_timer *timer, u64 when);
void sim_timer_cancel(struct sim_timer *timer);
struct sim_timer *sim_timer_next(void);
u64 sim_run(u64 ns);
void sim_run_until_idle(void);

/* host.c */

void sim_hosts_end(void);
void sim_doorbell_inline(struct weir_plat *host, u32 offset, u32 value);

/* net.c */

/* Chances are in permille, for each packet. All zero is a perfect network. */
struct sim_net {
	u32 loss;
	u32 duplicate;
	u32 reorder;		/* held back for up to @jitter */
	u32 split;		/* not merged with the packet before it */
	u32 mark;		/* as congested, if it is ECN-capable */
	u32 delay;		/* nanoseconds */
	u32 jitter;
	/* With a rate, all that leaves a host waits in one queue. 0 is no limit. */
	u32 mbit_per_s;
	u32 mark_wait;		/* it marks what would wait longer than this */
	u32 drop_wait;		/* and drops what would wait longer than this */
	bool refuse;		/* the host knows each burst to be lost */
	/* Sees all that a device sends, and may change it. False drops it. */
	bool (*filter)(struct sim_packet *pkt);

	/* How many packets it has doubled, and let overtake another of their host. */
	u32 duplicated;
	u32 reordered;
};

extern struct sim_net sim_net;

u64 sim_net_bursts(void);
u32 sim_net_routes(void);
void sim_net_begin(void);
void sim_net_end(void);

#endif /* SIM_H */
