// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Writing send descriptors, and ibv_post_send(). The device sees none of them
 * before the queue's index is published, so to drop one is to step back.
 */
#include "weir.h"

#define WEIR_SEND_FLAGS	(IBV_SEND_FENCE | IBV_SEND_SIGNALED | \
			 IBV_SEND_SOLICITED | IBV_SEND_INLINE)
#define WEIR_MW_ACCESS	(WEIR_ACCESS_ALL & ~(WEIR_ACCESS_FLUSH | WEIR_ACCESS_PERSIST))

WEIR_SAME(IBV_ACCESS_LOCAL_WRITE, WEIR_ACCESS_LOCAL_WRITE);
WEIR_SAME(IBV_ACCESS_REMOTE_WRITE, WEIR_ACCESS_REMOTE_WRITE);
WEIR_SAME(IBV_ACCESS_REMOTE_READ, WEIR_ACCESS_REMOTE_READ);
WEIR_SAME(IBV_ACCESS_REMOTE_ATOMIC, WEIR_ACCESS_REMOTE_ATOMIC);
WEIR_SAME(IBV_ACCESS_MW_BIND, WEIR_ACCESS_MW_BIND);
WEIR_SAME(IBV_ACCESS_ZERO_BASED, WEIR_ACCESS_ZERO_BASED);

#define RC	BIT(IBV_QPT_RC)
#define XRC	BIT(IBV_QPT_XRC_SEND)
#define UC	BIT(IBV_QPT_UC)
#define UD	BIT(IBV_QPT_UD)

