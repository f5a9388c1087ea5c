/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Congestion control. Until a QP loses a packet or gets a CNP, it has the full window,
 * and none of this runs. On the wire all stays standard.
 */
#ifndef WEIR_ENGINE_RC_CONG_H
#define WEIR_ENGINE_RC_CONG_H

#include "engine/base/platform.h"

/* The most PSNs that a requester has unacknowledged, READ responses included. */
#define WEIR_WINDOW		256

/* Times are 0 if they are not set. */
struct weir_cong {
	u32 window;
	u32 recovery_left;	/* packets until the last loss or CNP is forgotten */
	u32 delivered;		/* packets since the last loss */
	u32 credit;		/* towards a larger window */

	/* The round trip is measured only in recovery. */
	u32 untimed_psn;	/* the PSNs before this are too old to time */
	u32 timed_psn;		/* the ACK for all before this ends a round trip */
	u64 timed_at;		/* which began then */
	u64 srtt;
	u64 early_retry_at;
	u8 backoff;

	bool congested;		/* a CNP has made the window less than full */
	u32 before_cut;		/* packets from before that, and still in flight */
	u64 next_cut;
	u64 next_cnp;

	/* While congested, READ responses are paced. */
	u32 response_quota;	/* packets, until @next_quota */
	u64 next_quota;
};

static inline void weir_cong_reset(struct weir_cong *cong)
{
	*cong = (struct weir_cong) { .window = WEIR_WINDOW };
}

/* Expect no answer for now: neither time it, nor retry early without it. */
static inline void weir_cong_stop_timing(struct weir_cong *cong)
{
	cong->timed_at = 0;
	cong->early_retry_at = 0;
}

void weir_cong_lost(struct weir_cong *cong, u32 snd_max);
void weir_cong_acked(struct weir_cong *cong, u32 snd_una, u32 psn);
void weir_cong_notified(struct weir_cong *cong, u32 snd_una, u32 snd_max);
bool weir_cong_sent(struct weir_cong *cong, u32 snd_una, u32 snd_max);
void weir_cong_back_off(struct weir_cong *cong);
bool weir_cong_may_send_cnp(struct weir_cong *cong);
u32 weir_cong_response_quota(struct weir_cong *cong);
void weir_cong_raise_quota(struct weir_cong *cong);
void weir_cong_responded(struct weir_cong *cong, u32 packets);

#endif /* WEIR_ENGINE_RC_CONG_H */
