// SPDX-License-Identifier: GPL-2.0
/* The operations of connected QPs. */
#include <rdma/ib_user_verbs.h>

#include "test.h"

#define IMM	0x01020304
#define OFFSET	(PAGE - 3)
#define LENGTH	(10 * MTU + 1)

static void check_arrived(struct end *e, u32 seed)
{
	check_zero(e->buf, OFFSET);
	check_filled(e->buf + OFFSET, LENGTH, seed);
	check_zero(e->buf + OFFSET + LENGTH, PAGE);
}

static void deliver(struct end *e, enum ibv_wr_opcode opcode, enum ibv_wc_opcode seen_as)
{
	struct ibv_send_wr *wr = work(e, opcode, OFFSET, LENGTH);
	bool has_imm = opcode != IBV_WR_SEND;
	struct ibv_wc wc;

	fill(e->buf + OFFSET, LENGTH, opcode);
	receive(e->peer, OFFSET, LENGTH);
	wr->imm_data = IMM;
	run(e, wr, IBV_WC_SUCCESS);

	wc = expect(e->peer->rcq, OFFSET, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, seen_as);
	CHECK_EQ(wc.byte_len, LENGTH);
	CHECK_EQ(wc.wc_flags, has_imm ? IBV_WC_WITH_IMM : 0);
	CHECK(!has_imm || wc.imm_data == IMM);
	check_arrived(e->peer, opcode);
}

TABLE_TEST(send_and_write, connected, BOTH_WAYS)
{
	struct end *e = new_pair(.type = row->type);

	deliver(e, IBV_WR_SEND, IBV_WC_RECV);
	deliver(e, IBV_WR_SEND_WITH_IMM, IBV_WC_RECV);
	deliver(e, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RECV_RDMA_WITH_IMM);

	fill(e->buf + OFFSET, LENGTH, 77);
	run(e, work(e, IBV_WR_RDMA_WRITE, OFFSET, LENGTH), IBV_WC_SUCCESS);
	exchange(e, 0);
	check_arrived(e->peer, 77);
}

TEST(read, BOTH_WAYS)
{
	struct end *e = new_pair();

	fill(e->peer->buf + OFFSET, LENGTH, 1);
	CHECK_EQ(run(e, work(e, IBV_WR_RDMA_READ, OFFSET, LENGTH), IBV_WC_SUCCESS).byte_len,
		 LENGTH);
	check_arrived(e, 1);
}

/* Returns the old value. */
static u64 atomic(struct end *e, enum ibv_wr_opcode opcode, u64 compare_add, u64 new)
{
	struct ibv_send_wr *wr = work(e, opcode, 0, sizeof(u64));

	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = new;
	run(e, wr, IBV_WC_SUCCESS);
	return *(u64 *)e->buf;
}

TEST(atomics, BOTH_WAYS)
{
	struct end *e = new_pair();
	u64 *word = (u64 *)e->peer->buf;

	*word = 0xffffffff;
	CHECK_EQ(atomic(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 0), 0xffffffff);
	CHECK_EQ(atomic(e, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 5), 0x100000001);
	CHECK_EQ(*word, 0x100000001);
	CHECK_EQ(atomic(e, IBV_WR_ATOMIC_CMP_AND_SWP, 0x100000001, 7ULL << 60), 0x100000001);
	CHECK_EQ(*word, 7ULL << 60);
}

static const struct {
	const char *name;
	int access;
	u32 offset;
	enum ibv_wc_status status;
} stores[] = {
	{ "lands", IBV_ACCESS_REMOTE_WRITE, 8, IBV_WC_SUCCESS },
	{ "misaligned", IBV_ACCESS_REMOTE_WRITE, 4, IBV_WC_REM_INV_REQ_ERR },
	{ "out_of_range", IBV_ACCESS_REMOTE_WRITE, PAGE, IBV_WC_REM_ACCESS_ERR },
	{ "no_right", IBV_ACCESS_REMOTE_READ, 8, IBV_WC_REM_ACCESS_ERR },
};

TABLE_TEST(atomic_write, stores)
{
	struct ibv_mr *mr = new_mr(far.pd, PAGE, IBV_ACCESS_LOCAL_WRITE | row->access);
	struct end *e = new_pair();
	u8 data[8];

	fill(data, sizeof(data), 1);
	start_one(e);
	ibv_wr_atomic_write(e->qpx, mr->rkey, (uintptr_t)mr->addr + row->offset, data);
	complete_one(e, IBV_WC_ATOMIC_WRITE, row->status);
	if (row->status == IBV_WC_SUCCESS) {
		check_filled(mr->addr + row->offset, sizeof(data), 1);
		memset(mr->addr + row->offset, 0, sizeof(data));
	}
	check_zero(mr->addr, PAGE);
}

