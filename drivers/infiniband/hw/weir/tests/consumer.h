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
#include <rdma/cross_channel.h>
#include <rdma/ib_mw.h>

#include "bring_up.h"

/* The interface that has the link under test, and the other end of its wire. */
#define WT_NETDEV	"kunit0"
#define WT_PEER_NETDEV	"kunit1"

#define WT_IPV4		cpu_to_be32(0x0a4d0001)
#define WT_BUF_SIZE	SZ_256K
#define WT_GUARD	0xa5
#define WT_QKEY		0x11223344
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
	const struct task_struct *told_by;	/* of the last of those */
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
int wt_set_loopback(bool up);

/* Waiting */
bool wt_nap(unsigned long deadline);
void wt_settle(void);

#define wt_eventually(condition) ({				\
	unsigned long __deadline = jiffies + WT_TIMEOUT;	\
	bool __met;						\
								\
	do {							\
		__met = (condition);				\
	} while (!__met && wt_nap(__deadline));			\
	__met;							\
})

#define wt_event_count(end, type)	atomic_read(&(end)->events.async[type])

/* Objects */
void wt_defer(struct kunit *test, kunit_action_t *action, void *object);
void *wt_alloc(struct kunit *test, size_t size);
struct net_device *wt_netdev(struct kunit *test, const char *name);
struct ib_device *wt_device(struct kunit *test);
u64 wt_counter(struct kunit *test, struct ib_device *dev, const char *name);
void wt_on_event(struct ib_event *event, void *context);
struct wt_events *wt_watch(struct kunit *test, struct ib_device *dev);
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
bool wt_address(struct ib_device *dev, int index, struct rdma_ah_attr *attr);
struct ib_ah *wt_ah(struct wt_end *end, struct rdma_ah_attr *attr);

/* Connections */
struct wt_end *wt_end(struct kunit *test, const struct wt_opts *opts);
int wt_move(struct wt_end *end, enum ib_qp_state state);
void wt_start(struct wt_end *end, enum ib_qp_state state);
struct wt_end *wt_loop(struct kunit *test, const struct wt_opts *opts);
struct wt_pair wt_connect(struct wt_end *a, struct wt_end *b);
void wt_connect_iwarp(struct wt_pair p);
struct wt_pair wt_pair(struct kunit *test, const struct wt_opts *opts);
struct wt_pair wt_sibling(struct wt_end *end);
void wt_reconnect(struct wt_pair p);
enum ib_qp_state wt_state(struct wt_end *end);

/* Memory */
void wt_fill(void *mem, size_t len, u32 salt);
bool wt_untouched(const void *mem, size_t len);
struct ib_sge wt_sge(const struct wt_end *end, u32 offset, u32 len);
void wt_mr_keep(struct kunit *test, struct ib_mr *mr);
void wt_mr_destroy(struct kunit *test, struct ib_mr *mr);
struct ib_mr *wt_mr(struct wt_end *end, u32 max_pages);
void wt_map(struct wt_end *end, struct ib_mr *mr, u32 offset, u32 len);
void wt_register(struct wt_end *end, struct ib_mr *mr, int access);
struct ib_mr *wt_region(struct wt_end *end, u32 offset, u32 len, int access);
unsigned long wt_user_memory(struct kunit *test, size_t size);
struct ib_mr *wt_dma_mr(struct wt_end *end, int access);
struct ib_mw *wt_mw(struct wt_end *end, enum ib_mw_type type);
void wt_mw_destroy(struct kunit *test, struct ib_mw *mw);

/* Whole operations, on idle queues. Each takes its own completions. */
u32 wt_bind(struct wt_end *end, struct ib_mw *mw, struct ib_mw_bind_info info,
	    enum ib_wc_status status);
enum ib_wc_status wt_try(struct wt_end *end, enum ib_wr_opcode opcode,
			 struct ib_sge sge, u64 addr, u32 rkey);
bool wt_opens(struct wt_pair p, u64 addr, u32 key, const u8 *mem);
void wt_invalidate(struct wt_pair p, u32 key, bool remote, bool allowed);

/* Work requests. Those that take an ID are signalled. */
void wt_post(struct wt_end *end, const struct ib_send_wr *wr);
void wt_refused(struct wt_end *end, const struct ib_send_wr *wr, int err);
void wt_recv(struct wt_end *end, u64 id, struct ib_sge sge);
void wt_send(struct wt_end *end, u64 id, struct ib_sge sge, int flags);
void wt_send_inv(struct wt_end *end, u64 id, u32 key);
void wt_send_to(struct wt_end *end, u64 id, struct ib_sge sge, struct ib_ah *ah,
		u32 qpn, u32 qkey);
void wt_read(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey);
void wt_write(struct wt_end *end, u64 id, struct ib_sge sge, u64 addr, u32 rkey);
void wt_reg(struct wt_end *end, u64 id, struct ib_mr *mr, int access);
void wt_inv(struct wt_end *end, u64 id, u32 key, int flags);
void wt_srq_recv(struct kunit *test, struct ib_srq *srq, u64 id, struct ib_sge sge);

/* Cross-channel. A request for wt_post() is in the first member of the union. */
union wt_cross_wr {
	struct ib_send_wr wr;
	struct ib_cqe_wait_wr wait;
	struct ib_wqe_enable_wr enable;
};

struct wt_end *wt_poster(struct kunit *test);
union wt_cross_wr wt_wait_wr(u64 id, struct ib_cq *cq, u32 count, int flags);
union wt_cross_wr wt_enable_wr(u64 id, enum ib_wr_opcode opcode, struct ib_qp *qp,
			       u32 count, int flags);
void wt_wait(struct wt_end *end, u64 id, struct ib_cq *cq, u32 count, int flags);
void wt_enable(struct wt_end *end, u64 id, enum ib_wr_opcode opcode, struct ib_qp *qp,
	       u32 count, int flags);
void wt_nothing(struct wt_end *end, u64 id);
void wt_tick(struct wt_end *end, u32 count);

/* Counts the flushed requests that have wt_tally_id() as their ID. */
struct wt_tally {
	struct ib_cqe cqe;
	int flushed;
};

struct wt_tally *wt_tally(struct kunit *test);

#define wt_tally_id(tally)	((uintptr_t)&(tally)->cqe)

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
