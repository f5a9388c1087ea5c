// SPDX-License-Identifier: GPL-2.0
/* Reliable connections between two QPs of one link: data, order and errors. */
#include <linux/module.h>
#include <rdma/weir-hw.h>

#include "consumer.h"

#define RC_IMM		cpu_to_be32(0x01020304)
/* Odd, so that nothing is aligned by luck. */
#define RC_START	0x7fd

static const struct rc_op {
	const char *name;
	enum ib_wr_opcode opcode;
	enum ib_wc_opcode sent;
	/* 0 if it takes no receive. */
	enum ib_wc_opcode received;
	int wc_flags;
} rc_ops[] = {
	{ "SEND", IB_WR_SEND, IB_WC_SEND, IB_WC_RECV },
	{ "SEND_WITH_IMM", IB_WR_SEND_WITH_IMM, IB_WC_SEND, IB_WC_RECV, IB_WC_WITH_IMM },
	{ "SEND_WITH_INV", IB_WR_SEND_WITH_INV, IB_WC_SEND, IB_WC_RECV,
	  IB_WC_WITH_INVALIDATE },
	{ "WRITE", IB_WR_RDMA_WRITE, IB_WC_RDMA_WRITE },
	{ "WRITE_WITH_IMM", IB_WR_RDMA_WRITE_WITH_IMM, IB_WC_RDMA_WRITE,
	  IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
	{ "READ", IB_WR_RDMA_READ, IB_WC_RDMA_READ },
};

KUNIT_ARRAY_PARAM_DESC(rc_ops, rc_ops, name);

static void rc_check_receive(struct wt_end *end, const struct rc_op *op, u32 len,
			     u32 key)
{
	const struct ib_wc *wc = wt_done(end, 2);
	struct kunit *test = end->test;

	KUNIT_EXPECT_EQ(test, wc->opcode, op->received);
	KUNIT_EXPECT_EQ(test, wc->byte_len, len);
	KUNIT_EXPECT_EQ(test, wc->wc_flags, op->wc_flags);
	if (op->wc_flags & IB_WC_WITH_IMM)
		KUNIT_EXPECT_TRUE(test, wc->ex.imm_data == RC_IMM);
	if (op->wc_flags & IB_WC_WITH_INVALIDATE)
		KUNIT_EXPECT_EQ(test, wc->ex.invalidate_rkey, key);
}

/* Move @len bytes between @pieces with gaps at one end and a run at the other. */
static void rc_transfer(struct wt_pair p, const struct rc_op *op, u32 len,
			int pieces, int flags)
{
	struct ib_mr *mr = wt_region(p.b, RC_START, len + 1, WT_ACCESS);
	struct kunit *test = p.a->test;
	struct ib_sge *sge = wt_alloc(test, (pieces + 1) * sizeof(*sge));
	struct ib_rdma_wr wr = {
		.wr = { .wr_id = 1, .opcode = op->opcode, .sg_list = sge,
			.num_sge = pieces, .send_flags = IB_SEND_SIGNALED | flags },
		.remote_addr = mr->iova,
		.rkey = mr->rkey,
	};
	bool read = op->opcode == IB_WR_RDMA_READ;
	u8 *run = p.b->buf + RC_START;
	u32 at = 0;
	int i;

	memset(p.a->buf, WT_GUARD, WT_BUF_SIZE);
	memset(p.b->buf, WT_GUARD, WT_BUF_SIZE);
	for (i = 0; i < pieces; at += sge[i++].length) {
		sge[i] = wt_sge(p.a, 1 + at + i, (len - at) / (pieces - i));
		wt_fill(read ? run + at : p.a->buf + 1 + at + i, sge[i].length, len + i);
	}
	if (op->wc_flags & IB_WC_WITH_IMM)
		wr.wr.ex.imm_data = RC_IMM;
	else
		wr.wr.ex.invalidate_rkey = mr->rkey;

	if (op->received)
		wt_recv(p.b, 2, wt_sge(p.b, op->received == IB_WC_RECV ? RC_START : 0, len));
	wt_post(p.a, &wr.wr);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 1)->opcode, op->sent);
	if (read)
		KUNIT_EXPECT_EQ(test, p.a->wc.byte_len, len);
	if (op->received)
		rc_check_receive(p.b, op, len, mr->rkey);

	for (at = 0, i = 0; i < pieces; at += sge[i++].length) {
		const u8 *piece = p.a->buf + 1 + at + i;

		KUNIT_EXPECT_FALSE_MSG(test, memcmp(piece, run + at, sge[i].length),
				       "piece %d of %u bytes", i, len);
		KUNIT_EXPECT_EQ(test, piece[sge[i].length], WT_GUARD);
	}
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf, RC_START));
	KUNIT_EXPECT_TRUE(test, wt_untouched(run + len, SZ_4K));
}

