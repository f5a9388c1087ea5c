// SPDX-License-Identifier: GPL-2.0
/* The tail answers each record with its checksum, until the middle disconnects. */
#define pr_fmt(fmt) KBUILD_MODNAME ": tail: " fmt

#include "chain.h"

struct tail {
	struct chain chain;
	struct ib_cqe cqe;
	u32 stored;
};

static int tail_acknowledge(struct tail *tail, u32 length)
{
	struct chain *chain = &tail->chain;
	u32 n = tail->stored;
	struct chain_slot *slot = chain_slot(chain, n);
	struct ib_sge sge = node_sge(chain->up, &chain->log, slot, sizeof(*slot));

	node_sync_for_cpu(chain->up, sge);
	if (length != sizeof(slot->record) || be32_to_cpu(slot->record.number) != n + 1) {
		pr_err("expected record %u, and got %u bytes of record %u\n", n + 1, length,
		       be32_to_cpu(slot->record.number));
		return -EPROTO;
	}
	slot->ack = chain_ack_for(&slot->record);
	node_sync_for_device(chain->up, sge);

	tail->stored++;
	return chain_post_recvs(chain, CHAIN_RECORD, n + CHAIN_SLOTS, 1, &tail->cqe) ?:
	       chain_send(chain, CHAIN_ACK, n);
}

static void tail_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct tail *tail = container_of(wc->wr_cqe, struct tail, cqe);
	int err;

	if (READ_ONCE(tail->chain.stopping) || !conn_succeeded(tail->chain.up, wc))
		return;
	err = tail_acknowledge(tail, wc->byte_len);
	if (err) {
		WRITE_ONCE(tail->chain.stopping, true);
		conn_fail(tail->chain.up, err);
	}
}

int tail_run(const struct cross_node *node)
{
	struct conn_attr attr = chain_attr(IB_POLL_SOFTIRQ);
	struct conn *listener = node_listen(node, 0);
	struct tail tail = { .cqe.done = tail_received };
	struct chain *chain = &tail.chain;
	int err;

	if (IS_ERR(listener))
		return PTR_ERR(listener);
	err = node_take(&chain->up, listener, &attr);
	conn_free(listener);
	if (err)
		return err;

	err = chain_alloc_log(chain) ?:
	      chain_post_recvs(chain, CHAIN_RECORD, 0, CHAIN_SLOTS, &tail.cqe) ?:
	      conn_answer(chain->up) ?: node_wait_for_end(chain->up);
	chain_stop(chain);
	pr_info("device=%s stored=%u\n", dev_name(&chain->up->pd->device->dev), tail.stored);
	chain_free(chain);
	return err == -ECONNRESET ? 0 : err;
}
