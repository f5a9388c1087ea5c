/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to bet that a pattern will go on. It must first have held so many times in a row, and
 * twice as many after each bet that has cost more than it gained.
 */
#ifndef WEIR_ENGINE_BASE_STREAK_H
#define WEIR_ENGINE_BASE_STREAK_H

#include "platform.h"

#define WEIR_STREAK_LEAST	8U
#define WEIR_STREAK_MAX_BACKOFF	7

struct weir_streak {
	u16 count;
	u8 backoff;
};

static inline void weir_streak_add(struct weir_streak *streak, u32 n)
{
	streak->count = min_t(u32, streak->count + n, U16_MAX);
}

static inline bool weir_streak_is_long(const struct weir_streak *streak)
{
	return streak->count >= WEIR_STREAK_LEAST << streak->backoff;
}

/* The pattern has ended, at no cost. */
static inline void weir_streak_end(struct weir_streak *streak)
{
	streak->count = 0;
}

/* It has ended at a cost, which @price wins would have made up for. */
static inline void weir_streak_lose(struct weir_streak *streak, u32 price)
{
	if (streak->count >= (WEIR_STREAK_LEAST << streak->backoff) + price)
		streak->backoff = 0;
	else if (streak->backoff < WEIR_STREAK_MAX_BACKOFF)
		streak->backoff++;
	weir_streak_end(streak);
}

#endif /* WEIR_ENGINE_BASE_STREAK_H */
