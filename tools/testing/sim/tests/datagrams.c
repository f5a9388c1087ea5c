// SPDX-License-Identifier: GPL-2.0
/* UD QPs, and QP1. */
#include "test.h"

static void check_grh(const u8 *grh, u32 udp_length)
{
	u8 from[WEIR_GID_SIZE], to[WEIR_GID_SIZE];
	u32 sum = 0, i;

	make_gid(from, HOST_A, config.gid_index);
	make_gid(to, HOST_B, config.gid_index);
	if (config.gid_index == GID_IPV6) {
		CHECK_EQ(get_unaligned_be32(grh), 0x6a812345);
		CHECK_EQ(get_unaligned_be16(grh + 4), udp_length);
		CHECK(grh[6] == 17 && grh[7] == 64);
		CHECK(!memcmp(grh + 8, from, 16) && !memcmp(grh + 24, to, 16));
		return;
	}

	/* What was in the buffer must not pass for an IPv6 header. */
	CHECK(grh[0] == 0 && grh[20] == 0x45 && grh[21] == 0xa8 && grh[28] == 64);
	CHECK_EQ(get_unaligned_be16(grh + 22), 20 + udp_length);
	CHECK(!memcmp(grh + 32, from + 12, 4) && !memcmp(grh + 36, to + 12, 4));
	for (i = 20; i < WEIR_GRH_SIZE; i += 2)
		sum += get_unaligned_be16(grh + i);
	CHECK_EQ((sum & 0xffff) + (sum >> 16), 0xffff);
}

TEST(datagrams_carry_their_ip_header)
{
	struct drv_qp *a = ud_create(dev_a, WEIR_QPT_UD);
	struct drv_qp *b = ud_create(dev_b, WEIR_QPT_GSI);

	CHECK_EQ(b->number, 1);
	for (config.gid_index = 0; config.gid_index <= GID_IPV6; config.gid_index++) {
		struct buffer *src = buffer_dma(dev_a, 256);
		struct buffer *dst = buffer_dma(dev_b, WEIR_GRH_SIZE + 256);
		struct drv_wr wr = wr_datagram(src, HOST_B, b->number);
		struct weir_cqe cqe;

		buffer_write(dst, memset(buffer_bytes(dst), 0x60, dst->len));
		post_recv(b, dst);
		wr.opcode = WEIR_OP_SEND_IMM;
		wr.desc.imm = cpu_to_be32(99);
		wr.desc.ud.av.flow = cpu_to_le32(FIELD_PREP(WEIR_AV_TCLASS, 0xa8) | 0x12345);
		run_wr(a, wr, WEIR_WC_SUCCESS);

		cqe = expect_recv(b, WEIR_WC_SUCCESS);
		CHECK_EQ(le32_to_cpu(cqe.ctrl), WEIR_PHASE | WEIR_CQE_RECV | WEIR_CQE_IMM |
			 (config.gid_index ? WEIR_CQE_IPV6 : WEIR_CQE_IPV4));
		CHECK_EQ(le32_to_cpu(cqe.length), dst->len);
		CHECK_EQ(le32_to_cpu(cqe.src_qp), a->number);
		CHECK_EQ(cqe.imm, wr.desc.imm);
		check_grh(buffer_bytes(dst), 8 + 12 + 8 + 4 + 256 + 4);
		CHECK(buffer_holds(src, buffer_bytes(dst) + WEIR_GRH_SIZE));
	}
}

static u32 last_id;

static bool check_id(struct sim_packet *pkt)
{
	u16 id = get_unaligned_be16(pkt->header + 4);

	CHECK(last_id == ~0U || id == (u16)(last_id + 1));
	last_id = id;
	return true;
}

/* So their ICRCs survive being merged and split again. */
TEST(datagrams_step_their_ip_id)
{
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);
	u32 i;

	config.gid_index = GID_IPV4;
	last_id = ~0U;
	sim_net.filter = check_id;
	for (i = 0; i < 3; i++)
		run_wr(qp, wr_datagram(NULL, HOST_B, 7), WEIR_WC_SUCCESS);
	CHECK(last_id != ~0U);
}

TEST(datagrams_report_their_vlan)
{
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);
	struct weir_cqe cqe;

	gid_move_to_vlan(dev_a, config.gid_index, 100);
	post_recv(qp, buffer_dma(dev_a, WEIR_GRH_SIZE));
	peer_send(qp, FRAME(UD_SEND, .qkey = TEST_QKEY));
	cqe = expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK(le32_to_cpu(cqe.ctrl) & WEIR_CQE_VLAN);
	CHECK_EQ(le32_get_bits(cqe.ctrl, WEIR_CQE_VLAN_ID), 100);
}

