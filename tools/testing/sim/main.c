// SPDX-License-Identifier: GPL-2.0
/* Runs each test in a process of its own, and prints TAP. */
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

/* In real time. It catches a loop within the engine, where no step is counted. */
#define SEED_SECONDS	300
/* A brief pass runs one in so many of a test's seeds. */
#define BRIEF_SHARE	50
#define REPLAY_FORMAT	"%s -s %llu %s"

static struct test *tests, **last_test = &tests;
static u64 only_seed, factor = 1;
static bool all_off;

/* Shared with the child, so that even a crash leaves its seed behind. */
static struct {
	u64 seed;
	u64 last;
	const char *skipped;
} *run;

/* Fresh pages cost more than the tests do. This is many seeds' worth of most. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=16:allocator_release_to_os_interval_ms=-1";
}

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

/* @reason must be a constant. */
void test_skip(const char *reason)
{
	run->skipped = reason;
	_exit(0);
}

/* During a test's last seed, how many it has run with that one. Before, 0. */
u64 test_seeds_ended(void)
{
	if (run->seed != run->last)
		return 0;
	return only_seed ? 1 : run->seed;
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

	snprintf(output, size, "${SIM_COMMAND:-/proc/%d/exe}" REPLAY_FORMAT, getpid(),
		 all_off ? " -o" : "", run->seed, name);
	replay = popen(output, "r");
	CHECK(replay);
	output[fread(output, 1, size - 1, replay)] = 0;
	CHECK_EQ(pclose(replay), 0);
}

static __noreturn void run_seeds(const struct test *test, u64 seeds)
{
	run->last = only_seed ?: seeds;
	for (run->seed = only_seed ?: 1; ; run->seed++) {
		alarm(SEED_SECONDS);
		sim_begin(run->seed);
		fixture_begin();
		if (all_off)
			fast_paths(FAST_ALL, false);
		else if (test->draws)
			fast_paths_draw();
		test->fn();
		sim_end();
		if (run->seed == run->last)
			exit(0);
	}
}

static bool run_test(const char *program, const struct test *test, u64 seeds, u32 number)
{
	const char *suffix = all_off ? " (fast paths off)" : "";
	int status;
	pid_t pid;

	run->skipped = NULL;
	pid = fork();
	if (!pid)
		run_seeds(test, seeds);
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);

	if (status) {
		printf("not ok %u %s%s\n", number, test->name, suffix);
		printf("# replay: %s" REPLAY_FORMAT "\n", program, all_off ? " -o" : "",
		       run->seed, test->name);
	} else if (run->skipped) {
		printf("ok %u %s%s # SKIP %s\n", number, test->name, suffix, run->skipped);
	} else {
		printf("ok %u %s%s # %llu seeds\n", number, test->name, suffix,
		       only_seed ? 1 : run->seed);
	}
	return !status;
}

static __noreturn void explain(const char *program)
{
	fprintf(stderr, "usage: %s [-l] [-o | -b | -B] [-s SEED] [-x FACTOR] [TEST...]\n"
		"  -l  list the tests\n"
		"  -o  turn the fast paths off\n"
		"  -b  run both ways, with only a few seeds for the fast paths off\n"
		"  -B  run both ways in full\n"
		"  -s  run only this seed, which is 1 or more\n"
		"  -x  run this many times the usual number of seeds\n", program);
	exit(2);
}

static u64 parse_number(const char *program, const char *text)
{
	char *end;
	u64 value = strtoull(text, &end, 0);

	if (!value || *end || *text == '-')
		explain(program);
	return value;
}

static const struct test *find_test(const char *name)
{
	const struct test *test;

	for (test = tests; test; test = test->next)
		if (!strcmp(test->name, name))
			return test;
	fprintf(stderr, "no test is named '%s'; -l lists them\n", name);
	exit(2);
}

/* The tests that are named, or else all. Returns how many failed. */
static u32 run_pass(const char *program, char **names, bool brief, u32 *count)
{
	const struct test *test = *names ? find_test(*names) : tests;
	u32 failed = 0;

	while (test) {
		u64 seeds = test->seeds * factor;

		/* Those with fewer seeds than usual are the large ones. */
		if (!brief || test->seeds >= USUAL_SEEDS)
			failed += !run_test(program, test,
					    brief ? DIV_ROUND_UP(seeds, BRIEF_SHARE) : seeds,
					    ++*count);
		if (*names)
			test = *++names ? find_test(*names) : NULL;
		else
			test = test->next;
	}
	return failed;
}

int main(int argc, char **argv)
{
	const struct test *test;
	u32 count = 0, failed;
	int mode = 0, i;

	while ((i = getopt(argc, argv, "lobBs:x:")) != -1) {
		switch (i) {
		case 'l':
			for (test = tests; test; test = test->next)
				puts(test->name);
			return 0;
		case 'o':
		case 'b':
		case 'B':
			mode = i;
			break;
		case 's':
			only_seed = parse_number(argv[0], optarg);
			break;
		case 'x':
			factor = parse_number(argv[0], optarg);
			break;
		default:
			explain(argv[0]);
		}
	}

	/* A test that fails does not flush what it has printed. */
	setlinebuf(stdout);
	run = mmap(NULL, sizeof(*run), PROT_READ | PROT_WRITE,
		   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(run != MAP_FAILED);

	all_off = mode == 'o';
	failed = run_pass(argv[0], argv + optind, false, &count);
	if (mode == 'b' || mode == 'B') {
		all_off = true;
		failed += run_pass(argv[0], argv + optind, mode == 'b', &count);
	}
	printf("1..%u\n", count);
	return !!failed;
}
