/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues, and the send queues that wait for them. */
#ifndef WEIR_ENGINE_QUEUE_CQ_H
#define WEIR_ENGINE_QUEUE_CQ_H

#include "eq.h"

/* A QP that completes on it counts in @users. A wait does not. */
struct weir_cq {
	struct weir_object obj;
	struct weir_hca *hca;
	u64 serial;
	u32 owner;
	u32 flags;
	u32 users;
	struct weir_event_source completion;
	struct weir_event_source async;
	struct weir_task event_task;

	/* Protects the rest. */
	struct weir_lock lock;
	struct weir_ring ring;
	u32 index;
	bool overrun;
	bool destroyed;

	/* The record's arm counters as they were at the last event. */
	__le32 seen_next;
	__le32 seen_solicited;
	bool has_notified;	/* read without the lock too */
	/* The entries whose event is being held back, and until when. */
	struct weir_cq_moderation moderation;
	u32 deferred;
	u64 deadline;

	/* Its completions so far, and which of them was the first error, or 0. */
	u64 count;
	u64 first_error;
	struct weir_heap_node *waiters;

	struct weir_rcu rcu;
};

/* A send queue's place among those that wait for a CQ. The key is its threshold. */
struct weir_waiter {
	struct weir_heap_node node;
	/* Set by the QP and cleared by anyone, under the lock of that CQ. */
	struct weir_cq *cq;
	struct weir_task *task;
	const struct weir_object *qp;
};

static inline struct weir_cq *weir_cq_find(struct weir_hca *hca, u32 number)
{
	return weir_table_entry(&hca->cqs, number, struct weir_cq);
}

/* The CQ that holds @waiter, or NULL. */
static inline struct weir_cq *weir_waiter_cq(const struct weir_waiter *waiter)
{
	/* Pairs with weir_cq_release(), which has then finished with the node. */
	return smp_load_acquire(&waiter->cq);
}

enum weir_cmd_status weir_cq_create(struct weir_hca *hca,
				    const struct weir_cq_init *init,
				    u32 *number);
enum weir_cmd_status weir_cq_destroy(struct weir_hca *hca, u32 number);
enum weir_cmd_status weir_cq_resize(struct weir_hca *hca, u32 number,
				    const struct weir_ring_attr *attr);
enum weir_cmd_status weir_cq_moderate(struct weir_hca *hca, u32 number,
				      const struct weir_cq_moderation *moderation);
bool weir_cq_has_backlog(struct weir_cq *cq);
void weir_cq_feign_overrun(struct weir_cq *cq);
bool weir_cq_add(struct weir_cq *cq, struct weir_cqe *cqe, bool solicited);
enum weir_cause weir_cq_wait(struct weir_cq *cq, struct weir_waiter *waiter,
			     u64 threshold, bool *held);
void weir_waiter_cancel(struct weir_waiter *waiter);
void weir_waiter_query(const struct weir_waiter *waiter, struct weir_hold_attr *attr);

#endif /* WEIR_ENGINE_QUEUE_CQ_H */
