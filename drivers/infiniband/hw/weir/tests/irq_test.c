// SPDX-License-Identifier: GPL-2.0
/* From the device's entries, through its interrupt lines, to a consumer's handlers. */
#include <linux/interrupt.h>
#include <linux/irq.h>

#include "../weir_ib.h"
#include "consumer.h"

/* Three times what an event queue holds. */
#define IRQ_MANY_CQS	(3 * WEIR_PAGE_SIZE / sizeof(struct weir_eqe))
#define IRQ_MESSAGES	200

static unsigned int irq_of(struct ib_cq *cq)
{
	return to_weir_cq(cq)->eq->irq;
}

/* What /proc/interrupts shows. */
static unsigned int irq_count_of(unsigned int irq)
{
	struct irq_desc *desc = irq_data_to_desc(irq_get_irq_data(irq));
	unsigned int cpu, sum = 0;

	for_each_possible_cpu(cpu)
		sum += irq_desc_kstat_cpu(desc, cpu);
	return sum;
}

static void irq_arm(struct wt_end *end, enum ib_cq_notify_flags flags)
{
	KUNIT_ASSERT_EQ(end->test, ib_req_notify_cq(end->cq, flags), 0);
}

/* There have been exactly @count events, once all is quiet. */
static bool irq_events_are(struct wt_end *end, int count)
{
	if (!wt_eventually(atomic_read(&end->events.completions) >= count))
		return false;
	wt_settle();
	return atomic_read(&end->events.completions) == count;
}

/* One more entry on the CQ of @p.b, where it stays. */
static void irq_message(struct wt_pair p, int flags)
{
	wt_recv(p.b, 2, wt_sge(p.b, 0, 8));
	wt_send(p.a, 1, wt_sge(p.a, 0, 8), flags);
	wt_done(p.a, 1);
}

static bool irq_events_after_message(struct wt_pair p, int flags, int count)
{
	irq_message(p, flags);
	return irq_events_are(p.b, count);
}

struct irq_probe {
	/* Held around verbs, and taken by the handler, as consumers do. */
	spinlock_t lock;
	int calls;
	int outside_line;
};

static void irq_probe_handler(struct ib_cq *cq, void *context)
{
	struct irq_probe *probe = context;
	unsigned long flags;

	spin_lock_irqsave(&probe->lock, flags);
	probe->outside_line += !irqd_irq_inprogress(irq_get_irq_data(irq_of(cq)));
	WRITE_ONCE(probe->calls, probe->calls + 1);
	spin_unlock_irqrestore(&probe->lock, flags);
}

KUNIT_DEFINE_ACTION_WRAPPER(irq_free_cq, ib_destroy_cq, struct ib_cq *);

static void irq_comes_through_each_line(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	struct ib_cq_init_attr attr = { .cqe = 8 };

	KUNIT_ASSERT_EQ(test, dev->num_comp_vectors, num_online_cpus());
	for (; attr.comp_vector < dev->num_comp_vectors; attr.comp_vector++) {
		struct irq_probe *probe = wt_alloc(test, sizeof(*probe));
		struct wt_opts opts = {};
		unsigned int before;
		struct wt_end *end;

		spin_lock_init(&probe->lock);
		opts.cq = ib_create_cq(dev, irq_probe_handler, NULL, probe, &attr);
		wt_defer(test, irq_free_cq, opts.cq);
		end = wt_loopback(test, &opts);
		before = irq_count_of(irq_of(end->cq));

		irq_arm(end, IB_CQ_NEXT_COMP);
		wt_empty_write(end, 1);
		KUNIT_ASSERT_TRUE(test, wt_eventually(READ_ONCE(probe->calls) == 1));

		/* A handler that ran inside the verb would deadlock here. */
		irq_arm(end, IB_CQ_NEXT_COMP);
		scoped_guard(spinlock_irqsave, &probe->lock)
			wt_empty_write(end, 2);
		KUNIT_ASSERT_TRUE(test, wt_eventually(READ_ONCE(probe->calls) == 2));

		KUNIT_EXPECT_EQ(test, probe->outside_line, 0);
		KUNIT_EXPECT_EQ(test, irq_count_of(irq_of(end->cq)) - before, 2);
	}
}

