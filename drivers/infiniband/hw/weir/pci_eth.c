// SPDX-License-Identifier: GPL-2.0
/* The PCI function's Ethernet interface, which carries all but its own RoCE. */
#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/interrupt.h>
#include <linux/rtnetlink.h>
#include <linux/weir/counters.h>

#include "weir_pci.h"

#define WEIR_ETH_WAKE_ROOM	(WEIR_ETH_DEPTH / 4)
/* The most descriptors that a frame takes */
#define WEIR_ETH_FRAME_ROOM	(MAX_SKB_FRAGS + 1)
#define WEIR_ETH_TX_OFFLOADS	(NETIF_F_SG | NETIF_F_HW_CSUM | NETIF_F_TSO | NETIF_F_TSO6)

static_assert(WEIR_ETH_FRAME_ROOM <= WEIR_ETH_WAKE_ROOM);

static u32 weir_eth_room(const struct weir_eth_ring *ring)
{
	return WEIR_ETH_DEPTH - (READ_ONCE(ring->head) - READ_ONCE(ring->tail));
}

static struct weir_eth_slot *weir_eth_slot(struct weir_eth_ring *ring, u32 index)
{
	return &ring->slots[index % WEIR_ETH_DEPTH];
}

static void weir_eth_unmap(struct weir_pci *wp, struct weir_eth_ring *ring, u32 index)
{
	const struct weir_eth_slot *slot = weir_eth_slot(ring, index);

	if (slot->fragment)
		dma_unmap_page(&wp->pdev->dev, slot->dma, slot->size, ring->direction);
	else
		dma_unmap_single(&wp->pdev->dev, slot->dma, slot->size, ring->direction);
}

/*
 * Post @size bytes at the head of @skb and then its fragments, with @flags for the last.
 * This takes @skb, also when it returns false.
 */
static bool weir_eth_post(struct weir_pci *wp, struct weir_eth_ring *ring,
			  struct sk_buff *skb, u32 size, u32 flags)
{
	u32 last = skb_shinfo(skb)->nr_frags, i;
	struct device *dev = &wp->pdev->dev;
	dma_addr_t dma;

	for (i = 0; i <= last; i++) {
		if (i) {
			size = skb_frag_size(&skb_shinfo(skb)->frags[i - 1]);
			dma = skb_frag_dma_map(dev, &skb_shinfo(skb)->frags[i - 1], 0, size,
					       ring->direction);
		} else {
			dma = dma_map_single(dev, skb->data, size, ring->direction);
		}
		if (dma_mapping_error(dev, dma)) {
			while (i--)
				weir_eth_unmap(wp, ring, ring->head + i);
			dev_kfree_skb_any(skb);
			return false;
		}

		*weir_eth_slot(ring, ring->head + i) =
			(struct weir_eth_slot) { i == last ? skb : NULL, dma, size, i };
		ring->queue->descs[(ring->head + i) % WEIR_ETH_DEPTH] = (struct weir_eth_desc) {
			.addr = cpu_to_le64(dma),
			.length = cpu_to_le32(size),
			.flags = cpu_to_le32(i == last ? flags : WEIR_ETH_TX_MORE),
		};
	}

	/* Pairs with weir_eth_finished(), which may be on another CPU. */
	smp_store_release(&ring->head, ring->head + i);
	/* Pairs with the device's barrier after it has read the index. */
	dma_wmb();
	WRITE_ONCE(ring->queue->record.host_index, cpu_to_le32(ring->head));
	return true;
}

/* Whether the device has finished the oldest descriptor. */
static bool weir_eth_finished(const struct weir_eth_ring *ring)
{
	u32 index = le32_to_cpu(READ_ONCE(ring->queue->record.dev_index));

	/* Pairs with the device's barrier before it moves its index. */
	dma_rmb();
	/* Pairs with weir_eth_post(). */
	return index != ring->tail && smp_load_acquire(&ring->head) != ring->tail;
}

