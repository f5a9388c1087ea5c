// SPDX-License-Identifier: GPL-2.0
/* The four atomics, at both ends and on the wire. */
#include "test.h"

#define WORD	8

static u8 any_atomic(void)
{
	return rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD);
}

TEST(atomics_agree_with_the_model)
{
	struct buffer *remote = word_mr(dev_b, WORD, FULL_ACCESS);
	struct buffer *local = buffer_dma(dev_a, WORD);
	u32 changed[4] = {}, kept[4] = {}, i;
	struct pair p = pair_create();
	u64 word = buffer_word(remote);

	for (i = 0; i < 4000; i++) {
		struct drv_wr wr = wr_atomic(WEIR_OP_CMP_SWAP + i % 4, local, remote, word);
		u64 after = atomic_model(&wr, word);

		CHECK_EQ(le32_to_cpu(run_wr(p.a, wr, WEIR_WC_SUCCESS).length), WORD);
		CHECK(buffer_holds(local, (u8 *)&word));
		CHECK(buffer_holds(remote, (u8 *)&after));
		(after == word ? kept : changed)[i % 4]++;
		word = after;
	}
	for (i = 0; i < 4; i++)
		CHECK(changed[i] > 200 && kept[i] > 50);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_ATOMICS), 4000);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ATOMICS), 0);
}

/* Worked by hand, so that the model and the engine cannot share a misreading. */
TEST(masked_atomics_by_example)
{
	struct buffer *buf = word_mr(dev_a, WORD, FULL_ACCESS);
	struct frame f = frame_rdma(MASKED_FETCH_ADD, 0, buf, 0);
	struct drv_qp *qp = peer_connect();
	u64 word = 0x00ff00ffffffffff;

	buffer_write(buf, (u8 *)&word);
	f.swap_add = 0x0001000100000002;
	f.swap_add_mask = 0x0080000080000000;
	peer_send(qp, f);
	CHECK_EQ(peer_expect(ATOMIC_ACKNOWLEDGE, 0).result, word);
	CHECK_EQ(buffer_word(buf), 0x0000010000000001);

	f = frame_rdma(MASKED_COMPARE_SWAP, 1, buf, 0);
	f.compare = 0x7777777777777701;
	f.compare_mask = 0xff;
	f.swap_add = 0x123456789abcdef0;
	f.swap_add_mask = 0xffff000000000f0f;
	peer_send(qp, f);
	CHECK_EQ(peer_expect(ATOMIC_ACKNOWLEDGE, 1).msn, 2);
	CHECK_EQ(buffer_word(buf), 0x1234010000000e00);
	peer_expect_silence();
}

