// SPDX-License-Identifier: GPL-2.0
/* Selective repeat, the packets that are held for it, and the end of an RNR wait. */
#include "stream.h"

#define MTU		1024
#define RTT		(2 * MSEC)
#define MIB		(1024 * 1024)

static void set_path(void)
{
	fast_paths(FAST_ADAPTIVE, true);
	config.timeout = 18;
	config.psn = rnd_range(0, 0xff0000);
	sim_net.delay = RTT / 2;
}

static struct pair pair_on_path(void)
{
	set_path();
	return pair_create();
}

/* The scripted peer has no delay but what the test gives it. */
static struct drv_qp *connect_nearby(void)
{
	set_path();
	sim_net.delay = 0;
	return peer_connect();
}

static u64 to_lose[2];

/* Each device loses the packets whose bits are set, counted from the lowest. */
static bool lose_chosen(struct sim_packet *pkt)
{
	u64 *bits = &to_lose[pkt->sender == dev_b->host];
	bool lost = *bits & 1;

	*bits >>= 1;
	return !lost;
}

/* The time that a message of so many @packets takes, if the devices lose these. */
static u64 transfer(struct pair p, u8 opcode, u32 packets, u64 from_a, u64 from_b)
{
	struct buffer *local = buffer_mr(dev_a, packets * MTU, FULL_ACCESS);
	struct buffer *remote = buffer_mr(dev_b, packets * MTU, FULL_ACCESS);
	const u8 *data = buffer_bytes(opcode == WEIR_OP_READ ? remote : local);
	u64 start = now_ns();

	to_lose[0] = from_a;
	to_lose[1] = from_b;
	sim_net.filter = lose_chosen;
	if (opcode == WEIR_OP_SEND)
		run_send(p.a, local, p.b, remote);
	else
		run_rdma(p.a, opcode, local, remote);
	CHECK(!to_lose[0] && !to_lose[1]);
	CHECK(buffer_holds(local, data) && buffer_holds(remote, data));
	return now_ns() - start;
}

/* The same, with the bits of the packets that have data. */
static u64 transfer_losing(struct pair p, u8 opcode, u32 packets, u64 data)
{
	bool reads = opcode == WEIR_OP_READ;

	return transfer(p, opcode, packets, reads ? 0 : data, reads ? data : 0);
}

TABLE_TEST(only_what_was_lost_goes_again, stream_ops)
{
	struct drv_dev *receiver = row->opcode == WEIR_OP_READ ? dev_a : dev_b;
	struct pair p;

	config.rd_atomic = 1;
	p = pair_on_path();
	transfer_losing(p, row->opcode, 1, 0);
	transfer_losing(p, row->opcode, 14, rnd_range(1, 0xfff));
	CHECK_EQ(drv_counter(receiver, WEIR_CNT_RX_DUPLICATE), 0);
	CHECK_EQ(drv_counter(receiver, WEIR_CNT_RX_STALE_RESPONSE), 0);
	CHECK_EQ(le32_to_cpu(drv_qp_transport(p.a).flags), WEIR_TRANSPORT_SELECTIVE);
	CHECK_EQ(both_counters(WEIR_CNT_RX_OUT_OF_SEQUENCE), 0);
	CHECK_EQ(both_counters(WEIR_CNT_ACK_TIMEOUTS), 0);
}

/* Its page never stays for as long as a round trip. */
TEST(a_repair_goes_as_soon_as_its_page_is_in)
{
	struct buffer *local = buffer_mr(dev_a, 3 * MTU, FULL_ACCESS);
	struct buffer *remote = buffer_on_demand(dev_b, 3 * MTU, FULL_ACCESS);
	struct pair p = pair_on_path();

	transfer_losing(p, WEIR_OP_READ, 3, BIT(1));
	sim_run(10 * RTT);
	pager_map(remote, WEIR_ENTRY_PRESENT);
	to_lose[1] = BIT(1);
	post(p.a, wr_rdma(WEIR_OP_READ, local, remote));
	sim_run(RTT);
	for (u32 i = 0; i < 100; i++) {
		pager_map(remote, 0);
		sim_run(RTT / 10);
		if (pager_serve())
			sim_run(RTT / 10);
	}
	CHECK(both_counters(WEIR_CNT_PAGE_FAULTS));
	CHECK_EQ(drv_ring_dev_index(&p.a->sq), p.a->sq.index);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(local, buffer_bytes(remote)));
}

