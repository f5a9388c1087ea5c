// SPDX-License-Identifier: GPL-2.0
/* Paged regions. mixed_traffic_with_page_faults has them under eviction. */
#include "test.h"

#define LEN		(3 * 4096)
#define READABLE	WEIR_ENTRY_PRESENT
#define WRITABLE	(WEIR_ENTRY_PRESENT | WEIR_ENTRY_WRITABLE)

static struct buffer *paged(struct drv_dev *dev, u32 len)
{
	return buffer_on_demand(dev, len, FULL_ACCESS | WEIR_ACCESS_MW_BIND);
}

/* Nothing goes while the page is missing, and the answer is not waited out. */
static void check_send_waits(struct drv_qp *from, struct drv_qp *to, struct drv_wr wr)
{
	u64 answered;

	post_recv(to, buffer_dma(to->dev, 4096));
	post(from, wr);
	sim_run(10 * MSEC);
	CHECK_EQ(both_counters(WEIR_CNT_TX_PACKETS), 0);
	CHECK_EQ(both_counters(WEIR_CNT_PAGE_FAULTS), 1);

	answered = now_ns();
	CHECK_EQ(pager_serve(), 1);
	expect_send(from, WEIR_WC_SUCCESS);
	expect_recv(to, WEIR_WC_SUCCESS);
	CHECK(now_ns() - answered < MSEC);
}

RC_AND_UC_TEST(a_send_waits_for_its_page)
{
	struct pair p = pair_create();

	check_send_waits(p.a, p.b, wr_send(paged(dev_a, 3000)));
}

TEST(a_datagram_waits_for_its_page)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(dev_b, WEIR_QPT_UD);

	check_send_waits(a, b, wr_datagram(paged(dev_a, 100), HOST_B, b->number));
}

TEST(a_fault_stalls_no_other_qp)
{
	struct pair stalled = pair_create(), other = pair_create();
	struct buffer *from = paged(dev_a, LEN), *to = paged(dev_b, LEN);

	post(stalled.a, wr_rdma(WEIR_OP_WRITE, paged(dev_a, LEN), to));
	post(stalled.b, wr_rdma(WEIR_OP_READ, to, paged(dev_a, LEN)));
	settle();
	pager_map(from, READABLE);
	pager_map(to, WRITABLE);
	run_rdma(other.a, WEIR_OP_WRITE, from, to);
	CHECK_EQ(both_counters(WEIR_CNT_PAGE_FAULTS), 2);
}

/* The RNR NAK asks for 655 ms. */
TEST(the_answer_to_a_fault_ends_the_peers_wait)
{
	struct buffer *from = buffer_dma(dev_a, 100), *to = paged(dev_b, 100);
	u64 start = now_ns();
	struct pair p;

	fast_paths(FAST_ADAPTIVE, true);
	config.min_rnr_timer = 0;
	p = pair_create();
	post(p.a, wr_rdma(WEIR_OP_WRITE, from, to));
	pager_run();
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(now_ns() - start < 5 * MSEC);
	CHECK(buffer_holds(to, buffer_bytes(from)));
}

TEST(faults_ask_for_ever_more)
{
	struct buffer *from = paged(dev_a, 3 << 20), *to = buffer_mr(dev_b, from->len, FULL_ACCESS);
	struct pair p = pair_create();

	post(p.a, wr_rdma(WEIR_OP_WRITE, from, to));
	while (drv_ring_dev_index(&p.a->sq) != p.a->sq.index)
		pager_run();
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(to, buffer_bytes(from)));
	CHECK(both_counters(WEIR_CNT_PAGE_FAULTS) <= 8);
}

static const struct hole {
	const char *name;
	u8 opcode;
	bool remote;
	u8 forbidden;
} holes[] = {
	{ "write_from", WEIR_OP_WRITE, false, WRITABLE },
	{ "write_to", WEIR_OP_WRITE, true, WRITABLE },
	{ "write_to_read_only", WEIR_OP_WRITE, true, WEIR_ENTRY_WRITABLE },
	{ "read_from", WEIR_OP_READ, true, WRITABLE },
	{ "read_to_read_only", WEIR_OP_READ, false, WEIR_ENTRY_WRITABLE },
};

TABLE_TEST(a_page_that_is_refused_fails_the_request, holes)
{
	struct pair p = pair_between(dev_a, rnd_chance(500) ? dev_a : dev_b);
	struct buffer *local = paged(dev_a, 16 * LEN), *remote = paged(p.b->dev, 16 * LEN);
	struct buffer *holed = row->remote ? remote : local;
	struct weir_cqe cqe;

	pager_forbid(holed, rnd_range(0, holed->nr_pages - 1), row->forbidden);
	pager_map(holed, READABLE);
	post(p.a, wr_rdma(row->opcode, local, remote));
	while (drv_qp_state(p.a) != WEIR_QPS_ERR)
		pager_run();
	cqe = expect_send(p.a, row->remote ? WEIR_WC_REMOTE_ACCESS : WEIR_WC_LOCAL_PROTECTION);
	CHECK_EQ((row->remote ? p.b : p.a)->sq.record->reason.cause,
		 row->remote ? WEIR_CAUSE_RKEY_MEMORY : cqe_cause(&cqe));
	CHECK(row->remote || cqe_cause(&cqe) == WEIR_CAUSE_LKEY_MEMORY);
	CHECK(both_counters(WEIR_CNT_PAGE_FAULTS_FAILED));
}

