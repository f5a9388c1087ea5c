// SPDX-License-Identifier: GPL-2.0
/* From the entries of a kernel CQ to work completions. */
#include "weir_ib.h"

static enum ib_wc_status weir_ib_wc_status(u32 status)
{
	static const u8 statuses[] = {
		[WEIR_WC_SUCCESS]		= IB_WC_SUCCESS,
		[WEIR_WC_FLUSHED]		= IB_WC_WR_FLUSH_ERR,
		[WEIR_WC_LOCAL_LENGTH]		= IB_WC_LOC_LEN_ERR,
		[WEIR_WC_LOCAL_QP_OP]		= IB_WC_LOC_QP_OP_ERR,
		[WEIR_WC_LOCAL_PROTECTION]	= IB_WC_LOC_PROT_ERR,
		[WEIR_WC_LOCAL_ACCESS]		= IB_WC_LOC_ACCESS_ERR,
		[WEIR_WC_MEMORY_OP]		= IB_WC_MW_BIND_ERR,
		[WEIR_WC_BAD_RESPONSE]		= IB_WC_BAD_RESP_ERR,
		[WEIR_WC_REMOTE_INVALID]	= IB_WC_REM_INV_REQ_ERR,
		[WEIR_WC_REMOTE_ACCESS]		= IB_WC_REM_ACCESS_ERR,
		[WEIR_WC_REMOTE_OP]		= IB_WC_REM_OP_ERR,
		[WEIR_WC_RETRY_EXCEEDED]	= IB_WC_RETRY_EXC_ERR,
		[WEIR_WC_RNR_EXCEEDED]		= IB_WC_RNR_RETRY_EXC_ERR,
		[WEIR_WC_WAIT_BROKEN]		= IB_WC_GENERAL_ERR,
		[WEIR_WC_REMOTE_ABORT]		= IB_WC_REM_ABORT_ERR,
		[WEIR_WC_RESPONSE_TIMEOUT]	= IB_WC_RESP_TIMEOUT_ERR,
		[WEIR_WC_FATAL]			= IB_WC_FATAL_ERR,
	};

	return status < ARRAY_SIZE(statuses) ? statuses[status] : IB_WC_GENERAL_ERR;
}

static void weir_ib_wc_receive(struct ib_wc *wc, const struct weir_cqe *cqe)
{
	u32 ctrl = le32_to_cpu(cqe->ctrl);

	if (ctrl & WEIR_CQE_WRITE)
		wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
	if (ctrl & WEIR_CQE_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->imm;
	} else if (ctrl & WEIR_CQE_INV) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = le32_to_cpu(cqe->key);
	}
	if (ctrl & (WEIR_CQE_IPV4 | WEIR_CQE_IPV6)) {
		wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = ctrl & WEIR_CQE_IPV4 ? RDMA_NETWORK_IPV4 :
							      RDMA_NETWORK_IPV6;
		wc->src_qp = le32_to_cpu(cqe->src_qp);
	}
	if (ctrl & WEIR_CQE_VLAN) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = FIELD_GET(WEIR_CQE_VLAN_ID, ctrl);
	}
}

/* These two copy the slot of descriptor @index to @done, or return false. */
static bool weir_ib_wq_finish(struct weir_ib_wq *wq, u32 index, bool recv,
			      struct weir_ib_slot *done)
{
	/* The unsignalled sends before this one end with it. */
	u32 skipped = index - wq->tail;

	if (skipped >= READ_ONCE(wq->head) - wq->tail || (recv && skipped))
		return false;

	done->wr_id = weir_ib_wq_slot(wq, index)->wr_id;
	done->opcode = weir_ib_wq_slot(wq, index)->opcode;
	if (!recv)
		weir_ib_wq_release(wq, wq->tail, index + 1);
	/* Pairs with weir_ib_wq_full(): we have finished with the slots. */
	smp_store_release(&wq->tail, index + 1);
	return true;
}

/* Posting does not wait for a counter CQ, so the slot may have been used again. */
static bool weir_ib_wq_look_up(struct weir_ib_wq *wq, u32 index, struct weir_ib_slot *done)
{
	bool known;

	spin_lock(&wq->lock);
	weir_ib_wq_reclaim(wq);
	*done = *weir_ib_wq_slot(wq, index);
	known = wq->head - 1 - index < weir_ib_ring_depth(&wq->ring);
	spin_unlock(&wq->lock);
	return known;
}

/*
 * Returns false for an entry that answers nothing that we know. A QP's entries
 * are purged under the CQ's lock before it goes, which keeps it alive here.
 */
static bool weir_ib_complete(struct weir_ib_cq *cq, const struct weir_cqe *cqe,
			     struct ib_wc *wc)
{
	struct weir_ib_dev *dev = to_weir_dev(cq->ibcq.device);
	struct weir_ib_qp *qp = xa_load(&dev->qps, le32_to_cpu(cqe->handle));
	bool recv = le32_to_cpu(cqe->ctrl) & WEIR_CQE_RECV, found;
	u32 index = le32_to_cpu(cqe->index);
	struct weir_ib_slot slot;
	struct weir_ib_wq *wq;

