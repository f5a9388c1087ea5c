// SPDX-License-Identifier: GPL-2.0
/* Faults on request, a port that is down, and a capture. */
#include "test.h"

#define MESSAGES	24
#define LONG_MESSAGE	(100 * 1024)

struct fault {
	u32 owner;
	enum weir_fault_type type;
	u64 value, after, count, seed;
	u32 percent;
};

#define FAULT(what, ...)	((struct fault) { .type = WEIR_FAULT_##what, __VA_ARGS__ })

static u32 try_add(struct fault f)
{
	const struct weir_cmd cmd = {
		.number = cpu_to_le32(f.owner),
		.fault.type = cpu_to_le32(f.type),
		.fault.value = cpu_to_le64(f.value),
		.fault.after = cpu_to_le64(f.after),
		.fault.count = cpu_to_le64(f.count),
		.fault.seed = cpu_to_le64(f.seed),
		.fault.chance = cpu_to_le32((f.percent ?: 100) * (WEIR_FAULT_CERTAIN / 100)),
	};

	return drv_cmd(dev_a, WEIR_CMD_ADD_FAULT, &cmd);
}

/* @qp gets all faults of that owner. */
static void inject(struct drv_qp *qp, struct fault f)
{
	const struct weir_cmd cmd = {
		.number = cpu_to_le32(qp->number),
		.selection = cpu_to_le32(f.owner ? WEIR_SELECT_OWNERS : WEIR_SELECT_KERNELS),
	};

	CHECK_EQ(try_add(f), WEIR_CMD_OK);
	CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_SELECT_FAULTS, &cmd), WEIR_CMD_OK);
}

static void clear(u32 owner)
{
	drv_query(dev_a, WEIR_CMD_CLEAR_FAULTS, owner);
}

static u64 hits(u32 owner)
{
	return le64_to_cpu(drv_query(dev_a, WEIR_CMD_QUERY_FAULT, owner)->fault.hits);
}

static u32 try_run(u32 owner, const struct drv_qp *qp)
{
	const struct weir_cmd cmd = {
		.number = cpu_to_le32(owner),
		.which.qp = cpu_to_le32(qp ? qp->number : 0),
	};

	return drv_cmd(dev_a, WEIR_CMD_RUN_FAULT, &cmd);
}

/* To the same device, or to the other. */
static struct drv_dev *any_dev(void)
{
	return rnd_chance(500) ? dev_a : dev_b;
}

static void check_write(struct pair p, u32 len)
{
	struct buffer *from = buffer_dma(dev_a, len), *to = buffer_mr(p.b->dev, len, FULL_ACCESS);

	run_rdma(p.a, WEIR_OP_WRITE, from, to);
}

/* Send numbered datagrams, and return the numbers that arrive, as letters. */
static char *datagrams(struct fault f)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(any_dev(), WEIR_QPT_UD);
	struct drv_wr wr = wr_datagram(buffer_dma(dev_a, 9), b->dev->address, b->number);
	char *arrived = sim_zalloc(MESSAGES + 1), *next = arrived;
	struct weir_cqe cqe;

	inject(a, f);
	wr.opcode = WEIR_OP_SEND_IMM;
	for (u32 i = 0; i < MESSAGES; i++)
		post_recv(b, buffer_dma(b->dev, 100));
	for (u32 i = 0; i < MESSAGES / 2; i++) {
		wr.desc.imm = cpu_to_be32('a' + i);
		drv_write_send(a, &wr);
	}
	drv_wq_publish(a, &a->sq);
	expect_sends(a, 0, MESSAGES / 2);
	sim_run_until_idle();
	while (drv_cq_poll(b->recv_cq, &cqe))
		*next++ = be32_to_cpu(cqe.imm);
	clear(f.owner);
	return arrived;
}

static void expect_datagrams(struct fault f, const char *expected)
{
	char *arrived = datagrams(f);

	if (strcmp(arrived, expected))
		FAIL("'%s' arrived, not '%s'", arrived, expected);
}

