// SPDX-License-Identifier: GPL-2.0
/* A guest that asks for more than --max-memory. */
#include "rig.h"

#define LIMIT		(16 * MIB)
/* With ASan's shadow, red zones and quarantine, and a heap for each size of object */
#define MOST_GROWTH	(6 * LIMIT)

static void expect_bounded(u64 resident_kib)
{
	CHECK(emulator_stat("memory_bytes") <= LIMIT);
	CHECK(emulator_status("VmHWM", 10) - resident_kib < MOST_GROWTH / 1024);
	CHECK(emulator_said("--max-memory"));
	expect_working();
}

/* A chain that leads back to itself lists any number of pages. */
TEST(limit_huge_regions, NO_BOOT)
{
	struct weir_cmd cmd = { .mr = { .type = WEIR_MR_USER, .page_shift = 12 } };
	struct sim_mem *chain;
	u64 resident;

	boot("--max-memory 16");
	resident = emulator_status("VmHWM", 10);
	chain = guest_alloc(PAGE);
	cmd.mr.chain = cpu_to_le64(chain->dma);
	((struct weir_page_chain *)chain->cpu)->next = cmd.mr.chain;

	for (u32 log = 26; log >= 21; log--) {
		cmd.mr.nr_pages = cpu_to_le32(BIT(log));
		CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_NO_RESOURCES);
	}
	expect_counter(WEIR_PCI_CNT_NO_MEMORY, 6);

	/* Half of the limit fits once, and again when that region has gone. */
	cmd.mr.nr_pages = cpu_to_le32(LIMIT / 2 / sizeof(u64));
	for (u32 i = 0; i < 16; i++) {
		u32 key = drv_created(dev_a, WEIR_CMD_CREATE_MR, &cmd);

		CHECK_EQ(drv_cmd(dev_a, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_NO_RESOURCES);
		mr_destroy(dev_a, key);
	}
	expect_bounded(resident);
}

static void create_until_refused(u8 opcode, const struct weir_cmd *cmd)
{
	u64 refusals = pci_counter(WEIR_PCI_CNT_NO_MEMORY);
	u32 count = 0, status;

	while (!(status = drv_cmd(dev_a, opcode, cmd)))
		CHECK(++count < 20000);
	CHECK_EQ(status, WEIR_CMD_NO_RESOURCES);
	expect_counter(WEIR_PCI_CNT_NO_MEMORY, refusals + 1);
	CHECK(emulator_stat("memory_bytes") > LIMIT - MIB);
	CHECK(emulator_stat("memory_bytes") <= LIMIT);
	driver_load();
}

/* They all share their rings, so they cost the guest nothing. */
TEST(limit_endless_objects, NO_BOOT)
{
	struct drv_qp qp = {};
	struct drv_ring ring;
	u64 resident;

	boot("--max-memory 16");
	resident = emulator_status("VmHWM", 10);
	create_until_refused(WEIR_CMD_CREATE_MR, &(struct weir_cmd) {
		.mr = { .type = WEIR_MR_GAPS, .nr_pages = cpu_to_le32(1024) }
	});

	drv_ring_init(dev_a, &ring, 19, WEIR_CQE_LOG_SIZE);
	create_until_refused(WEIR_CMD_CREATE_CQ, &(struct weir_cmd) { .cq.ring = ring.attr });

	qp.send_cq = cq_create(dev_a);
	qp.recv_cq = qp.send_cq;
	create_until_refused(WEIR_CMD_CREATE_QP,
			     &(struct weir_cmd) { .qp = drv_qp_prepare(dev_a, &qp, 12) });
	expect_bounded(resident);
}
