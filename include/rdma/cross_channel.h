/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Cross-channel work requests: a send queue waits for a CQ, or lets another
 * queue run, with no help from the consumer.
 */
#ifndef RDMA_CROSS_CHANNEL_H
#define RDMA_CROSS_CHANNEL_H

#include <rdma/ib_verbs.h>

/* Drivers take their private opcodes and flags from the other end. */
#define IB_WR_CQE_WAIT		IB_WR_RESERVED8
#define IB_WR_SEND_ENABLE	IB_WR_RESERVED9
#define IB_WR_RECV_ENABLE	IB_WR_RESERVED10

/*
 * On a wait or an enable, commit the highest count so far for its target. On any other
 * request of a cross-channel QP, do so for each target that the QP has named since the
 * last such request.
 */
#define IB_SEND_WAIT_EN_LAST	(IB_SEND_RESERVED_START << 4)

#define IB_WC_CQE_WAIT		((enum ib_wc_opcode)(IB_WC_RECV - 3))
#define IB_WC_SEND_ENABLE	((enum ib_wc_opcode)(IB_WC_RECV - 2))
#define IB_WC_RECV_ENABLE	((enum ib_wc_opcode)(IB_WC_RECV - 1))

/**
 * struct ib_cqe_wait_wr - hold a send queue until a CQ has had completions
 * @wr: with the opcode IB_WR_CQE_WAIT
 * @cq: a kernel CQ of the same device, not from ib_cq_pool_get()
 * @cq_count: the completions to wait for, beyond those that earlier requests
 *	have committed with IB_SEND_WAIT_EN_LAST. It is below 2^31.
 *
 * Post it on an RC QP that has IB_QP_CREATE_CROSS_CHANNEL. It consumes nothing.
 * It fails with IB_WC_GENERAL_ERR if one of the completions that it waits for,
 * or an earlier one, is an error, and with IB_WC_LOC_QP_OP_ERR if @cq is
 * destroyed before it has run. It completes as IB_WC_CQE_WAIT.
 */
struct ib_cqe_wait_wr {
	struct ib_send_wr wr;
	struct ib_cq *cq;
	u32 cq_count;
};

static inline const struct ib_cqe_wait_wr *cqe_wait_wr(const struct ib_send_wr *wr)
{
	return container_of(wr, struct ib_cqe_wait_wr, wr);
}

/**
 * struct ib_wqe_enable_wr - let a managed queue run
 * @wr: with the opcode IB_WR_SEND_ENABLE or IB_WR_RECV_ENABLE
 * @qp: a kernel QP of the same device that has IB_QP_CREATE_MANAGED_SEND or
 *	IB_QP_CREATE_MANAGED_RECV, to match
 * @wqe_count: the work requests to release, beyond those that earlier requests
 *	have committed with IB_SEND_WAIT_EN_LAST. They must be posted already.
 *	0 releases all that are posted now. It is below 2^31.
 *
 * Post it on an RC QP that has IB_QP_CREATE_CROSS_CHANNEL. It fails with
 * IB_WC_LOC_QP_OP_ERR if @qp is reset or destroyed before it has run. It completes
 * as IB_WC_SEND_ENABLE or IB_WC_RECV_ENABLE.
 */
struct ib_wqe_enable_wr {
	struct ib_send_wr wr;
	struct ib_qp *qp;
	u32 wqe_count;
};

static inline const struct ib_wqe_enable_wr *
wqe_enable_wr(const struct ib_send_wr *wr)
{
	return container_of(wr, struct ib_wqe_enable_wr, wr);
}

bool rdma_cap_cross_channel(struct ib_device *dev);

/* The rest is for drivers. */

/**
 * struct rdma_cc_target - the marks of a CQ or of a managed queue
 * @base: the total that has been committed
 * @high: the highest count since then
 * @posted: for a queue, its work requests
 * @resets: for a queue, how often the three marks have started again
 */
struct rdma_cc_target {
	/** @lock: protects the rest, and nests inside any other */
	spinlock_t lock;
	u64 base;
	u64 high;
	u64 posted;
	u32 resets;

	/* private: */
	unsigned long id;
	struct list_head namings;
};

/**
 * struct rdma_cc_sequence - the targets that a send queue has named
 * @namings: by the ID of their target
 *
 * The driver makes one call at a time for each, as under its lock for posting.
 */
struct rdma_cc_sequence {
	struct xarray namings;
};

/**
 * struct rdma_cc_threshold - what a count came to when it was posted
 * @value: completions or work requests since the target began
 * @resets: which beginning that was
 */
struct rdma_cc_threshold {
	u64 value;
	u32 resets;
};

void rdma_cc_target_init(struct rdma_cc_target *target);
void rdma_cc_target_destroy(struct rdma_cc_target *target);
void rdma_cc_target_reset(struct rdma_cc_target *target);
void rdma_cc_target_posted(struct rdma_cc_target *target);
int rdma_cc_count(struct rdma_cc_target *target, const struct ib_send_wr *wr,
		  struct rdma_cc_threshold *threshold);

void rdma_cc_sequence_init(struct rdma_cc_sequence *seq);
int rdma_cc_sequence_count(struct rdma_cc_sequence *seq, struct rdma_cc_target *target,
			   const struct ib_send_wr *wr, struct rdma_cc_threshold *threshold);
void rdma_cc_sequence_commit(struct rdma_cc_sequence *seq);
void rdma_cc_sequence_clear(struct rdma_cc_sequence *seq);

#endif /* RDMA_CROSS_CHANNEL_H */
