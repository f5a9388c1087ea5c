// SPDX-License-Identifier: GPL-2.0
/*
 * A guest and a link that do anything. A round makes live objects, and then takes
 * random steps, most of them sound. The seed fixes the choices, but not the timing.
 */
#include <sys/mman.h>

#include "rig.h"

#define ROUNDS		12
#define STEPS		400
#define GROUP		9
/* What the engine's tables of numbers can grow to, and keep over a reset */
#define TABLES		(8 * MIB)

#define PICK(...)	pick((const u64[]) { __VA_ARGS__ }, \
			     sizeof((const u64[]) { __VA_ARGS__ }) / sizeof(u64))

enum { RC_A, RC_B, UC_A, UC_B, UD, TO_PEER, QPS };

static struct drv_qp *qps[QPS];
static struct buffer *bufs[3];
static struct drv_ring spare[4];
static struct weir_cmd region;
static struct drv_wr registration;
static u32 window, srq, peer_psn;
/* The last object that a random command has made, of each kind */
static u32 newest[6];
/* In permille, how much of this round is mutated */
static u32 mutation_rate;

static u64 pick(const u64 *values, u32 count)
{
	return values[rnd_range(0, count - 1)];
}

static struct drv_qp *any_qp(void)
{
	return qps[rnd_range(0, QPS - 1)];
}

static struct buffer any_range(void)
{
	struct buffer buf = *bufs[rnd_range(0, ARRAY_SIZE(bufs) - 1)];
	u32 offset = rnd_range(0, buf.len - 8) & ~7;

	buf.addr += offset;
	buf.len = rnd_range(0, min(buf.len - offset, (u32)PICK(64, 1024, ~0U)));
	return buf;
}

static u64 any_value(void)
{
	u64 near_memory = dev_a->cmdq->dma + rnd_range(0, 200 * PAGE);

	return PICK(0, 1, ~0ULL, BIT_ULL(rnd_range(0, 63)), BIT_ULL(rnd_range(0, 63)) - 1,
		    rnd_range(0, 64), rnd_u64(), any_qp()->number, near_memory,
		    near_memory & -(u64)WEIR_DMA_ALIGN, near_memory | (PAGE - 1));
}

static void mutate(void *data, u32 len)
{
	do {
		u32 size = min_t(u32, len, PICK(1, 4, 8));
		u8 *pos = data + rnd_range(0, len / size - 1) * size;
		__le64 value = cpu_to_le64(any_value());

		if (rnd_chance(300))
			*pos ^= BIT(rnd_range(0, 7));
		else
			memcpy(pos, &value, size);
	} while (rnd_chance(400));
}

static void maybe_mutate(void *data, u32 len)
{
	if (len && rnd_chance(mutation_rate))
		mutate(data, len);
}

static void make_objects(void)
{
	/* For an EQ, a CQ, a receive queue and a send queue */
	static const u8 log_strides[] = { 4, 5, 5, 6 };

	driver_load();
	region_write(ETH, WEIR_ETH_MTU, 4, PICK(ETH_DATA_LEN, WEIR_ETH_MAX_MTU));
	config.gid_index = rnd_range(GID_IPV4, GID_IPV6);
	config.log_mtu = rnd_range(WEIR_MIN_LOG_MTU, WEIR_MAX_LOG_MTU);
	config.timeout = PICK(0, 4, 10);
	config.min_rnr_timer = PICK(1, 14);
	config.cq_flags = PICK(0, WEIR_CQ_COUNTER);
	config.send_cq = cq_create(dev_a);
	config.recv_cq = config.send_cq;
	for (u32 i = RC_A; i <= UC_A; i += 2) {
		struct pair p;

		config.type = i == RC_A ? WEIR_QPT_RC : WEIR_QPT_UC;
		config.flags = i == RC_A ? WEIR_QP_CROSS_CHANNEL : 0;
		p = pair_between(dev_a, dev_a);
		qps[i] = p.a;
		qps[i + 1] = p.b;
	}
	config.type = WEIR_QPT_RC;
	qps[UD] = ud_create(dev_a, WEIR_QPT_UD);
	qps[TO_PEER] = peer_connect();
	peer_psn = 0;

	for (u32 i = 0; i < ARRAY_SIZE(bufs); i++)
		bufs[i] = word_mr(dev_a, 4 * PAGE, FULL_ACCESS | BIND_ACCESS | WEIR_ACCESS_FLUSH);
	region = buffer_mr_cmd(bufs[0], FULL_ACCESS);
	window = mr_create(dev_a, WEIR_MR_WINDOW_1, 0);
	registration = wr_reg(buffer_paged(dev_a, PAGE, 12, 8), fast_mr_create(dev_a, 2),
			      FULL_ACCESS);
	for (u32 i = 0; i < ARRAY_SIZE(spare); i++)
		drv_ring_init(dev_a, &spare[i], rnd_range(0, 8), log_strides[i]);
	srq = drv_created(dev_a, WEIR_CMD_CREATE_SRQ,
			  &(struct weir_cmd) { .srq.ring = spare[2].attr });
}

