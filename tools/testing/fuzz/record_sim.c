// SPDX-License-Identifier: GPL-2.0
/*
 * Linked into the simulator, this turns each test into an input for "packets" and one
 * for "device". A test ends when both are full, or at a check that fails: numbers are
 * not random here, and with WEIR_AS_USER in the environment a process owns the QPs.
 */
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <unistd.h>

#include "simulated.h"

#define MAX_CALLS	600
/* The player's packets may take a slower CPU's queue. */
#define SLACK		(10 * USEC)

WRAP(fixture_begin);
WRAP(sim_end);
WRAP(__sanitizer_print_stack_trace);
WRAP(buffer_dma);
WRAP(time_step);
WRAP(sim_run);
WRAP(sim_run_until_idle);
WRAP(weir_hca_write);
WRAP(weir_hca_doorbell);
WRAP(weir_hca_receive);
WRAP(drv_post_send);
WRAP(drv_post_recv);
WRAP(srq_post);

static struct tape packets, device;
static u64 packets_time, device_time;
static bool recording, posting, as_user, has_packet;
static u32 nr_calls, first_piece;
/* The pieces, as the device last left them, and their sizes and owners */
static u8 *copies[MAX_MEMORIES];
static u32 sizes[MAX_MEMORIES];

static struct {
	const struct weir_hca *hca;
	u32 number;
	enum weir_qp_state state;
} slots[NR_SLOTS];

static void add_time(struct tape *tape, u8 op, u64 *last, u64 least)
{
	u32 ns = min(now_ns() - *last + SLACK, ~0U);

	if (now_ns() - *last > least)
		tape_add(tape, op, 0, &ns, sizeof(ns), NULL, 0);
	*last = now_ns();
}

static __noreturn void finish(void)
{
	static struct tape whole;
	struct record rec;
	const u8 *pos = device.data;
	u32 end = first_piece;
	size_t left;

	add_time(&device, DEVICE_TIME, &device_time, 0);
	while (end < nr_pieces && copies[end])
		end++;
	tape_add(&whole, DEVICE_MEMORY, 0, sizes + first_piece,
		 (end - first_piece) * sizeof(*sizes), NULL, 0);
	for (left = device.len; record_next(&rec, &pos, &left);)
		tape_add(&whole, rec.op, rec.arg, rec.body, rec.len, NULL, 0);
	tape_save(&whole, "device");

	add_time(&packets, PACKETS_TIME, &packets_time, 0);
	if (has_packet && !as_user)
		tape_save(&packets, "packets");
	_exit(0);
}

static void add(u8 op, u8 arg, const void *head, u32 head_len, const void *rest, u32 len)
{
	add_time(&device, DEVICE_TIME, &device_time, 0);
	tape_add(&device, op, arg, head, head_len, rest, without_zeros(rest, len));
}

static void copy_pieces(void)
{
	for (u32 i = 0; i < nr_pieces && copies[i] && !device.full; i++)
		memcpy(copies[i], pieces[i]->cpu, pieces[i]->size);
}

static u8 chance_of(u32 permille)
{
	return min(DIV_ROUND_UP(permille, 2), 0xff);
}

/* The first is recorded even if all is well, to give mutations something to change. */
static void add_faults(void)
{
	const struct faults now = {
		.paths_off = dev_a->host->paths_off,
		.alloc_countdown = sim_faults.alloc_countdown,
		.tx_buffer = chance_of(sim_faults.tx_buffer),
		.trylock = chance_of(sim_faults.trylock),
		.nic = min(sim_net.nic_mbit_per_s / 100, 0xff),
		.refuse = sim_net.refuse,
		.loss = chance_of(sim_net.loss),
		.duplicate = chance_of(sim_net.duplicate),
		.reorder = chance_of(sim_net.reorder),
		.mark = chance_of(sim_net.mark),
	};
	static struct faults last;

	if (device.len && !memcmp(&now, &last, sizeof(now)))
		return;
	last = now;
	add(DEVICE_FAULTS, 0, &now, sizeof(now), NULL, 0);
	tape_add(&packets, PACKETS_FAULTS, 0, &now, sizeof(now), NULL, 0);
}

