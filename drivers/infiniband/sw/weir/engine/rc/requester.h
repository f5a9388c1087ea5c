/* SPDX-License-Identifier: GPL-2.0 */
/* The RC requester: which PSNs go out, and when they go again. */
#ifndef WEIR_ENGINE_RC_REQUESTER_H
#define WEIR_ENGINE_RC_REQUESTER_H

#include "engine/exec/outbound.h"
#include "reorder.h"
#include "selective.h"
#include "window.h"

/* What the responder does with packets that come after a gap */
enum weir_recovery {
	WEIR_RECOVERY_UNKNOWN,
	WEIR_RECOVERY_GO_BACK,		/* it drops them */
	WEIR_RECOVERY_SELECTIVE,	/* it has sent a SACK */
};

/* In ring order: sq.tail <= cur <= sq.head. In PSN order: snd_una <= snd_nxt <= snd_max. */
struct weir_requester {
	u32 cur;		/* the work request that @snd_nxt belongs to */

	u32 snd_una;		/* the oldest PSN that is not acknowledged */
	u32 snd_nxt;		/* the next to send */
	u32 snd_max;		/* the first that was never sent */
	u32 rewind_psn;		/* where it last went back to */
	u32 ack_req_end;	/* the PSN after the last that asked for an answer */
	u32 read_psns;		/* of those before @snd_nxt, the ones that a response has */
	u32 peer_held;		/* and the ones that the responder holds behind a gap */
	u32 tx_mark;		/* the transmit queue's @sent, after our last burst */
	u32 tx_departed;	/* weir_txq_departed() at the last timeout */

	/*
	 * A long READ goes in parts, since each is answered in one go. This ring has the low
	 * bits of the PSN after each part, and each atomic, that is not complete. A responder
	 * replays a request only if it lies within one that it has seen.
	 */
	u16 part_ends[WEIR_MAX_RD_ATOMIC];
	u8 first_part;
	u8 nr_parts;
	u8 rd_atomics;		/* those of them that lie before @snd_nxt */

	u8 retries;		/* used since the last progress */
	u8 rnr_retries;
	u8 key_probes;
	u8 probes;		/* since the round trip was last measured */
	u8 polls;		/* that have had no SACK */
	u8 recovery;		/* enum weir_recovery */
	bool message_acked;	/* the peer has executed a SEND or WRITE */
	/* The oldest packet has gone again alone, with @snd_una and @snd_max as these two. */
	bool probing;
	u32 probe_una;
	u32 probe_end;

	/* In this run of packets */
	bool had_response;
	bool had_boundary;	/* a packet that is not in the middle of a READ response */
	bool disordered;
	bool marked;

	bool in_line;		/* in this run of the send queue, it has had to wait its turn */
	bool paused;
	/* When the pause ends or, without one, the ACK is overdue. These four may be 0. */
	u64 deadline;
	u64 probe_at;
	u64 rnr_end;		/* of the wait that an RNR NAK has asked for */
	u64 poll_end;		/* the answer to a poll that was no probe is due by then */
	u64 retransmits;

	struct weir_turn turn;
	struct weir_reorder *reorder;
};

static inline enum weir_direction weir_req_direction(u8 opcode)
{
	return weir_op_in(opcode, WEIR_OPS_RD_ATOMIC) ? WEIR_FROM_PEER : WEIR_TO_PEER;
}

/* The PSN after part @i, where 0 is the oldest. */
static inline u32 weir_req_part_end(const struct weir_requester *req, u32 i)
{
	return req->snd_una +
	       (u16)(req->part_ends[(req->first_part + i) % WEIR_MAX_RD_ATOMIC] - req->snd_una);
}

static inline void weir_req_end_pause(struct weir_requester *req)
{
	req->paused = false;
	req->deadline = 0;
}

struct weir_rc;

/* req_state.c */
void weir_req_retire(struct weir_rc *rc);
void weir_req_abort(struct weir_rc *rc, enum weir_cause cause);
void weir_req_acked(struct weir_rc *rc, u32 psn);
void weir_req_pause(struct weir_rc *rc, u64 ns);
void weir_req_rewind(struct weir_rc *rc, const char *cause);
bool weir_req_use_retry(struct weir_rc *rc);
void weir_req_end_tx(struct weir_rc *rc, struct weir_tx *tx);

/* retransmit.c */
bool weir_req_may_poll(const struct weir_rc *rc);
bool weir_req_ask_for_sack(struct weir_rc *rc);
void weir_req_probe(struct weir_rc *rc, bool resend, const char *cause);
void weir_req_go_back(struct weir_rc *rc, enum weir_direction dir);
void weir_req_resend_ranges(struct weir_rc *rc, const __be32 *ranges, u32 count);
void weir_req_ask_for_responses(struct weir_rc *rc);

/* req_timer.c */
void weir_req_arm_timers(struct weir_rc *rc, u64 now);
void weir_req_check_deadline(struct weir_rc *rc);
void weir_req_check_probe(struct weir_rc *rc);

/* req_output.c */
void weir_req_run(struct weir_rc *rc, u64 now);

/* req_input.c */
void weir_req_receive(struct weir_rc *rc, const struct weir_packet *pkt);
void weir_req_predict(struct weir_rc *rc, struct weir_prediction *next);
void weir_req_confirm(struct weir_rc *rc, u32 packets);
void weir_req_receive_end(struct weir_rc *rc);

/* direct.c */
u32 weir_direct_send(struct weir_rc *rc, const struct weir_send_wr *wr, u32 i, u32 packets);

#endif /* WEIR_ENGINE_RC_REQUESTER_H */
