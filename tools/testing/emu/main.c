// SPDX-License-Identifier: GPL-2.0
/* Runs each seed of each case in a new process and directory, and prints TAP. */
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "rig.h"

/* How many times more seeds a random case has in a long run */
#define LONG_FACTOR	100
#define CASE_LOG	"case.log"

static struct test *tests, **last_test = &tests;
static u64 first_seed = 1;
/* A bit for each enum weir_pci_counter, shared with the cases */
static u64 *raised;

/* This program frees little. It is the emulator that must not leak. */
int __lsan_is_turned_off(void)
{
	return 1;
}

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

void note_counter_raised(enum weir_pci_counter id)
{
	*raised |= BIT_ULL(id);
}

static __noreturn void enter_case(const struct test *test, u64 seed)
{
	dup2(open(CASE_LOG, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
	alarm(10 * PATIENCE_SECONDS);
	sim_begin(seed);
	test->fn();
	emulator_stop();
	guest_check_guards();
	exit(0);
}

static void show_log(const char *path)
{
	char *text = access(path, R_OK) ? NULL : slurp(path), *line;

	while ((line = strsep(&text, "\n")))
		if (*line)
			printf("#   %s\n", line);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static bool run_seed(const struct test *test, u32 number, u64 seed)
{
	char dir[] = "/tmp/weir-emu-test-XXXXXX";
	int status;
	pid_t pid;

	CHECK(mkdtemp(dir) && !chdir(dir));
	pid = fork();
	if (!pid)
		enter_case(test, seed);
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);

	if (status) {
		printf("not ok %u %s\n# replay: -s %llu %s\n", number, test->name, seed,
		       test->name);
		if (WIFSIGNALED(status))
			printf("#   %s\n", strsignal(WTERMSIG(status)));
		show_log(CASE_LOG);
		show_log(EMULATOR_LOG);
	}
	CHECK(!chdir("/") && !nftw(dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
	return !status;
}

static bool run_case(const struct test *test, u32 number)
{
	const char *long_run = getenv("WEIR_LONG");
	u64 start = sim_now();
	u32 seeds = test->seeds;

	if (seeds > 1 && long_run && *long_run)
		seeds *= LONG_FACTOR;
	for (u32 i = 0; i < seeds; i++)
		if (!run_seed(test, number, first_seed + i))
			return false;
	printf("ok %u %s # %llu ms\n", number, test->name, (sim_now() - start) / MSEC);
	return true;
}

static __noreturn void explain(void)
{
	fprintf(stderr, "usage: WEIR_EMU=/PATH/weir-emu %s [-l] [-s SEED] [PATTERN...]\n"
		"  -l  list the cases\n"
		"  -s  the first seed; by default 1\n"
		"A pattern is a glob for a name: 'dma_*'.\n"
		"WEIR_LONG in the environment gives the random cases more seeds.\n",
		program_invocation_name);
	exit(2);
}

static bool matches(const struct test *test, const char *pattern)
{
	return !fnmatch(pattern, test->name, FNM_CASEFOLD);
}

static void check_pattern(const char *pattern)
{
	for (const struct test *test = tests; test; test = test->next)
		if (matches(test, pattern))
			return;
	fprintf(stderr, "no case matches '%s'; -l lists them\n", pattern);
	exit(2);
}

static bool chosen(const struct test *test, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++)
		if (matches(test, *pattern))
			return true;
	return !*patterns;
}

int main(int argc, char **argv)
{
	bool list = false, passed = true;
	u32 count = 0;
	char *end;
	int i;

	while ((i = getopt(argc, argv, "ls:")) != -1) {
		if (i == 'l')
			list = true;
		else if (i == 's')
			first_seed = strtoull(optarg, &end, 0);
		if (i == '?' || (i == 's' && (*end || end == optarg)))
			explain();
	}
	for (i = optind; i < argc; i++)
		check_pattern(argv[i]);
	if (!list && !getenv("WEIR_EMU"))
		explain();

	raised = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(raised != MAP_FAILED);
	setlinebuf(stdout);
	if (!list)
		printf("# seed %llu\n", first_seed);
	for (const struct test *test = tests; test; test = test->next) {
		if (!chosen(test, argv + optind))
			continue;
		if (list)
			puts(test->name);
		else
			passed &= run_case(test, ++count);
	}
	if (list)
		return 0;

	if (optind == argc) {
		bool all = *raised == BIT_ULL(WEIR_PCI_NR_COUNTERS) - 1;

		printf("%sok %u the cases raise every counter of the function # %#llx\n",
		       all ? "" : "not ", ++count, *raised);
		passed &= all;
	}
	printf("1..%u\n", count);
	return !passed;
}
