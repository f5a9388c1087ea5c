// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a completion queue. */
#include "weir.h"

#define WEIR_WC_FLAGS	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
#define WEIR_CQ_FLAGS	(IBV_CREATE_CQ_ATTR_SINGLE_THREADED | \
			 IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)

static int weir_cq_ring_alloc(struct ibv_context *ibctx, struct weir_ring *ring,
			      struct weir_pd *pd, u32 entries)
{
	u32 max_count = to_weir_context(ibctx)->limits.max_cqe;

	if (!entries || entries > max_count)
		return weir_refuse(ibctx, EINVAL, "CQ size %d is outside 1 to %u", entries,
				   max_count);
	return weir_ring_alloc(ring, pd, WEIRDV_RESOURCE_CQ, entries,
			       sizeof(struct weir_cqe));
}

static int weir_cq_announce(struct ibv_context *ibctx, struct weir_cq *cq,
			    struct ibv_cq_init_attr_ex *attr)
{
	struct {
		struct ibv_create_cq_ex core;
		struct weir_ib_create_cq weir;
	} cmd = { .weir.ring = weir_ring_describe(&cq->ring) };
	struct {
		struct ib_uverbs_ex_create_cq_resp core;
		struct weir_ib_create_cq_resp weir;
	} resp = {};
	int err;

	attr->cqe = weir_ring_depth(&cq->ring);
	err = ibv_cmd_create_cq_ex(ibctx, attr, &cq->vcq, &cmd.core, sizeof(cmd),
				   &resp.core, sizeof(resp), 0);
	if (err)
		return weir_pin_refused(ibctx, err);
	cq->number = resp.weir.number;
	cq->serial = resp.weir.serial;
	return 0;
}

static void weir_cq_free(struct weir_cq *cq)
{
	weir_ring_free(&cq->ring);
	weir_marks_destroy(cq->marks);
	free(cq);
}

/* @attr has its flags and parent domain, if only as 0. */
static struct weir_cq *weir_cq_new(struct ibv_context *ibctx,
				   struct ibv_cq_init_attr_ex *attr)
{
	struct weir_pd *pd = attr->parent_domain ? to_weir_pd(attr->parent_domain) : NULL;
	struct weir_cq *cq = calloc(1, sizeof(*cq));
	int err;

	if (!cq)
		return NULL;
	weir_lock_init(&cq->arm_lock, weir_pd_shared(pd));
	weir_lock_init(&cq->lock, weir_pd_shared(pd) &&
		       !(attr->flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED));
	list_head_init(&cq->queues);
	cq->counter = attr->flags & IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN;

	cq->marks = weir_marks_create(weir_pd_shared(pd));
	err = cq->marks ? weir_cq_ring_alloc(ibctx, &cq->ring, pd, attr->cqe) : ENOMEM;
	if (!err)
		err = weir_cq_announce(ibctx, cq, attr);
	if (!err)
		return cq;

	weir_cq_free(cq);
	return weir_fail(err);
}

static struct ibv_cq *weir_create_cq(struct ibv_context *ibctx, int entries,
				     struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.channel = channel,
		.comp_vector = vector,
	};
	struct weir_cq *cq = weir_cq_new(ibctx, &attr);

	return cq ? &cq->vcq.cq : NULL;
}

static struct ibv_cq_ex *weir_create_cq_ex(struct ibv_context *ibctx,
					   struct ibv_cq_init_attr_ex *user)
{
	struct ibv_cq_init_attr_ex attr = {};
	struct weir_cq *cq;

