// SPDX-License-Identifier: GPL-2.0
/* Cross-channel, through the direct verbs. */
#include "test.h"

#define POSTER		WEIRDV_QP_CREATE_CROSS_CHANNEL
#define MANAGED_SEND	WEIRDV_QP_CREATE_MANAGED_SEND
#define MANAGED_RECV	WEIRDV_QP_CREATE_MANAGED_RECV
#define LAST		IBV_SEND_WAIT_EN_LAST

static struct end *pair_with(u32 flags)
{
	return connect_ends(new_end(&near, .cross = flags), new_end(&far));
}

/* One more entry in the send CQ of @e. */
static void tick(struct end *e)
{
	run(e, work(e, IBV_WR_RDMA_WRITE, 0, 0), IBV_WC_SUCCESS);
}

/* @wr is posted, and ends at the @ticks-th completion from now, and no sooner. */
static void ends_after(struct end *poster, struct ibv_send_wr *wr, struct end *clock, u32 ticks)
{
	for (u32 i = 0; i < ticks; i++) {
		if (i == ticks - 1)
			expect_none(poster->scq);
		tick(clock);
	}
	finished(poster, wr, IBV_WC_SUCCESS);
}

static void wait_takes(struct end *poster, struct end *clock, u32 count, int flags, u32 ticks)
{
	struct ibv_send_wr *wr = wait_work(clock->scq, count, flags);

	post(poster, wr);
	ends_after(poster, wr, clock, ticks);
}

static struct end *held_writes(u32 count)
{
	struct end *e = pair_with(MANAGED_SEND);

	for (u32 i = 0; i < count; i++)
		post(e, work(e, IBV_WR_RDMA_WRITE, 0, 8));
	return e;
}

static void expect_released(struct end *e, u32 count)
{
	expect_successes(e->scq, count);
	expect_none(e->scq);
}

static void release_one(struct end *poster, struct end *target, int flags)
{
	run(poster, enable_work(IBV_WR_SEND_ENABLE, target, 1, flags), IBV_WC_SUCCESS);
	expect_released(target, 1);
}

TEST(query)
{
	struct weirdv_context attr = {};

	CHECK(weirdv_is_supported(near.ctx->device));
	CHECK_OK(weirdv_query_device(near.ctx, &attr));
	CHECK_EQ(attr.flags, WEIRDV_CONTEXT_CROSS_CHANNEL | WEIRDV_CONTEXT_FAULTS);
}

TEST(wait_counts, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *clock = new_pair();
	struct ibv_send_wr *silent = work(clock, IBV_WR_RDMA_WRITE, 0, 0);

	wait_takes(poster, clock, 0, 0, 0);
	wait_takes(poster, clock, 2, 0, 2);
	wait_takes(poster, clock, 3, 0, 1);
	/* It commits the highest count, which is 3. */
	wait_takes(poster, clock, 1, LAST, 0);
	wait_takes(poster, clock, 0, 0, 0);

	silent->send_flags = 0;
	post(clock, silent);
	wait_takes(poster, clock, 2, LAST, 2);
	CHECK_OK(ibv_resize_cq(clock->scq, 500));
	wait_takes(poster, clock, 1, LAST, 1);
}

TEST(queues_share_a_wait, BOTH_WAYS)
{
	struct end *first = pair_with(POSTER), *second = pair_with(POSTER), *clock = new_pair();
	struct ibv_send_wr *wr = wait_work(clock->scq, 2, LAST);

	post(first, wr);
	wait_takes(second, clock, 0, 0, 2);
	finished(first, wr, IBV_WC_SUCCESS);
}

static const struct {
	const char *name;
	u32 count;
	int flags;		/* of the first two; the third commits */
	u32 released;
} enables[] = {
	{ "last_once", 2, 0, 2 },
	{ "last_on_each", 2, LAST, 6 },
	{ "all", 0, 0, 10 },
};

TABLE_TEST(enable_counts, enables, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(10);
	struct ibv_send_wr *wr = enable_work(IBV_WR_SEND_ENABLE, target, row->count, row->flags);

	wr->next = enable_work(IBV_WR_SEND_ENABLE, target, row->count, row->flags);
	wr->next->next = enable_work(IBV_WR_SEND_ENABLE, target, row->count, LAST);
	expect_none(target->scq);
	for (post(poster, wr); wr; wr = wr->next)
		finished(poster, wr, IBV_WC_SUCCESS);
	expect_released(target, row->released);

	post(target, work(target, IBV_WR_RDMA_WRITE, 0, 8));
	CHECK_EQ(try_post(poster, enable_work(IBV_WR_SEND_ENABLE, target, 12 - row->released, 0)),
		 EINVAL);
	release_one(poster, target, 0);
}

static struct ibv_send_wr *last_write(struct end *e)
{
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, 0);

	wr->send_flags |= LAST;
	return wr;
}

TEST(last_ends_a_sequence, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(4), *clock = new_pair();

	for (u32 i = 0; i < 2; i++) {
		wait_takes(poster, clock, 1, 0, 1);
		run(poster, enable_work(IBV_WR_SEND_ENABLE, target, 2, 0), IBV_WC_SUCCESS);
		run(poster, last_write(poster), IBV_WC_SUCCESS);
		expect_released(target, 2);
	}
	CHECK_FAILS(try_post(clock, last_write(clock)), EINVAL);
}

