// SPDX-License-Identifier: GPL-2.0
/* Chance, real time, files and sockets. */
#include <sys/un.h>
#include <time.h>

#include "rig.h"

void sim_begin(u64 seed)
{
	srandom(seed);
}

/* It lasts as long as the case's process. */
void *sim_zalloc(size_t size)
{
	void *mem = calloc(1, size ?: 1);

	CHECK(mem);
	return mem;
}

u64 sim_random(void)
{
	u64 value = 0;

	for (u32 i = 0; i < 3; i++)
		value = value << 31 ^ random();
	return value;
}

u32 sim_range(u32 low, u32 high)
{
	return low + sim_random() % (high - low + 1ULL);
}

bool sim_chance(u32 permille)
{
	return sim_range(0, 999) < permille;
}

void sim_random_fill(void *buf, size_t len)
{
	for (u8 *byte = buf; len--; byte++)
		*byte = random();
}

u64 sim_now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * SEC + t.tv_nsec;
}

/* The emulator may need this CPU, so no wait spins. */
void nap(u64 start, const char *what)
{
	emulator_check();
	if (sim_now() - start > PATIENCE_SECONDS * SEC)
		FAIL("waited in vain for %s", what);
	usleep(200);
}

/* The simulator's helpers wait with this. No case does so for long, in all. */
bool sim_step(void)
{
	static u64 waited;
	u64 start = sim_now();

	nap(start - waited, "a completion or a packet");
	waited += sim_now() - start;
	return true;
}

char *slurp(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room;

	CHECK(file);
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
	const struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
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
