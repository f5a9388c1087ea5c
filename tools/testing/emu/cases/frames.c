// SPDX-License-Identifier: GPL-2.0
/* Which frames go to the engine, which to the Ethernet queue, and what comes out. */
#include "rig.h"

#define IP		ETH_HLEN
#define VLAN		0x123
#define PRIORITY(n)	((n) << 13)

static struct drv_qp *ud;

static struct ether datagram(u32 family)
{
	config.gid_index = family;
	return ether_wrap(peer_build(ud, FRAME(UD_SEND, .len = 4, .qkey = TEST_QKEY,
					       .payload = (const u8 *)"weir")));
}

static struct weir_cqe expect_received(const struct ether *frame)
{
	struct buffer *buf = buffer_dma(dev_a, WEIR_GRH_SIZE + 4);
	struct weir_cqe cqe;

	post_recv(ud, buf);
	cable_send(frame);
	cqe = expect_recv(ud, WEIR_WC_SUCCESS);
	CHECK_EQ(le32_to_cpu(cqe.length), buf->len);
	CHECK(!memcmp(buffer_bytes(buf) + WEIR_GRH_SIZE, "weir", 4));
	return cqe;
}

TEST(frames_for_the_engine)
{
	ud = ud_create(dev_a, WEIR_QPT_UD);
	for (u32 family = GID_IPV4; family <= GID_IPV6; family++) {
		struct ether frame = datagram(family);

		expect_received(&frame);
		/* Padding, and then a tag with only a priority */
		rnd_fill(frame.data + frame.len, 21);
		frame.len += 21;
		expect_received(&frame);
		ether_tag(&frame, PRIORITY(3));
		expect_received(&frame);
		gid_move_to_vlan(dev_a, family, 0);
		expect_received(&frame);
	}
	expect_counter(WEIR_PCI_CNT_RX_NO_BUFFER, 0);
}

TEST(frames_for_the_guest)
{
	static const struct { u8 family, offset, flip; } changes[] = {
		{ GID_IPV4, 5, 1 },		/* the MAC address */
		{ GID_IPV4, 13, 6 },		/* ARP */
		{ GID_IPV4, IP, 3 },		/* options */
		{ GID_IPV4, IP + 6, 0x20 },	/* a first fragment */
		{ GID_IPV4, IP + 7, 1 },	/* a later one */
		{ GID_IPV4, IP + 9, 17 ^ 6 },	/* TCP */
		{ GID_IPV4, IP + 19, 8 },	/* the address */
		{ GID_IPV4, IP + 23, 1 },	/* the port */
		{ GID_IPV6, 0, 4 },
		{ GID_IPV6, IP, 0x20 },		/* the version */
		{ GID_IPV6, IP + 6, 17 ^ 44 },	/* a fragment */
		{ GID_IPV6, IP + 24, 1 },
		{ GID_IPV6, IP + 43, 1 },
	};
	struct ether frame;

	ud = ud_create(dev_a, WEIR_QPT_UD);
	for (u32 i = 0; i < ARRAY_SIZE(changes); i++) {
		frame = datagram(changes[i].family);
		frame.data[changes[i].offset] ^= changes[i].flip;
		ether_seal(&frame);
		expect_delivered(&frame);
	}

	/* Each that ends within its headers, without a tag and with one */
	for (u32 i = 0; i < 4; i++) {
		u32 headers = IP + (i & 1 ? SIM_IPV6_HEADER : SIM_IPV4_HEADER) + (i & 2 ? 4 : 0);

		frame = datagram(i & 1);
		if (i & 2)
			ether_tag(&frame, 0);
		for (frame.len = ETH_HLEN; frame.len < headers; frame.len++)
			expect_delivered(&frame);
	}

	gid_clear(dev_a, GID_IPV4);
	frame = datagram(GID_IPV4);
	expect_delivered(&frame);
	expect_stat("rx_packets", 0);
}

TEST(frames_on_a_vlan)
{
	ud = ud_create(dev_a, WEIR_QPT_UD);
	for (u32 family = GID_IPV4; family <= GID_IPV6; family++) {
		struct ether bare = datagram(family), ours = bare, other = bare;
		struct drv_wr wr = wr_datagram(NULL, HOST_PEER, PEER_QP);

		ether_tag(&ours, PRIORITY(2) | VLAN);
		ether_tag(&other, VLAN + 1);
		expect_delivered(&ours);
		gid_move_to_vlan(dev_a, family, VLAN);
		expect_delivered(&bare);
		expect_delivered(&other);
		CHECK_EQ(le32_get_bits(expect_received(&ours).ctrl, WEIR_CQE_VLAN_ID), VLAN);

		wr.desc.ud.av.priority = 5;
		memcpy(wr.desc.ud.av.dmac, "\2peer!", ETH_ALEN);
		run_wr(ud, wr, WEIR_WC_SUCCESS);
		peer_expect(UD_SEND, family);
		CHECK(!memcmp(heard.data, "\2peer!", ETH_ALEN));
		CHECK_EQ(get_unaligned_be32(heard.data + 2 * ETH_ALEN),
			 (u32)ETH_P_8021Q << 16 | PRIORITY(5) | VLAN);
	}
}

