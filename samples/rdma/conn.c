// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers here only record what happened and wake the owning thread, which
 * alone creates and destroys. When a device is removed, rdma_cm waits until its
 * ids are destroyed, so that is one more error, provided that the id goes last.
 */
#include <linux/inet.h>
#include <linux/nsproxy.h>

#include "conn.h"

#define CONN_RESOLVE_MS		5000
#define CONN_TIMEOUT		(30 * HZ)
#define CONN_MAX_READS		16

void conn_fail(struct conn *conn, int error)
{
	for (; conn; conn = READ_ONCE(conn->leader)) {
		cmpxchg(&conn->error, 0, error);
		wake_up(&conn->wait);
	}
}

/* Let a thread wait on @leader for both connections. Free @leader last. */
void conn_tie(struct conn *conn, struct conn *leader)
{
	/* Pairs with the cmpxchg() in conn_fail(). */
	smp_store_mb(conn->leader, leader);
	if (READ_ONCE(conn->error))
		conn_fail(leader, conn->error);
}

void conn_signal(struct conn *conn, bool *flag)
{
	/* Pairs with the acquire in conn_wait(). */
	smp_store_release(flag, true);
	wake_up(&conn->wait);
}

/* Wait for conn_signal() on @flag, and clear it. kthread_stop() interrupts this. */
int conn_wait(struct conn *conn, bool *flag)
{
	long left = wait_event_interruptible_timeout(conn->wait,
						     READ_ONCE(*flag) ||
						     READ_ONCE(conn->error),
						     CONN_TIMEOUT);

	/* Pairs with the release in conn_signal(). */
	if (smp_load_acquire(flag)) {
		/* The caller sees what any signal that this erases was about. */
		smp_store_mb(*flag, false);
		return 0;
	}
	return READ_ONCE(conn->error) ?: left ? -EINTR : -ETIMEDOUT;
}

/* For completion handlers: a failure ends every wait. */
bool conn_succeeded(struct conn *conn, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR) {
		conn_fail(conn, -ECONNRESET);
	} else if (wc->status != IB_WC_SUCCESS) {
		pr_err_ratelimited(KBUILD_MODNAME ": a work request failed: %s\n",
				   ib_wc_status_msg(wc->status));
		conn_fail(conn, -EIO);
	}
	return wc->status == IB_WC_SUCCESS;
}

static void conn_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	conn_succeeded(cq->cq_context, wc);
}

static void conn_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct conn *conn = cq->cq_context;

	if (conn_succeeded(conn, wc))
		conn_signal(conn, &conn->tx.done);
}

static void conn_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct conn *conn = cq->cq_context;

	if (conn_succeeded(conn, wc)) {
		conn->recv_wc = *wc;
		conn_signal(conn, &conn->rx.done);
	}
}

/* The SEND of @msg, to post at once. Call conn_wait_sent() before the next. */
struct ib_send_wr *conn_send_wr(struct conn *conn, const void *msg, u32 length)
{
	struct conn_buffer *tx = &conn->tx;
	struct ib_device *dev = conn->pd->device;

	ib_dma_sync_single_for_cpu(dev, tx->sge.addr, length, DMA_BIDIRECTIONAL);
	memcpy(tx->data, msg, length);
	ib_dma_sync_single_for_device(dev, tx->sge.addr, length, DMA_BIDIRECTIONAL);

	tx->sge.length = length;
	conn->send_wr = (struct ib_send_wr) {
		.wr_cqe = &tx->cqe,
		.sg_list = &tx->sge,
		.num_sge = 1,
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
	};
	return &conn->send_wr;
}

int conn_wait_sent(struct conn *conn)
{
	return conn_wait(conn, &conn->tx.done);
}

static int conn_post_recv(struct conn *conn)
{
	struct ib_recv_wr wr = {
		.wr_cqe = &conn->rx.cqe,
		.sg_list = &conn->rx.sge,
		.num_sge = 1,
	};

	return ib_post_recv(conn->qp, &wr, NULL);
}

/* Wait for a message of exactly @length bytes, and make room for the next. */
int conn_receive(struct conn *conn, void *msg, u32 length, struct ib_wc *wc)
{
	struct conn_buffer *rx = &conn->rx;
	struct ib_device *dev = conn->pd->device;
	int err = conn_wait(conn, &rx->done);

	if (err)
		return err;
	*wc = conn->recv_wc;
	if (wc->byte_len != length)
		return -EPROTO;

	ib_dma_sync_single_for_cpu(dev, rx->sge.addr, length, DMA_BIDIRECTIONAL);
	memcpy(msg, rx->data, length);
	ib_dma_sync_single_for_device(dev, rx->sge.addr, length, DMA_BIDIRECTIONAL);
	return conn_post_recv(conn);
}

int conn_buffer_init(struct conn_buffer *buf, struct ib_pd *pd, u32 size)
{
	void *data = kzalloc(size, GFP_KERNEL);

	if (!data)
		return -ENOMEM;
	buf->sge.addr = ib_dma_map_single(pd->device, data, size, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(pd->device, buf->sge.addr)) {
		kfree(data);
		return -ENOMEM;
	}
	buf->sge.length = size;
	buf->sge.lkey = pd->local_dma_lkey;
	buf->size = size;
	buf->data = data;
	return 0;
}

