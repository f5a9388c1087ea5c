// SPDX-License-Identifier: GPL-2.0
/* What shares a trip through the host: a reply and an ACK, posts, and rounds of READs. */
#include <weir_plat.h>

#include "test.h"

#define ACK_DELAY	(100 * USEC)
#define POLL_PERIOD	(50 * USEC)
/* For a packet each way, and the tasks that send them */
#define SLACK		(30 * USEC)
/* After it, no packet from another CPU can overtake an ACK. */
#define THOUGHT		(5 * USEC)

static struct buffer *at_a, *at_b;

static struct pair batching_pair(void)
{
	fast_paths(FAST_BURSTS | FAST_BATCH_SENDS, true);
	at_a = buffer_mr(dev_a, 64, FULL_ACCESS);
	at_b = buffer_mr(dev_b, 64, FULL_ACCESS);
	return pair_create();
}

static struct pair user_pair(void)
{
	config.owner = USER_OWNER;
	return batching_pair();
}

static void ask(struct pair p)
{
	post_recv(p.b, at_b);
	post(p.a, wr_send(at_a));
	expect_recv(p.b, WEIR_WC_SUCCESS);
	sim_run(THOUGHT);
}

static void converse(struct pair p, u32 rounds)
{
	while (rounds--) {
		ask(p);
		post_recv(p.a, at_a);
		post(p.b, unsignalled(wr_send(at_b)));
		/* With one CQ for both, this checks their order. */
		expect_send(p.a, WEIR_WC_SUCCESS);
		expect_recv(p.a, WEIR_WC_SUCCESS);
		sim_run(THOUGHT);
	}
}

