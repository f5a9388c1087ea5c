// SPDX-License-Identifier: GPL-2.0
/* Devices, connections, and what to expect of them. */
#include "fixture.h"

struct drv_dev *dev_a, *dev_b;
struct qp_config config;

const struct qp_config usual_config = {
	.pd = TEST_PD,
	.access = WEIR_ACCESS_REMOTE,
	.psn = 0xfffffe,
	.log_depth = 5,
	.log_cq_depth = 8,
	.log_mtu = 10,
	.rd_atomic = 4,
	.timeout = 14,
	.retry_count = 7,
	.rnr_retry = 7,
	.min_rnr_timer = 14,
};

/* 10.0.0.host for the even entries of a GID table, and fd00::host for the odd */
void make_gid(u8 *gid, u32 host, u32 gid_index)
{
	static const u8 prefixes[][WEIR_GID_SIZE] = {
		[GID_IPV4] = { [10] = 0xff, 0xff, 10 },
		[GID_IPV6] = { 0xfd },
	};

	memcpy(gid, prefixes[gid_index % 2], WEIR_GID_SIZE);
	gid[WEIR_GID_SIZE - 1] = host;
}

/* 239.0.x.y or ff0e::xy, in the family of config.gid_index */
const u8 *make_mgid(u16 id)
{
	u8 *gid = sim_zalloc(WEIR_GID_SIZE);

	make_gid(gid, 0, config.gid_index);
	if (config.gid_index == GID_IPV4)
		gid[12] = 239;
	else
		put_unaligned_be16(0xff0e, gid);
	put_unaligned_be16(id, gid + WEIR_GID_SIZE - 2);
	return gid;
}

struct weir_av make_av(u32 host)
{
	struct weir_av av = {
		.gid_index = cpu_to_le16(config.gid_index),
		.udp_sport = cpu_to_le16(rnd_range(0xc000, 0xffff)),
		.flow = cpu_to_le32(FIELD_PREP(WEIR_AV_TCLASS, config.tclass)),
		.hop_limit = 64,
	};

	make_gid(av.dgid, host, config.gid_index);
	memcpy(av.dmac, config.dmac, sizeof(av.dmac));
	return av;
}

static u32 dev_host(const struct drv_dev *dev)
{
	return dev->address ?: dev == dev_a ? HOST_A : HOST_B;
}

/* What entry @index of @dev usually has */
struct weir_gid_attr gid_attr(const struct drv_dev *dev, u32 index)
{
	struct weir_gid_attr attr = { .vlan = cpu_to_le16(WEIR_NO_VLAN) };

	make_gid(attr.gid, dev_host(dev), index);
	memcpy(attr.mac, dev->mac, sizeof(attr.mac));
	return attr;
}

void gid_set(struct drv_dev *dev, u32 index, struct weir_gid_attr attr)
{
	const struct weir_cmd cmd = { .number = cpu_to_le32(index), .gid = attr };

	CHECK_EQ(drv_cmd(dev, WEIR_CMD_SET_GID, &cmd), WEIR_CMD_OK);
}

void gid_clear(struct drv_dev *dev, u32 index)
{
	CHECK_EQ(drv_cmd_on(dev, WEIR_CMD_CLEAR_GID, index), WEIR_CMD_OK);
}

/* The same address, in the same entry */
void gid_move_to_vlan(struct drv_dev *dev, u32 index, u16 vlan)
{
	struct weir_gid_attr attr = gid_attr(dev, index);

	attr.vlan = cpu_to_le16(vlan);
	gid_clear(dev, index);
	gid_set(dev, index, attr);
}

/* Give it its event queues and addresses. */
void dev_populate(struct drv_dev *dev)
{
	drv_eq_create(dev, WEIR_ASYNC_VECTOR, 6);
	drv_eq_create(dev, DRV_COMPLETION_VECTOR, 2);
	gid_set(dev, GID_IPV4, gid_attr(dev, GID_IPV4));
	gid_set(dev, GID_IPV6, gid_attr(dev, GID_IPV6));
}

