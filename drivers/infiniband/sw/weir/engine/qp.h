/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs, and the parts of the transport that work on them. */
#ifndef WEIR_ENGINE_QP_H
#define WEIR_ENGINE_QP_H

#include "cq.h"
#include "srq.h"
#include "tx.h"

#define WEIR_GSI_QP		1
#define WEIR_MIN_SEND_LOG_STRIDE 6
#define WEIR_MIN_RECV_LOG_STRIDE 5
/* The most PSNs that a requester has unacknowledged, READ responses included. */
#define WEIR_WINDOW		256
/* Of the work requests that it may have begun and not completed. */
#define WEIR_LOG_MAX_FLIGHT	7

/* A send or receive queue. */
struct weir_wq {
	struct weir_ring ring;
	struct weir_cq *cq;
	u32 tail;		/* the oldest descriptor that is not finished */
	bool need_kick;		/* as we last wrote it */
	bool managed;
	u64 finished;		/* the tail, not wrapped */
	u64 enabled;		/* how far it may run if @managed; under gate_lock */
};

/* A send descriptor: our own copy, checked. */
struct weir_send_wr {
	struct weir_send_desc desc;
	union {
		struct weir_sge sge[WEIR_MAX_SGE];
		u8 data[WEIR_MAX_INLINE];
	};
	u32 ctrl;
	u32 len;
	u8 opcode;
	u8 nr_sge;
};

/* The receive descriptor of the message that is coming in, likewise. */
struct weir_recv_wr {
	struct weir_sge sge[WEIR_MAX_SGE];
	u32 len;
	__le32 tag;
};

/*
 * What the requester keeps of a work request in flight. To send it again, or to
 * place READ data, it fetches the descriptor anew and checks it against this.
 */
struct weir_flight {
	u32 psn;		/* the first, or the next if it uses none */
	u32 len;
	u32 rkey;		/* READ and atomics */
	u8 opcode;
	u8 status;		/* a failure, to report when its turn comes */
	u8 keyed_sge;		/* its SGE count, or 0 if none names an MR */
	bool signaled;
};

/* In ring order: sq.tail <= cur <= head. In PSN order: una <= psn <= high. */
struct weir_requester {
	u32 head;		/* the next descriptor to take in */
	u32 cur;		/* the one that @psn belongs to */

	u32 una;		/* the oldest PSN that is not acknowledged */
	u32 psn;		/* the next to send */
	u32 high;		/* the first that was never sent */
	u32 rewound;		/* where we last went back to */
	u32 asked;		/* the PSN after the last that asked for an answer */

	u32 read_wrs;		/* READs and atomics in flight */
	u32 read_requests;	/* and the unanswered requests for their parts */
	u8 retries;		/* used since the last progress */
	u8 rnr_retries;
	u8 inquiries;

	/* When the pause ends or, without one, the ACK is overdue; or 0. */
	u64 deadline;
	bool paused;

	/* The scatter list of the READ at sq.tail. */
	bool read_sge_valid;
	struct weir_sge read_sge[WEIR_MAX_SGE];
};

/* A WEIR_PKT_FETCH that the responder took on. It stays, for replay, a while. */
struct weir_read {
	union {
		struct weir_sge range;	/* empty for a flush or an atomic write */
		u64 result;	/* of an atomic */
	};
	u32 psn;
	u32 msn;
	u32 first;		/* the packet that this response began with */
	u32 next;		/* the packet to send next */
	u32 end;		/* the packet after this response's last */
	u32 unsent;		/* the first packet that has never gone */
	u32 kind;		/* its WEIR_PKT_* bit, or 0 if never used */
};

struct weir_responder {
	u32 psn;		/* the one that we expect */
	u32 msn;
	bool established;

	/* The message that is coming in. @kind is a WEIR_PKT_* bit, or 0. */
	u32 kind;
	u32 offset;
	struct weir_sge write;
	struct weir_recv_wr recv;
	bool recv_taken;	/* from an SRQ, and not yet completed */

