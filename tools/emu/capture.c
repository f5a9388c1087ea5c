// SPDX-License-Identifier: GPL-2.0
/* A pcap file of the frames that cross the link either way, or loop back. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "emu.h"

#define PCAP_MAGIC_NANOSECONDS	0xa1b23c4d
#define PCAP_LINK_ETHERNET	1

static FILE *file;

void emu_capture_open(const char *path)
{
	const struct {
		u32 magic;
		u16 version[2];
		u32 reserved[2];
		u32 longest;
		u32 link;
	} header = { PCAP_MAGIC_NANOSECONDS, { 2, 4 }, {}, EMU_MAX_FRAME + 1, PCAP_LINK_ETHERNET };
	/* No signal could end the wait for the reader of a FIFO. */
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0666);

	if (fd < 0 && errno == ENXIO)
		errx(EXIT_FAILURE, "nothing reads the capture %s", path);
	if (fd >= 0 && !fcntl(fd, F_SETFL, 0))
		file = fdopen(fd, "w");
	if (!file || !fwrite(&header, sizeof(header), 1, file) || fflush(file))
		err(EXIT_FAILURE, "cannot write the capture %s", path);
}

bool weir_plat_is_captured(struct weir_plat *plat, u32 gid_index)
{
	return file;
}

void emu_capture(const struct emu_frame *frame)
{
	struct timespec now;

	if (!file)
		return;
	clock_gettime(CLOCK_REALTIME, &now);
	fwrite((u32[]) { now.tv_sec, now.tv_nsec, frame->len, frame->len }, sizeof(u32), 4, file);
	fwrite(frame->data, 1, frame->len, file);
}

/* A full disk ends the capture, and not the guest's device. */
void emu_capture_flush(void)
{
	if (!file || (!fflush(file) && !ferror(file)))
		return;
	warn("the capture ends here");
	fclose(file);
	file = NULL;
}
