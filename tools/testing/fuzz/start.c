// SPDX-License-Identifier: GPL-2.0
/* What every fuzzer does first. */
#include <err.h>
#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "fuzz.h"

/* An input frees far less than this, and memory that is used again soon is faster. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=8:malloc_context_size=8:allocator_release_to_os_interval_ms=-1";
}

/* libFuzzer's own limit is of wall time. At SIGUSR1 it prints its figures and ends. */
int fuzz_start(int *argc, char ***argv)
{
	const char *seconds = getenv("WEIR_CPU_SECONDS");
	const struct itimerspec limit = { .it_value.tv_sec = seconds ? atol(seconds) : 0 };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	timer_t timer;

	if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) ||
	    timer_settime(timer, TIMER_ABSTIME, &limit, NULL))
		err(EXIT_FAILURE, "cannot limit the CPU time");
	return 0;
}
