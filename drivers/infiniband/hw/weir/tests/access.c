// SPDX-License-Identifier: GPL-2.0
/* Memory, keys of every kind, and the access that they give; see consumer.h. */
#include <linux/mman.h>

#include "consumer.h"

KUNIT_DEFINE_ACTION_WRAPPER(wt_free_mr, ib_dereg_mr, struct ib_mr *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_mw, ib_dealloc_mw, struct ib_mw *);

/* No byte is WT_GUARD, and no shift by a page or a packet gives the same bytes. */
void wt_fill(void *mem, size_t len, u32 salt)
{
	u8 *bytes = mem;

	while (len--) {
		salt = salt * 1664525 + 1013904223;
		*bytes++ = salt >> 25;
	}
}
EXPORT_SYMBOL_GPL(wt_fill);

/* A list with the DMA addresses of @extents, whose offsets count from @base. */
struct scatterlist *wt_sg(struct kunit *test, const void *base, const struct wt_extent *extents,
			  u32 count)
{
	struct scatterlist *sg = wt_alloc(test, count * sizeof(*sg));
	u32 i;

	sg_init_table(sg, count);
	for (i = 0; i < count; i++) {
		sg_dma_address(&sg[i]) = (uintptr_t)base + extents[i].offset;
		sg_dma_len(&sg[i]) = extents[i].length;
	}
	return sg;
}
EXPORT_SYMBOL_GPL(wt_sg);

/*
 * @data must lie in @extents of the end's buffer, in their order, with nothing else
 * touched. Returns how long they are together, and leaves them as WT_GUARD again.
 */
u32 wt_expect_scattered(struct wt_end *end, const struct wt_extent *extents, u32 count,
			const u8 *data)
{
	u32 total = 0, i;

	for (i = 0; i < count; total += extents[i++].length) {
		u8 *part = end->buf + extents[i].offset;

		KUNIT_EXPECT_FALSE_MSG(end->test, memcmp(part, data + total, extents[i].length),
				       "extent %u", i);
		memset(part, WT_GUARD, extents[i].length);
	}
	KUNIT_EXPECT_TRUE(end->test, wt_untouched(end->buf, WT_BUF_SIZE));
	return total;
}
EXPORT_SYMBOL_GPL(wt_expect_scattered);

/* Check the result of any verb that makes an MR, and take charge of it. */
struct ib_mr *wt_mr_keep(struct kunit *test, struct ib_mr *mr)
{
	return wt_defer(test, wt_free_mr, mr);
}
EXPORT_SYMBOL_GPL(wt_mr_keep);

void wt_mr_destroy(struct kunit *test, struct ib_mr *mr)
{
	kunit_release_action(test, wt_free_mr, mr);
}
EXPORT_SYMBOL_GPL(wt_mr_destroy);

struct ib_mr *wt_mr(struct wt_end *end, u32 max_pages)
{
	return wt_mr_keep(end->test, ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, max_pages));
}
EXPORT_SYMBOL_GPL(wt_mr);

/* Map a part of the end's buffer, in pages of 4 KiB. */
void wt_map(struct wt_end *end, struct ib_mr *mr, u32 offset, u32 len)
{
	struct scatterlist sg;

	sg_init_one(&sg, end->buf + offset, len);
	KUNIT_ASSERT_EQ(end->test, ib_dma_map_sg(end->dev, &sg, 1, DMA_BIDIRECTIONAL), 1);
	KUNIT_ASSERT_EQ(end->test, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K), 1);
}
EXPORT_SYMBOL_GPL(wt_map);

void wt_register(struct wt_end *end, struct ib_mr *mr, int access)
{
	wt_reg(end, WT_HELPER_ID, mr, access);
	KUNIT_EXPECT_EQ(end->test, wt_done(end, WT_HELPER_ID)->opcode, IB_WC_REG_MR);
}
EXPORT_SYMBOL_GPL(wt_register);

/* A valid MR over a part of the end's buffer. The QP must be idle, in RTS. */
struct ib_mr *wt_region(struct wt_end *end, u32 offset, u32 len, int access)
{
	struct ib_mr *mr = wt_mr(end, len / SZ_4K + 2);

	wt_map(end, mr, offset, len);
	wt_register(end, mr, access);
	return mr;
}
EXPORT_SYMBOL_GPL(wt_region);

