// SPDX-License-Identifier: GPL-2.0
/* Pools of fast-registration MRs: mapping, and each way for a registration to end. */
#include "rig.h"

#define POOL_ROLES	RDMA_MRR_WRITE_DEST

static int pool_calls(struct rig_req *req)
{
	return atomic_read(&req->calls);
}

/* A live key for the start of the buffer. */
static struct rig_req *pool_live(struct rig *rig, u32 roles)
{
	struct rig_req *req = rig_req(rig);

	KUNIT_ASSERT_EQ(rig->test, rig_init(req, 0, SZ_4K, roles), 0);
	rig_register(req);
	KUNIT_ASSERT_TRUE(rig->test, rig_can_write(rig->p, req));
	return req;
}

static bool pool_empty(struct rig *rig)
{
	struct rig_req *req = rig_req(rig);
	int err = rig_init(req, 0, 1, POOL_ROLES);

	if (err)
		KUNIT_EXPECT_EQ(rig->test, err, -EAGAIN);
	else
		rig_abort(req);
	return err;
}

static void pool_bad_attributes(struct kunit *test)
{
	struct ib_pd *pd = wt_pd(test, wt_device(test));
	const struct ib_device_attr *max = &pd->device->attrs;
	const struct rdma_fr_pool_attr cases[] = {
		{ 0, 1 },
		{ max->max_mr + 1, 1 },
		{ 1, 0 },
		{ 1, max->max_fast_reg_page_list_len + 1 },
		{ 1, 1, SZ_2K },
		{ 1, 1, 3 * SZ_4K },
		{ 1, 1, 0, RDMA_FR_POOL_INTEGRITY << 1 },
		{ 2, 1, .max_mrs = 1 },
		{ 1, 1, .max_mrs = max->max_mr + 1 },
	};
	const struct rdma_fr_pool_attr good = { 1, max->max_fast_reg_page_list_len };
	struct ib_pd old = { .device = wt_alloc(test, sizeof(struct ib_device)) };
	struct rdma_fr_pool *pool;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(rdma_fr_pool_create(pd, &cases[i])), -EINVAL,
				    "case %d", i);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_fr_pool_create(&old, &good)), -EOPNOTSUPP);

	pool = rdma_fr_pool_create(pd, &good);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pool);
	rdma_fr_pool_destroy(pool);
	KUNIT_EXPECT_EQ(test, atomic_read(&pd->usecnt), 0);
}

static const struct pool_list {
	const char *name;
	int err_without_gaps, err_with_gaps;
	u32 count;
	struct wt_extent parts[RIG_PAGES + 1];
} pool_lists[] = {
	{ "every page", 0, 0, 1, { { 0, SZ_16K } } },
	{ "one page more", -E2BIG, 0, 1, { { 1, SZ_16K } } },
	{ "pages out of order", 0, 0, 3, { { 0x8800, 0x800 }, { 0, SZ_8K }, { 0x5000, 9 } } },
	{ "parts that touch", 0, 0, 3, { { 0, 10 }, { 10, 20 }, { 30, SZ_16K - 30 } } },
	{ "an early end", -EOPNOTSUPP, 0, 2, { { 0, 100 }, { SZ_8K, 100 } } },
	{ "a late start", -EOPNOTSUPP, 0, 2, { { 0, SZ_4K }, { SZ_8K + 1, 100 } } },
	{ "too many entries", -E2BIG, -E2BIG, 5,
	  { { 0, 1 }, { 1, 1 }, { 2, 1 }, { 3, 1 }, { 4, 1 } } },
	{ "no entry", -EINVAL, -EINVAL, 0 },
	{ "an empty entry", -EINVAL, -EINVAL, 2, { { 0, SZ_4K }, { SZ_4K, 0 } } },
};

KUNIT_ARRAY_PARAM_DESC(pool_lists, pool_lists, name);

