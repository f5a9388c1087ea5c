// SPDX-License-Identifier: GPL-2.0
/* The life of a region or window: creation, fast registration and invalidation. */
#include "mr.h"

#define WEIR_MAX_PAGE_SHIFT	31
#define WEIR_PI_ACCESS		(WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_REMOTE_WRITE | \
				 WEIR_ACCESS_REMOTE_READ | WEIR_ACCESS_ZERO_BASED)

/* The rights that a region of @type may have. */
static u32 weir_mr_rights(enum weir_mr_type type)
{
	if (type == WEIR_MR_PI)
		return WEIR_PI_ACCESS;
	if (WEIR_HOST_FEATURES & WEIR_FEATURE_PERSIST && type == WEIR_MR_USER)
		return WEIR_ACCESS_ALL;
	return WEIR_ACCESS_ALL & ~WEIR_ACCESS_PERSIST;
}

/* The iova may wrap: NFS puts a request ID in its upper half. */
static bool weir_mapping_init(struct weir_mr *mr, __le64 iova, __le64 length, __le32 access)
{
	struct weir_mapping *map = &mr->map;

	*map = (struct weir_mapping) {
		.length = le64_to_cpu(length),
		.access = le32_to_cpu(access),
	};
	if (!(map->access & WEIR_ACCESS_ZERO_BASED))
		map->iova = le64_to_cpu(iova);
	return !(map->access & ~weir_mr_rights(mr->type));
}

static bool weir_mapping_place(struct weir_mapping *map, __le64 iova, u8 page_shift)
{
	if (page_shift < WEIR_PAGE_SHIFT || page_shift > WEIR_MAX_PAGE_SHIFT)
		return false;

	map->page_shift = page_shift;
	map->offset = le64_to_cpu(iova) & (BIT_ULL(page_shift) - 1);
	return true;
}

static bool weir_mapping_fit(struct weir_mapping *map, __le64 iova,
			     u8 page_shift, u32 nr_pages)
{
	return weir_mapping_place(map, iova, page_shift) &&
	       map->length <= (nr_pages ? ((u64)nr_pages << page_shift) - map->offset : 0);
}

static bool weir_mr_setup_tables(struct weir_mr *mr, const struct weir_mr_init *init)
{
	u32 log_span = WEIR_PAGE_SHIFT + init->levels * WEIR_TABLE_SHIFT;
	u64 span = log_span < 64 ? BIT_ULL(log_span) : ~0ULL;
	struct weir_mapping *map = &mr->map;

	if (!weir_mapping_init(mr, init->iova, init->length, init->access) ||
	    !weir_mapping_place(map, init->iova, init->page_shift))
		return false;

	mr->levels = init->levels;
	mr->table = le64_to_cpu(init->chain);
	return mr->levels && mr->levels <= WEIR_MAX_TABLE_LEVELS && !(mr->table % WEIR_PAGE_SIZE) &&
	       map->offset <= span && map->length <= span - map->offset;
}

static u32 weir_mr_entry_size(const struct weir_mr *mr)
{
	return mr->type == WEIR_MR_GAPS ? sizeof(struct weir_extent) :
					  sizeof(*mr->pages);
}

static enum weir_cmd_status weir_mr_setup(struct weir_hca *hca,
					  struct weir_mr *mr,
					  const struct weir_mr_init *init)
{
	switch (init->type) {
	case WEIR_MR_DMA:
		mr->valid = true;
		mr->map.length = ~0ULL;
		mr->map.access = le32_to_cpu(init->access);
		if (mr->map.access & ~WEIR_ACCESS_LOCAL_WRITE)
			return WEIR_CMD_BAD_PARAM;
		return WEIR_CMD_OK;
	case WEIR_MR_USER:
		mr->valid = true;
		if (mr->max_pages > WEIR_MAX_MR_PAGES ||
		    !weir_mapping_init(mr, init->iova, init->length, init->access) ||
		    !weir_mapping_fit(&mr->map, init->iova, init->page_shift,
				      mr->max_pages))
			return WEIR_CMD_BAD_PARAM;
		if (!mr->max_pages)
			return WEIR_CMD_OK;
		return weir_chain_read(hca, le64_to_cpu(init->chain),
				       mr->max_pages, &mr->pages);
	case WEIR_MR_PAGED:
		mr->valid = true;
		return weir_mr_setup_tables(mr, init) ? WEIR_CMD_OK : WEIR_CMD_BAD_PARAM;
	case WEIR_MR_FAST:
	case WEIR_MR_GAPS:
		if (!mr->max_pages || mr->max_pages > WEIR_MAX_FAST_PAGES)
			return WEIR_CMD_BAD_PARAM;
		mr->pages = weir_alloc(mr->max_pages * weir_mr_entry_size(mr));
		return mr->pages ? WEIR_CMD_OK : WEIR_CMD_NO_RESOURCES;
	case WEIR_MR_PI:
		if (!(WEIR_HOST_FEATURES & WEIR_FEATURE_PI) || !mr->max_pages ||
		    mr->max_pages > 2 * WEIR_MAX_FAST_PAGES ||
		    le64_to_cpu(init->chain) % sizeof(struct weir_pi_error))
			return WEIR_CMD_BAD_PARAM;
		mr->pi = weir_pi_alloc(hca, le64_to_cpu(init->chain), mr->max_pages);
		return mr->pi ? WEIR_CMD_OK : WEIR_CMD_NO_RESOURCES;
	case WEIR_MR_WINDOW_1:
	case WEIR_MR_WINDOW_2:
		return WEIR_CMD_OK;
	default:
		return WEIR_CMD_BAD_PARAM;
	}
}

