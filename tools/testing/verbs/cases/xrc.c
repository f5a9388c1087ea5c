// SPDX-License-Identifier: GPL-2.0
/* XRC: one connection from the near host, to the SRQs of processes at the far one. */
#include <sys/mman.h>

#include "test.h"

/* An SRQ, with a PD, a CQ and a buffer of its own. */
struct inbox {
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	u32 number;
};

static struct inbox inbox_open(struct ibv_xrcd *xrcd, int access)
{
	struct ibv_pd *pd = CHECK(ibv_alloc_pd(far.ctx));
	struct inbox in = {
		.cq = new_cq(&far, 16), .mr = new_mr(pd, BUF_SIZE, FULL_ACCESS | access),
	};

	in.srq = CHECK(create_xrc_srq(xrcd, pd, in.cq));
	CHECK_OK(ibv_get_srq_num(in.srq, &in.number));
	return in;
}

static void inbox_post(const struct inbox *in, u64 id, u32 length)
{
	struct ibv_sge sge = sge_of(in->mr, 0, length);
	struct ibv_recv_wr *bad, wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	CHECK_OK(ibv_post_srq_recv(in->srq, &wr, &bad));
}

/* The sender. Its peer has the target QP. */
static struct end *xrc_connect(struct ibv_xrcd *xrcd)
{
	struct end *e = new_end(&near, .type = IBV_QPT_XRC_SEND), *target = new_end(&far);

	target->qp = CHECK(create_xrc_target(xrcd));
	set_peer(e, target);
	set_peer(target, e);
	bring_up(e);
	CHECK_OK(qp_bring_up(target->qp, &target->attr, IBV_QPS_RTR));
	return e;
}

static struct ibv_wc run_at(struct end *e, const struct inbox *in, enum ibv_wr_opcode opcode,
			    u32 length, enum ibv_wc_status status)
{
	struct ibv_send_wr *wr = work_on(e, opcode, in->mr->addr, in->mr->rkey, length);

	wr->qp_type.xrc.remote_srqn = in->number;
	return run(e, wr, status);
}

static void check_delivery(struct end *e, const struct inbox *in, u32 seed)
{
	struct ibv_wc wc;

	fill(e->buf, 3 * MTU, seed);
	inbox_post(in, seed, BUF_SIZE);
	run_at(e, in, IBV_WR_SEND, 3 * MTU, IBV_WC_SUCCESS);
	wc = expect(in->cq, seed, IBV_WC_SUCCESS);
	CHECK_EQ(wc.byte_len, 3 * MTU);
	CHECK_EQ(wc.qp_num, e->peer->qp->qp_num);
	check_filled(in->mr->addr, 3 * MTU, seed);
}

TABLE_TEST(each_operation, memories, BOTH_WAYS)
{
	struct ibv_xrcd *xrcd = CHECK(open_xrcd(&far, -1));
	struct inbox in[] = { inbox_open(xrcd, row->access), inbox_open(xrcd, row->access) };
	struct end *e = xrc_connect(xrcd);

	for (u32 i = 0; i < 4; i++)
		check_delivery(e, &in[i & 1], i);

	fill(e->buf, BUF_SIZE, 5);
	run_at(e, &in[0], IBV_WR_RDMA_WRITE, BUF_SIZE, IBV_WC_SUCCESS);
	check_filled(in[0].mr->addr, BUF_SIZE, 5);
	fill(in[1].mr->addr, BUF_SIZE, 6);
	run_at(e, &in[1], IBV_WR_RDMA_READ, BUF_SIZE, IBV_WC_SUCCESS);
	check_filled(e->buf, BUF_SIZE, 6);
	run_at(e, &in[0], IBV_WR_ATOMIC_FETCH_AND_ADD, 8, IBV_WC_SUCCESS);
	check_filled(e->buf, 8, 5);
}

