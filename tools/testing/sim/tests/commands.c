// SPDX-License-Identifier: GPL-2.0
/* The control path: registers, commands, reset and failure. */
#include "test.h"

#define SPARE_VECTOR	2

/* @cmd with one field changed has @status, and leaves nothing behind. */
#define REFUSE(opcode, cmd, field, value, status) ({	\
	struct weir_cmd __bad = (cmd);			\
							\
	__bad.field = (value);				\
	refuse(opcode, &__bad, WEIR_CMD_##status);	\
})

static void refuse(u8 opcode, const struct weir_cmd *cmd, u32 status)
{
	u64 errors = drv_counter(dev_a, WEIR_CNT_COMMAND_ERRORS);
	u32 before = sim_engine_allocations();

	sim_faults.stray_dma = status == WEIR_CMD_BAD_ADDRESS;
	CHECK_EQ(drv_cmd(dev_a, opcode, cmd), status);
	CHECK_EQ(sim_engine_allocations(), before);
	sim_faults.stray_dma = false;
	CHECK_EQ(drv_counter(dev_a, WEIR_CNT_COMMAND_ERRORS), errors + 1);
}

static struct weir_device_attr query_device(void)
{
	return drv_query(dev_a, WEIR_CMD_QUERY_DEVICE, 0)->device;
}

static u8 log2_of(__le32 limit)
{
	return __ffs(le32_to_cpu(limit));
}

static struct weir_ring_attr ring_attr(u8 log_depth, u8 log_stride)
{
	struct drv_ring ring;

	drv_ring_init(dev_a, &ring, log_depth, log_stride);
	return ring.attr;
}

static struct weir_cmd eq_cmd(void)
{
	return (struct weir_cmd) {
		.number = cpu_to_le32(SPARE_VECTOR),
		.eq = ring_attr(4, WEIR_EQE_LOG_SIZE),
	};
}

static struct weir_cmd cq_cmd(void)
{
	return (struct weir_cmd) { .cq.ring = ring_attr(8, WEIR_CQE_LOG_SIZE) };
}

static struct weir_cmd srq_cmd(void)
{
	return (struct weir_cmd) { .srq.ring = ring_attr(4, 6) };
}

static struct weir_cmd qp_cmd(void)
{
	struct drv_cq *cq = drv_cq_create(dev_a, 4, WEIR_OWNER_KERNEL, 0, 0);
	struct drv_qp qp = { .send_cq = cq, .recv_cq = cq };

	return (struct weir_cmd) { .qp = drv_qp_prepare(dev_a, &qp, 4) };
}

static struct weir_cmd mr_cmd(enum weir_mr_type type)
{
	return (struct weir_cmd) {
		.mr.type = type,
		.mr.length = cpu_to_le64(2 * WEIR_PAGE_SIZE),
		.mr.chain = cpu_to_le64(drv_chain(dev_a, 0, 0, 2)),
		.mr.nr_pages = cpu_to_le32(2),
		.mr.page_shift = WEIR_PAGE_SHIFT,
	};
}

TEST(unknown_commands_and_objects)
{
	static const u8 opcodes[] = {
		WEIR_CMD_CLEAR_GID, WEIR_CMD_DESTROY_CQ, WEIR_CMD_DESTROY_QP,
		WEIR_CMD_MODIFY_QP, WEIR_CMD_QUERY_QP, WEIR_CMD_DESTROY_MR,
		WEIR_CMD_RESIZE_CQ, WEIR_CMD_MODERATE_CQ, WEIR_CMD_QUERY_HOLD,
		WEIR_CMD_ATTACH_GROUP, WEIR_CMD_DETACH_GROUP, WEIR_CMD_MODIFY_MR,
		WEIR_CMD_DESTROY_SRQ, WEIR_CMD_RESIZE_SRQ, WEIR_CMD_ARM_SRQ,
		WEIR_CMD_QUERY_SRQ, WEIR_CMD_QUERY_REASON, WEIR_CMD_QUERY_FAULT,
		WEIR_CMD_RUN_FAULT, WEIR_CMD_SELECT_FAULTS,
	};
	u32 i;

	CHECK_EQ(drv_cmd_on(dev_a, 0, 0), WEIR_CMD_BAD_OPCODE);
	CHECK_EQ(drv_cmd_on(dev_a, 0xff, 0), WEIR_CMD_BAD_OPCODE);
	for (i = 0; i < ARRAY_SIZE(opcodes); i++) {
		CHECK_EQ(drv_cmd_on(dev_a, opcodes[i], 200), WEIR_CMD_NO_OBJECT);
		CHECK_EQ(drv_cmd_on(dev_a, opcodes[i], ~0U), WEIR_CMD_NO_OBJECT);
	}
}

