/* SPDX-License-Identifier: GPL-2.0 */
/*
 * weir_soft: the engine as a function on a bus of its own, with its port on an
 * Ethernet interface.
 *
 * Lock order: weir_newlink_lock, RTNL, ib_core's for a GID table, the driver's for
 * commands, weir_links_lock, weir_sockets_lock or weir_rivals_lock, that of a
 * struct weir_cpu, and then the engine's.
 */
#ifndef WEIR_SOFT_H
#define WEIR_SOFT_H

#include <linux/interrupt.h>
#include <linux/local_lock.h>
#include <linux/weir/bus.h>
#include <linux/weir/compat.h>

#include "engine/engine.h"

/*
 * No NIC may split a burst. The ICRC covers the IPv4 ID, which a NIC is free to repeat,
 * and some make IP fragments. Nor is it enough to look at the interface that we send by,
 * since a bridge may pass the burst on. So a burst also asks for an offload that virtual
 * interfaces all have, and no NIC has. It then stays whole until it reaches a NIC, where
 * Linux splits it, by its IP protocol alone.
 */
#define WEIR_GSO_IN_SOFTWARE	SKB_GSO_SCTP
/* Even lo and veth lack this one, so a capture there sees the packets of a burst. */
#define WEIR_GSO_AT_ONCE	SKB_GSO_FCOE

struct weir_socket;

/* One interrupt line. Its work delivers the interrupt on the line's CPU. */
struct weir_line {
	struct weir_bh work;
	unsigned int irq;
	unsigned int cpu;
};

/* Bursts from a link to itself. One for each CPU, as with the network backlog. */
struct weir_loop {
	struct weir_link *link;
	struct sk_buff_head queue;
	struct weir_bh work;
};

/* A transmit queue of the engine. Its socket is never used, but to own buffers. */
struct weir_sndq {
	struct weir_link *link;
	struct socket *sock;
	struct wait_queue_entry wait;
};

/* A GID entry as the network knows it. Readers use RCU. */
struct weir_address {
	struct hlist_node node;
	struct in6_addr gid;
	struct net_device *netdev;
	netdevice_tracker tracker;
	struct weir_link *link;
	struct weir_socket *socket;
	u16 index;
	struct rcu_head rcu;
};

struct weir_link {
	struct weir_bus bus;
	struct weir_plat plat;
	struct weir_hca *hca;
	u64 guid;
	bool same_host;		/* as in struct weir_tuning */
	struct weir_socket *socket;
	struct weir_loop __percpu *loops;
	struct weir_sndq sndqs[WEIR_NR_TXQS];
	struct weir_line *lines;
	unsigned int nr_lines;
	struct weir_address __rcu *addresses[WEIR_NR_GIDS];
	atomic_t nr_addresses;

	/* Under weir_links_lock, as is @bus.netdev, which is held or NULL. */
	struct list_head node;
	bool netdev_gone;
	bool shadowed;		/* an HCA takes its packets */
	bool shadowing;		/* it takes those of a device in software */
	bool yielded;		/* it has left an address to another link */
	bool rescan_due;
	/* By GID index: the interface of its last address. These are only compared. */
	struct net_device *served[WEIR_NR_GIDS];
};

static inline struct weir_link *weir_plat_link(struct weir_plat *plat)
{
	return container_of(plat, struct weir_link, plat);
}

static inline struct weir_link *weir_bus_link(struct weir_bus *bus)
{
	return container_of(bus, struct weir_link, bus);
}

/* What a CPU needs while it runs the engine, for whichever link. */
struct weir_cpu {
	/*
	 * Protects the rest. On RT, a task that has bottom halves off can be preempted by
	 * another that turns them off too.
	 */
	local_lock_t lock;
	/* Code outside the engine may compare these two, to learn what it has interrupted. */
	struct weir_task *task;	/* that is running */
	bool in_engine;
	bool in_fpu;
	struct page_frag frag;
	/* For a packet that lies across pages */
	u8 rx_bounce[WEIR_MAX_PACKET];
	u8 tx_bounce[WEIR_MAX_PACKET];
};

extern struct weir_cpu __percpu *weir_cpus;

/* Between weir_engine_enter() and weir_engine_leave(). */
static inline struct weir_cpu *weir_this_cpu(void)
{
	struct weir_cpu *cpu = this_cpu_ptr(weir_cpus);

	lockdep_assert_held(&cpu->lock);
	return cpu;
}

/* bus.c */
extern const struct weir_bus_ops weir_soft_ops;

/* link.c */
void weir_link_release(struct weir_bus *bus);
bool weir_link_claim(struct weir_link *link, struct net_device *netdev, u32 index);
void weir_links_recheck(void);

/* netdev.c */
int weir_rivals_init(void);
void weir_rivals_exit(void);
struct net *weir_netdev_get_net(struct net_device *netdev);
bool weir_netdev_is_under(struct net_device *netdev, struct net_device *upper);
struct net_device *weir_netdev_bond(struct net_device *netdev);
struct net_device *weir_netdev_stand_in(struct net_device *netdev);
bool weir_netdev_has_roce(struct net_device *netdev, bool hardware, char name[IB_DEVICE_NAME_MAX]);

/* capture.c */
bool weir_netdev_is_captured(struct net_device *netdev);
void weir_capture(struct weir_link *link, const struct sk_buff *skb,
		  const struct weir_burst *burst);

/* crc.c */
void weir_crc_init(bool vector);
void weir_crc_end(void);

/* platform.c */
int weir_platform_init(void);
void weir_platform_exit(void);
bool weir_engine_may_enter(void);
void weir_queue_bh(unsigned int cpu, struct weir_bh *work);

/* irq.c */
int weir_lines_create(struct weir_link *link, unsigned int count);
void weir_lines_destroy(struct weir_link *link);

/* sndq.c */
int weir_sndqs_create(struct weir_link *link);
void weir_sndqs_destroy(struct weir_link *link);
void weir_sndq_charge(struct weir_sndq *queue, struct sk_buff *skb);

/* socket.c */
int weir_sockets_init(void);
void weir_sockets_exit(void);
struct weir_socket *weir_socket_get(struct net_device *netdev);
void weir_socket_put(struct weir_socket *socket);

/* gid.c */
struct weir_address *weir_address_find(const struct sk_buff *skb);
bool weir_address_drop_if_wrong_peer(const struct in6_addr *dest, const struct weir_burst *burst);
struct weir_link *weir_address_nearest(const struct sk_buff *skb);

/* rx.c */
bool weir_rx_skb(struct sk_buff *skb);
bool weir_rx_list(struct sk_buff *skb);
void weir_rx_stray(struct sk_buff *skb);
int weir_loops_create(struct weir_link *link);
void weir_loops_destroy(struct weir_link *link);
bool weir_loop_queue(struct weir_link *link, struct sk_buff *skb,
		     const struct weir_burst *burst);

#endif /* WEIR_SOFT_H */
