// SPDX-License-Identifier: GPL-2.0
/* The responder's way in: it executes requests. reply.c is its way out. */
#include "qp.h"

#define WEIR_UC_HISTORY		65536

static void weir_resp_reply(struct weir_responder *resp, u8 syndrome)
{
	resp->syndrome = syndrome;
	resp->reply_due = true;
}

/* A NAK that is due acknowledges just as much. */
static void weir_resp_ack(struct weir_responder *resp)
{
	if (!resp->reply_due)
		weir_resp_reply(resp, WEIR_SYN_ACK);
}

/* UC loses the rest of the message. A receive that it took serves the next one. */
static bool weir_resp_abandon(struct weir_qp *qp, enum weir_counter cause)
{
	weir_qp_drop(qp, cause);
	qp->resp.kind = 0;
	qp->resp.offset = 0;
	return false;
}

/* Have the peer send the expected packet again. Returns false, as all NAKs do. */
static bool weir_resp_defer(struct weir_qp *qp, u8 syndrome)
{
	weir_resp_reply(&qp->resp, syndrome);
	qp->resp.gap_reported = true;
	return false;
}

/*
 * End the connection. @status is for the receive, if the request has taken one.
 * UC has no NAK, and ends only if a receive fails for a fault other than length.
 */
static bool weir_resp_refuse(struct weir_qp *qp, u8 syndrome,
			     enum weir_wc_status status)
{
	if (qp->type == WEIR_QPT_UC) {
		if (status)
			weir_rq_fail(qp, status);
		if (status && status != WEIR_WC_LOCAL_LENGTH)
			weir_qp_fail(qp, "receive");
		return weir_resp_abandon(qp, WEIR_CNT_RX_UC_REFUSED);
	}

	weir_resp_reply(&qp->resp, syndrome);
	qp->resp.failing = true;
	qp->resp.recv_status = status;
	return false;
}

static bool weir_resp_invalid(struct weir_qp *qp)
{
	bool receiving = qp->type == WEIR_QPT_RC && qp->resp.kind == WEIR_PKT_SEND;

	return weir_resp_refuse(qp, WEIR_SYN_INVALID,
				receiving ? WEIR_WC_REMOTE_INVALID : WEIR_WC_SUCCESS);
}

/* On RC, immediate data fails the receive that it would have taken, if there is one. */
static bool weir_resp_denied(struct weir_qp *qp, const struct weir_packet *pkt)
{
	enum weir_wc_status status;
	bool receive = pkt->flags & WEIR_PKT_IMM && qp->type == WEIR_QPT_RC &&
		       weir_rq_take(qp, 0, &status);

	return weir_resp_refuse(qp, WEIR_SYN_ACCESS,
				receive ? WEIR_WC_LOCAL_ACCESS : WEIR_WC_SUCCESS);
}

static bool weir_resp_take_receive(struct weir_qp *qp)
{
	enum weir_wc_status status;

	if (!weir_rq_take(qp, 0, &status)) {
		if (qp->type == WEIR_QPT_UC)
			return weir_resp_abandon(qp, WEIR_CNT_RX_NO_RECEIVE);
		return weir_resp_defer(qp, WEIR_SYN_KIND_RNR |
					   qp->attr.min_rnr_timer);
	}
	return !status || weir_resp_refuse(qp, WEIR_SYN_OPERATION, status);
}

/* A key may die only after the READs before it have had their responses. */
static bool weir_resp_finish_reads(struct weir_qp *qp)
{
	/* One budget for each try, however many copies of the packet come. */
	if (qp->resp.read_backlog && !qp->resp.gap_reported) {
		weir_pace_hurry(qp);
		weir_resp_run(qp);
	}
	if (qp->resp.failing)
		return false;
	return !qp->resp.read_backlog || weir_resp_defer(qp, WEIR_SYN_SEQUENCE);
}

