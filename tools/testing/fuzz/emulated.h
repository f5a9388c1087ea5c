/* SPDX-License-Identifier: GPL-2.0 */
/* weir-emu within this process, and the inputs of its fuzzer. */
#ifndef FUZZ_EMULATED_H
#define FUZZ_EMULATED_H

#include "fuzz.h"
#include "world.h"

/* emulator.c */

/* Our ends of its sockets. Neither blocks. */
extern int client_end, link_end;

void inproc_begin(void);
void inproc_connect(void);
void inproc_disconnect(void);
bool inproc_run(u64 ns);
bool inproc_is_blocked(void);
void inproc_spend(u32 turns);
bool inproc_spent(void);
void inproc_renew(void);
void frame_seal(u8 *frame, u32 len);
u32 open_descriptors(void);

/* vfio.c */

#define GUEST_SIZE	0x400000
#define MAX_FRAME	10000

enum vfio_op {
	VFIO_TIME,		/* 32 bits of nanoseconds */
	VFIO_STORE,		/* an offset in the guest's memory, and bytes */
	VFIO_MESSAGE,		/* the message, whose size is made right */
	VFIO_BYTES,		/* bytes of the stream, as they are */
	VFIO_FRAME,		/* 32 bits of length, and its first bytes */
	VFIO_RECONNECT,
	NR_VFIO_OPS
};

/* The argument of VFIO_MESSAGE and VFIO_BYTES: so many copies of a descriptor */
#define SEND_COPIES	GENMASK(4, 0)
#define SEND_FILE	GENMASK(6, 5)

enum file {
	FILE_MEMORY,
	FILE_EVENT,
	FILE_EMPTY,
	FILE_BROKEN_PIPE,
	NR_FILES
};

/* The argument of VFIO_FRAME */
#define FRAME_SEAL	BIT(0)	/* its lengths, checksum and ICRC are made right */

/* mappings.c */

int guest_open(void);
void guest_store(u32 offset, const u8 *data, u32 len);
void guest_wipe(void);

#endif /* FUZZ_EMULATED_H */
