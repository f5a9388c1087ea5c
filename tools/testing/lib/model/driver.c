// SPDX-License-Identifier: GPL-2.0
/* Under weir-emu and ThreadSanitizer, the device runs beside this driver. */
#include "driver.h"

void drv_enable(struct drv_dev *dev)
{
	CHECK_EQ(sim_reg_read(dev->host, WEIR_REG_MAGIC), WEIR_MAGIC);
	CHECK_EQ(FIELD_GET(WEIR_VERSION_MAJOR_MASK,
			   sim_reg_read(dev->host, WEIR_REG_VERSION)),
		 WEIR_VERSION_MAJOR);
	sim_reg_write(dev->host, WEIR_REG_CONTROL, 0);
	CHECK_EQ(sim_reg_read(dev->host, WEIR_REG_STATUS), 0);

	dev->cmdq = sim_mem_alloc(dev->host, WEIR_PAGE_SIZE);
	dev->counters = sim_mem_alloc(dev->host, WEIR_PAGE_SIZE);
	dev->cmd_index = 0;
	sim_reg_write(dev->host, WEIR_REG_CMDQ_LO, lower_32_bits(dev->cmdq->dma));
	sim_reg_write(dev->host, WEIR_REG_CMDQ_HI, upper_32_bits(dev->cmdq->dma));
	sim_reg_write(dev->host, WEIR_REG_CONTROL, WEIR_CONTROL_ENABLE);
	CHECK_EQ(sim_reg_read(dev->host, WEIR_REG_STATUS), WEIR_STATUS_READY);
}

static u32 drv_cmd_once(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd)
{
	u32 phase = weir_phase(dev->cmd_index, WEIR_CMDQ_LOG_DEPTH);
	struct weir_cmd_slot *slot = (void *)dev->cmdq->cpu;

	slot += dev->cmd_index++ % BIT(WEIR_CMDQ_LOG_DEPTH);
	slot->cmd = *cmd;
	slot->cmd.ctrl = cpu_to_le32(FIELD_PREP(WEIR_CMD_OPCODE, opcode) | phase);
	sim_take_interrupts(dev->host, WEIR_ASYNC_VECTOR);
	sim_reg_write(dev->host, WEIR_REG_CMDQ_KICK, 0);

	CHECK(sim_take_interrupts(dev->host, WEIR_ASYNC_VECTOR));
	dev->reply = slot->reply;
	CHECK_EQ(le32_get_bits(dev->reply.ctrl, WEIR_PHASE), phase);
	return le32_get_bits(dev->reply.ctrl, WEIR_REPLY_STATUS);
}

/* Returns the status, and leaves the reply in dev->reply. */
u32 drv_cmd(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd)
{
	u32 status;

	while ((status = drv_cmd_once(dev, opcode, cmd)) == WEIR_CMD_NO_RESOURCES &&
	       dev->retries_no_resources)
		dev->refusals++;
	return status;
}

u32 drv_cmd_on(struct drv_dev *dev, u8 opcode, u32 number)
{
	const struct weir_cmd cmd = { .number = cpu_to_le32(number) };

	return drv_cmd(dev, opcode, &cmd);
}

/* One that must succeed. The next command overwrites its reply. */
const struct weir_reply *drv_query(struct drv_dev *dev, u8 opcode, u32 number)
{
	CHECK_EQ(drv_cmd_on(dev, opcode, number), WEIR_CMD_OK);
	return &dev->reply;
}

/* A command that must succeed. Returns the reply's number. */
u32 drv_created(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd)
{
	CHECK_EQ(drv_cmd(dev, opcode, cmd), WEIR_CMD_OK);
	return le32_to_cpu(dev->reply.number);
}

u64 drv_counter(struct drv_dev *dev, enum weir_counter id)
{
	const struct weir_cmd cmd = {
		.counters.addr = cpu_to_le64(dev->counters->dma),
		.counters.count = cpu_to_le32(id + 1),
	};

	CHECK_EQ(drv_cmd(dev, WEIR_CMD_QUERY_COUNTERS, &cmd), WEIR_CMD_OK);
	return get_unaligned_le64(dev->counters->cpu + id * sizeof(__le64));
}

/* A page chain, for pages that lie @step bytes apart. */
u64 drv_chain(struct drv_dev *dev, u64 first, s64 step, u32 nr_pages)
{
	struct weir_page_chain *link = NULL;
	u64 head = 0;
	u32 i;

	for (i = 0; i < nr_pages; i++) {
		if (!(i % WEIR_CHAIN_ENTRIES)) {
			struct sim_mem *mem = sim_mem_alloc(dev->host, sizeof(*link));

			if (link)
				link->next = cpu_to_le64(mem->dma);
			else
				head = mem->dma;
			link = (void *)mem->cpu;
		}
		link->pages[i % WEIR_CHAIN_ENTRIES] = cpu_to_le64(first + i * step);
	}
	return head;
}

