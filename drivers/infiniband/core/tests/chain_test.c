// SPDX-License-Identifier: GPL-2.0
/* Chains on a link: what can run in one, and every way in which one ends. */
#include "../../hw/weir/tests/cross.h"
#include "../../hw/weir/weir_ib.h"
#include "rig.h"

#define CHAIN_DEPTH	16
#define CHAIN_ROUNDS	4

static const struct chain_hold {
	const char *name;
	u32 flags;
} chain_holds[] = {
	{ "behind a wait", WT_CROSS },
	{ "on a managed queue", WT_MANAGED },
};

KUNIT_ARRAY_PARAM_DESC(chain_holds, chain_holds, name);

/* A connection. What is posted on @p.b stands still when @control says so. */
struct chain {
	struct wt_pair p;
	struct wt_end *control;
	bool managed;
};

static struct chain chain_create(struct kunit *test, struct wt_opts opts)
{
	const struct chain_hold *param = test->param_value;
	struct chain c = { .managed = param->flags == WT_MANAGED };

	opts.create_flags = param->flags;
	c.control = wt_cross_end(test);
	c.p = wt_connect(wt_end(test, NULL), wt_end(test, &opts));
	return c;
}

/* Hold what is posted from now on. */
static void chain_hold(struct chain *c)
{
	union wt_cross_wr wait = wt_wait_wr(0, c->control->cq, 1, 0);

	wait.wr.send_flags = WT_LAST;
	if (!c->managed)
		wt_post(c->p.b, &wait.wr);
}

static void chain_release(struct chain *c)
{
	KUNIT_EXPECT_TRUE(c->control->test, wt_idle(c->p.b));
	if (c->managed)
		wt_enable(c->control, 0, IB_WR_SEND_ENABLE, c->p.b->qp, 0, 0);
	else
		wt_empty_write(c->control, 0);
	wt_done(c->control, 0);
}

/* Each REG_MR has the pages and the key that the MR had when it was posted. */
static void chain_fast_registration(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	struct wt_end *end = c.p.b;
	struct ib_mr *remote = wt_region(c.p.a, 0, CHAIN_ROUNDS * SZ_8K, WT_ACCESS);
	struct ib_mr *mr = wt_mr(end, 3);
	int i;

	rig_skip_on(test, RIG_OTHERS, "reads the pages of an MR when its REG_MR runs");
	wt_fill(c.p.a->buf, remote->length, 1);
	chain_hold(&c);
	for (i = 0; i < CHAIN_ROUNDS; i++) {
		wt_map(end, mr, i * SZ_16K + i, SZ_8K);
		wt_inc_key(mr);
		wt_reg(end, 3 * i, mr, IB_ACCESS_LOCAL_WRITE);
		wt_read(end, 3 * i + 1, (struct ib_sge) { mr->iova, SZ_8K, mr->lkey },
			remote->iova + i * SZ_8K, remote->rkey);
		wt_inv(end, 3 * i + 2, mr->rkey, IB_SEND_FENCE);
	}
	wt_map(end, mr, SZ_128K, SZ_8K);
	wt_settle();
	KUNIT_EXPECT_TRUE(test, wt_untouched(end->buf, WT_BUF_SIZE));

	chain_release(&c);
	wt_expect_only(end, 0, 3 * CHAIN_ROUNDS, IB_WC_SUCCESS);
	for (i = 0; i < CHAIN_ROUNDS; i++)
		KUNIT_EXPECT_EQ(test, memcmp(end->buf + i * SZ_16K + i, c.p.a->buf + i * SZ_8K,
					     SZ_8K), 0);
	KUNIT_EXPECT_TRUE(test, wt_untouched(end->buf + SZ_128K, SZ_8K));
}

/* The key is tried through another QP of the PD, since a refusal ends a connection. */
static void chain_key_lives_and_dies_on_time(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	struct wt_pair probe = wt_pair_in_pd(c.p.b);
	struct wt_end *end = c.p.b;
	struct ib_mr *mr = wt_mr(end, 1);

	wt_map(end, mr, 0, 8);
	chain_hold(&c);
	wt_reg(end, 1, mr, WT_ACCESS);
	KUNIT_EXPECT_FALSE(test, wt_can_write(probe, mr->iova, mr->rkey, end->buf));
	chain_release(&c);
	wt_done(end, 1);

	chain_hold(&c);
	wt_inv(end, 2, mr->rkey, 0);
	KUNIT_EXPECT_TRUE(test, wt_can_write(probe, mr->iova, mr->rkey, end->buf));
	chain_release(&c);
	wt_done(end, 2);
	KUNIT_EXPECT_FALSE(test, wt_can_write(probe, mr->iova, mr->rkey, end->buf));
}

