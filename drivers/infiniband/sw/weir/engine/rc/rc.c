// SPDX-License-Identifier: GPL-2.0
/* The ways into an RC QP: its life, its tasks, and the packets that it gets. */
#include "rc.h"

#define WEIR_CNP_SIZE		16
#define WEIR_CNP_INTERVAL_NS	50000
/* DSCP 48 and priority 6, as switches that are set up for RoCE expect */
#define WEIR_CNP_TCLASS		0xc0
#define WEIR_CNP_PRIORITY	6

static void weir_rc_response_task(struct weir_task *task)
{
	struct weir_rc *rc = container_of(task, struct weir_rc, response_task);

	weir_lock(&rc->qp.lock);
	weir_resp_progress(rc);
	weir_qp_unlock(&rc->qp);
}

static bool weir_rc_may_send(struct weir_rc *rc)
{
	return weir_qp_is_sending(&rc->qp) && !READ_ONCE(rc->qp.hca->failed);
}

static void weir_rc_timer_task(struct weir_task *task)
{
	struct weir_rc *rc = container_of(task, struct weir_rc, timer_task);

	weir_lock(&rc->qp.lock);
	weir_piggyback_check_timer(rc);
	if (weir_rc_may_send(rc))
		weir_req_ask_for_responses(rc);
	if (weir_rc_may_send(rc))
		weir_req_check_probe(rc);
	if (weir_rc_may_send(rc))
		weir_req_run(rc, 0);
	weir_resp_progress(rc);
	weir_qp_unlock(&rc->qp);
}

static void weir_rc_init(struct weir_rc *rc)
{
	rc->req = (struct weir_requester) { .turn.task = &rc->qp.send_task };
	rc->resp = (struct weir_responder) { .turn.task = &rc->response_task };
	rc->piggyback = (struct weir_piggyback) {};
	weir_inbound_reset(&rc->in, &rc->qp);
}

static struct weir_qp *weir_rc_alloc(const struct weir_qp_init *init)
{
	u32 nr_wqes = 1U << min_t(u8, init->sq.log_depth, WEIR_LOG_MAX_OUTSTANDING);
	struct weir_rc *rc = weir_alloc(sizeof(*rc) + nr_wqes * sizeof(*rc->wqes));

	if (!rc)
		return NULL;
	weir_task_init(&rc->response_task, weir_rc_response_task);
	weir_task_init_hres(&rc->timer_task, weir_rc_timer_task);
	weir_rc_init(rc);
	weir_outbound_init(&rc->out, &rc->qp, rc->wqes, nr_wqes);
	return &rc->qp;
}

/* The consumer may have taken a message whose ACK is held. Its sender must not see a failure. */
static void weir_rc_quiesce(struct weir_qp *qp)
{
	weir_engine_enter();
	weir_lock(&qp->lock);
	qp->closing = true;
	weir_piggyback_flush(to_weir_rc(qp));
	weir_unlock(&qp->lock);
	weir_engine_leave();
}

static void weir_rc_destroy(struct weir_qp *qp)
{
	weir_task_stop(&to_weir_rc(qp)->response_task);
	weir_task_stop(&to_weir_rc(qp)->timer_task);
	weir_peer_put(qp->hca, to_weir_rc(qp)->window.peer);
}

/* Soft-RoCE and mlx5 round their READ depth up to a power of two, and use all of it. */
static u32 weir_rc_nr_resources(const struct weir_qp_attr *attr)
{
	return attr->max_dest_rd_atomic ? roundup_pow_of_two(attr->max_dest_rd_atomic) : 0;
}

/* The responder resources that a QP takes at RTR. Control path only. */
void *weir_rc_alloc_resources(const struct weir_qp *qp, const struct weir_qp_attr *attr)
{
	u32 size = sizeof(struct weir_resource) + (qp->type == WEIR_QPT_XRC_TGT ? sizeof(u32) : 0);

	return weir_alloc(weir_rc_nr_resources(attr) * size);
}

/* Another address may have another kind of device. */
static void weir_rc_forget_peer(struct weir_rc *rc)
{
	rc->req.recovery = WEIR_RECOVERY_UNKNOWN;
	rc->req.message_acked = false;
	rc->req.polls = 0;
	rc->req.probes = 0;
	rc->req.poll_end = 0;
	rc->req.peer_held = 0;
	rc->resp.selective = false;
	rc->resp.go_back = false;
	rc->resp.sack_due = false;
	weir_reorder_purge(rc->resp.reorder);
}

