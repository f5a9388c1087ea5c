// SPDX-License-Identifier: GPL-2.0
/*
 * From work requests to descriptors. A request may be a bare struct on the
 * caller's stack, so only the fields of its own opcode are read.
 */
#include "weir_ib.h"

#define WEIR_IB_SEND_FLAGS	(IB_SEND_FENCE | IB_SEND_SIGNALED | \
				 IB_SEND_SOLICITED | IB_SEND_INLINE)

#define weir_ib_bad_wr(qp, fmt, ...) ({					\
	const struct weir_ib_qp *__qp = (qp);				\
									\
	weir_ib_refuse_as(weir_ib_qp_is_user(__qp), __qp->ibqp.device,	\
			  -EINVAL, "QP %u: " fmt, __qp->ibqp.qp_num,	\
			  ##__VA_ARGS__);				\
})

/* Each type of QP can do all that the one before it can. */
enum weir_ib_service {
	WEIR_IB_UD,
	WEIR_IB_UC,
	WEIR_IB_RC,
};

static const struct weir_ib_op {
	u8 device;		/* 0 if it has none */
	u8 completion;
	u8 service;		/* the least that has it */
	u8 feature;
} weir_ib_ops[] = {
	[IB_WR_SEND]		    = { WEIR_OP_SEND, IB_WC_SEND, WEIR_IB_UD },
	[IB_WR_SEND_WITH_IMM]	    = { WEIR_OP_SEND_IMM, IB_WC_SEND, WEIR_IB_UD },
	[IB_WR_SEND_WITH_INV]	    = { WEIR_OP_SEND_INV, IB_WC_SEND, WEIR_IB_UC },
	[IB_WR_RDMA_WRITE]	    = { WEIR_OP_WRITE, IB_WC_RDMA_WRITE, WEIR_IB_UC },
	[IB_WR_RDMA_WRITE_WITH_IMM] = { WEIR_OP_WRITE_IMM, IB_WC_RDMA_WRITE, WEIR_IB_UC },
	[IB_WR_RDMA_READ]	    = { WEIR_OP_READ, IB_WC_RDMA_READ, WEIR_IB_RC },
	[IB_WR_REG_MR]		    = { WEIR_OP_REG_MR, IB_WC_REG_MR, WEIR_IB_UC },
	[IB_WR_LOCAL_INV]	    = { WEIR_OP_LOCAL_INV, IB_WC_LOCAL_INV, WEIR_IB_UC },
	[IB_WR_REG_MR_INTEGRITY] = {
		WEIR_OP_REG_PI, IB_WC_REG_MR, WEIR_IB_UC, WEIR_FEATURE_PI },
	[IB_WR_BIND_MW] = {
		WEIR_OP_BIND_MW, IB_WC_BIND_MW, WEIR_IB_UC, WEIR_FEATURE_WINDOWS },
	[IB_WR_ATOMIC_CMP_AND_SWP] = {
		WEIR_OP_CMP_SWAP, IB_WC_COMP_SWAP, WEIR_IB_RC, WEIR_FEATURE_ATOMICS },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = {
		WEIR_OP_FETCH_ADD, IB_WC_FETCH_ADD, WEIR_IB_RC, WEIR_FEATURE_ATOMICS },
	[IB_WR_MASKED_ATOMIC_CMP_AND_SWP] = {
		WEIR_OP_MASKED_CMP_SWAP, IB_WC_MASKED_COMP_SWAP, WEIR_IB_RC,
		WEIR_FEATURE_ATOMICS },
	[IB_WR_MASKED_ATOMIC_FETCH_AND_ADD] = {
		WEIR_OP_MASKED_FETCH_ADD, IB_WC_MASKED_FETCH_ADD, WEIR_IB_RC,
		WEIR_FEATURE_ATOMICS },
	[IB_WR_CQE_WAIT] = {
		WEIR_OP_CQE_WAIT, IB_WC_CQE_WAIT, WEIR_IB_RC, WEIR_FEATURE_CROSS_CHANNEL },
	[IB_WR_SEND_ENABLE] = {
		WEIR_OP_SEND_ENABLE, IB_WC_SEND_ENABLE, WEIR_IB_RC, WEIR_FEATURE_CROSS_CHANNEL },
	[IB_WR_RECV_ENABLE] = {
		WEIR_OP_RECV_ENABLE, IB_WC_RECV_ENABLE, WEIR_IB_RC, WEIR_FEATURE_CROSS_CHANNEL },
};

