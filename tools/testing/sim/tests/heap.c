// SPDX-License-Identifier: GPL-2.0
/* The heap of a CQ's waiters, against a search of an array. */
#include "engine/base/heap.h"
#include "test.h"

struct item {
	struct weir_heap_node node;
	bool in;
};

static void check_least(const struct weir_heap_node *heap, const struct item *items, u32 count)
{
	const struct item *least = NULL;

	for (; count--; items++)
		if (items->in && (!least || items->node.key < least->node.key))
			least = items;
	CHECK_EQ(!heap, !least);
	if (heap)
		CHECK(heap->key == least->node.key && container_of(heap, struct item, node)->in);
}

static void toggle(struct weir_heap_node **heap, struct item *item, u64 key)
{
	if (item->in) {
		weir_heap_remove(heap, &item->node);
		/* So that a link which is left to it shows. */
		memset(&item->node, 0xff, sizeof(item->node));
	} else {
		item->node.key = key;
		weir_heap_add(heap, &item->node);
	}
	item->in = !item->in;
}

SEEDED_TEST(heap_against_an_array, 40)
{
	u64 key_mask = rnd_chance(500) ? 15 : ~0ULL;
	u32 count = rnd_range(1, 200), i;
	struct item *items = sim_zalloc(count * sizeof(*items));
	struct weir_heap_node *heap = NULL;

	for (i = 0; i < 3000 || heap; i++) {
		struct item *item = &items[rnd_range(0, count - 1)];

		if (heap && (i >= 3000 || rnd_chance(200)))
			item = container_of(heap, struct item, node);
		toggle(&heap, item, rnd_u64() & key_mask);
		check_least(heap, items, count);
	}
}

/* These orders make one long list of siblings, and one long line of children. */
SEEDED_TEST(heap_of_a_million_in_order, 1)
{
	u32 count = 1 << 20, falling, i;
	struct item *items = sim_zalloc(count * sizeof(*items));
	struct weir_heap_node *heap = NULL;

	for (falling = 0; falling < 2; falling++) {
		for (i = 0; i < count; i++)
			toggle(&heap, &items[i], falling ? count - 1 - i : i);
		for (i = 0; i < count; i++) {
			CHECK_EQ(heap->key, i);
			toggle(&heap, container_of(heap, struct item, node), 0);
		}
		CHECK(!heap);
	}
}
