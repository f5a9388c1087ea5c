// SPDX-License-Identifier: GPL-2.0
/* Links: their life from "rdma link add" on, and the module. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <net/addrconf.h>
#include <rdma/rdma_netlink.h>

#include "soft.h"

#define WEIR_GID_WAIT	(2 * HZ)

/* For measuring what each is worth, and for finding faults. */
static struct weir_tuning weir_tuning = WEIR_FULL_TUNING;
module_param_named(bursts, weir_tuning.bursts, bool, 0444);
MODULE_PARM_DESC(bursts, "Send packets in bursts, which one ACK answers (default: Y)");
module_param_named(predict, weir_tuning.predict, bool, 0444);
MODULE_PARM_DESC(predict, "Place the middle packets of a burst in one run (default: Y)");
module_param_named(batch_sends, weir_tuning.batch_sends, bool, 0444);
MODULE_PARM_DESC(batch_sends, "Gather requests, and send an ACK with the reply (default: Y)");
module_param_named(same_host, weir_tuning.same_host, bool, 0444);
MODULE_PARM_DESC(same_host, "Take short cuts between QPs of one address (default: Y)");
module_param_named(adaptive, weir_tuning.adaptive, bool, 0444);
MODULE_PARM_DESC(adaptive, "Use congestion control, selective repeat and probes (default: Y)");
module_param_named(ecn, weir_tuning.ecn, bool, 0444);
MODULE_PARM_DESC(ecn, "Use ECN and congestion notification packets (default: Y)");

static bool vector_crc = true;
module_param(vector_crc, bool, 0444);
MODULE_PARM_DESC(vector_crc, "Use the CPU's carry-less multiply for the ICRC (default: Y)");

/* While it is held, no link is between the list and its registration. */
static DEFINE_MUTEX(weir_newlink_lock);
static LIST_HEAD(weir_links);
static DEFINE_MUTEX(weir_links_lock);

static void weir_link_free(struct weir_link *link)
{
	weir_loops_destroy(link);
	weir_sndqs_destroy(link);
	if (link->hca)
		weir_hca_destroy(link->hca);
	weir_lines_destroy(link);
	free_percpu(link->plat.counters);
	dev_put(link->bus.netdev);
	kfree(link);
}

void weir_link_release(struct weir_bus *bus)
{
	struct weir_link *link = weir_bus_link(bus);

	mutex_lock(&weir_links_lock);
	list_del(&link->node);
	mutex_unlock(&weir_links_lock);
	weir_links_recheck();

	/* Its GIDs have gone, so wait for the packets that had found one. */
	synchronize_net();
	if (link->socket)
		weir_socket_put(link->socket);
	weir_link_free(link);
}

static struct weir_link *weir_link_alloc(struct net_device *netdev)
{
	unsigned int vectors = min_t(u32, 1 + num_online_cpus(), WEIR_MAX_VECTORS);
	struct weir_link *link;
	int err = -ENOMEM;

	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return ERR_PTR(-ENOMEM);

	link->plat.counters = alloc_percpu(struct weir_counters);
	if (!link->plat.counters)
		goto err_link;
	err = weir_lines_create(link, vectors);
	if (err)
		goto err_counters;
	err = weir_sndqs_create(link);
	if (err)
		goto err_lines;
	err = weir_loops_create(link);
	if (err)
		goto err_sndqs;

	link->bus.ops = &weir_soft_ops;
	link->bus.netdev = netdev;
	link->bus.removable = true;
	link->bus.weak_barriers = true;
	dev_hold(netdev);
	return link;

err_sndqs:
	weir_sndqs_destroy(link);
err_lines:
	weir_lines_destroy(link);
err_counters:
	free_percpu(link->plat.counters);
err_link:
	kfree(link);
	return ERR_PTR(err);
}

/* The interface whose state and MTU are those of the link's port. */
static struct net_device *weir_link_port_netdev(const struct weir_link *link)
{
	ASSERT_RTNL();

	guard(rcu)();
	return weir_netdev_bond(link->bus.netdev) ?: link->bus.netdev;
}