static void chain_bind_both_types(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	struct wt_pair probe = wt_pair_in_pd(c.p.b);
	struct wt_end *end = c.p.b;
	struct ib_mr *mr = wt_mr(end, 1);
	struct ib_mw *mw1 = wt_mw(end, IB_MW_TYPE_1), *mw2 = wt_mw(end, IB_MW_TYPE_2);
	const struct ib_mw_bind_info info = { mr, (uintptr_t)end->buf, 8, WT_REMOTE };
	u32 key1, key2;

	wt_map(end, mr, 0, 8);
	chain_hold(&c);
	wt_reg(end, 1, mr, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND);
	key1 = wt_post_bind(end, 2, mw1, info);
	key2 = wt_post_bind(end, 3, mw2, info);
	KUNIT_EXPECT_FALSE(test, wt_can_write(probe, info.addr, key1, end->buf));
	chain_release(&c);
	wt_expect_only(end, 1, 3, IB_WC_SUCCESS);
	KUNIT_EXPECT_TRUE(test, wt_can_write(probe, info.addr, key1, end->buf));

	chain_hold(&c);
	wt_inv(end, 4, key2, 0);
	KUNIT_EXPECT_TRUE(test, wt_can_write(c.p, info.addr, key2, end->buf));
	chain_release(&c);
	wt_done(end, 4);
	KUNIT_EXPECT_FALSE(test, wt_can_write(c.p, info.addr, key2, end->buf));
}

static void chain_binds(struct kunit *test)
{
	rig_skip_on(test, RIG_OTHERS, "has no windows for kernel consumers");
	chain_bind_both_types(test);
}

static void chain_remote_invalidation(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	struct ib_mr *mr = wt_region(c.p.a, 0, 8, WT_ACCESS);
	struct wt_pair probe = wt_pair_in_pd(c.p.a);

	wt_recv(c.p.a, 1, wt_sge(c.p.a, 0, 0));
	chain_hold(&c);
	wt_send_inv(c.p.b, 1, mr->rkey);
	KUNIT_EXPECT_TRUE(test, wt_can_write(probe, mr->iova, mr->rkey, c.p.a->buf));
	chain_release(&c);
	KUNIT_EXPECT_EQ(test, wt_done(c.p.a, 1)->ex.invalidate_rkey, mr->rkey);
	KUNIT_EXPECT_FALSE(test, wt_can_write(probe, mr->iova, mr->rkey, c.p.a->buf));
}

static void chain_inline_data_is_copied(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) { .cap.max_inline_data = 8 });

	wt_recv(c.p.a, 1, wt_sge(c.p.a, 0, 8));
	memcpy(c.p.b->buf, "original", 8);
	chain_hold(&c);
	wt_send(c.p.b, 1, wt_sge(c.p.b, 0, 8), IB_SEND_INLINE);
	memset(c.p.b->buf, 0, 8);
	chain_release(&c);
	wt_done(c.p.a, 1);
	KUNIT_EXPECT_MEMEQ(test, c.p.a->buf, "original", 8);
}

/* One RNR NAK would be fatal. */
static void chain_receive_is_there_behind_its_enable(struct kunit *test)
{
	struct wt_end *a = wt_end(test, &(struct wt_opts) { .create_flags = WT_CROSS });
	struct wt_end *b = wt_end(test, &(struct wt_opts) { .create_flags = WT_MANAGED });
	union wt_cross_wr enable = wt_enable_wr(1, IB_WR_RECV_ENABLE, b->qp, 1, WT_LAST);
	struct ib_send_wr send = wt_wr(2, IB_WR_SEND, NULL, 0);
	int i;

	a->attr.rnr_retry = 0;
	wt_connect(a, b);
	enable.wr.next = &send;
	for (i = 0; i < CHAIN_ROUNDS; i++) {
		wt_recv(b, 3, wt_sge(b, 0, 8));
		wt_post(a, &enable.wr);
		wt_done(a, 1);
		wt_done(a, 2);
		wt_done(b, 3);
	}
}

/* The QP has nothing with its provider that could be flushed. */
static void chain_peer_causes_a_flush(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	struct ib_mr *mr = wt_region(wt_pair_in_pd(c.p.b).b, 0, 8, WT_ACCESS);

	rig_skip_on(test, RIG_RXE, "reports no event when a peer's request fails a QP");
	chain_hold(&c);
	wt_empty_write(c.p.b, 1);
	wt_write(c.p.a, 1, wt_sge(c.p.a, 0, 8), mr->iova + 1, mr->rkey);
	if (!c.managed)
		wt_expect(c.p.b, 0, IB_WC_WR_FLUSH_ERR);
	wt_expect(c.p.b, 1, IB_WC_WR_FLUSH_ERR);
}

