// SPDX-License-Identifier: GPL-2.0
/* Between a requester and the congestion control that it shares. */
#include "rc.h"

#define WEIR_MAX_READ_PART	1024
#define WEIR_FEW_READS		4
#define WEIR_LONG_PATH_NS	500000

static struct weir_cong *weir_flow_lock(struct weir_rc *rc, enum weir_direction dir)
{
	struct weir_flow *flow = &rc->window.peer->flows[dir];

	weir_assert_held(&rc->qp.lock);

	weir_lock(&flow->turns.lock);
	return &flow->cong;
}

/* With @wake there may be room that the next in line has not seen. */
static void weir_flow_unlock(struct weir_rc *rc, enum weir_direction dir, bool wake)
{
	struct weir_flow *flow = &rc->window.peer->flows[dir];
	struct weir_share *share = &rc->window.shares[dir];

	share->flight = min_t(u32, flow->cong.inflight, U16_MAX);
	share->rtt = weir_cong_long_rtt(&flow->cong);
	share->long_path = flow->cong.min_rtt >= WEIR_LONG_PATH_NS;
	share->probe_time = weir_cong_probe_time(&flow->cong);
	if (wake && flow->turns.contended && weir_cong_has_room(&flow->cong, flow->cong.quantum))
		weir_turns_wake(&flow->turns, &rc->req.turn);
	weir_unlock(&flow->turns.lock);
}

/* What the QP should be charged with now. What waits behind a gap has arrived. */
static u32 weir_window_due(const struct weir_rc *rc, enum weir_direction dir)
{
	const struct weir_requester *req = &rc->req;
	u32 psns = req->read_psns, held = req->reorder ? req->reorder->nr_data : 0;

	if (rc->window.stalled)
		return 0;
	if (dir == WEIR_TO_PEER) {
		psns = req->snd_nxt - req->snd_una - psns;
		held = req->peer_held;
	}
	return psns - min(psns, held) + rc->window.shares[dir].credit;
}

/* Whether READ responses are being lost by chance. */
bool weir_window_is_lossy(struct weir_rc *rc)
{
	return READ_ONCE(rc->window.peer->flows[WEIR_FROM_PEER].cong.random_losses);
}

/*
 * How many of the @left PSNs of a READ to ask for in one request. Its response comes in one
 * go, so a small part is kinder to queues. But the QP must have requests to spare, and many
 * where loss is common, since a lost packet keeps all later ones outstanding.
 */
u32 weir_window_read_part(struct weir_rc *rc, u32 left)
{
	u32 depth = rc->qp.attr.max_rd_atomic, window, quarters, part;
	const struct weir_cong *cong;

	if (!rc->window.peer)
		return min_t(u32, left, WEIR_FIXED_WINDOW / 2);

	cong = &rc->window.peer->flows[WEIR_FROM_PEER].cong;
	window = weir_cong_window(cong);
	/* All parts together cover this much of what is in flight. */
	quarters = weir_window_is_lossy(rc) ? 12 : 5;
	if (depth <= WEIR_FEW_READS)
		part = window / depth;
	else
		part = min(window / 4, DIV_ROUND_UP(rc->req.read_psns * quarters, 4 * depth));
	part = clamp_t(u32, part, READ_ONCE(cong->quantum), WEIR_MAX_READ_PART);
	/* No request is spent on a small rest. */
	return DIV_ROUND_UP(left, max(left / part, 1U));
}

static bool weir_window_take_fixed(struct weir_rc *rc, enum weir_direction dir, u32 psns)
{
	u32 flight = rc->req.snd_nxt - rc->req.snd_una;

	if (dir == WEIR_TO_PEER)
		psns = WEIR_FIXED_WINDOW / 4;
	if (flight && flight + psns > WEIR_FIXED_WINDOW)
		return false;
	rc->window.shares[dir].credit = psns;
	return true;
}

/* How many PSNs the QP gets now, of which it needs @psns. With none, it is in line. */
static u32 weir_flow_grant(struct weir_rc *rc, struct weir_flow *flow, u32 psns, bool may_overtake,
			   u64 now)
{
	struct weir_requester *req = &rc->req;
	struct weir_turn *turn = &req->turn;
	struct weir_cong *cong = &flow->cong;
	bool due;

	if (!may_overtake)
		psns = max(psns, cong->quantum);
	due = weir_turn_is_next(&flow->turns, turn) && weir_cong_has_room(cong, psns);
	if (due && now >= weir_cong_next_send(cong)) {
		weir_turn_take(&flow->turns, turn);
		return psns;
	}
	if (may_overtake && !turn->turns && weir_turns_overtake(&flow->turns))
		return psns;
	/* It has lost its credit halfway. No ACK would come to make room, unless it asks. */
	if (flow == &rc->window.peer->flows[WEIR_TO_PEER] && req->snd_una != req->snd_nxt &&
	    weir_before(req->ack_req_end, req->snd_nxt))
		return 1;

	weir_turn_wait(&flow->turns, turn);
	if (due)
		weir_rc_wake_at(rc, weir_cong_next_send(cong));
	return 0;
}

