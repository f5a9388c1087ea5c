/* SPDX-License-Identifier: GPL-2.0 */
/* weir_pci: the bus under weir_ib for a PCI function, and its Ethernet port. */
#ifndef WEIR_PCI_H
#define WEIR_PCI_H

#include <linux/mutex.h>
#include <linux/netdevice.h>
#include <linux/notifier.h>
#include <linux/pci.h>
#include <linux/weir/bus.h>
#include <linux/weir/compat.h>
#include <rdma/weir-pci.h>

struct weir_eth_slot {
	struct sk_buff *skb;	/* in the last of its frame */
	dma_addr_t dma;
	u32 size;
	bool fragment;
};

/* The descriptors from @tail to @head have a buffer. */
struct weir_eth_ring {
	struct weir_eth_queue *queue;
	enum dma_data_direction direction;
	u32 head;
	u32 tail;
	u32 armed;
	struct weir_eth_slot slots[WEIR_ETH_DEPTH];
};

/* Why the RDMA device is unregistered. A reset and a sleep can overlap. */
enum weir_pci_pause {
	WEIR_PCI_RESETTING	= BIT(0),
	WEIR_PCI_SLEEPING	= BIT(1),
};

/* The private part of the interface. */
struct weir_pci {
	struct weir_bus bus;
	struct pci_dev *pdev;
	void __iomem *hca_bar;
	void __iomem *eth_bar;
	struct dma_pool *records;
	struct delayed_work watchdog;
	/* The function has stopped answering. Only a reset clears this. */
	bool gone;

	struct notifier_block pm_notifier;
	/*
	 * Protects @pauses and @ib_name, and is held while the RDMA device is removed
	 * or added for a pause. It nests inside the device lock, and outside RTNL.
	 */
	struct mutex pause_lock;
	unsigned int pauses;			/* enum weir_pci_pause */
	char ib_name[IB_DEVICE_NAME_MAX];	/* before the pause, or empty */

	/* NAPI owns both rings, but for the head of @tx, which the queue's lock does. */
	struct napi_struct napi;
	struct weir_eth_ring tx;
	struct weir_eth_ring rx;
	struct weir_eth_queues *queues;
	dma_addr_t queues_dma;
	bool up;		/* open and attached; under RTNL */
	char irq_name[32];
};

/* A function that is slow to answer holds the CPU for seconds, so ask it no more. */
static inline u32 weir_pci_read(struct weir_pci *wp, void __iomem *reg)
{
	return READ_ONCE(wp->gone) ? U32_MAX : readl(reg);
}

int weir_eth_add(struct weir_pci *wp);
void weir_eth_remove(struct weir_pci *wp);
void weir_eth_check(struct weir_pci *wp);
void weir_eth_detach(struct weir_pci *wp);
void weir_eth_attach(struct weir_pci *wp);

#endif /* WEIR_PCI_H */