	lockdep_assert_held(&cq->lock);

	if (!qp)
		return false;
	wq = recv ? &qp->rq : &qp->sq;
	if (wq->cq != cq)
		return false;

	if (recv && qp->ibqp.srq)
		found = weir_ib_srq_finish(to_weir_srq(qp->ibqp.srq), index, &slot);
	else if (wq->counted)
		found = weir_ib_wq_look_up(wq, index, &slot);
	else
		found = weir_ib_wq_finish(wq, index, recv, &slot);
	if (!found)
		return false;

	weir_ib_wc_init(wc, qp, &slot,
			weir_ib_wc_status(le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS)));
	wc->byte_len = le32_to_cpu(cqe->length);
	if (recv)
		weir_ib_wc_receive(wc, cqe);
	if (unlikely(wc->status)) {
		wc->vendor_err = le32_get_bits(cqe->ctrl, WEIR_CQE_CAUSE);
		if (wc->vendor_err != WEIR_CAUSE_FLUSHED)
			weir_ib_qp_log_reason(qp);
	}
	return true;
}

int weir_ib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	unsigned long flags;
	u32 strays = 0;
	int n = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (n < budget && strays < ibcq->cqe) {
		const struct weir_cqe *entry;
		struct weir_cqe cqe;

		if (unlikely(weir_ib_cq_has_flush(cq)) && weir_ib_flush_poll(cq, &wc[n])) {
			n++;
			continue;
		}
		entry = weir_ib_ring_peek(&cq->ring, cq->index);
		if (!entry)
			break;

		/* The entry is free before its slot is, so a full CQ is enough. */
		cqe = *entry;
		weir_ib_ring_consume(&cq->ring, ++cq->index);
		if (weir_ib_complete(cq, &cqe, &wc[n]))
			n++;
		else
			strays++;
	}
	spin_unlock_irqrestore(&cq->lock, flags);

	if (strays && !cq->counter) {
		weir_ib_count(ibcq->device, WEIR_IB_CNT_STRAY_ENTRIES, strays);
		ibdev_err_ratelimited(ibcq->device, "%u completions of unknown work\n",
				      strays);
	}
	return n;
}

int weir_ib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct weir_ib_cq *cq = to_weir_cq(ibcq);
	struct weir_record *record = cq->ring.record;
	__le32 *arm = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ?
		      &record->arm_solicited : &record->arm_next;
	unsigned long irq_flags;
	bool waiting;

	spin_lock_irqsave(&cq->lock, irq_flags);
	WRITE_ONCE(cq->armed, true);
	WRITE_ONCE(*arm, cpu_to_le32(le32_to_cpu(*arm) + 1));
	/* Pairs with the device's barrier between an entry and the arm counters. */
	weir_ib_ring_barrier(&cq->ring, mb);
	waiting = weir_ib_cq_has_work(cq);
	spin_unlock_irqrestore(&cq->lock, irq_flags);

	return flags & IB_CQ_REPORT_MISSED_EVENTS && waiting;
}

/* The index after the last entry that the device has written. */
u32 weir_ib_cq_end(struct weir_ib_cq *cq)
{
	u32 end = cq->index;

	lockdep_assert_held(&cq->lock);

	while (end - cq->index < weir_ib_ring_depth(&cq->ring) &&
	       weir_ib_ring_peek(&cq->ring, end))
		end++;
	return end;
}

/*
 * Remove the entries of a QP that will make no more. The others move up towards
 * the newest, and leave the room at the end where the device gets it back.
 */
void weir_ib_cq_purge(struct weir_ib_cq *cq, struct weir_ib_qp *qp)
{
	struct weir_ib_ring *ring = &cq->ring;
	unsigned long flags;
	u32 from, to;

	spin_lock_irqsave(&cq->lock, flags);
	from = weir_ib_cq_end(cq);
	weir_ib_markers_move(cq, from);
	for (to = from; from != cq->index;) {
		struct weir_ib_slot slot;
		struct weir_cqe cqe;

		memcpy(&cqe, weir_ib_ring_entry(ring, --from), sizeof(cqe));
		if (le32_to_cpu(cqe.handle) == qp->handle) {
			if (qp->ibqp.srq && le32_to_cpu(cqe.ctrl) & WEIR_CQE_RECV)
				weir_ib_srq_finish(to_weir_srq(qp->ibqp.srq),
						   le32_to_cpu(cqe.index), &slot);
			continue;
		}
		le32p_replace_bits(&cqe.ctrl, weir_phase(--to, ring->log_depth),
				   WEIR_PHASE);
		memcpy(weir_ib_ring_entry(ring, to), &cqe, sizeof(cqe));
	}

	cq->index = to;
	weir_ib_ring_consume(ring, to);
	spin_unlock_irqrestore(&cq->lock, flags);
}
