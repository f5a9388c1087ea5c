// SPDX-License-Identifier: GPL-2.0
/*
 * From the engine to the IP stack. A burst is one UDP GSO buffer, whose payload
 * is a copy: no queued packet points at a memory region.
 */
#include <linux/if_vlan.h>
#include <linux/sched/mm.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/udp.h>

#include "soft.h"

#define WEIR_HEADROOM		(LL_MAX_HEADER + WEIR_MAX_NET_HEADER)
/* A first packet up to this size goes in the buffer's head. */
#define WEIR_LINEAR_PACKET	256

static bool weir_frag_has_room(struct page_frag *frag, u32 len, gfp_t gfp)
{
	/* A page that was taken under pressure would be used again for ever. */
	if (unlikely(frag->page && (frag->size < len || (page_is_pfmemalloc(frag->page) &&
							 !(gfp & __GFP_MEMALLOC))))) {
		put_page(frag->page);
		frag->page = NULL;
	}
	/* Under pressure the refill is one page, which may be too little. */
	return skb_page_frag_refill(len, frag, gfp) && frag->offset + len <= frag->size;
}

/* Give the socket buffer the packets that have been committed. */
static void weir_tx_buf_settle(struct weir_tx_buf *buf)
{
	struct weir_cpu *cpu = weir_this_cpu();
	struct page_frag *frag = &cpu->frag;
	struct sk_buff *skb = buf->skb;
	u32 len = buf->pending;

	if (buf->place == WEIR_TX_IN_HEAD) {
		__skb_put(skb, len);
	} else if (unlikely(buf->place == WEIR_TX_IN_BOUNCE)) {
		skb_store_bits(skb, 0, cpu->tx_bounce, len);
		pskb_trim_unique(skb, len);
	} else if (len) {
		get_page(frag->page);
		skb_add_rx_frag(skb, skb_shinfo(skb)->nr_frags, frag->page, frag->offset, len, len);
		frag->offset += len;
	}
	buf->place = WEIR_TX_IN_PAGE;
	buf->pending = 0;
	buf->room = 0;
}

/* The reserves may have only single pages, and a packet may be larger than one. */
static struct sk_buff *weir_tx_alloc_scattered(u32 len, gfp_t gfp)
{
	struct sk_buff *skb;
	int err;

	skb = alloc_skb_with_frags(WEIR_HEADROOM, len, 0, &err, gfp);
	if (skb) {
		skb->len = len;
		skb->data_len = len;
	}
	return skb;
}

static bool weir_tx_buf_begin(struct weir_tx_buf *buf, u32 len, gfp_t gfp)
{
	if (len <= WEIR_LINEAR_PACKET) {
		buf->place = WEIR_TX_IN_HEAD;
		buf->skb = alloc_skb(WEIR_HEADROOM + len, gfp);
	} else if (likely(weir_frag_has_room(&weir_this_cpu()->frag, len, gfp))) {
		buf->place = WEIR_TX_IN_PAGE;
		buf->skb = alloc_skb(WEIR_HEADROOM, gfp);
	} else {
		buf->place = WEIR_TX_IN_BOUNCE;
		buf->skb = weir_tx_alloc_scattered(len, gfp);
	}
	if (!buf->skb)
		return false;
	skb_reserve(buf->skb, WEIR_HEADROOM);
	buf->memalloc = gfp & __GFP_MEMALLOC;
	return true;
}

static noinline u8 *weir_tx_buf_extend(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN | (memalloc ? __GFP_MEMALLOC : 0);
	struct weir_cpu *cpu = weir_this_cpu();
	struct page_frag *frag = &cpu->frag;

	if (buf->skb) {
		weir_tx_buf_settle(buf);
		if (skb_shinfo(buf->skb)->nr_frags == MAX_SKB_FRAGS ||
		    !weir_frag_has_room(frag, len, gfp))
			return NULL;
	} else if (!weir_tx_buf_begin(buf, len, gfp)) {
		return NULL;
	}

	if (buf->place == WEIR_TX_IN_PAGE) {
		buf->next = page_address(frag->page) + frag->offset;
		buf->room = frag->size - frag->offset;
	} else if (buf->place == WEIR_TX_IN_HEAD) {
		buf->next = buf->skb->data;
		buf->room = skb_tailroom(buf->skb);
	} else {
		buf->next = cpu->tx_bounce;
		buf->room = len;
	}
	return buf->next;
}

