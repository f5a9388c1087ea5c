// SPDX-License-Identifier: GPL-2.0
/* The other end of the unix link, and the frames that cross it. */
#include "rig.h"

#define ETHERTYPE	(2 * ETH_ALEN)
#define TAG		4
#define IPV4		20
#define IPV6		40

const u8 our_mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 1 };
struct ether heard;
static int inbound;

void cable_plug(void)
{
	inbound = socket_at("peer", SOCK_DGRAM);
}

/* As when a program is killed. */
void cable_unplug(void)
{
	close(inbound);
	CHECK(!unlink("peer"));
}

void cable_send(const struct ether *frame)
{
	int fd = socket_at(NULL, SOCK_DGRAM);

	CHECK(socket_connect(fd, "local"));
	CHECK_EQ(send(fd, frame->data, frame->len, 0), frame->len);
	close(fd);
}

/* Whether a frame has come, which is then "heard". */
bool cable_poll(void)
{
	ssize_t len = recv(inbound, heard.data, sizeof(heard.data), MSG_DONTWAIT);

	if (len >= 0)
		heard.len = len;
	return len >= 0;
}

/* Random bytes, of the EtherType that is kept for experiments. */
struct ether ether_plain(u32 len)
{
	struct ether frame = { .len = len };

	rnd_fill(frame.data, len);
	memcpy(frame.data, our_mac, ETH_ALEN);
	put_unaligned_be16(ETH_P_802_EX1, frame.data + ETHERTYPE);
	return frame;
}

/* The ones' complement sum of @sum and big-endian words. */
u16 ones_sum(u32 sum, const u8 *data, u32 len)
{
	for (u32 i = 0; i < len; i++)
		sum += data[i] << (i % 2 ? 0 : 8);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

/* Make the checksum right, if it is IPv4 with no tag. */
void ether_seal(struct ether *frame)
{
	u8 *ip = frame->data + ETH_HLEN;

	if (get_unaligned_be16(frame->data + ETHERTYPE) != ETH_P_IP)
		return;
	put_unaligned_be16(0, ip + 10);
	put_unaligned_be16(~ones_sum(0, ip, IPV4), ip + 10);
}

/* This takes @pkt. */
struct ether ether_wrap(struct sim_packet *pkt)
{
	bool ipv4 = pkt->header_len == SIM_IPV4_HEADER;
	struct ether frame = { .len = ETH_HLEN + pkt->header_len + pkt->len };
	u8 *ip = frame.data + ETH_HLEN;

	memcpy(frame.data, our_mac, ETH_ALEN);
	put_unaligned_be16(ipv4 ? ETH_P_IP : ETH_P_IPV6, frame.data + ETHERTYPE);
	memcpy(ip, pkt->header, pkt->header_len);
	memcpy(ip + pkt->header_len, pkt->data, pkt->len);
	put_unaligned_be16(frame.len - ETH_HLEN - (ipv4 ? 0 : IPV6), ip + (ipv4 ? 2 : 4));
	put_unaligned_be16(8 + pkt->len, ip + pkt->header_len - 4);
	ether_seal(&frame);
	sim_packet_free(pkt);
	return frame;
}

void ether_tag(struct ether *frame, u16 tci)
{
	u8 *type = frame->data + ETHERTYPE;

	memmove(type + TAG, type, frame->len - ETHERTYPE);
	put_unaligned_be16(ETH_P_8021Q, type);
	put_unaligned_be16(tci, type + 2);
	frame->len += TAG;
}

/* From the guest, through its Ethernet queue. */
void eth_transmit(const struct ether *frame)
{
	struct sim_mem *mem = guest_alloc(frame->len);

	memcpy(mem->cpu, frame->data, frame->len);
	eth_post(&eth->tx, mem->dma, frame->len);
	eth_finish(&eth->tx);
}

void expect_heard(const struct ether *frame)
{
	WAIT_UNTIL(cable_poll());
	CHECK_EQ(heard.len, frame->len);
	CHECK(!memcmp(heard.data, frame->data, frame->len));
}

/* Send it on the link, and find it in the guest's Ethernet queue. */
void expect_delivered(const struct ether *frame)
{
	struct sim_mem *mem = guest_alloc(frame->len + 1);

	eth_post(&eth->rx, mem->dma, frame->len);
	cable_send(frame);
	CHECK_EQ(eth_finish(&eth->rx), frame->len);
	CHECK(!memcmp(mem->cpu, frame->data, frame->len) && !mem->cpu[frame->len]);
}

/* The network of the scripted peer */

struct sim_packet *sim_packet_alloc(u32 len)
{
	struct sim_packet *pkt = sim_zalloc(sizeof(*pkt) + len);

	pkt->len = len;
	return pkt;
}

void sim_packet_free(struct sim_packet *pkt)
{
	free(pkt);
}

void sim_net_inject(struct sim_packet *pkt)
{
	const struct ether frame = ether_wrap(pkt);

	cable_send(&frame);
}

/* The next frame must be UDP from our address, with sound lengths. */
struct sim_packet *sim_net_captured(void)
{
	const u8 *ip = heard.data + ETH_HLEN;
	struct sim_packet *pkt;
	u32 len, header_len;

	if (!cable_poll())
		return NULL;
	CHECK(!memcmp(heard.data + ETH_ALEN, our_mac, ETH_ALEN));
	if (get_unaligned_be16(ip - 2) == ETH_P_8021Q)
		ip += TAG;
	len = heard.data + heard.len - ip;
	if (get_unaligned_be16(ip - 2) == ETH_P_IP) {
		header_len = SIM_IPV4_HEADER;
		CHECK_EQ(ones_sum(0, ip, IPV4), 0xffff);
		CHECK_EQ(get_unaligned_be16(ip + 2), len);
	} else {
		header_len = SIM_IPV6_HEADER;
		CHECK_EQ(get_unaligned_be16(ip - 2), ETH_P_IPV6);
		CHECK_EQ(get_unaligned_be16(ip + 4), len - IPV6);
	}

	pkt = sim_packet_alloc(len - header_len);
	pkt->header_len = header_len;
	memcpy(pkt->header, ip, header_len);
	memcpy(pkt->data, ip + header_len, pkt->len);
	CHECK_EQ(get_unaligned_be16(ip + header_len - 4), 8 + pkt->len);
	return pkt;
}