TEST(counter_and_gid_refusals)
{
	struct weir_cmd cmd = {
		.counters.addr = cpu_to_le64(dev_a->counters->dma),
		.counters.count = cpu_to_le32(512),
	};
	u8 op = WEIR_CMD_QUERY_COUNTERS;

	REFUSE(op, cmd, counters.count, 0, BAD_PARAM);
	REFUSE(op, cmd, counters.count, cpu_to_le32(513), BAD_PARAM);
	REFUSE(op, cmd, counters.addr, 0, BAD_ADDRESS);
	memset(dev_a->counters->cpu, 0xff, WEIR_PAGE_SIZE);
	CHECK_EQ(drv_counter(dev_a, 511), 0);

	op = WEIR_CMD_SET_GID;
	cmd = (struct weir_cmd) { .number = cpu_to_le32(9) };
	REFUSE(op, cmd, number, query_device().nr_gids, BAD_PARAM);
	REFUSE(op, cmd, number, cpu_to_le32(GID_IPV4), IN_USE);
	REFUSE(op, cmd, gid.vlan, cpu_to_le16(0x1000), BAD_PARAM);
	CHECK_EQ(drv_cmd(dev_a, op, &cmd), WEIR_CMD_OK);
}

TEST(eq_and_cq_refusals)
{
	struct weir_device_attr dev = query_device();
	struct weir_cmd cmd = eq_cmd();
	u8 op = WEIR_CMD_CREATE_EQ;

	REFUSE(op, cmd, number, dev.nr_vectors, BAD_PARAM);
	REFUSE(op, cmd, number, 0, IN_USE);
	REFUSE(op, cmd, eq.log_stride, WEIR_EQE_LOG_SIZE + 1, BAD_PARAM);

	op = WEIR_CMD_CREATE_CQ;
	cmd = cq_cmd();
	REFUSE(op, cmd, cq.flags, cpu_to_le32(WEIR_CQ_TIMESTAMPS << 1), BAD_PARAM);
	REFUSE(op, cmd, cq.owner, dev.nr_owners, BAD_PARAM);
	REFUSE(op, cmd, cq.vector, dev.nr_vectors, NO_OBJECT);
	REFUSE(op, cmd, cq.vector, cpu_to_le32(SPARE_VECTOR), NO_OBJECT);
	REFUSE(op, cmd, cq.ring.log_depth, log2_of(dev.max_cq_depth) + 1, BAD_PARAM);
	REFUSE(op, cmd, cq.ring.log_depth, 255, BAD_PARAM);
	REFUSE(op, cmd, cq.ring.log_stride, WEIR_CQE_LOG_SIZE - 1, BAD_PARAM);
	REFUSE(op, cmd, cq.ring.record, 0, BAD_ADDRESS);
	REFUSE(op, cmd, cq.ring.record, cpu_to_le64(dev_a->cmdq->dma + 32), BAD_ADDRESS);
	REFUSE(op, cmd, cq.ring.chain, 0, BAD_ADDRESS);
	REFUSE(op, cmd, cq.ring.log_depth, 9, BAD_ADDRESS);

	op = WEIR_CMD_RESIZE_CQ;
	cmd.number = cpu_to_le32(drv_created(dev_a, WEIR_CMD_CREATE_CQ, &cmd));
	cmd.ring = cq_cmd().cq.ring;
	REFUSE(op, cmd, ring.log_depth, log2_of(dev.max_cq_depth) + 1, BAD_PARAM);
	REFUSE(op, cmd, ring.log_stride, WEIR_CQE_LOG_SIZE + 1, BAD_PARAM);
	REFUSE(op, cmd, ring.chain, 0, BAD_ADDRESS);
	CHECK_EQ(drv_cmd(dev_a, op, &cmd), WEIR_CMD_OK);
}

