// SPDX-License-Identifier: GPL-2.0
/* Each mistake has its own cause, and its QP keeps the values. */
#include "test.h"

#define LEN	100

static struct weir_reason reason_of(struct drv_qp *qp, enum weir_cause cause)
{
	const struct weir_reason *reason;

	reason = &drv_query(qp->dev, WEIR_CMD_QUERY_REASON, qp->number)->reason;
	CHECK_EQ(reason->cause, cause);
	CHECK_OK(memcmp(reason, &qp->sq.record->reason, sizeof(*reason)));
	return *reason;
}

static struct weir_reason fails(struct drv_qp *qp, struct drv_wr wr, enum weir_wc_status status,
				enum weir_cause cause)
{
	struct weir_cqe cqe = run_wr(qp, wr, status);

	CHECK_EQ(cqe_cause(&cqe), cause);
	return reason_of(qp, cause);
}

static const struct mistake {
	const char *name;
	enum weir_cause local, remote;
} mistakes[] = {
	{ "no_such_index", WEIR_CAUSE_LKEY_UNKNOWN, WEIR_CAUSE_RKEY_UNKNOWN },
	{ "wrong_key_byte", WEIR_CAUSE_LKEY_UNKNOWN, WEIR_CAUSE_RKEY_UNKNOWN },
	{ "wrong_key_byte_of_another_pd", WEIR_CAUSE_LKEY_UNKNOWN, WEIR_CAUSE_RKEY_UNKNOWN },
	{ "another_pd", WEIR_CAUSE_LKEY_PD, WEIR_CAUSE_RKEY_PD },
	{ "past_the_end", WEIR_CAUSE_LKEY_RANGE, WEIR_CAUSE_RKEY_RANGE },
	{ "no_right", WEIR_CAUSE_LKEY_ACCESS, WEIR_CAUSE_RKEY_ACCESS },
	{ "not_registered", WEIR_CAUSE_LKEY_DEAD, WEIR_CAUSE_RKEY_DEAD },
	{ "window_of_another_qp", WEIR_CAUSE_LKEY_WINDOW, WEIR_CAUSE_RKEY_WINDOW },
};

/* What cannot be written on dev_a, for that mistake. */
static struct buffer *bad_buffer(const struct mistake *row)
{
	bool right = row->local != WEIR_CAUSE_LKEY_ACCESS;
	struct buffer *buf;

	config.pd += !!strstr(row->name, "another_pd");
	buf = buffer_mr(dev_a, LEN, right ? FULL_ACCESS | BIND_ACCESS : WEIR_ACCESS_REMOTE_READ);
	config.pd = TEST_PD;

	if (row == mistakes)
		buf->key ^= BIT(31);
	else if (row->local == WEIR_CAUSE_LKEY_UNKNOWN)
		buf->key ^= 1;
	else if (row->local == WEIR_CAUSE_LKEY_RANGE)
		buf->addr++;
	else if (row->local == WEIR_CAUSE_LKEY_DEAD)
		buf->key = fast_mr_create(dev_a, 1);
	else if (row->local == WEIR_CAUSE_LKEY_WINDOW)
		buf = window_bind(loop_create(0), WEIR_MR_WINDOW_2, buf, RW);
	return buf;
}

/* A region is described only to those of its own PD, and only where it was checked. */
static void check_values(struct weir_reason reason, const struct buffer *buf, u32 access,
			 bool checked, const struct drv_qp *peer)
{
	bool range = reason.cause == WEIR_CAUSE_LKEY_RANGE || reason.cause == WEIR_CAUSE_RKEY_RANGE;
	bool rights = reason.cause == WEIR_CAUSE_LKEY_ACCESS ||
		      reason.cause == WEIR_CAUSE_RKEY_ACCESS;
	bool region = checked && (range || rights);

	CHECK_EQ(reason.flags & ~WEIR_REASON_RESPONDER, WEIR_REASON_KEY | WEIR_REASON_RANGE |
		 WEIR_REASON_PEER | (region ? WEIR_REASON_REGION : 0));
	CHECK_EQ(le32_to_cpu(reason.key), buf->key);
	CHECK_EQ(le64_to_cpu(reason.addr), buf->addr);
	CHECK_EQ(le32_to_cpu(reason.length), LEN);
	CHECK_EQ(reason.access, access);
	CHECK_EQ(le64_to_cpu(reason.mr_iova), region ? buf->addr - range : 0);
	CHECK_EQ(le64_to_cpu(reason.mr_length), region ? LEN : 0);
	CHECK(!region || !rights || reason.mr_access == WEIR_ACCESS_REMOTE_READ);
	CHECK_EQ(le32_to_cpu(reason.peer_qp), peer->number);
	CHECK_OK(memcmp(reason.peer, gid_attr(peer->dev, config.gid_index).gid, WEIR_GID_SIZE));
}

