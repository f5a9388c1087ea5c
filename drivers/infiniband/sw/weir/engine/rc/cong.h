/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Congestion control for the data that goes one way along a path. This part only keeps
 * figures, and knows no QP. Documentation/develop/transport.rst has the reasons.
 */
#ifndef WEIR_ENGINE_RC_CONG_H
#define WEIR_ENGINE_RC_CONG_H

#include "engine/base/platform.h"

#define WEIR_MAX_WINDOW		16384
/* A late answer more often means a busy CPU than a loss, unless there have been losses. */
#define WEIR_CLEAN_PROBE_NS	4000000
/* So many round trips tell a queue that stands from a passing delay. */
#define WEIR_RECENT_RTTS	4

/* The round trip of one packet */
struct weir_sample {
	u32 rtt;
	u32 flight;		/* the packets that were in flight with it */
};

/* Windows are in 65,536ths of a packet, and times in nanoseconds. */
struct weir_cong {
	u32 inflight;		/* in packets, as is the next */
	u32 last_flight;	/* when the last of them were let go */
	u32 window;
	u32 ssthresh;
	u64 acked_at;

	/* Pacing: @quantum packets go together, and each takes @gap. */
	u32 quantum;
	u32 gap;
	u64 next_send;
	bool bursty;		/* the last burst was over twice that */

	/* These are 0 until the first sample. */
	u32 srtt;
	u32 rttvar;
	u32 recent_rtt;
	u32 min_rtt;
	u32 next_min_rtt;	/* takes its place at @min_rtt_end */
	u64 min_rtt_end;
	u32 rtts[WEIR_RECENT_RTTS];
	u32 nr_samples;

	/* CUBIC's curve is level at @plateau. @epoch is the time since then, or until. */
	u32 plateau;
	s64 epoch;
	u64 next_cut;
	u8 cuts;
	/* The recent past, in packets */
	u32 delivered;
	u32 lost;
	u32 random_losses;	/* so many more are taken for chance */

	/* A drain is on trial while @saved_window holds the window from before it. */
	u32 saved_window;
	u32 drained_rtt;	/* the longest that would show success */
	u32 trial_samples;
	u64 drained_at;
	u64 next_drain;
};

void weir_cong_init(struct weir_cong *cong);
u32 weir_cong_window(const struct weir_cong *cong);
bool weir_cong_has_room(const struct weir_cong *cong, u32 packets);
u64 weir_cong_next_send(const struct weir_cong *cong);
void weir_cong_send(struct weir_cong *cong, u32 packets, u64 now);
void weir_cong_refund(struct weir_cong *cong, u32 packets);
void weir_cong_acked(struct weir_cong *cong, u32 packets, const struct weir_sample *sample,
		     u64 now);
void weir_cong_lost(struct weir_cong *cong, u32 packets, bool before_cut, u64 now);
void weir_cong_marked(struct weir_cong *cong, u64 now);
void weir_cong_unanswered(struct weir_cong *cong, u64 now);
u32 weir_cong_long_rtt(const struct weir_cong *cong);
u32 weir_cong_probe_time(const struct weir_cong *cong);

#endif /* WEIR_ENGINE_RC_CONG_H */
