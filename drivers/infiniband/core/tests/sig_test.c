// SPDX-License-Identifier: GPL-2.0
/* T10 protection through the pool, with guards as the block layer makes them. */
#include <linux/crc-t10dif.h>
#include <linux/t10-pi.h>
#include <net/checksum.h>

#include "rig.h"

#define SIG_BLOCKS	6
#define SIG_REF_TAG	77
#define SIG_TUPLES	SZ_64K		/* where they lie in the buffer */
#define SIG_ROLES	(RDMA_MRR_READ_SOURCE | RDMA_MRR_WRITE_DEST)

enum sig_guard { SIG_NONE, SIG_CRC, SIG_IP };

static const struct sig_way {
	const char *name;
	enum sig_guard mem, wire;
	u32 interval;
	bool type_3;
} sig_ways[] = {
	{ "pass", SIG_CRC, SIG_CRC, 512 },
	{ "pass type 3", SIG_CRC, SIG_CRC, 4096, true },
	{ "IP guards in memory", SIG_IP, SIG_CRC, 512 },
	{ "only on the wire", SIG_NONE, SIG_CRC, 512 },
	{ "only in memory", SIG_CRC, SIG_NONE, 4096 },
};

KUNIT_ARRAY_PARAM_DESC(sig_ways, sig_ways, name);

static struct ib_sig_domain sig_domain(const struct sig_way *way, enum sig_guard guard)
{
	return (struct ib_sig_domain) {
		.sig_type = guard ? IB_SIG_TYPE_T10_DIF : IB_SIG_TYPE_NONE,
		.sig.dif = {
			.bg_type = guard == SIG_IP ? IB_T10DIF_CSUM : IB_T10DIF_CRC,
			.pi_interval = way->interval,
			.ref_tag = SIG_REF_TAG,
			.ref_remap = !way->type_3,
			.apptag_check_mask = 0xffff,
		},
	};
}

static struct t10_pi_tuple sig_tuple(const struct sig_way *way, enum sig_guard guard,
				     const u8 *block, u32 i)
{
	return (struct t10_pi_tuple) {
		.guard_tag = guard == SIG_IP ?
			     (__force __be16)csum_fold(csum_partial(block, way->interval, 0)) :
			     cpu_to_be16(crc_t10dif(block, way->interval)),
		.ref_tag = cpu_to_be32(SIG_REF_TAG + (way->type_3 ? 0 : i)),
	};
}

/* Fill the pool's end as the consumer would, and @wire as the peer is to see it. */
static void sig_fill(const struct sig_way *way, u8 *buf, u8 *wire)
{
	struct t10_pi_tuple *tuples = (void *)buf + SIG_TUPLES, tuple;
	u32 i;

	wt_fill(buf, SIG_BLOCKS * way->interval, 1);
	for (i = 0; i < SIG_BLOCKS; i++, buf += way->interval) {
		tuple = sig_tuple(way, way->wire, buf, i);
		wire = memcpy(wire, buf, way->interval) + way->interval;
		if (way->wire)
			wire = memcpy(wire, &tuple, sizeof(tuple)) + sizeof(tuple);
		if (way->mem)
			tuples[i] = sig_tuple(way, way->mem, buf, i);
	}
}

/* The data is in two entries, which part at an odd byte. */
static int sig_map(struct rig_req *req, const struct sig_way *way)
{
	const struct rdma_fr_sig_attr sig = {
		.sg = req->sg + 2,
		.sg_cnt = !!way->mem,
		.attrs = { 0xff, sig_domain(way, way->mem), sig_domain(way, way->wire) },
	};
	u8 *buf = req->rig->p.b->buf;

	sg_set_buf(req->sg, buf, 701);
	sg_set_buf(req->sg + 1, buf + 701, SIG_BLOCKS * way->interval - 701);
	sg_set_buf(req->sg + 2, buf + SIG_TUPLES, SIG_BLOCKS * sizeof(struct t10_pi_tuple));
	return rig_map_sig(req, (struct rdma_fr_map_attr) { req->sg, 2, 0, SIG_ROLES }, &sig);
}

static struct rig_req *sig_req(struct kunit *test)
{
	rig_skip_on(test, RIG_OTHERS, "has no T10 protection");
	return rig_req(rig_create(test, IB_QPT_RC, 1, RDMA_FR_POOL_INTEGRITY));
}

/* One whole registration, in which the peer reads or writes all of it. */
static void sig_transfer(struct rig_req *req, const struct sig_way *way, enum ib_wr_opcode opcode)
{
	struct rdma_fr_ctx *ctx = &req->ctx;
	struct wt_pair p = req->rig->p;
	struct kunit *test = p.a->test;

	KUNIT_ASSERT_EQ(test, sig_map(req, way), 0);
	KUNIT_EXPECT_EQ(test, ctx->length, SIG_BLOCKS * (way->interval + (way->wire ? 8 : 0)));
	rig_register(req);
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_sig_err(ctx));
	KUNIT_ASSERT_EQ(test, wt_execute(p.a, opcode, wt_sge(p.a, 0, ctx->length), ctx->iova,
					 ctx->rkey), IB_WC_SUCCESS);
	rig_invalidate(req, IB_WC_SUCCESS);
}

