// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a consumer that uses each verb once, with each allocation failing in
 * turn, and then each command. And running out of numbers.
 */
#include <linux/debugfs.h>
#include <rdma/fast_reg.h>

#include "../weir_ib.h"
#include "fake.h"

enum life_step {
	LIFE_PD,
	LIFE_CQ,
	LIFE_MODERATE,
	LIFE_SRQ,
	LIFE_ARM_SRQ,
	LIFE_QUERY_SRQ,
	LIFE_RC,
	LIFE_INIT,
	LIFE_RTR,
	LIFE_UD,
	LIFE_ATTACH,
	LIFE_AH,
	LIFE_GAPS_MR,
	LIFE_USER_MR,
	LIFE_REREG,
	LIFE_WINDOW,
	LIFE_POOL,
	LIFE_STEPS
};

struct life {
	struct kunit *test;
	struct ib_device *dev;
	unsigned long user_memory;
	struct rdma_ah_attr path;
	/* The next step, and what each before it has made. */
	enum life_step step;
	void *made[LIFE_STEPS];
};

static union ib_gid life_group = { .raw = { [10] = 0xff, 0xff, 239, 77, 0, 8 } };

static void *life_qp(struct life *life, enum ib_qp_type type, struct ib_srq *srq)
{
	struct ib_qp_init_attr init = {
		.send_cq = life->made[LIFE_CQ],
		.recv_cq = life->made[LIFE_CQ],
		.srq = srq,
		.cap = { 64, 4, 1, 1 },
		.qp_type = type,
	};

	return ib_create_qp(life->made[LIFE_PD], &init);
}

static int life_move(struct life *life, enum ib_qp_state state)
{
	struct ib_qp *qp = life->made[LIFE_RC];
	struct ib_qp_attr attr = {
		.port_num = WT_PORT,
		.ah_attr = life->path,
		.path_mtu = IB_MTU_256,
		.dest_qp_num = qp->qp_num,
		.max_dest_rd_atomic = 1,
	};

	return wt_modify_qp(qp, &attr, state);
}

/* Returns what the step has made, if anything, or an error. */
static void *life_try_step(struct life *life)
{
	static const struct rdma_fr_pool_attr pool = { 2, 4, 0, RDMA_FR_POOL_PHYS };
	struct ib_srq_init_attr srq = { .attr = { 4, 1, 1 } };
	unsigned long user = life->user_memory;
	struct ib_pd *pd = life->made[LIFE_PD];

	switch (life->step) {
	case LIFE_PD:
		return ib_alloc_pd(life->dev, 0);
	case LIFE_CQ:
		return ib_alloc_cq(life->dev, NULL, 256, 0, IB_POLL_WORKQUEUE);
	case LIFE_MODERATE:
		return ERR_PTR(rdma_set_cq_moderation(life->made[LIFE_CQ], 2, 2));
	case LIFE_SRQ:
		return ib_create_srq(pd, &srq);
	case LIFE_ARM_SRQ:
		return ERR_PTR(ib_modify_srq(life->made[LIFE_SRQ], &srq.attr, IB_SRQ_LIMIT));
	case LIFE_QUERY_SRQ:
		return ERR_PTR(ib_query_srq(life->made[LIFE_SRQ], &srq.attr));
	case LIFE_RC:
		return life_qp(life, IB_QPT_RC, NULL);
	case LIFE_INIT:
		return ERR_PTR(life_move(life, IB_QPS_INIT));
	case LIFE_RTR:
		return ERR_PTR(life_move(life, IB_QPS_RTR));
	case LIFE_UD:
		return life_qp(life, IB_QPT_UD, life->made[LIFE_SRQ]);
	case LIFE_ATTACH:
		return ERR_PTR(ib_attach_mcast(life->made[LIFE_UD], &life_group, 0));
	case LIFE_AH:
		return rdma_create_ah(pd, &life->path, RDMA_CREATE_AH_SLEEPABLE);
	case LIFE_GAPS_MR:
		return ib_alloc_mr(pd, IB_MR_TYPE_SG_GAPS, 4);
	case LIFE_USER_MR:
		return ib_reg_user_mr(pd, user, SZ_4K, user, 0);
	case LIFE_REREG:
		return life->dev->ops.rereg_user_mr(life->made[LIFE_USER_MR], IB_MR_REREG_TRANS,
						    user, SZ_8K, user, 0, pd, NULL);
	case LIFE_WINDOW:
		return ib_alloc_mw(pd, IB_MW_TYPE_2);
	default:
		return rdma_fr_pool_create(pd, &pool);
	}
}

