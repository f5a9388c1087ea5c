// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Cross-channel requests. Writing one only stakes a claim. The claims are settled,
 * all or none, when nothing else can stop them from being posted, so that a refused
 * request or an aborted chain moves no mark.
 */
#include "weir.h"

/* A target that is in a sequence, or has been. */
struct weir_naming {
	struct weir_marks *marks;
	bool named;
	/* What to go back to if this round of settling fails. */
	u64 round;
	u64 old_base;
	u64 old_high;
	bool was_named;
};

struct weir_settlement {
	struct weir_qp *qp;
	struct weir_lock *lock;
	bool locked;
	bool ended;		/* a sequence has */
};

struct weir_marks *weir_marks_create(bool shared)
{
	struct weir_marks *marks = malloc(sizeof(*marks));

	if (marks)
		*marks = (struct weir_marks) { .shared = shared, .refs = 1 };
	return marks;
}

static void weir_marks_put(struct weir_marks *marks)
{
	if (atomic_fetch_sub(&marks->refs, 1) == 1)
		free(marks);
}

/* Other threads may be posting to queues that have named the target. It may be NULL. */
void weir_marks_destroy(struct weir_marks *marks)
{
	if (!marks)
		return;
	atomic_store(&marks->orphan, true);
	weir_marks_put(marks);
}

void weir_sequence_clear(struct weir_sequence *seq)
{
	while (seq->count)
		weir_marks_put(seq->namings[--seq->count].marks);
	free(seq->namings);
	*seq = (struct weir_sequence) {};
}

/* Drop the targets that have gone and, with @unnamed, those that are not named. */
static void weir_sequence_prune(struct weir_sequence *seq, bool unnamed)
{
	size_t kept = 0, i;

	for (i = 0; i < seq->count; i++) {
		struct weir_naming *naming = &seq->namings[i];

		if (atomic_load(&naming->marks->orphan) || (unnamed && !naming->named))
			weir_marks_put(naming->marks);
		else
			seq->namings[kept++] = *naming;
	}
	seq->count = kept;
}

