// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From completion entries to work completions, for both ways of polling. */
#include "weir.h"

/*
 * RoCE has no service level, and Mellanox devices report a datagram's IP version
 * in its place. UCX counts on that, and else drops all that comes over IPv4.
 */
#define WEIR_SL_IPV6	1
#define WEIR_SL_IPV4	2

#define cqx_to_weir_cq(cqx)	container_of(cqx, struct weir_cq, vcq.cq_ex)

enum ibv_wc_status weir_wc_status(enum weir_wc_status status)
{
	switch (status) {
	case WEIR_WC_SUCCESS:		return IBV_WC_SUCCESS;
	case WEIR_WC_FLUSHED:		return IBV_WC_WR_FLUSH_ERR;
	case WEIR_WC_LOCAL_LENGTH:	return IBV_WC_LOC_LEN_ERR;
	case WEIR_WC_LOCAL_QP_OP:	return IBV_WC_LOC_QP_OP_ERR;
	case WEIR_WC_LOCAL_PROTECTION:	return IBV_WC_LOC_PROT_ERR;
	case WEIR_WC_LOCAL_ACCESS:	return IBV_WC_LOC_ACCESS_ERR;
	case WEIR_WC_MEMORY_OP:		return IBV_WC_MW_BIND_ERR;
	case WEIR_WC_BAD_RESPONSE:	return IBV_WC_BAD_RESP_ERR;
	case WEIR_WC_REMOTE_INVALID:	return IBV_WC_REM_INV_REQ_ERR;
	case WEIR_WC_REMOTE_ACCESS:	return IBV_WC_REM_ACCESS_ERR;
	case WEIR_WC_REMOTE_OP:		return IBV_WC_REM_OP_ERR;
	case WEIR_WC_RETRY_EXCEEDED:	return IBV_WC_RETRY_EXC_ERR;
	case WEIR_WC_RNR_EXCEEDED:	return IBV_WC_RNR_RETRY_EXC_ERR;
	case WEIR_WC_REMOTE_ABORT:	return IBV_WC_REM_ABORT_ERR;
	case WEIR_WC_RESPONSE_TIMEOUT:	return IBV_WC_RESP_TIMEOUT_ERR;
	case WEIR_WC_FATAL:		return IBV_WC_FATAL_ERR;
	default:			return IBV_WC_GENERAL_ERR;
	}
}

/* Returns false if the descriptor at @index is not one that awaits polling. */
static bool weir_wq_retire(struct weir_wq *wq, u32 index, struct ibv_wc *wc)
{
	struct weir_slot *slot = &wq->slots[weir_ring_slot(&wq->ring, index)];
	u32 head = load_acquire(wq->head);

	wc->wr_id = READ_ONCE(slot->wr_id);
	wc->opcode = READ_ONCE(slot->opcode);
	wc->qp_num = wq->qp->vqp.qp.qp_num;
	if (wq->by_record) {
		/* Pairs with weir_wq_note(), which may be reusing the slot now. */
		virt_rmb();
		return READ_ONCE(slot->index) == index;
	}

	if (index - wq->tail >= head - wq->tail)
		return false;
	/* Unsignalled sends before it end too. Pairs with weir_wq_full(). */
	virt_store_release(&wq->tail, index + 1);
	return true;
}

static void weir_wc_receive(struct ibv_wc *wc, const struct weir_cqe *cqe)
{
	u32 ctrl = le32_to_cpu(cqe->ctrl);

	wc->opcode = ctrl & WEIR_CQE_WRITE ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
	wc->src_qp = le32_to_cpu(cqe->src_qp);
	if (ctrl & (WEIR_CQE_IPV4 | WEIR_CQE_IPV6)) {
		wc->wc_flags = IBV_WC_GRH;
		wc->sl = ctrl & WEIR_CQE_IPV4 ? WEIR_SL_IPV4 : WEIR_SL_IPV6;
	}

	if (ctrl & WEIR_CQE_INV) {
		wc->invalidated_rkey = le32_to_cpu(cqe->key);
		wc->wc_flags |= IBV_WC_WITH_INV;
	} else if (ctrl & WEIR_CQE_IMM) {
		wc->imm_data = cqe->imm;
		wc->wc_flags |= IBV_WC_WITH_IMM;
	}
}

