// SPDX-License-Identifier: GPL-2.0
/*
 * The fuzzer of packets. The driver of dev_a keeps every rule, and the peer none.
 * So no DMA may stray, and each descriptor must complete once.
 */
#include "simulated.h"

#define MAX_QPS		16
#define MAX_BUFFERS	128
#define MAX_WORK	100000
#define TARGET_SIZE	6000
#define TARGET_OFFSET	72
#define WINDOW_START	1000
#define WINDOW_SIZE	3000
#define LOG_DEPTH	4
/* For a packet to arrive, and its QP's tasks to run */
#define PACKET_TIME	(10 * USEC)
/* The timers that a failed QP leaves behind */
#define LAST_STEPS	(16 * MAX_QPS)

WRAP(weir_plat_map);

static struct slot {
	struct drv_qp *qp;
	struct qp_plan plan;
	u32 next_send, next_recv;
} slots[NR_SLOTS];

static struct scene {
	struct buffer *targets[NR_TARGETS];
	struct buffer *region;		/* behind the windows */
	struct buffer *buffers[MAX_BUFFERS];
	u32 nr_buffers;
	struct drv_qp *admin;
	struct drv_srq *srq;
	struct drv_srq *xrc_srq;
	struct drv_cq *xrc_cq;
	u32 shared_done;
	u32 nr_qps;
	u8 flips[SIM_IPV6_HEADER];
} scene;

/* The peer says nothing but what the input has. */
static bool hear(struct sim_packet *pkt)
{
	world_spend(pkt->len);
	return false;
}

static bool within(u64 pos, u32 len, u64 start, u64 size)
{
	return pos >= start && pos + len <= start + size;
}

/* Whether a key opens the @len bytes at @pos of the memory that @buf lies in. */
static bool buffer_opens(const struct buffer *buf, u64 pos, u32 len, bool write)
{
	u64 page = BIT_ULL(buf->page_shift);

	if (buf->extents) {
		for (u32 i = 0; i < buf->nr_pages; i++)
			if (within(pos, len, buf->extents[i].pos, buf->extents[i].len))
				return true;
		return false;
	}

	pos = (buf->nr_pages - 1 - pos / page) * page + pos % page;
	if (buf == scene.region)
		return within(pos, len, buf->offset + WINDOW_START, WINDOW_SIZE);
	return within(pos, len, buf->offset, buf->len) &&
	       !(write && buf == scene.targets[TARGET_READ_ONLY]);
}

/* Guard bytes alone would not show a read. */
void *__wrap_weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	for (u32 i = 0; i < scene.nr_buffers; i++) {
		const struct buffer *buf = scene.buffers[i];
		u64 pos = addr - buf->mem->dma;

		if (pos < buf->mem->size && !buffer_opens(buf, pos, len, write))
			FAIL("no key opens %u bytes at %#llx", len, addr);
	}
	return __real_weir_plat_map(plat, addr, len, write);
}

/* From here on, any access to it is a stray one. */
static struct buffer *forbid(struct buffer *buf)
{
	buf->mem->host = NULL;
	return buf;
}

static struct buffer *guarded(struct buffer *buf)
{
	world_spend(buf->len);
	scene.buffers[scene.nr_buffers++] = buf;
	return buf;
}

static struct buffer *target_pages(void)
{
	return guarded(buffer_paged(dev_a, TARGET_SIZE, WEIR_PAGE_SHIFT, TARGET_OFFSET));
}

static struct buffer *target_mr(u32 access)
{
	struct buffer *buf = target_pages();

	buffer_register(buf, access);
	return buf;
}

/* Register or bind at once, on a QP that the input cannot name. */
static void run_as_admin(struct drv_wr wr)
{
	if (!scene.admin)
		scene.admin = loop_create(0);
	post(scene.admin, unsignalled(wr));
	sim_doorbell_inline(dev_a->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL), scene.admin->number);
}

static struct buffer *target_fast(struct buffer *buf, enum weir_mr_type type)
{
	run_as_admin(wr_reg(buf, mr_create(dev_a, type, buf->nr_pages),
			    FULL_ACCESS | WEIR_ACCESS_FLUSH));
	return buf;
}

