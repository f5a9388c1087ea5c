// SPDX-License-Identifier: GPL-2.0
/* Modifying and querying queue pairs. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "weir_ib.h"

#define WEIR_IB_REMOTE_ACCESS	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
				 IB_ACCESS_REMOTE_ATOMIC)
#define WEIR_IB_PSN_MASK	0xffffff

/* The device numbers its states as InfiniBand does. */
static_assert((int)WEIR_QPS_RTS == (int)IB_QPS_RTS);
static_assert((int)WEIR_QPS_ERR == (int)IB_QPS_ERR);

#define WEIR_IB_UNSUPPORTED_ATTRS	((int)(~IB_QP_ATTR_STANDARD_BITS | IB_QP_ALT_PATH))

static const struct {
	int verbs;
	u32 device;
} weir_ib_qp_masks[] = {
	{ IB_QP_STATE,			WEIR_QPA_STATE },
	{ IB_QP_ACCESS_FLAGS,		WEIR_QPA_ACCESS },
	{ IB_QP_QKEY,			WEIR_QPA_QKEY },
	{ IB_QP_AV,			WEIR_QPA_AV },
	{ IB_QP_PATH_MTU,		WEIR_QPA_MTU },
	{ IB_QP_DEST_QPN,		WEIR_QPA_DEST_QP },
	{ IB_QP_RQ_PSN,			WEIR_QPA_RQ_PSN },
	{ IB_QP_MAX_DEST_RD_ATOMIC,	WEIR_QPA_MAX_DEST_RD_ATOMIC },
	{ IB_QP_MIN_RNR_TIMER,		WEIR_QPA_MIN_RNR_TIMER },
	{ IB_QP_SQ_PSN,			WEIR_QPA_SQ_PSN },
	{ IB_QP_MAX_QP_RD_ATOMIC,	WEIR_QPA_MAX_RD_ATOMIC },
	{ IB_QP_TIMEOUT,		WEIR_QPA_TIMEOUT },
	{ IB_QP_RETRY_CNT,		WEIR_QPA_RETRY_COUNT },
	{ IB_QP_RNR_RETRY,		WEIR_QPA_RNR_RETRY },
};

static int weir_ib_qp_attr_encode(struct ib_qp *ibqp, struct weir_qp_attr *out,
				  const struct ib_qp_attr *attr, int mask)
{
	u32 dest_qp = mask & IB_QP_DEST_QPN ? attr->dest_qp_num : to_weir_qp(ibqp)->dest_qp;
	bool user = weir_ib_qp_is_user(to_weir_qp(ibqp));
	u32 i;

	for (i = 0; i < ARRAY_SIZE(weir_ib_qp_masks); i++)
		if (mask & weir_ib_qp_masks[i].verbs)
			out->mask |= cpu_to_le32(weir_ib_qp_masks[i].device);

	if (mask & IB_QP_STATE)
		out->state = attr->qp_state;
	if (mask & IB_QP_ACCESS_FLAGS)
		out->access = cpu_to_le32(weir_ib_access_encode(attr->qp_access_flags &
								WEIR_IB_REMOTE_ACCESS));
	if (mask & IB_QP_QKEY)
		out->qkey = cpu_to_le32(attr->qkey);
	if (mask & IB_QP_MIN_RNR_TIMER)
		out->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_SQ_PSN)
		out->sq_psn = cpu_to_le32(attr->sq_psn & WEIR_IB_PSN_MASK);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		out->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		out->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_TIMEOUT)
		out->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		out->retry_count = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		out->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_EN_SQD_ASYNC_NOTIFY && attr->en_sqd_async_notify)
		out->mask |= cpu_to_le32(WEIR_QPA_DRAINED_EVENT);
	if (mask & IB_QP_RQ_PSN)
		out->rq_psn = cpu_to_le32(attr->rq_psn & WEIR_IB_PSN_MASK);
	if (mask & IB_QP_DEST_QPN)
		out->dest_qp = cpu_to_le32(dest_qp);
	if (mask & IB_QP_PATH_MTU) {
		if (attr->path_mtu < IB_MTU_256 || attr->path_mtu > IB_MTU_4096)
			return weir_ib_refuse_as(user, ibqp->device, -EINVAL,
						 "modify QP: path MTU code %d is outside %d to %d",
						 attr->path_mtu, IB_MTU_256, IB_MTU_4096);
		out->log_mtu = ilog2(ib_mtu_enum_to_int(attr->path_mtu));
	}
	if (!(mask & IB_QP_AV))
		return 0;
	return weir_ib_av_encode(ibqp->device, &out->av, &attr->ah_attr,
				 rdma_get_udp_sport(attr->ah_attr.grh.flow_label,
						    ibqp->qp_num, dest_qp), user);
}

