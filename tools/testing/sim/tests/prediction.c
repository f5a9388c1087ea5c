// SPDX-License-Identifier: GPL-2.0
/* The same seed, with the middle packets of bursts predicted and with none. */
#include "test.h"

#define REQUESTS	12
#define LONGEST		(80 * 1024)

/* Of all that can be seen from outside the devices */
struct outcome {
	u32 packets;
	u32 completions;
	u32 bytes;
	u64 counters[WEIR_NR_COUNTERS];
	u64 end;
};

static struct outcome *outcome;
static u32 damage;

static void digest(u32 *sum, const void *data, u32 len)
{
	*sum = crc_bits(*sum, data, len);
}

/* It spoils a packet, or makes a sound one that the prediction does not expect. */
static bool watch(struct sim_packet *pkt)
{
	u64 now = now_ns();

	digest(&outcome->packets, &now, sizeof(now));
	digest(&outcome->packets, pkt->data, 12);
	digest(&outcome->packets, pkt->data + pkt->len - 4, 4);
	if (!rnd_chance(damage))
		return true;
	pkt->data[rnd_below(rnd_chance(500) ? 12 : pkt->len)] ^= BIT(rnd_below(8));
	if (rnd_chance(300))
		peer_seal(pkt);
	return true;
}

static struct buffer *any_buffer(struct drv_dev *dev, u32 len)
{
	if (rnd_chance(150))
		return buffer_on_demand(dev, len, FULL_ACCESS);
	return buffer_mr(dev, len, FULL_ACCESS);
}

static void drain(struct drv_cq *cq)
{
	struct weir_cqe cqe;

	while (drv_cq_poll(cq, &cqe))
		digest(&outcome->completions, &cqe, sizeof(cqe));
}

/* Some receives are too short, and some keys die on the way. */
static void play(u64 seed, bool predict)
{
	static const u8 opcodes[] = { WEIR_OP_SEND, WEIR_OP_WRITE, WEIR_OP_READ };
	struct buffer *bufs[2 * REQUESTS], **buf;
	struct pair p;

	sim_end();
	rnd_seed(seed);
	sim_begin();
	fixture_begin();
	fast_paths_draw();
	fast_paths(FAST_BURSTS, true);
	fast_paths(FAST_PREDICT, predict);
	config.gid_index = rnd_range(GID_IPV4, GID_IPV6);
	config.log_mtu = rnd_range(8, 10);
	config.psn = 0xffffff - rnd_below(1000);
	p = pair_create();

	damage = rnd_chance(500) ? rnd_range(0, 8) : 0;
	sim_net = (struct sim_net) {
		.filter = watch, .loss = damage, .duplicate = damage, .reorder = damage,
		.mark = damage, .split = rnd_range(0, 50), .jitter = 20 * USEC,
	};
	for (buf = bufs; buf < bufs + ARRAY_SIZE(bufs); buf += 2) {
		u8 opcode = opcodes[rnd_below(ARRAY_SIZE(opcodes))];
		u32 len = rnd_range(LONGEST / 8, LONGEST);

		buf[0] = any_buffer(dev_a, len);
		buf[1] = any_buffer(dev_b, rnd_chance(20) ? len / 2 : len);
		if (opcode == WEIR_OP_SEND)
			post_recv(p.b, buf[1]);
		post(p.a, opcode == WEIR_OP_SEND ? wr_send(buf[0]) :
						   wr_rdma(opcode, buf[0], buf[1]));
		sim_run(rnd_range(0, 30 * USEC));
		if (buf > bufs && rnd_chance(20))
			mr_destroy(dev_b, buf[1]->key);
	}
	do
		sim_run(MSEC);
	while (pager_serve() || sim_timer_next());

	drain(p.a->send_cq);
	drain(p.b->recv_cq);
	for (buf = bufs; buf < bufs + ARRAY_SIZE(bufs); buf++)
		digest(&outcome->bytes, buffer_bytes(*buf), (*buf)->len);
	for (u32 i = 0; i < WEIR_NR_COUNTERS; i++)
		outcome->counters[i] = both_counters(i);
	outcome->end = now_ns();
}

SEEDED_TEST(prediction_changes_nothing, 40)
{
	struct outcome both[2] = {};
	u64 seed = rnd_u64();

	for (u32 i = 0; i < 2; i++) {
		outcome = &both[i];
		play(seed, i);
	}
	CHECK(both[1].counters[WEIR_CNT_PREDICTED_PACKETS] || both[1].counters[WEIR_CNT_QP_ERRORS]);
	both[1].counters[WEIR_CNT_PREDICTED_PACKETS] = 0;
	for (u32 i = 0; i < WEIR_NR_COUNTERS; i++)
		CHECK_EQ(both[0].counters[i], both[1].counters[i]);
	CHECK_EQ(both[0].packets, both[1].packets);
	CHECK_EQ(both[0].completions, both[1].completions);
	CHECK_EQ(both[0].bytes, both[1].bytes);
	CHECK_EQ(both[0].end, both[1].end);
}
