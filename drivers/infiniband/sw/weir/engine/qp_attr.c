// SPDX-License-Identifier: GPL-2.0
/* The commands that change and query a QP. A refused command changes nothing. */
#include "engine/rc/rc.h"
#include "internal.h"

#define WEIR_QPA_RTR	(WEIR_QPA_AV | WEIR_QPA_MTU | WEIR_QPA_DEST_QP | \
			 WEIR_QPA_RQ_PSN)
#define WEIR_QPA_RTS	(WEIR_QPA_SQ_PSN | WEIR_QPA_MAX_RD_ATOMIC | \
			 WEIR_QPA_TIMEOUT | WEIR_QPA_RETRY_COUNT | \
			 WEIR_QPA_RNR_RETRY)
/* What may change in SQD, once it has drained. */
#define WEIR_QPA_SQD	(WEIR_QPA_AV | WEIR_QPA_MAX_DEST_RD_ATOMIC | \
			 (WEIR_QPA_RTS & ~WEIR_QPA_SQ_PSN))
/* The attributes that may change at any time. */
#define WEIR_QPA_FREE	(WEIR_QPA_STATE | WEIR_QPA_ACCESS | WEIR_QPA_QKEY | \
			 WEIR_QPA_MIN_RNR_TIMER | WEIR_QPA_DRAINED_EVENT)

/* The legal moves. Each needs exactly the attributes that it returns in @need. */
static bool weir_qp_move_legal(const struct weir_qp *qp, enum weir_qp_state to,
			       u32 *need)
{
	bool answers = qp->type == WEIR_QPT_RC || qp->type == WEIR_QPT_XRC_TGT;
	bool asks = qp->type == WEIR_QPT_RC || qp->type == WEIR_QPT_XRC_INI;

	*need = 0;
	switch (to) {
	case WEIR_QPS_RESET:
	case WEIR_QPS_ERR:
		return true;
	case WEIR_QPS_INIT:
		return qp->state == WEIR_QPS_RESET || qp->state == WEIR_QPS_INIT;
	case WEIR_QPS_RTR:
		if (!weir_qp_is_datagram(qp))
			*need = WEIR_QPA_RTR | (answers ? WEIR_QPA_MAX_DEST_RD_ATOMIC : 0);
		return qp->state == WEIR_QPS_INIT;
	case WEIR_QPS_RTS:
		if (qp->state != WEIR_QPS_RTR)
			return weir_qp_is_sending(qp) || qp->state == WEIR_QPS_SQE;
		*need = asks ? WEIR_QPA_RTS : WEIR_QPA_SQ_PSN | (answers ? WEIR_QPA_TIMEOUT : 0);
		return true;
	case WEIR_QPS_SQD:
		return weir_qp_is_sending(qp);
	default:
		return false;
	}
}

static bool weir_qp_attr_valid(const struct weir_qp_attr *attr)
{
	return !(le32_to_cpu(attr->access) & ~WEIR_ACCESS_REMOTE) &&
	       le32_to_cpu(attr->dest_qp) <= WEIR_NUMBER_MASK &&
	       le32_to_cpu(attr->rq_psn) <= WEIR_PSN_MASK &&
	       le32_to_cpu(attr->sq_psn) <= WEIR_PSN_MASK &&
	       attr->log_mtu <= WEIR_MAX_LOG_MTU &&
	       attr->max_rd_atomic <= WEIR_MAX_RD_ATOMIC &&
	       attr->max_dest_rd_atomic <= WEIR_MAX_RD_ATOMIC &&
	       attr->min_rnr_timer <= 31 && attr->timeout <= 31 &&
	       attr->retry_count <= 7 && attr->rnr_retry <= 7;
}

