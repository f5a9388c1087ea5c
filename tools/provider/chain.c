// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ibv_wr_start() chains. The first error makes the rest of a chain do nothing,
 * and ibv_wr_complete() then posts none of it.
 */
#include "weir.h"

#define qpx_to_weir_qp(qpx)	container_of(qpx, struct weir_qp, vqp.qp_ex)

static void weir_chain_check(struct weir_qp *qp, int err)
{
	if (err) {
		qp->chain_err = err;
		qp->desc = NULL;
	}
}

/* The latest request will get no more setters. */
static void weir_chain_close(struct weir_qp *qp)
{
	if (qp->desc && qp->lacks_address)
		weir_chain_check(qp, weir_bad_wr(qp, "a send lacks ibv_wr_set_ud_addr()"));
}

/* Returns NULL if the chain has failed. */
static struct weir_send_desc *weir_chain_add(struct ibv_qp_ex *qpx, u32 opcode)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	weir_chain_close(qp);
	if (qp->chain_err)
		return NULL;
	qp->lacks_address = qpx->qp_base.qp_type == IBV_QPT_UD;
	weir_chain_check(qp, weir_send_begin(qp, opcode, qpx->wr_id, qpx->wr_flags,
					     &qp->desc));
	return qp->desc;
}

static struct weir_send_desc *weir_chain_add_remote(struct ibv_qp_ex *qpx, u32 opcode,
						    u32 rkey, u64 addr)
{
	struct weir_send_desc *desc = weir_chain_add(qpx, opcode);

	if (desc)
		weir_send_set_remote(desc, rkey, addr);
	return desc;
}

static void weir_chain_add_key(struct ibv_qp_ex *qpx, u32 opcode, u32 key)
{
	struct weir_send_desc *desc = weir_chain_add(qpx, opcode);

	if (desc)
		desc->key = cpu_to_le32(key);
}

/* Whether a setter has a request to work on. */
static bool weir_chain_settable(struct weir_qp *qp)
{
	if (!qp->desc && !qp->chain_err)
		qp->chain_err = weir_bad_wr(qp, "a setter was called before any request");
	return qp->desc;
}

static void weir_wr_start(struct ibv_qp_ex *qpx)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	weir_lock(&qp->sq.lock);
	qp->next = qp->sq.head;
	qp->desc = NULL;
	qp->chain_err = 0;
}

static int weir_wr_complete(struct ibv_qp_ex *qpx)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);
	int err;

	weir_chain_close(qp);
	err = qp->chain_err;
	if (!err && qp->claims)
		err = weir_cross_settle(qp, qp->sq.head);
	return weir_result(weir_wq_publish_unlock(&qp->sq, err ? qp->sq.head : qp->next) ?: err);
}

static void weir_wr_abort(struct ibv_qp_ex *qpx)
{
	weir_unlock(&qpx_to_weir_qp(qpx)->sq.lock);
}

static void weir_wr_send(struct ibv_qp_ex *qpx)
{
	weir_chain_add(qpx, WEIR_OP_SEND);
}

static void weir_wr_send_imm(struct ibv_qp_ex *qpx, __be32 imm)
{
	struct weir_send_desc *desc = weir_chain_add(qpx, WEIR_OP_SEND_IMM);

	if (desc)
		desc->imm = imm;
}

static void weir_wr_send_inv(struct ibv_qp_ex *qpx, u32 rkey)
{
	weir_chain_add_key(qpx, WEIR_OP_SEND_INV, rkey);
}

static void weir_wr_local_inv(struct ibv_qp_ex *qpx, u32 rkey)
{
	weir_chain_add_key(qpx, WEIR_OP_LOCAL_INV, rkey);
}

static void weir_wr_read(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr)
{
	weir_chain_add_remote(qpx, WEIR_OP_READ, rkey, addr);
}

static void weir_wr_write(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr)
{
	weir_chain_add_remote(qpx, WEIR_OP_WRITE, rkey, addr);
}

