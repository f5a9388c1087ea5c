/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The packets that have come before their turn, and the gaps between them. A responder
 * keeps requests here, and a requester the responses to READs. This part says when a gap
 * has stood too long for mere reordering, and its owner then asks the peer to fill it.
 */
#ifndef WEIR_ENGINE_RC_REORDER_H
#define WEIR_ENGINE_RC_REORDER_H

#include "engine/qp/qp.h"

/* A packet, and the gap before it if there is one. */
struct weir_held {
	struct list_head node;
	u32 psn;
	u32 end;		/* the PSN after those that it stands for */

	struct list_head gap_node;
	struct list_head wait_node;
	u64 since;		/* when the gap opened, or was last asked for */
	u32 asked_end;		/* it has been asked for up to here */
	bool has_gap;
	bool asked_twice;

	struct weir_packet pkt;
};

/* Times are in nanoseconds. */
struct weir_reorder {
	struct weir_qp *qp;
	u32 base;		/* the PSN that is expected next */
	/* In PSN order. @last has no packet, and stands after all that the peer has sent. */
	struct list_head held;
	struct list_head gaps;
	struct weir_held last;
	/* The gaps again, oldest first: those to ask for, and those that wait for an answer */
	struct list_head to_ask;
	struct list_head asked;

	u32 nr_gaps;
	u32 nr_data;		/* of the packets, those that are no READ or atomic request */
	u32 bytes;
	u32 credit;		/* the PSNs that it may ask for until more packets come */
	u64 heard_at;
	u64 filled_at;		/* when a packet last came late, and unasked */

	u32 rtt;		/* or 0 if the owner does not know it */
	u32 lateness;		/* how long reordering has kept a gap open */
	/* This came after it was asked for. If it comes again, it had only been late. */
	u32 suspect_psn;
	u32 suspect_lateness;
	u64 suspect_until;
};

/* All of these need the QP's lock. A QP has NULL until it meets a gap. */
static inline bool weir_reorder_is_empty(const struct weir_reorder *ro)
{
	return likely(!ro) || (!ro->bytes && !ro->nr_gaps);
}

struct weir_reorder *weir_reorder_open(struct weir_reorder **ro, struct weir_qp *qp, u32 base);
void weir_reorder_purge(struct weir_reorder *ro);
void weir_reorder_close(struct weir_reorder **ro);

bool weir_reorder_has(struct weir_reorder *ro, u32 psn);
bool weir_reorder_hold(struct weir_reorder *ro, const struct weir_packet *pkt, u32 psn, u32 psns);
void weir_reorder_expect(struct weir_reorder *ro, u32 end);
void weir_reorder_in_turn(struct weir_reorder *ro, u32 psn);
void weir_reorder_duplicate(struct weir_reorder *ro, u32 psn);

u32 weir_reorder_first_psn(struct weir_reorder *ro);
struct weir_held *weir_reorder_next(struct weir_reorder *ro, u32 base);
void weir_reorder_take(struct weir_reorder *ro, struct weir_held *held);
void weir_held_free(struct weir_held *held);

u32 weir_reorder_ask(struct weir_reorder *ro, u32 limit, u32 *psn);
u64 weir_reorder_deadline(struct weir_reorder *ro, bool asking);
bool weir_reorder_has_expired(const struct weir_reorder *ro);

#endif /* WEIR_ENGINE_RC_REORDER_H */
