// SPDX-License-Identifier: GPL-2.0
/* Bringing the pages of a paged region in: when the device misses one, and on advice. */
#include <linux/sched/signal.h>
#include <rdma/ib_umem_odp.h>

#include "paging.h"

struct weir_ib_prefetch {
	struct work_struct work;
	struct weir_ib_paging *paging;
	u64 page;
	u64 end;
	enum weir_ib_want want;
};

/* How many of the pages from @page to @end share its table. */
static u32 weir_ib_table_part(u64 page, u64 end)
{
	return min(end, (page | (WEIR_TABLE_ENTRIES - 1)) + 1) - page;
}

/* Returns false if the access is to fail. Otherwise the device tries it again. */
static bool weir_ib_page_fault_serve(struct weir_ib_paging *paging,
				     const struct weir_page_fault_attr *fault)
{
	bool write = le32_to_cpu(fault->flags) & WEIR_PAGE_FAULT_WRITE;
	enum weir_ib_want want = write ? WEIR_IB_WANT_WRITE : WEIR_IB_WANT_READ;
	u64 page = le64_to_cpu(fault->page), end = weir_ib_paging_nr_pages(paging);
	u32 count;
	int err;

	if (page >= end || (write && !paging->root->umem.writable))
		return false;
	count = min(weir_ib_table_part(page, end), le32_to_cpu(fault->nr_pages) ?: 1);

	/* Only the first page is certain to be needed. */
	err = weir_ib_tables_fill(paging, page, count, want);
	if (err && count > 1)
		err = weir_ib_tables_fill(paging, page, 1, want);
	return !err || err == -EBUSY;
}

static void weir_ib_page_fault_answer(struct weir_ib_dev *dev, u32 qpn,
				      const struct weir_page_fault_attr *fault)
{
	struct weir_ib_paging *paging = weir_ib_paging_get(dev, le32_to_cpu(fault->key));
	struct weir_cmd cmd = { .number = cpu_to_le32(qpn), .raw = {} };

	cmd.page_fault = *fault;
	if (!paging || !weir_ib_page_fault_serve(paging, fault))
		cmd.page_fault.flags |= cpu_to_le32(WEIR_PAGE_FAULT_FAILED);
	if (paging)
		weir_ib_paging_put(paging);
	weir_ib_cmd(dev, WEIR_CMD_RESUME_QP, &cmd, NULL);
}

/* Each QP has its own, so a slow page holds up no QP that needs another table. */
void weir_ib_page_fault_work(struct work_struct *work)
{
	struct weir_ib_qp *qp = container_of(work, struct weir_ib_qp, page_fault_work);
	struct weir_ib_dev *dev = to_weir_dev(qp->ibqp.device);
	struct weir_reply reply;
	u32 i;

	if (weir_ib_cmd_number(dev, WEIR_CMD_QUERY_PAGE_FAULTS, qp->ibqp.qp_num, &reply))
		return;
	for (i = 0; i < ARRAY_SIZE(reply.page_faults); i++)
		if (le32_to_cpu(reply.page_faults[i].flags) & WEIR_PAGE_FAULT_PENDING)
			weir_ib_page_fault_answer(dev, qp->ibqp.qp_num, &reply.page_faults[i]);
}

void weir_ib_qp_page_fault(struct weir_ib_qp *qp)
{
	struct workqueue_struct *wq = qp->context ? READ_ONCE(qp->context->page_fault_wq) : NULL;

	queue_work(wq ?: weir_ib_paging_wq, &qp->page_fault_work);
}

/* This ends the use of the region that @prefetch has. */
static int weir_ib_prefetch_run(struct weir_ib_prefetch *prefetch)
{
	struct weir_ib_paging *paging = prefetch->paging;
	u64 page = prefetch->page;
	int err = 0;
	u32 count;

	for (; !err && page < prefetch->end && !READ_ONCE(paging->dying); page += count) {
		count = weir_ib_table_part(page, prefetch->end);
		err = fatal_signal_pending(current) ? -EINTR :
		      weir_ib_tables_fill(paging, page, count, prefetch->want);
		cond_resched();
	}
	weir_ib_paging_put(paging);
	return err;
}

static void weir_ib_prefetch_work(struct work_struct *work)
{
	struct weir_ib_prefetch *prefetch = container_of(work, struct weir_ib_prefetch, work);

	weir_ib_prefetch_run(prefetch);
	kfree(prefetch);
}

static int weir_ib_prefetch_later(const struct weir_ib_prefetch *prefetch)
{
	struct weir_ib_prefetch *copy = kmemdup(prefetch, sizeof(*copy), GFP_KERNEL_ACCOUNT);

	if (!copy) {
		weir_ib_paging_put(prefetch->paging);
		return -ENOMEM;
	}
	INIT_WORK(&copy->work, weir_ib_prefetch_work);
	queue_work(copy->paging->context->prefetch_wq, &copy->work);
	return 0;
}

/* The errors are those of ibv_advise_mr(3). */
static int weir_ib_prefetch_check(struct ib_pd *pd, const struct weir_ib_paging *paging,
				  const struct ib_sge *sge, enum weir_ib_want want)
{
	if (!paging || paging->key != sge->lkey || paging->pd != pd)
		return weir_ib_refuse_user(pd->device, -ENOENT,
					   "advise MR: key %#x is not of a paged region in this PD",
					   sge->lkey);
	if (want == WEIR_IB_WANT_WRITE && !paging->root->umem.writable)
		return weir_ib_refuse_user(pd->device, -EPERM,
					   "advise MR: key %#x gives no right to write", sge->lkey);
	if (sge->addr - paging->iova > paging->length ||
	    sge->length > paging->length - (sge->addr - paging->iova))
		return weir_ib_refuse_user(pd->device, -EFAULT,
					   "advise MR: %u bytes at %#llx reach outside the region",
					   sge->length, sge->addr);
	return 0;
}

static int weir_ib_prefetch(struct ib_pd *pd, const struct ib_sge *sge, enum weir_ib_want want,
			    bool wait)
{
	struct weir_ib_paging *paging = weir_ib_paging_get(to_weir_dev(pd->device), sge->lkey);
	struct weir_ib_prefetch prefetch = { .paging = paging, .want = want };
	int err = weir_ib_prefetch_check(pd, paging, sge, want);

	if (err || !sge->length) {
		if (paging)
			weir_ib_paging_put(paging);
		return err;
	}
	prefetch.page = weir_ib_paging_page(paging, sge->addr - paging->iova);
	prefetch.end = weir_ib_paging_page(paging, sge->addr - paging->iova + sge->length - 1) + 1;
	return wait ? weir_ib_prefetch_run(&prefetch) : weir_ib_prefetch_later(&prefetch);
}

int weir_ib_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		      struct ib_sge *list, u32 count, struct uverbs_attr_bundle *attrs)
{
	static const enum weir_ib_want wants[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH]		= WEIR_IB_WANT_READ,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE]	= WEIR_IB_WANT_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT]	= WEIR_IB_WANT_RESIDENT,
	};
	int err = 0;

	if (advice >= ARRAY_SIZE(wants))
		return weir_ib_refuse_user(pd->device, -EOPNOTSUPP,
					   "advise MR: advice %u is not supported", advice);
	for (; !err && count; count--)
		err = weir_ib_prefetch(pd, list++, wants[advice],
				       flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH);
	return err;
}
