/* SPDX-License-Identifier: GPL-2.0 */
/* Event queues. A full one loses nothing: the events wait in their sources. */
#ifndef WEIR_ENGINE_QUEUE_EQ_H
#define WEIR_ENGINE_QUEUE_EQ_H

#include "ring.h"

/* The events of one object for one event queue. */
struct weir_event_source {
	struct list_head node;		/* in the backlog while @pending */
	u32 pending;			/* a bit for each enum weir_event */
	u32 vector;
	u32 handle;
	const struct weir_object *obj;	/* NULL for the port */
};

struct weir_eq {
	struct weir_hca *hca;
	u32 vector;
	struct weir_task kick_task;
	struct weir_event_source port_events;	/* of WEIR_ASYNC_VECTOR */

	/* Protects the rest, and @node and @pending of this queue's sources. */
	struct weir_lock lock;
	struct weir_ring ring;
	bool live;
	u32 index;
	struct list_head backlog;
};

static inline void weir_event_source_init(struct weir_event_source *source,
					  const struct weir_object *obj,
					  __le32 handle)
{
	source->obj = obj;
	source->handle = le32_to_cpu(handle);
	source->vector = WEIR_ASYNC_VECTOR;
}

void weir_eq_init(struct weir_hca *hca, u32 vector);
enum weir_cmd_status weir_eq_create(struct weir_hca *hca, u32 vector,
				    const struct weir_ring_attr *attr);
void weir_eq_destroy(struct weir_eq *eq);
void weir_event_raise(struct weir_hca *hca, struct weir_event_source *source,
		      enum weir_event type);
void weir_event_cancel(struct weir_hca *hca, struct weir_event_source *source);

#endif /* WEIR_ENGINE_QUEUE_EQ_H */
