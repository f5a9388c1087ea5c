// SPDX-License-Identifier: GPL-2.0
/*
 * UDP port 4791, served in a namespace for as long as a link or GID is there. If another
 * socket has the port, as Soft-RoCE's does, our hook takes the packets for our GIDs.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <net/netfilter/nf_conntrack.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>
#include <net/xfrm.h>

#include "soft.h"

struct weir_socket {
	struct net *net;
	/* NULL where the port is not ours */
	struct sock *ipv4;
	struct sock *ipv6;
	unsigned int users;
};

/* Protects every weir_socket. */
static DEFINE_MUTEX(weir_sockets_lock);
static DECLARE_WAIT_QUEUE_HEAD(weir_sockets_wait);
static unsigned int weir_pernet_id;

static struct weir_socket *weir_net_socket(struct net *net)
{
	return net_generic(net, weir_pernet_id);
}

static int weir_udp_receive(struct sock *sk, struct sk_buff *skb)
{
	if (!weir_rx_skb(skb))
		weir_rx_stray(skb);
	return 0;
}

#ifdef CONFIG_NETFILTER
/* Connection tracking confirms a new flow in a hook that may come after ours. */
static bool weir_flow_is_new(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && !nf_ct_is_confirmed(ct);
}

static bool weir_skb_is_burst(const struct sk_buff *skb)
{
	return (skb_shinfo(skb)->gso_type & ~(SKB_GSO_DODGY | WEIR_GSO_IN_SOFTWARE)) ==
	       SKB_GSO_UDP_L4;
}

/*
 * RoCE relies on the ICRC alone. Inside a tunnel, a NIC that offers to fill in any checksum may
 * do only the outer one, as QEMU's igb does.
 */
static void weir_skb_ignore_checksum(struct sk_buff *skb)
{
	if (skb->ip_summed == CHECKSUM_PARTIAL)
		return;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	skb->csum_level = 0;
}

/* Whether UDP would give us the packet. In a VRF it would not, as the socket is outside. */
static bool weir_socket_hears(const struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct weir_socket *socket = weir_net_socket(state->net);

	return !netif_is_l3_master(skb->dev) &&
	       (state->pf == NFPROTO_IPV4 ? READ_ONCE(socket->ipv4) : READ_ONCE(socket->ipv6));
}

/*
 * UDP splits a GSO or GRO burst up before it calls a tunnel socket, and a plain
 * socket would pass every CPU's packets through one queue. So take bursts just
 * before UDP, after the firewall. Leave the rest to the socket, if that will hear it.
 */
static unsigned int weir_burst_hook(void *priv, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	bool ipv4 = state->pf == NFPROTO_IPV4, burst;
	unsigned int offset = ipv4 ? WEIR_IPV4_SIZE : WEIR_IPV6_SIZE;

	if (skb_transport_offset(skb) != offset ||
	    (ipv4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr) != IPPROTO_UDP ||
	    !pskb_may_pull(skb, offset + sizeof(struct udphdr)) ||
	    udp_hdr(skb)->dest != htons(WEIR_UDP_PORT))
		return NF_ACCEPT;

	weir_skb_ignore_checksum(skb);
	burst = skb_is_gso(skb) && weir_skb_is_burst(skb);
	if ((!burst || weir_flow_is_new(skb)) && weir_socket_hears(skb, state))
		return NF_ACCEPT;
	if (!xfrm_policy_check(NULL, XFRM_POLICY_IN, skb, ipv4 ? AF_INET : AF_INET6))
		return NF_ACCEPT;

	if (burst || !skb_is_gso(skb))
		return weir_rx_skb(skb) ? NF_STOLEN : NF_ACCEPT;
	if (skb_shinfo(skb)->gso_type & SKB_GSO_FRAGLIST)
		return weir_rx_list(skb) ? NF_STOLEN : NF_ACCEPT;
	return NF_ACCEPT;
}

static const struct nf_hook_ops weir_hooks[] = {
	{
		.hook		= weir_burst_hook,
		.pf		= NFPROTO_IPV4,
		.hooknum	= NF_INET_LOCAL_IN,
		.priority	= NF_IP_PRI_LAST,
	}, {
		.hook		= weir_burst_hook,
		.pf		= NFPROTO_IPV6,
		.hooknum	= NF_INET_LOCAL_IN,
		.priority	= NF_IP_PRI_LAST,
	},
};

static int weir_hooks_add(struct net *net)
{
	return nf_register_net_hooks(net, weir_hooks, ARRAY_SIZE(weir_hooks));
}

