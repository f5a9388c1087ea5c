// SPDX-License-Identifier: GPL-2.0
/* How much may wait in the host: as little as keeps the NIC busy. */
#include "packet.h"
#include "txq.h"

#define WEIR_TXQ_MIN_LIMIT	32768U
/* This is 50 microseconds at 40 Gb/s. With more, packets would leave the CPU's cache. */
#define WEIR_TXQ_MAX_LIMIT	262144U
/* In case a host misses a wake-up */
#define WEIR_TXQ_RECHECK_NS	10000000
/* A NIC that sends nothing for this long is taken for a link that is down. */
#define WEIR_TXQ_STUCK_NS	2000000000ULL

static void weir_txq_task(struct weir_task *task)
{
	struct weir_txq *txq = container_of(task, struct weir_txq, task);

	weir_lock(&txq->turns.lock);
	weir_turns_wake(&txq->turns, NULL);
	weir_unlock(&txq->turns.lock);
}

void weir_txq_init(struct weir_hca *hca, u32 index)
{
	struct weir_txq *txq = &hca->txqs[index];

	weir_turns_init(&txq->turns);
	weir_task_init(&txq->task, weir_txq_task);
	txq->plat = hca->plat;
	txq->index = index;
	txq->limit = WEIR_TXQ_MIN_LIMIT;
}

/* A sender has waited. If the queue ran dry meanwhile, so did the NIC. */
static void weir_txq_adapt(struct weir_txq *txq, u32 queued)
{
	u32 limit = queued ? txq->limit - txq->limit / 64 : 2 * txq->limit;

	WRITE_ONCE(txq->limit, clamp(limit, WEIR_TXQ_MIN_LIMIT, WEIR_TXQ_MAX_LIMIT));
	txq->full = false;
}

/*
 * Senders must not wait for ever, since no timeout runs while they do. So once the queue is
 * stuck, nothing more counts against it, and nobody waits, until some of it has gone.
 */
static void weir_txq_check_progress(struct weir_txq *txq, u32 queued)
{
	u32 departed = weir_txq_departed(txq);
	u64 now = weir_now();

	if (!txq->full || weir_before(txq->departed, departed))
		txq->moved_at = now;
	txq->departed = departed;
	txq->full = now - txq->moved_at < WEIR_TXQ_STUCK_NS;
	if (!txq->full)
		WRITE_ONCE(txq->stuck_at, queued);
}

/* Whether the first waiter may send. If not, it is woken when half of the queue is free. */
static bool weir_txq_has_room(struct weir_txq *txq, u32 pending)
{
	u32 queued = weir_plat_queued(txq->plat, txq->index);

	weir_assert_held(&txq->turns.lock);

	if (txq->stuck_at && queued >= txq->stuck_at)
		return true;
	WRITE_ONCE(txq->stuck_at, 0);

	if (queued + pending >= (txq->full ? txq->limit / 2 : txq->limit))
		weir_txq_check_progress(txq, queued);
	else if (txq->full)
		weir_txq_adapt(txq, queued);
	return !txq->full;
}

/* Whether a few packets that go without a turn would still fit. */
bool weir_txq_has_headroom(struct weir_txq *txq)
{
	return weir_txq_is_stuck(txq) ||
	       weir_plat_queued(txq->plat, txq->index) < READ_ONCE(txq->limit) + WEIR_BURST_BYTES;
}

/*
 * How many bytes the sender of @turn may add to the queue, beyond the @pending ones that it
 * has not handed over yet. With none it has joined the line, hands those over, and then
 * calls weir_txq_watch(). If it @may_overtake, it wants room for one short packet only.
 */
u32 weir_txq_take(struct weir_txq *txq, struct weir_turn *turn, u32 pending, bool may_overtake)
{
	u32 queued = weir_plat_queued(txq->plat, txq->index) + pending;
	u32 limit = READ_ONCE(txq->limit), room = 0;
	struct weir_turns *turns = &txq->turns;

	if (likely(queued < limit && !READ_ONCE(turns->contended) && !weir_txq_is_stuck(txq)))
		return min_t(u32, limit / 2, WEIR_BURST_BYTES);

	if (turn->turns != turns)
		weir_turn_leave(turn);
	weir_lock(&turns->lock);
	if (weir_turn_is_next(turns, turn) && weir_txq_has_room(txq, pending)) {
		weir_turn_take(turns, turn);
		weir_turns_wake(turns, NULL);
		room = min_t(u32, txq->limit / 2, WEIR_BURST_BYTES);
	} else if (may_overtake && !turn->turns && weir_txq_has_headroom(txq) &&
		   weir_turns_overtake(turns)) {
		room = 1;
	} else {
		weir_turn_wait(turns, turn);
	}
	weir_unlock(&turns->lock);
	return room;
}

/* The sender of @turn waits in this line, and the host has all that it has sent. */
void weir_txq_watch(struct weir_txq *txq, const struct weir_turn *turn)
{
	weir_lock(&txq->turns.lock);
	/* The first has a wake-up coming already, unless it has seen the queue full. */
	if (weir_turn_is_next(&txq->turns, turn) && txq->full) {
		weir_task_bind_here(&txq->task);
		weir_task_schedule_at(&txq->task, weir_now() + WEIR_TXQ_RECHECK_NS);
		if (!weir_plat_watch(txq->plat, txq->index, txq->limit / 2))
			weir_task_schedule(turn->task);
	}
	weir_unlock(&txq->turns.lock);
}

/* Whether packets that repair a loss may go at once. They must not starve the waiters. */
bool weir_txq_admits_repair(struct weir_txq *txq)
{
	bool admitted = weir_txq_has_headroom(txq);

	if (admitted && READ_ONCE(txq->turns.contended)) {
		weir_lock(&txq->turns.lock);
		admitted = weir_turns_overtake(&txq->turns);
		weir_unlock(&txq->turns.lock);
	}
	return admitted;
}

/* The host has sent at least so many of the bytes that @txq->sent counts. */
u32 weir_txq_departed(struct weir_txq *txq)
{
	return atomic_read(&txq->sent) - weir_plat_queued(txq->plat, txq->index);
}
