/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scripted peer of dev_a, which makes and reads raw packets. It shares no code
 * and no constant with the engine, not even the CRC.
 */
#ifndef MODEL_PEER_H
#define MODEL_PEER_H

#include "fixture.h"

#define PEER_QP		0x123456
/* The top 40 bits of a poll's address */
#define POLL_MAGIC	0x7765697201ULL

enum {
	SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_LAST_IMM, SEND_ONLY,
	SEND_ONLY_IMM, WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_LAST_IMM,
	WRITE_ONLY, WRITE_ONLY_IMM, READ_REQUEST, READ_FIRST, READ_MIDDLE,
	READ_LAST, READ_ONLY, ACKNOWLEDGE, ATOMIC_ACKNOWLEDGE, COMPARE_SWAP,
	FETCH_ADD, SEND_LAST_INV = 0x16, SEND_ONLY_INV,
	FLUSH = 0x1c, ATOMIC_WRITE,
	UC = 0x20,		/* to add to a SEND or WRITE */
	UD_SEND = 0x64, UD_SEND_IMM,
	CNP = 0x81,
	SACK = 0xd1,
	MASKED_COMPARE_SWAP = 0xd3, MASKED_FETCH_ADD,
};

enum {
	ACK = 0x1f, NAK_RNR = 0x20,
	NAK_SEQUENCE = 0x60, NAK_INVALID, NAK_ACCESS, NAK_OPERATION,
};

struct frame {
	u8 opcode;
	u32 psn;		/* counted from config.psn */
	u32 len;
	const u8 *payload;	/* or NULL for random bytes */
	bool ack_req;
	bool solicited;
	bool marked;		/* on its way to the device */
	u8 tclass;		/* on its way from it */
	u8 syndrome;
	u32 msn;
	u64 addr;
	u32 rkey;
	u32 dma_len;
	u32 flush;		/* the selectivity in bits 5:4, the placement in 3:0 */
	u32 imm;
	u32 qkey;
	u32 src_qp;
	u32 dest_qp;
	u64 swap_add;
	u64 compare;
	u64 swap_add_mask;
	u64 compare_mask;
	u64 result;
};

#define FRAME(op, ...)	((struct frame) { .opcode = op, __VA_ARGS__ })

u32 crc_bits(u32 crc, const u8 *data, u32 len);
struct drv_qp *peer_connect(void);
struct frame frame_rdma(u8 opcode, u32 psn, const struct buffer *buf, u32 len);
struct drv_wr wr_read(u32 len);
struct sim_packet *peer_raw(u32 len);
struct sim_packet *peer_build(struct drv_qp *qp, struct frame frame);
void peer_seal(struct sim_packet *pkt);
void peer_send(struct drv_qp *qp, struct frame frame);
void peer_reply(struct drv_qp *qp, u8 syndrome, u32 psn);
struct frame peer_expect(u8 opcode, u32 psn);
struct frame peer_expect_reply(u8 syndrome, u32 psn);
void peer_expect_silence(void);
u32 peer_discard(void);
void peer_request(struct drv_qp *qp, struct frame request, u8 syndrome, u32 psn);
void peer_send_unanswered(struct drv_qp *qp, struct frame frame);
void peer_complete(struct drv_qp *qp, u32 psn);
u8 nth_opcode(u8 first, u32 i, u32 count);
u8 wire_opcode(u8 opcode);

#endif /* MODEL_PEER_H */
