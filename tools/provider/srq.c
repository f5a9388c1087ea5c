// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shared receive queues. Receives complete in any order, so each carries a tag,
 * which holds its wr_id until the completion is polled or purged.
 */
#include "weir.h"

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
	err = weir_put_recv(srq->ibsrq.context, &srq->ring, srq->head, wr,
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

static int weir_srq_announce(struct weir_srq *srq, struct ibv_pd *ibpd,
			     struct ibv_srq_attr *attr)
{
	struct ibv_srq_init_attr init = {
		.attr.max_wr = weir_ring_depth(&srq->ring),
		.attr.max_sge = srq->max_sge,
	};
	struct {
		struct ibv_create_srq core;
		struct weir_ib_create_srq weir;
	} cmd = { .weir.ring = weir_ring_describe(&srq->ring) };
	struct ib_uverbs_create_srq_resp resp;
	int err;

	err = ibv_cmd_create_srq(ibpd, &srq->ibsrq, &init, &cmd.core, sizeof(cmd),
				 &resp, sizeof(resp));
	if (err)
		return weir_pin_refused(ibpd->context, err);
	attr->max_wr = weir_ring_depth(&srq->ring);
	attr->max_sge = srq->max_sge;
	return 0;
}

static struct ibv_srq *weir_create_srq(struct ibv_pd *ibpd,
				       struct ibv_srq_init_attr *init)
{
	struct weir_srq *srq = calloc(1, sizeof(*srq));
	int err;

	if (!srq)
		return NULL;
	/* Even in a thread domain: the CQs that free its tags may be outside. */
	weir_lock_init(&srq->lock, true);
	srq->max_sge = init->attr.max_sge ?: 1;

	err = weir_srq_ring_alloc(srq, &srq->ring, ibpd, init->attr.max_wr);
	if (!err)
		err = weir_srq_announce(srq, ibpd, &init->attr);
	if (!err)
		return &srq->ibsrq;
	weir_srq_free(srq);
	return weir_fail(err);
}

static int weir_destroy_srq(struct ibv_srq *ibsrq)
{
	int err = ibv_cmd_destroy_srq(ibsrq);

	if (!err)
		weir_srq_free(to_weir_srq(ibsrq));
	return weir_result(err);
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
		return weir_refuse(srq->ibsrq.context, EINVAL,
				   "%u posted receives do not fit in %u",
				   srq->head - index, attr->max_wr);

	/* The device may take more meanwhile. It goes on from where it then is. */
	for (; index != srq->head; index++)
		weir_ring_copy(ring, index, &old, index);
	weir_ring_publish(ring, srq->head);
	err = ibv_cmd_modify_srq(&srq->ibsrq, &actual, mask, &cmd.core, sizeof(cmd));
	if (err)
		return weir_pin_refused(srq->ibsrq.context, err);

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
	.destroy_srq = weir_destroy_srq,
	.modify_srq = weir_modify_srq,
	.post_srq_recv = weir_post_srq_recv,
	.query_srq = weir_query_srq,
};
