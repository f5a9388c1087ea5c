// SPDX-License-Identifier: GPL-2.0
/* The head writes random records, and checks and times each acknowledgment. */
#define pr_fmt(fmt) KBUILD_MODNAME ": head: " fmt

#include <linux/random.h>
#include <linux/sort.h>

#include "chain.h"

struct head_write {
	struct chain_ack expected;
	u64 start_ns;
};

struct head {
	struct chain chain;
	struct head_write writes[CHAIN_SLOTS];
	struct ib_cqe cqe;
	u32 count;
	u32 verified;		/* only the handler changes it */
	bool progress;
	u64 latency_ns[] __counted_by(count);
};

static int head_verify(struct head *head, u32 length)
{
	struct chain *chain = &head->chain;
	u32 n = head->verified;
	struct head_write *write = &head->writes[n % CHAIN_SLOTS];
	struct ib_sge sge = chain_sge(chain, chain->down, CHAIN_ACK, n);

	if (n == head->count || length != sge.length)
		return -EPROTO;
	head->latency_ns[n] = ktime_get_ns() - write->start_ns;

	node_sync_for_cpu(chain->down, sge);
	if (memcmp(&chain_slot(chain, n)->ack, &write->expected, length)) {
		pr_err("the tail has another record %u\n", n + 1);
		return -EILSEQ;
	}
	node_sync_for_device(chain->down, sge);
	return chain_post_recvs(chain, CHAIN_ACK, n + CHAIN_SLOTS, 1, &head->cqe);
}

static void head_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct head *head = container_of(wc->wr_cqe, struct head, cqe);
	struct conn *down = head->chain.down;
	int err;

	if (READ_ONCE(head->chain.stopping) || !conn_succeeded(down, wc))
		return;
	err = head_verify(head, wc->byte_len);
	if (err) {
		WRITE_ONCE(head->chain.stopping, true);
		conn_fail(down, err);
		return;
	}
	/* Pairs with head_wait(): the slot is free. */
	smp_store_release(&head->verified, head->verified + 1);
	conn_signal(down, &head->progress);
}

/* Wait until at most @allowed of the first @sent writes are in flight. */
static int head_wait(struct head *head, u32 sent, u32 allowed)
{
	int err = 0;

	/* Pairs with head_received(). */
	while (!err && sent - smp_load_acquire(&head->verified) > allowed)
		err = conn_wait(head->chain.down, &head->progress);
	return err;
}

static int head_write(struct head *head, u32 n)
{
	struct head_write *write = &head->writes[n % CHAIN_SLOTS];
	struct chain *chain = &head->chain;
	struct chain_record *record = &chain_slot(chain, n)->record;
	struct ib_sge sge = chain_sge(chain, chain->down, CHAIN_RECORD, n);

	node_sync_for_cpu(chain->down, sge);
	record->number = cpu_to_be32(n + 1);
	get_random_bytes(record->data, sizeof(record->data));
	write->expected = chain_ack_for(record);
	node_sync_for_device(chain->down, sge);

	write->start_ns = ktime_get_ns();
	return chain_send(chain, CHAIN_RECORD, n);
}

static int head_compare(const void *a, const void *b)
{
	u64 x = *(const u64 *)a, y = *(const u64 *)b;

	return (x > y) - (x < y);
}

static u64 head_percentile(const struct head *head, u32 percent)
{
	return head->latency_ns[DIV_ROUND_UP(head->count * percent, 100) - 1];
}

static int head_replicate(struct head *head, const struct cross_node *node)
{
	struct chain *chain = &head->chain;
	int err;
	u32 n;

	err = chain_alloc_log(chain) ?:
	      chain_post_recvs(chain, CHAIN_ACK, 0, CHAIN_SLOTS, &head->cqe);
	for (n = 0; !err && n < head->count; n++)
		err = head_wait(head, n, node->depth - 1) ?: node_pause(node) ?:
		      head_write(head, n);
	err = err ?: head_wait(head, n, 0);
	if (err)
		return err;

	sort(head->latency_ns, head->count, sizeof(u64), head_compare, NULL);
	pr_info("device=%s verified=%u p50_ns=%llu p99_ns=%llu max_ns=%llu\n",
		dev_name(&chain->down->pd->device->dev), head->verified,
		head_percentile(head, 50), head_percentile(head, 99),
		head_percentile(head, 100));
	return node->linger ? node_wait_for_end(chain->down) : 0;
}

int head_run(const struct cross_node *node)
{
	struct head *head = kvzalloc(struct_size(head, latency_ns, node->count), GFP_KERNEL);
	struct conn_attr attr = chain_attr(IB_POLL_SOFTIRQ);
	int err;

	if (!head)
		return -ENOMEM;
	head->count = node->count;
	head->cqe.done = head_received;

	err = node_connect(&head->chain.down, node, CHAIN_MIDDLE, 0, &attr) ?:
	      head_replicate(head, node);
	chain_stop(&head->chain);
	chain_free(&head->chain);
	kvfree(head);
	return err;
}