/*
 * Bring the credit up to @psns or more. Otherwise the send queue runs again when it is
 * worth another try. A short message that @may_overtake need not wait behind long ones.
 */
bool weir_window_take(struct weir_rc *rc, enum weir_direction dir, u32 psns, bool may_overtake,
		      u64 now)
{
	struct weir_share *share = &rc->window.shares[dir];
	struct weir_cong *cong;
	struct weir_flow *flow;
	u32 granted;

	if (!rc->window.peer)
		return weir_window_take_fixed(rc, dir, psns);
	if (rc->window.stalled || rc->req.snd_nxt + psns - rc->req.snd_una > WEIR_MAX_SPAN)
		return false;

	flow = &rc->window.peer->flows[dir];
	if (rc->req.turn.turns != &flow->turns)
		weir_turn_leave(&rc->req.turn);
	/* Credit that waited in line with its QP could keep the window shut. */
	if (weir_window_has_credit(&rc->window))
		weir_window_refund(rc);

	cong = weir_flow_lock(rc, dir);
	granted = weir_flow_grant(rc, flow, psns, may_overtake, now);
	if (granted) {
		weir_cong_send(cong, granted, now);
		share->credit = granted;
		share->charged += granted;
		if (share->cuts != cong->cuts)
			share->recover = rc->req.snd_max;
		share->cuts = cong->cuts;
	}
	weir_flow_unlock(rc, dir, granted);
	rc->req.in_line = !granted;
	return granted;
}

/* Give back the credit that has not been used. */
void weir_window_refund(struct weir_rc *rc)
{
	enum weir_direction dir;

	for (dir = 0; dir < WEIR_NR_DIRECTIONS; dir++) {
		struct weir_share *share = &rc->window.shares[dir];

		if (share->credit && rc->window.peer) {
			weir_cong_refund(weir_flow_lock(rc, dir), share->credit);
			weir_flow_unlock(rc, dir, true);
			share->charged -= share->credit;
		}
		share->credit = 0;
	}
}

/* Nothing of the QP counts as in flight any more, and it waits for nothing. */
void weir_window_release(struct weir_rc *rc)
{
	enum weir_direction dir;

	weir_turn_leave(&rc->req.turn);
	weir_window_refund(rc);
	for (dir = 0; dir < WEIR_NR_DIRECTIONS; dir++) {
		struct weir_share *share = &rc->window.shares[dir];

		if (!share->charged)
			continue;
		weir_flow_lock(rc, dir)->inflight -= share->charged;
		weir_flow_unlock(rc, dir, true);
		share->charged = 0;
	}
}

/* Whether a packet that goes @now would be timed. */
static bool weir_window_wants_time(struct weir_rc *rc, enum weir_direction dir, u64 now)
{
	const struct weir_window *window = &rc->window;

	return window->peer && window->nr_timed < WEIR_TIMED_PACKETS &&
	       (!window->nr_timed ||
		(u32)now - window->last_timed >= window->shares[dir].rtt / WEIR_TIMED_PACKETS);
}

/*
 * The last packet of a burst waits behind the others, which would pass for a queue. So on a
 * long path, the first is worth an ACK of its own.
 */
bool weir_window_times_first(struct weir_rc *rc, u64 now)
{
	return rc->window.shares[WEIR_TO_PEER].long_path &&
	       weir_window_wants_time(rc, WEIR_TO_PEER, now);
}

/* @psn has just gone for the first time, and will be answered at once. */
void weir_window_time(struct weir_rc *rc, enum weir_direction dir, u32 psn, u64 now)
{
	struct weir_window *window = &rc->window;
	const struct weir_share *share = &window->shares[dir];
	struct weir_timed *timed = window->timed;

	if (!weir_window_wants_time(rc, dir, now))
		return;

	while (timed->used)
		timed++;
	*timed = (struct weir_timed) {
		.psn = psn,
		.sent = now,
		.flight = share->flight,
		.direction = dir,
		.used = true,
	};
	window->nr_timed++;
	window->last_timed = now;
}

/* An answer to the @count PSNs from @psn on could now be to a packet that went twice. */
void weir_window_forget_times(struct weir_rc *rc, u32 psn, u32 count)
{
	struct weir_timed *timed = rc->window.timed;

	for (; timed < rc->window.timed + WEIR_TIMED_PACKETS; timed++) {
		if (timed->used && timed->psn - psn < count) {
			timed->used = false;
			rc->window.nr_timed--;
		}
	}
}

static struct weir_sample weir_window_sample(struct weir_rc *rc, struct weir_timed *timed, u64 now)
{
	timed->used = false;
	rc->window.nr_timed--;
	return (struct weir_sample) { .rtt = (u32)now - timed->sent, .flight = timed->flight };
}

static void weir_window_update(struct weir_rc *rc, enum weir_direction dir,
			       const struct weir_sample *sample, u64 now)
{
	struct weir_share *share = &rc->window.shares[dir];
	u32 due = weir_window_due(rc, dir);
	struct weir_cong *cong;

	if (due == share->charged && !sample)
		return;

	cong = weir_flow_lock(rc, dir);
	if (due > share->charged)
		cong->inflight += due - share->charged;
	if (due < share->charged || sample)
		weir_cong_acked(cong, share->charged - min(share->charged, due), sample, now);
	weir_flow_unlock(rc, dir, true);
	share->charged = due;
	if (sample)
		rc->req.probes = 0;
}

