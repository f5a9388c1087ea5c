// SPDX-License-Identifier: GPL-2.0
/*
 * Descriptors and completion entries, against literal bytes. These are the device
 * interface, so a change that needs a new expectation here needs a new version.
 */
#include <linux/hex.h>
#include <linux/unaligned.h>

#include "fake.h"

#define DESC_HEADER	64

/* Hexadecimal bytes in memory order, with any spaces. The rest must be zero. */
static void desc_parse(struct kunit *test, u8 *bytes, size_t size, const char *hex)
{
	size_t i;

	memset(bytes, 0, size);
	for (i = 0; *(hex = skip_spaces(hex)); i++, hex += 2)
		KUNIT_ASSERT_TRUE(test, i < size && !hex2bin(&bytes[i], hex, 1));
}

static void desc_expect(struct kunit *test, const void *got, size_t size, const char *hex)
{
	u8 *want = wt_alloc(test, size);

	desc_parse(test, want, size, hex);
	KUNIT_EXPECT_MEMEQ(test, got, want, size);
}

static struct ib_sge desc_sges[] = {
	{ 0x1122334455667788, 0x0a0b0c0d, 0xa1a2a3a4 },
	{ 0x8000000000000001, 0, 0x100 },
};

#define DESC_SGES	"8877665544332211 0d0c0b0a a4a3a2a1  0100000000000080 00000000 00010000"
#define DESC_NO_KEY	" 00000000 0000000000000000 "
#define DESC_REMOTE	" 0807060504030201 c4c3c2c1"

static const struct desc_send {
	const char *name;
	enum ib_wr_opcode opcode;
	int flags;
	const char *header;
} desc_sends[] = {
	{ "SEND", IB_WR_SEND, 0, "01010200" },
	{ "SEND_WITH_IMM", IB_WR_SEND_WITH_IMM, 0, "01020200 b1b2b3b4" },
	{ "SEND_WITH_INV", IB_WR_SEND_WITH_INV, 0, "01030200 d4d3d2d1" },
	{ "WRITE", IB_WR_RDMA_WRITE, 0, "01040200" DESC_NO_KEY DESC_REMOTE },
	{ "WRITE_WITH_IMM", IB_WR_RDMA_WRITE_WITH_IMM, 0,
	  "01050200 b1b2b3b4 0000000000000000" DESC_REMOTE },
	{ "READ", IB_WR_RDMA_READ, 0, "01060200" DESC_NO_KEY DESC_REMOTE },
	{ "LOCAL_INV", IB_WR_LOCAL_INV, 0, "01110000 d4d3d2d1" },
	{ "fenced LOCAL_INV", IB_WR_LOCAL_INV, IB_SEND_FENCE, "09110000 d4d3d2d1" },
	{ "signalled", IB_WR_SEND, IB_SEND_SIGNALED, "03010200" },
	{ "solicited", IB_WR_SEND, IB_SEND_SOLICITED, "05010200" },
	{ "fenced", IB_WR_SEND, IB_SEND_FENCE, "09010200" },
	{ "all three", IB_WR_SEND, IB_SEND_SIGNALED | IB_SEND_SOLICITED | IB_SEND_FENCE,
	  "0f010200" },
};

KUNIT_ARRAY_PARAM_DESC(desc_sends, desc_sends, name);

/* The first entry of the send queue, dirty as on any pass but the first. */
static u8 *desc_first(struct wt_end *end)
{
	return memset(fake_entry(&fake_qp(end)->sq, 0), 0xee, DESC_HEADER);
}

/* Post @wr as the first request, and check the two halves of its descriptor. */
static void desc_post(struct wt_end *end, const struct ib_send_wr *wr, const char *header,
		      const char *payload)
{
	u8 *desc = desc_first(end);

	wt_post(end, wr);
	desc_expect(end->test, desc, DESC_HEADER, header);
	desc_expect(end->test, desc + DESC_HEADER, 64, payload);
}

