// SPDX-License-Identifier: GPL-2.0
/* QP states, their events, flushing and RNR. */
#include "test.h"

#define RNR_TIMER	24
#define RNR_NSECS	40960000

TEST(posting_too_early, BOTH_WAYS)
{
	struct end *e = new_end(&near);

	set_peer(e, new_end(&far));
	CHECK_FAILS(try_receive(e, 0, 8), EINVAL);
	move(e, IBV_QPS_INIT);
	receive(e, 0, 8);
	move(e, IBV_QPS_RTR);
	CHECK_FAILS(try_post(e, work(e, IBV_WR_SEND, 0, 8)), EINVAL);
}

TEST(established)
{
	struct end *e = new_pair();

	move(e->peer, IBV_QPS_RESET);
	CHECK_OK(qp_bring_up(e->peer->qp, &e->peer->attr, IBV_QPS_RTR));
	exchange(e, 8);
	expect_event(&far, IBV_EVENT_COMM_EST, e->peer->qp);
	exchange(e, 8);
	expect_no_event(&far);
}

TEST(responder_events)
{
	struct end *e = new_pair();

	run(e, work(e, IBV_WR_RDMA_READ, BUF_SIZE, 1), IBV_WC_REM_ACCESS_ERR);
	expect_event(&far, IBV_EVENT_QP_ACCESS_ERR, e->peer->qp);
	CHECK_EQ(query(e->peer).qp_state, IBV_QPS_ERR);

	connect_ends(e, e->peer);
	run(e, work(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 8), IBV_WC_REM_INV_REQ_ERR);
	expect_event(&far, IBV_EVENT_QP_REQ_ERR, e->peer->qp);
}

/* The script takes the near port down and up again. */
TEST(port_events, STAGED)
{
	struct ibv_async_event event;
	u32 changes = 0;

	await_script();
	while (changes < 2) {
		WAIT_UNTIL(readable(near.ctx->async_fd, 1000));
		CHECK_OK(ibv_get_async_event(near.ctx, &event));
		CHECK_EQ(event.element.port_num, PORT);
		if (event.event_type != IBV_EVENT_GID_CHANGE)
			CHECK_EQ(event.event_type,
				 changes++ ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
		ibv_ack_async_event(&event);
	}
	exchange(new_pair(), PAGE);
}

TEST(sqd)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };
	struct end *e = new_pair();
	struct ibv_send_wr *begun = work(e, IBV_WR_SEND, 0, 8);
	struct ibv_send_wr *held = work(e, IBV_WR_RDMA_WRITE, PAGE, 8);
	u64 naks = counter(&near, "rnr_naks_received");

	post(e, begun);
	WAIT_UNTIL(counter(&near, "rnr_naks_received") > naks);
	CHECK_OK(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	fill(e->buf + PAGE, 8, 1);
	post(e, held);
	expect_no_event(&near);
	CHECK_EQ(query(e).qp_state, IBV_QPS_SQD);
	CHECK(query(e).sq_draining);

	receive(e->peer, 0, 8);
	expect_event(&near, IBV_EVENT_SQ_DRAINED, e->qp);
	finished(e, begun, IBV_WC_SUCCESS);
	CHECK(!query(e).sq_draining);
	attr.retry_cnt = 3;
	CHECK_OK(ibv_modify_qp(e->qp, &attr, IBV_QP_STATE | IBV_QP_RETRY_CNT));
	CHECK_EQ(query(e).retry_cnt, 3);

	exchange(e->peer, 8);
	expect_none(e->scq);
	check_zero(e->peer->buf + PAGE, 8);
	move(e, IBV_QPS_RTS);
	finished(e, held, IBV_WC_SUCCESS);
	check_filled(e->peer->buf + PAGE, 8, 1);
}

