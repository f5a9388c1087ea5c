/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the supported kernels. Stable updates change
 * interfaces too, so scripts/Makefile.weir probes for each WEIR_HAVE_* feature.
 */
#ifndef _LINUX_WEIR_COMPAT_H
#define _LINUX_WEIR_COMPAT_H

#include <linux/irq.h>
#include <rdma/ib_umem.h>
#ifdef WEIR_HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

/* Without it, an affinity change waits for a step that only x86's chips take. */
#ifdef WEIR_HAVE_IRQ_MOVE_PCNTXT
#define WEIR_IRQ_MOVE_AT_ONCE	IRQ_MOVE_PCNTXT
#else
#define WEIR_IRQ_MOVE_AT_ONCE	0
#endif

/* Initializers for struct ib_device_ops. */
#ifdef WEIR_HAVE_PRE_DESTROY_CQ
#define WEIR_TWO_STEP_DESTROY_CQ				\
	.pre_destroy_cq		= weir_ib_pre_destroy_cq,	\
	.post_destroy_cq	= weir_ib_post_destroy_cq,
#else
#define WEIR_TWO_STEP_DESTROY_CQ
#endif

#endif /* _LINUX_WEIR_COMPAT_H */
