// SPDX-License-Identifier: GPL-2.0
/* Queues on a link: limits, refusals, states, flushing, and what queries return. */
#include <rdma/ib_mad.h>
#include <rdma/weir-hw.h>

#include "consumer.h"

#define QP_MAX_INLINE	512

static void qp_device_and_port(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	const struct ib_port_attr port = wt_port(test, dev);
	u16 pkey;

	/* A capability that is added here needs a test of its own. */
	KUNIT_EXPECT_EQ(test, dev->attrs.device_cap_flags,
			IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_RC_RNR_NAK_GEN |
			IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
			IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
			IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
			IB_DEVICE_SRQ_RESIZE | IB_DEVICE_FLUSH_GLOBAL | IB_DEVICE_ATOMIC_WRITE |
			IB_DEVICE_XRC |
			(IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API) ? IB_DEVICE_FLUSH_PERSISTENT : 0));
	KUNIT_EXPECT_EQ(test, dev->attrs.kernel_cap_flags,
			IBK_LOCAL_DMA_LKEY | IBK_ALLOW_USER_UNREG | IBK_SG_GAPS_REG |
			IBK_INTEGRITY_HANDOVER |
			IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) * IBK_ON_DEMAND_PAGING);
	KUNIT_EXPECT_EQ(test, dev->attrs.atomic_cap, IB_ATOMIC_HCA);
	KUNIT_EXPECT_EQ(test, dev->attrs.masked_atomic_cap, IB_ATOMIC_HCA);
	KUNIT_EXPECT_EQ(test, dev->attrs.max_mw, dev->attrs.max_mr);
	KUNIT_EXPECT_TRUE(test, dev->attrs.max_srq > 0 && dev->attrs.max_mcast_grp > 0);
	KUNIT_EXPECT_TRUE(test, dev->node_guid && dev->attrs.sys_image_guid == dev->node_guid);
	KUNIT_EXPECT_TRUE(test, dev->kverbs_provider);

	KUNIT_EXPECT_EQ(test, port.state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, port.phys_state, IB_PORT_PHYS_STATE_LINK_UP);
	KUNIT_EXPECT_EQ(test, port.max_mtu, IB_MTU_4096);
	KUNIT_EXPECT_EQ(test, port.phys_mtu, ETH_DATA_LEN);
	KUNIT_EXPECT_EQ(test, port.active_mtu, IB_MTU_1024);
	KUNIT_EXPECT_EQ(test, port.pkey_tbl_len, dev->attrs.max_pkeys);
	KUNIT_EXPECT_TRUE(test, rdma_protocol_roce_udp_encap(dev, WT_PORT));
	KUNIT_EXPECT_EQ(test, rdma_port_get_link_layer(dev, WT_PORT), IB_LINK_LAYER_ETHERNET);
	KUNIT_ASSERT_EQ(test, ib_query_pkey(dev, WT_PORT, 0, &pkey), 0);
	KUNIT_EXPECT_EQ(test, pkey, IB_DEFAULT_PKEY_FULL);
	KUNIT_EXPECT_EQ(test, ib_query_pkey(dev, WT_PORT, port.pkey_tbl_len, &pkey), -EINVAL);
}

/* Both queues are filled, and every request comes back. */
static void qp_largest_queues(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	const struct ib_device_attr *max = &dev->attrs;
	struct wt_end *end = wt_loopback(test, &(struct wt_opts) {
		.cq = wt_cq(test, dev, max->max_cqe, NULL),
		.cap = { max->max_qp_wr, max->max_qp_wr, max->max_send_sge,
			 max->max_recv_sge, QP_MAX_INLINE },
	});
	u64 full = wt_counter(test, dev, "driver_full_queues");
	u64 next[2] = {};
	int i;

	KUNIT_EXPECT_EQ(test, end->cq->cqe, max->max_cqe);
	for (i = 0; i < max->max_qp_wr; i++)
		wt_recv(end, i, wt_sge(end, 0, 8));
	wt_recv_refused(end, &(struct ib_recv_wr) {}, -ENOMEM);
	for (i = 0; i < max->max_qp_wr; i++)
		wt_send(end, i, wt_sge(end, 8, 8), 0);
	wt_refused(end, &(struct ib_send_wr) { .opcode = IB_WR_SEND }, -ENOMEM);
	KUNIT_EXPECT_EQ(test, wt_counter(test, dev, "driver_full_queues") - full, 2);

	for (i = 0; i < 2 * max->max_qp_wr; i++) {
		KUNIT_ASSERT_EQ(test, wt_poll(end)->status, IB_WC_SUCCESS);
		KUNIT_ASSERT_EQ(test, end->wc.wr_id, next[end->wc.opcode == IB_WC_RECV]++);
	}
}