static struct weir_cmd any_command(u8 opcode)
{
	u32 state = rnd_range(WEIR_QPS_RESET, WEIR_QPS_ERR), cq = config.send_cq->number;
	const u32 numbers[] = { rnd_range(1, 3), 2, cq, any_qp()->number, any_range().key, srq };
	struct weir_cmd cmd = {};

	switch (opcode) {
	case WEIR_CMD_QUERY_COUNTERS:
		cmd.counters.addr = cpu_to_le64(dev_a->counters->dma);
		cmd.counters.count = cpu_to_le32(rnd_range(1, 512));
		break;
	case WEIR_CMD_SET_GID:
		make_gid(cmd.gid.gid, rnd_range(HOST_A, HOST_PEER), config.gid_index);
		cmd.gid.vlan = cpu_to_le16(PICK(WEIR_NO_VLAN, 0, 5));
		break;
	case WEIR_CMD_CREATE_EQ:
		cmd.eq = spare[0].attr;
		break;
	case WEIR_CMD_CREATE_CQ:
	case WEIR_CMD_RESIZE_CQ:
	case WEIR_CMD_CREATE_SRQ:
	case WEIR_CMD_RESIZE_SRQ:
		cmd.ring = spare[1].attr;
		break;
	case WEIR_CMD_MODERATE_CQ:
	case WEIR_CMD_ARM_SRQ:
		cmd.limit = cpu_to_le32(rnd_range(0, 8) | PICK(0, 100) << 16);
		break;
	case WEIR_CMD_CREATE_QP:
		cmd.qp = (struct weir_qp_init) {
			.sq = spare[3].attr,
			.rq = spare[2].attr,
			.send_cq = cpu_to_le32(cq),
			.recv_cq = cpu_to_le32(cq),
			.type = cpu_to_le32(rnd_range(WEIR_QPT_RC, WEIR_QPT_UC)),
			.srq = cpu_to_le32(PICK(0, srq)),
		};
		break;
	case WEIR_CMD_MODIFY_QP:
		cmd.qp_attr = qp_attr(state, HOST_A, any_qp()->number);
		cmd.qp_attr.mask = cpu_to_le32(PICK(WEIR_QPA_STATE, RTR_MASK, RTS_MASK));
		break;
	case WEIR_CMD_ATTACH_GROUP:
	case WEIR_CMD_DETACH_GROUP:
		memcpy(cmd.group, make_mgid(GROUP), WEIR_GID_SIZE);
		break;
	case WEIR_CMD_CREATE_MR:
	case WEIR_CMD_MODIFY_MR:
		cmd = region;
		cmd.mr.type = PICK(WEIR_MR_USER, rnd_range(WEIR_MR_DMA, WEIR_MR_WINDOW_2));
		break;
	}
	/* The upper half of an opcode names the kind of object. */
	cmd.number = cpu_to_le32(rnd_chance(2 * mutation_rate) ? numbers[opcode >> 4] :
								 newest[opcode >> 4] ?: 2);
	return cmd;
}

