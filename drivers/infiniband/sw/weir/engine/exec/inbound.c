// SPDX-License-Identifier: GPL-2.0
/* From the packets of requests to their effects. */
#include "inbound.h"

static struct weir_sge weir_packet_range(const struct weir_packet *pkt)
{
	return (struct weir_sge) {
		.addr = cpu_to_le64(pkt->addr),
		.length = cpu_to_le32(pkt->dma_len),
		.key = cpu_to_le32(pkt->rkey),
	};
}

static enum weir_verdict weir_inbound_recv_error(struct weir_inbound *in, enum weir_cause cause)
{
	in->cause = cause;
	return WEIR_RECEIVE_ERROR;
}

static enum weir_verdict weir_inbound_invalid(struct weir_inbound *in, enum weir_cause cause)
{
	in->cause = cause;
	return WEIR_INVALID_REQUEST;
}

/* The same, for a request that has a key and a range to show. */
static enum weir_verdict weir_inbound_invalid_at(struct weir_inbound *in,
						 const struct weir_packet *pkt,
						 enum weir_cause cause, u32 access)
{
	in->qp->rq.refusal = (struct weir_reason) {
		.cause = cause,
		.flags = WEIR_REASON_KEY | WEIR_REASON_RANGE,
		.access = access,
		.key = cpu_to_le32(pkt->rkey),
		.addr = cpu_to_le64(pkt->addr),
		.length = cpu_to_le32(pkt->dma_len),
	};
	return weir_inbound_invalid(in, cause);
}

/* A cursor has refused the peer's key. */
static enum weir_verdict weir_inbound_denied(struct weir_inbound *in)
{
	in->cause = in->qp->rq.refusal.cause;
	return WEIR_ACCESS_VIOLATION;
}

static enum weir_verdict weir_remote_verdict(struct weir_inbound *in, enum weir_mem_status status)
{
	if (likely(!status))
		return WEIR_EXECUTED;
	return status == WEIR_MEM_NOT_READY ? WEIR_NOT_READY : weir_inbound_denied(in);
}

static enum weir_verdict weir_inbound_take_recv(struct weir_inbound *in)
{
	enum weir_cause cause;

	/* After WEIR_NO_RECEIVE, the receive that is there would end the peer's wait. */
	if (weir_qp_draw_rnr(in->qp))
		return WEIR_NOT_READY;
	if (!weir_qp_take_recv(in->qp, 0, &cause))
		return WEIR_NO_RECEIVE;
	return cause ? weir_inbound_recv_error(in, cause) : WEIR_EXECUTED;
}

static enum weir_verdict weir_inbound_too_long(struct weir_inbound *in, u32 len)
{
	in->qp->rq.refusal = (struct weir_reason) {
		.cause = WEIR_CAUSE_RECEIVE_LENGTH,
		.flags = WEIR_REASON_RECEIVE,
		.length = cpu_to_le32(len),
		.mr_length = cpu_to_le64(in->qp->recv.wr.len),
	};
	return weir_inbound_recv_error(in, WEIR_CAUSE_RECEIVE_LENGTH);
}

static enum weir_verdict weir_inbound_bad_invalidation(struct weir_inbound *in, u32 key)
{
	weir_wq_refuse_key(&in->qp->rq, WEIR_CAUSE_RKEY_INVALIDATE, key);
	return weir_inbound_recv_error(in, WEIR_CAUSE_RKEY_INVALIDATE);
}

static enum weir_verdict weir_inbound_send(struct weir_inbound *in, const struct weir_packet *pkt)
{
	struct weir_qp *qp = in->qp;
	enum weir_mem_status status;
	enum weir_verdict verdict;
	struct weir_cqe cqe = {};

	if (pkt->flags & WEIR_PKT_FIRST) {
		verdict = weir_inbound_take_recv(in);
		if (verdict)
			return verdict;
	}

	if (pkt->len > qp->recv.wr.len - in->offset)
		return weir_inbound_too_long(in, in->offset + pkt->len);
	status = weir_recv_place(&qp->recv, in->offset, pkt->payload, pkt->len);
	if (status == WEIR_MEM_NOT_READY)
		return WEIR_NOT_READY;
	if (status)
		return weir_inbound_recv_error(in, qp->rq.refusal.cause);
	if (pkt->flags & WEIR_PKT_IETH &&
	    weir_mr_invalidate(qp->hca, &qp->accessor, pkt->rkey, true))
		return weir_inbound_bad_invalidation(in, pkt->rkey);

	if (pkt->flags & WEIR_PKT_LAST)
		weir_qp_complete_recv(qp, &cqe, pkt, in->offset + pkt->len);
	return WEIR_EXECUTED;
}

static bool weir_inbound_key_allows(struct weir_inbound *in, const struct weir_packet *pkt,
				    u32 access)
{
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(in->qp, &range, 0, access);
	bool allowed = weir_cursor_check(&cur);

	weir_cursor_end(&cur);
	return allowed;
}

