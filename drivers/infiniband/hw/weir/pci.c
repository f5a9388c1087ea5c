// SPDX-License-Identifier: GPL-2.0
/* A PCI function's life, and the bus that the HCA driver sees. */
#include <linux/dmapool.h>
#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/suspend.h>

#include "weir_pci.h"

/* A function that has died raises no interrupt to say so. */
#define WEIR_PCI_WATCHDOG	(2 * HZ)
/* Ethernet, and the HCA's vector for events */
#define WEIR_PCI_FIXED_ENTRIES	WEIR_PCI_HCA_ENTRY(WEIR_ASYNC_VECTOR + 1)

#define to_weir_pci(p)		container_of(p, struct weir_pci, bus)

/* It may only seem dead, and we are about to free what it was writing to. */
static void weir_pci_isolate(struct weir_bus *bus)
{
	struct weir_pci *wp = to_weir_pci(bus);

	if (READ_ONCE(wp->gone))
		return;
	pci_clear_master(wp->pdev);
	WRITE_ONCE(wp->gone, true);
}

static u32 weir_pci_bus_read(struct weir_bus *bus, u32 reg)
{
	struct weir_pci *wp = to_weir_pci(bus);
	u32 value = weir_pci_read(wp, wp->hca_bar + reg);

	if (value == U32_MAX)
		weir_pci_isolate(bus);
	return value;
}

static void weir_pci_bus_write(struct weir_bus *bus, u32 offset, u32 value)
{
	writel(value, to_weir_pci(bus)->hca_bar + offset);
}

static unsigned int weir_pci_bus_irq(struct weir_bus *bus, u32 vector)
{
	return pci_irq_vector(to_weir_pci(bus)->pdev, WEIR_PCI_HCA_ENTRY(vector));
}

static void *weir_pci_dma_alloc(struct weir_bus *bus, size_t size, u64 *dma)
{
	dma_addr_t addr = 0;
	void *mem;

	if (size <= sizeof(struct weir_record))
		mem = dma_pool_zalloc(to_weir_pci(bus)->records, GFP_KERNEL, &addr);
	else
		mem = dma_alloc_coherent(bus->dma_device, size, &addr, GFP_KERNEL);
	*dma = addr;
	return mem;
}

static void weir_pci_dma_free(struct weir_bus *bus, size_t size, void *mem, u64 dma)
{
	if (size <= sizeof(struct weir_record))
		dma_pool_free(to_weir_pci(bus)->records, mem, dma);
	else
		dma_free_coherent(bus->dma_device, size, mem, dma);
}

static const struct weir_bus_ops weir_pci_ops = {
	.read		= weir_pci_bus_read,
	.write		= weir_pci_bus_write,
	.ring		= weir_pci_bus_write,
	.irq		= weir_pci_bus_irq,
	.dma_alloc	= weir_pci_dma_alloc,
	.dma_free	= weir_pci_dma_free,
	.isolate	= weir_pci_isolate,
};

static void weir_pci_watchdog(struct work_struct *work)
{
	struct weir_pci *wp = container_of(work, struct weir_pci, watchdog.work);
	u32 status = weir_pci_bus_read(&wp->bus, WEIR_REG_STATUS);

	if (status != WEIR_STATUS_READY)
		weir_ib_check(&wp->bus);
	if (status != U32_MAX) {
		weir_eth_check(wp);
		schedule_delayed_work(&wp->watchdog, round_jiffies_relative(WEIR_PCI_WATCHDOG));
		return;
	}
	pci_err(wp->pdev, "the function does not answer\n");
	weir_eth_detach(wp);
}

/* The interface needs the watchdog even if this fails. */
static int weir_pci_start(struct weir_pci *wp)
{
	int err = -EEXIST;

	/* ib_core would take a name with a percent sign for a format. */
	if (wp->ib_name[0] && !strchr(wp->ib_name, '%'))
		err = weir_ib_add(&wp->bus, wp->ib_name);
	if (err == -EEXIST)
		err = weir_ib_add(&wp->bus, "weir%d");

	schedule_delayed_work(&wp->watchdog, WEIR_PCI_WATCHDOG);
	return err;
}

/* The function may die while consumers are leaving, so the watchdog goes last. */
static void weir_pci_stop(struct weir_pci *wp)
{
	weir_ib_remove(&wp->bus);
	cancel_delayed_work_sync(&wp->watchdog);
}

static void weir_pci_save_name(struct weir_pci *wp)
{
	struct ib_device *ibdev = weir_ib_device_get(&weir_pci_ops, &wp->bus);

	lockdep_assert_held(&wp->pause_lock);

	if (!ibdev)
		return;
	strscpy(wp->ib_name, ibdev->name, sizeof(wp->ib_name));
	ib_device_put(ibdev);
}

