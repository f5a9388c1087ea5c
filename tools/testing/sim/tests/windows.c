// SPDX-License-Identifier: GPL-2.0
/* Memory windows of both types. */
#include "test.h"

#define TYPE_1	WEIR_MR_WINDOW_1
#define TYPE_2	WEIR_MR_WINDOW_2

/* Whether a WRITE to all of @window is allowed. It must land at @offset. */
static bool opens(struct pair p, const struct buffer *window, struct buffer *buf,
		  u32 offset)
{
	return try_access(p, WEIR_OP_WRITE, window, buf, offset);
}

static u32 destroy(u32 key)
{
	return drv_cmd_on(dev_b, WEIR_CMD_DESTROY_MR, key);
}

static struct buffer *fast_region(struct pair p, u32 len)
{
	struct buffer *buf = buffer_paged(dev_b, len, 12, rnd_range(0, 4095));

	CHECK(try_local(p, wr_reg(buf, fast_mr_create(dev_b, buf->nr_pages),
				  BIND_ACCESS)));
	return buf;
}

TEST(windows_and_atomics_are_advertised)
{
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_QUERY_DEVICE, 0), WEIR_CMD_OK);
	CHECK(le32_to_cpu(dev_a->reply.device.features) & WEIR_FEATURE_ATOMICS);
	CHECK(le32_to_cpu(dev_a->reply.device.features) & WEIR_FEATURE_WINDOWS);
}

RC_AND_UC_TEST(a_window_opens_its_range_only)
{
	struct buffer *buf = buffer_mr(dev_b, 20000, BIND_ACCESS), *w;
	struct pair p = pair_create();
	u32 type;

	for (type = TYPE_1; type <= TYPE_2; type++) {
		w = window_bind(p.b, type, buffer_part(buf, 5000, 9000), RW);
		CHECK(opens(p, w, buf, 5000));
		CHECK(opens(p, buffer_part(w, 8999, 1), buf, 13999));
		CHECK(!opens(p, buffer_part(w, 9000, 1), buf, 0));
		CHECK(!opens(p, buffer_part(w, 0, 9001), buf, 0));
		w->addr--;
		CHECK(!opens(p, buffer_part(w, 0, 2), buf, 0));
		w->addr++;
		w->key = next_key(w->key);
		CHECK(!opens(p, w, buf, 0));
	}
	CHECK(!opens(p, buf, buf, 0));
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_WINDOW_BINDS), 2);
}

/* The region's own remote rights neither add to a window's nor limit them. */
TEST(a_window_has_its_own_rights)
{
	static const u8 opcodes[] = { WEIR_OP_WRITE, WEIR_OP_READ, WEIR_OP_FETCH_ADD };
	struct pair p = pair_create();
	u32 rights, i;

	for (rights = 0; rights < 64; rights++) {
		u32 access = rights & FULL_ACCESS, own = rights & 16 ? FULL_ACCESS : 0;
		struct buffer *buf = buffer_mr_at(dev_b, 64, 0, BIND_ACCESS | own), *w;

		w = window_bind(p.b, rights & 32 ? TYPE_1 : TYPE_2,
				buffer_part(buf, 16, 8), access);
		for (i = 0; i < ARRAY_SIZE(opcodes); i++)
			CHECK_EQ(try_access(p, opcodes[i], w, buf, 16),
				 !!(access & WEIR_ACCESS_REMOTE_WRITE << i));
	}
}

RC_AND_UC_TEST(a_window_is_no_local_key)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS), *w;
	const u8 *before = buffer_bytes(buf);
	u32 type;

	for (type = TYPE_1; type <= TYPE_2; type++) {
		struct pair p = pair_create();

		w = window_bind(p.b, type, buf, FULL_ACCESS);
		run_wr(p.b, wr_send(w), WEIR_WC_LOCAL_PROTECTION);
		pair_reconnect(p);
		post_recv(p.b, w);
		post(p.a, wr_send(buffer_dma(dev_a, 8)));
		expect_recv(p.b, WEIR_WC_LOCAL_PROTECTION);
	}
	CHECK(buffer_holds(buf, before));
}

