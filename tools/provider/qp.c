// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a queue pair. */
#include "weir.h"

#define WEIR_PSN_MASK	0xffffff
#define WEIR_QP_ATTRS	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | \
			 IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | IBV_QP_INIT_ATTR_XRCD)

WEIR_SAME(WEIRDV_QP_CREATE_CROSS_CHANNEL, WEIR_IB_QP_CROSS_CHANNEL);
WEIR_SAME(WEIRDV_QP_CREATE_MANAGED_SEND, WEIR_IB_QP_MANAGED_SEND);
WEIR_SAME(WEIRDV_QP_CREATE_MANAGED_RECV, WEIR_IB_QP_MANAGED_RECV);

/* An XRC sender has no use for what the attributes say about receiving. */
static bool weir_qp_receives(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->qp_type != IBV_QPT_XRC_SEND;
}

static int weir_qp_check_caps(struct ibv_context *ibctx,
			      const struct ibv_qp_init_attr_ex *attr)
{
	u32 max_count = to_weir_context(ibctx)->limits.max_qp_wr;
	u32 max_sge = to_weir_context(ibctx)->limits.max_sge;
	const struct ibv_qp_cap *cap = &attr->cap;

	if (cap->max_send_wr > max_count || cap->max_send_sge > max_sge ||
	    cap->max_inline_data > WEIR_MAX_INLINE)
		return weir_refuse(ibctx, EINVAL,
				   "%u sends of %u SGEs or %u bytes inline; the limits are %u, %u and %d",
				   cap->max_send_wr, cap->max_send_sge, cap->max_inline_data,
				   max_count, max_sge, WEIR_MAX_INLINE);
	if (weir_qp_receives(attr) && !attr->srq &&
	    (cap->max_recv_wr > max_count || cap->max_recv_sge > max_sge))
		return weir_refuse(ibctx, EINVAL,
				   "%u receives of %u SGEs; the limits are %u and %u",
				   cap->max_recv_wr, cap->max_recv_sge, max_count, max_sge);
	return 0;
}

static int weir_qp_check_features(struct ibv_context *ibctx,
				  const struct ibv_qp_init_attr_ex *attr)
{
	u64 ops = weir_send_ops(to_weir_context(ibctx), attr->qp_type);

	if (!ops)
		return weir_refuse(ibctx, EOPNOTSUPP, "QP type %d is not supported", attr->qp_type);
	if (attr->comp_mask & ~WEIR_QP_ATTRS)
		return weir_refuse(ibctx, EOPNOTSUPP, "comp_mask %#x is not supported",
				   attr->comp_mask);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS && attr->create_flags)
		return weir_refuse(ibctx, EOPNOTSUPP, "create_flags %#x are not supported",
				   attr->create_flags);
	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS &&
	    attr->send_ops_flags & ~ops)
		return weir_refuse(ibctx, EOPNOTSUPP,
				   "this type of QP lacks send_ops_flags %#llx",
				   attr->send_ops_flags & ~ops);
	return 0;
}

/* Another context's handle could name some other object of this one. */
static int weir_qp_check_objects(struct ibv_context *ibctx,
				 const struct ibv_qp_init_attr_ex *attr)
{
	struct ibv_cq *recv_cq = weir_qp_receives(attr) ? attr->recv_cq : attr->send_cq;
	struct ibv_srq *srq = weir_qp_receives(attr) ? attr->srq : NULL;

	if (!(attr->comp_mask & IBV_QP_INIT_ATTR_PD) || !attr->pd || !attr->send_cq || !recv_cq)
		return weir_refuse(ibctx, EINVAL, "a QP needs a PD and both CQs");
	if (attr->pd->context != ibctx || attr->send_cq->context != ibctx ||
	    recv_cq->context != ibctx || (srq && srq->context != ibctx))
		return weir_refuse(ibctx, EINVAL,
				   "the PD, CQs and SRQ must be of this context");
	if (srq && to_weir_cq(recv_cq)->counter)
		return weir_refuse(ibctx, EINVAL,
				   "a CQ that ignores overruns would lose shared receives");
	return 0;
}

static void weir_wq_init(struct weir_wq *wq, struct weir_qp *qp, struct ibv_cq *ibcq,
			 bool shared, bool managed)
{
	weir_lock_init(&wq->lock, shared);
	wq->managed = managed;
	wq->qp = qp;
	wq->cq = to_weir_cq(ibcq);
	wq->by_record = wq->cq->counter;
}

