// SPDX-License-Identifier: GPL-2.0
/*
 * The network. A burst is cut into packets as by GSO, each meets its own fate,
 * and those that arrive together are merged as by GRO. A packet for an address
 * that no host has is captured, for a test that plays the peer. A multicast
 * goes to one host other than its sender, whatever groups that host has.
 */
#include <stdlib.h>

#include "engine/engine.h"

#define SIM_WIRE_LATENCY	(5 * USEC)
/* Each CPU has its own queue to the wire, so one can overtake another. */
#define SIM_CPU_SKEW		(4 * USEC)
#define SIM_IPV4_ID		4
#define SIM_QUEUE_BLUR		2000
#define SIM_ETHERNET		14

static_assert(SIM_BURST == WEIR_BURST_PACKETS);

struct sim_net sim_net;

static struct list_head capture;
static u32 nr_packets;
static u32 nr_routes;
static u64 nr_bursts;

struct sim_packet *sim_packet_alloc(u32 len)
{
	struct sim_packet *pkt = malloc(offsetof(struct sim_packet, data) +
					max_t(u32, len, sizeof(u64)));

	CHECK(pkt);
	memset(pkt, 0, offsetof(struct sim_packet, data));
	pkt->len = len;
	nr_packets++;
	return pkt;
}

void sim_packet_free(struct sim_packet *pkt)
{
	nr_packets -= !!pkt;
	free(pkt);
}

static struct sim_packet *sim_packet_clone(const struct sim_packet *pkt)
{
	struct sim_packet *copy = sim_packet_alloc(pkt->len);

	memcpy(copy, pkt, offsetof(struct sim_packet, data) + pkt->len);
	return copy;
}

static void sim_step_id(u8 *header, u32 header_len, u32 n)
{
	if (header_len == SIM_IPV4_HEADER)
		put_unaligned_be16(get_unaligned_be16(header + SIM_IPV4_ID) + n,
				   header + SIM_IPV4_ID);
}

static struct weir_plat *sim_route(const struct sim_packet *pkt, u16 *gid_index)
{
	u8 gid[WEIR_GID_SIZE] = { [10] = 0xff, 0xff };

	if (pkt->header_len == SIM_IPV4_HEADER)
		memcpy(gid + 12, pkt->header + 16, 4);
	else
		memcpy(gid, pkt->header + 24, sizeof(gid));
	if (!weir_gid_is_multicast(gid))
		return sim_host_find(gid, gid_index);

	/* A host's first GID is of IPv4, and its second of IPv6. */
	*gid_index = pkt->header_len == SIM_IPV6_HEADER;
	if (!sim_host_other(pkt->sender))
		return NULL;
	return pkt->loopback ? pkt->sender : sim_host_other(pkt->sender);
}

static void sim_arrive(struct sim_timer *timer);

/* The next packet on the wire, if it can be packet @i of @burst. */
static struct sim_packet *sim_merge(const struct weir_burst *burst, u32 i)
{
	struct sim_timer *timer = sim_timer_next();
	u8 header[SIM_IPV6_HEADER];
	struct sim_packet *pkt;

	if (!timer || timer->fn != sim_arrive || timer->when != now_ns() ||
	    i == SIM_BURST || burst->len != i * burst->segment)
		return NULL;

	pkt = container_of(timer, struct sim_packet, arrival);
	if (pkt->header_len != burst->header_len || !pkt->len ||
	    pkt->loopback != burst->loopback ||
	    pkt->len > burst->segment || rnd_chance(sim_net.split) ||
	    burst->len + pkt->len > WEIR_BURST_BYTES)
		return NULL;

	/* The ID either rises or stands still. */
	memcpy(header, burst->header, burst->header_len);
	if (memcmp(header, pkt->header, pkt->header_len))
		sim_step_id(header, burst->header_len, i);
	if (memcmp(header, pkt->header, pkt->header_len))
		return NULL;

	sim_timer_cancel(timer);
	return pkt;
}

static void sim_arrive(struct sim_timer *timer)
{
	struct sim_packet *pkt = container_of(timer, struct sim_packet, arrival);
	struct weir_rx_buf buf = { .packets = { pkt }, .segment = pkt->len };
	u8 header[SIM_IPV6_HEADER];
	struct weir_burst burst = {
		.header = memcpy(header, pkt->header, sizeof(header)),
		.header_len = pkt->header_len,
		.loopback = pkt->loopback,
		.segment = pkt->len,
		.len = pkt->len,
	};
	struct weir_plat *host = sim_route(pkt, &burst.gid_index);
	u32 count = 1;

	if (!host) {
		list_add_tail(&pkt->node, &capture);
		return;
	}

	while ((pkt = sim_merge(&burst, count))) {
		buf.packets[count++] = pkt;
		burst.len += pkt->len;
	}

	buf.count = count;
	/* The UDP source port steers a flow to one CPU. */
	sim_enter(SIM_DATA, header[burst.header_len - 7] % SIM_CPUS);
	weir_hca_receive(host->hca, &burst, &buf);
	sim_leave();
	while (count--)
		sim_packet_free(buf.packets[count]);
}