RC_AND_UC_TEST(what_a_window_is_tied_to)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS), *one, *two;
	struct pair p = pair_create(), other = pair_create(), foreign;

	one = window_bind(p.b, TYPE_1, buf, RW);
	two = window_bind(p.b, TYPE_2, buf, RW);
	config.pd++;
	foreign = pair_create();

	CHECK(opens(other, one, buf, 0) && !opens(other, two, buf, 0));
	CHECK(!opens(foreign, one, buf, 0) && !opens(foreign, two, buf, 0));
	CHECK(opens(p, one, buf, 0) && opens(p, two, buf, 0));

	CHECK(try_local(p, wr_inv(two->key)));
	CHECK(try_local(other, wr_bind(two->key, buf, RW)));
	CHECK(opens(other, two, buf, 0) && !opens(p, two, buf, 0));
}

/* Only invalidation and destruction free a window. RESET is neither. */
RC_AND_UC_TEST(type_2_stays_bound_through_reset)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS), *w;
	struct pair p = pair_create(), other = pair_create();

	w = window_bind(p.b, TYPE_2, buf, RW);
	qp_move(p.b, WEIR_QPS_RESET);
	CHECK_EQ(destroy(buf->key), WEIR_CMD_IN_USE);
	CHECK(!opens(other, w, buf, 0));
	CHECK(!try_local(other, wr_bind(w->key, buf, RW)));

	pair_reconnect(p);
	CHECK(opens(p, w, buf, 0));

	/* So its owner can close it before the QP meets another peer. */
	qp_move(p.b, WEIR_QPS_RESET);
	CHECK(try_local(other, wr_inv(w->key)));
	pair_reconnect(p);
	CHECK(!opens(p, w, buf, 0));
	mr_destroy(dev_b, buf->key);
}

RC_AND_UC_TEST(type_1_rebinds_and_unbinds)
{
	struct buffer *first = buffer_mr(dev_b, 64, BIND_ACCESS);
	struct buffer *second = buffer_mr(dev_b, 64, BIND_ACCESS);
	struct buffer *old, *w = buffer_part(second, 0, 64), none = {};
	struct pair p = pair_create();

	old = window_bind(p.b, TYPE_1, first, RW);
	w->key = next_key(old->key);
	CHECK(try_local(p, wr_bind(w->key, second, RW)));
	CHECK(opens(p, w, second, 0) && !opens(p, old, first, 0));
	old->addr = w->addr;
	CHECK(!opens(p, old, second, 0));
	mr_destroy(dev_b, first->key);

	/* A failed bind leaves the last one in force. */
	CHECK(!try_local(p, wr_bind(next_key(w->key), first, RW)));
	CHECK(opens(p, w, second, 0));
	CHECK_EQ(destroy(second->key), WEIR_CMD_IN_USE);

	CHECK(try_local(p, wr_bind(w->key, &none, RW)));
	CHECK(!opens(p, w, second, 0));
	mr_destroy(dev_b, second->key);
}

RC_AND_UC_TEST(type_2_binds_only_when_free)
{
	struct buffer *first = buffer_mr(dev_b, 64, BIND_ACCESS), *w;
	struct buffer *second = buffer_mr(dev_b, 64, BIND_ACCESS);
	struct pair p = pair_create();

	w = window_bind(p.b, TYPE_2, first, RW);
	CHECK(!try_local(p, wr_bind(next_key(w->key), second, RW)));
	CHECK(!try_local(p, wr_bind(w->key, buffer_part(first, 0, 0), RW)));
	CHECK(opens(p, w, first, 0));
	mr_destroy(dev_b, second->key);

	CHECK(try_local(p, wr_inv(w->key)));
	CHECK(!try_local(p, wr_bind(w->key, buffer_part(first, 0, 0), RW)));
	w->key ^= rnd_range(1, 255);
	CHECK(try_local(p, wr_bind(w->key, first, RW)));
	CHECK(opens(p, w, first, 0));
}

RC_AND_UC_TEST(only_type_2_is_zero_based)
{
	struct buffer *buf = buffer_mr(dev_b, 9000, BIND_ACCESS), *w;
	struct buffer *range = buffer_part(buf, 3000, 5000);
	u32 access = RW | WEIR_ACCESS_ZERO_BASED;
	struct pair p = pair_create();

	CHECK(!try_local(p, wr_bind(mr_create(dev_b, TYPE_1, 0), range, access)));
	w = window_bind(p.b, TYPE_2, range, access);
	CHECK(opens(p, w, buf, 3000));
	CHECK(opens(p, buffer_part(w, 4990, 10), buf, 7990));
	CHECK(!opens(p, buffer_part(w, 4990, 11), buf, 0));
	w->addr = range->addr;
	CHECK(!opens(p, w, buf, 0));
}

