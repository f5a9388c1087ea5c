/* SPDX-License-Identifier: GPL-2.0 */
/* Packets on their way out, gathered into bursts. */
#ifndef WEIR_ENGINE_TX_H
#define WEIR_ENGINE_TX_H

#include "mr.h"
#include "wire.h"

/* The packets that one QP may send before it lets the others have a turn. */
#define WEIR_TX_BUDGET		256
/* How long to wait when the host has no packet buffer. */
#define WEIR_TX_BACKOFF_NS	1000000

struct weir_path {
	struct weir_av av;
	u8 header[WEIR_MAX_NET_HEADER];	/* with the next packet's IPv4 ID */
	u8 header_len;
	bool loopback;
	struct weir_route route;
};

struct weir_tx {
	struct weir_hca *hca;
	struct weir_path *path;
	u32 qpn;
	u32 dest_qp;		/* or 0 */
	int budget;
	bool unreliable;
	bool vital;
	bool lost;		/* the host has dropped a burst */

	/* The burst that is being filled */
	struct weir_tx_buf buf;
	u32 packets;
	u32 segment;
	u32 len;
	struct weir_icrc icrc;
};

enum weir_tx_result {
	WEIR_TX_QUEUED,
	WEIR_TX_NO_BUFFER,
	WEIR_TX_BAD_KEY,
};

/* Whether the port has the source address of @av now. */
static inline bool weir_av_has_source(struct weir_hca *hca, const struct weir_av *av)
{
	return weir_gid_holder(hca, le16_to_cpu(av->gid_index)) != WEIR_NO_GID;
}

bool weir_path_init(struct weir_hca *hca, struct weir_path *path,
		    const struct weir_av *av);
enum weir_tx_result weir_tx_packet(struct weir_tx *tx,
				   const struct weir_packet *pkt,
				   struct weir_cursor *payload);
void weir_tx_flush(struct weir_tx *tx);

#endif /* WEIR_ENGINE_TX_H */
