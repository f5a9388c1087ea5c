// SPDX-License-Identifier: GPL-2.0
/* The IP and UDP headers, which the engine must know since the ICRC covers them. */
#include "ip.h"

#define WEIR_PROTO_UDP		17
#define WEIR_IPV4_NO_OPTIONS	0x45
#define WEIR_IPV4_DF		0x4000
#define WEIR_IPV4_FRAGMENT	0x3fff		/* more follow, and the offset */
#define WEIR_IPV6_VERSION	0x60000000U
#define WEIR_IPV6_VARIANT	0x0fffffffU	/* traffic class and flow label */
#define WEIR_ECN		3		/* both bits: it has met congestion */
#define WEIR_ECN_CAPABLE	2
#define WEIR_GID_IPV4_PREFIX	12

struct weir_udp {
	__be16 source;
	__be16 dest;
	__be16 length;
	__be16 checksum;
} __packed;

struct weir_ipv4 {
	u8 version;
	u8 tos;
	__be16 length;
	__be16 id;
	__be16 fragment;
	u8 ttl;
	u8 protocol;
	__be16 checksum;
	u8 source[4];
	u8 dest[4];
	struct weir_udp udp;
} __packed;

struct weir_ipv6 {
	__be32 flow;
	__be16 length;
	u8 next;
	u8 hop_limit;
	u8 source[WEIR_GID_SIZE];
	u8 dest[WEIR_GID_SIZE];
	struct weir_udp udp;
} __packed;

static_assert(sizeof(struct weir_ipv4) == WEIR_IPV4_SIZE + WEIR_UDP_SIZE);
static_assert(sizeof(struct weir_ipv6) == WEIR_MAX_NET_HEADER);

static const u8 weir_ipv4_prefix[WEIR_GID_IPV4_PREFIX] = { [10] = 0xff, 0xff };

bool weir_gid_is_ipv4(const u8 *gid)
{
	return !get_unaligned_be64(gid) && get_unaligned_be32(gid + sizeof(u64)) == 0xffff;
}

/* 224.0.0.0/4 or ff00::/8 */
bool weir_gid_is_multicast(const u8 *gid)
{
	return weir_gid_is_ipv4(gid) ? gid[WEIR_GID_IPV4_PREFIX] >> 4 == 0xe :
				       gid[0] == 0xff;
}

static void weir_gid_from_ipv4(u8 *gid, const u8 *address)
{
	memcpy(gid, weir_ipv4_prefix, WEIR_GID_IPV4_PREFIX);
	memcpy(gid + WEIR_GID_IPV4_PREFIX, address, WEIR_GID_SIZE - WEIR_GID_IPV4_PREFIX);
}

void weir_net_source(u8 *gid, const u8 *header, u32 header_len)
{
	if (weir_net_is_ipv4(header_len))
		weir_gid_from_ipv4(gid, ((const struct weir_ipv4 *)header)->source);
	else
		memcpy(gid, ((const struct weir_ipv6 *)header)->source, WEIR_GID_SIZE);
}

void weir_net_dest(u8 *gid, const u8 *header, u32 header_len)
{
	if (weir_net_is_ipv4(header_len))
		weir_gid_from_ipv4(gid, ((const struct weir_ipv4 *)header)->dest);
	else
		memcpy(gid, ((const struct weir_ipv6 *)header)->dest, WEIR_GID_SIZE);
}

