// SPDX-License-Identifier: GPL-2.0
/* A driver's part in on-demand paging: page tables, the answers to faults, and eviction. */
#include "test.h"

#define MAX_PAGES	(2 * WEIR_TABLE_ENTRIES)

struct region {
	struct region *next;
	const struct buffer *buf;
	struct sim_mem *last_level;	/* both of its tables */
	u8 forbidden[];			/* the WEIR_ENTRY_* that each page cannot have */
};

static struct region *regions;

void pager_begin(void)
{
	regions = NULL;
}

/* None of its pages is there yet. */
struct buffer *buffer_on_demand(struct drv_dev *dev, u32 len, u32 access)
{
	struct buffer *buf = buffer_paged(dev, len, WEIR_PAGE_SHIFT, rnd_range(0, 4095));
	struct region *region = sim_zalloc(sizeof(*region) + buf->nr_pages);
	struct sim_mem *table = sim_mem_alloc(dev->host, MAX_PAGES * sizeof(__le64));
	struct weir_cmd cmd = buffer_mr_cmd(buf, access);

	CHECK(buf->nr_pages <= MAX_PAGES);
	*region = (struct region) { regions, buf, table };
	regions = region;

	cmd.mr.type = WEIR_MR_PAGED;
	cmd.mr.levels = rnd_range(buf->nr_pages > WEIR_TABLE_ENTRIES ? 2 : 1, 3);
	for (u32 i = 1; i < cmd.mr.levels; i++) {
		u64 entry = table->dma | WEIR_ENTRY_PRESENT;

		table = sim_mem_alloc(dev->host, 2 * sizeof(__le64));
		put_unaligned_le64(entry, table->cpu);
		if (i == 1)
			put_unaligned_le64(entry + WEIR_PAGE_SIZE, table->cpu + sizeof(__le64));
	}
	cmd.mr.chain = cpu_to_le64(table->dma);
	buf->key = drv_created(dev, WEIR_CMD_CREATE_MR, &cmd);
	return buf;
}

static struct region *region_of(const struct drv_dev *dev, u32 key)
{
	struct region *region = regions;

	while (CHECK(region)->buf->dev != dev || (region->buf->key ^ key) & WEIR_KEY_INDEX)
		region = region->next;
	return region;
}

/* Returns false if the page cannot have these flags. With none, it goes. */
static bool set_entry(struct region *region, u64 page, u32 flags)
{
	CHECK(page < region->buf->nr_pages);
	if (flags & region->forbidden[page])
		return false;
	((__le64 *)region->last_level->cpu)[page] =
		cpu_to_le64(flags ? buffer_page(region->buf, page) | flags : 0);
	return true;
}

void pager_map(const struct buffer *buf, u32 flags)
{
	for (u32 i = 0; i < buf->nr_pages; i++)
		set_entry(region_of(buf->dev, buf->key), i, flags);
}

void pager_forbid(const struct buffer *buf, u32 page, u32 flags)
{
	region_of(buf->dev, buf->key)->forbidden[page] = flags;
}

static void answer(struct drv_dev *dev, u32 qpn, struct weir_page_fault_attr fault)
{
	struct region *region = region_of(dev, le32_to_cpu(fault.key));
	bool write = le32_to_cpu(fault.flags) & WEIR_PAGE_FAULT_WRITE;
	u32 flags = WEIR_ENTRY_PRESENT | (write ? WEIR_ENTRY_WRITABLE : 0);
	u64 page = le64_to_cpu(fault.page), count = le32_to_cpu(fault.nr_pages);
	struct weir_cmd cmd = { .number = cpu_to_le32(qpn), .page_fault = fault };

	CHECK(count && page % WEIR_TABLE_ENTRIES + count <= WEIR_TABLE_ENTRIES);
	if (!set_entry(region, page, flags))
		cmd.page_fault.flags |= cpu_to_le32(WEIR_PAGE_FAULT_FAILED);
	while (--count)
		set_entry(region, ++page, flags);
	CHECK_EQ(drv_cmd(dev, WEIR_CMD_RESUME_QP, &cmd), WEIR_CMD_OK);
}

static u32 serve(struct drv_dev *dev)
{
	struct weir_reply reply;
	struct weir_eqe eqe;
	u32 served = 0;

	while (drv_eq_poll(dev, WEIR_ASYNC_VECTOR, &eqe)) {
		if (le32_get_bits(eqe.ctrl, WEIR_EQE_TYPE) != WEIR_EVENT_QP_PAGE_FAULT)
			continue;
		reply = *drv_query(dev, WEIR_CMD_QUERY_PAGE_FAULTS, le32_to_cpu(eqe.number));
		for (u32 i = 0; i < ARRAY_SIZE(reply.page_faults); i++) {
			if (!reply.page_faults[i].flags)
				continue;
			answer(dev, le32_to_cpu(eqe.number), reply.page_faults[i]);
			served++;
		}
	}
	return served;
}

/* Answer the faults that there are, and return how many. Other events are lost. */
u32 pager_serve(void)
{
	return serve(dev_a) + serve(dev_b);
}

/* The same, until a millisecond has passed without one. */
void pager_run(void)
{
	do
		sim_run(MSEC);
	while (pager_serve());
}

void pager_evict(u32 permille)
{
	for (struct region *region = regions; region; region = region->next) {
		const struct buffer *buf = region->buf;

		if (!rnd_chance(permille))
			continue;
		set_entry(region, rnd_range(0, buf->nr_pages - 1), 0);
		sim_doorbell_inline(buf->dev->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_SYNC,
				    buf->key);
	}
}
