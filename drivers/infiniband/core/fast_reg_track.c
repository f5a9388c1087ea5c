// SPDX-License-Identifier: GPL-2.0
/*
 * rxe, siw and rdmavt queue a REG_MR as a pointer to its MR, hold no reference, and
 * follow the pointer when the request runs. Deregistering the MR before then is a
 * use after free. On such a provider the pool therefore signals every REG_MR, and
 * keeps an MR for as long as a REG_MR that names it has not completed.
 *
 * An aborted registration cannot wait for that: its queue may be stalled, or the
 * request never posted. Its MR is cut to a length of 0 instead, so that the key
 * opens nothing whenever the REG_MR runs, and is then retired from the pool.
 */
#include "fast_reg.h"

/* The peer may end a registration, and the next begin, before the send CQ is polled. */
#define RDMA_FR_INITIAL_WATCHES	2

/* Receives the completion of one REG_MR. */
struct rdma_fr_watch {
	struct list_head node;
	struct rdma_fr_tracker *tracker;
	struct ib_cqe cqe;
	struct ib_cqe *caller_cqe;
};

/* The REG_MRs of one MR. The lock of @fr protects it. */
struct rdma_fr_tracker {
	struct rdma_fr_mr *fr;
	struct list_head idle;		/* watches */
	struct list_head pending;	/* watches whose REG_MR has been handed out */
	bool awaited;			/* the repair work waits for @pending to empty */

	/* Once the MR is retired */
	struct ib_mr *mr;
	struct list_head node;
};

/* A device that does real DMA cannot follow a kernel pointer. */
static bool rdma_fr_needs_tracker(struct ib_device *device)
{
	return ib_uses_virt_dma(device) && !ib_ext_device_ops(device)->copies_reg_mr;
}

static void rdma_fr_watch_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct rdma_fr_watch *watch = container_of(wc->wr_cqe, typeof(*watch), cqe);
	struct rdma_fr_tracker *tracker = watch->tracker;
	struct ib_cqe *caller_cqe = watch->caller_cqe;
	struct rdma_fr_mr *fr = tracker->fr;
	struct rdma_fr_pool *pool = fr->pool;
	unsigned long flags;

	/* The watch may be used again, or freed, as soon as this has unlocked. */
	spin_lock_irqsave(&fr->lock, flags);
	list_move(&watch->node, &tracker->idle);
	if (tracker->awaited && list_empty(&tracker->pending)) {
		spin_lock(&pool->lock);
		if (tracker->mr)
			list_move(&tracker->node, &pool->released);
		rdma_fr_pool_kick(pool);
		spin_unlock(&pool->lock);
	}
	spin_unlock_irqrestore(&fr->lock, flags);

	if (caller_cqe) {
		wc->wr_cqe = caller_cqe;
		caller_cqe->done(cq, wc);
	}
}

static struct rdma_fr_watch *rdma_fr_watch_add(struct rdma_fr_tracker *tracker, gfp_t gfp)
{
	struct rdma_fr_watch *watch = kzalloc(sizeof(*watch), gfp);
	unsigned long flags;

	if (!watch)
		return NULL;
	watch->tracker = tracker;
	watch->cqe.done = rdma_fr_watch_done;

	spin_lock_irqsave(&tracker->fr->lock, flags);
	list_add(&watch->node, &tracker->idle);
	spin_unlock_irqrestore(&tracker->fr->lock, flags);
	return watch;
}

/* No completion may come for it any more. @tracker may be NULL. */
void rdma_fr_tracker_free(struct rdma_fr_tracker *tracker)
{
	struct rdma_fr_watch *watch, *next;

	if (!tracker)
		return;
	if (tracker->mr)
		ib_dereg_mr(tracker->mr);
	list_splice(&tracker->pending, &tracker->idle);
	list_for_each_entry_safe(watch, next, &tracker->idle, node)
		kfree(watch);
	kfree(tracker);
}

/* Give @fr a tracker, if it has none and its provider needs one. */
int rdma_fr_tracker_alloc(struct rdma_fr_mr *fr)
{
	struct rdma_fr_tracker *tracker;
	int i;

	if (fr->tracker || !rdma_fr_needs_tracker(fr->pool->pd->device))
		return 0;

	tracker = kzalloc(sizeof(*tracker), GFP_KERNEL);
	if (!tracker)
		return -ENOMEM;
	tracker->fr = fr;
	INIT_LIST_HEAD(&tracker->idle);
	INIT_LIST_HEAD(&tracker->pending);

	for (i = 0; i < RDMA_FR_INITIAL_WATCHES; i++) {
		if (!rdma_fr_watch_add(tracker, GFP_KERNEL)) {
			rdma_fr_tracker_free(tracker);
			return -ENOMEM;
		}
	}
	fr->tracker = tracker;
	return 0;
}

