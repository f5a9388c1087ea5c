// SPDX-License-Identifier: GPL-2.0
/*
 * A tap device. Its file moves one frame in each read or write, so Linux AIO takes a whole
 * batch of those. The file never blocks, so they have all ended when io_submit() returns.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emu.h"

/* Reads that find nothing cost time too, so a batch is at most twice the last, and this. */
#define EMU_TAP_LEAST_READS	4U

static aio_context_t context;

static int emu_tap_move(int fd, struct mmsghdr *msgs, u32 count, u16 opcode)
{
	struct iocb iocbs[EMU_BATCH], *list[EMU_BATCH];
	struct io_event events[EMU_BATCH];
	long submitted, end = -1, i;

	for (i = 0; i < count; i++) {
		iocbs[i] = (struct iocb) {
			.aio_data = i,
			.aio_lio_opcode = opcode,
			.aio_fildes = fd,
			.aio_buf = (uintptr_t)msgs[i].msg_hdr.msg_iov->iov_base,
			.aio_nbytes = msgs[i].msg_hdr.msg_iov->iov_len,
		};
		list[i] = &iocbs[i];
	}
	submitted = syscall(SYS_io_submit, context, (long)count, list);
	if (submitted < 0)
		return -1;
	if (syscall(SYS_io_getevents, context, submitted, submitted, events, NULL) != submitted)
		err(EXIT_FAILURE, "cannot learn what the tap device has done");

	for (i = 0; i < submitted; i++) {
		long index = events[i].data;

		msgs[index].msg_len = events[i].res < 0 ? EMU_NO_FRAME : events[i].res;
		if (events[i].res < 0)
			errno = -events[i].res;
		else
			end = max(end, index + 1);
	}
	return end;
}

int emu_tap_send(int fd, struct mmsghdr *msgs, u32 count)
{
	return emu_tap_move(fd, msgs, count, IOCB_CMD_PWRITE);
}

int emu_tap_receive(int fd, struct mmsghdr *msgs, u32 count)
{
	static int last;

	last = emu_tap_move(fd, msgs, min(count, 2 * max(last, 0) + EMU_TAP_LEAST_READS),
			    IOCB_CMD_PREAD);
	return last;
}

/* Returns the file. */
int emu_tap_open(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd;

	/* With privileges, the ioctl would create it, and hide a typing error. */
	if (strlen(name) >= IFNAMSIZ || !if_nametoindex(name))
		errx(EXIT_FAILURE, "there is no tap device '%s'", name);
	memcpy(request.ifr_name, name, strlen(name));

	fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot open /dev/net/tun");
	if (ioctl(fd, TUNSETIFF, &request)) {
		if (errno == EINVAL)
			errx(EXIT_FAILURE, "%s is not a tap device with one queue", name);
		err(EXIT_FAILURE, "cannot attach to %s", name);
	}
	/* Its last user may have asked for frames that are not finished. */
	if (ioctl(fd, TUNSETOFFLOAD, 0))
		err(EXIT_FAILURE, "cannot turn the offloads of %s off", name);
	if (syscall(SYS_io_setup, EMU_BATCH, &context))
		err(EXIT_FAILURE, "cannot set up asynchronous I/O for %s", name);
	return fd;
}