TEST(qp_refusals)
{
	u32 foreign = drv_cq_create(dev_a, 4, USER_OWNER, 0, 0)->number, number;
	struct weir_cmd cmd = qp_cmd(), user = cmd;
	u32 cq = le32_to_cpu(cmd.qp.send_cq);
	u8 op = WEIR_CMD_CREATE_QP;

	REFUSE(op, cmd, qp.flags, cpu_to_le32(WEIR_QP_FLAGS + 1), BAD_PARAM);
	REFUSE(op, cmd, qp.type, cpu_to_le32(99), BAD_PARAM);
	REFUSE(op, cmd, qp.send_cq, 0, NO_OBJECT);
	REFUSE(op, cmd, qp.recv_cq, cpu_to_le32(foreign), NO_OBJECT);
	REFUSE(op, cmd, qp.owner, cpu_to_le32(USER_OWNER), NO_OBJECT);
	REFUSE(op, cmd, qp.sq.log_stride, 5, BAD_PARAM);
	REFUSE(op, cmd, qp.rq.log_stride, 4, BAD_PARAM);
	REFUSE(op, cmd, qp.rq.log_stride, WEIR_MAX_LOG_STRIDE + 1, BAD_PARAM);
	REFUSE(op, cmd, qp.sq.log_depth, log2_of(query_device().max_wq_depth) + 1,
	       BAD_PARAM);
	REFUSE(op, cmd, qp.rq.chain, 0, BAD_ADDRESS);
	user.qp.owner = cpu_to_le32(USER_OWNER);
	REFUSE(op, user, qp.type, cpu_to_le32(WEIR_QPT_GSI), BAD_PARAM);

	cmd.qp.type = cpu_to_le32(WEIR_QPT_GSI);
	for (number = 0; number < 2; number++) {
		CHECK_EQ(drv_created(dev_a, op, &cmd), 1);
		refuse(op, &cmd, WEIR_CMD_IN_USE);
		CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_CQ, cq), WEIR_CMD_IN_USE);
		CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_QP, 1), WEIR_CMD_OK);
	}
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_CQ, cq), WEIR_CMD_OK);
}

TEST(srq_refusals)
{
	struct weir_device_attr dev = query_device();
	struct weir_cmd cmd = srq_cmd(), qp = qp_cmd();
	u8 op = WEIR_CMD_CREATE_SRQ;
	u32 counter, foreign, srq, user;

	REFUSE(op, cmd, srq.owner, dev.nr_owners, BAD_PARAM);
	REFUSE(op, cmd, srq.ring.log_depth, log2_of(dev.max_wq_depth) + 1, BAD_PARAM);
	REFUSE(op, cmd, srq.ring.log_stride, 4, BAD_PARAM);
	REFUSE(op, cmd, srq.ring.chain, 0, BAD_ADDRESS);
	srq = drv_created(dev_a, op, &cmd);
	cmd.srq.owner = cpu_to_le32(USER_OWNER);
	foreign = drv_created(dev_a, op, &cmd);

	cmd = (struct weir_cmd) { .number = cpu_to_le32(srq) };
	REFUSE(WEIR_CMD_ARM_SRQ, cmd, limit, cpu_to_le32(17), BAD_PARAM);
	cmd.ring = ring_attr(4, 6);
	REFUSE(WEIR_CMD_RESIZE_SRQ, cmd, ring.log_depth, 255, BAD_PARAM);
	REFUSE(WEIR_CMD_RESIZE_SRQ, cmd, ring.record, 0, BAD_ADDRESS);

	op = WEIR_CMD_CREATE_QP;
	counter = drv_cq_create(dev_a, 4, WEIR_OWNER_KERNEL, 0, WEIR_CQ_COUNTER)->number;
	qp.qp.srq = cpu_to_le32(srq);
	qp.qp.rq = (struct weir_ring_attr) {};
	REFUSE(op, qp, qp.srq, cpu_to_le32(200), NO_OBJECT);
	REFUSE(op, qp, qp.srq, cpu_to_le32(foreign), NO_OBJECT);
	REFUSE(op, qp, qp.flags, cpu_to_le32(WEIR_QP_MANAGED_RECV), BAD_PARAM);
	REFUSE(op, qp, qp.recv_cq, cpu_to_le32(counter), BAD_PARAM);
	user = drv_created(dev_a, op, &qp);
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_SRQ, srq), WEIR_CMD_IN_USE);
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_QP, user), WEIR_CMD_OK);
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_DESTROY_SRQ, srq), WEIR_CMD_OK);
}

