/* SPDX-License-Identifier: GPL-2.0 */
/*
 * On-demand paging. A paged region has page tables, which grow as its pages are needed. Each
 * table of the last level mirrors its part of the process's memory through an ib_umem_odp.
 *
 * Lock order: the region's lock or a table's fill_lock; the process's mmap_lock; a
 * umem_mutex. Reclaim takes the last, so under that nothing allocates and no command runs.
 */
#ifndef WEIR_IB_PAGING_H
#define WEIR_IB_PAGING_H

#include "weir_ib.h"

struct weir_ib_paging {
	struct weir_ib_dev *dev;
	struct ib_umem_odp *root;	/* it has no pages, and stands for the process */
	struct mm_struct *mm;		/* which that does not hold */
	struct weir_ib_ucontext *context;
	struct ib_pd *pd;
	u32 key;
	u64 iova;
	u64 length;
	unsigned long start;		/* in the process. Page 0 is the host's page that has it */
	u8 levels;

	/* The MR, and each fault or prefetch in progress */
	refcount_t users;
	struct completion unused;
	bool dying;

	struct mutex lock;		/* protects the tree of tables */
	struct weir_ib_table *top;
	struct xarray tables;		/* all others; those that may be empty are marked */
	struct work_struct prune_work;
};

enum weir_ib_want {
	WEIR_IB_WANT_RESIDENT,		/* only the pages that the process has now */
	WEIR_IB_WANT_READ,
	WEIR_IB_WANT_WRITE,
};

/* For pruning, and for the faults of XRC targets */
extern struct workqueue_struct *weir_ib_paging_wq;

/* The page of the tables that has byte @offset of the region. */
static inline u64 weir_ib_paging_page(const struct weir_ib_paging *paging, u64 offset)
{
	return (offset_in_page(paging->start) + offset) >> WEIR_PAGE_SHIFT;
}

static inline u64 weir_ib_paging_nr_pages(const struct weir_ib_paging *paging)
{
	return weir_ib_paging_page(paging, paging->length + WEIR_PAGE_SIZE - 1);
}

/* page_table.c */
int weir_ib_tables_init(struct weir_ib_paging *paging, u64 *dma);
void weir_ib_tables_free(struct weir_ib_paging *paging);
int weir_ib_tables_fill(struct weir_ib_paging *paging, u64 page, u32 count, enum weir_ib_want want);

/* paging.c */
struct weir_ib_paging *weir_ib_paging_get(struct weir_ib_dev *dev, u32 key);
void weir_ib_paging_put(struct weir_ib_paging *paging);

#endif /* WEIR_IB_PAGING_H */
