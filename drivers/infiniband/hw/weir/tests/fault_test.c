// SPDX-License-Identifier: GPL-2.0
/* A function that is not ours, that refuses, that writes nonsense, or that dies. */
#include <rdma/ib_cache.h>

#include "fake.h"

static const struct fault_probe {
	const char *name;
	u32 magic;
	u32 version;
	u32 nr_vectors;
	u8 refused_opcode;
	int err;
} fault_probes[] = {
	{ "version 1.0", 0x52494557, 0x10000, 2 },
	{ "a newer minor version", 0x52494557, 0x1ffff, 2 },
	{ "a newer major version", 0x52494557, 0x20000, 2, .err = -EPROTONOSUPPORT },
	{ "an older major version", 0x52494557, 0x00001, 2, .err = -EPROTONOSUPPORT },
	{ "wrong magic", 0x57454952, 0x10000, 2, .err = -ENODEV },
	{ "no completion vector", 0x52494557, 0x10000, 1, .err = -ENOSPC },
	{ "no attributes", 0x52494557, 0x10000, 2, WEIR_CMD_QUERY_DEVICE, -ENOMEM },
	{ "no event queue", 0x52494557, 0x10000, 2, WEIR_CMD_CREATE_EQ, -ENOMEM },
};

KUNIT_ARRAY_PARAM_DESC(fault_probes, fault_probes, name);

static void fault_probe(struct kunit *test)
{
	const struct fault_probe *param = test->param_value;
	struct fake *fake = fake_create(test);

	fake->magic = param->magic;
	fake->version = param->version;
	fake->nr_vectors = param->nr_vectors;
	fake->refused_opcode = param->refused_opcode;
	fake->refusal = WEIR_CMD_NO_RESOURCES;
	KUNIT_EXPECT_EQ(test, fake_add(fake), param->err);
	KUNIT_EXPECT_EQ(test, fake->releases, !!param->err);
	fake_remove(fake);
	KUNIT_EXPECT_EQ(test, fake->releases, 1);
}

/* Fail each allocation in turn, until one is reached that only a client needs. */
static void fault_no_memory_to_start(struct kunit *test)
{
	struct fake *fake = fake_create(test);
	int n = 0, err;

	do {
		fake->failing_alloc = ++n;
		err = fake_add(fake);
		KUNIT_ASSERT_TRUE(test, !err || err == -ENOMEM);
		fake_remove(fake);
		KUNIT_EXPECT_EQ(test, fake->releases, n);
	} while (err);
	KUNIT_EXPECT_GT(test, n, 1 + FAKE_VECTORS);
}

/* Make a CQ or a QP, both of several pages, and destroy it again. */
static int fault_try(struct wt_end *end, bool qp)
{
	const struct ib_cq_init_attr attr = { .cqe = 512 };
	struct ib_qp_init_attr init = wt_init_attr(end->cq);
	void *made;

	init.cap = (struct ib_qp_cap) { .max_send_wr = 64, .max_recv_wr = 256 };
	made = qp ? (void *)ib_create_qp(end->pd, &init) :
		    (void *)ib_create_cq(end->dev, NULL, NULL, NULL, &attr);
	if (IS_ERR(made))
		return PTR_ERR(made);
	if (qp)
		ib_destroy_qp(made);
	else
		ib_destroy_cq(made);
	return 0;
}

static void fault_no_memory_for_queues(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	int live = atomic_read(&fake->live_allocs), qp, n, err;

	for (qp = 0; qp < 2; qp++) {
		n = 0;
		do {
			fake->failing_alloc = ++n;
			err = fault_try(end, qp);
			KUNIT_ASSERT_EQ(test, err, fake->failing_alloc ? 0 : -ENOMEM);
			KUNIT_ASSERT_EQ(test, atomic_read(&fake->live_allocs), live);
		} while (err);
		KUNIT_EXPECT_GT(test, n, 4);
	}
}