static void weir_hooks_remove(struct net *net)
{
	nf_unregister_net_hooks(net, weir_hooks, ARRAY_SIZE(weir_hooks));
}
#else
static int weir_hooks_add(struct net *net)
{
	return 0;
}

static void weir_hooks_remove(struct net *net)
{
}
#endif

/* RoCE peers send IPv6 with no UDP checksum, which the zeroed @port allows. */
static int weir_udp_open(struct net *net, int family, struct sock **sk)
{
	struct udp_tunnel_sock_cfg tunnel = {
		.encap_type = 1,
		.encap_rcv = weir_udp_receive,
	};
	struct udp_port_cfg port = {
		.family = family,
		.local_udp_port = htons(WEIR_UDP_PORT),
		.ipv6_v6only = true,
	};
	struct socket *sock;
	int err;

	err = udp_sock_create(net, &port, &sock);
	if (err == -EADDRINUSE && IS_ENABLED(CONFIG_NETFILTER)) {
		pr_info_ratelimited("UDP port %d of IPv%d is in use, so links take their packets ahead of it, without GRO\n",
				    WEIR_UDP_PORT, family == AF_INET ? 4 : 6);
		return 0;
	}
	if (err)
		return err;

	setup_udp_tunnel_sock(net, sock->sk, &tunnel);
	weir_udp_enable_gro(sock->sk);
	WRITE_ONCE(*sk, sock->sk);
	return 0;
}

static void weir_udp_close(struct sock **place)
{
	struct sock *sk = *place;

	if (!sk)
		return;
	WRITE_ONCE(*place, NULL);
	udp_tunnel_sock_release(sk);
}

static int weir_socket_open(struct weir_socket *socket, struct net *net)
{
	int err;

	err = weir_udp_open(net, AF_INET, &socket->ipv4);
	if (err)
		return err;

	if (IS_ENABLED(CONFIG_IPV6) && ipv6_mod_enabled()) {
		err = weir_udp_open(net, AF_INET6, &socket->ipv6);
		if (err)
			goto err_ipv4;
	}

	err = weir_hooks_add(net);
	if (err)
		goto err_ipv6;

	socket->net = net;
	return 0;

err_ipv6:
	weir_udp_close(&socket->ipv6);
err_ipv4:
	weir_udp_close(&socket->ipv4);
	return err;
}

static void weir_socket_close(struct weir_socket *socket)
{
	lockdep_assert_held(&weir_sockets_lock);

	weir_hooks_remove(socket->net);
	weir_udp_close(&socket->ipv6);
	weir_udp_close(&socket->ipv4);
}

static struct weir_socket *weir_socket_hold(struct net *net)
{
	struct weir_socket *socket = weir_net_socket(net);
	int err;

	guard(mutex)(&weir_sockets_lock);

	if (!socket->users) {
		err = weir_socket_open(socket, net);
		if (err)
			return ERR_PTR(err);
	}
	socket->users++;
	return socket;
}

/* Hold the port in the namespace of @netdev, or log why not. */
struct weir_socket *weir_socket_get(struct net_device *netdev)
{
	struct net *net = weir_netdev_get_net(netdev);
	struct weir_socket *socket;

	if (!net)
		return ERR_PTR(-ENODEV);

	socket = weir_socket_hold(net);
	put_net(net);

	if (IS_ERR(socket))
		pr_err_ratelimited("%s: cannot open UDP port %d: %pe\n",
				   netdev->name, WEIR_UDP_PORT, socket);
	return socket;
}

void weir_socket_put(struct weir_socket *socket)
{
	guard(mutex)(&weir_sockets_lock);

	if (socket->users > 1) {
		socket->users--;
		return;
	}
	weir_socket_close(socket);
	/* After this the namespace may be freed, and @socket with it. */
	smp_store_release(&socket->users, 0);
	wake_up_all(&weir_sockets_wait);
}

/*
 * The interfaces have gone, but links and GIDs follow a moment later. Until then
 * the sockets and the QPs' routes need the namespace.
 */
static void __net_exit weir_net_exit(struct net *net)
{
	/* Pairs with weir_socket_put(). */
	wait_event(weir_sockets_wait, !smp_load_acquire(&weir_net_socket(net)->users));
}

static struct pernet_operations weir_net_ops = {
	.exit	= weir_net_exit,
	.id	= &weir_pernet_id,
	.size	= sizeof(struct weir_socket),
};

int weir_sockets_init(void)
{
	return register_pernet_subsys(&weir_net_ops);
}

void weir_sockets_exit(void)
{
	unregister_pernet_subsys(&weir_net_ops);
}
