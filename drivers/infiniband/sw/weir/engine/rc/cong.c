// SPDX-License-Identifier: GPL-2.0
/*
 * The window follows CUBIC (RFC 9438), so it shares a full queue with TCP. The queue's
 * delay changes that in three ways. A loss cuts the window only as far as a queue explains
 * it. With no queue, the window grows quickly. And a queue that is all ours is drained.
 */
#include "cong.h"

/* As a window, in fixed point */
#define WEIR_ONE_PACKET		65536U
#define WEIR_ROOT_OF_ONE	256
#define WEIR_MIN_WINDOW		(WEIR_ONE_PACKET / 64)
#define WEIR_INITIAL_WINDOW	(16 * WEIR_ONE_PACKET)
#define WEIR_FULL_WINDOW	(WEIR_MAX_WINDOW * WEIR_ONE_PACKET)

/* A quantum lasts no longer than this. */
#define WEIR_QUANTUM_NS		1000000U
/* Rather than set a timer for less, a sender runs ahead. */
#define WEIR_PACING_SLACK_NS	50000

/* In permille of the window */
#define WEIR_LOSS_CUT		300
#define WEIR_MARK_CUT		200
/* Between two cuts, while the round trip is not known */
#define WEIR_BLIND_CUT_NS	100000000
#define WEIR_RANDOM_LOSSES	8
/* A loss of more than one packet in this many is no chance: with a queue, and with none. */
#define WEIR_HEAVY_LOSS		24
#define WEIR_POLICED_LOSS	5
/* With no queue, this still cuts a window that is not small. */
#define WEIR_STEADY_LOSS	16
/* One in this many of the round trip is not yet a queue. */
#define WEIR_RTT_NOISE		32

/* On a shorter path, the hosts' own jitter can hide a full queue. */
#define WEIR_PLAIN_RTT_NS	200000
#define WEIR_MIN_RTT_LIFE_NS	10000000000ULL
#define WEIR_PROBE_SLACK_NS	50000

/* A queue is worth draining if so many of our packets stand in it, and for so long. */
#define WEIR_DRAIN_PACKETS	48
#define WEIR_DRAIN_NS		1000000
/* After a drain has failed, the next waits for so many round trips. */
#define WEIR_DRAIN_PAUSE	64

static u32 weir_scale(u32 value, u32 numerator, u32 denominator)
{
	return min_t(u64, div_u64((u64)value * numerator, denominator), U32_MAX);
}

/* In whole packets, for pacing meets a window of less than one. This needs no lock. */
u32 weir_cong_window(const struct weir_cong *cong)
{
	return max(READ_ONCE(cong->window) / WEIR_ONE_PACKET, 1U);
}

/* The pace is a quarter above one window in a round trip, so that it is not the limit. */
static void weir_cong_set_window(struct weir_cong *cong, u32 window)
{
	u32 quantum;

	WRITE_ONCE(cong->window, clamp(window, WEIR_MIN_WINDOW, WEIR_FULL_WINDOW));
	cong->gap = weir_scale(cong->recent_rtt, WEIR_ONE_PACKET * 4 / 5, cong->window);
	/* A queue that overflows drops the end of each burst. */
	quantum = min_t(u32, weir_cong_window(cong) / (cong->lost ? 16 : 4), WEIR_BURST_PACKETS);
	if ((u64)quantum * cong->gap > WEIR_QUANTUM_NS)
		quantum = WEIR_QUANTUM_NS / cong->gap;
	/* TCP sends pairs, and a smoother flow would lose less and take more. */
	WRITE_ONCE(cong->quantum, max(quantum, cong->window < WEIR_INITIAL_WINDOW ? 1U : 2U));
}

void weir_cong_init(struct weir_cong *cong)
{
	cong->ssthresh = WEIR_FULL_WINDOW;
	weir_cong_set_window(cong, WEIR_INITIAL_WINDOW);
}

/* More than a window may go if nothing else is in flight. */
bool weir_cong_has_room(const struct weir_cong *cong, u32 packets)
{
	return !cong->inflight || cong->inflight + packets <= weir_cong_window(cong);
}

/* Pacing lets nothing go before this time. */
u64 weir_cong_next_send(const struct weir_cong *cong)
{
	return cong->next_send - min_t(u64, cong->next_send, WEIR_PACING_SLACK_NS);
}

