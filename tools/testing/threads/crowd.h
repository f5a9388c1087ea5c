/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests on threads have beside the fixture. */
#ifndef THREADS_CROWD_H
#define THREADS_CROWD_H

#include "host/suite.h"

/* Hold it for commands and for config, as a driver holds its command queue's. */
void control_lock(void);
void control_unlock(void);

/* The value of @expr, with that lock held. */
#define WITH_CONTROL(expr) ({			\
	typeof(expr) __result;			\
						\
	control_lock();				\
	__result = (expr);			\
	control_unlock();			\
	__result;				\
})

void crowd_begin(void);
void crowd_run(void (*fn)(u32 index), u32 count);
struct drv_qp *crowd_pester(struct drv_qp *qp);
struct pair crowd_pair(struct drv_dev *a, struct drv_dev *b);
struct buffer *crowd_mr(struct drv_dev *dev, u32 len, u32 access);
void crowd_destroy(struct drv_qp *qp);

#endif /* THREADS_CROWD_H */
