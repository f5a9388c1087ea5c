// SPDX-License-Identifier: GPL-2.0
/* Protection and XRC domains. To the device each is only a number, which it compares. */
#include "weir_ib.h"

static int weir_ib_domain_add(struct ib_device *ibdev, u32 *number, void **charge, size_t size,
			      struct ib_udata *udata)
{
	int ret = weir_ib_object_add(ibdev, WEIR_IB_PDS, charge, size, udata);

	if (ret)
		return ret;
	ret = ida_alloc(&to_weir_dev(ibdev)->pds, GFP_KERNEL);
	if (ret >= 0) {
		*number = ret;
		return 0;
	}
	weir_ib_object_del(ibdev, WEIR_IB_PDS, *charge);
	return ret;
}

static void weir_ib_domain_del(struct ib_device *ibdev, u32 number, void *charge)
{
	ida_free(&to_weir_dev(ibdev)->pds, number);
	weir_ib_object_del(ibdev, WEIR_IB_PDS, charge);
}

int weir_ib_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weir_ib_pd *pd = to_weir_pd(ibpd);

	return weir_ib_pd_verb_fault(ibpd, WEIR_IB_VERB_ALLOC_PD, udata) ?:
	       weir_ib_domain_add(ibpd->device, &pd->number, &pd->charge, sizeof(*pd), udata);
}

int weir_ib_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	weir_ib_domain_del(ibpd->device, to_weir_pd(ibpd)->number, to_weir_pd(ibpd)->charge);
	return 0;
}

int weir_ib_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct weir_ib_xrcd *xrcd = to_weir_xrcd(ibxrcd);

	return weir_ib_domain_add(ibxrcd->device, &xrcd->number, &xrcd->charge, sizeof(*xrcd),
				  udata);
}

int weir_ib_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct weir_ib_xrcd *xrcd = to_weir_xrcd(ibxrcd);

	weir_ib_domain_del(ibxrcd->device, xrcd->number, xrcd->charge);
	return 0;
}
