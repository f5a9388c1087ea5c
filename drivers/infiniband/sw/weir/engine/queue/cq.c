// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include "cq.h"

#define WEIR_NS_PER_US		1000ULL
#define WEIR_CQ_BACKLOG		16

static void weir_cq_raise_event(struct weir_cq *cq)
{
	struct weir_record *record = weir_ring_record(cq->hca, &cq->ring);

	weir_assert_held(&cq->lock);

	cq->seen_next = READ_ONCE(record->arm_next);
	cq->seen_solicited = READ_ONCE(record->arm_solicited);
	cq->deferred = 0;
	WRITE_ONCE(cq->has_notified, true);
	weir_event_raise(cq->hca, &cq->completion, WEIR_EVENT_COMPLETION);
}

static void weir_cq_event_task(struct weir_task *task)
{
	struct weir_cq *cq = container_of(task, struct weir_cq, event_task);

	weir_lock(&cq->lock);
	if (cq->deferred && weir_now() < cq->deadline)
		weir_task_schedule_at(task, cq->deadline);
	else if (cq->deferred)
		weir_cq_raise_event(cq);
	weir_unlock(&cq->lock);
}

/* Whether the event for one more entry can wait. */
static bool weir_cq_defer(struct weir_cq *cq)
{
	u32 period = le16_to_cpu(cq->moderation.period);
	u32 count = le16_to_cpu(cq->moderation.count);

	if (!period || (count && cq->deferred + 1 >= count))
		return false;
	if (!cq->deferred++) {
		cq->deadline = weir_now() + period * WEIR_NS_PER_US;
		weir_task_schedule_at(&cq->event_task, cq->deadline);
	}
	return true;
}

static void weir_cq_notify(struct weir_cq *cq, bool solicited, bool failed)
{
	struct weir_record *record = weir_ring_record(cq->hca, &cq->ring);

	weir_assert_held(&cq->lock);

	/* Pairs with the driver's barrier between arming and its last look. */
	smp_mb();
	if (READ_ONCE(record->arm_next) == cq->seen_next &&
	    (!(solicited || failed) ||
	     READ_ONCE(record->arm_solicited) == cq->seen_solicited))
		return;
	if (failed || !weir_cq_defer(cq))
		weir_cq_raise_event(cq);
}

static void weir_cq_release(struct weir_cq *cq, struct weir_waiter *waiter)
{
	weir_assert_held(&cq->lock);

	weir_heap_remove(&cq->waiters, &waiter->node);
	/* Pairs with weir_waiter_cq(). */
	smp_store_release(&waiter->cq, NULL);
}

/* Each of them runs its wait again, later, so that a chain never recurses. */
static void weir_cq_wake(struct weir_cq *cq, u64 up_to)
{
	weir_assert_held(&cq->lock);

	while (cq->waiters && cq->waiters->key <= up_to) {
		struct weir_waiter *waiter;

		waiter = container_of(cq->waiters, struct weir_waiter, node);
		trace_weir_wait_wake(cq->hca->guid, waiter->qp->number,
				     cq->obj.number, waiter->node.key, cq->count);
		weir_cq_release(cq, waiter);
		weir_task_schedule(waiter->task);
	}
}

/* Unless @cq has had @threshold completions, it takes @waiter, and sets *@held. */
enum weir_cause weir_cq_wait(struct weir_cq *cq, struct weir_waiter *waiter,
			     u64 threshold, bool *held)
{
	enum weir_cause cause = WEIR_CAUSE_NONE;

	weir_lock(&cq->lock);
	if (cq->destroyed) {
		cause = WEIR_CAUSE_TARGET;
	} else if (cq->first_error && cq->first_error <= threshold) {
		cause = WEIR_CAUSE_WAIT_BROKEN;
	} else if (cq->count >= threshold) {
		weir_count(cq->hca, WEIR_CNT_WAITS);
	} else {
		trace_weir_wait_hold(cq->hca->guid, waiter->qp->number, cq->obj.number,
				     threshold, cq->count);
		waiter->node.key = threshold;
		weir_heap_add(&cq->waiters, &waiter->node);
		WRITE_ONCE(waiter->cq, cq);
		*held = true;
	}
	weir_unlock(&cq->lock);
	return cause;
}

void weir_waiter_cancel(struct weir_waiter *waiter)
{
	struct weir_cq *cq = weir_waiter_cq(waiter);

	if (!cq)
		return;
	weir_lock(&cq->lock);
	if (waiter->cq)
		weir_cq_release(cq, waiter);
	weir_unlock(&cq->lock);
}

void weir_waiter_query(const struct weir_waiter *waiter, struct weir_hold_attr *attr)
{
	struct weir_cq *cq = weir_waiter_cq(waiter);

	if (!cq)
		return;
	attr->cq = cpu_to_le32(cq->obj.number);
	attr->cq_handle = cpu_to_le32(cq->completion.handle);
	attr->threshold = cpu_to_le64(waiter->node.key);
	weir_lock(&cq->lock);
	attr->count = cpu_to_le64(cq->count);
	weir_unlock(&cq->lock);
}

static void weir_cq_report_overrun(struct weir_cq *cq)
{
	weir_count(cq->hca, WEIR_CNT_CQ_OVERRUNS);
	weir_event_raise(cq->hca, &cq->async, WEIR_EVENT_CQ_OVERRUN);
}

static bool weir_cq_write(struct weir_cq *cq, struct weir_cqe *cqe)
{
	weir_assert_held(&cq->lock);

	if (cq->overrun)
		return false;
	if (cq->flags & WEIR_CQ_TIMESTAMPS)
		cqe->timestamp = cpu_to_le64(weir_now());
	if (weir_ring_produce(cq->hca, &cq->ring, &cq->index, cqe) ||
	    cq->flags & WEIR_CQ_COUNTER)
		return true;

	cq->overrun = true;
	weir_cq_report_overrun(cq);
	return false;
}

