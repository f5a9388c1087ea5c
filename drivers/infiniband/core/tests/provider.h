/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The provider that the core's suites run on. On weir these helpers are those of
 * consumer.h, and demand the exact status of every completion. Providers differ in
 * how they report a refusal, so on the others they only tell it from success.
 */
#ifndef RDMA_TESTS_PROVIDER_H
#define RDMA_TESTS_PROVIDER_H

#include "../../hw/weir/tests/consumer.h"

enum rig_provider {
	RIG_WEIR	= BIT(0),
	RIG_RXE		= BIT(1),
	RIG_SIW		= BIT(2),
};

#define RIG_OTHERS	(RIG_RXE | RIG_SIW)

/* As WT_LINK_SUITE(), on a link of that provider. */
#define RIG_SUITE(title, cases, ...) \
	WT_SUITE(title, cases, .suite_init = rig_link_add, .suite_exit = rig_link_del, __VA_ARGS__)

int rig_link_add(struct kunit_suite *suite);
void rig_link_del(struct kunit_suite *suite);
bool rig_on(u32 providers);
void rig_skip_on(struct kunit *test, u32 providers, const char *reason);

void rig_connect(struct wt_pair p);
struct wt_pair rig_pair(struct kunit *test, const struct wt_opts *opts);
struct wt_pair rig_sibling(struct wt_end *end);
void rig_reconnect(struct wt_pair p);
void rig_connect_iwarp(struct wt_pair p);

bool rig_succeeds(struct wt_end *end);
bool rig_try(struct wt_end *end, enum ib_wr_opcode opcode, struct ib_sge sge, u64 addr,
	     u32 rkey);
bool rig_opens(struct wt_pair p, u64 addr, u32 key, const u8 *mem);
void rig_invalidate(struct wt_pair p, u32 key, bool remote, bool allowed);

void rig_stall(struct wt_pair p);
void rig_resume(struct wt_pair p);

#endif /* RDMA_TESTS_PROVIDER_H */
