// SPDX-License-Identifier: GPL-2.0
/* Waiting in line. */
#include "turns.h"

void weir_turns_init(struct weir_turns *turns)
{
	weir_lock_init(&turns->lock);
	INIT_LIST_HEAD(&turns->waiters);
}

bool weir_turn_is_next(struct weir_turns *turns, const struct weir_turn *turn)
{
	weir_assert_held(&turns->lock);

	return !turns->contended || turns->waiters.next == &turn->node;
}

/* Join the line, or keep the place that @turn has in it. It must be in no other. */
void weir_turn_wait(struct weir_turns *turns, struct weir_turn *turn)
{
	weir_assert_held(&turns->lock);

	if (turn->turns)
		return;
	turn->turns = turns;
	list_add_tail(&turn->node, &turns->waiters);
	WRITE_ONCE(turns->contended, true);
}

static void weir_turn_remove(struct weir_turn *turn)
{
	list_del(&turn->node);
	WRITE_ONCE(turn->turns->contended, !list_empty(&turn->turns->waiters));
	turn->turns = NULL;
}

/* @turn is next, and has what it wanted. The caller wakes the one after it. */
void weir_turn_take(struct weir_turns *turns, struct weir_turn *turn)
{
	weir_assert_held(&turns->lock);

	turns->overtakes = 0;
	if (turn->turns == turns)
		weir_turn_remove(turn);
}

/* Whether one more sender may go ahead of the waiters. */
bool weir_turns_overtake(struct weir_turns *turns)
{
	weir_assert_held(&turns->lock);

	if (turns->overtakes == WEIR_MAX_OVERTAKES)
		return false;
	turns->overtakes++;
	return true;
}

/* Have the first look at the resource again, unless it is @except, which will anyway. */
void weir_turns_wake(struct weir_turns *turns, const struct weir_turn *except)
{
	const struct weir_turn *first;

	weir_assert_held(&turns->lock);

	if (!turns->contended)
		return;
	first = list_first_entry(&turns->waiters, struct weir_turn, node);
	if (first != except)
		weir_task_schedule(first->task);
}

/* Give up any place that @turn has. */
void weir_turn_leave(struct weir_turn *turn)
{
	struct weir_turns *turns = turn->turns;
	bool first;

	if (!turns)
		return;

	weir_lock(&turns->lock);
	first = weir_turn_is_next(turns, turn);
	weir_turn_remove(turn);
	if (first)
		weir_turns_wake(turns, NULL);
	weir_unlock(&turns->lock);
}