/* A QP is purged from its CQs before it goes, so the CQ's lock keeps it here. */
static struct weir_qp *weir_cqe_qp(struct weir_cq *cq, const struct weir_cqe *cqe, bool recv)
{
	struct weir_context *ctx = to_weir_context(cq->vcq.cq.context);
	u32 handle = le32_to_cpu(cqe->handle);
	struct weir_qp *qp = NULL;

	if (handle < (u32)ctx->limits.max_qp)
		qp = load_acquire(ctx->qps[handle]);
	return qp && (recv ? qp->rq.cq : qp->sq.cq) == cq ? qp : NULL;
}

static bool weir_wc_redeem(struct weir_srq *srq, const struct weir_cqe *cqe, struct ibv_wc *wc)
{
	u64 wr_id = 0;
	bool known = srq && weir_srq_redeem(srq, le32_to_cpu(cqe->index), &wr_id);

	wc->wr_id = wr_id;
	return known;
}

/* Its QP is a target, which this process may know only by its number. */
static bool weir_cq_decode_xrc(struct weir_cq *cq, const struct weir_cqe *cqe, struct ibv_wc *wc)
{
	if (!weir_wc_redeem(weir_xrc_srq_find(cq, le32_to_cpu(cqe->handle)), cqe, wc))
		return false;
	weir_wc_receive(wc, cqe);
	wc->qp_num = wc->src_qp;
	wc->src_qp = 0;
	if (wc->status && to_weir_context(cq->vcq.cq.context)->debug)
		weir_explain_xrc(cq, wc);
	return true;
}

static bool weir_cq_decode(struct weir_cq *cq, const struct weir_cqe *cqe,
			   struct ibv_wc *wc)
{
	u32 status = le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS);
	bool recv = le32_get_bits(cqe->ctrl, WEIR_CQE_RECV), known;
	struct weir_qp *qp;

	*wc = (struct ibv_wc) {
		.status = weir_wc_status(status),
		.vendor_err = status ? le32_get_bits(cqe->ctrl, WEIR_CQE_CAUSE) : 0,
		.byte_len = le32_to_cpu(cqe->length),
	};
	cq->timestamp = le64_to_cpu(cqe->timestamp);
	if (le32_get_bits(cqe->ctrl, WEIR_CQE_XRC))
		return weir_cq_decode_xrc(cq, cqe, wc);

	qp = weir_cqe_qp(cq, cqe, recv);
	if (!qp)
		return false;
	wc->qp_num = qp->vqp.qp.qp_num;
	if (recv && qp->srq)
		known = weir_wc_redeem(qp->srq, cqe, wc);
	else
		known = weir_wq_retire(recv ? &qp->rq : &qp->sq, le32_to_cpu(cqe->index), wc);
	if (recv)
		weir_wc_receive(wc, cqe);
	if (unlikely(status) && known && to_weir_context(cq->vcq.cq.context)->debug)
		weir_explain(qp, wc, recv);
	return known;
}

/* The device has gone, so we flush in its place. */
static bool weir_cq_flush_one(struct weir_cq *cq, struct ibv_wc *wc)
{
	struct weir_wq *wq;

	*wc = (struct ibv_wc) {
		.status = IBV_WC_WR_FLUSH_ERR,
		.vendor_err = WEIR_CAUSE_DEVICE_STOPPED,
	};
	cq->timestamp = 0;

	list_for_each(&cq->queues, wq, cq_entry) {
		if (!wq->slots)
			continue;
		if (wq->by_record) {
			WRITE_ONCE(wq->tail, weir_ring_dev_index(&wq->ring));
			/* Pairs with weir_wq_full(), which now goes by the tail. */
			virt_store_release(&wq->by_record, false);
		}
		if (!weir_wq_retire(wq, wq->tail, wc))
			continue;
		if (to_weir_context(cq->vcq.cq.context)->debug)
			weir_explain(wq->qp, wc, wq == &wq->qp->rq);
		return true;
	}
	return false;
}

