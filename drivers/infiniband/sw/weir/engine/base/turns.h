/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Senders that wait for one resource, and take it in order. Only the first is woken. It
 * stays first until it has had its turn or gives up, and then wakes the next.
 */
#ifndef WEIR_ENGINE_BASE_TURNS_H
#define WEIR_ENGINE_BASE_TURNS_H

#include "platform.h"

/* This many senders may go out of turn between two turns. */
#define WEIR_MAX_OVERTAKES	8

struct weir_turns {
	/* Protects the rest, and the resource. */
	struct weir_lock lock;
	struct list_head waiters;
	bool contended;		/* it has waiters; may be read without the lock */
	u8 overtakes;
};

/* A sender's place in one line at most. Only the sender, under its own lock, moves it. */
struct weir_turn {
	struct list_head node;
	struct weir_turns *turns;
	struct weir_task *task;
};

void weir_turns_init(struct weir_turns *turns);
void weir_turn_leave(struct weir_turn *turn);

/* These need the lock. */
bool weir_turn_is_next(struct weir_turns *turns, const struct weir_turn *turn);
void weir_turn_wait(struct weir_turns *turns, struct weir_turn *turn);
void weir_turn_take(struct weir_turns *turns, struct weir_turn *turn);
bool weir_turns_overtake(struct weir_turns *turns);
void weir_turns_wake(struct weir_turns *turns, const struct weir_turn *except);

#endif /* WEIR_ENGINE_BASE_TURNS_H */
