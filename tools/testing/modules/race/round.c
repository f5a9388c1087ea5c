// SPDX-License-Identifier: GPL-2.0
/* One round: open a key, stream at it, and have the other CPU kill it. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/random.h>

#include "race.h"

#define RACE_REMOTE	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ)

static int race_alloc_mr(struct race *race)
{
	u32 i, count = race->gaps ? ARRAY_SIZE(race->extents) : 1;
	u32 size = RACE_SIZE / count;
	struct ib_mr *mr;

	mr = ib_alloc_mr(race->target.pd,
			 race->gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
			 max(count, DIV_ROUND_UP(RACE_SIZE, SZ_4K)));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	race->mr = mr;

	/* Neighbours change places, so that no two extents can be merged. */
	sg_init_table(race->extents, count);
	for (i = 0; i < count; i++)
		sg_set_buf(&race->extents[i], race->buffer + (i ^ 1) % count * size,
			   size);
	if (ib_dma_map_sg(race->target.dev, race->extents, count,
			  DMA_BIDIRECTIONAL) != count ||
	    ib_map_mr_sg(mr, race->extents, count, NULL, SZ_4K) != count)
		return -EIO;
	return 0;
}

static int race_register(struct race *race, int access)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.access = IB_ACCESS_LOCAL_WRITE | access,
	};
	int err = race->mr ? 0 : race_alloc_mr(race);

	if (err)
		return err;

	ib_update_fast_reg_key(race->mr, ib_inc_rkey(race->mr->rkey));
	race->rkey = race->mr->rkey;
	reg.mr = race->mr;
	reg.key = race->rkey;
	return race_execute(&race->target.control, &reg.wr);
}

static int race_alloc_mw(struct race *race)
{
	int err = race_register(race, IB_ACCESS_MW_BIND);
	struct ib_mw *mw;

	if (err)
		return err;
	mw = ib_alloc_mw(race->target.pd, IB_MW_TYPE_2);
	if (IS_ERR(mw))
		return PTR_ERR(mw);
	race->mw = mw;
	race->rkey = mw->rkey;
	return 0;
}

static int race_bind(struct race *race)
{
	struct ib_bind_mw_wr bind = {
		.wr.opcode = IB_WR_BIND_MW,
		.bind_info.length = RACE_SIZE,
		.bind_info.mw_access_flags = RACE_REMOTE,
	};
	int err = race->mw ? 0 : race_alloc_mw(race);

	if (err)
		return err;

	race->rkey = ib_inc_rkey(race->rkey);
	bind.mw = race->mw;
	bind.rkey = race->rkey;
	bind.bind_info.mr = race->mr;
	bind.bind_info.addr = race->mr->iova;
	return race_execute(&race->target.stream, &bind.wr);
}

/* The ends of the buffer are in different packets of a WRITE. */
static void race_poison(struct race *race)
{
	bool torn = READ_ONCE(race->buffer[0]) != READ_ONCE(race->buffer[RACE_SIZE - 1]);

	memset(race->buffer, RACE_POISON, RACE_SIZE);
	race->results->torn += torn;
}

static int race_send_with_inv(struct race *race)
{
	struct ib_send_wr send = {
		.opcode = IB_WR_SEND_WITH_INV,
		.ex.invalidate_rkey = race->rkey,
	};
	struct ib_recv_wr recv = {};
	struct ib_wc wc;
	int err;

	err = ib_post_recv(race->target.control.qp, &recv, NULL) ?:
	      ib_post_send(race->initiator.control.qp, &send, NULL) ?:
	      race_wait(&race->target.control, &wc);
	if (err)
		return err;
	race_poison(race);

	if (wc.status || !(wc.wc_flags & IB_WC_WITH_INVALIDATE) ||
	    wc.ex.invalidate_rkey != race->rkey)
		return -EIO;
	return race_wait(&race->initiator.control, &wc) ?: wc.status ? -EIO : 0;
}

static int race_kill_and_poison(struct race *race)
{
	struct ib_send_wr inv = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = race->rkey,
	};
	int err;

	if (race->method == RACE_SEND_INV)
		return race_send_with_inv(race);

	if (race->method == RACE_DEREG)
		err = ib_dereg_mr(race->mr);
	else
		err = race_execute(&race->target.control, &inv);
	if (err)
		return err;
	race_poison(race);

	if (race->method == RACE_DEREG)
		race->mr = NULL;
	return 0;
}

