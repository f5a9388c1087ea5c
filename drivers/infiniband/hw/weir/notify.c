// SPDX-License-Identifier: GPL-2.0
/* Calls into consumers' handlers, from an interrupt or from work that stands in for one. */
#include <linux/dim.h>
#include <linux/weir/causes.h>

#include "weir_ib.h"

#define WEIR_IB_POLL_BUDGET	256

static void weir_ib_cq_queue_poll(struct weir_ib_cq *cq)
{
	weir_bh_queue_on(get_cpu(), &cq->poll_work);
	put_cpu();
}

/* Stands in for ib_core's poller of IB_POLL_SOFTIRQ; see WEIR_AVOID_IRQ_POLL. */
void weir_ib_poll_work(struct weir_bh *work)
{
	struct weir_ib_cq *cq = container_of(work, struct weir_ib_cq, poll_work);
	int polled = ib_process_cq_direct(&cq->ibcq, WEIR_IB_POLL_BUDGET);

	if (cq->ibcq.dim)
		rdma_dim(cq->ibcq.dim, polled);
	if (polled >= WEIR_IB_POLL_BUDGET ||
	    ib_req_notify_cq(&cq->ibcq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		weir_ib_cq_queue_poll(cq);
}

/* Have the CQ polled, by whoever does that. */
void weir_ib_cq_call_handler(struct weir_ib_cq *cq)
{
	struct ib_cq *ibcq = &cq->ibcq;

	if (WEIR_AVOID_IRQ_POLL && ibcq->wc && ibcq->poll_ctx == IB_POLL_SOFTIRQ)
		weir_ib_cq_queue_poll(cq);
	else if (ibcq->comp_handler)
		ibcq->comp_handler(ibcq, ibcq->cq_context);
}

void weir_ib_cq_notify(struct weir_ib_cq *cq)
{
	WRITE_ONCE(cq->armed, false);
	weir_ib_cq_call_handler(cq);
}

/* A kernel consumer hears of an error. If the device has broken its connection, say why once. */
void weir_ib_qp_log_reason(struct weir_ib_qp *qp)
{
	const struct weir_reason *reason;

	if (weir_ib_qp_is_user(qp))
		return;
	reason = &qp->sq.ring.record->reason;
	if (!(READ_ONCE(reason->flags) & WEIR_REASON_PEER) || atomic_xchg(&qp->reason_logged, 1))
		return;
	ibdev_notice_ratelimited(qp->ibqp.device, "QP %u of %s, to QP %u at %pI6c, has failed%s: %s\n",
				 qp->ibqp.qp_num, qp->creator.comm, le32_to_cpu(reason->peer_qp),
				 reason->peer,
				 reason->flags & WEIR_REASON_RESPONDER ? " as the responder" : "",
				 weir_cause_words(reason->cause)->text);
}

void weir_ib_qp_notify(struct weir_ib_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = type,
	};

	if (type == IB_EVENT_QP_LAST_WQE_REACHED)
		WRITE_ONCE(qp->last_wqe_reported, true);
	if (type == IB_EVENT_QP_FATAL || type == IB_EVENT_QP_REQ_ERR ||
	    type == IB_EVENT_QP_ACCESS_ERR)
		weir_ib_qp_log_reason(qp);
	if (qp->ibqp.event_handler)
		qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}