/* Share the congestion control of *@peer, or of none. The caller puts what is left there. */
void weir_rc_swap_peer(struct weir_qp *qp, struct weir_peer **peer)
{
	struct weir_rc *rc = to_weir_rc(qp);
	struct weir_peer *old = rc->window.peer;

	weir_assert_held(&qp->lock);

	weir_window_release(rc);
	rc->window = (struct weir_window) { .peer = *peer };
	if (*peer != old)
		weir_rc_forget_peer(rc);
	*peer = old;
}

/* Give up all that others might be waiting for. */
static void weir_rc_stop(struct weir_qp *qp)
{
	struct weir_rc *rc = to_weir_rc(qp);

	weir_window_release(rc);
	weir_turn_leave(&rc->resp.turn);
	weir_reorder_purge(rc->req.reorder);
	weir_reorder_purge(rc->resp.reorder);
}

static void weir_rc_enter(struct weir_qp *qp, enum weir_qp_state to, void **resources)
{
	struct weir_rc *rc = to_weir_rc(qp);
	struct weir_responder *resp = &rc->resp;
	struct weir_requester *req = &rc->req;

	if (to == WEIR_QPS_RESET) {
		*resources = resp->resources;
		weir_rc_stop(qp);
		weir_reorder_close(&req->reorder);
		weir_reorder_close(&resp->reorder);
		weir_rc_init(rc);
		weir_outbound_reset(&rc->out);
	} else if (to == WEIR_QPS_RTR) {
		resp->rcv_nxt = le32_to_cpu(qp->attr.rq_psn);
		resp->nr_resources = weir_rc_nr_resources(&qp->attr);
		resp->resources = *resources;
		*resources = NULL;
	} else if (to == WEIR_QPS_RTS && qp->state == WEIR_QPS_RTR) {
		req->snd_nxt = le32_to_cpu(qp->attr.sq_psn);
		req->snd_una = req->snd_nxt;
		req->snd_max = req->snd_nxt;
		req->ack_req_end = req->snd_nxt;
		req->rewind_psn = req->snd_nxt - 1;
	}
}

static void weir_rc_query(struct weir_qp *qp, struct weir_qp_attr *attr)
{
	attr->rq_psn = cpu_to_le32(to_weir_rc(qp)->resp.rcv_nxt & WEIR_PSN_MASK);
	attr->sq_psn = cpu_to_le32(to_weir_rc(qp)->req.snd_max & WEIR_PSN_MASK);
}

void weir_rc_query_transport(struct weir_qp *qp, struct weir_transport_attr *attr)
{
	struct weir_rc *rc = to_weir_rc(qp);

	weir_window_query(rc, attr);
	attr->retransmits = cpu_to_le64(rc->req.retransmits);
	attr->unacked = cpu_to_le32(rc->req.snd_max - rc->req.snd_una);
	if (rc->req.recovery == WEIR_RECOVERY_SELECTIVE || rc->resp.selective)
		attr->flags = cpu_to_le32(WEIR_TRANSPORT_SELECTIVE);
}

static void weir_rc_send(struct weir_qp *qp)
{
	weir_req_run(to_weir_rc(qp), 0);
}

static void weir_rc_recv_posted(struct weir_qp *qp)
{
	weir_resp_progress(to_weir_rc(qp));
}

static void weir_rc_resume(struct weir_qp *qp, struct weir_wq *wq)
{
	struct weir_rc *rc = to_weir_rc(qp);

	if (wq->is_recv)
		weir_resp_resume(rc);
	else if (rc->req.paused && weir_now() >= rc->req.rnr_end)
		weir_req_end_pause(&rc->req);
}

static bool weir_rc_is_busy(struct weir_qp *qp)
{
	return to_weir_rc(qp)->req.snd_una != to_weir_rc(qp)->req.snd_max;
}

static void weir_rc_check_timer(struct weir_qp *qp)
{
	weir_req_check_deadline(to_weir_rc(qp));
	if (weir_qp_is_sending(qp))
		weir_req_check_probe(to_weir_rc(qp));
}

static void weir_rc_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_rc *rc = to_weir_rc(qp);

	if (unlikely(pkt->ecn_marked) && qp->hca->tuning.ecn &&
	    !(pkt->flags & (WEIR_PKT_ACK | WEIR_PKT_CNP))) {
		rc->resp.cnp_due = true;
		rc->req.marked |= !!(pkt->flags & WEIR_PKT_RESPONSE);
	}

	if (pkt->flags & WEIR_PKT_RESPONSE) {
		weir_req_receive(rc, pkt);
	} else if (likely(!(pkt->flags & WEIR_PKT_CNP))) {
		weir_piggyback_request(rc, pkt);
		weir_resp_receive(rc, pkt);
	} else {
		weir_count(qp->hca, WEIR_CNT_CNPS_RECEIVED);
		if (qp->hca->tuning.ecn) {
			weir_window_marked(rc, WEIR_TO_PEER);
			weir_resp_slow_down(rc);
		}
	}
}

