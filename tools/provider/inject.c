// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Faults for a context's own objects. */
#include "weir.h"

WEIR_SAME(WEIRDV_FAULT_DROP, WEIR_FAULT_DROP);
WEIR_SAME(WEIRDV_FAULT_CQ_OVERRUN, WEIR_FAULT_CQ_OVERRUN);
WEIR_SAME(WEIRDV_FAULT_NO_MEMORY, WEIR_FAULT_NO_MEMORY);
WEIR_SAME(WEIRDV_VERB_ALLOC_MW, WEIR_IB_VERB_ALLOC_MW);
WEIR_SAME(WEIRDV_VERB_MODIFY_QP, WEIR_IB_VERB_MODIFY_QP);

/* Returns 0, which the device refuses, for a status that it never gives. */
static u32 weir_status_encode(enum ibv_wc_status status)
{
	u32 code = WEIR_NR_WC_STATUSES - 1;

	while (code && weir_wc_status(code) != status)
		code--;
	return code;
}

static u64 weir_fault_value(const struct weirdv_fault *fault)
{
	switch (fault->type) {
	case WEIRDV_FAULT_DELAY:
		return fault->delay_ns;
	case WEIRDV_FAULT_SEND_STATUS:
	case WEIRDV_FAULT_RECV_STATUS:
		return weir_status_encode(fault->status);
	case WEIRDV_FAULT_NO_MEMORY:
		return fault->verb;
	default:
		return 0;
	}
}

static int weir_fault_method(struct ibv_context *context, u32 method,
			     const struct weir_ib_fault *fault)
{
	DECLARE_COMMAND_BUFFER(cmd, WEIR_IB_OBJECT_FAULT, method, 2);

	fill_attr_in_uint32(cmd, WEIR_IB_ATTR_FAULT_SCOPE, WEIR_IB_SCOPE_CONTEXT);
	if (fault)
		fill_attr_in_ptr(cmd, WEIR_IB_ATTR_FAULT, fault);
	return weir_result(execute_ioctl(context, cmd));
}

static int weir_fault_add(struct ibv_context *context, const struct weirdv_fault *fault)
{
	struct weir_ib_fault request = {
		.type = fault->type,
		.value = weir_fault_value(fault),
		.qp = fault->qp ? fault->qp->qp_num : 0,
		.after = fault->after,
		.count = fault->count,
		.seed = fault->seed,
		.chance = WEIR_FAULT_CERTAIN,
	};

	if (fault->comp_mask)
		return weir_refuse(context, EINVAL, "comp_mask is %#llx, and must be 0",
				   (u64)fault->comp_mask);
	if (!(fault->percent >= 0 && fault->percent <= 100))
		return weir_refuse(context, EINVAL, "%g percent is outside 0 to 100",
				   fault->percent);
	if (fault->qp && (fault->qp->context != context || fault->type == WEIRDV_FAULT_NO_MEMORY))
		return weir_refuse(context, EINVAL,
				   "the QP is of another context, or the fault is for a verb");

	/* With no count, an event that is certain happens once. */
	if (fault->percent > 0 && !fault->count)
		request.count = UINT64_MAX;
	if (fault->percent > 0)
		request.chance = fault->percent * WEIR_FAULT_CERTAIN / 100 + 0.5;
	return weir_fault_method(context, WEIR_IB_METHOD_FAULT_ADD, &request);
}

int weirdv_inject(struct ibv_context *context, const struct weirdv_fault *fault)
{
	if (!weirdv_is_supported(context->device) ||
	    !(to_weir_context(context)->features & WEIR_FEATURE_FAULTS))
		return weir_result(EOPNOTSUPP);
	if (!fault)
		return weir_fault_method(context, WEIR_IB_METHOD_FAULT_CLEAR, NULL);
	return weir_fault_add(context, fault);
}
