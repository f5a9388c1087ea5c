// SPDX-License-Identifier: GPL-2.0
/* The requester sends: as many PSNs as the window allows, and asks for their ACKs. */
#include "engine/exec/segment.h"
#include "rc.h"

/* Within a message, ask for an ACK so often in a window, so that it slides. */
#define WEIR_ACKS_PER_WINDOW	4
/* Fewer middle packets are not worth waiting for the first one's ACK. */
#define WEIR_DIRECT_MIN_PACKETS	30
/* Each waits twice as long for its answer as the one before: half a second in all. */
#define WEIR_MAX_PROBES		8
#define WEIR_PROBE_NS		2000000ULL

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
static bool weir_req_probe(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_requester *req = &rc->req;
	const struct weir_packet pkt = {
		.opcode = WEIR_WIRE_RC | WEIR_WIRE_WRITE_ONLY,
		.dest_qp = tx->dest_qp,
		.psn = req->snd_una - 1,
		.ack_req = true,
	};

	if (!weir_before(req->snd_nxt, req->snd_max) || req->probes == WEIR_MAX_PROBES)
		return false;
	weir_qp_transmit(tx, &pkt, NULL);
	weir_req_pause(rc, WEIR_PROBE_NS << req->probes++);
	return true;
}

/* Send the packet of @seg as the next PSN, of which it stands for @psns. */
static bool weir_req_transmit(struct weir_rc *rc, struct weir_tx *tx, struct weir_segmenter *seg,
			      u32 psns, bool ack_req)
{
	struct weir_requester *req = &rc->req;
	u32 window = rc->cong.window, end = req->snd_nxt + psns;

	/* Wait for the window only if an answer will come to open it. */
	if (tx->budget <= 0 ||
	    (end - req->snd_una > window && weir_before(req->snd_una, req->ack_req_end)))
		return false;
	/*
	 * Not at the window's edge: each such ACK would leave another edge behind,
	 * until the window slid a packet at a time.
	 */
	seg->pkt.ack_req = ack_req || end - req->ack_req_end >= window / WEIR_ACKS_PER_WINDOW;
	seg->pkt.psn = req->snd_nxt;

	switch (weir_qp_transmit(tx, &seg->pkt, &seg->payload)) {
	case WEIR_TX_AGAIN:
		weir_req_pause(rc, WEIR_TX_BACKOFF_NS);
		return false;
	case WEIR_TX_BAD_KEY:
		if (!weir_req_probe(rc, tx))
			weir_outbound_wqe(&rc->out, req->cur)->status = WEIR_WC_LOCAL_PROTECTION;
		return false;
	case WEIR_TX_QUEUED:
		break;
	}

	if (weir_before(req->snd_nxt, req->snd_max))
		weir_count(tx->hca, WEIR_CNT_RETRANSMITS);
	req->snd_nxt = end;
	if (seg->pkt.ack_req)
		req->ack_req_end = end;
	weir_req_sent(req, end);
	return true;
}

/* Send the PSNs of @wr from its number @i on. Returns true if it gets to @end. */
static bool weir_req_send_range(struct weir_rc *rc, struct weir_tx *tx,
				const struct weir_send_wr *wr, u32 i, u32 end)
{
	bool rd_atomic = weir_op_in(wr->opcode, WEIR_OPS_RD_ATOMIC);
	struct weir_requester *req = &rc->req;
	struct weir_segmenter seg;
	u32 psns = 1;

	weir_segmenter_begin(&seg, &rc->qp, wr, i);
	for (; i < end; i += psns) {
		if (rd_atomic) {
			if (req->rd_atomics >= rc->qp.attr.max_rd_atomic)
				break;
			psns = min_t(u32, end - i, WEIR_READ_PART - i % WEIR_READ_PART);
		}
		weir_segmenter_next(&seg, i, psns);
		if (!weir_req_transmit(rc, tx, &seg, psns, rd_atomic || i == end - 1))
			break;
		req->rd_atomics += rd_atomic;
	}
	weir_segmenter_end(&seg);
	return i >= end;
}

/* The direct path begins where a packet has asked for an ACK, and that has come. */
static bool weir_req_send_direct(struct weir_rc *rc, struct weir_tx *tx,
				 const struct weir_send_wr *wr, u32 i, u32 count)
{
	struct weir_requester *req = &rc->req;
	u32 done;

	if (!i) {
		weir_req_send_range(rc, tx, wr, 0, 1);
		return false;
	}
	if (req->snd_una != req->snd_nxt)
		return false;

	done = weir_direct_send(rc, wr, i, min_t(u32, count - 1 - i, tx->budget));
	if (done) {
		tx->budget -= done;
		req->ack_req_end = req->snd_nxt + done;
		weir_req_sent(req, req->ack_req_end);
		weir_req_acked(rc, req->ack_req_end);
	}
	return weir_req_send_range(rc, tx, wr, i + done, count);
}

/* Go on with the request at req.cur. Returns true if all of it has gone. */
static bool weir_req_send_one(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;
	const struct weir_wqe *wqe;
	struct weir_send_wr wr;
	u32 count, i;

	wqe = weir_outbound_load(&rc->out, req->cur, req->snd_nxt, &wr);
	if (!wqe)
		return false;
	if (weir_op_in(wqe->opcode, WEIR_OPS_LOCAL)) {
		tx->budget--;
		return true;
	}

	count = weir_qp_packets(qp, wr.len);
	i = req->snd_nxt - wqe->psn;
	if (qp->path.loopback && qp->hca->tuning.same_host &&
	    weir_op_in(wr.opcode, WEIR_OPS_MESSAGE) && count - i > WEIR_DIRECT_MIN_PACKETS &&
	    (!i || req->ack_req_end == req->snd_nxt))
		return weir_req_send_direct(rc, tx, &wr, i, count);
	return weir_req_send_range(rc, tx, &wr, i, count);
}

static void weir_req_send(struct weir_rc *rc)
{
	struct weir_tx tx = weir_qp_tx(&rc->qp);
	bool more = true;

	while (more && tx.budget > 0 && weir_qp_is_sending(&rc->qp)) {
		more = weir_req_send_one(rc, &tx);
		if (more)
			rc->req.cur++;
		weir_req_retire(rc);
	}
	weir_tx_flush(&tx);
	if (unlikely(tx.lost))
		weir_req_note_loss(rc);
	if (tx.budget <= 0)
		weir_task_schedule(&rc->qp.send_task);
}

/*
 * Send what can be sent. While packets are in flight, more may follow only from
 * the same CPU: from another they could overtake, which the peer treats as loss.
 */
void weir_req_run(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	if (req->paused)
		return;

	if (req->snd_una == req->snd_max)
		weir_task_bind_here(&qp->send_task);
	if (weir_task_is_local(&qp->send_task) && !weir_plat_backlogged(qp->hca->plat))
		weir_req_send(rc);
	else if (req->cur != qp->sq.head || weir_qp_poll_send(qp, qp->sq.head))
		weir_task_schedule(&qp->send_task);
	weir_req_arm_timers(rc);
}
