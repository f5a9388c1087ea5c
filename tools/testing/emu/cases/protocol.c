// SPDX-License-Identifier: GPL-2.0
/* vfio-user, from clients good and bad. */
#include <fcntl.h>
#include <sys/mman.h>

#include "rig.h"

#define COMPLAINTS	10

static const struct message read_magic = {
	.header = { 7, REGION_READ, sizeof(struct header) + ACCESS_SIZE },
	.access = { WEIR_REG_MAGIC, HCA, 4 },
};

static void expect_answer(void)
{
	CHECK_EQ(region_read(HCA, WEIR_REG_MAGIC, 4), WEIR_MAGIC);
}

static void expect_dropped(void)
{
	u8 byte;

	/* QEMU would abort on ECONNRESET. */
	CHECK_EQ(recv(client, &byte, 1, 0), 0);
	client_close();
}

static u32 greet_with(u16 major, const char *json, u32 len)
{
	u16 body[MOST_DATA / 2] = { major, 7 };

	memcpy(body + 2, json, len);
	return call(VERSION, body, 4 + len);
}

TEST(protocol_version, NO_BOOT)
{
	static const char *const bad[] = {
		"", "{", "[]", "7", "null", "{\"capabilities\": 1}", "{\"a\": \"\xff", "{} x",
	};
	static const char good[] = "{\"capabilities\": {\"max_data_xfer_size\": 8192}}";
	char deep[2000] = {};

	emulator_start("");
	client_open();
	for (u32 command = DMA_MAP; command <= DEVICE_RESET; command++)
		CHECK(call(command, deep, 32));
	CHECK_EQ(call(DEVICE_RESET, NULL, 0), EPROTO);
	CHECK_EQ(call(VERSION, deep, 3), EBADMSG);
	CHECK_EQ(greet_with(1, "{}", 3), EPROTONOSUPPORT);
	CHECK_EQ(greet_with(0, "{}", 2), EBADMSG);
	for (u32 i = 0; i < ARRAY_SIZE(bad); i++)
		if (greet_with(0, bad[i], strlen(bad[i]) + 1) != EBADMSG)
			FAIL("'%s' passes for capabilities", bad[i]);
	memset(deep, '[', sizeof(deep) - 1);
	CHECK_EQ(greet_with(0, deep, sizeof(deep)), EBADMSG);

	CHECK_EQ(greet_with(0, good, sizeof(good)), 0);
	CHECK(!strstr((char *)reply.body + 4, "max_msg_fds"));
	CHECK(!memcmp(reply.body, (u16[]) { 0, 1 }, 4));
	CHECK(!reply.body[reply.header.size - sizeof(reply.header) - 1]);
	CHECK(strstr((char *)reply.body + 4, "\"max_data_xfer_size\": 4096"));
	CHECK_EQ(greet_with(0, "{}", 3), EPROTO);
	expect_answer();
}

TEST(protocol_description, NO_BOOT)
{
	struct vfio_region_info region = { sizeof(region) };
	struct vfio_irq_info irq = { sizeof(irq), 0, VFIO_PCI_MSIX_IRQ_INDEX };
	const u32 *words = (void *)reply.body;

	emulator_start("");
	client_greet();
	CHECK_EQ(call(GET_INFO, (u32[4]) { 16 }, 16), 0);
	CHECK_EQ(words[1], VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET);
	CHECK_EQ(call(GET_IRQ_INFO, &irq, sizeof(irq)), 0);
	CHECK_EQ(words[3], 64);
	irq.index = VFIO_PCI_NUM_IRQS;
	CHECK_EQ(call(GET_IRQ_INFO, &irq, sizeof(irq)), EINVAL);
	CHECK_EQ(region_read(CONFIG, PCI_VENDOR_ID, 4), WEIR_PCI_DEVICE << 16 | WEIR_PCI_VENDOR);

	/* Sizing a BAR gives the size of its region. */
	for (region.index = HCA; region.index <= ETH; region.index += 2) {
		u32 bar = PCI_BASE_ADDRESS_0 + 4 * region.index;
		u64 size;

		CHECK_EQ(call(GET_REGION_INFO, &region, sizeof(region)), 0);
		size = ((struct vfio_region_info *)reply.body)->size;
		region_write(CONFIG, bar, 8, ~0ULL);
		CHECK_EQ(region_read(CONFIG, bar, 8), -size | PCI_BASE_ADDRESS_MEM_TYPE_64);
	}
	region.index = VFIO_PCI_NUM_REGIONS;
	CHECK_EQ(call(GET_REGION_INFO, &region, sizeof(region)), EINVAL);
}

