// SPDX-License-Identifier: GPL-2.0
/* T10 protection information, against a model that has whole blocks and works bit by bit. */
#include "test.h"

#define CHECK_ALL	0xff
#define TYPE_1		(WEIR_PI_PRESENT | WEIR_PI_REF_STEPS)

static const struct weir_desc_pi usual = {
	.mem.flags = TYPE_1, .wire.flags = TYPE_1, .log_interval = 9, .check_mask = CHECK_ALL,
};

static u16 model_guard(const struct weir_pi_domain *domain, const u8 *data, u32 len)
{
	u32 guard = le16_to_cpu(domain->seed);

	if (domain->flags & WEIR_PI_IP_GUARD) {
		for (u32 i = 0; i < len; i += 2) {
			guard += get_unaligned_be16(data + i);
			guard -= guard >> 16 ? 0xffff : 0;
		}
		return ~guard;
	}
	for (u32 i = 0; i < 8 * len; i++)
		guard = guard << 1 ^ ((guard >> 15 ^ data[i / 8] >> (7 - i % 8)) & 1 ? 0x8bb7 : 0);
	return guard;
}

static void model_tuple(u8 *tuple, const struct weir_pi_domain *domain, const u8 *data, u32 len,
			u32 block)
{
	put_unaligned_be16(model_guard(domain, data, len), tuple);
	put_unaligned_be16(le16_to_cpu(domain->app_tag), tuple + 2);
	put_unaligned_be32(le32_to_cpu(domain->ref_tag) +
			   (domain->flags & WEIR_PI_REF_STEPS ? block : 0), tuple + 4);
}

/* What a sound transfer of @p's present data has as tuples in memory, and on the wire. */
struct image {
	u8 *data, *tuples, *wire;
};

static struct image model(const struct protected *p)
{
	const struct weir_desc_pi *attr = &p->reg.desc.pi;
	struct image image = {
		buffer_bytes(p->data), buffer_bytes(p->tuples), sim_zalloc(p->wire.len)
	};
	u32 size = BIT(attr->log_interval);
	u8 *to = image.wire;

	for (u32 i = 0; i < p->data->len / size; i++) {
		const u8 *block = image.data + i * size;

		if (attr->mem.flags & WEIR_PI_PRESENT)
			model_tuple(image.tuples + i * WEIR_PI_SIZE, &attr->mem, block, size, i);
		to = mempcpy(to, block, size);
		if (attr->wire.flags & WEIR_PI_PRESENT) {
			model_tuple(to, &attr->wire, block, size, i);
			to += WEIR_PI_SIZE;
		}
	}
	return image;
}

static struct weir_pi_domain random_domain(void)
{
	return (struct weir_pi_domain) {
		.ref_tag = cpu_to_le32(rnd_chance(500) ? ~0U - 3 : rnd_range(0, 1 << 30)),
		.app_tag = cpu_to_le16(rnd_range(0, 1)),
		.app_mask = cpu_to_le16(0xffff),
		.seed = cpu_to_le16(rnd_chance(800) ? 0 : 0xffff),
		.flags = WEIR_PI_PRESENT | (rnd_u64() & WEIR_PI_FLAGS & ~WEIR_PI_REF_ESCAPE),
	};
}

/* It inserts, strips or passes. */
static struct weir_desc_pi random_attr(void)
{
	struct weir_desc_pi attr = usual;
	u32 kind = rnd_range(0, 3);

	attr.mem = kind ? random_domain() : (struct weir_pi_domain) {};
	attr.wire = kind == 1 ? (struct weir_pi_domain) {} : random_domain();
	attr.log_interval = rnd_chance(700) ? 9 : rnd_range(10, 13);
	return attr;
}

/* @p is of the QP @own, and @plain of @other. Either of them may ask for the transfer. */
static void transfer(struct drv_qp *own, struct drv_qp *other, const struct buffer *wire,
		     const struct buffer *plain, bool inbound)
{
	if (rnd_chance(500))
		run_wr(own, wr_rdma(inbound ? WEIR_OP_READ : WEIR_OP_WRITE, wire, plain),
		       WEIR_WC_SUCCESS);
	else
		run_wr(other, wr_rdma(inbound ? WEIR_OP_WRITE : WEIR_OP_READ, plain, wire),
		       WEIR_WC_SUCCESS);
}

struct scene {
	struct pair pair;
	struct protected *p;
	struct buffer *plain;
	struct image image;
};

