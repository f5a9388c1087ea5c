// SPDX-License-Identifier: GPL-2.0
/*
 * Shared receive queues. Their receives end in any order, so each has a tag: the
 * number of its slot. The free slots are chained through their wr_id.
 */
#include <linux/interrupt.h>

#include "weir_ib.h"

static int weir_ib_srq_alloc(struct weir_ib_dev *dev, struct weir_ib_srq *srq,
			     const struct ib_srq_attr *attr, struct ib_udata *udata)
{
	struct weir_ib_create_srq req;
	struct weir_ib_wq *wq = &srq->wq;
	u32 tag;
	int err;

	weir_ib_wq_init(wq, NULL, attr->max_sge);
	if (udata)
		return weir_ib_request(&dev->ibdev, udata, &req, sizeof(req)) ?:
		       weir_ib_ring_pin(dev, &wq->ring, &req.ring, attr->max_wr,
					dev->ibdev.attrs.max_srq_wr);

	err = weir_ib_wq_alloc(dev, wq, attr->max_wr, weir_ib_recv_size(wq));
	for (tag = 0; !err && tag < weir_ib_ring_depth(&wq->ring); tag++)
		wq->slots[tag].wr_id = tag + 1;
	return err;
}

static void weir_ib_srq_unpublish(struct weir_ib_dev *dev, struct weir_ib_srq *srq)
{
	xa_erase(&dev->srqs, srq->handle);
	synchronize_irq(dev->async_eq.irq);
}

static int weir_ib_srq_check_type(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	if (ibsrq->srq_type == IB_SRQT_BASIC)
		return 0;
	if (ibsrq->srq_type != IB_SRQT_XRC || !ibsrq->ext.xrc.xrcd || !udata)
		return weir_ib_refuse_as(udata, ibsrq->device, -EOPNOTSUPP,
					 "create SRQ: type %d is not supported", ibsrq->srq_type);
	if (to_weir_cq(ibsrq->ext.cq)->counter)
		return weir_ib_refuse_user(ibsrq->device, -EINVAL,
					   "create SRQ: a counter CQ would lose its receives");
	return 0;
}

int weir_ib_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		       struct ib_udata *udata)
{
	struct ib_device *ibdev = ibsrq->device;
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct weir_ib_srq *srq = to_weir_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	struct weir_cmd cmd = {};
	struct weir_reply reply;
	int err;

	err = weir_ib_srq_check_type(ibsrq, udata);
	if (err)
		return err;
	if (!attr->max_wr || attr->max_wr > ibdev->attrs.max_srq_wr ||
	    attr->max_sge > ibdev->attrs.max_srq_sge)
		return weir_ib_refuse_as(udata, ibdev, -EINVAL,
					 "create SRQ: %u receives of %u SGEs; the limits are 1 to %d, and %d",
					 attr->max_wr, attr->max_sge, ibdev->attrs.max_srq_wr,
					 ibdev->attrs.max_srq_sge);

	err = weir_ib_pd_verb_fault(ibsrq->pd, WEIR_IB_VERB_CREATE_SRQ, udata) ?:
	      weir_ib_object_add(ibdev, WEIR_IB_SRQS, &srq->charge, sizeof(*srq), udata);
	if (err)
		return err;

	mutex_init(&srq->mutex);
	err = weir_ib_srq_alloc(dev, srq, attr, udata);
	if (err)
		goto err_quota;
	err = xa_alloc(&dev->srqs, &srq->handle, srq, xa_limit_32b, GFP_KERNEL);
	if (err)
		goto err_queue;

	cmd.srq.handle = cpu_to_le32(srq->handle);
	cmd.srq.owner = cpu_to_le32(weir_ib_owner(udata));
	cmd.srq.pd = cpu_to_le32(to_weir_pd(ibsrq->pd)->number);
	if (ibsrq->srq_type == IB_SRQT_XRC) {
		cmd.srq.xrc_cq = cpu_to_le32(to_weir_cq(ibsrq->ext.cq)->number);
		cmd.srq.xrc_domain = cpu_to_le32(to_weir_xrcd(ibsrq->ext.xrc.xrcd)->number);
	}
	err = weir_ib_ring_cmd(dev, WEIR_CMD_CREATE_SRQ, &srq->wq.ring, &cmd, &reply);
	if (err)
		goto err_unpublish;

	WRITE_ONCE(srq->number, le32_to_cpu(reply.number));
	if (ibsrq->srq_type == IB_SRQT_XRC)
		ibsrq->ext.xrc.srq_num = srq->number;
	attr->max_wr = weir_ib_ring_depth(&srq->wq.ring);
	attr->max_sge = srq->wq.max_sge;
	return 0;

err_unpublish:
	weir_ib_srq_unpublish(dev, srq);
err_queue:
	weir_ib_wq_free(dev, &srq->wq);
err_quota:
	weir_ib_object_del(ibdev, WEIR_IB_SRQS, srq->charge);
	return err;
}

int weir_ib_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibsrq->device);
	struct weir_ib_srq *srq = to_weir_srq(ibsrq);

	weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_SRQ, srq->number, NULL);
	weir_ib_srq_unpublish(dev, srq);
	weir_ib_wq_free(dev, &srq->wq);
	mutex_destroy(&srq->mutex);
	weir_ib_object_del(ibsrq->device, WEIR_IB_SRQS, srq->charge);
	return 0;
}

