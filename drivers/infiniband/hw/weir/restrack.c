// SPDX-License-Identifier: GPL-2.0
/* What "rdma resource show -dd" adds: how a connection fares, and why a QP stands or fails. */
#include <linux/inet.h>
#include <linux/weir/causes.h>
#include <net/netlink.h>
#include <rdma/rdma_netlink.h>
#include <rdma/restrack.h>

#include "weir_ib.h"

/*
 * On some architectures rdma_nl_put_driver_u64() puts padding between the name
 * and the value, and the rdma tool stops reading the table there.
 */
static int weir_ib_put_u64(struct sk_buff *msg, const char *name, u64 value)
{
	return nla_put_string(msg, RDMA_NLDEV_ATTR_DRIVER_STRING, name) ?:
	       nla_put(msg, RDMA_NLDEV_ATTR_DRIVER_U64, sizeof(value), &value);
}

static int weir_ib_put_address(struct sk_buff *msg, const char *name, __le64 address)
{
	u64 value = le64_to_cpu(address);

	return nla_put_string(msg, RDMA_NLDEV_ATTR_DRIVER_STRING, name) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE, RDMA_NLDEV_PRINT_TYPE_HEX) ?:
	       nla_put(msg, RDMA_NLDEV_ATTR_DRIVER_U64, sizeof(value), &value);
}

static int weir_ib_put_rights(struct sk_buff *msg, const char *name, u8 access)
{
	char buf[WEIR_RIGHTS_SIZE];

	return rdma_nl_put_driver_string(msg, name, weir_rights_text(buf, access));
}

static int weir_ib_fill_wait(struct sk_buff *msg, struct weir_ib_dev *dev,
			     const struct weir_hold_attr *hold)
{
	struct weir_ib_cq *cq;
	int err = 0;

	if (!hold->cq)
		return 0;

	xa_lock(&dev->cqs);
	cq = xa_load(&dev->cqs, le32_to_cpu(hold->cq_handle));
	if (cq && READ_ONCE(cq->number) == le32_to_cpu(hold->cq))
		err = rdma_nl_put_driver_u32(msg, "wait_cqn", cq->ibcq.res.id);
	xa_unlock(&dev->cqs);

	return err ?:
	       weir_ib_put_u64(msg, "wait_threshold", le64_to_cpu(hold->threshold)) ?:
	       weir_ib_put_u64(msg, "wait_count", le64_to_cpu(hold->count));
}

static int weir_ib_fill_gate(struct sk_buff *msg, const struct weir_ib_wq *wq,
			     const struct weir_gate_attr *gate, const char *enabled,
			     const char *posted)
{
	if (!wq->managed)
		return 0;
	return weir_ib_put_u64(msg, enabled, le64_to_cpu(gate->enabled)) ?:
	       weir_ib_put_u64(msg, posted, le64_to_cpu(gate->posted));
}

static int weir_ib_end_table(struct sk_buff *msg, struct nlattr *table, int err)
{
	if (err)
		nla_nest_cancel(msg, table);
	else
		nla_nest_end(msg, table);
	return err;
}

static int weir_ib_fill_hold(struct sk_buff *msg, struct weir_ib_dev *dev, struct weir_ib_qp *qp)
{
	struct weir_reply reply;

	if (!qp->flags || weir_ib_cmd_number(dev, WEIR_CMD_QUERY_HOLD, qp->ibqp.qp_num, &reply))
		return 0;
	return weir_ib_fill_wait(msg, dev, &reply.hold) ?:
	       weir_ib_fill_gate(msg, &qp->sq, &reply.hold.sq, "sq_enabled", "sq_posted") ?:
	       weir_ib_fill_gate(msg, &qp->rq, &reply.hold.rq, "rq_enabled", "rq_posted");
}

static int weir_ib_put_us(struct sk_buff *msg, const char *name, __le32 ns)
{
	return rdma_nl_put_driver_u32(msg, name, DIV_ROUND_UP_ULL(le32_to_cpu(ns), NSEC_PER_USEC));
}

static int weir_ib_fill_flow(struct sk_buff *msg, const struct weir_flow_attr *flow,
			     const char *window, const char *rtt, const char *min_rtt)
{
	return rdma_nl_put_driver_u32(msg, window, le32_to_cpu(flow->window)) ?:
	       weir_ib_put_us(msg, rtt, flow->rtt) ?: weir_ib_put_us(msg, min_rtt, flow->min_rtt);
}

