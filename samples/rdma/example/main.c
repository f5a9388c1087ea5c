// SPDX-License-Identifier: GPL-2.0
/*
 * An example of ib_core_ext; see Documentation/program/consumer.rst. The server runs
 * until the module is unloaded. The client runs while the module loads, which
 * fails if the client does.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "example.h"

static char *listen;
module_param(listen, charp, 0444);
MODULE_PARM_DESC(listen, "Run a server on this IP address (default: no server)");

static char *connect;
module_param(connect, charp, 0444);
MODULE_PARM_DESC(connect, "Run a client of the server at this IP address");

static ushort port = 18600;
module_param(port, ushort, 0444);
MODULE_PARM_DESC(port, "The server's port (default: 18600)");

static struct example_options options = { .blocks = 64, .remote_inv = true };
module_param_named(blocks, options.blocks, uint, 0444);
MODULE_PARM_DESC(blocks, "How many 64 KiB blocks the client moves each way (default: 64)");
module_param_named(remote_inv, options.remote_inv, bool, 0444);
MODULE_PARM_DESC(remote_inv, "Let the server invalidate the client's keys (default: Y)");

static int __init example_parse(const char *name, const char *text,
				struct sockaddr_storage *addr)
{
	if (!text || !conn_parse_address(text, port, addr))
		return 0;
	pr_err("%s=%s is not an IPv4 or IPv6 address\n", name, text);
	return -EINVAL;
}

static int __init example_check_options(struct sockaddr_storage *local)
{
	if (!listen && !connect) {
		pr_err("nothing to do: give listen=ADDRESS, connect=ADDRESS or both\n");
		return -EINVAL;
	}
	if (!port || !options.blocks) {
		pr_err("%s must not be 0\n", port ? "blocks" : "port");
		return -EINVAL;
	}
	return example_parse("listen", listen, local) ?:
	       example_parse("connect", connect, &options.server);
}

static int __init example_init(void)
{
	struct sockaddr_storage local;
	int err = example_check_options(&local);

	if (err)
		return err;

	err = listen ? example_server_start(&local) : 0;
	if (err) {
		pr_err("cannot listen on %pISpc: %pe\n", &local, ERR_PTR(err));
		return err;
	}

	err = connect ? example_client_run(&options) : 0;
	if (err) {
		pr_err("the client of %pISpc failed: %pe\n", &options.server, ERR_PTR(err));
		example_server_stop();
	}
	return err;
}
module_init(example_init);

static void __exit example_exit(void)
{
	example_server_stop();
}
module_exit(example_exit);

MODULE_DESCRIPTION("Example of MR roles, fast registration and memory windows");
MODULE_LICENSE("GPL");
