// SPDX-License-Identifier: GPL-2.0
/* What can be invalidated and by whom, for every kind of key, on RC and UC. */
#include "test.h"

#define MTU	1024

enum kind { FAST, GAPS, WINDOW_2, WINDOW_1, USER };

/* A valid key of @kind, for all of *@buf. */
static struct buffer *key_create(struct drv_qp *qp, enum kind kind, u32 len,
				 struct buffer **buf)
{
	switch (kind) {
	case FAST:
		*buf = buffer_fast(qp, len);
		break;
	case GAPS:
		*buf = buffer_fast_gaps(qp, len, 3);
		break;
	case USER:
		*buf = buffer_mr(qp->dev, len, FULL_ACCESS);
		break;
	default:
		*buf = buffer_mr(qp->dev, len, BIND_ACCESS);
		return window_bind(qp, kind == WINDOW_1 ? WEIR_MR_WINDOW_1 :
				   WEIR_MR_WINDOW_2, *buf, FULL_ACCESS);
	}
	return *buf;
}

static bool invalidate(struct pair p, bool remote, u32 key)
{
	return remote ? try_send_inv(p, key) : try_local(p, wr_inv(key));
}

/* Try through @from on a new key of @p. It dies if and only if that succeeds. */
static bool kills(struct pair p, struct pair from, enum kind kind, bool remote,
		  u8 flip)
{
	struct buffer *buf, *via = key_create(p.b, kind, 64, &buf);
	bool done = invalidate(from, remote, via->key ^ flip);

	CHECK_EQ(try_access(p, WEIR_OP_WRITE, via, buf, 0), !done);
	return done;
}

RC_AND_UC_TEST(who_invalidates_what)
{
	struct pair p = pair_create(), other = pair_create(), foreign, user;
	enum kind kind;

	config.owner = USER_OWNER;
	user = pair_create();
	config.owner = WEIR_OWNER_KERNEL;
	config.pd++;
	foreign = pair_create();
	config.pd--;

	for (kind = FAST; kind <= USER; kind++) {
		bool fast = kind <= GAPS, mortal = kind <= WINDOW_2;
		u8 flip = BIT(rnd_range(0, 7));

		CHECK_EQ(kills(p, p, kind, false, 0), mortal);
		CHECK_EQ(kills(p, other, kind, false, 0), mortal);
		CHECK_EQ(kills(p, user, kind, false, 0), mortal);
		CHECK_EQ(kills(p, p, kind, false, flip), fast);
		CHECK(!kills(p, user, kind, false, flip));
		CHECK(!kills(p, foreign, kind, false, 0));

		CHECK_EQ(kills(p, p, kind, true, 0), mortal);
		CHECK_EQ(kills(p, other, kind, true, 0), fast);
		CHECK(!kills(p, p, kind, true, flip));
		CHECK(!kills(p, foreign, kind, true, 0));
	}
}

RC_AND_UC_TEST(dma_and_unknown_keys_never_die)
{
	u32 keys[] = { dma_mr_create(dev_b), WEIR_LOCAL_DMA_KEY, 0, ~0U }, i;
	struct buffer *buf = buffer_dma(dev_b, 64);
	struct pair p = pair_create();

	for (i = 0; i < ARRAY_SIZE(keys); i++)
		CHECK(!invalidate(p, false, keys[i]) && !invalidate(p, true, keys[i]));
	for (i = 0; i < 2; i++) {
		buf->key = keys[i];
		post_recv(p.a, buffer_dma(dev_a, 64));
		run_wr(p.b, wr_send(buf), WEIR_WC_SUCCESS);
	}
}

RC_AND_UC_TEST(what_is_free_keeps_its_key)
{
	struct pair p = pair_create();
	struct buffer *buf, *via;
	enum kind kind;
	u32 i;

	for (kind = FAST; kind <= WINDOW_2; kind++) {
		for (i = 0; i < 4; i++) {
			via = key_create(p.b, kind, 64, &buf);
			CHECK(invalidate(p, i & 1, via->key));
			CHECK(invalidate(p, i & 2, via->key));
			CHECK(!invalidate(p, true, next_key(via->key)));
			CHECK(!try_access(p, WEIR_OP_WRITE, via, buf, 0));
			mr_destroy(dev_b, buf->key);
		}
	}
}

/* The key lives until the last packet, and not for one packet longer. */
RC_AND_UC_TEST(a_key_is_dead_at_its_completion)
{
	enum kind kind;

	for (kind = FAST; kind <= WINDOW_2; kind++) {
		struct buffer *message = buffer_dma(dev_a, MTU + 1), *buf, *via;
		struct drv_qp *qp = peer_connect();
		struct weir_cqe cqe;
		const u8 *before;

		via = key_create(qp, kind, 64, &buf);
		before = buffer_bytes(buf);
		post_recv(qp, message);
		peer_send(qp, FRAME(wire_opcode(SEND_FIRST), .len = MTU));
		expect_no_completion(qp);
		CHECK_EQ(drv_counter(dev_a, WEIR_CNT_REMOTE_INVALIDATIONS), kind);

		peer_send(qp, FRAME(wire_opcode(SEND_LAST_INV), .psn = 1, .len = 1,
				    .rkey = via->key));
		peer_send(qp, frame_rdma(wire_opcode(WRITE_ONLY), 2, via, via->len));
		cqe = expect_recv(qp, WEIR_WC_SUCCESS);
		CHECK(le32_to_cpu(cqe.ctrl) & WEIR_CQE_INV);
		CHECK_EQ(le32_to_cpu(cqe.key), via->key);
		CHECK_EQ(le32_to_cpu(cqe.length), message->len);
		settle();
		CHECK(buffer_holds(buf, before));
	}
}

