// SPDX-License-Identifier: GPL-2.0
/* Interrupts and event queues: one for the device, and one for each CPU's CQs. */
#include <linux/interrupt.h>

#include "weir_ib.h"

/* The device holds events back while a queue is full, so any depth is safe. */
#define WEIR_IB_EQ_DEPTH	(WEIR_PAGE_SIZE / sizeof(struct weir_eqe))

/* A handle may have been reused since the event, but not with the same number. */
static void weir_ib_cq_event(struct weir_ib_eq *eq, u32 type, u32 handle,
			     u32 number)
{
	struct ib_event event = {
		.device = &eq->dev->ibdev,
		.event = IB_EVENT_CQ_ERR,
	};
	struct weir_ib_cq *cq;

	cq = xa_load(&eq->dev->cqs, handle);
	if (!cq || READ_ONCE(cq->number) != number)
		return;

	if (type == WEIR_EVENT_COMPLETION) {
		weir_ib_cq_notify(cq);
		return;
	}

	if (!cq->ibcq.uobject)
		ibdev_warn_ratelimited(event.device, "a CQ of %d entries has overrun\n",
				       cq->ibcq.cqe);
	event.element.cq = &cq->ibcq;
	if (cq->ibcq.event_handler)
		cq->ibcq.event_handler(&event, cq->ibcq.cq_context);
}

static struct weir_ib_qp *weir_ib_event_qp(struct weir_ib_eq *eq, u32 handle, u32 number)
{
	struct weir_ib_qp *qp = xa_load(&eq->dev->qps, handle);

	return qp && READ_ONCE(qp->ibqp.qp_num) == number ? qp : NULL;
}

static void weir_ib_qp_event(struct weir_ib_eq *eq, enum ib_event_type type,
			     u32 handle, u32 number)
{
	struct weir_ib_qp *qp = weir_ib_event_qp(eq, handle, number);

	if (qp)
		weir_ib_qp_notify(qp, type);
}

static void weir_ib_page_fault_event(struct weir_ib_eq *eq, u32 handle, u32 number)
{
	struct weir_ib_qp *qp = weir_ib_event_qp(eq, handle, number);

	if (weir_ib_has_paging(eq->dev) && qp)
		weir_ib_qp_page_fault(qp);
}

static void weir_ib_srq_event(struct weir_ib_eq *eq, enum ib_event_type type,
			      u32 handle, u32 number)
{
	struct weir_ib_srq *srq = xa_load(&eq->dev->srqs, handle);
	struct ib_event event = {
		.device = &eq->dev->ibdev,
		.event = type,
	};

	if (!srq || READ_ONCE(srq->number) != number || !srq->ibsrq.event_handler)
		return;
	event.element.srq = &srq->ibsrq;
	srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
}

static void weir_ib_stray_event(struct weir_ib_eq *eq, u32 type)
{
	weir_ib_count(&eq->dev->ibdev, WEIR_IB_CNT_STRAY_ENTRIES, 1);
	ibdev_warn_ratelimited(&eq->dev->ibdev, "unexpected event %u on vector %u\n",
			       type, eq->vector);
}

static void weir_ib_event(struct weir_ib_eq *eq, const struct weir_eqe *eqe)
{
	u32 type = le32_get_bits(eqe->ctrl, WEIR_EQE_TYPE);
	u32 handle = le32_to_cpu(eqe->handle);
	u32 number = le32_to_cpu(eqe->number);

	/* Destroying an object waits only for the lines that its events are on. */
	if (eq->vector != (type == WEIR_EVENT_COMPLETION ? handle / WEIR_IB_CQS_PER_VECTOR :
							   WEIR_ASYNC_VECTOR)) {
		weir_ib_stray_event(eq, type);
		return;
	}

	switch (type) {
	case WEIR_EVENT_COMPLETION:
	case WEIR_EVENT_CQ_OVERRUN:
		weir_ib_cq_event(eq, type, handle, number);
		break;
	case WEIR_EVENT_PORT:
		schedule_work(&eq->dev->event_work);
		break;
	case WEIR_EVENT_QP_ESTABLISHED:
		weir_ib_qp_event(eq, IB_EVENT_COMM_EST, handle, number);
		break;
	case WEIR_EVENT_QP_DRAINED:
		weir_ib_qp_event(eq, IB_EVENT_SQ_DRAINED, handle, number);
		break;
	case WEIR_EVENT_QP_LAST_RECEIVE:
		weir_ib_qp_event(eq, IB_EVENT_QP_LAST_WQE_REACHED, handle, number);
		break;
	case WEIR_EVENT_QP_FATAL:
		weir_ib_qp_event(eq, IB_EVENT_QP_FATAL, handle, number);
		break;
	case WEIR_EVENT_QP_REQUEST:
		weir_ib_qp_event(eq, IB_EVENT_QP_REQ_ERR, handle, number);
		break;
	case WEIR_EVENT_QP_ACCESS:
		weir_ib_qp_event(eq, IB_EVENT_QP_ACCESS_ERR, handle, number);
		break;
	case WEIR_EVENT_QP_PAGE_FAULT:
		weir_ib_page_fault_event(eq, handle, number);
		break;
	case WEIR_EVENT_SRQ_LIMIT:
		weir_ib_srq_event(eq, IB_EVENT_SRQ_LIMIT_REACHED, handle, number);
		break;
	case WEIR_EVENT_SRQ_FATAL:
		weir_ib_srq_event(eq, IB_EVENT_SRQ_ERR, handle, number);
		break;
	default:
		weir_ib_stray_event(eq, type);
		break;
	}
}

