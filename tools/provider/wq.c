// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What send and receive queues have in common, and posting receives. */
#include "weir.h"

/* Whether the descriptor at @index has no slot yet. */
bool weir_wq_full(const struct weir_wq *wq, u32 index)
{
	/* A counter CQ may drop the entry that would have freed a slot. */
	u32 tail = load_acquire(wq->by_record) ? weir_ring_dev_index(&wq->ring) :
						 load_acquire(wq->tail);

	return index - tail >= weir_ring_depth(&wq->ring);
}

void weir_wq_note(struct weir_wq *wq, u32 index, u64 wr_id, u32 opcode)
{
	struct weir_slot *slot = &wq->slots[weir_ring_slot(&wq->ring, index)];

	WRITE_ONCE(slot->index, index);
	/* Pairs with weir_wq_retire(), which may be reading the old contents. */
	virt_wmb();
	WRITE_ONCE(slot->wr_id, wr_id);
	WRITE_ONCE(slot->opcode, opcode);
}

static void weir_ring_doorbell(struct ibv_qp *ibqp)
{
	void *page = to_weir_context(ibqp->context)->doorbell;
	struct ibv_send_wr *bad_wr;

	/* The command fails only if the device has gone; polling then flushes. */
	if (page)
		WRITE_ONCE(*(__le32 *)(page + WEIR_DB_QP), cpu_to_le32(ibqp->qp_num));
	else
		ibv_cmd_post_send(ibqp, NULL, &bad_wr);
}

/* Post the descriptors before @head, and wake the device if it has asked for it. */
void weir_wq_publish_unlock(struct weir_wq *wq, u64 head)
{
	bool posted = head != wq->head;

	if (posted) {
		/* Pairs with weir_wq_retire(), which then reads the slots. */
		virt_store_release(&wq->head, head);
		weir_ring_publish(&wq->ring, head);
	}
	weir_unlock(&wq->lock);
	if (!posted)
		return;

	/* Either the device sees our index, or we see its flag. */
	virt_mb();
	if (READ_ONCE(wq->ring.record->need_kick))
		weir_ring_doorbell(&wq->qp->vqp.qp);
}

void weir_put_sges(struct weir_sge *sge, const struct ibv_sge *list, u32 count)
{
	while (count--) {
		*sge++ = (struct weir_sge) {
			.addr = cpu_to_le64(list->addr),
			.length = cpu_to_le32(list->length),
			.key = cpu_to_le32(list->lkey),
		};
		list++;
	}
}

int weir_put_recv(struct ibv_context *ibctx, struct weir_ring *ring, u32 index,
		  const struct ibv_recv_wr *wr, u32 max_sge, u32 tag)
{
	struct weir_recv_desc *desc = weir_ring_entry(ring, index);
	u32 count = wr->num_sge;

	if (count > max_sge || (count && !wr->sg_list))
		return weir_refuse(ibctx, EINVAL,
				   "a receive takes a list of up to %u SGEs, not %d",
				   max_sge, wr->num_sge);

	weir_put_sges((void *)(desc + 1), wr->sg_list, count);
	desc->tag = cpu_to_le32(tag);
	desc->ctrl = cpu_to_le32(weir_phase(index, ring->log_depth) |
				 FIELD_PREP(WEIR_DESC_COUNT, count));
	return 0;
}

static int weir_rq_put(struct weir_qp *qp, const struct ibv_recv_wr *wr, u32 index)
{
	struct weir_wq *rq = &qp->rq;
	int err;

	if (qp->srq)
		return weir_bad_wr(qp, "its receives go to its SRQ");
	if (READ_ONCE(qp->vqp.qp.state) == IBV_QPS_RESET)
		return weir_bad_wr(qp, "a receive before INIT");
	if (weir_wq_full(rq, index))
		return ENOMEM;

	err = weir_put_recv(qp->vqp.qp.context, &rq->ring, index, wr, rq->max_sge, 0);
	if (!err)
		weir_wq_note(rq, index, wr->wr_id, IBV_WC_RECV);
	return err;
}

int weir_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		   struct ibv_recv_wr **bad_wr)
{
	struct weir_qp *qp = to_weir_qp(ibqp);
	int err = 0;
	u64 head;

	weir_lock(&qp->rq.lock);
	for (head = qp->rq.head; wr && !(err = weir_rq_put(qp, wr, head)); head++)
		wr = wr->next;
	weir_wq_publish_unlock(&qp->rq, head);

	if (err)
		*bad_wr = wr;
	return err;
}
