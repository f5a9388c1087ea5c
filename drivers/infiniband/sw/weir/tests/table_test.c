// SPDX-License-Identifier: GPL-2.0
/* The engine's tables of keys and numbers. Stubs choose what is drawn, and count memory. */
#include <kunit/static_stub.h>
#include <linux/random.h>

#include "table_ops.h"

#define TABLE_LOG_LIMIT		12
#define TABLE_LIMIT		BIT(TABLE_LOG_LIMIT)

static struct {
	struct weir_table table;
	struct weir_object objects[TABLE_LIMIT + 1];
	/* Drawn first, and then random numbers. */
	const u32 *script;
	size_t script_left;
	/* Cleared in each random number. */
	u32 stuck_bits;
	bool no_memory;
	int live_allocs;
} host;

static void *table_stub_alloc(size_t size)
{
	void *mem = host.no_memory ? NULL : kvzalloc(size, GFP_KERNEL);

	host.live_allocs += !!mem;
	return mem;
}

static void table_stub_free(void *mem)
{
	host.live_allocs -= !!mem;
	kvfree(mem);
}

static u32 table_stub_random(void)
{
	if (!host.script_left)
		return get_random_u32() & ~host.stuck_bits;
	host.script_left--;
	return *host.script++;
}

/* Add @obj with these draws to come, and return the number that it got. */
static u32 table_add(struct kunit *test, struct weir_object *obj, const u32 *draws,
		     size_t count)
{
	host.script = draws;
	host.script_left = count;
	KUNIT_ASSERT_TRUE(test, weir_table_ops.add(&host.table, obj));
	host.script_left = 0;
	KUNIT_ASSERT_PTR_EQ(test, weir_table_ops.find(&host.table, obj->number), obj);
	return obj->number;
}

static int table_init(struct kunit *test)
{
	memset(&host, 0, sizeof(host));
	kunit_activate_static_stub(test, weir_alloc, table_stub_alloc);
	kunit_activate_static_stub(test, weir_free, table_stub_free);
	kunit_activate_static_stub(test, weir_random, table_stub_random);
	return weir_table_ops.init(&host.table, TABLE_LOG_LIMIT) ? 0 : -ENOMEM;
}

static void table_exit(struct kunit *test)
{
	weir_table_ops.fini(&host.table);
	KUNIT_EXPECT_EQ(test, host.live_allocs, 0);
}

static void table_number_is_the_whole_draw(struct kunit *test)
{
	static const u32 draws[] = { 0xab123456, 0x00fedcba, 0x00000002, 0xfffffffe };
	int i;

	for (i = 0; i < ARRAY_SIZE(draws); i++)
		KUNIT_EXPECT_EQ(test, table_add(test, &host.objects[i], &draws[i], 1),
				draws[i] & 0xffffff);
}

static void table_skips_reserved_and_taken_slots(struct kunit *test)
{
	static const u32 draws[] = {
		0x123456, 0, 1, 0x800000, 0x800001, 0xffffff, 0x923456, 0x654321,
	};

	table_add(test, &host.objects[0], draws, 1);
	KUNIT_EXPECT_EQ(test, table_add(test, &host.objects[1], draws, ARRAY_SIZE(draws)),
			0x654321);
}

static void table_lookup_needs_every_bit(struct kunit *test)
{
	u32 number = table_add(test, &host.objects[0], NULL, 0);
	int bit;

	for (bit = 0; bit < 32; bit++)
		KUNIT_EXPECT_NULL(test, weir_table_ops.find(&host.table, number ^ BIT(bit)));
	weir_table_ops.remove(&host.table, &host.objects[0]);
	KUNIT_EXPECT_NULL(test, weir_table_ops.find(&host.table, number));
}

static void table_tombstone_is_never_found(struct kunit *test)
{
	const u32 last_slot = host.table.slot_mask;
	u32 slot = 0;

	table_add(test, &host.objects[0], &last_slot, 1);
	weir_table_ops.remove(&host.table, &host.objects[0]);
	KUNIT_EXPECT_NULL(test, weir_table_ops.find(&host.table, U32_MAX));
	KUNIT_EXPECT_NULL(test, weir_table_ops.find(&host.table, 0xffffff));

	table_add(test, &host.objects[1], NULL, 0);
	KUNIT_EXPECT_PTR_EQ(test, weir_table_ops.next(&host.table, &slot), &host.objects[1]);
	KUNIT_EXPECT_NULL(test, weir_table_ops.next(&host.table, &slot));
}

/* Every draw begins with the same number, which comes back only once in a while. */
static void table_numbers_rest_before_reuse(struct kunit *test)
{
	static const u32 wanted = 0x123456;
	int i;

	for (i = 0; i <= 3 * 1025; i++) {
		u32 number = table_add(test, &host.objects[0], &wanted, 1);

		KUNIT_ASSERT_EQ_MSG(test, number == wanted, i % 1025 == 0, "draw %d", i);
		weir_table_ops.remove(&host.table, &host.objects[0]);
	}
}

static void table_fixed_number_is_reused_at_once(struct kunit *test)
{
	int i;

	for (i = 0; i < 2; i++) {
		KUNIT_ASSERT_TRUE(test, weir_table_ops.add_fixed(&host.table, &host.objects[i], 1));
		KUNIT_EXPECT_PTR_EQ(test, weir_table_ops.find(&host.table, 1), &host.objects[i]);
		weir_table_ops.remove(&host.table, &host.objects[i]);
		KUNIT_EXPECT_NULL(test, weir_table_ops.find(&host.table, 1));
	}
}

