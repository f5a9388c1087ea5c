// SPDX-License-Identifier: GPL-2.0
/*
 * The RC responder's way out. Responses must go in PSN order, so READ data goes
 * first, and then one ACK or NAK stands for all that has come in since.
 */
#include "qp.h"

/* The READ that came @age requests ago, where 1 is the newest. */
static struct weir_read *weir_resp_past_read(struct weir_qp *qp, u32 age)
{
	u32 size = qp->resp.nr_reads;

	return &qp->resp.reads[(qp->resp.read_next + size - age) % size];
}

/* The packets of a READ's response. An entry that was never used has none. */
static u32 weir_read_packets(const struct weir_qp *qp,
			     const struct weir_read *read)
{
	if (read->kind != WEIR_PKT_READ)
		return !!read->kind;
	return weir_qp_packets(qp, le32_to_cpu(read->range.length));
}

/* The entry for the expected PSN, or NULL if the peer has too many outstanding. */
struct weir_read *weir_resp_add_read(struct weir_qp *qp, u32 kind, u32 len)
{
	struct weir_responder *resp = &qp->resp;
	u32 size = qp->resp.nr_reads;
	struct weir_read *read;

	if (!size)
		return NULL;
	/* A replay can be cut short: the peer evidently has all of its data. */
	read = &resp->reads[resp->read_next];
	if (read->unsent < weir_read_packets(qp, read))
		return NULL;

	*read = (struct weir_read) {
		.psn = resp->psn,
		.msn = resp->msn + 1,
		.end = weir_qp_packets(qp, len),
		.kind = kind,
	};
	resp->read_next = (resp->read_next + 1) % size;
	if (resp->read_backlog < size)
		resp->read_backlog++;
	return read;
}

/* Whether @pkt asks for whole packets of @read's response, from packet @i on. */
static bool weir_read_covers(const struct weir_qp *qp,
			     const struct weir_read *read,
			     const struct weir_packet *pkt, u32 i)
{
	u32 offset = i << qp->attr.log_mtu;
	u32 rest = le32_to_cpu(read->range.length) - offset;

	if (!(pkt->flags & read->kind))
		return false;
	if (read->kind != WEIR_PKT_READ)
		return true;
	if (i > read->unsent || pkt->rkey != le32_to_cpu(read->range.key) ||
	    pkt->addr != le64_to_cpu(read->range.addr) + offset)
		return false;
	return pkt->dma_len == rest ||
	       (pkt->dma_len && pkt->dma_len < rest &&
		!(pkt->dma_len % weir_qp_mtu(qp)));
}

/* A duplicate READ reads its part again. The others only get their answer again. */
void weir_resp_replay(struct weir_qp *qp, const struct weir_packet *pkt, u32 psn)
{
	u32 age;

	for (age = 1; age <= qp->resp.nr_reads; age++) {
		struct weir_read *read = weir_resp_past_read(qp, age);
		u32 count = weir_read_packets(qp, read), i = psn - read->psn;

		if (i >= count)
			continue;
		if (!weir_read_covers(qp, read, pkt, i))
			break;

		read->first = i;
		read->next = i;
		/* What has never gone is owed whatever the duplicate asks for. */
		if (read->unsent == count && read->kind == WEIR_PKT_READ)
			read->end = i + weir_qp_packets(qp, pkt->dma_len);
		qp->resp.read_backlog = max_t(u32, qp->resp.read_backlog, age);
		return;
	}
	weir_count(qp->hca, WEIR_CNT_REPLAYS_REFUSED);
}

/* Send what is left of a response, as far as the budget goes. */
static enum weir_tx_result weir_resp_send_read(struct weir_qp *qp,
					       struct weir_tx *tx,
					       struct weir_read *read)
{
	static const u8 ops[] = {
		WEIR_WIRE_DATA_MIDDLE, WEIR_WIRE_DATA_FIRST,
		WEIR_WIRE_DATA_LAST, WEIR_WIRE_DATA_ONLY,
	};
	struct weir_cursor cur = weir_qp_cursor(qp, &read->range,
						read->next << qp->attr.log_mtu,
						WEIR_ACCESS_REMOTE_READ);
	enum weir_tx_result result = WEIR_TX_QUEUED;
	struct weir_packet pkt = {
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.syndrome = WEIR_SYN_ACK,
		.msn = read->msn,
	};

	for (; read->next < read->end && tx->budget > 0; read->next++) {
		u32 i = read->next;

		pkt.psn = read->psn + i;
		if (read->kind == WEIR_PKT_ATOMIC) {
			pkt.opcode = WEIR_WIRE_ATOMIC_ACK;
			pkt.result = read->result;
		} else {
			pkt.opcode = ops[(i == read->first) + 2 * (i == read->end - 1)];
			pkt.len = weir_qp_payload(qp, le32_to_cpu(read->range.length), i);
		}
		result = weir_tx_packet(tx, &pkt, &cur);
		if (result)
			break;
	}
	weir_cursor_end(&cur);
	read->unsent = max(read->unsent, read->next);
	return result;
}

