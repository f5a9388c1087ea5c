/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Back-pressure from the host. What it has been given counts against one of its transmit
 * queues until the NIC has sent it, and senders wait while that queue is full.
 */
#ifndef WEIR_ENGINE_WIRE_TXQ_H
#define WEIR_ENGINE_WIRE_TXQ_H

#include "engine/base/hca.h"
#include "engine/base/turns.h"

/* No queue gets near this, with all that passes the limit. */
#define WEIR_TXQ_MAX_BYTES	(16U << 20)

struct weir_txq {
	struct weir_turns turns;
	struct weir_plat *plat;
	struct weir_task task;	/* wakes the first waiter */
	u32 index;
	atomic_t sent;		/* all bytes so far */

	/* Written under the lock of @turns */
	u32 limit;
	bool full;		/* the first waiter has found it so */
	u32 departed;		/* when it last looked */
	u64 moved_at;
	u32 stuck_at;		/* the bytes that were queued when the NIC stopped, or 0 */
};

static inline bool weir_txq_is_stuck(const struct weir_txq *txq)
{
	return READ_ONCE(txq->stuck_at);
}

void weir_txq_init(struct weir_hca *hca, u32 index);
u32 weir_txq_take(struct weir_txq *txq, struct weir_turn *turn, u32 pending, bool may_overtake);
void weir_txq_watch(struct weir_txq *txq, const struct weir_turn *turn);
bool weir_txq_has_headroom(struct weir_txq *txq);
bool weir_txq_admits_repair(struct weir_txq *txq);
u32 weir_txq_departed(struct weir_txq *txq);

#endif /* WEIR_ENGINE_WIRE_TXQ_H */