/* The pages of a ring lie in reverse, so that none follows its neighbour. */
void drv_ring_init(struct drv_dev *dev, struct drv_ring *ring, u8 log_depth,
		   u8 log_stride)
{
	size_t size = BIT(log_depth + log_stride);
	u32 nr_pages = DIV_ROUND_UP(size, WEIR_PAGE_SIZE);
	u64 last;

	ring->mem = sim_mem_alloc(dev->host, size);
	ring->record_mem = sim_mem_alloc(dev->host, sizeof(*ring->record));
	ring->record = (void *)ring->record_mem->cpu;
	ring->index = 0;
	last = ring->mem->dma + (nr_pages - 1) * WEIR_PAGE_SIZE;
	ring->attr = (struct weir_ring_attr) {
		.chain = cpu_to_le64(drv_chain(dev, last, -(s64)WEIR_PAGE_SIZE,
					       nr_pages)),
		.record = cpu_to_le64(ring->record_mem->dma),
		.log_depth = log_depth,
		.log_stride = log_stride,
	};
}

void *drv_ring_entry(const struct drv_ring *ring, u32 index)
{
	size_t mask = ring->mem->size - 1;
	size_t offset = (size_t)index << ring->attr.log_stride & mask;

	return ring->mem->cpu + (offset ^ (mask & ~(size_t)(WEIR_PAGE_SIZE - 1)));
}

static u32 drv_ring_phase(const struct drv_ring *ring)
{
	return weir_phase(ring->index, ring->attr.log_depth);
}

static bool drv_entry_valid(const struct drv_ring *ring, u32 index)
{
	/* Pairs with the device's barrier before it writes the phase. */
	__le32 ctrl = virt_load_acquire((__le32 *)drv_ring_entry(ring, index));

	return le32_get_bits(ctrl, WEIR_PHASE) == weir_phase(index, ring->attr.log_depth);
}

void drv_ring_publish(struct drv_ring *ring)
{
	/* We have written, or read, the entries before the device sees the index. */
	virt_store_release(&ring->record->host_index, cpu_to_le32(ring->index));
}

static bool drv_ring_needs_kick(const struct drv_ring *ring)
{
	/* Either the device sees the index, or we see that it needs a kick. */
	virt_mb();
	return READ_ONCE(ring->record->need_kick);
}

u32 drv_ring_dev_index(const struct drv_ring *ring)
{
	/* The device has read the descriptors before we reuse them. */
	__le32 index = virt_load_acquire(&ring->record->dev_index);

	return le32_to_cpu(index);
}

bool drv_ring_consume(struct drv_ring *ring, void *entry)
{
	if (!drv_entry_valid(ring, ring->index))
		return false;
	memcpy(entry, drv_ring_entry(ring, ring->index++), BIT(ring->attr.log_stride));
	drv_ring_publish(ring);
	return true;
}

/* Make the entry at @index valid, or not, whatever its phase was. */
static void drv_entry_mark(struct drv_ring *ring, u32 index, bool valid)
{
	__le32 *ctrl = drv_ring_entry(ring, index);

	if (drv_entry_valid(ring, index) != valid)
		*ctrl ^= cpu_to_le32(WEIR_PHASE);
}

/* Copy the valid entries from @first on, as far as they fit. */
static void drv_ring_carry(struct drv_ring *to, const struct drv_ring *from, u32 first)
{
	u32 end = first + BIT(min(to->attr.log_depth, from->attr.log_depth)), i;

	for (i = first; i != end && drv_entry_valid(from, i); i++) {
		memcpy(drv_ring_entry(to, i), drv_ring_entry(from, i),
		       BIT(from->attr.log_stride));
		drv_entry_mark(to, i, true);
	}
}

/* RESIZE_CQ or RESIZE_SRQ. The entries that are left keep their indices. */
static u32 drv_ring_resize(struct drv_dev *dev, u8 opcode, u32 number, struct drv_ring *ring,
			   u8 log_depth)
{
	bool cq = opcode == WEIR_CMD_RESIZE_CQ;
	u32 first = cq ? ring->index : drv_ring_dev_index(ring);
	struct weir_cmd cmd = { .number = cpu_to_le32(number) };
	struct drv_ring next;
	u32 status, i;

	drv_ring_init(dev, &next, log_depth, ring->attr.log_stride);
	next.index = ring->index;
	memcpy(next.record, ring->record, offsetof(struct weir_record, dev_index));
	for (i = first; i != first + BIT(log_depth); i++)
		drv_entry_mark(&next, i, false);
	if (!cq)
		drv_ring_carry(&next, ring, first);

	cmd.ring = next.attr;
	status = drv_cmd(dev, opcode, &cmd);
	if (!status && cq)
		drv_ring_carry(&next, ring, first);
	if (!status)
		swap(*ring, next);
	drv_ring_revoke(&next);
	return status;
}