/* Both addresses are of one family. Returns the size of the headers. */
u32 weir_net_build(u8 *header, const u8 *sgid, const struct weir_av *av)
{
	const struct weir_udp udp = {
		.source = cpu_to_be16(le16_to_cpu(av->udp_sport)),
		.dest = cpu_to_be16(WEIR_UDP_PORT),
	};
	struct weir_ipv4 *v4 = (void *)header;
	struct weir_ipv6 *v6 = (void *)header;

	memset(header, 0, WEIR_MAX_NET_HEADER);
	if (weir_gid_is_ipv4(sgid)) {
		v4->version = WEIR_IPV4_NO_OPTIONS;
		v4->tos = le32_get_bits(av->flow, WEIR_AV_TCLASS);
		v4->fragment = cpu_to_be16(WEIR_IPV4_DF);
		v4->ttl = av->hop_limit;
		v4->protocol = WEIR_PROTO_UDP;
		memcpy(v4->source, sgid + WEIR_GID_IPV4_PREFIX, sizeof(v4->source));
		memcpy(v4->dest, av->dgid + WEIR_GID_IPV4_PREFIX, sizeof(v4->dest));
		v4->udp = udp;
		return sizeof(*v4);
	}

	v6->flow = cpu_to_be32(WEIR_IPV6_VERSION |
			       (le32_to_cpu(av->flow) & WEIR_IPV6_VARIANT));
	v6->next = WEIR_PROTO_UDP;
	v6->hop_limit = av->hop_limit;
	memcpy(v6->source, sgid, WEIR_GID_SIZE);
	memcpy(v6->dest, av->dgid, WEIR_GID_SIZE);
	v6->udp = udp;
	return sizeof(*v6);
}

/* RoCEv2 has neither IPv4 options nor IPv6 extension headers. */
bool weir_net_valid(const u8 *header, u32 header_len)
{
	if (weir_net_is_ipv4(header_len))
		return header[0] == WEIR_IPV4_NO_OPTIONS;
	return header_len == sizeof(struct weir_ipv6) && header[0] >> 4 == 6;
}

/* Whether two headers of one size have each other's addresses. */
bool weir_net_is_reverse(const u8 *a, const u8 *b, u32 header_len)
{
	const struct weir_ipv4 *a4 = (const void *)a, *b4 = (const void *)b;
	const struct weir_ipv6 *a6 = (const void *)a, *b6 = (const void *)b;

	if (weir_net_is_ipv4(header_len))
		return get_unaligned_be32(a4->source) == get_unaligned_be32(b4->dest) &&
		       get_unaligned_be32(a4->dest) == get_unaligned_be32(b4->source);
	return !memcmp(a6->source, b6->dest, WEIR_GID_SIZE) &&
	       !memcmp(a6->dest, b6->source, WEIR_GID_SIZE);
}

u16 weir_net_id(const u8 *header, u32 header_len)
{
	const struct weir_ipv4 *v4 = (const void *)header;

	return weir_net_is_ipv4(header_len) ? be16_to_cpu(v4->id) : 0;
}

void weir_net_set_id(u8 *header, u32 header_len, u16 id)
{
	struct weir_ipv4 *v4 = (void *)header;

	if (weir_net_is_ipv4(header_len))
		v4->id = cpu_to_be16(id);
}

/* What makes the sum of an IPv4 header right: 0 if it is so already. */
static u16 weir_ipv4_checksum(const u8 *header)
{
	u32 sum = 0, i;

	for (i = 0; i < WEIR_IPV4_SIZE; i += 2)
		sum += get_unaligned_be16(header + i);
	return ~(1 + (sum - 1) % 0xffff);
}

static struct weir_udp *weir_net_udp(const u8 *header, u32 header_len)
{
	return (void *)header + header_len - sizeof(struct weir_udp);
}

/* Fill the lengths and checksums in, for a packet with @size bytes of UDP payload. */
void weir_net_finish(u8 *header, u32 header_len, u32 size)
{
	struct weir_udp *udp = weir_net_udp(header, header_len);
	struct weir_ipv4 *v4 = (void *)header;
	struct weir_ipv6 *v6 = (void *)header;

	udp->length = cpu_to_be16(sizeof(*udp) + size);
	udp->checksum = 0;
	if (!weir_net_is_ipv4(header_len)) {
		v6->length = udp->length;
		return;
	}
	v4->length = cpu_to_be16(header_len + size);
	v4->checksum = 0;
	v4->checksum = cpu_to_be16(weir_ipv4_checksum(header));
}

