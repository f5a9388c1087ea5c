/* SPDX-License-Identifier: GPL-2.0 */
/* Bursts: packets on their way out are gathered into them, and dropped ones counted. */
#ifndef WEIR_ENGINE_WIRE_BURST_H
#define WEIR_ENGINE_WIRE_BURST_H

#include "engine/base/fault.h"
#include "gid.h"
#include "packet.h"
#include "txq.h"

/* The packets that one QP may send before it lets the others have a turn. */
#define WEIR_TX_BUDGET		256
/* How long to wait for a packet buffer, or for memory that is not ready. */
#define WEIR_TX_BACKOFF_NS	1000000
/* In place of the ICRC, in a packet that takes the short cuts */
#define WEIR_NO_ICRC		0xffffffffU

struct weir_path {
	struct weir_av av;
	u8 header[WEIR_MAX_NET_HEADER];	/* with the next packet's IPv4 ID */
	u8 header_len;
	bool loopback;
	bool refused;			/* the last burst did not leave the host */
	struct weir_route route;
};

struct weir_tx {
	struct weir_hca *hca;
	struct weir_path *path;
	u32 qpn;
	u32 dest_qp;		/* or 0 */
	int budget;
	struct weir_victim *faults;	/* or NULL, if the QP has none */
	bool memalloc;
	bool short_cuts;	/* it loops back with no ICRC, or even with no packet */
	bool rejected;		/* it is for this HCA, which does not take it from @qpn */
	bool lost;		/* the host has dropped a burst */

	/* Without a @turn, packets go however full the host's queue is. */
	struct weir_txq *txq;
	struct weir_turn *turn;
	int room;		/* bytes that may go before @txq is asked again */
	bool may_overtake;		/* the next packet is all of a short message */
	bool waits;		/* @turn is in line */
	u32 mark;		/* @txq->sent after the last burst, or 0 */

	/* The burst that is being filled */
	struct weir_tx_buf buf;
	u32 packets;
	u32 segment;
	u32 len;
	struct weir_icrc icrc;

	/* The packet that has been begun */
	u32 size;
	u32 crc;
};

/* A class that the host slows down must not hold up the others. */
static inline struct weir_txq *weir_path_txq(struct weir_hca *hca, const struct weir_path *path)
{
	u32 precedence = le32_get_bits(path->av.flow, WEIR_AV_TCLASS) >> 5;

	return &hca->txqs[path->loopback ? WEIR_LOOP_TXQ : precedence ?: path->av.priority];
}

/* Whoever captures packets must see them all, and whole. */
static inline bool weir_path_has_short_cuts(struct weir_hca *hca, const struct weir_path *path)
{
	return path->loopback && hca->tuning.same_host && weir_port_is_up(hca) &&
	       !weir_plat_is_captured(hca->plat,
				      weir_gid_live_index(hca, le16_to_cpu(path->av.gid_index)));
}

bool weir_path_init(struct weir_hca *hca, struct weir_path *path,
		    const struct weir_av *av);
u8 *weir_tx_begin(struct weir_tx *tx, const struct weir_packet *pkt);
void weir_tx_commit(struct weir_tx *tx, u8 *payload, u32 len);
void weir_tx_end(struct weir_tx *tx);
void weir_burst_drop(struct weir_hca *hca, const struct weir_burst *burst, u32 qpn,
		     enum weir_counter cause, u32 packets);

#endif /* WEIR_ENGINE_WIRE_BURST_H */