	/* What to say once all READ responses have gone. */
	bool reply_due;
	u8 syndrome;
	/* The peer has been told to go back to @psn; it needs telling only once. */
	bool gap_reported;
	/* The reply is our last. Then this fails the receive, unless it is 0. */
	bool failing;
	u8 recv_status;

	/* The last @nr_reads READs, oldest at @read_next. */
	struct weir_read *reads;
	u8 nr_reads;
	u8 read_next;
	/* No READ but the newest so many has responses to send. */
	u8 read_backlog;
};

/* See pace.c. Times are 0 if they are not set. */
struct weir_pace {
	u32 window;
	u32 wary;		/* packets to go until the last trouble is forgotten */
	u32 delivered;		/* packets since the last loss */
	u32 credit;		/* towards a larger window */

	u32 recover;		/* the PSNs before this are too old to time */
	u32 timed;		/* the ACK for all before this ends a round trip */
	u64 sent_at;		/* which began then */
	u64 rtt;
	u64 probe_at;
	u8 backoff;

	bool congested;		/* a CNP has made the window less than full */
	u32 before_cut;		/* packets from before that, and still in flight */
	u32 reply_room;		/* packets of READ data, until @next_reply */
	u64 next_reply;
	u64 next_cut;
	u64 next_cnp;
};

struct weir_qp {
	struct weir_object obj;
	struct weir_hca *hca;
	enum weir_qp_type type;
	u32 owner;
	u32 flags;
	u32 groups;		/* that it is in; the control path's */
	struct weir_srq *srq;
	struct weir_domain domain;
	struct weir_event_source events;
	/* Requests and READ responses are two streams, each with its own CPU. */
	struct weir_task send_task;
	struct weir_task reply_task;
	struct weir_task pace_task;

	/* What other QPs' enables touch: @resets, and @enabled of both queues. */
	struct weir_lock gate_lock;
	u32 resets;

	/* Its peer's number plus 1 while it has one. Senders read this with no lock. */
	u32 hears;

	/* Protects the rest. In RESET, the data path touches nothing else. */
	struct weir_lock lock;
	enum weir_qp_state state;
	/* A queue or CQ is unusable. weir_qp_unlock() acts on it. */
	bool broken;
	/* In SQD: sends are in flight, and an event is to mark their end. */
	bool draining;
	bool drained_event;
	struct weir_waiter waiter;
	struct weir_qp_attr attr;
	struct weir_path path;
	struct weir_wq sq;
	struct weir_wq rq;
	struct weir_requester req;
	struct weir_responder resp;
	struct weir_pace pace;

	struct weir_rcu rcu;
	/* The requester's, if it is connected. */
	u32 flight_mask;
	struct weir_flight flight[];
};

static inline struct weir_qp *weir_qp_find(struct weir_hca *hca, u32 number)
{
	return weir_table_entry(&hca->qps, number, struct weir_qp);
}

static inline bool weir_qp_is_datagram(const struct weir_qp *qp)
{
	return qp->type == WEIR_QPT_UD || qp->type == WEIR_QPT_GSI;
}

/* Whether it goes on with the sends that it has begun. */
static inline bool weir_qp_is_sending(const struct weir_qp *qp)
{
	return qp->state == WEIR_QPS_RTS || qp->state == WEIR_QPS_SQD;
}

static inline bool weir_op_is_atomic(u8 opcode)
{
	return opcode >= WEIR_OP_CMP_SWAP && opcode <= WEIR_OP_MASKED_FETCH_ADD;
}

/* Whether only a response of its own, and no ACK, can complete it. */
static inline bool weir_op_fetches(u8 opcode)
{
	return opcode >= WEIR_OP_READ && opcode <= WEIR_OP_ATOMIC_WRITE;
}

static inline bool weir_op_is_cross(u8 opcode)
{
	return opcode >= WEIR_OP_CQE_WAIT && opcode <= WEIR_OP_RECV_ENABLE;
}

