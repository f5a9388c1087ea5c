// SPDX-License-Identifier: GPL-2.0
/* The life of a paged region. An implicit one is simply as long as the address space. */
#include <linux/sched/mm.h>
#include <rdma/ib_umem_odp.h>

#include "paging.h"

/* Of one context, at once */
#define WEIR_IB_FAULT_WORKERS	16

static unsigned long weir_ib_key_index(u32 key)
{
	return FIELD_GET(WEIR_KEY_INDEX, key);
}

/* The paged region that has the index of @key, for weir_ib_paging_put(); or NULL. */
struct weir_ib_paging *weir_ib_paging_get(struct weir_ib_dev *dev, u32 key)
{
	struct weir_ib_paging *paging;

	xa_lock(&dev->paged);
	paging = xa_load(&dev->paged, weir_ib_key_index(key));
	if (paging)
		refcount_inc(&paging->users);
	xa_unlock(&dev->paged);
	return paging;
}

void weir_ib_paging_put(struct weir_ib_paging *paging)
{
	if (refcount_dec_and_test(&paging->users))
		complete(&paging->unused);
}

/* The device has no key for it, and may have given the index to another. */
static void weir_ib_paging_release(void *backing)
{
	struct weir_ib_paging *paging = backing;

	xa_cmpxchg(&paging->dev->paged, weir_ib_key_index(paging->key), paging, NULL, 0);
	WRITE_ONCE(paging->dying, true);
	weir_ib_paging_put(paging);
	wait_for_completion(&paging->unused);

	weir_ib_tables_free(paging);
	if (!IS_ERR(paging->root))
		ib_umem_odp_release(paging->root);
	mmdrop(paging->mm);
	kfree(paging);
}

static int weir_ib_paging_create_key(struct weir_ib_mr *mr, struct weir_ib_paging *paging,
				     int access)
{
	struct weir_cmd cmd = {};
	u64 table;
	int err;

	err = weir_ib_tables_init(paging, &table);
	if (err)
		return err;

	cmd.mr.type = WEIR_MR_PAGED;
	cmd.mr.iova = cpu_to_le64(access & IB_ZERO_BASED ? paging->start : paging->iova);
	cmd.mr.length = cpu_to_le64(paging->length);
	cmd.mr.chain = cpu_to_le64(table);
	cmd.mr.access = cpu_to_le32(weir_ib_access_encode(access));
	cmd.mr.page_shift = PAGE_SHIFT;
	cmd.mr.levels = paging->levels;
	err = weir_ib_mr_create(mr, paging->pd, &cmd);
	if (err)
		return err;

	paging->key = mr->ibmr.lkey;
	err = xa_err(xa_store(&paging->dev->paged, weir_ib_key_index(paging->key), paging,
			      GFP_KERNEL_ACCOUNT));
	if (err)
		weir_ib_key_destroy(&paging->dev->ibdev, paging->key);
	return err;
}

/* Another thread may be doing the same. */
static int weir_ib_workers_get(struct workqueue_struct **place, const char *name, int count)
{
	struct workqueue_struct *wq;

	if (READ_ONCE(*place))
		return 0;
	wq = alloc_workqueue("weir_%s", WQ_UNBOUND, count, name);
	if (!wq)
		return -ENOMEM;
	if (cmpxchg(place, NULL, wq))
		destroy_workqueue(wq);
	return 0;
}

/* Make the new @mr a paged region of the calling process. It keeps what it gets, even so. */
int weir_ib_mr_set_paged(struct weir_ib_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			 int access)
{
	struct weir_ib_ucontext *context = to_weir_ucontext(pd->uobject->context);
	struct weir_ib_paging *paging;
	int err;

	start = untagged_addr(start);
	if (!start && !iova && length == U64_MAX)
		length = TASK_SIZE_MAX;
	if (start > TASK_SIZE_MAX || length > TASK_SIZE_MAX - start)
		return weir_ib_refuse_user(pd->device, -EFAULT,
					   "register MR: %llu bytes at %#llx leave the address space",
					   length, start);
	if (offset_in_page(start ^ iova) && !(access & IB_ZERO_BASED))
		return weir_ib_refuse_user(pd->device, -EINVAL,
					   "register MR: iova %#llx has another page offset than the memory",
					   iova);

	err = weir_ib_workers_get(&context->page_fault_wq, "fault", WEIR_IB_FAULT_WORKERS) ?:
	      weir_ib_workers_get(&context->prefetch_wq, "prefetch", 1);
	if (err)
		return err;

	paging = kzalloc(sizeof(*paging), GFP_KERNEL_ACCOUNT);
	if (!paging)
		return -ENOMEM;
	paging->dev = to_weir_dev(pd->device);
	paging->mm = current->mm;
	mmgrab(paging->mm);
	paging->context = context;
	paging->pd = pd;
	paging->iova = access & IB_ZERO_BASED ? 0 : iova;
	paging->length = length;
	paging->start = start;
	refcount_set(&paging->users, 1);
	init_completion(&paging->unused);
	/* A huge page takes an entry for each of its parts, so the hint changes nothing. */
	paging->root = ib_umem_odp_alloc_implicit(pd->device, access & ~IB_ACCESS_HUGETLB);

	mr->backing = paging;
	mr->release = weir_ib_paging_release;
	mr->ibmr.page_size = PAGE_SIZE;
	return PTR_ERR_OR_ZERO(paging->root) ?: weir_ib_paging_create_key(mr, paging, access);
}

int __init weir_ib_paging_init(void)
{
	weir_ib_paging_wq = alloc_workqueue("weir_paging", WQ_UNBOUND, WQ_MAX_ACTIVE);
	return weir_ib_paging_wq ? 0 : -ENOMEM;
}

void __exit weir_ib_paging_exit(void)
{
	destroy_workqueue(weir_ib_paging_wq);
}
