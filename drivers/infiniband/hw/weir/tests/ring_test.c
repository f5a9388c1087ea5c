// SPDX-License-Identifier: GPL-2.0
/* The driver's side of the rings, and of the page lists that descriptors name. */
#include "../weir_ib.h"
#include "fake.h"

#define RING_DEPTH	4

static struct wt_end *ring_small(struct kunit *test)
{
	return fake_end(test->priv, &(struct wt_opts) {
		.cap = { .max_send_wr = RING_DEPTH, .max_recv_wr = RING_DEPTH },
	});
}

static u32 ring_host_index(const struct fake_ring *ring)
{
	return le32_to_cpu(ring->record->host_index);
}

static bool ring_phase(const struct fake_ring *ring, u32 index)
{
	return *(u8 *)fake_entry(ring, index) & 1;
}

/* Pass @count requests through each queue, from index @first on. */
static void ring_cycle(struct wt_end *end, u32 first, u32 count)
{
	struct fake_object *qp = fake_qp(end);
	struct kunit *test = end->test;
	u32 i;

	for (i = first; i != first + count; i++) {
		wt_send(end, i, wt_sge(end, 0, 0), 0);
		wt_recv(end, ~(u64)i, wt_sge(end, 0, 0));
		KUNIT_ASSERT_EQ(test, ring_host_index(&qp->sq), i + 1);
		KUNIT_ASSERT_EQ(test, ring_host_index(&qp->rq), i + 1);
		KUNIT_ASSERT_EQ(test, ring_phase(&qp->sq, i), !(i / RING_DEPTH % 2));
		KUNIT_ASSERT_EQ(test, ring_phase(&qp->rq, i), !(i / RING_DEPTH % 2));
		KUNIT_ASSERT_EQ(test, ib_poll_cq(end->cq, 1, &end->wc), 0);

		fake_complete(end, i, 0);
		fake_complete(end, i, WEIR_CQE_RECV);
		wt_done(end, i);
		wt_done(end, ~(u64)i);
		KUNIT_ASSERT_EQ(test, ring_host_index(&fake_cq(end)->cq), fake_cq(end)->cq.index);
	}
}

static void ring_phase_flips_each_pass(struct kunit *test)
{
	ring_cycle(ring_small(test), 0, 5 * RING_DEPTH);
}

/* Make it as if all rings had come this far, an even number of passes. */
static void ring_skip_to(struct wt_end *end, u32 index)
{
	struct weir_ib_qp *qp = to_weir_qp(end->qp);

	qp->sq.head = index;
	qp->sq.tail = index;
	qp->sq.released = index;
	qp->rq.head = index;
	qp->rq.tail = index;
	to_weir_cq(end->cq)->index = index;
	fake_cq(end)->cq.index = index;
	fake_cq(end)->cq.record->host_index = cpu_to_le32(index);
}

/* A completion has only the low 16 bits of an index. */
static void ring_indices_wrap(struct kunit *test)
{
	static const u32 starts[] = { 0xfff0, 0x7ffffff0, 0xfffffff0 };
	int i;

	for (i = 0; i < ARRAY_SIZE(starts); i++) {
		struct wt_end *end = ring_small(test);

		ring_skip_to(end, starts[i]);
		ring_cycle(end, starts[i], 40);
	}
}

/* Both rings have 1024 pages, which takes a chain of three links. */
static void ring_spans_a_chain_of_pages(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct wt_end *end = fake_end(fake, &(struct wt_opts) {
		.cq = wt_cq(test, fake->dev, SZ_128K, NULL),
		.cap = { .max_send_wr = SZ_8K, .max_send_sge = 16 },
	});
	struct fake_ring *sq = &fake_qp(end)->sq;
	u32 i;

	for (i = 0; i < SZ_128K + 2; i++) {
		const struct weir_send_desc *desc = fake_entry(sq, i);

		wt_inv(end, i, i, 0);
		KUNIT_ASSERT_EQ(test, le32_to_cpu(desc->key), i);
		fake_complete(end, i, 0);
		wt_done(end, i);
	}
}

