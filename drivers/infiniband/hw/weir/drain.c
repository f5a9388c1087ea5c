// SPDX-License-Identifier: GPL-2.0
/* Draining a QP. The end is a marker in the CQ, which needs no room in any queue. */
#include "weir_ib.h"

#define WEIR_IB_DRAIN_POLL	(HZ / 10)

static void weir_ib_marker_done(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct weir_ib_marker, cqe)->done);
}

static void weir_ib_drain(struct weir_ib_wq *wq)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct weir_ib_marker marker = {
		.wq = wq,
		.cqe.done = weir_ib_marker_done,
		.done = COMPLETION_INITIALIZER_ONSTACK(marker.done),
	};
	struct weir_ib_cq *cq = wq->cq;
	struct ib_cq *ibcq = &cq->ibcq;
	int err;

	/* The device answers once it has flushed all that is posted. */
	err = ib_modify_qp(&wq->qp->ibqp, &attr, IB_QP_STATE);
	if (WARN_ONCE(err, "cannot drain a QP: %d\n", err))
		return;
	/* Only ib_alloc_cq() gives a CQ a poller that can be waited for. */
	if (!ibcq->wc)
		return;

	spin_lock_irq(&cq->lock);
	marker.index = weir_ib_cq_end(cq);
	list_add_tail(&marker.node, &cq->markers);
	spin_unlock_irq(&cq->lock);

	if (ibcq->poll_ctx == IB_POLL_DIRECT) {
		do {
			ib_process_cq_direct(ibcq, -1);
		} while (!wait_for_completion_timeout(&marker.done, WEIR_IB_DRAIN_POLL));
		return;
	}
	/* The handler is ib_core's, and only schedules the poller. */
	local_bh_disable();
	weir_ib_cq_call_handler(to_weir_cq(ibcq));
	local_bh_enable();
	wait_for_completion(&marker.done);
}

/* With an SRQ, ib_core empties the receive CQ, but does not wait for its poller. */
void weir_ib_drain_sq(struct ib_qp *ibqp)
{
	struct weir_ib_qp *qp = to_weir_qp(ibqp);

	weir_ib_drain(&qp->sq);
	if (ibqp->srq && qp->rq.cq != qp->sq.cq)
		weir_ib_drain(&qp->rq);
}

void weir_ib_drain_rq(struct ib_qp *ibqp)
{
	weir_ib_drain(&to_weir_qp(ibqp)->rq);
}