/* A key counts in the PD of the SRQ that the request names. */
TEST(the_srq_chooses_the_pd)
{
	struct ibv_xrcd *xrcd = CHECK(open_xrcd(&far, -1));
	struct inbox in = inbox_open(xrcd, 0);

	in.number = inbox_open(xrcd, 0).number;
	run_at(xrc_connect(xrcd), &in, IBV_WR_RDMA_WRITE, 8, IBV_WC_REM_ACCESS_ERR);
}

TEST(another_domain_is_out_of_reach)
{
	struct inbox in = inbox_open(CHECK(open_xrcd(&far, -1)), 0);

	inbox_post(&in, 1, PAGE);
	run_at(xrc_connect(CHECK(open_xrcd(&far, -1))), &in, IBV_WR_SEND, 8,
	       IBV_WC_REM_INV_REQ_ERR);
	expect_none(in.cq);
}

TEST(a_receive_that_is_too_short)
{
	struct ibv_xrcd *xrcd = CHECK(open_xrcd(&far, -1));
	struct inbox in = inbox_open(xrcd, 0);

	inbox_post(&in, 1, 7);
	run_at(xrc_connect(xrcd), &in, IBV_WR_SEND, 8, IBV_WC_REM_INV_REQ_ERR);
	CHECK_EQ(expect(in.cq, 1, IBV_WC_LOC_LEN_ERR).vendor_err, WEIR_CAUSE_RECEIVE_LENGTH);
}

static struct {
	int domain;
	u32 target, srq;
} *shared;

static void receive_elsewhere(void *arg)
{
	struct ibv_xrcd *xrcd = CHECK(open_xrcd(&far, shared->domain));
	struct inbox in = inbox_open(xrcd, 0);
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = shared->target,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	CHECK(ibv_open_qp(far.ctx, &attr));
	inbox_post(&in, 1, PAGE);
	WRITE_ONCE(shared->srq, in.number);
	CHECK_EQ(expect(in.cq, 1, IBV_WC_SUCCESS).qp_num, shared->target);
	check_filled(in.mr->addr, PAGE, 1);
}

/* The target lasts while any process has it open. */
TEST(between_processes)
{
	struct ibv_xrcd *xrcd;
	struct inbox theirs;
	struct end *e;
	pid_t pid;

	shared = map_shared(PAGE);
	shared->domain = memfd_create("domain", 0);
	xrcd = CHECK(open_xrcd(&far, shared->domain));
	e = xrc_connect(xrcd);
	shared->target = e->peer->qp->qp_num;
	pid = spawn(receive_elsewhere, NULL);
	theirs = (struct inbox) { .mr = e->mr };
	WAIT_UNTIL((theirs.number = READ_ONCE(shared->srq)));

	CHECK_OK(ibv_destroy_qp(e->peer->qp));
	fill(e->buf, PAGE, 1);
	run_at(e, &theirs, IBV_WR_SEND, PAGE, IBV_WC_SUCCESS);
	reap(pid);
}

TEST(refusals)
{
	struct ibv_xrcd *xrcd = CHECK(open_xrcd(&far, -1));
	struct inbox in = inbox_open(xrcd, 0);
	struct ibv_qp_init_attr init = { NULL, in.cq, in.cq, in.srq, { 1, 1 }, IBV_QPT_RC };
	struct end *e = xrc_connect(xrcd);

	CHECK(!ibv_create_qp(far.pd, &init));
	CHECK_REFUSED(create_xrc_srq(xrcd, near.pd, in.cq), EINVAL);
	CHECK_EQ(ibv_get_srq_num(new_srq(&far, 1), &in.number), EOPNOTSUPP);
	CHECK_EQ(try_receive(e, 0, 8), EINVAL);
	CHECK_EQ(try_receive(e->peer, 0, 8), EINVAL);
	CHECK_EQ(ibv_post_send(e->peer->qp, work(e, IBV_WR_SEND, 0, 0), &(struct ibv_send_wr *) {}),
		 EINVAL);
	CHECK_EQ(ibv_close_xrcd(xrcd), EBUSY);
}