TEST(mr_refusals)
{
	struct weir_device_attr dev = query_device();
	struct weir_cmd cmd = mr_cmd(WEIR_MR_USER);
	u8 op = WEIR_CMD_CREATE_MR;
	struct sim_mem *link;

	REFUSE(op, cmd, mr.type, 99, BAD_PARAM);
	REFUSE(op, cmd, mr.iova, cpu_to_le64(1), BAD_PARAM);
	REFUSE(op, cmd, mr.nr_pages, 0, BAD_PARAM);
	REFUSE(op, cmd, mr.nr_pages, cpu_to_le32(le32_to_cpu(dev.max_mr_pages) + 1),
	       BAD_PARAM);
	REFUSE(op, cmd, mr.page_shift, 32, BAD_PARAM);
	REFUSE(op, cmd, mr.access, cpu_to_le32(WEIR_ACCESS_ALL + 1), BAD_PARAM);
	REFUSE(op, cmd, mr.chain, 0, BAD_ADDRESS);
	REFUSE(op, cmd, mr.nr_pages, cpu_to_le32(WEIR_CHAIN_ENTRIES + 1), BAD_ADDRESS);
	link = sim_mem_alloc(dev_a->host, offsetof(struct weir_page_chain, next));
	cmd.mr.chain = cpu_to_le64(link->dma);
	REFUSE(op, cmd, mr.nr_pages, cpu_to_le32(WEIR_CHAIN_ENTRIES + 1), BAD_ADDRESS);
	cmd.mr.nr_pages = cpu_to_le32(WEIR_CHAIN_ENTRIES);
	CHECK_EQ(drv_cmd(dev_a, op, &cmd), WEIR_CMD_OK);

	cmd = mr_cmd(WEIR_MR_DMA);
	REFUSE(op, cmd, mr.access, cpu_to_le32(WEIR_ACCESS_REMOTE_READ), BAD_PARAM);
	cmd = mr_cmd(WEIR_MR_FAST);
	REFUSE(op, cmd, mr.nr_pages, 0, BAD_PARAM);
	REFUSE(op, cmd, mr.nr_pages, cpu_to_le32(le32_to_cpu(dev.max_fast_pages) + 1),
	       BAD_PARAM);
}

static struct weir_cmd modify_cmd(struct drv_qp *qp, u8 state, u32 mask)
{
	struct weir_cmd cmd = {
		.number = cpu_to_le32(qp->number),
		.qp_attr = qp_attr(state, HOST_PEER, PEER_QP),
	};

	cmd.qp_attr.mask = cpu_to_le32(mask);
	return cmd;
}

TEST(modify_refusals)
{
	struct drv_qp *qp = qp_create(dev_a, WEIR_QPT_RC);
	struct weir_cmd cmd = modify_cmd(qp, WEIR_QPS_RTR, RTR_MASK);
	const struct weir_qp_attr *now = &dev_a->reply.qp_attr;
	__le32 wide = cpu_to_le32(BIT(24));
	u8 op = WEIR_CMD_MODIFY_QP;

	refuse(op, &cmd, WEIR_CMD_BAD_STATE);
	qp_move(qp, WEIR_QPS_INIT);
	qp_move(qp, WEIR_QPS_INIT);
	REFUSE(op, cmd, qp_attr.state, WEIR_QPS_RTS, BAD_STATE);
	REFUSE(op, cmd, qp_attr.state, WEIR_QPS_SQD, BAD_STATE);
	REFUSE(op, cmd, qp_attr.mask, cpu_to_le32(RTR_MASK & ~WEIR_QPA_MTU), BAD_PARAM);
	REFUSE(op, cmd, qp_attr.mask, cpu_to_le32(RTR_MASK | BIT(31)), BAD_PARAM);
	REFUSE(op, cmd, qp_attr.log_mtu, WEIR_MIN_LOG_MTU - 1, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.log_mtu, WEIR_MAX_LOG_MTU + 1, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.dest_qp, wide, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.rq_psn, wide, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.min_rnr_timer, 32, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.max_dest_rd_atomic,
	       le32_to_cpu(query_device().max_rd_atomic) + 1, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.av.gid_index, cpu_to_le16(0xffff), BAD_PARAM);
	REFUSE(op, cmd, qp_attr.av.gid_index, cpu_to_le16(!config.gid_index), BAD_PARAM);
	REFUSE(op, cmd, qp_attr.av.priority, 8, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.av.dgid[config.gid_index ? 0 : 12],
	       config.gid_index ? 0xff : 224, BAD_PARAM);
	CHECK(drv_qp_state(qp) == WEIR_QPS_INIT && !now->dest_qp);
	CHECK_EQ(drv_cmd(dev_a, op, &cmd), WEIR_CMD_OK);

	cmd = modify_cmd(qp, WEIR_QPS_RTS, RTS_MASK);
	REFUSE(op, cmd, qp_attr.sq_psn, wide, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.timeout, 32, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.retry_count, 8, BAD_PARAM);
	REFUSE(op, cmd, qp_attr.rnr_retry, 8, BAD_PARAM);
	CHECK_EQ(drv_cmd(dev_a, op, &cmd), WEIR_CMD_OK);
	refuse(op, &cmd, WEIR_CMD_BAD_PARAM);
	CHECK_EQ(drv_qp_move(qp, WEIR_QPS_SQE), WEIR_CMD_BAD_STATE);
	CHECK_EQ(drv_qp_move(qp, WEIR_QPS_INIT), WEIR_CMD_BAD_STATE);

	CHECK_EQ(drv_qp_state(qp), WEIR_QPS_RTS);
	CHECK(le32_to_cpu(now->dest_qp) == PEER_QP && now->timeout == config.timeout);
	CHECK(le32_to_cpu(now->sq_psn) == config.psn && now->rq_psn == now->sq_psn);
}