TEST(atomics_on_the_wire)
{
	static const struct {
		u8 opcode, wire;
		u64 swap_add_mask, compare_mask;
	} cases[] = {
		{ WEIR_OP_CMP_SWAP, COMPARE_SWAP, 5, 6 },
		{ WEIR_OP_FETCH_ADD, FETCH_ADD, 5, 6 },
		{ WEIR_OP_MASKED_CMP_SWAP, COMPARE_SWAP, ~0ULL, ~0ULL },
		{ WEIR_OP_MASKED_CMP_SWAP, MASKED_COMPARE_SWAP, ~0ULL, ~0ULL >> 1 },
		{ WEIR_OP_MASKED_CMP_SWAP, MASKED_COMPARE_SWAP, ~0ULL >> 1, ~0ULL },
		{ WEIR_OP_MASKED_CMP_SWAP, MASKED_COMPARE_SWAP, 0, 0 },
		{ WEIR_OP_MASKED_FETCH_ADD, FETCH_ADD, 0, 6 },
		{ WEIR_OP_MASKED_FETCH_ADD, FETCH_ADD, BIT_ULL(63), 0 },
		{ WEIR_OP_MASKED_FETCH_ADD, MASKED_FETCH_ADD, BIT_ULL(62), 0 },
		{ WEIR_OP_MASKED_FETCH_ADD, MASKED_FETCH_ADD, ~0ULL, 0 },
	};
	struct buffer *local = buffer_dma(dev_a, WORD);
	struct buffer *remote = word_mr(dev_b, WORD, 0);
	struct drv_qp *qp = peer_connect();
	u32 i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct drv_wr wr = wr_atomic(cases[i].opcode, local, remote, rnd_u64());
		bool swap = (cases[i].wire & 0x1f) == COMPARE_SWAP;
		u64 result = rnd_u64();
		struct frame f;

		wr.desc.atomic.swap_add_mask = cpu_to_le64(cases[i].swap_add_mask);
		wr.desc.atomic.compare_mask = cpu_to_le64(cases[i].compare_mask);
		post(qp, wr);
		f = peer_expect(cases[i].wire, i);
		CHECK(f.addr == remote->addr && f.rkey == remote->key && !f.len);
		CHECK_EQ(f.swap_add, le64_to_cpu(wr.desc.atomic.swap_add));
		CHECK_EQ(f.compare, swap ? le64_to_cpu(wr.desc.atomic.compare) : 0);
		if (f.opcode >= MASKED_COMPARE_SWAP) {
			CHECK_EQ(f.swap_add_mask, cases[i].swap_add_mask);
			CHECK_EQ(f.compare_mask, cases[i].compare_mask);
		}

		peer_send(qp, FRAME(ATOMIC_ACKNOWLEDGE, .psn = i, .result = result));
		expect_send(qp, WEIR_WC_SUCCESS);
		CHECK_EQ(buffer_word(local), result);
	}
}

static void expect_refused(const struct buffer *via, enum weir_wc_status status)
{
	struct buffer *local = buffer_dma(dev_a, WORD);
	const u8 *before = buffer_bytes(local);
	u32 op;

	for (op = WEIR_OP_CMP_SWAP; op <= WEIR_OP_MASKED_FETCH_ADD; op++) {
		struct pair p = pair_create();

		run_wr(p.a, wr_atomic(op, local, via, 0), status);
		expect_qp_event(p.b, status == WEIR_WC_REMOTE_ACCESS ?
				     WEIR_EVENT_QP_ACCESS : WEIR_EVENT_QP_REQUEST);
	}
	CHECK(buffer_holds(local, before));
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_ATOMICS), 0);
}

TEST(atomics_need_alignment_range_and_rights)
{
	struct buffer *buf = word_mr(dev_b, 2 * WORD + 4, FULL_ACCESS), *part;
	const u8 *before = buffer_bytes(buf);
	u32 i;

	for (i = 1; i < WORD; i++)
		expect_refused(buffer_part(buf, i, WORD), WEIR_WC_REMOTE_INVALID);
	expect_refused(buffer_part(buf, 2 * WORD, WORD), WEIR_WC_REMOTE_ACCESS);
	part = buffer_part(buf, 0, WORD);
	part->addr -= WORD;
	expect_refused(part, WEIR_WC_REMOTE_ACCESS);
	part = buffer_part(buf, 0, WORD);
	part->key = next_key(part->key);
	expect_refused(part, WEIR_WC_REMOTE_ACCESS);
	part->addr = buf->mem->dma;
	part->key = WEIR_LOCAL_DMA_KEY;
	expect_refused(part, WEIR_WC_REMOTE_ACCESS);
	expect_refused(word_mr(dev_b, WORD, FULL_ACCESS & ~WEIR_ACCESS_REMOTE_ATOMIC),
		       WEIR_WC_REMOTE_ACCESS);

	config.pd++;
	expect_refused(buf, WEIR_WC_REMOTE_ACCESS);
	config.pd--;
	config.access &= ~WEIR_ACCESS_REMOTE_ATOMIC;
	expect_refused(buf, WEIR_WC_REMOTE_INVALID);
	config.access = WEIR_ACCESS_REMOTE;
	CHECK(buffer_holds(buf, before));
}

