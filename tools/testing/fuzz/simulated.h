/* SPDX-License-Identifier: GPL-2.0 */
/* The inputs of the two fuzzers that run in the simulator. */
#ifndef FUZZ_SIMULATED_H
#define FUZZ_SIMULATED_H

#include "engine/internal.h"
#include "engine/rc/rc.h"
#include "fuzz.h"
#include "test.h"

/* simulated.c */

/* Chances are in 256ths of one half. */
struct faults {
	u8 paths_off;		/* FAST_* */
	u8 alloc_countdown;
	u8 tx_buffer;
	u8 trylock;
	u8 nic;			/* its rate, in 100 Mbit/s */
	u8 refuse;
	u8 loss;
	u8 duplicate;
	u8 reorder;
	u8 mark;
};

void world_begin(void);
void world_spend(u32 bytes);
bool world_spent(void);
void world_run(u64 ns);
void play_time(struct record *rec);
void play_faults(struct record *rec);

/* packets.c. The argument of a record picks one of the QPs. */

#define NR_SLOTS	8

enum packets_op {
	PACKETS_TIME,		/* 32 bits of nanoseconds */
	PACKETS_FAULTS,		/* struct faults */
	PACKETS_QP,		/* struct qp_plan, for a new QP in the place of the old */
	PACKETS_MOVE,		/* a state */
	PACKETS_SEND,		/* struct work_plan */
	PACKETS_RECV,		/* likewise */
	PACKETS_SHARED_RECV,	/* likewise */
	PACKETS_HEADER,		/* bits to flip in the IP and UDP headers from now on */
	PACKETS_PACKET,		/* struct packet_plan, and the packet from its BTH on */
	NR_PACKETS_OPS
};

/* What the peer can name. */
enum target {
	TARGET_OPEN,
	TARGET_ZERO_BASED,
	TARGET_FAST,
	TARGET_GAPS,
	TARGET_WINDOW_1,
	TARGET_WINDOW_2,	/* of the latest QP to bind it */
	TARGET_READ_ONLY,
	TARGET_LOCAL_ONLY,
	TARGET_OTHER_PD,
	TARGET_DMA_MR,
	TARGET_DMA_KEY,
	TARGET_PAGED,		/* one of its pages never comes */
	TARGET_PROTECTED,
	NR_TARGETS
};

#define QP_IPV6		BIT(0)
#define QP_SHARED	BIT(1)
#define QP_USER		BIT(2)

struct qp_plan {
	u32 psn;
	u8 type;
	u8 state;		/* up to RTS */
	u8 flags;		/* QP_* */
	u8 access;
	u8 log_mtu;		/* above the least */
	u8 rd_atomic;
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
};

struct work_plan {
	u32 len;
	u8 opcode;
	u8 flags;		/* WEIR_DESC_* */
	u8 target;		/* of LOCAL_INV */
};

#define PACKET_HOLD	BIT(0)	/* no time passes, so the next may join its burst */
#define PACKET_BAD_ICRC	BIT(1)
#define PACKET_MARKED	BIT(2)
#define PACKET_GROUP	BIT(3)	/* to the multicast group of all UD QPs */
#define PACKET_AT_END	BIT(4)	/* its range ends, not begins, where its target does */

/* The QP number, PSN, Q_Key, key and address in the packet are added to live ones. */
struct packet_plan {
	u16 more;		/* bytes after those that are given, with the ICRC */
	u8 flags;		/* PACKET_* */
	u8 target;
};

/* Offsets in a packet, or 0 for a field that it lacks. */
struct packet_fields {
	u32 xrc_srq;
	u32 qkey;
	u32 addr;
	u32 key;
};

#define BTH_QP		4
#define BTH_PSN		8

struct packet_fields packet_fields(const u8 *data, u32 len);
u32 packet_range(const u8 *data, struct packet_fields at);
u32 packet_live_psn(struct weir_qp *qp, u8 opcode);
void packet_add(u8 *field, u32 value, u32 mask);

/* device.c. Bit 0 of the argument picks the device, unless that picks memory. */

#define MAX_MEMORIES	256
#define MAX_MEMORY	0x40000
#define MEMORY_OF_B	BIT(31)
#define DOORBELL_RUN	BIT(1)	/* in the argument */

enum device_op {
	DEVICE_TIME,
	DEVICE_FAULTS,
	DEVICE_MEMORY,		/* the sizes of new pieces, with MEMORY_OF_B */
	DEVICE_STORE,		/* an offset in a piece, and bytes */
	DEVICE_UNMAP,
	DEVICE_REGISTER,	/* an offset and a value */
	DEVICE_DOORBELL,	/* likewise */
	DEVICE_LINK,		/* an MTU */
	DEVICE_COMMAND,		/* struct weir_cmd, whose phase is flipped if it is set */
	DEVICE_SEND,		/* a QP number, and a descriptor likewise */
	DEVICE_RECV,
	NR_DEVICE_OPS
};

/* pieces.c: all DMA memory, in the order of its addresses */

extern struct sim_mem *pieces[MAX_MEMORIES];
extern u32 nr_pieces;

/* grants.c */

void grants_begin(void);

#endif /* FUZZ_SIMULATED_H */
