// SPDX-License-Identifier: GPL-2.0
/* What is advertised works, and one more is refused at once. */
#include <sys/resource.h>

#include "test.h"

#define MOST_SGES	32
#define PIECE		100
#define MOST_CONTEXTS	(geteuid() ? 896U : 1023U)
#define MOST_GIDS	1024

/* Programs choose work-arounds by it: SPDK has some for Soft-RoCE's 0xffffff. */
TEST(vendor_id_is_locally_administered)
{
	CHECK_EQ(limits().vendor_id >> 16, 0x02);
}

TEST(cq_size)
{
	int most = limits().max_cqe, vectors = near.ctx->num_comp_vectors;

	CHECK_REFUSED(ibv_create_cq(near.ctx, most + 1, NULL, NULL, 0), EINVAL);
	CHECK_REFUSED(ibv_create_cq(near.ctx, 1, NULL, NULL, vectors), EINVAL);
	exchange(connect_ends(new_end(&near, .send_cq = new_cq(&near, most)), new_end(&far)), 8);
}

TEST(qp_size)
{
	struct ibv_device_attr most = limits();
	struct ibv_cq *cq = new_cq(&near, 1);
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { most.max_qp_wr, most.max_qp_wr, most.max_sge, most.max_sge,
			 WEIR_MAX_INLINE },
		.qp_type = IBV_QPT_RC,
	};
	u32 *caps[] = {
		&init.cap.max_send_wr, &init.cap.max_recv_wr, &init.cap.max_send_sge,
		&init.cap.max_recv_sge, &init.cap.max_inline_data,
	};

	for (u32 i = 0; i < ARRAY_SIZE(caps); i++) {
		++*caps[i];
		CHECK_REFUSED(ibv_create_qp(near.pd, &init), EINVAL);
		--*caps[i];
	}
	CHECK_OK(ibv_destroy_qp(CHECK(ibv_create_qp(near.pd, &init))));
}

TEST(srq_size)
{
	struct ibv_device_attr most = limits();
	struct ibv_srq_init_attr deep = { .attr = { most.max_srq_wr + 1, 1 } };
	struct ibv_srq_init_attr wide = { .attr = { 1, most.max_srq_sge + 1 } };
	struct ibv_srq_init_attr init = { .attr = { most.max_srq_wr, most.max_srq_sge } };
	struct end *e = new_end(&near, .srq = CHECK(ibv_create_srq(near.pd, &init)));

	CHECK_REFUSED(ibv_create_srq(near.pd, &deep), EINVAL);
	CHECK_REFUSED(ibv_create_srq(near.pd, &wide), EINVAL);
	for (int i = 0; i < most.max_srq_wr; i++)
		receive(e, 0, 8);
	CHECK_FAILS(try_receive(e, 0, 8), ENOMEM);
}

TEST(full_queues, BOTH_WAYS)
{
	struct end *e = new_pair(.depth = 5);

	CHECK(e->cap.max_send_wr >= 5 && e->cap.max_recv_wr >= 5);
	for (u32 i = 0; i < e->cap.max_recv_wr; i++)
		receive(e, 0, 8);
	CHECK_FAILS(try_receive(e, 0, 8), ENOMEM);
	for (u32 i = 0; i < e->cap.max_send_wr; i++)
		post(e, work(e, IBV_WR_SEND, 0, 8));
	CHECK_FAILS(try_post(e, work(e, IBV_WR_SEND, 0, 8)), ENOMEM);

	receive(e->peer, 0, 8);
	expect_successes(e->scq, 1);
	post(e, work(e, IBV_WR_SEND, 0, 8));
}

