// SPDX-License-Identifier: GPL-2.0
/* weirdv_inject(), with no privilege. The simulator's tests have each fault in detail. */
#include <math.h>

#include "test.h"

#define TYPE(number, ...)	(&(struct weirdv_fault) { .type = number, __VA_ARGS__ })
#define FAULT(what, ...)	TYPE(WEIRDV_FAULT_##what, __VA_ARGS__)
#define inject(...)		CHECK_OK(weirdv_inject(near.ctx, FAULT(__VA_ARGS__)))

/* Within one context, and so within one host. */
static struct end *local_pair(void)
{
	return connect_ends(new_end(&near), new_end(&near));
}

static const struct impairment {
	const char *name;
	enum weirdv_fault_type type;
	const char *counter;
} impairments[] = {
	{ "drop", WEIRDV_FAULT_DROP, "retransmits" },
	{ "duplicate", WEIRDV_FAULT_DUPLICATE, "rx_duplicate" },
	{ "reorder", WEIRDV_FAULT_REORDER, "seq_naks_sent" },
	{ "corrupt", WEIRDV_FAULT_CORRUPT, "rx_bad_icrc" },
};

TABLE_TEST(packets, impairments)
{
	u64 before = counter(&near, row->counter), faults = counter(&near, "injected_faults");
	struct end *e = local_pair();

	CHECK_OK(weirdv_inject(near.ctx, TYPE(row->type, .qp = e->qp, .after = 1, .count = 1)));
	exchange(e, BUF_SIZE);
	WAIT_UNTIL(counter(&near, row->counter) > before);
	WAIT_UNTIL(counter(&near, "injected_faults") == faults + 1);
}

TEST(delay)
{
	struct end *e = new_pair();
	u64 start = now_ns();

	inject(DELAY, .delay_ns = 200 * MSEC);
	exchange(e, 1);
	CHECK(now_ns() - start >= 200 * MSEC);
}

TEST(each_status)
{
	u32 given = 0;

	for (enum ibv_wc_status status = 0; status <= IBV_WC_TM_ERR; status++) {
		struct end *e = local_pair();
		struct weirdv_fault *fault = FAULT(SEND_STATUS, .status = status, .qp = e->qp);

		if (weirdv_inject(near.ctx, fault)) {
			CHECK_EQ(errno, EINVAL);
			continue;
		}
		CHECK_EQ(run(e, work(e, IBV_WR_SEND, 0, 1), status).vendor_err,
			 WEIR_CAUSE_INJECTED);
		CHECK_EQ(query(e).qp_state, IBV_QPS_ERR);
		CHECK_OK(weirdv_inject(near.ctx, NULL));
		given++;
	}
	CHECK_EQ(given, 16);
}

TEST(a_fault_awaits_new_qps_and_spares_other_contexts)
{
	struct end *e;

	inject(RECV_STATUS, .status = IBV_WC_LOC_PROT_ERR);
	e = new_pair();
	exchange(e, 1);
	receive(e, 0, 1);
	run(e->peer, work(e->peer, IBV_WR_SEND, 0, 1), IBV_WC_REM_OP_ERR);
	expect(e->rcq, 0, IBV_WC_LOC_PROT_ERR);
	CHECK_OK(weirdv_inject(near.ctx, NULL));
	exchange(local_pair(), 1);
}