/* Go on to the end, or to an error. */
static int life_continue(struct life *life)
{
	for (; life->step < LIFE_STEPS; life->step++) {
		life->made[life->step] = life_try_step(life);
		if (IS_ERR(life->made[life->step]))
			return PTR_ERR(life->made[life->step]);
	}
	return 0;
}

static int life_undo_step(struct life *life)
{
	void *made = life->made[life->step];

	switch (life->step) {
	case LIFE_PD:
		return ib_dealloc_pd_user(made, NULL);
	case LIFE_CQ:
		ib_free_cq(made);
		return 0;
	case LIFE_SRQ:
		return ib_destroy_srq_user(made, NULL);
	case LIFE_RC:
		ib_drain_qp(made);
		return ib_destroy_qp(made);
	case LIFE_UD:
		return ib_destroy_qp(made);
	case LIFE_ATTACH:
		return ib_detach_mcast(life->made[LIFE_UD], &life_group, 0);
	case LIFE_AH:
		return rdma_destroy_ah_user(made, RDMA_DESTROY_AH_SLEEPABLE, NULL);
	case LIFE_GAPS_MR:
	case LIFE_USER_MR:
		return ib_dereg_mr(made);
	case LIFE_WINDOW:
		return ib_dealloc_mw(made);
	case LIFE_POOL:
		return rdma_fr_pool_destroy(made);
	default:
		return 0;
	}
}

/* No fault keeps a consumer from leaving. */
static void life_end(struct life *life)
{
	while (life->step) {
		life->step--;
		KUNIT_EXPECT_EQ_MSG(life->test, life_undo_step(life), 0, "step %d", life->step);
	}
	KUNIT_EXPECT_EQ(life->test, atomic64_read(&current->mm->pinned_vm), 0);
}

static u64 sweep_objects(struct kunit *test, struct ib_device *dev)
{
	return wt_counter(test, dev, "active_qps") + wt_counter(test, dev, "active_cqs") +
	       wt_counter(test, dev, "active_srqs") + wt_counter(test, dev, "active_keys") +
	       wt_counter(test, dev, "active_attachments");
}

/* Returns what was left of the count before. */
static unsigned int sweep_fail_nth(unsigned int nth)
{
#ifdef CONFIG_FAULT_INJECTION
	return xchg(&current->fail_nth, nth);
#else
	return 1;
#endif
}

/* The variable behind a file in debugfs, where a built-in test cannot write. */
static void *sweep_failslab_setting(struct kunit *test, const char *name)
{
	struct dentry *dir = debugfs_lookup("failslab", NULL), *file;
	void *setting;

	if (IS_ERR_OR_NULL(dir))
		kunit_skip(test, "it needs FAILSLAB and FAULT_INJECTION_DEBUG_FS");
	file = debugfs_lookup(name, dir);
	dput(dir);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, file);
	setting = d_inode(file)->i_private;
	dput(file);
	return setting;
}

struct sweep_settings {
	bool *ignore_gfp_wait, old_ignore_gfp_wait;
	unsigned long *verbose, old_verbose;
};

static void sweep_restore_settings(void *data)
{
	struct sweep_settings *settings = data;

	*settings->ignore_gfp_wait = settings->old_ignore_gfp_wait;
	*settings->verbose = settings->old_verbose;
}

/* Until the test ends, any slab allocation may fail, and that logs nothing. */
static void sweep_allow_faults(struct kunit *test)
{
	struct sweep_settings *settings = wt_alloc(test, sizeof(*settings));

	settings->ignore_gfp_wait = sweep_failslab_setting(test, "ignore-gfp-wait");
	settings->verbose = sweep_failslab_setting(test, "verbose");
	settings->old_ignore_gfp_wait = *settings->ignore_gfp_wait;
	settings->old_verbose = *settings->verbose;
	wt_defer(test, sweep_restore_settings, settings);
	*settings->ignore_gfp_wait = false;
	*settings->verbose = 0;
}

