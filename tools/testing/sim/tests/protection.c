// SPDX-License-Identifier: GPL-2.0
/*
 * The property test of keys. Random operations on the regions, windows and QPs
 * of dev_b run against a model, which says whether each must succeed and where
 * its bytes must land. The model counts nothing: it searches a list of objects.
 */
#include "test.h"

#define OBJECTS		10
#define LINKS		3
#define MIN_STEPS	500
#define MAX_LEN		600
#define MAX_LIST	4

struct link {
	struct pair p;
	u32 pd;
	bool kernel;
};

struct object {
	enum weir_mr_type type;
	bool exists, valid;
	u32 pd, key, old_key, access;
	/* These stay when it dies, so that its last range is still tried. */
	u64 addr;
	u32 len;
	struct buffer *buf;
	u32 offset;			/* in @buf */
	const struct object *region;
	const struct drv_qp *binder;
};

static struct link links[LINKS];
static struct object objects[OBJECTS];

static bool is_window(const struct object *o)
{
	return o->type == WEIR_MR_WINDOW_1 || o->type == WEIR_MR_WINDOW_2;
}

static bool is_fast(const struct object *o)
{
	return o->type == WEIR_MR_FAST || o->type == WEIR_MR_GAPS;
}

static bool is_region(const struct object *o)
{
	return !is_window(o);
}

static bool is_valid(const struct object *o)
{
	return o->valid;
}

static bool has_window(const struct object *region)
{
	const struct object *o;

	for (o = objects; o < objects + OBJECTS; o++)
		if (o->valid && is_window(o) && o->region == region)
			return true;
	return false;
}

static bool contains(const struct object *o, const struct buffer *range)
{
	s64 start = range->addr - o->addr;

	return o->valid && range->key == o->key && start >= 0 &&
	       start + range->len <= o->len;
}

/* Each choice is mostly a sensible one, or nothing would ever succeed. */
static struct object *pick(bool (*suits)(const struct object *o))
{
	struct object *o;

	do {
		o = &objects[rnd_range(0, OBJECTS - 1)];
	} while (!(o->exists && suits(o)) && rnd_chance(950));
	return o;
}

static struct link *pick_link(const struct object *o)
{
	struct link *link;

	do {
		link = &links[rnd_range(0, LINKS - 1)];
	} while (link->p.b != o->binder && rnd_chance(link->pd == o->pd ? 400 : 700));
	return link;
}

static u32 pick_key(const struct object *o)
{
	if (rnd_chance(800))
		return o->key;
	return rnd_chance(500) ? o->old_key : o->key ^ BIT(rnd_range(0, 7));
}

static u32 pick_access(void)
{
	u32 access = rnd_chance(150) ? WEIR_ACCESS_ZERO_BASED : 0, i;

	for (i = 0; i < 5; i++)
		access |= rnd_chance(800) << i;
	return access;
}

static struct buffer pick_range(const struct object *o)
{
	u32 start = rnd_chance(300) ? 0 : rnd_range(0, o->len - 1);
	u32 len = rnd_chance(300) ? o->len - start : rnd_range(1, o->len - start);

	return (struct buffer) {
		.addr = o->addr + start - rnd_chance(100),
		.len = len + rnd_chance(100),
		.key = pick_key(o),
	};
}

static u32 pick_pd(void)
{
	return TEST_PD + rnd_chance(200);
}

static void grant(struct object *o, u32 key, const struct buffer *range, u32 access)
{
	o->valid = true;
	o->old_key = o->key;
	o->key = key;
	o->access = access;
	o->addr = access & WEIR_ACCESS_ZERO_BASED ? 0 : range->addr;
	o->len = range->len;
}

static void link_create(struct link *link)
{
	config.pd = pick_pd();
	config.owner = rnd_chance(750) ? WEIR_OWNER_KERNEL : USER_OWNER;
	config.type = rnd_chance(600) ? WEIR_QPT_RC : WEIR_QPT_UC;
	link->pd = config.pd;
	link->kernel = config.owner == WEIR_OWNER_KERNEL;
	link->p.b = qp_create(dev_b, config.type);
	config.owner = WEIR_OWNER_KERNEL;
	link->p.a = qp_create(dev_a, config.type);
	pair_reconnect(link->p);
}

