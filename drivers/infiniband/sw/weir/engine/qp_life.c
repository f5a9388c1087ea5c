// SPDX-License-Identifier: GPL-2.0
/* The life of a QP. */
#include "engine/rc/rc.h"
#include "engine/uc/uc.h"
#include "engine/ud/ud.h"
#include "internal.h"

static const struct weir_service {
	const struct weir_transport *transport;
	u8 wire;
} weir_services[] = {
	[WEIR_QPT_RC]		= { &weir_rc_transport, WEIR_WIRE_RC },
	[WEIR_QPT_UC]		= { &weir_uc_transport, WEIR_WIRE_UC },
	[WEIR_QPT_UD]		= { &weir_ud_transport, WEIR_WIRE_UD },
	[WEIR_QPT_GSI]		= { &weir_ud_transport, WEIR_WIRE_UD },
	[WEIR_QPT_XRC_INI]	= { &weir_rc_transport, WEIR_WIRE_XRC },
	[WEIR_QPT_XRC_TGT]	= { &weir_rc_transport, WEIR_WIRE_XRC },
};

/* Forget all that happened since creation. The caller frees *@resources. */
void weir_qp_reset(struct weir_qp *qp, void **resources)
{
	weir_assert_held(&qp->lock);

	weir_recv_flush(&qp->recv);
	weir_waiter_cancel(&qp->waiter);
	weir_wq_reset(&qp->sq);
	weir_wq_reset(&qp->rq);
	qp->transport->enter(qp, WEIR_QPS_RESET, resources);
	weir_route_release(&qp->path.route);
	WRITE_ONCE(qp->peer_plus_1, 0);
	memset(&qp->attr, 0, sizeof(qp->attr));
	qp->queues.broken = WEIR_CAUSE_NONE;
	qp->reason = (struct weir_reason) {};
	qp->faults.next_send = 0;
	qp->state = WEIR_QPS_RESET;
}

static enum weir_cmd_status weir_qp_init_queue(struct weir_qp *qp, struct weir_wq *wq,
					       const struct weir_ring_attr *ring, __le32 cq)
{
	wq->cq = weir_cq_find(qp->hca, le32_to_cpu(cq));
	if (!wq->cq || wq->cq->owner != qp->owner)
		return WEIR_CMD_NO_OBJECT;
	/* A counter CQ would lose the tags of shared receives. */
	if (wq->is_recv && qp->srq)
		return wq->managed || wq->cq->flags & WEIR_CQ_COUNTER ?
		       WEIR_CMD_BAD_PARAM : WEIR_CMD_OK;
	return weir_ring_init(qp->hca, &wq->ring, ring, WEIR_MAX_WQ_DEPTH,
			      wq->is_recv ? WEIR_MIN_RECV_LOG_STRIDE : WEIR_MIN_SEND_LOG_STRIDE,
			      WEIR_MAX_LOG_STRIDE);
}

static enum weir_cmd_status weir_qp_init_queues(struct weir_qp *qp,
						const struct weir_qp_init *init)
{
	enum weir_cmd_status status = WEIR_CMD_OK;

	qp->queues = (struct weir_wq_parent) {
		.hca = qp->hca,
		.qp = &qp->obj,
		.handle = le32_to_cpu(init->handle),
		.lock = &qp->lock,
		.task = &qp->send_task,
	};
	weir_wq_init(&qp->sq, &qp->queues, false, qp->flags & WEIR_QP_MANAGED_SEND);
	weir_wq_init(&qp->rq, &qp->queues, true, qp->flags & WEIR_QP_MANAGED_RECV);
	qp->recv.parent = &qp->queues;
	qp->waiter.task = &qp->send_task;
	qp->waiter.qp = &qp->obj;

	if (init->srq) {
		qp->srq = weir_srq_find(qp->hca, le32_to_cpu(init->srq));
		if (!qp->srq || qp->srq->owner != qp->owner || qp->srq->xrc_cq)
			return WEIR_CMD_NO_OBJECT;
	}

	if (qp->type != WEIR_QPT_XRC_TGT)
		status = weir_qp_init_queue(qp, &qp->sq, &init->sq, init->send_cq);
	if (status || qp->wire == WEIR_WIRE_XRC)
		return status;
	return weir_qp_init_queue(qp, &qp->rq, &init->rq, init->recv_cq);
}

