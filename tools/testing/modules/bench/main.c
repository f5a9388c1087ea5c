// SPDX-License-Identifier: GPL-2.0
/*
 * Benchmarks of kernel verbs, on any provider. Loading the module connects this
 * kernel to itself, runs one test, logs one line and disconnects.
 * Documentation/run/performance.rst has the method.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/sizes.h>

#include "bench.h"

#define BENCH_PORT	18601
#define BENCH_MAX_PAIRS	4096
#define BENCH_MAX_ADDRESSES 16

static const struct bench_test {
	const char *name;
	int (*run)(struct bench *b);
	u32 max_pairs;
	u32 create_flags;
} bench_tests[] = {
	{ "write", bench_write, BENCH_MAX_PAIRS },
	{ "read", bench_read, BENCH_MAX_PAIRS },
	{ "send", bench_send, BENCH_MAX_PAIRS },
	{ "latency", bench_latency, 1 },
	{ "fast_reg", bench_fast_reg, 1 },
	{ "protected", bench_fast_reg, 1, IB_QP_CREATE_INTEGRITY_EN },
	{ "qps", bench_qps, 1 },
	{ "mrs", bench_mrs, 1 },
	{ "tcp", bench_tcp, 0 },
	{ "memcpy", bench_memcpy, 0 },
};

static char *test;
module_param(test, charp, 0444);
MODULE_PARM_DESC(test, "What to measure: write, read, send, latency, fast_reg, protected, qps, mrs, tcp or memcpy");

static char *address[BENCH_MAX_ADDRESSES];
static uint nr_addresses;
module_param_array(address, charp, &nr_addresses, 0444);
MODULE_PARM_DESC(address, "The local IP address of the server's end, or several that take turns");

static uint size = SZ_4K;
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes in each operation (default: 4096)");

static uint depth = 1;
module_param(depth, uint, 0444);
MODULE_PARM_DESC(depth, "Operations in flight on a connection (default: 1)");

static uint count = 1;
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "Connections, or for qps and mrs objects (default: 1)");

static uint interval = 512;
module_param(interval, uint, 0444);
MODULE_PARM_DESC(interval, "For protected, the bytes of a block (default: 512)");

static uint msecs = 2000;
module_param(msecs, uint, 0444);
MODULE_PARM_DESC(msecs, "For how long to run (default: 2000)");

void bench_drain(struct bench *b)
{
	u32 i;

	for (i = 0; i < b->nr_pairs; i++) {
		conn_drain(b->pairs[i].client);
		conn_drain(b->pairs[i].server);
	}
}

static void bench_disconnect(struct bench_pair *pair)
{
	/* It is tied to the client, which must go last. */
	if (!IS_ERR(pair->server))
		conn_free(pair->server);
	if (!IS_ERR(pair->client))
		conn_free(pair->client);
}

static int bench_connect(struct bench *b, struct conn *listener, struct bench_pair *pair)
{
	const struct conn_attr attr = {
		.max_send_wr = b->depth * BENCH_WRS_PER_OP,
		.max_recv_wr = b->depth,
		.create_flags = b->create_flags,
		.poll_ctx = IB_POLL_SOFTIRQ,
	};
	int err;

	pair->client = conn_request(NULL, &b->address, &attr);
	pair->server = IS_ERR(pair->client) ? pair->client : conn_take(listener, &attr);
	err = PTR_ERR_OR_ZERO(pair->server) ?: conn_answer(pair->server) ?:
	      conn_wait_established(pair->client) ?: conn_wait_established(pair->server);
	if (err)
		bench_disconnect(pair);
	else
		conn_tie(pair->server, pair->client);
	return err;
}

/* Connect to @b->address until there are @nr_pairs. */
static int bench_connect_more(struct bench *b, u32 nr_pairs)
{
	struct conn *listener = conn_listen(&b->address);
	int err = 0;

	if (IS_ERR(listener))
		return PTR_ERR(listener);
	for (; !err && b->nr_pairs < nr_pairs; b->nr_pairs += !err)
		err = bench_connect(b, listener, &b->pairs[b->nr_pairs]);
	conn_free(listener);
	return err;
}

static int bench_connect_all(struct bench *b, u32 nr_pairs)
{
	int err = 0;
	u32 i;

	if (!nr_pairs)
		return 0;
	b->pairs = kvcalloc(nr_pairs, sizeof(*b->pairs), GFP_KERNEL);
	if (!b->pairs)
		return -ENOMEM;
	for (i = 0; !err && i < nr_addresses; i++)
		err = conn_parse_address(address[i], BENCH_PORT, &b->address) ?:
		      bench_connect_more(b, nr_pairs * (i + 1) / nr_addresses);
	return err;
}

static int bench_run(struct bench *b, const struct bench_test *t)
{
	int err = bench_connect_all(b, min(b->count, t->max_pairs)) ?: t->run(b);

	if (!err)
		pr_info("test=%s client=%s server=%s ops=%llu least=%llu most=%llu ns=%lld\n",
			t->name,
			b->pairs ? dev_name(&b->pairs->client->pd->device->dev) : "none",
			b->pairs ? dev_name(&b->pairs->server->pd->device->dev) : "none",
			b->ops, b->least, b->most, ktime_to_ns(b->elapsed));

	while (b->nr_pairs)
		bench_disconnect(&b->pairs[--b->nr_pairs]);
	kvfree(b->pairs);
	return err;
}

static const struct bench_test *bench_find_test(void)
{
	int i;

	for (i = 0; test && i < ARRAY_SIZE(bench_tests); i++)
		if (!strcasecmp(test, bench_tests[i].name))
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
	const struct bench_test *t = bench_find_test();
	struct bench b = {
		.size = size,
		.depth = depth,
		.count = count,
		.interval = interval,
		.duration = ms_to_ktime(msecs),
	};
	int err;

	if (!t || !bench_in_range("size", size, sizeof(u64), SZ_1M) ||
	    !bench_in_range("depth", depth, 1, 256) ||
	    !bench_in_range("count", count, 1, t->max_pairs > 1 ? t->max_pairs : SZ_1M) ||
	    !bench_in_range("msecs", msecs, 1, 600 * MSEC_PER_SEC))
		return -EINVAL;
	if (!nr_addresses || conn_parse_address(address[0], BENCH_PORT, &b.address)) {
		pr_err("address= must give an IPv4 or IPv6 address of this host\n");
		return -EINVAL;
	}

	b.create_flags = t->create_flags;
	err = bench_run(&b, t);
	if (err)
		pr_err("%s on %s failed: %pe\n", test, address[0], ERR_PTR(err));
	return err;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmarks of kernel RDMA verbs");
MODULE_LICENSE("GPL");
