// SPDX-License-Identifier: GPL-2.0
/*
 * Move data between a standard stream and the start of a disk, as one direct
 * request whose sectors lie apart in memory.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#define SECTOR	512
#define FILLER	0xa5

struct piece {
	unsigned char data[SECTOR];
	unsigned char gap[SECTOR];
};

int main(int argc, char **argv)
{
	int count = argc == 4 ? atoi(argv[3]) : 0, writing, fd, i, j;
	struct iovec iov[IOV_MAX];
	struct piece *pieces;

	if (count < 1 || count > IOV_MAX || (strcmp(argv[1], "read") && strcmp(argv[1], "write")))
		errx(2, "usage: gap_io read|write DISK SECTORS");
	writing = !strcmp(argv[1], "write");
	fd = open(argv[2], O_RDWR | O_DIRECT);
	pieces = aligned_alloc(sizeof(*pieces), count * sizeof(*pieces));
	if (fd < 0 || !pieces)
		err(1, "%s", argv[2]);

	memset(pieces, FILLER, count * sizeof(*pieces));
	for (i = 0; i < count; i++) {
		iov[i] = (struct iovec){ pieces[i].data, SECTOR };
		if (writing && !fread(pieces[i].data, SECTOR, 1, stdin))
			errx(1, "too little input");
	}

	if ((writing ? writev : readv)(fd, iov, count) != count * SECTOR)
		err(1, "%s %s", argv[1], argv[2]);

	for (i = 0; i < count; i++) {
		for (j = 0; j < SECTOR; j++)
			if (pieces[i].gap[j] != FILLER)
				errx(1, "the gap after sector %d has changed", i);
		if (!writing && !fwrite(pieces[i].data, SECTOR, 1, stdout))
			err(1, "output");
	}
	return 0;
}