TEST(a_new_address_is_a_new_peer)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	struct weir_qp_attr attr;
	struct pair p = pair_on_path();

	transfer_losing(p, WEIR_OP_WRITE, 3, BIT(0));
	CHECK(drv_qp_transport(p.a).flags);

	qp_move(p.a, WEIR_QPS_SQD);
	attr = qp_attr(WEIR_QPS_SQD, HOST_A, p.b->number);
	CHECK_EQ(drv_qp_modify(p.a, WEIR_QPA_AV, &attr), WEIR_CMD_OK);
	CHECK(!drv_qp_transport(p.a).flags);
	qp_move(p.a, WEIR_QPS_RTS);
	run_wr(p.a, wr_rdma(WEIR_OP_READ, buf, buf), WEIR_WC_RETRY_EXCEEDED);
}

TABLE_TEST(a_lost_tail_costs_a_few_round_trips, stream_ops)
{
	struct pair p = pair_on_path();

	transfer_losing(p, row->opcode, 1, 0);
	CHECK(transfer(p, row->opcode, 1, 1, 0) < 6 * RTT);
	CHECK(transfer(p, row->opcode, 1, 0, 1) < 6 * RTT);
	CHECK(transfer_losing(p, row->opcode, 3, BIT(2)) < 6 * RTT);
}

/* The second device's first packet is its NAK, and then come the poll and the packet itself. */
TEST(a_lost_nak_poll_or_retransmission_costs_a_few_more)
{
	static const u64 cases[][2] = {
		{ BIT(1), BIT(0) }, { BIT(1), BIT(1) },
		{ BIT(1) | BIT(3), 0 }, { BIT(1) | BIT(4), 0 },
	};
	u32 i;

	set_path();
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pair p = pair_create();

		transfer(p, WEIR_OP_WRITE, 1, 0, 0);
		CHECK(transfer(p, WEIR_OP_WRITE, 3, cases[i][0], cases[i][1]) < 8 * RTT);
	}
}

static bool lose_sacks(struct sim_packet *pkt)
{
	return pkt->data[0] != SACK && (pkt->sender != dev_a->host || !rnd_chance(50));
}

TEST(lost_sacks_do_not_end_selective_repeat_for_good)
{
	struct buffer *to = buffer_mr(dev_b, 1000 * MTU, FULL_ACCESS);
	struct pair p = pair_on_path();

	sim_net.filter = lose_sacks;
	post(p.a, wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, to->len), to));
	sim_run(60 * SEC);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(!drv_qp_transport(p.a).flags);
	transfer(p, WEIR_OP_WRITE, 1, BIT(0), 0);
	CHECK(drv_qp_transport(p.a).flags);
}