TEST(rnr)
{
	struct end *e = new_end(&far);

	e->attr.rnr_retry = 1;
	connect_ends(e, new_end(&near));
	inject(RNR);
	receive(e->peer, 0, 1);
	run(e, work(e, IBV_WR_SEND, 0, 1), IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST(an_event_happens_once_to_each_qp_that_there_is)
{
	struct end *e = local_pair();

	receive(e, 0, 1);
	inject(QP_FATAL);
	expect_event(&near, IBV_EVENT_QP_FATAL, NULL);
	expect_event(&near, IBV_EVENT_QP_FATAL, NULL);
	expect(e->rcq, 0, IBV_WC_WR_FLUSH_ERR);
	exchange(local_pair(), 1);
}

TEST(an_event_with_no_qp_waits_for_a_request)
{
	struct end *e;

	inject(CQ_OVERRUN);
	e = new_pair();
	post(e, work(e, IBV_WR_RDMA_WRITE, 0, 1));
	expect_event(&near, IBV_EVENT_CQ_ERR, e->scq);
	expect_event(&near, IBV_EVENT_QP_FATAL, e->qp);
	expect_none(e->scq);
}

/* Returns an errno. */
static int call(enum weirdv_verb verb, struct end *e, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = e->scq, .recv_cq = e->rcq, .qp_type = IBV_QPT_RC
	};
	struct ibv_ah_attr path = path_to(&near, &far.gid.gid);
	struct ibv_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct ibv_qp_attr attr = { .min_rnr_timer = 1 };

	switch (verb) {
	case WEIRDV_VERB_ALLOC_PD:
		return ibv_alloc_pd(near.ctx) ? 0 : errno;
	case WEIRDV_VERB_REG_MR:
		return ibv_reg_mr(near.pd, e->buf, 1, 0) ? 0 : errno;
	case WEIRDV_VERB_REREG_MR:
		return ibv_rereg_mr(e->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0) ?
		       errno : 0;
	case WEIRDV_VERB_ALLOC_MW:
		return ibv_alloc_mw(near.pd, IBV_MW_TYPE_2) ? 0 : errno;
	case WEIRDV_VERB_CREATE_AH:
		return ibv_create_ah(near.pd, &path) ? 0 : errno;
	case WEIRDV_VERB_CREATE_CQ:
		return ibv_create_cq(near.ctx, 1, NULL, NULL, 0) ? 0 : errno;
	case WEIRDV_VERB_RESIZE_CQ:
		return ibv_resize_cq(e->scq, 2 * e->scq->cqe);
	case WEIRDV_VERB_CREATE_SRQ:
		return ibv_create_srq(near.pd, &srq_init) ? 0 : errno;
	case WEIRDV_VERB_MODIFY_SRQ:
		return ibv_modify_srq(srq, &srq_init.attr, IBV_SRQ_LIMIT);
	case WEIRDV_VERB_CREATE_QP:
		return ibv_create_qp(near.pd, &init) ? 0 : errno;
	default:
		return ibv_modify_qp(e->qp, &attr, IBV_QP_MIN_RNR_TIMER);
	}
}

TEST(each_verb_lacks_memory)
{
	struct ibv_srq *srq = new_srq(&near, 4);
	struct end *e = new_pair();

	for (u32 verb = 0; verb < WEIR_IB_NR_VERBS; verb++) {
		if (verb == WEIR_IB_VERB_ALLOC_MR)
			continue;
		inject(NO_MEMORY, .verb = verb, .after = 1, .count = 1);
		CHECK_OK(call(verb, e, srq));
		CHECK_EQ(call(verb, e, srq), ENOMEM);
		CHECK_OK(call(verb, e, srq));
	}
}

TEST(refusals)
{
	struct end *e = new_pair();

	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(DROP, .comp_mask = 1)), EINVAL);
	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(DROP, .percent = NAN)), EINVAL);
	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(DROP, .qp = e->peer->qp)), EINVAL);
	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(DELAY)), EINVAL);
	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(NO_MEMORY, .verb = 99)), EINVAL);
	CHECK_FAILS(weirdv_inject(near.ctx, TYPE(99)), EINVAL);
	for (u32 type = WEIR_FAULT_PORT_DOWN; type <= WEIR_FAULT_DEVICE_FATAL; type++)
		CHECK_FAILS(weirdv_inject(near.ctx, TYPE(type)), EPERM);
	for (u32 i = 0; i < WEIR_MAX_FAULTS; i++)
		inject(DUPLICATE, .percent = 0.5);
	CHECK_FAILS(weirdv_inject(near.ctx, FAULT(DROP)), ENOSPC);
}

/* The next context gets the same owner. */
TEST(faults_end_with_their_context)
{
	inject(DROP);
	CHECK_OK(ibv_close_device(near.ctx));
	open_hosts();
	inject(DUPLICATE, .count = 1);
	exchange(local_pair(), 1);
}
