// SPDX-License-Identifier: GPL-2.0
/* The requester sends: as many PSNs as it gets credit and room for, and asks for their ACKs. */
#include "engine/exec/segment.h"
#include "rc.h"

/* Fewer middle packets are not worth waiting for the first one's ACK. */
#define WEIR_DIRECT_MIN_PACKETS	30
/* A message up to this size need not wait its turn, if its QP has nothing in flight. */
#define WEIR_SHORT_MESSAGE	256
/* Each waits twice as long for its answer as the one before: half a second in all. */
#define WEIR_MAX_KEY_PROBES	8
#define WEIR_KEY_PROBE_NS	2000000ULL

/* One run of the send queue */
struct weir_run {
	struct weir_tx *tx;
	u64 now;		/* or 0, until it is needed */
	/* A new PSN for each direction whose round trip can be measured */
	bool has_timed[WEIR_NR_DIRECTIONS];
	u32 timed[WEIR_NR_DIRECTIONS];
	bool times_first;
};

/* All before @psn has gone at least once. */
static void weir_req_sent(struct weir_requester *req, u32 psn)
{
	if (weir_before(req->snd_max, psn))
		req->snd_max = psn;
}

/*
 * The key of a packet has died since it was first sent. That is no error if only its
 * ACK was lost: iSER's target invalidates a command's key with its answer. So ask the
 * peer how far it has got, with an empty WRITE that it must take for a duplicate.
 */
static bool weir_req_probe_key(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_requester *req = &rc->req;
	const struct weir_packet pkt = {
		.opcode = rc->qp.wire | WEIR_WIRE_WRITE_ONLY,
		.dest_qp = tx->dest_qp,
		.psn = req->snd_una - 1,
		.ack_req = true,
	};

	if (!weir_before(req->snd_nxt, req->snd_max) || req->key_probes == WEIR_MAX_KEY_PROBES)
		return false;
	weir_qp_transmit(tx, &pkt, NULL);
	weir_req_pause(rc, WEIR_KEY_PROBE_NS << req->key_probes++);
	return true;
}

/* The packet of @seg has gone as the next @psns. */
static void weir_req_advance(struct weir_rc *rc, struct weir_run *run,
			     const struct weir_segmenter *seg, u32 psns)
{
	enum weir_direction dir = weir_req_direction(seg->wr->opcode);
	struct weir_requester *req = &rc->req;

	if (weir_before(req->snd_nxt, req->snd_max)) {
		weir_count(rc->qp.hca, WEIR_CNT_RETRANSMITS);
		req->retransmits++;
	} else if (seg->pkt.ack_req &&
		   (!run->has_timed[dir] || (dir == WEIR_TO_PEER && !run->times_first))) {
		run->has_timed[dir] = true;
		run->timed[dir] = req->snd_nxt;
	}

	rc->window.shares[dir].credit -= psns;
	req->snd_nxt += psns;
	if (seg->pkt.ack_req)
		req->ack_req_end = req->snd_nxt;
	weir_req_sent(req, req->snd_nxt);

	if (dir == WEIR_FROM_PEER) {
		req->read_psns += psns;
		req->part_ends[(req->first_part + req->rd_atomics++) % WEIR_MAX_RD_ATOMIC] =
			req->snd_nxt;
		req->nr_parts = max(req->nr_parts, req->rd_atomics);
	}
}

static bool weir_req_take_credit(struct weir_rc *rc, struct weir_run *run,
				 enum weir_direction dir, u32 psns)
{
	if (rc->window.peer)
		run->now = run->now ?: weir_now();
	if (dir == WEIR_TO_PEER && !run->has_timed[dir])
		run->times_first = weir_window_times_first(rc, run->now);
	return weir_window_take(rc, dir, psns, run->tx->may_overtake, run->now);
}

/* A READ request is short, and its loss would stop all responses for a round trip. */
static void weir_req_send_copy(struct weir_rc *rc, struct weir_tx *tx, struct weir_segmenter *seg)
{
	if (seg->wr->opcode != WEIR_OP_READ || tx->room <= 0 || !weir_window_is_lossy(rc))
		return;
	seg->pkt.ack_req = false;
	weir_qp_transmit(tx, &seg->pkt, NULL);
}

