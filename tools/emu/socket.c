// SPDX-License-Identifier: GPL-2.0
/* Unix sockets with a name in the file system, which goes when the program ends. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "emu.h"

void emu_socket_address(struct sockaddr_un *addr, const char *path)
{
	if (!*path || strlen(path) >= sizeof(addr->sun_path))
		errx(EXIT_FAILURE, "a socket's path has 1 to %zu bytes, unlike '%s'",
		     sizeof(addr->sun_path) - 1, path);
	*addr = (struct sockaddr_un) { .sun_family = AF_UNIX };
	memcpy(addr->sun_path, path, strlen(path));
}

/* A program that was killed leaves its socket's name. */
static bool emu_socket_is_stale(const struct sockaddr_un *addr)
{
	struct stat st;
	bool stale;
	int fd;

	if (lstat(addr->sun_path, &st))
		return false;
	if (!S_ISSOCK(st.st_mode))
		errx(EXIT_FAILURE, "%s exists, and is not a socket", addr->sun_path);
	/* A live stream socket turns a datagram socket away, unaware. */
	fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	stale = connect(fd, (const void *)addr, sizeof(*addr)) && errno == ECONNREFUSED;
	close(fd);
	return stale;
}

static void emu_socket_remove(int status, void *path)
{
	unlink(path);
}

/* @path must last as long as the program. */
int emu_socket_bind(const char *path, int type)
{
	int fd = socket(AF_UNIX, type | SOCK_NONBLOCK, 0);
	struct sockaddr_un addr;

	emu_socket_address(&addr, path);
	if (emu_socket_is_stale(&addr))
		unlink(path);
	if (fd < 0 || bind(fd, (const void *)&addr, sizeof(addr)))
		err(EXIT_FAILURE, "cannot create the socket %s", path);
	on_exit(emu_socket_remove, (void *)path);
	return fd;
}
