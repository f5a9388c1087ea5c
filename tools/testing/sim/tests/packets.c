// SPDX-License-Identifier: GPL-2.0
/* Packets that are damaged, foreign or random. */
#include "test.h"

/* @pkt is dropped, and counted under @cause alone. */
static void expect_drop(struct sim_packet *pkt, enum weir_counter cause)
{
	u64 before[WEIR_NR_COUNTERS];
	u32 id;

	for (id = 0; id < WEIR_NR_COUNTERS; id++)
		before[id] = drv_counter(dev_a, id);
	before[cause]++;
	before[WEIR_CNT_RX_PACKETS]++;
	before[WEIR_CNT_RX_BYTES] += pkt->len;

	sim_net_inject(pkt);
	peer_expect_silence();
	for (id = 0; id < WEIR_NR_COUNTERS; id++)
		if (drv_counter(dev_a, id) != before[id])
			FAIL("counter %u is wrong after a drop for %u", id, cause);
}

static struct sim_packet *altered(struct drv_qp *qp, u32 offset, u8 flip)
{
	struct sim_packet *pkt = peer_build(qp, FRAME(SEND_ONLY));

	pkt->data[offset] ^= flip;
	peer_seal(pkt);
	return pkt;
}

static struct sim_packet *resized(struct drv_qp *qp, u8 opcode, u32 len)
{
	struct sim_packet *pkt = peer_build(qp, FRAME(opcode, .len = len));

	pkt->len = len;
	if (len >= 16)
		peer_seal(pkt);
	return pkt;
}

