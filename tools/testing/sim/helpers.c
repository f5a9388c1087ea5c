// SPDX-License-Identifier: GPL-2.0
/* What only a test in virtual time can do. In that, only the network takes any. */
#include "test.h"

/* Long enough for many round trips, and too short for any usual timer. */
void settle(void)
{
	sim_run(400 * USEC);
}

/* The timers that are left run out, and set no others: nothing uses a CPU. */
void expect_idle(void)
{
	sim_run(3 * SEC);
	CHECK(!sim_timer_next());
}

/* Stop it, by taking its command queue away. */
void dev_fail(struct drv_dev *dev)
{
	dev->cmdq->host = NULL;
	sim_faults.stray_dma = true;
	sim_reg_write(dev->host, WEIR_REG_CMDQ_KICK, 0);
	sim_faults.stray_dma = false;
	CHECK(sim_reg_read(dev->host, WEIR_REG_STATUS) & WEIR_STATUS_FAILED);
}

u32 window_of(struct drv_qp *qp)
{
	return le32_to_cpu(drv_qp_transport(qp).send.window);
}

/* Of dev_a, once all that is under way has happened. */
u64 settled_counter(enum weir_counter id)
{
	settle();
	return drv_counter(dev_a, id);
}
