// SPDX-License-Identifier: GPL-2.0
/*
 * Relays forward each message that comes in, by a wait and an enable, so that only
 * the engine orders its bytes. Other waits on that CQ come and go meanwhile.
 */
#include "test.h"

#define RELAYS		2
#define MESSAGES	30
#define LEN		700

static struct buffer *sources[MESSAGES], *inboxes[MESSAGES];
static struct pair in;

static struct drv_qp *loop_with(u32 flags)
{
	return stress_qp(WITH_CONTROL(loop_create(flags)));
}

static void feed(void)
{
	u32 i;

	for (i = 0; i < MESSAGES; i++) {
		time_step();
		run_wr(in.b, wr_send(sources[i]), WEIR_WC_SUCCESS);
	}
}

static void relay(void)
{
	struct drv_qp *gate = loop_with(WEIR_QP_CROSS_CHANNEL);
	struct drv_qp *out = loop_with(WEIR_QP_MANAGED_SEND | WEIR_QP_MANAGED_RECV);
	struct buffer *sink = buffer_dma(dev_a, LEN);
	u32 i;

	for (i = 0; i < MESSAGES; i++) {
		post_recv(out, sink);
		post(out, unsignalled(wr_send(inboxes[i])));
		post(gate, unsignalled(wr_wait(in.a->recv_cq, i + 1)));
		post(gate, unsignalled(wr_enable(WEIR_OP_SEND_ENABLE, out, i + 1)));
		run_wr(gate, wr_enable(WEIR_OP_RECV_ENABLE, out, i + 1), WEIR_WC_SUCCESS);
		expect_recv(out, WEIR_WC_SUCCESS);
		CHECK(buffer_holds(sink, buffer_bytes(sources[i])));
	}
}

/* A QP goes while it is being woken. */
static void leave_waits(void)
{
	u32 i;

	for (i = 0; i < MESSAGES; i += 2) {
		struct drv_qp *qp = loop_with(WEIR_QP_CROSS_CHANNEL);

		post(qp, wr_wait(in.a->recv_cq, i + 1));
		post(qp, wr_wait(in.a->recv_cq, i + 2));
		expect_send(qp, WEIR_WC_SUCCESS);
		destroy_with_cqs(qp);
	}
}

/* What an enable and a wait name goes while they run. */
static void lose_targets(void)
{
	u32 i;

	for (i = 0; i < MESSAGES / 3; i++) {
		struct drv_qp *qp = loop_with(WEIR_QP_CROSS_CHANNEL);
		struct drv_qp *target = loop_with(WEIR_QP_MANAGED_SEND);

		post(qp, unsignalled(wr_enable(WEIR_OP_SEND_ENABLE, target, 1)));
		post(qp, wr_wait(target->send_cq, 1));
		if (rnd_chance(500))
			time_step();
		destroy_with_cqs(target);
		expect_send(qp, WEIR_WC_LOCAL_QP_OP);
		destroy_with_cqs(qp);
	}
}

static void take_part(u32 index)
{
	static void (*const others[])(void) = { feed, leave_waits, lose_targets };

	if (index < RELAYS)
		relay();
	else
		others[index - RELAYS]();
}

PROPERTY_TEST(waits_and_enables_cross_threads, USUAL_SEEDS)
{
	u32 i;

	threads_begin();
	in = locked_pair(dev_a, dev_b);
	for (i = 0; i < MESSAGES; i++) {
		sources[i] = buffer_dma(dev_b, LEN);
		inboxes[i] = buffer_dma(dev_a, LEN);
		post_recv(in.a, inboxes[i]);
	}
	threads_run(take_part, RELAYS + 3);
}
