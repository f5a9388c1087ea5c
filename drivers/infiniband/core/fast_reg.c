// SPDX-License-Identifier: GPL-2.0
/* The work requests of a registration, and the ways to end it. */
#include <rdma/cross_verbs.h>

#include "fast_reg.h"

/* A LOCAL_INV that takes longer than this stands behind a request that has stalled. */
#define RDMA_FR_INV_TIMEOUT	(2 * HZ)

/* An unsignalled request completes only if it fails, and the QP then says so too. */
static void rdma_fr_ignore(struct ib_cq *cq, struct ib_wc *wc)
{
}

/* It is shared, since the completion may come after its pool has gone. */
static struct ib_cqe rdma_fr_silent_cqe = { .done = rdma_fr_ignore };

/* Returns the MR of @ctx, locked, or NULL if its registration has ended. */
static struct rdma_fr_mr *rdma_fr_ctx_lock(const struct rdma_fr_ctx *ctx, unsigned long *flags)
{
	struct rdma_fr_mr *fr;

	guard(rcu)();

	/* Pairs with the release in rdma_fr_finish(), after which the pages are unmapped. */
	fr = smp_load_acquire(&ctx->mr);
	if (!fr)
		return NULL;
	spin_lock_irqsave(&fr->lock, *flags);
	if (fr->ctx != ctx) {
		spin_unlock_irqrestore(&fr->lock, *flags);
		return NULL;
	}
	/* sparse cannot follow a lock that depends on the result. */
	__release(&fr->lock);
	return fr;
}

static void rdma_fr_unlock(struct rdma_fr_mr *fr, unsigned long flags)
{
	__acquire(&fr->lock);
	spin_unlock_irqrestore(&fr->lock, flags);
}

/**
 * rdma_fr_ctx_mr() - the MR of a registration, to bind a window to
 * @ctx: a context with the role RDMA_MRR_MW_BIND
 *
 * The registration cannot end while a window is bound to it.
 *
 * Return: the MR, which stays the pool's, or NULL if the registration has ended.
 */
struct ib_mr *rdma_fr_ctx_mr(const struct rdma_fr_ctx *ctx)
{
	unsigned long flags;
	struct rdma_fr_mr *fr = rdma_fr_ctx_lock(ctx, &flags);
	struct ib_mr *mr;

	if (!fr)
		return NULL;
	mr = fr->claimed ? NULL : fr->mr;
	rdma_fr_unlock(fr, flags);
	return mr;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_mr);

/**
 * rdma_fr_ctx_sig_err() - the first block that has failed its T10 check
 * @ctx: the context
 *
 * Call this after the reply or completion that ends the transfer: in the done function, or
 * at any time before it or after.
 *
 * Context: Any.
 * Return: the error, which @ctx keeps until it is used again, or NULL if there is none.
 */
const struct ib_sig_err *rdma_fr_ctx_sig_err(struct rdma_fr_ctx *ctx)
{
	unsigned long flags;
	struct rdma_fr_mr *fr = rdma_fr_ctx_lock(ctx, &flags);

	if (fr) {
		rdma_fr_check_sig(fr);
		rdma_fr_unlock(fr, flags);
	}
	return ctx->status.fail_status ? &ctx->status.sig_err : NULL;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_sig_err);

/**
 * rdma_fr_ctx_reg_wr() - get the work request that makes the key live
 * @ctx: the context
 * @cqe: to hear of its completion, or NULL
 * @chain_wr: what is to follow it, and may use or send the key; or NULL
 *
 * From now on the key counts as live, whatever becomes of the post. The request is the
 * pool's again when the registration is aborted, so post it before that, or not at all.
 *
 * Without @cqe it is unsignalled, except on rxe and siw. There the core needs the
 * completion itself, and passes it on to @cqe. Leave the request's wr_cqe and
 * IB_SEND_SIGNALED as they are.
 *
 * Context: Any.
 * Return: the head of the chain to post. That is @chain_wr if the request has been handed
 * out before, or the registration has ended.
 */
struct ib_send_wr *rdma_fr_ctx_reg_wr(struct rdma_fr_ctx *ctx, struct ib_cqe *cqe,
				      struct ib_send_wr *chain_wr)
{
	unsigned long flags;
	struct rdma_fr_mr *fr = rdma_fr_ctx_lock(ctx, &flags);

	if (!fr)
		return chain_wr;