KUNIT_DEFINE_ACTION_WRAPPER(chain_free_pool, rdma_fr_pool_destroy, struct rdma_fr_pool *);

/* The MR is gone when its REG_MR comes to run. */
static void chain_registration_aborted(struct kunit *test)
{
	struct chain c = chain_create(test, (struct wt_opts) {});
	const struct rdma_fr_pool_attr attr = { 1, 1 };
	struct wt_end *end = c.p.b;
	struct rdma_fr_pool *pool = rdma_fr_pool_create(end->pd, &attr);
	struct scatterlist sg;
	const struct rdma_fr_map_attr map = { &sg, 1, .roles = RDMA_MRR_WRITE_DEST };
	struct rdma_fr_ctx ctx;

	wt_defer(test, chain_free_pool, pool);
	sg_init_one(&sg, end->buf, 8);
	chain_hold(&c);
	KUNIT_ASSERT_EQ(test, rdma_fr_ctx_map(&ctx, pool, &map), 0);
	KUNIT_EXPECT_EQ(test, rdma_cc_post_send(end->qp, rdma_fr_ctx_reg_wr(&ctx, NULL, NULL),
						NULL), 0);
	rdma_fr_ctx_inv_sync(&ctx, NULL);
	chain_release(&c);
	rig_handle(end);
	KUNIT_EXPECT_EQ(test, end->wc.status, IB_WC_MW_BIND_ERR);
}

/* Both queues of a held QP, with requests that all have the ID @id, or count from 0. */
static void chain_fill(struct chain *c, u64 id)
{
	struct wt_end *end = c->p.b;

	if (c->managed)
		wt_empty_write(end, id);
	else
		wt_wait(end, id, c->control->cq, 1, 0);
	wt_fill_queues(end, id, CHAIN_DEPTH);
	wt_refused(end, &(struct ib_send_wr) { .opcode = IB_WR_SEND }, -ENOMEM);
}

static struct chain chain_on(struct kunit *test, struct ib_cq *cq)
{
	return chain_create(test, (struct wt_opts) {
		.cq = cq, .cap = { CHAIN_DEPTH, CHAIN_DEPTH },
	});
}

static void chain_flush(struct kunit *test)
{
	struct chain c = chain_on(test, NULL);

	chain_fill(&c, 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(c.p.b));
	KUNIT_ASSERT_EQ(test, wt_move(c.p.b, IB_QPS_ERR), 0);
	wt_expect_only(c.p.b, 0, 2 * CHAIN_DEPTH, IB_WC_WR_FLUSH_ERR);

	wt_empty_write(c.p.b, 1);
	wt_expect(c.p.b, 1, IB_WC_WR_FLUSH_ERR);
	wt_recv(c.p.b, 2, wt_sge(c.p.b, 0, 0));
	wt_expect(c.p.b, 2, IB_WC_WR_FLUSH_ERR);
}

static void chain_drain(struct kunit *test)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(wt_poll_contexts); i++) {
		enum ib_poll_context context = wt_poll_contexts[i].context;
		struct wt_flush_counter *counter = wt_flush_counter(test);
		struct chain c = chain_on(test, wt_polled_cq(test, wt_device(test), context));

		chain_fill(&c, wt_flush_wr_id(counter));
		rdma_cc_drain_qp(c.p.b->qp);
		KUNIT_EXPECT_EQ_MSG(test, counter->flushed, 2 * CHAIN_DEPTH, "context %d", context);
	}
}

/* The CQ has no room for the flush, and nobody to poll it. */
static void chain_drain_counter_cq(struct kunit *test)
{
	struct chain c = chain_on(test, wt_counter_cq(test, wt_device(test), 1));
	u64 flushed = rig_on(RIG_WEIR) ? wt_counter(test, c.p.b->dev, "flushed_completions") : 0;

	chain_fill(&c, 0);
	rdma_cc_drain_qp(c.p.b->qp);
	KUNIT_EXPECT_EQ(test, wt_state(c.p.b), IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, wt_event_count(c.p.b, IB_EVENT_QP_FATAL), 0);
	if (rig_on(RIG_WEIR))
		KUNIT_EXPECT_EQ(test, wt_counter(test, c.p.b->dev, "flushed_completions") - flushed,
				2 * CHAIN_DEPTH);
}

