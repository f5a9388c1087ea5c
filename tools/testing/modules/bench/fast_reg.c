// SPDX-License-Identifier: GPL-2.0
/*
 * A round takes an MR from the pool, and posts REG_MR, a READ into it and a
 * fenced LOCAL_INV. It ends when the pool has handed the buffer back. With T10
 * protection, the source's device inserts tuples, and the sink's checks and strips them.
 */
#include <linux/random.h>
#include <rdma/fast_reg.h>

#include "bench.h"

struct fr_buffer {
	struct rdma_fr_ctx ctx;
	struct scatterlist sg;
	struct conn *conn;
	void *data;
	bool done;
};

struct fr_bench {
	struct bench *b;
	struct rdma_fr_pool *client_pool, *server_pool;
	struct fr_buffer source;
	bool source_live;		/* teardown must abort it */
	struct fr_buffer sinks[];
};

static void fr_buffer_done(struct rdma_fr_ctx *ctx)
{
	struct fr_buffer *buf = container_of(ctx, struct fr_buffer, ctx);

	conn_signal(buf->conn, &buf->done);
}

static int fr_buffer_alloc(struct fr_buffer *buf, struct conn *conn, u32 size)
{
	buf->conn = conn;
	buf->data = alloc_pages_exact(size, GFP_KERNEL | __GFP_ZERO);
	if (!buf->data)
		return -ENOMEM;
	sg_init_one(&buf->sg, buf->data, size);
	return 0;
}

static void fr_buffer_free(struct fr_buffer *buf)
{
	if (buf->data)
		free_pages_exact(buf->data, buf->sg.length);
}

static int fr_buffer_map(const struct bench *b, struct fr_buffer *buf, struct rdma_fr_pool *pool,
			 u32 roles)
{
	const struct rdma_fr_sig_attr sig = {
		.attrs.check_mask = IB_SIG_CHECK_GUARD | IB_SIG_CHECK_REFTAG,
		.attrs.wire.sig_type = IB_SIG_TYPE_T10_DIF,
		.attrs.wire.sig.dif = { .pi_interval = b->interval, .ref_remap = true },
	};
	const struct rdma_fr_map_attr attr = {
		.sg = &buf->sg, .sg_cnt = 1, .roles = roles, .done = fr_buffer_done,
	};

	return b->create_flags ? rdma_fr_ctx_map_sig(&buf->ctx, pool, &attr, &sig) :
				 rdma_fr_ctx_map(&buf->ctx, pool, &attr);
}

static int fr_post_round(struct fr_bench *fr, struct fr_buffer *sink)
{
	struct rdma_fr_ctx *ctx = &sink->ctx;
	struct ib_sge sge;
	struct ib_rdma_wr read = {
		.wr.wr_cqe = &sink->conn->cqe,
		.wr.sg_list = &sge,
		.wr.num_sge = 1,
		.wr.opcode = IB_WR_RDMA_READ,
		.remote_addr = fr->source.ctx.iova,
		.rkey = fr->source.ctx.rkey,
	};
	struct ib_send_wr *wr;
	int err;

	/* So that a round which moved nothing, or too little, is caught. */
	memset(sink->data + fr->b->size - sizeof(u64), 0, sizeof(u64));

	err = fr_buffer_map(fr->b, sink, fr->client_pool, RDMA_MRR_READ_DEST);
	if (err)
		return err;
	sge = (struct ib_sge) { ctx->iova, ctx->length, ctx->lkey };

	wr = rdma_fr_ctx_reg_wr(ctx, NULL, &read.wr);
	read.wr.next = rdma_fr_ctx_inv_wr(ctx, NULL, NULL);
	err = ib_post_send(sink->conn->qp, wr, NULL);
	if (err)
		rdma_fr_ctx_abort(ctx);
	return err;
}

/* Compares the bytes from @from on. */
static int fr_check(const struct fr_bench *fr, const struct fr_buffer *sink, u32 from)
{
	return memcmp(sink->data + from, fr->source.data + from, fr->b->size - from) ?
	       -EILSEQ : 0;
}

