// SPDX-License-Identifier: GPL-2.0
#include "table.h"

static u32 weir_table_nr_leaves(const struct weir_table *table)
{
	return (table->slot_mask + 1) / WEIR_TABLE_LEAF;
}

/* With at most half the slots in use, a free one takes two draws on average. */
bool weir_table_init(struct weir_table *table, unsigned int log_limit)
{
	table->limit = 1U << log_limit;
	table->slot_mask = 2 * max_t(u32, table->limit,
				     2 * WEIR_TABLE_QUARANTINE) - 1;
	table->tombstone.number = ~0U;
	table->leaves = weir_alloc(weir_table_nr_leaves(table) *
				   sizeof(*table->leaves));
	return table->leaves;
}

void weir_table_fini(struct weir_table *table)
{
	u32 i;

	if (!table->leaves)
		return;
	for (i = 0; i < weir_table_nr_leaves(table); i++)
		weir_free(weir_rcu_deref(table->leaves[i]));
	weir_free(table->leaves);
}

static struct weir_table_leaf __rcu **
weir_table_leaf(const struct weir_table *table, u32 number)
{
	return &table->leaves[(number & table->slot_mask) / WEIR_TABLE_LEAF];
}

static struct weir_object *weir_table_load(const struct weir_table *table,
					   u32 number)
{
	struct weir_table_leaf *leaf;

	leaf = weir_rcu_deref(*weir_table_leaf(table, number));
	if (!leaf)
		return NULL;
	return weir_rcu_deref(leaf->slots[number % WEIR_TABLE_LEAF]);
}

static void weir_table_store(struct weir_table *table, u32 number,
			     struct weir_object *obj)
{
	struct weir_table_leaf *leaf;

	leaf = weir_rcu_deref(*weir_table_leaf(table, number));
	rcu_assign_pointer(leaf->slots[number % WEIR_TABLE_LEAF], obj);
}

/* Publish @obj as @number, whose slot must be free. */
bool weir_table_add_fixed(struct weir_table *table, struct weir_object *obj,
			  u32 number)
{
	struct weir_table_leaf __rcu **link = weir_table_leaf(table, number);

	if (table->count == table->limit)
		return false;

	if (!weir_rcu_deref(*link)) {
		struct weir_table_leaf *leaf = weir_alloc(sizeof(*leaf));

		if (!leaf)
			return false;
		rcu_assign_pointer(*link, leaf);
	}

	obj->number = number;
	weir_table_store(table, number, obj);
	table->count++;
	return true;
}

bool weir_table_add(struct weir_table *table, struct weir_object *obj)
{
	u32 number;

	/* The QP number with all bits set means multicast. */
	do {
		number = weir_random() & WEIR_NUMBER_MASK;
	} while (number == WEIR_NUMBER_MASK ||
		 (number & table->slot_mask) < WEIR_TABLE_FIXED ||
		 weir_table_load(table, number));

	return weir_table_add_fixed(table, obj, number);
}

/* The data path may still hold @obj, so free it with weir_free_rcu(). */
void weir_table_remove(struct weir_table *table, struct weir_object *obj)
{
	u32 *oldest = &table->quarantine[table->quarantine_next];

	table->count--;
	if (obj->number < WEIR_TABLE_FIXED) {
		weir_table_store(table, obj->number, NULL);
		return;
	}

	if (*oldest)
		weir_table_store(table, *oldest, NULL);
	*oldest = obj->number;
	weir_table_store(table, obj->number, &table->tombstone);
	table->quarantine_next = (table->quarantine_next + 1) %
				 WEIR_TABLE_QUARANTINE;
}

struct weir_object *weir_table_find(const struct weir_table *table, u32 number)
{
	struct weir_object *obj;

	if (number > WEIR_NUMBER_MASK)
		return NULL;
	obj = weir_table_load(table, number);
	return obj && obj->number == number ? obj : NULL;
}

/* Walk the table from *@slot, which starts at 0. Objects may be removed. */
struct weir_object *weir_table_next(const struct weir_table *table, u32 *slot)
{
	while (table->count && *slot <= table->slot_mask) {
		struct weir_object *obj;

		if (!weir_rcu_deref(*weir_table_leaf(table, *slot))) {
			*slot += WEIR_TABLE_LEAF;
			continue;
		}
		obj = weir_table_load(table, (*slot)++);
		if (obj && obj != &table->tombstone)
			return obj;
	}
	return NULL;
}
