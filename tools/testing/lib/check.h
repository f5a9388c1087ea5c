/* SPDX-License-Identifier: GPL-2.0 */
/* Checks and waits. A failed one ends the process, with a stack trace. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <errno.h>
#include <linux/compiler.h>
#include <linux/kernel.h>

#define USEC		1000ULL
#define MSEC		(1000 * USEC)
#define SEC		(1000 * MSEC)

/* It only catches a hang. */
#ifndef WAIT_SECONDS
#define WAIT_SECONDS	30
#endif

/* The factor of each such limit. The runner takes it from WEIR_SLOWER. */
extern unsigned int timeout_factor;

__noreturn __printf(3, 4) void check_failed(const char *file, int line, const char *fmt, ...);
void check_eq(const char *file, int line, const char *text, u64 got, u64 want);
void wait_step(const char *file, int line, const char *text, u64 start);

#define FAIL(...)		check_failed(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK_EQ(got, want)	check_eq(__FILE__, __LINE__, #got, got, want)
#define CHECK_OK(call)		check_eq(__FILE__, __LINE__, #call, call, 0)

/* It clears errno first, and returns the value of @cond. */
#define CHECK(cond) ({							\
	__auto_type __value = (errno = 0, (cond));			\
									\
	if (!__value)							\
		FAIL("not true: %s; errno %d", #cond, errno);		\
	__value;							\
})

/* For a call that returns NULL and sets errno. */
#define CHECK_REFUSED(call, err) \
	check_eq(__FILE__, __LINE__, "errno of " #call, (errno = 0, (call)) ? 0 : errno, err)

/* For a call that returns an error, which must be in errno too. */
#define CHECK_FAILS(call, err) ({					\
	int __err = (err);						\
									\
	check_eq(__FILE__, __LINE__, #call, (errno = 0, (call)), __err); \
	check_eq(__FILE__, __LINE__, "errno of " #call, errno, __err);	\
})

#define WAIT_UNTIL(cond) ({						\
	u64 __start = now_ns();						\
									\
	while (!(cond))							\
		wait_step(__FILE__, __LINE__, #cond, __start);		\
})

/* clock.c has these in real time. The simulator and the host on threads have their own. */

u64 now_ns(void);
/* Let the next thing happen. Returns false if nothing ever will. */
bool time_step(void);
/* Give what must not happen the time to. */
void settle(void);

#endif /* TEST_CHECK_H */
