// SPDX-License-Identifier: GPL-2.0
/* What is stacked on a link's interface, and what is below it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/if_vlan.h>
#include <net/bonding.h>

#include "soft.h"

/* The RoCE devices of other drivers, and the PCI function. By index. */
static DEFINE_XARRAY(weir_rivals);
static DEFINE_MUTEX(weir_rivals_lock);

/* Its namespace, for put_net(), or NULL if that is going. */
struct net *weir_netdev_get_net(struct net_device *netdev)
{
	guard(rcu)();
	return maybe_get_net(dev_net(netdev));
}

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
 *
 * It gives a VLAN's addresses only to the device of the interface below. So a link on a
 * VLAN passes for that, and weir_link_claim() declines the addresses that are not its own.
 */
struct net_device *weir_netdev_stand_in(struct net_device *netdev)
{
	struct net_device *bond = weir_netdev_bond(netdev);

	if (bond)
		return bond_option_active_slave_get_rcu(netdev_priv(bond)) ?: netdev;
	return is_vlan_dev(netdev) ? vlan_dev_real_dev(netdev) : netdev;
}

/* Whether @ibdev gets packets for @netdev. One in software may be above it too. */
static bool weir_roce_overlaps(struct ib_device *ibdev, struct net_device *netdev)
{
	bool overlaps = false;
	u32 port;

	rdma_for_each_port(ibdev, port) {
		struct net_device *own = ib_device_get_netdev(ibdev, port);

		overlaps |= own && rdma_protocol_roce_udp_encap(ibdev, port) &&
			    (weir_netdev_is_under(own, netdev) ||
			     (ib_uses_virt_dma(ibdev) && weir_netdev_is_under(netdev, own)));
		dev_put(own);
	}
	return overlaps;
}

/*
 * Find another RoCE device for @netdev, and fill in its @name. One in @hardware takes its
 * packets before any interface sees them. One in software comes after us.
 */
bool weir_netdev_has_roce(struct net_device *netdev, bool hardware, char name[IB_DEVICE_NAME_MAX])
{
	struct ib_device *ibdev;
	unsigned long index;

	guard(mutex)(&weir_rivals_lock);

	xa_for_each(&weir_rivals, index, ibdev) {
		if (ib_uses_virt_dma(ibdev) != hardware && weir_roce_overlaps(ibdev, netdev)) {
			strscpy(name, ibdev->name, IB_DEVICE_NAME_MAX);
			return true;
		}
	}
	return false;
}

static int weir_rival_add(struct ib_device *ibdev)
{
	int err;

	if (ib_uses_virt_dma(ibdev) && ibdev->ops.driver_id == RDMA_DRIVER_WEIR)
		return -EOPNOTSUPP;

	scoped_guard(mutex, &weir_rivals_lock)
		err = xa_insert(&weir_rivals, ibdev->index, ibdev, GFP_NOIO);
	weir_links_recheck();
	return err;
}

static void weir_rival_remove(struct ib_device *ibdev, void *data)
{
	scoped_guard(mutex, &weir_rivals_lock)
		xa_erase(&weir_rivals, ibdev->index);
	weir_links_recheck();
}

static struct ib_client weir_rivals_client = {
	.name	= KBUILD_MODNAME,
	.add	= weir_rival_add,
	.remove	= weir_rival_remove,
};

int weir_rivals_init(void)
{
	return ib_register_client(&weir_rivals_client);
}

void weir_rivals_exit(void)
{
	ib_unregister_client(&weir_rivals_client);
}
