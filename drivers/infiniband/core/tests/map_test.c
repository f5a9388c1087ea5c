// SPDX-License-Identifier: GPL-2.0
/* Lists that take several MRs, offsets, and addresses of the caller's choice. */
#include <linux/prandom.h>

#include "rig.h"

#define MAP_ROLES	RDMA_MRR_WRITE_DEST
#define MAP_LISTS	16
#define MAP_ENTRIES	8
#define MAP_SLOT	(WT_BUF_SIZE / MAP_ENTRIES)

static const struct map_way {
	const char *name;
	u32 pool_flags, map_flags;
} map_ways[] = {
	{ "mapped by the core" },
	{ "mapped by the core, without gaps", RDMA_FR_POOL_NO_GAPS },
	{ "mapped by the caller", 0, RDMA_FR_MAP_DMA_MAPPED },
	{ "mapped by the caller, without gaps", RDMA_FR_POOL_NO_GAPS, RDMA_FR_MAP_DMA_MAPPED },
};

KUNIT_ARRAY_PARAM_DESC(map_ways, map_ways, name);

/* For the core to map, or as if the caller had. */
static struct scatterlist *map_list(struct wt_end *end, const struct wt_extent *extents, u32 count)
{
	struct scatterlist *sg = wt_sg(end->test, end->buf, extents, count);
	u32 i;

	for (i = 0; i < count; i++)
		sg_set_buf(&sg[i], end->buf + extents[i].offset, extents[i].length);
	return sg;
}

/* Whole pages as often as not. */
static u32 map_random(struct rnd_state *rnd, u32 pages)
{
	u32 bytes = prandom_u32_state(rnd) % (pages * SZ_4K);

	return prandom_u32_state(rnd) % 2 ? bytes : round_down(bytes, SZ_4K);
}

/* The peer fills the list through one registration after another. Returns how many. */
static u32 map_fill_in_parts(struct rig_req *req, struct rdma_fr_map_attr attr, u32 total)
{
	struct wt_pair p = req->rig->p;
	u32 parts;

	for (parts = 0; attr.offset < total; parts++) {
		struct rdma_fr_ctx *ctx = &req->ctx;

		attr.iova = (u64)(parts + 1) << 32;
		KUNIT_ASSERT_EQ(p.a->test, rig_map(req, attr), 0);
		KUNIT_ASSERT_GT(p.a->test, ctx->length, 0);
		KUNIT_ASSERT_LE(p.a->test, ctx->length, total - attr.offset);
		KUNIT_EXPECT_EQ(p.a->test, round_down(ctx->iova, SZ_4K), attr.iova);

		rig_register(req);
		wt_write(p.a, 1, wt_sge(p.a, attr.offset, ctx->length), ctx->iova, ctx->rkey);
		wt_done(p.a, 1);
		/* On iWARP only a later message shows that a WRITE has arrived. */
		wt_message(p, 2, wt_sge(p.a, 0, 0), wt_sge(p.b, 0, 0));
		attr.offset += ctx->length;
		rdma_fr_ctx_inv_sync(ctx, p.b->qp);
	}
	return parts;
}

