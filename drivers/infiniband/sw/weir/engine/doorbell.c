// SPDX-License-Identifier: GPL-2.0
/*
 * The ways into a send queue: a doorbell, the QP's task, and polling. A process pays a system
 * call or an exit for each doorbell. So while it posts a stream, the QP looks at the ring by
 * itself from time to time, and the process rings only when it would otherwise wait.
 */
#include "internal.h"

#define WEIR_POLL_NS		50000
/* On a slow host the period is so many times what it takes to get to a look. */
#define WEIR_POLL_SHARE		8
#define WEIR_MAX_POLL_NS	1000000
/* A look that finds fewer posts has delayed them for too little. */
#define WEIR_POLL_LEAST		8
/* The engine's own work may keep the poster from running for a look or two. */
#define WEIR_POLL_PATIENCE	3
/* So many doorbells cost more than the looks in vain at the end of a stream. */
#define WEIR_POLL_PRICE		16

static void weir_qp_send(struct weir_qp *qp)
{
	if (READ_ONCE(qp->hca->failed))
		return;
	if (unlikely(qp->rq.need_kick) && qp->transport->recv_posted)
		qp->transport->recv_posted(qp);

	switch (qp->state) {
	case WEIR_QPS_RTS:
	case WEIR_QPS_SQD:
		qp->transport->send(qp);
		break;
	case WEIR_QPS_SQE:
	case WEIR_QPS_ERR:
		weir_wq_flush(&qp->sq, WEIR_TX_BUDGET);
		if (qp->state == WEIR_QPS_ERR)
			weir_wq_flush(&qp->rq, WEIR_TX_BUDGET);
		break;
	default:
		break;
	}
}

static void weir_sq_poll_again(struct weir_qp *qp)
{
	struct weir_sq_poll *poll = qp->poll;

	poll->head = qp->sq.head;
	poll->doorbells = 0;
	poll->due = weir_now() + clamp_t(u32, WEIR_POLL_SHARE * poll->late, WEIR_POLL_NS,
					 WEIR_MAX_POLL_NS);
	weir_task_schedule_at(&poll->task, poll->due);
}

static void weir_sq_poll_task(struct weir_task *task)
{
	struct weir_sq_poll *poll = container_of(task, struct weir_sq_poll, task);
	struct weir_qp *qp = poll->qp;
	u32 begun;

	weir_lock(&qp->lock);
	if (!qp->sq.polled) {
		weir_unlock(&qp->lock);
		return;
	}

	poll->late = clamp_t(s64, weir_now() - poll->due, 0, WEIR_MAX_POLL_NS);
	weir_qp_send(qp);
	begun = qp->sq.head - poll->head;
	if (begun >= WEIR_POLL_LEAST && begun / 2 > poll->doorbells && qp->state == WEIR_QPS_RTS) {
		weir_streak_add(&poll->streak, begun - poll->doorbells);
		poll->patience = WEIR_POLL_PATIENCE;
	} else {
		poll->patience--;
	}

	if (poll->patience) {
		weir_sq_poll_again(qp);
	} else {
		weir_streak_lose(&poll->streak, WEIR_POLL_PRICE);
		weir_wq_set_polled(&qp->sq, false);
		weir_qp_send(qp);
	}
	weir_qp_unlock(qp);
}

/* The caller goes on to run the send queue, or has its task do so. */
static void weir_sq_poll_count_doorbell(struct weir_qp *qp)
{
	struct weir_sq_poll *poll = qp->poll;

	if (qp->state != WEIR_QPS_RTS || !poll || !qp->hca->tuning.batch_sends)
		return;
	weir_task_bind_here(&poll->task);
	if (qp->sq.polled) {
		poll->doorbells++;
		return;
	}

	weir_streak_add(&poll->streak, 1);
	if (weir_streak_is_long(&poll->streak)) {
		poll->patience = 1;
		weir_wq_set_polled(&qp->sq, true);
		weir_sq_poll_again(qp);
	}
}

/* Posts that answer messages are no stream. */
void weir_sq_poll_count_request(struct weir_qp *qp)
{
	weir_assert_held(&qp->lock);

	if (!qp->sq.polled)
		weir_streak_end(&qp->poll->streak);
}

/* On the data path. */
void weir_qp_doorbell(struct weir_qp *qp)
{
	const struct weir_transport *transport = qp->transport;

	weir_lock(&qp->lock);
	weir_sq_poll_count_doorbell(qp);
	if (qp->hca->tuning.batch_sends && qp->state == WEIR_QPS_RTS && transport->is_busy &&
	    transport->is_busy(qp)) {
		/*
		 * More is likely to follow before the task runs, and to share its burst. The
		 * task asks for doorbells again when it is done.
		 */
		weir_wq_need_kick(&qp->sq, false);
		weir_task_schedule(&qp->send_task);
	} else {
		weir_qp_send(qp);
	}
	weir_qp_unlock(qp);
}

/* From any context. */
void weir_qp_doorbell_later(struct weir_qp *qp)
{
	WRITE_ONCE(qp->rung, true);
	weir_task_schedule_here(&qp->send_task);
}

static void weir_qp_send_task(struct weir_task *task)
{
	struct weir_qp *qp = container_of(task, struct weir_qp, send_task);

	weir_lock(&qp->lock);
	if (READ_ONCE(qp->rung)) {
		WRITE_ONCE(qp->rung, false);
		weir_sq_poll_count_doorbell(qp);
	}
	/* The last time-out would flush the QP, which is now the driver's to do. */
	if (qp->transport->check_timer && weir_qp_is_sending(qp) && !READ_ONCE(qp->hca->failed))
		qp->transport->check_timer(qp);
	weir_qp_send(qp);
	weir_qp_unlock(qp);
}

/* Returns false if there is no memory. The caller frees @qp->poll. */
bool weir_qp_init_tasks(struct weir_qp *qp)
{
	weir_task_init(&qp->send_task, weir_qp_send_task);
	if (qp->owner == WEIR_OWNER_KERNEL)
		return true;

	qp->poll = weir_alloc(sizeof(*qp->poll));
	if (!qp->poll)
		return false;
	qp->poll->qp = qp;
	weir_task_init_hres(&qp->poll->task, weir_sq_poll_task);
	return true;
}
