// SPDX-License-Identifier: GPL-2.0
/*
 * weir-emu's own loop, a turn at a time and in virtual time. It gets one end of a
 * socket pair wherever it asks for a socket, so nothing here has an address.
 */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "emu.h"
#include "emulated.h"

#define BUDGET		600
#define TURN_TIME	USEC
#define MOST_DESCRIPTORS 256

WRAP(clock_gettime);
WRAP(emu_complain_limited);
WRAP(ppoll);
WRAP(accept4);
WRAP(connect);
WRAP(socket);

int client_end = -1, link_end = -1;
static int its_client_end, its_link_end;
static struct pollfd polled[EMU_NR_WATCHES];
static u64 clock_now, next_due;
static u32 spent;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec) { .tv_sec = clock_now / SEC, .tv_nsec = clock_now % SEC };
	return 0;
}

/* It never waits, but notes when the emulator has work to do. */
int __wrap_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		 const sigset_t *mask)
{
	int ready;

	fds[EMU_WATCH_SIGNALS].fd = -1;
	fds[EMU_WATCH_LISTENER].fd = -1;
	ready = __real_ppoll(fds, count, &(struct timespec) {}, mask);
	if (ready)
		next_due = clock_now;
	else
		next_due = timeout ? clock_now + timeout->tv_sec * SEC + timeout->tv_nsec :
				     EMU_NEVER;
	return ready;
}

int __wrap_accept4(int fd, __SOCKADDR_ARG addr, socklen_t *len, int flags)
{
	return its_client_end;
}

int __wrap_socket(int domain, int type, int protocol)
{
	return its_link_end;
}

int __wrap_connect(int fd, __CONST_SOCKADDR_ARG addr, socklen_t len)
{
	errno = ECONNREFUSED;
	return -1;
}

void emu_socket_address(struct sockaddr_un *addr, const char *path)
{
}

int emu_socket_bind(const char *path, int type)
{
	return its_link_end;
}

/* ASan still sees the arguments. */
void __wrap_emu_complain_limited(struct emu_limit *limit, const char *fmt, ...)
{
	char text[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
}

static void make_pair(int type, int *ours, int *its)
{
	int ends[2];

	CHECK(!socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends));
	*ours = ends[0];
	*its = ends[1];
}

static void power_on(void)
{
	static const u8 mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 1 };
	char link[] = "unix:,";

	signal(SIGPIPE, SIG_IGN);
	memcpy(emu.mac, mac, sizeof(mac));
	emu_alloc_limit(EMU_DEFAULT_MIB << 20);
	emu_pci_power_on();
	make_pair(SOCK_DGRAM, &link_end, &its_link_end);
	emu_link_open(link);
}

/* With no client. The last one's departure has reset all but the clock and counters. */
void inproc_begin(void)
{
	clock_now = SEC;
	if (!emu.hca)
		power_on();
	/* It remembers when it last ran. */
	emu_catch_up();
	memset(emu.counters, 0, sizeof(emu.counters));
	memset(emu.plat.counters, 0, sizeof(emu.plat.counters));
	numbers_restart();
	inproc_renew();
}

void inproc_disconnect(void)
{
	if (client_end < 0)
		return;
	close(client_end);
	client_end = -1;
	inproc_run(0);
	/* It may have been too busy to notice. */
	emu_vfio_disconnect();
}

void inproc_connect(void)
{
	inproc_disconnect();
	make_pair(SOCK_STREAM, &client_end, &its_client_end);
	emu_vfio_accept();
}

/* Let @ns pass, or the budget run out. Returns whether it would now sleep for ever. */
bool inproc_run(u64 ns)
{
	u64 end = clock_now + ns;

	while (!inproc_spent()) {
		emu_wait(polled);
		if (next_due > max(end, clock_now)) {
			clock_now = max(end, clock_now);
			return next_due == EMU_NEVER;
		}
		clock_now = next_due;
		emu_turn(polled);
		clock_now += TURN_TIME;
		spent++;
	}
	return false;
}

/* Whether it waits for us to read. */
bool inproc_is_blocked(void)
{
	return polled[EMU_WATCH_CLIENT].events & POLLOUT || polled[EMU_WATCH_LINK_OUT].fd >= 0;
}

void inproc_spend(u32 turns)
{
	spent += turns;
}

bool inproc_spent(void)
{
	return spent >= BUDGET;
}

void inproc_renew(void)
{
	spent = 0;
}

void frame_seal(u8 *frame, u32 len)
{
	u32 start = ETH_HLEN, header_len = WEIR_UDP_SIZE;

	if (len < WEIR_ETH_OVERHEAD)
		return;
	if (get_unaligned_be16(frame + start - 2) == ETH_P_8021Q)
		start = WEIR_ETH_OVERHEAD;
	header_len += get_unaligned_be16(frame + start - 2) == ETH_P_IP ? WEIR_IPV4_SIZE :
									 WEIR_IPV6_SIZE;
	if (len < start + header_len)
		return;
	len -= start + header_len;
	weir_net_finish(frame + start, header_len, len);
	icrc_seal(frame + start, header_len, frame + start + header_len, len);
}

/* New descriptors get the lowest numbers that are free. */
u32 open_descriptors(void)
{
	struct pollfd fds[MOST_DESCRIPTORS];
	u32 count = 0;

	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
		fds[fd] = (struct pollfd) { .fd = fd };
	CHECK(poll(fds, MOST_DESCRIPTORS, 0) >= 0);
	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
		count += !(fds[fd].revents & POLLNVAL);
	return count;
}