static void weir_wr_write_imm(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr,
			      __be32 imm)
{
	if (weir_chain_add_remote(qpx, WEIR_OP_WRITE_IMM, rkey, addr))
		qpx_to_weir_qp(qpx)->desc->imm = imm;
}

static void weir_wr_cmp_swap(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr,
			     uint64_t compare, uint64_t swap)
{
	struct weir_send_desc *desc = weir_chain_add(qpx, WEIR_OP_CMP_SWAP);

	if (desc)
		weir_send_set_atomic(desc, rkey, addr, compare, swap);
}

static void weir_wr_fetch_add(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr,
			      uint64_t add)
{
	struct weir_send_desc *desc = weir_chain_add(qpx, WEIR_OP_FETCH_ADD);

	if (desc)
		weir_send_set_atomic(desc, rkey, addr, 0, add);
}

#if WEIR_HAVE_ATOMIC_WRITE
static void weir_wr_atomic_write(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr,
				 const void *data)
{
	struct weir_send_desc *desc;

	desc = weir_chain_add_remote(qpx, WEIR_OP_ATOMIC_WRITE, rkey, addr);
	if (desc)
		memcpy(desc->store.data, data, sizeof(desc->store.data));
}
#endif

#if WEIR_HAVE_FLUSH
/* Whether the peer has a type of placement is for the peer to say. */
static void weir_wr_flush(struct ibv_qp_ex *qpx, u32 rkey, uint64_t addr,
			  size_t len, u8 type, u8 level)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);
	bool whole = level == IBV_FLUSH_MR;
	u32 flags = whole ? WEIR_FLUSH_WHOLE_MR : 0;

	if (!weir_chain_add_remote(qpx, WEIR_OP_FLUSH, rkey, addr))
		return;
	if (!type || type & ~(IBV_FLUSH_GLOBAL | IBV_FLUSH_PERSISTENT) ||
	    (!whole && (level != IBV_FLUSH_RANGE || len != (u32)len))) {
		weir_chain_check(qp, weir_bad_wr(qp,
						 "a flush of type %#x, level %u and length %zu is not supported",
						 type, level, len));
		return;
	}

	flags |= type & IBV_FLUSH_GLOBAL ? WEIR_FLUSH_GLOBAL : 0;
	flags |= type & IBV_FLUSH_PERSISTENT ? WEIR_FLUSH_PERSISTENT : 0;
	qp->desc->flush.flags = cpu_to_le32(flags);
	qp->desc->flush.length = cpu_to_le32(whole ? 0 : len);
}
#endif

static void weir_wr_bind_mw(struct ibv_qp_ex *qpx, struct ibv_mw *mw, u32 rkey,
			    const struct ibv_mw_bind_info *info)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	if (weir_chain_add(qpx, WEIR_OP_BIND_MW))
		weir_chain_check(qp, weir_send_set_bind(qp, qp->desc, mw, IBV_MW_TYPE_2,
							rkey, info));
}

static void weir_wr_set_ud_addr(struct ibv_qp_ex *qpx, struct ibv_ah *ah,
				u32 dest_qp, u32 qkey)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	if (weir_chain_settable(qp))
		weir_chain_check(qp, weir_send_set_address(qp, qp->desc, ah, dest_qp, qkey));
	qp->lacks_address = false;
}

static void weir_wr_set_xrc_srqn(struct ibv_qp_ex *qpx, u32 number)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	if (!weir_chain_settable(qp))
		return;
	if (qpx->qp_base.qp_type == IBV_QPT_XRC_SEND)
		qp->desc->xrc_srq = cpu_to_le32(number);
	else
		weir_chain_check(qp, weir_bad_wr(qp, "only an XRC QP takes an SRQ's number"));
}

static void weir_wr_set_sge_list(struct ibv_qp_ex *qpx, size_t count,
				 const struct ibv_sge *list)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	if (weir_chain_settable(qp))
		weir_chain_check(qp, weir_send_set_sges(qp, qp->desc, list, count));
}

static void weir_wr_set_sge(struct ibv_qp_ex *qpx, u32 lkey, uint64_t addr, u32 length)
{
	weir_wr_set_sge_list(qpx, 1, &(struct ibv_sge) { addr, length, lkey });
}

