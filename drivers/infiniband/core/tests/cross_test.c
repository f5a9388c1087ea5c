// SPDX-License-Identifier: GPL-2.0
/* Waits and enables on a link: how they count, and what is refused. */
#include <rdma/ib_umem.h>

#include "../../hw/weir/tests/cross.h"
#include "../../hw/weir/weir_ib.h"
#include "rig.h"

#define CROSS_POSTED	10

static const struct cross_example {
	const char *name;
	int nr_enables;
	struct {
		u32 count;
		int flags;
		u32 released;	/* in all, once this has run */
	} enables[3];
} cross_examples[] = {
	{ "2, 2, 2 and last", 3, { { 2, 0, 2 }, { 2, 0, 2 }, { 2, WT_LAST, 2 } } },
	{ "last on each", 3, { { 2, WT_LAST, 2 }, { 2, WT_LAST, 4 }, { 2, WT_LAST, 6 } } },
	{ "0 is all", 1, { { 0, 0, 10 } } },
	{ "0 is all the rest", 2, { { 3, WT_LAST, 3 }, { 0, WT_LAST, 10 } } },
	{ "never back", 3, { { 5, 0, 5 }, { 1, WT_LAST, 5 }, { 1, 0, 6 } } },
};

KUNIT_ARRAY_PARAM_DESC(cross_examples, cross_examples, name);

/* Ten SENDs meet ten receives, and one of the two queues is managed. */
static void cross_release(struct kunit *test, enum ib_wr_opcode opcode, u32 flag)
{
	const struct cross_example *param = test->param_value;
	struct wt_pair p = { wt_end(test, &(struct wt_opts) { .create_flags = flag }),
			     wt_end(test, &(struct wt_opts) { .create_flags = flag }) };
	struct wt_end *target = opcode == IB_WR_SEND_ENABLE ? p.a : p.b;
	struct wt_end *poster = wt_cross_end(test);
	u32 released = 0, i;

	rig_needs_roce(test);
	p.b->attr.min_rnr_timer = IB_RNR_TIMER_001_28;
	wt_connect(p.a, p.b);
	for (i = 0; i < CROSS_POSTED; i++) {
		wt_recv(p.b, i, wt_sge(p.b, 0, 8));
		wt_send(p.a, i, wt_sge(p.a, 0, 8), 0);
	}
	KUNIT_EXPECT_TRUE(test, wt_idle(p.b));

	for (i = 0; i < param->nr_enables; i++) {
		u32 now = param->enables[i].released;

		wt_enable(poster, i, opcode, target->qp, param->enables[i].count,
			  param->enables[i].flags);
		wt_done(poster, i);
		wt_expect_only(p.b, released, now - released, IB_WC_SUCCESS);
		while (released < now)
			wt_done(p.a, released++);
	}
}

static void cross_send_enable(struct kunit *test)
{
	cross_release(test, IB_WR_SEND_ENABLE, IB_QP_CREATE_MANAGED_SEND);
}

static void cross_recv_enable(struct kunit *test)
{
	cross_release(test, IB_WR_RECV_ENABLE, IB_QP_CREATE_MANAGED_RECV);
}

static void cross_rnr_until_enabled(struct kunit *test)
{
	struct wt_end *end = wt_end(test, &(struct wt_opts) { .create_flags = WT_MANAGED });
	struct wt_end *sender = wt_end(test, NULL), *poster = wt_cross_end(test);

	rig_needs_roce(test);
	sender->attr.rnr_retry = 2;
	wt_connect(sender, end);
	wt_recv(end, 1, wt_sge(end, 0, 8));
	wt_recv(end, 2, wt_sge(end, 8, 8));
	wt_enable(poster, 1, IB_WR_RECV_ENABLE, end->qp, 1, 0);
	wt_done(poster, 1);

	wt_fill(sender->buf, 8, 1);
	wt_send(sender, 1, wt_sge(sender, 0, 8), 0);
	wt_send(sender, 2, wt_sge(sender, 0, 8), 0);
	wt_done(sender, 1);
	wt_expect(sender, 2, IB_WC_RNR_RETRY_EXC_ERR);
	wt_expect_only(end, 1, 1, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, end->buf, sender->buf, 8);
	KUNIT_EXPECT_TRUE(test, wt_untouched(end->buf + 8, 8));
}

