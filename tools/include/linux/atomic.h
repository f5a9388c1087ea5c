/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_ATOMIC_H
#define _TOOLS_LINUX_ATOMIC_H

#include <stdatomic.h>

#define atomic_t			atomic_int
/* Each orders no more than the kernel's does. */
#define atomic_read_acquire(v)		atomic_load_explicit(v, memory_order_acquire)
#define atomic_read(v)			atomic_load_explicit(v, memory_order_relaxed)
#define atomic_sub(n, v) \
	((void)atomic_fetch_sub_explicit(v, n, memory_order_relaxed))
#define atomic_add_return(n, v)		__atomic_add_return(n, v)
#define atomic_inc(v) \
	((void)atomic_fetch_add_explicit(v, 1, memory_order_relaxed))
#define atomic_dec_return(v)		(atomic_fetch_sub(v, 1) - 1)

static inline int __atomic_add_return(int n, atomic_t *v)
{
	return (unsigned int)atomic_fetch_add(v, n) + n;
}

#endif /* _TOOLS_LINUX_ATOMIC_H */