TABLE_TEST(nothing_goes_twice_on_a_clean_path, stream_ops)
{
	set_path();
	sim_net.delay = rnd_range(0, 50 * MSEC);
	transfer_losing(pair_create(), row->opcode, 200, 0);
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

/* The scripted peer says that it has sent all before @end. */
static void poll(struct drv_qp *qp, u32 end)
{
	peer_send(qp, FRAME(WRITE_ONLY, .psn = -1, .addr = POLL_MAGIC << 24 | (config.psn + end),
			    .rkey = RTT));
}

static u32 sack_word(const struct frame *sack, u32 i)
{
	CHECK(4 * i < sack->len);
	return get_unaligned_be32(sack->payload + 4 * i);
}

TEST(a_sack_on_the_wire)
{
	struct drv_qp *qp = connect_nearby();
	struct frame sack;

	poll(qp, 0);
	CHECK_EQ(peer_expect(SACK, 0xffffff).len, 12);

	peer_request(qp, FRAME(WRITE_ONLY), ACK, 0);
	peer_send(qp, FRAME(WRITE_ONLY, .psn = 3, .ack_req = true));
	sack = peer_expect(SACK, 0);
	CHECK(sack.len == 12 && sack.syndrome == ACK && sack.msn == 1);
	CHECK_EQ(sack_word(&sack, 0), 1);
	CHECK_EQ(sack_word(&sack, 1), BIT(24) | (config.psn + 3));
	CHECK_EQ(sack_word(&sack, 2), RTT);

	/* It asks when the gap has stood for a while, and again a round trip later. */
	sack = peer_expect(SACK, 0);
	CHECK_EQ(sack_word(&sack, 3), 2 << 24 | (config.psn + 1));
	sim_run(RTT);
	peer_send_unanswered(qp, FRAME(WRITE_FIRST, .psn = 9, .len = 2 * MTU));
	sack = peer_expect(SACK, 0);
	CHECK_EQ(sack_word(&sack, 3), 2 << 24 | (config.psn + 1));
}

TEST(nothing_takes_effect_before_its_turn)
{
	struct buffer *buf = buffer_mr(dev_a, 8, FULL_ACCESS);
	const u8 *before = buffer_bytes(buf);
	struct drv_qp *qp = connect_nearby();

	post_recv(qp, NULL);
	peer_request(qp, frame_rdma(WRITE_ONLY, 1, buf, 8), NAK_SEQUENCE, 0);
	peer_send_unanswered(qp, FRAME(SEND_ONLY, .psn = 2));
	expect_no_completion(qp);

	/* The key is checked then, too. */
	mr_destroy(dev_a, buf->key);
	peer_request(qp, FRAME(WRITE_ONLY), NAK_ACCESS, 1);
	expect_recv(qp, WEIR_WC_FLUSHED);
	CHECK(buffer_holds(buf, before));
}

/* Its duplicate shows that a packet was only late. */
TEST(a_standard_requester_is_spared_naks_for_reordering)
{
	struct drv_qp *qp = connect_nearby();
	u32 psn;

	peer_request(qp, FRAME(WRITE_ONLY, .psn = 1), NAK_SEQUENCE, 0);
	sim_run(600 * USEC);
	peer_request(qp, FRAME(WRITE_ONLY), ACK, 1);
	peer_request(qp, FRAME(WRITE_ONLY), ACK, 1);

	for (psn = 2; psn < 20; psn += 2) {
		peer_send_unanswered(qp, FRAME(WRITE_ONLY, .psn = psn + 1));
		peer_request(qp, FRAME(WRITE_ONLY, .psn = psn), ACK, psn + 1);
	}
	peer_request(qp, FRAME(WRITE_ONLY, .psn = psn + 1), NAK_SEQUENCE, psn);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_SACKS_SENT), 0);
}

/* Send a new QP so many packets of 4 KiB, but not the first. Returns how many it holds. */
static u64 flood(u32 packets, u32 step)
{
	u64 before = drv_counter(dev_a, WEIR_CNT_RX_HELD);
	struct drv_qp *qp = peer_connect();
	struct sim_packet *model, *pkt;
	u32 i;

	model = peer_build(qp, FRAME(SEND_MIDDLE, .len = 4096));
	for (i = 1; i <= packets; i++) {
		pkt = sim_packet_alloc(model->len);
		memcpy(pkt, model, sizeof(*pkt) + model->len);
		put_unaligned_be32(config.psn + i * step, pkt->data + 8);
		peer_seal(pkt);
		sim_net_inject(pkt);
		sim_run(USEC);
	}
	sim_packet_free(model);
	peer_discard();
	return drv_counter(dev_a, WEIR_CNT_RX_HELD) - before;
}

SEEDED_TEST(held_packets_are_bounded_in_memory_and_time, 1)
{
	u32 i;

	set_path();
	config.log_mtu = 12;
	config.owner = USER_OWNER;
	CHECK(flood(4000, 1) < 4000 && sim_engine_atomic_bytes() <= 16 * MIB);
	CHECK(flood(4000, 1) && !flood(2, 1) && sim_engine_atomic_bytes() <= 32 * MIB);

	/* Processes cannot take the kernel's half. */
	config.owner = WEIR_OWNER_KERNEL;
	for (i = 0; i < 2; i++)
		CHECK(flood(4000, 1) > 3000);
	CHECK(flood(4, 1) < 4 && sim_engine_atomic_bytes() <= 64 * MIB);

	expect_idle();
	CHECK(sim_engine_atomic_bytes() < 8192);
	CHECK_EQ(flood(1100, 2), 1024);
	CHECK_EQ(flood(2, 5000), 0);
}

