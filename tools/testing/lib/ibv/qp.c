// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>

#include "qp.h"

struct ibv_device *find_device(const char *name)
{
	for (struct ibv_device **dev = ibv_get_device_list(NULL); dev && *dev; dev++)
		if (!strcmp(ibv_get_device_name(*dev), name))
			return *dev;
	errx(1, "libibverbs has no device '%s'", name);
}

/* Both queues have @depth, one SGE and @cq. Returns NULL if it is refused. */
struct ibv_qp *qp_create(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type, u32 depth)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { depth, depth, 1, 1 }, .qp_type = type,
	};

	return ibv_create_qp(pd, &init);
}

/* The PSNs wrap within the first long message. */
struct ibv_qp_attr usual_qp_attr(void)
{
	return (struct ibv_qp_attr) {
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = REMOTE_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.rq_psn = 0xfffff8,
		.sq_psn = 0xfffff8,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 14,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

/* The attributes that a move on the way from RESET to RTS needs. */
static int qp_attr_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (state == IBV_QPS_RTR && (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV))
		mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (state == IBV_QPS_RTS)
		mask |= IBV_QP_SQ_PSN;
	if (state == IBV_QPS_RTS && (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND))
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

/* One move, with as much of @attr as it needs. Returns an errno. */
int qp_move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	bool resumes = state == IBV_QPS_RTS && qp->state != IBV_QPS_RTR;

	attr->qp_state = state;
	return ibv_modify_qp(qp, attr, resumes ? IBV_QP_STATE : qp_attr_mask(qp->qp_type, state));
}

/* From where it is, through each state up to @state. Returns an errno. */
int qp_bring_up(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	int err = 0;

	while (!err && qp->state < state)
		err = qp_move(qp, attr, qp->state + 1);
	return err;
}