static void table_holds_its_limit(struct kunit *test)
{
	struct weir_object *extra = &host.objects[TABLE_LIMIT], *obj;
	u32 slot = 0, walked = 0;
	int i;

	for (i = 0; i < TABLE_LIMIT; i++)
		table_add(test, &host.objects[i], NULL, 0);
	KUNIT_EXPECT_FALSE(test, weir_table_ops.add(&host.table, extra));

	/* Even with its quarantine full too, each removal makes room for one. */
	for (i = 0; i < TABLE_LIMIT; i++) {
		weir_table_ops.remove(&host.table, &host.objects[i]);
		table_add(test, &host.objects[i], NULL, 0);
	}
	KUNIT_EXPECT_FALSE(test, weir_table_ops.add(&host.table, extra));

	while ((obj = weir_table_ops.next(&host.table, &slot))) {
		KUNIT_ASSERT_PTR_EQ(test, weir_table_ops.find(&host.table, obj->number), obj);
		weir_table_ops.remove(&host.table, obj);
		walked++;
	}
	KUNIT_EXPECT_EQ(test, walked, TABLE_LIMIT);
}

static void table_survives_lack_of_memory(struct kunit *test)
{
	host.no_memory = true;
	KUNIT_EXPECT_FALSE(test, weir_table_ops.add(&host.table, &host.objects[0]));
	KUNIT_EXPECT_EQ(test, host.table.count, 0);
	host.no_memory = false;
	table_add(test, &host.objects[0], NULL, 0);
}

#define ENTROPY_SAMPLES		BIT(20)
#define ENTROPY_VALUES		BIT(24)
#define ENTROPY_LIVE		64
#define ENTROPY_Z_MILLI		2576

static const struct table_source {
	const char *name;
	unsigned int log_limit;
	u32 stuck_bits;
} table_sources[] = {
	{ "key indices", WEIR_LOG_MAX_MR },
	{ "QP numbers", WEIR_LOG_MAX_QP },
	{ "a control of 15 bits", WEIR_LOG_MAX_QP, GENMASK(31, 15) },
};

KUNIT_ARRAY_PARAM_DESC(table_sources, table_sources, name);

/* How often the commonest difference of successive numbers comes, up to U8_MAX. */
static u32 table_commonest_step(u8 *seen)
{
	u32 last = 0, most = 0, i;

	for (i = 0; i <= ENTROPY_SAMPLES && most < U8_MAX; i++) {
		struct weir_object *obj = &host.objects[i % ENTROPY_LIVE];
		u32 count;

		if (i >= ENTROPY_LIVE)
			weir_table_ops.remove(&host.table, obj);
		if (!weir_table_ops.add(&host.table, obj))
			return 0;
		count = i ? ++seen[(obj->number - last) % ENTROPY_VALUES] : 0;
		most = max(most, count);
		last = obj->number;
		if (!(i % SZ_4K))
			cond_resched();
	}
	return most;
}

/*
 * The estimate of Documentation/develop/simulator.rst, on the kernel's generator. For a
 * count of n in L samples, n + z * sqrt(n) is no less than L * 2^-H.
 */
static void table_min_entropy_is_16_bits(struct kunit *test)
{
	const struct table_source *source = test->param_value;
	u32 most, bound_milli;
	u8 *seen;

	weir_table_ops.fini(&host.table);
	KUNIT_ASSERT_TRUE(test, weir_table_ops.init(&host.table, source->log_limit));
	host.stuck_bits = source->stuck_bits;
	if (!host.stuck_bits)
		kunit_deactivate_static_stub(test, weir_random);
	seen = kvzalloc(ENTROPY_VALUES, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, seen);
	most = table_commonest_step(seen);
	kvfree(seen);
	KUNIT_ASSERT_GT(test, most, 0);

	bound_milli = 1000 * most + int_sqrt(most * ENTROPY_Z_MILLI * ENTROPY_Z_MILLI) + 1;
	kunit_info(test, "%s: one guess in %lu is right, at best\n", source->name,
		   1000 * ENTROPY_SAMPLES / bound_milli);
	KUNIT_EXPECT_EQ(test, bound_milli <= 1000 * (ENTROPY_SAMPLES >> 16), !source->stuck_bits);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(table_number_is_the_whole_draw),
	KUNIT_CASE(table_skips_reserved_and_taken_slots),
	KUNIT_CASE(table_lookup_needs_every_bit),
	KUNIT_CASE(table_tombstone_is_never_found),
	KUNIT_CASE(table_numbers_rest_before_reuse),
	KUNIT_CASE(table_fixed_number_is_reused_at_once),
	KUNIT_CASE(table_holds_its_limit),
	KUNIT_CASE(table_survives_lack_of_memory),
	KUNIT_CASE_PARAM_ATTR(table_min_entropy_is_16_bits, table_sources_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	{}
};

static struct kunit_suite table_suite = {
	.name = "weir_table",
	.init = table_init,
	.exit = table_exit,
	.test_cases = table_cases,
};

kunit_test_suite(table_suite);

MODULE_DESCRIPTION("KUnit tests of the Weir soft function");
MODULE_LICENSE("GPL");
