// SPDX-License-Identifier: GPL-2.0
/* Work requests, the two ways to post them, and their completions. */
#include "test.h"

struct request {
	union {
		struct ibv_send_wr wr;
		struct weirdv_cqe_wait_wr wait;
		struct weirdv_wqe_enable_wr enable;
	};
	struct ibv_sge sge;
};

/* It is signalled, has a wr_id of its own, and lasts until 256 more are made. */
static struct request *new_request(enum ibv_wr_opcode opcode, int flags)
{
	static __thread struct request pool[256];
	static __thread u64 made;
	struct request *r = &pool[made++ % ARRAY_SIZE(pool)];

	memset(r, 0, sizeof(*r));
	r->wr.wr_id = made << 32 | made;
	r->wr.opcode = opcode;
	r->wr.send_flags = IBV_SEND_SIGNALED | flags;
	return r;
}

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

struct ibv_sge sge_of(const struct ibv_mr *mr, size_t offset, u32 length)
{
	return (struct ibv_sge) { (uintptr_t)mr->addr + offset, length, mr->lkey };
}

/* Between the start of our buffer and @remote. */
struct ibv_send_wr *work_on(struct end *e, enum ibv_wr_opcode opcode, const void *remote,
			    u32 rkey, u32 length)
{
	struct request *r = new_request(opcode, 0);

	r->sge = sge_of(e->mr, 0, length);
	r->wr.sg_list = &r->sge;
	r->wr.num_sge = !!length;
	if (e->qp->qp_type == IBV_QPT_UD) {
		r->wr.wr.ud.ah = e->ah;
		r->wr.wr.ud.remote_qpn = e->attr.dest_qp_num;
		r->wr.wr.ud.remote_qkey = QKEY;
	} else if (is_atomic(opcode)) {
		r->wr.wr.atomic.remote_addr = (uintptr_t)remote;
		r->wr.wr.atomic.rkey = rkey;
	} else {
		r->wr.wr.rdma.remote_addr = (uintptr_t)remote;
		r->wr.wr.rdma.rkey = rkey;
	}
	if (opcode == IBV_WR_LOCAL_INV || opcode == IBV_WR_SEND_WITH_INV)
		r->wr.invalidate_rkey = rkey;
	return &r->wr;
}

/* At @offset in both our buffer and the peer's. */
struct ibv_send_wr *work(struct end *e, enum ibv_wr_opcode opcode, u32 offset, u32 length)
{
	struct ibv_send_wr *wr = work_on(e, opcode, e->peer->buf + offset, e->peer->mr->rkey,
					 length);

	wr->sg_list->addr += offset;
	return wr;
}

struct ibv_mw *new_window(struct end *e, enum ibv_mw_type type)
{
	return CHECK(ibv_alloc_mw(e->qp->pd, type));
}

/* It steps the key in @mw. */
struct ibv_send_wr *bind_work(struct end *e, struct ibv_mw *mw, u32 offset, u32 length,
			      int access)
{
	struct ibv_send_wr *wr = &new_request(IBV_WR_BIND_MW, 0)->wr;

	mw->rkey = ibv_inc_rkey(mw->rkey);
	wr->bind_mw.mw = mw;
	wr->bind_mw.rkey = mw->rkey;
	wr->bind_mw.bind_info = (struct ibv_mw_bind_info) {
		e->mr, (uintptr_t)e->buf + offset, length, access
	};
	return wr;
}

/* A new window of type 2 over these bytes of our buffer. */
struct ibv_mw *bind_window(struct end *e, u32 offset, u32 length, int access)
{
	struct ibv_mw *mw = new_window(e, IBV_MW_TYPE_2);

	run(e, bind_work(e, mw, offset, length, access), IBV_WC_SUCCESS);
	return mw;
}

struct ibv_send_wr *wait_work(struct ibv_cq *cq, u32 count, int flags)
{
	struct request *r = new_request(IBV_WR_CQE_WAIT, flags);

	r->wait.cq = cq;
	r->wait.cq_count = count;
	return &r->wr;
}

struct ibv_send_wr *enable_work(enum ibv_wr_opcode opcode, struct end *target, u32 count,
				int flags)
{
	struct request *r = new_request(opcode, flags);

	r->enable.qp = target ? target->qp : NULL;
	r->enable.wqe_count = count;
	return &r->wr;
}

