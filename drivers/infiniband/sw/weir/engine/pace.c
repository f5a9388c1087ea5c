// SPDX-License-Identifier: GPL-2.0
/*
 * How fast an RC QP sends. Until it loses a packet or hears of congestion, it has
 * the full window, and none of this runs. On the wire all stays standard.
 */
#include "qp.h"

#define WEIR_LEAST_WINDOW	16
/* So many packets that arrive add one to the window. */
#define WEIR_GROWTH		4
/* After so many without trouble, the QP stops being wary. */
#define WEIR_WARY_PACKETS	65536

#define WEIR_FIRST_RTT_NS	5000000
#define WEIR_PROBE_SLACK_NS	2000000
#define WEIR_MAX_BACKOFF	16
#define WEIR_CNP_INTERVAL_NS	50000
#define WEIR_CNP_SIZE		16
/* A congested responder sends one window of READ data in this time. */
#define WEIR_REPLY_INTERVAL_NS	100000

static void weir_pace_cut(struct weir_pace *pace, u32 window)
{
	pace->window = max_t(u32, window, WEIR_LEAST_WINDOW);
	pace->credit = 0;
	pace->wary = WEIR_WARY_PACKETS;
}

/* Expect no answer for now: neither time it, nor retry early without it. */
void weir_pace_unwatch(struct weir_pace *pace)
{
	pace->sent_at = 0;
	pace->probe_at = 0;
}

/*
 * Going back throws away all that was sent after the lost packet, so more in
 * flight than gets through between two losses is waste, whatever their cause. But
 * only with CNPs is that cause known to be congestion.
 */
void weir_pace_lost(struct weir_qp *qp)
{
	struct weir_pace *pace = &qp->pace;
	u32 window = pace->window;

	if (!qp->hca->tuning.adaptive)
		return;
	if (pace->congested)
		weir_pace_cut(pace, window / 2);
	else
		weir_pace_cut(pace, min(max(pace->delivered, window * 3 / 4), window * 7 / 8));
	pace->delivered = 0;
	pace->recover = qp->req.high;
	weir_pace_unwatch(pace);
}

/* So many more packets have arrived, or gone as READ data. */
static void weir_pace_grow(struct weir_qp *qp, u32 packets)
{
	struct weir_pace *pace = &qp->pace;

	pace->delivered += packets;
	pace->credit += packets;
	pace->window = min_t(u32, pace->window + pace->credit / WEIR_GROWTH, WEIR_WINDOW);
	pace->credit %= WEIR_GROWTH;
	pace->before_cut -= min(pace->before_cut, packets);
	pace->wary -= min(pace->wary, packets);
	if (!pace->wary)
		weir_pace_unwatch(pace);
	if (pace->window == WEIR_WINDOW)
		pace->congested = false;
}

/* For a wary QP, before req.una moves to @psn. */
void weir_pace_acked(struct weir_qp *qp, u32 psn)
{
	struct weir_pace *pace = &qp->pace;

	pace->probe_at = 0;
	if (pace->sent_at && !weir_before(psn, pace->timed)) {
		u64 rtt = weir_now() - pace->sent_at;

		pace->rtt = pace->rtt ? (7 * pace->rtt + rtt) / 8 : rtt;
		pace->sent_at = 0;
		pace->backoff = 0;
	}
	weir_pace_grow(qp, psn - qp->req.una);
}

static void weir_pace_wake_at(struct weir_qp *qp, u64 when)
{
	weir_task_move_here(&qp->pace_task);
	weir_task_schedule_at(&qp->pace_task, when);
}

/*
 * A wary QP has packets in flight. A responder reports each gap once, so if its NAK
 * or the packet that answers it is lost, only a timer helps. The consumer's is
 * often hundreds of round trips. This one is a few, and uses up no retry.
 */
