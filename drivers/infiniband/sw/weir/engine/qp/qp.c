// SPDX-License-Identifier: GPL-2.0
/* What a QP's state means for its queues, and the ways into the error states. */
#include "qp.h"

/* Enter the error state, in which all work, old or new, is flushed. */
void weir_qp_enter_error(struct weir_qp *qp)
{
	bool entering = qp->state != WEIR_QPS_ERR;

	weir_assert_held(&qp->lock);

	qp->state = WEIR_QPS_ERR;
	qp->transport->stop(qp);
	weir_waiter_cancel(&qp->waiter);
	weir_wq_flush(&qp->sq, WEIR_MAX_WQ_DEPTH);
	weir_wq_flush(&qp->rq, WEIR_MAX_WQ_DEPTH);
	weir_recv_flush(&qp->recv);
	if (entering && qp->srq && qp->type != WEIR_QPT_XRC_TGT)
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_LAST_RECEIVE);
}

static void weir_qp_report(struct weir_qp *qp, const char *what)
{
	weir_count(qp->hca, WEIR_CNT_QP_ERRORS);
	trace_weir_qp_error(qp->hca->guid, qp->obj.number, what);
}

/* Enter the error state by the device's own decision. The tracepoint shows @what has failed. */
void weir_qp_fail(struct weir_qp *qp, const char *what)
{
	weir_qp_report(qp, what);
	weir_qp_enter_error(qp);
}

/* Complete the receive that has been taken. The caller says what becomes of the QP. */
void weir_qp_fail_recv(struct weir_qp *qp, enum weir_cause cause)
{
	weir_qp_explain(qp, &qp->rq, cause);
	weir_recv_fail(&qp->recv, cause);
}

/* Complete the oldest send. Without acknowledgements, receiving can go on. */
void weir_qp_fail_send(struct weir_qp *qp, enum weir_cause cause)
{
	weir_qp_explain(qp, &qp->sq, cause);
	weir_wq_complete(&qp->sq, cause, 0, true);
	weir_qp_report(qp, "send");
	if (weir_qp_is_reliable(qp)) {
		weir_qp_enter_error(qp);
		return;
	}
	qp->state = WEIR_QPS_SQE;
	weir_wq_flush(&qp->sq, WEIR_MAX_WQ_DEPTH);
}

static void weir_qp_check_drained(struct weir_qp *qp)
{
	if (qp->state == WEIR_QPS_SQD) {
		if (qp->sq.tail != qp->sq.head)
			return;
		if (qp->drained_event)
			weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_DRAINED);
	}
	qp->draining = false;
}

static void weir_qp_request_page(struct weir_qp *qp, struct weir_page_fault *fault)
{
	if (likely(fault->state != WEIR_PAGE_MISSING))
		return;
	fault->state = WEIR_PAGE_REQUESTED;
	weir_count(qp->hca, WEIR_CNT_PAGE_FAULTS);
	weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_PAGE_FAULT);
}

/* This acts on what has happened to the queues while the QP was locked. */
void weir_qp_unlock(struct weir_qp *qp)
{
	if (unlikely(qp->queues.broken) && qp->state != WEIR_QPS_ERR) {
		weir_qp_explain(qp, &qp->sq, qp->queues.broken);
		weir_qp_fail(qp, "queue");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_FATAL);
	}
	if (unlikely(qp->draining))
		weir_qp_check_drained(qp);
	weir_qp_request_page(qp, &qp->sq.page_fault);
	weir_qp_request_page(qp, &qp->rq.page_fault);
	weir_unlock(&qp->lock);
}

/*
 * Whether the send descriptor at @index may begin. A queue that is held wants no
 * doorbell, since whatever ends the hold runs its task.
 */
bool weir_qp_has_send(struct weir_qp *qp, u32 index)
{
	weir_assert_held(&qp->lock);

	if (likely(qp->state == WEIR_QPS_RTS && !weir_waiter_cq(&qp->waiter) &&
		   weir_wq_has_ring(&qp->sq) && weir_wq_is_enabled(&qp->sq, index)))
		return weir_wq_watch(&qp->sq, index);
	weir_wq_need_kick(&qp->sq, false);
	return false;
}

