// SPDX-License-Identifier: GPL-2.0
/* Objects, posting and polling; see consumer.h. */
#include <linux/delay.h>
#include <linux/module.h>
#include <net/ipv6.h>

#include "consumer.h"

const struct wt_poll_context wt_poll_contexts[] = {
	{ "direct", IB_POLL_DIRECT },
	{ "softirq", IB_POLL_SOFTIRQ },
	{ "workqueue", IB_POLL_WORKQUEUE },
	{ "unbound workqueue", IB_POLL_UNBOUND_WORKQUEUE },
};
EXPORT_SYMBOL_GPL(wt_poll_contexts);

bool wt_retry_sleep(unsigned long deadline)
{
	/* However long the sleep takes, the caller looks once more. */
	if (time_after(jiffies, deadline))
		return false;
	usleep_range(100, 200);
	return true;
}
EXPORT_SYMBOL_GPL(wt_retry_sleep);

/* Give what must not happen the time to. */
void wt_settle(void)
{
	msleep(20);
}
EXPORT_SYMBOL_GPL(wt_settle);

/* Check the result of a verb that makes @object, and call @action on it when the test ends. */
void *wt_defer(struct kunit *test, kunit_action_t *action, void *object)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, action, object), 0);
	return object;
}
EXPORT_SYMBOL_GPL(wt_defer);

void *wt_alloc(struct kunit *test, size_t size)
{
	void *mem = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, mem);
	return mem;
}
EXPORT_SYMBOL_GPL(wt_alloc);

KUNIT_DEFINE_ACTION_WRAPPER(wt_free_pd, ib_dealloc_pd, struct ib_pd *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_cq, rdma_cc_free_cq, struct ib_cq *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_srq, ib_destroy_srq, struct ib_srq *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_qp, rdma_cc_destroy_qp, struct ib_qp *);

