// SPDX-License-Identifier: GPL-2.0
/* The counting rule of cross-channel work requests, for any driver. */
#include <rdma/cross_channel.h>

#include "ext_priv.h"

/* A send queue has named a target. Whichever of the two goes first frees this. */
struct rdma_cc_naming {
	struct list_head node;		/* in the target's list */
	struct rdma_cc_sequence *seq;
	struct rdma_cc_target *target;
};

/* For adding and removing namings. It nests inside any lock but a target's. */
static DEFINE_SPINLOCK(rdma_cc_namings_lock);
static atomic_long_t rdma_cc_last_id;

static void rdma_cc_naming_free(struct rdma_cc_naming *naming)
{
	lockdep_assert_held(&rdma_cc_namings_lock);

	xa_erase(&naming->seq->namings, naming->target->id);
	list_del(&naming->node);
	kfree(naming);
}

/**
 * rdma_cap_cross_channel() - whether a device has cross-channel work requests
 * @dev: the device
 *
 * That a QP can be created with the flags does not tell: some drivers accept
 * them and have no such requests.
 *
 * Context: Any.
 * Return: true if the driver has registered for them.
 */
bool rdma_cap_cross_channel(struct ib_device *dev)
{
	return ib_ext_device_ops(dev)->cross_channel;
}
EXPORT_SYMBOL_GPL(rdma_cap_cross_channel);

/**
 * rdma_cc_target_init() - set up the marks of a new CQ or managed queue
 * @target: the marks
 */
void rdma_cc_target_init(struct rdma_cc_target *target)
{
	memset(target, 0, sizeof(*target));
	spin_lock_init(&target->lock);
	target->id = atomic_long_inc_return(&rdma_cc_last_id);
	INIT_LIST_HEAD(&target->namings);
}
EXPORT_SYMBOL_GPL(rdma_cc_target_init);

/**
 * rdma_cc_target_destroy() - take a target out of every sequence, before it is freed
 * @target: the marks
 *
 * Context: Any.
 */
void rdma_cc_target_destroy(struct rdma_cc_target *target)
{
	struct rdma_cc_naming *naming, *next;
	unsigned long flags;

	spin_lock_irqsave(&rdma_cc_namings_lock, flags);
	list_for_each_entry_safe(naming, next, &target->namings, node)
		rdma_cc_naming_free(naming);
	spin_unlock_irqrestore(&rdma_cc_namings_lock, flags);
}
EXPORT_SYMBOL_GPL(rdma_cc_target_destroy);

static void rdma_cc_commit(struct rdma_cc_target *target)
{
	lockdep_assert_held(&target->lock);

	target->base += target->high;
	target->high = 0;
}

/**
 * rdma_cc_target_reset() - start the marks of a queue again
 * @target: the marks of a queue whose QP has been moved to RESET
 *
 * The device must fail the enables whose threshold is from before this.
 *
 * Context: Any.
 */
void rdma_cc_target_reset(struct rdma_cc_target *target)
{
	unsigned long flags;

	spin_lock_irqsave(&target->lock, flags);
	target->base = 0;
	target->high = 0;
	target->posted = 0;
	target->resets++;
	spin_unlock_irqrestore(&target->lock, flags);
}
EXPORT_SYMBOL_GPL(rdma_cc_target_reset);

/**
 * rdma_cc_target_posted() - count one more work request on a managed queue
 * @target: the marks of the queue
 *
 * Context: Any.
 */
void rdma_cc_target_posted(struct rdma_cc_target *target)
{
	unsigned long flags;

	spin_lock_irqsave(&target->lock, flags);
	target->posted++;
	spin_unlock_irqrestore(&target->lock, flags);
}
EXPORT_SYMBOL_GPL(rdma_cc_target_posted);

/**
 * rdma_cc_count() - turn the count of a wait or an enable into a threshold
 * @target: the marks of the CQ or queue that @wr names
 * @wr: the work request
 * @threshold: takes the result
 *
 * This moves the marks, so call it once nothing else can refuse @wr.
 *
 * Context: Any.
 * Return: 0, or -EINVAL, with the marks unchanged, for a count of 2^31 or more, or an
 * enable of more than the queue has had posted.
 */
