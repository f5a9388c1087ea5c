// SPDX-License-Identifier: GPL-2.0
/* What the suites of the core share; see rig.h. */
#include <linux/module.h>

#include "rig.h"

#define RIG_STALL_ID	0x57a11

static char *rig_provider_name = "weir";
module_param_named(provider, rig_provider_name, charp, 0444);
MODULE_PARM_DESC(provider, "weir (default), rxe or siw, whose module must be loaded");

bool rig_on(u32 providers)
{
	static const char * const names[] = { "weir", "rxe", "siw" };
	int i = match_string(names, ARRAY_SIZE(names), rig_provider_name);

	return i >= 0 && providers & BIT(i);
}

int rig_link_add(struct kunit_suite *suite)
{
	if (!rig_on(RIG_WEIR | RIG_OTHERS))
		return -EINVAL;
	return wt_link_add_type(rig_provider_name);
}

int rig_cross_link_add(struct kunit_suite *suite)
{
	wt_portable_cqs = true;
	return rig_link_add(suite);
}

/* siw's CM worker uses the device after its removal, so this keeps it for one more suite. */
static void rig_keep_device(struct ib_device *ibdev)
{
	static struct device *kept;

	put_device(kept);
	kept = ibdev ? get_device(&ibdev->dev) : NULL;
}

void rig_link_del(struct kunit_suite *suite)
{
	struct ib_device *ibdev = rig_on(RIG_SIW) ? wt_link_get() : NULL;

	wt_portable_cqs = false;
	rig_keep_device(ibdev);
	if (ibdev)
		ib_device_put(ibdev);
	wt_link_del(suite);
}

static void __exit rig_exit(void)
{
	rig_keep_device(NULL);
}
module_exit(rig_exit);

/* @reason is a sentence without its subject, which is the provider. */
void rig_skip_on(struct kunit *test, u32 providers, const char *reason)
{
	if (rig_on(providers))
		kunit_skip(test, "%s %s", rig_provider_name, reason);
}

void rig_needs_roce(struct kunit *test)
{
	rig_skip_on(test, RIG_SIW, "has no RNR NAK, and cannot connect a QP to itself");
}

/*
 * Keep what @p.b posts from now on in its send queue, behind a fence and a request
 * that cannot complete. On RoCE that is a SEND with no receive. iWARP would end
 * the connection for that, so there it is a READ whose packets are lost.
 */
void rig_stall(struct wt_pair p)
{
	struct ib_send_wr fence = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_FENCE,
		.ex.invalidate_rkey = wt_mr(p.b, 1)->rkey,
	};

	if (rig_on(RIG_SIW)) {
		wt_netdev_down(p.b->test, "lo");
		wt_read(p.b, RIG_STALL_ID, wt_sge(p.b, 0, 0), 0, 0);
	} else {
		wt_send(p.b, RIG_STALL_ID, wt_sge(p.b, 0, 0), 0);
	}
	wt_post(p.b, &fence);
}

void rig_resume(struct wt_pair p)
{
	if (rig_on(RIG_SIW)) {
		wt_netdev_up(p.b->test, "lo");
	} else {
		wt_recv(p.a, RIG_STALL_ID, wt_sge(p.a, 0, 0));
		wt_done(p.a, RIG_STALL_ID);
	}
	wt_done(p.b, RIG_STALL_ID);
}

static void rig_free_pool(void *data)
{
	struct rig *rig = data;

	KUNIT_EXPECT_EQ(rig->test, rdma_fr_pool_destroy(rig->pool), 0);
}

struct rig *rig_create_as(struct kunit *test, enum ib_qp_type type,
			  const struct rdma_fr_pool_attr *attr)
{
	struct rig *rig = wt_alloc(test, sizeof(*rig));
	struct wt_opts opts = { .type = type };
	struct wt_end *a = wt_end(test, &opts);

	rig->test = test;
	opts.cq = wt_polled_cq(test, a->dev, IB_POLL_DIRECT);
	if (attr->flags & RDMA_FR_POOL_INTEGRITY)
		opts.create_flags = IB_QP_CREATE_INTEGRITY_EN;
	rig->p = wt_connect(a, wt_end(test, &opts));
	rig->pool = rdma_fr_pool_create(rig->p.b->pd, attr);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->pool);
	return wt_defer(test, rig_free_pool, rig);
}

struct rig *rig_create(struct kunit *test, enum ib_qp_type type, u32 nr_mrs, u32 flags)
{
	const struct rdma_fr_pool_attr attr = { nr_mrs, RIG_PAGES, SZ_4K, flags };

	return rig_create_as(test, type, &attr);
}

void rig_destroy_pool(struct rig *rig)
{
	kunit_release_action(rig->test, rig_free_pool, rig);
}

static void rig_done(struct rdma_fr_ctx *ctx)
{
	struct rig_req *req = container_of(ctx, struct rig_req, ctx);

	req->ours = false;
	atomic_inc(&req->calls);
	if (current_work())
		wt_eventually(!READ_ONCE(req->hold));
	atomic_inc(&req->returns);
}

