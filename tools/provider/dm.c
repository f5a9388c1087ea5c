// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, which the driver lets the process map. */
#include <sys/mman.h>

#include "weir.h"

/* As on hardware, so that a program that works here works there. */
#define WEIR_DM_ALIGN	4

struct weir_dm {
	struct verbs_dm vdm;
	u8 *bytes;
	size_t length;
};

#define to_weir_dm(d)	container_of(d, struct weir_dm, vdm.dm)

static int weir_dm_check(struct weir_dm *dm, u64 offset, size_t length)
{
	if (offset > dm->length || length > dm->length - offset)
		return weir_refuse(dm->vdm.dm.context, EFAULT,
				   "%zu bytes at %llu reach beyond the %zu of the memory", length,
				   offset, dm->length);
	if ((offset | length) % WEIR_DM_ALIGN)
		return weir_refuse(dm->vdm.dm.context, EINVAL,
				   "%zu bytes at %llu; both must be multiples of %d",
				   length, offset, WEIR_DM_ALIGN);
	return 0;
}

static int weir_memcpy_to_dm(struct ibv_dm *ibdm, uint64_t offset, const void *from, size_t length)
{
	int err = weir_dm_check(to_weir_dm(ibdm), offset, length);

	if (!err)
		memcpy(to_weir_dm(ibdm)->bytes + offset, from, length);
	return err;
}

static int weir_memcpy_from_dm(void *to, struct ibv_dm *ibdm, uint64_t offset, size_t length)
{
	int err = weir_dm_check(to_weir_dm(ibdm), offset, length);

	if (!err)
		memcpy(to, to_weir_dm(ibdm)->bytes + offset, length);
	return err;
}

/* Make the rest of @dm from its handle. */
static int weir_dm_map(struct ibv_context *ibctx, struct weir_dm *dm)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_DM, WEIR_IB_METHOD_DM_QUERY, 2);
	struct weir_ib_query_dm_resp resp;
	int err;

	fill_attr_in_obj(cmd, WEIR_IB_ATTR_DM_HANDLE, dm->vdm.handle);
	fill_attr_out_ptr(cmd, WEIR_IB_ATTR_DM_RESP, &resp);
	err = execute_ioctl(ibctx, cmd);
	if (err)
		return err;

	dm->length = resp.length;
	dm->bytes = mmap(NULL, dm->length, PROT_READ | PROT_WRITE, MAP_SHARED, ibctx->cmd_fd,
			 resp.offset);
	if (dm->bytes == MAP_FAILED)
		return weir_refuse(ibctx, errno, "cannot map the device memory: %m");
	dm->vdm.dm.context = ibctx;
	dm->vdm.dm.memcpy_to_dm = weir_memcpy_to_dm;
	dm->vdm.dm.memcpy_from_dm = weir_memcpy_from_dm;
	return 0;
}

static struct ibv_dm *weir_dm_finish(struct weir_dm *dm, int err)
{
	if (!err)
		return &dm->vdm.dm;
	free(dm);
	return weir_fail(err);
}

static struct ibv_dm *weir_alloc_dm(struct ibv_context *ibctx, struct ibv_alloc_dm_attr *attr)
{
	struct weir_dm *dm;
	int err;

	if (attr->comp_mask)
		return weir_fail(weir_refuse(ibctx, EINVAL, "comp_mask is %#x, and must be 0",
					     attr->comp_mask));
	dm = calloc(1, sizeof(*dm));
	if (!dm)
		return NULL;
	err = ibv_cmd_alloc_dm(ibctx, attr, &dm->vdm, NULL);
	if (err)
		return weir_dm_finish(dm, err);

	err = weir_dm_map(ibctx, dm);
	if (err)
		ibv_cmd_free_dm(&dm->vdm);
	return weir_dm_finish(dm, err);
}

static struct ibv_dm *weir_import_dm(struct ibv_context *ibctx, u32 handle)
{
	struct weir_dm *dm = calloc(1, sizeof(*dm));

	if (!dm)
		return NULL;
	dm->vdm.handle = handle;
	return weir_dm_finish(dm, weir_dm_map(ibctx, dm));
}

static void weir_unimport_dm(struct ibv_dm *ibdm)
{
	struct weir_dm *dm = to_weir_dm(ibdm);

	munmap(dm->bytes, dm->length);
	free(dm);
}

static int weir_free_dm(struct ibv_dm *ibdm)
{
	int err = ibv_cmd_free_dm(&to_weir_dm(ibdm)->vdm);

	if (!err)
		weir_unimport_dm(ibdm);
	return weir_result(err);
}

static struct ibv_mr *weir_reg_dm_mr(struct ibv_pd *ibpd, struct ibv_dm *ibdm, uint64_t offset,
				     size_t length, unsigned int access)
{
	struct verbs_mr *vmr;

	if (ibdm->context != ibpd->context)
		return weir_fail(weir_refuse(ibpd->context, EINVAL,
					     "the device memory must be of this context"));
	vmr = calloc(1, sizeof(*vmr));
	if (!vmr)
		return NULL;
	return weir_mr_finish(vmr, ibv_cmd_reg_dm_mr(ibpd, &to_weir_dm(ibdm)->vdm, offset, length,
						     access, vmr, NULL));
}

const struct verbs_context_ops weir_dm_ops = {
	.alloc_dm = weir_alloc_dm,
	.free_dm = weir_free_dm,
	.import_dm = weir_import_dm,
	.reg_dm_mr = weir_reg_dm_mr,
	.unimport_dm = weir_unimport_dm,
};
