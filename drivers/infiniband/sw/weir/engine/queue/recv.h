/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The receive context: where the message that is coming in goes. Its queue, CQ and
 * PD are looked up once, when the message begins, and nothing later asks the QP.
 */
#ifndef WEIR_ENGINE_QUEUE_RECV_H
#define WEIR_ENGINE_QUEUE_RECV_H

#include "srq.h"

/* Where a message gets its receive from: @srq if that is set, and else @rq. */
struct weir_recv_source {
	struct weir_wq *rq;
	struct weir_srq *srq;
	struct weir_cq *cq;
	struct weir_accessor accessor;
};

struct weir_recv {
	struct weir_wq_parent *parent;
	struct weir_recv_source source;
	bool off_ring;		/* @wr has left an SRQ, and has not been completed */
	bool drawn;		/* @wr has had its chance of a fault */
	struct weir_recv_wr wr;
};

bool weir_recv_take(struct weir_recv *recv, const struct weir_recv_source *source, u32 min_len,
		    enum weir_cause *cause);
void weir_recv_complete(struct weir_recv *recv, struct weir_cqe *cqe, bool solicited);
void weir_recv_fail(struct weir_recv *recv, enum weir_cause cause);
void weir_recv_flush(struct weir_recv *recv);
void weir_recv_forget(struct weir_recv *recv, const struct weir_srq *srq);

static inline struct weir_cursor weir_recv_cursor(struct weir_recv *recv, u32 offset)
{
	return weir_wq_cursor(recv->source.rq, &recv->source.accessor, recv->wr.sge, offset,
			      WEIR_ACCESS_LOCAL_WRITE);
}

/* Place @len bytes at @offset of a receive that is long enough. */
static inline enum weir_mem_status weir_recv_place(struct weir_recv *recv, u32 offset,
						   const u8 *data, u32 len)
{
	struct weir_cursor cur = weir_recv_cursor(recv, offset);

	return weir_cursor_write(&cur, data, len);
}

#endif /* WEIR_ENGINE_QUEUE_RECV_H */
