// SPDX-License-Identifier: GPL-2.0
/*
 * What a device's data path may touch: the rings that commands have given it, and the
 * very bytes of live regions, for writing only if they have such a right. A kernel QP
 * or a page table may name any address, so a device that has had one is not held to this.
 */
#include "simulated.h"

#define MAX_GRANTS	512
#define MAY_WRITE	(WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_REMOTE_WRITE | \
			 WEIR_ACCESS_REMOTE_ATOMIC)
/* What any access costs, in bytes */
#define ACCESS_COST	32

WRAP(weir_plat_map);
WRAP(weir_ring_init);
WRAP(weir_qp_create);
WRAP(weir_mr_create);
WRAP(weir_mr_modify);
WRAP(weir_mr_destroy);

struct grant {
	u64 addr;
	u64 len;
	u32 key;		/* 0 for a ring */
	bool write;
};

static struct ledger {
	bool anything;
	u32 count;
	struct grant grants[MAX_GRANTS];
} ledgers[2];

static struct ledger *ledger_of(const struct weir_hca *hca)
{
	return &ledgers[hca->guid % ARRAY_SIZE(ledgers)];
}

void grants_begin(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(ledgers); i++) {
		ledgers[i].anything = false;
		ledgers[i].count = 0;
	}
}

static void grant(struct ledger *ledger, struct grant new)
{
	if (ledger->count == MAX_GRANTS)
		ledger->anything = true;
	else
		ledger->grants[ledger->count++] = new;
}

static void revoke_key(struct ledger *ledger, u32 key)
{
	for (u32 i = 0; i < ledger->count; i++)
		if (weir_key_index(ledger->grants[i].key) == weir_key_index(key))
			ledger->grants[i].len = 0;
}

static u64 chain_word(struct weir_hca *hca, u64 link, u32 i)
{
	u8 word[sizeof(u64)] = {};

	weir_dma_read(hca, word, link + i * sizeof(word), sizeof(word));
	return get_unaligned_le64(word);
}

/* @range.addr is an offset in the first page of a chain that the device has just read. */
static void grant_chain(struct weir_hca *hca, u64 link, u8 page_shift, struct grant range)
{
	struct ledger *ledger = ledger_of(hca);

	for (u32 i = 0; range.len && !ledger->anything; i++) {
		struct grant page = range;

		if (i && !(i % WEIR_CHAIN_ENTRIES))
			link = chain_word(hca, link, WEIR_CHAIN_ENTRIES);
		page.addr += chain_word(hca, link, i % WEIR_CHAIN_ENTRIES);
		page.len = min(range.len, BIT_ULL(page_shift) - range.addr);
		grant(ledger, page);
		range.addr = 0;
		range.len -= page.len;
	}
}

static void grant_region(struct weir_hca *hca, const struct weir_mr_init *init, u32 key)
{
	if (init->type == WEIR_MR_PAGED)
		ledger_of(hca)->anything = true;
	if (init->type != WEIR_MR_USER)
		return;
	grant_chain(hca, le64_to_cpu(init->chain), init->page_shift, (struct grant) {
		.addr = le64_to_cpu(init->iova) % BIT_ULL(init->page_shift),
		.len = le64_to_cpu(init->length),
		.key = key,
		.write = le32_to_cpu(init->access) & MAY_WRITE,
	});
}

enum weir_cmd_status __wrap_weir_ring_init(struct weir_hca *hca, struct weir_ring *ring,
					   const struct weir_ring_attr *attr, u32 max_depth,
					   u8 min_log_stride, u8 max_log_stride)
{
	enum weir_cmd_status status;

	status = __real_weir_ring_init(hca, ring, attr, max_depth, min_log_stride, max_log_stride);
	if (status)
		return status;
	grant(ledger_of(hca), (struct grant) {
		.addr = le64_to_cpu(attr->record),
		.len = sizeof(struct weir_record),
		.write = true,
	});
	grant_chain(hca, le64_to_cpu(attr->chain), WEIR_PAGE_SHIFT, (struct grant) {
		.len = BIT_ULL(attr->log_depth + attr->log_stride),
		.write = true,
	});
	return status;
}

enum weir_cmd_status __wrap_weir_qp_create(struct weir_hca *hca, const struct weir_qp_init *init,
					   u32 *number)
{
	enum weir_cmd_status status = __real_weir_qp_create(hca, init, number);

	if (!status && le32_to_cpu(init->owner) == WEIR_OWNER_KERNEL)
		ledger_of(hca)->anything = true;
	return status;
}

enum weir_cmd_status __wrap_weir_mr_create(struct weir_hca *hca, const struct weir_mr_init *init,
					   u32 *key)
{
	enum weir_cmd_status status = __real_weir_mr_create(hca, init, key);

	if (!status)
		grant_region(hca, init, *key);
	return status;
}

enum weir_cmd_status __wrap_weir_mr_modify(struct weir_hca *hca, u32 key,
					   const struct weir_mr_init *init)
{
	enum weir_cmd_status status = __real_weir_mr_modify(hca, key, init);

	if (!status) {
		revoke_key(ledger_of(hca), key);
		grant_region(hca, init, key);
	}
	return status;
}

enum weir_cmd_status __wrap_weir_mr_destroy(struct weir_hca *hca, u32 key)
{
	enum weir_cmd_status status = __real_weir_mr_destroy(hca, key);

	if (!status)
		revoke_key(ledger_of(hca), key);
	return status;
}

static bool granted(const struct ledger *ledger, u64 addr, u32 len, bool write)
{
	for (const struct grant *g = ledger->grants + ledger->count; g-- > ledger->grants;)
		if (addr - g->addr < g->len && len <= g->len - (addr - g->addr) &&
		    write <= g->write)
			return true;
	return false;
}

void *__wrap_weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	const struct ledger *ledger = ledger_of(plat->hca);

	world_spend(ACCESS_COST + len / 4);
	if (sim_context() == SIM_DATA && !ledger->anything && !granted(ledger, addr, len, write))
		FAIL("nothing grants a %s of %u bytes at %#llx", write ? "write" : "read", len,
		     addr);
	return __real_weir_plat_map(plat, addr, len, write);
}