/* The QP must allow the operation, and the key its whole range if it has one. */
static enum weir_verdict weir_inbound_check(struct weir_inbound *in,
					    const struct weir_packet *pkt, u32 access)
{
	if (!(le32_to_cpu(in->qp->attr.access) & access))
		return weir_inbound_invalid_at(in, pkt, WEIR_CAUSE_QP_ACCESS, access);
	if (pkt->dma_len > WEIR_MAX_MESSAGE)
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	if (pkt->dma_len && !weir_inbound_key_allows(in, pkt, access))
		return weir_inbound_denied(in);
	return WEIR_EXECUTED;
}

static struct weir_cursor weir_inbound_write_cursor(struct weir_inbound *in)
{
	return weir_qp_cursor(in->qp, &in->write, in->offset, WEIR_ACCESS_REMOTE_WRITE);
}

static enum weir_verdict weir_inbound_write(struct weir_inbound *in, const struct weir_packet *pkt)
{
	struct weir_cursor cur = weir_inbound_write_cursor(in);
	bool imm = pkt->flags & WEIR_PKT_IMM;
	enum weir_verdict verdict;
	struct weir_cqe cqe = {};
	u32 left;

	if (pkt->flags & WEIR_PKT_FIRST) {
		verdict = weir_inbound_check(in, pkt, WEIR_ACCESS_REMOTE_WRITE);
		if (verdict)
			return verdict;
		in->write = weir_packet_range(pkt);
	}

	left = le32_to_cpu(in->write.length) - in->offset;
	if (pkt->flags & WEIR_PKT_LAST ? pkt->len != left : pkt->len >= left)
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);

	verdict = imm ? weir_inbound_take_recv(in) : WEIR_EXECUTED;
	if (!verdict)
		verdict = weir_remote_verdict(in, weir_cursor_write(&cur, pkt->payload, pkt->len));
	if (!verdict && imm)
		weir_qp_complete_recv(in->qp, &cqe, pkt, in->offset + pkt->len);
	return verdict;
}

static enum weir_verdict weir_inbound_read(struct weir_inbound *in, const struct weir_packet *pkt,
					   union weir_response *response)
{
	enum weir_verdict verdict;

	if (pkt->len)
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	verdict = weir_inbound_check(in, pkt, WEIR_ACCESS_REMOTE_READ);
	if (verdict || !response)
		return verdict ?: weir_inbound_invalid(in, WEIR_CAUSE_RD_ATOMIC_DEPTH);
	response->range = weir_packet_range(pkt);
	return WEIR_EXECUTED;
}

static u64 weir_atomic_outcome(const void *arg, u64 old)
{
	const struct weir_atomic *op = arg;
	u64 mask = op->swap_add_mask;

	/* With the last bit of each field cleared, no carry can leave a field. */
	if (!op->swap)
		return ((old & ~mask) + (op->swap_add & ~mask)) ^
		       ((old ^ op->swap_add) & mask);
	if ((old ^ op->compare) & op->compare_mask)
		return old;
	return (old & ~mask) | (op->swap_add & mask);
}

/* Apply @op to the word that @pkt names. Without room for its *@old value, only check. */
static enum weir_verdict weir_inbound_modify(struct weir_inbound *in,
					     const struct weir_packet *pkt,
					     const struct weir_atomic *op, u32 access, u64 *old)
{
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(in->qp, &range, 0, access);
	enum weir_mem_status status;

	if (pkt->addr % WEIR_ATOMIC_SIZE)
		return weir_inbound_invalid_at(in, pkt, WEIR_CAUSE_MISALIGNED, access);
	if (!old || !(le32_to_cpu(in->qp->attr.access) & access))
		return weir_inbound_check(in, pkt, access) ?:
		       weir_inbound_invalid(in, WEIR_CAUSE_RD_ATOMIC_DEPTH);

	status = weir_cursor_modify(&cur, weir_atomic_outcome, op, old);
	if (status == WEIR_MEM_MISALIGNED)
		return weir_inbound_invalid_at(in, pkt, WEIR_CAUSE_MISALIGNED, access);
	if (!status)
		weir_count(in->qp->hca, WEIR_CNT_ATOMICS);
	return weir_remote_verdict(in, status);
}

static enum weir_verdict weir_inbound_atomic(struct weir_inbound *in,
					     const struct weir_packet *pkt,
					     union weir_response *response)
{
	if (pkt->len)
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	return weir_inbound_modify(in, pkt, &pkt->atomic, WEIR_ACCESS_REMOTE_ATOMIC,
				   response ? &response->result : NULL);
}

/* An atomic write is a swap that compares no bit, and returns nothing. */
static enum weir_verdict weir_inbound_atomic_write(struct weir_inbound *in,
						   const struct weir_packet *pkt,
						   union weir_response *response)
{
	struct weir_atomic op = { .swap = true, .swap_add_mask = ~0ULL };
	u64 old;

