/* SPDX-License-Identifier: GPL-2.0 */
/* Tests register themselves. The runner gives each case a process, and prints TAP. */
#ifndef TEST_RUNNER_H
#define TEST_RUNNER_H

#include "check.h"

enum test_flags {
	/* A second case runs it with options.variant set. */
	WITH_VARIANT = 1 << 0,
	/* It needs a script's help, and runs only under its full name. */
	STAGED = 1 << 1,
	/* A script must prepare the kernel for it, so it runs only on request. */
	SCRIPTED = 1 << 2,
	/* It measures a figure that chance spreads, so more seeds would only find the tail. */
	MEASURES = 1 << 3,
	/* The suite gives it a meaning. */
	SUITE_FLAG = 1 << 4,
};

struct test {
	const char *file;
	const char *name;
	void (*fn)(const void *row);
	const void *rows;	/* each begins with its name */
	size_t table_size;
	size_t row_size;
	u32 seeds;		/* or 0, for the suite's usual number */
	enum test_flags flags;
};

struct test_case {
	char *name;		/* [FILE/]TEST[/ROW][/VARIANT] */
	const struct test *test;
	const void *row;
	bool variant;
	bool chosen;
	struct test_case *next;
};

/* What sets a program apart. It defines one, and only @run and @seconds are needed. */
extern const struct suite {
	/* Its own options, as getopt() takes them, their help, and what takes each */
	const char *letters;
	const char *help;
	void (*option)(int letter, const char *argument);

	const char *variant;	/* the last part of such a case's name */
	bool names_have_file;

	u32 usual_seeds;	/* by default one */
	/* How many seeds @test gets in place of @planned. With none, it is left out. */
	u64 (*seeds)(const struct test *test, u64 planned);
	/* For one seed, in a usual run and in a long one. These only catch a hang. */
	u32 seconds, long_seconds;

	bool process_per_seed;
	bool quiet;		/* it shows a case's standard error only if that fails */
	/* In the runner's process, around each of a case */
	void (*before)(void);
	void (*after)(bool passed);
	/* In that of the case: make the world for one seed, and call the test. */
	void (*run)(const struct test_case *c);
} suite;

extern struct options {
	bool long_run;
	bool whole_suite;	/* no pattern was given */
	bool variant;
	u64 seed;
	u64 seeds_ended;	/* in a case's last seed, how many it has had; before, 0 */
} options;

extern struct test_case *test_cases;

void test_register(const struct test *test);
__noreturn void skip(const char *reason);
void show_log(const char *path);

/* main() calls these, in this order. */
void runner_begin(int argc, char **argv);
void run_cases(const char *suffix, const char *replay_options);
__printf(2, 3) void tap_result(bool passed, const char *fmt, ...);
int runner_end(void);

#define DEFINE_TEST(id, type, ...)					\
	static void test_##id(const typeof(type) *row);			\
	static void call_##id(const void *row)				\
	{								\
		test_##id(row);						\
	}								\
	static __with(constructor) void register_##id(void)		\
	{								\
		static const struct test test = {			\
			__FILE_NAME__, #id, call_##id, __VA_ARGS__	\
		};							\
									\
		test_register(&test);					\
	}								\
	static void test_##id(const typeof(type) *row)

/* Flags may follow the other arguments of each of these. */
#define SEEDED_TEST(id, seeds, ...)	DEFINE_TEST(id, void, NULL, 0, 0, seeds, __VA_ARGS__)
#define TEST(id, ...)			SEEDED_TEST(id, 0, __VA_ARGS__)

#define ROW_OF(type)	typeof(**(typeof(type) *)NULL)

/* A case for each element of @table, which it gets as "row". */
#define TABLE_TEST(id, table, ...)					\
	DEFINE_TEST(id, ROW_OF(typeof(table)), (table), sizeof(typeof(table)), \
		    sizeof(ROW_OF(typeof(table))), 0, __VA_ARGS__)

#endif /* TEST_RUNNER_H */
