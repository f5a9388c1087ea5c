// SPDX-License-Identifier: GPL-2.0
/* The requester receives: ACKs, NAKs, and the responses to READs and atomics. */
#include "rc.h"

#define WEIR_RNR_RETRY_FOREVER	7
/* Probes that a SACK answers double their wait only this many times. */
#define WEIR_ANSWERED_BACKOFF	4

/*
 * The peer has thrown away what came after a gap, or we have. One loss shows in many
 * packets, so act on the first of them only.
 */
static void weir_req_lost(struct weir_rc *rc, u32 psn, enum weir_direction dir)
{
	struct weir_requester *req = &rc->req;

	if (!weir_qp_is_sending(&rc->qp) || req->snd_una == req->snd_max ||
	    !weir_before(req->rewind_psn, psn) || !weir_req_use_retry(rc))
		return;
	if (dir == WEIR_FROM_PEER || req->recovery != WEIR_RECOVERY_UNKNOWN ||
	    req->snd_una == req->snd_nxt || !weir_req_may_poll(rc)) {
		weir_req_go_back(rc, dir);
		return;
	}

	/* If the responder is ours, it has kept them. */
	weir_window_lost(rc, dir, req->snd_una, 1);
	req->rewind_psn = req->snd_una;
	weir_req_probe(rc, true, "gap");
}

/*
 * Any response acknowledges all PSNs before its own, but only data ends a READ or atomic.
 * Returns true if @psn is now the oldest that is unacknowledged.
 */
static bool weir_req_ack_before(struct weir_rc *rc, u32 psn)
{
	while (weir_qp_is_sending(&rc->qp) && weir_before(rc->req.snd_una, psn)) {
		const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);
		u32 end = weir_wqe_end(&rc->qp, wqe);

		if (weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC))
			return false;
		rc->req.message_acked = true;
		weir_req_acked(rc, weir_before(psn, end) ? psn : end);
	}
	return weir_qp_is_sending(&rc->qp);
}

/* Whether @pkt is the last of a response where it must be, and only where it may be. */
static bool weir_req_ends_well(const struct weir_requester *req, const struct weir_packet *pkt,
			       bool last)
{
	if (!(pkt->flags & WEIR_PKT_READ_RESP))
		return true;
	if (pkt->flags & WEIR_PKT_LAST)
		return last || req->recovery == WEIR_RECOVERY_SELECTIVE;
	return !last;
}

/* @pkt has the oldest PSN. A replay may begin anywhere, so only its end is checked. */
static void weir_req_data(struct weir_rc *rc, const struct weir_packet *pkt)
{
	const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);
	struct weir_requester *req = &rc->req;
	bool last = req->snd_una + 1 == weir_req_part_end(req, 0);

	if (!weir_req_ends_well(req, pkt, last)) {
		weir_req_abort(rc, WEIR_CAUSE_RESPONSE);
	} else if (weir_outbound_place(&rc->out, pkt, req->snd_una - wqe->psn)) {
		/* Going back forgot the requests that have not been made again. */
		if (req->snd_nxt != req->snd_una) {
			req->read_psns--;
			req->rd_atomics -= last;
		}
		req->first_part += last;
		req->nr_parts -= last;
		weir_req_acked(rc, req->snd_una + 1);
	} else if (wqe->cause) {
		weir_req_retire(rc);
	} else {
		weir_req_rewind(rc, "not_ready");
		weir_req_pause(rc, weir_qp_backoff(&rc->qp.sq));
	}
}

/* Use the responses that were held for the ones before them. */
static void weir_req_drain(struct weir_rc *rc)
{
	struct weir_reorder *ro = rc->req.reorder;
	struct weir_held *held;

	while (!weir_reorder_is_empty(ro)) {
		rc->req.disordered = true;
		weir_req_ack_before(rc, weir_reorder_first_psn(ro));
		held = weir_reorder_next(ro, rc->req.snd_una);
		if (!held)
			break;
		weir_reorder_take(ro, held);
		weir_req_data(rc, &held->pkt);
		weir_held_free(held);
	}
}

