// SPDX-License-Identifier: GPL-2.0
/* Memory and processes. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "test.h"

void *map_anonymous(size_t length, int flags)
{
	void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

void *map_pages(size_t length)
{
	return map_anonymous(length, MAP_PRIVATE);
}

void *map_shared(size_t length)
{
	return map_anonymous(length, MAP_SHARED);
}

/* A dma-buf of zeros, which the process sees at *@view. */
int open_dmabuf(size_t length, u8 **view, int memfd_flags)
{
	struct udmabuf_create create = {
		.memfd = memfd_create("buf", MFD_ALLOW_SEALING | memfd_flags),
		.size = length,
	};
	int exporter = open("/dev/udmabuf", O_RDWR), fd;

	if (exporter < 0 && errno == ENOENT)
		skip("this kernel has no udmabuf");
	CHECK_OK(ftruncate(create.memfd, length));
	CHECK_OK(fcntl(create.memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	*view = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, create.memfd, 0);
	fd = ioctl(exporter, UDMABUF_CREATE, &create);
	CHECK(*view != MAP_FAILED && fd >= 0);
	return fd;
}

/* The number after @label, on the first line that begins with it. */
u64 read_number(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label))) {
			fclose(file);
			return strtoull(line + strlen(label), NULL, 10);
		}
	}
	FAIL("cannot read '%s' from %s", label, path);
}

u64 pinned_bytes(void)
{
	return read_number("/proc/self/status", "VmPin:") * 1024;
}

u64 pinned_pages_of_all(void)
{
	return read_number("/proc/vmstat", "nr_foll_pin_acquired") -
	       read_number("/proc/vmstat", "nr_foll_pin_released");
}

/* Another process, with contexts of its own, that does not outlive the case. */
pid_t spawn(void (*fn)(void *arg), void *arg)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	if (pid)
		return pid;
	CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
	open_hosts();
	fn(arg);
	exit(0);
}

void reap(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	CHECK_EQ(status, 0);
}

/* In a staged case: let the script do its part, and wait for its line. */
void await_script(void)
{
	puts("# ready");
	CHECK_EQ(getchar(), '\n');
}