void dev_start(struct drv_dev *dev)
{
	drv_enable(dev);
	dev_populate(dev);
}

/* @address is the last byte of its GIDs. */
struct drv_dev *dev_create(u8 address)
{
	struct drv_dev *dev = sim_zalloc(sizeof(*dev));

	dev->address = address;
	dev->host = sim_host_create();
	sim_set_link(dev->host, true, 9000);
	dev_start(dev);
	return dev;
}

void fixture_begin(void)
{
	dev_a = dev_create(HOST_A);
	dev_b = dev_create(HOST_B);
	config = usual_config;
	config.gid_index = rnd_range(GID_IPV4, GID_IPV6);
}

/* Turn these FAST_* paths of both devices on or off. */
void fast_paths(u32 paths, bool on)
{
	sim_host_tune(dev_a->host, paths, on);
	sim_host_tune(dev_b->host, paths, on);
}

/* All on is what most people run, so it gets a third of the seeds. */
void fast_paths_draw(void)
{
	if (rnd_chance(333))
		return;
	sim_host_tune(dev_a->host, rnd_range(0, FAST_ALL), false);
	sim_host_tune(dev_b->host, rnd_range(0, FAST_ALL), false);
}

struct drv_cq *cq_create(struct drv_dev *dev)
{
	return drv_cq_create(dev, config.log_cq_depth, config.owner,
			     DRV_COMPLETION_VECTOR, config.cq_flags);
}

u64 both_counters(enum weir_counter id)
{
	return drv_counter(dev_a, id) + drv_counter(dev_b, id);
}

void cq_destroy(struct drv_cq *cq)
{
	CHECK_EQ(drv_cmd_on(cq->dev, WEIR_CMD_DESTROY_CQ, cq->number), WEIR_CMD_OK);
}

void qp_destroy(struct drv_qp *qp)
{
	CHECK_EQ(drv_cmd_on(qp->dev, WEIR_CMD_DESTROY_QP, qp->number), WEIR_CMD_OK);
}

static struct drv_cq *cq_or_new(struct drv_dev *dev, struct drv_cq *cq)
{
	return cq && cq->dev == dev ? cq : cq_create(dev);
}

/* In RESET. Each of its queues has a CQ of its own, unless config names one. */
struct drv_qp *qp_create(struct drv_dev *dev, enum weir_qp_type type)
{
	struct drv_qp *qp = sim_zalloc(sizeof(*qp));
	struct weir_cmd cmd = { .number = cpu_to_le32(config.user) };

	qp->type = type;
	qp->owner = config.owner;
	qp->send_cq = cq_or_new(dev, config.send_cq);
	qp->recv_cq = cq_or_new(dev, config.recv_cq);
	cmd.qp = drv_qp_prepare(dev, qp, config.log_depth);
	cmd.qp.pd = cpu_to_le32(config.pd);
	cmd.qp.type = cpu_to_le32(type);
	cmd.qp.flags = cpu_to_le32(config.flags);
	if (config.srq && config.srq->dev == dev)
		cmd.qp.srq = cpu_to_le32(config.srq->number);
	qp->number = drv_created(dev, WEIR_CMD_CREATE_QP, &cmd);
	qp->serial = le64_to_cpu(dev->reply.serial);
	return qp;
}

struct weir_qp_attr qp_attr(enum weir_qp_state state, u32 host, u32 dest_qp)
{
	return (struct weir_qp_attr) {
		.av = make_av(host),
		.access = cpu_to_le32(config.access),
		.qkey = cpu_to_le32(TEST_QKEY),
		.dest_qp = cpu_to_le32(dest_qp),
		.rq_psn = cpu_to_le32(config.psn),
		.sq_psn = cpu_to_le32(config.psn),
		.state = state,
		.log_mtu = config.log_mtu,
		.max_rd_atomic = config.rd_atomic,
		.max_dest_rd_atomic = config.rd_atomic,
		.min_rnr_timer = config.min_rnr_timer,
		.timeout = config.timeout,
		.retry_count = config.retry_count,
		.rnr_retry = config.rnr_retry,
	};
}

