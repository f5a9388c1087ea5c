// SPDX-License-Identifier: GPL-2.0
/*
 * A stream runs at a buffer, and loses its right to it. The owner then writes to the
 * buffer at once, which races with any access that was still in flight.
 */
#include "test.h"

#define THREADS		3
#define LEN		10000
#define REQUESTS	6

enum ending {
	LOCAL_INV, SEND_INV, DESTROY_MR, MODIFY_MR, INVALIDATE_WINDOW, DESTROY_WINDOW,
	FAIL_QP, RESET_QP, DESTROY_QP, NR_ENDINGS
};

struct target {
	struct pair p;
	struct pair aside;	/* to invalidate under another QP's lock */
	struct buffer *buf;
	struct buffer *via;
};

static void open_target(struct target *t, enum ending ending)
{
	control_lock();
	if (ending <= SEND_INV)
		t->buf = buffer_fast(t->aside.b, LEN);
	else
		t->buf = buffer_mr(dev_b, LEN, FULL_ACCESS | BIND_ACCESS);
	t->via = t->buf;
	if (ending == INVALIDATE_WINDOW || ending == DESTROY_WINDOW)
		t->via = window_bind(t->p.b, WEIR_MR_WINDOW_2, t->buf, RW);
	control_unlock();
}

static void close_target(struct target *t, enum ending ending)
{
	switch (ending) {
	case LOCAL_INV:
		run_wr(t->aside.b, wr_inv(t->via->key), WEIR_WC_SUCCESS);
		break;
	case SEND_INV:
		post_recv(t->aside.b, NULL);
		post(t->aside.a, unsignalled(wr_send_inv(NULL, t->via->key)));
		expect_recv(t->aside.b, WEIR_WC_SUCCESS);
		break;
	case MODIFY_MR:
		CHECK_OK(WITH_CONTROL(mr_modify(t->buf->key, buffer_paged(dev_b, 1, 12, 0), 0)));
		break;
	case INVALIDATE_WINDOW:
		/* Only the region's count of windows says when that is done. */
		post(t->aside.b, unsignalled(wr_inv(t->via->key)));
		WAIT_UNTIL(!WITH_CONTROL(drv_cmd_on(dev_b, WEIR_CMD_DESTROY_MR, t->buf->key)));
		break;
	case FAIL_QP:
	case RESET_QP:
		control_lock();
		qp_move(t->p.b, ending == FAIL_QP ? WEIR_QPS_ERR : WEIR_QPS_RESET);
		control_unlock();
		break;
	case DESTROY_QP:
		destroy_with_cqs(t->p.b);
		break;
	default:
		CHECK_OK(WITH_CONTROL(drv_cmd_on(dev_b, WEIR_CMD_DESTROY_MR, t->via->key)));
	}
}

/* Returns once the first request has completed. */
static struct drv_wr start_stream(struct drv_qp *qp, const struct buffer *via)
{
	struct drv_wr wr = wr_rdma(rnd_chance(600) ? WEIR_OP_WRITE : WEIR_OP_READ,
				   buffer_dma(qp->dev, LEN), via);
	u32 i;

	for (i = 0; i < REQUESTS; i++)
		post(qp, wr);
	expect_send(qp, WEIR_WC_SUCCESS);
	return wr;
}

/* One more request must fail, if none has before it. */
static void check_closed(struct drv_qp *qp, struct drv_wr wr, struct buffer *buf)
{
	u32 left = REQUESTS, status;
	u8 *poison;

	buf->mem->host = NULL;
	buffer_write(buf, NULL);
	poison = buffer_bytes(buf);

	post(qp, wr);
	while (!(status = next_send_status(qp)))
		CHECK(--left);
	CHECK(status == WEIR_WC_REMOTE_ACCESS || status == WEIR_WC_RETRY_EXCEEDED);
	while (--left)
		expect_send(qp, WEIR_WC_FLUSHED);
	CHECK(buffer_holds(buf, poison));
}

static void end_streams(u32 index)
{
	struct target t = { .aside = locked_pair(dev_a, dev_b) };
	u32 ending;

	for (ending = 0; ending < NR_ENDINGS; ending++) {
		struct drv_wr wr;

		t.p = locked_pair(index ? dev_a : dev_b, dev_b);
		open_target(&t, ending);
		wr = start_stream(t.p.a, t.via);
		close_target(&t, ending);
		check_closed(t.p.a, wr, t.buf);
		destroy_with_cqs(t.p.a);
		if (ending != DESTROY_QP)
			destroy_with_cqs(t.p.b);
	}
}

PROPERTY_TEST(keys_and_qps_end_under_streams, USUAL_SEEDS)
{
	threads_begin();
	threads_run(end_streams, THREADS);
}

static void reset_device(u32 index)
{
	u32 round;

	for (round = 0; round < 3; round++) {
		struct buffer *buf = locked_mr(dev_b, LEN, FULL_ACCESS);
		struct pair p = locked_pair(dev_a, dev_b);
		struct drv_wr wr;

		start_stream(locked_pair(dev_b, dev_b).a, locked_mr(dev_b, LEN, FULL_ACCESS));
		start_stream(p.b, locked_mr(dev_a, LEN, FULL_ACCESS));
		wr = start_stream(p.a, buf);

		control_lock();
		dev_start(dev_b);
		control_unlock();
		drv_ring_revoke(&p.b->sq);
		drv_ring_revoke(&p.b->send_cq->ring);
		check_closed(p.a, wr, buf);
	}
}

PROPERTY_TEST(a_device_is_reset_under_streams, USUAL_SEEDS)
{
	threads_begin();
	threads_run(reset_device, 1);
}
