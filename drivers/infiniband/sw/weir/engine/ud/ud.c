// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams, and QP1. */
#include "ud.h"

#define WEIR_MAD_SIZE		256
#define WEIR_QKEY_CONTROLLED	BIT(31)

static struct weir_qp *weir_ud_alloc(const struct weir_qp_init *init)
{
	struct weir_ud *ud = weir_alloc(sizeof(*ud));

	if (!ud)
		return NULL;
	ud->turn.task = &ud->qp.send_task;
	INIT_LIST_HEAD(&ud->backlog);
	return &ud->qp;
}

static void weir_ud_drop(struct weir_qp *qp, const struct weir_packet *pkt,
			 enum weir_counter cause)
{
	weir_burst_drop(qp->hca, pkt->burst, qp->obj.number, cause, 1);
}

static bool weir_ud_discard(struct weir_qp *qp, const struct weir_packet *pkt)
{
	weir_ud_drop(qp, pkt, WEIR_CNT_RX_BAD_QP_STATE);
	return true;
}

static void weir_ud_stop(struct weir_qp *qp)
{
	weir_turn_leave(&to_weir_ud(qp)->turn);
	weir_backlog_run(to_weir_ud(qp), weir_ud_discard);
}

static void weir_ud_enter(struct weir_qp *qp, enum weir_qp_state to, void **resources)
{
	struct weir_ud *ud = to_weir_ud(qp);

	/* In SQD it begins nothing more. */
	if (to == WEIR_QPS_SQD)
		weir_turn_leave(&ud->turn);
	if (to == WEIR_QPS_RESET) {
		weir_ud_stop(qp);
		ud->snd_nxt = 0;
	} else if (to == WEIR_QPS_RTS && qp->state == WEIR_QPS_RTR) {
		ud->snd_nxt = le32_to_cpu(qp->attr.sq_psn);
	}
}

static void weir_ud_query(struct weir_qp *qp, struct weir_qp_attr *attr)
{
	attr->sq_psn = cpu_to_le32(to_weir_ud(qp)->snd_nxt & WEIR_PSN_MASK);
}

static enum weir_tx_result weir_ud_transmit(struct weir_qp *qp, struct weir_turn *turn,
					    const struct weir_send_wr *wr,
					    const struct weir_packet *pkt)
{
	struct weir_cursor cur = weir_qp_wr_cursor(qp, wr, 0);
	struct weir_tx tx = weir_qp_tx(qp, turn);
	enum weir_tx_result result = weir_qp_transmit(&tx, pkt, &cur);

	weir_cursor_end(&cur);
	weir_tx_end(&tx);
	weir_route_release(&qp->path.route);
	return result;
}

/* After WEIR_TX_WAIT and WEIR_TX_AGAIN, *@cause is untouched, and it must be tried again. */
static enum weir_tx_result weir_ud_send_one(struct weir_qp *qp, const struct weir_send_wr *wr,
					    enum weir_cause *cause)
{
	const struct weir_desc_ud *ud = &wr->desc.ud;
	enum weir_tx_result result;
	struct weir_packet pkt = {
		.opcode = WEIR_WIRE_UD | (wr->opcode == WEIR_OP_SEND_IMM ?
					  WEIR_WIRE_SEND_ONLY_IMM :
					  WEIR_WIRE_SEND_ONLY),
		.solicited = wr->ctrl & WEIR_DESC_SOLICITED,
		.dest_qp = le32_to_cpu(ud->dest_qp),
		.psn = to_weir_ud(qp)->snd_nxt,
		.len = wr->len,
		.qkey = le32_to_cpu(ud->qkey),
		.src_qp = qp->obj.number,
		.imm = wr->desc.imm,
	};

	if (wr->len > 1U << READ_ONCE(qp->hca->log_mtu)) {
		*cause = WEIR_CAUSE_DATAGRAM_LENGTH;
		return WEIR_TX_QUEUED;
	}
	/* With no source address a datagram is lost, but the CM would retry for minutes. */
	if ((qp->type == WEIR_QPT_GSI && !weir_av_has_source(qp->hca, &ud->av)) ||
	    !weir_path_init(qp->hca, &qp->path, &ud->av)) {
		*cause = WEIR_CAUSE_ADDRESS;
		return WEIR_TX_QUEUED;
	}
	if (pkt.qkey & WEIR_QKEY_CONTROLLED)
		pkt.qkey = le32_to_cpu(qp->attr.qkey);

	result = weir_ud_transmit(qp, &to_weir_ud(qp)->turn, wr, &pkt);
	if (result == WEIR_TX_BAD_KEY)
		*cause = qp->sq.refusal.cause;
	if (result)
		return result;

	to_weir_ud(qp)->snd_nxt++;
	/* The link does not bring a multicast back to our own members. */
	if (pkt.dest_qp == WEIR_MULTICAST_QP &&
	    weir_mcast_next(qp->hca, ud->av.dgid, NULL)) {
		qp->path.loopback = true;
		weir_ud_transmit(qp, NULL, wr, &pkt);
	}
	return WEIR_TX_QUEUED;
}