static void ring_send_queue_fills(struct kunit *test)
{
	struct wt_end *end = ring_small(test);
	struct ib_send_wr *wr = wt_alloc(test, (RING_DEPTH + 1) * sizeof(*wr));
	struct fake_ring *sq = &fake_qp(end)->sq;
	const struct ib_send_wr *bad = &wr[RING_DEPTH];
	int i;

	for (i = 0; i <= RING_DEPTH; i++) {
		wr[i].wr_id = i;
		wr[i].opcode = IB_WR_SEND;
		wr[i].next = i < RING_DEPTH ? &wr[i + 1] : NULL;
	}
	wt_refused_at(end, wr, bad, -ENOMEM);
	KUNIT_EXPECT_EQ(test, ring_host_index(sq), RING_DEPTH);

	/* Only polling frees slots, and then those of unsignalled work too. */
	sq->record->dev_index = cpu_to_le32(3);
	fake_complete(end, 2, 0);
	wt_refused(end, bad, -ENOMEM);
	wt_done(end, 2);
	for (i = 0; i < 3; i++)
		wt_post(end, bad);
	wt_refused(end, bad, -ENOMEM);
}

static void ring_receive_queue_fills(struct kunit *test)
{
	struct wt_end *end = ring_small(test);
	const struct ib_recv_wr wr = {};
	int i;

	for (i = 0; i < RING_DEPTH; i++)
		wt_recv(end, i, wt_sge(end, 0, 0));
	wt_recv_refused(end, &wr, -ENOMEM);
	fake_complete(end, 0, WEIR_CQE_RECV);
	wt_done(end, 0);
	KUNIT_EXPECT_EQ(test, ib_post_recv(end->qp, &wr, NULL), 0);
}

static void ring_doorbell_only_on_request(struct kunit *test)
{
	struct ib_send_wr second = { .opcode = IB_WR_SEND };
	struct ib_send_wr first = { .opcode = IB_WR_SEND, .next = &second };
	struct wt_end *end = fake_end(test->priv, NULL);
	struct fake_object *qp = fake_qp(end);
	struct fake *fake = test->priv;

	wt_post(end, &first);
	wt_recv(end, 0, wt_sge(end, 0, 0));
	KUNIT_EXPECT_EQ(test, fake->doorbells, 0);

	qp->sq.record->need_kick = cpu_to_le32(1);
	wt_post(end, &first);
	wt_recv(end, 0, wt_sge(end, 0, 0));
	KUNIT_EXPECT_EQ(test, fake->doorbells, 1);
	KUNIT_EXPECT_EQ(test, fake->doorbell_offset, 0x1000);
	KUNIT_EXPECT_EQ(test, fake->doorbell_value, qp->number);

	/* What comes before a refused request is posted, and needs its doorbell. */
	second.num_sge = -1;
	wt_refused(end, &second, -EINVAL);
	KUNIT_EXPECT_EQ(test, fake->doorbells, 1);
	KUNIT_EXPECT_EQ(test, ib_post_send(end->qp, &first, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, fake->doorbells, 2);
	KUNIT_EXPECT_EQ(test, ring_host_index(&qp->sq), 5);

	qp->rq.record->need_kick = cpu_to_le32(1);
	wt_recv(end, 0, wt_sge(end, 0, 0));
	KUNIT_EXPECT_EQ(test, fake->doorbells, 3);
}

static void ring_arming_steps_a_counter(struct kunit *test)
{
	struct wt_end *end = ring_small(test);
	struct weir_record *record = fake_cq(end)->cq.record;

	ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP);
	ib_req_notify_cq(end->cq, IB_CQ_SOLICITED | IB_CQ_REPORT_MISSED_EVENTS);
	ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(record->arm_next), 2);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(record->arm_solicited), 1);
}

