// SPDX-License-Identifier: GPL-2.0
/* Memory windows of both types: binds, refusals, keys and lifetimes. */
#include <rdma/ib_ext.h>

#include "rig.h"

#define MW_MR_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND)
#define MW_MR_SIZE	SZ_8K
#define MW_START	4000
#define MW_SIZE		200

static const struct mw_kind {
	const char *name;
	enum ib_mw_type type;
	enum ib_qp_type qp_type;
} mw_kinds[] = {
	{ "type 1 on RC", IB_MW_TYPE_1, IB_QPT_RC },
	{ "type 2 on RC", IB_MW_TYPE_2, IB_QPT_RC },
	{ "type 1 on UC", IB_MW_TYPE_1, IB_QPT_UC },
	{ "type 2 on UC", IB_MW_TYPE_2, IB_QPT_UC },
};

KUNIT_ARRAY_PARAM_DESC(mw_kinds, mw_kinds, name);

/* A free window of @p.b, and a part of a region that has no remote rights. */
struct mw_setup {
	struct wt_pair p;
	struct ib_mr *mr;
	struct ib_mw *mw;
	struct ib_mw_bind_info info;
	u8 *mem;
	bool type_1;
};

static struct mw_setup mw_setup(struct kunit *test, const struct mw_kind *kind)
{
	struct mw_setup s = { .type_1 = kind->type == IB_MW_TYPE_1 };

	s.p = wt_pair(test, &(struct wt_opts) { .type = kind->qp_type });
	s.mr = wt_region(s.p.b, 0, MW_MR_SIZE, MW_MR_ACCESS);
	s.mw = wt_mw(s.p.b, kind->type);
	s.info = (struct ib_mw_bind_info) { s.mr, s.mr->iova + MW_START, MW_SIZE, WT_REMOTE };
	s.mem = s.p.b->buf + MW_START;
	return s;
}

static u32 mw_bind(struct mw_setup *s, bool allowed)
{
	u32 key = wt_bind(s->p.b, s->mw, s->info, allowed ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR);

	if (!allowed)
		wt_reconnect(s->p);
	return key;
}

static bool mw_can_write(struct mw_setup *s, u32 key, int offset)
{
	return wt_can_write(s->p, s->mr->iova + MW_START + offset, key, s->mem + offset);
}

static void mw_opens_only_its_range(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	u32 old = s.mw->rkey, key;

	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, old, 0));
	key = mw_bind(&s, true);
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, key, 0));
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, key, MW_SIZE - 1));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, key, -1));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, key, MW_SIZE));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, old, 0));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, s.mr->rkey, 0));
}

static void mw_is_tied_to_pd_or_qp(struct kunit *test)
{
	const struct mw_kind *kind = test->param_value;
	struct mw_setup s = mw_setup(test, kind);
	struct wt_pair other_pd = wt_pair(test, &(struct wt_opts) { .type = kind->qp_type });
	u32 key = mw_bind(&s, true);

	KUNIT_EXPECT_EQ(test, wt_can_write(wt_pair_in_pd(s.p.b), s.info.addr, key, s.mem),
			s.type_1);
	KUNIT_EXPECT_FALSE(test, wt_can_write(other_pd, s.info.addr, key, s.mem));
}

static void mw_rebind_while_bound(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	u32 first = mw_bind(&s, true), second;

	s.info.addr += MW_SIZE;
	second = mw_bind(&s, s.type_1);
	KUNIT_EXPECT_EQ(test, mw_can_write(&s, first, 0), !s.type_1);
	KUNIT_EXPECT_EQ(test, mw_can_write(&s, second, MW_SIZE), s.type_1);
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, second, 0));
}

static void mw_zero_length_bind(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	u32 first = s.type_1 ? mw_bind(&s, true) : s.mw->rkey, second;

	s.info.length = 0;
	if (s.type_1)
		s.info.mr = NULL;
	second = mw_bind(&s, s.type_1);
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, first, 0));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, second, 0));
	wt_invalidate(s.p, s.mr->rkey, false, true);
}

