// SPDX-License-Identifier: GPL-2.0
/* Memory that is out of the device's reach, in each way and for each purpose. */
#include "rig.h"

#define FAILED	(WEIR_STATUS_READY | WEIR_STATUS_FAILED)

enum fault { UNMAPPED, NOT_SHARED, PROTECTED, NO_BUS_MASTER };

struct snapshot {
	const struct sim_mem *mem;
	void *bytes;
};

static struct snapshot snapshot(const struct sim_mem *mem)
{
	return (struct snapshot) { mem, memcpy(sim_zalloc(mem->size), mem->cpu, mem->size) };
}

static void expect_untouched(struct snapshot before)
{
	CHECK(!memcmp(before.mem->cpu, before.bytes, before.mem->size));
}

static struct snapshot inject_fault(const struct sim_mem *mem, enum fault fault)
{
	if (fault == NO_BUS_MASTER) {
		bus_master(false);
		sim_take_interrupts(NULL, WEIR_ASYNC_VECTOR);
	} else {
		guest_unmap(mem);
	}

	if (fault == NOT_SHARED)
		CHECK_EQ(dma_map(-1, 0, mem->dma, PAGE, WRITABLE), 0);
	else if (fault == PROTECTED)
		guest_map(mem, READABLE);
	return snapshot(mem);
}

/* Each fault up to @last must be counted, and the device must work afterwards. */
static void with_faults(enum fault last, void (*try)(enum fault fault))
{
	for (enum fault fault = UNMAPPED; fault <= last; fault++) {
		u64 faults = pci_counter(WEIR_PCI_CNT_DMA_FAULTS);

		fprintf(stderr, "with fault %d\n", fault);
		try(fault);
		CHECK(pci_counter(WEIR_PCI_CNT_DMA_FAULTS) > faults);
		expect_working();
	}
}

/* Only a bus master can say so with an interrupt. */
static void expect_failure(void)
{
	WAIT_UNTIL(region_read(HCA, WEIR_REG_STATUS, 4) == FAILED);
	expect_asleep(MSEC);
	CHECK_EQ(!sim_take_interrupts(NULL, WEIR_ASYNC_VECTOR),
		 !(region_read(CONFIG, PCI_COMMAND, 2) & PCI_COMMAND_MASTER));
}

static void try_command_queue(enum fault fault)
{
	struct weir_cmd_slot *slots = (void *)dev_a->cmdq->cpu;
	u32 index = dev_a->cmd_index;
	struct snapshot before;

	slots[index % BIT(WEIR_CMDQ_LOG_DEPTH)].cmd.ctrl =
		cpu_to_le32(FIELD_PREP(WEIR_CMD_OPCODE, WEIR_CMD_QUERY_DEVICE) |
			    weir_phase(index, WEIR_CMDQ_LOG_DEPTH));
	before = inject_fault(dev_a->cmdq, fault);
	region_write(HCA, WEIR_REG_CMDQ_KICK, 4, 0);
	expect_failure();
	expect_untouched(before);
}

TEST(dma_command_queue)
{
	with_faults(NO_BUS_MASTER, try_command_queue);
}

/* At the ends of the address space, and with a slot that runs off its mapping. */
TEST(dma_command_queue_at_edges)
{
	u64 page_end = guest_alloc(PAGE)->dma + PAGE;
	u64 edges[] = { 0, NOWHERE, -(u64)PAGE, -(u64)WEIR_DMA_ALIGN, page_end - WEIR_DMA_ALIGN };

	for (u32 i = 0; i < ARRAY_SIZE(edges); i++) {
		region_write(HCA, WEIR_REG_CONTROL, 4, 0);
		region_write(HCA, WEIR_REG_CMDQ_LO, 8, edges[i]);
		region_write(HCA, WEIR_REG_CONTROL, 4, WEIR_CONTROL_ENABLE);
		region_write(HCA, WEIR_REG_CMDQ_KICK, 4, 0);
		expect_failure();
		expect_counter(WEIR_PCI_CNT_DMA_FAULTS, i + 1);
	}
	expect_working();
}

