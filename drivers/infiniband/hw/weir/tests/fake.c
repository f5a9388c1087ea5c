// SPDX-License-Identifier: GPL-2.0
/* The fake function; see fake.h. */
#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/irq.h>
#include <linux/module.h>

#include "../weir_ib.h"
#include "fake.h"

/* So that a pointer given as a DMA address, or the reverse, cannot work. */
#define FAKE_DMA_TAG		BIT_ULL(55)
#define FAKE_FIRST_NUMBER	0x123400

#define to_fake(p)		container_of(p, struct fake, bus)

static void *fake_map(u64 dma)
{
	return (void *)(uintptr_t)(dma ^ FAKE_DMA_TAG);
}

static bool fake_ring_init(struct fake_ring *ring, const struct weir_ring_attr *attr)
{
	u32 count = DIV_ROUND_UP(BIT(attr->log_depth + attr->log_stride), WEIR_PAGE_SIZE);
	const struct weir_page_chain *link = fake_map(le64_to_cpu(attr->chain));
	u32 i;

	ring->record = fake_map(le64_to_cpu(attr->record));
	ring->log_depth = attr->log_depth;
	ring->log_stride = attr->log_stride;
	ring->pages = kcalloc(count, sizeof(*ring->pages), GFP_KERNEL);
	for (i = 0; ring->pages && i < count; i++) {
		if (i && !(i % WEIR_CHAIN_ENTRIES))
			link = fake_map(le64_to_cpu(link->next));
		ring->pages[i] = fake_map(le64_to_cpu(link->pages[i % WEIR_CHAIN_ENTRIES]));
	}
	return ring->pages;
}

void *fake_entry(const struct fake_ring *ring, u32 index)
{
	size_t offset = (index % BIT(ring->log_depth)) << ring->log_stride;

	return ring->pages[offset / WEIR_PAGE_SIZE] + offset % WEIR_PAGE_SIZE;
}

static void fake_object_free(struct fake_object *obj)
{
	if (!obj)
		return;
	kfree(obj->sq.pages);
	kfree(obj->rq.pages);
	kfree(obj);
}

static u8 fake_object_create(struct fake *fake, u32 number, __le32 handle,
			     const struct weir_ring_attr *first,
			     const struct weir_ring_attr *second)
{
	struct fake_object *obj = kzalloc(sizeof(*obj), GFP_KERNEL);

	if (!obj || !fake_ring_init(&obj->sq, first) ||
	    (second && !fake_ring_init(&obj->rq, second)) ||
	    xa_insert(&fake->objects, number, obj, GFP_KERNEL)) {
		fake_object_free(obj);
		return WEIR_CMD_NO_RESOURCES;
	}
	obj->number = number;
	obj->handle = le32_to_cpu(handle);
	return WEIR_CMD_OK;
}

static void fake_query_device(const struct fake *fake, struct weir_device_attr *attr)
{
	attr->guid = cpu_to_le64(0xfa4e);
	attr->nr_vectors = cpu_to_le32(fake->nr_vectors);
	attr->features = cpu_to_le32(fake->features);
	attr->nr_owners = cpu_to_le32(1);
	attr->nr_gids = cpu_to_le32(4);
	attr->max_qp = cpu_to_le32(64);
	attr->max_cq = cpu_to_le32(64);
	attr->max_srq = cpu_to_le32(64);
	attr->max_mr = cpu_to_le32(64);
	attr->max_wq_depth = cpu_to_le32(SZ_32K);
	attr->max_cq_depth = cpu_to_le32(SZ_256K);
	attr->max_mr_pages = cpu_to_le32(64);
	attr->max_fast_pages = cpu_to_le32(64);
	attr->max_rd_atomic = cpu_to_le32(16);
	attr->max_message = cpu_to_le32(SZ_1G);
}

