// SPDX-License-Identifier: GPL-2.0
/* A function's life as an RDMA device, and the module. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "weir_ib.h"

/* Each device, until its bus has been released. */
static LIST_HEAD(weir_ib_devices);
static DEFINE_MUTEX(weir_ib_devices_lock);
/* Woken when a device is enabled, and when it leaves the list. */
static DECLARE_WAIT_QUEUE_HEAD(weir_ib_devices_wait);

/* The port may have changed while the device was not registered. */
static int weir_ib_enable_driver(struct ib_device *ibdev)
{
	schedule_work(&to_weir_dev(ibdev)->event_work);
	wake_up_all(&weir_ib_devices_wait);
	return 0;
}

static void weir_ib_release(struct weir_bus *bus)
{
	if (bus->ops->release)
		bus->ops->release(bus);
}

/* ib_core calls this last, whether or not the device was ever registered. */
static void weir_ib_dealloc_driver(struct ib_device *ibdev)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);

	ib_ext_unregister_device(ibdev);
	disable_work_sync(&dev->event_work);
	weir_ib_cmdq_stop(dev);
	weir_ib_eqs_destroy(dev);
	xa_destroy(&dev->paged);
	xa_destroy(&dev->srqs);
	xa_destroy(&dev->qps);
	xa_destroy(&dev->cqs);
	ida_destroy(&dev->owners);
	ida_destroy(&dev->pds);
	weir_ib_release(dev->bus);

	guard(mutex)(&weir_ib_devices_lock);
	list_del_init(&dev->node);
	wake_up_all(&weir_ib_devices_wait);
}

static int weir_ib_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	return vma->vm_pgoff ? weir_ib_mmap_dm(context, vma) : weir_ib_mmap_doorbell(context, vma);
}

static const struct ib_device_ops weir_ib_device_ops = {
	.owner			= THIS_MODULE,
	.driver_id		= RDMA_DRIVER_WEIR,
	.uverbs_abi_ver		= WEIR_ABI_VERSION,

	.add_gid		= weir_ib_add_gid,
	.alloc_dm		= weir_ib_alloc_dm,
	.alloc_hw_port_stats	= weir_ib_alloc_hw_port_stats,
	.alloc_mr		= weir_ib_alloc_mr,
	.alloc_pd		= weir_ib_alloc_pd,
	.alloc_ucontext		= weir_ib_alloc_ucontext,
	.attach_mcast		= weir_ib_attach_mcast,
	.create_ah		= weir_ib_create_ah,
	.create_cq		= weir_ib_create_cq,
	.create_qp		= weir_ib_create_qp,
	.create_srq		= weir_ib_create_srq,
	.create_user_ah		= weir_ib_create_ah,
	.dealloc_dm		= weir_ib_dealloc_dm,
	.dealloc_driver		= weir_ib_dealloc_driver,
	.dealloc_pd		= weir_ib_dealloc_pd,
	.dealloc_ucontext	= weir_ib_dealloc_ucontext,
	.del_gid		= weir_ib_del_gid,
	.dereg_mr		= weir_ib_dereg_mr,
	.destroy_ah		= weir_ib_destroy_ah,
	.destroy_cq		= weir_ib_destroy_cq,
	.destroy_qp		= weir_ib_destroy_qp,
	.destroy_srq		= weir_ib_destroy_srq,
	.detach_mcast		= weir_ib_detach_mcast,
	.device_group		= &weir_ib_attr_group,
	.disassociate_ucontext	= weir_ib_disassociate_ucontext,
	.drain_rq		= weir_ib_drain_rq,
	.drain_sq		= weir_ib_drain_sq,
	.enable_driver		= weir_ib_enable_driver,
	.fill_res_cq_entry	= weir_ib_fill_res_cq_entry,
	.fill_res_qp_entry	= weir_ib_fill_res_qp_entry,
	.get_dev_fw_str		= weir_ib_get_dev_fw_str,
	.get_dma_mr		= weir_ib_get_dma_mr,
	.get_hw_stats		= weir_ib_get_hw_stats,
	.get_link_layer		= weir_ib_get_link_layer,
	.get_netdev		= weir_ib_get_netdev,
	.get_port_immutable	= weir_ib_get_port_immutable,
	.map_mr_sg		= weir_ib_map_mr_sg,
	.mmap			= weir_ib_mmap,
	.mmap_free		= weir_ib_dm_mmap_free,
	.modify_cq		= weir_ib_modify_cq,
	.modify_qp		= weir_ib_modify_qp,
	.modify_srq		= weir_ib_modify_srq,
	.poll_cq		= weir_ib_poll_cq,
	.post_recv		= weir_ib_post_recv,
	.post_send		= weir_ib_post_send,
	.post_srq_recv		= weir_ib_post_srq_recv,
	.process_mad		= weir_ib_process_mad,
	.query_ah		= weir_ib_query_ah,
	.query_device		= weir_ib_query_device,
	.query_pkey		= weir_ib_query_pkey,
	.query_port		= weir_ib_query_port,
	.query_qp		= weir_ib_query_qp,
	.query_srq		= weir_ib_query_srq,
	.reg_dm_mr		= weir_ib_reg_dm_mr,
	.reg_user_mr		= weir_ib_reg_user_mr,
	.req_notify_cq		= weir_ib_req_notify_cq,
	.rereg_user_mr		= weir_ib_rereg_user_mr,
	.resize_user_cq		= weir_ib_resize_cq,
	WEIR_OWN_PORT_EVENTS
	WEIR_TWO_STEP_DESTROY_CQ

	INIT_RDMA_OBJ_SIZE(ib_ah, weir_ib_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, weir_ib_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, weir_ib_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, weir_ib_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, weir_ib_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, weir_ib_ucontext, ibucontext),
};