enum weir_cmd_status weir_mr_create(struct weir_hca *hca,
				    const struct weir_mr_init *init, u32 *key)
{
	struct weir_mr *mr = weir_alloc(sizeof(*mr));
	u8 key_byte = weir_random();
	enum weir_cmd_status status;

	if (!mr)
		return WEIR_CMD_NO_RESOURCES;

	weir_rwlock_init(&mr->lock);
	mr->pd = le32_to_cpu(init->pd);
	mr->max_pages = le32_to_cpu(init->nr_pages);
	mr->type = init->type;
	mr->key_byte = key_byte;

	status = weir_mr_setup(hca, mr, init);
	if (!status && !weir_table_add(&hca->mrs, &mr->obj))
		status = WEIR_CMD_NO_RESOURCES;
	if (status) {
		weir_free(mr->pages);
		weir_free(mr);
		return status;
	}

	*key = FIELD_PREP(WEIR_KEY_INDEX, mr->obj.number) | key_byte;
	return WEIR_CMD_OK;
}

static bool weir_mr_has_windows(const struct weir_mr *mr)
{
	/* Pairs with weir_mw_release(), so no access through one is in flight. */
	return atomic_read_acquire(&mr->windows);
}

/* Give a user region new pages, rights and PD, under the key that it has. */
enum weir_cmd_status weir_mr_modify(struct weir_hca *hca, u32 key,
				    const struct weir_mr_init *init)
{
	struct weir_mr next = { .type = WEIR_MR_USER, .max_pages = le32_to_cpu(init->nr_pages) };
	struct weir_mr *mr = weir_mr_find(hca, key);
	enum weir_cmd_status status;

	if (!mr)
		return WEIR_CMD_NO_OBJECT;
	if (mr->type != WEIR_MR_USER || init->type != WEIR_MR_USER)
		return WEIR_CMD_BAD_PARAM;
	status = weir_mr_setup(hca, &next, init);
	if (status)
		return status;

	weir_write_lock(&mr->lock);
	if (weir_mr_has_windows(mr)) {
		status = WEIR_CMD_IN_USE;
	} else {
		mr->pd = le32_to_cpu(init->pd);
		mr->max_pages = next.max_pages;
		mr->map = next.map;
		swap(mr->pages, next.pages);
	}
	weir_write_unlock(&mr->lock);

	weir_free(next.pages);
	return status;
}

static void weir_mr_revoke(struct weir_mr *mr)
{
	weir_assert_write_held(&mr->lock);

	weir_mw_release(mr->region);
	mr->region = NULL;
	mr->valid = false;
}

enum weir_cmd_status weir_mr_destroy(struct weir_hca *hca, u32 key)
{
	struct weir_mr *mr = weir_mr_find(hca, key);

	if (!mr)
		return WEIR_CMD_NO_OBJECT;

	weir_write_lock(&mr->lock);
	mr->destroyed = !weir_mr_has_windows(mr);
	if (mr->destroyed)
		weir_mr_revoke(mr);
	weir_write_unlock(&mr->lock);
	if (!mr->destroyed)
		return WEIR_CMD_IN_USE;

	weir_table_remove(&hca->mrs, &mr->obj);
	weir_free(mr->pages);
	weir_free_rcu(mr, rcu);
	return WEIR_CMD_OK;
}

/* Wait for the accesses that are in flight. Either path. */
void weir_mr_sync(struct weir_mr *mr)
{
	weir_write_lock(&mr->lock);
	weir_write_unlock(&mr->lock);
}