/* Remove the RDMA device, until weir_pci_unpause() has ended every pause. */
static void weir_pci_pause(struct weir_pci *wp, enum weir_pci_pause reason)
{
	guard(mutex)(&wp->pause_lock);

	if (!wp->pauses) {
		weir_pci_save_name(wp);
		weir_pci_stop(wp);
	}
	wp->pauses |= reason;
}

/* A function that was probed during a sleep sees its end, but has seen no beginning. */
static void weir_pci_unpause(struct weir_pci *wp, enum weir_pci_pause reason)
{
	guard(mutex)(&wp->pause_lock);

	if (wp->pauses == reason)
		weir_pci_start(wp);
	wp->pauses &= ~reason;
}

/*
 * The HCA loses its objects in a sleep, so its consumers must leave. They may need
 * processes, file systems and the network to do so, and all of those have stopped
 * by the time of weir_pci_suspend().
 */
static int weir_pci_pm_notify(struct notifier_block *nb, unsigned long event, void *unused)
{
	struct weir_pci *wp = container_of(nb, struct weir_pci, pm_notifier);

	switch (event) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
	case PM_RESTORE_PREPARE:
		weir_pci_pause(wp, WEIR_PCI_SLEEPING);
		return NOTIFY_OK;
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
	case PM_POST_RESTORE:
		weir_pci_unpause(wp, WEIR_PCI_SLEEPING);
		return NOTIFY_OK;
	default:
		return NOTIFY_DONE;
	}
}

/* All that this takes is managed. */
static int weir_pci_enable(struct weir_pci *wp)
{
	struct pci_dev *pdev = wp->pdev;
	struct device *dev = &pdev->dev;
	int ret;

	ret = pcim_enable_device(pdev);
	if (ret)
		return ret;
	if (pci_resource_len(pdev, WEIR_PCI_HCA_BAR) < WEIR_DB_PAGE(WEIR_OWNER_KERNEL + 1) ||
	    pci_resource_len(pdev, WEIR_PCI_ETH_BAR) < WEIR_PAGE_SIZE)
		return -ENODEV;
	wp->hca_bar = pcim_iomap_region(pdev, WEIR_PCI_HCA_BAR, KBUILD_MODNAME);
	if (IS_ERR(wp->hca_bar))
		return PTR_ERR(wp->hca_bar);
	wp->eth_bar = pcim_iomap_region(pdev, WEIR_PCI_ETH_BAR, KBUILD_MODNAME);
	if (IS_ERR(wp->eth_bar))
		return PTR_ERR(wp->eth_bar);
	if (readl(wp->hca_bar + WEIR_REG_MAGIC) != WEIR_MAGIC)
		return -ENODEV;

	ret = dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	/* A page list has no offsets, so a bounce buffer must keep them. */
	dma_set_min_align_mask(dev, WEIR_PAGE_SIZE - 1);
	dma_set_max_seg_size(dev, min_t(size_t, dma_max_mapping_size(dev), SZ_2G));
	wp->records = dmam_pool_create(KBUILD_MODNAME, dev, sizeof(struct weir_record),
				       sizeof(struct weir_record), 0);
	if (!wp->records)
		return -ENOMEM;

	ret = pci_alloc_irq_vectors(pdev, WEIR_PCI_FIXED_ENTRIES + 1,
				    WEIR_PCI_FIXED_ENTRIES + num_online_cpus(), PCI_IRQ_MSIX);
	if (ret < 0)
		return ret;

	wp->bus.ops = &weir_pci_ops;
	wp->bus.dma_device = dev;
	wp->bus.costly_interrupts = true;
	wp->bus.max_vectors = ret - WEIR_PCI_HCA_ENTRY(0);
	wp->bus.registers = pci_resource_start(pdev, WEIR_PCI_HCA_BAR);
	wp->bus.registers_size = pci_resource_len(pdev, WEIR_PCI_HCA_BAR);
	return 0;
}

/* End all DMA, whatever state another kernel or our consumers are in. */
static void weir_pci_quiesce(struct weir_pci *wp)
{
	writel(0, wp->hca_bar + WEIR_REG_CONTROL);
	writel(0, wp->eth_bar + WEIR_ETH_CONTROL);
	writel(0, wp->eth_bar + WEIR_ETH_MTU);
	pci_clear_master(wp->pdev);
}

/* Bring the Ethernet port back after a reset or a sleep, if the function answers. */
static void weir_pci_revive(struct weir_pci *wp)
{
	if (weir_pci_bus_read(&wp->bus, WEIR_REG_MAGIC) != WEIR_MAGIC) {
		pci_err(wp->pdev, "the function has not come back from a reset or a sleep\n");
		return;
	}
	/* After hibernation, the function is as the kernel that loaded the image left it. */
	weir_pci_quiesce(wp);
	pci_set_master(wp->pdev);
	weir_eth_attach(wp);
}

