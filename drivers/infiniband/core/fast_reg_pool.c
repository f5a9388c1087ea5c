// SPDX-License-Identifier: GPL-2.0
/*
 * Pools of fast-registration MRs. After a failure or a flush, nothing tells
 * whether a key is live, and other QPs of the PD could still reach it. Only
 * deregistration settles that, so such an MR is replaced, by a work item.
 */
#include <linux/sched/mm.h>

#include "fast_reg.h"

#define RDMA_FR_RETRY_DELAY	(HZ / 10)
/* A pool that runs empty doubles, but by no more than this. */
#define RDMA_FR_MAX_GROWTH	32U

/* The MRs take turns, so that a key's byte comes round as late as it can. */
static struct rdma_fr_mr *rdma_fr_pool_scan(struct rdma_fr_pool *pool)
{
	u32 count = READ_ONCE(pool->nr_mrs), i = raw_cpu_read(*pool->next);

	do {
		i = find_next_zero_bit(pool->taken, count, i);
		if (i >= count)
			i = find_first_zero_bit(pool->taken, count);
		if (i >= count)
			return NULL;
	} while (test_and_set_bit_lock(i, pool->taken));
	raw_cpu_write(*pool->next, i + 1);
	return pool->mrs[i];
}

/*
 * -EAGAIN tells the caller to wait for a callback. No done function announces an MR
 * that has been replaced late, so while one is missing a pool without a ready function
 * gives the reason for that.
 */
struct rdma_fr_mr *rdma_fr_pool_get(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr = rdma_fr_pool_scan(pool);
	bool grows = READ_ONCE(pool->nr_mrs) < pool->attr.max_mrs;
	unsigned long flags;
	int err;

	if (likely(fr))
		return fr;

	if (grows)
		set_bit(RDMA_FR_WANTS_MRS, &pool->wants);
	if (pool->attr.ready)
		set_bit(RDMA_FR_WANTS_READY, &pool->wants);
	if (grows || pool->attr.ready)
		rdma_fr_pool_kick(pool);

	spin_lock_irqsave(&pool->lock, flags);
	err = pool->nr_missing && !pool->attr.ready ? pool->missing_err : -EAGAIN;
	/* A missing MR may have come since the first look. */
	fr = rdma_fr_pool_scan(pool);
	spin_unlock_irqrestore(&pool->lock, flags);
	return fr ?: ERR_PTR(err);
}

static void rdma_fr_pool_offer(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;

	clear_bit_unlock(fr->index, pool->taken);
	/* Pairs with the barrier in rdma_fr_pool_announce(). */
	smp_mb__after_atomic();
	if (unlikely(test_bit(RDMA_FR_WANTS_READY, &pool->wants)))
		rdma_fr_pool_kick(pool);
}

/* Leave @fr to the next run of the pool's work. */
static void rdma_fr_pool_park(struct rdma_fr_mr *fr, bool at_once)
{
	struct rdma_fr_pool *pool = fr->pool;
	unsigned long flags;

	/* Unlocked, a running repair could finish the MR and let the pool go. */
	spin_lock_irqsave(&pool->lock, flags);
	list_add_tail(&fr->node, &pool->broken);
	if (at_once)
		rdma_fr_pool_kick(pool);
	spin_unlock_irqrestore(&pool->lock, flags);
}

static void rdma_fr_unmap(struct rdma_fr_mr *fr)
{
	if (fr->sgt.sgl)
		ib_dma_unmap_sgtable_attrs(fr->pool->pd->device, &fr->sgt, fr->dir, 0);
	if (fr->sig_sgt.sgl)
		ib_dma_unmap_sgtable_attrs(fr->pool->pd->device, &fr->sig_sgt, fr->dir, 0);
	fr->sgt.sgl = NULL;
	fr->sig_sgt.sgl = NULL;
}

/* Take back an MR that no context has. */
void rdma_fr_pool_put(struct rdma_fr_mr *fr)
{
	rdma_fr_unmap(fr);
	if (fr->mr)
		rdma_fr_pool_offer(fr);
	else
		rdma_fr_pool_park(fr, false);
}