static void try_commands(enum fault fault)
{
	struct drv_ring rings[2];
	struct snapshot before;

	for (u32 i = 0; i < 2; i++) {
		drv_ring_init(dev_a, &rings[i], 8, WEIR_CQE_LOG_SIZE);
		inject_fault(i ? rings[i].mem : rings[i].record_mem, fault);
		CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_CQ,
				 &(struct weir_cmd) { .cq.ring = rings[i].attr }),
			 WEIR_CMD_BAD_ADDRESS);
	}

	before = inject_fault(dev_a->counters, fault);
	CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_QUERY_COUNTERS, &(struct weir_cmd) {
		.counters = { cpu_to_le64(dev_a->counters->dma), cpu_to_le32(WEIR_NR_COUNTERS) }
	}), WEIR_CMD_BAD_ADDRESS);
	expect_untouched(before);
	CHECK_EQ(region_read(HCA, WEIR_REG_STATUS, 4), WEIR_STATUS_READY);
}

TEST(dma_in_commands)
{
	with_faults(PROTECTED, try_commands);
}

TEST(dma_page_chain)
{
	struct weir_cmd cmd = {
		.mr = { .nr_pages = cpu_to_le32(600), .type = WEIR_MR_USER, .page_shift = 12 },
	};
	struct sim_mem *mem = guest_alloc(PAGE);
	struct weir_page_chain *link = (void *)mem->cpu;

	link->next = cpu_to_le64(NOWHERE);
	for (u32 i = 0; i < 3; i++) {
		/* Its first link, the end of that, and its second */
		cmd.mr.chain = cpu_to_le64(!i ? NOWHERE : i == 1 ? mem->dma + 64 : mem->dma);
		CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_BAD_ADDRESS);
	}
	expect_counter(WEIR_PCI_CNT_DMA_FAULTS, 3);

	link->next = cpu_to_le64(mem->dma);
	inject_fault(mem, PROTECTED);
	CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_OK);
}

/* Each piece of memory that a message needs goes, after it has been accepted. */
static void try_rings(enum fault fault)
{
	for (u32 i = 0; i < 7; i++) {
		struct drv_qp *qp = loop_create(0);
		const struct sim_mem *pieces[] = {
			qp->sq.mem, qp->sq.record_mem, qp->rq.mem, qp->rq.record_mem,
			qp->recv_cq->ring.mem, qp->recv_cq->ring.record_mem,
			dev_a->eqs[DRV_COMPLETION_VECTOR].mem,
		};
		const struct drv_wr wr = wr_send(NULL);
		struct snapshot before;

		expect_asleep(MSEC);
		drv_cq_arm(qp->recv_cq, false);
		post_recv(qp, NULL);
		drv_write_send(qp, &wr);
		qp->sq.record->host_index = cpu_to_le32(1);
		before = inject_fault(pieces[i], fault);
		drv_qp_doorbell(qp);
		expect_failure();
		expect_untouched(before);
		driver_load();
	}
}

TEST(dma_rings)
{
	with_faults(NO_BUS_MASTER, try_rings);
}

static void try_payload(enum fault fault)
{
	struct buffer *good = buffer_mr(dev_a, 3000, FULL_ACCESS);
	struct buffer *bad = buffer_mr_at(dev_a, 3000, 0, FULL_ACCESS);
	struct snapshot before;
	struct pair p;

	before = inject_fault(bad->mem, fault);
	run_wr(loop_create(0), wr_rdma(WEIR_OP_READ, bad, good), WEIR_WC_LOCAL_PROTECTION);
	p = pair_between(dev_a, dev_a);
	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, good, bad), WEIR_WC_REMOTE_ACCESS);
	p = pair_between(dev_a, dev_a);
	run_wr(p.a, wr_rdma(WEIR_OP_FETCH_ADD, buffer_part(good, 0, 8), bad),
	       WEIR_WC_REMOTE_ACCESS);
	p = pair_between(dev_a, dev_a);
	post_recv(p.b, bad);
	run_wr(p.a, wr_send(good), WEIR_WC_REMOTE_OP);
	expect_recv(p.b, WEIR_WC_LOCAL_PROTECTION);

	run_wr(loop_create(0), wr_rdma(WEIR_OP_WRITE, bad, good),
	       fault == PROTECTED ? WEIR_WC_SUCCESS : WEIR_WC_LOCAL_PROTECTION);
	p = pair_between(dev_a, dev_a);
	run_wr(p.a, wr_rdma(WEIR_OP_READ, good, bad),
	       fault == PROTECTED ? WEIR_WC_SUCCESS : WEIR_WC_REMOTE_ACCESS);
	expect_untouched(before);
	CHECK_EQ(region_read(HCA, WEIR_REG_STATUS, 4), WEIR_STATUS_READY);
}

