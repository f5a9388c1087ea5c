// SPDX-License-Identifier: GPL-2.0
/*
 * The responder receives. Only the expected PSN is executed. A duplicate is answered
 * again, and what follows a gap is held until that is filled.
 */
#include "rc.h"

/* A receive that no doorbell announces is looked for after this, and then ever less often. */
#define WEIR_RNR_POLL_NS	50000
/* For so long, a consumer that is behind with its completions may gather receives. */
#define WEIR_RNR_GATHER_NS	1000000
/* The longest that an RNR NAK can ask for */
#define WEIR_RNR_MAX_NS		655360000
/* In an ACK's syndrome */
#define WEIR_ONE_CREDIT		1

static void weir_resp_answer(struct weir_responder *resp, u8 syndrome)
{
	resp->syndrome = syndrome;
	resp->ack_due = true;
}

/* Have the peer send the expected packet again, and all after it. */
static void weir_resp_nak(struct weir_responder *resp, u8 syndrome)
{
	weir_reorder_purge(resp->reorder);
	weir_resp_answer(resp, syndrome);
	resp->nak_sent = true;
}

/* End the connection, for the cause that the packet's verdict has left. */
static void weir_resp_fail(struct weir_rc *rc, u8 syndrome, bool fails_receive)
{
	struct weir_responder *resp = &rc->resp;

	weir_reorder_purge(resp->reorder);
	weir_resp_answer(resp, syndrome);
	resp->failing = rc->in.cause;
	/* Nothing is replayed from now on, so the peer must not time out before the NAK. */
	resp->pacer = (struct weir_pacer) {};
	resp->fails_receive = fails_receive;
}

static u8 weir_recv_error_syndrome(enum weir_wc_status status)
{
	switch (status) {
	case WEIR_WC_LOCAL_LENGTH:
		return WEIR_NAK_INV_REQ;
	case WEIR_WC_LOCAL_ACCESS:
		return WEIR_NAK_REM_ACCESS;
	default:
		return WEIR_NAK_REM_OP;
	}
}

/* Answer a packet that was not executed. */
static void weir_resp_refuse(struct weir_rc *rc, const struct weir_packet *pkt,
			     enum weir_verdict verdict)
{
	struct weir_responder *resp = &rc->resp;
	enum weir_cause cause;

	switch (verdict) {
	case WEIR_INVALID_REQUEST:
		weir_resp_fail(rc, WEIR_NAK_INV_REQ,
			       rc->in.kind == WEIR_PKT_SEND && rc->qp.recv.source.cq);
		break;
	case WEIR_ACCESS_VIOLATION:
		/* Immediate data fails the receive that it would have taken, if there is one. */
		weir_resp_fail(rc, WEIR_NAK_REM_ACCESS,
			       pkt->flags & WEIR_PKT_IMM && weir_qp_take_recv(&rc->qp, 0, &cause));
		break;
	case WEIR_RECEIVE_ERROR:
		cause = rc->in.cause;
		weir_resp_fail(rc, weir_recv_error_syndrome(weir_wq_status(&rc->qp.rq, cause)),
			       true);
		break;
	case WEIR_NO_RECEIVE:
		resp->rnr_since = rc->qp.hca->tuning.adaptive ? weir_now() : 0;
		fallthrough;
	default:
		resp->awaits_page = verdict == WEIR_NOT_READY &&
				    weir_page_fault_is_pending(&rc->qp.rq.page_fault);
		weir_resp_nak(resp, WEIR_AETH_KIND_RNR | rc->qp.attr.min_rnr_timer);
		break;
	}
}

static void weir_resp_end_rnr(struct weir_rc *rc)
{
	rc->resp.rnr_since = 0;
	weir_wq_need_kick(&rc->qp.rq, false);
}

static u32 weir_request_psns(const struct weir_qp *qp, const struct weir_packet *pkt)
{
	return pkt->flags & WEIR_PKT_READ ? weir_qp_packets(qp, pkt->dma_len) : 1;
}

