// SPDX-License-Identifier: GPL-2.0
/* An iWARP QP gets its socket from rdma_cm, and cannot be connected by hand. */
#include <rdma/rdma_cm.h>

#include "consumer.h"

#define IWARP_TIMEOUT_MS	2000

struct iwarp_conn {
	struct rdma_cm_id *listener, *active, *passive;
	struct rdma_conn_param accept;
	atomic_t events[RDMA_CM_EVENT_TIMEWAIT_EXIT + 1];
};

static int iwarp_on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct iwarp_conn *conn = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		int err = rdma_accept(id, &conn->accept);

		if (err)
			return err;
		conn->passive = id;
	}
	atomic_inc(&conn->events[event->event]);
	return 0;
}

/* The listener goes first, so that no request arrives afterwards. */
static void iwarp_close(void *data)
{
	struct iwarp_conn *conn = data;

	if (!IS_ERR_OR_NULL(conn->listener))
		rdma_destroy_id(conn->listener);
	if (!IS_ERR_OR_NULL(conn->active))
		rdma_destroy_id(conn->active);
	if (conn->passive)
		rdma_destroy_id(conn->passive);
}

static void iwarp_await(struct kunit *test, struct iwarp_conn *conn,
			enum rdma_cm_event_type type, int count)
{
	KUNIT_ASSERT_TRUE_MSG(test, wt_eventually(atomic_read(&conn->events[type]) == count),
			      "no event \"%s\"", rdma_event_msg(type));
}

static struct rdma_conn_param iwarp_param(const struct wt_end *end)
{
	return (struct rdma_conn_param) {
		.responder_resources = end->attr.max_dest_rd_atomic,
		.initiator_depth = end->attr.max_rd_atomic,
		.qp_num = end->qp->qp_num,
	};
}

void wt_connect_iwarp(struct wt_pair p)
{
	struct sockaddr_in any_port = { .sin_family = AF_INET, .sin_addr.s_addr = WT_IPV4 };
	struct sockaddr *local = (struct sockaddr *)&any_port, *server;
	struct rdma_conn_param param = iwarp_param(p.a);
	struct kunit *test = p.a->test;
	struct iwarp_conn *conn = wt_alloc(test, sizeof(*conn));

	conn->accept = iwarp_param(p.b);
	conn->listener = rdma_create_id(&init_net, iwarp_on_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	conn->active = rdma_create_id(&init_net, iwarp_on_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	wt_defer(test, iwarp_close, conn);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, conn->listener);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, conn->active);

	KUNIT_ASSERT_EQ(test, rdma_bind_addr(conn->listener, local), 0);
	KUNIT_ASSERT_EQ(test, rdma_listen(conn->listener, 1), 0);
	server = (struct sockaddr *)&conn->listener->route.addr.src_addr;

	KUNIT_ASSERT_EQ(test, rdma_resolve_addr(conn->active, local, server, IWARP_TIMEOUT_MS), 0);
	iwarp_await(test, conn, RDMA_CM_EVENT_ADDR_RESOLVED, 1);
	KUNIT_ASSERT_EQ(test, rdma_resolve_route(conn->active, IWARP_TIMEOUT_MS), 0);
	iwarp_await(test, conn, RDMA_CM_EVENT_ROUTE_RESOLVED, 1);
	KUNIT_ASSERT_EQ(test, rdma_connect(conn->active, &param), 0);
	iwarp_await(test, conn, RDMA_CM_EVENT_ESTABLISHED, 2);
}
