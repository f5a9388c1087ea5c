// SPDX-License-Identifier: GPL-2.0
/*
 * The requester waits for answers. The consumer's time-out is often hundreds of round trips,
 * so probes come first, which use up no retry. A timer is never moved back or cancelled, and
 * may well be early.
 */
#include "rc.h"

#define WEIR_TIMEOUT_UNIT_NS	4096ULL
/* Each probe waits twice as long as the one before, up to so many times. */
#define WEIR_MAX_BACKOFF	16
/* With no round trip to go by, so many pass before a packet is taken for lost: 124 ms. */
#define WEIR_BLIND_PROBES	4

static u64 weir_req_timeout(const struct weir_rc *rc)
{
	return WEIR_TIMEOUT_UNIT_NS << rc->qp.attr.timeout;
}

/* A precise timer costs an interrupt, which many QPs on a clean, short path would feel. */
static void weir_req_set_probe_timer(struct weir_rc *rc)
{
	if (weir_window_probes_late(rc))
		weir_task_schedule_at(&rc->qp.send_task, rc->req.probe_at);
	else
		weir_rc_wake_at(rc, rc->req.probe_at);
}

/* Start the timers that are not running, if an answer is due. @now may be 0. */
void weir_req_arm_timers(struct weir_rc *rc, u64 now)
{
	struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;

	/* A message that waits its turn halfway has asked for none, and nor has a rewind. */
	if (!weir_qp_is_sending(qp) || !weir_before(req->snd_una, req->ack_req_end))
		return;
	if (!req->deadline && qp->attr.timeout) {
		now = now ?: weir_now();
		req->deadline = now + weir_req_timeout(rc);
		weir_task_schedule_at(&qp->send_task, req->deadline);
	}
	if (!req->probe_at && rc->window.peer && !req->paused &&
	    (qp->attr.timeout || !rc->window.stalled)) {
		req->probe_at = (now ?: weir_now()) +
				((u64)weir_window_probe_time(rc) << req->probes);
		if (!req->deadline || req->probe_at < req->deadline)
			weir_req_set_probe_timer(rc);
	}
}

static u32 weir_req_departed(struct weir_rc *rc)
{
	return weir_txq_departed(weir_path_txq(rc->qp.hca, &rc->qp.path));
}

/* Whether the host still has our last packets. An old mark may have wrapped. */
static bool weir_req_is_queued(struct weir_rc *rc)
{
	return rc->req.tx_mark - weir_req_departed(rc) - 1 < WEIR_TXQ_MAX_BYTES;
}

/* Returns false if the host has sent nothing since the last timeout. */
static bool weir_req_check_host(struct weir_rc *rc)
{
	u32 before = rc->req.tx_departed;

	rc->req.tx_departed = weir_req_departed(rc);
	return before - rc->req.tx_departed >= WEIR_TXQ_MAX_BYTES;
}

/* Its peer may be gone, and must not keep the window from the QPs that share it. */
static void weir_req_stall(struct weir_rc *rc)
{
	if (rc->window.stalled)
		weir_window_unanswered(rc);
	rc->window.stalled = true;
	rc->req.probe_at = 0;
	weir_window_release(rc);
}

static void weir_req_time_out(struct weir_rc *rc)
{
	weir_count(rc->qp.hca, WEIR_CNT_ACK_TIMEOUTS);
	if (!weir_req_use_retry(rc))
		return;
	if (!rc->window.peer) {
		weir_req_rewind(rc, "timeout");
		return;
	}
	weir_req_stall(rc);
	weir_req_probe(rc, true, "timeout");
}

void weir_req_check_deadline(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;

	weir_assert_held(&rc->qp.lock);

	if (!req->deadline)
		return;
	if (weir_now() < req->deadline) {
		weir_task_schedule_at(&rc->qp.send_task, req->deadline);
		return;
	}

	req->deadline = 0;
	if (req->paused)
		req->paused = false;
	else if (!weir_req_is_queued(rc) || !weir_req_check_host(rc))
		weir_req_time_out(rc);
}

/* A poll alone does no harm if the answer is only late, so that is tried first. */
static bool weir_req_probe_resends(struct weir_rc *rc)
{
	const struct weir_requester *req = &rc->req;

	if (req->recovery == WEIR_RECOVERY_SELECTIVE)
		return false;
	if (!weir_window_rtt(rc))
		return req->probes >= WEIR_BLIND_PROBES;
	return req->recovery == WEIR_RECOVERY_GO_BACK || rc->window.stalled ||
	       !weir_req_may_poll(rc);
}

void weir_req_check_probe(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	bool resend;

	if (!req->probe_at || (req->deadline && req->probe_at >= req->deadline))
		return;
	if (weir_now() < req->probe_at) {
		weir_req_set_probe_timer(rc);
		return;
	}

	req->probe_at = 0;
	if (weir_req_is_queued(rc)) {
		req->probes += req->probes < WEIR_MAX_BACKOFF;
		return;
	}

	resend = weir_req_probe_resends(rc);
	weir_req_stall(rc);
	if (!rc->qp.attr.timeout)
		return;
	weir_count(rc->qp.hca, WEIR_CNT_EARLY_RETRIES);
	req->probes += req->probes < WEIR_MAX_BACKOFF;
	weir_req_probe(rc, resend, "early");
}