static void pool_try_list(struct kunit *test, u32 flags, int err)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, flags);
	const struct pool_list *list = test->param_value;
	struct rig_req *req = rig_req(rig);
	struct wt_pair p = rig->p;
	u32 i;

	for (i = 0; i < list->count; i++)
		sg_set_buf(&req->sg[i], p.b->buf + list->parts[i].offset, list->parts[i].length);
	KUNIT_ASSERT_EQ(test, rig_init_sg(req, list->count, POOL_ROLES), err);
	KUNIT_EXPECT_EQ(test, pool_empty(rig), !err);
	if (err)
		return;

	rig_register(req);
	wt_write_pattern(p.a, req->ctx.length, req->ctx.iova, req->ctx.rkey);
	KUNIT_EXPECT_EQ(test, wt_expect_scattered(p.b, list->parts, list->count, p.a->buf),
			req->ctx.length);
}

static void pool_maps_lists(struct kunit *test)
{
	const struct pool_list *list = test->param_value;

	pool_try_list(test, RDMA_FR_POOL_NO_GAPS, list->err_without_gaps);
	/* Only weir has MRs with gaps. */
	pool_try_list(test, 0, rig_on(RIG_WEIR) ? list->err_with_gaps : list->err_without_gaps);
}

static void pool_bad_arguments(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = rig_req(rig);
	u64 page = (uintptr_t)rig->p.b->buf;

	KUNIT_EXPECT_EQ(test, rig_init(req, 0, 1, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_init(req, 0, 1, POOL_ROLES | BIT(31)), -EINVAL);
	KUNIT_EXPECT_EQ(test, rdma_fr_ctx_init(&req->ctx, rig->pool, req->sg, 1, POOL_ROLES, NULL),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, rig_init_phys(req, &page, 1, 0, 1, POOL_ROLES), -EINVAL);
	KUNIT_EXPECT_FALSE(test, pool_empty(rig));
}

/* The MRs take turns, and each steps its byte, past the wrap. */
static void pool_steps_keys(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 2, 0);
	struct rig_req *req = rig_req(rig);
	u32 last[2];
	int i;

	for (i = 0; i < 2 * 258; i++) {
		KUNIT_ASSERT_EQ(test, rig_init(req, 0, 1, POOL_ROLES), 0);
		if (i >= 2)
			KUNIT_ASSERT_EQ(test, req->ctx.rkey, ib_inc_rkey(last[i % 2]));
		rig_register(req);
		if (i == 2) {
			KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, req));
			KUNIT_EXPECT_FALSE(test,
					   wt_can_write(rig->p, req->ctx.iova, last[0], NULL));
		}
		last[i % 2] = req->ctx.rkey;
		rig_invalidate(req, IB_WC_SUCCESS);
	}
	KUNIT_EXPECT_NE(test, last[0] >> 8, last[1] >> 8);
}

static void pool_accepts_the_peers_invalidation(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = pool_live(rig, POOL_ROLES);
	struct ib_send_wr chain = {};

	wt_invalidate(rig->p, req->ctx.rkey, true, true);
	KUNIT_EXPECT_TRUE(test, pool_empty(rig));
	KUNIT_EXPECT_PTR_EQ(test, rdma_fr_ctx_inv_wr(&req->ctx, &rig->p.b->wc, &chain), &chain);
	KUNIT_EXPECT_EQ(test, pool_calls(req), 1);
	KUNIT_EXPECT_FALSE(test, rig_can_write(rig->p, req));
	pool_live(rig, POOL_ROLES);
}

static const struct pool_reply {
	const char *name;
	int flags;
	u32 key_flip;
	enum ib_wc_status status;
	bool other_device;
} pool_replies[] = {
	{ "no invalidation" },
	{ "immediate data that equals the key", IB_WC_WITH_IMM },
	{ "another key byte", IB_WC_WITH_INVALIDATE, 1 },
	{ "another index", IB_WC_WITH_INVALIDATE, BIT(8) },
	{ "a failed receive", IB_WC_WITH_INVALIDATE, 0, IB_WC_WR_FLUSH_ERR },
	{ "another device", IB_WC_WITH_INVALIDATE, .other_device = true },
};

KUNIT_ARRAY_PARAM_DESC(pool_replies, pool_replies, name);

