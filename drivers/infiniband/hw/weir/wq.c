// SPDX-License-Identifier: GPL-2.0
/* Work queues: a ring of descriptors, and our slot for each. */
#include "weir_ib.h"

/* @cq is NULL for an SRQ. */
void weir_ib_wq_init(struct weir_ib_wq *wq, struct ib_cq *cq, u32 max_sge)
{
	spin_lock_init(&wq->lock);
	INIT_LIST_HEAD(&wq->flush_node);
	rdma_cc_target_init(&wq->cc_target);
	wq->max_sge = max(max_sge, 1U);
	if (cq) {
		wq->cq = to_weir_cq(cq);
		wq->counted = wq->cq->counter;
	}
}

/* Only for a kernel queue. A process has its own ring and slots. */
int weir_ib_wq_alloc(struct weir_ib_dev *dev, struct weir_ib_wq *wq, u32 max_wr,
		     u32 desc_size)
{
	int err;

	err = weir_ib_ring_alloc(dev, &wq->ring, max_wr, desc_size);
	if (err)
		return err;

	wq->slots = kvcalloc(weir_ib_ring_depth(&wq->ring), sizeof(*wq->slots),
			     GFP_KERNEL);
	if (!wq->slots) {
		weir_ib_ring_free(dev, &wq->ring);
		wq->ring = (struct weir_ib_ring) {};
		return -ENOMEM;
	}
	return 0;
}

/* @wq need not have a ring. */
void weir_ib_wq_free(struct weir_ib_dev *dev, struct weir_ib_wq *wq)
{
	rdma_cc_target_destroy(&wq->cc_target);
	kvfree(wq->slots);
	weir_ib_ring_free(dev, &wq->ring);
}

/* Drop the page lists of slots that the device has finished. */
void weir_ib_wq_release(struct weir_ib_wq *wq, u32 from, u32 to)
{
	for (; from != to; from++) {
		struct weir_ib_slot *slot = weir_ib_wq_slot(wq, from);

		/* Posting and polling both come here, under different locks. */
		if (READ_ONCE(slot->list))
			weir_ib_page_list_put(xchg(&slot->list, NULL));
	}
}

/*
 * Follow the device's index. Most REG_MRs are unsignalled, and some consumers
 * poll seldom, so it lets MRs have their lists back before they would need a
 * third. With a counter CQ, which no one need poll, it frees the slots too.
 */
void weir_ib_wq_reclaim(struct weir_ib_wq *wq)
{
	u32 finished = le32_to_cpu(READ_ONCE(wq->ring.record->dev_index));

	lockdep_assert_held(&wq->lock);

	if (finished - wq->released > wq->head - wq->released)
		return;
	/* Pairs with the device's barrier before it moves its index. */
	weir_ib_ring_barrier(&wq->ring, rmb);
	weir_ib_wq_release(wq, wq->released, finished);
	wq->released = finished;
	if (wq->counted && finished - wq->tail <= wq->head - wq->tail)
		WRITE_ONCE(wq->tail, finished);
}

/* Show the device the descriptors before @head. Returns false if there are none. */
bool weir_ib_wq_publish(struct weir_ib_wq *wq, u32 head)
{
	lockdep_assert_held(&wq->lock);

	if (head == wq->head)
		return false;
	WRITE_ONCE(wq->head, head);
	/* Pairs with the device's barrier after it has read the index. */
	weir_ib_ring_barrier(&wq->ring, wmb);
	WRITE_ONCE(wq->ring.record->host_index, cpu_to_le32(head));
	return true;
}

/* Start a queue of a kernel QP again, with nothing posted. */
void weir_ib_wq_reset(struct weir_ib_wq *wq)
{
	if (!wq->slots)
		return;

	spin_lock_irq(&wq->cq->lock);
	spin_lock(&wq->lock);
	list_del_init(&wq->flush_node);
	weir_ib_wq_release(wq, wq->tail, wq->head);
	wq->head = 0;
	wq->tail = 0;
	wq->released = 0;
	WRITE_ONCE(wq->ring.record->host_index, 0);
	/* A device that has stopped has not done this. */
	WRITE_ONCE(wq->ring.record->dev_index, 0);
	rdma_cc_target_reset(&wq->cc_target);
	spin_unlock(&wq->lock);
	spin_unlock_irq(&wq->cq->lock);
}

int weir_ib_check_sges(struct ib_device *ibdev, const struct weir_ib_wq *wq,
		       const struct ib_sge *list, int count)
{
	if (count < 0 || count > wq->max_sge)
		return weir_ib_refuse(ibdev, -EINVAL, "post: %d SGEs is outside 0 to %u", count,
				      wq->max_sge);
	if (count && !list)
		return weir_ib_refuse(ibdev, -EINVAL, "post: a request has %d SGEs, but no list",
				      count);
	return 0;
}

/* @wr has been checked. It takes the slot of @tag. */
void weir_ib_put_recv(struct weir_ib_wq *wq, const struct ib_recv_wr *wr, u32 index,
		      u32 tag)
{
	struct weir_recv_desc *desc = weir_ib_ring_entry(&wq->ring, index);
	struct weir_ib_slot *slot = weir_ib_wq_slot(wq, tag);
	int count = weir_ib_put_sges((void *)(desc + 1), wr->sg_list, wr->num_sge);

	desc->ctrl = cpu_to_le32(weir_phase(index, wq->ring.log_depth) |
				 FIELD_PREP(WEIR_DESC_COUNT, count));
	if (!wq->qp)
		desc->tag = cpu_to_le32(tag);
	slot->wr_id = wr->wr_id;
	slot->opcode = IB_WC_RECV;
}