static u8 fake_execute(struct fake *fake, const struct weir_cmd *cmd,
		       struct weir_reply *reply)
{
	u32 opcode = le32_get_bits(cmd->ctrl, WEIR_CMD_OPCODE);
	u32 number = le32_to_cpu(cmd->number), fresh = fake->next_number++;
	struct fake_object *obj = xa_load(&fake->objects, number);

	if (opcode == fake->refused_opcode)
		return fake->refusal;

	switch (opcode) {
	case WEIR_CMD_QUERY_DEVICE:
		fake_query_device(fake, &reply->device);
		return WEIR_CMD_OK;
	case WEIR_CMD_QUERY_PORT:
		fake->port_queries++;
		reply->port.up = !fake->port_fails_at || fake->port_queries < fake->port_fails_at;
		reply->port.log_mtu = 10;
		return WEIR_CMD_OK;
	case WEIR_CMD_QUERY_COUNTERS:
	case WEIR_CMD_SET_GID:
	case WEIR_CMD_CLEAR_GID:
	case WEIR_CMD_DESTROY_MR:
	case WEIR_CMD_MODIFY_MR:
	case WEIR_CMD_MODERATE_CQ:
	case WEIR_CMD_ARM_SRQ:
	case WEIR_CMD_QUERY_SRQ:
	case WEIR_CMD_ATTACH_GROUP:
	case WEIR_CMD_DETACH_GROUP:
		return WEIR_CMD_OK;
	case WEIR_CMD_CREATE_EQ:
		if (number >= FAKE_VECTORS || !fake_ring_init(&fake->eqs[number], &cmd->eq))
			return WEIR_CMD_NO_RESOURCES;
		return WEIR_CMD_OK;
	case WEIR_CMD_CREATE_CQ:
		reply->number = cpu_to_le32(fresh);
		reply->serial = cpu_to_le64(FAKE_SERIAL + fresh);
		return fake_object_create(fake, fresh, cmd->cq.handle, &cmd->cq.ring, NULL);
	case WEIR_CMD_CREATE_QP:
		if (le32_to_cpu(cmd->qp.type) == WEIR_QPT_GSI)
			fresh = 1;
		reply->number = cpu_to_le32(fresh);
		reply->serial = cpu_to_le64(FAKE_SERIAL + fresh);
		return fake_object_create(fake, fresh, cmd->qp.handle, &cmd->qp.sq,
					  cmd->qp.srq ? NULL : &cmd->qp.rq);
	case WEIR_CMD_CREATE_SRQ:
		reply->number = cpu_to_le32(fresh);
		return fake_object_create(fake, fresh, cmd->srq.handle, &cmd->srq.ring, NULL);
	case WEIR_CMD_DESTROY_SRQ:
	case WEIR_CMD_DESTROY_CQ:
	case WEIR_CMD_DESTROY_QP:
		fake_object_free(xa_erase(&fake->objects, number));
		break;
	case WEIR_CMD_MODIFY_QP:
		if (obj && le32_to_cpu(cmd->qp_attr.mask) & WEIR_QPA_STATE)
			obj->state = cmd->qp_attr.state;
		break;
	case WEIR_CMD_QUERY_QP:
		if (obj)
			reply->qp_attr.state = obj->state;
		break;
	case WEIR_CMD_CREATE_MR:
		reply->number = cpu_to_le32(fresh << 8);
		return WEIR_CMD_OK;
	default:
		return WEIR_CMD_BAD_OPCODE;
	}
	return obj ? WEIR_CMD_OK : WEIR_CMD_NO_OBJECT;
}

/* Not weir_phase(), which is under test. */
static u32 fake_phase(u32 index, unsigned int log_depth)
{
	return !(index & BIT(log_depth));
}

