/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests on threads have beside the fixture. */
#ifndef THREADS_CROWD_H
#define THREADS_CROWD_H

#include "host/suite.h"

/* Hold it for commands and for config, as a driver holds its command queue's. */
void control_lock(void);
void control_unlock(void);

void crowd_begin(void);
void crowd_run(void (*fn)(u32 index), u32 count);
void crowd_pester(const struct drv_qp *qp);
struct pair crowd_pair(struct drv_dev *a, struct drv_dev *b);
struct buffer *crowd_mr(struct drv_dev *dev, u32 len, u32 access);
void crowd_destroy(struct drv_qp *qp);
u32 crowd_command(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd);
u32 crowd_command_on(struct drv_dev *dev, u8 opcode, u32 number);
u32 next_status(struct drv_cq *cq);

#endif /* THREADS_CROWD_H */
