/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory windows, of types 1 and 2B, for kernel consumers. */
#ifndef RDMA_IB_MW_H
#define RDMA_IB_MW_H

#include <rdma/ib_verbs.h>

/**
 * struct ib_mw_bind_info - what a window is to show
 * @mr: a valid region with the bind right that is not zero-based, under the key
 *	that it has when the bind is posted. It may be NULL if @length is 0.
 * @addr: the start of the window, as an address in @mr
 * @length: its size. 0 unbinds a type 1 window, and is an error for type 2.
 * @mw_access_flags: IB_ACCESS_REMOTE_* and, for type 2, IB_ZERO_BASED. Remote
 *	write and atomic rights need local write on @mr. IB_ACCESS_LOCAL_WRITE is
 *	ignored here.
 */
struct ib_mw_bind_info {
	struct ib_mr *mr;
	u64 addr;
	u64 length;
	int mw_access_flags;
};

/**
 * struct ib_bind_mw_wr - a work request that binds a window
 * @wr: with the opcode IB_WR_BIND_MW
 * @mw: the window
 * @rkey: its key from now on. For type 2 the caller chooses the low byte, and
 *	the rest is that of @mw->rkey. For type 1, ib_bind_mw() fills it in.
 * @bind_info: what it shows
 *
 * Post it with ib_post_send() for a type 2 window, on an RC or UC QP, and with
 * ib_bind_mw() for type 1. A bind that fails completes with IB_WC_MW_BIND_ERR
 * and leaves the window as it was.
 */
struct ib_bind_mw_wr {
	struct ib_send_wr wr;
	struct ib_mw *mw;
	u32 rkey;
	struct ib_mw_bind_info bind_info;
};

static inline const struct ib_bind_mw_wr *bind_mw_wr(const struct ib_send_wr *wr)
{
	return container_of(wr, struct ib_bind_mw_wr, wr);
}

bool rdma_cap_kernel_mw(struct ib_device *dev);
struct ib_mw *ib_alloc_mw(struct ib_pd *pd, enum ib_mw_type type);
int ib_dealloc_mw(struct ib_mw *mw);
int ib_bind_mw(struct ib_qp *qp, struct ib_bind_mw_wr *wr);

#endif /* RDMA_IB_MW_H */
