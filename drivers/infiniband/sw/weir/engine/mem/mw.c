// SPDX-License-Identifier: GPL-2.0
/*
 * Binding memory windows. A region that counts a window cannot change or go, so
 * an access through the window needs only the window's lock. For a paged region it
 * tries for that one's too, so nothing waits for one lock while it holds the other.
 */
#include "mr.h"

#define WEIR_ACCESS_MODIFY	(WEIR_ACCESS_REMOTE_WRITE | WEIR_ACCESS_REMOTE_ATOMIC)

/*
 * Call it before unlocking the window, so that whoever frees that finds the region
 * free of it. The decrement is ordered after the window's last access.
 */
void weir_mw_release(struct weir_mr *region)
{
	if (region)
		(void)atomic_dec_return(&region->windows);
}

/* Count one more window on @region, and find where it lies there. */
static enum weir_cause weir_mw_hold(struct weir_mr *region, u32 pd,
				    const struct weir_desc_bind *bind, struct weir_mapping *map)
{
	enum weir_cause cause = WEIR_CAUSE_NONE;
	u64 addr = le64_to_cpu(bind->addr);
	u32 need = WEIR_ACCESS_MW_BIND;

	if (map->access & WEIR_ACCESS_MODIFY)
		need |= WEIR_ACCESS_LOCAL_WRITE;

	/* Neither a window nor a DMA region ever has the bind right. */
	weir_write_lock(&region->lock);
	if (region->pd != pd || !weir_mr_is_live(region, le32_to_cpu(bind->mr_key))) {
		cause = WEIR_CAUSE_BIND_KEY;
	} else if ((region->map.access & (need | WEIR_ACCESS_ZERO_BASED)) != need) {
		cause = WEIR_CAUSE_BIND_ACCESS;
	} else if (!weir_mr_covers(region, addr, map->length)) {
		cause = WEIR_CAUSE_BIND_RANGE;
	} else {
		atomic_inc(&region->windows);
		map->offset = addr - region->map.iova;
	}
	weir_write_unlock(&region->lock);
	return cause;
}

static bool weir_mw_suits(const struct weir_mr *mw, const struct weir_mapping *map)
{
	if (mw->type == WEIR_MR_WINDOW_1)
		return !(map->access & ~WEIR_ACCESS_REMOTE);
	return map->length && !(map->access & ~(WEIR_ACCESS_REMOTE | WEIR_ACCESS_ZERO_BASED));
}

/* A bind that fails leaves the window as it was. */
enum weir_cause weir_mw_bind(struct weir_hca *hca, const struct weir_accessor *accessor,
			     u32 key, const struct weir_desc_bind *bind)
{
	struct weir_mr *mw = weir_mr_find(hca, key), *region = NULL;
	struct weir_mapping map = {
		.length = le64_to_cpu(bind->length),
		.access = le32_to_cpu(bind->access) & ~WEIR_ACCESS_LOCAL_WRITE,
	};
	enum weir_cause cause = WEIR_CAUSE_NONE;

	if (!mw || !weir_mr_is_window(mw) || mw->pd != accessor->pd)
		return WEIR_CAUSE_KEY_KIND;
	if (!weir_mw_suits(mw, &map))
		return WEIR_CAUSE_BIND_WINDOW;
	if (!(map.access & WEIR_ACCESS_ZERO_BASED))
		map.iova = le64_to_cpu(bind->addr);
	if (map.length) {
		region = weir_mr_find(hca, le32_to_cpu(bind->mr_key));
		cause = region ? weir_mw_hold(region, mw->pd, bind, &map) : WEIR_CAUSE_BIND_KEY;
		if (cause)
			return cause;
	}

	weir_write_lock(&mw->lock);
	if (mw->destroyed) {
		cause = WEIR_CAUSE_KEY_KIND;
	} else if (mw->type == WEIR_MR_WINDOW_2 && mw->valid) {
		cause = WEIR_CAUSE_KEY_LIVE;
	} else {
		swap(mw->region, region);
		mw->valid = mw->region;
		mw->key_byte = FIELD_GET(WEIR_KEY_BYTE, key);
		mw->map = map;
		mw->qp_serial = accessor->qp_serial;
		weir_count(hca, WEIR_CNT_WINDOW_BINDS);
	}
	weir_mw_release(region);
	weir_write_unlock(&mw->lock);
	return cause;
}
