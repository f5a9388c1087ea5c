/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded random numbers. Each thread has a sequence of its own. */
#ifndef TEST_RND_H
#define TEST_RND_H

#include <linux/types.h>

void rnd_seed(u64 seed);
u64 rnd_u64(void);
u32 rnd_below(u32 limit);
u32 rnd_range(u32 low, u32 high);
bool rnd_chance(u32 permille);
void rnd_fill(void *buf, size_t len);

#endif /* TEST_RND_H */