SEEDED_TEST(each_fault_of_packets_does_what_it_says, 8)
{
	expect_datagrams(FAULT(DROP, .after = 2, .count = 3), "abfghijkl");
	expect_datagrams(FAULT(DUPLICATE, .after = 11), "abcdefghijkll");
	expect_datagrams(FAULT(DUPLICATE, .after = 1, .count = 1), "abbcdefghijkl");
	expect_datagrams(FAULT(REORDER, .count = 1), "bcdefghijkla");
	expect_datagrams(FAULT(REORDER), "bdfhjlacegik");
	expect_datagrams(FAULT(DELAY, .value = SEC, .count = 4), "efghijklabcd");
	expect_datagrams(FAULT(CORRUPT, .after = 1, .seed = rnd_range(0, ~0U)), "a");
	CHECK_EQ(both_counters(WEIR_CNT_RX_BAD_ICRC), 11);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_FAULTS), 3 + 1 + 1 + 1 + 6 + 4 + 11);
}

TEST(a_seed_makes_a_run_repeat)
{
	char *first = datagrams(FAULT(DROP, .percent = 50, .seed = 1));

	expect_datagrams(FAULT(DROP, .percent = 50, .seed = 1), first);
	CHECK(strcmp(datagrams(FAULT(DROP, .percent = 50, .seed = 2)), first));
}

SEEDED_TEST(a_chance_is_met, 1)
{
	CHECK_EQ(try_add(FAULT(NO_MEMORY, .percent = 10)), WEIR_CMD_OK);
	for (u32 i = 0; i < 10000; i++)
		CHECK_EQ(try_run(0, NULL), WEIR_CMD_OK);
	CHECK(hits(0) > 900 && hits(0) < 1100);
}

PROPERTY_TEST(rc_delivers_through_all_faults_of_packets, 12)
{
	struct pair p = pair_between(dev_a, any_dev());
	struct buffer *from = buffer_mr(p.b->dev, LONG_MESSAGE, FULL_ACCESS);
	struct buffer *to = buffer_dma(dev_a, LONG_MESSAGE);
	struct fault f = { .percent = 3 };

	for (f.type = WEIR_FAULT_DROP; f.type <= WEIR_FAULT_DELAY; f.type++) {
		f.value = f.type == WEIR_FAULT_DELAY ? rnd_range(1, 5 * MSEC) : 0;
		f.seed = rnd_range(0, ~0U);
		inject(p.a, f);
	}
	if (p.b->dev == dev_a)
		inject(p.b, FAULT(DUPLICATE, .percent = 1));
	for (u32 i = 0; i < 8; i++)
		check_write(p, LONG_MESSAGE);
	run_rdma(p.a, WEIR_OP_READ, to, from);
	CHECK(hits(0));
	CHECK(both_counters(WEIR_CNT_RX_BAD_ICRC));
}

TEST(a_delayed_ack_outlives_its_qp)
{
	struct pair p = pair_between(any_dev(), dev_a);
	u64 start = now_ns();

	inject(p.b, FAULT(DELAY, .value = 20 * MSEC));
	post_recv(p.b, NULL);
	post(p.a, wr_send(NULL));
	expect_recv(p.b, WEIR_WC_SUCCESS);
	qp_destroy(p.b);
	clear(0);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(now_ns() - start >= 20 * MSEC);
}

/* The end of the test finds any that a reset has not freed. */
SEEDED_TEST(delayed_packets_are_bounded, 1)
{
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	inject(qp, FAULT(DELAY, .value = WEIR_MAX_DELAY_NS));
	for (u32 i = 0; i < 8200; i++)
		run_wr(qp, wr_datagram(NULL, HOST_B, 9), WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_QUEUE_FULL), 8);
}

