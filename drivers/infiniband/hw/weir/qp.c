// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying queue pairs. */
#include <linux/interrupt.h>

#include "weir_ib.h"

#define WEIR_IB_QP_CREATE_FLAGS	(IB_QP_CREATE_CROSS_CHANNEL | IB_QP_CREATE_MANAGED_SEND | \
				 IB_QP_CREATE_MANAGED_RECV)

/* The three flags are in the same order everywhere. */
static_assert(WEIR_QP_FLAGS * IB_QP_CREATE_CROSS_CHANNEL == WEIR_IB_QP_CREATE_FLAGS);
static_assert(WEIR_IB_QP_MANAGED_SEND == WEIR_QP_MANAGED_SEND);
static_assert(WEIR_IB_QP_MANAGED_RECV == WEIR_QP_MANAGED_RECV);

int weir_ib_qp_create_flags(const struct weir_ib_qp *qp)
{
	return FIELD_PREP(WEIR_IB_QP_CREATE_FLAGS, qp->flags) |
	       (qp->ibqp.integrity_en ? IB_QP_CREATE_INTEGRITY_EN : 0);
}

static bool weir_ib_qp_has_sq(const struct ib_qp *ibqp)
{
	return ibqp->qp_type != IB_QPT_XRC_TGT;
}

static bool weir_ib_qp_is_xrc(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_XRC_INI || ibqp->qp_type == IB_QPT_XRC_TGT;
}

static bool weir_ib_qp_has_rq(const struct ib_qp *ibqp)
{
	return !ibqp->srq && !weir_ib_qp_is_xrc(ibqp);
}

/* These two may fail with the send queue made, and leave that to the caller. */
static int weir_ib_qp_alloc_queues(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
				   const struct ib_qp_cap *cap)
{
	u32 payload = max_t(u32, qp->sq.max_sge * sizeof(struct weir_sge),
			    cap->max_inline_data);
	int err;

	err = weir_ib_wq_alloc(dev, &qp->sq, cap->max_send_wr,
			       sizeof(struct weir_send_desc) + payload);
	if (err || !weir_ib_qp_has_rq(&qp->ibqp))
		return err;
	return weir_ib_wq_alloc(dev, &qp->rq, cap->max_recv_wr, weir_ib_recv_size(&qp->rq));
}

static int weir_ib_qp_pin_queues(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
				 const struct ib_qp_cap *cap, struct ib_udata *udata)
{
	u32 most = dev->ibdev.attrs.max_qp_wr;
	struct weir_ib_create_qp req;
	int err;

	err = weir_ib_request(&dev->ibdev, udata, &req, sizeof(req));
	if (err)
		return err;
	if (req.flags & ~WEIR_QP_FLAGS || req.reserved)
		return weir_ib_refuse_user(&dev->ibdev, -EOPNOTSUPP,
					   "create QP: weirdv create_flags %#x are not supported",
					   req.flags);
	qp->flags |= req.flags;

	err = weir_ib_ring_pin(dev, &qp->sq.ring, &req.sq, cap->max_send_wr, most);
	if (err || !weir_ib_qp_has_rq(&qp->ibqp))
		return err;
	return weir_ib_ring_pin(dev, &qp->rq.ring, &req.rq, cap->max_recv_wr, most);
}

static int weir_ib_qp_make_queues(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
				  const struct ib_qp_init_attr *init,
				  struct ib_udata *udata)
{
	int err;

	/* rdma_rw cuts its transfers at this many SGEs, and each WRITE costs two bursts. */
	weir_ib_wq_init(&qp->sq, init->send_cq,
			init->cap.max_rdma_ctxs ? dev->ibdev.attrs.max_send_sge :
						  init->cap.max_send_sge);
	weir_ib_wq_init(&qp->rq, init->recv_cq, init->cap.max_recv_sge);
	qp->sq.qp = qp;
	qp->rq.qp = qp;
	qp->flags = FIELD_GET(WEIR_IB_QP_CREATE_FLAGS, init->create_flags);
	if (!weir_ib_qp_has_sq(&qp->ibqp))
		return 0;

