// SPDX-License-Identifier: GPL-2.0
#include "heap.h"
#include "platform.h"

static struct weir_heap_node *weir_heap_join(struct weir_heap_node *a,
					     struct weir_heap_node *b)
{
	if (!a || !b)
		return a ?: b;
	if (b->key < a->key)
		swap(a, b);

	b->prev = a;
	b->next = a->child;
	if (b->next)
		b->next->prev = b;
	a->child = b;
	return a;
}

/* Join siblings in pairs from the left, and then the pairs from the right. */
static struct weir_heap_node *weir_heap_join_all(struct weir_heap_node *first)
{
	struct weir_heap_node *pairs = NULL, *root = NULL, *a, *b;

	while (first) {
		a = first;
		b = a->next;
		first = b ? b->next : NULL;
		a = weir_heap_join(a, b);
		a->next = pairs;
		pairs = a;
	}
	while (pairs) {
		a = pairs;
		pairs = a->next;
		root = weir_heap_join(root, a);
	}
	return root;
}

void weir_heap_add(struct weir_heap_node **heap, struct weir_heap_node *node)
{
	node->child = NULL;
	*heap = weir_heap_join(*heap, node);
}

void weir_heap_remove(struct weir_heap_node **heap, struct weir_heap_node *node)
{
	struct weir_heap_node *orphans = weir_heap_join_all(node->child);

	if (node == *heap) {
		*heap = orphans;
		return;
	}

	if (node->prev->child == node)
		node->prev->child = node->next;
	else
		node->prev->next = node->next;
	if (node->next)
		node->next->prev = node->prev;
	*heap = weir_heap_join(*heap, orphans);
}
