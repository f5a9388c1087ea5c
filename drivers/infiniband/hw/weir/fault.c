// SPDX-License-Identifier: GPL-2.0
/*
 * Faults on request. The device decides when each hits, and carries most of them out. The
 * driver knows whose QPs they are for, and makes verbs fail.
 */
#include <rdma/uverbs_ioctl.h>

#include "weir_ib.h"

/* Of the process that calls a verb, or of the kernel's @module. */
void weir_ib_caller_init(struct weir_ib_caller *caller, bool user, const char *module)
{
	caller->pid = user ? task_tgid_nr(current) : 0;
	strscpy_pad(caller->comm, user ? current->group_leader->comm : module ?: "",
		    sizeof(caller->comm));
}

/* Those of the QP's context, or NULL. */
static const struct weir_ib_faults *weir_ib_qp_faults(const struct weir_ib_qp *qp)
{
	return qp->context ? &qp->context->faults : NULL;
}

static bool weir_ib_faults_none(const struct weir_ib_faults *faults)
{
	return !faults || !READ_ONCE(faults->count);
}

static bool weir_ib_fault_is_for(const struct weir_ib_rule *rule,
				 const struct weir_ib_caller *caller)
{
	return (!rule->pid || rule->pid == caller->pid) &&
	       (!rule->fault.comm[0] || !strcmp(rule->fault.comm, caller->comm));
}

/* All connections depend on QP1, so a fault must name it. */
static bool weir_ib_fault_selects(const struct weir_ib_rule *rule, const struct weir_ib_qp *qp)
{
	if (rule->fault.type == WEIR_FAULT_NO_MEMORY || !weir_ib_fault_is_for(rule, &qp->creator))
		return false;
	return rule->fault.qp ? rule->fault.qp == READ_ONCE(qp->ibqp.qp_num) :
				qp->ibqp.qp_type != IB_QPT_GSI;
}

static u32 weir_ib_faults_for(const struct weir_ib_faults *faults, const struct weir_ib_qp *qp)
{
	u32 indices = 0, i;

	for (i = 0; faults && i < faults->count; i++)
		if (weir_ib_fault_selects(&faults->rules[i], qp))
			indices |= BIT(i);
	return indices;
}

static u32 weir_ib_qp_selection(struct weir_ib_dev *dev, const struct weir_ib_qp *qp)
{
	lockdep_assert_held(&dev->fault_lock);

	return FIELD_PREP(WEIR_SELECT_KERNELS, weir_ib_faults_for(&dev->faults, qp)) |
	       FIELD_PREP(WEIR_SELECT_OWNERS, weir_ib_faults_for(weir_ib_qp_faults(qp), qp));
}

static int weir_ib_select(struct weir_ib_dev *dev, u32 qpn, u32 selection)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(qpn), .raw = {} };

	cmd.selection = cpu_to_le32(selection);
	return weir_ib_cmd(dev, WEIR_CMD_SELECT_FAULTS, &cmd, NULL);
}

/* @qp is new. One context's faults hold up no other's verbs. */
void weir_ib_qp_select_faults(struct weir_ib_dev *dev, struct weir_ib_qp *qp)
{
	u32 selection;

	/* Either this sees a new fault, or weir_ib_fault_add() sees the QP's number. */
	smp_mb();
	if (likely(weir_ib_faults_none(&dev->faults) &&
		   weir_ib_faults_none(weir_ib_qp_faults(qp))))
		return;

	guard(mutex)(&dev->fault_lock);

	selection = weir_ib_qp_selection(dev, qp);
	if (selection)
		weir_ib_select(dev, qp->ibqp.qp_num, selection);
}

/*
 * The number of the next QP from *@handle on that @rule of @faults selects, or 0. That QP may
 * go at any moment, and a command for its number then fails.
 */
static u32 weir_ib_next_victim(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
			       const struct weir_ib_rule *rule, unsigned long *handle,
			       u32 *selection)
{
	struct weir_ib_qp *qp;
	u32 qpn = 0;

	do {
		xa_lock(&dev->qps);
		qp = xa_find(&dev->qps, handle, ULONG_MAX, XA_PRESENT);
		if (qp && (faults == &dev->faults || faults == weir_ib_qp_faults(qp)) &&
		    weir_ib_fault_selects(rule, qp)) {
			qpn = READ_ONCE(qp->ibqp.qp_num);
			*selection = weir_ib_qp_selection(dev, qp);
		}
		xa_unlock(&dev->qps);
		++*handle;
	} while (qp && !qpn);
	return qpn;
}

