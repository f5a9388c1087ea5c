// SPDX-License-Identifier: GPL-2.0
/* A process that goes around the provider gains nothing, and harms only itself. */
#include <asm/byteorder.h>
#include <linux/bitfield.h>
#include <sys/mman.h>

#include "test.h"

/* Have the device run @desc as the first request of @e. Returns its status. */
static enum ibv_wc_status forge(struct end *e, enum weir_opcode opcode,
				struct weir_send_desc desc)
{
	connect_ends(e, e->peer);
	move(e, IBV_QPS_SQD);
	post(e, work(e, IBV_WR_SEND, 0, 0));
	desc.ctrl = cpu_to_le32(WEIR_PHASE | WEIR_DESC_SIGNALED |
				FIELD_PREP(WEIR_DESC_OPCODE, opcode));
	memcpy((void *)(uintptr_t)e->rings.sq.addr, &desc, sizeof(desc));
	move(e, IBV_QPS_RTS);
	return next_wc(e->scq).status;
}

TEST(fast_registration)
{
	struct ib_uverbs_send_wr wr = { .opcode = IB_UVERBS_WR_SEND };
	struct end *e = new_pair();
	struct weir_send_desc desc = {
		.key = cpu_to_le32(e->mr->lkey),
		.reg = {
			.length = cpu_to_le64(PAGE),
			.nr_pages = cpu_to_le32(1),
			.page_shift = WEIR_PAGE_SHIFT,
		},
	};

	/* The kernel must not post for a process either. */
	CHECK_EQ(raw_post_send(e->qp, &wr), EINVAL);
	CHECK_OK(raw_post_send(e->qp, NULL));
	CHECK_EQ(forge(e, WEIR_OP_REG_MR, desc), IBV_WC_MW_BIND_ERR);
	exchange(connect_ends(e, e->peer), PAGE);
}

static void *map_device(struct ibv_context *ctx, size_t length, off_t offset)
{
	void *page = mmap(NULL, length, PROT_WRITE, MAP_SHARED, ctx->cmd_fd, offset);

	return page == MAP_FAILED ? NULL : page;
}

/* A context can map its own doorbells, if the device has any, and nothing else. */
TEST(doorbell_page)
{
	struct ibv_context *other = CHECK(ibv_open_device(near.device));
	u64 ignored = counter(&near, "bad_doorbells");
	struct end *e = new_pair();
	__le32 *page;

	CHECK_REFUSED(map_device(other, 2 * PAGE, 0), EINVAL);
	CHECK_REFUSED(map_device(other, PAGE, PAGE), EINVAL);
	if (!on_pci(&near)) {
		CHECK_REFUSED(map_device(other, PAGE, 0), EINVAL);
		return;
	}

	page = CHECK(map_device(near.ctx, PAGE, 0));
	WRITE_ONCE(page[WEIR_DB_QP / sizeof(*page)], cpu_to_le32(e->qp->qp_num));
	CHECK_EQ(counter(&near, "bad_doorbells"), ignored);

	page = CHECK(map_device(other, PAGE, 0));
	WRITE_ONCE(page[WEIR_DB_QP / sizeof(*page)], cpu_to_le32(e->qp->qp_num));
	WRITE_ONCE(page[WEIR_DB_EQ / sizeof(*page)], 0);
	CHECK_EQ(counter(&near, "bad_doorbells"), ignored + 2);
	exchange(e, PAGE);
}

TEST(dma_key)
{
	struct end *e = new_pair(), *peer = e->peer;
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, 8);
	struct ibv_sge sge = { (uintptr_t)peer->buf, 8, WEIR_LOCAL_DMA_KEY };
	struct ibv_recv_wr recv = { .sg_list = &sge, .num_sge = 1 }, *bad;

	fill(e->buf, 8, 1);
	wr->sg_list->lkey = WEIR_LOCAL_DMA_KEY;
	run(e, wr, IBV_WC_LOC_PROT_ERR);

	connect_ends(e, peer);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, peer->buf, WEIR_LOCAL_DMA_KEY, 8),
	    IBV_WC_REM_ACCESS_ERR);

	connect_ends(e, peer);
	CHECK_OK(ibv_post_recv(peer->qp, &recv, &bad));
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_REM_OP_ERR);
	expect(peer->rcq, 0, IBV_WC_LOC_PROT_ERR);
	check_zero(peer->buf, 8);
}

/* All that there is to know of some objects. */
struct names {
	struct weir_send_desc cq, qp, free_window, bound_window;
	struct ibv_sge memory;
	bool known, tried;
};

static struct end *make_named(struct names *names)
{
	struct end *e = new_pair(), *managed;
	struct ibv_mw *bound = bind_window(e, 0, 8, IBV_ACCESS_REMOTE_READ);
	const struct weir_ib_create_cq_resp *cq = last_response();