static void weir_link_update(struct weir_link *link)
{
	struct net_device *netdev = weir_link_port_netdev(link);

	weir_engine_enter();
	weir_hca_set_link(link->hca,
			  netif_running(netdev) && netif_carrier_ok(netdev) && !link->shadowed,
			  netdev->mtu);
	weir_engine_leave();
}

/* A link that leaves a bridge and joins it again has no claim from before. */
static void weir_link_drop_stale_claims(struct weir_link *link)
{
	u32 i;

	lockdep_assert_held(&weir_links_lock);

	for (i = 0; i < WEIR_NR_GIDS; i++)
		if (link->served[i] && !weir_netdev_is_under(link->bus.netdev, link->served[i]))
			link->served[i] = NULL;
}

static bool weir_link_serves(const struct weir_link *link, struct net_device *netdev)
{
	u32 i;

	lockdep_assert_held(&weir_links_lock);

	if (link->netdev_gone || !weir_netdev_is_under(link->bus.netdev, netdev))
		return false;
	for (i = 0; i < WEIR_NR_GIDS; i++)
		if (link->served[i] == netdev)
			return true;
	return false;
}

/*
 * ib_core offers the addresses of a bridge or bond to the link of each of its ports, but
 * a packet goes to one link. The first to take an address keeps that interface, also while
 * ib_core deletes and adds its GIDs. Returns false if that is not @link.
 */
bool weir_link_claim(struct weir_link *link, struct net_device *netdev, u32 index)
{
	struct weir_link *other;
	u32 i;

	guard(mutex)(&weir_links_lock);

	if (link->netdev_gone ||
	    (is_vlan_dev(link->bus.netdev) && !weir_netdev_is_under(link->bus.netdev, netdev)))
		return false;

	list_for_each_entry(other, &weir_links, node) {
		if (other == link || !weir_link_serves(other, netdev))
			continue;

		if (!link->yielded)
			pr_notice("a second link below %s gets none of its GIDs: the link on %s has them\n",
				  netdev->name, other->bus.netdev->name);
		link->yielded = true;
		/* It may have served @netdev once, and both would then yield. */
		for (i = 0; i < WEIR_NR_GIDS; i++)
			if (link->served[i] == netdev)
				link->served[i] = NULL;
		return false;
	}
	link->served[index] = netdev;
	return true;
}

/* Look for other devices on the link's interface, and log what is new. */
static void weir_link_find_rivals(struct weir_link *link)
{
	struct net_device *netdev = weir_link_port_netdev(link);
	char name[IB_DEVICE_NAME_MAX];
	bool found;

	found = weir_netdev_has_roce(netdev, true, name);
	if (found && !link->shadowed)
		pr_err("%s takes the RoCE packets of %s, so a link there would hear nothing\n",
		       name, netdev->name);
	link->shadowed = found;

	found = weir_netdev_has_roce(netdev, false, name);
	if (found && !link->shadowing)
		pr_err("%s would hear nothing beside a weir link on %s; give each its own interface\n",
		       name, netdev->name);
	link->shadowing = found;
}

static void weir_links_update(void)
{
	struct weir_link *link;

	guard(mutex)(&weir_links_lock);

	list_for_each_entry(link, &weir_links, node) {
		if (link->netdev_gone)
			continue;
		weir_link_find_rivals(link);
		weir_link_update(link);
		link->rescan_due = link->yielded;
		link->yielded = false;
	}
}

static struct weir_link *weir_link_take_rescan(void)
{
	struct weir_link *link;

	guard(mutex)(&weir_links_lock);

	list_for_each_entry(link, &weir_links, node) {
		if (link->rescan_due) {
			link->rescan_due = false;
			return link;
		}
	}
	return NULL;
}

static void weir_recheck(struct work_struct *work)
{
	struct ib_device *ibdev;
	struct weir_link *link;

	guard(mutex)(&weir_newlink_lock);

	rtnl_lock();
	weir_links_update();
	rtnl_unlock();

	while ((link = weir_link_take_rescan())) {
		ibdev = weir_ib_device_get(&weir_soft_ops, &link->bus);
		if (!ibdev)
			continue;
		rdma_roce_rescan_device(ibdev);
		ib_device_put(ibdev);
	}
}

static DECLARE_WORK(weir_recheck_work, weir_recheck);