TEST(frames_with_bad_headers)
{
	struct ether frame;

	ud = ud_create(dev_a, WEIR_QPT_UD);
	frame = datagram(GID_IPV4);
	frame.data[IP + 11] ^= 1;
	cable_send(&frame);
	expect_stat("rx_bad_header", 1);

	for (u32 family = GID_IPV4; family <= GID_IPV6; family++) {
		u32 udp_length = IP + (family ? SIM_IPV6_HEADER : SIM_IPV4_HEADER) - 4;
		u32 ip_length = IP + (family ? 4 : 2);

		/* Each length alone, and then both, too short for UDP's own header */
		for (u32 which = 1; which <= 3; which++) {
			frame = datagram(family);
			if (which & 1)
				put_unaligned_be16(7, frame.data + udp_length);
			if (which & 2)
				put_unaligned_be16(family ? 7 : 27, frame.data + ip_length);
			ether_seal(&frame);
			cable_send(&frame);
			expect_stat("rx_bad_length", 3 * family + which);
		}

		frame = datagram(family);
		frame.len--;
		cable_send(&frame);
		expect_stat("rx_truncated", family + 1);
		frame.data[frame.len++] ^= 1;
		cable_send(&frame);
		expect_stat("rx_bad_icrc", family + 1);
	}
	expect_stat("rx_packets", 11);
	expect_counter(WEIR_PCI_CNT_RX_NO_BUFFER, 0);
}

TEST(frames_of_each_size)
{
	static const u32 mtus[] = { ETH_DATA_LEN, WEIR_ETH_MAX_MTU };
	struct ether frame;

	for (u32 i = 0; i < ARRAY_SIZE(mtus); i++) {
		region_write(ETH, WEIR_ETH_MTU, 4, mtus[i]);
		frame = ether_plain(mtus[i] + WEIR_ETH_OVERHEAD);
		expect_delivered(&frame);
		eth_transmit(&frame);
		expect_heard(&frame);
		frame.len++;
		cable_send(&frame);
		expect_counter(WEIR_PCI_CNT_RX_BAD_LENGTH, i + 1);
		eth_transmit(&frame);
	}
	/* One was too long for the link, and the other for any. */
	expect_counter(WEIR_PCI_CNT_TX_DROPPED, 1);
	expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, 1);

	frame.len = sizeof(frame.data);
	cable_send(&frame);
	for (frame.len = 0; frame.len < ETH_HLEN; frame.len++) {
		cable_send(&frame);
		eth_transmit(&frame);
	}
	expect_counter(WEIR_PCI_CNT_RX_BAD_LENGTH, 3 + ETH_HLEN);
	expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, 1 + ETH_HLEN);
	CHECK(!cable_poll());
	eth_transmit(&frame);
	expect_heard(&frame);
}

TEST(frames_with_nowhere_to_go)
{
	struct ether frame = ether_plain(100);
	struct sim_mem *mem;

	ud = ud_create(dev_a, WEIR_QPT_UD);
	cable_send(&frame);
	expect_counter(WEIR_PCI_CNT_RX_NO_BUFFER, 1);
	mem = guest_alloc(PAGE);
	eth_post(&eth->rx, mem->dma, frame.len - 1);
	cable_send(&frame);
	CHECK_EQ(eth_finish(&eth->rx), 0);
	CHECK(is_zero(mem->cpu, PAGE));
	expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, 1);

	region_write(ETH, WEIR_ETH_MTU, 4, 0);
	frame = datagram(GID_IPV4);
	cable_send(&frame);
	expect_counter(WEIR_PCI_CNT_RX_LINK_DOWN, 1);
	eth_transmit(&frame);
	run_wr(ud, wr_datagram(NULL, HOST_PEER, PEER_QP), WEIR_WC_SUCCESS);
	expect_counter(WEIR_PCI_CNT_TX_DROPPED, 1);
	expect_stat("tx_no_carrier", 1);
	expect_stat("tx_errors", 1);
	CHECK(!cable_poll());
}