TEST(a_bad_sack_is_dropped)
{
	static const u8 all[] = { [12] = 0xff, 0, 0, 0 };
	struct drv_qp *qp;

	set_path();
	sim_net.delay = 0;
	config.psn = 0;
	qp = peer_connect();
	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	peer_send(qp, FRAME(SACK, .len = 8));
	peer_send(qp, FRAME(SACK, .len = 14));
	peer_send(qp, FRAME(SACK, .len = 144));
	peer_send_unanswered(qp, FRAME(SACK, .psn = 1, .len = 12));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_LENGTH), 3);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_STALE_RESPONSE), 1);
	expect_no_completion(qp);

	/* It gets no more than was sent. */
	peer_send(qp, FRAME(SACK, .psn = -1, .len = sizeof(all), .payload = all));
	CHECK_EQ(peer_discard(), 1);
}

/* With too short a round trip, it would ask for each lost packet many times. */
TEST(a_responder_is_told_the_round_trip_until_it_has_it)
{
	/* An echo, and no round trip */
	static const u8 words[12] = { [4] = 1 };
	struct drv_qp *qp = connect_nearby();
	u32 i;

	config.peer_sees_polls = true;
	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	sim_run(RTT);
	peer_complete(qp, 0);
	for (i = 0; i < 3; i++) {
		peer_send(qp, FRAME(SACK, .len = sizeof(words), .payload = words));
		CHECK(peer_expect(WRITE_ONLY, 0).rkey >= RTT);
		peer_send_unanswered(qp, FRAME(SACK, .len = sizeof(words), .payload = words));
		sim_run(2 * RTT);
	}
}

static const struct receives {
	const char *name;
	bool shared;
} receives[] = { { "own" }, { "shared", true } };

/* rdma_cm asks for the longest wait, of 655 ms. */
TABLE_TEST(a_receive_ends_an_rnr_wait, receives)
{
	u64 wait = rnd_range(2 * RTT, 300 * MSEC), start;
	struct pair p;

	set_path();
	config.min_rnr_timer = 0;
	config.rnr_retry = 1;
	config.srq = row->shared ? srq_create(2) : NULL;
	p = pair_between(dev_b, dev_a);
	post(p.a, wr_send(NULL));
	sim_run(wait);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RNR_NAKS_RECEIVED), 1);

	start = now_ns();
	if (row->shared)
		srq_post(config.srq, NULL, 1);
	else
		post_recv(p.b, NULL);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(now_ns() - start < 2 * RTT + (row->shared ? wait / 8 : 0));
	CHECK(!p.b->rq.record || !p.b->rq.record->need_kick);
}

/* Its receives have all been used, and it posts one again for each message that it takes. */
TEST(a_receiver_that_is_behind_gets_no_window_for_each_receive)
{
	const u32 receives = 128, messages = 2 * receives;
	u64 start = now_ns();
	struct pair p;

	fast_paths(FAST_ADAPTIVE, true);
	sim_net.delay = USEC;
	config.log_depth = 8;
	config.log_cq_depth = 9;
	config.min_rnr_timer = 0;
	p = pair_create();
	for (u32 i = 0; i < receives; i++)
		post_recv(p.b, NULL);
	for (u32 i = 0; i < messages; i++)
		post(p.a, wr_send(NULL));
	WAIT_UNTIL(both_counters(WEIR_CNT_RNR_NAKS_RECEIVED));

	for (u32 i = 0; i < messages; i++) {
		expect_recv(p.b, WEIR_WC_SUCCESS);
		post_recv(p.b, NULL);
		sim_run(5 * USEC);
	}
	CHECK(both_counters(WEIR_CNT_RNR_NAKS_RECEIVED) <= 2);
	CHECK(now_ns() - start < 3 * MSEC);
}

/* Another QP may take a shared receive first. */
TEST(an_invited_try_uses_no_rnr_retry)
{
	struct drv_qp *qp;
	u32 i;

	config.rnr_retry = 1;
	qp = peer_connect();
	post(qp, wr_send(NULL));
	for (i = 0; i < 10; i++) {
		peer_expect(SEND_ONLY, 0);
		peer_reply(qp, NAK_RNR, 0);
		peer_send_unanswered(qp, FRAME(ACKNOWLEDGE, .psn = -1, .syndrome = ACK));
		peer_reply(qp, 1, -1);
	}
	peer_expect(SEND_ONLY, 0);
	CHECK(now_ns() < SEC + 10 * MSEC);
	peer_complete(qp, 0);
}
