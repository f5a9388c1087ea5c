// SPDX-License-Identifier: GPL-2.0
/*
 * User contexts, and the driver's part of uverbs commands. To the device a
 * context is an owner, whose queues can name only each other.
 */
#include <rdma/ib_umem.h>
#include <rdma/uverbs_ioctl.h>

#include "weir_ib.h"

/* The owner of what is created with @udata, which is NULL in the kernel. */
u32 weir_ib_owner(struct ib_udata *udata)
{
	struct weir_ib_ucontext *context = weir_ib_udata_context(udata);

	return context ? context->owner : WEIR_OWNER_KERNEL;
}

int weir_ib_request(struct ib_device *ibdev, struct ib_udata *udata, void *req,
		    size_t size)
{
	if (udata->inlen < size)
		return weir_ib_refuse_user(ibdev, -EINVAL,
					   "the provider's request has %zu bytes; the minimum is %zu",
					   udata->inlen, size);
	if (!ib_is_udata_cleared(udata, size, udata->inlen - size))
		return weir_ib_refuse_user(ibdev, -EOPNOTSUPP,
					   "the provider's request has %zu bytes, and this driver knows %zu",
					   udata->inlen, size);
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

/* A larger page would hold the doorbells of other owners too. */
static bool weir_ib_has_doorbell_pages(const struct weir_ib_dev *dev)
{
	return dev->bus->registers && PAGE_SIZE == WEIR_PAGE_SIZE;
}

struct weir_ib_alloc_ucontext_resp weir_ib_describe_context(const struct weir_ib_dev *dev)
{
	return (struct weir_ib_alloc_ucontext_resp) {
		.features = le32_to_cpu(dev->attr.features),
		.flags = weir_ib_has_doorbell_pages(dev) ? WEIR_IB_CONTEXT_DOORBELL_PAGE : 0,
	};
}

int weir_ib_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibucontext->device);
	struct weir_ib_alloc_ucontext_resp resp = weir_ib_describe_context(dev);
	int owner, err;

	err = weir_ib_respond(udata, &resp, sizeof(resp)) ?:
	      weir_ib_quota_take(&dev->ibdev, WEIR_IB_CONTEXTS, true);
	if (err)
		return err;

	owner = ida_alloc_range(&dev->owners, WEIR_OWNER_KERNEL + 1,
				dev->quotas[WEIR_IB_CONTEXTS].limit, GFP_KERNEL);
	if (owner < 0) {
		weir_ib_quota_put(&dev->ibdev, WEIR_IB_CONTEXTS);
		return owner;
	}
	to_weir_ucontext(ibucontext)->owner = owner;
	to_weir_ucontext(ibucontext)->faults.owner = owner;
	return 0;
}

void weir_ib_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct weir_ib_ucontext *context = to_weir_ucontext(ibucontext);
	struct weir_ib_dev *dev = to_weir_dev(ibucontext->device);

	if (context->page_fault_wq)
		destroy_workqueue(context->page_fault_wq);
	if (context->prefetch_wq)
		destroy_workqueue(context->prefetch_wq);
	weir_ib_faults_clear(dev, &context->faults);
	ida_free(&dev->owners, context->owner);
	weir_ib_quota_put(ibucontext->device, WEIR_IB_CONTEXTS);
}

/*
 * Having this lets ib_core destroy a process's objects under it, and take its
 * doorbell page away. The rings are the process's own memory.
 */
void weir_ib_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

/* A process never syncs its memory, so the device must see that at @dma, and no copy. */
int weir_ib_check_bounce(struct ib_device *ibdev, u64 dma)
{
	if (ib_uses_virt_dma(ibdev) || !dma_need_sync(ibdev->dma_device, dma))
		return 0;
	return weir_ib_refuse(ibdev, -EOPNOTSUPP,
			      "pin memory: processes are not supported behind bounce buffers");
}

/* Returns @umem, which may be an error already, or releases it and returns an error. */
struct ib_umem *weir_ib_umem_check(struct ib_device *ibdev, struct ib_umem *umem)
{
	struct scatterlist *sg;
	int i, err;

	if (IS_ERR(umem) || ib_uses_virt_dma(ibdev))
		return umem;

	for_each_sgtable_dma_sg(&umem->sgt_append.sgt, sg, i) {
		err = weir_ib_check_bounce(ibdev, sg_dma_address(sg));
		if (err) {
			ib_umem_release(umem);
			return ERR_PTR(err);
		}
	}
	return umem;
}

struct ib_umem *weir_ib_umem_get(struct ib_device *ibdev, u64 addr, u64 length, int access)
{
	return weir_ib_umem_check(ibdev, ib_umem_get_va(ibdev, addr, length, access));
}

int weir_ib_mmap_doorbell(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct weir_ib_dev *dev = to_weir_dev(ibucontext->device);
	u32 owner = to_weir_ucontext(ibucontext)->owner;

	if (!weir_ib_has_doorbell_pages(dev) || vma_pages(vma) != 1)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "mmap: %lu pages at offset 0, where at most a doorbell page is",
					   vma_pages(vma));
	return rdma_user_mmap_io(ibucontext, vma,
				 PHYS_PFN(dev->bus->registers + WEIR_DB_PAGE(owner)), PAGE_SIZE,
				 pgprot_noncached(vma->vm_page_prot), NULL);
}
