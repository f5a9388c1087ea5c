/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Direct verbs of the Weir HCA: a send queue waits for a CQ, or lets another
 * queue run, with no help from the program. Link with -lweir; see weirdv(7).
 */
#ifndef INFINIBAND_WEIRDV_H
#define INFINIBAND_WEIRDV_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

bool weirdv_is_supported(struct ibv_device *device);

enum weirdv_context_flags {
	WEIRDV_CONTEXT_CROSS_CHANNEL = 0x1,
};

struct weirdv_context {
	__u64 comp_mask;	/* must be 0 */
	__u64 flags;		/* enum weirdv_context_flags */
};

/* Returns 0, or an errno: EOPNOTSUPP for another provider's context. */
int weirdv_query_device(struct ibv_context *context,
			struct weirdv_context *attr);

/* The low half of the resource_type that a parent domain's allocator gets. */
enum weirdv_resource {
	WEIRDV_RESOURCE_CQ = 1,
	WEIRDV_RESOURCE_SQ,
	WEIRDV_RESOURCE_RQ,
	WEIRDV_RESOURCE_SRQ,
};

enum weirdv_qp_create_flags {
	WEIRDV_QP_CREATE_CROSS_CHANNEL	= 0x1,	/* RC: may post waits and enables */
	WEIRDV_QP_CREATE_MANAGED_SEND	= 0x2,	/* the queue runs only as enabled */
	WEIRDV_QP_CREATE_MANAGED_RECV	= 0x4,
};

struct weirdv_qp_init_attr {
	__u64 comp_mask;	/* must be 0 */
	__u64 create_flags;	/* enum weirdv_qp_create_flags */
};

/* As ibv_create_qp_ex(): returns NULL and sets errno if it fails. */
struct ibv_qp *weirdv_create_qp(struct ibv_context *context,
				struct ibv_qp_init_attr_ex *attr,
				struct weirdv_qp_init_attr *weir_attr);

/* These have the values of their namesakes in the kernel. */
#define IBV_WR_CQE_WAIT		((enum ibv_wr_opcode)0xf7)
#define IBV_WR_SEND_ENABLE	((enum ibv_wr_opcode)0xf8)
#define IBV_WR_RECV_ENABLE	((enum ibv_wr_opcode)0xf9)

/* Commit the highest count so far for this request's target, or for its sequence's. */
#define IBV_SEND_WAIT_EN_LAST	0x40000000U

#define IBV_WC_CQE_WAIT		((enum ibv_wc_opcode)(IBV_WC_RECV - 3))
#define IBV_WC_SEND_ENABLE	((enum ibv_wc_opcode)(IBV_WC_RECV - 2))
#define IBV_WC_RECV_ENABLE	((enum ibv_wc_opcode)(IBV_WC_RECV - 1))

/* For ibv_post_send(), with the opcode IBV_WR_CQE_WAIT. */
struct weirdv_cqe_wait_wr {
	struct ibv_send_wr wr;
	struct ibv_cq *cq;
	__u32 cq_count;		/* completions beyond those committed */
};

/* With the opcode IBV_WR_SEND_ENABLE or IBV_WR_RECV_ENABLE. */
struct weirdv_wqe_enable_wr {
	struct ibv_send_wr wr;
	struct ibv_qp *qp;
	__u32 wqe_count;	/* requests beyond those committed; 0 for all */
};

/*
 * For ibv_wr_start() chains. They take wr_id and wr_flags from @qp and no data.
 * ibv_wr_complete() returns their errors.
 */
void weirdv_wr_cqe_wait(struct ibv_qp_ex *qp, struct ibv_cq *cq, __u32 cq_count);
void weirdv_wr_send_enable(struct ibv_qp_ex *qp, struct ibv_qp *target,
			   __u32 wqe_count);
void weirdv_wr_recv_enable(struct ibv_qp_ex *qp, struct ibv_qp *target,
			   __u32 wqe_count);

#ifdef __cplusplus
}
#endif

#endif /* INFINIBAND_WEIRDV_H */