static void mw_zero_based(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	u32 key;

	s.info.mw_access_flags |= IB_ZERO_BASED;
	key = mw_bind(&s, !s.type_1);
	KUNIT_EXPECT_EQ(test, wt_can_write(s.p, 7, key, s.mem + 7), !s.type_1);
	KUNIT_EXPECT_FALSE(test, wt_can_write(s.p, MW_SIZE, key, s.mem + MW_SIZE));
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, key, 0));
}

enum mw_variant {
	MW_PLAIN,
	MW_FOREIGN_MR,
	MW_FOREIGN_WINDOW,
	MW_FOREIGN_QP,
	MW_FREE_MR,
	MW_STALE_MR_KEY,
};

static const struct mw_rule {
	const char *name;
	int mr_access, mw_access;
	s64 offset;
	u64 length;
	enum mw_variant variant;
	bool allowed;
} mw_rules[] = {
	{ "the whole MR", MW_MR_ACCESS, WT_REMOTE, 0, MW_MR_SIZE, .allowed = true },
	{ "read without local write", IB_ACCESS_MW_BIND, IB_ACCESS_REMOTE_READ, 0, 8,
	  .allowed = true },
	{ "the local-write flag is ignored", IB_ACCESS_MW_BIND,
	  IB_ACCESS_REMOTE_READ | IB_ACCESS_LOCAL_WRITE, 0, 8, .allowed = true },
	{ "write without local write", IB_ACCESS_MW_BIND, WT_REMOTE, 0, 8 },
	{ "atomic without local write", IB_ACCESS_MW_BIND,
	  IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC, 0, 8 },
	{ "no bind right", WT_ACCESS, WT_REMOTE, 0, 8 },
	{ "a zero-based MR", MW_MR_ACCESS | IB_ZERO_BASED, WT_REMOTE, 0, 8 },
	{ "before the start", MW_MR_ACCESS, WT_REMOTE, -1, 8 },
	{ "past the end", MW_MR_ACCESS, WT_REMOTE, 1, MW_MR_SIZE },
	{ "a length that wraps", MW_MR_ACCESS, WT_REMOTE, 8, U64_MAX },
	{ "an MR of another PD", MW_MR_ACCESS, WT_REMOTE, 0, 8, MW_FOREIGN_MR },
	{ "a window of another PD", MW_MR_ACCESS, WT_REMOTE, 0, 8, MW_FOREIGN_WINDOW },
	{ "a QP of another PD", MW_MR_ACCESS, WT_REMOTE, 0, 8, MW_FOREIGN_QP },
	{ "a free MR", MW_MR_ACCESS, WT_REMOTE, 0, 8, MW_FREE_MR },
	{ "an MR under another key", MW_MR_ACCESS, WT_REMOTE, 0, 8, MW_STALE_MR_KEY },
};

KUNIT_ARRAY_PARAM_DESC(mw_rules, mw_rules, name);

static void mw_try_rule(struct kunit *test, const struct mw_rule *rule, enum ib_mw_type type)
{
	struct wt_pair p = wt_pair(test, NULL), back = { p.b, p.a };
	struct wt_pair mr_side = rule->variant == MW_FOREIGN_MR ? back : p;
	struct wt_pair mw_side = rule->variant == MW_FOREIGN_WINDOW ? back : p;
	struct ib_mr *mr = wt_region(mr_side.b, 0, MW_MR_SIZE, rule->mr_access);
	u64 base = rule->mr_access & IB_ZERO_BASED ? 0 : mr->iova;
	const struct ib_mw_bind_info info = {
		mr, base + rule->offset, rule->length, rule->mw_access,
	};
	u32 key;

	if (rule->variant == MW_FREE_MR)
		wt_invalidate(p, mr->rkey, false, true);
	if (rule->variant == MW_STALE_MR_KEY)
		wt_inc_key(mr);
	key = wt_bind(rule->variant == MW_FOREIGN_QP ? p.a : p.b, wt_mw(mw_side.b, type), info,
		      rule->allowed ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR);
	if (!rule->allowed)
		wt_reconnect(p);

	KUNIT_EXPECT_EQ(test, wt_execute(mw_side.a, IB_WR_RDMA_READ, wt_sge(mw_side.a, 0, 1),
					 info.addr + 1, key),
			rule->allowed ? IB_WC_SUCCESS : IB_WC_REM_ACCESS_ERR);
	wt_reconnect(p);
	/* Only a bind that succeeded holds the MR. */
	wt_invalidate(mr_side, mr->rkey, false, !rule->allowed);
}

