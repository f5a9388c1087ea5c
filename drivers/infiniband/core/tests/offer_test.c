// SPDX-License-Identifier: GPL-2.0
/* Windows and cross-channel: weir offers them, and elsewhere the answer is -EOPNOTSUPP. */
#include "rig.h"

static int offer_errno(void)
{
	return rig_on(RIG_WEIR) ? 0 : -EOPNOTSUPP;
}

static void offer_windows(struct kunit *test)
{
	struct wt_end *end = wt_pair(test, NULL).b;
	struct ib_bind_mw_wr no_window = {};
	enum ib_mw_type type;

	KUNIT_EXPECT_EQ(test, rdma_cap_kernel_mw(end->dev), !offer_errno());
	for (type = IB_MW_TYPE_1; type <= IB_MW_TYPE_2; type++) {
		struct ib_mw *mw = ib_alloc_mw(end->pd, type);

		KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(mw), offer_errno());
		if (!IS_ERR(mw))
			KUNIT_EXPECT_EQ(test, ib_dealloc_mw(mw), 0);
	}
	KUNIT_EXPECT_EQ(test, ib_bind_mw(end->qp, &no_window), offer_errno() ?: -EINVAL);
}

static void offer_cross_channel(struct kunit *test)
{
	struct wt_end *end = wt_end(test, NULL);
	struct ib_qp_init_attr init = wt_init_attr(end->cq);
	struct ib_qp *qp;

	init.cap = end->cap;
	init.create_flags = WT_CROSS | WT_MANAGED;
	qp = ib_create_qp(end->pd, &init);
	KUNIT_EXPECT_EQ(test, rdma_cap_cross_channel(end->dev), !offer_errno());
	KUNIT_EXPECT_EQ(test, PTR_ERR_OR_ZERO(qp), offer_errno());
	if (!IS_ERR(qp))
		KUNIT_EXPECT_EQ(test, ib_destroy_qp(qp), 0);
}

static struct kunit_case offer_cases[] = {
	KUNIT_CASE(offer_windows),
	KUNIT_CASE(offer_cross_channel),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_offer", offer_cases));