static int weir_wq_alloc(struct weir_wq *wq, struct weir_pd *pd,
			 enum weirdv_resource resource, u32 max_wr, u32 desc_size)
{
	int err = weir_ring_alloc(&wq->ring, pd, resource, max_wr, desc_size);

	if (err)
		return err;
	if (wq->managed) {
		wq->marks = weir_marks_create(wq->lock.shared);
		if (!wq->marks)
			return ENOMEM;
	}
	wq->slots = calloc(weir_ring_depth(&wq->ring), sizeof(*wq->slots));
	return wq->slots ? 0 : ENOMEM;
}

static int weir_qp_alloc_queues(struct weir_qp *qp,
				const struct ibv_qp_init_attr_ex *attr, u32 flags)
{
	struct weir_pd *pd = to_weir_pd(attr->pd);
	const struct ibv_qp_cap *cap = &attr->cap;
	u32 room;
	int err;

	weir_wq_init(&qp->sq, qp, attr->send_cq, weir_pd_shared(pd),
		     flags & WEIR_IB_QP_MANAGED_SEND);
	if (weir_qp_receives(attr))
		weir_wq_init(&qp->rq, qp, attr->recv_cq, weir_pd_shared(pd),
			     flags & WEIR_IB_QP_MANAGED_RECV);

	qp->sq.max_sge = cap->max_send_sge ?: 1;
	room = max_t(u32, cap->max_inline_data, qp->sq.max_sge * sizeof(struct weir_sge));
	err = weir_wq_alloc(&qp->sq, pd, WEIRDV_RESOURCE_SQ, cap->max_send_wr,
			    sizeof(struct weir_send_desc) + room);
	if (err)
		return err;
	/* The driver says how much more the device takes. */
	qp->max_inline = cap->max_inline_data;

	if (flags & WEIR_IB_QP_CROSS_CHANNEL) {
		qp->claims = calloc(weir_ring_depth(&qp->sq.ring), sizeof(*qp->claims));
		if (!qp->claims)
			return ENOMEM;
	}
	if (qp->srq || !qp->rq.cq)
		return 0;

	qp->rq.max_sge = cap->max_recv_sge ?: 1;
	room = qp->rq.max_sge * sizeof(struct weir_sge);
	return weir_wq_alloc(&qp->rq, pd, WEIRDV_RESOURCE_RQ, cap->max_recv_wr,
			     sizeof(struct weir_recv_desc) + room);
}

static void weir_qp_free(struct weir_qp *qp)
{
	weir_ring_free(&qp->sq.ring);
	weir_ring_free(&qp->rq.ring);
	free(qp->sq.slots);
	free(qp->rq.slots);
	free(qp->claims);
	weir_sequence_clear(&qp->sequence);
	weir_marks_destroy(qp->sq.marks);
	weir_marks_destroy(qp->rq.marks);
	free(qp);
}

static struct ibv_qp_cap weir_qp_caps(const struct weir_qp *qp)
{
	return (struct ibv_qp_cap) {
		.max_send_wr = weir_ring_depth(&qp->sq.ring),
		.max_recv_wr = qp->rq.slots ? weir_ring_depth(&qp->rq.ring) : 0,
		.max_send_sge = qp->sq.max_sge,
		.max_recv_sge = qp->rq.max_sge,
		.max_inline_data = qp->max_inline,
	};
}

/* Under qp_lock, when the driver has destroyed the QP that had @handle, if any. */
static void weir_handle_assign(struct weir_context *ctx, u32 handle, struct weir_qp *qp)
{
	struct weir_qp *old = ctx->qps[handle];

	if (old) {
		weir_cq_purge(&old->sq);
		weir_cq_purge(&old->rq);
	}
	/* Pairs with weir_cq_decode(). */
	virt_store_release(&ctx->qps[handle], qp);
}

