// SPDX-License-Identifier: GPL-2.0
/* The loop's two halves: waiting for work, and giving each part its turn. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "emu.h"

/* Of EMU_BATCH messages, which is far more than a socket holds */
#define EMU_CATCH_UP_ROUNDS	1024

void emu_wait(struct pollfd *watches)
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
void emu_catch_up(void)
{
	static u64 last;
	u32 rounds = weir_now() - last > EMU_SECOND ? EMU_CATCH_UP_ROUNDS : 0;

	while (rounds-- && emu_vfio_serve())
		;
	last = weir_now();
}

/* The client comes first, since it may be taking memory away. */
void emu_turn(const struct pollfd *watches)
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
	emu_roce_check_queues();
	emu_msix_flush();
	emu_capture_flush();
}
