/* SPDX-License-Identifier: GPL-2.0 */
/* A part of <linux/weir/compat.h>: ib_core. */
#ifndef _LINUX_WEIR_COMPAT_RDMA_H
#define _LINUX_WEIR_COMPAT_RDMA_H

#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>
#ifdef WEIR_HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

#ifndef WEIR_HAVE_ALLOC_DEVICE_WITH_NET
static inline void *weir_ib_device_place(void *memory, struct net *net)
{
	struct ib_device *ibdev = memory;

	if (ibdev && !rdma_dev_access_netns(ibdev, net))
		write_pnet(&ibdev->coredev.rdma_net, net);
	return memory;
}

/* ib_alloc_device() sees to it that the member comes first. */
#define ib_alloc_device_with_net(type, member, net) \
	weir_ib_device_place(ib_alloc_device(type, member), net)
#endif

#ifndef WEIR_HAVE_DEVICE_GET_NETDEV
static inline struct net_device *ib_device_get_netdev(struct ib_device *ibdev, u32 port)
{
	struct net_device *netdev;

	if (ibdev->ops.get_netdev)
		return ibdev->ops.get_netdev(ibdev, port);

	rcu_read_lock();
	netdev = rcu_dereference(ibdev->port_data[port].netdev);
	dev_hold(netdev);
	rcu_read_unlock();
	return netdev;
}
#endif

/* ib_core refuses the right to flush, but a process needs nothing of it for atomic writes. */
#ifndef WEIR_HAVE_FLUSH
#define IB_ACCESS_FLUSH_GLOBAL	0
#define IB_ACCESS_FLUSH_PERSISTENT 0
#define IB_DEVICE_FLUSH_GLOBAL	0
#define IB_DEVICE_FLUSH_PERSISTENT 0
#define IB_DEVICE_ATOMIC_WRITE	BIT_ULL(40)
#endif

#ifndef WEIR_HAVE_ODP_FLUSH
#define IB_ODP_SUPPORT_FLUSH		0
#define IB_ODP_SUPPORT_ATOMIC_WRITE	0
#endif

#ifndef WEIR_HAVE_DMA_BUF_UNLOCKED
#define dma_buf_vmap_unlocked	dma_buf_vmap
#define dma_buf_vunmap_unlocked	dma_buf_vunmap
#endif

#ifndef WEIR_HAVE_REGISTERED_HANDLER
#define registered_event_handler	event_handler
#endif

#ifndef WEIR_HAVE_UMEM_GET_VA
#define ib_umem_get_va		ib_umem_get
#endif

#ifndef WEIR_HAVE_RESIZE_USER_CQ
#define resize_user_cq		resize_cq
#endif

/* These change the parameters where the driver declares and defines them. */
#ifdef WEIR_HAVE_CREATE_CQ_ATTRS
static inline struct ib_udata *weir_cq_udata(struct uverbs_attr_bundle *attrs)
{
	return attrs ? &attrs->driver_udata : NULL;
}
#else
#define weir_cq_udata(attrs)	(attrs)
#define weir_ib_create_cq(cq, attr, ...) \
	weir_ib_create_cq(cq, attr, struct ib_udata *attrs)
#endif

#ifndef WEIR_HAVE_UNSIGNED_RESIZE_CQ
#define weir_ib_resize_cq(cq, ...) \
	weir_ib_resize_cq(cq, int cqe, struct ib_udata *udata)
#endif

#ifndef WEIR_HAVE_REG_MR_DMAH
#define weir_ib_reg_user_mr(pd, start, length, iova, access, ...) \
	weir_ib_reg_user_mr(pd, start, length, iova, access, struct ib_udata *udata)
#endif

#ifndef WEIR_HAVE_DMABUF_MR_ATTRS
#define weir_ib_reg_dmabuf_mr(pd, offset, length, iova, fd, access, ...) \
	weir_ib_reg_dmabuf_mr(pd, offset, length, iova, fd, access, struct ib_udata *attrs)
#elif !defined(WEIR_HAVE_REG_MR_DMAH)
#define weir_ib_reg_dmabuf_mr(pd, offset, length, iova, fd, access, ...) \
	weir_ib_reg_dmabuf_mr(pd, offset, length, iova, fd, access, \
			      struct uverbs_attr_bundle *attrs)
#endif

#ifdef WEIR_HAVE_DMABUF_MR_ATTRS
#define weir_dmabuf_udata(attrs)	(&(attrs)->driver_udata)
#else
#define weir_dmabuf_udata(attrs)	(attrs)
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

#endif /* _LINUX_WEIR_COMPAT_RDMA_H */
