// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's memory and its driver. Each allocation is a mapping of its own,
 * between two pages of the same file that are not mapped and must stay zero.
 */
#include <sys/mman.h>

#include "rig.h"

#define RAM_DMA		0x100000000ULL

int ram;
bool page_by_page;
struct weir_eth_queues *eth;
struct sim_mem *eth_mem;
static u8 *memory;
static u32 used;
static u32 guards[RAM_SIZE / PAGE], nr_guards;

static u64 mapped_size(const struct sim_mem *mem)
{
	return DIV_ROUND_UP(mem->size ?: 1, PAGE) * PAGE;
}

u64 guest_offset(const struct sim_mem *mem)
{
	return mem->cpu - memory;
}

void guest_map(const struct sim_mem *mem, u32 flags)
{
	u64 step = page_by_page ? PAGE : mapped_size(mem);

	for (u64 done = 0; done < mapped_size(mem); done += step)
		CHECK_EQ(dma_map(ram, guest_offset(mem) + done, mem->dma + done, step, flags), 0);
}

void guest_unmap(const struct sim_mem *mem)
{
	dma_unmap(mem->dma, mapped_size(mem));
}

static void add_guard(void)
{
	guards[nr_guards++] = used;
	used += PAGE;
	CHECK(used <= RAM_SIZE);
}

struct sim_mem *guest_alloc(size_t size)
{
	struct sim_mem *mem = sim_zalloc(sizeof(*mem));

	if (!memory) {
		ram = memfd_create("ram", MFD_CLOEXEC);
		CHECK(!ftruncate(ram, RAM_SIZE));
		memory = mmap(NULL, RAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, ram, 0);
		CHECK(memory != MAP_FAILED);
	}
	if (!used)
		add_guard();
	*mem = (struct sim_mem) { .cpu = memory + used, .dma = RAM_DMA + used, .size = size };
	used += mapped_size(mem);
	add_guard();
	guest_map(mem, WRITABLE);
	return mem;
}

struct sim_mem *sim_mem_alloc(struct weir_plat *host, size_t size)
{
	return guest_alloc(size);
}

void guest_check_guards(void)
{
	for (u32 i = 0; i < nr_guards; i++)
		if (!is_zero(memory + guards[i], PAGE))
			FAIL("the device has written near %#llx", RAM_DMA + guards[i]);
}

/* Free all memory. The device must have been reset. */
void guest_forget(void)
{
	dma_unmap(0, 0);
	guest_check_guards();
	memset(memory, 0, used);
	used = 0;
	nr_guards = 0;
}

/* New Ethernet queues. Unless it is 0, the device gets @addr in place of theirs. */
void eth_start(u64 addr)
{
	eth_mem = guest_alloc(sizeof(*eth));
	eth = (void *)eth_mem->cpu;
	region_write(ETH, WEIR_ETH_CONTROL, 4, 0);
	region_write(ETH, WEIR_ETH_QUEUES_LO, 8, addr ?: eth_mem->dma);
	region_write(ETH, WEIR_ETH_CONTROL, 4, WEIR_CONTROL_ENABLE);
}

void eth_post_with(struct weir_eth_queue *queue, u64 addr, u32 len, u32 flags)
{
	u32 index = le32_to_cpu(queue->record.host_index);

	queue->descs[index % WEIR_ETH_DEPTH] =
		(struct weir_eth_desc) { cpu_to_le64(addr), cpu_to_le32(len), cpu_to_le32(flags) };
	/* The descriptor is whole before the device sees the index. */
	virt_store_release(&queue->record.host_index, cpu_to_le32(index + 1));
	if (queue == &eth->tx)
		region_write(ETH, WEIR_ETH_KICK, 4, 0);
}

/* Wait for all that is posted. Returns the length in the last descriptor. */
u32 eth_finish(struct weir_eth_queue *queue)
{
	__le32 index = queue->record.host_index;

	/* Pairs with the device's barrier before it moves its index. */
	WAIT_UNTIL(virt_load_acquire(&queue->record.dev_index) == index);
	return le32_to_cpu(queue->descs[(le32_to_cpu(index) - 1) % WEIR_ETH_DEPTH].length);
}

/* From any state to that of the fixture's dev_a, with Ethernet queues. */
void driver_load(void)
{
	dev_a = sim_zalloc(sizeof(*dev_a));
	memcpy(dev_a->mac, our_mac, ETH_ALEN);
	config = usual_config;
	config.log_depth = 4;
	config.psn = 0;
	config.timeout = 0;
	interrupts_assign();
	bus_master(true);
	drv_enable(dev_a);
	eth_start(0);
	region_write(ETH, WEIR_ETH_MTU, 4, ETH_DATA_LEN);
	dev_populate(dev_a);
}

void boot(const char *more_options)
{
	emulator_start(more_options);
	cable_plug();
	client_greet();
	driver_load();
}

/* After a reset by the driver, RDMA and Ethernet work, each way. */
void expect_working(void)
{
	struct ether frame = ether_plain(100);
	struct buffer *from, *to;
	struct drv_qp *qp;

	driver_load();
	qp = loop_create(0);
	from = buffer_mr(dev_a, 5 * PAGE, 0);
	to = buffer_mr(dev_a, 5 * PAGE, FULL_ACCESS);
	run_rdma(qp, WEIR_OP_WRITE, from, to);

	eth_transmit(&frame);
	/* Older frames may be ahead of it. */
	WAIT_UNTIL(cable_poll() && heard.len == frame.len &&
		   !memcmp(heard.data, frame.data, frame.len));
	expect_delivered(&frame);
}