/* Unlike drv_cmd(), it expects nothing. Returns the reply, if that is a success. */
static const struct weir_reply *try_command(u8 opcode, struct weir_cmd cmd)
{
	u32 phase = weir_phase(dev_a->cmd_index, WEIR_CMDQ_LOG_DEPTH);
	struct weir_cmd_slot *slot = (void *)dev_a->cmdq->cpu;

	cmd.ctrl = cpu_to_le32(FIELD_PREP(WEIR_CMD_OPCODE, opcode) | phase);
	slot += dev_a->cmd_index % BIT(WEIR_CMDQ_LOG_DEPTH);
	slot->cmd = cmd;
	region_write(HCA, WEIR_REG_CMDQ_KICK, 4, 0);
	if (le32_get_bits(slot->reply.ctrl, WEIR_PHASE) != phase)
		return NULL;
	dev_a->cmd_index++;
	return le32_get_bits(slot->reply.ctrl, WEIR_REPLY_STATUS) ? NULL : &slot->reply;
}

static void step_command(void)
{
	u8 opcode = rnd_range(0, 5) << 4 | rnd_range(0, 6);
	struct weir_cmd cmd = any_command(opcode);
	const struct weir_reply *done;

	if (rnd_chance(500))
		mutate(cmd.raw, PICK(sizeof(cmd.ring), sizeof(cmd.mr), sizeof(cmd.qp)));
	done = try_command(opcode, cmd);
	if (done && !(opcode & 0xf))
		newest[opcode >> 4] = le32_to_cpu(done->number);
}

static void try_move(u32 i, enum weir_qp_state state)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(qps[i]->number) };

	cmd.qp_attr = i == TO_PEER ? qp_attr(state, HOST_PEER, PEER_QP) :
				     qp_attr(state, HOST_A, qps[i ^ 1]->number);
	cmd.qp_attr.mask = cpu_to_le32(qp_attr_mask(qps[i]->type, state) | WEIR_QPA_ACCESS |
				       WEIR_QPA_QKEY);
	try_command(WEIR_CMD_MODIFY_QP, cmd);
}

/* Errors would soon leave no QP alive. This starts two neighbours again. */
static void step_reconnect(void)
{
	u32 first = rnd_range(0, QPS - 1) & ~1;

	for (u32 i = first; i <= first + 1; i++) {
		try_move(i, WEIR_QPS_RESET);
		memset(qps[i]->sq.record, 0, sizeof(struct weir_record));
		memset(qps[i]->rq.record, 0, sizeof(struct weir_record));
		qps[i]->sq.index = 0;
		qps[i]->rq.index = 0;
		for (u32 state = WEIR_QPS_INIT; state <= WEIR_QPS_RTS; state++)
			try_move(i, state);
	}
	if (first + 1 == TO_PEER)
		peer_psn = 0;
}

static struct drv_wr any_request(const struct drv_qp *qp)
{
	struct buffer local = any_range(), remote = *bufs[0];

	if (qp == qps[UD]) {
		local.len %= 1024;
		if (rnd_chance(200))
			return wr_multicast(&local, make_mgid(GROUP));
		return wr_datagram(&local, PICK(HOST_A, HOST_PEER), qp->number);
	}

	switch (rnd_range(0, qp->type == WEIR_QPT_UC ? 5 : 9)) {
	case 0:
		return rnd_chance(300) ? registration : wr_inv(le32_to_cpu(registration.desc.key));
	case 1:
		return wr_bind(window, &local, WEIR_ACCESS_REMOTE);
	case 6:
		return wr_wait(qp->send_cq, rnd_range(0, 4));
	case 7:
		local.len = 8;
		return wr_rdma(rnd_range(WEIR_OP_CMP_SWAP, WEIR_OP_MASKED_FETCH_ADD), &local,
			       &remote);
	case 8:
	case 9:
		return wr_rdma(WEIR_OP_READ, &local, &remote);
	default:
		return wr_rdma(PICK(WEIR_OP_SEND, WEIR_OP_SEND_IMM, WEIR_OP_WRITE,
				    WEIR_OP_WRITE_IMM), &local, &remote);
	}
}

