// SPDX-License-Identifier: GPL-2.0
#include "tx.h"

/* Fails if the source GID was never set, or is not of the destination's family. */
bool weir_path_init(struct weir_hca *hca, struct weir_path *path,
		    const struct weir_av *av)
{
	/* GRO merges datagrams whose ID stands still, and GSO would then step it. */
	u16 id = weir_net_id(path->header, path->header_len);
	const struct weir_gid_attr *source;

	source = weir_gid_recall(hca, le16_to_cpu(av->gid_index));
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

/* A burst that the host fails to send is lost like any other. */
void weir_tx_flush(struct weir_tx *tx)
{
	struct weir_plat *plat = tx->hca->plat;
	struct weir_path *path = tx->path;
	const struct weir_burst burst = {
		.header = path->header,
		.header_len = path->header_len,
		.gid_index = weir_gid_holder(tx->hca, le16_to_cpu(path->av.gid_index)),
		.loopback = path->loopback,
		.unreliable = tx->unreliable,
		.src_qp = tx->qpn,
		.dest_qp = tx->dest_qp,
		.segment = tx->segment,
		.len = tx->len,
	};
	enum weir_counter counter = WEIR_CNT_TX_ERRORS;

	if (!tx->packets) {
		weir_tx_buf_discard(&tx->buf);
		return;
	}

	if (burst.gid_index == WEIR_NO_GID) {
		weir_tx_buf_discard(&tx->buf);
	} else if (path->loopback && weir_hca_turn_away(tx->hca, &burst)) {
		weir_tx_buf_discard(&tx->buf);
		counter = WEIR_CNT_LOOPBACK_PACKETS;
	} else if (path->loopback) {
		if (weir_plat_loop(plat, &tx->buf, &burst))
			counter = WEIR_CNT_LOOPBACK_PACKETS;
	} else if (weir_plat_send(plat, &tx->buf, &burst, &path->av,
				  &path->route)) {
		counter = WEIR_CNT_TX_PACKETS;
		weir_plat_count(plat, WEIR_CNT_TX_BYTES, tx->len);
	}
	weir_plat_count(plat, counter, tx->packets);
	if (unlikely(counter == WEIR_CNT_TX_ERRORS)) {
		trace_weir_drop(tx->hca->guid, tx->qpn, path->av.dgid, counter, tx->packets);
		tx->lost = true;
	}

	weir_net_set_id(path->header, path->header_len,
			weir_net_id(path->header, path->header_len) + tx->packets);
	tx->packets = 0;
	tx->len = 0;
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
			room = weir_tx_buf_reserve(&tx->buf, size, tx->vital);
		if (room)
			return room;
		weir_tx_flush(tx);
	}
	tx->segment = size;
	return weir_tx_buf_reserve(&tx->buf, size, tx->vital);
}

/* Add a packet with the next @pkt->len bytes of @payload. */
enum weir_tx_result weir_tx_packet(struct weir_tx *tx,
				   const struct weir_packet *pkt,
				   struct weir_cursor *payload)
{
	const struct weir_path *path = tx->path;
	u32 flags = weir_wire_flags(pkt->opcode);
	u32 header = weir_wire_header_size(flags);
	u32 pad = weir_wire_pad(pkt->len);
	u32 size = header + pkt->len + pad + WEIR_ICRC_SIZE;
	u8 *room = weir_tx_reserve(tx, size);
	bool checked = !(path->loopback && tx->hca->tuning.same_host);
	u32 crc = 0;

	if (!room) {
		weir_count(tx->hca, WEIR_CNT_TX_NO_BUFFER);
		return WEIR_TX_NO_BUFFER;
	}

	weir_wire_encode(room, pkt, flags);
	if (checked) {
		if (!tx->packets)
			weir_icrc_init(&tx->icrc, path->header, path->header_len);
		crc = weir_icrc_begin(&tx->icrc, tx->packets, room, size);
		if (header > WEIR_BTH_SIZE)
			crc = weir_crc(crc, room + WEIR_BTH_SIZE, header - WEIR_BTH_SIZE);
	}
	room += header;

	if (pkt->len && !weir_cursor_read(payload, room, pkt->len, checked ? &crc : NULL))
		return WEIR_TX_BAD_KEY;
	room += pkt->len;

	if (pad) {
		memset(room, 0, pad);
		crc = weir_crc(crc, room, pad);
	}
	put_unaligned_le32(~crc, room + pad);

	weir_tx_buf_commit(&tx->buf, size);
	tx->packets++;
	tx->len += size;
	tx->budget--;
	return WEIR_TX_QUEUED;
}
