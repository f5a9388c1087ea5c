// SPDX-License-Identifier: GPL-2.0
/* The QPs of a provider without cross-channel: their life and their states. */
#include "cross_verbs.h"

#define RDMA_CC_CREATE_FLAGS	(IB_QP_CREATE_CROSS_CHANNEL | IB_QP_CREATE_MANAGED_SEND | \
				 IB_QP_CREATE_MANAGED_RECV)

static LIST_HEAD(rdma_cc_qps);
static DEFINE_MUTEX(rdma_cc_qps_lock);	/* protects that list, and is outside a QP's lock */

/* @mr is about to be deregistered, so fail each REG_MR of it that a queue holds. */
void rdma_cc_forget_mr(const struct ib_mr *mr)
{
	struct rdma_cc_qp *qp;
	u64 i;

	guard(mutex)(&rdma_cc_qps_lock);

	list_for_each_entry(qp, &rdma_cc_qps, node) {
		if (qp->ibqp->pd != mr->pd)
			continue;
		spin_lock_irq(&qp->lock);
		for (i = qp->sq.begun; i != qp->sq.posted; i++) {
			struct rdma_cc_wqe *wqe = rdma_cc_wqe(&qp->sq, i);

			if (wqe->send.opcode == IB_WR_REG_MR && wqe->reg.mr == mr) {
				wqe->wc.status = IB_WC_MW_BIND_ERR;
				wqe->done = true;
			}
		}
		spin_unlock_irq(&qp->lock);
	}
}

static void rdma_cc_set_state(struct rdma_cc_qp *qp, enum rdma_cc_state state)
{
	spin_lock_irq(&qp->lock);
	qp->state = state;
	rdma_cc_run(qp);
	spin_unlock_irq(&qp->lock);
}

static void rdma_cc_qp_work(struct work_struct *work)
{
	struct rdma_cc_qp *qp = container_of(work, struct rdma_cc_qp, work);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool failing;

	spin_lock_irq(&qp->lock);
	if (READ_ONCE(qp->fatal) && qp->state == RDMA_CC_RUNNING)
		qp->state = RDMA_CC_FAILING;
	failing = qp->state == RDMA_CC_FAILING;
	spin_unlock_irq(&qp->lock);
	if (failing)
		ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE);

	spin_lock_irq(&qp->lock);
	if (failing && qp->state == RDMA_CC_FAILING)
		qp->state = RDMA_CC_FLUSHING;
	rdma_cc_run(qp);
	spin_unlock_irq(&qp->lock);
}

/* While all of its requests are held, no flush tells us that the provider's QP has failed. */
static void rdma_cc_qp_event(struct ib_event *event, void *context)
{
	struct rdma_cc_qp *qp = to_cc_qp(event->element.qp);

	/* The provider may be within a post of ours, so this takes no lock. */
	if (event->event == IB_EVENT_QP_FATAL || event->event == IB_EVENT_QP_REQ_ERR ||
	    event->event == IB_EVENT_QP_ACCESS_ERR) {
		WRITE_ONCE(qp->fatal, true);
		queue_work(ib_ext_wq, &qp->work);
	}
	if (qp->event_handler)
		qp->event_handler(event, context);
}

/* The provider's queue, and the private CQ, have one more entry, for ib_drain_qp(). */
static int rdma_cc_queue_init(struct rdma_cc_queue *q, struct ib_cq *ibcq, u32 max_wr,
			      u32 max_sge, u32 max_inline)
{
	struct ib_cq *private_cq;
	u32 i;

	q->cq = to_cc_cq(ibcq);
	q->depth = max(max_wr, 1U);
	q->size = roundup_pow_of_two(q->depth);
	q->max_sge = max_sge;
	q->max_inline = max_inline;
	q->wqes = kvcalloc(q->size, sizeof(*q->wqes), GFP_KERNEL);
	q->sges = kvcalloc(q->size, array_size(max_sge, sizeof(*q->sges)), GFP_KERNEL);
	q->inline_data = kvcalloc(q->size, max_inline, GFP_KERNEL);
	if (!q->wqes || !q->sges || !q->inline_data)
		return -ENOMEM;
	for (i = 0; i < q->size; i++) {
		q->wqes[i].cqe.done = rdma_cc_completed;
		INIT_LIST_HEAD(&q->wqes[i].node);
	}

	private_cq = ib_alloc_cq_any(ibcq->device, q, q->depth + 1, IB_POLL_WORKQUEUE);
	if (IS_ERR(private_cq))
		return PTR_ERR(private_cq);
	private_cq->event_handler = __rdma_cc_event;
	q->private_cq = private_cq;
	atomic_inc(&q->cq->ibcq->usecnt);
	return 0;
}

static void rdma_cc_queue_free(struct rdma_cc_queue *q)
{
	if (q->private_cq) {
		ib_free_cq(q->private_cq);
		atomic_dec(&q->cq->ibcq->usecnt);
	}
	kvfree(q->inline_data);
	kvfree(q->sges);
	kvfree(q->wqes);
}

