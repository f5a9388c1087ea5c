// SPDX-License-Identifier: GPL-2.0
/*
 * Messages on different QPs end in any order. So a QP takes its descriptor off
 * the ring when a message begins, and the completion names it by its tag.
 */
#include "srq.h"

static enum weir_cmd_status weir_srq_ring_init(struct weir_hca *hca,
					       struct weir_ring *ring,
					       const struct weir_ring_attr *attr)
{
	return weir_ring_init(hca, ring, attr, WEIR_MAX_WQ_DEPTH,
			      WEIR_MIN_RECV_LOG_STRIDE, WEIR_MAX_LOG_STRIDE);
}

enum weir_cmd_status weir_srq_create(struct weir_hca *hca,
				     const struct weir_srq_init *init,
				     u32 *number)
{
	struct weir_cq *cq = weir_cq_find(hca, le32_to_cpu(init->xrc_cq));
	u32 owner = le32_to_cpu(init->owner);
	enum weir_cmd_status status;
	struct weir_srq *srq;

	if (init->xrc_cq && (!cq || cq->owner != owner))
		return WEIR_CMD_NO_OBJECT;
	/* A counter CQ would lose the tags. */
	if (owner >= WEIR_NR_OWNERS || (cq && cq->flags & WEIR_CQ_COUNTER))
		return WEIR_CMD_BAD_PARAM;
	srq = weir_alloc(sizeof(*srq));
	if (!srq)
		return WEIR_CMD_NO_RESOURCES;

	weir_lock_init(&srq->lock);
	srq->owner = owner;
	srq->xrc_cq = cq;
	srq->xrc_domain = le32_to_cpu(init->xrc_domain);
	srq->pd = le32_to_cpu(init->pd);
	weir_event_source_init(&srq->events, &srq->obj, init->handle);

	status = weir_srq_ring_init(hca, &srq->ring, &init->ring);
	if (!status && weir_table_add(&hca->srqs, &srq->obj)) {
		if (cq)
			cq->users++;
		*number = srq->obj.number;
		return WEIR_CMD_OK;
	}
	weir_ring_fini(&srq->ring);
	weir_free(srq);
	return status ?: WEIR_CMD_NO_RESOURCES;
}

/* It has left the table, and no QP has it. */
void weir_srq_free(struct weir_hca *hca, struct weir_srq *srq)
{
	if (srq->xrc_cq)
		srq->xrc_cq->users--;
	weir_event_cancel(hca, &srq->events);
	weir_ring_fini(&srq->ring);
	weir_free_rcu(srq, rcu);
}

static void weir_srq_publish_tail(struct weir_hca *hca, struct weir_srq *srq)
{
	weir_assert_held(&srq->lock);

	/* We have read all that the driver may reuse once it sees the index. */
	smp_store_release(&weir_ring_record(hca, &srq->ring)->dev_index,
			  cpu_to_le32(srq->tail));
}

/* The driver has copied what is posted into the new ring, at the same indices. */
enum weir_cmd_status weir_srq_resize(struct weir_hca *hca, u32 number,
				     const struct weir_ring_attr *attr)
{
	struct weir_srq *srq = weir_srq_find(hca, number);
	struct weir_ring ring = {};
	enum weir_cmd_status status;
	u32 posted;

	if (!srq)
		return WEIR_CMD_NO_OBJECT;
	status = weir_srq_ring_init(hca, &ring, attr);
	if (status)
		return status;

	weir_lock(&srq->lock);
	posted = weir_ring_host_index(hca, &ring) - srq->tail;
	if (max(posted, srq->limit) > weir_ring_depth(&ring)) {
		status = WEIR_CMD_BAD_PARAM;
	} else {
		swap(srq->ring, ring);
		weir_srq_publish_tail(hca, srq);
	}
	weir_unlock(&srq->lock);

	weir_ring_fini(&ring);
	return status;
}

enum weir_cmd_status weir_srq_arm(struct weir_hca *hca, u32 number, u32 limit)
{
	struct weir_srq *srq = weir_srq_find(hca, number);

	if (!srq)
		return WEIR_CMD_NO_OBJECT;
	if (limit > weir_ring_depth(&srq->ring))
		return WEIR_CMD_BAD_PARAM;

	weir_lock(&srq->lock);
	srq->limit = limit;
	weir_unlock(&srq->lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_srq_query(struct weir_hca *hca, u32 number,
				    __le32 *limit)
{
	struct weir_srq *srq = weir_srq_find(hca, number);

	if (!srq)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&srq->lock);
	*limit = cpu_to_le32(srq->limit);
	weir_unlock(&srq->lock);
	return WEIR_CMD_OK;
}

static u32 weir_srq_posted(struct weir_hca *hca, struct weir_srq *srq)
{
	u32 posted = weir_ring_host_index(hca, &srq->ring) - srq->tail;

	weir_assert_held(&srq->lock);

	if (posted > weir_ring_depth(&srq->ring) && !srq->broken) {
		srq->broken = true;
		weir_count(hca, WEIR_CNT_BAD_RING_INDEX);
		weir_event_raise(hca, &srq->events, WEIR_EVENT_SRQ_FATAL);
	}
	return srq->broken ? 0 : posted;
}

bool weir_srq_has_receive(struct weir_hca *hca, struct weir_srq *srq)
{
	bool posted;

	weir_lock(&srq->lock);
	posted = weir_srq_posted(hca, srq);
	weir_unlock(&srq->lock);
	return posted;
}

/* As weir_recv_take(), which alone calls it. */
bool weir_srq_take(struct weir_srq *srq, struct weir_wq_parent *taker, u32 min_len,
		   struct weir_recv_wr *wr, enum weir_cause *cause)
{
	struct weir_hca *hca = taker->hca;
	u32 posted;

	weir_lock(&srq->lock);
	posted = weir_srq_posted(hca, srq);
	if (unlikely(srq->broken))
		taker->broken = WEIR_CAUSE_RING_INDEX;
	if (posted)
		*cause = weir_recv_wr_fetch(hca, &srq->ring, srq->tail, min_len, wr);
	if (posted && *cause != WEIR_CAUSE_RECEIVE_LENGTH) {
		srq->tail++;
		weir_srq_publish_tail(hca, srq);
		if (posted - 1 < srq->limit) {
			srq->limit = 0;
			weir_event_raise(hca, &srq->events, WEIR_EVENT_SRQ_LIMIT);
		}
	}
	weir_unlock(&srq->lock);
	return posted;
}
