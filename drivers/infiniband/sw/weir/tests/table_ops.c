// SPDX-License-Identifier: GPL-2.0
/* A part of weir_soft, when the suites are built; see table_ops.h. */
#include <kunit/visibility.h>

#include "table_ops.h"

const struct weir_table_ops weir_table_ops = {
	.init		= weir_table_init,
	.fini		= weir_table_fini,
	.add		= weir_table_add,
	.add_fixed	= weir_table_add_fixed,
	.remove		= weir_table_remove,
	.find		= weir_table_find,
	.next		= weir_table_next,
};
EXPORT_SYMBOL_IF_KUNIT(weir_table_ops);
