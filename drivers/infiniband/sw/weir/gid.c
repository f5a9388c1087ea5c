// SPDX-License-Identifier: GPL-2.0
/*
 * The interface behind each GID entry. It is the link's own, or one stacked on
 * it, such as a VLAN, and may be in another namespace.
 */
#include <linux/hashtable.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "soft.h"

/* The addresses of all links. The lock is for writers. */
static DEFINE_HASHTABLE(weir_addresses, 8);
static DEFINE_SPINLOCK(weir_addresses_lock);

/* The interface that has this weir_interface_id(), for dev_put(), or NULL. */
static struct net_device *weir_interface_get(u64 id)
{
	struct net_device *netdev;
	struct net *net;

	guard(rcu)();
	for_each_net_rcu(net) {
		netdev = dev_get_by_index_rcu(net, lower_32_bits(id));
		if (netdev && weir_interface_id(netdev) == id) {
			dev_hold(netdev);
			return netdev;
		}
	}
	return NULL;
}

static enum weir_cmd_status weir_address_add(struct weir_link *link, struct net_device *netdev,
					     u32 index, const u8 *gid)
{
	struct weir_socket *socket;
	struct weir_address *addr;

	if (!weir_link_claim(link, netdev, index))
		return WEIR_CMD_IN_USE;

	socket = weir_socket_get(netdev);
	if (IS_ERR(socket))
		return PTR_ERR(socket) == -EADDRINUSE ? WEIR_CMD_IN_USE : WEIR_CMD_NO_RESOURCES;

	addr = kzalloc(sizeof(*addr), GFP_KERNEL);
	if (!addr) {
		weir_socket_put(socket);
		return WEIR_CMD_NO_RESOURCES;
	}

	memcpy(&addr->gid, gid, sizeof(addr->gid));
	addr->netdev = netdev;
	addr->link = link;
	addr->socket = socket;
	addr->index = index;
	netdev_hold(netdev, &addr->tracker, GFP_KERNEL);

	atomic_inc(&link->nr_addresses);
	rcu_assign_pointer(link->addresses[addr->index], addr);
	spin_lock(&weir_addresses_lock);
	hash_add_rcu(weir_addresses, &addr->node, ipv6_addr_hash(&addr->gid));
	spin_unlock(&weir_addresses_lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_plat_add_gid(struct weir_plat *plat, u32 index,
				       const struct weir_gid_attr *attr)
{
	struct weir_link *link = weir_plat_link(plat);
	enum weir_cmd_status status;
	struct net_device *netdev;

	/* An interface that has moved gets new GIDs, but its link is ending. */
	if (READ_ONCE(link->netdev_gone))
		return WEIR_CMD_OK;

	/* If that interface has just gone, ib_core is about to delete the entry. */
	netdev = weir_interface_get(le64_to_cpu(attr->interface));
	if (!netdev)
		return WEIR_CMD_OK;
	status = weir_address_add(link, netdev, index, attr->gid);
	dev_put(netdev);
	return status;
}

static void weir_address_free(struct rcu_head *rcu)
{
	struct weir_address *addr = container_of(rcu, struct weir_address, rcu);

	netdev_put(addr->netdev, &addr->tracker);
	kfree(addr);
}

void weir_plat_del_gid(struct weir_plat *plat, u32 index)
{
	struct weir_link *link = weir_plat_link(plat);
	struct weir_address *addr;

	addr = rcu_replace_pointer(link->addresses[index], NULL, true);
	if (!addr)
		return;

	spin_lock(&weir_addresses_lock);
	hash_del_rcu(&addr->node);
	spin_unlock(&weir_addresses_lock);

	weir_socket_put(addr->socket);
	call_rcu(&addr->rcu, weir_address_free);
	if (atomic_dec_and_test(&link->nr_addresses))
		wake_up_var(&link->nr_addresses);
}

/* A VRF has put its own device in the place of the one that the packet came by. */
static bool weir_came_by(const struct sk_buff *skb, const struct net_device *netdev)
{
	if (netdev == skb->dev)
		return true;
	return netdev->ifindex == (ip_hdr(skb)->version == 4 ? inet_sdif(skb) : inet6_sdif(skb)) &&
	       net_eq(dev_net(netdev), dev_net(skb->dev));
}

/* A multicast is for an interface, so any of its entries of that IP version do. */
static struct weir_address *weir_address_find_any(const struct sk_buff *skb, bool ipv4)
{
	struct weir_address *addr;
	unsigned int bucket;

	/* The engine has given its own members their copy. */
	if (skb->pkt_type == PACKET_LOOPBACK)
		return NULL;

	hash_for_each_rcu(weir_addresses, bucket, addr, node)
		if (weir_came_by(skb, addr->netdev) && ipv6_addr_v4mapped(&addr->gid) == ipv4)
			return addr;
	return NULL;
}

/* Returns false for an IPv6 packet that poses as IPv4. */
static bool weir_skb_dest(const struct sk_buff *skb, struct in6_addr *gid)
{
	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, gid);
		return true;
	}
	*gid = ipv6_hdr(skb)->daddr;
	return !ipv6_addr_v4mapped(gid);
}

