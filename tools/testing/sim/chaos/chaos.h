/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Random work, while anything may break or go. The model knows nothing of packets.
 * It takes memory from the device as soon as the device has no right to it, so that
 * a late access is a stray one.
 */
#ifndef SIM_CHAOS_H
#define SIM_CHAOS_H

#include "test.h"

#define LOG_SHARED_CQ	7
#define LOG_MAX_SRQ	3
#define MAX_ENDS	16
#define MAX_REQUESTS	24
#define MAX_RECEIVES	(MAX_REQUESTS + 8)
#define MAX_SHARED	(MAX_ENDS * MAX_RECEIVES)
#define MAX_REGIONS	(MAX_ENDS * (2 * MAX_REQUESTS + MAX_RECEIVES + 1))

/* What must each have happened in a run of many seeds. */
extern struct tally {
	u64 packets, lost, duplicated, reordered, corrupted;
	u64 bad_icrc, short_partitions, long_partitions;
	u64 failed_allocations, failed_packet_buffers;
	u64 qps_failed, qps_reset, qps_destroyed, reconnections;
	u64 cqs_resized, cqs_overrun, cqs_destroyed_under_a_wait;
	u64 srqs_resized, srqs_broken, srqs_destroyed;
	u64 mrs_destroyed, windows_destroyed, keys_invalidated;
	u64 refused_as_in_use, gids_cleared;
	u64 devices_failed, devices_reset, direct_packets;
	u64 requests, succeeded, flushed, abandoned, received;
	u64 retry_exceeded_by_partition, retry_exceeded_otherwise;
	u64 rnr_exceeded, local_protection, remote_access;
	u64 remote_op, memory_op, wait_failed, receives_failed;
} tally;

/* Memory under a key of its own. It serves one request, unless it is a word. */
struct region {
	struct end *owner;	/* whose QP alone reaches it, or NULL for an SRQ's */
	struct side *side;
	struct buffer *buf;
	enum weir_mr_type type;	/* WEIR_MR_DMA for the local DMA key */
	u32 parent;		/* the key of a window's region */
	bool ready;		/* its REG_MR or BIND_MW has completed */
	bool taken;		/* a request names it */
	bool local;		/* and that is a request of its owner */
	bool closing;		/* an invalidation has been posted */
	bool destroyed;
	bool unsafe;		/* its key may die too early for that request */
};

struct request {
	u8 opcode;
	bool signaled;
	bool early;		/* it may find no receive */
	u32 len;
	__be32 imm;
	const u8 *data;		/* what must arrive */
	struct region *local, *remote;
	struct region *subject;	/* what it registers, binds or invalidates */
	struct drv_cq *awaited;	/* until that is destroyed */
	u64 word;		/* the peer's, once this has run */
};

struct receive {
	struct region *region;
	u8 *before;
	bool done;
};

/* One life of a QP, from RESET on. */
struct end {
	struct side *side;
	struct end *peer;
	struct drv_qp *qp;
	bool exists;		/* the QP does, and has begun no later life */
	bool gone;		/* reset or destroyed: it may complete nothing */
	bool shares_receives;
	bool rnr_limited;		/* its RNR retries are limited */
	u8 gid_index;
	u32 mtu;
	u32 psn;

	bool failed;		/* it is known to be in ERR, and why */
	bool cq_full;		/* its send CQ is full for good */
	bool sends_failed;
	bool receives_failed;
	bool flushed;		/* it has acted as if in ERR */
	bool closed;		/* and has lost its memory for that */
	u32 refusal;		/* the status of the receive that failed it */
	u64 unaddressed_until;	/* a missing GID explains a time-out before this */

	struct request requests[MAX_REQUESTS];
	u32 posted, completed, succeeded;
	u32 arrived;		/* the peer's receives have shown so many */
	u32 messages;		/* requests that take a receive */
	struct region *word;	/* for the peer's atomics */
	u64 first_word;

	struct receive receives[MAX_RECEIVES];
	u32 receives_posted, receives_done;
};

struct side {
	struct drv_dev *dev;
	bool stopped;
	struct drv_cq *cq;	/* which its QPs may share */
	struct drv_srq *srq;
	bool srq_broken;
	struct receive *shared;	/* by tag */
	u32 shared_done;
	u64 no_gid_until[2];
};

extern struct chaos {
	struct side sides[2];
	struct end *ends[MAX_ENDS];
	u32 nr_ends;
	struct region *regions[MAX_REGIONS];
	u32 nr_regions;
	u32 receive_len;
	u64 partition_end;	/* a long partition explains a time-out before this */
	u64 digest;		/* of all that has happened, and when */
} chaos;

#define for_each_end(e)	\
	for (u32 __i = 0; __i < chaos.nr_ends && ((e) = chaos.ends[__i]); __i++)

static inline bool end_is_reliable(const struct end *e)
{
	return e->qp->type == WEIR_QPT_RC;
}

/* The value of the peer's word once @count requests have run. */
static inline u64 chaos_word_after(const struct end *e, u32 count)
{
	return count ? e->requests[count - 1].word : e->peer->first_word;
}

/* run.c */
void chaos_side_init(struct side *side, struct drv_dev *dev);

/* work.c */
void chaos_connect(void);
void chaos_reconnect(struct end *old);
void chaos_post_request(struct end *e);
void chaos_post_receives(struct end *e);
void chaos_invalidate(struct region *region);

/* model.c */
void chaos_trace(const void *data, size_t len);
void chaos_revoke(struct region *region);
void chaos_observe(void);
void chaos_run(u64 ns);
void chaos_end_gone(struct end *e);
void chaos_check_shared(const struct side *side);
void chaos_check_end(struct end *e);

/* faults.c */
void chaos_faults_begin(void);
void chaos_fault(void);
void chaos_restore_gids(void);
void chaos_destroy_qp(struct end *e);
void chaos_end_waits(struct end *e);

#endif /* SIM_CHAOS_H */
