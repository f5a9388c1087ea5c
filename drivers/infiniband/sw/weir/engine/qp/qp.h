/* SPDX-License-Identifier: GPL-2.0 */
/* What every QP has, whatever its transport: queues, a path, attributes and a state. */
#ifndef WEIR_ENGINE_QP_QP_H
#define WEIR_ENGINE_QP_QP_H

#include "engine/base/streak.h"
#include "engine/queue/recv.h"
#include "engine/wire/impair.h"

#define WEIR_GSI_QP		1
/* The answer to a page fault ends such a wait early. */
#define WEIR_PAGE_WAIT_NS	100000000

struct weir_qp;

/* Middle packets that a QP expects next, and that need nothing but their payload placed. */
struct weir_prediction {
	u32 packets;		/* at most */
	u32 psn;		/* of the first */
	struct weir_cursor to;
};

/* When the QP goes on looking at a process's send queue by itself; see doorbell.c. */
struct weir_sq_poll {
	struct weir_qp *qp;
	struct weir_task task;
	struct weir_streak streak;
	u64 due;		/* the next look */
	u32 late;		/* by so many nanoseconds was the last one */
	u32 head;		/* at the last look */
	u32 doorbells;		/* since then */
	u8 patience;		/* the looks in vain that are left */
};

/**
 * struct weir_transport - what differs between RC, UC and UD
 * @opcodes: the work requests that it has
 * @alloc: a new QP, at the start of the transport's own structure
 * @quiesce: Optional. A command is about to end its connection.
 * @destroy: Optional. It is in RESET, and is about to be freed.
 * @enter: it is about to go to state @to. *@resources is memory for RTR to take, and
 *	then what RESET leaves to be freed.
 * @stop: it has entered ERR, and must give up all that others may be waiting for
 * @query: fill in the PSNs
 * @send: go on with the send queue, in RTS or SQD
 * @is_busy: Optional. Whether packets of the requester are in flight.
 * @check_timer: Optional. The send task runs, in RTS or SQD, perhaps for its timer.
 * @recv_posted: Optional. A doorbell may be the one that weir_qp_has_recv() has asked for.
 * @resume: Optional. The page fault of this queue's side has been answered
 * @receive: take a sound packet that is for this QP, in its state and from its peer
 * @predict: Optional. It has just received a middle packet. It may fill in the empty
 *	prediction, of packets that differ from that one only in PSN and payload.
 * @confirm: so many of those have been placed. It does what receiving them would have.
 * @receive_end: Optional. A run of such packets has ended.
 *
 * All but @alloc, @quiesce and @destroy are called with the QP locked.
 */
struct weir_transport {
	u32 opcodes;
	struct weir_qp *(*alloc)(const struct weir_qp_init *init);
	void (*quiesce)(struct weir_qp *qp);
	void (*destroy)(struct weir_qp *qp);
	void (*enter)(struct weir_qp *qp, enum weir_qp_state to, void **resources);
	void (*stop)(struct weir_qp *qp);
	void (*query)(struct weir_qp *qp, struct weir_qp_attr *attr);
	void (*send)(struct weir_qp *qp);
	bool (*is_busy)(struct weir_qp *qp);
	void (*check_timer)(struct weir_qp *qp);
	void (*recv_posted)(struct weir_qp *qp);
	void (*resume)(struct weir_qp *qp, struct weir_wq *wq);
	void (*receive)(struct weir_qp *qp, const struct weir_packet *pkt);
	void (*predict)(struct weir_qp *qp, const struct weir_packet *pkt,
			struct weir_prediction *next);
	void (*confirm)(struct weir_qp *qp, bool responses, u32 packets);
	void (*receive_end)(struct weir_qp *qp);
};

struct weir_qp {
	struct weir_object obj;
	enum weir_qp_type type;
	struct weir_hca *hca;
	const struct weir_transport *transport;
	u32 owner;
	u8 flags;
	u8 wire;		/* the top bits of its opcodes */
	/* An XRC target has that of the last request, and its PD, under the lock. */
	struct weir_srq *srq;
	struct weir_accessor accessor;
	struct weir_event_source events;
	struct weir_task send_task;
	u32 xrc_domain;

	/* Its peer's number plus 1 while it has one. Senders read this with no lock. */
	u32 peer_plus_1;
	/* The cause of the peer's NAK, if the peer is on this host. It too takes no lock. */
	u8 hint;
	/* Nor does this: a doorbell has been left to the send task. */
	bool rung;

