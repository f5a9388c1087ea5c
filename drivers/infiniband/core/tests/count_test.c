// SPDX-License-Identifier: GPL-2.0
/* The counting rule of cross-channel work requests, with no device. */
#include <rdma/cross_channel.h>
#include <rdma/ib_ext.h>

#include "rig.h"

#define LAST		IB_SEND_WAIT_EN_LAST
#define COUNT_POSTED	10
#define COUNT_REFUSED	U64_MAX

struct count_step {
	u32 count;
	int flags;
	/* What must come of it, counted from where the marks began. */
	u64 threshold;
	u64 base;
	u64 high;
};

static const struct count_case {
	const char *name;
	bool wait;
	int nr_steps;
	struct count_step steps[4];
} count_cases[] = {
	{ "enable 2, 2, 2 and last", false, 3,
	  { { 2, 0, 2, 0, 2 }, { 2, 0, 2, 0, 2 }, { 2, LAST, 2, 2, 0 } } },
	{ "enable 2 and last, three times", false, 3,
	  { { 2, LAST, 2, 2, 0 }, { 2, LAST, 4, 4, 0 }, { 2, LAST, 6, 6, 0 } } },
	{ "enable all", false, 3,
	  { { 0, 0, 10, 0, 10 }, { 1, LAST, 1, 10, 0 }, { 0, LAST, 10, 10, 0 } } },
	{ "enable the rest", false, 3,
	  { { 3, LAST, 3, 3, 0 }, { 0, 0, 10, 3, 7 }, { 0, LAST, 10, 10, 0 } } },
	{ "enable commits the highest", false, 3,
	  { { 5, 0, 5, 0, 5 }, { 1, LAST, 1, 5, 0 }, { 1, LAST, 6, 6, 0 } } },
	{ "enable too many", false, 4,
	  { { 4, 0, 4, 0, 4 }, { 11, LAST, COUNT_REFUSED, 0, 4 },
	    { U32_MAX, 0, COUNT_REFUSED, 0, 4 }, { 10, LAST, 10, 10, 0 } } },
	{ "enable too many of the rest", false, 4,
	  { { 4, LAST, 4, 4, 0 }, { 7, LAST, COUNT_REFUSED, 4, 0 },
	    { 6, LAST, 10, 10, 0 }, { 1, 0, COUNT_REFUSED, 10, 0 } } },
	{ "wait commits the highest", true, 4,
	  { { 1, 0, 1, 0, 1 }, { 3, 0, 3, 0, 3 }, { 2, LAST, 2, 3, 0 }, { 1, 0, 4, 3, 1 } } },
	{ "wait for what is committed", true, 4,
	  { { 0, LAST, 0, 0, 0 }, { 2, LAST, 2, 2, 0 }, { 0, 0, 2, 2, 0 },
	    { 0, LAST, 2, 2, 0 } } },
	{ "wait 0 ignores what is not committed", true, 2,
	  { { 7, 0, 7, 0, 7 }, { 0, LAST, 0, 7, 0 } } },
	{ "wait for the most", true, 3,
	  { { S32_MAX, LAST, 0x7fffffff, 0x7fffffff, 0 },
	    { S32_MAX, LAST, 0xfffffffe, 0xfffffffe, 0 }, { 2, 0, 0x100000000, 0xfffffffe, 2 } } },
	{ "wait for a negative count", true, 3,
	  { { 1, 0, 1, 0, 1 }, { BIT(31), LAST, COUNT_REFUSED, 0, 1 },
	    { U32_MAX, 0, COUNT_REFUSED, 0, 1 } } },
};

KUNIT_ARRAY_PARAM_DESC(count_cases, count_cases, name);

static int count_one(struct rdma_cc_target *target, enum ib_wr_opcode opcode, u32 count,
		     int flags, struct rdma_cc_threshold *threshold)
{
	const struct ib_send_wr wr = { .opcode = opcode, .send_flags = flags };
	const struct ib_wqe_enable_wr enable = { .wr = wr, .wqe_count = count };
	const struct ib_cqe_wait_wr wait = { .wr = wr, .cq_count = count };

	return rdma_cc_count(target, opcode == IB_WR_CQE_WAIT ? &wait.wr : &enable.wr, threshold);
}

static void count_from(struct kunit *test, enum ib_wr_opcode opcode, u64 start)
{
	const struct count_case *param = test->param_value;
	struct rdma_cc_threshold threshold;
	struct rdma_cc_target target;
	int i, err;

	rdma_cc_target_init(&target);
	target.base += start;
	target.posted += start;
	for (i = 0; i < COUNT_POSTED && !param->wait; i++)
		rdma_cc_target_posted(&target);

	for (i = 0; i < param->nr_steps; i++) {
		const struct count_step *step = &param->steps[i];

		err = count_one(&target, opcode, step->count, step->flags, &threshold);
		KUNIT_ASSERT_EQ_MSG(test, err, step->threshold == COUNT_REFUSED ? -EINVAL : 0,
				    "step %d from %#llx", i, start);
		if (!err)
			KUNIT_EXPECT_EQ(test, threshold.value, start + step->threshold);
		KUNIT_EXPECT_EQ(test, target.base, start + step->base);
		KUNIT_EXPECT_EQ(test, target.high, step->high);
	}
}

