// SPDX-License-Identifier: GPL-2.0
/* One seed of chaos.h from beginning to end, and the totals of many. */
#include <stdio.h>

#include "chaos.h"

#define MAX_LIVE_ENDS	6
/* So many seeds are enough for the rarest fault. */
#define MANY_SEEDS	2000
#define DIGEST_FORMAT	"# digest %016llx\n"

struct chaos chaos;
struct tally tally;

void chaos_side_init(struct side *side, struct drv_dev *dev)
{
	*side = (struct side) {
		.dev = dev,
		.cq = drv_cq_create(dev, LOG_SHARED_CQ, 0, DRV_COMPLETION_VECTOR, 0),
	};
	if (dev == dev_a && rnd_chance(500)) {
		side->srq = srq_create(rnd_range(0, LOG_MAX_SRQ - 1));
		side->shared = sim_zalloc(MAX_SHARED * sizeof(*side->shared));
	}
}

static void begin(void)
{
	u32 pairs = rnd_range(1, 2);

	memset(&chaos, 0, sizeof(chaos));
	chaos.receive_len = rnd_chance(850) ? 1500 : 10000;
	config.flags = WEIR_QP_CROSS_CHANNEL;
	config.log_cq_depth = 4;
	chaos_faults_begin();
	chaos_side_init(&chaos.sides[0], dev_a);
	chaos_side_init(&chaos.sides[1], dev_b);
	while (pairs--)
		chaos_connect();
}

static void take_turn(u32 fault_rate)
{
	u32 live = 0, working = 0, count;
	struct end *e;

	chaos_restore_gids();
	for_each_end(e) {
		for (count = rnd_range(0, 3); count; count--)
			chaos_post_request(e);
		if (rnd_chance(800))
			chaos_post_receives(e);
		live += !e->gone;
		working += !e->gone && !e->failed && !e->peer->gone && !e->peer->failed;
	}
	if (!working && live + 2 <= MAX_LIVE_ENDS)
		chaos_connect();

	chaos_run(rnd_range(0, 30 * USEC));
	if (rnd_chance(fault_rate))
		chaos_fault();
	chaos_run(rnd_range(0, rnd_chance(600) ? 100 * USEC : 3 * MSEC));
}

/* With receives to spare and no new fault, all work must come to an end. */
static void drain(void)
{
	u64 deadline = now_ns() + 10 * SEC;
	struct end *e;
	bool more;

	for_each_end(e)
		chaos_end_waits(e);
	do {
		CHECK(now_ns() < deadline);
		chaos_restore_gids();
		for_each_end(e)
			chaos_post_receives(e);
		chaos_run(2 * MSEC);
		more = false;
		for_each_end(e)
			more |= !e->gone && drv_ring_dev_index(&e->qp->sq) != e->posted;
	} while (more);

	chaos_run(100 * MSEC);
	expect_idle();
}

static void end(void)
{
	struct end *e;
	u64 chance;

	for_each_end(e)
		chaos_check_end(e);
	for_each_end(e)
		if (e->exists)
			chaos_destroy_qp(e);
	chaos_check_shared(&chaos.sides[0]);
	CHECK_EQ(dev_a->refusals + dev_b->refusals, sim_faults.allocs_failed);

	tally.duplicated += sim_net.duplicated;
	tally.reordered += sim_net.reordered;
	tally.failed_allocations += sim_faults.allocs_failed;
	tally.failed_packet_buffers += both_counters(WEIR_CNT_TX_NO_BUFFER);
	tally.bad_icrc += both_counters(WEIR_CNT_RX_BAD_ICRC);
	tally.direct_packets += both_counters(WEIR_CNT_DIRECT_PACKETS);

	chance = rnd_u64();
	chaos_trace(&chance, sizeof(chance));
}

static void run_seed(void)
{
	u32 turns = rnd_range(4, 20), fault_rate = rnd_range(0, 700);

	begin();
	while (turns--)
		take_turn(fault_rate);
	drain();
	end();
}

#define TALLY(field)	{ .name = #field, .count = &tally.field }

static void require_everything(void)
{
	static const struct {
		const char *name;
		const u64 *count;
	} rows[] = {
		TALLY(packets), TALLY(lost), TALLY(duplicated), TALLY(reordered),
		TALLY(corrupted), TALLY(bad_icrc), TALLY(short_partitions),
		TALLY(long_partitions), TALLY(failed_allocations),
		TALLY(failed_packet_buffers), TALLY(qps_failed), TALLY(qps_reset),
		TALLY(qps_destroyed), TALLY(reconnections), TALLY(cqs_resized),
		TALLY(cqs_overrun), TALLY(cqs_destroyed_under_a_wait), TALLY(srqs_resized),
		TALLY(srqs_broken), TALLY(srqs_destroyed), TALLY(mrs_destroyed),
		TALLY(windows_destroyed), TALLY(keys_invalidated), TALLY(refused_as_in_use),
		TALLY(gids_cleared), TALLY(devices_failed), TALLY(devices_reset),
		TALLY(direct_packets), TALLY(requests), TALLY(succeeded), TALLY(flushed),
		TALLY(abandoned), TALLY(received), TALLY(retry_exceeded_by_partition),
		TALLY(retry_exceeded_otherwise), TALLY(rnr_exceeded),
		TALLY(local_protection), TALLY(remote_access), TALLY(remote_op),
		TALLY(memory_op), TALLY(wait_failed), TALLY(receives_failed),
	};
	u32 i;

	static_assert(ARRAY_SIZE(rows) * sizeof(u64) == sizeof(tally));
	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		printf("# %12llu %s\n", *rows[i].count, rows[i].name);
		if (rows[i].count == &tally.direct_packets && !test_has_fast_paths())
			continue;
		if (!*rows[i].count)
			FAIL("no seed had %s", rows[i].name);
	}
}

PROPERTY_TEST(chaos, MANY_SEEDS)
{
	run_seed();
	if (options.seeds_ended == 1)
		printf(DIGEST_FORMAT, chaos.digest);
	if (options.seeds_ended >= MANY_SEEDS)
		require_everything();
}

/* The new process has other addresses, and has run no seed before. */
PROPERTY_TEST(chaos_replays_exactly, 10)
{
	char digest[32], output[4096];
	static u64 last;

	run_seed();
	CHECK(chaos.digest != last);
	last = chaos.digest;

	snprintf(digest, sizeof(digest), DIGEST_FORMAT, chaos.digest);
	test_replay("chaos", output, sizeof(output));
	if (!strstr(output, digest))
		FAIL("this run has\n%sand its replay\n%s", digest, output);
}
