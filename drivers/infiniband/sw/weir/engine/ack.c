// SPDX-License-Identifier: GPL-2.0
/* The requester's way in: responses, time-outs, going back, and completion. */
#include "qp.h"

#define WEIR_RNR_RETRY_FOREVER	7

/* Complete, in order, the work requests that need nothing more. */
void weir_req_retire(struct weir_qp *qp)
{
	struct weir_requester *req = &qp->req;

	while (weir_qp_is_sending(qp) && qp->sq.tail != req->head) {
		const struct weir_flight *f = weir_flight(qp, qp->sq.tail);

		if (!f->status && weir_before(req->una, weir_flight_end(qp, f)))
			break;

		if (weir_op_fetches(f->opcode)) {
			req->read_wrs--;
			req->read_sge_valid = false;
		}
		if (req->cur == qp->sq.tail)
			req->cur++;
		weir_sq_complete(qp, f->status, f->len, f->signaled);
		if (f->status)
			weir_qp_fail_send(qp);
	}
}

/* Fail the work request that has the oldest unacknowledged PSN. */
static void weir_req_abort(struct weir_qp *qp, enum weir_wc_status status)
{
	weir_flight(qp, qp->sq.tail)->status = status;
	weir_req_retire(qp);
}

void weir_req_pause(struct weir_qp *qp, u64 ns)
{
	weir_pace_unwatch(&qp->pace);
	qp->req.paused = true;
	qp->req.deadline = weir_now() + ns;
	weir_task_schedule_at(&qp->send_task, qp->req.deadline);
}

/* Go back to the oldest PSN, for the @cause that the tracepoint shows. */
void weir_req_rewind(struct weir_qp *qp, const char *cause)
{
	struct weir_requester *req = &qp->req;

	trace_weir_retransmit(qp->hca->guid, qp->obj.number, req->una & WEIR_PSN_MASK,
			      req->high - req->una, cause);
	req->psn = req->una;
	req->rewound = req->una;
	req->asked = req->una;
	req->cur = qp->sq.tail;
	req->read_requests = 0;
	req->deadline = 0;
	req->paused = false;
}

static void weir_req_retry(struct weir_qp *qp, const char *cause)
{
	weir_pace_lost(qp);
	if (qp->req.retries++ < qp->attr.retry_count)
		weir_req_rewind(qp, cause);
	else
		weir_req_abort(qp, WEIR_WC_RETRY_EXCEEDED);
}

/* One loss shows in many packets. Go back for the first of them only. */
static void weir_req_lost(struct weir_qp *qp, u32 psn)
{
	if (weir_qp_is_sending(qp) && qp->req.una != qp->req.high &&
	    weir_before(qp->req.rewound, psn))
		weir_req_retry(qp, "gap");
}

/* The timer is never moved back or cancelled, so it may well be early. */
void weir_req_check_deadline(struct weir_qp *qp)
{
	struct weir_requester *req = &qp->req;

	if (!req->deadline)
		return;

	if (weir_now() < req->deadline) {
		weir_task_schedule_at(&qp->send_task, req->deadline);
	} else if (req->paused) {
		req->paused = false;
		req->deadline = 0;
	} else {
		weir_count(qp->hca, WEIR_CNT_ACK_TIMEOUTS);
		weir_req_retry(qp, "timeout");
	}
}

/* All before @psn is done, which is within or just after the oldest request. */
void weir_req_progress(struct weir_qp *qp, u32 psn)
{
	struct weir_requester *req = &qp->req;

	if (unlikely(qp->pace.wary))
		weir_pace_acked(qp, psn);
	req->una = psn;
	/* After going back, we may yet hear of what we sent before. */
	if (weir_before(req->psn, psn))
		req->psn = psn;
	if (psn - req->rewound > WEIR_WINDOW)
		req->rewound = psn - WEIR_WINDOW;

	req->retries = 0;
	req->rnr_retries = 0;
	req->inquiries = 0;
	req->deadline = 0;
	req->paused = false;
	weir_req_retire(qp);
}

/*
 * Any response acknowledges all PSNs before its own, but only data ends a fetch.
 * Returns true if @psn is now the oldest that is unacknowledged.
 */
static bool weir_req_ack_before(struct weir_qp *qp, u32 psn)
{
	while (weir_qp_is_sending(qp) && qp->req.una != psn) {
		const struct weir_flight *f = weir_flight(qp, qp->sq.tail);
		u32 end = weir_flight_end(qp, f);

		if (weir_op_fetches(f->opcode)) {
			weir_req_lost(qp, qp->req.una);
			return false;
		}
		weir_req_progress(qp, weir_before(psn, end) ? psn : end);
	}
	return weir_qp_is_sending(qp);
}

static enum weir_wc_status weir_req_place(struct weir_qp *qp, u32 offset,
					  const void *data, u32 len)
{
	struct weir_requester *req = &qp->req;

	if (!req->read_sge_valid) {
		struct weir_send_wr wr;

		if (weir_flight_fetch(qp, qp->sq.tail, &wr))
			return WEIR_WC_LOCAL_QP_OP;
		memcpy(req->read_sge, wr.sge, wr.nr_sge * sizeof(*wr.sge));
		req->read_sge_valid = true;
	}

	if (!weir_qp_scatter(qp, req->read_sge, offset, WEIR_ACCESS_LOCAL_WRITE,
			     data, len))
		return WEIR_WC_LOCAL_PROTECTION;
	return WEIR_WC_SUCCESS;
}

