// SPDX-License-Identifier: GPL-2.0
/* The command queue. */
#include "engine/ud/ud.h"
#include "internal.h"

#define WEIR_CMDQ_DEPTH		BIT(WEIR_CMDQ_LOG_DEPTH)

static void weir_cmd_query_device(struct weir_hca *hca,
				  struct weir_device_attr *attr)
{
	attr->guid = cpu_to_le64(hca->guid);
	attr->features = cpu_to_le32(WEIR_FEATURE_ATOMICS | WEIR_FEATURE_WINDOWS |
				     WEIR_FEATURE_CROSS_CHANNEL | WEIR_FEATURE_FAULTS |
				     WEIR_FEATURE_PAGING | WEIR_FEATURE_XRC | WEIR_HOST_FEATURES);
	attr->nr_vectors = cpu_to_le32(hca->nr_vectors);
	attr->nr_owners = cpu_to_le32(WEIR_NR_OWNERS);
	attr->nr_gids = cpu_to_le32(WEIR_NR_GIDS);
	attr->max_qp = cpu_to_le32(hca->qps.limit);
	attr->max_cq = cpu_to_le32(hca->cqs.limit);
	attr->max_mr = cpu_to_le32(hca->mrs.limit);
	attr->max_wq_depth = cpu_to_le32(WEIR_MAX_WQ_DEPTH);
	attr->max_cq_depth = cpu_to_le32(WEIR_MAX_CQ_DEPTH);
	attr->max_mr_pages = cpu_to_le32(WEIR_MAX_MR_PAGES);
	attr->max_fast_pages = cpu_to_le32(WEIR_MAX_FAST_PAGES);
	attr->max_rd_atomic = cpu_to_le32(WEIR_MAX_RD_ATOMIC);
	attr->max_message = cpu_to_le32(WEIR_MAX_MESSAGE);
	attr->max_srq = cpu_to_le32(hca->srqs.limit);
	attr->max_attachments = cpu_to_le32(WEIR_MAX_ATTACHMENTS);
	attr->max_group_qps = cpu_to_le32(WEIR_MAX_GROUP_QPS);
	attr->max_sge = cpu_to_le32(WEIR_MAX_SGE);
	attr->max_inline = cpu_to_le32(WEIR_MAX_INLINE);
}

u64 weir_hca_counter(struct weir_hca *hca, enum weir_counter id)
{
	switch (id) {
	case WEIR_CNT_ACTIVE_QPS:
		return hca->qps.count;
	case WEIR_CNT_ACTIVE_CQS:
		return hca->cqs.count;
	case WEIR_CNT_ACTIVE_SRQS:
		return hca->srqs.count;
	case WEIR_CNT_ACTIVE_KEYS:
		return hca->mrs.count;
	case WEIR_CNT_ACTIVE_ATTACHMENTS:
		return hca->attachments;
	default:
		return weir_plat_counter(hca->plat, id);
	}
}

static __le32 weir_port_counter(struct weir_hca *hca, enum weir_counter id)
{
	u64 count = weir_plat_counter(hca->plat, id);

	return cpu_to_le32(min_t(u64, count, ~0U));
}

static void weir_cmd_query_port(struct weir_hca *hca, struct weir_port_attr *attr)
{
	attr->fatal = !!(weir_port_faults(hca) & BIT(WEIR_FAULT_DEVICE_FATAL));
	attr->up = weir_port_is_up(hca);
	attr->log_mtu = READ_ONCE(hca->log_mtu);
	attr->bad_pkeys = weir_port_counter(hca, WEIR_CNT_RX_BAD_PKEY);
	attr->bad_qkeys = weir_port_counter(hca, WEIR_CNT_RX_BAD_QKEY);
}

static enum weir_cmd_status
weir_cmd_query_counters(struct weir_hca *hca,
			const struct weir_counters_attr *attr)
{
	u32 count = le32_to_cpu(attr->count), i;
	u8 *values;

	if (!count || count > WEIR_PAGE_SIZE / sizeof(__le64))
		return WEIR_CMD_BAD_PARAM;
	values = weir_plat_map(hca->plat, le64_to_cpu(attr->addr),
			       count * sizeof(__le64), true);
	if (!values)
		return WEIR_CMD_BAD_ADDRESS;

	for (i = 0; i < count; i++)
		put_unaligned_le64(i < WEIR_NR_COUNTERS ? weir_hca_counter(hca, i) : 0,
				   values + i * sizeof(__le64));
	return WEIR_CMD_OK;
}

/* A CQ or QP has been created, or not, and has had the latest serial. */
static enum weir_cmd_status weir_cmd_serial(struct weir_hca *hca,
					    struct weir_reply *reply,
					    enum weir_cmd_status status)
{
	if (!status)
		reply->serial = cpu_to_le64(hca->serial);
	return status;
}

