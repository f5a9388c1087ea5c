// SPDX-License-Identifier: GPL-2.0
/* Each verb that makes or changes something, with each of its allocations failing. */
#include "test.h"

/* What the call makes or changes belongs to @e, whose peer is healthy. */
static struct end *e;
static void *made, *parent;
static union ibv_gid group;
static u8 *pages;
static int dmabuf, last_error;

static int keep(void *object)
{
	made = object;
	return object ? 0 : errno ?: -1;
}

static void rc_pair(void)
{
	e = new_pair();
	pages = map_pages(4 * PAGE);
}

static void ud_pair(void)
{
	e = new_pair(.type = IBV_QPT_UD);
}

static void shared_pair(void)
{
	e = connect_ends(new_end(&near, .srq = new_srq(&near, 4)), new_end(&far));
}

static void pair_works(void)
{
	exchange(e, 8);
	exchange(e->peer, 8);
}

/* ib_core copies its answer out after the driver has made the change. */
static void works_unless_answer_lost(void)
{
	if (last_error != EFAULT)
		pair_works();
}

static int open_context(void)
{
	return keep(ibv_open_device(near.device));
}

static void close_context(void)
{
	CHECK(ibv_alloc_pd(made));
	CHECK_OK(ibv_close_device(made));
}

static int alloc_pd(void)
{
	return keep(ibv_alloc_pd(near.ctx));
}

static void dealloc_pd(void)
{
	CHECK_OK(ibv_dealloc_pd(made));
}

static int create_channel(void)
{
	return keep(ibv_create_comp_channel(near.ctx));
}

static void destroy_channel(void)
{
	CHECK_OK(ibv_destroy_comp_channel(made));
}

static int create_cq(void)
{
	return keep(ibv_create_cq(near.ctx, 256, NULL, NULL, 0));
}

static void destroy_cq(void)
{
	CHECK_OK(ibv_destroy_cq(made));
}

static int create_srq(void)
{
	return keep(ibv_create_srq(near.pd, &(struct ibv_srq_init_attr) { .attr = { 256, 1 } }));
}

static void destroy_srq(void)
{
	CHECK_OK(ibv_destroy_srq(made));
}

static int create_qp(void)
{
	struct ibv_qp_init_attr init = {
		NULL, e->scq, e->rcq, e->qp->srq, { 64, 64, 1, 1 }, IBV_QPT_RC
	};

	return keep(ibv_create_qp(near.pd, &init));
}

static void destroy_qp(void)
{
	struct ibv_qp *own = e->qp;

	e->qp = made;
	connect_ends(e, e->peer);
	pair_works();
	e->qp = own;
	CHECK_OK(ibv_destroy_qp(made));
}

/* From wherever the last attempt has left it. */
static int move_to_rts(void)
{
	return qp_bring_up(e->qp, &e->attr, IBV_QPS_RTS);
}

static void state_stands(void)
{
	enum ibv_qp_state state = e->qp->state;

	CHECK_EQ(query(e).qp_state, state);
}

static void reset_qp(void)
{
	pair_works();
	move(e, IBV_QPS_RESET);
	bring_up(e->peer);
}

static int reg_mr(void)
{
	return keep(ibv_reg_mr(near.pd, pages, 4 * PAGE, FULL_ACCESS));
}

static void dereg_mr(void)
{
	check_write(e->peer, pages, ((struct ibv_mr *)made)->rkey, PAGE, IBV_WC_SUCCESS);
	CHECK_OK(ibv_dereg_mr(made));
}

static int reg_paged_mr(void)
{
	return keep(ibv_reg_mr(near.pd, pages, 4 * PAGE, FULL_ACCESS | IBV_ACCESS_ON_DEMAND));
}

static void paged_pair(void)
{
	e = new_pair(.access = IBV_ACCESS_ON_DEMAND);
}

static int prefetch(void)
{
	return advise(e->mr, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE, IBV_ADVISE_MR_FLAG_FLUSH,
		      BUF_SIZE);
}

