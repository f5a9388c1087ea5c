// SPDX-License-Identifier: GPL-2.0
/*
 * The responder sends. Responses must go in PSN order, so READ data goes first, and
 * then one ACK or NAK stands for all that has come in since.
 */
#include "rc.h"

/* The pace after the first CNP, 10 Gb/s at the usual MTU, and the slowest */
#define WEIR_FIRST_GAP_NS	800U
#define WEIR_MAX_GAP_NS		10000000U
/* A CNP halves the pace at most once in so many packets, and 177 packets double it. */
#define WEIR_CUT_PACKETS	32
#define WEIR_RECOVERY_SHARE	256
#define WEIR_PACE_BURST_NS	100000U

static_assert(WEIR_PKT_RD_ATOMIC <= 0xffff);

/* The resource that was used @age requests ago, where 1 is the newest. */
static struct weir_resource *weir_resp_resource(struct weir_responder *resp, u32 age)
{
	u32 size = resp->nr_resources;

	return &resp->resources[(resp->next_resource + size - age) % size];
}

/* Where the PD is that @res was executed in. */
static u32 *weir_resource_pd(struct weir_rc *rc, const struct weir_resource *res)
{
	struct weir_responder *resp = &rc->resp;
	u32 *pds = (u32 *)(resp->resources + resp->nr_resources);

	return rc->qp.type == WEIR_QPT_XRC_TGT ? &pds[res - resp->resources] : &rc->qp.accessor.pd;
}

/* The packets of a response. A resource that was never used has none. */
static u32 weir_resource_packets(const struct weir_qp *qp, const struct weir_resource *res)
{
	if (res->kind != WEIR_PKT_READ)
		return !!res->kind;
	return weir_qp_packets(qp, le32_to_cpu(res->response.range.length));
}

/* Whether the peer may have one more READ or atomic outstanding. */
bool weir_resp_has_resource(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	const struct weir_resource *oldest;

	if (!resp->nr_resources)
		return false;
	/* A replay can be cut short: the peer evidently has all of its data. */
	oldest = &resp->resources[resp->next_resource];
	return oldest->unsent >= weir_resource_packets(&rc->qp, oldest);
}

/* Queue the response to @pkt, which has the expected PSN and has been executed. */
void weir_resp_queue(struct weir_rc *rc, const struct weir_packet *pkt,
		     const union weir_response *response)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_resource *res = &resp->resources[resp->next_resource];

	weir_assert_held(&rc->qp.lock);

	*res = (struct weir_resource) {
		.response = *response,
		.psn = resp->rcv_nxt,
		.msn = resp->msn,
		.kind = pkt->flags & WEIR_PKT_RD_ATOMIC,
	};
	res->end = weir_resource_packets(&rc->qp, res);
	*weir_resource_pd(rc, res) = rc->qp.accessor.pd;
	resp->next_resource = (resp->next_resource + 1) % resp->nr_resources;
	if (resp->nr_pending < resp->nr_resources)
		resp->nr_pending++;
}

/* Whether @pkt asks for whole packets of the response in @res, from packet @i on. */
static bool weir_resource_covers(const struct weir_qp *qp, const struct weir_resource *res,
				 const struct weir_packet *pkt, u32 i)
{
	const struct weir_sge *range = &res->response.range;
	u32 offset = i << qp->attr.log_mtu;
	u32 rest = le32_to_cpu(range->length) - offset;

	if (!(pkt->flags & res->kind))
		return false;
	if (res->kind != WEIR_PKT_READ)
		return true;
	if (i > res->unsent || pkt->rkey != le32_to_cpu(range->key) ||
	    pkt->addr != le64_to_cpu(range->addr) + offset)
		return false;
	return pkt->dma_len == rest ||
	       (pkt->dma_len && pkt->dma_len < rest && !(pkt->dma_len % weir_qp_mtu(qp)));
}

static bool weir_resource_is_persisting(const struct weir_resource *res)
{
	return res->kind == WEIR_PKT_FLUSH && res->response.flush.pages;
}

/* Whether a flush that has been executed has yet to reach the end of its range. */
bool weir_resp_is_persisting(struct weir_responder *resp)
{
	u32 age;

	for (age = resp->nr_pending; age; age--)
		if (weir_resource_is_persisting(weir_resp_resource(resp, age)))
			return true;
	return false;
}