/* Where to keep what comes after a missing response, or NULL if it is to be dropped. */
static struct weir_reorder *weir_req_reorder(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;

	/* Right after going back, this is what was on its way before. */
	if (!rc->window.peer || !weir_qp_is_sending(&rc->qp) ||
	    (req->recovery != WEIR_RECOVERY_SELECTIVE && req->rewind_psn == req->snd_una))
		return NULL;
	req->disordered = true;
	return weir_reorder_open(&req->reorder, &rc->qp, req->snd_una);
}

/* The responder has answered all before @psn. */
static void weir_req_answered(struct weir_rc *rc, u32 psn)
{
	struct weir_reorder *ro;

	if (weir_req_ack_before(rc, psn))
		return;
	ro = weir_req_reorder(rc);
	if (ro)
		weir_reorder_expect(ro, psn);
	else
		weir_req_lost(rc, rc->req.snd_una, WEIR_FROM_PEER);
}

/* @pkt has data, and some before it is missing. */
static void weir_req_hold(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_reorder *ro = weir_req_reorder(rc);

	if (!ro) {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
		weir_req_lost(rc, rc->req.snd_una, WEIR_FROM_PEER);
		return;
	}

	if (!weir_reorder_hold(ro, pkt, psn, 1))
		weir_reorder_expect(ro, psn + 1);
	rc->req.probe_at = 0;
	if (pkt->flags & WEIR_PKT_FIRST)
		weir_window_echo(rc, psn);
}

/* The codes run 10, 20, 30, 40, 60, 80, 120 us and so on, and 0 comes last. */
static u64 weir_rnr_delay_ns(u8 code)
{
	u32 n = code ?: 32;

	return n == 1 ? 10000 : (10000ULL * (2 + n % 2)) << (n / 2 - 1);
}

static void weir_req_rnr(struct weir_rc *rc, u8 code)
{
	struct weir_requester *req = &rc->req;
	u64 now = weir_now();

	weir_count(rc->qp.hca, WEIR_CNT_RNR_NAKS_RECEIVED);
	/* We have not sent the packet since we last went back to it. */
	if (req->snd_nxt == req->snd_una)
		return;

	/* A try before the end of the wait, which an ACK has prompted, costs no retry. */
	if (now >= req->rnr_end) {
		if (rc->qp.attr.rnr_retry != WEIR_RNR_RETRY_FOREVER &&
		    req->rnr_retries++ >= rc->qp.attr.rnr_retry) {
			weir_req_abort(rc, WEIR_CAUSE_NO_RECEIVE);
			return;
		}
		req->rnr_end = now + weir_rnr_delay_ns(code);
	}
	req->retries = 0;
	weir_req_rewind(rc, "rnr");
	weir_req_pause(rc, req->rnr_end - now);
}

static void weir_req_nak(struct weir_rc *rc, u8 syndrome)
{
	enum weir_cause hint = READ_ONCE(rc->qp.hint), cause;

	if ((syndrome & WEIR_AETH_KIND) == WEIR_AETH_KIND_RNR) {
		weir_req_rnr(rc, syndrome & WEIR_AETH_VALUE);
		return;
	}

	switch (syndrome) {
	case WEIR_NAK_INV_REQ:
		cause = WEIR_CAUSE_PEER_INVALID;
		break;
	case WEIR_NAK_REM_ACCESS:
		cause = WEIR_CAUSE_PEER_ACCESS;
		break;
	case WEIR_NAK_REM_OP:
		cause = WEIR_CAUSE_PEER_RECEIVE;
		break;
	default:
		cause = WEIR_CAUSE_RESPONSE;
		break;
	}
	if (hint != WEIR_CAUSE_INJECTED &&
	    weir_wq_status(&rc->qp.sq, hint) == weir_wq_status(&rc->qp.sq, cause))
		cause = hint;
	weir_count(rc->qp.hca, WEIR_CNT_ERROR_NAKS_RECEIVED);
	weir_outbound_refused(&rc->out, cause);
	weir_req_abort(rc, cause);
}