TEST(each_drop_has_its_counter)
{
	struct drv_qp *qp = peer_connect(), *idle = qp_create(dev_a, WEIR_QPT_RC);
	struct drv_qp *ud = ud_create(dev_a, WEIR_QPT_UD);
	struct sim_packet *pkt;

	post_recv(qp, NULL);
	expect_drop(resized(qp, SEND_ONLY, 0), WEIR_CNT_RX_TRUNCATED);
	expect_drop(resized(qp, SEND_ONLY, 15), WEIR_CNT_RX_TRUNCATED);
	expect_drop(resized(qp, WRITE_ONLY, 28), WEIR_CNT_RX_TRUNCATED);
	expect_drop(resized(qp, SEND_ONLY, 5000), WEIR_CNT_RX_BAD_LENGTH);
	expect_drop(resized(qp, SEND_ONLY, 21), WEIR_CNT_RX_BAD_HEADER);
	expect_drop(altered(qp, 1, 0x01), WEIR_CNT_RX_BAD_HEADER);
	expect_drop(altered(qp, 1, 0x10), WEIR_CNT_RX_BAD_HEADER);
	expect_drop(altered(qp, 3, 0x01), WEIR_CNT_RX_BAD_PKEY);
	expect_drop(altered(qp, 5, 0x80), WEIR_CNT_RX_UNKNOWN_QP);
	expect_drop(peer_build(qp, FRAME(0x1f)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(qp, FRAME(CNP - 1)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(ud, FRAME(CNP, .len = 16)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(qp, FRAME(UD_SEND)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(ud, FRAME(SEND_ONLY)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(ud, FRAME(0x60)), WEIR_CNT_RX_BAD_OPCODE);
	expect_drop(peer_build(idle, FRAME(SEND_ONLY)), WEIR_CNT_RX_BAD_QP_STATE);
	expect_drop(peer_build(qp, FRAME(ACKNOWLEDGE)), WEIR_CNT_RX_STALE_RESPONSE);
	expect_drop(peer_build(ud, FRAME(UD_SEND)), WEIR_CNT_RX_BAD_QKEY);
	expect_drop(peer_build(ud, FRAME(UD_SEND, .qkey = TEST_QKEY)),
		    WEIR_CNT_RX_NO_RECEIVE);
	expect_drop(peer_build(ud_create(dev_a, WEIR_QPT_GSI),
			       FRAME(UD_SEND, .qkey = TEST_QKEY, .len = 260)),
		    WEIR_CNT_RX_BAD_LENGTH);

	expect_drop(altered(qp, 3, 0x02), WEIR_CNT_RX_BAD_PKEY);
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_QUERY_PORT, 0), WEIR_CMD_OK);
	CHECK_EQ(le32_to_cpu(dev_a->reply.port.bad_pkeys), 2);
	CHECK_EQ(le32_to_cpu(dev_a->reply.port.bad_qkeys), 1);

	pkt = peer_build(qp, FRAME(SEND_ONLY));
	pkt->header[0] ^= 0x11;
	expect_drop(pkt, WEIR_CNT_RX_BAD_HEADER);

	pkt = peer_build(qp, FRAME(SEND_ONLY));
	pkt->header[config.gid_index == GID_IPV4 ? 15 : 23]++;
	peer_seal(pkt);
	expect_drop(pkt, WEIR_CNT_RX_BAD_SOURCE);
	config.gid_index = !config.gid_index;
	expect_drop(peer_build(qp, FRAME(SEND_ONLY)), WEIR_CNT_RX_BAD_SOURCE);
	config.gid_index = !config.gid_index;

	expect_no_completion(qp);
	peer_send(qp, FRAME(SEND_ONLY));
	expect_recv(qp, WEIR_WC_SUCCESS);
}

TEST(what_the_icrc_covers)
{
	static const struct {
		u8 gid_index, offset, flip;
		bool covered;
	} cases[] = {
		{ GID_IPV4, 1, 0x03, false },	/* ECN */
		{ GID_IPV4, 1, 0xfc, false },	/* DSCP */
		{ GID_IPV4, 8, 0x7f, false },	/* TTL */
		{ GID_IPV4, 10, 0xff, false },	/* checksum */
		{ GID_IPV4, 26, 0xff, false },	/* UDP checksum */
		{ GID_IPV4, 5, 0x01, true },	/* ID */
		{ GID_IPV4, 6, 0x40, true },	/* DF */
		{ GID_IPV4, 21, 0x01, true },	/* source port */
		{ GID_IPV6, 1, 0xff, false },	/* ECN and flow label */
		{ GID_IPV6, 7, 0x7f, false },	/* hop limit */
		{ GID_IPV6, 46, 0xff, false },	/* UDP checksum */
		{ GID_IPV6, 41, 0x01, true },	/* source port */
	};
	struct sim_packet *pkt;
	struct drv_qp *qp;
	u32 i;

	/* Otherwise a CNP would come with the ACK for a marked packet. */
	fast_paths(FAST_ECN, false);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		config.gid_index = cases[i].gid_index;
		qp = peer_connect();
		pkt = peer_build(qp, FRAME(WRITE_ONLY));
		pkt->header[cases[i].offset] ^= cases[i].flip;
		if (cases[i].covered) {
			expect_drop(pkt, WEIR_CNT_RX_BAD_ICRC);
		} else {
			sim_net_inject(pkt);
			peer_expect_reply(ACK, 0);
		}
	}

	/* Byte 4 has the congestion bits, which a switch may set. */
	for (i = 0; i < 24; i++) {
		pkt = peer_build(qp, FRAME(SEND_ONLY, .len = 5));
		pkt->data[i + (i == 4)] ^= BIT(rnd_range(0, 7));
		expect_drop(pkt, WEIR_CNT_RX_BAD_ICRC);
	}
	pkt = peer_build(qp, FRAME(WRITE_ONLY));
	pkt->data[4] = 0xc0;
	sim_net_inject(pkt);
	peer_expect_reply(ACK, 0);
}

TEST(migreq_and_limited_membership_are_accepted)
{
	static const u8 changes[][2] = { { 1, 0 }, { 1, 0x40 }, { 2, 0x80 } };
	u32 i;

	for (i = 0; i < ARRAY_SIZE(changes); i++) {
		struct drv_qp *qp = peer_connect();

		post_recv(qp, NULL);
		sim_net_inject(altered(qp, changes[i][0], changes[i][1]));
		expect_recv(qp, WEIR_WC_SUCCESS);
	}
}

TEST(a_burst_with_a_still_id_and_a_runt)
{
	struct drv_qp *qp;
	u32 i;

	config.gid_index = GID_IPV4;
	qp = peer_connect();
	for (i = 0; i < 3; i++)
		peer_send(qp, FRAME(WRITE_ONLY, .psn = i));
	sim_net_inject(peer_raw(15));
	peer_expect_reply(ACK, 2);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_TRUNCATED), 1);
}

/* The peer's packets to a new address are not for a QP of the old one. */
TEST(a_gid_entry_that_is_reused)
{
	struct weir_gid_attr attr = gid_attr(dev_a, config.gid_index);
	struct drv_qp *qp = peer_connect();
	struct sim_packet *pkt = peer_build(qp, FRAME(WRITE_ONLY));

	make_gid(attr.gid, 77, config.gid_index);
	gid_clear(dev_a, config.gid_index);
	gid_set(dev_a, config.gid_index, attr);
	pkt->header[pkt->header_len - 9] = 77;
	peer_seal(pkt);
	expect_drop(pkt, WEIR_CNT_RX_BAD_SOURCE);
}

TEST(no_route_outlives_its_gid)
{
	struct drv_qp *qp = peer_connect();

	peer_request(qp, FRAME(WRITE_ONLY), ACK, 0);
	CHECK_EQ(sim_net_routes(), 1);

	gid_clear(dev_a, config.gid_index);
	CHECK_EQ(sim_net_routes(), 0);
	run_wr(qp, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED);
	CHECK_EQ(sim_net_routes(), 0);
	CHECK(drv_counter(dev_a, WEIR_CNT_TX_ERRORS));
}

