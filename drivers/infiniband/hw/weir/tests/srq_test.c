// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues of kernel consumers, on a link. */
#include <linux/delay.h>

#include "consumer.h"

#define SRQ_DEPTH	4

struct srq_fixture {
	struct kunit *test;
	struct ib_pd *pd;
	struct ib_srq *srq;
	struct wt_events events;
};

static int srq_test_init(struct kunit *test)
{
	struct srq_fixture *s = wt_alloc(test, sizeof(*s));

	s->test = test;
	s->pd = wt_pd(test, wt_device(test));
	s->srq = wt_srq(test, s->pd, SRQ_DEPTH, &s->events);
	test->priv = s;
	return 0;
}

/* Only @b of the pair uses the SRQ. */
static struct wt_pair srq_pair(struct srq_fixture *s, enum ib_qp_type type, struct ib_cq *cq)
{
	const struct wt_opts a = { .type = type }, b = { .type = type, .srq = s->srq, .cq = cq };

	return wt_connect(wt_end(s->test, &a), wt_end(s->test, &b));
}

static void srq_recv(struct srq_fixture *s, u64 id, struct ib_sge sge)
{
	const struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(s->test, ib_post_srq_recv(s->srq, &wr, NULL), 0);
}

/* Post empty receives with the IDs from @first on. Returns how many had room. */
static int srq_fill(struct srq_fixture *s, u64 first)
{
	u64 full = wt_counter(s->test, s->srq->device, "driver_full_queues");
	struct ib_recv_wr wr = { .wr_id = first };
	const struct ib_recv_wr *bad = NULL;
	int err;

	while (!(err = ib_post_srq_recv(s->srq, &wr, &bad)))
		KUNIT_ASSERT_LT(s->test, wr.wr_id++ - first, SRQ_DEPTH);
	KUNIT_EXPECT_EQ(s->test, err, -ENOMEM);
	KUNIT_EXPECT_PTR_EQ(s->test, bad, &wr);
	KUNIT_EXPECT_EQ(s->test, wt_counter(s->test, s->srq->device, "driver_full_queues"),
			full + 1);
	return wr.wr_id - first;
}

static void srq_send(struct wt_pair p, u32 len)
{
	wt_send(p.a, 0, wt_sge(p.a, 0, len), 0);
	wt_done(p.a, 0);
}

static void srq_serves_several_qps(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct wt_pair pairs[] = {
		srq_pair(s, IB_QPT_RC, NULL), srq_pair(s, IB_QPT_UC, NULL),
		srq_pair(s, IB_QPT_RC, NULL),
	};
	struct wt_end *owner = pairs[0].b;
	int i;

	for (i = 0; i < 5 * SRQ_DEPTH; i++) {
		struct wt_pair p = pairs[i % ARRAY_SIZE(pairs)];

		wt_fill(p.a->buf, 3000, i);
		srq_recv(s, U64_MAX - i, wt_sge(owner, i * SZ_4K, SZ_4K));
		srq_send(p, 3000);
		KUNIT_EXPECT_EQ(test, wt_done(p.b, U64_MAX - i)->opcode, IB_WC_RECV);
		KUNIT_EXPECT_EQ(test, p.b->wc.byte_len, 3000);
		KUNIT_EXPECT_EQ(test, memcmp(owner->buf + i * SZ_4K, p.a->buf, 3000), 0);
	}

	wt_send(pairs[0].a, 1, wt_sge(pairs[0].a, 0, 0), 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(pairs[0].a));
	srq_fill(s, 7);
	wt_done(owner, 7);
}

/* The first receive stays unpolled while the other slots go round many times. */
static void srq_polled_in_any_order(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct wt_pair slow = srq_pair(s, IB_QPT_RC, NULL), fast = srq_pair(s, IB_QPT_RC, NULL);
	int i;

	KUNIT_EXPECT_EQ(test, srq_fill(s, 0), SRQ_DEPTH);
	srq_send(slow, 0);
	for (i = 1; i < 5 * SRQ_DEPTH; i++) {
		srq_send(fast, 0);
		wt_done(fast.b, i);
		KUNIT_ASSERT_EQ(test, srq_fill(s, i + SRQ_DEPTH - 1), 1);
	}
	wt_done(slow.b, 0);
}

