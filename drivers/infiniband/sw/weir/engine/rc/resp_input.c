// SPDX-License-Identifier: GPL-2.0
/*
 * The responder receives. Only the expected PSN is executed. A duplicate is answered
 * again, and a gap is reported.
 */
#include "rc.h"

static void weir_resp_answer(struct weir_responder *resp, u8 syndrome)
{
	resp->syndrome = syndrome;
	resp->ack_due = true;
}

/* Have the peer send the expected packet again. */
static void weir_resp_nak(struct weir_responder *resp, u8 syndrome)
{
	weir_resp_answer(resp, syndrome);
	resp->nak_sent = true;
}

/* End the connection. @recv_status is for the receive, if the request has taken one. */
static void weir_resp_fail(struct weir_responder *resp, u8 syndrome,
			   enum weir_wc_status recv_status)
{
	weir_resp_answer(resp, syndrome);
	resp->failing = true;
	resp->recv_status = recv_status;
}

static u8 weir_recv_error_syndrome(enum weir_wc_status status)
{
	switch (status) {
	case WEIR_WC_LOCAL_LENGTH:
		return WEIR_SYN_INVALID;
	case WEIR_WC_LOCAL_ACCESS:
		return WEIR_SYN_ACCESS;
	default:
		return WEIR_SYN_OPERATION;
	}
}

/* Answer a packet that was not executed. */
static void weir_resp_refuse(struct weir_rc *rc, const struct weir_packet *pkt,
			     enum weir_verdict verdict)
{
	struct weir_responder *resp = &rc->resp;
	enum weir_wc_status status;
	bool receiving;

	switch (verdict) {
	case WEIR_INVALID_REQUEST:
		receiving = rc->in.kind == WEIR_PKT_SEND;
		weir_resp_fail(resp, WEIR_SYN_INVALID,
			       receiving ? WEIR_WC_REMOTE_INVALID : WEIR_WC_SUCCESS);
		break;
	case WEIR_ACCESS_VIOLATION:
		/* Immediate data fails the receive that it would have taken, if there is one. */
		receiving = pkt->flags & WEIR_PKT_IMM && weir_qp_take_recv(&rc->qp, 0, &status);
		weir_resp_fail(resp, WEIR_SYN_ACCESS,
			       receiving ? WEIR_WC_LOCAL_ACCESS : WEIR_WC_SUCCESS);
		break;
	case WEIR_RECEIVE_ERROR:
		status = rc->in.recv_status;
		weir_resp_fail(resp, weir_recv_error_syndrome(status), status);
		break;
	default:
		weir_resp_nak(resp, WEIR_SYN_KIND_RNR | rc->qp.attr.min_rnr_timer);
		break;
	}
}

/* A key may die only after the READs before it have had their responses. */
static bool weir_resp_finish_reads(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;

	/* One budget for each try, however many copies of the packet come. */
	if (resp->nr_pending && !resp->nak_sent) {
		weir_cong_raise_quota(&rc->cong);
		weir_resp_run(rc);
	}
	if (resp->failing)
		return false;
	if (resp->nr_pending)
		weir_resp_nak(resp, WEIR_SYN_SEQUENCE);
	return !resp->nr_pending;
}

/* @pkt has the expected PSN. */
static void weir_resp_execute(struct weir_rc *rc, const struct weir_packet *pkt)
{
	bool rd_atomic = pkt->flags & WEIR_PKT_RD_ATOMIC;
	struct weir_responder *resp = &rc->resp;
	union weir_response response = {};
	enum weir_verdict verdict;

	if (pkt->flags & WEIR_PKT_IETH && !weir_resp_finish_reads(rc))
		return;
	verdict = weir_inbound_execute(&rc->in, pkt,
				       rd_atomic && weir_resp_has_resource(rc) ? &response : NULL);
	if (unlikely(verdict)) {
		weir_resp_refuse(rc, pkt, verdict);
		return;
	}

	resp->msn += !!(pkt->flags & WEIR_PKT_LAST);
	if (rd_atomic)
		weir_resp_queue(rc, pkt, &response);
	resp->rcv_nxt += pkt->flags & WEIR_PKT_READ ? weir_qp_packets(&rc->qp, pkt->dma_len) : 1;
	resp->nak_sent = false;

	/* A NAK for a gap still holds for the packets that were thrown away. */
	if (resp->ack_due && resp->syndrome == WEIR_SYN_SEQUENCE)
		return;
	if (rd_atomic)
		resp->ack_due = false;
	else if (resp->ack_due || pkt->ack_req || pkt->flags & WEIR_PKT_LAST)
		weir_resp_answer(resp, WEIR_SYN_ACK);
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

	if (psn == resp->rcv_nxt) {
		weir_resp_execute(rc, pkt);
	} else if (weir_before(psn, resp->rcv_nxt)) {
		weir_qp_drop(qp, WEIR_CNT_RX_DUPLICATE);
		/* A NAK that is due acknowledges as much as an ACK would. */
		if (pkt->flags & WEIR_PKT_RD_ATOMIC)
			weir_resp_replay(rc, pkt, psn);
		else if (!resp->ack_due)
			weir_resp_answer(resp, WEIR_SYN_ACK);
	} else {
		weir_qp_drop(qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
		if (!resp->nak_sent)
			weir_resp_nak(resp, WEIR_SYN_SEQUENCE);
	}
}