void weir_pace_watch(struct weir_qp *qp)
{
	struct weir_pace *pace = &qp->pace;
	u64 wait;

	/* Time only a packet that has just gone, and for the first time. */
	if (weir_before(pace->recover, qp->req.high)) {
		if (!pace->sent_at && !weir_before(pace->recover, qp->req.una)) {
			pace->sent_at = weir_now();
			pace->timed = pace->recover + 1;
		}
		pace->recover = qp->req.high;
	}
	if (pace->probe_at)
		return;

	wait = 4 * (pace->rtt ?: WEIR_FIRST_RTT_NS) + WEIR_PROBE_SLACK_NS;
	pace->probe_at = weir_now() + (wait << pace->backoff);
	if (pace->probe_at < qp->req.deadline)
		weir_pace_wake_at(qp, pace->probe_at);
}

/* As with the other timers, this one is never cancelled, and may be early. */
void weir_pace_check_probe(struct weir_qp *qp)
{
	struct weir_pace *pace = &qp->pace;
	u64 deadline = qp->req.deadline;

	if (!pace->probe_at || pace->probe_at >= deadline)
		return;
	if (weir_now() < pace->probe_at) {
		weir_pace_wake_at(qp, pace->probe_at);
		return;
	}

	weir_count(qp->hca, WEIR_CNT_EARLY_RETRIES);
	pace->backoff += pace->backoff < WEIR_MAX_BACKOFF;
	weir_pace_lost(qp);
	weir_req_rewind(qp, "early");
	qp->req.deadline = deadline;
}

/* One cut a round trip is enough, since it takes that long to show. */
static void weir_pace_congested(struct weir_qp *qp, u64 now)
{
	struct weir_pace *pace = &qp->pace;

	if (pace->before_cut || now < pace->next_cut)
		return;
	if (!pace->wary)
		pace->recover = qp->req.high;
	pace->before_cut = qp->req.high - qp->req.una;
	/* Nothing acknowledges READ data, so for that only time can tell. */
	pace->next_cut = now + WEIR_REPLY_INTERVAL_NS;
	pace->congested = true;
	weir_pace_cut(pace, pace->window / 2);
}

/* The peer's packets have met congestion. */
void weir_pace_send_cnp(struct weir_qp *qp)
{
	static const u8 reserved[WEIR_CNP_SIZE];
	struct weir_cursor payload = { .data = reserved };
	const struct weir_packet cnp = {
		.opcode = WEIR_WIRE_CNP,
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.len = sizeof(reserved),
	};
	struct weir_tx tx = weir_qp_tx(qp);
	u64 now = weir_now();

	if (now < qp->pace.next_cnp)
		return;
	qp->pace.next_cnp = now + WEIR_CNP_INTERVAL_NS;
	if (!weir_tx_packet(&tx, &cnp, &payload))
		weir_count(qp->hca, WEIR_CNT_CNPS_SENT);
	weir_tx_flush(&tx);

	/* Only we can bound the READ data that is in the network. */
	if (qp->req.read_wrs)
		weir_pace_congested(qp, now);
}

/* Ours have. */
void weir_pace_receive_cnp(struct weir_qp *qp)
{
	weir_count(qp->hca, WEIR_CNT_CNPS_RECEIVED);
	if (qp->hca->tuning.ecn)
		weir_pace_congested(qp, weir_now());
}

/* How many packets of READ data may go now. With none, the timer brings us back. */
u32 weir_pace_reply_budget(struct weir_qp *qp)
{
	struct weir_pace *pace = &qp->pace;
	u64 now;

	if (!pace->congested)
		return WEIR_TX_BUDGET;

	now = weir_now();
	if (now >= pace->next_reply) {
		pace->next_reply = now + WEIR_REPLY_INTERVAL_NS;
		pace->reply_room = pace->window;
	}
	if (!pace->reply_room)
		weir_pace_wake_at(qp, pace->next_reply);
	return pace->reply_room;
}

/* A request waits for the READ data before it, and a NAK would cost more than a burst. */
void weir_pace_hurry(struct weir_qp *qp)
{
	qp->pace.next_reply = weir_now() + WEIR_REPLY_INTERVAL_NS;
	qp->pace.reply_room = WEIR_TX_BUDGET;
}

/* For a congested QP, which has used so much of that budget. */
void weir_pace_replied(struct weir_qp *qp, u32 packets)
{
	qp->pace.reply_room -= min(qp->pace.reply_room, packets);
	weir_pace_grow(qp, packets);
}