	err = udata ? weir_ib_qp_pin_queues(dev, qp, &init->cap, udata) :
		      weir_ib_qp_alloc_queues(dev, qp, &init->cap);
	if (err)
		return err;

	qp->max_inline = min_t(u32, BIT(qp->sq.ring.log_stride) - sizeof(struct weir_send_desc),
			       weir_ib_max_inline(dev));
	qp->sq.managed = qp->flags & WEIR_QP_MANAGED_SEND;
	qp->rq.managed = qp->flags & WEIR_QP_MANAGED_RECV;
	if (qp->flags && weir_ib_qp_is_xrc(&qp->ibqp))
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "create QP: XRC takes no cross-channel flags");
	if (init->srq && (qp->rq.managed || qp->rq.counted))
		return weir_ib_refuse_as(udata, &dev->ibdev, -EINVAL,
					 "create QP: an SRQ rules out managed receives and a counter CQ");
	return 0;
}

void weir_ib_qp_caps(const struct weir_ib_qp *qp, struct ib_qp_cap *cap)
{
	bool has_sq = weir_ib_qp_has_sq(&qp->ibqp), has_rq = weir_ib_qp_has_rq(&qp->ibqp);

	cap->max_send_wr = has_sq ? weir_ib_ring_depth(&qp->sq.ring) : 0;
	cap->max_recv_wr = has_rq ? weir_ib_ring_depth(&qp->rq.ring) : 0;
	cap->max_send_sge = has_sq ? qp->sq.max_sge : 0;
	cap->max_recv_sge = has_rq ? qp->rq.max_sge : 0;
	cap->max_inline_data = qp->max_inline;
}

/*
 * Linux's storage servers use buffers that are still mapped, and do not sync them: behind
 * bounce buffers, the NFS server stores what was in its pages before a READ. They are the
 * consumers that ask for rdma_rw contexts.
 */
static int weir_ib_qp_check_dma(struct ib_device *ibdev, const struct ib_qp_cap *cap)
{
	struct device *dma = ibdev->dma_device;
	dma_addr_t addr;
	bool bounced;

	if (!cap->max_rdma_ctxs || !dma)
		return 0;

	void *probe __free(kfree) = kzalloc(1, GFP_KERNEL);

	if (!probe)
		return -ENOMEM;
	addr = dma_map_single(dma, probe, 1, DMA_TO_DEVICE);
	if (dma_mapping_error(dma, addr))
		return -ENOMEM;
	bounced = dma_need_sync(dma, addr);
	dma_unmap_single(dma, addr, 1, DMA_TO_DEVICE);

	if (bounced)
		return weir_ib_refuse(ibdev, -EOPNOTSUPP,
				      "create QP: storage servers are not supported behind bounce buffers");
	return 0;
}

/* Returns the device's type for the QP, or an error. No kernel request can name an XRC SRQ. */
static int weir_ib_qp_type(struct ib_qp *ibqp, bool user)
{
	bool xrc = user && weir_ib_has(to_weir_dev(ibqp->device), WEIR_FEATURE_XRC);

	switch (ibqp->qp_type) {
	case IB_QPT_RC:
		return WEIR_QPT_RC;
	case IB_QPT_UC:
		return WEIR_QPT_UC;
	case IB_QPT_UD:
		return WEIR_QPT_UD;
	case IB_QPT_GSI:
		return WEIR_QPT_GSI;
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		if (xrc && !ibqp->srq)
			return weir_ib_qp_has_sq(ibqp) ? WEIR_QPT_XRC_INI : WEIR_QPT_XRC_TGT;
		fallthrough;
	default:
		return weir_ib_refuse_as(user, ibqp->device, -EOPNOTSUPP,
					 "create QP: type %d is not supported%s", ibqp->qp_type,
					 ibqp->srq ? " with an SRQ" : "");
	}
}

static bool weir_ib_is_own_cq(struct ib_device *ibdev, const struct ib_cq *cq)
{
	return cq && cq->device == ibdev;
}

