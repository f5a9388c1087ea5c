// SPDX-License-Identifier: GPL-2.0
/* Starting and stopping the device, and its command queue. */
#include <linux/iopoll.h>

#include "weir_ib.h"

#define WEIR_IB_CMD_TIMEOUT	(10 * HZ)
#define WEIR_IB_READY_US	(5 * USEC_PER_SEC)
/* How often to look for a reply while no interrupt comes, as during start-up. */
#define WEIR_IB_CMD_POLL	DIV_ROUND_UP(HZ, 100)

static int weir_ib_set_enabled(struct weir_bus *bus, bool enabled)
{
	u32 wanted = enabled ? WEIR_STATUS_READY : 0, status;

	bus->ops->write(bus, WEIR_REG_CONTROL, enabled ? WEIR_CONTROL_ENABLE : 0);
	if (read_poll_timeout(bus->ops->read, status, status == wanted || status == U32_MAX,
			      USEC_PER_MSEC, WEIR_IB_READY_US, false, bus, WEIR_REG_STATUS))
		return -ETIMEDOUT;
	return status == wanted ? 0 : -ENODEV;
}

/* Afterwards the device touches no memory, whether or not it obeys. */
static void weir_ib_halt(struct weir_bus *bus)
{
	if (weir_ib_set_enabled(bus, false) && bus->ops->isolate)
		bus->ops->isolate(bus);
}

/* weir_ib_cmdq_stop() undoes this, also after a failure. */
int weir_ib_cmdq_start(struct weir_ib_dev *dev, const char *name)
{
	struct weir_ib_cmdq *cmdq = &dev->cmdq;
	struct weir_bus *bus = dev->bus;
	u32 major;
	int err;

	if (bus->ops->read(bus, WEIR_REG_MAGIC) != WEIR_MAGIC)
		return -ENODEV;
	dev->version = bus->ops->read(bus, WEIR_REG_VERSION);
	major = FIELD_GET(WEIR_VERSION_MAJOR_MASK, dev->version);
	if (major != WEIR_VERSION_MAJOR) {
		pr_err("%s: the device has interface version %u, and this driver needs %u\n",
		       name, major, WEIR_VERSION_MAJOR);
		return -EPROTONOSUPPORT;
	}
	err = weir_ib_set_enabled(bus, false);
	if (err)
		return err;

	mutex_init(&cmdq->lock);
	init_waitqueue_head(&cmdq->wait);
	err = weir_ib_buf_alloc(dev, &cmdq->slots, WEIR_PAGE_SIZE);
	if (err)
		return err;

	bus->ops->write(bus, WEIR_REG_CMDQ_LO, lower_32_bits(cmdq->slots.dma));
	bus->ops->write(bus, WEIR_REG_CMDQ_HI, upper_32_bits(cmdq->slots.dma));
	return weir_ib_set_enabled(bus, true);
}

/* The reset destroys all that the device holds, and ends its DMA. */
void weir_ib_cmdq_stop(struct weir_ib_dev *dev)
{
	if (!dev->cmdq.slots.mem)
		return;
	weir_ib_halt(dev->bus);
	weir_ib_buf_free(dev, &dev->cmdq.slots, WEIR_PAGE_SIZE);
}

bool weir_ib_failed(struct weir_ib_dev *dev)
{
	return dev->bus->ops->read(dev->bus, WEIR_REG_STATUS) != WEIR_STATUS_READY;
}

static int weir_ib_cmd_errno(u32 status)
{
	switch (status) {
	case WEIR_CMD_OK:
		return 0;
	case WEIR_CMD_BAD_OPCODE:
		return -EOPNOTSUPP;
	case WEIR_CMD_BAD_PARAM:
	case WEIR_CMD_BAD_STATE:
		return -EINVAL;
	case WEIR_CMD_BAD_ADDRESS:
		return -EFAULT;
	case WEIR_CMD_NO_OBJECT:
		return -ENOENT;
	case WEIR_CMD_NO_RESOURCES:
		return -ENOMEM;
	case WEIR_CMD_IN_USE:
		return -EBUSY;
	default:
		return -EIO;
	}
}

static bool weir_ib_cmd_answered(const struct weir_cmd_slot *slot, u32 phase)
{
	return (le32_to_cpu(READ_ONCE(slot->reply.ctrl)) & WEIR_PHASE) == phase;
}

