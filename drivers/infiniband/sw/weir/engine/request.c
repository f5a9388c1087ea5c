// SPDX-License-Identifier: GPL-2.0
/* The requester's way out: from descriptors to packets. ack.c is its way in. */
#include "qp.h"

/* Within a message, ask for an ACK so often in a window, so that it slides. */
#define WEIR_ACKS_A_WINDOW	4
/* Fewer middle packets are not worth waiting for the first one's ACK. */
#define WEIR_DIRECT_LEAST	30
#define WEIR_TIMEOUT_UNIT_NS	4096ULL
/* Each waits twice as long for its answer as the one before: half a second in all. */
#define WEIR_INQUIRIES		8
#define WEIR_INQUIRY_NS		2000000ULL

/* The PSN after the last of a work request. */
u32 weir_flight_end(const struct weir_qp *qp, const struct weir_flight *f)
{
	return f->psn +
	       (weir_op_is_local(f->opcode) ? 0 : weir_qp_packets(qp, f->len));
}

/* Fetch a descriptor again. It must still fit the PSNs that it was given. */
enum weir_wc_status weir_flight_fetch(struct weir_qp *qp, u32 index,
				      struct weir_send_wr *wr)
{
	const struct weir_flight *f = weir_flight(qp, index);

	if (weir_sq_fetch(qp, index, wr) || wr->opcode != f->opcode ||
	    wr->len != f->len)
		return WEIR_WC_LOCAL_QP_OP;
	return WEIR_WC_SUCCESS;
}

/* Whether a work request in flight still needs the key that @wr invalidates. */
static bool weir_req_key_busy(struct weir_qp *qp, const struct weir_send_wr *wr)
{
	u32 key = le32_to_cpu(wr->desc.key), i;

	for (i = qp->sq.tail; i != qp->req.head; i++) {
		const struct weir_flight *f = weir_flight(qp, i);

		if (wr->opcode == WEIR_OP_LOCAL_INV) {
			if (f->keyed_sge &&
			    weir_sq_names_key(qp, i, f->keyed_sge, key))
				return true;
		} else if (weir_op_fetches(f->opcode) && f->rkey == key) {
			return true;
		}
	}
	return false;
}

/* Whether @wr must wait for earlier work, whose completion brings us back. */
static bool weir_req_held(struct weir_qp *qp, const struct weir_send_wr *wr)
{
	bool fence = wr->ctrl & WEIR_DESC_FENCE;

	if (wr->opcode == WEIR_OP_LOCAL_INV)
		return fence ? qp->sq.tail != qp->req.head :
			       weir_req_key_busy(qp, wr);
	if (!qp->req.read_wrs)
		return false;
	/* The peer could not replay a lost READ response from a dead key. */
	return fence ||
	       (wr->opcode == WEIR_OP_SEND_INV && weir_req_key_busy(qp, wr));
}

static enum weir_wc_status weir_req_local_op(struct weir_qp *qp,
					     const struct weir_send_wr *wr)
{
	u32 key = le32_to_cpu(wr->desc.key);
	bool done;

	if (wr->opcode == WEIR_OP_REG_MR)
		done = weir_mr_register(qp->hca, &qp->domain, key, &wr->desc.reg);
	else if (wr->opcode == WEIR_OP_BIND_MW)
		done = weir_mw_bind(qp->hca, &qp->domain, key, &wr->desc.bind);
	else
		done = weir_mr_invalidate(qp->hca, &qp->domain, key, false);
	return done ? WEIR_WC_SUCCESS : WEIR_WC_MEMORY_OP;
}

static u8 weir_wr_keyed_sge(const struct weir_send_wr *wr)
{
	u32 i;

	for (i = 0; i < wr->nr_sge; i++)
		if (wr->sge[i].key != cpu_to_le32(WEIR_LOCAL_DMA_KEY))
			return wr->nr_sge;
	return 0;
}

