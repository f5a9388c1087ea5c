// SPDX-License-Identifier: GPL-2.0
/* The page tables of a paged region, kept in step with those of its process. */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>
#include <linux/weir/compat/odp.h>

#include "paging.h"

#define WEIR_IB_TABLE_BYTES	(WEIR_TABLE_ENTRIES * WEIR_PAGE_SIZE)
#define WEIR_IB_MAY_BE_EMPTY	XA_MARK_0

struct workqueue_struct *weir_ib_paging_wq;

struct weir_ib_table {
	struct weir_ib_paging *paging;
	struct weir_ib_buf buf;
	struct weir_ib_table *parent;
	__le64 *slot;			/* its entry there */
	unsigned long id;
	u32 users;			/* tables below it, or faults; under the region's lock */

	/* The last level. Its entries change under the umem_mutex. */
	struct ib_umem_odp *odp;
	struct mutex fill_lock;	/* a fault uses the lists of @odp with no other */
	void *charge;			/* for those lists */
};

/* Level 0 is the last. */
static unsigned long weir_ib_table_id(u64 page, u32 level)
{
	return (page >> (level + 1) * WEIR_TABLE_SHIFT) * WEIR_MAX_TABLE_LEVELS + level;
}

static bool weir_ib_table_is_empty(const struct weir_ib_table *table)
{
	return !memchr_inv(table->buf.mem, 0, WEIR_PAGE_SIZE);
}

/* Afterwards the device has no access in flight by an entry that has been cleared. */
static void weir_ib_tables_sync(const struct weir_ib_paging *paging)
{
	struct weir_bus *bus = paging->dev->bus;

	bus->ops->ring(bus, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_SYNC, paging->key);
	bus->ops->read(bus, WEIR_REG_STATUS);
}

/* Take the pages from address @start to @end of the process away from the device. */
static void weir_ib_table_clear(struct weir_ib_table *table, unsigned long start, unsigned long end)
{
	unsigned long base = ib_umem_start(table->odp), addr;
	__le64 *entries = table->buf.mem;
	u32 cleared = 0;

	lockdep_assert_held(&table->odp->umem_mutex);

	start = max(ALIGN_DOWN(start, PAGE_SIZE), base);
	end = PAGE_ALIGN(min(end, ib_umem_end(table->odp)));
	for (addr = start; addr < end; addr += WEIR_PAGE_SIZE) {
		__le64 *entry = &entries[(addr - base) >> WEIR_PAGE_SHIFT];

		cleared += !!*entry;
		WRITE_ONCE(*entry, 0);
	}
	if (cleared) {
		weir_ib_tables_sync(table->paging);
		weir_ib_count(&table->paging->dev->ibdev, WEIR_IB_CNT_PAGES_INVALIDATED, cleared);
	}
	ib_umem_odp_unmap_dma_pages(table->odp, start, end);
}

static bool weir_ib_table_invalidate(struct mmu_interval_notifier *notifier,
				     const struct mmu_notifier_range *range, unsigned long seq)
{
	struct ib_umem_odp *odp = container_of(notifier, struct ib_umem_odp, notifier);
	struct weir_ib_table *table;

	if (!mmu_notifier_range_blockable(range))
		return false;

	guard(mutex)(&odp->umem_mutex);

	mmu_interval_set_seq(notifier, seq);
	table = odp->private;
	if (!table)
		return true;
	weir_ib_table_clear(table, range->start, range->end);
	/* Pages that go for another reason are likely to come back. */
	if (range->event == MMU_NOTIFY_UNMAP && weir_ib_table_is_empty(table)) {
		xa_set_mark(&table->paging->tables, table->id, WEIR_IB_MAY_BE_EMPTY);
		queue_work(weir_ib_paging_wq, &table->paging->prune_work);
	}
	return true;
}

static const struct mmu_interval_notifier_ops weir_ib_table_ops = {
	.invalidate = weir_ib_table_invalidate,
};

static void weir_ib_table_set_private(struct ib_umem_odp *odp, struct weir_ib_table *table)
{
	guard(mutex)(&odp->umem_mutex);
	odp->private = table;
}

