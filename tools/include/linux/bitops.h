/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_BITOPS_H
#define _TOOLS_LINUX_BITOPS_H

#include <linux/bits.h>
#include <linux/types.h>

/* @word must not be 0. */
static inline unsigned long __ffs(unsigned long word)
{
	return __builtin_ctzl(word);
}

/* @n must not be 0. */
static inline u32 roundup_pow_of_two(u32 n)
{
	return n == 1 ? 1 : 2U << (31 - __builtin_clz(n - 1));
}

static inline s32 sign_extend32(u32 value, int sign_bit)
{
	u32 sign = 1U << sign_bit;

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

#endif /* _TOOLS_LINUX_BITOPS_H */
