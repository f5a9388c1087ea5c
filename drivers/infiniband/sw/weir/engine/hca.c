// SPDX-License-Identifier: GPL-2.0
/* The life of an HCA, its registers and its doorbells. */
#include "internal.h"

/* Destroy every object, users before what they use. */
static void weir_hca_reset(struct weir_hca *hca)
{
	struct weir_object *obj;
	u32 i;

	for (i = 0; (obj = weir_table_next(&hca->qps, &i));)
		weir_qp_destroy(hca, obj->number);
	for (i = 0; (obj = weir_table_next(&hca->srqs, &i));)
		weir_srq_destroy(hca, obj->number);
	for (i = 0; (obj = weir_table_next(&hca->cqs, &i));)
		weir_cq_destroy(hca, obj->number);
	/* A region with a window bound to it goes on the second pass. */
	while (hca->mrs.count)
		for (i = 0; (obj = weir_table_next(&hca->mrs, &i));)
			weir_mr_destroy(hca, FIELD_PREP(WEIR_KEY_INDEX, obj->number));
	for (i = 0; i < hca->nr_vectors; i++)
		weir_eq_destroy(&hca->eqs[i]);
	for (i = 0; i < WEIR_NR_OWNERS; i++)
		weir_fault_set_free(hca, i);
	weir_delay_line_purge(hca->delay_line);
	weir_gids_reset(hca);

	hca->cmd_index = 0;
	WRITE_ONCE(hca->failed, false);
	WRITE_ONCE(hca->enabled, false);
}

static void weir_hca_free(struct weir_hca *hca)
{
	weir_table_fini(&hca->mrs);
	weir_table_fini(&hca->srqs);
	weir_table_fini(&hca->cqs);
	weir_table_fini(&hca->qps);
	weir_free(hca->delay_line);
	weir_free(hca->txqs);
	weir_free(hca->eqs);
	weir_free(hca);
}

/* A disabled HCA with its link down, and 1 to WEIR_MAX_VECTORS vectors. */
struct weir_hca *weir_hca_create(struct weir_plat *plat, u64 guid,
				 u32 nr_vectors)
{
	struct weir_hca *hca = weir_alloc(sizeof(*hca));
	u32 i;

	if (!hca)
		return NULL;

	hca->plat = plat;
	hca->tuning = (struct weir_tuning)WEIR_FULL_TUNING;
	hca->guid = guid;
	hca->nr_vectors = nr_vectors;
	hca->log_mtu = WEIR_MIN_LOG_MTU;

	hca->eqs = weir_alloc(nr_vectors * sizeof(*hca->eqs));
	hca->txqs = weir_alloc(WEIR_NR_TXQS * sizeof(*hca->txqs));
	hca->delay_line = weir_alloc(sizeof(*hca->delay_line));
	if (!hca->eqs || !hca->txqs || !hca->delay_line ||
	    !weir_table_init(&hca->qps, WEIR_LOG_MAX_QP) ||
	    !weir_table_init(&hca->cqs, WEIR_LOG_MAX_CQ) ||
	    !weir_table_init(&hca->srqs, WEIR_LOG_MAX_SRQ) ||
	    !weir_table_init(&hca->mrs, WEIR_LOG_MAX_MR)) {
		weir_hca_free(hca);
		return NULL;
	}
	for (i = 0; i < nr_vectors; i++)
		weir_eq_init(hca, i);
	for (i = 0; i < WEIR_NR_TXQS; i++)
		weir_txq_init(hca, i);
	weir_delay_line_init(hca);
	hca->delay_line->has_other_peer = weir_qp_has_other_peer;
	return hca;
}

/* The host must have stopped its own calls into the data path. */
void weir_hca_destroy(struct weir_hca *hca)
{
	u32 i;

	weir_task_stop(&hca->delay_line->task);
	weir_hca_reset(hca);
	for (i = 0; i < hca->nr_vectors; i++)
		weir_task_stop(&hca->eqs[i].kick_task);
	for (i = 0; i < WEIR_NR_TXQS; i++)
		weir_task_stop(&hca->txqs[i].task);
	weir_hca_free(hca);
}

/* All fast paths are on at first. The host may change that before any QP is connected. */
void weir_hca_tune(struct weir_hca *hca, const struct weir_tuning *tuning)
{
	hca->tuning = *tuning;
}

/* How many commands it has run since its last reset. */
u32 weir_hca_nr_commands(const struct weir_hca *hca)
{
	return hca->cmd_index;
}

