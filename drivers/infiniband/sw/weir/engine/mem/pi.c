// SPDX-License-Identifier: GPL-2.0
/*
 * A protected region is addressed as the wire has it: each block, and behind it a tuple if
 * the wire has those. A guard is computed from memory, unless the packet has the whole block.
 * So nothing is carried from one packet to the next, and any part can be sent again.
 */
#include "pi.h"

/* A tuple, as one big-endian number */
#define WEIR_PI_GUARD_SHIFT	48
#define WEIR_PI_APP_SHIFT	32
#define WEIR_PI_GUARD		(0xffffULL << WEIR_PI_GUARD_SHIFT)
#define WEIR_PI_APP_TAG		(0xffffULL << WEIR_PI_APP_SHIFT)
#define WEIR_PI_REF_TAG		0xffffffffULL

/* A list of extents, and the contiguous bytes of it that were mapped last. */
struct weir_pi_list {
	const struct weir_pi_extent *extents;
	u32 count;
	u32 start;
	u32 len;
	u8 *bytes;
};

/* The bytes of one packet, on their way from one domain to the other. */
struct weir_pi_move {
	const struct weir_pi *pi;
	const struct weir_pi_format *from, *to;
	struct weir_pi_list data, tuples;
	u32 block;
	const u8 *whole;	/* that block in the packet, or NULL if it began before */
	bool inbound;
};

/*
 * Map what the extent and the page that have @offset have in common. The last extent ends
 * beyond @offset, so the search finds one that has it, whatever the order of the others.
 */
static bool weir_pi_seek(const struct weir_pi_move *move, struct weir_pi_list *list, u32 offset)
{
	const struct weir_pi_extent *extents = list->extents;
	u32 low = 0, high = list->count - 1, before;
	u64 addr;

	while (low < high) {
		u32 middle = (low + high) / 2;

		if (offset < le32_to_cpu(extents[middle].end))
			high = middle;
		else
			low = middle + 1;
	}

	before = offset - (low ? le32_to_cpu(extents[low - 1].end) : 0);
	addr = (u64)le32_to_cpu(extents[low].addr_hi) << 32 | le32_to_cpu(extents[low].addr_lo);
	addr += before;
	before = min_t(u32, before, addr % WEIR_PAGE_SIZE);
	addr -= before;

	list->start = offset - before;
	list->len = weir_page_part(addr, le32_to_cpu(extents[low].end) - list->start);
	list->bytes = weir_plat_map(move->pi->hca->plat, addr, list->len, move->inbound);
	return list->bytes;
}

/* The bytes at @offset of @list, or NULL. This cuts *@len down to what is contiguous there. */
static __always_inline u8 *weir_pi_map(const struct weir_pi_move *move, struct weir_pi_list *list,
				       u32 offset, u32 *len)
{
	if (offset - list->start >= list->len && !weir_pi_seek(move, list, offset))
		return NULL;
	offset -= list->start;
	*len = min(*len, list->len - offset);
	return list->bytes + offset;
}

/* Copy between @list and @wire, in the direction of @move. */
static __always_inline bool weir_pi_copy(const struct weir_pi_move *move, struct weir_pi_list *list,
					 u32 offset, u8 *wire, u32 len)
{
	u32 part;
	u8 *mem;

	for (; len; len -= part, offset += part, wire += part) {
		part = len;
		mem = weir_pi_map(move, list, offset, &part);
		if (!mem)
			return false;
		if (move->inbound)
			weir_copy_payload(mem, wire, part);
		else
			weir_copy_payload(wire, mem, part);
	}
	return true;
}

/* Add bytes that begin at @offset of a block to a ones' complement sum. */
static u16 weir_pi_sum(u16 sum, const u8 *data, u32 len, u32 offset)
{
	u32 more = weir_ip_sum(data, len);

	if (offset & 1)
		more = (u16)(more << 8 | more >> 8);
	more += sum;
	return more + (more >> 16);
}