static bool weir_ib_qp_has_requester(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_RC || ibqp->qp_type == IB_QPT_XRC_INI;
}

static int weir_ib_fill_transport(struct sk_buff *msg, struct weir_ib_dev *dev,
				  struct weir_ib_qp *qp)
{
	struct weir_reply reply;
	const struct weir_transport_attr *attr = &reply.transport;

	if (!weir_ib_qp_has_requester(&qp->ibqp) ||
	    weir_ib_cmd_number(dev, WEIR_CMD_QUERY_TRANSPORT, qp->ibqp.qp_num, &reply))
		return 0;
	return weir_ib_fill_flow(msg, &attr->send, "cwnd", "rtt_us", "min_rtt_us") ?:
	       weir_ib_fill_flow(msg, &attr->read, "read_cwnd", "read_rtt_us",
				 "read_min_rtt_us") ?:
	       rdma_nl_put_driver_u32(msg, "unacked", le32_to_cpu(attr->unacked)) ?:
	       weir_ib_put_u64(msg, "retransmits", le64_to_cpu(attr->retransmits)) ?:
	       rdma_nl_put_driver_u32(msg, "sack",
				      le32_get_bits(attr->flags, WEIR_TRANSPORT_SELECTIVE));
}

static int weir_ib_fill_values(struct sk_buff *msg, const struct weir_reason *reason)
{
	u64 mr_length = le64_to_cpu(reason->mr_length);
	u32 length = le32_to_cpu(reason->length);
	char peer[INET6_ADDRSTRLEN];
	int err = 0;

	snprintf(peer, sizeof(peer), "%pI6c", reason->peer);
	if (reason->flags & WEIR_REASON_PEER)
		err = rdma_nl_put_driver_string(msg, "peer", peer);
	if (!err && reason->flags & WEIR_REASON_KEY)
		err = rdma_nl_put_driver_u32_hex(msg, "key", le32_to_cpu(reason->key));
	if (!err && reason->flags & WEIR_REASON_RANGE)
		err = weir_ib_put_address(msg, "addr", reason->addr) ?:
		      rdma_nl_put_driver_u32(msg, "length", length) ?:
		      weir_ib_put_rights(msg, "access", reason->access);
	if (!err && reason->flags & WEIR_REASON_REGION)
		err = weir_ib_put_address(msg, "mr_iova", reason->mr_iova) ?:
		      weir_ib_put_u64(msg, "mr_length", mr_length) ?:
		      weir_ib_put_rights(msg, "mr_access", reason->mr_access);
	if (!err && reason->flags & WEIR_REASON_RECEIVE)
		err = rdma_nl_put_driver_u32(msg, "length", length) ?:
		      weir_ib_put_u64(msg, "recv_length", mr_length);
	return err;
}

static int weir_ib_fill_reason(struct sk_buff *msg, const struct weir_reason *reason)
{
	const char *side = reason->flags & WEIR_REASON_RESPONDER ? "responder" : "requester";
	const struct weir_cause_words *words = weir_cause_words(reason->cause);

	if (!reason->cause)
		return 0;
	return rdma_nl_put_driver_string(msg, "error", words->name) ?:
	       rdma_nl_put_driver_u32(msg, "vendor_err", reason->cause) ?:
	       rdma_nl_put_driver_string(msg, "side", side) ?:
	       weir_ib_fill_values(msg, reason) ?:
	       rdma_nl_put_driver_string(msg, "reason", words->text);
}

int weir_ib_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	struct weir_reply reply;
	struct nlattr *table;

	if (!weir_ib_qp_is_visible(qp) ||
	    weir_ib_cmd_number(dev, WEIR_CMD_QUERY_REASON, ibqp->qp_num, &reply))
		reply.reason.cause = WEIR_CAUSE_NONE;
	if (!qp->flags && !weir_ib_qp_has_requester(ibqp) && !reply.reason.cause)
		return 0;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	return weir_ib_end_table(msg, table, weir_ib_fill_hold(msg, dev, qp) ?:
					     weir_ib_fill_transport(msg, dev, qp) ?:
					     weir_ib_fill_reason(msg, &reply.reason));
}

/* The device's number for a CQ, which its tracepoints use. */
int weir_ib_fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;
	return weir_ib_end_table(msg, table,
				 rdma_nl_put_driver_u32(msg, "hw_cqn", to_weir_cq(ibcq)->number));
}