/* A link, an HCA or the stacking of interfaces has changed, which may concern any link. */
void weir_links_recheck(void)
{
	queue_work(system_long_wq, &weir_recheck_work);
}

/* Storage consumers tell devices apart by GUID, and MAC addresses can repeat. */
static u64 weir_link_guid(const struct net_device *netdev)
{
	struct weir_link *link;
	__be64 guid;

	addrconf_addr_eui48((u8 *)&guid, netdev->dev_addr);
	list_for_each_entry(link, &weir_links, node)
		if (link->guid == be64_to_cpu(guid))
			return get_random_u64();
	return be64_to_cpu(guid);
}

/* ib_core gives a link the addresses of every interface that is stacked on it. */
static int weir_link_check(struct net_device *netdev)
{
	struct weir_link *link;

	if (netdev->reg_state != NETREG_REGISTERED) {
		pr_err("%s is being removed\n", netdev->name);
		return -ENODEV;
	}
	/* rdma_cm finds no RoCE device behind any other kind. */
	if (netdev->type != ARPHRD_ETHER) {
		pr_err("%s is not an Ethernet interface; %s\n", netdev->name,
		       netdev->flags & IFF_LOOPBACK ?
		       "\"weir-links local\" gives this host a link to itself" :
		       "in a tunnel, run VXLAN and add the link to that");
		return -EINVAL;
	}

	list_for_each_entry(link, &weir_links, node) {
		struct net_device *other = link->bus.netdev;

		if (!other)
			continue;
		if (other == netdev) {
			pr_err("%s already has a weir link\n", netdev->name);
			return -EEXIST;
		}
		if (netdev_has_upper_dev(other, netdev) ||
		    netdev_has_upper_dev(netdev, other)) {
			pr_err("%s is stacked with %s, which already has a weir link\n",
			       netdev->name, other->name);
			return -EEXIST;
		}
	}
	return 0;
}

/* Give the link its engine, and let it hear of its interface from now on. */
static int weir_link_attach(struct weir_link *link)
{
	struct net_device *netdev = link->bus.netdev;
	int err;

	guard(mutex)(&weir_links_lock);

	err = weir_link_check(netdev);
	if (err)
		return err;
	weir_link_find_rivals(link);
	if (link->shadowed || link->shadowing)
		return -EBUSY;

	link->guid = weir_link_guid(netdev);
	link->hca = weir_hca_create(&link->plat, link->guid, link->nr_lines);
	if (!link->hca) {
		pr_err("%s: no memory for the engine\n", netdev->name);
		return -ENOMEM;
	}

	weir_hca_tune(link->hca, &weir_tuning);
	link->same_host = weir_tuning.same_host;
	weir_link_update(link);
	list_add_tail(&link->node, &weir_links);
	return 0;
}

/* Find a link whose interface has gone, and take its reference to that. */
static struct weir_link *weir_link_take_orphan(struct net_device **netdev)
{
	struct weir_link *link;

	guard(mutex)(&weir_links_lock);

	list_for_each_entry(link, &weir_links, node) {
		if (link->netdev_gone && link->bus.netdev) {
			*netdev = link->bus.netdev;
			link->bus.netdev = NULL;
			return link;
		}
	}
	return NULL;
}

/*
 * The interface must not wait for the device's consumers. So the device lets go of it
 * first, once ib_core has deleted the GIDs, which it does only for a registered device
 * that still has its interface. Consumers then see their connections fail before they
 * are told to leave, or they would wait for answers that cannot come.
 */
static void weir_reap(struct work_struct *work)
{
	struct net_device *netdev;
	struct ib_device *ibdev;
	struct weir_link *link;

	guard(mutex)(&weir_newlink_lock);

	while ((link = weir_link_take_orphan(&netdev))) {
		/* It keeps @link alive. Without it, someone is removing that. */
		ibdev = weir_ib_device_get(&weir_soft_ops, &link->bus);
		if (!ibdev) {
			dev_put(netdev);
			continue;
		}

		wait_var_event_timeout(&link->nr_addresses,
				       !atomic_read(&link->nr_addresses),
				       WEIR_GID_WAIT);
		weir_socket_put(link->socket);
		link->socket = NULL;
		ib_device_set_netdev(ibdev, NULL, 1);
		/* The driver finds the interface under RCU, and ib_core waits for no reader. */
		synchronize_net();
		dev_put(netdev);
		weir_ib_shut_down(&link->bus);
		weir_ib_await_flush(ibdev);
		ib_unregister_device_queued(ibdev);
		ib_device_put(ibdev);
	}
}

