// SPDX-License-Identifier: GPL-2.0
/* Which keys LOCAL_INV and SEND_WITH_INV kill, on RC and on UC. */
#include "rig.h"

enum inv_object {
	INV_FAST,
	INV_PHYS,
	INV_WINDOW_1,
	INV_WINDOW_2,
	INV_USER,
	INV_DMA,
};

enum inv_variant {
	INV_PLAIN,
	INV_OTHER_PD,
	INV_OTHER_QP,
	INV_OTHER_BYTE,
	INV_UNDER_WINDOW,
};

static const struct inv_row {
	const char *name;
	enum inv_object object;
	enum inv_variant variant;
	bool dies_locally, dies_remotely;
} inv_rows[] = {
	{ "fast MR", INV_FAST, INV_PLAIN, true, true },
	{ "fast MR, another QP", INV_FAST, INV_OTHER_QP, true, true },
	{ "fast MR, another PD", INV_FAST, INV_OTHER_PD },
	{ "fast MR, another key byte", INV_FAST, INV_OTHER_BYTE, true },
	{ "fast MR under a window", INV_FAST, INV_UNDER_WINDOW },
	{ "physical MR", INV_PHYS, INV_PLAIN, true, true },
	{ "physical MR, another PD", INV_PHYS, INV_OTHER_PD },
	{ "physical MR, another key byte", INV_PHYS, INV_OTHER_BYTE, true },
	{ "physical MR under a window", INV_PHYS, INV_UNDER_WINDOW },
	{ "type 2 window", INV_WINDOW_2, INV_PLAIN, true, true },
	{ "type 2 window, another QP", INV_WINDOW_2, INV_OTHER_QP, true },
	{ "type 2 window, another PD", INV_WINDOW_2, INV_OTHER_PD },
	{ "type 2 window, another key byte", INV_WINDOW_2, INV_OTHER_BYTE },
	{ "type 1 window", INV_WINDOW_1 },
	{ "user MR", INV_USER },
	{ "DMA MR", INV_DMA },
};

KUNIT_ARRAY_PARAM_DESC(inv_rows, inv_rows, name);

struct inv_target {
	struct ib_mr *mr;
	u64 addr;
	u32 key;
};

static u32 inv_bind(struct wt_end *end, struct ib_mr *mr, enum ib_mw_type type)
{
	return wt_bind(end, wt_mw(end, type),
		       (struct ib_mw_bind_info) { mr, mr->iova, 8, WT_REMOTE }, IB_WC_SUCCESS);
}

/* All but the user MR begin at the start of the buffer. */
static struct inv_target inv_make(struct rig *rig, enum inv_object object)
{
	struct wt_end *end = rig->p.b;
	u64 page = (uintptr_t)end->buf;
	struct kunit *test = rig->test;
	struct rig_req *req;
	struct ib_mr *mr;

	switch (object) {
	case INV_PHYS:
		req = rig_req(rig);
		KUNIT_ASSERT_EQ(test, rig_init_phys(req, &page, 1, SZ_1G, SZ_4K,
						    RDMA_MRR_WRITE_DEST | RDMA_MRR_MW_BIND), 0);
		rig_register(req);
		return (struct inv_target) { rdma_fr_ctx_mr(&req->ctx), SZ_1G, req->ctx.rkey };
	case INV_USER:
		mr = ib_reg_user_mr(end->pd, wt_user_memory(test, SZ_4K), SZ_4K, SZ_1G, WT_ACCESS);
		wt_mr_keep(test, mr);
		return (struct inv_target) { mr, SZ_1G, mr->rkey };
	case INV_DMA:
		mr = wt_dma_mr(end, IB_ACCESS_LOCAL_WRITE);
		break;
	default:
		mr = wt_region(end, 0, SZ_4K, WT_ACCESS | IB_ACCESS_MW_BIND);
	}

	if (object == INV_WINDOW_1)
		return (struct inv_target) { mr, mr->iova, inv_bind(end, mr, IB_MW_TYPE_1) };
	if (object == INV_WINDOW_2)
		return (struct inv_target) { mr, mr->iova, inv_bind(end, mr, IB_MW_TYPE_2) };
	return (struct inv_target) { mr, mr->iova, mr->rkey };
}

