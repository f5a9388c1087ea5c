// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. */
#include "weir.h"

/* The new region, or after an error NULL, with @vmr freed. */
struct ibv_mr *weir_mr_finish(struct verbs_mr *vmr, int err)
{
	if (!err)
		return &vmr->ibv_mr;
	free(vmr);
	return weir_fail(err);
}

static struct ibv_mr *weir_reg_mr(struct ibv_pd *ibpd, void *addr, size_t length,
				  uint64_t iova, int access)
{
	struct verbs_mr *vmr = calloc(1, sizeof(*vmr));
	struct ib_uverbs_reg_mr_resp resp;
	struct ibv_reg_mr cmd;
	int err;

	if (!vmr)
		return NULL;
	err = ibv_cmd_reg_mr(ibpd, addr, length, iova, access, vmr, &cmd,
			     sizeof(cmd), &resp, sizeof(resp));
	if (err && !(access & IBV_ACCESS_ON_DEMAND))
		weir_pin_refused(ibpd->context, err);
	return weir_mr_finish(vmr, err);
}

static struct ibv_mr *weir_reg_dmabuf_mr(struct ibv_pd *ibpd, uint64_t offset, size_t length,
					 uint64_t iova, int fd, int access)
{
	struct verbs_mr *vmr = calloc(1, sizeof(*vmr));

	if (!vmr)
		return NULL;
	return weir_mr_finish(vmr, ibv_cmd_reg_dmabuf_mr(ibpd, offset, length, iova, fd, access,
							 vmr, NULL));
}

static struct ibv_mr *weir_import_mr(struct ibv_pd *ibpd, u32 handle)
{
	struct verbs_mr *vmr = calloc(1, sizeof(*vmr));

	return vmr ? weir_mr_finish(vmr, ibv_cmd_query_mr(ibpd, vmr, handle)) : NULL;
}

static void weir_unimport_mr(struct ibv_mr *mr)
{
	free(verbs_get_mr(mr));
}

static int weir_advise_mr(struct ibv_pd *ibpd, enum ibv_advise_mr_advice advice, u32 flags,
			  struct ibv_sge *list, u32 count)
{
	return weir_result(ibv_cmd_advise_mr(ibpd, advice, flags, list, count));
}

static int weir_rereg_mr(struct verbs_mr *vmr, int flags, struct ibv_pd *ibpd,
			 void *addr, size_t length, int access)
{
	struct ibv_context *ibctx = vmr->ibv_mr.context;
	struct ib_uverbs_rereg_mr_resp resp;
	struct ibv_rereg_mr cmd;

	/* libibverbs returns a code of its own, so the cause is in errno alone. */
	if (flags & IBV_REREG_MR_CHANGE_PD && (!ibpd || ibpd->context != ibctx))
		return weir_refuse(ibctx, EINVAL, "the PD must be of this context");
	return weir_result(ibv_cmd_rereg_mr(vmr, flags, addr, length, (uintptr_t)addr, access,
					    ibpd, &cmd, sizeof(cmd), &resp, sizeof(resp)));
}

static int weir_dereg_mr(struct verbs_mr *vmr)
{
	int err = ibv_cmd_dereg_mr(vmr);

	if (!err)
		free(vmr);
	return weir_result(err);
}

static struct ibv_mw *weir_alloc_mw(struct ibv_pd *ibpd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp resp;
	struct ibv_alloc_mw cmd;
	int err;

	if (!mw)
		return NULL;
	err = ibv_cmd_alloc_mw(ibpd, type, mw, &cmd, sizeof(cmd), &resp,
			       sizeof(resp));
	if (!err)
		return mw;
	free(mw);
	return weir_fail(err);
}

static int weir_dealloc_mw(struct ibv_mw *mw)
{
	int err = ibv_cmd_dealloc_mw(mw);

	if (!err)
		free(mw);
	return weir_result(err);
}

const struct verbs_context_ops weir_memory_ops = {
	.advise_mr = weir_advise_mr,
	.alloc_mw = weir_alloc_mw,
	.dealloc_mw = weir_dealloc_mw,
	.dereg_mr = weir_dereg_mr,
	.import_mr = weir_import_mr,
	.reg_dmabuf_mr = weir_reg_dmabuf_mr,
	.reg_mr = weir_reg_mr,
	.rereg_mr = weir_rereg_mr,
	.unimport_mr = weir_unimport_mr,
};
