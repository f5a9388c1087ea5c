// SPDX-License-Identifier: GPL-2.0
/* The life of a QP, and the ways into its data path. */
#include "qp.h"

/* The host must get the tag of a shared receive back, whatever becomes of the QP. */
static void weir_qp_return_receive(struct weir_qp *qp)
{
	if (qp->resp.recv_taken)
		weir_rq_fail(qp, WEIR_WC_FLUSHED);
}

/* Enter the error state, in which all work, old or new, is flushed. */
void weir_qp_flush(struct weir_qp *qp)
{
	bool entering = qp->state != WEIR_QPS_ERR;

	qp->state = WEIR_QPS_ERR;
	weir_cross_cancel_wait(qp);
	weir_wq_flush(qp, &qp->sq, WEIR_MAX_WQ_DEPTH);
	if (!qp->srq) {
		weir_wq_flush(qp, &qp->rq, WEIR_MAX_WQ_DEPTH);
	} else if (entering) {
		weir_qp_return_receive(qp);
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_LAST_RECEIVE);
	}
}

static void weir_qp_report(struct weir_qp *qp, const char *cause)
{
	weir_count(qp->hca, WEIR_CNT_QP_ERRORS);
	trace_weir_qp_error(qp->hca->guid, qp->obj.number, cause);
}

/* The same by the device's own decision, for the @cause that the tracepoint shows. */
void weir_qp_fail(struct weir_qp *qp, const char *cause)
{
	weir_qp_report(qp, cause);
	weir_qp_flush(qp);
}

/* A send has failed. Without acknowledgements, receiving can go on. */
void weir_qp_fail_send(struct weir_qp *qp)
{
	weir_qp_report(qp, "send");
	if (qp->type == WEIR_QPT_RC) {
		weir_qp_flush(qp);
		return;
	}
	qp->state = WEIR_QPS_SQE;
	weir_wq_flush(qp, &qp->sq, WEIR_MAX_WQ_DEPTH);
}

static void weir_qp_check_drained(struct weir_qp *qp)
{
	if (qp->state == WEIR_QPS_SQD) {
		if (!weir_qp_is_datagram(qp) && qp->sq.tail != qp->req.head)
			return;
		if (qp->drained_event)
			weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_DRAINED);
	}
	qp->draining = false;
}

void weir_qp_unlock(struct weir_qp *qp)
{
	if (unlikely(qp->broken) && qp->state != WEIR_QPS_ERR) {
		weir_qp_fail(qp, "queue");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_FATAL);
	}
	if (unlikely(qp->draining))
		weir_qp_check_drained(qp);
	weir_unlock(&qp->lock);
}

static void weir_qp_send(struct weir_qp *qp)
{
	if (READ_ONCE(qp->hca->failed))
		return;

	switch (qp->state) {
	case WEIR_QPS_RTS:
	case WEIR_QPS_SQD:
		if (weir_qp_is_datagram(qp))
			weir_ud_run(qp);
		else
			weir_req_run(qp);
		break;
	case WEIR_QPS_SQE:
	case WEIR_QPS_ERR:
		weir_wq_flush(qp, &qp->sq, WEIR_TX_BUDGET);
		if (qp->state == WEIR_QPS_ERR && !qp->srq)
			weir_wq_flush(qp, &qp->rq, WEIR_TX_BUDGET);
		break;
	default:
		break;
	}
}

void weir_qp_kick(struct weir_qp *qp)
{
	weir_lock(&qp->lock);
	/* More is likely to follow before the task runs, and to share its burst. */
	if (qp->hca->tuning.batch_sends && qp->type == WEIR_QPT_RC &&
	    qp->state == WEIR_QPS_RTS && qp->req.una != qp->req.high)
		weir_sq_defer(qp);
	else
		weir_qp_send(qp);
	weir_qp_unlock(qp);
}

static void weir_qp_send_task(struct weir_task *task)
{
	struct weir_qp *qp = container_of(task, struct weir_qp, send_task);

	weir_lock(&qp->lock);
	/* The last time-out would flush the QP, which is now the driver's to do. */
	if (weir_qp_is_sending(qp) && !READ_ONCE(qp->hca->failed))
		weir_req_check_deadline(qp);
	weir_qp_send(qp);
	weir_qp_unlock(qp);
}

static void weir_qp_reply_task(struct weir_task *task)
{
	struct weir_qp *qp = container_of(task, struct weir_qp, reply_task);

	weir_lock(&qp->lock);
	weir_resp_run_if_room(qp);
	weir_qp_unlock(qp);
}

static void weir_qp_pace_task(struct weir_task *task)
{
	struct weir_qp *qp = container_of(task, struct weir_qp, pace_task);

	weir_lock(&qp->lock);
	if (weir_qp_is_sending(qp)) {
		weir_pace_check_probe(qp);
		weir_qp_send(qp);
	}
	weir_resp_run(qp);
	weir_qp_unlock(qp);
}

/* Forget all that happened since creation. The caller frees resp.reads. */
void weir_qp_reset(struct weir_qp *qp)
{
	weir_qp_return_receive(qp);
	weir_cross_reset(qp);
	weir_route_release(&qp->path.route);
	WRITE_ONCE(qp->hears, 0);
	memset(&qp->attr, 0, sizeof(qp->attr));
	memset(&qp->resp, 0, sizeof(qp->resp));
	memset(&qp->req, 0, sizeof(qp->req));
	qp->pace = (struct weir_pace) { .window = WEIR_WINDOW };
	qp->sq.tail = 0;
	qp->sq.finished = 0;
	qp->rq.tail = 0;
	qp->rq.finished = 0;
	qp->broken = false;
	qp->state = WEIR_QPS_RESET;
}