static bool inv_alive(struct wt_pair p, enum inv_object object, struct inv_target t)
{
	if (object != INV_DMA)
		return wt_can_write(p, t.addr, t.key, object == INV_USER ? NULL : p.b->buf);

	/* No peer can use it, so it takes a receive. */
	p.a->buf[0] = p.b->buf[0] + 1;
	wt_message(p, 1, wt_sge(p.a, 0, 1), (struct ib_sge) { t.addr, 1, t.key });
	return p.a->buf[0] == p.b->buf[0];
}

static void inv_skip_unsupported(struct kunit *test, enum ib_qp_type type, bool remote)
{
	const struct inv_row *row = test->param_value;

	if (type == IB_QPT_UC) {
		rig_skip_on(test, RIG_RXE, "neither registers nor invalidates on UC");
		rig_skip_on(test, RIG_SIW, "has no UC");
	}
	if (row->object == INV_WINDOW_1 || row->object == INV_WINDOW_2 ||
	    row->variant == INV_UNDER_WINDOW)
		rig_skip_on(test, RIG_OTHERS, "has no windows for kernel consumers");
	if (row->object == INV_USER)
		rig_skip_on(test, RIG_SIW, "registers user memory only for a process");
	if (row->object == INV_DMA)
		rig_skip_on(test, RIG_SIW, "lets a DMA MR be invalidated");
	if (row->variant == INV_OTHER_PD)
		rig_skip_on(test, RIG_RXE, "lets a QP invalidate a key of another PD");
	if (row->variant == INV_OTHER_BYTE && remote)
		rig_skip_on(test, RIG_SIW, "ignores the key byte of a SEND_WITH_INV");
	if (row->variant == INV_OTHER_BYTE && !remote)
		rig_skip_on(test, RIG_RXE, "demands the key byte of a LOCAL_INV");
}

static void inv_try(struct kunit *test, enum ib_qp_type type, bool remote)
{
	const struct inv_row *row = test->param_value;
	struct rig *rig = rig_create(test, type, 1, RDMA_FR_POOL_PHYS);
	bool dies = remote ? row->dies_remotely : row->dies_locally;
	struct inv_target t = inv_make(rig, row->object);
	struct wt_pair through = rig->p;
	u32 window = 0;

	if (row->variant == INV_OTHER_PD)
		through = wt_pair(test, &(struct wt_opts) { .type = type });
	if (row->variant == INV_OTHER_QP)
		through = wt_pair_in_pd(rig->p.b);
	if (row->variant == INV_UNDER_WINDOW)
		window = inv_bind(rig->p.b, t.mr, IB_MW_TYPE_1);

	KUNIT_ASSERT_TRUE(test, inv_alive(rig->p, row->object, t));
	wt_invalidate(through, t.key ^ (row->variant == INV_OTHER_BYTE), remote, dies);
	KUNIT_EXPECT_EQ(test, inv_alive(rig->p, row->object, t), !dies);
	if (window)
		KUNIT_EXPECT_TRUE(test, wt_can_write(rig->p, t.addr, window, rig->p.b->buf));
}

static void inv_run(struct kunit *test, enum ib_qp_type type, bool remote)
{
	inv_skip_unsupported(test, type, remote);
	inv_try(test, type, remote);
}

static void inv_local_on_rc(struct kunit *test)
{
	inv_run(test, IB_QPT_RC, false);
}

static void inv_remote_on_rc(struct kunit *test)
{
	inv_run(test, IB_QPT_RC, true);
}

static void inv_local_on_uc(struct kunit *test)
{
	inv_run(test, IB_QPT_UC, false);
}

static void inv_remote_on_uc(struct kunit *test)
{
	inv_run(test, IB_QPT_UC, true);
}

static struct kunit_case inv_cases[] = {
	KUNIT_CASE_PARAM(inv_local_on_rc, inv_rows_gen_params),
	KUNIT_CASE_PARAM(inv_remote_on_rc, inv_rows_gen_params),
	KUNIT_CASE_PARAM(inv_local_on_uc, inv_rows_gen_params),
	KUNIT_CASE_PARAM(inv_remote_on_uc, inv_rows_gen_params),
	{}
};

kunit_test_suite(RIG_SUITE("rdma_invalidate", inv_cases));
