/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand transport headers. */
#ifndef WEIR_ENGINE_WIRE_PACKET_H
#define WEIR_ENGINE_WIRE_PACKET_H

#include "ip.h"

#define WEIR_ACK_SIZE		(WEIR_BTH_SIZE + 4 + WEIR_ICRC_SIZE)

/* The top three bits of an opcode. */
#define WEIR_WIRE_TRANSPORT	0xe0
#define WEIR_WIRE_RC		0x00
#define WEIR_WIRE_UC		0x20
#define WEIR_WIRE_UD		0x60
#define WEIR_WIRE_XRC		0xa0
/* Of the manufacturers' range: the two atomics, with masks, on RC. */
#define WEIR_WIRE_MASKED	0xc0
/* Whole opcodes: the congestion notification packet of RoCEv2, and our selective ACK. */
#define WEIR_WIRE_CNP		0x81
#define WEIR_WIRE_SACK		0xd1

/* The low five. */
enum weir_wire_op {
	WEIR_WIRE_SEND_FIRST,
	WEIR_WIRE_SEND_MIDDLE,
	WEIR_WIRE_SEND_LAST,
	WEIR_WIRE_SEND_LAST_IMM,
	WEIR_WIRE_SEND_ONLY,
	WEIR_WIRE_SEND_ONLY_IMM,
	WEIR_WIRE_WRITE_FIRST,
	WEIR_WIRE_WRITE_MIDDLE,
	WEIR_WIRE_WRITE_LAST,
	WEIR_WIRE_WRITE_LAST_IMM,
	WEIR_WIRE_WRITE_ONLY,
	WEIR_WIRE_WRITE_ONLY_IMM,
	WEIR_WIRE_READ,
	WEIR_WIRE_READ_RESP_FIRST,
	WEIR_WIRE_READ_RESP_MIDDLE,
	WEIR_WIRE_READ_RESP_LAST,
	WEIR_WIRE_READ_RESP_ONLY,
	WEIR_WIRE_ACK,
	WEIR_WIRE_ATOMIC_ACK,
	WEIR_WIRE_CMP_SWAP,
	WEIR_WIRE_FETCH_ADD,
	WEIR_WIRE_SEND_LAST_INV = 0x16,
	WEIR_WIRE_SEND_ONLY_INV,
	WEIR_WIRE_FLUSH = 0x1c,
	WEIR_WIRE_ATOMIC_WRITE,
};

/* What an opcode means */
#define WEIR_PKT_SEND		BIT(0)
#define WEIR_PKT_WRITE		BIT(1)
#define WEIR_PKT_READ		BIT(2)
#define WEIR_PKT_READ_RESP	BIT(3)
#define WEIR_PKT_ACK		BIT(4)
#define WEIR_PKT_ATOMIC_WRITE	BIT(5)
#define WEIR_PKT_RESPONSE	BIT(6)
#define WEIR_PKT_FIRST		BIT(7)
#define WEIR_PKT_LAST		BIT(8)
/* and which headers follow its BTH, in this order. */
#define WEIR_PKT_DETH		BIT(9)
#define WEIR_PKT_FLUSH		BIT(10)	/* a request, with its FETH */
#define WEIR_PKT_RETH		BIT(11)
#define WEIR_PKT_AETH		BIT(12)
#define WEIR_PKT_IMM		BIT(13)
#define WEIR_PKT_IETH		BIT(14)
#define WEIR_PKT_ATOMIC		BIT(15)	/* a request, with its AtomicETH */
#define WEIR_PKT_ATOMIC_ACK	BIT(16)	/* the answer, with its AtomicAckETH */
#define WEIR_PKT_MASKS		BIT(17)
#define WEIR_PKT_XRCETH		BIT(18)	/* but this one comes first */
#define WEIR_PKT_HEADERS	GENMASK(18, 9)
#define WEIR_PKT_CNP		BIT(19)	/* it has none */
#define WEIR_PKT_SACK		BIT(20)

