// SPDX-License-Identifier: GPL-2.0
/* Work queues: what is posted, what may run, and the one way out for completions. */
#include "wq.h"

void weir_wq_init(struct weir_wq *wq, struct weir_wq_parent *parent, bool is_recv, bool managed)
{
	wq->parent = parent;
	wq->is_recv = is_recv;
	wq->managed = managed;
	weir_lock_init(&wq->gate.lock);
}

/* The QP leaves RESET. */
void weir_wq_start(struct weir_wq *wq)
{
	struct weir_hca *hca = wq->parent->hca;

	weir_assert_held(wq->parent->lock);

	if (!weir_wq_has_ring(wq))
		return;
	WRITE_ONCE(weir_ring_record(hca, &wq->ring)->dev_index, 0);
	wq->need_kick = !wq->is_recv;
	weir_ring_need_kick(hca, &wq->ring, wq->need_kick ? WEIR_KICK_NOW : WEIR_KICK_NONE);
}

/* This shuts the gate, also to the enables that have been posted already. */
void weir_wq_reset(struct weir_wq *wq)
{
	weir_assert_held(wq->parent->lock);

	weir_lock(&wq->gate.lock);
	wq->gate.resets++;
	wq->gate.enabled = 0;
	weir_unlock(&wq->gate.lock);

	wq->tail = 0;
	wq->head = 0;
	wq->finished = 0;
	wq->polled = false;
	wq->refusal.cause = WEIR_CAUSE_NONE;
	wq->page_fault.state = WEIR_PAGE_NO_FAULT;
	wq->injected_status = WEIR_WC_SUCCESS;
}

/* Whether the driver has posted the descriptor at @index, which is not finished. */
bool weir_wq_is_posted(struct weir_wq *wq, u32 index)
{
	struct weir_wq_parent *parent = wq->parent;
	u32 posted;

	weir_assert_held(parent->lock);

	posted = weir_ring_host_index(parent->hca, &wq->ring) - wq->tail;
	if (posted > weir_ring_depth(&wq->ring) || posted < index - wq->tail) {
		weir_count(parent->hca, WEIR_CNT_BAD_RING_INDEX);
		parent->broken = WEIR_CAUSE_RING_INDEX;
		return false;
	}
	return posted > index - wq->tail;
}

void weir_wq_need_kick(struct weir_wq *wq, bool need)
{
	enum weir_kick kick = wq->polled ? WEIR_KICK_OPTIONAL : WEIR_KICK_NOW;

	weir_assert_held(wq->parent->lock);

	if (wq->need_kick == need)
		return;
	wq->need_kick = need;
	weir_ring_need_kick(wq->parent->hca, &wq->ring, need ? kick : WEIR_KICK_NONE);
}

/* The queue must then be run, which asks for the right kind of kick. */
void weir_wq_set_polled(struct weir_wq *wq, bool polled)
{
	weir_wq_need_kick(wq, false);
	wq->polled = polled;
}

/* As weir_wq_is_posted(). If it is not, the driver will ring when it posts it. */
bool weir_wq_watch(struct weir_wq *wq, u32 index)
{
	if (!weir_wq_is_posted(wq, index)) {
		if (wq->need_kick)
			return false;
		weir_wq_need_kick(wq, true);
		if (!weir_wq_is_posted(wq, index))
			return false;
	}
	weir_wq_need_kick(wq, false);
	return true;
}

/* Step over the descriptor at the tail. Returns its index, for the completion. */
__le32 weir_wq_advance(struct weir_wq *wq)
{
	weir_assert_held(wq->parent->lock);

	wq->finished++;
	wq->head += wq->head == wq->tail;
	/* We have read all that the driver may reuse once it sees the index. */
	smp_store_release(&weir_ring_record(wq->parent->hca, &wq->ring)->dev_index,
			  cpu_to_le32(wq->tail + 1));
	return cpu_to_le32(wq->tail++);
}

/* Add @cqe to @cq, in the name of the QP. */
void weir_wq_report(struct weir_wq_parent *parent, struct weir_cq *cq, struct weir_cqe *cqe,
		    bool solicited)
{
	u32 status = le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS);

	weir_assert_held(parent->lock);

	if (status == WEIR_WC_FLUSHED) {
		weir_count(parent->hca, WEIR_CNT_FLUSHED_COMPLETIONS);
	} else if (status) {
		weir_count(parent->hca, WEIR_CNT_ERROR_COMPLETIONS);
		trace_weir_work_error(parent->hca->guid, parent->qp->number,
				      le32_to_cpu(cqe->ctrl) & WEIR_CQE_RECV, status);
	}
	if (likely(!(le32_to_cpu(cqe->ctrl) & WEIR_CQE_XRC)))
		cqe->handle = cpu_to_le32(parent->handle);
	if (!weir_cq_add(cq, cqe, solicited))
		parent->broken = WEIR_CAUSE_CQ_OVERRUN;
}