static void rc_sizes(struct kunit *test)
{
	static const u32 sizes[] = { 0, 1, 3, 1023, 1024, 1025, 2048, 4099, 200001 };
	struct wt_pair p = wt_pair(test, NULL);
	int i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		rc_transfer(p, test->param_value, sizes[i], 1, 0);
	rc_transfer(p, test->param_value, 0, 0, 0);
}

static void rc_most_sges(struct kunit *test)
{
	const struct ib_device_attr *attrs = &wt_device(test)->attrs;
	const struct rc_op *op = test->param_value;
	int count = op->opcode == IB_WR_RDMA_READ ? attrs->max_sge_rd :
						    attrs->max_send_sge;
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .cap.max_send_sge = count });

	rc_transfer(p, op, 30011, count, 0);
	/* Some of these elements are empty. */
	rc_transfer(p, op, count / 2, count, 0);
}

static void rc_inline(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .cap.max_inline_data = 512 });
	const struct rc_op *op = test->param_value;

	if (op->opcode == IB_WR_RDMA_READ) {
		const struct ib_rdma_wr wr = {
			.wr = { .opcode = op->opcode, .send_flags = IB_SEND_INLINE },
		};

		wt_refused(p.a, &wr.wr, -EINVAL);
		return;
	}
	rc_transfer(p, op, 0, 0, IB_SEND_INLINE);
	rc_transfer(p, op, 1, 1, IB_SEND_INLINE);
	rc_transfer(p, op, p.a->cap.max_inline_data, 3, IB_SEND_INLINE);
}

static void rc_inline_is_copied_when_posted(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	char text[] = "as it was posted";
	struct ib_sge sge = { .addr = (uintptr_t)text, .length = sizeof(text) };

	wt_send(p.a, 1, sge, IB_SEND_INLINE);
	memzero_explicit(text, sizeof(text));
	wt_recv(p.b, 2, wt_sge(p.b, 0, 64));
	wt_done(p.b, 2);
	KUNIT_EXPECT_STREQ(test, (char *)p.b->buf, "as it was posted");
}

static void rc_receive_scatters(struct kunit *test)
{
	int count = wt_device(test)->attrs.max_recv_sge, i;
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .cap.max_recv_sge = count });
	struct ib_sge *sge = wt_alloc(test, count * sizeof(*sge));
	const struct ib_recv_wr wr = { .wr_id = 2, .sg_list = sge, .num_sge = count };

	for (i = 0; i < count; i++)
		sge[i] = wt_sge(p.b, (count - i) * 1000, 700);
	wt_fill(p.a->buf, count * 700, 1);
	KUNIT_ASSERT_EQ(test, ib_post_recv(p.b->qp, &wr, NULL), 0);
	wt_send(p.a, 1, wt_sge(p.a, 0, count * 700), 0);
	KUNIT_EXPECT_EQ(test, wt_done(p.b, 2)->byte_len, count * 700);

	for (i = 0; i < count; i++) {
		const u8 *piece = p.b->buf + (count - i) * 1000;

		KUNIT_EXPECT_MEMEQ(test, piece, p.a->buf + i * 700, 700);
		KUNIT_EXPECT_TRUE(test, wt_untouched(piece + 700, 300));
	}
}