static int weir_ib_qp_check(struct ib_qp *ibqp, const struct ib_qp_init_attr *init, bool user)
{
	struct ib_device *ibdev = ibqp->device;
	bool cross = weir_ib_has(to_weir_dev(ibdev), WEIR_FEATURE_CROSS_CHANNEL);
	u32 known = cross && !weir_ib_qp_is_xrc(ibqp) ? WEIR_IB_QP_CREATE_FLAGS : 0;
	const struct ib_qp_cap *cap = &init->cap;
	u32 max_sge = max(cap->max_send_sge, weir_ib_qp_has_rq(ibqp) ? cap->max_recv_sge : 0);
	u32 max_wr = max(cap->max_send_wr, weir_ib_qp_has_rq(ibqp) ? cap->max_recv_wr : 0);
	u32 max_inline = weir_ib_max_inline(to_weir_dev(ibdev));

	if (!user && weir_ib_has(to_weir_dev(ibdev), WEIR_FEATURE_PI))
		known |= IB_QP_CREATE_INTEGRITY_EN;
	if (init->create_flags & ~known || init->rwq_ind_tbl)
		return weir_ib_refuse_as(user, ibdev, -EOPNOTSUPP,
					 "create QP: flags %#x, or an indirection table, are not supported",
					 init->create_flags & ~known);
	if (init->srq && (init->srq->device != ibdev || init->srq->srq_type != IB_SRQT_BASIC))
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "create QP: the SRQ is of another device, or for XRC");
	if ((weir_ib_qp_has_sq(ibqp) && !weir_ib_is_own_cq(ibdev, init->send_cq)) ||
	    (!weir_ib_qp_is_xrc(ibqp) && !weir_ib_is_own_cq(ibdev, init->recv_cq)))
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "create QP: a CQ is missing, or is of another device");
	if (max_wr > ibdev->attrs.max_qp_wr)
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "create QP: %u requests is above the limit of %d", max_wr,
					 ibdev->attrs.max_qp_wr);
	if (max_sge > ibdev->attrs.max_send_sge)
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "create QP: %u SGEs is above the limit of %d", max_sge,
					 ibdev->attrs.max_send_sge);
	if (cap->max_inline_data > max_inline)
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "create QP: %u bytes inline is above the limit of %u",
					 cap->max_inline_data, max_inline);
	return 0;
}

static int weir_ib_qp_create_in_hw(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
				   enum weir_qp_type type, struct ib_xrcd *xrcd,
				   struct ib_udata *udata)
{
	struct weir_ib_create_qp_resp resp = { .handle = qp->handle };
	struct weir_ib_chain rq_chain = {};
	struct weir_cmd cmd = {};
	struct weir_reply reply;
	int err;

	if (qp->ibqp.srq) {
		cmd.qp.srq = cpu_to_le32(to_weir_srq(qp->ibqp.srq)->number);
	} else if (weir_ib_qp_has_rq(&qp->ibqp)) {
		err = weir_ib_ring_describe(dev, &qp->rq.ring, &cmd.qp.rq, &rq_chain);
		if (err)
			return err;
	}

	cmd.number = cpu_to_le32(__kuid_val(qp->user));
	cmd.qp.handle = cpu_to_le32(qp->handle);
	cmd.qp.owner = cpu_to_le32(qp->owner);
	cmd.qp.recv_cq = cpu_to_le32(qp->rq.cq ? qp->rq.cq->number : 0);
	cmd.qp.type = cpu_to_le32(type);
	cmd.qp.flags = cpu_to_le32(qp->flags);
	if (type == WEIR_QPT_XRC_TGT) {
		cmd.qp.pd = cpu_to_le32(to_weir_xrcd(xrcd)->number);
		err = weir_ib_cmd(dev, WEIR_CMD_CREATE_QP, &cmd, &reply);
	} else {
		cmd.qp.pd = cpu_to_le32(to_weir_pd(qp->ibqp.pd)->number);
		cmd.qp.send_cq = cpu_to_le32(qp->sq.cq->number);
		err = weir_ib_ring_cmd(dev, WEIR_CMD_CREATE_QP, &qp->sq.ring, &cmd, &reply);
	}
	weir_ib_chain_free(dev, &rq_chain);
	if (err)
		return err;

	WRITE_ONCE(qp->ibqp.qp_num, le32_to_cpu(reply.number));
	qp->serial = le64_to_cpu(reply.serial);
	resp.serial = qp->serial;
	err = weir_ib_respond(udata, &resp, sizeof(resp));
	if (err)
		weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_QP, qp->ibqp.qp_num, NULL);
	return err;
}

