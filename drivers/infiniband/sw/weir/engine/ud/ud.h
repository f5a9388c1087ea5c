/* SPDX-License-Identifier: GPL-2.0 */
/* Unreliable datagrams, QP1, and multicast groups. */
#ifndef WEIR_ENGINE_UD_UD_H
#define WEIR_ENGINE_UD_UD_H

#include "engine/qp/qp.h"

struct weir_ud {
	struct weir_qp qp;
	u32 snd_nxt;
	struct weir_turn turn;
	u32 groups;		/* that it is in; the control path's */
	struct list_head backlog;	/* of datagrams that wait for a page */
	u32 nr_waiting;
};

static inline struct weir_ud *to_weir_ud(struct weir_qp *qp)
{
	return container_of(qp, struct weir_ud, qp);
}

/* A QP in a multicast group. */
struct weir_mcast_member {
	struct weir_mcast_member __rcu *next;
	u8 gid[WEIR_GID_SIZE];
	u32 qp;
	u32 extra;		/* attachments beyond the first */
	struct weir_rcu rcu;
};

extern const struct weir_transport weir_ud_transport;

/* backlog.c */
bool weir_backlog_add(struct weir_ud *ud, const struct weir_packet *pkt);
void weir_backlog_run(struct weir_ud *ud,
		      bool (*deliver)(struct weir_qp *qp, const struct weir_packet *pkt));

/* mcast.c, which needs no QP locked */
enum weir_cmd_status weir_mcast_attach(struct weir_hca *hca, u32 number,
				       const u8 *gid);
enum weir_cmd_status weir_mcast_detach(struct weir_hca *hca, u32 number,
				       const u8 *gid);
void weir_mcast_detach_all(struct weir_qp *qp);
struct weir_mcast_member *weir_mcast_next(struct weir_hca *hca, const u8 *gid,
					  const struct weir_mcast_member *after);

#endif /* WEIR_ENGINE_UD_UD_H */
