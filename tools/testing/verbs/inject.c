// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's fault injection. A task's fail-nth counts down at each allocation
 * and each copy to or from user space, and the one that takes it to 0 fails.
 */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>

#include "test.h"

#define MOST_TASKS	256

static int tasks[MOST_TASKS];
static u32 nr_tasks;
static bool met;

static void add_task(const char *dir)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "%s/fail-nth", dir);
	fd = open(path, O_RDWR);
	/* A worker may end at any time. */
	if (fd < 0)
		return;
	CHECK(nr_tasks < MOST_TASKS);
	tasks[nr_tasks++] = fd;
}

static void add_workers(void)
{
	glob_t dirs;

	CHECK_OK(glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &dirs));
	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		char path[64], name[8];
		int fd;

		snprintf(path, sizeof(path), "%s/comm", dirs.gl_pathv[i]);
		fd = open(path, O_RDONLY);
		if (read(fd, name, sizeof(name)) == sizeof(name) &&
		    !memcmp(name, "kworker/", sizeof(name)))
			add_task(dirs.gl_pathv[i]);
		close(fd);
	}
	globfree(&dirs);
}

static void begin_faults(u32 nth, bool workers)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", nth);

	met = false;
	if (workers)
		add_workers();
	else
		add_task("/proc/self");
	CHECK(nr_tasks);
	for (u32 i = 0; i < nr_tasks; i++)
		CHECK(pwrite(tasks[i], text, length, 0) == length || errno == ESRCH);
}

/* If the fault is this read's own, the read fails. */
bool fault_has_come(void)
{
	char digit;

	for (u32 i = 0; i < nr_tasks; i++)
		if (pread(tasks[i], &digit, 1, 0) == 1 && digit == '0')
			return true;
	return false;
}

/* Returns whether the fault has come. A call may end the faults early. */
bool end_faults(void)
{
	met |= fault_has_come();
	while (nr_tasks) {
		int fd = tasks[--nr_tasks];

		/* This too may meet the fault, and then leaves none. */
		CHECK(pwrite(fd, "0", 1, 0) == 1 || errno == EFAULT || errno == ESRCH);
		close(fd);
	}
	return met;
}

/* How many faults @call could meet, on its way to the result @err. */
u32 count_faults(int (*call)(void), int err)
{
	char left[16] = "";

	begin_faults(INT_MAX, false);
	CHECK_EQ(call(), err);
	CHECK(pread(tasks[0], left, sizeof(left) - 1, 0) > 0);
	end_faults();
	return INT_MAX - atoi(left);
}

static bool is_expected(const struct fault_case *fc, int err)
{
	for (u32 i = 0; i < ARRAY_SIZE(fc->errors); i++)
		if (err == fc->errors[i])
			return true;
	return fc->any_error || err == ENOMEM || err == EFAULT;
}

static u32 next_fault(const struct fault_case *fc, u32 nth)
{
	if (!fc->stride || nth < fc->head)
		return nth + 1;
	return nth + 1 + rnd_below(min(nth + 1, 2 * fc->stride - 1));
}

/* Until the call no longer meets the fault. After each failure, it must succeed. */
void inject_each_fault(const struct fault_case *fc)
{
	u32 nth = fc->spared, faults = 0, failures = 0, strange = 0;
	char *before = NULL;
	int err;

	if (fc->prepare)
		fc->prepare();
	/* The libraries keep some of what the first call makes. */
	CHECK_OK(fc->call());
	fc->undo();
	if (near.ctx)
		before = resource_counts();

	do {
		u64 pinned = pinned_bytes();

		nth = next_fault(fc, nth);
		begin_faults(nth, fc->workers);
		err = fc->call();
		faults += end_faults();
		if (err) {
			if (!met || !is_expected(fc, err)) {
				fprintf(stderr, "fault %u: %s\n", nth, strerror(err));
				strange++;
			}
			failures++;
			if (fc->recover)
				fc->recover();
			CHECK_OK(fc->call());
		}
		fc->undo();
		CHECK_EQ(pinned_bytes(), pinned);
	} while (met);

	fprintf(stderr, "%u faults among the first %u, of which %u failed the call\n", faults,
		nth - 1, failures);
	CHECK(failures && !strange);
	if (before)
		WAIT_UNTIL(!strcmp(resource_counts(), before));
}
