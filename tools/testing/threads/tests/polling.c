// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that waits for the end of a message in memory, and not for a completion.
 * ThreadSanitizer reports its next reads unless the engine has ordered its stores.
 */
#include "test.h"

#define ROUNDS	10

static void poll_for(struct pair p, u8 opcode, u32 len, bool word)
{
	/* The sanitizer pairs a load only with a store at the same address. */
	u32 offset = word ? 112 : 2 * rnd_range(0, 31) + !(len % 2);
	struct drv_qp *poster = opcode == WEIR_OP_READ ? p.b : p.a;
	struct buffer *dst = buffer_paged(p.b->dev, len, 16, offset);
	struct buffer *src = locked_mr(p.a->dev, len, FULL_ACCESS);
	u8 *bytes = dst->mem->cpu + dst->offset;
	u8 *data = buffer_bytes(src);

	/* As in a counter, the last byte of the word is as it was. */
	data[len - 1] = !word;
	data[len - 8] = 1;
	buffer_write(src, data);
	memset(bytes, 0, len);
	control_lock();
	buffer_register(dst, FULL_ACCESS);
	control_unlock();

	if (opcode == WEIR_OP_SEND)
		post_recv(p.b, dst);
	post(poster, opcode == WEIR_OP_READ ? wr_rdma(opcode, dst, src) :
					      wr_rdma(opcode, src, dst));
	/* These pair with the engine's last store. */
	while (word ? !virt_load_acquire((u64 *)(bytes + len) - 1) :
		      !virt_load_acquire(bytes + len - 1)) /* or the last byte */
		time_step();
	CHECK(!memcmp(bytes, data, len));

	expect_send(poster, WEIR_WC_SUCCESS);
	if (opcode == WEIR_OP_SEND)
		expect_recv(p.b, WEIR_WC_SUCCESS);
}

static void poller(u32 index)
{
	static const u8 opcodes[] = { WEIR_OP_WRITE, WEIR_OP_SEND, WEIR_OP_READ };
	struct pair p = locked_pair(dev_a, index / ARRAY_SIZE(opcodes) ? dev_a : dev_b);
	u32 round;

	for (round = 0; round < ROUNDS; round++) {
		u32 len = rnd_range(8, rnd_chance(500) ? 300 : 12000);
		bool word = round % 2;

		poll_for(p, opcodes[index % ARRAY_SIZE(opcodes)], word ? len & ~7 : len, word);
	}
}

TEST(the_end_of_a_message_comes_last)
{
	threads_begin();
	threads_run(poller, 6);
}