static void step_post(void)
{
	struct drv_qp *qp = any_qp(), roomy = *qp;
	const struct weir_sge sge = buffer_sge(bufs[1]);
	const struct drv_wr wr = any_request(qp);
	/* A stray write may have hit the true records, which the driver would check. */
	struct weir_record records[] = {
		{ .dev_index = cpu_to_le32(qp->sq.index) },
		{ .dev_index = cpu_to_le32(qp->rq.index) },
	};
	struct weir_cqe cqe;
	struct weir_eqe eqe;

	roomy.sq.record = &records[0];
	roomy.rq.record = &records[1];
	if (!drv_wq_full(&qp->rq)) {
		drv_write_recv(&roomy.rq, &sge, 1, 0);
		maybe_mutate(drv_ring_entry(&qp->rq, qp->rq.index++), 32);
		drv_wq_publish(qp, &qp->rq);
	}
	if (!drv_wq_full(&qp->sq)) {
		maybe_mutate(drv_write_send(&roomy, &wr), 80);
		qp->sq.index++;
		drv_wq_publish(qp, &qp->sq);
	}
	/* An entry may be what step_corrupt() has written, and not the device's. */
	drv_ring_consume(&qp->send_cq->ring, &cqe);
	drv_ring_consume(&qp->send_cq->ring, &cqe);
	drv_cq_arm(qp->send_cq, rnd_chance(500));
	drv_eq_poll(dev_a, rnd_range(0, DRV_COMPLETION_VECTOR), &eqe);
}

static void step_ethernet(void)
{
	struct { u64 addr; u32 len; } desc = { bufs[2]->mem->dma + rnd_range(0, PAGE),
					       rnd_range(0, PICK(100, 2000, 10000)) };

	maybe_mutate(&desc, 12);
	eth_post(rnd_chance(500) ? &eth->tx : &eth->rx, desc.addr, desc.len);
}

static struct sim_packet *any_packet(void)
{
	struct frame f = frame_rdma(PICK(SEND_ONLY, WRITE_ONLY, READ_REQUEST), peer_psn, bufs[0],
				    rnd_range(0, 256));
	struct sim_packet *pkt;

	if (rnd_chance(200))
		return peer_build(qps[UD], FRAME(UD_SEND, .len = f.len, .qkey = TEST_QKEY));
	if (rnd_chance(300))
		return peer_build(qps[TO_PEER], FRAME(ACKNOWLEDGE, .psn = rnd_range(0, 16),
						      .syndrome = ACK));
	f.dma_len = f.len;
	f.len = f.opcode == READ_REQUEST ? 0 : f.len;
	f.ack_req = true;
	peer_psn++;
	pkt = peer_build(qps[TO_PEER], f);
	maybe_mutate(pkt->data, min(pkt->len, 32U));
	peer_seal(pkt);
	return pkt;
}

static void step_frame(void)
{
	struct ether frame = ether_wrap(any_packet());

	if (rnd_chance(200)) {
		mutate(frame.data, min(frame.len, 64U));
		if (rnd_chance(700))
			ether_seal(&frame);
	}
	if (rnd_chance(100))
		ether_tag(&frame, PICK(0, 5, rnd_u64()));
	if (rnd_chance(100))
		frame.len = rnd_range(0, PICK(20, 70, 2000, 10000));
	if (rnd_chance(50))
		rnd_fill(frame.data, frame.len);
	cable_send(&frame);
}

static void step_corrupt(void)
{
	struct drv_qp *qp = any_qp();
	const struct sim_mem *pieces[] = {
		qp->sq.mem, qp->sq.record_mem, qp->rq.mem, qp->rq.record_mem, dev_a->cmdq,
		qp->send_cq->ring.mem, qp->send_cq->ring.record_mem, dev_a->eqs[0].record_mem,
		spare[2].record_mem, eth_mem, bufs[0]->mem, bufs[1]->mem, bufs[2]->mem,
	};
	const struct sim_mem *mem = pieces[rnd_range(0, ARRAY_SIZE(pieces) - 1)];
	u32 len = PICK(4, 4, 4, 8, rnd_range(1, 8)), bar = PICK(HCA, ETH);
	u32 offset = PICK(4 * rnd_range(0, 7), rnd_range(0, 4 * PAGE - 8));

	switch (rnd_range(0, 9)) {
	case 0:
		region_write(bar, offset, len, any_value());
		break;
	case 1:
		region_read(bar, offset, len);
		break;
	case 2:
		region_write(CONFIG, rnd_range(0, PICK(8, 0x80, PAGE - 8)), len, any_value());
		break;
	case 3:
		sim_doorbell(NULL, WEIR_DB_PAGE(PICK(0, rnd_range(0, 2046))) + PICK(0, 4),
			     any_value());
		break;
	case 4:
		guest_unmap(mem);
		break;
	case 5:
		guest_unmap(mem);
		guest_map(mem, PICK(READABLE, WRITABLE));
		break;
	default:
		mutate(mem->cpu, min_t(u32, mem->size, PICK(8, 128, PAGE)));
		drv_qp_doorbell(qp);
	}
}