u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	return len <= buf->room ? buf->next : weir_tx_buf_extend(buf, len, memalloc);
}
EXPORT_SYMBOL_IF_KUNIT(weir_tx_buf_reserve);

void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len)
{
	buf->next += len;
	buf->room -= len;
	buf->pending += len;
}

void weir_tx_buf_discard(struct weir_tx_buf *buf)
{
	consume_skb(buf->skb);
	*buf = (struct weir_tx_buf) {};
}
EXPORT_SYMBOL_IF_KUNIT(weir_tx_buf_discard);

static struct sk_buff *weir_tx_buf_take(struct weir_tx_buf *buf,
					const struct weir_burst *burst)
{
	struct sk_buff *skb = buf->skb;

	weir_tx_buf_settle(buf);
	buf->skb = NULL;
	memcpy(skb_push(skb, burst->header_len), burst->header, burst->header_len);
	skb->protocol = htons(weir_net_is_ipv4(burst->header_len) ? ETH_P_IP : ETH_P_IPV6);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, burst->header_len - sizeof(struct udphdr));
	return skb;
}

void weir_route_release(struct weir_route *route)
{
	dst_release(route->dst);
	route->dst = NULL;
	route->neighbour_seen = 0;
}

static struct dst_entry *weir_route_ipv4(struct net *net, struct sk_buff *skb,
					 int oif)
{
	struct flowi4 flow = {};
	struct rtable *rt;

	flowi4_init_output(&flow, oif, 0, ip_hdr(skb)->tos & INET_DSCP_MASK,
			   RT_SCOPE_UNIVERSE, IPPROTO_UDP, 0, ip_hdr(skb)->daddr,
			   ip_hdr(skb)->saddr, udp_hdr(skb)->dest,
			   udp_hdr(skb)->source, GLOBAL_ROOT_UID);
	rt = ip_route_output_key(net, &flow);
	return IS_ERR(rt) ? NULL : &rt->dst;
}

static struct dst_entry *weir_route_ipv6(struct net *net, struct sk_buff *skb,
					 int oif, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = oif,
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_flowinfo(ipv6_hdr(skb)),
		.saddr = ipv6_hdr(skb)->saddr,
		.daddr = ipv6_hdr(skb)->daddr,
		.fl6_sport = udp_hdr(skb)->source,
		.fl6_dport = udp_hdr(skb)->dest,
	};
	struct dst_entry *dst;

	/* A port has a link-local GID even so. */
	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return NULL;
	dst = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return NULL;
	*cookie = rt6_get_cookie(dst_rt6_info(dst));
	return dst;
}

static void weir_route_lookup(struct weir_route *route, struct net *net,
			      struct sk_buff *skb, int oif)
{
	weir_route_release(route);
	if (skb->protocol == htons(ETH_P_IP))
		route->dst = weir_route_ipv4(net, skb, oif);
	else
		route->dst = weir_route_ipv6(net, skb, oif, &route->cookie);
}

/* A packet leaves by the interface of its GID, unless it is for this host. */
static struct dst_entry *weir_route_get(struct weir_route *route,
					struct net_device *netdev,
					struct sk_buff *skb)
{
	bool scoped = skb->protocol == htons(ETH_P_IPV6) &&
		      ipv6_addr_type(&ipv6_hdr(skb)->daddr) & IPV6_ADDR_LINKLOCAL;
	struct net_device *out;

	if (route->dst && dst_check(route->dst, route->cookie))
		return route->dst;

	if (!scoped) {
		weir_route_lookup(route, dev_net(netdev), skb, 0);
		out = route->dst ? READ_ONCE(route->dst->dev) : NULL;
		if (out && (out == netdev || out->flags & IFF_LOOPBACK))
			return route->dst;
	}
	weir_route_lookup(route, dev_net(netdev), skb, netdev->ifindex);
	return route->dst;
}

