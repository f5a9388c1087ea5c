/* SPDX-License-Identifier: GPL-2.0 */
/* Tests of an engine in this process. Each begins in a new world, with two devices. */
#ifndef HOST_SUITE_H
#define HOST_SUITE_H

#include "fixture.h"
#include "runner.h"

/* Chance picks CPUs and numbers in any test, so each has a few seeds. */
#define USUAL_SEEDS	4

/* Each seed draws the fast paths of each device. */
#define DRAWS_FAST_PATHS		SUITE_FLAG
#define PROPERTY_TEST(id, seeds)	SEEDED_TEST(id, seeds, DRAWS_FAST_PATHS)

/* Two tests, which differ in config.type. */
#define RC_AND_UC_TEST(id)						\
	static void connected_##id(void);				\
	TEST(id##_on_rc)						\
	{								\
		connected_##id();					\
	}								\
	TEST(id##_on_uc)						\
	{								\
		config.type = WEIR_QPT_UC;				\
		connected_##id();					\
	}								\
	static void connected_##id(void)

bool test_has_fast_paths(void);
void test_replay(const char *name, char *output, size_t size);

#endif /* HOST_SUITE_H */
