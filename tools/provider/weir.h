/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The libibverbs provider of the Weir HCA.
 *
 * Lock order: the context's qp_lock, a CQ's lock, its arm_lock, the lock of a
 * work queue or SRQ, the context's marks_lock.
 */
#ifndef WEIR_PROVIDER_H
#define WEIR_PROVIDER_H

#include <asm/barrier.h>
#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/compiler.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/weir-hw.h>
#include <rdma/weir-abi.h>

#include <ccan/array_size.h>
#include <ccan/minmax.h>
#include <infiniband/driver.h>
#include <stdlib.h>

#include "compat.h"
#include "weirdv.h"

#define load_acquire(x)		__atomic_load_n(&(x), __ATOMIC_ACQUIRE)

/* For flags that pass from one interface to another as they are. */
#define WEIR_SAME(a, b)		static_assert((u64)(a) == (u64)(b))

/* Say why, if VERBS_LOG_LEVEL asks for it, and give the error @err, in errno too. */
#define weir_refuse(ibctx, err, fmt, ...) \
	weir_log_refusal(ibctx, err, __func__, fmt, ##__VA_ARGS__)
#define weir_bad_wr(wqp, fmt, ...) ({					\
	const struct ibv_qp *__qp = &(wqp)->vqp.qp;			\
									\
	weir_refuse(__qp->context, EINVAL, "QP %u: " fmt, __qp->qp_num,	\
		    ##__VA_ARGS__);					\
})

/* For verbs that return an error number, or 0. Some programs look only at errno. */
static inline int weir_result(int err)
{
	if (unlikely(err))
		errno = err;
	return err;
}

/* For verbs that return an object. */
static inline void *weir_fail(int err)
{
	errno = err;
	return NULL;
}

/* The device needs the CPUs too, so a waiter sleeps rather than spins. */
struct weir_lock {
	pthread_mutex_t mutex;
	bool shared;		/* else one thread has the object to itself */
};

static inline void weir_lock_init(struct weir_lock *lock, bool shared)
{
	*lock = (struct weir_lock) { PTHREAD_MUTEX_INITIALIZER, shared };
}

static inline void weir_lock(struct weir_lock *lock)
{
	if (lock->shared)
		pthread_mutex_lock(&lock->mutex);
}

static inline void weir_unlock(struct weir_lock *lock)
{
	if (lock->shared)
		pthread_mutex_unlock(&lock->mutex);
}

struct weir_context {
	struct verbs_context vctx;
	struct ibv_device_attr limits;
	u32 features;			/* WEIR_FEATURE_* */
	bool debug;			/* it prints why requests fail */
	void *doorbell;			/* or NULL, if a command serves as one */
	struct weir_lock qp_lock;	/* for changing @qps */
	struct weir_qp **qps;		/* by handle */
	struct weir_lock marks_lock;	/* all marks that threads share */
};

struct weir_td {
	struct ibv_td ibtd;
	atomic_uint users;		/* parent domains */
};

/* A protection domain or, with @parent.pd, a parent domain. */
struct weir_pd {
	struct ibv_pd ibpd;
	struct ibv_parent_domain_init_attr parent;
	atomic_uint users;		/* rings and parent domains */
};

struct weir_ah {
	struct ibv_ah ibah;
	struct weir_av av;
};

struct weir_ring {
	void *entries;
	struct weir_record *record;
	u8 log_depth;
	u8 log_stride;
	bool lent;			/* by the allocator of @pd */
	enum weirdv_resource resource;
	struct weir_pd *pd;		/* or NULL */
};

/* What cross-channel requests have counted so far for a CQ or managed queue. */
struct weir_marks {
	u64 base;			/* the total that has been committed */
	u64 high;			/* the highest count since then */
	u32 resets;
	bool shared;			/* else it needs no marks_lock */
	atomic_uint refs;		/* its target's, and one for each naming */
	atomic_bool orphan;		/* its target has been destroyed */
};

/* A cross-channel request whose count is not yet a threshold. */
struct weir_claim {
	struct weir_marks *marks;	/* or NULL, for any other request */
	struct weir_wq *queue;		/* that an enable names */
	u32 count;
	bool last;
};

/* The targets that a send queue has named, in the order of their marks' addresses. */
struct weir_sequence {
	struct weir_naming *namings;
	size_t count;
	size_t room;
	u64 round;			/* of settling */
};

struct weir_cq {
	struct verbs_cq vcq;
	struct weir_lock lock;		/* from here to @timestamp */
	struct weir_ring ring;		/* replaced under both locks */
	u32 index;			/* of the next entry to poll */
	struct list_head queues;	/* that complete here */
	void *xrc_srqs;			/* likewise; a tree of <search.h> */
	struct ibv_wc wc;		/* where an extended poll stands */
	u64 timestamp;
	struct weir_wq *unrung;		/* the last to put a doorbell off; set with no lock */
	struct weir_lock arm_lock;	/* the record's arm counters */
	bool counter;			/* it drops entries when it is full */
	u32 number;
	u64 serial;
	struct weir_marks *marks;
};