	memcpy(&attr, user, offsetof(struct ibv_cq_init_attr_ex, flags));
	if (attr.comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
		attr.flags = user->flags;
	if (attr.flags & ~WEIR_CQ_FLAGS || attr.wc_flags & ~WEIR_WC_FLAGS)
		return weir_fail(weir_refuse(ibctx, EOPNOTSUPP,
					     "flags %#x or wc_flags %#llx are not supported",
					     attr.flags, (u64)attr.wc_flags));

	if (attr.comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		attr.parent_domain = user->parent_domain;
		if (!attr.parent_domain || attr.parent_domain->context != ibctx ||
		    !to_weir_pd(attr.parent_domain)->parent.pd)
			return weir_fail(weir_refuse(ibctx, EINVAL,
						     "not a parent domain of this context"));
	}

	cq = weir_cq_new(ibctx, &attr);
	if (!cq)
		return NULL;
	weir_poll_init_ex(&cq->vcq.cq_ex);
	return &cq->vcq.cq_ex;
}

static int weir_destroy_cq(struct ibv_cq *ibcq)
{
	struct weir_cq *cq = to_weir_cq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return weir_result(err);
	weir_cq_free(cq);
	return 0;
}

static u32 weir_cq_unpolled(const struct weir_cq *cq)
{
	u32 count = 0;

	while (count < weir_ring_depth(&cq->ring) && weir_cq_peek(cq, cq->index + count))
		count++;
	return count;
}

/* Make @ring look as the CQ's own would with nothing in it. */
static void weir_cq_prepare(const struct weir_cq *cq, struct weir_ring *ring)
{
	u32 end = cq->index + weir_ring_depth(ring), index;

	for (index = cq->index; index != end; index++) {
		struct weir_cqe *cqe = weir_ring_entry(ring, index);

		cqe->ctrl = cpu_to_le32(weir_phase(index, ring->log_depth) ^ WEIR_PHASE);
	}
	ring->record->arm_next = cq->ring.record->arm_next;
	ring->record->arm_solicited = cq->ring.record->arm_solicited;
	weir_ring_publish(ring, cq->index);
}

/* If it succeeds, @ring is the old one afterwards. */
static int weir_cq_move(struct weir_cq *cq, struct weir_ring *ring, u32 entries)
{
	struct {
		struct ibv_resize_cq core;
		struct weir_ib_resize_cq weir;
	} cmd = { .weir.ring = weir_ring_describe(ring) };
	struct ib_uverbs_resize_cq_resp resp;
	struct ibv_cq *ibcq = &cq->vcq.cq;
	struct weir_ring old = cq->ring;
	u32 count = weir_cq_unpolled(cq);
	int err;

	if (count > entries)
		return weir_refuse(ibcq->context, EINVAL,
				   "%u unpolled entries do not fit in %u", count, entries);

	weir_cq_prepare(cq, ring);
	err = ibv_cmd_resize_cq(ibcq, weir_ring_depth(ring), &cmd.core, sizeof(cmd),
				&resp, sizeof(resp));
	if (err)
		return weir_pin_refused(ibcq->context, err);

	/* The device has gone on in the new ring, and has left room for these. */
	for (count = weir_cq_unpolled(cq); count--;)
		weir_ring_copy(ring, cq->index + count, &old, cq->index + count);
	cq->ring = *ring;
	*ring = old;
	return 0;
}

static int weir_resize_cq(struct ibv_cq *ibcq, int entries)
{
	struct weir_cq *cq = to_weir_cq(ibcq);
	struct weir_ring ring = {};
	int err;

	weir_lock(&cq->lock);
	weir_lock(&cq->arm_lock);
	err = weir_cq_ring_alloc(ibcq->context, &ring, cq->ring.pd, entries);
	if (!err)
		err = weir_cq_move(cq, &ring, entries);
	weir_unlock(&cq->arm_lock);
	weir_unlock(&cq->lock);

	weir_ring_free(&ring);
	return weir_result(err);
}

static int weir_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq cmd = {};

	return weir_result(ibv_cmd_modify_cq(ibcq, attr, &cmd, sizeof(cmd)));
}

static int weir_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct weir_cq *cq = to_weir_cq(ibcq);
	__le32 *arm;

	weir_lock(&cq->arm_lock);
	arm = solicited_only ? &cq->ring.record->arm_solicited :
			       &cq->ring.record->arm_next;
	WRITE_ONCE(*arm, cpu_to_le32(le32_to_cpu(*arm) + 1));
	weir_unlock(&cq->arm_lock);

	/* Either the device sees this, or the program's next poll sees its entry. */
	virt_mb();
	return 0;
}

/* Whether the device has stopped or gone. The caller may be in an extended poll. */
bool weir_cq_abandoned(struct weir_cq *cq)
{
	bool abandoned;

	weir_lock(&cq->arm_lock);
	abandoned = load_acquire(cq->ring.record->abandoned);
	weir_unlock(&cq->arm_lock);
	return abandoned;
}

void weir_cq_attach(struct weir_wq *wq)
{
	if (!wq->cq)
		return;
	weir_lock(&wq->cq->lock);
	list_add_tail(&wq->cq->queues, &wq->cq_entry);
	weir_unlock(&wq->cq->lock);
}

void weir_cq_detach(struct weir_wq *wq)
{
	if (!wq->cq)
		return;
	weir_lock(&wq->cq->lock);
	list_del(&wq->cq_entry);
	if (READ_ONCE(wq->cq->unrung) == &wq->qp->sq)
		WRITE_ONCE(wq->cq->unrung, NULL);
	weir_unlock(&wq->cq->lock);
}

/*
 * Remove the entries of a queue that will make no more. The gaps close towards
 * the newest entry, since the device may be writing just beyond that.
 */
void weir_cq_purge(struct weir_wq *wq)
{
	struct weir_qp *qp = wq->qp;
	struct weir_cq *cq = wq->cq;
	bool recv = wq == &qp->rq;
	u32 count, gap = 0;
	u64 wr_id;

	if (!cq)
		return;
	weir_lock(&cq->lock);
	for (count = weir_cq_unpolled(cq); count--;) {
		u32 index = cq->index + count;
		const struct weir_cqe *cqe = weir_ring_entry(&cq->ring, index);

		if (le32_to_cpu(cqe->handle) == qp->handle &&
		    !le32_get_bits(cqe->ctrl, WEIR_CQE_XRC) &&
		    le32_get_bits(cqe->ctrl, WEIR_CQE_RECV) == recv) {
			if (recv && qp->srq)
				weir_srq_redeem(qp->srq, le32_to_cpu(cqe->index), &wr_id);
			gap++;
		} else if (gap) {
			weir_ring_copy(&cq->ring, index + gap, &cq->ring, index);
		}
	}
	cq->index += gap;
	weir_ring_publish(&cq->ring, cq->index);
	weir_unlock(&cq->lock);
}

const struct verbs_context_ops weir_cq_ops = {
	.create_cq = weir_create_cq,
	.create_cq_ex = weir_create_cq_ex,
	.destroy_cq = weir_destroy_cq,
	.modify_cq = weir_modify_cq,
	.poll_cq = weir_poll_cq,
	.req_notify_cq = weir_req_notify_cq,
	.resize_cq = weir_resize_cq,
};