u32 weir_hca_read(struct weir_hca *hca, u32 reg)
{
	switch (reg) {
	case WEIR_REG_MAGIC:
		return WEIR_MAGIC;
	case WEIR_REG_VERSION:
		return FIELD_PREP(WEIR_VERSION_MAJOR_MASK, WEIR_VERSION_MAJOR) |
		       FIELD_PREP(WEIR_VERSION_MINOR_MASK, WEIR_VERSION_MINOR);
	case WEIR_REG_CONTROL:
		return READ_ONCE(hca->enabled) ? WEIR_CONTROL_ENABLE : 0;
	case WEIR_REG_STATUS:
		return (READ_ONCE(hca->enabled) ? WEIR_STATUS_READY : 0) |
		       (READ_ONCE(hca->failed) ? WEIR_STATUS_FAILED : 0);
	case WEIR_REG_CMDQ_LO:
		return lower_32_bits(READ_ONCE(hca->cmdq));
	case WEIR_REG_CMDQ_HI:
		return upper_32_bits(READ_ONCE(hca->cmdq));
	default:
		return 0;
	}
}

void weir_hca_write(struct weir_hca *hca, u32 reg, u32 value)
{
	switch (reg) {
	case WEIR_REG_CONTROL:
		if (!(value & WEIR_CONTROL_ENABLE)) {
			weir_hca_reset(hca);
			break;
		}
		if (hca->cmdq % WEIR_DMA_ALIGN)
			weir_hca_fail(hca);
		WRITE_ONCE(hca->enabled, true);
		break;
	case WEIR_REG_CMDQ_LO:
		if (!hca->enabled)
			WRITE_ONCE(hca->cmdq, (u64)upper_32_bits(hca->cmdq) << 32 | value);
		break;
	case WEIR_REG_CMDQ_HI:
		if (!hca->enabled)
			WRITE_ONCE(hca->cmdq, (u64)value << 32 | lower_32_bits(hca->cmdq));
		break;
	case WEIR_REG_CMDQ_KICK:
		if (hca->enabled)
			weir_cmdq_run(hca);
		break;
	}
}

/* See weir_plat_watch(). */
void weir_hca_txq_drained(struct weir_hca *hca, u32 txq)
{
	weir_task_schedule(&hca->txqs[txq].task);
}

static struct weir_qp *weir_doorbell_qp(struct weir_hca *hca, u32 offset, u32 value)
{
	struct weir_qp *qp = weir_qp_find(hca, value);

	return qp && offset == WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP ? qp : NULL;
}

/*
 * Takes a thread's doorbell, if it had better be left to the QP's task, which starts
 * when the thread gives way. That costs a wake-up, but all that it posts until then
 * shares bursts, ACKs and interrupts. A process, or a consumer that has never had an
 * event, may be spinning, and not give way.
 */
bool weir_hca_defer_doorbell(struct weir_hca *hca, u32 offset, u32 value)
{
	struct weir_qp *qp = weir_doorbell_qp(hca, offset, value);

	if (!hca->tuning.batch_sends || !qp || qp->type != WEIR_QPT_RC ||
	    qp->owner != WEIR_OWNER_KERNEL || !READ_ONCE(qp->sq.cq->has_notified))
		return false;
	weir_count(hca, WEIR_CNT_DOORBELLS);
	weir_task_schedule(&qp->send_task);
	return true;
}

/*
 * With @run, which needs the data path, a QP's work starts at once. Otherwise it
 * is left to a task. Either way it starts on this CPU, so an idle QP follows its poster.
 */
void weir_hca_doorbell(struct weir_hca *hca, u32 offset, u32 value, bool run)
{
	struct weir_qp *qp;

	if (offset == WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_EQ &&
	    value < hca->nr_vectors) {
		weir_task_schedule(&hca->eqs[value].kick_task);
		return;
	}

	if (offset == WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + WEIR_DB_SYNC) {
		struct weir_mr *mr = weir_mr_find(hca, value);

		/* A region that has gone has no access in flight either. */
		if (mr)
			weir_mr_sync(mr);
		return;
	}

	qp = weir_doorbell_qp(hca, offset, value);
	weir_count(hca, qp ? WEIR_CNT_DOORBELLS : WEIR_CNT_BAD_DOORBELLS);
	if (qp && run)
		weir_qp_doorbell(qp);
	else if (qp)
		weir_qp_doorbell_later(qp);
}
