// SPDX-License-Identifier: GPL-2.0
/* Dropping, doubling, delaying and damaging packets on request. */
#include "impair.h"

#define WEIR_MAX_DELAYED	8192
#define WEIR_MAX_USER_DELAYED	1024
/* For a packet that is to be overtaken */
#define WEIR_LATE_NS		1000000

struct weir_delayed {
	struct weir_heap_node node;
	struct weir_delay_share *share;
	struct weir_hits hits;
	struct weir_av av;
	struct weir_gid_attr source;
	u32 qpn;
	u32 dest_qp;
	bool loopback;
	struct weir_packet pkt;
	u8 payload[];
};

static void weir_impair_commit(struct weir_tx *tx, u8 *payload, u32 len,
			       const struct weir_hits *hits)
{
	u32 covered = tx->size - WEIR_BTH_SIZE - WEIR_ICRC_SIZE;
	u8 *icrc = payload + len + weir_wire_pad(len);

	weir_tx_commit(tx, payload, len);
	if (!(hits->types & BIT(WEIR_FAULT_CORRUPT)))
		return;

	/* One bit between the BTH and the ICRC, unless that would go unseen. */
	if (covered && get_unaligned_le32(icrc) != WEIR_NO_ICRC)
		*(icrc - 1 - hits->random / 8 % covered) ^= BIT(hits->random % 8);
	else
		*icrc ^= get_unaligned_le32(icrc) == WEIR_NO_ICRC - 1 ? 2 : 1;
}

static void weir_delayed_lose(struct weir_hca *hca, enum weir_counter cause)
{
	weir_count(hca, WEIR_CNT_TX_ERRORS);
	weir_count(hca, cause);
}

/* Add @delayed to @tx, unless the host has no buffer. */
static void weir_delayed_commit(struct weir_tx *tx, const struct weir_delayed *delayed)
{
	u8 *room = weir_tx_begin(tx, &delayed->pkt);

	if (!room)
		return;
	tx->crc = weir_copy_crc(tx->crc, room, delayed->payload, delayed->pkt.len);
	weir_impair_commit(tx, room, delayed->pkt.len, &delayed->hits);
}

/*
 * A delayed packet gets a new IPv4 ID, and so a new ICRC. Meanwhile its GID entry may have
 * gone to another address, and its destination to another peer.
 */
static void weir_delayed_send(struct weir_delay_line *line, const struct weir_delayed *delayed)
{
	struct weir_tx tx = {
		.hca = line->hca,
		.path = &line->path,
		.qpn = delayed->qpn,
		.dest_qp = delayed->dest_qp,
		.rejected = delayed->loopback &&
			    line->has_other_peer(line->hca, delayed->dest_qp, delayed->qpn),
	};
	const struct weir_gid_attr *source = weir_av_source(tx.hca, &delayed->av);

	if (!weir_gid_attr_same(source, &delayed->source) ||
	    !weir_path_init(tx.hca, tx.path, &delayed->av)) {
		weir_delayed_lose(tx.hca, WEIR_CNT_TX_NO_ADDRESS);
		return;
	}
	tx.path->loopback = delayed->loopback;
	tx.txq = weir_path_txq(tx.hca, tx.path);

	weir_delayed_commit(&tx, delayed);
	weir_tx_end(&tx);
	weir_route_release(&tx.path->route);
}

/* The first packet, if it is due by @now. Otherwise the task runs when it is. */
static struct weir_delayed *weir_delay_line_take(struct weir_delay_line *line, u64 now)
{
	struct weir_delayed *delayed = NULL;

	weir_lock(&line->lock);
	if (line->packets && line->packets->key > now) {
		weir_task_schedule_at(&line->task, line->packets->key);
	} else if (line->packets) {
		delayed = container_of(line->packets, struct weir_delayed, node);
		weir_heap_remove(&line->packets, &delayed->node);
		delayed->share->packets--;
	}
	weir_unlock(&line->lock);
	return delayed;
}

static void weir_delay_line_task(struct weir_task *task)
{
	struct weir_delay_line *line = container_of(task, struct weir_delay_line, task);
	struct weir_delayed *delayed;
	u32 budget;

	for (budget = WEIR_BURST_PACKETS; budget; budget--) {
		delayed = weir_delay_line_take(line, weir_now());
		if (!delayed)
			return;
		if (!READ_ONCE(line->hca->failed))
			weir_delayed_send(line, delayed);
		weir_free_atomic(delayed);
	}
	weir_task_schedule(task);
}

void weir_delay_line_init(struct weir_hca *hca)
{
	struct weir_delay_line *line = hca->delay_line;

	line->hca = hca;
	weir_lock_init(&line->lock);
	weir_task_init_hres(&line->task, weir_delay_line_task);
}