/* A page costs what a packet does, so a flush of any length holds no CPU up. */
static enum weir_tx_result weir_flush_advance(struct weir_qp *qp, struct weir_tx *tx,
					      const struct weir_accessor *accessor,
					      struct weir_flush *flush)
{
	u32 pages = min_t(u32, flush->pages, tx->budget);
	const struct weir_sge range = {
		.addr = cpu_to_le64(flush->addr),
		.length = cpu_to_le32(pages * WEIR_PAGE_SIZE),
		.key = cpu_to_le32(flush->key),
	};
	struct weir_cursor cur = weir_wq_cursor(&qp->rq, accessor, &range, 0, WEIR_ACCESS_PERSIST);

	cur.key_only = true;
	if (weir_cursor_persist(&cur))
		return WEIR_TX_BAD_KEY;
	flush->addr += pages * WEIR_PAGE_SIZE;
	flush->pages -= pages;
	tx->budget -= pages;
	return WEIR_TX_QUEUED;
}

/* Send what is left of a response, as far as the budget goes. */
static enum weir_tx_result weir_resource_send(struct weir_qp *qp, struct weir_tx *tx,
					      struct weir_resource *res, u32 pd)
{
	static const u8 ops[] = {
		WEIR_WIRE_READ_RESP_MIDDLE, WEIR_WIRE_READ_RESP_FIRST,
		WEIR_WIRE_READ_RESP_LAST, WEIR_WIRE_READ_RESP_ONLY,
	};
	const struct weir_sge *range = &res->response.range;
	const struct weir_accessor accessor = { qp->accessor.qp_serial, pd, qp->accessor.kernel };
	struct weir_cursor cur = weir_wq_cursor(&qp->rq, &accessor, range,
						res->next << qp->attr.log_mtu,
						WEIR_ACCESS_REMOTE_READ);
	enum weir_tx_result result = WEIR_TX_QUEUED;
	struct weir_packet pkt = {
		.dest_qp = tx->dest_qp,
		.syndrome = WEIR_AETH_ACK,
		.msn = res->msn,
	};

	if (unlikely(weir_resource_is_persisting(res)))
		result = weir_flush_advance(qp, tx, &accessor, &res->response.flush);

	for (; !result && res->next < res->end && tx->budget > 0; res->next++) {
		u32 i = res->next;

		pkt.psn = res->psn + i;
		if (res->kind == WEIR_PKT_ATOMIC) {
			pkt.opcode = qp->wire | WEIR_WIRE_ATOMIC_ACK;
			pkt.result = res->response.result;
		} else {
			pkt.opcode = qp->wire | ops[!res->begun + 2 * (i == res->end - 1)];
			if (res->kind == WEIR_PKT_READ)
				pkt.len = weir_qp_payload(qp, le32_to_cpu(range->length), i);
		}
		result = weir_qp_transmit(tx, &pkt, &cur);
		if (result)
			break;
		res->begun = true;
	}
	weir_cursor_end(&cur);
	res->unsent = max(res->unsent, res->next);
	return result;
}

/*
 * A requester of ours asks for just what it lacks. What is still owed goes on as it was.
 * Returns false if it has to wait: a page might be gone again before the peer asks again.
 */
static bool weir_resp_resend(struct weir_rc *rc, const struct weir_resource *res, u32 i, u32 end)
{
	struct weir_tx tx = weir_qp_tx(&rc->qp, NULL);
	struct weir_resource part = *res;
	enum weir_tx_result result;

	if (rc->resp.resent >= WEIR_TX_BUDGET || !weir_txq_admits_repair(tx.txq))
		return true;

	rc->resp.resent += end - i;
	part.begun = false;
	part.next = i;
	part.end = end;
	result = weir_resource_send(&rc->qp, &tx, &part, *weir_resource_pd(rc, res));
	if (result == WEIR_TX_BAD_KEY)
		weir_count(tx.hca, WEIR_CNT_REPLAYS_REFUSED);
	weir_tx_end(&tx);
	return result != WEIR_TX_AGAIN;
}

/* A duplicate READ reads its part again. The others only get their answer again. */
void weir_resp_replay(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_qp *qp = &rc->qp;
	u32 age;

	weir_assert_held(&qp->lock);

	for (age = 1; age <= resp->nr_resources; age++) {
		struct weir_resource *res = weir_resp_resource(resp, age);
		u32 count = weir_resource_packets(qp, res), i = psn - res->psn;
		u32 packets = res->kind == WEIR_PKT_READ ? weir_qp_packets(qp, pkt->dma_len) : 1;

		if (i >= count)
			continue;
		if (!weir_resource_covers(qp, res, pkt, i))
			break;
		if (resp->selective && packets <= WEIR_BURST_PACKETS &&
		    i + packets <= res->unsent && weir_resp_resend(rc, res, i, i + packets))
			return;

		/* The peer may have timed out, and has only so many retries. */
		resp->pacer.next_send = 0;
		res->begun = false;
		res->next = i;
		/* What has never gone is owed whatever the duplicate asks for. */
		if (res->unsent == count)
			res->end = i + packets;
		resp->nr_pending = max_t(u32, resp->nr_pending, age);
		return;
	}
	weir_count(qp->hca, WEIR_CNT_REPLAYS_REFUSED);
}