static void rc_path_mtus(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	enum ib_mtu mtu;

	for (mtu = IB_MTU_256; mtu <= IB_MTU_4096; mtu++) {
		struct wt_pair p = { wt_end(test, NULL), wt_end(test, NULL) };
		u64 before = wt_counter(test, dev, "loopback_packets");

		p.a->attr.path_mtu = mtu;
		p.b->attr.path_mtu = mtu;
		wt_connect(p.a, p.b);
		rc_transfer(p, &rc_ops[0], SZ_16K, 1, 0);
		/* The rest are acknowledgements. */
		KUNIT_EXPECT_LE(test, wt_counter(test, dev, "loopback_packets") - before -
				SZ_16K / ib_mtu_enum_to_int(mtu), 2);
	}
}

/* Without the fence, the SEND would leave before the READ had filled its buffer. */
static void rc_fence_waits_for_read(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.b, 0, SZ_8K, WT_ACCESS);

	wt_fill(p.b->buf, SZ_8K, 1);
	wt_send(p.a, 1, wt_sge(p.a, 0, 0), 0);
	wt_read(p.a, 2, wt_sge(p.a, 0, SZ_8K), mr->iova, mr->rkey);
	wt_send(p.a, 3, wt_sge(p.a, 0, SZ_8K), IB_SEND_FENCE);
	wt_recv(p.b, 4, wt_sge(p.b, 0, 0));
	wt_recv(p.b, 5, wt_sge(p.b, SZ_8K, SZ_8K));
	wt_done(p.b, 4);
	wt_done(p.b, 5);
	KUNIT_EXPECT_FALSE(test, memcmp(p.b->buf, p.b->buf + SZ_8K, SZ_8K));
}

static void rc_reads_queue_beyond_the_limit(struct kunit *test)
{
	const struct ib_device_attr *attrs = &wt_device(test)->attrs;
	const struct wt_opts opts = { .cap.max_send_wr = 256 };
	const u8 limits[] = { 1, attrs->max_qp_init_rd_atom };
	int i, n;

	KUNIT_ASSERT_GE(test, attrs->max_qp_rd_atom, attrs->max_qp_init_rd_atom);
	for (n = 0; n < ARRAY_SIZE(limits); n++) {
		struct wt_end *a = wt_end(test, &opts), *b = wt_end(test, NULL);
		struct ib_mr *mr;

		a->attr.max_rd_atomic = limits[n];
		b->attr.max_dest_rd_atomic = limits[n];
		wt_connect(a, b);
		mr = wt_region(b, 0, SZ_128K, WT_ACCESS);
		wt_fill(b->buf, SZ_128K, n);

		/* It stalls, so that the READs all become due at once. */
		wt_send(a, 1000, wt_sge(a, 0, 0), 0);
		for (i = 0; i < 128; i++)
			wt_read(a, i, wt_sge(a, i * SZ_1K, SZ_1K), mr->iova + i * SZ_1K,
				mr->rkey);
		wt_recv(b, 0, wt_sge(b, 0, 0));
		wt_done(a, 1000);
		for (i = 0; i < 128; i++)
			wt_done(a, i);
		KUNIT_EXPECT_FALSE(test, memcmp(a->buf, b->buf, SZ_128K));
	}
}

static void rc_empty_rdma_needs_no_key(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	wt_write(p.a, 1, (struct ib_sge) {}, 0, 0);
	wt_read(p.a, 2, (struct ib_sge) {}, 0, 0);
	wt_done(p.a, 1);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 2)->byte_len, 0);
}

static void rc_only_signalled_work_completes(struct kunit *test)
{
	struct wt_pair all = wt_pair(test, &(struct wt_opts) { .signal_all = true });
	const struct ib_rdma_wr wr = { .wr = { .wr_id = 1, .opcode = IB_WR_RDMA_WRITE } };
	struct wt_pair p = wt_pair(test, NULL);

	wt_post(p.a, &wr.wr);
	wt_empty_write(p.a, U64_MAX);
	wt_expect_only(p.a, U64_MAX, 1, IB_WC_SUCCESS);

	wt_post(all.a, &wr.wr);
	wt_done(all.a, 1);
}