static struct buffer *window_range(void)
{
	if (!scene.region)
		scene.region = target_mr(BIND_ACCESS);
	return buffer_part(scene.region, WINDOW_START, WINDOW_SIZE);
}

static struct buffer *target_window(enum weir_mr_type type)
{
	struct buffer *window = window_range();

	window->key = mr_create(dev_a, type, 0);
	if (type == WEIR_MR_WINDOW_1)
		run_as_admin(wr_bind(window->key, window_range(), WEIR_ACCESS_REMOTE));
	return window;
}

static struct buffer *target_paged(void)
{
	struct buffer *buf = guarded(buffer_on_demand(dev_a, TARGET_SIZE, FULL_ACCESS));

	pager_forbid(buf, 1, WEIR_ENTRY_PRESENT);
	pager_map(buf, WEIR_ENTRY_PRESENT | WEIR_ENTRY_WRITABLE);
	return buf;
}

static struct buffer *target_protected(void)
{
	struct protected *p = protected_create(dev_a, TARGET_SIZE / 512, (struct weir_desc_pi) {
		.mem.flags = WEIR_PI_PRESENT | WEIR_PI_IP_GUARD, .wire.flags = WEIR_PI_PRESENT,
		.log_interval = 9, .check_mask = 0xff,
	}, 5);

	guarded(p->data);
	guarded(p->tuples);
	run_as_admin(p->reg);
	return &p->wire;
}

static struct buffer *target_create(enum target id)
{
	struct buffer *buf;

	switch (id) {
	case TARGET_OPEN:
		return target_mr(FULL_ACCESS | WEIR_ACCESS_FLUSH | WEIR_ACCESS_PERSIST);
	case TARGET_ZERO_BASED:
		buf = target_mr(FULL_ACCESS | WEIR_ACCESS_ZERO_BASED);
		buf->addr = 0;
		return buf;
	case TARGET_FAST:
		return target_fast(target_pages(), WEIR_MR_FAST);
	case TARGET_GAPS:
		return target_fast(guarded(buffer_gaps(dev_a, TARGET_SIZE, 7)), WEIR_MR_GAPS);
	case TARGET_WINDOW_1:
		return target_window(WEIR_MR_WINDOW_1);
	case TARGET_WINDOW_2:
		return target_window(WEIR_MR_WINDOW_2);
	case TARGET_PAGED:
		return target_paged();
	case TARGET_PROTECTED:
		return target_protected();
	case TARGET_READ_ONLY:
		return target_mr(WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_REMOTE_READ);
	case TARGET_LOCAL_ONLY:
		return forbid(target_mr(BIND_ACCESS));
	case TARGET_OTHER_PD:
		config.pd++;
		buf = forbid(target_mr(FULL_ACCESS));
		config.pd--;
		return buf;
	default:
		buf = forbid(buffer_dma(dev_a, TARGET_SIZE));
		if (id == TARGET_DMA_MR)
			buf->key = dma_mr_create(dev_a);
		return buf;
	}
}

/* Each comes into being when it is first named. */
static struct buffer *target(u8 id)
{
	id %= NR_TARGETS;
	if (!scene.targets[id])
		scene.targets[id] = target_create(id);
	return scene.targets[id];
}

static void key_has_died(u32 key)
{
	for (u32 id = TARGET_FAST; id <= TARGET_GAPS; id++)
		if (scene.targets[id] && scene.targets[id]->key == key)
			forbid(scene.targets[id]);
}

static void slot_poll(struct slot *slot)
{
	struct weir_cqe cqe;

	while (drv_cq_poll(slot->qp->send_cq, &cqe)) {
		CHECK(le32_to_cpu(cqe.index) >= slot->next_send);
		slot->next_send = le32_to_cpu(cqe.index) + 1;
		CHECK(slot->next_send <= slot->qp->sq.index);
	}
	while (drv_cq_poll(slot->qp->recv_cq, &cqe)) {
		if (slot->plan.flags & QP_SHARED)
			scene.shared_done++;
		else
			CHECK_EQ(le32_to_cpu(cqe.index), slot->next_recv++);
		if (!cqe_status(&cqe) &&
		    le32_to_cpu(cqe.ctrl) & WEIR_CQE_INV)
			key_has_died(le32_to_cpu(cqe.key));
	}
}

