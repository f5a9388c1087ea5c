/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An RC connection over rdma_cm, driven by one thread that sleeps for each step.
 * This is what any consumer needs. Of ib_core_ext it uses only the verbs that let a QP
 * take part in cross-channel on any provider.
 */
#ifndef RDMA_EXAMPLE_CONN_H
#define RDMA_EXAMPLE_CONN_H

#include <linux/weir/compat/cleanup.h>
#include <linux/weir/compat/kernel.h>
#include <rdma/cross_verbs.h>

#define CONN_MSG_SIZE	64

struct conn_buffer {
	void *data;
	u32 size;
	struct ib_sge sge;
	struct ib_cqe cqe;
	bool done;
};

/**
 * struct conn_attr - the QP of a consumer that posts its own receives
 * @max_send_wr: the most work requests in the send queue
 * @max_recv_wr: the same for the receive queue
 * @create_flags: of &enum ib_qp_create_flags
 * @poll_ctx: where completion handlers run
 * @count_sends: sends complete to a counter CQ, which nobody polls
 * @count_recvs: receives do, to another
 */
struct conn_attr {
	u32 max_send_wr;
	u32 max_recv_wr;
	u32 create_flags;
	enum ib_poll_context poll_ctx;
	bool count_sends;
	bool count_recvs;
};

/* A listener uses only the fields down to @pending. */
struct conn {
	struct rdma_cm_id *id;
	wait_queue_head_t wait;
	int error;			/* the first, after which every wait ends */
	bool cm_done;			/* rdma_cm has taken a step */
	struct conn *leader;		/* fails when this does */
	struct conn *pending;		/* the one client that awaits an answer */

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_cq *sends, *recvs;	/* the counter CQs, if any */
	struct ib_qp *qp;
	struct conn_buffer tx, rx;
	struct ib_send_wr send_wr;
	struct ib_wc recv_wc;
	struct ib_cqe cqe;		/* for requests whose success is no news */
};

int conn_parse_address(const char *text, u16 port, struct sockaddr_storage *addr);

struct conn *conn_listen(struct sockaddr_storage *addr);
struct conn *conn_accept(struct conn *listener, u32 max_send_wr);
struct conn *conn_connect(struct sockaddr_storage *addr, u32 max_send_wr);
int conn_wait_established(struct conn *conn);
void conn_drain(struct conn *conn);
void conn_free(struct conn *conn);

struct conn *conn_take(struct conn *listener, const struct conn_attr *attr);
int conn_answer(struct conn *conn);
struct conn *conn_request(struct sockaddr_storage *from, struct sockaddr_storage *to,
			  const struct conn_attr *attr);

int conn_buffer_init(struct conn_buffer *buf, struct ib_pd *pd, u32 size);
void conn_buffer_free(struct conn_buffer *buf, struct ib_pd *pd);

void conn_fail(struct conn *conn, int error);
void conn_tie(struct conn *conn, struct conn *leader);
void conn_signal(struct conn *conn, bool *flag);
int conn_wait(struct conn *conn, bool *flag);
bool conn_succeeded(struct conn *conn, const struct ib_wc *wc);

struct ib_send_wr *conn_send_wr(struct conn *conn, const void *msg, u32 length);
int conn_wait_sent(struct conn *conn);
int conn_receive(struct conn *conn, void *msg, u32 length, struct ib_wc *wc);

#endif /* RDMA_EXAMPLE_CONN_H */
