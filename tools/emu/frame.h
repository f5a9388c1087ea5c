/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet frames on their way through the emulator. */
#ifndef EMU_FRAME_H
#define EMU_FRAME_H

#include <rdma/weir-pci.h>

/* Frames that are received, or sent, in one go */
#define EMU_BATCH		64
#define EMU_MAX_FRAME		(WEIR_ETH_MAX_MTU + WEIR_ETH_OVERHEAD)

struct emu_frame {
	struct emu_frame *next;
	u8 *data;		/* in @room */
	u32 len;
	bool loopback;		/* the engine sent it to itself */
	u32 *charged;		/* a count that has @len in it until the frame is put, or NULL */
	/* With one byte more, a frame that was cut short shows as too long. */
	u8 room[EMU_MAX_FRAME + 1];
};

/* First in, first out. A zeroed one is empty. */
struct emu_frames {
	struct emu_frame *first;
	struct emu_frame *last;
};

u32 emu_frames_available(void);
struct emu_frame *emu_frame_get(void);
void emu_frame_put(struct emu_frame *frame);
void emu_frames_add(struct emu_frames *frames, struct emu_frame *frame);
struct emu_frame *emu_frames_take(struct emu_frames *frames);
u32 emu_frames_drop(struct emu_frames *frames);

#endif /* EMU_FRAME_H */
