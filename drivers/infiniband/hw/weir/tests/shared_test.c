// SPDX-License-Identifier: GPL-2.0
/* One QP must come to no harm from another that shares a CQ or a CPU with it. */
#include <linux/delay.h>

#include "consumer.h"

/* More than ib_core polls at once. */
#define SHARED_RECEIVES	40
#define SHARED_NAP_MS	100
/* More than loopback queues on one CPU. */
#define SHARED_FLOOD	4200

struct shared_drain {
	struct ib_cqe cqe;
	struct ib_qp *other;
	u32 finished;
};

/* While the drain waits, the other QP gets a newer entry, and has it purged. */
static void shared_receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct shared_drain *drain = container_of(wc->wr_cqe, struct shared_drain, cqe);

	if (!drain->finished || drain->finished == SHARED_RECEIVES - 1)
		msleep(SHARED_NAP_MS);
	if (!drain->finished) {
		ib_modify_qp(drain->other, &(struct ib_qp_attr) { .qp_state = IB_QPS_ERR },
			     IB_QP_STATE);
		ib_modify_qp(drain->other, &(struct ib_qp_attr) { .qp_state = IB_QPS_RESET },
			     IB_QP_STATE);
	}
	WRITE_ONCE(drain->finished, drain->finished + 1);
}

static void shared_drain_outlasts_a_purge(struct kunit *test)
{
	struct shared_drain *drain = wt_alloc(test, sizeof(*drain));
	struct ib_recv_wr wr = { .wr_cqe = &drain->cqe };
	struct wt_opts opts = { .dev = wt_device(test) };
	struct wt_pair p;
	int i;

	opts.cq = wt_polled_cq(test, opts.dev, IB_POLL_WORKQUEUE);
	p = wt_pair(test, &opts);
	*drain = (struct shared_drain) { .cqe.done = shared_receive_done, .other = p.b->qp };
	KUNIT_ASSERT_EQ(test, ib_post_recv(p.b->qp, &wr, NULL), 0);
	for (i = 0; i < SHARED_RECEIVES; i++)
		KUNIT_ASSERT_EQ(test, ib_post_recv(p.a->qp, &wr, NULL), 0);

	ib_drain_rq(p.a->qp);
	KUNIT_EXPECT_EQ(test, READ_ONCE(drain->finished), SHARED_RECEIVES);
	ib_drain_rq(p.a->qp);
}

static bool shared_runs_inline(struct wt_end *end, struct ib_ud_wr datagram)
{
	bool done;

	datagram.wr.send_flags = IB_SEND_SIGNALED;
	local_bh_disable();
	done = !ib_post_send(end->qp, &datagram.wr, NULL) && ib_poll_cq(end->cq, 1, &end->wc);
	local_bh_enable();
	return done;
}

static void shared_flood_spares_a_connection(struct kunit *test)
{
	struct wt_opts opts = { .type = IB_QPT_UD, .cap.max_send_wr = SHARED_FLOOD };
	struct wt_pair flood = wt_pair(test, &opts);
	struct wt_pair p = { .a = wt_end(test, NULL), .b = wt_end(test, NULL) };
	u64 retransmits = wt_counter(test, p.a->dev, "retransmits");
	u64 lost = wt_counter(test, p.a->dev, "tx_errors");
	struct ib_send_wr send = { .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED };
	struct ib_ud_wr datagram = {
		.wr.opcode = IB_WR_SEND,
		.ah = wt_ah(flood.a, &flood.a->attr.ah_attr),
		.remote_qpn = flood.b->qp->qp_num,
	};
	int i, err = 0;

	if (!shared_runs_inline(flood.a, datagram))
		kunit_skip(test, "only a device that runs in the poster's context can be flooded");
	/* On a busy host the flood outlasts any timer. */
	p.a->attr.timeout = 0;
	wt_connect(p.a, p.b);
	wt_recv(p.b, 1, wt_sge(p.b, 0, 0));
	/* Nothing leaves the loopback queue meanwhile. */
	local_bh_disable();
	for (i = 0; i < SHARED_FLOOD; i++)
		err |= ib_post_send(flood.a->qp, &datagram.wr, NULL);
	err |= ib_post_send(p.a->qp, &send, NULL);
	local_bh_enable();

	KUNIT_ASSERT_EQ(test, err, 0);
	wt_done(p.a, 0);
	KUNIT_EXPECT_EQ(test, wt_counter(test, p.a->dev, "tx_errors"), lost);
	KUNIT_EXPECT_EQ(test, wt_counter(test, p.a->dev, "retransmits"), retransmits);
}

static struct kunit_case shared_cases[] = {
	KUNIT_CASE(shared_drain_outlasts_a_purge),
	KUNIT_CASE(shared_flood_spares_a_connection),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_shared", shared_cases));
