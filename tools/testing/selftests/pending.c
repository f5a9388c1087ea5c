// SPDX-License-Identifier: GPL-2.0
/*
 * pending DEVICE: post receives that nothing will ever fill, and sleep until each
 * has been flushed, once and in order.
 */
#include <stdio.h>

#include "verbs_tool.h"

#define RECEIVES	16

static void post_receives(struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = RECEIVES },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = need(ibv_create_qp(need(ibv_alloc_pd(cq->context), "PD"), &init), "QP");
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_recv_wr wr = {}, *bad;

	if (ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
				     IBV_QP_ACCESS_FLAGS))
		errx(EXIT_FAILURE, "cannot move the QP to INIT");
	for (wr.wr_id = 0; wr.wr_id < RECEIVES; wr.wr_id++)
		if (ibv_post_recv(qp, &wr, &bad))
			errx(EXIT_FAILURE, "cannot post a receive");
}

int main(int argc, char **argv)
{
	struct ibv_context *ctx = open_device(argc == 2 ? argv[1] : "");
	struct ibv_comp_channel *channel = need(ibv_create_comp_channel(ctx), "channel");
	struct ibv_cq *cq = need(ibv_create_cq(ctx, RECEIVES + 1, NULL, channel, 0), "CQ");
	struct ibv_wc wcs[RECEIVES + 1];
	struct ibv_cq *woken;
	void *context;
	int count;

	post_receives(cq);
	ibv_req_notify_cq(cq, 0);
	puts("ready");
	fflush(stdout);

	/* A device that is removed ends the wait with an error. */
	ibv_get_cq_event(channel, &woken, &context);
	count = ibv_poll_cq(cq, RECEIVES + 1, wcs);
	if (count != RECEIVES)
		errx(EXIT_FAILURE, "%d completions", count);
	for (unsigned int i = 0; i < RECEIVES; i++)
		if (wcs[i].wr_id != i || wcs[i].status != IBV_WC_WR_FLUSH_ERR)
			errx(EXIT_FAILURE, "completion %u is not that receive's flush", i);
	puts("all flushed");
	return EXIT_SUCCESS;
}