static bool weir_ib_wr_is_cross(const struct ib_send_wr *wr)
{
	return wr->opcode == IB_WR_CQE_WAIT || wr->opcode == IB_WR_SEND_ENABLE ||
	       wr->opcode == IB_WR_RECV_ENABLE;
}

static enum weir_ib_service weir_ib_qp_service(const struct weir_ib_qp *qp)
{
	if (qp->ibqp.qp_type == IB_QPT_RC)
		return WEIR_IB_RC;
	return qp->ibqp.qp_type == IB_QPT_UC ? WEIR_IB_UC : WEIR_IB_UD;
}

static bool weir_ib_wq_full(struct weir_ib_wq *wq, u32 head)
{
	/* Pairs with weir_ib_wq_finish(), which has finished with older slots. */
	return head - smp_load_acquire(&wq->tail) >= weir_ib_ring_depth(&wq->ring);
}

/* Call this after posting, with no lock held. */
static void weir_ib_wq_kick(struct weir_ib_qp *qp, struct weir_ib_wq *wq)
{
	struct weir_ib_dev *dev = to_weir_dev(qp->ibqp.device);

	weir_ib_ring_kick(dev, &wq->ring, WEIR_DB_QP, qp->ibqp.qp_num);
	if (unlikely(READ_ONCE(dev->cmdq.dead)))
		weir_ib_wq_flush(wq);
}

static int weir_ib_put_inline(struct weir_ib_qp *qp, u8 *data,
			      const struct ib_send_wr *wr)
{
	u32 len = 0;
	int i;

	if (weir_ib_ops[wr->opcode].service == WEIR_IB_RC)
		return weir_ib_bad_wr(qp, "a READ or atomic cannot be inline");

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > qp->max_inline - len)
			return weir_ib_bad_wr(qp, "%llu inline bytes are above the limit of %u",
					      (u64)len + sge->length, qp->max_inline);
		memcpy(data + len, (void *)(uintptr_t)sge->addr, sge->length);
		len += sge->length;
	}
	return len;
}

static int weir_ib_put_ud(struct weir_ib_qp *qp, struct weir_desc_ud *ud,
			  const struct ib_ud_wr *wr)
{
	if (!wr->ah || wr->ah->device != qp->ibqp.device)
		return weir_ib_bad_wr(qp, "a UD send needs an address handle of this device");

	ud->av = to_weir_ah(wr->ah)->av;
	ud->dest_qp = cpu_to_le32(wr->remote_qpn);
	ud->qkey = cpu_to_le32(wr->remote_qkey);
	return 0;
}

static void weir_ib_put_pages(struct weir_desc_reg *reg, const struct weir_ib_mr *mr, u32 access)
{
	reg->iova = cpu_to_le64(mr->ibmr.iova);
	reg->length = cpu_to_le64(mr->ibmr.length);
	reg->pages = cpu_to_le64(mr->list->dma);
	reg->nr_pages = cpu_to_le32(mr->list->count);
	reg->access = cpu_to_le32(access);
	if (mr->ibmr.type != IB_MR_TYPE_SG_GAPS)
		reg->page_shift = ilog2(mr->ibmr.page_size);
}

/* All of the MR is taken as it is now: the consumer may remap it at once. */
static int weir_ib_put_reg(struct weir_ib_qp *qp, struct weir_send_desc *desc,
			   struct weir_ib_slot *slot, const struct ib_reg_wr *wr)
{
	bool pi = wr->wr.opcode == IB_WR_REG_MR_INTEGRITY;
	u32 access = weir_ib_access_encode(wr->access);
	struct weir_ib_mr *mr = to_weir_mr(wr->mr);

