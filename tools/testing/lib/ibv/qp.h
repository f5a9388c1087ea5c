/* SPDX-License-Identifier: GPL-2.0 */
/* Devices and QPs, for every test program on libibverbs. */
#ifndef IBV_QP_H
#define IBV_QP_H

#include <infiniband/verbs.h>

#include "check.h"

#define PORT		1
#define QKEY		0x11223344
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_ATOMIC)

struct ibv_device *find_device(const char *name);
struct ibv_qp *qp_create(struct ibv_pd *pd, struct ibv_cq *cq, enum ibv_qp_type type, u32 depth);
struct ibv_qp_attr usual_qp_attr(void);
int qp_move(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state);
int qp_bring_up(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state);

#endif /* IBV_QP_H */