void weir_cong_send(struct weir_cong *cong, u32 packets, u64 now)
{
	/* A timer that is late costs no rate, up to a point. */
	u64 late = min_t(u64, cong->quantum * cong->gap / 2, now);
	/* A READ goes again in the parts that it had, though the window may have collapsed. */
	u64 paced = min(packets, 2 * weir_cong_window(cong));

	cong->next_send = max(cong->next_send, now - late) + paced * cong->gap;
	cong->bursty = packets > 2 * cong->quantum;
	cong->inflight += packets;
	cong->last_flight = cong->inflight;
}

/* So many of those did not go after all. */
void weir_cong_refund(struct weir_cong *cong, u32 packets)
{
	cong->next_send -= min(cong->next_send, (u64)packets * cong->gap);
	cong->inflight -= packets;
	cong->last_flight -= min(cong->last_flight, packets);
}

/* How long packets stand in a queue. */
static u32 weir_cong_queue_delay(const struct weir_cong *cong)
{
	return cong->recent_rtt - min(cong->recent_rtt, cong->min_rtt);
}

/* Whether it is plain that any queue takes less than one in @n of the round trip. */
static bool weir_cong_has_no_queue(const struct weir_cong *cong, u32 n)
{
	return cong->min_rtt >= WEIR_PLAIN_RTT_NS &&
	       weir_cong_queue_delay(cong) <= cong->min_rtt / n;
}

/* A busy CPU makes single samples long, and a packet that overtakes makes one short. */
static u32 weir_second_least(const u32 *rtts)
{
	u32 least = U32_MAX, second = U32_MAX, i;

	for (i = 0; i < WEIR_RECENT_RTTS; i++) {
		second = min(second, max(least, rtts[i]));
		least = min(least, rtts[i]);
	}
	return second;
}

static void weir_cong_measure(struct weir_cong *cong, u32 rtt, u64 now)
{
	u32 i;

	if (cong->nr_samples) {
		cong->rttvar = cong->rttvar - cong->rttvar / 4 + abs_diff(rtt, cong->srtt) / 4;
		cong->srtt = cong->srtt - cong->srtt / 8 + rtt / 8;
	} else {
		cong->srtt = rtt;
		cong->rttvar = rtt / 4;
		cong->next_cut = min(cong->next_cut, now + rtt);
		for (i = 0; i < WEIR_RECENT_RTTS; i++)
			cong->rtts[i] = rtt;
	}
	cong->rtts[cong->nr_samples % WEIR_RECENT_RTTS] = rtt;
	cong->nr_samples = cong->nr_samples % WEIR_RECENT_RTTS + 1;
	cong->recent_rtt = weir_second_least(cong->rtts);

	rtt = cong->recent_rtt;
	if (now >= cong->min_rtt_end) {
		/* The first sample stands in for all until there are enough, but must not stick. */
		cong->min_rtt = cong->min_rtt_end ? cong->next_min_rtt : rtt;
		cong->next_min_rtt = rtt;
		if (cong->min_rtt_end || cong->nr_samples == WEIR_RECENT_RTTS)
			cong->min_rtt_end = now + WEIR_MIN_RTT_LIFE_NS;
	}
	cong->min_rtt = min(cong->min_rtt, rtt);
	cong->next_min_rtt = min(cong->next_min_rtt, rtt);
}

/* CUBIC's curve rises by so much in @ms from its plateau: one packet in a second. */
static u64 weir_cubic(u64 ms)
{
	return div_u64(ms * ms * ms, 1000000000U / WEIR_ONE_PACKET);
}

/* Begin a new curve from @window, which reaches @plateau in its own time. */
static void weir_cong_restart(struct weir_cong *cong, u32 window, u32 plateau)
{
	u32 ms = 0, bit;

	weir_cong_set_window(cong, window);
	cong->ssthresh = cong->window;
	cong->plateau = max(plateau, cong->window);
	for (bit = 1 << 15; bit; bit /= 2)
		if (weir_cubic(ms | bit) < cong->plateau - cong->window)
			ms |= bit;
	cong->epoch = -(s64)ms * NSEC_PER_MSEC;
}

/* How far the curve will be above the window one round trip from now. */
static u32 weir_cong_cubic_growth(const struct weir_cong *cong)
{
	s64 time = cong->epoch + cong->srtt;
	u64 rise = weir_cubic(min_t(u64, div_u64(max(time, -time), NSEC_PER_MSEC), 1 << 16));
	s64 target = time < 0 ? (s64)cong->plateau - rise : cong->plateau + rise;

	return clamp_t(s64, target - cong->window, 0, cong->window / 2);
}

/*
 * What the window gains in a round trip, once slow start is over. Senders with a few packets
 * each would lose a tenth of them if each added a whole one, as Reno does. So a small window
 * gains a sixteenth of its root, which still evens the shares out. From 8 packets on, a
 * straight line joins that to a little more than Reno's gain, at 38.
 */