static void wt_free_ah(void *ah)
{
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

u64 wt_counter(struct kunit *test, struct ib_device *dev, const char *name)
{
	struct rdma_hw_stats *stats = dev->ops.alloc_hw_port_stats(dev, WT_PORT);
	bool found = false;
	u64 value = 0;
	int count, i;

	KUNIT_ASSERT_NOT_NULL(test, stats);
	count = dev->ops.get_hw_stats(dev, stats, WT_PORT, 0);
	for (i = 0; i < count && !found; i++) {
		found = !strcmp(stats->descs[i].name, name);
		value = stats->value[i];
	}
	rdma_free_hw_stats_struct(stats);
	KUNIT_ASSERT_TRUE_MSG(test, found, "no counter %s", name);
	return value;
}
EXPORT_SYMBOL_GPL(wt_counter);

struct ib_port_attr wt_port(struct kunit *test, struct ib_device *dev)
{
	struct ib_port_attr attr;

	KUNIT_ASSERT_EQ(test, ib_query_port(dev, WT_PORT, &attr), 0);
	return attr;
}
EXPORT_SYMBOL_GPL(wt_port);

struct ib_pd *wt_pd(struct kunit *test, struct ib_device *dev)
{
	return wt_defer(test, wt_free_pd, ib_alloc_pd(dev, 0));
}
EXPORT_SYMBOL_GPL(wt_pd);

static void wt_on_completion(struct ib_cq *cq, void *context)
{
	struct wt_events *events = context;

	atomic_inc(&events->completions);
}

/* The handler of a QP, a CQ or an SRQ whose context is a struct wt_events. */
void wt_on_event(struct ib_event *event, void *context)
{
	struct wt_events *events = context;

	events->async_task = current;
	atomic_inc(&events->async[event->event]);
}

struct wt_device_handler {
	struct ib_event_handler handler;
	struct wt_events events;
};

static void wt_on_device_event(struct ib_event_handler *handler,
			       struct ib_event *event)
{
	wt_on_event(event, &container_of(handler, struct wt_device_handler, handler)->events);
}

KUNIT_DEFINE_ACTION_WRAPPER(wt_unregister_handler, ib_unregister_event_handler,
			    struct ib_event_handler *);

/* Count the events of the device and its port from now on. */
struct wt_events *wt_device_events(struct kunit *test, struct ib_device *dev)
{
	struct wt_device_handler *dev_events = wt_alloc(test, sizeof(*dev_events));

	INIT_IB_EVENT_HANDLER(&dev_events->handler, dev, wt_on_device_event);
	ib_register_event_handler(&dev_events->handler);
	wt_defer(test, wt_unregister_handler, &dev_events->handler);
	return &dev_events->events;
}
EXPORT_SYMBOL_GPL(wt_device_events);

/* While it is set, CQs come from <rdma/cross_verbs.h>, and count no events. */
bool wt_portable_cqs;
EXPORT_SYMBOL_GPL(wt_portable_cqs);

/* With no @events, the CQ has no handlers. */
struct ib_cq *wt_cq(struct kunit *test, struct ib_device *dev, u32 entries,
		    struct wt_events *events)
{
	const struct ib_cq_init_attr attr = { .cqe = entries };

	if (wt_portable_cqs)
		return wt_defer(test, wt_free_cq,
				rdma_cc_alloc_cq(dev, NULL, entries, IB_POLL_DIRECT));
	return wt_defer(test, wt_free_cq, ib_create_cq(dev, events ? wt_on_completion : NULL,
						       events ? wt_on_event : NULL, events, &attr));
}
EXPORT_SYMBOL_GPL(wt_cq);

struct ib_cq *wt_counter_cq(struct kunit *test, struct ib_device *dev, u32 entries)
{
	const struct ib_cq_init_attr attr = {
		.cqe = entries,
		.flags = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};

	return wt_defer(test, wt_free_cq, rdma_cap_cross_channel(dev) && entries > 1 ?
			ib_create_cq(dev, NULL, NULL, NULL, &attr) : rdma_cc_alloc_counter(dev));
}
EXPORT_SYMBOL_GPL(wt_counter_cq);

void wt_cq_destroy(struct kunit *test, struct ib_cq *cq)
{
	kunit_release_action(test, wt_free_cq, cq);
}
EXPORT_SYMBOL_GPL(wt_cq_destroy);

/* A CQ that ib_core polls, so its work requests need a struct ib_cqe. */
struct ib_cq *wt_polled_cq(struct kunit *test, struct ib_device *dev,
			   enum ib_poll_context context)
{
	return wt_defer(test, wt_free_cq, wt_portable_cqs ?
			rdma_cc_alloc_cq(dev, NULL, 1024, context) :
			ib_alloc_cq(dev, NULL, 1024, 0, context));
}
EXPORT_SYMBOL_GPL(wt_polled_cq);

/* With no @events, the SRQ has no handler. */
struct ib_srq *wt_srq(struct kunit *test, struct ib_pd *pd, u32 max_wr,
		      struct wt_events *events)
{
	struct ib_srq_init_attr init = {
		.event_handler = events ? wt_on_event : NULL,
		.srq_context = events,
		.attr = { .max_wr = max_wr, .max_sge = 2 },
	};

	return wt_defer(test, wt_free_srq, ib_create_srq(pd, &init));
}
EXPORT_SYMBOL_GPL(wt_srq);

struct ib_qp *wt_qp(struct kunit *test, struct ib_pd *pd,
		    struct ib_qp_init_attr *init)
{
	return wt_defer(test, wt_free_qp, rdma_cc_create_qp(pd, init));
}
EXPORT_SYMBOL_GPL(wt_qp);

void wt_qp_destroy(struct kunit *test, struct ib_qp *qp)
{
	kunit_release_action(test, wt_free_qp, qp);
}
EXPORT_SYMBOL_GPL(wt_qp_destroy);

/* The path from GID @index to itself. Returns false if that entry is empty. */
bool wt_gid_path(struct ib_device *dev, int index, struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(dev, WT_PORT, index);
	int err;

	if (IS_ERR(gid))
		return false;
	err = wt_path(attr, gid, gid);
	rdma_put_gid_attr(gid);
	return !err;
}
EXPORT_SYMBOL_GPL(wt_gid_path);

/* An address of that IP version which is not link-local. */
int wt_gid_index(struct kunit *test, struct ib_device *dev, bool ipv4)
{
	struct rdma_ah_attr attr;
	const struct in6_addr *addr = (void *)&attr.grh.dgid;
	int i;

	for (i = 0; i < dev->port_data[WT_PORT].immutable.gid_tbl_len; i++)
		if (wt_gid_path(dev, i, &attr) && ipv6_addr_v4mapped(addr) == ipv4 &&
		    !(ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL))
			return i;
	KUNIT_FAIL_AND_ABORT(test, "no GID of IPv%d", ipv4 ? 4 : 6);
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(wt_gid_index);

struct ib_ah *wt_ah(struct wt_end *end, struct rdma_ah_attr *attr)
{
	return wt_defer(end->test, wt_free_ah, rdma_create_ah(end->pd, attr, 0));
}
EXPORT_SYMBOL_GPL(wt_ah);

void wt_post(struct wt_end *end, const struct ib_send_wr *wr)
{
	KUNIT_ASSERT_EQ_MSG(end->test, rdma_cc_post_send(end->qp, wr, NULL), 0,
			    "request %llu", wr->wr_id);
}
EXPORT_SYMBOL_GPL(wt_post);

/* Posting the list @wr must stop at its request @refused, with @err. */
void wt_refused_at(struct wt_end *end, const struct ib_send_wr *wr,
		   const struct ib_send_wr *refused, int err)
{
	const struct ib_send_wr *bad = NULL;

	KUNIT_EXPECT_EQ_MSG(end->test, rdma_cc_post_send(end->qp, wr, &bad), err,
			    "opcode %d", refused->opcode);
	KUNIT_EXPECT_PTR_EQ(end->test, bad, refused);
}
EXPORT_SYMBOL_GPL(wt_refused_at);

void wt_recv_refused(struct wt_end *end, const struct ib_recv_wr *wr, int err)
{
	const struct ib_recv_wr *bad = NULL;

	KUNIT_EXPECT_EQ(end->test, rdma_cc_post_recv(end->qp, wr, &bad), err);
	KUNIT_EXPECT_PTR_EQ(end->test, bad, wr);
}
EXPORT_SYMBOL_GPL(wt_recv_refused);

void wt_recv(struct wt_end *end, u64 id, struct ib_sge sge)
{
	const struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(end->test, rdma_cc_post_recv(end->qp, &wr, NULL), 0);
}
EXPORT_SYMBOL_GPL(wt_recv);

/* Fill both queues behind one send. The requests all have the ID @id, or count from 1. */
void wt_fill_queues(struct wt_end *end, u64 id, u32 depth)
{
	u32 i;

	for (i = 1; i < depth; i++)
		wt_empty_write(end, id ?: i);
	for (i = 0; i < depth; i++)
		wt_recv(end, id ?: depth + i, wt_sge(end, 0, 0));
}
EXPORT_SYMBOL_GPL(wt_fill_queues);

/* Add @count good completions to the CQ of an idle end, and take them. */
void wt_add_completions(struct wt_end *end, u32 count)
{
	while (count--) {
		wt_empty_write(end, WT_HELPER_ID);
		wt_done(end, WT_HELPER_ID);
	}
}
EXPORT_SYMBOL_GPL(wt_add_completions);

/* SEND @from of @p.a to @to of @p.b, and take both completions. */
void wt_message(struct wt_pair p, u64 id, struct ib_sge from, struct ib_sge to)
{
	wt_recv(p.b, id, to);
	wt_send(p.a, id, from, 0);
	wt_done(p.a, id);
	wt_done(p.b, id);
}
EXPORT_SYMBOL_GPL(wt_message);

/* Wait for the next completion, whatever it is. */
struct ib_wc *wt_poll(struct wt_end *end)
{
	KUNIT_ASSERT_TRUE(end->test, wt_eventually(rdma_cc_poll_cq(end->cq, 1, &end->wc) == 1));
	return &end->wc;
}
EXPORT_SYMBOL_GPL(wt_poll);

struct ib_wc *__wt_expect(struct wt_end *end, u64 id, enum ib_wc_status status,
			  int line)
{
	struct kunit *test = end->test;
	struct ib_wc *wc = &end->wc;

	if (!wt_eventually(rdma_cc_poll_cq(end->cq, 1, wc) == 1))
		KUNIT_FAIL_AND_ABORT(test, "line %d: request %llu did not complete",
				     line, id);
	KUNIT_ASSERT_EQ_MSG(test, wc->wr_id, id, "line %d", line);
	KUNIT_ASSERT_EQ_MSG(test, wc->status, status, "line %d: %s", line,
			    ib_wc_status_msg(wc->status));
	KUNIT_EXPECT_PTR_EQ_MSG(test, wc->qp, end->qp, "line %d", line);
	return wc;
}
EXPORT_SYMBOL_GPL(__wt_expect);

/* Whether the CQ is empty, and stays so. */
bool wt_idle(struct wt_end *end)
{
	wt_settle();
	return !rdma_cc_poll_cq(end->cq, 1, &end->wc);
}
EXPORT_SYMBOL_GPL(wt_idle);

/* The next @count completions have the IDs from @first on, and no other follows. */
void wt_expect_only(struct wt_end *end, u64 first, u32 count, enum ib_wc_status status)
{
	while (count--)
		wt_expect(end, first++, status);
	KUNIT_EXPECT_TRUE_MSG(end->test, wt_idle(end), "request %llu has completed",
			      end->wc.wr_id);
}
EXPORT_SYMBOL_GPL(wt_expect_only);

static void wt_count_flush(struct ib_cq *cq, struct ib_wc *wc)
{
	container_of(wc->wr_cqe, struct wt_flush_counter, cqe)->flushed +=
		wc->status == IB_WC_WR_FLUSH_ERR;
}

/* Make it before the CQ, so that it goes after it. */
struct wt_flush_counter *wt_flush_counter(struct kunit *test)
{
	struct wt_flush_counter *counter = wt_alloc(test, sizeof(*counter));

	counter->cqe.done = wt_count_flush;
	return counter;
}
EXPORT_SYMBOL_GPL(wt_flush_counter);

MODULE_DESCRIPTION("Verbs helpers for the Weir KUnit suites");
MODULE_LICENSE("GPL");
