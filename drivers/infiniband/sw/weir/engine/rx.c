// SPDX-License-Identifier: GPL-2.0
/* Packets on their way in: nothing is acted on before its ICRC has been checked. */
#include "engine/ud/ud.h"
#include "internal.h"

#define WEIR_MIN_PACKET		(WEIR_BTH_SIZE + WEIR_ICRC_SIZE)

struct weir_rx {
	struct weir_hca *hca;
	const struct weir_burst *burst;
	u8 dest[WEIR_GID_SIZE];
	bool multicast;
	bool marked;
	struct weir_icrc icrc;
	/* The QP of the last packet, which is still locked */
	struct weir_qp *qp;
	bool from_peer;		/* as far as that has been checked */

	/* While @next has packets: the BTH that they have, but for the PSN, and how many came */
	struct weir_prediction next;
	u64 bth;
	u32 predicted;
	bool responses;
	bool may_predict;
};

/* Count one packet that the host cannot hand over. */
void weir_hca_drop(struct weir_hca *hca, const struct weir_burst *burst, enum weir_counter cause)
{
	weir_burst_drop(hca, burst, 0, cause, 1);
}

/*
 * For a burst that another HCA of this host is about to send. Returns true, having counted
 * it, if @burst is for a QP of @hca that is connected to some other QP.
 */
bool weir_hca_drop_if_wrong_peer(struct weir_hca *hca, const struct weir_burst *burst)
{
	if (likely(!weir_qp_has_other_peer(hca, burst->dest_qp, burst->src_qp)))
		return false;
	weir_burst_drop(hca, burst, burst->dest_qp, WEIR_CNT_RX_BAD_SOURCE,
			DIV_ROUND_UP(burst->len, burst->segment));
	return true;
}

/* See weir_plat_hint(). */
void weir_hca_hint(struct weir_hca *hca, const struct weir_hint *hint)
{
	weir_qp_take_hint(hca, hint);
}

static void weir_rx_drop(struct weir_rx *rx, const struct weir_packet *pkt,
			 enum weir_counter cause)
{
	weir_burst_drop(rx->hca, rx->burst, pkt->dest_qp, cause, 1);
}

/* A run of packets for one QP has ended. */
static void weir_rx_leave(struct weir_rx *rx)
{
	struct weir_qp *qp = rx->qp;

	if (!qp)
		return;

	if (qp->transport->receive_end)
		qp->transport->receive_end(qp);
	weir_qp_unlock(qp);
	rx->qp = NULL;
	rx->from_peer = false;
}

static bool weir_rx_enter(struct weir_rx *rx, u32 number)
{
	if (rx->qp && rx->qp->obj.number == number)
		return true;

	weir_rx_leave(rx);
	rx->qp = weir_qp_find(rx->hca, number);
	if (rx->qp)
		weir_lock(&rx->qp->lock);
	return rx->qp;
}

static bool weir_rx_icrc_matches(struct weir_rx *rx, u32 i, const u8 *data, u32 size)
{
	u32 crc = weir_icrc_begin(&rx->icrc, i, data, size);

	crc = weir_crc(crc, data + WEIR_BTH_SIZE, size - WEIR_MIN_PACKET);
	return ~crc == get_unaligned_le32(data + size - WEIR_ICRC_SIZE);
}

/* A host may also merge packets whose IPv4 ID stands still. */
static bool weir_rx_icrc_valid(struct weir_rx *rx, u32 i, const u8 *data, u32 size)
{
	return (rx->burst->loopback && rx->hca->tuning.same_host &&
		get_unaligned_le32(data + size - WEIR_ICRC_SIZE) == WEIR_NO_ICRC) ||
	       weir_rx_icrc_matches(rx, i, data, size) ||
	       (i && weir_rx_icrc_matches(rx, 0, data, size));
}

static bool weir_rx_transport_valid(const struct weir_qp *qp,
				    const struct weir_packet *pkt)
{
	switch (pkt->opcode & WEIR_WIRE_TRANSPORT) {
	case WEIR_WIRE_UD:
		return weir_qp_is_datagram(qp);
	case WEIR_WIRE_UC:
		return qp->type == WEIR_QPT_UC;
	case WEIR_WIRE_XRC:
		return qp->type == (pkt->flags & WEIR_PKT_XRCETH ? WEIR_QPT_XRC_TGT :
								   WEIR_QPT_XRC_INI);
	default:
		if (qp->type == WEIR_QPT_RC || pkt->flags & WEIR_PKT_CNP)
			return weir_qp_is_reliable(qp);
		return qp->type == WEIR_QPT_XRC_INI && pkt->flags & WEIR_PKT_SACK;
	}
}