/* The bind fails, and its key opens nothing. */
static void expect_no_bind(struct pair p, u32 key, const struct buffer *range,
			   u32 access, struct buffer *buf)
{
	struct buffer *w = buffer_part(range, 0, 1);

	w->key = key;
	CHECK(!try_local(p, wr_bind(key, range, access)));
	CHECK(!opens(p, w, buf, 0));
}

static void check_bind_refusals(enum weir_mr_type type)
{
	struct buffer *good = buffer_mr(dev_b, 64, BIND_ACCESS), *bad;
	u32 key = mr_create(dev_b, type, 0), foreign_key;
	struct pair p = pair_create(), foreign;
	struct drv_wr huge = wr_bind(key, buffer_part(good, 1, 0), RW);

	config.pd++;
	foreign = pair_create();
	foreign_key = mr_create(dev_b, type, 0);
	bad = buffer_mr(dev_b, 64, BIND_ACCESS);
	config.pd--;
	expect_no_bind(foreign, key, good, RW, good);
	expect_no_bind(p, foreign_key, good, RW, good);
	expect_no_bind(p, key, bad, RW, bad);

	expect_no_bind(p, key, buffer_part(good, 1, 64), RW, good);
	expect_no_bind(p, key, buffer_part(good, 65, 1), RW, good);
	bad = buffer_part(good, 0, 2);
	bad->addr--;
	expect_no_bind(p, key, bad, RW, good);
	huge.desc.bind.length = cpu_to_le64(~0ULL);
	CHECK(!try_local(p, huge));
	bad = buffer_part(good, 0, 64);
	bad->key = next_key(bad->key);
	expect_no_bind(p, key, bad, RW, good);
	expect_no_bind(p, key, good, RW | WEIR_ACCESS_MW_BIND, good);
	expect_no_bind(p, key, good, RW | (WEIR_ACCESS_ALL + 1), good);

	bad = buffer_mr(dev_b, 64, FULL_ACCESS);
	expect_no_bind(p, key, bad, RW, bad);
	bad = buffer_mr(dev_b, 64, BIND_ACCESS | WEIR_ACCESS_ZERO_BASED);
	expect_no_bind(p, key, bad, RW, bad);
	bad->addr = 0;
	expect_no_bind(p, key, bad, RW, bad);
	bad = fast_region(p, 64);
	CHECK(try_local(p, wr_inv(bad->key)));
	expect_no_bind(p, key, bad, RW, bad);
	bad = buffer_dma(dev_b, 64);
	expect_no_bind(p, key, bad, RW, bad);
	bad->key = dma_mr_create(dev_b);
	expect_no_bind(p, key, bad, RW, bad);

	/* Only a window can be bound, and only to a region. */
	expect_no_bind(p, fast_mr_create(dev_b, 1), good, RW, good);
	expect_no_bind(p, good->key, good, RW, good);
	expect_no_bind(p, 0, good, RW, good);
	bad = window_bind(p.b, type, good, RW);
	expect_no_bind(p, key, bad, WEIR_ACCESS_REMOTE_READ, good);
	mr_destroy(dev_b, bad->key);
	mr_destroy(dev_b, good->key);

	bad = buffer_mr(dev_b, 64, WEIR_ACCESS_MW_BIND);
	expect_no_bind(p, key, bad, WEIR_ACCESS_REMOTE_WRITE, bad);
	expect_no_bind(p, key, bad, WEIR_ACCESS_REMOTE_ATOMIC, bad);
	CHECK(try_local(p, wr_bind(key, bad, WEIR_ACCESS_REMOTE_READ |
					     WEIR_ACCESS_LOCAL_WRITE)));
}

RC_AND_UC_TEST(binds_that_are_refused)
{
	check_bind_refusals(TYPE_1);
	check_bind_refusals(TYPE_2);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_WINDOW_BINDS), 4);
}

