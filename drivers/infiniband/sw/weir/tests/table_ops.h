/* SPDX-License-Identifier: GPL-2.0 */
/* The engine exports nothing, so weir_soft offers a suite its table through this. */
#ifndef WEIR_TESTS_TABLE_OPS_H
#define WEIR_TESTS_TABLE_OPS_H

#include "../engine/base/table.h"

struct weir_table_ops {
	typeof(weir_table_init) *init;
	typeof(weir_table_fini) *fini;
	typeof(weir_table_add) *add;
	typeof(weir_table_add_fixed) *add_fixed;
	typeof(weir_table_remove) *remove;
	typeof(weir_table_find) *find;
	typeof(weir_table_next) *next;
};

extern const struct weir_table_ops weir_table_ops;

#endif /* WEIR_TESTS_TABLE_OPS_H */