static void sweep_allocations(struct kunit *test)
{
	struct life life = { test, wt_device(test), wt_user_memory(test, SZ_8K) };
	u64 objects = sweep_objects(test, life.dev);
	unsigned int nth = 0, failures = 0, left;

	KUNIT_ASSERT_TRUE(test, wt_gid_path(life.dev, 0, &life.path));
	sweep_allow_faults(test);

	do {
		int err;

		sweep_fail_nth(++nth);
		err = life_continue(&life);
		left = sweep_fail_nth(0);
		if (err) {
			failures++;
			KUNIT_EXPECT_EQ_MSG(test, err, -ENOMEM, "step %d", life.step);
			KUNIT_EXPECT_EQ_MSG(test, life_continue(&life), 0, "step %d", life.step);
		}
		/* Two QPs, a CQ, an SRQ, an attachment, and five keys */
		KUNIT_EXPECT_EQ(test, sweep_objects(test, life.dev), objects + 10);
		life_end(&life);
		KUNIT_ASSERT_EQ(test, sweep_objects(test, life.dev), objects);
	} while (!left);
	kunit_info(test, "%u of %u faults failed a verb", failures, nth - 1);
	KUNIT_EXPECT_GT(test, failures, LIFE_STEPS);
}

static void sweep_one_life(struct life *life, struct fake *fake)
{
	int objects = fake->live_objects, allocs = atomic_read(&fake->live_allocs);
	struct kunit *test = life->test;
	int err;

	life->dev = fake->dev;
	KUNIT_ASSERT_TRUE(test, wt_gid_path(life->dev, 0, &life->path));
	err = life_continue(life);
	if (err && fake->refusal) {
		KUNIT_EXPECT_EQ_MSG(test, err, -ENOMEM, "step %d", life->step);
		KUNIT_EXPECT_EQ_MSG(test, life_continue(life), 0, "step %d", life->step);
	} else if (err) {
		/* One of ib_core's own queries may have been the one to wait. */
		KUNIT_EXPECT_TRUE_MSG(test, err == -ETIMEDOUT || err == -EIO, "%d", err);
		KUNIT_EXPECT_EQ_MSG(test, life_continue(life), -EIO, "step %d", life->step);
	}
	life_end(life);

	/* A device that has kept an object can reach freed memory, unless it is reset. */
	KUNIT_EXPECT_EQ(test, fake->live_objects, fake->status ? objects : 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&fake->live_allocs), allocs);
}

static const struct sweep_fault {
	const char *name;
	u8 refusal;
} sweep_faults[] = {
	{ "refused", WEIR_CMD_NO_RESOURCES },
	{ "never answered" },
};

KUNIT_ARRAY_PARAM_DESC(sweep_faults, sweep_faults, name);

/* From the first command of starting the device to the last of removing it. */
static void sweep_commands(struct kunit *test)
{
	struct life life = { test, NULL, wt_user_memory(test, SZ_8K) };
	struct fake *fake = fake_create(test);
	int nth = 0;

	fake->refusal = ((const struct sweep_fault *)test->param_value)->refusal;
	do {
		int err;

		fake->failing_command = ++nth;
		err = fake_add(fake);
		if (err)
			KUNIT_EXPECT_EQ(test, err, fake->refusal ? -ENOMEM : -ETIMEDOUT);
		else if (fake->failing_command)
			sweep_one_life(&life, fake);
		fake_remove(fake);
		KUNIT_ASSERT_EQ(test, fake->releases, nth);
	} while (!fake->failing_command);
	kunit_info(test, "%d commands", nth - 1);
	KUNIT_EXPECT_GT(test, nth, 2 * LIFE_STEPS);
}

/* The driver counts these two itself. The numbers of PDs go with the device. */
static void sweep_all_pds_and_qps(struct kunit *test)
{
	struct weir_ib_pd *pd = wt_alloc(test, sizeof(*pd));
	struct ib_device *dev = fake_start(test)->dev;
	struct ib_pd *own = wt_pd(test, dev);
	struct ib_qp_init_attr init = wt_init_attr(wt_cq(test, dev, 1, NULL));
	struct ib_qp *last = NULL;
	int i;

	/* QP1 has one of each. */
	for (i = 1; i < dev->attrs.max_qp; i++)
		last = wt_qp(test, own, &init);
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_qp(own, &init)), -ENOMEM);
	wt_qp_destroy(test, last);
	wt_qp(test, own, &init);

	pd->ibpd.device = dev;
	for (i = 2; i < dev->attrs.max_pd; i++) {
		if (dev->ops.alloc_pd(&pd->ibpd, NULL))
			KUNIT_FAIL_AND_ABORT(test, "only %d PDs", i);
		cond_resched();
	}
	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_alloc_pd(dev, 0)), -ENOMEM);
	dev->ops.dealloc_pd(&pd->ibpd, NULL);
	wt_pd(test, dev);
}

static struct kunit_case sweep_cases[] = {
	KUNIT_CASE_SLOW(sweep_allocations),
	KUNIT_CASE_PARAM_ATTR(sweep_commands, sweep_faults_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_SLOW(sweep_all_pds_and_qps),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_sweep", sweep_cases));
