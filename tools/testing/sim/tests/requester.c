// SPDX-License-Identifier: GPL-2.0
/* The RC requester, against a scripted responder. */
#include "test.h"

#define MTU	1024

static u64 ack_timeout(void)
{
	return 4096ULL << config.timeout;
}

TEST(requests_on_the_wire)
{
	struct buffer *buf = buffer_dma(dev_a, 2 * MTU + 1);
	const struct buffer remote = { .addr = 0x0102030405060708, .key = 0xabcd };
	struct drv_wr wr = wr_rdma(WEIR_OP_WRITE_IMM, buf, &remote);
	struct drv_qp *qp = peer_connect();
	const u8 *bytes = buffer_bytes(buf);
	struct frame f;

	wr.flags |= WEIR_DESC_SOLICITED;
	wr.desc.imm = cpu_to_be32(0xdeadbeef);
	post(qp, wr);
	post(qp, wr_send_inv(NULL, 0x4321));

	f = peer_expect(WRITE_FIRST, 0);
	CHECK(f.addr == remote.addr && f.rkey == remote.key && f.dma_len == buf->len);
	CHECK(f.len == MTU && !memcmp(f.payload, bytes, MTU) && !f.solicited);
	f = peer_expect(WRITE_MIDDLE, 1);
	CHECK(f.len == MTU && !memcmp(f.payload, bytes + MTU, MTU) && !f.ack_req);
	f = peer_expect(WRITE_LAST_IMM, 2);
	CHECK(f.len == 1 && *f.payload == bytes[2 * MTU] && f.imm == 0xdeadbeef);
	CHECK(f.solicited && f.ack_req);
	f = peer_expect(SEND_ONLY_INV, 3);
	CHECK(f.rkey == 0x4321 && !f.len && f.ack_req && !f.solicited);

	expect_no_completion(qp);
	peer_complete(qp, 3);
	expect_send(qp, WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 4);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_BYTES),
		 (32 + MTU) + (16 + MTU) + 24 + 20);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_PACKETS), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_BYTES), 20);
}

TEST(each_nak_has_its_status)
{
	static const u8 naks[][2] = {
		{ NAK_INVALID, WEIR_WC_REMOTE_INVALID },
		{ NAK_ACCESS, WEIR_WC_REMOTE_ACCESS },
		{ NAK_OPERATION, WEIR_WC_REMOTE_OP },
		{ 0x7f, WEIR_WC_BAD_RESPONSE },
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(naks); i++) {
		struct drv_qp *qp = peer_connect();

		post(qp, wr_send(NULL));
		post(qp, unsignalled(wr_send(NULL)));
		post(qp, unsignalled(wr_send(NULL)));
		post_recv(qp, NULL);
		CHECK_EQ(peer_discard(), 3);
		peer_reply(qp, naks[i][0], 1);
		expect_send(qp, WEIR_WC_SUCCESS);
		expect_send(qp, naks[i][1]);
		expect_send(qp, WEIR_WC_FLUSHED);
		expect_recv(qp, WEIR_WC_FLUSHED);
		CHECK_EQ(drv_qp_state(qp), WEIR_QPS_ERR);
	}
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ERROR_NAKS_RECEIVED), i);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ERROR_COMPLETIONS), i);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_FLUSHED_COMPLETIONS), 2 * i);
	/* A move that the driver asks for is no error. */
	qp_move(peer_connect(), WEIR_QPS_ERR);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_QP_ERRORS), i);
}

static const struct {
	const char *name;
	bool reads;
	struct frame frame;
} responses[] = {
	{ "data_for_a_send", false, { .opcode = READ_ONLY, .len = 8 } },
	{ "result_for_a_send", false, { .opcode = ATOMIC_ACKNOWLEDGE, .len = 12 } },
	{ "short_data", true, { .opcode = READ_ONLY, .len = 4 } },
	{ "long_data", true, { .opcode = READ_ONLY, .len = 12 } },
	{ "first_for_only", true, { .opcode = READ_FIRST, .len = 8 } },
};

