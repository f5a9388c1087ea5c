// SPDX-License-Identifier: GPL-2.0
/* Holding packets that are out of order, within bounds of memory and time. */
#include "reorder.h"

#define WEIR_HOLD_QP_BYTES	(16U << 20)
/* This bounds the search for a packet's place. */
#define WEIR_MAX_GAPS		1024
/* A PSN further beyond all that is known is more likely forged than early. */
#define WEIR_MAX_LEAP		4096
/* All is let go if the peer falls silent. Nothing held has been acknowledged. */
#define WEIR_HOLD_NS		2000000000ULL

/* Each packet that arrives has left room in the network for one that is asked for. */
#define WEIR_MIN_CREDIT		4U
#define WEIR_MAX_CREDIT		WEIR_BURST_PACKETS

#define WEIR_ASK_SLACK_NS	50000
/* Stands in for a round trip that is not known. */
#define WEIR_GUESSED_RTT_NS	4000000U
#define WEIR_SUSPECT_NS		50000000

#define weir_first(list, member)	list_first_entry(list, struct weir_held, member)

/* Allocators round up to a power of two. */
static u32 weir_held_cost(u32 len)
{
	return roundup_pow_of_two(sizeof(struct weir_held)) + (len ? roundup_pow_of_two(len) : 0);
}

/* Where the gap before @held begins. */
static u32 weir_gap_start(const struct weir_reorder *ro, const struct weir_held *held)
{
	if (held->node.prev == &ro->held)
		return ro->base;
	return list_entry(held->node.prev, struct weir_held, node)->end;
}

static void weir_gap_close(struct weir_reorder *ro, struct weir_held *held)
{
	if (!held->has_gap)
		return;
	held->has_gap = false;
	list_del(&held->gap_node);
	list_del(&held->wait_node);
	ro->nr_gaps--;
}

/* The buffer at *@ro, for a stream that expects @base; or NULL, for lack of memory. */
struct weir_reorder *weir_reorder_open(struct weir_reorder **ro, struct weir_qp *qp, u32 base)
{
	struct weir_reorder *new = *ro ?: weir_alloc_atomic(sizeof(*new));

	weir_assert_held(&qp->lock);

	if (!new)
		return NULL;
	if (!*ro) {
		*new = (struct weir_reorder) { .qp = qp };
		INIT_LIST_HEAD(&new->held);
		INIT_LIST_HEAD(&new->gaps);
		INIT_LIST_HEAD(&new->to_ask);
		INIT_LIST_HEAD(&new->asked);
		list_add(&new->last.node, &new->held);
		*ro = new;
	}
	if (weir_reorder_is_empty(new)) {
		new->base = base;
		new->last.psn = base;
		new->credit = WEIR_MIN_CREDIT;
	}
	return new;
}

/* Take the first packet out, for the caller to free. */
void weir_reorder_take(struct weir_reorder *ro, struct weir_held *held)
{
	u32 cost = weir_held_cost(held->pkt.len);

	weir_gap_close(ro, held);
	list_del(&held->node);
	ro->nr_data -= !(held->pkt.flags & WEIR_PKT_RD_ATOMIC);
	ro->bytes -= cost;
	atomic_sub(cost, &ro->qp->hca->held_bytes);
}

void weir_held_free(struct weir_held *held)
{
	weir_free_atomic(held->pkt.payload);
	weir_free_atomic(held);
}

