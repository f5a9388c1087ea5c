// SPDX-License-Identifier: GPL-2.0
/*
 * The middle passes records down and acknowledgments up, until the head
 * disconnects. Its device does that alone, from work that was posted long before.
 * For comparison, a completion handler can do it instead.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": middle: " fmt

#include "chain.h"

#define MIDDLE_BATCH	250			/* writes that are posted at once */
#define MIDDLE_AHEAD	(2 * MIDDLE_BATCH)	/* one batch runs while one is posted */

/* One direction. Only its handler changes the two counts. */
struct lane {
	struct middle *middle;
	enum chain_kind kind;
	struct ib_cqe cqe;
	u32 forwarded;
	u32 handler_calls;
};

struct middle {
	struct chain chain;
	struct lane lanes[CHAIN_KINDS];
	bool offload;
	bool progress;
	bool head_left;
	u32 batches;
};

/* A handler's lane, or NULL if there is nothing for it to do. */
static struct lane *lane_of(struct ib_cq *cq, struct ib_wc *wc)
{
	struct lane *lane = container_of(wc->wr_cqe, struct lane, cqe);

	/* On iWARP the head's leaving breaks our wait for its records, and so the way down. */
	if (wc->status == IB_WC_GENERAL_ERR && lane->kind == CHAIN_RECORD) {
		lane->middle->head_left = true;
		conn_fail(lane->middle->chain.up, -ECONNRESET);
		return NULL;
	}
	if (READ_ONCE(lane->middle->chain.stopping))
		return NULL;
	/* When the chain ends, all that was posted ahead is flushed, which forwards nothing. */
	lane->handler_calls += wc->status == IB_WC_SUCCESS;
	return conn_succeeded(cq->cq_context, wc) ? lane : NULL;
}

static void lane_batch_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct lane *lane = lane_of(cq, wc);

	if (!lane)
		return;
	WRITE_ONCE(lane->forwarded, lane->forwarded + MIDDLE_BATCH);
	conn_signal(lane->middle->chain.up, &lane->middle->progress);
}

/*
 * For each message: wait until it has been received, and send it on from where
 * it landed. The receives stay CHAIN_SLOTS ahead of this. So if we post late, the
 * messages wait in the log, and no peer meets an RNR delay.
 */
static int lane_post_batch(struct lane *lane, u32 first)
{
	struct chain *chain = &lane->middle->chain;
	struct conn *from = chain_from(chain, lane->kind), *to = chain_to(chain, lane->kind);
	int err;
	u32 i;

	err = chain_post_recvs(chain, lane->kind, first + CHAIN_SLOTS, MIDDLE_BATCH,
			       &lane->cqe);
	for (i = 0; !err && i < MIDDLE_BATCH; i++)
		err = node_post_wait(to, from->recvs, &lane->cqe, 0) ?:
		      node_post_send(to, chain_sge(chain, to, lane->kind, first + i), &lane->cqe,
				     i == MIDDLE_BATCH - 1 ? IB_SEND_SIGNALED : 0);
	return err;
}

static bool middle_has_room(const struct middle *m, u32 posted)
{
	return posted - READ_ONCE(m->lanes[CHAIN_RECORD].forwarded) < MIDDLE_AHEAD &&
	       posted - READ_ONCE(m->lanes[CHAIN_ACK].forwarded) < MIDDLE_AHEAD;
}

/* Returns what ended the chain. */
static int middle_offload(struct middle *m)
{
	int err = 0;

	while (!err) {
		u32 posted = m->batches * MIDDLE_BATCH;

		if (middle_has_room(m, posted)) {
			err = lane_post_batch(&m->lanes[CHAIN_ACK], posted) ?:
			      lane_post_batch(&m->lanes[CHAIN_RECORD], posted);
			m->batches++;
		} else {
			err = node_wait(m->chain.up, &m->progress);
		}
	}
	return err;
}

