// SPDX-License-Identifier: GPL-2.0
/*
 * Completions that the device does not write: the marker of a drain, and the
 * flush of all work once the device has stopped.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>

#include "weir_ib.h"

#define WEIR_IB_FLUSH_WAIT	(2 * HZ)

static struct weir_ib_marker *weir_ib_marker_due(struct weir_ib_cq *cq)
{
	struct weir_ib_marker *marker;

	list_for_each_entry(marker, &cq->markers, node)
		if ((s32)(cq->index - marker->index) >= 0 &&
		    list_empty(&marker->wq->flush_node))
			return marker;
	return NULL;
}

/* Entries have moved up in the ring, but none to @end or beyond. */
void weir_ib_markers_move(struct weir_ib_cq *cq, u32 end)
{
	struct weir_ib_marker *marker;

	lockdep_assert_held(&cq->lock);

	list_for_each_entry(marker, &cq->markers, node)
		marker->index = end;
}

/* Take the oldest request of a queue that is to be flushed, if one is left. */
static bool weir_ib_wq_flush_one(struct weir_ib_wq *wq, struct weir_ib_slot *done)
{
	bool found;

	lockdep_assert_held(&wq->cq->lock);

	spin_lock(&wq->lock);
	if (wq->counted)
		weir_ib_wq_reclaim(wq);
	found = wq->tail != wq->head;
	if (found) {
		*done = *weir_ib_wq_slot(wq, wq->tail);
		weir_ib_wq_release(wq, wq->tail, wq->tail + 1);
		WRITE_ONCE(wq->tail, wq->tail + 1);
	}
	if (wq->tail == wq->head)
		list_del_init(&wq->flush_node);
	spin_unlock(&wq->lock);
	return found;
}

/* Give the next such completion of @cq, if one is due. */
bool weir_ib_flush_poll(struct weir_ib_cq *cq, struct ib_wc *wc)
{
	struct weir_ib_marker *marker;
	struct weir_ib_slot slot = {};
	struct weir_ib_wq *wq;

	lockdep_assert_held(&cq->lock);

	do {
		marker = weir_ib_marker_due(cq);
		if (marker) {
			list_del(&marker->node);
			weir_ib_wc_init(wc, marker->wq->qp, &slot, IB_WC_WR_FLUSH_ERR);
			wc->wr_cqe = &marker->cqe;
			return true;
		}
		/* What the device completed before it stopped comes first. */
		if (list_empty(&cq->flushing) || weir_ib_ring_peek(&cq->ring, cq->index))
			return false;
		wq = list_first_entry(&cq->flushing, struct weir_ib_wq, flush_node);
	} while (!weir_ib_wq_flush_one(wq, &slot));

	weir_ib_count(cq->ibcq.device, WEIR_IB_CNT_FLUSHES, 1);
	weir_ib_wc_init(wc, wq->qp, &slot, IB_WC_WR_FLUSH_ERR);
	wc->vendor_err = WEIR_CAUSE_DEVICE_STOPPED;
	return true;
}

/* Stands in for the interrupt of a device that has stopped. */
void weir_ib_flush_work(struct work_struct *work)
{
	struct weir_ib_cq *cq = container_of(work, struct weir_ib_cq, flush_work);
	bool due;

	/* A CQ's handler never runs twice at once. */
	disable_irq(cq->eq->irq);
	spin_lock_irq(&cq->lock);
	due = READ_ONCE(cq->armed) && weir_ib_cq_has_work(cq);
	spin_unlock_irq(&cq->lock);
	if (due) {
		local_bh_disable();
		weir_ib_cq_notify(cq);
		local_bh_enable();
	}
	enable_irq(cq->eq->irq);
}

/* The device has stopped, so polling is to flush this kernel queue. */
void weir_ib_wq_flush(struct weir_ib_wq *wq)
{
	struct weir_ib_cq *cq = wq->cq;
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	if (READ_ONCE(wq->head) != READ_ONCE(wq->tail) && list_empty(&wq->flush_node))
		list_add_tail(&wq->flush_node, &cq->flushing);
	spin_unlock_irqrestore(&cq->lock, flags);
	schedule_work(&cq->flush_work);
}

void weir_ib_qp_flush(struct weir_ib_qp *qp)
{
	if (weir_ib_qp_is_user(qp))
		return;
	/* Pairs with the barrier between posting and looking for a stop. */
	smp_mb();
	weir_ib_wq_flush(&qp->sq);
	weir_ib_wq_flush(&qp->rq);
}

/* Stands in for its event, which may not come from within a verb. */
void weir_ib_last_wqe_work(struct work_struct *work)
{
	struct weir_ib_qp *qp = container_of(work, struct weir_ib_qp, last_wqe_work);

	if (!READ_ONCE(qp->last_wqe_reported))
		weir_ib_qp_notify(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* Tell a process that the device will write no more to its CQ. */
void weir_ib_cq_abandon(struct weir_ib_cq *cq)
{
	if (cq->ring.umem)
		weir_ib_ring_store(&cq->ring, offsetof(struct weir_record, abandoned), 1);
}

/* The device has stopped. An object outlives its entry, so the lock keeps it. */
void weir_ib_flush_all(struct weir_ib_dev *dev)
{
	struct weir_ib_qp *qp;
	struct weir_ib_cq *cq;
	unsigned long handle;

	xa_for_each(&dev->qps, handle, qp) {
		xa_lock(&dev->qps);
		if (xa_load(&dev->qps, handle) == qp)
			weir_ib_qp_flush(qp);
		xa_unlock(&dev->qps);
	}
	xa_for_each(&dev->cqs, handle, cq) {
		xa_lock(&dev->cqs);
		if (xa_load(&dev->cqs, handle) == cq && cq->ring.umem) {
			weir_ib_cq_abandon(cq);
			/* uverbs would keep the event of a CQ that it has freed. */
			if (READ_ONCE(cq->created))
				weir_ib_cq_notify(cq);
		}
		xa_unlock(&dev->cqs);
	}
}

/* Whether ib_core's poller of some CQ has flushes yet to take. */
static bool weir_ib_is_flushing(struct weir_ib_dev *dev)
{
	struct weir_ib_cq *cq;
	unsigned long handle;
	bool flushing = false;

	xa_for_each(&dev->cqs, handle, cq) {
		xa_lock(&dev->cqs);
		if (xa_load(&dev->cqs, handle) == cq && cq->ibcq.wc &&
		    cq->ibcq.poll_ctx != IB_POLL_DIRECT)
			flushing |= !list_empty(&cq->flushing);
		xa_unlock(&dev->cqs);
	}
	return flushing;
}

/**
 * weir_ib_await_flush() - give kernel consumers a moment to see their work flushed
 * @ibdev: a registered device, after weir_ib_shut_down()
 *
 * A consumer that is told to leave before it knows of the failure may try to leave in
 * good order, and NVMe then waits for each request to time out.
 */
void weir_ib_await_flush(struct ib_device *ibdev)
{
	unsigned long deadline = jiffies + WEIR_IB_FLUSH_WAIT;
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	bool flushing;

	flush_work(&dev->event_work);
	/* The last sleep is for the handlers of what has just been polled. */
	do {
		flushing = weir_ib_is_flushing(dev);
		msleep(20);
	} while (flushing && time_before(jiffies, deadline));
}
EXPORT_SYMBOL_GPL(weir_ib_await_flush);
