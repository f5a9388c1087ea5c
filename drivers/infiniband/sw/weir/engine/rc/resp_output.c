// SPDX-License-Identifier: GPL-2.0
/*
 * The responder sends. Responses must go in PSN order, so READ data goes first, and
 * then one ACK or NAK stands for all that has come in since.
 */
#include "rc.h"

static_assert(WEIR_PKT_RD_ATOMIC <= 0xffff);

/* The resource that was used @age requests ago, where 1 is the newest. */
static struct weir_resource *weir_resp_resource(struct weir_responder *resp, u32 age)
{
	u32 size = resp->nr_resources;

	return &resp->resources[(resp->next_resource + size - age) % size];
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

	*res = (struct weir_resource) {
		.response = *response,
		.psn = resp->rcv_nxt,
		.msn = resp->msn,
		.kind = pkt->flags & WEIR_PKT_RD_ATOMIC,
	};
	res->end = weir_resource_packets(&rc->qp, res);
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

/* A duplicate READ reads its part again. The others only get their answer again. */
void weir_resp_replay(struct weir_rc *rc, const struct weir_packet *pkt, u32 psn)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_qp *qp = &rc->qp;
	u32 age;

	for (age = 1; age <= resp->nr_resources; age++) {
		struct weir_resource *res = weir_resp_resource(resp, age);
		u32 count = weir_resource_packets(qp, res), i = psn - res->psn;

		if (i >= count)
			continue;
		if (!weir_resource_covers(qp, res, pkt, i))
			break;

		res->begun = false;
		res->next = i;
		/* What has never gone is owed whatever the duplicate asks for. */
		if (res->unsent == count && res->kind == WEIR_PKT_READ)
			res->end = i + weir_qp_packets(qp, pkt->dma_len);
		resp->nr_pending = max_t(u32, resp->nr_pending, age);
		return;
	}
	weir_count(qp->hca, WEIR_CNT_REPLAYS_REFUSED);
}

/* Send what is left of a response, as far as the budget goes. */
static enum weir_tx_result weir_resource_send(struct weir_qp *qp, struct weir_tx *tx,
					      struct weir_resource *res)
{
	static const u8 ops[] = {
		WEIR_WIRE_RESP_MIDDLE, WEIR_WIRE_RESP_FIRST,
		WEIR_WIRE_RESP_LAST, WEIR_WIRE_RESP_ONLY,
	};
	const struct weir_sge *range = &res->response.range;
	struct weir_cursor cur = weir_qp_cursor(qp, range, res->next << qp->attr.log_mtu,
						WEIR_ACCESS_REMOTE_READ);
	enum weir_tx_result result = WEIR_TX_QUEUED;
	struct weir_packet pkt = {
		.dest_qp = tx->dest_qp,
		.syndrome = WEIR_SYN_ACK,
		.msn = res->msn,
	};

	for (; res->next < res->end && tx->budget > 0; res->next++) {
		u32 i = res->next;

		pkt.psn = res->psn + i;
		if (res->kind == WEIR_PKT_ATOMIC) {
			pkt.opcode = WEIR_WIRE_ATOMIC_ACK;
			pkt.result = res->response.result;
		} else {
			pkt.opcode = ops[!res->begun + 2 * (i == res->end - 1)];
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

/* The key of a READ died before all of its data had gone. */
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
	resp->syndrome = WEIR_SYN_ACCESS;
	resp->ack_due = true;
	resp->failing = true;
	resp->recv_status = WEIR_WC_SUCCESS;
}

static enum weir_tx_result weir_resp_send_pending(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_responder *resp = &rc->resp;

	while (resp->nr_pending && tx->budget > 0) {
		struct weir_resource *res = weir_resp_resource(resp, resp->nr_pending);

		switch (weir_resource_send(&rc->qp, tx, res)) {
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

	if (rc->resp.recv_status) {
		weir_recv_fail(&qp->recv, rc->resp.recv_status);
		weir_qp_fail(qp, "receive");
	} else if (rc->resp.syndrome == WEIR_SYN_ACCESS) {
		weir_qp_fail(qp, "peer_access");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_ACCESS);
	} else {
		weir_qp_fail(qp, "peer_request");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_REQUEST);
	}
}

static enum weir_tx_result weir_resp_send_ack(struct weir_rc *rc, struct weir_tx *tx)
{
	struct weir_responder *resp = &rc->resp;
	bool ack = resp->syndrome == WEIR_SYN_ACK;
	const struct weir_packet pkt = {
		.opcode = WEIR_WIRE_RC | WEIR_WIRE_ACK,
		.dest_qp = tx->dest_qp,
		.psn = ack ? resp->rcv_nxt - 1 : resp->rcv_nxt,
		.syndrome = resp->syndrome,
		.msn = resp->msn,
	};
	enum weir_tx_result result = weir_qp_transmit(tx, &pkt, NULL);

	if (result)
		return result;

	resp->ack_due = false;
	if (resp->failing) {
		weir_count(tx->hca, WEIR_CNT_ERROR_NAKS_SENT);
		weir_resp_end_connection(rc);
	} else if (!ack) {
		weir_count(tx->hca, resp->syndrome == WEIR_SYN_SEQUENCE ?
				    WEIR_CNT_SEQ_NAKS_SENT : WEIR_CNT_RNR_NAKS_SENT);
	}
	return WEIR_TX_QUEUED;
}

void weir_resp_run(struct weir_rc *rc)
{
	struct weir_responder *resp = &rc->resp;
	struct weir_qp *qp = &rc->qp;
	enum weir_tx_result result;
	struct weir_tx tx;
	u32 budget;

	weir_assert_held(&qp->lock);

	/* A broken QP may have lost a completion, which an ACK would cover. */
	if ((!resp->nr_pending && !resp->ack_due) || qp->queues.broken ||
	    qp->state == WEIR_QPS_ERR || READ_ONCE(qp->hca->failed))
		return;

	budget = resp->nr_pending ? weir_cong_response_quota(&rc->cong) : WEIR_TX_BUDGET;
	if (!budget) {
		weir_rc_wake_at(rc, rc->cong.next_quota);
		return;
	}
	tx = weir_qp_tx(qp);
	tx.budget = budget;
	result = weir_resp_send_pending(rc, &tx);
	if (unlikely(rc->cong.congested))
		weir_cong_responded(&rc->cong, budget - tx.budget);
	if (!result && !resp->nr_pending && resp->ack_due)
		result = weir_resp_send_ack(rc, &tx);
	weir_tx_flush(&tx);

	weir_task_bind_here(&rc->response_task);
	if (result)
		weir_task_schedule_at(&rc->response_task, weir_now() + WEIR_TX_BACKOFF_NS);
	else if (resp->nr_pending)
		weir_task_schedule(&rc->response_task);
}

/* The same, unless READ data had better wait for its turn. */
void weir_resp_run_if_room(struct weir_rc *rc)
{
	if (rc->resp.nr_pending && weir_plat_backlogged(rc->qp.hca->plat))
		weir_task_schedule(&rc->response_task);
	else
		weir_resp_run(rc);
}
