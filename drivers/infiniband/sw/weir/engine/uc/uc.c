// SPDX-License-Identifier: GPL-2.0
/* The unreliable connection: a send is done when it has left, and a gap loses a message. */
#include "engine/exec/inbound.h"
#include "engine/exec/outbound.h"
#include "engine/exec/segment.h"
#include "uc.h"

/* So many PSNs before the expected one are duplicates. */
#define WEIR_UC_HISTORY		65536

struct weir_uc {
	struct weir_qp qp;
	u32 snd_nxt;
	u32 rcv_nxt;
	struct weir_turn turn;
	struct weir_inbound in;
	struct weir_outbound out;
	struct weir_wqe wqe;
};

static struct weir_uc *to_weir_uc(struct weir_qp *qp)
{
	return container_of(qp, struct weir_uc, qp);
}

static struct weir_qp *weir_uc_alloc(const struct weir_qp_init *init)
{
	struct weir_uc *uc = weir_alloc(sizeof(*uc));

	if (!uc)
		return NULL;
	uc->turn.task = &uc->qp.send_task;
	weir_inbound_reset(&uc->in, &uc->qp);
	weir_outbound_init(&uc->out, &uc->qp, &uc->wqe, 1);
	return &uc->qp;
}

static void weir_uc_stop(struct weir_qp *qp)
{
	weir_turn_leave(&to_weir_uc(qp)->turn);
}

static void weir_uc_enter(struct weir_qp *qp, enum weir_qp_state to, void **resources)
{
	struct weir_uc *uc = to_weir_uc(qp);

	if (to == WEIR_QPS_RESET) {
		weir_uc_stop(qp);
		uc->snd_nxt = 0;
		uc->rcv_nxt = 0;
		weir_inbound_reset(&uc->in, qp);
		weir_outbound_reset(&uc->out);
	} else if (to == WEIR_QPS_RTR) {
		uc->rcv_nxt = le32_to_cpu(qp->attr.rq_psn);
	} else if (to == WEIR_QPS_RTS && qp->state == WEIR_QPS_RTR) {
		uc->snd_nxt = le32_to_cpu(qp->attr.sq_psn);
	}
}

static void weir_uc_query(struct weir_qp *qp, struct weir_qp_attr *attr)
{
	attr->rq_psn = cpu_to_le32(to_weir_uc(qp)->rcv_nxt & WEIR_PSN_MASK);
	attr->sq_psn = cpu_to_le32(to_weir_uc(qp)->snd_nxt & WEIR_PSN_MASK);
}

/* Go on with the oldest request. Returns true if all of it has gone. */
static bool weir_uc_send_one(struct weir_uc *uc, struct weir_tx *tx)
{
	enum weir_tx_result result = WEIR_TX_QUEUED;
	struct weir_qp *qp = &uc->qp;
	struct weir_segmenter seg;
	struct weir_send_wr wr;
	u32 i;

	if (!weir_outbound_load(&uc->out, qp->sq.tail, uc->snd_nxt, &wr))
		return false;
	if (weir_op_in(uc->wqe.opcode, WEIR_OPS_LOCAL)) {
		tx->budget--;
		return true;
	}

	i = uc->snd_nxt - uc->wqe.psn;
	weir_segmenter_begin(&seg, qp, &wr, i);
	for (; i < seg.count && tx->budget > 0; i++, uc->snd_nxt++) {
		weir_segmenter_next(&seg, i, 1);
		seg.pkt.psn = uc->snd_nxt;
		result = weir_qp_transmit(tx, &seg.pkt, &seg.payload);
		if (result)
			break;
	}
	weir_segmenter_end(&seg);

	if (result == WEIR_TX_AGAIN)
		weir_task_schedule_at(&qp->send_task, weir_now() + weir_qp_backoff(&qp->sq));
	else if (result == WEIR_TX_BAD_KEY)
		uc->wqe.cause = qp->sq.refusal.cause;
	return i == seg.count;
}

static void weir_uc_send_here(struct weir_uc *uc)
{
	struct weir_qp *qp = &uc->qp;
	struct weir_tx tx = weir_qp_tx(qp, &uc->turn);
	bool more = true;

	while (more && tx.budget > 0 && weir_qp_is_sending(qp)) {
		more = weir_uc_send_one(uc, &tx);
		if (more || (qp->sq.tail != qp->sq.head && uc->wqe.cause))
			weir_outbound_complete(&uc->out);
	}
	weir_tx_end(&tx);
	if (!tx.waits)
		weir_turn_leave(&uc->turn);
	if (tx.budget <= 0)
		weir_task_schedule(&qp->send_task);
}

/* UC never knows that its packets have arrived, so it always sends from one CPU. */
static void weir_uc_send(struct weir_qp *qp)
{
	if (weir_task_is_local(&qp->send_task))
		weir_uc_send_here(to_weir_uc(qp));
	else if (qp->sq.tail != qp->sq.head || weir_qp_has_send(qp, qp->sq.head))
		weir_task_schedule(&qp->send_task);
}

static void weir_uc_lose_message(struct weir_uc *uc, enum weir_counter cause)
{
	weir_qp_drop(&uc->qp, cause);
	weir_inbound_abandon(&uc->in);
}

/* UC has no NAK, and ends only if a receive fails for a fault other than length. */
static void weir_uc_execute(struct weir_uc *uc, const struct weir_packet *pkt)
{
	switch (weir_inbound_execute(&uc->in, pkt, NULL)) {
	case WEIR_EXECUTED:
		break;
	case WEIR_NO_RECEIVE:
	case WEIR_NOT_READY:
		weir_uc_lose_message(uc, WEIR_CNT_RX_NO_RECEIVE);
		break;
	case WEIR_RECEIVE_ERROR:
		if (weir_wq_status(&uc->qp.rq, uc->in.cause) == WEIR_WC_LOCAL_LENGTH) {
			weir_recv_fail(&uc->qp.recv, uc->in.cause);
		} else {
			weir_qp_fail_recv(&uc->qp, uc->in.cause);
			weir_qp_fail(&uc->qp, "receive");
		}
		fallthrough;
	default:
		weir_uc_lose_message(uc, WEIR_CNT_RX_UC_REFUSED);
		break;
	}
}

/* A message may begin at any PSN, but for the recent past. */
static void weir_uc_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	bool first = pkt->flags & WEIR_PKT_FIRST;
	struct weir_uc *uc = to_weir_uc(qp);
	u32 psn = weir_psn_expand(pkt->psn, uc->rcv_nxt);

	if (qp->queues.broken) {
		weir_qp_drop(qp, WEIR_CNT_RX_BAD_QP_STATE);
		return;
	}
	if (uc->in.established && uc->rcv_nxt - psn - 1 < WEIR_UC_HISTORY) {
		weir_qp_drop(qp, WEIR_CNT_RX_DUPLICATE);
		return;
	}
	weir_inbound_establish(&uc->in);

	if (first ? uc->in.kind : !uc->in.kind || psn != uc->rcv_nxt)
		weir_uc_lose_message(uc, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	uc->rcv_nxt = psn + 1;
	if (first || uc->in.kind)
		weir_uc_execute(uc, pkt);
}

const struct weir_transport weir_uc_transport = {
	.opcodes	= WEIR_OPS_MESSAGE | WEIR_OPS_MEMORY,
	.alloc		= weir_uc_alloc,
	.enter		= weir_uc_enter,
	.stop		= weir_uc_stop,
	.query		= weir_uc_query,
	.send		= weir_uc_send,
	.receive	= weir_uc_receive,
};