void qp_move(struct drv_qp *qp, enum weir_qp_state state)
{
	CHECK_EQ(drv_qp_move(qp, state), WEIR_CMD_OK);
}

/* The attributes that a move on the way from RESET to RTS needs. */
u32 qp_attr_mask(enum weir_qp_type type, enum weir_qp_state state)
{
	bool connected = type != WEIR_QPT_UD && type != WEIR_QPT_GSI;
	bool answers = type == WEIR_QPT_RC || type == WEIR_QPT_XRC_TGT;

	if (state == WEIR_QPS_INIT)
		return WEIR_QPA_STATE | (connected ? WEIR_QPA_ACCESS : WEIR_QPA_QKEY);
	if (state == WEIR_QPS_RTR && connected)
		return RTR_MASK & ~(answers ? 0 : WEIR_QPA_MAX_DEST_RD_ATOMIC);
	if (state != WEIR_QPS_RTS)
		return WEIR_QPA_STATE;
	if (type == WEIR_QPT_RC || type == WEIR_QPT_XRC_INI)
		return RTS_MASK;
	return WEIR_QPA_STATE | WEIR_QPA_SQ_PSN | (answers ? WEIR_QPA_TIMEOUT : 0);
}

/* From RESET or INIT, through each state up to @state. Only RC and UC use the peer. */
void qp_bring_up(struct drv_qp *qp, enum weir_qp_state state, u32 host, u32 dest_qp)
{
	for (enum weir_qp_state next = WEIR_QPS_INIT; next <= state; next++) {
		const struct weir_qp_attr attr = qp_attr(next, host, dest_qp);

		CHECK_EQ(drv_qp_modify(qp, qp_attr_mask(qp->type, next), &attr), WEIR_CMD_OK);
	}
}

static struct drv_srq *srq_create_from(struct drv_dev *dev, struct weir_cmd cmd, u8 log_depth)
{
	struct drv_srq *srq = sim_zalloc(sizeof(*srq));

	srq->dev = dev;
	srq->handle = ++dev->handles;
	drv_ring_init(dev, &srq->ring, log_depth, 6);
	cmd.srq.ring = srq->ring.attr;
	cmd.srq.handle = cpu_to_le32(srq->handle);
	cmd.srq.pd = cpu_to_le32(config.pd);
	srq->number = drv_created(dev, WEIR_CMD_CREATE_SRQ, &cmd);
	return srq;
}

/* The next QPs of dev_a will use it. */
struct drv_srq *srq_create(u8 log_depth)
{
	config.srq = srq_create_from(dev_a, (struct weir_cmd) {}, log_depth);
	return config.srq;
}

/* An XRC target that qp_create() makes has config.pd for its domain. */
struct drv_srq *xrc_srq_create(struct drv_cq *cq, u32 domain)
{
	return srq_create_from(cq->dev, (struct weir_cmd) {
		.srq.owner = cpu_to_le32(config.owner),
		.srq.xrc_cq = cpu_to_le32(cq->number),
		.srq.xrc_domain = cpu_to_le32(domain),
	}, config.log_depth);
}

void srq_post(struct drv_srq *srq, const struct buffer *buf, u32 tag)
{
	struct weir_sge sge = buf ? buffer_sge(buf) : (struct weir_sge) {};

	drv_write_recv(&srq->ring, &sge, !!buf, tag);
	drv_ring_publish(&srq->ring);
}

/* An RC QP of dev_a with these WEIR_QP_* flags, in RTS, that is its own peer. */
struct drv_qp *loop_create(u32 flags)
{
	struct drv_qp *qp;

	swap(config.flags, flags);
	qp = qp_create(dev_a, WEIR_QPT_RC);
	config.flags = flags;
	qp_bring_up(qp, WEIR_QPS_RTS, HOST_A, qp->number);
	return qp;
}

/* The same, which may post waits and enables. */
struct drv_qp *cross_create(void)
{
	return loop_create(WEIR_QP_CROSS_CHANNEL);
}

struct drv_qp *ud_create(struct drv_dev *dev, enum weir_qp_type type)
{
	struct drv_qp *qp = qp_create(dev, type);

