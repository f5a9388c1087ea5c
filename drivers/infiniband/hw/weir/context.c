// SPDX-License-Identifier: GPL-2.0
/*
 * User contexts, and the driver's part of uverbs commands. To the device a
 * context is an owner, whose queues can name only each other.
 */
#include <rdma/uverbs_ioctl.h>

#include "weir_ib.h"

static_assert(WEIR_DRIVER_ID == RDMA_DRIVER_WEIR);

/* The owner of what is created with @udata, which is NULL in the kernel. */
u32 weir_ib_owner(struct ib_udata *udata)
{
	struct weir_ib_ucontext *context;

	context = rdma_udata_to_drv_context(udata, struct weir_ib_ucontext, ibucontext);
	return context ? context->owner : WEIR_OWNER_KERNEL;
}

int weir_ib_request(struct ib_device *ibdev, struct ib_udata *udata, void *req,
		    size_t size)
{
	if (udata->inlen < size)
		return weir_ib_refuse(ibdev, -EINVAL,
				      "a provider's request has %zu bytes, not %zu",
				      udata->inlen, size);
	if (!ib_is_udata_cleared(udata, size, udata->inlen - size))
		return weir_ib_refuse(ibdev, -EOPNOTSUPP,
				      "a provider's request is newer than this driver");
	return ib_copy_from_udata(req, udata, size);
}

/* The provider gets as much as it has room for. In the kernel, this does nothing. */
int weir_ib_respond(struct ib_udata *udata, void *resp, size_t size)
{
	if (!udata)
		return 0;
	if (udata->outlen > size && clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return ib_copy_to_udata(udata, resp, min(size, udata->outlen));
}

int weir_ib_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibucontext->device);
	struct weir_ib_alloc_ucontext_resp resp = {
		.features = le32_to_cpu(dev->attr.features),
	};
	u32 last = max(le32_to_cpu(dev->attr.nr_owners), 1U) - 1;
	int owner, err;

	err = weir_ib_respond(udata, &resp, sizeof(resp));
	if (err)
		return err;

	owner = ida_alloc_range(&dev->owners, WEIR_OWNER_KERNEL + 1, last, GFP_KERNEL);
	if (owner == -ENOSPC)
		return weir_ib_refuse(&dev->ibdev, -ENOMEM, "all %u contexts are open", last);
	if (owner < 0)
		return owner;
	to_weir_ucontext(ibucontext)->owner = owner;
	return 0;
}

void weir_ib_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	ida_free(&to_weir_dev(ibucontext->device)->owners,
		 to_weir_ucontext(ibucontext)->owner);
}

/*
 * Having this lets ib_core destroy a process's objects under it. The rings are
 * the process's own memory, so there is nothing to take away.
 */
void weir_ib_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int weir_ib_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	return weir_ib_refuse(ibucontext->device, -EINVAL, "there is no page to map");
}
