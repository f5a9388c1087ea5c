// SPDX-License-Identifier: GPL-2.0
/* The counting rule of cross-channel work requests, for any driver. */
#include <rdma/cross_channel.h>

#include "ext_priv.h"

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
}
EXPORT_SYMBOL_GPL(rdma_cc_target_init);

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
 * Return: 0, or -EINVAL, with the marks unchanged, for an enable of more than
 * the queue has had posted.
 */
int rdma_cc_count(struct rdma_cc_target *target, const struct ib_send_wr *wr,
		  struct rdma_cc_threshold *threshold)
{
	unsigned long flags;
	u64 count;

	spin_lock_irqsave(&target->lock, flags);
	if (wr->opcode == IB_WR_CQE_WAIT) {
		count = cqe_wait_wr(wr)->cq_count;
	} else {
		u64 uncommitted = target->posted - target->base;

		count = wqe_enable_wr(wr)->wqe_count ?: uncommitted;
		if (count > uncommitted) {
			spin_unlock_irqrestore(&target->lock, flags);
			return -EINVAL;
		}
	}

	threshold->value = target->base + count;
	threshold->resets = target->resets;
	target->high = max(target->high, count);
	if (wr->send_flags & IB_SEND_WAIT_EN_LAST) {
		target->base += target->high;
		target->high = 0;
	}
	spin_unlock_irqrestore(&target->lock, flags);
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_cc_count);