/* The status of a request of @wq that fails for @cause. */
enum weir_wc_status weir_wq_status(const struct weir_wq *wq, enum weir_cause cause)
{
	switch (cause) {
	case WEIR_CAUSE_FLUSHED:
		return WEIR_WC_FLUSHED;
	case WEIR_CAUSE_INJECTED:
		return wq->injected_status;
	case WEIR_CAUSE_DESCRIPTOR ... WEIR_CAUSE_TARGET:
		return WEIR_WC_LOCAL_QP_OP;
	case WEIR_CAUSE_WAIT_BROKEN:
		return WEIR_WC_WAIT_BROKEN;
	case WEIR_CAUSE_MESSAGE_LENGTH ... WEIR_CAUSE_ATOMIC_LENGTH:
		return WEIR_WC_LOCAL_LENGTH;
	case WEIR_CAUSE_LKEY_UNKNOWN ... WEIR_CAUSE_LKEY_MEMORY:
	case WEIR_CAUSE_LKEY_TUPLE:
		return WEIR_WC_LOCAL_PROTECTION;
	case WEIR_CAUSE_RKEY_UNKNOWN ... WEIR_CAUSE_PEER_ACCESS:
	case WEIR_CAUSE_RKEY_TUPLE:
		return wq->is_recv ? WEIR_WC_LOCAL_ACCESS : WEIR_WC_REMOTE_ACCESS;
	case WEIR_CAUSE_RECEIVE_LENGTH:
		return wq->is_recv ? WEIR_WC_LOCAL_LENGTH : WEIR_WC_REMOTE_INVALID;
	case WEIR_CAUSE_QP_ACCESS ... WEIR_CAUSE_PEER_INVALID:
	case WEIR_CAUSE_XRC_SRQ:
		return WEIR_WC_REMOTE_INVALID;
	case WEIR_CAUSE_PEER_RECEIVE:
		return WEIR_WC_REMOTE_OP;
	case WEIR_CAUSE_RESPONSE:
		return WEIR_WC_BAD_RESPONSE;
	case WEIR_CAUSE_NO_RECEIVE:
		return WEIR_WC_RNR_EXCEEDED;
	case WEIR_CAUSE_NO_ANSWER ... WEIR_CAUSE_PORT_DOWN:
		return WEIR_WC_RETRY_EXCEEDED;
	case WEIR_CAUSE_KEY_KIND ... WEIR_CAUSE_BIND_ACCESS:
		return WEIR_WC_MEMORY_OP;
	default:
		return WEIR_WC_GENERAL;
	}
}

/* Finish the descriptor at the tail. One that has failed is always @signaled. */
void weir_wq_complete(struct weir_wq *wq, enum weir_cause cause, u32 len, bool signaled)
{
	struct weir_cqe cqe = {
		.ctrl = cpu_to_le32(wq->is_recv ? WEIR_CQE_RECV : 0),
		.index = weir_wq_advance(wq),
	};

	if (unlikely(cause))
		cqe.ctrl |= weir_wq_error_bits(wq, cause);
	else
		cqe.length = cpu_to_le32(len);
	if (signaled || cause)
		weir_wq_report(wq->parent, wq->cq, &cqe, false);
}

/*
 * A change of state flushes all that is posted. Later work has a smaller @budget,
 * since one store to its index lets a driver fill the queue again.
 */
void weir_wq_flush(struct weir_wq *wq, u32 budget)
{
	budget = min(budget, weir_ring_depth(&wq->ring));
	while (weir_wq_has_ring(wq) && weir_wq_watch(wq, wq->tail)) {
		if (!budget--) {
			weir_task_schedule(wq->parent->task);
			break;
		}
		weir_wq_complete(wq, WEIR_CAUSE_FLUSHED, 0, true);
	}
}

/* The number of a descriptor since RESET, from its ring index. */
static u64 weir_wq_position(const struct weir_wq *wq, u32 index)
{
	weir_assert_held(wq->parent->lock);

	return wq->finished + (index - wq->tail);
}

bool weir_gate_is_open(struct weir_wq *wq, u32 index)
{
	bool open;

	weir_lock(&wq->gate.lock);
	open = weir_wq_position(wq, index) < wq->gate.enabled;
	weir_unlock(&wq->gate.lock);
	return open;
}

/* Let @threshold descriptors run. Fails if the queue has been reset since @resets. */
bool weir_gate_enable(struct weir_wq *wq, u32 resets, u64 threshold)
{
	struct weir_gate *gate = &wq->gate;
	bool valid;

	weir_lock(&gate->lock);
	valid = gate->resets == resets;
	if (valid && threshold > gate->enabled) {
		gate->enabled = threshold;
		if (!wq->is_recv)
			weir_task_schedule(wq->parent->task);
	}
	weir_unlock(&gate->lock);
	return valid;
}

void weir_gate_query(struct weir_wq *wq, struct weir_gate_attr *attr)
{
	u32 head;

	if (!wq->managed)
		return;

	head = weir_ring_host_index(wq->parent->hca, &wq->ring);
	attr->posted = cpu_to_le64(weir_wq_position(wq, head));
	weir_lock(&wq->gate.lock);
	attr->enabled = cpu_to_le64(wq->gate.enabled);
	weir_unlock(&wq->gate.lock);
}
