// SPDX-License-Identifier: GPL-2.0
/* What only a test in virtual time can do. In that, only the network takes any. */
#include "test.h"

#define MESSAGE	65536
#define DEPTH	16

/* Long enough for many round trips, and too short for any usual timer. */
void settle(void)
{
	sim_run(400 * USEC);
}

/* The timers that are left run out, and set no others: nothing uses a CPU. */
void expect_idle(void)
{
	sim_run(100 * MSEC);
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

/* Move so many messages of 64 KiB over a new connection, by WRITE or READ. */
u32 stream_mbit_per_s(u8 opcode, u32 messages)
{
	struct buffer *local = buffer_mr(dev_a, MESSAGE, FULL_ACCESS);
	struct buffer *remote = buffer_mr(dev_b, MESSAGE, FULL_ACCESS);
	const u8 *data = buffer_bytes(opcode == WEIR_OP_READ ? remote : local);
	struct pair p = pair_create();
	u64 start = now_ns(), took;
	u32 done;

	for (done = 0; done < messages; done++) {
		while (p.a->sq.index < min(done + DEPTH, messages))
			post(p.a, wr_rdma(opcode, local, remote));
		expect_send(p.a, WEIR_WC_SUCCESS);
	}
	took = now_ns() - start;

	CHECK(buffer_holds(local, data) && buffer_holds(remote, data));
	sim_run_until_idle();
	return 8ULL * MESSAGE * messages * USEC / took;
}