	if (!wr->mr || wr->mr->device != qp->ibqp.device || !mr->mapped)
		return weir_ib_bad_wr(qp, "REG_MR needs a mapped MR of this device");
	if ((wr->key ^ wr->mr->lkey) & WEIR_KEY_INDEX)
		return weir_ib_bad_wr(qp, "REG_MR has key %#x, but its MR has %#x", wr->key,
				      wr->mr->lkey);
	if (!weir_ib_access_supported(wr->access) ||
	    (pi && access & (WEIR_ACCESS_REMOTE_ATOMIC | WEIR_ACCESS_MW_BIND | WEIR_ACCESS_FLUSH)))
		return weir_ib_bad_wr(qp, "REG_MR with access %#x is not supported", wr->access);
	if (wr->mr->type == IB_MR_TYPE_INTEGRITY ? !pi : pi)
		return weir_ib_bad_wr(qp, "an integrity MR, and no other, takes REG_MR_INTEGRITY");
	if (pi && !qp->ibqp.integrity_en)
		return weir_ib_bad_wr(qp, "REG_MR_INTEGRITY needs IB_QP_CREATE_INTEGRITY_EN");

	if (!pi)
		weir_ib_put_pages(&desc->reg, mr, access);
	else if (weir_ib_pi_encode(&desc->pi, mr, access))
		return -EINVAL;
	desc->key = cpu_to_le32(wr->key);

	refcount_inc(&mr->list->refs);
	WRITE_ONCE(slot->list, mr->list);
	return 0;
}

static int weir_ib_put_bind(struct weir_ib_qp *qp, struct weir_send_desc *desc,
			    const struct ib_bind_mw_wr *wr, enum ib_mw_type type)
{
	const struct ib_mw_bind_info *info = &wr->bind_info;
	struct ib_device *ibdev = qp->ibqp.device;

	if (!wr->mw || wr->mw->device != ibdev || wr->mw->type != type)
		return weir_ib_bad_wr(qp, "this bind needs a type %d window of this device",
				      type);
	if (info->length && (!info->mr || info->mr->device != ibdev))
		return weir_ib_bad_wr(qp, "a bind needs an MR of this device");
	if (!weir_ib_access_supported(info->mw_access_flags))
		return weir_ib_bad_wr(qp, "a bind with access %#x is not supported",
				      info->mw_access_flags);

	desc->key = cpu_to_le32((wr->mw->rkey & WEIR_KEY_INDEX) |
				(wr->rkey & WEIR_KEY_BYTE));
	desc->bind.addr = cpu_to_le64(info->addr);
	desc->bind.length = cpu_to_le64(info->length);
	desc->bind.mr_key = cpu_to_le32(info->length ? info->mr->lkey : 0);
	desc->bind.access = cpu_to_le32(weir_ib_access_encode(info->mw_access_flags));
	return 0;
}

static void weir_ib_put_atomic(struct weir_desc_atomic *atomic,
			       const struct ib_atomic_wr *wr)
{
	atomic->remote.addr = cpu_to_le64(wr->remote_addr);
	atomic->remote.rkey = cpu_to_le32(wr->rkey);

	switch (wr->wr.opcode) {
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
		atomic->compare_mask = cpu_to_le64(wr->compare_add_mask);
		atomic->swap_add_mask = cpu_to_le64(wr->swap_mask);
		fallthrough;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		atomic->compare = cpu_to_le64(wr->compare_add);
		atomic->swap_add = cpu_to_le64(wr->swap);
		break;
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		atomic->swap_add_mask = cpu_to_le64(wr->compare_add_mask);
		fallthrough;
	default:
		atomic->swap_add = cpu_to_le64(wr->compare_add);
	}
}

/* These two name the target in @cross, and return its marks or an error. */
static struct rdma_cc_target *weir_ib_put_wait(struct weir_ib_qp *qp,
					       struct weir_desc_cross *cross,
					       struct ib_cq *cq)
{
	if (!cq || cq->device != qp->ibqp.device || to_weir_cq(cq)->ring.umem)
		return ERR_PTR(weir_ib_bad_wr(qp, "a wait needs a kernel CQ of this device"));
	if (cq->shared)
		return ERR_PTR(weir_ib_bad_wr(qp, "a wait cannot name a CQ from the shared pool"));

