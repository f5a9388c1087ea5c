// SPDX-License-Identifier: GPL-2.0
/*
 * Pools of fast-registration MRs. After a failure or a flush, nothing tells
 * whether a key is live, and other QPs of the PD could still reach it. Only
 * deregistration settles that, so such an MR is replaced, by a work item.
 */
#include <linux/sched/mm.h>

#include "ext_priv.h"

#define RDMA_FR_RETRY_DELAY	(HZ / 10)

/* Storage waits for repairs, so they run under reclaim. All pools share this. */
static struct workqueue_struct *rdma_fr_wq;
static unsigned int rdma_fr_wq_users;
static DEFINE_MUTEX(rdma_fr_wq_lock);

static int rdma_fr_wq_get(void)
{
	guard(mutex)(&rdma_fr_wq_lock);

	if (!rdma_fr_wq_users) {
		rdma_fr_wq = alloc_workqueue("rdma_fast_reg",
					     WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
		if (!rdma_fr_wq)
			return -ENOMEM;
	}
	rdma_fr_wq_users++;
	return 0;
}

static void rdma_fr_wq_put(void)
{
	guard(mutex)(&rdma_fr_wq_lock);

	if (!--rdma_fr_wq_users)
		destroy_workqueue(rdma_fr_wq);
}

/*
 * -EAGAIN tells the caller to wait for a done function. None announces an MR that
 * has been replaced late, so while one is missing the answer is the reason for that.
 */
struct rdma_fr_mr *rdma_fr_pool_get(struct rdma_fr_pool *pool)
{
	struct rdma_fr_mr *fr;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	fr = list_first_entry_or_null(&pool->free, struct rdma_fr_mr, node);
	if (fr) {
		list_del(&fr->node);
		pool->busy++;
	} else {
		fr = ERR_PTR(pool->nr_missing ? pool->missing_err : -EAGAIN);
	}
	spin_unlock_irqrestore(&pool->lock, flags);
	return fr;
}

/* First in, first out, so that a key's byte comes round as late as it can. */
static void rdma_fr_pool_add(struct rdma_fr_mr *fr, bool usable)
{
	struct rdma_fr_pool *pool = fr->pool;
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	list_add_tail(&fr->node, usable ? &pool->free : &pool->broken);
	pool->nr_missing -= fr->missing;
	fr->missing = !fr->mr;
	pool->nr_missing += fr->missing;
	spin_unlock_irqrestore(&pool->lock, flags);
}

/* The pool may be freed as soon as this has unlocked. */
static void rdma_fr_pool_unbusy(struct rdma_fr_pool *pool)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->lock, flags);
	if (!--pool->busy)
		wake_up(&pool->idle);
	spin_unlock_irqrestore(&pool->lock, flags);
}

static void rdma_fr_unmap(struct rdma_fr_mr *fr)
{
	if (fr->sgt.sgl)
		ib_dma_unmap_sgtable_attrs(fr->pool->pd->device, &fr->sgt,
					   fr->dir, 0);
	fr->sgt.sgl = NULL;
	fr->ctx = NULL;
}

/* Take back an MR whose init has failed. */
void rdma_fr_pool_put(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;

	rdma_fr_unmap(fr);
	rdma_fr_pool_add(fr, true);
	rdma_fr_pool_unbusy(pool);
}

/* The key is dead. The MR goes back first, so that the caller can take it again. */
void rdma_fr_pool_finish(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;
	struct rdma_fr_ctx *ctx = fr->ctx;
	rdma_fr_done_t done = fr->done;

	rdma_fr_unmap(fr);
	rdma_fr_pool_add(fr, fr->mr);
	done(ctx);
	rdma_fr_pool_unbusy(pool);
}

void rdma_fr_pool_kick(struct rdma_fr_pool *pool)
{
	lockdep_assert_held(&pool->lock);
	mod_delayed_work(rdma_fr_wq, &pool->repair_work, 0);
}

/* The key may be live, and no work request will kill it. */
void rdma_fr_pool_revoke(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;
	unsigned long flags;

	/* Unlocked, a running repair could finish the MR and let the pool go. */
	spin_lock_irqsave(&pool->lock, flags);
	list_add_tail(&fr->node, &pool->broken);
	rdma_fr_pool_kick(pool);
	spin_unlock_irqrestore(&pool->lock, flags);
}

static int rdma_fr_mr_alloc(struct rdma_fr_mr *fr)
{
	struct rdma_fr_pool *pool = fr->pool;
	int err = rdma_fr_tracker_alloc(fr);
	struct ib_mr *mr;

	if (err)
		return err;
	mr = ib_alloc_mr(pool->pd, pool->type, pool->attr.max_pages);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	fr->mr = mr;
	return 0;
}

/* Returns 0 once the key opens nothing and @fr has no MR. */
static int rdma_fr_mr_kill(struct rdma_fr_mr *fr)
{
	int err = rdma_fr_track_close(fr);

	if (!err && fr->mr)
		err = ib_dereg_mr(fr->mr);
	if (!err)
		fr->mr = NULL;
	else if (err != -EINPROGRESS)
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

	if (err) {
		rdma_fr_pool_add(fr, false);
		return err;
	}

	err = rdma_fr_mr_alloc(fr);
	if (err) {
		spin_lock_irq(&pool->lock);
		pool->missing_err = err == -EAGAIN ? -ENOMEM : err;
		spin_unlock_irq(&pool->lock);
	}
	if (fr->ctx)
		rdma_fr_pool_finish(fr);
	else
		rdma_fr_pool_add(fr, !err);
	return err;
}