TABLE_TEST(bad_responses, responses)
{
	struct drv_qp *qp = peer_connect();

	post(qp, row->reads ? wr_read(8) : wr_send(buffer_dma(dev_a, 8)));
	CHECK_EQ(peer_discard(), 1);
	peer_send(qp, row->frame);
	expect_send(qp, WEIR_WC_BAD_RESPONSE);
}

TEST(retries_run_out)
{
	struct drv_qp *qp;
	u64 start, again;

	config.retry_count = rnd_range(0, 7);
	qp = peer_connect();
	start = now_ns();
	run_wr(qp, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED);
	CHECK_EQ((now_ns() - start) / ack_timeout(), config.retry_count + 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_ACK_TIMEOUTS), config.retry_count + 1);
	again = drv_counter(dev_a, WEIR_CNT_RETRANSMITS);
	CHECK_EQ(peer_discard(), 1 + again);
	CHECK(again - config.retry_count <= drv_counter(dev_a, WEIR_CNT_EARLY_RETRIES));
}

TEST(timeout_zero_waits_for_ever)
{
	struct drv_qp *qp;

	config.timeout = 0;
	qp = peer_connect();
	post(qp, wr_send(NULL));
	sim_run_until_idle();
	CHECK_EQ(peer_discard(), 1);
	expect_no_completion(qp);
}

/* See probes.c for a requester that first finds out whether it must. */
TEST(sequence_nak_goes_back_once)
{
	struct drv_qp *qp;

	fast_paths(FAST_ADAPTIVE, false);
	qp = peer_connect();
	post(qp, wr_send(buffer_dma(dev_a, 3 * MTU)));
	CHECK_EQ(peer_discard(), 3);
	peer_reply(qp, NAK_SEQUENCE, 1);
	peer_expect(SEND_MIDDLE, 1);
	peer_expect(SEND_LAST, 2);
	peer_reply(qp, NAK_SEQUENCE, 1);
	peer_expect_silence();
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_SEQ_NAKS_RECEIVED), 2);

	peer_reply(qp, ACK, 3);
	peer_reply(qp, NAK_ACCESS, 0);
	expect_no_completion(qp);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_STALE_RESPONSE), 2);
	peer_complete(qp, 2);
}

TEST(an_ack_never_completes_a_read)
{
	struct drv_qp *qp = peer_connect();
	struct frame first, again;

	post(qp, wr_read(2 * MTU + 8));
	post(qp, wr_send(NULL));
	first = peer_expect(READ_REQUEST, 0);
	peer_expect(SEND_ONLY, 3);
	peer_send(qp, FRAME(READ_FIRST, .len = MTU));
	peer_reply(qp, ACK, 3);
	expect_no_completion(qp);

	again = peer_expect(READ_REQUEST, 1);
	CHECK(again.addr == first.addr + MTU && again.dma_len == MTU + 8);
	peer_send(qp, FRAME(READ_FIRST, .psn = 1, .len = MTU));
	peer_send(qp, FRAME(READ_LAST, .psn = 2, .len = 8));
	expect_send(qp, WEIR_WC_SUCCESS);
}

TEST(reads_beyond_the_limit_wait)
{
	struct drv_qp *qp = peer_connect();
	u32 i;

	for (i = 0; i < config.rd_atomic + 2U; i++)
		post(qp, wr_read(8));
	CHECK_EQ(peer_discard(), config.rd_atomic);
	peer_send(qp, FRAME(READ_ONLY, .len = 8));
	peer_expect(READ_REQUEST, config.rd_atomic);
	peer_expect_silence();
}

TEST(rnr_delays)
{
	static const u32 microseconds[32] = {
		655360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640,
		960, 1280, 1920, 2560, 3840, 5120, 7680, 10240, 15360, 20480,
		30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680,
		491520,
	};
	struct drv_qp *qp = peer_connect();
	u32 code;

	post(qp, wr_send(NULL));
	peer_expect(SEND_ONLY, 0);
	for (code = 0; code < 32; code++) {
		u64 earliest = now_ns() + microseconds[code] * USEC;

		peer_reply(qp, NAK_RNR | code, 0);
		peer_expect(SEND_ONLY, 0);
		CHECK(now_ns() >= earliest + 10 * USEC);
		CHECK(now_ns() < earliest + 20 * USEC);
	}
}