/*
 * For a fault. The kernel's consumers share CQs that last as long as the device, and wait
 * for their flushes, so theirs goes on working.
 */
void weir_cq_feign_overrun(struct weir_cq *cq)
{
	weir_lock(&cq->lock);
	if (!cq->overrun)
		weir_cq_report_overrun(cq);
	cq->overrun |= cq->owner != WEIR_OWNER_KERNEL;
	weir_unlock(&cq->lock);
}

/* Returns false if the CQ has overrun, which it never recovers from. */
bool weir_cq_add(struct weir_cq *cq, struct weir_cqe *cqe, bool solicited)
{
	bool failed = le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS), added;

	weir_lock(&cq->lock);
	added = weir_cq_write(cq, cqe);
	cq->count++;
	if ((failed || !added) && !cq->first_error)
		cq->first_error = cq->count;
	weir_cq_wake(cq, cq->first_error ? ~0ULL : cq->count);
	if (added)
		weir_cq_notify(cq, solicited, failed);
	weir_unlock(&cq->lock);
	return added;
}

/* Whether its consumer has many entries yet to poll. */
bool weir_cq_has_backlog(struct weir_cq *cq)
{
	u32 unpolled;

	weir_lock(&cq->lock);
	unpolled = cq->index - weir_ring_host_index(cq->hca, &cq->ring);
	weir_unlock(&cq->lock);
	return unpolled >= WEIR_CQ_BACKLOG && !(cq->flags & WEIR_CQ_COUNTER);
}

static enum weir_cmd_status weir_cq_ring_init(struct weir_hca *hca,
					      struct weir_ring *ring,
					      const struct weir_ring_attr *attr)
{
	return weir_ring_init(hca, ring, attr, WEIR_MAX_CQ_DEPTH,
			      WEIR_CQE_LOG_SIZE, WEIR_CQE_LOG_SIZE);
}

enum weir_cmd_status weir_cq_create(struct weir_hca *hca,
				    const struct weir_cq_init *init,
				    u32 *number)
{
	u32 vector = le32_to_cpu(init->vector), flags = le32_to_cpu(init->flags);
	enum weir_cmd_status status;
	struct weir_cq *cq;

	if (flags & ~(WEIR_CQ_COUNTER | WEIR_CQ_TIMESTAMPS) ||
	    le32_to_cpu(init->owner) >= WEIR_NR_OWNERS)
		return WEIR_CMD_BAD_PARAM;
	if (vector >= hca->nr_vectors || !hca->eqs[vector].live)
		return WEIR_CMD_NO_OBJECT;

	cq = weir_alloc(sizeof(*cq));
	if (!cq)
		return WEIR_CMD_NO_RESOURCES;

	weir_lock_init(&cq->lock);
	weir_task_init_hres(&cq->event_task, weir_cq_event_task);
	cq->hca = hca;
	cq->serial = ++hca->serial;
	cq->owner = le32_to_cpu(init->owner);
	cq->flags = flags;
	weir_event_source_init(&cq->async, &cq->obj, init->handle);
	cq->completion = cq->async;
	cq->completion.vector = vector;

	status = weir_cq_ring_init(hca, &cq->ring, &init->ring);
	if (!status && !weir_table_add(&hca->cqs, &cq->obj))
		status = WEIR_CMD_NO_RESOURCES;
	if (status) {
		weir_ring_fini(&cq->ring);
		weir_free(cq);
		return status;
	}
	*number = cq->obj.number;
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_cq_destroy(struct weir_hca *hca, u32 number)
{
	struct weir_cq *cq = weir_cq_find(hca, number);

	if (!cq)
		return WEIR_CMD_NO_OBJECT;
	if (cq->users)
		return WEIR_CMD_IN_USE;

	weir_lock(&cq->lock);
	cq->destroyed = true;
	cq->deferred = 0;
	weir_cq_wake(cq, ~0ULL);
	weir_unlock(&cq->lock);

	weir_table_remove(&hca->cqs, &cq->obj);
	weir_task_stop(&cq->event_task);
	weir_event_cancel(hca, &cq->completion);
	weir_event_cancel(hca, &cq->async);
	weir_ring_fini(&cq->ring);
	weir_free_rcu(cq, rcu);
	return WEIR_CMD_OK;
}

/* Our index goes on in the new ring. The driver moves the old entries over. */
enum weir_cmd_status weir_cq_resize(struct weir_hca *hca, u32 number,
				    const struct weir_ring_attr *attr)
{
	struct weir_cq *cq = weir_cq_find(hca, number);
	struct weir_ring ring = {};
	enum weir_cmd_status status;

	if (!cq)
		return WEIR_CMD_NO_OBJECT;
	status = weir_cq_ring_init(hca, &ring, attr);
	if (status)
		return status;

	weir_lock(&cq->lock);
	if (cq->index - weir_ring_host_index(hca, &ring) > weir_ring_depth(&ring))
		status = WEIR_CMD_BAD_PARAM;
	else
		swap(cq->ring, ring);
	weir_unlock(&cq->lock);

	weir_ring_fini(&ring);
	return status;
}

enum weir_cmd_status weir_cq_moderate(struct weir_hca *hca, u32 number,
				      const struct weir_cq_moderation *moderation)
{
	struct weir_cq *cq = weir_cq_find(hca, number);

	if (!cq)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&cq->lock);
	cq->moderation = *moderation;
	weir_unlock(&cq->lock);
	return WEIR_CMD_OK;
}