static void fake_count_objects(struct fake *fake, const struct weir_cmd *cmd)
{
	switch (le32_get_bits(cmd->ctrl, WEIR_CMD_OPCODE)) {
	case WEIR_CMD_CREATE_CQ:
	case WEIR_CMD_CREATE_QP:
	case WEIR_CMD_CREATE_SRQ:
	case WEIR_CMD_CREATE_MR:
	case WEIR_CMD_ATTACH_GROUP:
		fake->live_objects++;
		break;
	case WEIR_CMD_DESTROY_CQ:
	case WEIR_CMD_DESTROY_QP:
	case WEIR_CMD_DESTROY_SRQ:
	case WEIR_CMD_DESTROY_MR:
	case WEIR_CMD_DETACH_GROUP:
		fake->live_objects--;
		break;
	}
}

static void fake_run_command(struct fake *fake)
{
	u32 phase = fake_phase(fake->cmd_index, WEIR_CMDQ_LOG_DEPTH);
	struct weir_cmd_slot *slot = fake_map(fake->cmdq);
	bool failing;
	u8 status;

	slot += fake->cmd_index % BIT(WEIR_CMDQ_LOG_DEPTH);
	if (fake->silent || fake->status != WEIR_STATUS_READY ||
	    le32_get_bits(slot->cmd.ctrl, WEIR_PHASE) != phase)
		return;

	failing = fake->failing_command > 0 && !--fake->failing_command;
	if (failing && !fake->refusal) {
		fake->status |= WEIR_STATUS_FAILED;
		return;
	}

	memset(&slot->reply, 0, sizeof(slot->reply));
	status = failing ? fake->refusal : fake_execute(fake, &slot->cmd, &slot->reply);
	if (status == WEIR_CMD_OK)
		fake_count_objects(fake, &slot->cmd);
	slot->reply.ctrl = cpu_to_le32(FIELD_PREP(WEIR_REPLY_STATUS, status) | phase);
	fake->cmd_index++;
}

static void fake_reset(struct fake *fake)
{
	struct fake_object *obj;
	unsigned long i;

	xa_for_each(&fake->objects, i, obj)
		fake_object_free(obj);
	xa_destroy(&fake->objects);
	for (i = 0; i < FAKE_VECTORS; i++)
		kfree(fake->eqs[i].pages);
	memset(fake->eqs, 0, sizeof(fake->eqs));
	fake->live_objects = 0;
	fake->cmd_index = 0;
	fake->status = 0;
}

static u32 fake_read(struct weir_bus *bus, u32 reg)
{
	struct fake *fake = to_fake(bus);

	if (reg == WEIR_REG_MAGIC)
		return fake->magic;
	if (reg == WEIR_REG_VERSION)
		return fake->version;
	return reg == WEIR_REG_STATUS ? fake->status : 0;
}

static void fake_write(struct weir_bus *bus, u32 reg, u32 value)
{
	struct fake *fake = to_fake(bus);

	if (reg == WEIR_REG_CONTROL && value & WEIR_CONTROL_ENABLE)
		fake->status = WEIR_STATUS_READY;
	else if (reg == WEIR_REG_CONTROL)
		fake_reset(fake);
	else if (reg == WEIR_REG_CMDQ_LO)
		u64p_replace_bits(&fake->cmdq, value, GENMASK_ULL(31, 0));
	else if (reg == WEIR_REG_CMDQ_HI)
		u64p_replace_bits(&fake->cmdq, value, GENMASK_ULL(63, 32));
	else if (reg == WEIR_REG_CMDQ_KICK)
		fake_run_command(fake);
}

static void fake_doorbell(struct weir_bus *bus, u32 offset, u32 value)
{
	struct fake *fake = to_fake(bus);

	fake->doorbells++;
	fake->doorbell_offset = offset;
	fake->doorbell_value = value;
}

static unsigned int fake_irq(struct weir_bus *bus, u32 vector)
{
	return to_fake(bus)->first_irq + vector;
}

static void *fake_dma_alloc(struct weir_bus *bus, size_t size, u64 *dma)
{
	struct fake *fake = to_fake(bus);
	void *mem;

	KUNIT_EXPECT_TRUE(fake->test, is_power_of_2(size) && size <= WEIR_PAGE_SIZE);
	if (fake->failing_alloc > 0 && !--fake->failing_alloc)
		return NULL;
	mem = kzalloc(size, GFP_KERNEL);
	atomic_add(!!mem, &fake->live_allocs);
	*dma = (uintptr_t)mem ^ FAKE_DMA_TAG;
	return mem;
}

