/* SPDX-License-Identifier: GPL-2.0 */
/* Deferred freeing, as the simulator and the host on threads offer it. */
#ifndef SIM_RCU_H
#define SIM_RCU_H

#include <stddef.h>

struct weir_rcu {
	struct weir_rcu *next;
	void *object;
};

void sim_free_rcu(void *object, size_t offset);

#define weir_rcu_deref(ptr)	__atomic_load_n(&(ptr), __ATOMIC_CONSUME)
#define weir_free_rcu(obj, member) ({				\
	typeof(obj) __obj = (obj);				\
								\
	sim_free_rcu(__obj, offsetof(typeof(*__obj), member));	\
})

#endif /* SIM_RCU_H */
