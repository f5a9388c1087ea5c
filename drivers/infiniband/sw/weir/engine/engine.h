/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Weir engine: one RoCEv2 HCA behind the interface of <rdma/weir-hw.h>. This is all
 * that a host includes. base/platform.h has what the host must supply, and defines the
 * control path and the data path. wire/ip.h helps a host that has no IP stack.
 */
#ifndef WEIR_ENGINE_H
#define WEIR_ENGINE_H

#include "engine/base/platform.h"
#include "engine/wire/ip.h"

struct weir_hca;

/* The control path */
struct weir_hca *weir_hca_create(struct weir_plat *plat, u64 guid, u32 nr_vectors);
void weir_hca_destroy(struct weir_hca *hca);
void weir_hca_tune(struct weir_hca *hca, const struct weir_tuning *tuning);
void weir_hca_write(struct weir_hca *hca, u32 reg, u32 value);
u32 weir_hca_nr_commands(const struct weir_hca *hca);
u64 weir_hca_counter(struct weir_hca *hca, enum weir_counter id);

/* The data path */
void weir_hca_receive(struct weir_hca *hca, const struct weir_burst *burst,
		      struct weir_rx_buf *buf);
void weir_hca_drop(struct weir_hca *hca, const struct weir_burst *burst, enum weir_counter cause);
bool weir_hca_drop_if_wrong_peer(struct weir_hca *hca, const struct weir_burst *burst);
void weir_hca_hint(struct weir_hca *hca, const struct weir_hint *hint);
void weir_hca_set_link(struct weir_hca *hca, bool up, u32 mtu);

/* Any context that holds weir_free_rcu() off */
u32 weir_hca_read(struct weir_hca *hca, u32 reg);
const struct weir_gid_attr *weir_hca_gid(struct weir_hca *hca, u32 index);
void weir_hca_txq_drained(struct weir_hca *hca, u32 txq);
bool weir_hca_defer_doorbell(struct weir_hca *hca, u32 offset, u32 value);
void weir_hca_doorbell(struct weir_hca *hca, u32 offset, u32 value, bool run);

#endif /* WEIR_ENGINE_H */
