// SPDX-License-Identifier: GPL-2.0
/* From a work request to its packets. */
#include "segment.h"

static u8 weir_message_opcode(const struct weir_qp *qp, u8 opcode, bool first, bool last)
{
	/* By opcode, then: middle, first, last, only. */
	static const u8 ops[][4] = {
		[WEIR_OP_SEND] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST, WEIR_WIRE_SEND_ONLY },
		[WEIR_OP_SEND_IMM] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST_IMM, WEIR_WIRE_SEND_ONLY_IMM },
		[WEIR_OP_SEND_INV] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST_INV, WEIR_WIRE_SEND_ONLY_INV },
		[WEIR_OP_WRITE] = {
			WEIR_WIRE_WRITE_MIDDLE, WEIR_WIRE_WRITE_FIRST,
			WEIR_WIRE_WRITE_LAST, WEIR_WIRE_WRITE_ONLY },
		[WEIR_OP_WRITE_IMM] = {
			WEIR_WIRE_WRITE_MIDDLE, WEIR_WIRE_WRITE_FIRST,
			WEIR_WIRE_WRITE_LAST_IMM, WEIR_WIRE_WRITE_ONLY_IMM },
	};

	return qp->wire | ops[opcode][first + 2 * last];
}

/* Masks that change nothing are left out, so that any peer understands. */
static void weir_segment_atomic(struct weir_packet *pkt, const struct weir_send_wr *wr)
{
	const struct weir_desc_atomic *desc = &wr->desc.atomic;
	bool swap = wr->opcode == WEIR_OP_CMP_SWAP || wr->opcode == WEIR_OP_MASKED_CMP_SWAP;
	struct weir_atomic *atomic = &pkt->atomic;
	u64 plain = weir_atomic_plain_mask(swap);

	pkt->opcode |= swap ? WEIR_WIRE_CMP_SWAP : WEIR_WIRE_FETCH_ADD;
	pkt->addr = le64_to_cpu(desc->remote.addr);
	pkt->rkey = le32_to_cpu(desc->remote.rkey);
	atomic->swap_add = le64_to_cpu(desc->swap_add);
	atomic->compare = swap ? le64_to_cpu(desc->compare) : 0;
	atomic->swap_add_mask = le64_to_cpu(desc->swap_add_mask);
	atomic->compare_mask = swap ? le64_to_cpu(desc->compare_mask) : 0;

	/* A field ends at the top bit whether or not the mask says so. */
	if (!swap && atomic->swap_add_mask == BIT_ULL(63))
		atomic->swap_add_mask = plain;
	if (wr->opcode >= WEIR_OP_MASKED_CMP_SWAP &&
	    (atomic->swap_add_mask != plain || atomic->compare_mask != plain))
		pkt->opcode |= WEIR_WIRE_MASKED;
}

/* Packet @i of @wr, which is not local, will be the first that is asked for. */
void weir_segmenter_begin(struct weir_segmenter *seg, struct weir_qp *qp,
			  const struct weir_send_wr *wr, u32 i)
{
	struct weir_packet *pkt = &seg->pkt;

	seg->qp = qp;
	seg->wr = wr;
	seg->count = weir_qp_packets(qp, wr->len);
	seg->payload = weir_qp_wr_cursor(qp, wr, i << qp->attr.log_mtu);
	*pkt = (struct weir_packet) {
		.opcode = qp->wire,
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.xrc_srq = le32_to_cpu(wr->desc.xrc_srq),
		.addr = le64_to_cpu(wr->desc.rdma.addr),
		.rkey = le32_to_cpu(wr->desc.rdma.rkey),
		.dma_len = wr->len,
		.imm = wr->desc.imm,
	};

	switch (wr->opcode) {
	case WEIR_OP_SEND_INV:
		pkt->rkey = le32_to_cpu(wr->desc.key);
		break;
	case WEIR_OP_READ:
		pkt->opcode |= WEIR_WIRE_READ;
		break;
	case WEIR_OP_FLUSH:
		pkt->opcode |= WEIR_WIRE_FLUSH;
		pkt->flush = le32_to_cpu(wr->desc.flush.flags);
		pkt->dma_len = le32_to_cpu(wr->desc.flush.length);
		break;
	case WEIR_OP_ATOMIC_WRITE:
		pkt->opcode |= WEIR_WIRE_ATOMIC_WRITE;
		pkt->len = WEIR_ATOMIC_SIZE;
		pkt->dma_len = WEIR_ATOMIC_SIZE;
		seg->payload.data = wr->desc.store.data;
		break;
	case WEIR_OP_CMP_SWAP ... WEIR_OP_MASKED_FETCH_ADD:
		weir_segment_atomic(pkt, wr);
		break;
	}
}

/* Make @seg->pkt packet @i. A READ request stands for @psns packets of its response. */
void weir_segmenter_next(struct weir_segmenter *seg, u32 i, u32 psns)
{
	const struct weir_send_wr *wr = seg->wr;
	struct weir_packet *pkt = &seg->pkt;
	const struct weir_qp *qp = seg->qp;
	bool last = i == seg->count - 1;

	if (likely(weir_op_in(wr->opcode, WEIR_OPS_MESSAGE))) {
		pkt->opcode = weir_message_opcode(qp, wr->opcode, !i, last);
		pkt->len = weir_qp_payload(qp, wr->len, i);
		pkt->solicited = last && wr->ctrl & WEIR_DESC_SOLICITED &&
				 wr->opcode != WEIR_OP_WRITE;
	} else if (wr->opcode == WEIR_OP_READ) {
		u32 offset = i << qp->attr.log_mtu;

		pkt->addr = le64_to_cpu(wr->desc.rdma.addr) + offset;
		pkt->dma_len = min(wr->len - offset, psns << qp->attr.log_mtu);
	}
}
