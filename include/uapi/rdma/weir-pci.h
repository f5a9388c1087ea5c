/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * The Weir HCA as a PCI function: where the interface of <rdma/weir-hw.h> is,
 * and the Ethernet port beside it. Documentation/develop/pci-function.rst is the manual.
 */
#ifndef _UAPI_RDMA_WEIR_PCI_H
#define _UAPI_RDMA_WEIR_PCI_H

#include <rdma/weir-hw.h>

/* From the range that QEMU leaves to experiments. The subsystem tells ours apart. */
#define WEIR_PCI_VENDOR			0x1af4
#define WEIR_PCI_DEVICE			0x10f7
#define WEIR_PCI_SUBSYSTEM		0x5752	/* "WR" */

#define WEIR_PCI_HCA_BAR		0	/* registers and doorbell pages */
#define WEIR_PCI_ETH_BAR		2	/* enum weir_eth_reg, then MSI-X */

/* MSI-X entries */
#define WEIR_PCI_ETH_ENTRY		0
#define WEIR_PCI_HCA_ENTRY(vector)	((vector) + 1)

enum weir_eth_reg {
	WEIR_ETH_MAC_LO		= 0x00,	/* RO: bytes 0 to 3 of the address */
	WEIR_ETH_MAC_HI		= 0x04,	/* RO: bytes 4 and 5 */
	WEIR_ETH_CONTROL	= 0x08,	/* RW: WEIR_CONTROL_*, of the queues */
	WEIR_ETH_STATUS		= 0x0c,	/* RO: WEIR_STATUS_*, likewise */
	WEIR_ETH_QUEUES_LO	= 0x10,	/* RW while disabled */
	WEIR_ETH_QUEUES_HI	= 0x14,
	WEIR_ETH_KICK		= 0x18,	/* WO: any value; frames wait */
	WEIR_ETH_MTU		= 0x1c,	/* RW: of the link, which 0 takes down */
	WEIR_ETH_FEATURES	= 0x20,	/* RO: WEIR_ETH_FEATURE_* */
	WEIR_ETH_COUNTERS	= 0x100, /* RO: 64 bits for each weir_pci_counter */
};

#define WEIR_ETH_MAX_MTU		9000
/* What a frame has beyond the MTU: its header, with one VLAN tag. */
#define WEIR_ETH_OVERHEAD		18
#define WEIR_ETH_DEPTH			256

/* A descriptor's flags count. */
#define WEIR_ETH_FEATURE_OFFLOADS	0x1

/* Of a frame that is to be cut into segments */
#define WEIR_ETH_MAX_LARGE_FRAME	(65535 + WEIR_ETH_OVERHEAD)
#define WEIR_ETH_MAX_SEGMENTS		64

/* To send. All but the first count in a frame's last descriptor. */
#define WEIR_ETH_TX_MORE		0x00000001	/* the frame goes on in the next */
#define WEIR_ETH_TX_SUM_START		0x000003fe	/* or 0, for no checksum */
#define WEIR_ETH_TX_SUM_OFFSET		0x0000fc00	/* of the field, from that start */
#define WEIR_ETH_TX_MSS			0xffff0000	/* or 0, for no TCP segmentation */

/* Received: the ones' complement sum of the big-endian words behind the first 14 bytes */
#define WEIR_ETH_RX_SUM			0x0000ffff

struct weir_eth_desc {
	__le64 addr;
	__le32 length;		/* receive: the room, and then that of the frame */
	__le32 flags;		/* WEIR_ETH_TX_* or WEIR_ETH_RX_* */
};

/* Of the record, only host_index, arm_next and dev_index count. */
struct weir_eth_queue {
	struct weir_record record;
	struct weir_eth_desc descs[WEIR_ETH_DEPTH];
};

/* One piece of memory, which begins on a page. */
struct weir_eth_queues {
	struct weir_eth_queue tx;
	struct weir_eth_queue rx;
};

WEIR_ASSERT(sizeof(struct weir_eth_desc) == 16);
WEIR_ASSERT(sizeof(struct weir_eth_queues) == 8448);

enum weir_pci_counter {
	WEIR_PCI_CNT_TX_FRAMES,
	WEIR_PCI_CNT_TX_DROPPED,
	WEIR_PCI_CNT_RX_FRAMES,
	WEIR_PCI_CNT_RX_LINK_DOWN,
	WEIR_PCI_CNT_RX_BAD_LENGTH,
	WEIR_PCI_CNT_RX_NO_BUFFER,
	WEIR_PCI_CNT_BAD_DESCRIPTORS,
	WEIR_PCI_CNT_QUEUE_FAILURES,
	WEIR_PCI_CNT_BAD_ACCESSES,
	WEIR_PCI_CNT_DMA_FAULTS,
	WEIR_PCI_CNT_NO_MEMORY,
	WEIR_PCI_CNT_INTERRUPTS,
	WEIR_PCI_NR_COUNTERS
};

#endif /* _UAPI_RDMA_WEIR_PCI_H */