/*
 * Take the next descriptor in. This happens once for each, with all before it
 * sent, so here is where a local operation runs and never runs again.
 */
static bool weir_req_admit(struct weir_qp *qp, struct weir_send_wr *wr)
{
	struct weir_requester *req = &qp->req;
	enum weir_wc_status status;

	if (req->head - qp->sq.tail > qp->flight_mask ||
	    !weir_sq_poll(qp, req->head))
		return false;

	status = weir_sq_fetch(qp, req->head, wr);
	if (!status && weir_req_held(qp, wr))
		return false;
	if (!status && weir_op_is_cross(wr->opcode)) {
		if (!weir_cross_run(qp, wr, &status))
			return false;
	} else if (!status && weir_op_is_local(wr->opcode)) {
		status = weir_req_local_op(qp, wr);
	}

	*weir_flight(qp, req->head++) = (struct weir_flight) {
		.psn = req->psn,
		.len = wr->len,
		.rkey = le32_to_cpu(wr->desc.rdma.rkey),
		.opcode = wr->opcode,
		.status = status,
		.keyed_sge = weir_wr_keyed_sge(wr),
		.signaled = wr->ctrl & WEIR_DESC_SIGNALED,
	};
	if (weir_op_fetches(wr->opcode))
		req->read_wrs++;
	return true;
}

/* All before @psn has gone at least once. */
static void weir_req_sent(struct weir_requester *req, u32 psn)
{
	if (weir_before(req->high, psn))
		req->high = psn;
}

/*
 * The key of a packet has died since it was first sent. That is no error if only its
 * ACK was lost: iSER's target invalidates a command's key with its answer. So ask the
 * peer how far it has got, with an empty WRITE that it must take for a duplicate.
 */
static bool weir_req_inquire(struct weir_qp *qp, struct weir_tx *tx)
{
	struct weir_requester *req = &qp->req;
	const struct weir_packet pkt = {
		.opcode = WEIR_WIRE_RC | WEIR_WIRE_WRITE_ONLY,
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.psn = req->una - 1,
		.ack_req = true,
	};

	if (!weir_before(req->psn, req->high) || req->inquiries == WEIR_INQUIRIES)
		return false;
	weir_tx_packet(tx, &pkt, NULL);
	weir_req_pause(qp, WEIR_INQUIRY_NS << req->inquiries++);
	return true;
}

/* Send @pkt as the next PSN, of which it stands for @psns. */
static bool weir_req_emit(struct weir_qp *qp, struct weir_tx *tx,
			  struct weir_packet *pkt, struct weir_cursor *payload,
			  u32 psns)
{
	struct weir_requester *req = &qp->req;
	u32 window = qp->pace.window, end = req->psn + psns;

	/* Wait for the window only if an answer will come to open it. */
	if (tx->budget <= 0 || (end - req->una > window && weir_before(req->una, req->asked)))
		return false;
	/*
	 * Not at the window's edge: each such ACK would leave another edge behind,
	 * until the window slid a packet at a time.
	 */
	if (qp->type == WEIR_QPT_RC && end - req->asked >= window / WEIR_ACKS_A_WINDOW)
		pkt->ack_req = true;

	pkt->dest_qp = le32_to_cpu(qp->attr.dest_qp);
	pkt->psn = req->psn;
	switch (weir_tx_packet(tx, pkt, payload)) {
	case WEIR_TX_NO_BUFFER:
		weir_req_pause(qp, WEIR_TX_BACKOFF_NS);
		return false;
	case WEIR_TX_BAD_KEY:
		if (!weir_req_inquire(qp, tx))
			weir_flight(qp, req->cur)->status = WEIR_WC_LOCAL_PROTECTION;
		return false;
	case WEIR_TX_QUEUED:
		break;
	}

	if (weir_before(req->psn, req->high))
		weir_count(qp->hca, WEIR_CNT_RETRANSMITS);
	req->psn = end;
	if (pkt->ack_req || qp->type == WEIR_QPT_UC)
		req->asked = end;
	weir_req_sent(req, end);
	if (qp->type == WEIR_QPT_UC)
		req->una = req->psn;
	return true;
}