	if (pkt->len != WEIR_ATOMIC_SIZE || pkt->dma_len != WEIR_ATOMIC_SIZE)
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	memcpy(&op.swap_add, pkt->payload, sizeof(op.swap_add));
	return weir_inbound_modify(in, pkt, &op, WEIR_ACCESS_REMOTE_WRITE, response ? &old : NULL);
}

static enum weir_verdict weir_inbound_flush(struct weir_inbound *in, const struct weir_packet *pkt,
					    union weir_response *response)
{
	u32 types = pkt->flush & ~WEIR_FLUSH_WHOLE_MR;
	u32 access = (types & WEIR_FLUSH_GLOBAL ? WEIR_ACCESS_FLUSH : 0) |
		     (types & WEIR_FLUSH_PERSISTENT ? WEIR_ACCESS_PERSIST : 0);
	struct weir_sge range = weir_packet_range(pkt);
	struct weir_cursor cur = weir_qp_cursor(in->qp, &range, 0, access);
	u64 addr, length;

	if (pkt->len || !types || types & ~(WEIR_FLUSH_GLOBAL | WEIR_FLUSH_PERSISTENT))
		return weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	cur.key_only = pkt->flush & WEIR_FLUSH_WHOLE_MR;
	if (!weir_cursor_check(&cur))
		return weir_inbound_denied(in);
	if (response && types & WEIR_FLUSH_PERSISTENT) {
		length = weir_cursor_range(&cur, &addr);
		response->flush = (struct weir_flush) {
			.addr = addr,
			.key = pkt->rkey,
			.pages = min_t(u64, (length + WEIR_PAGE_SIZE - 1) >> WEIR_PAGE_SHIFT, ~0U),
		};
	}
	weir_cursor_end(&cur);

	/* Every CPU sees the earlier WRITEs before the answer can leave. */
	smp_mb();
	return response ? WEIR_EXECUTED : weir_inbound_invalid(in, WEIR_CAUSE_RD_ATOMIC_DEPTH);
}

/* Whether a packet can come at this point of a message, at its size. */
static bool weir_inbound_fits(const struct weir_inbound *in, const struct weir_packet *pkt,
			      u32 kind)
{
	u32 mtu = weir_qp_mtu(in->qp);

	if (in->kind != (pkt->flags & WEIR_PKT_FIRST ? 0 : kind))
		return false;
	return pkt->flags & WEIR_PKT_LAST ? pkt->len <= mtu : pkt->len == mtu;
}

/*
 * Execute the next packet. One of WEIR_PKT_RD_ATOMIC fills in *@response, which comes zeroed.
 * If the transport has no room to answer such a packet, @response is NULL, and the packet
 * is invalid.
 */
enum weir_verdict weir_inbound_execute(struct weir_inbound *in, const struct weir_packet *pkt,
				       union weir_response *response)
{
	u32 kind = pkt->flags & (WEIR_PKT_SEND | WEIR_PKT_WRITE | WEIR_PKT_RD_ATOMIC);
	enum weir_verdict verdict;

	weir_assert_held(&in->qp->lock);

	if (!weir_inbound_fits(in, pkt, kind))
		verdict = weir_inbound_invalid(in, WEIR_CAUSE_REQUEST);
	else if (unlikely(pkt->flags & WEIR_PKT_XRCETH) && !weir_qp_choose_srq(in->qp, pkt))
		verdict = weir_inbound_invalid(in, WEIR_CAUSE_XRC_SRQ);
	else if (kind == WEIR_PKT_SEND)
		verdict = weir_inbound_send(in, pkt);
	else if (kind == WEIR_PKT_WRITE)
		verdict = weir_inbound_write(in, pkt);
	else if (kind == WEIR_PKT_READ)
		verdict = weir_inbound_read(in, pkt, response);
	else if (kind == WEIR_PKT_FLUSH)
		verdict = weir_inbound_flush(in, pkt, response);
	else if (kind == WEIR_PKT_ATOMIC_WRITE)
		verdict = weir_inbound_atomic_write(in, pkt, response);
	else
		verdict = weir_inbound_atomic(in, pkt, response);
	if (verdict)
		return verdict;

	if (pkt->flags & WEIR_PKT_LAST) {
		in->kind = 0;
		in->offset = 0;
	} else {
		in->kind = kind;
		in->offset += pkt->len;
	}
	return WEIR_EXECUTED;
}

/*
 * How many more middle packets the present message can have. Such a packet only has its
 * payload placed at *@to, and is then counted with weir_inbound_skip().
 */
u32 weir_inbound_middles(struct weir_inbound *in, struct weir_cursor *to)
{
	struct weir_qp *qp = in->qp;

	weir_assert_held(&qp->lock);

	if (in->kind == WEIR_PKT_WRITE) {
		*to = weir_inbound_write_cursor(in);
		/* A WRITE's last packet is never empty. */
		return (le32_to_cpu(in->write.length) - in->offset - 1) >> qp->attr.log_mtu;
	}
	*to = weir_recv_cursor(&qp->recv, in->offset);
	return (qp->recv.wr.len - in->offset) >> qp->attr.log_mtu;
}
