// SPDX-License-Identifier: GPL-2.0
/*
 * A TCP flow that shares the link to a host, as RFC 9438 describes CUBIC. It learns of a
 * loss one round trip later, and never times out.
 */
#include <math.h>

#include "stream.h"

#define MSS		1448
#define FRAME_SIZE	1514
#define MAX_FLIGHT	8192
#define BETA		0.7
#define C		0.4

struct tcp {
	struct weir_plat *to;
	struct sim_timer timer;
	/* The fate of each segment in flight, and when the sender learns it */
	struct {
		u64 when;
		bool lost;
	} flight[MAX_FLIGHT];
	u64 sent, known, recovery_end, delivered;
	double cwnd, ssthresh, w_max, w_reno;
	u64 epoch;
};

static void tcp_cut(struct tcp *tcp)
{
	tcp->w_max = tcp->cwnd < tcp->w_max ? tcp->cwnd * (1 + BETA) / 2 : tcp->cwnd;
	tcp->cwnd = fmax(tcp->cwnd * BETA, 2);
	tcp->ssthresh = tcp->cwnd;
	tcp->w_reno = tcp->cwnd;
	tcp->epoch = now_ns();
	tcp->recovery_end = tcp->sent;
}

static void tcp_grow(struct tcp *tcp)
{
	double t = (double)(now_ns() - tcp->epoch) / SEC - cbrt((tcp->w_max - tcp->ssthresh) / C);
	double target = fmin(tcp->w_max + C * t * t * t, 1.5 * tcp->cwnd);

	if (tcp->cwnd < tcp->ssthresh) {
		tcp->cwnd++;
		return;
	}
	tcp->w_reno += 3 * (1 - BETA) / (1 + BETA) / tcp->cwnd;
	tcp->cwnd = fmax(tcp->w_reno, tcp->cwnd + fmax(target - tcp->cwnd, 0) / tcp->cwnd);
}

static void tcp_send(struct tcp *tcp)
{
	/* As with delayed ACKs, segments go in pairs. */
	while (tcp->sent % 2 || tcp->sent - tcp->known + 2 <= fmin(tcp->cwnd, MAX_FLIGHT)) {
		typeof(*tcp->flight) *segment = &tcp->flight[tcp->sent++ % MAX_FLIGHT];
		u64 wait, time = 0;

		segment->lost = !sim_link_enqueue(tcp->to, FRAME_SIZE, &wait, &time);
		/* The jitter keeps it from locking to the phase of the queue. */
		segment->when = now_ns() + 2 * sim_net.delay + wait + time + rnd_range(0, time);
	}
	sim_timer_set(&tcp->timer, tcp->flight[tcp->known % MAX_FLIGHT].when);
}

static void tcp_answer(struct sim_timer *timer)
{
	struct tcp *tcp = container_of(timer, struct tcp, timer);
	bool lost = tcp->flight[tcp->known % MAX_FLIGHT].lost;

	tcp->delivered += !lost;
	if (tcp->known++ >= tcp->recovery_end)
		(lost ? tcp_cut : tcp_grow)(tcp);
	tcp_send(tcp);
}

struct tcp *tcp_start(struct drv_dev *to)
{
	struct tcp *tcp = sim_zalloc(sizeof(*tcp));

	tcp->to = to->host;
	tcp->timer.fn = tcp_answer;
	tcp->cwnd = 10;
	tcp->ssthresh = MAX_FLIGHT;
	tcp_send(tcp);
	return tcp;
}

/* That have arrived. */
u64 tcp_bytes(const struct tcp *tcp)
{
	return tcp->delivered * MSS;
}

void tcp_stop(struct tcp *tcp)
{
	sim_timer_cancel(&tcp->timer);
}