/* Returns NULL if the frame goes on in the next descriptor. */
static struct sk_buff *weir_eth_take(struct weir_pci *wp, struct weir_eth_ring *ring)
{
	struct sk_buff *skb = weir_eth_slot(ring, ring->tail)->skb;

	weir_eth_unmap(wp, ring, ring->tail);
	/* We have read the slot before a sender can see that it is free. */
	smp_store_release(&ring->tail, ring->tail + 1);
	return skb;
}

/* Ask for an interrupt. Returns false if there is work already. */
static bool weir_eth_arm(struct weir_eth_ring *ring)
{
	WRITE_ONCE(ring->queue->record.arm_next, cpu_to_le32(++ring->armed));
	/* Pairs with the device's barrier between its index and this word. */
	dma_mb();
	return !weir_eth_finished(ring);
}

/* Returns false if it is short of memory. */
static bool weir_eth_refill(struct weir_pci *wp)
{
	u32 size = READ_ONCE(wp->bus.netdev->mtu) + WEIR_ETH_OVERHEAD;

	while (weir_eth_room(&wp->rx)) {
		struct sk_buff *skb = napi_alloc_skb(&wp->napi, size);

		if (!skb || !weir_eth_post(wp, &wp->rx, skb, size, 0))
			return false;
	}
	return true;
}

static void weir_eth_receive(struct weir_pci *wp)
{
	u32 i = wp->rx.tail % WEIR_ETH_DEPTH;
	u32 len = le32_to_cpu(READ_ONCE(wp->rx.queue->descs[i].length));
	u16 sum = le32_get_bits(READ_ONCE(wp->rx.queue->descs[i].flags), WEIR_ETH_RX_SUM);
	struct net_device *netdev = wp->bus.netdev;
	u32 size = wp->rx.slots[i].size;
	struct sk_buff *skb = weir_eth_take(wp, &wp->rx);

	if (len < ETH_HLEN || len > size) {
		DEV_STATS_INC(netdev, rx_length_errors);
		DEV_STATS_INC(netdev, rx_errors);
		kfree_skb(skb);
		return;
	}
	dev_sw_netstats_rx_add(netdev, len);
	skb_put(skb, len);
	skb->protocol = eth_type_trans(skb, netdev);
	if (netdev->features & NETIF_F_RXCSUM) {
		skb->csum = csum_unfold((__force __sum16)htons(sum));
		skb->ip_summed = CHECKSUM_COMPLETE;
	}
	napi_gro_receive(&wp->napi, skb);
}

static void weir_eth_reap(struct weir_pci *wp, int budget)
{
	struct net_device *netdev = wp->bus.netdev;
	u32 packets = 0, bytes = 0, i;

	for (i = 0; i < WEIR_ETH_DEPTH && weir_eth_finished(&wp->tx); i++) {
		struct sk_buff *skb = weir_eth_take(wp, &wp->tx);

		if (!skb)
			continue;
		packets += skb_shinfo(skb)->gso_segs ?: 1;
		bytes += skb->len;
		napi_consume_skb(skb, budget);
	}
	dev_sw_netstats_tx_add(netdev, packets, bytes);

	/* Pairs with netif_txq_maybe_stop(), which looks at the room again. */
	smp_mb();
	if (netif_queue_stopped(netdev) && weir_eth_room(&wp->tx) >= WEIR_ETH_WAKE_ROOM)
		netif_wake_queue(netdev);
}

static int weir_eth_poll(struct napi_struct *napi, int budget)
{
	struct weir_pci *wp = container_of(napi, struct weir_pci, napi);
	int done;

	weir_eth_reap(wp, budget);
	if (!budget)
		return 0;

	for (done = 0; done < budget && weir_eth_finished(&wp->rx); done++)
		weir_eth_receive(wp);
	/* With buffers left, the next frame brings us back to try again. */
	if (!weir_eth_refill(wp) && weir_eth_room(&wp->rx) == WEIR_ETH_DEPTH)
		return budget;
	if (done == budget || !weir_eth_arm(&wp->tx) || !weir_eth_arm(&wp->rx))
		return budget;

	napi_complete_done(napi, done);
	return done;
}