static bool weir_resp_send(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &qp->resp;
	bool invalidate = pkt->flags & WEIR_PKT_IETH;
	struct weir_cqe cqe = {};

	if (invalidate && !weir_resp_finish_reads(qp))
		return false;
	if (pkt->flags & WEIR_PKT_FIRST && !weir_resp_take_receive(qp))
		return false;

	if (pkt->len > resp->recv.len - resp->offset)
		return weir_resp_refuse(qp, WEIR_SYN_INVALID,
					WEIR_WC_LOCAL_LENGTH);
	if (!weir_rq_scatter(qp, resp->offset, pkt->payload, pkt->len))
		return weir_resp_refuse(qp, WEIR_SYN_OPERATION,
					WEIR_WC_LOCAL_PROTECTION);
	if (invalidate &&
	    !weir_mr_invalidate(qp->hca, &qp->domain, pkt->rkey, true))
		return weir_resp_refuse(qp, WEIR_SYN_ACCESS,
					WEIR_WC_LOCAL_ACCESS);

	if (pkt->flags & WEIR_PKT_LAST)
		weir_rq_complete(qp, &cqe, pkt, resp->offset + pkt->len);
	return true;
}

/* The QP must allow the operation, and the key its whole range if it has one. */
static bool weir_resp_check_range(struct weir_qp *qp,
				  const struct weir_packet *pkt, u32 access)
{
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(qp, &range, 0, access);
	bool allowed;

	if (!(le32_to_cpu(qp->attr.access) & access) ||
	    pkt->dma_len > WEIR_MAX_MESSAGE)
		return weir_resp_invalid(qp);

	allowed = !pkt->dma_len || weir_cursor_check(&cur);
	weir_cursor_end(&cur);
	return allowed || weir_resp_denied(qp, pkt);
}

static bool weir_resp_write(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &qp->resp;
	bool imm = pkt->flags & WEIR_PKT_IMM;
	struct weir_cqe cqe = {};
	u32 left;

	if (pkt->flags & WEIR_PKT_FIRST) {
		if (!weir_resp_check_range(qp, pkt, WEIR_ACCESS_REMOTE_WRITE))
			return false;
		resp->write = weir_packet_range(pkt);
	}

	left = le32_to_cpu(resp->write.length) - resp->offset;
	if (pkt->flags & WEIR_PKT_LAST ? pkt->len != left : pkt->len >= left)
		return weir_resp_invalid(qp);
	if (imm && !weir_resp_take_receive(qp))
		return false;
	if (!weir_qp_scatter(qp, &resp->write, resp->offset,
			     WEIR_ACCESS_REMOTE_WRITE, pkt->payload, pkt->len))
		return weir_resp_refuse(qp, WEIR_SYN_ACCESS,
					imm && qp->type == WEIR_QPT_RC ?
					WEIR_WC_LOCAL_ACCESS : WEIR_WC_SUCCESS);

	if (imm)
		weir_rq_complete(qp, &cqe, pkt, resp->offset + pkt->len);
	return true;
}

static bool weir_resp_read(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_read *read;

	if (pkt->len)
		return weir_resp_invalid(qp);
	if (!weir_resp_check_range(qp, pkt, WEIR_ACCESS_REMOTE_READ))
		return false;

	read = weir_resp_add_read(qp, WEIR_PKT_READ, pkt->dma_len);
	if (!read)
		return weir_resp_invalid(qp);
	read->range = weir_packet_range(pkt);
	return true;
}

static u64 weir_atomic_outcome(const struct weir_atomic *op, u64 old)
{
	u64 mask = op->swap_add_mask;

	/* With the last bit of each field cleared, no carry can leave a field. */
	if (!op->swap)
		return ((old & ~mask) + (op->swap_add & ~mask)) ^
		       ((old ^ op->swap_add) & mask);
	if ((old ^ op->compare) & op->compare_mask)
		return old;
	return (old & ~mask) | (op->swap_add & mask);
}