static int weir_ib_qp_read(struct ib_qp *ibqp, struct weir_reply *reply)
{
	int err = weir_ib_cmd_number(to_weir_dev(ibqp->device), WEIR_CMD_QUERY_QP,
				     ibqp->qp_num, reply);

	return !err && reply->qp_attr.state > WEIR_QPS_ERR ? -EIO : err;
}

/*
 * These moves are legal from any state, although ib_core's table has none from
 * RESET to ERR, which a drain makes. They need no device that answers.
 */
static bool weir_ib_move_ends_work(const struct ib_qp_attr *attr, int mask)
{
	return mask == IB_QP_STATE &&
	       (attr->qp_state == IB_QPS_ERR || attr->qp_state == IB_QPS_RESET);
}

/* Do what the device would have done, had it not stopped. */
static void weir_ib_qp_fail(struct weir_ib_qp *qp)
{
	weir_ib_qp_flush(qp);
	if (qp->ibqp.srq)
		schedule_work(&qp->last_wqe_work);
}

static int weir_ib_qp_check_limits(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask)
{
	const struct ib_device_attr *limits = &ibqp->device->attrs;
	const struct {
		int mask;
		const char *name;
		u32 value;
		u32 limit;
	} fields[] = {
		{ IB_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0 },
		{ IB_QP_DEST_QPN, "dest_qp_num", attr->dest_qp_num, IB_QPN_MASK },
		{ IB_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic,
		  limits->max_qp_init_rd_atom },
		{ IB_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr->max_dest_rd_atomic,
		  limits->max_qp_rd_atom },
		{ IB_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 31 },
		{ IB_QP_TIMEOUT, "timeout", attr->timeout, 31 },
		{ IB_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 7 },
		{ IB_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 7 },
	};
	bool user = weir_ib_qp_is_user(to_weir_qp(ibqp));
	u32 i;

	for (i = 0; i < ARRAY_SIZE(fields); i++)
		if (mask & fields[i].mask && fields[i].value > fields[i].limit)
			return weir_ib_refuse_as(user, ibqp->device, -EINVAL,
						 "modify QP: %s %u is above the limit of %u",
						 fields[i].name, fields[i].value, fields[i].limit);
	return 0;
}

static int weir_ib_qp_check_move(struct ib_qp *ibqp,
				 const struct ib_qp_attr *attr, int mask)
{
	bool user = weir_ib_qp_is_user(to_weir_qp(ibqp));
	struct ib_device *ibdev = ibqp->device;
	enum ib_qp_state from, to;
	struct weir_reply reply;
	int err;

	if (mask & WEIR_IB_UNSUPPORTED_ATTRS)
		return weir_ib_refuse_as(user, ibdev, -EOPNOTSUPP,
					 "modify QP: attribute mask %#x is not supported",
					 mask & WEIR_IB_UNSUPPORTED_ATTRS);
	if (mask & IB_QP_PATH_MIG_STATE && attr->path_mig_state != IB_MIG_MIGRATED)
		return weir_ib_refuse_as(user, ibdev, -EOPNOTSUPP,
					 "modify QP: path migration state %d is not supported",
					 attr->path_mig_state);
	if (mask & IB_QP_PORT && attr->port_num != WEIR_IB_PORT)
		return weir_ib_refuse_as(user, ibdev, -EINVAL, "modify QP: port %u is not 1",
					 attr->port_num);

	if (weir_ib_move_ends_work(attr, mask))
		return 0;

	err = weir_ib_qp_read(ibqp, &reply);
	if (err)
		return err;
	from = reply.qp_attr.state;
	to = mask & IB_QP_STATE ? attr->qp_state : from;
	if (to > IB_QPS_ERR || !ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask))
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "QP %u cannot go from %s to %s with attribute mask %#x",
					 ibqp->qp_num, weir_ib_qp_state_name(from),
					 weir_ib_qp_state_name(to), mask);
	return 0;
}

/* Such a connection would come up, and then fail at its first large message. */
static int weir_ib_qp_check_mtu(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(&attr->ah_attr);
	struct net_device *netdev;

	/* Packets from an address to itself never reach the interface. */
	if (!(mask & IB_QP_PATH_MTU) || !(mask & IB_QP_AV) ||
	    !memcmp(&grh->dgid, &grh->sgid_attr->gid, sizeof(grh->dgid)))
		return 0;

	guard(rcu)();
	netdev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
	if (IS_ERR(netdev) || attr->path_mtu <= iboe_get_mtu(READ_ONCE(netdev->mtu)))
		return 0;

	/* A server takes its client's path MTU, so this is seldom the consumer's mistake. */
	weir_ib_count(ibqp->device, WEIR_IB_CNT_REFUSALS, 1);
	ibdev_info_ratelimited(ibqp->device,
			       "QP %u: a path MTU of %d to %pI6c does not fit the MTU of %s, which is %u\n",
			       ibqp->qp_num, ib_mtu_enum_to_int(attr->path_mtu), &grh->dgid,
			       netdev->name, READ_ONCE(netdev->mtu));
	return -EINVAL;
}

