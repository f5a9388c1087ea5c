// SPDX-License-Identifier: GPL-2.0
/* Back-pressure from a NIC that is slower than the engine. */
#include <weir_plat.h>

#include "engine/wire/txq.h"
#include "stream.h"

#define BURST_BYTES	65000
#define SENDERS		12

static const struct kind {
	const char *name;
	enum weir_qp_type type;
} kinds[] = { { "rc", WEIR_QPT_RC }, { "uc", WEIR_QPT_UC }, { "ud", WEIR_QPT_UD } };

/* With its send queue full, to dev_b. */
static struct drv_qp *busy_qp(enum weir_qp_type type)
{
	struct buffer *from = buffer_dma(dev_a, 4096), *to = buffer_mr(dev_b, 4096, FULL_ACCESS);
	struct drv_qp *qp;

	config.type = type;
	config.log_depth = 7;
	qp = type == WEIR_QPT_UD ? ud_create(dev_a, type) : pair_create().a;
	while (!drv_wq_full(&qp->sq) && qp->sq.index < BIT(config.log_depth))
		post(qp, type == WEIR_QPT_UD ? wr_datagram(from, HOST_B, PEER_QP) :
					       wr_rdma(WEIR_OP_WRITE, from, to));
	return qp;
}

static u32 finished(const struct drv_qp *qp)
{
	return drv_ring_dev_index(&qp->sq);
}

