// SPDX-License-Identifier: GPL-2.0
/*
 * The requester sends single packets again, and finds out whether that is enough. They take
 * the place of lost ones, and so need no room in the window.
 */
#include "engine/exec/segment.h"
#include "rc.h"

/* A responder that has ignored this many polls gets more only with a probe. */
#define WEIR_MAX_POLLS		4

/* Packets that are to go again, and of what */
struct weir_resend {
	struct weir_tx tx;
	bool responses;		/* the requests have arrived, and their responses have not */
	u32 psn;
	u32 end;
	u32 lost;		/* packets with data */
	bool bad_key;
};

bool weir_req_may_poll(const struct weir_rc *rc)
{
	const struct weir_requester *req = &rc->req;

	if (req->recovery == WEIR_RECOVERY_SELECTIVE)
		return true;
	/*
	 * Until it has executed a SEND or WRITE, Soft-RoCE answers a duplicate with PSN -1.
	 * We must not have sent that by the time that the answer comes.
	 */
	return rc->window.peer && req->polls < WEIR_MAX_POLLS &&
	       (req->message_acked || (~req->snd_una & WEIR_PSN_MASK) >= WEIR_MAX_SPAN);
}

/* Ask the responder for a SACK. Returns false if that is of no use. */
bool weir_req_ask_for_sack(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	struct weir_tx tx = weir_qp_tx(&rc->qp, NULL);
	const struct weir_packet pkt = {
		.opcode = rc->qp.wire | WEIR_WIRE_WRITE_ONLY,
		.dest_qp = tx.dest_qp,
		.psn = req->snd_una - 1,
		.ack_req = true,
		.addr = WEIR_POLL_MAGIC | (req->snd_nxt & WEIR_PSN_MASK),
		.rkey = weir_window_rtt(rc),
	};

	if (!weir_req_may_poll(rc))
		return false;
	/* Silence says nothing about the responder. */
	req->polls += req->recovery == WEIR_RECOVERY_GO_BACK;
	weir_qp_transmit(&tx, &pkt, NULL);
	weir_req_end_tx(rc, &tx);
	return true;
}

static bool weir_resend_packet(struct weir_rc *rc, struct weir_resend *re,
			       struct weir_segmenter *seg, u32 i, u32 psns)
{
	enum weir_tx_result result;

	weir_segmenter_next(seg, i, psns);
	seg->pkt.psn = re->psn;
	seg->pkt.ack_req = seg->wr->opcode == WEIR_OP_READ || i + psns == seg->count ||
			   !weir_before(re->psn + psns, re->end);
	result = weir_qp_transmit(&re->tx, &seg->pkt, &seg->payload);
	re->bad_key |= result == WEIR_TX_BAD_KEY;
	if (result)
		return false;

	weir_count(rc->qp.hca, WEIR_CNT_RETRANSMITS);
	rc->req.retransmits++;
	return true;
}

/* A responder takes a request that it has missed only as it first was. */
static bool weir_resend_part(struct weir_rc *rc, struct weir_resend *re,
			     struct weir_segmenter *seg, const struct weir_wqe *wqe)
{
	const struct weir_requester *req = &rc->req;
	u32 start = weir_before(wqe->psn, req->snd_una) ? req->snd_una : wqe->psn;
	u32 end = weir_req_part_end(req, 0), i;

	for (i = 1; !weir_before(re->psn, end); i++) {
		if (weir_before(start, end))
			start = end;
		end = weir_req_part_end(req, i);
	}
	if (re->responses && weir_before(re->end, end))
		end = re->end;

	if ((re->responses || re->psn == start) &&
	    !weir_resend_packet(rc, re, seg, re->psn - wqe->psn, end - re->psn))
		return false;
	re->lost += re->responses ? end - re->psn : 0;
	re->psn = end;
	return true;
}

/* Send what the range has of the request at @index. */
static bool weir_resend_request(struct weir_rc *rc, struct weir_resend *re, u32 index)
{
	const struct weir_wqe *wqe = weir_outbound_wqe(&rc->out, index);
	bool rd_atomic = weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC), sent = true;
	u32 end = weir_wqe_end(&rc->qp, wqe);
	struct weir_segmenter seg;
	struct weir_send_wr wr;

	if (!weir_before(re->psn, end))
		return true;
	if (re->responses && !rd_atomic) {
		re->psn = end;
		return true;
	}
	if (!weir_outbound_load(&rc->out, index, re->psn, &wr))
		return false;

	weir_segmenter_begin(&seg, &rc->qp, &wr, re->psn - wqe->psn);
	while (sent && weir_before(re->psn, end) && weir_before(re->psn, re->end)) {
		if (rd_atomic) {
			sent = weir_resend_part(rc, re, &seg, wqe);
		} else {
			sent = weir_resend_packet(rc, re, &seg, re->psn - wqe->psn, 1);
			re->psn++;
			re->lost++;
		}
	}
	weir_segmenter_end(&seg);
	return sent;
}