/* Returns whether the request has data. */
static bool build_head(struct ibv_qp_ex *qp, const struct request *r)
{
	const struct ibv_send_wr *wr = &r->wr;
	const typeof(wr->wr.atomic) *atomic = &wr->wr.atomic;
	const typeof(wr->wr.rdma) *rdma = &wr->wr.rdma;

	switch ((int)wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		return true;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		return true;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		return true;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, rdma->rkey, rdma->remote_addr);
		return true;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, rdma->rkey, rdma->remote_addr, wr->imm_data);
		return true;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, rdma->rkey, rdma->remote_addr);
		return true;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, atomic->rkey, atomic->remote_addr, atomic->compare_add,
				      atomic->swap);
		return true;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, atomic->rkey, atomic->remote_addr, atomic->compare_add);
		return true;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		return false;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return false;
	case IBV_WR_CQE_WAIT:
		weirdv_wr_cqe_wait(qp, r->wait.cq, r->wait.cq_count);
		return false;
	case IBV_WR_SEND_ENABLE:
		weirdv_wr_send_enable(qp, r->enable.qp, r->enable.wqe_count);
		return false;
	case IBV_WR_RECV_ENABLE:
		weirdv_wr_recv_enable(qp, r->enable.qp, r->enable.wqe_count);
		return false;
	}
	FAIL("no chain has the opcode %d", wr->opcode);
}

static void build_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	struct ibv_data_buf pieces[64];

	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);

	for (int i = 0; i < wr->num_sge; i++) {
		pieces[i].addr = (void *)(uintptr_t)wr->sg_list[i].addr;
		pieces[i].length = wr->sg_list[i].length;
	}
	if (wr->send_flags & IBV_SEND_INLINE && wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, pieces->addr, pieces->length);
	else if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, wr->num_sge, pieces);
	else if (wr->num_sge == 1)
		ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
}

/* The caller completes or aborts it. */
void build_chain(struct end *e, const struct ibv_send_wr *wr)
{
	ibv_wr_start(e->qpx);
	for (; wr; wr = wr->next) {
		e->qpx->wr_id = wr->wr_id;
		e->qpx->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
		if (build_head(e->qpx, (const struct request *)wr))
			build_data(e->qpx, wr);
	}
}

/* If it is refused, that must be for the last request of the list. */
int try_post(struct end *e, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad = NULL;
	int err;

	if (options.variant) {
		build_chain(e, wr);
		return ibv_wr_complete(e->qpx);
	}
	err = ibv_post_send(e->qp, wr, &bad);
	while (wr->next)
		wr = wr->next;
	CHECK_EQ(!err || bad == wr, true);
	return err;
}

void post(struct end *e, struct ibv_send_wr *wr)
{
	CHECK_OK(try_post(e, wr));
}

/* To the SRQ if there is one. The wr_id is @offset. */
int try_receive(struct end *e, u32 offset, u32 length)
{
	struct ibv_sge sge = sge_of(e->mr, offset, length);
	struct ibv_recv_wr wr = { .wr_id = offset, .sg_list = &sge, .num_sge = 1 }, *bad = NULL;
	int err = e->qp->srq ? ibv_post_srq_recv(e->qp->srq, &wr, &bad) :
			       ibv_post_recv(e->qp, &wr, &bad);

	CHECK_EQ(!err || bad == &wr, true);
	return err;
}

void receive(struct end *e, u32 offset, u32 length)
{
	CHECK_OK(try_receive(e, offset, length));
}

struct ibv_wc next_wc(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int polled;

	WAIT_UNTIL((polled = ibv_poll_cq(cq, 1, &wc)));
	CHECK_EQ(polled, 1);
	return wc;
}

