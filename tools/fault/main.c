// SPDX-License-Identifier: GPL-2.0
/* weir-fault: its commands; see weir-fault(8). */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fault.h"

static const char usage[] =
	"usage: weir-fault LINK add FAULT [qp N | pid N | comm NAME] [after N]\n"
	"                           [count N | percent P] [seed N]\n"
	"       weir-fault LINK list\n"
	"       weir-fault LINK clear\n";

static void check(const char *link, int error)
{
	if (error == EPERM)
		errx(EXIT_FAILURE, "%s: only root may do this; a program can use weirdv_inject()",
		     link);
	if (error == EOPNOTSUPP || error == EPROTONOSUPPORT)
		errx(EXIT_FAILURE, "%s: its driver or its weir-emu is too old to have faults",
		     link);
	if (error)
		errx(EXIT_FAILURE, "%s: %s", link, strerror(error));
}

static void add(const char *link, char **words)
{
	struct weir_ib_fault fault;
	int error;

	fault_parse(&fault, words);
	error = link_call(link_open(link), WEIR_IB_METHOD_FAULT_ADD, &fault);
	if (error == ENOENT)
		errx(EXIT_FAILURE, "%s has no qp %u", link, fault.qp);
	if (error == ESRCH)
		errx(EXIT_FAILURE, "no process has pid %u", fault.pid);
	if (error == ENOSPC)
		errx(EXIT_FAILURE, "%s has %d faults, which is the limit; clear them", link,
		     WEIR_MAX_FAULTS);
	check(link, error);
}

static void list(const char *link)
{
	struct weir_ib_fault faults[WEIR_MAX_FAULTS];

	check(link, link_call(link_open(link), WEIR_IB_METHOD_FAULT_LIST, faults));
	for (int i = 0; i < WEIR_MAX_FAULTS && faults[i].type; i++)
		fault_print(&faults[i]);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "-h") && strcmp(argv[i], "--help"))
			continue;
		printf("%s\n'delay' takes a time, such as 10ms. 'status' and 'recv-status' take a\n"
		       "STATUS, and 'no-memory' a VERB.\n\n", usage);
		print_choices();
		return 0;
	}
	if (argc < 3) {
		if (argc == 2)
			warnx("'%s' needs a link and a command", argv[1]);
		fputs(usage, stderr);
		return EXIT_USAGE;
	}

	if (!strcasecmp(argv[2], "add"))
		add(argv[1], argv + 3);
	else if (strcasecmp(argv[2], "list") && strcasecmp(argv[2], "clear"))
		errx(EXIT_USAGE, "unknown command '%s'; after the link comes add, list or clear",
		     argv[2]);
	else if (argc > 3)
		errx(EXIT_USAGE, "'%s' takes nothing more, but got '%s'", argv[2], argv[3]);
	else if (!strcasecmp(argv[2], "list"))
		list(argv[1]);
	else
		check(argv[1], link_call(link_open(argv[1]), WEIR_IB_METHOD_FAULT_CLEAR, NULL));

	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot print");
	return 0;
}