	if (!fr->claimed && !fr->exposed) {
		fr->exposed = true;
		cqe = rdma_fr_track_reg(fr, cqe);
		fr->reg_wr.wr = (struct ib_send_wr) {
			.next = chain_wr,
			.wr_cqe = cqe ?: &rdma_fr_silent_cqe,
			.opcode = fr->pool->type == IB_MR_TYPE_INTEGRITY ? IB_WR_REG_MR_INTEGRITY :
									   IB_WR_REG_MR,
			.send_flags = cqe ? IB_SEND_SIGNALED : 0,
		};
		chain_wr = &fr->reg_wr.wr;
	}
	rdma_fr_unlock(fr, flags);
	return chain_wr;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_reg_wr);

/* A send queue stops at its first error, so the last of a chain speaks for all. */
static void rdma_fr_inv_end_chain(struct rdma_fr_inv *inv, bool succeeded)
{
	struct rdma_fr_inv *earlier;
	unsigned long flags;

	for (; inv; inv = earlier) {
		struct rdma_fr_mr *fr = inv->fr;
		bool claimed = false;

		earlier = inv->earlier;
		spin_lock_irqsave(&fr->lock, flags);
		if (inv == READ_ONCE(fr->inv)) {
			WRITE_ONCE(inv->pending, false);
			claimed = rdma_fr_claim(fr);
		} else {
			list_del(&inv->node);
			kfree(inv);
		}
		spin_unlock_irqrestore(&fr->lock, flags);
		if (claimed)
			rdma_fr_end(fr, succeeded);
	}
}

static void rdma_fr_inv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	rdma_fr_inv_end_chain(container_of(wc->wr_cqe, struct rdma_fr_inv, cqe),
			      wc->status == IB_WC_SUCCESS);
}

/* The LOCAL_INV of ours that @wr is, or NULL. Another's wr_id need not be a pointer. */
static struct rdma_fr_inv *rdma_fr_inv_of(const struct ib_send_wr *wr)
{
	struct rdma_fr_inv *inv;

	if (!wr || wr->opcode != IB_WR_LOCAL_INV)
		return NULL;
	inv = container_of(wr, struct rdma_fr_inv, wr);
	if (wr->wr_cqe == &rdma_fr_silent_cqe ||
	    (wr->wr_cqe == &inv->cqe && inv->cqe.done == rdma_fr_inv_done))
		return inv;
	return NULL;
}

static struct ib_send_wr *rdma_fr_inv_prepare(struct rdma_fr_mr *fr, struct ib_send_wr *chain_wr)
{
	struct rdma_fr_inv *inv = READ_ONCE(fr->inv), *later = rdma_fr_inv_of(chain_wr);

	lockdep_assert_held(&fr->lock);

	if (fr->claimed || inv->pending)
		return chain_wr;

	WRITE_ONCE(inv->pending, true);
	inv->earlier = NULL;
	inv->cqe.done = rdma_fr_inv_done;
	inv->wr = (struct ib_send_wr) {
		.next = chain_wr,
		.wr_cqe = later ? &rdma_fr_silent_cqe : &inv->cqe,
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = (later ? 0 : IB_SEND_SIGNALED) | (fr->local ? IB_SEND_FENCE : 0),
		.ex.invalidate_rkey = fr->reg_wr.key,
	};
	if (later)
		later->earlier = inv;
	return &inv->wr;
}

static bool rdma_fr_invalidated_by(const struct rdma_fr_mr *fr, const struct ib_wc *reply)
{
	return reply && reply->status == IB_WC_SUCCESS &&
	       reply->wc_flags & IB_WC_WITH_INVALIDATE &&
	       reply->ex.invalidate_rkey == fr->reg_wr.key &&
	       reply->qp->device == fr->pool->pd->device;
}

/**
 * rdma_fr_ctx_inv_wr() - end a registration
 * @ctx: the context
 * @reply: the completion of the receive that ended the peer's use of it, or NULL
 * @chain_wr: what is to follow, or NULL
 *
 * If @reply shows that the peer has invalidated this very key, the done function
 * is called before this returns. Otherwise a LOCAL_INV goes in front of
 * @chain_wr, for the QP that had the REG_MR. It is fenced if a role is local, so
 * a READ and both requests can be posted as one chain. The done function follows
 * its completion, also if that is an error or a flush.
 *
 * If @chain_wr is the LOCAL_INV of another context, this one is unsignalled, and the
 * completion of the last ends them all. Nothing goes in front if the request has been
 * handed out before, or the registration has ended.
 *
 * Context: Any.
 * Return: the head of the chain to post, which is NULL if there is nothing to.
 */
struct ib_send_wr *rdma_fr_ctx_inv_wr(struct rdma_fr_ctx *ctx,
				      const struct ib_wc *reply,
				      struct ib_send_wr *chain_wr)
{
	unsigned long flags;
	struct rdma_fr_mr *fr = rdma_fr_ctx_lock(ctx, &flags);
	bool claimed = false;

	if (!fr)
		return chain_wr;

