// SPDX-License-Identifier: GPL-2.0
/* Aborts at every point in the life of a registration, and MRs that cannot be replaced. */
#include "rig.h"

#define ABORT_ROLES	RDMA_MRR_WRITE_DEST

static struct rig_req *abort_begin(struct rig *rig)
{
	struct rig_req *req = rig_req(rig);

	KUNIT_ASSERT_EQ(rig->test, rig_init(req, 0, SZ_4K, ABORT_ROLES), 0);
	return req;
}

/* The key is also tried one byte on, and the whole buffer must stay as it is. */
static void abort_expect_dead(struct wt_pair p, struct rig_req *req)
{
	u8 *buf = memset(req->rig->p.b->buf, WT_GUARD, WT_BUF_SIZE);

	KUNIT_EXPECT_FALSE(p.a->test, rig_can_write(p, req));
	KUNIT_EXPECT_FALSE(p.a->test, wt_can_write(p, req->ctx.iova + 1, req->ctx.rkey, NULL));
	KUNIT_EXPECT_TRUE(p.a->test, wt_untouched(buf, WT_BUF_SIZE));
}

/* Each MR counts as a user of its PD. */
static int abort_pd_users(struct rig *rig)
{
	return atomic_read(&rig->p.b->pd->usecnt);
}

static const struct abort_signal {
	const char *name;
	bool on;
} abort_signals[] = {
	{ "unsignalled" },
	{ "signalled", true },
};

KUNIT_ARRAY_PARAM_DESC(abort_signals, abort_signals, name);

static struct ib_send_wr *abort_reg_wr(struct rig_req *req)
{
	const struct abort_signal *signal = req->rig->test->param_value;

	return rdma_fr_ctx_reg_wr(&req->ctx, signal->on ? &req->reg_cqe : NULL, NULL);
}

/* The REG_MR waits in a live queue until after done, and must then open nothing. */
static void abort_overtakes_the_registration(struct kunit *test)
{
	const struct abort_signal *signal = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair p = rig->p, other = wt_pair_in_pd(p.b);
	struct rig_req *req = abort_begin(rig), *next;
	int users;

	rig_stall(p);
	users = abort_pd_users(rig);
	wt_post(p.b, abort_reg_wr(req));
	rig_abort(req);
	rig_await_done(req);
	next = abort_begin(rig);

	/* rxe and siw will follow their pointer to the old MR, so it must still exist. */
	KUNIT_EXPECT_EQ(test, abort_pd_users(rig), users + rig_on(RIG_OTHERS));
	rig_resume(p);
	rig_handle(p.b);
	KUNIT_EXPECT_EQ(test, p.b->wc.status,
			rig_on(RIG_WEIR) ? IB_WC_MW_BIND_ERR : IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, req->registered, signal->on);
	KUNIT_EXPECT_TRUE(test, wt_eventually(abort_pd_users(rig) == users));
	abort_expect_dead(other, req);

	wt_reconnect(p);
	rig_register(next);
	KUNIT_EXPECT_TRUE(test, rig_can_write(p, next));
}

/* The REG_MR runs after done, and the key is tried before anything polls the CQ. */
static void abort_leaves_a_late_registration_nothing(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair other = wt_pair_in_pd(rig->p.b);
	struct rig_req *req = abort_begin(rig);

	rig_stall(rig->p);
	wt_post(rig->p.b, rdma_fr_ctx_reg_wr(&req->ctx, NULL, NULL));
	rig_abort(req);
	rig_await_done(req);
	rig_resume(rig->p);
	wt_settle();
	abort_expect_dead(other, req);
}

static void abort_before_the_completion_is_polled(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair other = wt_pair_in_pd(rig->p.b);
	struct rig_req *req = abort_begin(rig);

	wt_post(rig->p.b, abort_reg_wr(req));
	KUNIT_ASSERT_TRUE(test, wt_eventually(rig_can_write(other, req)));
	rig_abort(req);
	rig_await_done(req);
	abort_expect_dead(other, req);
}

