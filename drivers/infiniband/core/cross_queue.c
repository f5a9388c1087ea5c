// SPDX-License-Identifier: GPL-2.0
/* The work queues of a provider without cross-channel: posting, running and retiring. */
#include "cross_verbs.h"

#define RDMA_CC_SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | IB_SEND_SOLICITED | \
				 IB_SEND_INLINE | IB_SEND_WAIT_EN_LAST)

static __printf(2, 3) int rdma_cc_refuse(const struct rdma_cc_qp *qp, const char *fmt, ...)
{
	struct va_format vaf = { .fmt = fmt };
	va_list args;

	va_start(args, fmt);
	vaf.va = &args;
	ibdev_warn_ratelimited(qp->ibqp->device, "post to QP %u: %pV\n", qp->ibqp->qp_num, &vaf);
	va_end(args);
	return -EINVAL;
}

static void rdma_cc_qp_release(struct kref *ref)
{
	struct rdma_cc_qp *qp = container_of(ref, struct rdma_cc_qp, ref);

	rdma_cc_target_destroy(&qp->sq.marks);
	rdma_cc_target_destroy(&qp->rq.marks);
	kfree(qp);
}

void rdma_cc_qp_put(struct rdma_cc_qp *qp)
{
	kref_put(&qp->ref, rdma_cc_qp_release);
}

static void rdma_cc_put_target(struct rdma_cc_wqe *wqe)
{
	if (wqe->wait_cq)
		rdma_cc_cq_put(wqe->wait_cq);
	if (wqe->enable)
		rdma_cc_qp_put(wqe->enable->qp);
	wqe->wait_cq = NULL;
	wqe->enable = NULL;
}

/* The first request that has not begun will not, and so must stop waiting. */
static void rdma_cc_cancel_wait(struct rdma_cc_queue *q)
{
	struct rdma_cc_wqe *wqe = rdma_cc_wqe(q, q->begun);

	if (q->begun == q->posted)
		return;
	if (wqe->wait_cq)
		rdma_cc_cq_remove(wqe->wait_cq, &q->qp->waiter.node);
	if (wqe->enable) {
		spin_lock(&wqe->enable->marks.lock);
		list_del_init(&q->qp->waiter.node);
		spin_unlock(&wqe->enable->marks.lock);
	}
}

static void rdma_cc_wake_enablers(struct rdma_cc_queue *q)
{
	struct rdma_cc_waiter *waiter, *next;

	lockdep_assert_held(&q->marks.lock);

	q->released = q->begun;
	list_for_each_entry_safe(waiter, next, &q->enablers, node) {
		list_del_init(&waiter->node);
		queue_work(ib_ext_wq, waiter->work);
	}
}

/* Forget every request, of which the provider has none. Enables from before this fail. */
void rdma_cc_queue_reset(struct rdma_cc_queue *q, bool dead)
{
	lockdep_assert_held(&q->qp->lock);

	rdma_cc_cancel_wait(q);
	for (; q->freed != q->posted; q->freed++) {
		rdma_cc_cq_remove(q->cq, &rdma_cc_wqe(q, q->freed)->node);
		rdma_cc_put_target(rdma_cc_wqe(q, q->freed));
	}
	q->posted = 0;
	q->begun = 0;
	q->retired = 0;
	q->freed = 0;

	rdma_cc_target_reset(&q->marks);
	spin_lock(&q->marks.lock);
	q->enabled = 0;
	q->dead = dead;
	rdma_cc_wake_enablers(q);
	spin_unlock(&q->marks.lock);
}

/*
 * Returns true if the enable is over. What follows it may call for a message, so one of
 * receives lasts until the provider has them.
 */
