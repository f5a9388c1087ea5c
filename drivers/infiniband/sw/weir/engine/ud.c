// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams, and QP1. */
#include "qp.h"

#define WEIR_MAD_SIZE		256
#define WEIR_QKEY_CONTROLLED	BIT(31)

/* Returns false, with *@status untouched, if it must be tried again later. */
static bool weir_ud_send(struct weir_qp *qp, const struct weir_send_wr *wr,
			 enum weir_wc_status *status)
{
	struct weir_cursor cur = weir_sq_cursor(qp, wr, 0);
	const struct weir_desc_ud *ud = &wr->desc.ud;
	struct weir_tx tx = weir_qp_tx(qp);
	enum weir_tx_result result;
	struct weir_packet pkt = {
		.opcode = WEIR_WIRE_UD | (wr->opcode == WEIR_OP_SEND_IMM ?
					  WEIR_WIRE_SEND_ONLY_IMM :
					  WEIR_WIRE_SEND_ONLY),
		.solicited = wr->ctrl & WEIR_DESC_SOLICITED,
		.dest_qp = le32_to_cpu(ud->dest_qp),
		.psn = qp->req.high,
		.len = wr->len,
		.qkey = le32_to_cpu(ud->qkey),
		.src_qp = qp->obj.number,
		.imm = wr->desc.imm,
	};

	if (wr->len > 1U << READ_ONCE(qp->hca->log_mtu)) {
		*status = WEIR_WC_LOCAL_LENGTH;
		return true;
	}
	if (!weir_path_init(qp->hca, &qp->path, &ud->av)) {
		*status = WEIR_WC_LOCAL_QP_OP;
		return true;
	}
	if (pkt.qkey & WEIR_QKEY_CONTROLLED)
		pkt.qkey = le32_to_cpu(qp->attr.qkey);

	result = weir_tx_packet(&tx, &pkt, &cur);
	weir_cursor_end(&cur);
	weir_tx_flush(&tx);
	weir_route_release(&qp->path.route);

	if (result == WEIR_TX_BAD_KEY)
		*status = WEIR_WC_LOCAL_PROTECTION;
	else if (result == WEIR_TX_QUEUED)
		qp->req.high++;
	return result != WEIR_TX_NO_BUFFER;
}

void weir_ud_run(struct weir_qp *qp)
{
	u32 budget = WEIR_BURST_PACKETS;
	enum weir_wc_status status;
	struct weir_send_wr wr;

	weir_task_move_here(&qp->send_task);
	while (weir_wq_poll(qp, &qp->sq, qp->sq.tail)) {
		if (!budget--) {
			weir_task_schedule(&qp->send_task);
			return;
		}

		status = weir_sq_fetch(qp, qp->sq.tail, &wr);
		if (!status && !weir_ud_send(qp, &wr, &status)) {
			weir_task_schedule_at(&qp->send_task,
					      weir_now() + WEIR_TX_BACKOFF_NS);
			return;
		}

		weir_sq_complete(qp, status, wr.len, wr.ctrl & WEIR_DESC_SIGNALED);
		if (status) {
			weir_qp_fail_send(qp);
			return;
		}
	}
}

static enum weir_wc_status weir_ud_place(struct weir_qp *qp,
					 const struct weir_packet *pkt,
					 const struct weir_burst *burst, u32 size)
{
	struct weir_recv_wr *wr = &qp->resp.recv;
	enum weir_wc_status status;
	u8 grh[WEIR_GRH_SIZE];

	status = weir_rq_fetch(qp, wr);
	if (status)
		return status;
	if (sizeof(grh) + pkt->len > wr->len)
		return WEIR_WC_LOCAL_LENGTH;

	weir_net_to_grh(grh, burst->header, burst->header_len, size);
	if (!weir_qp_scatter(qp, wr->sge, 0, WEIR_ACCESS_LOCAL_WRITE, grh,
			     sizeof(grh)) ||
	    !weir_qp_scatter(qp, wr->sge, sizeof(grh), WEIR_ACCESS_LOCAL_WRITE,
			     pkt->payload, pkt->len))
		return WEIR_WC_LOCAL_PROTECTION;
	return WEIR_WC_SUCCESS;
}

static bool weir_ud_accepts(struct weir_qp *qp, const struct weir_packet *pkt)
{
	/* The MAD layer never replaces a receive that failed. */
	if (qp->type == WEIR_QPT_GSI && pkt->len != WEIR_MAD_SIZE)
		weir_count(qp->hca, WEIR_CNT_RX_BAD_LENGTH);
	else if (pkt->qkey != le32_to_cpu(qp->attr.qkey))
		weir_count(qp->hca, WEIR_CNT_RX_BAD_QKEY);
	else if (!weir_rq_ready(qp))
		weir_count(qp->hca, WEIR_CNT_RX_NO_RECEIVE);
	else
		return true;
	return false;
}

void weir_ud_receive(struct weir_qp *qp, const struct weir_packet *pkt,
		     const struct weir_burst *burst, u32 size)
{
	const struct weir_gid_attr *gid = weir_gid_find(qp->hca, burst->gid_index);
	struct weir_cqe cqe = {
		.ctrl = cpu_to_le32(weir_net_is_ipv4(burst->header_len) ?
				    WEIR_CQE_IPV4 : WEIR_CQE_IPV6),
		.src_qp = cpu_to_le32(pkt->src_qp),
	};
	enum weir_wc_status status;

	if (!weir_ud_accepts(qp, pkt))
		return;

	status = weir_ud_place(qp, pkt, burst, size);
	if (status) {
		weir_rq_fail(qp, status);
		/* Anyone can send too much, and that must not stop the QP. */
		if (status != WEIR_WC_LOCAL_LENGTH)
			weir_qp_fail(qp);
		return;
	}

	if (gid && gid->vlan != cpu_to_le16(WEIR_NO_VLAN)) {
		cqe.ctrl |= cpu_to_le32(WEIR_CQE_VLAN);
		cqe.vlan = gid->vlan;
	}
	weir_rq_complete(qp, &cqe, pkt, WEIR_GRH_SIZE + pkt->len);
}