/* If this fails, the device still finds the work by itself. */
static void weir_cq_kick(struct weir_cq *cq)
{
	struct weir_wq *wq = READ_ONCE(cq->unrung);

	if (likely(!wq))
		return;
	WRITE_ONCE(cq->unrung, NULL);
	if (READ_ONCE(wq->unrung))
		weir_wq_kick(wq);
}

static bool weir_cq_next(struct weir_cq *cq, struct ibv_wc *wc)
{
	/* Read first: once it is set, the ring has all that it will ever have. */
	bool abandoned = load_acquire(cq->ring.record->abandoned);
	u32 skips = weir_ring_depth(&cq->ring);
	const struct weir_cqe *entry;

	while ((entry = weir_cq_peek(cq, cq->index))) {
		const struct weir_cqe cqe = *entry;

		/* Free it before its slot, or a repost could overrun an exact CQ. */
		weir_ring_publish(&cq->ring, ++cq->index);
		if (likely(weir_cq_decode(cq, &cqe, wc)))
			return true;
		if (!skips--)
			return false;
	}
	return unlikely(abandoned) && weir_cq_flush_one(cq, wc);
}

int weir_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	struct weir_cq *cq = to_weir_cq(ibcq);
	struct ibv_wc next;
	int n = 0;

	weir_lock(&cq->lock);
	while (n < budget && weir_cq_next(cq, &next))
		wc[n++] = next;
	if (!n)
		weir_cq_kick(cq);
	weir_unlock(&cq->lock);
	return n;
}

static int weir_next_poll(struct ibv_cq_ex *cqx)
{
	struct weir_cq *cq = cqx_to_weir_cq(cqx);

	if (!weir_cq_next(cq, &cq->wc))
		return ENOENT;
	cqx->wr_id = cq->wc.wr_id;
	cqx->status = cq->wc.status;
	return 0;
}

static void weir_end_poll(struct ibv_cq_ex *cqx)
{
	weir_unlock(&cqx_to_weir_cq(cqx)->lock);
}

static int weir_start_poll(struct ibv_cq_ex *cqx, struct ibv_poll_cq_attr *attr)
{
	int err;

	if (attr && attr->comp_mask)
		return weir_refuse(cqx->context, EINVAL, "comp_mask is %#x, and must be 0",
				   attr->comp_mask);

	weir_lock(&cqx_to_weir_cq(cqx)->lock);
	err = weir_next_poll(cqx);
	if (err) {
		weir_cq_kick(cqx_to_weir_cq(cqx));
		weir_end_poll(cqx);
	}
	return err;
}

static enum ibv_wc_opcode weir_read_opcode(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.opcode;
}

static u32 weir_read_vendor_err(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.vendor_err;
}

static u32 weir_read_byte_len(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.byte_len;
}

static __be32 weir_read_imm_data(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.imm_data;
}

static u32 weir_read_qp_num(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.qp_num;
}

static u32 weir_read_src_qp(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.src_qp;
}

static unsigned int weir_read_wc_flags(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.wc_flags;
}

static uint64_t weir_read_completion_ts(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->timestamp;
}

static u8 weir_read_sl(struct ibv_cq_ex *cqx)
{
	return cqx_to_weir_cq(cqx)->wc.sl;
}

/* These two stand for the fields of a link header, which RoCE does not have. */
static u32 weir_read_lid(struct ibv_cq_ex *cqx)
{
	return 0;
}

static u8 weir_read_path_bits(struct ibv_cq_ex *cqx)
{
	return 0;
}

void weir_poll_init_ex(struct ibv_cq_ex *cqx)
{
	cqx->start_poll = weir_start_poll;
	cqx->next_poll = weir_next_poll;
	cqx->end_poll = weir_end_poll;
	cqx->read_opcode = weir_read_opcode;
	cqx->read_vendor_err = weir_read_vendor_err;
	cqx->read_byte_len = weir_read_byte_len;
	cqx->read_imm_data = weir_read_imm_data;
	cqx->read_qp_num = weir_read_qp_num;
	cqx->read_src_qp = weir_read_src_qp;
	cqx->read_wc_flags = weir_read_wc_flags;
	cqx->read_slid = weir_read_lid;
	cqx->read_sl = weir_read_sl;
	cqx->read_dlid_path_bits = weir_read_path_bits;
	cqx->read_completion_ts = weir_read_completion_ts;
}
