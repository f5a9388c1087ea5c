/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the model driver asks of the world that it runs in: the simulator, the host on
 * threads, or the rig around weir-emu. Each supplies as much as its tests reach, and the
 * linker drops the helpers that would need more.
 */
#ifndef MODEL_WORLD_H
#define MODEL_WORLD_H

#include <asm/barrier.h>
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/list.h>
#include <linux/unaligned.h>
#include <rdma/weir-hw.h>

#include "check.h"
#include "rnd.h"

#define SIM_VECTORS	3

struct weir_plat;

/* The bus */

u32 sim_reg_read(struct weir_plat *host, u32 reg);
void sim_reg_write(struct weir_plat *host, u32 reg, u32 value);
void sim_doorbell(struct weir_plat *host, u32 offset, u32 value);
u32 sim_take_interrupts(struct weir_plat *host, u32 vector);

/* Memory, which comes zeroed and lasts as long as the seed */

struct sim_mem {
	u8 *cpu;
	u64 dma;
	size_t size;
	struct weir_plat *host;		/* whose device reaches it, or NULL */
};

void *sim_zalloc(size_t size);
struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size);

/* Packets to and from the scripted peer */

struct sim_timer {
	struct list_head node;
	u64 when;		/* 0 unless it is pending */
	void (*fn)(struct sim_timer *timer);
};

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
	u8 txq;
	u32 len;
	u8 data[];			/* the UDP payload */
};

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

/* Only where the engine runs in this process */

struct sim_faults {
	u32 alloc_countdown;	/* the weir_alloc() that takes it to 0 fails */
	u32 alloc;		/* permille of the others that fail */
	u32 allocs_failed;	/* and how many have */
	u32 tx_buffer;		/* permille of packet buffers that are refused */
	u32 trylock;		/* permille of tries for a free lock that fail */
	bool stray_dma;		/* the device may try addresses that it lacks */
};

extern struct sim_faults sim_faults;

/* The switches of struct weir_tuning */
#define FAST_BURSTS		BIT(0)
#define FAST_BATCH_SENDS	BIT(1)
#define FAST_SAME_HOST		BIT(2)
#define FAST_ADAPTIVE		BIT(3)
#define FAST_ECN		BIT(4)
#define FAST_PREDICT		BIT(5)
#define FAST_ALL		(BIT(6) - 1)

void sim_begin(void);
void sim_end(void);
struct weir_plat *sim_host_create(void);
void sim_host_tune(struct weir_plat *host, u32 paths, bool on);
void sim_set_link(struct weir_plat *host, bool up, u32 mtu);

#endif /* MODEL_WORLD_H */
