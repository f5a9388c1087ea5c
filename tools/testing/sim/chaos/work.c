// SPDX-License-Identifier: GPL-2.0
/* What the consumers of chaos.h do. All of it would succeed, but for the faults. */
#include "chaos.h"

/* One of a fast MR or a window still needs its work request. */
static struct region *region_create(struct side *side, struct end *owner,
				    enum weir_mr_type type, u32 len)
{
	struct region *region = sim_zalloc(sizeof(*region));
	struct buffer *buf;

	if (type == WEIR_MR_DMA)
		buf = buffer_dma(side->dev, len);
	else
		buf = buffer_paged(side->dev, len, 12, rnd_range(0, 511) * sizeof(u64));
	if (type != WEIR_MR_DMA && type != WEIR_MR_FAST)
		buffer_register(buf, type == WEIR_MR_USER ? FULL_ACCESS : BIND_ACCESS);

	*region = (struct region) { .owner = owner, .side = side, .buf = buf, .type = type };
	CHECK(chaos.nr_regions < MAX_REGIONS);
	chaos.regions[chaos.nr_regions++] = region;
	return region;
}

static struct region *local_create(struct side *side, struct end *owner, u32 len)
{
	return region_create(side, owner, rnd_chance(600) ? WEIR_MR_DMA : WEIR_MR_USER, len);
}

static struct end *end_create(struct side *side, struct drv_qp *qp, bool shares_receives)
{
	struct end *e = sim_zalloc(sizeof(*e));

	e->side = side;
	e->qp = qp;
	e->exists = true;
	e->shares_receives = shares_receives;
	e->rnr_limited = config.rnr_retry != 7;
	e->gid_index = config.gid_index;
	e->mtu = BIT(config.log_mtu);
	e->psn = config.psn;
	e->word = region_create(side, e, WEIR_MR_USER, sizeof(u64));
	e->first_word = buffer_word(e->word->buf);
	netem_spare_qp(qp);
	chaos.ends[chaos.nr_ends++] = e;
	return e;
}

static struct end *end_create_with_qp(struct side *side)
{
	config.log_depth = rnd_range(1, 3);
	config.send_cq = rnd_chance(300) ? side->cq : NULL;
	config.recv_cq = rnd_chance(300) ? side->cq : NULL;
	config.srq = rnd_chance(600) && !side->srq_broken ? side->srq : NULL;
	return end_create(side, qp_create(side->dev, config.type), config.srq);
}

/* Returns false if there is no room for a connection, or no address. */
static bool draw_path(const struct side *a, const struct side *b, u32 psn)
{
	config.psn = psn & 0xffffff;
	config.gid_index = rnd_range(GID_IPV4, GID_IPV6);
	config.log_mtu = rnd_chance(700) ? WEIR_MIN_LOG_MTU : rnd_range(9, WEIR_MAX_LOG_MTU);
	config.rd_atomic = rnd_range(1, 4);
	config.timeout = rnd_range(9, 10);
	config.rnr_retry = rnd_chance(100) ? rnd_range(0, 6) : 7;
	config.min_rnr_timer = rnd_range(6, 14);
	return chaos.nr_ends < MAX_ENDS && !a->no_gid_until[config.gid_index] &&
	       !b->no_gid_until[config.gid_index];
}

static void ends_connect(struct end *a, struct end *b)
{
	a->peer = b;
	b->peer = a;
	pair_connect((struct pair) { a->qp, b->qp });
}

void chaos_connect(void)
{
	struct side *a = &chaos.sides[0], *b = &chaos.sides[rnd_chance(750)];
	struct end *first;

	if (!draw_path(a, b, rnd_chance(500) ? -rnd_range(1, 100) : rnd_u64()))
		return;
	config.type = rnd_chance(850) ? WEIR_QPT_RC : WEIR_QPT_UC;
	first = end_create_with_qp(a);
	ends_connect(first, end_create_with_qp(b));
}

