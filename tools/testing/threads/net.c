// SPDX-License-Identifier: GPL-2.0
/* A wire between two hosts. A burst stays whole, and is a job for the CPU of its flow. */
#include <stdlib.h>

#include "engine/engine.h"

struct wire_burst {
	struct job job;
	struct weir_plat *to;
	struct weir_burst burst;
	u8 header[SIM_IPV6_HEADER];
	u32 count;
	u8 *packets[WEIR_BURST_PACKETS + 1];	/* the last of them may be reserved only */
};

/* Permille of bursts that are lost, and of those that go to another CPU. */
static u32 fault_rate;
static atomic_uint nr_bursts;

static void wire_burst_free(struct wire_burst *wire)
{
	u32 i;

	for (i = 0; i <= wire->count; i++)
		free(wire->packets[i]);
	free(wire);
	atomic_fetch_sub_explicit(&nr_bursts, 1, memory_order_release);
}

u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	u8 **room;

	if (rnd_chance(fault_rate / 10))
		return NULL;
	if (!buf->wire) {
		buf->wire = calloc(1, sizeof(*buf->wire));
		CHECK(buf->wire);
		atomic_fetch_add_explicit(&nr_bursts, 1, memory_order_relaxed);
	}
	room = &buf->wire->packets[buf->wire->count];
	*room = realloc(*room, len);
	return *room;
}

void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len)
{
	buf->wire->count++;
}

void weir_tx_buf_discard(struct weir_tx_buf *buf)
{
	if (buf->wire)
		wire_burst_free(buf->wire);
	buf->wire = NULL;
}

const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	return buf->wire->packets[offset / buf->wire->burst.segment];
}

static void arrive(struct job *job)
{
	struct weir_rx_buf buf = { container_of(job, struct wire_burst, job) };
	struct weir_hca *hca = buf.wire->to->hca;

	/* Both hosts have the same families of address at the same indices. */
	rcu_read_lock();
	if (weir_hca_gid(hca, buf.wire->burst.gid_index))
		weir_hca_receive(hca, &buf.wire->burst, &buf);
	rcu_read_unlock();
	wire_burst_free(buf.wire);
}

static void send_to(struct weir_plat *to, struct weir_tx_buf *buf, const struct weir_burst *burst)
{
	/* The low byte of the UDP source port. */
	u32 flow = burst->header[burst->header_len - 7];
	struct wire_burst *wire = buf->wire;

	if (rnd_chance(fault_rate)) {
		weir_tx_buf_discard(buf);
		return;
	}

	buf->wire = NULL;
	wire->job.run = arrive;
	wire->to = to;
	wire->burst = *burst;
	wire->burst.header = memcpy(wire->header, burst->header, burst->header_len);
	cpu_queue((flow + rnd_chance(fault_rate)) % HOST_CPUS, &wire->job);
}

enum weir_counter weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	route->cached = true;
	send_to(plat->other, buf, burst);
	return WEIR_CNT_TX_PACKETS;
}

enum weir_counter weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	send_to(plat, buf, burst);
	return WEIR_CNT_LOOPBACK_PACKETS;
}

bool weir_plat_is_captured(struct weir_plat *plat, u32 gid_index)
{
	return false;
}

/* Now and then the queue is full for a moment, so that senders wait in line. */
u32 weir_plat_queued(struct weir_plat *plat, u32 txq)
{
	return rnd_chance(10 * fault_rate) ? WEIR_BURST_PACKETS * WEIR_BURST_BYTES : 0;
}

bool weir_plat_watch(struct weir_plat *plat, u32 txq, u32 level)
{
	if (rnd_chance(500))
		return false;
	weir_hca_txq_drained(plat->hca, txq);
	return true;
}

void weir_route_release(struct weir_route *route)
{
	route->cached = false;
}

void net_begin(void)
{
	fault_rate = rnd_range(10, 20);
}

/* Once no QP is left to send, wait until no burst is left to arrive. */
void net_drain(void)
{
	while (atomic_load(&nr_bursts))
		time_step();
}