/* By the device's opcode */
static const struct weir_op {
	u16 types;		/* of the QPs that have it */
	u8 feature;
	u8 completion;
	bool gathers;		/* it has a payload, which may be inline */
	bool scatters;		/* it has a list for the reply */
	u16 send_op;		/* its bit in send_ops_flags */
} weir_ops[] = {
#define OP(name, qps, needs, wc, ...) \
	[WEIR_OP_##name] = { qps, needs, IBV_WC_##wc, __VA_ARGS__ }
#define GATHERS(op)	.gathers = true, .send_op = IBV_QP_EX_WITH_##op
#define SCATTERS(op)	.scatters = true, .send_op = IBV_QP_EX_WITH_##op
#define BARE(op)	.send_op = IBV_QP_EX_WITH_##op
	OP(SEND, RC | XRC | UC | UD, 0, SEND, GATHERS(SEND)),
	OP(SEND_IMM, RC | XRC | UC | UD, 0, SEND, GATHERS(SEND_WITH_IMM)),
	OP(SEND_INV, RC | XRC | UC, 0, SEND, GATHERS(SEND_WITH_INV)),
	OP(WRITE, RC | XRC | UC, 0, RDMA_WRITE, GATHERS(RDMA_WRITE)),
	OP(WRITE_IMM, RC | XRC | UC, 0, RDMA_WRITE, GATHERS(RDMA_WRITE_WITH_IMM)),
	OP(READ, RC | XRC, 0, RDMA_READ, SCATTERS(RDMA_READ)),
	OP(FLUSH, RC | XRC, 0, FLUSH, BARE(FLUSH)),
	OP(LOCAL_INV, RC | XRC | UC, 0, LOCAL_INV, BARE(LOCAL_INV)),
	OP(CMP_SWAP, RC | XRC, WEIR_FEATURE_ATOMICS, COMP_SWAP, SCATTERS(ATOMIC_CMP_AND_SWP)),
	OP(FETCH_ADD, RC | XRC, WEIR_FEATURE_ATOMICS, FETCH_ADD, SCATTERS(ATOMIC_FETCH_AND_ADD)),
	OP(ATOMIC_WRITE, RC | XRC, WEIR_FEATURE_ATOMICS, ATOMIC_WRITE, BARE(ATOMIC_WRITE)),
	OP(BIND_MW, RC | XRC | UC, WEIR_FEATURE_WINDOWS, BIND_MW, BARE(BIND_MW)),
	OP(CQE_WAIT, RC, WEIR_FEATURE_CROSS_CHANNEL, CQE_WAIT, .send_op = 0),
	OP(SEND_ENABLE, RC, WEIR_FEATURE_CROSS_CHANNEL, SEND_ENABLE, .send_op = 0),
	OP(RECV_ENABLE, RC, WEIR_FEATURE_CROSS_CHANNEL, RECV_ENABLE, .send_op = 0),
};

static bool weir_op_allowed(const struct weir_op *op, const struct weir_context *ctx,
			    enum ibv_qp_type type)
{
	return (u32)type <= IBV_QPT_XRC_SEND && op->types & BIT(type) &&
	       (type != IBV_QPT_XRC_SEND || ctx->features & WEIR_FEATURE_XRC) &&
	       !(op->feature & ~ctx->features);
}

static const struct weir_op *weir_op_of(const struct weir_send_desc *desc)
{
	u32 opcode = le32_get_bits(desc->ctrl, WEIR_DESC_OPCODE);

	return &weir_ops[opcode < ARRAY_SIZE(weir_ops) ? opcode : 0];
}

/* The send_ops_flags of a type of QP: 0 for a type that the device lacks. */
u64 weir_send_ops(const struct weir_context *ctx, enum ibv_qp_type type)
{
	const struct weir_op *op;
	u64 ops = 0;

	for (op = weir_ops; op < weir_ops + ARRAY_SIZE(weir_ops); op++)
		if (weir_op_allowed(op, ctx, type))
			ops |= op->send_op;
	return ops;
}

/* Begin a descriptor with no data at qp->next, and step past it. */
int weir_send_begin(struct weir_qp *qp, u32 opcode, u64 wr_id, u32 flags,
		    struct weir_send_desc **desc)
{
	const struct weir_op *op = &weir_ops[opcode];
	bool cross = op->feature == WEIR_FEATURE_CROSS_CHANNEL;
	struct ibv_qp *ibqp = &qp->vqp.qp;
	struct weir_wq *sq = &qp->sq;
	u32 index = qp->next, ctrl;

	if (READ_ONCE(ibqp->state) < IBV_QPS_RTS)
		return weir_bad_wr(qp, "cannot post a send in %s, before RTS",
				   ibqp->state == IBV_QPS_RESET ? "RESET" :
				   ibqp->state == IBV_QPS_INIT ? "INIT" : "RTR");
	if (!weir_op_allowed(op, to_weir_context(ibqp->context), ibqp->qp_type))
		return weir_bad_wr(qp, "opcode %u is not supported on QP type %d", opcode,
				   ibqp->qp_type);
	if (cross && !qp->claims)
		return weir_bad_wr(qp, "created without WEIRDV_QP_CREATE_CROSS_CHANNEL");
	if (flags & ~(WEIR_SEND_FLAGS | (qp->claims ? IBV_SEND_WAIT_EN_LAST : 0)))
		return weir_bad_wr(qp, "flags %#x are not supported on this request", flags);
	if (weir_wq_full(sq, index))
		return ENOMEM;

	ctrl = weir_phase(index, sq->ring.log_depth) | FIELD_PREP(WEIR_DESC_OPCODE, opcode);
	ctrl |= flags & IBV_SEND_SIGNALED || qp->signal_all ? WEIR_DESC_SIGNALED : 0;
	ctrl |= flags & IBV_SEND_SOLICITED ? WEIR_DESC_SOLICITED : 0;
	ctrl |= flags & IBV_SEND_FENCE ? WEIR_DESC_FENCE : 0;
	*desc = memset(weir_ring_entry(&sq->ring, index), 0, sizeof(**desc));
	(*desc)->ctrl = cpu_to_le32(ctrl);

	weir_wq_note(sq, index, wr_id, op->completion);
	if (qp->claims)
		qp->claims[weir_ring_slot(&sq->ring, index)] = (struct weir_claim) {
			.last = flags & IBV_SEND_WAIT_EN_LAST,
		};
	qp->next++;
	return 0;
}

static void weir_send_set_count(struct weir_send_desc *desc, u32 count, u32 flag)
{
	u32 ctrl = le32_to_cpu(desc->ctrl) & ~(WEIR_DESC_COUNT | WEIR_DESC_INLINE);

	desc->ctrl = cpu_to_le32(ctrl | flag | FIELD_PREP(WEIR_DESC_COUNT, count));
}

static int weir_send_check_list(struct weir_qp *qp, const void *list, size_t count)
{
	if (count > qp->sq.max_sge || (count && !list))
		return weir_bad_wr(qp, "a send takes a list of up to %u SGEs, not %zd",
				   qp->sq.max_sge, count);
	return 0;
}

int weir_send_set_sges(struct weir_qp *qp, struct weir_send_desc *desc,
		       const struct ibv_sge *list, size_t count)
{
	const struct weir_op *op = weir_op_of(desc);
	int err = weir_send_check_list(qp, list, count);

	/* ibv_wr_post(3) lists the data setters for a flush, which has no data. */
	if (err || op == &weir_ops[WEIR_OP_FLUSH])
		return err;
	if (!op->gathers && !op->scatters)
		return weir_bad_wr(qp, "this request takes no data");

	weir_put_sges((void *)(desc + 1), list, count);
	weir_send_set_count(desc, count, 0);
	return 0;
}

int weir_send_add_inline(struct weir_qp *qp, struct weir_send_desc *desc,
			 const void *data, size_t len)
{
	u32 used = le32_get_bits(desc->ctrl, WEIR_DESC_COUNT);

	if (!weir_op_of(desc)->gathers)
		return weir_bad_wr(qp, "only a SEND or WRITE can be inline");
	if (used > qp->max_inline || len > qp->max_inline - used)
		return weir_bad_wr(qp, "%zu inline bytes are above the limit of %u",
				   used + len, qp->max_inline);

	if (len)
		memcpy((u8 *)(desc + 1) + used, data, len);
	weir_send_set_count(desc, used + len, WEIR_DESC_INLINE);
	return 0;
}

int weir_send_set_address(struct weir_qp *qp, struct weir_send_desc *desc,
			  struct ibv_ah *ah, u32 dest_qp, u32 qkey)
{
	if (qp->vqp.qp.qp_type != IBV_QPT_UD)
		return weir_bad_wr(qp, "only a UD QP takes an address");
	if (!ah || ah->context->device != qp->vqp.qp.context->device)
		return weir_bad_wr(qp, "a UD send needs an address handle of this device");

	desc->ud = (struct weir_desc_ud) {
		.av = to_weir_ah(ah)->av,
		.dest_qp = cpu_to_le32(dest_qp),
		.qkey = cpu_to_le32(qkey),
	};
	return 0;
}

int weir_send_set_bind(struct weir_qp *qp, struct weir_send_desc *desc,
		       struct ibv_mw *mw, enum ibv_mw_type type, u32 rkey,
		       const struct ibv_mw_bind_info *info)
{
	u32 access = info->mw_access_flags & ~IBV_ACCESS_OPTIONAL_RANGE;
	struct ibv_device *device = qp->vqp.qp.context->device;

	if (!mw || mw->context->device != device || mw->type != type)
		return weir_bad_wr(qp, "this bind needs a type %d window of this device",
				   type);
	if (info->length && (!info->mr || info->mr->context->device != device))
		return weir_bad_wr(qp, "a bind needs an MR of this device");
	if (access & ~WEIR_MW_ACCESS)
		return weir_bad_wr(qp, "a bind with access %#x is not supported", access);

	desc->key = cpu_to_le32((mw->rkey & WEIR_KEY_INDEX) | (rkey & WEIR_KEY_BYTE));
	desc->bind = (struct weir_desc_bind) {
		.addr = cpu_to_le64(info->addr),
		.length = cpu_to_le64(info->length),
		.mr_key = cpu_to_le32(info->length ? info->mr->lkey : 0),
		.access = cpu_to_le32(access),
	};
	return 0;
}

/* 0 if there is none. A work request has no fields for a flush or atomic write. */
static u32 weir_wr_opcode(u32 opcode)
{
	switch (opcode) {
	case IBV_WR_SEND:			return WEIR_OP_SEND;
	case IBV_WR_SEND_WITH_IMM:		return WEIR_OP_SEND_IMM;
	case IBV_WR_SEND_WITH_INV:		return WEIR_OP_SEND_INV;
	case IBV_WR_RDMA_WRITE:			return WEIR_OP_WRITE;
	case IBV_WR_RDMA_WRITE_WITH_IMM:	return WEIR_OP_WRITE_IMM;
	case IBV_WR_RDMA_READ:			return WEIR_OP_READ;
	case IBV_WR_ATOMIC_CMP_AND_SWP:		return WEIR_OP_CMP_SWAP;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:	return WEIR_OP_FETCH_ADD;
	case IBV_WR_LOCAL_INV:			return WEIR_OP_LOCAL_INV;
	case IBV_WR_BIND_MW:			return WEIR_OP_BIND_MW;
	case IBV_WR_CQE_WAIT:			return WEIR_OP_CQE_WAIT;
	case IBV_WR_SEND_ENABLE:		return WEIR_OP_SEND_ENABLE;
	case IBV_WR_RECV_ENABLE:		return WEIR_OP_RECV_ENABLE;
	default:				return 0;
	}
}

static int weir_wr_put_data(struct weir_qp *qp, struct weir_send_desc *desc,
			    const struct ibv_send_wr *wr)
{
	int err, i;

	if (!(wr->send_flags & IBV_SEND_INLINE))
		return weir_send_set_sges(qp, desc, wr->sg_list, wr->num_sge);

	err = weir_send_check_list(qp, wr->sg_list, wr->num_sge);
	for (i = 0; !err && i < wr->num_sge; i++)
		err = weir_send_add_inline(qp, desc, (void *)(uintptr_t)wr->sg_list[i].addr,
					   wr->sg_list[i].length);
	return err;
}

static int weir_wr_put_cross(struct weir_qp *qp, struct weir_send_desc *desc,
			     const struct ibv_send_wr *wr)
{
	const struct weirdv_wqe_enable_wr *enable;
	const struct weirdv_cqe_wait_wr *wait;

	if (wr->opcode == IBV_WR_CQE_WAIT) {
		wait = container_of(wr, struct weirdv_cqe_wait_wr, wr);
		return weir_cross_wait(qp, desc, wait->cq, wait->cq_count);
	}
	enable = container_of(wr, struct weirdv_wqe_enable_wr, wr);
	return weir_cross_enable(qp, desc, enable->qp, enable->wqe_count);
}

static int weir_wr_put(struct weir_qp *qp, const struct ibv_send_wr *wr,
		       enum ibv_mw_type mw_type)
{
	u32 opcode = weir_wr_opcode(wr->opcode);
	struct weir_send_desc *desc;
	int err;

	if (!opcode)
		return weir_bad_wr(qp, "opcode %d is not supported by ibv_post_send()", wr->opcode);
	err = weir_send_begin(qp, opcode, wr->wr_id, wr->send_flags, &desc);
	if (err)
		return err;

	if (qp->vqp.qp.qp_type == IBV_QPT_XRC_SEND)
		desc->xrc_srq = cpu_to_le32(wr->qp_type.xrc.remote_srqn);
	if (opcode == WEIR_OP_SEND_IMM || opcode == WEIR_OP_WRITE_IMM)
		desc->imm = wr->imm_data;
	if (opcode == WEIR_OP_SEND_INV || opcode == WEIR_OP_LOCAL_INV)
		desc->key = cpu_to_le32(wr->invalidate_rkey);

	switch (opcode) {
	case WEIR_OP_SEND:
	case WEIR_OP_SEND_IMM:
	case WEIR_OP_SEND_INV:
		if (qp->vqp.qp.qp_type == IBV_QPT_UD)
			err = weir_send_set_address(qp, desc, wr->wr.ud.ah,
						    wr->wr.ud.remote_qpn,
						    wr->wr.ud.remote_qkey);
		break;
	case WEIR_OP_WRITE:
	case WEIR_OP_WRITE_IMM:
	case WEIR_OP_READ:
		weir_send_set_remote(desc, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case WEIR_OP_CMP_SWAP:
		weir_send_set_atomic(desc, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				     wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case WEIR_OP_FETCH_ADD:
		weir_send_set_atomic(desc, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				     0, wr->wr.atomic.compare_add);
		break;
	case WEIR_OP_LOCAL_INV:
		return 0;
	case WEIR_OP_BIND_MW:
		return weir_send_set_bind(qp, desc, wr->bind_mw.mw, mw_type,
					  wr->bind_mw.rkey, &wr->bind_mw.bind_info);
	default:
		return weir_wr_put_cross(qp, desc, wr);
	}
	return err ?: weir_wr_put_data(qp, desc, wr);
}

/* @mw_type is the type of window that the requests may bind. */
static int weir_post(struct weir_qp *qp, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad_wr, enum ibv_mw_type mw_type)
{
	struct ibv_send_wr *first = wr;
	int err = 0, kick_err;
	u64 head;

	weir_lock(&qp->sq.lock);
	qp->next = qp->sq.head;
	for (head = qp->next; wr; wr = wr->next, head++) {
		err = weir_wr_put(qp, wr, mw_type);
		if (!err && qp->claims)
			err = weir_cross_settle(qp, head);
		if (err)
			break;
	}
	kick_err = weir_wq_publish_unlock(&qp->sq, head);

	if (kick_err || err)
		*bad_wr = kick_err ? first : wr;
	return weir_result(kick_err ?: err);
}

int weir_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr,
		   struct ibv_send_wr **bad_wr)
{
	return weir_post(to_weir_qp(ibqp), wr, bad_wr, IBV_MW_TYPE_2);
}

int weir_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad_wr, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	int err;

	/* libibverbs picks the provider by the window. */
	if (ibqp->context->device != mw->context->device)
		return weir_refuse(mw->context, EINVAL, "the QP is of another device");

	err = weir_post(to_weir_qp(ibqp), &wr, &bad_wr, IBV_MW_TYPE_1);
	if (!err)
		mw->rkey = wr.bind_mw.rkey;
	return err;
}
