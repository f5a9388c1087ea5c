// SPDX-License-Identifier: GPL-2.0
/* Every payload byte passes through here, and so does every key check. */
#include "mr.h"

static bool weir_mr_allows(const struct weir_mr *mr,
			   const struct weir_cursor *cur)
{
	u64 start = le64_to_cpu(cur->sge->addr) - mr->map.iova;

	if (!mr->valid || mr->pd != cur->domain->pd ||
	    mr->key_byte != le32_get_bits(cur->sge->key, WEIR_KEY_BYTE) ||
	    cur->access & ~mr->map.access)
		return false;
	if (mr->type == WEIR_MR_DMA)
		return cur->domain->kernel;
	return start <= mr->map.length &&
	       le32_to_cpu(cur->sge->length) <= mr->map.length - start;
}

/* Whether the key of the present element opens all of that element. */
bool weir_cursor_check(struct weir_cursor *cur)
{
	u32 key = le32_to_cpu(cur->sge->key);

	if (cur->mr)
		return true;
	if (key == WEIR_LOCAL_DMA_KEY)
		return cur->domain->kernel &&
		       !(cur->access & ~WEIR_ACCESS_LOCAL_WRITE);

	cur->mr = weir_mr_find(cur->hca, key);
	if (!cur->mr)
		return false;
	weir_read_lock(&cur->mr->lock);
	if (weir_mr_allows(cur->mr, cur))
		return true;
	weir_cursor_end(cur);
	return false;
}

void weir_cursor_end(struct weir_cursor *cur)
{
	if (cur->mr)
		weir_read_unlock(&cur->mr->lock);
	cur->mr = NULL;
}

static u64 weir_mr_translate(const struct weir_mr *mr, u64 addr)
{
	u64 mask = BIT_ULL(mr->map.page_shift) - 1;
	u64 offset = addr - (mr->map.iova & ~mask);

	return le64_to_cpu(mr->pages[offset >> mr->map.page_shift]) +
	       (offset & mask);
}

/* Step over the next contiguous piece, and cut *@len down to its size. */
static u8 *weir_cursor_next(struct weir_cursor *cur, u32 *len)
{
	u64 addr;

	while (cur->offset >= le32_to_cpu(cur->sge->length)) {
		weir_cursor_end(cur);
		cur->offset -= le32_to_cpu(cur->sge->length);
		cur->sge++;
	}
	if (!weir_cursor_check(cur))
		return NULL;

	addr = le64_to_cpu(cur->sge->addr) + cur->offset;
	*len = weir_page_part(addr, min(*len, le32_to_cpu(cur->sge->length) -
					      cur->offset));
	if (cur->mr && cur->mr->type != WEIR_MR_DMA)
		addr = weir_mr_translate(cur->mr, addr);
	cur->offset += *len;
	return weir_plat_map(cur->hca->plat, addr, *len);
}

bool weir_cursor_read(struct weir_cursor *cur, u8 *dst, u32 len, u32 *crc)
{
	u32 part;

	if (cur->data) {
		*crc = weir_copy_crc(*crc, dst, cur->data + cur->offset, len);
		cur->offset += len;
		return true;
	}

	for (; len; len -= part, dst += part) {
		const u8 *src;

		part = len;
		src = weir_cursor_next(cur, &part);
		if (!src)
			return false;
		*crc = weir_copy_crc(*crc, dst, src, part);
	}
	return true;
}

bool weir_cursor_write(struct weir_cursor *cur, const u8 *src, u32 len)
{
	u32 part;

	for (; len; len -= part, src += part) {
		u8 *dst;

		part = len;
		dst = weir_cursor_next(cur, &part);
		if (!dst)
			return false;
		memcpy(dst, src, part);
	}
	return true;
}