/* Put the guard that @format has for the block into *@tuple. */
static __always_inline bool weir_pi_guard(struct weir_pi_move *move,
					  const struct weir_pi_format *format, u64 *tuple)
{
	u32 left = move->pi->interval, offset = move->block * left, part;
	u16 guard = format->seed;
	const u8 *data;

	do {
		part = left;
		data = move->whole ?: weir_pi_map(move, &move->data, offset, &part);
		if (!data)
			return false;
		guard = format->ip_guard ? weir_pi_sum(guard, data, part, offset) :
					   weir_crc_t10dif(guard, data, part);
		offset += part;
		left -= part;
	} while (left);
	*tuple |= (u64)(format->ip_guard ? ~guard : guard) << WEIR_PI_GUARD_SHIFT;
	return true;
}

static u64 weir_pi_tags(const struct weir_pi_format *format, u32 block)
{
	return format->app_tag | (u32)(format->ref_tag + format->ref_step * block);
}

static struct weir_pi_error *weir_pi_error(const struct weir_pi *pi)
{
	return weir_dma_map_or_fail(pi->hca, pi->error, sizeof(struct weir_pi_error));
}

/* The first word settles which error is the first, since two QPs may use one key. */
static void weir_pi_report(const struct weir_pi *pi, u32 block, u64 expected, u64 actual, u64 wrong)
{
	struct weir_pi_error *record = weir_pi_error(pi), error = {
		.offset = cpu_to_le32(block * (pi->interval + WEIR_PI_SIZE)),
	};
	u64 none = 0;

	if (wrong & WEIR_PI_GUARD) {
		error.field = cpu_to_le32(WEIR_PI_BAD_GUARD);
		error.expected = cpu_to_le32(expected >> WEIR_PI_GUARD_SHIFT);
		error.actual = cpu_to_le32(actual >> WEIR_PI_GUARD_SHIFT);
	} else if (wrong & WEIR_PI_REF_TAG) {
		error.field = cpu_to_le32(WEIR_PI_BAD_REF_TAG);
		error.expected = cpu_to_le32(expected & WEIR_PI_REF_TAG);
		error.actual = cpu_to_le32(actual & WEIR_PI_REF_TAG);
	} else {
		error.field = cpu_to_le32(WEIR_PI_BAD_APP_TAG);
		error.expected = cpu_to_le32((u16)(expected >> WEIR_PI_APP_SHIFT));
		error.actual = cpu_to_le32((u16)(actual >> WEIR_PI_APP_SHIFT));
	}

	weir_count(pi->hca, WEIR_CNT_PI_ERRORS);
	if (weir_cmpxchg((u64 *)record, &none, get_unaligned((u64 *)&error))) {
		record->expected = error.expected;
		record->actual = error.actual;
	}
}

/* Check the @tuple that has come with the block. *@wrong gets the bits that fail. */
static __always_inline bool weir_pi_check(struct weir_pi_move *move, u64 tuple, u64 *wrong)
{
	const struct weir_pi_format *from = move->from;
	u64 expected = weir_pi_tags(from, move->block);

	if (from->escape && (tuple & from->escape) == from->escape)
		return true;
	if (from->checked & WEIR_PI_GUARD && !weir_pi_guard(move, from, &expected))
		return false;

	*wrong = (expected ^ tuple) & from->checked;
	if (unlikely(*wrong))
		weir_pi_report(move->pi, move->block, expected, tuple, *wrong);
	return true;
}

/* Check the tuple in @bytes, and put the one that goes on in its place. Either may be none. */
static __always_inline bool weir_pi_convert(struct weir_pi_move *move, u8 *bytes)
{
	u64 in = get_unaligned_be64(bytes), copied, out, wrong = 0;

	if (move->from->size && !weir_pi_check(move, in, &wrong))
		return false;
	if (!move->to->size)
		return true;

	copied = move->pi->copied;
	out = weir_pi_tags(move->to, move->block);
	if (!(copied & WEIR_PI_GUARD) && !weir_pi_guard(move, move->to, &out))
		return false;

	/* A new guard must not vouch for data that has failed the old one. */
	out ^= wrong & WEIR_PI_GUARD;
	put_unaligned_be64((out & ~copied) | (in & copied), bytes);
	return true;
}

