// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues, at the far end. */
#include <sys/resource.h>

#include "test.h"

#define SLOT	128

static struct end *pair_on(struct ibv_srq *srq, enum ibv_qp_type type)
{
	return connect_ends(new_end(&near, .type = type), new_end(&far, .type = type, .srq = srq));
}

static struct ibv_srq_attr query_srq(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	CHECK_OK(ibv_query_srq(srq, &attr));
	return attr;
}

static int modify(struct ibv_srq *srq, int mask, u32 value)
{
	struct ibv_srq_attr attr = { .max_wr = value, .srq_limit = value };

	return ibv_modify_srq(srq, &attr, mask);
}

static void post_receives(struct end *e, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++)
		receive(e->peer, i * SLOT, SLOT);
}

static void send_messages(struct end *e, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++) {
		fill(e->buf, SLOT, i);
		run(e, work(e, IBV_WR_SEND, 0, SLOT), IBV_WC_SUCCESS);
		expect(e->peer->rcq, i * SLOT, IBV_WC_SUCCESS);
		check_filled(e->peer->buf + i * SLOT, SLOT, i);
	}
}

TEST(shared_by_all_services)
{
	struct ibv_srq *srq = new_srq(&far, 2);
	struct end *ends[] = {
		pair_on(srq, IBV_QPT_RC), pair_on(srq, IBV_QPT_UC), pair_on(srq, IBV_QPT_UD),
	};
	struct ibv_recv_wr wr = {}, *bad;

	for (u32 i = 0; i < 12; i++)
		exchange(ends[i % ARRAY_SIZE(ends)], MTU - i);
	CHECK_FAILS(ibv_post_recv(ends[0]->peer->qp, &wr, &bad), EINVAL);
	CHECK_FAILS(ibv_destroy_srq(srq), EBUSY);
	for (u32 i = 0; i < ARRAY_SIZE(ends); i++)
		close_end(ends[i]->peer);
	CHECK_OK(ibv_destroy_srq(srq));
}

TEST(limit)
{
	struct ibv_srq *srq = new_srq(&far, 8);
	struct end *e = pair_on(srq, IBV_QPT_RC);

	post_receives(e, 0, 8);
	CHECK_FAILS(modify(srq, IBV_SRQ_LIMIT, query_srq(srq).max_wr + 1), EINVAL);
	CHECK_OK(modify(srq, IBV_SRQ_LIMIT, 5));
	send_messages(e, 0, 3);
	expect_no_event(&far);
	CHECK_EQ(query_srq(srq).srq_limit, 5);

	send_messages(e, 3, 4);
	expect_event(&far, IBV_EVENT_SRQ_LIMIT_REACHED, srq);
	CHECK_EQ(query_srq(srq).srq_limit, 0);
	send_messages(e, 4, 8);
	expect_no_event(&far);
}

/* The receives stay for the other QPs. */
TEST(last_wqe)
{
	struct ibv_srq *srq = new_srq(&far, 8);
	struct end *e = pair_on(srq, IBV_QPT_RC), *failing = pair_on(srq, IBV_QPT_RC)->peer;

	post_receives(e, 0, 4);
	move(failing, IBV_QPS_ERR);
	expect_event(&far, IBV_EVENT_QP_LAST_WQE_REACHED, failing->qp);
	expect_none(failing->rcq);
	send_messages(e, 0, 4);
	expect_no_event(&far);
}

TEST(resize)
{
	struct ibv_srq *srq = new_srq(&far, 8);
	struct end *e = pair_on(srq, IBV_QPT_RC);
	u64 pinned = pinned_bytes();

	CHECK(limits().device_cap_flags & IBV_DEVICE_SRQ_RESIZE);
	post_receives(e, 0, 5);
	send_messages(e, 0, 5);
	post_receives(e, 5, 13);
	CHECK_FAILS(try_receive(e->peer, 0, SLOT), ENOMEM);

	CHECK_OK(modify(srq, IBV_SRQ_MAX_WR, 200));
	CHECK(query_srq(srq).max_wr >= 200);
	post_receives(e, 13, 40);
	CHECK_FAILS(modify(srq, IBV_SRQ_MAX_WR, 8), EINVAL);
	CHECK_FAILS(modify(srq, IBV_SRQ_MAX_WR, limits().max_srq_wr + 1), EINVAL);
	send_messages(e, 5, 35);

	CHECK_OK(modify(srq, IBV_SRQ_MAX_WR, 8));
	post_receives(e, 40, 43);
	send_messages(e, 35, 43);
	CHECK_EQ(pinned_bytes(), pinned);
}

TEST(size_and_limit_in_one_call)
{
	struct ibv_srq_attr small = { .max_wr = 16, .srq_limit = 8 };
	struct ibv_srq_attr large = { .max_wr = 64, .srq_limit = 32 };
	int both = IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT;
	struct ibv_srq *srq = new_srq(&far, 16);

	CHECK_OK(ibv_modify_srq(srq, &large, both));
	CHECK_EQ(query_srq(srq).srq_limit, 32);
	CHECK_OK(ibv_modify_srq(srq, &small, both));
	CHECK(query_srq(srq).max_wr == 16 && query_srq(srq).srq_limit == 8);

	/* The new ring cannot be pinned. */
	if (!geteuid())
		return;
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) {}));
	CHECK_FAILS(ibv_modify_srq(srq, &large, both), EPERM);
	CHECK(query_srq(srq).max_wr == 16 && query_srq(srq).srq_limit == 8);
}

TEST(resize_in_traffic)
{
	struct ibv_srq *srq = new_srq(&far, 16);
	struct end *e = pair_on(srq, IBV_QPT_RC);

	for (u32 round = 0; round < 20; round++) {
		post_receives(e, round, round + 12);
		for (u32 i = 0; i < 12; i++) {
			post(e, work(e, IBV_WR_SEND, 0, SLOT));
			if (i % 4 == 1)
				CHECK_OK(modify(srq, IBV_SRQ_MAX_WR, 16 << (round + i) % 3));
		}
		for (u32 i = 0; i < 12; i++) {
			expect(e->peer->rcq, (round + i) * SLOT, IBV_WC_SUCCESS);
			expect_successes(e->scq, 1);
		}
	}
}

/* Completions that go with their QP must not use the SRQ up. */
TEST(destroyed_qp_returns_its_slots)
{
	struct ibv_srq *srq = new_srq(&far, 4);

	for (u32 round = 0; round < 3; round++) {
		struct end *e = pair_on(srq, IBV_QPT_RC);

		post_receives(e, 0, 4);
		for (u32 i = 0; i < 4; i++)
			run(e, work(e, IBV_WR_SEND, 0, SLOT), IBV_WC_SUCCESS);
		close_end(e->peer);
	}
}