/* No completion will ever come, and the pool must not wait for one. */
static void abort_after_a_failed_post(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = abort_begin(rig);
	struct wt_end *unready = wt_end(test, &(struct wt_opts) { .pd = rig->p.b->pd });
	int users = abort_pd_users(rig);

	KUNIT_ASSERT_NE(test, ib_post_send(unready->qp, abort_reg_wr(req), NULL), 0);
	rig_abort(req);
	rig_await_done(req);
	KUNIT_EXPECT_EQ(test, req->registered, 0);
	rig_destroy_pool(rig);
	KUNIT_EXPECT_EQ(test, abort_pd_users(rig), users - 1);
}

/* The peer ends three registrations of one MR before the send CQ is polled. */
static void abort_after_reuse_with_completions_unpolled(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair other = wt_pair_in_pd(rig->p.b);
	struct rig_req *reqs[4];
	int i;

	for (i = 0; i < ARRAY_SIZE(reqs); i++) {
		struct rig_req *req = abort_begin(rig);

		reqs[i] = req;
		wt_post(rig->p.b, rdma_fr_ctx_reg_wr(&req->ctx, &req->reg_cqe, NULL));
		KUNIT_ASSERT_TRUE(test, wt_eventually(rig_can_write(other, req)));
		if (i < ARRAY_SIZE(reqs) - 1) {
			wt_invalidate(other, req->ctx.rkey, true, true);
			KUNIT_ASSERT_NULL(test, rdma_fr_ctx_inv_wr(&req->ctx, &other.b->wc, NULL));
		} else {
			rig_abort(req);
		}
		rig_await_done(req);
	}
	for (i = 0; i < ARRAY_SIZE(reqs); i++) {
		rig_handle(rig->p.b);
		KUNIT_EXPECT_EQ(test, reqs[i]->registered, 1);
		abort_expect_dead(other, reqs[i]);
	}
}

static void abort_end_live(struct rig_req *req)
{
	rig_register(req);
	rig_abort(req);
}

static void abort_end_locally(struct rig_req *req)
{
	rig_register(req);
	rig_invalidate(req, IB_WC_SUCCESS);
}

static void abort_end_remotely(struct rig_req *req)
{
	rig_register(req);
	wt_invalidate(req->rig->p, req->ctx.rkey, true, true);
	KUNIT_ASSERT_NULL(req->rig->test, rdma_fr_ctx_inv_wr(&req->ctx, &req->rig->p.b->wc, NULL));
}

static void abort_end_flushed(struct rig_req *req)
{
	rig_register(req);
	KUNIT_ASSERT_EQ(req->rig->test, wt_move(req->rig->p.b, IB_QPS_ERR), 0);
	rig_invalidate(req, IB_WC_WR_FLUSH_ERR);
}

static void abort_end_refused(struct rig_req *req)
{
	rig_abort(req);
	memset(&req->ctx, WT_GUARD, sizeof(req->ctx));
	KUNIT_ASSERT_EQ(req->rig->test, rig_init(req, 0, 1, 0), -EINVAL);
}

static void abort_end_refused_phys(struct rig_req *req)
{
	rig_abort(req);
	memset(&req->ctx, WT_GUARD, sizeof(req->ctx));
	KUNIT_ASSERT_EQ(req->rig->test, rig_init_phys(req, NULL, 0, 0, 1, ABORT_ROLES), -EINVAL);
}

static const struct abort_ending {
	const char *name;
	void (*end)(struct rig_req *req);
} abort_endings[] = {
	{ "an abort before the post", rig_abort },
	{ "an abort of a live key", abort_end_live },
	{ "a LOCAL_INV", abort_end_locally },
	{ "a SEND_WITH_INV", abort_end_remotely },
	{ "a flush", abort_end_flushed },
	{ "a failed init", abort_end_refused },
	{ "a failed physical init", abort_end_refused_phys },
};

KUNIT_ARRAY_PARAM_DESC(abort_endings, abort_endings, name);

static void abort_expect_inert(struct rig_req *req)
{
	struct kunit *test = req->rig->test;
	struct ib_send_wr chain = {};

	rig_abort(req);
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_mr(&req->ctx));
	KUNIT_EXPECT_PTR_EQ(test, rdma_fr_ctx_reg_wr(&req->ctx, NULL, &chain), &chain);
	KUNIT_EXPECT_PTR_EQ(test, rdma_fr_ctx_inv_wr(&req->ctx, NULL, &chain), &chain);
}