/* @tuple is the wire's. */
static __always_inline bool weir_pi_end_block(struct weir_pi_move *move, u8 *tuple)
{
	if (move->inbound && !weir_pi_convert(move, tuple))
		return false;
	if (move->pi->mem.size &&
	    !weir_pi_copy(move, &move->tuples, move->block * WEIR_PI_SIZE, tuple, WEIR_PI_SIZE))
		return false;
	return move->inbound || weir_pi_convert(move, tuple);
}

/* Copy the data among @len bytes, which begin @pos bytes into @block. */
static __always_inline bool weir_pi_move_data(struct weir_pi_move *move, u32 block, u32 pos,
					      u8 *wire, u32 len)
{
	u32 interval = move->pi->interval, skip = move->pi->wire.size;
	u32 offset = block * interval + min(pos, interval);
	u32 part = pos < interval ? interval - pos : 0;
	u32 next = interval + skip - pos, at = 0;

	for (; at < len; at = next, next += interval + skip, offset += part, part = interval)
		if (!weir_pi_copy(move, &move->data, offset, wire + at, min(part, len - at)))
			return false;
	return true;
}

/* End each block that has its last byte, or any of its tuple, among those bytes. */
static __always_inline bool weir_pi_move_tuples(struct weir_pi_move *move, u32 block, u32 pos,
						u8 *wire, int len)
{
	int size = move->pi->wire.size, interval = move->pi->interval, at, i;
	u8 tuple[WEIR_PI_SIZE] = {};
	bool inbound = move->inbound;

	move->block = block;
	for (at = interval - pos; at < len + !size; at += interval + size, move->block++) {
		move->whole = at >= interval ? wire + at - interval : NULL;
		if (inbound && size)
			memcpy(tuple, wire + at, WEIR_PI_SIZE);
		if (!weir_pi_end_block(move, tuple))
			return false;
		if (inbound || !size)
			continue;

		if (likely(at >= 0 && at + WEIR_PI_SIZE <= len))
			memcpy(wire + at, tuple, WEIR_PI_SIZE);
		else
			for (i = max(at, 0); i < min(at + size, len); i++)
				wire[i] = tuple[i - at];
	}
	return true;
}

/*
 * Data and tuples go in a pass each, since a host may have to give up the registers that it
 * copies with to compute a guard. But where extents overlap, inbound data may overwrite the
 * block that an earlier packet began. So only the rest of that block goes before the tuples.
 */
static __always_inline enum weir_cause weir_pi_run(const struct weir_pi *pi, u32 offset, u8 *wire,
						   u32 len, bool inbound)
{
	u32 stride = pi->interval + pi->wire.size, block = offset / stride, pos = offset % stride;
	struct weir_pi_move move = {
		.pi = pi,
		.from = inbound ? &pi->wire : &pi->mem,
		.to = inbound ? &pi->mem : &pi->wire,
		.data = { pi->extents, pi->nr_data },
		.tuples = { pi->extents + pi->nr_data, pi->nr_tuples },
		.inbound = inbound,
	};
	u32 first = len;

	/* Half a tuple could not be checked. */
	if (inbound && max(pos, (pos + len) % stride) > pi->interval)
		return WEIR_CAUSE_LKEY_TUPLE;
	if (inbound)
		first = pos ? min(len, pi->interval - pos) : 0;
	if (!weir_pi_move_data(&move, block, pos, wire, first) ||
	    !weir_pi_move_tuples(&move, block, pos, wire, len) ||
	    !weir_pi_move_data(&move, block, pos + first, wire + first, len - first))
		return WEIR_CAUSE_LKEY_MEMORY;
	return WEIR_CAUSE_NONE;
}

/* These two name a cause as for a local key. They move up to a page, within the locked region. */
enum weir_cause weir_pi_read(const struct weir_pi *pi, u32 offset, u8 *dst, u32 len)
{
	return weir_pi_run(pi, offset, dst, len, false);
}

enum weir_cause weir_pi_write(const struct weir_pi *pi, u32 offset, const u8 *src, u32 len)
{
	return weir_pi_run(pi, offset, (u8 *)src, len, true);
}

