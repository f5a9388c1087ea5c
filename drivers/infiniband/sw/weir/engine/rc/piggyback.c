// SPDX-License-Identifier: GPL-2.0
/*
 * While a consumer answers each short message at once with another, the ACK goes in the
 * burst of that reply. Only the last packet of a burst may be shorter, so it goes behind.
 */
#include "rc.h"

/* How long an ACK waits at first. A reply counts as prompt within half of it. */
#define WEIR_ACK_DELAY_NS	100000
#define WEIR_MAX_ACK_DELAY_NS	500000
/* The least that a trip through the host costs */
#define WEIR_TRIP_NS		500
/* So many trips through the host cost more than the first such wait. */
#define WEIR_ACK_DELAY_PRICE	256

/* A request has come, and the responder has yet to see it. No ACK waits beyond that. */
void weir_piggyback_request(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_piggyback *pb = &rc->piggyback;

	pb->lone = !pb->had_request && !pb->since && pkt->flags & WEIR_PKT_FIRST &&
		   pkt->flags & WEIR_PKT_LAST && !((pkt->psn - rc->resp.rcv_nxt) & WEIR_PSN_MASK);
	pb->had_request = true;
	if (unlikely(pb->held))
		weir_piggyback_flush(rc);
}

static bool weir_piggyback_is_possible(const struct weir_rc *rc)
{
	const struct weir_responder *resp = &rc->resp;
	const struct weir_qp *qp = &rc->qp;

	return qp->hca->tuning.batch_sends && qp->hca->tuning.bursts && !qp->path.loopback &&
	       qp->state == WEIR_QPS_RTS && !qp->queues.broken && !qp->closing &&
	       resp->ack_due && resp->syndrome == WEIR_AETH_ACK && !resp->nr_pending &&
	       weir_reorder_is_empty(resp->reorder) && rc->req.snd_una == rc->req.snd_max;
}

/* The timer costs an interrupt, so the wait grows with what the streak has saved. */
static u64 weir_piggyback_deadline(const struct weir_piggyback *pb)
{
	return pb->since + clamp_t(u32, pb->replies.count * WEIR_TRIP_NS, WEIR_ACK_DELAY_NS,
				   WEIR_MAX_ACK_DELAY_NS);
}

/* A run that had requests has ended. Hold its ACK back, if a reply is likely. */
void weir_piggyback_hold(struct weir_rc *rc)
{
	struct weir_piggyback *pb = &rc->piggyback;

	pb->had_request = false;
	pb->since = pb->lone && weir_piggyback_is_possible(rc) ? weir_now() : 0;
	if (!pb->since) {
		weir_streak_end(&pb->replies);
	} else if (weir_streak_is_long(&pb->replies)) {
		pb->held = true;
		rc->resp.ack_due = false;
		weir_rc_wake_at(rc, weir_piggyback_deadline(pb));
	}
}

/* Add the ACK that is held to @tx, which is the requester's. */
void weir_piggyback_send(struct weir_rc *rc, struct weir_tx *tx)
{
	bool waits = tx->waits;

	rc->piggyback.held = false;
	rc->resp.ack_due = true;
	/* An ACK waits for no room. */
	tx->room = max(tx->room, 1);
	tx->waits = false;
	if (weir_resp_send_ack(rc, tx))
		weir_task_schedule(&rc->response_task);
	else if (tx->packets > 1)
		weir_count(tx->hca, WEIR_CNT_PIGGYBACKED_ACKS);
	tx->waits = waits;
}

/* @wr is the first to go since a lone message. If it cannot carry the ACK, that goes first. */
void weir_piggyback_reply(struct weir_rc *rc, struct weir_tx *tx, const struct weir_send_wr *wr)
{
	struct weir_piggyback *pb = &rc->piggyback;

	if (weir_op_in(wr->opcode, WEIR_OPS_MESSAGE) && wr->len &&
	    wr->len <= weir_qp_mtu(&rc->qp) &&
	    (pb->held || weir_now() - pb->since < WEIR_ACK_DELAY_NS / 2)) {
		weir_streak_add(&pb->replies, 1);
	} else {
		weir_streak_end(&pb->replies);
		if (pb->held)
			weir_piggyback_send(rc, tx);
	}
	pb->since = 0;
}

/* The peer is owed the ACK whatever has become of the QP. */
void weir_piggyback_flush(struct weir_rc *rc)
{
	struct weir_tx tx;

	if (!rc->piggyback.held || READ_ONCE(rc->qp.hca->failed))
		return;
	tx = weir_qp_tx(&rc->qp, NULL);
	weir_piggyback_send(rc, &tx);
	weir_tx_end(&tx);
}

void weir_piggyback_check_timer(struct weir_rc *rc)
{
	struct weir_piggyback *pb = &rc->piggyback;

	if (!pb->held)
		return;
	if (weir_now() < weir_piggyback_deadline(pb)) {
		weir_rc_wake_at(rc, weir_piggyback_deadline(pb));
		return;
	}
	weir_streak_lose(&pb->replies, WEIR_ACK_DELAY_PRICE);
	weir_piggyback_flush(rc);
}