/* Make @table one of the last level, for the part of the region that has @page. */
static int weir_ib_table_mirror(struct weir_ib_table *table, u64 page)
{
	struct weir_ib_paging *paging = table->paging;
	unsigned long start = (paging->start & PAGE_MASK) +
			      (page >> WEIR_TABLE_SHIFT) * WEIR_IB_TABLE_BYTES;
	size_t size = min_t(u64, PAGE_ALIGN(paging->start + paging->length) - start,
			    WEIR_IB_TABLE_BYTES);
	struct ib_umem_odp *odp;
	int err;

	err = weir_ib_charge(&table->charge, PFN_DOWN(size) * sizeof(u64), true);
	if (err)
		return err;
	odp = ib_umem_odp_alloc_child(paging->root, start, size, &weir_ib_table_ops);
	if (IS_ERR(odp))
		return PTR_ERR(odp);

	mutex_init(&table->fill_lock);
	table->odp = odp;
	weir_ib_table_set_private(odp, table);
	return 0;
}

/* The device no longer reaches it. */
static void weir_ib_table_free(struct weir_ib_table *table)
{
	if (table->odp) {
		weir_ib_table_set_private(table->odp, NULL);
		ib_umem_odp_release(table->odp);
	}
	if (table->buf.mem)
		weir_ib_buf_free(table->paging->dev, &table->buf, WEIR_PAGE_SIZE);
	kfree(table->charge);
	kfree(table);
}

static struct weir_ib_table *weir_ib_table_alloc(struct weir_ib_paging *paging)
{
	struct weir_ib_table *table = kzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);

	if (!table)
		return NULL;
	table->paging = paging;
	if (!weir_ib_buf_alloc(paging->dev, &table->buf, WEIR_PAGE_SIZE))
		return table;
	weir_ib_table_free(table);
	return NULL;
}

/* A table at @level for @page, below @parent; or an ERR_PTR(). */
static struct weir_ib_table *weir_ib_table_add(struct weir_ib_table *parent, u32 level, u64 page)
{
	struct weir_ib_paging *paging = parent->paging;
	struct weir_ib_table *table = weir_ib_table_alloc(paging);
	int err;

	lockdep_assert_held(&paging->lock);

	if (!table)
		return ERR_PTR(-ENOMEM);
	table->id = weir_ib_table_id(page, level);
	err = level ? 0 : weir_ib_table_mirror(table, page);
	if (!err)
		err = xa_insert(&paging->tables, table->id, table, GFP_KERNEL_ACCOUNT);
	if (err) {
		weir_ib_table_free(table);
		return ERR_PTR(err);
	}

	table->parent = parent;
	table->slot = (__le64 *)parent->buf.mem +
		      (page >> (level + 1) * WEIR_TABLE_SHIFT & (WEIR_TABLE_ENTRIES - 1));
	parent->users++;
	/* The device finds the table zeroed. */
	dma_wmb();
	WRITE_ONCE(*table->slot, cpu_to_le64(table->buf.dma | WEIR_ENTRY_PRESENT));
	return table;
}

/* Free @table if it is of no use, and then those above it. */
static void weir_ib_table_prune(struct weir_ib_table *table)
{
	struct weir_ib_paging *paging = table->paging;
	struct weir_ib_table *parent;

	lockdep_assert_held(&paging->lock);

	for (; table->parent && !table->users && weir_ib_table_is_empty(table); table = parent) {
		parent = table->parent;
		WRITE_ONCE(*table->slot, 0);
		weir_ib_tables_sync(paging);
		xa_erase(&paging->tables, table->id);
		weir_ib_table_free(table);
		parent->users--;
	}
}

static void weir_ib_prune_work(struct work_struct *work)
{
	struct weir_ib_paging *paging = container_of(work, struct weir_ib_paging, prune_work);
	struct weir_ib_table *table;
	unsigned long id;

	guard(mutex)(&paging->lock);

	xa_for_each_marked(&paging->tables, id, table, WEIR_IB_MAY_BE_EMPTY) {
		xa_clear_mark(&paging->tables, id, WEIR_IB_MAY_BE_EMPTY);
		weir_ib_table_prune(table);
	}
}

/* The last level's table for @page, with one more user; or an ERR_PTR(). */
static struct weir_ib_table *weir_ib_table_get(struct weir_ib_paging *paging, u64 page)
{
	struct weir_ib_table *table = paging->top, *next;
	u32 level = paging->levels - 1;

	guard(mutex)(&paging->lock);

	for (; level--; table = next) {
		next = xa_load(&paging->tables, weir_ib_table_id(page, level)) ?:
		       weir_ib_table_add(table, level, page);
		if (IS_ERR(next)) {
			weir_ib_table_prune(table);
			return next;
		}
	}
	table->users++;
	return table;
}

static void weir_ib_table_put(struct weir_ib_table *table)
{
	guard(mutex)(&table->paging->lock);

	table->users--;
	weir_ib_table_prune(table);
}