/*
 * GSO needs a UDP checksum, which RoCE receivers ignore. Single packets have one
 * too: GRO would let one without it overtake the bursts that it holds.
 */
static void weir_tx_offload(struct sk_buff *skb, const struct weir_burst *burst)
{
	u32 len = sizeof(struct udphdr) + burst->len;
	struct udphdr *udp = udp_hdr(skb);

	udp->len = htons(len);
	if (skb->protocol == htons(ETH_P_IP))
		udp->check = ~udp_v4_check(len, ip_hdr(skb)->saddr,
					   ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(len, &ipv6_hdr(skb)->saddr,
					   &ipv6_hdr(skb)->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (burst->len > burst->segment) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4 | WEIR_GSO_IN_SOFTWARE;
		skb_shinfo(skb)->gso_size = burst->segment;
		skb_shinfo(skb)->gso_segs = DIV_ROUND_UP(burst->len, burst->segment);
	}
}

/* The service level that rdma_cm gives a connection whose packets have @priority. */
static u8 weir_service_level(struct net_device *netdev, u32 priority)
{
	if (is_vlan_dev(netdev))
		return FIELD_GET(VLAN_PRIO_MASK, vlan_dev_get_egress_qos_mask(netdev, priority));
	return netdev_get_num_tc(netdev) ? netdev_get_prio_tc_map(netdev, priority) : 0;
}

/* A service level that only follows from the traffic class must not be mapped twice. */
static u32 weir_tx_priority(struct net_device *netdev, const struct weir_av *av)
{
	u32 priority = rt_tos2priority(le32_get_bits(av->flow, WEIR_AV_TCLASS));

	if (!av->priority || av->priority == weir_service_level(netdev, priority))
		return priority;
	return av->priority;
}

/* What waits for a dead host's address would hold up all others for seconds. */
static bool weir_route_has_neighbour(struct weir_route *route, struct sk_buff *skb)
{
	struct neighbour *neigh;
	bool known;

	if (time_in_range(jiffies, route->neighbour_seen, route->neighbour_seen + 1))
		return true;

	neigh = dst_neigh_lookup_skb(route->dst, skb);
	if (!neigh)
		return false;
	known = READ_ONCE(neigh->nud_state) & NUD_VALID;
	neigh_release(neigh);
	if (known)
		route->neighbour_seen = jiffies;
	return known;
}

static enum weir_counter weir_tx_drop(struct sk_buff *skb, enum skb_drop_reason reason,
				      enum weir_counter cause)
{
	kfree_skb_reason(skb, reason);
	return cause;
}

static enum weir_counter weir_tx_outcome(int ret)
{
	if (likely(!net_xmit_eval(ret)))
		return WEIR_CNT_TX_PACKETS;
	if (ret == -EPERM)
		return WEIR_CNT_TX_FILTERED;
	if (ret == -EMSGSIZE)
		return WEIR_CNT_TX_TOO_LONG;
	if (ret > 0 || ret == -ENOBUFS || ret == -ENOMEM)
		return WEIR_CNT_TX_QUEUE_FULL;
	return WEIR_CNT_TX_NO_ROUTE;
}

static enum weir_counter weir_tx_output(struct weir_address *source, struct sk_buff *skb,
					const struct weir_burst *burst, const struct weir_av *av,
					struct weir_route *route)
{
	struct net_device *out;
	struct dst_entry *dst;
	struct net *net;

	if (!source)
		return weir_tx_drop(skb, SKB_DROP_REASON_IP_OUTNOROUTES, WEIR_CNT_TX_NO_ADDRESS);
	dst = weir_route_get(route, source->netdev, skb);
	if (!dst)
		return weir_tx_drop(skb, SKB_DROP_REASON_IP_OUTNOROUTES, WEIR_CNT_TX_NO_ROUTE);
	/*
	 * Losing the carrier has emptied the neighbour table. A packet would start a
	 * look-up that fails, and rdma_cm would tell each connection that its peer is
	 * unreachable, after which ib_iser neither sends nor reconnects.
	 */
	out = READ_ONCE(dst->dev);
	if (!netif_carrier_ok(out))
		return weir_tx_drop(skb, SKB_DROP_REASON_DEV_READY, WEIR_CNT_TX_NO_CARRIER);
	/* Fragments would break the ICRC. */
	if (burst->header_len + burst->segment > dst_mtu(dst))
		return weir_tx_drop(skb, SKB_DROP_REASON_PKT_TOO_BIG, WEIR_CNT_TX_TOO_LONG);

	weir_tx_offload(skb, burst);
	if (skb_is_gso(skb) && unlikely(weir_netdev_is_captured(out)))
		skb_shinfo(skb)->gso_type |= WEIR_GSO_AT_ONCE;
	skb->priority = weir_tx_priority(source->netdev, av);
	if (burst->txq != WEIR_NO_TXQ && weir_route_has_neighbour(route, skb))
		weir_sndq_charge(&source->link->sndqs[burst->txq], skb);
	skb_dst_set(skb, dst_clone(dst));
	net = dev_net(source->netdev);
	if (skb->protocol == htons(ETH_P_IP))
		return weir_tx_outcome(ip_local_out(net, NULL, skb));
	return weir_tx_outcome(ip6_local_out(net, NULL, skb));
}

/* The IP stack finds the next hop itself, and follows it if it changes. */
static enum weir_counter weir_tx_to_stack(struct weir_link *link, struct sk_buff *skb,
					  bool memalloc, const struct weir_burst *burst,
					  const struct weir_av *av, struct weir_route *route)
{
	enum weir_counter counter = WEIR_CNT_TX_PACKETS;
	struct in6_addr dest;
	unsigned int flags;

	memcpy(&dest, av->dgid, sizeof(dest));
	weir_crc_end();
	/*
	 * The stack allocates too: for the route, the neighbour, and each packet of a burst.
	 * The flag counts only in a softirq, which is where every retransmission is sent.
	 */
	flags = memalloc_flags_save(memalloc ? PF_MEMALLOC : 0);
	rcu_read_lock();
	if (unlikely(weir_address_drop_if_wrong_peer(&dest, burst)))
		kfree_skb(skb);
	else
		counter = weir_tx_output(rcu_dereference(link->addresses[burst->gid_index]),
					 skb, burst, av, route);
	rcu_read_unlock();
	memalloc_flags_restore(flags);
	return counter;
}

enum weir_counter weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	return weir_tx_to_stack(weir_plat_link(plat), weir_tx_buf_take(buf, burst), buf->memalloc,
				burst, av, route);
}