/* The ninth user finds no share, until the packets of another have gone. */
SEEDED_TEST(each_user_has_a_share_of_the_delayed_packets, 1)
{
	struct drv_wr wr = wr_datagram(NULL, HOST_B, 9);
	struct drv_qp *qp;

	for (config.user = 1; config.user <= 9; config.user++) {
		config.owner = config.user;
		qp = ud_create(dev_a, WEIR_QPT_UD);
		inject(qp, FAULT(DELAY, .owner = config.owner, .value = WEIR_MAX_DELAY_NS));
		for (u32 i = 0; i < (config.user == 1 ? 1030 : 1); i++)
			run_wr(qp, wr, WEIR_WC_SUCCESS);
		CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_QUEUE_FULL), 6 + (config.user == 9));
	}
	sim_run(WEIR_MAX_DELAY_NS);
	run_wr(qp, wr, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_QUEUE_FULL), 7);
}

TEST(a_delayed_packet_does_not_pass_for_a_later_peers)
{
	struct drv_qp *stranger = qp_create(dev_a, WEIR_QPT_UC);
	struct pair p = { qp_create(dev_a, WEIR_QPT_UC), qp_create(dev_a, WEIR_QPT_UC) };

	qp_bring_up(stranger, WEIR_QPS_RTS, HOST_A, p.b->number);
	inject(stranger, FAULT(DELAY, .value = SEC));
	run_wr(stranger, wr_send(NULL), WEIR_WC_SUCCESS);
	pair_connect(p);
	post_recv(p.b, NULL);
	sim_run_until_idle();
	expect_no_completion(p.b);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_SOURCE), 1);
}

TEST(a_delayed_packet_does_not_leave_by_another_interface)
{
	struct weir_gid_attr other = gid_attr(dev_a, config.gid_index);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	inject(qp, FAULT(DELAY, .value = SEC));
	run_wr(qp, wr_datagram(NULL, HOST_PEER, PEER_QP), WEIR_WC_SUCCESS);
	gid_clear(dev_a, config.gid_index);
	other.interface = cpu_to_le64(1);
	gid_set(dev_a, config.gid_index, other);
	sim_run_until_idle();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_NO_ADDRESS), 1);
}

RC_AND_UC_TEST(a_send_gets_each_status)
{
	for (u32 status = WEIR_WC_FLUSHED; status < WEIR_NR_WC_STATUSES; status++) {
		struct buffer *to = buffer_mr(dev_b, 8, FULL_ACCESS);
		struct pair p = pair_create();
		u8 *before = buffer_bytes(to);
		struct weir_cqe cqe;

		inject(p.a, FAULT(SEND_STATUS, .value = status, .after = 1));
		post(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
		post(p.a, unsignalled(wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 8), to)));
		post(p.a, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
		expect_send(p.a, WEIR_WC_SUCCESS);
		cqe = expect_send(p.a, status);
		CHECK_EQ(cqe_cause(&cqe), WEIR_CAUSE_INJECTED);
		expect_send(p.a, WEIR_WC_FLUSHED);
		CHECK_EQ(drv_qp_state(p.a),
			 config.type == WEIR_QPT_RC ? WEIR_QPS_ERR : WEIR_QPS_SQE);
		settle();
		CHECK(buffer_holds(to, before));
		clear(0);
	}
}

TEST(a_held_wait_is_one_occasion)
{
	struct drv_qp *qp = cross_create(), *source = cross_create();

	inject(qp, FAULT(SEND_STATUS, .value = WEIR_WC_GENERAL, .after = 1));
	post(qp, wr_wait(source->send_cq, 1));
	settle();
	add_cqes(source, 1);
	expect_send(qp, WEIR_WC_SUCCESS);
	run_wr(qp, wr_nothing(qp), WEIR_WC_GENERAL);
}

