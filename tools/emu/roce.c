// SPDX-License-Identifier: GPL-2.0
/*
 * Between the engine's bursts and Ethernet frames: what weir_soft leaves to the
 * kernel's IP stack.
 */

#include "emu.h"

#define EMU_HEADROOM		(WEIR_ETH_OVERHEAD + WEIR_MAX_NET_HEADER)
#define EMU_VLAN_SIZE		4
#define EMU_VLAN_ID		GENMASK(11, 0)
#define EMU_VLAN_PRIORITY	GENMASK(15, 13)
#define EMU_ETHERTYPE		offsetof(struct ether_header, ether_type)

static_assert(EMU_HEADROOM + WEIR_MAX_PACKET <= EMU_MAX_FRAME);

/* A RoCEv2 packet within a frame */
struct emu_packet {
	const u8 *header;	/* IP and UDP */
	u32 header_len;
	u32 len;		/* of the UDP payload */
	u16 vlan;		/* 0 for none, as in a tag with only a priority */
	u16 gid_index;
};

/* Packets that the engine is to get in one call, and acknowledge once */
struct emu_gather {
	struct weir_burst burst;
	struct weir_rx_buf buf;
	u32 count;
};

/* From the function to itself */
static struct emu_frames loop;
/* By transmit queue: the bytes that have not gone, and the level that is watched for or 0 */
static u32 queued[WEIR_NR_TXQS];
static u32 watched[WEIR_NR_TXQS];

u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc)
{
	if (!buf->reserved)
		buf->reserved = emu_frame_get();
	return buf->reserved ? buf->reserved->room + EMU_HEADROOM : NULL;
}

void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len)
{
	buf->reserved->data = buf->reserved->room + EMU_HEADROOM;
	buf->reserved->len = len;
	emu_frames_add(&buf->frames, buf->reserved);
	buf->reserved = NULL;
}

void weir_tx_buf_discard(struct weir_tx_buf *buf)
{
	if (buf->reserved)
		emu_frame_put(buf->reserved);
	buf->reserved = NULL;
	emu_frames_drop(&buf->frames);
}

u32 weir_plat_queued(struct weir_plat *plat, u32 txq)
{
	return queued[txq];
}

bool weir_plat_watch(struct weir_plat *plat, u32 txq, u32 level)
{
	watched[txq] = queued[txq] < level ? 0 : level;
	return watched[txq];
}

/* Frames may have left the link's queue, or the loop. */
void emu_roce_check_queues(void)
{
	u32 txq;

	for (txq = 0; txq < WEIR_NR_TXQS; txq++) {
		if (queued[txq] < watched[txq]) {
			watched[txq] = 0;
			weir_hca_txq_drained(emu.hca, txq);
		}
	}
}

void weir_route_release(struct weir_route *route)
{
}

static u8 *emu_frame_push(struct emu_frame *frame, const void *header, u32 len)
{
	frame->data -= len;
	frame->len += len;
	return memcpy(frame->data, header, len);
}

/* Returns the size of the header. */
static u32 emu_ethernet_header(u8 *header, const struct weir_burst *burst, const u8 *dmac,
			       u8 priority)
{
	const struct weir_gid_attr *source = weir_hca_gid(emu.hca, burst->gid_index);
	bool ipv4 = weir_net_is_ipv4(burst->header_len);
	u8 *type = header + EMU_ETHERTYPE;
	u8 to[WEIR_GID_SIZE];

	weir_net_dest(to, burst->header, burst->header_len);
	if (!weir_gid_is_multicast(to))
		memcpy(header, dmac ?: source->mac, ETH_ALEN);
	else if (ipv4)
		memcpy(header, (u8[]) { 1, 0, 0x5e, to[13] & 0x7f, to[14], to[15] }, ETH_ALEN);
	else
		memcpy(header, (u8[]) { 0x33, 0x33, to[12], to[13], to[14], to[15] }, ETH_ALEN);
	memcpy(header + ETH_ALEN, source->mac, ETH_ALEN);

	if (le16_to_cpu(source->vlan) != WEIR_NO_VLAN) {
		put_unaligned_be16(ETH_P_8021Q, type);
		put_unaligned_be16(FIELD_PREP(EMU_VLAN_PRIORITY, priority) |
				   le16_to_cpu(source->vlan), type + 2);
		type += EMU_VLAN_SIZE;
	}
	put_unaligned_be16(ipv4 ? ETH_P_IP : ETH_P_IPV6, type);
	return type + 2 - header;
}

