// SPDX-License-Identifier: GPL-2.0
/*
 * Binding memory windows. A region that counts a window cannot change or go, so
 * an access through the window needs only the window's lock, and the two locks
 * never nest.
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

/* Count one more window on the region of @bind, and find where it lies there. */
static struct weir_mr *weir_mw_hold(struct weir_hca *hca, u32 pd,
				    const struct weir_desc_bind *bind,
				    struct weir_mapping *map)
{
	u32 key = le32_to_cpu(bind->mr_key), need = WEIR_ACCESS_MW_BIND;
	struct weir_mr *region = weir_mr_find(hca, key);
	u64 addr = le64_to_cpu(bind->addr);
	bool held;

	if (!region)
		return NULL;
	if (map->access & WEIR_ACCESS_MODIFY)
		need |= WEIR_ACCESS_LOCAL_WRITE;

	/* Neither a window nor a DMA region ever has the bind right. */
	weir_write_lock(&region->lock);
	held = region->pd == pd && weir_mr_covers(region, key, addr, map->length) &&
	       (region->map.access & (need | WEIR_ACCESS_ZERO_BASED)) == need;
	if (held) {
		atomic_inc(&region->windows);
		map->offset = addr - region->map.iova;
	}
	weir_write_unlock(&region->lock);
	return held ? region : NULL;
}

static bool weir_mw_suits(const struct weir_mr *mw, const struct weir_mapping *map)
{
	if (mw->type == WEIR_MR_WINDOW_1)
		return !(map->access & ~WEIR_ACCESS_REMOTE);
	return mw->type == WEIR_MR_WINDOW_2 && map->length &&
	       !(map->access & ~(WEIR_ACCESS_REMOTE | WEIR_ACCESS_ZERO_BASED));
}

/* A bind that fails leaves the window as it was. */
bool weir_mw_bind(struct weir_hca *hca, const struct weir_accessor *accessor,
		  u32 key, const struct weir_desc_bind *bind)
{
	struct weir_mr *mw = weir_mr_find(hca, key), *region = NULL;
	struct weir_mapping map = {
		.length = le64_to_cpu(bind->length),
		.access = le32_to_cpu(bind->access) & ~WEIR_ACCESS_LOCAL_WRITE,
	};
	bool done;

	if (!mw || !weir_mw_suits(mw, &map) || mw->pd != accessor->pd)
		return false;
	if (!(map.access & WEIR_ACCESS_ZERO_BASED))
		map.iova = le64_to_cpu(bind->addr);
	if (map.length) {
		region = weir_mw_hold(hca, mw->pd, bind, &map);
		if (!region)
			return false;
	}

	weir_write_lock(&mw->lock);
	done = !mw->destroyed && (mw->type == WEIR_MR_WINDOW_1 || !mw->valid);
	if (done) {
		swap(mw->region, region);
		mw->valid = mw->region;
		mw->key_byte = FIELD_GET(WEIR_KEY_BYTE, key);
		mw->map = map;
		mw->qp_serial = accessor->qp_serial;
	}
	weir_mw_release(region);
	weir_write_unlock(&mw->lock);

	if (done)
		weir_count(hca, WEIR_CNT_WINDOW_BINDS);
	return done;
}
