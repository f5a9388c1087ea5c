/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel consumer for KUnit suites, made only of the kernel's own verbs. A
 * helper that fails ends the test, unless it returns an errno. What a helper
 * makes is destroyed when the test ends, newest first.
 *
 * The helpers also work on rxe and siw. Providers differ in how they report a
 * refusal, so only on weir do they demand its exact status.
 */
#ifndef WEIR_TESTS_CONSUMER_H
#define WEIR_TESTS_CONSUMER_H

#include <kunit/test.h>
#include <linux/weir/bus.h>
#include <rdma/ib_mw.h>

#include "bring_up.h"

/* The interface that has the link under test, and the other end of its wire. */
#define WT_NETDEV	"kunit0"
#define WT_PEER_NETDEV	"kunit1"

#define WT_IPV4		cpu_to_be32(0x0a4d0001)
#define WT_BUF_SIZE	SZ_256K
#define WT_GUARD	0xa5
#define WT_QKEY		0x11223344
/* Of the requests that a helper posts and completes by itself */
#define WT_HELPER_ID	0x7e57
#define WT_TIMEOUT	(5 * HZ)
#define WT_REMOTE	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)
#define WT_ACCESS	(IB_ACCESS_LOCAL_WRITE | WT_REMOTE)
#define WT_LAST		IB_SEND_WAIT_EN_LAST
#define WT_CROSS	IB_QP_CREATE_CROSS_CHANNEL
#define WT_MANAGED	(IB_QP_CREATE_MANAGED_SEND | IB_QP_CREATE_MANAGED_RECV)

/* How often handlers have been called. */
struct wt_events {
	atomic_t completions;
	atomic_t async[IB_EVENT_WQ_FATAL + 1];
	const struct task_struct *async_task;	/* that handled the last of those */
};

/* What is left zero gets a default: an RC QP with a PD and a CQ of its own. */
struct wt_opts {
	struct ib_device *dev;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_cq *recv_cq;
	struct ib_srq *srq;
	enum ib_qp_type type;
	u32 create_flags;
	struct ib_qp_cap cap;
	bool signal_all;
};

/* One end of a connection. Both of its queues complete on @cq, by default. */
struct wt_end {
	struct kunit *test;
	struct ib_device *dev;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_qp_cap cap;
	/* What wt_move() applies. A test may change it first. */
	struct ib_qp_attr attr;
	/* WT_BUF_SIZE bytes of WT_GUARD, aligned to that size. */
	u8 *buf;
	/* The last completion that wt_expect() took. */
	struct ib_wc wc;
	struct wt_events events;
};

struct wt_pair {
	struct wt_end *a;
	struct wt_end *b;
};

struct wt_extent {
	u32 offset;
	u32 length;
};

struct wt_poll_context {
	const char *name;
	enum ib_poll_context context;
};

/* Every way in which ib_core polls, for KUNIT_ARRAY_PARAM_DESC(). */
extern const struct wt_poll_context wt_poll_contexts[4];

static inline bool wt_on_weir(const struct wt_end *end)
{
	return end->dev->ops.driver_id == RDMA_DRIVER_WEIR;
}

/* For kunit_test_suite(). Further arguments set more of the suite's fields. */
#define WT_SUITE(title, cases, ...) \
	((struct kunit_suite) { .name = title, .test_cases = cases, __VA_ARGS__ })
#define WT_LINK_SUITE(title, cases, ...) \
	WT_SUITE(title, cases, .suite_init = wt_link_add, .suite_exit = wt_link_del, __VA_ARGS__)

/* The link */
int wt_link_add(struct kunit_suite *suite);
struct ib_device *wt_link_get(void);
void wt_link_del(struct kunit_suite *suite);
int wt_link_add_type(const char *type);
struct ib_device *wt_device(struct kunit *test);
void wt_netdev_down(struct kunit *test, const char *name);
void wt_netdev_up(struct kunit *test, const char *name);

/* Waiting */
bool wt_retry_sleep(unsigned long deadline);
void wt_settle(void);

#define wt_eventually(condition) ({				\
	unsigned long __deadline = jiffies + WT_TIMEOUT;	\
	bool __met;						\
								\
	do {							\
		__met = (condition);				\
	} while (!__met && wt_retry_sleep(__deadline));		\
	__met;							\
})

#define wt_event_count(end, type)	atomic_read(&(end)->events.async[type])

