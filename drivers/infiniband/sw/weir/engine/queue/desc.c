// SPDX-License-Identifier: GPL-2.0
/* The one way in for work descriptors. */
#include "desc.h"

#define WEIR_SEND_CTRL_BITS	(WEIR_PHASE | WEIR_DESC_SIGNALED | \
				 WEIR_DESC_SOLICITED | WEIR_DESC_FENCE | \
				 WEIR_DESC_INLINE | WEIR_DESC_OPCODE | \
				 WEIR_DESC_COUNT)
#define WEIR_RECV_CTRL_BITS	(WEIR_PHASE | WEIR_DESC_COUNT)
/* These have neither a scatter list nor inline data. */
#define WEIR_OPS_NO_DATA	(WEIR_OPS_LOCAL | BIT(WEIR_OP_FLUSH) | BIT(WEIR_OP_ATOMIC_WRITE))

/* Copy what follows a descriptor's @header bytes, if it is within the stride. */
static bool weir_desc_copy(const struct weir_ring *ring, void *dst,
			   const u8 *desc, u32 header, u32 len)
{
	if (header + len > 1U << ring->log_stride)
		return false;
	memcpy(dst, desc + header, len);
	/* From here on, only the copy is read. */
	barrier();
	return true;
}

/* Copy a scatter list, and add its lengths up. */
static bool weir_desc_copy_list(const struct weir_ring *ring, struct weir_sge *sge,
				const u8 *desc, u32 header, u32 count, u64 *total)
{
	if (count > WEIR_MAX_SGE ||
	    !weir_desc_copy(ring, sge, desc, header, count * sizeof(*sge)))
		return false;

	for (*total = 0; count; count--, sge++)
		*total += le32_to_cpu(sge->length);
	return true;
}

static bool weir_desc_ctrl_valid(const struct weir_ring *ring, u32 index, u32 ctrl, u32 known)
{
	return !(ctrl & ~known) &&
	       (ctrl & WEIR_PHASE) == weir_phase(index, ring->log_depth);
}

static bool weir_send_opcode_valid(const struct weir_send_wr *wr, u32 opcodes)
{
	if (wr->ctrl & WEIR_DESC_INLINE)
		opcodes &= WEIR_OPS_MESSAGE;
	else if (wr->ctrl & WEIR_DESC_COUNT)
		opcodes &= ~WEIR_OPS_NO_DATA;
	return weir_op_in(wr->opcode, opcodes);
}

/* Copy a send descriptor into @wr. It must have one of @opcodes. */
enum weir_cause weir_send_wr_fetch(struct weir_hca *hca, const struct weir_ring *ring,
				   u32 index, u32 opcodes, struct weir_send_wr *wr)
{
	const u8 *desc = weir_ring_entry(hca, ring, index);
	u32 header = sizeof(wr->desc), count;
	u64 total;

	weir_desc_copy(ring, &wr->desc, desc, 0, header);
	wr->ctrl = le32_to_cpu(wr->desc.ctrl);
	wr->opcode = FIELD_GET(WEIR_DESC_OPCODE, wr->ctrl);
	wr->nr_sge = 0;
	wr->len = 0;
	if (!weir_desc_ctrl_valid(ring, index, wr->ctrl, WEIR_SEND_CTRL_BITS))
		return WEIR_CAUSE_DESCRIPTOR;
	if (!weir_send_opcode_valid(wr, opcodes))
		return WEIR_CAUSE_OPCODE;

	count = FIELD_GET(WEIR_DESC_COUNT, wr->ctrl);
	if (wr->ctrl & WEIR_DESC_INLINE) {
		if (count > WEIR_MAX_INLINE ||
		    !weir_desc_copy(ring, wr->data, desc, header, count))
			return WEIR_CAUSE_DESCRIPTOR;
		wr->len = count;
		return WEIR_CAUSE_NONE;
	}

	if (!weir_desc_copy_list(ring, wr->sge, desc, header, count, &total))
		return WEIR_CAUSE_DESCRIPTOR;
	if (weir_op_in(wr->opcode, WEIR_OPS_ATOMIC) && total != WEIR_ATOMIC_SIZE)
		return WEIR_CAUSE_ATOMIC_LENGTH;
	if (total > WEIR_MAX_MESSAGE)
		return WEIR_CAUSE_MESSAGE_LENGTH;
	wr->nr_sge = count;
	wr->len = total;
	return WEIR_CAUSE_NONE;
}

/*
 * Whether a descriptor that was fetched with @nr_sge elements names the MR of
 * @key. The answer only orders work, so the ring itself is good enough.
 */
bool weir_send_desc_has_key(struct weir_hca *hca, const struct weir_ring *ring, u32 index,
			    u32 nr_sge, u32 key)
{
	const struct weir_send_desc *desc = weir_ring_entry(hca, ring, index);
	const struct weir_sge *sge;

	for (sge = (const void *)(desc + 1); nr_sge; nr_sge--, sge++)
		if (!((le32_to_cpu(READ_ONCE(sge->key)) ^ key) & WEIR_KEY_INDEX))
			return true;
	return false;
}

/* The same for the remote key of a READ or atomic. */
bool weir_send_desc_has_rkey(struct weir_hca *hca, const struct weir_ring *ring, u32 index, u32 key)
{
	const struct weir_send_desc *desc = weir_ring_entry(hca, ring, index);

	return le32_to_cpu(READ_ONCE(desc->rdma.rkey)) == key;
}

/* Copy a receive descriptor into @wr. It must have room for @min_len bytes. */
enum weir_cause weir_recv_wr_fetch(struct weir_hca *hca, const struct weir_ring *ring,
				   u32 index, u32 min_len, struct weir_recv_wr *wr)
{
	const struct weir_recv_desc *desc = weir_ring_entry(hca, ring, index);
	u32 ctrl = le32_to_cpu(READ_ONCE(desc->ctrl));
	u64 total;

	wr->tag = READ_ONCE(desc->tag);
	if (!weir_desc_ctrl_valid(ring, index, ctrl, WEIR_RECV_CTRL_BITS) ||
	    !weir_desc_copy_list(ring, wr->sge, (const u8 *)desc, sizeof(*desc),
				 FIELD_GET(WEIR_DESC_COUNT, ctrl), &total))
		return WEIR_CAUSE_DESCRIPTOR;

	wr->len = min_t(u64, total, WEIR_MAX_MESSAGE);
	return wr->len < min_len ? WEIR_CAUSE_RECEIVE_LENGTH : WEIR_CAUSE_NONE;
}