static void cross_thresholds_are_fixed_when_posted(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *poster = wt_cross_end(test);
	struct wt_end *target = wt_managed_end(test, WT_MANAGED), *other = wt_cross_end(test);

	wt_empty_write(target, 1);
	wt_wait(poster, 1, source->cq, 1, 0);
	wt_wait(poster, 2, source->cq, 2, 0);
	wt_enable(poster, 3, IB_WR_SEND_ENABLE, target->qp, 0, 0);
	wt_empty_write(target, 2);
	wt_wait(other, 1, source->cq, 5, WT_LAST);

	wt_add_completions(source, 2);
	wt_expect_only(poster, 1, 3, IB_WC_SUCCESS);
	wt_expect_only(target, 1, 1, IB_WC_SUCCESS);
}

static void cross_wait_commits_the_highest(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);

	wt_wait(end, 1, source->cq, 1, 0);
	wt_wait(end, 2, source->cq, 3, 0);
	wt_wait(end, 3, source->cq, 2, WT_LAST);
	wt_wait(end, 4, source->cq, 1, WT_LAST);
	wt_add_completions(source, 2);
	wt_expect_only(end, 1, 1, IB_WC_SUCCESS);
	wt_add_completions(source, 1);
	wt_expect_only(end, 2, 2, IB_WC_SUCCESS);
	wt_add_completions(source, 1);
	wt_done(end, 4);
}

/* The CQ and both queues have marks of their own, and only the sends are committed. */
static void cross_last_commits_one_target(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);
	struct wt_end *target = wt_managed_end(test, WT_MANAGED);
	int i;

	rig_needs_roce(test);
	wt_add_completions(source, 1);
	for (i = 0; i < 2; i++) {
		wt_recv(target, 10 + i, wt_sge(target, 0, 0));
		wt_send(target, i, wt_sge(target, 0, 0), 0);
		wt_wait(end, 3 * i, source->cq, 1, 0);
		wt_enable(end, 3 * i + 1, IB_WR_RECV_ENABLE, target->qp, 1, 0);
		wt_enable(end, 3 * i + 2, IB_WR_SEND_ENABLE, target->qp, 1, WT_LAST);
	}
	wt_expect_only(end, 0, 6, IB_WC_SUCCESS);
	wt_done(target, 10);
	wt_expect_only(target, 0, 1, IB_WC_SUCCESS);

	wt_enable(end, 6, IB_WR_RECV_ENABLE, target->qp, 2, 0);
	wt_done(target, 11);
	wt_done(target, 1);
}

static const struct ib_rdma_wr cross_last_write = {
	.wr.opcode = IB_WR_RDMA_WRITE,
	.wr.send_flags = WT_LAST,
};

static void cross_last_ends_a_sequence(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);
	struct wt_end *target = wt_managed_end(test, WT_MANAGED);
	int i;

	rig_needs_roce(test);
	for (i = 0; i < 2; i++) {
		wt_recv(target, 10 + i, wt_sge(target, 0, 0));
		wt_send(target, i, wt_sge(target, 0, 0), 0);
		wt_wait(end, 0, source->cq, 1, 0);
		wt_enable(end, 1, IB_WR_RECV_ENABLE, target->qp, 1, 0);
		wt_enable(end, 2, IB_WR_SEND_ENABLE, target->qp, 1, 0);
		wt_post(end, &cross_last_write.wr);

		KUNIT_EXPECT_TRUE(test, wt_idle(end));
		wt_add_completions(source, 1);
		wt_expect_only(end, 0, 3, IB_WC_SUCCESS);
		wt_done(target, 10 + i);
		wt_done(target, i);
	}
}

