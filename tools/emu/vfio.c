// SPDX-License-Identifier: GPL-2.0
/* The vfio-user connection: one client at a time, and its stream of messages. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emu.h"

#define EMU_MSG_TYPE		GENMASK(3, 0)	/* 0 for a command */
#define EMU_MSG_REPLY		1
#define EMU_MSG_NO_REPLY	BIT(4)
#define EMU_MSG_ERROR		BIT(5)

/* Like all of the protocol, it is in the host's byte order. */
struct emu_header {
	u16 id;
	u16 command;
	u32 size;		/* with the header */
	u32 flags;
	u32 error;
};

enum emu_progress {
	EMU_DONE,
	EMU_LATER,
	EMU_BROKEN,
};

static int listener, client = -1;
/* The message in hand, which is a request and then its reply */
static struct emu_header header;
static struct emu_request request;
static u32 moved;
static bool replying;

void emu_vfio_listen(const char *path)
{
	listener = emu_socket_bind(path, SOCK_STREAM);
	if (listen(listener, 1))
		err(EXIT_FAILURE, "cannot listen on %s", path);
}

void emu_vfio_watch(struct pollfd *listener_fd, struct pollfd *client_fd)
{
	*listener_fd = (struct pollfd) { .fd = listener, .events = POLLIN };
	*client_fd = (struct pollfd) { .fd = client, .events = replying ? POLLOUT : POLLIN };
}

/* Closing with a message unread would give the client an error that QEMU aborts on. */
static void emu_vfio_close(int fd)
{
	u8 unread[EMU_MAX_DATA];

	shutdown(fd, SHUT_RD);
	while (read(fd, unread, sizeof(unread)) > 0)
		;
	close(fd);
}

void emu_vfio_accept(void)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);

	if (client < 0) {
		client = fd;
	} else if (fd >= 0) {
		emu_complain("a second client is turned away");
		emu_vfio_close(fd);
	}
}

static void emu_vfio_close_fds(void)
{
	while (request.nr_fds)
		close(request.fds[--request.nr_fds]);
}

void emu_vfio_disconnect(void)
{
	if (client < 0)
		return;
	emu_vfio_close_fds();
	emu_request_forget_client();
	emu_vfio_close(client);
	client = -1;
	moved = 0;
	replying = false;
}

/* The client goes, and so do those that wait to be accepted. */
void emu_vfio_stop(void)
{
	int fd;

	emu_vfio_disconnect();
	shutdown(listener, SHUT_RD);
	while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0)
		emu_vfio_close(fd);
}

/* Returns false if there are too many. */
static bool emu_vfio_take_fds(struct msghdr *msg)
{
	struct cmsghdr *cmsg = CMSG_FIRSTHDR(msg);
	bool fit = !(msg->msg_flags & MSG_CTRUNC);
	size_t offset;
	int fd;

	if (!cmsg || cmsg->cmsg_type != SCM_RIGHTS)
		return fit;

	for (offset = 0; CMSG_LEN(offset) < cmsg->cmsg_len; offset += sizeof(fd)) {
		memcpy(&fd, CMSG_DATA(cmsg) + offset, sizeof(fd));
		fit &= request.nr_fds < EMU_MAX_FDS;
		if (fit)
			request.fds[request.nr_fds++] = fd;
		else
			close(fd);
	}
	return fit;
}

/* Read up to byte @end of the message, no further: descriptors come with their own. */
static enum emu_progress emu_vfio_read(void *part, u32 start, u32 end)
{
	union {
		struct cmsghdr align;
		u8 room[CMSG_SPACE(sizeof(request.fds))];
	} control;
	struct iovec iov;
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t len;

	if (moved >= end)
		return EMU_DONE;

	iov = (struct iovec) { part + (moved - start), end - moved };
	len = recvmsg(client, &msg, 0);
	if (len <= 0)
		return len && errno == EAGAIN ? EMU_LATER : EMU_BROKEN;
	if (!emu_vfio_take_fds(&msg)) {
		emu_complain("dropping a client that sent over %d descriptors", EMU_MAX_FDS);
		return EMU_BROKEN;
	}
	moved += len;
	return moved == end ? EMU_DONE : EMU_LATER;
}

static enum emu_progress emu_vfio_receive(void)
{
	enum emu_progress progress = emu_vfio_read(&header, 0, sizeof(header));

	if (progress != EMU_DONE)
		return progress;
	if (header.size < sizeof(header) || header.size - sizeof(header) > sizeof(request.body) ||
	    header.flags & EMU_MSG_TYPE) {
		emu_complain("dropping a client that sent a message of %u bytes with flags %#x",
			     header.size, header.flags);
		return EMU_BROKEN;
	}
	return emu_vfio_read(request.body, sizeof(header), header.size);
}

static void emu_vfio_answer(void)
{
	int err;

	request.command = header.command;
	request.len = header.size - sizeof(header);
	err = emu_request_answer(&request);
	if (err)
		emu_complain("vfio-user command %u is refused: %s", header.command, strerror(-err));
	emu_vfio_close_fds();

	moved = 0;
	replying = !(header.flags & EMU_MSG_NO_REPLY);
	header.size = sizeof(header) + (err ? 0 : request.len);
	header.flags = EMU_MSG_REPLY | (err ? EMU_MSG_ERROR : 0);
	header.error = -err;
}

static enum emu_progress emu_vfio_reply(void)
{
	u8 reply[sizeof(header) + sizeof(request.body)];
	ssize_t len;

	memcpy(reply, &header, sizeof(header));
	memcpy(reply + sizeof(header), request.body, header.size - sizeof(header));
	len = send(client, reply + moved, header.size - moved, MSG_NOSIGNAL);
	if (len < 0)
		return errno == EAGAIN ? EMU_LATER : EMU_BROKEN;

	moved += len;
	if (moved < header.size)
		return EMU_LATER;
	moved = 0;
	replying = false;
	return EMU_DONE;
}

/*
 * Returns true if there may be more to do at once. A client that takes no replies
 * gets no more service until it does.
 */
bool emu_vfio_serve(void)
{
	enum emu_progress progress = client < 0 ? EMU_LATER : EMU_DONE;
	u32 budget;

	for (budget = EMU_BATCH; budget && progress == EMU_DONE; budget--) {
		if (replying) {
			progress = emu_vfio_reply();
			continue;
		}
		progress = emu_vfio_receive();
		if (progress == EMU_DONE)
			emu_vfio_answer();
	}
	if (progress == EMU_BROKEN)
		emu_vfio_disconnect();
	return progress == EMU_DONE;
}