static void sig_both_ways(struct kunit *test)
{
	const struct sig_way *way = test->param_value;
	u8 *wire = wt_alloc(test, SZ_32K), *mem = wt_alloc(test, SZ_128K);
	struct rig_req *req = sig_req(test);
	struct wt_pair p = req->rig->p;

	sig_fill(way, p.b->buf, wire);
	sig_transfer(req, way, IB_WR_RDMA_READ);
	KUNIT_EXPECT_MEMEQ(test, p.a->buf, wire, req->ctx.length);
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_sig_err(&req->ctx));

	memcpy(mem, p.b->buf, SZ_128K);
	memset(p.b->buf, WT_GUARD, SZ_128K);
	sig_transfer(req, way, IB_WR_RDMA_WRITE);
	KUNIT_EXPECT_TRUE(test, !memcmp(p.b->buf, mem, SZ_128K));
	KUNIT_EXPECT_NULL(test, rdma_fr_ctx_sig_err(&req->ctx));
}

static void sig_errors(struct kunit *test)
{
	static const struct {
		u32 byte;
		enum ib_sig_err_type type;
	} flips[] = {
		{ 9, IB_SIG_BAD_GUARD }, { 515, IB_SIG_BAD_APPTAG }, { 519, IB_SIG_BAD_REFTAG },
	};
	struct rig_req *req = sig_req(test);
	struct wt_pair p = req->rig->p;
	const struct ib_sig_err *err;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(flips); i++) {
		sig_fill(sig_ways, p.b->buf, p.a->buf);
		p.a->buf[4 * 520 + flips[i].byte] ^= 1;
		sig_transfer(req, sig_ways, IB_WR_RDMA_WRITE);
		err = rdma_fr_ctx_sig_err(&req->ctx);
		KUNIT_ASSERT_NOT_NULL(test, err);
		KUNIT_EXPECT_EQ(test, err->err_type, flips[i].type);
		KUNIT_EXPECT_EQ(test, err->sig_err_offset, 4 * 520);
		KUNIT_EXPECT_EQ(test, err->key, req->ctx.rkey);
	}
	KUNIT_EXPECT_EQ(test, err->expected, SIG_REF_TAG + 4);
	KUNIT_EXPECT_EQ(test, err->actual, (SIG_REF_TAG + 4) ^ 1);
}

static void sig_refusals(struct kunit *test)
{
	static const struct sig_way unfit[] = {
		{ "no domain", SIG_NONE, SIG_NONE, 512 },
		{ "short", SIG_CRC, SIG_CRC, 256 },
		{ "odd", SIG_CRC, SIG_CRC, 520 },
	};
	struct rig_req *req = sig_req(test), *plain = rig_req(rig_create(test, IB_QPT_RC, 1, 0));
	u32 i;

	KUNIT_EXPECT_EQ(test, rig_init(req, 0, 512, SIG_ROLES), -EINVAL);
	KUNIT_EXPECT_EQ(test, sig_map(plain, sig_ways), -EINVAL);

	/* The last goes to a QP without IB_QP_CREATE_INTEGRITY_EN. */
	for (i = 0; i <= ARRAY_SIZE(unfit); i++) {
		bool last = i == ARRAY_SIZE(unfit);

		KUNIT_ASSERT_EQ(test, sig_map(req, last ? sig_ways : &unfit[i]), 0);
		wt_refused((last ? plain : req)->rig->p.b,
			   rdma_fr_ctx_reg_wr(&req->ctx, NULL, NULL), -EINVAL);
		rig_abort(req);
		rig_await_done(req);
	}
}

static void sig_needs_the_device(struct kunit *test)
{
	struct rdma_fr_pool_attr attr = { 1, 1, .flags = RDMA_FR_POOL_INTEGRITY };

	if (rig_on(RIG_WEIR))
		attr.flags |= RDMA_FR_POOL_PHYS;
	KUNIT_EXPECT_EQ(test, PTR_ERR(rdma_fr_pool_create(wt_pd(test, wt_device(test)), &attr)),
			rig_on(RIG_WEIR) ? -EINVAL : -EOPNOTSUPP);
}

static struct kunit_case sig_cases[] = {
	KUNIT_CASE_PARAM(sig_both_ways, sig_ways_gen_params),
	KUNIT_CASE(sig_errors),
	KUNIT_CASE(sig_refusals),
	KUNIT_CASE(sig_needs_the_device),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_fr_sig", sig_cases));