/* Two RC QPs in RESET start again, with their old packets still on the wire. */
void chaos_reconnect(struct end *old)
{
	struct end *peer = old->peer, *first;

	if (!draw_path(old->side, peer->side, old->psn + 0x10000))
		return;
	old->exists = false;
	peer->exists = false;
	first = end_create(old->side, old->qp, old->shares_receives);
	ends_connect(first, end_create(peer->side, peer->qp, peer->shares_receives));
	tally.reconnections++;
}

static u32 draw_length(const struct end *e)
{
	u32 kind = rnd_range(0, 99);

	/* Long enough for the same-host path, and for several parts of a READ. */
	if (kind < 8 && e->mtu == BIT(WEIR_MIN_LOG_MTU))
		return kind ? rnd_range(32 * e->mtu, 40 * e->mtu) :
			      rnd_range(120 * e->mtu, 270 * e->mtu);
	if (kind < 25)
		return e->mtu + rnd_range(0, 2) - 1;
	return kind < 30 ? 0 : rnd_range(1, 1500);
}

static bool has_room(const struct end *e)
{
	return !e->gone && e->posted < MAX_REQUESTS && !drv_wq_full(&e->qp->sq);
}

static void submit(struct end *e, struct request r, struct drv_wr wr)
{
	r.opcode = wr.opcode;
	r.signaled = rnd_chance(600);
	r.word = chaos_word_after(e, e->posted);
	if (wr.opcode >= WEIR_OP_CMP_SWAP && wr.opcode <= WEIR_OP_MASKED_FETCH_ADD)
		r.word = atomic_model(&wr, r.word);
	if (takes_receive(r.opcode))
		r.early = ++e->messages > e->peer->receives_posted;
	if (rnd_chance(100))
		wr.flags |= WEIR_DESC_FENCE;

	e->requests[e->posted++] = r;
	tally.requests++;
	post(e->qp, r.signaled ? wr : unsignalled(wr));
	chaos_observe();
}

/* A key that @owner has opened with a work request, and that nothing has used. */
static struct region *take_grant(const struct end *owner, bool local)
{
	u32 i;

	for (i = 0; i < chaos.nr_regions; i++) {
		struct region *region = chaos.regions[i];

		if (region->owner != owner || !region->ready || region->taken ||
		    (local && region->type != WEIR_MR_FAST))
			continue;
		region->taken = true;
		region->local = local;
		region->unsafe |= region->closing;
		return region;
	}
	return NULL;
}

static void post_grant(struct end *e)
{
	static const u8 types[] = { WEIR_MR_FAST, WEIR_MR_WINDOW_1, WEIR_MR_WINDOW_2 };
	struct region *region;
	struct buffer *buf;
	struct drv_wr wr;
	u32 key;

	region = region_create(e->side, e, types[rnd_range(0, 2)], 1 + draw_length(e));
	buf = region->buf;
	key = next_key(mr_create(buf->dev, region->type, buf->nr_pages));
	region->parent = buf->key;
	wr = region->parent ? wr_bind(key, buf, RW) : wr_reg(buf, key, FULL_ACCESS);
	buf->key = key;
	submit(e, (struct request) { .subject = region }, wr);
}

static bool can_close(const struct region *region)
{
	return region && region->ready && !region->closing &&
	       region->type != WEIR_MR_WINDOW_1;
}

/* LOCAL_INV waits for the requests of its own queue, but not for the peer's. */
void chaos_invalidate(struct region *region)
{
	if (!can_close(region) || !has_room(region->owner))
		return;
	region->closing = true;
	region->unsafe |= !region->local;
	submit(region->owner, (struct request) { .subject = region }, wr_inv(region->buf->key));
}