/* A flush is made within the verb that causes it, but its event must not be. */
static void irq_never_from_inside_a_verb(struct kunit *test)
{
	struct wt_end *end = wt_end(test, NULL);
	int early;

	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_ERR), 0);
	/* On the CPU of the line, disabling bottom halves holds it off. */
	set_cpus_allowed_ptr(current, irq_get_effective_affinity_mask(irq_of(end->cq)));
	irq_arm(end, IB_CQ_NEXT_COMP);

	local_bh_disable();
	wt_send(end, 1, wt_sge(end, 0, 0), 0);
	wt_recv(end, 2, wt_sge(end, 0, 0));
	ib_poll_cq(end->cq, 1, &end->wc);
	early = atomic_read(&end->events.completions);
	local_bh_enable();

	KUNIT_EXPECT_EQ(test, early, 0);
	KUNIT_EXPECT_TRUE(test, irq_events_are(end, 1));
}

KUNIT_ARRAY_PARAM_DESC(irq_contexts, wt_poll_contexts, name);

struct irq_chain {
	struct ib_cqe cqe;
	int done;
	int failed;
	int in_softirq;
};

static int irq_chain_post(struct irq_chain *chain, struct ib_qp *qp)
{
	const struct ib_rdma_wr wr = { wt_wr((uintptr_t)&chain->cqe, IB_WR_RDMA_WRITE, NULL, 0) };

	return ib_post_send(qp, &wr.wr, NULL);
}

/* Each completion posts the next request, so one lost event stops the chain. */
static void irq_chain_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct irq_chain *chain = container_of(wc->wr_cqe, struct irq_chain, cqe);

	chain->in_softirq += !!in_serving_softirq();
	if (wc->status || (chain->done + 1 < IRQ_MESSAGES && irq_chain_post(chain, wc->qp)))
		chain->failed++;
	/* Pairs with irq_chain_ended(). */
	smp_store_release(&chain->done, chain->done + 1);
}

static bool irq_chain_ended(struct irq_chain *chain, struct ib_cq *cq)
{
	if (cq->poll_ctx == IB_POLL_DIRECT)
		ib_process_cq_direct(cq, -1);
	/* Pairs with irq_chain_done(). */
	return smp_load_acquire(&chain->done) == IRQ_MESSAGES;
}

static void irq_polling_contexts(struct kunit *test)
{
	const struct wt_poll_context *param = test->param_value;
	struct irq_chain *chain = wt_alloc(test, sizeof(*chain));
	struct ib_cq *cq = wt_polled_cq(test, wt_device(test), param->context);
	struct wt_pair p = wt_pair(test, &(struct wt_opts) { .cq = cq });
	unsigned int before = irq_count_of(irq_of(cq));

	chain->cqe.done = irq_chain_done;
	KUNIT_ASSERT_EQ(test, irq_chain_post(chain, p.a->qp), 0);
	KUNIT_EXPECT_TRUE(test, wt_eventually(irq_chain_ended(chain, cq)));
	ib_drain_qp(p.a->qp);

	KUNIT_EXPECT_EQ(test, chain->failed, 0);
	KUNIT_EXPECT_EQ(test, chain->in_softirq,
			param->context == IB_POLL_SOFTIRQ ? IRQ_MESSAGES : 0);
	KUNIT_EXPECT_EQ(test, irq_count_of(irq_of(cq)) == before,
			param->context == IB_POLL_DIRECT);
}

static void irq_arming_gives_one_event(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, IB_SEND_SOLICITED, 0));

	/* Neither the old entry nor arming twice makes one more. */
	irq_arm(p.b, IB_CQ_NEXT_COMP);
	irq_arm(p.b, IB_CQ_NEXT_COMP);
	KUNIT_EXPECT_TRUE(test, irq_events_are(p.b, 0));
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 1));
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, IB_SEND_SOLICITED, 1));

	irq_arm(p.b, IB_CQ_NEXT_COMP);
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 2));
}

static void irq_solicited_only(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	irq_arm(p.a, IB_CQ_SOLICITED);
	irq_arm(p.b, IB_CQ_SOLICITED);
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 0));
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, IB_SEND_SOLICITED, 1));
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, IB_SEND_SOLICITED, 1));
	KUNIT_EXPECT_TRUE(test, irq_events_are(p.a, 0));

	/* The wider arming wins, and its event uses both up. */
	irq_arm(p.b, IB_CQ_NEXT_COMP);
	irq_arm(p.b, IB_CQ_SOLICITED);
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 2));
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, IB_SEND_SOLICITED, 2));

	/* An error counts as solicited. */
	wt_recv(p.a, 3, wt_sge(p.a, 0, 8));
	KUNIT_ASSERT_EQ(test, wt_move(p.a, IB_QPS_ERR), 0);
	KUNIT_EXPECT_TRUE(test, irq_events_are(p.a, 1));
}

