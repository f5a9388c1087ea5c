// SPDX-License-Identifier: GPL-2.0
/* Completion queues: resizing, events, moderation and the extended interface. */
#include "test.h"

/* Receives @from to @to complete, and stay in the peer's CQ. */
static void produce(struct end *e, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++)
		send_to_peer(e, i, 1);
}

static void consume(struct ibv_cq *cq, u32 from, u32 to)
{
	for (u32 i = from; i < to; i++)
		expect(cq, i, IBV_WC_SUCCESS);
}

static struct end *pair_into(struct ibv_cq *cq)
{
	return connect_ends(new_end(&near, .depth = 64), new_end(&far, .depth = 64, .recv_cq = cq));
}

static struct ibv_cq *cq_with_channel(void)
{
	return CHECK(ibv_create_cq(far.ctx, 16, NULL, CHECK(ibv_create_comp_channel(far.ctx)), 0));
}

static void expect_cq_event(struct ibv_cq *cq)
{
	struct ibv_cq *which;
	void *context;

	WAIT_UNTIL(readable(cq->channel->fd, 1000));
	CHECK_OK(ibv_get_cq_event(cq->channel, &which, &context));
	CHECK(which == cq);
	ibv_ack_cq_events(cq, 1);
}

TEST(resize_with_entries)
{
	struct ibv_cq *cq = new_cq(&far, 8);
	struct end *e = pair_into(cq);
	u64 pinned = pinned_bytes();

	/* The entries wrap around the end of the ring, and fill it. */
	produce(e, 0, 5);
	consume(cq, 0, 5);
	produce(e, 5, 13);
	CHECK_OK(ibv_resize_cq(cq, 1000));
	CHECK(cq->cqe >= 1000);
	produce(e, 13, 40);

	CHECK_FAILS(ibv_resize_cq(cq, 8), EINVAL);
	CHECK_FAILS(ibv_resize_cq(cq, limits().max_cqe + 1), EINVAL);
	consume(cq, 5, 34);
	CHECK_OK(ibv_resize_cq(cq, 8));
	CHECK(cq->cqe < 16);
	produce(e, 40, 42);
	consume(cq, 34, 42);
	expect_none(cq);
	expect_no_event(&far);
	CHECK_EQ(pinned_bytes(), pinned);
}

static struct end *busy;
static u32 resizes;

static void resize_or_poll(u32 thread)
{
	u32 rounds = options.long_run ? 1000 : 50;

	for (; thread && resizes < rounds; WRITE_ONCE(resizes, resizes + 1))
		CHECK_OK(ibv_resize_cq(busy->peer->rcq, 32 << resizes % 5));

	for (u32 round = 0; !thread && (round < 10 || READ_ONCE(resizes) < rounds); round++) {
		for (u32 i = 0; i < 32; i++) {
			receive(busy->peer, round % 100 + i, 2 * MTU);
			post(busy, work(busy, IBV_WR_SEND, 0, 2 * MTU));
		}
		consume(busy->peer->rcq, round % 100, round % 100 + 32);
		expect_successes(busy->scq, 32);
	}
}

TEST(resize_in_traffic)
{
	busy = pair_into(new_cq(&far, 32));
	run_threads(2, resize_or_poll);
	expect_none(busy->peer->rcq);
	expect_no_event(&far);
}

TEST(resize_keeps_arming)
{
	struct ibv_cq *cq = cq_with_channel();
	struct end *e = pair_into(cq);

	for (u32 i = 0; i < 3; i++) {
		CHECK_OK(ibv_req_notify_cq(cq, 0));
		CHECK_OK(ibv_resize_cq(cq, 64 << i));
		exchange(e, 1);
		expect_cq_event(cq);

		CHECK_OK(ibv_resize_cq(cq, 16));
		exchange(e, 1);
		CHECK(!readable(cq->channel->fd, 10));
	}
}

TEST(solicited_event, BOTH_WAYS)
{
	struct ibv_cq *cq = cq_with_channel();
	struct end *e = pair_into(cq);
	struct ibv_send_wr *wr = work(e, IBV_WR_SEND, 0, 1);

	CHECK_OK(ibv_req_notify_cq(cq, 1));
	exchange(e, 1);
	CHECK(!readable(cq->channel->fd, 10));

	wr->send_flags |= IBV_SEND_SOLICITED;
	receive(e->peer, 0, 1);
	post(e, wr);
	expect_cq_event(cq);

	CHECK_OK(ibv_req_notify_cq(cq, 1));
	receive(e->peer, 0, 1);
	move(e->peer, IBV_QPS_ERR);
	expect_cq_event(cq);
}

/* How long the event for @count completions takes, in microseconds. */
static u64 event_delay(struct end *e, u32 count)
{
	struct ibv_cq *cq = e->peer->rcq;
	u64 start = now_ns();

	CHECK_OK(ibv_req_notify_cq(cq, 0));
	produce(e, 0, count);
	expect_cq_event(cq);
	consume(cq, 0, count);
	return (now_ns() - start) / 1000;
}