static u8 weir_req_wire_op(const struct weir_qp *qp, u8 opcode, bool first,
			   bool last)
{
	/* By opcode, then: middle, first, last, only. */
	static const u8 ops[][4] = {
		[WEIR_OP_SEND] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST, WEIR_WIRE_SEND_ONLY },
		[WEIR_OP_SEND_IMM] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST_IMM, WEIR_WIRE_SEND_ONLY_IMM },
		[WEIR_OP_SEND_INV] = {
			WEIR_WIRE_SEND_MIDDLE, WEIR_WIRE_SEND_FIRST,
			WEIR_WIRE_SEND_LAST_INV, WEIR_WIRE_SEND_ONLY_INV },
		[WEIR_OP_WRITE] = {
			WEIR_WIRE_WRITE_MIDDLE, WEIR_WIRE_WRITE_FIRST,
			WEIR_WIRE_WRITE_LAST, WEIR_WIRE_WRITE_ONLY },
		[WEIR_OP_WRITE_IMM] = {
			WEIR_WIRE_WRITE_MIDDLE, WEIR_WIRE_WRITE_FIRST,
			WEIR_WIRE_WRITE_LAST_IMM, WEIR_WIRE_WRITE_ONLY_IMM },
	};

	return (qp->type == WEIR_QPT_UC ? WEIR_WIRE_UC : WEIR_WIRE_RC) |
	       ops[opcode][first + 2 * last];
}

/* Send packets of a SEND or WRITE from @i on. Returns true if it gets to @end. */
static bool weir_req_send_packets(struct weir_qp *qp, struct weir_tx *tx,
				  const struct weir_send_wr *wr, u32 i, u32 end)
{
	struct weir_cursor cur = weir_sq_cursor(qp, wr, i << qp->attr.log_mtu);
	bool solicited = wr->ctrl & WEIR_DESC_SOLICITED &&
			 wr->opcode != WEIR_OP_WRITE;
	u32 count = weir_qp_packets(qp, wr->len);
	struct weir_packet pkt = {
		.addr = le64_to_cpu(wr->desc.rdma.addr),
		.rkey = le32_to_cpu(wr->opcode == WEIR_OP_SEND_INV ?
				    wr->desc.key : wr->desc.rdma.rkey),
		.dma_len = wr->len,
		.imm = wr->desc.imm,
	};

	for (; i < end; i++) {
		bool last = i == count - 1;

		pkt.opcode = weir_req_wire_op(qp, wr->opcode, !i, last);
		pkt.len = weir_qp_payload(qp, wr->len, i);
		pkt.solicited = last && solicited;
		pkt.ack_req = qp->type == WEIR_QPT_RC && i == end - 1;
		if (!weir_req_emit(qp, tx, &pkt, &cur, 1))
			break;
	}
	weir_cursor_end(&cur);
	return i == end;
}

/* The direct path begins where a packet has asked for an ACK, and that has come. */
static bool weir_req_send_direct(struct weir_qp *qp, struct weir_tx *tx,
				 const struct weir_send_wr *wr, u32 i, u32 count)
{
	struct weir_requester *req = &qp->req;
	u32 done;

	if (!i) {
		weir_req_send_packets(qp, tx, wr, 0, 1);
		return false;
	}
	if (req->una != req->psn)
		return false;

	done = weir_direct_send(qp, wr, i, min_t(u32, count - 1 - i, tx->budget));
	if (done) {
		tx->budget -= done;
		req->asked = req->psn + done;
		weir_req_sent(req, req->asked);
		weir_req_progress(qp, req->asked);
	}
	return weir_req_send_packets(qp, tx, wr, i + done, count);
}

