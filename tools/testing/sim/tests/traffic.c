// SPDX-License-Identifier: GPL-2.0
/*
 * The property test. Random work runs over a random network, against a model
 * that knows nothing of packets: a list of operations for each send queue, each
 * with the bytes that it must move.
 */
#include <weir_plat.h>

#include "engine/base/limits.h"
#include "test.h"

#define MAX_PAIRS	3
#define MAX_STEPS	24
#define MAX_OPS		(4 * MAX_STEPS + 1)
#define MAX_PIECES	4

struct list {
	struct buffer *pieces[MAX_PIECES];
	u32 count;
};

struct op {
	struct drv_wr wr;
	u32 len;
	const u8 *data;		/* what must arrive */
	struct list target;	/* where; a receive may have room to spare */
	const u8 *after;	/* what all of @target must hold at the end */
	struct list source;	/* to spoil on completion, if nothing else uses it */
	bool shared;		/* a later operation reads @target */
	struct buffer *invalidated;	/* SEND_INV: the peer's buffer */
};

/* One send queue, and the receive queue that it sends to. */
struct stream {
	struct drv_qp *qp, *peer;
	struct op ops[MAX_OPS];
	u32 count;
	u32 base;		/* the ring index of ops[0] */
	u32 mtu;
	u32 fast_key;
	struct buffer *word;	/* of the peer, for all atomics */
	u64 word_value;		/* after those planned so far */
	u32 late;		/* permille of turns at which no receive is posted */

	/* Each is an index into @ops. */
	u32 posted, completed, recv_posted, arrived;
	u32 recvs_done;
};

static struct stream *streams;
static u32 nr_streams;
/* Unless it is 0, regions are paged, and so many permille of them lose a page in each turn. */
static u32 evictions;
/* For each of the two devices */
static u64 expected[2][WEIR_NR_COUNTERS];

static void expect_count(struct drv_qp *qp, enum weir_counter id)
{
	expected[qp->dev == dev_b][id]++;
}

static bool fetches(const struct op *op)
{
	return op->wr.opcode >= WEIR_OP_READ &&
	       op->wr.opcode <= WEIR_OP_MASKED_FETCH_ADD;
}

static u32 random_length(const struct stream *s)
{
	switch (rnd_range(0, 15)) {
	case 0:
		return 0;
	case 1 ... 3:
		return rnd_range(1, 3) * s->mtu + rnd_range(0, 2) - 1;
	case 4 ... 8:
		return rnd_range(1, WEIR_MAX_INLINE);
	case 9:
		/* Several READ parts, and more than the window. */
		if (rnd_chance(1000 * 256 / s->mtu))
			return rnd_range(120 * s->mtu, 300 * s->mtu);
		return rnd_range(1, 32 * s->mtu);
	default:
		return rnd_range(1, 8 * s->mtu);
	}
}

static struct buffer *region(struct drv_dev *dev, u32 len, u32 access)
{
	return evictions ? buffer_on_demand(dev, len, access) : buffer_mr(dev, len, access);
}

static struct list list_of(struct buffer *buf)
{
	return (struct list) { .pieces = { buf }, .count = 1 };
}

static struct list random_list(struct drv_dev *dev, u32 len)
{
	struct list list = { .count = rnd_range(!!len, MAX_PIECES) };
	u32 i;

	for (i = 0; i < list.count; i++) {
		u32 part = i == list.count - 1 ? len :
			   rnd_chance(100) ? 0 : rnd_range(0, len);

		list.pieces[i] = rnd_chance(600) ? buffer_dma(dev, part) :
				 region(dev, part, WEIR_ACCESS_LOCAL_WRITE);
		len -= part;
	}
	return list;
}

static u8 *list_bytes(const struct list *list)
{
	u32 len = 0, i;
	u8 *bytes;

	if (list->count == 1)
		return buffer_bytes(list->pieces[0]);
	for (i = 0; i < list->count; i++)
		len += list->pieces[i]->len;
	bytes = sim_zalloc(len);
	for (len = 0, i = 0; i < list->count; len += list->pieces[i++]->len)
		memcpy(bytes + len, buffer_bytes(list->pieces[i]),
		       list->pieces[i]->len);
	return bytes;
}

