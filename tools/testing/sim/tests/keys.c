// SPDX-License-Identifier: GPL-2.0
/* Registration and invalidation. */
#include "test.h"

/* READ @buf of dev_b over a new connection. */
static void read_back(const struct buffer *buf, enum weir_wc_status status)
{
	struct buffer *copy = buffer_dma(dev_a, buf->len);

	run_wr(pair_create().a, wr_rdma(WEIR_OP_READ, copy, buf), status);
	CHECK_EQ(buffer_holds(copy, buffer_bytes(buf)), status == WEIR_WC_SUCCESS);
}

TEST(one_mapping_under_two_keys)
{
	struct buffer *buf = buffer_paged(dev_b, 9000, 12, 5), old;
	struct drv_wr reg = wr_reg(buf, fast_mr_create(dev_b, 3), FULL_ACCESS);
	struct pair p = pair_create();

	read_back(buf, WEIR_WC_REMOTE_ACCESS);
	run_wr(p.b, reg, WEIR_WC_SUCCESS);
	read_back(buf, WEIR_WC_SUCCESS);
	run_wr(p.b, wr_inv(buf->key), WEIR_WC_SUCCESS);
	read_back(buf, WEIR_WC_REMOTE_ACCESS);

	old = *buf;
	buf->key = next_key(buf->key);
	reg.desc.key = cpu_to_le32(buf->key);
	run_wr(p.b, reg, WEIR_WC_SUCCESS);
	read_back(buf, WEIR_WC_SUCCESS);
	read_back(&old, WEIR_WC_REMOTE_ACCESS);
}

TEST(page_sizes_and_guards)
{
	struct pair p = pair_create();
	u32 shift;

	for (shift = 12; shift <= 16; shift += 4) {
		u32 page = 1U << shift;
		struct buffer *buf = buffer_paged(dev_b, 3 * page, shift, 0x800);
		struct buffer *src = buffer_dma(dev_a, page + 200);
		u8 *want = buffer_bytes(buf);
		u32 offset = page - 0x800 - 100;

		/* Its addresses also wrap around 2^64. */
		buf->addr = 0x800 - (u64)page;
		run_wr(p.b, wr_reg(buf, fast_mr_create(dev_b, 4), FULL_ACCESS),
		       WEIR_WC_SUCCESS);
		run_wr(p.a, wr_rdma(WEIR_OP_WRITE, src, buffer_part(buf, offset, src->len)),
		       WEIR_WC_SUCCESS);
		memcpy(want + offset, buffer_bytes(src), src->len);
		CHECK(buffer_holds(buf, want));
	}
}

TEST(pipeline_behind_a_stalled_send)
{
	struct buffer *local[8], *remote[8];
	u32 key = fast_mr_create(dev_a, 3), i;
	struct pair p = pair_create();

	post(p.a, wr_send(NULL));
	for (i = 0; i < ARRAY_SIZE(local); i++) {
		key = next_key(key);
		local[i] = buffer_paged(dev_a, 5000, 12, 100 * i);
		remote[i] = buffer_mr(dev_b, 5000, FULL_ACCESS);
		post(p.a, wr_reg(local[i], key, WEIR_ACCESS_LOCAL_WRITE));
		post(p.a, wr_rdma(WEIR_OP_READ, local[i], remote[i]));
		post(p.a, fenced(wr_inv(key)));
	}
	sim_run(20 * MSEC);
	expect_no_completion(p.a);

	post_recv(p.b, NULL);
	expect_sends(p.a, 0, p.a->sq.index);
	for (i = 0; i < ARRAY_SIZE(local); i++)
		CHECK(buffer_holds(local[i], buffer_bytes(remote[i])));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_FAST_REGISTRATIONS), i);
}

static void expect_refused(struct drv_wr wr)
{
	run_wr(pair_create().b, wr, WEIR_WC_MEMORY_OP);
}

TEST(registrations_that_are_refused)
{
	struct buffer *buf = buffer_paged(dev_b, 8191, 12, 1);
	struct drv_wr good = wr_reg(buf, fast_mr_create(dev_b, 2), FULL_ACCESS);
	struct drv_wr bad[9];
	u32 i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].desc.reg.length = cpu_to_le64(8192);
	bad[1].desc.reg.nr_pages = 0;
	bad[2].desc.reg.page_shift = 11;
	bad[3].desc.reg.page_shift = 64;
	bad[4].desc.reg.access = cpu_to_le32(WEIR_ACCESS_ALL + 1);
	bad[5].desc.reg.pages = 0;
	bad[6].desc.key = cpu_to_le32(fast_mr_create(dev_b, 1));
	bad[7].desc.key = cpu_to_le32(buffer_mr(dev_b, 8192, FULL_ACCESS)->key);
	bad[8].desc.key = cpu_to_le32(WEIR_LOCAL_DMA_KEY);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		sim_faults.stray_dma = !bad[i].desc.reg.pages;
		expect_refused(bad[i]);
	}

	config.pd++;
	expect_refused(good);
	config.pd--;
	config.owner = USER_OWNER;
	expect_refused(good);
	config.owner = WEIR_OWNER_KERNEL;
	read_back(buf, WEIR_WC_REMOTE_ACCESS);

	run_wr(pair_create().b, good, WEIR_WC_SUCCESS);
	expect_refused(good);
	read_back(buf, WEIR_WC_SUCCESS);
}

static void expect_remote_refusal(u32 key)
{
	struct pair p = pair_create();

	post_recv(p.b, NULL);
	run_wr(p.a, wr_send_inv(NULL, key), WEIR_WC_REMOTE_ACCESS);
	expect_recv(p.b, WEIR_WC_LOCAL_ACCESS);
	CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_ERR);
}

