// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What send and receive queues have in common, and posting receives. */
#include <unistd.h>

#include "weir.h"

/* A doorbell that the kernel has no memory for gets a tenth of a second. */
#define WEIR_KICK_TRIES		100
#define WEIR_KICK_PAUSE_US	1000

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

/* Wake the device, if it has asked for that. */
int weir_wq_kick(struct weir_wq *wq)
{
	struct ibv_qp *ibqp = &wq->qp->vqp.qp;
	void *page = to_weir_context(ibqp->context)->doorbell;
	struct ibv_send_wr *bad_wr;

	WRITE_ONCE(wq->unrung, false);
	if (!READ_ONCE(wq->ring.record->need_kick))
		return 0;
	if (!page)
		return ibv_cmd_post_send(ibqp, NULL, &bad_wr);
	WRITE_ONCE(*(__le32 *)(page + WEIR_DB_QP), cpu_to_le32(ibqp->qp_num));
	return 0;
}

/*
 * While the device polls the queue, a doorbell only saves time. So it can wait until the
 * program has nothing else to do: its queue is full, or it finds one of the QP's CQs empty.
 */
static bool weir_wq_put_kick_off(struct weir_wq *wq, u32 head)
{
	struct weir_cq *recv_cq = wq->qp->rq.cq;

	if (READ_ONCE(wq->ring.record->need_kick) != cpu_to_le32(WEIR_KICK_OPTIONAL) ||
	    weir_wq_full(wq, head))
		return false;
	WRITE_ONCE(wq->unrung, true);
	WRITE_ONCE(wq->cq->unrung, wq);
	if (recv_cq)
		WRITE_ONCE(recv_cq->unrung, wq);
	return true;
}

/*
 * The doorbell's command has failed with @err, so the descriptors from @from to @to might
 * never run. Returns 0 if they will complete after all. Otherwise it takes them back, unless
 * another thread has posted behind them.
 */
static int weir_wq_kick_failed(struct weir_wq *wq, u64 from, u64 to, int err)
{
	u32 tries;

	for (tries = 0; err && tries < WEIR_KICK_TRIES; tries++) {
		/* The device has gone, and polling flushes the queue. */
		if (weir_cq_abandoned(wq->cq))
			return 0;
		usleep(WEIR_KICK_PAUSE_US);
		err = weir_wq_kick(wq);
	}

	weir_lock(&wq->lock);
	/* It has run some of them, or has earlier work, for which it reads the ring again. */
	if (READ_ONCE(wq->ring.record->dev_index) != cpu_to_le32(from))
		err = 0;
	if (err && wq->head == to) {
		WRITE_ONCE(wq->head, from);
		weir_ring_publish(&wq->ring, from);
	}
	weir_unlock(&wq->lock);
	return err ? weir_refuse(wq->qp->vqp.qp.context, err, "the doorbell fails: %s",
				 strerror(err)) : 0;
}

/* Post the descriptors before @head. After an error, none of the new ones is posted. */
int weir_wq_publish_unlock(struct weir_wq *wq, u64 head)
{
	u64 from = wq->head;
	int err;

	if (head != from) {
		/* Pairs with weir_wq_retire(), which then reads the slots. */
		virt_store_release(&wq->head, head);
		weir_ring_publish(&wq->ring, head);
	}
	weir_unlock(&wq->lock);
	if (head == from)
		return 0;

	/* Either the device sees our index, or we see its flag. */
	virt_mb();
	if (weir_wq_put_kick_off(wq, head))
		return 0;
	err = weir_wq_kick(wq);
	return unlikely(err) ? weir_wq_kick_failed(wq, from, head, err) : 0;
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

	if (!rq->slots)
		return weir_bad_wr(qp, "cannot post a receive to an XRC QP, or one with an SRQ");
	if (READ_ONCE(qp->vqp.qp.state) == IBV_QPS_RESET)
		return weir_bad_wr(qp, "cannot post a receive before INIT");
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
	struct ibv_recv_wr *first = wr;
	int err = 0, kick_err;
	u64 head;

	weir_lock(&qp->rq.lock);
	for (head = qp->rq.head; wr && !(err = weir_rq_put(qp, wr, head)); head++)
		wr = wr->next;
	kick_err = weir_wq_publish_unlock(&qp->rq, head);

	if (kick_err || err)
		*bad_wr = kick_err ? first : wr;
	return weir_result(kick_err ?: err);
}
