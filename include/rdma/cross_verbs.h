/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Cross-channel on any provider. These calls take the place of the verbs of the same
 * name. On a device with cross-channel work requests they are those verbs. On another,
 * the core holds the queues, and carries out the waits and enables itself.
 */
#ifndef RDMA_CROSS_VERBS_H
#define RDMA_CROSS_VERBS_H

#include <rdma/cross_channel.h>
#include <rdma/rdma_cm.h>

/* Only for the inline functions below */
typedef int (*__rdma_cc_create_t)(struct rdma_cm_id *id, struct ib_pd *pd,
				  struct ib_qp_init_attr *init);

void __rdma_cc_event(struct ib_event *event, void *context);
struct ib_cq *__rdma_cc_alloc_cq(struct ib_device *dev, void *private,
				 enum ib_poll_context poll_ctx, bool counter);
int __rdma_cc_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc);
struct ib_qp *__rdma_cc_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *init,
				  struct rdma_cm_id *id, __rdma_cc_create_t create,
				  void (*destroy)(struct rdma_cm_id *id));
int __rdma_cc_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			const struct ib_send_wr **bad_wr);
int __rdma_cc_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr);

static inline bool __rdma_cc_emulates(const struct ib_cq *cq)
{
	return unlikely(cq->event_handler == __rdma_cc_event);
}

void rdma_cc_free_cq(struct ib_cq *ibcq);
int rdma_cc_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int attr_mask);
void rdma_cc_drain_qp(struct ib_qp *ibqp);
void rdma_cc_destroy_qp(struct ib_qp *ibqp);

/**
 * rdma_cc_alloc_cq() - allocate a CQ that can be waited for
 * @dev: the device
 * @private: its cq_context
 * @nr_cqe: the entries that it needs
 * @poll_ctx: as for ib_alloc_cq(). Poll an IB_POLL_DIRECT one with rdma_cc_poll_cq().
 *
 * Every QP that completes to it must come from rdma_cc_create_qp() or
 * rdma_cc_create_cm_qp(), and have both of its CQs from these calls.
 *
 * Context: May sleep.
 * Return: the CQ, or an ERR_PTR().
 */
static inline struct ib_cq *rdma_cc_alloc_cq(struct ib_device *dev, void *private, int nr_cqe,
					     enum ib_poll_context poll_ctx)
{
	if (rdma_cap_cross_channel(dev))
		return ib_alloc_cq_any(dev, private, nr_cqe, poll_ctx);
	return __rdma_cc_alloc_cq(dev, private, poll_ctx, false);
}

/**
 * rdma_cc_alloc_counter() - allocate a CQ that is waited for, and never polled
 * @dev: the device
 *
 * Context: May sleep.
 * Return: as rdma_cc_alloc_cq().
 */
static inline struct ib_cq *rdma_cc_alloc_counter(struct ib_device *dev)
{
	const struct ib_cq_init_attr attr = {
		.cqe = 1,
		.flags = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};

	if (rdma_cap_cross_channel(dev))
		return ib_create_cq(dev, NULL, NULL, NULL, &attr);
	return __rdma_cc_alloc_cq(dev, NULL, IB_POLL_DIRECT, true);
}

/**
 * rdma_cc_poll_cq() - take completions, as ib_poll_cq()
 * @cq: any CQ, or the send_cq or recv_cq of a QP
 * @num_entries: the most to take
 * @wc: room for them
 *
 * Context: Any.
 * Return: how many it took, or an error.
 */
static inline int rdma_cc_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc)
{
	if (__rdma_cc_emulates(cq))
		return __rdma_cc_poll_cq(cq, num_entries, wc);
	return ib_poll_cq(cq, num_entries, wc);
}

static inline bool __rdma_cc_emulates_qp(const struct ib_qp_init_attr *init)
{
	return __rdma_cc_emulates(init->send_cq) ||
	       (init->recv_cq && __rdma_cc_emulates(init->recv_cq));
}

/**
 * rdma_cc_create_qp() - create a QP, as ib_create_qp()
 * @pd: its protection domain
 * @init: may have IB_QP_CREATE_CROSS_CHANNEL and the flags for managed queues
 *
 * Context: May sleep.
 * Return: the QP, or an ERR_PTR(). The core stands in only for RC QPs without an SRQ,
 * and gives -EOPNOTSUPP for others.
 */
static inline struct ib_qp *rdma_cc_create_qp(struct ib_pd *pd, struct ib_qp_init_attr *init)
{
	if (__rdma_cc_emulates_qp(init))
		return __rdma_cc_create_qp(pd, init, NULL, NULL, NULL);
	return ib_create_qp(pd, init);
}

/**
 * rdma_cc_create_cm_qp() - create the QP of a connection, as rdma_create_qp()
 * @id: the connection
 * @pd: the QP's protection domain
 * @init: as for rdma_cc_create_qp()
 *
 * Context: May sleep.
 * Return: 0, or an error of rdma_cc_create_qp().
 */
static inline int rdma_cc_create_cm_qp(struct rdma_cm_id *id, struct ib_pd *pd,
				       struct ib_qp_init_attr *init)
{
	if (__rdma_cc_emulates_qp(init))
		return PTR_ERR_OR_ZERO(__rdma_cc_create_qp(pd, init, id, rdma_create_qp,
							   rdma_destroy_qp));
	return rdma_create_qp(id, pd, init);
}

/**
 * rdma_cc_destroy_cm_qp() - destroy the QP of a connection, as rdma_destroy_qp()
 * @id: the connection
 *
 * Context: May sleep.
 */
static inline void rdma_cc_destroy_cm_qp(struct rdma_cm_id *id)
{
	if (__rdma_cc_emulates(id->qp->send_cq))
		rdma_cc_destroy_qp(id->qp);
	else
		rdma_destroy_qp(id);
}

/**
 * rdma_cc_post_send() - post a chain that may have waits and enables, as ib_post_send()
 * @qp: any QP
 * @wr: the chain
 * @bad_wr: takes the request that was refused; or NULL
 *
 * Context: Any.
 * Return: as ib_post_send().
 */
static inline int rdma_cc_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
				    const struct ib_send_wr **bad_wr)
{
	if (__rdma_cc_emulates(qp->send_cq))
		return __rdma_cc_post_send(qp, wr, bad_wr);
	return ib_post_send(qp, wr, bad_wr);
}

/**
 * rdma_cc_post_recv() - post receives, as ib_post_recv()
 * @qp: any QP
 * @wr: the chain
 * @bad_wr: takes the request that was refused; or NULL
 *
 * Context: Any.
 * Return: as ib_post_recv().
 */
static inline int rdma_cc_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
				    const struct ib_recv_wr **bad_wr)
{
	if (__rdma_cc_emulates(qp->send_cq))
		return __rdma_cc_post_recv(qp, wr, bad_wr);
	return ib_post_recv(qp, wr, bad_wr);
}

#endif /* RDMA_CROSS_VERBS_H */