/* The address and the memory behind it can differ in alignment. Both need it. */
TEST(atomics_need_a_whole_aligned_word)
{
	struct buffer *buf = buffer_mr_at(dev_b, 4 * WORD, 4, FULL_ACCESS | WEIR_ACCESS_ZERO_BASED);
	struct buffer *split = buffer_gaps(dev_b, WORD, 2);
	const u8 *before = buffer_bytes(buf);

	buf->addr = 0;
	expect_refused(buf, WEIR_WC_REMOTE_INVALID);
	expect_refused(buffer_part(buf, 4, WORD), WEIR_WC_REMOTE_INVALID);
	CHECK(buffer_holds(buf, before));

	split->addr = 0;
	split->extents[0] = (struct extent) { .pos = 0, .len = 4 };
	split->extents[1] = (struct extent) { .pos = 5, .len = 4 };
	run_wr(pair_create().b,
	       wr_reg(split, mr_create(dev_b, WEIR_MR_GAPS, 2), FULL_ACCESS),
	       WEIR_WC_SUCCESS);
	expect_refused(split, WEIR_WC_REMOTE_INVALID);
}

TEST(the_local_buffer_of_an_atomic)
{
	struct buffer *low = buffer_dma(dev_a, 3), *high = buffer_dma(dev_a, 5);
	struct buffer *remote = word_mr(dev_b, WORD, FULL_ACCESS);
	struct drv_wr wr = wr_atomic(any_atomic(), low, remote, 0);
	const u8 *old = buffer_bytes(remote);
	u32 len;

	for (len = 0; len <= 2 * WORD; len += len == WORD - 1 ? 2 : 1)
		run_wr(peer_connect(),
		       wr_atomic(any_atomic(), buffer_dma(dev_a, len), remote, 0),
		       WEIR_WC_LOCAL_LENGTH);
	peer_expect_silence();

	wr.sge[wr.count++] = buffer_sge(high);
	run_wr(pair_create().a, wr, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(low, old) && buffer_holds(high, old + low->len));

	low = buffer_mr(dev_a, WORD, 0);
	old = buffer_bytes(low);
	run_wr(pair_create().a, wr_atomic(any_atomic(), low, remote, 0),
	       WEIR_WC_LOCAL_PROTECTION);
	CHECK(buffer_holds(low, old));
}

static struct frame frame_add(u32 psn, const struct buffer *buf)
{
	struct frame f = frame_rdma(FETCH_ADD, psn, buf, 0);

	f.swap_add = 1;
	return f;
}

TEST(a_duplicate_atomic_gets_the_saved_result)
{
	struct buffer *buf = buffer_paged(dev_a, WORD, 12, 0);
	u32 count = config.rd_atomic + 1, i;
	struct drv_qp *qp = peer_connect();
	u64 first = buffer_word(buf);

	run_wr(qp, wr_reg(buf, fast_mr_create(dev_a, 1), FULL_ACCESS), WEIR_WC_SUCCESS);
	for (i = 0; i < count; i++) {
		peer_send(qp, frame_add(i, buf));
		CHECK_EQ(peer_expect(ATOMIC_ACKNOWLEDGE, i).result, first + i);
	}

	/* The second time round the key is dead, and a replay does not need it. */
	for (i = 0; i < 2 * config.rd_atomic; i++) {
		u32 psn = count - 1 - i % config.rd_atomic;

		if (i == config.rd_atomic)
			run_wr(qp, wr_inv(buf->key), WEIR_WC_SUCCESS);
		peer_send(qp, frame_add(psn, buf));
		CHECK_EQ(peer_expect(ATOMIC_ACKNOWLEDGE, psn).result, first + psn);
		peer_expect_silence();
	}

	peer_send_unanswered(qp, frame_add(0, buf));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REPLAYS_REFUSED), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ATOMICS), count);
	CHECK_EQ(buffer_word(buf), first + count);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_RTS);
}