static void pool_invalidates_after_other_replies(struct kunit *test)
{
	const struct pool_reply *reply = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = pool_live(rig, POOL_ROLES);
	const struct ib_wc wc = {
		.qp = reply->other_device ? wt_alloc(test, sizeof(struct ib_qp)) : rig->p.b->qp,
		.status = reply->status,
		.wc_flags = reply->flags,
		.ex.invalidate_rkey = req->ctx.rkey ^ reply->key_flip,
	};
	struct ib_send_wr *wr = rdma_fr_ctx_inv_wr(&req->ctx, &wc, NULL);

	KUNIT_ASSERT_NOT_NULL(test, wr);
	KUNIT_EXPECT_FALSE(test, wr->send_flags & IB_SEND_FENCE);
	KUNIT_EXPECT_TRUE(test, rig_can_write(rig->p, req));
	wt_post(rig->p.b, wr);
	KUNIT_EXPECT_EQ(test, pool_calls(req), 0);
	KUNIT_EXPECT_TRUE(test, pool_empty(rig));

	rig_complete(req, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, pool_calls(req), 1);
	KUNIT_EXPECT_FALSE(test, rig_can_write(rig->p, req));
	KUNIT_EXPECT_FALSE(test, pool_empty(rig));
}

/* A stalled queue holds the chain back, and the registration with it. */
static void pool_read_in_one_chain(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair p = rig->p;
	struct ib_mr *source = wt_region(p.a, 0, SZ_16K, WT_ACCESS);
	struct ib_rdma_wr read = { .remote_addr = source->iova, .rkey = source->rkey };
	struct rig_req *req = rig_req(rig);
	struct ib_sge sge;

	wt_fill(p.a->buf, SZ_16K, 1);
	KUNIT_ASSERT_EQ(test, rig_init(req, 0, SZ_16K, RDMA_MRR_READ_DEST), 0);
	sge = (struct ib_sge) { req->ctx.iova, req->ctx.length, req->ctx.lkey };
	read.wr = (struct ib_send_wr) {
		.opcode = IB_WR_RDMA_READ, .sg_list = &sge, .num_sge = 1,
		.next = rdma_fr_ctx_inv_wr(&req->ctx, NULL, NULL),
	};
	KUNIT_EXPECT_TRUE(test, read.wr.next->send_flags & IB_SEND_FENCE);
	rig_stall(p);
	wt_post(p.b, rdma_fr_ctx_reg_wr(&req->ctx, NULL, &read.wr));
	KUNIT_EXPECT_TRUE(test, wt_idle(p.b));
	KUNIT_EXPECT_TRUE(test, pool_empty(rig));
	KUNIT_EXPECT_EQ(test, pool_calls(req), 0);

	rig_resume(p);
	rig_complete(req, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, p.b->wc.opcode, IB_WC_LOCAL_INV);
	KUNIT_EXPECT_EQ(test, pool_calls(req), 1);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, SZ_16K));
}

/* The key is tried through another QP while done has been called, and is held. */
static void pool_revocation(struct kunit *test, bool flush)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct wt_pair other = wt_pair_in_pd(rig->p.b);
	struct rig_req *req = pool_live(rig, POOL_ROLES);

	req->hold = true;
	KUNIT_ASSERT_EQ(test, wt_move(rig->p.b, IB_QPS_ERR), 0);
	if (flush)
		rig_post_inv(req);
	KUNIT_EXPECT_TRUE(test, rig_can_write(other, req));
	KUNIT_EXPECT_EQ(test, pool_calls(req), 0);
	if (flush)
		rig_complete(req, IB_WC_WR_FLUSH_ERR);
	else
		rig_abort(req);

	KUNIT_ASSERT_TRUE(test, wt_eventually(pool_calls(req) == 1));
	KUNIT_EXPECT_FALSE(test, rig_can_write(other, req));
	WRITE_ONCE(req->hold, false);

	wt_reconnect(rig->p);
	pool_live(rig, POOL_ROLES);
	KUNIT_EXPECT_TRUE(test, pool_empty(rig));
}

static void pool_flush_kills_the_key(struct kunit *test)
{
	pool_revocation(test, true);
}

static void pool_abort_kills_the_key(struct kunit *test)
{
	pool_revocation(test, false);
}

