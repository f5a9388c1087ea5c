/* SPDX-License-Identifier: GPL-2.0 */
/* A part of <linux/weir/compat.h>: the network stack, and what a NIC's driver uses. */
#ifndef _LINUX_WEIR_COMPAT_NET_H
#define _LINUX_WEIR_COMPAT_NET_H

#include <linux/ethtool.h>
#include <linux/net.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/version.h>
#include <net/ip6_fib.h>
#include <net/udp_tunnel.h>

#ifdef WEIR_HAVE_TXQ_MAYBE_STOP
#include <net/netdev_queues.h>
#else
/* Stop the queue if @room is under @stop, unless it then reaches @start. False if it stopped. */
#define netif_txq_maybe_stop(txq, room, stop, start) ({		\
	struct netdev_queue *__txq = (txq);			\
	unsigned int __need = (stop);				\
	bool __runs, __stopped = false;				\
								\
	while (!(__runs = (room) >= __need) && !__stopped) {	\
		netif_tx_stop_queue(__txq);			\
		/* See the room that a waker has made. */	\
		smp_mb__after_atomic();				\
		__stopped = true;				\
		__need = (start);				\
	}							\
	if (__runs && __stopped)				\
		netif_tx_start_queue(__txq);			\
	__runs;							\
})
#endif

#ifndef WEIR_HAVE_ETHTOOL_PUTS
#define ethtool_puts(data, text)	ethtool_sprintf(data, "%.*s", ETH_GSTRING_LEN, text)
#endif

#ifndef WEIR_HAVE_PCIM_IOMAP_REGION
static inline void __iomem *pcim_iomap_region(struct pci_dev *pdev, int bar, const char *name)
{
	int err = pcim_iomap_regions(pdev, BIT(bar), name);

	return err ? IOMEM_ERR_PTR(err) : pcim_iomap_table(pdev)[bar];
}
#endif

#ifndef dst_rt6_info
#define dst_rt6_info(entry)	container_of(entry, struct rt6_info, dst)
#endif

/*
 * UDP's GRO once merged packets whatever their IPv4 IDs, which the ICRC covers. The probe is for
 * a change that came with the fix. Linux 6.1's updates took the fix alone.
 */
#if defined(WEIR_HAVE_GRO_NETWORK_OFFSETS) || \
	(LINUX_VERSION_MAJOR == 6 && LINUX_VERSION_PATCHLEVEL == 1 && LINUX_VERSION_SUBLEVEL >= 176)
#define weir_udp_enable_gro(sk)	udp_set_bit(GRO_ENABLED, sk)
#else
#define weir_udp_enable_gro(...)	do { } while (0)
#endif

#ifndef WEIR_HAVE_SOCKADDR_UNSIZED
#define sockaddr_unsized	sockaddr
#endif

#ifndef WEIR_HAVE_TUNNEL_SETUP_SK
#define setup_udp_tunnel_sock(net, sk, cfg) \
	setup_udp_tunnel_sock(net, (sk)->sk_socket, cfg)
#endif

#ifndef WEIR_HAVE_TUNNEL_RELEASE_SK
#define udp_tunnel_sock_release(sk)	udp_tunnel_sock_release((sk)->sk_socket)
#endif

#endif /* _LINUX_WEIR_COMPAT_NET_H */