/* The third receive is too short. The two before it are forwarded, and no more. */
static void chain_error_stops_forwarding(struct kunit *test)
{
	struct wt_pair in = wt_pair(test, NULL);
	struct wt_pair out = wt_pair(test, &(struct wt_opts) {
		.pd = in.b->pd, .create_flags = WT_CROSS,
	});
	struct wt_end *next = wt_cross_end(test);
	int i;

	rig_skip_on(test, RIG_SIW, "may lose what it has sent when a connection fails");
	wt_fill(in.a->buf, 32, 1);
	for (i = 0; i < 4; i++) {
		wt_recv(in.b, i, wt_sge(in.b, 8 * i, i == 2 ? 4 : 8));
		wt_recv(out.b, i, wt_sge(out.b, 8 * i, 8));
	}
	for (i = 0; i < 4; i++) {
		wt_wait(out.a, 2 * i, in.b->cq, 1, WT_LAST);
		wt_send(out.a, 2 * i + 1, wt_sge(in.b, 8 * i, 8), 0);
	}
	wt_wait(next, 0, out.a->cq, 8, 0);
	for (i = 0; i < 4; i++)
		wt_send(in.a, i, wt_sge(in.a, 8 * i, 8), 0);

	for (i = 0; i < 4; i++)
		wt_done(out.a, i);
	wt_expect(out.a, 4, IB_WC_GENERAL_ERR);
	wt_expect_only(out.a, 5, 3, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, wt_state(out.a), IB_QPS_ERR);
	wt_expect(next, 0, IB_WC_GENERAL_ERR);
	wt_expect_only(out.b, 0, 2, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, out.b->buf, in.a->buf, 16);
	KUNIT_EXPECT_TRUE(test, wt_untouched(out.b->buf + 16, 16));
}

static void chain_error_has_a_position(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *end = wt_cross_end(test);

	wt_add_completions(source, 2);
	wt_inv(source, 1, 0, 0);
	KUNIT_EXPECT_NE(test, wt_poll(source)->status, IB_WC_SUCCESS);
	KUNIT_EXPECT_TRUE(test, source->wc.status == IB_WC_MW_BIND_ERR || rig_on(RIG_OTHERS));

	wt_wait(end, 1, source->cq, 2, 0);
	wt_done(end, 1);
	wt_wait(end, 2, source->cq, 3, 0);
	wt_expect(end, 2, IB_WC_GENERAL_ERR);
}

static void chain_cq_destroyed(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *holding = wt_cross_end(test);
	struct wt_end *queued = wt_cross_end(test);
	struct ib_cq *cq = wt_cq(test, source->dev, 1, NULL);

	wt_wait(holding, 1, cq, 1, 0);
	wt_empty_write(holding, 2);
	wt_wait(queued, 1, source->cq, 1, 0);
	wt_wait(queued, 2, cq, 0, 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(holding));

	wt_cq_destroy(test, cq);
	wt_expect(holding, 1, IB_WC_LOC_QP_OP_ERR);
	wt_expect(holding, 2, IB_WC_WR_FLUSH_ERR);
	wt_add_completions(source, 1);
	wt_done(queued, 1);
	wt_expect(queued, 2, IB_WC_LOC_QP_OP_ERR);
}

/* An enable of @target that will run once it is given to chain_expect_stale(). */
static struct wt_pair chain_late_enable(struct wt_end *target, enum ib_wr_opcode opcode)
{
	struct wt_pair p = { wt_cross_end(target->test), wt_cross_end(target->test) };

	wt_wait(p.b, 1, p.a->cq, 1, 0);
	wt_enable(p.b, 2, opcode, target->qp, 1, WT_LAST);
	return p;
}

static void chain_expect_stale(struct wt_pair p)
{
	wt_add_completions(p.a, 1);
	wt_done(p.b, 1);
	wt_expect(p.b, 2, IB_WC_LOC_QP_OP_ERR);
}

static struct wt_end *chain_target(struct kunit *test)
{
	struct wt_end *end = wt_managed_end(test, WT_MANAGED);

	wt_recv(end, 1, wt_sge(end, 0, 0));
	wt_empty_write(end, 2);
	return end;
}

static void chain_qp_destroyed(struct kunit *test)
{
	struct wt_end *target = chain_target(test);
	struct wt_pair send = chain_late_enable(target, IB_WR_SEND_ENABLE);
	struct wt_pair recv = chain_late_enable(target, IB_WR_RECV_ENABLE);

	wt_qp_destroy(test, target->qp);
	chain_expect_stale(send);
	chain_expect_stale(recv);
}