static void fault_command_statuses(struct kunit *test)
{
	static const int errors[] = {
		0, -EOPNOTSUPP, -EINVAL, -EFAULT, -EINVAL, -ENOENT, -ENOMEM, -EBUSY, -EIO,
	};
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	int live = atomic_read(&fake->live_allocs);

	for (fake->refusal = 1; fake->refusal < ARRAY_SIZE(errors); fake->refusal++) {
		int err = errors[fake->refusal];

		fake->refused_opcode = WEIR_CMD_CREATE_CQ;
		KUNIT_EXPECT_EQ(test, fault_try(end, false), err);
		fake->refused_opcode = WEIR_CMD_CREATE_QP;
		KUNIT_EXPECT_EQ(test, fault_try(end, true), err);
		fake->refused_opcode = WEIR_CMD_CREATE_MR;
		KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, 1)), err);
		fake->refused_opcode = WEIR_CMD_MODIFY_QP;
		KUNIT_EXPECT_EQ(test, wt_move(end, IB_QPS_RESET), err);
	}
	fake->refused_opcode = 0;
	KUNIT_EXPECT_EQ(test, atomic_read(&fake->live_allocs), live);
	/* None of those moves has taken effect. */
	wt_send(end, 0, wt_sge(end, 0, 0), 0);
}

static void fault_objects_of_another_device(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *ud = fake_end(fake, &(struct wt_opts) { .type = IB_QPT_UD });
	struct wt_end *rc = fake_end(fake, &(struct wt_opts) { .create_flags = WT_CROSS });
	struct wt_end *other = wt_end(test, &(struct wt_opts) { .create_flags = WT_MANAGED });
	union wt_cross_wr cross;
	struct ib_qp_init_attr init = wt_init_attr(rc->cq);
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = wt_mr(other, 1) };
	const struct ib_ud_wr send = {
		.wr.opcode = IB_WR_SEND,
		.ah = wt_ah(other, &other->attr.ah_attr),
	};

	init.recv_cq = other->cq;
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(rc->pd, &init)), -EINVAL);
	swap(init.send_cq, init.recv_cq);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(rc->pd, &init)), -EINVAL);

	wt_map(other, reg.mr, 0, SZ_4K);
	reg.key = reg.mr->rkey;
	wt_refused(rc, &reg.wr, -EINVAL);
	wt_refused(ud, &send.wr, -EINVAL);

	cross = wt_wait_wr(0, other->cq, 0, 0);
	wt_refused(rc, &cross.wr, -EINVAL);
	cross = wt_enable_wr(0, IB_WR_SEND_ENABLE, other->qp, 0, 0);
	wt_refused(rc, &cross.wr, -EINVAL);
	KUNIT_EXPECT_EQ(test, wt_counter(test, fake->dev, "driver_refusals"), 6);
}

static void fault_unknown_qp_state(struct kunit *test)
{
	struct wt_end *end = fake_end(fake_start(test), NULL);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	fake_qp(end)->state = WEIR_QPS_ERR + 1;
	KUNIT_EXPECT_EQ(test, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init), -EIO);
	KUNIT_EXPECT_EQ(test, wt_move(end, IB_QPS_RTS), -EIO);
}

/* Older kernels list a QP until its destruction has returned. The list's query has no mask. */
static void fault_listing_meets_a_destroyed_qp(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	fake->refused_opcode = WEIR_CMD_QUERY_QP;
	fake->refusal = WEIR_CMD_NO_OBJECT;
	KUNIT_ASSERT_EQ(test, ib_query_qp(end->qp, &attr, 0, &init), 0);
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_ERR);
	KUNIT_EXPECT_EQ(test, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init), -ENOENT);
}

