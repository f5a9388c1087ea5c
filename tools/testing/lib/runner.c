// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rnd.h"
#include "runner.h"

struct options options;
struct test_case *test_cases;

static struct test_case **last_case = &test_cases;
static u64 only_seed, seed_factor = 1;
static u32 nr_results, nr_failures;

/* Shared with the child, so that even a crash leaves its seed behind. */
static struct {
	u64 seed;
	const char *skipped;
} *progress;

static void add_case(const struct test *test, const char *const *row, bool variant)
{
	int file_len = suite.names_have_file ? strcspn(test->file, ".") : 0;
	struct test_case *c = CHECK(malloc(sizeof(*c)));

	*c = (struct test_case) { .test = test, .row = row, .variant = variant };
	CHECK(asprintf(&c->name, "%.*s%s%s%s%s%s%s", file_len, test->file, file_len ? "/" : "",
		       test->name, row ? "/" : "", row ? *row : "",
		       variant ? "/" : "", variant ? suite.variant : "") > 0);
	*last_case = c;
	last_case = &c->next;
}

void test_register(const struct test *test)
{
	size_t count = test->rows ? test->table_size / test->row_size : 1;

	for (size_t i = 0; i < count; i++) {
		const void *row = test->rows ? test->rows + i * test->row_size : NULL;

		add_case(test, row, false);
		if (test->flags & WITH_VARIANT)
			add_case(test, row, true);
	}
}

/* @reason must be a constant. */
void skip(const char *reason)
{
	progress->skipped = reason;
	_exit(0);
}

void tap_result(bool passed, const char *fmt, ...)
{
	va_list args;

	printf("%sok %u ", passed ? "" : "not ", ++nr_results);
	va_start(args, fmt);
	vprintf(fmt, args);
	va_end(args);
	putchar('\n');
	nr_failures += !passed;
}

/* As TAP's comments. This closes @log. */
static void show_lines(FILE *log)
{
	char *line = NULL;
	size_t room;

	rewind(log);
	while (getline(&line, &room, log) > 0)
		printf("#   %.*s\n", (int)strcspn(line, "\n"), line);
	free(line);
	fclose(log);
}

/* Add a file to the standard error of the case that has just ended, if the file exists. */
void show_log(const char *path)
{
	FILE *log = fopen(path, "re");

	if (log)
		show_lines(log);
}

static __noreturn void run_seeds(const struct test_case *c, u64 first, u64 last, FILE *log)
{
	u32 seconds = options.long_run && suite.long_seconds ? suite.long_seconds : suite.seconds;

	dup2(fileno(log), STDERR_FILENO);
	options.variant = c->variant;
	for (;; progress->seed++) {
		options.seed = progress->seed;
		options.seeds_ended = options.seed == last ? last - first + 1 : 0;
		alarm(timeout_factor * seconds);
		rnd_seed(options.seed);
		suite.run(c);
		if (options.seed == last || suite.process_per_seed)
			exit(0);
	}
}

/* Not now_ns(), which may be virtual. */
static u64 wall_msecs(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 + t.tv_nsec / MSEC;
}

static void run_case(const struct test_case *c, u64 seeds, const char *suffix,
		     const char *replay_options)
{
	FILE *log = CHECK(fdopen(memfd_create("log", MFD_CLOEXEC), "r"));
	u64 first = only_seed ?: 1, last = only_seed ?: seeds, start = wall_msecs();
	int status;
	pid_t pid;

	progress->skipped = NULL;
	for (progress->seed = first; ; progress->seed++) {
		if (suite.before)
			suite.before();
		pid = fork();
		if (!pid)
			run_seeds(c, first, last, log);
		CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);
		if (status || progress->skipped || progress->seed == last)
			break;
		if (suite.after)
			suite.after(true);
	}

	if (progress->skipped)
		tap_result(true, "%s%s # SKIP %s", c->name, suffix, progress->skipped);
	else if (status || first == last)
		tap_result(!status, "%s%s # %llu ms", c->name, suffix, wall_msecs() - start);
	else
		tap_result(true, "%s%s # %llu seeds", c->name, suffix, seeds);
	if (status)
		printf("# replay: %s%s -s %llu %s\n", program_invocation_name, replay_options,
		       progress->seed, c->name);
	if (WIFSIGNALED(status))
		printf("#   %s\n", strsignal(WTERMSIG(status)));
	if (status || !suite.quiet)
		show_lines(log);
	else
		fclose(log);
	if (suite.after)
		suite.after(!status);
}

/* One pass. Each result has @suffix after its name, and a replay needs @replay_options. */
void run_cases(const char *suffix, const char *replay_options)
{
	for (const struct test_case *c = test_cases; c; c = c->next) {
		u64 seeds = c->test->seeds ?: suite.usual_seeds ?: 1;

		if (!(c->test->flags & MEASURES))
			seeds *= seed_factor;
		if (suite.seeds)
			seeds = suite.seeds(c->test, seeds);
		if (c->chosen && seeds)
			run_case(c, seeds, suffix, replay_options);
	}
}

static __noreturn void exit_with_help(void)
{
	fprintf(stderr, "usage: %s [OPTION...] [PATTERN...]\n"
		"  -l         list the cases\n"
		"  -s SEED    run only this seed, which is 1 or more\n"
		"  -x FACTOR  run this many times the usual number of seeds\n"
		"%sA pattern is a glob for a name, or for its parts before a slash.\n",
		program_invocation_name, suite.help ?: "");
	exit(2);
}

static u64 parse_number(const char *text)
{
	char *end;
	u64 value = strtoull(text, &end, 0);

	if (!value || *end || *text == '-')
		exit_with_help();
	return value;
}

static void choose(const char *pattern)
{
	bool found = false;

	for (struct test_case *c = test_cases; c; c = c->next) {
		if (c->test->flags & STAGED ? strcasecmp(pattern, c->name) :
		    fnmatch(pattern, c->name, FNM_LEADING_DIR | FNM_CASEFOLD))
			continue;
		c->chosen = true;
		found = true;
	}
	if (!found)
		errx(2, "no case matches '%s'; -l lists them", pattern);
}

/* It does not return if the command line is wrong, or asks only for a list. */
void runner_begin(int argc, char **argv)
{
	bool list = false;
	char letters[32];
	int letter;

	snprintf(letters, sizeof(letters), "ls:x:%s", suite.letters ?: "");
	while ((letter = getopt(argc, argv, letters)) != -1) {
		switch (letter) {
		case 'l':
			list = true;
			break;
		case 's':
			only_seed = parse_number(optarg);
			break;
		case 'x':
			seed_factor = parse_number(optarg);
			break;
		case '?':
			exit_with_help();
		default:
			suite.option(letter, optarg);
		}
	}
	options.long_run = *(getenv("WEIR_LONG") ?: "");
	options.whole_suite = optind == argc;
	timeout_factor = atoi(getenv("WEIR_SLOWER") ?: "1");

	for (int i = optind; i < argc; i++)
		choose(argv[i]);
	for (struct test_case *c = test_cases; c; c = c->next) {
		if (options.whole_suite)
			c->chosen = list || !(c->test->flags & (STAGED | SCRIPTED));
		if (list && c->chosen)
			puts(c->name);
	}
	if (list)
		exit(0);

	/* A case that fails does not flush what it has printed. */
	setlinebuf(stdout);
	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(progress != MAP_FAILED);
}

/* Returns the program's exit status. */
int runner_end(void)
{
	printf("1..%u\n", nr_results);
	return !!nr_failures;
}
