// SPDX-License-Identifier: GPL-2.0
/* What is stacked on a link's interface, and what is below it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/bonding.h>

#include "soft.h"

/* The RoCE devices that take their packets before any interface sees them. By index. */
static DEFINE_XARRAY(weir_hw_roce_devices);
static DEFINE_MUTEX(weir_hw_roce_lock);

/* Whether @upper is @netdev, or stacked on it. */
bool weir_netdev_is_under(struct net_device *netdev, struct net_device *upper)
{
	guard(rcu)();
	return netdev == upper || netdev_has_upper_dev_all_rcu(netdev, upper);
}

/* The bond that @netdev is a port of, or NULL. It needs RCU. */
struct net_device *weir_netdev_bond(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(netdev);

	return master && netif_is_bond_master(master) ? master : NULL;
}

/*
 * ib_core gives a bond's addresses only to the devices of its active port. Our packets
 * go through the bond, so a link on any port of it passes for one on the active port.
 */
struct net_device *weir_netdev_active_port(struct net_device *netdev)
{
	struct net_device *bond = weir_netdev_bond(netdev);

	return (bond ? bond_option_active_slave_get_rcu(netdev_priv(bond)) : NULL) ?: netdev;
}

/* Whether a port of @hca is @netdev, or below it. */
static bool weir_hw_roce_is_below(struct ib_device *hca, struct net_device *netdev)
{
	bool below = false;
	u32 port;

	rdma_for_each_port(hca, port) {
		struct net_device *own = ib_device_get_netdev(hca, port);

		below |= own && rdma_protocol_roce_udp_encap(hca, port) &&
			 weir_netdev_is_under(own, netdev);
		dev_put(own);
	}
	return below;
}

/* Whether an HCA takes the RoCE packets of @netdev. With @log, it logs which one. */
bool weir_netdev_has_hw_roce(struct net_device *netdev, bool log)
{
	struct ib_device *hca;
	unsigned long index;

	guard(mutex)(&weir_hw_roce_lock);

	xa_for_each(&weir_hw_roce_devices, index, hca) {
		if (!weir_hw_roce_is_below(hca, netdev))
			continue;
		if (log)
			pr_err("%s takes the RoCE packets of %s, so a link there would hear nothing\n",
			       dev_name(&hca->dev), netdev->name);
		return true;
	}
	return false;
}

static int weir_hw_roce_add(struct ib_device *ibdev)
{
	int err;

	if (ib_uses_virt_dma(ibdev))
		return -EOPNOTSUPP;

	scoped_guard(mutex, &weir_hw_roce_lock)
		err = xa_insert(&weir_hw_roce_devices, ibdev->index, ibdev, GFP_NOIO);
	weir_links_recheck();
	return err;
}

static void weir_hw_roce_remove(struct ib_device *ibdev, void *data)
{
	scoped_guard(mutex, &weir_hw_roce_lock)
		xa_erase(&weir_hw_roce_devices, ibdev->index);
	weir_links_recheck();
}

static struct ib_client weir_hw_roce_client = {
	.name	= KBUILD_MODNAME,
	.add	= weir_hw_roce_add,
	.remove	= weir_hw_roce_remove,
};

int weir_hw_roce_init(void)
{
	return ib_register_client(&weir_hw_roce_client);
}

void weir_hw_roce_exit(void)
{
	ib_unregister_client(&weir_hw_roce_client);
}