/* Where the naming of @marks is, or belongs. */
static size_t weir_sequence_place(const struct weir_sequence *seq, const struct weir_marks *marks)
{
	size_t low = 0, high = seq->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((uintptr_t)seq->namings[middle].marks < (uintptr_t)marks)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool weir_sequence_make_room(struct weir_sequence *seq)
{
	struct weir_naming *namings;
	size_t room;

	weir_sequence_prune(seq, false);
	room = 2 * seq->count + 4;
	namings = reallocarray(seq->namings, room, sizeof(*namings));
	if (!namings)
		return false;
	seq->namings = namings;
	seq->room = room;
	return true;
}

/* Find or add the naming of @marks. Returns NULL if there is no memory. */
static struct weir_naming *weir_sequence_get(struct weir_sequence *seq, struct weir_marks *marks)
{
	size_t at = weir_sequence_place(seq, marks);

	if (at < seq->count && seq->namings[at].marks == marks)
		return &seq->namings[at];
	if (seq->count == seq->room && !weir_sequence_make_room(seq))
		return NULL;

	at = weir_sequence_place(seq, marks);
	memmove(&seq->namings[at + 1], &seq->namings[at],
		(seq->count++ - at) * sizeof(*seq->namings));
	atomic_fetch_add(&marks->refs, 1);
	seq->namings[at] = (struct weir_naming) { .marks = marks };
	return &seq->namings[at];
}

static struct weir_claim *weir_claim_at(struct weir_qp *qp, u64 position)
{
	return &qp->claims[weir_ring_slot(&qp->sq.ring, position)];
}

/* In these two, @desc is the latest descriptor. */
int weir_cross_wait(struct weir_qp *qp, struct weir_send_desc *desc,
		    struct ibv_cq *ibcq, u32 count)
{
	struct weir_claim *claim = weir_claim_at(qp, qp->next - 1);
	struct weir_cq *cq;

	if (!ibcq || ibcq->context != qp->vqp.qp.context)
		return weir_bad_wr(qp, "a wait needs a CQ of this context");

	cq = to_weir_cq(ibcq);
	desc->cross.target = cpu_to_le32(cq->number);
	desc->cross.serial = cpu_to_le64(cq->serial);
	claim->marks = cq->marks;
	claim->count = count;
	return 0;
}

int weir_cross_enable(struct weir_qp *qp, struct weir_send_desc *desc,
		      struct ibv_qp *ibtarget, u32 count)
{
	bool recv = le32_get_bits(desc->ctrl, WEIR_DESC_OPCODE) == WEIR_OP_RECV_ENABLE;
	struct weir_claim *claim = weir_claim_at(qp, qp->next - 1);
	struct weir_qp *target;

	if (!ibtarget || ibtarget->context != qp->vqp.qp.context)
		return weir_bad_wr(qp, "an enable needs a QP of this context");
	target = to_weir_qp(ibtarget);
	claim->queue = recv ? &target->rq : &target->sq;
	if (!claim->queue->managed)
		return weir_bad_wr(qp, "the %s queue of QP %u is not managed",
				   recv ? "receive" : "send", ibtarget->qp_num);

	desc->cross.target = cpu_to_le32(ibtarget->qp_num);
	desc->cross.serial = cpu_to_le64(target->serial);
	claim->marks = claim->queue->marks;
	claim->count = count;
	return 0;
}

/* Call this before changing a naming or its marks. */
static void weir_naming_touch(struct weir_settlement *s, struct weir_naming *naming)
{
	if (naming->marks->shared && !s->locked) {
		weir_lock(s->lock);
		s->locked = true;
	}
	if (naming->round == s->qp->sequence.round)
		return;
	naming->round = s->qp->sequence.round;
	naming->old_base = naming->marks->base;
	naming->old_high = naming->marks->high;
	naming->was_named = naming->named;
}

static void weir_marks_commit(struct weir_marks *marks)
{
	marks->base += marks->high;
	marks->high = 0;
}

/* The rule is that of rdma_cc_count() in the kernel. */
static int weir_claim_settle(struct weir_settlement *s, u64 position)
{
	struct weir_qp *qp = s->qp;
	struct weir_send_desc *desc = weir_ring_entry(&qp->sq.ring, position);
	struct weir_claim *claim = weir_claim_at(qp, position);
	struct weir_marks *marks = claim->marks;
	u64 count = claim->count, posted;
	struct weir_naming *naming;

	if (count > INT32_MAX)
		return weir_bad_wr(qp, "a count of %llu is 2^31 or more", count);
	naming = weir_sequence_get(&qp->sequence, marks);
	if (!naming)
		return ENOMEM;
	weir_naming_touch(s, naming);

	if (claim->queue) {
		/* A queue that enables itself counts what stands before the enable. */
		posted = claim->queue == &qp->sq ? position : load_acquire(claim->queue->head);
		/* Such an enable may have committed more than is published yet. */
		posted = posted > marks->base ? posted - marks->base : 0;
		if (count > posted)
			return weir_bad_wr(qp, "an enable of %llu, where %llu are left",
					   count, posted);
		count = count ?: posted;
	}

	desc->cross.resets = cpu_to_le32(marks->resets);
	desc->cross.threshold = cpu_to_le64(marks->base + count);
	naming->named = true;
	marks->high = max(count, marks->high);
	if (claim->last)
		weir_marks_commit(marks);
	return 0;
}

/* A request that names no target has IBV_SEND_WAIT_EN_LAST. */
static void weir_sequence_commit(struct weir_settlement *s)
{
	struct weir_sequence *seq = &s->qp->sequence;
	size_t i;

	for (i = 0; i < seq->count; i++) {
		struct weir_naming *naming = &seq->namings[i];

		if (!naming->named || atomic_load(&naming->marks->orphan))
			continue;
		weir_naming_touch(s, naming);
		weir_marks_commit(naming->marks);
		naming->named = false;
	}
	s->ended = true;
}

static void weir_sequence_undo(struct weir_sequence *seq)
{
	size_t i;

	for (i = 0; i < seq->count; i++) {
		struct weir_naming *naming = &seq->namings[i];

		if (naming->round != seq->round)
			continue;
		naming->marks->base = naming->old_base;
		naming->marks->high = naming->old_high;
		naming->named = naming->was_named;
	}
}

/* Settle the claims of the descriptors between @from and qp->next. */
int weir_cross_settle(struct weir_qp *qp, u64 from)
{
	struct weir_settlement s = {
		.qp = qp,
		.lock = &to_weir_context(qp->vqp.qp.context)->marks_lock,
	};
	int err = 0;
	u64 at;

	qp->sequence.round++;
	for (at = from; at != qp->next && !err; at++) {
		if (weir_claim_at(qp, at)->marks)
			err = weir_claim_settle(&s, at);
		else if (weir_claim_at(qp, at)->last)
			weir_sequence_commit(&s);
	}

	if (err)
		weir_sequence_undo(&qp->sequence);
	if (s.locked)
		weir_unlock(s.lock);
	if (s.ended)
		weir_sequence_prune(&qp->sequence, true);
	return err;
}

/* With @wq locked, count from 0 again, as the device does after a reset. */
void weir_cross_restart(struct weir_wq *wq)
{
	struct weir_lock *lock = &to_weir_context(wq->qp->vqp.qp.context)->marks_lock;

	weir_lock(lock);
	WRITE_ONCE(wq->head, 0);
	if (wq->managed) {
		wq->marks->base = 0;
		wq->marks->high = 0;
		wq->marks->resets++;
	}
	weir_unlock(lock);
	if (wq == &wq->qp->sq)
		weir_sequence_clear(&wq->qp->sequence);
}
