/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Work descriptors. The driver may rewrite its rings at any moment, so the engine
 * uses nothing but a checked copy.
 */
#ifndef WEIR_ENGINE_QUEUE_DESC_H
#define WEIR_ENGINE_QUEUE_DESC_H

#include "ring.h"

#define WEIR_MIN_SEND_LOG_STRIDE 6
#define WEIR_MIN_RECV_LOG_STRIDE 5

/* Sets of opcodes */
#define WEIR_OPS_SEND		(BIT(WEIR_OP_SEND) | BIT(WEIR_OP_SEND_IMM))
#define WEIR_OPS_MESSAGE	GENMASK(WEIR_OP_WRITE_IMM, WEIR_OP_SEND)
#define WEIR_OPS_ATOMIC		GENMASK(WEIR_OP_MASKED_FETCH_ADD, WEIR_OP_CMP_SWAP)
#define WEIR_OPS_MASKED		GENMASK(WEIR_OP_MASKED_FETCH_ADD, WEIR_OP_MASKED_CMP_SWAP)
/* Only a response of its own, and no ACK, completes one of these. */
#define WEIR_OPS_RD_ATOMIC	GENMASK(WEIR_OP_ATOMIC_WRITE, WEIR_OP_READ)
#define WEIR_OPS_MEMORY		GENMASK(WEIR_OP_REG_PI, WEIR_OP_REG_MR)
#define WEIR_OPS_CROSS		GENMASK(WEIR_OP_RECV_ENABLE, WEIR_OP_CQE_WAIT)
/* These send no packet. */
#define WEIR_OPS_LOCAL		(WEIR_OPS_MEMORY | WEIR_OPS_CROSS)

static inline bool weir_op_in(u8 opcode, u32 set)
{
	return opcode < 32 && set >> opcode & 1;
}

struct weir_send_wr {
	struct weir_send_desc desc;
	union {
		struct weir_sge sge[WEIR_MAX_SGE];
		u8 data[WEIR_MAX_INLINE];
	};
	u32 ctrl;
	u32 len;
	u8 opcode;
	u8 nr_sge;
};

struct weir_recv_wr {
	struct weir_sge sge[WEIR_MAX_SGE];
	u32 len;
	__le32 tag;
};

enum weir_cause weir_send_wr_fetch(struct weir_hca *hca, const struct weir_ring *ring,
				   u32 index, u32 opcodes, struct weir_send_wr *wr);
bool weir_send_desc_has_key(struct weir_hca *hca, const struct weir_ring *ring, u32 index,
			    u32 nr_sge, u32 key);
bool weir_send_desc_has_rkey(struct weir_hca *hca, const struct weir_ring *ring, u32 index,
			     u32 key);
enum weir_cause weir_recv_wr_fetch(struct weir_hca *hca, const struct weir_ring *ring,
				   u32 index, u32 min_len, struct weir_recv_wr *wr);

#endif /* WEIR_ENGINE_QUEUE_DESC_H */
