// SPDX-License-Identifier: GPL-2.0
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <string.h>

#include "rnd.h"

static __thread u64 state;

void rnd_seed(u64 seed)
{
	state = seed;
	state = rnd_u64();
}

/* SplitMix64 */
u64 rnd_u64(void)
{
	u64 z = state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

u32 rnd_below(u32 limit)
{
	return rnd_u64() % limit;
}

/* Both bounds are included. */
u32 rnd_range(u32 low, u32 high)
{
	return low + rnd_u64() % ((u64)high - low + 1);
}

bool rnd_chance(u32 permille)
{
	return permille && rnd_range(0, 999) < permille;
}

static __with(no_sanitize("address", "undefined", "thread"))
void rnd_spread(u64 *block, size_t count, u64 word)
{
	u64 step = word >> 32 | word << 32 | 1;

	for (; count--; word += step)
		*block++ = word;
}

void rnd_fill(void *buf, size_t len)
{
	u8 *to = buf;

	/* Tests fill gigabytes, so one draw serves a block. */
	while (len) {
		u64 block[32];
		size_t part = min(len, sizeof(block));

		rnd_spread(block, ARRAY_SIZE(block), rnd_u64());
		memcpy(to, block, part);
		to += part;
		len -= part;
	}
}
