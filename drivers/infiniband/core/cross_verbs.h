/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The core as a cross-channel device. Each work queue is a ring of copies of its requests.
 * Those that may run go to the provider's QP, all signalled, and complete to a private CQ.
 * From there they are retired in order, to a CQ of ours that counts them. A completion
 * stays in its request's slot until it is polled, so our CQs cannot overrun.
 *
 * The order of locks is a QP's, and then a CQ's or a target's. One queue reaches another
 * only through that one's work item, so no two QPs are ever locked together.
 */
#ifndef RDMA_CROSS_VERBS_PRIV_H
#define RDMA_CROSS_VERBS_PRIV_H

#include <rdma/cross_verbs.h>

#include "ext_priv.h"

struct rdma_cc_cq {
	struct ib_cq *ibcq;		/* the consumer's handle; the provider never fills it */
	struct kref ref;		/* the consumer's, and one for each wait */
	enum ib_poll_context poll_ctx;
	bool counter;
	struct work_struct work;	/* calls the handlers */
	struct rdma_cc_target marks;

	/* Protects the rest, and the @node of requests and waiters. */
	spinlock_t lock;
	u64 count;
	u64 first_error;		/* its position from 1, or U64_MAX */
	bool dead;
	struct list_head completions;
	struct list_head waiters;	/* by threshold */
};

struct rdma_cc_waiter {
	struct list_head node;
	u64 threshold;
	struct work_struct *work;
};

struct rdma_cc_wqe {
	union {
		struct ib_send_wr send;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_reg_wr reg;
		struct ib_recv_wr recv;
	};
	struct ib_cqe cqe;
	u64 wr_id;			/* the consumer's */
	bool signalled;
	bool done;			/* @wc has its result */
	struct ib_wc wc;
	struct list_head node;		/* in its CQ, until it is polled */

	/* Of a wait or an enable, with a reference until it is retired */
	struct rdma_cc_cq *wait_cq;
	struct rdma_cc_queue *enable;
	struct rdma_cc_threshold threshold;
};

/* Requests are counted from the last reset: @freed <= @retired <= @begun <= @posted. */
struct rdma_cc_queue {
	struct rdma_cc_qp *qp;
	struct rdma_cc_cq *cq;
	struct ib_cq *private_cq;
	bool managed;
	u32 depth;
	u32 size;			/* of the ring: a power of two */
	u32 max_sge;
	u32 max_inline;
	struct rdma_cc_wqe *wqes;
	struct ib_sge *sges;
	u8 *inline_data;
	u64 posted, begun, retired, freed;

	/* The lock of the marks also protects the rest. */
	struct rdma_cc_target marks;
	u64 enabled;
	u64 released;			/* receives that the provider has been given */
	struct list_head enablers;	/* waiters for @released */
	bool dead;
};

enum rdma_cc_state {
	RDMA_CC_RUNNING,
	RDMA_CC_FAILING,		/* the work is to move the provider's QP to ERR */
	RDMA_CC_FLUSHING,
	RDMA_CC_STOPPED,		/* it is being reset or destroyed */
};

struct rdma_cc_qp {
	struct ib_qp *ibqp;
	struct kref ref;		/* the consumer's, and one for each enable */
	struct list_head node;		/* among all of them */
	struct rdma_cm_id *id;
	void (*destroy)(struct rdma_cm_id *id);
	void (*event_handler)(struct ib_event *event, void *context);
	bool fatal;			/* the provider has reported its error state */
	bool cross_channel;
	bool signal_all;
	struct work_struct work;
	struct rdma_cc_waiter waiter;

	/* Protects the rest, but for what the queues say. */
	spinlock_t lock;
	enum rdma_cc_state state;
	bool before_rts;		/* as far as rdma_cc_modify_qp() has seen */
	struct rdma_cc_sequence sequence;
	struct rdma_cc_queue sq, rq;
};

static inline struct rdma_cc_qp *to_cc_qp(const struct ib_qp *ibqp)
{
	const struct rdma_cc_queue *sq = ibqp->send_cq->cq_context;

	return sq->qp;
}

static inline struct rdma_cc_wqe *rdma_cc_wqe(const struct rdma_cc_queue *q, u64 index)
{
	return &q->wqes[index & (q->size - 1)];
}

/* cross_cq.c */
struct rdma_cc_cq *to_cc_cq(const struct ib_cq *ibcq);
void rdma_cc_cq_put(struct rdma_cc_cq *cq);
void rdma_cc_cq_add(struct rdma_cc_cq *cq, struct rdma_cc_wqe *wqe);
bool rdma_cc_cq_has(struct rdma_cc_cq *cq, struct rdma_cc_wqe *wqe);
void rdma_cc_cq_remove(struct rdma_cc_cq *cq, struct list_head *node);
void rdma_cc_cq_deliver(struct rdma_cc_cq *cq);
bool rdma_cc_cq_wait(struct rdma_cc_cq *cq, struct rdma_cc_waiter *waiter, u64 threshold,
		     enum ib_wc_status *status);

/* cross_queue.c */
void rdma_cc_qp_put(struct rdma_cc_qp *qp);
void rdma_cc_run(struct rdma_cc_qp *qp);
void rdma_cc_queue_reset(struct rdma_cc_queue *q, bool dead);
void rdma_cc_completed(struct ib_cq *cq, struct ib_wc *wc);

#endif /* RDMA_CROSS_VERBS_PRIV_H */
