// SPDX-License-Identifier: GPL-2.0
/*
 * Work queues: the one way in for descriptors, and the one way out. The host may
 * rewrite its rings at any moment, so nothing is used but a checked copy.
 */
#include "qp.h"

#define WEIR_SEND_CTRL_BITS	(WEIR_PHASE | WEIR_DESC_SIGNALED | \
				 WEIR_DESC_SOLICITED | WEIR_DESC_FENCE | \
				 WEIR_DESC_INLINE | WEIR_DESC_OPCODE | \
				 WEIR_DESC_COUNT)
#define WEIR_RECV_CTRL_BITS	(WEIR_PHASE | WEIR_DESC_COUNT)

/* Whether the host has posted the descriptor at @index, which is not finished. */
static bool weir_wq_posted(struct weir_qp *qp, struct weir_wq *wq, u32 index)
{
	u32 posted = weir_ring_host_index(qp->hca, &wq->ring) - wq->tail;

	if (posted > weir_ring_depth(&wq->ring) || posted < index - wq->tail) {
		weir_count(qp->hca, WEIR_CNT_BAD_RING_INDEX);
		qp->broken = true;
		return false;
	}
	return posted > index - wq->tail;
}

static void weir_wq_need_kick(struct weir_qp *qp, struct weir_wq *wq, bool need)
{
	if (wq->need_kick == need)
		return;
	wq->need_kick = need;
	weir_ring_need_kick(qp->hca, &wq->ring, need);
}

/* The same, and if it has not, it will ring when it does. */
static bool weir_wq_poll(struct weir_qp *qp, struct weir_wq *wq, u32 index)
{
	if (!weir_wq_posted(qp, wq, index)) {
		if (wq->need_kick)
			return false;
		weir_wq_need_kick(qp, wq, true);
		if (!weir_wq_posted(qp, wq, index))
			return false;
	}
	weir_wq_need_kick(qp, wq, false);
	return true;
}

static bool weir_wq_enabled(struct weir_qp *qp, struct weir_wq *wq, u32 index)
{
	return likely(!wq->managed) || weir_gate_open(qp, wq, index);
}

/*
 * Whether the send descriptor at @index may begin. A queue that is held wants no
 * doorbell, since whatever ends the hold runs its task.
 */
bool weir_sq_poll(struct weir_qp *qp, u32 index)
{
	if (likely(qp->state == WEIR_QPS_RTS && !weir_waiter_cq(&qp->waiter) &&
		   weir_wq_enabled(qp, &qp->sq, index)))
		return weir_wq_poll(qp, &qp->sq, index);
	weir_wq_need_kick(qp, &qp->sq, false);
	return false;
}

/* Leave the send queue to the task, which asks for doorbells again when it is done. */
void weir_sq_defer(struct weir_qp *qp)
{
	weir_wq_need_kick(qp, &qp->sq, false);
	weir_task_schedule(&qp->send_task);
}

/* Step over the descriptor at the tail. Returns what its completion calls it. */
static __le32 weir_wq_advance(struct weir_qp *qp, struct weir_wq *wq)
{
	if (wq == &qp->rq && qp->srq) {
		qp->resp.recv_taken = false;
		return qp->resp.recv.tag;
	}

	wq->finished++;
	/* We have read all that the host may reuse once it sees the index. */
	virt_store_release(&weir_ring_record(qp->hca, &wq->ring)->dev_index,
			   cpu_to_le32(wq->tail + 1));
	return cpu_to_le32(wq->tail++);
}

/* Finish the descriptor at the tail, with the entry @cqe if there is one. */
static void weir_wq_finish(struct weir_qp *qp, struct weir_wq *wq,
			   struct weir_cqe *cqe, bool solicited)
{
	__le32 index = weir_wq_advance(qp, wq);

	if (!cqe)
		return;

	if (wq == &qp->rq)
		cqe->ctrl |= cpu_to_le32(WEIR_CQE_RECV);
	cqe->handle = cpu_to_le32(qp->events.handle);
	cqe->index = index;
	if (!weir_cq_add(wq->cq, cqe, solicited))
		qp->broken = true;
}

static void weir_wq_fail(struct weir_qp *qp, struct weir_wq *wq,
			 enum weir_wc_status status)
{
	struct weir_cqe cqe = {
		.ctrl = le32_encode_bits(status, WEIR_CQE_STATUS),
	};

	if (status == WEIR_WC_FLUSHED) {
		weir_count(qp->hca, WEIR_CNT_FLUSHED_COMPLETIONS);
	} else {
		weir_count(qp->hca, WEIR_CNT_ERROR_COMPLETIONS);
		trace_weir_work_error(qp->hca->guid, qp->obj.number, wq == &qp->rq, status);
	}
	weir_wq_finish(qp, wq, &cqe, false);
}

/*
 * A change of state flushes all that is posted. Later work has a smaller @budget,
 * since one store to its index lets a host fill the queue again.
 */
