// SPDX-License-Identifier: GPL-2.0
#include "peer.h"

#define BTH	12
#define ICRC	4
#define MASK_24	0xffffff

/* The opcodes that have each header */
#define HAS_RETH	(BIT(WRITE_FIRST) | BIT(WRITE_ONLY) | \
			 BIT(WRITE_ONLY_IMM) | BIT(READ_REQUEST) | \
			 BIT(FLUSH) | BIT(ATOMIC_WRITE))
#define HAS_AETH	(BIT(READ_FIRST) | BIT(READ_LAST) | BIT(READ_ONLY) | \
			 BIT(ACKNOWLEDGE) | BIT(ATOMIC_ACKNOWLEDGE))
#define HAS_ATOMIC	(BIT(COMPARE_SWAP) | BIT(FETCH_ADD))
#define HAS_IMM		(BIT(SEND_LAST_IMM) | BIT(SEND_ONLY_IMM) | \
			 BIT(WRITE_LAST_IMM) | BIT(WRITE_ONLY_IMM))
#define HAS_IETH	(BIT(SEND_LAST_INV) | BIT(SEND_ONLY_INV))

static bool has(u8 opcode, u32 header)
{
	return BIT(opcode & 0x1f) & header;
}

static bool has_masks(u8 opcode)
{
	return opcode == MASKED_COMPARE_SWAP || opcode == MASKED_FETCH_ADD;
}

u32 crc_bits(u32 crc, const u8 *data, u32 len)
{
	u32 i;

	for (i = 0; i < 8 * len; i++)
		crc = crc >> 1 ^ ((crc ^ data[i / 8] >> i % 8) & 1 ? 0xedb88320 : 0);
	return crc;
}

static u32 icrc(const struct sim_packet *pkt)
{
	u8 head[8 + SIM_IPV6_HEADER + BTH], *ip = head + 8;
	u8 *bth = ip + pkt->header_len, *udp = bth - 8;

	memset(head, 0xff, 8);
	memcpy(ip, pkt->header, pkt->header_len);
	memcpy(bth, pkt->data, BTH);
	if (pkt->header_len == SIM_IPV4_HEADER) {
		put_unaligned_be16(pkt->header_len + pkt->len, ip + 2);
		ip[1] = 0xff;
		ip[8] = 0xff;
		memset(ip + 10, 0xff, 2);
	} else {
		put_unaligned_be16(8 + pkt->len, ip + 4);
		ip[0] |= 0x0f;
		memset(ip + 1, 0xff, 3);
		ip[7] = 0xff;
	}
	put_unaligned_be16(8 + pkt->len, udp + 4);
	memset(udp + 6, 0xff, 2);
	bth[4] = 0xff;
	return ~crc_bits(crc_bits(~0U, head, bth + BTH - head), pkt->data + BTH,
			 pkt->len - BTH - ICRC);
}

/* Make the ICRC right for the packet as it stands. */
void peer_seal(struct sim_packet *pkt)
{
	put_unaligned_le32(icrc(pkt), pkt->data + pkt->len - ICRC);
}

/* A new QP of dev_a, in RTS. */
struct drv_qp *peer_connect(void)
{
	struct drv_qp *qp = qp_create(dev_a, config.type);

	qp_bring_up(qp, WEIR_QPS_RTS, HOST_PEER, PEER_QP);
	return qp;
}

/* A request for all of @buf, with @len bytes in this packet. */
struct frame frame_rdma(u8 opcode, u32 psn, const struct buffer *buf, u32 len)
{
	return FRAME(opcode, .psn = psn, .len = len, .addr = buf->addr,
		     .rkey = buf->key, .dma_len = buf->len);
}

/* @len random bytes from the peer to dev_a, with a zero UDP checksum. */
struct sim_packet *peer_raw(u32 len)
{
	struct sim_packet *pkt = sim_packet_alloc(len);
	u8 from[WEIR_GID_SIZE], to[WEIR_GID_SIZE], *ip = pkt->header;

