// SPDX-License-Identifier: GPL-2.0
/* The ways into an RC QP: its life, its tasks, and the packets that it gets. */
#include "rc.h"

#define WEIR_CNP_SIZE		16

static void weir_rc_response_task(struct weir_task *task)
{
	struct weir_rc *rc = container_of(task, struct weir_rc, response_task);

	weir_lock(&rc->qp.lock);
	weir_resp_run_if_room(rc);
	weir_qp_unlock(&rc->qp);
}

static void weir_rc_cong_task(struct weir_task *task)
{
	struct weir_rc *rc = container_of(task, struct weir_rc, cong_task);

	weir_lock(&rc->qp.lock);
	if (weir_qp_is_sending(&rc->qp)) {
		weir_req_check_early_retry(rc);
		if (!READ_ONCE(rc->qp.hca->failed))
			weir_req_run(rc);
	}
	weir_resp_run(rc);
	weir_qp_unlock(&rc->qp);
}

static struct weir_qp *weir_rc_alloc(const struct weir_qp_init *init)
{
	u32 nr_wqes = 1U << min_t(u8, init->sq.log_depth, WEIR_LOG_MAX_OUTSTANDING);
	struct weir_rc *rc = weir_alloc(sizeof(*rc) + nr_wqes * sizeof(*rc->wqes));

	if (!rc)
		return NULL;
	weir_task_init(&rc->response_task, weir_rc_response_task);
	weir_task_init_hres(&rc->cong_task, weir_rc_cong_task);
	weir_cong_reset(&rc->cong);
	weir_inbound_reset(&rc->in, &rc->qp);
	weir_outbound_init(&rc->out, &rc->qp, rc->wqes, nr_wqes);
	return &rc->qp;
}

static void weir_rc_destroy(struct weir_qp *qp)
{
	weir_task_stop(&to_weir_rc(qp)->response_task);
	weir_task_stop(&to_weir_rc(qp)->cong_task);
}

/* Soft-RoCE and mlx5 round their READ depth up to a power of two, and use all of it. */
static u32 weir_rc_nr_resources(const struct weir_qp_attr *attr)
{
	return attr->max_dest_rd_atomic ? roundup_pow_of_two(attr->max_dest_rd_atomic) : 0;
}

/* The responder resources that a QP takes at RTR. Control path only. */
void *weir_rc_alloc_resources(const struct weir_qp_attr *attr)
{
	return weir_alloc(weir_rc_nr_resources(attr) * sizeof(struct weir_resource));
}

static void weir_rc_enter(struct weir_qp *qp, enum weir_qp_state to, void **resources)
{
	struct weir_rc *rc = to_weir_rc(qp);
	struct weir_responder *resp = &rc->resp;
	struct weir_requester *req = &rc->req;

	if (to == WEIR_QPS_RESET) {
		*resources = resp->resources;
		memset(resp, 0, sizeof(*resp));
		memset(req, 0, sizeof(*req));
		weir_cong_reset(&rc->cong);
		weir_inbound_reset(&rc->in, qp);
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

static void weir_rc_send(struct weir_qp *qp)
{
	weir_req_run(to_weir_rc(qp));
}

static bool weir_rc_is_busy(struct weir_qp *qp)
{
	return to_weir_rc(qp)->req.snd_una != to_weir_rc(qp)->req.snd_max;
}

static void weir_rc_check_timer(struct weir_qp *qp)
{
	weir_req_check_deadline(to_weir_rc(qp));
}

static void weir_rc_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_rc *rc = to_weir_rc(qp);

	if (unlikely(pkt->ecn_marked) && qp->hca->tuning.ecn &&
	    !(pkt->flags & (WEIR_PKT_ACK | WEIR_PKT_CNP)))
		rc->resp.cnp_due = true;

	if (pkt->flags & WEIR_PKT_RESPONSE) {
		weir_req_receive(rc, pkt);
		rc->req.had_response = true;
	} else if (unlikely(pkt->flags & WEIR_PKT_CNP)) {
		weir_count(qp->hca, WEIR_CNT_CNPS_RECEIVED);
		if (qp->hca->tuning.ecn)
			weir_cong_notified(&rc->cong, rc->req.snd_una, rc->req.snd_max);
	} else {
		weir_resp_receive(rc, pkt);
	}
}

/* The peer's packets have met congestion. */
static void weir_rc_send_cnp(struct weir_rc *rc)
{
	static const u8 reserved[WEIR_CNP_SIZE];
	struct weir_cursor payload = { .data = reserved };
	struct weir_tx tx = weir_qp_tx(&rc->qp);
	const struct weir_packet cnp = {
		.opcode = WEIR_WIRE_CNP,
		.dest_qp = tx.dest_qp,
		.len = sizeof(reserved),
	};

	if (!weir_qp_transmit(&tx, &cnp, &payload))
		weir_count(tx.hca, WEIR_CNT_CNPS_SENT);
	weir_tx_flush(&tx);

	/* Only we can bound the READ data that is in the network. */
	if (rc->out.nr_rd_atomics)
		weir_cong_notified(&rc->cong, rc->req.snd_una, rc->req.snd_max);
}

/* One CNP, one ACK and one run of the send queue answer all packets of the run. */
static void weir_rc_receive_end(struct weir_qp *qp)
{
	struct weir_rc *rc = to_weir_rc(qp);

	if (rc->resp.cnp_due && weir_cong_may_send_cnp(&rc->cong))
		weir_rc_send_cnp(rc);
	weir_resp_run_if_room(rc);
	if (rc->req.had_response && weir_qp_is_sending(qp))
		weir_req_run(rc);
	rc->resp.cnp_due = false;
	rc->req.had_response = false;
}

const struct weir_transport weir_rc_transport = {
	.opcodes	= WEIR_OPS_MESSAGE | WEIR_OPS_RD_ATOMIC | WEIR_OPS_LOCAL,
	.alloc		= weir_rc_alloc,
	.destroy	= weir_rc_destroy,
	.enter		= weir_rc_enter,
	.query		= weir_rc_query,
	.send		= weir_rc_send,
	.is_busy	= weir_rc_is_busy,
	.check_timer	= weir_rc_check_timer,
	.receive	= weir_rc_receive,
	.receive_end	= weir_rc_receive_end,
};