/* @av is NULL for the engine's own loopback. */
static enum weir_counter emu_roce_output(struct weir_tx_buf *buf, const struct weir_burst *burst,
					 const struct weir_av *av)
{
	u16 id = weir_net_id(burst->header, burst->header_len);
	u8 ethernet[WEIR_ETH_OVERHEAD];
	struct emu_frame *frame;
	bool sent = true;
	u32 ethernet_len;

	ethernet_len = emu_ethernet_header(ethernet, burst, av ? av->dmac : NULL,
					   av ? av->priority : 0);
	while ((frame = emu_frames_take(&buf->frames))) {
		u32 size = frame->len;
		u8 *header = emu_frame_push(frame, burst->header, burst->header_len);

		weir_net_set_id(header, burst->header_len, id++);
		weir_net_finish(header, burst->header_len, size);
		emu_frame_push(frame, ethernet, ethernet_len);
		if (burst->txq != WEIR_NO_TXQ) {
			frame->charged = &queued[burst->txq];
			*frame->charged += frame->len;
		}

		/* No switch would bring back a frame between two of our addresses. */
		frame->loopback = !av;
		if (!av || !memcmp(ethernet, ethernet + ETH_ALEN, ETH_ALEN))
			emu_frames_add(&loop, frame);
		else
			sent &= emu_link_send(frame);
	}
	weir_tx_buf_discard(buf);
	if (!sent)
		return WEIR_CNT_TX_TOO_LONG;
	return av ? WEIR_CNT_TX_PACKETS : WEIR_CNT_LOOPBACK_PACKETS;
}

enum weir_counter weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	return emu_roce_output(buf, burst, av);
}

enum weir_counter weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route)
{
	return emu_roce_output(buf, burst, NULL);
}

/* Whether the frame holds the headers of a whole UDP datagram to RoCEv2's port. */
static bool emu_packet_parse(struct emu_packet *pkt, const struct emu_frame *frame)
{
	const u8 *type = frame->data + EMU_ETHERTYPE, *end = frame->data + frame->len;
	const u8 *ip;

	pkt->vlan = 0;
	if (get_unaligned_be16(type) == ETH_P_8021Q && frame->len >= WEIR_ETH_OVERHEAD) {
		pkt->vlan = FIELD_GET(EMU_VLAN_ID, get_unaligned_be16(type + 2));
		type += EMU_VLAN_SIZE;
	}
	ip = type + 2;

	if (get_unaligned_be16(type) == ETH_P_IP)
		pkt->header_len = WEIR_IPV4_SIZE + WEIR_UDP_SIZE;
	else if (get_unaligned_be16(type) == ETH_P_IPV6)
		pkt->header_len = WEIR_IPV6_SIZE + WEIR_UDP_SIZE;
	else
		return false;
	if (end - ip < pkt->header_len || !weir_net_is_roce(ip, pkt->header_len))
		return false;

	pkt->header = ip;
	pkt->len = end - ip - pkt->header_len;
	return true;
}

static u16 emu_gid_vlan(const struct weir_gid_attr *attr)
{
	return le16_to_cpu(attr->vlan) == WEIR_NO_VLAN ? 0 : le16_to_cpu(attr->vlan);
}