/* Go on with a SEND or WRITE. Returns true once its last packet has gone. */
static bool weir_req_send_message(struct weir_qp *qp, struct weir_tx *tx,
				  const struct weir_send_wr *wr, u32 i)
{
	u32 count = weir_qp_packets(qp, wr->len);

	if (qp->path.loopback && qp->hca->tuning.same_host && qp->type == WEIR_QPT_RC &&
	    count - i > WEIR_DIRECT_LEAST && (!i || qp->req.asked == qp->req.psn))
		return weir_req_send_direct(qp, tx, wr, i, count);
	return weir_req_send_packets(qp, tx, wr, i, count);
}

static bool weir_req_emit_fetch(struct weir_qp *qp, struct weir_tx *tx,
				struct weir_packet *pkt,
				struct weir_cursor *payload, u32 psns)
{
	pkt->ack_req = true;
	if (qp->req.read_requests >= qp->attr.max_rd_atomic ||
	    !weir_req_emit(qp, tx, pkt, payload, psns))
		return false;
	qp->req.read_requests++;
	return true;
}

/* Masks that change nothing are left out, so that any peer understands. */
static bool weir_req_send_atomic(struct weir_qp *qp, struct weir_tx *tx,
				 const struct weir_send_wr *wr)
{
	const struct weir_desc_atomic *desc = &wr->desc.atomic;
	bool swap = wr->opcode == WEIR_OP_CMP_SWAP ||
		    wr->opcode == WEIR_OP_MASKED_CMP_SWAP;
	u64 plain = weir_atomic_plain_mask(swap);
	struct weir_packet pkt = {
		.opcode = swap ? WEIR_WIRE_CMP_SWAP : WEIR_WIRE_FETCH_ADD,
		.addr = le64_to_cpu(desc->remote.addr),
		.rkey = le32_to_cpu(desc->remote.rkey),
		.atomic.swap_add = le64_to_cpu(desc->swap_add),
		.atomic.compare = swap ? le64_to_cpu(desc->compare) : 0,
		.atomic.swap_add_mask = le64_to_cpu(desc->swap_add_mask),
		.atomic.compare_mask = swap ? le64_to_cpu(desc->compare_mask) : 0,
	};

	/* A field ends at the top bit whether or not the mask says so. */
	if (!swap && pkt.atomic.swap_add_mask == BIT_ULL(63))
		pkt.atomic.swap_add_mask = plain;
	if (wr->opcode >= WEIR_OP_MASKED_CMP_SWAP &&
	    (pkt.atomic.swap_add_mask != plain || pkt.atomic.compare_mask != plain))
		pkt.opcode |= WEIR_WIRE_MASKED;
	return weir_req_emit_fetch(qp, tx, &pkt, NULL, 1);
}

/* A flush or an atomic write. Each is answered as an empty READ is. */
static bool weir_req_send_placement(struct weir_qp *qp, struct weir_tx *tx,
				    const struct weir_send_wr *wr)
{
	struct weir_cursor payload = { .data = wr->desc.store.data };
	struct weir_packet pkt = {
		.addr = le64_to_cpu(wr->desc.rdma.addr),
		.rkey = le32_to_cpu(wr->desc.rdma.rkey),
	};

	if (wr->opcode == WEIR_OP_FLUSH) {
		pkt.opcode = WEIR_WIRE_FLUSH;
		pkt.flush = le32_to_cpu(wr->desc.flush.flags);
		pkt.dma_len = le32_to_cpu(wr->desc.flush.length);
	} else {
		pkt.opcode = WEIR_WIRE_ATOMIC_WRITE;
		pkt.len = WEIR_ATOMIC_SIZE;
		pkt.dma_len = WEIR_ATOMIC_SIZE;
	}
	return weir_req_emit_fetch(qp, tx, &pkt, &payload, 1);
}

/*
 * Nothing acknowledges READ responses, so we pace them by asking for a long READ
 * in parts. The parts have fixed bounds: a responder replays a request only if
 * it lies within one that it has seen.
 */
