// SPDX-License-Identifier: GPL-2.0
/* One rdma_cm connection at a time, from the near address to the far one. */
#include <poll.h>
#include <rdma/rdma_cma.h>

#include "test.h"

#define WAIT_MSECS	(1000 * WAIT_SECONDS * timeout_factor)
#define LENGTH		(3 * MTU)

static struct rdma_event_channel *channel;
static struct rdma_cm_id *listener;

static struct side {
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	u8 buf[LENGTH];
} client, server;

/* For a call that sets errno. */
#define ERROR_OF(failed)	((failed) ? errno : 0)

static struct sockaddr_in address_of(const struct host *host, __be16 port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = port };

	memcpy(&address.sin_addr, host->gid.gid.raw + 12, sizeof(address.sin_addr));
	return address;
}

static int await_event(enum rdma_cm_event_type type)
{
	struct pollfd wanted = { .fd = channel->fd, .events = POLLIN };
	struct rdma_cm_event *event;
	int ready = poll(&wanted, 1, WAIT_MSECS), err;

	if (!ready)
		FAIL("waited in vain for %s", rdma_event_str(type));
	if (ready < 0 || rdma_get_cm_event(channel, &event))
		return errno;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		server.id = event->id;
	err = event->event == type ? 0 : ECONNABORTED;
	rdma_ack_cm_event(event);
	return err;
}

static int add_qp(struct side *side)
{
	struct ibv_qp_init_attr init = { .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC };

	side->mr = ibv_reg_mr(side->id->pd, side->buf, LENGTH, FULL_ACCESS);
	if (!side->mr)
		return errno;
	side->cq = ibv_create_cq(side->id->verbs, 2, NULL, NULL, 0);
	if (!side->cq)
		return errno;
	init.send_cq = side->cq;
	init.recv_cq = side->cq;
	return ERROR_OF(rdma_create_qp(side->id, NULL, &init));
}

static int start_listening(void)
{
	struct sockaddr_in address = address_of(&far, 0);

	channel = rdma_create_event_channel();
	return ERROR_OF(!channel || rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP) ||
			rdma_bind_addr(listener, (void *)&address) || rdma_listen(listener, 1));
}

static int resolve(void)
{
	struct sockaddr_in to = address_of(&far, rdma_get_src_port(listener));
	struct sockaddr_in from = address_of(&near, 0);

	return ERROR_OF(rdma_create_id(channel, &client.id, NULL, RDMA_PS_TCP)) ?:
	       ERROR_OF(rdma_resolve_addr(client.id, (void *)&from, (void *)&to, WAIT_MSECS)) ?:
	       await_event(RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	       ERROR_OF(rdma_resolve_route(client.id, WAIT_MSECS)) ?:
	       await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* Returns an errno, or ECONNABORTED for an event that reports one. */
int cm_connect(void)
{
	struct rdma_conn_param param = {
		.responder_resources = 1, .initiator_depth = 1, .retry_count = 7,
	};

	return start_listening() ?: resolve() ?: add_qp(&client) ?:
	       ERROR_OF(rdma_connect(client.id, &param)) ?:
	       await_event(RDMA_CM_EVENT_CONNECT_REQUEST) ?: add_qp(&server) ?:
	       ERROR_OF(rdma_accept(server.id, &param)) ?:
	       await_event(RDMA_CM_EVENT_ESTABLISHED) ?: await_event(RDMA_CM_EVENT_ESTABLISHED);
}

static void transfer(enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = sge_of(client.mr, 0, LENGTH);
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)server.buf, server.mr->rkey },
	};

	CHECK_OK(ibv_post_send(client.id->qp, &wr, &bad));
	expect(client.cq, 0, IBV_WC_SUCCESS);
}

void cm_talk_and_part(void)
{
	static u32 seed;

	fill(client.buf, LENGTH, ++seed);
	transfer(IBV_WR_RDMA_WRITE);
	memset(client.buf, 0, LENGTH);
	transfer(IBV_WR_RDMA_READ);
	check_filled(client.buf, LENGTH, seed);

	CHECK_OK(rdma_disconnect(client.id));
	CHECK_OK(await_event(RDMA_CM_EVENT_DISCONNECTED));
	CHECK_OK(rdma_disconnect(server.id));
	CHECK_OK(await_event(RDMA_CM_EVENT_DISCONNECTED));
	cm_clear();
}

static void clear_side(struct side *side)
{
	if (side->id && side->id->qp)
		rdma_destroy_qp(side->id);
	CHECK(!side->cq || !ibv_destroy_cq(side->cq));
	CHECK(!side->mr || !ibv_dereg_mr(side->mr));
	CHECK(!side->id || !rdma_destroy_id(side->id));
	memset(side, 0, sizeof(*side));
}

void cm_clear(void)
{
	clear_side(&client);
	clear_side(&server);
	CHECK(!listener || !rdma_destroy_id(listener));
	if (channel)
		rdma_destroy_event_channel(channel);
	listener = NULL;
	channel = NULL;
}
