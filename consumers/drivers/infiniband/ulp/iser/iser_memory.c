// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of the iSER initiator, on the core's pool. A registration holds a reference
 * to its task. So however the command ends, libiscsi gives its pages back to the SCSI
 * layer only once the key is dead.
 */
#include <linux/delay.h>
#include <scsi/scsi_cmnd.h>
#include <scsi/scsi_device.h>

#include "iser_memory.h"

/* How long error handling waits for a LOCAL_INV. */
#define ISER_EH_PATIENCE	(2 * HZ)

int iser_alloc_fastreg_pool(struct ib_conn *ib_conn, unsigned int cmds_max, unsigned int size)
{
	const struct rdma_fr_pool_attr attr = {
		.nr_mrs = cmds_max,
		.max_pages = size,
		.page_size = SZ_4K,
	};
	struct rdma_fr_pool *pool = rdma_fr_pool_create(ib_conn->device->pd, &attr);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	ib_conn->fr_pool = pool;
	return 0;
}

/* The QP is drained, but its last responses may have posted invalidations since. */
void iser_drain_fastreg_pool(struct ib_conn *ib_conn)
{
	ib_drain_sq(ib_conn->qp);
	if (ib_conn->fr_pool)
		rdma_fr_pool_drain(ib_conn->fr_pool);
}

void iser_free_fastreg_pool(struct ib_conn *ib_conn)
{
	rdma_fr_pool_destroy(ib_conn->fr_pool);
	ib_conn->fr_pool = NULL;
}

int iser_dma_map_task_data(struct iscsi_iser_task *task, enum iser_data_dir dir,
			   enum dma_data_direction dma_dir)
{
	struct iser_data_buf *buf = &task->data[dir];

	buf->dma_nents = ib_dma_map_sg(task->iser_conn->ib_conn.device->ib_device, buf->sg,
				       buf->size, dma_dir);
	task->dir[dir] = buf->dma_nents > 0;
	return task->dir[dir] ? 0 : -ENOMEM;
}

void iser_dma_unmap_task_data(struct iscsi_iser_task *task, enum iser_data_dir dir,
			      enum dma_data_direction dma_dir)
{
	ib_dma_unmap_sg(task->iser_conn->ib_conn.device->ib_device, task->data[dir].sg,
			task->data[dir].size, dma_dir);
}

/* libiscsi puts a driver's part right behind its own. */
static struct iscsi_task *iser_iscsi_task(struct iscsi_iser_task *task)
{
	return (struct iscsi_task *)task - 1;
}

static void iser_reg_done(struct rdma_fr_ctx *ctx)
{
	iscsi_put_task(iser_iscsi_task(container_of(ctx, struct iscsi_iser_task, reg)));
}

/* With @all_imm, all of the data goes in the command, and the target gets no key. */
int iser_reg_mem_fastreg(struct iscsi_iser_task *task, enum iser_data_dir dir, bool all_imm)
{
	struct ib_conn *ib_conn = &task->iser_conn->ib_conn;
	struct iser_mem_reg *result = &task->rdma_reg[dir];
	struct rdma_fr_map_attr attr = {
		.sg = task->data[dir].sg,
		.sg_cnt = task->data[dir].dma_nents,
		.roles = RDMA_MRR_WRITE_DEST,
		.flags = RDMA_FR_MAP_DMA_MAPPED,
		.done = iser_reg_done,
	};
	struct ib_pd *pd = ib_conn->device->pd;
	int err;

	if (attr.sg_cnt == 1 && (all_imm || pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY)) {
		result->sge = (struct ib_sge) {
			sg_dma_address(attr.sg), sg_dma_len(attr.sg), pd->local_dma_lkey,
		};
		result->rkey = pd->unsafe_global_rkey;
		return 0;
	}

	if (dir == ISER_DIR_OUT)
		attr.roles = RDMA_MRR_SEND | (all_imm ? 0 : RDMA_MRR_READ_SOURCE);
	err = rdma_fr_ctx_map(&task->reg, ib_conn->fr_pool, &attr);
	if (err)
		return err;
	iscsi_get_task(iser_iscsi_task(task));
	result->sge = (struct ib_sge) { task->reg.iova, task->reg.length, task->reg.lkey };
	result->rkey = task->reg.rkey;
	return 0;
}

