// SPDX-License-Identifier: GPL-2.0
/* Outstanding work requests, from their admission to their completion. */
#include "cross.h"
#include "outbound.h"

/* @nr_wqes is a power of two. */
void weir_outbound_init(struct weir_outbound *out, struct weir_qp *qp, struct weir_wqe *wqes,
			u32 nr_wqes)
{
	out->qp = qp;
	out->wqes = wqes;
	out->mask = nr_wqes - 1;
}

void weir_outbound_reset(struct weir_outbound *out)
{
	out->nr_rd_atomics = 0;
	out->nr_messages = 0;
	out->nr_deferred = 0;
	out->sge_valid = false;
}

/* Fetch a descriptor again. It must still fit the PSNs that it was given. */
static enum weir_cause weir_outbound_refetch(struct weir_outbound *out, u32 index,
					     struct weir_send_wr *wr)
{
	const struct weir_wqe *wqe = weir_outbound_wqe(out, index);

	if (weir_qp_fetch_send(out->qp, index, wr) || wr->opcode != wqe->opcode ||
	    wr->len != wqe->len)
		return WEIR_CAUSE_REWRITTEN;
	return WEIR_CAUSE_NONE;
}

/* Whether an outstanding request still needs the key that @wr invalidates. */
static bool weir_outbound_uses_key(struct weir_outbound *out, const struct weir_send_wr *wr)
{
	u32 key = le32_to_cpu(wr->desc.key), i;
	struct weir_qp *qp = out->qp;

	for (i = qp->sq.tail; i != qp->sq.head; i++) {
		const struct weir_wqe *wqe = weir_outbound_wqe(out, i);

		if (wr->opcode == WEIR_OP_LOCAL_INV) {
			if (wqe->keyed_sge &&
			    weir_send_desc_has_key(qp->hca, &qp->sq.ring, i, wqe->keyed_sge, key))
				return true;
		} else if (weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC) &&
			   weir_send_desc_has_rkey(qp->hca, &qp->sq.ring, i, key)) {
			return true;
		}
	}
	return false;
}

static bool weir_outbound_will_invalidate(struct weir_outbound *out, __le32 key)
{
	u32 i;

	for (i = out->qp->sq.tail; i != out->qp->sq.head; i++) {
		const struct weir_wqe *wqe = weir_outbound_wqe(out, i);

		if (wqe->deferred && !((wqe->key ^ le32_to_cpu(key)) & WEIR_KEY_INDEX))
			return true;
	}
	return false;
}

/*
 * Whether nobody could tell that @wr has begun before the deferred invalidations. A READ
 * tells the peer's consumer nothing, and its data is placed only after they have run.
 */
static bool weir_outbound_may_pass(struct weir_outbound *out, const struct weir_send_wr *wr)
{
	switch (wr->opcode) {
	case WEIR_OP_READ:
		return !weir_outbound_will_invalidate(out, wr->desc.rdma.rkey);
	case WEIR_OP_REG_MR:
	case WEIR_OP_REG_PI:
		return !weir_outbound_will_invalidate(out, wr->desc.key);
	default:
		return false;
	}
}

/* Whether @wr must wait for earlier work, whose completion runs the send queue again. */
static bool weir_outbound_is_fenced(struct weir_outbound *out, const struct weir_send_wr *wr)
{
	bool fence = wr->ctrl & WEIR_DESC_FENCE;

	/* The peer's consumer can hold a message up, and with it all that is behind a fence. */
	if (wr->opcode == WEIR_OP_LOCAL_INV && fence)
		return out->nr_messages;
	if (wr->opcode == WEIR_OP_LOCAL_INV)
		return out->nr_deferred || weir_outbound_uses_key(out, wr);
	if (out->nr_deferred && !weir_outbound_may_pass(out, wr))
		return true;
	if (!out->nr_rd_atomics)
		return false;
	/* The peer could not replay a lost READ response from a dead key. */
	return fence || (wr->opcode == WEIR_OP_SEND_INV && weir_outbound_uses_key(out, wr));
}

static enum weir_cause weir_run_memory_op(struct weir_qp *qp, const struct weir_send_wr *wr)
{
	u32 key = le32_to_cpu(wr->desc.key);
	enum weir_cause cause;