TEST(a_duplicate_of_another_kind_is_dropped)
{
	struct buffer *buf = word_mr(dev_a, WORD, FULL_ACCESS);
	struct drv_qp *qp = peer_connect();
	u64 first = buffer_word(buf);

	peer_send(qp, frame_add(0, buf));
	peer_send(qp, frame_rdma(READ_REQUEST, 1, buf, 0));
	CHECK_EQ(peer_discard(), 2);
	peer_send(qp, frame_rdma(READ_REQUEST, 0, buf, 0));
	peer_send_unanswered(qp, frame_add(1, buf));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REPLAYS_REFUSED), 2);
	CHECK_EQ(buffer_word(buf), first + 1);
}

TEST(atomics_that_the_responder_cannot_take)
{
	struct buffer *buf = word_mr(dev_a, WORD, FULL_ACCESS);
	struct drv_qp *qp = peer_connect();
	struct frame f = frame_add(0, buf);
	u64 first = buffer_word(buf);
	u32 i;

	for (i = 0; i <= config.rd_atomic; i++)
		peer_send(qp, frame_add(i, buf));
	for (i = 0; i < config.rd_atomic; i++)
		peer_expect(ATOMIC_ACKNOWLEDGE, i);
	peer_expect_reply(NAK_INVALID, i);

	f.len = 4;
	peer_request(peer_connect(), f, NAK_INVALID, 0);

	config.rd_atomic = 0;
	peer_request(peer_connect(), frame_add(0, buf), NAK_INVALID, 0);
	CHECK_EQ(buffer_word(buf), first + i);
}

static struct drv_wr wr_add(void)
{
	return wr_atomic(WEIR_OP_FETCH_ADD, buffer_dma(dev_a, WORD), NULL, 0);
}

TEST(atomics_and_reads_share_one_limit)
{
	struct drv_qp *qp;

	config.rd_atomic = 2;
	qp = peer_connect();
	post(qp, wr_add());
	post(qp, wr_rdma(WEIR_OP_READ, NULL, NULL));
	post(qp, wr_add());
	post(qp, fenced(wr_send(NULL)));
	CHECK_EQ(peer_discard(), 2);

	peer_send(qp, FRAME(ATOMIC_ACKNOWLEDGE, .psn = 0));
	peer_expect(FETCH_ADD, 2);
	peer_send_unanswered(qp, FRAME(READ_ONLY, .psn = 1));
	peer_send(qp, FRAME(ATOMIC_ACKNOWLEDGE, .psn = 2));
	peer_expect(SEND_ONLY, 3);

	config.rd_atomic = 0;
	run_wr(peer_connect(), wr_add(), WEIR_WC_LOCAL_QP_OP);
}

TEST(only_its_result_completes_an_atomic)
{
	struct drv_wr wrs[] = {
		wr_add(), wr_add(), wr_send(buffer_dma(dev_a, WORD)),
		wr_rdma(WEIR_OP_READ, buffer_dma(dev_a, WORD), NULL),
	};
	static const struct frame answers[] = {
		{ .opcode = READ_ONLY, .len = WORD },
		{ .opcode = ATOMIC_ACKNOWLEDGE, .len = 4 },
		{ .opcode = ATOMIC_ACKNOWLEDGE },
		{ .opcode = ATOMIC_ACKNOWLEDGE },
	};
	struct drv_qp *qp;
	u32 i;

	for (i = 0; i < ARRAY_SIZE(wrs); i++) {
		qp = peer_connect();
		post(qp, wrs[i]);
		CHECK_EQ(peer_discard(), 1);
		peer_send(qp, answers[i]);
		expect_send(qp, WEIR_WC_BAD_RESPONSE);
	}

	qp = peer_connect();
	post(qp, wr_add());
	peer_expect(FETCH_ADD, 0);
	peer_reply(qp, ACK, 0);
	peer_expect(FETCH_ADD, 0);
	expect_no_completion(qp);
}