static void mw_bind_rules(struct kunit *test)
{
	mw_try_rule(test, test->param_value, IB_MW_TYPE_1);
	mw_try_rule(test, test->param_value, IB_MW_TYPE_2);
}

/* The region allows everything, and that does not count. */
static void mw_has_its_own_rights(struct kunit *test)
{
	static const struct {
		int right;
		enum ib_wr_opcode opcode;
	} ops[] = {
		{ IB_ACCESS_REMOTE_READ, IB_WR_RDMA_READ },
		{ IB_ACCESS_REMOTE_WRITE, IB_WR_RDMA_WRITE },
		{ IB_ACCESS_REMOTE_ATOMIC, IB_WR_ATOMIC_FETCH_AND_ADD },
	};
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, 8, MW_MR_ACCESS | WT_REMOTE | IB_ACCESS_REMOTE_ATOMIC);
	int i, j;

	for (i = 0; i < 2 * ARRAY_SIZE(ops); i++) {
		const struct ib_mw_bind_info info = { mr, mr->iova, 8, ops[i / 2].right };
		u32 key = wt_bind(p.b, wt_mw(p.b, i % 2 ? IB_MW_TYPE_2 : IB_MW_TYPE_1), info,
				  IB_WC_SUCCESS);

		for (j = 0; j < ARRAY_SIZE(ops); j++) {
			KUNIT_EXPECT_EQ_MSG(test, wt_execute(p.a, ops[j].opcode, wt_sge(p.a, 0, 8),
							     mr->iova, key),
					    j == i / 2 ? IB_WC_SUCCESS : IB_WC_REM_ACCESS_ERR,
					    "window %d, operation %d", i, j);
			wt_reconnect(p);
		}
	}
}

static void mw_send_behind_bind_carries_key(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	struct ib_bind_mw_wr wr = {
		.wr.opcode = IB_WR_BIND_MW, .mw = s.mw, .rkey = s.mw->rkey ^ 0x5a,
		.bind_info = s.info,
	};

	wt_recv(s.p.a, 1, wt_sge(s.p.a, 0, 4));
	if (s.type_1)
		KUNIT_ASSERT_EQ(test, ib_bind_mw(s.p.b->qp, &wr), 0);
	else
		wt_post(s.p.b, &wr.wr);
	*(u32 *)s.p.b->buf = wr.rkey;
	wt_send(s.p.b, 2, wt_sge(s.p.b, 0, 4), 0);
	wt_done(s.p.a, 1);
	wt_done(s.p.b, 2);
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, *(u32 *)s.p.a->buf, 0));
}

