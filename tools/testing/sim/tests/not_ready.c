// SPDX-License-Identifier: GPL-2.0
/* Memory that answers "not yet". mixed_traffic_with_slow_memory has it on RC. */
#include "test.h"

/* A send waits for its payload, and the peer gets it whole. */
static void check_send_waits(struct drv_qp *from, struct drv_qp *to, struct drv_wr wr)
{
	post_recv(to, buffer_dma(to->dev, 4096));
	sim_faults.not_ready = 1000;
	post(from, wr);
	sim_run(10 * MSEC);
	CHECK_EQ(both_counters(WEIR_CNT_TX_PACKETS), 0);

	sim_faults.not_ready = 0;
	expect_send(from, WEIR_WC_SUCCESS);
	expect_recv(to, WEIR_WC_SUCCESS);
}

RC_AND_UC_TEST(a_send_waits_for_its_memory)
{
	struct pair p = pair_create();

	check_send_waits(p.a, p.b, wr_send(buffer_dma(dev_a, 3000)));
}

TEST(a_datagram_waits_for_its_memory)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(dev_b, WEIR_QPT_UD);

	check_send_waits(a, b, wr_datagram(buffer_dma(dev_a, 100), HOST_B, b->number));
}

/* The message is lost and counted, and its receive serves the next. */
static void check_receive_stays(struct drv_qp *from, struct drv_qp *to, struct drv_wr wr)
{
	post_recv(to, buffer_dma(to->dev, 4096));
	/* Inline data needs no memory of the sender's. */
	wr.flags |= WEIR_DESC_INLINE;
	wr.count = 8;
	sim_faults.not_ready = 1000;
	run_wr(from, wr, WEIR_WC_SUCCESS);
	settle();
	expect_no_completion(to);
	CHECK_EQ(both_counters(WEIR_CNT_RX_NO_RECEIVE), 1);

	sim_faults.not_ready = 0;
	run_wr(from, wr, WEIR_WC_SUCCESS);
	expect_recv(to, WEIR_WC_SUCCESS);
}

TEST(uc_loses_a_message_whose_memory_is_not_ready)
{
	struct pair p;

	config.type = WEIR_QPT_UC;
	p = pair_create();
	check_receive_stays(p.a, p.b, wr_send(NULL));
}

TEST(ud_loses_a_datagram_whose_memory_is_not_ready)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD), *b = ud_create(dev_b, WEIR_QPT_UD);

	check_receive_stays(a, b, wr_datagram(NULL, HOST_B, b->number));
}
