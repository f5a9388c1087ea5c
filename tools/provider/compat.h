/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What differs between releases of rdma-core. private-headers probes for it. */
#ifndef WEIR_PROVIDER_COMPAT_H
#define WEIR_PROVIDER_COMPAT_H

#include <infiniband/driver.h>

#if WEIR_HAVE_FD_ARR
#define ibv_cmd_get_context(context, cmd, cmd_size, ...) \
	ibv_cmd_get_context(context, cmd, cmd_size, NULL, __VA_ARGS__)
#endif

#if WEIR_HAVE_CQ_PROV_ATTR
#define ibv_cmd_create_cq_ex(context, attr, ...) \
	ibv_cmd_create_cq_ex(context, attr, NULL, __VA_ARGS__)
#endif

#if !WEIR_HAVE_DMABUF_DRIVER
#define ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, vmr, ...) \
	ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, vmr)
#endif

/* No program of such a release can ask for these. */
#if !WEIR_HAVE_ATOMIC_WRITE
#define IBV_QP_EX_WITH_ATOMIC_WRITE	0
#define IBV_WC_ATOMIC_WRITE		0
#endif

#if !WEIR_HAVE_FLUSH
#define IBV_QP_EX_WITH_FLUSH		0
#define IBV_WC_FLUSH			0
#endif

#endif /* WEIR_PROVIDER_COMPAT_H */
