// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams, and QP1. */
#include "qp.h"

#define WEIR_MAD_SIZE		256
#define WEIR_QKEY_CONTROLLED	BIT(31)

static enum weir_tx_result weir_ud_emit(struct weir_qp *qp,
					const struct weir_send_wr *wr,
					const struct weir_packet *pkt)
{
	struct weir_cursor cur = weir_sq_cursor(qp, wr, 0);
	struct weir_tx tx = weir_qp_tx(qp);
	enum weir_tx_result result = weir_tx_packet(&tx, pkt, &cur);

	weir_cursor_end(&cur);
	weir_tx_flush(&tx);
	weir_route_release(&qp->path.route);
	return result;
}

/* Returns false, with *@status untouched, if it must be tried again later. */
static bool weir_ud_send(struct weir_qp *qp, const struct weir_send_wr *wr,
			 enum weir_wc_status *status)
{
	const struct weir_desc_ud *ud = &wr->desc.ud;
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
	/* With no source address a datagram is lost, but the CM would retry for minutes. */
	if ((qp->type == WEIR_QPT_GSI && !weir_av_has_source(qp->hca, &ud->av)) ||
	    !weir_path_init(qp->hca, &qp->path, &ud->av)) {
		*status = WEIR_WC_LOCAL_QP_OP;
		return true;
	}
	if (pkt.qkey & WEIR_QKEY_CONTROLLED)
		pkt.qkey = le32_to_cpu(qp->attr.qkey);

	result = weir_ud_emit(qp, wr, &pkt);
	if (result == WEIR_TX_BAD_KEY)
		*status = WEIR_WC_LOCAL_PROTECTION;
	if (result)
		return result != WEIR_TX_NO_BUFFER;

	qp->req.high++;
	/* The link does not bring a multicast back to our own members. */
	if (pkt.dest_qp == WEIR_MULTICAST_QP &&
	    weir_group_next(qp->hca, ud->av.dgid, NULL)) {
		qp->path.loopback = true;
		weir_ud_emit(qp, wr, &pkt);
	}
	return true;
}

void weir_ud_run(struct weir_qp *qp)
{
	u32 budget = WEIR_BURST_PACKETS;
	enum weir_wc_status status;
	struct weir_send_wr wr;

	weir_task_move_here(&qp->send_task);
	while (weir_sq_poll(qp, qp->sq.tail)) {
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
	u8 grh[WEIR_GRH_SIZE];

	weir_net_to_grh(grh, burst->header, burst->header_len, size);
	if (!weir_rq_scatter(qp, 0, grh, sizeof(grh)) ||
	    !weir_rq_scatter(qp, sizeof(grh), pkt->payload, pkt->len))
		return WEIR_WC_LOCAL_PROTECTION;
	return WEIR_WC_SUCCESS;
}

/* If it does, it has taken a receive, whose soundness is in *@status. */
static bool weir_ud_accepts(struct weir_qp *qp, const struct weir_packet *pkt,
			    const struct weir_burst *burst, enum weir_wc_status *status)
{
	enum weir_counter cause;

	/* The MAD layer never replaces a receive that failed. */
	if (qp->type == WEIR_QPT_GSI && pkt->len != WEIR_MAD_SIZE)
		cause = WEIR_CNT_RX_BAD_LENGTH;
	else if (pkt->qkey != le32_to_cpu(qp->attr.qkey))
		cause = WEIR_CNT_RX_BAD_QKEY;
	else if (!weir_rq_take(qp, WEIR_GRH_SIZE + pkt->len, status))
		cause = WEIR_CNT_RX_NO_RECEIVE;
	else if (*status == WEIR_WC_LOCAL_LENGTH)
		cause = WEIR_CNT_RX_BAD_LENGTH;
	else
		return true;

	weir_hca_drop(qp->hca, burst, qp->obj.number, cause, 1);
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

	if (!weir_ud_accepts(qp, pkt, burst, &status))
		return;

	if (!status)
		status = weir_ud_place(qp, pkt, burst, size);
	if (status) {
		weir_rq_fail(qp, status);
		weir_qp_fail(qp, "receive");
		return;
	}

	if (gid && gid->vlan != cpu_to_le16(WEIR_NO_VLAN))
		cqe.ctrl |= cpu_to_le32(WEIR_CQE_VLAN) |
			    le32_encode_bits(le16_to_cpu(gid->vlan), WEIR_CQE_VLAN_ID);
	weir_rq_complete(qp, &cqe, pkt, WEIR_GRH_SIZE + pkt->len);
}