static void post_transfer(struct end *e, u8 opcode, struct region *to_invalidate)
{
	struct request r = { .len = draw_length(e), .subject = to_invalidate };
	bool rdma = opcode >= WEIR_OP_WRITE;
	struct drv_wr wr;

	if (rdma)
		r.remote = take_grant(e->peer, false);
	if (rdma && !r.remote)
		r.local = take_grant(e, true);
	if (r.remote || r.local)
		r.len = (r.remote ?: r.local)->buf->len;
	if (!rdma)
		r.len = min(r.len, chaos.receive_len);
	if (!r.local)
		r.local = local_create(e->side, e, r.len);
	if (rdma && !r.remote)
		r.remote = region_create(e->peer->side, e->peer, WEIR_MR_USER, r.len);
	if (e->peer->gone && r.remote)
		chaos_revoke(r.remote);

	r.data = buffer_bytes((opcode == WEIR_OP_READ ? r.remote : r.local)->buf);
	r.imm = to_invalidate ? cpu_to_le32(to_invalidate->buf->key) : rnd_u64();
	wr = wr_rdma(opcode, r.local->buf, rdma ? r.remote->buf : NULL);
	wr.desc.imm = r.imm;
	submit(e, r, wr);

	/* As storage does, kill the key right behind the request. */
	if (rnd_chance(700))
		chaos_invalidate(r.local);
	if (end_is_reliable(e) && can_close(r.remote) && has_room(e) && rnd_chance(500)) {
		r.remote->closing = true;
		post_transfer(e, WEIR_OP_SEND_INV, r.remote);
	}
}

/* Each sees what the last left, so none can run twice or out of turn unseen. */
static void post_atomic(struct end *e)
{
	u8 opcode = rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD);
	u64 word = chaos_word_after(e, e->posted);
	struct request r = {
		.len = sizeof(word),
		.data = memcpy(sim_zalloc(sizeof(word)), &word, sizeof(word)),
		.local = local_create(e->side, e, sizeof(word)),
		.remote = e->peer->word,
	};

	submit(e, r, wr_atomic(opcode, r.local->buf, r.remote->buf, word));
}

/* Nothing but the end of its CQ ends it. */
static void post_wait(struct end *e)
{
	struct drv_cq *cq = cq_create(e->side->dev);

	submit(e, (struct request) { .awaited = cq }, wr_wait(cq, 1));
}

void chaos_post_request(struct end *e)
{
	static const u8 opcodes[] = {
		WEIR_OP_SEND_IMM, WEIR_OP_WRITE_IMM, WEIR_OP_SEND, WEIR_OP_WRITE,
		WEIR_OP_READ, WEIR_OP_READ,
	};
	u32 kind = rnd_range(0, 199);

	/* In ERR a few are enough. */
	if (!has_room(e) || ((e->failed || e->sends_failed) && rnd_chance(850)))
		return;

	/* UC may lose any message, so each needs an immediate to say which it is. */
	if (kind < 45)
		post_grant(e);
	else if (!end_is_reliable(e))
		post_transfer(e, opcodes[kind % 2], NULL);
	else if (kind == 45)
		post_wait(e);
	else if (kind < 70)
		post_atomic(e);
	else
		post_transfer(e, opcodes[kind % ARRAY_SIZE(opcodes)], NULL);
}

static struct buffer *receive_init(struct receive *recv, struct side *side, struct end *owner)
{
	recv->region = local_create(side, owner, chaos.receive_len);
	recv->before = buffer_bytes(recv->region->buf);
	return recv->region->buf;
}

void chaos_post_receives(struct end *e)
{
	struct side *side = e->side;

	if (e->gone || (e->failed && rnd_chance(950)))
		return;

	if (e->shares_receives) {
		while (!side->srq_broken && !drv_wq_full(&side->srq->ring)) {
			u32 tag = side->srq->ring.index;

			CHECK(tag < MAX_SHARED);
			srq_post(side->srq, receive_init(&side->shared[tag], side, NULL), tag);
		}
		return;
	}

	while (e->receives_posted < min(e->peer->messages + 1, MAX_RECEIVES) &&
	       !drv_wq_full(&e->qp->rq)) {
		post_recv(e->qp, receive_init(&e->receives[e->receives_posted++], side, e));
		chaos_observe();
	}
}
