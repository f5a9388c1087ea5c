// SPDX-License-Identifier: GPL-2.0
/* Event queues. */
#include "eq.h"

enum weir_cmd_status weir_eq_create(struct weir_hca *hca, u32 vector,
				    const struct weir_ring_attr *attr)
{
	enum weir_cmd_status status;
	struct weir_eq *eq;

	if (vector >= hca->nr_vectors)
		return WEIR_CMD_BAD_PARAM;
	eq = &hca->eqs[vector];
	if (eq->live)
		return WEIR_CMD_IN_USE;

	status = weir_ring_init(hca, &eq->ring, attr, WEIR_MAX_CQ_DEPTH,
				WEIR_EQE_LOG_SIZE, WEIR_EQE_LOG_SIZE);
	if (status)
		return status;

	weir_lock(&eq->lock);
	eq->index = 0;
	eq->live = true;
	weir_unlock(&eq->lock);
	return WEIR_CMD_OK;
}

static void weir_event_forget(struct weir_event_source *source)
{
	list_del(&source->node);
	source->pending = 0;
}

void weir_eq_destroy(struct weir_eq *eq)
{
	weir_lock(&eq->lock);
	eq->live = false;
	while (!list_empty(&eq->backlog))
		weir_event_forget(list_first_entry(&eq->backlog,
						   struct weir_event_source,
						   node));
	weir_unlock(&eq->lock);
	weir_ring_fini(&eq->ring);
}

/* Returns false if the ring filled up before the backlog was empty. */
static bool weir_eq_fill(struct weir_eq *eq)
{
	while (!list_empty(&eq->backlog)) {
		struct weir_event_source *source;
		struct weir_eqe eqe = {};
		u32 type;

		source = list_first_entry(&eq->backlog, typeof(*source), node);
		type = __ffs(source->pending);
		eqe.ctrl = le32_encode_bits(type, WEIR_EQE_TYPE);
		eqe.handle = cpu_to_le32(source->handle);
		if (source->obj)
			eqe.number = cpu_to_le32(source->obj->number);
		if (!weir_ring_produce(eq->hca, &eq->ring, &eq->index, &eqe))
			return false;

		source->pending &= ~BIT(type);
		if (!source->pending)
			list_del(&source->node);
	}
	return true;
}

static void weir_eq_deliver(struct weir_eq *eq)
{
	u32 before = eq->index;

	weir_assert_held(&eq->lock);

	if (!weir_eq_fill(eq)) {
		weir_ring_need_kick(eq->hca, &eq->ring, WEIR_KICK_NOW);
		weir_eq_fill(eq);
	}
	if (eq->index != before)
		weir_plat_interrupt(eq->hca->plat, eq->vector);
}

/* The driver has made room. */
static void weir_eq_kicked(struct weir_task *task)
{
	struct weir_eq *eq = container_of(task, struct weir_eq, kick_task);

	weir_lock(&eq->lock);
	if (eq->live) {
		weir_ring_need_kick(eq->hca, &eq->ring, WEIR_KICK_NONE);
		weir_eq_deliver(eq);
	}
	weir_unlock(&eq->lock);
}

void weir_eq_init(struct weir_hca *hca, u32 vector)
{
	struct weir_eq *eq = &hca->eqs[vector];

	eq->hca = hca;
	eq->vector = vector;
	eq->port_events.vector = vector;
	weir_task_init(&eq->kick_task, weir_eq_kicked);
	weir_lock_init(&eq->lock);
	INIT_LIST_HEAD(&eq->backlog);
}

void weir_event_raise(struct weir_hca *hca, struct weir_event_source *source,
		      enum weir_event type)
{
	struct weir_eq *eq = &hca->eqs[source->vector];

	weir_lock(&eq->lock);
	if (eq->live) {
		if (!source->pending)
			list_add_tail(&source->node, &eq->backlog);
		source->pending |= BIT(type);
		weir_eq_deliver(eq);
	}
	weir_unlock(&eq->lock);
}

void weir_event_cancel(struct weir_hca *hca, struct weir_event_source *source)
{
	struct weir_eq *eq = &hca->eqs[source->vector];

	weir_lock(&eq->lock);
	if (source->pending)
		weir_event_forget(source);
	weir_unlock(&eq->lock);
}