/* The test is about to let the devices run. Record what it has done to memory. */
static void add_stores(void)
{
	if (++nr_calls > MAX_CALLS || (device.full && (packets.full || as_user)))
		finish();
	if (recording)
		add_faults();

	for (u32 i = 0; i < nr_pieces && !device.full; i++) {
		const struct sim_mem *mem = pieces[i];

		if (mem->size >= MAX_MEMORY || i == MAX_MEMORIES - 1) {
			device.full = true;
			break;
		}
		if (!copies[i]) {
			copies[i] = calloc(1, mem->size + 1);
			sizes[i] = mem->size | (mem->host == dev_b->host ? MEMORY_OF_B : 0);
		}
		if (mem == dev_a->cmdq || mem == dev_b->cmdq ||
		    !memcmp(mem->cpu, copies[i], mem->size))
			continue;
		add_time(&device, DEVICE_TIME, &device_time, 0);
		tape_changes(&device, DEVICE_STORE, i, mem->cpu, copies[i], mem->size);
	}
}

void __wrap_fixture_begin(void)
{
	__real_fixture_begin();
	as_user = getenv("WEIR_AS_USER");
	if (as_user)
		config.owner = USER_OWNER;
	first_piece = nr_pieces;
	packets_time = now_ns();
	device_time = now_ns();
	add_stores();
	copy_pieces();
	device.len = 0;
	tape_add(&packets, PACKETS_HEADER, 0, (u8[SIM_IPV6_HEADER]) {}, SIM_IPV6_HEADER, NULL, 0);
	recording = true;
}

void __wrap_sim_end(void)
{
	finish();
}

/* A check has failed. */
void __wrap___sanitizer_print_stack_trace(void)
{
	finish();
}

struct buffer *__wrap_buffer_dma(struct drv_dev *dev, u32 len)
{
	return as_user ? buffer_mr(dev, len, WEIR_ACCESS_LOCAL_WRITE) : __real_buffer_dma(dev, len);
}

bool __wrap_time_step(void)
{
	bool stepped;

	add_stores();
	stepped = __real_time_step();
	copy_pieces();
	return stepped;
}

u64 __wrap_sim_run(u64 ns)
{
	u64 end = now_ns() + ns, steps;

	for (steps = 0; sim_timer_next() && sim_timer_next()->when <= end; steps++)
		__wrap_time_step();
	return steps + __real_sim_run(end - now_ns());
}

void __wrap_sim_run_until_idle(void)
{
	while (__wrap_time_step())
		;
}

static bool is_b(const struct weir_hca *hca)
{
	return hca == dev_b->host->hca;
}

static void add_write(struct weir_hca *hca, u32 reg, u32 value)
{
	const struct weir_cmd_slot *slot = (void *)(is_b(hca) ? dev_b : dev_a)->cmdq->cpu;
	struct weir_cmd cmd = slot[hca->cmd_index % BIT(WEIR_CMDQ_LOG_DEPTH)].cmd;
	const u32 words[] = { reg, value };

	add_stores();
	cmd.ctrl &= ~cpu_to_le32(WEIR_PHASE);
	if (reg != WEIR_REG_CMDQ_KICK)
		add(DEVICE_REGISTER, is_b(hca), words, sizeof(words), NULL, 0);
	else
		add(DEVICE_COMMAND, is_b(hca), NULL, 0, &cmd, sizeof(cmd));
}

void __wrap_weir_hca_write(struct weir_hca *hca, u32 reg, u32 value)
{
	if (recording)
		add_write(hca, reg, value);
	__real_weir_hca_write(hca, reg, value);
	copy_pieces();
}

void __wrap_weir_hca_doorbell(struct weir_hca *hca, u32 offset, u32 value, bool run)
{
	const u32 words[] = { offset, value };

	if (!posting) {
		add_stores();
		add(DEVICE_DOORBELL, is_b(hca) | run * DOORBELL_RUN, words, sizeof(words), NULL, 0);
	}
	__real_weir_hca_doorbell(hca, offset, value, run);
	copy_pieces();
}