static void weir_wr_set_inline_list(struct ibv_qp_ex *qpx, size_t count,
				    const struct ibv_data_buf *list)
{
	struct weir_qp *qp = qpx_to_weir_qp(qpx);

	/* As any setter, it replaces what an earlier one has set. */
	weir_wr_set_sge_list(qpx, 0, NULL);
	for (; count && qp->desc; count--, list++)
		weir_chain_check(qp, weir_send_add_inline(qp, qp->desc, list->addr,
							  list->length));
}

static void weir_wr_set_inline(struct ibv_qp_ex *qpx, void *addr, size_t length)
{
	weir_wr_set_inline_list(qpx, 1, &(struct ibv_data_buf) { addr, length });
}

/* Another provider's QP has no place for our error, so it is left alone. */
static struct weir_qp *weir_chain_add_cross(struct ibv_qp_ex *qpx, u32 opcode)
{
	if (qpx->wr_start != weir_wr_start || !weir_chain_add(qpx, opcode))
		return NULL;
	return qpx_to_weir_qp(qpx);
}

static void weir_chain_add_enable(struct ibv_qp_ex *qpx, u32 opcode,
				  struct ibv_qp *target, u32 count)
{
	struct weir_qp *qp = weir_chain_add_cross(qpx, opcode);

	if (qp)
		weir_chain_check(qp, weir_cross_enable(qp, qp->desc, target, count));
}

void weirdv_wr_cqe_wait(struct ibv_qp_ex *qpx, struct ibv_cq *cq, __u32 cq_count)
{
	struct weir_qp *qp = weir_chain_add_cross(qpx, WEIR_OP_CQE_WAIT);

	if (qp)
		weir_chain_check(qp, weir_cross_wait(qp, qp->desc, cq, cq_count));
}

void weirdv_wr_send_enable(struct ibv_qp_ex *qpx, struct ibv_qp *target,
			   __u32 wqe_count)
{
	weir_chain_add_enable(qpx, WEIR_OP_SEND_ENABLE, target, wqe_count);
}

void weirdv_wr_recv_enable(struct ibv_qp_ex *qpx, struct ibv_qp *target,
			   __u32 wqe_count)
{
	weir_chain_add_enable(qpx, WEIR_OP_RECV_ENABLE, target, wqe_count);
}

void weir_chain_init(struct weir_qp *qp)
{
	struct ibv_qp_ex *qpx = &qp->vqp.qp_ex;

	qp->vqp.comp_mask |= VERBS_QP_EX;
	qpx->wr_start = weir_wr_start;
	qpx->wr_complete = weir_wr_complete;
	qpx->wr_abort = weir_wr_abort;

	qpx->wr_send = weir_wr_send;
	qpx->wr_send_imm = weir_wr_send_imm;
	qpx->wr_send_inv = weir_wr_send_inv;
	qpx->wr_local_inv = weir_wr_local_inv;
	qpx->wr_rdma_read = weir_wr_read;
	qpx->wr_rdma_write = weir_wr_write;
	qpx->wr_rdma_write_imm = weir_wr_write_imm;
	qpx->wr_atomic_cmp_swp = weir_wr_cmp_swap;
	qpx->wr_atomic_fetch_add = weir_wr_fetch_add;
	qpx->wr_bind_mw = weir_wr_bind_mw;
#if WEIR_HAVE_ATOMIC_WRITE
	qpx->wr_atomic_write = weir_wr_atomic_write;
#endif
#if WEIR_HAVE_FLUSH
	qpx->wr_flush = weir_wr_flush;
#endif

	qpx->wr_set_ud_addr = weir_wr_set_ud_addr;
	qpx->wr_set_xrc_srqn = weir_wr_set_xrc_srqn;
	qpx->wr_set_sge = weir_wr_set_sge;
	qpx->wr_set_sge_list = weir_wr_set_sge_list;
	qpx->wr_set_inline_data = weir_wr_set_inline;
	qpx->wr_set_inline_data_list = weir_wr_set_inline_list;
}