/* The QP stays, in ERR, where packets can still find it by its number. */
static void slot_end(struct slot *slot)
{
	struct drv_qp *qp = slot->qp;

	if (!qp)
		return;
	qp_move(qp, WEIR_QPS_ERR);
	slot_poll(slot);
	CHECK_EQ(drv_ring_dev_index(&qp->sq), qp->sq.index);
	CHECK_EQ(slot->next_recv, qp->rq.index);
}

static struct drv_srq *shared_queue(void)
{
	if (!scene.srq)
		scene.srq = srq_create(LOG_DEPTH);
	config.srq = NULL;
	return scene.srq;
}

static struct drv_srq *xrc_queue(void)
{
	struct weir_cqe cqe;

	if (!scene.xrc_srq) {
		scene.xrc_cq = cq_create(dev_a);
		scene.xrc_srq = xrc_srq_create(scene.xrc_cq, config.pd);
	}
	while (drv_cq_poll(scene.xrc_cq, &cqe))
		CHECK(le32_to_cpu(cqe.index) < scene.xrc_srq->ring.index);
	return scene.xrc_srq;
}

static void slot_begin(struct slot *slot, struct qp_plan plan)
{
	enum weir_qp_type type = plan.type % (WEIR_QPT_XRC_TGT + 1);
	const struct qp_config usual = config;

	if (type == WEIR_QPT_GSI && weir_qp_find(dev_a->host->hca, WEIR_GSI_QP))
		type = WEIR_QPT_UD;
	if (type >= WEIR_QPT_XRC_INI)
		plan.flags &= ~QP_SHARED;
	if (type == WEIR_QPT_GSI || plan.flags & QP_SHARED)
		plan.flags &= ~QP_USER;

	config.srq = plan.flags & QP_SHARED ? shared_queue() : NULL;
	config.owner = plan.flags & QP_USER ? USER_OWNER : WEIR_OWNER_KERNEL;
	config.gid_index = plan.flags & QP_IPV6 ? GID_IPV6 : GID_IPV4;
	config.psn = plan.psn & WEIR_PSN_MASK;
	config.access = plan.access & WEIR_ACCESS_REMOTE;
	config.log_mtu = min(WEIR_MIN_LOG_MTU + plan.log_mtu % 8, WEIR_MAX_LOG_MTU);
	config.rd_atomic = plan.rd_atomic % (WEIR_MAX_RD_ATOMIC + 1);
	config.timeout = plan.timeout % 32;
	config.retry_count = plan.retry_count % 8;
	config.rnr_retry = plan.rnr_retry % 8;
	config.min_rnr_timer = plan.min_rnr_timer % 32;

	*slot = (struct slot) { .qp = qp_create(dev_a, type), .plan = plan };
	qp_bring_up(slot->qp, min(plan.state, WEIR_QPS_RTS), HOST_PEER, PEER_QP);
	if (type == WEIR_QPT_UD)
		CHECK_EQ(drv_qp_mcast(slot->qp, WEIR_CMD_ATTACH_GROUP, make_mgid(1)), WEIR_CMD_OK);
	config = usual;
	scene.nr_qps++;
}

static struct slot *slot_of(const struct record *rec)
{
	static const struct qp_plan usual = {
		.state = WEIR_QPS_RTS,
		.access = WEIR_ACCESS_REMOTE,
		.rd_atomic = 4,
		.timeout = 14,
		.retry_count = 7,
		.rnr_retry = 7,
	};
	struct slot *slot = &slots[rec->arg % NR_SLOTS];

	if (!slot->qp)
		slot_begin(slot, usual);
	slot_poll(slot);
	return slot;
}

