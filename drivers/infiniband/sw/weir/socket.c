// SPDX-License-Identifier: GPL-2.0
/* UDP port 4791, held in a namespace for as long as a link or GID is there. */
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
	struct sock *ipv4;
	struct sock *ipv6;
	unsigned int users;
};

/* Protects every weir_socket, and each namespace's pointer to its own. */
static DEFINE_MUTEX(weir_sockets_lock);
static DECLARE_WAIT_QUEUE_HEAD(weir_sockets_wait);
static unsigned int weir_pernet_id;

static struct weir_socket **weir_net_socket(struct net *net)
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

/*
 * UDP splits a GSO or GRO burst up before it calls a tunnel socket, and a plain
 * socket would pass every CPU's packets through one queue. So take bursts just
 * before UDP, after the firewall. What this passes over still comes, in pieces.
 * In a VRF it would not, as the socket is outside, so there take every packet.
 */
static unsigned int weir_burst_hook(void *priv, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	bool ipv4 = state->pf == NFPROTO_IPV4, in_vrf = netif_is_l3_master(skb->dev);
	unsigned int offset = ipv4 ? WEIR_IPV4_SIZE : WEIR_IPV6_SIZE;

	if (skb_transport_offset(skb) != offset ||
	    (ipv4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr) != IPPROTO_UDP ||
	    !pskb_may_pull(skb, offset + sizeof(struct udphdr)) ||
	    udp_hdr(skb)->dest != htons(WEIR_UDP_PORT))
		return NF_ACCEPT;

	weir_skb_ignore_checksum(skb);
	if (skb_is_gso(skb) ? !weir_skb_is_burst(skb) : !in_vrf)
		return NF_ACCEPT;
	if ((weir_flow_is_new(skb) && !in_vrf) ||
	    !xfrm_policy_check(NULL, XFRM_POLICY_IN, skb,
			       ipv4 ? AF_INET : AF_INET6))
		return NF_ACCEPT;

	return weir_rx_skb(skb) ? NF_STOLEN : NF_ACCEPT;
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
	if (err)
		return err;

	setup_udp_tunnel_sock(net, sock->sk, &tunnel);
	weir_udp_enable_gro(sock->sk);
	/* So NICs use the reserves for what arrives. No packet ever waits in this socket. */
	sk_set_memalloc(sock->sk);
	*sk = sock->sk;
	return 0;
}

static void weir_udp_close(struct sock *sk)
{
	if (!sk)
		return;
	sk_clear_memalloc(sk);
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
	*weir_net_socket(net) = socket;
	return 0;

err_ipv6:
	weir_udp_close(socket->ipv6);
err_ipv4:
	weir_udp_close(socket->ipv4);
	return err;
}

static void weir_socket_close(struct weir_socket *socket)
{
	lockdep_assert_held(&weir_sockets_lock);

	weir_hooks_remove(socket->net);
	weir_udp_close(socket->ipv6);
	weir_udp_close(socket->ipv4);
	WRITE_ONCE(*weir_net_socket(socket->net), NULL);
	wake_up_all(&weir_sockets_wait);
}

static struct weir_socket *weir_socket_hold(struct net *net)
{
	struct weir_socket *socket;
	int err;

	guard(mutex)(&weir_sockets_lock);

	socket = *weir_net_socket(net);
	if (!socket) {
		socket = kzalloc(sizeof(*socket), GFP_KERNEL);
		if (!socket)
			return ERR_PTR(-ENOMEM);
		err = weir_socket_open(socket, net);
		if (err) {
			kfree(socket);
			return ERR_PTR(err);
		}
	}
	socket->users++;
	return socket;
}

/* Hold the port in the namespace of @netdev, or log why not. */
struct weir_socket *weir_socket_get(struct net_device *netdev)
{
	struct weir_socket *socket;
	struct net *net;

	rcu_read_lock();
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	if (!net)
		return ERR_PTR(-ENODEV);

	socket = weir_socket_hold(net);
	put_net(net);

	if (PTR_ERR(socket) == -EADDRINUSE)
		pr_err_ratelimited("%s: UDP port %d is in use; if rdma_rxe is loaded, unload it\n",
				   netdev->name, WEIR_UDP_PORT);
	else if (IS_ERR(socket))
		pr_err_ratelimited("%s: cannot open UDP port %d: %pe\n",
				   netdev->name, WEIR_UDP_PORT, socket);
	return socket;
}

void weir_socket_put(struct weir_socket *socket)
{
	guard(mutex)(&weir_sockets_lock);

	if (--socket->users)
		return;
	weir_socket_close(socket);
	kfree(socket);
}

/*
 * The interfaces have gone, but links and GIDs follow a moment later. Until then
 * the sockets and the QPs' routes need the namespace.
 */
static void __net_exit weir_net_exit(struct net *net)
{
	wait_event(weir_sockets_wait, !READ_ONCE(*weir_net_socket(net)));
}

static struct pernet_operations weir_net_ops = {
	.exit	= weir_net_exit,
	.id	= &weir_pernet_id,
	.size	= sizeof(struct weir_socket *),
};

int weir_sockets_init(void)
{
	return register_pernet_subsys(&weir_net_ops);
}

void weir_sockets_exit(void)
{
	unregister_pernet_subsys(&weir_net_ops);
}