/* Add @n to the users of all that the QP was created with. */
static void weir_qp_count_uses(struct weir_qp *qp, int n)
{
	if (qp->sq.cq)
		qp->sq.cq->users += n;
	if (!qp->rq.cq)
		return;
	qp->rq.cq->users += n;
	if (qp->srq)
		qp->srq->users += n;
}

static bool weir_qp_init_valid(const struct weir_qp_init *init)
{
	u32 owner = le32_to_cpu(init->owner), type = le32_to_cpu(init->type);

	if (le32_to_cpu(init->flags) & ~WEIR_QP_FLAGS || type >= ARRAY_SIZE(weir_services))
		return false;
	if (weir_services[type].wire == WEIR_WIRE_XRC)
		return !init->flags && !init->srq && owner < WEIR_NR_OWNERS;
	return type != WEIR_QPT_GSI || owner == WEIR_OWNER_KERNEL;
}

static void weir_qp_free_queues(struct weir_qp *qp)
{
	weir_ring_fini(&qp->rq.ring);
	weir_ring_fini(&qp->sq.ring);
	weir_free(qp->poll);
}

static bool weir_qp_publish(struct weir_qp *qp)
{
	if (qp->type == WEIR_QPT_GSI)
		return weir_table_add_fixed(&qp->hca->qps, &qp->obj, WEIR_GSI_QP);
	return weir_table_add(&qp->hca->qps, &qp->obj);
}

/* *@number is the QP's user on entry. */
enum weir_cmd_status weir_qp_create(struct weir_hca *hca,
				    const struct weir_qp_init *init,
				    u32 *number)
{
	u32 owner = le32_to_cpu(init->owner);
	u32 type = le32_to_cpu(init->type);
	enum weir_cmd_status status;
	struct weir_qp *qp;

	if (!weir_qp_init_valid(init))
		return WEIR_CMD_BAD_PARAM;
	if (type == WEIR_QPT_GSI && weir_qp_find(hca, WEIR_GSI_QP))
		return WEIR_CMD_IN_USE;

	qp = weir_services[type].transport->alloc(init);
	if (!qp)
		return WEIR_CMD_NO_RESOURCES;

	qp->transport = weir_services[type].transport;
	qp->wire = weir_services[type].wire;
	qp->hca = hca;
	qp->type = type;
	qp->owner = owner;
	qp->faults.user = *number;
	qp->faults.owner = owner;
	qp->flags = le32_to_cpu(init->flags);
	qp->accessor.qp_serial = ++hca->serial;
	qp->accessor.pd = le32_to_cpu(init->pd);
	qp->xrc_domain = le32_to_cpu(init->pd);
	/* An XRC target serves whoever has an SRQ in its domain. */
	qp->accessor.kernel = owner == WEIR_OWNER_KERNEL && type != WEIR_QPT_XRC_TGT;
	weir_event_source_init(&qp->events, &qp->obj, init->handle);
	weir_lock_init(&qp->lock);

	status = weir_qp_init_tasks(qp) ? weir_qp_init_queues(qp, init) : WEIR_CMD_NO_RESOURCES;
	if (!status && !weir_qp_publish(qp))
		status = WEIR_CMD_NO_RESOURCES;
	if (status) {
		weir_qp_free_queues(qp);
		weir_free(qp);
		return status;
	}

	weir_qp_count_uses(qp, 1);
	*number = qp->obj.number;
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_qp_destroy(struct weir_hca *hca, u32 number)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	void *resources = NULL;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	if (qp->transport->quiesce)
		qp->transport->quiesce(qp);
	/* A packet or doorbell that found the QP before this finds it in RESET. */
	weir_table_remove(&hca->qps, &qp->obj);
	weir_lock(&qp->lock);
	weir_qp_reset(qp, &resources);
	weir_unlock(&qp->lock);

	weir_task_stop(&qp->send_task);
	if (qp->poll)
		weir_task_stop(&qp->poll->task);
	if (qp->transport->destroy)
		qp->transport->destroy(qp);
	weir_event_cancel(hca, &qp->events);

	weir_qp_count_uses(qp, -1);
	weir_free(resources);
	weir_qp_free_queues(qp);
	weir_free_rcu(qp, rcu);
	return WEIR_CMD_OK;
}