static void qp_long_lists_for_rdma_rw(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	struct ib_qp_init_attr init = wt_init_attr(wt_cq(test, dev, 1, NULL));

	init.cap = (struct ib_qp_cap) { .max_send_sge = 2, .max_rdma_ctxs = 1 };
	init.port_num = WT_PORT;
	KUNIT_EXPECT_EQ(test, wt_qp(test, wt_pd(test, dev), &init)->max_write_sge,
			dev->attrs.max_send_sge);
}

static void qp_cq_refusals(struct kunit *test)
{
	struct ib_device *dev = wt_device(test);
	const struct {
		struct ib_cq_init_attr attr;
		int err;
	} cases[] = {
		{ { .cqe = dev->attrs.max_cqe + 1 }, -EINVAL },
		{ { .cqe = U32_MAX }, -EINVAL },
		{ { .cqe = 1, .comp_vector = dev->num_comp_vectors }, -EINVAL },
		{ { .cqe = 1, .flags = IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION }, -EOPNOTSUPP },
	};
	struct ib_cq *cq = wt_alloc(test, dev->ops.size_ib_cq);
	const struct ib_cq_init_attr empty = {};
	int i;

	/* Through ib_core, a newer kernel would warn and never ask the driver. */
	cq->device = dev;
	KUNIT_EXPECT_EQ(test, dev->ops.create_cq(cq, &empty, NULL), -EINVAL);

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test,
				    PTR_ERR(ib_create_cq(dev, NULL, NULL, NULL, &cases[i].attr)),
				    cases[i].err, "case %d", i);
	KUNIT_EXPECT_EQ(test, wt_cq(test, dev, 5, NULL)->cqe, 8);
}

static int qp_create_error(struct wt_end *end, struct ib_qp_init_attr init)
{
	init.qp_type = init.qp_type ?: IB_QPT_RC;
	init.port_num = WT_PORT;
	if (!init.send_cq && !init.recv_cq) {
		init.send_cq = end->cq;
		init.recv_cq = end->cq;
	}
	return PTR_ERR_OR_ZERO(ib_create_qp(end->pd, &init));
}

static void qp_create_refusals(struct kunit *test)
{
	struct wt_end *end = wt_end(test, NULL);
	const struct ib_device_attr *max = &end->dev->attrs;
	const struct {
		struct ib_qp_init_attr init;
		int err;
	} cases[] = {
		{ { .cap.max_send_wr = max->max_qp_wr + 1 }, -EINVAL },
		{ { .cap.max_recv_wr = max->max_qp_wr + 1 }, -EINVAL },
		{ { .cap.max_send_sge = max->max_send_sge + 1 }, -EINVAL },
		{ { .cap.max_recv_sge = max->max_recv_sge + 1 }, -EINVAL },
		{ { .cap.max_inline_data = QP_MAX_INLINE + 1 }, -EINVAL },
		{ { .send_cq = end->cq }, -EINVAL },
		{ { .recv_cq = end->cq }, -EINVAL },
		{ { .srq = wt_alloc(test, sizeof(struct ib_srq)) }, -EINVAL },
		{ { .create_flags = IB_QP_CREATE_IPOIB_UD_LSO }, -EOPNOTSUPP },
		{ { .qp_type = IB_QPT_RAW_PACKET }, -EOPNOTSUPP },
		/* ib_core has it. */
		{ { .qp_type = IB_QPT_GSI }, -EBUSY },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test, qp_create_error(end, cases[i].init), cases[i].err,
				    "case %d", i);
}

