// SPDX-License-Identifier: GPL-2.0
#include <execinfo.h>
#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "check.h"

/* Where addr2line finds the program, if a copy of it runs in a guest. */
#ifndef PROGRAM_PATH
#define PROGRAM_PATH	program_invocation_name
#endif

#pragma weak __sanitizer_print_stack_trace

unsigned int timeout_factor = 1;

/* For a program that has no sanitizer to name them. */
static void print_callers(void)
{
	void *frames[32];
	int count = backtrace(frames, ARRAY_SIZE(frames));
	uintptr_t start = getauxval(AT_PHDR) & -getauxval(AT_PAGESZ);

	fprintf(stderr, "addr2line -fips -e %s", PROGRAM_PATH);
	/* The last three are the program's entry and the C library. */
	for (int i = 1; i < count - 3; i++)
		fprintf(stderr, " %#lx", (uintptr_t)frames[i] - start - 1);
	fputc('\n', stderr);
}

void check_failed(const char *file, int line, const char *fmt, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: at %llu ns: ", file, line, now_ns());
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	/* Most checks are in helpers, so say who called them. */
	if (__sanitizer_print_stack_trace)
		__sanitizer_print_stack_trace();
	else
		print_callers();
	_exit(1);
}

void check_eq(const char *file, int line, const char *text, u64 got, u64 want)
{
	if (got != want)
		check_failed(file, line, "%s is %lld (%#llx), not %lld (%#llx)", text,
			     got, got, want, want);
}

void wait_step(const char *file, int line, const char *text, u64 start)
{
	if (now_ns() - start > timeout_factor * WAIT_SECONDS * SEC || !time_step())
		check_failed(file, line, "waited in vain for %s", text);
}