/* A replay may begin anywhere, so only the end of a response is checked. */
static void weir_req_read_data(struct weir_qp *qp, const struct weir_packet *pkt)
{
	const struct weir_flight *f = weir_flight(qp, qp->sq.tail);
	struct weir_requester *req = &qp->req;
	u32 i = req->una - f->psn;
	bool last = req->una + 1 == weir_flight_end(qp, f) ||
		    !((i + 1) % WEIR_READ_PART);
	enum weir_wc_status status = WEIR_WC_BAD_RESPONSE;

	if (pkt->flags & WEIR_PKT_RESULT) {
		if (weir_op_is_atomic(f->opcode) && !pkt->len)
			status = weir_req_place(qp, 0, &pkt->result,
						sizeof(pkt->result));
	} else if (weir_op_fetches(f->opcode) && !weir_op_is_atomic(f->opcode) &&
		   last == !!(pkt->flags & WEIR_PKT_LAST) &&
		   pkt->len == weir_qp_payload(qp, f->len, i)) {
		status = weir_req_place(qp, i << qp->attr.log_mtu, pkt->payload,
					pkt->len);
	}
	if (status) {
		weir_req_abort(qp, status);
		return;
	}

	/* Going back forgot the requests that have not been made again. */
	if (last && req->psn != req->una)
		req->read_requests--;
	weir_req_progress(qp, req->una + 1);
}

/* The codes run 10, 20, 30, 40, 60, 80, 120 us and so on, and 0 comes last. */
static u64 weir_rnr_delay_ns(u8 code)
{
	u32 n = code ?: 32;

	return n == 1 ? 10000 : (10000ULL * (2 + n % 2)) << (n / 2 - 1);
}

static void weir_req_rnr(struct weir_qp *qp, u8 code)
{
	struct weir_requester *req = &qp->req;

	weir_count(qp->hca, WEIR_CNT_RNR_NAKS_RECEIVED);
	/* We have not sent the packet since we last went back to it. */
	if (req->psn == req->una)
		return;

	if (qp->attr.rnr_retry != WEIR_RNR_RETRY_FOREVER &&
	    req->rnr_retries++ >= qp->attr.rnr_retry) {
		weir_req_abort(qp, WEIR_WC_RNR_EXCEEDED);
		return;
	}
	req->retries = 0;
	weir_req_rewind(qp, "rnr");
	weir_req_pause(qp, weir_rnr_delay_ns(code));
}

static void weir_req_nak(struct weir_qp *qp, u8 syndrome)
{
	enum weir_wc_status status;

	if ((syndrome & WEIR_SYN_KIND) == WEIR_SYN_KIND_RNR) {
		weir_req_rnr(qp, syndrome & WEIR_SYN_VALUE);
		return;
	}

	switch (syndrome) {
	case WEIR_SYN_INVALID:
		status = WEIR_WC_REMOTE_INVALID;
		break;
	case WEIR_SYN_ACCESS:
		status = WEIR_WC_REMOTE_ACCESS;
		break;
	case WEIR_SYN_OPERATION:
		status = WEIR_WC_REMOTE_OP;
		break;
	default:
		status = WEIR_WC_BAD_RESPONSE;
		break;
	}
	weir_count(qp->hca, WEIR_CNT_ERROR_NAKS_RECEIVED);
	weir_req_abort(qp, status);
}

static void weir_req_sequence_nak(struct weir_qp *qp, u32 psn)
{
	weir_count(qp->hca, WEIR_CNT_SEQ_NAKS_RECEIVED);
	/*
	 * Even a NAK that an ACK has overtaken says that the peer threw later
	 * packets away, and it will not say so again.
	 */
	if (weir_before(psn, qp->req.una) || weir_req_ack_before(qp, psn))
		weir_req_lost(qp, psn);
}

void weir_req_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_requester *req = &qp->req;
	u32 psn = weir_psn_expand(pkt->psn, req->una);
	bool ack = pkt->flags & WEIR_PKT_ACK;

	if (ack && pkt->syndrome == WEIR_SYN_SEQUENCE &&
	    !weir_before(req->high, psn)) {
		weir_req_sequence_nak(qp, psn);
		return;
	}
	if (psn - req->una >= req->high - req->una) {
		weir_qp_drop(qp, WEIR_CNT_RX_STALE_RESPONSE);
		return;
	}

	if (ack && (pkt->syndrome & WEIR_SYN_KIND) == WEIR_SYN_KIND_ACK)
		weir_req_ack_before(qp, psn + 1);
	else if (!weir_req_ack_before(qp, psn))
		weir_qp_drop(qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	else if (ack)
		weir_req_nak(qp, pkt->syndrome);
	else
		weir_req_read_data(qp, pkt);
}