/* Returns true if it must wait its turn. */
static bool weir_ud_send_posted(struct weir_qp *qp)
{
	u32 budget = WEIR_BURST_PACKETS;
	enum weir_tx_result result;
	enum weir_cause cause;
	struct weir_send_wr wr;

	while (weir_qp_has_send(qp, qp->sq.tail)) {
		if (!budget--) {
			weir_task_schedule(&qp->send_task);
			break;
		}

		cause = weir_qp_fetch_send(qp, qp->sq.tail, &wr);
		if (!cause && !weir_qp_draw_send(qp, qp->sq.tail, &cause))
			break;
		result = cause ? WEIR_TX_QUEUED : weir_ud_send_one(qp, &wr, &cause);
		if (result == WEIR_TX_WAIT)
			return true;
		if (result == WEIR_TX_AGAIN) {
			weir_task_schedule_at(&qp->send_task,
					      weir_now() + weir_qp_backoff(&qp->sq));
			break;
		}

		if (cause) {
			weir_qp_fail_send(qp, cause);
			break;
		}
		weir_wq_complete(&qp->sq, WEIR_CAUSE_NONE, wr.len, wr.ctrl & WEIR_DESC_SIGNALED);
	}
	return false;
}

static void weir_ud_send(struct weir_qp *qp)
{
	weir_task_bind_here(&qp->send_task);
	if (!weir_ud_send_posted(qp))
		weir_turn_leave(&to_weir_ud(qp)->turn);
}

static enum weir_mem_status weir_ud_place(struct weir_recv *recv, const struct weir_packet *pkt)
{
	u8 grh[WEIR_GRH_SIZE];

	weir_net_to_grh(grh, pkt->burst->header, pkt->burst->header_len, pkt->size);
	return weir_recv_place(recv, 0, grh, sizeof(grh)) ?:
	       weir_recv_place(recv, sizeof(grh), pkt->payload, pkt->len);
}

/* If the QP accepts @pkt, it has taken a receive, whose soundness is in *@cause. */
static bool weir_ud_accepts(struct weir_qp *qp, const struct weir_packet *pkt,
			    enum weir_cause *cause)
{
	enum weir_counter counter;

	/* The MAD layer never replaces a receive that failed. */
	if (qp->type == WEIR_QPT_GSI && pkt->len != WEIR_MAD_SIZE)
		counter = WEIR_CNT_RX_BAD_LENGTH;
	else if (pkt->qkey != le32_to_cpu(qp->attr.qkey))
		counter = WEIR_CNT_RX_BAD_QKEY;
	else if (weir_qp_draw_rnr(qp) || !weir_qp_take_recv(qp, WEIR_GRH_SIZE + pkt->len, cause))
		counter = WEIR_CNT_RX_NO_RECEIVE;
	else if (*cause == WEIR_CAUSE_RECEIVE_LENGTH)
		counter = WEIR_CNT_RX_BAD_LENGTH;
	else
		return true;

	weir_ud_drop(qp, pkt, counter);
	return false;
}

/* Returns false if @pkt must wait for a page. */
static bool weir_ud_deliver(struct weir_qp *qp, const struct weir_packet *pkt)
{
	const struct weir_burst *burst = pkt->burst;
	const struct weir_gid_attr *gid = weir_gid_find(qp->hca, burst->gid_index);
	struct weir_cqe cqe = {
		.ctrl = cpu_to_le32(weir_net_is_ipv4(burst->header_len) ?
				    WEIR_CQE_IPV4 : WEIR_CQE_IPV6),
		.src_qp = cpu_to_le32(pkt->src_qp),
	};
	enum weir_mem_status placed;
	enum weir_cause cause;

	if (unlikely(qp->queues.broken))
		return weir_ud_discard(qp, pkt);
	if (!weir_ud_accepts(qp, pkt, &cause))
		return true;

	placed = cause ? WEIR_MEM_OK : weir_ud_place(&qp->recv, pkt);
	if (placed == WEIR_MEM_NOT_READY)
		return false;
	if (placed)
		cause = qp->rq.refusal.cause;
	if (cause) {
		weir_qp_fail_recv(qp, cause);
		weir_qp_fail(qp, "receive");
		return true;
	}

	if (gid && gid->vlan != cpu_to_le16(WEIR_NO_VLAN))
		cqe.ctrl |= cpu_to_le32(WEIR_CQE_VLAN) |
			    le32_encode_bits(le16_to_cpu(gid->vlan), WEIR_CQE_VLAN_ID);
	weir_qp_complete_recv(qp, &cqe, pkt, WEIR_GRH_SIZE + pkt->len);
	return true;
}

static void weir_ud_receive(struct weir_qp *qp, const struct weir_packet *pkt)
{
	struct weir_ud *ud = to_weir_ud(qp);

	if ((unlikely(ud->nr_waiting) || !weir_ud_deliver(qp, pkt)) && !weir_backlog_add(ud, pkt))
		weir_ud_drop(qp, pkt, WEIR_CNT_RX_NO_RECEIVE);
}

static void weir_ud_resume(struct weir_qp *qp, struct weir_wq *wq)
{
	if (wq->is_recv)
		weir_backlog_run(to_weir_ud(qp), weir_ud_deliver);
}

const struct weir_transport weir_ud_transport = {
	.opcodes	= WEIR_OPS_SEND,
	.alloc		= weir_ud_alloc,
	.destroy	= weir_mcast_detach_all,
	.enter		= weir_ud_enter,
	.stop		= weir_ud_stop,
	.query		= weir_ud_query,
	.send		= weir_ud_send,
	.resume		= weir_ud_resume,
	.receive	= weir_ud_receive,
};
