// SPDX-License-Identifier: GPL-2.0
/* What is stacked on a link's interface, and what is below it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/bonding.h>

#include "soft.h"

/* The RoCE devices that take their packets before any interface sees them. By index. */
static DEFINE_XARRAY(weir_hcas);
static DEFINE_MUTEX(weir_hcas_lock);

/* Whether @upper is @netdev, or stacked on it. */
bool weir_stack_has(struct net_device *netdev, struct net_device *upper)
{
	guard(rcu)();
	return netdev == upper || netdev_has_upper_dev_all_rcu(netdev, upper);
}

/* The bond that @netdev is a port of, or NULL. It needs RCU. */
struct net_device *weir_stack_bond(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(netdev);

	return master && netif_is_bond_master(master) ? master : NULL;
}

/*
 * ib_core gives a bond's addresses only to the devices of its active port. Our packets
 * go through the bond, so a link on any port of it passes for one on the active port.
 */
struct net_device *weir_stack_active_port(struct net_device *netdev)
{
	struct net_device *bond = weir_stack_bond(netdev);

	return (bond ? bond_option_active_slave_get_rcu(netdev_priv(bond)) : NULL) ?: netdev;
}

/* Whether a port of @hca is @netdev, or below it. */
static bool weir_hca_is_below(struct ib_device *hca, struct net_device *netdev)
{
	bool below = false;
	u32 port;

	rdma_for_each_port(hca, port) {
		struct net_device *own = ib_device_get_netdev(hca, port);

		below |= own && rdma_protocol_roce_udp_encap(hca, port) &&
			 weir_stack_has(own, netdev);
		dev_put(own);
	}
	return below;
}

/* Whether an HCA takes the RoCE packets of @netdev. With @say, it logs which one. */
bool weir_stack_has_hca(struct net_device *netdev, bool say)
{
	struct ib_device *hca;
	unsigned long index;

	guard(mutex)(&weir_hcas_lock);

	xa_for_each(&weir_hcas, index, hca) {
		if (!weir_hca_is_below(hca, netdev))
			continue;
		if (say)
			pr_err("%s takes the RoCE packets of %s, so a link there would hear nothing\n",
			       dev_name(&hca->dev), netdev->name);
		return true;
	}
	return false;
}

static int weir_hca_add(struct ib_device *ibdev)
{
	int err;

	if (ib_uses_virt_dma(ibdev))
		return -EOPNOTSUPP;

	scoped_guard(mutex, &weir_hcas_lock)
		err = xa_insert(&weir_hcas, ibdev->index, ibdev, GFP_NOIO);
	weir_links_review();
	return err;
}

static void weir_hca_remove(struct ib_device *ibdev, void *data)
{
	scoped_guard(mutex, &weir_hcas_lock)
		xa_erase(&weir_hcas, ibdev->index);
	weir_links_review();
}

static struct ib_client weir_hca_client = {
	.name	= KBUILD_MODNAME,
	.add	= weir_hca_add,
	.remove	= weir_hca_remove,
};

int weir_stack_init(void)
{
	return ib_register_client(&weir_hca_client);
}

void weir_stack_exit(void)
{
	ib_unregister_client(&weir_hca_client);
}
