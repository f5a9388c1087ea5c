// SPDX-License-Identifier: GPL-2.0
/* Creating, changing and destroying completion queues. */
#include <linux/interrupt.h>
#include <rdma/uverbs_ioctl.h>

#include "weir_ib.h"

static int weir_ib_cq_check_size(struct ib_device *ibdev, u32 cqe, bool user)
{
	if (!cqe || cqe > ibdev->attrs.max_cqe)
		return weir_ib_refuse_as(user, ibdev, -EINVAL, "CQ size %u is outside 1 to %d", cqe,
					 ibdev->attrs.max_cqe);
	return 0;
}

static int weir_ib_cq_check(struct weir_ib_dev *dev, const struct ib_cq_init_attr *attr,
			    bool user)
{
	/* A kernel work completion has no room for a timestamp. */
	u32 known = user ? IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION : 0;

	if (weir_ib_has(dev, WEIR_FEATURE_CROSS_CHANNEL))
		known |= IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	if (attr->flags & ~known)
		return weir_ib_refuse_as(user, &dev->ibdev, -EOPNOTSUPP,
					 "create CQ: flags %#x are not supported",
					 attr->flags & ~known);
	if (attr->comp_vector >= dev->ibdev.num_comp_vectors)
		return weir_ib_refuse_as(user, &dev->ibdev, -EINVAL,
					 "create CQ: vector %u is outside 0 to %d",
					 attr->comp_vector, dev->ibdev.num_comp_vectors - 1);
	return weir_ib_cq_check_size(&dev->ibdev, attr->cqe, user);
}

static int weir_ib_cq_alloc(struct weir_ib_dev *dev, struct weir_ib_cq *cq, u32 cqe,
			    struct ib_udata *udata)
{
	struct weir_ib_create_cq req;

	spin_lock_init(&cq->lock);
	mutex_init(&cq->mutex);
	rdma_cc_target_init(&cq->cc_target);
	INIT_WORK(&cq->flush_work, weir_ib_flush_work);
	weir_bh_init(&cq->poll_work, weir_ib_poll_work);
	INIT_LIST_HEAD(&cq->markers);
	INIT_LIST_HEAD(&cq->flushing);

	if (!udata)
		return weir_ib_ring_alloc(dev, &cq->ring, cqe, sizeof(struct weir_cqe));
	return weir_ib_request(&dev->ibdev, udata, &req, sizeof(req)) ?:
	       weir_ib_ring_pin(dev, &cq->ring, &req.ring, cqe, dev->ibdev.attrs.max_cqe);
}

static int weir_ib_cq_create_in_hw(struct weir_ib_dev *dev, struct weir_ib_cq *cq,
				   u32 flags, struct ib_udata *udata)
{
	struct weir_ib_create_cq_resp resp = {};
	struct weir_cmd cmd = {};
	struct weir_reply reply;
	int err;

	cmd.cq.handle = cpu_to_le32(cq->handle);
	cmd.cq.owner = cpu_to_le32(weir_ib_owner(udata));
	cmd.cq.vector = cpu_to_le32(cq->eq->vector);
	if (cq->counter)
		cmd.cq.flags |= cpu_to_le32(WEIR_CQ_COUNTER);
	if (flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		cmd.cq.flags |= cpu_to_le32(WEIR_CQ_TIMESTAMPS);
	err = weir_ib_ring_cmd(dev, WEIR_CMD_CREATE_CQ, &cq->ring, &cmd, &reply);
	if (err)
		return err;

	WRITE_ONCE(cq->number, le32_to_cpu(reply.number));
	cq->serial = le64_to_cpu(reply.serial);
	resp.number = cq->number;
	resp.serial = cq->serial;
	err = weir_ib_respond(udata, &resp, sizeof(resp));
	if (err)
		weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_CQ, cq->number, NULL);
	return err;
}

/* After this, no handler of the CQ is running or will run. */
static void weir_ib_cq_unpublish(struct weir_ib_dev *dev, struct weir_ib_cq *cq)
{
	xa_erase(&dev->cqs, cq->handle);
	synchronize_irq(cq->eq->irq);
	synchronize_irq(dev->async_eq.irq);
	disable_work_sync(&cq->flush_work);
	weir_bh_disable_sync(&cq->poll_work);
}