TEST(protocol_refusals)
{
	static const u16 unknown[] = { 0, 6, 11, 12, 14, 15, 0xffff };
	static const struct region_access outside[] = {
		{ 0, 1, 4 }, { 0, ~0U, 4 }, { PAGE, CONFIG, 1 }, { PAGE - 1, CONFIG, 2 },
		{ ~0ULL, CONFIG, 2 }, { BIT_ULL(32), HCA, 4 }, { 0, HCA, MOST_DATA + 1 },
		{ 8, CONFIG, ~0U },
	};
	const struct region_access write = { 0, CONFIG, 4 };
	const u8 zeros[15] = {};

	for (u32 i = 0; i < ARRAY_SIZE(unknown); i++)
		CHECK_EQ(call(unknown[i], zeros, sizeof(zeros)), EOPNOTSUPP);
	for (u32 command = DMA_MAP; command <= REGION_WRITE; command++)
		CHECK_EQ(call(command, zeros, sizeof(zeros)), command == 6 ? EOPNOTSUPP : EBADMSG);
	for (u32 i = 0; i < ARRAY_SIZE(outside); i++) {
		CHECK_EQ(call(REGION_READ, &outside[i], ACCESS_SIZE), EINVAL);
		CHECK_EQ(call(REGION_WRITE, &outside[i], ACCESS_SIZE + min(outside[i].count, 8U)),
			 EINVAL);
	}
	CHECK_EQ(call(REGION_WRITE, &write, ACCESS_SIZE + 3), EINVAL);
	CHECK_EQ(call(REGION_WRITE, &write, ACCESS_SIZE + 5), EINVAL);

	/* What the guest can cause is only counted. */
	CHECK_EQ(region_read(HCA, WEIR_REG_MAGIC, 2), 0);
	CHECK_EQ(region_read(HCA, WEIR_REG_MAGIC + 1, 4), 0);
	region_write(HCA, WEIR_REG_CONTROL, 1, 0);
	region_write(ETH, WEIR_ETH_MTU, 4, WEIR_ETH_MAX_MTU + 1);
	expect_counter(WEIR_PCI_CNT_BAD_ACCESSES, 4);
	CHECK_EQ(region_read(HCA, WEIR_REG_STATUS, 4), WEIR_STATUS_READY);
	CHECK_EQ(region_read(ETH, WEIR_ETH_MTU, 4), ETH_DATA_LEN);
}

TEST(protocol_bad_headers, NO_BOOT)
{
	static const struct header bad[] = {
		{ 1, DEVICE_RESET, 0 }, { 1, DEVICE_RESET, sizeof(struct header) - 1 },
		{ 1, REGION_WRITE, sizeof(struct message) + 1 }, { 1, REGION_WRITE, ~0U },
		/* A reply, to nothing */
		{ 1, DEVICE_RESET, sizeof(struct header), 1 },
	};
	const struct message longest = { .access = { 0, CONFIG, MOST_DATA } };

	emulator_start("");
	for (u32 i = 0; i < ARRAY_SIZE(bad); i++) {
		client_greet();
		client_write(&bad[i], sizeof(bad[i]), -1, 0);
		expect_dropped();
	}
	client_greet();
	CHECK_EQ(call(REGION_WRITE, longest.body, sizeof(longest.body)), 0);
	CHECK_EQ(call(REGION_READ, longest.body, ACCESS_SIZE), 0);
	CHECK_EQ(reply.header.size, sizeof(longest));
}

TEST(protocol_descriptors, NO_BOOT)
{
	struct vfio_irq_set set = {
		sizeof(set), VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
		VFIO_PCI_MSIX_IRQ_INDEX, 64 - MOST_FDS, MOST_FDS
	};
	const struct vfio_irq_set disable = {
		sizeof(disable), VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE,
		VFIO_PCI_MSIX_IRQ_INDEX
	};
	int fd = memfd_create("any", MFD_CLOEXEC);
	u32 before;

	emulator_start("");
	before = emulator_descriptors();
	client_greet();
	CHECK_EQ(call_with(DEVICE_RESET, NULL, 0, fd, MOST_FDS), 0);
	CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), fd, MOST_FDS - 1), EINVAL);
	CHECK_EQ(emulator_descriptors(), before + 1);
	CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), fd, MOST_FDS), 0);
	CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), fd, MOST_FDS), 0);
	set.start++;
	CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), fd, MOST_FDS), EINVAL);
	set.start = -MOST_FDS;
	CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), fd, MOST_FDS), EINVAL);
	CHECK_EQ(emulator_descriptors(), before + 1 + MOST_FDS);
	CHECK_EQ(call(SET_IRQS, &disable, sizeof(disable)), 0);
	CHECK_EQ(emulator_descriptors(), before + 1);

	/* Too many at once, and then in two parts of one message */
	client_send(DEVICE_RESET, 0, NULL, 0, fd, MOST_FDS + 1);
	expect_dropped();
	client_greet();
	client_write(&read_magic, 8, fd, MOST_FDS);
	client_write((u8 *)&read_magic + 8, 8, fd, 1);
	expect_dropped();
	CHECK_EQ(emulator_descriptors(), before);
}

