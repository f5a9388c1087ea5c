// SPDX-License-Identifier: GPL-2.0
#include "cq.h"

enum weir_cmd_status weir_cq_create(struct weir_hca *hca,
				    const struct weir_cq_init *init,
				    u32 *number)
{
	u32 vector = le32_to_cpu(init->vector);
	enum weir_cmd_status status;
	struct weir_cq *cq;

	if (init->flags || le32_to_cpu(init->owner) >= WEIR_NR_OWNERS)
		return WEIR_CMD_BAD_PARAM;
	if (vector >= hca->nr_vectors || !hca->eqs[vector].live)
		return WEIR_CMD_NO_OBJECT;

	cq = weir_alloc(sizeof(*cq));
	if (!cq)
		return WEIR_CMD_NO_RESOURCES;

	weir_lock_init(&cq->lock);
	cq->owner = le32_to_cpu(init->owner);
	cq->async.obj = &cq->obj;
	cq->async.handle = le32_to_cpu(init->handle);
	cq->async.vector = WEIR_ASYNC_VECTOR;
	cq->completion = cq->async;
	cq->completion.vector = vector;

	status = weir_ring_init(hca, &cq->ring, &init->ring, WEIR_MAX_CQ_DEPTH,
				WEIR_CQE_LOG_SIZE, WEIR_CQE_LOG_SIZE);
	if (status)
		goto err_free;
	if (!weir_table_add(&hca->cqs, &cq->obj)) {
		status = WEIR_CMD_NO_RESOURCES;
		goto err_ring;
	}
	*number = cq->obj.number;
	return WEIR_CMD_OK;

err_ring:
	weir_ring_fini(&cq->ring);
err_free:
	weir_free(cq);
	return status;
}

enum weir_cmd_status weir_cq_destroy(struct weir_hca *hca, u32 number)
{
	struct weir_cq *cq = weir_cq_find(hca, number);

	if (!cq)
		return WEIR_CMD_NO_OBJECT;
	if (cq->users)
		return WEIR_CMD_IN_USE;

	weir_table_remove(&hca->cqs, &cq->obj);
	weir_event_cancel(hca, &cq->completion);
	weir_event_cancel(hca, &cq->async);
	weir_ring_fini(&cq->ring);
	weir_free(cq);
	return WEIR_CMD_OK;
}

static void weir_cq_notify(struct weir_hca *hca, struct weir_cq *cq,
			   bool solicited)
{
	struct weir_record *record = weir_ring_record(hca, &cq->ring);
	__le32 arm_next, arm_solicited;

	/* Pairs with the host's barrier between arming and its last look. */
	virt_mb();
	arm_next = READ_ONCE(record->arm_next);
	arm_solicited = READ_ONCE(record->arm_solicited);
	if (arm_next == cq->seen_next &&
	    (!solicited || arm_solicited == cq->seen_solicited))
		return;

	cq->seen_next = arm_next;
	cq->seen_solicited = arm_solicited;
	weir_event_raise(hca, &cq->completion, WEIR_EVENT_COMPLETION);
}

/* Returns false if the CQ has overrun, which it never recovers from. */
bool weir_cq_add(struct weir_hca *hca, struct weir_cq *cq,
		 const struct weir_cqe *cqe, bool solicited)
{
	bool added;

	weir_lock(&cq->lock);
	added = !cq->overrun &&
		weir_ring_produce(hca, &cq->ring, &cq->index, cqe);
	if (added) {
		weir_cq_notify(hca, cq, solicited);
	} else if (!cq->overrun) {
		cq->overrun = true;
		weir_count(hca, WEIR_CNT_CQ_OVERRUNS);
		weir_event_raise(hca, &cq->async, WEIR_EVENT_CQ_OVERRUN);
	}
	weir_unlock(&cq->lock);
	return added;
}