/* It does not for a group, for a GID that is no address of the host, or while lo is down. */
static bool weir_stack_loops(struct weir_link *link, struct sk_buff *skb, u32 gid_index,
			     struct weir_route *route)
{
	struct weir_address *source;
	struct net_device *out;

	weir_crc_end();
	guard(rcu)();
	source = rcu_dereference(link->addresses[gid_index]);
	if (!source || !weir_route_get(route, source->netdev, skb))
		return false;
	out = READ_ONCE(route->dst->dev);
	return out->flags & IFF_LOOPBACK && netif_running(out);
}

/* With no short cuts a burst goes through lo, where the firewall and qdiscs act on it. */
enum weir_counter weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	struct sk_buff *skb = weir_tx_buf_take(buf, burst);
	struct weir_link *link = weir_plat_link(plat);
	enum weir_counter counter;

	if (unlikely(!link->same_host) && weir_stack_loops(link, skb, burst->gid_index, route)) {
		counter = weir_tx_to_stack(link, skb, buf->memalloc, burst, av, route);
		return counter == WEIR_CNT_TX_PACKETS ? WEIR_CNT_LOOPBACK_PACKETS : counter;
	}

	if (burst->txq != WEIR_NO_TXQ)
		weir_sndq_charge(&link->sndqs[burst->txq], skb);
	return weir_loop_queue(link, skb, burst) ? WEIR_CNT_LOOPBACK_PACKETS :
						   WEIR_CNT_TX_QUEUE_FULL;
}
