// SPDX-License-Identifier: GPL-2.0
/* Buffers and their keys. */
#include "fixture.h"

#define GUARD_BYTE	0xa5
/* A page size that any buffer fits in. */
#define CONTIGUOUS	30

/* Where byte @pos of the pages lies, and how much of *@len follows it there. */
static u8 *buffer_at(const struct buffer *buf, u32 pos, u32 *len)
{
	const struct extent *extent = buf->extents;
	u32 size = 1U << buf->page_shift;

	if (extent) {
		while (pos >= extent->len)
			pos -= extent++->len;
		*len = min(*len, extent->len - pos);
		return buf->mem->cpu + extent->pos + pos;
	}

	*len = min(*len, size - pos % size);
	return buf->mem->cpu + (buf->nr_pages - 1 - pos / size) * size + pos % size;
}

/* Without @data, it writes random bytes. */
void buffer_write(struct buffer *buf, const u8 *data)
{
	u32 done, part;

	for (done = 0; done < buf->len; done += part) {
		u8 *to;

		part = buf->len - done;
		to = buffer_at(buf, buf->offset + done, &part);
		if (data)
			memcpy(to, data + done, part);
		else
			rnd_fill(to, part);
	}
}

static struct buffer *buffer_alloc(struct drv_dev *dev, u32 len, u8 page_shift,
				   u32 offset)
{
	struct buffer *buf = sim_zalloc(sizeof(*buf));

	buf->dev = dev;
	buf->len = len;
	buf->offset = offset;
	buf->page_shift = page_shift;
	buf->nr_pages = DIV_ROUND_UP(offset + len, BIT(page_shift)) ?: 1;
	buf->mem = sim_mem_alloc(dev->host, page_shift == CONTIGUOUS ?
				 offset + len : buf->nr_pages << page_shift);
	memset(buf->mem->cpu, GUARD_BYTE, buf->mem->size);
	buffer_write(buf, NULL);
	return buf;
}

/* For the local DMA key. Its DMA mapping ends where it does. */
struct buffer *buffer_dma(struct drv_dev *dev, u32 len)
{
	struct buffer *buf = buffer_alloc(dev, len, CONTIGUOUS, rnd_range(0, 63));

	buf->addr = buf->mem->dma + buf->offset;
	buf->key = WEIR_LOCAL_DMA_KEY;
	return buf;
}

/* It has no key yet. */
struct buffer *buffer_paged(struct drv_dev *dev, u32 len, u8 page_shift,
			    u32 offset)
{
	struct buffer *buf = buffer_alloc(dev, len, page_shift, offset);

	buf->addr = (rnd_u64() << page_shift) + offset;
	return buf;
}

/* It has no key yet. Extents have any size and alignment, and may be empty. */
struct buffer *buffer_gaps(struct drv_dev *dev, u32 len, u32 nr_extents)
{
	struct buffer *buf = sim_zalloc(sizeof(*buf));
	u32 pos = 0, i;

	*buf = (struct buffer) {
		.dev = dev,
		.addr = rnd_u64(),
		.len = len,
		.nr_pages = nr_extents,
		.extents = sim_zalloc(nr_extents * sizeof(*buf->extents)),
	};
	for (i = 0; i < nr_extents; i++) {
		u32 left = nr_extents - i;
		u32 part = left == 1 ? len :
			   rnd_chance(100) ? 0 : rnd_range(0, 2 * len / left);

		pos += rnd_range(1, 64);
		buf->extents[i] = (struct extent) { .pos = pos, .len = part };
		pos += part;
		len -= part;
	}
	buf->mem = sim_mem_alloc(dev->host, pos + 1);
	memset(buf->mem->cpu, GUARD_BYTE, buf->mem->size);
	buffer_write(buf, NULL);
	return buf;
}

/* An address, a length and a key for work requests. It has no bytes of its own. */
struct buffer *buffer_part(const struct buffer *buf, u32 offset, u32 len)
{
	struct buffer *part = sim_zalloc(sizeof(*part));

	*part = (struct buffer) {
		.addr = buf->addr + offset,
		.len = len,
		.key = buf->key,
	};
	return part;
}

u64 buffer_page(const struct buffer *buf, u32 i)
{
	return buf->mem->dma + ((u64)(buf->nr_pages - 1 - i) << buf->page_shift);
}

/* What CREATE_MR and MODIFY_MR take for a user MR over @buf. */
struct weir_cmd buffer_mr_cmd(const struct buffer *buf, u32 access)
{
	return (struct weir_cmd) {
		.mr.iova = cpu_to_le64(buf->addr),
		.mr.length = cpu_to_le64(buf->len),
		.mr.chain = cpu_to_le64(drv_chain(buf->dev, buffer_page(buf, 0),
						  -BIT_ULL(buf->page_shift),
						  buf->nr_pages)),
		.mr.nr_pages = cpu_to_le32(buf->nr_pages),
		.mr.access = cpu_to_le32(access),
		.mr.pd = cpu_to_le32(config.pd),
		.mr.type = WEIR_MR_USER,
		.mr.page_shift = buf->page_shift,
	};
}

void buffer_register(struct buffer *buf, u32 access)
{
	const struct weir_cmd cmd = buffer_mr_cmd(buf, access);

	buf->key = drv_created(buf->dev, WEIR_CMD_CREATE_MR, &cmd);
}

/* It begins at @offset in its first page. */
struct buffer *buffer_mr_at(struct drv_dev *dev, u32 len, u32 offset, u32 access)
{
	struct buffer *buf = buffer_paged(dev, len, 12, offset);

	buffer_register(buf, access);
	return buf;
}

struct buffer *buffer_mr(struct drv_dev *dev, u32 len, u32 access)
{
	return buffer_mr_at(dev, len, rnd_range(0, 4095), access);
}

