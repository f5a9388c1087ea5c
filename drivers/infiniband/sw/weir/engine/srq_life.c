// SPDX-License-Identifier: GPL-2.0
/* The end of an SRQ, which XRC targets use without counting as its users. */
#include "internal.h"

/* A target finds an SRQ only while it is locked, and this one has left the table. */
static void weir_srq_leave_targets(struct weir_hca *hca, const struct weir_srq *srq)
{
	struct weir_object *obj;
	u32 i = 0;

	while ((obj = weir_table_next(&hca->qps, &i))) {
		struct weir_qp *qp = container_of(obj, struct weir_qp, obj);

		if (qp->type != WEIR_QPT_XRC_TGT || qp->xrc_domain != srq->xrc_domain)
			continue;
		weir_lock(&qp->lock);
		if (qp->srq == srq)
			qp->srq = NULL;
		weir_recv_forget(&qp->recv, srq);
		weir_unlock(&qp->lock);
	}
}

enum weir_cmd_status weir_srq_destroy(struct weir_hca *hca, u32 number)
{
	struct weir_srq *srq = weir_srq_find(hca, number);

	if (!srq)
		return WEIR_CMD_NO_OBJECT;
	if (srq->users)
		return WEIR_CMD_IN_USE;

	weir_table_remove(&hca->srqs, &srq->obj);
	if (srq->xrc_cq)
		weir_srq_leave_targets(hca, srq);
	weir_srq_free(hca, srq);
	return WEIR_CMD_OK;
}
