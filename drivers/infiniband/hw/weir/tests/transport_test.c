// SPDX-License-Identifier: GPL-2.0
/* Atomics, UC, and regions that have gaps or are zero-based, on a link. */
#include <linux/uaccess.h>

#include "consumer.h"

#define ATOMIC_WORD	0x00ff00ff12345678ULL

static const struct atomic_case {
	const char *name;
	enum ib_wr_opcode opcode;
	enum ib_wc_opcode completion;
	u64 result;
	u64 compare_add, swap, compare_add_mask, swap_mask;
} atomic_cases[] = {
	{ "swap", IB_WR_ATOMIC_CMP_AND_SWP, IB_WC_COMP_SWAP, 7, ATOMIC_WORD, 7 },
	{ "swap, unequal", IB_WR_ATOMIC_CMP_AND_SWP, IB_WC_COMP_SWAP, ATOMIC_WORD,
	  ATOMIC_WORD ^ BIT_ULL(63), 7 },
	{ "add, whatever the mask", IB_WR_ATOMIC_FETCH_AND_ADD, IB_WC_FETCH_ADD,
	  0x0100010012345679, 0x0001000100000001, 0, U64_MAX },
	{ "masked swap", IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WC_MASKED_COMP_SWAP,
	  0xabcd00ff12345678, 0x99995678, 0xabcdeeeeeeeeeeee, 0xffff, 0xffffULL << 48 },
	{ "masked swap, unequal", IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WC_MASKED_COMP_SWAP,
	  ATOMIC_WORD, 0x99995678, 0xabcdeeeeeeeeeeee, 0x1ffff, 0xffffULL << 48 },
	{ "masked add", IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, IB_WC_MASKED_FETCH_ADD,
	  0x0100000012345679, 0x0001000100000001, 0, BIT_ULL(39) },
};

KUNIT_ARRAY_PARAM_DESC(atomic_cases, atomic_cases, name);

static void transport_atomic(struct kunit *test)
{
	const struct atomic_case *c = test->param_value;
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, SZ_4K, WT_ACCESS | IB_ACCESS_REMOTE_ATOMIC);
	u64 *word = (u64 *)p.b->buf + 1, *old = (u64 *)p.a->buf;
	struct ib_sge sge = wt_sge(p.a, 0, 8);
	const struct ib_atomic_wr wr = {
		.wr = wt_wr(1, c->opcode, &sge, 0),
		.remote_addr = mr->iova + 8,
		.rkey = mr->rkey,
		.compare_add = c->compare_add,
		.swap = c->swap,
		.compare_add_mask = c->compare_add_mask,
		.swap_mask = c->swap_mask,
	};

	*word = ATOMIC_WORD;
	wt_post(p.a, &wr.wr);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 1)->opcode, c->completion);
	KUNIT_EXPECT_EQ(test, p.a->wc.byte_len, 8);
	KUNIT_EXPECT_EQ(test, *old, ATOMIC_WORD);
	KUNIT_EXPECT_EQ(test, *word, c->result);
	KUNIT_EXPECT_TRUE(test, wt_untouched(word - 1, 8) && wt_untouched(word + 1, 8) &&
			  wt_untouched(old + 1, 8));
}

static void transport_atomic_refusals(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, SZ_4K, WT_ACCESS | IB_ACCESS_REMOTE_ATOMIC);
	const struct ib_atomic_wr wr = {
		.wr = { .opcode = IB_WR_ATOMIC_FETCH_AND_ADD, .send_flags = IB_SEND_INLINE },
	};

	wt_refused(p.a, &wr.wr, -EINVAL);
	KUNIT_EXPECT_EQ(test,
			wt_execute(p.a, wr.wr.opcode, wt_sge(p.a, 0, 8), mr->iova + 4, mr->rkey),
			IB_WC_REM_INV_REQ_ERR);
	wt_reconnect(p);
	KUNIT_EXPECT_EQ(test, wt_execute(p.a, wr.wr.opcode, wt_sge(p.a, 0, 4), mr->iova, mr->rkey),
			IB_WC_LOC_LEN_ERR);
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf, SZ_4K));
}

static void transport_uc_send_and_write(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .type = IB_QPT_UC });
	struct ib_mr *mr = wt_region(p.b, SZ_8K, SZ_8K, WT_ACCESS);

	wt_fill(p.a->buf, SZ_16K, 1);
	wt_recv(p.b, 3, wt_sge(p.b, 0, SZ_8K));
	wt_write(p.a, 1, wt_sge(p.a, SZ_8K, 5000), mr->iova, mr->rkey);
	wt_send(p.a, 2, wt_sge(p.a, 0, 3000), 0);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 1)->opcode, IB_WC_RDMA_WRITE);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 2)->opcode, IB_WC_SEND);
	KUNIT_EXPECT_EQ(test, wt_done(p.b, 3)->byte_len, 3000);
	KUNIT_EXPECT_FALSE(test, memcmp(p.b->buf, p.a->buf, 3000));
	KUNIT_EXPECT_FALSE(test, memcmp(p.b->buf + SZ_8K, p.a->buf + SZ_8K, 5000));
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf + 3000, SZ_8K - 3000) &&
			  wt_untouched(p.b->buf + SZ_8K + 5000, SZ_4K));
}