static void ring_event_queue_wraps(struct kunit *test)
{
	struct fake *fake = test->priv;
	struct fake_ring *eq = &fake->eqs[FAKE_COMP_VECTOR];
	struct wt_end *end = ring_small(test);
	struct fake_object *cq = fake_cq(end);
	u32 pass, i;

	for (pass = 0; pass < 4; pass++) {
		/* All but the first fill it, and so end in mid-ring. */
		for (i = pass ? BIT(eq->log_depth) : 3; i; i--)
			fake_write_eqe(fake, FAKE_COMP_VECTOR, WEIR_EVENT_COMPLETION, cq);
		eq->record->need_kick = cpu_to_le32(pass == 3);
		fake_interrupt(fake, FAKE_COMP_VECTOR);
		KUNIT_EXPECT_EQ(test, atomic_read(&end->events.completions), eq->index);
		KUNIT_EXPECT_EQ(test, ring_host_index(eq), eq->index);
		KUNIT_EXPECT_EQ(test, fake->doorbells, pass == 3);
	}
	KUNIT_EXPECT_EQ(test, fake->doorbell_offset, 0x1004);
	KUNIT_EXPECT_EQ(test, fake->doorbell_value, FAKE_COMP_VECTOR);
}

static const struct ring_purge {
	const char *name;
	/* Whose each entry is: the QP that goes, or the one that stays. */
	const char *entries;
} ring_purges[] = {
	{ "empty", "" }, { "none goes", "sss" }, { "all go", "gggggggg" },
	{ "the oldest", "gsssssss" }, { "the newest", "sssssssg" },
	{ "mixed", "sgsggssg" }, { "not full", "ssgsg" },
};

KUNIT_ARRAY_PARAM_DESC(ring_purges, ring_purges, name);

static void ring_receive(struct wt_end *end, u32 *index)
{
	wt_recv(end, *index, wt_sge(end, 0, 0));
	fake_complete(end, (*index)++, WEIR_CQE_RECV);
}

/* Each round starts at another place in the CQ, by destruction or by RESET. */
static void ring_purge(struct kunit *test)
{
	const struct ring_purge *param = test->param_value;
	struct fake *fake = test->priv;
	const struct wt_opts opts = { .cq = wt_cq(test, fake->dev, 8, NULL) };
	struct wt_end *stays = fake_end(fake, &opts);
	struct fake_ring *cq = &fake_cq(stays)->cq;
	u32 kept = 0, polled = 0, round;

	for (round = 0; round < 16; round++) {
		struct wt_end *goes = fake_end(fake, &opts);
		const char *owner;
		u32 lost = 0;

		while (cq->index % 16 != round) {
			ring_receive(stays, &kept);
			wt_done(stays, polled++);
		}
		for (owner = param->entries; *owner; owner++)
			ring_receive(*owner == 'g' ? goes : stays, *owner == 'g' ? &lost : &kept);

		if (round % 3)
			wt_qp_destroy(test, goes->qp);
		else
			KUNIT_ASSERT_EQ(test, wt_move(goes, IB_QPS_RESET), 0);

		/* The device has the room at once. */
		KUNIT_ASSERT_EQ(test, cq->index - ring_host_index(cq), kept - polled);
		while (kept - polled < 8)
			ring_receive(stays, &kept);
		while (polled != kept)
			wt_done(stays, polled++);
		KUNIT_ASSERT_EQ(test, ib_poll_cq(stays->cq, 1, &stays->wc), 0);
	}
}

/* The list that the REG_MR at @index names. */
static const __le64 *ring_list(struct wt_end *end, u32 index)
{
	const struct weir_send_desc *desc = fake_entry(&fake_qp(end)->sq, index);

	return (void *)(uintptr_t)le64_to_cpu(desc->reg.pages);
}

/* Map page @index of the buffer, and register it with the request at @index. */
static void ring_register(struct wt_end *end, struct ib_mr *mr, u32 index)
{
	wt_map(end, mr, index * SZ_4K, SZ_4K);
	wt_reg(end, index, mr, 0);
}

static bool ring_list_intact(struct wt_end *end, u32 index)
{
	return le64_to_cpup(ring_list(end, index)) == (uintptr_t)end->buf + index * SZ_4K;
}

