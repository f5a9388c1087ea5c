// SPDX-License-Identifier: GPL-2.0
/* Bursts on their way out. */
#include "burst.h"

/* An ACK and its like wait for no room, and are not worth counting. */
#define WEIR_UNCOUNTED_BYTES	256

/* @packets of @burst go no further. @qpn is 0 if their headers have not told it. */
void weir_burst_drop(struct weir_hca *hca, const struct weir_burst *burst, u32 qpn,
		     enum weir_counter cause, u32 packets)
{
	u8 peer[WEIR_GID_SIZE] = {};

	if (weir_net_valid(burst->header, burst->header_len))
		weir_net_source(peer, burst->header, burst->header_len);
	weir_plat_count(hca->plat, cause, packets);
	trace_weir_drop(hca->guid, qpn, peer, cause, packets);
}

/* Fails if the source GID was never set, or is not of the destination's family. */
bool weir_path_init(struct weir_hca *hca, struct weir_path *path,
		    const struct weir_av *av)
{
	/* GRO merges datagrams whose ID stands still, and GSO would then step it. */
	u16 id = weir_net_id(path->header, path->header_len);
	const struct weir_gid_attr *source = weir_av_source(hca, av);

	if (!source || av->priority > 7 ||
	    weir_gid_is_ipv4(source->gid) != weir_gid_is_ipv4(av->dgid))
		return false;

	weir_route_release(&path->route);
	memset(path, 0, sizeof(*path));
	path->av = *av;
	path->header_len = weir_net_build(path->header, source->gid, av);
	weir_net_set_id(path->header, path->header_len, id);
	path->loopback = !memcmp(source->gid, av->dgid, WEIR_GID_SIZE);
	return true;
}

/* Returns what the burst counts as. */
static enum weir_counter weir_tx_hand_over(struct weir_tx *tx, const struct weir_burst *burst)
{
	enum weir_counter counter = WEIR_CNT_LOOPBACK_PACKETS;
	struct weir_path *path = tx->path;
	struct weir_hca *hca = tx->hca;

	if (unlikely(!weir_port_is_up(hca)))
		counter = WEIR_CNT_TX_NO_CARRIER;
	else if (unlikely(burst->gid_index == WEIR_NO_GID))
		counter = WEIR_CNT_TX_NO_ADDRESS;
	else if (unlikely(tx->rejected))
		weir_burst_drop(hca, burst, tx->dest_qp, WEIR_CNT_RX_BAD_SOURCE, tx->packets);
	else if (path->loopback)
		return weir_plat_loop(hca->plat, &tx->buf, burst, &path->av, &path->route);
	else
		return weir_plat_send(hca->plat, &tx->buf, burst, &path->av, &path->route);

	weir_tx_buf_discard(&tx->buf);
	return counter;
}

/* A burst that the host fails to send is lost like any other. */
static void weir_tx_send(struct weir_tx *tx)
{
	struct weir_plat *plat = tx->hca->plat;
	bool counted = (tx->turn || tx->len > WEIR_UNCOUNTED_BYTES) && !weir_txq_is_stuck(tx->txq);
	struct weir_path *path = tx->path;
	const struct weir_burst burst = {
		.header = path->header,
		.header_len = path->header_len,
		.gid_index = weir_gid_live_index(tx->hca, le16_to_cpu(path->av.gid_index)),
		.loopback = path->loopback,
		.txq = counted ? tx->txq->index : WEIR_NO_TXQ,
		.src_qp = tx->qpn,
		.dest_qp = tx->dest_qp,
		.segment = tx->segment,
		.len = tx->len,
	};
	enum weir_counter counter;

	if (!tx->packets) {
		weir_tx_buf_discard(&tx->buf);
		return;
	}

	counter = weir_tx_hand_over(tx, &burst);
	weir_plat_count(plat, counter, tx->packets);
	if (counter == WEIR_CNT_TX_PACKETS)
		weir_plat_count(plat, WEIR_CNT_TX_BYTES, tx->len);

	path->refused = counter != WEIR_CNT_TX_PACKETS && counter != WEIR_CNT_LOOPBACK_PACKETS;
	if (unlikely(path->refused)) {
		weir_plat_count(plat, WEIR_CNT_TX_ERRORS, tx->packets);
		trace_weir_drop(tx->hca->guid, tx->qpn, path->av.dgid, counter, tx->packets);
		tx->lost = true;
	} else if (counted) {
		tx->mark = atomic_add_return(tx->len, &tx->txq->sent) ?: 1;
	}

	weir_net_set_id(path->header, path->header_len,
			weir_net_id(path->header, path->header_len) + tx->packets);
	tx->packets = 0;
	tx->len = 0;
}

