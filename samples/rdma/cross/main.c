// SPDX-License-Identifier: GPL-2.0
/*
 * Examples of cross-channel; see Documentation/program/cross-channel.rst. Writing a
 * command to /dev/rdma_cross runs one node, in the writer's thread and network
 * namespace. The write fails if the node does, and a signal stops it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/miscdevice.h>
#include <linux/module.h>

#include "chain.h"

#define CROSS_MAX_COMMAND	1024

static const struct cross_number {
	const char *name;
	size_t offset;
	u32 low, high;
} cross_numbers[] = {
	{ "rank", offsetof(struct cross_node, rank), 0, CROSS_MAX_NODES - 1 },
	{ "port", offsetof(struct cross_node, port), 1, U16_MAX - 2 },
	{ "count", offsetof(struct cross_node, count), 1, 1000000 },
	{ "depth", offsetof(struct cross_node, depth), 1, CHAIN_SLOTS },
	{ "pause_us", offsetof(struct cross_node, pause_us), 0, 10 * USEC_PER_SEC },
	{ "linger", offsetof(struct cross_node, linger), 0, 1 },
};

static const char *const cross_forwards[] = {
	[CROSS_FORWARD_DEVICE] = "device",
	[CROSS_FORWARD_SOFTIRQ] = "softirq",
	[CROSS_FORWARD_WORKQUEUE] = "workqueue",
};

static int cross_parse_number(struct cross_node *node, const struct cross_number *number,
			      const char *text)
{
	u32 *value = (void *)node + number->offset;

	if (!kstrtou32(text, 10, value) && *value >= number->low && *value <= number->high)
		return 0;
	pr_err("%s=%s is not from %u to %u\n", number->name, text, number->low, number->high);
	return -EINVAL;
}

static int cross_parse_nodes(struct cross_node *node, char *list)
{
	for (node->nr_nodes = 0; list; node->nr_nodes++) {
		const char *text = strsep(&list, ",");

		if (node->nr_nodes == CROSS_MAX_NODES) {
			pr_err("nodes= has more than %d addresses\n", CROSS_MAX_NODES);
			return -EINVAL;
		}
		if (conn_parse_address(text, 0, &node->addresses[node->nr_nodes])) {
			pr_err("'%s' is not an IPv4 or IPv6 address\n", text);
			return -EINVAL;
		}
	}
	return 0;
}

static int cross_parse_forward(struct cross_node *node, const char *text)
{
	int forward = match_string(cross_forwards, ARRAY_SIZE(cross_forwards), text);

	if (forward < 0) {
		pr_err("forward=%s is not device, softirq or workqueue\n", text);
		return -EINVAL;
	}
	node->forward = forward;
	return 0;
}

static int cross_parse_option(struct cross_node *node, char *value)
{
	const char *name = strsep(&value, "=");
	int i;

	if (!value) {
		pr_err("'%s' is not NAME=VALUE\n", name);
		return -EINVAL;
	}
	if (!strcmp(name, "nodes"))
		return cross_parse_nodes(node, value);
	if (!strcmp(name, "forward"))
		return cross_parse_forward(node, value);
	for (i = 0; i < ARRAY_SIZE(cross_numbers); i++)
		if (!strcmp(name, cross_numbers[i].name))
			return cross_parse_number(node, &cross_numbers[i], value);
	pr_err("no option is named '%s'\n", name);
	return -EINVAL;
}

static int cross_parse(struct cross_node *node, char *options, bool chain)
{
	*node = (struct cross_node) { .rank = U32_MAX, .port = 18610, .count = 10000, .depth = 16 };

	while (options) {
		char *option = strsep(&options, " \t");
		int err = *option ? cross_parse_option(node, option) : 0;

		if (err)
			return err;
	}

	if (chain && node->nr_nodes != CHAIN_NODES)
		pr_err("a chain needs nodes=HEAD,MIDDLE,TAIL\n");
	else if (node->nr_nodes < 2)
		pr_err("a barrier needs nodes= with 2 to %d addresses\n", CROSS_MAX_NODES);
	else if (node->rank >= node->nr_nodes)
		pr_err("rank= must say which of the nodes this is, from 0 to %u\n",
		       node->nr_nodes - 1);
	else
		return 0;
	return -EINVAL;
}

static int cross_run(char *command)
{
	static int (*const chain_ranks[])(const struct cross_node *node) = {
		[CHAIN_HEAD] = head_run,
		[CHAIN_MIDDLE] = middle_run,
		[CHAIN_TAIL] = tail_run,
	};
	struct cross_node *node __free(kfree) = kmalloc(sizeof(*node), GFP_KERNEL);
	const char *example = strsep(&command, " \t");
	bool chain = !strcmp(example, "chain");
	int err;

	if (!node)
		return -ENOMEM;
	if (!chain && strcmp(example, "barrier")) {
		pr_err("a command starts with 'chain' or 'barrier', not '%s'\n", example);
		return -EINVAL;
	}
	err = cross_parse(node, command, chain);
	if (err)
		return err;

	err = chain ? chain_ranks[node->rank](node) : barrier_run(node);
	if (err)
		pr_err("rank %u of the %s stopped: %pe\n", node->rank, example, ERR_PTR(err));
	/* A writer would take EINTR as a reason to run the node again. */
	return err == -EINTR ? -ECANCELED : err;
}

static ssize_t cross_write(struct file *file, const char __user *text, size_t length,
			   loff_t *pos)
{
	char *command;
	int err;

	if (length > CROSS_MAX_COMMAND)
		return -E2BIG;
	command = memdup_user_nul(text, length);
	if (IS_ERR(command))
		return PTR_ERR(command);
	err = cross_run(strim(command));
	kfree(command);
	return err ?: (ssize_t)length;
}

static const struct file_operations cross_fops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.write = cross_write,
};

static struct miscdevice cross_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &cross_fops,
	.mode = 0200,
};
module_misc_device(cross_device);

MODULE_DESCRIPTION("Examples of cross-channel work requests: chain replication and a barrier");
MODULE_LICENSE("GPL");