static const struct ib_device_ops weir_ib_window_ops = {
	.alloc_mw		= weir_ib_alloc_mw,
	.dealloc_mw		= weir_ib_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_mw, weir_ib_mw, ibmw),
};

static const struct ib_device_ops weir_ib_xrc_ops = {
	.alloc_xrcd		= weir_ib_alloc_xrcd,
	.dealloc_xrcd		= weir_ib_dealloc_xrcd,

	INIT_RDMA_OBJ_SIZE(ib_xrcd, weir_ib_xrcd, ibxrcd),
};

static const struct ib_device_ops weir_ib_integrity_ops = {
	.alloc_mr_integrity	= weir_ib_alloc_mr_integrity,
	.check_mr_status	= weir_ib_check_mr_status,
	.map_mr_sg_pi		= weir_ib_map_mr_sg_pi,
};

/* What the device may lack, or the kernel may have been built without. */
static void weir_ib_set_optional_ops(struct weir_ib_dev *dev)
{
	struct ib_device *ibdev = &dev->ibdev;

	if (IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)) {
		ibdev->driver_def = weir_ib_methods;
		ibdev->ops.query_ucontext = weir_ib_query_ucontext;
	}
	if (IS_ENABLED(CONFIG_INFINIBAND_USER_MEM))
		ibdev->ops.reg_user_mr_dmabuf = weir_ib_reg_dmabuf_mr;
	if (weir_ib_has_paging(dev))
		ibdev->ops.advise_mr = weir_ib_advise_mr;
	if (weir_ib_has(dev, WEIR_FEATURE_XRC))
		ib_set_device_ops(ibdev, &weir_ib_xrc_ops);
	if (weir_ib_has(dev, WEIR_FEATURE_PI))
		ib_set_device_ops(ibdev, &weir_ib_integrity_ops);
	if (weir_ib_has(dev, WEIR_FEATURE_WINDOWS)) {
		ib_set_device_ops(ibdev, &weir_ib_window_ops);
		dev->ext_ops.bind_mw = weir_ib_bind_mw;
	}
}

