// SPDX-License-Identifier: GPL-2.0
/* The client puts random blocks, gets each one back, and compares. */
#define pr_fmt(fmt) KBUILD_MODNAME ": client: " fmt

#include <linux/random.h>
#include <rdma/fast_reg.h>
#include <rdma/ib_mw.h>

#include "example.h"

struct client_reg {
	struct rdma_fr_ctx ctx;
	struct conn *conn;
	bool done;
};

struct client {
	const struct example_options *options;
	struct conn *conn;
	struct rdma_fr_pool *pool;
	void *out, *in;

	/* For one request at a time */
	struct client_reg reg;
	struct scatterlist sg;

	/* With a window, @in stays mapped at @in_dma, and registered. */
	struct ib_mw *mw;
	u32 mw_key;
	struct client_reg in_reg;
	u64 in_dma;
	bool in_mapped;
	struct ib_cqe unbind_cqe;
	bool unbound;

	u32 remote_invs, local_invs, binds;
};

static void client_reg_done(struct rdma_fr_ctx *ctx)
{
	struct client_reg *reg = container_of(ctx, struct client_reg, ctx);

	conn_signal(reg->conn, &reg->done);
}

static struct ib_send_wr *client_request_wr(struct client *c, enum example_op op,
					    u64 iova, u32 rkey)
{
	struct example_request request = {
		.iova = cpu_to_be64(iova),
		.rkey = cpu_to_be32(rkey),
		.op = cpu_to_be16(op),
	};

	if (c->options->remote_inv)
		request.flags = cpu_to_be16(EXAMPLE_MAY_INVALIDATE);
	return conn_send_wr(c->conn, &request, sizeof(request));
}

/* Post a chain that ends with a request, and wait for the reply. */
static int client_call(struct client *c, enum example_op op,
		       const struct ib_send_wr *wr, struct ib_wc *wc)
{
	struct example_reply reply;
	int err;

	err = ib_post_send(c->conn->qp, wr, NULL) ?: conn_wait_sent(c->conn) ?:
	      conn_receive(c->conn, &reply, sizeof(reply), wc);
	if (err)
		return err;
	return be16_to_cpu(reply.op) == op ? 0 : -EPROTO;
}

/* Open @block to the server for one request, under an MR of its own. */
static int client_transfer(struct client *c, enum example_op op, void *block,
			   u32 role)
{
	struct rdma_fr_ctx *ctx = &c->reg.ctx;
	struct ib_send_wr *wr;
	struct ib_wc wc;
	int err;

	sg_init_one(&c->sg, block, EXAMPLE_BLOCK_SIZE);
	err = rdma_fr_ctx_init(ctx, c->pool, &c->sg, 1, role, client_reg_done);
	if (err)
		return err;

	wr = client_request_wr(c, op, ctx->iova, ctx->rkey);
	err = client_call(c, op, rdma_fr_ctx_reg_wr(ctx, NULL, wr), &wc);
	if (err)
		return err;

	wr = rdma_fr_ctx_inv_wr(ctx, &wc, NULL);
	if (wr)
		c->local_invs++;
	else
		c->remote_invs++;
	return rdma_fr_post_inv(c->conn->qp, wr) ?: conn_wait(c->conn, &c->reg.done);
}

static void client_unbound(struct ib_cq *cq, struct ib_wc *wc)
{
	struct client *c = container_of(wc->wr_cqe, struct client, unbind_cqe);

	if (conn_succeeded(c->conn, wc))
		conn_signal(c->conn, &c->unbound);
}

static int client_unbind(struct client *c, const struct ib_wc *reply)
{
	struct ib_send_wr inv = {
		.wr_cqe = &c->unbind_cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = c->mw_key,
	};

	if (reply->wc_flags & IB_WC_WITH_INVALIDATE &&
	    reply->ex.invalidate_rkey == c->mw_key) {
		c->remote_invs++;
		return 0;
	}
	c->local_invs++;
	return ib_post_send(c->conn->qp, &inv, NULL) ?:
	       conn_wait(c->conn, &c->unbound);
}

/* Open @c->in for one request, and to this QP alone, without mapping anything. */
static int client_get_by_window(struct client *c)
{
	struct ib_device *dev = c->conn->pd->device;
	struct ib_bind_mw_wr bind = {
		.wr.wr_cqe = &c->conn->cqe,
		.wr.opcode = IB_WR_BIND_MW,
		.mw = c->mw,
		.rkey = ib_inc_rkey(c->mw_key),
		.bind_info = {
			.mr = rdma_fr_ctx_mr(&c->in_reg.ctx),
			.addr = c->in_reg.ctx.iova,
			.length = EXAMPLE_BLOCK_SIZE,
			.mw_access_flags = IB_ACCESS_REMOTE_WRITE,
		},
	};
	struct ib_wc wc;
	int err;

	c->mw_key = bind.rkey;
	c->binds++;
	bind.wr.next = client_request_wr(c, EXAMPLE_GET, bind.bind_info.addr,
					 bind.rkey);

	ib_dma_sync_single_for_device(dev, c->in_dma, EXAMPLE_BLOCK_SIZE,
				      DMA_FROM_DEVICE);
	err = client_call(c, EXAMPLE_GET, &bind.wr, &wc) ?: client_unbind(c, &wc);
	ib_dma_sync_single_for_cpu(dev, c->in_dma, EXAMPLE_BLOCK_SIZE,
				   DMA_FROM_DEVICE);
	return err;
}