/* Plausible enough to get past the first checks. */
static struct sim_packet *garbage(struct drv_qp *qp, struct buffer *buf)
{
	static const u32 lengths[] = { 0, 0, 1, 8, 256, 256, 256, 260, 512 };
	struct frame f = frame_rdma(rnd_range(0, 0x17), 0, buf, 0);
	struct weir_qp_attr now = drv_qp_query(qp);
	struct sim_packet *pkt;

	if (f.opcode >= READ_FIRST && f.opcode <= ATOMIC_ACKNOWLEDGE)
		f.psn = le32_to_cpu(now.sq_psn) - rnd_range(0, 6);
	else
		f.psn = le32_to_cpu(now.rq_psn) + 1 - rnd_range(0, 3);
	f.psn -= config.psn;
	f.len = lengths[rnd_range(0, ARRAY_SIZE(lengths) - 1)];
	f.dma_len = lengths[rnd_range(0, ARRAY_SIZE(lengths) - 1)];
	f.addr += rnd_range(0, buf->len);
	f.syndrome = rnd_chance(600) ? 0x20 * rnd_range(0, 3) : rnd_u64();
	f.qkey = TEST_QKEY;
	f.swap_add = rnd_u64();
	f.swap_add_mask = rnd_u64();

	if (qp->type == WEIR_QPT_UD)
		f.opcode = rnd_range(UD_SEND, UD_SEND_IMM);
	else if (qp->type == WEIR_QPT_UC)
		f.opcode += UC;
	else if (rnd_chance(80))
		f.opcode = rnd_range(MASKED_COMPARE_SWAP, MASKED_FETCH_ADD);
	if (rnd_chance(500) && (f.opcode & 0x1f) >= ATOMIC_ACKNOWLEDGE) {
		f.addr &= ~7ULL;
		f.len = 0;
	}

	pkt = peer_build(qp, f);
	while (rnd_chance(300))
		pkt->data[rnd_range(0, min(pkt->len - 1, 40))] = rnd_u64();
	if (rnd_chance(50))
		pkt->len = rnd_range(16, pkt->len);
	peer_seal(pkt);
	return pkt;
}

static struct drv_wr random_request(const struct buffer *remote)
{
	if (rnd_chance(250))
		return wr_atomic(rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD),
				 buffer_dma(dev_a, 8), remote, 0);
	return wr_rdma(rnd_range(WEIR_OP_SEND, WEIR_OP_READ),
		       buffer_dma(dev_a, 256 * rnd_range(0, 3)), remote);
}

static u32 drain(struct drv_cq *cq)
{
	struct weir_cqe cqe;
	u32 done = 0;

	while (drv_cq_poll(cq, &cqe))
		CHECK_EQ(le32_to_cpu(cqe.index), done++);
	return done;
}

/*
 * Whatever comes, each descriptor completes once and no byte lands out of bounds.
 * It goes on until garbage has got as far as an atomic, and as a refusal by UC.
 */
PROPERTY_TEST(garbage_into_live_qps, 100)
{
	struct buffer *open = buffer_mr(dev_a, 2000, FULL_ACCESS);
	struct buffer *closed = buffer_mr(dev_a, 600, WEIR_ACCESS_REMOTE_READ);
	const u8 *before = buffer_bytes(closed);
	u64 atomics = 0, refused = 0;
	u32 round, i;

	config.log_mtu = 8;
	config.log_depth = 3;
	config.log_cq_depth = 3;
	for (round = 0; round < 20 || !atomics || !refused; round++) {
		bool ud = rnd_chance(100);
		struct drv_qp *qp;

		CHECK(round < 2000);
		config.type = rnd_chance(200) ? WEIR_QPT_UC : WEIR_QPT_RC;
		qp = ud ? ud_create(dev_a, WEIR_QPT_UD) : peer_connect();
		for (i = 0; i < 8; i++) {
			post_recv(qp, buffer_dma(dev_a, rnd_range(0, 1024)));
			if (!ud)
				post(qp, random_request(open));
		}
		for (i = 0; i < 50 && drv_qp_state(qp) != WEIR_QPS_ERR; i++) {
			sim_net_inject(garbage(qp, rnd_chance(900) ? open : closed));
			sim_run(rnd_range(0, 1) * rnd_range(0, 20 * MSEC));
		}

		qp_move(qp, WEIR_QPS_ERR);
		CHECK_EQ(drain(qp->send_cq), qp->sq.index);
		CHECK_EQ(drain(qp->recv_cq), qp->rq.index);
		atomics = drv_counter(dev_a, WEIR_CNT_ATOMICS);
		refused = drv_counter(dev_a, WEIR_CNT_RX_UC_REFUSED);
	}
	CHECK(buffer_holds(closed, before));
	buffer_check_guards(open);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BAD_ICRC), 0);
}