/* Only what lies between snd_una and snd_nxt goes. */
static void weir_resend_range(struct weir_rc *rc, struct weir_resend *re, u32 psn, u32 count,
			      const char *cause)
{
	const struct weir_requester *req = &rc->req;
	struct weir_qp *qp = &rc->qp;
	u32 index = qp->sq.tail;

	re->psn = weir_before(psn, req->snd_una) ? req->snd_una : psn;
	re->end = weir_before(req->snd_nxt, psn + count) ? req->snd_nxt : psn + count;
	if (!weir_before(re->psn, re->end))
		return;

	trace_weir_retransmit(qp->hca->guid, qp->obj.number, re->psn & WEIR_PSN_MASK,
			      re->end - re->psn, cause);
	weir_window_forget_times(rc, re->psn, re->end - re->psn);
	while (weir_before(re->psn, re->end) && weir_resend_request(rc, re, index))
		index++;
}

static void weir_resend_end(struct weir_rc *rc, struct weir_resend *re)
{
	weir_req_end_tx(rc, &re->tx);
	/* The usual way of sending knows whether a dead key matters. */
	if (re->bad_key)
		weir_req_rewind(rc, "key");
	weir_req_retire(rc);
}

/* Find out how far the responder has got. Unless it answers polls, that needs a @resend. */
void weir_req_probe(struct weir_rc *rc, bool resend, const char *cause)
{
	struct weir_resend re = { .tx = weir_qp_tx(&rc->qp, NULL) };
	struct weir_requester *req = &rc->req;

	/* Every SACK so far may have been lost. */
	req->polls = min_t(u8, req->polls, WEIR_MAX_POLLS - 1);
	weir_req_ask_for_sack(rc);
	if (!resend)
		return;

	req->probing = true;
	req->probe_una = req->snd_una;
	req->probe_end = req->snd_nxt;
	weir_window_forget_times(rc, req->snd_una, WEIR_MAX_SPAN);
	weir_resend_range(rc, &re, req->snd_una, 1, cause);
	weir_resend_end(rc, &re);
}

/* A packet that went this way is lost, and all after it have been thrown away. */
void weir_req_go_back(struct weir_rc *rc, enum weir_direction dir)
{
	weir_window_lost(rc, dir, rc->req.snd_una, 1);
	weir_req_rewind(rc, "gap");
	if (rc->req.recovery == WEIR_RECOVERY_GO_BACK)
		weir_req_ask_for_sack(rc);
}

/* Send the @count ranges of a SACK. What cannot go now will be asked for again. */
void weir_req_resend_ranges(struct weir_rc *rc, const __be32 *ranges, u32 count)
{
	struct weir_resend re = { .tx = weir_qp_tx(&rc->qp, NULL) };

	if (!weir_txq_admits_repair(re.tx.txq))
		return;
	for (; count-- && re.tx.budget > 0 && weir_txq_has_headroom(re.tx.txq); ranges++) {
		u32 range = be32_to_cpu(*ranges);

		weir_resend_range(rc, &re, weir_psn_expand(range, rc->req.snd_una),
				  FIELD_GET(WEIR_SACK_COUNT, range), "sack");
	}
	weir_window_lost(rc, WEIR_TO_PEER, re.end - 1, re.lost);
	weir_resend_end(rc, &re);
}

/*
 * Only our own responder is known to replay a part of a response and go on with the rest.
 * Any other has a poll's round trip to show that it is. Returns when to look again.
 */
static u64 weir_req_await_sack(struct weir_rc *rc)
{
	struct weir_requester *req = &rc->req;
	u64 now = weir_now(), due = weir_reorder_deadline(req->reorder, true);

	if (now >= due && !req->poll_end && req->recovery == WEIR_RECOVERY_UNKNOWN &&
	    weir_req_ask_for_sack(rc))
		req->poll_end = now + weir_window_probe_time(rc);
	due = max(due, req->poll_end);
	if (now < due)
		return due;

	req->recovery = WEIR_RECOVERY_GO_BACK;
	if (weir_req_use_retry(rc))
		weir_req_go_back(rc, WEIR_FROM_PEER);
	return 0;
}

static u64 weir_req_ask_selectively(struct weir_rc *rc)
{
	struct weir_resend re = { .tx = weir_qp_tx(&rc->qp, NULL), .responses = true };
	struct weir_reorder *ro = rc->req.reorder;
	u32 psn, count;

	while ((count = weir_reorder_ask(ro, WEIR_BURST_PACKETS, &psn)))
		weir_resend_range(rc, &re, psn, count, "gap");
	weir_window_lost(rc, WEIR_FROM_PEER, re.end - 1, re.lost);
	weir_resend_end(rc, &re);
	return weir_reorder_is_empty(ro) ? 0 : weir_reorder_deadline(ro, true);
}

/* Ask again for the responses that have been missing for too long. */
void weir_req_ask_for_responses(struct weir_rc *rc)
{
	struct weir_reorder *ro = rc->req.reorder;
	u64 next = 0;

	if (weir_reorder_is_empty(ro))
		return;

	ro->rtt = weir_window_rtt(rc);
	if (weir_reorder_has_expired(ro))
		weir_reorder_purge(ro);
	else if (rc->req.recovery == WEIR_RECOVERY_SELECTIVE)
		next = weir_req_ask_selectively(rc);
	else
		next = weir_req_await_sack(rc);
	if (next)
		weir_rc_wake_at(rc, next);
}