static void weir_pci_remove(struct pci_dev *pdev)
{
	struct weir_pci *wp = pci_get_drvdata(pdev);

	/* This waits for a notifier that is running. The device lock keeps resets out. */
	unregister_pm_notifier(&wp->pm_notifier);
	weir_pci_stop(wp);
	weir_eth_remove(wp);
}

static int weir_pci_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct net_device *netdev = devm_alloc_etherdev(&pdev->dev, sizeof(struct weir_pci));
	struct weir_pci *wp;
	int err;

	if (!netdev)
		return -ENOMEM;
	wp = netdev_priv(netdev);
	wp->pdev = pdev;
	wp->bus.netdev = netdev;
	INIT_DELAYED_WORK(&wp->watchdog, weir_pci_watchdog);
	mutex_init(&wp->pause_lock);
	wp->pm_notifier.notifier_call = weir_pci_pm_notify;
	pci_set_drvdata(pdev, wp);

	err = weir_pci_enable(wp);
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot enable the function\n");
	weir_pci_quiesce(wp);
	pci_set_master(pdev);

	err = weir_eth_add(wp);
	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot add the Ethernet interface\n");
	err = weir_pci_start(wp);
	if (err)
		goto err_stop;
	err = register_pm_notifier(&wp->pm_notifier);
	if (err)
		goto err_stop;
	return 0;

err_stop:
	weir_pci_stop(wp);
	weir_eth_remove(wp);
	return err;
}

/* It must not wait for consumers, whose peers may have gone already. */
static void weir_pci_shutdown(struct pci_dev *pdev)
{
	struct weir_pci *wp = pci_get_drvdata(pdev);

	cancel_delayed_work_sync(&wp->watchdog);
	weir_ib_shut_down(&wp->bus);
	weir_eth_detach(wp);
	weir_pci_quiesce(wp);
}

/* The RDMA device goes and comes again. The interface keeps its addresses. */
static void weir_pci_reset_prepare(struct pci_dev *pdev)
{
	struct weir_pci *wp = pci_get_drvdata(pdev);

	weir_pci_pause(wp, WEIR_PCI_RESETTING);
	weir_eth_detach(wp);
}

static void weir_pci_reset_done(struct pci_dev *pdev)
{
	struct weir_pci *wp = pci_get_drvdata(pdev);

	WRITE_ONCE(wp->gone, false);
	weir_pci_revive(wp);
	weir_pci_unpause(wp, WEIR_PCI_RESETTING);
}

static int weir_pci_suspend(struct device *dev)
{
	struct weir_pci *wp = dev_get_drvdata(dev);

	guard(mutex)(&wp->pause_lock);

	/* The probe came after the notifiers, and now consumers cannot leave. */
	if (!(wp->pauses & WEIR_PCI_SLEEPING)) {
		dev_err(dev, "cannot sleep: the function was added after the sleep began\n");
		return -EBUSY;
	}
	weir_eth_detach(wp);
	weir_pci_quiesce(wp);
	return 0;
}

/* A function that has died is no reason to fail the system's resume. */
static int weir_pci_resume(struct device *dev)
{
	weir_pci_revive(dev_get_drvdata(dev));
	return 0;
}

static DEFINE_SIMPLE_DEV_PM_OPS(weir_pci_pm_ops, weir_pci_suspend, weir_pci_resume);

static const struct pci_error_handlers weir_pci_handlers = {
	.reset_prepare	= weir_pci_reset_prepare,
	.reset_done	= weir_pci_reset_done,
};

static const struct pci_device_id weir_pci_ids[] = {
	{ PCI_DEVICE_SUB(WEIR_PCI_VENDOR, WEIR_PCI_DEVICE, WEIR_PCI_VENDOR, WEIR_PCI_SUBSYSTEM) },
	{}
};
MODULE_DEVICE_TABLE(pci, weir_pci_ids);

static struct pci_driver weir_pci_driver = {
	.name		= KBUILD_MODNAME,
	.id_table	= weir_pci_ids,
	.probe		= weir_pci_probe,
	.remove		= weir_pci_remove,
	.shutdown	= weir_pci_shutdown,
	.err_handler	= &weir_pci_handlers,
	.driver.pm	= pm_sleep_ptr(&weir_pci_pm_ops),
};
module_pci_driver(weir_pci_driver);

MODULE_DESCRIPTION("Weir RoCEv2 HCA and Ethernet port on PCI");
MODULE_LICENSE("GPL");
