// SPDX-License-Identifier: GPL-2.0
/*
 * pending DEVICE: post receives that nothing will ever fill, and sleep until each
 * has been flushed, once and in order.
 */
#include <stdio.h>

#include "ibv/qp.h"

#define RECEIVES	16

static void post_receives(struct ibv_cq *cq)
{
	struct ibv_pd *pd = CHECK(ibv_alloc_pd(cq->context));
	struct ibv_qp *qp = CHECK(qp_create(pd, cq, IBV_QPT_RC, RECEIVES));
	struct ibv_qp_attr attr = usual_qp_attr();
	struct ibv_recv_wr wr = {}, *bad;

	CHECK_OK(qp_bring_up(qp, &attr, IBV_QPS_INIT));
	for (wr.wr_id = 0; wr.wr_id < RECEIVES; wr.wr_id++)
		CHECK_OK(ibv_post_recv(qp, &wr, &bad));
}

int main(int argc, char **argv)
{
	struct ibv_context *ctx = CHECK(ibv_open_device(find_device(argc == 2 ? argv[1] : "")));
	struct ibv_comp_channel *channel = CHECK(ibv_create_comp_channel(ctx));
	struct ibv_cq *cq = CHECK(ibv_create_cq(ctx, RECEIVES + 1, NULL, channel, 0));
	struct ibv_wc wcs[RECEIVES + 1];
	struct ibv_cq *woken;
	void *context;

	post_receives(cq);
	ibv_req_notify_cq(cq, 0);
	puts("ready");
	fflush(stdout);

	/* A device that is removed ends the wait with an error. */
	ibv_get_cq_event(channel, &woken, &context);
	CHECK_EQ(ibv_poll_cq(cq, RECEIVES + 1, wcs), RECEIVES);
	for (u32 i = 0; i < RECEIVES; i++) {
		CHECK_EQ(wcs[i].wr_id, i);
		CHECK_EQ(wcs[i].status, IBV_WC_WR_FLUSH_ERR);
	}
	puts("all flushed");
	return 0;
}
