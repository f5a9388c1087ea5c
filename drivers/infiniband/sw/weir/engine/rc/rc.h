/* SPDX-License-Identifier: GPL-2.0 */
/* The reliable connection. */
#ifndef WEIR_ENGINE_RC_RC_H
#define WEIR_ENGINE_RC_RC_H

#include "piggyback.h"
#include "requester.h"
#include "responder.h"

/* Of the work requests that may be outstanding. */
#define WEIR_LOG_MAX_OUTSTANDING 7

/* The QP's lock protects all of it. */
struct weir_rc {
	struct weir_qp qp;
	/* Requests and READ responses are two streams, each with its own CPU. */
	struct weir_task response_task;
	/* For pacing, probes, gaps and held ACKs, whose timers must be precise */
	struct weir_task timer_task;

	struct weir_requester req;
	struct weir_responder resp;
	struct weir_piggyback piggyback;
	struct weir_window window;
	u64 next_cnp;
	struct weir_inbound in;
	struct weir_outbound out;
	struct weir_wqe wqes[];
};

static inline struct weir_rc *to_weir_rc(struct weir_qp *qp)
{
	return container_of(qp, struct weir_rc, qp);
}

static inline void weir_rc_wake_at(struct weir_rc *rc, u64 when)
{
	weir_task_bind_here(&rc->timer_task);
	weir_task_schedule_at(&rc->timer_task, when);
}

extern const struct weir_transport weir_rc_transport;

void *weir_rc_alloc_resources(const struct weir_qp *qp, const struct weir_qp_attr *attr);
void weir_rc_swap_peer(struct weir_qp *qp, struct weir_peer **peer);
void weir_rc_query_transport(struct weir_qp *qp, struct weir_transport_attr *attr);

#endif /* WEIR_ENGINE_RC_RC_H */