static enum weir_cmd_status weir_wq_init(struct weir_qp *qp, struct weir_wq *wq,
					 const struct weir_ring_attr *ring,
					 __le32 cq, u8 min_log_stride)
{
	wq->cq = weir_cq_find(qp->hca, le32_to_cpu(cq));
	if (!wq->cq || wq->cq->owner != qp->owner)
		return WEIR_CMD_NO_OBJECT;
	/* A counter CQ would lose the tags of shared receives. */
	if (wq == &qp->rq && qp->srq)
		return wq->managed || wq->cq->flags & WEIR_CQ_COUNTER ?
		       WEIR_CMD_BAD_PARAM : WEIR_CMD_OK;
	return weir_ring_init(qp->hca, &wq->ring, ring, WEIR_MAX_WQ_DEPTH,
			      min_log_stride, WEIR_MAX_LOG_STRIDE);
}

static enum weir_cmd_status weir_qp_init_queues(struct weir_qp *qp,
						const struct weir_qp_init *init)
{
	if (init->srq) {
		qp->srq = weir_srq_find(qp->hca, le32_to_cpu(init->srq));
		if (!qp->srq || qp->srq->owner != qp->owner)
			return WEIR_CMD_NO_OBJECT;
	}

	return weir_wq_init(qp, &qp->sq, &init->sq, init->send_cq, WEIR_MIN_SEND_LOG_STRIDE) ?:
	       weir_wq_init(qp, &qp->rq, &init->rq, init->recv_cq, WEIR_MIN_RECV_LOG_STRIDE);
}

static void weir_qp_free_queues(struct weir_qp *qp)
{
	weir_ring_fini(&qp->rq.ring);
	weir_ring_fini(&qp->sq.ring);
}

static bool weir_qp_publish(struct weir_qp *qp)
{
	if (qp->type == WEIR_QPT_GSI)
		return weir_table_add_fixed(&qp->hca->qps, &qp->obj, WEIR_GSI_QP);
	return weir_table_add(&qp->hca->qps, &qp->obj);
}

enum weir_cmd_status weir_qp_create(struct weir_hca *hca,
				    const struct weir_qp_init *init,
				    u32 *number)
{
	u32 owner = le32_to_cpu(init->owner);
	u32 type = le32_to_cpu(init->type), slots = 0;
	enum weir_cmd_status status;
	struct weir_qp *qp;

	if (le32_to_cpu(init->flags) & ~WEIR_QP_FLAGS || type > WEIR_QPT_UC ||
	    (type == WEIR_QPT_GSI && owner != WEIR_OWNER_KERNEL))
		return WEIR_CMD_BAD_PARAM;
	if (type == WEIR_QPT_GSI && weir_qp_find(hca, WEIR_GSI_QP))
		return WEIR_CMD_IN_USE;

	if (type == WEIR_QPT_RC || type == WEIR_QPT_UC)
		slots = 1U << min_t(u8, init->sq.log_depth, WEIR_LOG_MAX_FLIGHT);
	qp = weir_alloc(sizeof(*qp) + slots * sizeof(*qp->flight));
	if (!qp)
		return WEIR_CMD_NO_RESOURCES;

	qp->flight_mask = slots - 1;
	qp->hca = hca;
	qp->type = type;
	qp->owner = owner;
	qp->flags = le32_to_cpu(init->flags);
	qp->domain.qp = ++hca->serial;
	qp->domain.pd = le32_to_cpu(init->pd);
	qp->domain.kernel = owner == WEIR_OWNER_KERNEL;
	weir_event_source_init(&qp->events, &qp->obj, init->handle);
	weir_cross_init(qp);
	weir_lock_init(&qp->lock);
	weir_task_init(&qp->send_task, weir_qp_send_task);
	weir_task_init(&qp->reply_task, weir_qp_reply_task);
	weir_task_init_fine(&qp->pace_task, weir_qp_pace_task);
	qp->pace.window = WEIR_WINDOW;

	status = weir_qp_init_queues(qp, init);
	if (!status && !weir_qp_publish(qp))
		status = WEIR_CMD_NO_RESOURCES;
	if (status) {
		weir_qp_free_queues(qp);
		weir_free(qp);
		return status;
	}

	qp->sq.cq->users++;
	qp->rq.cq->users++;
	if (qp->srq)
		qp->srq->users++;
	*number = qp->obj.number;
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_qp_destroy(struct weir_hca *hca, u32 number)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	struct weir_read *reads;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_group_detach_all(qp);
	/* A packet or doorbell that found the QP before this finds it in RESET. */
	weir_table_remove(&hca->qps, &qp->obj);
	weir_lock(&qp->lock);
	reads = qp->resp.reads;
	weir_qp_reset(qp);
	weir_unlock(&qp->lock);

	weir_task_stop(&qp->send_task);
	weir_task_stop(&qp->reply_task);
	weir_task_stop(&qp->pace_task);
	weir_event_cancel(hca, &qp->events);

	qp->sq.cq->users--;
	qp->rq.cq->users--;
	if (qp->srq)
		qp->srq->users--;
	weir_free(reads);
	weir_qp_free_queues(qp);
	weir_free_rcu(qp, rcu);
	return WEIR_CMD_OK;
}