static void srq_limit(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	atomic_t *reached = &s->events.async[IB_EVENT_SRQ_LIMIT_REACHED];
	struct ib_srq_attr attr = { .srq_limit = SRQ_DEPTH - 1 };
	struct wt_pair p = srq_pair(s, IB_QPT_RC, NULL);
	int i;

	srq_fill(s, 0);
	KUNIT_ASSERT_EQ(test, ib_modify_srq(s->srq, &attr, IB_SRQ_LIMIT), 0);
	for (i = 0; i < 3; i++) {
		srq_send(p, 0);
		wt_settle();
		KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(reached) == !!i));
		KUNIT_ASSERT_EQ(test, ib_query_srq(s->srq, &attr), 0);
		KUNIT_EXPECT_EQ(test, attr.srq_limit, i ? 0 : SRQ_DEPTH - 1);
	}
	KUNIT_EXPECT_TRUE(test, attr.max_wr == SRQ_DEPTH && attr.max_sge == 2);
}

static void srq_outlives_a_failed_qp(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct wt_pair failed = srq_pair(s, IB_QPT_RC, NULL), p = srq_pair(s, IB_QPT_RC, NULL);

	srq_fill(s, 0);
	wt_send(failed.a, 0, wt_sge(failed.a, 0, 8), 0);
	wt_expect_only(failed.b, 0, 1, IB_WC_LOC_LEN_ERR);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(failed.b,
							     IB_EVENT_QP_LAST_WQE_REACHED) == 1));
	srq_send(p, 0);
	wt_done(p.b, 1);
}

static void srq_gets_unpolled_slots_back(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct wt_pair reset = srq_pair(s, IB_QPT_RC, NULL), gone = srq_pair(s, IB_QPT_RC, NULL);

	srq_fill(s, 0);
	srq_send(reset, 0);
	srq_send(gone, 0);
	srq_send(gone, 0);
	KUNIT_EXPECT_EQ(test, srq_fill(s, 10), 0);
	KUNIT_ASSERT_EQ(test, wt_move(reset.b, IB_QPS_RESET), 0);
	KUNIT_EXPECT_EQ(test, srq_fill(s, 20), 1);
	wt_qp_destroy(test, gone.b->qp);
	KUNIT_EXPECT_EQ(test, srq_fill(s, 30), 2);
}

static void srq_drain(struct kunit *test)
{
	struct wt_flush_counter *counter = wt_flush_counter(test);
	struct srq_fixture *s = test->priv;
	struct wt_pair p = srq_pair(s, IB_QPT_RC,
				    wt_polled_cq(test, s->pd->device, IB_POLL_SOFTIRQ));

	srq_recv(s, wt_flush_wr_id(counter), wt_sge(p.b, 0, 0));
	wt_send(p.b, wt_flush_wr_id(counter), wt_sge(p.b, 0, 0), 0);
	ib_drain_qp(p.b->qp);
	KUNIT_EXPECT_EQ(test, counter->flushed, 1);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(p.b, IB_EVENT_QP_LAST_WQE_REACHED)));
	KUNIT_EXPECT_EQ(test, srq_fill(s, 0), SRQ_DEPTH - 1);
}

struct srq_slow {
	struct ib_cqe cqe;
	struct completion begun;
	bool ended;
};

static void srq_slow_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct srq_slow *slow = container_of(wc->wr_cqe, struct srq_slow, cqe);

	complete(&slow->begun);
	msleep(200);
	WRITE_ONCE(slow->ended, true);
}

