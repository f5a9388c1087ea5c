// SPDX-License-Identifier: GPL-2.0
/* The verbs helpers that all suites share; see consumer.h. */
#include <linux/delay.h>
#include <linux/module.h>
#include <net/ipv6.h>

#include "consumer.h"

#define WT_SETUP_ID	0x5e7

bool wt_nap(unsigned long deadline)
{
	/* However long the nap takes, the caller looks once more. */
	if (time_after(jiffies, deadline))
		return false;
	usleep_range(100, 200);
	return true;
}
EXPORT_SYMBOL_GPL(wt_nap);

/* Give what must not happen the time to. */
void wt_settle(void)
{
	msleep(20);
}
EXPORT_SYMBOL_GPL(wt_settle);

void wt_defer(struct kunit *test, kunit_action_t *action, void *object)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, action, object), 0);
}
EXPORT_SYMBOL_GPL(wt_defer);

void *wt_alloc(struct kunit *test, size_t size)
{
	void *mem = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, mem);
	return mem;
}
EXPORT_SYMBOL_GPL(wt_alloc);

KUNIT_DEFINE_ACTION_WRAPPER(wt_put_netdev, dev_put, struct net_device *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_put_device, ib_device_put, struct ib_device *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_pd, ib_dealloc_pd, struct ib_pd *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_cq, ib_destroy_cq, struct ib_cq *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_polled_cq, ib_free_cq, struct ib_cq *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_srq, ib_destroy_srq, struct ib_srq *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_qp, ib_destroy_qp, struct ib_qp *);
KUNIT_DEFINE_ACTION_WRAPPER(wt_free_mr, ib_dereg_mr, struct ib_mr *);

