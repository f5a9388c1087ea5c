// SPDX-License-Identifier: GPL-2.0
#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "sim.h"

void sim_fail(const char *file, int line, const char *fmt, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: at %llu ns: ", file, line, sim_now());
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	__sanitizer_print_stack_trace();
	_exit(1);
}

void sim_check_eq(const char *file, int line, const char *text, u64 got, u64 want)
{
	if (got != want)
		sim_fail(file, line, "%s is %llu (%#llx), not %llu (%#llx)",
			 text, got, got, want, want);
}