/*
 * The entry that a packet is for. As with a real port, it must have come in on
 * the entry's own interface, unless it never left the namespace.
 */
struct weir_address *weir_address_find(const struct sk_buff *skb)
{
	struct weir_address *addr;
	struct in6_addr gid;

	if (!weir_skb_dest(skb, &gid))
		return NULL;
	if (weir_gid_is_multicast(gid.s6_addr))
		return weir_address_find_any(skb, ipv6_addr_v4mapped(&gid));

	hash_for_each_possible_rcu(weir_addresses, addr, node, ipv6_addr_hash(&gid)) {
		if (!ipv6_addr_equal(&addr->gid, &gid))
			continue;
		if (weir_came_by(skb, addr->netdev) ||
		    (skb->dev->flags & IFF_LOOPBACK &&
		     net_eq(dev_net(addr->netdev), dev_net(skb->dev))))
			return addr;
	}
	return NULL;
}

/* Whether a link of this kernel at @dest refuses @burst, as not from its QP's peer. */
bool weir_address_drop_if_wrong_peer(const struct in6_addr *dest, const struct weir_burst *burst)
{
	struct weir_address *addr;

	hash_for_each_possible_rcu(weir_addresses, addr, node, ipv6_addr_hash(dest))
		if (ipv6_addr_equal(&addr->gid, dest) &&
		    weir_hca_drop_if_wrong_peer(addr->link->hca, burst))
			return true;
	return false;
}

void weir_plat_hint(struct weir_plat *plat, const u8 *gid, const struct weir_hint *hint)
{
	struct weir_address *addr;
	struct in6_addr dest;

	memcpy(&dest, gid, sizeof(dest));
	guard(rcu)();
	hash_for_each_possible_rcu(weir_addresses, addr, node, ipv6_addr_hash(&dest))
		if (ipv6_addr_equal(&addr->gid, &dest))
			weir_hca_hint(addr->link->hca, hint);
}

/* For a packet that has no entry: the link with its address, or else with its interface. */
struct weir_link *weir_address_nearest(const struct sk_buff *skb)
{
	struct weir_link *link = NULL;
	struct weir_address *addr;
	struct in6_addr gid;
	unsigned int bucket;

	weir_skb_dest(skb, &gid);
	hash_for_each_rcu(weir_addresses, bucket, addr, node) {
		if (ipv6_addr_equal(&addr->gid, &gid) &&
		    net_eq(dev_net(addr->netdev), dev_net(skb->dev)))
			return addr->link;
		if (weir_came_by(skb, addr->netdev))
			link = addr->link;
	}
	return link;
}