	if (wr->opcode == WEIR_OP_REG_MR || wr->opcode == WEIR_OP_REG_PI)
		cause = weir_mr_register(qp->hca, &qp->accessor, &wr->desc,
					 wr->opcode == WEIR_OP_REG_PI);
	else if (wr->opcode == WEIR_OP_BIND_MW)
		cause = weir_mw_bind(qp->hca, &qp->accessor, key, &wr->desc.bind);
	else
		cause = weir_mr_invalidate(qp->hca, &qp->accessor, key, false);
	if (unlikely(cause))
		weir_wq_refuse_key(&qp->sq, cause, key);
	return cause;
}

static u8 weir_wr_keyed_sge(const struct weir_send_wr *wr)
{
	u32 i;

	for (i = 0; i < wr->nr_sge; i++)
		if (wr->sge[i].key != cpu_to_le32(WEIR_LOCAL_DMA_KEY))
			return wr->nr_sge;
	return 0;
}

/*
 * Begin the next descriptor. This happens once for each, with all before it
 * begun, so here is where a local operation runs, or is deferred, and never runs again.
 */
static bool weir_outbound_admit(struct weir_outbound *out, u32 psn, struct weir_send_wr *wr)
{
	struct weir_qp *qp = out->qp;
	struct weir_wq *sq = &qp->sq;
	bool deferred = false;
	enum weir_cause cause;

	if (sq->head - sq->tail > out->mask || !weir_qp_has_send(qp, sq->head))
		return false;

	cause = weir_qp_fetch_send(qp, sq->head, wr);
	if (!cause &&
	    (weir_outbound_is_fenced(out, wr) || !weir_qp_draw_send(qp, sq->head, &cause)))
		return false;
	if (!cause && weir_op_in(wr->opcode, WEIR_OPS_CROSS)) {
		if (!weir_cross_run(qp, wr, &cause))
			return false;
	} else if (!cause && weir_op_in(wr->opcode, WEIR_OPS_MEMORY)) {
		deferred = wr->opcode == WEIR_OP_LOCAL_INV && wr->ctrl & WEIR_DESC_FENCE &&
			   sq->tail != sq->head;
		if (!deferred)
			cause = weir_run_memory_op(qp, wr);
	}

	*weir_outbound_wqe(out, sq->head++) = (struct weir_wqe) {
		.psn = psn,
		.len = deferred ? le32_to_cpu(wr->desc.key) : wr->len,
		.opcode = wr->opcode,
		.cause = cause,
		.keyed_sge = weir_wr_keyed_sge(wr),
		.signaled = wr->ctrl & WEIR_DESC_SIGNALED,
		.deferred = deferred,
	};
	out->nr_deferred += deferred;
	out->nr_messages += weir_op_in(wr->opcode, WEIR_OPS_MESSAGE);
	out->nr_rd_atomics += weir_op_in(wr->opcode, WEIR_OPS_RD_ATOMIC);
	return true;
}

/*
 * Get the request at @index ready to be sent, with its descriptor in @wr unless it is
 * local. If @index is sq.head, the request begins, at @psn. Returns NULL if it cannot
 * begin yet, or has failed.
 */
struct weir_wqe *weir_outbound_load(struct weir_outbound *out, u32 index, u32 psn,
				    struct weir_send_wr *wr)
{
	struct weir_wqe *wqe = weir_outbound_wqe(out, index);

	weir_assert_held(&out->qp->lock);

	if (index == out->qp->sq.head) {
		if (!weir_outbound_admit(out, psn, wr))
			return NULL;
	} else if (!wqe->cause && !weir_op_in(wqe->opcode, WEIR_OPS_LOCAL)) {
		wqe->cause = weir_outbound_refetch(out, index, wr);
	}
	return wqe->cause ? NULL : wqe;
}

static enum weir_cause weir_outbound_load_sge(struct weir_outbound *out)
{
	struct weir_send_wr wr __uninitialized;

	if (weir_outbound_refetch(out, out->qp->sq.tail, &wr))
		return WEIR_CAUSE_REWRITTEN;
	memcpy(out->sge, wr.sge, wr.nr_sge * sizeof(*wr.sge));
	out->sge_valid = true;
	return WEIR_CAUSE_NONE;
}

static bool weir_response_fits(const struct weir_qp *qp, const struct weir_wqe *wqe,
			       const struct weir_packet *pkt, u32 i)
{
	if (pkt->flags & WEIR_PKT_ATOMIC_ACK)
		return weir_op_in(wqe->opcode, WEIR_OPS_ATOMIC) && !pkt->len;
	return weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC & ~WEIR_OPS_ATOMIC) &&
	       pkt->len == weir_qp_payload(qp, wqe->len, i);
}