/* Turn the lengths of the extents into their ends, which can be searched. */
static bool weir_mr_index_extents(struct weir_mr *mr, u64 length)
{
	struct weir_extent *extent = (void *)mr->pages;
	u64 end = 0;
	u32 i;

	for (i = 0; i < mr->nr_pages; i++, extent++) {
		if (upper_32_bits(le64_to_cpu(extent->length)))
			return false;
		end += le64_to_cpu(extent->length);
		extent->length = cpu_to_le64(end);
	}
	return length <= end;
}

static bool weir_mr_load(struct weir_hca *hca, struct weir_mr *mr,
			 const struct weir_desc_reg *reg)
{
	weir_assert_write_held(&mr->lock);

	mr->nr_pages = le32_to_cpu(reg->nr_pages);
	if (!mr->nr_pages || mr->nr_pages > mr->max_pages ||
	    !weir_mapping_init(mr, reg->iova, reg->length, reg->access) ||
	    !weir_dma_read(hca, mr->pages, le64_to_cpu(reg->pages),
			   mr->nr_pages * weir_mr_entry_size(mr)))
		return false;

	if (mr->type == WEIR_MR_GAPS)
		return !reg->page_shift && weir_mr_index_extents(mr, mr->map.length);
	return weir_mapping_fit(&mr->map, reg->iova, reg->page_shift, mr->nr_pages);
}

static bool weir_mr_load_pi(struct weir_mr *mr, const struct weir_desc_pi *attr)
{
	u32 length = weir_pi_load(mr->pi, attr, mr->max_pages);

	weir_assert_write_held(&mr->lock);

	return length && weir_mapping_init(mr, 0, cpu_to_le64(length), attr->access);
}

/* Run a REG_MR, or with @pi a REG_PI. */
enum weir_cause weir_mr_register(struct weir_hca *hca, const struct weir_accessor *accessor,
				 const struct weir_send_desc *desc, bool pi)
{
	u32 key = le32_to_cpu(desc->key);
	struct weir_mr *mr = weir_mr_find(hca, key);
	enum weir_cause cause = WEIR_CAUSE_NONE;

	if (!accessor->kernel || !mr || !weir_mr_is_fast(mr) || mr->pd != accessor->pd ||
	    (mr->type == WEIR_MR_PI ? !pi : pi))
		return WEIR_CAUSE_KEY_KIND;

	weir_write_lock(&mr->lock);
	if (mr->destroyed) {
		cause = WEIR_CAUSE_KEY_KIND;
	} else if (mr->valid) {
		cause = WEIR_CAUSE_KEY_LIVE;
	} else if (pi ? !weir_mr_load_pi(mr, &desc->pi) : !weir_mr_load(hca, mr, &desc->reg)) {
		cause = WEIR_CAUSE_PAGE_LIST;
	} else {
		mr->key_byte = FIELD_GET(WEIR_KEY_BYTE, key);
		mr->valid = true;
		weir_count(hca, WEIR_CNT_FAST_REGISTRATIONS);
	}
	weir_write_unlock(&mr->lock);
	return cause;
}

/*
 * What is free may be invalidated again, since its owner can race the peer. For
 * a region the kernel need only name the index: error paths in iSER and srpt
 * step the key without registering it.
 */
static bool weir_mr_may_invalidate(const struct weir_mr *mr,
				   const struct weir_accessor *accessor, u32 key,
				   bool remote)
{
	bool exact = mr->key_byte == FIELD_GET(WEIR_KEY_BYTE, key);

	if (weir_mr_is_fast(mr))
		return exact || (accessor->kernel && !remote);
	return mr->type == WEIR_MR_WINDOW_2 && exact &&
	       (!remote || mr->qp_serial == accessor->qp_serial);
}

enum weir_cause weir_mr_invalidate(struct weir_hca *hca, const struct weir_accessor *accessor,
				   u32 key, bool remote)
{
	struct weir_mr *mr = weir_mr_find(hca, key);
	enum weir_cause cause = WEIR_CAUSE_NONE;

	if (!mr)
		return WEIR_CAUSE_KEY_KIND;

	weir_write_lock(&mr->lock);
	if (mr->pd != accessor->pd || !weir_mr_may_invalidate(mr, accessor, key, remote))
		cause = WEIR_CAUSE_KEY_KIND;
	else if (weir_mr_has_windows(mr))
		cause = WEIR_CAUSE_KEY_WINDOWS;
	else
		weir_mr_revoke(mr);
	weir_write_unlock(&mr->lock);

	if (!cause)
		weir_count(hca, remote ? WEIR_CNT_REMOTE_INVALIDATIONS :
					 WEIR_CNT_LOCAL_INVALIDATIONS);
	return cause;
}