static void link_replace(struct link *link)
{
	qp_destroy(link->p.b);
	link_create(link);
}

static void object_create(struct object *o)
{
	config.pd = pick_pd();
	*o = (struct object) {
		.type = rnd_range(WEIR_MR_USER, WEIR_MR_WINDOW_2),
		.exists = true,
		.pd = config.pd,
		.buf = buffer_paged(dev_b, rnd_range(1, MAX_LEN), 12, rnd_range(3500, 4095)),
		.len = 1,
	};
	if (o->type == WEIR_MR_USER) {
		u32 access = pick_access();

		buffer_register(o->buf, access);
		grant(o, o->buf->key, o->buf, access);
	} else {
		o->key = mr_create(dev_b, o->type, MAX_LIST);
	}
}

/* Each step returns whether the device said yes. */
static bool step_destroy(void)
{
	struct object *o = &objects[rnd_range(0, OBJECTS - 1)];
	u32 want = !o->exists ? WEIR_CMD_NO_OBJECT :
		   has_window(o) ? WEIR_CMD_IN_USE : WEIR_CMD_OK;

	CHECK_EQ(drv_cmd_on(dev_b, WEIR_CMD_DESTROY_MR, o->key ^ rnd_range(0, 255)), want);
	if (want == WEIR_CMD_OK) {
		o->exists = false;
		o->valid = false;
	}
	return want == WEIR_CMD_OK;
}

static bool step_register(void)
{
	struct object *o = pick(is_fast);
	struct link *link = pick_link(o);
	u32 key = o->key ^ rnd_range(0, 255), access = pick_access();
	u32 len = rnd_range(1, MAX_LEN);
	struct buffer *buf = o->type == WEIR_MR_GAPS ?
			     buffer_gaps(dev_b, len, rnd_range(1, MAX_LIST + 1)) :
			     buffer_paged(dev_b, len, 12, rnd_range(3500, 4095));
	bool want = o->exists && is_fast(o) && !o->valid && link->kernel &&
		    link->pd == o->pd && buf->nr_pages <= MAX_LIST;

	CHECK_EQ(try_local(link->p, wr_reg(buf, key, access)), want);
	if (want) {
		grant(o, key, buf, access);
		o->buf = buf;
	}
	return want;
}

static bool region_lends(const struct object *region, const struct buffer *range,
			 u32 pd, u32 access)
{
	if (is_window(region) || region->pd != pd || !contains(region, range))
		return false;
	if (access & (WEIR_ACCESS_REMOTE_WRITE | WEIR_ACCESS_REMOTE_ATOMIC) &&
	    !(region->access & WEIR_ACCESS_LOCAL_WRITE))
		return false;
	return region->access & WEIR_ACCESS_MW_BIND &&
	       !(region->access & WEIR_ACCESS_ZERO_BASED);
}

static bool step_bind(void)
{
	struct object *o = pick(is_window), *region = pick(is_region);
	u32 key = o->key ^ rnd_range(0, 255);
	u32 access = pick_access() & ~WEIR_ACCESS_MW_BIND;
	struct buffer range = pick_range(region);
	struct link *link = pick_link(o);
	bool want = o->exists && is_window(o) && link->pd == o->pd;

	if (rnd_chance(100))
		range.len = 0;
	if (o->type == WEIR_MR_WINDOW_1)
		want &= !(access & WEIR_ACCESS_ZERO_BASED);
	else
		want &= range.len && !o->valid;
	if (range.len)
		want &= region_lends(region, &range, o->pd, access);

	CHECK_EQ(try_local(link->p, wr_bind(key, &range, access)), want);
	if (want && range.len) {
		grant(o, key, &range, access);
		o->buf = region->buf;
		o->offset = range.addr - region->addr;
		o->region = region;
		o->binder = link->p.b;
	} else if (want) {
		o->valid = false;
	}
	return want;
}

static bool invalidate(bool remote)
{
	struct object *o = pick(rnd_chance(700) ? is_valid : is_window);
	struct link *link = pick_link(o);
	bool want = o->exists && link->pd == o->pd;
	u32 key = pick_key(o);

	/* The old key of a new object is 0. */
	if ((key ^ o->key) & WEIR_KEY_INDEX)
		want = false;
	else if (is_fast(o))
		want &= !has_window(o) && (key == o->key || (link->kernel && !remote));
	else if (o->type == WEIR_MR_WINDOW_2)
		want &= key == o->key && (!remote || link->p.b == o->binder);
	else
		want = false;

	CHECK_EQ(remote ? try_send_inv(link->p, key) : try_local(link->p, wr_inv(key)),
		 want);
	o->valid &= !want;
	return want;
}

