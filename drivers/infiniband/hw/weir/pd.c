// SPDX-License-Identifier: GPL-2.0
/* Protection domains. To the device each is only a number, which it compares. */
#include "weir_ib.h"

int weir_ib_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weir_ib_pd *pd = to_weir_pd(ibpd);
	int ret;

	ret = weir_ib_pd_verb_fault(ibpd, WEIR_IB_VERB_ALLOC_PD, udata) ?:
	      weir_ib_object_add(ibpd->device, WEIR_IB_PDS, &pd->charge, sizeof(*pd), udata);
	if (ret)
		return ret;
	ret = ida_alloc(&to_weir_dev(ibpd->device)->pds, GFP_KERNEL);
	if (ret >= 0) {
		pd->number = ret;
		return 0;
	}
	weir_ib_object_del(ibpd->device, WEIR_IB_PDS, pd->charge);
	return ret;
}

int weir_ib_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weir_ib_pd *pd = to_weir_pd(ibpd);

	ida_free(&to_weir_dev(ibpd->device)->pds, pd->number);
	weir_ib_object_del(ibpd->device, WEIR_IB_PDS, pd->charge);
	return 0;
}