TEST(dma_payload)
{
	with_faults(PROTECTED, try_payload);
}

/* The next page of the file is a guard. */
TEST(dma_payload_past_the_end)
{
	struct buffer *from = buffer_mr(dev_a, 200, FULL_ACCESS);
	struct buffer *to = buffer_dma(dev_a, 200);

	to->addr = to->mem->dma + PAGE - 199;
	run_wr(loop_create(0), wr_rdma(WEIR_OP_READ, to, from), WEIR_WC_LOCAL_PROTECTION);
	to->addr = -100ULL;
	run_wr(loop_create(0), wr_rdma(WEIR_OP_READ, to, from), WEIR_WC_LOCAL_PROTECTION);
	expect_counter(WEIR_PCI_CNT_DMA_FAULTS, 2);
}

/* A region of 2 GiB, all of whose pages are one. */
static struct buffer *buffer_endless(void)
{
	struct buffer *buf = buffer_paged(dev_a, PAGE, 12, 0);
	struct sim_mem *chain = guest_alloc(PAGE);
	struct weir_cmd cmd = buffer_mr_cmd(buf, FULL_ACCESS);
	struct weir_page_chain *link = (void *)chain->cpu;

	for (u32 i = 0; i < WEIR_CHAIN_ENTRIES; i++)
		link->pages[i] = cpu_to_le64(buf->mem->dma);
	link->next = cpu_to_le64(chain->dma);
	buf->len = 2048 * MIB;
	cmd.mr.chain = link->next;
	cmd.mr.length = cpu_to_le64(buf->len);
	cmd.mr.nr_pages = cpu_to_le32(buf->len / PAGE);
	buf->key = drv_created(dev_a, WEIR_CMD_CREATE_MR, &cmd);
	return buf;
}

/* Once the unmap has its reply, the guest may use the page for something else. */
static void try_mid_transfer(enum fault fault)
{
	for (u32 source = 0; source < (fault == PROTECTED ? 1 : 2); source++) {
		struct buffer *from = buffer_endless(), *to = buffer_endless();
		struct sim_mem *lost = source ? from->mem : to->mem;
		struct pair p = pair_between(dev_a, dev_a);

		memset(from->mem->cpu, 1, PAGE);
		memset(to->mem->cpu, 0, PAGE);
		post(p.a, wr_rdma(WEIR_OP_WRITE, from, to));
		WAIT_UNTIL(READ_ONCE(to->mem->cpu[PAGE - 1]));
		inject_fault(lost, fault);
		memset(lost->cpu, 0, PAGE);

		if (fault == NO_BUS_MASTER)
			expect_failure();
		else
			expect_send(p.a, source ? WEIR_WC_LOCAL_PROTECTION : WEIR_WC_REMOTE_ACCESS);
		CHECK(source ? !memchr(to->mem->cpu, 0, PAGE) : is_zero(lost->cpu, PAGE));
		driver_load();
	}
}

TEST(dma_mid_transfer)
{
	with_faults(NO_BUS_MASTER, try_mid_transfer);
}

/* Thousands of its packets are on their way round when their address goes. */
TEST(dma_loopback_outlives_its_gid)
{
	struct buffer *buf;
	struct drv_qp *qp;

	config.type = WEIR_QPT_UC;
	buf = buffer_endless();
	qp = pair_between(dev_a, dev_a).a;
	post(qp, wr_rdma(WEIR_OP_WRITE, buf, buf));
	WAIT_UNTIL(emulator_stat("loopback_packets") > 4096);
	region_write(HCA, WEIR_REG_CONTROL, 4, 0);
	expect_asleep(MSEC);
	expect_counter(WEIR_PCI_CNT_RX_NO_BUFFER, 0);
}

