/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISER_MEMORY_H
#define ISER_MEMORY_H

#include "iscsi_iser.h"

void iser_drain_fastreg_pool(struct ib_conn *ib_conn);
struct ib_send_wr *iser_reg_wrs(struct iser_tx_desc *desc);
int iser_reg_xmit_result(struct iscsi_task *task, int err);
int iser_reg_response(struct iser_conn *iser_conn, struct ib_wc *wc, struct iscsi_hdr *hdr);
int iser_eh_abort(struct scsi_cmnd *sc);
int iser_eh_device_reset(struct scsi_cmnd *sc);
int iser_eh_recover_target(struct scsi_cmnd *sc);
void iser_eh_flush(struct iscsi_cls_conn *cls_conn);

#endif /* ISER_MEMORY_H */
