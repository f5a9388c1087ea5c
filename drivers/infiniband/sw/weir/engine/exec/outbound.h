/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The work requests that a connected QP has begun and not completed. This part orders
 * them, runs the local ones, and places their responses. Which of their packets go, and
 * when they are done, is for the transport to say.
 */
#ifndef WEIR_ENGINE_EXEC_OUTBOUND_H
#define WEIR_ENGINE_EXEC_OUTBOUND_H

#include "engine/qp/qp.h"

/*
 * What is kept of such a request. To send it again, or to place READ data, the engine
 * fetches the descriptor anew and checks it against this.
 */
struct weir_wqe {
	u32 psn;		/* the first, or the next if it uses none */
	union {
		u32 len;
		u32 key;	/* while it is @deferred */
	};
	u8 opcode;
	u8 cause;		/* of a failure, to report when its turn comes */
	u8 keyed_sge;		/* its SGE count, or 0 if none names an MR */
	bool signaled:1;
	bool deferred:1;	/* a fenced LOCAL_INV, which runs when it is the oldest */
};

/* It has the requests from sq.tail to sq.head. */
struct weir_outbound {
	struct weir_qp *qp;
	struct weir_wqe *wqes;
	u32 mask;
	u8 nr_rd_atomics;
	u8 nr_messages;
	u8 nr_deferred;

	/* The scatter list of the READ or atomic at sq.tail. */
	bool sge_valid;
	struct weir_sge sge[WEIR_MAX_SGE];
};

static inline struct weir_wqe *weir_outbound_wqe(const struct weir_outbound *out, u32 index)
{
	return &out->wqes[index & out->mask];
}

static inline struct weir_wqe *weir_outbound_oldest(const struct weir_outbound *out)
{
	return weir_outbound_wqe(out, out->qp->sq.tail);
}

/* The PSN after the last of a work request. */
static inline u32 weir_wqe_end(const struct weir_qp *qp, const struct weir_wqe *wqe)
{
	return wqe->psn +
	       (weir_op_in(wqe->opcode, WEIR_OPS_LOCAL) ? 0 : weir_qp_packets(qp, wqe->len));
}

/* Where packet @i of the response to the oldest request goes, once @sge_valid is set. */
static inline struct weir_cursor weir_outbound_cursor(struct weir_outbound *out, u32 i)
{
	return weir_qp_cursor(out->qp, out->sge, i << out->qp->attr.log_mtu,
			      WEIR_ACCESS_LOCAL_WRITE);
}

void weir_outbound_init(struct weir_outbound *out, struct weir_qp *qp, struct weir_wqe *wqes,
			u32 nr_wqes);
void weir_outbound_reset(struct weir_outbound *out);
struct weir_wqe *weir_outbound_load(struct weir_outbound *out, u32 index, u32 psn,
				    struct weir_send_wr *wr);
bool weir_outbound_place(struct weir_outbound *out, const struct weir_packet *pkt, u32 i);
void weir_outbound_refused(struct weir_outbound *out, enum weir_cause cause);
void weir_outbound_complete(struct weir_outbound *out);

#endif /* WEIR_ENGINE_EXEC_OUTBOUND_H */
