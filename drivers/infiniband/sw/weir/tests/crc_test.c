// SPDX-License-Identifier: GPL-2.0
/* The ICRC's arithmetic, with its tails and its vector registers, bit by bit. */
#include <kunit/test.h>
#include <linux/random.h>
#include <linux/weir/compat.h>

#include "../soft.h"

#define CRC_ALIGNMENTS	32
#define CRC_GUARD	0xa5
#define CRC_ROOM	(WEIR_MAX_PACKET + 2 * CRC_ALIGNMENTS)

static u32 crc_of_byte(u32 crc, u8 byte)
{
	int bit;

	for (crc ^= byte, bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return crc;
}

static bool crc_is_copy(const u8 *dst, const u8 *src, u32 len)
{
	return !memcmp(dst, src, len) && dst[-1] == CRC_GUARD && dst[len] == CRC_GUARD;
}

/* The first length that goes wrong, or one past the last. */
static u32 crc_try_lengths(u8 *dst, const u8 *src)
{
	u32 first = get_random_u32(), wanted = first, len;

	for (len = 0; len <= WEIR_MAX_PACKET; wanted = crc_of_byte(wanted, src[len++])) {
		bool right;

		memset(dst - 1, CRC_GUARD, len + 2);
		weir_engine_enter();
		right = weir_crc(first, src, len) == wanted &&
			weir_copy_crc(first, dst, src, len) == wanted && crc_is_copy(dst, src, len);
		memset(dst, CRC_GUARD, len);
		weir_copy_payload(dst, src, len);
		weir_engine_leave();

		if (!right || !crc_is_copy(dst, src, len))
			break;
	}
	return len;
}

static void crc_at_every_length_and_alignment(struct kunit *test)
{
	u8 *src = kunit_kmalloc(test, CRC_ROOM, GFP_KERNEL);
	u8 *dst = kunit_kmalloc(test, CRC_ROOM, GFP_KERNEL);
	u32 i;

	KUNIT_ASSERT_TRUE(test, src && dst);
	get_random_bytes(src, CRC_ROOM);
	for (i = 0; i < CRC_ALIGNMENTS; i++)
		KUNIT_EXPECT_EQ(test, crc_try_lengths(dst + 1 + 5 * i % CRC_ALIGNMENTS, src + i),
				WEIR_MAX_PACKET + 1);
}

static struct kunit_case crc_cases[] = {
	KUNIT_CASE_SLOW(crc_at_every_length_and_alignment),
	{}
};

static struct kunit_suite crc_suite = {
	.name = "weir_crc",
	.test_cases = crc_cases,
};

kunit_test_suite(crc_suite);

MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