static inline bool weir_op_is_local(u8 opcode)
{
	return opcode == WEIR_OP_REG_MR || opcode == WEIR_OP_LOCAL_INV ||
	       opcode == WEIR_OP_BIND_MW || weir_op_is_cross(opcode);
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

static inline struct weir_cursor weir_qp_cursor(struct weir_qp *qp,
						const struct weir_sge *sge,
						u32 offset, u32 access)
{
	return (struct weir_cursor) {
		.hca = qp->hca,
		.domain = &qp->domain,
		.access = access,
		.sge = sge,
		.offset = offset,
	};
}

static inline struct weir_tx weir_qp_tx(struct weir_qp *qp)
{
	return (struct weir_tx) {
		.hca = qp->hca,
		.path = &qp->path,
		.qpn = qp->obj.number,
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.budget = WEIR_TX_BUDGET,
		.unreliable = qp->type == WEIR_QPT_UD || qp->type == WEIR_QPT_UC,
		.vital = qp->owner == WEIR_OWNER_KERNEL,
	};
}

/* A packet from the peer of a connected QP goes no further. */
static inline void weir_qp_drop(struct weir_qp *qp, enum weir_counter cause)
{
	weir_count(qp->hca, cause);
	trace_weir_drop(qp->hca->guid, qp->obj.number, qp->path.av.dgid, cause, 1);
}

/* qp.c. Of what follows, all that takes a QP wants it locked, but for the kick. */
enum weir_cmd_status weir_qp_create(struct weir_hca *hca,
				    const struct weir_qp_init *init,
				    u32 *number);
enum weir_cmd_status weir_qp_destroy(struct weir_hca *hca, u32 number);
void weir_qp_kick(struct weir_qp *qp);
void weir_qp_unlock(struct weir_qp *qp);
void weir_qp_reset(struct weir_qp *qp);
void weir_qp_flush(struct weir_qp *qp);
void weir_qp_fail(struct weir_qp *qp, const char *cause);
void weir_qp_fail_send(struct weir_qp *qp);

/* qp_attr.c */
enum weir_cmd_status weir_qp_modify(struct weir_hca *hca, u32 number,
				    const struct weir_qp_attr *attr);
enum weir_cmd_status weir_qp_query(struct weir_hca *hca, u32 number,
				   struct weir_qp_attr *attr);

/* wq.c */
bool weir_sq_poll(struct weir_qp *qp, u32 index);
void weir_sq_defer(struct weir_qp *qp);
void weir_wq_flush(struct weir_qp *qp, struct weir_wq *wq, u32 budget);
enum weir_wc_status weir_sq_fetch(struct weir_qp *qp, u32 index,
				  struct weir_send_wr *wr);
bool weir_sq_names_key(struct weir_qp *qp, u32 index, u32 nr_sge, u32 key);
struct weir_cursor weir_sq_cursor(struct weir_qp *qp,
				  const struct weir_send_wr *wr, u32 offset);
void weir_sq_complete(struct weir_qp *qp, enum weir_wc_status status, u32 len,
		      bool signaled);
enum weir_wc_status weir_recv_fetch(struct weir_qp *qp,
				    const struct weir_ring *ring, u32 index, u32 least);
bool weir_rq_take(struct weir_qp *qp, u32 least, enum weir_wc_status *status);
struct weir_cursor weir_rq_cursor(struct weir_qp *qp, u32 offset,
				  struct weir_domain *domain);
bool weir_rq_scatter(struct weir_qp *qp, u32 offset, const u8 *data, u32 len);
void weir_rq_complete(struct weir_qp *qp, struct weir_cqe *cqe,
		      const struct weir_packet *last, u32 len);
void weir_rq_fail(struct weir_qp *qp, enum weir_wc_status status);
bool weir_qp_scatter(struct weir_qp *qp, const struct weir_sge *sge, u32 offset,
		     u32 access, const u8 *data, u32 len);

/* srq.c */
bool weir_srq_take(struct weir_qp *qp, u32 least, enum weir_wc_status *status);

/* cross.c */
void weir_cross_init(struct weir_qp *qp);
void weir_cross_reset(struct weir_qp *qp);
bool weir_cross_run(struct weir_qp *qp, const struct weir_send_wr *wr,
		    enum weir_wc_status *status);
void weir_cross_cancel_wait(struct weir_qp *qp);
enum weir_cmd_status weir_cross_query(struct weir_hca *hca, u32 number,
				      struct weir_hold_attr *attr);
bool weir_gate_open(struct weir_qp *qp, const struct weir_wq *wq, u32 index);

/* group.c, which needs no QP locked */
enum weir_cmd_status weir_group_attach(struct weir_hca *hca, u32 number,
				       const u8 *gid);
enum weir_cmd_status weir_group_detach(struct weir_hca *hca, u32 number,
				       const u8 *gid);
void weir_group_detach_all(struct weir_qp *qp);
struct weir_member *weir_group_next(struct weir_hca *hca, const u8 *gid,
				    const struct weir_member *after);

/* request.c and ack.c: the requester, of RC and UC */
#define WEIR_READ_PART		(WEIR_WINDOW / 2)

static inline struct weir_flight *weir_flight(struct weir_qp *qp, u32 index)
{
	return &qp->flight[index & qp->flight_mask];
}

u32 weir_flight_end(const struct weir_qp *qp, const struct weir_flight *f);
enum weir_wc_status weir_flight_fetch(struct weir_qp *qp, u32 index,
				      struct weir_send_wr *wr);
void weir_req_run(struct weir_qp *qp);
void weir_req_retire(struct weir_qp *qp);
void weir_req_progress(struct weir_qp *qp, u32 psn);
void weir_req_rewind(struct weir_qp *qp, const char *cause);
void weir_req_pause(struct weir_qp *qp, u64 ns);
void weir_req_check_deadline(struct weir_qp *qp);
void weir_req_receive(struct weir_qp *qp, const struct weir_packet *pkt);

/* direct.c */
u32 weir_direct_send(struct weir_qp *qp, const struct weir_send_wr *wr, u32 i, u32 packets);

/* pace.c */
void weir_pace_lost(struct weir_qp *qp);
void weir_pace_acked(struct weir_qp *qp, u32 psn);
void weir_pace_watch(struct weir_qp *qp);
void weir_pace_unwatch(struct weir_pace *pace);
void weir_pace_check_probe(struct weir_qp *qp);
void weir_pace_send_cnp(struct weir_qp *qp);
void weir_pace_receive_cnp(struct weir_qp *qp);
u32 weir_pace_reply_budget(struct weir_qp *qp);
void weir_pace_hurry(struct weir_qp *qp);
void weir_pace_replied(struct weir_qp *qp, u32 packets);

/* respond.c and reply.c: the responder, likewise */
void weir_resp_receive(struct weir_qp *qp, const struct weir_packet *pkt);
struct weir_read *weir_resp_add_read(struct weir_qp *qp, u32 kind, u32 len);
void weir_resp_replay(struct weir_qp *qp, const struct weir_packet *pkt,
		      u32 psn);
void weir_resp_run(struct weir_qp *qp);
void weir_resp_run_if_room(struct weir_qp *qp);

static inline struct weir_sge weir_packet_range(const struct weir_packet *pkt)
{
	return (struct weir_sge) {
		.addr = cpu_to_le64(pkt->addr),
		.length = cpu_to_le32(pkt->dma_len),
		.key = cpu_to_le32(pkt->rkey),
	};
}

/* ud.c */
void weir_ud_run(struct weir_qp *qp);
void weir_ud_receive(struct weir_qp *qp, const struct weir_packet *pkt,
		     const struct weir_burst *burst, u32 size);

#endif /* WEIR_ENGINE_QP_H */