static void play_qp(struct record *rec)
{
	struct slot *slot = &slots[rec->arg % NR_SLOTS];
	struct qp_plan plan;

	if (scene.nr_qps >= MAX_QPS - NR_SLOTS)
		return;
	record_take(rec, &plan, sizeof(plan));
	slot_end(slot);
	slot_begin(slot, plan);
}

static void play_move(struct record *rec)
{
	drv_qp_move(slot_of(rec)->qp, WEIR_QPS_INIT + (record_word(rec) - 1) % WEIR_QPS_ERR);
}

/* NULL, which is an empty buffer, once the input has had its share. */
static struct buffer *work_buffer(u32 len, bool user)
{
	if (world_spent() || scene.nr_buffers >= MAX_BUFFERS - NR_TARGETS)
		return NULL;
	len %= MAX_WORK;
	return guarded(user ? buffer_mr(dev_a, len, WEIR_ACCESS_LOCAL_WRITE) :
			      buffer_dma(dev_a, len));
}

static void play_send(struct record *rec)
{
	struct slot *slot = slot_of(rec);
	struct work_plan plan;
	struct drv_wr wr;

	record_take(rec, &plan, sizeof(plan));
	if (slot->qp->type == WEIR_QPT_XRC_TGT || drv_wq_full(&slot->qp->sq))
		return;

	if (plan.opcode == WEIR_OP_BIND_MW) {
		wr = wr_bind(target(TARGET_WINDOW_2)->key, window_range(), WEIR_ACCESS_REMOTE);
	} else if (plan.opcode == WEIR_OP_LOCAL_INV) {
		wr = wr_inv(target(plan.target)->key);
	} else {
		wr = wr_datagram(plan.len ? work_buffer(plan.len, slot->qp->owner) : NULL,
				 HOST_PEER, PEER_QP);
		wr.opcode = plan.opcode;
		if (plan.opcode == WEIR_OP_FLUSH)
			wr.desc.flush.flags = cpu_to_le32(WEIR_FLUSH_GLOBAL);
	}
	wr.flags = plan.flags & (WEIR_DESC_SIGNALED | WEIR_DESC_SOLICITED | WEIR_DESC_FENCE);
	post(slot->qp, wr);
	world_run(PACKET_TIME);
}

static void play_shared_recv(struct record *rec)
{
	struct drv_srq *srq = shared_queue();

	/* No CQ may overrun. */
	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++)
		if (slot->qp)
			slot_poll(slot);
	if (!drv_wq_full(&srq->ring))
		srq_post(srq, work_buffer(record_word(rec), false), srq->ring.index);
}

static void play_xrc_recv(struct record *rec)
{
	struct drv_srq *srq = xrc_queue();

	if (!drv_wq_full(&srq->ring))
		srq_post(srq, work_buffer(record_word(rec), true), srq->ring.index);
}

static void play_recv(struct record *rec)
{
	struct slot *slot = slot_of(rec);

	if (slot->plan.flags & QP_SHARED)
		play_shared_recv(rec);
	else if (slot->qp->type >= WEIR_QPT_XRC_INI)
		play_xrc_recv(rec);
	else if (!drv_wq_full(&slot->qp->rq))
		post_recv(slot->qp, work_buffer(record_word(rec), slot->qp->owner));
}

static void play_header(struct record *rec)
{
	record_take(rec, scene.flips, sizeof(scene.flips));
}

static void packet_aim(u8 *data, u32 len, const struct drv_qp *qp, const struct packet_plan *plan)
{
	struct weir_qp *live = weir_qp_find(dev_a->host->hca, qp->number);
	struct packet_fields at = packet_fields(data, len);
	u64 addr;

	packet_add(data + BTH_QP, plan->flags & PACKET_GROUP ? WEIR_MULTICAST_QP : qp->number,
		   WEIR_NUMBER_MASK);
	packet_add(data + BTH_PSN, packet_live_psn(live, data[0]), WEIR_PSN_MASK);
	if (at.xrc_srq)
		packet_add(data + at.xrc_srq, xrc_queue()->number, WEIR_NUMBER_MASK);
	if (at.qkey)
		packet_add(data + at.qkey, TEST_QKEY, ~0U);
	if (at.key)
		packet_add(data + at.key, target(plan->target)->key, ~0U);
	if (!at.addr)
		return;

	addr = get_unaligned_be64(data + at.addr) + target(plan->target)->addr;
	if (plan->flags & PACKET_AT_END)
		addr += (u64)target(plan->target)->len - packet_range(data, at);
	put_unaligned_be64(addr, data + at.addr);
}

