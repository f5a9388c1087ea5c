// SPDX-License-Identifier: GPL-2.0
/*
 * How many objects of each kind exist, and who may add one. The last eighth of each kind
 * is a reserve, so that no ordinary process can stop a mount or a reconnection.
 */
#include <linux/capability.h>
#include <rdma/uverbs_ioctl.h>

#include "weir_ib.h"

#define WEIR_IB_RESERVE_SHARE	8

static const char *const weir_ib_kind_names[] = {
	[WEIR_IB_CONTEXTS]	= "contexts",
	[WEIR_IB_PDS]		= "PDs and XRC domains",
	[WEIR_IB_AHS]		= "address handles",
	[WEIR_IB_CQS]		= "CQs",
	[WEIR_IB_SRQS]		= "SRQs",
	[WEIR_IB_QPS]		= "QPs",
	[WEIR_IB_KEYS]		= "MRs and windows",
	[WEIR_IB_ATTACHMENTS]	= "multicast attachments",
	[WEIR_IB_DM_PAGES]	= "pages of device memory",
};

static_assert(ARRAY_SIZE(weir_ib_kind_names) == WEIR_IB_NR_KINDS);

void weir_ib_quotas_init(struct weir_ib_dev *dev)
{
	const struct weir_device_attr *hw = &dev->attr;
	struct weir_ib_quota *quotas = dev->quotas;

	/* The kernel is an owner too. */
	quotas[WEIR_IB_CONTEXTS].limit = max(le32_to_cpu(hw->nr_owners), 1U) - 1;
	quotas[WEIR_IB_PDS].limit = WEIR_IB_MAX_PD;
	quotas[WEIR_IB_AHS].limit = WEIR_IB_MAX_AH;
	quotas[WEIR_IB_CQS].limit = le32_to_cpu(hw->max_cq);
	quotas[WEIR_IB_SRQS].limit = le32_to_cpu(hw->max_srq);
	quotas[WEIR_IB_QPS].limit = le32_to_cpu(hw->max_qp);
	quotas[WEIR_IB_KEYS].limit = le32_to_cpu(hw->max_mr);
	quotas[WEIR_IB_ATTACHMENTS].limit = le32_to_cpu(hw->max_attachments);
	quotas[WEIR_IB_DM_PAGES].limit = WEIR_IB_MAX_DM / PAGE_SIZE;
}

/* Count @n more objects, which with @user are the calling process's. It does not sleep. */
int weir_ib_quota_take_many(struct ib_device *ibdev, enum weir_ib_kind kind, u32 n, bool user)
{
	struct weir_ib_quota *quota = &to_weir_dev(ibdev)->quotas[kind];
	u32 open = quota->limit - quota->limit / WEIR_IB_RESERVE_SHARE;
	int used = atomic_read(&quota->used);

	do {
		if (used + n > quota->limit ||
		    (used + n > open && user && !capable(CAP_SYS_RESOURCE)))
			return weir_ib_refuse_as(user, ibdev, -ENOMEM,
						 "%d of %u %s are in use, and %u are reserved",
						 used, quota->limit, weir_ib_kind_names[kind],
						 quota->limit - open);
	} while (!atomic_try_cmpxchg(&quota->used, &used, used + n));
	return 0;
}

void weir_ib_quota_put_many(struct ib_device *ibdev, enum weir_ib_kind kind, u32 n)
{
	atomic_sub(n, &to_weir_dev(ibdev)->quotas[kind].used);
}

/*
 * ib_core charges no cgroup for a process's object of @size bytes, nor for its handle.
 * So the object holds as much again in *@charge, and the cgroup's limit bounds it. Call
 * this before any command. The caller frees *@charge with kfree().
 */
int weir_ib_charge(void **charge, size_t size, bool user)
{
	if (!user)
		return 0;
	*charge = kmalloc(size + sizeof(struct ib_uobject),
			  GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	return *charge ? 0 : -ENOMEM;
}

/* Both count and charge an object. */
int weir_ib_object_add(struct ib_device *ibdev, enum weir_ib_kind kind, void **charge,
		       size_t size, bool user)
{
	int err = weir_ib_quota_take(ibdev, kind, user);

	if (err)
		return err;
	err = weir_ib_charge(charge, size, user);
	if (err)
		weir_ib_quota_put(ibdev, kind);
	return err;
}

void weir_ib_object_del(struct ib_device *ibdev, enum weir_ib_kind kind, void *charge)
{
	kfree(charge);
	weir_ib_quota_put(ibdev, kind);
}
