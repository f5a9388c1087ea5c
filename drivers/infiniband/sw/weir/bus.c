// SPDX-License-Identifier: GPL-2.0
/* The bus that the driver sees: registers, doorbells and memory. */
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/rt.h>

#include "soft.h"

static bool run_inline = true;
module_param(run_inline, bool, 0444);
MODULE_PARM_DESC(run_inline, "Run the device in the poster's context (default: Y)");

static u32 weir_bus_read(struct weir_bus *bus, u32 reg)
{
	return weir_hca_read(weir_bus_link(bus)->hca, reg);
}

/*
 * Commands run in the writer's context. Write-back may be waiting for its turn
 * on the command queue, so their allocations must not wait for write-back.
 */
static void weir_bus_write(struct weir_bus *bus, u32 reg, u32 value)
{
	unsigned int flags = memalloc_noio_save();

	weir_hca_write(weir_bus_link(bus)->hca, reg, value);
	memalloc_noio_restore(flags);
}

/* ksoftirqd cannot preempt a real-time task, and io_uring's threads spin. */
static bool weir_caller_gives_way(void)
{
	return in_task() && !rt_or_dl_task(current) && !(current->flags & PF_IO_WORKER);
}

/* Leaving the engine runs its tasks, so a doorbell that is to wait must not enter. */
static void weir_bus_doorbell(struct weir_bus *bus, u32 offset, u32 value)
{
	struct weir_hca *hca = weir_bus_link(bus)->hca;

	scoped_guard(rcu) {
		/* In reclaim, the reserves are open to the engine's tasks but not to us. */
		if (!run_inline || !weir_engine_may_enter() || current->flags & PF_MEMALLOC) {
			weir_hca_doorbell(hca, offset, value, false);
			return;
		}
		if (weir_caller_gives_way() && weir_hca_defer_doorbell(hca, offset, value))
			return;
	}
	weir_engine_enter();
	weir_hca_doorbell(hca, offset, value, true);
	weir_engine_leave();
}

static unsigned int weir_bus_irq(struct weir_bus *bus, u32 vector)
{
	return weir_bus_link(bus)->lines[vector].irq;
}

static void *weir_bus_dma_alloc(struct weir_bus *bus, size_t size, u64 *dma)
{
	/* So a page chain meets its cgroup's limit before the engine copies it. */
	void *mem = kzalloc(size, GFP_KERNEL_ACCOUNT);

	*dma = (uintptr_t)mem;
	return mem;
}

static void weir_bus_dma_free(struct weir_bus *bus, size_t size, void *mem,
			      u64 dma)
{
	kfree(mem);
}

const struct weir_bus_ops weir_soft_ops = {
	.read		= weir_bus_read,
	.write		= weir_bus_write,
	.ring		= weir_bus_doorbell,
	.irq		= weir_bus_irq,
	.dma_alloc	= weir_bus_dma_alloc,
	.dma_free	= weir_bus_dma_free,
	.stand_in	= weir_netdev_stand_in,
	.release	= weir_link_release,
};
