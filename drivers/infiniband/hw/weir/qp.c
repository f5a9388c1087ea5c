// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying queue pairs. */
#include <linux/interrupt.h>

#include "weir_ib.h"

static int weir_ib_wq_alloc(struct weir_ib_dev *dev, struct weir_ib_wq *wq,
			    u32 max_wr, u32 desc_size)
{
	int err;

	err = weir_ib_ring_alloc(dev, &wq->ring, max_wr, desc_size);
	if (err)
		return err;

	wq->slots = kvcalloc(weir_ib_ring_depth(&wq->ring), sizeof(*wq->slots),
			     GFP_KERNEL);
	if (!wq->slots) {
		weir_ib_ring_free(dev, &wq->ring);
		return -ENOMEM;
	}
	return 0;
}

static void weir_ib_wq_free(struct weir_ib_dev *dev, struct weir_ib_wq *wq)
{
	kvfree(wq->slots);
	weir_ib_ring_free(dev, &wq->ring);
}

static int weir_ib_qp_alloc_queues(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
				   const struct ib_qp_cap *cap)
{
	int err;

	spin_lock_init(&qp->sq.lock);
	spin_lock_init(&qp->rq.lock);
	qp->sq.max_sge = max(cap->max_send_sge, 1U);
	qp->rq.max_sge = max(cap->max_recv_sge, 1U);

	err = weir_ib_wq_alloc(dev, &qp->sq, cap->max_send_wr,
			       sizeof(struct weir_send_desc) +
			       max_t(u32, qp->sq.max_sge * sizeof(struct weir_sge),
				     cap->max_inline_data));
	if (err)
		return err;
	qp->max_inline = BIT(qp->sq.ring.log_stride) - sizeof(struct weir_send_desc);

	err = weir_ib_wq_alloc(dev, &qp->rq, cap->max_recv_wr,
			       sizeof(struct weir_recv_desc) +
			       qp->rq.max_sge * sizeof(struct weir_sge));
	if (err)
		weir_ib_wq_free(dev, &qp->sq);
	return err;
}

void weir_ib_qp_caps(const struct weir_ib_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_send_wr = weir_ib_ring_depth(&qp->sq.ring);
	cap->max_recv_wr = weir_ib_ring_depth(&qp->rq.ring);
	cap->max_send_sge = qp->sq.max_sge;
	cap->max_recv_sge = qp->rq.max_sge;
	cap->max_inline_data = qp->max_inline;
}

/* Returns the device's type for the QP, or an error. */
static int weir_ib_qp_check(struct ib_device *ibdev,
			    const struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;

	if (init->create_flags || init->srq || init->rwq_ind_tbl)
		return weir_ib_refuse(ibdev, -EOPNOTSUPP,
				      "no QP has creation flags or shared receives");
	if (!init->send_cq || init->send_cq->device != ibdev ||
	    !init->recv_cq || init->recv_cq->device != ibdev)
		return weir_ib_refuse(ibdev, -EINVAL,
				      "a QP needs both CQs on its own device");
	if (max(cap->max_send_wr, cap->max_recv_wr) > ibdev->attrs.max_qp_wr ||
	    max(cap->max_send_sge, cap->max_recv_sge) > WEIR_MAX_SGE ||
	    cap->max_inline_data > WEIR_MAX_INLINE)
		return weir_ib_refuse(ibdev, -EINVAL,
				      "a queue has at most %d requests of %d SGEs or %d inline bytes",
				      ibdev->attrs.max_qp_wr, WEIR_MAX_SGE,
				      WEIR_MAX_INLINE);

	switch (init->qp_type) {
	case IB_QPT_RC:
		return WEIR_QPT_RC;
	case IB_QPT_UC:
		return WEIR_QPT_UC;
	case IB_QPT_UD:
		return WEIR_QPT_UD;
	case IB_QPT_GSI:
		return WEIR_QPT_GSI;
	default:
		return weir_ib_refuse(ibdev, -EOPNOTSUPP, "no QP has type %d",
				      init->qp_type);
	}
}

