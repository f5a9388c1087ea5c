/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What all layers share of an HCA. Each layer defines the objects that it keeps here.
 * Documentation/develop/architecture.rst has the order of their locks.
 */
#ifndef WEIR_ENGINE_BASE_HCA_H
#define WEIR_ENGINE_BASE_HCA_H

#include "table.h"

struct weir_hca {
	struct weir_plat *plat;
	struct weir_tuning tuning;
	u64 guid;
	u32 nr_vectors;
	struct weir_eq *eqs;
	struct weir_txq *txqs;
	struct weir_delay_line *delay_line;
	atomic_t held_bytes;	/* of packets that wait for a gap to be filled, or for a page */

	/* Single words that either path may read, and write, without a lock. */
	bool failed;
	bool link_up;
	u8 log_mtu;

	/* The control path writes the rest. */
	bool enabled;
	u64 cmdq;
	u32 cmd_index;
	u64 serial;		/* the last that a CQ or QP was given */
	struct weir_table qps;
	struct weir_table cqs;
	struct weir_table srqs;
	struct weir_table mrs;
	struct weir_fault_set __rcu *faults[WEIR_NR_OWNERS];
	struct weir_gid __rcu *gids[WEIR_NR_GIDS];
	struct weir_mcast_member __rcu *mcast[WEIR_MCAST_BUCKETS];
	u32 attachments;
	struct weir_peer *peers[WEIR_PEER_BUCKETS];

	/* See weir_dma_map_or_fail(). */
	u64 sink[(1 << WEIR_MAX_LOG_STRIDE) / sizeof(u64)];
};

static inline void weir_count(struct weir_hca *hca, enum weir_counter id)
{
	weir_plat_count(hca->plat, id, 1);
}

static inline void weir_hca_fail(struct weir_hca *hca)
{
	if (READ_ONCE(hca->failed))
		return;
	WRITE_ONCE(hca->failed, true);
	weir_plat_interrupt(hca->plat, WEIR_ASYNC_VECTOR);
}

#endif /* WEIR_ENGINE_BASE_HCA_H */
