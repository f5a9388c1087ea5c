// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shared receive queues. Receives complete in any order, so each carries a tag,
 * which holds its wr_id until the completion is polled or purged.
 */
#include <search.h>

#include "weir.h"

#define WEIR_XRC_SRQ_ATTRS	(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | \
				 IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)

/* The new tags follow on from the end of the free list, which names the first. */
static int weir_srq_grow_tags(struct weir_srq *srq, u32 count)
{
	struct weir_tag *tags;

	if (count <= srq->nr_tags)
		return 0;
	tags = reallocarray(srq->tags, count, sizeof(*tags));
	if (!tags)
		return ENOMEM;

	srq->tags = tags;
	for (; srq->nr_tags < count; srq->nr_tags++)
		tags[srq->nr_tags] = (struct weir_tag) { .next_free = srq->nr_tags + 1 };
	return 0;
}

/* Free a tag. Returns false if no receive has it. */
bool weir_srq_redeem(struct weir_srq *srq, u32 tag, u64 *wr_id)
{
	bool posted;

	weir_lock(&srq->lock);
	posted = tag < srq->nr_tags && srq->tags[tag].posted;
	if (posted) {
		*wr_id = srq->tags[tag].wr_id;
		srq->tags[tag] = (struct weir_tag) { .next_free = srq->free_tag };
		srq->free_tag = tag;
		srq->tags_posted--;
	}
	weir_unlock(&srq->lock);
	return posted;
}

static int weir_srq_put(struct weir_srq *srq, const struct ibv_recv_wr *wr)
{
	struct weir_tag *tag = &srq->tags[srq->free_tag];
	int err;

	/* A descriptor leaves the ring before its tag comes back. */
	if (srq->tags_posted >= weir_ring_depth(&srq->ring))
		return ENOMEM;
	err = weir_put_recv(srq->vsrq.srq.context, &srq->ring, srq->head, wr,
			    srq->max_sge, srq->free_tag);
	if (err)
		return err;

	tag->wr_id = wr->wr_id;
	tag->posted = true;
	srq->free_tag = tag->next_free;
	srq->tags_posted++;
	srq->head++;
	return 0;
}

static int weir_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr)
{
	struct weir_srq *srq = to_weir_srq(ibsrq);
	int err = 0;

	weir_lock(&srq->lock);
	while (wr && !(err = weir_srq_put(srq, wr)))
		wr = wr->next;
	weir_ring_publish(&srq->ring, srq->head);
	weir_unlock(&srq->lock);

	if (err)
		*bad_wr = wr;
	return weir_result(err);
}

/* Get a ring for @max_wr receives, and tags to match. */
static int weir_srq_ring_alloc(struct weir_srq *srq, struct weir_ring *ring,
			       struct ibv_pd *ibpd, u32 max_wr)
{
	u32 max_count = to_weir_context(ibpd->context)->limits.max_srq_wr;
	u32 max_sge = to_weir_context(ibpd->context)->limits.max_srq_sge;
	int err;

	if (!max_wr || max_wr > max_count || srq->max_sge > max_sge)
		return weir_refuse(ibpd->context, EINVAL,
				   "%u receives of %u SGEs; the limits are 1 to %u, and %u", max_wr,
				   srq->max_sge, max_count, max_sge);

	err = weir_ring_alloc(ring, to_weir_pd(ibpd), WEIRDV_RESOURCE_SRQ, max_wr,
			      sizeof(struct weir_recv_desc) +
			      srq->max_sge * sizeof(struct weir_sge));
	return err ?: weir_srq_grow_tags(srq, weir_ring_depth(ring));
}

static void weir_srq_free(struct weir_srq *srq)
{
	weir_ring_free(&srq->ring);
	free(srq->tags);
	free(srq);
}

static int weir_srq_compare(const void *a, const void *b)
{
	return ((const struct weir_srq *)a)->vsrq.srq_num -
	       ((const struct weir_srq *)b)->vsrq.srq_num;
}

