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

/* Whether every flag is a right that we know, or a hint that we may ignore. */
bool weir_ib_access_supported(int flags)
{
	return !(flags & ~(weir_ib_access_decode(WEIR_ACCESS_ALL) |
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

/* List the pages of @umem in @init. Afterwards the caller frees @chain. */
static int weir_ib_umem_describe(struct weir_ib_dev *dev, struct ib_umem *umem, u64 iova,
				 struct weir_mr_init *init, struct weir_ib_chain *chain)
{
	struct ib_block_iter block;
	unsigned long page_size;
	size_t nr_pages;
	int err;

	page_size = ib_umem_find_best_pgsz(umem, dev->ibdev.attrs.page_size_cap, iova);
	if (!page_size)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "register MR: iova %#llx has another page offset than the memory",
					   iova);
	nr_pages = ib_umem_num_dma_blocks(umem, page_size);
	if (nr_pages > le32_to_cpu(dev->attr.max_mr_pages))
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "register MR: %zu pages is above the limit of %u",
					   nr_pages, le32_to_cpu(dev->attr.max_mr_pages));

	err = weir_ib_chain_alloc(dev, chain, nr_pages);
	if (err)
		return err;
	rdma_umem_for_each_dma_block(umem, &block, page_size)
		weir_ib_chain_add(chain, rdma_block_iter_dma_address(&block));

	init->length = cpu_to_le64(umem->length);
	init->chain = cpu_to_le64(chain->links[0].dma);
	init->nr_pages = cpu_to_le32(chain->nr_pages);
	init->page_shift = ilog2(page_size);
	return 0;
}

/*
 * Give the device @umem as the pages of @mr, which is new unless it has a key. @umem is
 * NULL for a region of length 0.
 */
static int weir_ib_mr_create_for_umem(struct weir_ib_mr *mr, struct ib_umem *umem,
				      struct ib_pd *pd, u64 iova, int access)
{
	struct weir_ib_dev *dev = to_weir_dev(pd->device);
	struct weir_ib_chain chain = {};
	struct weir_cmd cmd = {};
	int err;

	cmd.mr.page_shift = WEIR_PAGE_SHIFT;
	if (umem) {
		/* For a zero-based region, the iova gives only its offset in a page. */
		if (access & IB_ZERO_BASED)
			iova = umem->address;
		err = weir_ib_umem_describe(dev, umem, iova, &cmd.mr, &chain);
		if (err)
			return err;
	}

	cmd.mr.type = WEIR_MR_USER;
	cmd.mr.iova = cpu_to_le64(iova);
	cmd.mr.access = cpu_to_le32(weir_ib_access_encode(access));
	if (mr->ibmr.lkey) {
		cmd.number = cpu_to_le32(mr->ibmr.lkey);
		cmd.mr.pd = cpu_to_le32(to_weir_pd(pd)->number);
		err = weir_ib_cmd(dev, WEIR_CMD_MODIFY_MR, &cmd, NULL);
	} else {
		err = weir_ib_mr_create(mr, pd, &cmd);
	}
	if (!err) {
		mr->ibmr.page_size = BIT(cmd.mr.page_shift);
		mr->access = access;
	}

	weir_ib_chain_free(dev, &chain);
	return err;
}

static int weir_ib_check_user_mr(struct ib_device *ibdev, u64 length, int access)
{
	if (!weir_ib_access_supported(access))
		return weir_ib_refuse_user(ibdev, -EOPNOTSUPP,
					   "register MR: access %#x is not supported", access);
	if (length > ibdev->attrs.max_mr_size)
		return weir_ib_refuse_user(ibdev, -EINVAL,
					   "register MR: %llu bytes is above the limit of %llu",
					   length, ibdev->attrs.max_mr_size);
	return 0;
}

struct ib_mr *weir_ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				  u64 iova, int access, struct ib_dmah *dmah,
				  struct ib_udata *udata)
{
	struct weir_ib_mr *mr;
	struct ib_umem *umem;
	int err;

	err = weir_ib_check_user_mr(pd->device, length, access) ?:
	      weir_ib_pd_verb_fault(pd, WEIR_IB_VERB_REG_MR, udata);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc(sizeof(*mr), GFP_KERNEL_ACCOUNT);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	umem = length ? weir_ib_umem_get(pd->device, start, length, access) : NULL;
	if (IS_ERR(umem))
		return weir_ib_mr_finish(mr, PTR_ERR(umem));
	mr->umem = umem;
	return weir_ib_mr_finish(mr, weir_ib_mr_create_for_umem(mr, umem, pd, iova, access));
}

/* The MR keeps its key, and after a failure all else too. */
struct ib_mr *weir_ib_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start,
				    u64 length, u64 iova, int access,
				    struct ib_pd *pd, struct ib_udata *udata)
{
	struct weir_ib_mr *mr = to_weir_mr(ibmr);
	struct ib_umem *umem = mr->umem;
	int err;

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->access;
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = umem ? umem->address : 0;
		length = umem ? umem->length : 0;
		iova = ibmr->iova;
	}
	err = weir_ib_check_user_mr(ibmr->device, length, access) ?:
	      weir_ib_pd_verb_fault(ibmr->pd, WEIR_IB_VERB_REREG_MR, udata);
	if (err)
		return ERR_PTR(err);

	/* Pages that were pinned for reading may be shared, or not writable at all. */
	if (!length) {
		umem = NULL;
	} else if (flags & IB_MR_REREG_TRANS || (ib_access_writable(access) && !umem->writable)) {
		umem = weir_ib_umem_get(ibmr->device, start, length, access);
		if (IS_ERR(umem))
			return ERR_CAST(umem);
	}

	err = weir_ib_mr_create_for_umem(mr, umem, pd, iova, access);
	if (!err)
		swap(mr->umem, umem);
	if (umem != mr->umem)
		ib_umem_release(umem);
	if (err == -EBUSY)
		return ERR_PTR(weir_ib_refuse_user(ibmr->device, err,
						   "reregister MR: key %#x has a window bound",
						   ibmr->lkey));
	return ERR_PTR(err);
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