static void ring_posted_lists_are_never_rewritten(struct kunit *test)
{
	struct wt_end *end = fake_end(test->priv, NULL);
	struct ib_mr *mr = wt_mr(end, 1);
	u32 i;

	for (i = 0; i < 8; i++)
		ring_register(end, mr, i);
	wt_reg(end, 8, mr, 0);
	KUNIT_EXPECT_PTR_EQ(test, ring_list(end, 8), ring_list(end, 7));

	/* An index that is out of range frees nothing. */
	fake_qp(end)->sq.record->dev_index = cpu_to_le32(1000);
	ring_register(end, mr, 9);
	wt_map(end, mr, SZ_128K, SZ_4K);
	wt_mr_destroy(test, mr);
	for (i = 0; i < 10; i++)
		KUNIT_EXPECT_TRUE_MSG(test, i == 8 || ring_list_intact(end, i), "list %u", i);
}

/* Whether it learns from a completion or from the index, two lists are enough. */
static void ring_finished_lists_are_reused(struct kunit *test)
{
	int polls;
	u32 i;

	for (polls = 0; polls < 2; polls++) {
		struct wt_end *end = fake_end(test->priv, NULL);
		struct ib_mr *mr = wt_mr(end, 1);

		ring_register(end, mr, 0);
		for (i = 1; i < 8; i++) {
			fake_qp(end)->sq.record->dev_index = cpu_to_le32(polls ? 0 : i);
			ring_register(end, mr, i);
			KUNIT_EXPECT_PTR_NE(test, ring_list(end, i), ring_list(end, i - 1));
			KUNIT_EXPECT_PTR_EQ(test, ring_list(end, i), ring_list(end, i % 2));
			if (polls) {
				fake_complete(end, i - 1, 0);
				wt_done(end, i - 1);
			}
		}
	}
}

/*
 * Another CPU may poll between a post's look at the device's index and its use of
 * a slot. The slot then has a new list by the time that index covers the old one.
 */
static void ring_late_index_spares_a_reused_slot(struct kunit *test)
{
	struct wt_end *end = ring_small(test);
	struct ib_mr *mr = wt_mr(end, 1);
	u32 i;

	for (i = 0; i < RING_DEPTH; i++)
		wt_send(end, i, wt_sge(end, 0, 0), 0);
	fake_complete(end, RING_DEPTH - 1, 0);
	wt_done(end, RING_DEPTH - 1);
	ring_register(end, mr, RING_DEPTH);

	fake_qp(end)->sq.record->dev_index = cpu_to_le32(RING_DEPTH);
	wt_send(end, 0, wt_sge(end, 0, 0), 0);
	wt_map(end, mr, 0, SZ_4K);
	KUNIT_EXPECT_TRUE(test, ring_list_intact(end, RING_DEPTH));
}

static void ring_reset_gives_lists_back(struct kunit *test)
{
	struct wt_end *end = ring_small(test);
	struct ib_mr *mr = wt_mr(end, 1);
	const __le64 *list;

	ring_register(end, mr, 0);
	list = ring_list(end, 0);
	wt_recv(end, 0, wt_sge(end, 0, 0));
	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_RESET), 0);
	KUNIT_EXPECT_EQ(test, ring_host_index(&fake_qp(end)->sq), 0);
	KUNIT_EXPECT_EQ(test, ring_host_index(&fake_qp(end)->rq), 0);

	wt_start(end, IB_QPS_RTS);
	ring_register(end, mr, 0);
	KUNIT_EXPECT_PTR_EQ(test, ring_list(end, 0), list);
}

static struct kunit_case ring_cases[] = {
	KUNIT_CASE(ring_phase_flips_each_pass),
	KUNIT_CASE(ring_indices_wrap),
	KUNIT_CASE(ring_spans_a_chain_of_pages),
	KUNIT_CASE(ring_send_queue_fills),
	KUNIT_CASE(ring_receive_queue_fills),
	KUNIT_CASE(ring_doorbell_only_on_request),
	KUNIT_CASE(ring_arming_steps_a_counter),
	KUNIT_CASE(ring_event_queue_wraps),
	KUNIT_CASE_PARAM(ring_purge, ring_purges_gen_params),
	KUNIT_CASE(ring_posted_lists_are_never_rewritten),
	KUNIT_CASE(ring_finished_lists_are_reused),
	KUNIT_CASE(ring_late_index_spares_a_reused_slot),
	KUNIT_CASE(ring_reset_gives_lists_back),
	{}
};

kunit_test_suite(WT_SUITE("weir_ring", ring_cases, .init = fake_test_init));
