// SPDX-License-Identifier: GPL-2.0
/* The switches of the fast paths, for the host on threads too. */
#include "engine/engine.h"

/* Turn these of the fast paths on or off, before any QP is connected. */
void sim_host_tune(struct weir_plat *host, u32 paths, bool on)
{
	u32 off = on ? host->paths_off & ~paths : host->paths_off | paths;

	host->paths_off = off;
	weir_hca_tune(host->hca, &(struct weir_tuning) {
		.bursts = !(off & FAST_BURSTS),
		.batch_sends = !(off & FAST_BATCH_SENDS),
		.same_host = !(off & FAST_SAME_HOST),
		.adaptive = !(off & FAST_ADAPTIVE),
		.ecn = !(off & FAST_ECN),
	});
}
