/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The provider that the core's suites run on, and a pool on a connection, which ends
 * its registrations even if a test fails.
 */
#ifndef RDMA_TESTS_RIG_H
#define RDMA_TESTS_RIG_H

#include <rdma/fast_reg.h>

#include "../../hw/weir/tests/consumer.h"

#define RIG_PAGES	4

enum rig_provider {
	RIG_WEIR	= BIT(0),
	RIG_RXE		= BIT(1),
	RIG_SIW		= BIT(2),
};

#define RIG_OTHERS	(RIG_RXE | RIG_SIW)

/* As WT_LINK_SUITE(), on a link of that provider. */
#define RIG_SUITE(title, cases, ...) \
	WT_SUITE(title, cases, .suite_init = rig_link_add, .suite_exit = rig_link_del, __VA_ARGS__)

/* The same, with CQs that can be waited for on every provider. */
#define RIG_CROSS_SUITE(title, cases) \
	WT_SUITE(title, cases, .suite_init = rig_cross_link_add, .suite_exit = rig_link_del)

int rig_cross_link_add(struct kunit_suite *suite);
int rig_link_add(struct kunit_suite *suite);
void rig_link_del(struct kunit_suite *suite);
bool rig_on(u32 providers);
void rig_skip_on(struct kunit *test, u32 providers, const char *reason);
void rig_needs_roce(struct kunit *test);
void rig_stall(struct wt_pair p);
void rig_resume(struct wt_pair p);

/* The pool is of @p.b. Only the test polls its CQ, so it decides when done runs. */
struct rig {
	struct kunit *test;
	struct wt_pair p;
	struct rdma_fr_pool *pool;
};

struct rig_req {
	struct rdma_fr_ctx ctx;
	struct rig *rig;
	struct scatterlist sg[RIG_PAGES + 1];
	/* It has begun, and the pool has not been left to end it. */
	bool ours;
	int begun;
	/* For a signalled REG_MR, with the number of its completions. */
	struct ib_cqe reg_cqe;
	int registered;
	atomic_t calls;
	atomic_t returns;
	/* Stops a done function that runs in a work item, so that a test can look. */
	bool hold;
};

struct rig *rig_create_as(struct kunit *test, enum ib_qp_type type,
			  const struct rdma_fr_pool_attr *attr);
struct rig *rig_create(struct kunit *test, enum ib_qp_type type, u32 nr_mrs, u32 flags);
void rig_destroy_pool(struct rig *rig);
struct rig_req *rig_req(struct rig *rig);
int rig_init_sg(struct rig_req *req, u32 count, u32 roles);
int rig_map(struct rig_req *req, struct rdma_fr_map_attr attr);
int rig_map_sig(struct rig_req *req, struct rdma_fr_map_attr attr,
		const struct rdma_fr_sig_attr *sig);
int rig_init(struct rig_req *req, u32 offset, u32 len, u32 roles);
int rig_init_phys(struct rig_req *req, const u64 *pages, u32 count, u64 iova,
		  u64 length, u32 roles);
void rig_handle(struct wt_end *end);
void rig_register(struct rig_req *req);
void rig_complete(struct rig_req *req, enum ib_wc_status status);
void rig_post_inv(struct rig_req *req);
void rig_invalidate(struct rig_req *req, enum ib_wc_status status);
void rig_abort(struct rig_req *req);
void rig_await_done(struct rig_req *req);
bool rig_can_write(struct wt_pair p, struct rig_req *req);

#endif /* RDMA_TESTS_RIG_H */
