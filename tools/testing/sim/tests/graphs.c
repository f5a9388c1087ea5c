// SPDX-License-Identifier: GPL-2.0
/*
 * The property test of cross-channel. Random queues wait for and enable each other
 * over a random network. The model has no packets, tasks or lists of waiters: it
 * applies two rules, for beginning and for finishing, until neither changes a thing.
 */
#include "test.h"

#define MAX_NODES	8
#define MAX_CQS		8
#define MAX_OPS		48

struct op {
	u8 opcode;
	bool signalled;
	u32 target;		/* an index of cqs[] or nodes[] */
	u32 threshold;
};

/* A QP. Nodes 2n and 2n + 1 are connected. */
static struct node {
	struct drv_qp *qp;
	u32 flags;
	u32 send_cq, recv_cq;
	struct buffer *word;	/* to which its FETCH_ADDs add 1 */
	struct op ops[MAX_OPS];
	u32 nr_ops;
	u32 nr_sends;
	/* What the device has reported: one past the last index. */
	u32 reported, received;
} nodes[MAX_NODES];

/* Even ones are of dev_a. */
static struct drv_cq *cqs[MAX_CQS];
static u32 nr_nodes, nr_cqs;

struct state {
	struct {
		u32 begun, finished, received;
		u32 send_gate, recv_gate;
	} at[MAX_NODES];
	u32 counts[MAX_CQS];
};

/* Where it all must end, and what the completions so far have allowed to begin. */
static struct state end, allowed;

static bool model_begin(struct state *s, u32 n)
{
	const struct op *op = &nodes[n].ops[s->at[n].begun];

	if (s->at[n].begun == min(nodes[n].nr_ops, s->at[n].send_gate) ||
	    (op->opcode == WEIR_OP_CQE_WAIT && s->counts[op->target] < op->threshold))
		return false;
	/* The ring may be full. */
	if (s == &end && (s->at[n].begun - s->at[n].finished) >> nodes[n].qp->sq.attr.log_depth)
		return false;

	if (op->opcode == WEIR_OP_SEND_ENABLE)
		s->at[op->target].send_gate = max(s->at[op->target].send_gate, op->threshold);
	if (op->opcode == WEIR_OP_RECV_ENABLE)
		s->at[op->target].recv_gate = max(s->at[op->target].recv_gate, op->threshold);
	s->at[n].begun++;
	return true;
}

static bool model_finish(struct state *s, u32 n)
{
	const struct op *op = &nodes[n].ops[s->at[n].finished];

	if (s->at[n].finished == s->at[n].begun)
		return false;
	if (op->opcode == WEIR_OP_SEND) {
		if (s->at[n ^ 1].received == s->at[n ^ 1].recv_gate)
			return false;
		s->at[n ^ 1].received++;
		s->counts[nodes[n ^ 1].recv_cq]++;
	}
	s->counts[nodes[n].send_cq] += op->signalled;
	s->at[n].finished++;
	return true;
}

/* The counts of @allowed come from the device, so nothing finishes there. */
static void model_run(struct state *s)
{
	bool moved;
	u32 n;

	do {
		for (moved = false, n = 0; n < nr_nodes; n++)
			moved |= model_begin(s, n) || (s == &end && model_finish(s, n));
	} while (moved);
}

/* How many of the first @count requests of a node have this opcode. */
static u32 count_ops(u32 n, u32 count, u8 opcode)
{
	u32 found = 0;

	while (count--)
		found += nodes[n].ops[count].opcode == opcode;
	return found;
}

static u32 random_cq(const struct drv_dev *dev)
{
	return 2 * rnd_range(0, nr_cqs / 2 - 1) + (dev == dev_b);
}

static void create_node(u32 n, struct drv_dev *dev)
{
	struct node *node = &nodes[n];

	*node = (struct node) {
		.flags = WEIR_QP_CROSS_CHANNEL,
		.send_cq = random_cq(dev),
		.recv_cq = random_cq(dev),
	};
	if (n > 1 && rnd_chance(500))
		node->flags |= WEIR_QP_MANAGED_SEND;
	if (rnd_chance(400))
		node->flags |= WEIR_QP_MANAGED_RECV;
	end.at[n].send_gate = node->flags & WEIR_QP_MANAGED_SEND ? 0 : ~0U;
	end.at[n].recv_gate = node->flags & WEIR_QP_MANAGED_RECV ? 0 : ~0U;

	config.flags = node->flags;
	config.send_cq = cqs[node->send_cq];
	config.recv_cq = cqs[node->recv_cq];
	config.log_depth = rnd_range(1, 6);
	node->qp = qp_create(dev, WEIR_QPT_RC);
	netem_spare_qp(node->qp);
}

