/* SPDX-License-Identifier: GPL-2.0 */
/* Objects by 24-bit numbers that a peer cannot predict. */
#ifndef WEIR_ENGINE_BASE_TABLE_H
#define WEIR_ENGINE_BASE_TABLE_H

#include "platform.h"

#define WEIR_NUMBER_MASK	0xffffffU
/* Numbers below this are never drawn; see weir_table_add_fixed(). */
#define WEIR_TABLE_FIXED	2
/* A number is not reused until this many more objects have been removed. */
#define WEIR_TABLE_QUARANTINE	1024
#define WEIR_TABLE_LEAF		64

struct weir_object {
	u32 number;
};

struct weir_table_leaf {
	struct weir_object __rcu *slots[WEIR_TABLE_LEAF];
};

/*
 * The low bits of a number are its slot. The control path changes the table,
 * and the data path reads it without a lock.
 */
struct weir_table {
	struct weir_table_leaf __rcu **leaves;
	u32 slot_mask;
	u32 count;
	u32 limit;
	/* It fills the slots in quarantine, and matches no number. */
	struct weir_object tombstone;
	u32 quarantine_next;
	u32 quarantine[WEIR_TABLE_QUARANTINE];
};

bool weir_table_init(struct weir_table *table, unsigned int log_limit);
void weir_table_fini(struct weir_table *table);
bool weir_table_add(struct weir_table *table, struct weir_object *obj);
bool weir_table_add_fixed(struct weir_table *table, struct weir_object *obj,
			  u32 number);
void weir_table_remove(struct weir_table *table, struct weir_object *obj);
struct weir_object *weir_table_find(const struct weir_table *table, u32 number);
struct weir_object *weir_table_next(const struct weir_table *table, u32 *slot);

/* The @type that has @number, or NULL. Its weir_object is named obj. */
#define weir_table_entry(table, number, type) ({			\
	struct weir_object *__obj = weir_table_find(table, number);	\
									\
	__obj ? container_of(__obj, type, obj) : NULL;			\
})

#endif /* WEIR_ENGINE_BASE_TABLE_H */