static void packet_address(struct sim_packet *pkt, u8 flags)
{
	u32 size = config.gid_index == GID_IPV4 ? sizeof(u32) : WEIR_GID_SIZE;

	if (flags & PACKET_GROUP)
		memcpy(pkt->header + pkt->header_len - WEIR_UDP_SIZE - size,
		       make_mgid(1) + WEIR_GID_SIZE - size, size);
	if (flags & PACKET_MARKED)
		sim_packet_mark(pkt);
	for (u32 i = 0; i < pkt->header_len; i++)
		pkt->header[i] ^= scene.flips[i];
}

static void play_packet(struct record *rec)
{
	struct slot *slot = slot_of(rec);
	struct packet_plan plan;
	struct sim_packet *pkt;

	if (world_spent())
		return;
	record_take(rec, &plan, sizeof(plan));
	config.gid_index = slot->plan.flags & QP_IPV6 ? GID_IPV6 : GID_IPV4;
	pkt = peer_raw(rec->len + plan.more % (2 * WEIR_PAGE_SIZE));
	world_spend(pkt->len);
	memcpy(pkt->data, rec->body, rec->len);
	packet_address(pkt, plan.flags);
	if (pkt->len >= WEIR_BTH_SIZE)
		packet_aim(pkt->data, pkt->len, slot->qp, &plan);
	if (!(plan.flags & PACKET_BAD_ICRC)) {
		sim_enter(SIM_DATA, 0);
		icrc_seal(pkt->header, pkt->header_len, pkt->data, pkt->len);
		sim_leave();
	}

	sim_net_inject(pkt);
	if (!(plan.flags & PACKET_HOLD))
		world_run(PACKET_TIME);
}

/* The driver's commands must succeed. */
static void play_data_faults(struct record *rec)
{
	play_faults(rec);
	sim_faults.alloc_countdown = 0;
}

static void check_guards(void)
{
	for (u32 i = 0; i < scene.nr_buffers; i++)
		buffer_check_guards(scene.buffers[i]);
}

/* Once every QP has failed, nothing may go on. */
static void check_idle(void)
{
	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++)
		slot_end(slot);
	if (scene.srq)
		CHECK_EQ(scene.shared_done, drv_ring_dev_index(&scene.srq->ring));
	CHECK_EQ(sim_reg_read(dev_a->host, WEIR_REG_STATUS), WEIR_STATUS_READY);

	for (u32 steps = 0; time_step(); steps++)
		CHECK(steps < LAST_STEPS + INPUT_SIZE / RECORD_HEAD);
}

int fuzz_one(const u8 *data, size_t size)
{
	static const player_t players[NR_PACKETS_OPS] = {
		[PACKETS_TIME]		= play_time,
		[PACKETS_FAULTS]	= play_data_faults,
		[PACKETS_QP]		= play_qp,
		[PACKETS_MOVE]		= play_move,
		[PACKETS_SEND]		= play_send,
		[PACKETS_RECV]		= play_recv,
		[PACKETS_SHARED_RECV]	= play_shared_recv,
		[PACKETS_HEADER]	= play_header,
		[PACKETS_PACKET]	= play_packet,
	};

	memset(slots, 0, sizeof(slots));
	scene = (struct scene) {};
	world_begin();
	config.log_depth = LOG_DEPTH;
	config.log_cq_depth = LOG_DEPTH + 1;
	sim_net.filter = hear;

	input_play(data, min(size, INPUT_SIZE), players, NR_PACKETS_OPS);
	world_run(PACKET_TIME);
	check_idle();
	check_guards();
	sim_end();
	return 0;
}