/* What stands before the bad request in its chain is still done. */
static void transport_uc_refusals(struct kunit *test)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_RDMA_READ, IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_ATOMIC_FETCH_AND_ADD,
		IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
	};
	struct wt_end *end = wt_pair(test, &(struct wt_opts) { .type = IB_QPT_UC }).a;
	struct ib_sge sge = wt_sge(end, 0, 8);
	struct ib_atomic_wr second = { .wr = { .sg_list = &sge, .num_sge = 1 } };
	struct ib_send_wr first = {
		.next = &second.wr, .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED,
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		first.wr_id = i;
		second.wr.opcode = opcodes[i];
		wt_refused_at(end, &first, &second.wr, -EINVAL);
		wt_done(end, i);
	}
	KUNIT_EXPECT_TRUE(test, wt_idle(end));
}

static const struct gaps_case {
	const char *name;
	u32 capacity, skip;
} gaps_cases[] = {
	{ "the whole list", 4, 0 },
	{ "from an offset", 4, 699 },
	{ "from the end of the first entry", 4, 700 },
	{ "a list longer than the MR", 3, 0 },
	{ "both", 1, 10 },
};

KUNIT_ARRAY_PARAM_DESC(gaps_cases, gaps_cases, name);

static void transport_gaps(struct kunit *test)
{
	struct wt_extent parts[] = { { 20001, 700 }, { 3, 1 }, { 5000, 9000 }, { 100, 33 } };
	const struct gaps_case *c = test->param_value;
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr_keep(test, ib_alloc_mr(p.b->pd, IB_MR_TYPE_SG_GAPS, c->capacity));
	struct scatterlist *sg = wt_sg(test, p.b->buf, parts, ARRAY_SIZE(parts));
	unsigned int offset = parts[0].length + 1;

	KUNIT_EXPECT_EQ(test, ib_map_mr_sg(mr, sg, ARRAY_SIZE(parts), &offset, SZ_4K), -EINVAL);
	offset = c->skip;
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, ARRAY_SIZE(parts), &offset, SZ_4K), c->capacity);
	KUNIT_EXPECT_EQ(test, offset, 0);
	KUNIT_EXPECT_EQ(test, mr->iova, sg_dma_address(sg) + c->skip);
	wt_register(p.b, mr, WT_ACCESS);

	wt_write_pattern(p.a, mr->length, mr->iova, mr->rkey);
	parts[0].offset += c->skip;
	parts[0].length -= c->skip;
	KUNIT_EXPECT_EQ(test, wt_expect_scattered(p.b, parts, c->capacity, p.a->buf), mr->length);
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, mr->iova + mr->length, mr->rkey, NULL));
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf, WT_BUF_SIZE));
}

static void transport_zero_based_fast(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0x123, SZ_8K, WT_ACCESS | IB_ZERO_BASED);
	u8 *mem = p.b->buf + 0x123;

	KUNIT_EXPECT_TRUE(test, wt_can_write(p, 0, mr->rkey, mem));
	KUNIT_EXPECT_TRUE(test, wt_can_write(p, SZ_8K - 1, mr->rkey, mem + SZ_8K - 1));
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, SZ_8K, mr->rkey, mem + SZ_8K));
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, mr->iova, mr->rkey, mem));
}

static void transport_zero_based_user(struct kunit *test)
{
	unsigned long addr = wt_user_memory(test, SZ_16K) + 0x123;
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = ib_reg_user_mr(p.b->pd, addr, SZ_8K, 0, WT_ACCESS | IB_ZERO_BASED);

	wt_mr_keep(test, mr);
	wt_write_pattern(p.a, SZ_8K, 0, mr->rkey);
	KUNIT_ASSERT_EQ(test, copy_from_user(p.b->buf, (void __user *)addr, SZ_8K), 0);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, SZ_8K));
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, SZ_8K, mr->rkey, NULL));
	KUNIT_EXPECT_FALSE(test, wt_can_write(p, addr, mr->rkey, NULL));
}

static struct kunit_case transport_cases[] = {
	KUNIT_CASE_PARAM(transport_atomic, atomic_cases_gen_params),
	KUNIT_CASE(transport_atomic_refusals),
	KUNIT_CASE(transport_uc_send_and_write),
	KUNIT_CASE(transport_uc_refusals),
	KUNIT_CASE_PARAM(transport_gaps, gaps_cases_gen_params),
	KUNIT_CASE(transport_zero_based_fast),
	KUNIT_CASE(transport_zero_based_user),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_transport", transport_cases));
