// SPDX-License-Identifier: GPL-2.0
/* Protection domains. To the device each is only a number, which it compares. */
#include "weir_ib.h"

int weir_ib_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	int number = ida_alloc_max(&to_weir_dev(pd->device)->pds,
				   WEIR_IB_MAX_PD - 1, GFP_KERNEL);

	if (number == -ENOSPC)
		return weir_ib_refuse(pd->device, -ENOMEM, "no room for another PD");
	if (number < 0)
		return number;
	to_weir_pd(pd)->number = number;
	return 0;
}

int weir_ib_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	ida_free(&to_weir_dev(pd->device)->pds, to_weir_pd(pd)->number);
	return 0;
}