TEST(sges, BOTH_WAYS)
{
	int most = limits().max_sge;
	struct end *e = new_pair(.cap = { .max_send_sge = most, .max_recv_sge = most });
	struct ibv_sge from[MOST_SGES + 1], to[MOST_SGES + 1];
	struct ibv_recv_wr recv = { .sg_list = to, .num_sge = most + 1 }, *bad = NULL;
	struct ibv_send_wr *wr = work(e, IBV_WR_SEND, 0, 0);

	CHECK_EQ(most, MOST_SGES);
	for (int i = 0; i <= most; i++) {
		fill(e->buf + 3 * i * PIECE, PIECE, i);
		from[i] = sge_of(e->mr, 3 * i * PIECE, PIECE);
		to[i] = sge_of(e->peer->mr, 2 * i * PIECE, PIECE);
	}
	wr->sg_list = from;
	wr->num_sge = most + 1;
	CHECK_FAILS(try_post(e, wr), EINVAL);
	CHECK_FAILS(ibv_post_recv(e->peer->qp, &recv, &bad), EINVAL);
	CHECK(bad == &recv);

	wr->num_sge--;
	recv.num_sge--;
	CHECK_OK(ibv_post_recv(e->peer->qp, &recv, &bad));
	run(e, wr, IBV_WC_SUCCESS);
	CHECK_EQ(expect(e->peer->rcq, 0, IBV_WC_SUCCESS).byte_len, most * PIECE);
	for (int i = 0; i < most; i++) {
		check_filled(e->peer->buf + 2 * i * PIECE, PIECE, i);
		check_zero(e->peer->buf + (2 * i + 1) * PIECE, PIECE);
	}
}

TEST(outstanding_reads)
{
	int most = limits().max_qp_rd_atom;
	struct end *e = new_pair(.depth = most), *peer = e->peer;

	e->attr.max_rd_atomic = most;
	peer->attr.max_dest_rd_atomic = most;
	connect_ends(e, peer);
	fill(peer->buf, most * PIECE, 1);
	move(e, IBV_QPS_SQD);
	for (int i = 0; i < most; i++)
		post(e, work(e, IBV_WR_RDMA_READ, i * PIECE, PIECE));
	move(e, IBV_QPS_RTS);
	expect_successes(e->scq, most);
	check_filled(e->buf, most * PIECE, 1);

	move(peer, IBV_QPS_RESET);
	move(peer, IBV_QPS_INIT);
	peer->attr.max_dest_rd_atomic++;
	CHECK_EQ(qp_move(peer->qp, &peer->attr, IBV_QPS_RTR), EINVAL);
}

TEST(path_mtu)
{
	struct end *e = new_end(&near), *peer = new_end(&far);
	struct ibv_port_attr port;

	CHECK_OK(ibv_query_port(near.ctx, PORT, &port));
	if (port.active_mtu == IBV_MTU_4096 || near.device == far.device)
		skip("no path MTU is too large here");
	set_peer(e, peer);
	move(e, IBV_QPS_INIT);
	e->attr.path_mtu = port.active_mtu + 1;
	CHECK_FAILS(qp_move(e->qp, &e->attr, IBV_QPS_RTR), EINVAL);

	/* Within one address, the interface carries nothing. */
	peer = new_end(&near);
	peer->attr.path_mtu = e->attr.path_mtu;
	exchange(connect_ends(e, peer), BUF_SIZE);
}

TEST(group_size)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct ibv_cq *cq = new_cq(&near, 1);
	int most = CHECK(limits().max_mcast_qp_attach);

	for (int i = 0; i <= most; i++)
		CHECK_EQ(ibv_attach_mcast(CHECK(qp_create(near.pd, cq, IBV_QPT_UD, 1)), &group, 0),
			 i < most ? 0 : ENOMEM);
}

/* The longest list leaves room for more, which the device would not take. */
TEST(inline_size, BOTH_WAYS)
{
	struct end *e = new_pair(.cap = { .max_inline_data = WEIR_MAX_INLINE,
					  .max_send_sge = limits().max_sge });
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_WRITE, 0, WEIR_MAX_INLINE + 1);

	fill(e->buf, WEIR_MAX_INLINE + 1, 1);
	wr->send_flags |= IBV_SEND_INLINE;
	CHECK_FAILS(try_post(e, wr), EINVAL);
	wr->sg_list->length--;
	run(e, wr, IBV_WC_SUCCESS);
	check_filled(e->peer->buf, WEIR_MAX_INLINE, 1);
}

