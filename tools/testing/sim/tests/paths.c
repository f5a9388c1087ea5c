// SPDX-License-Identifier: GPL-2.0
/* Goodput, fairness, delay and memory on paths with a rate, a queue and a delay. */
#include <stdio.h>

#include "stream.h"

/* On the wire, at the usual MTU */
#define FRAME_SIZE	1082
#define SENDERS		8

/* With what rdma_cm gives its consumers. @queue is in packets. */
static void set_path(u32 mbit_per_s, u64 rtt, u32 queue)
{
	fast_paths(FAST_ADAPTIVE | FAST_ECN, true);
	config.timeout = 18;
	config.rd_atomic = 16;
	config.gid_index = GID_IPV4;
	config.psn = rnd_range(0, 0xff0000);
	sim_net.mbit_per_s = mbit_per_s;
	sim_net.delay = rtt / 2;
	sim_net.queue = queue * FRAME_SIZE;
}

/* Real hosts are never so in step with a queue that they always take its free place. */
static void add_nics(u32 nic_mbit_per_s)
{
	sim_net.nic_mbit_per_s = nic_mbit_per_s;
	sim_net.nic_jitter = max(2 * USEC, 2 * 8 * FRAME_SIZE * USEC / sim_net.mbit_per_s);
}

/* The share of the link that @kbit_per_s of payload is, in percent. */
static u32 percent_of_link(u32 kbit_per_s)
{
	u32 percent = kbit_per_s / 10 / sim_net.mbit_per_s;

	printf("# %.1f of %u Mbit/s, %u overflows, %llu packets, %llu of them held, %llu again\n",
	       kbit_per_s / 1000.0, sim_net.mbit_per_s, sim_net.overflows,
	       both_counters(WEIR_CNT_TX_PACKETS), both_counters(WEIR_CNT_RX_HELD),
	       both_counters(WEIR_CNT_RETRANSMITS));
	return percent;
}

#define PATH_TEST(id)	DEFINE_TEST(id, struct stream_op, stream_ops, sizeof(stream_ops), \
				    sizeof(*stream_ops), 1, MEASURES)

/* Headers leave 94.6%. */
PATH_TEST(a_long_path_is_filled)
{
	set_path(400, 50 * MSEC, 2300);
	config.log_depth = 6;
	config.rd_atomic = 64;
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, SEC, SEC)) >= 88);
	CHECK_EQ(sim_net.overflows, 0);
}

PATH_TEST(a_fast_path_is_filled)
{
	u32 rate;

	config.log_mtu = 12;
	config.log_depth = 7;
	for (rate = 10000; rate <= 100000; rate *= 10) {
		u64 rtt = 4 * SEC / rate;

		set_path(rate, rtt, 1000);
		CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 50 * rtt, 50 * rtt)) >= 88);
	}
}

PATH_TEST(random_loss_is_no_congestion)
{
	set_path(40, 10 * MSEC, 1000);
	sim_net.loss = 10;
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 0, 5 * SEC)) >= 82);
	/* Only what was lost has gone again. */
	CHECK(70 * both_counters(WEIR_CNT_RETRANSMITS) < drv_counter(dev_a, WEIR_CNT_TX_PACKETS));
}

PATH_TEST(random_loss_on_a_fast_path)
{
	set_path(10000, MSEC, 1000);
	config.log_depth = 7;
	config.rd_atomic = 64;
	sim_net.loss = 5;
	add_nics(10000);
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 40 * MSEC, 30 * MSEC)) >= 70);
}

PATH_TEST(early_packets_are_no_loss)
{
	set_path(40, 6 * MSEC, 1000);
	sim_net.overtake = 30;
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 2 * SEC, 3 * SEC)) >= 90);
	CHECK(200 * both_counters(WEIR_CNT_RETRANSMITS) < both_counters(WEIR_CNT_TX_PACKETS));
}