/* One that starts free: a fast MR of either kind, or a window. */
u32 mr_create(struct drv_dev *dev, enum weir_mr_type type, u32 nr_pages)
{
	const struct weir_cmd cmd = {
		.mr.nr_pages = cpu_to_le32(nr_pages),
		.mr.pd = cpu_to_le32(config.pd),
		.mr.type = type,
	};

	return drv_created(dev, WEIR_CMD_CREATE_MR, &cmd);
}

/* Have the user MR of @key show @buf, which takes that key. */
u32 mr_modify(u32 key, struct buffer *buf, u32 access)
{
	struct weir_cmd cmd = buffer_mr_cmd(buf, access);

	cmd.number = cpu_to_le32(key);
	buf->key = key;
	return drv_cmd(buf->dev, WEIR_CMD_MODIFY_MR, &cmd);
}

void mr_destroy(struct drv_dev *dev, u32 key)
{
	CHECK_EQ(drv_cmd_on(dev, WEIR_CMD_DESTROY_MR, key), WEIR_CMD_OK);
}

u32 dma_mr_create(struct drv_dev *dev)
{
	const struct weir_cmd cmd = {
		.mr.type = WEIR_MR_DMA,
		.mr.pd = cpu_to_le32(config.pd),
		.mr.access = cpu_to_le32(WEIR_ACCESS_LOCAL_WRITE),
	};

	return drv_created(dev, WEIR_CMD_CREATE_MR, &cmd);
}

u32 fast_mr_create(struct drv_dev *dev, u32 nr_pages)
{
	return mr_create(dev, WEIR_MR_FAST, nr_pages);
}

/* With a fast MR of its own, registered through @qp with full access. */
struct buffer *buffer_fast(struct drv_qp *qp, u32 len)
{
	struct buffer *buf = buffer_paged(qp->dev, len, 12, rnd_range(0, 4095));
	u32 key = fast_mr_create(qp->dev, buf->nr_pages);

	run_wr(qp, wr_reg(buf, next_key(key), FULL_ACCESS), WEIR_WC_SUCCESS);
	return buf;
}

/* The same, with an MR that allows gaps. */
struct buffer *buffer_fast_gaps(struct drv_qp *qp, u32 len, u32 nr_extents)
{
	struct buffer *buf = buffer_gaps(qp->dev, len, nr_extents);
	u32 key = mr_create(qp->dev, WEIR_MR_GAPS, nr_extents);

	run_wr(qp, wr_reg(buf, key, FULL_ACCESS), WEIR_WC_SUCCESS);
	return buf;
}

u32 next_key(u32 key)
{
	return (key & WEIR_KEY_INDEX) | ((key + 1) & WEIR_KEY_BYTE);
}

/* A copy of what it holds now. */
u8 *buffer_bytes(const struct buffer *buf)
{
	u8 *copy = sim_zalloc(buf->len);
	u32 done, part;

	for (done = 0; done < buf->len; done += part) {
		const u8 *from;

		part = buf->len - done;
		from = buffer_at(buf, buf->offset + done, &part);
		memcpy(copy + done, from, part);
	}
	return copy;
}

static void check_guard(const u8 *guard, u32 len)
{
	CHECK(*guard == GUARD_BYTE && !memcmp(guard, guard + 1, len - 1));
}

static void buffer_check_guard(const struct buffer *buf, u32 pos, u32 len)
{
	const u8 *guard;

	if (!len)
		return;
	guard = buffer_at(buf, pos, &len);
	check_guard(guard, len);
}

static void buffer_check_gaps(const struct buffer *buf)
{
	u32 pos = 0, i;

	for (i = 0; i < buf->nr_pages; i++) {
		check_guard(buf->mem->cpu + pos, buf->extents[i].pos - pos);
		pos = buf->extents[i].pos + buf->extents[i].len;
	}
	check_guard(buf->mem->cpu + pos, buf->mem->size - pos);
}

/* Fail the test if a byte around the buffer has changed. */
void buffer_check_guards(const struct buffer *buf)
{
	u32 end = buf->offset + buf->len;

	if (buf->extents) {
		buffer_check_gaps(buf);
	} else {
		buffer_check_guard(buf, 0, buf->offset);
		buffer_check_guard(buf, end, buf->mem->size - end);
	}
}

/* It checks the guards too. */
bool buffer_holds(const struct buffer *buf, const u8 *data)
{
	u32 done, part;

	buffer_check_guards(buf);
	for (done = 0; done < buf->len; done += part) {
		const u8 *from;

		part = buf->len - done;
		from = buffer_at(buf, buf->offset + done, &part);
		if (memcmp(from, data + done, part))
			return false;
	}
	return true;
}

struct weir_sge buffer_sge(const struct buffer *buf)
{
	return (struct weir_sge) {
		.addr = cpu_to_le64(buf->addr),
		.length = cpu_to_le32(buf->len),
		.key = cpu_to_le32(buf->key),
	};
}

/* The pages or extents, as REG_MR takes them. */
struct sim_mem *buffer_list(const struct buffer *buf)
{
	u32 words = buf->extents ? 2 * buf->nr_pages : buf->nr_pages, i;
	struct sim_mem *list = sim_mem_alloc(buf->dev->host, words * sizeof(__le64));
	__le64 *word = (void *)list->cpu;

	for (i = 0; i < buf->nr_pages; i++) {
		if (buf->extents) {
			*word++ = cpu_to_le64(buf->mem->dma + buf->extents[i].pos);
			*word++ = cpu_to_le64(buf->extents[i].len);
		} else {
			*word++ = cpu_to_le64(buffer_page(buf, i));
		}
	}
	return list;
}