TABLE_TEST(a_bad_lkey_of_a_read, mistakes)
{
	struct drv_wr wr = wr_rdma(WEIR_OP_READ, bad_buffer(row), buffer_mr(dev_b, LEN, RW));
	struct buffer asked = {
		.addr = le64_to_cpu(wr.sge->addr), .key = le32_to_cpu(wr.sge->key)
	};
	struct pair p = pair_create();

	check_values(fails(p.a, wr, WEIR_WC_LOCAL_PROTECTION, row->local), &asked,
		     WEIR_ACCESS_LOCAL_WRITE, true, p.b);
}

TABLE_TEST(a_bad_lkey_of_a_receive, mistakes)
{
	struct buffer *bad = bad_buffer(row);
	struct pair p = pair_between(dev_a, dev_a);
	struct weir_cqe cqe;

	post_recv(p.b, bad);
	fails(p.a, wr_send(buffer_dma(dev_a, LEN)), WEIR_WC_REMOTE_OP, WEIR_CAUSE_PEER_RECEIVE);
	cqe = expect_recv(p.b, WEIR_WC_LOCAL_PROTECTION);
	CHECK_EQ(cqe_cause(&cqe), row->local);
	check_values(reason_of(p.b, row->local), bad, WEIR_ACCESS_LOCAL_WRITE, true, p.a);
}

static void check_bad_rkey(const struct mistake *row, struct pair p, enum weir_cause told)
{
	struct buffer *bad = bad_buffer(row);
	struct drv_wr wr = wr_rdma(WEIR_OP_WRITE, buffer_dma(p.a->dev, LEN), bad);
	struct weir_reason reason = fails(p.a, wr, WEIR_WC_REMOTE_ACCESS, told);

	CHECK(!(reason.flags & WEIR_REASON_RESPONDER));
	check_values(reason, bad, WEIR_ACCESS_REMOTE_WRITE, false, p.b);
	reason = reason_of(p.b, row->remote);
	CHECK(reason.flags & WEIR_REASON_RESPONDER);
	check_values(reason, bad, WEIR_ACCESS_REMOTE_WRITE, true, p.a);
}

TABLE_TEST(a_bad_rkey_within_a_host, mistakes)
{
	check_bad_rkey(row, pair_between(dev_a, dev_a), row->remote);
}

TABLE_TEST(a_bad_rkey_is_not_explained_on_the_wire, mistakes)
{
	check_bad_rkey(row, pair_between(dev_b, dev_a), WEIR_CAUSE_PEER_ACCESS);
}

TEST(a_bad_rkey_is_not_explained_to_another_user)
{
	struct pair p = { .a = qp_create(dev_a, WEIR_QPT_RC) };

	config.user = 1000;
	p.b = qp_create(dev_a, WEIR_QPT_RC);
	pair_connect(p);
	check_bad_rkey(mistakes, p, WEIR_CAUSE_PEER_ACCESS);
}

static struct weir_reason refused(struct drv_wr wr, enum weir_cause cause)
{
	struct pair p = pair_between(dev_a, dev_a);

	post_recv(p.b, buffer_dma(dev_a, LEN - 1));
	fails(p.a, wr, WEIR_WC_REMOTE_INVALID, cause);
	return reason_of(p.b, cause);
}

TEST(invalid_requests_have_their_causes)
{
	struct buffer *buf = buffer_dma(dev_a, LEN), *word = word_mr(dev_a, 16, FULL_ACCESS);
	struct weir_reason reason = refused(wr_send(buf), WEIR_CAUSE_RECEIVE_LENGTH);

	CHECK(reason.flags & WEIR_REASON_RECEIVE);
	CHECK_EQ(le32_to_cpu(reason.length), LEN);
	CHECK_EQ(le64_to_cpu(reason.mr_length), LEN - 1);

	refused(wr_increment(buffer_dma(dev_a, 8), buffer_part(word, 1, 8)), WEIR_CAUSE_MISALIGNED);
	config.access = WEIR_ACCESS_REMOTE_READ;
	refused(wr_rdma(WEIR_OP_WRITE, NULL, NULL), WEIR_CAUSE_QP_ACCESS);
}

