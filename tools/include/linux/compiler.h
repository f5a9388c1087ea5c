/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_COMPILER_H
#define _TOOLS_LINUX_COMPILER_H

#define __with(...)		__attribute__((__VA_ARGS__))
#define __packed		__with(packed)
#define __noreturn		__with(noreturn)
#define __printf(fmt, args)	__with(format(printf, fmt, args))
#define __rcu

#ifdef __CHECKER__
#define __force			__attribute__((force))
#else
#define __force
#endif

#define fallthrough		__attribute__((__fallthrough__))
#define likely(x)		__builtin_expect(!!(x), 1)
#define unlikely(x)		__builtin_expect(!!(x), 0)

#define barrier()		__atomic_signal_fence(__ATOMIC_SEQ_CST)
#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value)	__atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define rcu_assign_pointer(p, value) \
	__atomic_store_n(&(p), value, __ATOMIC_RELEASE)

#endif /* _TOOLS_LINUX_COMPILER_H */
