// SPDX-License-Identifier: GPL-2.0
/* Long messages within one device. Each test expects the same with packets alone. */
#include "test.h"

#define MTU	256
/* More than two turns' worth, so that others can act in mid-message. */
#define PACKETS	700
#define LEN	(PACKETS * MTU - 3)

static bool direct;

#define DIRECT_TEST(id)							\
	static void local_##id(void);					\
	TEST(id##_directly)						\
	{								\
		local_begin(true);					\
		local_##id();						\
	}								\
	SEEDED_TEST(id##_by_packets, 1)					\
	{								\
		local_begin(false);					\
		local_##id();						\
		CHECK_EQ(copied(), 0);					\
	}								\
	static void local_##id(void)

static void local_begin(bool on)
{
	direct = on;
	fast_paths(FAST_SAME_HOST, on);
	config.log_mtu = 8;
}

static u64 copied(void)
{
	return drv_counter(dev_a, WEIR_CNT_DIRECT_PACKETS);
}

/* All but the first and last packets of so many messages went directly. */
static void expect_copied(u32 messages)
{
	CHECK_EQ(copied(), direct ? messages * (PACKETS - 2) : 0);
}

static struct pair local_pair(void)
{
	return pair_between(dev_a, dev_a);
}

static struct buffer *region(u32 len)
{
	return buffer_mr(dev_a, len, FULL_ACCESS | BIND_ACCESS);
}

/* A SEND gets its receive. */
static void start(struct pair p, u8 opcode, struct buffer *from, struct buffer *to)
{
	if (opcode == WEIR_OP_SEND)
		post_recv(p.b, to);
	post(p.a, wr_rdma(opcode, from, opcode == WEIR_OP_SEND ? NULL : to));
}

static u32 psn_expected(struct drv_qp *qp)
{
	return (le32_to_cpu(drv_qp_query(qp).rq_psn) - config.psn) & 0xffffff;
}

static void run_to_mid_message(struct pair p)
{
	u64 before = copied();

	WAIT_UNTIL(psn_expected(p.b) >= 2);
	CHECK(psn_expected(p.b) < PACKETS / 2);
	CHECK_EQ(copied() > before, direct);
}

DIRECT_TEST(each_opcode)
{
	struct pair p = local_pair();
	struct weir_cqe cqe;
	u8 opcode;

	for (opcode = WEIR_OP_SEND; opcode <= WEIR_OP_WRITE_IMM; opcode++) {
		u32 len = PACKETS * MTU - (opcode % 2 ? 0 : rnd_range(0, MTU - 1));
		struct buffer *from = region(len), *to = region(len);
		struct drv_wr wr = wr_rdma(opcode, from, opcode < WEIR_OP_WRITE ? NULL : to);

		if (opcode == WEIR_OP_SEND_INV)
			wr = wr_send_inv(from, buffer_fast(p.b, 8)->key);
		if (opcode != WEIR_OP_WRITE)
			post_recv(p.b, opcode == WEIR_OP_WRITE_IMM ? NULL : to);
		post(p.a, wr);
		if (opcode != WEIR_OP_WRITE) {
			cqe = expect_recv(p.b, WEIR_WC_SUCCESS);
			CHECK_EQ(le32_to_cpu(cqe.ctrl) & ~WEIR_PHASE,
				 WEIR_CQE_RECV | recv_cqe_flags(opcode));
			CHECK_EQ(le32_to_cpu(cqe.length), len);
			CHECK(buffer_holds(to, buffer_bytes(from)));
		}
		CHECK_EQ(le32_to_cpu(expect_send(p.a, WEIR_WC_SUCCESS).length), len);
		CHECK(buffer_holds(to, buffer_bytes(from)));
	}
	expect_copied(opcode - WEIR_OP_SEND);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REMOTE_INVALIDATIONS), 1);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RETRANSMITS), 0);
	expect_idle();
}

/* Four pieces of LEN bytes in all, each of another kind. */
static void make_list(struct drv_qp *qp, struct buffer **pieces, struct weir_sge *sge)
{
	u32 first = rnd_range(1, LEN / 2), second = rnd_range(1, LEN / 3), i;

	pieces[0] = region(first);
	pieces[1] = buffer_dma(dev_a, 0);
	pieces[2] = buffer_fast_gaps(qp, second, 40);
	pieces[3] = buffer_dma(dev_a, LEN - first - second);
	for (i = 0; i < 4; i++)
		sge[i] = buffer_sge(pieces[i]);
}

