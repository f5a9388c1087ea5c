/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the supported kernels. The code is written for the
 * newest, and this supplies its interfaces on the others. Stable updates change
 * interfaces too, so scripts/Makefile.weir probes for each WEIR_HAVE_* feature.
 */
#ifndef _LINUX_WEIR_COMPAT_H
#define _LINUX_WEIR_COMPAT_H

/* The kernel's own declarations must come before the macros that rename them. */
#include <linux/hrtimer.h>
#include <linux/irq.h>
#include <linux/module.h>
#include <linux/net.h>
#include <net/udp_tunnel.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#ifdef WEIR_HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

#ifndef WEIR_HAVE_QUOTED_IMPORT_NS
#undef MODULE_IMPORT_NS
#define MODULE_IMPORT_NS(ns)	MODULE_INFO(import_ns, ns)
#endif

#ifndef WEIR_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Without it, an affinity change waits for a step that only x86's chips take. */
#ifdef WEIR_HAVE_IRQ_MOVE_PCNTXT
#define WEIR_IRQ_MOVE_AT_ONCE	IRQ_MOVE_PCNTXT
#else
#define WEIR_IRQ_MOVE_AT_ONCE	0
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

#ifndef WEIR_HAVE_UMEM_GET_VA
#define ib_umem_get_va		ib_umem_get
#endif

#ifndef WEIR_HAVE_RESIZE_USER_CQ
#define resize_user_cq		resize_cq
#endif

/* These two change the parameters where the driver declares and defines them. */
#ifndef WEIR_HAVE_UNSIGNED_RESIZE_CQ
#define weir_ib_resize_cq(cq, ...) \
	weir_ib_resize_cq(cq, int cqe, struct ib_udata *udata)
#endif

#ifndef WEIR_HAVE_REG_MR_DMAH
#define weir_ib_reg_user_mr(pd, start, length, iova, access, ...) \
	weir_ib_reg_user_mr(pd, start, length, iova, access, struct ib_udata *udata)
#endif

/* Initializers for the members that struct ib_device_ops may lack. */
#ifdef WEIR_HAVE_PRE_DESTROY_CQ
#define WEIR_TWO_STEP_DESTROY_CQ				\
	.pre_destroy_cq		= weir_ib_pre_destroy_cq,	\
	.post_destroy_cq	= weir_ib_post_destroy_cq,
#else
#define WEIR_TWO_STEP_DESTROY_CQ
#endif

#ifdef WEIR_HAVE_REPORT_PORT_EVENT
#define WEIR_OWN_PORT_EVENTS	.report_port_event = weir_ib_report_port_event,
#else
#define WEIR_OWN_PORT_EVENTS
#endif

#endif /* _LINUX_WEIR_COMPAT_H */
