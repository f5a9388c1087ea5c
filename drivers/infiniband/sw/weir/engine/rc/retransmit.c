// SPDX-License-Identifier: GPL-2.0
/* The requester's record of what is unacknowledged: progress, going back, and timers. */
#include "rc.h"

#define WEIR_TIMEOUT_UNIT_NS	4096ULL

/* Complete, in order, the work requests that need nothing more. */
void weir_req_retire(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	while (weir_qp_is_sending(qp) && qp->sq.tail != qp->sq.head) {
		const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);

		if (!wqe->status && weir_before(req->snd_una, weir_wqe_end(qp, wqe)))
			break;
		if (req->cur == qp->sq.tail)
			req->cur++;
		weir_outbound_complete(&rc->out);
	}
}

/* Fail the work request that has the oldest unacknowledged PSN. */
void weir_req_abort(struct weir_rc *rc, enum weir_wc_status status)
{
	weir_outbound_oldest(&rc->out)->status = status;
	weir_req_retire(rc);
}

/* All before @psn is done, which is within or just after the oldest request. */
void weir_req_acked(struct weir_rc *rc, u32 psn)
{
	struct weir_requester *req = &rc->req;

	if (unlikely(rc->cong.recovery_left))
		weir_cong_acked(&rc->cong, req->snd_una, psn);
	req->snd_una = psn;
	/* After going back, we may yet hear of what we sent before. */
	if (weir_before(req->snd_nxt, psn))
		req->snd_nxt = psn;
	if (psn - req->rewind_psn > WEIR_WINDOW)
		req->rewind_psn = psn - WEIR_WINDOW;

	req->retries = 0;
	req->rnr_retries = 0;
	req->probes = 0;
	req->deadline = 0;
	req->paused = false;
	weir_req_retire(rc);
}

/* Send nothing for @ns, unless an answer comes. */
void weir_req_pause(struct weir_rc *rc, u64 ns)
{
	weir_cong_stop_timing(&rc->cong);
	rc->req.paused = true;
	rc->req.deadline = weir_now() + ns;
	weir_task_schedule_at(&rc->qp.send_task, rc->req.deadline);
}

void weir_req_note_loss(struct weir_rc *rc)
{
	if (rc->qp.hca->tuning.adaptive)
		weir_cong_lost(&rc->cong, rc->req.snd_max);
}

/* Go back to the oldest PSN, for the @cause that the tracepoint shows. */
void weir_req_rewind(struct weir_rc *rc, const char *cause)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	trace_weir_retransmit(qp->hca->guid, qp->obj.number, req->snd_una & WEIR_PSN_MASK,
			      req->snd_max - req->snd_una, cause);
	req->snd_nxt = req->snd_una;
	req->rewind_psn = req->snd_una;
	req->ack_req_end = req->snd_una;
	req->cur = qp->sq.tail;
	req->rd_atomics = 0;
	req->deadline = 0;
	req->paused = false;
}

/* Go back after a loss, which uses up one of the consumer's retries. */
void weir_req_retry(struct weir_rc *rc, const char *cause)
{
	weir_req_note_loss(rc);
	if (rc->req.retries++ < rc->qp.attr.retry_count)
		weir_req_rewind(rc, cause);
	else
		weir_req_abort(rc, WEIR_WC_RETRY_EXCEEDED);
}

/*
 * Start the consumer's time-out, if packets are in flight. A responder reports each gap
 * once, so if its NAK or the packet that answers it is lost, only a timer helps. The
 * consumer's is often hundreds of round trips. So in recovery there is an early one too,
 * which is a few, and uses up no retry.
 */
void weir_req_arm_timers(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	struct weir_cong *cong = &rc->cong;
	struct weir_qp *qp = &rc->qp;

	/* After going back, the time runs only once something has gone again. */
	if (!weir_qp_is_sending(qp) || req->snd_una == req->snd_nxt || !qp->attr.timeout)
		return;
	if (!req->deadline) {
		req->deadline = weir_now() + (WEIR_TIMEOUT_UNIT_NS << qp->attr.timeout);
		weir_task_schedule_at(&qp->send_task, req->deadline);
	}
	if (unlikely(cong->recovery_left) && !req->paused && qp->hca->tuning.adaptive &&
	    weir_cong_sent(cong, req->snd_una, req->snd_max) &&
	    cong->early_retry_at < req->deadline)
		weir_rc_wake_at(rc, cong->early_retry_at);
}

/* A timer is never moved back or cancelled, so it may well be early. */
void weir_req_check_deadline(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;

	weir_assert_held(&rc->qp.lock);

	if (!req->deadline)
		return;

	if (weir_now() < req->deadline) {
		weir_task_schedule_at(&rc->qp.send_task, req->deadline);
	} else if (req->paused) {
		req->paused = false;
		req->deadline = 0;
	} else {
		weir_count(rc->qp.hca, WEIR_CNT_ACK_TIMEOUTS);
		weir_req_retry(rc, "timeout");
	}
}

void weir_req_check_early_retry(struct weir_rc *rc)
{
	u64 deadline = rc->req.deadline, due = rc->cong.early_retry_at;

	if (!due || due >= deadline)
		return;
	if (weir_now() < due) {
		weir_rc_wake_at(rc, due);
		return;
	}

	weir_count(rc->qp.hca, WEIR_CNT_EARLY_RETRIES);
	weir_cong_back_off(&rc->cong);
	weir_req_note_loss(rc);
	weir_req_rewind(rc, "early");
	rc->req.deadline = deadline;
}
