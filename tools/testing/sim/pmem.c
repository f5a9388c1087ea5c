// SPDX-License-Identifier: GPL-2.0
/* Persistent memory: what of one buffer would outlast a loss of power. */
#include "engine/engine.h"
#include "test.h"

static const struct buffer *watched;
static struct buffer durable;

void pmem_begin(void)
{
	watched = NULL;
}

/* Returns a buffer that has those bytes, and at first all that @buf has now. */
const struct buffer *pmem_watch(const struct buffer *buf)
{
	watched = buf;
	durable = *buf;
	durable.mem = sim_mem_alloc(NULL, buf->mem->size);
	memcpy(durable.mem->cpu, buf->mem->cpu, buf->mem->size);
	return &durable;
}

void weir_persist(const void *data, u32 len)
{
	size_t pos = watched ? (size_t)data - (size_t)watched->mem->cpu : 0;

	weir_assert_data_path();
	if (watched && pos < watched->mem->size)
		memcpy(durable.mem->cpu + pos, data, len);
}
