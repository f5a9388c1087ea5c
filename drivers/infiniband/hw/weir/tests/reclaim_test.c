// SPDX-License-Identifier: GPL-2.0
/* A kernel consumer's work goes on when only the memory reserves are left. */
#include <net/sock.h>

#include "consumer.h"

#define RECLAIM_SPINS	1000000
#define RECLAIM_ANY	((GFP_ATOMIC | __GFP_MEMALLOC | __GFP_NOWARN) & ~__GFP_KSWAPD_RECLAIM)

static void reclaim_take(struct list_head *pages, gfp_t gfp, int order)
{
	struct page *page;

	while ((page = alloc_pages(gfp | __GFP_COMP | __GFP_NOWARN, order)))
		list_add(&page->lru, pages);
}

/* Take every page that an atomic allocation can have. It must not sleep afterwards. */
static void reclaim_exhaust(struct list_head *pages)
{
	/* Atomic ones of a high order would set pages aside, where the reserves cannot reach. */
	for (int order = MAX_PAGE_ORDER; order >= 0; order--)
		reclaim_take(pages, order ? __GFP_NOMEMALLOC : GFP_ATOMIC, order);
}

/* Each of these orders has pages set aside for it, and gets back what packets have used. */
static void reclaim_take_blocks(struct list_head *pages)
{
	for (int order = PAGE_ALLOC_COSTLY_ORDER; order; order--)
		reclaim_take(pages, RECLAIM_ANY, order);
}

/* Leave no two neighbouring pages in the reserves. */
static void reclaim_fragment(struct list_head *pages)
{
	struct page *page, *next;
	LIST_HEAD(even);

	while ((page = alloc_page(RECLAIM_ANY)))
		list_add(&page->lru, page_to_pfn(page) % 2 ? pages : &even);
	list_for_each_entry_safe(page, next, &even, lru)
		__free_page(page);
	reclaim_take_blocks(pages);
}

static void reclaim_write(struct kunit *test, bool fragmented)
{
	struct wt_pair p = { wt_end(test, NULL), wt_end(test, NULL) };
	struct page *page, *next;
	struct ib_wc wc = {};
	int polled = 0, i;
	LIST_HEAD(pages);
	struct ib_mr *mr;

	if (num_online_cpus() > 1 || IS_ENABLED(CONFIG_PREEMPTION))
		kunit_skip(test, "other tasks would run, and meet the OOM killer");

	/* So it takes packets, and not the way from region to region. */
	p.a->attr.path_mtu = IB_MTU_4096;
	p.b->attr.path_mtu = IB_MTU_4096;
	wt_connect(p.a, p.b);
	mr = wt_region(p.b, 0, SZ_64K, WT_ACCESS);
	wt_fill(p.a->buf, SZ_64K, 1);

	reclaim_exhaust(&pages);
	if (fragmented)
		reclaim_fragment(&pages);
	wt_write(p.a, 1, wt_sge(p.a, 0, SZ_64K), mr->iova, mr->rkey);
	for (i = 0; i < RECLAIM_SPINS && !polled; i++) {
		/* Deferred work runs at the end of this. */
		local_bh_disable();
		polled = ib_poll_cq(p.a->cq, 1, &wc);
		local_bh_enable();
		if (fragmented)
			reclaim_take_blocks(&pages);
	}
	list_for_each_entry_safe(page, next, &pages, lru)
		__free_pages(page, compound_order(page));

	KUNIT_ASSERT_EQ_MSG(test, polled, 1, "tx_no_buffer is %llu",
			    wt_counter(test, p.a->cq->device, "tx_no_buffer"));
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, p.b->buf, p.a->buf, SZ_64K);
}

static void reclaim_write_with_no_memory(struct kunit *test)
{
	reclaim_write(test, false);
}

/* Its packets are larger than a page. */
static void reclaim_write_with_single_pages(struct kunit *test)
{
	reclaim_write(test, true);
}

/* Drivers take receive buffers from the reserves only while some socket asks for it. */
static void reclaim_link_lets_nics_use_reserves(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, sk_memalloc_socks());
}

static struct kunit_case reclaim_cases[] = {
	KUNIT_CASE_SLOW(reclaim_write_with_no_memory),
	KUNIT_CASE_SLOW(reclaim_write_with_single_pages),
	KUNIT_CASE(reclaim_link_lets_nics_use_reserves),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_reclaim", reclaim_cases));
