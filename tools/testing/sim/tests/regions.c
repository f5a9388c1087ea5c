// SPDX-License-Identifier: GPL-2.0
/* Regions with gaps, zero-based ones, and changing a user MR. */
#include "test.h"

/* Random parts of @via, which begins at @offset of @buf, and then its bounds. */
static void check_parts(struct pair p, const struct buffer *via,
			struct buffer *buf, u32 offset)
{
	struct buffer *before = buffer_part(via, 0, 1);
	u32 i;

	CHECK(try_access(p, WEIR_OP_WRITE, via, buf, offset));
	for (i = 0; i < 8; i++) {
		u32 start = rnd_range(0, via->len - 1);
		u32 len = rnd_range(1, via->len - start);
		bool read = p.a->type == WEIR_QPT_RC && i % 2;

		CHECK(try_access(p, read ? WEIR_OP_READ : WEIR_OP_WRITE,
				 buffer_part(via, start, len), buf, offset + start));
	}
	CHECK(!try_access(p, WEIR_OP_WRITE, buffer_part(via, 1, via->len), buf, 0));
	before->addr--;
	CHECK(!try_access(p, WEIR_OP_WRITE, before, buf, 0));
}

/* As the local buffer of a receive, and then of a SEND. */
static void check_local_use(struct pair p, struct buffer *buf)
{
	struct buffer *out = buffer_dma(dev_a, buf->len);
	struct buffer *back = buffer_dma(dev_a, buf->len);

	run_send(p.a, out, p.b, buf);
	run_send(p.b, buf, p.a, back);
	CHECK(buffer_holds(back, buffer_bytes(out)));
}

PROPERTY_TEST(random_extents, 100)
{
	u32 key = mr_create(dev_b, WEIR_MR_GAPS, 1024), round;
	struct pair p;

	config.type = rnd_chance(500) ? WEIR_QPT_RC : WEIR_QPT_UC;
	config.log_mtu = rnd_range(WEIR_MIN_LOG_MTU, WEIR_MAX_LOG_MTU);
	p = pair_create();

	/* One MR, so that a list is followed by shorter ones. */
	for (round = 0; round < 3; round++) {
		u32 count = rnd_chance(30) ? 1024 : rnd_range(1, 12);
		struct buffer *buf = buffer_gaps(dev_b, rnd_range(1, 20000), count), *w;
		u32 start = rnd_range(0, buf->len - 1);

		key = next_key(key);
		CHECK(try_local(p, wr_reg(buf, key, FULL_ACCESS | BIND_ACCESS)));
		check_parts(p, buf, buf, 0);
		check_local_use(p, buf);

		w = window_bind(p.b, round ? WEIR_MR_WINDOW_2 : WEIR_MR_WINDOW_1,
				buffer_part(buf, start, rnd_range(1, buf->len - start)),
				FULL_ACCESS | (round == 2 ? WEIR_ACCESS_ZERO_BASED : 0));
		check_parts(p, w, buf, start);
		mr_destroy(dev_b, w->key);
		CHECK(try_local(p, wr_inv(key)));
	}
}

TEST(extents_that_are_refused)
{
	struct buffer *buf = buffer_gaps(dev_b, 5000, 3);
	struct drv_wr good = wr_reg(buf, mr_create(dev_b, WEIR_MR_GAPS, 3), FULL_ACCESS);
	struct sim_mem *list = sim_mem_alloc(dev_b->host, sizeof(struct weir_extent));
	struct weir_cmd cmd = { .mr.type = WEIR_MR_GAPS };
	struct pair p = pair_create();
	struct drv_wr bad[6];
	u32 i;

	CHECK_EQ(drv_cmd(dev_b, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_BAD_PARAM);
	cmd.mr.nr_pages = cpu_to_le32(1025);
	CHECK_EQ(drv_cmd(dev_b, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_BAD_PARAM);

	((struct weir_extent *)list->cpu)->length = cpu_to_le64(BIT_ULL(32));
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].desc.reg.length = cpu_to_le64(buf->len + 1);
	bad[1].desc.reg.nr_pages = 0;
	bad[2].desc.reg.page_shift = 12;
	bad[3].desc.key = cpu_to_le32(mr_create(dev_b, WEIR_MR_GAPS, 2));
	bad[4].desc.key = cpu_to_le32(fast_mr_create(dev_b, 3));
	bad[5].desc.reg.pages = cpu_to_le64(list->dma);
	bad[5].desc.reg.nr_pages = cpu_to_le32(1);
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		CHECK(!try_local(p, bad[i]));
		CHECK(!try_access(p, WEIR_OP_WRITE, buf, buf, 0));
	}

	/* The length may leave part of the list unused. */
	good.desc.reg.length = cpu_to_le64(4000);
	CHECK(try_local(p, good));
	check_parts(p, buffer_part(buf, 0, 4000), buf, 0);
}