static void desc_send(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	const struct desc_send *param = test->param_value;
	struct ib_rdma_wr wr = {
		.wr = { .wr_id = U64_MAX, .opcode = param->opcode, .send_flags = param->flags,
			.sg_list = desc_sges, .num_sge = ARRAY_SIZE(desc_sges) },
		.remote_addr = 0x0102030405060708,
		.rkey = 0xc1c2c3c4,
	};

	if (param->opcode == IB_WR_SEND_WITH_INV || param->opcode == IB_WR_LOCAL_INV)
		wr.wr.ex.invalidate_rkey = 0xd1d2d3d4;
	else
		wr.wr.ex.imm_data = cpu_to_be32(0xb1b2b3b4);

	desc_post(end, &wr.wr, param->header, param->opcode == IB_WR_LOCAL_INV ? "" : DESC_SGES);
	desc_expect(test, fake_qp(end)->sq.record, 128, "01000000");
}

static void desc_signal_all(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, &(struct wt_opts) { .signal_all = true });

	desc_post(end, &(struct ib_send_wr) { .opcode = IB_WR_SEND }, "03010000", "");
}

static void desc_inline(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	struct ib_sge sges[] = {
		{ (uintptr_t)"weir", 4, 0xbad }, { 0, 0, 0xbad }, { (uintptr_t)"-hca", 3, 0xbad },
	};
	const struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_INLINE,
		.sg_list = sges,
		.num_sge = ARRAY_SIZE(sges),
	};

	desc_post(end, &wr, "11010700", "77656972 2d6863");
}

static const struct desc_right {
	const char *name;
	int access;
	u8 encoded;
} desc_rights[] = {
	{ "none", 0, 0x00 },
	{ "local write", IB_ACCESS_LOCAL_WRITE, 0x01 },
	{ "remote write", IB_ACCESS_REMOTE_WRITE, 0x02 },
	{ "remote read", IB_ACCESS_REMOTE_READ, 0x04 },
	{ "remote atomic", IB_ACCESS_REMOTE_ATOMIC, 0x08 },
	{ "bind", IB_ACCESS_MW_BIND, 0x10 },
	{ "zero-based", IB_ZERO_BASED, 0x20 },
	{ "a hint", IB_ACCESS_RELAXED_ORDERING | WT_ACCESS, 0x07 },
};

KUNIT_ARRAY_PARAM_DESC(desc_rights, desc_rights, name);

static void desc_reg(struct kunit *test)
{
	static const struct wt_extent extents[] = { { 0x7654f800, 0x10800 }, { 0x12340000, 0x21 } };
	struct wt_end *end = fake_end(test->priv, NULL);
	const struct desc_right *right = test->param_value;
	struct ib_mr *mr = wt_mr(end, 4);
	u8 *desc = desc_first(end), want[DESC_HEADER];
	struct scatterlist *sg = wt_sg(test, NULL, extents, 2);
	u64 pages;

	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, 2, NULL, SZ_64K), 2);
	ib_update_fast_reg_key(mr, 0x5a);
	wt_reg(end, 1, mr, right->access);

	desc_parse(test, want, sizeof(want),
		   "03100000 5a000000 0000000000000000  00f8547600000000 2108010000000000");
	desc_parse(test, want + 40, sizeof(want) - 40, "03000000 00000000 10");
	/* The key's index is the device's, and the list is wherever it was allocated. */
	put_unaligned_le24(mr->rkey >> 8, want + 5);
	pages = get_unaligned_le64(desc + 32);
	put_unaligned_le64(pages, want + 32);
	want[44] = right->encoded;
	KUNIT_ASSERT_MEMEQ(test, desc, want, sizeof(want));
	desc_expect(test, (void *)(uintptr_t)pages, 24,
		    "0000547600000000 0000557600000000 0000341200000000");
}

#define DESC_UD		" 0000000000000000 fd000102030405060708090a0b0c0d0e" \
			" 4523b10a 0000 41e3 021122334455 3f 05  563412 00 44332281"

