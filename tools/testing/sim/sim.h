/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The simulated world: time, chance, memory, hosts and their network. It runs in
 * one thread, and all that happens in it follows from the seed.
 */
#ifndef SIM_H
#define SIM_H

#include <asm/barrier.h>
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/unaligned.h>
#include <rdma/weir-hw.h>

#define USEC		1000ULL
#define MSEC		(1000 * USEC)
#define SEC		(1000 * MSEC)

#define SIM_CPUS	2
#define SIM_VECTORS	3
#define SIM_BURST	64

/* check.c: a failed check ends the test, with a stack trace */

__noreturn __printf(3, 4)
void sim_fail(const char *file, int line, const char *fmt, ...);
void sim_check_eq(const char *file, int line, const char *text, u64 got, u64 want);

#define FAIL(...)		sim_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond)		((cond) ? (void)0 : FAIL("not true: %s", #cond))
#define CHECK_EQ(got, want)	sim_check_eq(__FILE__, __LINE__, #got, got, want)

/* world.c */

struct sim_timer {
	struct list_head node;
	u64 when;		/* 0 unless it is pending */
	void (*fn)(struct sim_timer *timer);
};

void sim_begin(u64 seed);
void sim_end(void);
void *sim_zalloc(size_t size);

u64 sim_random(void);
u32 sim_range(u32 low, u32 high);
bool sim_chance(u32 permille);
void sim_random_fill(void *buf, size_t len);

u64 sim_now(void);
void sim_timer_set(struct sim_timer *timer, u64 when);
void sim_timer_cancel(struct sim_timer *timer);
struct sim_timer *sim_timer_next(void);
bool sim_step(void);
u64 sim_run(u64 ns);
void sim_run_until_idle(void);

/* host.c */

struct weir_plat;

struct sim_faults {
	u32 alloc_countdown;	/* the weir_alloc() that takes it to 0 fails */
	u32 alloc;		/* permille of the others that fail */
	u32 allocs_failed;	/* and how many have */
	u32 tx_buffer;		/* permille of packet buffers that are refused */
	u32 trylock;		/* permille of tries for a free lock that fail */
	u32 backlogged;		/* permille of times that senders are told to wait */
	u32 not_ready;		/* permille of payload that cannot be reached yet */
	bool stray_dma;		/* the device may try addresses that it lacks */
};

extern struct sim_faults sim_faults;

/* The switches of struct weir_tuning */
#define FAST_BURSTS		BIT(0)
#define FAST_BATCH_SENDS	BIT(1)
#define FAST_SAME_HOST		BIT(2)
#define FAST_ADAPTIVE		BIT(3)
#define FAST_ECN		BIT(4)
#define FAST_ALL		(BIT(5) - 1)

struct weir_plat *sim_host_create(void);
void sim_host_tune(struct weir_plat *host, u32 paths, bool on);
void sim_hosts_end(void);
u32 sim_engine_allocations(void);
u64 sim_engine_bytes(void);
u32 sim_reg_read(struct weir_plat *host, u32 reg);
void sim_reg_write(struct weir_plat *host, u32 reg, u32 value);
void sim_doorbell(struct weir_plat *host, u32 offset, u32 value);
void sim_doorbell_inline(struct weir_plat *host, u32 offset, u32 value);
void sim_set_link(struct weir_plat *host, bool up, u32 mtu);
u32 sim_take_interrupts(struct weir_plat *host, u32 vector);

/* memory.c */

struct sim_mem {
	u8 *cpu;
	u64 dma;
	size_t size;
	struct weir_plat *host;		/* whose device reaches it, or NULL */
};

struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size);
void sim_mem_revoke_all(struct weir_plat *host);
void sim_memory_end(void);

/* net.c */

#define SIM_IPV4_HEADER	28
#define SIM_IPV6_HEADER	48
#define SIM_ECN_BITS	3

struct sim_packet {
	struct sim_timer arrival;
	struct list_head node;		/* in the capture */
	u8 header[SIM_IPV6_HEADER];	/* IP and UDP */
	u32 header_len;
	struct weir_plat *sender;	/* or NULL, if a test made it */
	bool loopback;
	u32 len;
	u8 data[];			/* the UDP payload */
};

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

/* The type of service, or traffic class. */
static inline u8 sim_packet_class(const struct sim_packet *pkt)
{
	return get_unaligned_be16(pkt->header) >> (pkt->header_len == SIM_IPV4_HEADER ? 0 : 4);
}

/* Say that it has met congestion. */
static inline void sim_packet_mark(struct sim_packet *pkt)
{
	pkt->header[1] |= SIM_ECN_BITS << (pkt->header_len == SIM_IPV4_HEADER ? 0 : 4);
}

struct sim_packet *sim_packet_alloc(u32 len);
void sim_packet_free(struct sim_packet *pkt);
void sim_net_inject(struct sim_packet *pkt);
struct sim_packet *sim_net_captured(void);
u64 sim_net_bursts(void);
u32 sim_net_routes(void);
void sim_net_begin(void);
void sim_net_end(void);

#endif /* SIM_H */
