// SPDX-License-Identifier: GPL-2.0
/*
 * Races accesses against invalidation. Loading the module runs the rounds, and
 * its parameter "results" then has the counts, for the caller to judge.
 */
#include <linux/kthread.h>
#include <linux/module.h>

#include "race.h"

#define RACE_PROGRESS	2000

static char *initiator = "";
module_param(initiator, charp, 0444);
MODULE_PARM_DESC(initiator, "The interface of the link that streams");

static char *target = "";
module_param(target, charp, 0444);
MODULE_PARM_DESC(target, "The interface of the link that has the buffer");

static char *method = "local_inv";
module_param(method, charp, 0444);
MODULE_PARM_DESC(method, "How the key dies: local_inv, send_inv, window or dereg");

static unsigned int rounds = 1000;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "How often it dies");

static bool uc;
module_param(uc, bool, 0444);
MODULE_PARM_DESC(uc, "Stream WRITEs on UC, in place of WRITEs and READs on RC");

static bool gaps;
module_param(gaps, bool, 0444);
MODULE_PARM_DESC(gaps, "Register many small extents, in place of pages");

static unsigned char stretch = 1;
module_param(stretch, byte, 0444);
MODULE_PARM_DESC(stretch, "Let a key live so many times as long, on a slow machine");

static const char * const race_methods[] = {
	[RACE_LOCAL_INV] = "local_inv",
	[RACE_SEND_INV] = "send_inv",
	[RACE_WINDOW] = "window",
	[RACE_DEREG] = "dereg",
};

static int race_results_get(char *buffer, const struct kernel_param *param)
{
	const struct race_results *r = param->arg;

	return sysfs_emit(buffer,
			  "rounds %u\ncut_off %u\ntorn %u\nreads %u\nreplays %d\n"
			  "changed %u\nleaked %u\npoisoned_packets %d\n",
			  r->rounds, r->cut_off, r->torn, r->reads,
			  atomic_read(&r->replays), r->changed, r->leaked,
			  atomic_read(&r->poisoned_packets));
}

static int race_results_set(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops race_results_ops = {
	.get = race_results_get,
	.set = race_results_set,
};

static struct race_results results;
module_param_cb(results, &race_results_ops, &results, 0444);
MODULE_PARM_DESC(results, "The counts, as lines of a name and a value");

static int race_run(struct race *race, unsigned int cpu)
{
	struct task_struct *invalidator;
	int err = 0;

	invalidator = kthread_create(race_invalidator, race, "weir_race");
	if (IS_ERR(invalidator))
		return PTR_ERR(invalidator);
	get_task_struct(invalidator);
	kthread_bind(invalidator, cpu);
	wake_up_process(invalidator);
	race_tap_add(race);

	while (!err && results.rounds < rounds) {
		err = fatal_signal_pending(current) ? -EINTR : race_round(race);
		if (!err && !(results.rounds % RACE_PROGRESS))
			pr_info("weir_race: %u of %u rounds\n", results.rounds, rounds);
	}
	if (err)
		pr_err("weir_race: error %d after %u rounds\n", err, results.rounds);

	dev_remove_pack(&race->tap);
	race->quit = true;
	complete(&race->start);
	kthread_stop_put(invalidator);
	return err;
}

static int race_set_up(struct race *race)
{
	int i = match_string(race_methods, ARRAY_SIZE(race_methods), method);

	if (i < 0)
		return i;
	race->method = i;
	race->uc = uc;
	race->gaps = gaps;
	race->stretch = stretch;
	race->results = &results;
	init_completion(&race->start);
	init_completion(&race->done);

	race->buffer = kmalloc(RACE_SIZE, GFP_KERNEL);
	race->slots = kmalloc_array(RACE_DEPTH, RACE_SIZE, GFP_KERNEL);
	if (!race->buffer || !race->slots)
		return -ENOMEM;
	/* Each WRITE differs from the one before it, and from an empty buffer. */
	for (i = 0; i < RACE_DEPTH; i++)
		memset(race->slots + i * RACE_SIZE, i + 1, RACE_SIZE);

	return race_host_open(&race->initiator, initiator, uc) ?:
	       race_host_open(&race->target, target, uc) ?:
	       race_connect_control(race) ?: race_connect_stream(race);
}

static void race_tear_down(struct race *race)
{
	if (race->mw)
		ib_dealloc_mw(race->mw);
	if (race->mr)
		ib_dereg_mr(race->mr);
	race_host_close(&race->initiator);
	race_host_close(&race->target);
	kfree(race->slots);
	kfree(race->buffer);
}

static int __init race_init(void)
{
	unsigned int here = cpumask_first(cpu_online_mask);
	unsigned int there = cpumask_next(here, cpu_online_mask);
	struct race *race;
	int err;

	if (there >= nr_cpu_ids)
		return -EOPNOTSUPP;
	/* The loader streams, and over veth both devices then work on its CPU. */
	err = set_cpus_allowed_ptr(current, cpumask_of(here));
	if (err)
		return err;

	race = kzalloc(sizeof(*race), GFP_KERNEL);
	if (!race)
		return -ENOMEM;
	err = race_set_up(race) ?: race_run(race, there);
	race_tear_down(race);
	kfree(race);
	return err;
}
module_init(race_init);

static void __exit race_exit(void)
{
}
module_exit(race_exit);

MODULE_DESCRIPTION("Test that no access outlives an invalidation");
MODULE_LICENSE("GPL");