static void rdma_fr_pool_repair(struct work_struct *work)
{
	struct rdma_fr_pool *pool = container_of(to_delayed_work(work),
						 struct rdma_fr_pool, repair_work);
	unsigned int noio = memalloc_noio_save();
	bool closing = false, failed = false;
	struct rdma_fr_mr *fr, *next;
	LIST_HEAD(broken);

	rdma_fr_track_reap(pool, &pool->released);

	spin_lock_irq(&pool->lock);
	list_splice_init(&pool->broken, &broken);
	spin_unlock_irq(&pool->lock);

	list_for_each_entry_safe(fr, next, &broken, node) {
		int err;

		list_del(&fr->node);
		err = rdma_fr_mr_repair(fr);
		if (err == -EINPROGRESS)
			closing = true;
		else if (err)
			failed = true;
	}
	if (closing || failed)
		queue_delayed_work(rdma_fr_wq, &pool->repair_work,
				   closing ? RDMA_FR_GRACE : RDMA_FR_RETRY_DELAY);
	memalloc_noio_restore(noio);
}

static int rdma_fr_pool_check(const struct ib_device_attr *dev,
			      const struct rdma_fr_pool_attr *attr)
{
	if (!(dev->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return -EOPNOTSUPP;
	if (attr->flags & ~(RDMA_FR_POOL_NO_GAPS | RDMA_FR_POOL_PHYS) ||
	    !attr->nr_mrs || attr->nr_mrs > dev->max_mr ||
	    !attr->max_pages || attr->max_pages > dev->max_fast_reg_page_list_len ||
	    !is_power_of_2(attr->page_size) ||
	    !(attr->page_size & dev->page_size_cap))
		return -EINVAL;
	return 0;
}

static int rdma_fr_pool_fill(struct rdma_fr_pool *pool)
{
	u32 i;
	int err;

	for (i = 0; i < pool->attr.nr_mrs; i++) {
		struct rdma_fr_mr *fr = &pool->mrs[i];

		fr->pool = pool;
		if (pool->attr.flags & RDMA_FR_POOL_PHYS) {
			fr->phys_sg = kvcalloc(pool->attr.max_pages,
					       sizeof(*fr->phys_sg), GFP_KERNEL);
			if (!fr->phys_sg)
				return -ENOMEM;
		}
		err = rdma_fr_mr_alloc(fr);
		if (err)
			return err;
		list_add_tail(&fr->node, &pool->free);
	}
	return 0;
}

/**
 * rdma_fr_pool_create() - allocate MRs for fast registration
 * @pd: their protection domain. Any of its RC or UC QPs may use the pool, if its
 *	send CQ is from ib_alloc_cq() or ib_cq_pool_get().
 * @attr: how many, and how large
 *
 * A registration takes up to two entries of a send queue. It takes one of that
 * queue's CQ, and a second if its REG_MR is signalled, as it always is on rxe and siw.
 *
 * Context: May sleep.
 * Return: the pool, or an ERR_PTR(): -EOPNOTSUPP if the device has no fast
 * registration, and -EINVAL if @attr is beyond its limits.
 */
struct rdma_fr_pool *rdma_fr_pool_create(struct ib_pd *pd,
					 const struct rdma_fr_pool_attr *attr)
{
	const struct ib_device_attr *dev = &pd->device->attrs;
	struct rdma_fr_pool_attr shape = *attr;
	struct rdma_fr_pool *pool;
	int err;

	shape.page_size = attr->page_size ?: PAGE_SIZE;
	err = rdma_fr_pool_check(dev, &shape);
	if (err)
		return ERR_PTR(err);

	pool = kvzalloc(struct_size(pool, mrs, shape.nr_mrs), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	err = rdma_fr_wq_get();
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
	INIT_DELAYED_WORK(&pool->repair_work, rdma_fr_pool_repair);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->free);
	INIT_LIST_HEAD(&pool->broken);
	INIT_LIST_HEAD(&pool->retired);
	INIT_LIST_HEAD(&pool->released);
	init_waitqueue_head(&pool->idle);

	err = rdma_fr_pool_fill(pool);
	if (err) {
		rdma_fr_pool_destroy(pool);
		return ERR_PTR(err);
	}
	return pool;
}
EXPORT_SYMBOL_GPL(rdma_fr_pool_create);

/**
 * rdma_fr_pool_destroy() - wait for every registration to end, and free the pool
 * @pool: the pool
 *
 * First drain the QPs, free any window that is bound to an MR of the pool, and
 * abort each context for which no LOCAL_INV has been posted. On return, every
 * done function has returned. No completion of the pool's work requests may be
 * polled afterwards.
 *
 * Context: May sleep.
 */
void rdma_fr_pool_destroy(struct rdma_fr_pool *pool)
{
	u32 i;

	spin_lock_irq(&pool->lock);
	wait_event_lock_irq(pool->idle, !pool->busy, pool->lock);
	spin_unlock_irq(&pool->lock);
	disable_delayed_work_sync(&pool->repair_work);

	for (i = 0; i < pool->attr.nr_mrs; i++) {
		if (pool->mrs[i].mr)
			ib_dereg_mr(pool->mrs[i].mr);
		rdma_fr_tracker_free(pool->mrs[i].tracker);
		kvfree(pool->mrs[i].phys_sg);
	}
	rdma_fr_track_reap(pool, &pool->retired);
	rdma_fr_track_reap(pool, &pool->released);
	kvfree(pool);
	rdma_fr_wq_put();
}
EXPORT_SYMBOL_GPL(rdma_fr_pool_destroy);
