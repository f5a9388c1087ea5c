/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RC QPs that one owner has to one address, in one class of service, cross the same
 * bottleneck. They share its congestion control, and so take one share of it together.
 * Owners are kept apart, since each could make up losses for the others.
 */
#ifndef WEIR_ENGINE_RC_PEER_H
#define WEIR_ENGINE_RC_PEER_H

#include "engine/base/hca.h"
#include "engine/base/turns.h"
#include "cong.h"

/* Nothing acknowledges READ responses, so the requester controls them too. */
enum weir_direction {
	WEIR_TO_PEER,
	WEIR_FROM_PEER,
	WEIR_NR_DIRECTIONS
};

struct weir_flow {
	struct weir_turns turns;	/* its lock protects @cong */
	struct weir_cong cong;
};

struct weir_peer_key {
	u8 dgid[WEIR_GID_SIZE];
	u32 owner;
	u16 gid_index;
	u8 tclass;
	u8 priority;
};

struct weir_peer {
	struct weir_flow flows[WEIR_NR_DIRECTIONS];

	/* The control path's */
	struct weir_peer_key key;
	struct weir_peer *next;
	u32 users;
};

/* Control path only */
struct weir_peer *weir_peer_get(struct weir_hca *hca, u32 owner, const struct weir_av *av);
void weir_peer_put(struct weir_hca *hca, struct weir_peer *peer);

#endif /* WEIR_ENGINE_RC_PEER_H */