TEST(local_mistakes_have_their_causes)
{
	struct buffer *region = buffer_mr(dev_a, LEN, BIND_ACCESS), *big = buffer_dma(dev_a, 4097);
	u32 window = next_key(mr_create(dev_a, WEIR_MR_WINDOW_2, 0));
	struct drv_qp *qp = ud_create(dev_a, WEIR_QPT_UD);
	struct buffer *fast = buffer_fast(loop_create(0), LEN);

	fails(qp, wr_datagram(big, HOST_B, 9), WEIR_WC_LOCAL_LENGTH, WEIR_CAUSE_DATAGRAM_LENGTH);
	qp_move(qp, WEIR_QPS_RTS);
	reason_of(qp, WEIR_CAUSE_NONE);
	fails(qp, wr_inv(0), WEIR_WC_LOCAL_QP_OP, WEIR_CAUSE_OPCODE);

	fails(loop_create(0), wr_inv(region->key), WEIR_WC_MEMORY_OP, WEIR_CAUSE_KEY_KIND);
	fails(loop_create(0), wr_reg(fast, fast->key, 0), WEIR_WC_MEMORY_OP, WEIR_CAUSE_KEY_LIVE);
	fails(loop_create(0), wr_bind(window, big, RW), WEIR_WC_MEMORY_OP, WEIR_CAUSE_BIND_KEY);
	fails(loop_create(0), wr_bind(window, buffer_mr(dev_a, LEN, 0), RW), WEIR_WC_MEMORY_OP,
	      WEIR_CAUSE_BIND_ACCESS);
	region->addr++;
	fails(loop_create(0), wr_bind(window, region, RW), WEIR_WC_MEMORY_OP,
	      WEIR_CAUSE_BIND_RANGE);
	config.rd_atomic = 0;
	fails(loop_create(0), wr_rdma(WEIR_OP_READ, NULL, NULL), WEIR_WC_LOCAL_QP_OP,
	      WEIR_CAUSE_NO_RD_ATOMIC);
}

TEST(retries_run_out_for_four_causes)
{
	config.rnr_retry = 0;
	fails(pair_create().a, wr_send(NULL), WEIR_WC_RNR_EXCEEDED, WEIR_CAUSE_NO_RECEIVE);
	sim_net.loss = 1000;
	fails(pair_create().a, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED, WEIR_CAUSE_NO_ANSWER);
	sim_net.refuse = true;
	fails(pair_create().a, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED, WEIR_CAUSE_NOT_SENT);
	sim_set_link(dev_a->host, false, 9000);
	fails(pair_create().a, wr_send(NULL), WEIR_WC_RETRY_EXCEEDED, WEIR_CAUSE_PORT_DOWN);
}

TEST(a_uc_qp_that_goes_on_has_no_reason)
{
	struct pair p;

	config.type = WEIR_QPT_UC;
	p = pair_create();
	post_recv(p.b, NULL);
	run_wr(p.a, wr_send(buffer_dma(dev_a, LEN)), WEIR_WC_SUCCESS);
	expect_recv(p.b, WEIR_WC_LOCAL_LENGTH);
	reason_of(p.b, WEIR_CAUSE_NONE);
}

TEST(a_reason_outlasts_flushes_and_ends_with_reset)
{
	struct pair p = pair_between(dev_a, dev_a);
	struct weir_cqe cqe;

	check_bad_rkey(mistakes, p, WEIR_CAUSE_RKEY_UNKNOWN);
	cqe = run_wr(p.a, wr_send(NULL), WEIR_WC_FLUSHED);
	CHECK_EQ(cqe_cause(&cqe), WEIR_CAUSE_FLUSHED);
	reason_of(p.a, WEIR_CAUSE_RKEY_UNKNOWN);
	pair_reconnect(p);
	reason_of(p.a, WEIR_CAUSE_NONE);
	reason_of(p.b, WEIR_CAUSE_NONE);
}