PATH_TEST(late_packets_are_no_loss)
{
	set_path(40, 6 * MSEC, 1000);
	sim_net.reorder = 30;
	sim_net.jitter = 3 * MSEC;
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 2 * SEC, 3 * SEC)) >= 90);
	CHECK(200 * both_counters(WEIR_CNT_RETRANSMITS) < both_counters(WEIR_CNT_TX_PACKETS));
}

/* Returns the largest share, in percent of the least. */
static u32 incast(u8 opcode, u32 mbit_per_s, u64 rtt, u32 goodput)
{
	u64 run = 80000ULL * 8 * FRAME_SIZE * USEC / mbit_per_s, sent = 0;
	u32 least = ~0U, most = 0, rate, i;
	struct stream *streams = NULL, *s;
	double squares = 0, jain;

	set_path(mbit_per_s, rtt, 24);
	add_nics(mbit_per_s);
	for (i = 0; i < SENDERS; i++) {
		streams = stream_add(streams, opcode, i ? dev_create(HOST_PEER + i) : dev_a, dev_b);
		streams_run(streams, run / 100);
	}
	streams_run(streams, max(run / 8, 3 * MSEC));
	rate = streams_run(streams, run);
	for (s = streams; s; s = s->next) {
		squares += (double)s->kbit_per_s * s->kbit_per_s;
		least = min(least, s->kbit_per_s);
		most = max(most, s->kbit_per_s);
		sent += drv_counter((opcode == WEIR_OP_READ ? s->pair.b : s->pair.a)->dev,
				    WEIR_CNT_TX_PACKETS);
	}
	jain = (double)rate * rate / (SENDERS * squares);
	printf("# %.1f%% dropped, shares of %u to %u, Jain's index %.2f\n",
	       100.0 * sim_net.overflows / sent, least, most, jain);
	CHECK(percent_of_link(rate) >= goodput);
	CHECK(20 * sim_net.overflows < sent && jain >= 0.75);
	streams_end(streams);
	return 100ULL * most / max(least, 1U);
}

PATH_TEST(incast_at_200_mbit)
{
	CHECK(incast(row->opcode, 200, 200 * USEC, 80) <= 150);
}

/* These round trips are below the slack of pacing and of the timers, so shares are less even. */
SEEDED_TEST(incast_at_10_gbit, 1, MEASURES)
{
	incast(stream_ops[rnd_range(0, 2)].opcode, 10000, 20 * USEC, 90);
}

SEEDED_TEST(incast_at_100_gbit, 1, MEASURES)
{
	incast(stream_ops[rnd_range(0, 2)].opcode, 100000, 0, 70);
}

static void beside_tcp(u8 opcode, u32 qps, u32 queue)
{
	struct stream *streams = NULL;
	u32 ours, theirs;
	struct tcp *tcp;
	u64 before;

	set_path(40, 20 * MSEC, queue);
	tcp = tcp_start(dev_b);
	sim_run(rnd_range(0, SEC));
	while (qps--)
		streams = stream_add(streams, opcode, dev_a, dev_b);
	streams_run(streams, 5 * SEC);
	before = tcp_bytes(tcp);
	ours = streams_run(streams, 15 * SEC);
	theirs = 8 * (tcp_bytes(tcp) - before) * MSEC / (15 * SEC);
	tcp_stop(tcp);
	streams_end(streams);

	printf("# a queue of %u: %u kbit/s, and TCP %u\n", queue, ours, theirs);
	CHECK(2 * ours >= theirs && ours <= 2 * theirs);
}

/* The path itself holds 90 packets. */
PATH_TEST(one_qp_shares_with_tcp)
{
	beside_tcp(row->opcode, 1, 45);
	beside_tcp(row->opcode, 1, 200);
}

PATH_TEST(many_qps_take_one_share)
{
	beside_tcp(row->opcode, 16, 90);
}