/* Objects */
extern bool wt_portable_cqs;

void *wt_defer(struct kunit *test, kunit_action_t *action, void *object);
void *wt_alloc(struct kunit *test, size_t size);
struct ib_port_attr wt_port(struct kunit *test, struct ib_device *dev);
u64 wt_counter(struct kunit *test, struct ib_device *dev, const char *name);
void wt_on_event(struct ib_event *event, void *context);
struct wt_events *wt_device_events(struct kunit *test, struct ib_device *dev);
struct ib_pd *wt_pd(struct kunit *test, struct ib_device *dev);
struct ib_cq *wt_cq(struct kunit *test, struct ib_device *dev, u32 entries,
		    struct wt_events *events);
struct ib_cq *wt_counter_cq(struct kunit *test, struct ib_device *dev, u32 entries);
void wt_cq_destroy(struct kunit *test, struct ib_cq *cq);
struct ib_cq *wt_polled_cq(struct kunit *test, struct ib_device *dev,
			   enum ib_poll_context context);
struct ib_srq *wt_srq(struct kunit *test, struct ib_pd *pd, u32 max_wr,
		      struct wt_events *events);
struct ib_qp *wt_qp(struct kunit *test, struct ib_pd *pd,
		    struct ib_qp_init_attr *init);
void wt_qp_destroy(struct kunit *test, struct ib_qp *qp);
int wt_gid_index(struct kunit *test, struct ib_device *dev, bool ipv4);
bool wt_gid_path(struct ib_device *dev, int index, struct rdma_ah_attr *attr);
struct ib_ah *wt_ah(struct wt_end *end, struct rdma_ah_attr *attr);

/* Connections */
struct wt_end *wt_end(struct kunit *test, const struct wt_opts *opts);
int wt_move(struct wt_end *end, enum ib_qp_state state);
void wt_start(struct wt_end *end, enum ib_qp_state state);
struct wt_end *wt_loopback(struct kunit *test, const struct wt_opts *opts);
struct wt_pair wt_connect(struct wt_end *a, struct wt_end *b);
void wt_connect_iwarp(struct wt_pair p);
struct wt_pair wt_pair(struct kunit *test, const struct wt_opts *opts);
struct wt_pair wt_pair_in_pd(struct wt_end *end);
void wt_reconnect(struct wt_pair p);
enum ib_qp_state wt_state(struct wt_end *end);

/* Memory */
void wt_fill(void *mem, size_t len, u32 salt);
struct scatterlist *wt_sg(struct kunit *test, const void *base, const struct wt_extent *extents,
			  u32 count);
u32 wt_expect_scattered(struct wt_end *end, const struct wt_extent *extents, u32 count,
			const u8 *data);
struct ib_mr *wt_mr_keep(struct kunit *test, struct ib_mr *mr);
void wt_mr_destroy(struct kunit *test, struct ib_mr *mr);
struct ib_mr *wt_mr(struct wt_end *end, u32 max_pages);
void wt_map(struct wt_end *end, struct ib_mr *mr, u32 offset, u32 len);
void wt_register(struct wt_end *end, struct ib_mr *mr, int access);
struct ib_mr *wt_region(struct wt_end *end, u32 offset, u32 len, int access);
unsigned long wt_user_memory(struct kunit *test, size_t size);
struct ib_mr *wt_dma_mr(struct wt_end *end, int access);
struct ib_mw *wt_mw(struct wt_end *end, enum ib_mw_type type);
void wt_mw_destroy(struct kunit *test, struct ib_mw *mw);

static inline bool wt_untouched(const void *mem, size_t len)
{
	return !memchr_inv(mem, WT_GUARD, len);
}

static inline struct ib_sge wt_sge(const struct wt_end *end, u32 offset, u32 len)
{
	return (struct ib_sge) { (uintptr_t)end->buf + offset, len, end->pd->local_dma_lkey };
}

static inline void wt_inc_key(struct ib_mr *mr)
{
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
}

/* Whole operations, on idle queues. Each takes its own completions. */
void wt_add_completions(struct wt_end *end, u32 count);
void wt_message(struct wt_pair p, u64 id, struct ib_sge from, struct ib_sge to);
void wt_write_pattern(struct wt_end *end, u32 len, u64 addr, u32 rkey);
u32 wt_bind(struct wt_end *end, struct ib_mw *mw, struct ib_mw_bind_info info,
	    enum ib_wc_status status);