/* Keep the first protection error in the context. A provider reports each only once. */
void rdma_fr_check_sig(struct rdma_fr_mr *fr)
{
	struct ib_mr_status status;

	lockdep_assert_held(&fr->lock);

	if (fr->pool->type != IB_MR_TYPE_INTEGRITY || fr->claimed || !fr->exposed)
		return;
	/* Data that could not be checked must not pass as good. */
	if (ib_check_mr_status(fr->mr, IB_MR_CHECK_SIG_STATUS, &status))
		status = (struct ib_mr_status) {
			.fail_status = IB_MR_CHECK_SIG_STATUS,
			.sig_err = { .err_type = IB_SIG_BAD_GUARD, .key = fr->reg_wr.key },
		};
	if (!fr->ctx->status.fail_status)
		fr->ctx->status = status;
}

/*
 * Take on the end of a registration. Only one caller succeeds, so an abort may race
 * with a completion. That caller unlocks, and calls rdma_fr_end() or rdma_fr_abort().
 */
bool rdma_fr_claim(struct rdma_fr_mr *fr)
{
	lockdep_assert_held(&fr->lock);

	if (!fr->ctx || fr->claimed)
		return false;
	rdma_fr_check_sig(fr);
	fr->claimed = true;
	atomic_inc(&fr->ending);
	return true;
}

/* The key is dead. The MR goes back first, so that the done function can take it again. */
static void rdma_fr_finish(struct rdma_fr_mr *fr)
{
	struct rdma_fr_waiter *waiter, *next;
	struct rdma_fr_ctx *ctx = fr->ctx;
	rdma_fr_done_t done = fr->done;
	unsigned long flags;
	LIST_HEAD(waiters);

	rdma_fr_unmap(fr);
	spin_lock_irqsave(&fr->lock, flags);
	list_splice_init(&fr->waiters, &waiters);
	/* Pairs with the acquire in rdma_fr_ctx_lock(). */
	smp_store_release(&ctx->mr, NULL);
	fr->ctx = NULL;
	spin_unlock_irqrestore(&fr->lock, flags);

	rdma_fr_pool_put(fr);
	if (done)
		done(ctx);
	list_for_each_entry_safe(waiter, next, &waiters, node)
		complete(&waiter->ended);
	rdma_fr_ending_done(fr);
}

/* End a claimed registration. If its key may be live, the pool's work revokes it first. */
void rdma_fr_end(struct rdma_fr_mr *fr, bool key_is_dead)
{
	if (key_is_dead)
		rdma_fr_finish(fr);
	else
		rdma_fr_pool_park(fr, true);
}

/* The same, without the help of a work request. */
void rdma_fr_abort(struct rdma_fr_mr *fr)
{
	bool unused = !fr->exposed && !READ_ONCE(fr->inv->pending);

	/* So that the next key is never the one that the device saw last. */
	if (unused)
		ib_update_fast_reg_key(fr->mr, fr->reg_wr.key - 1);
	rdma_fr_end(fr, unused);
}

/* Give @fr a LOCAL_INV for which no completion is to come. */
static int rdma_fr_inv_alloc(struct rdma_fr_mr *fr)
{
	struct rdma_fr_inv *inv;

	spin_lock_irq(&fr->lock);
	if (fr->inv && fr->inv->pending) {
		list_add(&fr->inv->node, &fr->stale_invs);
		fr->inv = NULL;
	}
	spin_unlock_irq(&fr->lock);
	if (fr->inv)
		return 0;

	inv = kzalloc(sizeof(*inv), GFP_KERNEL);
	if (!inv)
		return -ENOMEM;
	inv->fr = fr;
	WRITE_ONCE(fr->inv, inv);
	return 0;
}

