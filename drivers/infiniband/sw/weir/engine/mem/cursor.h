/* SPDX-License-Identifier: GPL-2.0 */
/* The one way to a region's bytes. Every key check is here too. */
#ifndef WEIR_ENGINE_MEM_CURSOR_H
#define WEIR_ENGINE_MEM_CURSOR_H

#include "mr.h"

enum weir_mem_status {
	WEIR_MEM_OK,
	WEIR_MEM_DENIED,	/* the cursor's @refusal says why */
	/* Some of the bytes may have moved. Repeat the whole call later, with a new cursor. */
	WEIR_MEM_NOT_READY,
	WEIR_MEM_MISALIGNED,	/* only from weir_cursor_modify() */
};

/*
 * A position in a scatter list. It keeps the MR of its element locked from one
 * copy to the next, until weir_cursor_end(). The caller sees to it that the list
 * is as long as all that it copies.
 */
struct weir_cursor {
	struct weir_hca *hca;
	const struct weir_accessor *accessor;
	u32 access;			/* the rights that it needs */
	bool key_only;			/* the element's range does not count */
	bool nested;			/* it fails rather than wait for a lock */
	const struct weir_sge *sge;	/* the engine's own copy */
	u32 offset;			/* from the start of *@sge */
	const u8 *data;			/* inline data, in place of a list */
	struct weir_mr *mr;
	struct weir_reason *refusal;
};

/* The rights that only a peer needs */
#define WEIR_ACCESS_BY_PEER	(WEIR_ACCESS_REMOTE | WEIR_ACCESS_FLUSH)

static inline struct weir_cursor weir_cursor(struct weir_hca *hca,
					     const struct weir_accessor *accessor,
					     const struct weir_sge *sge, u32 offset, u32 access,
					     struct weir_reason *refusal)
{
	return (struct weir_cursor) {
		.hca = hca,
		.accessor = accessor,
		.access = access,
		.sge = sge,
		.offset = offset,
		.refusal = refusal,
	};
}

bool weir_cursor_check(struct weir_cursor *cur);
enum weir_mem_status weir_cursor_read(struct weir_cursor *cur, u8 *dst, u32 len, u32 *crc);
void weir_cursor_end(struct weir_cursor *cur);

/* These take new cursors, and end them. */
enum weir_mem_status weir_cursor_write(struct weir_cursor *cur, const u8 *src, u32 len);
enum weir_mem_status weir_cursor_modify(struct weir_cursor *cur,
					u64 (*update)(const void *arg, u64 old),
					const void *arg, u64 *old);
u32 weir_cursor_copy(struct weir_cursor *to, struct weir_cursor *from, u32 len);

#endif /* WEIR_ENGINE_MEM_CURSOR_H */