/* Each step leaves the other queue's count uncommitted, so its next wait is met. */
TEST(last_commits_only_this_sequence, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *other = pair_with(POSTER), *clock = new_pair();

	wait_takes(poster, clock, 0, 0, 0);
	run(poster, last_write(poster), IBV_WC_SUCCESS);
	wait_takes(other, clock, 1, 0, 1);

	CHECK_FAILS(try_post(poster, wait_work(clock->scq, ~0U, 0)), EINVAL);
	for (u32 i = 0; i < 20; i++) {
		struct ibv_cq *cq = new_cq(&near, 1);

		run(poster, wait_work(cq, 0, 0), IBV_WC_SUCCESS);
		if (i % 2)
			CHECK_OK(ibv_destroy_cq(cq));
	}
	run(poster, last_write(poster), IBV_WC_SUCCESS);
	wait_takes(other, clock, 1, 0, 0);

	connect_ends(other, other->peer);
	run(other, last_write(other), IBV_WC_SUCCESS);
	wait_takes(other, clock, 1, 0, 0);
}

TEST(dropped_chain_ends_no_sequence)
{
	struct end *poster = pair_with(POSTER), *clock = new_pair();
	struct ibv_send_wr *wr = last_write(poster);

	wait_takes(poster, clock, 1, 0, 1);
	wr->next = wait_work(clock->scq, ~0U, 0);
	build_chain(poster, wr);
	CHECK_FAILS(ibv_wr_complete(poster->qpx), EINVAL);

	wait_takes(pair_with(POSTER), clock, 1, 0, 0);
	run(poster, last_write(poster), IBV_WC_SUCCESS);
	wait_takes(poster, clock, 1, 0, 1);
}

TEST(receive_enable, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *target = pair_with(MANAGED_RECV);

	for (u32 i = 0; i < 2; i++) {
		receive(target, i, 8);
		post(target->peer, work(target->peer, IBV_WR_SEND, 0, 8));
	}
	for (u32 i = 0; i < 2; i++) {
		expect_none(target->rcq);
		run(poster, enable_work(IBV_WR_RECV_ENABLE, target, 1, LAST), IBV_WC_SUCCESS);
		expect(target->rcq, i, IBV_WC_SUCCESS);
	}
}

/* Once it is set up, the relay makes no call. */
TEST(relay, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *in = new_pair(), *out = pair_with(MANAGED_SEND);

	for (u32 i = 0; i < 4; i++) {
		struct ibv_send_wr *forward = work(out, IBV_WR_SEND, 0, PAGE);
		struct ibv_send_wr *wr = wait_work(in->rcq, 1, LAST);

		*forward->sg_list = sge_of(in->mr, i * PAGE, PAGE);
		receive(in, i * PAGE, PAGE);
		receive(out->peer, i * PAGE, PAGE);
		post(out, forward);
		wr->next = enable_work(IBV_WR_SEND_ENABLE, out, 1, LAST);
		post(poster, wr);
	}
	for (u32 i = 0; i < 4; i++) {
		expect_none(out->peer->rcq);
		fill(in->peer->buf, PAGE, i);
		run(in->peer, work(in->peer, IBV_WR_SEND, 0, PAGE), IBV_WC_SUCCESS);
		expect(out->peer->rcq, i * PAGE, IBV_WC_SUCCESS);
		check_filled(out->peer->buf + i * PAGE, PAGE, i);
	}
}

TEST(refusals, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(1), *plain = new_pair();
	struct end *foreign = new_end(&far, .cross = MANAGED_SEND);
	struct end *uc = new_pair(.type = IBV_QPT_UC, .cross = POSTER);
	struct ibv_send_wr *bad[] = {
		wait_work(NULL, 1, LAST),
		wait_work(plain->scq, 1U << 31, LAST),
		enable_work(IBV_WR_SEND_ENABLE, target, 1U << 31, LAST),
		wait_work(foreign->scq, 1, LAST),
		enable_work(IBV_WR_SEND_ENABLE, NULL, 0, LAST),
		enable_work(IBV_WR_SEND_ENABLE, foreign, 0, LAST),
		enable_work(IBV_WR_SEND_ENABLE, plain, 0, LAST),
		enable_work(IBV_WR_RECV_ENABLE, target, 0, LAST),
		enable_work(IBV_WR_SEND_ENABLE, target, 2, LAST),
	};

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++)
		if (try_post(poster, bad[i]) != EINVAL)
			FAIL("request %u was not refused with EINVAL", i);
	CHECK_FAILS(try_post(uc, wait_work(plain->scq, 5, LAST)), EINVAL);
	CHECK_FAILS(try_post(plain, wait_work(plain->scq, 5, LAST)), EINVAL);
	CHECK_FAILS(try_post(plain, enable_work(IBV_WR_SEND_ENABLE, target, 1, LAST)), EINVAL);

	/* None of them has moved a mark. */
	wait_takes(poster, plain, 1, LAST, 1);
	release_one(poster, target, LAST);
}

