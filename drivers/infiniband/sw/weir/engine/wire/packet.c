// SPDX-License-Identifier: GPL-2.0
/* The InfiniBand transport headers. */
#include "packet.h"

/* The three words of the BTH */
#define WEIR_BTH0_PKEY		GENMASK(15, 0)
#define WEIR_BTH0_VERSION	GENMASK(19, 16)
#define WEIR_BTH0_PAD		GENMASK(21, 20)
#define WEIR_BTH0_MIGRATED	BIT(22)
#define WEIR_BTH0_SOLICITED	BIT(23)
#define WEIR_BTH0_OPCODE	GENMASK(31, 24)
#define WEIR_BTH1_QP		GENMASK(23, 0)
#define WEIR_BTH1_BECN		BIT(30)
#define WEIR_BTH2_ACK_REQ	BIT(31)

#define WEIR_XRCETH_SRQ		GENMASK(23, 0)
#define WEIR_AETH_MSN		GENMASK(23, 0)
#define WEIR_AETH_SYNDROME	GENMASK(31, 24)

/* We are a full member of the default partition, and of no other. */
#define WEIR_PKEY		0xffff
#define WEIR_PKEY_FULL		0x8000

#define P_SEND	WEIR_PKT_SEND
#define P_WRITE	WEIR_PKT_WRITE
#define P_RESP	(WEIR_PKT_READ_RESP | WEIR_PKT_RESPONSE)
#define P_ONLY	(WEIR_PKT_FIRST | WEIR_PKT_LAST)

static const u32 weir_wire_ops[32] = {
	[WEIR_WIRE_SEND_FIRST]	   = P_SEND | WEIR_PKT_FIRST,
	[WEIR_WIRE_SEND_MIDDLE]	   = P_SEND,
	[WEIR_WIRE_SEND_LAST]	   = P_SEND | WEIR_PKT_LAST,
	[WEIR_WIRE_SEND_LAST_IMM]  = P_SEND | WEIR_PKT_LAST | WEIR_PKT_IMM,
	[WEIR_WIRE_SEND_LAST_INV]  = P_SEND | WEIR_PKT_LAST | WEIR_PKT_IETH,
	[WEIR_WIRE_SEND_ONLY]	   = P_SEND | P_ONLY,
	[WEIR_WIRE_SEND_ONLY_IMM]  = P_SEND | P_ONLY | WEIR_PKT_IMM,
	[WEIR_WIRE_SEND_ONLY_INV]  = P_SEND | P_ONLY | WEIR_PKT_IETH,
	[WEIR_WIRE_WRITE_FIRST]	   = P_WRITE | WEIR_PKT_FIRST | WEIR_PKT_RETH,
	[WEIR_WIRE_WRITE_MIDDLE]   = P_WRITE,
	[WEIR_WIRE_WRITE_LAST]	   = P_WRITE | WEIR_PKT_LAST,
	[WEIR_WIRE_WRITE_LAST_IMM] = P_WRITE | WEIR_PKT_LAST | WEIR_PKT_IMM,
	[WEIR_WIRE_WRITE_ONLY]	   = P_WRITE | P_ONLY | WEIR_PKT_RETH,
	[WEIR_WIRE_WRITE_ONLY_IMM] = P_WRITE | P_ONLY | WEIR_PKT_RETH | WEIR_PKT_IMM,
	[WEIR_WIRE_READ]	   = WEIR_PKT_READ | P_ONLY | WEIR_PKT_RETH,
	[WEIR_WIRE_READ_RESP_FIRST] = P_RESP | WEIR_PKT_FIRST | WEIR_PKT_AETH,
	[WEIR_WIRE_READ_RESP_MIDDLE] = P_RESP,
	[WEIR_WIRE_READ_RESP_LAST] = P_RESP | WEIR_PKT_LAST | WEIR_PKT_AETH,
	[WEIR_WIRE_READ_RESP_ONLY] = P_RESP | P_ONLY | WEIR_PKT_AETH,
	[WEIR_WIRE_ACK]		   = WEIR_PKT_ACK | WEIR_PKT_RESPONSE | WEIR_PKT_AETH,
	[WEIR_WIRE_ATOMIC_ACK]	   = WEIR_PKT_ATOMIC_ACK | WEIR_PKT_RESPONSE | WEIR_PKT_AETH,
	[WEIR_WIRE_CMP_SWAP]	   = WEIR_PKT_ATOMIC | P_ONLY,
	[WEIR_WIRE_FETCH_ADD]	   = WEIR_PKT_ATOMIC | P_ONLY,
	[WEIR_WIRE_FLUSH]	   = WEIR_PKT_FLUSH | P_ONLY | WEIR_PKT_RETH,
	[WEIR_WIRE_ATOMIC_WRITE]   = WEIR_PKT_ATOMIC_WRITE | P_ONLY | WEIR_PKT_RETH,
};