static int weir_qp_announce(struct weir_context *ctx, struct weir_qp *qp,
			    const struct ibv_qp_init_attr_ex *user, u32 flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = user->pd,
	};
	struct {
		struct ibv_create_qp core;
		struct weir_ib_create_qp weir;
	} cmd = {
		.weir.sq = weir_ring_describe(&qp->sq.ring),
		.weir.rq = weir_ring_describe(&qp->rq.ring),
		.weir.flags = flags,
	};
	struct {
		struct ib_uverbs_create_qp_resp core;
		struct weir_ib_create_qp_resp weir;
	} resp = {};
	int err;

	memcpy(&attr, user, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	attr.cap = weir_qp_caps(qp);
	if (!weir_qp_receives(user)) {
		attr.recv_cq = NULL;
		attr.srq = NULL;
	}

	err = ibv_cmd_create_qp_ex(&ctx->vctx.context, &qp->vqp, &attr, &cmd.core,
				   sizeof(cmd), &resp.core, sizeof(resp));
	if (err)
		return weir_pin_refused(&ctx->vctx.context, err);
	qp->max_inline = attr.cap.max_inline_data;
	qp->serial = resp.weir.serial;
	qp->handle = resp.weir.handle;

	/* The handle's last QP is still here if its destroyer waits for an event's ack. */
	weir_lock(&ctx->qp_lock);
	weir_handle_assign(ctx, qp->handle, qp);
	weir_unlock(&ctx->qp_lock);
	return 0;
}

static struct ibv_qp *weir_qp_new(struct ibv_context *ibctx,
				  struct ibv_qp_init_attr_ex *attr, u32 flags)
{
	struct weir_qp *qp;
	int err;

	err = weir_qp_check_caps(ibctx, attr) ?: weir_qp_check_features(ibctx, attr) ?:
	      weir_qp_check_objects(ibctx, attr);
	if (err)
		return weir_fail(err);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	qp->srq = weir_qp_receives(attr) && attr->srq ? to_weir_srq(attr->srq) : NULL;
	qp->signal_all = attr->sq_sig_all;
	err = weir_qp_alloc_queues(qp, attr, flags) ?:
	      weir_qp_announce(to_weir_context(ibctx), qp, attr, flags);
	if (err) {
		weir_qp_free(qp);
		return weir_fail(err);
	}

	if (attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		weir_chain_init(qp);
	weir_cq_attach(&qp->sq);
	weir_cq_attach(&qp->rq);
	attr->cap = weir_qp_caps(qp);
	return &qp->vqp.qp;
}

/* An XRC target has no queue, so this is only the process's name for it. */
static struct weir_qp *weir_target_alloc(struct ibv_context *ibctx, struct ibv_xrcd *xrcd)
{
	if (!xrcd || xrcd->context != ibctx)
		return weir_fail(weir_refuse(ibctx, EINVAL,
					     "an XRC target needs an XRC domain of this context"));
	return calloc(1, sizeof(struct weir_qp));
}

static struct ibv_qp *weir_target_finish(struct weir_qp *qp, int err)
{
	if (!err)
		return &qp->vqp.qp;
	free(qp);
	return weir_fail(err);
}

static struct ibv_qp *weir_create_target(struct ibv_context *ibctx,
					 struct ibv_qp_init_attr_ex *user)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_context = user->qp_context,
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = user->comp_mask & IBV_QP_INIT_ATTR_XRCD ? user->xrcd : NULL,
	};
	struct weir_qp *qp = weir_target_alloc(ibctx, attr.xrcd);
	struct ib_uverbs_create_qp_resp resp;
	struct ibv_create_qp cmd = {};

	if (!qp)
		return NULL;
	user->cap = attr.cap;
	return weir_target_finish(qp, ibv_cmd_create_qp_ex(ibctx, &qp->vqp, &attr, &cmd,
							   sizeof(cmd), &resp, sizeof(resp)));
}

static struct ibv_qp *weir_open_qp(struct ibv_context *ibctx, struct ibv_qp_open_attr *attr)
{
	struct ibv_xrcd *xrcd = attr->comp_mask & IBV_QP_OPEN_ATTR_XRCD ? attr->xrcd : NULL;
	struct weir_qp *qp = weir_target_alloc(ibctx, xrcd);
	struct ib_uverbs_create_qp_resp resp;
	struct ibv_open_qp cmd = {};

	if (!qp)
		return NULL;
	return weir_target_finish(qp, ibv_cmd_open_qp(ibctx, &qp->vqp, sizeof(qp->vqp), attr, &cmd,
						      sizeof(cmd), &resp, sizeof(resp)));
}