static void weir_req_sequence_nak(struct weir_rc *rc, u32 psn)
{
	weir_count(rc->qp.hca, WEIR_CNT_SEQ_NAKS_RECEIVED);
	/*
	 * Even a NAK that an ACK has overtaken says that the peer threw later
	 * packets away, and it will not say so again.
	 */
	if (weir_req_ack_before(rc, psn))
		weir_req_lost(rc, psn, WEIR_TO_PEER);
	else
		weir_req_lost(rc, rc->req.snd_una, WEIR_FROM_PEER);
}

/* The responder judges its gaps by the round trip that it has been @told. A poll can be lost. */
static void weir_req_tell_rtt(struct weir_rc *rc, u32 told)
{
	u32 rtt = weir_window_rtt(rc);
	u64 now = weir_now();

	if (abs_diff(rtt, told) > told / 4 && now >= rc->req.poll_end && weir_req_ask_for_sack(rc))
		rc->req.poll_end = now + rtt;
}

/* An ACK, and what the responder has and lacks beyond it. */
static void weir_req_sack(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_requester *req = &rc->req;
	struct weir_sack sack;

	if (pkt->len < WEIR_SACK_HEADER || pkt->len > sizeof(sack) || pkt->len % sizeof(u32)) {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_BAD_LENGTH);
		return;
	}
	if (!rc->window.peer || !weir_before(psn, req->snd_max) ||
	    weir_before(psn, req->snd_una - WEIR_MAX_SPAN)) {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_STALE_RESPONSE);
		return;
	}

	weir_count(rc->qp.hca, WEIR_CNT_SACKS_RECEIVED);
	memcpy(&sack, pkt->payload, pkt->len);
	req->recovery = WEIR_RECOVERY_SELECTIVE;
	req->peer_held = be32_to_cpu(sack.held);
	req->probes = min_t(u8, req->probes, WEIR_ANSWERED_BACKOFF);
	req->disordered = true;
	rc->window.stalled = false;
	weir_req_answered(rc, psn + 1);
	if (!weir_qp_is_sending(&rc->qp))
		return;

	/* A responder that only answers polls may be getting nothing else. */
	if (sack.echo) {
		req->probe_at = 0;
		weir_window_echo(rc, weir_psn_expand(be32_to_cpu(sack.echo), req->snd_una));
	}
	if (sack.echo || pkt->len > WEIR_SACK_HEADER)
		weir_req_tell_rtt(rc, be32_to_cpu(sack.rtt));
	if (pkt->len > WEIR_SACK_HEADER)
		weir_req_resend_ranges(rc, sack.ranges,
				       (pkt->len - WEIR_SACK_HEADER) / sizeof(*sack.ranges));
}

/* An ACK of nothing new that has credits says that a receive is there now. */
static bool weir_req_ends_rnr(const struct weir_requester *req, const struct weir_packet *pkt,
			      u32 psn)
{
	return req->paused && req->rnr_end && psn == req->snd_una - 1 &&
	       pkt->flags & WEIR_PKT_ACK && pkt->syndrome && pkt->syndrome < WEIR_AETH_ACK;
}

/*
 * After this NAK the responder sends nothing again. If it is for the oldest request, that has
 * failed, whatever is missing of its response.
 */
static bool weir_req_nak_ends_oldest(struct weir_rc *rc, u8 syndrome, u32 psn)
{
	return (syndrome & WEIR_AETH_KIND) != WEIR_AETH_KIND_RNR && weir_qp_is_sending(&rc->qp) &&
	       weir_before(psn, weir_wqe_end(&rc->qp, weir_outbound_oldest(&rc->out)));
}