static bool rdma_cc_enable(struct rdma_cc_qp *qp, struct rdma_cc_wqe *wqe)
{
	struct rdma_cc_queue *target = wqe->enable;
	u64 threshold = wqe->threshold.value;
	bool stale, over;

	spin_lock(&target->marks.lock);
	stale = target->dead || target->marks.resets != wqe->threshold.resets;
	if (stale) {
		wqe->wc.status = IB_WC_LOC_QP_OP_ERR;
	} else if (threshold > target->enabled) {
		WRITE_ONCE(target->enabled, threshold);
		queue_work(ib_ext_wq, &target->qp->work);
	}
	over = stale || target == &target->qp->sq || target->released >= threshold;
	list_del_init(&qp->waiter.node);
	if (!over)
		list_add(&qp->waiter.node, &target->enablers);
	spin_unlock(&target->marks.lock);
	return over;
}

/* Returns -EINPROGRESS if @wqe has to wait, or the provider's refusal. */
static int rdma_cc_begin(struct rdma_cc_queue *q, struct rdma_cc_wqe *wqe)
{
	struct rdma_cc_qp *qp = q->qp;

	if (wqe->done)
		return 0;
	if (q == &qp->rq)
		return ib_post_recv(qp->ibqp, &wqe->recv, NULL);
	if (!wqe->wait_cq && !wqe->enable)
		return ib_post_send(qp->ibqp, &wqe->send, NULL);

	if (wqe->send.send_flags & IB_SEND_FENCE && q->retired != q->begun)
		return -EINPROGRESS;
	if (wqe->enable)
		wqe->done = rdma_cc_enable(qp, wqe);
	else
		wqe->done = rdma_cc_cq_wait(wqe->wait_cq, &qp->waiter, wqe->threshold.value,
					    &wqe->wc.status);
	return wqe->done ? 0 : -EINPROGRESS;
}

static bool rdma_cc_has_failed(const struct rdma_cc_wqe *wqe)
{
	return wqe->done && wqe->wc.status != IB_WC_SUCCESS;
}

/* Nothing begins behind a request that has failed. */
static bool rdma_cc_may_begin(const struct rdma_cc_queue *q)
{
	return q->qp->state == RDMA_CC_RUNNING &&
	       (!q->managed || q->begun < READ_ONCE(q->enabled)) &&
	       (q->retired == q->begun || !rdma_cc_has_failed(rdma_cc_wqe(q, q->begun - 1)));
}

static void rdma_cc_queue_begin(struct rdma_cc_queue *q)
{
	struct rdma_cc_wqe *wqe;
	int err;

	if (q->qp->state == RDMA_CC_FLUSHING) {
		rdma_cc_cancel_wait(q);
		for (; q->begun != q->posted; q->begun++) {
			wqe = rdma_cc_wqe(q, q->begun);
			wqe->wc.status = IB_WC_WR_FLUSH_ERR;
			wqe->done = true;
		}
	}

	for (; q->begun != q->posted && rdma_cc_may_begin(q); q->begun++) {
		wqe = rdma_cc_wqe(q, q->begun);
		err = rdma_cc_begin(q, wqe);
		if (err == -EINPROGRESS)
			break;
		if (!err)
			continue;
		/* siw says so in place of a flush. */
		if (err != -ENOTCONN)
			rdma_cc_refuse(q->qp, "the provider refuses a request that was held: %pe",
				       ERR_PTR(err));
		wqe->wc.status = err == -ENOTCONN ? IB_WC_WR_FLUSH_ERR : IB_WC_LOC_QP_OP_ERR;
		wqe->done = true;
	}
}

/* An error is seen only once the provider's QP is in the error state. */
static bool rdma_cc_queue_retire(struct rdma_cc_queue *q)
{
	struct rdma_cc_qp *qp = q->qp;
	u64 before = q->retired;

	for (; q->retired != q->begun; q->retired++) {
		struct rdma_cc_wqe *wqe = rdma_cc_wqe(q, q->retired);

		if (!wqe->done)
			break;
		if (rdma_cc_has_failed(wqe) && qp->state != RDMA_CC_FLUSHING) {
			qp->state = RDMA_CC_FAILING;
			queue_work(ib_ext_wq, &qp->work);
			break;
		}
		rdma_cc_put_target(wqe);
		wqe->wc.wr_id = wqe->wr_id;
		wqe->wc.qp = qp->ibqp;
		if (wqe->signalled || wqe->wc.status != IB_WC_SUCCESS)
			rdma_cc_cq_add(q->cq, wqe);
	}
	return q->retired != before;
}