/* Returns the word's old value. It is in the host's own byte order. */
static u64 weir_atomic_apply(const struct weir_atomic *op, u64 *word)
{
	u64 old = READ_ONCE(*word);

	while (!weir_cmpxchg(word, &old, weir_atomic_outcome(op, old)))
		;
	return old;
}

/* Apply @op to the word that @pkt names, for a request of this @kind. */
static bool weir_resp_modify_word(struct weir_qp *qp, const struct weir_packet *pkt,
				  const struct weir_atomic *op, u32 kind, u32 access)
{
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(qp, &range, 0, access);
	struct weir_read *read = NULL;
	u32 len = WEIR_ATOMIC_SIZE;
	void *word;
	u64 old;

	if (pkt->addr % WEIR_ATOMIC_SIZE || !(le32_to_cpu(qp->attr.access) & access))
		return weir_resp_invalid(qp);

	/* Behind a gap or a zero-based key, the word itself may not be aligned. */
	word = weir_cursor_next(&cur, &len, true);
	if (word && len == WEIR_ATOMIC_SIZE && !((unsigned long)word % len))
		read = weir_resp_add_read(qp, kind, 0);
	if (read) {
		old = weir_atomic_apply(op, word);
		if (kind == WEIR_PKT_ATOMIC)
			read->result = old;
		weir_count(qp->hca, WEIR_CNT_ATOMICS);
	}
	weir_cursor_end(&cur);

	if (!word)
		return weir_resp_denied(qp, pkt);
	return read || weir_resp_invalid(qp);
}

static bool weir_resp_atomic(struct weir_qp *qp, const struct weir_packet *pkt)
{
	if (pkt->len)
		return weir_resp_invalid(qp);
	return weir_resp_modify_word(qp, pkt, &pkt->atomic, WEIR_PKT_ATOMIC,
				     WEIR_ACCESS_REMOTE_ATOMIC);
}

/* An atomic write is a swap that compares no bit, and tells nothing. */
static bool weir_resp_store(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_atomic op = { .swap = true, .swap_add_mask = ~0ULL };

	if (pkt->len != WEIR_ATOMIC_SIZE || pkt->dma_len != WEIR_ATOMIC_SIZE)
		return weir_resp_invalid(qp);
	memcpy(&op.swap_add, pkt->payload, sizeof(op.swap_add));
	return weir_resp_modify_word(qp, pkt, &op, WEIR_PKT_STORE,
				     WEIR_ACCESS_REMOTE_WRITE);
}

/* No region has the right to a flush for persistence. */
static bool weir_resp_flush(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(qp, &range, 0, WEIR_ACCESS_FLUSH);
	u32 types = pkt->flush & ~WEIR_FLUSH_WHOLE_MR;
	bool allowed;

	if (pkt->len || !types || types & ~(WEIR_FLUSH_GLOBAL | WEIR_FLUSH_PERSISTENT))
		return weir_resp_invalid(qp);

	cur.key_only = pkt->flush & WEIR_FLUSH_WHOLE_MR;
	allowed = types == WEIR_FLUSH_GLOBAL && weir_cursor_check(&cur);
	weir_cursor_end(&cur);
	if (!allowed)
		return weir_resp_denied(qp, pkt);

	/* Every CPU sees the earlier WRITEs before the answer can leave. */
	virt_mb();
	return weir_resp_add_read(qp, WEIR_PKT_FLUSH, 0) || weir_resp_invalid(qp);
}

/* Whether a packet can come at this point of a message, at its size. */
static bool weir_resp_fits(const struct weir_qp *qp,
			   const struct weir_packet *pkt, u32 kind)
{
	if (qp->resp.kind != (pkt->flags & WEIR_PKT_FIRST ? 0 : kind))
		return false;
	return pkt->flags & WEIR_PKT_LAST ? pkt->len <= weir_qp_mtu(qp) :
					    pkt->len == weir_qp_mtu(qp);
}

