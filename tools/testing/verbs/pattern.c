// SPDX-License-Identifier: GPL-2.0
/* Data that can be recognized. */
#include "test.h"

/* Never 0, and with no short period. */
static u8 pattern(size_t offset, u32 seed)
{
	u32 mixed = (offset + seed * 0x10001) * 0x9e3779b1;

	return (mixed ^ mixed >> 15) * 0x85ebca6b >> 24 ?: 1;
}

void fill(void *buf, size_t length, u32 seed)
{
	for (size_t i = 0; i < length; i++)
		((u8 *)buf)[i] = pattern(i, seed);
}

void check_filled(const void *buf, size_t length, u32 seed)
{
	const u8 *bytes = buf;

	for (size_t i = 0; i < length; i++)
		if (bytes[i] != pattern(i, seed))
			FAIL("byte %zu of %zu is %#x, not %#x", i, length, bytes[i],
			     pattern(i, seed));
}

void check_zero(const void *buf, size_t length)
{
	const u8 *bytes = buf;

	for (size_t i = 0; i < length; i++)
		if (bytes[i])
			FAIL("byte %zu of %zu has been overwritten with %#x", i, length, bytes[i]);
}
