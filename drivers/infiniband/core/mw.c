// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_mw.h>

#include "ext_priv.h"

/**
 * rdma_cap_kernel_mw() - whether kernel consumers can use memory windows
 * @dev: the device
 *
 * IB_DEVICE_MEM_WINDOW does not tell: most drivers have windows for user space
 * alone.
 *
 * Context: Any.
 * Return: true if the driver has registered for them.
 */
bool rdma_cap_kernel_mw(struct ib_device *dev)
{
	return ib_ext_device_ops(dev)->bind_mw;
}
EXPORT_SYMBOL_GPL(rdma_cap_kernel_mw);

/**
 * ib_alloc_mw() - allocate a memory window, which is not bound
 * @pd: its protection domain
 * @type: IB_MW_TYPE_1, which any QP of @pd can reach, or IB_MW_TYPE_2, which
 *	only the QP that binds it can
 *
 * Context: May sleep.
 * Return: the window, or an ERR_PTR(): -EOPNOTSUPP without rdma_cap_kernel_mw(),
 * and -EINVAL for an unknown @type.
 */
struct ib_mw *ib_alloc_mw(struct ib_pd *pd, enum ib_mw_type type)
{
	struct ib_device *device = pd->device;
	struct ib_mw *mw;
	int err;

	if (!rdma_cap_kernel_mw(device))
		return ERR_PTR(-EOPNOTSUPP);
	if (type != IB_MW_TYPE_1 && type != IB_MW_TYPE_2)
		return ERR_PTR(-EINVAL);

	mw = rdma_zalloc_drv_obj(device, ib_mw);
	if (!mw)
		return ERR_PTR(-ENOMEM);

	mw->device = device;
	mw->pd = pd;
	mw->type = type;
	err = device->ops.alloc_mw(mw, NULL);
	if (err) {
		kfree(mw);
		return ERR_PTR(err);
	}

	atomic_inc(&pd->usecnt);
	return mw;
}
EXPORT_SYMBOL_GPL(ib_alloc_mw);

/**
 * ib_dealloc_mw() - free a memory window, bound or not
 * @mw: a window from ib_alloc_mw()
 *
 * On return no access through it is under way, and its region is free of it.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno, with which the window stays.
 */
int ib_dealloc_mw(struct ib_mw *mw)
{
	int err = mw->device->ops.dealloc_mw(mw);

	if (err)
		return err;
	atomic_dec(&mw->pd->usecnt);
	kfree(mw);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_dealloc_mw);

/**
 * ib_bind_mw() - pick a new key for a type 1 window, and post its bind
 * @qp: an RC or UC QP
 * @wr: the request, whose opcode and rkey are filled in here. Any chain behind
 *	it is posted too.
 *
 * Once the bind is posted, the new key is in @wr->rkey and @wr->mw->rkey, and a
 * later SEND on @qp may carry it. If the bind then fails, the window keeps its
 * old key and range. The caller makes one call at a time for each window.
 *
 * Context: Any.
 * Return: 0, -EOPNOTSUPP without rdma_cap_kernel_mw(), -EINVAL if the window is
 * not of type 1, or an error of ib_post_send().
 */
int ib_bind_mw(struct ib_qp *qp, struct ib_bind_mw_wr *wr)
{
	const struct ib_ext_ops *ops = ib_ext_device_ops(qp->device);
	const struct ib_send_wr *bad_wr = NULL;
	struct ib_mw *mw = wr->mw;
	u32 old_key;
	int err;

	if (!ops->bind_mw)
		return -EOPNOTSUPP;
	if (!mw || mw->type != IB_MW_TYPE_1)
		return -EINVAL;

	/* The completion may be handled before the post returns. */
	old_key = mw->rkey;
	mw->rkey = ib_inc_rkey(old_key);
	wr->rkey = mw->rkey;
	wr->wr.opcode = IB_WR_BIND_MW;

	err = ops->bind_mw(qp, wr, &bad_wr);
	if (err && bad_wr == &wr->wr)
		mw->rkey = old_key;
	return err;
}
EXPORT_SYMBOL_GPL(ib_bind_mw);