/* A multicast is for any entry of its VLAN and IP version. */
static bool emu_gid_takes(u32 index, const struct emu_packet *pkt, const u8 *dest,
			  const u8 *dmac)
{
	const struct weir_gid_attr *attr = weir_hca_gid(emu.hca, index);

	if (!attr || emu_gid_vlan(attr) != pkt->vlan ||
	    weir_gid_is_ipv4(attr->gid) != weir_net_is_ipv4(pkt->header_len))
		return false;
	return weir_gid_is_multicast(dest) ||
	       (!memcmp(attr->gid, dest, WEIR_GID_SIZE) && !memcmp(attr->mac, dmac, ETH_ALEN));
}

static bool emu_packet_is_ours(struct emu_packet *pkt, const struct emu_frame *frame)
{
	u8 dest[WEIR_GID_SIZE];

	weir_net_dest(dest, pkt->header, pkt->header_len);
	for (pkt->gid_index = 0; pkt->gid_index < WEIR_NR_GIDS; pkt->gid_index++)
		if (emu_gid_takes(pkt->gid_index, pkt, dest, frame->data))
			return true;
	return false;
}

const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len)
{
	return buf->payloads[offset / buf->segment];
}

static void emu_gather_flush(struct emu_gather *gather)
{
	if (gather->count)
		weir_hca_receive(emu.hca, &gather->burst, &gather->buf);
	gather->count = 0;
}

static bool emu_gather_takes(const struct emu_gather *gather, const struct emu_packet *pkt)
{
	const struct weir_burst *burst = &gather->burst;

	return gather->count && pkt->len && pkt->len <= burst->segment &&
	       burst->len == gather->count * burst->segment &&
	       pkt->gid_index == burst->gid_index && pkt->header_len == burst->header_len &&
	       weir_net_follows(pkt->header, burst->header, pkt->header_len, gather->count);
}

static void emu_gather_add(struct emu_gather *gather, const struct emu_packet *pkt,
			   bool loopback)
{
	if (!emu_gather_takes(gather, pkt) || loopback != gather->burst.loopback) {
		emu_gather_flush(gather);
		gather->burst = (struct weir_burst) {
			.header = pkt->header,
			.header_len = pkt->header_len,
			.gid_index = pkt->gid_index,
			.loopback = loopback,
			.segment = pkt->len,
		};
		gather->buf.segment = pkt->len;
	}
	gather->buf.payloads[gather->count++] = pkt->header + pkt->header_len;
	gather->burst.len += pkt->len;
}

/* Up to EMU_BATCH frames. The engine gets its own, and the Ethernet queue the rest. */
void emu_roce_input(struct emu_frame **frames, u32 count)
{
	struct emu_gather gather = {};
	enum weir_counter cause;
	struct emu_packet pkt;

	for (; count--; frames++) {
		if (!emu_packet_parse(&pkt, *frames) || !emu_packet_is_ours(&pkt, *frames)) {
			/* The engine's own packet may have outlived its GID. */
			if ((*frames)->loopback)
				weir_plat_count(&emu.plat, WEIR_CNT_RX_UNKNOWN_ADDRESS, 1);
			else
				emu_ether_receive(*frames);
		} else if (weir_net_check_received(pkt.header, pkt.header_len, &pkt.len, &cause)) {
			emu_gather_add(&gather, &pkt, (*frames)->loopback);
		} else {
			weir_plat_count(&emu.plat, WEIR_CNT_RX_PACKETS, 1);
			weir_plat_count(&emu.plat, cause, 1);
		}
	}
	emu_gather_flush(&gather);
}

u64 emu_roce_deadline(void)
{
	return loop.first ? EMU_NOW : EMU_NEVER;
}

void emu_roce_run_loop(void)
{
	struct emu_frame *frames[EMU_BATCH];
	u32 count = 0;

	while (count < EMU_BATCH && loop.first) {
		frames[count] = emu_frames_take(&loop);
		emu_capture(frames[count++]);
	}
	emu_roce_input(frames, count);
	while (count)
		emu_frame_put(frames[--count]);
}
