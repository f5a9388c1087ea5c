// SPDX-License-Identifier: GPL-2.0
/* Each seed of each case has a new process, in a new directory. */
#include <err.h>
#include <ftw.h>
#include <sanitizer/lsan_interface.h>
#include <sys/mman.h>

#include "rig.h"

/* How many times more seeds a random case has in a long run */
#define LONG_FACTOR	100

static char directory[32];
/* A bit for each enum weir_pci_counter, shared with the cases */
static u64 *raised;

/* This program frees little. It is the emulator that must not leak. */
int __lsan_is_turned_off(void)
{
	return 1;
}

void note_counter_raised(enum weir_pci_counter id)
{
	*raised |= BIT_ULL(id);
}

static u64 seeds_of(const struct test *test, u64 planned)
{
	return test->seeds > 1 && options.long_run ? planned * LONG_FACTOR : planned;
}

static void enter_directory(void)
{
	snprintf(directory, sizeof(directory), "/tmp/weir-emu-test-XXXXXX");
	CHECK(mkdtemp(directory) && !chdir(directory));
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static void leave_directory(bool passed)
{
	if (!passed)
		show_log(EMULATOR_LOG);
	CHECK(!chdir("/") && !nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
}

static void run_seed(const struct test_case *c)
{
	if (!(c->test->flags & NO_BOOT))
		boot("");
	c->test->fn(c->row);
	emulator_stop();
	guest_check_guards();
}

const struct suite suite = {
	.help = "WEIR_EMU in the environment is the full path of weir-emu.\n"
		"WEIR_LONG gives the random cases more seeds.\n",
	.seeds = seeds_of,
	.seconds = 10 * WAIT_SECONDS,
	.process_per_seed = true,
	.quiet = true,
	.before = enter_directory,
	.after = leave_directory,
	.run = run_seed,
};

int main(int argc, char **argv)
{
	runner_begin(argc, argv);
	if (!getenv("WEIR_EMU"))
		errx(2, "WEIR_EMU must be the full path of weir-emu");
	raised = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(raised != MAP_FAILED);

	run_cases("", "");
	if (options.whole_suite)
		tap_result(*raised == BIT_ULL(WEIR_PCI_NR_COUNTERS) - 1,
			   "the cases raise every counter of the function # %#llx", *raised);
	return runner_end();
}