/* The packet before is freed, so that a pointer which is kept too long shows. */
const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	if (buf->count == 2) {
		CHECK_EQ(len, buf->packets[offset / buf->segment]->len);
		return buf->packets[offset / buf->segment]->data;
	}

	CHECK_EQ(offset, buf->next * buf->segment);
	CHECK_EQ(len, buf->packets[buf->next]->len);
	CHECK(len <= WEIR_MAX_PACKET);
	if (buf->next) {
		sim_packet_free(buf->packets[buf->next - 1]);
		buf->packets[buf->next - 1] = NULL;
	}
	return buf->packets[buf->next++]->data;
}

static void sim_launch(struct sim_packet *pkt, u64 latency)
{
	if (rnd_chance(sim_net.reorder))
		latency += rnd_range(0, sim_net.jitter);
	pkt->arrival = (struct sim_timer) { .fn = sim_arrive };
	sim_timer_set(&pkt->arrival, now_ns() + latency);
}

/* Put @pkt on the wire, past the filter. The network frees it. */
void sim_net_inject(struct sim_packet *pkt)
{
	sim_launch(pkt, SIM_WIRE_LATENCY);
}

/* The oldest captured packet, which the caller frees, or NULL. */
struct sim_packet *sim_net_captured(void)
{
	struct sim_packet *pkt;

	if (list_empty(&capture))
		return NULL;
	pkt = list_first_entry(&capture, struct sim_packet, node);
	list_del(&pkt->node);
	return pkt;
}

/* How long @bytes take at a rate, in picoseconds, since 100 Gb/s needs those. */
static u64 sim_wire_time(u32 bytes, u32 mbit_per_s)
{
	return 8000ULL * USEC * bytes / mbit_per_s;
}

/*
 * A frame of @bytes joins the queue of the link to @host. Returns false if that is full,
 * and else how long the frame waits there and how long it then takes.
 */
bool sim_link_enqueue(struct weir_plat *host, u32 bytes, u64 *wait, u64 *time)
{
	u64 now = 1000 * now_ns(), start = max(host->link_free_at, now);

	*wait = (start - now) / 1000;
	/* Were its end exact, a sender that is in step with it would lock all others out. */
	if (sim_net.queue &&
	    start - now > sim_wire_time(sim_net.queue - rnd_range(0, SIM_QUEUE_BLUR),
					sim_net.mbit_per_s)) {
		sim_net.overflows++;
		return false;
	}
	host->link_free_at = start + sim_wire_time(bytes, sim_net.mbit_per_s);
	*time = (host->link_free_at - start) / 1000;
	return true;
}

static u32 sim_frame_size(const struct sim_packet *pkt)
{
	return SIM_ETHERNET + pkt->header_len + pkt->len;
}

static void sim_transmit(struct sim_packet *pkt, u64 latency)
{
	struct weir_plat *to = sim_net.mbit_per_s ? sim_route(pkt, &(u16) { 0 }) : NULL;
	u64 wait = 0, time = 0;

	if ((sim_net.filter && !sim_net.filter(pkt)) || rnd_chance(sim_net.loss) ||
	    (to && !sim_link_enqueue(to, sim_frame_size(pkt), &wait, &time))) {
		sim_packet_free(pkt);
		return;
	}
	if (sim_packet_class(pkt) & SIM_ECN_BITS &&
	    (rnd_chance(sim_net.mark) || (sim_net.mark_wait && wait > sim_net.mark_wait)))
		sim_packet_mark(pkt);
	if (!rnd_chance(sim_net.overtake))
		latency += sim_net.delay + wait + time;
	if (rnd_chance(sim_net.duplicate)) {
		sim_launch(sim_packet_clone(pkt),
			   latency + rnd_range(0, sim_net.jitter));
		sim_net.duplicated++;
	}
	sim_launch(pkt, latency);
	sim_net.reordered += pkt->arrival.when < pkt->sender->last_arrival;
	pkt->sender->last_arrival = max(pkt->sender->last_arrival, pkt->arrival.when);
}

/* The NIC has sent it. */
static void sim_depart(struct sim_timer *timer)
{
	struct sim_packet *pkt = container_of(timer, struct sim_packet, arrival);
	struct weir_plat *host = pkt->sender;

	if (pkt->txq != WEIR_NO_TXQ)
		host->queued[pkt->txq] -= pkt->len;
	if (pkt->txq != WEIR_NO_TXQ && host->queued[pkt->txq] < host->watched[pkt->txq]) {
		host->watched[pkt->txq] = 0;
		sim_enter(SIM_ATOMIC, 0);
		weir_hca_txq_drained(host->hca, pkt->txq);
		sim_leave();
	}
	sim_transmit(pkt, SIM_WIRE_LATENCY);
}