/* The key of a READ died before all of its data had gone. */
static void weir_resp_read_failed(struct weir_qp *qp, struct weir_read *read)
{
	struct weir_responder *resp = &qp->resp;

	/* A duplicate may be of any age, and must not end the connection. */
	if (read->next < read->unsent) {
		weir_count(qp->hca, WEIR_CNT_REPLAYS_REFUSED);
		read->next = min(read->unsent, read->end);
		return;
	}

	resp->psn = read->psn + read->next;
	resp->read_backlog = 0;
	resp->syndrome = WEIR_SYN_ACCESS;
	resp->reply_due = true;
	resp->failing = true;
	resp->recv_status = WEIR_WC_SUCCESS;
}

static enum weir_tx_result weir_resp_send_reads(struct weir_qp *qp,
						struct weir_tx *tx)
{
	struct weir_responder *resp = &qp->resp;

	while (resp->read_backlog && tx->budget > 0) {
		struct weir_read *read = weir_resp_past_read(qp, resp->read_backlog);

		switch (weir_resp_send_read(qp, tx, read)) {
		case WEIR_TX_NO_BUFFER:
			return WEIR_TX_NO_BUFFER;
		case WEIR_TX_BAD_KEY:
			weir_resp_read_failed(qp, read);
			break;
		case WEIR_TX_QUEUED:
			if (read->next == read->end)
				resp->read_backlog--;
			break;
		}
	}
	return WEIR_TX_QUEUED;
}

/* The receive reports the error if there is one, and otherwise an event does. */
static void weir_resp_end(struct weir_qp *qp)
{
	struct weir_responder *resp = &qp->resp;

	if (resp->recv_status) {
		weir_rq_fail(qp, resp->recv_status);
		weir_qp_fail(qp, "receive");
	} else if (resp->syndrome == WEIR_SYN_ACCESS) {
		weir_qp_fail(qp, "peer_access");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_ACCESS);
	} else {
		weir_qp_fail(qp, "peer_request");
		weir_event_raise(qp->hca, &qp->events, WEIR_EVENT_QP_REQUEST);
	}
}

static enum weir_tx_result weir_resp_send_reply(struct weir_qp *qp,
						struct weir_tx *tx)
{
	struct weir_responder *resp = &qp->resp;
	bool ack = resp->syndrome == WEIR_SYN_ACK;
	const struct weir_packet pkt = {
		.opcode = WEIR_WIRE_RC | WEIR_WIRE_ACK,
		.dest_qp = le32_to_cpu(qp->attr.dest_qp),
		.psn = ack ? resp->psn - 1 : resp->psn,
		.syndrome = resp->syndrome,
		.msn = resp->msn,
	};
	enum weir_tx_result result = weir_tx_packet(tx, &pkt, NULL);

	if (result)
		return result;

	resp->reply_due = false;
	if (resp->failing) {
		weir_count(qp->hca, WEIR_CNT_ERROR_NAKS_SENT);
		weir_resp_end(qp);
	} else if (!ack) {
		weir_count(qp->hca, resp->syndrome == WEIR_SYN_SEQUENCE ?
				    WEIR_CNT_SEQ_NAKS_SENT :
				    WEIR_CNT_RNR_NAKS_SENT);
	}
	return WEIR_TX_QUEUED;
}

void weir_resp_run(struct weir_qp *qp)
{
	struct weir_responder *resp = &qp->resp;
	enum weir_tx_result result;
	struct weir_tx tx;
	u32 budget;

	/* A broken QP may have lost a completion, which an ACK would cover. */
	if ((!resp->read_backlog && !resp->reply_due) || qp->broken ||
	    qp->state == WEIR_QPS_ERR || READ_ONCE(qp->hca->failed))
		return;

	tx = weir_qp_tx(qp);
	budget = resp->read_backlog ? weir_pace_reply_budget(qp) : WEIR_TX_BUDGET;
	if (!budget)
		return;
	tx.budget = budget;
	result = weir_resp_send_reads(qp, &tx);
	if (unlikely(qp->pace.congested))
		weir_pace_replied(qp, budget - tx.budget);
	if (!result && !resp->read_backlog && resp->reply_due)
		result = weir_resp_send_reply(qp, &tx);
	weir_tx_flush(&tx);

	weir_task_move_here(&qp->reply_task);
	if (result)
		weir_task_schedule_at(&qp->reply_task,
				      weir_now() + WEIR_TX_BACKOFF_NS);
	else if (resp->read_backlog)
		weir_task_schedule(&qp->reply_task);
}

/* The same, unless READ data had better wait for its turn. */
void weir_resp_run_if_room(struct weir_qp *qp)
{
	if (qp->resp.read_backlog && weir_plat_crowded(qp->hca->plat))
		weir_task_schedule(&qp->reply_task);
	else
		weir_resp_run(qp);
}
