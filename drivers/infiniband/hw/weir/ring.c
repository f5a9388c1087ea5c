// SPDX-License-Identifier: GPL-2.0
/* Memory that the device shares. None of it needs more than a page in one piece. */
#include "weir_ib.h"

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
	ring->weak_barriers = dev->bus->weak_barriers;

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

/* Where the record is in the memory of a process's ring. */
static u32 weir_ib_ring_record_offset(const struct weir_ib_ring *ring)
{
	return max_t(u32, weir_ib_ring_depth(ring) << ring->log_stride,
		     sizeof(struct weir_record));
}

/* Pin a process's ring of @min_count to @max_count entries. Only the device reads it. */
int weir_ib_ring_pin(struct weir_ib_dev *dev, struct weir_ib_ring *ring,
		     const struct weir_ib_user_ring *user, u32 min_count, u32 max_count)
{
	struct ib_umem *umem;

	if (user->addr % WEIR_PAGE_SIZE)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "the ring at %#llx is not aligned to a page",
					   user->addr);
	if (memchr_inv(user->reserved, 0, sizeof(user->reserved)))
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "a reserved field of the ring is not 0");
	if (user->log_depth > ilog2(max_count) || BIT(user->log_depth) < min_count)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "a ring's depth of 2^%u is outside %u to %u",
					   user->log_depth, min_count, max_count);
	if (user->log_stride > WEIR_MAX_LOG_STRIDE)
		return weir_ib_refuse_user(&dev->ibdev, -EINVAL,
					   "a ring's stride of 2^%u is above the limit of 2^%u",
					   user->log_stride, WEIR_MAX_LOG_STRIDE);

	ring->log_depth = user->log_depth;
	ring->log_stride = user->log_stride;
	umem = weir_ib_umem_get(&dev->ibdev, user->addr,
				weir_ib_ring_record_offset(ring) + sizeof(struct weir_record),
				IB_ACCESS_LOCAL_WRITE);
	if (IS_ERR(umem))
		return weir_ib_refuse_user(&dev->ibdev, PTR_ERR(umem),
					   "cannot pin the ring at %#llx: %pe", user->addr, umem);
	ring->umem = umem;
	return 0;
}

/* Write the word at offset @field in the record of a process's ring. Any context. */
void weir_ib_ring_store(struct weir_ib_ring *ring, size_t field, u32 value)
{
	struct sg_table *table = &ring->umem->sgt_append.sgt;
	__le32 word = cpu_to_le32(value);

	sg_pcopy_from_buffer(table->sgl, table->orig_nents, &word, sizeof(word),
			     ib_umem_offset(ring->umem) + weir_ib_ring_record_offset(ring) + field);
}

/* A ring that was never made may be freed too. */
void weir_ib_ring_free(struct weir_ib_dev *dev, struct weir_ib_ring *ring)
{
	struct weir_ib_buf record = { ring->record, ring->record_dma };

	ib_umem_release(ring->umem);
	if (!ring->record)
		return;
	weir_ib_bufs_free(dev, ring->pages, weir_ib_ring_pages(ring),
			  weir_ib_ring_page_size(ring));
	weir_ib_buf_free(dev, &record, sizeof(*ring->record));
}

/* These two put a ring's pages in @chain, and return the address of its record. */
static u64 weir_ib_ring_chain_own(const struct weir_ib_ring *ring,
				  struct weir_ib_chain *chain)
{
	u32 i;

	for (i = 0; i < weir_ib_ring_pages(ring); i++)
		weir_ib_chain_add(chain, ring->pages[i].dma);
	return ring->record_dma;
}

static u64 weir_ib_ring_chain_user(const struct weir_ib_ring *ring,
				   struct weir_ib_chain *chain)
{
	struct ib_block_iter block;
	u64 page = 0;

	rdma_umem_for_each_dma_block(ring->umem, &block, WEIR_PAGE_SIZE) {
		page = rdma_block_iter_dma_address(&block);
		if (chain->nr_pages < weir_ib_ring_pages(ring))
			weir_ib_chain_add(chain, page);
	}
	return page + weir_ib_ring_record_offset(ring) % WEIR_PAGE_SIZE;
}

/* Fill @attr in for a command, after which the caller frees @chain. */
int weir_ib_ring_describe(struct weir_ib_dev *dev,
			  const struct weir_ib_ring *ring,
			  struct weir_ring_attr *attr,
			  struct weir_ib_chain *chain)
{
	int err = weir_ib_chain_alloc(dev, chain, weir_ib_ring_pages(ring));

	if (err)
		return err;

	attr->chain = cpu_to_le64(chain->links[0].dma);
	attr->record = cpu_to_le64(ring->umem ? weir_ib_ring_chain_user(ring, chain) :
						weir_ib_ring_chain_own(ring, chain));
	attr->log_depth = ring->log_depth;
	attr->log_stride = ring->log_stride;
	return 0;
}

/* Run a command whose parameters begin with a ring, which is filled in here. */
int weir_ib_ring_cmd(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		     const struct weir_ib_ring *ring, struct weir_cmd *cmd,
		     struct weir_reply *reply)
{
	struct weir_ib_chain chain;
	int err;

	err = weir_ib_ring_describe(dev, ring, &cmd->ring, &chain);
	if (err)
		return err;
	err = weir_ib_cmd(dev, opcode, cmd, reply);
	weir_ib_chain_free(dev, &chain);
	return err;
}