void rig_abort(struct rig_req *req)
{
	req->ours = false;
	rdma_fr_ctx_abort(&req->ctx);
}

static void rig_req_end(void *data)
{
	struct rig_req *req = data;

	WRITE_ONCE(req->hold, false);
	if (req->ours)
		rig_abort(req);
	KUNIT_EXPECT_TRUE_MSG(req->rig->test,
			      wt_eventually(atomic_read(&req->returns) == req->begun),
			      "done is called once for each init");
}

static void rig_registered(struct ib_cq *cq, struct ib_wc *wc)
{
	container_of(wc->wr_cqe, struct rig_req, reg_cqe)->registered++;
}

struct rig_req *rig_req(struct rig *rig)
{
	struct rig_req *req = wt_alloc(rig->test, sizeof(*req));

	req->rig = rig;
	req->reg_cqe.done = rig_registered;
	sg_init_table(req->sg, ARRAY_SIZE(req->sg));
	return wt_defer(rig->test, rig_req_end, req);
}

static int rig_begin(struct rig_req *req, int err)
{
	if (!err) {
		req->ours = true;
		req->begun++;
	}
	return err;
}

int rig_init_sg(struct rig_req *req, u32 count, u32 roles)
{
	return rig_begin(req, rdma_fr_ctx_init(&req->ctx, req->rig->pool, req->sg,
					       count, roles, rig_done));
}

int rig_map(struct rig_req *req, struct rdma_fr_map_attr attr)
{
	attr.done = rig_done;
	return rig_begin(req, rdma_fr_ctx_map(&req->ctx, req->rig->pool, &attr));
}

int rig_map_sig(struct rig_req *req, struct rdma_fr_map_attr attr,
		const struct rdma_fr_sig_attr *sig)
{
	attr.done = rig_done;
	return rig_begin(req, rdma_fr_ctx_map_sig(&req->ctx, req->rig->pool, &attr, sig));
}

/* Map a part of the buffer of the pool's end. */
int rig_init(struct rig_req *req, u32 offset, u32 len, u32 roles)
{
	sg_set_buf(req->sg, req->rig->p.b->buf + offset, len);
	return rig_init_sg(req, 1, roles);
}

int rig_init_phys(struct rig_req *req, const u64 *pages, u32 count, u64 iova,
		  u64 length, u32 roles)
{
	return rig_begin(req, rdma_fr_ctx_init_phys(&req->ctx, req->rig->pool, pages,
						    count, iova, length, roles, rig_done));
}

/* Take the next completion, and hand it to its handler as ib_core would. */
void rig_handle(struct wt_end *end)
{
	unsigned long flags;

	wt_poll(end);
	local_irq_save(flags);
	end->wc.wr_cqe->done(end->cq, &end->wc);
	local_irq_restore(flags);
}

/* Post a signalled REG_MR, and take its completion. */
void rig_register(struct rig_req *req)
{
	struct wt_end *end = req->rig->p.b;
	int before = req->registered;

	wt_post(end, rdma_fr_ctx_reg_wr(&req->ctx, &req->reg_cqe, NULL));
	rig_handle(end);
	KUNIT_ASSERT_EQ(end->test, req->registered, before + 1);
	KUNIT_ASSERT_EQ(end->test, end->wc.status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(end->test, end->wc.opcode, IB_WC_REG_MR);
	KUNIT_EXPECT_PTR_EQ(end->test, end->wc.qp, end->qp);
}

/* Handle the completion that ends @req. On rxe and siw a REG_MR's may come first. */
void rig_complete(struct rig_req *req, enum ib_wc_status status)
{
	struct wt_end *end = req->rig->p.b;

	do {
		rig_handle(end);
	} while (rig_on(RIG_OTHERS) && end->wc.status == IB_WC_SUCCESS &&
		 end->wc.opcode == IB_WC_REG_MR);
	req->ours = false;
	KUNIT_ASSERT_EQ(end->test, end->wc.status, status);
}

void rig_post_inv(struct rig_req *req)
{
	wt_post(req->rig->p.b, rdma_fr_ctx_inv_wr(&req->ctx, NULL, NULL));
}

/* End @req with a LOCAL_INV, which must complete with @status. */
void rig_invalidate(struct rig_req *req, enum ib_wc_status status)
{
	rig_post_inv(req);
	rig_complete(req, status);
}

void rig_await_done(struct rig_req *req)
{
	KUNIT_ASSERT_TRUE(req->rig->test, wt_eventually(atomic_read(&req->returns) == req->begun));
}

/* Whether the key of @req opens the start of the buffer to @p.a. */
bool rig_can_write(struct wt_pair p, struct rig_req *req)
{
	return wt_can_write(p, req->ctx.iova, req->ctx.rkey, req->rig->p.b->buf);
}

MODULE_DESCRIPTION("KUnit tests of MR roles, memory windows, fast registration and cross-channel");
MODULE_LICENSE("GPL");