TEST(protocol_mappings, NO_BOOT)
{
	const struct dma_map map = { sizeof(map), WRITABLE, 0, NOWHERE, PAGE };
	int fd = open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0600), ends[2];

	emulator_start("");
	client_greet();
	CHECK_EQ(dma_map(fd, 0, 0, PAGE, WRITABLE), ERANGE);
	CHECK(!ftruncate(fd, 4 * PAGE + 1) && !pipe(ends));
	CHECK_EQ(dma_map(fd, 0, 0, 5 * PAGE, WRITABLE), ERANGE);
	CHECK_EQ(dma_map(fd, 4 * PAGE, 0, PAGE, WRITABLE), ERANGE);
	CHECK_EQ(dma_map(fd, -(u64)PAGE, 0, 2 * PAGE, WRITABLE), ERANGE);
	CHECK_EQ(dma_map(fd, PAGE, 0, -(u64)PAGE, WRITABLE), ERANGE);
	CHECK_EQ(dma_map(fd, 0, -(u64)PAGE, 2 * PAGE, WRITABLE), EINVAL);
	CHECK_EQ(dma_map(fd, 0, 0, 0, WRITABLE), EINVAL);
	CHECK_EQ(dma_map(fd, 1, 0, PAGE, WRITABLE), EINVAL);
	CHECK_EQ(dma_map(fd, 0, 1, PAGE, WRITABLE), EINVAL);
	CHECK_EQ(dma_map(fd, 0, 0, PAGE + 1, WRITABLE), EINVAL);
	CHECK_EQ(call_with(DMA_MAP, &map, sizeof(map), fd, 2), EINVAL);
	CHECK_EQ(dma_map(open("file", O_RDONLY), 0, 0, PAGE, WRITABLE), EACCES);
	CHECK_EQ(dma_map(ends[0], 0, 0, PAGE, WRITABLE), 0);
	CHECK_EQ(dma_map(-1, 0, 0, RAM_SIZE, WRITABLE), 0);
	CHECK_EQ(emulator_said("share=on"), 1);
	CHECK_EQ(emulator_stat("dma_mappings"), 0);

	for (u32 i = 0; i < 4; i++)
		CHECK_EQ(dma_map(fd, i * PAGE, -(i + 1ULL) * PAGE, PAGE, WRITABLE), 0);
	CHECK_EQ(emulator_stat("dma_mappings"), 4);
	CHECK_EQ(dma_map(fd, 0, -3ULL * PAGE, 3 * PAGE, READABLE), EEXIST);
	CHECK_EQ(dma_map(-1, 0, -5ULL * PAGE, 2 * PAGE, READABLE), EEXIST);
	dma_unmap(-3ULL * PAGE, 3 * PAGE);
	CHECK_EQ(dma_map(fd, 0, -3ULL * PAGE, 3 * PAGE, READABLE), 0);
	CHECK_EQ(emulator_stat("dma_mappings"), 2);
	dma_unmap(-2ULL * PAGE, PAGE);
	CHECK_EQ(emulator_stat("dma_mappings"), 1);
}

/* It sleeps between the bytes, so it sees each alone. */
TEST(protocol_byte_by_byte)
{
	const struct {
		struct header header;
		struct dma_map map;
	} msg = { { 7, DMA_MAP, sizeof(msg) }, { sizeof(msg.map), READABLE, 0, NOWHERE, PAGE } };
	u64 mappings = emulator_stat("dma_mappings");

	for (u32 i = 0; i < sizeof(msg); i++) {
		CHECK_EQ(emulator_stat("dma_mappings"), mappings);
		client_write((u8 *)&msg + i, 1, ram, !i);
		expect_asleep(MSEC);
	}
	CHECK_EQ(client_reply(DMA_MAP), 0);
	CHECK_EQ(emulator_stat("dma_mappings"), mappings + 1);
}

