// SPDX-License-Identifier: GPL-2.0
/* Senders meet in one SRQ and one CQ, whose owner sleeps on events and resizes both. */
#include "test.h"

#define SENDERS		4
#define MESSAGES	60
#define RECEIVES	8
#define LEN		1000

static struct pair pairs[SENDERS];
static struct drv_srq *srq;
static struct drv_cq *cq;

static void make_message(u8 *data, u32 id)
{
	memset(data, id * 7 + id / MESSAGES, LEN);
}

static void send_all(u32 index)
{
	struct drv_qp *qp = pairs[index].b;
	struct buffer *buf = buffer_dma(qp->dev, LEN);
	u8 data[LEN];
	u32 id;

	for (id = index * MESSAGES; id < (index + 1) * MESSAGES; id++) {
		make_message(data, id);
		buffer_write(buf, data);
		run_wr(qp, wr_send_imm(buf, id), WEIR_WC_SUCCESS);
	}
}

/* It hangs if an event is ever lost. */
static struct weir_cqe sleep_for_entry(void)
{
	struct weir_cqe cqe;
	struct weir_eqe eqe;

	while (!drv_cq_poll(cq, &cqe)) {
		drv_cq_arm(cq, false);
		if (drv_cq_poll(cq, &cqe))
			break;
		WAIT_UNTIL(drv_eq_poll(dev_a, DRV_COMPLETION_VECTOR, &eqe));
	}
	return cqe;
}

static void reshape(void)
{
	control_lock();
	CHECK_EQ(drv_cq_resize(cq, rnd_range(3, 5)), WEIR_CMD_OK);
	CHECK_EQ(drv_srq_resize(srq, rnd_range(3, 5)), WEIR_CMD_OK);
	drv_cq_moderate(cq, 3, rnd_range(0, 1));
	drv_srq_arm(srq, 7);
	control_unlock();
}

static void receive_all(void)
{
	struct buffer *bufs[RECEIVES];
	u32 next[SENDERS] = {}, i;
	u8 data[LEN];

	for (i = 0; i < RECEIVES; i++) {
		bufs[i] = buffer_dma(dev_a, LEN);
		srq_post(srq, bufs[i], i);
	}
	for (i = 0; i < SENDERS * MESSAGES; i++) {
		struct weir_cqe cqe = sleep_for_entry();
		u32 id = be32_to_cpu(cqe.imm), tag = le32_to_cpu(cqe.index);

		CHECK_EQ(cqe_status(&cqe), WEIR_WC_SUCCESS);
		CHECK(id < SENDERS * MESSAGES && tag < RECEIVES);
		CHECK_EQ(le32_to_cpu(cqe.handle), pairs[id / MESSAGES].a->handle);
		CHECK_EQ(id % MESSAGES, next[id / MESSAGES]++);
		make_message(data, id);
		CHECK(buffer_holds(bufs[tag], data));
		srq_post(srq, bufs[tag], tag);
		if (rnd_chance(50))
			reshape();
	}
}

static void take_part(u32 index)
{
	if (index < SENDERS)
		send_all(index);
	else
		receive_all();
}

PROPERTY_TEST(senders_share_an_srq_and_a_cq, USUAL_SEEDS)
{
	u32 i;

	threads_begin();
	srq = srq_create(3);
	cq = cq_create(dev_a);
	config.recv_cq = cq;
	for (i = 0; i < SENDERS; i++)
		pairs[i] = locked_pair(dev_a, i ? dev_b : dev_a);
	threads_run(take_part, SENDERS + 1);
}
