// SPDX-License-Identifier: GPL-2.0
/* Atomic work requests, and a model of them that goes one bit at a time. */
#include "fixture.h"

/* Long runs of ones make carries, and sparse masks make wide fields. */
static u64 random_bits(void)
{
	u64 bits = rnd_u64();

	switch (rnd_range(0, 7)) {
	case 0:
		return 0;
	case 1:
		return ~0ULL;
	case 2:
		return BIT_ULL(bits % 64);
	case 3:
		return bits & rnd_u64() & rnd_u64();
	case 4:
		return bits | rnd_u64() | rnd_u64();
	default:
		return bits;
	}
}

/* With random operands, which match @word about every other time. */
struct drv_wr wr_atomic(u8 opcode, const struct buffer *local,
			const struct buffer *remote, u64 word)
{
	struct drv_wr wr = wr_rdma(opcode, local, remote);
	u64 mask = random_bits(), differ = random_bits();

	if (rnd_chance(500))
		differ &= opcode == WEIR_OP_MASKED_CMP_SWAP ? ~mask : 0;
	wr.desc.atomic.swap_add = cpu_to_le64(random_bits());
	wr.desc.atomic.swap_add_mask = cpu_to_le64(random_bits());
	wr.desc.atomic.compare = cpu_to_le64(word ^ differ);
	wr.desc.atomic.compare_mask = cpu_to_le64(mask);
	return wr;
}

static bool bit(__le64 value, u32 i)
{
	return le64_to_cpu(value) >> i & 1;
}

static u64 model_add(const struct weir_desc_atomic *op, bool masked, u64 word)
{
	u32 carry = 0, i;
	u64 sum = 0;

	for (i = 0; i < 64; i++) {
		u32 column = (word >> i & 1) + bit(op->swap_add, i) + carry;

		sum |= (u64)(column % 2) << i;
		carry = masked && bit(op->swap_add_mask, i) ? 0 : column / 2;
	}
	return sum;
}

static u64 model_swap(const struct weir_desc_atomic *op, bool masked, u64 word)
{
	u64 swapped = 0;
	u32 i;

	for (i = 0; i < 64; i++) {
		bool old = word >> i & 1;

		if ((!masked || bit(op->compare_mask, i)) && old != bit(op->compare, i))
			return word;
		if (!masked || bit(op->swap_add_mask, i) ? bit(op->swap_add, i) : old)
			swapped |= BIT_ULL(i);
	}
	return swapped;
}

/* It starts on a multiple of 8. */
struct buffer *word_mr(struct drv_dev *dev, u32 len, u32 access)
{
	return buffer_mr_at(dev, len, 8 * rnd_range(0, 511), access);
}

/* One word of zero, at the start of its memory. */
struct buffer *counter_mr(struct drv_dev *dev)
{
	struct buffer *buf = buffer_mr_at(dev, sizeof(u64), 0, FULL_ACCESS);

	memset(buf->mem->cpu, 0, buf->len);
	return buf;
}

struct drv_wr wr_increment(const struct buffer *local, const struct buffer *counter)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_FETCH_ADD, local, counter);

	wr.desc.atomic.swap_add = cpu_to_le64(1);
	return wr;
}

/* What @wr leaves in place of @word. */
u64 atomic_model(const struct drv_wr *wr, u64 word)
{
	bool masked = wr->opcode >= WEIR_OP_MASKED_CMP_SWAP;

	if (wr->opcode == WEIR_OP_FETCH_ADD || wr->opcode == WEIR_OP_MASKED_FETCH_ADD)
		return model_add(&wr->desc.atomic, masked, word);
	return model_swap(&wr->desc.atomic, masked, word);
}

/* The first 8 bytes, in the host's byte order. */
u64 buffer_word(const struct buffer *buf)
{
	return *(u64 *)buffer_bytes(buf);
}