static bool weir_ib_cmd_wait(struct weir_ib_dev *dev,
			     const struct weir_cmd_slot *slot, u32 phase)
{
	unsigned long deadline = jiffies + WEIR_IB_CMD_TIMEOUT;

	while (!wait_event_timeout(dev->cmdq.wait,
				   weir_ib_cmd_answered(slot, phase),
				   WEIR_IB_CMD_POLL))
		if (weir_ib_failed(dev) || time_after(jiffies, deadline))
			return false;
	/* Pairs with the device's barrier before it writes the phase. */
	dma_rmb();
	return true;
}

/* Whether the device has refused to end something, for a reason that it cannot have. */
static bool weir_ib_cmd_status_is_fatal(enum weir_cmd_opcode opcode, const struct weir_cmd *cmd,
					u32 status)
{
	if (status == WEIR_CMD_OK || status == WEIR_CMD_NO_OBJECT)
		return false;

	switch (opcode) {
	case WEIR_CMD_DESTROY_CQ:
	case WEIR_CMD_DESTROY_QP:
	case WEIR_CMD_DESTROY_SRQ:
		return true;
	case WEIR_CMD_DESTROY_MR:
		return status != WEIR_CMD_IN_USE;
	case WEIR_CMD_DETACH_GROUP:
		return status != WEIR_CMD_BAD_PARAM;
	case WEIR_CMD_MODIFY_QP:
		return le32_to_cpu(cmd->qp_attr.mask) == WEIR_QPA_STATE &&
		       cmd->qp_attr.state == WEIR_QPS_ERR;
	default:
		return false;
	}
}

static void weir_ib_cmdq_disable(struct weir_ib_dev *dev)
{
	lockdep_assert_held(&dev->cmdq.lock);

	weir_ib_halt(dev->bus);
	/* Whoever sees this may take it that the device writes no more. */
	WRITE_ONCE(dev->cmdq.dead, true);
	schedule_work(&dev->event_work);
}

/* The same on purpose, so that it is no failure to report. */
void weir_ib_cmdq_shut_down(struct weir_ib_dev *dev)
{
	disable_work_sync(&dev->event_work);
	dev->failure_reported = true;
	enable_work(&dev->event_work);

	guard(mutex)(&dev->cmdq.lock);
	weir_ib_cmdq_disable(dev);
}

/*
 * Run one command; its control word is filled in here. @reply may be NULL. A
 * device that does not answer, or will not let go, is reset, so that after any
 * result the memory that a command was to take away from it is safe to free.
 */
int weir_ib_cmd(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		const struct weir_cmd *cmd, struct weir_reply *reply)
{
	struct weir_ib_cmdq *cmdq = &dev->cmdq;
	struct weir_cmd_slot *slot = cmdq->slots.mem;
	u32 phase, status;

	guard(mutex)(&cmdq->lock);

	if (cmdq->dead)
		return -EIO;

	slot += cmdq->index % BIT(WEIR_CMDQ_LOG_DEPTH);
	phase = weir_phase(cmdq->index++, WEIR_CMDQ_LOG_DEPTH);
	slot->cmd.number = cmd->number;
	memcpy(slot->cmd.raw, cmd->raw, sizeof(cmd->raw));
	/* Pairs with the device's barrier after it has seen the phase. */
	dma_wmb();
	WRITE_ONCE(slot->cmd.ctrl,
		   cpu_to_le32(FIELD_PREP(WEIR_CMD_OPCODE, opcode) | phase));
	dev->bus->ops->write(dev->bus, WEIR_REG_CMDQ_KICK, 0);

	if (!weir_ib_cmd_wait(dev, slot, phase)) {
		ibdev_err(&dev->ibdev, "no answer to command %#x; stopping the device\n",
			  opcode);
		weir_ib_cmdq_disable(dev);
		return -ETIMEDOUT;
	}

	status = le32_get_bits(slot->reply.ctrl, WEIR_REPLY_STATUS);
	if (weir_ib_cmd_status_is_fatal(opcode, cmd, status)) {
		ibdev_err(&dev->ibdev, "command %#x has status %u; stopping the device\n",
			  opcode, status);
		weir_ib_cmdq_disable(dev);
		return -EIO;
	}
	if (status == WEIR_CMD_NO_RESOURCES)
		ibdev_dbg_ratelimited(&dev->ibdev,
				      "command %#x: the device is at a limit, or out of memory\n",
				      opcode);

	if (reply)
		*reply = slot->reply;
	return weir_ib_cmd_errno(status);
}

/* For the commands that take a number at most. */
int weir_ib_cmd_number(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		       u32 number, struct weir_reply *reply)
{
	const struct weir_cmd cmd = { .number = cpu_to_le32(number), .raw = {} };

	return weir_ib_cmd(dev, opcode, &cmd, reply);
}
