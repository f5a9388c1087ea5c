/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a test brings up a QP without a connection manager. This needs no KUnit, so
 * the modules of tools/testing use it too.
 */
#ifndef WEIR_TESTS_BRING_UP_H
#define WEIR_TESTS_BRING_UP_H

#include <linux/ip.h>
#include <rdma/cross_verbs.h>
#include <rdma/ib_cache.h>

#define WT_PORT		1

/* For the smallest RC QP, with both of its queues on @cq. */
static inline struct ib_qp_init_attr wt_init_attr(struct ib_cq *cq)
{
	return (struct ib_qp_init_attr) { .send_cq = cq, .recv_cq = cq, .qp_type = IB_QPT_RC };
}

/* The path between two GID entries of this host. */
static inline int wt_path(struct rdma_ah_attr *attr, const struct ib_gid_attr *sgid,
			  const struct ib_gid_attr *dgid)
{
	*attr = (struct rdma_ah_attr) { .type = RDMA_AH_ATTR_TYPE_ROCE };
	rdma_ah_set_port_num(attr, WT_PORT);
	rdma_ah_set_grh(attr, NULL, 0, sgid->index, IPDEFTTL, 0);
	attr->grh.dgid = dgid->gid;
	return rdma_read_gid_l2_fields(dgid, NULL, attr->roce.dmac);
}

/* The attributes that the move to @state needs, from the state before it. */
static inline int wt_attr_mask(const struct ib_qp *qp, enum ib_qp_state state)
{
	bool rc = qp->qp_type == IB_QPT_RC;
	bool connected = rc || qp->qp_type == IB_QPT_UC;

	switch (state) {
	case IB_QPS_INIT:
		return IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT |
		       (connected ? IB_QP_ACCESS_FLAGS : IB_QP_QKEY);
	case IB_QPS_RTR:
		if (!connected)
			return IB_QP_STATE;
		return IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
		       IB_QP_RQ_PSN |
		       (rc ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER : 0);
	case IB_QPS_RTS:
		if (!rc)
			return IB_QP_STATE | IB_QP_SQ_PSN;
		return IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
		       IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	default:
		return IB_QP_STATE;
	}
}

static inline int wt_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state)
{
	attr->qp_state = state;
	return rdma_cc_modify_qp(qp, attr, wt_attr_mask(qp, state));
}

/* Go from RESET up to @state. After an error, @attr has the state that was refused. */
static inline int wt_bring_up(struct ib_qp *qp, struct ib_qp_attr *attr, enum ib_qp_state state)
{
	enum ib_qp_state next;
	int err = 0;

	for (next = IB_QPS_INIT; !err && next <= state; next++)
		err = wt_modify_qp(qp, attr, next);
	return err;
}

#endif /* WEIR_TESTS_BRING_UP_H */
