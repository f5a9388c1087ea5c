/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two packets of selective repeat. Documentation/develop/transport.rst defines them.
 *
 * A poll is an empty WRITE with an old PSN, which any responder acknowledges as a
 * duplicate. Ours knows it by its address, and answers with a SACK. So no other peer ever
 * gets a packet that is not standard.
 */
#ifndef WEIR_ENGINE_RC_SELECTIVE_H
#define WEIR_ENGINE_RC_SELECTIVE_H

#include "engine/wire/packet.h"

/* A poll's address is this plus the requester's next PSN, and its rkey is the round trip. */
#define WEIR_POLL_MAGIC		0x7765697201000000ULL

/* The most PSNs that a requester has unacknowledged. */
#define WEIR_MAX_SPAN		32768

static inline bool weir_is_poll(const struct weir_packet *pkt)
{
	return weir_packet_op(pkt) == WEIR_WIRE_WRITE_ONLY && !pkt->dma_len &&
	       pkt->addr >> 24 == WEIR_POLL_MAGIC >> 24;
}

/* From a selective requester, this is a second copy, and of use only if the first is lost. */
static inline bool weir_is_read_copy(const struct weir_packet *pkt)
{
	return pkt->flags & WEIR_PKT_READ && !pkt->ack_req;
}

#define WEIR_SACK_RANGES	32
#define WEIR_SACK_PSN		GENMASK(23, 0)
#define WEIR_SACK_COUNT		GENMASK(31, 24)

/* The payload of a SACK, which ends after its last range */
struct weir_sack {
	__be32 held;		/* SEND and WRITE packets beyond the ACK's PSN */
	__be32 echo;		/* the first to ask for this ACK, with a count of 1; or 0 */
	__be32 rtt;		/* from the last poll that has arrived */
	__be32 ranges[WEIR_SACK_RANGES];	/* to send again */
};

#define WEIR_SACK_HEADER	offsetof(struct weir_sack, ranges)

static inline __be32 weir_sack_range(u32 psn, u32 count)
{
	return cpu_to_be32(FIELD_PREP(WEIR_SACK_COUNT, count) | (psn & WEIR_SACK_PSN));
}

#endif /* WEIR_ENGINE_RC_SELECTIVE_H */
