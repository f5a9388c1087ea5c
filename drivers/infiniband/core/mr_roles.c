// SPDX-License-Identifier: GPL-2.0
#include <rdma/mr_roles.h>

#define RDMA_MRR_ALL	(2 * RDMA_MRR_ATOMIC_SOURCE - 1)
#define RDMA_MRA_ALL	(RDMA_MRA_ZERO_BASED | RDMA_MRA_ACCESS_ON_DEMAND)

/* iWARP delivers the data of a READ as the peer's write into the sink. */
static bool rdma_read_needs_remote_write(struct ib_device *device)
{
	u32 port;

	rdma_for_each_port(device, port)
		if (rdma_protocol_iwarp(device, port))
			return true;
	return false;
}

/**
 * rdma_device_access_flags() - the least rights that let a region play its roles
 * @pd: the protection domain of the region
 * @roles: of &enum rdma_mr_roles
 * @attrs: of &enum rdma_mr_attributes
 *
 * The result is for a region with bounds. Never make a DMA MR from it: on iWARP,
 * RDMA_MRR_READ_DEST would open all of memory to the peer. Local buffers have
 * @pd->local_dma_lkey.
 *
 * Context: Any.
 * Return: IB_ACCESS_* flags, or -EINVAL for an unknown role or attribute.
 */
int rdma_device_access_flags(struct ib_pd *pd, u32 roles, u32 attrs)
{
	int access = attrs;

	if (roles & ~RDMA_MRR_ALL || attrs & ~RDMA_MRA_ALL)
		return -EINVAL;

	if (roles & (RDMA_MRR_RECV | RDMA_MRR_READ_DEST | RDMA_MRR_ATOMIC_SOURCE))
		access |= IB_ACCESS_LOCAL_WRITE;
	if (roles & RDMA_MRR_READ_DEST && rdma_read_needs_remote_write(pd->device))
		access |= IB_ACCESS_REMOTE_WRITE;
	if (roles & RDMA_MRR_READ_SOURCE)
		access |= IB_ACCESS_REMOTE_READ;
	if (roles & RDMA_MRR_WRITE_DEST)
		access |= IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE;
	if (roles & RDMA_MRR_ATOMIC_DEST)
		access |= IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC;
	if (roles & RDMA_MRR_MW_BIND)
		access |= IB_ACCESS_MW_BIND;
	return access;
}
EXPORT_SYMBOL_GPL(rdma_device_access_flags);
