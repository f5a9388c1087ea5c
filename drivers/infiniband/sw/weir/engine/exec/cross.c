// SPDX-License-Identifier: GPL-2.0
/*
 * Cross-channel work requests. Neither a wait nor an enable takes the lock of another
 * QP, or runs that QP's work itself.
 */
#include "cross.h"

static enum weir_cause weir_cross_wait(struct weir_qp *qp,
				       const struct weir_desc_cross *desc,
				       bool *held)
{
	struct weir_cq *cq = weir_cq_find(qp->hca, le32_to_cpu(desc->target));

	if (!cq || cq->owner != qp->owner || cq->serial != le64_to_cpu(desc->serial))
		return WEIR_CAUSE_TARGET;
	return weir_cq_wait(cq, &qp->waiter, le64_to_cpu(desc->threshold), held);
}

static enum weir_cause weir_cross_enable(struct weir_qp *qp,
					 const struct weir_desc_cross *desc,
					 bool recv)
{
	struct weir_qp *target = weir_qp_find(qp->hca, le32_to_cpu(desc->target));
	u64 threshold = le64_to_cpu(desc->threshold);
	struct weir_wq *wq;

	if (!target || target->owner != qp->owner ||
	    target->accessor.qp_serial != le64_to_cpu(desc->serial))
		return WEIR_CAUSE_TARGET;
	wq = recv ? &target->rq : &target->sq;
	if (!wq->managed || !weir_gate_enable(wq, le32_to_cpu(desc->resets), threshold))
		return WEIR_CAUSE_TARGET;

	trace_weir_enable(qp->hca->guid, qp->obj.number, target->obj.number, recv,
			  threshold);
	weir_count(qp->hca, WEIR_CNT_ENABLES);
	return WEIR_CAUSE_NONE;
}

/* Returns false if a wait holds the queue. The send task then runs when it ends. */
bool weir_cross_run(struct weir_qp *qp, const struct weir_send_wr *wr,
		    enum weir_cause *cause)
{
	bool held = false;

	if (wr->opcode == WEIR_OP_CQE_WAIT)
		*cause = weir_cross_wait(qp, &wr->desc.cross, &held);
	else
		*cause = weir_cross_enable(qp, &wr->desc.cross,
					   wr->opcode == WEIR_OP_RECV_ENABLE);
	return !held;
}
