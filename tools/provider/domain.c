// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Domains of each kind, and address handles. */
#include "weir.h"

static struct ibv_pd *weir_alloc_pd(struct ibv_context *ibctx)
{
	struct weir_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp resp;
	struct ibv_alloc_pd cmd;
	int err;

	if (!pd)
		return NULL;
	err = ibv_cmd_alloc_pd(ibctx, &pd->ibpd, &cmd, sizeof(cmd), &resp,
			       sizeof(resp));
	if (!err)
		return &pd->ibpd;
	free(pd);
	return weir_fail(err);
}

static int weir_parent_check(struct ibv_context *ibctx,
			     const struct ibv_parent_domain_init_attr *attr)
{
	if (attr->comp_mask & ~(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
				IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return weir_refuse(ibctx, EINVAL, "unknown comp_mask %#x",
				   attr->comp_mask);
	if (!attr->pd || attr->pd->context != ibctx ||
	    (attr->td && attr->td->context != ibctx))
		return weir_refuse(ibctx, EINVAL, "the PD and TD must be of this context");
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS &&
	    !(attr->alloc && attr->free))
		return weir_refuse(ibctx, EINVAL, "an allocator needs both functions");
	return 0;
}

static struct ibv_pd *weir_alloc_parent(struct ibv_context *ibctx,
					struct ibv_parent_domain_init_attr *attr)
{
	int err = weir_parent_check(ibctx, attr);
	struct weir_pd *pd;

	if (err)
		return weir_fail(err);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	/* An older program's structure ends before the optional fields. */
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;

	ibv_initialize_parent_domain(&pd->ibpd, attr->pd);
	atomic_fetch_add(&to_weir_pd(attr->pd)->users, 1);
	if (attr->td)
		atomic_fetch_add(&to_weir_td(attr->td)->users, 1);
	return &pd->ibpd;
}

static int weir_dealloc_pd(struct ibv_pd *ibpd)
{
	struct weir_pd *pd = to_weir_pd(ibpd);
	int err = 0;

	if (atomic_load(&pd->users))
		return weir_refuse(ibpd->context, EBUSY,
				   "a queue or parent domain still uses the domain");

	if (pd->parent.td)
		atomic_fetch_sub(&to_weir_td(pd->parent.td)->users, 1);
	if (pd->parent.pd)
		atomic_fetch_sub(&to_weir_pd(pd->parent.pd)->users, 1);
	else
		err = ibv_cmd_dealloc_pd(ibpd);
	if (!err)
		free(pd);
	return weir_result(err);
}

static struct ibv_td *weir_alloc_td(struct ibv_context *ibctx,
				    struct ibv_td_init_attr *attr)
{
	struct weir_td *td;

	if (attr->comp_mask)
		return weir_fail(weir_refuse(ibctx, EINVAL, "comp_mask is %#x, and must be 0",
					     attr->comp_mask));
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibtd.context = ibctx;
	return &td->ibtd;
}

static int weir_dealloc_td(struct ibv_td *ibtd)
{
	struct weir_td *td = to_weir_td(ibtd);

	if (atomic_load(&td->users))
		return weir_refuse(ibtd->context, EBUSY,
				   "a parent domain still uses the thread domain");
	free(td);
	return 0;
}

/* The handle is checked when it is first used. */
static struct ibv_pd *weir_import_pd(struct ibv_context *ibctx, u32 handle)
{
	struct weir_pd *pd = calloc(1, sizeof(*pd));

	if (!pd)
		return NULL;
	pd->ibpd.context = ibctx;
	pd->ibpd.handle = handle;
	return &pd->ibpd;
}

static void weir_unimport_pd(struct ibv_pd *ibpd)
{
	free(to_weir_pd(ibpd));
}

static struct ibv_xrcd *weir_open_xrcd(struct ibv_context *ibctx, struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *vxrcd = calloc(1, sizeof(*vxrcd));
	struct ib_uverbs_open_xrcd_resp resp;
	struct ibv_open_xrcd cmd = {};
	int err;

	if (!vxrcd)
		return NULL;
	err = ibv_cmd_open_xrcd(ibctx, vxrcd, sizeof(*vxrcd), attr, &cmd, sizeof(cmd), &resp,
				sizeof(resp));
	if (!err)
		return &vxrcd->xrcd;
	free(vxrcd);
	return weir_fail(err);
}

static int weir_close_xrcd(struct ibv_xrcd *xrcd)
{
	struct verbs_xrcd *vxrcd = container_of(xrcd, struct verbs_xrcd, xrcd);
	int err = ibv_cmd_close_xrcd(vxrcd);

	if (!err)
		free(vxrcd);
	return weir_result(err);
}

static struct ibv_ah *weir_create_ah(struct ibv_pd *ibpd, struct ibv_ah_attr *attr)
{
	struct weir_ah *ah = calloc(1, sizeof(*ah));
	struct {
		struct ib_uverbs_create_ah_resp core;
		struct weir_ib_create_ah_resp weir;
	} resp = {};
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(ibpd, &ah->ibah, attr, &resp.core, sizeof(resp));
	if (err) {
		free(ah);
		return weir_fail(err);
	}

	static_assert(sizeof(ah->av) == sizeof(resp.weir.av));
	memcpy(&ah->av, resp.weir.av, sizeof(ah->av));
	return &ah->ibah;
}

static int weir_destroy_ah(struct ibv_ah *ibah)
{
	int err = ibv_cmd_destroy_ah(ibah);

	if (!err)
		free(to_weir_ah(ibah));
	return weir_result(err);
}

const struct verbs_context_ops weir_domain_ops = {
	.alloc_parent_domain = weir_alloc_parent,
	.alloc_pd = weir_alloc_pd,
	.alloc_td = weir_alloc_td,
	.close_xrcd = weir_close_xrcd,
	.create_ah = weir_create_ah,
	.dealloc_pd = weir_dealloc_pd,
	.dealloc_td = weir_dealloc_td,
	.destroy_ah = weir_destroy_ah,
	.import_pd = weir_import_pd,
	.open_xrcd = weir_open_xrcd,
	.unimport_pd = weir_unimport_pd,
};