static void list_check(const struct list *list, const u8 *bytes)
{
	u32 i;

	for (i = 0; i < list->count; bytes += list->pieces[i++]->len)
		CHECK(buffer_holds(list->pieces[i], bytes));
}

static void list_spoil(const struct list *list)
{
	u32 i;

	for (i = 0; i < list->count; i++)
		buffer_write(list->pieces[i], NULL);
}

static u32 list_sges(const struct list *list, struct weir_sge *sge)
{
	u32 i;

	for (i = 0; i < list->count; i++)
		sge[i] = buffer_sge(list->pieces[i]);
	return list->count;
}

static struct op *add_op(struct stream *s, struct drv_wr wr)
{
	struct op *op = &s->ops[s->count++];

	CHECK(s->count <= MAX_OPS);
	op->wr = wr;
	if (rnd_chance(400))
		op->wr.flags &= ~WEIR_DESC_SIGNALED;
	if (rnd_chance(100))
		op->wr.flags |= WEIR_DESC_FENCE;
	return op;
}

/* Move @len bytes between @local and @remote, which a SEND does not have. */
static struct op *add_transfer(struct stream *s, u8 opcode, u32 len,
			       struct list local, struct buffer *remote)
{
	struct op *op = add_op(s, wr_rdma(opcode, NULL, remote));

	op->len = len;
	op->wr.count = list_sges(&local, op->wr.sge);
	op->wr.desc.imm = rnd_u64();
	if (opcode == WEIR_OP_READ) {
		op->source = list_of(remote);
		op->target = local;
	} else {
		op->source = local;
		op->target = remote ? list_of(remote) :
			     random_list(s->peer->dev, len + rnd_range(0, 1) * 99);
	}
	op->data = list_bytes(&op->source);
	return op;
}

static struct op *add_random(struct stream *s, u8 opcode, u32 len,
			     struct list local)
{
	return add_transfer(s, opcode, len, local, opcode < WEIR_OP_WRITE ? NULL :
			    region(s->peer->dev, len, FULL_ACCESS));
}

static u8 random_opcode(void)
{
	static const u8 opcodes[] = {
		WEIR_OP_SEND, WEIR_OP_SEND_IMM, WEIR_OP_WRITE,
		WEIR_OP_WRITE_IMM, WEIR_OP_READ, WEIR_OP_READ,
	};

	return opcodes[rnd_range(0, ARRAY_SIZE(opcodes) - 1)];
}

static void plan_plain(struct stream *s, u32 len)
{
	struct op *op = add_random(s, random_opcode(), len,
				   random_list(s->qp->dev, len));

	if (op->wr.opcode != WEIR_OP_READ && len <= WEIR_MAX_INLINE &&
	    rnd_chance(500)) {
		op->wr.flags |= WEIR_DESC_INLINE;
		op->wr.count = len;
		memcpy(op->wr.data, op->data, len);
		list_spoil(&op->source);
	}
}

/* REG_MR, a transfer and LOCAL_INV, always with the stream's one MR. */
static void plan_pipeline(struct stream *s, u32 len)
{
	struct buffer *buf = buffer_paged(s->qp->dev, len, rnd_range(12, 14),
					  rnd_range(0, 4095));

	s->fast_key = next_key(s->fast_key);
	add_op(s, wr_reg(buf, s->fast_key, WEIR_ACCESS_LOCAL_WRITE));
	add_random(s, random_opcode(), len, list_of(buf));
	add_op(s, wr_inv(s->fast_key));
	expect_count(s->qp, WEIR_CNT_FAST_REGISTRATIONS);
	expect_count(s->qp, WEIR_CNT_LOCAL_INVALIDATIONS);
}

