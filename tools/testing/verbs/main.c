// SPDX-License-Identifier: GPL-2.0
/* Runs each case in a process of its own, and prints TAP. */
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "test.h"

/* These only catch a hang. */
#define CASE_SECONDS		180
#define LONG_CASE_SECONDS	3600

struct test_case {
	char *name;		/* FILE/TEST[/ROW][/chained] */
	const struct test *test;
	const void *row;
	bool chained;
	bool chosen;
	struct test_case *next;
};

static struct test_case *cases, **last_case = &cases;
struct options options = { .seed = 1 };

static void add_case(const struct test *test, const char *const *row, bool chained)
{
	struct test_case *c = CHECK(malloc(sizeof(*c)));

	*c = (struct test_case) { .test = test, .row = row, .chained = chained };
	CHECK(asprintf(&c->name, "%.*s/%s%s%s%s", (int)strcspn(test->file, "."), test->file,
		       test->name, row ? "/" : "", row ? *row : "", chained ? "/chained" : "") > 0);
	*last_case = c;
	last_case = &c->next;
}

void test_register(const struct test *test)
{
	size_t count = test->rows ? test->table_size / test->row_size : 1;

	for (size_t i = 0; i < count; i++) {
		const void *row = test->rows ? test->rows + i * test->row_size : NULL;

		add_case(test, row, false);
		if (test->flags & BOTH_WAYS)
			add_case(test, row, true);
	}
}

static __noreturn void enter_case(const struct test_case *c, int log)
{
	dup2(log, STDERR_FILENO);
	alarm(options.slower * (options.long_run ? LONG_CASE_SECONDS : CASE_SECONDS));
	options.chained = c->chained;
	if (!(c->test->flags & NO_HOSTS))
		open_hosts();
	c->test->fn(c->row);
	exit(0);
}

static bool run_case(const struct test_case *c, u32 number)
{
	FILE *log = CHECK(fdopen(memfd_create("log", 0), "r"));
	u64 start = now();
	char line[512];
	bool skipped;
	int status;
	pid_t pid;

	pid = fork();
	if (!pid)
		enter_case(c, fileno(log));
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid);

	rewind(log);
	skipped = WIFEXITED(status) && WEXITSTATUS(status) == SKIP_STATUS;
	if (skipped && fgets(line, sizeof(line), log))
		printf("ok %u %s # SKIP %s", number, c->name, line);
	else
		printf("%sok %u %s # %llu ms\n", status ? "not " : "", number, c->name,
		       (now() - start) / MSEC);
	while (fgets(line, sizeof(line), log))
		printf("#   %s", line);
	if (WIFSIGNALED(status))
		printf("#   %s\n", strsignal(WTERMSIG(status)));
	fclose(log);
	return !status || skipped;
}

static __noreturn void explain(void)
{
	fprintf(stderr, "usage: %s [-l] [-d DEVICE] [-p PEER] [-s SEED] [PATTERN...]\n"
		"  -l  list the cases\n"
		"  -d  the device; by default weir0\n"
		"  -p  a second device, on the same link; by default the first again\n"
		"  -s  the seed of the cases that are random\n"
		"A pattern is a glob for a name, or for its first parts: srq, 'cq/resize*'.\n"
		"WEIR_LONG in the environment makes some cases run long.\n",
		program_invocation_name);
	exit(2);
}

/* Returns whether any of them needs a device. */
static bool choose(const char *pattern, enum test_flags except)
{
	bool found = false, hosts = false;

	for (struct test_case *c = cases; c; c = c->next) {
		if (c->test->flags & STAGED ? strcasecmp(pattern, c->name) :
		    fnmatch(pattern, c->name, FNM_LEADING_DIR | FNM_CASEFOLD))
			continue;
		if (c->test->flags & except)
			continue;
		c->chosen = true;
		found = true;
		hosts |= !(c->test->flags & NO_HOSTS);
	}
	if (!found)
		fail("no case matches '%s'; -l lists them", pattern);
	return hosts;
}

static struct ibv_device *find_device(const char *name)
{
	for (struct ibv_device **dev = ibv_get_device_list(NULL); dev && *dev; dev++)
		if (!strcmp(ibv_get_device_name(*dev), name))
			return *dev;
	fail("libibverbs has no device '%s'", name);
}

int main(int argc, char **argv)
{
	const char *device = "weir0", *peer = NULL, *long_run = getenv("WEIR_LONG");
	bool list = false, passed = true, hosts = false;
	u32 count = 0;
	char *end;
	int i;

	while ((i = getopt(argc, argv, "ld:p:s:")) != -1) {
		switch (i) {
		case 'l':
			list = true;
			break;
		case 'd':
			device = optarg;
			break;
		case 'p':
			peer = optarg;
			break;
		case 's':
			options.seed = strtoull(optarg, &end, 0);
			if (*end || end == optarg)
				explain();
			break;
		default:
			explain();
		}
	}
	if (optind == argc)
		hosts = choose("*", list ? 0 : SCRIPTED);
	for (i = optind; i < argc; i++)
		hosts |= choose(argv[i], 0);

	setlinebuf(stdout);
	options.long_run = long_run && *long_run;
	options.slower = atoi(getenv("WEIR_SLOWER") ?: "1");
	if (!list && hosts) {
		options.device = find_device(device);
		options.peer = find_device(peer ?: device);
	}
	for (struct test_case *c = cases; c; c = c->next) {
		if (c->chosen && list)
			puts(c->name);
		else if (c->chosen)
			passed &= run_case(c, ++count);
	}
	if (!list)
		printf("1..%u\n", count);
	return !passed;
}
