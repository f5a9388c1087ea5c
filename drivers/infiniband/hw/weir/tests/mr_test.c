// SPDX-License-Identifier: GPL-2.0
/* Memory regions on a link: registration, invalidation and keys. */
#include <linux/sort.h>
#include <linux/uaccess.h>
#include <rdma/weir-hw.h>

#include "../weir_ib.h"
#include "consumer.h"

#define MR_ROUNDS	24

/* Whether @a may read at @addr with @key. If not, the connection has ended. */
static bool mr_readable(struct wt_end *a, u64 addr, u32 key)
{
	if (wt_execute(a, IB_WR_RDMA_READ, wt_sge(a, 0, 1), addr, key))
		KUNIT_EXPECT_EQ(a->test, a->wc.status, IB_WC_REM_ACCESS_ERR);
	return !a->wc.status;
}

/* The same, over a new connection to the PD of @mr. */
static bool mr_alive(struct kunit *test, struct ib_mr *mr, u32 key)
{
	return mr_readable(wt_pair(test, &(struct wt_opts) { .pd = mr->pd }).a,
			   mr->iova, key);
}

/* Register @mr over new data, and have the peer READ 8 KiB from @offset of it. */
static void mr_register_and_read(struct wt_pair p, struct ib_mr *mr, u64 offset, u32 salt)
{
	wt_register(p.b, mr, WT_ACCESS);
	wt_fill(p.b->buf, SZ_16K, salt);
	wt_read(p.a, 1, wt_sge(p.a, 0, SZ_8K), mr->iova + offset, mr->rkey);
	wt_done(p.a, 1);
}

static const struct mr_fence {
	const char *name;
	int flags;
} mr_fences[] = {
	{ "fenced", IB_SEND_FENCE },
	{ "unfenced", 0 },
};

KUNIT_ARRAY_PARAM_DESC(mr_fences, mr_fences, name);

/* Each round has pages, an offset and a length of its own. */
static void mr_pipeline(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .cap.max_send_wr = 128 });
	struct ib_mr *source = wt_region(p.b, 0, WT_BUF_SIZE, WT_ACCESS);
	u64 count = wt_counter(test, p.a->dev, "fast_registrations");
	const struct mr_fence *fence = test->param_value;
	struct ib_mr *mr = wt_mr(p.a, 2);
	int i;

	KUNIT_EXPECT_TRUE(test, p.a->dev->attrs.device_cap_flags &
				IB_DEVICE_MEM_MGT_EXTENSIONS);
	wt_fill(p.b->buf, WT_BUF_SIZE, 1);
	wt_send(p.a, 1000, wt_sge(p.a, 0, 0), 0);
	for (i = 0; i < MR_ROUNDS; i++) {
		wt_map(p.a, mr, (MR_ROUNDS - i) * SZ_8K + i, 5000 + i);
		wt_inc_key(mr);
		wt_reg(p.a, 3 * i, mr, IB_ACCESS_LOCAL_WRITE);
		wt_read(p.a, 3 * i + 1, (struct ib_sge) { mr->iova, mr->length, mr->lkey },
			source->iova + i * SZ_8K, source->rkey);
		wt_inv(p.a, 3 * i + 2, mr->lkey, fence->flags);
	}
	wt_map(p.a, mr, 0, SZ_8K);
	KUNIT_ASSERT_TRUE(test, wt_idle(p.a));
	KUNIT_ASSERT_TRUE(test, wt_untouched(p.a->buf, WT_BUF_SIZE));

	wt_recv(p.b, 0, wt_sge(p.b, 0, 0));
	wt_done(p.a, 1000);
	for (i = 0; i < 3 * MR_ROUNDS; i++)
		wt_done(p.a, i);

	for (i = 0; i < MR_ROUNDS; i++) {
		u8 *landed = p.a->buf + (MR_ROUNDS - i) * SZ_8K + i;

		KUNIT_EXPECT_FALSE_MSG(test, memcmp(landed, p.b->buf + i * SZ_8K, 5000 + i),
				       "round %d", i);
		memset(landed, WT_GUARD, 5000 + i);
	}
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.a->buf, WT_BUF_SIZE));
	/* Going back for the stalled SEND has run none of them again. */
	KUNIT_EXPECT_EQ(test, wt_counter(test, p.a->dev, "fast_registrations") - count,
			MR_ROUNDS);
}