/* From here on, it is a stray access to touch the ring. */
void drv_ring_revoke(struct drv_ring *ring)
{
	ring->mem->host = NULL;
	ring->record_mem->host = NULL;
}

void drv_eq_create(struct drv_dev *dev, u32 vector, u8 log_depth)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(vector) };

	drv_ring_init(dev, &dev->eqs[vector], log_depth, WEIR_EQE_LOG_SIZE);
	cmd.eq = dev->eqs[vector].attr;
	CHECK_EQ(drv_cmd(dev, WEIR_CMD_CREATE_EQ, &cmd), WEIR_CMD_OK);
}

bool drv_eq_poll(struct drv_dev *dev, u32 vector, struct weir_eqe *eqe)
{
	if (!drv_ring_consume(&dev->eqs[vector], eqe))
		return false;
	if (drv_ring_needs_kick(&dev->eqs[vector]))
		sim_doorbell(dev->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_EQ,
			     vector);
	return true;
}

struct drv_cq *drv_cq_create(struct drv_dev *dev, u8 log_depth, u32 owner,
			     u32 vector, u32 flags)
{
	struct drv_cq *cq = sim_zalloc(sizeof(*cq));
	struct weir_cmd cmd = {};

	drv_ring_init(dev, &cq->ring, log_depth, WEIR_CQE_LOG_SIZE);
	cq->dev = dev;
	cq->handle = ++dev->handles;
	cmd.cq.ring = cq->ring.attr;
	cmd.cq.handle = cpu_to_le32(cq->handle);
	cmd.cq.owner = cpu_to_le32(owner);
	cmd.cq.vector = cpu_to_le32(vector);
	cmd.cq.flags = cpu_to_le32(flags);
	cq->number = drv_created(dev, WEIR_CMD_CREATE_CQ, &cmd);
	cq->serial = le64_to_cpu(dev->reply.serial);
	return cq;
}

bool drv_cq_poll(struct drv_cq *cq, struct weir_cqe *cqe)
{
	if (!drv_ring_consume(&cq->ring, cqe))
		return false;
	/* Every error has a cause. */
	CHECK(!cqe_status(cqe) || (cqe_cause(cqe) && cqe_cause(cqe) < WEIR_NR_CAUSES));
	return true;
}

void drv_cq_arm(struct drv_cq *cq, bool solicited_only)
{
	struct weir_record *record = cq->ring.record;
	__le32 *word = solicited_only ? &record->arm_solicited : &record->arm_next;

	WRITE_ONCE(*word, cpu_to_le32(le32_to_cpu(*word) + 1));
	/* Either the device sees that, or our next look sees its entry. */
	virt_mb();
}

/* Its events wait for @count completions, or for @period microseconds. */
void drv_cq_moderate(struct drv_cq *cq, u16 count, u16 period)
{
	const struct weir_cmd cmd = {
		.number = cpu_to_le32(cq->number),
		.moderation = { cpu_to_le16(count), cpu_to_le16(period) },
	};

	CHECK_EQ(drv_cmd(cq->dev, WEIR_CMD_MODERATE_CQ, &cmd), WEIR_CMD_OK);
}

u32 drv_cq_resize(struct drv_cq *cq, u8 log_depth)
{
	return drv_ring_resize(cq->dev, WEIR_CMD_RESIZE_CQ, cq->number, &cq->ring, log_depth);
}

u32 drv_srq_resize(struct drv_srq *srq, u8 log_depth)
{
	return drv_ring_resize(srq->dev, WEIR_CMD_RESIZE_SRQ, srq->number, &srq->ring, log_depth);
}

void drv_srq_arm(struct drv_srq *srq, u32 limit)
{
	const struct weir_cmd cmd = {
		.number = cpu_to_le32(srq->number),
		.limit = cpu_to_le32(limit),
	};

	CHECK_EQ(drv_cmd(srq->dev, WEIR_CMD_ARM_SRQ, &cmd), WEIR_CMD_OK);
}

/* ATTACH_GROUP or DETACH_GROUP */
u32 drv_qp_mcast(struct drv_qp *qp, u8 opcode, const u8 *mgid)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(qp->number) };

	memcpy(cmd.group, mgid, sizeof(cmd.group));
	return drv_cmd(qp->dev, opcode, &cmd);
}

