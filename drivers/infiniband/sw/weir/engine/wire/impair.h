/* SPDX-License-Identifier: GPL-2.0 */
/* Faults that act on packets, as they leave a QP. */
#ifndef WEIR_ENGINE_WIRE_IMPAIR_H
#define WEIR_ENGINE_WIRE_IMPAIR_H

#include "burst.h"

/* How many users' own faults can have packets waiting at one time */
#define WEIR_DELAY_USERS	8

struct weir_delay_share {
	u32 user;
	u32 packets;
};

/* Packets that go later. Like those in a network, they outlive their QP and their fault. */
struct weir_delay_line {
	struct weir_hca *hca;
	struct weir_task task;
	struct weir_path path;		/* the task's */
	bool (*has_other_peer)(struct weir_hca *hca, u32 number, u32 sender);

	/* Protects the rest. */
	struct weir_lock lock;
	struct weir_heap_node *packets;	/* by when they are due */
	u64 last_added;
	struct weir_delay_share kernel, users[WEIR_DELAY_USERS];
};

void weir_delay_line_init(struct weir_hca *hca);
void weir_delay_line_purge(struct weir_delay_line *line);
void weir_tx_commit_impaired(struct weir_tx *tx, const struct weir_packet *pkt, u8 *payload);

#endif /* WEIR_ENGINE_WIRE_IMPAIR_H */
