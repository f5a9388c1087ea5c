// SPDX-License-Identifier: GPL-2.0
/* The requester's record of what is unacknowledged: progress, and going back. */
#include "rc.h"

/* Complete, in order, the work requests that need nothing more. */
void weir_req_retire(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	while (weir_qp_is_sending(qp) && qp->sq.tail != qp->sq.head) {
		const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);

		if (!wqe->cause && weir_before(req->snd_una, weir_wqe_end(qp, wqe)))
			break;
		if (req->cur == qp->sq.tail)
			req->cur++;
		weir_outbound_complete(&rc->out);
	}
}

/* Fail the work request that has the oldest unacknowledged PSN. */
void weir_req_abort(struct weir_rc *rc, enum weir_cause cause)
{
	weir_outbound_oldest(&rc->out)->cause = cause;
	weir_req_retire(rc);
}

/* All before @psn is done, which is within or just after the oldest request. */
void weir_req_acked(struct weir_rc *rc, u32 psn)
{
	struct weir_requester *req = &rc->req;

	req->snd_una = psn;
	/* After going back, we may yet hear of what we sent before. */
	if (weir_before(req->snd_nxt, psn))
		req->snd_nxt = psn;
	if (psn - req->rewind_psn > WEIR_MAX_SPAN)
		req->rewind_psn = psn - WEIR_MAX_SPAN;

	req->retries = 0;
	req->rnr_retries = 0;
	req->key_probes = 0;
	req->deadline = 0;
	req->probe_at = 0;
	req->rnr_end = 0;
	req->paused = false;
	rc->window.stalled = false;
	weir_req_retire(rc);
}

/* Send nothing for @ns, unless an answer comes. */
void weir_req_pause(struct weir_rc *rc, u64 ns)
{
	rc->req.paused = true;
	rc->req.probe_at = 0;
	rc->req.deadline = weir_now() + ns;
	weir_task_schedule_at(&rc->qp.send_task, rc->req.deadline);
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
	req->read_psns = 0;
	req->peer_held = 0;
	req->rd_atomics = 0;
	req->deadline = 0;
	req->probe_at = 0;
	req->paused = false;
	req->probing = false;
	rc->window.stalled = false;
	weir_reorder_purge(req->reorder);
	weir_window_forget_times(rc, req->snd_una, WEIR_MAX_SPAN);
	weir_window_release(rc);
}

/* Use up one of the consumer's retries. If none is left, this fails the QP. */
bool weir_req_use_retry(struct weir_rc *rc)
{
	if (rc->req.retries++ < rc->qp.attr.retry_count)
		return true;
	if (!weir_port_is_up(rc->qp.hca))
		weir_req_abort(rc, WEIR_CAUSE_PORT_DOWN);
	else
		weir_req_abort(rc, rc->qp.path.refused ? WEIR_CAUSE_NOT_SENT :
							 WEIR_CAUSE_NO_ANSWER);
	return false;
}

/* Hand the requests in @tx to the host. */
void weir_req_end_tx(struct weir_rc *rc, struct weir_tx *tx)
{
	weir_tx_end(tx);
	if (tx->mark)
		rc->req.tx_mark = tx->mark;
	if (unlikely(tx->lost))
		weir_window_lost(rc, WEIR_TO_PEER, rc->req.snd_max, 1);
}