/* A new region has no tables. */
static void renew_paged_mr(void)
{
	pair_works();
	CHECK_OK(ibv_dereg_mr(e->mr));
	e->mr = new_paged_mr(&near, e->buf, BUF_SIZE);
}

static void dmabuf_pair(void)
{
	e = new_pair();
	dmabuf = open_dmabuf(PAGE, &pages, 0);
	/* Linux warns if the exporter cannot make its mapping, so a first region keeps that. */
	CHECK(ibv_reg_dmabuf_mr(near.pd, 0, PAGE, 0, dmabuf, 0));
}

static int reg_dmabuf_mr(void)
{
	return keep(ibv_reg_dmabuf_mr(near.pd, 0, PAGE, (uintptr_t)pages, dmabuf,
				      IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS));
}

static int alloc_dm(void)
{
	return keep(ibv_alloc_dm(near.ctx, &(struct ibv_alloc_dm_attr) { .length = 2 * PAGE }));
}

static void free_dm(void)
{
	CHECK_OK(ibv_memcpy_to_dm(made, PAGE, "abc", 4));
	CHECK_OK(ibv_free_dm(made));
}

static void dm_pair(void)
{
	e = new_pair();
	CHECK_OK(alloc_dm());
	parent = made;
}

static int reg_dm_mr(void)
{
	return keep(ibv_reg_dm_mr(near.pd, parent, 0, PAGE, FULL_ACCESS | IBV_ACCESS_ZERO_BASED));
}

static void dereg_dm_mr(void)
{
	run(e->peer, work_on(e->peer, IBV_WR_RDMA_READ, NULL, ((struct ibv_mr *)made)->rkey, PAGE),
	    IBV_WC_SUCCESS);
	CHECK_OK(ibv_dereg_mr(made));
}

static int alloc_xrcd(void)
{
	return keep(open_xrcd(&near, -1));
}

static void close_xrcd(void)
{
	CHECK_OK(ibv_close_xrcd(made));
}

static void xrc_domain(void)
{
	e = new_pair();
	parent = CHECK(open_xrcd(&near, -1));
}

static int add_xrc_srq(void)
{
	return keep(create_xrc_srq(parent, near.pd, e->rcq));
}

static int add_xrc_target(void)
{
	return keep(create_xrc_target(parent));
}

static void destroy_xrc_target(void)
{
	CHECK_OK(qp_bring_up(made, &e->attr, IBV_QPS_RTR));
	CHECK_OK(ibv_destroy_qp(made));
}

static int move_mr(void *to, size_t length)
{
	return ibv_rereg_mr(e->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, to, length, 0) ?
	       errno : 0;
}

static int rereg_mr(void)
{
	last_error = move_mr(pages, 4 * PAGE);
	return last_error;
}

static void rereg_back(void)
{
	check_write(e->peer, pages, e->mr->rkey, PAGE, IBV_WC_SUCCESS);
	CHECK_OK(move_mr(e->buf, BUF_SIZE));
}

static int alloc_mw(void)
{
	return keep(ibv_alloc_mw(near.pd, IBV_MW_TYPE_2));
}

static void dealloc_mw(void)
{
	run(e, bind_work(e, made, 0, PAGE, IBV_ACCESS_REMOTE_WRITE), IBV_WC_SUCCESS);
	check_write(e->peer, e->buf, ((struct ibv_mw *)made)->rkey, PAGE, IBV_WC_SUCCESS);
	CHECK_OK(ibv_dealloc_mw(made));
}

static int create_ah(void)
{
	return keep(ibv_create_ah(near.pd, &e->attr.ah_attr));
}

static void destroy_ah(void)
{
	e->ah = made;
	exchange(e, 8);
	CHECK_OK(ibv_destroy_ah(made));
}

static int resize_cq(void)
{
	last_error = ibv_resize_cq(e->rcq, 512);
	return last_error;
}

static void shrink_cq(void)
{
	pair_works();
	CHECK_OK(ibv_resize_cq(e->rcq, 32));
}