static void weir_req_response(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	bool ack = pkt->flags & WEIR_PKT_ACK;
	struct weir_requester *req = &rc->req;

	if (ack && (pkt->syndrome & WEIR_AETH_KIND) == WEIR_AETH_KIND_ACK) {
		req->disordered |= req->peer_held;
		req->peer_held = 0;
		weir_req_answered(rc, psn + 1);
	} else if (likely(weir_req_ack_before(rc, psn))) {
		if (!weir_reorder_is_empty(req->reorder)) {
			weir_reorder_in_turn(req->reorder, psn);
			weir_window_echo(rc, psn);
		}
		if (ack)
			weir_req_nak(rc, pkt->syndrome);
		else
			weir_req_data(rc, pkt);
	} else if (ack && weir_req_nak_ends_oldest(rc, pkt->syndrome, psn)) {
		weir_req_nak(rc, pkt->syndrome);
	} else if (ack) {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
		weir_req_lost(rc, req->snd_una, WEIR_FROM_PEER);
	} else {
		weir_req_hold(rc, pkt, psn);
	}
}

void weir_req_receive(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_requester *req = &rc->req;
	u32 psn = weir_psn_expand(pkt->psn, req->snd_una);

	weir_assert_held(&rc->qp.lock);

	req->had_response = true;
	req->had_boundary |= weir_packet_op(pkt) != WEIR_WIRE_READ_RESP_MIDDLE;
	if (unlikely(pkt->flags & WEIR_PKT_SACK)) {
		weir_req_sack(rc, pkt, psn);
	} else if (pkt->flags & WEIR_PKT_ACK && pkt->syndrome == WEIR_NAK_PSN_SEQ &&
		   !weir_before(req->snd_max, psn)) {
		weir_req_sequence_nak(rc, psn);
	} else if (likely(psn - req->snd_una < req->snd_max - req->snd_una)) {
		weir_req_response(rc, pkt, psn);
	} else if (weir_req_ends_rnr(req, pkt, psn)) {
		weir_req_end_pause(req);
	} else {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_STALE_RESPONSE);
		weir_reorder_duplicate(req->reorder, psn);
	}
	if (!weir_reorder_is_empty(req->reorder))
		weir_req_drain(rc);
}

/* All but the last packet of the oldest READ's present part, if that has begun to come. */
void weir_req_predict(struct weir_rc *rc, struct weir_prediction *next)
{
	const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);
	struct weir_requester *req = &rc->req;

	if (!weir_qp_is_sending(&rc->qp) || !rc->out.sge_valid || wqe->opcode != WEIR_OP_READ ||
	    !req->rd_atomics || !weir_reorder_is_empty(req->reorder))
		return;
	next->psn = req->snd_una;
	next->packets = weir_req_part_end(req, 0) - 1 - req->snd_una;
	next->to = weir_outbound_cursor(&rc->out, req->snd_una - wqe->psn);
}

void weir_req_confirm(struct weir_rc *rc, u32 packets)
{
	rc->req.read_psns -= packets;
	weir_req_acked(rc, rc->req.snd_una + packets);
}

/* The oldest packet, which went again alone, has been answered. */
static void weir_req_end_probe(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;

	req->probing = false;
	if (req->recovery == WEIR_RECOVERY_SELECTIVE)
		return;

	/* A SACK that is only late will put this right. */
	req->recovery = WEIR_RECOVERY_GO_BACK;
	if (weir_before(req->snd_una, req->probe_end))
		weir_req_rewind(rc, "gap");
}

/* A run of packets has ended, which had responses. */
void weir_req_receive_end(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	u64 now = weir_now();

	/* With no GRO, each packet is a run. */
	if (!req->had_boundary && !req->disordered && !req->probing && weir_window_can_wait(rc)) {
		weir_req_arm_timers(rc, now);
		return;
	}

	weir_window_acked(rc, !req->disordered, now);
	req->disordered = false;
	/* Polls spoil no sample, so their back-off need not last until there is one. */
	if (req->recovery == WEIR_RECOVERY_SELECTIVE && !req->deadline)
		req->probes = 0;
	if (unlikely(req->probing) && req->snd_una != req->probe_una)
		weir_req_end_probe(rc);
	weir_req_ask_for_responses(rc);
	if (weir_qp_is_sending(&rc->qp))
		weir_req_run(rc, now);
}