/* Do all that the two queues can do now. */
void rdma_cc_run(struct rdma_cc_qp *qp)
{
	lockdep_assert_held(&qp->lock);

	if (qp->state == RDMA_CC_STOPPED)
		return;
	do
		rdma_cc_queue_begin(&qp->sq);
	while (rdma_cc_queue_retire(&qp->sq));
	rdma_cc_queue_begin(&qp->rq);
	rdma_cc_queue_retire(&qp->rq);

	if (qp->rq.managed && qp->rq.released != qp->rq.begun) {
		spin_lock(&qp->rq.marks.lock);
		rdma_cc_wake_enablers(&qp->rq);
		spin_unlock(&qp->rq.marks.lock);
	}
}

/* The handler of every request that the provider has. */
void rdma_cc_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdma_cc_wqe *wqe = container_of(wc->wr_cqe, struct rdma_cc_wqe, cqe);
	struct rdma_cc_queue *q = cq->cq_context;
	unsigned long flags;

	spin_lock_irqsave(&q->qp->lock, flags);
	wqe->wc = *wc;
	wqe->done = true;
	rdma_cc_run(q->qp);
	spin_unlock_irqrestore(&q->qp->lock, flags);
}

/* Returns the next slot of @q, with a copy of the SGEs, or an ERR_PTR(). */
static struct rdma_cc_wqe *rdma_cc_claim_slot(struct rdma_cc_queue *q, u64 wr_id,
					      struct ib_sge **sg_list, int num_sge)
{
	struct rdma_cc_wqe *wqe = rdma_cc_wqe(q, q->posted);
	struct ib_sge *copy = q->sges + (wqe - q->wqes) * q->max_sge;

	if (q->qp->state == RDMA_CC_STOPPED)
		return ERR_PTR(rdma_cc_refuse(q->qp, "it is being reset"));
	if (num_sge < 0 || num_sge > q->max_sge)
		return ERR_PTR(rdma_cc_refuse(q->qp, "%d SGEs are outside 0 to %u", num_sge,
					      q->max_sge));
	if (q->posted - q->freed == q->depth) {
		if (q->freed == q->retired || rdma_cc_cq_has(q->cq, rdma_cc_wqe(q, q->freed)))
			return ERR_PTR(-ENOMEM);
		q->freed++;
	}

	if (num_sge)
		memcpy(copy, *sg_list, num_sge * sizeof(*copy));
	*sg_list = copy;
	wqe->wr_id = wr_id;
	wqe->done = false;
	wqe->wc = (struct ib_wc) {};
	return wqe;
}

/* What nothing holds goes to the provider now, so that the poster hears of a refusal. */
static int rdma_cc_append(struct rdma_cc_queue *q, struct rdma_cc_wqe *wqe)
{
	if (q->begun == q->posted && !wqe->wait_cq && !wqe->enable && rdma_cc_may_begin(q)) {
		int err = rdma_cc_begin(q, wqe);

		if (err)
			return err;
		q->begun++;
	}
	q->posted++;
	if (q->managed)
		rdma_cc_target_posted(&q->marks);
	return 0;
}