static void mw_verb_picks_the_key(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, &mw_kinds[0]);
	struct ib_send_wr bad = { .opcode = IB_WR_SEND, .num_sge = -1 };
	struct ib_bind_mw_wr wr = { .mw = s.mw };
	u32 key = s.mw->rkey;
	int i;

	/* The byte wraps, and never carries into the index. */
	for (i = 0; i < 257; i++) {
		key = (key & ~0xff) | (u8)(key + 1);
		KUNIT_ASSERT_EQ(test, mw_bind(&s, true), key);
		KUNIT_ASSERT_EQ(test, s.mw->rkey, key);
	}

	/* Not posted: the key stays. */
	wr.bind_info.length = 1;
	KUNIT_EXPECT_EQ(test, ib_bind_mw(s.p.b->qp, &wr), -EINVAL);
	KUNIT_EXPECT_EQ(test, s.mw->rkey, key);

	/* Posted, and failed: the window stays as it was. */
	s.info.length = MW_MR_SIZE;
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, mw_bind(&s, false), 0));
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, key, 0));

	/* Posted, though the request behind it was not: the key is the new one. */
	key = s.mw->rkey;
	s.info.length = MW_SIZE;
	wr.bind_info = s.info;
	wr.wr = (struct ib_send_wr) { .next = &bad, .wr_id = 1, .send_flags = IB_SEND_SIGNALED };
	KUNIT_EXPECT_EQ(test, ib_bind_mw(s.p.b->qp, &wr), -EINVAL);
	wt_done(s.p.b, 1);
	KUNIT_EXPECT_EQ(test, s.mw->rkey, ib_inc_rkey(key));
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, s.mw->rkey, 0));
}

static void mw_posting_refusals(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, &mw_kinds[0]);
	const struct wt_opts opts = { .pd = s.p.b->pd, .type = IB_QPT_UD };
	struct wt_end *ud = wt_loopback(test, &opts);
	struct ib_bind_mw_wr wr = { .wr.opcode = IB_WR_BIND_MW, .bind_info = s.info };

	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mw(s.p.b->pd, IB_MW_TYPE_2 + 1)), -EINVAL);
	wt_refused(s.p.b, &wr.wr, -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_bind_mw(s.p.b->qp, &wr), -EINVAL);

	wr.mw = s.mw;
	wt_refused(s.p.b, &wr.wr, -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_bind_mw(ud->qp, &wr), -EINVAL);

	wr.mw = wt_mw(s.p.b, IB_MW_TYPE_2);
	KUNIT_EXPECT_EQ(test, ib_bind_mw(s.p.b->qp, &wr), -EINVAL);
	wt_refused(ud, &wr.wr, -EINVAL);
	wr.bind_info.mw_access_flags = IB_ACCESS_ON_DEMAND;
	wt_refused(s.p.b, &wr.wr, -EINVAL);
	KUNIT_EXPECT_TRUE(test, wt_idle(s.p.b));
}

static void mw_holds_its_mr_until_freed(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	u32 key = mw_bind(&s, true);
	int users;

	KUNIT_ASSERT_EQ(test, ib_dereg_mr(s.mr), -EBUSY);
	wt_invalidate(wt_pair_in_pd(s.p.b), s.mr->rkey, false, false);
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, key, 0));

	users = atomic_read(&s.p.b->pd->usecnt);
	wt_mw_destroy(test, s.mw);
	KUNIT_EXPECT_FALSE(test, mw_can_write(&s, key, 0));
	wt_mr_destroy(test, s.mr);
	KUNIT_EXPECT_EQ(test, atomic_read(&s.p.b->pd->usecnt), users - 2);
}

static void mw_outlives_its_qp(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, test->param_value);
	struct wt_pair other = wt_pair_in_pd(s.p.b);
	u32 key = mw_bind(&s, true);

	wt_qp_destroy(test, s.p.b->qp);
	s.p = other;
	KUNIT_EXPECT_EQ(test, mw_can_write(&s, key, 0), s.type_1);
	KUNIT_ASSERT_EQ(test, ib_dereg_mr(s.mr), -EBUSY);
	if (!s.type_1)
		wt_invalidate(s.p, key, false, true);
	KUNIT_EXPECT_TRUE(test, mw_can_write(&s, mw_bind(&s, true), 0));
}

