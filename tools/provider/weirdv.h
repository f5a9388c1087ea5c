/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Direct verbs of the Weir HCA: cross-channel requests, the causes of errors, and
 * faults on request. Link with -lweir; see weirdv(7).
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
	WEIRDV_CONTEXT_FAULTS = 0x2,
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

/* The sentence for the vendor_err of a completion that has failed. Never NULL. */
const char *weirdv_vendor_err_str(uint32_t vendor_err);

enum weirdv_fault_type {
	WEIRDV_FAULT_DROP = 1,
	WEIRDV_FAULT_DUPLICATE,
	WEIRDV_FAULT_REORDER,
	WEIRDV_FAULT_CORRUPT,
	WEIRDV_FAULT_DELAY,
	WEIRDV_FAULT_SEND_STATUS,
	WEIRDV_FAULT_RECV_STATUS,
	WEIRDV_FAULT_RNR,
	WEIRDV_FAULT_QP_FATAL,
	WEIRDV_FAULT_CQ_OVERRUN,
	WEIRDV_FAULT_NO_MEMORY = 13,
};

enum weirdv_verb {
	WEIRDV_VERB_ALLOC_PD,
	WEIRDV_VERB_REG_MR,
	WEIRDV_VERB_REREG_MR,
	WEIRDV_VERB_ALLOC_MW = 4,
	WEIRDV_VERB_CREATE_AH,
	WEIRDV_VERB_CREATE_CQ,
	WEIRDV_VERB_RESIZE_CQ,
	WEIRDV_VERB_CREATE_SRQ,
	WEIRDV_VERB_MODIFY_SRQ,
	WEIRDV_VERB_CREATE_QP,
	WEIRDV_VERB_MODIFY_QP,
};

struct weirdv_fault {
	__u64 comp_mask;	/* must be 0 */
	enum weirdv_fault_type type;
	enum ibv_wc_status status;	/* for the two *_STATUS */
	enum weirdv_verb verb;		/* for NO_MEMORY */
	__u64 delay_ns;			/* for DELAY */
	struct ibv_qp *qp;	/* or NULL, for all that the context has or gets */
	__u64 after;		/* so many occasions pass first */
	__u64 count;		/* of hits. 0 is no limit, or for an event once */
	double percent;		/* of the occasions. 0 is all */
	__u64 seed;
};

/* Add a fault to @context, or with NULL clear them all. Returns 0, or an errno. */
int weirdv_inject(struct ibv_context *context, const struct weirdv_fault *fault);

#ifdef __cplusplus
}
#endif

#endif /* INFINIBAND_WEIRDV_H */
