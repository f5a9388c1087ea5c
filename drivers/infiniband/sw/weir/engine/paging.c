// SPDX-License-Identifier: GPL-2.0
/* The commands by which the driver learns of a QP's page faults, and answers them. */
#include "internal.h"

static void weir_page_fault_query(const struct weir_wq *wq, struct weir_page_fault_attr *attr)
{
	const struct weir_page_fault *fault = &wq->page_fault;

	if (fault->state != WEIR_PAGE_REQUESTED)
		return;
	attr->page = cpu_to_le64(fault->page);
	attr->key = cpu_to_le32(fault->key);
	attr->nr_pages = cpu_to_le32(fault->nr_pages);
	attr->flags = cpu_to_le32(WEIR_PAGE_FAULT_PENDING |
				  (fault->write ? WEIR_PAGE_FAULT_WRITE : 0) |
				  (wq->is_recv ? WEIR_PAGE_FAULT_RESPONDER : 0));
}

enum weir_cmd_status weir_qp_query_page_faults(struct weir_hca *hca, u32 number,
					       struct weir_page_fault_attr attrs[2])
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&qp->lock);
	weir_page_fault_query(&qp->sq, &attrs[0]);
	weir_page_fault_query(&qp->rq, &attrs[1]);
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}

static void weir_page_fault_answer(struct weir_qp *qp, struct weir_wq *wq, bool failed)
{
	if (failed)
		weir_count(qp->hca, WEIR_CNT_PAGE_FAULTS_FAILED);
	wq->page_fault.state = failed ? WEIR_PAGE_REFUSED : WEIR_PAGE_NO_FAULT;
	if (qp->transport->resume && qp->state != WEIR_QPS_ERR)
		qp->transport->resume(qp, wq);
	if (!wq->is_recv)
		weir_task_schedule(&qp->send_task);
}

/* An answer to a fault that a reset has ended does nothing. */
enum weir_cmd_status weir_qp_resume(struct weir_hca *hca, u32 number,
				    const struct weir_page_fault_attr *attr)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	struct weir_page_fault_attr pending = {};
	u32 flags = le32_to_cpu(attr->flags);
	struct weir_wq *wq;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;
	wq = flags & WEIR_PAGE_FAULT_RESPONDER ? &qp->rq : &qp->sq;

	/* Datagrams that have waited are placed at once. */
	weir_engine_enter();
	weir_lock(&qp->lock);
	weir_page_fault_query(wq, &pending);
	if (pending.flags && pending.page == attr->page && pending.key == attr->key &&
	    le32_to_cpu(pending.flags) == (flags & ~WEIR_PAGE_FAULT_FAILED))
		weir_page_fault_answer(qp, wq, flags & WEIR_PAGE_FAULT_FAILED);
	weir_qp_unlock(qp);
	weir_engine_leave();
	return WEIR_CMD_OK;
}
