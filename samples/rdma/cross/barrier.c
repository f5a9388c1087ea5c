// SPDX-License-Identifier: GPL-2.0
/*
 * A dissemination barrier. In step k of a round, each node sends to the one 2^k
 * ranks above it, and waits for the one 2^k below. The thread posts one request
 * to enter a round and gets one completion to leave it; the device takes the
 * steps in between.
 *
 * A node stamps each round as it enters, and a message carries the stamps that
 * its sender has so far. So a node that leaves can check that all have entered.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": barrier: " fmt

#include "cross.h"

#define BARRIER_MAX_STEPS	order_base_2(CROSS_MAX_NODES)
#define BARRIER_BATCH		32			/* rounds that are posted at once */
#define BARRIER_AHEAD		(2 * BARRIER_BATCH)

/* The device may not yet have retired a request whose effect we have seen. */
#define BARRIER_SLACK		2

/* No node is two rounds ahead of another, so two sets of stamps take turns. */
#define BARRIER_SETS		2

struct barrier_stamp {
	__be32 rank;
	__be32 round;		/* from 1 */
};

/**
 * struct barrier - one node
 * @node: its command
 * @steps: in each round
 * @out: for each step, the connection that we send on. The send queue of the
 *	first also holds the waits and enables.
 * @in: for each step, the one that we receive on. The send queue of the first
 *	carries the request that enters a round.
 * @stamps: the sets. Entry i of each is from the node i ranks below.
 * @cqe: of the last request of a round
 * @left: that has completed
 */
struct barrier {
	const struct cross_node *node;
	u32 steps;
	struct conn *out[BARRIER_MAX_STEPS];
	struct conn *in[BARRIER_MAX_STEPS];
	struct conn_buffer stamps;
	struct ib_cqe cqe;
	bool left;
};

static struct barrier_stamp *barrier_set(const struct barrier *b, u32 round)
{
	return (struct barrier_stamp *)b->stamps.data + round % BARRIER_SETS * CROSS_MAX_NODES;
}

static struct ib_sge barrier_sge(const struct barrier *b, const struct conn *conn, u32 round,
				 u32 first, u32 count)
{
	return node_sge(conn, &b->stamps, barrier_set(b, round) + first,
			count * sizeof(struct barrier_stamp));
}

/* How many stamps the receiver of a step lacks, of those that its sender has. */
static u32 barrier_news(const struct barrier *b, u32 step)
{
	return min(1U << step, b->node->nr_nodes - (1U << step));
}

static int barrier_post_recvs(struct barrier *b, u32 step, u32 round, u32 count)
{
	struct conn *in = b->in[step];
	int err = 0;

	for (; !err && count; count--)
		err = node_post_recv(in, barrier_sge(b, in, round++, BIT(step),
						     barrier_news(b, step)), &in->cqe);
	return err;
}

/* What barrier_post_round() puts in the first send queue. */
static u32 barrier_round_wrs(const struct barrier *b)
{
	return 3 * b->steps - 1;
}

static int barrier_post_round(struct barrier *b, u32 round)
{
	struct conn *first = b->out[0];
	u32 step;
	int err = 0;

	for (step = 0; !err && step < b->steps; step++) {
		struct conn *out = b->out[step];

		err = node_post_send(out, barrier_sge(b, out, round, 0, barrier_news(b, step)),
				     &out->cqe, step ? IB_SEND_SIGNALED : 0);
		if (!err && step)
			err = node_post_wait(first, b->in[step - 1]->recvs, &first->cqe, 0) ?:
			      node_post_enable(first, out, 1);
	}

	/* The round ends with its sends too, so that one which fails is noticed. */
	for (step = 1; !err && step < b->steps; step++)
		err = node_post_wait(first, b->out[step]->sends, &first->cqe, 0);
	return err ?: node_post_wait(first, b->in[b->steps - 1]->recvs, &b->cqe,
				     IB_SEND_SIGNALED);
}

/* The receives stay a batch ahead of the rest, so that no peer meets an RNR delay. */
static int barrier_post_batch(struct barrier *b, u32 first)
{
	int err = 0;
	u32 i;

	for (i = 0; !err && i < b->steps; i++)
		err = barrier_post_recvs(b, i, first + BARRIER_BATCH, BARRIER_BATCH);
	for (i = 0; !err && i < BARRIER_BATCH; i++)
		err = barrier_post_round(b, first + i);
	return err;
}

static void barrier_left(struct ib_cq *cq, struct ib_wc *wc)
{
	struct barrier *b = container_of(wc->wr_cqe, struct barrier, cqe);

	if (conn_succeeded(b->out[0], wc))
		conn_signal(b->out[0], &b->left);
}

static int barrier_check(const struct barrier *b, u32 round)
{
	const struct barrier_stamp *set = barrier_set(b, round);
	u32 nodes = b->node->nr_nodes, i;
	struct ib_sge sge = barrier_sge(b, b->out[0], round, 0, nodes);

	node_sync_for_cpu(b->out[0], sge);
	for (i = 0; i < nodes; i++) {
		u32 rank = (b->node->rank + nodes - i) % nodes;

		if (be32_to_cpu(set[i].rank) != rank || be32_to_cpu(set[i].round) != round + 1) {
			pr_err("rank %u left round %u without the stamp of rank %u\n",
			       b->node->rank, round + 1, rank);
			return -EILSEQ;
		}
	}
	node_sync_for_device(b->out[0], sge);
	return 0;
}

