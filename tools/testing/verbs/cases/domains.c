// SPDX-License-Identifier: GPL-2.0
/* Parent and thread domains, and threads that have none. */
#include "test.h"

static struct ibv_pd *new_parent_domain(struct ibv_td *td)
{
	struct ibv_parent_domain_init_attr init = { .pd = near.pd, .td = td };

	return CHECK(ibv_alloc_parent_domain(near.ctx, &init));
}

static u64 locks_to_post(struct ibv_pd *pd)
{
	struct end *e = connect_ends(new_end(&near, .pd = pd), new_end(&far));
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, 8);
	u64 locks = locks_taken;

	post(e, wr);
	receive(e, 0, 8);
	locks = locks_taken - locks;
	finished(e, wr, IBV_WC_SUCCESS);
	exchange(e, PAGE);
	close_end(e);
	return locks;
}

TEST(thread_domain, BOTH_WAYS)
{
	struct ibv_td *td = CHECK(ibv_alloc_td(near.ctx, &(struct ibv_td_init_attr) {}));
	struct ibv_pd *pd = new_parent_domain(td);

	CHECK(locks_to_post(new_parent_domain(NULL)) > 0);
	CHECK_EQ(locks_to_post(pd), 0);
	CHECK_FAILS(ibv_dealloc_td(td), EBUSY);
	CHECK_OK(ibv_dealloc_pd(pd));
	CHECK_OK(ibv_dealloc_td(td));
}

/* It protects as the PD that it stands for. */
TEST(parent_domain)
{
	struct ibv_pd *pd = new_parent_domain(NULL);
	struct end *e = connect_ends(new_end(&near, .pd = pd), new_end(&far));

	CHECK_OK(ibv_dereg_mr(e->mr));
	e->mr = CHECK(ibv_reg_mr(near.pd, e->buf, BUF_SIZE, FULL_ACCESS));
	exchange(e, PAGE);
	exchange(e->peer, PAGE);
	CHECK_FAILS(ibv_dealloc_pd(pd), EBUSY);
	close_end(e);
	CHECK_FAILS(ibv_dealloc_pd(near.pd), EBUSY);
	CHECK_OK(ibv_dealloc_pd(pd));
	CHECK_OK(ibv_dealloc_pd(near.pd));
}

static void *lend_pages(struct ibv_pd *pd, void *lent, size_t size, size_t alignment,
			uint64_t type)
{
	CHECK_EQ(upper_32_bits(type), WEIR_DRIVER_ID);
	if (lower_32_bits(type) != WEIRDV_RESOURCE_SQ)
		return IBV_ALLOCATOR_USE_DEFAULT;
	*(void **)lent = memset(CHECK(aligned_alloc(alignment, size)), 0xff, size);
	return *(void **)lent;
}

static void take_pages_back(struct ibv_pd *pd, void *lent, void *pages, uint64_t type)
{
	CHECK(pages == *(void **)lent);
	free(pages);
	*(void **)lent = NULL;
}

TEST(own_allocator)
{
	void *lent = NULL;
	struct ibv_parent_domain_init_attr init = {
		.pd = near.pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = lend_pages,
		.free = take_pages_back,
		.pd_context = &lent,
	};
	struct end *e = new_end(&near, .pd = CHECK(ibv_alloc_parent_domain(near.ctx, &init)));

	CHECK_EQ(e->rings.sq.addr, (uintptr_t)lent);
	exchange(connect_ends(e, new_end(&far)), PAGE);
	close_end(e);
	CHECK(!lent);
}

#define THREADS	4
#define ADDS	100

static struct end *contended;

static void add_up(u32 thread)
{
	for (u32 i = 0; i < ADDS; i++) {
		struct ibv_send_wr *wr = work(contended, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8);

		wr->wr.atomic.compare_add = 1ULL << 16 * thread;
		post(contended, wr);
		expect_successes(contended->scq, 1);
	}
}

TEST(threads_share_a_qp, BOTH_WAYS)
{
	contended = new_pair();
	run_threads(THREADS, add_up);
	CHECK_EQ(*(u64 *)contended->peer->buf, ADDS * 0x0001000100010001);
	expect_none(contended->scq);
}