static struct ib_mr *mr_integrity(struct wt_end *end, u32 entries)
{
	return wt_mr_keep(end->test, ib_alloc_mr_integrity(end->pd, entries, entries));
}

/* All three mappings wait behind a SEND, so each needs a list of its own. */
static void mr_integrity_pipeline(struct kunit *test)
{
	struct wt_opts opts = { .create_flags = IB_QP_CREATE_INTEGRITY_EN };
	struct wt_pair p = wt_pair(test, &opts);
	struct ib_mr *sink = wt_region(p.b, 0, SZ_16K, WT_ACCESS), *mr = mr_integrity(p.a, 1);
	struct ib_reg_wr reg = { wt_wr(1, IB_WR_REG_MR_INTEGRITY, NULL, 0), mr };
	struct scatterlist *sg;
	int i;

	mr->sig_attrs->wire.sig_type = IB_SIG_TYPE_T10_DIF;
	mr->sig_attrs->wire.sig.dif.pi_interval = 512;
	wt_fill(p.a->buf, SZ_16K, 1);
	wt_send(p.a, 1, wt_sge(p.a, 0, 0), 0);
	for (i = 0; i < 3; i++) {
		sg = wt_sg(test, p.a->buf, &(struct wt_extent) { i * SZ_4K, 512 }, 1);
		KUNIT_ASSERT_EQ(test, ib_map_mr_sg_pi(mr, sg, 1, NULL, NULL, 0, NULL, SZ_4K), 0);
		wt_inc_key(mr);
		reg.key = mr->rkey;
		wt_post(p.a, &reg.wr);
		wt_write(p.a, 1, (struct ib_sge) { 0, 520, mr->lkey }, sink->iova + i * SZ_4K,
			 sink->rkey);
		wt_inv(p.a, 1, mr->lkey, 0);
	}

	wt_recv(p.b, 0, wt_sge(p.b, 0, 0));
	for (i = 0; i < 1 + 3 * 3; i++)
		wt_done(p.a, 1);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_MEMEQ(test, p.b->buf + i * SZ_4K, p.a->buf + i * SZ_4K, 512);
}

static size_t mr_list_bytes(struct ib_mr *ibmr)
{
	struct weir_ib_mr *mr = to_weir_mr(ibmr);

	return ksize(mr->list->pages) + (mr->spare ? ksize(mr->spare->pages) : 0);
}

/* The iSER target makes 512 of each for a connection, also while memory is short. */
static void mr_lists_are_small(struct kunit *test)
{
	struct wt_end *end = wt_pair(test, NULL).a;

	KUNIT_EXPECT_LE(test, mr_list_bytes(wt_mr(end, 256)), SZ_4K);
	KUNIT_EXPECT_LE(test, mr_list_bytes(mr_integrity(end, 256)), SZ_8K);
}

static void mr_one_mapping_many_keys(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 100, SZ_4K, WT_ACCESS);
	u32 old = 0;
	int i;

	/* More rounds than there are key bytes. */
	for (i = 0; i < 300; i++) {
		old = mr->rkey;
		wt_inv(p.b, 1, old, 0);
		wt_done(p.b, 1);
		wt_inc_key(mr);
		wt_register(p.b, mr, WT_ACCESS);
		p.b->buf[100] = i;
		KUNIT_ASSERT_TRUE(test, mr_readable(p.a, mr->iova, mr->rkey));
		KUNIT_ASSERT_EQ(test, p.a->buf[0], (u8)i);
	}
	KUNIT_EXPECT_FALSE(test, mr_readable(p.a, mr->iova, old));
}

static void mr_is_free_until_registered(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.b, 1);

	wt_map(p.b, mr, 0, SZ_4K);
	KUNIT_EXPECT_FALSE(test, mr_readable(p.a, mr->iova, mr->rkey));
}