	new_cq(&near, 1);
	names->cq.cross.target = cpu_to_le32(cq->number);
	names->cq.cross.serial = cpu_to_le64(cq->serial);

	managed = new_pair(.cross = WEIRDV_QP_CREATE_MANAGED_SEND);
	post(managed, work(managed, IBV_WR_RDMA_WRITE, 0, 8));
	names->qp.cross.target = cpu_to_le32(managed->qp->qp_num);
	names->qp.cross.serial = cpu_to_le64(managed->serial);
	names->qp.cross.threshold = cpu_to_le64(1);

	names->bound_window.key = cpu_to_le32(bound->rkey);
	names->free_window.key = cpu_to_le32(new_window(e, IBV_MW_TYPE_2)->rkey);
	names->memory = sge_of(e->mr, 0, 8);
	WRITE_ONCE(names->known, true);
	return managed;
}

static void be_named(void *arg)
{
	struct names *names = arg;
	struct end *managed = make_named(names);

	WAIT_UNTIL(READ_ONCE(names->tried));
	expect_none(managed->scq);
	expect_no_event(&near);
}

static void use_names(struct end *e, struct names *names, bool ours)
{
	enum ibv_wc_status cross = ours ? IBV_WC_SUCCESS : IBV_WC_LOC_QP_OP_ERR;
	enum ibv_wc_status window = ours ? IBV_WC_SUCCESS : IBV_WC_MW_BIND_ERR;
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, 8);

	names->free_window.bind = (struct weir_desc_bind) {
		cpu_to_le64((uintptr_t)e->buf), cpu_to_le64(8), cpu_to_le32(e->mr->lkey)
	};
	CHECK_EQ(forge(e, WEIR_OP_CQE_WAIT, names->cq), cross);
	CHECK_EQ(forge(e, WEIR_OP_SEND_ENABLE, names->qp), cross);
	CHECK_EQ(forge(e, WEIR_OP_BIND_MW, names->free_window), window);
	CHECK_EQ(forge(e, WEIR_OP_LOCAL_INV, names->bound_window), window);

	wr->sg_list = &names->memory;
	run(connect_ends(e, e->peer), wr, ours ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
}

/* The same descriptors work on our own objects, so only the owner is wrong. */
TEST(objects_of_another_process)
{
	struct names *theirs = map_shared(sizeof(*theirs)), ours = {};
	pid_t other = spawn(be_named, theirs);
	struct end *e = new_pair(.cross = WEIRDV_QP_CREATE_CROSS_CHANNEL);
	struct names copy;

	make_named(&ours);
	WAIT_UNTIL(READ_ONCE(theirs->known));
	copy = *theirs;
	use_names(e, &ours, true);
	use_names(e, &copy, false);
	WRITE_ONCE(theirs->tried, true);
	reap(other);
}

#define RING_FIELD(field)	offsetof(struct weir_ib_create_qp, field)

static const struct bad_request {
	const char *name;
	size_t offset;
	u8 value;
	int err;
} bad_requests[] = {
	{ "misaligned", RING_FIELD(rq.addr), 64, EINVAL },
	{ "unmapped", RING_FIELD(rq.addr) + 5, 0x55, EFAULT },
	{ "too_deep", RING_FIELD(rq.log_depth), 64, EINVAL },
	{ "too_wide", RING_FIELD(sq.log_stride), WEIR_MAX_LOG_STRIDE + 1, EINVAL },
	{ "too_narrow", RING_FIELD(sq.log_stride), 5, EINVAL },
	{ "reserved", RING_FIELD(sq.reserved), 1, EINVAL },
	{ "flags", RING_FIELD(flags), 0x80, EOPNOTSUPP },
}, *spoiling;

static void spoil(void *request)
{
	((u8 *)request)[spoiling->offset] = spoiling->value;
}

TABLE_TEST(bad_ring, bad_requests)
{
	struct ibv_cq *cq = new_cq(&near, 1);
	u64 pinned = pinned_bytes();

	spoiling = row;
	tamper = spoil;
	CHECK_REFUSED(qp_create(near.pd, cq, IBV_QPT_RC, 4), row->err);
	CHECK_EQ(pinned_bytes(), pinned);
}

/* The device has the pages still, and the process can no longer see them. */
TEST(unmapped_ring)
{
	struct end *e = new_pair();

	receive(e->peer, 0, 8);
	CHECK_OK(munmap((void *)(uintptr_t)e->peer->rings.rq.addr, ring_size(&e->peer->rings.rq)));
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_SUCCESS);
}

struct bystander {
	u32 exchanges;
	bool stop;
};

static void stand_by(void *arg)
{
	struct bystander *bystander = arg;
	struct end *e = new_pair();

	while (!READ_ONCE(bystander->stop)) {
		exchange(e, 2 * MTU);
		WRITE_ONCE(bystander->exchanges, bystander->exchanges + 1);
		usleep(2000);
	}
	expect_no_event(&near);
	expect_no_event(&far);
}