/*
 * Wait for a WRITE to begin, and then for up to half a millisecond, times the
 * stretch. Each power of two is as likely a limit, so that the delay suits
 * machines of many speeds.
 * Once the stream has begun, the wait is short: on a busy host its CPU may be
 * stopped at any point, which is as good a moment as another.
 */
static void race_random_delay(struct race *race)
{
	u32 delay = get_random_u32_below(BIT(get_random_u32_inclusive(8, 19)));
	u8 before = READ_ONCE(race->buffer[0]);
	u64 limit = ktime_get_ns() + NSEC_PER_MSEC / 2;
	int i;

	while (READ_ONCE(race->buffer[0]) == before && !READ_ONCE(race->stream_ended) &&
	       (!before || ktime_get_ns() < limit))
		cond_resched();
	for (i = 0; i < race->stretch; i++)
		ndelay(delay);
	race->under_stream = !READ_ONCE(race->stream_ended);
}

int race_invalidator(void *data)
{
	struct race *race = data;

	for (;;) {
		wait_for_completion(&race->start);
		if (race->quit)
			return 0;
		race_random_delay(race);
		race->error = race_kill_and_poison(race);
		complete(&race->done);
	}
}

static u8 *race_slot(struct race *race, u32 request)
{
	return race->slots + request % RACE_DEPTH * RACE_SIZE;
}

static bool race_is_read(struct race *race, u32 request)
{
	return !race->uc && request % 2;
}

static int race_post(struct race *race, u32 request, u64 iova)
{
	struct ib_sge sge = {
		.addr = (uintptr_t)race_slot(race, request),
		.length = RACE_SIZE,
		.lkey = race->initiator.pd->local_dma_lkey,
	};
	struct ib_rdma_wr rdma = {
		.wr.opcode = race_is_read(race, request) ? IB_WR_RDMA_READ :
							   IB_WR_RDMA_WRITE,
		.wr.sg_list = &sge,
		.wr.num_sge = 1,
		.remote_addr = iova,
		.rkey = race->rkey,
	};

	return ib_post_send(race->initiator.stream.qp, &rdma.wr, NULL);
}

/* A READ that failed may have placed a part of its data. */
static void race_check_read(struct race *race, u8 *data, bool succeeded)
{
	race->results->reads += succeeded;
	if (race_has_poison(data, RACE_SIZE)) {
		race->results->leaked++;
		memset(data, 0, RACE_SIZE);
	}
}

/*
 * Stream until the QP fails, or else until one request has gone out after the
 * poisoning. @status is the first that was not a success.
 */
static int race_stream(struct race *race, u64 iova, enum ib_wc_status *status)
{
	struct race_queue *queue = &race->initiator.stream;
	u32 posted = 0, polled = 0;
	bool last = false;
	struct ib_wc wc;
	int err;

	while (polled != posted || (!last && !*status)) {
		if (!last && !*status && posted - polled < RACE_DEPTH) {
			last = completion_done(&race->done);
			err = race_post(race, posted++, iova);
			if (err)
				return err;
			if (ib_poll_cq(queue->cq, 1, &wc) < 1)
				continue;
		} else {
			err = race_wait(queue, &wc);
			if (err)
				return err;
		}

		*status = *status ?: wc.status;
		if (race_is_read(race, polled))
			race_check_read(race, race_slot(race, polled), !wc.status);
		polled++;
		cond_resched();
	}
	return 0;
}

int race_round(struct race *race)
{
	struct race_results *results = race->results;
	enum ib_wc_status status = IB_WC_SUCCESS;
	u64 iova;
	int err;

	memset(race->buffer, 0, RACE_SIZE);
	err = race->method == RACE_WINDOW ? race_bind(race) :
					    race_register(race, RACE_REMOTE);
	if (err)
		return err;
	iova = race->mr->iova;

	WRITE_ONCE(race->stream_ended, false);
	complete(&race->start);
	err = race_stream(race, iova, &status);
	WRITE_ONCE(race->stream_ended, true);
	wait_for_completion(&race->done);

	/* A refusal ends an RC connection, while UC only drops the message. */
	err = err ?: race->error ?: race->uc ? 0 : race_connect_stream(race);
	if (err)
		return err;

	results->rounds++;
	results->cut_off += race->under_stream &&
			    status == (race->uc ? IB_WC_SUCCESS : IB_WC_REM_ACCESS_ERR);
	results->changed += !!memchr_inv(race->buffer, RACE_POISON, RACE_SIZE);
	return 0;
}
