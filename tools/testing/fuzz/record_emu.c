// SPDX-License-Identifier: GPL-2.0
/*
 * In the place of ../emu/process.c, this turns each case of the emulator's tests
 * into an input for "vfio". The emulator is the fuzzer's, so its
 * numbers and timing are too. It records and does not judge: a case goes on until the
 * input is full, or it cannot.
 */
#include <sys/mman.h>
#include <sys/stat.h>

#include "../emu/rig.h"
#include "emulated.h"

/* Of a frame, this much is recorded: all the headers that it can have. */
#define FRAME_HEAD	128

WRAP(check_failed);
WRAP(check_eq);
WRAP(socket_at);
WRAP(socket_connect);
typeof(sendmsg) record_sendmsg;
typeof(send) record_send;
typeof(usleep) record_usleep;

static struct tape tape;
static u8 *guest, *copy;
static u32 guest_used, napped;

static void add_naps(void)
{
	if (napped)
		tape_add(&tape, VFIO_TIME, 0, &napped, sizeof(napped), NULL, 0);
	napped = 0;
}

static __noreturn void finish(void)
{
	add_naps();
	if (tape.len)
		tape_save(&tape, "vfio");
	_exit(0);
}

static void add_stores(void)
{
	if (guest_used && memcmp(guest, copy, guest_used)) {
		add_naps();
		tape_changes(&tape, VFIO_STORE, 0, guest, copy, guest_used);
	}
}

static void add(u8 op, u8 arg, const void *head, u32 head_len, const void *rest, u32 len)
{
	add_stores();
	add_naps();
	tape_add(&tape, op, arg, head, head_len, rest, len);
	if (tape.full)
		finish();
}

static void run(u64 ns)
{
	inproc_renew();
	inproc_run(ns);
	if (guest_used)
		memcpy(copy, guest, guest_used);
}

/* The guest hands its memory out from the bottom, and maps each piece at once. */
static void watch_memory(const struct dma_map *map)
{
	if (!guest) {
		guest = mmap(NULL, GUEST_SIZE, PROT_READ, MAP_SHARED, ram, 0);
		copy = sim_zalloc(GUEST_SIZE);
		CHECK(guest != MAP_FAILED);
	}
	if (map->offset < GUEST_SIZE && map->size <= GUEST_SIZE - map->offset)
		guest_used = max(guest_used, map->offset + map->size);
}

static enum file file_like(int fd)
{
	struct stat st;

	if (fstat(fd, &st) || S_ISFIFO(st.st_mode))
		return FILE_BROKEN_PIPE;
	if (!S_ISREG(st.st_mode))
		return FILE_EVENT;
	return st.st_size ? FILE_MEMORY : FILE_EMPTY;
}

ssize_t record_sendmsg(int fd, const struct msghdr *msg, int flags)
{
	const struct cmsghdr *cmsg = CMSG_FIRSTHDR(msg);
	u32 len = msg->msg_iov->iov_len, copies = 0;
	struct message message = {};
	int file = -1;
	ssize_t sent;

	memcpy(&message, msg->msg_iov->iov_base, min(len, sizeof(message)));
	if (cmsg) {
		copies = min((cmsg->cmsg_len - CMSG_LEN(0)) / sizeof(file), SEND_COPIES);
		memcpy(&file, CMSG_DATA(cmsg), sizeof(file));
	}
	if (file == ram && message.header.command == DMA_MAP)
		watch_memory((const void *)message.body);
	add(message.header.size == len ? VFIO_MESSAGE : VFIO_BYTES,
	    copies ? copies | FIELD_PREP(SEND_FILE, file_like(file)) : 0, NULL, 0,
	    msg->msg_iov->iov_base, len);

	sent = sendmsg(fd, msg, flags);
	run(0);
	return sent;
}

/* The tests send nothing but frames so. */
ssize_t record_send(int fd, const void *data, size_t size, int flags)
{
	u32 len = min(size, MAX_FRAME - 1);
	u8 sealed[MAX_FRAME];

	frame_seal(memcpy(sealed, data, len), len);
	add(VFIO_FRAME, memcmp(sealed, data, len) ? 0 : FRAME_SEAL, &len, sizeof(len), data,
	    min(len, FRAME_HEAD));
	if (guest_used)
		memcpy(copy, guest, guest_used);
	return send(link_end, data, size, flags);
}

int record_usleep(useconds_t us)
{
	add_stores();
	napped += us * USEC;
	if (napped > 20 * MSEC)
		finish();
	run(us * USEC);
	return 0;
}

int __wrap_socket_at(const char *path, int type)
{
	if (type != SOCK_STREAM)
		return dup(link_end);
	if (client_end >= 0)
		add(VFIO_RECONNECT, 0, NULL, 0, NULL, 0);
	inproc_connect();
	return dup(client_end);
}

bool __wrap_socket_connect(int fd, const char *path)
{
	return true;
}

void __wrap_check_failed(const char *file, int line, const char *fmt, ...)
{
	finish();
}

void __wrap_check_eq(const char *file, int line, const char *text, u64 got, u64 want)
{
}

void emulator_start(const char *more_options)
{
	inproc_begin();
}

void emulator_stop(void)
{
	finish();
}

void emulator_check(void)
{
}

u32 emulator_descriptors(void)
{
	return open_descriptors();
}

void expect_asleep(u64 ns)
{
	record_usleep(1000);
}

void expect_stat(const char *name, u64 value)
{
	record_usleep(200);
}

/* It prints nothing here. */
u64 emulator_stat(const char *name)
{
	return 0;
}

u32 emulator_said(const char *text)
{
	return 0;
}

/* And it has no process to send signals to. */
pid_t emulator_pid(void)
{
	finish();
}

u64 emulator_status(const char *field, int base)
{
	finish();
}