/* Each step leaves the other queue's count uncommitted, so its next wait is met. */
static void cross_last_commits_only_this_sequence(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);
	struct wt_end *other = wt_cross_end(test);
	const union wt_cross_wr refused = wt_wait_wr(0, source->cq, U32_MAX, 0);
	struct ib_cq *gone = wt_cq(test, end->dev, 1, NULL);
	struct ib_rdma_wr bad = cross_last_write;

	rig_needs_roce(test);
	wt_add_completions(source, 1);
	wt_wait(end, 0, source->cq, 0, 0);
	wt_post(end, &cross_last_write.wr);
	wt_wait(other, 0, source->cq, 1, 0);

	wt_refused(end, &refused.wr, -EINVAL);
	wt_wait(end, 1, gone, 0, 0);
	wt_expect_only(end, 0, 2, IB_WC_SUCCESS);
	wt_cq_destroy(test, gone);
	wt_post(end, &cross_last_write.wr);
	wt_wait(other, 1, source->cq, 1, 0);

	bad.wr.num_sge = -1;
	wt_refused(other, &bad.wr, -EINVAL);
	wt_wait(other, 2, source->cq, 1, 0);
	wt_expect_only(other, 0, 3, IB_WC_SUCCESS);

	wt_reconnect((struct wt_pair) { other, end });
	wt_post(other, &cross_last_write.wr);
	wt_wait(other, 3, source->cq, 1, 0);
	wt_done(other, 3);
}

static void cross_several_queues_on_one_cq(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *ends[3];
	int round, i;

	for (i = 0; i < ARRAY_SIZE(ends); i++)
		ends[i] = wt_cross_end(test);
	for (round = 0; round < 2; round++)
		for (i = 0; i < ARRAY_SIZE(ends); i++)
			wt_wait(ends[i], round, source->cq, i ? 0 : 2, i ? 0 : WT_LAST);

	for (round = 0; round < 4; round++) {
		wt_add_completions(source, 1);
		for (i = 0; i < ARRAY_SIZE(ends); i++)
			wt_expect_only(ends[i], round / 2, round % 2, IB_WC_SUCCESS);
	}
}

static void cross_what_counts(struct kunit *test)
{
	const struct ib_rdma_wr unsignalled = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);

	rig_needs_roce(test);
	/* Met already, by one completion that was polled and one that was not. */
	wt_add_completions(source, 1);
	wt_empty_write(source, 1);
	wt_wait(end, 1, source->cq, 2, 0);
	wt_done(end, 1);
	wt_wait(end, 2, source->cq, 2, 0);
	wt_done(end, 2);
	wt_done(source, 1);

	wt_wait(end, 3, source->cq, 3, 0);
	wt_post(source, &unsignalled.wr);
	KUNIT_EXPECT_TRUE(test, wt_idle(end));

	/* A receive counts as a send does. */
	wt_recv(source, 2, wt_sge(source, 0, 0));
	wt_post(source, &(struct ib_send_wr) { .opcode = IB_WR_SEND });
	wt_done(end, 3);
	wt_expect_only(source, 2, 1, IB_WC_SUCCESS);
}

/* In 32 bits the threshold would be 1, which is met. */
static void cross_threshold_past_32_bits(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);

	wt_add_completions(source, 2);
	wt_wait(wt_cross_end(test), 1, source->cq, S32_MAX, WT_LAST);
	wt_wait(wt_cross_end(test), 1, source->cq, S32_MAX, WT_LAST);
	wt_wait(end, 1, source->cq, 3, 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(end));
}

