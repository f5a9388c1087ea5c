// SPDX-License-Identifier: GPL-2.0
/* What RDMA is compared with: TCP on the same link, and a plain copy. */
#include <linux/kthread.h>
#include <linux/net.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/weir/compat.h>
#include <net/sock.h>

#include "bench.h"

struct baseline {
	struct bench *b;
	u8 *source;
	u8 *sink;
	struct socket *client;
	struct socket *server;
	struct completion sent;
};

static int tcp_connect_ends(struct baseline *base)
{
	struct sockaddr_unsized *addr = (struct sockaddr_unsized *)&base->b->address;
	struct net *net = current->nsproxy->net_ns;
	int len = sizeof(base->b->address);
	struct socket *listener;
	int err;

	err = sock_create_kern(net, addr->sa_family, SOCK_STREAM, IPPROTO_TCP, &listener);
	if (err)
		return err;
	sock_set_reuseaddr(listener->sk);
	err = kernel_bind(listener, addr, len) ?: kernel_listen(listener, 1) ?:
	      sock_create_kern(net, addr->sa_family, SOCK_STREAM, IPPROTO_TCP, &base->client) ?:
	      kernel_connect(base->client, addr, len, 0) ?:
	      kernel_accept(listener, &base->server, 0);
	sock_release(listener);
	return err;
}

static int tcp_sender(void *data)
{
	struct baseline *base = data;
	struct kvec vec = { base->source, base->b->size };
	struct msghdr msg = { .msg_flags = MSG_NOSIGNAL };

	while (bench_running(base->b) &&
	       kernel_sendmsg(base->client, &msg, &vec, 1, vec.iov_len) == vec.iov_len)
		cond_resched();
	kernel_sock_shutdown(base->client, SHUT_WR);
	kthread_complete_and_exit(&base->sent, 0);
}

static int tcp_measure(struct baseline *base)
{
	struct kvec vec = { base->sink, base->b->size };
	struct task_struct *sender;
	struct msghdr msg = {};
	int len;

	init_completion(&base->sent);
	bench_start(base->b);
	sender = kthread_run(tcp_sender, base, KBUILD_MODNAME);
	if (IS_ERR(sender))
		return PTR_ERR(sender);
	while ((len = kernel_recvmsg(base->server, &msg, &vec, 1, vec.iov_len,
				     MSG_WAITALL)) == vec.iov_len)
		base->b->ops++;
	bench_stop(base->b);

	/* After a failure here, that ends the sender's wait for room. */
	kernel_sock_shutdown(base->client, SHUT_WR);
	wait_for_completion(&base->sent);
	return len > 0 ? -EPROTO : len;
}

static int tcp_run(struct baseline *base)
{
	int err = tcp_connect_ends(base) ?: tcp_measure(base);

	if (base->server)
		sock_release(base->server);
	if (base->client)
		sock_release(base->client);
	return err;
}

static int memcpy_run(struct baseline *base)
{
	struct bench *b = base->b;

	for (bench_start(b); bench_running(b); b->ops++) {
		memcpy(base->sink, base->source, b->size);
		cond_resched();
	}
	bench_stop(b);
	return 0;
}

static int bench_baseline(struct bench *b, int (*run)(struct baseline *base))
{
	struct baseline base = {
		.b = b,
		.source = kmalloc(b->size, GFP_KERNEL),
		.sink = kzalloc(b->size, GFP_KERNEL),
	};
	int err = -ENOMEM;

	if (base.source && base.sink) {
		get_random_bytes(base.source, b->size);
		err = run(&base);
	}
	if (!err && memcmp(base.source, base.sink, b->size))
		err = -EILSEQ;
	b->least = b->ops;
	b->most = b->ops;
	kfree(base.sink);
	kfree(base.source);
	return err;
}

int bench_tcp(struct bench *b)
{
	return bench_baseline(b, tcp_run);
}

int bench_memcpy(struct bench *b)
{
	return bench_baseline(b, memcpy_run);
}