static void rdma_cc_qp_free(struct rdma_cc_qp *qp)
{
	rdma_cc_queue_free(&qp->rq);
	rdma_cc_queue_free(&qp->sq);
	rdma_cc_qp_put(qp);
}

static int rdma_cc_check_init(const struct ib_pd *pd, const struct ib_qp_init_attr *init)
{
	const struct ib_device_attr *max = &pd->device->attrs;
	const struct ib_qp_cap *cap = &init->cap;

	if (init->qp_type != IB_QPT_RC || init->srq || cap->max_rdma_ctxs)
		return -EOPNOTSUPP;
	if (!init->recv_cq || !__rdma_cc_emulates(init->send_cq) ||
	    !__rdma_cc_emulates(init->recv_cq) || init->send_cq->device != pd->device ||
	    init->recv_cq->device != pd->device)
		return -EINVAL;
	if (max(cap->max_send_wr, cap->max_recv_wr) >= max->max_qp_wr ||
	    cap->max_send_sge > max->max_send_sge || cap->max_recv_sge > max->max_recv_sge ||
	    cap->max_inline_data > PAGE_SIZE)
		return -EINVAL;
	return 0;
}

static void rdma_cc_queue_attach(struct rdma_cc_queue *q, struct rdma_cc_qp *qp, bool managed)
{
	q->qp = qp;
	q->managed = managed;
	rdma_cc_target_init(&q->marks);
	INIT_LIST_HEAD(&q->enablers);
}

static struct rdma_cc_qp *rdma_cc_qp_alloc(const struct ib_qp_init_attr *init)
{
	struct rdma_cc_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);

	if (!qp)
		return NULL;
	kref_init(&qp->ref);
	qp->cross_channel = init->create_flags & IB_QP_CREATE_CROSS_CHANNEL;
	qp->event_handler = init->event_handler;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_WORK(&qp->work, rdma_cc_qp_work);
	INIT_LIST_HEAD(&qp->waiter.node);
	qp->waiter.work = &qp->work;
	spin_lock_init(&qp->lock);
	rdma_cc_sequence_init(&qp->sequence);
	rdma_cc_queue_attach(&qp->sq, qp, init->create_flags & IB_QP_CREATE_MANAGED_SEND);
	rdma_cc_queue_attach(&qp->rq, qp, init->create_flags & IB_QP_CREATE_MANAGED_RECV);
	return qp;
}