	/* Protects the rest. In RESET, the data path touches nothing else. */
	struct weir_lock lock;
	enum weir_qp_state state;
	struct weir_victim faults;
	/* In SQD: sends are in flight, and an event is to mark their end. */
	bool draining;
	bool drained_event;
	bool closing;		/* from quiesce() until its command has run, or been refused */
	struct weir_qp_attr attr;
	struct weir_path path;
	struct weir_wq_parent queues;
	struct weir_wq sq;
	struct weir_waiter waiter;
	struct weir_wq rq;
	struct weir_recv recv;
	struct weir_reason reason;
	struct weir_sq_poll *poll;	/* NULL for the kernel */

	struct weir_rcu rcu;
};

enum weir_tx_result {
	WEIR_TX_QUEUED,
	WEIR_TX_WAIT,		/* the sender is in line, and its task will be run */
	WEIR_TX_AGAIN,		/* after weir_qp_backoff() */
	WEIR_TX_BAD_KEY,	/* the cursor has left a refusal */
};

static inline struct weir_qp *weir_qp_find(struct weir_hca *hca, u32 number)
{
	return weir_table_entry(&hca->qps, number, struct weir_qp);
}

static inline bool weir_qp_is_datagram(const struct weir_qp *qp)
{
	return qp->type == WEIR_QPT_UD || qp->type == WEIR_QPT_GSI;
}

static inline bool weir_qp_is_reliable(const struct weir_qp *qp)
{
	return qp->wire == WEIR_WIRE_RC || qp->wire == WEIR_WIRE_XRC;
}

/* Where the requests of @wq complete. An XRC target may have no such CQ. */
static inline struct weir_cq *weir_qp_cq(const struct weir_qp *qp, const struct weir_wq *wq)
{
	return wq->cq || !qp->srq ? wq->cq : qp->srq->xrc_cq;
}

/* How long the requester or the responder, by its @wq, waits for memory. */
static inline u64 weir_qp_backoff(const struct weir_wq *wq)
{
	return weir_page_fault_is_pending(&wq->page_fault) ? WEIR_PAGE_WAIT_NS : WEIR_TX_BACKOFF_NS;
}

/* Whether it goes on with the sends that it has begun. */
static inline bool weir_qp_is_sending(const struct weir_qp *qp)
{
	return qp->state == WEIR_QPS_RTS || qp->state == WEIR_QPS_SQD;
}

static inline u32 weir_qp_mtu(const struct weir_qp *qp)
{
	return 1U << qp->attr.log_mtu;
}

/* The PSNs that a message takes. */
static inline u32 weir_qp_packets(const struct weir_qp *qp, u32 len)
{
	return len ? ((len - 1) >> qp->attr.log_mtu) + 1 : 1;
}

/* The payload of packet @i of a message. */
static inline u32 weir_qp_payload(const struct weir_qp *qp, u32 len, u32 i)
{
	return min(len - (i << qp->attr.log_mtu), weir_qp_mtu(qp));
}

static inline struct weir_cursor weir_qp_cursor(struct weir_qp *qp, const struct weir_sge *sge,
						u32 offset, u32 access)
{
	return weir_wq_cursor(access & WEIR_ACCESS_BY_PEER ? &qp->rq : &qp->sq, &qp->accessor, sge,
			      offset, access);
}

/* For the payload of a SEND or WRITE. */
static inline struct weir_cursor weir_qp_wr_cursor(struct weir_qp *qp,
						   const struct weir_send_wr *wr, u32 offset)
{
	struct weir_cursor cur = weir_qp_cursor(qp, wr->sge, offset, 0);

	if (wr->ctrl & WEIR_DESC_INLINE)
		cur.data = wr->data;
	return cur;
}

/*
 * A connected QP's packets do not name their sender, so any QP with the peer's address
 * could pose as the peer. For a sender on this host we know better.
 */
static inline bool weir_qp_has_other_peer(struct weir_hca *hca, u32 number, u32 sender)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	u32 peer = qp ? READ_ONCE(qp->peer_plus_1) : 0;

	return peer && peer != sender + 1;
}