TEST(a_receive_gets_its_status_and_the_peer_a_nak)
{
	struct pair p = pair_between(any_dev(), dev_a);

	inject(p.b, FAULT(RECV_STATUS, .value = WEIR_WC_LOCAL_LENGTH));
	post_recv(p.b, NULL);
	run_wr(p.a, wr_send(NULL), WEIR_WC_REMOTE_INVALID);
	expect_recv(p.b, WEIR_WC_LOCAL_LENGTH);
	CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_ERR);
}

TEST(a_receive_that_waits_for_its_page_is_one_occasion)
{
	struct pair p = pair_between(dev_b, dev_a);

	inject(p.b, FAULT(RECV_STATUS, .value = WEIR_WC_LOCAL_LENGTH, .after = 1));
	post_recv(p.b, buffer_on_demand(dev_a, 8, FULL_ACCESS));
	post_recv(p.b, NULL);
	post(p.a, wr_send(buffer_dma(dev_b, 8)));
	pager_run();
	expect_send(p.a, WEIR_WC_SUCCESS);
	expect_recv(p.b, WEIR_WC_SUCCESS);
	run_wr(p.a, wr_send(NULL), WEIR_WC_REMOTE_INVALID);
}

TEST(rnr_hides_a_receive_for_so_many_tries)
{
	struct pair p;

	config.rnr_retry = 3;
	p = pair_between(any_dev(), dev_a);
	inject(p.b, FAULT(RNR, .count = 3));
	run_send(p.a, NULL, p.b, NULL);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RNR_NAKS_SENT), 3);
	inject(p.b, FAULT(RNR));
	post_recv(p.b, NULL);
	run_wr(p.a, wr_send(NULL), WEIR_WC_RNR_EXCEEDED);
}

TEST(a_qp_fails_at_once_or_at_a_request)
{
	struct pair p = pair_create(), later = pair_create();

	inject(later.a, FAULT(QP_FATAL, .after = 1));
	check_write(later, 1);
	run_wr(later.a, wr_send(NULL), WEIR_WC_FLUSHED);
	expect_qp_event(later.a, WEIR_EVENT_QP_FATAL);

	post_recv(p.a, NULL);
	CHECK_EQ(try_run(0, p.a), WEIR_CMD_OK);
	expect_qp_event(p.a, WEIR_EVENT_QP_FATAL);
	expect_recv(p.a, WEIR_WC_FLUSHED);
	CHECK_EQ(p.a->sq.record->reason.cause, WEIR_CAUSE_INJECTED);
	CHECK_EQ(try_run(0, p.a), WEIR_CMD_OK);
	CHECK_EQ(hits(0), 2);
}

TEST(only_a_process_loses_its_cq_to_an_overrun)
{
	for (config.owner = 0; config.owner < 2; config.owner++) {
		struct drv_qp *qp = loop_create(0);

		inject(qp, FAULT(CQ_OVERRUN, .owner = config.owner));
		post(qp, wr_send(NULL));
		expect_overrun(qp->send_cq);
		expect_qp_event(qp, WEIR_EVENT_QP_FATAL);
		if (config.owner)
			expect_no_completion(qp);
		else
			expect_send(qp, WEIR_WC_FLUSHED);
	}
}

/* Nothing goes out, comes in, or loops back, by packets or by the direct path. */
static void check_carries_nothing(void)
{
	struct pair pairs[] = {
		pair_create(), pair_between(dev_b, dev_a), pair_between(dev_a, dev_a)
	};

	CHECK(!drv_query(dev_a, WEIR_CMD_QUERY_PORT, 0)->port.up);
	for (u32 i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct buffer *to = buffer_mr(pairs[i].b->dev, LONG_MESSAGE, FULL_ACCESS);
		struct buffer *from = buffer_dma(pairs[i].a->dev, LONG_MESSAGE);
		u8 *before = buffer_bytes(to);

		run_wr(pairs[i].a, wr_rdma(WEIR_OP_WRITE, from, to), WEIR_WC_RETRY_EXCEEDED);
		CHECK(buffer_holds(to, before));
	}
	CHECK(drv_counter(dev_a, WEIR_CNT_RX_PORT_DOWN));
	CHECK_EQ(CHECK(drv_counter(dev_a, WEIR_CNT_TX_NO_CARRIER)),
		 drv_counter(dev_a, WEIR_CNT_TX_ERRORS));
}