/* However many come between, the next key is not the last that was live. */
static void pool_abort_before_posting(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = pool_live(rig, POOL_ROLES);
	u32 key = req->ctx.rkey;
	int i;

	rig_invalidate(req, IB_WC_SUCCESS);
	for (i = 2; i <= 256; i++) {
		KUNIT_ASSERT_EQ(test, rig_init(req, 0, 1, POOL_ROLES), 0);
		rig_abort(req);
		KUNIT_ASSERT_EQ(test, pool_calls(req), i);
	}
	KUNIT_EXPECT_EQ(test, pool_live(rig, POOL_ROLES)->ctx.rkey, ib_inc_rkey(key));
}

static void pool_end_under_a_window(struct rig *rig)
{
	struct kunit *test = rig->test;
	struct wt_pair other = wt_pair_in_pd(rig->p.b);
	struct rig_req *req = pool_live(rig, POOL_ROLES | RDMA_MRR_MW_BIND);
	struct ib_mw *mw = wt_mw(rig->p.b, IB_MW_TYPE_1);
	const struct ib_mw_bind_info info = {
		rdma_fr_ctx_mr(&req->ctx), req->ctx.iova, 8, WT_REMOTE,
	};
	u32 key = wt_bind(rig->p.b, mw, info, IB_WC_SUCCESS);

	rig_invalidate(req, IB_WC_MW_BIND_ERR);
	wt_settle();
	KUNIT_EXPECT_TRUE(test, wt_can_write(other, info.addr, key, rig->p.b->buf));
	KUNIT_EXPECT_TRUE(test, pool_empty(rig));
	KUNIT_EXPECT_EQ(test, pool_calls(req), 0);

	KUNIT_ASSERT_EQ(test, rdma_fr_pool_destroy(rig->pool), -EBUSY);
	wt_mw_destroy(test, mw);
	KUNIT_ASSERT_TRUE(test, wt_eventually(pool_calls(req) == 1));
	KUNIT_EXPECT_FALSE(test, rig_can_write(other, req));
	KUNIT_EXPECT_FALSE(test, pool_empty(rig));
}

static void pool_window_delays_the_end(struct kunit *test)
{
	rig_skip_on(test, RIG_OTHERS, "has no windows for kernel consumers");
	pool_end_under_a_window(rig_create(test, IB_QPT_RC, 1, 0));
}

/* With the atomic-sleep checks, a call that might sleep makes the kernel complain. */
static void pool_never_sleeps(struct kunit *test)
{
	struct rig *rig = rig_create(test, IB_QPT_RC, 3, RDMA_FR_POOL_PHYS);
	struct rig_req *used = rig_req(rig), *unposted = rig_req(rig), *revoked = rig_req(rig);
	u64 page = (uintptr_t)rig->p.b->buf;
	static DEFINE_SPINLOCK(lock);
	struct ib_send_wr *wr;
	int err;

	spin_lock_irq(&lock);
	err = rig_init(used, 0, SZ_8K, POOL_ROLES) ?:
	      rig_init(unposted, 0, 1, POOL_ROLES) ?:
	      rig_init_phys(revoked, &page, 1, 0, 1, POOL_ROLES);
	if (!err) {
		wr = rdma_fr_ctx_inv_wr(&used->ctx, NULL, NULL);
		err = ib_post_send(rig->p.b->qp, rdma_fr_ctx_reg_wr(&used->ctx, NULL, wr), NULL);
		rig_abort(unposted);
		rdma_fr_ctx_reg_wr(&revoked->ctx, NULL, NULL);
		rig_abort(revoked);
	}
	if (!irqs_disabled())
		err = -EINTR;
	spin_unlock_irq(&lock);

	KUNIT_ASSERT_EQ(test, err, 0);
	rig_complete(used, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, pool_calls(used), 1);
	KUNIT_EXPECT_EQ(test, pool_calls(unposted), 1);
	KUNIT_EXPECT_TRUE(test, wt_eventually(pool_calls(revoked) == 1));
}

static const struct pool_kind {
	const char *name;
	u32 flags;
} pool_kinds[] = {
	{ "MRs with gaps", RDMA_FR_POOL_PHYS },
	{ "MRs of pages", RDMA_FR_POOL_PHYS | RDMA_FR_POOL_NO_GAPS },
};