TEST(invalidations_that_are_refused)
{
	struct buffer *fast = buffer_fast(pair_create().b, 64);
	struct buffer *user = buffer_mr(dev_b, 64, FULL_ACCESS);
	u32 keys[] = { user->key, dma_mr_create(dev_b), WEIR_LOCAL_DMA_KEY, 0 }, i;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		expect_refused(wr_inv(keys[i]));
		expect_remote_refusal(keys[i]);
	}
	expect_remote_refusal(next_key(fast->key));

	config.pd++;
	expect_refused(wr_inv(fast->key));
	expect_remote_refusal(fast->key);
	config.pd--;
	config.owner = USER_OWNER;
	expect_refused(wr_inv(next_key(fast->key)));
	config.owner = WEIR_OWNER_KERNEL;

	read_back(user, WEIR_WC_SUCCESS);
	read_back(fast, WEIR_WC_SUCCESS);
}

TEST(the_kernel_invalidates_by_index)
{
	struct pair p = pair_create();
	struct buffer *buf = buffer_fast(p.b, 64);

	run_wr(p.b, wr_inv(next_key(buf->key)), WEIR_WC_SUCCESS);
	read_back(buf, WEIR_WC_REMOTE_ACCESS);
}

TEST(a_user_qp_invalidates_its_kernel_peers_key)
{
	struct drv_qp *kernel = qp_create(dev_b, WEIR_QPT_RC), *user;
	struct weir_cqe cqe;
	struct buffer *buf;
	u32 i;

	config.owner = USER_OWNER;
	user = qp_create(dev_a, WEIR_QPT_RC);
	config.owner = WEIR_OWNER_KERNEL;
	pair_connect((struct pair) { user, kernel });
	buf = buffer_fast(kernel, 64);

	/* A free MR keeps its key, and can be invalidated again from both ends. */
	for (i = 0; i < 2; i++) {
		post_recv(kernel, NULL);
		run_wr(user, wr_send_inv(NULL, buf->key), WEIR_WC_SUCCESS);
		cqe = expect_recv(kernel, WEIR_WC_SUCCESS);
		CHECK(le32_to_cpu(cqe.ctrl) & WEIR_CQE_INV);
		CHECK_EQ(le32_to_cpu(cqe.key), buf->key);
		read_back(buf, WEIR_WC_REMOTE_ACCESS);
	}
	run_wr(kernel, wr_inv(buf->key), WEIR_WC_SUCCESS);
}

TEST(what_a_local_invalidation_waits_for)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *used = buffer_fast(qp, 8), *idle = buffer_fast(qp, 8);

	post(qp, wr_send(used));
	post(qp, wr_send(NULL));
	post(qp, wr_inv(idle->key));
	post(qp, wr_inv(used->key));
	post(qp, fenced(wr_inv(idle->key)));
	post(qp, wr_send(NULL));
	CHECK(peer_expect(SEND_ONLY, 0).ack_req);
	CHECK(peer_expect(SEND_ONLY, 1).ack_req);
	CHECK_EQ(settled_counter(WEIR_CNT_LOCAL_INVALIDATIONS), 1);
	expect_no_completion(qp);

	/* Going back runs none of them again. */
	peer_reply(qp, NAK_SEQUENCE, 0);
	CHECK_EQ(peer_discard(), 2);
	CHECK_EQ(settled_counter(WEIR_CNT_LOCAL_INVALIDATIONS), 1);

	peer_reply(qp, ACK, 0);
	CHECK_EQ(settled_counter(WEIR_CNT_LOCAL_INVALIDATIONS), 2);
	peer_reply(qp, ACK, 1);
	CHECK_EQ(settled_counter(WEIR_CNT_LOCAL_INVALIDATIONS), 3);
	peer_expect(SEND_ONLY, 2);
	expect_sends(qp, 2, 5);
}

TEST(dma_keys_are_for_the_kernel)
{
	struct buffer *buf = buffer_dma(dev_a, 64);
	u32 keys[] = { WEIR_LOCAL_DMA_KEY, dma_mr_create(dev_a) }, i;
	struct buffer *remote = buffer_mr(dev_b, 64, FULL_ACCESS);
	struct pair p;

	for (i = 0; i < ARRAY_SIZE(keys); i++) {
		const u8 *before = buffer_bytes(buf);

		buf->key = keys[i];
		buffer_write(remote, NULL);
		config.owner = USER_OWNER;
		run_wr(pair_create().a, wr_send(buf), WEIR_WC_LOCAL_PROTECTION);
		run_wr(pair_create().a, wr_rdma(WEIR_OP_READ, buf, remote),
		       WEIR_WC_LOCAL_PROTECTION);
		p = pair_create();
		post_recv(p.a, buf);
		run_wr(p.b, wr_send(remote), WEIR_WC_REMOTE_OP);
		CHECK(buffer_holds(buf, before));

		config.owner = WEIR_OWNER_KERNEL;
		run_rdma(pair_create().a, WEIR_OP_READ, buf, remote);
	}
}

TEST(payload_memory_that_has_gone)
{
	struct buffer *buf = buffer_mr(dev_b, 64, FULL_ACCESS);

	buf->mem->host = NULL;
	sim_faults.stray_dma = true;
	read_back(buf, WEIR_WC_REMOTE_ACCESS);
	run_wr(pair_create().a, wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 64), buf),
	       WEIR_WC_REMOTE_ACCESS);
	CHECK_EQ(sim_reg_read(dev_b->host, WEIR_REG_STATUS), WEIR_STATUS_READY);
}

TEST(a_user_mr_over_several_chain_links)
{
	read_back(buffer_mr(dev_b, (WEIR_CHAIN_ENTRIES + 2) * WEIR_PAGE_SIZE,
			    FULL_ACCESS), WEIR_WC_SUCCESS);
}
