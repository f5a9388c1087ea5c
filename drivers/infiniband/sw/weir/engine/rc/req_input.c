// SPDX-License-Identifier: GPL-2.0
/* The requester receives: ACKs, NAKs, and the responses to READs and atomics. */
#include "rc.h"

#define WEIR_RNR_RETRY_FOREVER	7

/* One loss shows in many packets. Go back for the first of them only. */
static void weir_req_lost(struct weir_rc *rc, u32 psn)
{
	if (weir_qp_is_sending(&rc->qp) && rc->req.snd_una != rc->req.snd_max &&
	    weir_before(rc->req.rewind_psn, psn))
		weir_req_retry(rc, "gap");
}

/*
 * Any response acknowledges all PSNs before its own, but only data ends a READ or atomic.
 * Returns true if @psn is now the oldest that is unacknowledged.
 */
static bool weir_req_ack_before(struct weir_rc *rc, u32 psn)
{
	while (weir_qp_is_sending(&rc->qp) && rc->req.snd_una != psn) {
		const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);
		u32 end = weir_wqe_end(&rc->qp, wqe);

		if (weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC)) {
			weir_req_lost(rc, rc->req.snd_una);
			return false;
		}
		weir_req_acked(rc, weir_before(psn, end) ? psn : end);
	}
	return weir_qp_is_sending(&rc->qp);
}

/* @pkt has the oldest PSN. A replay may begin anywhere, so only its end is checked. */
static void weir_req_data(struct weir_rc *rc, const struct weir_packet *pkt)
{
	const struct weir_wqe *wqe = weir_outbound_oldest(&rc->out);
	struct weir_requester *req = &rc->req;
	u32 i = req->snd_una - wqe->psn;
	bool last = req->snd_una + 1 == weir_wqe_end(&rc->qp, wqe) || !((i + 1) % WEIR_READ_PART);

	if (pkt->flags & WEIR_PKT_READ_RESP && last != !!(pkt->flags & WEIR_PKT_LAST)) {
		weir_req_abort(rc, WEIR_WC_BAD_RESPONSE);
	} else if (weir_outbound_place(&rc->out, pkt, i)) {
		/* Going back forgot the requests that have not been made again. */
		if (last && req->snd_nxt != req->snd_una)
			req->rd_atomics--;
		weir_req_acked(rc, req->snd_una + 1);
	} else if (wqe->status) {
		weir_req_retire(rc);
	} else {
		weir_req_rewind(rc, "not_ready");
		weir_req_pause(rc, WEIR_TX_BACKOFF_NS);
	}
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

	weir_count(rc->qp.hca, WEIR_CNT_RNR_NAKS_RECEIVED);
	/* We have not sent the packet since we last went back to it. */
	if (req->snd_nxt == req->snd_una)
		return;

	if (rc->qp.attr.rnr_retry != WEIR_RNR_RETRY_FOREVER &&
	    req->rnr_retries++ >= rc->qp.attr.rnr_retry) {
		weir_req_abort(rc, WEIR_WC_RNR_EXCEEDED);
		return;
	}
	req->retries = 0;
	weir_req_rewind(rc, "rnr");
	weir_req_pause(rc, weir_rnr_delay_ns(code));
}

static void weir_req_nak(struct weir_rc *rc, u8 syndrome)
{
	enum weir_wc_status status;

	if ((syndrome & WEIR_SYN_KIND) == WEIR_SYN_KIND_RNR) {
		weir_req_rnr(rc, syndrome & WEIR_SYN_VALUE);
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
	weir_count(rc->qp.hca, WEIR_CNT_ERROR_NAKS_RECEIVED);
	weir_req_abort(rc, status);
}

static void weir_req_sequence_nak(struct weir_rc *rc, u32 psn)
{
	weir_count(rc->qp.hca, WEIR_CNT_SEQ_NAKS_RECEIVED);
	/*
	 * Even a NAK that an ACK has overtaken says that the peer threw later
	 * packets away, and it will not say so again.
	 */
	if (weir_before(psn, rc->req.snd_una) || weir_req_ack_before(rc, psn))
		weir_req_lost(rc, psn);
}

void weir_req_receive(struct weir_rc *rc, const struct weir_packet *pkt)
{
	struct weir_requester *req = &rc->req;
	u32 psn = weir_psn_expand(pkt->psn, req->snd_una);
	bool ack = pkt->flags & WEIR_PKT_ACK;

	weir_assert_held(&rc->qp.lock);

	if (ack && pkt->syndrome == WEIR_SYN_SEQUENCE &&
	    !weir_before(req->snd_max, psn)) {
		weir_req_sequence_nak(rc, psn);
		return;
	}
	if (psn - req->snd_una >= req->snd_max - req->snd_una) {
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_STALE_RESPONSE);
		return;
	}

	if (ack && (pkt->syndrome & WEIR_SYN_KIND) == WEIR_SYN_KIND_ACK)
		weir_req_ack_before(rc, psn + 1);
	else if (!weir_req_ack_before(rc, psn))
		weir_qp_drop(&rc->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	else if (ack)
		weir_req_nak(rc, pkt->syndrome);
	else
		weir_req_data(rc, pkt);
}