static int moderate_cq(void)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { 2, 2 } };

	return ibv_modify_cq(e->rcq, &attr);
}

static int size_srq(u32 size)
{
	return ibv_modify_srq(e->qp->srq, &(struct ibv_srq_attr) { size }, IBV_SRQ_MAX_WR);
}

static int resize_srq(void)
{
	return size_srq(256);
}

static void shrink_srq(void)
{
	pair_works();
	CHECK_OK(size_srq(4));
}

/* The peer sends to the group. */
static void group_pair(const char *address)
{
	ud_pair();
	group = parse_gid(address);
	set_peer_group(e->peer, &group);
}

static void ipv4_group(void)
{
	group_pair("::ffff:239.77.0.9");
}

static void ipv6_group(void)
{
	use_ipv6();
	group_pair("ff0e::77:9");
}

static int attach(void)
{
	return ibv_attach_mcast(e->qp, &group, 0);
}

static void detach(void)
{
	exchange(e->peer, 8);
	CHECK_OK(ibv_detach_mcast(e->qp, &group, 0));
}

static const struct fault_case verbs[] = {
	/* If the device's file does not open, the library tries a way that sets errno anew. */
	{ "context", open_context, close_context, .any_error = true },
	{ "pd", alloc_pd, dealloc_pd },
	{ "channel", create_channel, destroy_channel },
	{ "cq", create_cq, destroy_cq },
	{ "srq", create_srq, destroy_srq },
	{ "qp", create_qp, destroy_qp, .prepare = rc_pair },
	{ "qp_with_srq", create_qp, destroy_qp, .prepare = shared_pair },
	{ "mr", reg_mr, dereg_mr, .prepare = rc_pair },
	{ "paged_mr", reg_paged_mr, dereg_mr, .prepare = rc_pair },
	{ "prefetch", prefetch, renew_paged_mr, renew_paged_mr, paged_pair },
	{ "dmabuf_mr", reg_dmabuf_mr, dereg_mr, .prepare = dmabuf_pair },
	{ "dm", alloc_dm, free_dm },
	{ "dm_mr", reg_dm_mr, dereg_dm_mr, .prepare = dm_pair },
	{ "xrcd", alloc_xrcd, close_xrcd },
	{ "xrc_srq", add_xrc_srq, destroy_srq, .prepare = xrc_domain },
	{ "mw", alloc_mw, dealloc_mw, .prepare = rc_pair },
	{ "ah", create_ah, destroy_ah, .prepare = ud_pair },
	{ "modify_qp", move_to_rts, reset_qp, state_stands, rc_pair },
	{ "rereg_mr", rereg_mr, rereg_back, works_unless_answer_lost, rc_pair },
	{ "resize_cq", resize_cq, shrink_cq, works_unless_answer_lost, rc_pair },
	{ "moderate_cq", moderate_cq, pair_works, pair_works, rc_pair },
	{ "resize_srq", resize_srq, shrink_srq, pair_works, shared_pair },
	{ "attach_ipv4", attach, detach, .prepare = ipv4_group },
	{ "attach_ipv6", attach, detach, .prepare = ipv6_group },
};

TABLE_TEST(verb, verbs, SCRIPTED)
{
	inject_each_fault(row);
}

/* The script spares one allocation of Linux's. */
TEST(xrc_target, SCRIPTED)
{
	inject_each_fault(&(struct fault_case) {
		.call = add_xrc_target, .undo = destroy_xrc_target, .prepare = xrc_domain,
	});
}

/*
 * The workers are spared, since Linux mishandles a request that finds no memory.
 * cma_ib_new_conn_id() nests two handler mutexes without telling lockdep, and
 * ucma_connect_event_handler() destroys the ID whose mutex it holds.
 */
TEST(connection, SCRIPTED)
{
	inject_each_fault(&(struct fault_case) {
		.call = cm_connect, .undo = cm_talk_and_part, .recover = cm_clear,
		.any_error = true, .stride = options.long_run ? 0 : 16,
	});
}