static bool weir_req_send_read(struct weir_qp *qp, struct weir_tx *tx,
			       const struct weir_send_wr *wr, u32 i)
{
	u32 count = weir_qp_packets(qp, wr->len);
	struct weir_packet pkt = {
		.opcode = WEIR_WIRE_RC | WEIR_WIRE_READ,
		.rkey = le32_to_cpu(wr->desc.rdma.rkey),
	};

	while (i < count) {
		u32 psns = min_t(u32, count - i,
				 WEIR_READ_PART - i % WEIR_READ_PART);
		u32 offset = i << qp->attr.log_mtu;

		pkt.addr = le64_to_cpu(wr->desc.rdma.addr) + offset;
		pkt.dma_len = min(wr->len - offset, psns << qp->attr.log_mtu);
		if (!weir_req_emit_fetch(qp, tx, &pkt, NULL, psns))
			return false;
		i += psns;
	}
	return true;
}

/* Work on the request at req.cur. Returns true if all of it has gone. */
static bool weir_req_step(struct weir_qp *qp, struct weir_tx *tx)
{
	struct weir_requester *req = &qp->req;
	struct weir_flight *f = weir_flight(qp, req->cur);
	bool fresh = req->cur == req->head;
	struct weir_send_wr wr;

	if (fresh && !weir_req_admit(qp, &wr))
		return false;
	if (f->status)
		return false;
	if (weir_op_is_local(f->opcode)) {
		tx->budget--;
		return true;
	}

	if (!fresh) {
		f->status = weir_flight_fetch(qp, req->cur, &wr);
		if (f->status)
			return false;
	}
	if (f->opcode == WEIR_OP_READ)
		return weir_req_send_read(qp, tx, &wr, req->psn - f->psn);
	if (weir_op_is_atomic(f->opcode))
		return weir_req_send_atomic(qp, tx, &wr);
	if (weir_op_fetches(f->opcode))
		return weir_req_send_placement(qp, tx, &wr);
	return weir_req_send_message(qp, tx, &wr, req->psn - f->psn);
}

static void weir_req_pump(struct weir_qp *qp)
{
	struct weir_tx tx = weir_qp_tx(qp);
	bool more = true;

	while (more && tx.budget > 0 && weir_qp_is_sending(qp)) {
		more = weir_req_step(qp, &tx);
		if (more)
			qp->req.cur++;
		weir_req_retire(qp);
	}
	weir_tx_flush(&tx);
	if (unlikely(tx.lost) && qp->type == WEIR_QPT_RC)
		weir_pace_lost(qp);
	if (tx.budget <= 0)
		weir_task_schedule(&qp->send_task);
}

/*
 * Send what can be sent. While packets are in flight, more may follow only from
 * the same CPU: from another they could overtake, which the peer treats as loss.
 * UC never knows that they have arrived, so it never moves.
 */
void weir_req_run(struct weir_qp *qp)
{
	struct weir_requester *req = &qp->req;

	if (req->paused)
		return;

	if (qp->type == WEIR_QPT_RC && req->una == req->high)
		weir_task_move_here(&qp->send_task);
	if (weir_task_at_home(&qp->send_task) && !weir_plat_crowded(qp->hca->plat))
		weir_req_pump(qp);
	else if (req->cur != req->head || weir_sq_poll(qp, req->head))
		weir_task_schedule(&qp->send_task);

	/* After going back, the time runs only once something has gone again. */
	if (!weir_qp_is_sending(qp) || req->una == req->psn || !qp->attr.timeout)
		return;
	if (!req->deadline) {
		req->deadline = weir_now() +
				(WEIR_TIMEOUT_UNIT_NS << qp->attr.timeout);
		weir_task_schedule_at(&qp->send_task, req->deadline);
	}
	if (unlikely(qp->pace.wary) && !req->paused && qp->hca->tuning.adaptive)
		weir_pace_watch(qp);
}