/*
 * A key may die only after the READs before it have had their responses. An atomic write
 * may publish what the flush before it has made persistent.
 */
static bool weir_resp_must_defer(struct weir_responder *resp, const struct weir_packet *pkt)
{
	if (likely(!resp->nr_pending))
		return false;
	return pkt->flags & WEIR_PKT_IETH ||
	       (pkt->flags & WEIR_PKT_ATOMIC_WRITE && weir_resp_is_persisting(resp));
}

/* @pkt has the expected PSN. */
static void weir_resp_execute(struct weir_rc *rc, const struct weir_packet *pkt)
{
	bool rd_atomic = pkt->flags & WEIR_PKT_RD_ATOMIC;
	struct weir_responder *resp = &rc->resp;
	union weir_response response = {};
	enum weir_verdict verdict;

	verdict = weir_inbound_execute(&rc->in, pkt,
				       rd_atomic && weir_resp_has_resource(rc) ? &response : NULL);
	if (unlikely(verdict)) {
		weir_resp_refuse(rc, pkt, verdict);
		return;
	}

	resp->msn += !!(pkt->flags & WEIR_PKT_LAST);
	if (rd_atomic)
		weir_resp_queue(rc, pkt, &response);
	resp->rcv_nxt += weir_request_psns(&rc->qp, pkt);
	resp->nak_sent = false;
	if (unlikely(resp->rnr_since))
		weir_resp_end_rnr(rc);

	/* A NAK for a gap still holds for the packets that were thrown away. */
	if (resp->ack_due && resp->syndrome == WEIR_NAK_PSN_SEQ)
		return;
	if (rd_atomic)
		resp->ack_due = false;
	else if (resp->ack_due || pkt->ack_req || pkt->flags & WEIR_PKT_LAST)
		weir_resp_answer(resp, WEIR_AETH_ACK);
}

/* Execute what has been held for the packets before it. Returns true if there was any. */
static bool weir_resp_drain(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_reorder *ro = resp->reorder;
	struct weir_held *held;
	bool drained = false;

	while (!weir_reorder_is_empty(ro) && !rc->qp.queues.broken && !resp->failing) {
		held = weir_reorder_next(ro, resp->rcv_nxt);
		if (!held || weir_resp_must_defer(resp, &held->pkt))
			break;
		weir_reorder_take(ro, held);
		weir_resp_execute(rc, &held->pkt);
		weir_held_free(held);
		drained = true;
	}
	return drained;
}

/* Where to keep what cannot be executed yet, or NULL if it is to be dropped. */
static struct weir_reorder *weir_resp_reorder(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_reorder *ro;

	if (!rc->window.peer || (resp->nak_sent && weir_reorder_is_empty(resp->reorder)))
		return NULL;
	ro = weir_reorder_open(&resp->reorder, &rc->qp, resp->rcv_nxt);
	if (ro)
		ro->rtt = resp->rtt;
	return ro;
}

static void weir_resp_hold(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_reorder *ro = weir_resp_reorder(rc);
	u32 psns = weir_request_psns(&rc->qp, pkt);
	struct weir_responder *resp = &rc->resp;

	if (!ro || psn - resp->rcv_nxt + psns > WEIR_MAX_SPAN)
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	else if (weir_reorder_hold(ro, pkt, psn, psns))
		return;

	/* The packet is lost. With other gaps open, a SACK will ask for it in its turn. */
	if (!resp->nak_sent && (!resp->selective || weir_reorder_is_empty(ro)))
		weir_resp_nak(resp, WEIR_NAK_PSN_SEQ);
}

