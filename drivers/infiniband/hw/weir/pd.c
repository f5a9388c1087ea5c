// SPDX-License-Identifier: GPL-2.0
/* Protection domains. To the device each is only a number, which it compares. */
#include "weir_ib.h"

int weir_ib_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weir_ib_pd *pd = to_weir_pd(ibpd);
	int ret;

	ret = weir_ib_quota_take(ibpd->device, WEIR_IB_PDS, udata);
	if (ret)
		return ret;
	ret = weir_ib_charge(&pd->charge, sizeof(*pd), udata) ?:
	      ida_alloc(&to_weir_dev(ibpd->device)->pds, GFP_KERNEL);
	if (ret >= 0) {
		pd->number = ret;
		return 0;
	}
	kfree(pd->charge);
	weir_ib_quota_put(ibpd->device, WEIR_IB_PDS);
	return ret;
}

int weir_ib_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct weir_ib_pd *pd = to_weir_pd(ibpd);

	ida_free(&to_weir_dev(ibpd->device)->pds, pd->number);
	kfree(pd->charge);
	weir_ib_quota_put(ibpd->device, WEIR_IB_PDS);
	return 0;
}