static void desc_reg_gaps(struct kunit *test)
{
	static const struct wt_extent extents[] = { { 0x7654f801, 0x10312 }, { 0x12340005, 0x21 } };
	struct wt_end *end = fake_end(test->priv, NULL);
	struct ib_mr *mr = wt_mr_keep(test, ib_alloc_mr(end->pd, IB_MR_TYPE_SG_GAPS, 2));
	struct scatterlist *sg = wt_sg(test, NULL, extents, 2);
	u8 *desc = desc_first(end);
	unsigned int offset = 0x10;

	KUNIT_ASSERT_EQ(test, ib_map_mr_sg(mr, sg, 2, &offset, SZ_4K), 2);
	wt_reg(end, 1, mr, WT_ACCESS);

	desc_expect(test, desc, 4, "03100000");
	KUNIT_EXPECT_EQ(test, get_unaligned_le32(desc + 4), mr->rkey);
	desc_expect(test, desc + 8, 24, "0000000000000000 11f8547600000000 2303010000000000");
	desc_expect(test, desc + 40, 24, "02000000 07000000 00");
	desc_expect(test, (void *)(uintptr_t)get_unaligned_le64(desc + 32), 32,
		    "11f8547600000000 0203010000000000  0500341200000000 2100000000000000");
}

static void desc_bind(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	struct ib_mr mr = { .device = end->dev, .lkey = 0xa1a2a3a4 };
	struct ib_mw mw = { .device = end->dev, .type = IB_MW_TYPE_2, .rkey = 0xd1d2d3d4 };
	struct ib_bind_mw_wr wr = {
		.wr.opcode = IB_WR_BIND_MW,
		.mw = &mw,
		/* Only its low byte counts. */
		.rkey = 0xeeeeee5a,
		.bind_info = { &mr, 0x0102030405060708, 0x1112131415161718,
			       WT_REMOTE | IB_ZERO_BASED },
	};
	u8 *desc = desc_first(end);

	wt_post(end, &wr.wr);
	desc_expect(test, desc, 16, "01120000 5ad3d2d1");
	desc_expect(test, desc + 16, DESC_HEADER - 16,
		    "0807060504030201 1817161514131211 a4a3a2a1 26000000");

	mw.type = IB_MW_TYPE_1;
	wr.bind_info = (struct ib_mw_bind_info) {};
	KUNIT_ASSERT_EQ(test, ib_bind_mw(end->qp, &wr), 0);
	desc_expect(test, fake_entry(&fake_qp(end)->sq, 1), DESC_HEADER, "01120000 d5d3d2d1");
}

#define DESC_ATOMIC(opcode)	"01" opcode "0100" DESC_NO_KEY DESC_REMOTE " 00000000 "

static const struct desc_send desc_atomics[] = {
	{ "swap", IB_WR_ATOMIC_CMP_AND_SWP, 0,
	  DESC_ATOMIC("08") "2827262524232221 1817161514131211" },
	{ "add", IB_WR_ATOMIC_FETCH_AND_ADD, 0, DESC_ATOMIC("09") "1817161514131211" },
	{ "masked swap", IB_WR_MASKED_ATOMIC_CMP_AND_SWP, 0,
	  DESC_ATOMIC("0a") "2827262524232221 1817161514131211 4847464544434241 3837363534333231" },
	{ "masked add", IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, 0,
	  DESC_ATOMIC("0b") "1817161514131211 0000000000000000 3837363534333231" },
};

KUNIT_ARRAY_PARAM_DESC(desc_atomics, desc_atomics, name);

static void desc_atomic(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	const struct desc_send *param = test->param_value;
	const struct ib_atomic_wr wr = {
		.wr = { .opcode = param->opcode, .sg_list = desc_sges, .num_sge = 1 },
		.remote_addr = 0x0102030405060708,
		.rkey = 0xc1c2c3c4,
		.compare_add = 0x1112131415161718,
		.swap = 0x2122232425262728,
		.compare_add_mask = 0x3132333435363738,
		.swap_mask = 0x4142434445464748,
	};

	desc_post(end, &wr.wr, param->header, "8877665544332211 0d0c0b0a a4a3a2a1");
}