static void weir_resp_in_turn(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &rc->resp;
	bool holding = !weir_reorder_is_empty(resp->reorder), nak_sent = resp->nak_sent;

	/* One try to send the responses, however many copies of the packet come. */
	if (unlikely(weir_resp_must_defer(resp, pkt)) && !nak_sent && !holding)
		weir_resp_run(rc);
	if (resp->failing)
		return;
	if (unlikely(weir_resp_must_defer(resp, pkt))) {
		weir_resp_hold(rc, pkt, resp->rcv_nxt);
		return;
	}

	if (unlikely(holding))
		weir_reorder_in_turn(resp->reorder, resp->rcv_nxt);
	weir_resp_execute(rc, pkt);
	if (likely(!holding))
		return;

	weir_resp_drain(rc);
	if (nak_sent && !resp->selective) {
		resp->go_back = true;
		weir_reorder_purge(resp->reorder);
	}
}

/* The requester says what it has sent. Whatever it was told before, a SACK now takes over. */
static void weir_resp_polled(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &rc->resp;
	u32 end = weir_psn_expand(pkt->addr, resp->rcv_nxt);
	struct weir_reorder *ro;

	resp->selective = true;
	resp->sack_due = true;
	resp->nak_sent = false;
	resp->rtt = pkt->rkey;
	resp->pacer.gap = 0;
	if (end - resp->rcv_nxt - 1 >= WEIR_MAX_SPAN)
		return;

	ro = weir_resp_reorder(rc);
	if (ro)
		weir_reorder_expect(ro, end);
	else
		weir_resp_nak(resp, WEIR_NAK_PSN_SEQ);
}

static void weir_resp_duplicate(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_responder *resp = &rc->resp;

	if (rc->window.peer && weir_is_poll(pkt)) {
		weir_resp_polled(rc, pkt);
		return;
	}

	weir_qp_drop(&rc->qp, WEIR_CNT_RX_DUPLICATE);
	weir_reorder_duplicate(resp->reorder, psn);
	/* A NAK that is due acknowledges as much as an ACK would. */
	if (pkt->flags & WEIR_PKT_RD_ATOMIC)
		weir_resp_replay(rc, pkt, psn);
	else if (!resp->ack_due)
		weir_resp_answer(resp, WEIR_AETH_ACK);
}

void weir_resp_receive(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &rc->resp;
	u32 psn = weir_psn_expand(pkt->psn, resp->rcv_nxt);
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	if (resp->failing || qp->queues.broken) {
		weir_qp_drop(qp, WEIR_CNT_RX_BAD_QP_STATE);
		return;
	}
	weir_inbound_establish(&rc->in);

	if (unlikely(resp->selective) && weir_is_read_copy(pkt) &&
	    (weir_before(psn, resp->rcv_nxt) || weir_reorder_has(resp->reorder, psn)))
		return;
	if (weir_before(psn, resp->rcv_nxt)) {
		weir_resp_duplicate(rc, pkt, psn);
		return;
	}
	if (unlikely(resp->selective) && pkt->ack_req &&
	    (psn != resp->rcv_nxt || !weir_reorder_is_empty(resp->reorder))) {
		resp->sack_due = true;
		resp->echo = resp->echo ?: weir_sack_range(psn, 1);
	}
	if (likely(psn == resp->rcv_nxt))
		weir_resp_in_turn(rc, pkt);
	else
		weir_resp_hold(rc, pkt, psn);
}

/* While the responder is in order and owes no NAK, a middle packet changes only its position. */
void weir_resp_predict(struct weir_rc *rc, const struct weir_packet *pkt,
		       struct weir_prediction *next)
{
	struct weir_responder *resp = &rc->resp;

	if (!(pkt->flags & rc->in.kind) || resp->failing || rc->qp.queues.broken ||
	    rc->qp.state == WEIR_QPS_ERR || !weir_reorder_is_empty(resp->reorder) ||
	    resp->nak_sent || resp->rnr_since || (resp->ack_due && resp->syndrome != WEIR_AETH_ACK))
		return;
	next->psn = resp->rcv_nxt;
	next->packets = weir_inbound_middles(&rc->in, &next->to);
}