/* The key of a READ or flush died before its end. */
static void weir_resp_read_failed(struct weir_rc *rc, struct weir_resource *res)
{
	struct weir_responder *resp = &rc->resp;

	/* A duplicate may be of any age, and must not end the connection. */
	if (res->next < res->unsent) {
		weir_count(rc->qp.hca, WEIR_CNT_REPLAYS_REFUSED);
		res->next = min(res->unsent, res->end);
		res->begun = true;
		return;
	}

	resp->rcv_nxt = res->psn + res->next;
	resp->nr_pending = 0;
	resp->syndrome = WEIR_NAK_REM_ACCESS;
	resp->ack_due = true;
	resp->failing = rc->qp.rq.refusal.cause;
	resp->fails_receive = false;
}

static enum weir_tx_result weir_resp_send_pending(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_responder *resp = &rc->resp;

	while (resp->nr_pending && tx->budget > 0) {
		struct weir_resource *res = weir_resp_resource(resp, resp->nr_pending);

		/* One packet need not wait behind the long responses of other QPs. */
		tx->may_overtake = resp->nr_pending == 1 && res->end == 1;
		switch (weir_resource_send(&rc->qp, tx, res, *weir_resource_pd(rc, res))) {
		case WEIR_TX_WAIT:
			return WEIR_TX_WAIT;
		case WEIR_TX_AGAIN:
			return WEIR_TX_AGAIN;
		case WEIR_TX_BAD_KEY:
			weir_resp_read_failed(rc, res);
			break;
		case WEIR_TX_QUEUED:
			if (res->next == res->end)
				resp->nr_pending--;
			break;
		}
	}
	return WEIR_TX_QUEUED;
}

/* The receive reports the error if there is one, and otherwise an event does. */
static void weir_resp_end_connection(struct weir_rc *rc)
{
	struct weir_qp *qp = &rc->qp;

	if (rc->resp.fails_receive) {
		weir_qp_fail_recv(qp, rc->resp.failing);
		weir_qp_fail(qp, "receive");
		return;
	}

	weir_qp_explain(qp, &qp->rq, rc->resp.failing);
	if (rc->resp.syndrome == WEIR_NAK_REM_ACCESS) {
		weir_qp_fail(qp, "peer_access");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_ACCESS);
	} else {
		weir_qp_fail(qp, "peer_request");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_REQUEST);
	}
}

enum weir_tx_result weir_resp_send_ack(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_responder *resp = &rc->resp;
	bool ack = (resp->syndrome & WEIR_AETH_KIND) == WEIR_AETH_KIND_ACK;
	const struct weir_packet pkt = {
		.opcode = rc->qp.wire | WEIR_WIRE_ACK,
		.dest_qp = tx->dest_qp,
		.psn = ack ? resp->rcv_nxt - 1 : resp->rcv_nxt,
		.syndrome = resp->syndrome,
		.msn = resp->msn,
	};
	enum weir_tx_result result;

	if (unlikely(resp->failing))
		weir_qp_give_hint(&rc->qp, resp->failing);
	result = weir_qp_transmit(tx, &pkt, NULL);
	if (result)
		return result;

	resp->ack_due = false;
	if (resp->failing) {
		weir_count(tx->hca, WEIR_CNT_ERROR_NAKS_SENT);
		weir_resp_end_connection(rc);
	} else if (!ack) {
		weir_count(tx->hca, resp->syndrome == WEIR_NAK_PSN_SEQ ?
				    WEIR_CNT_SEQ_NAKS_SENT : WEIR_CNT_RNR_NAKS_SENT);
	}
	return WEIR_TX_QUEUED;
}

/* The PSN after those whose responses have all gone. */
static u32 weir_resp_answered(struct weir_responder *resp)
{
	u32 age;

	for (age = resp->nr_pending; age; age--) {
		const struct weir_resource *res = weir_resp_resource(resp, age);

		if (res->next < res->end)
			return res->psn + res->next;
	}
	return resp->rcv_nxt;
}