/* weir_ib_dealloc_driver() undoes as much of this as was done. */
static int weir_ib_start(struct weir_ib_dev *dev, const char *name)
{
	struct ib_device *ibdev = &dev->ibdev;
	struct weir_reply reply;
	u32 vectors;
	int err;

	err = weir_ib_cmdq_start(dev, name);
	if (!err)
		err = weir_ib_cmd_number(dev, WEIR_CMD_QUERY_DEVICE, 0, &reply);
	if (err)
		return err;

	dev->attr = reply.device;
	weir_ib_quotas_init(dev);
	vectors = min_not_zero(le32_to_cpu(dev->attr.nr_vectors), dev->bus->max_vectors);
	if (vectors < 2)
		return -ENOSPC;
	/* Or a process could map what lies beyond it. */
	if (dev->bus->registers &&
	    WEIR_DB_PAGE((u64)le32_to_cpu(dev->attr.nr_owners)) > dev->bus->registers_size)
		return -ERANGE;

	strscpy(ibdev->node_desc, "Weir RoCEv2 HCA", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cpu_to_be64(le64_to_cpu(dev->attr.guid));
	ibdev->phys_port_cnt = 1;
	ibdev->use_cq_dim = dev->bus->costly_interrupts;
	ibdev->local_dma_lkey = WEIR_LOCAL_DMA_KEY;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND);
	ibdev->num_comp_vectors = min(vectors - 1, num_online_cpus());
	ibdev->dev.parent = dev->bus->dma_device;

	weir_ib_set_optional_ops(dev);
	dev->ext_ops.cross_channel = weir_ib_has(dev, WEIR_FEATURE_CROSS_CHANNEL);
	dev->ext_ops.copies_reg_mr = true;
	err = ib_ext_register_device(ibdev, &dev->ext_ops);
	if (err)
		return err;

	err = weir_ib_eqs_create(dev, name);
	if (err)
		return err;
	return ib_device_set_netdev(ibdev, dev->bus->netdev, WEIR_IB_PORT);
}

/**
 * weir_ib_add() - start a function, and register it as an RDMA device
 * @bus: the function
 * @name: the name for the device, in which %d becomes the first free number
 *
 * @bus belongs to the driver until it calls the release operation. It does so
 * before it returns an error, and otherwise when the device is unregistered,
 * which may happen at any moment. The caller must not hold RTNL.
 *
 * Return: 0, or a negative errno whose cause is in the log.
 */
int weir_ib_add(struct weir_bus *bus, const char *name)
{
	const char *place = bus->dma_device ? dev_name(bus->dma_device) : name;
	struct weir_ib_dev *dev;
	int err;

	dev = ib_alloc_device_with_net(weir_ib_dev, ibdev, bus->net ?: &init_net);
	if (!dev) {
		pr_err("%s: no memory for the device\n", place);
		weir_ib_release(bus);
		return -ENOMEM;
	}

	dev->bus = bus;
	dev->bus_ops = bus->ops;
	mutex_init(&dev->fault_lock);
	ida_init(&dev->pds);
	ida_init(&dev->owners);
	xa_init_flags(&dev->cqs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->srqs, XA_FLAGS_ALLOC);
	xa_init(&dev->paged);
	INIT_WORK(&dev->event_work, weir_ib_event_work);
	ib_set_device_ops(&dev->ibdev, &weir_ib_device_ops);
	scoped_guard(mutex, &weir_ib_devices_lock)
		list_add_tail(&dev->node, &weir_ib_devices);

	err = weir_ib_start(dev, place);
	if (err) {
		pr_err("%s: cannot start the device: %pe\n", place, ERR_PTR(err));
		goto err_dealloc;
	}

	err = ib_register_device(&dev->ibdev, name, bus->dma_device);
	if (!err)
		return 0;
	if (err == -ENFILE) {
		pr_err("%s: another RDMA device has that name\n", name);
		err = -EEXIST;
	} else {
		pr_err("%s: cannot register the device: %pe\n", place, ERR_PTR(err));
	}

err_dealloc:
	ib_dealloc_device(&dev->ibdev);
	return err;
}
EXPORT_SYMBOL_GPL(weir_ib_add);

/* A device of that kind of bus, and if @bus is not NULL, of that function. */
static struct weir_ib_dev *weir_ib_get(const struct weir_bus_ops *ops,
				       const struct weir_bus *bus)
{
	struct weir_ib_dev *dev;

	guard(mutex)(&weir_ib_devices_lock);

	list_for_each_entry(dev, &weir_ib_devices, node) {
		if (dev->bus_ops == ops && (!bus || dev->bus == bus)) {
			get_device(&dev->ibdev.dev);
			return dev;
		}
	}
	return NULL;
}

