// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Cross-channel requests. Writing one only stakes a claim. The claims are settled,
 * all or none, when nothing else can stop them from being posted, so that a refused
 * request or an aborted chain moves no mark.
 */
#include "weir.h"

static struct weir_claim *weir_claim_at(struct weir_qp *qp, u64 position)
{
	return &qp->claims[weir_ring_slot(&qp->sq.ring, position)];
}

/* In these two, @desc is the latest descriptor. */
int weir_cross_wait(struct weir_qp *qp, struct weir_send_desc *desc,
		    struct ibv_cq *ibcq, u32 count)
{
	struct weir_claim *claim = weir_claim_at(qp, qp->next - 1);
	struct weir_cq *cq;

	if (!ibcq || ibcq->context != qp->vqp.qp.context)
		return weir_bad_wr(qp, "a wait needs a CQ of this context");

	cq = to_weir_cq(ibcq);
	desc->cross.target = cpu_to_le32(cq->number);
	desc->cross.serial = cpu_to_le64(cq->serial);
	claim->marks = &cq->marks;
	claim->count = count;
	return 0;
}

int weir_cross_enable(struct weir_qp *qp, struct weir_send_desc *desc,
		      struct ibv_qp *ibtarget, u32 count)
{
	bool recv = le32_get_bits(desc->ctrl, WEIR_DESC_OPCODE) == WEIR_OP_RECV_ENABLE;
	struct weir_claim *claim = weir_claim_at(qp, qp->next - 1);
	struct weir_qp *target;

	if (!ibtarget || ibtarget->context != qp->vqp.qp.context)
		return weir_bad_wr(qp, "an enable needs a QP of this context");
	target = to_weir_qp(ibtarget);
	claim->queue = recv ? &target->rq : &target->sq;
	if (!claim->queue->managed)
		return weir_bad_wr(qp, "the %s queue of QP %u is not managed",
				   recv ? "receive" : "send", ibtarget->qp_num);

	desc->cross.target = cpu_to_le32(ibtarget->qp_num);
	desc->cross.serial = cpu_to_le64(target->serial);
	claim->marks = &claim->queue->marks;
	claim->count = count;
	return 0;
}

/* The rule is that of rdma_cc_count() in the kernel. */
static int weir_claim_settle(struct weir_qp *qp, u64 position)
{
	struct weir_send_desc *desc = weir_ring_entry(&qp->sq.ring, position);
	struct weir_claim *claim = weir_claim_at(qp, position);
	struct weir_marks *marks = claim->marks;
	u64 count = claim->count, posted;

	if (claim->queue) {
		/* A queue that enables itself counts what stands before the enable. */
		posted = claim->queue == &qp->sq ? position : load_acquire(claim->queue->head);
		/* Such an enable may have committed more than is published yet. */
		posted = posted > marks->base ? posted - marks->base : 0;
		if (count > posted)
			return weir_bad_wr(qp, "an enable of %llu, where %llu are left",
					   count, posted);
		count = count ?: posted;
	}

	desc->cross.resets = cpu_to_le32(marks->resets);
	desc->cross.threshold = cpu_to_le64(marks->base + count);
	claim->before = *marks;
	count = max(count, marks->high);
	marks->base += claim->last ? count : 0;
	marks->high = claim->last ? 0 : count;
	return 0;
}

/* Give thresholds to the descriptors between @from and qp->next. */
int weir_cross_settle(struct weir_qp *qp, u64 from)
{
	struct weir_lock *lock = &to_weir_context(qp->vqp.qp.context)->marks_lock;
	struct weir_claim *claim;
	bool locked = false;
	int err = 0;
	u64 at;

	for (at = from; at != qp->next; at++) {
		claim = weir_claim_at(qp, at);
		if (!claim->marks)
			continue;
		if (claim->marks->shared && !locked) {
			weir_lock(lock);
			locked = true;
		}
		err = weir_claim_settle(qp, at);
		if (err)
			break;
	}

	while (err && at != from) {
		claim = weir_claim_at(qp, --at);
		if (claim->marks) {
			claim->marks->base = claim->before.base;
			claim->marks->high = claim->before.high;
		}
	}
	if (locked)
		weir_unlock(lock);
	return err;
}

/* With @wq locked, count from 0 again, as the device does after a reset. */
void weir_cross_restart(struct weir_wq *wq)
{
	struct weir_lock *lock = &to_weir_context(wq->qp->vqp.qp.context)->marks_lock;

	weir_lock(lock);
	WRITE_ONCE(wq->head, 0);
	wq->marks.base = 0;
	wq->marks.high = 0;
	wq->marks.resets++;
	weir_unlock(lock);
}
