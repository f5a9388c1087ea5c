// SPDX-License-Identifier: GPL-2.0
/* The commands that aim faults at QPs, run them and end them. */
#include "internal.h"

enum weir_cmd_status weir_faults_select(struct weir_hca *hca, u32 number, u32 selection)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;
	if (qp->owner == WEIR_OWNER_KERNEL && selection & WEIR_SELECT_OWNERS)
		return WEIR_CMD_BAD_PARAM;

	weir_lock(&qp->lock);
	qp->faults.selection = selection;
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_faults_clear(struct weir_hca *hca, u32 owner)
{
	bool kernel = owner == WEIR_OWNER_KERNEL, was_down;
	struct weir_object *obj;
	u32 i = 0;

	if (owner >= WEIR_NR_OWNERS)
		return WEIR_CMD_BAD_PARAM;

	while ((obj = weir_table_next(&hca->qps, &i))) {
		struct weir_qp *qp = container_of(obj, struct weir_qp, obj);

		if (!kernel && qp->owner != owner)
			continue;
		weir_lock(&qp->lock);
		qp->faults.selection &= kernel ? WEIR_SELECT_OWNERS : WEIR_SELECT_KERNELS;
		weir_unlock(&qp->lock);
	}

	/* Until its QP was locked here, a fault could still hit. */
	was_down = weir_port_faults(hca);
	weir_fault_set_free(hca, owner);
	if (kernel && was_down)
		weir_port_event(hca);
	return WEIR_CMD_OK;
}

/* Returns false if @qp has not been connected, or has failed already. */
static bool weir_faults_strike(struct weir_qp *qp, u32 owner, u32 index, u32 types)
{
	bool live;

	weir_lock(&qp->lock);
	live = qp->state >= WEIR_QPS_RTR && qp->state != WEIR_QPS_ERR;
	if (live) {
		weir_fault_run(qp->hca, owner, index, true);
		weir_qp_strike(qp, &qp->sq, types);
	}
	weir_qp_unlock(qp);
	return live;
}

/* *@number is the owner on entry, and on return whether the fault has hit. */
enum weir_cmd_status weir_faults_run(struct weir_hca *hca, const struct weir_fault_ref *which,
				     u32 *number)
{
	u32 owner = *number, index = le32_to_cpu(which->index), types;
	struct weir_qp *qp = weir_qp_find(hca, le32_to_cpu(which->qp));
	struct weir_fault_attr fault;

	if (weir_fault_query(hca, owner, index, &fault) ||
	    (which->qp && (!qp || (owner != WEIR_OWNER_KERNEL && owner != qp->owner))))
		return WEIR_CMD_NO_OBJECT;

	types = BIT(le32_to_cpu(fault.type));
	if (types == BIT(WEIR_FAULT_NO_MEMORY)) {
		*number = weir_fault_run(hca, owner, index, false);
	} else if (which->qp && types & WEIR_FAULTS_EVENT) {
		*number = weir_faults_strike(qp, owner, index, types);
	} else if (types & WEIR_FAULTS_PORT) {
		*number = weir_fault_run(hca, owner, index, true);
		weir_port_event(hca);
	} else {
		return WEIR_CMD_BAD_PARAM;
	}
	return WEIR_CMD_OK;
}