TEST(refused_qps)
{
	struct ibv_cq *cq = new_cq(&near, 1);
	struct ibv_qp_init_attr_ex init = {
		NULL, cq, cq, NULL, { 1, 1, 1, 1 }, IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = near.pd,
	};
	struct weirdv_qp_init_attr dv = { .create_flags = POSTER };

	CHECK(weirdv_create_qp(near.ctx, &init, &dv));
	dv.create_flags = 1ULL << 40;
	CHECK_REFUSED(weirdv_create_qp(near.ctx, &init, &dv), EOPNOTSUPP);
	dv.create_flags = MANAGED_RECV;
	init.srq = new_srq(&near, 1);
	CHECK_REFUSED(weirdv_create_qp(near.ctx, &init, &dv), EINVAL);
}

TEST(full_queue_moves_no_mark, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *clock = new_pair();

	for (u32 i = 0; i < poster->cap.max_send_wr; i++)
		post(poster, wait_work(clock->scq, 1, 0));
	CHECK_FAILS(try_post(poster, wait_work(clock->scq, 9, LAST)), ENOMEM);
	tick(clock);
	expect_released(poster, poster->cap.max_send_wr);
	wait_takes(poster, clock, 2, LAST, 1);
}

static const struct {
	const char *name;
	bool aborted;
} endings[] = { { "aborted", true }, { "refused" } };

TABLE_TEST(dropped_chain_moves_no_mark, endings)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(4), *clock = new_pair();
	struct ibv_send_wr *wr = wait_work(clock->scq, 5, LAST);

	wr->next = enable_work(IBV_WR_SEND_ENABLE, target, 2, LAST);
	wr->next->next = wait_work(clock->scq, 7, 0);
	build_chain(poster, wr);
	if (row->aborted) {
		ibv_wr_abort(poster->qpx);
	} else {
		/* Two of the four are committed by now. */
		weirdv_wr_send_enable(poster->qpx, target->qp, 3);
		CHECK_FAILS(ibv_wr_complete(poster->qpx), EINVAL);
	}

	wait_takes(poster, clock, 1, LAST, 1);
	wait_takes(poster, clock, 1, LAST, 1);
	release_one(poster, target, LAST);
}

TEST(counter_cq, BOTH_WAYS)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 4,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
	};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(CHECK(ibv_create_cq_ex(near.ctx, &init)));
	struct end *e = connect_ends(new_end(&near, .recv_cq = cq, .depth = 4), new_end(&far));
	struct ibv_send_wr *wr = wait_work(cq, 50, LAST);
	struct end *poster = pair_with(POSTER);

	/* Nobody polls, and yet neither the CQ nor the receive queue fills up. */
	post(poster, wr);
	for (u32 i = 0; i < 50; i++) {
		if (i == 49)
			expect_none(poster->scq);
		send_to_peer(e->peer, 0, 8);
	}
	finished(poster, wr, IBV_WC_SUCCESS);
	expect_no_event(&near);
}

TEST(error_breaks_the_chain)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(1), *clock = new_pair();
	struct ibv_send_wr *wr = wait_work(clock->scq, 2, 0);

	tick(clock);
	run(clock, work(clock, IBV_WR_RDMA_READ, BUF_SIZE, 1), IBV_WC_REM_ACCESS_ERR);
	wait_takes(poster, clock, 1, 0, 0);
	wr->next = enable_work(IBV_WR_SEND_ENABLE, target, 1, LAST);
	post(poster, wr);
	finished(poster, wr, IBV_WC_GENERAL_ERR);
	finished(poster, wr->next, IBV_WC_WR_FLUSH_ERR);
	expect_none(target->scq);

	move(target, IBV_QPS_ERR);
	CHECK_EQ(next_wc(target->scq).status, IBV_WC_WR_FLUSH_ERR);
}

TEST(destroyed_target)
{
	struct end *poster = pair_with(POSTER);
	struct ibv_cq *cq = new_cq(&near, 1);
	struct ibv_send_wr *wr = wait_work(cq, 1, 0);

	post(poster, wr);
	expect_none(poster->scq);
	CHECK_OK(ibv_destroy_cq(cq));
	finished(poster, wr, IBV_WC_LOC_QP_OP_ERR);
}

/* An enable from before the reset fails, and counting begins again. */
TEST(reset_target, BOTH_WAYS)
{
	struct end *poster = pair_with(POSTER), *target = held_writes(3);
	struct ibv_send_wr *stale = enable_work(IBV_WR_SEND_ENABLE, target, 3, LAST);

	move(poster, IBV_QPS_SQD);
	post(poster, stale);
	connect_ends(target, target->peer);
	for (u32 i = 0; i < 2; i++)
		post(target, work(target, IBV_WR_RDMA_WRITE, 0, 8));
	move(poster, IBV_QPS_RTS);
	finished(poster, stale, IBV_WC_LOC_QP_OP_ERR);

	connect_ends(poster, poster->peer);
	release_one(poster, target, LAST);
}