/* Hand all that is left to the host. */
void weir_tx_end(struct weir_tx *tx)
{
	weir_tx_send(tx);
	if (unlikely(tx->waits))
		weir_txq_watch(tx->txq, tx->turn);
}

static bool weir_tx_has_room(struct weir_tx *tx)
{
	if (tx->room <= 0 && tx->turn) {
		tx->room = weir_txq_take(tx->txq, tx->turn, tx->len, tx->may_overtake);
		tx->waits = !tx->room;
	}
	return !tx->waits;
}

/* The packets of a burst are of one size, but for the last, which may be less. */
static bool weir_tx_joins(const struct weir_tx *tx, u32 size)
{
	return tx->hca->tuning.bursts && size <= tx->segment &&
	       tx->len == tx->packets * tx->segment &&
	       tx->packets < WEIR_BURST_PACKETS &&
	       tx->len + size <= WEIR_BURST_BYTES;
}

static u8 *weir_tx_reserve(struct weir_tx *tx, u32 size)
{
	if (tx->packets) {
		u8 *room = NULL;

		if (weir_tx_joins(tx, size))
			room = weir_tx_buf_reserve(&tx->buf, size, tx->memalloc);
		if (room)
			return room;
		weir_tx_send(tx);
	}
	tx->segment = size;
	return weir_tx_buf_reserve(&tx->buf, size, tx->memalloc);
}

/*
 * Write the headers of a packet. Returns the room for its payload, or NULL if @tx waits or the
 * host has no buffer. The caller fills that, adds it to @tx->crc, and commits the packet or
 * leaves it.
 */
u8 *weir_tx_begin(struct weir_tx *tx, const struct weir_packet *pkt)
{
	const struct weir_path *path = tx->path;
	u32 flags = weir_wire_flags(pkt->opcode);
	u32 header = weir_wire_header_size(flags);
	u32 size = header + pkt->len + weir_wire_pad(pkt->len) + WEIR_ICRC_SIZE;
	u8 *room;

	if (!weir_tx_has_room(tx))
		return NULL;
	room = weir_tx_reserve(tx, size);
	if (!room) {
		weir_count(tx->hca, WEIR_CNT_TX_NO_BUFFER);
		return NULL;
	}

	weir_wire_encode(room, pkt, flags);
	tx->size = size;
	tx->crc = 0;
	if (!tx->short_cuts) {
		if (!tx->packets)
			weir_icrc_init(&tx->icrc, path->header, path->header_len);
		tx->crc = weir_icrc_begin(&tx->icrc, tx->packets, room, size);
		if (header > WEIR_BTH_SIZE)
			tx->crc = weir_crc(tx->crc, room + WEIR_BTH_SIZE, header - WEIR_BTH_SIZE);
	}
	return room + header;
}

/* Add the packet to the burst, now that it has @len bytes at @payload. */
void weir_tx_commit(struct weir_tx *tx, u8 *payload, u32 len)
{
	u32 pad = weir_wire_pad(len);
	u8 *end = payload + len;

	if (pad) {
		memset(end, 0, pad);
		tx->crc = weir_crc(tx->crc, end, pad);
	}
	put_unaligned_le32(tx->short_cuts ? WEIR_NO_ICRC : ~tx->crc, end + pad);

	weir_tx_buf_commit(&tx->buf, tx->size);
	tx->packets++;
	tx->len += tx->size;
	tx->room -= tx->size;
	tx->budget--;
}
