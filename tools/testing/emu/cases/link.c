// SPDX-License-Identifier: GPL-2.0
/* The peer of a unix link comes, goes and stalls. */
#include "rig.h"

/* More than the sockets hold */
#define FLOOD	250

static struct sim_mem *flood(void)
{
	struct sim_mem *mem = guest_alloc(PAGE);

	rnd_fill(mem->cpu, PAGE);
	for (u32 i = 0; i < FLOOD; i++)
		eth_post(&eth->tx, mem->dma + i, ETH_FRAME_LEN);
	return mem;
}

TEST(link_peer_comes_and_goes, NO_BOOT)
{
	const struct ether frame = ether_plain(100);

	emulator_start("");
	client_greet();
	driver_load();
	for (u32 i = 1; i <= 2; i++) {
		eth_transmit(&frame);
		expect_counter(WEIR_PCI_CNT_TX_DROPPED, i);
		expect_asleep(MSEC);
		cable_plug();
		eth_transmit(&frame);
		expect_heard(&frame);

		/* A restart between two frames loses neither. */
		cable_unplug();
		cable_plug();
		eth_transmit(&frame);
		expect_heard(&frame);
		expect_delivered(&frame);
		cable_unplug();
	}
	expect_counter(WEIR_PCI_CNT_TX_FRAMES, 4);
	expect_counter(WEIR_PCI_CNT_RX_FRAMES, 2);
}

TEST(link_slow_peer_loses_nothing)
{
	struct sim_mem *mem = flood();

	for (u32 i = 0; i < FLOOD; i++) {
		WAIT_UNTIL(cable_poll());
		CHECK(!memcmp(heard.data, mem->cpu + i, ETH_FRAME_LEN));
	}
	expect_counter(WEIR_PCI_CNT_TX_DROPPED, 0);
}

/* Until it has, this counts the calls, and those that find the emulator asleep. */
static bool has_given_up(u32 *looks, u32 *asleep)
{
	bool sleeps = emulator_status("State", 0) == 'S';

	if (emulator_said("takes no frames"))
		return true;
	*looks += 1;
	*asleep += sleeps;
	return false;
}

TEST(link_peer_stops_reading, NO_BOOT)
{
	u64 start = now_ns(), switches, sent = 0;
	u32 looks = 0, asleep = 0;

	boot("");
	flood();
	eth_finish(&eth->tx);
	switches = emulator_status("voluntary_ctxt_switches", 10);
	WAIT_UNTIL(has_given_up(&looks, &asleep));
	/* It sleeps while it waits, and is seldom woken. */
	CHECK(asleep || looks < 50);
	CHECK(now_ns() - start >= SEC);
	CHECK(emulator_status("voluntary_ctxt_switches", 10) - switches < 20);

	WAIT_UNTIL(pci_counter(WEIR_PCI_CNT_TX_DROPPED) + pci_counter(WEIR_PCI_CNT_TX_FRAMES) ==
		   FLOOD);
	while (cable_poll())
		sent++;
	expect_counter(WEIR_PCI_CNT_TX_DROPPED, FLOOD - sent);
	expect_working();
}

TEST(link_down_sends_nothing)
{
	u64 sent;

	flood();
	eth_finish(&eth->tx);
	function_level_reset();
	sent = pci_counter(WEIR_PCI_CNT_TX_FRAMES);
	CHECK_EQ(pci_counter(WEIR_PCI_CNT_TX_DROPPED), FLOOD - sent);
	while (cable_poll())
		;
	expect_counter(WEIR_PCI_CNT_TX_FRAMES, sent);
}

TEST(link_stalled_peer_dies)
{
	flood();
	cable_unplug();
	WAIT_UNTIL(pci_counter(WEIR_PCI_CNT_TX_DROPPED) + pci_counter(WEIR_PCI_CNT_TX_FRAMES) ==
		   FLOOD);
	expect_asleep(IDLE);
	cable_plug();
	expect_working();
}

/* More than the emulator has frames for. The sender waits for the link, and loses none. */
TEST(link_paces_an_unreliable_sender)
{
	const u32 packets = 3000;
	struct drv_qp *qp;

	config.type = WEIR_QPT_UC;
	config.log_mtu = 8;
	qp = peer_connect();
	post(qp, wr_send(buffer_dma(dev_a, packets << 8)));
	WAIT_UNTIL(emulator_stat("tx_packets"));
	CHECK(emulator_stat("tx_packets") < packets);
	for (u32 i = 0; i < packets; i++)
		peer_expect(nth_opcode(UC + SEND_FIRST, i, packets), i);
	expect_send(qp, WEIR_WC_SUCCESS);
	CHECK_EQ(emulator_stat("tx_no_buffer"), 0);
}

/* A guest's TCP could keep the link's queue full for ever. */
TEST(link_has_room_for_roce_behind_ethernet_frames)
{
	config.type = WEIR_QPT_UC;
	flood();
	run_wr(peer_connect(), wr_send(buffer_dma(dev_a, 4096)), WEIR_WC_SUCCESS);
	CHECK_EQ(pci_counter(WEIR_PCI_CNT_TX_DROPPED), 0);
}