static irqreturn_t weir_eth_interrupt(int irq, void *data)
{
	napi_schedule(data);
	return IRQ_HANDLED;
}

static netdev_features_t weir_eth_features_check(struct sk_buff *skb, struct net_device *netdev,
						 netdev_features_t features)
{
	/* The stack has yet to put such a tag into the frame. */
	u32 tag = skb_vlan_tag_present(skb) ? VLAN_HLEN : 0;

	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    (!FIELD_FIT(WEIR_ETH_TX_SUM_START, skb_checksum_start_offset(skb) + tag) ||
	     !FIELD_FIT(WEIR_ETH_TX_SUM_OFFSET, skb->csum_offset)))
		features &= ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);
	/* The device finds the IP header only behind an 802.1Q tag, or none. */
	if ((tag ? skb->vlan_proto : skb->protocol) == htons(ETH_P_8021AD))
		features &= ~NETIF_F_GSO_MASK;
	return vlan_features_check(skb, features);
}

static u32 weir_eth_tx_flags(const struct sk_buff *skb)
{
	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return 0;
	return FIELD_PREP(WEIR_ETH_TX_SUM_START, skb_checksum_start_offset(skb)) |
	       FIELD_PREP(WEIR_ETH_TX_SUM_OFFSET, skb->csum_offset) |
	       FIELD_PREP(WEIR_ETH_TX_MSS, skb_shinfo(skb)->gso_size);
}

static netdev_tx_t weir_eth_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct netdev_queue *txq = netdev_get_tx_queue(netdev, 0);
	struct weir_pci *wp = netdev_priv(netdev);

	/* NAPI may have woken the queue on what it saw before we filled it. */
	if (unlikely(!netif_txq_maybe_stop(txq, weir_eth_room(&wp->tx), WEIR_ETH_FRAME_ROOM,
					   WEIR_ETH_FRAME_ROOM))) {
		writel(0, wp->eth_bar + WEIR_ETH_KICK);
		return NETDEV_TX_BUSY;
	}

	skb_tx_timestamp(skb);
	if (!weir_eth_post(wp, &wp->tx, skb, skb_headlen(skb), weir_eth_tx_flags(skb)))
		DEV_STATS_INC(netdev, tx_dropped);

	netif_txq_maybe_stop(txq, weir_eth_room(&wp->tx), WEIR_ETH_FRAME_ROOM, WEIR_ETH_WAKE_ROOM);
	if (!netdev_xmit_more() || netif_xmit_stopped(txq))
		writel(0, wp->eth_bar + WEIR_ETH_KICK);
	return NETDEV_TX_OK;
}

static void weir_eth_ring_empty(struct weir_pci *wp, struct weir_eth_ring *ring)
{
	while (ring->tail != ring->head)
		kfree_skb(weir_eth_take(wp, ring));
	memset(&ring->queue->record, 0, sizeof(ring->queue->record));
	ring->head = 0;
	ring->tail = 0;
	ring->armed = 0;
}

static void weir_eth_start_queues(struct weir_pci *wp)
{
	writel(lower_32_bits(wp->queues_dma), wp->eth_bar + WEIR_ETH_QUEUES_LO);
	writel(upper_32_bits(wp->queues_dma), wp->eth_bar + WEIR_ETH_QUEUES_HI);
	writel(WEIR_CONTROL_ENABLE, wp->eth_bar + WEIR_ETH_CONTROL);

	/* The first poll posts the receive buffers. */
	napi_enable(&wp->napi);
	local_bh_disable();
	napi_schedule(&wp->napi);
	local_bh_enable();

	writel(wp->bus.netdev->mtu, wp->eth_bar + WEIR_ETH_MTU);
	netif_wake_queue(wp->bus.netdev);
}

