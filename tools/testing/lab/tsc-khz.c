// SPDX-License-Identifier: GPL-2.0
/* Print the rate of the host's TSC, which is also that of an emulated guest's. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

struct sample {
	double ms;
	unsigned long long ticks;
};

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* It tries again if it lost the CPU between the two clocks. */
static struct sample read_clocks(void)
{
	struct sample sample;

	do {
		sample.ms = now_ms();
		sample.ticks = __rdtsc();
	} while (now_ms() - sample.ms > 0.05);
	return sample;
}

int main(void)
{
	struct sample start = read_clocks(), end;

	usleep(100000);
	end = read_clocks();
	printf("%.0f\n", (end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