/* A function that lacks the features is never sent their descriptors. */
static void desc_without_features(struct kunit *test)
{
	const struct ib_cq_init_attr counter = { 1, 0, IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN };
	struct ib_qp_init_attr init;
	struct ib_atomic_wr wr = {};
	struct fake *fake = test->priv;
	struct wt_end *end;
	int i;

	fake_remove(fake);
	fake = fake_create(test);
	fake->features = 0;
	KUNIT_ASSERT_EQ(test, fake_add(fake), 0);
	end = fake_end(fake, NULL);

	KUNIT_EXPECT_EQ(test, end->dev->attrs.atomic_cap, IB_ATOMIC_NONE);
	KUNIT_EXPECT_EQ(test, end->dev->attrs.max_mw, 0);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mw(end->pd, IB_MW_TYPE_2)), -EOPNOTSUPP);
	for (i = 0; i < ARRAY_SIZE(desc_atomics); i++) {
		wr.wr.opcode = desc_atomics[i].opcode;
		wt_refused(end, &wr.wr, -EINVAL);
	}

	KUNIT_EXPECT_FALSE(test, rdma_cap_cross_channel(end->dev));
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_cq(end->dev, NULL, NULL, NULL, &counter)),
			-EOPNOTSUPP);
	init = wt_init_attr(end->cq);
	init.create_flags = WT_CROSS;
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(end->pd, &init)), -EOPNOTSUPP);
}

static void desc_expect_cross(struct wt_end *end, u32 index, const char *start,
			      u32 target, u8 resets)
{
	u8 want[DESC_HEADER];

	desc_parse(end->test, want, sizeof(want), start);
	put_unaligned_le64(FAKE_SERIAL + target, want + 24);
	put_unaligned_le32(target, want + 32);
	want[36] = resets;
	KUNIT_EXPECT_MEMEQ(end->test, fake_entry(&fake_qp(end)->sq, index), want, sizeof(want));
}

static void desc_cross(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, &(struct wt_opts) { .create_flags = WT_CROSS });
	struct wt_end *to = fake_end(test->priv, &(struct wt_opts) { .create_flags = WT_MANAGED });
	u32 cq = fake_cq(to)->number;

	desc_first(end);
	wt_wait(end, 0, to->cq, 0x71727374, WT_LAST);
	wt_wait(end, 1, to->cq, 0x7fffffff, WT_LAST | IB_SEND_FENCE);
	desc_expect_cross(end, 0, "03180000" DESC_NO_KEY "74737271", cq, 0);
	desc_expect_cross(end, 1, "0b180000" DESC_NO_KEY "737372f1", cq, 0);

	wt_empty_write(to, 0);
	wt_empty_write(to, 1);
	wt_enable(end, 2, IB_WR_SEND_ENABLE, to->qp, 0, WT_LAST);
	desc_expect_cross(end, 2, "03190000" DESC_NO_KEY "02", to->qp->qp_num, 0);

	KUNIT_ASSERT_EQ(test, wt_move(to, IB_QPS_RESET), 0);
	wt_start(to, IB_QPS_INIT);
	wt_recv(to, 0, wt_sge(to, 0, 0));
	wt_enable(end, 3, IB_WR_RECV_ENABLE, to->qp, 1, 0);
	desc_expect_cross(end, 3, "031a0000" DESC_NO_KEY "01", to->qp->qp_num, 1);

	wt_wait(end, 4, to->cq, 0x10000000, 0);
	desc_expect_cross(end, 4, "03180000" DESC_NO_KEY "73737201 01", cq, 0);
}