TEST(datagrams_on_the_wire)
{
	struct drv_wr wr = wr_datagram(NULL, HOST_PEER, PEER_QP);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);
	struct frame f;

	wr.desc.ud.qkey = cpu_to_le32(0x7fffffff);
	post(qp, wr);
	f = peer_expect(UD_SEND, 0);
	CHECK(f.qkey == 0x7fffffff && f.src_qp == qp->number);
	wr.desc.ud.qkey = cpu_to_le32(0x80000000);
	post(qp, wr);
	CHECK_EQ(peer_expect(UD_SEND, 1).qkey, TEST_QKEY);
}

TEST(a_send_error_stops_only_the_send_queue)
{
	static const u8 statuses[] = {
		WEIR_WC_LOCAL_LENGTH, WEIR_WC_LOCAL_PROTECTION,
		WEIR_WC_LOCAL_QP_OP, WEIR_WC_LOCAL_QP_OP,
	};
	struct drv_wr good = wr_datagram(buffer_dma(dev_a, 4096), HOST_PEER, PEER_QP);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_GSI);
	struct drv_wr bad[] = { good, good, good, good };
	u32 i;

	bad[0].sge[0].length = cpu_to_le32(4097);
	bad[1].sge[0].key = 0;
	bad[2].desc.ud.av.gid_index = cpu_to_le16(9);
	bad[3].opcode = WEIR_OP_WRITE;
	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		post_recv(qp, buffer_dma(dev_a, 300));
		run_wr(qp, bad[i], statuses[i]);
		run_wr(qp, good, WEIR_WC_FLUSHED);
		CHECK_EQ(drv_qp_state(qp), WEIR_QPS_SQE);
		peer_send(qp, FRAME(UD_SEND, .qkey = TEST_QKEY, .len = 256));
		expect_recv(qp, WEIR_WC_SUCCESS);

		qp_move(qp, WEIR_QPS_RTS);
		run_wr(qp, good, WEIR_WC_SUCCESS);
		peer_expect(UD_SEND, i);
	}
}

static void send_too_much_then_enough(struct drv_qp *first, struct drv_qp *second)
{
	u64 dropped = drv_counter(dev_a, WEIR_CNT_RX_BAD_LENGTH);

	peer_send(first, FRAME(UD_SEND, .qkey = TEST_QKEY, .len = 8));
	expect_no_completion(first);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_LENGTH), dropped + 1);
	peer_send(second, FRAME(UD_SEND, .qkey = TEST_QKEY, .len = 7));
	expect_recv(second, WEIR_WC_SUCCESS);
}

TEST(a_datagram_that_is_too_long_leaves_the_receive)
{
	struct buffer *buf = buffer_dma(dev_a, WEIR_GRH_SIZE + 7);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	post_recv(qp, buf);
	send_too_much_then_enough(qp, qp);

	srq_post(srq_create(1), buf, 0);
	qp = ud_create(dev_a, WEIR_QPT_UD);
	send_too_much_then_enough(qp, ud_create(dev_a, WEIR_QPT_UD));
}

TEST(datagram_receives_that_fail)
{
	struct frame f = FRAME(UD_SEND, .qkey = TEST_QKEY, .len = 8);
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);

	post_recv(qp, buffer_mr(dev_a, 100, 0));
	peer_send(qp, f);
	expect_recv(qp, WEIR_WC_LOCAL_PROTECTION);
	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);

	qp = ud_create(dev_a, WEIR_QPT_UD);
	post_recv(qp, NULL);
	*(__le32 *)drv_ring_entry(&qp->rq, 0) ^= cpu_to_le32(WEIR_PHASE);
	peer_send(qp, f);
	expect_recv(qp, WEIR_WC_LOCAL_QP_OP);
}

TEST(many_datagrams_with_few_buffers)
{
	struct drv_wr wr = wr_datagram(NULL, HOST_PEER, PEER_QP);
	struct drv_qp *qp;
	u32 i;

	config.log_depth = 8;
	qp = ud_create(dev_a, WEIR_QPT_UD);
	for (i = 0; i < 256; i++)
		drv_write_send(qp, &wr);
	sim_faults.tx_buffer = 1000;
	drv_wq_publish(qp, &qp->sq);
	expect_no_completion(qp);

	sim_faults.tx_buffer = 0;
	for (i = 0; i < 256; i++) {
		expect_send(qp, WEIR_WC_SUCCESS);
		peer_expect(UD_SEND, i);
	}
}