/* What a completion needs to know about a descriptor. */
struct weir_slot {
	u64 wr_id;
	u32 index;			/* of the descriptor that has it now */
	u32 opcode;			/* enum ibv_wc_opcode */
};

struct weir_wq {
	struct weir_lock lock;		/* posting */
	struct weir_ring ring;
	struct weir_slot *slots;
	u64 head;			/* descriptors posted since RESET */
	u32 tail;			/* and polled; under the CQ's lock */
	bool by_record;			/* the device's index frees the slots */
	bool unrung;			/* it has put a doorbell off; no lock */
	bool managed;
	u32 max_sge;
	struct weir_qp *qp;
	struct weir_cq *cq;		/* NULL for a queue that XRC leaves out */
	struct list_node cq_entry;
	struct weir_marks *marks;
};

struct weir_qp {
	struct verbs_qp vqp;
	struct weir_wq sq;
	struct weir_wq rq;		/* with an SRQ, it has no ring */
	struct weir_srq *srq;
	u32 max_inline;
	bool signal_all;
	u32 handle;
	u64 serial;
	atomic_bool explained;		/* its reason has been printed, since RESET */

	/* The sends that are being written, under the lock of @sq */
	u64 next;			/* the position after the last */
	struct weir_claim *claims;	/* by slot, on a cross-channel QP */
	struct weir_sequence sequence;
	struct weir_send_desc *desc;	/* a chain's latest, while it is sound */
	bool lacks_address;		/* of @desc */
	int chain_err;
};

struct weir_tag {
	u64 wr_id;
	u32 next_free;
	bool posted;
};

struct weir_srq {
	struct verbs_srq vsrq;
	struct weir_lock lock;		/* all below */
	struct weir_ring ring;
	u32 head;
	u32 max_sge;
	struct weir_tag *tags;
	u32 nr_tags;			/* the ring's greatest depth so far */
	u32 tags_posted;
	u32 free_tag;			/* @nr_tags if there is none */
};

#define to_weir_context(c)	container_of(c, struct weir_context, vctx.context)
#define to_weir_td(td)		container_of(td, struct weir_td, ibtd)
#define to_weir_pd(pd)		container_of(pd, struct weir_pd, ibpd)
#define to_weir_ah(ah)		container_of(ah, struct weir_ah, ibah)
#define to_weir_cq(c)		container_of(c, struct weir_cq, vcq.cq)
#define to_weir_qp(q)		container_of(q, struct weir_qp, vqp.qp)
#define to_weir_srq(s)		container_of(s, struct weir_srq, vsrq.srq)

/* context.c */
__printf(4, 5) int weir_log_refusal(struct ibv_context *ibctx, int err,
				    const char *func, const char *fmt, ...);

/* release.c */
bool weir_release_matches(void);

/* domain.c */
extern const struct verbs_context_ops weir_domain_ops;

/* memory.c */
extern const struct verbs_context_ops weir_memory_ops;
struct ibv_mr *weir_mr_finish(struct verbs_mr *vmr, int err);

/* dm.c */
extern const struct verbs_context_ops weir_dm_ops;

/* Whether several threads may use an object of @pd, which may be NULL. */
static inline bool weir_pd_shared(const struct weir_pd *pd)
{
	return !pd || !pd->parent.td;
}

/* ring.c */
int weir_ring_alloc(struct weir_ring *ring, struct weir_pd *pd,
		    enum weirdv_resource resource, u32 entries, u32 entry_size);
void weir_ring_free(struct weir_ring *ring);
struct weir_ib_user_ring weir_ring_describe(const struct weir_ring *ring);
int weir_pin_refused(struct ibv_context *ibctx, int err);
void weir_ring_copy(struct weir_ring *to, u32 to_index,
		    const struct weir_ring *from, u32 from_index);

static inline u32 weir_ring_depth(const struct weir_ring *ring)
{
	return 1U << ring->log_depth;
}

static inline u32 weir_ring_slot(const struct weir_ring *ring, u32 index)
{
	return index & (weir_ring_depth(ring) - 1);
}

static inline void *weir_ring_entry(const struct weir_ring *ring, u32 index)
{
	return ring->entries + (weir_ring_slot(ring, index) << ring->log_stride);
}

/* Hand the device all entries before @index, to read or to reuse. */
static inline void weir_ring_publish(struct weir_ring *ring, u32 index)
{
	/* Pairs with the device's barrier after it has read the index. */
	virt_store_release(&ring->record->host_index, cpu_to_le32(index));
}

