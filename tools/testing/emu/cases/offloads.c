// SPDX-License-Identifier: GPL-2.0
/* Frames in pieces, checksums and TCP segmentation on the Ethernet queues. */
#include "rig.h"

#define TCP_SIZE	32
#define TCP_CHECK	16
#define FIN_PSH		0x09
#define TCP_ACK		0x10

static u8 large[WEIR_ETH_MAX_LARGE_FRAME + 1];

static u32 offload(u32 start, u32 offset, u32 mss)
{
	return FIELD_PREP(WEIR_ETH_TX_SUM_START, start) |
	       FIELD_PREP(WEIR_ETH_TX_SUM_OFFSET, offset) | FIELD_PREP(WEIR_ETH_TX_MSS, mss);
}

/* The first @len bytes of "large", in up to four pieces. */
static void transmit(u32 len, u32 flags)
{
	struct sim_mem *mem = guest_alloc(len);
	u32 done = 0, part;

	memcpy(mem->cpu, large, len);
	for (u32 left = rnd_range(1, 4); left--; done += part) {
		part = left ? rnd_range(0, len - done) : len - done;
		eth_post_with(&eth->tx, mem->dma + done, part, left ? WEIR_ETH_TX_MORE : flags);
		eth_finish(&eth->tx);
	}
}

SEEDED_TEST(offloaded_checksums, 3)
{
	struct ether frame = ether_plain(rnd_range(600, ETH_FRAME_LEN));
	u32 start = rnd_range(1, 511), offset = 2 * rnd_range(0, 31);
	u8 *field = frame.data + start + offset;

	CHECK(region_read(ETH, WEIR_ETH_FEATURES, 4) & WEIR_ETH_FEATURE_OFFLOADS);
	expect_delivered(&frame);
	CHECK_EQ(le32_to_cpu(eth->rx.descs[0].flags),
		 ones_sum(0, frame.data + ETH_HLEN, frame.len - ETH_HLEN));

	memcpy(large, frame.data, frame.len);
	transmit(frame.len, offload(start, offset, 0));
	put_unaligned_be16(~ones_sum(0, frame.data + start, frame.len - start), field);
	expect_heard(&frame);
}

/* Returns where TCP begins. The addresses end there, and the options are random bytes. */
static u32 tcp_headers(u32 ip, bool ipv4, u32 payload)
{
	u32 tcp = ip + (ipv4 ? 20 : 40), addresses = ipv4 ? 8 : 32;

	rnd_fill(large, sizeof(large));
	put_unaligned_be16(ETH_P_8021Q, large + 2 * ETH_ALEN);
	put_unaligned_be16(ipv4 ? ETH_P_IP : ETH_P_IPV6, large + ip - 2);
	large[tcp + 12] = TCP_SIZE / 4 << 4;
	large[tcp + 13] = TCP_ACK | FIN_PSH;
	put_unaligned_be16(ones_sum(TCP_SIZE + payload, large + tcp - addresses, addresses),
			   large + tcp + TCP_CHECK);
	return tcp;
}

SEEDED_TEST(offloaded_segmentation, 8)
{
	bool ipv4 = options.seed & 1;
	u32 ip = options.seed & 2 ? WEIR_ETH_OVERHEAD : ETH_HLEN, addresses = ipv4 ? 8 : 32;
	u32 mss = rnd_range(1, 1400), total = rnd_range(1, min(64 * mss, 65000U));
	u32 tcp = tcp_headers(ip, ipv4, total), payload = tcp + TCP_SIZE;
	const u8 *got = heard.data;

	transmit(payload + total, offload(tcp, TCP_CHECK, mss));
	for (u32 i = 0, done = 0; done < total; i++, done += mss) {
		u32 part = min(mss, total - done);

		WAIT_UNTIL(cable_poll());
		CHECK_EQ(heard.len, payload + part);
		CHECK(!memcmp(got + payload, large + payload + done, part));
		CHECK_EQ(get_unaligned_be32(got + tcp + 4),
			 get_unaligned_be32(large + tcp + 4) + done);
		CHECK_EQ(got[tcp + 13], TCP_ACK | (done + part == total ? FIN_PSH : 0));
		CHECK_EQ(ones_sum(TCP_SIZE + part, got + tcp - addresses,
				  addresses + TCP_SIZE + part), 0xffff);
		CHECK_EQ(get_unaligned_be16(got + ip + (ipv4 ? 2 : 4)),
			 heard.len - (ipv4 ? ip : tcp));
		if (!ipv4)
			continue;
		CHECK_EQ(ones_sum(0, got + ip, tcp - ip), 0xffff);
		CHECK_EQ(get_unaligned_be16(got + ip + 4),
			 (u16)(get_unaligned_be16(large + ip + 4) + i));
	}
	CHECK(!cable_poll());
}

TEST(offloads_that_do_not_fit)
{
	const u32 tcp = tcp_headers(ETH_HLEN, true, 0), payload = tcp + TCP_SIZE;
	const struct { u32 len, flags; } bad[] = {
		{ 100, offload(99, 0, 0) },
		{ 100, offload(50, 49, 0) },
		{ 1000, offload(0, 0, 100) },
		{ 1000, offload(tcp - 1, TCP_CHECK, 100) },
		{ payload, offload(tcp, TCP_CHECK, 100) },
		{ payload + 64 * 100 + 1, offload(tcp, TCP_CHECK, 100) },
		{ 20000, offload(tcp, TCP_CHECK, 10000) },
		{ 20000, 0 },
		{ sizeof(large), offload(tcp, TCP_CHECK, 1400) },
	};

	for (u32 i = 0; i < ARRAY_SIZE(bad); i++) {
		transmit(bad[i].len, bad[i].flags);
		expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, i + 1);
	}
	CHECK(!cable_poll());
	expect_working();
}
