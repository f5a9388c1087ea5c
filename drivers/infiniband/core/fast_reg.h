/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_FAST_REG_PRIV_H
#define RDMA_FAST_REG_PRIV_H

#include <linux/wait_bit.h>
#include <rdma/fast_reg.h>

#include "ext_priv.h"

/* How long an access that a software provider has begun is given to end. */
#define RDMA_FR_GRACE	(HZ / 20)

/* How far a revoked MR that cannot be deregistered yet has been closed. */
enum rdma_fr_closure {
	RDMA_FR_OPEN,
	RDMA_FR_CUT,			/* the length in its ib_mr is 0 */
	RDMA_FR_EMPTY,			/* the provider has mapped it to nothing */
};

/*
 * A LOCAL_INV. If its registration is aborted while it is pending, the MR gets another,
 * so that a late completion cannot end a later registration.
 */
struct rdma_fr_inv {
	struct ib_send_wr wr;
	struct ib_cqe cqe;
	struct rdma_fr_mr *fr;
	struct rdma_fr_inv *earlier;	/* an unsignalled one, just before it in its chain */
	bool pending;			/* handed out, and its chain has not completed */
	struct list_head node;		/* in @fr's stale_invs */
};

/* A thread in rdma_fr_ctx_inv_sync(). */
struct rdma_fr_waiter {
	struct list_head node;
	struct completion ended;
};

/*
 * An MR of a pool. It has one owner at a time: the pool, a context, or the pool's
 * work. It is freed by RCU, since a context's pointer to it is read without a lock.
 */
struct rdma_fr_mr {
	struct rdma_fr_pool *pool;
	u32 index;
	struct ib_mr *mr;		/* NULL while it awaits a new one */
	struct scatterlist *phys_sg;
	struct list_head node;		/* in the pool's @broken */
	bool missing;			/* it counts in the pool's @nr_missing */
	bool stuck;			/* the last try to revoke its key failed */
	atomic_t ending;		/* ends and waits that have yet to let go of it */
	struct rcu_head rcu;

	/* Protects the members from here to @stale_invs, and the trackers. */
	spinlock_t lock;
	struct rdma_fr_ctx *ctx;	/* until its key is dead */
	u64 serial;			/* counts its registrations */
	bool claimed;			/* one party has taken on its end */
	bool exposed;			/* its REG_MR has been handed out */
	struct list_head waiters;
	struct rdma_fr_tracker *tracker; /* NULL if the provider needs none */
	struct rdma_fr_inv *inv;
	struct list_head stale_invs;

	/* While a context has it */
	rdma_fr_done_t done;
	struct sg_table sgt;		/* empty if the caller has mapped the pages */
	struct sg_table sig_sgt;	/* likewise, for the tuples of T10 protection */
	enum dma_data_direction dir;
	bool local;			/* local work requests use its key */
	struct ib_reg_wr reg_wr;

	/* The same, with a tracker */
	struct rdma_fr_watch *watch;
	u64 first_byte;			/* its DMA address */
	enum rdma_fr_closure closure;
	unsigned long grace_end;
};

enum rdma_fr_pool_wants {
	RDMA_FR_WANTS_MRS,		/* it is to grow */
	RDMA_FR_WANTS_READY,		/* the consumer is to hear of a free MR */
};

struct rdma_fr_pool {
	struct ib_pd *pd;
	struct rdma_fr_pool_attr attr;
	enum ib_mr_type type;
	unsigned long *taken;		/* by index; set also for MRs that it has yet to get */
	u32 __percpu *next;		/* where each CPU looks for a free MR */
	unsigned long wants;
	u32 nr_mrs;
	struct delayed_work work;	/* grows and repairs it */

	/* Protects the members from here to @missing_err. It nests inside an MR's lock. */
	spinlock_t lock;
	struct list_head broken;
	struct list_head retired;	/* trackers whose MR a REG_MR may still name */
	struct list_head released;	/* those whose last REG_MR has completed */
	u32 nr_missing;			/* MRs that could not be replaced */
	int missing_err;		/* why the last of them could not */

	struct rdma_fr_mr *mrs[];
};

static inline void rdma_fr_pool_kick(struct rdma_fr_pool *pool)
{
	mod_delayed_work(ib_ext_wq, &pool->work, 0);
}

/* The pool may be freed at once, but the wake-up only hashes the address. */
static inline void rdma_fr_ending_done(struct rdma_fr_mr *fr)
{
	if (atomic_dec_and_test(&fr->ending))
		wake_up_var(&fr->ending);
}

/* fast_reg_pool.c */
struct rdma_fr_mr *rdma_fr_pool_get(struct rdma_fr_pool *pool);
void rdma_fr_pool_put(struct rdma_fr_mr *fr);
void rdma_fr_check_sig(struct rdma_fr_mr *fr);
bool rdma_fr_claim(struct rdma_fr_mr *fr);
void rdma_fr_end(struct rdma_fr_mr *fr, bool key_is_dead);
void rdma_fr_abort(struct rdma_fr_mr *fr);

/* fast_reg_track.c */
int rdma_fr_tracker_alloc(struct rdma_fr_mr *fr);
void rdma_fr_tracker_free(struct rdma_fr_tracker *tracker);
int rdma_fr_track_prepare(struct rdma_fr_mr *fr);
struct ib_cqe *rdma_fr_track_reg(struct rdma_fr_mr *fr, struct ib_cqe *cqe);
int rdma_fr_track_close(struct rdma_fr_mr *fr);
void rdma_fr_track_reap(struct rdma_fr_pool *pool, struct list_head *list);

#endif /* RDMA_FAST_REG_PRIV_H */