static u32 weir_cong_growth(const struct weir_cong *cong)
{
	u32 window = cong->window, growth;

	if (window > 8 * WEIR_ONE_PACKET)
		growth = min((window - 3 * WEIR_ONE_PACKET) / 28, WEIR_ONE_PACKET * 5 / 4);
	else
		growth = int_sqrt(window) * WEIR_ROOT_OF_ONE / 16;
	if (window < WEIR_ONE_PACKET)
		growth = weir_scale(growth, window, WEIR_ONE_PACKET);
	/* Long READ responses overflow a queue before the packets of other flows do. */
	if (cong->bursty && window > WEIR_INITIAL_WINDOW)
		growth *= 2;

	if (window >= cong->plateau && weir_cong_has_no_queue(cong, 128))
		growth = window / 8;
	return max(growth, weir_cong_cubic_growth(cong));
}

/* A window that is not used shows nothing about the path, and does not grow. */
static u32 weir_cong_grow(struct weir_cong *cong, u32 packets, u64 now)
{
	u32 window = weir_cong_window(cong), used = cong->last_flight + 1;

	packets = min(packets, window);
	/* Losses can spoil every sample, and with none there is no pacing and no timely cut. */
	if (cong->saved_window || (cong->lost && !cong->srtt))
		return 0;
	if (cong->window < cong->ssthresh)
		return 2 * used > window ? packets * min(cong->window, WEIR_ONE_PACKET) : 0;
	if (4 * used <= 3 * window)
		return 0;
	cong->epoch += min_t(u64, now - cong->acked_at, cong->srtt);
	return weir_scale(weir_cong_growth(cong), packets * WEIR_ONE_PACKET, cong->window);
}

/* Cut the window to what the path itself holds, and see whether the queue goes. */
static void weir_cong_drain(struct weir_cong *cong, u32 flight, u64 now)
{
	u32 rtt = cong->recent_rtt, window, expected;

	flight = min_t(u32, flight, WEIR_MAX_WINDOW) * WEIR_ONE_PACKET;
	if (cong->window < cong->ssthresh) {
		/* The queue has only begun to show what slow start has sent since. */
		weir_cong_restart(cong, min(cong->window, flight + flight / 4), 0);
		cong->next_drain = now + 2ULL * rtt;
		return;
	}

	window = max(weir_scale(flight, cong->min_rtt, rtt), WEIR_INITIAL_WINDOW);
	if (window >= cong->window)
		return;
	expected = weir_scale(rtt, window, flight);
	cong->drained_rtt = expected + min((rtt - expected) / 4, expected / 8);
	cong->saved_window = cong->window;
	cong->drained_at = now;
	cong->trial_samples = 0;
	weir_cong_set_window(cong, window);
}

/* If the queue has stayed, others fill it, or a CPU is the limit and wants large batches. */
static void weir_cong_end_drain(struct weir_cong *cong, bool drained, u64 now)
{
	if (drained) {
		weir_cong_restart(cong, cong->window,
				  cong->window + WEIR_DRAIN_PACKETS * WEIR_ONE_PACKET);
	} else {
		weir_cong_set_window(cong, cong->saved_window);
		cong->next_drain = now + (u64)WEIR_DRAIN_PAUSE * cong->srtt;
	}
	cong->saved_window = 0;
}

static void weir_cong_watch_queue(struct weir_cong *cong, const struct weir_sample *sample,
				  u64 now)
{
	u32 delay = weir_cong_queue_delay(cong);

	if (cong->saved_window) {
		cong->trial_samples += now - cong->drained_at >= sample->rtt;
		if (cong->trial_samples == WEIR_RECENT_RTTS)
			weir_cong_end_drain(cong, cong->recent_rtt <= cong->drained_rtt, now);
	} else if (delay > WEIR_DRAIN_NS && now >= cong->next_drain &&
		   weir_scale(sample->flight, delay, cong->recent_rtt) > WEIR_DRAIN_PACKETS) {
		weir_cong_drain(cong, sample->flight, now);
	}
}

/* So many packets have arrived. @sample, if there is one, is of the last. */
void weir_cong_acked(struct weir_cong *cong, u32 packets, const struct weir_sample *sample,
		     u64 now)
{
	cong->inflight -= packets;
	cong->delivered += packets;
	while (cong->delivered > 1024) {
		cong->delivered /= 2;
		cong->lost /= 2;
	}

	if (sample)
		weir_cong_measure(cong, max(sample->rtt, 1U), now);
	now = max(now, cong->acked_at);
	weir_cong_set_window(cong, cong->window + weir_cong_grow(cong, packets, now));
	cong->acked_at = now;
	if (sample)
		weir_cong_watch_queue(cong, sample, now);
}