static void sim_nic_enqueue(struct sim_packet *pkt)
{
	struct weir_plat *host = pkt->sender;

	if (pkt->txq != WEIR_NO_TXQ) {
		host->queued[pkt->txq] += pkt->len;
		sim_net.most_queued = max(sim_net.most_queued, host->queued[pkt->txq]);
	}
	if (host->nic_free_at < 1000 * now_ns())
		host->nic_free_at = 1000 * (now_ns() + rnd_range(0, sim_net.nic_jitter));
	host->nic_free_at += sim_wire_time(sim_frame_size(pkt), sim_net.nic_mbit_per_s);
	pkt->arrival = (struct sim_timer) { .fn = sim_depart };
	sim_timer_set(&pkt->arrival, host->nic_free_at / 1000);
}

u32 weir_plat_queued(struct weir_plat *plat, u32 txq)
{
	return plat->queued[txq];
}

bool weir_plat_watch(struct weir_plat *plat, u32 txq, u32 level)
{
	plat->watched[txq] = plat->queued[txq] < level ? 0 : level;
	return plat->watched[txq];
}

u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	CHECK(buf->count < SIM_BURST && len <= WEIR_MAX_PACKET);
	sim_packet_free(buf->reserved);
	buf->reserved = NULL;
	if (rnd_chance(sim_faults.tx_buffer))
		return NULL;
	buf->reserved = sim_packet_alloc(len);
	return buf->reserved->data;
}

void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len)
{
	CHECK_EQ(len, buf->reserved->len);
	buf->packets[buf->count++] = buf->reserved;
	buf->reserved = NULL;
}

void weir_tx_buf_discard(struct weir_tx_buf *buf)
{
	sim_packet_free(buf->reserved);
	buf->reserved = NULL;
	while (buf->count)
		sim_packet_free(buf->packets[--buf->count]);
}

static bool sim_send(struct weir_plat *plat, struct weir_tx_buf *buf,
		     const struct weir_burst *burst)
{
	u32 left = burst->len, i;

	CHECK_EQ(sim_context(), SIM_DATA);
	CHECK(buf->count && burst->len <= WEIR_BURST_BYTES);
	if (sim_net.refuse) {
		weir_tx_buf_discard(buf);
		return false;
	}

	nr_bursts++;
	for (i = 0; i < buf->count; i++) {
		struct sim_packet *pkt = buf->packets[i];

		CHECK_EQ(pkt->len, min(left, burst->segment));
		left -= pkt->len;
		memcpy(pkt->header, burst->header, burst->header_len);
		pkt->header_len = burst->header_len;
		pkt->sender = plat;
		pkt->loopback = burst->loopback;
		sim_step_id(pkt->header, pkt->header_len, i);
		pkt->txq = burst->txq;
		if (sim_net.nic_mbit_per_s)
			sim_nic_enqueue(pkt);
		else
			sim_transmit(pkt, SIM_WIRE_LATENCY + sim_cpu() * SIM_CPU_SKEW);
	}
	CHECK_EQ(left, 0);
	buf->count = 0;
	weir_tx_buf_discard(buf);
	return true;
}

enum weir_counter weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	CHECK(!burst->loopback);
	nr_routes += !route->cached;
	route->cached = true;
	return sim_send(plat, buf, burst) ? WEIR_CNT_TX_PACKETS : WEIR_CNT_TX_QUEUE_FULL;
}

enum weir_counter weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	CHECK(burst->loopback);
	return sim_send(plat, buf, burst) ? WEIR_CNT_LOOPBACK_PACKETS : WEIR_CNT_TX_QUEUE_FULL;
}

bool weir_plat_is_captured(struct weir_plat *plat, u32 gid_index)
{
	return sim_net.captured;
}

void weir_route_release(struct weir_route *route)
{
	nr_routes -= route->cached;
	route->cached = false;
}

/* How many the hosts have sent. */
u64 sim_net_bursts(void)
{
	return nr_bursts;
}

u32 sim_net_routes(void)
{
	return nr_routes;
}

void sim_net_begin(void)
{
	sim_net = (struct sim_net) {};
	nr_bursts = 0;
	INIT_LIST_HEAD(&capture);
}

/* With the hosts gone, nothing that is still on its way arrives. */
void sim_net_end(void)
{
	struct sim_timer *timer;

	while ((timer = sim_timer_next()) && (timer->fn == sim_arrive || timer->fn == sim_depart)) {
		sim_timer_cancel(timer);
		sim_packet_free(container_of(timer, struct sim_packet, arrival));
	}
	while (!list_empty(&capture))
		sim_packet_free(sim_net_captured());
	CHECK_EQ(nr_packets, 0);
	CHECK_EQ(nr_routes, 0);
}