/* Send packet @i of @seg as the next PSN, of which it stands for @psns. */
static bool weir_req_transmit(struct weir_rc *rc, struct weir_run *run, struct weir_segmenter *seg,
			      u32 i, u32 psns, bool ack_req)
{
	enum weir_direction dir = weir_req_direction(seg->wr->opcode);
	struct weir_share *share = &rc->window.shares[dir];
	struct weir_requester *req = &rc->req;
	struct weir_tx *tx = run->tx;

	tx->may_overtake = seg->wr->len <= WEIR_SHORT_MESSAGE && req->snd_una == req->snd_nxt;
	if (tx->budget <= 0 || (share->credit < psns && !weir_req_take_credit(rc, run, dir, psns)))
		return false;

	weir_segmenter_next(seg, i, psns);
	seg->pkt.psn = req->snd_nxt;
	/* More credit may come only with an answer. */
	seg->pkt.ack_req = ack_req || share->credit == psns ||
			   (run->times_first && !run->has_timed[dir]);

	switch (weir_qp_transmit(tx, &seg->pkt, &seg->payload)) {
	case WEIR_TX_QUEUED:
		weir_req_advance(rc, run, seg, psns);
		if (dir == WEIR_FROM_PEER && req->recovery == WEIR_RECOVERY_SELECTIVE)
			weir_req_send_copy(rc, tx, seg);
		return true;
	case WEIR_TX_WAIT:
		req->in_line = true;
		break;
	case WEIR_TX_AGAIN:
		weir_req_pause(rc, weir_qp_backoff(&rc->qp.sq));
		break;
	case WEIR_TX_BAD_KEY:
		if (!weir_req_probe_key(rc, tx))
			weir_outbound_wqe(&rc->out, req->cur)->cause = rc->qp.sq.refusal.cause;
		break;
	}
	return false;
}

/* The PSNs of the next READ request or atomic, out of @left; or 0 if too many are out. */
static u32 weir_req_next_part(struct weir_rc *rc, u32 left)
{
	const struct weir_requester *req = &rc->req;
	u32 credit = rc->window.shares[WEIR_FROM_PEER].credit;

	if (req->rd_atomics < req->nr_parts)
		return weir_req_part_end(req, req->rd_atomics) - req->snd_nxt;
	if (req->rd_atomics >= rc->qp.attr.max_rd_atomic)
		return 0;
	/* The window may have grown while the QP waited with its credit. */
	if (credit && req->turn.turns)
		return min(left, credit);
	return weir_window_read_part(rc, left);
}

/* Send the PSNs of @wr from its number @i on. Returns true if it gets to @end. */
static bool weir_req_send_range(struct weir_rc *rc, struct weir_run *run,
				const struct weir_send_wr *wr, u32 i, u32 end)
{
	bool rd_atomic = weir_op_in(wr->opcode, WEIR_OPS_RD_ATOMIC);
	struct weir_segmenter seg __uninitialized;
	u32 psns = 1;

	weir_segmenter_begin(&seg, &rc->qp, wr, i);
	for (; i < end; i += psns) {
		if (rd_atomic)
			psns = weir_req_next_part(rc, end - i);
		if (!psns || !weir_req_transmit(rc, run, &seg, i, psns, rd_atomic || i == end - 1))
			break;
	}
	weir_segmenter_end(&seg);
	return i >= end;
}

/* The direct path begins where a packet has asked for an ACK, and that has come. */
static bool weir_req_send_direct(struct weir_rc *rc, struct weir_run *run,
				 const struct weir_send_wr *wr, u32 i, u32 count)
{
	struct weir_requester *req = &rc->req;
	u32 done;

	if (!i) {
		weir_req_send_range(rc, run, wr, 0, 1);
		return false;
	}
	if (req->snd_una != req->snd_nxt)
		return false;

	done = weir_direct_send(rc, wr, i, min_t(u32, count - 1 - i, run->tx->budget));
	if (done) {
		run->tx->budget -= done;
		req->ack_req_end = req->snd_nxt + done;
		weir_req_sent(req, req->ack_req_end);
		weir_req_acked(rc, req->ack_req_end);
	}
	return weir_req_send_range(rc, run, wr, i + done, count);
}

