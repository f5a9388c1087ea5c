// SPDX-License-Identifier: GPL-2.0
/*
 * example_server ADDRESS REQUESTS [reuse]: serve the client of rdma_example.ko
 * from user space, and invalidate its key with each reply. With "reuse", a transfer
 * with that key follows the last reply, and must be refused.
 */
#include <endian.h>
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>

#include "check.h"

#define PORT	"18600"
#define PUT	1

static struct rdma_cm_id *id;
static struct ibv_mr *mr;

/* As in samples/rdma/example/example.h */
static struct {
	struct {
		__be64 iova;
		__be32 rkey;
		__be16 op;
		__be16 flags;
	} request;
	__be16 reply;
	char block[65536];
} memory;

static void expect(int (*get)(struct rdma_cm_id *, struct ibv_wc *), enum ibv_wc_status status)
{
	struct ibv_wc wc;

	CHECK(get(id, &wc) == 1);
	if (wc.status != status)
		errx(1, "got '%s', not '%s'", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
}

static void post_receive(void)
{
	CHECK(!rdma_post_recv(id, NULL, &memory.request, sizeof(memory.request), mr));
}

static void accept_client(const char *address)
{
	struct rdma_addrinfo hints = { .ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr init = { .cap = { 3, 1, 1, 1, 0 }, .sq_sig_all = 1 };
	struct rdma_cm_id *listener;
	struct rdma_addrinfo *info;

	CHECK(!rdma_getaddrinfo(address, PORT, &hints, &info));
	CHECK(!rdma_create_ep(&listener, info, NULL, &init));
	CHECK(!rdma_listen(listener, 1));
	CHECK(!rdma_get_request(listener, &id));
	mr = CHECK(rdma_reg_msgs(id, &memory, sizeof(memory)));
	post_receive();
	CHECK(!rdma_accept(id, NULL));
}

/* Answer the request that has come. */
static void serve(bool reuse)
{
	struct ibv_sge block = { (uintptr_t)memory.block, sizeof(memory.block), mr->lkey };
	struct ibv_sge op = { (uintptr_t)&memory.reply, sizeof(memory.reply), mr->lkey };
	struct ibv_send_wr transfer = {
		.sg_list = &block,
		.num_sge = 1,
		.opcode = be16toh(memory.request.op) == PUT ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
		.wr.rdma = { be64toh(memory.request.iova), be32toh(memory.request.rkey) },
	}, again = transfer, *bad;
	struct ibv_send_wr reply = {
		.next = reuse ? &again : NULL,
		.sg_list = &op,
		.num_sge = 1,
		.opcode = IBV_WR_SEND_WITH_INV,
		.send_flags = IBV_SEND_FENCE,
		.invalidate_rkey = transfer.wr.rdma.rkey,
	};

	memory.reply = memory.request.op;
	transfer.next = &reply;
	post_receive();
	CHECK(!ibv_post_send(id->qp, &transfer, &bad));
	expect(rdma_get_send_comp, IBV_WC_SUCCESS);
	expect(rdma_get_send_comp, IBV_WC_SUCCESS);
	if (reuse)
		expect(rdma_get_send_comp, IBV_WC_REM_ACCESS_ERR);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: example_server ADDRESS REQUESTS [reuse]");
	accept_client(argv[1]);
	for (int left = atoi(argv[2]); left > 0; left--) {
		expect(rdma_get_recv_comp, IBV_WC_SUCCESS);
		serve(left == 1 && argc > 3);
	}
	return 0;
}