static void run_round(void)
{
	make_objects();
	mutation_rate = PICK(5, 30, 200);
	for (u32 i = 0; i < STEPS; i++) {
		u32 dice = rnd_range(0, 9);

		if (rnd_chance(mutation_rate))
			step_corrupt();
		else if (rnd_chance(40))
			step_reconnect();
		else if (dice < 5)
			step_post();
		else if (dice < 7)
			step_frame();
		else if (dice < 8)
			step_ethernet();
		else
			step_command();
		CHECK_EQ(region_read(HCA, WEIR_REG_MAGIC, 4), WEIR_MAGIC);
		while (cable_poll())
			;
	}
}

static void any_reset(void)
{
	switch (rnd_range(0, 2)) {
	case 0:
		region_write(HCA, WEIR_REG_CONTROL, 4, 0);
		region_write(ETH, WEIR_ETH_CONTROL, 4, 0);
		break;
	case 1:
		function_level_reset();
		break;
	default:
		CHECK_EQ(call(DEVICE_RESET, NULL, 0), 0);
	}
	/* Frames that wait for us would keep its timer going. */
	do
		expect_asleep(MSEC);
	while (cable_poll());
	expect_asleep(20 * MSEC);
}

SEEDED_TEST(fuzz_guest, 3, NO_BOOT)
{
	static const char *const reached[] = {
		"loopback_packets", "tx_packets", "rx_packets", "error_completions",
		"fast_registrations", "eth_bad_descriptors", "link_rx_bad_length",
	};
	u64 memory, descriptors, with_client;

	emulator_start("--max-memory 32");
	memory = emulator_stat("memory_bytes");
	descriptors = emulator_descriptors();
	cable_plug();
	client_greet();
	interrupts_assign();
	with_client = emulator_descriptors();

	for (u32 i = 0; i < ROUNDS; i++) {
		run_round();
		any_reset();
		guest_forget();
		CHECK_EQ(emulator_stat("dma_mappings"), 0);
		CHECK(emulator_stat("memory_bytes") <= memory + TABLES);
		CHECK_EQ(emulator_descriptors(), with_client);
	}
	expect_working();
	for (u32 i = 0; i < ARRAY_SIZE(reached); i++)
		if (!emulator_stat(reached[i]))
			FAIL("no round has raised %s", reached[i]);

	run_round();
	client_close();
	WAIT_UNTIL(emulator_descriptors() == descriptors);
	CHECK_EQ(emulator_stat("memory_bytes"), memory);
}

SEEDED_TEST(fuzz_client, 2)
{
	u32 descriptors, accepted = 0;
	int file = memfd_create("any", MFD_CLOEXEC);

	CHECK(!ftruncate(file, 8 * PAGE));
	make_objects();
	client_close();
	expect_asleep(MSEC);
	descriptors = emulator_descriptors();
	client_greet();

	for (u32 i = 0; i < 3000; i++) {
		u16 command = rnd_range(0, DEVICE_RESET + 1);
		u32 len = PICK(16, 20, 24, 32, rnd_range(0, 48));
		u32 words[12] = {};

		for (u32 n = 0; n < ARRAY_SIZE(words); n++)
			words[n] = PICK(0, 0, 0, 0, rnd_range(0, 8), PAGE, 0x24, any_value());
		accepted += !call_with(command, words, len, file,
				       PICK(0, 0, 1, rnd_range(0, MOST_FDS)));
	}
	CHECK(accepted > 100);
	client_close();
	WAIT_UNTIL(emulator_descriptors() == descriptors);
	client_greet();
	expect_working();
}
