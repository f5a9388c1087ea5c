// SPDX-License-Identifier: GPL-2.0
/* The buffers of bursts. */
#include <kunit/test.h>

#include "../soft.h"

/* Under pressure a CPU gets a single page for its packets, which holds no full one. */
static void tx_replaces_a_short_page(struct kunit *test)
{
	struct page *page = alloc_page(GFP_KERNEL);
	struct weir_tx_buf buf = {};
	struct page_frag *frag;
	bool in_page;

	KUNIT_ASSERT_NOT_NULL(test, page);

	weir_engine_enter();
	frag = &weir_this_cpu()->frag;
	if (frag->page)
		put_page(frag->page);
	*frag = (struct page_frag) { .page = page, .size = SZ_4K };
	in_page = weir_tx_buf_reserve(&buf, WEIR_MAX_PACKET, false) &&
		  buf.place == WEIR_TX_IN_PAGE;
	weir_tx_buf_discard(&buf);
	weir_engine_leave();

	KUNIT_EXPECT_TRUE(test, in_page);
}

static struct kunit_case tx_cases[] = {
	KUNIT_CASE(tx_replaces_a_short_page),
	{}
};

static struct kunit_suite tx_suite = {
	.name = "weir_tx",
	.test_cases = tx_cases,
};

kunit_test_suite(tx_suite);