static void chain_qp_reset(struct kunit *test)
{
	struct wt_end *target = chain_target(test), *poster = wt_cross_end(test);
	struct wt_pair send = chain_late_enable(target, IB_WR_SEND_ENABLE);
	struct wt_pair recv = chain_late_enable(target, IB_WR_RECV_ENABLE);
	const union wt_cross_wr early = wt_enable_wr(0, IB_WR_SEND_ENABLE, target->qp, 1, 0);

	rig_needs_roce(test);
	KUNIT_ASSERT_EQ(test, wt_move(target, IB_QPS_RESET), 0);
	wt_start(target, IB_QPS_RTS);
	wt_refused(poster, &early.wr, -EINVAL);
	wt_recv(target, 3, wt_sge(target, 0, 0));
	wt_send(target, 4, wt_sge(target, 0, 0), 0);
	wt_empty_write(target, 5);
	chain_expect_stale(send);
	chain_expect_stale(recv);
	KUNIT_EXPECT_TRUE(test, wt_idle(target));

	/* Its marks have started again. */
	wt_enable(poster, 1, IB_WR_RECV_ENABLE, target->qp, 1, 0);
	wt_enable(poster, 2, IB_WR_SEND_ENABLE, target->qp, 1, 0);
	wt_expect_only(target, 3, 2, IB_WC_SUCCESS);
}

/*
 * Numbers are random and come back late. So the requests are posted while the old
 * target has the number of its successor, which leaves the descriptors of a real reuse.
 */
static void chain_number_reused(struct kunit *test)
{
	struct wt_end *old = chain_target(test), *successor = chain_target(test);
	struct wt_end *waiter = wt_cross_end(test), *enabler = wt_cross_end(test);
	const union wt_cross_wr enable = wt_enable_wr(1, IB_WR_SEND_ENABLE, old->qp, 1, 0);
	const union wt_cross_wr wait = wt_wait_wr(1, old->cq, 0, 0);

	rig_skip_on(test, RIG_OTHERS, "has its targets named by pointer");
	swap(to_weir_cq(old->cq)->number, to_weir_cq(successor->cq)->number);
	swap(old->qp->qp_num, successor->qp->qp_num);
	KUNIT_EXPECT_EQ(test, ib_post_send(waiter->qp, &wait.wr, NULL), 0);
	KUNIT_EXPECT_EQ(test, ib_post_send(enabler->qp, &enable.wr, NULL), 0);
	swap(to_weir_cq(old->cq)->number, to_weir_cq(successor->cq)->number);
	swap(old->qp->qp_num, successor->qp->qp_num);

	wt_expect(waiter, 1, IB_WC_LOC_QP_OP_ERR);
	wt_expect(enabler, 1, IB_WC_LOC_QP_OP_ERR);
	KUNIT_EXPECT_TRUE(test, wt_idle(successor));
}

static void chain_waiter_leaves(struct kunit *test)
{
	struct wt_end *source = wt_cross_end(test), *ends[3];
	int i;

	rig_needs_roce(test);
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		ends[i] = wt_cross_end(test);
		wt_wait(ends[i], 1, source->cq, 1, 0);
	}
	wt_settle();
	wt_qp_destroy(test, ends[0]->qp);
	KUNIT_ASSERT_EQ(test, wt_move(ends[1], IB_QPS_RESET), 0);
	wt_start(ends[1], IB_QPS_RTS);
	wt_add_completions(ends[1], 1);

	wt_add_completions(source, 1);
	wt_done(ends[2], 1);
	KUNIT_EXPECT_TRUE(test, wt_idle(ends[1]));
}

static struct kunit_case chain_cases[] = {
	KUNIT_CASE_PARAM(chain_fast_registration, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_key_lives_and_dies_on_time, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_binds, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_remote_invalidation, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_inline_data_is_copied, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_registration_aborted, chain_holds_gen_params),
	KUNIT_CASE(chain_receive_is_there_behind_its_enable),
	KUNIT_CASE_PARAM(chain_peer_causes_a_flush, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_flush, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_drain, chain_holds_gen_params),
	KUNIT_CASE_PARAM(chain_drain_counter_cq, chain_holds_gen_params),
	KUNIT_CASE(chain_error_stops_forwarding),
	KUNIT_CASE(chain_error_has_a_position),
	KUNIT_CASE(chain_cq_destroyed),
	KUNIT_CASE(chain_qp_destroyed),
	KUNIT_CASE(chain_qp_reset),
	KUNIT_CASE(chain_number_reused),
	KUNIT_CASE(chain_waiter_leaves),
	{}
};

kunit_test_suite(RIG_CROSS_SUITE("rdma_held_chain", chain_cases));
