/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chain replication. Each of three nodes has a copy of a circular log. A record
 * goes from the head through the middle to the tail, and its acknowledgment
 * comes back the same way. Only then does the head use its slot again.
 */
#ifndef RDMA_CROSS_CHAIN_H
#define RDMA_CROSS_CHAIN_H

#include "cross.h"

#define CHAIN_SLOTS	32

enum chain_rank { CHAIN_HEAD, CHAIN_MIDDLE, CHAIN_TAIL, CHAIN_NODES };

/* The two kinds of message. */
enum chain_kind { CHAIN_RECORD, CHAIN_ACK, CHAIN_KINDS };

struct chain_record {
	__be32 number;		/* from 1 */
	u8 data[1020];
};

struct chain_ack {
	__be32 number;
	__be32 crc;		/* of the tail's copy of the record */
};

struct chain_slot {
	struct chain_record record;
	struct chain_ack ack ____cacheline_aligned;
};

/**
 * struct chain - one node
 * @up: the connection towards the head, if any
 * @down: that towards the tail, if any
 * @log: CHAIN_SLOTS of &struct chain_slot
 * @stopping: completions no longer matter
 */
struct chain {
	struct conn *up;
	struct conn *down;
	struct conn_buffer log;
	bool stopping;
};

/* The QP of a node that handles each message itself. */
struct conn_attr chain_attr(enum ib_poll_context poll_ctx);

int chain_alloc_log(struct chain *chain);
void chain_stop(struct chain *chain);
void chain_free(struct chain *chain);

/* Everywhere, @n counts the writes from 0. */
struct chain_slot *chain_slot(const struct chain *chain, u32 n);
struct ib_sge chain_sge(const struct chain *chain, const struct conn *conn,
			enum chain_kind kind, u32 n);
struct chain_ack chain_ack_for(const struct chain_record *record);

int chain_post_recvs(struct chain *chain, enum chain_kind kind, u32 n, u32 count,
		     struct ib_cqe *cqe);
int chain_send(struct chain *chain, enum chain_kind kind, u32 n);

/* The connection on which messages of @kind arrive. */
static inline struct conn *chain_from(const struct chain *chain, enum chain_kind kind)
{
	return kind == CHAIN_RECORD ? chain->up : chain->down;
}

/* The one on which they leave. */
static inline struct conn *chain_to(const struct chain *chain, enum chain_kind kind)
{
	return kind == CHAIN_RECORD ? chain->down : chain->up;
}

int head_run(const struct cross_node *node);
int middle_run(const struct cross_node *node);
int tail_run(const struct cross_node *node);

#endif /* RDMA_CROSS_CHAIN_H */