static void mr_registering_twice_fails(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, SZ_4K, WT_ACCESS);
	u32 key = mr->rkey;

	wt_inc_key(mr);
	wt_reg(p.b, 1, mr, WT_ACCESS);
	wt_expect(p.b, 1, IB_WC_MW_BIND_ERR);
	KUNIT_EXPECT_TRUE(test, mr_alive(test, mr, key));
	KUNIT_EXPECT_FALSE(test, mr_alive(test, mr, mr->rkey));
}

static void mr_registering_across_pds_fails(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.b, 1);

	wt_map(p.b, mr, 0, SZ_4K);
	wt_reg(p.a, 1, mr, WT_ACCESS);
	wt_expect(p.a, 1, IB_WC_MW_BIND_ERR);
	KUNIT_EXPECT_FALSE(test, mr_alive(test, mr, mr->rkey));
}

/* NFS puts a request ID in the upper half after it has mapped the MR. */
static void mr_iova_is_taken_when_posted(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.b, 3);

	wt_map(p.b, mr, 0x123, SZ_8K);
	mr->iova = lower_32_bits(mr->iova) | 0xfedcba98ULL << 32;
	mr_register_and_read(p, mr, 0, 1);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf + 0x123, SZ_8K));
}

static const struct mr_invalidation {
	const char *name;
	bool remote;
	bool other_pd;
	u32 key_flip;
	bool allowed;
} mr_invalidations[] = {
	{ "local", .allowed = true },
	{ "local, another key byte", .key_flip = 1, .allowed = true },
	{ "local, unknown index", .key_flip = BIT(31) },
	{ "local, another PD", .other_pd = true },
	{ "remote", true, .allowed = true },
	{ "remote, another key byte", true, .key_flip = 1 },
	{ "remote, unknown index", true, .key_flip = BIT(31) },
	{ "remote, another PD", true, .other_pd = true },
};

KUNIT_ARRAY_PARAM_DESC(mr_invalidations, mr_invalidations, name);

static void mr_invalidation_rules(struct kunit *test)
{
	const struct mr_invalidation *inv = test->param_value;
	struct wt_pair p = wt_pair(test, NULL);
	struct wt_end *owner = inv->other_pd ? wt_pair(test, NULL).b : p.b;
	struct ib_mr *mr = wt_region(owner, 0, SZ_4K, WT_ACCESS);

	KUNIT_ASSERT_TRUE(test, mr_alive(test, mr, mr->rkey));
	wt_invalidate(p, mr->rkey ^ inv->key_flip, inv->remote, inv->allowed);
	KUNIT_EXPECT_EQ(test, mr_alive(test, mr, mr->rkey), !inv->allowed);
}

static void mr_free_can_be_invalidated(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.b, 1);

	wt_invalidate(p, mr->rkey, false, true);
	wt_map(p.b, mr, 0, SZ_4K);
	wt_inc_key(mr);
	wt_register(p.b, mr, WT_ACCESS);
	wt_invalidate(p, mr->rkey, true, true);
	wt_invalidate(p, mr->rkey, false, true);
	wt_invalidate(p, mr->rkey, true, true);
}

static void mr_send_with_inv_follows_reads(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, WT_BUF_SIZE, WT_ACCESS);

	wt_fill(p.b->buf, WT_BUF_SIZE, 1);
	/* It stalls, so that the other two become due at once. */
	wt_send(p.a, 0, wt_sge(p.a, 0, 0), 0);
	wt_read(p.a, 1, wt_sge(p.a, 0, WT_BUF_SIZE), mr->iova, mr->rkey);
	wt_send_inv(p.a, 2, mr->rkey);
	wt_recv(p.b, 3, wt_sge(p.b, 0, 0));
	wt_recv(p.b, 4, wt_sge(p.b, 0, 0));
	wt_done(p.a, 0);
	wt_done(p.a, 1);
	wt_done(p.a, 2);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, WT_BUF_SIZE));
	KUNIT_EXPECT_FALSE(test, mr_readable(p.a, mr->iova, mr->rkey));
}

