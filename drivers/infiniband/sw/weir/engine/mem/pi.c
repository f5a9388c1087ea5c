// SPDX-License-Identifier: GPL-2.0
/*
 * A protected region is addressed as the wire has it: each block, and behind it a tuple if
 * the wire has those. A guard is always computed from the block in memory. So nothing is
 * carried from one packet to the next, and any part can be sent again.
 */
#include "pi.h"

/* A tuple, as one big-endian number */
#define WEIR_PI_GUARD_SHIFT	48
#define WEIR_PI_APP_SHIFT	32
#define WEIR_PI_GUARD		(0xffffULL << WEIR_PI_GUARD_SHIFT)
#define WEIR_PI_APP_TAG		(0xffffULL << WEIR_PI_APP_SHIFT)
#define WEIR_PI_REF_TAG		0xffffffffULL

/* The two lists of extents */
enum weir_pi_list { WEIR_PI_DATA, WEIR_PI_TUPLES };

/* A block on its way from one domain to the other. */
struct weir_pi_block {
	const struct weir_pi *pi;
	const struct weir_pi_domain *from, *to;
	u32 index;
	bool inbound;
};

static bool weir_pi_has_tuples(const struct weir_pi_domain *domain)
{
	return domain->flags & WEIR_PI_PRESENT;
}

static u32 weir_pi_interval(const struct weir_pi *pi)
{
	return BIT(pi->attr.log_interval);
}

static u32 weir_pi_stride(const struct weir_pi *pi)
{
	return weir_pi_interval(pi) + (weir_pi_has_tuples(&pi->attr.wire) ? WEIR_PI_SIZE : 0);
}

/*
 * The bytes at @offset of @list, or NULL. This cuts *@len down to what is contiguous there.
 * The last extent ends beyond @offset, so the search finds one that has it, whatever the
 * order of the others.
 */
static u8 *weir_pi_map(const struct weir_pi_block *block, enum weir_pi_list list, u32 offset,
		       u32 *len)
{
	const struct weir_desc_pi *attr = &block->pi->attr;
	const struct weir_pi_extent *extents = block->pi->extents;
	u32 low = 0, high = le16_to_cpu(attr->nr_data) - 1;
	u64 addr;

	if (list == WEIR_PI_TUPLES) {
		extents += high + 1;
		high = le16_to_cpu(attr->nr_tuples) - 1;
	}
	while (low < high) {
		u32 middle = (low + high) / 2;

		if (offset < le32_to_cpu(extents[middle].end))
			high = middle;
		else
			low = middle + 1;
	}

	addr = (u64)le32_to_cpu(extents[low].addr_hi) << 32 | le32_to_cpu(extents[low].addr_lo);
	addr += offset - (low ? le32_to_cpu(extents[low - 1].end) : 0);
	*len = weir_page_part(addr, min(*len, le32_to_cpu(extents[low].end) - offset));
	return weir_plat_map(block->pi->hca->plat, addr, *len, block->inbound);
}

