// SPDX-License-Identifier: GPL-2.0
/* Regions in a dma-buf, which stays in place while they last. */
#include <linux/dma-buf.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "weir_ib.h"

/* A device that does no DMA cannot attach to a buffer, so it goes by the kernel's mapping. */
struct weir_ib_vmap {
	struct dma_buf *dmabuf;
	struct iosys_map map;
};

static void weir_ib_vmap_release(void *backing)
{
	struct weir_ib_vmap *vmap = backing;

	if (iosys_map_is_set(&vmap->map))
		dma_buf_vunmap_unlocked(vmap->dmabuf, &vmap->map);
	dma_buf_put(vmap->dmabuf);
	kfree(vmap);
}

static int weir_ib_dmabuf_check_access(struct ib_device *ibdev, const struct dma_buf *dmabuf,
				       int access)
{
	if (ib_access_writable(access) && !(dmabuf->file->f_mode & FMODE_WRITE))
		return weir_ib_refuse_user(ibdev, -EACCES, "register MR: the dma-buf is read-only");
	return 0;
}

/* In Linux 6.12, udmabuf maps the first page of a large folio in place of each other one. */
static bool weir_ib_vmap_is_sound(const struct weir_ib_vmap *vmap)
{
	void *addr = vmap->map.vaddr, *end = addr + vmap->dmabuf->size;

	if (vmap->map.is_iomem || !PAGE_ALIGNED(addr))
		return false;
	for (; addr < end && is_vmalloc_addr(addr); addr += PAGE_SIZE) {
		unsigned long pfn = vmalloc_to_pfn(addr);

		if (!pfn_valid(pfn))
			return false;
		if (PageHead(pfn_to_page(pfn)) &&
		    (addr + PAGE_SIZE >= end || vmalloc_to_pfn(addr + PAGE_SIZE) != pfn + 1))
			return false;
	}
	return true;
}

static int weir_ib_vmap_get(struct weir_ib_mr *mr, struct ib_device *ibdev, int fd, u64 end,
			    int access)
{
	struct weir_ib_vmap *vmap = kzalloc(sizeof(*vmap), GFP_KERNEL_ACCOUNT);
	int err;

	if (!vmap)
		return -ENOMEM;
	vmap->dmabuf = dma_buf_get(fd);
	err = PTR_ERR_OR_ZERO(vmap->dmabuf);
	if (err) {
		kfree(vmap);
		return weir_ib_refuse_user(ibdev, err, "register MR: file %d is not a dma-buf", fd);
	}
	mr->backing = vmap;
	mr->release = weir_ib_vmap_release;

	if (end > vmap->dmabuf->size)
		return weir_ib_refuse_user(ibdev, -EINVAL,
					   "register MR: byte %llu is beyond the dma-buf's %zu",
					   end, vmap->dmabuf->size);
	err = weir_ib_dmabuf_check_access(ibdev, vmap->dmabuf, access);
	if (err)
		return err;
	err = dma_buf_vmap_unlocked(vmap->dmabuf, &vmap->map);
	if (err == -ENOMEM)
		return err;
	if (err || !weir_ib_vmap_is_sound(vmap))
		return weir_ib_refuse_user(ibdev, -EOPNOTSUPP,
					   "register MR: %s does not map this dma-buf properly",
					   vmap->dmabuf->exp_name);
	return 0;
}

static int weir_ib_mr_set_vmap(struct weir_ib_mr *mr, struct ib_pd *pd, u64 offset, u64 length,
			       u64 iova, int access)
{
	u32 nr_pages = PFN_UP(offset + length) - PFN_DOWN(offset), i;
	struct weir_ib_dev *dev = to_weir_dev(pd->device);
	const struct weir_ib_vmap *vmap = mr->backing;
	struct weir_ib_chain chain;
	int err;

	err = weir_ib_chain_alloc(dev, &chain, nr_pages);
	if (err)
		return err;
	for (i = 0; i < nr_pages; i++)
		weir_ib_chain_add(&chain,
				  (uintptr_t)vmap->map.vaddr + (PFN_DOWN(offset) + i) * PAGE_SIZE);
	err = weir_ib_mr_set_pages(mr, pd, &chain, PAGE_SHIFT, iova, length, access);
	weir_ib_chain_free(dev, &chain);
	return err;
}

static int weir_ib_mr_attach(struct weir_ib_mr *mr, struct ib_pd *pd, u64 offset, u64 length,
			     u64 iova, int fd, int access)
{
	struct ib_umem_dmabuf *pinned;
	struct ib_umem *umem;

	pinned = ib_umem_dmabuf_get_pinned(pd->device, offset, length, fd, access);
	umem = weir_ib_umem_check(pd->device, IS_ERR(pinned) ? ERR_CAST(pinned) : &pinned->umem);
	if (IS_ERR(umem))
		return weir_ib_refuse_user(pd->device, PTR_ERR(umem),
					   "register MR: cannot pin the dma-buf: %pe", umem);
	mr->umem = umem;
	return weir_ib_dmabuf_check_access(pd->device, pinned->attach->dmabuf, access) ?:
	       weir_ib_mr_set_umem(mr, umem, pd, iova, access);
}

struct ib_mr *weir_ib_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				    int access, struct ib_dmah *dmah,
				    struct uverbs_attr_bundle *attrs)
{
	struct weir_ib_mr *mr = weir_ib_user_mr_alloc(pd, length, access, weir_dmabuf_udata(attrs));
	u64 end;
	int err;

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;

	if (!length || check_add_overflow(offset, length, &end))
		err = weir_ib_refuse_user(pd->device, -EINVAL,
					  "register MR: %llu bytes at %llu are no part of a dma-buf",
					  length, offset);
	else if (ib_uses_virt_dma(pd->device))
		err = weir_ib_vmap_get(mr, pd->device, fd, end, access) ?:
		      weir_ib_mr_set_vmap(mr, pd, offset, length, iova, access);
	else
		err = weir_ib_mr_attach(mr, pd, offset, length, iova, fd, access);
	return weir_ib_mr_finish(mr, err);
}

MODULE_IMPORT_NS("DMA_BUF");
