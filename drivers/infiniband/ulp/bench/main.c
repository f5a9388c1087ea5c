// SPDX-License-Identifier: GPL-2.0
/*
 * Benchmarks of kernel verbs, on any provider. Loading the module connects this
 * kernel to itself, runs one test, logs one line and disconnects.
 * Documentation/performance.rst has the method.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/sizes.h>

#include "bench.h"

#define BENCH_PORT	18601

static const struct bench_test {
	const char *name;
	int (*run)(struct bench *b);
} bench_tests[] = {
	{ "fast_reg", bench_fast_reg },
};

static char *test;
module_param(test, charp, 0444);
MODULE_PARM_DESC(test, "What to measure: fast_reg");

static char *address;
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "The local IP address of the server's end");

static uint size = SZ_4K;
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes in each operation (default: 4096)");

static uint depth = 1;
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Operations in flight (default: 1)");

static uint msecs = 2000;
module_param(msecs, uint, 0444);
MODULE_PARM_DESC(msecs, "For how long to run (default: 2000)");

void bench_drain(struct bench *b)
{
	conn_drain(b->client);
	conn_drain(b->server);
}

static int bench_connect_and_run(struct bench *b, const struct bench_test *t,
				 struct sockaddr_storage *addr)
{
	u32 max_send_wr = b->depth * BENCH_WRS_PER_OP;
	struct conn *listener = conn_listen(addr);
	int err;

	if (IS_ERR(listener))
		return PTR_ERR(listener);
	b->client = conn_connect(addr, max_send_wr);
	b->server = IS_ERR(b->client) ? b->client : conn_accept(listener, max_send_wr);
	conn_free(listener);
	err = PTR_ERR_OR_ZERO(b->server);
	if (err)
		goto free_client;

	err = conn_wait_established(b->client) ?: conn_wait_established(b->server) ?:
	      t->run(b);
	if (!err)
		pr_info("test=%s client=%s server=%s size=%u depth=%u ops=%llu ns=%lld\n",
			t->name, dev_name(&b->client->pd->device->dev),
			dev_name(&b->server->pd->device->dev), b->size, b->depth,
			b->ops, ktime_to_ns(b->elapsed));

	conn_free(b->server);
free_client:
	if (!IS_ERR(b->client))
		conn_free(b->client);
	return err;
}

static const struct bench_test *bench_find_test(void)
{
	int i;

	for (i = 0; test && i < ARRAY_SIZE(bench_tests); i++)
		if (!strcmp(test, bench_tests[i].name))
			return &bench_tests[i];
	pr_err("test= must name a test that modinfo lists\n");
	return NULL;
}

static bool bench_in_range(const char *name, u32 value, u32 low, u32 high)
{
	if (value >= low && value <= high)
		return true;
	pr_err("%s=%u is not from %u to %u\n", name, value, low, high);
	return false;
}

static int __init bench_init(void)
{
	struct bench b = { .size = size, .depth = depth, .duration = ms_to_ktime(msecs) };
	const struct bench_test *t = bench_find_test();
	struct sockaddr_storage addr;
	int err;

	if (!t || !bench_in_range("size", size, sizeof(u64), SZ_1M) ||
	    !bench_in_range("depth", depth, 1, 256) ||
	    !bench_in_range("msecs", msecs, 1, 600 * MSEC_PER_SEC))
		return -EINVAL;
	if (!address || conn_parse_address(address, BENCH_PORT, &addr)) {
		pr_err("address= must give an IPv4 or IPv6 address of this host\n");
		return -EINVAL;
	}

	err = bench_connect_and_run(&b, t, &addr);
	if (err)
		pr_err("%s on %s failed: %pe\n", test, address, ERR_PTR(err));
	return err;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmarks of kernel RDMA verbs");
MODULE_LICENSE("GPL");
