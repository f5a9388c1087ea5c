// SPDX-License-Identifier: GPL-2.0
/* How well the next number can be guessed; see Documentation/develop/simulator.rst. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "test.h"

#define SAMPLES		BIT(20)
#define VALUES		BIT(24)
#define LIVE		64
#define Z_99		2.576

/* The most-common-value estimate of NIST SP 800-90B, 6.3.1, on differences. */
static double min_entropy(const char *name, u32 (*next)(void))
{
	u32 *seen = calloc(VALUES, sizeof(*seen));
	u32 last = next(), most = 0, i;
	double p, bits;

	CHECK(seen);
	for (i = 0; i < SAMPLES; i++) {
		u32 number = next();

		CHECK(number < VALUES);
		most = max(most, ++seen[(number - last) % VALUES]);
		last = number;
	}
	free(seen);

	p = (double)most / SAMPLES;
	bits = log2(1 / fmin(1, p + Z_99 * sqrt(p * (1 - p) / (SAMPLES - 1))));
	printf("# %s: %.2f bits\n", name, bits);
	return bits;
}

static u32 next_count(void)
{
	static u32 count;

	return (count += 3) % VALUES;
}

static u32 next_of_15_bits(void)
{
	return rnd_u64() % BIT(15);
}

SEEDED_TEST(the_estimator_sees_through_weak_numbers, 1)
{
	CHECK(min_entropy("a counter", next_count) < 0.01);
	CHECK(min_entropy("15 random bits", next_of_15_bits) < 15);
}

static struct weir_cmd create;
static u32 live[LIVE], created;

/* Create an object in place of the oldest, as a busy consumer does. */
static u32 replace(u8 create_op, u8 destroy_op)
{
	u32 *number = &live[created % LIVE];

	if (created++ >= LIVE)
		CHECK_EQ(drv_cmd_on(dev_a, destroy_op, *number), WEIR_CMD_OK);
	*number = drv_created(dev_a, create_op, &create);
	return *number;
}

static u32 next_key_index(void)
{
	return FIELD_GET(WEIR_KEY_INDEX, replace(WEIR_CMD_CREATE_MR, WEIR_CMD_DESTROY_MR));
}

static u32 next_qp_number(void)
{
	return replace(WEIR_CMD_CREATE_QP, WEIR_CMD_DESTROY_QP);
}

SEEDED_TEST(key_indices_have_16_bits_of_min_entropy, 1)
{
	created = 0;
	create = (struct weir_cmd) { .mr.type = WEIR_MR_WINDOW_2 };
	CHECK(min_entropy("key indices", next_key_index) >= 16);
}

SEEDED_TEST(qp_numbers_have_16_bits_of_min_entropy, 1)
{
	struct drv_cq *cq = drv_cq_create(dev_a, 0, WEIR_OWNER_KERNEL, 0, 0);
	struct drv_qp qp = { .send_cq = cq, .recv_cq = cq };

	created = 0;
	create = (struct weir_cmd) { .qp = drv_qp_prepare(dev_a, &qp, 0) };
	CHECK(min_entropy("QP numbers", next_qp_number) >= 16);
}