/* Give @qp, which has its owner and CQs, its rings. Returns most of CREATE_QP. */
struct weir_qp_init drv_qp_prepare(struct drv_dev *dev, struct drv_qp *qp,
				   u8 log_depth)
{
	qp->dev = dev;
	qp->handle = ++dev->handles;
	drv_ring_init(dev, &qp->sq, log_depth, WEIR_MAX_LOG_STRIDE);
	drv_ring_init(dev, &qp->rq, log_depth, WEIR_MAX_LOG_STRIDE);
	return (struct weir_qp_init) {
		.sq = qp->sq.attr,
		.rq = qp->rq.attr,
		.handle = cpu_to_le32(qp->handle),
		.owner = cpu_to_le32(qp->owner),
		.send_cq = cpu_to_le32(qp->send_cq->number),
		.recv_cq = cpu_to_le32(qp->recv_cq->number),
	};
}

u32 drv_qp_modify(struct drv_qp *qp, u32 mask, const struct weir_qp_attr *attr)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(qp->number) };

	cmd.qp_attr = *attr;
	cmd.qp_attr.mask = cpu_to_le32(mask);
	return drv_cmd(qp->dev, WEIR_CMD_MODIFY_QP, &cmd);
}

static void drv_wq_reset(struct drv_ring *wq)
{
	memset(wq->record, 0, sizeof(*wq->record));
	wq->index = 0;
}

u32 drv_qp_move(struct drv_qp *qp, enum weir_qp_state state)
{
	const struct weir_qp_attr attr = { .state = state };
	u32 status = drv_qp_modify(qp, WEIR_QPA_STATE, &attr);

	if (!status && state == WEIR_QPS_RESET) {
		drv_wq_reset(&qp->sq);
		drv_wq_reset(&qp->rq);
		qp->resets++;
	}
	return status;
}

struct weir_qp_attr drv_qp_query(struct drv_qp *qp)
{
	return drv_query(qp->dev, WEIR_CMD_QUERY_QP, qp->number)->qp_attr;
}

enum weir_qp_state drv_qp_state(struct drv_qp *qp)
{
	return drv_qp_query(qp).state;
}

struct weir_hold_attr drv_qp_hold(struct drv_qp *qp)
{
	return drv_query(qp->dev, WEIR_CMD_QUERY_HOLD, qp->number)->hold;
}

struct weir_transport_attr drv_qp_transport(struct drv_qp *qp)
{
	return drv_query(qp->dev, WEIR_CMD_QUERY_TRANSPORT, qp->number)->transport;
}

bool drv_wq_full(const struct drv_ring *wq)
{
	return (wq->index - drv_ring_dev_index(wq)) >> wq->attr.log_depth;
}

void drv_qp_doorbell(const struct drv_qp *qp)
{
	sim_doorbell(qp->dev->host, WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP, qp->number);
}

/* Ring the doorbell, if the device has asked for that. */
void drv_wq_kick(struct drv_qp *qp, const struct drv_ring *wq)
{
	if (drv_ring_needs_kick(wq))
		drv_qp_doorbell(qp);
}

void drv_wq_publish(struct drv_qp *qp, struct drv_ring *wq)
{
	drv_ring_publish(wq);
	drv_wq_kick(qp, wq);
}

/* The device does not see the descriptor before drv_wq_publish(). */
struct weir_send_desc *drv_write_send(struct drv_qp *qp, const struct drv_wr *wr)
{
	struct weir_send_desc *desc = drv_ring_entry(&qp->sq, qp->sq.index);

	CHECK(!drv_wq_full(&qp->sq));
	*desc = wr->desc;
	desc->ctrl = cpu_to_le32(drv_ring_phase(&qp->sq) | wr->flags |
				 FIELD_PREP(WEIR_DESC_OPCODE, wr->opcode) |
				 FIELD_PREP(WEIR_DESC_COUNT, wr->count));
	memcpy(desc + 1, wr->sge, sizeof(wr->sge));
	qp->sq.index++;
	return desc;
}

void drv_post_send(struct drv_qp *qp, const struct drv_wr *wr)
{
	drv_write_send(qp, wr);
	drv_wq_publish(qp, &qp->sq);
}

void drv_write_recv(struct drv_ring *ring, const struct weir_sge *sge, u32 count, u32 tag)
{
	struct weir_recv_desc *desc = drv_ring_entry(ring, ring->index);

	CHECK(!drv_wq_full(ring));
	desc->ctrl = cpu_to_le32(drv_ring_phase(ring) | FIELD_PREP(WEIR_DESC_COUNT, count));
	desc->tag = cpu_to_le32(tag);
	if (count)
		memcpy(desc + 1, sge, count * sizeof(*sge));
	ring->index++;
}

void drv_post_recv(struct drv_qp *qp, const struct weir_sge *sge, u32 count)
{
	drv_write_recv(&qp->rq, sge, count, 0);
	drv_wq_publish(qp, &qp->rq);
}
