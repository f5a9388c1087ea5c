// SPDX-License-Identifier: GPL-2.0
/* The cable: a tap device, or a pair of unix sockets with one frame a datagram. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "emu.h"

/* A peer that takes no frame for so long loses those that wait for it. */
#define EMU_LINK_PATIENCE	EMU_SECOND

/* As sendmmsg() and recvmmsg(), for messages in one piece. */
struct emu_link_ops {
	int (*send)(int fd, struct mmsghdr *msgs, u32 count);
	int (*receive)(int fd, struct mmsghdr *msgs, u32 count);
};

struct emu_batch {
	struct mmsghdr msgs[EMU_BATCH];
	struct iovec iovs[EMU_BATCH];
};

static const struct emu_link_ops *ops;
static int in_fd, out_fd;
static struct sockaddr_un peer;
static struct emu_frames waiting;
static u64 stalled_since;
static struct emu_frame inbox[EMU_BATCH];

/* The peer may come later than we do, and may go and come again. */
static int emu_unix_send(int fd, struct mmsghdr *msgs, u32 count)
{
	int sent = sendmmsg(fd, msgs, count, 0);

	if (sent >= 0 || errno == EAGAIN)
		return sent;
	if (connect(fd, (const void *)&peer, sizeof(peer)))
		return -1;
	return sendmmsg(fd, msgs, count, 0);
}

static int emu_unix_receive(int fd, struct mmsghdr *msgs, u32 count)
{
	return recvmmsg(fd, msgs, count, 0, NULL);
}

/*
 * Only a connected socket can wait for room at its peer, but it would refuse the
 * frames of that peer's successor. Hence one socket for each direction.
 */
static void emu_unix_open(char *paths)
{
	static const struct emu_link_ops unix_ops = { emu_unix_send, emu_unix_receive };
	const char *local = strsep(&paths, ",");

	if (!paths)
		errx(EXIT_FAILURE, "a unix link takes two paths, as in unix:LOCAL,PEER");
	emu_socket_address(&peer, paths);
	in_fd = emu_socket_bind(local, SOCK_DGRAM);
	out_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	if (out_fd < 0)
		err(EXIT_FAILURE, "cannot create a socket");
	ops = &unix_ops;
}

static void emu_link_open_tap(const char *name)
{
	static const struct emu_link_ops tap_ops = { emu_tap_send, emu_tap_receive };

	in_fd = emu_tap_open(name);
	out_fd = in_fd;
	ops = &tap_ops;
}

/* @spec must last as long as the program. */
void emu_link_open(char *spec)
{
	if (!strncasecmp(spec, "tap:", strlen("tap:")))
		emu_link_open_tap(spec + strlen("tap:"));
	else if (!strncasecmp(spec, "unix:", strlen("unix:")))
		emu_unix_open(spec + strlen("unix:"));
	else
		errx(EXIT_FAILURE, "a link is tap:NAME or unix:LOCAL,PEER, not '%s'", spec);
}

void emu_link_watch(struct pollfd *in, struct pollfd *out)
{
	*in = (struct pollfd) { .fd = in_fd, .events = POLLIN };
	*out = (struct pollfd) { .fd = waiting.first ? out_fd : -1, .events = POLLOUT };
}

u64 emu_link_deadline(void)
{
	return stalled_since ? stalled_since + EMU_LINK_PATIENCE : EMU_NEVER;
}

static bool emu_link_fits(u32 len)
{
	return emu.mtu && len <= emu.mtu + WEIR_ETH_OVERHEAD;
}

/* This takes @frame. Returns false if it is lost already. */
bool emu_link_send(struct emu_frame *frame)
{
	if (emu_link_fits(frame->len)) {
		emu_frames_add(&waiting, frame);
		return true;
	}
	emu_count(WEIR_PCI_CNT_TX_DROPPED);
	emu_frame_put(frame);
	return false;
}

static void emu_batch_set(struct emu_batch *batch, u32 i, void *data, size_t len)
{
	batch->iovs[i] = (struct iovec) { data, len };
	batch->msgs[i].msg_hdr = (struct msghdr) { .msg_iov = &batch->iovs[i], .msg_iovlen = 1 };
}

/* Returns false, with errno, if not one frame went. */
static bool emu_link_send_batch(void)
{
	struct emu_frame *frame = waiting.first;
	struct emu_batch batch;
	int count, sent;

	for (count = 0; frame && count < EMU_BATCH; frame = frame->next)
		emu_batch_set(&batch, count++, frame->data, frame->len);
	sent = ops->send(out_fd, batch.msgs, count);

	for (count = 0; count < sent; count++) {
		frame = emu_frames_take(&waiting);
		emu_count(batch.msgs[count].msg_len == EMU_NO_FRAME ? WEIR_PCI_CNT_TX_DROPPED :
								      WEIR_PCI_CNT_TX_FRAMES);
		emu_capture(frame);
		emu_frame_put(frame);
	}
	return sent > 0;
}

/* Lose the frames that have not gone yet. */
void emu_link_drop(void)
{
	emu.counters[WEIR_PCI_CNT_TX_DROPPED] += emu_frames_drop(&waiting);
	stalled_since = 0;
}

void emu_link_flush(void)
{
	while (waiting.first && emu_link_send_batch())
		stalled_since = 0;
	if (!waiting.first)
		return;

	if (errno != EAGAIN) {
		emu_complain("cannot send on the link: %m");
	} else {
		stalled_since = stalled_since ?: weir_now();
		if (weir_now() < emu_link_deadline())
			return;
		emu_complain("the other end of the link takes no frames");
	}
	emu_link_drop();
}

/* Up to EMU_BATCH frames, each with a header. They last until the next call. */
u32 emu_link_receive(struct emu_frame **frames)
{
	struct emu_batch batch;
	int received, i;
	u32 count = 0;

	for (i = 0; i < EMU_BATCH; i++)
		emu_batch_set(&batch, i, inbox[i].room, sizeof(inbox[i].room));
	received = ops->receive(in_fd, batch.msgs, EMU_BATCH);
	/* A tap that has been deleted would be ready for ever. */
	if (received < 0 && errno == EBADFD) {
		warnx("the tap device has gone, and the link is dead");
		in_fd = -1;
	}

	for (i = 0; i < received; i++) {
		struct emu_frame *frame = &inbox[i];

		if (batch.msgs[i].msg_len == EMU_NO_FRAME)
			continue;
		frame->data = frame->room;
		frame->len = min_t(u32, batch.msgs[i].msg_len, sizeof(frame->room));
		emu_count(WEIR_PCI_CNT_RX_FRAMES);
		emu_capture(frame);
		if (!emu.mtu)
			emu_count(WEIR_PCI_CNT_RX_LINK_DOWN);
		else if (frame->len < ETH_HLEN || !emu_link_fits(frame->len))
			emu_count(WEIR_PCI_CNT_RX_BAD_LENGTH);
		else
			frames[count++] = frame;
	}
	return count;
}