static int fr_end_round(struct fr_bench *fr, struct fr_buffer *sink)
{
	/* The pool also hands a buffer back after a failure. */
	return conn_wait(sink->conn, &sink->done) ?: READ_ONCE(sink->conn->error) ?:
	       (rdma_fr_ctx_sig_err(&sink->ctx) ? -EILSEQ : 0) ?:
	       fr_check(fr, sink, fr->b->size - sizeof(u64));
}

static int fr_measure(struct fr_bench *fr)
{
	struct bench *b = fr->b;
	u32 in_flight, i;
	int err = 0;

	bench_start(b);
	for (in_flight = 0; !err && in_flight < b->depth; in_flight++)
		err = fr_post_round(fr, &fr->sinks[in_flight]);

	for (i = 0; !err && in_flight; i = (i + 1) % b->depth) {
		err = fr_end_round(fr, &fr->sinks[i]);
		b->ops++;
		if (!err && bench_running(b))
			err = fr_post_round(fr, &fr->sinks[i]);
		else
			in_flight--;
		cond_resched();
	}
	bench_stop(b);

	for (i = 0; !err && i < b->depth; i++)
		err = fr_check(fr, &fr->sinks[i], 0);
	return err;
}

static int fr_create_pool(struct rdma_fr_pool **result, struct conn *conn, u32 nr_mrs,
			  u32 size)
{
	struct rdma_fr_pool_attr attr = {
		.nr_mrs = nr_mrs,
		.max_pages = PFN_UP(size),
		.flags = conn->qp->integrity_en ? RDMA_FR_POOL_INTEGRITY : 0,
	};
	struct rdma_fr_pool *pool = rdma_fr_pool_create(conn->pd, &attr);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	*result = pool;
	return 0;
}

/* On failure, fr_teardown() undoes whatever was done. */
static int fr_setup(struct fr_bench *fr)
{
	struct fr_buffer *source = &fr->source;
	struct bench *b = fr->b;
	struct ib_send_wr *wr;
	int err;
	u32 i;

	err = fr_create_pool(&fr->client_pool, b->pairs->client, b->depth, b->size) ?:
	      fr_create_pool(&fr->server_pool, b->pairs->server, 1, b->size) ?:
	      fr_buffer_alloc(source, b->pairs->server, b->size);
	for (i = 0; !err && i < b->depth; i++)
		err = fr_buffer_alloc(&fr->sinks[i], b->pairs->client, b->size);
	if (err)
		return err;

	get_random_bytes(source->data, b->size);
	err = fr_buffer_map(b, source, fr->server_pool, RDMA_MRR_READ_SOURCE);
	if (err)
		return err;
	fr->source_live = true;
	wr = rdma_fr_ctx_reg_wr(&source->ctx, &source->conn->tx.cqe, NULL);
	return ib_post_send(source->conn->qp, wr, NULL) ?: conn_wait_sent(source->conn);
}

static void fr_teardown(struct fr_bench *fr)
{
	u32 i;

	bench_drain(fr->b);
	if (fr->source_live)
		rdma_fr_ctx_abort(&fr->source.ctx);
	if (fr->server_pool)
		rdma_fr_pool_destroy(fr->server_pool);
	if (fr->client_pool)
		rdma_fr_pool_destroy(fr->client_pool);

	for (i = 0; i < fr->b->depth; i++)
		fr_buffer_free(&fr->sinks[i]);
	fr_buffer_free(&fr->source);
}

int bench_fast_reg(struct bench *b)
{
	struct fr_bench *fr = kvzalloc(struct_size(fr, sinks, b->depth), GFP_KERNEL);
	int err;

	if (!fr)
		return -ENOMEM;
	fr->b = b;
	err = fr_setup(fr) ?: fr_measure(fr);
	fr_teardown(fr);
	kvfree(fr);
	return err;
}