/* Pick the watch of a new registration now, since handing out its REG_MR cannot fail. */
int rdma_fr_track_prepare(struct rdma_fr_mr *fr)
{
	struct rdma_fr_tracker *tracker = fr->tracker;
	unsigned long flags;

	if (!tracker)
		return 0;

	spin_lock_irqsave(&fr->lock, flags);
	fr->watch = list_first_entry_or_null(&tracker->idle, struct rdma_fr_watch, node);
	spin_unlock_irqrestore(&fr->lock, flags);
	if (!fr->watch)
		fr->watch = rdma_fr_watch_add(tracker, GFP_ATOMIC);
	fr->closure = RDMA_FR_OPEN;
	return fr->watch ? 0 : -ENOMEM;
}

/* Returns what the REG_MR of @fr is to signal, given the caller's @cqe. Both may be NULL. */
struct ib_cqe *rdma_fr_track_reg(struct rdma_fr_mr *fr, struct ib_cqe *cqe)
{
	lockdep_assert_held(&fr->lock);

	if (!fr->tracker)
		return cqe;
	fr->watch->caller_cqe = cqe;
	list_move(&fr->watch->node, &fr->tracker->pending);
	return &fr->watch->cqe;
}

/*
 * Map the MR to the nothing that follows its first byte. A provider refuses an empty
 * entry, so the offset skips the only byte. No other page takes the place of the
 * caller's, so an access that races with this cannot stray into foreign memory.
 */
static int rdma_fr_map_nothing(struct rdma_fr_mr *fr)
{
	unsigned int offset = 1;
	struct scatterlist sg;
	int ret;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = fr->first_byte;
	sg_dma_len(&sg) = 1;
	ret = ib_map_mr_sg(fr->mr, &sg, 1, &offset, fr->pool->attr.page_size);
	if (ret < 0)
		return ret;
	return ret == 1 && !fr->mr->length ? 0 : -EIO;
}

/*
 * Make it safe to replace the MR of a revoked registration. Returns 0 once @fr->mr
 * can be deregistered, or has been retired and is NULL. Otherwise the repair work
 * must call again: after RDMA_FR_GRACE if this returns -EINPROGRESS.
 *
 * The providers have no call that waits for the accesses under way, short of
 * deregistration, so a grace period follows each step.
 */
int rdma_fr_track_close(struct rdma_fr_mr *fr)
{
	struct rdma_fr_tracker *tracker = fr->tracker;
	struct rdma_fr_pool *pool = fr->pool;
	bool due, pending;
	int err;

	if (!tracker || !fr->mr)
		return 0;
	due = fr->closure == RDMA_FR_OPEN || time_after_eq(jiffies, fr->grace_end);

	spin_lock_irq(&fr->lock);
	pending = !list_empty(&tracker->pending);
	tracker->awaited = pending;
	if (pending && due && fr->closure == RDMA_FR_EMPTY) {
		tracker->mr = fr->mr;
		spin_lock(&pool->lock);
		list_add(&tracker->node, &pool->retired);
		spin_unlock(&pool->lock);
		fr->tracker = NULL;
		fr->mr = NULL;
	}
	spin_unlock_irq(&fr->lock);
	if (!pending || !fr->mr)
		return 0;
	if (!due)
		return -EINPROGRESS;

	if (fr->closure == RDMA_FR_OPEN) {
		/* rxe checks each packet against this, and then leaves the page list alone. */
		WRITE_ONCE(fr->mr->length, 0);
		fr->closure = RDMA_FR_CUT;
	} else {
		/* siw and rdmavt keep a length of their own, which only a mapping sets. */
		err = rdma_fr_map_nothing(fr);
		if (err)
			return err;
		fr->closure = RDMA_FR_EMPTY;
	}
	fr->grace_end = jiffies + RDMA_FR_GRACE;
	return -EINPROGRESS;
}

/* Deregister the retired MRs on @list, which is the pool's @released or @retired. */
void rdma_fr_track_reap(struct rdma_fr_pool *pool, struct list_head *list)
{
	struct rdma_fr_tracker *tracker, *next;
	LIST_HEAD(trackers);

	spin_lock_irq(&pool->lock);
	list_splice_init(list, &trackers);
	spin_unlock_irq(&pool->lock);

	list_for_each_entry_safe(tracker, next, &trackers, node)
		rdma_fr_tracker_free(tracker);
}
