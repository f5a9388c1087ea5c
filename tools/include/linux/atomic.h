/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_ATOMIC_H
#define _TOOLS_LINUX_ATOMIC_H

#include <stdatomic.h>

#define atomic_t			atomic_int
#define atomic_read(v)			atomic_load(v)
#define atomic_inc(v)			((void)atomic_fetch_add(v, 1))
#define atomic_dec_return(v)		(atomic_fetch_sub(v, 1) - 1)

#endif /* _TOOLS_LINUX_ATOMIC_H */