DIRECT_TEST(lists_gaps_and_windows)
{
	struct buffer *from[4], *to[4], *gaps, *plain;
	struct drv_wr wr = wr_send(NULL);
	struct pair p = local_pair();
	u8 *data = sim_zalloc(LEN);
	struct weir_sge sge[4];
	u32 pos, i;

	make_list(p.a, from, wr.sge);
	wr.count = 4;
	for (pos = 0, i = 0; i < 4; pos += from[i++]->len)
		memcpy(data + pos, buffer_bytes(from[i]), from[i]->len);

	make_list(p.b, to, sge);
	drv_post_recv(p.b, sge, 4);
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	for (pos = 0, i = 0; i < 4; pos += to[i++]->len)
		CHECK(buffer_holds(to[i], data + pos));

	gaps = buffer_fast_gaps(p.b, LEN, 40);
	wr.opcode = WEIR_OP_WRITE;
	wr.desc = wr_rdma(WEIR_OP_WRITE, NULL, gaps).desc;
	run_wr(p.a, wr, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(gaps, data));

	for (i = WEIR_MR_WINDOW_1; i <= WEIR_MR_WINDOW_2; i++) {
		u32 access = FULL_ACCESS | (i == WEIR_MR_WINDOW_2 ? WEIR_ACCESS_ZERO_BASED : 0);

		plain = region(LEN);
		wr.desc = wr_rdma(WEIR_OP_WRITE, NULL, window_bind(p.b, i, plain, access)).desc;
		run_wr(p.a, wr, WEIR_WC_SUCCESS);
		CHECK(buffer_holds(plain, data));
	}
	expect_copied(4);
}

/* The SRQ, the sender and the receiving QP each have a PD of their own. */
DIRECT_TEST(into_a_shared_receive)
{
	struct buffer *to = region(LEN), *from;
	struct drv_srq *srq = srq_create(2);
	struct pair p;

	config.pd++;
	p.b = qp_create(dev_a, WEIR_QPT_RC);
	config.pd++;
	config.srq = NULL;
	p.a = qp_create(dev_a, WEIR_QPT_RC);
	from = region(LEN);
	pair_connect(p);

	srq_post(srq, to, 77);
	run_wr(p.a, wr_send(from), WEIR_WC_SUCCESS);
	CHECK_EQ(le32_to_cpu(expect_recv(p.b, WEIR_WC_SUCCESS).index), 77);
	CHECK(buffer_holds(to, buffer_bytes(from)));
	expect_copied(1);
}

DIRECT_TEST(to_itself_within_one_region)
{
	struct buffer *buf = region(2 * LEN);
	struct drv_qp *qp = loop_create(0);
	u8 *after = buffer_bytes(buf);

	memcpy(after + LEN, after, LEN);
	run_wr(qp, wr_rdma(WEIR_OP_WRITE, buffer_part(buf, 0, LEN), buffer_part(buf, LEN, LEN)),
	       WEIR_WC_SUCCESS);
	CHECK(buffer_holds(buf, after));
	expect_copied(1);
}

static void exchange(struct pair p)
{
	struct buffer *bufs[] = { region(LEN), region(LEN), region(LEN), region(LEN) };

	start(p, WEIR_OP_SEND, bufs[0], bufs[1]);
	start((struct pair) { p.b, p.a }, WEIR_OP_WRITE, bufs[2], bufs[3]);
	expect_send(p.a, WEIR_WC_SUCCESS);
	expect_send(p.b, WEIR_WC_SUCCESS);
	expect_recv(p.b, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(bufs[1], buffer_bytes(bufs[0])));
	CHECK(buffer_holds(bufs[3], buffer_bytes(bufs[2])));
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RETRANSMITS), 0);
}

DIRECT_TEST(both_ways_at_once)
{
	exchange(local_pair());
	expect_copied(2);
}

DIRECT_TEST(with_locks_that_are_busy)
{
	struct pair p = local_pair();
	u32 i;

	sim_faults.trylock = 1000;
	exchange(p);
	CHECK_EQ(copied(), 0);

	sim_faults.trylock = 200;
	for (i = 0; i < 4; i++)
		exchange(p);
	CHECK_EQ(copied() > 0, direct);
}