static void irq_reports_missed_events(struct kunit *test)
{
	const int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	struct wt_pair p = wt_pair(test, NULL);

	irq_message(p, 0);
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP), 0);
	KUNIT_EXPECT_GT(test, ib_req_notify_cq(p.b->cq, flags), 0);
	wt_done(p.b, 2);
	KUNIT_EXPECT_EQ(test, ib_req_notify_cq(p.b->cq, flags), 0);
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 1));
}

static void irq_enable_line(void *cq)
{
	enable_irq(irq_of(cq));
}

static void irq_disable_line(struct kunit *test, struct ib_cq *cq)
{
	disable_irq(irq_of(cq));
	wt_defer(test, irq_enable_line, cq);
}

static void irq_disabled_line_loses_nothing(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	irq_arm(p.b, IB_CQ_NEXT_COMP);
	irq_disable_line(test, p.b->cq);
	KUNIT_EXPECT_TRUE(test, irq_events_after_message(p, 0, 0));
	kunit_release_action(test, irq_enable_line, p.b->cq);
	KUNIT_EXPECT_TRUE(test, irq_events_are(p.b, 1));
}

/* A flush is the cheapest way to an entry on each CQ. */
static void irq_more_events_than_the_queue_holds(struct kunit *test)
{
	struct wt_events *events = wt_alloc(test, IRQ_MANY_CQS * sizeof(*events));
	struct ib_qp_attr error = { .qp_state = IB_QPS_ERR };
	struct wt_end *end = wt_end(test, NULL);
	const struct ib_recv_wr wr = {};
	int i;

	irq_disable_line(test, end->cq);
	for (i = 0; i < IRQ_MANY_CQS; i++) {
		struct ib_cq *cq = wt_cq(test, end->dev, 1, &events[i]);
		struct ib_qp_init_attr init = {
			.qp_type = IB_QPT_UD, .send_cq = cq, .recv_cq = cq,
		};
		struct ib_qp *qp = wt_qp(test, end->pd, &init);

		KUNIT_ASSERT_EQ(test, ib_req_notify_cq(cq, IB_CQ_NEXT_COMP), 0);
		KUNIT_ASSERT_EQ(test, ib_modify_qp(qp, &error, IB_QP_STATE), 0);
		KUNIT_ASSERT_EQ(test, ib_post_recv(qp, &wr, NULL), 0);
	}
	wt_settle();
	kunit_release_action(test, irq_enable_line, end->cq);

	for (i = 0; i < IRQ_MANY_CQS; i++)
		KUNIT_ASSERT_TRUE_MSG(test, wt_eventually(atomic_read(&events[i].completions)),
				      "CQ %d", i);
	wt_settle();
	for (i = 0; i < IRQ_MANY_CQS; i++)
		KUNIT_EXPECT_EQ(test, atomic_read(&events[i].completions), 1);
}

static void irq_posting_with_interrupts_off(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_sge from = wt_sge(p.a, 0, SZ_8K), to = wt_sge(p.b, 0, SZ_8K);
	const struct ib_send_wr send = { .opcode = IB_WR_SEND, .sg_list = &from, .num_sge = 1 };
	const struct ib_recv_wr recv = { .wr_id = 2, .sg_list = &to, .num_sge = 1 };
	int err;

	wt_fill(p.a->buf, SZ_8K, 1);
	scoped_guard(irqsave)
		err = ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP) ?:
		      ib_poll_cq(p.b->cq, 1, &p.b->wc) ?:
		      ib_post_recv(p.b->qp, &recv, NULL) ?:
		      ib_post_send(p.a->qp, &send, NULL);
	KUNIT_ASSERT_EQ(test, err, 0);
	KUNIT_EXPECT_TRUE(test, irq_events_are(p.b, 1));
	wt_done(p.b, 2);
	KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, SZ_8K));
}