/* Fail each allocation of the command in turn. Returns how many it has. */
static u32 fail_each_alloc(u8 opcode, struct weir_cmd cmd)
{
	u32 before = sim_engine_allocations(), n, status;

	for (n = 0; ; n++) {
		sim_faults.alloc_countdown = n + 1;
		status = drv_cmd(dev_a, opcode, &cmd);
		if (sim_faults.alloc_countdown)
			break;
		CHECK_EQ(status, WEIR_CMD_NO_RESOURCES);
		CHECK_EQ(sim_engine_allocations(), before);
	}
	sim_faults.alloc_countdown = 0;
	CHECK_EQ(status, WEIR_CMD_OK);
	return n;
}

/* @cmd, for the object that the last command made. */
static struct weir_cmd on_the_last(struct weir_cmd cmd)
{
	cmd.number = dev_a->reply.number;
	return cmd;
}

TEST(every_allocation_can_fail)
{
	const struct weir_cmd cq_ring = { .ring = cq_cmd().cq.ring };
	const struct weir_cmd srq_ring = { .ring = srq_cmd().srq.ring };
	const struct weir_cmd group = { .group = { 0xff } };
	struct drv_qp *qp;
	u32 n = 0;

	CHECK(fail_each_alloc(WEIR_CMD_SET_GID, (struct weir_cmd) { .number = cpu_to_le32(9) }));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_EQ, eq_cmd()));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_CQ, cq_cmd()));
	CHECK(fail_each_alloc(WEIR_CMD_RESIZE_CQ, on_the_last(cq_ring)));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_SRQ, srq_cmd()));
	CHECK(fail_each_alloc(WEIR_CMD_RESIZE_SRQ, on_the_last(srq_ring)));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_QP, qp_cmd()));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_MR, mr_cmd(WEIR_MR_USER)));
	CHECK(fail_each_alloc(WEIR_CMD_MODIFY_MR, on_the_last(mr_cmd(WEIR_MR_USER))));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_MR, mr_cmd(WEIR_MR_FAST)));
	CHECK(fail_each_alloc(WEIR_CMD_CREATE_MR, mr_cmd(WEIR_MR_DMA)));
	qp_create(dev_a, WEIR_QPT_UD);
	CHECK(fail_each_alloc(WEIR_CMD_ATTACH_GROUP, on_the_last(group)));
	qp = qp_create(dev_a, WEIR_QPT_RC);
	qp_move(qp, WEIR_QPS_INIT);
	CHECK(fail_each_alloc(WEIR_CMD_MODIFY_QP, modify_cmd(qp, WEIR_QPS_RTR, RTR_MASK)));

	do {
		sim_faults.alloc_countdown = ++n;
	} while (!sim_host_create());
	CHECK(n > 1 && sim_faults.alloc_countdown);
}