/* A SACK need not wait for READ responses, since it acknowledges nothing beyond them. */
static void weir_resp_send_sack(struct weir_rc *rc)
{
	struct weir_tx tx = weir_qp_tx(&rc->qp, NULL);
	struct weir_responder *resp = &rc->resp;
	struct weir_sack sack = { .echo = resp->echo, .rtt = cpu_to_be32(resp->rtt) };
	struct weir_cursor payload = { .data = (const u8 *)&sack };
	struct weir_packet pkt = {
		.opcode = WEIR_WIRE_SACK,
		.dest_qp = tx.dest_qp,
		.psn = weir_resp_answered(resp) - 1,
		.syndrome = WEIR_AETH_ACK,
		.msn = resp->msn,
	};
	u32 n = 0, psn, count;

	if (!weir_reorder_is_empty(resp->reorder)) {
		sack.held = cpu_to_be32(resp->reorder->nr_data);
		while (n < WEIR_SACK_RANGES &&
		       (count = weir_reorder_ask(resp->reorder, WEIR_BURST_PACKETS, &psn)))
			sack.ranges[n++] = weir_sack_range(psn, count);
	}
	pkt.len = WEIR_SACK_HEADER + n * sizeof(*sack.ranges);

	if (!weir_qp_transmit(&tx, &pkt, &payload)) {
		weir_count(tx.hca, WEIR_CNT_SACKS_SENT);
		resp->ack_due &= resp->nr_pending || resp->syndrome != WEIR_AETH_ACK;
	}
	weir_tx_end(&tx);
	resp->sack_due = false;
	resp->echo = 0;
}

/* The peer has sent a CNP. A requester of ours slows its READs down by itself. */
void weir_resp_slow_down(struct weir_rc *rc)
{
	struct weir_pacer *pacer = &rc->resp.pacer;

	if (!rc->window.peer || rc->resp.selective || rc->resp.failing || pacer->uncut)
		return;
	pacer->gap = clamp(2 * pacer->gap, WEIR_FIRST_GAP_NS, WEIR_MAX_GAP_NS);
	pacer->uncut = WEIR_CUT_PACKETS;
}

/* How many packets may go now. */
static u32 weir_pacer_budget(const struct weir_pacer *pacer)
{
	if (likely(!pacer->gap))
		return WEIR_TX_BUDGET;
	if (weir_now() < pacer->next_send)
		return 0;
	return clamp_t(u32, WEIR_PACE_BURST_NS / pacer->gap, 1, WEIR_BURST_PACKETS);
}

static void weir_pacer_sent(struct weir_pacer *pacer, u32 packets)
{
	pacer->next_send = weir_now() + (u64)packets * pacer->gap;
	pacer->uncut -= min(pacer->uncut, packets);
	pacer->gap -= DIV_ROUND_UP(packets * pacer->gap, WEIR_RECOVERY_SHARE);
	if (pacer->gap < WEIR_FIRST_GAP_NS / 4)
		*pacer = (struct weir_pacer) {};
}

static void weir_resp_send(struct weir_rc *rc)
{
	struct weir_tx tx = weir_qp_tx(&rc->qp, &rc->resp.turn);
	struct weir_responder *resp = &rc->resp;
	int budget = weir_pacer_budget(&resp->pacer);
	struct weir_qp *qp = &rc->qp;
	enum weir_tx_result result;

	tx.budget = budget;
	result = weir_resp_send_pending(rc, &tx);
	if (unlikely(resp->pacer.gap) && tx.budget != budget)
		weir_pacer_sent(&resp->pacer, budget - tx.budget);
	if (!result && !resp->nr_pending && resp->ack_due) {
		tx.turn = NULL;
		result = weir_resp_send_ack(rc, &tx);
	}
	weir_task_bind_here(&rc->response_task);
	weir_tx_end(&tx);
	if (result == WEIR_TX_WAIT)
		return;

	weir_turn_leave(&resp->turn);
	if (result)
		weir_task_schedule_at(&rc->response_task, weir_now() + weir_qp_backoff(&qp->rq));
	else if (resp->nr_pending && resp->pacer.gap)
		weir_rc_wake_at(rc, resp->pacer.next_send);
	else if (resp->nr_pending)
		weir_task_schedule(&rc->response_task);
}

void weir_resp_run(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_qp *qp = &rc->qp;

	weir_assert_held(&qp->lock);

	/* A broken QP may have lost a completion, which an ACK would cover. */
	if (qp->queues.broken || qp->state == WEIR_QPS_ERR)
		return;
	if (unlikely(resp->sack_due))
		weir_resp_send_sack(rc);
	if (resp->nr_pending || resp->ack_due)
		weir_resp_send(rc);
}