	cross->target = cpu_to_le32(to_weir_cq(cq)->number);
	cross->serial = cpu_to_le64(to_weir_cq(cq)->serial);
	return &to_weir_cq(cq)->cc_target;
}

static struct rdma_cc_target *weir_ib_put_enable(struct weir_ib_qp *qp,
						 struct weir_desc_cross *cross,
						 struct ib_qp *ibqp, bool recv)
{
	struct weir_ib_qp *target = to_weir_qp(ibqp);
	struct weir_ib_wq *wq;

	if (!ibqp || ibqp->device != qp->ibqp.device || weir_ib_qp_is_user(target))
		return ERR_PTR(weir_ib_bad_wr(qp, "an enable needs a kernel QP of this device"));
	wq = recv ? &target->rq : &target->sq;
	if (!wq->managed)
		return ERR_PTR(weir_ib_bad_wr(qp, "the %s queue of QP %u is not managed",
					      recv ? "receive" : "send", ibqp->qp_num));

	cross->target = cpu_to_le32(ibqp->qp_num);
	cross->serial = cpu_to_le64(target->serial);
	return &wq->cc_target;
}

/* This moves the target's marks, so nothing may refuse the request afterwards. */
static int weir_ib_put_cross(struct weir_ib_qp *qp, struct weir_desc_cross *cross,
			     const struct ib_send_wr *wr)
{
	struct rdma_cc_threshold threshold;
	struct rdma_cc_target *marks;
	int err;

	if (!(qp->flags & WEIR_QP_CROSS_CHANNEL))
		return weir_ib_bad_wr(qp, "waits and enables need IB_QP_CREATE_CROSS_CHANNEL");

	if (wr->opcode == IB_WR_CQE_WAIT)
		marks = weir_ib_put_wait(qp, cross, cqe_wait_wr(wr)->cq);
	else
		marks = weir_ib_put_enable(qp, cross, wqe_enable_wr(wr)->qp,
					   wr->opcode == IB_WR_RECV_ENABLE);
	if (IS_ERR(marks))
		return PTR_ERR(marks);
	err = rdma_cc_sequence_count(&qp->sequence, marks, wr, &threshold);
	if (err == -EINVAL && wr->opcode == IB_WR_CQE_WAIT)
		return weir_ib_bad_wr(qp, "a wait for %u is above the limit of %d",
				      cqe_wait_wr(wr)->cq_count, S32_MAX);
	if (err == -EINVAL)
		return weir_ib_bad_wr(qp, "an enable of %u is more than QP %u has had posted",
				      wqe_enable_wr(wr)->wqe_count, wqe_enable_wr(wr)->qp->qp_num);
	if (err)
		return err;

	cross->threshold = cpu_to_le64(threshold.value);
	cross->resets = cpu_to_le32(threshold.resets);
	return 0;
}

