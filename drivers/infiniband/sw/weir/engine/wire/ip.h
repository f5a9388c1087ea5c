/* SPDX-License-Identifier: GPL-2.0 */
/* The IP and UDP headers of RoCEv2, and the ICRC, which covers them. */
#ifndef WEIR_ENGINE_WIRE_IP_H
#define WEIR_ENGINE_WIRE_IP_H

#include "engine/base/platform.h"

#define WEIR_UDP_PORT		4791
#define WEIR_LRH_SIZE		8
#define WEIR_IPV4_SIZE		20
#define WEIR_IPV6_SIZE		40
#define WEIR_UDP_SIZE		8
#define WEIR_BTH_SIZE		12
#define WEIR_PSN_MASK		0xffffffU
#define WEIR_ICRC_SIZE		4
#define WEIR_MAX_NET_HEADER	(WEIR_IPV6_SIZE + WEIR_UDP_SIZE)

static inline bool weir_net_is_ipv4(u32 header_len)
{
	return header_len == WEIR_IPV4_SIZE + WEIR_UDP_SIZE;
}

bool weir_gid_is_ipv4(const u8 *gid);
bool weir_gid_is_multicast(const u8 *gid);
void weir_net_source(u8 *gid, const u8 *header, u32 header_len);
void weir_net_dest(u8 *gid, const u8 *header, u32 header_len);
u32 weir_net_build(u8 *header, const u8 *sgid, const struct weir_av *av);
bool weir_net_valid(const u8 *header, u32 header_len);
bool weir_net_is_reverse(const u8 *a, const u8 *b, u32 header_len);
u16 weir_net_id(const u8 *header, u32 header_len);
void weir_net_set_id(u8 *header, u32 header_len, u16 id);
void weir_net_finish(u8 *header, u32 header_len, u32 size);
bool weir_net_is_roce(const u8 *header, u32 header_len);
bool weir_net_check_received(const u8 *header, u32 header_len, u32 *size,
			     enum weir_counter *cause);
bool weir_net_follows(const u8 *header, const u8 *first, u32 header_len, u32 i);
void weir_net_to_grh(u8 *grh, const u8 *header, u32 header_len, u32 size);

void weir_net_set_ect(u8 *header, u32 header_len);
bool weir_net_is_marked(const u8 *header, u32 header_len);

/* The headers of a burst, as its ICRCs see them. */
struct weir_icrc {
	u8 masked[WEIR_LRH_SIZE + WEIR_MAX_NET_HEADER + WEIR_BTH_SIZE];
	u16 header_len;
	u16 first_id;

	/* The last packet, if @size is not 0 */
	u32 index;
	u32 size;
	u64 bth;		/* its first two words */
	u32 psn_word;
	u32 crc;
};

void weir_icrc_init(struct weir_icrc *icrc, const u8 *header, u32 header_len);
u32 weir_icrc_begin(struct weir_icrc *icrc, u32 i, const u8 *bth, u32 size);

#endif /* WEIR_ENGINE_WIRE_IP_H */
