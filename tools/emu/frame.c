// SPDX-License-Identifier: GPL-2.0
/* A fixed supply of frames. When it runs out, senders wait, which paces them. */
#include "emu.h"

#define EMU_FRAMES	2048

/* The last to come back is the next to go, so few of its pages are ever touched. */
static struct emu_frame supply[EMU_FRAMES];
static struct emu_frame *spare;
static u32 touched, taken;

u32 emu_frames_available(void)
{
	return EMU_FRAMES - taken;
}

/* An empty frame, or NULL. */
struct emu_frame *emu_frame_get(void)
{
	struct emu_frame *frame = spare;

	if (frame)
		spare = frame->next;
	else if (touched < EMU_FRAMES)
		frame = &supply[touched++];
	else
		return NULL;

	taken++;
	frame->data = frame->room;
	frame->len = 0;
	frame->loopback = false;
	frame->charged = NULL;
	return frame;
}

void emu_frame_put(struct emu_frame *frame)
{
	if (frame->charged)
		*frame->charged -= frame->len;
	frame->next = spare;
	spare = frame;
	taken--;
}

void emu_frames_add(struct emu_frames *frames, struct emu_frame *frame)
{
	frame->next = NULL;
	if (frames->first)
		frames->last->next = frame;
	else
		frames->first = frame;
	frames->last = frame;
}

/* The first, or NULL. */
struct emu_frame *emu_frames_take(struct emu_frames *frames)
{
	struct emu_frame *frame = frames->first;

	if (frame)
		frames->first = frame->next;
	return frame;
}

/* Returns how many there were. */
u32 emu_frames_drop(struct emu_frames *frames)
{
	struct emu_frame *frame;
	u32 count;

	for (count = 0; (frame = emu_frames_take(frames)); count++)
		emu_frame_put(frame);
	return count;
}