static void qp_one_sge_too_many(struct kunit *test)
{
	const struct ib_device_attr *max = &wt_device(test)->attrs;
	struct wt_pair p = wt_pair(test, &(struct wt_opts) {
		.cap = { .max_send_sge = max->max_send_sge, .max_recv_sge = max->max_recv_sge },
		.signal_all = true,
	});
	struct ib_sge *sge = wt_alloc(test, (WEIR_MAX_SGE + 1) * sizeof(*sge));
	struct ib_send_wr send[3] = {
		{ &send[1], { 0 }, sge, max->max_send_sge, IB_WR_SEND },
		{ &send[2], { 1 }, sge, max->max_send_sge + 1, IB_WR_SEND },
		{ NULL, { 2 }, sge, 1, IB_WR_SEND },
	};
	struct ib_recv_wr recv[2] = {
		{ &recv[1], { 0 }, sge, max->max_recv_sge },
		{ NULL, { 1 }, sge, max->max_recv_sge + 1 },
	};
	const struct ib_recv_wr *bad_recv;

	KUNIT_ASSERT_EQ(test, ib_post_recv(p.b->qp, recv, &bad_recv), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad_recv, &recv[1]);
	wt_recv(p.b, 3, wt_sge(p.b, 0, 0));
	wt_refused_at(p.a, send, &send[1], -EINVAL);

	wt_done(p.a, 0);
	wt_done(p.b, 0);
	KUNIT_EXPECT_TRUE(test, wt_idle(p.a) && wt_idle(p.b));
}

static void qp_post_refusals(struct kunit *test)
{
	struct wt_end *end = wt_end(test, &(struct wt_opts) { .signal_all = true });
	u32 room = end->cap.max_inline_data;
	struct ib_sge sge[] = { wt_sge(end, 0, room), wt_sge(end, 0, 1), wt_sge(end, 0, U32_MAX) };
	const struct ib_send_wr send = { .opcode = IB_WR_SEND };
	const struct ib_send_wr cases[] = {
		{ .opcode = IB_WR_LSO },
		{ .opcode = IB_WR_RDMA_READ_WITH_INV },
		{ .opcode = IB_WR_REG_MR_INTEGRITY },
		{ .opcode = IB_WR_RESERVED1 },
		{ .opcode = -1 },
		{ .opcode = IB_WR_SEND, .send_flags = IB_SEND_IP_CSUM },
		{ .opcode = IB_WR_SEND, .num_sge = -1, .sg_list = sge },
		{ .opcode = IB_WR_SEND, .num_sge = 1 },
		{ NULL, { 0 }, &sge[0], 2, IB_WR_SEND, IB_SEND_INLINE },
		{ NULL, { 0 }, &sge[1], 2, IB_WR_SEND, IB_SEND_INLINE },
	};
	enum ib_qp_state state;
	int i;

	wt_recv_refused(end, &(struct ib_recv_wr) {}, -EINVAL);
	for (state = IB_QPS_INIT; state <= IB_QPS_RTS; state++) {
		wt_refused(end, &send, -EINVAL);
		KUNIT_ASSERT_EQ(test, wt_move(end, state), 0);
	}
	for (i = 0; i < ARRAY_SIZE(cases); i++)
		wt_refused(end, &cases[i], -EINVAL);
	wt_recv_refused(end, &(struct ib_recv_wr) { .num_sge = 1 }, -EINVAL);
	wt_recv_refused(end, &(struct ib_recv_wr) { .num_sge = -1, .sg_list = sge }, -EINVAL);

	/* Nothing of that has reached the device. */
	wt_add_completions(end, 1);
}

#define QP_AT(field)	offsetof(struct ib_qp_attr, field)

