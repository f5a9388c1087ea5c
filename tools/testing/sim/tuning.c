// SPDX-License-Identifier: GPL-2.0
/* The switches of the fast paths, for the host on threads too. */
#include "engine/hca.h"

/* Turn these of the fast paths on or off, before any QP is connected. */
void sim_host_tune(struct weir_plat *host, u32 paths, bool on)
{
	struct weir_tuning *tuning = &host->hca->tuning;
	bool *switches[] = {
		&tuning->bursts, &tuning->batch_sends, &tuning->same_host,
		&tuning->adaptive, &tuning->ecn,
	};
	u32 i;

	static_assert(ARRAY_SIZE(switches) * sizeof(bool) == sizeof(*tuning));
	static_assert(BIT(ARRAY_SIZE(switches)) - 1 == FAST_ALL);
	for (i = 0; i < ARRAY_SIZE(switches); i++)
		if (paths & BIT(i))
			*switches[i] = on;
}
