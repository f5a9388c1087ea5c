/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RDMA_EXT_PRIV_H
#define RDMA_EXT_PRIV_H

#include <linux/weir/compat/cleanup.h>
#include <linux/weir/compat/work.h>
#include <rdma/ib_ext.h>

/* A dense xarray index, which no two live objects of one type share. */
#define ib_ext_key(object)	({ typeof(object) p_ = (object); (unsigned long)p_ / sizeof(*p_); })

const struct ib_ext_ops *ib_ext_device_ops(const struct ib_device *device);

/* It runs under reclaim, and exists for as long as somebody holds it. */
extern struct workqueue_struct *ib_ext_wq;

int ib_ext_wq_get(void);
void ib_ext_wq_put(void);

bool rdma_cc_process_direct(struct ib_cq *ibcq);
void rdma_cc_forget_mr(const struct ib_mr *mr);

#endif /* RDMA_EXT_PRIV_H */