/* The device has finished with all descriptors before this one. */
static inline u32 weir_ring_dev_index(const struct weir_ring *ring)
{
	return le32_to_cpu(load_acquire(ring->record->dev_index));
}

/* cq.c */
extern const struct verbs_context_ops weir_cq_ops;
void weir_cq_attach(struct weir_wq *wq);
void weir_cq_detach(struct weir_wq *wq);
void weir_cq_purge(struct weir_wq *wq);
bool weir_cq_abandoned(struct weir_cq *cq);

/* The entry at @index, if the device has written it. */
static inline struct weir_cqe *weir_cq_peek(const struct weir_cq *cq, u32 index)
{
	struct weir_cqe *cqe = weir_ring_entry(&cq->ring, index);
	u32 phase = le32_to_cpu(load_acquire(cqe->ctrl)) & WEIR_PHASE;

	return phase == weir_phase(index, cq->ring.log_depth) ? cqe : NULL;
}

/* explain.c */
void weir_explain(struct weir_qp *qp, const struct ibv_wc *wc, bool recv);
void weir_explain_xrc(struct weir_cq *cq, const struct ibv_wc *wc);

/* poll.c */
enum ibv_wc_status weir_wc_status(enum weir_wc_status status);
int weir_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc);
void weir_poll_init_ex(struct ibv_cq_ex *cqx);

/* qp.c */
extern const struct verbs_context_ops weir_qp_ops;

/* wq.c */
bool weir_wq_full(const struct weir_wq *wq, u32 index);
void weir_wq_note(struct weir_wq *wq, u32 index, u64 wr_id, u32 opcode);
int weir_wq_kick(struct weir_wq *wq);
int weir_wq_publish_unlock(struct weir_wq *wq, u64 head);
void weir_put_sges(struct weir_sge *sge, const struct ibv_sge *list, u32 count);
int weir_put_recv(struct ibv_context *ibctx, struct weir_ring *ring, u32 index,
		  const struct ibv_recv_wr *wr, u32 max_sge, u32 tag);
int weir_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr,
		   struct ibv_recv_wr **bad_wr);

/* srq.c */
extern const struct verbs_context_ops weir_srq_ops;
struct weir_srq *weir_xrc_srq_find(struct weir_cq *cq, u32 number);
bool weir_srq_redeem(struct weir_srq *srq, u32 tag, u64 *wr_id);

/* send.c */
u64 weir_send_ops(const struct weir_context *ctx, enum ibv_qp_type type);
int weir_send_begin(struct weir_qp *qp, u32 opcode, u64 wr_id, u32 flags,
		    struct weir_send_desc **desc);
int weir_send_set_sges(struct weir_qp *qp, struct weir_send_desc *desc,
		       const struct ibv_sge *list, size_t count);
int weir_send_add_inline(struct weir_qp *qp, struct weir_send_desc *desc,
			 const void *data, size_t len);
int weir_send_set_address(struct weir_qp *qp, struct weir_send_desc *desc,
			  struct ibv_ah *ah, u32 dest_qp, u32 qkey);
int weir_send_set_bind(struct weir_qp *qp, struct weir_send_desc *desc,
		       struct ibv_mw *mw, enum ibv_mw_type type, u32 rkey,
		       const struct ibv_mw_bind_info *info);
int weir_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr,
		   struct ibv_send_wr **bad_wr);
int weir_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* It is at the same place in all descriptors that have one. */
static inline void weir_send_set_remote(struct weir_send_desc *desc, u32 rkey,
					u64 addr)
{
	desc->rdma.addr = cpu_to_le64(addr);
	desc->rdma.rkey = cpu_to_le32(rkey);
}

static inline void weir_send_set_atomic(struct weir_send_desc *desc, u32 rkey,
					u64 addr, u64 compare, u64 swap_add)
{
	weir_send_set_remote(desc, rkey, addr);
	desc->atomic.compare = cpu_to_le64(compare);
	desc->atomic.swap_add = cpu_to_le64(swap_add);
}

/* chain.c */
void weir_chain_init(struct weir_qp *qp);

/* cross.c */
struct weir_marks *weir_marks_create(bool shared);
void weir_marks_destroy(struct weir_marks *marks);
void weir_sequence_clear(struct weir_sequence *seq);
int weir_cross_wait(struct weir_qp *qp, struct weir_send_desc *desc,
		    struct ibv_cq *ibcq, u32 count);
int weir_cross_enable(struct weir_qp *qp, struct weir_send_desc *desc,
		      struct ibv_qp *ibtarget, u32 count);
int weir_cross_settle(struct weir_qp *qp, u64 from);
void weir_cross_restart(struct weir_wq *wq);

#endif /* WEIR_PROVIDER_H */