static void weir_qp_attr_merge(struct weir_qp_attr *to,
			       const struct weir_qp_attr *from, u32 mask)
{
	if (mask & WEIR_QPA_ACCESS)
		to->access = from->access;
	if (mask & WEIR_QPA_QKEY)
		to->qkey = from->qkey;
	if (mask & WEIR_QPA_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & WEIR_QPA_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & WEIR_QPA_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & WEIR_QPA_AV)
		to->av = from->av;
	if (mask & WEIR_QPA_MTU)
		to->log_mtu = from->log_mtu;
	if (mask & WEIR_QPA_DEST_QP)
		to->dest_qp = from->dest_qp;
	if (mask & WEIR_QPA_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & WEIR_QPA_MAX_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & WEIR_QPA_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & WEIR_QPA_RETRY_COUNT)
		to->retry_count = from->retry_count;
	if (mask & WEIR_QPA_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
}

/* *@resources is memory for RTR to take, and then what RESET leaves to be freed. */
static void weir_qp_move(struct weir_qp *qp, enum weir_qp_state to, void **resources)
{
	if (to == WEIR_QPS_RESET) {
		weir_qp_reset(qp, resources);
		return;
	}

	if (qp->state == WEIR_QPS_RESET) {
		weir_wq_start(&qp->sq);
		weir_wq_start(&qp->rq);
	}
	if (qp->state == WEIR_QPS_RESET || (qp->state == WEIR_QPS_SQE && to == WEIR_QPS_RTS))
		weir_qp_forget_reason(qp);
	qp->transport->enter(qp, to, resources);

	switch (to) {
	case WEIR_QPS_RTR:
		if (!weir_qp_is_datagram(qp))
			WRITE_ONCE(qp->peer_plus_1, le32_to_cpu(qp->attr.dest_qp) + 1);
		break;
	case WEIR_QPS_RTS:
		/* Nothing from before the move is in flight, or will run. */
		if (qp->state == WEIR_QPS_SQE)
			weir_wq_flush(&qp->sq, WEIR_MAX_WQ_DEPTH);
		weir_task_schedule(&qp->send_task);
		break;
	case WEIR_QPS_SQD:
		qp->draining |= qp->state == WEIR_QPS_RTS;
		break;
	case WEIR_QPS_ERR:
		weir_qp_enter_error(qp);
		break;
	default:
		break;
	}
	qp->state = to;
}

static enum weir_cmd_status weir_qp_check_sqd(const struct weir_qp *qp,
					      const struct weir_qp_attr *attr,
					      u32 mask)
{
	u32 allowed = weir_qp_is_reliable(qp) ? WEIR_QPA_SQD :
		      qp->type == WEIR_QPT_UC ? WEIR_QPA_AV : 0;

	/* The responder has not stopped, and needs the replay entries that it has. */
	if (mask & ~allowed ||
	    (mask & WEIR_QPA_MAX_DEST_RD_ATOMIC &&
	     attr->max_dest_rd_atomic != qp->attr.max_dest_rd_atomic))
		return WEIR_CMD_BAD_PARAM;
	return mask && qp->draining ? WEIR_CMD_BAD_STATE : WEIR_CMD_OK;
}

static enum weir_cmd_status weir_qp_check_move(const struct weir_qp *qp,
					       const struct weir_qp_attr *attr)
{
	u32 mask = le32_to_cpu(attr->mask), need = 0;
	bool moves = mask & WEIR_QPA_STATE;

	mask &= ~WEIR_QPA_FREE;
	if (moves && !weir_qp_move_legal(qp, attr->state, &need))
		return WEIR_CMD_BAD_STATE;
	if (qp->state == WEIR_QPS_SQD && (!moves || attr->state == WEIR_QPS_SQD))
		return weir_qp_check_sqd(qp, attr, mask);
	return mask == need ? WEIR_CMD_OK : WEIR_CMD_BAD_PARAM;
}

static enum weir_cmd_status weir_qp_apply(struct weir_qp *qp,
					  const struct weir_qp_attr *attr,
					  void **resources)
{
	enum weir_cmd_status status = weir_qp_check_move(qp, attr);
	u32 mask = le32_to_cpu(attr->mask);
	struct weir_qp_attr next = qp->attr;

	weir_assert_held(&qp->lock);

	if (status)
		return status;

	weir_qp_attr_merge(&next, attr, mask);
	if (!weir_qp_attr_valid(&next))
		return WEIR_CMD_BAD_PARAM;
	if (mask & WEIR_QPA_AV &&
	    (next.log_mtu < WEIR_MIN_LOG_MTU || weir_gid_is_multicast(next.av.dgid) ||
	     !weir_av_has_source(qp->hca, &next.av) ||
	     !weir_path_init(qp->hca, &qp->path, &next.av)))
		return WEIR_CMD_BAD_PARAM;

	if (mask & WEIR_QPA_AV && weir_qp_is_reliable(qp) && qp->hca->tuning.ecn &&
	    qp->hca->tuning.adaptive)
		weir_net_set_ect(qp->path.header, qp->path.header_len);

	qp->attr = next;
	if (qp->state == WEIR_QPS_RTS)
		qp->drained_event = mask & WEIR_QPA_DRAINED_EVENT;
	if (mask & WEIR_QPA_STATE)
		weir_qp_move(qp, attr->state, resources);
	return WEIR_CMD_OK;
}

/* Loopback has no bottleneck to share, and loses nothing. */
static bool weir_qp_needs_peer(const struct weir_qp *qp, const struct weir_qp_attr *attr)
{
	const struct weir_gid_attr *source;

	if (!(le32_to_cpu(attr->mask) & WEIR_QPA_AV) || !weir_qp_is_reliable(qp) ||
	    !qp->hca->tuning.adaptive)
		return false;
	source = weir_gid_find(qp->hca, le16_to_cpu(attr->av.gid_index));
	return !source || memcmp(source->gid, attr->av.dgid, WEIR_GID_SIZE);
}

/* The kernel owns an XRC target, but its own QPs must not share a window with that. */
static u32 weir_qp_peer_owner(const struct weir_qp *qp)
{
	return qp->type == WEIR_QPT_XRC_TGT ? WEIR_NR_OWNERS : qp->owner;
}

enum weir_cmd_status weir_qp_modify(struct weir_hca *hca, u32 number,
				    const struct weir_qp_attr *attr)
{
	enum weir_cmd_status status = WEIR_CMD_NO_RESOURCES;
	struct weir_qp *qp = weir_qp_find(hca, number);
	u32 mask = le32_to_cpu(attr->mask);
	struct weir_peer *peer = NULL;
	void *resources = NULL;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	if (mask & WEIR_QPA_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic) {
		resources = weir_rc_alloc_resources(qp, attr);
		if (!resources)
			goto out;
	}
	if (weir_qp_needs_peer(qp, attr)) {
		peer = weir_peer_get(hca, weir_qp_peer_owner(qp), &attr->av);
		if (!peer)
			goto out;
	}

	if (mask & WEIR_QPA_STATE && qp->transport->quiesce &&
	    (attr->state == WEIR_QPS_ERR || attr->state == WEIR_QPS_RESET))
		qp->transport->quiesce(qp);

	weir_lock(&qp->lock);
	status = weir_qp_apply(qp, attr, &resources);
	qp->closing = false;
	if (!status && weir_qp_is_reliable(qp) &&
	    (mask & WEIR_QPA_AV || qp->state == WEIR_QPS_RESET))
		weir_rc_swap_peer(qp, &peer);
	weir_qp_unlock(qp);
out:
	weir_peer_put(hca, peer);
	weir_free(resources);
	return status;
}

enum weir_cmd_status weir_qp_query(struct weir_hca *hca, u32 number,
				   struct weir_qp_attr *attr)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&qp->lock);
	*attr = qp->attr;
	attr->state = qp->state;
	attr->draining = qp->draining;
	qp->transport->query(qp, attr);
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_qp_query_hold(struct weir_hca *hca, u32 number,
					struct weir_hold_attr *attr)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&qp->lock);
	if (qp->state != WEIR_QPS_RESET) {
		weir_gate_query(&qp->sq, &attr->sq);
		weir_gate_query(&qp->rq, &attr->rq);
	}
	weir_waiter_query(&qp->waiter, attr);
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_qp_query_transport(struct weir_hca *hca, u32 number,
					     struct weir_transport_attr *attr)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;
	if (!weir_qp_is_reliable(qp))
		return WEIR_CMD_BAD_PARAM;

	weir_lock(&qp->lock);
	weir_rc_query_transport(qp, attr);
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_qp_query_reason(struct weir_hca *hca, u32 number,
					  struct weir_reason *reason)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&qp->lock);
	*reason = qp->reason;
	weir_unlock(&qp->lock);
	return WEIR_CMD_OK;
}
