// SPDX-License-Identifier: GPL-2.0
/* QEMU's part: a vfio-user client, which shares no code with the emulator. */
#include <poll.h>
#include <sys/eventfd.h>

#include "rig.h"

#define MSIX_ENTRIES	WEIR_PCI_HCA_ENTRY(SIM_VECTORS)
#define FLAG_REPLY	1
#define FLAG_ERROR	BIT(5)

int client;
struct message reply;
static u16 last_id;
static int eventfds[MSIX_ENTRIES];

void client_open(void)
{
	client = socket_at(NULL, SOCK_STREAM);
	CHECK(socket_connect(client, "vfio"));
}

void client_greet(void)
{
	static const char version[] = "\0\0\1\0{\"capabilities\": {\"max_msg_fds\": 8}}";

	client_open();
	CHECK_EQ(call(VERSION, version, sizeof(version)), 0);
}

void client_close(void)
{
	close(client);
}

/* Raw bytes, with so many copies of a descriptor. */
void client_write(const void *data, u32 len, int fd, u32 copies)
{
	union {
		struct cmsghdr cmsg;
		u8 room[CMSG_SPACE(4 * MOST_FDS * sizeof(int))];
	} control = { { CMSG_LEN(copies * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec iov = { (void *)data, len };
	const struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = copies ? CMSG_SPACE(copies * sizeof(int)) : 0,
	};

	for (u32 i = 0; i < copies; i++)
		memcpy(CMSG_DATA(&control.cmsg) + i * sizeof(fd), &fd, sizeof(fd));
	CHECK_EQ(sendmsg(client, &msg, MSG_NOSIGNAL), len);
}

void client_send(u16 command, u32 flags, const void *body, u32 len, int fd, u32 copies)
{
	struct message msg;

	msg.header = (struct header) { ++last_id, command, sizeof(msg.header) + len, flags };
	if (len)
		memcpy(msg.body, body, len);
	client_write(&msg, msg.header.size, fd, copies);
}

static void client_read(void *data, u32 len)
{
	if (len && recv(client, data, len, MSG_WAITALL) != len)
		FAIL("weir-emu does not answer");
}

/* Returns its errno, and leaves it in "reply". */
u32 client_reply(u16 command)
{
	client_read(&reply.header, sizeof(reply.header));
	CHECK(reply.header.size >= sizeof(reply.header) && reply.header.size <= sizeof(reply));
	client_read(reply.body, reply.header.size - sizeof(reply.header));
	CHECK_EQ(reply.header.command, command);
	CHECK_EQ(reply.header.flags, FLAG_REPLY | (reply.header.error ? FLAG_ERROR : 0));
	CHECK(!reply.header.error || reply.header.size == sizeof(reply.header));
	return reply.header.error;
}

u32 call_with(u16 command, const void *body, u32 len, int fd, u32 copies)
{
	client_send(command, 0, body, len, fd, copies);
	client_reply(command);
	CHECK_EQ(reply.header.id, last_id);
	return reply.header.error;
}

u32 call(u16 command, const void *body, u32 len)
{
	return call_with(command, body, len, -1, 0);
}

u64 region_read(u32 region, u32 offset, u32 len)
{
	const struct region_access access = { offset, region, len };

	reply.access.data = 0;
	CHECK_EQ(call(REGION_READ, &access, ACCESS_SIZE), 0);
	CHECK_EQ(reply.header.size, sizeof(reply.header) + ACCESS_SIZE + len);
	return le64_to_cpu(reply.access.data);
}

void region_write(u32 region, u32 offset, u32 len, u64 value)
{
	const struct region_access access = { offset, region, len, cpu_to_le64(value) };

	CHECK_EQ(call(REGION_WRITE, &access, ACCESS_SIZE + len), 0);
}

/* With no descriptor if @fd is negative. */
u32 dma_map(int fd, u64 offset, u64 iova, u64 size, u32 flags)
{
	const struct dma_map map = { sizeof(map), flags, offset, iova, size };

	return call_with(DMA_MAP, &map, sizeof(map), fd, fd >= 0);
}

/* Everything, if @size is 0. */
void dma_unmap(u64 iova, u64 size)
{
	const struct vfio_iommu_type1_dma_unmap unmap = {
		sizeof(unmap), size ? 0 : VFIO_DMA_UNMAP_FLAG_ALL, iova, size
	};

	CHECK_EQ(call(DMA_UNMAP, &unmap, sizeof(unmap)), 0);
}

void interrupts_assign(void)
{
	for (u32 i = 0; i < MSIX_ENTRIES; i++) {
		const struct vfio_irq_set set = {
			sizeof(set), VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD,
			VFIO_PCI_MSIX_IRQ_INDEX, i, 1
		};

		eventfds[i] = eventfds[i] ?: eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
		CHECK_EQ(call_with(SET_IRQS, &set, sizeof(set), eventfds[i], 1), 0);
	}
}

u64 interrupts_take(u32 entry)
{
	eventfd_t count;

	return eventfd_read(eventfds[entry], &count) ? 0 : count;
}

void function_level_reset(void)
{
	u32 cap = region_read(CONFIG, PCI_CAPABILITY_LIST, 1);

	while (region_read(CONFIG, cap + PCI_CAP_LIST_ID, 1) != PCI_CAP_ID_EXP)
		cap = CHECK(region_read(CONFIG, cap + PCI_CAP_LIST_NEXT, 1));
	CHECK(region_read(CONFIG, cap + PCI_EXP_DEVCAP, 4) & PCI_EXP_DEVCAP_FLR);
	region_write(CONFIG, cap + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_BCR_FLR);
	CHECK_EQ(region_read(CONFIG, cap + PCI_EXP_DEVCTL, 2), 0);
}

void bus_master(bool on)
{
	region_write(CONFIG, PCI_COMMAND, 2, PCI_COMMAND_MEMORY | (on ? PCI_COMMAND_MASTER : 0));
}

u64 pci_counter(enum weir_pci_counter id)
{
	return region_read(ETH, WEIR_ETH_COUNTERS + id * sizeof(u64), sizeof(u64));
}

void expect_counter(enum weir_pci_counter id, u64 value)
{
	WAIT_UNTIL(pci_counter(id) >= value);
	CHECK_EQ(pci_counter(id), value);
	if (value)
		note_counter_raised(id);
}

/* The bus of the model driver */

u32 sim_reg_read(struct weir_plat *host, u32 reg)
{
	return region_read(HCA, reg, 4);
}

/* That driver counts on a command's interrupt having come when this returns. */
void sim_reg_write(struct weir_plat *host, u32 reg, u32 value)
{
	struct pollfd irq = { eventfds[WEIR_PCI_HCA_ENTRY(WEIR_ASYNC_VECTOR)], POLLIN };

	region_write(HCA, reg, 4, value);
	if (reg == WEIR_REG_CMDQ_KICK)
		CHECK_EQ(poll(&irq, 1, WAIT_SECONDS * 1000), 1);
}

/* It is posted, as QEMU's are. */
void sim_doorbell(struct weir_plat *host, u32 offset, u32 value)
{
	const struct region_access access = { offset, HCA, 4, cpu_to_le64(value) };

	client_send(REGION_WRITE, NO_REPLY, &access, ACCESS_SIZE + 4, -1, 0);
}

u32 sim_take_interrupts(struct weir_plat *host, u32 vector)
{
	return interrupts_take(WEIR_PCI_HCA_ENTRY(vector));
}
