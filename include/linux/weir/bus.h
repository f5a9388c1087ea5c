/* SPDX-License-Identifier: GPL-2.0 */
/* How a bus hands a Weir function to the HCA driver. */
#ifndef _LINUX_WEIR_BUS_H
#define _LINUX_WEIR_BUS_H

#include <linux/weir/compat/cleanup.h>
#include <rdma/ib_verbs.h>
#include <rdma/weir-abi.h>

#define RDMA_DRIVER_WEIR	((enum rdma_driver_id)WEIR_DRIVER_ID)

struct weir_bus;

/**
 * struct weir_bus_ops - the way to one kind of function
 * @read: Read a register, as all ones if the function has gone. Any context.
 * @write: Write a register, ordered after all earlier stores. May sleep.
 * @ring: Write a doorbell, likewise ordered. Any context.
 * @irq: The Linux interrupt of a vector.
 * @dma_alloc: Get up to a page of zeroed, coherent memory, aligned to its size,
 *	which is a power of two. May sleep.
 * @dma_free: Give it back. May sleep.
 * @stand_in: Optional. The interface that ib_core is to take for @netdev now. Under RCU.
 * @isolate: Optional. The function has ignored a reset, so end its DMA by force.
 * @release: Optional. The driver has reset the function and is finished with @bus.
 */
struct weir_bus_ops {
	u32 (*read)(struct weir_bus *bus, u32 reg);
	void (*write)(struct weir_bus *bus, u32 reg, u32 value);
	void (*ring)(struct weir_bus *bus, u32 offset, u32 value);
	unsigned int (*irq)(struct weir_bus *bus, u32 vector);
	void *(*dma_alloc)(struct weir_bus *bus, size_t size, u64 *dma);
	void (*dma_free)(struct weir_bus *bus, size_t size, void *mem, u64 dma);
	struct net_device *(*stand_in)(struct net_device *netdev);
	void (*isolate)(struct weir_bus *bus);
	void (*release)(struct weir_bus *bus);
};

/**
 * struct weir_bus - one function on its bus
 * @ops: how to reach it
 * @dma_device: what it does DMA as, or NULL if it takes kernel virtual addresses
 * @netdev: the Ethernet interface that holds its addresses; only weir_ib_add()
 *	reads it
 * @net: the namespace that is to own the device if ib_core does not share devices,
 *	or NULL for the first; the caller of weir_ib_add() holds it
 * @max_vectors: how many vectors have an interrupt, or 0 if all do
 * @registers: where the register space is, if processes can map their doorbells
 * @registers_size: with @registers, how large it is
 * @removable: whether "rdma link delete" may remove it
 * @costly_interrupts: whether an interrupt costs more than putting it off does
 * @weak_barriers: whether the function runs on this kernel's CPUs, so that smp_mb() orders it
 */
struct weir_bus {
	const struct weir_bus_ops *ops;
	struct device *dma_device;
	struct net_device *netdev;
	struct net *net;
	unsigned int max_vectors;
	phys_addr_t registers;
	resource_size_t registers_size;
	bool removable;
	bool costly_interrupts;
	bool weak_barriers;
};

/* What the driver calls @netdev in a GID entry. No other interface has that name now. */
static inline u64 weir_interface_id(const struct net_device *netdev)
{
	guard(rcu)();
	return dev_net(netdev)->net_cookie << 32 | netdev->ifindex;
}

int weir_ib_add(struct weir_bus *bus, const char *name);
struct ib_device *weir_ib_device_get(const struct weir_bus_ops *ops,
				     const struct weir_bus *bus);
void weir_ib_shut_down(struct weir_bus *bus);
void weir_ib_await_flush(struct ib_device *ibdev);
void weir_ib_check(struct weir_bus *bus);
void weir_ib_remove(struct weir_bus *bus);
void weir_ib_remove_all(const struct weir_bus_ops *ops);

#endif /* _LINUX_WEIR_BUS_H */