static DECLARE_WORK(weir_reap_work, weir_reap);

static int weir_link_add(const char *name, struct net_device *netdev, struct net *net)
{
	struct weir_socket *socket;
	struct weir_link *link;
	int err;

	/* An interface that has just changed namespace may still have its link. */
	flush_work(&weir_reap_work);
	guard(mutex)(&weir_newlink_lock);

	link = weir_link_alloc(netdev);
	if (IS_ERR(link)) {
		pr_err("%s: no memory or interrupt lines for a link: %pe\n",
		       netdev->name, link);
		return PTR_ERR(link);
	}

	rtnl_lock();
	err = weir_link_attach(link);
	rtnl_unlock();
	if (err) {
		weir_link_free(link);
		return err;
	}

	socket = weir_socket_get(netdev);
	if (IS_ERR(socket)) {
		weir_link_release(&link->bus);
		return PTR_ERR(socket);
	}
	link->socket = socket;
	link->bus.net = net;

	/* The link is the driver's now, and may be deleted at any moment. */
	return weir_ib_add(&link->bus, name);
}

/* Commands of other links take our locks, and write-back may be waiting for those commands. */
static int weir_newlink(const char *name, struct net_device *netdev)
{
	struct net *net = weir_netdev_get_net(netdev);
	unsigned int flags;
	int err;

	if (!net)
		return -ENODEV;

	flags = memalloc_noio_save();
	err = weir_link_add(name, netdev, net);
	memalloc_noio_restore(flags);
	put_net(net);
	return err;
}

static struct rdma_link_ops weir_link_ops = {
	.type		= "weir",
	.newlink	= weir_newlink,
};

static int weir_netdev_event(struct notifier_block *nb, unsigned long event,
			     void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct weir_link *link;

	guard(mutex)(&weir_links_lock);

	list_for_each_entry(link, &weir_links, node) {
		if (link->netdev_gone)
			continue;

		/* This also comes when the interface moves to another namespace. */
		if (event == NETDEV_UNREGISTER && netdev == link->bus.netdev) {
			WRITE_ONCE(link->netdev_gone, true);
			queue_work(system_long_wq, &weir_reap_work);
		} else if (netdev == link->bus.netdev || netdev == weir_link_port_netdev(link)) {
			weir_link_update(link);
		}
		if (event == NETDEV_CHANGEUPPER) {
			weir_link_drop_stale_claims(link);
			weir_links_recheck();
		}
	}
	return NOTIFY_OK;
}

static struct notifier_block weir_netdev_notifier = {
	.notifier_call = weir_netdev_event,
};

static int __init weir_soft_init(void)
{
	int err;

	weir_crc_init(vector_crc);
	err = weir_platform_init();
	if (err)
		return err;
	err = weir_sockets_init();
	if (err)
		goto err_platform;
	err = weir_rivals_init();
	if (err)
		goto err_sockets;
	err = register_netdevice_notifier(&weir_netdev_notifier);
	if (err)
		goto err_rivals;

	rdma_link_register(&weir_link_ops);
	return 0;

err_rivals:
	weir_rivals_exit();
	cancel_work_sync(&weir_recheck_work);
err_sockets:
	weir_sockets_exit();
err_platform:
	weir_platform_exit();
	return err;
}

static void __exit weir_soft_exit(void)
{
	rdma_link_unregister(&weir_link_ops);
	weir_ib_remove_all(&weir_soft_ops);
	unregister_netdevice_notifier(&weir_netdev_notifier);
	flush_work(&weir_reap_work);
	weir_rivals_exit();
	cancel_work_sync(&weir_recheck_work);
	weir_sockets_exit();
	/* For weir_address_free(). */
	rcu_barrier();
	weir_platform_exit();
}

module_init(weir_soft_init);
module_exit(weir_soft_exit);

MODULE_DESCRIPTION("Weir RoCEv2 HCA in software, on any Ethernet interface");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("weir");
