/* SPDX-License-Identifier: GPL-2.0 */
/* A small driver, which knows the device only through <rdma/weir-hw.h>. */
#ifndef MODEL_DRIVER_H
#define MODEL_DRIVER_H

#include "world.h"

#define DRV_COMPLETION_VECTOR	1

struct drv_ring {
	struct sim_mem *mem;
	struct sim_mem *record_mem;
	struct weir_record *record;
	struct weir_ring_attr attr;
	u32 index;		/* what we have produced, or consumed */
};

struct drv_dev {
	struct weir_plat *host;
	struct sim_mem *cmdq;
	struct sim_mem *counters;
	u32 cmd_index;
	u32 handles;
	u8 address;		/* the last byte of its GIDs, or 0 for the usual one */
	u8 mac[6];
	struct drv_ring eqs[SIM_VECTORS];
	struct weir_reply reply;	/* to the last command */
	bool retries_no_resources;		/* it repeats a command that lacked resources */
	u32 refusals;		/* and has done so this often */
};

struct drv_cq {
	struct drv_dev *dev;
	struct drv_ring ring;
	u64 serial;
	u32 number;
	u32 handle;
};

struct drv_srq {
	struct drv_dev *dev;
	struct drv_ring ring;
	u32 number;
	u32 handle;
};

struct drv_qp {
	struct drv_dev *dev;
	struct drv_ring sq, rq;
	struct drv_cq *send_cq, *recv_cq;
	u64 serial;
	u32 resets;
	u32 number;
	u32 handle;
	u32 owner;
	enum weir_qp_type type;
};

/* A send descriptor, but for its phase. */
struct drv_wr {
	u8 opcode;
	u32 flags;		/* WEIR_DESC_* */
	u32 count;
	struct weir_send_desc desc;
	union {
		struct weir_sge sge[WEIR_MAX_SGE];
		u8 data[WEIR_MAX_INLINE];
	};
};

void drv_enable(struct drv_dev *dev);
u32 drv_cmd(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd);
u32 drv_cmd_on(struct drv_dev *dev, u8 opcode, u32 number);
const struct weir_reply *drv_query(struct drv_dev *dev, u8 opcode, u32 number);
u32 drv_created(struct drv_dev *dev, u8 opcode, const struct weir_cmd *cmd);
u64 drv_counter(struct drv_dev *dev, enum weir_counter id);

u64 drv_chain(struct drv_dev *dev, u64 first, s64 step, u32 nr_pages);
void drv_ring_init(struct drv_dev *dev, struct drv_ring *ring, u8 log_depth,
		   u8 log_stride);
void *drv_ring_entry(const struct drv_ring *ring, u32 index);
void drv_ring_publish(struct drv_ring *ring);
bool drv_ring_consume(struct drv_ring *ring, void *entry);
u32 drv_ring_dev_index(const struct drv_ring *ring);
void drv_ring_revoke(struct drv_ring *ring);

void drv_eq_create(struct drv_dev *dev, u32 vector, u8 log_depth);
bool drv_eq_poll(struct drv_dev *dev, u32 vector, struct weir_eqe *eqe);

struct drv_cq *drv_cq_create(struct drv_dev *dev, u8 log_depth, u32 owner,
			     u32 vector, u32 flags);
bool drv_cq_poll(struct drv_cq *cq, struct weir_cqe *cqe);
void drv_cq_arm(struct drv_cq *cq, bool solicited_only);
void drv_cq_moderate(struct drv_cq *cq, u16 count, u16 period);
u32 drv_cq_resize(struct drv_cq *cq, u8 log_depth);
u32 drv_srq_resize(struct drv_srq *srq, u8 log_depth);
void drv_srq_arm(struct drv_srq *srq, u32 limit);

static inline u32 cqe_status(const struct weir_cqe *cqe)
{
	return le32_get_bits(cqe->ctrl, WEIR_CQE_STATUS);
}

static inline u32 cqe_cause(const struct weir_cqe *cqe)
{
	return le32_get_bits(cqe->ctrl, WEIR_CQE_CAUSE);
}

struct weir_qp_init drv_qp_prepare(struct drv_dev *dev, struct drv_qp *qp,
				   u8 log_depth);
u32 drv_qp_modify(struct drv_qp *qp, u32 mask, const struct weir_qp_attr *attr);
u32 drv_qp_move(struct drv_qp *qp, enum weir_qp_state state);
struct weir_qp_attr drv_qp_query(struct drv_qp *qp);
enum weir_qp_state drv_qp_state(struct drv_qp *qp);
struct weir_hold_attr drv_qp_hold(struct drv_qp *qp);
struct weir_transport_attr drv_qp_transport(struct drv_qp *qp);
u32 drv_qp_mcast(struct drv_qp *qp, u8 opcode, const u8 *mgid);
void drv_qp_doorbell(const struct drv_qp *qp);
bool drv_wq_full(const struct drv_ring *wq);
void drv_wq_kick(struct drv_qp *qp, const struct drv_ring *wq);
void drv_wq_publish(struct drv_qp *qp, struct drv_ring *wq);
struct weir_send_desc *drv_write_send(struct drv_qp *qp, const struct drv_wr *wr);
void drv_post_send(struct drv_qp *qp, const struct drv_wr *wr);
void drv_write_recv(struct drv_ring *ring, const struct weir_sge *sge, u32 count, u32 tag);
void drv_post_recv(struct drv_qp *qp, const struct weir_sge *sge, u32 count);

#endif /* MODEL_DRIVER_H */
