// SPDX-License-Identifier: GPL-2.0
/* Connecting the nodes, which may start in any order, and posting one request. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "cross.h"

#define NODE_RETRY_MS	100
#define NODE_PATIENCE	(30 * HZ)

static struct sockaddr_storage node_address(const struct cross_node *node, u32 rank, u16 port)
{
	struct sockaddr_storage addr = node->addresses[rank];

	if (addr.ss_family == AF_INET)
		((struct sockaddr_in *)&addr)->sin_port = htons(port);
	else
		((struct sockaddr_in6 *)&addr)->sin6_port = htons(port);
	return addr;
}

struct conn *node_listen(const struct cross_node *node, u32 port_offset)
{
	struct sockaddr_storage addr = node_address(node, node->rank, node->port + port_offset);
	struct conn *listener = conn_listen(&addr);

	if (IS_ERR(listener)) {
		pr_err("cannot listen on %pISpc: %pe\n", &addr, listener);
		return listener;
	}

	if (listener->id->device)
		return listener;
	pr_err("%pISc is not the address of one device\n", &addr);
	conn_free(listener);
	return ERR_PTR(-EADDRNOTAVAIL);
}

/* conn_take(), for as long as it takes. */
int node_take(struct conn **result, struct conn *listener, const struct conn_attr *attr)
{
	struct conn *conn;

	do {
		conn = conn_take(listener, attr);
	} while (conn == ERR_PTR(-ETIMEDOUT));
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	*result = conn;
	return 0;
}

static int node_try_connect(struct conn **result, struct sockaddr_storage *from,
			    struct sockaddr_storage *to, const struct conn_attr *attr)
{
	struct conn *conn = conn_request(from, to, attr);
	int err;

	if (IS_ERR(conn))
		return PTR_ERR(conn);
	err = conn_wait_established(conn);
	if (err)
		conn_free(conn);
	else
		*result = conn;
	return err;
}

int node_connect(struct conn **result, const struct cross_node *node, u32 rank,
		 u32 port_offset, const struct conn_attr *attr)
{
	struct sockaddr_storage to = node_address(node, rank, node->port + port_offset);
	struct sockaddr_storage from = node_address(node, node->rank, 0);
	unsigned long limit = jiffies + NODE_PATIENCE;
	int err;

	for (;;) {
		err = node_try_connect(result, &from, &to, attr);
		if (err != -ECONNREFUSED || time_after(jiffies, limit))
			break;
		if (msleep_interruptible(NODE_RETRY_MS))
			return -EINTR;
	}
	if (err)
		pr_err("cannot connect from %pISc to %pISpc: %pe\n", &from, &to, ERR_PTR(err));
	return err;
}

/* A work request can name only the queues of its own device. */
int node_same_device(const struct conn *a, const struct conn *b)
{
	if (a->id->device == b->id->device)
		return 0;
	pr_err("a node needs one device, not %s and %s\n", dev_name(&a->id->device->dev),
	       dev_name(&b->id->device->dev));
	return -EXDEV;
}

/* conn_wait(), for as long as it takes. */
int node_wait(struct conn *conn, bool *flag)
{
	int err;

	do {
		err = conn_wait(conn, flag);
	} while (err == -ETIMEDOUT);
	return err;
}

/* Returns the connection's error, or -EINTR for a signal. */
int node_wait_for_end(struct conn *conn)
{
	bool never = false;

	return node_wait(conn, &never);
}

int node_pause(const struct cross_node *node)
{
	ktime_t pause = (u64)node->pause_us * NSEC_PER_USEC;

	if (pause) {
		set_current_state(TASK_INTERRUPTIBLE);
		schedule_hrtimeout(&pause, HRTIMER_MODE_REL);
	}
	cond_resched();
	return signal_pending(current) ? -EINTR : 0;
}

/* A @part of @buf, for any connection on the device that it is mapped for. */
struct ib_sge node_sge(const struct conn *conn, const struct conn_buffer *buf,
		       const void *part, u32 length)
{
	return (struct ib_sge) {
		.addr = buf->sge.addr + (part - buf->data),
		.length = length,
		.lkey = conn->pd->local_dma_lkey,
	};
}

void node_sync_for_cpu(const struct conn *conn, struct ib_sge sge)
{
	ib_dma_sync_single_for_cpu(conn->pd->device, sge.addr, sge.length, DMA_BIDIRECTIONAL);
}

void node_sync_for_device(const struct conn *conn, struct ib_sge sge)
{
	ib_dma_sync_single_for_device(conn->pd->device, sge.addr, sge.length,
				      DMA_BIDIRECTIONAL);
}

int node_post_recv(struct conn *conn, struct ib_sge sge, struct ib_cqe *cqe)
{
	struct ib_recv_wr wr = { .wr_cqe = cqe, .sg_list = &sge, .num_sge = 1 };

	return rdma_cc_post_recv(conn->qp, &wr, NULL);
}

int node_post_send(struct conn *conn, struct ib_sge sge, struct ib_cqe *cqe, int flags)
{
	struct ib_send_wr wr = {
		.wr_cqe = cqe,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = flags,
	};
	int err;

	/* A device in software then starts at once, and does not wait for more. */
	local_bh_disable();
	err = rdma_cc_post_send(conn->qp, &wr, NULL);
	local_bh_enable();
	return err;
}

/* Hold @conn's send queue for one more completion than the last wait on @cq. */
int node_post_wait(struct conn *conn, struct ib_cq *cq, struct ib_cqe *cqe, int flags)
{
	struct ib_cqe_wait_wr wait = {
		.wr.wr_cqe = cqe,
		.wr.opcode = IB_WR_CQE_WAIT,
		.wr.send_flags = flags | IB_SEND_WAIT_EN_LAST,
		.cq = cq,
		.cq_count = 1,
	};

	return rdma_cc_post_send(conn->qp, &wait.wr, NULL);
}

/* Have @conn's send queue release the next @count requests in that of @target. */
int node_post_enable(struct conn *conn, struct conn *target, u32 count)
{
	struct ib_wqe_enable_wr enable = {
		.wr.wr_cqe = &conn->cqe,
		.wr.opcode = IB_WR_SEND_ENABLE,
		.wr.send_flags = IB_SEND_WAIT_EN_LAST,
		.qp = target->qp,
		.wqe_count = count,
	};

	return rdma_cc_post_send(conn->qp, &enable.wr, NULL);
}