void conn_buffer_free(struct conn_buffer *buf, struct ib_pd *pd)
{
	if (!buf->data)
		return;
	ib_dma_unmap_single(pd->device, buf->sge.addr, buf->size, DMA_BIDIRECTIONAL);
	kfree(buf->data);
}

static int conn_create_counter(struct conn *conn, struct ib_cq **result)
{
	struct ib_cq *cq = rdma_cc_alloc_counter(conn->id->device);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	*result = cq;
	return 0;
}

/* Most drivers leave IB_POLL_SOFTIRQ to irq_poll, which crashes some real-time kernels. */
static enum ib_poll_context conn_poll_ctx(enum ib_poll_context wanted)
{
	if (!WEIR_AVOID_IRQ_POLL || wanted != IB_POLL_SOFTIRQ)
		return wanted;
	pr_info_once(KBUILD_MODNAME ": polling on a workqueue, since irq_poll is unsafe here\n");
	return IB_POLL_WORKQUEUE;
}

/* On failure, conn_free() undoes whatever was done. */
static int conn_create_qp(struct conn *conn, const struct conn_attr *attr)
{
	/* ib_drain_qp() needs one more entry in each queue. */
	struct ib_qp_init_attr init = {
		.cap.max_send_wr = attr->max_send_wr + 1,
		.cap.max_recv_wr = attr->max_recv_wr + 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.create_flags = attr->create_flags,
	};
	enum ib_poll_context poll_ctx = conn_poll_ctx(attr->poll_ctx);
	int nr_cqe = init.cap.max_send_wr + init.cap.max_recv_wr, err = 0;
	struct ib_pd *pd;
	struct ib_cq *cq;

	pd = ib_alloc_pd(conn->id->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	conn->pd = pd;

	if (attr->create_flags || attr->count_sends || attr->count_recvs)
		cq = rdma_cc_alloc_cq(pd->device, conn, nr_cqe, poll_ctx);
	else
		cq = ib_alloc_cq_any(pd->device, conn, nr_cqe, poll_ctx);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	conn->cq = cq;

	if (attr->count_sends)
		err = conn_create_counter(conn, &conn->sends);
	if (!err && attr->count_recvs)
		err = conn_create_counter(conn, &conn->recvs);
	if (err)
		return err;

	init.send_cq = conn->sends ?: cq;
	init.recv_cq = conn->recvs ?: cq;
	err = rdma_cc_create_cm_qp(conn->id, pd, &init);
	conn->qp = conn->id->qp;
	return err;
}

/* A QP for conn_send_wr() and conn_receive(). */
static int conn_create_message_qp(struct conn *conn, u32 max_send_wr)
{
	struct conn_attr attr = {
		.max_send_wr = max_send_wr,
		.max_recv_wr = 1,
		.poll_ctx = IB_POLL_SOFTIRQ,
	};

	return conn_create_qp(conn, &attr) ?:
	       conn_buffer_init(&conn->tx, conn->pd, CONN_MSG_SIZE) ?:
	       conn_buffer_init(&conn->rx, conn->pd, CONN_MSG_SIZE) ?:
	       conn_post_recv(conn);
}

static struct conn *conn_alloc(void)
{
	struct conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	init_waitqueue_head(&conn->wait);
	conn->cqe.done = conn_completed;
	conn->tx.cqe.done = conn_sent;
	conn->rx.cqe.done = conn_received;
	return conn;
}

/* An error makes rdma_cm reject the client and destroy @id. */
static int conn_requested(struct conn *listener, struct rdma_cm_id *id)
{
	struct conn *conn = conn_alloc();

	if (!conn)
		return -ENOMEM;
	conn->id = id;
	id->context = conn;
	if (cmpxchg(&listener->pending, NULL, conn)) {
		kfree(conn);
		return -EBUSY;
	}
	conn_signal(listener, &listener->cm_done);
	return 0;
}

static int conn_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct conn *conn = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return conn_requested(conn, id);
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
	case RDMA_CM_EVENT_ESTABLISHED:
		conn_signal(conn, &conn->cm_done);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		conn_fail(conn, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		conn_fail(conn, -ENODEV);
		break;
	default:
		conn_fail(conn, -ECONNRESET);
	}
	return 0;
}

static struct conn *conn_create(void)
{
	struct conn *conn = conn_alloc();
	struct rdma_cm_id *id;

	if (!conn)
		return ERR_PTR(-ENOMEM);
	id = rdma_create_id(current->nsproxy->net_ns, conn_cm_event, conn, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id)) {
		kfree(conn);
		return ERR_CAST(id);
	}
	conn->id = id;
	return conn;
}

static struct conn *conn_unless(struct conn *conn, int err)
{
	if (!err)
		return conn;
	conn_free(conn);
	return ERR_PTR(err);
}