static void srq_drain_waits_for_the_receive_cq(struct kunit *test)
{
	struct srq_slow *slow = wt_alloc(test, sizeof(*slow));
	struct srq_fixture *s = test->priv;
	struct wt_opts opts = { .srq = s->srq };
	struct wt_end *a = wt_end(test, NULL), *b;

	opts.cq = wt_polled_cq(test, a->dev, IB_POLL_SOFTIRQ);
	opts.recv_cq = wt_polled_cq(test, a->dev, IB_POLL_WORKQUEUE);
	b = wt_end(test, &opts);
	wt_connect(a, b);
	slow->cqe.done = srq_slow_done;
	init_completion(&slow->begun);
	srq_recv(s, (uintptr_t)&slow->cqe, wt_sge(b, 0, 0));
	wt_send(a, 1, wt_sge(a, 0, 0), 0);
	KUNIT_ASSERT_NE(test, wait_for_completion_timeout(&slow->begun, WT_TIMEOUT), 0);
	ib_drain_qp(b->qp);
	KUNIT_EXPECT_TRUE(test, READ_ONCE(slow->ended));
}

static void srq_create_refusals(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct ib_device *dev = s->pd->device;
	struct ib_srq_init_attr bad[] = {
		{ .attr = { 0, 1 } },
		{ .attr = { dev->attrs.max_srq_wr + 1, 1 } },
		{ .attr = { 1, dev->attrs.max_srq_sge + 1 } },
		{ .attr = { 1, 1 }, .srq_type = IB_SRQT_XRC },
	};
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_RC, .srq = s->srq };
	int i;

	init.send_cq = wt_cq(test, dev, 1, NULL);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		bad[i].ext.cq = init.send_cq;
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(ib_create_srq(s->pd, &bad[i])),
				    bad[i].srq_type ? -EOPNOTSUPP : -EINVAL, "case %d", i);
	}
	wt_srq(test, s->pd, dev->attrs.max_srq_wr, NULL);

	init.recv_cq = wt_counter_cq(test, dev, 1);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(s->pd, &init)), -EINVAL);
	init.recv_cq = init.send_cq;
	init.create_flags = IB_QP_CREATE_MANAGED_RECV;
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(s->pd, &init)), -EINVAL);
}

static void srq_use_refusals(struct kunit *test)
{
	struct srq_fixture *s = test->priv;
	struct wt_end *end = srq_pair(s, IB_QPT_RC, NULL).b;
	struct ib_srq_attr attr = { .max_wr = 2 * SRQ_DEPTH, .srq_limit = SRQ_DEPTH + 1 };
	struct ib_sge sges[3] = {};
	struct ib_recv_wr too_long = { .sg_list = sges, .num_sge = ARRAY_SIZE(sges) };
	const struct ib_recv_wr good = { .next = &too_long }, *bad = NULL;

	wt_recv_refused(end, &good, -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_post_srq_recv(s->srq, &good, &bad), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad, &too_long);
	KUNIT_EXPECT_EQ(test, ib_modify_srq(s->srq, &attr, IB_SRQ_LIMIT), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_modify_srq(s->srq, &attr, IB_SRQ_MAX_WR), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, ib_destroy_srq_user(s->srq, NULL), -EBUSY);
	KUNIT_EXPECT_EQ(test, srq_fill(s, 0), SRQ_DEPTH - 1);
}

static struct kunit_case srq_cases[] = {
	KUNIT_CASE(srq_serves_several_qps),
	KUNIT_CASE(srq_polled_in_any_order),
	KUNIT_CASE(srq_limit),
	KUNIT_CASE(srq_outlives_a_failed_qp),
	KUNIT_CASE(srq_gets_unpolled_slots_back),
	KUNIT_CASE(srq_drain),
	KUNIT_CASE(srq_drain_waits_for_the_receive_cq),
	KUNIT_CASE(srq_create_refusals),
	KUNIT_CASE(srq_use_refusals),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_srq", srq_cases, .init = srq_test_init));