/* A send that has completed has left, or is about to. */
DEFINE_TEST(senders_take_turns, struct kind, kinds, sizeof(kinds), sizeof(*kinds), 3)
{
	u32 least = ~0U, most = 0, i;
	struct drv_qp *qps[SENDERS];

	sim_net.nic_mbit_per_s = 20;
	for (i = 0; i < SENDERS; i++)
		qps[i] = busy_qp(row->type);
	sim_run(SEC);
	for (i = 0; i < SENDERS; i++) {
		least = min(least, finished(qps[i]));
		most = max(most, finished(qps[i]));
	}
	/* The first had the queue to itself, and with RC, turns vary with the window. */
	CHECK(least > 30 && most < (row->type == WEIR_QPT_RC ? 2 * least : least + 16));
	CHECK(finished(qps[0]) < BIT(config.log_depth));
	CHECK(sim_net.most_queued < BURST_BYTES);
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

TABLE_TEST(a_sender_that_ends_passes_its_turn_on, kinds)
{
	static const u8 ends[] = { WEIR_QPS_ERR, WEIR_QPS_RESET, WEIR_QPS_SQD };
	struct drv_qp *qps[ARRAY_SIZE(ends) + 2];
	u32 i;

	sim_net.nic_mbit_per_s = 100;
	for (i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = busy_qp(row->type);
	for (i = 0; i < ARRAY_SIZE(ends); i++) {
		sim_run(rnd_range(0, 5 * MSEC));
		qp_move(qps[i], ends[i]);
	}
	qp_destroy(qps[i]);
	sim_run(100 * MSEC);
	CHECK_EQ(finished(qps[i + 1]), BIT(config.log_depth));
}

/* A burst takes this NIC many times the time-out. */
TEST(no_timer_runs_against_a_queued_packet)
{
	struct buffer *from = buffer_dma(dev_a, 99999), *to = buffer_mr(dev_b, 99999, FULL_ACCESS);

	sim_net.nic_mbit_per_s = 2;
	config.timeout = 12;
	config.retry_count = 0;
	run_rdma(pair_create().a, WEIR_OP_WRITE, from, to);
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

TEST(a_nic_that_is_stuck_ends_in_an_error)
{
	struct drv_qp *qp = pair_create().a;

	sim_net.nic_mbit_per_s = 1;
	dev_a->host->nic_free_at = 1000 * (now_ns() + 10 * SEC);
	run_wr(qp, wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_RETRY_EXCEEDED);
	CHECK(now_ns() < 2 * SEC);
}

TEST(a_slow_class_holds_up_no_other)
{
	struct drv_qp *qp;

	dev_a->host->queued[0] = 1 << 20;
	qp = busy_qp(WEIR_QPT_UC);
	config.tclass = 0x20;
	run_wr(pair_create().a, wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_WC_SUCCESS);
	CHECK_EQ(finished(qp), 0);

	/* Nor is a wake-up that the host forgets the end. */
	dev_a->host->queued[0] = 0;
	sim_run(20 * MSEC);
	CHECK_EQ(finished(qp), BIT(config.log_depth));
}

/* The queue must outlast the time that the engine takes to be woken. */
SEEDED_TEST(the_queue_grows_to_keep_a_fast_nic_busy, 1)
{
	sim_net.nic_mbit_per_s = 100000;
	fast_paths(FAST_ADAPTIVE, true);
	config.log_mtu = 12;
	CHECK(stream_kbit_per_s(WEIR_OP_WRITE, 200 * USEC, 200 * USEC) > 90000000);
}

/* Once it moves again, senders wait for it as before. */
TEST(nobody_waits_for_ever_for_a_nic_that_is_stuck)
{
	struct drv_qp *uc, *rc = pair_create().a;

	dev_a->host->queued[0] = 1 << 20;
	sim_net.loss = 1000;
	uc = busy_qp(WEIR_QPT_UC);
	run_wr(rc, wr_send(buffer_dma(dev_a, 50000)), WEIR_WC_RETRY_EXCEEDED);
	CHECK_EQ(finished(uc), BIT(config.log_depth));

	dev_a->host->queued[0] = 0;
	sim_net.nic_mbit_per_s = 20;
	uc = busy_qp(WEIR_QPT_UC);
	sim_run(50 * MSEC);
	CHECK(finished(uc) < 60);
}

/* It is halfway through a message, and has asked for no ACK. */
TEST(no_timer_runs_against_a_sender_that_waits_its_turn)
{
	struct buffer *from = buffer_dma(dev_a, 500000);
	struct buffer *to = buffer_mr(dev_b, 500000, FULL_ACCESS);
	struct drv_qp *qp;
	u32 i;

	config.timeout = rnd_chance(500) ? 0 : 13;
	config.retry_count = 0;
	config.log_mtu = 12;
	qp = pair_create().a;
	run_rdma(qp, WEIR_OP_WRITE, from, to);

	sim_net.nic_mbit_per_s = 20;
	post(qp, wr_rdma(WEIR_OP_WRITE, from, to));
	for (i = 0; i < SENDERS; i++)
		busy_qp(WEIR_QPT_UC);
	sim_run(5 * SEC);
	expect_send(qp, WEIR_WC_SUCCESS);
}

TEST(a_peer_that_asks_again_and_again_starves_nobody)
{
	struct buffer *buf = buffer_mr(dev_a, 32768, FULL_ACCESS);
	struct frame read = frame_rdma(READ_REQUEST, 0, buf, 0);
	struct drv_qp *qp, *uc;
	u32 i;

	fast_paths(FAST_ADAPTIVE, true);
	sim_net.nic_mbit_per_s = 100;
	qp = peer_connect();
	peer_send(qp, FRAME(WRITE_ONLY, .psn = -1, .addr = POLL_MAGIC << 24 | config.psn));
	read.ack_req = true;
	peer_send(qp, read);
	sim_run(5 * MSEC);

	uc = busy_qp(WEIR_QPT_UC);
	for (i = 0; i < 300; i++) {
		peer_send(qp, read);
		sim_run(MSEC);
	}
	CHECK(finished(uc) > 50);
}

/* It stops in the middle of its credit, and loses the rest of that for a late answer. */
TEST(a_sender_that_has_asked_for_no_ack_needs_no_room_to_ask)
{
	const struct drv_wr first = wr_send(buffer_dma(dev_a, 300));
	struct drv_qp *qp;
	u32 sent, i;

	fast_paths(FAST_ADAPTIVE | FAST_ECN | FAST_BURSTS, true);
	config.log_mtu = 12;
	config.timeout = 0;
	qp = peer_connect();
	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	peer_complete(qp, 0);

	dev_a->host->queued[0] = 32000;
	/* Apart, the second would begin with new credit, and stop just at its end. */
	drv_write_send(qp, &first);
	post(qp, wr_send(buffer_dma(dev_a, 100000)));
	sent = peer_discard();
	/* What fills the queue now is others' data. */
	dev_a->host->queued[0] = 40000;
	atomic_add_return(100000, &dev_a->host->hca->txqs[0].sent);
	for (i = 0; i < 20; i++) {
		peer_send(qp, FRAME(CNP, .len = 16));
		sim_run(MSEC);
	}

	dev_a->host->queued[0] = 0;
	peer_reply(qp, ACK, sent - 1);
	CHECK(peer_expect(SEND_MIDDLE, sent + 1).ack_req);
}
