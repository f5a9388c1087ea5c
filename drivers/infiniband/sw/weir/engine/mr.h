/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions, and access to host memory through their keys. */
#ifndef WEIR_ENGINE_MR_H
#define WEIR_ENGINE_MR_H

#include "hca.h"

/* Who is asking. */
struct weir_domain {
	u32 pd;
	bool kernel;
};

struct weir_mapping {
	u64 iova;
	u64 length;
	u32 access;
	u8 page_shift;
};

struct weir_mr {
	struct weir_object obj;
	u32 pd;
	u32 max_pages;
	enum weir_mr_type type;

	/*
	 * Protects the rest. Every copy to or from the region holds it for
	 * reading, so none is in flight once a writer has cleared @valid.
	 */
	struct weir_rwlock lock;
	bool valid;
	bool destroyed;
	u8 key_byte;
	struct weir_mapping map;
	__le64 *pages;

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

enum weir_cmd_status weir_mr_create(struct weir_hca *hca,
				    const struct weir_mr_init *init, u32 *key);
enum weir_cmd_status weir_mr_destroy(struct weir_hca *hca, u32 key);
bool weir_mr_register(struct weir_hca *hca, const struct weir_domain *domain,
		      u32 key, const struct weir_desc_reg *reg);
bool weir_mr_invalidate(struct weir_hca *hca, const struct weir_domain *domain,
			u32 key, bool remote);

/*
 * A position in a scatter list. It keeps the MR of its element locked from one
 * copy to the next, until weir_cursor_end(). The caller sees to it that the list
 * is as long as all that it copies.
 */
struct weir_cursor {
	struct weir_hca *hca;
	const struct weir_domain *domain;
	u32 access;			/* the rights that it needs */
	const struct weir_sge *sge;	/* the engine's own copy */
	u32 offset;			/* from the start of *@sge */
	const u8 *data;			/* inline data, in place of a list */
	struct weir_mr *mr;
};

bool weir_cursor_check(struct weir_cursor *cur);
bool weir_cursor_read(struct weir_cursor *cur, u8 *dst, u32 len, u32 *crc);
bool weir_cursor_write(struct weir_cursor *cur, const u8 *src, u32 len);
void weir_cursor_end(struct weir_cursor *cur);

#endif /* WEIR_ENGINE_MR_H */