TEST(a_reply_carries_the_ack)
{
	struct pair p;
	u64 bursts;

	config.send_cq = cq_create(dev_a);
	config.recv_cq = config.send_cq;
	p = batching_pair();
	converse(p, 10);
	bursts = sim_net_bursts();
	converse(p, 100);
	CHECK_EQ(sim_net_bursts() - bursts, 200);
	CHECK(both_counters(WEIR_CNT_PIGGYBACKED_ACKS) >= 200);
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

TEST(a_refused_ending_leaves_replies_their_acks)
{
	const struct weir_qp_attr error = { .state = WEIR_QPS_ERR };
	struct pair p = batching_pair();

	CHECK_EQ(drv_qp_modify(p.b, WEIR_QPA_STATE | WEIR_QPA_MTU, &error), WEIR_CMD_BAD_PARAM);
	converse(p, 20);
	CHECK(drv_counter(dev_b, WEIR_CNT_PIGGYBACKED_ACKS));
}

enum ending { SILENCE, LONG_REPLY, NEXT_MESSAGE, BREAK, FULL_HOST, FAILURE, ERROR, RESET, DESTROY };

static const struct {
	const char *name;
	enum ending ending;
	u64 within;
} endings[] = {
	{ "silence", SILENCE, ACK_DELAY },
	{ "long_reply", LONG_REPLY },
	{ "next_message", NEXT_MESSAGE },
	{ "message_that_breaks_the_qp", BREAK },
	{ "reply_to_a_full_host", FULL_HOST },
	{ "failure", FAILURE, ACK_DELAY },
	{ "error", ERROR },
	{ "reset", RESET },
	{ "destroy", DESTROY },
};

static void end_conversation(struct pair p, enum ending ending)
{
	switch (ending) {
	case SILENCE:
		break;
	case LONG_REPLY:
		post(p.b, wr_send(buffer_mr(dev_b, 5000, 0)));
		break;
	case NEXT_MESSAGE:
		ask(p);
		break;
	case BREAK:
		p.b->rq.record->host_index = cpu_to_le32(1 << 20);
		post(p.a, wr_send(at_a));
		break;
	case FAILURE:
		post(p.b, wr_inv(0));
		break;
	case FULL_HOST:
		dev_b->host->queued[0] = 1 << 20;
		post(p.b, wr_send(at_b));
		fallthrough;
	case DESTROY:
		qp_destroy(p.b);
		dev_b->host->queued[0] = 0;
		break;
	default:
		qp_move(p.b, ending == ERROR ? WEIR_QPS_ERR : WEIR_QPS_RESET);
	}
}

TABLE_TEST(a_held_ack_goes_after, endings)
{
	struct pair p = batching_pair();
	u64 start;

	converse(p, 10);
	ask(p);
	sim_run(SLACK);
	CHECK(!drv_cq_poll(p.a->send_cq, &(struct weir_cqe) {}));

	start = now_ns();
	end_conversation(p, row->ending);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(now_ns() - start <= row->within + SLACK);
}

/* The time until the ACK of a message that gets no reply. */
static u64 ask_in_vain(struct pair p)
{
	u64 start = now_ns();

	ask(p);
	expect_send(p.a, WEIR_WC_SUCCESS);
	return now_ns() - start;
}

TEST(a_long_conversation_holds_an_ack_for_longer)
{
	struct pair p = batching_pair();

	converse(p, 2000);
	CHECK(ask_in_vain(p) - 5 * ACK_DELAY <= SLACK);
}

/* Every eleventh message has no reply, and its sender waits for the ACK. */
TEST(acks_are_not_held_for_replies_that_keep_failing)
{
	struct pair p = batching_pair();
	u32 stalls = 0;

	for (u32 i = 0; i < 50; i++) {
		converse(p, 10);
		stalls += ask_in_vain(p) >= ACK_DELAY;
	}
	CHECK_EQ(stalls, 1);
}

/* As the provider does, in a program that never polls. */
static void post_lazily(struct drv_qp *qp)
{
	struct drv_wr wr = unsignalled(wr_rdma(WEIR_OP_WRITE, at_a, at_b));

	WAIT_UNTIL(!drv_wq_full(&qp->sq));
	drv_write_send(qp, &wr);
	drv_ring_publish(&qp->sq);
	if (qp->sq.record->need_kick == cpu_to_le32(WEIR_KICK_NOW))
		drv_qp_doorbell(qp);
}

SEEDED_TEST(a_stream_needs_few_doorbells, 20)
{
	u32 count = rnd_range(1, 1000);
	struct pair p = user_pair();

	for (u32 i = 0; i < count; i++) {
		post_lazily(p.a);
		sim_run(rnd_range(USEC, 5 * USEC));
	}
	sim_run(POLL_PERIOD + 2 * SLACK);
	CHECK_EQ(drv_ring_dev_index(&p.a->sq), count);
	CHECK(drv_counter(dev_a, WEIR_CNT_DOORBELLS) <= 16);

	sim_run(3 * POLL_PERIOD);
	CHECK_EQ(le32_to_cpu(p.a->sq.record->need_kick), WEIR_KICK_NOW);
}

TEST(a_slow_host_polls_a_slow_stream)
{
	struct pair p = user_pair();

	sim_net.timer_delay = 100 * USEC;
	for (u32 i = 0; i < 1000; i++) {
		post_lazily(p.a);
		sim_run(40 * USEC);
	}
	CHECK(drv_counter(dev_a, WEIR_CNT_DOORBELLS) <= 32);
}

TEST(single_posts_seldom_wait_for_a_look)
{
	struct pair p = user_pair();
	u32 late = 0;

	for (u32 i = 1; i <= 3000; i++) {
		post_lazily(p.a);
		sim_run(SLACK);
		late += drv_ring_dev_index(&p.a->sq) != i;
		WAIT_UNTIL(drv_ring_dev_index(&p.a->sq) == i);
	}
	CHECK(late <= 20);
}

static void post_round(struct drv_qp *qp, struct buffer *sink, const struct buffer *source)
{
	post(qp, wr_reg(sink, sink->key, FULL_ACCESS));
	post(qp, wr_rdma(WEIR_OP_READ, sink, source));
	post(qp, fenced(wr_inv(sink->key)));
}

static struct buffer *unregistered(struct drv_qp *qp)
{
	struct buffer *buf = buffer_fast(qp, 64);

	run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
	return buf;
}

/* The fourth round has the MR of the first, and the SEND tells the peer that all keys are dead. */
TEST(only_reads_of_other_regions_pass_a_fenced_invalidation)
{
	struct pair p = batching_pair();
	struct buffer *sinks[] = { unregistered(p.a), unregistered(p.a), unregistered(p.a) };
	u32 first = p.a->sq.index;
	u64 before = drv_counter(dev_a, WEIR_CNT_LOCAL_INVALIDATIONS);

	sim_net.delay = MSEC;
	post_recv(p.b, at_b);
	for (u32 i = 0; i < 4; i++)
		post_round(p.a, sinks[i % 3], at_b);
	post(p.a, wr_send(NULL));
	sim_run(MSEC / 2);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 3);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_LOCAL_INVALIDATIONS), before);

	expect_recv(p.b, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_LOCAL_INVALIDATIONS), before + 4);
	expect_sends(p.a, first, 13);
	for (u32 i = 0; i < 3; i++)
		CHECK(buffer_holds(sinks[i], buffer_bytes(at_b)));
}

static const struct {
	const char *name;
	enum weir_wc_status status;
} uses[] = { { "local", WEIR_WC_LOCAL_PROTECTION }, { "remote", WEIR_WC_REMOTE_ACCESS } };

TABLE_TEST(a_read_behind_a_fenced_invalidation_finds_the_key_dead, uses)
{
	struct drv_qp *qp = pair_between(dev_a, dev_a).a;
	struct buffer *fast = buffer_fast(qp, 64), *other = buffer_mr(dev_a, 64, FULL_ACCESS);
	struct buffer *sink = row->status == WEIR_WC_REMOTE_ACCESS ? other : fast;
	const u8 *before = buffer_bytes(sink);

	post(qp, unsignalled(wr_rdma(WEIR_OP_READ, buffer_dma(dev_a, 64), other)));
	post(qp, unsignalled(fenced(wr_inv(fast->key))));
	run_wr(qp, wr_rdma(WEIR_OP_READ, sink, sink == fast ? other : fast), row->status);
	CHECK(buffer_holds(sink, before));
}