/* What a consumer does without cross-channel, once for each message. */
static void lane_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct lane *lane = lane_of(cq, wc);
	struct chain *chain;
	int err;
	u32 n;

	if (!lane)
		return;
	chain = &lane->middle->chain;
	n = lane->forwarded++;
	err = chain_post_recvs(chain, lane->kind, n + CHAIN_SLOTS, 1, &lane->cqe) ?:
	      chain_send(chain, lane->kind, n);
	if (err)
		conn_fail(chain->up, err);
}

static struct conn_attr middle_attr(enum cross_forward forward)
{
	if (forward == CROSS_FORWARD_SOFTIRQ)
		return chain_attr(IB_POLL_SOFTIRQ);
	if (forward == CROSS_FORWARD_WORKQUEUE)
		return chain_attr(IB_POLL_WORKQUEUE);

	return (struct conn_attr) {
		.max_send_wr = 2 * MIDDLE_AHEAD,
		.max_recv_wr = MIDDLE_AHEAD + CHAIN_SLOTS,
		.create_flags = IB_QP_CREATE_CROSS_CHANNEL,
		.poll_ctx = IB_POLL_SOFTIRQ,
		.count_recvs = true,
	};
}

/* The head gets its answer only when the way to the tail is open. */
static int middle_connect(struct middle *m, const struct cross_node *node)
{
	struct conn *listener = node_listen(node, 0);
	struct conn_attr attr = middle_attr(node->forward);
	struct chain *chain = &m->chain;
	int err, kind;

	if (IS_ERR(listener))
		return PTR_ERR(listener);
	err = node_connect(&chain->down, node, CHAIN_TAIL, 0, &attr) ?:
	      node_take(&chain->up, listener, &attr) ?:
	      node_same_device(chain->up, chain->down) ?: chain_alloc_log(chain);
	conn_free(listener);
	if (err)
		return err;
	conn_tie(chain->down, chain->up);

	for (kind = 0; !err && kind < CHAIN_KINDS; kind++) {
		struct lane *lane = &m->lanes[kind];

		lane->middle = m;
		lane->kind = kind;
		lane->cqe.done = m->offload ? lane_batch_done : lane_received;
		err = chain_post_recvs(chain, kind, 0, CHAIN_SLOTS, &lane->cqe);
	}
	return err ?: conn_answer(chain->up) ?: conn_wait_established(chain->up);
}

/* Our first look at the log: its acknowledged records must be the tail's. */
static int middle_report(struct middle *m)
{
	struct chain *chain = &m->chain;
	u32 forwarded = 0, verified = 0, n;

	node_sync_for_cpu(chain->up, chain->log.sge);
	for (n = 0; n < CHAIN_SLOTS; n++) {
		const struct chain_slot *slot = chain_slot(chain, n);

		forwarded = max(forwarded, be32_to_cpu(slot->ack.number));
		if (!slot->ack.number || slot->ack.number != slot->record.number)
			continue;
		if (slot->ack.crc != chain_ack_for(&slot->record).crc) {
			pr_err("the tail has another record %u\n", be32_to_cpu(slot->ack.number));
			return -EILSEQ;
		}
		verified++;
	}
	pr_info("device=%s forwarded=%u verified=%u batches=%u handler_calls=%u\n",
		dev_name(&chain->up->pd->device->dev), forwarded, verified, m->batches,
		m->lanes[CHAIN_RECORD].handler_calls + m->lanes[CHAIN_ACK].handler_calls);
	return 0;
}

static int middle_forward(struct middle *m)
{
	int err = m->offload ? middle_offload(m) : node_wait_for_end(m->chain.up);

	if (err != -ECONNRESET)
		return err;
	/* Only the head may end a chain. */
	return READ_ONCE(m->chain.down->error) ? -EPIPE : 0;
}

int middle_run(const struct cross_node *node)
{
	struct middle m = { .offload = node->forward == CROSS_FORWARD_DEVICE };
	int err = middle_connect(&m, node) ?: middle_forward(&m);

	chain_stop(&m.chain);
	/* The event of a connection may come before the completion that says why it ended. */
	if (err == -EPIPE && m.head_left)
		err = 0;
	err = err ?: middle_report(&m);
	chain_free(&m.chain);
	return err;
}