static void desc_ud(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, &(struct wt_opts) { .type = IB_QPT_UD });
	struct rdma_ah_attr attr = end->attr.ah_attr;
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND, .sg_list = desc_sges, .num_sge = 2,
			.ex.imm_data = cpu_to_be32(0xb1b2b3b4) },
		.remote_qpn = 0x123456,
		.remote_qkey = 0x81223344,
	};

	desc_parse(test, attr.grh.dgid.raw, 16, "fd000102030405060708090a0b0c0d0e");
	desc_parse(test, attr.roce.dmac, 6, "021122334455");
	attr.grh.flow_label = 0x12345;
	attr.grh.traffic_class = 0xab;
	attr.grh.hop_limit = 0x3f;
	attr.sl = 5;
	wr.ah = wt_ah(end, &attr);

	desc_post(end, &wr.wr, "01010200 00000000" DESC_UD, DESC_SGES);

	wr.wr.opcode = IB_WR_SEND_WITH_IMM;
	wt_post(end, &wr.wr);
	desc_expect(test, fake_entry(&fake_qp(end)->sq, 1), DESC_HEADER,
		    "01020200 b1b2b3b4" DESC_UD);
}

static void desc_receive(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	struct ib_recv_wr empty = {};
	struct ib_recv_wr wr = { .next = &empty, .sg_list = desc_sges, .num_sge = 2 };
	struct fake_ring *rq = &fake_qp(end)->rq;

	KUNIT_ASSERT_EQ(test, ib_post_recv(end->qp, &wr, NULL), 0);
	desc_expect(test, fake_entry(rq, 0), 128, "01000200" DESC_NO_KEY DESC_SGES);
	desc_expect(test, fake_entry(rq, 1), 128, "01000000");
	desc_expect(test, rq->record, 128, "02000000");
}

static void desc_strides(struct kunit *test)
{
	static const struct {
		u32 sges, inline_data;
		u8 sq, rq;
	} cases[] = {
		{ 1, 0, 7, 5 }, { 3, 64, 7, 6 }, { 4, 0, 7, 7 }, { 1, 65, 8, 5 },
		{ 5, 0, 8, 7 }, { 15, 0, 9, 8 }, { 16, 448, 9, 9 },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct ib_qp_cap cap = { 3, 5, cases[i].sges, cases[i].sges,
					       cases[i].inline_data };
		struct wt_end *end = fake_end(test->priv, &(struct wt_opts) { .cap = cap });

		KUNIT_EXPECT_EQ(test, fake_qp(end)->sq.log_stride, cases[i].sq);
		KUNIT_EXPECT_EQ(test, fake_qp(end)->rq.log_stride, cases[i].rq);
		KUNIT_EXPECT_EQ(test, end->cap.max_inline_data, BIT(cases[i].sq) - DESC_HEADER);
		KUNIT_EXPECT_EQ(test, end->cap.max_send_wr, 4);
		KUNIT_EXPECT_EQ(test, end->cap.max_recv_wr, 8);
	}
}

#define DESC_UD_FLAGS	(IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE)