/* On a new target, and on ones whose counts are about to need another bit. */
static void count_rule(struct kunit *test)
{
	static const u64 starts[] = { 0, S32_MAX - 2, U32_MAX - 2, S64_MAX - 2, U64_MAX - 2 };
	const struct count_case *param = test->param_value;
	int i;

	for (i = 0; i < ARRAY_SIZE(starts); i++) {
		count_from(test, param->wait ? IB_WR_CQE_WAIT : IB_WR_SEND_ENABLE, starts[i]);
		if (!param->wait)
			count_from(test, IB_WR_RECV_ENABLE, starts[i]);
	}
}

static void count_after_reset(struct kunit *test)
{
	struct rdma_cc_threshold before, after;
	struct rdma_cc_target target;
	int i;

	rdma_cc_target_init(&target);
	for (i = 0; i < COUNT_POSTED; i++)
		rdma_cc_target_posted(&target);
	KUNIT_ASSERT_EQ(test, count_one(&target, IB_WR_SEND_ENABLE, 3, LAST, &before), 0);
	KUNIT_ASSERT_EQ(test, count_one(&target, IB_WR_SEND_ENABLE, 5, 0, &before), 0);

	rdma_cc_target_reset(&target);
	KUNIT_EXPECT_EQ(test, count_one(&target, IB_WR_SEND_ENABLE, 1, 0, &after), -EINVAL);
	rdma_cc_target_posted(&target);
	KUNIT_ASSERT_EQ(test, count_one(&target, IB_WR_SEND_ENABLE, 1, LAST, &after), 0);
	KUNIT_EXPECT_EQ(test, after.value, 1);
	KUNIT_EXPECT_EQ(test, target.base, 1);
	KUNIT_EXPECT_EQ(test, before.resets, 0);
	KUNIT_EXPECT_EQ(test, after.resets, 1);
}

/* mlx5 and hfi1 have the first three opcodes, and rdmavt the first two flags. */
static void count_numbers_are_free(struct kunit *test)
{
	static const int opcodes[] = { IB_WR_CQE_WAIT, IB_WR_SEND_ENABLE, IB_WR_RECV_ENABLE };
	static const int done[] = { IB_WC_CQE_WAIT, IB_WC_SEND_ENABLE, IB_WC_RECV_ENABLE };
	int i;

	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		KUNIT_EXPECT_GT(test, opcodes[i], IB_WR_RESERVED3);
		KUNIT_EXPECT_LE(test, opcodes[i], IB_WR_RESERVED10);
		KUNIT_EXPECT_NE(test, opcodes[i], opcodes[(i + 1) % ARRAY_SIZE(opcodes)]);
		KUNIT_EXPECT_GT(test, done[i], max(IB_WC_MASKED_FETCH_ADD, IB_WC_FLUSH));
		KUNIT_EXPECT_FALSE(test, done[i] & IB_WC_RECV);
		KUNIT_EXPECT_NE(test, done[i], done[(i + 1) % ARRAY_SIZE(done)]);
	}
	KUNIT_EXPECT_TRUE(test, is_power_of_2(LAST) && LAST > BIT(27));
}

/* A driver that takes the QP flags, or has other extensions, may still lack these. */
static void count_needs_a_registered_driver(struct kunit *test)
{
	static const struct ib_ext_ops ops[] = { {}, { .cross_channel = true } };
	struct ib_device *dev = wt_alloc(test, sizeof(*dev));
	int i;

	for (i = 0; i < ARRAY_SIZE(ops); i++) {
		KUNIT_ASSERT_EQ(test, ib_ext_register_device(dev, &ops[i]), 0);
		KUNIT_EXPECT_EQ(test, rdma_cap_cross_channel(dev), ops[i].cross_channel);
		ib_ext_unregister_device(dev);
		KUNIT_EXPECT_FALSE(test, rdma_cap_cross_channel(dev));
	}
}

static struct kunit_case count_suite_cases[] = {
	KUNIT_CASE_PARAM(count_rule, count_cases_gen_params),
	KUNIT_CASE(count_after_reset),
	KUNIT_CASE(count_numbers_are_free),
	KUNIT_CASE(count_needs_a_registered_driver),
	{}
};

kunit_test_suite(WT_SUITE("rdma_cc_count", count_suite_cases));