/*
 * Place packet @i of the response to the oldest request. If this returns false, either the
 * request has a cause, or its memory is not ready and the packet must come again.
 */
bool weir_outbound_place(struct weir_outbound *out, const struct weir_packet *pkt, u32 i)
{
	struct weir_wqe *wqe = weir_outbound_oldest(out);
	enum weir_cause cause = WEIR_CAUSE_NONE;
	struct weir_qp *qp = out->qp;
	enum weir_mem_status placed;
	struct weir_cursor cur;

	weir_assert_held(&qp->lock);

	if (!weir_response_fits(qp, wqe, pkt, i))
		cause = WEIR_CAUSE_RESPONSE;
	else if (!out->sge_valid)
		cause = weir_outbound_load_sge(out);
	if (cause) {
		wqe->cause = cause;
		return false;
	}

	cur = weir_outbound_cursor(out, i);
	if (pkt->flags & WEIR_PKT_ATOMIC_ACK)
		placed = weir_cursor_write(&cur, (const u8 *)&pkt->result, sizeof(pkt->result));
	else
		placed = weir_cursor_write(&cur, pkt->payload, pkt->len);
	if (placed == WEIR_MEM_DENIED)
		wqe->cause = qp->sq.refusal.cause;
	return !placed;
}

/* The peer has refused the oldest request. Note what that had asked of it. */
void weir_outbound_refused(struct weir_outbound *out, enum weir_cause cause)
{
	struct weir_wq *sq = &out->qp->sq;
	struct weir_send_wr wr;

	sq->refusal.cause = WEIR_CAUSE_NONE;
	if (weir_outbound_refetch(out, sq->tail, &wr) || weir_op_in(wr.opcode, WEIR_OPS_SEND))
		return;
	if (wr.opcode == WEIR_OP_SEND_INV) {
		weir_wq_refuse_key(sq, cause, le32_to_cpu(wr.desc.key));
		return;
	}

	weir_wq_refuse_key(sq, cause, le32_to_cpu(wr.desc.rdma.rkey));
	if (wr.opcode == WEIR_OP_FLUSH)
		return;
	sq->refusal.flags |= WEIR_REASON_RANGE;
	sq->refusal.addr = wr.desc.rdma.addr;
	sq->refusal.length = cpu_to_le32(wr.opcode == WEIR_OP_ATOMIC_WRITE ? WEIR_ATOMIC_SIZE :
									     wr.len);
	if (wr.opcode == WEIR_OP_READ)
		sq->refusal.access = WEIR_ACCESS_REMOTE_READ;
	else if (weir_op_in(wr.opcode, WEIR_OPS_ATOMIC))
		sq->refusal.access = WEIR_ACCESS_REMOTE_ATOMIC;
	else
		sq->refusal.access = WEIR_ACCESS_REMOTE_WRITE;
}

static void weir_outbound_run_deferred(struct weir_outbound *out, struct weir_wqe *wqe)
{
	struct weir_qp *qp = out->qp;

	wqe->cause = weir_mr_invalidate(qp->hca, &qp->accessor, wqe->key, false);
	if (unlikely(wqe->cause))
		weir_wq_refuse_key(&qp->sq, wqe->cause, wqe->key);
	wqe->len = 0;
	wqe->deferred = false;
	out->nr_deferred--;
}

/* Complete the oldest request, with the cause that it has. */
void weir_outbound_complete(struct weir_outbound *out)
{
	struct weir_wqe *wqe = weir_outbound_oldest(out);

	weir_assert_held(&out->qp->lock);

	if (wqe->deferred)
		weir_outbound_run_deferred(out, wqe);
	out->nr_messages -= weir_op_in(wqe->opcode, WEIR_OPS_MESSAGE);
	if (weir_op_in(wqe->opcode, WEIR_OPS_RD_ATOMIC)) {
		out->nr_rd_atomics--;
		out->sge_valid = false;
	}
	if (unlikely(wqe->cause))
		weir_qp_fail_send(out->qp, wqe->cause);
	else
		weir_wq_complete(&out->qp->sq, WEIR_CAUSE_NONE, wqe->len, wqe->signaled);
}