/* As a storage target does: use the peer's key, and invalidate it. */
static void plan_remote_invalidation(struct stream *s, u32 len)
{
	struct buffer *remote = buffer_fast(s->peer, len);
	struct op *op;

	add_transfer(s, rnd_chance(500) ? WEIR_OP_READ : WEIR_OP_WRITE, len,
		     random_list(s->qp->dev, len), remote);
	len = rnd_range(0, 2 * s->mtu);
	op = add_random(s, WEIR_OP_SEND_INV, len, random_list(s->qp->dev, len));
	op->wr.desc.key = cpu_to_le32(remote->key);
	op->invalidated = remote;
	expect_count(s->peer, WEIR_CNT_FAST_REGISTRATIONS);
	expect_count(s->peer, WEIR_CNT_REMOTE_INVALIDATIONS);
}

/* A READ sees the WRITE before it, and a fenced SEND sees that READ. */
static void plan_relay(struct stream *s, u32 len)
{
	struct op *write, *read, *send;

	write = add_random(s, WEIR_OP_WRITE, len, random_list(s->qp->dev, len));
	read = add_transfer(s, WEIR_OP_READ, len, random_list(s->qp->dev, len),
			    write->target.pieces[0]);
	send = add_random(s, WEIR_OP_SEND, len, read->target);
	send->wr.flags |= WEIR_DESC_FENCE;

	write->shared = true;
	read->shared = true;
	read->data = write->data;
	send->data = write->data;
	read->source.count = 0;
	send->source.count = 0;
}

/* Each sees what the last left, so none can run twice or out of turn unseen. */
static void plan_atomic(struct stream *s)
{
	u8 opcode = rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD);
	struct op *op = add_op(s, wr_atomic(opcode, NULL, s->word, s->word_value));

	op->len = sizeof(s->word_value);
	op->target = random_list(s->qp->dev, op->len);
	op->wr.count = list_sges(&op->target, op->wr.sge);
	op->data = memcpy(sim_zalloc(op->len), &s->word_value, op->len);
	s->word_value = atomic_model(&op->wr, s->word_value);
	expect_count(s->peer, WEIR_CNT_ATOMICS);
}

static void plan(struct stream *s)
{
	u32 steps = rnd_range(1, MAX_STEPS), i;

	s->fast_key = fast_mr_create(s->qp->dev, 512);
	s->word = buffer_mr_at(s->peer->dev, sizeof(s->word_value), 0, FULL_ACCESS);
	s->word_value = buffer_word(s->word);
	s->late = rnd_chance(500) ? 0 : rnd_range(0, 950);
	while (steps--) {
		u32 len = random_length(s), kind = rnd_range(0, 11);

		if (kind < 2)
			plan_pipeline(s, len);
		else if (kind == 2)
			plan_remote_invalidation(s, len);
		else if (kind == 3)
			plan_relay(s, len);
		else if (kind < 6)
			for (i = rnd_range(1, 4); i; i--)
				plan_atomic(s);
		else
			plan_plain(s, len);
	}

	/* The last one tells both ends that all is done. */
	add_random(s, WEIR_OP_SEND, 0, (struct list) {})->wr.flags |=
		WEIR_DESC_SIGNALED;
	for (i = 0; i < s->count; i++) {
		struct op *op = &s->ops[i];

		op->after = list_bytes(&op->target);
		if (op->len)
			memcpy((u8 *)op->after, op->data, op->len);
	}
}

/* The data must be there now. Spoiling it shows if it is ever placed again. */
static void op_landed(struct op *op)
{
	list_check(&op->target, op->after);
	if (!op->shared) {
		list_spoil(&op->target);
		op->after = list_bytes(&op->target);
	}
}

static void check_receive(struct stream *s, const struct weir_cqe *cqe)
{
	struct op *op;

	/* A receive shows that every WRITE before it has landed. */
	do {
		CHECK(s->arrived < s->posted);
		op = &s->ops[s->arrived++];
		if (op->wr.opcode < WEIR_OP_READ)
			op_landed(op);
	} while (!takes_receive(op->wr.opcode));

	CHECK_EQ(le32_to_cpu(cqe->ctrl) & ~WEIR_PHASE,
		 WEIR_CQE_RECV | recv_cqe_flags(op->wr.opcode));
	CHECK_EQ(le32_to_cpu(cqe->index), s->recvs_done++);
	CHECK_EQ(le32_to_cpu(cqe->handle), s->peer->handle);
	CHECK_EQ(le32_to_cpu(cqe->length), op->len);
	if (recv_cqe_flags(op->wr.opcode))
		CHECK_EQ(cqe->imm, op->wr.desc.imm);
}