/* A good move to a state, but for the mask or for a value of @size bytes. */
static const struct qp_bad_move {
	const char *name;
	enum ib_qp_state to;
	int err;
	int mask_flip;
	size_t offset;
	size_t size;
	u32 value;
} qp_bad_moves[] = {
	{ "P_Key 1", IB_QPS_INIT, -EINVAL, 0, QP_AT(pkey_index), 2, 1 },
	{ "no rights given", IB_QPS_INIT, -EINVAL, IB_QP_ACCESS_FLAGS },
	{ "a Q_Key on RC", IB_QPS_INIT, -EINVAL, IB_QP_QKEY },
	{ "a state skipped", IB_QPS_RTR, -EINVAL, 0, QP_AT(qp_state), 4, IB_QPS_RTS },
	{ "no such state", IB_QPS_RTR, -EINVAL, 0, QP_AT(qp_state), 4, IB_QPS_ERR + 1 },
	{ "no path", IB_QPS_RTR, -EINVAL, IB_QP_AV },
	{ "MTU 0", IB_QPS_RTR, -EINVAL, 0, QP_AT(path_mtu), 4, 0 },
	{ "MTU 6", IB_QPS_RTR, -EINVAL, 0, QP_AT(path_mtu), 4, 6 },
	{ "QP number", IB_QPS_RTR, -EINVAL, 0, QP_AT(dest_qp_num), 4, BIT(24) },
	{ "READs in", IB_QPS_RTR, -EINVAL, 0, QP_AT(max_dest_rd_atomic), 1, 129 },
	{ "RNR timer", IB_QPS_RTR, -EINVAL, 0, QP_AT(min_rnr_timer), 1, 32 },
	{ "IPv6 from IPv4", IB_QPS_RTR, -EINVAL, 0, QP_AT(ah_attr.grh.dgid.raw[0]), 1, 0xfd },
	{ "multicast", IB_QPS_RTR, -EINVAL, 0, QP_AT(ah_attr.grh.dgid.raw[12]), 1, 224 },
	{ "READs out", IB_QPS_RTS, -EINVAL, 0, QP_AT(max_rd_atomic), 1, 129 },
	{ "time-out", IB_QPS_RTS, -EINVAL, 0, QP_AT(timeout), 1, 32 },
	{ "retries", IB_QPS_RTS, -EINVAL, 0, QP_AT(retry_cnt), 1, 8 },
	{ "RNR retries", IB_QPS_RTS, -EINVAL, 0, QP_AT(rnr_retry), 1, 8 },
	{ "SQD before RTS", IB_QPS_RTS, -EINVAL, 0, QP_AT(qp_state), 4, IB_QPS_SQD },
	{ "rate limit", IB_QPS_RTS, -EOPNOTSUPP, IB_QP_RATE_LIMIT },
	{ "migration", IB_QPS_RTS, -EOPNOTSUPP, IB_QP_PATH_MIG_STATE,
	  QP_AT(path_mig_state), 4, IB_MIG_REARM },
};

KUNIT_ARRAY_PARAM_DESC(qp_bad_moves, qp_bad_moves, name);

static void qp_modify_refusals(struct kunit *test)
{
	const struct qp_bad_move *move = test->param_value;
	struct wt_end *end = wt_end(test, NULL);
	int mask = wt_attr_mask(end->qp, move->to) ^ move->mask_flip;
	struct ib_qp_attr attr = end->attr;
	void *field = (void *)&attr + move->offset;

	wt_start(end, move->to - 1);
	attr.qp_state = move->to;
	if (move->size == sizeof(u8))
		*(u8 *)field = move->value;
	else if (move->size == sizeof(u16))
		*(u16 *)field = move->value;
	else if (move->size == sizeof(u32))
		*(u32 *)field = move->value;

	KUNIT_EXPECT_EQ(test, ib_modify_qp(end->qp, &attr, mask), move->err);
	KUNIT_EXPECT_EQ(test, wt_state(end), move->to - 1);
	KUNIT_EXPECT_EQ(test, wt_move(end, move->to), 0);
}

/* ib_core would trip over these before the driver could refuse them. */
static void qp_second_port_or_path(struct kunit *test)
{
	struct wt_end *end = wt_end(test, NULL);
	const struct ib_device_ops *ops = &end->dev->ops;
	int mask = wt_attr_mask(end->qp, IB_QPS_INIT);

	end->attr.qp_state = IB_QPS_INIT;
	KUNIT_EXPECT_EQ(test, ops->modify_qp(end->qp, &end->attr, mask | IB_QP_ALT_PATH, NULL),
			-EOPNOTSUPP);
	end->attr.port_num = WT_PORT + 1;
	KUNIT_EXPECT_EQ(test, ops->modify_qp(end->qp, &end->attr, mask, NULL), -EINVAL);
}