/* Under the lock of @cq. The device does not soon give a number again. */
struct weir_srq *weir_xrc_srq_find(struct weir_cq *cq, u32 number)
{
	const struct weir_srq key = { .vsrq.srq_num = number };
	struct weir_srq **found = tfind(&key, &cq->xrc_srqs, weir_srq_compare);

	return found ? *found : NULL;
}

static int weir_xrc_srq_attach(struct weir_srq *srq)
{
	struct weir_cq *cq = to_weir_cq(srq->vsrq.cq);
	bool added;

	weir_lock(&cq->lock);
	added = tsearch(srq, &cq->xrc_srqs, weir_srq_compare);
	weir_unlock(&cq->lock);
	return added ? 0 : ENOMEM;
}

/* Polling passes over the entries that it leaves. */
static void weir_xrc_srq_detach(struct weir_srq *srq)
{
	struct weir_cq *cq = to_weir_cq(srq->vsrq.cq);

	weir_lock(&cq->lock);
	tdelete(srq, &cq->xrc_srqs, weir_srq_compare);
	weir_unlock(&cq->lock);
}

static int weir_srq_announce(struct weir_srq *srq, struct ibv_srq_init_attr_ex *init)
{
	struct {
		struct ibv_create_xsrq core;
		struct weir_ib_create_srq weir;
	} cmd = { .weir.ring = weir_ring_describe(&srq->ring) };
	struct ibv_context *ibctx = init->pd->context;
	struct ib_uverbs_create_srq_resp resp;
	int err;

	init->attr = (struct ibv_srq_attr) { weir_ring_depth(&srq->ring), srq->max_sge, 0 };
	err = ibv_cmd_create_srq_ex(ibctx, &srq->vsrq, init, &cmd.core, sizeof(cmd), &resp,
				    sizeof(resp));
	if (err)
		return weir_pin_refused(ibctx, err);

	err = init->srq_type == IBV_SRQT_XRC ? weir_xrc_srq_attach(srq) : 0;
	if (err)
		ibv_cmd_destroy_srq(&srq->vsrq.srq);
	return err;
}

/* @init is the provider's own, and @attr the program's. */
static struct ibv_srq *weir_srq_new(struct ibv_srq_init_attr_ex *init, struct ibv_srq_attr *attr)
{
	struct weir_srq *srq = calloc(1, sizeof(*srq));
	int err;

	if (!srq)
		return NULL;
	/* Even in a thread domain: the CQs that free its tags may be outside. */
	weir_lock_init(&srq->lock, true);
	srq->max_sge = attr->max_sge ?: 1;

	err = weir_srq_ring_alloc(srq, &srq->ring, init->pd, attr->max_wr) ?:
	      weir_srq_announce(srq, init);
	if (err) {
		weir_srq_free(srq);
		return weir_fail(err);
	}
	attr->max_wr = weir_ring_depth(&srq->ring);
	attr->max_sge = srq->max_sge;
	return &srq->vsrq.srq;
}

static struct ibv_srq *weir_create_srq(struct ibv_pd *ibpd, struct ibv_srq_init_attr *user)
{
	struct ibv_srq_init_attr_ex init = {
		.srq_context = user->srq_context,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = ibpd,
	};

	return weir_srq_new(&init, &user->attr);
}

/* libibverbs takes the attributes of a basic SRQ to ibv_create_srq(). */
static struct ibv_srq *weir_create_srq_ex(struct ibv_context *ibctx,
					  struct ibv_srq_init_attr_ex *user)
{
	struct ibv_srq_init_attr_ex init = {};