/* Go on with the request at req.cur. Returns true if all of it has gone. */
static bool weir_req_send_one(struct weir_rc *rc, struct weir_run *run)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;
	struct weir_send_wr wr __uninitialized;
	const struct weir_wqe *wqe;
	u32 count, i;

	wqe = weir_outbound_load(&rc->out, req->cur, req->snd_nxt, &wr);
	if (!wqe)
		return false;
	if (weir_op_in(wqe->opcode, WEIR_OPS_LOCAL)) {
		run->tx->budget--;
		return true;
	}

	if (rc->piggyback.since)
		weir_piggyback_reply(rc, run->tx, &wr);
	count = weir_qp_packets(qp, wr.len);
	i = req->snd_nxt - wqe->psn;
	if (run->tx->short_cuts && weir_op_in(wr.opcode, WEIR_OPS_MESSAGE) &&
	    count - i > WEIR_DIRECT_MIN_PACKETS && (!i || req->ack_req_end == req->snd_nxt))
		return weir_req_send_direct(rc, run, &wr, i, count);
	return weir_req_send_range(rc, run, &wr, i, count);
}

/* Returns @now, or the time if it has had to look. */
static u64 weir_req_send(struct weir_rc *rc, u64 now)
{
	struct weir_tx tx = weir_qp_tx(&rc->qp, &rc->req.turn);
	struct weir_run run = { .tx = &tx, .now = now };
	bool more = true;
	u32 dir;

	while (more && tx.budget > 0 && weir_qp_is_sending(&rc->qp)) {
		more = weir_req_send_one(rc, &run);
		if (more)
			rc->req.cur++;
		if (rc->piggyback.held && !rc->piggyback.since)
			weir_piggyback_send(rc, &tx);
		weir_req_retire(rc);
	}
	weir_req_end_tx(rc, &tx);

	/* The last packet of the credit asks for an ACK, so a message that goes on keeps it. */
	if (tx.budget <= 0)
		weir_task_schedule(&rc->qp.send_task);
	else if (weir_window_has_credit(&rc->window) && !tx.waits && !rc->req.paused)
		weir_window_refund(rc);
	for (dir = 0; dir < WEIR_NR_DIRECTIONS; dir++)
		if (run.has_timed[dir] && run.now)
			weir_window_time(rc, dir, run.timed[dir], run.now);
	return run.now;
}

/*
 * The receive that the peer lacks may depend on an enable further down this queue. How far
 * the queue gets must then not depend on the window, so begin requests without sending them.
 */
static void weir_req_begin_ahead(struct weir_rc *rc)
{
	struct weir_qp *qp = &rc->qp;
	const struct weir_wqe *wqe;
	struct weir_send_wr wr;

	wqe = weir_outbound_wqe(&rc->out, qp->sq.head - 1);
	while (wqe && !wqe->cause && weir_wqe_end(qp, wqe) - rc->req.snd_una <= WEIR_FIXED_WINDOW)
		wqe = weir_outbound_load(&rc->out, qp->sq.head, weir_wqe_end(qp, wqe), &wr);
}

/*
 * Send what can be sent. While packets are in flight, more may follow only from
 * the same CPU: from another they could overtake, which the peer may take for loss.
 * @now is 0 if the caller has not read the clock.
 */
void weir_req_run(struct weir_rc *rc, u64 now)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	if (req->snd_una == req->snd_max)
		weir_task_bind_here(&qp->send_task);

	req->in_line = false;
	if (req->paused) {
		if (req->rnr_end && qp->flags & WEIR_QP_CROSS_CHANNEL)
			weir_req_begin_ahead(rc);
	} else if (weir_task_is_local(&qp->send_task)) {
		now = weir_req_send(rc, now);
	} else if (req->cur != qp->sq.head || weir_qp_has_send(qp, qp->sq.head)) {
		weir_task_schedule(&qp->send_task);
		req->in_line = true;
	}
	if (req->turn.turns && !req->in_line)
		weir_turn_leave(&req->turn);
	weir_req_arm_timers(rc, now);
}