static const struct fault_stray {
	const char *name;
	u32 ctrl;
	u32 index;
	u32 handle_offset;
} fault_strays[] = {
	{ "unknown handle", 0, 1, 0x7fffffff },
	{ "a QP of another CQ", 0, 1, 1 },
	{ "a send that has completed", 0, 0 },
	{ "a send not yet posted", 0, 3 },
	{ "a send one pass ahead", 0, 65 },
	{ "a send 2^16 ahead", 0, 0x10001 },
	{ "a receive that has completed", WEIR_CQE_RECV, 0 },
	{ "a receive not yet posted", WEIR_CQE_RECV, 3 },
	{ "a receive out of order", WEIR_CQE_RECV, 2 },
};

KUNIT_ARRAY_PARAM_DESC(fault_strays, fault_strays, name);

/* Requests 1 and 2 of each queue are due, and the stray must cost none of them. */
static void fault_stray_completion(struct kunit *test)
{
	const struct fault_stray *stray = test->param_value;
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	struct wt_end *other = fake_end(fake, NULL);
	u32 i;

	KUNIT_ASSERT_EQ(test, fake_qp(other)->handle, fake_qp(end)->handle + 1);
	for (i = 0; i < 3; i++) {
		wt_send(other, 20 + i, wt_sge(other, 0, 0), 0);
		wt_send(end, i, wt_sge(end, 0, 0), 0);
		wt_recv(end, 10 + i, wt_sge(end, 0, 0));
	}
	for (i = 0; i < 3; i++) {
		if (i == 1)
			fake_write_cqe(end, (struct weir_cqe) {
				.ctrl = cpu_to_le32(stray->ctrl),
				.handle = cpu_to_le32(fake_qp(end)->handle + stray->handle_offset),
				.index = cpu_to_le32(stray->index),
			});
		fake_complete(end, i, 0);
		fake_complete(end, i, WEIR_CQE_RECV);
		wt_done(end, i);
		wt_done(end, 10 + i);
	}
	KUNIT_EXPECT_EQ(test, ib_poll_cq(end->cq, 1, &end->wc), 0);
	KUNIT_EXPECT_EQ(test, wt_counter(test, fake->dev, "driver_stray_entries"), 1);
}

static const struct fault_event {
	const char *name;
	u32 type;
	bool of_cq;
	enum ib_event_type ib_type;
} fault_events[] = {
	{ "overrun", 1, true, IB_EVENT_CQ_ERR },
	{ "established", 3, false, IB_EVENT_COMM_EST },
	{ "fatal", 4, false, IB_EVENT_QP_FATAL },
	{ "request", 5, false, IB_EVENT_QP_REQ_ERR },
	{ "access", 6, false, IB_EVENT_QP_ACCESS_ERR },
	{ "drained", 7, false, IB_EVENT_SQ_DRAINED },
	{ "last receive", 8, false, IB_EVENT_QP_LAST_WQE_REACHED },
};

KUNIT_ARRAY_PARAM_DESC(fault_events, fault_events, name);

static void fault_stray_events(struct kunit *test)
{
	const struct fault_event *event = test->param_value;
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	struct fake_object *obj = event->of_cq ? fake_cq(end) : fake_qp(end);
	const struct fake_object no_handle = { .handle = U32_MAX, .number = obj->number };
	const struct fake_object gone = { .handle = obj->handle, .number = obj->number + 1 };
	int type;

	fake_write_eqe(fake, 0, 0xff, obj);
	fake_write_eqe(fake, 0, event->type, &no_handle);
	fake_write_eqe(fake, 0, event->type, &gone);
	fake_write_eqe(fake, 0, event->type, obj);
	fake_interrupt(fake, 0);
	fake_interrupt(fake, 0);

	for (type = 0; type < ARRAY_SIZE(end->events.async); type++)
		KUNIT_EXPECT_EQ(test, wt_event_count(end, type), type == event->ib_type);
	KUNIT_EXPECT_EQ(test, atomic_read(&end->events.completions), 0);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(fake->eqs[0].record->host_index), 4);
	/* An event for an object that has gone is no fault. */
	KUNIT_EXPECT_EQ(test, wt_counter(test, fake->dev, "driver_stray_entries"), 1);
}