/* A registered region with sound tuples, and a peer that has its wire image. */
static struct scene scene_create(struct weir_desc_pi attr, u32 blocks)
{
	struct scene s = { rnd_chance(200) ? pair_between(dev_a, dev_a) : pair_create() };

	s.p = protected_create(dev_a, blocks, attr, 9);
	s.plain = buffer_mr(s.pair.b->dev, s.p->wire.len, FULL_ACCESS);
	s.image = model(s.p);
	buffer_write(s.p->tuples, s.image.tuples);
	buffer_write(s.plain, s.image.wire);
	run_wr(s.pair.a, s.p->reg, WEIR_WC_SUCCESS);
	return s;
}

static void scene_run(const struct scene *s, bool inbound)
{
	transfer(s->pair.a, s->pair.b, &s->p->wire, s->plain, inbound);
}

TEST(the_model_has_the_standard_guards)
{
	const struct weir_pi_domain crc = {}, ip = { .flags = WEIR_PI_IP_GUARD };

	CHECK_EQ(model_guard(&crc, (const u8 *)"123456789", 9), 0xd0db);
	CHECK_EQ(model_guard(&ip, (const u8 *)"\x00\x01\xf2\x03\xf4\xf5\xf6\xf7", 8), 0x220d);
}

PROPERTY_TEST(sound_blocks_pass_both_ways, 100)
{
	struct scene s;

	config.log_mtu = rnd_range(8, 12);
	config.timeout = 9;
	s = scene_create(random_attr(), rnd_range(1, 40));
	netem_begin();
	netem_spare_qp(s.pair.a);
	netem_spare_qp(s.pair.b);

	buffer_write(s.plain, NULL);
	scene_run(&s, false);
	CHECK(buffer_holds(s.plain, s.image.wire));

	/* A late copy of a READ would check what is written here. */
	sim_run(SEC);
	buffer_write(s.p->data, NULL);
	if (s.p->reg.desc.pi.mem.flags)
		buffer_write(s.p->tuples, NULL);
	scene_run(&s, true);
	CHECK(buffer_holds(s.p->data, s.image.data));
	CHECK(buffer_holds(s.p->tuples, s.image.tuples));
	CHECK_EQ(s.p->error->field, 0);
	CHECK_EQ(both_counters(WEIR_CNT_PI_ERRORS), 0);
}

/* Flip a bit at byte @pos of @block with its tuple, in the domain that it comes from. */
static void damage(const struct scene *s, bool inbound, u32 block, u32 pos)
{
	u32 size = BIT(s->p->reg.desc.pi.log_interval);
	struct buffer *buf = inbound ? s->plain : pos < size ? s->p->data : s->p->tuples;
	u8 *bytes = buffer_bytes(buf);

	if (inbound)
		pos += block * (size + WEIR_PI_SIZE);
	else
		pos = pos < size ? block * size + pos : block * WEIR_PI_SIZE + pos - size;
	bytes[pos] ^= BIT(rnd_range(0, 7));
	buffer_write(buf, bytes);
}

PROPERTY_TEST(a_flipped_bit_is_reported_with_its_block, 200)
{
	static const u8 fields[] = {
		[0 ... 1] = WEIR_PI_BAD_GUARD, [2 ... 3] = WEIR_PI_BAD_APP_TAG,
		[4 ... 7] = WEIR_PI_BAD_REF_TAG,
	};
	struct weir_desc_pi attr = random_attr();
	bool inbound = !attr.mem.flags || (attr.wire.flags && rnd_chance(500));
	u32 size = BIT(attr.log_interval), block = rnd_range(0, 8), byte = rnd_range(0, 7);
	bool in_data = rnd_chance(400);
	struct scene s = scene_create(attr, 10);

	damage(&s, inbound, block, in_data ? rnd_range(0, size - 1) : size + byte);
	damage(&s, inbound, 9, 0);
	scene_run(&s, inbound);
	CHECK_EQ(le32_to_cpu(s.p->error->field), fields[in_data ? 0 : byte]);
	CHECK_EQ(le32_to_cpu(s.p->error->offset), block * (size + WEIR_PI_SIZE));
	CHECK(s.p->error->expected != s.p->error->actual);

	run_wr(s.pair.a, wr_inv(s.p->wire.key), WEIR_WC_SUCCESS);
	CHECK(s.p->error->field);
	run_wr(s.pair.a, s.p->reg, WEIR_WC_SUCCESS);
	CHECK_EQ(s.p->error->field, 0);
}

