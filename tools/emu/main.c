// SPDX-License-Identifier: GPL-2.0
/* Options, signals, and the loop that gives each part its turn. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "emu.h"

#define EMU_LEAST_MIB		16
#define EMU_DEFAULT_MIB		512
#define EMU_MOST_MIB		(SIZE_MAX >> 20)
/* Of EMU_BATCH messages, which is far more than a socket holds */
#define EMU_CATCH_UP_ROUNDS	1024

struct emu_options {
	char *socket;
	char *mac;
	char *link;
	char *capture;
	char *max_memory;
};

enum emu_watch {
	EMU_WATCH_SIGNALS,
	EMU_WATCH_LISTENER,
	EMU_WATCH_CLIENT,
	EMU_WATCH_LINK_IN,
	EMU_WATCH_LINK_OUT,
	EMU_NR_WATCHES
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

static void emu_wait(struct pollfd *watches)
{
	u64 deadline = emu_tasks_deadline(), now = weir_now();
	struct timespec timeout = {};

	deadline = min(deadline, emu_link_deadline());
	deadline = min(deadline, emu_ether_deadline());
	deadline = min(deadline, emu_roce_deadline());
	if (deadline > now)
		timeout = (struct timespec) {
			.tv_sec = (deadline - now) / EMU_SECOND,
			.tv_nsec = (deadline - now) % EMU_SECOND,
		};

	emu_vfio_watch(&watches[EMU_WATCH_LISTENER], &watches[EMU_WATCH_CLIENT]);
	emu_link_watch(&watches[EMU_WATCH_LINK_IN], &watches[EMU_WATCH_LINK_OUT]);
	if (ppoll(watches, EMU_NR_WATCHES, deadline == EMU_NEVER ? NULL : &timeout, NULL) < 0 &&
	    errno != EINTR)
		err(EXIT_FAILURE, "cannot wait for work");
}

/*
 * QEMU stops waiting for a server that stands still, and the guest then frees the
 * memory of a function that it takes to be reset. So after a pause, hear all that
 * the client has said before any more DMA.
 */
static void emu_catch_up(void)
{
	static u64 last;
	u32 rounds = weir_now() - last > EMU_SECOND ? EMU_CATCH_UP_ROUNDS : 0;

	while (rounds-- && emu_vfio_serve())
		;
	last = weir_now();
}

/* The client comes first, since it may be taking memory away. */
static void emu_turn(const struct pollfd *watches)
{
	struct emu_frame *frames[EMU_BATCH];
	u32 count = 0;

	if (watches[EMU_WATCH_CLIENT].revents)
		emu_vfio_serve();
	/* The successor of a client that has gone waits for its last messages. */
	if (watches[EMU_WATCH_LISTENER].revents && !(watches[EMU_WATCH_CLIENT].revents & POLLHUP))
		emu_vfio_accept();
	if (watches[EMU_WATCH_LINK_IN].revents)
		count = emu_link_receive(frames);
	emu_catch_up();
	emu_roce_input(frames, count);
	emu_roce_run_loop();
	emu_tasks_run();
	emu_ether_transmit();

	emu_link_flush();
	emu_msix_flush();
	emu_capture_flush();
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
