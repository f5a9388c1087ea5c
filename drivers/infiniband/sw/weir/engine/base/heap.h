/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A pairing heap that needs no memory of its own. It is the pointer to its least
 * node, or NULL. Adding takes constant time, and removing amortized logarithmic.
 */
#ifndef WEIR_ENGINE_BASE_HEAP_H
#define WEIR_ENGINE_BASE_HEAP_H

#include <linux/types.h>

struct weir_heap_node {
	u64 key;
	struct weir_heap_node *child;
	/* These two mean nothing in a root. */
	struct weir_heap_node *next;
	struct weir_heap_node *prev;	/* its parent, if it is the first child */
};

void weir_heap_add(struct weir_heap_node **heap, struct weir_heap_node *node);
void weir_heap_remove(struct weir_heap_node **heap, struct weir_heap_node *node);

#endif /* WEIR_ENGINE_BASE_HEAP_H */
