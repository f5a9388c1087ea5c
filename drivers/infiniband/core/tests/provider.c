// SPDX-License-Identifier: GPL-2.0
/* Connections and probes that work on weir, rxe and siw; see provider.h. */
#include <linux/module.h>

#include "provider.h"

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

void rig_connect(struct wt_pair p)
{
	if (!rig_on(RIG_SIW))
		wt_connect(p.a, p.b);
	else if (IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS))
		rig_connect_iwarp(p);
	else
		kunit_skip(p.a->test, "siw needs rdma_cm, which this kernel lacks");
}

struct wt_pair rig_pair(struct kunit *test, const struct wt_opts *opts)
{
	struct wt_pair p;

	p.a = wt_end(test, opts);
	p.b = wt_end(test, opts);
	rig_connect(p);
	return p;
}

/* Another connection, with both ends in the PD of @end and of its type. */
struct wt_pair rig_sibling(struct wt_end *end)
{
	const struct wt_opts opts = { .pd = end->pd, .type = end->qp->qp_type };

	return rig_pair(end->test, &opts);
}

/* An iWARP QP serves one connection, so @end gets another, which counts no events. */
static void rig_renew_qp(struct wt_end *end)
{
	struct ib_qp_init_attr init = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.cap = end->cap,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	KUNIT_ASSERT_EQ(end->test, wt_move(end, IB_QPS_ERR), 0);
	end->qp = wt_qp(end->test, end->pd, &init);
}

static void rig_discard_completions(struct wt_end *end)
{
	while (ib_poll_cq(end->cq, 1, &end->wc) == 1)
		;
}

/* Give the same two ends a working connection after an error. */
void rig_reconnect(struct wt_pair p)
{
	if (rig_on(RIG_SIW)) {
		rig_renew_qp(p.a);
		rig_renew_qp(p.b);
		rig_connect(p);
	} else {
		wt_reconnect(p);
	}
	if (rig_on(RIG_OTHERS)) {
		rig_discard_completions(p.a);
		rig_discard_completions(p.b);
	}
}

/* Wait for the next completion, and tell whether it is a success. */
bool rig_succeeds(struct wt_end *end)
{
	KUNIT_ASSERT_TRUE(end->test, wt_eventually(ib_poll_cq(end->cq, 1, &end->wc) == 1));
	return end->wc.status == IB_WC_SUCCESS;
}

/* Whether an operation of wt_try() takes effect. */
bool rig_try(struct wt_end *end, enum ib_wr_opcode opcode, struct ib_sge sge, u64 addr,
	     u32 rkey)
{
	if (wt_try(end, opcode, sge, addr, rkey) != IB_WC_SUCCESS)
		return false;
	if (!rig_on(RIG_SIW) || opcode != IB_WR_RDMA_WRITE)
		return true;
	/* iWARP does not acknowledge a WRITE, but answers a READ only after it. */
	return wt_try(end, IB_WR_RDMA_READ, wt_sge(end, 0, 0), 0, 0) == IB_WC_SUCCESS;
}

/* As wt_opens(). */
bool rig_opens(struct wt_pair p, u64 addr, u32 key, const u8 *mem)
{
	u8 before = mem ? *mem : 0;
	bool open;

	if (rig_on(RIG_WEIR))
		return wt_opens(p, addr, key, mem);

	p.a->buf[WT_BUF_SIZE - 1] = before + 1;
	open = rig_try(p.a, IB_WR_RDMA_WRITE, wt_sge(p.a, WT_BUF_SIZE - 1, 1), addr, key);
	if (!open)
		rig_reconnect(p);
	if (mem)
		KUNIT_EXPECT_EQ(p.a->test, *mem, (u8)(before + open));
	return open;
}

/* As wt_invalidate(). */
void rig_invalidate(struct wt_pair p, u32 key, bool remote, bool allowed)
{
	struct kunit *test = p.a->test;

	if (rig_on(RIG_WEIR)) {
		wt_invalidate(p, key, remote, allowed);
		return;
	}

	if (remote) {
		wt_recv(p.b, 2, wt_sge(p.b, 0, 0));
		wt_send_inv(p.a, 1, key);
	} else {
		wt_inv(p.b, 1, key, 0);
	}
	KUNIT_ASSERT_EQ(test, rig_succeeds(p.b), allowed);
	if (!allowed) {
		rig_reconnect(p);
	} else if (remote) {
		KUNIT_EXPECT_TRUE(test, p.b->wc.wc_flags & IB_WC_WITH_INVALIDATE);
		KUNIT_EXPECT_EQ(test, p.b->wc.ex.invalidate_rkey, key);
		wt_done(p.a, 1);
	}
}

static void rig_restore_loopback(void *data)
{
	struct kunit *test = data;

	KUNIT_EXPECT_EQ(test, wt_set_loopback(true), 0);
}

/*
 * Keep what @p.b posts from now on in its send queue, behind a fence and a request
 * that cannot complete. On RoCE that is a SEND with no receive. iWARP would end
 * the connection for that, so there it is a READ whose packets have no way.
 */
void rig_stall(struct wt_pair p)
{
	struct ib_send_wr fence = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_FENCE,
		.ex.invalidate_rkey = wt_mr(p.b, 1)->rkey,
	};
	struct kunit *test = p.b->test;

	if (rig_on(RIG_SIW)) {
		wt_defer(test, rig_restore_loopback, test);
		KUNIT_ASSERT_EQ(test, wt_set_loopback(false), 0);
		wt_read(p.b, RIG_STALL_ID, wt_sge(p.b, 0, 0), 0, 0);
	} else {
		wt_send(p.b, RIG_STALL_ID, wt_sge(p.b, 0, 0), 0);
	}
	wt_post(p.b, &fence);
}

void rig_resume(struct wt_pair p)
{
	if (rig_on(RIG_SIW)) {
		kunit_release_action(p.b->test, rig_restore_loopback, p.b->test);
	} else {
		wt_recv(p.a, RIG_STALL_ID, wt_sge(p.a, 0, 0));
		wt_done(p.a, RIG_STALL_ID);
	}
	wt_done(p.b, RIG_STALL_ID);
}
