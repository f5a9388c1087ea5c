// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include <linux/interrupt.h>

#include "weir_ib.h"

static int weir_ib_cq_announce(struct weir_ib_dev *dev, struct weir_ib_cq *cq)
{
	struct weir_ib_chain chain;
	struct weir_cmd cmd = {};
	struct weir_reply reply;
	int err;

	err = weir_ib_ring_describe(dev, &cq->ring, &cmd.cq.ring, &chain);
	if (err)
		return err;

	cmd.cq.handle = cpu_to_le32(cq->handle);
	cmd.cq.owner = cpu_to_le32(WEIR_OWNER_KERNEL);
	cmd.cq.vector = cpu_to_le32(cq->eq->vector);
	err = weir_ib_cmd(dev, WEIR_CMD_CREATE_CQ, &cmd, &reply);
	if (!err)
		WRITE_ONCE(cq->number, le32_to_cpu(reply.number));

	weir_ib_chain_free(dev, &chain);
	return err;
}

/* After this, no handler of the CQ is running or will run. */
static void weir_ib_cq_unpublish(struct weir_ib_dev *dev, struct weir_ib_cq *cq)
{
	xa_erase(&dev->cqs, cq->handle);
	synchronize_irq(cq->eq->irq);
	synchronize_irq(dev->async_eq.irq);
}

int weir_ib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs)
{
	struct ib_device *ibdev = ibcq->device;
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	int err;

	if (attr->flags)
		return weir_ib_refuse(ibdev, -EOPNOTSUPP, "no CQ has flags %#x",
				      attr->flags);
	if (!attr->cqe || attr->cqe > ibdev->attrs.max_cqe)
		return weir_ib_refuse(ibdev, -EINVAL, "no CQ has %u entries",
				      attr->cqe);
	if (attr->comp_vector >= ibdev->num_comp_vectors)
		return weir_ib_refuse(ibdev, -EINVAL, "no completion vector %u",
				      attr->comp_vector);

	spin_lock_init(&cq->lock);
	cq->eq = &dev->comp_eqs[attr->comp_vector];
	err = weir_ib_ring_alloc(dev, &cq->ring, attr->cqe,
				 sizeof(struct weir_cqe));
	if (err)
		return err;
	ibcq->cqe = weir_ib_ring_depth(&cq->ring);

	err = xa_alloc(&dev->cqs, &cq->handle, cq, xa_limit_32b, GFP_KERNEL);
	if (err)
		goto err_ring;
	err = weir_ib_cq_announce(dev, cq);
	if (err)
		goto err_unpublish;
	return 0;

err_unpublish:
	weir_ib_cq_unpublish(dev, cq);
err_ring:
	weir_ib_ring_free(dev, &cq->ring);
	return err;
}

/* ib_core stops its poller between the two steps, so no event can restart it. */
int weir_ib_pre_destroy_cq(struct ib_cq *ibcq)
{
	struct weir_ib_dev *dev = to_weir_dev(ibcq->device);
	struct weir_ib_cq *cq = to_weir_cq(ibcq);

	weir_ib_cmd_number(dev, WEIR_CMD_DESTROY_CQ, cq->number, NULL);
	weir_ib_cq_unpublish(dev, cq);
	return 0;
}

void weir_ib_post_destroy_cq(struct ib_cq *ibcq)
{
	weir_ib_ring_free(to_weir_dev(ibcq->device), &to_weir_cq(ibcq)->ring);
}

int weir_ib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	weir_ib_pre_destroy_cq(ibcq);
	weir_ib_post_destroy_cq(ibcq);
	return 0;
}