static int weir_ib_fault_cmd(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
			     const struct weir_ib_faults *faults, u32 index, u32 qpn,
			     struct weir_reply *reply)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(faults->owner), .raw = {} };

	cmd.which.index = cpu_to_le32(index);
	cmd.which.qp = cpu_to_le32(qpn);
	return weir_ib_cmd(dev, opcode, &cmd, reply);
}

/* Returns whether it has hit. */
static bool weir_ib_fault_run(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
			      u32 index, u32 qpn)
{
	struct weir_reply reply;

	return !weir_ib_fault_cmd(dev, WEIR_CMD_RUN_FAULT, faults, index, qpn, &reply) &&
	       reply.number;
}

static bool weir_ib_fault_is_event(const struct weir_ib_fault *fault)
{
	return fault->type >= WEIR_FAULT_QP_FATAL && fault->type <= WEIR_FAULT_DEVICE_FATAL;
}

static bool weir_ib_fault_is_of_port(const struct weir_ib_fault *fault)
{
	return fault->type == WEIR_FAULT_PORT_DOWN || fault->type == WEIR_FAULT_DEVICE_FATAL;
}

/* An event with nothing to wait for happens now, to the QPs that there are. */
static void weir_ib_fault_strike(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
				 u32 index)
{
	const struct weir_ib_rule *rule = &faults->rules[index];
	const struct weir_ib_fault *fault = &rule->fault;
	bool of_port = weir_ib_fault_is_of_port(fault);
	u64 left = of_port ? 1 : fault->count ?: U64_MAX;
	unsigned long handle = 0;
	u32 qpn, selection;

	if (!weir_ib_fault_is_event(fault) || fault->after || fault->chance != WEIR_FAULT_CERTAIN)
		return;
	if (of_port && !fault->qp && !fault->pid && !fault->comm[0]) {
		weir_ib_fault_run(dev, faults, index, 0);
		return;
	}
	while (left && (qpn = weir_ib_next_victim(dev, faults, rule, &handle, &selection)))
		left -= weir_ib_fault_run(dev, faults, index, qpn);
}

static int weir_ib_fault_create_in_hw(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
				      const struct weir_ib_fault *fault)
{
	bool once = weir_ib_fault_is_event(fault) && fault->chance == WEIR_FAULT_CERTAIN;
	struct weir_cmd cmd = { .number = cpu_to_le32(faults->owner), .raw = {} };

	cmd.fault.type = cpu_to_le32(fault->type);
	cmd.fault.value = cpu_to_le64(fault->value);
	cmd.fault.after = cpu_to_le64(fault->after);
	cmd.fault.count = cpu_to_le64(fault->count ?: once);
	cmd.fault.chance = cpu_to_le32(fault->chance);
	cmd.fault.seed = cpu_to_le64(fault->seed);
	return weir_ib_cmd(dev, WEIR_CMD_ADD_FAULT, &cmd, NULL);
}

static int weir_ib_fault_check(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
			       struct weir_ib_rule *rule)
{
	const struct weir_ib_fault *fault = &rule->fault;
	struct ib_device *ibdev = &dev->ibdev;
	unsigned long handle = 0;
	u32 selection;

	lockdep_assert_held(&dev->fault_lock);

	if (fault->comm[sizeof(fault->comm) - 1] || fault->reserved ||
	    (fault->type == WEIR_FAULT_NO_MEMORY && fault->value >= WEIR_IB_NR_VERBS))
		return weir_ib_refuse_user(ibdev, -EINVAL,
					   "add fault: its comm, verb or reserved field is not valid");
	if (weir_ib_fault_is_of_port(fault) && faults != &dev->faults)
		return weir_ib_refuse_user(ibdev, -EPERM,
					   "add fault: the port and the device are not the caller's");
	if (faults->count == WEIR_MAX_FAULTS)
		return weir_ib_refuse_user(ibdev, -ENOSPC, "add fault: the limit is %d",
					   WEIR_MAX_FAULTS);

	scoped_guard(rcu) {
		struct task_struct *thread = pid_task(find_vpid(fault->pid), PIDTYPE_PID);

		rule->pid = thread ? task_tgid_nr(thread) : 0;
	}
	if (fault->pid && !rule->pid)
		return weir_ib_refuse_user(ibdev, -ESRCH, "add fault: process %u does not exist",
					   fault->pid);
	if (fault->qp && !weir_ib_next_victim(dev, faults, rule, &handle, &selection))
		return weir_ib_refuse_user(ibdev, -ENOENT, "add fault: it cannot select QP %u",
					   fault->qp);
	return 0;
}