/* *@number is the command's on entry, and the reply's on return. */
static enum weir_cmd_status weir_cmd_execute(struct weir_hca *hca,
					     const struct weir_cmd *cmd,
					     struct weir_reply *reply,
					     u32 *number)
{
	switch (le32_get_bits(cmd->ctrl, WEIR_CMD_OPCODE)) {
	case WEIR_CMD_QUERY_DEVICE:
		weir_cmd_query_device(hca, &reply->device);
		return WEIR_CMD_OK;
	case WEIR_CMD_QUERY_PORT:
		weir_cmd_query_port(hca, &reply->port);
		return WEIR_CMD_OK;
	case WEIR_CMD_QUERY_COUNTERS:
		return weir_cmd_query_counters(hca, &cmd->counters);
	case WEIR_CMD_QUERY_CLOCK:
		reply->clock = cpu_to_le64(weir_now());
		return WEIR_CMD_OK;
	case WEIR_CMD_SET_GID:
		return weir_gid_set(hca, *number, &cmd->gid);
	case WEIR_CMD_CLEAR_GID:
		return weir_gid_clear(hca, *number);
	case WEIR_CMD_CREATE_EQ:
		return weir_eq_create(hca, *number, &cmd->eq);
	case WEIR_CMD_CREATE_CQ:
		return weir_cmd_serial(hca, reply, weir_cq_create(hca, &cmd->cq, number));
	case WEIR_CMD_DESTROY_CQ:
		return weir_cq_destroy(hca, *number);
	case WEIR_CMD_RESIZE_CQ:
		return weir_cq_resize(hca, *number, &cmd->ring);
	case WEIR_CMD_MODERATE_CQ:
		return weir_cq_moderate(hca, *number, &cmd->moderation);
	case WEIR_CMD_CREATE_QP:
		return weir_cmd_serial(hca, reply, weir_qp_create(hca, &cmd->qp, number));
	case WEIR_CMD_DESTROY_QP:
		return weir_qp_destroy(hca, *number);
	case WEIR_CMD_MODIFY_QP:
		return weir_qp_modify(hca, *number, &cmd->qp_attr);
	case WEIR_CMD_QUERY_QP:
		return weir_qp_query(hca, *number, &reply->qp_attr);
	case WEIR_CMD_QUERY_HOLD:
		return weir_qp_query_hold(hca, *number, &reply->hold);
	case WEIR_CMD_QUERY_TRANSPORT:
		return weir_qp_query_transport(hca, *number, &reply->transport);
	case WEIR_CMD_QUERY_REASON:
		return weir_qp_query_reason(hca, *number, &reply->reason);
	case WEIR_CMD_QUERY_PAGE_FAULTS:
		return weir_qp_query_page_faults(hca, *number, reply->page_faults);
	case WEIR_CMD_RESUME_QP:
		return weir_qp_resume(hca, *number, &cmd->page_fault);
	case WEIR_CMD_ATTACH_GROUP:
		return weir_mcast_attach(hca, *number, cmd->group);
	case WEIR_CMD_DETACH_GROUP:
		return weir_mcast_detach(hca, *number, cmd->group);
	case WEIR_CMD_CREATE_MR:
		return weir_mr_create(hca, &cmd->mr, number);
	case WEIR_CMD_DESTROY_MR:
		return weir_mr_destroy(hca, *number);
	case WEIR_CMD_MODIFY_MR:
		return weir_mr_modify(hca, *number, &cmd->mr);
	case WEIR_CMD_CREATE_SRQ:
		return weir_srq_create(hca, &cmd->srq, number);
	case WEIR_CMD_DESTROY_SRQ:
		return weir_srq_destroy(hca, *number);
	case WEIR_CMD_RESIZE_SRQ:
		return weir_srq_resize(hca, *number, &cmd->ring);
	case WEIR_CMD_ARM_SRQ:
		return weir_srq_arm(hca, *number, le32_to_cpu(cmd->limit));
	case WEIR_CMD_QUERY_SRQ:
		return weir_srq_query(hca, *number, &reply->limit);
	case WEIR_CMD_ADD_FAULT:
		return weir_fault_add(hca, *number, &cmd->fault, number);
	case WEIR_CMD_CLEAR_FAULTS:
		return weir_faults_clear(hca, *number);
	case WEIR_CMD_QUERY_FAULT:
		return weir_fault_query(hca, *number, le32_to_cpu(cmd->which.index), &reply->fault);
	case WEIR_CMD_RUN_FAULT:
		return weir_faults_run(hca, &cmd->which, number);
	case WEIR_CMD_SELECT_FAULTS:
		return weir_faults_select(hca, *number, le32_to_cpu(cmd->selection));
	default:
		return WEIR_CMD_BAD_OPCODE;
	}
}

static struct weir_cmd_slot *weir_cmdq_slot(struct weir_hca *hca)
{
	u32 size = sizeof(struct weir_cmd_slot);

	return weir_dma_map_or_fail(hca, hca->cmdq +
				    hca->cmd_index % WEIR_CMDQ_DEPTH * size, size);
}

static bool weir_cmdq_step(struct weir_hca *hca)
{
	u32 phase = weir_phase(hca->cmd_index, WEIR_CMDQ_LOG_DEPTH);
	struct weir_cmd_slot *slot = weir_cmdq_slot(hca);
	struct weir_reply reply = {};
	enum weir_cmd_status status;
	struct weir_cmd cmd;
	__le32 ctrl;
	u32 number;

	/* Pairs with the driver's barrier before it writes the phase. */
	ctrl = smp_load_acquire(&slot->cmd.ctrl);
	if (READ_ONCE(hca->failed) || (le32_to_cpu(ctrl) & WEIR_PHASE) != phase)
		return false;

	cmd = slot->cmd;
	/* From here on, only the copy is read. */
	barrier();

	number = le32_to_cpu(cmd.number);
	status = weir_cmd_execute(hca, &cmd, &reply, &number);
	if (status)
		weir_count(hca, WEIR_CNT_COMMAND_ERRORS);
	reply.ctrl = le32_encode_bits(status, WEIR_REPLY_STATUS);
	reply.number = cpu_to_le32(number);
	weir_entry_publish(&slot->reply, &reply, sizeof(reply), phase);

	hca->cmd_index++;
	weir_plat_interrupt(hca->plat, WEIR_ASYNC_VECTOR);
	return true;
}

/* One kick is good for one queue's worth, so that the driver cannot hold us. */
void weir_cmdq_run(struct weir_hca *hca)
{
	u32 budget = WEIR_CMDQ_DEPTH;

	while (budget && !READ_ONCE(hca->failed) && weir_cmdq_step(hca))
		budget--;
}