TEST(a_port_with_no_link_carries_nothing)
{
	sim_set_link(dev_a->host, false, 9000);
	check_carries_nothing();
}

TEST(a_fault_holds_the_port_down_until_it_is_cleared)
{
	CHECK_EQ(try_add(FAULT(PORT_DOWN)), WEIR_CMD_OK);
	CHECK_EQ(try_run(0, NULL), WEIR_CMD_OK);
	expect_event(dev_a, WEIR_ASYNC_VECTOR, WEIR_EVENT_PORT, 0, 0);
	check_carries_nothing();
	clear(0);
	expect_event(dev_a, WEIR_ASYNC_VECTOR, WEIR_EVENT_PORT, 0, 0);
	check_write(pair_create(), 1);
}

TEST(an_owner_reaches_only_its_own_qps)
{
	struct drv_qp *others;

	config.owner = USER_OWNER + 1;
	others = loop_create(0);
	inject(others, FAULT(DROP, .owner = USER_OWNER));
	run_wr(others, wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_SUCCESS);
	clear(USER_OWNER);
	CHECK_EQ(try_add(FAULT(QP_FATAL, .owner = USER_OWNER)), WEIR_CMD_OK);
	CHECK_EQ(try_run(USER_OWNER, others), WEIR_CMD_NO_OBJECT);
	CHECK_EQ(try_add(FAULT(PORT_DOWN, .owner = USER_OWNER)), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(try_add(FAULT(DEVICE_FATAL, .owner = USER_OWNER)), WEIR_CMD_BAD_PARAM);
}

TEST(a_cleared_selection_does_not_take_the_next_fault)
{
	struct pair p = pair_create();

	inject(p.a, FAULT(DROP));
	clear(0);
	CHECK_EQ(try_add(FAULT(DROP)), WEIR_CMD_OK);
	check_write(p, 1);
}

TEST(bad_faults_are_refused)
{
	const struct fault bad[] = {
		FAULT(NONE), { .type = WEIR_NR_FAULT_TYPES }, FAULT(DROP, .value = 1),
		FAULT(DROP, .percent = 101), FAULT(DROP, .owner = 1024), FAULT(DELAY),
		FAULT(DELAY, .value = WEIR_MAX_DELAY_NS + 1), FAULT(SEND_STATUS),
		FAULT(RECV_STATUS, .value = WEIR_NR_WC_STATUSES),
	};

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_EQ(try_add(bad[i]), WEIR_CMD_BAD_PARAM);
	sim_faults.alloc_countdown = 1;
	CHECK_EQ(try_add(FAULT(DROP)), WEIR_CMD_NO_RESOURCES);
	for (u32 i = 0; i < WEIR_MAX_FAULTS; i++)
		CHECK_EQ(try_add(FAULT(DROP)), WEIR_CMD_OK);
	CHECK_EQ(try_add(FAULT(DROP)), WEIR_CMD_NO_RESOURCES);
	CHECK_EQ(try_run(0, NULL), WEIR_CMD_BAD_PARAM);
}

static bool has_its_icrc(struct sim_packet *pkt)
{
	u32 icrc = get_unaligned_le32(pkt->data + pkt->len - 4);

	peer_seal(pkt);
	return CHECK(icrc == get_unaligned_le32(pkt->data + pkt->len - 4));
}

TEST(a_capture_ends_the_short_cuts)
{
	sim_net.captured = true;
	sim_net.filter = has_its_icrc;
	check_write(pair_between(dev_a, dev_a), LONG_MESSAGE);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_DIRECT_PACKETS), 0);
}