/* Nobody polls the target, whose CQ and queues wrap many times. */
static void cross_counter_cq(struct kunit *test)
{
	struct wt_end *poster = wt_cross_end(test);
	u64 overruns = rig_on(RIG_WEIR) ? wt_counter(test, poster->dev, "cq_overruns") : 0;
	struct wt_end *end = wt_loopback(test, &(struct wt_opts) {
		.cq = wt_counter_cq(test, poster->dev, 2),
		.cap = { 4, 4 },
		.create_flags = WT_MANAGED,
	});
	int round, i;

	rig_needs_roce(test);
	for (round = 0; round < 50; round++) {
		for (i = 0; i < 3; i++) {
			wt_recv(end, i, wt_sge(end, 0, 8));
			wt_send(end, i, wt_sge(end, 8, 8), 0);
		}
		wt_enable(poster, 0, IB_WR_RECV_ENABLE, end->qp, 3, WT_LAST);
		wt_enable(poster, 1, IB_WR_SEND_ENABLE, end->qp, 3, WT_LAST);
		wt_wait(poster, 2, end->cq, 6, WT_LAST);
		for (i = 0; i < 3; i++)
			wt_done(poster, i);
	}
	wt_wait(poster, 3, end->cq, 1, 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(poster));
	KUNIT_EXPECT_EQ(test, wt_state(end), IB_QPS_RTS);
	if (!rig_on(RIG_WEIR))
		return;
	KUNIT_EXPECT_EQ(test, wt_counter(test, end->dev, "cq_overruns"), overruns);

	/* On weir it can still be polled. Entries whose request is long gone are dropped. */
	KUNIT_EXPECT_TRUE(test, wt_idle(end));
	wt_empty_write(end, 77);
	wt_enable(wt_cross_end(test), 0, IB_WR_SEND_ENABLE, end->qp, 1, 0);
	wt_done(poster, 3);
	wt_done(end, 77);
}

static void cross_completions(struct kunit *test)
{
	static const int opcodes[] = { IB_WC_CQE_WAIT, IB_WC_SEND_ENABLE, IB_WC_RECV_ENABLE };
	struct wt_end *target = wt_managed_end(test, WT_MANAGED), *end = wt_cross_end(test);
	struct wt_end *all = wt_loopback(test, &(struct wt_opts) {
		.create_flags = WT_CROSS, .signal_all = true,
	});
	union wt_cross_wr wrs[] = {
		wt_wait_wr(0, target->cq, 0, 0),
		wt_enable_wr(1, IB_WR_SEND_ENABLE, target->qp, 0, 0),
		wt_enable_wr(2, IB_WR_RECV_ENABLE, target->qp, 0, 0),
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(wrs); i++) {
		wt_post(end, &wrs[i].wr);
		KUNIT_EXPECT_EQ(test, wt_done(end, i)->opcode, opcodes[i]);
		wrs[i].wr.send_flags = 0;
		wt_post(end, &wrs[i].wr);
		wt_post(all, &wrs[i].wr);
		KUNIT_EXPECT_EQ(test, wt_done(all, i)->opcode, opcodes[i]);
	}
	wt_add_completions(end, 1);
}

/* A target with one send and one receive, and a good request of each kind for it. */
struct cross_fixture {
	struct wt_end *target;
	union wt_cross_wr wrs[3];
};

static struct cross_fixture *cross_fixture(struct kunit *test)
{
	struct cross_fixture *s = wt_alloc(test, sizeof(*s));

	rig_needs_roce(test);
	s->target = wt_managed_end(test, WT_MANAGED);
	wt_recv(s->target, 7, wt_sge(s->target, 0, 0));
	wt_send(s->target, 8, wt_sge(s->target, 0, 0), 0);
	s->wrs[0] = wt_enable_wr(0, IB_WR_RECV_ENABLE, s->target->qp, 1, WT_LAST);
	s->wrs[1] = wt_enable_wr(1, IB_WR_SEND_ENABLE, s->target->qp, 1, WT_LAST);
	s->wrs[2] = wt_wait_wr(2, s->target->cq, 2, WT_LAST);
	return s;
}

