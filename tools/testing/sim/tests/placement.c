// SPDX-License-Identifier: GPL-2.0
/* FLUSH and ATOMIC_WRITE. */
#include "test.h"

#define PLACEMENT_ACCESS	(FULL_ACCESS | WEIR_ACCESS_FLUSH)

static struct drv_wr wr_flush(const struct buffer *remote, u32 flags)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_FLUSH, NULL, remote);

	wr.desc.flush.length = cpu_to_le32(remote->len);
	wr.desc.flush.flags = cpu_to_le32(flags);
	return wr;
}

static struct drv_wr wr_store(const struct buffer *remote, u64 value)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_ATOMIC_WRITE, NULL, remote);

	put_unaligned_be64(value, wr.desc.store.data);
	return wr;
}

static void expect_status(struct drv_wr wr, enum weir_wc_status status)
{
	run_wr(pair_create().a, wr, status);
}

TEST(placement_requests_on_the_wire)
{
	const struct buffer remote = { .addr = 0x1122334455667788, .len = 99, .key = 0xabcdef01 };
	struct drv_qp *qp;
	struct frame f;

	config.rd_atomic = 1;
	qp = peer_connect();
	post(qp, wr_flush(&remote, WEIR_FLUSH_PERSISTENT | WEIR_FLUSH_WHOLE_MR));
	post(qp, wr_store(&remote, 0x0102030405060708));
	f = peer_expect(FLUSH, 0);
	CHECK(f.addr == remote.addr && f.rkey == remote.key && f.dma_len == 99);
	CHECK(f.flush == 0x12 && !f.len);
	/* Each counts as a READ. */
	peer_expect_silence();
	peer_send(qp, FRAME(READ_ONLY, .syndrome = ACK));
	expect_send(qp, WEIR_WC_SUCCESS);

	f = peer_expect(ATOMIC_WRITE, 1);
	CHECK(f.addr == remote.addr && f.rkey == remote.key && f.dma_len == 8 && f.len == 8);
	CHECK_EQ(get_unaligned_be64(f.payload), 0x0102030405060708);
	peer_send(qp, FRAME(READ_ONLY, .psn = 1, .syndrome = ACK, .len = 8));
	expect_send(qp, WEIR_WC_BAD_RESPONSE);
}

TEST(a_duplicate_atomic_write_is_only_answered)
{
	struct buffer *word = word_mr(dev_a, 8, PLACEMENT_ACCESS);
	struct frame store = frame_rdma(ATOMIC_WRITE, 0, word, 8);
	struct frame flush = frame_rdma(FLUSH, 1, word, 0);
	struct drv_qp *qp = peer_connect();
	const u8 *want = (const u8 *)"8 bytes";
	u32 i;

	store.payload = want;
	flush.flush = 1;
	for (i = 0; i < 2; i++) {
		peer_send(qp, store);
		CHECK_EQ(peer_expect(READ_ONLY, 0).len, 0);
		peer_send(qp, flush);
		CHECK_EQ(peer_expect(READ_ONLY, 1).len, 0);
		CHECK(buffer_holds(word, want));
		buffer_write(word, NULL);
		want = buffer_bytes(word);
	}
}

TEST(what_a_flush_may_name)
{
	struct buffer *buf = word_mr(dev_b, 32, WEIR_ACCESS_FLUSH);
	struct buffer *beyond = buffer_part(buf, 1, buf->len);
	u32 whole = WEIR_FLUSH_GLOBAL | WEIR_FLUSH_WHOLE_MR;

	expect_status(wr_flush(buf, WEIR_FLUSH_GLOBAL), WEIR_WC_SUCCESS);
	expect_status(wr_flush(beyond, whole), WEIR_WC_SUCCESS);
	expect_status(wr_flush(beyond, WEIR_FLUSH_GLOBAL), WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_flush(buf, WEIR_FLUSH_PERSISTENT), WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_flush(buf, whole | WEIR_FLUSH_PERSISTENT), WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_flush(word_mr(dev_b, 8, FULL_ACCESS), whole), WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_flush(buffer_dma(dev_b, 8), whole), WEIR_WC_REMOTE_ACCESS);
	beyond->key = next_key(buf->key);
	expect_status(wr_flush(beyond, whole), WEIR_WC_REMOTE_ACCESS);
	config.pd++;
	expect_status(wr_flush(buf, whole), WEIR_WC_REMOTE_ACCESS);
}

TEST(what_an_atomic_write_may_name)
{
	struct buffer *buf = word_mr(dev_b, 16, WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_REMOTE_WRITE);
	u8 *want = buffer_bytes(buf);

	expect_status(wr_store(buffer_part(buf, 8, 8), 42), WEIR_WC_SUCCESS);
	put_unaligned_be64(42, want + 8);
	expect_status(wr_store(buffer_part(buf, 4, 8), 1), WEIR_WC_REMOTE_INVALID);
	expect_status(wr_store(buffer_part(buf, 16, 8), 1), WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_store(word_mr(dev_b, 8, FULL_ACCESS & ~WEIR_ACCESS_REMOTE_WRITE), 1),
		      WEIR_WC_REMOTE_ACCESS);
	config.access &= ~WEIR_ACCESS_REMOTE_WRITE;
	expect_status(wr_store(buf, 1), WEIR_WC_REMOTE_INVALID);
	CHECK(buffer_holds(buf, want));
}

