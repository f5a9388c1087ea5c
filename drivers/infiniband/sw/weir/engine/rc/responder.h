/* SPDX-License-Identifier: GPL-2.0 */
/* The RC responder: which PSNs are executed, and how they are answered. */
#ifndef WEIR_ENGINE_RC_RESPONDER_H
#define WEIR_ENGINE_RC_RESPONDER_H

#include "engine/exec/inbound.h"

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

struct weir_responder {
	u32 rcv_nxt;		/* the PSN that it expects */
	u32 msn;

	/* The ACK or NAK to send once all READ responses have gone. */
	bool ack_due;
	u8 syndrome;
	/* The peer has been told to go back to @rcv_nxt; it needs telling only once. */
	bool nak_sent;
	/* That NAK ends the connection. Then this fails the receive, unless it is 0. */
	bool failing;
	u8 recv_status;
	bool cnp_due;

	/* A ring, with the oldest at @next_resource. */
	u8 nr_resources;
	u8 next_resource;
	u8 nr_pending;		/* none but the newest so many has responses to send */
	struct weir_resource *resources;
};

struct weir_rc;

/* resp_output.c */
bool weir_resp_has_resource(struct weir_rc *rc);
void weir_resp_queue(struct weir_rc *rc, const struct weir_packet *pkt,
		     const union weir_response *response);
void weir_resp_replay(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn);
void weir_resp_run(struct weir_rc *rc);
void weir_resp_run_if_room(struct weir_rc *rc);

/* resp_input.c */
void weir_resp_receive(struct weir_rc *rc, const struct weir_packet *pkt);

#endif /* WEIR_ENGINE_RC_RESPONDER_H */
