/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's send and receive queues, with the gates of managed ones. */
#ifndef WEIR_ENGINE_QUEUE_WQ_H
#define WEIR_ENGINE_QUEUE_WQ_H

#include "engine/mem/cursor.h"
#include "cq.h"
#include "desc.h"

/* What queues know of the QP that they serve. */
struct weir_wq_parent {
	struct weir_hca *hca;
	const struct weir_object *qp;
	struct weir_lock *lock;		/* protects @broken, and its queues but for their gates */
	struct weir_task *task;		/* runs the send queue, and goes on with a flush */
	u32 handle;
	enum weir_cause broken;		/* why a queue or CQ is unusable, if one is */
};

/* How far a managed queue may run. Other QPs move it, without the lock of this one. */
struct weir_gate {
	struct weir_lock lock;
	u32 resets;
	u64 enabled;
};

struct weir_wq {
	struct weir_wq_parent *parent;
	struct weir_ring ring;
	struct weir_cq *cq;
	u32 tail;		/* the oldest descriptor that is not finished */
	u32 head;		/* the first that has not begun; the tail in a receive queue */
	bool is_recv;
	bool need_kick;		/* as we last wrote it */
	bool polled;		/* so a kick can wait */
	bool managed;
	u8 injected_status;	/* of WEIR_CAUSE_INJECTED */
	struct weir_page_fault page_fault;	/* of the requester, or of the responder */
	u64 finished;		/* the tail, not wrapped */
	struct weir_gate gate;

	/*
	 * The last thing that the requester, or for a receive queue the responder, has refused.
	 * It becomes the QP's reason if that then fails for the same cause.
	 */
	struct weir_reason refusal;
};

void weir_wq_init(struct weir_wq *wq, struct weir_wq_parent *parent, bool is_recv, bool managed);
void weir_wq_start(struct weir_wq *wq);
void weir_wq_reset(struct weir_wq *wq);
bool weir_wq_is_posted(struct weir_wq *wq, u32 index);
bool weir_wq_watch(struct weir_wq *wq, u32 index);
void weir_wq_need_kick(struct weir_wq *wq, bool need);
void weir_wq_set_polled(struct weir_wq *wq, bool polled);
__le32 weir_wq_advance(struct weir_wq *wq);
enum weir_wc_status weir_wq_status(const struct weir_wq *wq, enum weir_cause cause);
void weir_wq_complete(struct weir_wq *sq, enum weir_cause cause, u32 len, bool signaled);
void weir_wq_flush(struct weir_wq *wq, u32 budget);
void weir_wq_report(struct weir_wq_parent *parent, struct weir_cq *cq, struct weir_cqe *cqe,
		    bool solicited);

bool weir_gate_is_open(struct weir_wq *wq, u32 index);
bool weir_gate_enable(struct weir_wq *wq, u32 resets, u64 threshold);
void weir_gate_query(struct weir_wq *wq, struct weir_gate_attr *attr);

/* A QP lacks the ring of a queue that an SRQ stands in for, or that XRC leaves out. */
static inline bool weir_wq_has_ring(const struct weir_wq *wq)
{
	return wq->ring.pages;
}

/* A cursor that tells @wq of what it is refused, and of the pages that it lacks. */
static inline struct weir_cursor weir_wq_cursor(struct weir_wq *wq,
						const struct weir_accessor *accessor,
						const struct weir_sge *sge, u32 offset, u32 access)
{
	return (struct weir_cursor) {
		.hca = wq->parent->hca,
		.accessor = accessor,
		.access = access,
		.sge = sge,
		.offset = offset,
		.refusal = &wq->refusal,
		.fault = &wq->page_fault,
	};
}

/* For the control word of a completion that has failed. */
static inline __le32 weir_wq_error_bits(const struct weir_wq *wq, enum weir_cause cause)
{
	return le32_encode_bits(weir_wq_status(wq, cause), WEIR_CQE_STATUS) |
	       le32_encode_bits(cause, WEIR_CQE_CAUSE);
}

static inline void weir_wq_refuse_key(struct weir_wq *wq, enum weir_cause cause, u32 key)
{
	wq->refusal = (struct weir_reason) {
		.cause = cause,
		.flags = WEIR_REASON_KEY,
		.key = cpu_to_le32(key),
	};
}

static inline bool weir_wq_is_enabled(struct weir_wq *wq, u32 index)
{
	return likely(!wq->managed) || weir_gate_is_open(wq, index);
}

#endif /* WEIR_ENGINE_QUEUE_WQ_H */