static struct ibv_qp *weir_create_qp_ex(struct ibv_context *ibctx,
					struct ibv_qp_init_attr_ex *attr)
{
	return attr->qp_type == IBV_QPT_XRC_RECV ? weir_create_target(ibctx, attr) :
						   weir_qp_new(ibctx, attr, 0);
}

static struct ibv_qp *weir_create_qp(struct ibv_pd *ibpd, struct ibv_qp_init_attr *user)
{
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = ibpd,
	};
	struct ibv_qp *ibqp;

	memcpy(&attr, user, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	ibqp = weir_qp_new(ibpd->context, &attr, 0);
	user->cap = attr.cap;
	return ibqp;
}

struct ibv_qp *weirdv_create_qp(struct ibv_context *context,
				struct ibv_qp_init_attr_ex *attr,
				struct weirdv_qp_init_attr *weir_attr)
{
	if (!weirdv_is_supported(context->device))
		return weir_fail(EOPNOTSUPP);
	if (!weir_attr || weir_attr->comp_mask)
		return weir_fail(weir_refuse(context, EINVAL,
					     "weir_attr must be there, with a comp_mask of 0"));
	if (weir_attr->create_flags & ~(u64)WEIR_QP_FLAGS)
		return weir_fail(weir_refuse(context, EOPNOTSUPP,
					     "weirdv create_flags %#llx are not supported",
					     weir_attr->create_flags));
	return weir_qp_new(context, attr, weir_attr->create_flags);
}

static int weir_destroy_qp(struct ibv_qp *ibqp)
{
	struct weir_context *ctx = to_weir_context(ibqp->context);
	struct weir_qp *qp = to_weir_qp(ibqp);
	int err = ibv_cmd_destroy_qp(ibqp);

	if (err)
		return weir_result(err);

	weir_lock(&ctx->qp_lock);
	if (ctx->qps[qp->handle] == qp)
		weir_handle_assign(ctx, qp->handle, NULL);
	weir_unlock(&ctx->qp_lock);

	weir_cq_detach(&qp->sq);
	weir_cq_detach(&qp->rq);
	weir_qp_free(qp);
	return 0;
}

/* The device has reset the QP, so nothing that was posted will complete. */
static void weir_wq_reset(struct weir_wq *wq)
{
	weir_cq_purge(wq);
	if (!wq->slots)
		return;

	/* A poll that flushes for a stopped device must not see it half reset. */
	weir_cq_detach(wq);
	weir_lock(&wq->lock);
	weir_cross_restart(wq);
	WRITE_ONCE(wq->tail, 0);
	WRITE_ONCE(wq->ring.record->dev_index, 0);
	weir_ring_publish(&wq->ring, 0);
	weir_unlock(&wq->lock);
	weir_cq_attach(wq);
}

static int weir_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_qp_attr masked = {};
	struct ibv_modify_qp cmd = {};
	int err;

	/* An older program's structure ends before the rate limit, which no QP has. */
	memcpy(&masked, attr, offsetof(struct ibv_qp_attr, rate_limit));
	/* ib_core would do the same, with a warning in the kernel log. */
	masked.rq_psn &= WEIR_PSN_MASK;
	masked.sq_psn &= WEIR_PSN_MASK;
	err = ibv_cmd_modify_qp(ibqp, &masked, mask, &cmd, sizeof(cmd));
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		/* libibverbs sets it too, but only after a post could slip in. */
		WRITE_ONCE(ibqp->state, IBV_QPS_RESET);
		weir_wq_reset(&to_weir_qp(ibqp)->sq);
		weir_wq_reset(&to_weir_qp(ibqp)->rq);
		atomic_store(&to_weir_qp(ibqp)->explained, false);
	}
	return weir_result(err);
}

static int weir_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd;

	return weir_result(ibv_cmd_query_qp(ibqp, attr, mask, init, &cmd, sizeof(cmd)));
}

const struct verbs_context_ops weir_qp_ops = {
	.attach_mcast = ibv_cmd_attach_mcast,
	.bind_mw = weir_bind_mw,
	.create_qp = weir_create_qp,
	.create_qp_ex = weir_create_qp_ex,
	.destroy_qp = weir_destroy_qp,
	.detach_mcast = ibv_cmd_detach_mcast,
	.modify_qp = weir_modify_qp,
	.open_qp = weir_open_qp,
	.post_recv = weir_post_recv,
	.post_send = weir_post_send,
	.query_qp = weir_query_qp,
};
