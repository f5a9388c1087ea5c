// SPDX-License-Identifier: GPL-2.0
/* The two ends. They connect without a CM, since RC does so in every round. */
#include <linux/inetdevice.h>
#include <net/ipv6.h>

#include "bring_up.h"
#include "race.h"

#define RACE_POLL_TIMEOUT	(30 * HZ)
/* More than a round uses, so that its stragglers are duplicates in the next. */
#define RACE_PSN_STEP		SZ_64K
#define RACE_TIMEOUT_1MS	8
#define RACE_TIMEOUT_67MS	14

static int race_queue_create(struct race_host *host, struct race_queue *queue,
			     enum ib_qp_type type)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * RACE_DEPTH };
	struct ib_qp_init_attr attr = {
		.cap.max_send_wr = RACE_DEPTH,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.qp_type = type,
	};
	struct ib_cq *cq;
	struct ib_qp *qp;

	cq = ib_create_cq(host->dev, NULL, NULL, NULL, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);

	attr.send_cq = cq;
	attr.recv_cq = cq;
	qp = ib_create_qp(host->pd, &attr);
	if (IS_ERR(qp)) {
		ib_destroy_cq(cq);
		return PTR_ERR(qp);
	}
	queue->cq = cq;
	queue->qp = qp;
	return 0;
}

static void race_queue_destroy(struct race_queue *queue)
{
	if (!queue->qp)
		return;
	ib_destroy_qp(queue->qp);
	ib_destroy_cq(queue->cq);
}

/* race_host_close() undoes this, also after a failure. */
int race_host_open(struct race_host *host, const char *netdev, bool uc)
{
	const struct ib_gid_attr *gid;
	struct in6_addr address;
	struct ib_pd *pd;

	host->netdev = dev_get_by_name(&init_net, netdev);
	if (!host->netdev)
		return -ENODEV;
	host->dev = ib_device_get_by_netdev(host->netdev, RDMA_DRIVER_UNKNOWN);
	if (!host->dev)
		return -ENODEV;
	/* The CPU watches the buffers while the device uses them. */
	if (!ib_uses_virt_dma(host->dev))
		return -EOPNOTSUPP;

	ipv6_addr_set_v4mapped(inet_select_addr(host->netdev, 0, RT_SCOPE_UNIVERSE),
			       &address);
	gid = rdma_find_gid_by_port(host->dev, (union ib_gid *)&address,
				    IB_GID_TYPE_ROCE_UDP_ENCAP, WT_PORT,
				    host->netdev);
	if (IS_ERR(gid))
		return PTR_ERR(gid);
	host->gid = gid;

	pd = ib_alloc_pd(host->dev, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	host->pd = pd;

	return race_queue_create(host, &host->control, IB_QPT_RC) ?:
	       race_queue_create(host, &host->stream, uc ? IB_QPT_UC : IB_QPT_RC);
}

void race_host_close(struct race_host *host)
{
	race_queue_destroy(&host->stream);
	race_queue_destroy(&host->control);
	if (host->pd)
		ib_dealloc_pd(host->pd);
	if (host->gid)
		rdma_put_gid_attr(host->gid);
	if (host->dev)
		ib_device_put(host->dev);
	dev_put(host->netdev);
}

static int race_connect(struct race_host *host, struct race_host *peer,
			bool stream, u32 psn)
{
	struct ib_qp *qp = stream ? host->stream.qp : host->control.qp;
	struct ib_qp_attr attr = {
		.port_num = WT_PORT,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ,
		.path_mtu = IB_MTU_4096,
		.dest_qp_num = (stream ? peer->stream.qp : peer->control.qp)->qp_num,
		.rq_psn = psn,
		.sq_psn = psn,
		.max_rd_atomic = RACE_DEPTH,
		.max_dest_rd_atomic = RACE_DEPTH,
		/* After a lost NAK, the stream's round lasts until it gives up. */
		.timeout = stream ? RACE_TIMEOUT_1MS : RACE_TIMEOUT_67MS,
		.retry_cnt = stream ? 2 : 7,
	};

	return wt_path(&attr.ah_attr, host->gid, peer->gid) ?:
	       wt_modify_qp(qp, &attr, IB_QPS_RESET) ?: wt_bring_up(qp, &attr, IB_QPS_RTS);
}

int race_connect_stream(struct race *race)
{
	race->psn += RACE_PSN_STEP;
	WRITE_ONCE(race->tap_psn, race->psn);
	return race_connect(&race->target, &race->initiator, true, race->psn) ?:
	       race_connect(&race->initiator, &race->target, true, race->psn);
}

int race_connect_control(struct race *race)
{
	return race_connect(&race->target, &race->initiator, false, 0) ?:
	       race_connect(&race->initiator, &race->target, false, 0);
}

/* Spin for the next completion, whatever its status. */
int race_wait(struct race_queue *queue, struct ib_wc *wc)
{
	unsigned long deadline = jiffies + RACE_POLL_TIMEOUT;
	int n;

	while (!(n = ib_poll_cq(queue->cq, 1, wc))) {
		if (time_after(jiffies, deadline))
			return -ETIMEDOUT;
		cond_resched();
	}
	return min(n, 0);
}

int race_execute(struct race_queue *queue, struct ib_send_wr *wr)
{
	struct ib_wc wc;

	return ib_post_send(queue->qp, wr, NULL) ?: race_wait(queue, &wc) ?:
	       wc.status ? -EIO : 0;
}
