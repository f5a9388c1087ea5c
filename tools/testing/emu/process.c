// SPDX-License-Identifier: GPL-2.0
/* The case's weir-emu as a process: its life, its output, and what /proc says of it. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "rig.h"

static pid_t pid;
static FILE *output;

pid_t emulator_pid(void)
{
	return pid;
}

u64 emulator_status(const char *field, int base)
{
	char path[64], key[64], *text, *line;
	u64 value;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	snprintf(key, sizeof(key), "\n%s:\t", field);
	text = read_file(path);
	line = CHECK(strstr(text, key)) + strlen(key);
	value = base ? strtoull(line, NULL, base) : (u8)*line;
	free(text);
	return value;
}

/* Its libraries may block all signals for a moment, but it blocks only some. */
static bool takes_signals(void)
{
	u64 blocked = emulator_status("SigBlk", 16);

	return blocked & BIT(SIGUSR1 - 1) && !(blocked & BIT(SIGUSR2 - 1));
}

/* @command is for the shell. This returns when the emulator has begun its loop. */
void emulator_exec(const char *command)
{
	char line[512];
	int ends[2];

	CHECK(!pid && !pipe2(ends, O_CLOEXEC));
	snprintf(line, sizeof(line), "exec %s 2>>" EMULATOR_LOG, command);
	pid = fork();
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGHUP, SIG_DFL);
		dup2(ends[1], STDOUT_FILENO);
		/* What ASan holds back counts as resident. */
		setenv("ASAN_OPTIONS", "quarantine_size_mb=8", 1);
		execl("/bin/sh", "sh", "-c", line, NULL);
		_exit(127);
	}
	CHECK(pid > 0);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	WAIT_UNTIL(takes_signals());
	CHECK_EQ(emulator_stat("dma_mappings"), 0);
}

void emulator_start(const char *more_options)
{
	char command[256];

	snprintf(command, sizeof(command), "\"$WEIR_EMU\" " USUAL_OPTIONS " %s", more_options);
	emulator_exec(command);
}

/* For a signal that ends it. Returns the status of wait(). */
int emulator_signal(int number)
{
	pid_t ending = pid;
	int status;

	CHECK(pid && !kill(pid, number));
	pid = 0;
	WAIT_UNTIL(waitpid(ending, &status, WNOHANG) == ending);
	fclose(output);
	return status;
}

void emulator_check(void)
{
	int status;

	if (pid && waitpid(pid, &status, WNOHANG))
		FAIL("weir-emu has ended, with the wait status %#x", status);
}

/* This is also when ASan looks for leaks. */
void emulator_stop(void)
{
	if (pid)
		CHECK_EQ(emulator_signal(SIGTERM), 0);
}

/* One line of what SIGUSR1 prints. */
u64 emulator_stat(const char *name)
{
	size_t len = strlen(name);
	u64 value = ~0ULL;
	char line[128];

	CHECK(pid && !kill(pid, SIGUSR1));
	do {
		if (!fgets(line, sizeof(line), output))
			FAIL("weir-emu has ended");
		if (!strncmp(line, name, len) && line[len] == ' ')
			value = strtoull(line + len, NULL, 10);
	} while (*line != '\n');
	if (value == ~0ULL)
		FAIL("weir-emu prints no %s", name);
	return value;
}

void expect_stat(const char *name, u64 value)
{
	u64 start = now_ns();

	while (emulator_stat(name) < value)
		wait_step(__FILE__, __LINE__, name, start);
	check_eq(__FILE__, __LINE__, name, emulator_stat(name), value);
}

static u64 emulator_cpu_time(void)
{
	struct timespec t;
	clockid_t clock;

	CHECK(!clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &t));
	return t.tv_sec * SEC + t.tv_nsec;
}

u32 emulator_descriptors(void)
{
	char path[64];
	u32 count = 0;
	DIR *dir;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	dir = CHECK(opendir(path));
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

u32 emulator_said(const char *text)
{
	return occurrences(read_file(EMULATOR_LOG), text);
}

static bool sleeps_for(u64 ns)
{
	u64 switches = emulator_status("voluntary_ctxt_switches", 10);
	u64 cpu = emulator_cpu_time();

	if (emulator_status("State", 0) != 'S')
		return false;
	usleep(ns / USEC);
	return emulator_status("State", 0) == 'S' && emulator_cpu_time() == cpu &&
	       emulator_status("voluntary_ctxt_switches", 10) == switches;
}

/* Once it has finished its work, it uses no CPU time and does not wake for so long. */
void expect_asleep(u64 ns)
{
	WAIT_UNTIL(sleeps_for(ns));
}
