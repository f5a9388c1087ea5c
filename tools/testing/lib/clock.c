// SPDX-License-Identifier: GPL-2.0
/* Real time. */
#include <time.h>
#include <unistd.h>

#include "check.h"

u64 now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * SEC + t.tv_nsec;
}

/* The device may need this CPU, so no wait spins. A program may watch more meanwhile. */
__with(weak) bool time_step(void)
{
	usleep(100);
	return true;
}

void settle(void)
{
	usleep(10000);
}