/**
 * weir_ib_device_get() - find the RDMA device of a function
 * @ops: the operations of its bus
 * @bus: the function, which may have been released
 *
 * This waits for a registration or a removal that is under way.
 *
 * Return: the device, for ib_device_put(), or NULL if it is not registered.
 */
struct ib_device *weir_ib_device_get(const struct weir_bus_ops *ops,
				     const struct weir_bus *bus)
{
	struct weir_ib_dev *dev = weir_ib_get(ops, bus);
	bool held;

	if (!dev)
		return NULL;
	/* A device is also disabled for a moment while it changes its namespace. */
	wait_event(weir_ib_devices_wait,
		   (held = ib_device_try_get(&dev->ibdev)) || list_empty(&dev->node));
	put_device(&dev->ibdev.dev);
	return held ? &dev->ibdev : NULL;
}
EXPORT_SYMBOL_GPL(weir_ib_device_get);

/**
 * weir_ib_shut_down() - stop a function, and leave its device registered
 * @bus: the function
 *
 * This waits for no consumer. Their work is flushed, and their commands fail.
 */
void weir_ib_shut_down(struct weir_bus *bus)
{
	struct ib_device *ibdev = weir_ib_device_get(bus->ops, bus);

	if (!ibdev)
		return;
	weir_ib_cmdq_shut_down(to_weir_dev(ibdev));
	ib_device_put(ibdev);
}
EXPORT_SYMBOL_GPL(weir_ib_shut_down);

/**
 * weir_ib_check() - have the driver look at a function that may have failed
 * @bus: the function
 *
 * For a failure that raises no interrupt. If the driver agrees, it soon tells
 * its consumers and flushes their work. May sleep.
 */
void weir_ib_check(struct weir_bus *bus)
{
	struct weir_ib_dev *dev = weir_ib_get(bus->ops, bus);

	if (!dev)
		return;
	schedule_work(&dev->event_work);
	put_device(&dev->ibdev.dev);
}
EXPORT_SYMBOL_GPL(weir_ib_check);

static bool weir_ib_remove_one(const struct weir_bus_ops *ops, const struct weir_bus *bus)
{
	struct weir_ib_dev *dev = weir_ib_get(ops, bus);

	if (!dev)
		return false;
	ib_unregister_device(&dev->ibdev);
	put_device(&dev->ibdev.dev);
	return true;
}

/**
 * weir_ib_remove() - unregister a function, if it is registered
 * @bus: the function
 *
 * This waits for kernel consumers to leave, but not for processes. No
 * weir_ib_add() may be under way for @bus, and the caller must not hold RTNL.
 */
void weir_ib_remove(struct weir_bus *bus)
{
	weir_ib_remove_one(bus->ops, bus);
}
EXPORT_SYMBOL_GPL(weir_ib_remove);

/**
 * weir_ib_remove_all() - unregister every function of one bus
 * @ops: the operations of that bus
 *
 * This also waits for removals that others have begun, so that afterwards no
 * operation of @ops is running. No weir_ib_add() may be under way for @ops.
 */
void weir_ib_remove_all(const struct weir_bus_ops *ops)
{
	while (weir_ib_remove_one(ops, NULL))
		cond_resched();
}
EXPORT_SYMBOL_GPL(weir_ib_remove_all);

static int __init weir_ib_init(void)
{
	weir_ib_stats_init();
	return IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) ? weir_ib_paging_init() : 0;
}

/* The buses have gone, but the last removal may still be leaving our code. */
static void __exit weir_ib_exit(void)
{
	ib_unregister_driver(RDMA_DRIVER_WEIR);
	if (IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING))
		weir_ib_paging_exit();
}

module_init(weir_ib_init);
module_exit(weir_ib_exit);

MODULE_DESCRIPTION("Weir RoCEv2 HCA driver");
MODULE_LICENSE("GPL");
