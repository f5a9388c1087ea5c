// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of the NFS/RDMA client, on the core's pool. Each segment of a chunk is one
 * registration. An RPC completes when it has its reply and all of its keys are dead:
 * rl_holds counts one for the reply, and one for each key.
 */
#include "frwr_ops.h"

struct frwr_mr {
	struct rpcrdma_mr mr;
	struct rdma_fr_ctx ctx;
	struct scatterlist sg[];
};

static struct rdma_fr_ctx *frwr_ctx(struct rpcrdma_mr *mr)
{
	return &container_of(mr, struct frwr_mr, mr)->ctx;
}

static struct rpcrdma_mr *frwr_alloc(struct rpcrdma_req *req, unsigned int entries)
{
	struct frwr_mr *fr = kzalloc(struct_size(fr, sg, entries), rpc_task_gfp_mask());

	if (!fr)
		return NULL;
	fr->mr.mr_req = req;
	fr->mr.mr_sg = fr->sg;
	return &fr->mr;
}

void frwr_req_destroy(struct rpcrdma_req *req)
{
	struct rpcrdma_mr *mr;

	while ((mr = rpcrdma_mr_pop(&req->rl_free_mrs)))
		kfree(container_of(mr, struct frwr_mr, mr));
}

/* Every key of @req is dead. */
static void frwr_recycle(struct rpcrdma_req *req)
{
	list_splice_init(&req->rl_registered, &req->rl_free_mrs);
}

static void frwr_put(struct rpcrdma_req *req)
{
	if (!refcount_dec_and_test(&req->rl_holds))
		return;
	frwr_recycle(req);
	rpcrdma_complete_rqst(req->rl_reply);
}

static void frwr_done(struct rdma_fr_ctx *ctx)
{
	struct rpcrdma_req *req = container_of(ctx, struct frwr_mr, ctx)->mr.mr_req;

	if (req)
		frwr_put(req);
}

/* Register as many of the first @count entries of its list as @mr can take. */
static int frwr_map_part(struct rpcrdma_ep *ep, struct rpcrdma_mr *mr, u32 count, u32 roles,
			 __be32 xid)
{
	struct rdma_fr_ctx *ctx = frwr_ctx(mr);
	const struct rdma_fr_map_attr attr = {
		.sg = mr->mr_sg,
		.sg_cnt = count,
		.roles = roles,
		.flags = RDMA_FR_MAP_PARTIAL | RDMA_FR_MAP_IOVA,
		.iova = (u64)be32_to_cpu(xid) << 32,
		.done = frwr_done,
	};
	int err = rdma_fr_ctx_map(ctx, ep->re_pool, &attr);

	if (err)
		return err;
	mr->mr_handle = ctx->rkey;
	mr->mr_offset = ctx->iova;
	mr->mr_length = ctx->length;
	mr->mr_nents = ctx->sg_cnt;
	return 0;
}

/* Register the next segment of a chunk as *@result. Returns what is left of the chunk. */
struct rpcrdma_mr_seg *frwr_register(struct rpcrdma_xprt *r_xprt, struct rpcrdma_req *req,
				     struct rpcrdma_mr_seg *seg, int nsegs, bool writing,
				     struct rpcrdma_mr **result)
{
	u32 roles = writing ? RDMA_MRR_WRITE_DEST : RDMA_MRR_READ_SOURCE;
	struct rpcrdma_mr *mr = rpcrdma_mr_pop(&req->rl_free_mrs);
	int count = min_t(int, nsegs, r_xprt->rx_ep->re_max_fr_depth), err, i;

	mr = mr ?: frwr_alloc(req, RPCRDMA_MAX_DATA_SEGS);
	if (!mr)
		return ERR_PTR(-ENOBUFS);
	if (list_empty(&req->rl_registered))
		refcount_set(&req->rl_holds, 1);
	rpcrdma_mr_push(mr, &req->rl_registered);