static void mw_invalidating_twice_is_harmless(struct kunit *test)
{
	struct mw_setup s = mw_setup(test, &mw_kinds[1]);
	u32 other = wt_bind(s.p.b, wt_mw(s.p.b, IB_MW_TYPE_2), s.info, IB_WC_SUCCESS);
	int i;

	for (i = 0; i < 4; i++) {
		u32 key = mw_bind(&s, true);

		KUNIT_EXPECT_TRUE(test, mw_can_write(&s, key, 0));
		wt_invalidate(s.p, key, i & 1, true);
		wt_invalidate(s.p, key, i & 2, true);
		KUNIT_EXPECT_FALSE(test, mw_can_write(&s, key, 0));
		/* The second has not taken the other window's hold on the MR. */
		KUNIT_ASSERT_EQ(test, ib_dereg_mr(s.mr), -EBUSY);
	}
	wt_invalidate(s.p, other, false, true);
	wt_invalidate(s.p, s.mr->rkey, false, true);
}

static int mw_foreign_alloc(struct ib_mw *mw, struct ib_udata *udata)
{
	return -EIO;
}

static int mw_foreign_bind(struct ib_qp *qp, const struct ib_bind_mw_wr *wr,
			   const struct ib_send_wr **bad_wr)
{
	*bad_wr = &wr->wr;
	return -EIO;
}

static void mw_expect_answers(struct kunit *test, struct ib_device *dev, int err)
{
	struct ib_mw mw = { .device = dev, .type = IB_MW_TYPE_1 };
	struct ib_qp *qp = wt_alloc(test, sizeof(*qp));
	struct ib_bind_mw_wr wr = { .mw = &mw };
	struct ib_pd pd = { .device = dev };

	qp->device = dev;
	KUNIT_EXPECT_EQ(test, rdma_cap_kernel_mw(dev), err != -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mw(&pd, IB_MW_TYPE_1)), err);
	KUNIT_EXPECT_EQ(test, ib_bind_mw(qp, &wr), err);
	KUNIT_EXPECT_EQ(test, atomic_read(&pd.usecnt), 0);
}

/* The device has windows for user space. -EIO shows that its driver was called. */
static void mw_needs_a_registered_driver(struct kunit *test)
{
	static const struct ib_ext_ops ops = { .bind_mw = mw_foreign_bind };
	struct ib_device *dev = wt_alloc(test, sizeof(*dev));

	dev->attrs.device_cap_flags = IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B;
	dev->ops.alloc_mw = mw_foreign_alloc;
	dev->ops.size_ib_mw = sizeof(struct ib_mw);
	mw_expect_answers(test, dev, -EOPNOTSUPP);

	KUNIT_ASSERT_EQ(test, ib_ext_register_device(dev, &ops), 0);
	KUNIT_EXPECT_EQ(test, ib_ext_register_device(dev, &ops), -EBUSY);
	mw_expect_answers(test, dev, -EIO);
	ib_ext_unregister_device(dev);
	mw_expect_answers(test, dev, -EOPNOTSUPP);
}

static int mw_init(struct kunit *test)
{
	rig_skip_on(test, RIG_OTHERS, "has no windows for kernel consumers");
	return 0;
}

static struct kunit_case mw_cases[] = {
	KUNIT_CASE_PARAM(mw_opens_only_its_range, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_is_tied_to_pd_or_qp, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_rebind_while_bound, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_zero_length_bind, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_zero_based, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_bind_rules, mw_rules_gen_params),
	KUNIT_CASE(mw_has_its_own_rights),
	KUNIT_CASE_PARAM(mw_send_behind_bind_carries_key, mw_kinds_gen_params),
	KUNIT_CASE(mw_verb_picks_the_key),
	KUNIT_CASE(mw_posting_refusals),
	KUNIT_CASE_PARAM(mw_holds_its_mr_until_freed, mw_kinds_gen_params),
	KUNIT_CASE_PARAM(mw_outlives_its_qp, mw_kinds_gen_params),
	KUNIT_CASE(mw_invalidating_twice_is_harmless),
	KUNIT_CASE(mw_needs_a_registered_driver),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_mw", mw_cases, .init = mw_init));