enum ib_wc_status wt_execute(struct wt_end *end, enum ib_wr_opcode opcode,
			     struct ib_sge sge, u64 addr, u32 rkey);
bool wt_can_write(struct wt_pair p, u64 addr, u32 key, const u8 *mem);
void wt_invalidate(struct wt_pair p, u32 key, bool remote, bool allowed);

/* Work requests. Those that take an ID are signalled. */
void wt_post(struct wt_end *end, const struct ib_send_wr *wr);
void wt_refused_at(struct wt_end *end, const struct ib_send_wr *wr,
		   const struct ib_send_wr *refused, int err);
void wt_recv(struct wt_end *end, u64 id, struct ib_sge sge);
void wt_recv_refused(struct wt_end *end, const struct ib_recv_wr *wr, int err);
u32 wt_post_bind(struct wt_end *end, u64 id, struct ib_mw *mw, struct ib_mw_bind_info info);
void wt_fill_queues(struct wt_end *end, u64 id, u32 depth);

static inline void wt_refused(struct wt_end *end, const struct ib_send_wr *wr, int err)
{
	wt_refused_at(end, wr, wr, err);
}

/* @sge may be NULL. */
static inline struct ib_send_wr wt_wr(u64 id, enum ib_wr_opcode opcode, struct ib_sge *sge,
				      int flags)
{
	return (struct ib_send_wr) {
		.wr_id = id,
		.opcode = opcode,
		.sg_list = sge,
		.num_sge = !!sge,
		.send_flags = IB_SEND_SIGNALED | flags,
	};
}

static inline void wt_send(struct wt_end *end, u64 id, struct ib_sge sge, int flags)
{
	const struct ib_send_wr wr = wt_wr(id, IB_WR_SEND, &sge, flags);

	wt_post(end, &wr);
}

static inline void wt_send_inv(struct wt_end *end, u64 id, u32 key)
{
	struct ib_send_wr wr = wt_wr(id, IB_WR_SEND_WITH_INV, NULL, 0);

	wr.ex.invalidate_rkey = key;
	wt_post(end, &wr);
}

static inline void wt_read(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_rdma_wr wr = { wt_wr(id, IB_WR_RDMA_READ, &sge, 0), addr, rkey };

	wt_post(end, &wr.wr);
}

static inline void wt_write(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey)
{
	const struct ib_rdma_wr wr = { wt_wr(id, IB_WR_RDMA_WRITE, &sge, 0), addr, rkey };

	wt_post(end, &wr.wr);
}

/* An empty WRITE needs neither a key nor a receive. */
static inline void wt_empty_write(struct wt_end *end, u64 id)
{
	wt_write(end, id, wt_sge(end, 0, 0), 0, 0);
}

static inline void wt_reg(struct wt_end *end, u64 id, struct ib_mr *mr, int access)
{
	const struct ib_reg_wr wr = { wt_wr(id, IB_WR_REG_MR, NULL, 0), mr, mr->rkey, access };

	wt_post(end, &wr.wr);
}

static inline void wt_inv(struct wt_end *end, u64 id, u32 key, int flags)
{
	struct ib_send_wr wr = wt_wr(id, IB_WR_LOCAL_INV, NULL, flags);

	wr.ex.invalidate_rkey = key;
	wt_post(end, &wr);
}

/* Counts the flushed requests that have wt_flush_wr_id() as their ID. */
struct wt_flush_counter {
	struct ib_cqe cqe;
	int flushed;
};

struct wt_flush_counter *wt_flush_counter(struct kunit *test);

#define wt_flush_wr_id(counter)	((uintptr_t)&(counter)->cqe)

/* Completions */
struct ib_wc *wt_poll(struct wt_end *end);
struct ib_wc *__wt_expect(struct wt_end *end, u64 id, enum ib_wc_status status,
			  int line);
bool wt_idle(struct wt_end *end);
void wt_expect_only(struct wt_end *end, u64 first, u32 count, enum ib_wc_status status);

/* Wait for the next completion, which must be this one, and return it. */
#define wt_expect(end, id, status)	__wt_expect(end, id, status, __LINE__)
#define wt_done(end, id)		wt_expect(end, id, IB_WC_SUCCESS)

#endif /* WEIR_TESTS_CONSUMER_H */