/* The context is used again before its done, after it, and once its MR is another's. */
static void abort_an_ended_context(struct kunit *test)
{
	const struct abort_ending *ending = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = abort_begin(rig), *next;

	ending->end(req);
	abort_expect_inert(req);
	rig_await_done(req);
	abort_expect_inert(req);

	wt_reconnect(rig->p);
	next = abort_begin(rig);
	rig_register(next);
	abort_expect_inert(req);
	wt_settle();
	KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, next));
	KUNIT_EXPECT_EQ(test, atomic_read(&req->calls), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&next->calls), 0);
}

/* The old completion comes when the same context and MR await another, and must not end them. */
static void abort_with_an_invalidation_queued(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = abort_begin(rig);
	struct ib_wc late;

	rig_register(req);
	rig_post_inv(req);
	late = *wt_poll(rig->p.b);
	rig_abort(req);
	rig_await_done(req);

	KUNIT_ASSERT_EQ(test, rig_init(req, 0, SZ_4K, ABORT_ROLES), 0);
	rig_register(req);
	KUNIT_ASSERT_NOT_NULL(test, rdma_fr_ctx_inv_wr(&req->ctx, NULL, NULL));
	late.wr_cqe->done(rig->p.b->cq, &late);
	wt_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&req->calls), 1);
	KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, req));
}

static void abort_requests_are_handed_out_once(struct kunit *test)
{
	struct rig_req *req = abort_begin(rig_create(test, IB_QPT_RC, 1, 0));

	rig_register(req);
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_reg_wr(&req->ctx, NULL, NULL));
	rig_post_inv(req);
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_inv_wr(&req->ctx, NULL, NULL));
	rig_complete(req, IB_WC_SUCCESS);
}

#define ABORT_CHAIN	3

/* Returns the LOCAL_INVs of so many live keys. */
static struct ib_send_wr *abort_chain(struct rig *rig, struct rig_req **reqs)
{
	struct ib_send_wr *wr = NULL;
	int i;

	for (i = 0; i < ABORT_CHAIN; i++) {
		reqs[i] = abort_begin(rig);
		rig_register(reqs[i]);
		wr = rdma_fr_ctx_inv_wr(&reqs[i]->ctx, NULL, wr);
		KUNIT_EXPECT_EQ(rig->test, !!(wr->send_flags & IB_SEND_SIGNALED), !i);
	}
	return wr;
}

static void abort_expect_all_dead(struct rig_req **reqs)
{
	struct wt_pair other = wt_pair_in_pd(reqs[0]->rig->p.b);
	int i;

	for (i = 0; i < ABORT_CHAIN; i++) {
		rig_await_done(reqs[i]);
		abort_expect_dead(other, reqs[i]);
	}
}

static void abort_chain_has_one_completion(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, ABORT_CHAIN, 0);
	struct rig_req *reqs[ABORT_CHAIN];
	int i;

	KUNIT_ASSERT_EQ(test, rdma_fr_post_inv(rig->p.b->qp, abort_chain(rig, reqs)), 0);
	rig_handle(rig->p.b);
	for (i = 0; i < ABORT_CHAIN; i++)
		KUNIT_EXPECT_EQ(test, atomic_read(&reqs[i]->returns), 1);
	KUNIT_EXPECT_TRUE(test, wt_idle(rig->p.b));
	abort_expect_all_dead(reqs);
}

static void abort_chain_is_flushed(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, ABORT_CHAIN, 0);
	struct rig_req *reqs[ABORT_CHAIN];
	struct ib_send_wr *wr = abort_chain(rig, reqs);

	KUNIT_ASSERT_EQ(test, wt_move(rig->p.b, IB_QPS_ERR), 0);
	rdma_fr_post_inv(rig->p.b->qp, wr);
	rig_abort(reqs[1]);
	ib_drain_sq(rig->p.b->qp);
	abort_expect_all_dead(reqs);
}

static void abort_chain_is_refused(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, ABORT_CHAIN, 0);
	struct wt_end *unready = wt_end(test, &(struct wt_opts) { .pd = rig->p.b->pd });
	struct rig_req *reqs[ABORT_CHAIN];

	KUNIT_EXPECT_NE(test, rdma_fr_post_inv(unready->qp, abort_chain(rig, reqs)), 0);
	abort_expect_all_dead(reqs);
}