/* Unlike pinning, a fault also finds the pages of memfd_secret(), which the kernel has unmapped. */
static bool weir_ib_page_is_secret(struct page *page)
{
	u8 byte;

	return !PageHighMem(page) && copy_from_kernel_nofault(&byte, page_address(page), 1);
}

/* Give the device entry @i, if the process has a page there. */
static int weir_ib_table_set(struct weir_ib_table *table, u32 i)
{
	struct ib_device *ibdev = &table->paging->dev->ibdev;
	u32 index = PFN_DOWN(i * WEIR_PAGE_SIZE);
	unsigned long pfn = weir_odp_pfn(table->odp, index);
	__le64 *entries = table->buf.mem;
	u64 entry;
	int err;

	lockdep_assert_held(&table->odp->umem_mutex);

	if (!(pfn & HMM_PFN_VALID))
		return 0;
	if (weir_ib_page_is_secret(hmm_pfn_to_page(pfn)))
		return -EFAULT;
	err = weir_odp_map(table->odp, index, &entry) ?: weir_ib_check_bounce(ibdev, entry);
	if (err)
		return err;

	entry += offset_in_page(i * WEIR_PAGE_SIZE) | WEIR_ENTRY_PRESENT;
	/* Whoever would clean the page first takes it away from the device. */
	if (pfn & HMM_PFN_WRITE && table->odp->umem.writable) {
		set_page_dirty(compound_head(hmm_pfn_to_page(pfn)));
		entry |= WEIR_ENTRY_WRITABLE;
	}
	weir_ib_count(ibdev, WEIR_IB_CNT_PAGES_MAPPED, !entries[i]);
	WRITE_ONCE(entries[i], cpu_to_le64(entry));
	return 0;
}

static int weir_ib_table_fill(struct weir_ib_table *table, u32 first, u32 count,
			      enum weir_ib_want want)
{
	unsigned long start = ib_umem_start(table->odp) + first * WEIR_PAGE_SIZE;
	u32 size = count * WEIR_PAGE_SIZE, i;
	int ret;

	guard(mutex)(&table->fill_lock);

	ret = ib_umem_odp_map_dma_and_lock(table->odp, start, size,
					   want == WEIR_IB_WANT_WRITE ? WEIR_ODP_WRITE :
									WEIR_ODP_READ,
					   want != WEIR_IB_WANT_RESIDENT);
	if (ret < 0)
		return ret;
	for (ret = 0, i = first; !ret && i < first + count; i++)
		ret = weir_ib_table_set(table, i);
	if (ret)
		weir_ib_table_clear(table, start, start + size);
	mutex_unlock(&table->odp->umem_mutex);
	return ret;
}

/* Give the device @count pages from @page on, which are within the region and in one table. */
int weir_ib_tables_fill(struct weir_ib_paging *paging, u64 page, u32 count, enum weir_ib_want want)
{
	/* The process pays for our tables, its own, and the page cache that a fault fills. */
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(paging->mm);
	struct mem_cgroup *old = set_active_memcg(memcg);
	struct weir_ib_table *table = weir_ib_table_get(paging, page);
	int err = PTR_ERR_OR_ZERO(table);

	if (!err) {
		err = weir_ib_table_fill(table, page & (WEIR_TABLE_ENTRIES - 1), count, want);
		weir_ib_table_put(table);
	}
	set_active_memcg(old);
	mem_cgroup_put(memcg);
	return err;
}

/* The first table, at *@dma, is never of the last level. So it costs the same for any length. */
int weir_ib_tables_init(struct weir_ib_paging *paging, u64 *dma)
{
	u32 bits = fls64(weir_ib_paging_nr_pages(paging));

	paging->levels = max_t(u32, DIV_ROUND_UP(bits, WEIR_TABLE_SHIFT), 2);
	mutex_init(&paging->lock);
	xa_init(&paging->tables);
	INIT_WORK(&paging->prune_work, weir_ib_prune_work);
	paging->top = weir_ib_table_alloc(paging);
	if (!paging->top)
		return -ENOMEM;
	*dma = paging->top->buf.dma;
	return 0;
}

/* The device has let go of the region, and no fault is in progress. */
void weir_ib_tables_free(struct weir_ib_paging *paging)
{
	struct weir_ib_table *table;
	unsigned long id;

	if (!paging->top)
		return;
	disable_work_sync(&paging->prune_work);
	xa_for_each(&paging->tables, id, table) {
		weir_ib_table_free(table);
		cond_resched();
	}
	xa_destroy(&paging->tables);
	weir_ib_table_free(paging->top);
}
