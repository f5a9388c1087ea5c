// SPDX-License-Identifier: GPL-2.0
/* Ends and connections, on weir, rxe and siw; see consumer.h. */
#include "consumer.h"

static void wt_end_default_attr(struct wt_end *end)
{
	end->attr = (struct ib_qp_attr) {
		.port_num = WT_PORT,
		.qp_access_flags = WT_REMOTE | IB_ACCESS_REMOTE_ATOMIC,
		.qkey = WT_QKEY,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = end->qp->qp_num,
		/* So that every test of any length crosses the wrap. */
		.rq_psn = 0xfffffe,
		.sq_psn = 0xfffffe,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 1,
		.timeout = 16,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

/* The QP is in RESET, and is its own peer. @opts may be NULL. */
struct wt_end *wt_end(struct kunit *test, const struct wt_opts *opts)
{
	static const struct wt_opts defaults;
	struct wt_end *end = wt_alloc(test, sizeof(*end));
	struct ib_qp_init_attr init = {
		.event_handler = wt_on_event,
		.qp_context = &end->events,
		.port_num = WT_PORT,
	};

	opts = opts ?: &defaults;
	init.qp_type = opts->type ?: IB_QPT_RC;
	init.create_flags = opts->create_flags;
	init.srq = opts->srq;
	init.sq_sig_type = opts->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;
	init.cap.max_send_wr = opts->cap.max_send_wr ?: 64;
	init.cap.max_recv_wr = opts->cap.max_recv_wr ?: 64;
	init.cap.max_send_sge = opts->cap.max_send_sge ?: 4;
	init.cap.max_recv_sge = opts->cap.max_recv_sge ?: 4;
	init.cap.max_inline_data = opts->cap.max_inline_data;

	end->test = test;
	end->buf = memset(wt_alloc(test, WT_BUF_SIZE), WT_GUARD, WT_BUF_SIZE);
	end->dev = opts->dev ?: wt_device(test);
	end->pd = opts->pd ?: wt_pd(test, end->dev);
	end->cq = opts->cq ?: wt_cq(test, end->dev,
				    init.cap.max_send_wr + init.cap.max_recv_wr,
				    &end->events);
	init.send_cq = end->cq;
	init.recv_cq = opts->recv_cq ?: end->cq;
	end->qp = wt_qp(test, end->pd, &init);
	end->cap = init.cap;
	wt_end_default_attr(end);
	if (!rdma_protocol_iwarp(end->dev, WT_PORT)) {
		int gid_index = opts->dev ? 0 : wt_gid_index(test, end->dev, true);

		KUNIT_ASSERT_TRUE(test, wt_gid_path(end->dev, gid_index, &end->attr.ah_attr));
	}
	return end;
}
EXPORT_SYMBOL_GPL(wt_end);

int wt_move(struct wt_end *end, enum ib_qp_state state)
{
	return wt_modify_qp(end->qp, &end->attr, state);
}
EXPORT_SYMBOL_GPL(wt_move);

/* Go from RESET up to @state. */
void wt_start(struct wt_end *end, enum ib_qp_state state)
{
	KUNIT_ASSERT_EQ_MSG(end->test, wt_bring_up(end->qp, &end->attr, state), 0,
			    "to %d", end->attr.qp_state);
}
EXPORT_SYMBOL_GPL(wt_start);

enum ib_qp_state wt_state(struct wt_end *end)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(end->test, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init), 0);
	return attr.qp_state;
}
EXPORT_SYMBOL_GPL(wt_state);

/* A QP in RTS that is its own peer. On iWARP it gets another, which posts no receive. */
struct wt_end *wt_loopback(struct kunit *test, const struct wt_opts *opts)
{
	struct wt_end *end = wt_end(test, opts);

	if (rdma_protocol_iwarp(end->dev, WT_PORT))
		wt_connect(end, wt_end(test, NULL));
	else
		wt_start(end, IB_QPS_RTS);
	return end;
}
EXPORT_SYMBOL_GPL(wt_loopback);

struct wt_pair wt_connect(struct wt_end *a, struct wt_end *b)
{
	const struct wt_pair p = { a, b };

	if (!rdma_protocol_iwarp(a->dev, WT_PORT)) {
		a->attr.dest_qp_num = b->qp->qp_num;
		b->attr.dest_qp_num = a->qp->qp_num;
		wt_start(a, IB_QPS_RTS);
		wt_start(b, IB_QPS_RTS);
	} else if (IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS)) {
		wt_connect_iwarp(p);
	} else {
		kunit_skip(a->test, "iWARP needs rdma_cm, which this kernel lacks");
	}
	return p;
}
EXPORT_SYMBOL_GPL(wt_connect);

struct wt_pair wt_pair(struct kunit *test, const struct wt_opts *opts)
{
	struct wt_end *a = wt_end(test, opts);

	return wt_connect(a, wt_end(test, opts));
}
EXPORT_SYMBOL_GPL(wt_pair);

/* Another connection, with both ends in the PD of @end and of its type. */
struct wt_pair wt_pair_in_pd(struct wt_end *end)
{
	const struct wt_opts opts = { .pd = end->pd, .type = end->qp->qp_type };

	return wt_pair(end->test, &opts);
}
EXPORT_SYMBOL_GPL(wt_pair_in_pd);

/* An iWARP QP serves one connection, so there @end gets another, which counts no events. */
static void wt_disconnect(struct wt_end *end)
{
	struct ib_qp_init_attr init = wt_init_attr(end->cq);

	if (!rdma_protocol_iwarp(end->dev, WT_PORT)) {
		KUNIT_ASSERT_EQ(end->test, wt_move(end, IB_QPS_RESET), 0);
		return;
	}
	KUNIT_ASSERT_EQ(end->test, wt_move(end, IB_QPS_ERR), 0);
	init.cap = end->cap;
	init.sq_sig_type = IB_SIGNAL_REQ_WR;
	end->qp = wt_qp(end->test, end->pd, &init);
}

static void wt_discard_completions(struct wt_end *end)
{
	while (rdma_cc_poll_cq(end->cq, 1, &end->wc) == 1)
		;
}

/* Give the same two ends a working connection after an error. */
void wt_reconnect(struct wt_pair p)
{
	wt_disconnect(p.a);
	wt_disconnect(p.b);
	/* So that no packet of the last connection fits this one. */
	p.a->attr.sq_psn = (p.a->attr.sq_psn + SZ_4K) % SZ_16M;
	p.a->attr.rq_psn = p.a->attr.sq_psn;
	p.b->attr.sq_psn = p.a->attr.sq_psn;
	p.b->attr.rq_psn = p.a->attr.sq_psn;
	wt_connect(p.a, p.b);

	/* On weir, RESET must have taken them away. */
	if (!wt_on_weir(p.a)) {
		wt_discard_completions(p.a);
		wt_discard_completions(p.b);
	}
}
EXPORT_SYMBOL_GPL(wt_reconnect);