	make_gid(from, HOST_PEER, config.gid_index);
	make_gid(to, HOST_A, config.gid_index);
	if (config.gid_index == GID_IPV4) {
		pkt->header_len = SIM_IPV4_HEADER;
		ip[0] = 0x45;
		put_unaligned_be16(0x1234, ip + 4);
		ip[6] = 0x40;
		ip[8] = 64;
		ip[9] = 17;
		memcpy(ip + 12, from + 12, 4);
		memcpy(ip + 16, to + 12, 4);
	} else {
		pkt->header_len = SIM_IPV6_HEADER;
		ip[0] = 0x60;
		ip[6] = 17;
		ip[7] = 64;
		memcpy(ip + 8, from, sizeof(from));
		memcpy(ip + 24, to, sizeof(to));
	}
	put_unaligned_be16(0xc000, ip + pkt->header_len - 8);
	put_unaligned_be16(4791, ip + pkt->header_len - 6);
	rnd_fill(pkt->data, len);
	return pkt;
}

static u32 put_long(u32 *words, u64 value)
{
	words[0] = value >> 32;
	words[1] = value;
	return 2;
}

struct sim_packet *peer_build(struct drv_qp *qp, struct frame f)
{
	u32 pad = -f.len % 4, words[16], n = 0, i;
	struct sim_packet *pkt;

	words[n++] = (u32)f.opcode << 24 | f.solicited << 23 | pad << 20 | 0xffff;
	words[n++] = (f.opcode == CNP) << 30 | qp->number;
	words[n++] = (u32)f.ack_req << 31 | ((config.psn + f.psn) & MASK_24);
	if (f.opcode >> 5 == UD_SEND >> 5) {
		words[n++] = f.qkey;
		words[n++] = PEER_QP;
	}
	if (f.opcode == FLUSH)
		words[n++] = f.flush;
	if (has(f.opcode, HAS_RETH)) {
		n += put_long(words + n, f.addr);
		words[n++] = f.rkey;
		words[n++] = f.dma_len;
	}
	if (has(f.opcode, HAS_AETH))
		words[n++] = (u32)f.syndrome << 24 | f.msn;
	if (has(f.opcode, HAS_IMM))
		words[n++] = f.imm;
	if (has(f.opcode, HAS_IETH))
		words[n++] = f.rkey;
	if (has(f.opcode, HAS_ATOMIC)) {
		n += put_long(words + n, f.addr);
		words[n++] = f.rkey;
		n += put_long(words + n, f.swap_add);
		n += put_long(words + n, f.compare);
	}
	if (has_masks(f.opcode)) {
		n += put_long(words + n, f.swap_add_mask);
		n += put_long(words + n, f.compare_mask);
	}
	if (f.opcode == ATOMIC_ACKNOWLEDGE)
		n += put_long(words + n, f.result);

	pkt = peer_raw(4 * n + f.len + pad + ICRC);
	for (i = 0; i < n; i++)
		put_unaligned_be32(words[i], pkt->data + 4 * i);
	if (f.payload)
		memcpy(pkt->data + 4 * n, f.payload, f.len);
	if (f.marked)
		sim_packet_mark(pkt);
	peer_seal(pkt);
	return pkt;
}

/* Packets that are sent with no time between them may arrive as one burst. */
void peer_send(struct drv_qp *qp, struct frame frame)
{
	sim_net_inject(peer_build(qp, frame));
}

void peer_reply(struct drv_qp *qp, u8 syndrome, u32 psn)
{
	peer_send(qp, FRAME(ACKNOWLEDGE, .psn = psn, .syndrome = syndrome));
}

static u32 take_word(const u8 **pos)
{
	*pos += 4;
	return get_unaligned_be32(*pos - 4);
}

static u64 take_long(const u8 **pos)
{
	u64 high = take_word(pos);

	return high << 32 | take_word(pos);
}

static struct frame peer_parse(const struct sim_packet *pkt)
{
	const u8 *pos = pkt->data;
	u32 word = take_word(&pos), pad = word >> 20 & 3;
	struct frame f = { .opcode = word >> 24, .solicited = word >> 23 & 1 };

	CHECK_EQ(get_unaligned_le32(pkt->data + pkt->len - ICRC), icrc(pkt));
	CHECK_EQ(get_unaligned_be16(pkt->header + pkt->header_len - 6), 4791);
	CHECK_EQ(word & 0xfffff, 0xffff);
	CHECK_EQ(pkt->len % 4, 0);

