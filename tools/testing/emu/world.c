// SPDX-License-Identifier: GPL-2.0
/* Memory, waiting, files and sockets. */
#include <sys/un.h>

#include "rig.h"

/* It lasts as long as the case's process. */
void *sim_zalloc(size_t size)
{
	return CHECK(calloc(1, size ?: 1));
}

/* No wait outlasts the emulator. */
bool time_step(void)
{
	emulator_check();
	usleep(200);
	return true;
}

char *read_file(const char *path)
{
	FILE *file = CHECK(fopen(path, "re"));
	char *text = NULL;
	size_t room;

	if (getdelim(&text, &room, 0, file) < 0)
		text = sim_zalloc(1);
	fclose(file);
	return text;
}

u32 occurrences(const char *text, const char *part)
{
	u32 count;

	for (count = 0; (text = strstr(text, part)); text++)
		count++;
	return count;
}

bool is_zero(const void *buf, size_t len)
{
	return !*(const u8 *)buf && !memcmp(buf, buf + 1, len - 1);
}

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un addr = { .sun_family = AF_UNIX };

	snprintf(addr.sun_path, sizeof(addr.sun_path), "%s", path);
	return addr;
}

/* It has no name if @path is NULL. No call on it blocks for ever. */
int socket_at(const char *path, int type)
{
	const struct timeval patience = { .tv_sec = WAIT_SECONDS };
	const struct sockaddr_un addr = address_of(path ?: "");
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	CHECK(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	CHECK(!setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)));
	CHECK(!path || !bind(fd, (const void *)&addr, sizeof(addr)));
	return fd;
}

bool socket_connect(int fd, const char *path)
{
	const struct sockaddr_un addr = address_of(path);

	return !connect(fd, (const void *)&addr, sizeof(addr));
}