	sg_init_table(mr->mr_sg, count);
	for (i = 0; i < count; i++)
		sg_set_page(&mr->mr_sg[i], seg[i].mr_page, seg[i].mr_len, seg[i].mr_offset);

	err = frwr_map_part(r_xprt->rx_ep, mr, count, roles, req->rl_slot.rq_xid);
	if (err == -EAGAIN) {
		/* The pool may have grown before the transport began to wait. */
		xprt_wait_for_buffer_space(&r_xprt->rx_xprt);
		err = frwr_map_part(r_xprt->rx_ep, mr, count, roles, req->rl_slot.rq_xid);
		if (err != -EAGAIN)
			xprt_write_space(&r_xprt->rx_xprt);
	}
	if (err)
		return ERR_PTR(err == -EAGAIN ? err : err == -ENOMEM ? -ENOBUFS : -EIO);

	refcount_inc(&req->rl_holds);
	*result = mr;
	return seg + mr->mr_nents;
}

int frwr_send(struct rpcrdma_xprt *r_xprt, struct rpcrdma_req *req)
{
	struct rpcrdma_ep *ep = r_xprt->rx_ep;
	struct ib_send_wr *wr = &req->rl_wr;
	unsigned int count = 1;
	struct rpcrdma_mr *mr;

	WRITE_ONCE(req->rl_replied, false);
	list_for_each_entry(mr, &req->rl_registered, mr_list) {
		wr = rdma_fr_ctx_reg_wr(frwr_ctx(mr), NULL, wr);
		count++;
	}

	/* A completion unmaps the pages of a Send, and frees the requests before it. */
	if (count < ep->re_send_count && !req->rl_sendctx->sc_unmap_count) {
		ep->re_send_count -= count;
		req->rl_wr.send_flags = 0;
	} else {
		ep->re_send_count = ep->re_send_batch;
		req->rl_wr.send_flags = IB_SEND_SIGNALED;
	}
	return ib_post_send(ep->re_id->qp, wr, NULL);
}

/* The reply has come. */
void frwr_unmap_async(struct rpcrdma_xprt *r_xprt, struct rpcrdma_req *req)
{
	const struct ib_wc reply = {
		.qp = r_xprt->rx_ep->re_id->qp,
		.wc_flags = req->rl_reply->rr_wc_flags,
		.ex.invalidate_rkey = req->rl_reply->rr_inv_rkey,
	};
	struct ib_send_wr *chain = NULL, *wr;
	struct rpcrdma_mr *mr;

	WRITE_ONCE(req->rl_replied, true);
	list_for_each_entry(mr, &req->rl_registered, mr_list)
		chain = rdma_fr_ctx_inv_wr(frwr_ctx(mr), &reply, chain);
	for (wr = chain; wr; wr = wr->next)
		r_xprt->rx_stats.local_inv_needed++;
	if (rdma_fr_post_inv(reply.qp, chain))
		rpcrdma_force_disconnect(r_xprt->rx_ep);
	frwr_put(req);
}

/* No reply is wanted. While @req has a registration, frwr_close() has yet to take the QP. */
void frwr_unmap_sync(struct rpcrdma_xprt *r_xprt, struct rpcrdma_req *req)
{
	struct rpcrdma_mr *mr;

	mutex_lock(&r_xprt->rx_buf.rb_close_lock);
	list_for_each_entry(mr, &req->rl_registered, mr_list)
		rdma_fr_ctx_inv_sync(frwr_ctx(mr), r_xprt->rx_ep->re_id->qp);
	frwr_recycle(req);
	mutex_unlock(&r_xprt->rx_buf.rb_close_lock);
}

