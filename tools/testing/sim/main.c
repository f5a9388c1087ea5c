// SPDX-License-Identifier: GPL-2.0
/* Runs each test in a process of its own, and prints TAP. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

/* In real time. It catches a loop within the engine, where no step is counted. */
#define SEED_SECONDS	300

static struct test *tests, **last_test = &tests;
static u64 only_seed, factor = 1;
/* Shared with the child, so that even a crash leaves its seed behind. */
static u64 *seed;

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

static __noreturn void run_seeds(const struct test *test)
{
	u64 last = only_seed ?: test->seeds * factor;

	for (*seed = only_seed ?: 1; ; ++*seed) {
		alarm(SEED_SECONDS);
		sim_begin(*seed);
		fixture_begin();
		test->fn();
		sim_end();
		if (*seed == last)
			exit(0);
	}
}

static bool run_test(const char *program, const struct test *test, u32 number)
{
	int status;
	pid_t pid;

	fflush(stdout);
	pid = fork();
	if (!pid)
		run_seeds(test);
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);

	if (status) {
		printf("not ok %u %s\n", number, test->name);
		printf("# replay: %s -s %llu %s\n", program, *seed, test->name);
	} else {
		printf("ok %u %s # %llu seeds\n", number, test->name,
		       only_seed ? 1 : *seed);
	}
	return !status;
}

static __noreturn void explain(const char *program)
{
	fprintf(stderr, "usage: %s [-l] [-s SEED] [-x FACTOR] [TEST...]\n"
		"  -l  list the tests\n"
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

int main(int argc, char **argv)
{
	const struct test *test;
	bool passed = true;
	u32 count = 0;
	int i;

	while ((i = getopt(argc, argv, "ls:x:")) != -1) {
		switch (i) {
		case 'l':
			for (test = tests; test; test = test->next)
				puts(test->name);
			return 0;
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

	seed = mmap(NULL, sizeof(*seed), PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(seed != MAP_FAILED);

	for (i = optind; i < argc; i++)
		passed &= run_test(argv[0], find_test(argv[i]), ++count);
	for (test = tests; test && optind == argc; test = test->next)
		passed &= run_test(argv[0], test, ++count);
	printf("1..%u\n", count);
	return !passed;
}
