/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEIR_ENGINE_CQ_H
#define WEIR_ENGINE_CQ_H

#include "hca.h"

/* The data path reaches a CQ only through a QP, which counts in @users. */
struct weir_cq {
	struct weir_object obj;
	u32 owner;
	u32 users;
	struct weir_ring ring;
	struct weir_event_source completion;
	struct weir_event_source async;

	/* Protects the rest. */
	struct weir_lock lock;
	u32 index;
	/* The record's arm counters as they were at the last event. */
	__le32 seen_next;
	__le32 seen_solicited;
	bool overrun;
};

static inline struct weir_cq *weir_cq_find(struct weir_hca *hca, u32 number)
{
	return weir_table_entry(&hca->cqs, number, struct weir_cq);
}

enum weir_cmd_status weir_cq_create(struct weir_hca *hca,
				    const struct weir_cq_init *init,
				    u32 *number);
enum weir_cmd_status weir_cq_destroy(struct weir_hca *hca, u32 number);
bool weir_cq_add(struct weir_hca *hca, struct weir_cq *cq,
		 const struct weir_cqe *cqe, bool solicited);

#endif /* WEIR_ENGINE_CQ_H */