	if (!fr->claimed && fr->exposed && !fr->inv->pending && rdma_fr_invalidated_by(fr, reply))
		claimed = rdma_fr_claim(fr);
	else
		chain_wr = rdma_fr_inv_prepare(fr, chain_wr);
	rdma_fr_unlock(fr, flags);
	if (claimed)
		rdma_fr_end(fr, true);
	return chain_wr;
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_inv_wr);

/**
 * rdma_fr_post_inv() - post a chain that has invalidations
 * @qp: the QP that had their REG_MRs
 * @wr: the chain, or NULL
 *
 * If the post fails, this aborts the registrations whose LOCAL_INV will not complete. So
 * a done function follows for each, whatever the result.
 *
 * Context: Any.
 * Return: as ib_post_send().
 */
int rdma_fr_post_inv(struct ib_qp *qp, struct ib_send_wr *wr)
{
	const struct ib_send_wr *bad_wr = wr;
	int err = wr ? rdma_cc_post_send(qp, wr, &bad_wr) : 0;

	while (err && bad_wr) {
		struct rdma_fr_inv *inv = rdma_fr_inv_of(bad_wr);

		bad_wr = bad_wr->next;
		if (inv && inv->wr.send_flags & IB_SEND_SIGNALED)
			rdma_fr_inv_end_chain(inv, false);
	}
	return err;
}
EXPORT_SYMBOL_GPL(rdma_fr_post_inv);

/**
 * rdma_fr_ctx_abort() - end a registration without a work request
 * @ctx: the context
 *
 * This is for when a post has failed, the QP is in error, or no reply will come.
 * If no work request was handed out, the done function is called at once. Otherwise it is
 * called from a work item, once the key opens nothing. The QP may be live, and the REG_MR
 * or the LOCAL_INV still queued. A queued request that names the key may then fail.
 *
 * Context: Any.
 */
void rdma_fr_ctx_abort(struct rdma_fr_ctx *ctx)
{
	unsigned long flags;
	struct rdma_fr_mr *fr = rdma_fr_ctx_lock(ctx, &flags);
	bool claimed;

	if (!fr)
		return;
	claimed = rdma_fr_claim(fr);
	rdma_fr_unlock(fr, flags);
	if (claimed)
		rdma_fr_abort(fr);
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_abort);

/* Returns false after RDMA_FR_INV_TIMEOUT. */
static bool rdma_fr_await_inv(struct rdma_fr_waiter *waiter, struct ib_cq *cq)
{
	unsigned long end = jiffies + RDMA_FR_INV_TIMEOUT;

	while (time_before(jiffies, end))
		if (wait_for_completion_timeout(&waiter->ended, rdma_cc_process_direct(cq) ?
								1 : RDMA_FR_INV_TIMEOUT))
			return true;
	return false;
}

/**
 * rdma_fr_ctx_inv_sync() - end a registration, and wait for that
 * @ctx: the context
 * @qp: the QP that had the REG_MR, or NULL to abort at once
 *
 * This is for a request that a signal or a time-out has ended. It posts a LOCAL_INV if
 * one is needed, polls the send CQ if that is IB_POLL_DIRECT, and aborts if there is no
 * completion within two seconds. On return the key is dead. If it was not before, the
 * done function has returned too.
 *
 * Context: May sleep. Not from a completion handler, or a function that the pool calls.
 */
void rdma_fr_ctx_inv_sync(struct rdma_fr_ctx *ctx, struct ib_qp *qp)
{
	struct rdma_fr_waiter waiter;
	struct ib_send_wr *wr = NULL;
	struct rdma_fr_mr *fr;
	unsigned long flags;
	bool by_wr, claimed;
	u64 serial;

	might_sleep();
	init_completion(&waiter.ended);

	fr = rdma_fr_ctx_lock(ctx, &flags);
	if (!fr)
		return;
	/* From the unlock on, the done function may free @ctx. This keeps the pool. */
	atomic_inc(&fr->ending);
	list_add(&waiter.node, &fr->waiters);
	serial = fr->serial;
	by_wr = qp && fr->exposed;
	if (by_wr)
		wr = rdma_fr_inv_prepare(fr, NULL);
	rdma_fr_unlock(fr, flags);

	rdma_fr_post_inv(qp, wr);
	if (!by_wr || !rdma_fr_await_inv(&waiter, qp->send_cq)) {
		spin_lock_irq(&fr->lock);
		claimed = fr->serial == serial && rdma_fr_claim(fr);
		spin_unlock_irq(&fr->lock);
		if (claimed)
			rdma_fr_abort(fr);
		wait_for_completion(&waiter.ended);
	}
	rdma_fr_ending_done(fr);
}
EXPORT_SYMBOL_GPL(rdma_fr_ctx_inv_sync);
