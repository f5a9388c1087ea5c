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
	u32 overtake;		/* skips the delay and the queue, as with netem's "reorder" */
	/* A rate of 0 is no limit. All that goes to a host waits in the queue of one link. */
	u32 mbit_per_s;
	u32 queue;		/* its bytes, or 0 for no end */
	u32 mark_wait;		/* it marks what would wait longer than this */
	u32 nic_mbit_per_s;	/* before that, all that a host sends waits in the host */
	u32 timer_delay;	/* the hosts' timers are so late */
	u32 nic_jitter;		/* an idle NIC takes up to this long to begin */
	bool refuse;		/* the host knows each burst to be lost */
	bool captured;		/* the host shows what loops back */
	/* Sees all that a device sends, and may change it. False drops it. */
	bool (*filter)(struct sim_packet *pkt);

	/* How many packets it has doubled, and let overtake another of their host. */
	u32 duplicated;
	u32 reordered;
	u32 overflows;		/* of a link's queue */
	u32 most_queued;	/* bytes in one queue of a host */
};

extern struct sim_net sim_net;

bool sim_link_enqueue(struct weir_plat *host, u32 bytes, u64 *wait, u64 *time);
u64 sim_net_bursts(void);
u32 sim_net_routes(void);
void sim_net_begin(void);
void sim_net_end(void);

#endif /* SIM_H */
