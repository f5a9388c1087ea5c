// SPDX-License-Identifier: GPL-2.0
/*
 * Showing a link's traffic to itself to tcpdump. It gets copies, so that a capture does not
 * bring the firewall or a qdisc into the way of the packets.
 */
#include <linux/etherdevice.h>

#include "soft.h"

/* On older kernels, dev_nit_active() also counts a tap of all interfaces in another namespace. */
static bool weir_lo_is_tapped(struct net_device *lo)
{
	return dev_nit_active(lo) && !hlist_empty(&dev_net(lo)->packet.sklist);
}

/*
 * DHCP and LLDP daemons tap an interface for as long as they run. Unlike tcpdump, they do not
 * make it promiscuous, and they leave lo alone.
 */
bool weir_netdev_is_captured(struct net_device *netdev)
{
	if (netdev->flags & IFF_LOOPBACK)
		return weir_lo_is_tapped(netdev) && netif_running(netdev);
	return READ_ONCE(netdev->promiscuity) && !list_empty(&netdev->ptype_all);
}

/* The interface on which to show the packets of a GID entry, or NULL. It needs RCU. */
static struct net_device *weir_capture_netdev(struct weir_link *link, u32 gid_index)
{
	struct weir_address *addr = NULL;
	struct net_device *lo;

	if (gid_index < WEIR_NR_GIDS)
		addr = rcu_dereference(link->addresses[gid_index]);
	if (!addr)
		return NULL;
	if (weir_netdev_is_captured(addr->netdev))
		return addr->netdev;

	lo = dev_net(addr->netdev)->loopback_dev;
	if (likely(!weir_lo_is_tapped(lo)))
		return NULL;
	/* While lo is down, this can only be a capture of all interfaces. */
	return netif_running(lo) ? lo : addr->netdev;
}

bool weir_plat_is_captured(struct weir_plat *plat, u32 gid_index)
{
	guard(rcu)();
	return weir_capture_netdev(weir_plat_link(plat), gid_index);
}

/* A frame with packet @i of @burst, whose headers and payload are in @skb. */
static struct sk_buff *weir_capture_frame(struct net_device *netdev, const struct sk_buff *skb,
					  const struct weir_burst *burst, u32 i)
{
	u32 offset = i * burst->segment, size = min(burst->len - offset, burst->segment);
	u32 header_len = burst->header_len;
	struct sk_buff *frame;
	struct ethhdr *eth;
	u8 *header;

	frame = netdev_alloc_skb_ip_align(netdev, ETH_HLEN + header_len + size);
	if (!frame)
		return NULL;

	frame->protocol = htons(weir_net_is_ipv4(header_len) ? ETH_P_IP : ETH_P_IPV6);
	eth = skb_put(frame, ETH_HLEN);
	ether_addr_copy(eth->h_dest, netdev->dev_addr);
	ether_addr_copy(eth->h_source, netdev->dev_addr);
	eth->h_proto = frame->protocol;
	skb_reset_mac_header(frame);
	skb_set_network_header(frame, ETH_HLEN);

	header = skb_put_data(frame, burst->header, header_len);
	weir_net_set_id(header, header_len, weir_net_id(header, header_len) + i);
	weir_net_finish(header, header_len, size);
	skb_copy_bits(skb, header_len + offset, skb_put(frame, size), size);
	return frame;
}

/* libpcap ignores what lo sends. So there the frame arrives, for some other host. */
static void weir_capture_show(struct net_device *netdev, struct sk_buff *frame)
{
	if (netdev->flags & IFF_LOOPBACK) {
		skb_pull(frame, ETH_HLEN);
		frame->pkt_type = PACKET_OTHERHOST;
		netif_receive_skb(frame);
	} else {
		dev_queue_xmit_nit(frame, netdev);
		consume_skb(frame);
	}
}

/* @burst is about to come back. Bottom halves are off, and the engine is not running. */
void weir_capture(struct weir_link *link, const struct sk_buff *skb,
		  const struct weir_burst *burst)
{
	struct net_device *netdev;
	struct sk_buff *frame;
	u32 i;

	guard(rcu)();
	netdev = weir_capture_netdev(link, burst->gid_index);
	for (i = 0; netdev && i * burst->segment < burst->len; i++) {
		frame = weir_capture_frame(netdev, skb, burst, i);
		if (frame)
			weir_capture_show(netdev, frame);
	}
}
