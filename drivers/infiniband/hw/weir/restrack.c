// SPDX-License-Identifier: GPL-2.0
/* What "rdma resource show -dd" adds: why a queue stands still. */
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

int weir_ib_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct weir_ib_dev *dev = to_weir_dev(ibqp->device);
	struct weir_ib_qp *qp = to_weir_qp(ibqp);
	struct weir_reply reply;
	struct nlattr *table;
	int err;

	if (!qp->flags || weir_ib_cmd_number(dev, WEIR_CMD_QUERY_HOLD, ibqp->qp_num, &reply))
		return 0;

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);
	if (!table)
		return -EMSGSIZE;
	err = weir_ib_fill_wait(msg, dev, &reply.hold) ?:
	      weir_ib_fill_gate(msg, &qp->sq, &reply.hold.sq, "sq_enabled", "sq_posted") ?:
	      weir_ib_fill_gate(msg, &qp->rq, &reply.hold.rq, "rq_enabled", "rq_posted");
	return weir_ib_end_table(msg, table, err);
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
