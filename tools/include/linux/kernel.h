/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers for numbers and pointers. */
#ifndef _TOOLS_LINUX_KERNEL_H
#define _TOOLS_LINUX_KERNEL_H

#include_next <linux/kernel.h>
#include <linux/types.h>

#define __lengthof(array)	(sizeof(typeof(array)) / sizeof(*(array)))
#define ARRAY_SIZE(array)	__lengthof(array)
#define DIV_ROUND_UP(n, d)	__div_round_up(n, d)
#define lower_32_bits(n)	((u32)(n))
#define upper_32_bits(n)	((u32)((u64)(n) >> 32))

static inline u64 __div_round_up(u64 n, u64 d)
{
	return (n + d - 1) / d;
}

#define U16_MAX			0xffff
#define U32_MAX			0xffffffffU
#define NSEC_PER_MSEC		1000000L

static inline u64 div_u64(u64 n, u32 d)
{
	return n / d;
}

static inline u32 int_sqrt(u32 n)
{
	u32 root = 0, bit;

	for (bit = 1 << 15; bit; bit /= 2)
		if ((root | bit) * (root | bit) <= n)
			root |= bit;
	return root;
}

static inline u32 abs_diff(u32 a, u32 b)
{
	return a > b ? a - b : b - a;
}

#define container_of(ptr, type, member) \
	((type *)((char *)(ptr) - offsetof(type, member)))

#define __pick(type, a, op, b) ({	\
	type __a = (a);			\
	type __b = (b);			\
					\
	__a op __b ? __a : __b;		\
})

#define min_t(type, a, b)	__pick(type, a, <, b)
#define max_t(type, a, b)	__pick(type, a, >, b)
#define min(a, b)		min_t(typeof((typeof(a))0 + (typeof(b))0), a, b)
#define max(a, b)		max_t(typeof((typeof(a))0 + (typeof(b))0), a, b)
#define clamp(v, lo, hi)	min(max(v, lo), hi)
#define clamp_t(type, v, lo, hi) min_t(type, max_t(type, v, lo), hi)

#define swap(a, b) ({			\
	typeof(a) *__a = &(a);		\
	typeof(b) *__b = &(b);		\
	typeof(a) __old = *__a;		\
					\
	*__a = *__b;			\
	*__b = __old;			\
})

#endif /* _TOOLS_LINUX_KERNEL_H */