static void weir_eth_stop_queues(struct weir_pci *wp)
{
	napi_disable(&wp->napi);
	netif_tx_disable(wp->bus.netdev);
	writel(0, wp->eth_bar + WEIR_ETH_CONTROL);
	/* The answer comes after the write, and so after the last DMA. */
	weir_pci_read(wp, wp->eth_bar + WEIR_ETH_STATUS);

	weir_eth_ring_empty(wp, &wp->tx);
	weir_eth_ring_empty(wp, &wp->rx);
}

static int weir_eth_open(struct net_device *netdev)
{
	struct weir_pci *wp = netdev_priv(netdev);

	weir_eth_start_queues(wp);
	wp->up = true;
	netif_carrier_on(netdev);
	return 0;
}

static int weir_eth_stop(struct net_device *netdev)
{
	struct weir_pci *wp = netdev_priv(netdev);

	if (!wp->up)
		return 0;
	wp->up = false;
	netif_carrier_off(netdev);
	writel(0, wp->eth_bar + WEIR_ETH_MTU);
	weir_eth_stop_queues(wp);
	return 0;
}

/* The receive buffers are replaced. The link stays up, and RoCE with it. */
static int weir_eth_change_mtu(struct net_device *netdev, int mtu)
{
	struct weir_pci *wp = netdev_priv(netdev);

	if (wp->up)
		weir_eth_stop_queues(wp);
	WRITE_ONCE(netdev->mtu, mtu);
	if (wp->up)
		weir_eth_start_queues(wp);
	return 0;
}

static const struct net_device_ops weir_eth_ops = {
	.ndo_open		= weir_eth_open,
	.ndo_stop		= weir_eth_stop,
	.ndo_start_xmit		= weir_eth_xmit,
	.ndo_features_check	= weir_eth_features_check,
	.ndo_get_stats64	= dev_get_tstats64,
	.ndo_change_mtu		= weir_eth_change_mtu,
	.ndo_set_mac_address	= eth_mac_addr,
	.ndo_validate_addr	= eth_validate_addr,
};

static int weir_eth_get_sset_count(struct net_device *netdev, int set)
{
	return set == ETH_SS_STATS ? WEIR_PCI_NR_COUNTERS : -EOPNOTSUPP;
}

static void weir_eth_get_strings(struct net_device *netdev, u32 set, u8 *data)
{
	int i;

	for (i = 0; set == ETH_SS_STATS && i < WEIR_PCI_NR_COUNTERS; i++)
		ethtool_puts(&data, weir_pci_counter_names[i]);
}

static void weir_eth_get_stats(struct net_device *netdev, struct ethtool_stats *stats,
			       u64 *data)
{
	struct weir_pci *wp = netdev_priv(netdev);
	void __iomem *reg = wp->eth_bar + WEIR_ETH_COUNTERS;
	u32 high, low;
	int i;

	for (i = 0; i < WEIR_PCI_NR_COUNTERS; i++, reg += sizeof(u64)) {
		high = weir_pci_read(wp, reg + sizeof(low));
		low = weir_pci_read(wp, reg);
		/* It has just carried. */
		if (weir_pci_read(wp, reg + sizeof(low)) != high)
			low = U32_MAX;
		data[i] = (u64)high << 32 | low;
	}
}

