/* SPDX-License-Identifier: GPL-2.0 */
/* The RC responder: which PSNs are executed, and how they are answered. */
#ifndef WEIR_ENGINE_RC_RESPONDER_H
#define WEIR_ENGINE_RC_RESPONDER_H

#include "engine/exec/inbound.h"
#include "reorder.h"

/* A responder resource: a WEIR_PKT_RD_ATOMIC that was executed, kept for replay. */
struct weir_resource {
	union weir_response response;
	u32 psn;
	u32 msn;
	u32 next;		/* the packet to send next */
	u32 end;		/* the packet after this response's last */
	u32 unsent;		/* the first packet that has never gone */
	u16 kind;		/* its WEIR_PKT_* bit, or 0 if never used */
	bool begun;		/* @next is not the first of this response */
};

/* A requester that is not ours may leave it to CNPs to slow its READs down. */
struct weir_pacer {
	u32 gap;		/* nanoseconds for each packet, or 0 */
	u32 uncut;		/* packets to send before the next CNP counts */
	u64 next_send;
};

struct weir_responder {
	u32 rcv_nxt;		/* the PSN that it expects */
	u32 msn;

	/* The ACK or NAK to send once all READ responses have gone. */
	bool ack_due;
	u8 syndrome;
	/* The peer has been told to go back to @rcv_nxt; it needs telling only once. */
	bool nak_sent;
	/* The cause, if that NAK ends the connection; and whether a receive fails with it. */
	u8 failing;
	bool fails_receive;
	bool cnp_due;
	bool awaits_page;	/* the peer has had an RNR NAK for a page fault */

	bool selective;		/* the requester has polled, and so takes SACKs */
	bool go_back;		/* it has filled a gap and sent no poll, so it does not */
	bool sack_due;
	u16 resent;		/* response packets, in this run of requests */
	__be32 echo;		/* for the next SACK */
	u32 rtt;		/* from the last poll */

	/* A ring, with the oldest at @next_resource. */
	u8 nr_resources;
	u8 next_resource;
	u8 nr_pending;		/* only this many of the newest may have responses to send */
	struct weir_resource *resources;	/* in an XRC target, the PD of each follows them */

	struct weir_reorder *reorder;

	/* Since when the peer has been waiting for a receive, or 0 */
	u64 rnr_since;

	struct weir_pacer pacer;
	struct weir_turn turn;
};

struct weir_rc;

/* resp_output.c */
bool weir_resp_has_resource(struct weir_rc *rc);
bool weir_resp_is_persisting(struct weir_responder *resp);
void weir_resp_queue(struct weir_rc *rc, const struct weir_packet *pkt,
		     const union weir_response *response);
void weir_resp_replay(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn);
enum weir_tx_result weir_resp_send_ack(struct weir_rc *rc, struct weir_tx *tx);
void weir_resp_slow_down(struct weir_rc *rc);
void weir_resp_run(struct weir_rc *rc);

/* resp_input.c */
void weir_resp_receive(struct weir_rc *rc, const struct weir_packet *pkt);
void weir_resp_predict(struct weir_rc *rc, const struct weir_packet *pkt,
		       struct weir_prediction *next);
void weir_resp_confirm(struct weir_rc *rc, u32 packets);
void weir_resp_resume(struct weir_rc *rc);
void weir_resp_progress(struct weir_rc *rc);

#endif /* WEIR_ENGINE_RC_RESPONDER_H */