unsigned long wt_user_memory(struct kunit *test, size_t size)
{
	unsigned long addr = kunit_vm_mmap(test, NULL, 0, size, PROT_READ | PROT_WRITE,
					   MAP_ANONYMOUS | MAP_PRIVATE, 0);

	KUNIT_ASSERT_TRUE(test, addr && !IS_ERR_VALUE(addr));
	return addr;
}
EXPORT_SYMBOL_GPL(wt_user_memory);

static void wt_free_dma_mr(void *data)
{
	struct ib_mr *mr = data;

	mr->device->ops.dereg_mr(mr, NULL);
}

/* ib_core has no verb for it, and calls the operation like this itself. */
struct ib_mr *wt_dma_mr(struct wt_end *end, int access)
{
	struct ib_mr *mr = end->dev->ops.get_dma_mr(end->pd, access);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(end->test, mr);
	mr->device = end->dev;
	mr->pd = end->pd;
	mr->iova = (uintptr_t)end->buf;
	return wt_defer(end->test, wt_free_dma_mr, mr);
}
EXPORT_SYMBOL_GPL(wt_dma_mr);

/* Make it after the MRs that it will be bound to, so that it goes before them. */
struct ib_mw *wt_mw(struct wt_end *end, enum ib_mw_type type)
{
	return wt_defer(end->test, wt_free_mw, ib_alloc_mw(end->pd, type));
}
EXPORT_SYMBOL_GPL(wt_mw);

void wt_mw_destroy(struct kunit *test, struct ib_mw *mw)
{
	kunit_release_action(test, wt_free_mw, mw);
}
EXPORT_SYMBOL_GPL(wt_mw_destroy);

/* Post the bind of a window of either type under its next key, and return that key. */
u32 wt_post_bind(struct wt_end *end, u64 id, struct ib_mw *mw, struct ib_mw_bind_info info)
{
	struct ib_bind_mw_wr wr = {
		.wr = wt_wr(id, IB_WR_BIND_MW, NULL, 0),
		.mw = mw,
		.bind_info = info,
	};

	if (mw->type == IB_MW_TYPE_1) {
		KUNIT_ASSERT_EQ(end->test, ib_bind_mw(end->qp, &wr), 0);
	} else {
		wr.rkey = ib_inc_rkey(mw->rkey);
		wt_post(end, &wr.wr);
		mw->rkey = wr.rkey;
	}
	return wr.rkey;
}
EXPORT_SYMBOL_GPL(wt_post_bind);

/* The same, and it must complete with @status. */
u32 wt_bind(struct wt_end *end, struct ib_mw *mw, struct ib_mw_bind_info info,
	    enum ib_wc_status status)
{
	u32 key = wt_post_bind(end, WT_HELPER_ID, mw, info);

	wt_expect(end, WT_HELPER_ID, status);
	if (status == IB_WC_SUCCESS)
		KUNIT_EXPECT_EQ(end->test, end->wc.opcode, IB_WC_BIND_MW);
	return key;
}
EXPORT_SYMBOL_GPL(wt_bind);

/* Do a READ, a WRITE or an addition of 1, and return how it completed. */
enum ib_wc_status wt_execute(struct wt_end *end, enum ib_wr_opcode opcode,
			     struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_send_wr wr = wt_wr(WT_HELPER_ID, opcode, &sge, 0);
	const struct ib_atomic_wr add = {
		.wr = wr, .remote_addr = addr, .rkey = rkey, .compare_add = 1,
	};
	const struct ib_rdma_wr rdma = { wr, addr, rkey };

	wt_post(end, opcode == IB_WR_ATOMIC_FETCH_AND_ADD ? &add.wr : &rdma.wr);
	KUNIT_ASSERT_EQ(end->test, wt_poll(end)->wr_id, WT_HELPER_ID);
	/* iWARP does not acknowledge a WRITE, but answers a READ only after it. */
	if (opcode == IB_WR_RDMA_WRITE && !end->wc.status && rdma_protocol_iwarp(end->dev, WT_PORT))
		return wt_execute(end, IB_WR_RDMA_READ, wt_sge(end, 0, 0), 0, 0);
	return end->wc.status;
}
EXPORT_SYMBOL_GPL(wt_execute);

