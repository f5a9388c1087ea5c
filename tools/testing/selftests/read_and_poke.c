// SPDX-License-Identifier: GPL-2.0
/* Read the start of a file directly, write to another, and say if the buffer then changed. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SIZE	65536

int main(int argc, char **argv)
{
	char *buffer = aligned_alloc(SIZE, SIZE);
	static char before[SIZE];

	if (argc != 3)
		errx(2, "usage: read_and_poke FILE TRIGGER");
	if (read(open(argv[1], O_RDONLY | O_DIRECT), buffer, SIZE) != SIZE)
		err(1, "%s", argv[1]);
	memcpy(before, buffer, SIZE);
	if (write(open(argv[2], O_WRONLY), "1", 1) != 1)
		err(1, "%s", argv[2]);
	puts(memcmp(before, buffer, SIZE) ? "changed" : "untouched");
	return 0;
}
