// SPDX-License-Identifier: GPL-2.0
/* The log, and the messages about it. All of this is standard verbs. */
#include <linux/crc32.h>

#include "chain.h"

#define CHAIN_SIGNAL_EVERY	16

struct conn_attr chain_attr(enum ib_poll_context poll_ctx)
{
	/* A send may stay in its queue long after the peer has answered it. */
	return (struct conn_attr) {
		.max_send_wr = 8 * CHAIN_SLOTS - 1,
		.max_recv_wr = CHAIN_SLOTS,
		.poll_ctx = poll_ctx,
	};
}

static struct ib_pd *chain_pd(const struct chain *chain)
{
	return (chain->down ?: chain->up)->pd;
}

int chain_alloc_log(struct chain *chain)
{
	return conn_buffer_init(&chain->log, chain_pd(chain),
				CHAIN_SLOTS * sizeof(struct chain_slot));
}

/* After this, no handler acts and the device leaves the log alone. */
void chain_stop(struct chain *chain)
{
	WRITE_ONCE(chain->stopping, true);
	/* Down goes first, or the flush of up would break its wait as if the head had left. */
	if (chain->down)
		conn_drain(chain->down);
	if (chain->up)
		conn_drain(chain->up);
}

void chain_free(struct chain *chain)
{
	if (chain->log.data)
		conn_buffer_free(&chain->log, chain_pd(chain));
	if (chain->down)
		conn_free(chain->down);
	if (chain->up)
		conn_free(chain->up);
}

struct chain_slot *chain_slot(const struct chain *chain, u32 n)
{
	return (struct chain_slot *)chain->log.data + n % CHAIN_SLOTS;
}

struct ib_sge chain_sge(const struct chain *chain, const struct conn *conn,
			enum chain_kind kind, u32 n)
{
	struct chain_slot *slot = chain_slot(chain, n);

	if (kind == CHAIN_RECORD)
		return node_sge(conn, &chain->log, &slot->record, sizeof(slot->record));
	return node_sge(conn, &chain->log, &slot->ack, sizeof(slot->ack));
}

struct chain_ack chain_ack_for(const struct chain_record *record)
{
	return (struct chain_ack) {
		.number = record->number,
		.crc = cpu_to_be32(crc32(~0, record, sizeof(*record))),
	};
}

int chain_post_recvs(struct chain *chain, enum chain_kind kind, u32 n, u32 count,
		     struct ib_cqe *cqe)
{
	struct conn *from = chain_from(chain, kind);
	int err = 0;

	for (; !err && count; count--)
		err = node_post_recv(from, chain_sge(chain, from, kind, n++), cqe);
	return err;
}

int chain_send(struct chain *chain, enum chain_kind kind, u32 n)
{
	struct conn *to = chain_to(chain, kind);

	return node_post_send(to, chain_sge(chain, to, kind, n), &to->cqe,
			      (n + 1) % CHAIN_SIGNAL_EVERY ? 0 : IB_SEND_SIGNALED);
}