/* Fill the first @len bytes of the end's buffer anew, and WRITE them. That must succeed. */
void wt_write_pattern(struct wt_end *end, u32 len, u64 addr, u32 rkey)
{
	wt_fill(end->buf, len, addr);
	KUNIT_ASSERT_EQ(end->test,
			wt_execute(end, IB_WR_RDMA_WRITE, wt_sge(end, 0, len), addr, rkey),
			IB_WC_SUCCESS);
	KUNIT_EXPECT_PTR_EQ(end->test, end->wc.qp, end->qp);
}
EXPORT_SYMBOL_GPL(wt_write_pattern);

/*
 * Whether @p.a can WRITE a byte at @addr with @key, on RC or UC. If @mem is given,
 * the byte must land there or leave it alone. The connection works afterwards.
 */
bool wt_can_write(struct wt_pair p, u64 addr, u32 key, const u8 *mem)
{
	bool uc = p.a->qp->qp_type == IB_QPT_UC;
	struct kunit *test = p.a->test;
	u64 refused = uc ? wt_counter(test, p.b->dev, "rx_uc_refused") : 0;
	struct ib_sge sge = wt_sge(p.a, WT_BUF_SIZE - 1, 1);
	u8 before = mem ? *mem : 0;
	enum ib_wc_status status;
	bool open;

	p.a->buf[WT_BUF_SIZE - 1] = before + 1;
	status = wt_execute(p.a, IB_WR_RDMA_WRITE, sge, addr, key);
	if (uc) {
		KUNIT_ASSERT_EQ(test, status, IB_WC_SUCCESS);
		/* UC has no answer, but a SEND arrives after the WRITE. */
		wt_message(p, WT_HELPER_ID, wt_sge(p.a, 0, 0), wt_sge(p.b, 0, 0));
		open = wt_counter(test, p.b->dev, "rx_uc_refused") == refused;
	} else {
		open = status == IB_WC_SUCCESS;
		if (!open) {
			if (wt_on_weir(p.a))
				KUNIT_EXPECT_EQ(test, status, IB_WC_REM_ACCESS_ERR);
			wt_reconnect(p);
		}
	}
	if (mem)
		KUNIT_EXPECT_EQ(test, *mem, (u8)(before + open));
	return open;
}
EXPORT_SYMBOL_GPL(wt_can_write);

/*
 * Have @p.b invalidate @key, on its own or for its peer, and check the completions
 * and its state. The connection works afterwards.
 */
void wt_invalidate(struct wt_pair p, u32 key, bool remote, bool allowed)
{
	bool uc = p.b->qp->qp_type == IB_QPT_UC;
	struct kunit *test = p.a->test;

	if (remote) {
		wt_recv(p.b, 2, wt_sge(p.b, 0, 0));
		wt_send_inv(p.a, 1, key);
	} else {
		wt_inv(p.b, 1, key, 0);
	}

	if (!allowed && !wt_on_weir(p.b)) {
		KUNIT_ASSERT_NE(test, wt_poll(p.b)->status, IB_WC_SUCCESS);
		wt_reconnect(p);
		return;
	}

	if (remote) {
		/* rxe also reports a GRH. */
		int flags = wt_on_weir(p.b) ? ~0 : IB_WC_WITH_INVALIDATE;

		wt_expect(p.b, 2, allowed ? IB_WC_SUCCESS : IB_WC_LOC_ACCESS_ERR);
		wt_expect(p.a, 1, allowed || uc ? IB_WC_SUCCESS : IB_WC_REM_ACCESS_ERR);
		KUNIT_EXPECT_EQ(test, p.b->wc.wc_flags & flags,
				allowed ? IB_WC_WITH_INVALIDATE : 0);
		if (allowed)
			KUNIT_EXPECT_EQ(test, p.b->wc.ex.invalidate_rkey, key);
	} else {
		wt_expect(p.b, 1, allowed ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR);
	}

	if (allowed) {
		KUNIT_EXPECT_EQ(test, wt_state(p.b), IB_QPS_RTS);
		return;
	}
	KUNIT_EXPECT_EQ(test, wt_state(p.b), uc && !remote ? IB_QPS_SQE : IB_QPS_ERR);
	wt_reconnect(p);
}
EXPORT_SYMBOL_GPL(wt_invalidate);
