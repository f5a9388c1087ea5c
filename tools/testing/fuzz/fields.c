// SPDX-License-Identifier: GPL-2.0
/* The fields of a packet that name something live. */
#include "simulated.h"

struct packet_fields packet_fields(const u8 *data, u32 len)
{
	u32 flags = weir_wire_flags(data[0]);
	u32 start = WEIR_BTH_SIZE + (flags & WEIR_PKT_XRCETH ? sizeof(u32) : 0);
	struct packet_fields at = {};

	if (len < weir_wire_header_size(flags))
		return at;
	if (flags & WEIR_PKT_XRCETH)
		at.xrc_srq = WEIR_BTH_SIZE;
	if (flags & WEIR_PKT_DETH)
		at.qkey = WEIR_BTH_SIZE;
	if (flags & WEIR_PKT_IETH)
		at.key = start;
	if (flags & (WEIR_PKT_RETH | WEIR_PKT_ATOMIC)) {
		at.addr = start + (flags & WEIR_PKT_FLUSH ? sizeof(u32) : 0);
		at.key = at.addr + sizeof(u64);
	}
	return at;
}

/* The length of what a packet with an address names. */
u32 packet_range(const u8 *data, struct packet_fields at)
{
	if (weir_wire_flags(data[0]) & WEIR_PKT_ATOMIC)
		return WEIR_ATOMIC_SIZE;
	return get_unaligned_be32(data + at.key + sizeof(u32));
}

/* The PSN that @qp waits for. */
u32 packet_live_psn(struct weir_qp *qp, u8 opcode)
{
	struct weir_qp_attr attr = {};

	if (weir_wire_flags(opcode) & WEIR_PKT_RESPONSE && weir_qp_is_reliable(qp))
		return to_weir_rc(qp)->req.snd_una;
	qp->transport->query(qp, &attr);
	return le32_to_cpu(attr.rq_psn);
}

/* To the bits of @mask in a big-endian word. */
void packet_add(u8 *field, u32 value, u32 mask)
{
	u32 word = get_unaligned_be32(field);

	put_unaligned_be32((word & ~mask) | ((word + value) & mask), field);
}
