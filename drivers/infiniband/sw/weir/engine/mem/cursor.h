/* SPDX-License-Identifier: GPL-2.0 */
/* The one way to a region's bytes. Every key check is here too. */
#ifndef WEIR_ENGINE_MEM_CURSOR_H
#define WEIR_ENGINE_MEM_CURSOR_H

#include "mr.h"

enum weir_mem_status {
	WEIR_MEM_OK,
	WEIR_MEM_DENIED,	/* the cursor's @refusal says why */
	/*
	 * A page is missing, or its region is busy. Some of the bytes may have moved. Repeat the
	 * whole call later, with a new cursor.
	 */
	WEIR_MEM_NOT_READY,
	WEIR_MEM_MISALIGNED,	/* only from weir_cursor_modify() */
	WEIR_MEM_PROTECTED,	/* only within the cursor: the bytes go through pi.h */
};

enum weir_page_fault_state {
	WEIR_PAGE_NO_FAULT,
	WEIR_PAGE_MISSING,	/* the driver has yet to be told */
	WEIR_PAGE_REQUESTED,
	WEIR_PAGE_REFUSED,	/* the next access to it is to be denied */
};

struct weir_page_fault {
	u64 page;
	u32 key;
	u16 nr_pages;
	bool write;
	u8 state;
};

static inline bool weir_page_fault_is_pending(const struct weir_page_fault *fault)
{
	return fault->state == WEIR_PAGE_MISSING || fault->state == WEIR_PAGE_REQUESTED;
}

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
	bool nested;			/* it waits for no lock, and asks for no page */
	const struct weir_sge *sge;	/* the engine's own copy */
	u32 offset;			/* from the start of *@sge */
	const u8 *data;			/* inline data, in place of a list */
	struct weir_mr *mr;
	struct weir_mr *paged;		/* the region of that window, if it is locked too */
	struct weir_reason *refusal;
	struct weir_page_fault *fault;
};

/* The rights that only a peer needs */
#define WEIR_ACCESS_BY_PEER	(WEIR_ACCESS_REMOTE | WEIR_ACCESS_FLUSH | WEIR_ACCESS_PERSIST)

bool weir_cursor_check(struct weir_cursor *cur);
enum weir_mem_status weir_cursor_read(struct weir_cursor *cur, u8 *dst, u32 len, u32 *crc);
enum weir_mem_status weir_cursor_place(struct weir_cursor *cur, const u8 *src, u32 len);
u64 weir_cursor_range(const struct weir_cursor *cur, u64 *addr);
void weir_cursor_end(struct weir_cursor *cur);

/* These take new cursors, and end them. */
enum weir_mem_status weir_cursor_write(struct weir_cursor *cur, const u8 *src, u32 len);
enum weir_mem_status weir_cursor_modify(struct weir_cursor *cur,
					u64 (*update)(const void *arg, u64 old),
					const void *arg, u64 *old);
enum weir_mem_status weir_cursor_persist(struct weir_cursor *cur);
u32 weir_cursor_copy(struct weir_cursor *to, struct weir_cursor *from, u32 len);

#endif /* WEIR_ENGINE_MEM_CURSOR_H */