TEST(an_answer_from_before_a_reset_does_nothing)
{
	struct buffer *first = paged(dev_a, 1), *second = paged(dev_a, 1);
	struct pair p = pair_create();
	struct weir_cmd late = { .number = cpu_to_le32(p.a->number) };

	post(p.a, wr_send(first));
	settle();
	late.page_fault = drv_query(dev_a, WEIR_CMD_QUERY_PAGE_FAULTS, p.a->number)->page_faults[0];
	late.page_fault.flags |= cpu_to_le32(WEIR_PAGE_FAULT_FAILED);
	pair_reconnect(p);
	post_recv(p.b, buffer_dma(dev_b, 1));
	post(p.a, wr_send(second));
	settle();
	CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_RESUME_QP, &late), WEIR_CMD_OK);
	pager_run();
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK_EQ(both_counters(WEIR_CNT_PAGE_FAULTS_FAILED), 0);
}

TEST(a_window_faults_in_its_region)
{
	struct buffer *region = paged(dev_b, LEN), *from = buffer_dma(dev_a, LEN);
	struct pair p = pair_create();
	struct buffer *window = window_bind(p.b, WEIR_MR_WINDOW_2, region, RW);

	sim_faults.trylock = 100;
	post(p.a, wr_rdma(WEIR_OP_WRITE, from, window));
	while (drv_ring_dev_index(&p.a->sq) != p.a->sq.index)
		pager_run();
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(region, buffer_bytes(from)));
}

/* The message is lost and counted, and its receive serves the next. */
TEST(uc_loses_a_message_that_meets_a_fault)
{
	struct drv_wr wr = wr_send(buffer_dma(dev_a, 8));
	struct pair p;

	config.type = WEIR_QPT_UC;
	p = pair_create();
	post_recv(p.b, paged(dev_b, 8));
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	pager_run();
	expect_no_completion(p.b);
	CHECK_EQ(both_counters(WEIR_CNT_RX_NO_RECEIVE), 1);

	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	expect_recv(p.b, WEIR_WC_SUCCESS);
}

TEST(datagrams_wait_in_order_for_a_page)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(dev_b, WEIR_QPT_UD);
	struct buffer *from[6], *to[ARRAY_SIZE(from)];

	for (u32 i = 0; i < ARRAY_SIZE(from); i++) {
		from[i] = buffer_dma(dev_a, 100 + i);
		to[i] = (i % 2 ? buffer_mr : buffer_on_demand)(dev_b, 200, FULL_ACCESS);
		post_recv(b, to[i]);
		run_wr(a, wr_datagram(from[i], HOST_B, b->number), WEIR_WC_SUCCESS);
		settle();
	}
	expect_no_completion(b);
	pager_run();
	for (u32 i = 0; i < ARRAY_SIZE(from); i++) {
		CHECK_EQ(le32_to_cpu(expect_recv(b, WEIR_WC_SUCCESS).length),
			 WEIR_GRH_SIZE + from[i]->len);
		CHECK(!memcmp(buffer_bytes(to[i]) + WEIR_GRH_SIZE, buffer_bytes(from[i]), 100));
	}
}

SEEDED_TEST(waiting_datagrams_are_bounded_and_end_with_their_qp, 1)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(dev_b, WEIR_QPT_UD);
	struct buffer *to = buffer_on_demand(dev_b, 200, FULL_ACCESS);

	pager_forbid(to, 0, WRITABLE);
	post_recv(b, to);
	for (u32 i = 0; i < 520; i++)
		run_wr(a, wr_datagram(NULL, HOST_B, b->number), WEIR_WC_SUCCESS);
	settle();
	CHECK_EQ(both_counters(WEIR_CNT_RX_NO_RECEIVE), 8);
	pager_run();
	expect_recv(b, WEIR_WC_LOCAL_PROTECTION);
	CHECK_EQ(both_counters(WEIR_CNT_RX_BAD_QP_STATE), 511);
}

TEST(bad_page_tables_are_refused)
{
	const struct weir_mr_init bad[] = {
		{ .levels = 0, .page_shift = 12 },
		{ .levels = WEIR_MAX_TABLE_LEVELS + 1, .page_shift = 12 },
		{ .levels = 1, .page_shift = 11 },
		{ .levels = 1, .page_shift = 12, .chain = cpu_to_le64(8) },
		{ .levels = 1, .page_shift = 12, .iova = cpu_to_le64(1),
		  .length = cpu_to_le64(2 << 20) },
		{ .levels = 6, .page_shift = 12, .iova = cpu_to_le64(1),
		  .length = cpu_to_le64(~0ULL) },
	};

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++) {
		struct weir_cmd cmd = { .mr = bad[i] };

		cmd.mr.type = WEIR_MR_PAGED;
		CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_BAD_PARAM);
	}
}