static void create_nodes(void)
{
	u32 i;

	memset(&end, 0, sizeof(end));
	nr_nodes = 2 * rnd_range(1, MAX_NODES / 2);
	nr_cqs = 2 * rnd_range(1, MAX_CQS / 2);
	config.log_cq_depth = 10;
	config.log_mtu = WEIR_MIN_LOG_MTU;
	config.rd_atomic = 64;
	config.timeout = rnd_range(9, 10);
	config.min_rnr_timer = rnd_range(8, 14);
	for (i = 0; i < nr_cqs; i++)
		cqs[i] = cq_create(i % 2 ? dev_b : dev_a);

	for (i = 0; i < nr_nodes; i += 2) {
		create_node(i, dev_a);
		create_node(i + 1, i && rnd_chance(300) ? dev_a : dev_b);
		pair_connect((struct pair) { nodes[i].qp, nodes[i + 1].qp });
	}
	for (i = 0; i < nr_nodes; i++)
		nodes[i].word = counter_mr(nodes[i ^ 1].qp->dev);
	allowed = end;
}

/* Mostly just what the plan so far reaches. What is beyond may never come. */
static u32 random_threshold(u32 reached, u32 overshoot)
{
	if (rnd_chance(overshoot))
		return reached + rnd_range(1, 2);
	return rnd_chance(800) ? reached : rnd_range(0, reached);
}

/* Returns false if the node that chance picks cannot be the target. */
static bool plan_enable(struct op *op, const struct drv_dev *dev)
{
	bool send = op->opcode == WEIR_OP_SEND_ENABLE;

	op->target = rnd_range(0, nr_nodes - 1);
	op->threshold = random_threshold(send ? nodes[op->target].nr_ops :
					 nodes[op->target ^ 1].nr_sends, 300);
	return nodes[op->target].qp->dev == dev &&
	       nodes[op->target].flags & (send ? WEIR_QP_MANAGED_SEND : WEIR_QP_MANAGED_RECV);
}

static void plan_op(struct node *node, u32 overshoot)
{
	static const u8 opcodes[] = {
		WEIR_OP_SEND, WEIR_OP_FETCH_ADD, WEIR_OP_CQE_WAIT, WEIR_OP_CQE_WAIT,
		WEIR_OP_SEND_ENABLE, WEIR_OP_SEND_ENABLE, WEIR_OP_SEND_ENABLE,
		WEIR_OP_RECV_ENABLE, WEIR_OP_RECV_ENABLE, WEIR_OP_RECV_ENABLE,
	};
	struct op op = {
		.opcode = opcodes[rnd_range(0, ARRAY_SIZE(opcodes) - 1)],
		.signalled = rnd_chance(700),
	};

	if (op.opcode == WEIR_OP_CQE_WAIT) {
		op.target = random_cq(node->qp->dev);
		op.threshold = random_threshold(end.counts[op.target], overshoot);
	} else if (op.opcode > WEIR_OP_CQE_WAIT && !plan_enable(&op, node->qp->dev)) {
		return;
	}
	node->nr_sends += op.opcode == WEIR_OP_SEND;
	node->ops[node->nr_ops++] = op;
}

/* Each node of @dev waits for the next to complete one more request. */
static void plan_cycle(const struct drv_dev *dev)
{
	u32 ring[MAX_NODES], size = 0, i;

	for (i = 0; i < nr_nodes; i++)
		if (nodes[i].qp->dev == dev)
			ring[size++] = i;
	for (i = 0; i < size; i++) {
		struct node *node = &nodes[ring[i]];
		u32 cq = nodes[ring[(i + 1) % size]].send_cq;

		node->ops[node->nr_ops++] = (struct op) {
			WEIR_OP_CQE_WAIT, true, cq, end.counts[cq] + 1,
		};
	}
}