int weir_ib_fault_add(struct weir_ib_dev *dev, struct weir_ib_faults *faults,
		      const struct weir_ib_fault *fault)
{
	struct weir_ib_rule rule = { .fault = *fault };
	unsigned long handle = 0;
	u32 qpn, selection, index;
	int err;

	guard(mutex)(&dev->fault_lock);

	err = weir_ib_fault_check(dev, faults, &rule) ?:
	      weir_ib_fault_create_in_hw(dev, faults, fault);
	if (err)
		return err;

	index = faults->count;
	faults->rules[index] = rule;
	WRITE_ONCE(faults->count, index + 1);
	/* Pairs with weir_ib_qp_select_faults(). */
	smp_mb();
	weir_ib_fault_strike(dev, faults, index);
	while ((qpn = weir_ib_next_victim(dev, faults, &rule, &handle, &selection)))
		weir_ib_select(dev, qpn, selection);
	return 0;
}

/* @list has room for WEIR_MAX_FAULTS. */
int weir_ib_faults_list(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
			struct weir_ib_fault *list)
{
	struct weir_reply reply;
	int err;
	u32 i;

	guard(mutex)(&dev->fault_lock);

	for (i = 0; i < faults->count; i++) {
		err = weir_ib_fault_cmd(dev, WEIR_CMD_QUERY_FAULT, faults, i, 0, &reply);
		if (err)
			return err;
		list[i] = faults->rules[i].fault;
		list[i].seen = le64_to_cpu(reply.fault.seen);
		list[i].hits = le64_to_cpu(reply.fault.hits);
	}
	return 0;
}

int weir_ib_faults_clear(struct weir_ib_dev *dev, struct weir_ib_faults *faults)
{
	if (weir_ib_faults_none(faults))
		return 0;

	guard(mutex)(&dev->fault_lock);

	WRITE_ONCE(faults->count, 0);
	return weir_ib_cmd_number(dev, WEIR_CMD_CLEAR_FAULTS, faults->owner, NULL);
}

static bool weir_ib_faults_hit_verb(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
				    enum weir_ib_verb verb, const struct weir_ib_caller *caller)
{
	bool hit = false;
	u32 i;

	if (likely(weir_ib_faults_none(faults)))
		return false;

	guard(mutex)(&dev->fault_lock);

	for (i = 0; i < faults->count; i++) {
		const struct weir_ib_rule *rule = &faults->rules[i];

		if (rule->fault.type == WEIR_FAULT_NO_MEMORY && rule->fault.value == verb &&
		    weir_ib_fault_is_for(rule, caller))
			hit |= weir_ib_fault_run(dev, faults, i, 0);
	}
	return hit;
}

/* Returns the error that a fault has for a call of @verb, or 0. It may sleep. */
int weir_ib_verb_fault(struct ib_device *ibdev, enum weir_ib_verb verb, struct ib_udata *udata,
		       const char *module)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct weir_ib_caller caller;

	if (READ_ONCE(dev->feigns_failure))
		return -EIO;

	weir_ib_caller_init(&caller, udata, module);
	if (weir_ib_faults_hit_verb(dev, &dev->faults, verb, &caller) ||
	    weir_ib_faults_hit_verb(dev, weir_ib_owners_faults(udata), verb, &caller))
		return -ENOMEM;
	return 0;
}

/* As if the device had stopped. QP1 stays, for when the fault is cleared. */
void weir_ib_fail_all_qps(struct weir_ib_dev *dev)
{
	struct weir_cmd cmd = {};
	struct weir_ib_qp *qp;
	unsigned long handle;

	cmd.qp_attr.mask = cpu_to_le32(WEIR_QPA_STATE);
	cmd.qp_attr.state = WEIR_QPS_ERR;
	xa_for_each(&dev->qps, handle, qp) {
		cmd.number = 0;
		xa_lock(&dev->qps);
		if (xa_load(&dev->qps, handle) == qp && qp->ibqp.qp_type != IB_QPT_GSI &&
		    READ_ONCE(qp->state) != IB_QPS_RESET)
			cmd.number = cpu_to_le32(READ_ONCE(qp->ibqp.qp_num));
		xa_unlock(&dev->qps);
		if (cmd.number)
			weir_ib_cmd(dev, WEIR_CMD_MODIFY_QP, &cmd, NULL);
	}
}
