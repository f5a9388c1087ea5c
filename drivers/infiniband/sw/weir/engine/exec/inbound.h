/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The execution of a connected QP's inbound requests. The transport hands each packet
 * over once and in order, and turns the verdict into an answer. No PSN is known here.
 */
#ifndef WEIR_ENGINE_EXEC_INBOUND_H
#define WEIR_ENGINE_EXEC_INBOUND_H

#include "engine/qp/qp.h"

enum weir_verdict {
	WEIR_EXECUTED,
	/* After these two, the same packet may be offered again. */
	WEIR_NO_RECEIVE,
	WEIR_NOT_READY,
	/* These three leave a @cause. */
	WEIR_INVALID_REQUEST,
	WEIR_ACCESS_VIOLATION,
	WEIR_RECEIVE_ERROR,	/* the receive that it took is to fail */
};

struct weir_inbound {
	struct weir_qp *qp;
	bool established;
	u8 cause;		/* of the last verdict that has one */

	/* The message that is coming in. @kind is WEIR_PKT_SEND, WEIR_PKT_WRITE or 0. */
	u32 kind;
	u32 offset;
	struct weir_sge write;
};

/* What a flush has yet to make persistent, before it is answered. */
struct weir_flush {
	u64 addr;
	u32 key;
	u32 pages;		/* the last may reach beyond the region */
};

/* What the response to a WEIR_PKT_RD_ATOMIC is made from. */
union weir_response {
	struct weir_sge range;	/* of a READ */
	struct weir_flush flush;
	u64 result;		/* of an atomic */
};

/* Forget the message that is coming in. A receive that it took serves the next one. */
static inline void weir_inbound_abandon(struct weir_inbound *in)
{
	in->kind = 0;
	in->offset = 0;
}

static inline void weir_inbound_reset(struct weir_inbound *in, struct weir_qp *qp)
{
	*in = (struct weir_inbound) { .qp = qp };
}

/* A request has come from the peer. */
static inline void weir_inbound_establish(struct weir_inbound *in)
{
	struct weir_qp *qp = in->qp;

	if (qp->state == WEIR_QPS_RTR && !in->established)
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_ESTABLISHED);
	in->established = true;
}

enum weir_verdict weir_inbound_execute(struct weir_inbound *in, const struct weir_packet *pkt,
				       union weir_response *response);
u32 weir_inbound_middles(struct weir_inbound *in, struct weir_cursor *to);

static inline void weir_inbound_skip(struct weir_inbound *in, u32 packets)
{
	in->offset += packets << in->qp->attr.log_mtu;
}

#endif /* WEIR_ENGINE_EXEC_INBOUND_H */
