/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * For drivers: offering verbs that struct ib_device_ops cannot announce. A driver
 * with an alloc_mw operation may still serve only user space, so none of these
 * verbs is tried on a device that has not been registered here.
 */
#ifndef RDMA_IB_EXT_H
#define RDMA_IB_EXT_H

#include <rdma/ib_verbs.h>

struct ib_bind_mw_wr;

/**
 * struct ib_ext_ops - what a driver offers kernel consumers
 * @bind_mw: As post_send, for a chain that begins with the bind of a type 1
 *	window. Setting it also promises that alloc_mw works with no udata, and
 *	that post_send takes a &struct ib_bind_mw_wr for a type 2 window.
 * @cross_channel: It takes the QP flags and work requests of
 *	<rdma/cross_channel.h>, and makes counter CQs.
 * @copies_reg_mr: Its post_send takes all that it needs from the MR of a REG_MR, so
 *	the MR may be deregistered while the request is queued. The core assumes this
 *	of a device that does real DMA, and of no other.
 */
struct ib_ext_ops {
	int (*bind_mw)(struct ib_qp *qp, const struct ib_bind_mw_wr *wr,
		       const struct ib_send_wr **bad_wr);
	bool cross_channel;
	bool copies_reg_mr;
};

int ib_ext_register_device(struct ib_device *device,
			   const struct ib_ext_ops *ops);
void ib_ext_unregister_device(struct ib_device *device);
void ib_ext_retire_gid(const struct ib_gid_attr *attr);

#endif /* RDMA_IB_EXT_H */