static bool step_local_inv(void)
{
	return invalidate(false);
}

static bool step_send_inv(void)
{
	return invalidate(true);
}

static bool access_object(struct object *o)
{
	u32 right = WEIR_ACCESS_REMOTE_WRITE, offset;
	struct buffer range = pick_range(o);
	struct link *link = pick_link(o);
	u8 opcode = WEIR_OP_WRITE;
	bool want;

	if (link->p.b->type == WEIR_QPT_RC && rnd_chance(600)) {
		opcode = WEIR_OP_READ;
		right = WEIR_ACCESS_REMOTE_READ;
	}
	/* An atomic needs a word that is aligned in memory too. */
	offset = range.addr - o->addr + o->offset;
	if (opcode == WEIR_OP_READ && rnd_chance(500) && !o->buf->extents &&
	    range.addr % 8 == (o->buf->offset + offset) % 8) {
		opcode = rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD);
		right = WEIR_ACCESS_REMOTE_ATOMIC;
		offset -= range.addr % 8;
		range.addr -= range.addr % 8;
		range.len = 8;
	}

	want = contains(o, &range) && link->pd == o->pd && o->access & right &&
	       (o->type != WEIR_MR_WINDOW_2 || link->p.b == o->binder);
	CHECK_EQ(try_access(link->p, opcode, &range, o->buf, offset), want);
	return want;
}

static bool step_access_region(void)
{
	return access_object(pick(is_region));
}

static bool step_access_window(void)
{
	return access_object(pick(is_window));
}

PROPERTY_TEST(keys_against_a_model, 100)
{
	static bool (*const steps[])(void) = {
		step_destroy, step_register, step_bind, step_bind, step_local_inv,
		step_send_inv, step_access_region, step_access_window,
		step_access_window,
	};
	u32 unseen = BIT(2 * ARRAY_SIZE(steps)) - 1, n, i;

	config.log_mtu = 8;
	config.log_depth = 1;
	config.log_cq_depth = 2;
	memset(objects, 0, sizeof(objects));
	for (i = 0; i < LINKS; i++)
		link_create(&links[i]);
	for (i = 0; i < OBJECTS; i++)
		object_create(&objects[i]);

	/* It goes on until every kind of step has both succeeded and failed. */
	for (n = 0; n < MIN_STEPS || unseen; n++) {
		CHECK(n < 100 * MIN_STEPS);
		i = rnd_range(0, OBJECTS - 1);
		if (!objects[i].exists)
			object_create(&objects[i]);
		if (rnd_chance(20))
			link_replace(&links[rnd_range(0, LINKS - 1)]);

		i = rnd_range(0, ARRAY_SIZE(steps) - 1);
		unseen &= ~BIT(2 * i + steps[i]());
	}
}

/* The third QP has the addresses and the PSN of the second, as another user's can. */
RC_AND_UC_TEST(a_qp_hears_no_other_qp_of_its_device)
{
	struct buffer *own = buffer_dma(dev_a, 8), *inbox = buffer_dma(dev_a, 8);
	struct drv_qp *third = qp_create(dev_a, config.type);
	struct pair p = pair_between(dev_a, dev_a);

	post_recv(p.b, inbox);
	qp_bring_up(third, WEIR_QPS_RTS, HOST_A, p.b->number);
	run_wr(third, wr_send(buffer_dma(dev_a, 8)),
	       config.type == WEIR_QPT_RC ? WEIR_WC_RETRY_EXCEEDED : WEIR_WC_SUCCESS);
	expect_no_completion(p.b);
	CHECK(drv_counter(dev_a, WEIR_CNT_RX_BAD_SOURCE));

	run_wr(p.a, wr_send(own), WEIR_WC_SUCCESS);
	expect_recv(p.b, WEIR_WC_SUCCESS);
	CHECK(buffer_holds(inbox, buffer_bytes(own)));
}