/* KASAN would see a read past the end of a request of exactly this size. */
static void rc_reads_only_the_fields_of_the_opcode(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_region(p.a, 0, SZ_4K, WT_ACCESS);
	struct ib_send_wr wr;
	struct ib_reg_wr reg;

	memset(&wr, 0x6b, sizeof(wr));
	wr.next = NULL;
	wr.wr_id = 1;
	wr.opcode = IB_WR_LOCAL_INV;
	wr.send_flags = IB_SEND_SIGNALED;
	wr.ex.invalidate_rkey = mr->rkey;
	wt_post(p.a, &wr);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 1)->opcode, IB_WC_LOCAL_INV);

	reg = (struct ib_reg_wr) { .wr = wr, .mr = mr, .key = mr->rkey };
	reg.wr.opcode = IB_WR_REG_MR;
	wt_post(p.a, &reg.wr);
	KUNIT_EXPECT_EQ(test, wt_done(p.a, 1)->opcode, IB_WC_REG_MR);

	wr.opcode = IB_WR_SEND;
	wr.num_sge = 0;
	wt_recv(p.b, 2, wt_sge(p.b, 0, 0));
	wt_post(p.a, &wr);
	KUNIT_EXPECT_EQ(test, wt_done(p.b, 2)->wc_flags, 0);
}

enum rc_fault {
	RC_RIGHTS, RC_KEY_BYTE, RC_KEY_INDEX, RC_DMA_KEY, RC_BEFORE, RC_BEYOND, RC_PD,
	RC_DEREGISTERED,
};

static const struct rc_violation {
	const char *name;
	enum rc_fault fault;
	enum weir_cause cause;	/* for an rkey */
} rc_violations[] = {
	{ "no right", RC_RIGHTS, WEIR_CAUSE_RKEY_ACCESS },
	{ "wrong key byte", RC_KEY_BYTE, WEIR_CAUSE_RKEY_DEAD },
	{ "unknown index", RC_KEY_INDEX, WEIR_CAUSE_RKEY_UNKNOWN },
	{ "the local DMA key", RC_DMA_KEY, WEIR_CAUSE_RKEY_UNKNOWN },
	{ "a byte before", RC_BEFORE, WEIR_CAUSE_RKEY_RANGE },
	{ "a byte beyond", RC_BEYOND, WEIR_CAUSE_RKEY_RANGE },
	{ "another PD", RC_PD, WEIR_CAUSE_RKEY_PD },
	{ "deregistered", RC_DEREGISTERED, WEIR_CAUSE_RKEY_UNKNOWN },
};

KUNIT_ARRAY_PARAM_DESC(rc_violations, rc_violations, name);

/* 4 KiB of @end's memory that needs the right @need, named in a faulty way. */
static struct ib_sge rc_faulty_range(struct wt_end *end, enum rc_fault fault, int need)
{
	struct wt_end *owner = fault == RC_PD ? wt_pair(end->test, NULL).a : end;
	struct ib_mr *mr = wt_region(owner, SZ_4K, SZ_4K,
				     fault == RC_RIGHTS ? WT_ACCESS & ~need : WT_ACCESS);
	struct ib_sge sge = { mr->iova, SZ_4K, mr->rkey };

	if (fault == RC_KEY_BYTE)
		sge.lkey ^= 1;
	else if (fault == RC_KEY_INDEX)
		sge.lkey ^= BIT(31);
	else if (fault == RC_DMA_KEY)
		sge.lkey = end->pd->local_dma_lkey;
	else if (fault == RC_BEFORE)
		sge.addr--;
	else if (fault == RC_BEYOND)
		sge.addr++;
	else if (fault == RC_DEREGISTERED)
		wt_mr_destroy(end->test, mr);

	/* That key is good for local use, but not with an address like this. */
	if (fault == RC_DMA_KEY && need & IB_ACCESS_LOCAL_WRITE)
		sge.addr = 0;
	return sge;
}