TEST(resizing)
{
	struct ibv_device_attr most = limits();
	struct ibv_srq_attr attr = { .max_wr = most.max_srq_wr + 1 };
	struct end *e = new_end(&far, .srq = new_srq(&far, 1));

	CHECK_FAILS(ibv_resize_cq(e->rcq, most.max_cqe + 1), EINVAL);
	CHECK_FAILS(ibv_modify_srq(e->qp->srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	attr.max_wr--;
	CHECK_OK(ibv_resize_cq(e->rcq, most.max_cqe));
	CHECK_OK(ibv_modify_srq(e->qp->srq, &attr, IBV_SRQ_MAX_WR));
	exchange(connect_ends(new_end(&near), e), 8);
}

/* Every element of both lists is the whole of a buffer. Only a long run sends it. */
TEST(message_size)
{
	struct ibv_sge from[WEIR_MAX_SGE], to[WEIR_MAX_SGE];
	struct ibv_recv_wr recv = { .sg_list = to, .num_sge = WEIR_MAX_SGE }, *bad;
	u64 refused = counter(&near, "tx_no_buffer");
	struct ibv_port_attr port;
	struct ibv_send_wr *wr;
	struct ibv_wc wc;
	struct end *e;
	u32 piece;

	CHECK_OK(ibv_query_port(near.ctx, PORT, &port));
	piece = port.max_msg_sz / WEIR_MAX_SGE;
	e = new_pair(.cap = { .max_send_sge = WEIR_MAX_SGE, .max_recv_sge = WEIR_MAX_SGE },
		     .size = options.long_run ? piece + 1 : 0);
	for (u32 i = 0; i < WEIR_MAX_SGE; i++) {
		from[i] = sge_of(e->mr, 0, piece + !i);
		to[i] = sge_of(e->peer->mr, 0, piece);
	}
	wr = work(e, IBV_WR_SEND, 0, 0);
	wr->sg_list = from;
	wr->num_sge = WEIR_MAX_SGE;
	run(e, wr, IBV_WC_LOC_LEN_ERR);
	if (!options.long_run)
		return;

	from->length--;
	fill(e->buf, piece, 1);
	CHECK_OK(ibv_post_recv(connect_ends(e, e->peer)->peer->qp, &recv, &bad));
	post(e, wr);
	while (!ibv_poll_cq(e->scq, 1, &wc)) {
		settle();
		/* KASAN lets go of freed packets only when an allocation may sleep, as here. */
		CHECK_EQ(counter(&near, "tx_no_buffer"), refused);
	}
	CHECK_EQ(wc.status, IBV_WC_SUCCESS);
	CHECK_EQ(expect(e->peer->rcq, 0, IBV_WC_SUCCESS).byte_len, port.max_msg_sz);
	check_filled(e->peer->buf, piece, 1);
}

/* The last of them can work, and can be opened again. */
TEST(contexts)
{
	struct rlimit files;

	if (!strcasecmp(getenv("WEIR_KERNEL") ?: "", "debug"))
		skip("Linux leaks a task that is refused a context, and kmemleak would say so");
	CHECK_OK(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max;
	CHECK_OK(setrlimit(RLIMIT_NOFILE, &files));
	for (u32 open = 1 + (near.device == far.device); open < MOST_CONTEXTS; open++)
		near.ctx = CHECK(ibv_open_device(near.device));
	CHECK_REFUSED(ibv_open_device(near.device), ENOMEM);

	CHECK_OK(ibv_close_device(near.ctx));
	near.ctx = CHECK(ibv_open_device(near.device));
	near.pd = CHECK(ibv_alloc_pd(near.ctx));
	exchange(new_pair(), 8);
}

/* The script has filled the near table with IPv4 addresses. A path has 8 bits for its source. */
TEST(gid_table, STAGED)
{
	struct end *e = new_pair(), *sender = new_pair(.type = IBV_QPT_UD)->peer;
	struct ibv_ah_attr path;
	u32 used = 0;

	for (u32 i = 0; i < MOST_GIDS; i++) {
		CHECK_OK(ibv_query_gid_ex(near.ctx, PORT, i, &near.gid, 0));
		if (!is_ipv4(&near.gid.gid))
			continue;
		used++;
		if (i <= UINT8_MAX) {
			exchange(connect_ends(e, e->peer), MTU);
			exchange(e->peer, MTU);
		} else if (i % 64 == 0 || i == MOST_GIDS - 1) {
			/* Resolving each address can take a second. */
			path = path_to(&far, &near.gid.gid);
			sender->ah = CHECK(ibv_create_ah(far.pd, &path));
			exchange(sender, 8);
		}
	}
	CHECK(used >= MOST_GIDS - 4);
	CHECK_EQ(ibv_query_gid_ex(near.ctx, PORT, MOST_GIDS, &near.gid, 0), EINVAL);
}