/* With IP guards in memory, the CRC on the wire is a new one. */
TEST(a_new_guard_does_not_cover_damage)
{
	struct weir_desc_pi attr = usual;
	struct scene s;
	u8 *wire;

	attr.mem.flags |= WEIR_PI_IP_GUARD;
	s = scene_create(attr, 1);
	damage(&s, false, 0, 100);
	scene_run(&s, false);
	wire = buffer_bytes(s.plain);
	CHECK(get_unaligned_be16(wire + 512) != model_guard(&attr.wire, wire, 512));
}

static const struct {
	const char *name;
	u8 flags, check_mask;
	u16 app_mask;
	u64 flips;		/* of a sound tuple, whose tags are 0 */
	enum weir_pi_field field;
} excuses[] = {
	{ "guard_unchecked", 0, 0x3f, 0xffff, 1ULL << 48 },
	{ "other_byte_checked", 0, 0x01, 0xffff, 0x100 },
	{ "this_byte_checked", 0, 0x02, 0xffff, 0x100, WEIR_PI_BAD_REF_TAG },
	{ "app_bit_masked", 0, CHECK_ALL, 0xfffe, 1ULL << 32 },
	{ "app_escape", WEIR_PI_APP_ESCAPE, CHECK_ALL, 0xffff, 0x1ffffULL << 32 },
	{ "no_escape", 0, CHECK_ALL, 0xffff, ~0ULL, WEIR_PI_BAD_GUARD },
	{ "both_escape", WEIR_PI_APP_ESCAPE | WEIR_PI_REF_ESCAPE, CHECK_ALL, 0xffff, ~0ULL },
	{ "half_of_both", WEIR_PI_APP_ESCAPE | WEIR_PI_REF_ESCAPE, CHECK_ALL, 0xffff,
	  0xffffULL << 32, WEIR_PI_BAD_APP_TAG },
};

/* The tuple passes as it is. */
TABLE_TEST(what_is_not_checked, excuses)
{
	struct weir_desc_pi attr = usual;
	struct scene s;
	u8 *tuple;

	attr.wire.flags |= row->flags;
	attr.wire.app_mask = cpu_to_le16(row->app_mask);
	attr.check_mask = row->check_mask;
	s = scene_create(attr, 1);
	tuple = s.image.wire + 512;
	put_unaligned_be64(get_unaligned_be64(tuple) ^ row->flips, tuple);
	buffer_write(s.plain, s.image.wire);
	scene_run(&s, true);
	CHECK_EQ(le32_to_cpu(s.p->error->field), row->field);
	CHECK(buffer_holds(s.p->tuples, tuple));
}

PROPERTY_TEST(any_part_can_be_read, 50)
{
	struct scene s = scene_create(random_attr(), 5);
	u32 offset = rnd_range(0, s.plain->len - 1), len = rnd_range(1, s.plain->len - offset);
	struct buffer *to = buffer_mr(s.pair.b->dev, len, FULL_ACCESS);

	transfer(s.pair.a, s.pair.b, buffer_part(&s.p->wire, offset, len), to, false);
	CHECK(buffer_holds(to, s.image.wire + offset));
}

TEST(what_a_protected_key_refuses)
{
	struct scene s = scene_create(usual, 2);
	struct buffer *half = buffer_part(&s.p->wire, 0, 516), *word = buffer_part(half, 0, 8);
	struct buffer *from = buffer_part(s.plain, 0, half->len);
	struct weir_cqe cqe;

	cqe = run_wr(s.pair.a, wr_rdma(WEIR_OP_READ, half, from), WEIR_WC_LOCAL_PROTECTION);
	CHECK_EQ(cqe_cause(&cqe), WEIR_CAUSE_LKEY_TUPLE);
	pair_reconnect(s.pair);
	run_wr(s.pair.b, wr_rdma(WEIR_OP_WRITE, from, half), WEIR_WC_REMOTE_ACCESS);
	CHECK_EQ(drv_query(dev_a, WEIR_CMD_QUERY_REASON, s.pair.a->number)->reason.cause,
		 WEIR_CAUSE_RKEY_TUPLE);
	pair_reconnect(s.pair);
	run_wr(s.pair.b, wr_rdma(WEIR_OP_ATOMIC_WRITE, NULL, word), WEIR_WC_REMOTE_INVALID);
	pair_reconnect(s.pair);
	run_wr(s.pair.b, wr_rdma(WEIR_OP_WRITE, s.plain, buffer_part(&s.p->wire, 8, s.plain->len)),
	       WEIR_WC_REMOTE_ACCESS);
	CHECK(buffer_holds(s.p->data, s.image.data));
}

