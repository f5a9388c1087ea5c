/* SPDX-License-Identifier: GPL-2.0 */
/* Between the files of the top layer. */
#ifndef WEIR_ENGINE_INTERNAL_H
#define WEIR_ENGINE_INTERNAL_H

#include "engine/qp/qp.h"
#include "engine.h"

/* port.c */
enum weir_cmd_status weir_gid_set(struct weir_hca *hca, u32 index,
				  const struct weir_gid_attr *attr);
enum weir_cmd_status weir_gid_clear(struct weir_hca *hca, u32 index);
void weir_gids_reset(struct weir_hca *hca);

/* doorbell.c */
bool weir_qp_init_tasks(struct weir_qp *qp);
void weir_sq_poll_count_request(struct weir_qp *qp);
void weir_qp_doorbell(struct weir_qp *qp);
void weir_qp_doorbell_later(struct weir_qp *qp);

/* qp_life.c */
enum weir_cmd_status weir_qp_create(struct weir_hca *hca,
				    const struct weir_qp_init *init,
				    u32 *number);
enum weir_cmd_status weir_qp_destroy(struct weir_hca *hca, u32 number);
void weir_qp_reset(struct weir_qp *qp, void **resources);

/* qp_attr.c */
enum weir_cmd_status weir_qp_modify(struct weir_hca *hca, u32 number,
				    const struct weir_qp_attr *attr);
enum weir_cmd_status weir_qp_query(struct weir_hca *hca, u32 number,
				   struct weir_qp_attr *attr);
enum weir_cmd_status weir_qp_query_hold(struct weir_hca *hca, u32 number,
					struct weir_hold_attr *attr);
enum weir_cmd_status weir_qp_query_transport(struct weir_hca *hca, u32 number,
					     struct weir_transport_attr *attr);
enum weir_cmd_status weir_qp_query_reason(struct weir_hca *hca, u32 number,
					  struct weir_reason *reason);

/* srq_life.c */
enum weir_cmd_status weir_srq_destroy(struct weir_hca *hca, u32 number);

/* paging.c */
enum weir_cmd_status weir_qp_query_page_faults(struct weir_hca *hca, u32 number,
					       struct weir_page_fault_attr attrs[2]);
enum weir_cmd_status weir_qp_resume(struct weir_hca *hca, u32 number,
				    const struct weir_page_fault_attr *attr);

/* faults.c */
enum weir_cmd_status weir_faults_select(struct weir_hca *hca, u32 number, u32 selection);
enum weir_cmd_status weir_faults_clear(struct weir_hca *hca, u32 owner);
enum weir_cmd_status weir_faults_run(struct weir_hca *hca, const struct weir_fault_ref *which,
				     u32 *number);

/* cmd.c */
void weir_cmdq_run(struct weir_hca *hca);

#endif /* WEIR_ENGINE_INTERNAL_H */
