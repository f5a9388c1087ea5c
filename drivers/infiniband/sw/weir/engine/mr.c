// SPDX-License-Identifier: GPL-2.0
#include "mr.h"

#define WEIR_MAX_PAGE_SHIFT	31

/* The iova may wrap: NFS puts a request ID in its upper half. */
static bool weir_mapping_fits(const struct weir_mapping *map, u32 nr_pages)
{
	u64 offset, size;

	if (map->access & ~WEIR_ACCESS_ALL || !nr_pages ||
	    map->page_shift < WEIR_PAGE_SHIFT ||
	    map->page_shift > WEIR_MAX_PAGE_SHIFT)
		return false;

	offset = map->iova & (BIT_ULL(map->page_shift) - 1);
	size = (u64)nr_pages << map->page_shift;
	return map->length <= size - offset;
}

static enum weir_cmd_status weir_mr_setup(struct weir_hca *hca,
					  struct weir_mr *mr,
					  const struct weir_mr_init *init)
{
	switch (init->type) {
	case WEIR_MR_DMA:
		mr->valid = true;
		mr->map.access = le32_to_cpu(init->access);
		if (mr->map.access & ~WEIR_ACCESS_LOCAL_WRITE)
			return WEIR_CMD_BAD_PARAM;
		return WEIR_CMD_OK;
	case WEIR_MR_USER:
		mr->valid = true;
		mr->map.iova = le64_to_cpu(init->iova);
		mr->map.length = le64_to_cpu(init->length);
		mr->map.access = le32_to_cpu(init->access);
		mr->map.page_shift = init->page_shift;
		if (mr->max_pages > WEIR_MAX_MR_PAGES ||
		    !weir_mapping_fits(&mr->map, mr->max_pages))
			return WEIR_CMD_BAD_PARAM;
		return weir_chain_read(hca, le64_to_cpu(init->chain),
				       mr->max_pages, &mr->pages);
	case WEIR_MR_FAST:
		if (!mr->max_pages || mr->max_pages > WEIR_MAX_FAST_PAGES)
			return WEIR_CMD_BAD_PARAM;
		mr->pages = weir_alloc(mr->max_pages * sizeof(*mr->pages));
		return mr->pages ? WEIR_CMD_OK : WEIR_CMD_NO_RESOURCES;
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

enum weir_cmd_status weir_mr_destroy(struct weir_hca *hca, u32 key)
{
	struct weir_mr *mr = weir_mr_find(hca, key);

	if (!mr)
		return WEIR_CMD_NO_OBJECT;

	weir_table_remove(&hca->mrs, &mr->obj);
	weir_write_lock(&mr->lock);
	mr->valid = false;
	mr->destroyed = true;
	weir_write_unlock(&mr->lock);

	weir_free(mr->pages);
	weir_free_rcu(mr, rcu);
	return WEIR_CMD_OK;
}

static struct weir_mr *weir_mr_find_fast(struct weir_hca *hca,
					 const struct weir_domain *domain,
					 u32 key)
{
	struct weir_mr *mr = weir_mr_find(hca, key);

	return mr && mr->type == WEIR_MR_FAST && mr->pd == domain->pd ? mr : NULL;
}

bool weir_mr_register(struct weir_hca *hca, const struct weir_domain *domain,
		      u32 key, const struct weir_desc_reg *reg)
{
	struct weir_mr *mr = weir_mr_find_fast(hca, domain, key);
	u32 nr_pages = le32_to_cpu(reg->nr_pages);
	const struct weir_mapping map = {
		.iova = le64_to_cpu(reg->iova),
		.length = le64_to_cpu(reg->length),
		.access = le32_to_cpu(reg->access),
		.page_shift = reg->page_shift,
	};
	bool done;

	if (!domain->kernel || !mr || nr_pages > mr->max_pages ||
	    !weir_mapping_fits(&map, nr_pages))
		return false;

	weir_write_lock(&mr->lock);
	done = !mr->valid && !mr->destroyed &&
	       weir_dma_read(hca, mr->pages, le64_to_cpu(reg->pages),
			     nr_pages * sizeof(*mr->pages));
	if (done) {
		mr->map = map;
		mr->key_byte = FIELD_GET(WEIR_KEY_BYTE, key);
		mr->valid = true;
	}
	weir_write_unlock(&mr->lock);

	if (done)
		weir_count(hca, WEIR_CNT_FAST_REGISTRATIONS);
	return done;
}

/*
 * A free MR may be invalidated again, since its owner can race the peer. The
 * kernel need only name the index: error paths in iSER and srpt step the key
 * without registering it.
 */
bool weir_mr_invalidate(struct weir_hca *hca, const struct weir_domain *domain,
			u32 key, bool remote)
{
	struct weir_mr *mr = weir_mr_find_fast(hca, domain, key);
	bool done;

	if (!mr)
		return false;

	weir_write_lock(&mr->lock);
	done = (domain->kernel && !remote) ||
	       mr->key_byte == FIELD_GET(WEIR_KEY_BYTE, key);
	if (done)
		mr->valid = false;
	weir_write_unlock(&mr->lock);

	if (done)
		weir_count(hca, remote ? WEIR_CNT_REMOTE_INVALIDATIONS :
					 WEIR_CNT_LOCAL_INVALIDATIONS);
	return done;
}
