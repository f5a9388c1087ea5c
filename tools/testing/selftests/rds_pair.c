// SPDX-License-Identifier: GPL-2.0
/* Both ends of an RDS conversation over RDMA, with all data compared. */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/rds.h>

#include "rnd.h"

#define MAX_MESSAGE	(64 * 1024)
#define MAX_REGION	(512 * 1024)
/* Room around a region, which starts anywhere in a page. */
#define MARGIN		4096
#define PATIENCE_S	60

struct end {
	int fd;
	struct sockaddr_in address;
	uint64_t memory[(MAX_REGION + 2 * MARGIN) / sizeof(uint64_t)];
};

union control {
	struct cmsghdr header;
	char room[256];
};

static struct end client, server;
static uint64_t expected[sizeof(client.memory) / sizeof(uint64_t)];

static void compare(const struct end *end, size_t len, const char *what)
{
	if (memcmp(end->memory, expected, len))
		errx(1, "wrong data after %s", what);
}

static void open_end(struct end *end, const char *address)
{
	struct timeval patience = { .tv_sec = PATIENCE_S };
	socklen_t len = sizeof(end->address);
	int transport = RDS_TRANS_IB;

	end->address.sin_family = AF_INET;
	if (inet_pton(AF_INET, address, &end->address.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", address);

	end->fd = socket(AF_RDS, SOCK_SEQPACKET, 0);
	if (end->fd < 0 ||
	    setsockopt(end->fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)) ||
	    setsockopt(end->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    setsockopt(end->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    bind(end->fd, (struct sockaddr *)&end->address, len) ||
	    getsockname(end->fd, (struct sockaddr *)&end->address, &len))
		err(1, "RDS socket on %s", address);
}

/* Send the first @len bytes of @from's memory, with a control message if @args. */
static void transmit(struct end *from, size_t len, int type, const void *args,
		     size_t args_len)
{
	struct end *to = from == &client ? &server : &client;
	struct iovec iov = { from->memory, len };
	union control control = {};
	struct msghdr msg = {
		.msg_name = &to->address,
		.msg_namelen = sizeof(to->address),
		.msg_iov = &iov,
		.msg_iovlen = 1,
	};

	if (args) {
		control.header.cmsg_level = SOL_RDS;
		control.header.cmsg_type = type;
		control.header.cmsg_len = CMSG_LEN(args_len);
		memcpy(CMSG_DATA(&control.header), args, args_len);
		msg.msg_control = &control;
		msg.msg_controllen = CMSG_SPACE(args_len);
	}
	if (sendmsg(from->fd, &msg, 0) != (ssize_t)len)
		err(1, "sendmsg");
}

/* Receive @len bytes into @end's memory, with a control message if @args. */
static void receive(struct end *end, size_t len, int type, void *args,
		    size_t args_len)
{
	struct iovec iov = { end->memory, len };
	union control control = {};
	struct msghdr msg = {
		.msg_iov = &iov,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t got = recvmsg(end->fd, &msg, MSG_TRUNC);

	if (got < 0)
		err(1, "recvmsg");
	if (got != (ssize_t)len)
		errx(1, "received %zd bytes, not %zu", got, len);
	if (!args)
		return;
	if (control.header.cmsg_type != type || control.header.cmsg_len != CMSG_LEN(args_len))
		errx(1, "received control message %d, not %d", control.header.cmsg_type, type);
	memcpy(args, CMSG_DATA(&control.header), args_len);
}

static void deliver(struct end *from, struct end *to, size_t len)
{
	rnd_fill(expected, len);
	memcpy(from->memory, expected, len);
	transmit(from, len, 0, NULL, 0);
	receive(to, len, 0, NULL, 0);
	compare(to, len, "a message");
}

/* The client registers a part of its memory, and the server learns the key. */
static rds_rdma_cookie_t offer(size_t offset, size_t len)
{
	rds_rdma_cookie_t cookie;
	struct rds_get_mr_args args = {
		.vec = { (uintptr_t)client.memory + offset, len },
		.flags = RDS_RDMA_READWRITE,
	};

	transmit(&client, 1, RDS_CMSG_RDMA_MAP, &args, sizeof(args));
	receive(&server, 1, RDS_CMSG_RDMA_DEST, &cookie, sizeof(cookie));
	return cookie;
}

static void withdraw(rds_rdma_cookie_t cookie)
{
	struct rds_free_mr_args args = { cookie, RDS_RDMA_INVALIDATE };

	if (setsockopt(client.fd, SOL_RDS, RDS_FREE_MR, &args, sizeof(args)))
		err(1, "RDS_FREE_MR");
}

static void await_status(int status)
{
	struct rds_rdma_notify notify;

	receive(&server, 0, RDS_CMSG_RDMA_STATUS, &notify, sizeof(notify));
	if (notify.status != status)
		errx(1, "the operation ended with status %d, not %d", notify.status, status);
}

/* Copy a range to the same place at the other end, and nothing around it. */
static void transfer(rds_rdma_cookie_t cookie, size_t offset, size_t len, int write)
{
	struct end *from = write ? &server : &client, *to = write ? &client : &server;
	struct rds_iovec local = { (uintptr_t)server.memory + offset, len };
	struct rds_rdma_args args = {
		.cookie = cookie,
		.remote_vec.bytes = len,
		.local_vec_addr = (uintptr_t)&local,
		.nr_local = 1,
		.flags = RDS_RDMA_NOTIFY_ME | (write ? RDS_RDMA_READWRITE : RDS_RDMA_FENCE),
	};
	size_t span = offset + len + MARGIN;

	rnd_fill(from->memory, span);
	memcpy(expected, to->memory, span);
	memcpy((char *)expected + offset, (char *)from->memory + offset, len);

	transmit(&server, 0, RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	await_status(RDS_RDMA_SUCCESS);
	receive(&client, 0, 0, NULL, 0);
	compare(to, span, write ? "a WRITE" : "a READ");
}

static void rdma(size_t len)
{
	size_t offset = rnd_range(1, MARGIN - 1);
	rds_rdma_cookie_t cookie = offer(offset, len);

	transfer(cookie, offset, len, 0);
	transfer(cookie, offset, len, 1);
	withdraw(cookie);
}

static void refused_atomic(void)
{
	struct rds_atomic_args args = {
		.cookie = offer(MARGIN, sizeof(uint64_t)),
		.local_addr = (uintptr_t)server.memory,
		.m_fadd = { .add = 1, .nocarry_mask = 1ULL << 31 },
		.flags = RDS_RDMA_NOTIFY_ME,
	};

	memcpy(expected, client.memory, sizeof(expected));
	transmit(&server, 0, RDS_CMSG_MASKED_ATOMIC_FADD, &args, sizeof(args));
	await_status(RDS_RDMA_REMOTE_ERROR);
	compare(&client, sizeof(expected), "a refused atomic");
}

int main(int argc, char **argv)
{
	size_t i, count = argc == 5 ? strtoul(argv[4], NULL, 10) : 0;

	if (!count)
		errx(2, "usage: rds_pair CLIENT SERVER messages|rdma|refused-atomic COUNT");
	open_end(&client, argv[1]);
	open_end(&server, argv[2]);
	/* Registering needs a connection, which the first message makes. */
	deliver(&client, &server, 1);

	for (i = 0; i < count; i++) {
		if (!strcmp(argv[3], "messages")) {
			deliver(&client, &server, 1 + i * (MAX_MESSAGE - 1) / count);
			deliver(&server, &client, MAX_MESSAGE - i * (MAX_MESSAGE - 1) / count);
		} else if (!strcmp(argv[3], "rdma")) {
			rdma(1 + i * (MAX_REGION - 1) / count);
		} else if (!strcmp(argv[3], "refused-atomic")) {
			refused_atomic();
		} else {
			errx(2, "no test is named %s", argv[3]);
		}
	}
	return 0;
}