void weir_wq_flush(struct weir_qp *qp, struct weir_wq *wq, u32 budget)
{
	budget = min(budget, weir_ring_depth(&wq->ring));
	while (weir_wq_poll(qp, wq, wq->tail)) {
		if (!budget--) {
			weir_task_schedule(&qp->send_task);
			break;
		}
		weir_wq_fail(qp, wq, WEIR_WC_FLUSHED);
	}
}

/* Copy what follows a descriptor's @header bytes, if it is within the stride. */
static bool weir_wq_copy_tail(const struct weir_ring *ring, void *dst,
			      const u8 *desc, u32 header, u32 len)
{
	if (header + len > 1U << ring->log_stride)
		return false;
	memcpy(dst, desc + header, len);
	/* From here on, only the copy is read. */
	barrier();
	return true;
}

/* Copy a scatter list, and add its lengths up. */
static bool weir_wq_copy_list(const struct weir_ring *ring, struct weir_sge *sge,
			      const u8 *desc, u32 header, u32 count, u64 *total)
{
	if (count > WEIR_MAX_SGE ||
	    !weir_wq_copy_tail(ring, sge, desc, header, count * sizeof(*sge)))
		return false;

	for (*total = 0; count; count--, sge++)
		*total += le32_to_cpu(sge->length);
	return true;
}

static bool weir_wq_ctrl_valid(const struct weir_ring *ring, u32 index, u32 ctrl,
			       u32 known)
{
	return !(ctrl & ~known) &&
	       (ctrl & WEIR_PHASE) == weir_phase(index, ring->log_depth);
}

static bool weir_sq_opcode_valid(const struct weir_qp *qp,
				 const struct weir_send_wr *wr)
{
	bool connected = !weir_qp_is_datagram(qp);
	bool bare = !(wr->ctrl & (WEIR_DESC_INLINE | WEIR_DESC_COUNT));

	/* Only RC can have any of these outstanding. */
	if (wr->opcode == WEIR_OP_FLUSH || wr->opcode == WEIR_OP_ATOMIC_WRITE)
		return qp->attr.max_rd_atomic && bare;
	if (weir_op_fetches(wr->opcode))
		return qp->attr.max_rd_atomic && !(wr->ctrl & WEIR_DESC_INLINE);

	if (weir_op_is_cross(wr->opcode))
		return qp->type == WEIR_QPT_RC && qp->flags & WEIR_QP_CROSS_CHANNEL && bare;
	if (weir_op_is_local(wr->opcode))
		return connected && bare;

	switch (wr->opcode) {
	case WEIR_OP_SEND:
	case WEIR_OP_SEND_IMM:
		return true;
	case WEIR_OP_SEND_INV:
	case WEIR_OP_WRITE:
	case WEIR_OP_WRITE_IMM:
		return connected;
	default:
		return false;
	}
}

enum weir_wc_status weir_sq_fetch(struct weir_qp *qp, u32 index,
				  struct weir_send_wr *wr)
{
	const struct weir_ring *ring = &qp->sq.ring;
	const u8 *desc = weir_ring_entry(qp->hca, ring, index);
	u32 header = sizeof(wr->desc), count;
	u64 total;

	weir_wq_copy_tail(ring, &wr->desc, desc, 0, header);
	wr->ctrl = le32_to_cpu(wr->desc.ctrl);
	wr->opcode = FIELD_GET(WEIR_DESC_OPCODE, wr->ctrl);
	wr->nr_sge = 0;
	wr->len = 0;
	if (!weir_wq_ctrl_valid(ring, index, wr->ctrl, WEIR_SEND_CTRL_BITS) ||
	    !weir_sq_opcode_valid(qp, wr))
		return WEIR_WC_LOCAL_QP_OP;

	count = FIELD_GET(WEIR_DESC_COUNT, wr->ctrl);
	if (wr->ctrl & WEIR_DESC_INLINE) {
		if (count > WEIR_MAX_INLINE ||
		    !weir_wq_copy_tail(ring, wr->data, desc, header, count))
			return WEIR_WC_LOCAL_QP_OP;
		wr->len = count;
		return WEIR_WC_SUCCESS;
	}

	if (!weir_wq_copy_list(ring, wr->sge, desc, header, count, &total))
		return WEIR_WC_LOCAL_QP_OP;
	if (total > WEIR_MAX_MESSAGE ||
	    (weir_op_is_atomic(wr->opcode) && total != WEIR_ATOMIC_SIZE))
		return WEIR_WC_LOCAL_LENGTH;
	wr->nr_sge = count;
	wr->len = total;
	return WEIR_WC_SUCCESS;
}

/*
 * Whether a descriptor that was fetched with @nr_sge elements names the MR of
 * @key. The answer only orders work, so the ring itself is good enough.
 */