/* Every byte behind the offset arrives in its place, and no other changes. */
static void map_random_lists_in_parts(struct kunit *test)
{
	const struct map_way *way = test->param_value;
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, way->pool_flags);
	struct rdma_fr_map_attr attr = {
		.sg_cnt = MAP_ENTRIES,
		.roles = MAP_ROLES,
		.flags = way->map_flags | RDMA_FR_MAP_PARTIAL | RDMA_FR_MAP_IOVA,
	};
	/* Only an entry that the caller has mapped may be larger than an MR. */
	u32 pages = way->map_flags ? RIG_PAGES + 2 : RIG_PAGES - 2, list, total, i;
	struct wt_extent extents[MAP_ENTRIES];
	struct rig_req *req = rig_req(rig);
	struct rnd_state rnd;

	for (list = 0; list < MAP_LISTS; list++) {
		prandom_seed_state(&rnd, list);
		for (i = 0, total = 0; i < MAP_ENTRIES; total += extents[i++].length) {
			extents[i].offset = (i ^ 1) * MAP_SLOT + map_random(&rnd, 1);
			extents[i].length = map_random(&rnd, pages) ?: SZ_4K;
		}
		attr.sg = map_list(rig->p.b, extents, MAP_ENTRIES);
		attr.offset = list % 2 ? prandom_u32_state(&rnd) % total : 0;
		memset(rig->p.b->buf, WT_GUARD, WT_BUF_SIZE);
		wt_fill(rig->p.a->buf, total, list);
		memset(rig->p.a->buf, WT_GUARD, attr.offset);

		KUNIT_EXPECT_GE(test, map_fill_in_parts(req, attr, total), attr.offset ? 1 : 2);
		KUNIT_EXPECT_EQ_MSG(test,
				    wt_expect_scattered(rig->p.b, extents, MAP_ENTRIES,
							rig->p.a->buf), total, "list %u", list);
	}
}

static void map_says_how_much(struct kunit *test)
{
	static const struct wt_extent extents[] = {
		{ 0, SZ_4K }, { SZ_8K, SZ_4K }, { SZ_16K, 100 }, { SZ_32K, SZ_32K },
	};
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, RDMA_FR_POOL_NO_GAPS);
	struct rdma_fr_map_attr attr = {
		.sg = map_list(rig->p.b, extents, ARRAY_SIZE(extents)),
		.sg_cnt = ARRAY_SIZE(extents),
		.offset = SZ_4K + 8,
		.roles = MAP_ROLES,
	};
	struct rig_req *req = rig_req(rig);

	KUNIT_EXPECT_EQ(test, rig_map(req, attr), -EOPNOTSUPP);
	attr.flags = RDMA_FR_MAP_PARTIAL;
	KUNIT_ASSERT_EQ(test, rig_map(req, attr), 0);
	KUNIT_EXPECT_EQ(test, req->ctx.sg_cnt, 2);
	KUNIT_EXPECT_EQ(test, req->ctx.length, SZ_4K - 8 + 100);
	rig_abort(req);

	attr.offset += req->ctx.length;
	KUNIT_EXPECT_EQ(test, rig_map(req, attr), -E2BIG);
	attr.offset += SZ_32K;
	KUNIT_EXPECT_EQ(test, rig_map(req, attr), -EINVAL);
}

static void map_refusals(struct kunit *test)
{
	static const struct rdma_fr_map_attr cases[] = {
		{ .flags = RDMA_FR_MAP_IOVA << 1 },
		{ .flags = RDMA_FR_MAP_IOVA, .iova = 8 },
		{ .flags = RDMA_FR_MAP_IOVA, .iova = -(u64)SZ_4K },
		{ .offset = SZ_8K },
		{ .offset = BIT_ULL(32) },
	};
	struct rig *rig = rig_create(test, IB_QPT_RC, 1, 0);
	struct rig_req *req = rig_req(rig);
	int i;

	sg_set_buf(req->sg, rig->p.b->buf, SZ_8K);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rdma_fr_map_attr attr = cases[i];

		attr.sg = req->sg;
		attr.sg_cnt = 1;
		attr.roles = MAP_ROLES;
		KUNIT_EXPECT_EQ_MSG(test, rig_map(req, attr), -EINVAL, "case %d", i);
	}
	KUNIT_EXPECT_EQ(test, rig_init_sg(req, 1, MAP_ROLES), 0);
}

static struct kunit_case map_cases[] = {
	KUNIT_CASE_PARAM(map_random_lists_in_parts, map_ways_gen_params),
	KUNIT_CASE(map_says_how_much),
	KUNIT_CASE(map_refusals),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_fr_map", map_cases));
