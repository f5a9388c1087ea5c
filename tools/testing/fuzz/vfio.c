// SPDX-License-Identifier: GPL-2.0
/*
 * The fuzzer of weir-emu: its client, its guest and the other end of its link. Once
 * the client has gone, the emulator must hold nothing more than before, and sleep.
 */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emu.h"
#include "emulated.h"

#define HEADER_SIZE	16
#define SIZE_FIELD	4
#define MOST_COPIES	32
/* What a new device costs, in turns */
#define CONNECTION_COST	60

static int files[NR_FILES];
static size_t idle_memory;
static u32 idle_frames;

static void drain(int fd)
{
	static u8 bytes[0x10000];

	while (recv(fd, bytes, sizeof(bytes), 0) > 0)
		;
}

/* We read only when the emulator can go no further, so that it meets full sockets. */
static bool run(u64 ns)
{
	bool asleep = inproc_run(ns);

	while (inproc_is_blocked() && !inproc_spent()) {
		drain(client_end);
		drain(link_end);
		inproc_spend(1);
		asleep = inproc_run(0);
	}
	return asleep;
}

static void play_time(struct record *rec)
{
	run(record_word(rec));
}

static void play_store(struct record *rec)
{
	u32 offset = record_word(rec);

	guest_store(offset, rec->body, rec->len);
}

/* This fails if the emulator has dropped us, which is its right. */
static void send_bytes(u8 arg, const u8 *data, u32 len)
{
	union {
		struct cmsghdr cmsg;
		u8 room[CMSG_SPACE(MOST_COPIES * sizeof(int))];
	} control = {};
	u32 size = FIELD_GET(SEND_COPIES, arg) * sizeof(int);
	struct iovec iov = { (void *)data, len };
	const struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = size ? CMSG_SPACE(size) : 0,
	};

	if (inproc_spent())
		return;
	control.cmsg = (struct cmsghdr) { CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
	for (u32 done = 0; done < size; done += sizeof(int))
		memcpy(CMSG_DATA(&control.cmsg) + done, &files[FIELD_GET(SEND_FILE, arg)],
		       sizeof(int));
	if (sendmsg(client_end, &msg, MSG_NOSIGNAL) > 0)
		run(0);
}

static void play_message(struct record *rec)
{
	u32 len = max(rec->len, HEADER_SIZE);
	u8 message[INPUT_SIZE];

	record_take(rec, message, len);
	memcpy(message + SIZE_FIELD, &len, sizeof(len));
	send_bytes(rec->arg, message, len);
}

static void play_bytes(struct record *rec)
{
	send_bytes(rec->arg, rec->body, rec->len);
}

/* It waits for the emulator's next turn, with any that follow it. */
static void play_frame(struct record *rec)
{
	u32 len = record_word(rec) % MAX_FRAME;
	u8 frame[MAX_FRAME];

	if (inproc_spent())
		return;
	inproc_spend(1);
	record_take(rec, frame, len);
	if (rec->arg & FRAME_SEAL)
		frame_seal(frame, len);
	send(link_end, frame, len, 0);
}

static void play_reconnect(struct record *rec)
{
	if (inproc_spent())
		return;
	inproc_connect();
	inproc_spend(CONNECTION_COST);
}

static u32 spare_frames(void)
{
	struct emu_frame *frame, *taken = NULL;
	u32 count;

	for (count = 0; (frame = emu_frame_get()); count++) {
		frame->next = taken;
		taken = frame;
	}
	while ((frame = taken)) {
		taken = frame->next;
		emu_frame_put(frame);
	}
	return count;
}

static void prepare(void)
{
	int ends[2];

	files[FILE_MEMORY] = guest_open();
	files[FILE_EVENT] = eventfd(0, 0);
	files[FILE_EMPTY] = memfd_create("empty", MFD_ALLOW_SEALING);
	CHECK(!fcntl(files[FILE_EMPTY], F_ADD_SEALS, F_SEAL_GROW) && !pipe(ends));
	close(ends[0]);
	files[FILE_BROKEN_PIPE] = ends[1];

	inproc_begin();
	idle_memory = emu_allocated();
	idle_frames = spare_frames();
}

int fuzz_one(const u8 *data, size_t size)
{
	static const player_t players[NR_VFIO_OPS] = {
		[VFIO_TIME]		= play_time,
		[VFIO_STORE]		= play_store,
		[VFIO_MESSAGE]		= play_message,
		[VFIO_BYTES]		= play_bytes,
		[VFIO_FRAME]		= play_frame,
		[VFIO_RECONNECT]	= play_reconnect,
	};
	u32 descriptors;

	if (!idle_frames)
		prepare();
	descriptors = open_descriptors();
	inproc_begin();
	inproc_connect();
	input_play(data, min(size, INPUT_SIZE), players, NR_VFIO_OPS);
	run(MSEC);

	inproc_disconnect();
	inproc_renew();
	if (!run(0))
		FAIL("the emulator has no client, and does not sleep");
	drain(link_end);
	guest_wipe();
	CHECK_EQ(emu_allocated(), idle_memory);
	CHECK_EQ(spare_frames(), idle_frames);
	CHECK_EQ(open_descriptors(), descriptors);
	return 0;
}