static void try_ethernet_queues(enum fault fault)
{
	const struct ether frame = ether_plain(100);

	for (u32 receive = 0; receive < 2; receive++) {
		u64 failures = pci_counter(WEIR_PCI_CNT_QUEUE_FAILURES);
		struct sim_mem *mem = guest_alloc(PAGE);
		struct snapshot before;

		eth_post(&eth->rx, mem->dma, PAGE);
		eth->tx.descs[0] = eth->rx.descs[0];
		eth->tx.record.host_index = cpu_to_le32(1);
		before = inject_fault(eth_mem, fault);
		if (receive)
			cable_send(&frame);
		else
			region_write(ETH, WEIR_ETH_KICK, 4, 0);

		expect_counter(WEIR_PCI_CNT_QUEUE_FAILURES, failures + 1);
		CHECK_EQ(region_read(ETH, WEIR_ETH_STATUS, 4), FAILED);
		CHECK_EQ(region_read(HCA, WEIR_REG_STATUS, 4), WEIR_STATUS_READY);
		expect_untouched(before);
		CHECK(is_zero(mem->cpu, PAGE) && !cable_poll());
		driver_load();
	}
}

TEST(dma_ethernet_queues)
{
	with_faults(NO_BUS_MASTER, try_ethernet_queues);
}

static void try_ethernet_buffers(enum fault fault)
{
	u64 bad = pci_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS);
	const struct ether frame = ether_plain(100);
	struct sim_mem *mem = guest_alloc(PAGE);

	inject_fault(mem, fault);
	eth_post(&eth->rx, mem->dma, PAGE);
	cable_send(&frame);
	CHECK_EQ(eth_finish(&eth->rx), 0);
	CHECK(is_zero(mem->cpu, PAGE));

	eth_post(&eth->tx, mem->dma, frame.len);
	eth_finish(&eth->tx);
	if (fault == PROTECTED)
		WAIT_UNTIL(cable_poll());
	expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, bad + (fault == PROTECTED ? 1 : 2));
	CHECK(!cable_poll());
	expect_delivered(&frame);
}

TEST(dma_ethernet_buffers)
{
	with_faults(PROTECTED, try_ethernet_buffers);
}

/* QEMU has given up on it, and the guest has reset it and taken its memory back. */
TEST(dma_after_a_pause)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *target = buffer_mr(dev_a, 100, FULL_ACCESS);
	struct snapshot before = snapshot(target->mem);

	emulator_pause();
	for (u32 i = 0; i < 200; i++)
		sim_doorbell(NULL, WEIR_DB_PAGE(0), 0);
	client_send(DEVICE_RESET, NO_REPLY, NULL, 0, -1, 0);
	peer_send(qp, frame_rdma(WRITE_ONLY, 0, target, 100));
	usleep(IDLE / USEC);
	CHECK(!kill(emulator_pid(), SIGCONT));

	WAIT_UNTIL(pci_counter(WEIR_PCI_CNT_RX_FRAMES));
	expect_untouched(before);
}

TEST(dma_to_a_private_copy)
{
	region_write(HCA, WEIR_REG_CONTROL, 4, 0);
	region_write(HCA, WEIR_REG_CMDQ_LO, 8, guest_alloc(PAGE)->dma);
	region_write(HCA, WEIR_REG_CONTROL, 4, WEIR_CONTROL_ENABLE);
	CHECK_EQ(emulator_said("share=on"), 0);
	region_write(HCA, WEIR_REG_CMDQ_KICK, 4, 0);
	WAIT_UNTIL(emulator_said("share=on"));
}

/* As behind an IOMMU: neighbours on the bus are none in memory. */
TEST(dma_page_by_page, NO_BOOT)
{
	const struct ether frame = ether_plain(1000);
	struct sim_mem *mem;
	u64 addr;

	page_by_page = true;
	boot("");
	expect_working();

	mem = guest_alloc(2 * PAGE);
	guest_unmap(mem);
	CHECK_EQ(dma_map(ram, guest_offset(mem), mem->dma + PAGE, PAGE, WRITABLE), 0);
	CHECK_EQ(dma_map(ram, guest_offset(mem) + PAGE, mem->dma, PAGE, WRITABLE), 0);
	addr = mem->dma + PAGE - 300;
	eth_post(&eth->rx, addr, frame.len);
	cable_send(&frame);
	CHECK_EQ(eth_finish(&eth->rx), frame.len);
	CHECK(!memcmp(mem->cpu + 2 * PAGE - 300, frame.data, 300));
	CHECK(!memcmp(mem->cpu, frame.data + 300, 700) && is_zero(mem->cpu + 700, 2 * PAGE - 1000));
	eth_post(&eth->tx, addr, frame.len);
	expect_heard(&frame);
	expect_counter(WEIR_PCI_CNT_DMA_FAULTS, 0);
}