struct ibv_wc expect(struct ibv_cq *cq, u64 wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_wc(cq);

	if (wc.status != status)
		FAIL("the status is '%s', not '%s'", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
	CHECK_EQ(wc.wr_id, wr_id);
	return wc;
}

void expect_successes(struct ibv_cq *cq, u32 count)
{
	while (count--)
		CHECK_EQ(next_wc(cq).status, IBV_WC_SUCCESS);
}

void expect_none(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	settle();
	if (ibv_poll_cq(cq, 1, &wc))
		FAIL("there is a completion, %#lx: %s", wc.wr_id, ibv_wc_status_str(wc.status));
}

/* The next completion of the send queue must be that of @wr. */
struct ibv_wc finished(struct end *e, const struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	static const u8 opcodes[] = {
		[IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
		[IBV_WR_SEND] = IBV_WC_SEND,
		[IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
		[IBV_WR_SEND_WITH_INV] = IBV_WC_SEND,
		[IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
		[IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
		[IBV_WR_LOCAL_INV] = IBV_WC_LOCAL_INV,
		[IBV_WR_BIND_MW] = IBV_WC_BIND_MW,
		[IBV_WR_CQE_WAIT] = IBV_WC_CQE_WAIT,
		[IBV_WR_SEND_ENABLE] = IBV_WC_SEND_ENABLE,
		[IBV_WR_RECV_ENABLE] = IBV_WC_RECV_ENABLE,
	};
	struct ibv_wc wc = expect(e->scq, wr->wr_id, status);

	CHECK_EQ(wc.qp_num, e->qp->qp_num);
	if (status == IBV_WC_SUCCESS)
		CHECK_EQ(wc.opcode, opcodes[wr->opcode]);
	return wc;
}

struct ibv_wc run(struct end *e, struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	post(e, wr);
	return finished(e, wr, status);
}

/* These two go around a request that only a chain can post. */
void start_one(struct end *e)
{
	ibv_wr_start(e->qpx);
	e->qpx->wr_id = 1;
	e->qpx->wr_flags = IBV_SEND_SIGNALED;
}

void complete_one(struct end *e, enum ibv_wc_opcode opcode, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	CHECK_OK(ibv_wr_complete(e->qpx));
	wc = expect(e->scq, 1, status);
	if (status == IBV_WC_SUCCESS)
		CHECK_EQ(wc.opcode, opcode);
}

/* A SEND into the peer's receive at @offset, whose completion stays in its CQ. */
void send_to_peer(struct end *e, u32 offset, u32 length)
{
	receive(e->peer, offset, length);
	run(e, work(e, IBV_WR_SEND, 0, length), IBV_WC_SUCCESS);
}

/* Run a WRITE or READ of one SGE on fresh data, and compare. We see its remote bytes at @view. */
void check_rdma(struct end *e, struct ibv_send_wr *wr, void *view, u32 seed)
{
	void *local = (void *)(uintptr_t)wr->sg_list->addr;
	bool reads = wr->opcode == IBV_WR_RDMA_READ;

	fill(reads ? view : local, wr->sg_list->length, seed);
	run(e, wr, IBV_WC_SUCCESS);
	check_filled(reads ? local : view, wr->sg_list->length, seed);
}

/*
 * Write fresh data to @to, of the peer, under @rkey. If the peer is to refuse that with
 * @status, nothing may change there, and the pair is connected again.
 */
void check_write(struct end *e, void *to, u32 rkey, u32 length, enum ibv_wc_status status)
{
	bool uc = e->qp->qp_type == IBV_QPT_UC;
	static u32 seed;

	memset(to, 0, length);
	fill(e->buf, length, ++seed);
	run(e, work_on(e, IBV_WR_RDMA_WRITE, to, rkey, length), uc ? IBV_WC_SUCCESS : status);
	/* UC tells nobody, so send something behind the WRITE. */
	if (uc)
		exchange(e, 0);

	if (status == IBV_WC_SUCCESS) {
		check_filled(to, length, seed);
		return;
	}
	check_zero(to, length);
	connect_ends(e, e->peer);
}

/* Send fresh data to the peer, and compare. Returns the receive's completion. */
struct ibv_wc exchange(struct end *e, u32 length)
{
	u32 header = e->qp->qp_type == IBV_QPT_UD ? GRH : 0;
	static __thread u32 seed;
	struct ibv_wc wc;

	fill(e->buf, length, ++seed);
	receive(e->peer, 0, header + length);
	run(e, work(e, IBV_WR_SEND, 0, length), IBV_WC_SUCCESS);
	wc = expect(e->peer->rcq, 0, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, IBV_WC_RECV);
	CHECK_EQ(wc.byte_len, header + length);
	CHECK_EQ(wc.qp_num, e->peer->qp->qp_num);
	check_filled(e->peer->buf + header, length, seed);
	return wc;
}

/* Up to eight requests, of the kinds that the QP has, and a receive for each SEND. */
void post_mixture(struct end *e)
{
	enum ibv_qp_type type = e->qp->qp_type;

	for (u32 i = 0; i < 2; i++) {
		receive(e->peer, 0, BUF_SIZE);
		post(e, work(e, IBV_WR_SEND, 0, type == IBV_QPT_UD ? MTU : 3 * MTU));
		if (type != IBV_QPT_UD)
			post(e, work(e, IBV_WR_RDMA_WRITE, PAGE, 8 * PAGE));
		if (type == IBV_QPT_RC) {
			post(e, work(e, IBV_WR_RDMA_READ, PAGE, 8 * PAGE));
			post(e, work(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8));
		}
	}
}

/* Poll for all of that on RC. Returns false at the first error. */
bool finish_mixture(struct end *e)
{
	for (u32 i = 0; i < 10; i++)
		if (next_wc(i < 8 ? e->scq : e->peer->rcq).status != IBV_WC_SUCCESS)
			return false;
	return true;
}