static int rdma_fr_mr_alloc(struct rdma_fr_mr *fr)
{
	int err = rdma_fr_inv_alloc(fr) ?: rdma_fr_tracker_alloc(fr);
	struct rdma_fr_pool *pool = fr->pool;
	struct ib_mr *mr;

	if (err)
		return err;
	if (pool->type == IB_MR_TYPE_INTEGRITY)
		mr = ib_alloc_mr_integrity(pool->pd, pool->attr.max_pages, pool->attr.max_pages);
	else
		mr = ib_alloc_mr(pool->pd, pool->type, pool->attr.max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	fr->mr = mr;
	return 0;
}

static void rdma_fr_mr_free(struct rdma_fr_mr *fr)
{
	struct rdma_fr_inv *inv, *next;

	if (fr->mr)
		ib_dereg_mr(fr->mr);
	rdma_fr_tracker_free(fr->tracker);
	list_for_each_entry_safe(inv, next, &fr->stale_invs, node)
		kfree(inv);
	kfree(fr->inv);
	kvfree(fr->phys_sg);
	kfree_rcu(fr, rcu);
}

/* Only the pool's creator and its work call this. */
static int rdma_fr_pool_add(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr = kzalloc(sizeof(*fr), GFP_KERNEL);
	bool phys = pool->attr.flags & RDMA_FR_POOL_PHYS;
	int err;

	if (!fr)
		return -ENOMEM;
	fr->pool = pool;
	fr->index = pool->nr_mrs;
	spin_lock_init(&fr->lock);
	INIT_LIST_HEAD(&fr->waiters);
	INIT_LIST_HEAD(&fr->stale_invs);
	if (phys)
		fr->phys_sg = kvcalloc(pool->attr.max_pages, sizeof(*fr->phys_sg), GFP_KERNEL);
	err = phys && !fr->phys_sg ? -ENOMEM : rdma_fr_mr_alloc(fr);
	if (err) {
		rdma_fr_mr_free(fr);
		return err;
	}

	pool->mrs[fr->index] = fr;
	/* Pairs with the acquire in rdma_fr_pool_mr(). */
	smp_store_release(&pool->nr_mrs, fr->index + 1);
	rdma_fr_pool_offer(fr);
	return 0;
}

/* NULL after the last. */
static struct rdma_fr_mr *rdma_fr_pool_mr(struct rdma_fr_pool *pool, u32 i)
{
	/* Pairs with the release in rdma_fr_pool_add(). */
	return i < smp_load_acquire(&pool->nr_mrs) ? pool->mrs[i] : NULL;
}

/* Returns 0 once the key opens nothing and @fr has no MR. */
static int rdma_fr_mr_kill(struct rdma_fr_mr *fr)
{
	int err;

	if (fr->mr)
		rdma_cc_forget_mr(fr->mr);
	err = rdma_fr_track_close(fr);
	if (!err && fr->mr)
		err = ib_dereg_mr(fr->mr);
	WRITE_ONCE(fr->stuck, err && err != -EINPROGRESS);
	if (!err)
		fr->mr = NULL;
	else if (fr->stuck)
		ibdev_warn_ratelimited(fr->pool->pd->device,
				       "cannot revoke key %#x, so its pages stay mapped: %pe\n",
				       fr->reg_wr.key, ERR_PTR(err));
	return err;
}

/* After an error the MR is back on the broken list. */
static int rdma_fr_mr_repair(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;
	int err = rdma_fr_mr_kill(fr);
	bool was_missing = fr->missing;

	if (err) {
		rdma_fr_pool_park(fr, false);
		return err;
	}

	err = rdma_fr_mr_alloc(fr);
	fr->missing = err;
	if (err) {
		spin_lock_irq(&pool->lock);
		pool->nr_missing += !was_missing;
		pool->missing_err = err == -EAGAIN ? -ENOMEM : err;
		spin_unlock_irq(&pool->lock);
	}

	if (fr->ctx)
		rdma_fr_finish(fr);
	else
		rdma_fr_pool_put(fr);

	/* Only now, so that whoever finds none missing finds the MR too. */
	if (!err && was_missing) {
		spin_lock_irq(&pool->lock);
		pool->nr_missing--;
		spin_unlock_irq(&pool->lock);
	}
	return err;
}

/* Returns in how many jiffies to try again, or 0. */
static unsigned long rdma_fr_pool_repair(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr, *next;
	unsigned long delay = 0;
	LIST_HEAD(broken);
	int err;

	rdma_fr_track_reap(pool, &pool->released);

	spin_lock_irq(&pool->lock);
	list_splice_init(&pool->broken, &broken);
	spin_unlock_irq(&pool->lock);

	list_for_each_entry_safe(fr, next, &broken, node) {
		list_del(&fr->node);
		err = rdma_fr_mr_repair(fr);
		if (err == -EINPROGRESS)
			delay = RDMA_FR_GRACE;
		else if (err && !delay)
			delay = RDMA_FR_RETRY_DELAY;
	}
	return delay;
}

static bool rdma_fr_pool_is_empty(const struct rdma_fr_pool *pool)
{
	return bitmap_full(pool->taken, pool->nr_mrs);
}

/* Returns false if it is to try again. */
static bool rdma_fr_pool_grow(struct rdma_fr_pool *pool)
{
	u32 more = min3(pool->nr_mrs, pool->attr.max_mrs - pool->nr_mrs, RDMA_FR_MAX_GROWTH);
	int err = 0;

	if (!test_and_clear_bit(RDMA_FR_WANTS_MRS, &pool->wants))
		return true;
	while (more-- && !err)
		err = rdma_fr_pool_add(pool);
	if (!err || !rdma_fr_pool_is_empty(pool))
		return true;

	ibdev_warn_ratelimited(pool->pd->device, "a pool cannot grow beyond %u MRs: %pe\n",
			       pool->nr_mrs, ERR_PTR(err));
	set_bit(RDMA_FR_WANTS_MRS, &pool->wants);
	return false;
}

static void rdma_fr_pool_announce(struct rdma_fr_pool *pool)
{
	/* Either this sees a free MR, or rdma_fr_pool_offer() sees the wish for one. */
	smp_mb();
	if (!rdma_fr_pool_is_empty(pool) && test_and_clear_bit(RDMA_FR_WANTS_READY, &pool->wants))
		pool->attr.ready(pool->attr.context);
}

static void rdma_fr_pool_work(struct work_struct *work)
{
	struct rdma_fr_pool *pool = container_of(to_delayed_work(work), typeof(*pool), work);
	unsigned int noio = memalloc_noio_save();
	unsigned long delay = rdma_fr_pool_repair(pool);

	if (!rdma_fr_pool_grow(pool) && !delay)
		delay = RDMA_FR_RETRY_DELAY;
	rdma_fr_pool_announce(pool);
	if (delay)
		queue_delayed_work(ib_ext_wq, &pool->work, delay);
	memalloc_noio_restore(noio);
}

static int rdma_fr_pool_check(const struct ib_device_attr *dev,
			      const struct rdma_fr_pool_attr *attr)
{
	bool sig = attr->flags == RDMA_FR_POOL_INTEGRITY;
	u32 max_pages = sig ? dev->max_pi_fast_reg_page_list_len : dev->max_fast_reg_page_list_len;

	if (!(dev->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS) ||
	    (sig && !(dev->kernel_cap_flags & IBK_INTEGRITY_HANDOVER)))
		return -EOPNOTSUPP;
	if ((!sig && attr->flags & ~(RDMA_FR_POOL_NO_GAPS | RDMA_FR_POOL_PHYS)) ||
	    !attr->nr_mrs || attr->nr_mrs > attr->max_mrs || attr->max_mrs > dev->max_mr ||
	    !attr->max_pages || attr->max_pages > max_pages ||
	    !is_power_of_2(attr->page_size) ||
	    !(attr->page_size & dev->page_size_cap))
		return -EINVAL;
	return 0;
}

static int rdma_fr_pool_fill(struct rdma_fr_pool *pool)
{
	int err = 0;

	pool->taken = bitmap_alloc(pool->attr.max_mrs, GFP_KERNEL);
	pool->next = alloc_percpu(u32);
	if (!pool->taken || !pool->next)
		return -ENOMEM;
	bitmap_fill(pool->taken, pool->attr.max_mrs);
	while (!err && pool->nr_mrs < pool->attr.nr_mrs)
		err = rdma_fr_pool_add(pool);
	return err;
}

/**
 * rdma_fr_pool_create() - allocate MRs for fast registration
 * @pd: their protection domain. Any of its RC or UC QPs may use the pool, if its
 *	send CQ is from ib_alloc_cq() or ib_cq_pool_get(). They share no lock, unless
 *	the pool is empty or a registration fails.
 * @attr: how many, and how large
 *
 * A registration takes up to two entries of a send queue. It takes one of that
 * queue's CQ, and a second if its REG_MR is signalled, as it always is on rxe and siw.
 *
 * Context: May sleep.
 * Return: the pool, or an ERR_PTR(): -EOPNOTSUPP if the device has no fast
 * registration, or not the T10 protection that is asked for, and -EINVAL if @attr is
 * beyond its limits.
 */
struct rdma_fr_pool *rdma_fr_pool_create(struct ib_pd *pd,
					 const struct rdma_fr_pool_attr *attr)
{
	const struct ib_device_attr *dev = &pd->device->attrs;
	struct rdma_fr_pool_attr shape = *attr;
	struct rdma_fr_pool *pool;
	int err;

	shape.page_size = attr->page_size ?: PAGE_SIZE;
	shape.max_mrs = attr->max_mrs ?: attr->nr_mrs;
	err = rdma_fr_pool_check(dev, &shape);
	if (err)
		return ERR_PTR(err);

	pool = kvzalloc(struct_size(pool, mrs, shape.max_mrs), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	err = ib_ext_wq_get();
	if (err) {
		kvfree(pool);
		return ERR_PTR(err);
	}

	pool->pd = pd;
	pool->attr = shape;
	pool->type = IB_MR_TYPE_MEM_REG;
	if (dev->kernel_cap_flags & IBK_SG_GAPS_REG &&
	    !(shape.flags & RDMA_FR_POOL_NO_GAPS))
		pool->type = IB_MR_TYPE_SG_GAPS;
	if (shape.flags & RDMA_FR_POOL_INTEGRITY)
		pool->type = IB_MR_TYPE_INTEGRITY;
	INIT_DELAYED_WORK(&pool->work, rdma_fr_pool_work);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->broken);
	INIT_LIST_HEAD(&pool->retired);
	INIT_LIST_HEAD(&pool->released);

	err = rdma_fr_pool_fill(pool);
	if (err) {
		rdma_fr_pool_destroy(pool);
		return ERR_PTR(err);
	}
	return pool;
}
EXPORT_SYMBOL_GPL(rdma_fr_pool_create);

/* Wait for the registrations that are ending, unless a key cannot be revoked. */
static int rdma_fr_pool_settle(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr;
	u32 i;

	for (i = 0; (fr = rdma_fr_pool_mr(pool, i)); i++) {
		while (atomic_read_acquire(&fr->ending)) {
			rdma_fr_pool_kick(pool);
			flush_delayed_work(&pool->work);
			if (READ_ONCE(fr->stuck))
				return -EBUSY;
			wait_var_event_timeout(&fr->ending, !atomic_read(&fr->ending),
					       RDMA_FR_GRACE);
		}
	}
	return 0;
}

/**
 * rdma_fr_pool_drain() - end every registration of a pool
 * @pool: the pool
 *
 * This follows ib_drain_qp(), when a connection is lost and nothing posts any more. It
 * aborts each registration that has begun, and waits for its done function to return.
 *
 * Context: May sleep. Not from a function that the pool calls.
 * Return: 0, or -EBUSY if a key cannot be revoked, as while a window is bound to its
 * MR. The pool keeps trying.
 */
int rdma_fr_pool_drain(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr;
	bool claimed;
	u32 i;

	for (i = 0; (fr = rdma_fr_pool_mr(pool, i)); i++) {
		spin_lock_irq(&fr->lock);
		claimed = rdma_fr_claim(fr);
		spin_unlock_irq(&fr->lock);
		if (claimed)
			rdma_fr_abort(fr);
	}
	return rdma_fr_pool_settle(pool);
}
EXPORT_SYMBOL_GPL(rdma_fr_pool_drain);

static int rdma_fr_pool_check_unused(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr;
	u32 live = 0, i;

	for (i = 0; (fr = rdma_fr_pool_mr(pool, i)); i++) {
		spin_lock_irq(&fr->lock);
		live += fr->ctx && !fr->claimed;
		spin_unlock_irq(&fr->lock);
	}
	if (!live)
		return 0;
	ibdev_warn_ratelimited(pool->pd->device,
			       "destroy pool: %u registrations have not been ended\n", live);
	return -EBUSY;
}

/**
 * rdma_fr_pool_destroy() - free a pool
 * @pool: the pool
 *
 * First drain the QPs, since no completion of the pool's work requests may be polled
 * afterwards. This waits only for the done functions of registrations that have been
 * invalidated or aborted already.
 *
 * Context: As rdma_fr_pool_drain().
 * Return: 0, or -EBUSY, with the pool as it was, if it has another registration or a
 * key cannot be revoked.
 */
int rdma_fr_pool_destroy(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr;
	int err;
	u32 i;

	/* A done function may have begun another registration. */
	err = rdma_fr_pool_check_unused(pool) ?: rdma_fr_pool_settle(pool) ?:
	      rdma_fr_pool_check_unused(pool) ?: rdma_fr_pool_settle(pool);
	if (err)
		return err;
	disable_delayed_work_sync(&pool->work);

	rdma_fr_track_reap(pool, &pool->retired);
	rdma_fr_track_reap(pool, &pool->released);
	for (i = 0; (fr = rdma_fr_pool_mr(pool, i)); i++)
		rdma_fr_mr_free(fr);
	free_percpu(pool->next);
	bitmap_free(pool->taken);
	kvfree(pool);
	ib_ext_wq_put();
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_fr_pool_destroy);