TEST(moderation)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 3, 60000 } };
	struct end *e = pair_into(cq_with_channel());
	struct ibv_device_attr_ex device;

	CHECK_OK(ibv_query_device_ex(far.ctx, NULL, &device));
	CHECK(device.cq_mod_caps.max_cq_count >= 3 && device.cq_mod_caps.max_cq_period >= 60000);

	CHECK_OK(ibv_modify_cq(e->peer->rcq, &attr));
	CHECK(event_delay(e, 2) >= 60000);
	/* A busy host may delay any one event, but nothing can hasten it. */
	WAIT_UNTIL(event_delay(e, 3) < 60000);

	attr.moderate = (struct ibv_moderate_cq) {};
	CHECK_OK(ibv_modify_cq(e->peer->rcq, &attr));
	WAIT_UNTIL(event_delay(e, 1) < 60000);
}

TEST(overrun)
{
	struct ibv_cq *cq = new_cq(&far, 4);
	struct end *e = pair_into(cq);

	produce(e, 0, cq->cqe);
	expect_no_event(&far);
	receive(e->peer, 0, 1);
	post(e, work(e, IBV_WR_SEND, 0, 1));
	expect_event(&far, IBV_EVENT_CQ_ERR, cq);
	expect_event(&far, IBV_EVENT_QP_FATAL, e->peer->qp);
	consume(cq, 0, cq->cqe);
}

TEST(destroyed_qp_leaves_no_entries)
{
	struct ibv_cq *cq = new_cq(&far, 16);
	struct end *doomed = pair_into(cq), *e = pair_into(cq);

	for (u32 i = 0; i < 3; i++) {
		produce(doomed, 100, 102);
		produce(e, i, i + 1);
	}
	CHECK_FAILS(ibv_destroy_cq(cq), EBUSY);
	CHECK_OK(ibv_destroy_qp(doomed->peer->qp));
	/* Its successor may get its handle. */
	produce(pair_into(cq), 3, 4);
	consume(cq, 0, 4);
	expect_none(cq);
}

static struct ibv_cq_ex *extended_cq(u64 wc_flags)
{
	struct ibv_cq_init_attr_ex init = { .cqe = 16, .wc_flags = wc_flags };

	return ibv_create_cq_ex(far.ctx, &init);
}

TEST(extended)
{
	struct ibv_cq_ex *cq = CHECK(extended_cq(IBV_WC_STANDARD_FLAGS));
	struct end *e = pair_into(ibv_cq_ex_to_cq(cq));
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE_WITH_IMM, 0, 33);
	struct ibv_poll_cq_attr attr = {};

	CHECK_REFUSED(extended_cq(IBV_WC_EX_WITH_TM_INFO), EOPNOTSUPP);
	CHECK_EQ(ibv_start_poll(cq, &attr), ENOENT);
	wr->imm_data = 0xabcd;
	receive(e->peer, 5, 0);
	receive(e->peer, 6, 0);
	run(e, wr, IBV_WC_SUCCESS);
	move(e->peer, IBV_QPS_ERR);
	settle();

	CHECK_OK(ibv_start_poll(cq, &attr));
	CHECK_EQ(cq->wr_id, 5);
	CHECK_EQ(cq->status, IBV_WC_SUCCESS);
	CHECK_EQ(ibv_wc_read_opcode(cq), IBV_WC_RECV_RDMA_WITH_IMM);
	CHECK_EQ(ibv_wc_read_byte_len(cq), 33);
	CHECK_EQ(ibv_wc_read_wc_flags(cq), IBV_WC_WITH_IMM);
	CHECK_EQ(ibv_wc_read_imm_data(cq), 0xabcd);
	CHECK_EQ(ibv_wc_read_qp_num(cq), e->peer->qp->qp_num);
	WAIT_UNTIL(!ibv_next_poll(cq));
	CHECK_EQ(cq->wr_id, 6);
	CHECK_EQ(cq->status, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQ(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	expect_none(ibv_cq_ex_to_cq(cq));
}

static u64 device_clock(void)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	CHECK_OK(ibv_query_rt_values_ex(far.ctx, &values));
	return values.raw_clock.tv_sec * SEC + values.raw_clock.tv_nsec;
}

TEST(timestamps)
{
	struct ibv_cq_ex *cq = CHECK(extended_cq(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP));
	struct end *e = pair_into(ibv_cq_ex_to_cq(cq));
	struct ibv_poll_cq_attr attr = {};
	struct ibv_device_attr_ex device;
	u64 start = now_ns(), clock[3];

	CHECK_OK(ibv_query_device_ex(far.ctx, NULL, &device));
	CHECK_EQ(device.completion_timestamp_mask, ~0ULL);
	CHECK_EQ(device.hca_core_clock, SEC / 1000);

	clock[0] = device_clock();
	for (u32 i = 1; i < ARRAY_SIZE(clock); i++) {
		produce(e, 0, 1);
		settle();
		clock[i] = device_clock();
	}
	CHECK(clock[2] - clock[0] >= 20 * MSEC && clock[2] - clock[0] <= now_ns() - start);

	for (u32 i = 1; i < ARRAY_SIZE(clock); i++) {
		CHECK_OK(ibv_start_poll(cq, &attr));
		CHECK(ibv_wc_read_completion_ts(cq) > clock[i - 1]);
		CHECK(ibv_wc_read_completion_ts(cq) < clock[i]);
		ibv_end_poll(cq);
	}
}
