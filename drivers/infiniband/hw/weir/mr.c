// SPDX-License-Identifier: GPL-2.0
/* Memory regions. The local and the remote key of each are the same. */
#include "weir_ib.h"

static const struct {
	int flag;
	u32 access;
} weir_ib_rights[] = {
	{ IB_ACCESS_LOCAL_WRITE,	WEIR_ACCESS_LOCAL_WRITE },
	{ IB_ACCESS_REMOTE_WRITE,	WEIR_ACCESS_REMOTE_WRITE },
	{ IB_ACCESS_REMOTE_READ,	WEIR_ACCESS_REMOTE_READ },
	{ IB_ACCESS_REMOTE_ATOMIC,	WEIR_ACCESS_REMOTE_ATOMIC },
	{ IB_ACCESS_MW_BIND,		WEIR_ACCESS_MW_BIND },
	{ IB_ZERO_BASED,		WEIR_ACCESS_ZERO_BASED },
	{ IB_ACCESS_FLUSH_GLOBAL,	WEIR_ACCESS_FLUSH },
	{ IB_ACCESS_FLUSH_PERSISTENT,	WEIR_ACCESS_PERSIST },
};

u32 weir_ib_access_encode(int flags)
{
	u32 access = 0, i;

	for (i = 0; i < ARRAY_SIZE(weir_ib_rights); i++)
		if (flags & weir_ib_rights[i].flag)
			access |= weir_ib_rights[i].access;
	return access;
}

int weir_ib_access_decode(u32 access)
{
	int flags = 0, i;

	for (i = 0; i < ARRAY_SIZE(weir_ib_rights); i++)
		if (access & weir_ib_rights[i].access)
			flags |= weir_ib_rights[i].flag;
	return flags;
}

/* Whether every flag is a right that any memory may have, or a hint that we may ignore. */
bool weir_ib_access_supported(int flags)
{
	return !(flags & ~(weir_ib_access_decode(WEIR_ACCESS_ALL & ~WEIR_ACCESS_PERSIST) |
			   IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL));
}

int weir_ib_key_create(struct ib_pd *pd, struct weir_cmd *cmd, u32 *key)
{
	struct weir_reply reply;
	int err;

	err = weir_ib_quota_take(pd->device, WEIR_IB_KEYS, pd->uobject);
	if (err)
		return err;

	cmd->mr.pd = cpu_to_le32(to_weir_pd(pd)->number);
	err = weir_ib_cmd(to_weir_dev(pd->device), WEIR_CMD_CREATE_MR, cmd, &reply);
	if (err)
		weir_ib_quota_put(pd->device, WEIR_IB_KEYS);
	else
		*key = le32_to_cpu(reply.number);
	return err;
}

/* Returns false, and destroys nothing, for a region with a window bound to it. */
bool weir_ib_key_destroy(struct ib_device *ibdev, u32 key)
{
	if (weir_ib_cmd_number(to_weir_dev(ibdev), WEIR_CMD_DESTROY_MR, key, NULL) == -EBUSY)
		return false;
	weir_ib_quota_put(ibdev, WEIR_IB_KEYS);
	return true;
}

int weir_ib_mr_create(struct weir_ib_mr *mr, struct ib_pd *pd, struct weir_cmd *cmd)
{
	int err = weir_ib_key_create(pd, cmd, &mr->ibmr.lkey);

	mr->ibmr.rkey = mr->ibmr.lkey;
	return err;
}

static void weir_ib_mr_free(struct weir_ib_mr *mr)
{
	weir_ib_page_list_put(mr->list);
	weir_ib_page_list_put(mr->spare);
	ib_umem_release(mr->umem);
	if (mr->release)
		mr->release(mr->backing);
	kfree(mr);
}

/* The new @mr, or after an error that, with @mr freed. */
struct ib_mr *weir_ib_mr_finish(struct weir_ib_mr *mr, int err)
{
	if (!err)
		return &mr->ibmr;
	weir_ib_mr_free(mr);
	return ERR_PTR(err);
}

struct ib_mr *weir_ib_get_dma_mr(struct ib_pd *pd, int access)
{
	struct weir_cmd cmd = {};
	struct weir_ib_mr *mr;

	if (access & ~(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_OPTIONAL))
		return ERR_PTR(weir_ib_refuse(pd->device, -EOPNOTSUPP,
					      "get DMA MR: remote access is not supported"));

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	cmd.mr.type = WEIR_MR_DMA;
	cmd.mr.access = cpu_to_le32(weir_ib_access_encode(access));
	return weir_ib_mr_finish(mr, weir_ib_mr_create(mr, pd, &cmd));
}

int weir_ib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	if (!weir_ib_key_destroy(ibmr->device, ibmr->lkey))
		return weir_ib_refuse_as(udata, ibmr->device, -EBUSY,
					 "deregister MR: key %#x has a window bound",
					 ibmr->lkey);
	weir_ib_mr_free(to_weir_mr(ibmr));
	return 0;
}
