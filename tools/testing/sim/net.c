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

static void sim_transmit(struct sim_packet *pkt)
{
	u64 latency = SIM_WIRE_LATENCY + sim_net.delay + sim_cpu() * SIM_CPU_SKEW;
	u64 wait = max(pkt->sender->queue_empty_at, now_ns()) - now_ns();

	if ((sim_net.filter && !sim_net.filter(pkt)) || rnd_chance(sim_net.loss) ||
	    (sim_net.drop_wait && wait > sim_net.drop_wait)) {
		sim_packet_free(pkt);
		return;
	}
	if (sim_packet_class(pkt) & SIM_ECN_BITS &&
	    (rnd_chance(sim_net.mark) || (sim_net.mark_wait && wait > sim_net.mark_wait)))
		sim_packet_mark(pkt);
	if (sim_net.mbit_per_s) {
		wait += (pkt->header_len + pkt->len) * 8 * USEC / sim_net.mbit_per_s;
		pkt->sender->queue_empty_at = now_ns() + wait;
		latency += wait;
	}
	if (rnd_chance(sim_net.duplicate)) {
		sim_launch(sim_packet_clone(pkt),
			   latency + rnd_range(0, sim_net.jitter));
		sim_net.duplicated++;
	}
	sim_launch(pkt, latency);
	sim_net.reordered += pkt->arrival.when < pkt->sender->last_arrival;
	pkt->sender->last_arrival = max(pkt->sender->last_arrival, pkt->arrival.when);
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
		sim_transmit(pkt);
	}
	CHECK_EQ(left, 0);
	buf->count = 0;
	weir_tx_buf_discard(buf);
	return true;
}

bool weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
		    const struct weir_burst *burst, const struct weir_av *av,
		    struct weir_route *route)
{
	CHECK(!burst->loopback);
	nr_routes += !route->cached;
	route->cached = true;
	return sim_send(plat, buf, burst);
}

bool weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
		    const struct weir_burst *burst)
{
	CHECK(burst->loopback);
	return sim_send(plat, buf, burst);
}

bool weir_plat_backlogged(struct weir_plat *plat)
{
	return sim_faults.backlogged && rnd_chance(sim_faults.backlogged);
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

/* With the hosts gone, all that is still on the wire ends in the capture. */
void sim_net_end(void)
{
	while (sim_timer_next() && sim_timer_next()->fn == sim_arrive)
		time_step();
	while (!list_empty(&capture))
		sim_packet_free(sim_net_captured());
	CHECK_EQ(nr_packets, 0);
	CHECK_EQ(nr_routes, 0);
}