static void abort_expect_ended(struct rig_req *req)
{
	KUNIT_EXPECT_EQ(req->rig->test, atomic_read(&req->returns), req->begun);
	abort_expect_dead(wt_pair_in_pd(req->rig->p.b), req);
}

static void abort_sync_invalidates(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = abort_begin(rig);
	u32 key = req->ctx.rkey;

	rig_register(req);
	rdma_fr_ctx_inv_sync(&req->ctx, rig->p.b->qp);
	abort_expect_ended(req);
	rdma_fr_ctx_inv_sync(&req->ctx, rig->p.b->qp);

	/* The MR has not been replaced, and one that was never registered needs no request. */
	req = abort_begin(rig);
	KUNIT_EXPECT_EQ(test, req->ctx.rkey, ib_inc_rkey(key));
	rdma_fr_ctx_inv_sync(&req->ctx, rig->p.b->qp);
	abort_expect_ended(req);
	KUNIT_EXPECT_EQ(test, wt_state(rig->p.b), IB_QPS_RTS);
}

static void abort_sync_behind_a_stalled_request(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = abort_begin(rig);

	rig_register(req);
	rig_stall(rig->p);
	rdma_fr_ctx_inv_sync(&req->ctx, rig->p.b->qp);
	rig_resume(rig->p);
	abort_expect_ended(req);
}

static void abort_sync_waits_for_an_abort(struct kunit *test)
{
	struct rig_req *req = abort_begin(rig_create(test, IB_QPT_RC, 1, 0));

	abort_end_live(req);
	rdma_fr_ctx_inv_sync(&req->ctx, NULL);
	abort_expect_ended(req);
}

static void abort_all_and_destroy(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, ABORT_CHAIN + 1, 0);
	struct rig_req *reqs[ABORT_CHAIN], *unposted = abort_begin(rig);
	int i;

	abort_chain(rig, reqs);
	KUNIT_ASSERT_EQ(test, rdma_fr_pool_destroy(rig->pool), -EBUSY);
	KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, reqs[0]));

	KUNIT_EXPECT_EQ(test, rdma_fr_pool_drain(rig->pool), 0);
	abort_expect_ended(unposted);
	for (i = 0; i < ABORT_CHAIN; i++)
		abort_expect_ended(reqs[i]);
	rig_destroy_pool(rig);
	abort_expect_inert(unposted);
}

static struct ib_mr *(*abort_real_alloc_mr)(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg);

static struct ib_mr *abort_no_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_sg)
{
	return ERR_PTR(-ENOMEM);
}

static void abort_allow_mrs(void *data)
{
	struct ib_device *dev = data;

	WRITE_ONCE(dev->ops.alloc_mr, abort_real_alloc_mr);
}

static void abort_deny_mrs(struct kunit *test, struct ib_device *dev)
{
	abort_real_alloc_mr = dev->ops.alloc_mr;
	wt_defer(test, abort_allow_mrs, dev);
	WRITE_ONCE(dev->ops.alloc_mr, abort_no_mr);
}

/* No done will tell of the new MR, also if another registration goes on for good. */
static void abort_without_a_new_mr(struct kunit *test, bool other_is_live)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1 + other_is_live, 0);
	struct rig_req *req = abort_begin(rig), *waiter = rig_req(rig);
	struct ib_device *dev = rig->p.b->dev;

	if (other_is_live)
		rig_register(abort_begin(rig));
	KUNIT_ASSERT_EQ(test, rig_init(waiter, 0, 1, ABORT_ROLES), -EAGAIN);

	abort_deny_mrs(test, dev);

	/* The waiter tries again while done runs, and after it. */
	req->hold = true;
	abort_end_live(req);
	KUNIT_ASSERT_TRUE(test, wt_eventually(atomic_read(&req->calls)));
	KUNIT_EXPECT_EQ(test, rig_init(waiter, 0, 1, ABORT_ROLES), -ENOMEM);
	WRITE_ONCE(req->hold, false);
	rig_await_done(req);
	KUNIT_EXPECT_EQ(test, rig_init(waiter, 0, 1, ABORT_ROLES), -ENOMEM);

	kunit_release_action(test, abort_allow_mrs, dev);
	KUNIT_ASSERT_TRUE(test, wt_eventually(!rig_init(waiter, 0, SZ_4K, ABORT_ROLES)));
	KUNIT_EXPECT_EQ(test, rig_init(req, 0, 1, ABORT_ROLES), -EAGAIN);
	rig_register(waiter);
	KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, waiter));
}

