/* SPDX-License-Identifier: GPL-2.0 */
/* A part of <linux/weir/compat.h>: the scope-based helpers that Weir uses. */
#ifndef _LINUX_WEIR_COMPAT_CLEANUP_H
#define _LINUX_WEIR_COMPAT_CLEANUP_H

#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#ifdef WEIR_HAVE_GUARDS
#include <linux/cleanup.h>
#else
static inline struct mutex *weir_enter_mutex(struct mutex *lock)
{
	mutex_lock(lock);
	return lock;
}

static inline void weir_leave_mutex(void **lock)
{
	mutex_unlock(*lock);
}

static inline void *weir_enter_rcu(void)
{
	rcu_read_lock();
	return NULL;
}

static inline void weir_leave_rcu(void **unused)
{
	rcu_read_unlock();
}

static inline void weir_leave_kfree(void *pointer)
{
	kfree(*(void **)pointer);
}

#define WEIR_ON_LEAVING(kind)	__attribute__((__cleanup__(weir_leave_##kind)))

#undef __free
#define __free			WEIR_ON_LEAVING

#undef guard
#define guard(kind) \
	void *__UNIQUE_ID(guard) __maybe_unused WEIR_ON_LEAVING(kind) = weir_enter_##kind

#undef scoped_guard
#define scoped_guard(kind, ...)								\
	for (void *__held WEIR_ON_LEAVING(kind) = weir_enter_##kind(__VA_ARGS__),	\
	     *__again = &__held; __again; __again = NULL)
#endif

#endif /* _LINUX_WEIR_COMPAT_CLEANUP_H */