static void rc_remote_access_error(struct kunit *test)
{
	const struct rc_violation *v = test->param_value;
	int write;

	for (write = 0; write < 2; write++) {
		struct wt_pair p = wt_pair(test, NULL);
		struct ib_sge range = rc_faulty_range(p.b, v->fault,
						      write ? IB_ACCESS_REMOTE_WRITE :
							      IB_ACCESS_REMOTE_READ);

		wt_fill(write ? p.a->buf : p.b->buf, SZ_16K, 1);
		(write ? wt_write : wt_read)(p.a, 1, wt_sge(p.a, 0, SZ_4K), range.addr,
					     range.lkey);
		wt_send(p.a, 2, wt_sge(p.a, 0, 0), 0);
		wt_expect(p.a, 1, IB_WC_REM_ACCESS_ERR);
		KUNIT_EXPECT_EQ(test, p.a->wc.vendor_err, v->cause);
		wt_expect(p.a, 2, IB_WC_WR_FLUSH_ERR);
		KUNIT_EXPECT_TRUE(test, wt_untouched(write ? p.b->buf : p.a->buf, SZ_16K));
		KUNIT_EXPECT_EQ(test, wt_state(p.a), IB_QPS_ERR);
		KUNIT_EXPECT_TRUE(test, wt_eventually(wt_state(p.b) == IB_QPS_ERR));
	}
}

static void rc_local_protection_error(struct kunit *test)
{
	const struct rc_violation *v = test->param_value;
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_sge sge = rc_faulty_range(p.b, v->fault, IB_ACCESS_LOCAL_WRITE);
	struct ib_mr *mr;

	wt_recv(p.b, 2, sge);
	wt_send(p.a, 1, wt_sge(p.a, 0, SZ_4K), 0);
	wt_expect(p.b, 2, IB_WC_LOC_PROT_ERR);
	wt_expect(p.a, 1, IB_WC_REM_OP_ERR);

	p = wt_pair(test, NULL);
	mr = wt_region(p.b, 0, SZ_4K, WT_ACCESS);
	sge = rc_faulty_range(p.a, v->fault, IB_ACCESS_LOCAL_WRITE);
	wt_read(p.a, 1, sge, mr->iova, mr->rkey);
	wt_expect(p.a, 1, IB_WC_LOC_PROT_ERR);

	/* Reading locally takes no right. */
	p = wt_pair(test, NULL);
	sge = rc_faulty_range(p.a, v->fault, WT_ACCESS);
	wt_recv(p.b, 2, wt_sge(p.b, 0, SZ_4K));
	wt_send(p.a, 1, sge, 0);
	wt_expect(p.a, 1, v->fault == RC_RIGHTS ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR);
}

static void rc_receive_too_short(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	wt_fill(p.a->buf, 2001, 1);
	wt_recv(p.b, 2, wt_sge(p.b, 0, 2000));
	wt_recv(p.b, 3, wt_sge(p.b, 0, 2001));
	wt_send(p.a, 1, wt_sge(p.a, 0, 2001), 0);
	wt_expect(p.b, 2, IB_WC_LOC_LEN_ERR);
	wt_expect(p.b, 3, IB_WC_WR_FLUSH_ERR);
	wt_expect(p.a, 1, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_TRUE(test, wt_untouched(p.b->buf + 2000, SZ_4K));
}

static void rc_message_too_long(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	wt_send(p.a, 1, wt_sge(p.a, 0, wt_port(test, p.a->dev).max_msg_sz + 1), 0);
	wt_expect(p.a, 1, IB_WC_LOC_LEN_ERR);
}

static void rc_read_with_none_allowed(struct kunit *test)
{
	struct wt_end *a = wt_end(test, NULL), *b = wt_end(test, NULL);

	a->attr.max_rd_atomic = 0;
	wt_connect(a, b);
	wt_read(a, 1, wt_sge(a, 0, 0), 0, 0);
	wt_expect(a, 1, IB_WC_LOC_QP_OP_ERR);
}

static void rc_rnr_waits_for_a_receive(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	u64 naks = wt_counter(test, p.a->dev, "rnr_naks_sent");

	KUNIT_EXPECT_TRUE(test, p.a->dev->attrs.device_cap_flags & IB_DEVICE_RC_RNR_NAK_GEN);
	wt_message(p, 1, wt_sge(p.a, 0, 8), wt_sge(p.b, 0, 8));
	KUNIT_EXPECT_EQ(test, wt_counter(test, p.a->dev, "rnr_naks_sent"), naks);

	/* A count of 7 has no limit. */
	wt_send(p.a, 3, wt_sge(p.a, 0, 8), 0);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_counter(test, p.a->dev, "rnr_naks_sent") >
					      naks + 8));
	wt_recv(p.b, 4, wt_sge(p.b, 0, 8));
	wt_done(p.a, 3);
}