int weir_ib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = weir_cq_udata(attrs);
	struct weir_ib_dev *dev = to_weir_dev(ibcq->device);
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	u32 first;
	int err;

	err = weir_ib_cq_check(dev, attr, udata) ?:
	      weir_ib_verb_fault(&dev->ibdev, WEIR_IB_VERB_CREATE_CQ, udata, ibcq->res.kern_name) ?:
	      weir_ib_object_add(&dev->ibdev, WEIR_IB_CQS, &cq->charge, sizeof(*cq), udata);
	if (err)
		return err;

	cq->eq = &dev->comp_eqs[attr->comp_vector];
	cq->counter = attr->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	err = weir_ib_cq_alloc(dev, cq, attr->cqe, udata);
	if (err)
		goto err_quota;
	ibcq->cqe = weir_ib_ring_depth(&cq->ring);

	first = cq->eq->vector * WEIR_IB_CQS_PER_VECTOR;
	err = xa_alloc(&dev->cqs, &cq->handle, cq,
		       XA_LIMIT(first, first + WEIR_IB_CQS_PER_VECTOR - 1), GFP_KERNEL);
	if (err)
		goto err_ring;
	err = weir_ib_cq_create_in_hw(dev, cq, attr->flags, udata);
	if (err)
		goto err_unpublish;
	WRITE_ONCE(cq->created, true);
	return 0;

err_unpublish:
	weir_ib_cq_unpublish(dev, cq);
err_ring:
	weir_ib_ring_free(dev, &cq->ring);
err_quota:
	weir_ib_object_del(&dev->ibdev, WEIR_IB_CQS, cq->charge);
	return err;
}

/* Returns true if ib_core polls it in softirq context. */
static bool weir_ib_cq_stop(struct ib_cq *ibcq)
{
	struct weir_ib_dev *dev = to_weir_dev(ibcq->device);
	struct weir_ib_cq *cq = to_weir_cq(ibcq);

	weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_CQ, cq->number, NULL);
	weir_ib_cq_unpublish(dev, cq);
	/* If the device is being removed, the process may still be polling. */
	weir_ib_cq_abandon(cq);
	return ibcq->wc && ibcq->poll_ctx == IB_POLL_SOFTIRQ;
}

/*
 * That poller uses the CQ for a moment after it counts as stopped, and ib_core frees
 * parts of the CQ as soon as it has stopped it. So we stop it first, and wait.
 */
int weir_ib_pre_destroy_cq(struct ib_cq *ibcq)
{
	if (weir_ib_cq_stop(ibcq)) {
		irq_poll_disable(&ibcq->iop);
		synchronize_rcu_expedited();
		irq_poll_enable(&ibcq->iop);
	}
	return 0;
}

void weir_ib_post_destroy_cq(struct ib_cq *ibcq)
{
	rdma_cc_target_destroy(&to_weir_cq(ibcq)->cc_target);
	weir_ib_ring_free(to_weir_dev(ibcq->device), &to_weir_cq(ibcq)->ring);
	weir_ib_object_del(ibcq->device, WEIR_IB_CQS, to_weir_cq(ibcq)->charge);
}

/* Here ib_core has stopped the poller already. */
int weir_ib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	if (weir_ib_cq_stop(ibcq))
		synchronize_rcu_expedited();
	weir_ib_post_destroy_cq(ibcq);
	return 0;
}

/* The provider has prepared the new ring, and will move the old entries over. */
int weir_ib_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibcq->device);
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	struct weir_cmd cmd = { .number = cpu_to_le32(cq->number), .raw = {} };
	struct weir_ib_resize_cq req;
	struct weir_ib_ring ring = {};
	int err;

	if (!udata)
		return weir_ib_refuse(&dev->ibdev, -EOPNOTSUPP,
				      "resize CQ: a kernel CQ cannot be resized");
	err = weir_ib_cq_check_size(&dev->ibdev, cqe, true) ?:
	      weir_ib_verb_fault(&dev->ibdev, WEIR_IB_VERB_RESIZE_CQ, udata, NULL) ?:
	      weir_ib_request(&dev->ibdev, udata, &req, sizeof(req)) ?:
	      weir_ib_ring_pin(dev, &ring, &req.ring, cqe, dev->ibdev.attrs.max_cqe);
	if (err)
		return err;

	guard(mutex)(&cq->mutex);

	err = weir_ib_ring_cmd(dev, WEIR_CMD_RESIZE_CQ, &ring, &cmd, NULL);
	if (!err) {
		xa_lock(&dev->cqs);
		swap(cq->ring, ring);
		/* The device may have stopped since, and the old ring been told. */
		if (READ_ONCE(dev->cmdq.dead))
			weir_ib_cq_abandon(cq);
		xa_unlock(&dev->cqs);
		ibcq->cqe = weir_ib_ring_depth(&cq->ring);
	}
	weir_ib_ring_free(dev, &ring);
	return err;
}

int weir_ib_modify_cq(struct ib_cq *ibcq, u16 count, u16 period)
{
	struct weir_cmd cmd = {};

	cmd.number = cpu_to_le32(to_weir_cq(ibcq)->number);
	cmd.moderation.count = cpu_to_le16(count);
	cmd.moderation.period = cpu_to_le16(period);
	return weir_ib_cmd(to_weir_dev(ibcq->device), WEIR_CMD_MODERATE_CQ, &cmd, NULL);
}
