// SPDX-License-Identifier: GPL-2.0
/* From socket buffers to the engine, for the network and for loopback. */
#include <linux/udp.h>

#include "soft.h"

/* Senders wait long before a CPU has so many bursts. Beyond it, the others are dropped. */
#define WEIR_LOOP_LIMIT		4096
#define WEIR_LOOP_BUDGET	16

static struct weir_burst *weir_loop_burst(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct weir_burst) > sizeof(skb->cb));
	return (struct weir_burst *)skb->cb;
}

/* Only a packet that lies across two pieces of its buffer is copied. */
static noinline const u8 *weir_rx_buf_seek(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	u8 *bounce = weir_this_cpu()->rx_bounce;

	if (offset >= buf->end) {
		buf->start = offset;
		buf->end = offset + skb_seq_read(offset, &buf->piece, &buf->seq);
		if (offset + len <= buf->end)
			return buf->piece;
	}

	/* Device memory cannot be read. Whatever was here then fails the ICRC. */
	if (skb_copy_bits(buf->skb, buf->offset + offset, bounce, len))
		memset(bounce, 0, len);
	return bounce;
}

const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	if (offset >= buf->start && offset + len <= buf->end)
		return buf->piece + (offset - buf->start);
	return weir_rx_buf_seek(buf, offset, len);
}

/* The payload of @burst is at @offset. */
static void weir_rx_at(struct weir_link *link, struct sk_buff *skb, u32 offset,
		       const struct weir_burst *burst)
{
	struct weir_rx_buf buf = {
		.skb = skb,
		.offset = offset,
		.piece = skb->data + offset,
		.end = skb_headlen(skb) - min(offset, skb_headlen(skb)),
	};

	weir_engine_enter();
	skb_prepare_seq_read(skb, offset, offset + burst->len, &buf.seq);
	weir_hca_receive(link->hca, burst, &buf);
	skb_abort_seq_read(&buf.seq);
	weir_engine_leave();
}

static void weir_rx_burst(struct weir_link *link, struct sk_buff *skb,
			  const struct weir_burst *burst)
{
	weir_rx_at(link, skb, skb->len - burst->len, burst);
	consume_skb(skb);
}

static struct weir_burst weir_skb_burst(const struct sk_buff *skb)
{
	u32 len = skb->len - skb_transport_offset(skb) - sizeof(struct udphdr);

	return (struct weir_burst) {
		.header = skb_network_header(skb),
		.header_len = skb_network_header_len(skb) + sizeof(struct udphdr),
		.segment = skb_is_gso(skb) ? skb_shinfo(skb)->gso_size : len,
		.len = len,
	};
}

/*
 * Take a packet or burst for UDP port 4791, whose headers are in the head.
 * Returns false, and leaves @skb to the caller, if it is for none of our GIDs.
 */
bool weir_rx_skb(struct sk_buff *skb)
{
	struct weir_address *addr = weir_address_find(skb);
	struct weir_burst burst = weir_skb_burst(skb);

	if (!addr)
		return false;

	burst.gid_index = addr->index;
	weir_rx_burst(addr->link, skb, &burst);
	return true;
}

/*
 * The same for packets that GRO has only chained up. Each still has its headers before its
 * data. GSO would give them new IPv4 IDs, which the ICRC covers.
 */
bool weir_rx_list(struct sk_buff *skb)
{
	struct weir_address *addr = weir_address_find(skb);
	struct weir_burst burst = weir_skb_burst(skb);
	u32 offset = skb->len - burst.len;
	struct sk_buff *next;

	if (!addr)
		return false;

	burst.gid_index = addr->index;
	skb_walk_frags(skb, next)
		burst.len -= next->len;
	burst.segment = burst.len;
	weir_rx_at(addr->link, skb, offset, &burst);

	/* If a firewall has moved data between them, the ICRC fails. */
	skb_walk_frags(skb, next) {
		/* Some kernels leave the offset of its IP header at a VLAN tag. */
		burst.header = skb_transport_header(next) - skb_network_header_len(skb);
		burst.len = next->len;
		burst.segment = next->len;
		weir_rx_at(addr->link, next, 0, &burst);
	}
	consume_skb(skb);
	return true;
}

/* Take a single packet that weir_rx_skb() has left. */
void weir_rx_stray(struct sk_buff *skb)
{
	struct weir_burst burst = weir_skb_burst(skb);
	struct weir_link *link;

	/* The IP stack's copy of our own multicast is no loss. */
	if (skb->pkt_type == PACKET_LOOPBACK) {
		consume_skb(skb);
		return;
	}

	link = weir_address_nearest(skb);
	if (link)
		weir_hca_drop(link->hca, &burst, WEIR_CNT_RX_UNKNOWN_ADDRESS);
	kfree_skb_reason(skb, SKB_DROP_REASON_NO_SOCKET);
}

static void weir_loop_work(struct weir_bh *work)
{
	struct weir_loop *loop = container_of(work, struct weir_loop, work);
	u32 budget = WEIR_LOOP_BUDGET;
	struct sk_buff *skb;

	while (budget-- && (skb = skb_dequeue(&loop->queue))) {
		weir_capture(loop->link, skb, weir_loop_burst(skb));
		weir_rx_burst(loop->link, skb, weir_loop_burst(skb));
	}
	if (!skb_queue_empty_lockless(&loop->queue))
		weir_bh_queue_first(work);
}

/* Takes @skb, which starts with the headers of @burst. */
bool weir_loop_queue(struct weir_link *link, struct sk_buff *skb,
		     const struct weir_burst *burst)
{
	struct weir_loop *loop = this_cpu_ptr(link->loops);

	if (skb_queue_len_lockless(&loop->queue) >= WEIR_LOOP_LIMIT) {
		kfree_skb_reason(skb, SKB_DROP_REASON_CPU_BACKLOG);
		return false;
	}

	*weir_loop_burst(skb) = *burst;
	weir_loop_burst(skb)->header = skb->data;
	skb_queue_tail(&loop->queue, skb);
	/* Ahead of the tasks, which may be waiting for it to empty. */
	weir_bh_queue_first(&loop->work);
	return true;
}

int weir_loops_create(struct weir_link *link)
{
	unsigned int cpu;

	link->loops = alloc_percpu(struct weir_loop);
	if (!link->loops)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct weir_loop *loop = per_cpu_ptr(link->loops, cpu);

		loop->link = link;
		skb_queue_head_init(&loop->queue);
		weir_bh_init(&loop->work, weir_loop_work);
	}
	return 0;
}

/* The engine must have no QP left that could send. */
void weir_loops_destroy(struct weir_link *link)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct weir_loop *loop = per_cpu_ptr(link->loops, cpu);

		weir_bh_disable_sync(&loop->work);
		skb_queue_purge(&loop->queue);
	}
	free_percpu(link->loops);
}
