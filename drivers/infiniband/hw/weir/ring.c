// SPDX-License-Identifier: GPL-2.0
/* Memory that the device shares. None of it needs more than a page in one piece. */
#include "weir_ib.h"

int weir_ib_buf_alloc(struct weir_ib_dev *dev, struct weir_ib_buf *buf,
		      size_t size)
{
	buf->mem = dev->bus->ops->dma_alloc(dev->bus, size, &buf->dma);
	return buf->mem ? 0 : -ENOMEM;
}

void weir_ib_buf_free(struct weir_ib_dev *dev, struct weir_ib_buf *buf,
		      size_t size)
{
	dev->bus->ops->dma_free(dev->bus, size, buf->mem, buf->dma);
}

static void weir_ib_bufs_free(struct weir_ib_dev *dev, struct weir_ib_buf *bufs,
			      u32 count, size_t size)
{
	while (count--)
		weir_ib_buf_free(dev, &bufs[count], size);
	kvfree(bufs);
}

static struct weir_ib_buf *weir_ib_bufs_alloc(struct weir_ib_dev *dev, u32 count,
					      size_t size)
{
	struct weir_ib_buf *bufs = kvcalloc(count, sizeof(*bufs), GFP_KERNEL);
	u32 i;

	for (i = 0; bufs && i < count; i++) {
		if (weir_ib_buf_alloc(dev, &bufs[i], size)) {
			weir_ib_bufs_free(dev, bufs, i, size);
			return NULL;
		}
	}
	return bufs;
}

int weir_ib_chain_alloc(struct weir_ib_dev *dev, struct weir_ib_chain *chain,
			u32 nr_pages)
{
	u32 i;

	chain->nr_pages = 0;
	chain->nr_links = DIV_ROUND_UP(nr_pages, WEIR_CHAIN_ENTRIES);
	chain->links = weir_ib_bufs_alloc(dev, chain->nr_links, WEIR_PAGE_SIZE);
	if (!chain->links)
		return -ENOMEM;

	for (i = 1; i < chain->nr_links; i++) {
		struct weir_page_chain *link = chain->links[i - 1].mem;

		link->next = cpu_to_le64(chain->links[i].dma);
	}
	return 0;
}

void weir_ib_chain_add(struct weir_ib_chain *chain, u64 page)
{
	u32 i = chain->nr_pages / WEIR_CHAIN_ENTRIES;
	struct weir_page_chain *link;

	if (WARN_ON_ONCE(i >= chain->nr_links))
		return;
	link = chain->links[i].mem;
	link->pages[chain->nr_pages++ % WEIR_CHAIN_ENTRIES] = cpu_to_le64(page);
}

void weir_ib_chain_free(struct weir_ib_dev *dev, struct weir_ib_chain *chain)
{
	weir_ib_bufs_free(dev, chain->links, chain->nr_links, WEIR_PAGE_SIZE);
}

static u32 weir_ib_ring_pages(const struct weir_ib_ring *ring)
{
	return DIV_ROUND_UP(weir_ib_ring_depth(ring) << ring->log_stride,
			    WEIR_PAGE_SIZE);
}

static u32 weir_ib_ring_page_size(const struct weir_ib_ring *ring)
{
	return clamp_t(u32, weir_ib_ring_depth(ring) << ring->log_stride,
		       WEIR_DMA_ALIGN, WEIR_PAGE_SIZE);
}

/* Both sizes are rounded up to powers of two. */
int weir_ib_ring_alloc(struct weir_ib_dev *dev, struct weir_ib_ring *ring,
		       u32 entries, u32 entry_size)
{
	struct weir_ib_buf record;

	ring->log_depth = order_base_2(entries);
	ring->log_stride = order_base_2(entry_size);

	if (weir_ib_buf_alloc(dev, &record, sizeof(*ring->record)))
		return -ENOMEM;
	ring->pages = weir_ib_bufs_alloc(dev, weir_ib_ring_pages(ring),
					 weir_ib_ring_page_size(ring));
	if (!ring->pages) {
		weir_ib_buf_free(dev, &record, sizeof(*ring->record));
		return -ENOMEM;
	}

	ring->record = record.mem;
	ring->record_dma = record.dma;
	return 0;
}

void weir_ib_ring_free(struct weir_ib_dev *dev, struct weir_ib_ring *ring)
{
	struct weir_ib_buf record = { ring->record, ring->record_dma };

	weir_ib_bufs_free(dev, ring->pages, weir_ib_ring_pages(ring),
			  weir_ib_ring_page_size(ring));
	weir_ib_buf_free(dev, &record, sizeof(*ring->record));
}

/* Fill @attr in for a command, after which the caller frees @chain. */
int weir_ib_ring_describe(struct weir_ib_dev *dev,
			  const struct weir_ib_ring *ring,
			  struct weir_ring_attr *attr,
			  struct weir_ib_chain *chain)
{
	u32 count = weir_ib_ring_pages(ring), i;
	int err;

	err = weir_ib_chain_alloc(dev, chain, count);
	if (err)
		return err;
	for (i = 0; i < count; i++)
		weir_ib_chain_add(chain, ring->pages[i].dma);

	attr->chain = cpu_to_le64(chain->links[0].dma);
	attr->record = cpu_to_le64(ring->record_dma);
	attr->log_depth = ring->log_depth;
	attr->log_stride = ring->log_stride;
	return 0;
}
