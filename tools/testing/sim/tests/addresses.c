// SPDX-License-Identifier: GPL-2.0
/* Addresses that go, and come back in another entry of the GID table. */
#include "test.h"

#define FIRST_SPARE	2

/* Put the address that dev_a has at config.gid_index in entry @index. */
static void gid_add(u32 index, u64 interface)
{
	struct weir_gid_attr attr = gid_attr(dev_a, config.gid_index);

	attr.interface = cpu_to_le64(interface);
	gid_set(dev_a, index, attr);
}

/* As at each failover of a bond, with a READ and a WRITE in flight. */
PROPERTY_TEST(a_connection_follows_its_address, 20)
{
	struct drv_dev *far = rnd_chance(500) ? dev_a : dev_b;
	struct buffer *src = buffer_dma(dev_a, 50000), *back = buffer_dma(dev_a, 50000);
	struct buffer *dst = buffer_mr(far, 50000, FULL_ACCESS);
	struct pair p = pair_between(dev_a, far);
	u32 now = config.gid_index, next;

	for (next = FIRST_SPARE; next < FIRST_SPARE + 3; now = next++) {
		buffer_write(src, NULL);
		post(p.a, wr_rdma(WEIR_OP_WRITE, src, dst));
		post(p.a, wr_rdma(WEIR_OP_READ, back, dst));
		sim_run(rnd_range(0, 30 * USEC));
		gid_clear(dev_a, now);
		sim_run(rnd_range(0, 200 * MSEC));
		gid_add(next, 0);
		expect_send(p.a, WEIR_WC_SUCCESS);
		expect_send(p.a, WEIR_WC_SUCCESS);
		CHECK(buffer_holds(back, buffer_bytes(src)));
	}
	CHECK_EQ(both_counters(WEIR_CNT_RX_BAD_SOURCE), 0);
}

TEST(a_connection_follows_its_address_to_an_older_entry)
{
	struct drv_qp *qp = peer_connect();

	gid_add(FIRST_SPARE, 0);
	gid_clear(dev_a, config.gid_index);
	peer_request(qp, FRAME(WRITE_ONLY), ACK, 0);
	CHECK_EQ(sim_net_routes(), 1);
	gid_clear(dev_a, FIRST_SPARE);
	CHECK_EQ(sim_net_routes(), 0);
}

/* That interface may be another container's. */
TEST(a_connection_follows_no_address_to_another_interface)
{
	struct drv_qp *qp = peer_connect();

	gid_clear(dev_a, config.gid_index);
	gid_add(FIRST_SPARE, 1);
	peer_send(qp, FRAME(WRITE_ONLY));
	run_wr(qp, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED);
	peer_expect_silence();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_SOURCE), 1);
}

TEST(an_address_vector_follows_its_address)
{
	struct drv_wr wr = wr_datagram(NULL, HOST_PEER, PEER_QP);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	gid_clear(dev_a, config.gid_index);
	run_wr(qp, wr, WEIR_WC_SUCCESS);
	peer_expect_silence();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_ERRORS), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_NO_ADDRESS), 1);

	gid_add(FIRST_SPARE, 0);
	run_wr(qp, wr, WEIR_WC_SUCCESS);
	peer_expect(UD_SEND, 1);
}

TEST(nothing_begins_from_an_address_that_has_gone)
{
	struct weir_qp_attr attr = qp_attr(WEIR_QPS_RTR, HOST_PEER, PEER_QP);
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_RC);

	gid_clear(dev_a, config.gid_index);
	run_wr(ud_create(dev_a, WEIR_QPT_GSI), wr_datagram(NULL, HOST_PEER, 1),
	       WEIR_WC_LOCAL_QP_OP);
	qp_move(qp, WEIR_QPS_INIT);
	CHECK_EQ(drv_qp_modify(qp, RTR_MASK, &attr), WEIR_CMD_BAD_PARAM);
}

TEST(a_reset_forgets_the_addresses_that_have_gone)
{
	struct drv_wr wr = wr_datagram(NULL, HOST_PEER, PEER_QP);

	gid_add(FIRST_SPARE, 0);
	dev_start(dev_a);
	wr.desc.ud.av.gid_index = cpu_to_le16(FIRST_SPARE);
	run_wr(ud_create(dev_a, WEIR_QPT_UD), wr, WEIR_WC_LOCAL_QP_OP);
}
