// SPDX-License-Identifier: GPL-2.0
/* The receive context. */
#include "recv.h"

/*
 * Take the next receive for a message, with *@cause saying whether it is sound. Until
 * that is completed, each call gives the same one. One of fewer than @min_len bytes stays
 * posted, and gives WEIR_CAUSE_RECEIVE_LENGTH. Returns false if there is none. This reads the
 * driver's index every time, so no RNR NAK is ever stale.
 */
bool weir_recv_take(struct weir_recv *recv, const struct weir_recv_source *source, u32 min_len,
		    enum weir_cause *cause)
{
	struct weir_wq *rq = source->rq;

	weir_assert_held(recv->parent->lock);

	if (recv->off_ring) {
		*cause = recv->wr.len < min_len ? WEIR_CAUSE_RECEIVE_LENGTH : WEIR_CAUSE_NONE;
		return true;
	}

	recv->source = *source;
	if (source->srq) {
		if (!weir_srq_take(source->srq, recv->parent, min_len, &recv->wr, cause))
			return false;
		recv->off_ring = *cause != WEIR_CAUSE_RECEIVE_LENGTH;
		return true;
	}

	if (!weir_wq_is_enabled(rq, rq->tail) || !weir_wq_is_posted(rq, rq->tail))
		return false;
	*cause = weir_recv_wr_fetch(recv->parent->hca, &rq->ring, rq->tail, min_len, &recv->wr);
	return true;
}

void weir_recv_complete(struct weir_recv *recv, struct weir_cqe *cqe, bool solicited)
{
	const struct weir_srq *srq = recv->source.srq;

	cqe->ctrl |= cpu_to_le32(WEIR_CQE_RECV);
	cqe->index = srq ? recv->wr.tag : weir_wq_advance(recv->source.rq);
	if (srq && srq->xrc_cq) {
		cqe->ctrl |= cpu_to_le32(WEIR_CQE_XRC);
		cqe->handle = cpu_to_le32(srq->obj.number);
		cqe->src_qp = cpu_to_le32(recv->parent->qp->number);
	}
	recv->off_ring = false;
	recv->drawn = false;
	weir_wq_report(recv->parent, recv->source.cq, cqe, solicited);
}

void weir_recv_fail(struct weir_recv *recv, enum weir_cause cause)
{
	struct weir_cqe cqe = { .ctrl = weir_wq_error_bits(recv->source.rq, cause) };

	if (recv->source.cq)
		weir_recv_complete(recv, &cqe, false);
}

/* An XRC SRQ is going. A receive that has been taken from it will not complete. */
void weir_recv_forget(struct weir_recv *recv, const struct weir_srq *srq)
{
	weir_assert_held(recv->parent->lock);

	if (recv->source.srq != srq)
		return;
	recv->source.srq = NULL;
	recv->source.cq = NULL;
	recv->off_ring = false;
	recv->drawn = false;
}

/* The driver must get the tag of a shared receive back, whatever becomes of the QP. */
void weir_recv_flush(struct weir_recv *recv)
{
	if (recv->off_ring)
		weir_recv_fail(recv, WEIR_CAUSE_FLUSHED);
	recv->drawn = false;
}
