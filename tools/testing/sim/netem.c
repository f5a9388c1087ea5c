// SPDX-License-Identifier: GPL-2.0
/* The random network of the property tests. */
#include "engine/rc/rc.h"
#include "test.h"

#define MAX_SPARED	16
#define MAX_LOSSY_RETRIES	5

static struct drv_qp *spared[MAX_SPARED];
static u32 nr_spared;
static u32 loss;

/*
 * Over thousands of seeds, chance alone would now and then spoil all 8 attempts
 * at one packet, and RC must then give up. So nothing is lost while a requester
 * is on its last three, and then any failed completion is a fault. This is the
 * only look that those tests have inside the engine.
 */
bool netem_may_drop(void)
{
	u32 i;

	for (i = 0; i < nr_spared; i++) {
		struct weir_qp *qp = weir_qp_find(spared[i]->dev->host->hca, spared[i]->number);

		if (qp && qp->type == WEIR_QPT_RC && weir_qp_is_sending(qp) &&
		    to_weir_rc(qp)->req.retries >= MAX_LOSSY_RETRIES)
			return false;
	}
	return true;
}

static bool netem_filter(struct sim_packet *pkt)
{
	return !rnd_chance(loss) || !netem_may_drop();
}

/* Up to 10% loss, with delay, reordering, duplicates, ECN marks and a failing host. */
void netem_begin(void)
{
	nr_spared = 0;
	loss = rnd_chance(300) ? 100 : rnd_range(0, 100);
	sim_net.filter = netem_filter;
	sim_net.duplicate = rnd_range(0, 50);
	sim_net.reorder = rnd_range(0, 50);
	sim_net.split = rnd_chance(500) ? rnd_range(0, 1000) : 0;
	sim_net.delay = rnd_range(0, 100 * USEC);
	sim_net.jitter = rnd_range(0, rnd_chance(800) ? 200 * USEC : 5 * MSEC);
	sim_net.nic_mbit_per_s = rnd_chance(300) ? rnd_range(1000, 10000) : 0;
	sim_faults.tx_buffer = rnd_chance(200) ? rnd_range(1, 20) : 0;
	sim_faults.trylock = rnd_chance(300) ? rnd_range(1, 500) : 0;
	sim_net.mark = rnd_chance(300) ? rnd_range(1, rnd_chance(500) ? 50 : 1000) : 0;
}

/* @qp will not run out of retries. */
void netem_spare_qp(struct drv_qp *qp)
{
	CHECK(nr_spared < MAX_SPARED);
	spared[nr_spared++] = qp;
}