TEST(who_may_bind)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS);
	u32 key = mr_create(dev_b, TYPE_2, 0);

	run_wr(ud_create(dev_b, WEIR_QPT_UD), wr_bind(key, buf, RW), WEIR_WC_LOCAL_QP_OP);
	config.owner = USER_OWNER;
	CHECK(try_local(pair_create(), wr_bind(key, buf, RW)));
}

RC_AND_UC_TEST(a_send_behind_the_bind_carries_the_key)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS);
	struct buffer *w = buffer_part(buf, 0, 64);
	u32 key = next_key(mr_create(dev_b, TYPE_2, 0));
	struct pair p = pair_create();

	post_recv(p.a, NULL);
	post(p.b, wr_bind(key, buf, RW));
	post(p.b, wr_send_imm(NULL, key));
	w->key = be32_to_cpu(expect_recv(p.a, WEIR_WC_SUCCESS).imm);
	CHECK(opens(p, w, buf, 0));
}

RC_AND_UC_TEST(a_window_holds_its_region)
{
	struct pair p = pair_create();
	struct buffer *buf = fast_region(p, 64), *w[2];
	u32 i;

	w[0] = window_bind(p.b, TYPE_1, buf, RW);
	w[1] = window_bind(p.b, TYPE_2, buf, RW);
	swap(w[0], w[rnd_range(0, 1)]);
	for (i = 0; i < ARRAY_SIZE(w); i++) {
		CHECK(!try_local(p, wr_inv(buf->key)));
		CHECK(!try_send_inv(p, buf->key));
		CHECK_EQ(destroy(buf->key), WEIR_CMD_IN_USE);
		CHECK(opens(p, w[i], buf, 0));
		mr_destroy(dev_b, w[i]->key);
		CHECK(!opens(p, w[i], buf, 0));
	}
	CHECK(try_local(p, wr_inv(buf->key)));
	mr_destroy(dev_b, buf->key);
}

RC_AND_UC_TEST(windows_outlive_their_qp)
{
	struct buffer *buf = buffer_mr(dev_b, 64, BIND_ACCESS), *one, *two;
	struct pair p = pair_create();

	one = window_bind(p.b, TYPE_1, buf, RW);
	two = window_bind(p.b, TYPE_2, buf, RW);
	qp_destroy(p.b);

	p = pair_create();
	CHECK(opens(p, one, buf, 0) && !opens(p, two, buf, 0));
	CHECK(!try_send_inv(p, two->key));
	mr_destroy(dev_b, one->key);
	CHECK_EQ(destroy(buf->key), WEIR_CMD_IN_USE);
	CHECK(try_local(p, wr_inv(two->key)));
	mr_destroy(dev_b, buf->key);
}

/* Numbers are random, so some regions come before their windows in the table. */
TEST(reset_with_bound_windows)
{
	struct pair p = pair_create();
	u32 keys[32], i;

	for (i = 0; i < ARRAY_SIZE(keys); i += 2) {
		struct buffer *buf = i & 2 ? fast_region(p, 64) :
					     buffer_mr(dev_b, 64, BIND_ACCESS);

		keys[i] = buf->key;
		keys[i + 1] = window_bind(p.b, i & 4 ? TYPE_1 : TYPE_2, buf, RW)->key;
	}
	drv_enable(dev_b);
	for (i = 0; i < ARRAY_SIZE(keys); i++)
		CHECK_EQ(destroy(keys[i]), WEIR_CMD_NO_OBJECT);
}

TEST(a_bind_is_not_retransmitted)
{
	struct buffer *buf = buffer_mr(dev_a, 64, BIND_ACCESS);
	u32 key = mr_create(dev_a, TYPE_2, 0);
	struct drv_qp *qp = peer_connect();

	post(qp, wr_send(NULL));
	post(qp, wr_bind(key, buf, RW));
	post(qp, wr_send(NULL));
	CHECK_EQ(peer_discard(), 2);
	post_recv(qp, NULL);
	peer_request(qp, FRAME(SEND_ONLY_INV, .rkey = key), ACK, 0);

	peer_reply(qp, NAK_SEQUENCE, 0);
	peer_expect(SEND_ONLY, 0);
	peer_expect(SEND_ONLY, 1);
	peer_reply(qp, ACK, 1);
	expect_sends(qp, 0, 3);
	mr_destroy(dev_a, buf->key);
}