/* Returns false if the packet was not taken. */
static bool weir_resp_execute(struct weir_qp *qp, const struct weir_packet *pkt)
{
	u32 kind = pkt->flags & (WEIR_PKT_SEND | WEIR_PKT_WRITE | WEIR_PKT_FETCH);
	struct weir_responder *resp = &qp->resp;
	bool done;

	if (!weir_resp_fits(qp, pkt, kind))
		done = weir_resp_invalid(qp);
	else if (kind == WEIR_PKT_SEND)
		done = weir_resp_send(qp, pkt);
	else if (kind == WEIR_PKT_WRITE)
		done = weir_resp_write(qp, pkt);
	else if (kind == WEIR_PKT_READ)
		done = weir_resp_read(qp, pkt);
	else if (kind == WEIR_PKT_FLUSH)
		done = weir_resp_flush(qp, pkt);
	else if (kind == WEIR_PKT_STORE)
		done = weir_resp_store(qp, pkt);
	else
		done = weir_resp_atomic(qp, pkt);
	if (!done)
		return false;

	if (pkt->flags & WEIR_PKT_LAST) {
		resp->kind = 0;
		resp->offset = 0;
		resp->msn++;
	} else {
		resp->kind = kind;
		resp->offset += pkt->len;
	}
	return true;
}

static void weir_resp_rc_next(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &qp->resp;

	if (!weir_resp_execute(qp, pkt))
		return;

	resp->psn += pkt->flags & WEIR_PKT_READ ? weir_qp_packets(qp, pkt->dma_len) : 1;
	resp->gap_reported = false;

	/* A NAK for a gap still holds for the packets that were thrown away. */
	if (resp->reply_due && resp->syndrome == WEIR_SYN_SEQUENCE)
		return;
	if (pkt->flags & WEIR_PKT_FETCH)
		resp->reply_due = false;
	else if (resp->reply_due || pkt->ack_req || pkt->flags & WEIR_PKT_LAST)
		weir_resp_reply(resp, WEIR_SYN_ACK);
}

static void weir_resp_rc(struct weir_qp *qp, const struct weir_packet *pkt, u32 psn)
{
	struct weir_responder *resp = &qp->resp;

	if (psn == resp->psn) {
		weir_resp_rc_next(qp, pkt);
	} else if (weir_before(psn, resp->psn)) {
		weir_qp_drop(qp, WEIR_CNT_RX_DUPLICATE);
		if (pkt->flags & WEIR_PKT_FETCH)
			weir_resp_replay(qp, pkt, psn);
		else
			weir_resp_ack(resp);
	} else {
		weir_qp_drop(qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
		if (!resp->gap_reported)
			weir_resp_defer(qp, WEIR_SYN_SEQUENCE);
	}
}

/* A message may begin at any PSN, but for the recent past, which is a duplicate. */
static void weir_resp_uc(struct weir_qp *qp, const struct weir_packet *pkt, u32 psn)
{
	struct weir_responder *resp = &qp->resp;
	bool first = pkt->flags & WEIR_PKT_FIRST;

	if (resp->established && resp->psn - psn - 1 < WEIR_UC_HISTORY) {
		weir_qp_drop(qp, WEIR_CNT_RX_DUPLICATE);
		return;
	}

	if (first ? resp->kind : !resp->kind || psn != resp->psn)
		weir_resp_abandon(qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	resp->psn = psn + 1;
	if (first || resp->kind)
		weir_resp_execute(qp, pkt);
}

void weir_resp_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_responder *resp = &qp->resp;
	u32 psn = weir_psn_expand(pkt->psn, resp->psn);

	if (resp->failing || qp->broken) {
		weir_qp_drop(qp, WEIR_CNT_RX_BAD_QP_STATE);
		return;
	}
	if (qp->state == WEIR_QPS_RTR && !resp->established)
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_ESTABLISHED);

	if (qp->type == WEIR_QPT_UC)
		weir_resp_uc(qp, pkt, psn);
	else
		weir_resp_rc(qp, pkt, psn);
	resp->established = true;
}
