/* SPDX-License-Identifier: GPL-2.0 */
/* What the simulator's tests are made of. */
#ifndef SIM_TEST_H
#define SIM_TEST_H

#include "host/suite.h"
#include "peer.h"
#include "sim.h"

/* helpers.c */
void expect_idle(void);
void dev_fail(struct drv_dev *dev);
u32 window_of(struct drv_qp *qp);
u64 settled_counter(enum weir_counter id);

/* pager.c */
void pager_begin(void);
struct buffer *buffer_on_demand(struct drv_dev *dev, u32 len, u32 access);
void pager_map(const struct buffer *buf, u32 flags);
void pager_forbid(const struct buffer *buf, u32 page, u32 flags);
u32 pager_serve(void);
void pager_evict(u32 permille);
void pager_run(void);

/* pmem.c */
void pmem_begin(void);
const struct buffer *pmem_watch(const struct buffer *buf);

/* netem.c */
void netem_begin(void);
void netem_spare_qp(struct drv_qp *qp);
bool netem_may_drop(void);

/* tests/chains.c. The compiler has each basic block of the engine call this. */
void __sanitizer_cov_trace_pc(void);

#endif /* SIM_TEST_H */