/* Fill in all but the control word, and add to that what the payload needs. */
static int weir_ib_put_body(struct weir_ib_qp *qp, struct weir_send_desc *desc,
			    struct weir_ib_slot *slot,
			    const struct ib_send_wr *wr, enum ib_mw_type mw_type,
			    u32 *ctrl)
{
	int ret = 0;

	switch (wr->opcode) {
	case IB_WR_CQE_WAIT:
	case IB_WR_SEND_ENABLE:
	case IB_WR_RECV_ENABLE:
		return weir_ib_put_cross(qp, &desc->cross, wr);
	case IB_WR_REG_MR:
	case IB_WR_REG_MR_INTEGRITY:
		return weir_ib_put_reg(qp, desc, slot, reg_wr(wr));
	case IB_WR_BIND_MW:
		return weir_ib_put_bind(qp, desc, bind_mw_wr(wr), mw_type);
	case IB_WR_LOCAL_INV:
		desc->key = cpu_to_le32(wr->ex.invalidate_rkey);
		return 0;
	case IB_WR_SEND_WITH_INV:
		desc->key = cpu_to_le32(wr->ex.invalidate_rkey);
		break;
	case IB_WR_RDMA_WRITE_WITH_IMM:
		desc->imm = wr->ex.imm_data;
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_READ:
		desc->rdma.addr = cpu_to_le64(rdma_wr(wr)->remote_addr);
		desc->rdma.rkey = cpu_to_le32(rdma_wr(wr)->rkey);
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		weir_ib_put_atomic(&desc->atomic, atomic_wr(wr));
		break;
	case IB_WR_SEND_WITH_IMM:
		desc->imm = wr->ex.imm_data;
		fallthrough;
	default:
		if (weir_ib_qp_service(qp) == WEIR_IB_UD)
			ret = weir_ib_put_ud(qp, &desc->ud, ud_wr(wr));
	}

	if (!ret)
		ret = weir_ib_check_sges(qp->ibqp.device, &qp->sq, wr->sg_list, wr->num_sge);
	if (ret)
		return ret;

	if (wr->send_flags & IB_SEND_INLINE) {
		*ctrl |= WEIR_DESC_INLINE;
		ret = weir_ib_put_inline(qp, (u8 *)(desc + 1), wr);
	} else {
		ret = weir_ib_put_sges((void *)(desc + 1), wr->sg_list, wr->num_sge);
	}
	if (ret < 0)
		return ret;
	*ctrl |= FIELD_PREP(WEIR_DESC_COUNT, ret);
	return 0;
}

static const struct weir_ib_op *weir_ib_op_find(const struct weir_ib_qp *qp,
						unsigned int opcode)
{
	const struct weir_ib_op *op;

	if (opcode >= ARRAY_SIZE(weir_ib_ops))
		return NULL;
	op = &weir_ib_ops[opcode];
	if (!op->device || weir_ib_qp_service(qp) < op->service ||
	    !weir_ib_has(to_weir_dev(qp->ibqp.device), op->feature))
		return NULL;
	return op;
}

static int weir_ib_put_send(struct weir_ib_qp *qp, const struct ib_send_wr *wr,
			    enum ib_mw_type mw_type, u32 index)
{
	const struct weir_ib_op *op = weir_ib_op_find(qp, wr->opcode);
	struct weir_send_desc *desc = weir_ib_ring_entry(&qp->sq.ring, index);
	struct weir_ib_slot *slot = weir_ib_wq_slot(&qp->sq, index);
	u32 ctrl = weir_phase(index, qp->sq.ring.log_depth);
	int err;

	if (READ_ONCE(qp->state) < IB_QPS_RTS)
		return weir_ib_bad_wr(qp, "cannot post a send in %s, before RTS",
				      weir_ib_qp_state_name(qp->state));
	if (!op)
		return weir_ib_bad_wr(qp, "opcode %d is not supported on QP type %d",
				      wr->opcode, qp->ibqp.qp_type);
	if (wr->send_flags & ~(WEIR_IB_SEND_FLAGS |
			       (qp->flags & WEIR_QP_CROSS_CHANNEL ? IB_SEND_WAIT_EN_LAST : 0)))
		return weir_ib_bad_wr(qp, "send flags %#x are not supported", wr->send_flags);
	if (weir_ib_wq_full(&qp->sq, index))
		return weir_ib_refuse_full(qp->ibqp.device);

	/* A poll may have freed this slot since we looked; do not release it again. */
	if (index - qp->sq.released >= weir_ib_ring_depth(&qp->sq.ring))
		qp->sq.released = index - weir_ib_ring_depth(&qp->sq.ring) + 1;

	memset(desc, 0, sizeof(*desc));
	err = weir_ib_put_body(qp, desc, slot, wr, mw_type, &ctrl);
	if (err)
		return err;