void weir_delay_line_purge(struct weir_delay_line *line)
{
	struct weir_delayed *delayed;

	while ((delayed = weir_delay_line_take(line, ~0ULL)))
		weir_free_atomic(delayed);
}

/* Returns the share of @user, or one that is free, or NULL. */
static struct weir_delay_share *weir_delay_user_share(struct weir_delay_line *line, u32 user)
{
	struct weir_delay_share *share, *unused = NULL;

	weir_assert_held(&line->lock);

	for (share = line->users; share < line->users + WEIR_DELAY_USERS; share++) {
		if (share->user == user)
			return share;
		if (!share->packets)
			unused = share;
	}
	if (unused)
		unused->user = user;
	return unused;
}

static bool weir_delay_line_add(struct weir_delay_line *line, struct weir_delayed *delayed,
				u32 user)
{
	u32 limit = delayed->hits.by_process ? WEIR_MAX_USER_DELAYED : WEIR_MAX_DELAYED;
	bool fits;

	weir_lock(&line->lock);
	delayed->share = delayed->hits.by_process ? weir_delay_user_share(line, user) :
						    &line->kernel;
	fits = delayed->share && delayed->share->packets < limit;
	if (fits) {
		delayed->share->packets++;
		/* No two are added at one time, so equal delays keep the order. */
		line->last_added = max(weir_now(), line->last_added + 1);
		delayed->node.key = line->last_added + delayed->hits.delay;
		weir_heap_add(&line->packets, &delayed->node);
		weir_task_schedule_at(&line->task, line->packets->key);
	}
	weir_unlock(&line->lock);
	return fits;
}

static struct weir_delayed *weir_delayed_copy(struct weir_tx *tx, const struct weir_packet *pkt,
					      const u8 *payload, const struct weir_hits *hits)
{
	struct weir_delayed *delayed = weir_alloc_atomic(sizeof(*delayed) + pkt->len);

	if (!delayed)
		return NULL;
	*delayed = (struct weir_delayed) {
		.hits = *hits,
		.av = tx->path->av,
		.source = *weir_av_source(tx->hca, &tx->path->av),
		.qpn = tx->qpn,
		.dest_qp = tx->dest_qp,
		.loopback = tx->path->loopback,
		.pkt = *pkt,
	};
	memcpy(delayed->payload, payload, pkt->len);
	return delayed;
}

/* Send a @copy after its delay, or next in @tx if it has none. NULL counts as one that is lost. */
static void weir_impair_send(struct weir_tx *tx, struct weir_delayed *copy)
{
	if (copy && !copy->hits.delay) {
		/* Its sender does not know of it, and so cannot wait for room. */
		tx->room = max(tx->room, 1);
		weir_delayed_commit(tx, copy);
		weir_free_atomic(copy);
	} else if (!copy || !weir_delay_line_add(tx->hca->delay_line, copy, tx->faults->user)) {
		weir_free_atomic(copy);
		weir_delayed_lose(tx->hca, WEIR_CNT_TX_QUEUE_FULL);
	}
}

/* In place of weir_tx_commit(), for a QP that has faults. */
void weir_tx_commit_impaired(struct weir_tx *tx, const struct weir_packet *pkt, u8 *payload)
{
	/* A packet that is held back needs the next one to overtake it. */
	u32 spared = tx->faults->overtakes ? BIT(WEIR_FAULT_REORDER) : 0;
	struct weir_delayed *duplicate = NULL;
	struct weir_hits hits = {};

	if (!tx->rejected)
		hits = weir_faults_draw(tx->hca, tx->faults, WEIR_FAULTS_PACKET & ~spared);
	tx->faults->overtakes = hits.types & BIT(WEIR_FAULT_REORDER);
	if (tx->faults->overtakes)
		hits.delay += WEIR_LATE_NS;

	if (hits.types & BIT(WEIR_FAULT_DROP)) {
		tx->budget--;
		return;
	}
	/* First, since a copy of what has been corrupted would get a right ICRC. */
	if (hits.types & BIT(WEIR_FAULT_DUPLICATE))
		duplicate = weir_delayed_copy(tx, pkt, payload, &hits);
	if (hits.delay) {
		weir_impair_send(tx, weir_delayed_copy(tx, pkt, payload, &hits));
		tx->budget--;
	} else {
		weir_impair_commit(tx, payload, pkt->len, &hits);
	}
	/* It goes the same way. By any other it could overtake, and pass for a gap. */
	if (hits.types & BIT(WEIR_FAULT_DUPLICATE))
		weir_impair_send(tx, duplicate);
}