static const struct {
	const char *name;
	int access;
	u32 length;
	u8 type, level;
	enum ibv_wc_status status;
} flushes[] = {
	{ "range", IBV_ACCESS_FLUSH_GLOBAL, PAGE, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE },
	{ "whole_mr", IBV_ACCESS_FLUSH_GLOBAL, PAGE + 1, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR },
	{ "out_of_range", IBV_ACCESS_FLUSH_GLOBAL, PAGE + 1, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE,
	  IBV_WC_REM_ACCESS_ERR },
	{ "persistent", IBV_ACCESS_FLUSH_GLOBAL, PAGE, IBV_FLUSH_PERSISTENT, IBV_FLUSH_RANGE,
	  IBV_WC_REM_ACCESS_ERR },
	{ "no_right", 0, PAGE, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE, IBV_WC_REM_ACCESS_ERR },
};

static struct ibv_mr *new_flush_mr(int access)
{
	struct ibv_device_attr_ex attr;

	CHECK_OK(ibv_query_device_ex(far.ctx, NULL, &attr));
	if (access && !(attr.device_cap_flags_ex & IB_UVERBS_DEVICE_FLUSH_GLOBAL))
		skip("this kernel has no right to flush");
	return new_mr(far.pd, PAGE, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | access);
}

TABLE_TEST(flush, flushes)
{
	struct ibv_mr *mr = new_flush_mr(row->access);
	struct end *e = new_pair();
	struct ibv_send_wr *wr = work_on(e, IBV_WR_RDMA_WRITE, mr->addr, mr->rkey, PAGE);

	fill(e->buf, PAGE, 1);
	wr->send_flags = 0;
	post(e, wr);
	start_one(e);
	ibv_wr_flush(e->qpx, mr->rkey, (uintptr_t)mr->addr, row->length, row->type, row->level);
	complete_one(e, IBV_WC_FLUSH, row->status);
	check_filled(mr->addr, PAGE, 1);
}

/* The data is copied when it is posted, from memory that has no key. */
TEST(inline_data, BOTH_WAYS)
{
	struct end *e = new_pair(.cap = { .max_send_sge = 2, .max_inline_data = 200 });
	u32 most = e->cap.max_inline_data;
	u8 *data = map_pages(PAGE);
	struct ibv_sge list[] = { { (uintptr_t)data, 7 }, { (uintptr_t)data + 7, most - 7 } };
	struct ibv_send_wr *wr = work(e, IBV_WR_SEND, 0, 0);

	CHECK(most >= 200);
	fill(data, most, 1);
	wr->send_flags |= IBV_SEND_INLINE;
	wr->sg_list = list;
	wr->num_sge = 2;
	post(e, wr);
	memset(data, 0, most);
	receive(e->peer, 0, PAGE);
	finished(e, wr, IBV_WC_SUCCESS);
	CHECK_EQ(expect(e->peer->rcq, 0, IBV_WC_SUCCESS).byte_len, most);
	check_filled(e->peer->buf, most, 1);

	list[1].length++;
	CHECK_FAILS(try_post(e, wr), EINVAL);
}

TEST(signalling, BOTH_WAYS)
{
	struct end *e = connect_ends(new_end(&near, .depth = 4), new_end(&far, .signal_all = true));
	struct ibv_send_wr *wr;

	/* One completion frees the slots before it too, so the queue goes round. */
	for (u32 i = 1; i <= 3 * e->cap.max_send_wr; i++) {
		wr = work(e, IBV_WR_RDMA_WRITE, 0, 8);
		wr->send_flags = i % 4 ? 0 : IBV_SEND_SIGNALED;
		post(e, wr);
		if (wr->send_flags)
			finished(e, wr, IBV_WC_SUCCESS);
	}
	wr = work(e->peer, IBV_WR_RDMA_WRITE, 0, 8);
	wr->send_flags = 0;
	run(e->peer, wr, IBV_WC_SUCCESS);
}

/* A list is posted up to its bad request, and a chain not at all. */
TEST(bad_request, BOTH_WAYS)
{
	struct end *e = new_pair(.type = IBV_QPT_UC);
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, 8);

	wr->next = work(e, IBV_WR_SEND, 0, 8);
	wr->next->send_flags |= 1 << 20;
	CHECK_FAILS(try_post(e, wr), EINVAL);
	if (!options.variant) {
		finished(e, wr, IBV_WC_SUCCESS);
		CHECK_FAILS(try_post(e, work(e, IBV_WR_RDMA_READ, 0, 8)), EINVAL);
	}
	exchange(e, 8);
}

TEST(aborted_chain)
{
	struct end *e = new_pair();

	fill(e->buf + PAGE, 8, 1);
	build_chain(e, work(e, IBV_WR_RDMA_WRITE, PAGE, 8));
	expect_none(e->scq);
	ibv_wr_abort(e->qpx);
	exchange(e, 8);
	check_zero(e->peer->buf + PAGE, 8);
}
