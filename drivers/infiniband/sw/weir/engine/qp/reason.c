// SPDX-License-Identifier: GPL-2.0
/* Why a QP has failed. The driver finds that in the send queue's record, or asks for it. */
#include "qp.h"

static void weir_qp_publish_reason(struct weir_qp *qp)
{
	if (weir_wq_has_ring(&qp->sq))
		weir_ring_record(qp->hca, &qp->sq.ring)->reason = qp->reason;
}

/* The requester or the responder, by its @wq, fails. Call this before that can be seen. */
void weir_qp_explain(struct weir_qp *qp, const struct weir_wq *wq, enum weir_cause cause)
{
	struct weir_reason *reason = &qp->reason;

	weir_assert_held(&qp->lock);

	if (wq->refusal.cause == cause)
		*reason = wq->refusal;
	else
		*reason = (struct weir_reason) { .cause = cause };
	if (wq->is_recv)
		reason->flags |= WEIR_REASON_RESPONDER;
	if (qp->peer_plus_1) {
		reason->flags |= WEIR_REASON_PEER;
		reason->peer_qp = qp->attr.dest_qp;
		memcpy(reason->peer, qp->path.av.dgid, WEIR_GID_SIZE);
	}
	weir_qp_publish_reason(qp);
	trace_weir_reason(qp->hca->guid, qp->obj.number, reason);
}

/* It starts anew, after RESET or SQE. */
void weir_qp_forget_reason(struct weir_qp *qp)
{
	weir_assert_held(&qp->lock);

	qp->reason = (struct weir_reason) {};
	WRITE_ONCE(qp->hint, WEIR_CAUSE_NONE);
	weir_qp_publish_reason(qp);
}

void weir_qp_take_hint(struct weir_hca *hca, const struct weir_hint *hint)
{
	struct weir_qp *qp = weir_qp_find(hca, hint->dest_qp);

	if (qp && qp->faults.user == hint->user &&
	    READ_ONCE(qp->peer_plus_1) == hint->src_qp + 1)
		WRITE_ONCE(qp->hint, hint->cause);
}

/* The responder is about to send a NAK for @cause. */
void weir_qp_give_hint(struct weir_qp *qp, enum weir_cause cause)
{
	const struct weir_hint hint = {
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.src_qp = qp->obj.number,
		.user = qp->faults.user,
		.cause = cause,
	};

	/* The peer may be at another address of this HCA. */
	weir_qp_take_hint(qp->hca, &hint);
	if (!qp->path.loopback)
		weir_plat_hint(qp->hca->plat, qp->path.av.dgid, &hint);
}
