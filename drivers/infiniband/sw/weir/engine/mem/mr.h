/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows, and their keys. */
#ifndef WEIR_ENGINE_MEM_MR_H
#define WEIR_ENGINE_MEM_MR_H

#include "pi.h"

/* The QP on whose behalf a key is used. */
struct weir_accessor {
	u64 qp_serial;		/* no other QP ever has it */
	u32 pd;
	bool kernel;
};

struct weir_mapping {
	u64 iova;		/* 0 if it is zero-based */
	u64 length;
	/* Of its first byte: in the first page or, for a window, in the region. */
	u64 offset;
	u32 access;
	u8 page_shift;
};

/* A region or a window: anything with a key. */
struct weir_mr {
	struct weir_object obj;
	enum weir_mr_type type;
	/* These two change, under the lock, only in a WEIR_MR_USER. */
	u32 pd;
	u32 max_pages;

	/*
	 * Protects the rest. Every copy to or from the region holds it for
	 * reading, so none is in flight once a writer has cleared @valid.
	 */
	struct weir_rwlock lock;
	bool valid;
	bool destroyed;
	u8 key_byte;
	struct weir_mapping map;

	/* A region. With gaps, each extent has its end in place of its length. */
	union {
		__le64 *pages;
		struct weir_pi *pi;	/* a WEIR_MR_PI has this in their place */
	};
	u32 nr_pages;
	/* A paged region has these in their place. Its entries change without the lock. */
	u8 levels;
	u64 table;
	/*
	 * While it has windows, @valid, @map and the pages stay as they are. The
	 * count rises under this lock, and falls under the window's.
	 */
	atomic_t windows;

	/* A window. It counts in the @windows of its @region, if it has one. */
	struct weir_mr *region;
	u64 qp_serial;		/* type 2: of the last QP to bind it */

	struct weir_rcu rcu;
};

static inline u32 weir_key_index(u32 key)
{
	return FIELD_GET(WEIR_KEY_INDEX, key);
}

static inline struct weir_mr *weir_mr_find(struct weir_hca *hca, u32 key)
{
	return weir_table_entry(&hca->mrs, weir_key_index(key), struct weir_mr);
}

static inline bool weir_mr_is_window(const struct weir_mr *mr)
{
	return mr->type == WEIR_MR_WINDOW_1 || mr->type == WEIR_MR_WINDOW_2;
}

static inline bool weir_mr_is_fast(const struct weir_mr *mr)
{
	return mr->type == WEIR_MR_FAST || mr->type == WEIR_MR_GAPS || mr->type == WEIR_MR_PI;
}

/* These two are for a locked region or window. */
static inline bool weir_mr_is_live(const struct weir_mr *mr, u32 key)
{
	return mr->valid && mr->key_byte == FIELD_GET(WEIR_KEY_BYTE, key);
}

static inline bool weir_mr_covers(const struct weir_mr *mr, u64 addr, u64 length)
{
	u64 start = addr - mr->map.iova;

	return start <= mr->map.length && length <= mr->map.length - start;
}

enum weir_cmd_status weir_mr_create(struct weir_hca *hca,
				    const struct weir_mr_init *init, u32 *key);
enum weir_cmd_status weir_mr_destroy(struct weir_hca *hca, u32 key);
enum weir_cmd_status weir_mr_modify(struct weir_hca *hca, u32 key,
				    const struct weir_mr_init *init);
void weir_mr_sync(struct weir_mr *mr);
enum weir_cause weir_mr_register(struct weir_hca *hca, const struct weir_accessor *accessor,
				 const struct weir_send_desc *desc, bool pi);
enum weir_cause weir_mr_invalidate(struct weir_hca *hca, const struct weir_accessor *accessor,
				   u32 key, bool remote);
enum weir_cause weir_mw_bind(struct weir_hca *hca, const struct weir_accessor *accessor,
			     u32 key, const struct weir_desc_bind *bind);
void weir_mw_release(struct weir_mr *region);

#endif /* WEIR_ENGINE_MEM_MR_H */