void weir_resp_confirm(struct weir_rc *rc, u32 packets)
{
	weir_assert_held(&rc->qp.lock);

	weir_inbound_skip(&rc->in, packets);
	rc->resp.rcv_nxt += packets;
}

/* The first gap gets a standard NAK. A requester of ours answers that with a poll. */
static void weir_resp_check_gaps(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_reorder *ro = resp->reorder;
	u32 psn;

	if (weir_reorder_has_expired(ro)) {
		weir_reorder_purge(ro);
	} else if (resp->selective) {
		resp->sack_due |= weir_now() >= weir_reorder_deadline(ro, true);
	} else if (!resp->nak_sent && weir_reorder_ask(ro, 1, &psn)) {
		if (resp->go_back || psn != resp->rcv_nxt)
			weir_reorder_purge(ro);
		weir_resp_answer(resp, WEIR_NAK_PSN_SEQ);
		resp->nak_sent = true;
	}
}

/* Once the RNR NAK has gone, an ACK with a credit tells the peer that it need wait no more. */
static void weir_resp_check_receive(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	u64 now = weir_now(), waited = now - resp->rnr_since;
	struct weir_qp *qp = &rc->qp;
	struct weir_cq *cq = weir_qp_cq(qp, &qp->rq);

	/* The peer would answer each single receive with its whole window. */
	if (waited < WEIR_RNR_GATHER_NS && cq && weir_cq_has_backlog(cq)) {
		weir_rc_wake_at(rc, now + WEIR_RNR_POLL_NS);
	} else if (weir_qp_has_recv(qp)) {
		weir_resp_end_rnr(rc);
		weir_resp_answer(resp, WEIR_AETH_KIND_ACK | WEIR_ONE_CREDIT);
		weir_resp_run(rc);
	} else if (!qp->rq.need_kick && waited < WEIR_RNR_MAX_NS) {
		weir_rc_wake_at(rc, now + WEIR_RNR_POLL_NS + waited / 8);
	}
}

/* A page fault has been answered. The same ACK ends the peer's wait for that. */
void weir_resp_resume(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	bool refused = resp->awaits_page && resp->nak_sent;

	/* A duplicate READ is not tried again, and its refusal must not hit a later request. */
	if (!refused && !resp->nr_pending)
		rc->qp.rq.page_fault.state = WEIR_PAGE_NO_FAULT;
	if (refused && !resp->ack_due && rc->qp.hca->tuning.adaptive)
		weir_resp_answer(resp, WEIR_AETH_KIND_ACK | WEIR_ONE_CREDIT);
	resp->awaits_page = false;
	weir_task_schedule(&rc->response_task);
}

/* Responses that go may let a held packet be executed, which has a response in turn. */
static void weir_resp_run_holding(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;

	do {
		if (!weir_reorder_is_empty(resp->reorder))
			weir_resp_check_gaps(rc);
		weir_resp_run(rc);
	} while (weir_resp_drain(rc));

	if (!weir_reorder_is_empty(resp->reorder))
		weir_rc_wake_at(rc, weir_reorder_deadline(resp->reorder, !resp->nak_sent));
}

/* Do all that can be done now, and set a timer for the rest. */
void weir_resp_progress(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;

	if (unlikely(rc->qp.state < WEIR_QPS_RTR || rc->qp.state == WEIR_QPS_ERR ||
		     rc->qp.queues.broken || READ_ONCE(rc->qp.hca->failed))) {
		weir_turn_leave(&resp->turn);
		return;
	}

	if (likely(weir_reorder_is_empty(resp->reorder)))
		weir_resp_run(rc);
	else
		weir_resp_run_holding(rc);
	if (unlikely(resp->rnr_since) && !resp->ack_due && rc->qp.state != WEIR_QPS_ERR)
		weir_resp_check_receive(rc);
}
