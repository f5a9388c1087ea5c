// SPDX-License-Identifier: GPL-2.0
/* The plain Ethernet side of the function: its registers and two queues. */
#include "emu.h"

struct emu_queue {
	u32 offset;		/* in struct weir_eth_queues */
	u32 index;
	u32 armed;		/* arm_next, as of the last interrupt */
};

static struct emu_queue tx, rx;
static u64 base;
static u32 status;
static bool kicked;

/* The frame that is being read from its descriptors */
static struct {
	u32 len;
	bool bad;
	u8 data[WEIR_ETH_MAX_LARGE_FRAME];
} gathered;

static void emu_ether_set_mtu(u32 mtu)
{
	if (mtu > WEIR_ETH_MAX_MTU) {
		emu_count(WEIR_PCI_CNT_BAD_ACCESSES);
		return;
	}
	emu.mtu = mtu;
	if (!mtu)
		emu_link_drop();
	weir_hca_set_link(emu.hca, mtu, mtu);
}

static void emu_ether_disable(void)
{
	tx = (struct emu_queue) { .offset = offsetof(struct weir_eth_queues, tx) };
	rx = (struct emu_queue) { .offset = offsetof(struct weir_eth_queues, rx) };
	status = 0;
	kicked = false;
	gathered.len = 0;
	gathered.bad = false;
}

void emu_ether_reset(void)
{
	emu_ether_disable();
	emu_ether_set_mtu(0);
	base = 0;
}

static void emu_ether_fail(const char *cause)
{
	status |= WEIR_STATUS_FAILED;
	emu_count(WEIR_PCI_CNT_QUEUE_FAILURES);
	emu_complain("the Ethernet queues have stopped: %s", cause);
}

u32 emu_ether_read(u32 reg)
{
	u32 counter = (reg - WEIR_ETH_COUNTERS) / sizeof(u64);

	switch (reg) {
	case WEIR_ETH_MAC_LO:
		return get_unaligned_le32(emu.mac);
	case WEIR_ETH_MAC_HI:
		return emu.mac[4] | emu.mac[5] << 8;
	case WEIR_ETH_CONTROL:
		return status ? WEIR_CONTROL_ENABLE : 0;
	case WEIR_ETH_STATUS:
		return status;
	case WEIR_ETH_QUEUES_LO:
		return lower_32_bits(base);
	case WEIR_ETH_QUEUES_HI:
		return upper_32_bits(base);
	case WEIR_ETH_MTU:
		return emu.mtu;
	case WEIR_ETH_FEATURES:
		return WEIR_ETH_FEATURE_OFFLOADS;
	default:
		return counter < WEIR_PCI_NR_COUNTERS ? emu.counters[counter] >> reg % 8 * 8 : 0;
	}
}

void emu_ether_write(u32 reg, u32 value)
{
	switch (reg) {
	case WEIR_ETH_CONTROL:
		if (!(value & WEIR_CONTROL_ENABLE)) {
			emu_ether_disable();
			break;
		}
		status |= WEIR_STATUS_READY;
		if (base % WEIR_PAGE_SIZE)
			emu_ether_fail("they do not begin on a page");
		break;
	case WEIR_ETH_QUEUES_LO:
		if (!status)
			base = (u64)upper_32_bits(base) << 32 | value;
		break;
	case WEIR_ETH_QUEUES_HI:
		if (!status)
			base = (u64)value << 32 | lower_32_bits(base);
		break;
	case WEIR_ETH_KICK:
		kicked = true;
		break;
	case WEIR_ETH_MTU:
		emu_ether_set_mtu(value);
		break;
	}
}

/* A descriptor that the driver has posted, in the guest's memory and as a copy. */
struct emu_work {
	struct weir_record *record;
	struct weir_eth_desc *desc;
	u64 addr;
	u32 length;
	u32 flags;
};

static bool emu_queue_peek(const struct emu_queue *queue, struct emu_work *work)
{
	u64 addr = base + queue->offset;
	u32 posted;

	if (status != WEIR_STATUS_READY)
		return false;

	work->record = weir_plat_map(&emu.plat, addr, sizeof(*work->record), true);
	addr += offsetof(struct weir_eth_queue, descs) +
		queue->index % WEIR_ETH_DEPTH * sizeof(*work->desc);
	work->desc = weir_plat_map(&emu.plat, addr, sizeof(*work->desc), true);
	if (!work->record || !work->desc) {
		emu_ether_fail("their memory is out of reach");
		return false;
	}

	/* Pairs with the driver's barrier between a descriptor and its index. */
	posted = le32_to_cpu(virt_load_acquire(&work->record->host_index)) - queue->index;
	if (posted > WEIR_ETH_DEPTH) {
		emu_ether_fail("an index is out of range");
		return false;
	}
	work->addr = le64_to_cpu(READ_ONCE(work->desc->addr));
	work->length = le32_to_cpu(READ_ONCE(work->desc->length));
	work->flags = le32_to_cpu(READ_ONCE(work->desc->flags));
	return posted;
}

static void emu_queue_finish(struct emu_queue *queue, const struct emu_work *work)
{
	u32 armed;

	/* We have finished with the buffer before the driver takes it back. */
	virt_store_release(&work->record->dev_index, cpu_to_le32(++queue->index));
	/* Either the driver sees the index, or we see that it has armed. */
	virt_mb();
	armed = le32_to_cpu(READ_ONCE(work->record->arm_next));
	if (armed != queue->armed)
		emu_msix_raise(WEIR_PCI_ETH_ENTRY);
	queue->armed = armed;
}

static bool emu_ether_may_transmit(void)
{
	return kicked && emu_frames_available() >= WEIR_ETH_MAX_SEGMENTS;
}

u64 emu_ether_deadline(void)
{
	return emu_ether_may_transmit() ? EMU_NOW : EMU_NEVER;
}

static void emu_ether_gather(const struct emu_work *work)
{
	if (work->length <= sizeof(gathered.data) - gathered.len &&
	    emu_memory_copy(gathered.data + gathered.len, work->addr, work->length, false))
		gathered.len += work->length;
	else
		gathered.bad = true;
	if (work->flags & WEIR_ETH_TX_MORE)
		return;

	if (gathered.bad || !emu_offload_send(gathered.data, gathered.len, work->flags))
		emu_count(WEIR_PCI_CNT_BAD_DESCRIPTORS);
	gathered.len = 0;
	gathered.bad = false;
}

void emu_ether_transmit(void)
{
	struct emu_work work;
	u32 budget;

	for (budget = EMU_BATCH; budget && emu_ether_may_transmit(); budget--) {
		kicked = emu_queue_peek(&tx, &work);
		if (!kicked)
			break;
		emu_ether_gather(&work);
		emu_queue_finish(&tx, &work);
	}
}

void emu_ether_receive(const struct emu_frame *frame)
{
	struct emu_work work;
	u32 len = frame->len;

	if (!emu_queue_peek(&rx, &work)) {
		emu_count(WEIR_PCI_CNT_RX_NO_BUFFER);
		return;
	}
	if (len > work.length || !emu_memory_copy(frame->data, work.addr, len, true)) {
		emu_count(WEIR_PCI_CNT_BAD_DESCRIPTORS);
		len = 0;
	}
	WRITE_ONCE(work.desc->flags,
		   cpu_to_le32(weir_ip_sum(frame->data + ETH_HLEN, frame->len - ETH_HLEN)));
	WRITE_ONCE(work.desc->length, cpu_to_le32(len));
	emu_queue_finish(&rx, &work);
}