static void check_send(struct stream *s, const struct weir_cqe *cqe)
{
	struct op *op;

	CHECK_EQ(le32_to_cpu(cqe->ctrl) & ~WEIR_PHASE, 0);
	do {
		CHECK(s->completed < s->posted);
		op = &s->ops[s->completed++];
		if (fetches(op))
			op_landed(op);
		else if (takes_receive(op->wr.opcode))
			CHECK(s->arrived >= s->completed);
		else if (s->arrived < s->completed)
			list_check(&op->target, op->after);
		list_spoil(&op->source);
	} while (!(op->wr.flags & WEIR_DESC_SIGNALED));

	CHECK_EQ(le32_to_cpu(cqe->index), s->base + s->completed - 1);
	CHECK_EQ(le32_to_cpu(cqe->handle), s->qp->handle);
	CHECK_EQ(le32_to_cpu(cqe->length), op->len);
}

static void post_receives(struct stream *s, u32 budget)
{
	for (; budget && s->recv_posted < s->count; s->recv_posted++) {
		const struct op *op = &s->ops[s->recv_posted];
		struct weir_sge sge[MAX_PIECES];

		if (!takes_receive(op->wr.opcode))
			continue;
		if (drv_wq_full(&s->peer->rq))
			break;
		drv_post_recv(s->peer, sge, op->wr.opcode == WEIR_OP_WRITE_IMM ?
			      0 : list_sges(&op->target, sge));
		budget--;
	}
}

/* What the consumers at both ends do in one turn. Returns true at the end. */
static bool take_turn(struct stream *s)
{
	u32 budget = rnd_range(0, 12);
	struct weir_cqe cqe;

	while (drv_cq_poll(s->peer->recv_cq, &cqe))
		check_receive(s, &cqe);
	while (drv_cq_poll(s->qp->send_cq, &cqe))
		check_send(s, &cqe);

	if (!rnd_chance(s->late))
		post_receives(s, s->late ? rnd_range(1, 3) : MAX_OPS);
	while (budget-- && s->posted < s->count && !drv_wq_full(&s->qp->sq))
		post(s->qp, s->ops[s->posted++].wr);
	return s->completed == s->count;
}

static void create_streams(u8 log_depth)
{
	u32 i;

	memset(expected, 0, sizeof(expected));
	nr_streams = 2 * rnd_range(1, MAX_PAIRS);
	streams = sim_zalloc(nr_streams * sizeof(*streams));

	for (i = 0; i < nr_streams; i += 2) {
		struct pair p;

		config.psn = rnd_chance(500) ? 0xffffff - rnd_range(0, 200) :
					       rnd_range(0, 0xffffff);
		config.log_depth = log_depth ?: rnd_range(0, 7);
		config.gid_index = rnd_range(GID_IPV4, GID_IPV6);
		config.log_mtu = rnd_range(WEIR_MIN_LOG_MTU, WEIR_MAX_LOG_MTU);
		config.rd_atomic = rnd_chance(800) ? rnd_range(1, 4) : WEIR_MAX_RD_ATOMIC;
		config.timeout = rnd_range(9, 10);
		config.min_rnr_timer = rnd_range(6, 14);
		p = pair_between(dev_a, rnd_chance(200) ? dev_a : dev_b);

		streams[i].qp = p.a;
		streams[i].peer = p.b;
		streams[i].mtu = 1U << config.log_mtu;
		streams[i + 1].qp = p.b;
		streams[i + 1].peer = p.a;
		streams[i + 1].mtu = streams[i].mtu;
	}
	for (i = 0; i < nr_streams; i++)
		plan(&streams[i]);
	for (i = 0; i < nr_streams; i++)
		streams[i].base = streams[i].qp->sq.index;
}

