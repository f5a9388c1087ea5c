// SPDX-License-Identifier: GPL-2.0
/* Verdicts, waiting, and data that can be recognized. */
#include <execinfo.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <time.h>

#include "test.h"

/* It only catches a hang. */
#define PATIENCE	(30 * SEC)

/* Most checks are in helpers, so say who called them. */
static void print_callers(void)
{
	void *frames[32];
	int count = backtrace(frames, ARRAY_SIZE(frames));
	uintptr_t start = getauxval(AT_PHDR) & -PAGE;

	fprintf(stderr, "addr2line -fips -e " PROGRAM_PATH);
	/* The last three are the program's entry and the C library. */
	for (int i = 2; i < count - 3; i++)
		fprintf(stderr, " %#lx", (uintptr_t)frames[i] - start - 1);
	fputc('\n', stderr);
}

void fail(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	if (near.ctx)
		print_callers();
	_exit(1);
}

void skip(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	_exit(SKIP_STATUS);
}

void check_eq(const char *file, int line, const char *text, u64 got, u64 want)
{
	if (got != want)
		fail("%s:%d: %s is %lld (%#llx), not %lld (%#llx)", file, line, text,
		     got, got, want, want);
}

u64 now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * SEC + t.tv_nsec;
}

/* The device may need this CPU, so no wait spins. */
void nap(u64 start, const char *what)
{
	if (now() - start > options.slower * PATIENCE)
		fail("waited in vain for %s", what);
	usleep(100);
}

/* Give what must not happen the time to. */
void settle(void)
{
	usleep(10000);
}

/* Never 0, and with no short period. */
static u8 pattern(size_t offset, u32 seed)
{
	u32 mixed = (offset + seed * 0x10001) * 0x9e3779b1;

	return (mixed ^ mixed >> 15) * 0x85ebca6b >> 24 ?: 1;
}

void fill(void *buf, size_t length, u32 seed)
{
	for (size_t i = 0; i < length; i++)
		((u8 *)buf)[i] = pattern(i, seed);
}

void check_filled(const void *buf, size_t length, u32 seed)
{
	const u8 *bytes = buf;

	for (size_t i = 0; i < length; i++)
		if (bytes[i] != pattern(i, seed))
			fail("byte %zu of %zu is %#x, not %#x", i, length, bytes[i],
			     pattern(i, seed));
}

void check_zero(const void *buf, size_t length)
{
	const u8 *bytes = buf;

	for (size_t i = 0; i < length; i++)
		if (bytes[i])
			fail("byte %zu of %zu has been overwritten with %#x", i, length, bytes[i]);
}
