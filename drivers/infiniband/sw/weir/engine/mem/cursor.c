// SPDX-License-Identifier: GPL-2.0
/* Every payload byte passes through here, and so does every key check. */
#include "cursor.h"

/* A fault asks for as much as its element has moved so far, and at least for this. */
#define WEIR_FAULT_AHEAD	65536U

/*
 * The cause is named as for a local key. Of another PD's region it tells no more than that
 * all 32 bits of a live key were right.
 */
static enum weir_cause weir_mr_check(const struct weir_mr *mr, const struct weir_cursor *cur)
{
	const struct weir_sge *sge = cur->sge;
	bool live = weir_mr_is_live(mr, le32_to_cpu(sge->key));

	weir_assert_read_held(&mr->lock);

	if (unlikely(mr->pd != cur->accessor->pd))
		return live ? WEIR_CAUSE_LKEY_PD : WEIR_CAUSE_LKEY_UNKNOWN;
	if (unlikely(!live))
		return weir_mr_is_fast(mr) || weir_mr_is_window(mr) ? WEIR_CAUSE_LKEY_DEAD :
								      WEIR_CAUSE_LKEY_UNKNOWN;

	switch (mr->type) {
	case WEIR_MR_DMA:
		if (!cur->accessor->kernel)
			return WEIR_CAUSE_LKEY_UNKNOWN;
		break;
	case WEIR_MR_WINDOW_2:
		if (mr->qp_serial != cur->accessor->qp_serial)
			return WEIR_CAUSE_LKEY_WINDOW;
		fallthrough;
	case WEIR_MR_WINDOW_1:
		if (!(cur->access & WEIR_ACCESS_BY_PEER))
			return WEIR_CAUSE_LKEY_WINDOW;
		break;
	default:
		break;
	}

	if (unlikely(cur->access & ~mr->map.access))
		return WEIR_CAUSE_LKEY_ACCESS;
	if (unlikely(!weir_mr_covers(mr, le64_to_cpu(sge->addr), le32_to_cpu(sge->length))) &&
	    !cur->key_only)
		return WEIR_CAUSE_LKEY_RANGE;
	return WEIR_CAUSE_NONE;
}

static void weir_cursor_refuse(const struct weir_cursor *cur, enum weir_cause cause)
{
	struct weir_reason *reason = cur->refusal;

	*reason = (struct weir_reason) {
		.cause = cause,
		.flags = WEIR_REASON_KEY | WEIR_REASON_RANGE,
		.access = cur->access,
		.key = cur->sge->key,
		.addr = cur->sge->addr,
		.length = cur->sge->length,
	};
	if (cur->access & WEIR_ACCESS_BY_PEER)
		reason->cause = cause == WEIR_CAUSE_LKEY_TUPLE ? WEIR_CAUSE_RKEY_TUPLE :
				cause + WEIR_CAUSE_RKEY_UNKNOWN - WEIR_CAUSE_LKEY_UNKNOWN;
	if (cause != WEIR_CAUSE_LKEY_RANGE && cause != WEIR_CAUSE_LKEY_ACCESS)
		return;

	reason->flags |= WEIR_REASON_REGION;
	reason->mr_iova = cpu_to_le64(cur->mr->map.iova);
	reason->mr_length = cpu_to_le64(cur->mr->map.length);
	reason->mr_access = cur->mr->map.access;
}

/* Whether the key of the present element opens all of that element. */
bool weir_cursor_check(struct weir_cursor *cur)
{
	enum weir_cause cause = WEIR_CAUSE_LKEY_UNKNOWN;
	u32 key = le32_to_cpu(cur->sge->key);

	if (cur->mr || (key == WEIR_LOCAL_DMA_KEY && cur->accessor->kernel &&
			!(cur->access & WEIR_ACCESS_BY_PEER)))
		return true;

	cur->mr = weir_mr_find(cur->hca, key);
	if (likely(cur->mr)) {
		if (likely(!cur->nested)) {
			weir_read_lock(&cur->mr->lock);
		} else if (!weir_read_trylock(&cur->mr->lock)) {
			cur->mr = NULL;
			return false;
		}
		cause = weir_mr_check(cur->mr, cur);
		if (likely(!cause))
			return true;
	}
	weir_cursor_refuse(cur, cause);
	weir_cursor_end(cur);
	return false;
}

