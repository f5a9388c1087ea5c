/* SPDX-License-Identifier: GPL-2.0 */
/* Cross-channel work requests. */
#ifndef WEIR_ENGINE_EXEC_CROSS_H
#define WEIR_ENGINE_EXEC_CROSS_H

#include "engine/qp/qp.h"

bool weir_cross_run(struct weir_qp *qp, const struct weir_send_wr *wr,
		    enum weir_cause *cause);

#endif /* WEIR_ENGINE_EXEC_CROSS_H */