/* WEIR_PKT_* for an opcode, or 0 if we do not know it. */
u32 weir_wire_flags(u8 opcode)
{
	u8 op = opcode & ~WEIR_WIRE_TRANSPORT;

	switch (opcode & WEIR_WIRE_TRANSPORT) {
	case WEIR_WIRE_RC:
		return weir_wire_ops[op];
	case WEIR_WIRE_UC:
		/* That includes invalidation, which the standard has for RC only. */
		if (weir_wire_ops[op] & (WEIR_PKT_SEND | WEIR_PKT_WRITE))
			return weir_wire_ops[op];
		return 0;
	case WEIR_WIRE_XRC:
		if (!weir_wire_ops[op] || weir_wire_ops[op] & WEIR_PKT_RESPONSE)
			return weir_wire_ops[op];
		return weir_wire_ops[op] | WEIR_PKT_XRCETH;
	case WEIR_WIRE_MASKED:
		if (weir_wire_ops[op] & WEIR_PKT_ATOMIC)
			return weir_wire_ops[op] | WEIR_PKT_MASKS;
		return opcode == WEIR_WIRE_SACK ? weir_wire_ops[op] | WEIR_PKT_SACK : 0;
	case WEIR_WIRE_UD:
		if (op == WEIR_WIRE_SEND_ONLY || op == WEIR_WIRE_SEND_ONLY_IMM)
			return weir_wire_ops[op] | WEIR_PKT_DETH;
		return 0;
	default:
		return opcode == WEIR_WIRE_CNP ? WEIR_PKT_CNP : 0;
	}
}

static void weir_put(u8 **buf, u32 word)
{
	put_unaligned_be32(word, *buf);
	*buf += sizeof(word);
}

static u32 weir_get(const u8 **buf)
{
	*buf += sizeof(u32);
	return get_unaligned_be32(*buf - sizeof(u32));
}

static void weir_put64(u8 **buf, u64 value)
{
	put_unaligned_be64(value, *buf);
	*buf += sizeof(value);
}

static u64 weir_get64(const u8 **buf)
{
	*buf += sizeof(u64);
	return get_unaligned_be64(*buf - sizeof(u64));
}

static void weir_put_atomic(u8 **buf, const struct weir_packet *pkt, u32 flags)
{
	weir_put64(buf, pkt->addr);
	weir_put(buf, pkt->rkey);
	weir_put64(buf, pkt->atomic.swap_add);
	weir_put64(buf, pkt->atomic.compare);
	if (flags & WEIR_PKT_MASKS) {
		weir_put64(buf, pkt->atomic.swap_add_mask);
		weir_put64(buf, pkt->atomic.compare_mask);
	}
}

static void weir_get_atomic(const u8 **buf, struct weir_packet *pkt, u32 flags)
{
	struct weir_atomic *atomic = &pkt->atomic;

	pkt->addr = weir_get64(buf);
	pkt->rkey = weir_get(buf);
	pkt->dma_len = WEIR_ATOMIC_SIZE;
	atomic->swap = weir_packet_op(pkt) == WEIR_WIRE_CMP_SWAP;
	atomic->swap_add = weir_get64(buf);
	atomic->compare = weir_get64(buf);
	if (flags & WEIR_PKT_MASKS) {
		atomic->swap_add_mask = weir_get64(buf);
		atomic->compare_mask = weir_get64(buf);
	} else {
		atomic->swap_add_mask = weir_atomic_plain_mask(atomic->swap);
		atomic->compare_mask = atomic->swap_add_mask;
	}
}

