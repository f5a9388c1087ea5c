/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server holds one block for its client. The client sends a request with the
 * key of its buffer; the server READs from it or WRITEs to it, and then replies.
 */
#ifndef RDMA_EXAMPLE_H
#define RDMA_EXAMPLE_H

#include <linux/sizes.h>

#include "conn.h"

#define EXAMPLE_BLOCK_SIZE	SZ_64K
#define EXAMPLE_BLOCK_PAGES	DIV_ROUND_UP(EXAMPLE_BLOCK_SIZE, PAGE_SIZE)

/* Enough for a whole request, behind unsignalled work of the one before. */
#define EXAMPLE_SEND_WRS	8

enum example_op {
	EXAMPLE_PUT = 1,
	EXAMPLE_GET,
};

#define EXAMPLE_MAY_INVALIDATE	BIT(0)

struct example_request {
	__be64 iova;
	__be32 rkey;
	__be16 op;
	__be16 flags;
};

static_assert(sizeof(struct example_request) == 16);

/* A request that fails ends the connection, so a reply has only to arrive. */
struct example_reply {
	__be16 op;
};

struct example_options {
	struct sockaddr_storage server;
	u32 blocks;
	bool remote_inv;
};

int example_client_run(struct example_options *options);
int example_server_start(struct sockaddr_storage *addr);
void example_server_stop(void);

#endif /* RDMA_EXAMPLE_H */