static int weir_ib_qp_announce(struct weir_ib_dev *dev, struct weir_ib_qp *qp,
			       enum weir_qp_type type)
{
	struct weir_ib_chain sq_chain, rq_chain;
	struct weir_cmd cmd = {};
	struct weir_reply reply;
	int err;

	err = weir_ib_ring_describe(dev, &qp->sq.ring, &cmd.qp.sq, &sq_chain);
	if (err)
		return err;
	err = weir_ib_ring_describe(dev, &qp->rq.ring, &cmd.qp.rq, &rq_chain);
	if (err)
		goto out_sq_chain;

	cmd.qp.handle = cpu_to_le32(qp->handle);
	cmd.qp.owner = cpu_to_le32(WEIR_OWNER_KERNEL);
	cmd.qp.pd = cpu_to_le32(to_weir_pd(qp->ibqp.pd)->number);
	cmd.qp.send_cq = cpu_to_le32(to_weir_cq(qp->ibqp.send_cq)->number);
	cmd.qp.recv_cq = cpu_to_le32(to_weir_cq(qp->ibqp.recv_cq)->number);
	cmd.qp.type = cpu_to_le32(type);
	err = weir_ib_cmd(dev, WEIR_CMD_CREATE_QP, &cmd, &reply);
	if (!err)
		WRITE_ONCE(qp->ibqp.qp_num, le32_to_cpu(reply.number));

	weir_ib_chain_free(dev, &rq_chain);
out_sq_chain:
	weir_ib_chain_free(dev, &sq_chain);
	return err;
}

/* After this, the QP's event handler is not running and will not run. */
static void weir_ib_qp_unpublish(struct weir_ib_dev *dev, struct weir_ib_qp *qp)
{
	xa_erase(&dev->qps, qp->handle);
	synchronize_irq(dev->async_eq.irq);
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
	int type, err;

	type = weir_ib_qp_check(ibqp->device, init);
	if (type < 0)
		return type;

	mutex_init(&qp->mutex);
	qp->state = IB_QPS_RESET;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	err = weir_ib_qp_alloc_queues(dev, qp, &init->cap);
	if (err)
		return err;

	err = xa_alloc(&dev->qps, &qp->handle, qp, xa_limit_32b, GFP_KERNEL);
	if (err)
		goto err_queues;
	err = weir_ib_qp_announce(dev, qp, type);
	if (err)
		goto err_unpublish;

	weir_ib_qp_caps(qp, &init->cap);
	return 0;

err_unpublish:
	weir_ib_qp_unpublish(dev, qp);
err_queues:
	weir_ib_qp_free_queues(dev, qp);
	return err;
}

static void weir_ib_wq_forget(struct weir_ib_wq *wq)
{
	spin_lock_irq(&wq->lock);
	weir_ib_wq_release(wq, wq->tail, wq->head);
	wq->head = 0;
	wq->tail = 0;
	wq->released = 0;
	WRITE_ONCE(wq->ring.record->host_index, 0);
	spin_unlock_irq(&wq->lock);
}

/* The device has reset or destroyed the QP, so nothing of it will complete. */
void weir_ib_qp_forget_work(struct weir_ib_qp *qp)
{
	weir_ib_cq_purge(to_weir_cq(qp->ibqp.send_cq), qp->handle);
	if (qp->ibqp.recv_cq != qp->ibqp.send_cq)
		weir_ib_cq_purge(to_weir_cq(qp->ibqp.recv_cq), qp->handle);
	weir_ib_wq_forget(&qp->sq);
	weir_ib_wq_forget(&qp->rq);
}

int weir_ib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);

	weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_QP, ibqp->qp_num, NULL);
	weir_ib_qp_forget_work(qp);
	weir_ib_qp_unpublish(dev, qp);
	weir_ib_qp_free_queues(dev, qp);
	mutex_destroy(&qp->mutex);
	return 0;
}
