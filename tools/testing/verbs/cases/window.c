// SPDX-License-Identifier: GPL-2.0
/* Memory windows and invalidation. The near end lends its memory to its peer. */
#include "test.h"

#define START	100
#define LENGTH	(2 * MTU)

static void peer_writes(struct end *e, u32 offset, u32 length, u32 rkey,
			enum ibv_wc_status status)
{
	check_write(e->peer, e->buf + offset, rkey, length, status);
}

static void bind_type_1(struct end *e, struct ibv_mw *mw, u32 offset, u32 length)
{
	struct ibv_mw_bind bind = {
		.wr_id = 1,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { e->mr, (uintptr_t)e->buf + offset, length, IBV_ACCESS_REMOTE_WRITE },
	};

	CHECK_OK(ibv_bind_mw(e->qp, mw, &bind));
	CHECK_EQ(expect(e->scq, 1, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
}

static struct ibv_mw *bind_type_2(struct end *e)
{
	struct ibv_mw *mw = bind_window(e, START, LENGTH, IBV_ACCESS_REMOTE_WRITE);

	peer_writes(e, START, LENGTH, mw->rkey, IBV_WC_SUCCESS);
	return mw;
}

TABLE_TEST(type_1, connected)
{
	struct end *e = new_pair(.type = row->type);
	struct ibv_mw *mw = new_window(e, IBV_MW_TYPE_1);
	u32 old;

	bind_type_1(e, mw, START, LENGTH);
	peer_writes(e, START, LENGTH, mw->rkey, IBV_WC_SUCCESS);
	peer_writes(e, START + LENGTH, 1, mw->rkey, IBV_WC_REM_ACCESS_ERR);

	old = mw->rkey;
	bind_type_1(e, mw, START, 2 * LENGTH);
	peer_writes(e, START + LENGTH, 1, mw->rkey, IBV_WC_SUCCESS);
	peer_writes(e, START, 1, old, IBV_WC_REM_ACCESS_ERR);
	CHECK_FAILS(ibv_dereg_mr(e->mr), EBUSY);

	bind_type_1(e, mw, 0, 0);
	peer_writes(e, START, 1, mw->rkey, IBV_WC_REM_ACCESS_ERR);
	CHECK_OK(ibv_dereg_mr(e->mr));
	CHECK_OK(ibv_dealloc_mw(mw));
}

TEST(type_2, BOTH_WAYS)
{
	struct end *e = new_pair(), *other = new_pair();
	struct ibv_mw *mw = bind_type_2(e);

	run(other->peer, work_on(other->peer, IBV_WR_RDMA_WRITE, e->buf + START, mw->rkey, 1),
	    IBV_WC_REM_ACCESS_ERR);
	for (u32 i = 0; i < 2; i++)
		run(e, work_on(e, IBV_WR_LOCAL_INV, NULL, mw->rkey, 0), IBV_WC_SUCCESS);
	peer_writes(e, START, 1, mw->rkey, IBV_WC_REM_ACCESS_ERR);

	run(e, bind_work(e, mw, PAGE, 8, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_ZERO_BASED),
	    IBV_WC_SUCCESS);
	check_rdma(e->peer, work_on(e->peer, IBV_WR_RDMA_READ, NULL, mw->rkey, 8),
		   e->buf + PAGE, 1);
	run(e->peer, work_on(e->peer, IBV_WR_RDMA_WRITE, NULL, mw->rkey, 8), IBV_WC_REM_ACCESS_ERR);

	CHECK_OK(ibv_destroy_qp(e->qp));
	CHECK_FAILS(ibv_dereg_mr(e->mr), EBUSY);
	CHECK_OK(ibv_dealloc_mw(mw));
	CHECK_OK(ibv_dereg_mr(e->mr));
}

TABLE_TEST(send_with_inv, connected, BOTH_WAYS)
{
	struct end *e = new_pair(.type = row->type);
	struct ibv_mw *mw = bind_type_2(e);
	struct ibv_wc wc;

	fill(e->peer->buf, LENGTH, 1);
	receive(e, PAGE, LENGTH);
	run(e->peer, work_on(e->peer, IBV_WR_SEND_WITH_INV, NULL, mw->rkey, LENGTH),
	    IBV_WC_SUCCESS);
	wc = expect(e->rcq, PAGE, IBV_WC_SUCCESS);
	CHECK_EQ(wc.wc_flags, IBV_WC_WITH_INV);
	CHECK_EQ(wc.invalidated_rkey, mw->rkey);
	check_filled(e->buf + PAGE, LENGTH, 1);
	peer_writes(e, START, 1, mw->rkey, IBV_WC_REM_ACCESS_ERR);
}

TEST(only_type_2_is_invalidated)
{
	struct end *e = new_pair();
	struct ibv_mw *mw = new_window(e, IBV_MW_TYPE_1);

	bind_type_1(e, mw, START, LENGTH);
	for (u32 i = 0; i < 2; i++) {
		u32 key = i ? mw->rkey : e->mr->rkey;

		run(e, work_on(e, IBV_WR_LOCAL_INV, NULL, key, 0), IBV_WC_MW_BIND_ERR);
		connect_ends(e, e->peer);
		receive(e, 0, 8);
		run(e->peer, work_on(e->peer, IBV_WR_SEND_WITH_INV, NULL, key, 0),
		    IBV_WC_REM_ACCESS_ERR);
		expect(e->rcq, 0, IBV_WC_LOC_ACCESS_ERR);
		connect_ends(e, e->peer);
		peer_writes(e, START, LENGTH, key, IBV_WC_SUCCESS);
	}
}

static const struct {
	const char *name;
	int mr_access;
	u32 length;
	bool other_pd;
} bad_binds[] = {
	{ "out_of_range", FULL_ACCESS, PAGE + 1 },
	{ "empty", FULL_ACCESS, 0 },
	{ "no_bind_right", IBV_ACCESS_LOCAL_WRITE, PAGE },
	{ "no_local_write", IBV_ACCESS_MW_BIND, PAGE },
	{ "other_pd", FULL_ACCESS, PAGE, true },
};

TABLE_TEST(bad_bind, bad_binds)
{
	struct end *e = new_pair();
	struct ibv_pd *pd = row->other_pd ? CHECK(ibv_alloc_pd(near.ctx)) : near.pd;
	struct ibv_mw *mw = new_window(e, IBV_MW_TYPE_2);
	struct ibv_send_wr *wr = bind_work(e, mw, 0, row->length, IBV_ACCESS_REMOTE_WRITE);

	wr->bind_mw.bind_info.mr = CHECK(ibv_reg_mr(pd, e->buf, PAGE, row->mr_access));
	run(e, wr, IBV_WC_MW_BIND_ERR);
	connect_ends(e, e->peer);
	peer_writes(e, 0, 1, mw->rkey, IBV_WC_REM_ACCESS_ERR);
}