/* A long WRITE overtakes neither the short one before it, nor a READ's request. */
DIRECT_TEST(in_order)
{
	struct buffer *to = region(LEN), *from = region(LEN), *back = region(8);
	struct buffer *middle = buffer_part(to, LEN / 4, 8), *early = region(8);
	struct pair p = local_pair();

	post(p.a, unsignalled(wr_rdma(WEIR_OP_WRITE, early, middle)));
	post(p.a, unsignalled(wr_rdma(WEIR_OP_READ, back, middle)));
	run_rdma(p.a, WEIR_OP_WRITE, from, to);
	/* Without a fence, a READ may see a WRITE that comes after it. */
	CHECK(buffer_holds(back, buffer_bytes(early)) ||
	      (!direct && buffer_holds(back, buffer_bytes(from) + LEN / 4)));
	expect_copied(1);
}

DIRECT_TEST(no_right_to_write)
{
	struct buffer *to = buffer_mr(dev_a, LEN, FULL_ACCESS & ~WEIR_ACCESS_REMOTE_WRITE);
	const u8 *before = buffer_bytes(to);

	run_wr(local_pair().a, wr_rdma(WEIR_OP_WRITE, region(LEN), to), WEIR_WC_REMOTE_ACCESS);
	CHECK(buffer_holds(to, before));
	expect_copied(0);
}

/* The first packet does not reach the element that may not be written. */
DIRECT_TEST(a_receive_that_is_partly_read_only)
{
	struct buffer *good = region(100 * MTU + 5), *bad = buffer_mr(dev_a, LEN, 0);
	const struct weir_sge sge[] = { buffer_sge(good), buffer_sge(bad) };
	const u8 *before = buffer_bytes(bad);
	struct pair p = local_pair();

	drv_post_recv(p.b, sge, 2);
	run_wr(p.a, wr_send(region(LEN)), WEIR_WC_REMOTE_OP);
	expect_recv(p.b, WEIR_WC_LOCAL_PROTECTION);
	CHECK(buffer_holds(bad, before));
	CHECK_EQ(copied(), direct ? 99 : 0);
}

/* Ways for a key to die at once. A window needs a QP to bind it. */
enum death { DESTROYED, INVALIDATED, WINDOW_DESTROYED };

static struct buffer *mortal(struct drv_qp *qp, enum death death, struct buffer **buf)
{
	*buf = death == INVALIDATED ? buffer_fast(qp, LEN) : region(LEN);
	if (death == WINDOW_DESTROYED)
		return window_bind(qp, WEIR_MR_WINDOW_1, *buf, FULL_ACCESS);
	return *buf;
}

static void end_key(struct drv_qp *qp, enum death death, u32 key)
{
	if (death == INVALIDATED)
		run_wr(qp, wr_inv(key), WEIR_WC_SUCCESS);
	else
		mr_destroy(dev_a, key);
}

static void target_dies(u8 opcode, enum death death)
{
	struct pair p = local_pair(), other = local_pair();
	struct buffer *to, *via = mortal(other.a, death, &to);
	const u8 *at_death;

	start(p, opcode, region(LEN), via);
	run_to_mid_message(p);
	end_key(other.a, death, via->key);
	at_death = buffer_bytes(to);

	if (opcode == WEIR_OP_SEND) {
		expect_send(p.a, WEIR_WC_REMOTE_OP);
		expect_recv(p.b, WEIR_WC_LOCAL_PROTECTION);
	} else {
		expect_send(p.a, WEIR_WC_REMOTE_ACCESS);
		expect_qp_event(p.b, WEIR_EVENT_QP_ACCESS);
	}
	CHECK(buffer_holds(to, at_death));
}

DIRECT_TEST(the_target_key_dies)
{
	target_dies(WEIR_OP_WRITE, DESTROYED);
	target_dies(WEIR_OP_WRITE, INVALIDATED);
	target_dies(WEIR_OP_WRITE, WINDOW_DESTROYED);
	target_dies(WEIR_OP_SEND, DESTROYED);
	target_dies(WEIR_OP_SEND, INVALIDATED);
}

/* What its owner puts there afterwards must not get out. */
static void source_dies(u8 opcode, enum death death)
{
	struct pair p = local_pair(), other = local_pair();
	struct buffer *to = region(LEN), *from;
	u8 *want = buffer_bytes(to);
	const u8 *data;

	mortal(other.a, death, &from);
	data = buffer_bytes(from);
	start(p, opcode, from, to);
	run_to_mid_message(p);
	end_key(other.a, death, from->key);
	buffer_write(from, NULL);

	expect_send(p.a, WEIR_WC_LOCAL_PROTECTION);
	expect_no_completion(p.b);
	CHECK(buffer_holds(to, memcpy(want, data, psn_expected(p.b) * MTU)));
}

