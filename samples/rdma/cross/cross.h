/* SPDX-License-Identifier: GPL-2.0 */
/* What the two examples share. Documentation/program/cross-channel.rst explains them. */
#ifndef RDMA_CROSS_EXAMPLE_H
#define RDMA_CROSS_EXAMPLE_H

#include "conn.h"

#define CROSS_MAX_NODES	8

/* Who passes messages on in the middle of a chain. */
enum cross_forward {
	CROSS_FORWARD_DEVICE,
	CROSS_FORWARD_SOFTIRQ,
	CROSS_FORWARD_WORKQUEUE,
};

/**
 * struct cross_node - the command that one node runs
 * @addresses: of all the nodes, by rank, with no port
 * @nr_nodes: how many there are
 * @rank: which is this one
 * @port: the first that each node listens on
 * @count: writes, or rounds
 * @depth: writes in flight
 * @pause_us: for how long to sleep before each write or round
 * @linger: stay connected after the last, until a signal or a failure
 * @forward: of &enum cross_forward
 */
struct cross_node {
	struct sockaddr_storage addresses[CROSS_MAX_NODES];
	u32 nr_nodes;
	u32 rank;
	u32 port;
	u32 count;
	u32 depth;
	u32 pause_us;
	u32 linger;
	u32 forward;
};

struct conn *node_listen(const struct cross_node *node, u32 port_offset);
int node_take(struct conn **result, struct conn *listener, const struct conn_attr *attr);
int node_connect(struct conn **result, const struct cross_node *node, u32 rank,
		 u32 port_offset, const struct conn_attr *attr);
int node_same_device(const struct conn *a, const struct conn *b);

int node_wait(struct conn *conn, bool *flag);
int node_wait_for_end(struct conn *conn);
int node_pause(const struct cross_node *node);

struct ib_sge node_sge(const struct conn *conn, const struct conn_buffer *buf,
		       const void *part, u32 length);
void node_sync_for_cpu(const struct conn *conn, struct ib_sge sge);
void node_sync_for_device(const struct conn *conn, struct ib_sge sge);

int node_post_recv(struct conn *conn, struct ib_sge sge, struct ib_cqe *cqe);
int node_post_send(struct conn *conn, struct ib_sge sge, struct ib_cqe *cqe, int flags);
int node_post_wait(struct conn *conn, struct ib_cq *cq, struct ib_cqe *cqe, int flags);
int node_post_enable(struct conn *conn, struct conn *target, u32 count);

int barrier_run(const struct cross_node *node);

#endif /* RDMA_CROSS_EXAMPLE_H */
