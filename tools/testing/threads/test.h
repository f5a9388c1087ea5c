/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests on threads have beside the fixture. */
#ifndef THREADS_TEST_H
#define THREADS_TEST_H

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

void threads_begin(void);
void threads_run(void (*fn)(u32 index), u32 count);
struct drv_qp *stress_qp(struct drv_qp *qp);
struct pair locked_pair(struct drv_dev *a, struct drv_dev *b);
struct buffer *locked_mr(struct drv_dev *dev, u32 len, u32 access);
void destroy_with_cqs(struct drv_qp *qp);

#endif /* THREADS_TEST_H */