/* Find how many RPCs the device's queues can hold, and of how many segments. */
int frwr_query_device(struct rpcrdma_ep *ep, const struct ib_device *device)
{
	/* The backchannel's, and one for ib_drain_qp() */
	const u32 spare = RPCRDMA_BACKWARD_WRS + 1;
	const struct ib_device_attr *max = &device->attrs;
	struct ib_qp_cap *cap = &ep->re_attr.cap;
	u32 pages, segments, per_rpc;

	pages = min_t(u32, max->max_fast_reg_page_list_len, RPCRDMA_MAX_DATA_SEGS);
	if (!pages || max->max_send_sge < RPCRDMA_MIN_SEND_SGES)
		return -EOPNOTSUPP;
	/* The head and the tail of an RPC may each need their own. */
	segments = DIV_ROUND_UP(RPCRDMA_MAX_DATA_SEGS, pages) + 2;
	per_rpc = 2 * segments + 1;
	if (segments > RPCRDMA_MAX_HDR_SEGS || max->max_qp_wr < spare + per_rpc)
		return -EOPNOTSUPP;

	ep->re_max_fr_depth = pages;
	ep->re_max_rdma_segs = segments;
	ep->re_max_requests = min(ep->re_max_requests, (max->max_qp_wr - spare) / per_rpc);
	cap->max_send_wr = ep->re_max_requests * per_rpc + spare;
	cap->max_recv_wr = ep->re_max_requests + RPCRDMA_MAX_RECV_BATCH + spare;
	cap->max_send_sge = min_t(u32, max->max_send_sge, RPCRDMA_MAX_SEND_SGES);
	cap->max_recv_sge = 1;
	return 0;
}

static void frwr_ready(void *xprt)
{
	xprt_write_space(xprt);
}

/* The connection is up. After an error too, frwr_close() follows. */
int frwr_open(struct rpcrdma_xprt *r_xprt)
{
	struct rpcrdma_ep *ep = r_xprt->rx_ep;
	/* An RPC has up to two chunks. One more MR takes the padding of Write chunks. */
	const struct rdma_fr_pool_attr attr = {
		.nr_mrs = 2 * ep->re_max_rdma_segs + 1,
		.max_mrs = min_t(u32, 2 * ep->re_max_rdma_segs * ep->re_max_requests + 1,
				 ep->re_pd->device->attrs.max_mr),
		.max_pages = ep->re_max_fr_depth,
		.ready = frwr_ready,
		.context = &r_xprt->rx_xprt,
	};
	struct rdma_fr_pool *pool = rdma_fr_pool_create(ep->re_pd, &attr);
	struct rpcrdma_mr *pad;

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	ep->re_pool = pool;

	pad = frwr_alloc(NULL, 1);
	if (!pad)
		return -ENOMEM;
	ep->re_write_pad_mr = pad;
	sg_init_one(pad->mr_sg, ep->re_write_pad, sizeof(ep->re_write_pad));
	return frwr_map_part(ep, pad, 1, RDMA_MRR_WRITE_DEST, 0) ?:
	       ib_post_send(ep->re_id->qp, rdma_fr_ctx_reg_wr(frwr_ctx(pad), NULL, NULL), NULL);
}

/* The QP is drained. An RPC that has its reply completes here, and the others are sent again. */
void frwr_close(struct rpcrdma_xprt *r_xprt)
{
	struct rpcrdma_buffer *buf = &r_xprt->rx_buf;
	struct rpcrdma_ep *ep = r_xprt->rx_ep;
	struct rpcrdma_req *req;

	if (!ep->re_pool)
		return;

	mutex_lock(&buf->rb_close_lock);
	rdma_fr_pool_drain(ep->re_pool);
	spin_lock(&buf->rb_lock);
	list_for_each_entry(req, &buf->rb_allreqs, rl_all)
		if (!list_empty(&req->rl_registered))
			frwr_recycle(req);
	spin_unlock(&buf->rb_lock);
	mutex_unlock(&buf->rb_close_lock);

	rdma_fr_pool_destroy(ep->re_pool);
	if (ep->re_write_pad_mr)
		kfree(container_of(ep->re_write_pad_mr, struct frwr_mr, mr));
}