TEST(frames_in_broken_queues)
{
	eth->tx.record.host_index = cpu_to_le32(WEIR_ETH_DEPTH + 1);
	region_write(ETH, WEIR_ETH_KICK, 4, 0);
	expect_counter(WEIR_PCI_CNT_QUEUE_FAILURES, 1);
	eth_start(eth_mem->dma + WEIR_DMA_ALIGN);
	expect_counter(WEIR_PCI_CNT_QUEUE_FAILURES, 2);
	CHECK(region_read(ETH, WEIR_ETH_STATUS, 4) & WEIR_STATUS_FAILED);
	expect_counter(WEIR_PCI_CNT_BAD_DESCRIPTORS, 0);
	expect_working();
}

/* A queue interrupts once each time that it is armed. */
TEST(frames_interrupt)
{
	const struct ether frame = ether_plain(100);
	u64 before;

	expect_asleep(MSEC);
	before = pci_counter(WEIR_PCI_CNT_INTERRUPTS);
	for (u32 i = 0; i < 6; i++) {
		if (i == 1)
			eth->tx.record.arm_next = cpu_to_le32(1);
		if (i == 3)
			eth->rx.record.arm_next = cpu_to_le32(1);
		eth_transmit(&frame);
		expect_delivered(&frame);
		expect_asleep(MSEC);
		CHECK_EQ(interrupts_take(WEIR_PCI_ETH_ENTRY), i == 1 || i == 3);
	}
	expect_counter(WEIR_PCI_CNT_INTERRUPTS, before + 2);
}

TEST(frames_to_a_group)
{
	static const u8 groups[][WEIR_GID_SIZE] = {
		{ [10] = 0xff, 0xff, 239, 0x81, 2, 3 }, { 0xff, 0x0e, [11] = 9, 0x81, 2, 3, 4 },
	};
	static const u8 macs[][ETH_ALEN] = {
		{ 1, 0, 0x5e, 1, 2, 3 }, { 0x33, 0x33, 0x81, 2, 3, 4 },
	};

	ud = ud_create(dev_a, WEIR_QPT_UD);
	for (u32 family = GID_IPV4; family <= GID_IPV6; family++) {
		struct buffer *buf = buffer_dma(dev_a, 4);

		config.gid_index = family;
		buffer_write(buf, (const u8 *)"weir");
		CHECK_EQ(drv_qp_mcast(ud, WEIR_CMD_ATTACH_GROUP, groups[family]), WEIR_CMD_OK);

		/* Our own member gets it, and so it does when it comes from the link. */
		post_recv(ud, buffer_dma(dev_a, 100));
		run_wr(ud, wr_multicast(buf, groups[family]), WEIR_WC_SUCCESS);
		expect_recv(ud, WEIR_WC_SUCCESS);
		WAIT_UNTIL(sim_net_captured());
		CHECK(!memcmp(heard.data, macs[family], ETH_ALEN));
		expect_received(&heard);
	}
	expect_counter(WEIR_PCI_CNT_TX_FRAMES, 2);
}

/* The emulator finds them all waiting, so they reach the engine as one burst. */
TEST(frames_in_a_burst)
{
	struct buffer *buf;
	struct drv_qp *qp;
	u8 data[5 * 1024];

	config.gid_index = GID_IPV6;
	qp = peer_connect();
	buf = buffer_dma(dev_a, sizeof(data) - 100);
	post_recv(qp, buf);
	rnd_fill(data, sizeof(data));
	emulator_pause();
	for (u32 i = 0; i < 5; i++)
		peer_send(qp, FRAME(nth_opcode(SEND_FIRST, i, 5), .psn = i,
				    .len = i < 4 ? 1024 : 924, .payload = data + i * 1024,
				    .ack_req = true));
	CHECK(!kill(emulator_pid(), SIGCONT));
	peer_expect_reply(ACK, 4);
	expect_recv(qp, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(buf, data));
}

TEST(frames_between_two_gids)
{
	memcpy(config.dmac, our_mac, ETH_ALEN);
	for (u32 family = GID_IPV4; family <= GID_IPV6; family++) {
		struct weir_gid_attr second = gid_attr(dev_a, family);
		struct drv_qp *qps[2];
		struct buffer *from = buffer_mr(dev_a, 20000, FULL_ACCESS);
		struct buffer *to = buffer_dma(dev_a, from->len);

		make_gid(second.gid, HOST_B, family);
		gid_set(dev_a, 2 + family, second);
		for (u32 i = 0; i < 2; i++)
			qps[i] = qp_create(dev_a, WEIR_QPT_RC);
		for (u32 i = 0; i < 2; i++) {
			config.gid_index = 2 * i + family;
			qp_bring_up(qps[i], WEIR_QPS_RTS, i ? HOST_A : HOST_B, qps[!i]->number);
		}
		run_rdma(qps[0], WEIR_OP_READ, to, from);
	}
	expect_counter(WEIR_PCI_CNT_TX_FRAMES, 0);
}