static void plan(void)
{
	u32 overshoot = rnd_chance(300) ? 0 : rnd_range(0, 300);
	u32 steps = rnd_range(10, 60 * nr_nodes);

	while (steps--) {
		struct node *node = &nodes[rnd_range(0, nr_nodes - 1)];

		if (node->nr_ops < MAX_OPS - 2)
			plan_op(node, overshoot);
		model_run(&end);
	}
	if (rnd_chance(500))
		plan_cycle(rnd_chance(500) ? dev_a : dev_b);
	model_run(&end);
}

static struct drv_wr build(const struct node *node, const struct op *op)
{
	struct drv_dev *dev = node->qp->dev;
	struct drv_wr wr;

	if (op->opcode == WEIR_OP_SEND)
		wr = wr_send(buffer_dma(dev, rnd_range(0, 3 << WEIR_MIN_LOG_MTU)));
	else if (op->opcode == WEIR_OP_FETCH_ADD)
		wr = wr_increment(buffer_dma(dev, 8), node->word);
	else if (op->opcode == WEIR_OP_CQE_WAIT)
		wr = wr_wait(cqs[op->target], op->threshold);
	else
		wr = wr_enable(op->opcode, nodes[op->target].qp, op->threshold);
	return op->signalled ? wr : unsignalled(wr);
}

/* Returns false if there was no room, or nothing is left. */
static bool post_some(u32 n)
{
	struct node *node = &nodes[n];
	struct drv_qp *qp = node->qp;
	u32 before = qp->sq.index + qp->rq.index, budget = rnd_range(1, MAX_OPS);

	while (qp->rq.index < nodes[n ^ 1].nr_sends && !drv_wq_full(&qp->rq))
		post_recv(qp, buffer_dma(qp->dev, 3 << WEIR_MIN_LOG_MTU));
	while (budget-- && qp->sq.index < node->nr_ops && !drv_wq_full(&qp->sq))
		post(qp, build(node, &node->ops[qp->sq.index]));
	return qp->sq.index + qp->rq.index != before;
}

/* Each request is reported once and in order, unless it succeeds unsignalled. */
static void take_completion(u32 cq, const struct weir_cqe *cqe, bool good)
{
	u32 index = le32_to_cpu(cqe->index);
	struct node *node = nodes;

	while (node->qp->dev != cqs[cq]->dev || node->qp->handle != le32_to_cpu(cqe->handle))
		CHECK(++node < nodes + nr_nodes);
	CHECK_EQ(!cqe_status(cqe), good);
	allowed.counts[cq]++;

	if (le32_to_cpu(cqe->ctrl) & WEIR_CQE_RECV) {
		CHECK(cq == node->recv_cq && index == node->received++);
		return;
	}
	while (node->reported < index)
		CHECK(!node->ops[node->reported++].signalled);
	CHECK(cq == node->send_cq && index == node->reported++);
	CHECK(index < node->qp->sq.index && (node->ops[index].signalled || !good));
}

static void take_completions(bool good)
{
	struct weir_cqe cqe;
	u32 i;

	for (i = 0; i < nr_cqs; i++)
		while (drv_cq_poll(cqs[i], &cqe))
			take_completion(i, &cqe, good);
}

static u32 finished(u32 n)
{
	return drv_ring_dev_index(&nodes[n].qp->sq);
}

static u64 word_of(u32 n)
{
	return *(u64 *)nodes[n].word->mem->cpu;
}

static void check_nothing_early(void)
{
	u32 n;

	take_completions(true);
	model_run(&allowed);
	for (n = 0; n < nr_nodes; n++) {
		u32 begun = allowed.at[n].begun;

		CHECK(finished(n) <= min(begun, end.at[n].finished));
		CHECK(word_of(n) <= count_ops(n, begun, WEIR_OP_FETCH_ADD));
		CHECK(nodes[n ^ 1].received <= count_ops(n, begun, WEIR_OP_SEND));
		CHECK(nodes[n].received <= allowed.at[n].recv_gate);
	}
}

static bool at_the_end(void)
{
	u32 n;

	for (n = 0; n < nr_nodes; n++)
		if (finished(n) != end.at[n].finished)
			return false;
	return true;
}

