// SPDX-License-Identifier: GPL-2.0
/* The CQs of a provider without cross-channel: counting, waiting and polling. */
#include "cross_verbs.h"

#define RDMA_CC_POLL_BUDGET	64

/* By the address of their handle */
static DEFINE_XARRAY(rdma_cc_cqs);

/* Having this handler marks a CQ as ours. Those that the provider fills cannot overrun. */
void __rdma_cc_event(struct ib_event *event, void *context)
{
	ibdev_warn_ratelimited(event->device, "cross-channel: %s\n", ib_event_msg(event->event));
}
EXPORT_SYMBOL_GPL(__rdma_cc_event);

/* A queue's private CQ stands for the one that the queue completes to. */
struct rdma_cc_cq *to_cc_cq(const struct ib_cq *ibcq)
{
	const struct rdma_cc_queue *q = ibcq->cq_context;

	return xa_load(&rdma_cc_cqs, ib_ext_key(ibcq)) ?: q->cq;
}

static void rdma_cc_cq_release(struct kref *ref)
{
	struct rdma_cc_cq *cq = container_of(ref, struct rdma_cc_cq, ref);

	rdma_cc_target_destroy(&cq->marks);
	kfree(cq);
}

void rdma_cc_cq_put(struct rdma_cc_cq *cq)
{
	kref_put(&cq->ref, rdma_cc_cq_release);
}

/* Whether a wait is over, and with which @status. */
static bool rdma_cc_cq_decides(struct rdma_cc_cq *cq, u64 threshold, enum ib_wc_status *status)
{
	lockdep_assert_held(&cq->lock);

	if (cq->dead)
		*status = IB_WC_LOC_QP_OP_ERR;
	else if (cq->first_error <= threshold)
		*status = IB_WC_GENERAL_ERR;
	else if (cq->count >= threshold)
		*status = IB_WC_SUCCESS;
	else
		return false;
	return true;
}

static void rdma_cc_cq_wake(struct rdma_cc_cq *cq)
{
	struct rdma_cc_waiter *waiter, *next;
	enum ib_wc_status status;

	list_for_each_entry_safe(waiter, next, &cq->waiters, node) {
		if (!rdma_cc_cq_decides(cq, waiter->threshold, &status))
			break;
		list_del_init(&waiter->node);
		queue_work(ib_ext_wq, waiter->work);
	}
}

/* Returns true if the wait is over. Otherwise the work of @waiter runs when it is. */
bool rdma_cc_cq_wait(struct rdma_cc_cq *cq, struct rdma_cc_waiter *waiter, u64 threshold,
		     enum ib_wc_status *status)
{
	struct rdma_cc_waiter *before;
	unsigned long flags;
	bool over;

	spin_lock_irqsave(&cq->lock, flags);
	over = rdma_cc_cq_decides(cq, threshold, status);
	if (!over && list_empty(&waiter->node)) {
		list_for_each_entry_reverse(before, &cq->waiters, node)
			if (before->threshold <= threshold)
				break;
		waiter->threshold = threshold;
		list_add(&waiter->node, &before->node);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return over;
}

void rdma_cc_cq_add(struct rdma_cc_cq *cq, struct rdma_cc_wqe *wqe)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	cq->count++;
	if (wqe->wc.status != IB_WC_SUCCESS)
		cq->first_error = min(cq->first_error, cq->count);
	rdma_cc_cq_wake(cq);
	if (!cq->counter)
		list_add_tail(&wqe->node, &cq->completions);
	if (cq->poll_ctx != IB_POLL_DIRECT)
		queue_work(ib_ext_wq, &cq->work);
	spin_unlock_irqrestore(&cq->lock, flags);
}

/* Whether the completion of @wqe has yet to be polled. */
bool rdma_cc_cq_has(struct rdma_cc_cq *cq, struct rdma_cc_wqe *wqe)
{
	unsigned long flags;
	bool has;

	spin_lock_irqsave(&cq->lock, flags);
	has = !list_empty(&wqe->node);
	spin_unlock_irqrestore(&cq->lock, flags);
	return has;
}

/* Take a completion or a waiter off @cq, if it is there. */
void rdma_cc_cq_remove(struct rdma_cc_cq *cq, struct list_head *node)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	list_del_init(node);
	spin_unlock_irqrestore(&cq->lock, flags);
}

static int rdma_cc_cq_take(struct rdma_cc_cq *cq, int num_entries, struct ib_wc *wc)
{
	struct rdma_cc_wqe *wqe;
	unsigned long flags;
	int n;

	spin_lock_irqsave(&cq->lock, flags);
	for (n = 0; n < num_entries && !list_empty(&cq->completions); n++) {
		wqe = list_first_entry(&cq->completions, struct rdma_cc_wqe, node);
		wc[n] = wqe->wc;
		list_del_init(&wqe->node);
	}
	spin_unlock_irqrestore(&cq->lock, flags);
	return n;
}