/* The answer to @psn has just come, though packets before it are missing. */
void weir_window_echo(struct weir_rc *rc, u32 psn)
{
	struct weir_timed *timed = rc->window.timed;

	for (; timed < rc->window.timed + WEIR_TIMED_PACKETS; timed++) {
		if (timed->used && timed->psn == psn) {
			u64 now = weir_now();
			struct weir_sample sample = weir_window_sample(rc, timed, now);

			weir_window_update(rc, timed->direction, &sample, now);
		}
	}
}

/* Whether so little READ data has come, and more is due, that the peer can hear of it later. */
bool weir_window_can_wait(const struct weir_rc *rc)
{
	const struct weir_window *window = &rc->window;

	return window->peer && rc->req.read_psns &&
	       window->shares[WEIR_FROM_PEER].charged - weir_window_due(rc, WEIR_FROM_PEER) <
	       READ_ONCE(window->peer->flows[WEIR_FROM_PEER].cong.quantum) / 4;
}

/* Responses have come. Unless they were @in_order, they tell nothing of the round trip. */
void weir_window_acked(struct weir_rc *rc, bool in_order, u64 now)
{
	struct weir_sample samples[WEIR_NR_DIRECTIONS] = {};
	struct weir_timed *timed = rc->window.timed;
	enum weir_direction dir;

	if (!rc->window.peer)
		return;

	for (; rc->window.nr_timed && timed < rc->window.timed + WEIR_TIMED_PACKETS; timed++) {
		struct weir_sample *least = &samples[timed->direction], sample;

		if (!timed->used || !weir_before(timed->psn, rc->req.snd_una))
			continue;
		sample = weir_window_sample(rc, timed, now);
		if (in_order && (!least->flight || sample.rtt < least->rtt))
			*least = sample;
	}
	for (dir = 0; dir < WEIR_NR_DIRECTIONS; dir++)
		weir_window_update(rc, dir, samples[dir].flight ? &samples[dir] : NULL, now);
}

/* This many @packets are lost, of which @psn went last. */
void weir_window_lost(struct weir_rc *rc, enum weir_direction dir, u32 psn, u32 packets)
{
	const struct weir_share *share = &rc->window.shares[dir];
	struct weir_cong *cong;
	bool before_cut;

	if (!rc->window.peer || !packets)
		return;
	cong = weir_flow_lock(rc, dir);
	before_cut = share->cuts != cong->cuts || share->recover - psn - 1 < WEIR_MAX_SPAN;
	weir_cong_lost(cong, packets, before_cut, weir_now());
	weir_flow_unlock(rc, dir, false);
}

/* A router has marked packets that went this way. */
void weir_window_marked(struct weir_rc *rc, enum weir_direction dir)
{
	if (!rc->window.peer)
		return;
	weir_cong_marked(weir_flow_lock(rc, dir), weir_now());
	weir_flow_unlock(rc, dir, false);
}

/* The way that the data of the oldest request goes. */
static enum weir_direction weir_window_direction(struct weir_rc *rc)
{
	return weir_req_direction(weir_outbound_oldest(&rc->out)->opcode);
}

void weir_window_unanswered(struct weir_rc *rc)
{
	enum weir_direction dir = weir_window_direction(rc);

	weir_cong_unanswered(weir_flow_lock(rc, dir), weir_now());
	weir_flow_unlock(rc, dir, false);
}

/* 0 if it has not been measured. */
u32 weir_window_rtt(struct weir_rc *rc)
{
	return max(rc->window.shares[WEIR_TO_PEER].rtt, rc->window.shares[WEIR_FROM_PEER].rtt);
}

u32 weir_window_probe_time(struct weir_rc *rc)
{
	return rc->window.shares[weir_window_direction(rc)].probe_time;
}

/* Whether a probe waits for so many round trips that its timer need not be precise. */
bool weir_window_probes_late(struct weir_rc *rc)
{
	const struct weir_share *share = &rc->window.shares[weir_window_direction(rc)];

	return share->probe_time >= WEIR_CLEAN_PROBE_NS && !share->long_path;
}

void weir_window_query(struct weir_rc *rc, struct weir_transport_attr *attr)
{
	enum weir_direction dir;

	for (dir = 0; dir < WEIR_NR_DIRECTIONS; dir++) {
		struct weir_flow_attr *flow = dir == WEIR_TO_PEER ? &attr->send : &attr->read;
		const struct weir_cong *cong;

		flow->window = cpu_to_le32(WEIR_FIXED_WINDOW);
		if (!rc->window.peer)
			continue;
		cong = weir_flow_lock(rc, dir);
		flow->window = cpu_to_le32(weir_cong_window(cong));
		flow->rtt = cpu_to_le32(cong->srtt);
		flow->min_rtt = cpu_to_le32(cong->min_rtt);
		weir_flow_unlock(rc, dir, false);
	}
}
