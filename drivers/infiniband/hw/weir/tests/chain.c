// SPDX-License-Identifier: GPL-2.0
/* Helpers for waits and enables; see consumer.h. */
#include "consumer.h"

#define WT_TICK_ID	0x71c

struct wt_end *wt_poster(struct kunit *test)
{
	return wt_loop(test, &(struct wt_opts) { .create_flags = WT_CROSS });
}
EXPORT_SYMBOL_GPL(wt_poster);

union wt_cross_wr wt_wait_wr(u64 id, struct ib_cq *cq, u32 count, int flags)
{
	return (union wt_cross_wr) {
		.wait.wr.wr_id = id,
		.wait.wr.opcode = IB_WR_CQE_WAIT,
		.wait.wr.send_flags = IB_SEND_SIGNALED | flags,
		.wait.cq = cq,
		.wait.cq_count = count,
	};
}
EXPORT_SYMBOL_GPL(wt_wait_wr);

union wt_cross_wr wt_enable_wr(u64 id, enum ib_wr_opcode opcode, struct ib_qp *qp,
			       u32 count, int flags)
{
	return (union wt_cross_wr) {
		.enable.wr.wr_id = id,
		.enable.wr.opcode = opcode,
		.enable.wr.send_flags = IB_SEND_SIGNALED | flags,
		.enable.qp = qp,
		.enable.wqe_count = count,
	};
}
EXPORT_SYMBOL_GPL(wt_enable_wr);

void wt_wait(struct wt_end *end, u64 id, struct ib_cq *cq, u32 count, int flags)
{
	const union wt_cross_wr cross = wt_wait_wr(id, cq, count, flags);

	wt_post(end, &cross.wr);
}
EXPORT_SYMBOL_GPL(wt_wait);

void wt_enable(struct wt_end *end, u64 id, enum ib_wr_opcode opcode, struct ib_qp *qp,
	       u32 count, int flags)
{
	const union wt_cross_wr cross = wt_enable_wr(id, opcode, qp, count, flags);

	wt_post(end, &cross.wr);
}
EXPORT_SYMBOL_GPL(wt_enable);

/* An empty WRITE, which needs neither a key nor a receive. */
void wt_nothing(struct wt_end *end, u64 id)
{
	wt_write(end, id, wt_sge(end, 0, 0), 0, 0);
}
EXPORT_SYMBOL_GPL(wt_nothing);

/* Add @count good completions to the CQ of an idle end, and take them. */
void wt_tick(struct wt_end *end, u32 count)
{
	while (count--) {
		wt_nothing(end, WT_TICK_ID);
		wt_done(end, WT_TICK_ID);
	}
}
EXPORT_SYMBOL_GPL(wt_tick);