static const struct desc_cqe {
	const char *name;
	const char *ctrl;
	enum ib_wc_opcode opcode;
	int flags;
	enum rdma_network_type network;
} desc_cqes[] = {
	{ "send", "00", IB_WC_SEND },
	{ "receive", "02", IB_WC_RECV },
	{ "immediate", "0a", IB_WC_RECV, IB_WC_WITH_IMM },
	{ "write", "0e", IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
	{ "invalidation", "12", IB_WC_RECV, IB_WC_WITH_INVALIDATE },
	{ "IPv4", "22", IB_WC_RECV, DESC_UD_FLAGS, RDMA_NETWORK_IPV4 },
	{ "IPv6", "42", IB_WC_RECV, DESC_UD_FLAGS, RDMA_NETWORK_IPV6 },
	{ "VLAN", "a2002301", IB_WC_RECV, DESC_UD_FLAGS | IB_WC_WITH_VLAN, RDMA_NETWORK_IPV4 },
};

KUNIT_ARRAY_PARAM_DESC(desc_cqes, desc_cqes, name);

static void desc_completion(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	const struct desc_cqe *param = test->param_value;
	struct weir_cqe cqe;
	struct ib_wc *wc;

	desc_parse(test, (u8 *)&cqe, sizeof(cqe),
		   "00000000 00000000 00000000 04030201 b1b2b3b4 56341200");
	desc_parse(test, (u8 *)&cqe, 4, param->ctrl);
	put_unaligned_le32(fake_qp(end)->handle, (u8 *)&cqe + 4);
	wt_send(end, IB_WC_SEND, wt_sge(end, 0, 0), 0);
	wt_recv(end, IB_WC_RECV, wt_sge(end, 0, 0));
	fake_write_cqe(end, cqe);

	wc = wt_done(end, param->opcode & IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc->opcode, param->opcode);
	KUNIT_EXPECT_EQ(test, wc->wc_flags, param->flags);
	KUNIT_EXPECT_EQ(test, wc->byte_len, 0x01020304);
	KUNIT_EXPECT_EQ(test, wc->port_num, 1);
	if (param->flags & IB_WC_WITH_IMM)
		KUNIT_EXPECT_EQ(test, be32_to_cpu(wc->ex.imm_data), 0xb1b2b3b4);
	if (param->flags & IB_WC_WITH_INVALIDATE)
		KUNIT_EXPECT_EQ(test, wc->ex.invalidate_rkey, 0xb4b3b2b1);
	if (param->flags & IB_WC_WITH_VLAN)
		KUNIT_EXPECT_EQ(test, wc->vlan_id, 0x123);
	if (param->flags & IB_WC_GRH) {
		KUNIT_EXPECT_EQ(test, wc->network_hdr_type, param->network);
		KUNIT_EXPECT_EQ(test, wc->src_qp, 0x123456);
	}
}

static void desc_statuses(struct kunit *test)
{
	static const enum ib_wc_status known[] = {
		IB_WC_SUCCESS, IB_WC_WR_FLUSH_ERR, IB_WC_LOC_LEN_ERR, IB_WC_LOC_QP_OP_ERR,
		IB_WC_LOC_PROT_ERR, IB_WC_LOC_ACCESS_ERR, IB_WC_MW_BIND_ERR,
		IB_WC_BAD_RESP_ERR, IB_WC_REM_INV_REQ_ERR, IB_WC_REM_ACCESS_ERR,
		IB_WC_REM_OP_ERR, IB_WC_RETRY_EXC_ERR, IB_WC_RNR_RETRY_EXC_ERR,
		IB_WC_GENERAL_ERR, IB_WC_REM_ABORT_ERR, IB_WC_RESP_TIMEOUT_ERR, IB_WC_FATAL_ERR,
	};
	struct wt_end *end = fake_end(test->priv, NULL);
	u32 i;

	for (i = 0; i <= U8_MAX; i++) {
		wt_send(end, i, wt_sge(end, 0, 0), 0);
		fake_complete(end, i, i << 8);
		wt_expect(end, i, i < ARRAY_SIZE(known) ? known[i] : IB_WC_GENERAL_ERR);
	}
}

static struct kunit_case desc_cases[] = {
	KUNIT_CASE_PARAM(desc_send, desc_sends_gen_params),
	KUNIT_CASE(desc_signal_all),
	KUNIT_CASE(desc_inline),
	KUNIT_CASE_PARAM(desc_reg, desc_rights_gen_params),
	KUNIT_CASE(desc_reg_gaps),
	KUNIT_CASE(desc_bind),
	KUNIT_CASE_PARAM(desc_atomic, desc_atomics_gen_params),
	KUNIT_CASE(desc_without_features),
	KUNIT_CASE(desc_cross),
	KUNIT_CASE(desc_ud),
	KUNIT_CASE(desc_receive),
	KUNIT_CASE(desc_strides),
	KUNIT_CASE_PARAM(desc_completion, desc_cqes_gen_params),
	KUNIT_CASE(desc_statuses),
	{}
};

kunit_test_suite(WT_SUITE("weir_desc", desc_cases, .init = fake_test_init));
