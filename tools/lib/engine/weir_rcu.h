/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred freeing, for a host that has it. That host defines weir_defer_free(). */
#ifndef WEIR_RCU_H
#define WEIR_RCU_H

#include <stddef.h>

struct weir_rcu {
	struct weir_rcu *next;
	void *object;
};

void weir_defer_free(void *object, size_t offset);

#define weir_rcu_deref(ptr)	__atomic_load_n(&(ptr), __ATOMIC_CONSUME)
#define weir_free_rcu(obj, member) ({				\
	typeof(obj) __obj = (obj);				\
								\
	weir_defer_free(__obj, offsetof(typeof(*__obj), member)); \
})

#endif /* WEIR_RCU_H */
