// SPDX-License-Identifier: GPL-2.0
/*
 * Watches what the target sends. The requester drops a replay that it does not
 * need, so poison in one would never show in a READ's data.
 */
#include <linux/udp.h>
#include <net/ip.h>
#include <rdma/ib_pack.h>

#include "race.h"

struct race_headers {
	struct iphdr ip;
	struct udphdr udp;
	u8 opcode;
	u8 unused[7];
	__be32 psn;
};

/* Finds any run of two words, and so any extent. No header looks like that. */
bool race_has_poison(const u8 *data, size_t len)
{
	const u64 *word = (const u64 *)PTR_ALIGN(data, sizeof(*word));

	for (; (const u8 *)(word + 1) <= data + len; word++)
		if (*word == RACE_POISON * 0x0101010101010101ULL)
			return true;
	return false;
}

static bool race_skb_has_poison(struct sk_buff *skb)
{
	struct skb_seq_state seq;
	unsigned int at, len;
	const u8 *data;

	skb_prepare_seq_read(skb, 0, skb->len, &seq);
	for (at = 0; (len = skb_seq_read(at, &data, &seq)); at += len) {
		if (race_has_poison(data, len)) {
			skb_abort_seq_read(&seq);
			return true;
		}
	}
	return false;
}

/* Only the first packet of a burst is looked at, so this counts too few. */
static void race_count_replay(struct race *race, const struct race_headers *h)
{
	u32 psn = be32_to_cpu(h->psn);

	/* With a small window, the requester asks for each packet of a READ on its own. */
	if (h->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST &&
	    h->opcode != IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY)
		return;
	/* Shifted so that it wraps where a PSN does. */
	if ((s32)((psn - READ_ONCE(race->tap_psn)) << 8) < 0)
		atomic_inc(&race->results->replays);
	else
		WRITE_ONCE(race->tap_psn, psn + 1);
}

static int race_tap(struct sk_buff *skb, struct net_device *dev,
		    struct packet_type *tap, struct net_device *orig_dev)
{
	struct race *race = container_of(tap, struct race, tap);
	struct race_headers h;

	if (!skb_copy_bits(skb, 0, &h, sizeof(h)) && h.ip.protocol == IPPROTO_UDP &&
	    h.udp.dest == htons(ROCE_V2_UDP_DPORT)) {
		race_count_replay(race, &h);
		if (race_skb_has_poison(skb))
			atomic_inc(&race->results->poisoned_packets);
	}
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

void race_tap_add(struct race *race)
{
	race->tap.type = htons(ETH_P_IP);
	race->tap.dev = race->initiator.netdev;
	race->tap.func = race_tap;
	dev_add_pack(&race->tap);
}
