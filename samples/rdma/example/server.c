// SPDX-License-Identifier: GPL-2.0
/* The server: a thread that takes one client at a time. */
#define pr_fmt(fmt) KBUILD_MODNAME ": server: " fmt

#include <linux/kthread.h>
#include <rdma/fast_reg.h>

#include "example.h"

struct session {
	struct conn *conn;
	struct rdma_fr_pool *pool;
	void *block;
	struct scatterlist sg;
	struct rdma_fr_ctx ctx;
	bool done;
	u32 requests;
};

static struct task_struct *server_thread;
static struct conn *server_listener;	/* the thread's, while that runs */

static void session_reg_done(struct rdma_fr_ctx *ctx)
{
	struct session *s = container_of(ctx, struct session, ctx);

	conn_signal(s->conn, &s->done);
}

/* Post REG_MR, the READ or WRITE, and LOCAL_INV as one chain. */
static int session_post_transfer(struct session *s,
				 const struct example_request *request)
{
	bool put = be16_to_cpu(request->op) == EXAMPLE_PUT;
	struct ib_sge sge;
	struct ib_rdma_wr rdma = {
		.wr.wr_cqe = &s->conn->cqe,
		.wr.sg_list = &sge,
		.wr.num_sge = 1,
		.wr.opcode = put ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE,
		.remote_addr = be64_to_cpu(request->iova),
		.rkey = be32_to_cpu(request->rkey),
	};
	struct ib_send_wr *wr;
	int err;

	sg_init_one(&s->sg, s->block, EXAMPLE_BLOCK_SIZE);
	err = rdma_fr_ctx_init(&s->ctx, s->pool, &s->sg, 1,
			       put ? RDMA_MRR_READ_DEST : RDMA_MRR_WRITE_SOURCE,
			       session_reg_done);
	if (err)
		return err;
	sge.addr = s->ctx.iova;
	sge.length = s->ctx.length;
	sge.lkey = s->ctx.lkey;

	wr = rdma_fr_ctx_reg_wr(&s->ctx, NULL, &rdma.wr);
	rdma.wr.next = rdma_fr_ctx_inv_wr(&s->ctx, NULL, NULL);
	return rdma_fr_post_inv(s->conn->qp, wr);
}

/* The reply queues behind the fenced LOCAL_INV, and is flushed if the I/O fails. */
static int session_post_reply(struct session *s,
			      const struct example_request *request)
{
	struct example_reply reply = { .op = request->op };
	struct ib_send_wr *wr = conn_send_wr(s->conn, &reply, sizeof(reply));

	if (be16_to_cpu(request->flags) & EXAMPLE_MAY_INVALIDATE) {
		wr->opcode = IB_WR_SEND_WITH_INV;
		wr->ex.invalidate_rkey = be32_to_cpu(request->rkey);
	}
	return ib_post_send(s->conn->qp, wr, NULL);
}

static int session_serve_request(struct session *s)
{
	struct example_request request;
	struct ib_wc wc;
	u16 op;
	int err;

	err = conn_receive(s->conn, &request, sizeof(request), &wc);
	if (err)
		return err;
	op = be16_to_cpu(request.op);
	if ((op != EXAMPLE_PUT && op != EXAMPLE_GET) ||
	    be16_to_cpu(request.flags) & ~EXAMPLE_MAY_INVALIDATE)
		return -EPROTO;

	s->requests++;
	return session_post_transfer(s, &request) ?: session_post_reply(s, &request) ?:
	       conn_wait_sent(s->conn) ?: conn_wait(s->conn, &s->done);
}

/* Returns what ended the session, with the QP drained. */
static int session_run(struct session *s)
{
	struct rdma_fr_pool_attr attr = {
		.nr_mrs = 1,
		.max_pages = EXAMPLE_BLOCK_PAGES,
	};
	int err;

	/* Zeroed, since a client may get before it puts. */
	s->block = alloc_pages_exact(EXAMPLE_BLOCK_SIZE, GFP_KERNEL | __GFP_ZERO);
	s->pool = rdma_fr_pool_create(s->conn->pd, &attr);
	err = s->block ? PTR_ERR_OR_ZERO(s->pool) : -ENOMEM;

	if (!err)
		err = conn_wait_established(s->conn);
	while (!err && !kthread_should_stop())
		err = session_serve_request(s);

	conn_drain(s->conn);
	if (!IS_ERR(s->pool))
		rdma_fr_pool_destroy(s->pool);
	if (s->block)
		free_pages_exact(s->block, EXAMPLE_BLOCK_SIZE);
	return err;
}

static void server_serve(struct conn *conn)
{
	struct session s = { .conn = conn };
	int err = session_run(&s);

	pr_info_ratelimited("device=%s client=%pISc requests=%u\n",
			    dev_name(&conn->pd->device->dev),
			    &conn->id->route.addr.dst_addr, s.requests);
	if (err && err != -ECONNRESET && err != -EINTR)
		pr_err_ratelimited("dropped the client: %pe\n", ERR_PTR(err));
	conn_free(conn);
}

static int server_main(void *unused)
{
	while (!kthread_should_stop()) {
		struct conn *conn = conn_accept(server_listener, EXAMPLE_SEND_WRS);

		if (!IS_ERR(conn)) {
			server_serve(conn);
		} else if (READ_ONCE(server_listener->error)) {
			/* The removal of its device waits for this. */
			pr_err("no longer listening: %pe\n", conn);
			conn_free(server_listener);
			server_listener = NULL;
			break;
		} else if (PTR_ERR(conn) != -ETIMEDOUT && PTR_ERR(conn) != -EINTR) {
			pr_err_ratelimited("cannot accept a client: %pe\n", conn);
		}
	}
	return 0;
}

int example_server_start(struct sockaddr_storage *addr)
{
	struct task_struct *thread;

	server_listener = conn_listen(addr);
	if (IS_ERR(server_listener))
		return PTR_ERR(server_listener);

	thread = kthread_create(server_main, NULL, KBUILD_MODNAME);
	if (IS_ERR(thread)) {
		conn_free(server_listener);
		return PTR_ERR(thread);
	}
	/* It may end before it is stopped. */
	server_thread = get_task_struct(thread);
	wake_up_process(thread);
	pr_info("listening on %pISpc\n", addr);
	return 0;
}

void example_server_stop(void)
{
	if (!server_thread)
		return;
	kthread_stop_put(server_thread);
	if (server_listener)
		conn_free(server_listener);
}
