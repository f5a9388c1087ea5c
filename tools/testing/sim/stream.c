// SPDX-License-Identifier: GPL-2.0
/* Goodput in virtual time, in which only the network takes any. */
#include "test.h"

#define MESSAGE	65536
#define DEPTH	16

/* Move so many messages of 64 KiB over a new connection, by WRITE or READ. */
u32 stream_mbit_per_s(u8 opcode, u32 messages)
{
	struct buffer *local = buffer_mr(dev_a, MESSAGE, FULL_ACCESS);
	struct buffer *remote = buffer_mr(dev_b, MESSAGE, FULL_ACCESS);
	const u8 *data = buffer_bytes(opcode == WEIR_OP_READ ? remote : local);
	struct pair p = pair_create();
	u64 start = sim_now(), took;
	u32 done;

	for (done = 0; done < messages; done++) {
		while (p.a->sq.index < min(done + DEPTH, messages))
			post(p.a, wr_rdma(opcode, local, remote));
		expect_send(p.a, WEIR_WC_SUCCESS);
	}
	took = sim_now() - start;

	CHECK(buffer_holds(local, data) && buffer_holds(remote, data));
	sim_run_until_idle();
	return 8ULL * MESSAGE * messages * USEC / took;
}