/* The connection manager does the first, and a consumer may do the second. */
static void qp_attributes_change_in_place(struct kunit *test)
{
	struct wt_end *end = wt_end(test, NULL);
	struct ib_mr *mr;

	KUNIT_ASSERT_EQ(test, wt_move(end, IB_QPS_INIT), 0);
	wt_start(end, IB_QPS_RTS);
	mr = wt_region(end, 0, 8, WT_ACCESS);
	wt_read(end, 1, wt_sge(end, 8, 8), mr->iova, mr->rkey);
	wt_done(end, 1);

	end->attr.qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(end->qp, &end->attr, IB_QP_ACCESS_FLAGS), 0);
	wt_read(end, 2, wt_sge(end, 8, 8), mr->iova, mr->rkey);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(end, IB_EVENT_QP_REQ_ERR)));
}

static void qp_expect_path(struct kunit *test, const struct rdma_ah_attr *got,
			   const struct rdma_ah_attr *want)
{
	KUNIT_EXPECT_MEMEQ(test, got->grh.dgid.raw, want->grh.dgid.raw, sizeof(union ib_gid));
	KUNIT_EXPECT_MEMEQ(test, got->roce.dmac, want->roce.dmac, ETH_ALEN);
	KUNIT_EXPECT_EQ(test, got->grh.sgid_index, want->grh.sgid_index);
	KUNIT_EXPECT_EQ(test, got->grh.flow_label, want->grh.flow_label);
	KUNIT_EXPECT_EQ(test, got->grh.traffic_class, want->grh.traffic_class);
	KUNIT_EXPECT_EQ(test, got->grh.hop_limit, want->grh.hop_limit);
	KUNIT_EXPECT_EQ(test, got->sl, want->sl);
	KUNIT_EXPECT_EQ(test, got->port_num, WT_PORT);
}

static void qp_queries_return_what_was_set(struct kunit *test)
{
	struct wt_end *end = wt_end(test, &(struct wt_opts) { .signal_all = true });
	struct ib_qp_attr *got = wt_alloc(test, sizeof(*got)), *set = &end->attr;
	struct ib_qp_init_attr init;

	set->ah_attr.grh.flow_label = 0xabcde;
	set->ah_attr.grh.traffic_class = 0x68;
	set->ah_attr.sl = 3;
	set->path_mtu = IB_MTU_512;
	set->rq_psn = 0x123456;
	set->max_dest_rd_atomic = 9;
	set->retry_cnt = 5;
	wt_start(end, IB_QPS_RTS);

	KUNIT_ASSERT_EQ(test, ib_query_qp(end->qp, got, IB_QP_ATTR_STANDARD_BITS, &init), 0);
	KUNIT_EXPECT_EQ(test, got->qp_state, IB_QPS_RTS);
	KUNIT_EXPECT_EQ(test, got->path_mtu, set->path_mtu);
	KUNIT_EXPECT_EQ(test, got->dest_qp_num, set->dest_qp_num);
	KUNIT_EXPECT_EQ(test, got->rq_psn, set->rq_psn);
	KUNIT_EXPECT_EQ(test, got->sq_psn, set->sq_psn);
	KUNIT_EXPECT_EQ(test, got->qp_access_flags, set->qp_access_flags);
	KUNIT_EXPECT_EQ(test, got->max_rd_atomic, set->max_rd_atomic);
	KUNIT_EXPECT_EQ(test, got->max_dest_rd_atomic, set->max_dest_rd_atomic);
	KUNIT_EXPECT_EQ(test, got->min_rnr_timer, set->min_rnr_timer);
	KUNIT_EXPECT_EQ(test, got->timeout, set->timeout);
	KUNIT_EXPECT_EQ(test, got->retry_cnt, set->retry_cnt);
	KUNIT_EXPECT_EQ(test, got->rnr_retry, set->rnr_retry);
	KUNIT_EXPECT_MEMEQ(test, &init.cap, &end->cap, sizeof(init.cap));
	KUNIT_EXPECT_EQ(test, init.sq_sig_type, IB_SIGNAL_ALL_WR);
	KUNIT_EXPECT_PTR_EQ(test, init.send_cq, end->cq);
	qp_expect_path(test, &got->ah_attr, &set->ah_attr);

	memset(got, 0, sizeof(*got));
	KUNIT_ASSERT_EQ(test, rdma_query_ah(wt_ah(end, &set->ah_attr), &got->ah_attr), 0);
	qp_expect_path(test, &got->ah_attr, &set->ah_attr);
}