/* The length of what a peer's checked element names, at *@addr. With @key_only, its region. */
u64 weir_cursor_range(const struct weir_cursor *cur, u64 *addr)
{
	weir_assert_read_held(&cur->mr->lock);

	*addr = cur->key_only ? cur->mr->map.iova : le64_to_cpu(cur->sge->addr);
	return cur->key_only ? cur->mr->map.length : le32_to_cpu(cur->sge->length);
}

void weir_cursor_end(struct weir_cursor *cur)
{
	if (!cur->mr)
		return;
	if (unlikely(cur->paged))
		weir_read_unlock(&cur->paged->lock);
	weir_read_unlock(&cur->mr->lock);
	cur->paged = NULL;
	cur->mr = NULL;
}

static u64 weir_extents_translate(const struct weir_mr *mr, u64 offset, u32 *len)
{
	const struct weir_extent *extents = (const void *)mr->pages;
	u32 low = 0, high = mr->nr_pages - 1;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (offset < le64_to_cpu(extents[middle].length))
			high = middle;
		else
			low = middle + 1;
	}

	*len = min_t(u64, *len, le64_to_cpu(extents[low].length) - offset);
	if (low)
		offset -= le64_to_cpu(extents[low - 1].length);
	return le64_to_cpu(extents[low].addr) + offset;
}

/* The last level's entry for @page. It is 0 if there is none, or a table is out of reach. */
static u64 weir_tables_walk(struct weir_hca *hca, const struct weir_mr *mr, u64 page)
{
	u64 entry = mr->table | WEIR_ENTRY_PRESENT;
	u32 level = mr->levels;
	const __le64 *slot;

	weir_assert_read_held(&mr->lock);

	while (level-- && entry & WEIR_ENTRY_PRESENT) {
		u32 i = page >> level * WEIR_TABLE_SHIFT & (WEIR_TABLE_ENTRIES - 1);

		entry &= ~(u64)WEIR_ENTRY_FLAGS;
		slot = weir_plat_map(hca->plat, entry + i * sizeof(*slot), sizeof(*slot), false);
		/* What it names is read by its address, and so after it. */
		entry = slot ? le64_to_cpu(READ_ONCE(*slot)) : 0;
	}
	return entry;
}

/* The byte at @offset of @mr's tables has no page for this access. */
static enum weir_mem_status weir_cursor_miss(struct weir_cursor *cur, const struct weir_mr *mr,
					     u64 offset, bool write)
{
	u32 ahead = min(le32_to_cpu(cur->sge->length) - cur->offset,
			max(cur->offset, WEIR_FAULT_AHEAD));
	u32 key = FIELD_PREP(WEIR_KEY_INDEX, mr->obj.number);
	u64 page = offset >> WEIR_PAGE_SHIFT;
	struct weir_page_fault *fault = cur->fault;

	if (cur->nested || weir_page_fault_is_pending(fault))
		return WEIR_MEM_NOT_READY;
	if (fault->state == WEIR_PAGE_REFUSED && fault->key == key && fault->page == page &&
	    write >= fault->write) {
		fault->state = WEIR_PAGE_NO_FAULT;
		weir_cursor_refuse(cur, WEIR_CAUSE_LKEY_MEMORY);
		return WEIR_MEM_DENIED;
	}

	*fault = (struct weir_page_fault) {
		.page = page,
		.key = key,
		.nr_pages = min((offset + ahead - 1) >> WEIR_PAGE_SHIFT,
				page | (WEIR_TABLE_ENTRIES - 1)) - page + 1,
		.write = write,
		.state = WEIR_PAGE_MISSING,
	};
	return WEIR_MEM_NOT_READY;
}

static enum weir_mem_status weir_cursor_look_up(struct weir_cursor *cur, struct weir_mr *mr,
						u64 offset, u64 *addr, bool write)
{
	u64 need = WEIR_ENTRY_PRESENT | (write ? WEIR_ENTRY_WRITABLE : 0), entry;

	/* weir_mr_sync() knows nothing of windows. */
	if (mr != cur->mr && !cur->paged) {
		if (!weir_read_trylock(&mr->lock))
			return WEIR_MEM_NOT_READY;
		cur->paged = mr;
	}

	entry = weir_tables_walk(cur->hca, mr, offset >> WEIR_PAGE_SHIFT);
	if (unlikely(need & ~entry))
		return weir_cursor_miss(cur, mr, offset, write);
	*addr = (entry & ~(u64)WEIR_ENTRY_FLAGS) + offset % WEIR_PAGE_SIZE;
	return WEIR_MEM_OK;
}