bool weir_sq_names_key(struct weir_qp *qp, u32 index, u32 nr_sge, u32 key)
{
	const struct weir_send_desc *desc;
	const struct weir_sge *sge;

	desc = weir_ring_entry(qp->hca, &qp->sq.ring, index);
	for (sge = (const void *)(desc + 1); nr_sge; nr_sge--, sge++)
		if (weir_key_index(le32_to_cpu(READ_ONCE(sge->key))) ==
		    weir_key_index(key))
			return true;
	return false;
}

/* For the payload of a SEND or WRITE. */
struct weir_cursor weir_sq_cursor(struct weir_qp *qp,
				  const struct weir_send_wr *wr, u32 offset)
{
	struct weir_cursor cur = weir_qp_cursor(qp, wr->sge, offset, 0);

	if (wr->ctrl & WEIR_DESC_INLINE)
		cur.data = wr->data;
	return cur;
}

void weir_sq_complete(struct weir_qp *qp, enum weir_wc_status status, u32 len,
		      bool signaled)
{
	struct weir_cqe cqe = { .length = cpu_to_le32(len) };

	if (status)
		weir_wq_fail(qp, &qp->sq, status);
	else
		weir_wq_finish(qp, &qp->sq, signaled ? &cqe : NULL, false);
}

/* Copy a receive descriptor into resp.recv. It must have room for @least bytes. */
enum weir_wc_status weir_recv_fetch(struct weir_qp *qp,
				    const struct weir_ring *ring, u32 index, u32 least)
{
	const struct weir_recv_desc *desc = weir_ring_entry(qp->hca, ring, index);
	u32 ctrl = le32_to_cpu(READ_ONCE(desc->ctrl));
	struct weir_recv_wr *wr = &qp->resp.recv;
	u64 total;

	wr->tag = READ_ONCE(desc->tag);
	if (!weir_wq_ctrl_valid(ring, index, ctrl, WEIR_RECV_CTRL_BITS) ||
	    !weir_wq_copy_list(ring, wr->sge, (const u8 *)desc, sizeof(*desc),
			       FIELD_GET(WEIR_DESC_COUNT, ctrl), &total))
		return WEIR_WC_LOCAL_QP_OP;

	wr->len = min_t(u64, total, WEIR_MAX_MESSAGE);
	return wr->len < least ? WEIR_WC_LOCAL_LENGTH : WEIR_WC_SUCCESS;
}

/*
 * Take the next receive for a message, with *@status saying whether it is sound.
 * One of fewer than @least bytes stays posted, and gives WEIR_WC_LOCAL_LENGTH.
 * Returns false if there is none. This reads the host's index every time, so no
 * RNR NAK is ever stale.
 */
bool weir_rq_take(struct weir_qp *qp, u32 least, enum weir_wc_status *status)
{
	struct weir_wq *rq = &qp->rq;

	if (qp->srq)
		return weir_srq_take(qp, least, status);
	if (!weir_wq_enabled(qp, rq, rq->tail) || !weir_wq_posted(qp, rq, rq->tail))
		return false;
	*status = weir_recv_fetch(qp, &rq->ring, rq->tail, least);
	return true;
}

/* A message of @len bytes has ended with @last. @cqe has what is not in there. */
void weir_rq_complete(struct weir_qp *qp, struct weir_cqe *cqe,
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
	weir_wq_finish(qp, &qp->rq, cqe, last->solicited);
}

void weir_rq_fail(struct weir_qp *qp, enum weir_wc_status status)
{
	weir_wq_fail(qp, &qp->rq, status);
}

static bool weir_scatter(struct weir_cursor *cur, const u8 *data, u32 len)
{
	bool done = weir_cursor_write(cur, data, len);

	weir_cursor_end(cur);
	return done;
}

/* Place @len bytes at @offset of a list that is long enough. */
bool weir_qp_scatter(struct weir_qp *qp, const struct weir_sge *sge, u32 offset,
		     u32 access, const u8 *data, u32 len)
{
	struct weir_cursor cur = weir_qp_cursor(qp, sge, offset, access);

	return weir_scatter(&cur, data, len);
}

/* The keys of a receive are of its SRQ's PD, if it has one. @domain is room. */
struct weir_cursor weir_rq_cursor(struct weir_qp *qp, u32 offset,
				  struct weir_domain *domain)
{
	struct weir_cursor cur = weir_qp_cursor(qp, qp->resp.recv.sge, offset,
						WEIR_ACCESS_LOCAL_WRITE);

	if (qp->srq) {
		*domain = qp->domain;
		domain->pd = qp->srq->pd;
		cur.domain = domain;
	}
	return cur;
}

bool weir_rq_scatter(struct weir_qp *qp, u32 offset, const u8 *data, u32 len)
{
	struct weir_domain domain;
	struct weir_cursor cur = weir_rq_cursor(qp, offset, &domain);

	return weir_scatter(&cur, data, len);
}