int rdma_cc_count(struct rdma_cc_target *target, const struct ib_send_wr *wr,
		  struct rdma_cc_threshold *threshold)
{
	bool wait = wr->opcode == IB_WR_CQE_WAIT;
	u64 count = wait ? cqe_wait_wr(wr)->cq_count : wqe_enable_wr(wr)->wqe_count;
	unsigned long flags;

	/* It is a negative number of a consumer that keeps its counts signed. */
	if (count > S32_MAX)
		return -EINVAL;

	spin_lock_irqsave(&target->lock, flags);
	if (!wait) {
		u64 uncommitted = target->posted - target->base;

		if (count > uncommitted) {
			spin_unlock_irqrestore(&target->lock, flags);
			return -EINVAL;
		}
		count = count ?: uncommitted;
	}

	threshold->value = target->base + count;
	threshold->resets = target->resets;
	target->high = max(target->high, count);
	if (wr->send_flags & IB_SEND_WAIT_EN_LAST)
		rdma_cc_commit(target);
	spin_unlock_irqrestore(&target->lock, flags);
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_cc_count);

/**
 * rdma_cc_sequence_init() - set up the sequence of a new send queue
 * @seq: the sequence
 */
void rdma_cc_sequence_init(struct rdma_cc_sequence *seq)
{
	xa_init(&seq->namings);
}
EXPORT_SYMBOL_GPL(rdma_cc_sequence_init);

/**
 * rdma_cc_sequence_count() - count a wait or an enable, and remember its target
 * @seq: the sequence of the queue that @wr is posted to
 * @target: the marks of the CQ or queue that @wr names
 * @wr: the work request
 * @threshold: takes the result
 *
 * Context: Any.
 * Return: as rdma_cc_count(), or -ENOMEM. After an error nothing has changed.
 */
int rdma_cc_sequence_count(struct rdma_cc_sequence *seq, struct rdma_cc_target *target,
			   const struct ib_send_wr *wr, struct rdma_cc_threshold *threshold)
{
	struct rdma_cc_naming *naming;
	unsigned long flags;
	int err;

	if (xa_load(&seq->namings, target->id))
		return rdma_cc_count(target, wr, threshold);

	naming = kmalloc(sizeof(*naming), GFP_ATOMIC);
	if (!naming)
		return -ENOMEM;
	naming->seq = seq;
	naming->target = target;

	spin_lock_irqsave(&rdma_cc_namings_lock, flags);
	list_add(&naming->node, &target->namings);
	err = xa_insert(&seq->namings, target->id, naming, GFP_ATOMIC) ?:
	      rdma_cc_count(target, wr, threshold);
	if (err)
		rdma_cc_naming_free(naming);
	spin_unlock_irqrestore(&rdma_cc_namings_lock, flags);
	return err;
}
EXPORT_SYMBOL_GPL(rdma_cc_sequence_count);

static void rdma_cc_sequence_end(struct rdma_cc_sequence *seq, bool commit)
{
	struct rdma_cc_naming *naming;
	unsigned long flags, id;

	spin_lock_irqsave(&rdma_cc_namings_lock, flags);
	xa_for_each(&seq->namings, id, naming) {
		if (commit) {
			spin_lock(&naming->target->lock);
			rdma_cc_commit(naming->target);
			spin_unlock(&naming->target->lock);
		}
		rdma_cc_naming_free(naming);
	}
	/* A store that had no memory may have left empty nodes. */
	xa_destroy(&seq->namings);
	spin_unlock_irqrestore(&rdma_cc_namings_lock, flags);
}

/**
 * rdma_cc_sequence_commit() - commit every target of a sequence, and begin the next
 * @seq: the sequence of a queue that has had IB_SEND_WAIT_EN_LAST on a request which is
 *	neither a wait nor an enable
 *
 * Context: Any.
 */
void rdma_cc_sequence_commit(struct rdma_cc_sequence *seq)
{
	rdma_cc_sequence_end(seq, true);
}
EXPORT_SYMBOL_GPL(rdma_cc_sequence_commit);

/**
 * rdma_cc_sequence_clear() - forget the targets of a sequence
 * @seq: the sequence of a queue that has been reset, or is about to be freed
 *
 * Context: Any.
 */
void rdma_cc_sequence_clear(struct rdma_cc_sequence *seq)
{
	rdma_cc_sequence_end(seq, false);
}
EXPORT_SYMBOL_GPL(rdma_cc_sequence_clear);