	qp_bring_up(qp, WEIR_QPS_RTS, 0, 0);
	return qp;
}

void pair_connect(struct pair p)
{
	qp_bring_up(p.a, WEIR_QPS_RTS, dev_host(p.b->dev), p.b->number);
	qp_bring_up(p.b, WEIR_QPS_RTS, dev_host(p.a->dev), p.a->number);
}

struct pair pair_between(struct drv_dev *a, struct drv_dev *b)
{
	struct pair p;

	p.a = qp_create(a, config.type);
	p.b = qp_create(b, config.type);
	pair_connect(p);
	return p;
}

struct pair pair_create(void)
{
	return pair_between(dev_a, dev_b);
}

/* The same two QPs start again, with nothing left on the wire. */
void pair_reconnect(struct pair p)
{
	qp_move(p.a, WEIR_QPS_RESET);
	qp_move(p.b, WEIR_QPS_RESET);
	settle();
	pair_connect(p);
}

static struct weir_cqe expect_cqe(struct drv_qp *qp, bool recv,
				  enum weir_wc_status status)
{
	struct weir_cqe cqe;

	WAIT_UNTIL(drv_cq_poll(recv ? qp->recv_cq : qp->send_cq, &cqe));
	CHECK_EQ(cqe_status(&cqe), status);
	CHECK_EQ(le32_get_bits(cqe.ctrl, WEIR_CQE_RECV), recv);
	CHECK_EQ(le32_to_cpu(cqe.handle), qp->handle);
	return cqe;
}

/* These two let time pass until the next completion. */
struct weir_cqe expect_send(struct drv_qp *qp, enum weir_wc_status status)
{
	return expect_cqe(qp, false, status);
}

struct weir_cqe expect_recv(struct drv_qp *qp, enum weir_wc_status status)
{
	return expect_cqe(qp, true, status);
}

/* For a request that may end either way. */
u32 next_send_status(struct drv_qp *qp)
{
	struct weir_cqe cqe;

	WAIT_UNTIL(drv_cq_poll(qp->send_cq, &cqe));
	return cqe_status(&cqe);
}

/* The next completions of the send queue are the successes of these requests. */
void expect_sends(struct drv_qp *qp, u32 first, u32 count)
{
	for (u32 i = first; i < first + count; i++)
		CHECK_EQ(le32_to_cpu(expect_send(qp, WEIR_WC_SUCCESS).index), i);
}

void expect_no_completion(struct drv_qp *qp)
{
	struct weir_cqe cqe;

	settle();
	CHECK(!drv_cq_poll(qp->send_cq, &cqe));
	CHECK(!drv_cq_poll(qp->recv_cq, &cqe));
}

void expect_event(struct drv_dev *dev, u32 vector, enum weir_event type,
		  u32 handle, u32 number)
{
	struct weir_eqe eqe;

	settle();
	CHECK(drv_eq_poll(dev, vector, &eqe));
	CHECK_EQ(le32_get_bits(eqe.ctrl, WEIR_EQE_TYPE), type);
	CHECK_EQ(le32_to_cpu(eqe.handle), handle);
	CHECK_EQ(le32_to_cpu(eqe.number), number);
}

void expect_qp_event(struct drv_qp *qp, enum weir_event type)
{
	expect_event(qp->dev, WEIR_ASYNC_VECTOR, type, qp->handle, qp->number);
}

void expect_overrun(struct drv_cq *cq)
{
	expect_event(cq->dev, WEIR_ASYNC_VECTOR, WEIR_EVENT_CQ_OVERRUN, cq->handle, cq->number);
}

void expect_cq_event(struct drv_cq *cq)
{
	expect_event(cq->dev, DRV_COMPLETION_VECTOR, WEIR_EVENT_COMPLETION, cq->handle,
		     cq->number);
}

void expect_no_event(struct drv_dev *dev, u32 vector)
{
	struct weir_eqe eqe;

	settle();
	CHECK(!drv_eq_poll(dev, vector, &eqe));
}
