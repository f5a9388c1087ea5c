// SPDX-License-Identifier: GPL-2.0
/* group_send DEVICE: send an empty datagram from GID 0 to an IPv6 group. */
#include "verbs_tool.h"

static void move(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1 };

	if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask))
		errx(EXIT_FAILURE, "the QP refuses state %d", state);
}

int main(int argc, char **argv)
{
	struct ibv_context *ctx = open_device(argc == 2 ? argv[1] : "");
	struct ibv_cq *cq = need(ibv_create_cq(ctx, 1, NULL, NULL, 0), "CQ");
	struct ibv_pd *pd = need(ibv_alloc_pd(ctx), "PD");
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap.max_send_wr = 1, .qp_type = IBV_QPT_UD,
	};
	struct ibv_ah_attr way = {
		.grh = { .dgid.raw = { 0xff, 0x0e, [15] = 1 }, .hop_limit = 1 },
		.is_global = 1,
		.port_num = 1,
	};
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { need(ibv_create_ah(pd, &way), "address handle"), 0xffffff, 0 },
	};
	struct ibv_qp *qp = need(ibv_create_qp(pd, &init), "QP");
	struct ibv_wc wc;

	move(qp, IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
	move(qp, IBV_QPS_RTR, 0);
	move(qp, IBV_QPS_RTS, IBV_QP_SQ_PSN);
	if (ibv_post_send(qp, &wr, &bad))
		errx(EXIT_FAILURE, "cannot post");
	while (!ibv_poll_cq(cq, 1, &wc))
		;
	return wc.status;
}