static void fake_dma_free(struct weir_bus *bus, size_t size, void *mem, u64 dma)
{
	struct fake *fake = to_fake(bus);

	KUNIT_EXPECT_PTR_EQ(fake->test, mem, fake_map(dma));
	atomic_dec(&fake->live_allocs);
	kfree(mem);
}

static void fake_release(struct weir_bus *bus)
{
	to_fake(bus)->releases++;
}

static const struct weir_bus_ops fake_ops = {
	.read		= fake_read,
	.write		= fake_write,
	.ring		= fake_doorbell,
	.irq		= fake_irq,
	.dma_alloc	= fake_dma_alloc,
	.dma_free	= fake_dma_free,
	.release	= fake_release,
};

static void fake_netdev_destroy(void *netdev)
{
	if (((struct net_device *)netdev)->reg_state == NETREG_REGISTERED)
		unregister_netdev(netdev);
	free_netdev(netdev);
}

/* Without an answer, ib_core logs a line at every query of the port. */
static int fake_link_settings(struct net_device *netdev,
			      struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_10000;
	return 0;
}

static const struct ethtool_ops fake_ethtool_ops = {
	.get_link_ksettings = fake_link_settings,
};

/* It stays down, so its link-local address is the only GID. */
static struct net_device *fake_netdev(struct kunit *test)
{
	static const u8 mac[ETH_ALEN] = { 0x02, 0, 0, 0, 0xfa, 0x4e };
	struct net_device *netdev = alloc_etherdev(0);
	static const struct net_device_ops ops;

	wt_defer(test, fake_netdev_destroy, netdev);
	strscpy(netdev->name, "weirfake%d");
	netdev->netdev_ops = &ops;
	netdev->ethtool_ops = &fake_ethtool_ops;
	eth_hw_addr_set(netdev, mac);
	KUNIT_ASSERT_EQ(test, register_netdev(netdev), 0);
	return netdev;
}

/* Whatever happened, the driver must have stopped the device and freed all. */
void fake_remove(struct fake *fake)
{
	weir_ib_remove_all(&fake_ops);
	KUNIT_EXPECT_EQ(fake->test, atomic_read(&fake->live_allocs), 0);
	KUNIT_EXPECT_EQ(fake->test, fake->status, 0);
}

static void fake_destroy(void *data)
{
	struct fake *fake = data;

	fake_remove(fake);
	irq_free_descs(fake->first_irq, FAKE_VECTORS);
}

struct fake *fake_create(struct kunit *test)
{
	struct fake *fake = wt_alloc(test, sizeof(*fake));
	int irq, i;

	if (!IS_ENABLED(CONFIG_INFINIBAND_VIRT_DMA))
		kunit_skip(test, "the fake function needs virtual DMA");

	fake->test = test;
	fake->bus.ops = &fake_ops;
	fake->bus.netdev = fake_netdev(test);
	fake->magic = WEIR_MAGIC;
	fake->version = FIELD_PREP(WEIR_VERSION_MAJOR_MASK, WEIR_VERSION_MAJOR);
	fake->nr_vectors = FAKE_VECTORS;
	fake->features = WEIR_FEATURE_ATOMICS | WEIR_FEATURE_WINDOWS |
			 WEIR_FEATURE_CROSS_CHANNEL;
	fake->next_number = FAKE_FIRST_NUMBER;
	xa_init(&fake->objects);

	/* A fixed table has the architecture's lines at its start, unreserved. */
	irq = irq_alloc_descs_from(IS_ENABLED(CONFIG_SPARSE_IRQ) ? 1 : NR_IRQS / 2,
				   FAKE_VECTORS, NUMA_NO_NODE);
	KUNIT_ASSERT_GT(test, irq, 0);
	fake->first_irq = irq;
	for (i = 0; i < FAKE_VECTORS; i++) {
		irq_set_chip_and_handler(irq + i, &dummy_irq_chip, handle_simple_irq);
		irq_clear_status_flags(irq + i, IRQ_NOREQUEST);
	}
	wt_defer(test, fake_destroy, fake);
	return fake;
}