static bool weir_rx_state_valid(const struct weir_qp *qp,
				const struct weir_packet *pkt)
{
	if (pkt->flags & WEIR_PKT_RESPONSE)
		return weir_qp_is_sending(qp);
	return qp->state >= WEIR_QPS_RTR && qp->state != WEIR_QPS_ERR;
}

/* A connected QP hears only its peer, and only on its own address. */
static bool weir_rx_from_peer(const struct weir_qp *qp,
			      const struct weir_burst *burst)
{
	return weir_gid_same(qp->hca, burst->gid_index, le16_to_cpu(qp->path.av.gid_index)) &&
	       burst->header_len == qp->path.header_len &&
	       weir_net_is_reverse(burst->header, qp->path.header,
				   burst->header_len);
}

static void weir_rx_predict(struct weir_rx *rx, const struct weir_packet *pkt)
{
	struct weir_qp *qp = rx->qp;

	if (pkt->flags & (WEIR_PKT_FIRST | WEIR_PKT_LAST | WEIR_PKT_HEADERS | WEIR_PKT_CNP) ||
	    pkt->len != weir_qp_mtu(qp) || !qp->transport->predict)
		return;
	qp->transport->predict(qp, pkt, &rx->next);
	/* Whatever is amiss, the general path meets it again, and acts on it. */
	rx->next.to.nested = true;
	rx->bth = get_unaligned((const u64 *)(pkt->payload - WEIR_BTH_SIZE));
	rx->responses = pkt->flags & WEIR_PKT_RESPONSE;
}

/* Returns true if packet @i is as predicted, and has been placed. */
static bool weir_rx_place(struct weir_rx *rx, u32 i, const u8 *data, u32 size)
{
	u32 psn = (rx->next.psn + rx->predicted) & WEIR_PSN_MASK;

	if (rx->predicted == rx->next.packets || size != rx->burst->segment ||
	    get_unaligned((const u64 *)data) != rx->bth ||
	    get_unaligned_be32(data + sizeof(rx->bth)) != psn ||
	    !weir_rx_icrc_valid(rx, i, data, size))
		return false;
	if (unlikely(weir_cursor_place(&rx->next.to, data + WEIR_BTH_SIZE,
				       size - WEIR_MIN_PACKET))) {
		rx->may_predict = false;
		return false;
	}
	rx->predicted++;
	return true;
}

static void weir_rx_end_prediction(struct weir_rx *rx)
{
	if (!rx->next.packets)
		return;

	weir_cursor_end(&rx->next.to);
	if (rx->predicted)
		rx->qp->transport->confirm(rx->qp, rx->responses, rx->predicted);
	weir_plat_count(rx->hca->plat, WEIR_CNT_PREDICTED_PACKETS, rx->predicted);
	rx->next.packets = 0;
	rx->predicted = 0;
}

static void weir_rx_deliver(struct weir_rx *rx, const struct weir_packet *pkt)
{
	struct weir_qp *qp = rx->qp;

	if (!weir_rx_transport_valid(qp, pkt)) {
		weir_rx_drop(rx, pkt, WEIR_CNT_RX_BAD_OPCODE);
	} else if (!weir_rx_state_valid(qp, pkt)) {
		weir_rx_drop(rx, pkt, WEIR_CNT_RX_BAD_QP_STATE);
	} else if (!rx->from_peer && !weir_qp_is_datagram(qp) &&
		   !weir_rx_from_peer(qp, rx->burst)) {
		weir_rx_drop(rx, pkt, WEIR_CNT_RX_BAD_SOURCE);
	} else {
		rx->from_peer = true;
		if (qp->poll && !(pkt->flags & WEIR_PKT_RESPONSE))
			weir_sq_poll_count_request(qp);
		qp->transport->receive(qp, pkt);
		if (rx->may_predict)
			weir_rx_predict(rx, pkt);
	}
}

static void weir_rx_deliver_group(struct weir_rx *rx, const struct weir_packet *pkt)
{
	const struct weir_mcast_member *member = weir_mcast_next(rx->hca, rx->dest, NULL);

	if ((pkt->opcode & WEIR_WIRE_TRANSPORT) != WEIR_WIRE_UD) {
		weir_rx_drop(rx, pkt, WEIR_CNT_RX_BAD_OPCODE);
		return;
	}
	if (!member || pkt->dest_qp != WEIR_MULTICAST_QP) {
		weir_rx_drop(rx, pkt, WEIR_CNT_RX_UNKNOWN_GROUP);
		return;
	}
	for (; member; member = weir_mcast_next(rx->hca, rx->dest, member))
		if (weir_rx_enter(rx, member->qp))
			weir_rx_deliver(rx, pkt);
}

