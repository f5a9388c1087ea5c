/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Weir engine: one RoCEv2 HCA behind the interface of <linux/weir/hw.h>.
 *
 * A QP's lock owns all work for that QP. Inside it, the engine takes the lock
 * of one MR, or of one QP's gates, or that of a CQ or SRQ and then an EQ's. It
 * only ever tries for a second QP's or MR's.
 */
#ifndef WEIR_ENGINE_HCA_H
#define WEIR_ENGINE_HCA_H

#include "eq.h"

#define WEIR_MAX_VECTORS	257
#define WEIR_NR_OWNERS		1024
#define WEIR_NR_GIDS		256
#define WEIR_LOG_MAX_QP		16
#define WEIR_LOG_MAX_CQ		16
#define WEIR_LOG_MAX_SRQ	16
#define WEIR_LOG_MAX_MR		18
#define WEIR_MAX_WQ_DEPTH	32768
#define WEIR_MAX_CQ_DEPTH	0x100000U
#define WEIR_MAX_MR_PAGES	0x4000000U
#define WEIR_MAX_FAST_PAGES	1024
#define WEIR_MAX_RD_ATOMIC	64
#define WEIR_MAX_MESSAGE	0x80000000U
#define WEIR_MAX_ATTACHMENTS	8192
#define WEIR_MAX_GROUP_QPS	64
#define WEIR_GROUP_BUCKETS	512

#define WEIR_NO_GID		0xffff

/* A cleared entry stays, since QPs and address vectors still name it. */
struct weir_gid {
	struct weir_gid_attr attr;
	/* The entry that has this address now: itself, another, or WEIR_NO_GID. */
	u16 holder;
	struct weir_rcu rcu;
};

/* A QP in a multicast group. */
struct weir_member {
	struct weir_member __rcu *next;
	u8 gid[WEIR_GID_SIZE];
	u32 qp;
	u32 extra;		/* attachments beyond the first */
	struct weir_rcu rcu;
};

/**
 * struct weir_tuning - the fast paths, each of which can be turned off
 * @bursts: packets of one size go to the host together
 * @batch_sends: behind packets in flight, a doorbell leaves the work to a task
 * @same_host: loopback has no ICRC, and long messages go from region to region
 * @adaptive: after a loss, the window follows the losses, and retries come early
 * @ecn: RC asks routers to mark its packets, and slows down at a CNP
 */
struct weir_tuning {
	bool bursts;
	bool batch_sends;
	bool same_host;
	bool adaptive;
	bool ecn;
};

#define WEIR_FULL_TUNING	{ true, true, true, true, true }

struct weir_hca {
	struct weir_plat *plat;
	/* All on at first. The host may change it before it enables the HCA. */
	struct weir_tuning tuning;
	u64 guid;
	u32 nr_vectors;
	struct weir_eq *eqs;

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
	struct weir_gid __rcu *gids[WEIR_NR_GIDS];
	struct weir_member __rcu *groups[WEIR_GROUP_BUCKETS];
	u32 attachments;

	struct weir_event_source port_events;
	/* See weir_dma_vital(). */
	u64 sink[(1 << WEIR_MAX_LOG_STRIDE) / sizeof(u64)];
};

/* For the host: the control path */
struct weir_hca *weir_hca_create(struct weir_plat *plat, u64 guid,
				 u32 nr_vectors);
void weir_hca_destroy(struct weir_hca *hca);
void weir_hca_write(struct weir_hca *hca, u32 reg, u32 value);
u64 weir_hca_counter(struct weir_hca *hca, enum weir_counter id);

/* For the host: the data path */
void weir_hca_receive(struct weir_hca *hca, const struct weir_burst *burst,
		      struct weir_rx_buf *buf);
void weir_hca_drop(struct weir_hca *hca, const struct weir_burst *burst, u32 qpn,
		   enum weir_counter cause, u32 packets);
bool weir_hca_turn_away(struct weir_hca *hca, const struct weir_burst *burst);
void weir_hca_set_link(struct weir_hca *hca, bool up, u32 mtu);

/* For the host: any context that holds weir_free_rcu() off */
u32 weir_hca_read(struct weir_hca *hca, u32 reg);
bool weir_hca_batches(struct weir_hca *hca, u32 number);
void weir_hca_doorbell(struct weir_hca *hca, u32 offset, u32 value, bool run);

/* Within the engine */
void weir_hca_fail(struct weir_hca *hca);
void weir_cmdq_run(struct weir_hca *hca);
enum weir_cmd_status weir_gid_set(struct weir_hca *hca, u32 index,
				  const struct weir_gid_attr *attr);
enum weir_cmd_status weir_gid_clear(struct weir_hca *hca, u32 index);
void weir_gids_reset(struct weir_hca *hca);
const struct weir_gid_attr *weir_gid_find(struct weir_hca *hca, u32 index);
const struct weir_gid_attr *weir_gid_recall(struct weir_hca *hca, u32 index);
u16 weir_gid_holder(struct weir_hca *hca, u32 index);
bool weir_gid_same(struct weir_hca *hca, u32 a, u32 b);

static inline void weir_count(struct weir_hca *hca, enum weir_counter id)
{
	weir_plat_count(hca->plat, id, 1);
}

#endif /* WEIR_ENGINE_HCA_H */