static void irq_communication_established(struct kunit *test)
{
	struct wt_pair p = { wt_end(test, NULL), wt_end(test, NULL) };

	p.a->attr.dest_qp_num = p.b->qp->qp_num;
	p.b->attr.dest_qp_num = p.a->qp->qp_num;
	wt_start(p.a, IB_QPS_RTS);
	wt_start(p.b, IB_QPS_RTR);
	irq_message(p, 0);
	irq_message(p, 0);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(p.b, IB_EVENT_COMM_EST)));
	wt_settle();
	KUNIT_EXPECT_EQ(test, wt_event_count(p.b, IB_EVENT_COMM_EST), 1);
	KUNIT_EXPECT_EQ(test, wt_event_count(p.a, IB_EVENT_COMM_EST), 0);
}

static void irq_access_error(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);

	wt_write(p.a, 1, wt_sge(p.a, 0, 8), 0, 0);
	wt_expect(p.a, 1, IB_WC_REM_ACCESS_ERR);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(p.b, IB_EVENT_QP_ACCESS_ERR)));
	KUNIT_EXPECT_EQ(test, wt_event_count(p.a, IB_EVENT_QP_ACCESS_ERR), 0);
}

static void irq_invalid_request(struct kunit *test)
{
	struct wt_end *a = wt_end(test, NULL), *b = wt_end(test, NULL);
	struct ib_mr *mr;

	b->attr.qp_access_flags = IB_ACCESS_REMOTE_READ;
	wt_connect(a, b);
	mr = wt_region(b, 0, 8, WT_ACCESS);
	wt_write(a, 1, wt_sge(a, 0, 8), mr->iova, mr->rkey);
	wt_expect(a, 1, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(b, IB_EVENT_QP_REQ_ERR)));
}

static void irq_cq_overrun(struct kunit *test)
{
	struct wt_events *events = wt_alloc(test, sizeof(*events));
	const struct wt_opts opts = { .cq = wt_cq(test, wt_device(test), 4, events) };
	struct wt_pair p = wt_connect(wt_end(test, NULL), wt_end(test, &opts));
	int i;

	for (i = 0; i < opts.cq->cqe; i++)
		irq_message(p, 0);
	wt_settle();
	KUNIT_EXPECT_EQ(test, atomic_read(&events->async[IB_EVENT_CQ_ERR]), 0);

	wt_recv(p.b, 3, wt_sge(p.b, 0, 8));
	wt_send(p.a, 1, wt_sge(p.a, 0, 8), 0);
	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&events->async[IB_EVENT_CQ_ERR])));
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(p.b, IB_EVENT_QP_FATAL)));
	KUNIT_EXPECT_EQ(test, wt_state(p.b), IB_QPS_ERR);
	for (i = 0; i < opts.cq->cqe; i++)
		wt_done(p.b, 2);
	KUNIT_EXPECT_TRUE(test, wt_idle(p.b));
}

static void irq_port_events(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	atomic_t *seen = wt_device_events(test, dev)->async;

	KUNIT_EXPECT_TRUE(test, dev->attrs.device_cap_flags & IB_DEVICE_PORT_ACTIVE_EVENT);
	wt_netdev_down(test, WT_PEER_NETDEV);
	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&seen[IB_EVENT_PORT_ERR])));
	KUNIT_EXPECT_EQ(test, wt_port(test, dev).state, IB_PORT_DOWN);

	wt_netdev_up(test, WT_PEER_NETDEV);
	KUNIT_EXPECT_TRUE(test, wt_eventually(atomic_read(&seen[IB_EVENT_PORT_ACTIVE])));
	KUNIT_EXPECT_EQ(test, wt_port(test, dev).state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, atomic_read(&seen[IB_EVENT_PORT_ERR]), 1);
}

static struct kunit_case irq_cases[] = {
	KUNIT_CASE(irq_comes_through_each_line),
	KUNIT_CASE(irq_never_from_inside_a_verb),
	KUNIT_CASE_PARAM(irq_polling_contexts, irq_contexts_gen_params),
	KUNIT_CASE(irq_arming_gives_one_event),
	KUNIT_CASE(irq_solicited_only),
	KUNIT_CASE(irq_reports_missed_events),
	KUNIT_CASE(irq_disabled_line_loses_nothing),
	KUNIT_CASE(irq_more_events_than_the_queue_holds),
	KUNIT_CASE(irq_posting_with_interrupts_off),
	KUNIT_CASE(irq_communication_established),
	KUNIT_CASE(irq_access_error),
	KUNIT_CASE(irq_invalid_request),
	KUNIT_CASE(irq_cq_overrun),
	KUNIT_CASE(irq_port_events),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_irq", irq_cases));