	/* Only a CNP has BECN. Any other bit stays in the number, and fails its check. */
	word = take_word(&pos);
	f.dest_qp = word & ~BIT(30);
	CHECK_EQ(word >> 30 & 1, f.opcode == CNP);
	word = take_word(&pos);
	f.ack_req = word >> 31;
	f.psn = (word - config.psn) & MASK_24;
	if (f.opcode >> 5 == UD_SEND >> 5) {
		f.qkey = take_word(&pos);
		f.src_qp = take_word(&pos);
	}
	if (f.opcode == FLUSH)
		f.flush = take_word(&pos);
	if (has(f.opcode, HAS_RETH)) {
		f.addr = take_long(&pos);
		f.rkey = take_word(&pos);
		f.dma_len = take_word(&pos);
	}
	if (has(f.opcode, HAS_AETH)) {
		f.syndrome = *pos;
		f.msn = take_word(&pos) & MASK_24;
	}
	if (has(f.opcode, HAS_IMM))
		f.imm = take_word(&pos);
	if (has(f.opcode, HAS_IETH))
		f.rkey = take_word(&pos);
	if (has(f.opcode, HAS_ATOMIC)) {
		f.addr = take_long(&pos);
		f.rkey = take_word(&pos);
		f.swap_add = take_long(&pos);
		f.compare = take_long(&pos);
	}
	if (has_masks(f.opcode)) {
		f.swap_add_mask = take_long(&pos);
		f.compare_mask = take_long(&pos);
	}
	if (f.opcode == ATOMIC_ACKNOWLEDGE)
		f.result = take_long(&pos);

	f.tclass = sim_packet_class(pkt);
	f.len = pkt->data + pkt->len - ICRC - pad - pos;
	f.payload = memcpy(sim_zalloc(f.len), pos, f.len);
	return f;
}

static bool is_poll(const struct sim_packet *pkt)
{
	return pkt->data[0] == WRITE_ONLY && get_unaligned_be64(pkt->data + 12) >> 24 == POLL_MAGIC;
}

/* As any standard responder may, the peer usually takes no notice of polls. */
static struct sim_packet *peer_next(void)
{
	struct sim_packet *pkt;

	while ((pkt = sim_net_captured()) && is_poll(pkt) && !config.peer_sees_polls)
		sim_packet_free(pkt);
	return pkt;
}

/* Let time pass until the peer gets its next packet. */
struct frame peer_expect(u8 opcode, u32 psn)
{
	struct sim_packet *pkt;
	struct frame frame;

	WAIT_UNTIL(pkt = peer_next());
	frame = peer_parse(pkt);
	sim_packet_free(pkt);

	CHECK_EQ(frame.opcode, opcode);
	CHECK_EQ(frame.psn, psn);
	CHECK_EQ(frame.dest_qp, PEER_QP);
	return frame;
}

struct frame peer_expect_reply(u8 syndrome, u32 psn)
{
	struct frame frame = peer_expect(ACKNOWLEDGE, psn);

	CHECK_EQ(frame.syndrome, syndrome);
	return frame;
}

/* Settle, and throw away what has come. Returns how many packets that was. */
u32 peer_discard(void)
{
	struct sim_packet *pkt;
	u32 count;

	settle();
	for (count = 0; (pkt = peer_next()); count++)
		sim_packet_free(pkt);
	return count;
}

void peer_expect_silence(void)
{
	CHECK_EQ(peer_discard(), 0);
}

/* The device answers @request with a reply of this kind for @psn. */
void peer_request(struct drv_qp *qp, struct frame request, u8 syndrome, u32 psn)
{
	peer_send(qp, request);
	peer_expect_reply(syndrome, psn);
}

/* The device does not answer @frame. */
void peer_send_unanswered(struct drv_qp *qp, struct frame frame)
{
	peer_send(qp, frame);
	peer_expect_silence();
}

/* An ACK of @psn completes the oldest request. */
void peer_complete(struct drv_qp *qp, u32 psn)
{
	peer_reply(qp, ACK, psn);
	expect_send(qp, WEIR_WC_SUCCESS);
}

/* The opcode of packet @i of @count, in a SEND or READ response that begins with @first. */
u8 nth_opcode(u8 first, u32 i, u32 count)
{
	if (count == 1)
		return first == READ_FIRST ? READ_ONLY : first + SEND_ONLY;
	return first + (!i ? 0 : i < count - 1 ? 1 : 2);
}

/* That of an RC @opcode on connections of config.type. */
u8 wire_opcode(u8 opcode)
{
	return config.type == WEIR_QPT_UC ? UC + opcode : opcode;
}

/* A READ of the peer's memory, into a new buffer. */
struct drv_wr wr_read(u32 len)
{
	const struct buffer remote = { .addr = 0x1122334455660000, .key = 0xabcd };

	return wr_rdma(WEIR_OP_READ, buffer_dma(dev_a, len), &remote);
}