static void wt_free_ah(void *ah)
{
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

struct net_device *wt_netdev(struct kunit *test, const char *name)
{
	struct net_device *netdev = dev_get_by_name(&init_net, name);

	KUNIT_ASSERT_NOT_NULL_MSG(test, netdev, "no %s; see wt_link_add()", name);
	wt_defer(test, wt_put_netdev, netdev);
	return netdev;
}
EXPORT_SYMBOL_GPL(wt_netdev);

struct ib_device *wt_device(struct kunit *test)
{
	struct ib_device *dev;

	dev = ib_device_get_by_netdev(wt_netdev(test, WT_NETDEV), RDMA_DRIVER_UNKNOWN);
	wt_defer(test, wt_put_device, dev);
	return dev;
}
EXPORT_SYMBOL_GPL(wt_device);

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

struct ib_pd *wt_pd(struct kunit *test, struct ib_device *dev)
{
	struct ib_pd *pd = ib_alloc_pd(dev, 0);

	wt_defer(test, wt_free_pd, pd);
	return pd;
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

	events->told_by = current;
	atomic_inc(&events->async[event->event]);
}

struct wt_watch {
	struct ib_event_handler handler;
	struct wt_events events;
};

static void wt_on_device_event(struct ib_event_handler *handler,
			       struct ib_event *event)
{
	wt_on_event(event, &container_of(handler, struct wt_watch, handler)->events);
}

KUNIT_DEFINE_ACTION_WRAPPER(wt_unwatch, ib_unregister_event_handler,
			    struct ib_event_handler *);

/* Count the events of the device and its port from now on. */
struct wt_events *wt_watch(struct kunit *test, struct ib_device *dev)
{
	struct wt_watch *watch = wt_alloc(test, sizeof(*watch));

	INIT_IB_EVENT_HANDLER(&watch->handler, dev, wt_on_device_event);
	ib_register_event_handler(&watch->handler);
	wt_defer(test, wt_unwatch, &watch->handler);
	return &watch->events;
}
EXPORT_SYMBOL_GPL(wt_watch);

/* With no @events, the CQ has no handlers. */
struct ib_cq *wt_cq(struct kunit *test, struct ib_device *dev, u32 entries,
		    struct wt_events *events)
{
	const struct ib_cq_init_attr attr = { .cqe = entries };
	struct ib_cq *cq;

	cq = ib_create_cq(dev, events ? wt_on_completion : NULL,
			  events ? wt_on_event : NULL, events, &attr);
	wt_defer(test, wt_free_cq, cq);
	return cq;
}
EXPORT_SYMBOL_GPL(wt_cq);

struct ib_cq *wt_counter_cq(struct kunit *test, struct ib_device *dev, u32 entries)
{
	const struct ib_cq_init_attr attr = {
		.cqe = entries,
		.flags = IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};
	struct ib_cq *cq = ib_create_cq(dev, NULL, NULL, NULL, &attr);

	wt_defer(test, wt_free_cq, cq);
	return cq;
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
	struct ib_cq *cq = ib_alloc_cq(dev, NULL, 1024, 0, context);

	wt_defer(test, wt_free_polled_cq, cq);
	return cq;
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
	struct ib_srq *srq = ib_create_srq(pd, &init);

	wt_defer(test, wt_free_srq, srq);
	return srq;
}
EXPORT_SYMBOL_GPL(wt_srq);

struct ib_qp *wt_qp(struct kunit *test, struct ib_pd *pd,
		    struct ib_qp_init_attr *init)
{
	struct ib_qp *qp = ib_create_qp(pd, init);

	wt_defer(test, wt_free_qp, qp);
	return qp;
}
EXPORT_SYMBOL_GPL(wt_qp);

void wt_qp_destroy(struct kunit *test, struct ib_qp *qp)
{
	kunit_release_action(test, wt_free_qp, qp);
}
EXPORT_SYMBOL_GPL(wt_qp_destroy);

/* The path from GID @index to itself. Returns false if that entry is empty. */
bool wt_address(struct ib_device *dev, int index, struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(dev, WT_PORT, index);
	int err;

	if (IS_ERR(gid))
		return false;
	err = wt_path(attr, gid, gid);
	rdma_put_gid_attr(gid);
	return !err;
}
EXPORT_SYMBOL_GPL(wt_address);

/* An address of that IP version which is not link-local. */
int wt_gid_index(struct kunit *test, struct ib_device *dev, bool ipv4)
{
	struct rdma_ah_attr attr;
	const struct in6_addr *addr = (void *)&attr.grh.dgid;
	int i;

	for (i = 0; i < dev->port_data[WT_PORT].immutable.gid_tbl_len; i++)
		if (wt_address(dev, i, &attr) && ipv6_addr_v4mapped(addr) == ipv4 &&
		    !(ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL))
			return i;
	KUNIT_FAIL_AND_ABORT(test, "no GID of IPv%d", ipv4 ? 4 : 6);
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(wt_gid_index);

struct ib_ah *wt_ah(struct wt_end *end, struct rdma_ah_attr *attr)
{
	struct ib_ah *ah = rdma_create_ah(end->pd, attr, 0);

	wt_defer(end->test, wt_free_ah, ah);
	return ah;
}
EXPORT_SYMBOL_GPL(wt_ah);

/* No byte is WT_GUARD, and no shift by a page or a packet gives the same bytes. */
void wt_fill(void *mem, size_t len, u32 salt)
{
	u8 *bytes = mem;

	while (len--) {
		salt = salt * 1664525 + 1013904223;
		*bytes++ = salt >> 25;
	}
}
EXPORT_SYMBOL_GPL(wt_fill);

bool wt_untouched(const void *mem, size_t len)
{
	return !memchr_inv(mem, WT_GUARD, len);
}
EXPORT_SYMBOL_GPL(wt_untouched);

struct ib_sge wt_sge(const struct wt_end *end, u32 offset, u32 len)
{
	return (struct ib_sge) {
		.addr = (uintptr_t)end->buf + offset,
		.length = len,
		.lkey = end->pd->local_dma_lkey,
	};
}
EXPORT_SYMBOL_GPL(wt_sge);

/* Check the result of any verb that makes an MR, and take charge of it. */
void wt_mr_keep(struct kunit *test, struct ib_mr *mr)
{
	wt_defer(test, wt_free_mr, mr);
}
EXPORT_SYMBOL_GPL(wt_mr_keep);

void wt_mr_destroy(struct kunit *test, struct ib_mr *mr)
{
	kunit_release_action(test, wt_free_mr, mr);
}
EXPORT_SYMBOL_GPL(wt_mr_destroy);

struct ib_mr *wt_mr(struct wt_end *end, u32 max_pages)
{
	struct ib_mr *mr = ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, max_pages);

	wt_mr_keep(end->test, mr);
	return mr;
}
EXPORT_SYMBOL_GPL(wt_mr);

/* Map a part of the end's buffer, in pages of 4 KiB. */
void wt_map(struct wt_end *end, struct ib_mr *mr, u32 offset, u32 len)
{
	struct scatterlist sg;

	sg_init_one(&sg, end->buf + offset, len);
	KUNIT_ASSERT_EQ(end->test, ib_dma_map_sg(end->dev, &sg, 1, DMA_BIDIRECTIONAL), 1);
	KUNIT_ASSERT_EQ(end->test, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K), 1);
}
EXPORT_SYMBOL_GPL(wt_map);

void wt_register(struct wt_end *end, struct ib_mr *mr, int access)
{
	wt_reg(end, WT_SETUP_ID, mr, access);
	KUNIT_EXPECT_EQ(end->test, wt_done(end, WT_SETUP_ID)->opcode, IB_WC_REG_MR);
}
EXPORT_SYMBOL_GPL(wt_register);

/* A valid MR over a part of the end's buffer. The QP must be idle, in RTS. */
struct ib_mr *wt_region(struct wt_end *end, u32 offset, u32 len, int access)
{
	struct ib_mr *mr = wt_mr(end, len / SZ_4K + 2);

	wt_map(end, mr, offset, len);
	wt_register(end, mr, access);
	return mr;
}
EXPORT_SYMBOL_GPL(wt_region);

void wt_post(struct wt_end *end, const struct ib_send_wr *wr)
{
	KUNIT_ASSERT_EQ_MSG(end->test, ib_post_send(end->qp, wr, NULL), 0,
			    "request %llu", wr->wr_id);
}
EXPORT_SYMBOL_GPL(wt_post);

