// SPDX-License-Identifier: GPL-2.0
/* What the devices of chaos.h may do. It looks after every step of the simulator. */
#include <zlib.h>

#include "chaos.h"

void chaos_trace(const void *data, size_t len)
{
	chaos.digest = (chaos.digest ^ now_ns()) * 0x9e3779b97f4a7c15ULL + crc32(0, data, len);
}

void chaos_revoke(struct region *region)
{
	if (region)
		region->buf->mem->host = NULL;
}

static void revoke_all_of(const struct end *e)
{
	u32 i;

	for (i = 0; i < chaos.nr_regions; i++)
		if (chaos.regions[i]->owner == e)
			chaos_revoke(chaos.regions[i]);
}

static bool unsafe(const struct region *region)
{
	return region && region->unsafe;
}

static bool destroyed(const struct region *region)
{
	return region && region->destroyed;
}

static bool is_write(const struct request *r)
{
	return r->opcode == WEIR_OP_WRITE || r->opcode == WEIR_OP_WRITE_IMM;
}

static void check_written(const struct request *r)
{
	CHECK(buffer_holds(r->remote->buf, r->data));
	chaos_revoke(r->remote);
}

static void request_succeeded(struct end *e)
{
	const struct request *r = &e->requests[e->completed++];

	CHECK(!e->sends_failed && r->opcode != WEIR_OP_CQE_WAIT);
	e->succeeded++;
	tally.succeeded++;

	/* A source is as it was, and a destination has what it asked for. */
	if (r->local)
		CHECK(buffer_holds(r->local->buf, r->data));
	chaos_revoke(r->local);
	if (end_is_reliable(e) && takes_receive(r->opcode))
		CHECK(e->arrived >= e->completed);
	if (end_is_reliable(e) && is_write(r))
		check_written(r);

	if (r->opcode == WEIR_OP_LOCAL_INV) {
		chaos_revoke(r->subject);
		tally.keys_invalidated++;
	} else if (r->opcode == WEIR_OP_REG_MR || r->opcode == WEIR_OP_BIND_MW) {
		r->subject->ready = true;
	}
}

/* The device has finished all before @index, and has made no entry for them. */
static void unsignalled_succeeded(struct end *e, u32 index)
{
	CHECK(index >= e->completed && index <= e->posted);
	while (e->completed < index) {
		CHECK(!e->requests[e->completed].signaled);
		request_succeeded(e);
	}
}

/* A responder is silent if it must refuse a READ response that it has sent before. */
static bool time_out_explained(const struct end *e, const struct request *r)
{
	const struct end *peer = e->peer;

	if (peer->gone || peer->failed || peer->cq_full || peer->side->stopped ||
	    now_ns() < e->unaddressed_until ||
	    (r->opcode == WEIR_OP_READ && unsafe(r->remote)))
		return ++tally.retry_exceeded_otherwise;
	return peer->side != e->side && now_ns() < chaos.partition_end &&
	       ++tally.retry_exceeded_by_partition;
}

static bool error_explained(const struct end *e, const struct request *r, u32 status)
{
	switch (status) {
	case WEIR_WC_LOCAL_PROTECTION:
		tally.local_protection++;
		return unsafe(r->local);
	case WEIR_WC_REMOTE_ACCESS:
		tally.remote_access++;
		return e->peer->failed && (unsafe(r->remote) || destroyed(r->subject));
	case WEIR_WC_REMOTE_OP:
		tally.remote_op++;
		return e->peer->refusal == WEIR_WC_LOCAL_PROTECTION && takes_receive(r->opcode);
	case WEIR_WC_MEMORY_OP:
		tally.memory_op++;
		return !r->local && destroyed(r->subject);
	case WEIR_WC_LOCAL_QP_OP:
		tally.wait_failed++;
		return r->opcode == WEIR_OP_CQE_WAIT && !r->awaited;
	case WEIR_WC_RNR_EXCEEDED:
		tally.rnr_exceeded++;
		return e->rnr_limited && r->early;
	case WEIR_WC_RETRY_EXCEEDED:
		return end_is_reliable(e) && time_out_explained(e, r);
	default:
		return false;
	}
}

