/* SPDX-License-Identifier: GPL-2.0 */
/* An ACK that waits for the consumer's reply, to share its trip through the host. */
#ifndef WEIR_ENGINE_RC_PIGGYBACK_H
#define WEIR_ENGINE_RC_PIGGYBACK_H

#include "engine/qp/qp.h"

struct weir_piggyback {
	u64 since;		/* when the last lone message came, until it has a reply; or 0 */
	struct weir_streak replies;
	bool held;		/* its ACK has not gone, and is not due */

	/* In this run of packets */
	bool had_request;
	bool lone;		/* the only request was a whole message, and in its turn */
};

struct weir_rc;

void weir_piggyback_request(struct weir_rc *rc, const struct weir_packet *pkt);
void weir_piggyback_hold(struct weir_rc *rc);
void weir_piggyback_reply(struct weir_rc *rc, struct weir_tx *tx, const struct weir_send_wr *wr);
void weir_piggyback_send(struct weir_rc *rc, struct weir_tx *tx);
void weir_piggyback_check_timer(struct weir_rc *rc);
void weir_piggyback_flush(struct weir_rc *rc);

#endif /* WEIR_ENGINE_RC_PIGGYBACK_H */