KUNIT_ARRAY_PARAM_DESC(pool_kinds, pool_kinds, name);

static void pool_physical(struct kunit *test)
{
	const struct pool_kind *kind = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, kind->flags);
	const u64 iova = 0xabcd00000800, length = SZ_8K + 1;
	struct rig_req *req = rig_req(rig);
	struct wt_pair p = rig->p;
	u8 *buf = p.b->buf;
	u64 pages[] = { (uintptr_t)buf + SZ_32K, (uintptr_t)buf, (uintptr_t)buf + SZ_16K };

	KUNIT_ASSERT_EQ(test, rig_init_phys(req, pages, 3, iova, length, POOL_ROLES), 0);
	memset(pages, 0, sizeof(pages));
	KUNIT_EXPECT_EQ(test, req->ctx.iova, iova);
	KUNIT_EXPECT_EQ(test, req->ctx.length, length);
	rig_register(req);

	wt_write_pattern(p.a, length, iova, req->ctx.rkey);
	KUNIT_EXPECT_FALSE(test, memcmp(buf + SZ_32K + 0x800, p.a->buf, 0x800));
	KUNIT_EXPECT_FALSE(test, memcmp(buf, p.a->buf + 0x800, SZ_4K));
	KUNIT_EXPECT_FALSE(test, memcmp(buf + SZ_16K, p.a->buf + 0x1800, 0x801));
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, iova - 1, req->ctx.rkey, buf + SZ_32K + 0x7ff));
	KUNIT_EXPECT_FALSE(test,
			   wt_can_write(p, iova + length, req->ctx.rkey, buf + SZ_16K + 0x801));

	rig_invalidate(req, IB_WC_SUCCESS);
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, iova, req->ctx.rkey, buf + SZ_32K + 0x800));
}

static void pool_physical_refusals(struct kunit *test)
{
	static const u64 pages[] = { SZ_4K, SZ_16K, SZ_32K + 8, SZ_64K, SZ_128K };
	static const struct {
		u32 count;
		u64 iova, length;
		int err;
	} cases[] = {
		{ 0, 0, 1, -EINVAL },
		{ 1, 0, 0, -EINVAL },
		{ 2, 0, SZ_4K, -EINVAL },
		{ 2, 1, SZ_8K, -EINVAL },
		{ 2, 0, BIT_ULL(32) + SZ_8K, -EINVAL },
		{ 3, 0, 3 * SZ_4K, -EINVAL },
		{ 5, 0, 5 * SZ_4K, -E2BIG },
		/* None of those has kept the only MR. */
		{ 2, 0, SZ_8K, 0 },
		{ 2, 0, SZ_8K, -EAGAIN },
	};
	const struct pool_kind *kind = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, kind->flags);
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test,
				    rig_init_phys(rig_req(rig), pages, cases[i].count,
						  cases[i].iova, cases[i].length, POOL_ROLES),
				    cases[i].err, "case %d", i);
}

static struct kunit_case pool_cases[] = {
	KUNIT_CASE(pool_bad_attributes),
	KUNIT_CASE_PARAM(pool_maps_lists, pool_lists_gen_params),
	KUNIT_CASE(pool_bad_arguments),
	KUNIT_CASE(pool_steps_keys),
	KUNIT_CASE(pool_accepts_the_peers_invalidation),
	KUNIT_CASE_PARAM(pool_invalidates_after_other_replies, pool_replies_gen_params),
	KUNIT_CASE(pool_read_in_one_chain),
	KUNIT_CASE(pool_flush_kills_the_key),
	KUNIT_CASE(pool_abort_kills_the_key),
	KUNIT_CASE(pool_abort_before_posting),
	KUNIT_CASE(pool_window_delays_the_end),
	KUNIT_CASE(pool_never_sleeps),
	KUNIT_CASE_PARAM(pool_physical, pool_kinds_gen_params),
	KUNIT_CASE_PARAM(pool_physical_refusals, pool_kinds_gen_params),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_fr_pool", pool_cases));