static void weir_reorder_drop_first(struct weir_reorder *ro)
{
	struct weir_held *held = weir_first(&ro->held, node);

	weir_qp_drop(ro->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
	weir_reorder_take(ro, held);
	weir_held_free(held);
}

/* Drop every packet, and forget every gap. @ro may be NULL. */
void weir_reorder_purge(struct weir_reorder *ro)
{
	if (!ro)
		return;
	while (ro->bytes)
		weir_reorder_drop_first(ro);
	weir_gap_close(ro, &ro->last);
}

void weir_reorder_close(struct weir_reorder **ro)
{
	weir_reorder_purge(*ro);
	weir_free_atomic(*ro);
	*ro = NULL;
}

static void weir_reorder_heard(struct weir_reorder *ro, u32 credit)
{
	ro->heard_at = weir_now();
	ro->credit = min_t(u32, ro->credit + credit, WEIR_MAX_CREDIT);
}

/* The peer has sent all before @end. */
static void weir_reorder_extend(struct weir_reorder *ro, u32 end)
{
	struct weir_held *last = &ro->last;

	if (!weir_before(last->psn, end))
		return;
	if (last->has_gap) {
		list_del(&last->wait_node);
	} else {
		*last = (struct weir_held) {
			.node = last->node,
			.asked_end = last->psn,
			.has_gap = true,
		};
		list_add_tail(&last->gap_node, &ro->gaps);
		ro->nr_gaps++;
	}
	list_add_tail(&last->wait_node, &ro->to_ask);
	last->psn = end;
	last->since = ro->heard_at;
}

/* The peer says that it has sent all before @end, and is there to be asked. */
void weir_reorder_expect(struct weir_reorder *ro, u32 end)
{
	weir_reorder_heard(ro, ro->credit < WEIR_MIN_CREDIT ? WEIR_MIN_CREDIT : 0);
	weir_reorder_extend(ro, end);
}

static u32 weir_reorder_patience(const struct weir_reorder *ro)
{
	return max(ro->lateness, ro->rtt / 8);
}

static void weir_reorder_learn(struct weir_reorder *ro, u64 lateness)
{
	lateness = min_t(u64, lateness + lateness / 4, ro->rtt ?: WEIR_GUESSED_RTT_NS);
	ro->lateness = max_t(u32, ro->lateness, lateness);
}

/* A packet has come for @psn, in the gap before @held. */
static void weir_reorder_filled(struct weir_reorder *ro, const struct weir_held *held, u32 psn)
{
	u64 now = ro->heard_at;

	if (!weir_before(psn, held->asked_end)) {
		weir_reorder_learn(ro, now - max(held->since, ro->filled_at));
		ro->filled_at = now;
		return;
	}

	/* No answer comes so soon. */
	if (!held->asked_twice && now - held->since < ro->rtt / 4) {
		weir_reorder_learn(ro, weir_reorder_patience(ro) + now - held->since);
		ro->filled_at = now;
		return;
	}

	/* The path has room for what is sent again, so ask for more of it. */
	ro->credit += ro->credit < WEIR_MAX_CREDIT;
	if (!held->asked_twice && now >= ro->suspect_until) {
		ro->suspect_psn = psn;
		ro->suspect_lateness = min_t(u64, U32_MAX,
					     weir_reorder_patience(ro) + now - held->since);
		ro->suspect_until = now + (2ULL * ro->rtt ?: WEIR_SUSPECT_NS);
		ro->lateness -= ro->lateness / 16;
	}
}

/* The expected packet has come, and is about to be used. @ro is not empty. */
void weir_reorder_in_turn(struct weir_reorder *ro, u32 psn)
{
	struct weir_held *first = weir_first(&ro->held, node);

	weir_reorder_heard(ro, 1);
	if (first->has_gap)
		weir_reorder_filled(ro, first, psn);
}

/* @psn has come twice. @ro may be NULL. */
void weir_reorder_duplicate(struct weir_reorder *ro, u32 psn)
{
	if (!ro)
		return;

	/* What fills a gap may be queued behind it. */
	ro->filled_at = weir_now();
	if (psn == ro->suspect_psn && ro->filled_at < ro->suspect_until) {
		weir_reorder_learn(ro, ro->suspect_lateness);
		ro->suspect_until = 0;
	}
}

/* What follows the place of @psn, or NULL if it has none because it is held already. */
static struct weir_held *weir_reorder_find(struct weir_reorder *ro, u32 psn, u32 end)
{
	struct list_head *pos;

	if (!weir_before(psn, ro->last.psn))
		return &ro->last;
	for (pos = ro->gaps.next; pos != &ro->gaps; pos = pos->next) {
		struct weir_held *held = list_entry(pos, struct weir_held, gap_node);

		if (!weir_before(psn, held->psn))
			continue;
		if (weir_before(psn, weir_gap_start(ro, held)) ||
		    (held != &ro->last && weir_before(held->psn, end)))
			return NULL;
		return held;
	}
	return NULL;
}

/* @ro may be NULL. */
bool weir_reorder_has(struct weir_reorder *ro, u32 psn)
{
	return !weir_reorder_is_empty(ro) && !weir_reorder_find(ro, psn, psn + 1);
}

static struct weir_held *weir_held_alloc(const struct weir_packet *pkt)
{
	struct weir_held *held = weir_alloc_atomic(sizeof(*held));
	u8 *payload = held && pkt->len ? weir_alloc_atomic(pkt->len) : NULL;

	if (!held || (pkt->len && !payload)) {
		weir_free_atomic(held);
		return NULL;
	}
	*held = (struct weir_held) { .pkt = *pkt };
	held->pkt.burst = NULL;
	held->pkt.payload = payload ? memcpy(payload, pkt->payload, pkt->len) : NULL;
	return held;
}

static struct weir_held *weir_reorder_copy(struct weir_reorder *ro, const struct weir_packet *pkt)
{
	u32 limit = WEIR_HOLD_HCA_BYTES / (ro->qp->accessor.kernel ? 1 : 2);
	atomic_t *total = &ro->qp->hca->held_bytes;
	u32 cost = weir_held_cost(pkt->len);
	struct weir_held *held = NULL;

	if ((u32)atomic_add_return(cost, total) <= limit && ro->bytes + cost <= WEIR_HOLD_QP_BYTES)
		held = weir_held_alloc(pkt);
	if (!held) {
		atomic_sub(cost, total);
		return NULL;
	}
	ro->bytes += cost;
	ro->nr_data += !(pkt->flags & WEIR_PKT_RD_ATOMIC);
	return held;
}

/* Put @held in the gap before @next. What is left before it is as old as that gap. */
static void weir_reorder_insert(struct weir_reorder *ro, struct weir_held *held,
				struct weir_held *next)
{
	if (held->psn != weir_gap_start(ro, next)) {
		held->has_gap = true;
		held->since = next->since;
		held->asked_end = next->asked_end;
		held->asked_twice = next->asked_twice;
		list_add_tail(&held->gap_node, &next->gap_node);
		list_add_tail(&held->wait_node, &next->wait_node);
		ro->nr_gaps++;
	}
	list_add_tail(&held->node, &next->node);
	if (held->end == next->psn)
		weir_gap_close(ro, next);
}

/*
 * Keep a copy of @pkt, which stands for @psns from @psn on. Returns false if it is lost,
 * and must be sent again. This counts the packet, whatever becomes of it.
 */
bool weir_reorder_hold(struct weir_reorder *ro, const struct weir_packet *pkt, u32 psn, u32 psns)
{
	struct weir_held *next = weir_reorder_find(ro, psn, psn + psns), *held = NULL;

	weir_assert_held(&ro->qp->lock);

	if (!next) {
		weir_qp_drop(ro->qp, WEIR_CNT_RX_DUPLICATE);
		weir_reorder_duplicate(ro, psn);
		return true;
	}
	if (pkt->len <= weir_qp_mtu(ro->qp) && ro->nr_gaps < WEIR_MAX_GAPS &&
	    weir_before(psn, ro->last.psn + WEIR_MAX_LEAP))
		held = weir_reorder_copy(ro, pkt);
	if (!held) {
		weir_qp_drop(ro->qp, WEIR_CNT_RX_OUT_OF_SEQUENCE);
		return false;
	}

	weir_count(ro->qp->hca, WEIR_CNT_RX_HELD);
	weir_reorder_heard(ro, 1);
	if (weir_before(psn, ro->last.psn))
		weir_reorder_filled(ro, next, psn);
	held->psn = psn;
	held->end = psn + psns;
	weir_reorder_extend(ro, held->end);
	weir_reorder_insert(ro, held, next);
	return true;
}

/* Of the first packet, or with none, the PSN after all that the peer has sent. */
u32 weir_reorder_first_psn(struct weir_reorder *ro)
{
	return weir_first(&ro->held, node)->psn;
}

/* The stream now expects @base. Returns that packet, which stays held, or NULL. */
struct weir_held *weir_reorder_next(struct weir_reorder *ro, u32 base)
{
	struct weir_held *first;

	while (ro->bytes && weir_before(weir_reorder_first_psn(ro), base))
		weir_reorder_drop_first(ro);
	ro->base = base;
	first = weir_first(&ro->held, node);
	if (weir_before(base, first->psn))
		return NULL;

	weir_gap_close(ro, first);
	if (first != &ro->last)
		return first;
	first->psn = base;
	return NULL;
}

/* A gap's time does not run while older packets still trickle in. */
static u64 weir_gap_clock(const struct weir_reorder *ro, const struct weir_held *held)
{
	return clamp(ro->filled_at, held->since, held->since + 2ULL * ro->rtt);
}

static u64 weir_gap_ask_time(const struct weir_reorder *ro, const struct weir_held *held)
{
	if (weir_before(weir_gap_start(ro, held), held->asked_end) || held->asked_twice)
		return held->since;
	return weir_gap_clock(ro, held) + weir_reorder_patience(ro);
}

static u64 weir_gap_repeat_time(const struct weir_reorder *ro, const struct weir_held *held)
{
	u64 rtt = ro->rtt ?: WEIR_GUESSED_RTT_NS;

	return held->since + rtt + rtt / 4 + ro->lateness + WEIR_ASK_SLACK_NS;
}

/* The gap that is to be asked for now, or NULL. */
static struct weir_held *weir_reorder_due(struct weir_reorder *ro, u64 now)
{
	struct weir_held *held;

	if (!list_empty(&ro->asked)) {
		held = weir_first(&ro->asked, wait_node);
		if (now >= weir_gap_repeat_time(ro, held)) {
			held->asked_end = weir_gap_start(ro, held);
			held->asked_twice = true;
			list_move(&held->wait_node, &ro->to_ask);
		}
	}
	if (list_empty(&ro->to_ask))
		return NULL;
	held = weir_first(&ro->to_ask, wait_node);
	return now >= weir_gap_ask_time(ro, held) ? held : NULL;
}

/* How many PSNs from *@psn on the owner must now ask for: up to @limit, or none. */
u32 weir_reorder_ask(struct weir_reorder *ro, u32 limit, u32 *psn)
{
	u64 now = weir_now();
	struct weir_held *held;
	u32 count = 0;

	while (!count && ro->credit && (held = weir_reorder_due(ro, now))) {
		*psn = weir_gap_start(ro, held);
		if (weir_before(*psn, held->asked_end))
			*psn = held->asked_end;
		if (weir_before(*psn, held->psn))
			count = min(held->psn - *psn, min(limit, ro->credit));
		ro->credit -= count;
		held->asked_end = *psn + count;
		held->since = now;
		if (!weir_before(held->asked_end, held->psn))
			list_move_tail(&held->wait_node, &ro->asked);
	}
	return count;
}

/* When @ro, which is not empty, expires or, if its owner is @asking, has a gap that is due. */
u64 weir_reorder_deadline(struct weir_reorder *ro, bool asking)
{
	u64 when = ro->heard_at + WEIR_HOLD_NS;

	if (!asking || !ro->credit)
		return when;
	if (!list_empty(&ro->to_ask))
		when = min(when, weir_gap_ask_time(ro, weir_first(&ro->to_ask, wait_node)));
	if (!list_empty(&ro->asked))
		when = min(when, weir_gap_repeat_time(ro, weir_first(&ro->asked, wait_node)));
	return when;
}

bool weir_reorder_has_expired(const struct weir_reorder *ro)
{
	return weir_now() >= ro->heard_at + WEIR_HOLD_NS;
}