static struct weir_pi_format weir_pi_format(const struct weir_pi_domain *domain, u8 check_mask)
{
	u64 checked = 0, app_mask = (u64)le16_to_cpu(domain->app_mask) << WEIR_PI_APP_SHIFT;
	u32 i;

	for (i = 0; i < WEIR_PI_SIZE; i++)
		if (check_mask & BIT(i))
			checked |= 0xffULL << 8 * i;

	return (struct weir_pi_format) {
		.checked = checked & (~WEIR_PI_APP_TAG | app_mask),
		.escape = (domain->flags & WEIR_PI_APP_ESCAPE ? WEIR_PI_APP_TAG : 0) |
			  (domain->flags & WEIR_PI_REF_ESCAPE ? WEIR_PI_REF_TAG : 0),
		.app_tag = (u64)le16_to_cpu(domain->app_tag) << WEIR_PI_APP_SHIFT,
		.ref_tag = le32_to_cpu(domain->ref_tag),
		.ref_step = !!(domain->flags & WEIR_PI_REF_STEPS),
		.size = domain->flags & WEIR_PI_PRESENT ? WEIR_PI_SIZE : 0,
		.seed = le16_to_cpu(domain->seed),
		.ip_guard = domain->flags & WEIR_PI_IP_GUARD,
	};
}

/* A field passes unchanged between two domains that have the same idea of it. */
static u64 weir_pi_copied(const struct weir_pi_format *a, const struct weir_pi_format *b)
{
	if (!a->size || !b->size)
		return 0;
	return (a->seed == b->seed && a->ip_guard == b->ip_guard ? WEIR_PI_GUARD : 0) |
	       (a->app_tag == b->app_tag ? WEIR_PI_APP_TAG : 0) |
	       (a->ref_tag == b->ref_tag && a->ref_step == b->ref_step ? WEIR_PI_REF_TAG : 0);
}

/* The length of the region that @pi's extents make, or 0 if they make none. */
static u32 weir_pi_length(const struct weir_pi *pi)
{
	const struct weir_pi_extent *last = &pi->extents[pi->nr_data - 1];
	u32 bytes = le32_to_cpu(last->end), blocks = bytes / pi->interval;
	u32 room = pi->nr_tuples ? le32_to_cpu(last[pi->nr_tuples].end) : 0;

	if (bytes > WEIR_MAX_MESSAGE || bytes % pi->interval || room < blocks * pi->mem.size)
		return 0;
	return bytes + blocks * pi->wire.size;
}

/* Begin a registration. Returns the length of the region, or 0 if @attr is not valid. */
u32 weir_pi_load(struct weir_pi *pi, const struct weir_desc_pi *attr, u32 max_extents)
{
	u32 count = le16_to_cpu(attr->nr_data) + le16_to_cpu(attr->nr_tuples);

	if (!attr->nr_data || count > max_extents ||
	    (attr->mem.flags | attr->wire.flags) & ~WEIR_PI_FLAGS ||
	    attr->log_interval < WEIR_PI_MIN_LOG_INTERVAL ||
	    attr->log_interval > WEIR_PI_MAX_LOG_INTERVAL ||
	    !weir_dma_read(pi->hca, pi->extents, le64_to_cpu(attr->extents),
			   count * sizeof(*pi->extents)))
		return 0;

	pi->mem = weir_pi_format(&attr->mem, attr->check_mask);
	pi->wire = weir_pi_format(&attr->wire, attr->check_mask);
	pi->copied = weir_pi_copied(&pi->mem, &pi->wire);
	pi->interval = BIT(attr->log_interval);
	pi->nr_data = le16_to_cpu(attr->nr_data);
	pi->nr_tuples = le16_to_cpu(attr->nr_tuples);
	WRITE_ONCE(*(u64 *)weir_pi_error(pi), 0);
	return weir_pi_length(pi);
}

/* Control path. */
struct weir_pi *weir_pi_alloc(struct weir_hca *hca, u64 error, u32 max_extents)
{
	struct weir_pi *pi = weir_alloc(sizeof(*pi) + max_extents * sizeof(*pi->extents));

	if (pi) {
		pi->hca = hca;
		pi->error = error;
	}
	return pi;
}