/* One overflow is reported for a round trip and more, and is answered once. */
static void weir_cong_cut(struct weir_cong *cong, u32 permille, u64 now)
{
	u32 window = cong->saved_window ?: cong->window;

	if (now < cong->next_cut)
		return;
	cong->saved_window = 0;
	cong->next_cut = now + (cong->srtt + cong->srtt / 2ULL ?: WEIR_BLIND_CUT_NS);
	cong->cuts++;
	/* Slow start has doubled the window since the packet went. */
	if (window < cong->ssthresh)
		permille = min(2 * permille, 500U);
	/* A first burst is not paced, and its loss says little about the share to be had. */
	if (cong->srtt)
		weir_cong_restart(cong, window - weir_scale(window, permille, 1000), window);
	else
		weir_cong_set_window(cong, window / 2);
}

/* Whether more than one in @n of the recent packets was lost. */
static bool weir_cong_loses(const struct weir_cong *cong, u32 n)
{
	return cong->lost > 2 + (cong->delivered + cong->lost) / n;
}

/*
 * A loss with no queue is chance, and the next few are likely to be so too. For those it is
 * enough to take away the queue that there is.
 */
void weir_cong_lost(struct weir_cong *cong, u32 packets, bool before_cut, u64 now)
{
	u32 delay = weir_cong_queue_delay(cong), permille = WEIR_LOSS_CUT;
	bool no_queue = weir_cong_has_no_queue(cong, WEIR_RTT_NOISE);

	cong->lost = min_t(u32, cong->lost + packets, 1024);
	/* They go again at once, so pacing must make up for it. */
	if (cong->window < WEIR_ONE_PACKET)
		cong->next_send = max(cong->next_send, now + cong->gap);
	/* A QP with little in flight finds its loss only with a probe, long after the others. */
	if (now < cong->next_cut + (before_cut ? 3ULL * cong->srtt : 0))
		return;

	/* A policer, or a queue that has been full all along, shows no delay. */
	if (weir_cong_loses(cong, no_queue ? WEIR_POLICED_LOSS : WEIR_HEAVY_LOSS)) {
		WRITE_ONCE(cong->random_losses, 0);
	} else if (no_queue) {
		WRITE_ONCE(cong->random_losses, WEIR_RANDOM_LOSSES);
		if (!cong->saved_window)
			weir_cong_restart(cong, cong->window, 0);
		if (!weir_cong_loses(cong, WEIR_STEADY_LOSS) ||
		    cong->window < WEIR_INITIAL_WINDOW * 3 / 2)
			return;
	} else if (cong->random_losses) {
		WRITE_ONCE(cong->random_losses, cong->random_losses - 1);
		delay -= min(delay, cong->min_rtt / WEIR_RTT_NOISE);
		permille = min(weir_scale(delay, 1000, cong->recent_rtt), permille);
	}
	weir_cong_cut(cong, permille, now);
}

/* A router marks before its queue is full, so a lesser cut will do (RFC 8511). */
void weir_cong_marked(struct weir_cong *cong, u64 now)
{
	weir_cong_cut(cong, WEIR_MARK_CUT, now);
}

/* A probe has had no answer. If nothing else has either, the path may have collapsed. */
void weir_cong_unanswered(struct weir_cong *cong, u64 now)
{
	if (!cong->srtt || now < cong->next_cut ||
	    now < cong->acked_at + weir_cong_probe_time(cong))
		return;
	cong->next_cut = now + weir_cong_probe_time(cong);
	/* Slow start takes it back if this was only a pause. */
	cong->ssthresh = max(cong->ssthresh, cong->saved_window ?: cong->window);
	cong->saved_window = 0;
	weir_cong_set_window(cong, cong->window / 2);
}

/* A round trip that few will exceed, even just after a queue has grown. */
u32 weir_cong_long_rtt(const struct weir_cong *cong)
{
	u32 rtt = cong->srtt, i;

	for (i = 0; i < WEIR_RECENT_RTTS; i++)
		rtt = max(rtt, cong->rtts[i]);
	return rtt;
}

/* How long to wait for an answer before asking for one. */
u32 weir_cong_probe_time(const struct weir_cong *cong)
{
	u64 time = cong->srtt + max_t(u64, cong->srtt, 4ULL * cong->rttvar) + WEIR_PROBE_SLACK_NS;

	return clamp_t(u64, time, cong->lost && cong->srtt ? 0 : WEIR_CLEAN_PROBE_NS, U32_MAX);
}