#define ROUNDS		100000
#define SLOT		sizeof(u64)
#define PROBE_EVERY	250

/* One window, and the word of memory at each end that its rounds move. */
struct lane {
	struct buffer *region, *local;
	struct buffer window;
	u64 word;
	bool remote_inv;
};

static void lane_offer(struct pair p, struct lane *lane)
{
	u32 key = next_key(lane->window.key);
	struct drv_wr bind = wr_bind(key, lane->region, RW);

	post_recv(p.a, NULL);
	post_recv(p.b, NULL);
	post(p.b, unsignalled(bind));
	post(p.b, wr_send_imm(NULL, key));
}

static void lane_use(struct pair p, struct lane *lane)
{
	bool read = rnd_chance(500);
	struct drv_wr io;

	lane->window.key = be32_to_cpu(expect_recv(p.a, WEIR_WC_SUCCESS).imm);
	lane->word = rnd_u64();
	lane->remote_inv = rnd_chance(500);
	buffer_write(read ? lane->region : lane->local, (u8 *)&lane->word);

	io = wr_rdma(read ? WEIR_OP_READ : WEIR_OP_WRITE, lane->local, &lane->window);
	post(p.a, unsignalled(io));
	post(p.a, lane->remote_inv ? wr_send_inv(NULL, lane->window.key) : fenced(wr_send(NULL)));
}

static void lane_finish(struct pair p, struct lane *lane)
{
	struct weir_cqe cqe = expect_recv(p.b, WEIR_WC_SUCCESS);

	if (lane->remote_inv)
		CHECK_EQ(le32_to_cpu(cqe.key), lane->window.key);
	else
		run_wr(p.b, wr_inv(lane->window.key), WEIR_WC_SUCCESS);
	expect_send(p.a, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(lane->local, (u8 *)&lane->word));
	CHECK(buffer_holds(lane->region, (u8 *)&lane->word));
}

/*
 * The last key fails, both before and after the next bind. That ends the
 * connection, so most rounds go without. A lost NAK would hide the status.
 */
static void lane_probe(struct pair p, struct lane *lane)
{
	struct buffer old = lane->window;
	u32 loss = sim_net.loss;

	sim_net.loss = 0;
	CHECK(!opens(p, &old, lane->region, 0));
	lane->window.key = next_key(old.key);
	CHECK(try_local(p, wr_bind(lane->window.key, lane->region, RW)));
	CHECK(!try_access(p, WEIR_OP_READ, &old, lane->region, 0));
	CHECK(try_local(p, wr_inv(lane->window.key)));
	sim_net.loss = loss;
}

SEEDED_TEST(two_windows_for_many_lossy_rounds, 1)
{
	struct pair p = pair_create();
	u32 round, probes = 0, i;
	struct lane lanes[2];

	for (i = 0; i < 2; i++) {
		lanes[i].region = buffer_mr_at(dev_b, SLOT, 4096 - SLOT, BIND_ACCESS);
		lanes[i].local = buffer_dma(dev_a, SLOT);
		lanes[i].window = *lanes[i].region;
		lanes[i].window.key = mr_create(dev_b, TYPE_2, 0);
	}

	sim_net.loss = 10;
	for (round = 0; round < ROUNDS; round += 2) {
		for (i = 0; i < 2; i++)
			lane_offer(p, &lanes[i]);
		for (i = 0; i < 2; i++)
			lane_use(p, &lanes[i]);
		for (i = 0; i < 2; i++)
			expect_send(p.b, WEIR_WC_SUCCESS);
		for (i = 0; i < 2; i++)
			lane_finish(p, &lanes[i]);
		if (!(round % PROBE_EVERY))
			lane_probe(p, &lanes[probes++ % 2]);
	}

	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_WINDOW_BINDS), ROUNDS + probes);
	CHECK_EQ(drv_counter(dev_b, WEIR_CNT_LOCAL_INVALIDATIONS) +
		 drv_counter(dev_b, WEIR_CNT_REMOTE_INVALIDATIONS), ROUNDS + probes);
	CHECK(drv_counter(dev_b, WEIR_CNT_RETRANSMITS) > ROUNDS / 200);
	for (i = 0; i < 2; i++)
		mr_destroy(dev_b, lanes[i].region->key);
}
