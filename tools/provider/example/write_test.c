// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A test of one RDMA WRITE, with librdmacm alone: a thread serves 4096 bytes, and the
 * program writes LENGTH of them.
 *
 *	cc -o write_test write_test.c -lrdmacm -libverbs
 *	./write_test ADDRESS LENGTH
 */
#include <err.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char target[4096], source[2 * sizeof(target)];

static struct rdma_cm_id *endpoint(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(address, "7471", &hints, &info))
		errx(1, "cannot resolve %s", address);
	if (rdma_create_ep(&id, info, NULL, &attr))
		err(1, "cannot make a QP for %s", address);
	rdma_freeaddrinfo(info);
	return id;
}

/* The key goes to the client with the answer. */
static void *serve(void *listener)
{
	struct rdma_conn_param answer = { .private_data_len = sizeof(uint32_t) };
	struct rdma_cm_id *id;
	struct ibv_mr *mr;

	if (rdma_get_request(listener, &id))
		err(1, "no request");
	mr = rdma_reg_write(id, target, sizeof(target));
	if (!mr)
		err(1, "cannot register the target");
	answer.private_data = &mr->rkey;
	if (rdma_accept(id, &answer))
		err(1, "cannot accept");
	return NULL;
}

int main(int argc, char **argv)
{
	size_t length = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	struct rdma_cm_id *listener, *id;
	struct ibv_mr *mr;
	pthread_t server;
	struct ibv_wc wc;
	uint32_t rkey;

	if (!length || length > sizeof(source))
		errx(2, "usage: write_test ADDRESS LENGTH, with 1 to %zu bytes", sizeof(source));

	listener = endpoint(argv[1], RAI_PASSIVE);
	if (rdma_listen(listener, 1) || pthread_create(&server, NULL, serve, listener))
		err(1, "cannot listen");
	id = endpoint(argv[1], 0);
	if (rdma_connect(id, NULL))
		err(1, "cannot connect");
	memcpy(&rkey, id->event->param.conn.private_data, sizeof(rkey));
	pthread_join(server, NULL);

	memset(source, 'w', length);
	mr = rdma_reg_msgs(id, source, length);
	if (!mr)
		err(1, "cannot register the source");
	if (rdma_post_write(id, NULL, source, length, mr, 0, (uintptr_t)target, rkey) ||
	    rdma_get_send_comp(id, &wc) < 0)
		err(1, "cannot write");
	if (wc.status)
		errx(1, "FAIL: %s", ibv_wc_status_str(wc.status));
	if (memcmp(target, source, length))
		errx(1, "FAIL: the data differs");
	puts("PASS");
	return 0;
}