int weir_ib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		      struct ib_udata *udata)
{
	struct weir_cmd cmd = { .number = cpu_to_le32(ibqp->qp_num), .raw = {} };
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	int err;

	if (!weir_ib_move_ends_work(attr, mask) && ibqp->qp_type != IB_QPT_GSI) {
		err = weir_ib_qp_verb_fault(ibqp, WEIR_IB_VERB_MODIFY_QP, udata);
		if (err)
			return err;
	}

	guard(mutex)(&qp->mutex);

	err = weir_ib_qp_check_move(ibqp, attr, mask) ?:
	      weir_ib_qp_check_limits(ibqp, attr, mask) ?:
	      weir_ib_qp_attr_encode(ibqp, &cmd.qp_attr, attr, mask) ?:
	      weir_ib_qp_check_mtu(ibqp, attr, mask);
	if (err)
		return err;

	err = weir_ib_cmd(dev, WEIR_CMD_MODIFY_QP, &cmd, NULL);
	if (err && READ_ONCE(dev->cmdq.dead) && weir_ib_move_ends_work(attr, mask)) {
		if (attr->qp_state == IB_QPS_ERR)
			weir_ib_qp_fail(qp);
		err = 0;
	}
	if (err == -EINVAL)
		return weir_ib_refuse_as(udata, ibqp->device, err,
					 "modify QP %u: the device refused the address or the move, with attributes %#x",
					 ibqp->qp_num, mask);
	if (err || !(mask & IB_QP_STATE))
		return err;

	WRITE_ONCE(qp->state, attr->qp_state);
	if (mask & IB_QP_DEST_QPN)
		qp->dest_qp = attr->dest_qp_num;
	if (attr->qp_state == IB_QPS_RESET) {
		cancel_work_sync(&qp->last_wqe_work);
		WRITE_ONCE(qp->last_wqe_reported, false);
		weir_ib_qp_reset_queues(qp);
	}
	return 0;
}

int weir_ib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init)
{
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	const struct weir_qp_attr *in;
	struct weir_reply reply;
	int err;

	err = weir_ib_qp_read(ibqp, &reply);
	/*
	 * An error would end all of "rdma resource", which queries with no mask. It must work
	 * when the device is dead, and older kernels let it meet a QP that is being destroyed.
	 */
	if (err && !READ_ONCE(to_weir_dev(ibqp->device)->cmdq.dead) && (mask || err != -ENOENT))
		return err;
	if (err)
		reply.qp_attr = (struct weir_qp_attr) {
			.state = READ_ONCE(qp->state) == IB_QPS_RESET ? WEIR_QPS_RESET :
									WEIR_QPS_ERR,
		};

	in = &reply.qp_attr;
	*attr = (struct ib_qp_attr) {
		.qp_state = in->state,
		.cur_qp_state = in->state,
		.path_mtu = weir_ib_mtu(in->log_mtu),
		.qkey = le32_to_cpu(in->qkey),
		.rq_psn = le32_to_cpu(in->rq_psn),
		.sq_psn = le32_to_cpu(in->sq_psn),
		.dest_qp_num = le32_to_cpu(in->dest_qp),
		.qp_access_flags = weir_ib_access_decode(le32_to_cpu(in->access)),
		.sq_draining = in->draining,
		.max_rd_atomic = in->max_rd_atomic,
		.max_dest_rd_atomic = in->max_dest_rd_atomic,
		.min_rnr_timer = in->min_rnr_timer,
		.port_num = WEIR_IB_PORT,
		.timeout = in->timeout,
		.retry_cnt = in->retry_count,
		.rnr_retry = in->rnr_retry,
	};
	/*
	 * With its PSNs, anyone could put a message into a connection. "rdma resource" queries
	 * every QP for every user, with no mask. Other callers hold the QP.
	 */
	if (!mask && !weir_ib_qp_is_visible(qp)) {
		attr->rq_psn = 0;
		attr->sq_psn = 0;
	}
	weir_ib_av_decode(&attr->ah_attr, &in->av);
	weir_ib_qp_caps(qp, &attr->cap);

	*init = (struct ib_qp_init_attr) {
		.event_handler = ibqp->registered_event_handler,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.xrcd = ibqp->xrcd,
		.cap = attr->cap,
		.create_flags = weir_ib_qp_create_flags(qp),
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = WEIR_IB_PORT,
	};
	return 0;
}
