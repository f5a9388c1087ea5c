// SPDX-License-Identifier: GPL-2.0
/* Helpers that make keys of every kind, and try what they open; see consumer.h. */
#include <linux/mman.h>

#include "consumer.h"

#define WT_TRY_ID	0x7e57

KUNIT_DEFINE_ACTION_WRAPPER(wt_free_mw, ib_dealloc_mw, struct ib_mw *);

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
	wt_defer(end->test, wt_free_dma_mr, mr);
	return mr;
}
EXPORT_SYMBOL_GPL(wt_dma_mr);

/* Make it after the MRs that it will be bound to, so that it goes before them. */
struct ib_mw *wt_mw(struct wt_end *end, enum ib_mw_type type)
{
	struct ib_mw *mw = ib_alloc_mw(end->pd, type);

	wt_defer(end->test, wt_free_mw, mw);
	return mw;
}
EXPORT_SYMBOL_GPL(wt_mw);

void wt_mw_destroy(struct kunit *test, struct ib_mw *mw)
{
	kunit_release_action(test, wt_free_mw, mw);
}
EXPORT_SYMBOL_GPL(wt_mw_destroy);

/* Bind a window of either type under its next key, and return that key. */
u32 wt_bind(struct wt_end *end, struct ib_mw *mw, struct ib_mw_bind_info info,
	    enum ib_wc_status status)
{
	struct ib_bind_mw_wr wr = {
		.wr = { .wr_id = WT_TRY_ID, .opcode = IB_WR_BIND_MW,
			.send_flags = IB_SEND_SIGNALED },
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
	wt_expect(end, WT_TRY_ID, status);
	if (status == IB_WC_SUCCESS)
		KUNIT_EXPECT_EQ(end->test, end->wc.opcode, IB_WC_BIND_MW);
	return wr.rkey;
}
EXPORT_SYMBOL_GPL(wt_bind);

/* Do a READ, a WRITE or an addition of 1, and return how it completed. */
enum ib_wc_status wt_try(struct wt_end *end, enum ib_wr_opcode opcode,
			 struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_send_wr wr = {
		.wr_id = WT_TRY_ID,
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.send_flags = IB_SEND_SIGNALED,
	};
	const struct ib_atomic_wr add = {
		.wr = wr, .remote_addr = addr, .rkey = rkey, .compare_add = 1,
	};
	const struct ib_rdma_wr rdma = { wr, addr, rkey };

	wt_post(end, opcode == IB_WR_ATOMIC_FETCH_AND_ADD ? &add.wr : &rdma.wr);
	KUNIT_ASSERT_EQ(end->test, wt_poll(end)->wr_id, WT_TRY_ID);
	/* iWARP does not acknowledge a WRITE, but answers a READ only after it. */
	if (opcode == IB_WR_RDMA_WRITE && !end->wc.status && rdma_protocol_iwarp(end->dev, WT_PORT))
		return wt_try(end, IB_WR_RDMA_READ, wt_sge(end, 0, 0), 0, 0);
	return end->wc.status;
}
EXPORT_SYMBOL_GPL(wt_try);

/*
 * Whether @p.a can WRITE a byte at @addr with @key, on RC or UC. If @mem is given,
 * the byte must land there or leave it alone. The connection works afterwards.
 */
bool wt_opens(struct wt_pair p, u64 addr, u32 key, const u8 *mem)
{
	bool uc = p.a->qp->qp_type == IB_QPT_UC;
	struct kunit *test = p.a->test;
	u64 refused = uc ? wt_counter(test, p.b->dev, "rx_uc_refused") : 0;
	struct ib_sge sge = wt_sge(p.a, WT_BUF_SIZE - 1, 1);
	u8 before = mem ? *mem : 0;
	enum ib_wc_status status;
	bool open;

	p.a->buf[WT_BUF_SIZE - 1] = before + 1;
	status = wt_try(p.a, IB_WR_RDMA_WRITE, sge, addr, key);
	if (uc) {
		KUNIT_ASSERT_EQ(test, status, IB_WC_SUCCESS);
		/* UC has no answer, but a SEND arrives after the WRITE. */
		wt_recv(p.b, WT_TRY_ID, wt_sge(p.b, 0, 0));
		wt_send(p.a, WT_TRY_ID, wt_sge(p.a, 0, 0), 0);
		wt_done(p.a, WT_TRY_ID);
		wt_done(p.b, WT_TRY_ID);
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
EXPORT_SYMBOL_GPL(wt_opens);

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