/* Make *@addr a DMA address. This cuts *@len down to what is contiguous there. */
static enum weir_mem_status weir_cursor_translate(struct weir_cursor *cur, u64 *addr, u32 *len,
						  bool write)
{
	struct weir_mr *mr = cur->mr;
	u64 offset = *addr - mr->map.iova + mr->map.offset;

	weir_assert_read_held(&mr->lock);

	if (weir_mr_is_window(mr)) {
		mr = mr->region;
		offset += mr->map.offset;
	}
	if (mr->type == WEIR_MR_GAPS) {
		*addr = weir_extents_translate(mr, offset, len);
		return WEIR_MEM_OK;
	}

	*len = weir_page_part(offset, *len);
	if (mr->type == WEIR_MR_PAGED)
		return weir_cursor_look_up(cur, mr, offset, addr, write);
	if (mr->type == WEIR_MR_PI)
		return WEIR_MEM_PROTECTED;
	*addr = le64_to_cpu(mr->pages[offset >> mr->map.page_shift]) +
		(offset & (BIT_ULL(mr->map.page_shift) - 1));
	return WEIR_MEM_OK;
}

/* Step over the next contiguous piece. It is at *@piece, and *@len is cut down to its size. */
static enum weir_mem_status weir_cursor_next(struct weir_cursor *cur, u8 **piece, u32 *len,
					     bool write)
{
	enum weir_mem_status status;
	u64 addr;

	while (cur->offset >= le32_to_cpu(cur->sge->length)) {
		weir_cursor_end(cur);
		cur->offset -= le32_to_cpu(cur->sge->length);
		cur->sge++;
	}
	if (!weir_cursor_check(cur))
		return WEIR_MEM_DENIED;

	addr = le64_to_cpu(cur->sge->addr) + cur->offset;
	*len = min(*len, le32_to_cpu(cur->sge->length) - cur->offset);
	if (cur->mr && cur->mr->type != WEIR_MR_DMA) {
		status = weir_cursor_translate(cur, &addr, len, write);
		if (unlikely(status))
			return status;
	}

	*len = weir_page_part(addr, *len);
	cur->offset += *len;
	*piece = weir_plat_map(cur->hca->plat, addr, *len, write);
	if (likely(*piece))
		return WEIR_MEM_OK;
	weir_cursor_refuse(cur, WEIR_CAUSE_LKEY_MEMORY);
	return WEIR_MEM_DENIED;
}

/* After WEIR_MEM_PROTECTED, move the piece to @dst, or else from @src. */
static enum weir_mem_status weir_cursor_move_pi(struct weir_cursor *cur, u8 *dst, const u8 *src,
						u32 len, u32 *crc)
{
	u32 offset = le64_to_cpu(cur->sge->addr) + cur->offset;
	enum weir_cause cause = dst ? weir_pi_read(cur->mr->pi, offset, dst, len) :
				      weir_pi_write(cur->mr->pi, offset, src, len);

	if (cause) {
		weir_cursor_refuse(cur, cause);
		return WEIR_MEM_DENIED;
	}
	if (crc)
		*crc = weir_crc(*crc, dst, len);
	cur->offset += len;
	return WEIR_MEM_OK;
}

static void weir_copy(u8 *dst, const u8 *src, u32 len, u32 *crc)
{
	if (crc)
		*crc = weir_copy_crc(*crc, dst, src, len);
	else
		memcpy(dst, src, len);
}

/* This adds the bytes to *@crc, unless that is NULL. */
enum weir_mem_status weir_cursor_read(struct weir_cursor *cur, u8 *dst, u32 len, u32 *crc)
{
	enum weir_mem_status status;
	u32 part;
	u8 *src;

	if (cur->data) {
		weir_copy(dst, cur->data + cur->offset, len, crc);
		cur->offset += len;
		return WEIR_MEM_OK;
	}

	for (; len; len -= part, dst += part) {
		part = len;
		status = weir_cursor_next(cur, &src, &part, false);
		if (likely(!status))
			weir_copy(dst, src, part, crc);
		else if (status == WEIR_MEM_PROTECTED)
			status = weir_cursor_move_pi(cur, dst, NULL, part, crc);
		if (unlikely(status))
			return status;
	}
	return WEIR_MEM_OK;
}