/* The region under the window is a physical MR, which no peer has a right to. */
static int client_setup_window(struct client *c)
{
	struct ib_mw *mw = ib_alloc_mw(c->conn->pd, IB_MW_TYPE_2);
	struct ib_device *dev = c->conn->pd->device;
	struct rdma_fr_ctx *ctx = &c->in_reg.ctx;
	u64 pages[EXAMPLE_BLOCK_PAGES];
	int err, i;

	if (IS_ERR(mw))
		return PTR_ERR(mw);
	c->mw = mw;
	c->mw_key = mw->rkey;

	c->in_dma = ib_dma_map_single(dev, c->in, EXAMPLE_BLOCK_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev, c->in_dma))
		return -ENOMEM;
	c->in_mapped = true;

	for (i = 0; i < EXAMPLE_BLOCK_PAGES; i++)
		pages[i] = c->in_dma + i * PAGE_SIZE;
	err = rdma_fr_ctx_init_phys(ctx, c->pool, pages, EXAMPLE_BLOCK_PAGES, 0,
				    EXAMPLE_BLOCK_SIZE,
				    RDMA_MRR_MW_BIND | RDMA_MRR_RECV, client_reg_done);
	if (err)
		return err;
	return ib_post_send(c->conn->qp, rdma_fr_ctx_reg_wr(ctx, NULL, NULL), NULL);
}

/* On failure, client_teardown() undoes whatever was done. */
static int client_setup(struct client *c)
{
	struct rdma_fr_pool_attr attr = {
		.nr_mrs = 2,
		.max_pages = EXAMPLE_BLOCK_PAGES,
		.flags = RDMA_FR_POOL_PHYS,
	};
	struct rdma_fr_pool *pool = rdma_fr_pool_create(c->conn->pd, &attr);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	c->pool = pool;
	c->reg.conn = c->conn;
	c->in_reg.conn = c->conn;
	c->unbind_cqe.done = client_unbound;

	c->out = alloc_pages_exact(EXAMPLE_BLOCK_SIZE, GFP_KERNEL);
	c->in = alloc_pages_exact(EXAMPLE_BLOCK_SIZE, GFP_KERNEL | __GFP_ZERO);
	if (!c->out || !c->in)
		return -ENOMEM;
	return rdma_cap_kernel_mw(c->conn->pd->device) ? client_setup_window(c) : 0;
}

/*
 * A failure may have left keys live. So the QP stops first, then the window and
 * the registrations end, and the memory goes only when the pool has.
 */
static void client_teardown(struct client *c)
{
	conn_drain(c->conn);
	if (c->mw)
		ib_dealloc_mw(c->mw);
	if (c->pool) {
		rdma_fr_pool_drain(c->pool);
		rdma_fr_pool_destroy(c->pool);
	}

	if (c->in_mapped)
		ib_dma_unmap_single(c->conn->pd->device, c->in_dma,
				    EXAMPLE_BLOCK_SIZE, DMA_FROM_DEVICE);
	if (c->in)
		free_pages_exact(c->in, EXAMPLE_BLOCK_SIZE);
	if (c->out)
		free_pages_exact(c->out, EXAMPLE_BLOCK_SIZE);
	conn_free(c->conn);
}

static int client_get(struct client *c)
{
	if (c->mw)
		return client_get_by_window(c);
	return client_transfer(c, EXAMPLE_GET, c->in, RDMA_MRR_WRITE_DEST);
}

static int client_move_blocks(struct client *c)
{
	u32 i;
	int err;

	for (i = 0; i < c->options->blocks; i++) {
		get_random_bytes(c->out, EXAMPLE_BLOCK_SIZE);
		err = client_transfer(c, EXAMPLE_PUT, c->out, RDMA_MRR_READ_SOURCE) ?:
		      client_get(c);
		if (err)
			return err;
		if (memcmp(c->in, c->out, EXAMPLE_BLOCK_SIZE)) {
			pr_err("block %u came back changed\n", i);
			return -EILSEQ;
		}
		cond_resched();
	}
	pr_info("device=%s verified=%u windows=%u remote_inv=%u local_inv=%u\n",
		dev_name(&c->conn->pd->device->dev), i, c->binds, c->remote_invs,
		c->local_invs);
	return 0;
}

int example_client_run(struct example_options *options)
{
	struct client *c __free(kfree) = kzalloc(sizeof(*c), GFP_KERNEL);
	int err;

	if (!c)
		return -ENOMEM;
	c->options = options;
	c->conn = conn_connect(&options->server, EXAMPLE_SEND_WRS);
	if (IS_ERR(c->conn))
		return PTR_ERR(c->conn);

	err = conn_wait_established(c->conn) ?: client_setup(c) ?:
	      client_move_blocks(c);
	client_teardown(c);
	return err;
}
