/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Access flags from what a memory region is for, on any transport. */
#ifndef RDMA_MR_ROLES_H
#define RDMA_MR_ROLES_H

#include <rdma/ib_verbs.h>

/**
 * enum rdma_mr_roles - what a memory region is used for
 * @RDMA_MRR_RECV: its lkey is in a receive
 * @RDMA_MRR_SEND: its lkey is in a SEND
 * @RDMA_MRR_READ_SOURCE: the peer has its rkey in a READ
 * @RDMA_MRR_READ_DEST: its lkey is in a READ
 * @RDMA_MRR_WRITE_SOURCE: its lkey is in a WRITE
 * @RDMA_MRR_WRITE_DEST: the peer has its rkey in a WRITE
 * @RDMA_MRR_ATOMIC_DEST: the peer has its rkey in an atomic operation
 * @RDMA_MRR_ATOMIC: another name for @RDMA_MRR_ATOMIC_DEST
 * @RDMA_MRR_MW_BIND: memory windows are bound to it. One that lets the peer
 *	write also needs a role that writes locally, such as @RDMA_MRR_RECV.
 * @RDMA_MRR_ATOMIC_SOURCE: its lkey is in an atomic operation, and it receives
 *	the old value
 *
 * A role covers every variant of its opcode: with immediate data, with
 * invalidation, and masked.
 */
enum rdma_mr_roles {
	RDMA_MRR_RECV		= BIT(0),
	RDMA_MRR_SEND		= BIT(1),
	RDMA_MRR_READ_SOURCE	= BIT(2),
	RDMA_MRR_READ_DEST	= BIT(3),
	RDMA_MRR_WRITE_SOURCE	= BIT(4),
	RDMA_MRR_WRITE_DEST	= BIT(5),
	RDMA_MRR_ATOMIC_DEST	= BIT(6),
	RDMA_MRR_ATOMIC		= RDMA_MRR_ATOMIC_DEST,
	RDMA_MRR_MW_BIND	= BIT(7),
	RDMA_MRR_ATOMIC_SOURCE	= BIT(8),
};

/**
 * enum rdma_mr_attributes - properties of a memory region that are not rights
 * @RDMA_MRA_ZERO_BASED: it is addressed by offset from its start
 * @RDMA_MRA_ACCESS_ON_DEMAND: its pages are not pinned
 *
 * Each has the value of its access flag, so either name may be used.
 */
enum rdma_mr_attributes {
	RDMA_MRA_ZERO_BASED		= IB_ZERO_BASED,
	RDMA_MRA_ACCESS_ON_DEMAND	= IB_ACCESS_ON_DEMAND,
};

int rdma_device_access_flags(struct ib_pd *pd, u32 roles, u32 attrs);

#endif /* RDMA_MR_ROLES_H */