TEST(placement_needs_rc_and_no_data)
{
	struct buffer *buf = word_mr(dev_b, 8, PLACEMENT_ACCESS);
	struct drv_wr wrs[] = { wr_flush(buf, WEIR_FLUSH_GLOBAL), wr_store(buf, 1) };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(wrs); i++) {
		run_wr(ud_create(dev_a, WEIR_QPT_UD), wrs[i], WEIR_WC_LOCAL_QP_OP);
		config.type = WEIR_QPT_UC;
		expect_status(wrs[i], WEIR_WC_LOCAL_QP_OP);
		config.type = WEIR_QPT_RC;
		wrs[i].count = 1;
		expect_status(wrs[i], WEIR_WC_LOCAL_QP_OP);
	}
}

/* A log: write a record, flush it, and then publish its number. */
PROPERTY_TEST(a_commit_word_never_overtakes_its_record, 50)
{
	struct buffer *commit = word_mr(dev_b, 8, PLACEMENT_ACCESS), *src[20], *dst[20];
	u32 seen = 0, i;
	struct pair p;

	config.log_depth = 6;
	config.timeout = 9;
	config.rd_atomic = rnd_range(1, 8);
	p = pair_create();
	netem_begin();
	netem_spare_qp(p.a);
	run_wr(p.a, wr_store(commit, 0), WEIR_WC_SUCCESS);
	for (i = 0; i < ARRAY_SIZE(src); i++) {
		dst[i] = word_mr(dev_b, 8 * rnd_range(1, 400), PLACEMENT_ACCESS);
		src[i] = buffer_dma(dev_a, dst[i]->len);
		post(p.a, unsignalled(wr_rdma(WEIR_OP_WRITE, src[i], dst[i])));
		post(p.a, unsignalled(wr_flush(dst[i], WEIR_FLUSH_GLOBAL)));
		post(p.a, wr_store(commit, i + 1));
	}

	while (time_step()) {
		u64 now = get_unaligned_be64(commit->mem->cpu + commit->offset);

		CHECK(now >= seen && now <= ARRAY_SIZE(src));
		for (; seen < now; seen++)
			CHECK(buffer_holds(dst[seen], buffer_bytes(src[seen])));
	}
	CHECK_EQ(seen, ARRAY_SIZE(src));
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_ATOMICS), seen + 1);
	while (seen--)
		expect_send(p.a, WEIR_WC_SUCCESS);
}

/* It is longer than the responder does in one turn. */
PROPERTY_TEST(a_commit_word_waits_for_persistence, 10)
{
	struct buffer *log = buffer_mr(dev_b, rnd_range(2 << 20, 3 << 20),
				       FULL_ACCESS | WEIR_ACCESS_PERSIST);
	struct buffer *commit = word_mr(dev_b, 8, FULL_ACCESS), *record = buffer_dma(dev_a, 9000);
	u32 offset = log->len - rnd_range(record->len, 2 * record->len);
	struct buffer *range = buffer_part(log, 8, offset + record->len - 8);
	const struct buffer *durable = pmem_watch(log);
	struct pair p = pair_create();
	u64 old = buffer_word(commit);

	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, record, buffer_part(log, offset, record->len)),
	       WEIR_WC_SUCCESS);
	CHECK(!buffer_holds(durable, buffer_bytes(log)));
	post(p.a, rnd_chance(500) ? wr_flush(range, WEIR_FLUSH_PERSISTENT) :
		  wr_flush(buffer_part(log, 0, 0), WEIR_FLUSH_PERSISTENT | WEIR_FLUSH_WHOLE_MR));
	post(p.a, wr_store(commit, 1));
	WAIT_UNTIL(buffer_word(commit) != old);
	CHECK(buffer_holds(durable, buffer_bytes(log)));
	expect_sends(p.a, 1, 2);
}

TEST(persistence_is_a_right_of_its_own)
{
	struct buffer *buf = word_mr(dev_b, 32, WEIR_ACCESS_PERSIST);
	struct drv_qp *qp = loop_create(0);

	expect_status(wr_flush(buf, WEIR_FLUSH_PERSISTENT), WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_PERSISTED_BYTES), buf->len);
	expect_status(wr_flush(buffer_part(buf, 1, 32), WEIR_FLUSH_PERSISTENT),
		      WEIR_WC_REMOTE_ACCESS);
	expect_status(wr_flush(buf, WEIR_FLUSH_PERSISTENT | WEIR_FLUSH_GLOBAL),
		      WEIR_WC_REMOTE_ACCESS);
	run_wr(qp, wr_reg(buffer_paged(dev_a, 8, 12, 0), fast_mr_create(dev_a, 1),
			  WEIR_ACCESS_PERSIST), WEIR_WC_MEMORY_OP);
}