/* Unsignalled and local work too, and then what is posted in the error state. */
static void qp_flushes_in_order(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_mr *mr = wt_mr(p.a, 1);
	int i;

	wt_map(p.a, mr, 0, SZ_4K);
	wt_send(p.a, 0, wt_sge(p.a, 0, 8), 0);
	wt_post(p.a, &(struct ib_send_wr) { .wr_id = 1, .opcode = IB_WR_SEND });
	wt_inv(p.a, 2, mr->rkey, IB_SEND_FENCE);
	wt_reg(p.a, 3, mr, WT_ACCESS);
	KUNIT_ASSERT_EQ(test, wt_move(p.a, IB_QPS_ERR), 0);
	wt_post(p.a, &(struct ib_send_wr) { .wr_id = 4, .opcode = IB_WR_SEND });
	wt_reg(p.a, 5, mr, WT_ACCESS);
	wt_expect_only(p.a, 0, 6, IB_WC_WR_FLUSH_ERR);

	for (i = 0; i < 6; i++) {
		if (i == 3 || i == 5)
			KUNIT_ASSERT_EQ(test, wt_move(p.b, IB_QPS_ERR), 0);
		wt_recv(p.b, i, wt_sge(p.b, 0, 8));
	}
	wt_expect_only(p.b, 0, 6, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, wt_idle(p.a));
}

static const struct qp_drain {
	const char *name;
	enum ib_qp_type type;
	enum ib_qp_state state;
} qp_drains[] = {
	{ "RC in RESET", IB_QPT_RC, IB_QPS_RESET },
	{ "RC in INIT", IB_QPT_RC, IB_QPS_INIT },
	{ "RC in RTR", IB_QPT_RC, IB_QPS_RTR },
	{ "RC in RTS", IB_QPT_RC, IB_QPS_RTS },
	{ "UC in RESET", IB_QPT_UC, IB_QPS_RESET },
	{ "UC in RTS", IB_QPT_UC, IB_QPS_RTS },
	{ "UD in RESET", IB_QPT_UD, IB_QPS_RESET },
	{ "UD in RTS", IB_QPT_UD, IB_QPS_RTS },
};

KUNIT_ARRAY_PARAM_DESC(qp_drains, qp_drains, name);

static void qp_drain(struct kunit *test)
{
	struct wt_flush_counter *counter = wt_flush_counter(test);
	const struct qp_drain *param = test->param_value;
	struct wt_end *end = wt_end(test, &(struct wt_opts) {
		.cq = wt_polled_cq(test, wt_device(test), IB_POLL_SOFTIRQ),
		.type = param->type,
	});
	struct wt_end *peer = wt_end(test, NULL);
	int posted = 0;

	end->attr.dest_qp_num = peer->qp->qp_num;
	peer->attr.dest_qp_num = end->qp->qp_num;
	wt_start(peer, IB_QPS_RTS);
	wt_start(end, param->state);
	for (; param->state >= IB_QPS_INIT && posted < 3; posted++)
		wt_recv(end, wt_flush_wr_id(counter), wt_sge(end, 0, 8));
	for (; param->state == IB_QPS_RTS && param->type == IB_QPT_RC && posted < 6; posted++)
		wt_send(end, wt_flush_wr_id(counter), wt_sge(end, 0, 8), 0);

	ib_drain_qp(end->qp);
	KUNIT_EXPECT_EQ(test, counter->flushed, posted);
	KUNIT_EXPECT_EQ(test, wt_state(end), IB_QPS_ERR);
	ib_drain_qp(end->qp);
	KUNIT_EXPECT_EQ(test, counter->flushed, posted);
}

