// SPDX-License-Identifier: GPL-2.0
/* A thread for each direction of each connection, on the wire and within a device. */
#include "test.h"

#define PAIRS	3
#define ROUNDS	12

static struct pair pairs[PAIRS];
static struct buffer *words[2];

static void stream(u32 index)
{
	struct drv_qp *qp = pairs[index / 2].a, *peer = pairs[index / 2].b;
	struct buffer *source, *remote, *back, *inbox, *old;
	u32 len = rnd_range(9000, 12000), round;
	u64 last = 0;

	if (index % 2)
		swap(qp, peer);
	source = locked_mr(qp->dev, len, 0);
	remote = locked_mr(peer->dev, len, FULL_ACCESS);
	back = buffer_dma(qp->dev, len);
	inbox = locked_mr(peer->dev, len, FULL_ACCESS);
	old = buffer_dma(qp->dev, sizeof(last));

	/* Each buffer is used again as soon as its completion allows. */
	for (round = 0; round < ROUNDS; round++) {
		u8 *data;

		buffer_write(source, NULL);
		data = buffer_bytes(source);
		post(qp, unsignalled(wr_rdma(WEIR_OP_WRITE, source, remote)));
		post(qp, wr_rdma(WEIR_OP_READ, back, remote));
		post(qp, wr_increment(old, words[peer->dev == dev_b]));
		post(qp, wr_send(source));
		if (rnd_chance(300))
			time_step();
		post_recv(peer, inbox);

		expect_send(qp, WEIR_WC_SUCCESS);
		CHECK(buffer_holds(back, data));
		expect_send(qp, WEIR_WC_SUCCESS);
		CHECK(!round || buffer_word(old) > last);
		last = buffer_word(old);
		expect_recv(peer, WEIR_WC_SUCCESS);
		CHECK(buffer_holds(inbox, data) && buffer_holds(remote, data));
		expect_send(qp, WEIR_WC_SUCCESS);
	}
}

static void run_streams(struct drv_dev *far)
{
	u32 i;

	threads_begin();
	words[0] = counter_mr(dev_a);
	words[1] = counter_mr(dev_b);
	for (i = 0; i < PAIRS; i++)
		pairs[i] = locked_pair(dev_a, far);
	threads_run(stream, 2 * PAIRS);
	CHECK_EQ(buffer_word(words[0]) + buffer_word(words[1]), 2 * PAIRS * ROUNDS);
}

PROPERTY_TEST(streams_on_the_wire, USUAL_SEEDS)
{
	run_streams(dev_b);
	CHECK(both_counters(WEIR_CNT_RETRANSMITS));
}

TEST(streams_within_a_device)
{
	fast_paths(FAST_SAME_HOST, true);
	run_streams(dev_a);
	CHECK(drv_counter(dev_a, WEIR_CNT_DIRECT_PACKETS));
}
