/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory of the NVMe-oF host, on the core's pool. rdma.c includes this behind its
 * structures. A request ends when it has been sent, has its response, and its key is
 * dead: each of the three holds a reference. T10 protection keeps its own MRs.
 */
#ifndef NVME_RDMA_REG_H
#define NVME_RDMA_REG_H

static void nvme_rdma_end_request(struct nvme_rdma_request *req);
static void nvme_rdma_error_recovery(struct nvme_rdma_ctrl *ctrl);

/* With an MR for each tag, no request has to wait for one. */
static int nvme_rdma_reg_open(struct nvme_rdma_queue *queue, u32 max_pages)
{
	const struct rdma_fr_pool_attr attr = {
		.nr_mrs = queue->queue_size,
		.max_pages = max_pages,
		.page_size = NVME_CTRL_PAGE_SIZE,
		.flags = RDMA_FR_POOL_NO_GAPS,
	};

	queue->pool = rdma_fr_pool_create(queue->device->pd, &attr);
	return PTR_ERR_OR_ZERO(queue->pool);
}

/*
 * The queues from @first to before @end are quiesced, and their requests are about to be
 * cancelled. A queue that a time-out had stopped earlier may have taken more since.
 */
static void nvme_rdma_reg_drain(struct nvme_rdma_ctrl *ctrl, u32 first, u32 end)
{
	struct nvme_rdma_queue *queue;

	for (queue = ctrl->queues + first; queue < ctrl->queues + end; queue++) {
		if (!test_bit(NVME_RDMA_Q_TR_READY, &queue->flags))
			continue;
		ib_drain_sq(queue->qp);
		rdma_fr_pool_drain(queue->pool);
	}
}

static void nvme_rdma_reg_done(struct rdma_fr_ctx *ctx)
{
	nvme_rdma_end_request(container_of(ctx, struct nvme_rdma_request, reg));
}

static int nvme_rdma_reg_map(struct nvme_rdma_queue *queue, struct nvme_rdma_request *req,
			     struct nvme_command *c, int count)
{
	bool write = rq_data_dir(blk_mq_rq_from_pdu(req)) == WRITE;
	const struct rdma_fr_map_attr attr = {
		.sg = req->data_sgl.sg_table.sgl,
		.sg_cnt = count,
		.roles = write ? RDMA_MRR_READ_SOURCE : RDMA_MRR_WRITE_DEST,
		.flags = RDMA_FR_MAP_DMA_MAPPED,
		.done = nvme_rdma_reg_done,
	};
	struct nvme_keyed_sgl_desc *desc = &c->common.dptr.ksgl;
	int err = rdma_fr_ctx_map(&req->reg, queue->pool, &attr);

	if (err)
		return err;
	refcount_inc(&req->ref);
	desc->type = NVME_KEY_SGL_FMT_DATA_DESC << 4 | NVME_SGL_FMT_INVALIDATE;
	desc->addr = cpu_to_le64(req->reg.iova);
	put_unaligned_le32(req->reg.rkey, desc->key);
	put_unaligned_le24(req->reg.length, desc->length);
	return 0;
}

/* A request whose key may be live cannot be given back. Returns true if it stays with us. */
static bool nvme_rdma_reg_post_failed(struct nvme_rdma_request *req)
{
	if (!rdma_fr_ctx_mr(&req->reg))
		return false;
	nvme_rdma_error_recovery(req->queue->ctrl);
	return true;
}

/* Returns false if the request has no registration. */
static bool nvme_rdma_reg_response(struct nvme_rdma_request *req, const struct ib_wc *wc)
{
	if (!rdma_fr_ctx_mr(&req->reg))
		return false;
	if (rdma_fr_post_inv(wc->qp, rdma_fr_ctx_inv_wr(&req->reg, wc, NULL)))
		nvme_rdma_error_recovery(req->queue->ctrl);
	nvme_rdma_end_request(req);
	return true;
}

#endif /* NVME_RDMA_REG_H */