static void abort_cannot_replace_the_only_mr(struct kunit *test)
{
	abort_without_a_new_mr(test, false);
}

static void abort_cannot_replace_one_mr_of_two(struct kunit *test)
{
	abort_without_a_new_mr(test, true);
}

static void abort_count_ready(void *calls)
{
	atomic_inc(calls);
}

static void abort_growth_waits_for_memory(struct kunit *test)
{
	atomic_t *ready = wt_alloc(test, sizeof(*ready));
	const struct rdma_fr_pool_attr attr = { 1, 1, 0, 0, 3, abort_count_ready, ready };
	struct rig *rig = rig_create_as(test, IB_QPT_RC, &attr);
	struct rig_req *first = abort_begin(rig), *req = rig_req(rig);
	struct ib_device *dev = rig->p.b->dev;
	int users = abort_pd_users(rig), i;

	abort_deny_mrs(test, dev);
	KUNIT_EXPECT_EQ(test, rig_init(req, 0, 1, ABORT_ROLES), -EAGAIN);
	wt_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(ready), 0);
	kunit_release_action(test, abort_allow_mrs, dev);

	/* It grows twice, and at its limit it tells of an MR that comes back. */
	for (i = 1; i <= 3; i++) {
		KUNIT_ASSERT_TRUE(test, wt_eventually(atomic_read(ready) == i));
		rig_register(abort_begin(rig));
		KUNIT_EXPECT_EQ(test, abort_pd_users(rig), users + min(i, 2));
		if (rig_init(req, 0, 1, ABORT_ROLES) != -EAGAIN)
			KUNIT_FAIL_AND_ABORT(test, "the pool is not empty");
		if (i == 2)
			rig_abort(first);
	}
}

/* It would make others wait for an MR that comes back with no call of done. */
static void abort_a_bad_list_asks_for_no_mr(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, RDMA_FR_POOL_PHYS | RDMA_FR_POOL_NO_GAPS);
	struct rig_req *req = rig_req(rig);
	u64 page = (uintptr_t)rig->p.b->buf;

	abort_begin(rig);
	KUNIT_EXPECT_EQ(test, rig_init(req, 1, RIG_PAGES * SZ_4K, ABORT_ROLES), -E2BIG);
	KUNIT_EXPECT_EQ(test, rig_init_phys(req, &page, 1, 0, SZ_8K, ABORT_ROLES), -EINVAL);
}

static struct kunit_case abort_cases[] = {
	KUNIT_CASE_PARAM(abort_overtakes_the_registration, abort_signals_gen_params),
	KUNIT_CASE(abort_leaves_a_late_registration_nothing),
	KUNIT_CASE_PARAM(abort_before_the_completion_is_polled, abort_signals_gen_params),
	KUNIT_CASE_PARAM(abort_after_a_failed_post, abort_signals_gen_params),
	KUNIT_CASE(abort_after_reuse_with_completions_unpolled),
	KUNIT_CASE(abort_cannot_replace_the_only_mr),
	KUNIT_CASE(abort_cannot_replace_one_mr_of_two),
	KUNIT_CASE(abort_a_bad_list_asks_for_no_mr),
	KUNIT_CASE(abort_with_an_invalidation_queued),
	KUNIT_CASE(abort_requests_are_handed_out_once),
	KUNIT_CASE(abort_chain_has_one_completion),
	KUNIT_CASE(abort_chain_is_flushed),
	KUNIT_CASE(abort_chain_is_refused),
	KUNIT_CASE(abort_sync_invalidates),
	KUNIT_CASE(abort_sync_behind_a_stalled_request),
	KUNIT_CASE(abort_sync_waits_for_an_abort),
	KUNIT_CASE(abort_all_and_destroy),
	KUNIT_CASE(abort_growth_waits_for_memory),
	KUNIT_CASE_PARAM(abort_an_ended_context, abort_endings_gen_params),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_fr_abort", abort_cases));