PROPERTY_TEST(a_write_may_divide_a_block_but_no_tuple, 100)
{
	struct scene s = scene_create(usual, 3);
	u32 cut = 512 + WEIR_PI_SIZE + rnd_range(500, 530);
	bool in_tuple = cut % (512 + WEIR_PI_SIZE) > 512;

	buffer_write(s.p->data, NULL);
	for (u32 start = 0, len = cut; start <= cut; start += cut, len = s.plain->len - cut) {
		run_wr(s.pair.b, wr_rdma(WEIR_OP_WRITE, buffer_part(s.plain, start, len),
					 buffer_part(&s.p->wire, start, len)),
		       in_tuple ? WEIR_WC_REMOTE_ACCESS : WEIR_WC_SUCCESS);
		pair_reconnect(s.pair);
	}
	CHECK_EQ(buffer_holds(s.p->data, s.image.data), !in_tuple);
	CHECK_EQ(s.p->error->field, 0);
}

/* As when readv() names one buffer for all that it wants to skip. */
PROPERTY_TEST(blocks_may_overwrite_each_other, 50)
{
	struct weir_desc_pi attr = random_attr();
	u32 size = BIT(attr.log_interval), count;
	struct buffer *shared;
	struct scene s;

	config.log_mtu = rnd_range(8, 12);
	s = scene_create(attr, 10);
	count = s.p->data->nr_pages;
	shared = buffer_dma(dev_a, (11 - count) * size);
	for (u32 i = 0; i < count; i++)
		s.p->extents[i] = (struct weir_pi_extent) {
			.addr_lo = cpu_to_le32(shared->addr),
			.addr_hi = cpu_to_le32(shared->addr >> 32),
			.end = cpu_to_le32((i + 1 < count ? i + 1 : 10) * size),
		};
	run_wr(s.pair.a, wr_inv(s.p->wire.key), WEIR_WC_SUCCESS);
	run_wr(s.pair.a, s.p->reg, WEIR_WC_SUCCESS);

	scene_run(&s, true);
	CHECK_EQ(s.p->error->field, 0);
	CHECK(buffer_holds(shared, s.image.data + (count - 1) * size));
	CHECK(buffer_holds(s.p->tuples, s.image.tuples));
}

static void expect_refusal(struct drv_wr wr, enum weir_cause cause)
{
	struct weir_cqe cqe = run_wr(loop_create(0), wr, WEIR_WC_MEMORY_OP);

	CHECK_EQ(cqe_cause(&cqe), cause);
}

#define REFUSE_REG(p, member, value) ({				\
	struct drv_wr __wr = (p)->reg;				\
								\
	__wr.desc.pi.member = (value);				\
	expect_refusal(__wr, WEIR_CAUSE_PAGE_LIST);		\
})

TEST(registrations_that_are_refused)
{
	struct protected *p = protected_create(dev_a, 3, usual, 1);
	struct drv_wr wrong_kind = p->reg;

	sim_faults.stray_dma = true;
	REFUSE_REG(p, extents, 0);
	REFUSE_REG(p, nr_data, 0);
	REFUSE_REG(p, nr_data, cpu_to_le16(2));
	REFUSE_REG(p, nr_tuples, 0);
	REFUSE_REG(p, access, cpu_to_le32(FULL_ACCESS));
	REFUSE_REG(p, wire.flags, WEIR_PI_FLAGS + 1);
	REFUSE_REG(p, log_interval, 8);
	REFUSE_REG(p, log_interval, 10);
	REFUSE_REG(p, log_interval, 16);
	p->extents[1].end = cpu_to_le32(3 * WEIR_PI_SIZE - 1);
	expect_refusal(p->reg, WEIR_CAUSE_PAGE_LIST);
	p->extents[1].end = cpu_to_le32(3 * WEIR_PI_SIZE);

	wrong_kind.desc.key = cpu_to_le32(fast_mr_create(dev_a, 2));
	expect_refusal(wrong_kind, WEIR_CAUSE_KEY_KIND);
	expect_refusal(wr_reg(buffer_paged(dev_a, 8, 12, 0), p->wire.key, RW), WEIR_CAUSE_KEY_KIND);
	run_wr(loop_create(0), p->reg, WEIR_WC_SUCCESS);
	expect_refusal(p->reg, WEIR_CAUSE_KEY_LIVE);
	config.owner = USER_OWNER;
	expect_refusal(protected_create(dev_a, 1, usual, 1)->reg, WEIR_CAUSE_KEY_KIND);
}
