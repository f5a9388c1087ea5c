// SPDX-License-Identifier: GPL-2.0
/* Regions with T10 protection information. */
#include "fixture.h"

static struct weir_pi_extent *add_extents(struct weir_pi_extent *to, const struct buffer *buf)
{
	u32 end = 0;

	for (u32 i = 0; i < buf->nr_pages; i++) {
		u64 addr = buf->mem->dma + buf->extents[i].pos;

		end += buf->extents[i].len;
		*to++ = (struct weir_pi_extent) {
			cpu_to_le32(addr), cpu_to_le32(addr >> 32), cpu_to_le32(end)
		};
	}
	return to;
}

/* Its data and its tuples are random, and lie in up to @max_extents pieces each. */
struct protected *protected_create(struct drv_dev *dev, u32 blocks, struct weir_desc_pi attr,
				   u32 max_extents)
{
	struct protected *p = sim_zalloc(sizeof(*p));
	struct weir_cmd cmd = { .mr = { .pd = cpu_to_le32(config.pd), .type = WEIR_MR_PI } };
	struct sim_mem *error = sim_mem_alloc(dev->host, sizeof(*p->error)), *list;
	u32 count;

	p->data = buffer_gaps(dev, blocks << attr.log_interval, rnd_range(1, max_extents));
	p->tuples = buffer_gaps(dev, blocks * WEIR_PI_SIZE, rnd_range(1, max_extents));
	p->error = (void *)error->cpu;
	count = p->data->nr_pages + p->tuples->nr_pages;
	list = sim_mem_alloc(dev->host, count * sizeof(*p->extents));
	p->extents = (void *)list->cpu;
	add_extents(add_extents(p->extents, p->data), p->tuples);

	cmd.mr.chain = cpu_to_le64(error->dma);
	cmd.mr.nr_pages = cpu_to_le32(count);
	p->wire = (struct buffer) {
		.dev = dev,
		.len = p->data->len + (attr.wire.flags & WEIR_PI_PRESENT ? p->tuples->len : 0),
		.key = drv_created(dev, WEIR_CMD_CREATE_MR, &cmd),
	};

	attr.extents = cpu_to_le64(list->dma);
	attr.nr_data = cpu_to_le16(p->data->nr_pages);
	attr.nr_tuples = cpu_to_le16(p->tuples->nr_pages);
	attr.access = cpu_to_le32(WEIR_ACCESS_LOCAL_WRITE | RW);
	p->reg = wr_rdma(WEIR_OP_REG_PI, NULL, NULL);
	p->reg.desc.key = cpu_to_le32(p->wire.key);
	p->reg.desc.pi = attr;
	return p;
}