enum weir_cause weir_qp_fetch_send(struct weir_qp *qp, u32 index, struct weir_send_wr *wr)
{
	u32 opcodes = qp->transport->opcodes;
	enum weir_cause cause;

	weir_assert_held(&qp->lock);

	if (!(qp->flags & WEIR_QP_CROSS_CHANNEL))
		opcodes &= ~WEIR_OPS_CROSS;
	if (qp->wire == WEIR_WIRE_XRC)
		opcodes &= ~WEIR_OPS_MASKED;
	cause = weir_send_wr_fetch(qp->hca, &qp->sq.ring, index, opcodes, wr);
	if (!qp->attr.max_rd_atomic && weir_op_in(wr->opcode, opcodes & WEIR_OPS_RD_ATOMIC))
		return WEIR_CAUSE_NO_RD_ATOMIC;
	return cause;
}

/* For an XRC target. Returns false unless @pkt names an SRQ that its message may use. */
bool weir_qp_choose_srq(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_srq *srq = weir_srq_find(qp->hca, pkt->xrc_srq);

	weir_assert_held(&qp->lock);

	if (!srq || !srq->xrc_cq || srq->xrc_domain != qp->xrc_domain)
		return false;
	if (!(pkt->flags & WEIR_PKT_FIRST))
		return srq == qp->srq;
	/* A first packet that comes again must name the SRQ whose receive it has taken. */
	if (qp->recv.off_ring && qp->recv.source.srq != srq)
		return false;
	qp->srq = srq;
	qp->accessor.pd = srq->pd;
	return true;
}

/* Whether a message would find a receive. If not, only a plain queue asks for a doorbell. */
bool weir_qp_has_recv(struct weir_qp *qp)
{
	struct weir_wq *rq = &qp->rq;

	if (qp->srq)
		return weir_srq_has_receive(qp->hca, qp->srq);
	/* Its XRC SRQ has gone, and the message would be refused. */
	if (!weir_wq_has_ring(rq))
		return true;
	if (rq->managed)
		return weir_wq_is_enabled(rq, rq->tail) && weir_wq_is_posted(rq, rq->tail);
	return weir_wq_watch(rq, rq->tail);
}

/* Find the queue for a new message, and take a receive from it; see weir_recv_take(). */
bool weir_qp_take_recv(struct weir_qp *qp, u32 min_len, enum weir_cause *cause)
{
	struct weir_recv_source source = {
		.rq = &qp->rq,
		.srq = qp->srq,
		.cq = weir_qp_cq(qp, &qp->rq),
		.accessor = qp->accessor,
	};

	if (qp->srq)
		source.accessor.pd = qp->srq->pd;
	if (!weir_recv_take(&qp->recv, &source, min_len, cause))
		return false;
	/* A message that has had to wait for a page takes its receive again. */
	if (unlikely(qp->faults.selection) && !*cause && !qp->recv.drawn) {
		qp->recv.drawn = true;
		*cause = weir_qp_draw(qp, &qp->rq);
	}
	return true;
}

/* A message of @len bytes has ended with @last. @cqe has what is not in there. */
void weir_qp_complete_recv(struct weir_qp *qp, struct weir_cqe *cqe,
			   const struct weir_packet *last, u32 len)
{
	cqe->length = cpu_to_le32(len);
	if (last->flags & WEIR_PKT_WRITE)
		cqe->ctrl |= cpu_to_le32(WEIR_CQE_WRITE);
	if (last->flags & WEIR_PKT_IMM) {
		cqe->ctrl |= cpu_to_le32(WEIR_CQE_IMM);
		cqe->imm = last->imm;
	}
	if (last->flags & WEIR_PKT_IETH) {
		cqe->ctrl |= cpu_to_le32(WEIR_CQE_INV);
		cqe->key = cpu_to_le32(last->rkey);
	}
	weir_recv_complete(&qp->recv, cqe, last->solicited);
}