static int rdma_cc_name_cq(struct rdma_cc_qp *qp, struct rdma_cc_wqe *wqe,
			   const struct ib_send_wr *wr)
{
	struct ib_cq *ibcq = cqe_wait_wr(wr)->cq;
	struct rdma_cc_cq *cq;
	int err;

	if (!ibcq || ibcq->device != qp->ibqp->device || !__rdma_cc_emulates(ibcq))
		return rdma_cc_refuse(qp, "a wait needs this device's CQ from rdma_cc_alloc_cq()");
	cq = to_cc_cq(ibcq);
	err = rdma_cc_sequence_count(&qp->sequence, &cq->marks, wr, &wqe->threshold);
	if (err == -EINVAL)
		return rdma_cc_refuse(qp, "a wait for %u is above the limit of %d",
				      cqe_wait_wr(wr)->cq_count, S32_MAX);
	if (err)
		return err;
	kref_get(&cq->ref);
	wqe->wait_cq = cq;
	wqe->wc.opcode = IB_WC_CQE_WAIT;
	return 0;
}

static int rdma_cc_name_queue(struct rdma_cc_qp *qp, struct rdma_cc_wqe *wqe,
			      const struct ib_send_wr *wr)
{
	bool recv = wr->opcode == IB_WR_RECV_ENABLE;
	struct ib_qp *ibqp = wqe_enable_wr(wr)->qp;
	struct rdma_cc_queue *target = NULL;
	int err;

	if (ibqp && ibqp->device == qp->ibqp->device && ibqp->send_cq &&
	    __rdma_cc_emulates(ibqp->send_cq))
		target = recv ? &to_cc_qp(ibqp)->rq : &to_cc_qp(ibqp)->sq;
	if (!target || !target->managed)
		return rdma_cc_refuse(qp, "an enable needs a managed queue of this device");
	err = rdma_cc_sequence_count(&qp->sequence, &target->marks, wr, &wqe->threshold);
	if (err == -EINVAL)
		return rdma_cc_refuse(qp, "an enable of %u is more than QP %u has had posted",
				      wqe_enable_wr(wr)->wqe_count, ibqp->qp_num);
	if (err)
		return err;
	kref_get(&target->qp->ref);
	wqe->enable = target;
	wqe->wc.opcode = recv ? IB_WC_RECV_ENABLE : IB_WC_SEND_ENABLE;
	return 0;
}

/* The poster may use its buffers again at once. */
static int rdma_cc_copy_inline(struct rdma_cc_queue *sq, struct rdma_cc_wqe *wqe)
{
	u8 *data = sq->inline_data + (wqe - sq->wqes) * sq->max_inline;
	struct ib_sge *sge = wqe->send.sg_list;
	u32 room = sq->max_inline;
	int i;

	for (i = 0; i < wqe->send.num_sge; i++) {
		if (sge[i].length > room)
			return rdma_cc_refuse(sq->qp, "inline data is above the limit of %u bytes",
					      sq->max_inline);
		sge[i].addr = (uintptr_t)memcpy(data, (void *)(uintptr_t)sge[i].addr,
						sge[i].length);
		data += sge[i].length;
		room -= sge[i].length;
	}
	return 0;
}

static bool rdma_cc_is_cross(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_CQE_WAIT || wr->opcode == IB_WR_SEND_ENABLE ||
	       wr->opcode == IB_WR_RECV_ENABLE;
}

/* The size of the structure that a request of an RC QP is in, or 0. */
static size_t rdma_cc_wr_size(const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LOCAL_INV:
		return sizeof(*wr);
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return sizeof(struct ib_rdma_wr);
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return sizeof(struct ib_atomic_wr);
	case IB_WR_REG_MR:
		return sizeof(struct ib_reg_wr);
	default:
		return rdma_cc_is_cross(wr) ? sizeof(*wr) : 0;
	}
}

static int rdma_cc_check_send(const struct rdma_cc_qp *qp, const struct ib_send_wr *wr)
{
	if (qp->before_rts)
		return rdma_cc_refuse(qp, "it is not ready to send");
	if (!rdma_cc_wr_size(wr))
		return rdma_cc_refuse(qp, "opcode %d is not supported", wr->opcode);
	if (wr->send_flags & ~RDMA_CC_SEND_FLAGS)
		return rdma_cc_refuse(qp, "flags %#x are not supported",
				      wr->send_flags & ~RDMA_CC_SEND_FLAGS);
	if (!qp->cross_channel && (rdma_cc_is_cross(wr) || wr->send_flags & IB_SEND_WAIT_EN_LAST))
		return rdma_cc_refuse(qp, "waits and enables need IB_QP_CREATE_CROSS_CHANNEL");
	return 0;
}