static bool weir_rx_parse(struct weir_rx *rx, struct weir_packet *pkt, u32 i,
			  const u8 *data, u32 size, enum weir_counter *cause)
{
	*cause = WEIR_CNT_RX_TRUNCATED;
	if (size < WEIR_MIN_PACKET)
		return false;
	*cause = WEIR_CNT_RX_BAD_ICRC;
	if (!weir_rx_icrc_valid(rx, i, data, size))
		return false;
	if (!weir_wire_decode_bth(pkt, data, size, cause))
		return false;
	*cause = WEIR_CNT_RX_UNKNOWN_QP;
	return (rx->multicast || weir_rx_enter(rx, pkt->dest_qp)) &&
	       weir_wire_decode(pkt, data, size, cause);
}

static bool weir_rx_burst_valid(struct weir_hca *hca,
				const struct weir_burst *burst, u32 packets)
{
	enum weir_counter cause;

	if (READ_ONCE(hca->failed))
		cause = WEIR_CNT_RX_WHILE_FAILED;
	else if (!weir_port_is_up(hca))
		cause = WEIR_CNT_RX_PORT_DOWN;
	else if (!weir_net_valid(burst->header, burst->header_len))
		cause = WEIR_CNT_RX_BAD_HEADER;
	else if (burst->segment < WEIR_MIN_PACKET || !burst->len)
		cause = WEIR_CNT_RX_TRUNCATED;
	else if (burst->segment > WEIR_MAX_PACKET)
		cause = WEIR_CNT_RX_BAD_LENGTH;
	else
		return true;

	weir_burst_drop(hca, burst, 0, cause, packets);
	return false;
}

static void weir_rx_packet(struct weir_rx *rx, u32 i, const u8 *data, u32 size)
{
	struct weir_packet pkt = { .burst = rx->burst, .size = size, .ecn_marked = rx->marked };
	enum weir_counter cause;

	if (!weir_rx_parse(rx, &pkt, i, data, size, &cause))
		weir_rx_drop(rx, &pkt, cause);
	else if (rx->multicast)
		weir_rx_deliver_group(rx, &pkt);
	else
		weir_rx_deliver(rx, &pkt);
}

/*
 * Whether the burst is a reply, and then the ACK of the message that it answers; see
 * rc/piggyback.c. Programs are used to that message completing first.
 */
static bool weir_rx_has_piggyback(const struct weir_burst *burst, struct weir_rx_buf *buf)
{
	return burst->len == burst->segment + WEIR_ACK_SIZE && burst->segment >= WEIR_ACK_SIZE &&
	       !(weir_wire_flags(*weir_rx_buf_data(buf, 0, burst->segment)) & WEIR_PKT_RESPONSE) &&
	       weir_wire_flags(*weir_rx_buf_data(buf, burst->segment, WEIR_ACK_SIZE)) &
	       WEIR_PKT_ACK;
}

void weir_hca_receive(struct weir_hca *hca, const struct weir_burst *burst,
		      struct weir_rx_buf *buf)
{
	struct weir_rx rx = { .hca = hca, .burst = burst };
	u32 packets = 1, n;
	bool swapped;

	if (burst->segment && burst->len > burst->segment)
		packets = DIV_ROUND_UP(burst->len, burst->segment);
	if (!burst->loopback) {
		weir_plat_count(hca->plat, WEIR_CNT_RX_PACKETS, packets);
		weir_plat_count(hca->plat, WEIR_CNT_RX_BYTES, burst->len);
	}
	if (!weir_rx_burst_valid(hca, burst, packets))
		return;
	weir_net_dest(rx.dest, burst->header, burst->header_len);
	rx.multicast = weir_gid_is_multicast(rx.dest);
	rx.marked = weir_net_is_marked(burst->header, burst->header_len);
	if (rx.marked)
		weir_plat_count(hca->plat, WEIR_CNT_RX_ECN_MARKED, packets);
	rx.may_predict = hca->tuning.predict && packets > 2;
	weir_icrc_init(&rx.icrc, burst->header, burst->header_len);
	swapped = weir_rx_has_piggyback(burst, buf);

	for (n = 0; n < packets; n++) {
		u32 i = n ^ swapped, offset = i * burst->segment;
		u32 size = min(burst->len - offset, burst->segment);
		const u8 *data = weir_rx_buf_data(buf, offset, size);

		if (weir_rx_place(&rx, i, data, size))
			continue;
		weir_rx_end_prediction(&rx);
		weir_rx_packet(&rx, i, data, size);
	}
	weir_rx_end_prediction(&rx);
	weir_rx_leave(&rx);
}