/* After this, the QP's event handler is not running and will not run. */
static void weir_ib_qp_unpublish(struct weir_ib_dev *dev, struct weir_ib_qp *qp)
{
	xa_erase(&dev->qps, qp->handle);
	synchronize_irq(dev->async_eq.irq);
	disable_work_sync(&qp->last_wqe_work);
	if (weir_ib_has_paging(dev))
		cancel_work_sync(&qp->page_fault_work);
}

static void weir_ib_qp_free_queues(struct weir_ib_dev *dev, struct weir_ib_qp *qp)
{
	weir_ib_wq_free(dev, &qp->rq);
	weir_ib_wq_free(dev, &qp->sq);
}

int weir_ib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		      struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	/* ib_core makes an XRC target for a process, but with neither udata nor a PD. */
	bool user = udata || !ibqp->pd;
	int type, err;

	type = weir_ib_qp_type(ibqp, user);
	if (type < 0)
		return type;
	err = weir_ib_qp_check(ibqp, init, user) ?:
	      weir_ib_qp_verb_fault(ibqp, WEIR_IB_VERB_CREATE_QP, udata) ?:
	      weir_ib_qp_check_dma(ibqp->device, &init->cap) ?:
	      weir_ib_object_add(ibqp->device, WEIR_IB_QPS, &qp->charge, sizeof(*qp), user);
	if (err)
		return err;

	mutex_init(&qp->mutex);
	rdma_cc_sequence_init(&qp->sequence);
	INIT_WORK(&qp->last_wqe_work, weir_ib_last_wqe_work);
	if (weir_ib_has_paging(dev))
		INIT_WORK(&qp->page_fault_work, weir_ib_page_fault_work);
	qp->state = IB_QPS_RESET;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->owner = weir_ib_owner(udata);
	qp->context = weir_ib_udata_context(udata);
	qp->user = user ? current_euid() : INVALID_UID;
	weir_ib_caller_init(&qp->creator, user, user ? NULL : ibqp->pd->res.kern_name);
	err = weir_ib_qp_make_queues(dev, qp, init, udata);
	if (err)
		goto err_queues;

	err = xa_alloc(&dev->qps, &qp->handle, qp,
		       XA_LIMIT(0, dev->ibdev.attrs.max_qp - 1), GFP_KERNEL);
	if (err)
		goto err_queues;
	err = weir_ib_qp_create_in_hw(dev, qp, type, init->xrcd, udata);
	if (err)
		goto err_unpublish;

	weir_ib_qp_select_faults(dev, qp);
	weir_ib_qp_caps(qp, &init->cap);
	return 0;

err_unpublish:
	weir_ib_qp_unpublish(dev, qp);
err_queues:
	weir_ib_qp_free_queues(dev, qp);
	weir_ib_object_del(ibqp->device, WEIR_IB_QPS, qp->charge);
	return err;
}

/* The device has reset or destroyed the QP, so nothing of it will complete. */
void weir_ib_qp_reset_queues(struct weir_ib_qp *qp)
{
	/* A provider does this for itself. */
	if (weir_ib_qp_is_user(qp))
		return;

	weir_ib_cq_purge(qp->sq.cq, qp);
	if (qp->rq.cq != qp->sq.cq)
		weir_ib_cq_purge(qp->rq.cq, qp);
	weir_ib_wq_reset(&qp->sq);
	weir_ib_wq_reset(&qp->rq);
	atomic_set(&qp->reason_logged, 0);

	spin_lock_irq(&qp->sq.lock);
	rdma_cc_sequence_clear(&qp->sequence);
	spin_unlock_irq(&qp->sq.lock);
}

int weir_ib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);

	weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_QP, ibqp->qp_num, NULL);
	weir_ib_qp_reset_queues(qp);
	weir_ib_qp_unpublish(dev, qp);
	weir_ib_qp_free_queues(dev, qp);
	mutex_destroy(&qp->mutex);
	weir_ib_object_del(ibqp->device, WEIR_IB_QPS, qp->charge);
	return 0;
}