static void cross_refuse_all(struct cross_fixture *s, struct wt_end *end, int err)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(s->wrs); i++)
		wt_refused(end, &s->wrs[i].wr, err);
}

/* Had a refusal moved a mark, an enable would now be refused or a wait not be met. */
static void cross_expect_marks_unchanged(struct cross_fixture *s)
{
	struct kunit *test = s->target->test;
	struct wt_end *end = wt_cross_end(test);
	int i;

	KUNIT_EXPECT_TRUE(test, wt_idle(s->target));
	for (i = 0; i < ARRAY_SIZE(s->wrs); i++)
		wt_post(end, &s->wrs[i].wr);
	wt_wait(end, 3, s->target->cq, 0, 0);
	wt_expect_only(end, 0, 4, IB_WC_SUCCESS);
	wt_expect_only(s->target, 7, 2, IB_WC_SUCCESS);

	wt_empty_write(s->target, 9);
	wt_enable(end, 4, IB_WR_SEND_ENABLE, s->target->qp, 1, 0);
	wt_done(s->target, 9);
}

static void cross_refused_posters(struct kunit *test)
{
	const struct wt_opts wrong[] = {
		{ .create_flags = 0 },
		{ .create_flags = WT_MANAGED },
		{ .create_flags = WT_CROSS, .type = IB_QPT_UC },
		{ .create_flags = WT_CROSS, .type = IB_QPT_UD },
	};
	struct cross_fixture *s = cross_fixture(test);
	struct wt_end *end;
	int i;

	/* The core stands in for RC alone. */
	for (i = 0; i < ARRAY_SIZE(wrong) && (rig_on(RIG_WEIR) || !wrong[i].type); i++)
		cross_refuse_all(s, wt_loopback(test, &wrong[i]), -EINVAL);

	end = wt_end(test, &(struct wt_opts) { .create_flags = WT_CROSS, .cap = { 1 } });
	wt_start(end, IB_QPS_RTR);
	cross_refuse_all(s, end, -EINVAL);
	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_RTS), 0);
	wt_wait(end, 0, end->cq, 1, 0);
	cross_refuse_all(s, end, -ENOMEM);
	cross_expect_marks_unchanged(s);
}

static void cross_refused_requests(struct kunit *test)
{
	struct cross_fixture *s = cross_fixture(test);
	struct ib_qp *qp = s->target->qp;
	struct wt_end *end = wt_cross_end(test);
	struct wt_end *sends = wt_managed_end(test, IB_QP_CREATE_MANAGED_SEND);
	struct wt_end *recvs = wt_managed_end(test, IB_QP_CREATE_MANAGED_RECV);
	const union wt_cross_wr wrs[] = {
		wt_wait_wr(0, NULL, 1, WT_LAST),
		wt_wait_wr(0, s->target->cq, 9, IB_SEND_IP_CSUM),
		wt_enable_wr(0, IB_WR_SEND_ENABLE, NULL, 0, 0),
		wt_enable_wr(0, IB_WR_SEND_ENABLE, recvs->qp, 0, 0),
		wt_enable_wr(0, IB_WR_RECV_ENABLE, sends->qp, 0, 0),
		wt_enable_wr(0, IB_WR_SEND_ENABLE, qp, 2, 0),
		wt_enable_wr(0, IB_WR_RECV_ENABLE, qp, 2, WT_LAST),
		wt_enable_wr(0, IB_WR_SEND_ENABLE, qp, U32_MAX, WT_LAST),
		wt_enable_wr(0, IB_WR_SEND_ENABLE, qp, 1, WT_LAST | IB_SEND_IP_CSUM),
		wt_wait_wr(0, s->target->cq, BIT(31), WT_LAST),
	};
	int i;

	/* A request that the target refuses is not one that can be enabled. */
	wt_refused(s->target, &(struct ib_send_wr) { .opcode = IB_WR_SEND, .num_sge = -1 },
		   -EINVAL);
	wt_refused(s->target, &cross_last_write.wr, -EINVAL);
	wt_recv_refused(s->target, &(struct ib_recv_wr) { .num_sge = -1 }, -EINVAL);
	for (i = 0; i < ARRAY_SIZE(wrs); i++)
		wt_refused(end, &wrs[i].wr, -EINVAL);
	wt_add_completions(end, 1);
	cross_expect_marks_unchanged(s);
}