RC_AND_UC_TEST(a_duplicate_does_not_invalidate_again)
{
	enum kind kind;

	for (kind = FAST; kind <= WINDOW_2; kind++) {
		struct drv_qp *qp = peer_connect();
		struct buffer *buf, *via = key_create(qp, kind, 64, &buf);
		struct frame inv = FRAME(wire_opcode(SEND_ONLY_INV), .rkey = via->key);
		struct frame write = frame_rdma(wire_opcode(WRITE_ONLY), 1, via, via->len);

		post_recv(qp, NULL);
		post_recv(qp, NULL);
		peer_send(qp, inv);
		expect_recv(qp, WEIR_WC_SUCCESS);
		run_wr(qp, kind == WINDOW_2 ? wr_bind(via->key, buf, FULL_ACCESS) :
					      wr_reg(buf, via->key, FULL_ACCESS),
		       WEIR_WC_SUCCESS);

		write.payload = buffer_bytes(buffer_dma(dev_a, via->len));
		peer_send(qp, inv);
		peer_send(qp, write);
		expect_no_completion(qp);
		CHECK(buffer_holds(buf, write.payload));
	}
}

/* A key that cannot be invalidated is destroyed. */
static void key_end(struct drv_qp *qp, enum kind kind, u32 key)
{
	if (kind <= WINDOW_2)
		run_wr(qp, wr_inv(key), WEIR_WC_SUCCESS);
	else
		mr_destroy(qp->dev, key);
}

RC_AND_UC_TEST(no_write_goes_on_under_a_dead_key)
{
	enum kind kind;

	for (kind = FAST; kind <= USER; kind++) {
		struct drv_qp *qp = peer_connect();
		struct buffer *buf, *via = key_create(qp, kind, 2 * MTU, &buf);
		const u8 *before = buffer_bytes(buf);

		peer_send(qp, frame_rdma(wire_opcode(WRITE_FIRST), 0, via, MTU));
		settle();
		CHECK(!buffer_holds(buf, before));
		key_end(qp, kind, via->key);

		before = buffer_bytes(buf);
		peer_send(qp, FRAME(wire_opcode(WRITE_LAST), .psn = 1, .len = MTU));
		if (config.type == WEIR_QPT_RC)
			peer_expect_reply(NAK_ACCESS, 1);
		peer_expect_silence();
		CHECK(buffer_holds(buf, before));
	}
}

/* The peer kills the key of a SEND that it has not acknowledged, as iSER's target may. */
static void lose_the_ack(u32 last_at_peer, enum weir_wc_status status)
{
	struct drv_qp *qp = peer_connect();
	struct buffer *buf = buffer_fast(qp, 100);

	post_recv(qp, NULL);
	post(qp, wr_send(buf));
	peer_expect(SEND_ONLY, 0);
	peer_request(qp, FRAME(SEND_ONLY_INV, .rkey = buf->key), ACK, 0);
	expect_recv(qp, WEIR_WC_SUCCESS);

	CHECK_EQ(peer_expect(WRITE_ONLY, GENMASK(23, 0)).len, 0);
	peer_reply(qp, ACK, last_at_peer);
	expect_send(qp, status);
}

TEST(a_send_that_arrived_outlives_its_key)
{
	lose_the_ack(0, WEIR_WC_SUCCESS);
}

TEST(a_send_that_was_lost_dies_with_its_key)
{
	lose_the_ack(-1, WEIR_WC_LOCAL_PROTECTION);
}

TEST(no_read_is_replayed_under_a_dead_key)
{
	enum kind kind;

	for (kind = FAST; kind <= USER; kind++) {
		struct drv_qp *qp = peer_connect();
		struct buffer *buf, *via = key_create(qp, kind, 64, &buf);

		peer_send(qp, frame_rdma(READ_REQUEST, 0, via, 0));
		CHECK(buffer_holds(buf, peer_expect(READ_ONLY, 0).payload));
		key_end(qp, kind, via->key);
		peer_send_unanswered(qp, frame_rdma(READ_REQUEST, 0, via, 0));
		CHECK_EQ(drv_qp_state(qp), WEIR_QPS_RTS);
	}
}

TEST(an_invalidation_waits_for_the_reads_before_it)
{
	enum kind kind;

	for (kind = FAST; kind <= WINDOW_2; kind++) {
		struct drv_qp *qp = peer_connect();
		struct buffer *buf, *via = key_create(qp, kind, 64, &buf);

		post_recv(qp, NULL);
		peer_send(qp, frame_rdma(READ_REQUEST, 0, via, 0));
		peer_send(qp, FRAME(SEND_ONLY_INV, .psn = 1, .rkey = via->key));
		CHECK(buffer_holds(buf, peer_expect(READ_ONLY, 0).payload));
		peer_expect_reply(ACK, 1);
	}
}