/* The chain to post for @desc. */
struct ib_send_wr *iser_reg_wrs(struct iser_tx_desc *desc)
{
	if (desc->type != ISCSI_TX_SCSI_COMMAND)
		return &desc->send_wr;
	return rdma_fr_ctx_reg_wr(&container_of(desc, struct iscsi_iser_task, desc)->reg, NULL,
				  &desc->send_wr);
}

/* A command whose key may be live cannot be given back, so its connection must end. */
int iser_reg_xmit_result(struct iscsi_task *task, int err)
{
	struct iscsi_iser_task *iser_task = task->dd_data;

	if (!err || !rdma_fr_ctx_mr(&iser_task->reg))
		return err;
	iscsi_conn_error_event(task->conn->cls_conn, ISCSI_ERR_XMIT_FAILED);
	return 0;
}

int iser_reg_response(struct iser_conn *iser_conn, struct ib_wc *wc, struct iscsi_hdr *hdr)
{
	struct iscsi_conn *conn = iser_conn->iscsi_conn;
	struct iscsi_iser_task *iser_task;
	struct iscsi_task *task;
	int err;

	if ((hdr->opcode & ISCSI_OPCODE_MASK) != ISCSI_OP_SCSI_CMD_RSP)
		return 0;

	spin_lock_bh(&conn->session->back_lock);
	task = iscsi_itt_to_ctask(conn, hdr->itt);
	if (task && !iscsi_get_task(task))
		task = NULL;
	spin_unlock_bh(&conn->session->back_lock);
	if (!task)
		return 0;

	iser_task = task->dd_data;
	err = rdma_fr_post_inv(wc->qp, rdma_fr_ctx_inv_wr(&iser_task->reg, wc, NULL));
	iscsi_put_task(task);
	return err;
}

/* The state of @task, if it has ended but is still held, and otherwise ISCSI_TASK_FREE. */
static int iser_ended_state(struct iscsi_session *session, struct iscsi_task *task)
{
	int state = ISCSI_TASK_FREE;

	spin_lock_bh(&session->back_lock);
	if (task->sc && iscsi_task_is_completed(task))
		state = task->state;
	spin_unlock_bh(&session->back_lock);
	return state;
}

/* A task with a response has its LOCAL_INV queued, which an abort would make fail. */
static void iser_await_task(struct iscsi_session *session, struct iscsi_task *task)
{
	struct iscsi_iser_task *iser_task = task->dd_data;
	unsigned long end = jiffies + ISER_EH_PATIENCE;
	int state;

	while ((state = iser_ended_state(session, task)) != ISCSI_TASK_FREE) {
		bool late = time_after(jiffies, end);

		if ((late || state != ISCSI_TASK_COMPLETED) && iscsi_get_task(task)) {
			if (iser_ended_state(session, task) == state)
				rdma_fr_ctx_inv_sync(&iser_task->reg, NULL);
			iscsi_put_task(task);
		}
		if (late)
			return;
		usleep_range(100, 1000);
	}
}

/* The SCSI layer takes back the commands that error handling has ended, so their keys go. */
static int iser_eh_result(struct scsi_cmnd *sc, int result)
{
	struct iscsi_session *session = starget_to_session(scsi_target(sc->device))->dd_data;
	int i;

	if (result != SUCCESS)
		return result;
	mutex_lock(&session->eh_mutex);
	for (i = 0; session->state != ISCSI_STATE_TERMINATE && i < session->cmds_max; i++)
		iser_await_task(session, session->cmds[i]);
	mutex_unlock(&session->eh_mutex);
	return result;
}

int iser_eh_abort(struct scsi_cmnd *sc)
{
	return iser_eh_result(sc, iscsi_eh_abort(sc));
}

int iser_eh_device_reset(struct scsi_cmnd *sc)
{
	return iser_eh_result(sc, iscsi_eh_device_reset(sc));
}

int iser_eh_recover_target(struct scsi_cmnd *sc)
{
	return iser_eh_result(sc, iscsi_eh_recover_target(sc));
}

/*
 * An abort holds its task while it waits for the target, and so does the handler of a timeout
 * for a moment. Freeing a task takes its iser_conn, so a stopped connection waits for them.
 */
void iser_eh_flush(struct iscsi_cls_conn *cls_conn)
{
	struct iscsi_conn *conn = cls_conn->dd_data;
	struct iscsi_session *session = conn->session;
	int i;

	wake_up(&session->ehwait);
	for (i = 0; i < session->cmds_max; i++)
		while (iser_ended_state(session, session->cmds[i]) != ISCSI_TASK_FREE)
			iser_await_task(session, session->cmds[i]);
}
