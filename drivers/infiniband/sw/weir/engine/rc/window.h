/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One requester's part in the congestion control of its peer. It takes credit for some
 * PSNs before it sends them, and gives that back as they arrive. A QP with no peer has a
 * fixed window of its own.
 */
#ifndef WEIR_ENGINE_RC_WINDOW_H
#define WEIR_ENGINE_RC_WINDOW_H

#include "peer.h"

#define WEIR_FIXED_WINDOW	256
#define WEIR_TIMED_PACKETS	8

struct weir_timed {
	u32 psn;
	u32 sent;		/* the low bits of the time */
	u16 flight;
	u8 direction;
	bool used;
};

struct weir_window {
	struct weir_peer *peer;

	struct weir_share {
		u32 credit;	/* PSNs that it may send */
		u32 charged;	/* those, and the ones in flight, as the peer has them */
		/* As the peer had these when they were last looked at */
		u32 rtt;
		u32 probe_time;
		u16 flight;
		bool long_path;
		/* The first PSN that went after the window's cut of this number */
		u8 cuts;
		u32 recover;
	} shares[WEIR_NR_DIRECTIONS];

	/* A probe has had no answer. Its packets hold no room, and it sends no more. */
	bool stalled;
	u8 nr_timed;
	u32 last_timed;		/* the low bits of the time */
	struct weir_timed timed[WEIR_TIMED_PACKETS];
};

static inline bool weir_window_has_credit(const struct weir_window *window)
{
	return window->shares[WEIR_TO_PEER].credit || window->shares[WEIR_FROM_PEER].credit;
}

struct weir_rc;

bool weir_window_is_lossy(struct weir_rc *rc);
u32 weir_window_read_part(struct weir_rc *rc, u32 left);
bool weir_window_take(struct weir_rc *rc, enum weir_direction dir, u32 psns, bool may_overtake,
		      u64 now);
void weir_window_refund(struct weir_rc *rc);
void weir_window_release(struct weir_rc *rc);
bool weir_window_times_first(struct weir_rc *rc, u64 now);
void weir_window_time(struct weir_rc *rc, enum weir_direction dir, u32 psn, u64 now);
void weir_window_forget_times(struct weir_rc *rc, u32 psn, u32 count);
void weir_window_echo(struct weir_rc *rc, u32 psn);
bool weir_window_can_wait(const struct weir_rc *rc);
void weir_window_acked(struct weir_rc *rc, bool in_order, u64 now);
void weir_window_lost(struct weir_rc *rc, enum weir_direction dir, u32 psn, u32 packets);
void weir_window_marked(struct weir_rc *rc, enum weir_direction dir);
void weir_window_unanswered(struct weir_rc *rc);
u32 weir_window_rtt(struct weir_rc *rc);
u32 weir_window_probe_time(struct weir_rc *rc);
bool weir_window_probes_late(struct weir_rc *rc);
void weir_window_query(struct weir_rc *rc, struct weir_transport_attr *attr);

#endif /* WEIR_ENGINE_RC_WINDOW_H */