static void rc_rnr_retries_run_out(struct kunit *test)
{
	int retries;

	for (retries = 0; retries <= 2; retries += 2) {
		struct wt_end *a = wt_end(test, NULL), *b = wt_end(test, NULL);
		u64 naks = wt_counter(test, a->dev, "rnr_naks_received");

		a->attr.rnr_retry = retries;
		wt_connect(a, b);
		wt_send(a, 1, wt_sge(a, 0, 8), 0);
		wt_expect(a, 1, IB_WC_RNR_RETRY_EXC_ERR);
		KUNIT_EXPECT_EQ(test, wt_counter(test, a->dev, "rnr_naks_received") - naks,
				retries + 1);
	}
}

static void rc_retries_run_out(struct kunit *test)
{
	struct wt_end *a = wt_end(test, NULL), *b = wt_end(test, NULL);
	u64 resent = wt_counter(test, a->dev, "retransmits");

	a->attr.timeout = 8;
	a->attr.retry_cnt = 3;
	wt_connect(a, b);
	wt_qp_destroy(test, b->qp);
	wt_send(a, 1, wt_sge(a, 0, 8), 0);
	wt_expect(a, 1, IB_WC_RETRY_EXC_ERR);
	KUNIT_EXPECT_EQ(test, wt_counter(test, a->dev, "retransmits") - resent, 3);
}

static void rc_every_gid(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	const struct ib_port_attr port = wt_port(test, dev);
	struct rdma_ah_attr path;
	int i, found = 0;

	for (i = 0; i < port.gid_tbl_len; i++) {
		struct wt_pair p;

		if (!wt_gid_path(dev, i, &path))
			continue;
		p.a = wt_end(test, NULL);
		p.b = wt_end(test, NULL);
		p.a->attr.ah_attr = path;
		p.b->attr.ah_attr = path;
		wt_connect(p.a, p.b);
		rc_transfer(p, &rc_ops[0], 3000, 1, 0);
		found++;
	}
	/* Link-local, IPv4 and IPv6. */
	KUNIT_EXPECT_GE(test, found, 3);
}

static struct kunit_case rc_cases[] = {
	KUNIT_CASE_PARAM(rc_sizes, rc_ops_gen_params),
	KUNIT_CASE_PARAM(rc_most_sges, rc_ops_gen_params),
	KUNIT_CASE_PARAM(rc_inline, rc_ops_gen_params),
	KUNIT_CASE(rc_inline_is_copied_when_posted),
	KUNIT_CASE(rc_receive_scatters),
	KUNIT_CASE(rc_path_mtus),
	KUNIT_CASE(rc_fence_waits_for_read),
	KUNIT_CASE(rc_reads_queue_beyond_the_limit),
	KUNIT_CASE(rc_empty_rdma_needs_no_key),
	KUNIT_CASE(rc_only_signalled_work_completes),
	KUNIT_CASE(rc_reads_only_the_fields_of_the_opcode),
	KUNIT_CASE_PARAM(rc_remote_access_error, rc_violations_gen_params),
	KUNIT_CASE_PARAM(rc_local_protection_error, rc_violations_gen_params),
	KUNIT_CASE(rc_receive_too_short),
	KUNIT_CASE(rc_message_too_long),
	KUNIT_CASE(rc_read_with_none_allowed),
	KUNIT_CASE(rc_rnr_waits_for_a_receive),
	KUNIT_CASE(rc_rnr_retries_run_out),
	KUNIT_CASE(rc_retries_run_out),
	KUNIT_CASE(rc_every_gid),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_rc", rc_cases));

MODULE_DESCRIPTION("KUnit tests of the verbs on a Weir link");
MODULE_LICENSE("GPL");