static void send_completed(struct end *e, const struct weir_cqe *cqe, u32 status)
{
	const struct request *r;

	CHECK(!e->cq_full);
	unsignalled_succeeded(e, le32_to_cpu(cqe->index));
	CHECK(e->completed < e->posted);
	r = &e->requests[e->completed];
	if (!status) {
		CHECK(r->signaled);
		CHECK_EQ(le32_to_cpu(cqe->length), r->len);
		request_succeeded(e);
		return;
	}

	if (status == WEIR_WC_FLUSHED) {
		e->flushed |= !e->sends_failed;
		tally.flushed++;
	} else if (e->sends_failed || !error_explained(e, r, status)) {
		FAIL("nothing explains status %u of request %u, opcode %u, of QP %#x",
		     status, e->completed, r->opcode, e->qp->number);
	} else {
		e->failed |= end_is_reliable(e);
	}
	e->sends_failed = true;
	e->completed++;
	chaos_revoke(r->local);
}

/* The next request of @from that takes a receive. RC has placed the WRITEs before it. */
static const struct request *next_message(struct end *from)
{
	for (;;) {
		const struct request *r = &from->requests[from->arrived];

		CHECK(from->arrived++ < from->posted);
		if (takes_receive(r->opcode))
			return r;
		if (is_write(r))
			check_written(r);
	}
}

static void message_arrived(struct end *e, struct receive *recv, const struct weir_cqe *cqe)
{
	const struct request *r = next_message(e->peer);

	/* What UC has lost may have left its beginning in the receive. */
	if (!end_is_reliable(e)) {
		while (r->imm != cqe->imm)
			r = next_message(e->peer);
		recv->before = buffer_bytes(recv->region->buf);
	}

	CHECK_EQ(le32_to_cpu(cqe->ctrl) & ~WEIR_PHASE, WEIR_CQE_RECV | recv_cqe_flags(r->opcode));
	CHECK_EQ(le32_to_cpu(cqe->length), r->len);
	if (recv_cqe_flags(r->opcode))
		CHECK_EQ(cqe->imm, r->imm);
	if (is_write(r))
		check_written(r);
	else
		memcpy(recv->before, r->data, r->len);
	CHECK(buffer_holds(recv->region->buf, recv->before));
	if (r->subject) {
		chaos_revoke(r->subject);
		tally.keys_invalidated++;
	}
	tally.received++;
}

static bool refusal_explained(struct end *e, const struct receive *recv, u32 status)
{
	struct end *from = e->peer;
	u32 i = from->arrived;

	if (status == WEIR_WC_LOCAL_PROTECTION)
		return recv->region->destroyed;
	while (i < from->posted && !takes_receive(from->requests[i].opcode))
		i++;
	return status == WEIR_WC_LOCAL_ACCESS && i < from->posted &&
	       (unsafe(from->requests[i].remote) || destroyed(from->requests[i].subject));
}

static void receive_completed(struct end *e, const struct weir_cqe *cqe, u32 status)
{
	u32 index = le32_to_cpu(cqe->index);
	struct receive *recv;

	if (e->shares_receives) {
		CHECK(index >= e->receives_done && index < e->side->srq->ring.index);
		recv = &e->side->shared[index];
		e->side->shared_done++;
	} else {
		CHECK(index == e->receives_done && index < e->receives_posted);
		recv = &e->receives[index];
	}
	CHECK(!recv->done);
	recv->done = true;
	e->receives_done = index + 1;

	CHECK(!e->receives_failed || status == WEIR_WC_FLUSHED);
	if (!status) {
		message_arrived(e, recv, cqe);
	} else if (status == WEIR_WC_FLUSHED) {
		e->flushed = true;
	} else if (refusal_explained(e, recv, status)) {
		e->failed = true;
		e->refusal = status;
		tally.receives_failed++;
	} else {
		FAIL("nothing explains status %u of a receive of QP %#x", status, e->qp->number);
	}
	e->receives_failed = status;
	chaos_revoke(recv->region);
}

static struct end *end_of(const struct side *side, __le32 handle)
{
	struct end *e;

	for_each_end(e)
		if (e->side == side && !e->gone && e->qp->handle == le32_to_cpu(handle))
			return e;
	FAIL("news of a QP that has gone");
}

static void observe_cq(const struct side *side, struct drv_cq *cq)
{
	struct weir_cqe cqe;

	while (drv_cq_poll(cq, &cqe)) {
		u32 status = cqe_status(&cqe);

		CHECK(!side->stopped);
		chaos_trace(&cqe, sizeof(cqe));
		if (le32_get_bits(cqe.ctrl, WEIR_CQE_RECV))
			receive_completed(end_of(side, cqe.handle), &cqe, status);
		else
			send_completed(end_of(side, cqe.handle), &cqe, status);
	}
}

static bool may_be_denied(const struct end *e)
{
	u32 i;

	for (i = e->succeeded; i < e->posted; i++)
		if (unsafe(e->requests[i].remote))
			return true;
	return false;
}

