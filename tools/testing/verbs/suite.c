// SPDX-License-Identifier: GPL-2.0
/* The devices that the cases run between. */
#include "test.h"

static const char *device = "weir0", *peer;

static void take_option(int letter, const char *argument)
{
	if (letter == 'd')
		device = argument;
	else
		peer = argument;
}

static void run_seed(const struct test_case *c)
{
	if (!(c->test->flags & NO_HOSTS))
		open_hosts();
	c->test->fn(c->row);
}

const struct suite suite = {
	.letters = "d:p:",
	.help = "  -d DEVICE  the device; by default weir0\n"
		"  -p PEER    a second device, on the same link; by default the first again\n"
		"WEIR_LONG in the environment makes some cases run long.\n",
	.option = take_option,
	.variant = "chained",
	.names_have_file = true,
	.seconds = 180,
	.long_seconds = 3600,
	.process_per_seed = true,
	.run = run_seed,
};

int main(int argc, char **argv)
{
	runner_begin(argc, argv);
	for (const struct test_case *c = test_cases; c && !near.device; c = c->next) {
		if (c->chosen && !(c->test->flags & NO_HOSTS)) {
			near.device = find_device(device);
			far.device = find_device(peer ?: device);
		}
	}
	run_cases("", "");
	return runner_end();
}