/* The SEND has no receive, so the queue cannot drain until it gets one. */
static void qp_sqd(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_SQD, .en_sqd_async_notify = 1 };
	u64 naks = wt_counter(test, p.a->dev, "rnr_naks_sent");
	struct ib_qp_init_attr init;

	wt_send(p.a, 1, wt_sge(p.a, 0, 8), 0);
	KUNIT_ASSERT_TRUE(test, wt_eventually(wt_counter(test, p.a->dev, "rnr_naks_sent") > naks));
	KUNIT_ASSERT_EQ(test, ib_modify_qp(p.a->qp, &attr,
					   IB_QP_STATE | IB_QP_EN_SQD_ASYNC_NOTIFY), 0);
	wt_empty_write(p.a, 2);
	KUNIT_ASSERT_EQ(test, ib_query_qp(p.a->qp, &attr, IB_QP_STATE, &init), 0);
	KUNIT_EXPECT_TRUE(test, attr.qp_state == IB_QPS_SQD && attr.sq_draining);
	KUNIT_EXPECT_EQ(test, wt_event_count(p.a, IB_EVENT_SQ_DRAINED), 0);

	wt_recv(p.b, 1, wt_sge(p.b, 0, 8));
	wt_expect_only(p.a, 1, 1, IB_WC_SUCCESS);
	KUNIT_EXPECT_TRUE(test, wt_eventually(wt_event_count(p.a, IB_EVENT_SQ_DRAINED) == 1));
	attr.timeout = 18;
	KUNIT_EXPECT_EQ(test, ib_modify_qp(p.a->qp, &attr, IB_QP_TIMEOUT), 0);
	attr.qp_state = IB_QPS_RTS;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(p.a->qp, &attr, IB_QP_STATE), 0);
	wt_done(p.a, 2);
	KUNIT_ASSERT_EQ(test, ib_query_qp(p.a->qp, &attr, IB_QP_STATE, &init), 0);
	KUNIT_EXPECT_TRUE(test, attr.timeout == 18 && attr.retry_cnt == 7 && !attr.sq_draining);
}

/* Each round leaves work queued, and completions unpolled. */
static void qp_reset_and_reuse(struct kunit *test)
{
	struct wt_pair p = wt_pair(test, NULL);
	int round;

	for (round = 0; round < 4; round++) {
		wt_fill(p.a->buf, 3000, round);
		wt_message(p, round, wt_sge(p.a, 0, 3000), wt_sge(p.b, 0, 3000));
		KUNIT_EXPECT_FALSE(test, memcmp(p.a->buf, p.b->buf, 3000));

		wt_recv(p.a, 100, wt_sge(p.a, 0, 0));
		wt_empty_write(p.a, 101);
		wt_send(p.a, 102, wt_sge(p.a, 0, 0), 0);
		wt_settle();
		if (round % 2)
			KUNIT_ASSERT_EQ(test, wt_move(p.a, IB_QPS_ERR), 0);
		KUNIT_ASSERT_EQ(test, wt_move(p.a, IB_QPS_RESET), 0);
		KUNIT_ASSERT_EQ(test, wt_move(p.b, IB_QPS_RESET), 0);
		KUNIT_EXPECT_TRUE(test, wt_idle(p.a));
		wt_connect(p.a, p.b);
	}
}

static struct kunit_case qp_cases[] = {
	KUNIT_CASE(qp_device_and_port),
	KUNIT_CASE_SLOW(qp_largest_queues),
	KUNIT_CASE(qp_long_lists_for_rdma_rw),
	KUNIT_CASE(qp_cq_refusals),
	KUNIT_CASE(qp_create_refusals),
	KUNIT_CASE(qp_one_sge_too_many),
	KUNIT_CASE(qp_post_refusals),
	KUNIT_CASE_PARAM(qp_modify_refusals, qp_bad_moves_gen_params),
	KUNIT_CASE(qp_second_port_or_path),
	KUNIT_CASE(qp_attributes_change_in_place),
	KUNIT_CASE(qp_queries_return_what_was_set),
	KUNIT_CASE(qp_flushes_in_order),
	KUNIT_CASE(qp_sqd),
	KUNIT_CASE_PARAM(qp_drain, qp_drains_gen_params),
	KUNIT_CASE(qp_reset_and_reuse),
	{}
};

kunit_test_suite(WT_LINK_SUITE("weir_qp", qp_cases));
