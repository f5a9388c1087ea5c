// SPDX-License-Identifier: GPL-2.0
/* Scenes for selftests/monitoring.sh, which looks at them through the usual tools. */
#include "test.h"

/* Leave a shell variable for the script. */
static void export_variable(const char *name, u64 value)
{
	FILE *file = CHECK(fopen("/run/facts", "a"));

	fprintf(file, "%s=%llu\n", name, value);
	CHECK_OK(fclose(file));
}

/* A pair that sends nothing twice, whatever keeps the host busy. */
static struct end *pair_without_timeout(void)
{
	struct end *e = new_end(&near);

	e->attr.timeout = 0;
	return connect_ends(e, new_end(&far));
}

static void name_ends(const struct end *e)
{
	export_variable("qpn", e->qp->qp_num);
	export_variable("peer_qpn", e->peer->qp->qp_num);
	export_variable("psn", e->attr.sq_psn);
}

TEST(objects, STAGED)
{
	struct end *ud, *e = pair_without_timeout();
	struct ibv_cq *cq = new_cq(&near, 100);
	const struct weir_ib_create_cq_resp *created = last_response();

	export_variable("cq_number", created->number);
	ud = new_end(&near, .type = IBV_QPT_UD, .srq = new_srq(&near, 4),
		     .send_cq = cq, .recv_cq = cq, .size = 3 * PAGE);
	move(ud, IBV_QPS_INIT);
	new_window(e, IBV_MW_TYPE_2);
	exchange(e, 3 * MTU);

	export_variable("process", getpid());
	name_ends(e);
	export_variable("ud_qpn", ud->qp->qp_num);
	export_variable("cq_size", cq->cqe);
	export_variable("key", ud->mr->rkey);
	export_variable("length", ud->mr->length);
	await_script();
}

TEST(traffic, SCRIPTED)
{
	struct end *e = pair_without_timeout();

	exchange(e, 3 * MTU);
	run(e, work(e, IBV_WR_RDMA_WRITE, 0, MTU), IBV_WC_SUCCESS);
	run(e, work(e, IBV_WR_RDMA_READ, 0, MTU), IBV_WC_SUCCESS);
	run(e, work(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8), IBV_WC_SUCCESS);
}

TEST(wrong_key, SCRIPTED)
{
	struct end *e = pair_without_timeout();

	name_ends(e);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, e->peer->buf, e->peer->mr->rkey ^ 1, 8),
	    IBV_WC_REM_ACCESS_ERR);
}

TEST(past_the_end, STAGED)
{
	struct end *e = pair_without_timeout();
	const struct ibv_mr *mr = e->peer->mr;

	name_ends(e);
	export_variable("key", mr->rkey);
	export_variable("iova", (uintptr_t)mr->addr);
	export_variable("length", mr->length);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, mr->addr + mr->length - 7, mr->rkey, 8),
	    IBV_WC_REM_ACCESS_ERR);
	await_script();
}

TEST(no_receive, SCRIPTED)
{
	struct end *e = pair_without_timeout();

	e->attr.rnr_retry = 1;
	bring_up(e);
	name_ends(e);
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_RNR_RETRY_EXC_ERR);
}

/* The script lowers the link's MTU. */
TEST(too_long_for_the_link, STAGED)
{
	struct end *e = new_pair();

	e->attr.timeout = 8;
	e->attr.retry_cnt = 1;
	bring_up(e);
	name_ends(e);
	await_script();
	run(e, work(e, IBV_WR_SEND, 0, MTU), IBV_WC_RETRY_EXC_ERR);
}

TEST(refusals, SCRIPTED)
{
	struct end *e = pair_without_timeout();
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };

	CHECK_FAILS(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN), EINVAL);
	CHECK(!ibv_modify_qp(e->qp, &attr, IBV_QP_STATE));
	/* Only the device knows that this cannot change. */
	CHECK_FAILS(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_MAX_DEST_RD_ATOMIC), EINVAL);
}