	if (user->comp_mask & ~WEIR_XRC_SRQ_ATTRS || !(user->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) ||
	    user->srq_type != IBV_SRQT_XRC)
		return weir_fail(weir_refuse(ibctx, EOPNOTSUPP,
					     "comp_mask %#x is for neither a basic nor an XRC SRQ",
					     user->comp_mask));
	if (user->comp_mask != WEIR_XRC_SRQ_ATTRS || !user->pd || user->pd->context != ibctx ||
	    !user->xrcd || user->xrcd->context != ibctx || !user->cq || user->cq->context != ibctx)
		return weir_fail(weir_refuse(ibctx, EINVAL,
					     "an XRC SRQ needs this context's PD, XRCD and CQ"));

	memcpy(&init, user, offsetof(struct ibv_srq_init_attr_ex, tm_cap));
	return weir_srq_new(&init, &user->attr);
}

static int weir_get_srq_num(struct ibv_srq *ibsrq, u32 *number)
{
	struct weir_srq *srq = to_weir_srq(ibsrq);

	if (srq->vsrq.srq_type != IBV_SRQT_XRC)
		return weir_refuse(ibsrq->context, EOPNOTSUPP, "only an XRC SRQ has a number");
	*number = srq->vsrq.srq_num;
	return 0;
}

static int weir_destroy_srq(struct ibv_srq *ibsrq)
{
	struct weir_srq *srq = to_weir_srq(ibsrq);
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (err)
		return weir_result(err);
	if (srq->vsrq.srq_type == IBV_SRQT_XRC)
		weir_xrc_srq_detach(srq);
	weir_srq_free(srq);
	return 0;
}

/* If it succeeds, @ring is the old one afterwards. */
static int weir_srq_move(struct weir_srq *srq, struct weir_ring *ring,
			 struct ibv_srq_attr *attr, int mask)
{
	struct ibv_srq_attr actual = { weir_ring_depth(ring), srq->max_sge,
				       attr->srq_limit };
	struct {
		struct ibv_modify_srq core;
		struct weir_ib_modify_srq weir;
	} cmd = { .weir.ring = weir_ring_describe(ring) };
	u32 index = weir_ring_dev_index(&srq->ring);
	struct weir_ring old = srq->ring;
	int err;

	if (srq->head - index > attr->max_wr)
		return weir_refuse(srq->vsrq.srq.context, EINVAL,
				   "%u posted receives do not fit in %u",
				   srq->head - index, attr->max_wr);

	/* The device may take more meanwhile. It goes on from where it then is. */
	for (; index != srq->head; index++)
		weir_ring_copy(ring, index, &old, index);
	weir_ring_publish(ring, srq->head);
	err = ibv_cmd_modify_srq(&srq->vsrq.srq, &actual, mask, &cmd.core, sizeof(cmd));
	if (err)
		return weir_pin_refused(srq->vsrq.srq.context, err);

	attr->max_wr = actual.max_wr;
	srq->ring = *ring;
	*ring = old;
	return 0;
}

static int weir_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr,
			   int mask)
{
	struct weir_srq *srq = to_weir_srq(ibsrq);
	struct weir_ring ring = {};
	struct ibv_modify_srq cmd;
	int err;

	if (!(mask & IBV_SRQ_MAX_WR))
		return weir_result(ibv_cmd_modify_srq(ibsrq, attr, mask, &cmd, sizeof(cmd)));

	weir_lock(&srq->lock);
	err = weir_srq_ring_alloc(srq, &ring, ibsrq->pd, attr->max_wr);
	if (!err)
		err = weir_srq_move(srq, &ring, attr, mask);
	weir_unlock(&srq->lock);

	weir_ring_free(&ring);
	return weir_result(err);
}

static int weir_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq cmd;

	return weir_result(ibv_cmd_query_srq(ibsrq, attr, &cmd, sizeof(cmd)));
}

const struct verbs_context_ops weir_srq_ops = {
	.create_srq = weir_create_srq,
	.create_srq_ex = weir_create_srq_ex,
	.destroy_srq = weir_destroy_srq,
	.get_srq_num = weir_get_srq_num,
	.modify_srq = weir_modify_srq,
	.post_srq_recv = weir_post_srq_recv,
	.query_srq = weir_query_srq,
};
