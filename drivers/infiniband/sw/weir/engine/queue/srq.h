/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. */
#ifndef WEIR_ENGINE_QUEUE_SRQ_H
#define WEIR_ENGINE_QUEUE_SRQ_H

#include "wq.h"

/* The data path reaches an SRQ through a QP that counts in @users, or an XRC SRQ by number. */
struct weir_srq {
	struct weir_object obj;
	u32 owner;
	u32 pd;
	u32 users;
	u32 xrc_domain;
	struct weir_cq *xrc_cq;	/* NULL for any other kind */
	struct weir_event_source events;

	/* Protects the rest. */
	struct weir_lock lock;
	struct weir_ring ring;
	u32 tail;		/* the next descriptor to take */
	u32 limit;		/* or 0 while it is not armed */
	bool broken;

	struct weir_rcu rcu;
};

static inline struct weir_srq *weir_srq_find(struct weir_hca *hca, u32 number)
{
	return weir_table_entry(&hca->srqs, number, struct weir_srq);
}

enum weir_cmd_status weir_srq_create(struct weir_hca *hca,
				     const struct weir_srq_init *init,
				     u32 *number);
void weir_srq_free(struct weir_hca *hca, struct weir_srq *srq);
enum weir_cmd_status weir_srq_resize(struct weir_hca *hca, u32 number,
				     const struct weir_ring_attr *attr);
enum weir_cmd_status weir_srq_arm(struct weir_hca *hca, u32 number, u32 limit);
enum weir_cmd_status weir_srq_query(struct weir_hca *hca, u32 number,
				    __le32 *limit);
bool weir_srq_has_receive(struct weir_hca *hca, struct weir_srq *srq);
bool weir_srq_take(struct weir_srq *srq, struct weir_wq_parent *taker, u32 min_len,
		   struct weir_recv_wr *wr, enum weir_cause *cause);

#endif /* WEIR_ENGINE_QUEUE_SRQ_H */
