// SPDX-License-Identifier: GPL-2.0
/*
 * Attempts on keys of the device at p.b, over RC or UC. Each returns whether the
 * device allowed it, checks that every sign of that agrees, and leaves the pair
 * connected, since a type 2 window can be tried through one QP only.
 */
#include "fixture.h"

/* A new window over @range. The result has its key and its addresses. */
struct buffer *window_bind(struct drv_qp *qp, enum weir_mr_type type,
			   const struct buffer *range, u32 access)
{
	struct buffer *window = buffer_part(range, 0, range->len);

	window->key = next_key(mr_create(qp->dev, type, 0));
	run_wr(qp, wr_bind(window->key, range, access), WEIR_WC_SUCCESS);
	if (access & WEIR_ACCESS_ZERO_BASED)
		window->addr = 0;
	return window;
}

static u32 status_of(struct drv_qp *qp, struct drv_wr wr)
{
	post(qp, wr);
	return next_send_status(qp);
}

/* UC tells the sender nothing, and goes on after a refusal. */
static bool reaches(struct pair p, struct drv_wr wr)
{
	u64 refused = drv_counter(p.b->dev, WEIR_CNT_RX_UC_REFUSED);
	u32 status = status_of(p.a, wr);

	if (p.a->type == WEIR_QPT_UC) {
		CHECK_EQ(status, WEIR_WC_SUCCESS);
		settle();
		CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_RTS);
		return drv_counter(p.b->dev, WEIR_CNT_RX_UC_REFUSED) == refused;
	}

	if (status) {
		CHECK_EQ(status, WEIR_WC_REMOTE_ACCESS);
		expect_qp_event(p.b, WEIR_EVENT_QP_ACCESS);
		pair_reconnect(p);
	}
	return !status;
}

/*
 * A WRITE, READ or atomic on all of @via. If it is allowed, it must work on @buf
 * at @offset and nowhere else. If not, no byte may change at either end.
 */
bool try_access(struct pair p, u8 opcode, const struct buffer *via,
		struct buffer *buf, u32 offset)
{
	struct buffer *local = buffer_dma(p.a->dev, via->len);
	u8 *here = buffer_bytes(local), *there = buffer_bytes(buf);
	bool atomic = opcode >= WEIR_OP_CMP_SWAP, allowed;
	struct drv_wr wr = atomic ? wr_atomic(opcode, local, via, 0) :
				    wr_rdma(opcode, local, via);

	allowed = reaches(p, wr);
	if (allowed) {
		CHECK((u64)offset + via->len <= buf->len);
		if (opcode == WEIR_OP_WRITE)
			memcpy(there + offset, here, via->len);
		else
			memcpy(here, there + offset, via->len);
	}
	if (allowed && atomic) {
		u64 word = atomic_model(&wr, *(u64 *)here);

		memcpy(there + offset, &word, sizeof(word));
	}
	CHECK(buffer_holds(local, here));
	CHECK(buffer_holds(buf, there));
	return allowed;
}

/* REG_MR, BIND_MW or LOCAL_INV on p.b. */
bool try_local(struct pair p, struct drv_wr wr)
{
	u32 status = status_of(p.b, wr);

	if (status) {
		CHECK_EQ(status, WEIR_WC_MEMORY_OP);
		CHECK_EQ(drv_qp_state(p.b),
			 p.b->type == WEIR_QPT_UC ? WEIR_QPS_SQE : WEIR_QPS_ERR);
		pair_reconnect(p);
	}
	return !status;
}

bool try_send_inv(struct pair p, u32 key)
{
	struct weir_cqe cqe;
	u32 sent;

	post_recv(p.b, NULL);
	sent = status_of(p.a, wr_send_inv(NULL, key));
	settle();
	CHECK(drv_cq_poll(p.b->recv_cq, &cqe));

	if (!cqe_status(&cqe)) {
		CHECK_EQ(sent, WEIR_WC_SUCCESS);
		CHECK(le32_to_cpu(cqe.ctrl) & WEIR_CQE_INV);
		CHECK_EQ(le32_to_cpu(cqe.key), key);
		return true;
	}

	CHECK_EQ(cqe_status(&cqe), WEIR_WC_LOCAL_ACCESS);
	CHECK_EQ(sent, p.a->type == WEIR_QPT_UC ? WEIR_WC_SUCCESS :
						  WEIR_WC_REMOTE_ACCESS);
	CHECK_EQ(drv_qp_state(p.b), WEIR_QPS_ERR);
	pair_reconnect(p);
	return false;
}