static void add_qp(u32 slot, const struct weir_qp *qp)
{
	const struct qp_plan plan = {
		.psn = config.psn,
		.type = qp->type,
		.state = qp->state,
		.flags = (config.gid_index == GID_IPV6 ? QP_IPV6 : 0) | (qp->srq ? QP_SHARED : 0) |
			 (qp->owner ? QP_USER : 0),
		.access = le32_to_cpu(qp->attr.access),
		.log_mtu = qp->attr.log_mtu - WEIR_MIN_LOG_MTU,
		.rd_atomic = qp->attr.max_dest_rd_atomic,
		.timeout = qp->attr.timeout,
		.retry_count = qp->attr.retry_count,
		.rnr_retry = qp->attr.rnr_retry,
		.min_rnr_timer = qp->attr.min_rnr_timer,
	};

	tape_add(&packets, PACKETS_QP, slot, &plan, sizeof(plan), NULL, 0);
}

/* The slot that has a QP like this one, of either device, in the state that it has now. */
static u32 slot_for(struct weir_hca *hca, u32 number)
{
	struct weir_qp *qp = weir_qp_find(hca, number);
	u32 i = 0, state;

	add_time(&packets, PACKETS_TIME, &packets_time, 2 * SLACK);
	if (!qp)
		return 0;
	while (i < NR_SLOTS && slots[i].hca && (slots[i].hca != hca || slots[i].number != number))
		i++;
	if (i == NR_SLOTS) {
		packets.full = true;
		return 0;
	}

	state = qp->state;
	if (!slots[i].hca ||
	    (state != slots[i].state && state <= WEIR_QPS_RTS && slots[i].state != WEIR_QPS_SQD))
		add_qp(i, qp);
	if (state != slots[i].state && (state > WEIR_QPS_RTS || slots[i].state == WEIR_QPS_SQD))
		tape_add(&packets, PACKETS_MOVE, i, &state, sizeof(state), NULL, 0);
	slots[i].hca = hca;
	slots[i].number = number;
	slots[i].state = state;
	return i;
}

static enum target target_like(const struct weir_mr *mr)
{
	static const enum target targets[] = {
		[WEIR_MR_DMA]		= TARGET_DMA_MR,
		[WEIR_MR_FAST]		= TARGET_FAST,
		[WEIR_MR_GAPS]		= TARGET_GAPS,
		[WEIR_MR_WINDOW_1]	= TARGET_WINDOW_1,
		[WEIR_MR_WINDOW_2]	= TARGET_WINDOW_2,
		[WEIR_MR_PAGED]		= TARGET_PAGED,
		[WEIR_MR_PI]		= TARGET_PROTECTED,
	};

	if (!mr)
		return TARGET_DMA_KEY;
	if (mr->pd != TEST_PD)
		return TARGET_OTHER_PD;
	if (mr->type != WEIR_MR_USER)
		return targets[mr->type];
	if (mr->map.access & WEIR_ACCESS_ZERO_BASED)
		return TARGET_ZERO_BASED;
	if (mr->map.access & ~(BIND_ACCESS | WEIR_ACCESS_REMOTE_READ))
		return TARGET_OPEN;
	return mr->map.access & WEIR_ACCESS_REMOTE_READ ? TARGET_READ_ONLY : TARGET_LOCAL_ONLY;
}

/* Take the live values out of its fields, as the player will put its own in. */
static void packet_loosen(struct weir_hca *hca, u8 *data, u32 len, struct packet_plan *plan)
{
	u32 number = get_unaligned_be32(data + BTH_QP) & WEIR_NUMBER_MASK;
	struct weir_qp *qp = weir_qp_find(hca, number);
	struct packet_fields at = packet_fields(data, len);
	const struct weir_mr *mr = NULL;
	u64 offset;

	if (number == WEIR_MULTICAST_QP)
		plan->flags |= PACKET_GROUP;
	if (qp || number == WEIR_MULTICAST_QP)
		packet_add(data + BTH_QP, -number, WEIR_NUMBER_MASK);
	if (qp)
		packet_add(data + BTH_PSN, -packet_live_psn(qp, data[0]), WEIR_PSN_MASK);
	if (at.xrc_srq)
		put_unaligned_be32(0, data + at.xrc_srq);
	if (at.qkey)
		packet_add(data + at.qkey, -TEST_QKEY, ~0U);
	if (at.key) {
		mr = weir_mr_find(hca, get_unaligned_be32(data + at.key));
		plan->target = target_like(mr);
		put_unaligned_be32(0, data + at.key);
	}
	if (!at.addr)
		return;

	/* Most tests name all of a region. Half of those stay by its end. */
	offset = mr ? get_unaligned_be64(data + at.addr) - mr->map.iova : 0;
	if (mr && offset + packet_range(data, at) >= mr->map.length &&
	    (offset || packets.len / RECORD_HEAD % 2)) {
		plan->flags |= PACKET_AT_END;
		offset += packet_range(data, at) - mr->map.length;
	}
	put_unaligned_be64(offset, data + at.addr);
}