/* What is before the refused request runs, and what is after it moves no mark. */
static void cross_refused_in_a_list(struct kunit *test)
{
	struct cross_fixture *s = cross_fixture(test);
	struct wt_end *end = wt_cross_end(test);
	union wt_cross_wr good = wt_wait_wr(5, end->cq, 0, 0);
	union wt_cross_wr bad = wt_enable_wr(6, IB_WR_SEND_ENABLE, s->target->qp, 2, 0);

	good.wr.next = &bad.wr;
	bad.wr.next = &s->wrs[1].wr;
	wt_refused_at(end, &good.wr, &bad.wr, -EINVAL);
	wt_expect_only(end, 5, 1, IB_WC_SUCCESS);
	cross_expect_marks_unchanged(s);
}

static void cross_refused_pool_cq(struct kunit *test)
{
	struct wt_end *end = wt_cross_end(test);
	struct ib_cq *cq = ib_cq_pool_get(end->dev, 1, 0, IB_POLL_SOFTIRQ);
	const union wt_cross_wr wait = wt_wait_wr(0, cq, 0, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cq);
	wt_refused(end, &wait.wr, -EINVAL);
	ib_cq_pool_put(cq, 1);

	/* That ib_core polls it is no obstacle. */
	wt_wait(end, 1, wt_polled_cq(test, end->dev, IB_POLL_SOFTIRQ), 0, 0);
	wt_done(end, 1);
}

/* No process is at hand, so the target passes for one's while it is named. */
static void cross_refused_objects_of_a_process(struct kunit *test)
{
	struct cross_fixture *s = cross_fixture(test);
	struct weir_ib_cq *cq = to_weir_cq(s->target->cq);
	struct weir_ib_qp *qp = to_weir_qp(s->target->qp);
	struct wt_end *end = wt_cross_end(test);

	rig_skip_on(test, RIG_OTHERS, "has no such requests for processes");
	cq->ring.umem = wt_alloc(test, sizeof(*cq->ring.umem));
	qp->user = GLOBAL_ROOT_UID;
	cross_refuse_all(s, end, -EINVAL);
	cq->ring.umem = NULL;
	qp->user = INVALID_UID;
	cross_expect_marks_unchanged(s);
}

static struct kunit_case cross_cases[] = {
	KUNIT_CASE_PARAM(cross_send_enable, cross_examples_gen_params),
	KUNIT_CASE_PARAM(cross_recv_enable, cross_examples_gen_params),
	KUNIT_CASE(cross_rnr_until_enabled),
	KUNIT_CASE(cross_thresholds_are_fixed_when_posted),
	KUNIT_CASE(cross_wait_commits_the_highest),
	KUNIT_CASE(cross_last_commits_one_target),
	KUNIT_CASE(cross_last_ends_a_sequence),
	KUNIT_CASE(cross_last_commits_only_this_sequence),
	KUNIT_CASE(cross_several_queues_on_one_cq),
	KUNIT_CASE(cross_what_counts),
	KUNIT_CASE(cross_threshold_past_32_bits),
	KUNIT_CASE(cross_counter_cq),
	KUNIT_CASE(cross_completions),
	KUNIT_CASE(cross_refused_posters),
	KUNIT_CASE(cross_refused_requests),
	KUNIT_CASE(cross_refused_in_a_list),
	KUNIT_CASE(cross_refused_pool_cq),
	KUNIT_CASE(cross_refused_objects_of_a_process),
	{}
};

kunit_test_suite(RIG_CROSS_SUITE("rdma_wait_enable", cross_cases));