int __rdma_cc_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc)
{
	return rdma_cc_cq_take(to_cc_cq(cq), num_entries, wc);
}
EXPORT_SYMBOL_GPL(__rdma_cc_poll_cq);

/* Returns false if there may be more. */
static bool rdma_cc_cq_handle(struct rdma_cc_cq *cq)
{
	bool softirq = cq->poll_ctx == IB_POLL_SOFTIRQ;
	int budget = RDMA_CC_POLL_BUDGET;
	struct ib_wc wc;

	if (softirq)
		local_bh_disable();
	for (; budget && rdma_cc_cq_take(cq, 1, &wc); budget--)
		if (wc.wr_cqe)
			wc.wr_cqe->done(cq->ibcq, &wc);
	if (softirq)
		local_bh_enable();
	return budget;
}

static void rdma_cc_cq_work(struct work_struct *work)
{
	if (!rdma_cc_cq_handle(container_of(work, struct rdma_cc_cq, work)))
		queue_work(ib_ext_wq, work);
}

/* Have the handlers of some completions run, and wait for those that are running. */
void rdma_cc_cq_deliver(struct rdma_cc_cq *cq)
{
	if (cq->poll_ctx == IB_POLL_DIRECT)
		rdma_cc_cq_handle(cq);
	else
		flush_work(&cq->work);
}

/* Handle the completions of a queue's CQ, if nobody else will. Returns false if one will. */
bool rdma_cc_process_direct(struct ib_cq *ibcq)
{
	if (__rdma_cc_emulates(ibcq)) {
		struct rdma_cc_cq *cq = to_cc_cq(ibcq);

		if (cq->poll_ctx != IB_POLL_DIRECT)
			return false;
		rdma_cc_cq_handle(cq);
		return true;
	}

	if (ibcq->poll_ctx != IB_POLL_DIRECT || !ibcq->wc)
		return false;
	ib_process_cq_direct(ibcq, -1);
	return true;
}

struct ib_cq *__rdma_cc_alloc_cq(struct ib_device *dev, void *private,
				 enum ib_poll_context poll_ctx, bool counter)
{
	struct rdma_cc_cq *cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	const struct ib_cq_init_attr attr = { .cqe = 1 };
	int err;

	if (!cq)
		return ERR_PTR(-ENOMEM);
	kref_init(&cq->ref);
	cq->poll_ctx = poll_ctx;
	cq->counter = counter;
	cq->first_error = U64_MAX;
	INIT_WORK(&cq->work, rdma_cc_cq_work);
	rdma_cc_target_init(&cq->marks);
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->completions);
	INIT_LIST_HEAD(&cq->waiters);

	err = ib_ext_wq_get();
	if (err)
		goto err_free;
	cq->ibcq = ib_create_cq(dev, NULL, __rdma_cc_event, private, &attr);
	err = PTR_ERR_OR_ZERO(cq->ibcq);
	if (err)
		goto err_wq;
	err = xa_insert(&rdma_cc_cqs, ib_ext_key(cq->ibcq), cq, GFP_KERNEL);
	if (err)
		goto err_cq;
	return cq->ibcq;

err_cq:
	ib_destroy_cq(cq->ibcq);
err_wq:
	ib_ext_wq_put();
err_free:
	kfree(cq);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(__rdma_cc_alloc_cq);

/**
 * rdma_cc_free_cq() - free a CQ that no QP completes to
 * @ibcq: from rdma_cc_alloc_cq() or rdma_cc_alloc_counter(), or from the verbs behind them
 *
 * Context: May sleep.
 */
void rdma_cc_free_cq(struct ib_cq *ibcq)
{
	struct rdma_cc_cq *cq;

	if (!__rdma_cc_emulates(ibcq)) {
		if (ibcq->wc)
			ib_free_cq(ibcq);
		else
			ib_destroy_cq(ibcq);
		return;
	}

	if (WARN_ON_ONCE(atomic_read(&ibcq->usecnt)))
		return;
	cq = xa_erase(&rdma_cc_cqs, ib_ext_key(ibcq));
	spin_lock_irq(&cq->lock);
	cq->dead = true;
	rdma_cc_cq_wake(cq);
	spin_unlock_irq(&cq->lock);
	cancel_work_sync(&cq->work);
	ib_destroy_cq(ibcq);
	rdma_cc_cq_put(cq);
	ib_ext_wq_put();
}
EXPORT_SYMBOL_GPL(rdma_cc_free_cq);