/* Three blocks, out of order. The region lacks 0x800 bytes at each of its ends. */
static void mr_scatter(struct kunit *test, u32 size)
{
	u32 part = size - 0x800, total = 2 * part + size;
	struct wt_extent blocks[] = { { 3 * size + 0x800, part }, { 0, size }, { 2 * size, part } };
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.b, 3);

	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, wt_sg(test, p.b->buf, blocks, 3), 3, NULL, size), 3);
	KUNIT_ASSERT_EQ(test, mr->length, total);
	wt_register(p.b, mr, WT_ACCESS);

	/* All but the first byte and the last */
	wt_fill(p.a->buf, total, size);
	wt_write(p.a, 1, wt_sge(p.a, 1, total - 2), mr->iova + 1, mr->rkey);
	wt_done(p.a, 1);
	blocks[0] = (struct wt_extent) { blocks[0].offset + 1, part - 1 };
	blocks[2].length--;
	wt_expect_scattered(p.b, blocks, 3, p.a->buf + 1);
}

static void mr_scattered_4k_pages(struct kunit *test)
{
	mr_scatter(test, SZ_4K);
}

static void mr_scattered_64k_pages(struct kunit *test)
{
	mr_scatter(test, SZ_64K);
}

static struct scatterlist *mr_one_sg(struct wt_end *end, u32 offset, u32 length)
{
	return wt_sg(end->test, end->buf, &(struct wt_extent) { offset, length }, 1);
}

static void mr_every_page_size(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	unsigned long sizes = p.a->dev->attrs.page_size_cap;
	struct ib_mr *mr = wt_mr(p.b, 4);
	struct scatterlist *sg = mr_one_sg(p.b, 0x1800, SZ_8K);
	unsigned int shift;

	KUNIT_ASSERT_TRUE(test, sizes & SZ_4K);
	for_each_set_bit(shift, &sizes, BITS_PER_LONG) {
		KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, 1, NULL, BIT(shift)), 1);
		mr_register_and_read(p, mr, 0, shift);
		KUNIT_EXPECT_FALSE_MSG(test, memcmp(p.a->buf, p.b->buf + 0x1800, SZ_8K),
				       "shift %u", shift);
		wt_invalidate(p, mr->rkey, false, true);
	}
}

/* Every page is the same one but the last. One more is left unmapped. */
static void mr_longest_page_list(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	u32 count = p.a->dev->attrs.max_fast_reg_page_list_len, i;
	struct wt_extent *pages = wt_alloc(test, (count + 1) * sizeof(*pages));
	struct ib_mr *mr = wt_mr(p.b, count);
	struct scatterlist *sg;

	for (i = 0; i <= count; i++)
		pages[i] = (struct wt_extent) { i == count - 1 ? SZ_8K : 0, SZ_4K };
	sg = wt_sg(test, p.b->buf, pages, count + 1);
	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, count + 1, NULL, SZ_4K), count);

	mr_register_and_read(p, mr, (count - 2) * SZ_4K, 1);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, SZ_4K));
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf + SZ_4K, p.b->buf + SZ_8K, SZ_4K));
	KUNIT_EXPECT_FALSE(test, mr_readable(p.a, mr->iova + count * SZ_4K, mr->rkey));
}

/* Each WRITE spans the last page of one link of the chain and the first of the next. */
static void mr_user(struct kunit *test)
{
	const size_t link = WEIR_CHAIN_ENTRIES * WEIR_PAGE_SIZE, size = 3 * link + SZ_8K;
	unsigned long addr = wt_user_memory(test, size);
	struct wt_pair p = wt_pair(test, NULL);
	const u64 iova = 0x1234567000;
	struct ib_mr *mr;
	int i;

	mr = wt_mr_keep(test, ib_reg_user_mr(p.b->pd, addr + 5, size - 10, iova + 5, WT_ACCESS));
	for (i = 1; i <= 3; i++) {
		wt_write_pattern(p.a, 6000, iova + i * link - 3000, mr->rkey);
		KUNIT_ASSERT_EQ(test, copy_from_user(p.b->buf,
						     (void __user *)addr + i * link - 3000,
						     6000), 0);
		KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, 6000));
	}
	KUNIT_EXPECT_TRUE(test, mr_readable(p.a, iova + size - 6, mr->rkey));
	KUNIT_EXPECT_FALSE(test, mr_readable(p.a, iova + size - 5, mr->rkey));

	for (i = 0; i < 2; i++) {
		wt_invalidate(wt_pair_in_pd(p.b), mr->rkey, i, false);
		KUNIT_EXPECT_TRUE(test, mr_alive(test, mr, mr->rkey));
	}
}

