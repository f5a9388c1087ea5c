/* SPDX-License-Identifier: GPL-2.0 */
/* Faults on request: the rules, and when each hits. Higher layers carry them out. */
#ifndef WEIR_ENGINE_BASE_FAULT_H
#define WEIR_ENGINE_BASE_FAULT_H

#include "hca.h"

/* Sets of types */
#define WEIR_FAULTS_PACKET	GENMASK(WEIR_FAULT_DELAY, WEIR_FAULT_DROP)
#define WEIR_FAULTS_EVENT	GENMASK(WEIR_FAULT_DEVICE_FATAL, WEIR_FAULT_QP_FATAL)
#define WEIR_FAULTS_PORT	GENMASK(WEIR_FAULT_DEVICE_FATAL, WEIR_FAULT_PORT_DOWN)

/* The faults of one owner */
struct weir_fault_set {
	struct weir_lock lock;	/* protects the rest */
	u32 have_hit;		/* types; read without the lock too */
	u32 count;
	struct weir_fault_attr faults[WEIR_MAX_FAULTS];
	struct weir_rcu rcu;
};

/* A QP, as faults see it. Its lock protects this. */
struct weir_victim {
	u32 selection;		/* WEIR_SELECT_* */
	u32 owner;
	u32 user;		/* its QPs share a quota of delayed packets, and hints */
	u32 next_send;		/* the index after the last send that was an occasion */
	bool overtakes;		/* its last packet was reordered */
};

/* What faults make of one occasion */
struct weir_hits {
	u32 types;
	u32 random;		/* from the seed of a WEIR_FAULT_CORRUPT */
	u64 delay;
	u8 status;
	bool by_process;
};

enum weir_cmd_status weir_fault_add(struct weir_hca *hca, u32 owner,
				    const struct weir_fault_attr *attr, u32 *index);
void weir_fault_set_free(struct weir_hca *hca, u32 owner);
enum weir_cmd_status weir_fault_query(struct weir_hca *hca, u32 owner, u32 index,
				      struct weir_fault_attr *attr);
bool weir_fault_run(struct weir_hca *hca, u32 owner, u32 index, bool forced);
struct weir_hits weir_faults_draw(struct weir_hca *hca, const struct weir_victim *victim,
				  u32 types);

/* Those of WEIR_FAULTS_PORT that hold the port down. */
static inline u32 weir_port_faults(struct weir_hca *hca)
{
	const struct weir_fault_set *set = weir_rcu_deref(hca->faults[WEIR_OWNER_KERNEL]);

	return unlikely(set) ? READ_ONCE(set->have_hit) & WEIR_FAULTS_PORT : 0;
}

static inline bool weir_port_is_up(struct weir_hca *hca)
{
	return READ_ONCE(hca->link_up) && !weir_port_faults(hca);
}

#endif /* WEIR_ENGINE_BASE_FAULT_H */