TEST(protocol_unread_replies)
{
	struct message msg = read_magic;
	const struct ether frame = ether_plain(100);
	struct sim_mem *mem = guest_alloc(PAGE);
	u32 sent = 0, before;

	eth_post(&eth->rx, mem->dma, PAGE);
	msg.access = (struct region_access) { 0, CONFIG, MOST_DATA };
	do {
		before = sent;
		for (; send(client, &msg, msg.header.size, MSG_DONTWAIT) > 0; sent++)
			msg.header.id++;
		CHECK_EQ(errno, EAGAIN);
		CHECK(sent < 100000);
		expect_asleep(20 * MSEC);
	} while (sent > before);

	/* The link goes on meanwhile, and no reply is lost. */
	cable_send(&frame);
	CHECK_EQ(eth_finish(&eth->rx), frame.len);
	for (u32 i = 0; i < sent; i++) {
		CHECK_EQ(client_reply(REGION_READ), 0);
		CHECK_EQ(reply.header.id, (u16)(read_magic.header.id + i));
	}
	expect_answer();
}

/* It has spoken before the emulator sees it. */
static void expect_turned_away(void)
{
	emulator_pause();
	client_open();
	client_write(&read_magic, read_magic.header.size, -1, 0);
	CHECK(!kill(emulator_pid(), SIGCONT));
	expect_dropped();
}

TEST(protocol_second_client)
{
	int first = client;

	expect_turned_away();
	client = first;
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_QUERY_PORT, 0), WEIR_CMD_OK);
	CHECK_EQ(emulator_said("second client"), 1);
}

/* The last client's posted writes, and half a message, are unread when the next comes. */
TEST(protocol_quick_successor, NO_BOOT)
{
	emulator_start("");
	client_greet();
	emulator_pause();
	for (u32 i = 0; i < 100; i++)
		sim_doorbell(NULL, WEIR_DB_PAGE(0), 0);
	client_write(&read_magic, 20, -1, 0);
	client_close();
	client_open();
	CHECK(!kill(emulator_pid(), SIGCONT));
	expect_asleep(MSEC);
	CHECK_EQ(emulator_said("second client"), 0);
	CHECK_EQ(greet_with(0, "", 0), 0);
}

/* A QP that tries again for ever keeps the function awake. */
static void get_busy(void)
{
	region_write(CONFIG, PCI_BASE_ADDRESS_0, 4, 0x80000000);
	post(loop_create(0), wr_send(NULL));
	WAIT_UNTIL(emulator_stat("rnr_naks_received") > 1);
}

static void expect_reset(void)
{
	expect_asleep(20 * MSEC);
	CHECK_EQ(region_read(CONFIG, PCI_COMMAND, 2), 0);
	CHECK_EQ(region_read(CONFIG, PCI_BASE_ADDRESS_0, 8), PCI_BASE_ADDRESS_MEM_TYPE_64);
	/* CONTROL, STATUS and the queue's address are alike in both BARs. */
	for (u32 reg = WEIR_REG_CONTROL; reg <= WEIR_REG_CMDQ_HI; reg += 4)
		CHECK(!region_read(HCA, reg, 4) && !region_read(ETH, reg, 4));
	CHECK_EQ(region_read(ETH, WEIR_ETH_MTU, 4), 0);
	CHECK(emulator_stat("rnr_naks_received"));
	expect_working();
}

TEST(protocol_function_level_reset)
{
	u64 mappings;

	get_busy();
	mappings = emulator_stat("dma_mappings");
	function_level_reset();
	CHECK_EQ(emulator_stat("dma_mappings"), mappings);
	expect_reset();
}

TEST(protocol_device_reset)
{
	get_busy();
	CHECK_EQ(call(DEVICE_RESET, NULL, 0), 0);
	expect_reset();
}

TEST(protocol_disconnect, NO_BOOT)
{
	u64 memory, descriptors;

	emulator_start("");
	memory = emulator_stat("memory_bytes");
	descriptors = emulator_descriptors();
	cable_plug();
	client_greet();
	driver_load();
	get_busy();
	client_write(&read_magic, 20, ram, 2);
	client_close();

	client_greet();
	CHECK_EQ(emulator_stat("dma_mappings"), 0);
	CHECK_EQ(emulator_stat("memory_bytes"), memory);
	CHECK_EQ(emulator_descriptors(), descriptors + 1);
	expect_reset();
}

TEST(protocol_complaints_are_limited)
{
	for (u32 i = 0; i < 10 * COMPLAINTS; i++) {
		CHECK_EQ(call(0, NULL, 0), EOPNOTSUPP);
		eth_post(&eth->tx, NOWHERE, 100);
	}
	expect_counter(WEIR_PCI_CNT_DMA_FAULTS, 10 * COMPLAINTS);
	CHECK_EQ(emulator_said("command 0 is refused"), COMPLAINTS);
	CHECK_EQ(emulator_said("cannot reach 100 bytes"), COMPLAINTS);
	CHECK_EQ(emulator_said("\n"), 2 * COMPLAINTS);
}
