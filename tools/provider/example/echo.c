// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An echo server that never runs: its reply is posted beforehand, behind a wait
 * for the request. Both ends are in this process.
 *
 *	cc echo.c $(pkg-config --cflags --libs libweir)
 *	./a.out [GID-INDEX]
 */
#include <err.h>
#include <infiniband/weirdv.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
	char request[32], relay[32], reply[32];
} buf = { .request = "over the weir" };

static void check(int error, const char *what)
{
	errno = error;
	if (error)
		err(1, "%s", what);
}

static void *need(void *object, const char *what)
{
	check(object ? 0 : errno, what);
	return object;
}

static struct ibv_context *open_weir(void)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "listing devices");

	for (; *list; list++)
		if (weirdv_is_supported(*list))
			return need(ibv_open_device(*list), "opening the device");
	errx(1, "no weir device; add one with \"rdma link add\"");
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, __u64 flags)
{
	struct ibv_cq *cq = need(ibv_create_cq(pd->context, 4, NULL, NULL, 0), "CQ");
	struct weirdv_qp_init_attr weir = { .create_flags = flags };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC, .pd = pd, .send_cq = cq, .recv_cq = cq,
		.cap = { .max_send_wr = 2, .max_recv_wr = 1,
			 .max_send_sge = 1, .max_recv_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	return need(weirdv_create_qp(pd->context, &attr, &weir), "QP");
}

static void connect_qp(struct ibv_qp *qp, struct ibv_qp *peer, int gid_index)
{
	struct ibv_qp_attr attr = {
		.port_num = 1, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer->qp_num,
		.timeout = 14, .retry_cnt = 7,
		.ah_attr = { .is_global = 1, .port_num = 1,
			     .grh = { .sgid_index = gid_index, .hop_limit = 1 } },
	};
	static const int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	};

	if (ibv_query_gid(qp->context, 1, gid_index, &attr.ah_attr.grh.dgid))
		errx(1, "no GID %d", gid_index);
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]),
		      "connecting");
}

/* Post a receive into @in and a send of @out, which may @wait for the receive. */
static void exchange(struct ibv_qp *qp, __u32 lkey, char *in, char *out, bool wait)
{
	struct ibv_sge sge = { (uintptr_t)in, sizeof(buf.request), lkey };
	struct ibv_recv_wr *bad, recv = { .sg_list = &sge, .num_sge = 1 };
	struct ibv_qp_ex *qpx = ibv_qp_to_qp_ex(qp);

	check(ibv_post_recv(qp, &recv, &bad), "posting a receive");

	ibv_wr_start(qpx);
	if (wait) {
		qpx->wr_flags = IBV_SEND_WAIT_EN_LAST;
		weirdv_wr_cqe_wait(qpx, qp->recv_cq, 1);
	}
	qpx->wr_flags = 0;
	ibv_wr_send(qpx);
	ibv_wr_set_sge(qpx, lkey, (uintptr_t)out, sge.length);
	check(ibv_wr_complete(qpx), "posting a send");
}

int main(int argc, char **argv)
{
	struct ibv_pd *pd = need(ibv_alloc_pd(open_weir()), "PD");
	struct ibv_mr *mr = need(ibv_reg_mr(pd, &buf, sizeof(buf), IBV_ACCESS_LOCAL_WRITE), "MR");
	struct ibv_qp *server = create_qp(pd, WEIRDV_QP_CREATE_CROSS_CHANNEL);
	struct ibv_qp *client = create_qp(pd, 0);
	int gid_index = argc > 1 ? atoi(argv[1]) : 0;
	struct ibv_wc wc;

	connect_qp(server, client, gid_index);
	connect_qp(client, server, gid_index);

	exchange(server, mr->lkey, buf.relay, buf.relay, true);
	/* Nothing below touches the server. */
	exchange(client, mr->lkey, buf.reply, buf.request, false);
	while (!ibv_poll_cq(client->recv_cq, 1, &wc))
		;
	if (wc.status)
		errx(1, "%s", ibv_wc_status_str(wc.status));

	printf("echoed: %s\n", buf.reply);
	return 0;
}
