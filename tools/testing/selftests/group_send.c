// SPDX-License-Identifier: GPL-2.0
/* group_send DEVICE: send an empty datagram from GID 0 to an IPv6 group. */
#include "ibv/qp.h"

int main(int argc, char **argv)
{
	struct ibv_context *ctx = CHECK(ibv_open_device(find_device(argc == 2 ? argv[1] : "")));
	struct ibv_cq *cq = CHECK(ibv_create_cq(ctx, 1, NULL, NULL, 0));
	struct ibv_qp *qp = CHECK(qp_create(CHECK(ibv_alloc_pd(ctx)), cq, IBV_QPT_UD, 1));
	struct ibv_ah_attr path = {
		.grh = { .dgid.raw = { 0xff, 0x0e, [15] = 1 }, .hop_limit = 1 },
		.is_global = 1,
		.port_num = PORT,
	};
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { CHECK(ibv_create_ah(qp->pd, &path)), 0xffffff, 0 },
	};
	struct ibv_qp_attr attr = usual_qp_attr();
	struct ibv_wc wc;

	CHECK_OK(qp_bring_up(qp, &attr, IBV_QPS_RTS));
	CHECK_OK(ibv_post_send(qp, &wr, &bad));
	WAIT_UNTIL(ibv_poll_cq(cq, 1, &wc));
	return wc.status;
}