/* Destruction waits only for the lines that an object's events belong on. */
static void fault_event_on_another_vector(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);

	fake_write_eqe(fake, FAKE_COMP_VECTOR, WEIR_EVENT_QP_FATAL, fake_qp(end));
	fake_interrupt(fake, FAKE_COMP_VECTOR);
	KUNIT_EXPECT_EQ(test, wt_event_count(end, IB_EVENT_QP_FATAL), 0);

	fake_write_eqe(fake, 0, WEIR_EVENT_COMPLETION, fake_cq(end));
	fake_interrupt(fake, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&end->events.completions), 0);
	KUNIT_EXPECT_EQ(test, wt_counter(test, fake->dev, "driver_stray_entries"), 2);
}

static void fault_expect_dead(struct wt_end *end, struct wt_events *seen)
{
	struct kunit *test = end->test;
	struct fake *fake = test->priv;

	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&seen->async[IB_EVENT_PORT_ERR])));
	/* It has been reset, so it can no longer reach what is about to be freed. */
	KUNIT_EXPECT_EQ(test, fake->status, 0);
	KUNIT_EXPECT_EQ(test, fault_try(end, false), -EIO);
	KUNIT_EXPECT_EQ(test, wt_port(test, end->dev).state, IB_PORT_DOWN);

	fake_interrupt(fake, 0);
	wt_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&seen->async[IB_EVENT_DEVICE_FATAL]), 1);
	KUNIT_EXPECT_EQ(test, wt_counter(test, fake->dev, "device_failures"), 1);
}

static void fault_device_reports_failure(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	struct wt_events *seen = wt_device_events(test, fake->dev);

	fake->status |= WEIR_STATUS_FAILED;
	fake_interrupt(fake, 0);
	fault_expect_dead(end, seen);
}

static void fault_device_does_not_answer(struct kunit *test)
{
	struct fake *fake = fake_start(test);
	struct wt_end *end = fake_end(fake, NULL);
	struct wt_events *seen = wt_device_events(test, fake->dev);

	/* Let ib_core finish asking about the port. */
	wt_settle();
	fake->silent = true;
	KUNIT_EXPECT_EQ(test, fault_try(end, true), -ETIMEDOUT);
	fault_expect_dead(end, seen);
}

static bool fault_cached_as_down(struct fake *fake)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(fake->dev, WT_PORT, &state) && state == IB_PORT_DOWN;
}

/* Let it go down before each of the queries that registering makes. */
static void fault_port_goes_down_early(struct kunit *test)
{
	struct fake *fake = fake_start(test);

	for (fake->port_fails_at = fake->port_queries; --fake->port_fails_at;) {
		fake_remove(fake);
		fake->port_queries = 0;
		KUNIT_ASSERT_EQ(test, fake_add(fake), 0);
		if (fake->port_queries >= fake->port_fails_at)
			KUNIT_EXPECT_TRUE(test, wt_eventually(fault_cached_as_down(fake)));
	}
}

static struct kunit_case fault_cases[] = {
	KUNIT_CASE(fault_port_goes_down_early),
	KUNIT_CASE_PARAM(fault_probe, fault_probes_gen_params),
	KUNIT_CASE(fault_no_memory_to_start),
	KUNIT_CASE(fault_no_memory_for_queues),
	KUNIT_CASE(fault_command_statuses),
	KUNIT_CASE(fault_objects_of_another_device),
	KUNIT_CASE(fault_unknown_qp_state),
	KUNIT_CASE(fault_listing_meets_a_destroyed_qp),
	KUNIT_CASE_PARAM(fault_stray_completion, fault_strays_gen_params),
	KUNIT_CASE_PARAM(fault_stray_events, fault_events_gen_params),
	KUNIT_CASE(fault_event_on_another_vector),
	KUNIT_CASE(fault_device_reports_failure),
	KUNIT_CASE_SLOW(fault_device_does_not_answer),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_fault", fault_cases));
