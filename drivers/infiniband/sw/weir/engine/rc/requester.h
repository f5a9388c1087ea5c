/* SPDX-License-Identifier: GPL-2.0 */
/* The RC requester: which PSNs go out, and when they go again. */
#ifndef WEIR_ENGINE_RC_REQUESTER_H
#define WEIR_ENGINE_RC_REQUESTER_H

#include "engine/exec/outbound.h"
#include "cong.h"

/*
 * Nothing acknowledges READ responses, so the requester paces them by asking for a long
 * READ in parts of this many packets. The parts have fixed bounds, since a responder
 * replays a request only if it lies within one that it has seen.
 */
#define WEIR_READ_PART		(WEIR_WINDOW / 2)

/* In ring order: sq.tail <= cur <= sq.head. In PSN order: snd_una <= snd_nxt <= snd_max. */
struct weir_requester {
	u32 cur;		/* the work request that @snd_nxt belongs to */

	u32 snd_una;		/* the oldest PSN that is not acknowledged */
	u32 snd_nxt;		/* the next to send */
	u32 snd_max;		/* the first that was never sent */
	u32 rewind_psn;		/* where it last went back to */
	u32 ack_req_end;	/* the PSN after the last that asked for an answer */

	u8 rd_atomics;		/* unanswered requests that count in max_rd_atomic */
	u8 retries;		/* used since the last progress */
	u8 rnr_retries;
	u8 probes;
	bool had_response;	/* in this run of packets */

	bool paused;
	/* When the pause ends or, without one, the ACK is overdue; or 0. */
	u64 deadline;
};

struct weir_rc;

/* retransmit.c */
void weir_req_retire(struct weir_rc *rc);
void weir_req_abort(struct weir_rc *rc, enum weir_wc_status status);
void weir_req_acked(struct weir_rc *rc, u32 psn);
void weir_req_pause(struct weir_rc *rc, u64 ns);
void weir_req_note_loss(struct weir_rc *rc);
void weir_req_rewind(struct weir_rc *rc, const char *cause);
void weir_req_retry(struct weir_rc *rc, const char *cause);
void weir_req_arm_timers(struct weir_rc *rc);
void weir_req_check_deadline(struct weir_rc *rc);
void weir_req_check_early_retry(struct weir_rc *rc);

/* req_output.c */
void weir_req_run(struct weir_rc *rc);

/* req_input.c */
void weir_req_receive(struct weir_rc *rc, const struct weir_packet *pkt);

/* direct.c */
u32 weir_direct_send(struct weir_rc *rc, const struct weir_send_wr *wr, u32 i, u32 packets);

#endif /* WEIR_ENGINE_RC_REQUESTER_H */
