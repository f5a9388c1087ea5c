// SPDX-License-Identifier: GPL-2.0
/* Faults that act on work requests, and the events that they bring about. */
#include "qp.h"

void weir_port_event(struct weir_hca *hca)
{
	weir_event_raise(hca, &hca->eqs[WEIR_ASYNC_VECTOR].port_events, WEIR_EVENT_PORT);
}

/* Faults of these @types have hit at @wq. The QP fails when it is unlocked. */
void weir_qp_strike(struct weir_qp *qp, struct weir_wq *wq, u32 types)
{
	weir_assert_held(&qp->lock);

	if (types & BIT(WEIR_FAULT_CQ_OVERRUN) && weir_qp_cq(qp, wq))
		weir_cq_feign_overrun(weir_qp_cq(qp, wq));
	if (types & (BIT(WEIR_FAULT_CQ_OVERRUN) | BIT(WEIR_FAULT_QP_FATAL)))
		qp->queues.broken = WEIR_CAUSE_INJECTED;
	if (types & WEIR_FAULTS_PORT)
		weir_port_event(qp->hca);
}

/* A request of @wq begins. Returns the cause for which it is to fail, if any. */
enum weir_cause weir_qp_draw(struct weir_qp *qp, struct weir_wq *wq)
{
	u32 status = BIT(wq->is_recv ? WEIR_FAULT_RECV_STATUS : WEIR_FAULT_SEND_STATUS);
	struct weir_hits hits = weir_faults_draw(qp->hca, &qp->faults, status | WEIR_FAULTS_EVENT);

	weir_qp_strike(qp, wq, hits.types);
	if (!(hits.types & status))
		return WEIR_CAUSE_NONE;
	wq->injected_status = hits.status;
	return WEIR_CAUSE_INJECTED;
}

/* A send that has had to wait comes here again, and is no new occasion. */
bool __weir_qp_draw_send(struct weir_qp *qp, u32 index, enum weir_cause *cause)
{
	if (!qp->queues.broken && qp->faults.next_send != index + 1) {
		qp->faults.next_send = index + 1;
		*cause = weir_qp_draw(qp, &qp->sq);
	}
	return !qp->queues.broken;
}
