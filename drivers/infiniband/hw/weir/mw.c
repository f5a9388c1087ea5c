// SPDX-License-Identifier: GPL-2.0
/* Memory windows. To the device, each is a kind of region. post.c binds them. */
#include "weir_ib.h"

int weir_ib_alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	void **charge = &to_weir_mw(mw)->charge;
	struct weir_cmd cmd = {};
	int err;

	cmd.mr.type = mw->type == IB_MW_TYPE_1 ? WEIR_MR_WINDOW_1 : WEIR_MR_WINDOW_2;
	err = weir_ib_pd_verb_fault(mw->pd, WEIR_IB_VERB_ALLOC_MW, udata) ?:
	      weir_ib_charge(charge, sizeof(struct weir_ib_mw), udata) ?:
	      weir_ib_key_create(mw->pd, &cmd, &mw->rkey);
	if (err)
		kfree(*charge);
	return err;
}

int weir_ib_dealloc_mw(struct ib_mw *mw)
{
	weir_ib_key_destroy(mw->device, mw->rkey);
	kfree(to_weir_mw(mw)->charge);
	return 0;
}
