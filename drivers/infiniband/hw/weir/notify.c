// SPDX-License-Identifier: GPL-2.0
/* Calls into consumers' handlers, from an interrupt or from work that stands in for one. */
#include "weir_ib.h"

void weir_ib_cq_notify(struct weir_ib_cq *cq)
{
	WRITE_ONCE(cq->armed, false);
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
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
	if (qp->ibqp.event_handler)
		qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}