static void mr_user_refusals(struct kunit *test)
{
	unsigned long addr = wt_user_memory(test, SZ_8K);
	struct wt_end *end = wt_end(test, NULL);
	const struct {
		u64 start, length, iova;
		int access, err;
	} cases[] = {
		{ addr, end->dev->attrs.max_mr_size + 1, addr, 0, -EINVAL },
		{ addr, SZ_4K, addr + 1, 0, -EINVAL },
		{ addr, SZ_4K, addr, IB_ACCESS_FLUSH_PERSISTENT, -EOPNOTSUPP },
		{ 0, SZ_4K, 0, 0, -EFAULT },
	};
	struct ib_mr *mr;
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		mr = ib_reg_user_mr(end->pd, cases[i].start, cases[i].length,
				    cases[i].iova, cases[i].access);
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(mr), cases[i].err, "case %d", i);
	}

	mr = ib_reg_user_mr(end->pd, addr, SZ_4K, addr, IB_ACCESS_RELAXED_ORDERING);
	wt_mr_keep(test, mr);
	KUNIT_EXPECT_EQ(test, ib_map_mr_sg(mr, mr_one_sg(end, 0, SZ_4K), 1, NULL, SZ_4K), -EINVAL);
}

static void mr_fast_refusals(struct kunit *test)
{
	struct wt_end *end = wt_pair(test, NULL).a;
	u32 most = end->dev->attrs.max_fast_reg_page_list_len;
	struct ib_mr *mr = wt_mr(end, 1);
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .key = mr->rkey };
	struct scatterlist *sg = mr_one_sg(end, 0, SZ_2K);

	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, 0)), -EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, most + 1)),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(end->pd, IB_MR_TYPE_SG_GAPS, most + 1)),
			-EINVAL);

	wt_refused(end, &wr.wr, -EINVAL);
	wr.mr = mr;
	wt_refused(end, &wr.wr, -EINVAL);

	wt_map(end, mr, 0, SZ_4K);
	wr.key ^= BIT(8);
	wt_refused(end, &wr.wr, -EINVAL);
	wr.key = mr->rkey;
	wr.access = IB_ACCESS_ON_DEMAND;
	wt_refused(end, &wr.wr, -EINVAL);

	/* A mapping that fails takes the one before it away. */
	KUNIT_EXPECT_EQ(test, ib_map_mr_sg(mr, sg, 1, NULL, SZ_2K), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_map_mr_sg(mr, sg, 1, NULL, 3 * SZ_4K), -EINVAL);
	wr.access = 0;
	wt_refused(end, &wr.wr, -EINVAL);
	KUNIT_EXPECT_TRUE(test, wt_idle(end));
}

static void mr_dma_is_local(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_dma_mr(p.b, IB_ACCESS_LOCAL_WRITE);
	struct ib_device *dev = p.a->dev;
	int remote;

	KUNIT_EXPECT_TRUE(test, dev->attrs.kernel_cap_flags & IBK_LOCAL_DMA_LKEY);
	KUNIT_EXPECT_EQ(test, PTR_ERR(dev->ops.get_dma_mr(p.b->pd, IB_ACCESS_REMOTE_READ)),
			-EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, PTR_ERR(dev->ops.get_dma_mr(p.b->pd, WT_ACCESS)), -EOPNOTSUPP);
	KUNIT_EXPECT_FALSE(test, mr_alive(test, mr, mr->rkey));
	for (remote = 0; remote < 2; remote++) {
		wt_invalidate(wt_pair_in_pd(p.b), mr->rkey, remote, false);
		wt_invalidate(wt_pair_in_pd(p.b), dev->local_dma_lkey, remote, false);
	}

	wt_fill(p.a->buf, 100, 1);
	wt_recv(p.b, 1, (struct ib_sge) { mr->iova, 100, mr->lkey });
	wt_recv(p.b, 2, (struct ib_sge) { mr->iova, 100, wt_dma_mr(p.b, 0)->lkey });
	wt_send(p.a, 3, wt_sge(p.a, 0, 100), 0);
	wt_send(p.a, 4, wt_sge(p.a, 100, 100), 0);
	wt_done(p.b, 1);
	wt_expect(p.b, 2, IB_WC_LOC_PROT_ERR);
	KUNIT_EXPECT_MEMEQ(test, p.b->buf, p.a->buf, 100);
}