static int weir_ib_srq_resize(struct weir_ib_dev *dev, struct weir_ib_srq *srq,
			      u32 max_wr, struct ib_udata *udata)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(srq->number), .raw = {} };
	struct weir_ib_modify_srq req;
	struct weir_ib_ring ring = {};
	int err;

	lockdep_assert_held(&srq->mutex);

	if (!udata)
		return weir_ib_refuse(&dev->ibdev, -EOPNOTSUPP,
				      "modify SRQ: a kernel SRQ cannot be resized");

	err = weir_ib_request(&dev->ibdev, udata, &req, sizeof(req)) ?:
	      weir_ib_ring_pin(dev, &ring, &req.ring, max_wr, dev->ibdev.attrs.max_srq_wr);
	if (err)
		return err;
	err = weir_ib_ring_cmd(dev, WEIR_CMD_RESIZE_SRQ, &ring, &cmd, NULL);
	if (!err)
		swap(srq->wq.ring, ring);
	weir_ib_ring_free(dev, &ring);
	return err;
}

static int weir_ib_srq_arm(struct weir_ib_dev *dev, struct weir_ib_srq *srq, u32 limit)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(srq->number), .raw = {} };

	cmd.limit = cpu_to_le32(limit);
	return weir_ib_cmd(dev, WEIR_CMD_ARM_SRQ, &cmd, NULL);
}

/* The old limit need not fit the new ring, nor the new limit the old ring. */
static int weir_ib_srq_resize_and_arm(struct weir_ib_dev *dev, struct weir_ib_srq *srq,
				      const struct ib_srq_attr *attr, struct ib_udata *udata)
{
	struct weir_reply old;
	int err;

	err = weir_ib_cmd_number(dev, WEIR_CMD_QUERY_SRQ, srq->number, &old) ?:
	      weir_ib_srq_arm(dev, srq, 0);
	if (err)
		return err;

	err = weir_ib_srq_resize(dev, srq, attr->max_wr, udata);
	/* Only a device that has stopped refuses this. */
	weir_ib_srq_arm(dev, srq, err ? le32_to_cpu(old.limit) : attr->srq_limit);
	return err;
}

int weir_ib_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		       enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibsrq->device);
	struct weir_ib_srq *srq = to_weir_srq(ibsrq);
	int err = weir_ib_pd_verb_fault(ibsrq->pd, WEIR_IB_VERB_MODIFY_SRQ, udata);
	u32 size;

	if (err)
		return err;

	guard(mutex)(&srq->mutex);

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return weir_ib_refuse_as(udata, &dev->ibdev, -EOPNOTSUPP,
					 "modify SRQ: attributes %#x are not supported", mask);
	size = mask & IB_SRQ_MAX_WR ? attr->max_wr : weir_ib_ring_depth(&srq->wq.ring);
	if (mask & IB_SRQ_LIMIT && attr->srq_limit > size)
		return weir_ib_refuse_as(udata, &dev->ibdev, -EINVAL,
					 "modify SRQ: limit %u is above the size, %u",
					 attr->srq_limit, size);

	if (!(mask & IB_SRQ_MAX_WR))
		return mask ? weir_ib_srq_arm(dev, srq, attr->srq_limit) : 0;
	return mask & IB_SRQ_LIMIT ? weir_ib_srq_resize_and_arm(dev, srq, attr, udata) :
				     weir_ib_srq_resize(dev, srq, size, udata);
}

int weir_ib_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct weir_ib_srq *srq = to_weir_srq(ibsrq);
	struct weir_reply reply;
	int err;

	guard(mutex)(&srq->mutex);

	err = weir_ib_cmd_number(to_weir_dev(ibsrq->device), WEIR_CMD_QUERY_SRQ,
				 srq->number, &reply);
	if (err)
		return err;
	attr->max_wr = weir_ib_ring_depth(&srq->wq.ring);
	attr->max_sge = srq->wq.max_sge;
	attr->srq_limit = le32_to_cpu(reply.limit);
	return 0;
}

/* With a tag free, the device has taken the descriptor that was at @index. */
static int weir_ib_srq_put(struct weir_ib_srq *srq, const struct ib_recv_wr *wr,
			   u32 index)
{
	struct weir_ib_wq *wq = &srq->wq;
	u32 tag = srq->free_tag;
	int err;

	if (tag == weir_ib_ring_depth(&wq->ring))
		return weir_ib_refuse_full(srq->ibsrq.device);
	err = weir_ib_check_sges(srq->ibsrq.device, wq, wr->sg_list, wr->num_sge);
	if (err)
		return err;

	srq->free_tag = wq->slots[tag].wr_id;
	weir_ib_put_recv(wq, wr, index, tag);
	return 0;
}

int weir_ib_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	struct weir_ib_srq *srq = to_weir_srq(ibsrq);
	unsigned long flags;
	int err = 0;
	u32 head;

	spin_lock_irqsave(&srq->wq.lock, flags);
	for (head = srq->wq.head; wr; wr = wr->next, head++) {
		err = weir_ib_srq_put(srq, wr, head);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	weir_ib_wq_publish(&srq->wq, head);
	spin_unlock_irqrestore(&srq->wq.lock, flags);
	return err;
}

/* Take the receive of @tag back into @done. Returns false if there is none. */
bool weir_ib_srq_finish(struct weir_ib_srq *srq, u32 tag, struct weir_ib_slot *done)
{
	struct weir_ib_wq *wq = &srq->wq;
	unsigned long flags;
	bool posted;

	spin_lock_irqsave(&wq->lock, flags);
	posted = tag < weir_ib_ring_depth(&wq->ring) && wq->slots[tag].opcode == IB_WC_RECV;
	if (posted) {
		*done = wq->slots[tag];
		wq->slots[tag] = (struct weir_ib_slot) { .wr_id = srq->free_tag };
		srq->free_tag = tag;
	}
	spin_unlock_irqrestore(&wq->lock, flags);
	return posted;
}
