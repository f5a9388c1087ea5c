/* SPDX-License-Identifier: GPL-2.0 */
/* Waits and enables, for the consumer of consumer.h. */
#ifndef WEIR_TESTS_CROSS_H
#define WEIR_TESTS_CROSS_H

#include "consumer.h"

/* A request for wt_post() is in the first member. */
union wt_cross_wr {
	struct ib_send_wr wr;
	struct ib_cqe_wait_wr wait;
	struct ib_wqe_enable_wr enable;
};

/* A QP that is its own peer, and may post waits and enables. */
static inline struct wt_end *wt_cross_end(struct kunit *test)
{
	return wt_loopback(test, &(struct wt_opts) { .create_flags = WT_CROSS });
}

/* One that can be enabled. @queues is WT_MANAGED, or one of its flags. */
static inline struct wt_end *wt_managed_end(struct kunit *test, u32 queues)
{
	return wt_loopback(test, &(struct wt_opts) { .create_flags = queues });
}

static inline union wt_cross_wr wt_wait_wr(u64 id, struct ib_cq *cq, u32 count, int flags)
{
	return (union wt_cross_wr) {
		.wait.wr = wt_wr(id, IB_WR_CQE_WAIT, NULL, flags),
		.wait.cq = cq,
		.wait.cq_count = count,
	};
}

static inline union wt_cross_wr wt_enable_wr(u64 id, enum ib_wr_opcode opcode, struct ib_qp *qp,
					     u32 count, int flags)
{
	return (union wt_cross_wr) {
		.enable.wr = wt_wr(id, opcode, NULL, flags),
		.enable.qp = qp,
		.enable.wqe_count = count,
	};
}

static inline void wt_wait(struct wt_end *end, u64 id, struct ib_cq *cq, u32 count, int flags)
{
	const union wt_cross_wr cross = wt_wait_wr(id, cq, count, flags);

	wt_post(end, &cross.wr);
}

static inline void wt_enable(struct wt_end *end, u64 id, enum ib_wr_opcode opcode,
			     struct ib_qp *qp, u32 count, int flags)
{
	const union wt_cross_wr cross = wt_enable_wr(id, opcode, qp, count, flags);

	wt_post(end, &cross.wr);
}

#endif /* WEIR_TESTS_CROSS_H */
