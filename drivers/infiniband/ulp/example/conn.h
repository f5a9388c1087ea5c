/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An RC connection over rdma_cm, driven by one thread that sleeps for each step.
 * This is what any consumer needs, and uses nothing of ib_core_ext.
 */
#ifndef RDMA_EXAMPLE_CONN_H
#define RDMA_EXAMPLE_CONN_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#define CONN_MSG_SIZE	64

struct conn_buffer {
	void *data;
	struct ib_sge sge;
	struct ib_cqe cqe;
	bool done;
};

/* A listener uses only the fields down to @pending. */
struct conn {
	struct rdma_cm_id *id;
	wait_queue_head_t wait;
	int error;			/* the first, after which every wait ends */
	bool cm_done;			/* rdma_cm has taken a step */
	struct conn *pending;		/* the one client that awaits an answer */

	struct ib_pd *pd;
	struct ib_cq *cq;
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

void conn_signal(struct conn *conn, bool *flag);
int conn_wait(struct conn *conn, bool *flag);
bool conn_succeeded(struct conn *conn, const struct ib_wc *wc);

struct ib_send_wr *conn_send_wr(struct conn *conn, const void *msg, u32 length);
int conn_wait_sent(struct conn *conn);
int conn_receive(struct conn *conn, void *msg, u32 length, struct ib_wc *wc);

#endif /* RDMA_EXAMPLE_CONN_H */