int fake_add(struct fake *fake)
{
	int err = weir_ib_add(&fake->bus, "weirfake");

	if (err)
		return err;
	/* Only fake_remove() can take it away, and would wait for a reference. */
	fake->dev = ib_device_get_by_netdev(fake->bus.netdev, RDMA_DRIVER_WEIR);
	KUNIT_ASSERT_NOT_NULL(fake->test, fake->dev);
	ib_device_put(fake->dev);
	flush_work(&to_weir_dev(fake->dev)->event_work);
	return 0;
}

/* Give the test a running fake, which is also test->priv. */
struct fake *fake_start(struct kunit *test)
{
	test->priv = fake_create(test);
	KUNIT_ASSERT_EQ(test, fake_add(test->priv), 0);
	return test->priv;
}

int fake_test_init(struct kunit *test)
{
	fake_start(test);
	return 0;
}

/* A QP in RTS. @opts may be NULL. */
struct wt_end *fake_end(struct fake *fake, const struct wt_opts *opts)
{
	struct wt_opts on_fake = opts ? *opts : (struct wt_opts) {};

	on_fake.dev = fake->dev;
	return wt_loopback(fake->test, &on_fake);
}

static struct fake_object *fake_find(struct wt_end *end, u32 number)
{
	struct fake_object *obj;

	obj = xa_load(&to_fake(to_weir_dev(end->dev)->bus)->objects, number);
	KUNIT_ASSERT_NOT_NULL(end->test, obj);
	return obj;
}

struct fake_object *fake_qp(struct wt_end *end)
{
	return fake_find(end, end->qp->qp_num);
}

struct fake_object *fake_cq(struct wt_end *end)
{
	return fake_find(end, to_weir_cq(end->cq)->number);
}

/* As a device must, this waits for the host's index to make room. */
static void fake_produce(struct kunit *test, struct fake_ring *ring, const void *entry)
{
	__le32 *ctrl = fake_entry(ring, ring->index);

	KUNIT_ASSERT_LT_MSG(test, ring->index - le32_to_cpu(ring->record->host_index),
			    BIT(ring->log_depth), "the ring is full");
	memcpy(ctrl, entry, BIT(ring->log_stride));
	*ctrl |= cpu_to_le32(fake_phase(ring->index++, ring->log_depth));
}

void fake_write_cqe(struct wt_end *end, struct weir_cqe cqe)
{
	fake_produce(end->test, &fake_cq(end)->cq, &cqe);
}

void fake_complete(struct wt_end *end, u32 index, u32 ctrl)
{
	fake_write_cqe(end, (struct weir_cqe) {
		.ctrl = cpu_to_le32(ctrl),
		.handle = cpu_to_le32(fake_qp(end)->handle),
		.index = cpu_to_le32(index),
	});
}

/* An event that names the handle and the number of @obj. */
void fake_write_eqe(struct fake *fake, u32 vector, u32 type, const struct fake_object *obj)
{
	const struct weir_eqe eqe = {
		.ctrl = le32_encode_bits(type, WEIR_EQE_TYPE),
		.handle = cpu_to_le32(obj->handle),
		.number = cpu_to_le32(obj->number),
	};

	fake_produce(fake->test, &fake->eqs[vector], &eqe);
}

/* The handler has run when this returns. */
void fake_interrupt(struct fake *fake, u32 vector)
{
	KUNIT_ASSERT_EQ(fake->test, generic_handle_irq_safe(fake->first_irq + vector), 0);
}

MODULE_DESCRIPTION("KUnit tests of the Weir HCA driver on a fake function");
MODULE_LICENSE("GPL");