/* An entry beyond one queue's worth is new, and so has an interrupt of its own. */
static irqreturn_t weir_ib_interrupt(int irq, void *data)
{
	struct weir_ib_eq *eq = data;
	struct weir_ib_dev *dev = eq->dev;
	const struct weir_eqe *eqe;
	u32 start = eq->index;

	while (eq->index - start < WEIR_IB_EQ_DEPTH &&
	       (eqe = weir_ib_ring_peek(&eq->ring, eq->index))) {
		weir_ib_event(eq, eqe);
		eq->index++;
	}
	if (eq->index != start) {
		weir_ib_ring_consume(&eq->ring, eq->index);
		weir_ib_ring_kick(dev, &eq->ring, WEIR_DB_EQ, eq->vector);
	}

	if (eq->vector == WEIR_ASYNC_VECTOR) {
		wake_up(&dev->cmdq.wait);
		if (weir_ib_failed(dev))
			schedule_work(&dev->event_work);
	}
	return IRQ_HANDLED;
}

static int weir_ib_eq_init(struct weir_ib_dev *dev, struct weir_ib_eq *eq,
			   u32 vector)
{
	int err;

	eq->vector = vector;
	eq->irq = dev->bus->ops->irq(dev->bus, vector);
	err = weir_ib_ring_alloc(dev, &eq->ring, WEIR_IB_EQ_DEPTH,
				 sizeof(struct weir_eqe));
	if (err)
		return err;

	eq->dev = dev;
	err = request_irq(eq->irq, weir_ib_interrupt, 0, eq->irq_name, eq);
	if (err) {
		weir_ib_ring_free(dev, &eq->ring);
		eq->dev = NULL;
	}
	return err;
}

static void weir_ib_eq_fini(struct weir_ib_eq *eq)
{
	if (!eq->dev)
		return;
	free_irq(eq->irq, eq);
	weir_ib_ring_free(eq->dev, &eq->ring);
}

static int weir_ib_eq_create(struct weir_ib_dev *dev, struct weir_ib_eq *eq,
			     u32 vector)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(vector), .raw = {} };
	int err;

	err = weir_ib_eq_init(dev, eq, vector);
	if (err)
		return err;
	return weir_ib_ring_cmd(dev, WEIR_CMD_CREATE_EQ, &eq->ring, &cmd, NULL);
}

/* Only a reset takes event queues back, so the caller unwinds a failure too. */
int weir_ib_eqs_create(struct weir_ib_dev *dev, const char *name)
{
	struct weir_ib_eq *eq = &dev->async_eq;
	int i, err;

	snprintf(eq->irq_name, sizeof(eq->irq_name), "weir-async@%s", name);
	err = weir_ib_eq_create(dev, eq, WEIR_ASYNC_VECTOR);
	if (err)
		return err;

	dev->comp_eqs = kcalloc(dev->ibdev.num_comp_vectors, sizeof(*eq),
				GFP_KERNEL);
	if (!dev->comp_eqs)
		return -ENOMEM;

	for (i = 0; i < dev->ibdev.num_comp_vectors; i++) {
		eq = &dev->comp_eqs[i];
		snprintf(eq->irq_name, sizeof(eq->irq_name), "weir-comp%d@%s", i,
			 name);
		err = weir_ib_eq_create(dev, eq, 1 + i);
		if (err)
			return err;
		irq_set_affinity(eq->irq,
				 cpumask_of(cpumask_local_spread(i, NUMA_NO_NODE)));
	}
	return 0;
}

/* The device must have been reset. */
void weir_ib_eqs_destroy(struct weir_ib_dev *dev)
{
	int i;

	for (i = 0; dev->comp_eqs && i < dev->ibdev.num_comp_vectors; i++)
		weir_ib_eq_fini(&dev->comp_eqs[i]);
	kfree(dev->comp_eqs);
	weir_ib_eq_fini(&dev->async_eq);
}