/* With an @id, these two are rdma_cm's, on which ib_core cannot depend. */
struct ib_qp *__rdma_cc_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *init,
				  struct rdma_cm_id *id, __rdma_cc_create_t create,
				  void (*destroy)(struct rdma_cm_id *id))
{
	int err = rdma_cc_check_init(pd, init);
	const struct ib_qp_cap *cap = &init->cap;
	struct ib_qp_init_attr plain = *init;
	struct rdma_cc_qp *qp;

	if (err)
		return ERR_PTR(err);
	qp = rdma_cc_qp_alloc(init);
	if (!qp)
		return ERR_PTR(-ENOMEM);
	err = rdma_cc_queue_init(&qp->sq, init->send_cq, cap->max_send_wr, cap->max_send_sge,
				 cap->max_inline_data) ?:
	      rdma_cc_queue_init(&qp->rq, init->recv_cq, cap->max_recv_wr, cap->max_recv_sge, 0);
	if (err)
		goto err_free;

	plain.create_flags &= ~RDMA_CC_CREATE_FLAGS;
	plain.event_handler = rdma_cc_qp_event;
	plain.send_cq = qp->sq.private_cq;
	plain.recv_cq = qp->rq.private_cq;
	plain.cap.max_send_wr = qp->sq.depth + 1;
	plain.cap.max_recv_wr = qp->rq.depth + 1;
	if (id) {
		err = create(id, pd, &plain);
		qp->ibqp = id->qp;
	} else {
		qp->ibqp = ib_create_qp(pd, &plain);
		err = PTR_ERR_OR_ZERO(qp->ibqp);
	}
	if (err)
		goto err_free;

	qp->id = id;
	qp->destroy = destroy;
	scoped_guard(mutex, &rdma_cc_qps_lock)
		list_add(&qp->node, &rdma_cc_qps);
	return qp->ibqp;

err_free:
	rdma_cc_qp_free(qp);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(__rdma_cc_create_qp);

/* Whether the provider has a request of @q. Those that we have completed are done. */
static bool rdma_cc_queue_is_busy(const struct rdma_cc_queue *q)
{
	u64 i;

	for (i = q->retired; i != q->begun; i++)
		if (!rdma_cc_wqe(q, i)->done)
			return true;
	return false;
}

/* Move to @state, and take back from the provider all that it has. */
static void rdma_cc_halt(struct rdma_cc_qp *qp, enum rdma_cc_state state)
{
	bool busy;

	spin_lock_irq(&qp->lock);
	qp->state = state;
	busy = rdma_cc_queue_is_busy(&qp->sq) || rdma_cc_queue_is_busy(&qp->rq);
	spin_unlock_irq(&qp->lock);
	if (busy)
		ib_drain_qp(qp->ibqp);
}

/* On return the QP has no request, and no handler runs for one. */
static void rdma_cc_qp_reset(struct rdma_cc_qp *qp, bool dead)
{
	rdma_cc_halt(qp, RDMA_CC_STOPPED);

	spin_lock_irq(&qp->lock);
	rdma_cc_queue_reset(&qp->sq, dead);
	rdma_cc_queue_reset(&qp->rq, dead);
	rdma_cc_sequence_clear(&qp->sequence);
	spin_unlock_irq(&qp->lock);

	flush_work(&qp->work);
	flush_work(&qp->sq.cq->work);
	flush_work(&qp->rq.cq->work);
}

/**
 * rdma_cc_modify_qp() - change a QP, as ib_modify_qp()
 * @ibqp: any QP
 * @attr: the new attributes
 * @attr_mask: which of them to take
 *
 * Context: May sleep. A move to RESET must not come from a completion handler.
 * Return: as ib_modify_qp().
 */
int rdma_cc_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int attr_mask)
{
	enum ib_qp_state to = attr->qp_state;
	struct rdma_cc_qp *qp;
	int err;

	if (!__rdma_cc_emulates(ibqp->send_cq) || !(attr_mask & IB_QP_STATE))
		return ib_modify_qp(ibqp, attr, attr_mask);

	qp = to_cc_qp(ibqp);
	if (to == IB_QPS_RESET)
		rdma_cc_qp_reset(qp, false);
	err = ib_modify_qp(ibqp, attr, attr_mask);

	spin_lock_irq(&qp->lock);
	if (to == IB_QPS_RESET) {
		WRITE_ONCE(qp->fatal, false);
		qp->state = err ? RDMA_CC_FAILING : RDMA_CC_RUNNING;
	} else if (to == IB_QPS_ERR && !err) {
		qp->state = RDMA_CC_FLUSHING;
	}
	if (!err)
		qp->before_rts = to < IB_QPS_RTS;
	if (qp->state == RDMA_CC_FAILING)
		queue_work(ib_ext_wq, &qp->work);
	rdma_cc_run(qp);
	spin_unlock_irq(&qp->lock);
	return err;
}
EXPORT_SYMBOL_GPL(rdma_cc_modify_qp);

/* Every request is retired. Wait for the handler of the last. */
static void rdma_cc_queue_deliver(struct rdma_cc_queue *q)
{
	u64 i, end;

	spin_lock_irq(&q->qp->lock);
	i = q->freed;
	end = q->retired;
	spin_unlock_irq(&q->qp->lock);

	for (; i != end; i++)
		while (rdma_cc_cq_has(q->cq, rdma_cc_wqe(q, i)))
			rdma_cc_cq_deliver(q->cq);
	flush_work(&q->cq->work);
}

/**
 * rdma_cc_drain_qp() - flush every request, held or not, as ib_drain_qp()
 * @ibqp: any QP
 *
 * Context: May sleep.
 */
void rdma_cc_drain_qp(struct ib_qp *ibqp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct rdma_cc_qp *qp;

	if (!__rdma_cc_emulates(ibqp->send_cq)) {
		ib_drain_qp(ibqp);
		return;
	}

	qp = to_cc_qp(ibqp);
	rdma_cc_halt(qp, RDMA_CC_FAILING);
	ib_modify_qp(ibqp, &attr, IB_QP_STATE);
	rdma_cc_set_state(qp, RDMA_CC_FLUSHING);
	rdma_cc_queue_deliver(&qp->sq);
	rdma_cc_queue_deliver(&qp->rq);
}
EXPORT_SYMBOL_GPL(rdma_cc_drain_qp);

/**
 * rdma_cc_destroy_qp() - destroy a QP, as ib_destroy_qp()
 * @ibqp: a QP from rdma_cc_create_qp()
 *
 * Context: May sleep.
 */
void rdma_cc_destroy_qp(struct ib_qp *ibqp)
{
	struct rdma_cc_qp *qp;

	if (!__rdma_cc_emulates(ibqp->send_cq)) {
		ib_destroy_qp(ibqp);
		return;
	}

	qp = to_cc_qp(ibqp);
	rdma_cc_qp_reset(qp, true);
	scoped_guard(mutex, &rdma_cc_qps_lock)
		list_del(&qp->node);
	if (qp->id)
		qp->destroy(qp->id);
	else
		ib_destroy_qp(ibqp);
	/* An event may have come meanwhile. */
	cancel_work_sync(&qp->work);
	rdma_cc_qp_free(qp);
}
EXPORT_SYMBOL_GPL(rdma_cc_destroy_qp);