struct ring_list {
	struct weir_ib_user_ring rings[8];
	u32 count;
};

static void note_ring(struct ring_list *p, const struct weir_ib_user_ring *ring)
{
	p->rings[p->count++] = *ring;
}

static struct end *noted_end(struct ring_list *p, struct host *host, struct end_init params)
{
	struct end *e;

	params.send_cq = new_cq(host, 32);
	note_ring(p, last_request());
	params.recv_cq = new_cq(host, 32);
	note_ring(p, last_request());
	e = open_end(host, params);
	note_ring(p, &e->rings.sq);
	if (!params.srq)
		note_ring(p, &e->rings.rq);
	return e;
}

/* A few bytes leave descriptors sound enough to get deep into the device. */
static void corrupt_bytes(const struct weir_ib_user_ring *ring)
{
	u8 *bytes = (u8 *)(uintptr_t)ring->addr;

	for (u32 i = rnd_below(4); i; i--)
		bytes[rnd_below(8 << ring->log_stride)] = rnd_u64();
	if (!rnd_below(16))
		ring_record(ring)->host_index = cpu_to_le32(rnd_below(32));
}

static void corrupt_ring(const struct weir_ib_user_ring *ring)
{
	for (size_t i = 0; i < ring_size(ring) + sizeof(struct weir_record); i++)
		((u8 *)(uintptr_t)ring->addr)[i] = rnd_u64();
}

static void scribble(struct ring_list *p, struct end *e,
		     void (*how)(const struct weir_ib_user_ring *ring))
{
	for (u32 i = 0; i < p->count; i++)
		how(&p->rings[i]);
	CHECK_OK(raw_post_send(e->qp, NULL));
	CHECK_OK(raw_post_send(e->peer->qp, NULL));
}

static void scribble_round(u32 round)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_RC, IBV_QPT_UD };
	struct end_init params = { .type = types[round % ARRAY_SIZE(types)] };
	struct ring_list p = {};
	struct ibv_wc wcs[64];
	struct end *e;

	params.cross = params.type == IBV_QPT_RC ? WEIRDV_QP_CREATE_CROSS_CHANNEL : 0;
	e = noted_end(&p, &near, params);
	if (round % 3 == 0) {
		params.srq = new_srq(&far, 16);
		note_ring(&p, last_request());
	}
	connect_ends(e, noted_end(&p, &far, params));

	move(e, IBV_QPS_SQD);
	post_mixture(e);
	corrupt_bytes(&e->rings.sq);
	move(e, IBV_QPS_RTS);
	for (u32 i = 0; i < 6; i++)
		scribble(&p, e, i < 4 ? corrupt_bytes : corrupt_ring);

	/* Whatever the provider makes of it, it must return. */
	ibv_poll_cq(e->scq, ARRAY_SIZE(wcs), wcs);
	ibv_poll_cq(e->peer->rcq, ARRAY_SIZE(wcs), wcs);
	close_end(e->peer);
	close_end(e);
	if (params.srq)
		CHECK_OK(ibv_destroy_srq(params.srq));
}

TEST(random_rings)
{
	struct bystander *bystander = map_shared(sizeof(*bystander));
	pid_t other = spawn(stand_by, bystander);
	u64 corrupt = counter(&near, "bad_ring_index");
	u64 failed = counter(&near, "error_completions");
	struct end *own = new_pair();

	for (u32 round = 0; round < (options.long_run ? 1000 : 36); round++) {
		u32 before = READ_ONCE(bystander->exchanges);

		scribble_round(round);
		exchange(own, MTU);
		WAIT_UNTIL(READ_ONCE(bystander->exchanges) != before);
	}
	WRITE_ONCE(bystander->stop, true);
	reap(other);
	CHECK(counter(&near, "bad_ring_index") > corrupt);
	CHECK(counter(&near, "error_completions") > failed);
}

/* The third QP has all that the peer has but its number, as another user's can. */
TABLE_TEST(no_third_qp_is_heard, connected)
{
	struct end *e = new_pair(.type = row->type), *third = new_end(&near, .type = row->type);
	u64 dropped = counter(&far, "rx_bad_source");

	if (on_pci(&near) && near.device != far.device)
		skip("two PCI functions are as two hosts, and know nothing of each other");
	receive(e->peer, 0, 8);
	set_peer(third, e->peer);
	bring_up(third);
	post(third, work(third, IBV_WR_SEND, 0, 8));
	expect_none(e->peer->rcq);
	WAIT_UNTIL(counter(&far, "rx_bad_source") > dropped);

	fill(e->buf, 8, 1);
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_SUCCESS);
	expect(e->peer->rcq, 0, IBV_WC_SUCCESS);
	check_filled(e->peer->buf, 8, 1);
}
