// SPDX-License-Identifier: GPL-2.0
/*
 * Cross-channel descriptors, and the gates of managed queues. Neither a wait nor
 * an enable takes the lock of another QP, or runs that QP's work itself.
 */
#include "qp.h"

static enum weir_wc_status weir_cross_wait(struct weir_qp *qp,
					   const struct weir_desc_cross *desc,
					   bool *held)
{
	struct weir_cq *cq = weir_cq_find(qp->hca, le32_to_cpu(desc->target));
	enum weir_wc_status status = WEIR_WC_SUCCESS;
	u64 threshold = le64_to_cpu(desc->threshold);

	if (!cq || cq->owner != qp->owner || cq->serial != le64_to_cpu(desc->serial))
		return WEIR_WC_LOCAL_QP_OP;

	weir_lock(&cq->lock);
	if (cq->destroyed) {
		status = WEIR_WC_LOCAL_QP_OP;
	} else if (cq->first_error && cq->first_error <= threshold) {
		status = WEIR_WC_WAIT_BROKEN;
	} else if (cq->count >= threshold) {
		weir_count(qp->hca, WEIR_CNT_WAITS);
	} else {
		trace_weir_wait_hold(qp->hca->guid, qp->obj.number, cq->obj.number,
				     threshold, cq->count);
		qp->waiter.node.key = threshold;
		weir_heap_add(&cq->waiters, &qp->waiter.node);
		WRITE_ONCE(qp->waiter.cq, cq);
		*held = true;
	}
	weir_unlock(&cq->lock);
	return status;
}

static enum weir_wc_status weir_cross_enable(struct weir_qp *qp,
					     const struct weir_desc_cross *desc,
					     bool recv)
{
	struct weir_qp *target = weir_qp_find(qp->hca, le32_to_cpu(desc->target));
	u64 threshold = le64_to_cpu(desc->threshold);
	struct weir_wq *wq;
	bool current_life;

	if (!target || target->owner != qp->owner ||
	    target->domain.qp != le64_to_cpu(desc->serial))
		return WEIR_WC_LOCAL_QP_OP;
	wq = recv ? &target->rq : &target->sq;
	if (!wq->managed)
		return WEIR_WC_LOCAL_QP_OP;

	weir_lock(&target->gate_lock);
	current_life = target->resets == le32_to_cpu(desc->resets);
	if (current_life && threshold > wq->enabled) {
		wq->enabled = threshold;
		if (!recv)
			weir_task_schedule(&target->send_task);
	}
	weir_unlock(&target->gate_lock);
	if (!current_life)
		return WEIR_WC_LOCAL_QP_OP;

	trace_weir_enable(qp->hca->guid, qp->obj.number, target->obj.number, recv,
			  threshold);
	weir_count(qp->hca, WEIR_CNT_ENABLES);
	return WEIR_WC_SUCCESS;
}

/* Returns false if a wait holds the queue. The send task then runs when it ends. */
bool weir_cross_run(struct weir_qp *qp, const struct weir_send_wr *wr,
		    enum weir_wc_status *status)
{
	bool held = false;

	if (wr->opcode == WEIR_OP_CQE_WAIT)
		*status = weir_cross_wait(qp, &wr->desc.cross, &held);
	else
		*status = weir_cross_enable(qp, &wr->desc.cross,
					    wr->opcode == WEIR_OP_RECV_ENABLE);
	return !held;
}

void weir_cross_cancel_wait(struct weir_qp *qp)
{
	struct weir_cq *cq = weir_waiter_cq(&qp->waiter);

	if (!cq)
		return;
	weir_lock(&cq->lock);
	if (qp->waiter.cq)
		weir_cq_release(cq, &qp->waiter);
	weir_unlock(&cq->lock);
}

void weir_cross_init(struct weir_qp *qp)
{
	weir_lock_init(&qp->gate_lock);
	qp->sq.managed = qp->flags & WEIR_QP_MANAGED_SEND;
	qp->rq.managed = qp->flags & WEIR_QP_MANAGED_RECV;
	qp->waiter.task = &qp->send_task;
	qp->waiter.qp = &qp->obj;
}

/* Shut both gates, to the enables that have been posted already too. */
void weir_cross_reset(struct weir_qp *qp)
{
	weir_cross_cancel_wait(qp);

	weir_lock(&qp->gate_lock);
	qp->resets++;
	qp->sq.enabled = 0;
	qp->rq.enabled = 0;
	weir_unlock(&qp->gate_lock);
}

/* The number of a descriptor since RESET, from its ring index. */
static u64 weir_wq_position(const struct weir_wq *wq, u32 index)
{
	return wq->finished + (index - wq->tail);
}

bool weir_gate_open(struct weir_qp *qp, const struct weir_wq *wq, u32 index)
{
	bool open;

	weir_lock(&qp->gate_lock);
	open = weir_wq_position(wq, index) < wq->enabled;
	weir_unlock(&qp->gate_lock);
	return open;
}

static void weir_gate_query(struct weir_qp *qp, const struct weir_wq *wq,
			    struct weir_gate_attr *attr)
{
	u32 head;

	if (!wq->managed || qp->state == WEIR_QPS_RESET)
		return;

	head = weir_ring_host_index(qp->hca, &wq->ring);
	attr->posted = cpu_to_le64(weir_wq_position(wq, head));
	weir_lock(&qp->gate_lock);
	attr->enabled = cpu_to_le64(wq->enabled);
	weir_unlock(&qp->gate_lock);
}

enum weir_cmd_status weir_cross_query(struct weir_hca *hca, u32 number,
				      struct weir_hold_attr *attr)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	struct weir_cq *cq;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&qp->lock);
	weir_gate_query(qp, &qp->sq, &attr->sq);
	weir_gate_query(qp, &qp->rq, &attr->rq);
	cq = weir_waiter_cq(&qp->waiter);
	if (cq) {
		attr->cq = cpu_to_le32(cq->obj.number);
		attr->cq_handle = cpu_to_le32(cq->completion.handle);
		attr->threshold = cpu_to_le64(qp->waiter.node.key);
		weir_lock(&cq->lock);
		attr->count = cpu_to_le64(cq->count);
		weir_unlock(&cq->lock);
	}
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}