static void add_packet(struct weir_hca *hca, const struct sim_packet *pkt, bool last)
{
	u8 head[WEIR_MAX_PACKET - WEIR_PAGE_SIZE] = {};
	struct packet_plan plan = { .flags = last ? 0 : PACKET_HOLD };
	u32 len, slot;

	memcpy(head, pkt->data, min(pkt->len, sizeof(head)));
	len = min(pkt->len, weir_wire_header_size(weir_wire_flags(head[0])));
	slot = slot_for(hca, get_unaligned_be32(head + BTH_QP) & WEIR_NUMBER_MASK);
	plan.more = pkt->len - len;
	if (weir_net_is_marked(pkt->header, pkt->header_len))
		plan.flags |= PACKET_MARKED;
	packet_loosen(hca, head, len, &plan);
	tape_add(&packets, PACKETS_PACKET, slot, &plan, sizeof(plan), head, len);
	has_packet = true;
}

void __wrap_weir_hca_receive(struct weir_hca *hca, const struct weir_burst *burst,
			     struct weir_rx_buf *buf)
{
	for (u32 i = 0; i < SIM_BURST && buf->packets[i]; i++)
		add_packet(hca, buf->packets[i], i == SIM_BURST - 1 || !buf->packets[i + 1]);
	__real_weir_hca_receive(hca, burst, buf);
}

static void add_work(u8 op, const struct drv_qp *qp, struct work_plan plan,
		     const struct weir_sge *sge, u32 count)
{
	while (count--)
		plan.len += le32_to_cpu(sge++->length);
	tape_add(&packets, op, slot_for(qp->dev->host->hca, qp->number), &plan, sizeof(plan),
		 NULL, 0);
	add_stores();
	posting = true;
}

/* The one that has just been posted. */
static void add_descriptor(u8 op, const struct drv_qp *qp, const struct drv_ring *ring)
{
	u8 desc[BIT(WEIR_MAX_LOG_STRIDE)];
	u32 size = BIT(ring->attr.log_stride);

	memcpy(desc, drv_ring_entry(ring, ring->index - 1), size);
	desc[0] &= ~WEIR_PHASE;
	add(op, (qp->dev == dev_b) | ring->index % 2 * DOORBELL_RUN, &qp->number,
	    sizeof(qp->number), desc, size);
	copy_pieces();
	posting = false;
}

void __wrap_drv_post_send(struct drv_qp *qp, const struct drv_wr *wr)
{
	struct work_plan plan = {
		.len = wr->flags & WEIR_DESC_INLINE ? wr->count : 0,
		.opcode = wr->opcode,
		.flags = wr->flags,
		.target = target_like(weir_mr_find(qp->dev->host->hca, le32_to_cpu(wr->desc.key))),
	};

	/* The player registers for itself. */
	if (wr->opcode == WEIR_OP_REG_MR) {
		add_stores();
		posting = true;
	} else {
		add_work(PACKETS_SEND, qp, plan, wr->sge,
			 plan.len ? 0 : min(wr->count, WEIR_MAX_SGE));
	}
	__real_drv_post_send(qp, wr);
	add_descriptor(DEVICE_SEND, qp, &qp->sq);
}

void __wrap_drv_post_recv(struct drv_qp *qp, const struct weir_sge *sge, u32 count)
{
	add_work(PACKETS_RECV, qp, (struct work_plan) {}, sge, count);
	__real_drv_post_recv(qp, sge, count);
	add_descriptor(DEVICE_RECV, qp, &qp->rq);
}

void __wrap_srq_post(struct drv_srq *srq, const struct buffer *buf, u32 tag)
{
	u32 len = buf ? buf->len : 0;

	tape_add(&packets, PACKETS_SHARED_RECV, 0, &len, sizeof(len), NULL, 0);
	__real_srq_post(srq, buf, tag);
}