static int rdma_cc_post_one_send(struct rdma_cc_qp *qp, const struct ib_send_wr *wr)
{
	bool has_data = !rdma_cc_is_cross(wr) && wr->opcode != IB_WR_REG_MR &&
			wr->opcode != IB_WR_LOCAL_INV;
	int err = rdma_cc_check_send(qp, wr), num_sge = has_data ? wr->num_sge : 0;
	struct ib_sge *sg_list = wr->sg_list;
	struct rdma_cc_wqe *wqe;

	if (err)
		return err;
	wqe = rdma_cc_claim_slot(&qp->sq, wr->wr_id, &sg_list, num_sge);
	if (IS_ERR(wqe))
		return PTR_ERR(wqe);

	/* No request is larger than an atomic one. */
	memcpy(&wqe->atomic, wr, rdma_cc_wr_size(wr));
	wqe->send.next = NULL;
	wqe->send.wr_cqe = &wqe->cqe;
	wqe->send.sg_list = sg_list;
	wqe->send.num_sge = num_sge;
	wqe->send.send_flags = (wr->send_flags & ~IB_SEND_WAIT_EN_LAST) | IB_SEND_SIGNALED;
	wqe->signalled = qp->signal_all || wr->send_flags & IB_SEND_SIGNALED;

	if (wr->opcode == IB_WR_CQE_WAIT)
		err = rdma_cc_name_cq(qp, wqe, wr);
	else if (rdma_cc_is_cross(wr))
		err = rdma_cc_name_queue(qp, wqe, wr);
	else if (wr->send_flags & IB_SEND_INLINE)
		err = rdma_cc_copy_inline(&qp->sq, wqe);
	err = err ?: rdma_cc_append(&qp->sq, wqe);
	if (!err && !rdma_cc_is_cross(wr) && wr->send_flags & IB_SEND_WAIT_EN_LAST)
		rdma_cc_sequence_commit(&qp->sequence);
	return err;
}

int __rdma_cc_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr)
{
	struct rdma_cc_qp *qp = to_cc_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->lock, flags);
	while (wr && !err) {
		err = rdma_cc_post_one_send(qp, wr);
		if (!err)
			wr = wr->next;
	}
	rdma_cc_run(qp);
	spin_unlock_irqrestore(&qp->lock, flags);
	if (err && bad_wr)
		*bad_wr = wr;
	return err;
}
EXPORT_SYMBOL_GPL(__rdma_cc_post_send);

static int rdma_cc_post_one_recv(struct rdma_cc_qp *qp, const struct ib_recv_wr *wr)
{
	struct ib_sge *sg_list = wr->sg_list;
	struct rdma_cc_wqe *wqe = rdma_cc_claim_slot(&qp->rq, wr->wr_id, &sg_list, wr->num_sge);

	if (IS_ERR(wqe))
		return PTR_ERR(wqe);
	wqe->recv = (struct ib_recv_wr) {
		.wr_cqe = &wqe->cqe,
		.sg_list = sg_list,
		.num_sge = wr->num_sge,
	};
	wqe->signalled = true;
	return rdma_cc_append(&qp->rq, wqe);
}

int __rdma_cc_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr)
{
	struct rdma_cc_qp *qp = to_cc_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->lock, flags);
	while (wr && !err) {
		err = rdma_cc_post_one_recv(qp, wr);
		if (!err)
			wr = wr->next;
	}
	rdma_cc_run(qp);
	spin_unlock_irqrestore(&qp->lock, flags);
	if (err && bad_wr)
		*bad_wr = wr;
	return err;
}
EXPORT_SYMBOL_GPL(__rdma_cc_post_recv);