static bool overrun_explained(const struct side *side, u32 handle)
{
	struct end *e;

	for_each_end(e)
		if (e->side == side && e->cq_full && e->qp->send_cq->handle == handle)
			return true;
	return false;
}

static void observe_event(const struct side *side, const struct weir_eqe *eqe)
{
	u32 type = le32_get_bits(eqe->ctrl, WEIR_EQE_TYPE);
	struct end *e;

	chaos_trace(eqe, sizeof(*eqe));
	switch (type) {
	case WEIR_EVENT_CQ_OVERRUN:
		CHECK(overrun_explained(side, le32_to_cpu(eqe->handle)));
		tally.cqs_overrun++;
		break;
	case WEIR_EVENT_SRQ_FATAL:
		CHECK(side->srq_broken);
		tally.srqs_broken++;
		break;
	case WEIR_EVENT_QP_LAST_RECEIVE:
		e = end_of(side, eqe->handle);
		CHECK(e->shares_receives);
		e->flushed = true;
		break;
	case WEIR_EVENT_QP_FATAL:
		e = end_of(side, eqe->handle);
		CHECK(e->cq_full || (e->shares_receives && side->srq_broken));
		e->failed = true;
		break;
	case WEIR_EVENT_QP_ACCESS:
		e = end_of(side, eqe->handle);
		CHECK(may_be_denied(e->peer));
		e->failed = true;
		break;
	default:
		FAIL("nothing explains event %u", type);
	}
}

static void observe_end(struct end *e)
{
	if (e->qp->recv_cq != e->side->cq)
		observe_cq(e->side, e->qp->recv_cq);
	if (e->qp->send_cq != e->side->cq)
		observe_cq(e->side, e->qp->send_cq);
	if (e->gone)
		return;

	if (!e->cq_full)
		unsignalled_succeeded(e, drv_ring_dev_index(&e->qp->sq));
	if (e->flushed && !e->failed && !e->cq_full)
		FAIL("nothing explains why QP %#x is flushed", e->qp->number);
	if ((e->flushed || e->failed) && !e->closed) {
		e->closed = true;
		revoke_all_of(e);
	}
}

void chaos_observe(void)
{
	struct weir_eqe eqe;
	struct side *side;
	struct end *e;

	for (side = chaos.sides; side < chaos.sides + ARRAY_SIZE(chaos.sides); side++) {
		while (drv_eq_poll(side->dev, WEIR_ASYNC_VECTOR, &eqe))
			observe_event(side, &eqe);
		observe_cq(side, side->cq);
	}
	for_each_end(e)
		if (e->exists)
			observe_end(e);
}

void chaos_run(u64 ns)
{
	u64 end = now_ns() + ns;

	while (sim_timer_next() && sim_timer_next()->when <= end) {
		time_step();
		chaos_observe();
	}
	sim_run(end - now_ns());
}

/* It has just been reset or destroyed. That completes a shared receive, and no more. */
void chaos_end_gone(struct end *e)
{
	u32 completed = e->completed, received = e->receives_done;

	observe_cq(e->side, e->qp->recv_cq);
	observe_cq(e->side, e->qp->send_cq);
	CHECK(e->completed == completed && (e->shares_receives || e->receives_done == received));
	tally.abandoned += e->posted - e->completed;
	e->gone = true;
	revoke_all_of(e);
}

/* With no QP left on it, each receive that the SRQ gave out has come back. */
void chaos_check_shared(const struct side *side)
{
	if (side->srq)
		CHECK_EQ(side->shared_done, drv_ring_dev_index(&side->srq->ring));
}

/* Atomics that have failed may have run too, but only in order. */
static void check_word(const struct end *e)
{
	u64 word = buffer_word(e->peer->word->buf);
	u32 i;

	for (i = e->succeeded; i <= e->posted; i++)
		if (word == chaos_word_after(e, i))
			return;
	FAIL("the atomics of QP %#x have left %#llx", e->qp->number, word);
}

/* Once all is at rest. */
void chaos_check_end(struct end *e)
{
	check_word(e);
	if (e->gone || e->cq_full)
		return;

	CHECK_EQ(e->completed, e->posted);
	CHECK_EQ(drv_qp_state(e->qp),
		 e->failed ? WEIR_QPS_ERR : e->sends_failed ? WEIR_QPS_SQE : WEIR_QPS_RTS);
	if (e->failed && !e->shares_receives)
		CHECK_EQ(e->receives_done, e->receives_posted);
}