/* Unsignalled requests too, both those from before the error and those after. */
TEST(flush_in_order, BOTH_WAYS)
{
	struct end *e = new_pair();
	struct ibv_send_wr *wrs[5];

	for (u32 round = 0; round < 8; round++) {
		for (u32 i = 0; i < ARRAY_SIZE(wrs); i++) {
			wrs[i] = work(e, IBV_WR_SEND, 0, 8);
			wrs[i]->send_flags = i % 2 ? IBV_SEND_SIGNALED : 0;
			post(e, wrs[i]);
			receive(e, i, 8);
			if (!round && i == 2)
				move(e, IBV_QPS_ERR);
		}
		for (u32 i = 0; i < ARRAY_SIZE(wrs); i++) {
			finished(e, wrs[i], IBV_WC_WR_FLUSH_ERR);
			expect(e->rcq, i, IBV_WC_WR_FLUSH_ERR);
		}
	}
}

/* Nobody has told the provider of this error, and no send rings the doorbell. */
TEST(flush_after_remote_fault)
{
	struct end *e = new_pair();

	run(e, work(e, IBV_WR_RDMA_READ, BUF_SIZE, 1), IBV_WC_REM_ACCESS_ERR);
	for (u32 i = 0; i < 3; i++) {
		receive(e->peer, i, 8);
		expect(e->peer->rcq, i, IBV_WC_WR_FLUSH_ERR);
	}
}

TEST(reset_forgets)
{
	struct end *e = new_pair();

	post_mixture(e);
	receive(e, 1, 8);
	move(e, IBV_QPS_ERR);
	move(e, IBV_QPS_RESET);
	move(e->peer, IBV_QPS_RESET);
	expect_none(e->scq);
	expect_none(e->rcq);
	connect_ends(e, e->peer);
	exchange(e, 8);
	exchange(e->peer, 8);
}

/* How often any CPU has run work that was deferred to a bottom half. */
static u64 deferred_runs(void)
{
	FILE *file = CHECK(fopen("/proc/softirqs", "r"));
	u64 runs = 0, on_cpu;
	char word[32];

	do {
		CHECK_EQ(fscanf(file, "%31s", word), 1);
	} while (strcmp(word, "TASKLET:"));
	while (fscanf(file, "%llu", &on_cpu) == 1)
		runs += on_cpu;
	fclose(file);
	return runs;
}

TEST(rnr_for_ever)
{
	struct end *e = new_end(&near), *peer = new_end(&far);
	u64 naks = counter(&near, "rnr_naks_received"), runs = deferred_runs(), start;
	struct ibv_send_wr *wr;

	peer->attr.min_rnr_timer = RNR_TIMER;
	wr = work(connect_ends(e, peer), IBV_WR_SEND, 0, 8);
	start = now_ns();
	post(e, wr);
	sleep(options.long_run ? 10 : 1);
	WAIT_UNTIL(counter(&near, "rnr_naks_received") - naks > 7);
	runs = deferred_runs() - runs;
	naks = counter(&near, "rnr_naks_received") - naks;
	/* Nothing spins between the tries. */
	CHECK(runs <= 8 * naks);
	CHECK(naks <= (now_ns() - start) / RNR_NSECS + 1);
	expect_none(e->scq);
	receive(peer, 0, 8);
	finished(e, wr, IBV_WC_SUCCESS);

	e->attr.rnr_retry = 0;
	run(e, work(connect_ends(e, peer), IBV_WR_SEND, 0, 8), IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST(no_rnr_with_a_receive)
{
	struct end *plain = new_pair(.depth = 1);
	struct end *shared = connect_ends(new_end(&near), new_end(&far, .srq = new_srq(&far, 1)));
	u64 naks = counter(&far, "rnr_naks_sent");

	for (u32 i = 0; i < (options.long_run ? 5000 : 200); i++) {
		exchange(plain, 8);
		exchange(shared, 8);
	}
	CHECK_EQ(counter(&far, "rnr_naks_sent"), naks);
}