/* With no @turn, the packets do not wait for room in the host. */
static inline struct weir_tx weir_qp_tx(struct weir_qp *qp, struct weir_turn *turn)
{
	u32 dest_qp = le32_to_cpu(qp->attr.dest_qp);

	weir_assert_held(&qp->lock);

	return (struct weir_tx) {
		.hca = qp->hca,
		.path = &qp->path,
		.qpn = qp->obj.number,
		.dest_qp = dest_qp,
		.budget = WEIR_TX_BUDGET,
		.txq = weir_path_txq(qp->hca, &qp->path),
		.turn = turn,
		.faults = qp->faults.selection ? &qp->faults : NULL,
		.memalloc = qp->accessor.kernel,
		.short_cuts = weir_path_has_short_cuts(qp->hca, &qp->path) && !qp->faults.selection,
		.rejected = qp->path.loopback &&
			    weir_qp_has_other_peer(qp->hca, dest_qp, qp->obj.number),
	};
}

/* Add a packet with the next @pkt->len bytes of @payload. */
static inline enum weir_tx_result weir_qp_transmit(struct weir_tx *tx,
						   const struct weir_packet *pkt,
						   struct weir_cursor *payload)
{
	u8 *room = weir_tx_begin(tx, pkt);
	enum weir_mem_status status;

	if (!room)
		return tx->waits ? WEIR_TX_WAIT : WEIR_TX_AGAIN;
	if (pkt->len) {
		status = weir_cursor_read(payload, room, pkt->len,
					  tx->short_cuts ? NULL : &tx->crc);
		if (status)
			return status == WEIR_MEM_NOT_READY ? WEIR_TX_AGAIN : WEIR_TX_BAD_KEY;
	}
	if (unlikely(tx->faults))
		weir_tx_commit_impaired(tx, pkt, room);
	else
		weir_tx_commit(tx, room, pkt->len);
	return WEIR_TX_QUEUED;
}

/* A packet from the peer of a connected QP goes no further. */
static inline void weir_qp_drop(struct weir_qp *qp, enum weir_counter cause)
{
	weir_count(qp->hca, cause);
	trace_weir_drop(qp->hca->guid, qp->obj.number, qp->path.av.dgid, cause, 1);
}

/* reason.c */
void weir_qp_explain(struct weir_qp *qp, const struct weir_wq *wq, enum weir_cause cause);
void weir_qp_forget_reason(struct weir_qp *qp);
void weir_qp_give_hint(struct weir_qp *qp, enum weir_cause cause);
void weir_qp_take_hint(struct weir_hca *hca, const struct weir_hint *hint);

/* inject.c */
void weir_port_event(struct weir_hca *hca);
void weir_qp_strike(struct weir_qp *qp, struct weir_wq *wq, u32 types);
enum weir_cause weir_qp_draw(struct weir_qp *qp, struct weir_wq *wq);
bool __weir_qp_draw_send(struct weir_qp *qp, u32 index, enum weir_cause *cause);

/* The sound send at @index is to begin. A fault may set *@cause, or with false stop the QP. */
static inline bool weir_qp_draw_send(struct weir_qp *qp, u32 index, enum weir_cause *cause)
{
	return likely(!qp->faults.selection) || __weir_qp_draw_send(qp, index, cause);
}

/* Whether a fault hides the receives from the message that has come. */
static inline bool weir_qp_draw_rnr(struct weir_qp *qp)
{
	return unlikely(qp->faults.selection) &&
	       weir_faults_draw(qp->hca, &qp->faults, BIT(WEIR_FAULT_RNR)).types;
}

/* qp.c */
void weir_qp_unlock(struct weir_qp *qp);
void weir_qp_enter_error(struct weir_qp *qp);
void weir_qp_fail(struct weir_qp *qp, const char *what);
void weir_qp_fail_send(struct weir_qp *qp, enum weir_cause cause);
void weir_qp_fail_recv(struct weir_qp *qp, enum weir_cause cause);
bool weir_qp_has_send(struct weir_qp *qp, u32 index);
enum weir_cause weir_qp_fetch_send(struct weir_qp *qp, u32 index, struct weir_send_wr *wr);
bool weir_qp_choose_srq(struct weir_qp *qp, const struct weir_packet *pkt);
bool weir_qp_has_recv(struct weir_qp *qp);
bool weir_qp_take_recv(struct weir_qp *qp, u32 min_len, enum weir_cause *cause);
void weir_qp_complete_recv(struct weir_qp *qp, struct weir_cqe *cqe,
			   const struct weir_packet *last, u32 len);

#endif /* WEIR_ENGINE_QP_QP_H */
