// SPDX-License-Identifier: GPL-2.0
/* The simulator's suite and that on threads, with the fast paths on and off. */
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <unistd.h>

#include "suite.h"

/* A brief pass runs one in so many of a test's seeds. */
#define BRIEF_SHARE	50

static int mode;
static bool all_off;

/* Fresh pages cost more than the tests do. This is many seeds' worth of most. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1";
}

bool test_has_fast_paths(void)
{
	return !all_off;
}

/*
 * What a new process prints when it replays this seed of test @name. In an emulator,
 * SIM_COMMAND says how to start one.
 */
void test_replay(const char *name, char *output, size_t size)
{
	FILE *replay;

	snprintf(output, size, "${SIM_COMMAND:-/proc/%d/exe}%s -s %llu %s", getpid(),
		 all_off ? " -o" : "", options.seed, name);
	replay = CHECK(popen(output, "r"));
	output[fread(output, 1, size - 1, replay)] = 0;
	CHECK_OK(pclose(replay));
}

static void take_option(int letter, const char *argument)
{
	mode = letter;
}

static u64 seeds_of(const struct test *test, u64 planned)
{
	if (!all_off || mode != 'b')
		return planned;
	/* Those with fewer seeds than usual are the large ones. */
	return test->seeds && test->seeds < USUAL_SEEDS ? 0 : DIV_ROUND_UP(planned, BRIEF_SHARE);
}

static void run_seed(const struct test_case *c)
{
	sim_begin();
	fixture_begin();
	if (all_off)
		fast_paths(FAST_ALL, false);
	else if (c->test->flags & DRAWS_FAST_PATHS)
		fast_paths_draw();
	c->test->fn(c->row);
	sim_end();
}

const struct suite suite = {
	.letters = "obB",
	.help = "  -o         turn the fast paths off\n"
		"  -b         run both ways, with only a few seeds for the fast paths off\n"
		"  -B         run both ways in full\n",
	.option = take_option,
	.usual_seeds = USUAL_SEEDS,
	.seeds = seeds_of,
	/* It catches a loop within the engine, where no step is counted. */
	.seconds = 300,
	.run = run_seed,
};

int main(int argc, char **argv)
{
	runner_begin(argc, argv);
	if (mode != 'o')
		run_cases("", "");
	all_off = true;
	if (mode)
		run_cases(" (fast paths off)", " -o");
	return runner_end();
}