static void fill_table(u8 create, u8 destroy, struct weir_cmd cmd, u32 room)
{
	u32 number = 0;

	while (room--)
		number = drv_created(dev_a, create, &cmd);
	refuse(create, &cmd, WEIR_CMD_NO_RESOURCES);
	CHECK_EQ(drv_cmd_on(dev_a, destroy, number), WEIR_CMD_OK);
	CHECK_EQ(drv_cmd(dev_a, create, &cmd), WEIR_CMD_OK);
}

SEEDED_TEST(as_many_objects_as_advertised, 1)
{
	struct weir_device_attr dev = query_device();

	fill_table(WEIR_CMD_CREATE_QP, WEIR_CMD_DESTROY_QP, qp_cmd(),
		   le32_to_cpu(dev.max_qp));
	fill_table(WEIR_CMD_CREATE_CQ, WEIR_CMD_DESTROY_CQ, cq_cmd(),
		   le32_to_cpu(dev.max_cq) - 1);
	fill_table(WEIR_CMD_CREATE_SRQ, WEIR_CMD_DESTROY_SRQ, srq_cmd(),
		   le32_to_cpu(dev.max_srq));
	fill_table(WEIR_CMD_CREATE_MR, WEIR_CMD_DESTROY_MR, mr_cmd(WEIR_MR_DMA),
		   le32_to_cpu(dev.max_mr));
}

SEEDED_TEST(objects_as_large_as_advertised, 1)
{
	struct weir_device_attr dev = query_device();
	struct buffer *src, *dst;
	struct drv_qp *qp;

	config.log_depth = log2_of(dev.max_wq_depth);
	config.log_cq_depth = log2_of(dev.max_cq_depth);
	config.rd_atomic = le32_to_cpu(dev.max_rd_atomic);
	qp = loop_create(0);

	src = buffer_paged(dev_a, le32_to_cpu(dev.max_fast_pages) << 12, 12, 0);
	dst = buffer_dma(dev_a, src->len);
	run_wr(qp, wr_reg(src, fast_mr_create(dev_a, src->nr_pages), FULL_ACCESS),
	       WEIR_WC_SUCCESS);
	run_rdma(qp, WEIR_OP_READ, dst, src);

	/* Twice round both rings, which takes a completion's index past 16 bits. */
	while (qp->rq.index <= 2 * le32_to_cpu(dev.max_wq_depth)) {
		u32 index = qp->rq.index;

		CHECK_EQ(le32_to_cpu(run_send(qp, NULL, qp, NULL).index), index);
	}
}

static void check_numbers(u8 create, u8 destroy, struct weir_cmd cmd, u32 shift)
{
	u32 count = 3000, ones[24] = {}, i, j;
	u32 *seen = sim_zalloc(count * sizeof(*seen));

	for (i = 0; i < count; i++) {
		u32 number = drv_created(dev_a, create, &cmd);

		CHECK_EQ(drv_cmd_on(dev_a, destroy, number), WEIR_CMD_OK);
		CHECK_EQ(drv_cmd_on(dev_a, destroy, number), WEIR_CMD_NO_OBJECT);
		seen[i] = number >> shift;

		/* Not even the low bits, so that a failure of this is not rare. */
		for (j = i > 1024 ? i - 1024 : 0; j < i; j++)
			CHECK((seen[i] ^ seen[j]) & 0x7ffff);
		for (j = 0; i && j < ARRAY_SIZE(ones); j++)
			ones[j] += (seen[i] - seen[i - 1]) >> j & 1;
	}
	for (j = 0; j < ARRAY_SIZE(ones); j++)
		CHECK(ones[j] > count * 4 / 10 && ones[j] < count * 6 / 10);
}

SEEDED_TEST(numbers_are_random_and_not_soon_reused, 2)
{
	check_numbers(WEIR_CMD_CREATE_QP, WEIR_CMD_DESTROY_QP, qp_cmd(), 0);
	check_numbers(WEIR_CMD_CREATE_MR, WEIR_CMD_DESTROY_MR, mr_cmd(WEIR_MR_FAST), 8);
}