/* Look after every single step, and go on for a while past the end. */
static void run(void)
{
	u64 deadline = now_ns() + 30 * SEC;
	u32 extra = 100, n;

	while (!at_the_end() || extra--) {
		bool idle = !time_step(), posted = false;

		if (now_ns() > deadline)
			FAIL("work that the model finishes does not");
		for (n = 0; n < nr_nodes; n++)
			if (idle || rnd_chance(100))
				posted |= post_some(n);
		check_nothing_early();
		if (idle && !posted)
			break;
	}
	CHECK(at_the_end());
}

/* A SEND that finds no enabled receive is tried for ever, so enable them all. */
static void open_receives(void)
{
	u32 n;

	config.flags = WEIR_QP_CROSS_CHANNEL;
	config.send_cq = NULL;
	config.log_depth = 0;
	for (n = 0; n < nr_nodes; n++) {
		struct drv_dev *dev = nodes[n].qp->dev;

		end.at[n].recv_gate = ~0U;
		allowed.at[n].recv_gate = ~0U;
		if (nodes[n].flags & WEIR_QP_MANAGED_RECV)
			post(pair_between(dev, dev).a,
			     wr_enable(WEIR_OP_RECV_ENABLE, nodes[n].qp, MAX_OPS));
	}
	model_run(&end);
}

static void check_hold(u32 n)
{
	const struct op *next = &nodes[n].ops[end.at[n].begun];
	struct weir_hold_attr hold = drv_qp_hold(nodes[n].qp);

	if (nodes[n].flags & WEIR_QP_MANAGED_SEND)
		CHECK_EQ(le64_to_cpu(hold.sq.enabled), end.at[n].send_gate);
	if (end.at[n].begun == min(nodes[n].nr_ops, end.at[n].send_gate)) {
		CHECK_EQ(hold.cq, 0);
		return;
	}
	CHECK_EQ(le32_to_cpu(hold.cq), cqs[next->target]->number);
	CHECK_EQ(le64_to_cpu(hold.threshold), next->threshold);
	CHECK_EQ(le64_to_cpu(hold.count), end.counts[next->target]);
}

/* Nothing has run twice, and what is left is held for the model's reason. */
static void check_end(void)
{
	u32 waits = 0, enables = 0, n;

	for (n = 0; n < nr_nodes; n++)
		while (post_some(n))
			;
	expect_idle();
	check_nothing_early();
	CHECK(!memcmp(allowed.counts, end.counts, sizeof(end.counts)));
	for (n = 0; n < nr_nodes; n++) {
		u32 begun = end.at[n].begun;

		check_hold(n);
		CHECK_EQ(word_of(n), count_ops(n, begun, WEIR_OP_FETCH_ADD));
		waits += count_ops(n, begun, WEIR_OP_CQE_WAIT);
		enables += count_ops(n, begun, WEIR_OP_SEND_ENABLE) +
			   count_ops(n, begun, WEIR_OP_RECV_ENABLE) +
			   !!(nodes[n].flags & WEIR_QP_MANAGED_RECV);
	}
	CHECK_EQ(both_counters(WEIR_CNT_WAITS), waits);
	CHECK_EQ(both_counters(WEIR_CNT_ENABLES), enables);
}

/* In any order, by error or by destruction. No request that was held succeeds. */
static void tear_down(void)
{
	u32 first = rnd_range(0, MAX_NODES), i;
	u64 packets = both_counters(WEIR_CNT_TX_PACKETS);

	for (i = 0; i < nr_nodes; i++) {
		struct node *node = &nodes[(first + i) % nr_nodes];

		if (rnd_chance(700)) {
			qp_move(node->qp, WEIR_QPS_ERR);
			take_completions(false);
			CHECK_EQ(finished(node - nodes), node->qp->sq.index);
			CHECK_EQ(node->received, node->qp->rq.index);
			while (node->reported < node->qp->sq.index) {
				CHECK(node->reported < end.at[node - nodes].finished);
				CHECK(!node->ops[node->reported++].signalled);
			}
		}
		qp_destroy(node->qp);
		sim_run(rnd_range(0, 5 * USEC));
		take_completions(false);
	}
	expect_idle();
	CHECK_EQ(both_counters(WEIR_CNT_TX_PACKETS), packets);
}

PROPERTY_TEST(dependency_graphs, 500)
{
	netem_begin();
	create_nodes();
	plan();
	run();
	open_receives();
	run();
	check_end();
	tear_down();
}