/* Store bytes in rising order, each after all earlier stores, and whole if aligned. */
static void weir_store_in_order(u8 *dst, const u8 *src, u32 len)
{
	u32 size;

	for (; len; len -= size, dst += size, src += size) {
		for (size = sizeof(long); size > len || (unsigned long)dst & (size - 1);)
			size /= 2;

		/* Each of these pairs with the consumer's barrier after it has polled. */
		if (size == sizeof(long)) /* a word */
			smp_store_release((long *)dst, get_unaligned((const long *)src));
		else if (size == sizeof(u32)) /* 4 bytes */
			smp_store_release((u32 *)dst, get_unaligned((const u32 *)src));
		else if (size == sizeof(u16)) /* 2 bytes */
			smp_store_release((u16 *)dst, get_unaligned((const u16 *)src));
		else /* a byte */
			smp_store_release(dst, *src);
	}
}

/*
 * Programs poll on the last byte or word of a message, and memcpy() stores in any order.
 * A packet or a page may end within that word, so every piece has its end placed last.
 */
static void weir_place(u8 *dst, const u8 *src, u32 len, bool may_overlap)
{
	u8 end[sizeof(u64)];
	u32 body = len - min_t(u32, len, sizeof(end));

	if (likely(body))
		memcpy(end, src + body, sizeof(end));
	else
		memcpy(end, src, len);

	if (may_overlap)
		memmove(dst, src, body);
	else
		weir_copy_payload(dst, src, body);
	weir_store_in_order(dst + body, end, len - body);
}

enum weir_mem_status weir_cursor_place(struct weir_cursor *cur, const u8 *src, u32 len)
{
	enum weir_mem_status status = WEIR_MEM_OK;
	u32 part;
	u8 *dst;

	for (; len && !status; len -= part, src += part) {
		part = len;
		status = weir_cursor_next(cur, &dst, &part, true);
		if (likely(!status))
			weir_place(dst, src, part, false);
		else if (status == WEIR_MEM_PROTECTED)
			status = weir_cursor_move_pi(cur, NULL, src, part, NULL);
	}
	return status;
}

enum weir_mem_status weir_cursor_write(struct weir_cursor *cur, const u8 *src, u32 len)
{
	enum weir_mem_status status = weir_cursor_place(cur, src, len);

	weir_cursor_end(cur);
	return status;
}

/* Atomically replace a word, in the host's own byte order, with what @update makes of it. */
enum weir_mem_status weir_cursor_modify(struct weir_cursor *cur,
					u64 (*update)(const void *arg, u64 old),
					const void *arg, u64 *old)
{
	enum weir_mem_status status;
	u32 len = sizeof(*old);
	u8 *word;

	/* Behind a gap or a zero-based key, an aligned address may name a word that is not. */
	status = weir_cursor_next(cur, &word, &len, true);
	if (status == WEIR_MEM_PROTECTED ||
	    (!status && (len != sizeof(*old) || (unsigned long)word % len)))
		status = WEIR_MEM_MISALIGNED;
	if (!status) {
		*old = READ_ONCE(*(u64 *)word);
		while (!weir_cmpxchg((u64 *)word, old, update(arg, *old)))
			;
	}
	weir_cursor_end(cur);
	return status;
}

/* Make as much of the element persistent as lies in its region. The cursor is @key_only. */
enum weir_mem_status weir_cursor_persist(struct weir_cursor *cur)
{
	enum weir_mem_status status = WEIR_MEM_OK;
	u32 len = 0, part;
	u64 start;
	u8 *piece;

	if (!weir_cursor_check(cur))
		return WEIR_MEM_DENIED;
	start = le64_to_cpu(cur->sge->addr) - cur->mr->map.iova;
	if (start < cur->mr->map.length)
		len = min_t(u64, le32_to_cpu(cur->sge->length), cur->mr->map.length - start);

	for (; len; len -= part) {
		part = len;
		status = weir_cursor_next(cur, &piece, &part, false);
		if (status)
			break;
		weir_persist(piece, part);
		weir_plat_count(cur->hca->plat, WEIR_CNT_PERSISTED_BYTES, part);
	}
	weir_cursor_end(cur);
	return status;
}

/* Returns how much it could copy. */
u32 weir_cursor_copy(struct weir_cursor *to, struct weir_cursor *from, u32 len)
{
	u32 done = 0, left = 0, part;
	u8 *src = NULL, *dst;

	to->nested = true;
	from->nested = true;
	for (; done < len; done += part, left -= part, src += part) {
		if (!left) {
			left = len - done;
			if (weir_cursor_next(from, &src, &left, false))
				break;
		}
		part = left;
		if (weir_cursor_next(to, &dst, &part, true))
			break;
		weir_place(dst, src, part, true);
	}
	weir_cursor_end(to);
	weir_cursor_end(from);
	return done;
}
