// SPDX-License-Identifier: GPL-2.0
/* Options and signals, and the beginning and end of the program. */
#include <err.h>
#include <getopt.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "emu.h"

#define EMU_LEAST_MIB		16
#define EMU_MOST_MIB		(SIZE_MAX >> 20)

struct emu_options {
	char *socket;
	char *mac;
	char *link;
	char *capture;
	char *max_memory;
};

static void emu_help(void)
{
	printf("usage: weir-emu --socket PATH --mac MAC --link LINK [OPTION...]\n\n"
	       "Serves a Weir RDMA NIC, as one PCI function, to QEMU over vfio-user.\n\n"
	       "  --socket PATH           create this socket, for QEMU to connect to\n"
	       "  --mac MAC               the Ethernet address, such as 02:00:00:00:00:01\n"
	       "  --link tap:NAME         reach the network through this tap device\n"
	       "  --link unix:LOCAL,PEER  or receive frames on the datagram socket LOCAL,\n"
	       "                          and send them to PEER\n"
	       "  --capture FILE          write the link's frames to a pcap file\n"
	       "  --max-memory MIB        for the guest's queues and regions (default %d)\n"
	       "  --help                  show this text\n\n"
	       "SIGUSR1 prints the counters. See weir-emu(1).\n", EMU_DEFAULT_MIB);
}

static void emu_parse_options(struct emu_options *opts, int argc, char **argv)
{
	static const struct option options[] = {
		{ "socket", required_argument, NULL, 's' },
		{ "mac", required_argument, NULL, 'm' },
		{ "link", required_argument, NULL, 'l' },
		{ "capture", required_argument, NULL, 'c' },
		{ "max-memory", required_argument, NULL, 'M' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 's':
			opts->socket = optarg;
			break;
		case 'm':
			opts->mac = optarg;
			break;
		case 'l':
			opts->link = optarg;
			break;
		case 'c':
			opts->capture = optarg;
			break;
		case 'M':
			opts->max_memory = optarg;
			break;
		case 'h':
			emu_help();
			exit(EXIT_SUCCESS);
		default:
			/* getopt_long() has said why. */
			exit(EXIT_FAILURE);
		}
	}
	if (optind < argc)
		errx(EXIT_FAILURE, "'%s' is not an option; see --help", argv[optind]);
	if (!opts->socket || !opts->mac || !opts->link)
		errx(EXIT_FAILURE, "--%s is missing; see --help",
		     !opts->socket ? "socket" : !opts->mac ? "mac" : "link");
}

/* ether_aton() would overlook what follows the sixth byte, and sscanf() a sign. */
static void emu_set_mac(const char *text)
{
	const char *pos = text;
	u8 bits = 0;
	u32 i;

	for (i = 0; i < ETH_ALEN; i++) {
		size_t digits = strspn(pos, "0123456789abcdefABCDEF");
		char next = pos[digits];

		if (digits < 1 || digits > 2 ||
		    (i < ETH_ALEN - 1 ? next != ':' && next != '-' : next))
			errx(EXIT_FAILURE, "'%s' is not a MAC address, such as 02:00:00:00:00:01",
			     text);
		emu.mac[i] = strtoul(pos, NULL, 16);
		bits |= emu.mac[i];
		pos += digits + 1;
	}
	if (emu.mac[0] & 1 || !bits)
		errx(EXIT_FAILURE, "%s is not a unicast MAC address", text);
}

static void emu_set_max_memory(const char *text)
{
	unsigned long mib = EMU_DEFAULT_MIB;
	char *end = "";

	if (text)
		mib = strtoul(text, &end, 10);
	if (*end || mib < EMU_LEAST_MIB || mib > EMU_MOST_MIB)
		errx(EXIT_FAILURE, "--max-memory takes a number of MiB, from %d up, not '%s'",
		     EMU_LEAST_MIB, text);
	emu_alloc_limit(mib << 20);
}

static int emu_signals_open(void)
{
	struct sigaction hangup;
	sigset_t set;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	/* A signal that is blocked would come even under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, 0);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot watch for signals");
	return fd;
}

/* Returns false if it is time to end. */
static bool emu_signal_handle(int fd)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info) || info.ssi_signo != SIGUSR1)
		return false;
	emu_print_counters();
	return true;
}

int main(int argc, char **argv)
{
	struct pollfd watches[EMU_NR_WATCHES] = {};
	struct pollfd *signals = &watches[EMU_WATCH_SIGNALS];
	struct emu_options opts = {};

	emu_parse_options(&opts, argc, argv);
	emu_set_mac(opts.mac);
	emu_set_max_memory(opts.max_memory);
	*signals = (struct pollfd) { .fd = emu_signals_open(), .events = POLLIN };
	emu_pci_power_on();
	emu_link_open(opts.link);
	emu_vfio_listen(opts.socket);
	/* Last, so that a second copy leaves the capture of the first alone. */
	if (opts.capture)
		emu_capture_open(opts.capture);

	do {
		emu_wait(watches);
		emu_turn(watches);
	} while (!signals->revents || emu_signal_handle(signals->fd));

	emu_vfio_stop();
	weir_hca_destroy(emu.hca);
	return EXIT_SUCCESS;
}