	if (qp->signal_all || wr->send_flags & IB_SEND_SIGNALED)
		ctrl |= WEIR_DESC_SIGNALED;
	if (wr->send_flags & IB_SEND_SOLICITED)
		ctrl |= WEIR_DESC_SOLICITED;
	if (wr->send_flags & IB_SEND_FENCE)
		ctrl |= WEIR_DESC_FENCE;
	desc->ctrl = cpu_to_le32(ctrl | FIELD_PREP(WEIR_DESC_OPCODE, op->device));

	if (unlikely(wr->send_flags & IB_SEND_WAIT_EN_LAST) && !weir_ib_wr_is_cross(wr))
		rdma_cc_sequence_commit(&qp->sequence);
	slot->wr_id = wr->wr_id;
	slot->opcode = op->completion;
	if (qp->sq.managed)
		rdma_cc_target_posted(&qp->sq.cc_target);
	return 0;
}

/* @mw_type is the type of window that the first request may bind. */
static int weir_ib_post(struct weir_ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr, enum ib_mw_type mw_type)
{
	unsigned long flags;
	bool posted;
	int err = 0;
	u32 head;

	spin_lock_irqsave(&qp->sq.lock, flags);
	weir_ib_wq_reclaim(&qp->sq);
	for (head = qp->sq.head; wr; wr = wr->next, head++) {
		err = weir_ib_put_send(qp, wr, mw_type, head);
		mw_type = IB_MW_TYPE_2;
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	posted = weir_ib_wq_publish(&qp->sq, head);
	spin_unlock_irqrestore(&qp->sq.lock, flags);

	if (posted)
		weir_ib_wq_kick(qp, &qp->sq);
	return err;
}

/* A process writes its own descriptors, and posts nothing to ring the doorbell. */
int weir_ib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr)
{
	struct weir_bus *bus = to_weir_dev(ibqp->device)->bus;
	struct weir_ib_qp *qp = to_weir_qp(ibqp);

	if (!weir_ib_qp_is_user(qp))
		return weir_ib_post(qp, wr, bad_wr, IB_MW_TYPE_2);
	if (wr) {
		*bad_wr = wr;
		return weir_ib_bad_wr(qp, "the kernel cannot post to a process's QP");
	}
	bus->ops->ring(bus, WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP, ibqp->qp_num);
	return 0;
}

int weir_ib_bind_mw(struct ib_qp *ibqp, const struct ib_bind_mw_wr *wr,
		    const struct ib_send_wr **bad_wr)
{
	return weir_ib_post(to_weir_qp(ibqp), &wr->wr, bad_wr, IB_MW_TYPE_1);
}

static int weir_ib_rq_put(struct weir_ib_qp *qp, const struct ib_recv_wr *wr, u32 index)
{
	int err;

	if (qp->ibqp.srq)
		return weir_ib_bad_wr(qp, "cannot post a receive to a QP with an SRQ");
	if (READ_ONCE(qp->state) == IB_QPS_RESET)
		return weir_ib_bad_wr(qp, "cannot post a receive before INIT");
	if (weir_ib_wq_full(&qp->rq, index))
		return weir_ib_refuse_full(qp->ibqp.device);
	err = weir_ib_check_sges(qp->ibqp.device, &qp->rq, wr->sg_list, wr->num_sge);
	if (err)
		return err;

	weir_ib_put_recv(&qp->rq, wr, index, index);
	if (qp->rq.managed)
		rdma_cc_target_posted(&qp->rq.cc_target);
	return 0;
}

int weir_ib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	unsigned long flags;
	bool posted;
	int err = 0;
	u32 head;

	spin_lock_irqsave(&qp->rq.lock, flags);
	if (qp->rq.counted)
		weir_ib_wq_reclaim(&qp->rq);
	for (head = qp->rq.head; wr; wr = wr->next, head++) {
		err = weir_ib_rq_put(qp, wr, head);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	posted = weir_ib_wq_publish(&qp->rq, head);
	spin_unlock_irqrestore(&qp->rq.lock, flags);

	/* The device asks for this when it has receives to flush, or a peer that waits for one. */
	if (posted)
		weir_ib_wq_kick(qp, &qp->rq);
	return err;
}