/* The longest that a short WRITE takes beside a stream, on a QP of its own. */
static u64 delay_beside(u8 opcode, struct drv_dev *peer, u64 period)
{
	struct stream *busy = stream_add(NULL, opcode, dev_a, peer);
	struct buffer *from = buffer_dma(dev_a, 64), *to = buffer_mr(peer, 64, FULL_ACCESS);
	struct pair p = pair_between(dev_a, peer);
	u64 longest = 0, start;
	u32 i;

	streams_run(busy, 20 * period);
	for (i = 0; i < 20; i++) {
		streams_run(busy, period + rnd_range(0, period));
		start = now_ns();
		run_rdma(p.a, WEIR_OP_WRITE, from, to);
		longest = max(longest, now_ns() - start);
	}
	streams_end(busy);
	printf("# %llu us\n", longest / USEC);
	return longest;
}

/* At this rate a burst takes 14 ms. */
PATH_TEST(a_deep_queue_on_the_path_stays_short)
{
	set_path(40, 2 * MSEC, 5000);
	CHECK(delay_beside(row->opcode, dev_b, 100 * MSEC) < 2 * MSEC + 14 * MSEC);
}

PATH_TEST(the_queue_in_the_host_stays_short)
{
	u32 adaptive;

	config.timeout = 18;
	sim_net.nic_mbit_per_s = 40;
	for (adaptive = 0; adaptive < 2; adaptive++) {
		fast_paths(FAST_ADAPTIVE, adaptive);
		CHECK(delay_beside(row->opcode, dev_b, 50 * MSEC) < 14 * MSEC);
	}
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

/* The NIC's rate stands for the CPU's. The WRITE and its ACK each wait in the one queue. */
PATH_TEST(the_loopback_queue_stays_short)
{
	config.timeout = 18;
	fast_paths(FAST_SAME_HOST, false);
	sim_net.nic_mbit_per_s = 40;
	CHECK(delay_beside(row->opcode, dev_a, 50 * MSEC) < 2 * 14 * MSEC);
}

/* The responder drops what follows a gap. A fixed window reaches under 70 Mbit/s here. */
PATH_TEST(a_standard_peer_with_random_loss)
{
	u32 kbit_per_s;

	set_path(0, 2 * MSEC, 0);
	sim_host_tune((row->opcode == WEIR_OP_READ ? dev_a : dev_b)->host, FAST_ADAPTIVE, false);
	sim_net.loss = 10;
	kbit_per_s = stream_kbit_per_s(row->opcode, 0, SEC);
	printf("# %u Mbit/s\n", kbit_per_s / 1000);
	CHECK(kbit_per_s > 160000);
}

PATH_TEST(marks_keep_a_queue_from_overflowing)
{
	set_path(1000, 200 * USEC, 100);
	sim_net.mark_wait = 200 * USEC;
	CHECK(percent_of_link(stream_kbit_per_s(row->opcode, 10 * MSEC, 200 * MSEC)) >= 85);
	CHECK(both_counters(WEIR_CNT_CNPS_RECEIVED));
	CHECK_EQ(sim_net.overflows, 0);
	CHECK_EQ(both_counters(WEIR_CNT_RETRANSMITS), 0);
}

/* A window of one packet would keep 16 in a queue of 4. */
PATH_TEST(the_rate_has_no_floor)
{
	struct stream *streams = NULL;
	u32 overflows;
	u64 packets;

	set_path(100, 0, 4);
	add_nics(10000);
	for (config.tclass = 0; config.tclass < 16 * 4; config.tclass += 4)
		streams = stream_add(streams, row->opcode, dev_a, dev_b);
	streams_run(streams, SEC / 2);
	overflows = sim_net.overflows;
	packets = drv_counter(dev_a, WEIR_CNT_TX_PACKETS);
	CHECK(percent_of_link(streams_run(streams, 2 * SEC)) >= 60);
	packets = drv_counter(dev_a, WEIR_CNT_TX_PACKETS) - packets;
	CHECK(4 * (sim_net.overflows - overflows) < packets);
	streams_end(streams);
}