static enum ib_wc_status weir_ib_wc_status(u32 status)
{
	static const u8 statuses[] = {
		[WEIR_WC_SUCCESS]		= IB_WC_SUCCESS,
		[WEIR_WC_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
		[WEIR_WC_LOCAL_LENGTH]		= IB_WC_LOC_LEN_ERR,
		[WEIR_WC_LOCAL_QP_OP]		= IB_WC_LOC_QP_OP_ERR,
		[WEIR_WC_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
		[WEIR_WC_LOCAL_ACCESS]		= IB_WC_LOC_ACCESS_ERR,
		[WEIR_WC_MEMORY_OP]		= IB_WC_MW_BIND_ERR,
		[WEIR_WC_BAD_RESPONSE]		= IB_WC_BAD_RESP_ERR,
		[WEIR_WC_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
		[WEIR_WC_REMOTE_ACCESS]		= IB_WC_REM_ACCESS_ERR,
		[WEIR_WC_REMOTE_OP]		= IB_WC_REM_OP_ERR,
		[WEIR_WC_RETRY_EXCEEDED]	= IB_WC_RETRY_EXC_ERR,
		[WEIR_WC_RNR_EXCEEDED]		= IB_WC_RNR_RETRY_EXC_ERR,
	};

	return status < ARRAY_SIZE(statuses) ? statuses[status] : IB_WC_GENERAL_ERR;
}

static void weir_ib_wc_receive(struct ib_wc *wc, const struct weir_cqe *cqe)
{
	u32 ctrl = le32_to_cpu(cqe->ctrl);

	if (ctrl & WEIR_CQE_WRITE)
		wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	if (ctrl & WEIR_CQE_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->imm;
	} else if (ctrl & WEIR_CQE_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = le32_to_cpu(cqe->key);
	}
	if (ctrl & (WEIR_CQE_IPV4 | WEIR_CQE_IPV6)) {
		wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = ctrl & WEIR_CQE_IPV4 ? RDMA_NETWORK_IPV4 :
							      RDMA_NETWORK_IPV6;
		wc->src_qp = le32_to_cpu(cqe->src_qp);
	}
	if (ctrl & WEIR_CQE_VLAN) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = FIELD_GET(WEIR_CQE_VLAN_ID, ctrl);
	}
}

/*
 * Returns false for an entry that answers nothing that we posted. A QP's entries
 * are purged under the CQ's lock before it goes, which keeps it alive here.
 */
static bool weir_ib_complete(struct weir_ib_cq *cq, const struct weir_cqe *cqe,
			     struct ib_wc *wc)
{
	struct weir_ib_dev *dev = to_weir_dev(cq->ibcq.device);
	struct weir_ib_qp *qp = xa_load(&dev->qps, le32_to_cpu(cqe->handle));
	bool recv = le32_to_cpu(cqe->ctrl) & WEIR_CQE_RECV;
	const struct weir_ib_slot *slot;
	struct weir_ib_wq *wq;
	u32 skipped;

	lockdep_assert_held(&cq->lock);

	if (!qp || (recv ? qp->ibqp.recv_cq : qp->ibqp.send_cq) != &cq->ibcq)
		return false;
	wq = recv ? &qp->rq : &qp->sq;
	/* The unsignalled sends before this entry end with it. */
	skipped = le32_to_cpu(cqe->index) - wq->tail;
	if (skipped >= READ_ONCE(wq->head) - wq->tail || (recv && skipped))
		return false;

	slot = weir_ib_wq_slot(wq, wq->tail + skipped);
	*wc = (struct ib_wc) {
		.wr_id = slot->wr_id,
		.status = weir_ib_wc_status(le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS)),
		.opcode = slot->opcode,
		.byte_len = le32_to_cpu(cqe->length),
		.qp = &qp->ibqp,
		.port_num = WEIR_IB_PORT,
	};
	if (recv)
		weir_ib_wc_receive(wc, cqe);
	else
		weir_ib_wq_release(wq, wq->tail, wq->tail + skipped + 1);

	/* Pairs with weir_ib_wq_full(): we have finished with the slots. */
	smp_store_release(&wq->tail, wq->tail + skipped + 1);
	return true;
}

int weir_ib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	const struct weir_cqe *entry;
	unsigned long flags;
	u32 strays = 0;
	int n = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (n < budget && strays < ibcq->cqe &&
	       (entry = weir_ib_ring_peek(&cq->ring, cq->index))) {
		const struct weir_cqe cqe = *entry;

		/* The entry is free before its slot is, so a full CQ is enough. */
		weir_ib_ring_consume(&cq->ring, ++cq->index);
		if (weir_ib_complete(cq, &cqe, &wc[n]))
			n++;
		else
			strays++;
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (strays)
		ibdev_err_ratelimited(ibcq->device, "%u completions of unknown work\n",
				      strays);
	return n;
}

int weir_ib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	struct weir_record *record = cq->ring.record;
	__le32 *arm = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ?
		      &record->arm_solicited : &record->arm_next;
	unsigned long irq_flags;
	bool waiting;

	spin_lock_irqsave(&cq->lock, irq_flags);
	WRITE_ONCE(*arm, cpu_to_le32(le32_to_cpu(*arm) + 1));
	/* Pairs with the device's barrier between an entry and the arm counters. */
	dma_mb();
	waiting = weir_ib_ring_peek(&cq->ring, cq->index);
	spin_unlock_irqrestore(&cq->lock, irq_flags);

	return flags & IB_CQ_REPORT_MISSED_EVENTS && waiting;
}

/*
 * Remove the entries of a QP that will make no more. The others move up towards
 * the newest, and leave the room at the end where the device gets it back.
 */
void weir_ib_cq_purge(struct weir_ib_cq *cq, u32 handle)
{
	struct weir_ib_ring *ring = &cq->ring;
	unsigned long flags;
	u32 from, to;

	spin_lock_irqsave(&cq->lock, flags);
	from = cq->index;
	while (from - cq->index < weir_ib_ring_depth(ring) &&
	       weir_ib_ring_peek(ring, from))
		from++;

	for (to = from; from != cq->index;) {
		struct weir_cqe cqe;

		memcpy(&cqe, weir_ib_ring_entry(ring, --from), sizeof(cqe));
		if (le32_to_cpu(cqe.handle) == handle)
			continue;
		le32p_replace_bits(&cqe.ctrl, weir_phase(--to, ring->log_depth),
				   WEIR_PHASE);
		memcpy(weir_ib_ring_entry(ring, to), &cqe, sizeof(cqe));
	}

	cq->index = to;
	weir_ib_ring_consume(ring, to);
	spin_unlock_irqrestore(&cq->lock, flags);
}