static struct rdma_conn_param conn_param(const struct conn *conn)
{
	const struct ib_device_attr *dev = &conn->id->device->attrs;

	return (struct rdma_conn_param) {
		.responder_resources = min(dev->max_qp_rd_atom, CONN_MAX_READS),
		.initiator_depth = min(dev->max_qp_init_rd_atom, CONN_MAX_READS),
		.retry_count = 7,
		.rnr_retry_count = 6,
	};
}

int conn_parse_address(const char *text, u16 port, struct sockaddr_storage *addr)
{
	char service[sizeof("65535")];

	memset(addr, 0, sizeof(*addr));
	snprintf(service, sizeof(service), "%u", port);
	return inet_pton_with_scope(current->nsproxy->net_ns, AF_UNSPEC, text, service, addr);
}

struct conn *conn_listen(struct sockaddr_storage *addr)
{
	struct conn *conn = conn_create();

	if (IS_ERR(conn))
		return conn;
	return conn_unless(conn, rdma_bind_addr(conn->id, (struct sockaddr *)addr) ?:
				 rdma_listen(conn->id, 1));
}

static struct conn *conn_next_client(struct conn *listener)
{
	int err = conn_wait(listener, &listener->cm_done);

	return err ? ERR_PTR(err) : xchg(&listener->pending, NULL);
}

/* Wait for a client, and make its QP. Post receives, and then call conn_answer(). */
struct conn *conn_take(struct conn *listener, const struct conn_attr *attr)
{
	struct conn *conn = conn_next_client(listener);

	return IS_ERR(conn) ? conn : conn_unless(conn, conn_create_qp(conn, attr));
}

/* conn_wait_established() comes next. */
int conn_answer(struct conn *conn)
{
	struct rdma_conn_param param = conn_param(conn);
	int err;

	rdma_lock_handler(conn->id);
	err = rdma_accept(conn->id, &param);
	rdma_unlock_handler(conn->id);
	return err;
}

/* Wait for a client, and answer it. conn_wait_established() comes next. */
struct conn *conn_accept(struct conn *listener, u32 max_send_wr)
{
	struct conn *conn = conn_next_client(listener);

	if (IS_ERR(conn))
		return conn;
	return conn_unless(conn, conn_create_message_qp(conn, max_send_wr) ?:
				 conn_answer(conn));
}

static struct conn *conn_resolve(struct sockaddr_storage *from,
				 struct sockaddr_storage *to)
{
	struct conn *conn = conn_create();
	int err;

	if (IS_ERR(conn))
		return conn;
	err = rdma_resolve_addr(conn->id, (struct sockaddr *)from, (struct sockaddr *)to,
				CONN_RESOLVE_MS) ?:
	      conn_wait(conn, &conn->cm_done) ?:
	      rdma_resolve_route(conn->id, CONN_RESOLVE_MS) ?:
	      conn_wait(conn, &conn->cm_done);
	return conn_unless(conn, err);
}

static int conn_send_request(struct conn *conn)
{
	struct rdma_conn_param param = conn_param(conn);

	return rdma_connect(conn->id, &param);
}

/* Send a request to the server at @addr. conn_wait_established() comes next. */
struct conn *conn_connect(struct sockaddr_storage *addr, u32 max_send_wr)
{
	struct conn *conn = conn_resolve(NULL, addr);

	if (IS_ERR(conn))
		return conn;
	return conn_unless(conn, conn_create_message_qp(conn, max_send_wr) ?:
				 conn_send_request(conn));
}

/* The same with no receive posted, for a server that does not speak first. */
struct conn *conn_request(struct sockaddr_storage *from, struct sockaddr_storage *to,
			  const struct conn_attr *attr)
{
	struct conn *conn = conn_resolve(from, to);

	if (IS_ERR(conn))
		return conn;
	return conn_unless(conn, conn_create_qp(conn, attr) ?: conn_send_request(conn));
}

int conn_wait_established(struct conn *conn)
{
	int err = conn_wait(conn, &conn->cm_done);

	/* A rejection flushes the receive before rdma_cm reports it. */
	return err == -ECONNRESET ? -ECONNREFUSED : err;
}

/* On return, every completion has been handled. Post nothing more. */
void conn_drain(struct conn *conn)
{
	rdma_disconnect(conn->id);
	rdma_cc_drain_qp(conn->qp);
}

/* The caller has drained any QP that it posted to, and freed its own MRs. */
void conn_free(struct conn *conn)
{
	if (conn->qp)
		rdma_cc_destroy_cm_qp(conn->id);
	if (conn->recvs)
		rdma_cc_free_cq(conn->recvs);
	if (conn->sends)
		rdma_cc_free_cq(conn->sends);
	if (conn->cq)
		rdma_cc_free_cq(conn->cq);
	if (conn->pd) {
		conn_buffer_free(&conn->rx, conn->pd);
		conn_buffer_free(&conn->tx, conn->pd);
		ib_dealloc_pd(conn->pd);
	}
	rdma_destroy_id(conn->id);
	if (conn->pending)
		conn_free(conn->pending);
	kfree(conn);
}
