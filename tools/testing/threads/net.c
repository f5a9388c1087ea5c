// SPDX-License-Identifier: GPL-2.0
/* A wire between two hosts. A burst stays whole, and is a job for the CPU of its flow. */
#include <stdlib.h>

#include "engine/engine.h"

struct parcel {
	struct job job;
	struct weir_plat *to;
	struct weir_burst burst;
	u8 header[SIM_IPV6_HEADER];
	u32 count;
	u8 *packets[WEIR_BURST_PACKETS + 1];	/* the last of them may be reserved only */
};

/* Permille of bursts that are lost, and of those that go to another CPU. */
static u32 mishaps;
static atomic_uint nr_parcels;

static void parcel_free(struct parcel *parcel)
{
	u32 i;

	for (i = 0; i <= parcel->count; i++)
		free(parcel->packets[i]);
	free(parcel);
	atomic_fetch_sub_explicit(&nr_parcels, 1, memory_order_release);
}

u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	u8 **room;

	if (rnd_chance(mishaps / 10))
		return NULL;
	if (!buf->parcel) {
		buf->parcel = calloc(1, sizeof(*buf->parcel));
		CHECK(buf->parcel);
		atomic_fetch_add_explicit(&nr_parcels, 1, memory_order_relaxed);
	}
	room = &buf->parcel->packets[buf->parcel->count];
	*room = realloc(*room, len);
	return *room;
}

void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len)
{
	buf->parcel->count++;
}

void weir_tx_buf_discard(struct weir_tx_buf *buf)
{
	if (buf->parcel)
		parcel_free(buf->parcel);
	buf->parcel = NULL;
}

const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	return buf->parcel->packets[offset / buf->parcel->burst.segment];
}

static void arrive(struct job *job)
{
	struct weir_rx_buf buf = { container_of(job, struct parcel, job) };
	struct weir_hca *hca = buf.parcel->to->hca;

	/* Both hosts have the same families of address at the same indices. */
	rcu_enter();
	if (weir_hca_gid(hca, buf.parcel->burst.gid_index))
		weir_hca_receive(hca, &buf.parcel->burst, &buf);
	rcu_leave();
	parcel_free(buf.parcel);
}

static bool send_to(struct weir_plat *to, struct weir_tx_buf *buf,
		    const struct weir_burst *burst)
{
	/* The low byte of the UDP source port. */
	u32 flow = burst->header[burst->header_len - 7];
	struct parcel *parcel = buf->parcel;

	if (rnd_chance(mishaps)) {
		weir_tx_buf_discard(buf);
		return true;
	}

	buf->parcel = NULL;
	parcel->job.run = arrive;
	parcel->to = to;
	parcel->burst = *burst;
	parcel->burst.header = memcpy(parcel->header, burst->header, burst->header_len);
	cpu_queue((flow + rnd_chance(mishaps)) % HOST_CPUS, &parcel->job);
	return true;
}

bool weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
		    const struct weir_burst *burst, const struct weir_av *av,
		    struct weir_route *route)
{
	route->cached = true;
	return send_to(plat->other, buf, burst);
}

bool weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
		    const struct weir_burst *burst)
{
	return send_to(plat, buf, burst);
}

bool weir_plat_backlogged(struct weir_plat *plat)
{
	return rnd_chance(mishaps);
}

void weir_route_release(struct weir_route *route)
{
	route->cached = false;
}

void net_begin(void)
{
	mishaps = rnd_range(10, 20);
}

/* Once no QP is left to send, wait until no burst is left to arrive. */
void net_drain(void)
{
	while (atomic_load(&nr_parcels))
		time_step();
}