/* Enter a round, and return when every node has. */
static int barrier_pass(struct barrier *b, u32 round)
{
	struct ib_sge sge = barrier_sge(b, b->out[0], round, 0, 1);
	int err = round % BARRIER_BATCH ? 0 : barrier_post_batch(b, round + BARRIER_BATCH);

	node_sync_for_cpu(b->out[0], sge);
	*barrier_set(b, round) = (struct barrier_stamp) {
		.rank = cpu_to_be32(b->node->rank),
		.round = cpu_to_be32(round + 1),
	};
	node_sync_for_device(b->out[0], sge);

	return err ?: node_post_enable(b->in[0], b->out[0], barrier_round_wrs(b)) ?:
	       node_wait(b->out[0], &b->left);
}

static int barrier_connect_out(struct barrier *b, u32 step)
{
	struct conn_attr attr = {
		.max_send_wr = BARRIER_AHEAD + BARRIER_SLACK,
		.create_flags = IB_QP_CREATE_MANAGED_SEND,
		.poll_ctx = IB_POLL_SOFTIRQ,
		.count_sends = step,
	};

	if (!step) {
		attr.max_send_wr *= barrier_round_wrs(b);
		attr.create_flags |= IB_QP_CREATE_CROSS_CHANNEL;
	}
	return node_connect(&b->out[step], b->node,
			    (b->node->rank + BIT(step)) % b->node->nr_nodes, step, &attr);
}

static int barrier_connect_in(struct barrier *b, u32 step, struct conn *listener)
{
	struct conn_attr attr = {
		.max_send_wr = 1 + BARRIER_SLACK,
		.max_recv_wr = BARRIER_AHEAD + BARRIER_BATCH + BARRIER_SLACK,
		.create_flags = step ? 0 : IB_QP_CREATE_CROSS_CHANNEL,
		.poll_ctx = IB_POLL_SOFTIRQ,
		.count_sends = true,
		.count_recvs = true,
	};
	int err = node_take(&b->in[step], listener, &attr);

	if (!err && !step)
		err = conn_buffer_init(&b->stamps, b->in[0]->pd, BARRIER_SETS *
				       CROSS_MAX_NODES * sizeof(struct barrier_stamp));
	return err ?: node_same_device(b->in[0], b->in[step]) ?:
	       barrier_post_recvs(b, step, 0, BARRIER_BATCH) ?: conn_answer(b->in[step]) ?:
	       conn_wait_established(b->in[step]);
}

/* The connections of a step form rings. Where a ring wraps, a node listens first. */
static int barrier_connect_step(struct barrier *b, u32 step, struct conn *listener)
{
	int err;

	if (b->node->rank + BIT(step) < b->node->nr_nodes)
		err = barrier_connect_out(b, step) ?: barrier_connect_in(b, step, listener);
	else
		err = barrier_connect_in(b, step, listener) ?: barrier_connect_out(b, step);
	if (err)
		return err;

	conn_tie(b->in[step], b->out[0]);
	if (step)
		conn_tie(b->out[step], b->out[0]);
	return node_same_device(b->in[step], b->out[step]);
}

static int barrier_connect(struct barrier *b)
{
	struct conn *listeners[BARRIER_MAX_STEPS];
	u32 step, n;
	int err = 0;

	for (n = 0; n < b->steps; n++) {
		listeners[n] = node_listen(b->node, n);
		err = PTR_ERR_OR_ZERO(listeners[n]);
		if (err)
			break;
	}
	for (step = 0; !err && step < b->steps; step++)
		err = barrier_connect_step(b, step, listeners[step]);
	while (n--)
		conn_free(listeners[n]);
	return err;
}

/* The queue with the waits stops first, so that the others' flushes fail none. */
static void barrier_free(struct barrier *b)
{
	u32 step;

	for (step = 0; step < b->steps; step++) {
		if (b->out[step])
			conn_drain(b->out[step]);
		if (b->in[step])
			conn_drain(b->in[step]);
	}
	if (b->in[0])
		conn_buffer_free(&b->stamps, b->in[0]->pd);
	while (step--) {
		if (b->in[step])
			conn_free(b->in[step]);
		if (b->out[step])
			conn_free(b->out[step]);
	}
}

static int barrier_rounds(struct barrier *b)
{
	const struct cross_node *node = b->node;
	int err = barrier_post_batch(b, 0);
	u32 round = 0;

	while (!err && round < node->count) {
		err = node_pause(node) ?: barrier_pass(b, round) ?: barrier_check(b, round);
		round += !err;
	}
	pr_info("rank=%u device=%s rounds=%u\n", node->rank,
		dev_name(&b->out[0]->pd->device->dev), round);
	if (err)
		return err;
	if (node->linger)
		return node_wait_for_end(b->out[0]);

	/*
	 * One more round keeps us connected until all have left the last. Whoever
	 * passes it first disconnects, which may end it for the others.
	 */
	err = barrier_pass(b, round);
	return err == -ECONNRESET ? 0 : err;
}

int barrier_run(const struct cross_node *node)
{
	struct barrier b = {
		.node = node,
		.steps = order_base_2(node->nr_nodes),
		.cqe.done = barrier_left,
	};
	int err = barrier_connect(&b) ?: barrier_rounds(&b);

	barrier_free(&b);
	return err;
}