DIRECT_TEST(the_source_key_dies)
{
	source_dies(WEIR_OP_WRITE, DESTROYED);
	source_dies(WEIR_OP_WRITE, INVALIDATED);
	source_dies(WEIR_OP_SEND, DESTROYED);
	source_dies(WEIR_OP_SEND, INVALIDATED);
}

DIRECT_TEST(a_short_receive)
{
	u32 len = 300 * MTU + rnd_range(0, 1) * rnd_range(1, MTU - 1);
	struct buffer *from = region(LEN), *to = region(LEN);
	struct pair p = local_pair();
	u8 *want = buffer_bytes(to);

	start(p, WEIR_OP_SEND, from, buffer_part(to, 0, len));
	expect_send(p.a, WEIR_WC_REMOTE_INVALID);
	expect_recv(p.b, WEIR_WC_LOCAL_LENGTH);
	CHECK(buffer_holds(to, memcpy(want, buffer_bytes(from), 300 * MTU)));
	CHECK_EQ(copied(), direct ? 299 : 0);
}

/* A SEND waits at its first packet, and a WRITE with immediate data at its last. */
DIRECT_TEST(a_late_receive)
{
	struct buffer *from = region(LEN), *to = region(LEN), *written = region(LEN);
	struct pair p = local_pair();

	post(p.a, wr_send(from));
	post(p.a, wr_rdma(WEIR_OP_WRITE_IMM, from, written));
	expect_no_completion(p.a);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RNR_NAKS_RECEIVED), 1);
	expect_copied(0);

	post_recv(p.b, to);
	expect_send(p.a, WEIR_WC_SUCCESS);
	expect_no_completion(p.a);
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_RNR_NAKS_RECEIVED), 2);
	post_recv(p.b, NULL);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(to, buffer_bytes(from)) && buffer_holds(written, buffer_bytes(from)));
	expect_copied(2);

	config.rnr_retry = 1;
	run_wr(local_pair().a, wr_send(from), WEIR_WC_RNR_EXCEEDED);
}

DIRECT_TEST(the_peer_goes_away)
{
	u32 i;

	config.retry_count = 0;
	for (i = 0; i < 6; i++) {
		struct pair p = local_pair();
		struct buffer *to = region(LEN);
		const u8 *before;

		start(p, i % 2 ? WEIR_OP_SEND : WEIR_OP_WRITE, region(LEN), to);
		run_to_mid_message(p);
		if (i < 2)
			qp_destroy(p.b);
		else
			qp_move(p.b, i < 4 ? WEIR_QPS_RESET : WEIR_QPS_ERR);
		before = buffer_bytes(to);
		expect_send(p.a, WEIR_WC_RETRY_EXCEEDED);
		CHECK(buffer_holds(to, before));
	}
}

/* The sender goes back to where the peer no longer is. */
DIRECT_TEST(the_peer_is_ahead)
{
	struct buffer *from = region(LEN), *to = region(LEN);
	struct pair p = local_pair();

	sim_faults.trylock = 1000;
	start(p, WEIR_OP_SEND, from, to);
	WAIT_UNTIL(drv_counter(dev_a, WEIR_CNT_LOOPBACK_PACKETS) >= 100);
	sim_net.loss = 1000;
	settle();
	sim_net.loss = 0;
	sim_faults.trylock = 0;

	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(to, buffer_bytes(from)));
	CHECK(drv_counter(dev_a, WEIR_CNT_RX_DUPLICATE));
}

static bool spoil_icrc(struct sim_packet *pkt)
{
	memset(pkt->data + pkt->len - 4, 0xff, 4);
	return true;
}

DIRECT_TEST(only_loopback_has_no_icrc)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_WRITE, NULL, NULL);

	config.retry_count = 0;
	sim_net.filter = spoil_icrc;
	run_wr(local_pair().a, wr, direct ? WEIR_WC_SUCCESS : WEIR_WC_RETRY_EXCEEDED);
	run_wr(pair_create().a, wr, WEIR_WC_RETRY_EXCEEDED);
	CHECK(drv_counter(dev_b, WEIR_CNT_RX_BAD_ICRC));
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_RX_BAD_ICRC), drv_counter(dev_a, WEIR_CNT_TX_PACKETS));
}

DIRECT_TEST(uc_is_not_copied)
{
	struct buffer *from = region(LEN), *to = region(LEN);

	config.type = WEIR_QPT_UC;
	run_wr(local_pair().a, wr_rdma(WEIR_OP_WRITE, from, to), WEIR_WC_SUCCESS);
	settle();
	CHECK(buffer_holds(to, buffer_bytes(from)));
	expect_copied(0);
}