/* The requests that need a response of their own, and count in max_rd_atomic. */
#define WEIR_PKT_RD_ATOMIC	(WEIR_PKT_READ | WEIR_PKT_ATOMIC | \
					 WEIR_PKT_FLUSH | WEIR_PKT_ATOMIC_WRITE)

/* The bits of the FETH that are not reserved. WEIR_FLUSH_* are laid out so. */
#define WEIR_FETH_BITS		GENMASK(5, 0)

/* AETH syndromes: a kind, and a credit count, RNR delay or NAK code. */
#define WEIR_AETH_KIND		0xe0
#define WEIR_AETH_VALUE		0x1f
#define WEIR_AETH_KIND_ACK	0x00
#define WEIR_AETH_KIND_RNR	0x20
#define WEIR_AETH_ACK		0x1f	/* with no end-to-end credits */
#define WEIR_NAK_PSN_SEQ	0x60
#define WEIR_NAK_INV_REQ	0x61
#define WEIR_NAK_REM_ACCESS	0x62
#define WEIR_NAK_REM_OP		0x63

/* An operation without masks has those that make it come out the same. */
struct weir_atomic {
	bool swap;		/* else it adds */
	u64 swap_add;
	u64 compare;
	u64 swap_add_mask;
	u64 compare_mask;
};

static inline u64 weir_atomic_plain_mask(bool swap)
{
	return swap ? ~0ULL : 0;
}

/* A packet's transport headers. @opcode says which fields count. */
struct weir_packet {
	u8 opcode;
	bool solicited;
	bool ack_req;
	u8 syndrome;
	u32 dest_qp;
	u32 psn;
	u32 len;		/* of the payload, without padding */
	u32 msn;
	u32 qkey;
	u32 src_qp;
	u32 xrc_srq;
	u32 rkey;		/* RETH, AtomicETH or IETH */
	u32 dma_len;
	u32 flush;
	__be32 imm;
	u64 addr;
	struct weir_atomic atomic;
	u64 result;
	/* Of a packet that came in: */
	u32 flags;		/* WEIR_PKT_* */
	const u8 *payload;
	const struct weir_burst *burst;
	u32 size;		/* of its UDP payload */
	bool ecn_marked;
};

static inline enum weir_wire_op weir_packet_op(const struct weir_packet *pkt)
{
	return pkt->opcode & ~WEIR_WIRE_TRANSPORT;
}

/* The engine counts PSNs in 32 bits, of which the wire has the low 24. */
static inline u32 weir_psn_expand(u32 wire, u32 near)
{
	return near + sign_extend32((wire - near) & WEIR_PSN_MASK, 23);
}

static inline bool weir_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

u32 weir_wire_flags(u8 opcode);
void weir_wire_encode(u8 *buf, const struct weir_packet *pkt, u32 flags);
bool weir_wire_decode_bth(struct weir_packet *pkt, const u8 *buf, u32 size,
			  enum weir_counter *cause);
bool weir_wire_decode(struct weir_packet *pkt, const u8 *buf, u32 size,
		      enum weir_counter *cause);

static inline u32 weir_wire_header_size(u32 flags)
{
	if (likely(!(flags & WEIR_PKT_HEADERS)))
		return WEIR_BTH_SIZE;
	return WEIR_BTH_SIZE + (flags & WEIR_PKT_DETH ? 8 : 0) +
	       (flags & WEIR_PKT_XRCETH ? 4 : 0) +
	       (flags & WEIR_PKT_FLUSH ? 4 : 0) +
	       (flags & WEIR_PKT_RETH ? 16 : 0) +
	       (flags & WEIR_PKT_ATOMIC ? 28 : 0) +
	       (flags & WEIR_PKT_MASKS ? 16 : 0) +
	       (flags & WEIR_PKT_ATOMIC_ACK ? 8 : 0) +
	       (flags & (WEIR_PKT_AETH | WEIR_PKT_IMM | WEIR_PKT_IETH) ? 4 : 0);
}

static inline u32 weir_wire_pad(u32 len)
{
	return -len & 3;
}

#endif /* WEIR_ENGINE_WIRE_PACKET_H */