void wt_refused(struct wt_end *end, const struct ib_send_wr *wr, int err)
{
	const struct ib_send_wr *bad = NULL;

	KUNIT_EXPECT_EQ_MSG(end->test, ib_post_send(end->qp, wr, &bad), err,
			    "opcode %d", wr->opcode);
	KUNIT_EXPECT_PTR_EQ(end->test, bad, wr);
}
EXPORT_SYMBOL_GPL(wt_refused);

void wt_recv(struct wt_end *end, u64 id, struct ib_sge sge)
{
	const struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(end->test, ib_post_recv(end->qp, &wr, NULL), 0);
}
EXPORT_SYMBOL_GPL(wt_recv);

void wt_srq_recv(struct kunit *test, struct ib_srq *srq, u64 id, struct ib_sge sge)
{
	const struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(test, ib_post_srq_recv(srq, &wr, NULL), 0);
}
EXPORT_SYMBOL_GPL(wt_srq_recv);

static struct ib_send_wr wt_wr(u64 id, enum ib_wr_opcode opcode,
			       struct ib_sge *sge, int flags)
{
	return (struct ib_send_wr) {
		.wr_id = id,
		.opcode = opcode,
		.sg_list = sge,
		.num_sge = !!sge,
		.send_flags = IB_SEND_SIGNALED | flags,
	};
}

void wt_send(struct wt_end *end, u64 id, struct ib_sge sge, int flags)
{
	const struct ib_send_wr wr = wt_wr(id, IB_WR_SEND, &sge, flags);

	wt_post(end, &wr);
}
EXPORT_SYMBOL_GPL(wt_send);

void wt_send_inv(struct wt_end *end, u64 id, u32 key)
{
	struct ib_send_wr wr = wt_wr(id, IB_WR_SEND_WITH_INV, NULL, 0);

	wr.ex.invalidate_rkey = key;
	wt_post(end, &wr);
}
EXPORT_SYMBOL_GPL(wt_send_inv);

void wt_send_to(struct wt_end *end, u64 id, struct ib_sge sge, struct ib_ah *ah,
		u32 qpn, u32 qkey)
{
	const struct ib_ud_wr wr = {
		.wr = wt_wr(id, IB_WR_SEND, &sge, 0),
		.ah = ah,
		.remote_qpn = qpn,
		.remote_qkey = qkey,
	};

	wt_post(end, &wr.wr);
}
EXPORT_SYMBOL_GPL(wt_send_to);

void wt_read(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_rdma_wr wr = { wt_wr(id, IB_WR_RDMA_READ, &sge, 0), addr, rkey };

	wt_post(end, &wr.wr);
}
EXPORT_SYMBOL_GPL(wt_read);

void wt_write(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_rdma_wr wr = { wt_wr(id, IB_WR_RDMA_WRITE, &sge, 0), addr, rkey };

	wt_post(end, &wr.wr);
}
EXPORT_SYMBOL_GPL(wt_write);

void wt_reg(struct wt_end *end, u64 id, struct ib_mr *mr, int access)
{
	const struct ib_reg_wr wr = {
		.wr = wt_wr(id, IB_WR_REG_MR, NULL, 0),
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};

	wt_post(end, &wr.wr);
}
EXPORT_SYMBOL_GPL(wt_reg);

void wt_inv(struct wt_end *end, u64 id, u32 key, int flags)
{
	struct ib_send_wr wr = wt_wr(id, IB_WR_LOCAL_INV, NULL, flags);

	wr.ex.invalidate_rkey = key;
	wt_post(end, &wr);
}
EXPORT_SYMBOL_GPL(wt_inv);

/* Wait for the next completion, whatever it is. */
struct ib_wc *wt_poll(struct wt_end *end)
{
	KUNIT_ASSERT_TRUE(end->test, wt_eventually(ib_poll_cq(end->cq, 1, &end->wc) == 1));
	return &end->wc;
}
EXPORT_SYMBOL_GPL(wt_poll);

struct ib_wc *__wt_expect(struct wt_end *end, u64 id, enum ib_wc_status status,
			  int line)
{
	struct kunit *test = end->test;
	struct ib_wc *wc = &end->wc;

	if (!wt_eventually(ib_poll_cq(end->cq, 1, wc) == 1))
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
	return !ib_poll_cq(end->cq, 1, &end->wc);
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

static void wt_tally_done(struct ib_cq *cq, struct ib_wc *wc)
{
	container_of(wc->wr_cqe, struct wt_tally, cqe)->flushed +=
		wc->status == IB_WC_WR_FLUSH_ERR;
}

/* Make it before the CQ, so that it goes after it. */
struct wt_tally *wt_tally(struct kunit *test)
{
	struct wt_tally *tally = wt_alloc(test, sizeof(*tally));

	tally->cqe.done = wt_tally_done;
	return tally;
}
EXPORT_SYMBOL_GPL(wt_tally);

MODULE_DESCRIPTION("Verbs helpers for the Weir KUnit suites");
MODULE_LICENSE("GPL");
