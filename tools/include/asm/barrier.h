/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_ASM_BARRIER_H
#define _TOOLS_ASM_BARRIER_H

/* Orders all earlier accesses before all later ones. */
#define virt_mb()	__atomic_thread_fence(__ATOMIC_SEQ_CST)
/* Orders earlier loads before later accesses. */
#define virt_rmb()	__atomic_thread_fence(__ATOMIC_ACQUIRE)
/* Orders earlier accesses before later stores. */
#define virt_wmb()	__atomic_thread_fence(__ATOMIC_RELEASE)
/* Orders this load before later accesses. */
#define virt_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
/* Orders earlier accesses before this store. */
#define virt_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)

#endif /* _TOOLS_ASM_BARRIER_H */