/* The link has no speed of its own, but ib_core and bonding ask for one. */
static int weir_eth_get_link_ksettings(struct net_device *netdev,
				       struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_10000;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static const struct ethtool_ops weir_ethtool_ops = {
	.get_link		= ethtool_op_get_link,
	.get_link_ksettings	= weir_eth_get_link_ksettings,
	.get_sset_count		= weir_eth_get_sset_count,
	.get_strings		= weir_eth_get_strings,
	.get_ethtool_stats	= weir_eth_get_stats,
};

int weir_eth_add(struct weir_pci *wp)
{
	int irq = pci_irq_vector(wp->pdev, WEIR_PCI_ETH_ENTRY);
	struct net_device *netdev = wp->bus.netdev;
	struct device *dev = &wp->pdev->dev;
	u8 mac[ETH_ALEN];
	int err;

	wp->queues = dmam_alloc_coherent(dev, sizeof(*wp->queues), &wp->queues_dma, GFP_KERNEL);
	netdev->tstats = devm_netdev_alloc_pcpu_stats(dev, struct pcpu_sw_netstats);
	if (!wp->queues || !netdev->tstats)
		return -ENOMEM;
	wp->tx.queue = &wp->queues->tx;
	wp->tx.direction = DMA_TO_DEVICE;
	wp->rx.queue = &wp->queues->rx;
	wp->rx.direction = DMA_FROM_DEVICE;

	put_unaligned_le32(readl(wp->eth_bar + WEIR_ETH_MAC_LO), mac);
	put_unaligned_le16(readl(wp->eth_bar + WEIR_ETH_MAC_HI), mac + 4);
	eth_hw_addr_set(netdev, mac);
	SET_NETDEV_DEV(netdev, dev);
	netdev->netdev_ops = &weir_eth_ops;
	netdev->ethtool_ops = &weir_ethtool_ops;
	netdev->max_mtu = WEIR_ETH_MAX_MTU;
	/* The device filters nothing. */
	netdev->priv_flags |= IFF_UNICAST_FLT | IFF_LIVE_ADDR_CHANGE;
	if (readl(wp->eth_bar + WEIR_ETH_FEATURES) & WEIR_ETH_FEATURE_OFFLOADS) {
		netdev->hw_features = WEIR_ETH_TX_OFFLOADS | NETIF_F_RXCSUM;
		netdev->vlan_features = WEIR_ETH_TX_OFFLOADS;
		netif_set_tso_max_segs(netdev, WEIR_ETH_MAX_SEGMENTS);
	}
	netdev->features |= netdev->hw_features | NETIF_F_HIGHDMA;
	netif_napi_add(netdev, &wp->napi, weir_eth_poll);
	netif_carrier_off(netdev);

	snprintf(wp->irq_name, sizeof(wp->irq_name), "weir-eth@%s", dev_name(dev));
	err = devm_request_irq(dev, irq, weir_eth_interrupt, 0, wp->irq_name, &wp->napi);
	return err ?: register_netdev(netdev);
}

void weir_eth_remove(struct weir_pci *wp)
{
	unregister_netdev(wp->bus.netdev);
}

/* Queues that have failed stand still, with no interrupt, until they are restarted. */
void weir_eth_check(struct weir_pci *wp)
{
	if (weir_pci_read(wp, wp->eth_bar + WEIR_ETH_STATUS) !=
	    (WEIR_STATUS_READY | WEIR_STATUS_FAILED))
		return;

	rtnl_lock();
	if (wp->up) {
		dev_err_ratelimited(&wp->pdev->dev, "restarting the Ethernet queues\n");
		weir_eth_stop_queues(wp);
		weir_eth_start_queues(wp);
	}
	rtnl_unlock();
}

/* Until weir_eth_attach(), the interface stays, but does not touch the function. */
void weir_eth_detach(struct weir_pci *wp)
{
	rtnl_lock();
	weir_eth_stop(wp->bus.netdev);
	netif_device_detach(wp->bus.netdev);
	rtnl_unlock();
}

void weir_eth_attach(struct weir_pci *wp)
{
	rtnl_lock();
	if (netif_running(wp->bus.netdev))
		weir_eth_open(wp->bus.netdev);
	netif_device_attach(wp->bus.netdev);
	rtnl_unlock();
}