TEST(registers)
{
	struct weir_plat *host = dev_a->host;

	sim_reg_write(host, WEIR_REG_CMDQ_LO, 0x20);
	sim_reg_write(host, WEIR_REG_CMDQ_HI, 0);
	sim_reg_write(host, WEIR_REG_MAGIC, 0);
	CHECK_EQ(sim_reg_read(host, WEIR_REG_MAGIC), WEIR_MAGIC);
	CHECK_EQ(sim_reg_read(host, WEIR_REG_CONTROL), WEIR_CONTROL_ENABLE);
	CHECK_EQ((u64)sim_reg_read(host, WEIR_REG_CMDQ_HI) << 32 |
		 sim_reg_read(host, WEIR_REG_CMDQ_LO), dev_a->cmdq->dma);
	CHECK_EQ(sim_reg_read(host, 0xffc), 0);

	sim_reg_write(host, WEIR_REG_CONTROL, 0);
	sim_reg_write(host, WEIR_REG_CMDQ_LO, 0x20);
	sim_reg_write(host, WEIR_REG_CMDQ_KICK, 0);
	sim_reg_write(host, WEIR_REG_CONTROL, WEIR_CONTROL_ENABLE);
	CHECK(sim_reg_read(host, WEIR_REG_STATUS) & WEIR_STATUS_FAILED);
}

static void start_long_transfers(struct pair p)
{
	struct buffer *a = buffer_mr(dev_a, 400000, FULL_ACCESS);
	struct buffer *b = buffer_mr(dev_b, 400000, FULL_ACCESS);

	post(p.a, wr_rdma(WEIR_OP_WRITE, a, b));
	post(p.b, wr_rdma(WEIR_OP_READ, b, a));
	sim_run(rnd_range(0, 15 * USEC));
}

TEST(reset_with_live_objects)
{
	struct pair p = pair_create();
	u32 i;

	start_long_transfers(p);
	for (i = 0; i < 100; i++)
		sim_set_link(dev_a->host, i % 2, 1500);
	drv_enable(dev_a);

	/* From here on, it is a stray access to touch the old rings. */
	p.a->sq.record_mem->host = NULL;
	p.a->send_cq->ring.mem->host = NULL;
	dev_a->eqs[WEIR_ASYNC_VECTOR].record_mem->host = NULL;
	sim_set_link(dev_a->host, false, 1500);
	sim_doorbell(dev_a->host, WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_EQ, 0);
	expect_send(p.b, WEIR_WC_RETRY_EXCEEDED);

	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_QUERY_QP, p.a->number), WEIR_CMD_NO_OBJECT);
	CHECK_EQ(drv_cmd_on(dev_a, WEIR_CMD_CLEAR_GID, 0), WEIR_CMD_NO_OBJECT);
	drv_eq_create(dev_a, WEIR_ASYNC_VECTOR, 4);
	expect_no_event(dev_a, WEIR_ASYNC_VECTOR);
}

TEST(destroy_under_load)
{
	struct pair p = pair_create();

	start_long_transfers(p);
	qp_destroy(p.a);
	drv_ring_revoke(&p.a->sq);
	expect_send(p.b, WEIR_WC_RETRY_EXCEEDED);
	CHECK(drv_counter(dev_a, WEIR_CNT_RX_UNKNOWN_QP));
}

SEEDED_TEST(unmapped_rings_fail_the_device, 20)
{
	struct pair p = pair_create();
	struct sim_mem *rings[] = {
		p.a->sq.mem, p.a->sq.record_mem, p.a->rq.mem, p.a->rq.record_mem,
		p.a->send_cq->ring.mem, p.a->recv_cq->ring.record_mem, dev_a->cmdq,
	};

	rings[rnd_range(0, ARRAY_SIZE(rings) - 1)]->host = NULL;
	sim_faults.stray_dma = true;
	sim_take_interrupts(dev_a->host, WEIR_ASYNC_VECTOR);
	post_recv(p.a, NULL);
	post_recv(p.b, NULL);
	post(p.a, wr_send(NULL));
	post(p.b, wr_send(NULL));
	sim_reg_write(dev_a->host, WEIR_REG_CMDQ_KICK, 0);
	settle();
	CHECK(sim_reg_read(dev_a->host, WEIR_REG_STATUS) & WEIR_STATUS_FAILED);
	CHECK(sim_take_interrupts(dev_a->host, WEIR_ASYNC_VECTOR));

	/* It answers nothing, and comes to rest. */
	post(p.b, wr_rdma(WEIR_OP_WRITE, NULL, NULL));
	sim_run_until_idle();
	CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_ERR);

	drv_enable(dev_a);
	CHECK_EQ(le32_to_cpu(query_device().nr_vectors), SIM_VECTORS);
	CHECK(drv_counter(dev_a, WEIR_CNT_RX_WHILE_FAILED));
}
