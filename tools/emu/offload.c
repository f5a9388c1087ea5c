// SPDX-License-Identifier: GPL-2.0
/* Checksums and TCP segmentation, for the frames of the Ethernet queue. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include "emu.h"

#define EMU_TCP_FLAGS	13

/* Where the headers of a TCP frame begin, and the payload */
struct emu_tcp {
	u32 ip;
	u32 tcp;
	u32 payload;
	bool ipv4;
};

/* The field at @offset has what is to be added to the sum of @data. */
static void emu_put_checksum(u8 *data, u32 len, u32 offset)
{
	/* To UDP, 0 would mean that there is none. */
	put_unaligned_be16((u16)~weir_ip_sum(data, len) ?: 0xffff, data + offset);
}

static void emu_add_be16(u8 *field, u32 n)
{
	put_unaligned_be16(get_unaligned_be16(field) + n, field);
}

static bool emu_tcp_parse(struct emu_tcp *at, const u8 *data, u32 len)
{
	u32 ip_size;
	u16 type;

	at->ip = ETH_HLEN;
	if (get_unaligned_be16(data + at->ip - ETHER_TYPE_LEN) == ETH_P_8021Q)
		at->ip = WEIR_ETH_OVERHEAD;
	if (at->tcp < at->ip + sizeof(struct iphdr) || at->tcp + sizeof(struct tcphdr) > len)
		return false;

	type = get_unaligned_be16(data + at->ip - ETHER_TYPE_LEN);
	at->ipv4 = type == ETH_P_IP;
	ip_size = at->tcp - at->ip;
	at->payload = at->tcp + 4 * (data[at->tcp + EMU_TCP_FLAGS - 1] >> 4);
	return at->payload >= at->tcp + sizeof(struct tcphdr) && at->payload < len &&
	       (at->ipv4 || (type == ETH_P_IPV6 && ip_size >= sizeof(struct ip6_hdr)));
}

/* @frame has the headers of the whole, and the payload from @offset, which @left bytes follow. */
static void emu_tcp_finish(struct emu_frame *frame, const struct emu_tcp *at, u32 index, u32 offset,
			   u32 left)
{
	u8 *ip = frame->data + at->ip, *tcp = frame->data + at->tcp;
	u8 *seq = tcp + offsetof(struct tcphdr, seq), *check = tcp + offsetof(struct tcphdr, check);
	u32 ip_len = frame->len - at->ip;

	if (at->ipv4) {
		put_unaligned_be16(ip_len, ip + offsetof(struct iphdr, tot_len));
		emu_add_be16(ip + offsetof(struct iphdr, id), index);
		put_unaligned_be16(0, ip + offsetof(struct iphdr, check));
		emu_put_checksum(ip, at->tcp - at->ip, offsetof(struct iphdr, check));
	} else {
		put_unaligned_be16(ip_len - sizeof(struct ip6_hdr),
				   ip + offsetof(struct ip6_hdr, ip6_plen));
	}

	put_unaligned_be32(get_unaligned_be32(seq) + offset, seq);
	if (left)
		tcp[EMU_TCP_FLAGS] &= ~(TH_FIN | TH_PUSH);
	/* The sum of the pseudo-header has the length of the whole. */
	put_unaligned_be16((get_unaligned_be16(check) + 2 * 0xffff - offset - left) % 0xffff,
			   check);
	emu_put_checksum(tcp, frame->len - at->tcp, check - tcp);
}

static bool emu_tcp_send(const u8 *data, u32 len, u32 tcp, u32 mss)
{
	struct emu_tcp at = { .tcp = tcp };
	u32 index, total;

	if (!emu_tcp_parse(&at, data, len))
		return false;
	total = len - at.payload;
	if (at.payload + min(mss, total) > EMU_MAX_FRAME || total > WEIR_ETH_MAX_SEGMENTS * mss)
		return false;

	for (index = 0; index * mss < total; index++) {
		u32 offset = index * mss, part = min(total - offset, mss);
		struct emu_frame *frame = emu_frame_get();

		memcpy(mempcpy(frame->data, data, at.payload), data + at.payload + offset, part);
		frame->len = at.payload + part;
		emu_tcp_finish(frame, &at, index, offset, total - offset - part);
		emu_link_send(frame);
	}
	return true;
}

/*
 * Send a frame as its WEIR_ETH_TX_* @flags say, or return false if they do not fit it.
 * WEIR_ETH_MAX_SEGMENTS frames must be available.
 */
bool emu_offload_send(u8 *data, u32 len, u32 flags)
{
	u32 start = FIELD_GET(WEIR_ETH_TX_SUM_START, flags);
	u32 offset = FIELD_GET(WEIR_ETH_TX_SUM_OFFSET, flags);
	struct emu_frame *frame;

	if (len < ETH_HLEN || (start && start + offset + sizeof(u16) > len))
		return false;
	if (flags & WEIR_ETH_TX_MSS)
		return emu_tcp_send(data, len, start, FIELD_GET(WEIR_ETH_TX_MSS, flags));
	if (len > EMU_MAX_FRAME)
		return false;

	if (start)
		emu_put_checksum(data + start, len - start, offset);
	frame = emu_frame_get();
	memcpy(frame->data, data, len);
	frame->len = len;
	emu_link_send(frame);
	return true;
}