/* The next three are for a host that has no IP stack to receive with. */
bool weir_net_is_roce(const u8 *header, u32 header_len)
{
	const struct weir_ipv4 *v4 = (const void *)header;
	const struct weir_ipv6 *v6 = (const void *)header;

	if (!weir_net_valid(header, header_len) ||
	    weir_net_udp(header, header_len)->dest != cpu_to_be16(WEIR_UDP_PORT))
		return false;
	if (weir_net_is_ipv4(header_len))
		return v4->protocol == WEIR_PROTO_UDP &&
		       !(v4->fragment & cpu_to_be16(WEIR_IPV4_FRAGMENT));
	return v6->next == WEIR_PROTO_UDP;
}

/* *@size bytes follow the headers. This cuts that down to the UDP payload. */
bool weir_net_check_received(const u8 *header, u32 header_len, u32 *size,
			     enum weir_counter *cause)
{
	u32 len = be16_to_cpu(weir_net_udp(header, header_len)->length);
	const struct weir_ipv4 *v4 = (const void *)header;
	const struct weir_ipv6 *v6 = (const void *)header;
	bool ipv4 = weir_net_is_ipv4(header_len);
	u32 ip_len = ipv4 ? be16_to_cpu(v4->length) - WEIR_IPV4_SIZE :
			    be16_to_cpu(v6->length);

	if (ipv4 && weir_ipv4_checksum(header)) {
		*cause = WEIR_CNT_RX_BAD_HEADER;
	} else if (len != ip_len || len < WEIR_UDP_SIZE) {
		*cause = WEIR_CNT_RX_BAD_LENGTH;
	} else if (len - WEIR_UDP_SIZE > *size) {
		*cause = WEIR_CNT_RX_TRUNCATED;
	} else {
		*size = len - WEIR_UDP_SIZE;
		return true;
	}
	return false;
}

/* Whether @header can be that of packet @i in a burst that began with @first. */
bool weir_net_follows(const u8 *header, const u8 *first, u32 header_len, u32 i)
{
	u8 a[WEIR_MAX_NET_HEADER], b[WEIR_MAX_NET_HEADER];

	memcpy(a, header, header_len);
	memcpy(b, first, header_len);
	weir_net_set_id(b, header_len, weir_net_id(first, header_len) + i);
	weir_net_finish(a, header_len, 0);
	weir_net_finish(b, header_len, 0);
	return !memcmp(a, b, header_len);
}

/*
 * The first 40 bytes of a UD receive, for a packet with @size bytes of UDP
 * payload. User space tells IPv4 from IPv6 by the header's checksum.
 */
void weir_net_to_grh(u8 *grh, const u8 *header, u32 header_len, u32 size)
{
	u32 ip_size = header_len - WEIR_UDP_SIZE;
	u8 whole[WEIR_MAX_NET_HEADER];

	memcpy(whole, header, header_len);
	weir_net_finish(whole, header_len, size);
	memset(grh, 0, WEIR_GRH_SIZE - ip_size);
	memcpy(grh + WEIR_GRH_SIZE - ip_size, whole, ip_size);
}

/* Say that routers may mark the packets, unless the consumer has chosen. */
void weir_net_set_ect(u8 *header, u32 header_len)
{
	u32 shift = weir_net_is_ipv4(header_len) ? 0 : 4;

	if (!(header[1] >> shift & WEIR_ECN))
		header[1] |= WEIR_ECN_CAPABLE << shift;
}

bool weir_net_is_marked(const u8 *header, u32 header_len)
{
	return (header[1] >> (weir_net_is_ipv4(header_len) ? 0 : 4) & WEIR_ECN) == WEIR_ECN;
}

/*
 * What a router may change counts as all ones, and so does the local route header
 * that RoCE does not have.
 */