static void check_device(struct drv_dev *dev)
{
	static const enum weir_counter exact[] = {
		WEIR_CNT_FAST_REGISTRATIONS, WEIR_CNT_LOCAL_INVALIDATIONS,
		WEIR_CNT_REMOTE_INVALIDATIONS, WEIR_CNT_RX_BAD_ICRC,
		WEIR_CNT_RX_BAD_SOURCE, WEIR_CNT_ERROR_NAKS_SENT,
		WEIR_CNT_BAD_RING_INDEX, WEIR_CNT_BAD_DOORBELLS, WEIR_CNT_ATOMICS,
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(exact); i++)
		CHECK_EQ(drv_counter(dev, exact[i]), expected[dev == dev_b][exact[i]]);
	expect_no_event(dev, WEIR_ASYNC_VECTOR);
}

static void check_stream(struct stream *s)
{
	u32 i;

	expect_no_completion(s->qp);
	CHECK_EQ(s->arrived, s->count);
	CHECK(buffer_holds(s->word, (u8 *)&s->word_value));
	CHECK_EQ(drv_ring_dev_index(&s->qp->sq), s->qp->sq.index);
	CHECK_EQ(drv_ring_dev_index(&s->peer->rq), s->recvs_done);
	CHECK(s->qp->sq.record->need_kick);
	CHECK_EQ(drv_qp_state(s->qp), WEIR_QPS_RTS);
	for (i = 0; i < s->count; i++)
		list_check(&s->ops[i].target, s->ops[i].after);
}

/* Only a free MR can be registered. */
static void check_keys_dead(struct stream *s)
{
	u32 i;

	for (i = 0; i < s->count; i++) {
		struct buffer *buf = s->ops[i].invalidated;

		if (buf)
			run_wr(s->peer, wr_reg(buf, buf->key, 0), WEIR_WC_SUCCESS);
	}
}

/*
 * A packet needs all of its pages at once. Unless both ends cut RNR waits short, the highest
 * rates take a page within one such wait. So then the rate halves with each @second.
 */
static u32 eviction_rate(u32 second)
{
	u32 off = dev_a->host->paths_off | dev_b->host->paths_off;

	return off & FAST_ADAPTIVE ? max(evictions >> second, 1U) : evictions;
}

static void run_streams(void)
{
	u64 start = now_ns();
	u32 done, i;

	do {
		CHECK(now_ns() - start < 30 * SEC);
		for (done = 0, i = 0; i < nr_streams; i++)
			done += take_turn(&streams[i]);
		sim_run(rnd_range(0, rnd_chance(700) ? 20 * USEC : MSEC));
		if (evictions) {
			pager_evict(eviction_rate((now_ns() - start) / SEC));
			pager_serve();
		}
	} while (done < nr_streams);

	if (evictions)
		pager_run();
	expect_idle();
	check_device(dev_a);
	check_device(dev_b);
	for (i = 0; i < nr_streams; i++)
		check_stream(&streams[i]);
	for (i = 0; i < nr_streams; i++)
		check_keys_dead(&streams[i]);
}

PROPERTY_TEST(mixed_traffic, 1000)
{
	u32 i;

	create_streams(0);
	netem_begin();
	for (i = 0; i < nr_streams; i++)
		netem_spare_qp(streams[i].qp);
	run_streams();
}

/* Every access resumes where it stopped, and none takes effect twice. */
PROPERTY_TEST(mixed_traffic_with_page_faults, 100)
{
	evictions = rnd_range(1, 200);
	create_streams(0);
	run_streams();
}

/* The CPUs' queues to the wire differ, so this holds only if streams stay home. */
PROPERTY_TEST(perfect_network_needs_no_retry, 100)
{
	static const enum weir_counter none[] = {
		WEIR_CNT_RETRANSMITS, WEIR_CNT_RNR_NAKS_SENT,
		WEIR_CNT_RX_OUT_OF_SEQUENCE, WEIR_CNT_ACK_TIMEOUTS,
	};
	u32 i;

	create_streams(7);
	for (i = 0; i < nr_streams; i++)
		post_receives(&streams[i], MAX_OPS);
	sim_net.split = rnd_range(0, 1000);
	sim_net.mark = rnd_chance(500) ? rnd_range(1, 200) : 0;
	run_streams();

	for (i = 0; i < ARRAY_SIZE(none); i++)
		CHECK_EQ(both_counters(none[i]), 0);
}