static void weir_rc_predict(struct weir_qp *qp, const struct weir_packet *pkt,
			    struct weir_prediction *next)
{
	if (pkt->flags & WEIR_PKT_RESPONSE)
		weir_req_predict(to_weir_rc(qp), next);
	else
		weir_resp_predict(to_weir_rc(qp), pkt, next);
}

static void weir_rc_confirm(struct weir_qp *qp, bool responses, u32 packets)
{
	if (responses)
		weir_req_confirm(to_weir_rc(qp), packets);
	else
		weir_resp_confirm(to_weir_rc(qp), packets);
}

/* A CNP has a class of its own, so that it can overtake the queue that it reports. */
static void weir_rc_send_cnp(struct weir_rc *rc)
{
	static const u8 reserved[WEIR_CNP_SIZE];
	struct weir_cursor payload = { .data = reserved };
	struct weir_tx tx = weir_qp_tx(&rc->qp, NULL);
	struct weir_av av = rc->qp.path.av;
	struct weir_path path = {};
	const struct weir_packet cnp = {
		.opcode = WEIR_WIRE_CNP,
		.dest_qp = tx.dest_qp,
		.len = sizeof(reserved),
	};

	av.flow = (av.flow & ~cpu_to_le32(WEIR_AV_TCLASS)) |
		  le32_encode_bits(WEIR_CNP_TCLASS, WEIR_AV_TCLASS);
	av.priority = WEIR_CNP_PRIORITY;
	if (!weir_path_init(tx.hca, &path, &av))
		return;

	tx.path = &path;
	tx.txq = weir_path_txq(tx.hca, &path);
	if (!weir_qp_transmit(&tx, &cnp, &payload))
		weir_count(tx.hca, WEIR_CNT_CNPS_SENT);
	weir_tx_end(&tx);
	weir_route_release(&path.route);
}

/* The peer's packets have met congestion. */
static void weir_rc_marked(struct weir_rc *rc)
{
	u64 now = weir_now();

	if (now < rc->next_cnp)
		return;
	rc->next_cnp = now + WEIR_CNP_INTERVAL_NS;
	weir_rc_send_cnp(rc);
	if (!rc->req.marked || !weir_qp_is_sending(&rc->qp))
		return;

	/* We bound the READ data in the network. A responder of ours need not as well. */
	weir_window_marked(rc, WEIR_FROM_PEER);
	if (rc->req.recovery != WEIR_RECOVERY_SELECTIVE && weir_req_ask_for_sack(rc))
		rc->req.polls++;
}

/* One CNP, one ACK and one run of the send queue answer all packets of the run. */
static void weir_rc_receive_end(struct weir_qp *qp)
{
	struct weir_rc *rc = to_weir_rc(qp);

	if (unlikely(rc->resp.cnp_due))
		weir_rc_marked(rc);
	if (rc->piggyback.had_request)
		weir_piggyback_hold(rc);
	weir_resp_progress(rc);
	if (rc->req.had_response && weir_qp_is_sending(qp))
		weir_req_receive_end(rc);
	rc->resp.cnp_due = false;
	rc->resp.resent = 0;
	rc->req.marked = false;
	rc->req.had_response = false;
	rc->req.had_boundary = false;
}

const struct weir_transport weir_rc_transport = {
	.opcodes	= WEIR_OPS_MESSAGE | WEIR_OPS_RD_ATOMIC | WEIR_OPS_LOCAL,
	.alloc		= weir_rc_alloc,
	.quiesce	= weir_rc_quiesce,
	.destroy	= weir_rc_destroy,
	.enter		= weir_rc_enter,
	.stop		= weir_rc_stop,
	.query		= weir_rc_query,
	.send		= weir_rc_send,
	.is_busy	= weir_rc_is_busy,
	.check_timer	= weir_rc_check_timer,
	.recv_posted	= weir_rc_recv_posted,
	.resume		= weir_rc_resume,
	.receive	= weir_rc_receive,
	.predict	= weir_rc_predict,
	.confirm	= weir_rc_confirm,
	.receive_end	= weir_rc_receive_end,
};