void weir_icrc_init(struct weir_icrc *icrc, const u8 *header, u32 header_len)
{
	struct weir_ipv4 *v4 = (void *)icrc->masked + WEIR_LRH_SIZE;
	struct weir_ipv6 *v6 = (void *)icrc->masked + WEIR_LRH_SIZE;

	icrc->header_len = header_len;
	icrc->first_id = weir_net_id(header, header_len);
	icrc->size = 0;
	memset(icrc->masked, 0xff, WEIR_LRH_SIZE);
	if (weir_net_is_ipv4(header_len)) {
		memcpy(v4, header, sizeof(*v4));
		v4->tos = 0xff;
		v4->ttl = 0xff;
		v4->checksum = cpu_to_be16(0xffff);
		v4->udp.checksum = cpu_to_be16(0xffff);
	} else {
		memcpy(v6, header, sizeof(*v6));
		v6->flow |= cpu_to_be32(WEIR_IPV6_VARIANT);
		v6->hop_limit = 0xff;
		v6->udp.checksum = cpu_to_be16(0xffff);
	}
}

static u32 weir_icrc_compute(struct weir_icrc *icrc, u32 i, const u8 *bth, u32 size)
{
	struct weir_ipv4 *v4 = (void *)icrc->masked + WEIR_LRH_SIZE;
	struct weir_ipv6 *v6 = (void *)icrc->masked + WEIR_LRH_SIZE;
	u8 *end = icrc->masked + WEIR_LRH_SIZE + icrc->header_len;
	__be16 length = cpu_to_be16(WEIR_UDP_SIZE + size);

	if (weir_net_is_ipv4(icrc->header_len)) {
		v4->length = cpu_to_be16(sizeof(*v4) + size);
		v4->id = cpu_to_be16(icrc->first_id + i);
		v4->udp.length = length;
	} else {
		v6->length = length;
		v6->udp.length = length;
	}
	memcpy(end, bth, WEIR_BTH_SIZE);
	end[4] = 0xff;		/* the congestion bits */

	return weir_crc(~0U, icrc->masked, end + WEIR_BTH_SIZE - icrc->masked);
}

/*
 * A CRC is linear, and adding 1 to a number flips its low n + 1 bits, where n is the lowest
 * bit that the sum has set. By that n, these have what the flips do to the headers' CRC.
 */
static const u32 weir_id_steps[16] = {
	0xcf9e17c8, 0x8bd33e19, 0x03496dbb, 0xc90cccbe, 0x86f688f5, 0x19020063,
	0xfd9a170e, 0xefdb3f95, 0x7aabeb00, 0x8b3b446b, 0xb36b1cfc, 0xc3cbadd2,
	0x228acf8e, 0x3b790d77, 0x089e8885, 0x6f518361,
};

static const u32 weir_psn_steps[24] = {
	0x77073096, 0x990951ba, 0x9e6495a3, 0x90bf1d91, 0x8d080df5, 0xb6662d3d,
	0xc0ba6cad, 0x2d02ef8d, 0x3419decc, 0x062fbc4e, 0x6243794a, 0xaa9af342,
	0xe058e113, 0x75dcc5b1, 0x85a58ab4, 0xbe2612ff, 0xbfe478c8, 0xbc60aca6,
	0xbb69047a, 0xb57a55c2, 0xa95cf6b2, 0x9111b052, 0xe18b3d92, 0x00be2612,
};

/* The ICRC as far as the end of the BTH, for packet @i with @size bytes of UDP payload. */
u32 weir_icrc_begin(struct weir_icrc *icrc, u32 i, const u8 *bth, u32 size)
{
	u32 psn_word = get_unaligned_be32(bth + sizeof(icrc->bth));
	u64 words = get_unaligned((const u64 *)bth);

	if (size == icrc->size && i == icrc->index + 1 && words == icrc->bth &&
	    psn_word == icrc->psn_word + 1 && psn_word & WEIR_PSN_MASK) {
		icrc->crc ^= weir_psn_steps[__ffs(psn_word)];
		if (weir_net_is_ipv4(icrc->header_len))
			icrc->crc ^= weir_id_steps[__ffs((icrc->first_id + i) | BIT(15))];
	} else {
		icrc->crc = weir_icrc_compute(icrc, i, bth, size);
		icrc->size = size;
		icrc->bth = words;
	}
	icrc->index = i;
	icrc->psn_word = psn_word;
	return icrc->crc;
}