/* Copy between @list and @wire, in the direction that the block goes. */
static bool weir_pi_copy(const struct weir_pi_block *block, enum weir_pi_list list, u32 offset,
			 u8 *wire, u32 len)
{
	u32 part;
	u8 *mem;

	for (; len; len -= part, offset += part, wire += part) {
		part = len;
		mem = weir_pi_map(block, list, offset, &part);
		if (!mem)
			return false;
		if (block->inbound)
			memcpy(mem, wire, part);
		else
			memcpy(wire, mem, part);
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

/* Put the guard that @domain has for the block into *@tuple. */
static bool weir_pi_guard(const struct weir_pi_block *block, const struct weir_pi_domain *domain,
			  u64 *tuple)
{
	u32 offset = block->index << block->pi->attr.log_interval;
	u32 left = weir_pi_interval(block->pi), part;
	bool ip = domain->flags & WEIR_PI_IP_GUARD;
	u16 guard = le16_to_cpu(domain->seed);
	const u8 *data;

	for (; left; left -= part, offset += part) {
		part = left;
		data = weir_pi_map(block, WEIR_PI_DATA, offset, &part);
		if (!data)
			return false;
		guard = ip ? weir_pi_sum(guard, data, part, offset) :
			     weir_crc_t10dif(guard, data, part);
	}
	*tuple |= (u64)(ip ? ~guard : guard) << WEIR_PI_GUARD_SHIFT;
	return true;
}

static u64 weir_pi_tags(const struct weir_pi_block *block, const struct weir_pi_domain *domain)
{
	u32 ref_tag = le32_to_cpu(domain->ref_tag);

	if (domain->flags & WEIR_PI_REF_STEPS)
		ref_tag += block->index;
	return (u64)le16_to_cpu(domain->app_tag) << WEIR_PI_APP_SHIFT | ref_tag;
}

static bool weir_pi_escapes(const struct weir_pi_domain *domain, u64 tuple)
{
	u64 ones = (domain->flags & WEIR_PI_APP_ESCAPE ? WEIR_PI_APP_TAG : 0) |
		   (domain->flags & WEIR_PI_REF_ESCAPE ? WEIR_PI_REF_TAG : 0);

	return ones && (tuple & ones) == ones;
}

static struct weir_pi_error *weir_pi_error(const struct weir_pi *pi)
{
	return weir_dma_map_or_fail(pi->hca, pi->error, sizeof(struct weir_pi_error));
}

/* The first word settles which error is the first, since two QPs may use one key. */
static void weir_pi_report(const struct weir_pi_block *block, u64 expected, u64 actual, u64 wrong)
{
	u32 offset = block->index * (weir_pi_interval(block->pi) + WEIR_PI_SIZE);
	struct weir_pi_error *record = weir_pi_error(block->pi), error = {
		.offset = cpu_to_le32(offset),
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

	weir_count(block->pi->hca, WEIR_CNT_PI_ERRORS);
	if (weir_cmpxchg((u64 *)record, &none, get_unaligned((u64 *)&error))) {
		record->expected = error.expected;
		record->actual = error.actual;
	}
}

/* Check the @tuple that has come with the block. *@wrong gets the bits that fail. */
static bool weir_pi_check(const struct weir_pi_block *block, u64 tuple, u64 *wrong)
{
	u64 expected = weir_pi_tags(block, block->from), checked = block->pi->checked;

	if (!weir_pi_has_tuples(block->from) || weir_pi_escapes(block->from, tuple))
		return true;
	if (checked & WEIR_PI_GUARD && !weir_pi_guard(block, block->from, &expected))
		return false;

	checked &= ~WEIR_PI_APP_TAG | (u64)le16_to_cpu(block->from->app_mask) << WEIR_PI_APP_SHIFT;
	*wrong = (expected ^ tuple) & checked;
	if (unlikely(*wrong))
		weir_pi_report(block, expected, tuple, *wrong);
	return true;
}

/* Check the tuple in @bytes, and put the one that goes on in its place. Either may be none. */
static bool weir_pi_convert(const struct weir_pi_block *block, u8 *bytes)
{
	u64 in = get_unaligned_be64(bytes), out = weir_pi_tags(block, block->to);
	u64 copied = block->pi->copied, wrong = 0;

	if (!weir_pi_check(block, in, &wrong))
		return false;
	if (!weir_pi_has_tuples(block->to))
		return true;
	if (!(copied & WEIR_PI_GUARD) && !weir_pi_guard(block, block->to, &out))
		return false;

	/* A new guard must not vouch for data that has failed the old one. */
	out ^= wrong & WEIR_PI_GUARD;
	put_unaligned_be64((out & ~copied) | (in & copied), bytes);
	return true;
}

/* The data of the block has passed. @tuple is the wire's. */
static bool weir_pi_end_block(const struct weir_pi_block *block, u8 *tuple)
{
	bool in_memory = weir_pi_has_tuples(&block->pi->attr.mem);

	if (block->inbound && !weir_pi_convert(block, tuple))
		return false;
	if (in_memory && !weir_pi_copy(block, WEIR_PI_TUPLES, block->index * WEIR_PI_SIZE, tuple,
				       WEIR_PI_SIZE))
		return false;
	return block->inbound || weir_pi_convert(block, tuple);
}

/* Move the @len bytes at @pos of a block and its tuple. */
static enum weir_cause weir_pi_move(const struct weir_pi_block *block, u32 pos, u8 *wire, u32 len)
{
	u32 interval = weir_pi_interval(block->pi);
	u32 data = pos < interval ? min(len, interval - pos) : 0, rest = len - data;
	u8 tuple[WEIR_PI_SIZE] = {};

	/* Half a tuple could not be checked. */
	if (block->inbound && rest % WEIR_PI_SIZE)
		return WEIR_CAUSE_LKEY_TUPLE;
	if (!weir_pi_copy(block, WEIR_PI_DATA, block->index * interval + pos, wire, data))
		return WEIR_CAUSE_LKEY_MEMORY;
	if (!rest && pos + len < weir_pi_stride(block->pi))
		return WEIR_CAUSE_NONE;

	if (block->inbound)
		memcpy(tuple, wire + data, rest);
	if (!weir_pi_end_block(block, tuple))
		return WEIR_CAUSE_LKEY_MEMORY;
	if (!block->inbound)
		memcpy(wire + data, tuple + pos + data - interval, rest);
	return WEIR_CAUSE_NONE;
}

static enum weir_cause weir_pi_run(struct weir_pi_block *block, u32 offset, u8 *wire, u32 len)
{
	u32 stride = weir_pi_stride(block->pi), pos = offset % stride, part;
	enum weir_cause cause = WEIR_CAUSE_NONE;

	for (block->index = offset / stride; len && !cause; block->index++, pos = 0) {
		part = min(len, stride - pos);
		cause = weir_pi_move(block, pos, wire, part);
		wire += part;
		len -= part;
	}
	return cause;
}

/* These two name a cause as for a local key. The bytes are within the locked region. */
enum weir_cause weir_pi_read(const struct weir_pi *pi, u32 offset, u8 *dst, u32 len)
{
	struct weir_pi_block block = { .pi = pi, .from = &pi->attr.mem, .to = &pi->attr.wire };

	return weir_pi_run(&block, offset, dst, len);
}

enum weir_cause weir_pi_write(const struct weir_pi *pi, u32 offset, const u8 *src, u32 len)
{
	struct weir_pi_block block = {
		.pi = pi, .from = &pi->attr.wire, .to = &pi->attr.mem, .inbound = true,
	};

	return weir_pi_run(&block, offset, (u8 *)src, len);
}

/* A field passes unchanged between two domains that have the same idea of it. */
static u64 weir_pi_copied(const struct weir_pi_domain *a, const struct weir_pi_domain *b)
{
	u8 differ = a->flags ^ b->flags;

	if (!weir_pi_has_tuples(a) || !weir_pi_has_tuples(b))
		return 0;
	return (a->seed == b->seed && !(differ & WEIR_PI_IP_GUARD) ? WEIR_PI_GUARD : 0) |
	       (a->app_tag == b->app_tag ? WEIR_PI_APP_TAG : 0) |
	       (a->ref_tag == b->ref_tag && !(differ & WEIR_PI_REF_STEPS) ? WEIR_PI_REF_TAG : 0);
}

/* The length of the region that @pi's extents make, or 0 if they make none. */
static u32 weir_pi_length(const struct weir_pi *pi)
{
	u32 nr_data = le16_to_cpu(pi->attr.nr_data), nr_tuples = le16_to_cpu(pi->attr.nr_tuples);
	u32 bytes = le32_to_cpu(pi->extents[nr_data - 1].end);
	u32 blocks = bytes >> pi->attr.log_interval;
	u32 room = nr_tuples ? le32_to_cpu(pi->extents[nr_data + nr_tuples - 1].end) : 0;

	if (bytes > WEIR_MAX_MESSAGE || bytes % weir_pi_interval(pi) ||
	    (weir_pi_has_tuples(&pi->attr.mem) && room < blocks * WEIR_PI_SIZE))
		return 0;
	return blocks * weir_pi_stride(pi);
}

/* Begin a registration. Returns the length of the region, or 0 if @attr is not valid. */
u32 weir_pi_load(struct weir_pi *pi, const struct weir_desc_pi *attr, u32 max_extents)
{
	u32 count = le16_to_cpu(attr->nr_data) + le16_to_cpu(attr->nr_tuples), i;

	if (!attr->nr_data || count > max_extents ||
	    (attr->mem.flags | attr->wire.flags) & ~WEIR_PI_FLAGS ||
	    attr->log_interval < WEIR_PI_MIN_LOG_INTERVAL ||
	    attr->log_interval > WEIR_PI_MAX_LOG_INTERVAL ||
	    !weir_dma_read(pi->hca, pi->extents, le64_to_cpu(attr->extents),
			   count * sizeof(*pi->extents)))
		return 0;

	pi->attr = *attr;
	pi->copied = weir_pi_copied(&attr->mem, &attr->wire);
	for (pi->checked = 0, i = 0; i < WEIR_PI_SIZE; i++)
		if (attr->check_mask & BIT(i))
			pi->checked |= 0xffULL << 8 * i;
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