void weir_wire_encode(u8 *buf, const struct weir_packet *pkt, u32 flags)
{
	bool cnp = flags & WEIR_PKT_CNP;
	/* A QP with no alternate path is in the migrated state. */
	u64 word = FIELD_PREP(WEIR_BTH0_OPCODE, pkt->opcode) |
		   (pkt->solicited ? WEIR_BTH0_SOLICITED : 0) |
		   FIELD_PREP(WEIR_BTH0_PAD, weir_wire_pad(pkt->len)) |
		   (cnp ? 0 : WEIR_BTH0_MIGRATED) | WEIR_PKEY;

	/* The ICRC is about to load two words at once, which would wait for two stores. */
	weir_put64(&buf, word << 32 | (cnp ? WEIR_BTH1_BECN : 0) | (pkt->dest_qp & WEIR_BTH1_QP));
	weir_put(&buf, (pkt->ack_req ? WEIR_BTH2_ACK_REQ : 0) |
		       (pkt->psn & WEIR_PSN_MASK));

	if (likely(!(flags & WEIR_PKT_HEADERS)))
		return;
	if (flags & WEIR_PKT_XRCETH)
		weir_put(&buf, pkt->xrc_srq & WEIR_XRCETH_SRQ);
	if (flags & WEIR_PKT_DETH) {
		weir_put(&buf, pkt->qkey);
		weir_put(&buf, pkt->src_qp);
	}
	if (flags & WEIR_PKT_FLUSH)
		weir_put(&buf, pkt->flush & WEIR_FETH_BITS);
	if (flags & WEIR_PKT_RETH) {
		weir_put64(&buf, pkt->addr);
		weir_put(&buf, pkt->rkey);
		weir_put(&buf, pkt->dma_len);
	}
	if (flags & WEIR_PKT_AETH)
		weir_put(&buf, FIELD_PREP(WEIR_AETH_SYNDROME, pkt->syndrome) |
			       (pkt->msn & WEIR_AETH_MSN));
	if (flags & WEIR_PKT_IMM)
		weir_put(&buf, be32_to_cpu(pkt->imm));
	if (flags & WEIR_PKT_IETH)
		weir_put(&buf, pkt->rkey);
	if (flags & WEIR_PKT_ATOMIC)
		weir_put_atomic(&buf, pkt, flags);
	if (flags & WEIR_PKT_ATOMIC_ACK)
		weir_put64(&buf, pkt->result);
}

/* Decode the BTH of a packet that is known to have one. */
bool weir_wire_decode_bth(struct weir_packet *pkt, const u8 *buf, u32 size,
			  enum weir_counter *cause)
{
	u32 word = weir_get(&buf);

	if (word & WEIR_BTH0_VERSION || size % 4) {
		*cause = WEIR_CNT_RX_BAD_HEADER;
		return false;
	}
	if ((FIELD_GET(WEIR_BTH0_PKEY, word) | WEIR_PKEY_FULL) != WEIR_PKEY) {
		*cause = WEIR_CNT_RX_BAD_PKEY;
		return false;
	}

	pkt->opcode = FIELD_GET(WEIR_BTH0_OPCODE, word);
	pkt->solicited = word & WEIR_BTH0_SOLICITED;
	pkt->dest_qp = weir_get(&buf) & WEIR_BTH1_QP;
	word = weir_get(&buf);
	pkt->ack_req = word & WEIR_BTH2_ACK_REQ;
	pkt->psn = word & WEIR_PSN_MASK;
	return true;
}

/* Decode the rest. @size counts from the BTH to the end of the ICRC. */
bool weir_wire_decode(struct weir_packet *pkt, const u8 *buf, u32 size,
		      enum weir_counter *cause)
{
	u32 pad = FIELD_GET(WEIR_BTH0_PAD, get_unaligned_be32(buf));
	u32 flags = weir_wire_flags(pkt->opcode);
	u32 overhead = weir_wire_header_size(flags) + WEIR_ICRC_SIZE;

	if (!flags) {
		*cause = WEIR_CNT_RX_BAD_OPCODE;
		return false;
	}
	if (size < overhead) {
		*cause = WEIR_CNT_RX_TRUNCATED;
		return false;
	}
	if (size - overhead < pad) {
		*cause = WEIR_CNT_RX_BAD_HEADER;
		return false;
	}

	buf += WEIR_BTH_SIZE;
	if (flags & WEIR_PKT_XRCETH)
		pkt->xrc_srq = weir_get(&buf) & WEIR_XRCETH_SRQ;
	if (flags & WEIR_PKT_DETH) {
		pkt->qkey = weir_get(&buf);
		pkt->src_qp = weir_get(&buf) & WEIR_BTH1_QP;
	}
	if (flags & WEIR_PKT_FLUSH)
		pkt->flush = weir_get(&buf) & WEIR_FETH_BITS;
	if (flags & WEIR_PKT_RETH) {
		pkt->addr = weir_get64(&buf);
		pkt->rkey = weir_get(&buf);
		pkt->dma_len = weir_get(&buf);
	}
	if (flags & WEIR_PKT_AETH)
		pkt->syndrome = FIELD_GET(WEIR_AETH_SYNDROME, weir_get(&buf));
	if (flags & WEIR_PKT_IMM)
		pkt->imm = cpu_to_be32(weir_get(&buf));
	if (flags & WEIR_PKT_IETH)
		pkt->rkey = weir_get(&buf);
	if (flags & WEIR_PKT_ATOMIC)
		weir_get_atomic(&buf, pkt, flags);
	if (flags & WEIR_PKT_ATOMIC_ACK)
		pkt->result = weir_get64(&buf);

	pkt->flags = flags;
	pkt->payload = buf;
	pkt->len = size - overhead - pad;
	return true;
}