#define MR_DRAWS	512

static int mr_compare(const void *a, const void *b)
{
	u32 x = *(const u32 *)a, y = *(const u32 *)b;

	return (x > y) - (x < y);
}

static int mr_repeats(u32 *values, int count)
{
	int i, repeats = 0;

	sort(values, count, sizeof(*values), mr_compare, NULL);
	for (i = 1; i < count; i++)
		repeats += values[i] == values[i - 1];
	return repeats;
}

/* The bounds are more than eight standard deviations from what chance gives. */
static void mr_check_draws(struct kunit *test, u32 *numbers)
{
	u32 *steps = wt_alloc(test, MR_DRAWS * sizeof(*steps));
	int bit, i;

	for (bit = 0; bit < 24; bit++) {
		int set = 0;

		for (i = 0; i < MR_DRAWS; i++)
			set += numbers[i] >> bit & 1;
		KUNIT_EXPECT_LT_MSG(test, abs(set - MR_DRAWS / 2), 96, "bit %d", bit);
	}
	for (i = 1; i < MR_DRAWS; i++)
		steps[i] = numbers[i] - numbers[i - 1];
	KUNIT_EXPECT_LT(test, mr_repeats(steps, MR_DRAWS), 8);
	KUNIT_EXPECT_EQ(test, mr_repeats(numbers, MR_DRAWS), 0);
}

static void mr_keys_are_unpredictable(struct kunit *test)
{
	u32 *indices = wt_alloc(test, MR_DRAWS * sizeof(*indices));
	struct wt_end *end = wt_end(test, NULL);
	int i;

	for (i = 0; i < MR_DRAWS; i++) {
		struct ib_mr *mr = wt_mr(end, 1);

		KUNIT_EXPECT_EQ(test, mr->lkey, mr->rkey);
		indices[i] = mr->rkey >> 8;
		wt_mr_destroy(test, mr);
	}
	mr_check_draws(test, indices);
}

static void mr_qp_numbers_are_unpredictable(struct kunit *test)
{
	u32 *numbers = wt_alloc(test, MR_DRAWS * sizeof(*numbers));
	struct wt_end *end = wt_end(test, NULL);
	struct ib_qp_init_attr init = wt_init_attr(end->cq);
	int i;

	for (i = 0; i < MR_DRAWS; i++) {
		struct ib_qp *qp = wt_qp(test, end->pd, &init);

		numbers[i] = qp->qp_num;
		wt_qp_destroy(test, qp);
	}
	mr_check_draws(test, numbers);
}

static struct kunit_case mr_cases[] = {
	KUNIT_CASE_PARAM(mr_pipeline, mr_fences_gen_params),
	KUNIT_CASE(mr_integrity_pipeline),
	KUNIT_CASE(mr_lists_are_small),
	KUNIT_CASE(mr_one_mapping_many_keys),
	KUNIT_CASE(mr_is_free_until_registered),
	KUNIT_CASE(mr_registering_twice_fails),
	KUNIT_CASE(mr_registering_across_pds_fails),
	KUNIT_CASE(mr_iova_is_taken_when_posted),
	KUNIT_CASE_PARAM(mr_invalidation_rules, mr_invalidations_gen_params),
	KUNIT_CASE(mr_free_can_be_invalidated),
	KUNIT_CASE(mr_send_with_inv_follows_reads),
	KUNIT_CASE(mr_scattered_4k_pages),
	KUNIT_CASE(mr_scattered_64k_pages),
	KUNIT_CASE(mr_every_page_size),
	KUNIT_CASE(mr_longest_page_list),
	KUNIT_CASE(mr_user),
	KUNIT_CASE(mr_user_refusals),
	KUNIT_CASE(mr_fast_refusals),
	KUNIT_CASE(mr_dma_is_local),
	KUNIT_CASE(mr_keys_are_unpredictable),
	KUNIT_CASE(mr_qp_numbers_are_unpredictable),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_mr", mr_cases));