TEST(rnr_for_ever_idles_until_a_receive)
{
	struct pair p;

	config.min_rnr_timer = 0;
	p = pair_create();
	post(p.a, wr_send(NULL));
	CHECK(sim_run(10 * SEC) < 200);
	expect_no_completion(p.a);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RNR_NAKS_SENT), 16);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RNR_NAKS_RECEIVED), 16);

	post_recv(p.b, NULL);
	expect_recv(p.b, WEIR_WC_SUCCESS);
	expect_send(p.a, WEIR_WC_SUCCESS);
}

TEST(rnr_retries_run_out)
{
	u32 naks = 0;

	for (config.rnr_retry = 0; config.rnr_retry < 7; config.rnr_retry++) {
		struct pair p = pair_create();

		run_wr(p.a, wr_send(NULL), WEIR_WC_RNR_EXCEEDED);
		naks += config.rnr_retry + 1;
		CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RNR_NAKS_SENT), naks);
		CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_RTS);
	}
}

TEST(local_protection_errors)
{
	struct buffer *read_only = buffer_mr(dev_a, 8, 0);
	struct buffer *remote = buffer_mr(dev_b, 8, FULL_ACCESS);
	const u8 *before = buffer_bytes(read_only);
	struct drv_wr wr = wr_send(buffer_dma(dev_a, 3 * MTU));
	struct pair p = pair_create();

	run_wr(p.a, wr_rdma(WEIR_OP_WRITE, read_only, remote), WEIR_WC_SUCCESS);
	buffer_write(remote, NULL);
	run_wr(p.a, wr_rdma(WEIR_OP_READ, read_only, remote),
	       WEIR_WC_LOCAL_PROTECTION);
	CHECK(buffer_holds(read_only, before));

	/* The failure waits for its turn, and its receive never completes. */
	p = pair_create();
	post_recv(p.b, NULL);
	post_recv(p.b, buffer_dma(dev_b, 4 * MTU));
	read_only->len++;
	wr.sge[wr.count++] = buffer_sge(read_only);
	post(p.a, wr_send(NULL));
	post(p.a, wr);
	expect_send(p.a, WEIR_WC_SUCCESS);
	expect_send(p.a, WEIR_WC_LOCAL_PROTECTION);
	expect_recv(p.b, WEIR_WC_SUCCESS);
	expect_no_completion(p.b);
}

TEST(host_failures_are_survived)
{
	struct pair p = pair_create();

	post_recv(p.b, NULL);
	sim_faults.tx_buffer = 1000;
	post(p.a, wr_send(NULL));
	CHECK(sim_run(SEC) < 3000);
	CHECK(drv_counter(dev_a, WEIR_CNT_TX_NO_BUFFER));

	sim_faults.tx_buffer = 0;
	sim_net.refuse = true;
	sim_run(2 * MSEC);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_ERRORS), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 0);

	sim_net.refuse = false;
	expect_send(p.a, WEIR_WC_SUCCESS);
}

TEST(loopback_stays_off_the_wire)
{
	struct pair p = pair_between(dev_a, dev_a);

	post_recv(p.b, NULL);
	run_wr(p.a, wr_send(NULL), WEIR_WC_SUCCESS);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_LOOPBACK_PACKETS), 2);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_TX_PACKETS), 0);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RX_PACKETS), 0);
}

TEST(a_nak_does_not_fail_the_read_before_it)
{
	struct drv_qp *qp = peer_connect();

	post(qp, wr_read(8));
	post(qp, wr_send(NULL));
	CHECK_EQ(peer_discard(), 2);
	peer_reply(qp, NAK_ACCESS, 1);
	peer_expect(READ_REQUEST, 0);
	peer_expect(SEND_ONLY, 1);
	peer_send(qp, FRAME(READ_ONLY, .len = 8));
	peer_reply(qp, NAK_ACCESS, 1);
	expect_send(qp, WEIR_WC_SUCCESS);
	expect_send(qp, WEIR_WC_REMOTE_ACCESS);
}