/* The iova still says where in its first page the region begins. */
RC_AND_UC_TEST(zero_based_regions)
{
	u32 access = FULL_ACCESS | WEIR_ACCESS_ZERO_BASED, i;
	struct buffer *bufs[] = {
		buffer_mr(dev_b, 9000, access),
		buffer_paged(dev_b, 9000, 13, rnd_range(1, 8191)),
		buffer_gaps(dev_b, 9000, 5),
	};
	struct pair p = pair_create();

	CHECK(try_local(p, wr_reg(bufs[1], fast_mr_create(dev_b, 3), access)));
	CHECK(try_local(p, wr_reg(bufs[2], mr_create(dev_b, WEIR_MR_GAPS, 5), access)));
	for (i = 0; i < ARRAY_SIZE(bufs); i++) {
		CHECK(!try_access(p, WEIR_OP_WRITE, bufs[i], bufs[i], 0));
		bufs[i]->addr = 0;
		check_parts(p, bufs[i], bufs[i], 0);
		check_local_use(p, bufs[i]);
	}
}

TEST(a_user_mr_changes_under_its_key)
{
	struct buffer *old = buffer_mr(dev_b, 100, FULL_ACCESS);
	struct buffer *new = buffer_paged(dev_b, 20000, 12, rnd_range(0, 4095));
	struct pair p = pair_create();

	CHECK_EQ(mr_modify(old->key, new, FULL_ACCESS), WEIR_CMD_OK);
	CHECK(try_access(p, WEIR_OP_WRITE, new, new, 0));
	CHECK(!try_access(p, WEIR_OP_WRITE, old, old, 0));

	CHECK_EQ(mr_modify(old->key, new, WEIR_ACCESS_REMOTE_READ), WEIR_CMD_OK);
	CHECK(try_access(p, WEIR_OP_READ, new, new, 0));
	CHECK(!try_access(p, WEIR_OP_WRITE, new, new, 0));

	config.pd++;
	CHECK_EQ(mr_modify(old->key, new, FULL_ACCESS), WEIR_CMD_OK);
	CHECK(!try_access(p, WEIR_OP_READ, new, new, 0));
	CHECK(try_access(pair_create(), WEIR_OP_READ, new, new, 0));
}

TEST(no_transfer_keeps_the_old_pages_of_a_user_mr)
{
	struct buffer *old = buffer_mr(dev_b, 1 << 20, FULL_ACCESS);
	struct buffer *local = buffer_dma(dev_a, old->len);
	struct pair p = pair_create();

	post(p.a, wr_rdma(rnd_chance(500) ? WEIR_OP_READ : WEIR_OP_WRITE, local, old));
	sim_run(12 * USEC);
	CHECK_EQ(mr_modify(old->key, buffer_paged(dev_b, 8, 12, 0), FULL_ACCESS), WEIR_CMD_OK);
	old->mem->host = NULL;
	expect_send(p.a, WEIR_WC_REMOTE_ACCESS);
}

TEST(a_refused_change_leaves_a_user_mr_alone)
{
	struct buffer *old = buffer_mr(dev_b, 100, FULL_ACCESS | WEIR_ACCESS_MW_BIND);
	struct buffer *new = buffer_paged(dev_b, 100, 12, 0), *window;
	struct weir_cmd cmd = buffer_mr_cmd(new, 0);
	struct pair p = pair_create();

	CHECK_EQ(mr_modify(fast_mr_create(dev_b, 1), new, 0), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(mr_modify(dma_mr_create(dev_b), new, 0), WEIR_CMD_BAD_PARAM);
	CHECK_EQ(mr_modify(old->key, new, WEIR_ACCESS_ALL + 1), WEIR_CMD_BAD_PARAM);
	cmd.number = cpu_to_le32(old->key);
	cmd.mr.type = WEIR_MR_DMA;
	CHECK_EQ(drv_cmd(dev_b, WEIR_CMD_MODIFY_MR, &cmd), WEIR_CMD_BAD_PARAM);

	window = window_bind(p.b, WEIR_MR_WINDOW_2, old, WEIR_ACCESS_REMOTE_READ);
	CHECK_EQ(mr_modify(old->key, new, 0), WEIR_CMD_IN_USE);
	CHECK(try_access(p, WEIR_OP_READ, window, old, 0));
	CHECK(try_access(p, WEIR_OP_WRITE, old, old, 0));
	CHECK(try_local(p, wr_inv(window->key)));
	CHECK_EQ(mr_modify(old->key, new, 0), WEIR_CMD_OK);
}

TEST(a_region_with_no_pages_passes_only_empty_transfers)
{
	struct weir_cmd cmd = {
		.mr.type = WEIR_MR_USER,
		.mr.iova = cpu_to_le64(rnd_u64()),
		.mr.access = cpu_to_le32(FULL_ACCESS),
		.mr.pd = cpu_to_le32(config.pd),
		.mr.page_shift = WEIR_PAGE_SHIFT,
	};
	struct buffer empty = { .addr = le64_to_cpu(cmd.mr.iova) };
	struct pair p = pair_create();

	empty.key = drv_created(dev_b, WEIR_CMD_CREATE_MR, &cmd);
	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, NULL, &empty), WEIR_WC_SUCCESS);
	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, buffer_dma(dev_a, 1), &empty), WEIR_WC_REMOTE_ACCESS);

	cmd.mr.length = cpu_to_le64(1);
	CHECK_EQ(drv_cmd(dev_b, WEIR_CMD_CREATE_MR, &cmd), WEIR_CMD_BAD_PARAM);
}
