/* SPDX-License-Identifier: GPL-2.0 */
/*
 * weir_ib: the driver of the Weir HCA, whichever bus it is on.
 * Documentation/develop/architecture.rst has the order of its locks.
 */
#ifndef WEIR_IB_H
#define WEIR_IB_H

#include <linux/bitfield.h>
#include <linux/idr.h>
#include <linux/weir/bus.h>
#include <linux/weir/compat.h>
#include <linux/xarray.h>
#include <rdma/cross_channel.h>
#include <rdma/ib_ext.h>
#include <rdma/ib_mw.h>
#include <rdma/weir-hw.h>
#include <rdma/weir-abi.h>

#define WEIR_IB_PORT		1
#define WEIR_IB_MAX_PD		SZ_1M
#define WEIR_IB_MAX_AH		SZ_64K
#define WEIR_IB_MAX_DM		SZ_16M
/* Each vector has its own range of CQ handles. */
#define WEIR_IB_CQS_PER_VECTOR	SZ_1M

/* Up to a page of coherent memory. */
struct weir_ib_buf {
	void *mem;
	u64 dma;
};

/* It has @pages and a @record if it is ours, and @umem if it is a process's. */
struct weir_ib_ring {
	struct ib_umem *umem;
	struct weir_ib_buf *pages;
	struct weir_record *record;
	u64 record_dma;
	u8 log_depth;
	u8 log_stride;
	bool weak_barriers;
};

/* A list of page addresses, for the length of one command. */
struct weir_ib_chain {
	struct weir_ib_buf *links;
	u32 nr_links;
	u32 nr_pages;
};

struct weir_ib_cmdq {
	/* One command at a time. Protects @index, and setting @dead. */
	struct mutex lock;
	struct weir_ib_buf slots;
	u32 index;
	bool dead;		/* the device has been stopped for good */
	wait_queue_head_t wait;
};

/* Only its interrupt handler touches @index. */
struct weir_ib_eq {
	struct weir_ib_dev *dev;
	struct weir_ib_ring ring;
	u32 index;
	u32 vector;
	unsigned int irq;
	char irq_name[IB_DEVICE_NAME_MAX + 16];
};

/* What only the driver can see. These follow the device's counters. */
enum weir_ib_counter {
	WEIR_IB_CNT_REFUSALS,
	WEIR_IB_CNT_FULL_QUEUES,
	WEIR_IB_CNT_STRAY_ENTRIES,
	WEIR_IB_CNT_DEVICE_FAILURES,
	WEIR_IB_CNT_FLUSHES,
	WEIR_IB_CNT_PAGES_MAPPED,
	WEIR_IB_CNT_PAGES_INVALIDATED,
	WEIR_IB_NR_COUNTERS
};

enum weir_ib_kind {
	WEIR_IB_CONTEXTS,
	WEIR_IB_PDS,		/* and XRC domains */
	WEIR_IB_AHS,
	WEIR_IB_CQS,
	WEIR_IB_SRQS,
	WEIR_IB_QPS,
	WEIR_IB_KEYS,
	WEIR_IB_ATTACHMENTS,	/* only those of processes count */
	WEIR_IB_DM_PAGES,
	WEIR_IB_NR_KINDS
};

struct weir_ib_quota {
	atomic_t used;
	u32 limit;
};

/* Whom a fault can be aimed at: a process, or with no @pid a module */
struct weir_ib_caller {
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

struct weir_ib_rule {
	struct weir_ib_fault fault;
	pid_t pid;		/* in the first namespace */
};

/* One owner's, at the indices that the device has for them. Under the fault_lock. */
struct weir_ib_faults {
	u32 owner;
	u32 count;		/* read without the lock too */
	struct weir_ib_rule rules[WEIR_MAX_FAULTS];
};

struct weir_ib_dev {
	struct ib_device ibdev;
	struct weir_bus *bus;
	/* Which bus it is on, even once @bus has been released. */
	const struct weir_bus_ops *bus_ops;
	struct list_head node;
	u32 version;
	struct weir_device_attr attr;
	struct weir_ib_cmdq cmdq;
	struct weir_ib_eq async_eq;
	struct weir_ib_eq *comp_eqs;
	struct ib_ext_ops ext_ops;
	struct ida pds;
	struct ida owners;
	struct weir_ib_quota quotas[WEIR_IB_NR_KINDS];
	atomic64_t counters[WEIR_IB_NR_COUNTERS];
	/* Protects the faults of the link, and those of each context. */
	struct mutex fault_lock;
	struct weir_ib_faults faults;

	/*
	 * By handle. Interrupt handlers use what they find here without a
	 * reference, so an object is freed only after synchronize_irq().
	 */
	struct xarray cqs;
	struct xarray qps;
	struct xarray srqs;
	/* Each struct weir_ib_paging, by the index of its key */
	struct xarray paged;

	/* It reports the port's state and a failure to consumers, and owns the rest. */
	struct work_struct event_work;
	enum ib_port_state reported_state;
	u32 times_down;		/* the port's counters read it too */
	bool failure_reported;
	bool flushed;
	bool feigns_failure;	/* for a fault. Verbs read it too */
};

struct weir_ib_ucontext {
	struct ib_ucontext ibucontext;
	u32 owner;
	struct weir_ib_faults faults;
	/* From its first paged region on. A slow mapping uses up only its own workers. */
	struct workqueue_struct *page_fault_wq;
	struct workqueue_struct *prefetch_wq;
};

struct weir_ib_pd {
	struct ib_pd ibpd;
	u32 number;
	void *charge;		/* see weir_ib_charge() */
};

/* Its number is from those of PDs. */
struct weir_ib_xrcd {
	struct ib_xrcd ibxrcd;
	u32 number;
	void *charge;
};

struct weir_ib_ah {
	struct ib_ah ibah;
	struct weir_av av;
	void *charge;
};

struct weir_ib_cq {
	struct ib_cq ibcq;
	void *charge;
	u32 handle;
	u32 number;
	u64 serial;
	bool counter;
	bool created;
	struct weir_ib_eq *eq;
	struct rdma_cc_target cc_target;
	struct work_struct flush_work;
	struct weir_bh poll_work;
	/* Serializes resizing, which changes @ring under the xarray's lock too. */
	struct mutex mutex;

	/* Protects the rest, our half of the record, and the tails of its queues. */
	spinlock_t lock;
	struct weir_ib_ring ring;
	u32 index;
	bool armed;		/* an event clears it, with no lock */
	/* For flush.c: the drains that wait, and the queues to flush. */
	struct list_head markers;
	struct list_head flushing;
};

/*
 * The pages of a fast registration. A posted REG_MR holds a reference until the
 * device has read them, and a list that has such a reference is never rewritten.
 */
struct weir_ib_page_list {
	refcount_t refs;
	u32 capacity;		/* in words of @pages; an extent takes two */
	u32 count;		/* of pages or extents */
	u64 dma;
	struct ib_device *ibdev;
	__le64 *pages;		/* apart, since consumers ask for a power of two */
};

/* The rest of an IB_MR_TYPE_INTEGRITY, whose lists hold struct weir_pi_extent. */
struct weir_ib_pi {
	struct weir_ib_dev *dev;
	struct weir_ib_buf error;	/* struct weir_pi_error */
	u32 max_extents;
	u32 nr_data;
	u32 nr_tuples;
};

struct weir_ib_mr {
	struct ib_mr ibmr;
	struct ib_umem *umem;
	int access;		/* of a process's region */
	/* Memory of another kind than pinned pages, and what lets it go */
	union {
		void *backing;
		struct weir_ib_pi *pi;
	};
	void (*release)(void *backing);
	/* Fast registration only: the present mapping, and a spare or NULL. */
	struct weir_ib_page_list *list;
	struct weir_ib_page_list *spare;
	bool mapped;
};

struct weir_ib_mw {
	struct ib_mw ibmw;
	void *charge;
};

/* What we keep of a posted work request, which the device never sees. */
struct weir_ib_slot {
	u64 wr_id;
	struct weir_ib_page_list *list;
	enum ib_wc_opcode opcode;
};

struct weir_ib_wq {
	struct weir_ib_qp *qp;
	struct weir_ib_cq *cq;
	bool counted;		/* @cq is a counter */
	bool managed;
	struct rdma_cc_target cc_target;
	struct list_head flush_node;

	/* Protects @head, @released, and the ring and slots from @head on. */
	spinlock_t lock;
	struct weir_ib_ring ring;
	struct weir_ib_slot *slots;
	u32 max_sge;
	u32 head;
	/* No slot before this has a page list. */
	u32 released;
	/*
	 * The oldest slot in use. Polling moves it, under the CQ's lock, or if
	 * @counted the device's index does, under @lock.
	 */
	u32 tail;
};

/* The end of a drain. It completes after the CQ's entries before @index, and any flush of @wq. */
struct weir_ib_marker {
	struct list_head node;
	struct weir_ib_wq *wq;
	u32 index;
	struct ib_cqe cqe;
	struct completion done;
};

struct weir_ib_srq {
	struct ib_srq ibsrq;
	void *charge;
	u32 handle;
	u32 number;
	/* Serializes resizing. */
	struct mutex mutex;
	struct weir_ib_wq wq;
	u32 free_tag;		/* under @wq.lock; the depth if there is none */
};

struct weir_ib_qp {
	struct ib_qp ibqp;
	void *charge;
	u32 handle;
	u32 owner;
	kuid_t user;		/* who made it, or INVALID_UID for the kernel */
	struct weir_ib_caller creator;
	struct weir_ib_ucontext *context;	/* NULL for the kernel, and an XRC target */
	atomic_t reason_logged;	/* since RESET */
	u32 flags;		/* WEIR_QP_* */
	u64 serial;
	u32 max_inline;
	bool signal_all;
	struct weir_ib_wq sq;
	struct weir_ib_wq rq;
	struct rdma_cc_sequence sequence;	/* under @sq.lock */

	/* Serializes changes of @state. */
	struct mutex mutex;
	/* As last set. The device may since have gone to SQE or ERR. */
	enum ib_qp_state state;
	u32 dest_qp;
	/* Since RESET, it has been told that it takes no more from its SRQ. */
	bool last_wqe_reported;
	struct work_struct last_wqe_work;
	struct work_struct page_fault_work;
};

#define to_weir_dev(p)	container_of(p, struct weir_ib_dev, ibdev)
#define to_weir_pd(p)	container_of(p, struct weir_ib_pd, ibpd)
#define to_weir_xrcd(p)	container_of(p, struct weir_ib_xrcd, ibxrcd)
#define to_weir_ah(p)	container_of(p, struct weir_ib_ah, ibah)
#define to_weir_cq(p)	container_of(p, struct weir_ib_cq, ibcq)
#define to_weir_mr(p)	container_of(p, struct weir_ib_mr, ibmr)
#define to_weir_mw(p)	container_of(p, struct weir_ib_mw, ibmw)
#define to_weir_qp(p)	container_of(p, struct weir_ib_qp, ibqp)
#define to_weir_srq(p)	container_of(p, struct weir_ib_srq, ibsrq)
#define to_weir_ucontext(p) container_of(p, struct weir_ib_ucontext, ibucontext)

static inline bool weir_ib_has(const struct weir_ib_dev *dev, u32 features)
{
	return (le32_to_cpu(dev->attr.features) & features) == features;
}

static inline void weir_ib_count(struct ib_device *ibdev, enum weir_ib_counter id, u32 n)
{
	atomic64_add(n, &to_weir_dev(ibdev)->counters[id]);
}

#define weir_ib_log(level, ibdev, fmt, ...) \
	ibdev_##level##_ratelimited(ibdev, fmt "\n", ##__VA_ARGS__)

/*
 * Count a refusal, say why, and yield @err. Anyone can make a process's mistakes, so with
 * @user the reason is a debug message.
 */
#define weir_ib_refuse_as(user, ibdev, err, ...) ({			\
	struct ib_device *__ibdev = (ibdev);				\
									\
	weir_ib_count(__ibdev, WEIR_IB_CNT_REFUSALS, 1);		\
	if (user)							\
		weir_ib_log(dbg, __ibdev, __VA_ARGS__);			\
	else								\
		weir_ib_log(notice, __ibdev, __VA_ARGS__);		\
	(err);								\
})

#define weir_ib_refuse(...)		weir_ib_refuse_as(false, __VA_ARGS__)
#define weir_ib_refuse_user(...)	weir_ib_refuse_as(true, __VA_ARGS__)

static inline const char *weir_ib_qp_state_name(enum ib_qp_state state)
{
	static const char * const names[] = {
		[IB_QPS_RESET] = "RESET", [IB_QPS_INIT] = "INIT", [IB_QPS_RTR] = "RTR",
		[IB_QPS_RTS] = "RTS", [IB_QPS_SQD] = "SQD", [IB_QPS_SQE] = "SQE",
		[IB_QPS_ERR] = "ERR",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}

/* An XRC target is a process's too, although it belongs to no context. */
static inline bool weir_ib_qp_is_user(const struct weir_ib_qp *qp)
{
	return uid_valid(qp->user);
}

static inline bool weir_ib_has_paging(const struct weir_ib_dev *dev)
{
	return IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING) &&
	       weir_ib_has(dev, WEIR_FEATURE_PAGING);
}

static inline u32 weir_ib_max_inline(const struct weir_ib_dev *dev)
{
	return min_t(u32, le32_to_cpu(dev->attr.max_inline) ?: 448, WEIR_MAX_INLINE);
}

/* Whether the calling process may know its secrets. */
static inline bool weir_ib_qp_is_visible(const struct weir_ib_qp *qp)
{
	return uid_eq(qp->user, current_euid()) || ns_capable_noaudit(&init_user_ns, CAP_NET_ADMIN);
}

/* A consumer may post until this happens, so it is not logged. */
static inline int weir_ib_refuse_full(struct ib_device *ibdev)
{
	weir_ib_count(ibdev, WEIR_IB_CNT_FULL_QUEUES, 1);
	return -ENOMEM;
}

static inline int weir_ib_buf_alloc(struct weir_ib_dev *dev, struct weir_ib_buf *buf,
				    size_t size)
{
	buf->mem = dev->bus->ops->dma_alloc(dev->bus, size, &buf->dma);
	return buf->mem ? 0 : -ENOMEM;
}

static inline void weir_ib_buf_free(struct weir_ib_dev *dev, struct weir_ib_buf *buf,
				    size_t size)
{
	dev->bus->ops->dma_free(dev->bus, size, buf->mem, buf->dma);
}

/* ring.c */
int weir_ib_chain_alloc(struct weir_ib_dev *dev, struct weir_ib_chain *chain,
			u32 nr_pages);
void weir_ib_chain_add(struct weir_ib_chain *chain, u64 page);
void weir_ib_chain_free(struct weir_ib_dev *dev, struct weir_ib_chain *chain);
int weir_ib_ring_alloc(struct weir_ib_dev *dev, struct weir_ib_ring *ring,
		       u32 entries, u32 entry_size);
int weir_ib_ring_pin(struct weir_ib_dev *dev, struct weir_ib_ring *ring,
		     const struct weir_ib_user_ring *user, u32 min_count, u32 max_count);
void weir_ib_ring_store(struct weir_ib_ring *ring, size_t field, u32 value);
int weir_ib_ring_cmd(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		     const struct weir_ib_ring *ring, struct weir_cmd *cmd,
		     struct weir_reply *reply);
void weir_ib_ring_free(struct weir_ib_dev *dev, struct weir_ib_ring *ring);
int weir_ib_ring_describe(struct weir_ib_dev *dev,
			  const struct weir_ib_ring *ring,
			  struct weir_ring_attr *attr,
			  struct weir_ib_chain *chain);

static inline u32 weir_ib_ring_depth(const struct weir_ib_ring *ring)
{
	return 1U << ring->log_depth;
}

static inline void *weir_ib_ring_entry(const struct weir_ib_ring *ring, u32 index)
{
	u32 offset = (index & (weir_ib_ring_depth(ring) - 1)) << ring->log_stride;

	return ring->pages[offset / WEIR_PAGE_SIZE].mem + offset % WEIR_PAGE_SIZE;
}

/* @kind is mb, rmb or wmb. */
#define weir_ib_ring_barrier(ring, kind) do {	\
	if ((ring)->weak_barriers)		\
		smp_##kind();			\
	else					\
		dma_##kind();			\
} while (0)

/* The CQ or EQ entry at @index, if the device has written it. */
static inline void *weir_ib_ring_peek(const struct weir_ib_ring *ring, u32 index)
{
	__le32 *ctrl = weir_ib_ring_entry(ring, index);

	if ((le32_to_cpu(READ_ONCE(*ctrl)) & WEIR_PHASE) !=
	    weir_phase(index, ring->log_depth))
		return NULL;
	/* Pairs with the device's barrier before it writes the phase. */
	weir_ib_ring_barrier(ring, rmb);
	return ctrl;
}

/* Give the entries before @index back to the device. */
static inline void weir_ib_ring_consume(struct weir_ib_ring *ring, u32 index)
{
	__le32 *host_index = &ring->record->host_index;

	if (ring->weak_barriers) /* We have finished with them before they may be overwritten. */
		smp_store_release(host_index, cpu_to_le32(index));
	else /* The same, for a device outside of this kernel. */
		virt_store_release(host_index, cpu_to_le32(index));
}

/* After moving our index, ring if the device has asked for it. */
static inline void weir_ib_ring_kick(struct weir_ib_dev *dev,
				     const struct weir_ib_ring *ring,
				     u32 doorbell, u32 value)
{
	/* Pairs with the device's barrier between the flag and our index. */
	weir_ib_ring_barrier(ring, mb);
	if (READ_ONCE(ring->record->need_kick))
		dev->bus->ops->ring(dev->bus,
				    WEIR_DB_PAGE(WEIR_OWNER_KERNEL) + doorbell,
				    value);
}

/* cmdq.c */
int weir_ib_cmdq_start(struct weir_ib_dev *dev, const char *name);
void weir_ib_cmdq_stop(struct weir_ib_dev *dev);
void weir_ib_cmdq_shut_down(struct weir_ib_dev *dev);
bool weir_ib_failed(struct weir_ib_dev *dev);
int weir_ib_cmd(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		const struct weir_cmd *cmd, struct weir_reply *reply);
int weir_ib_cmd_number(struct weir_ib_dev *dev, enum weir_cmd_opcode opcode,
		       u32 number, struct weir_reply *reply);

/* context.c */
u32 weir_ib_owner(struct ib_udata *udata);
int weir_ib_request(struct ib_device *ibdev, struct ib_udata *udata, void *req,
		    size_t size);
int weir_ib_respond(struct ib_udata *udata, void *resp, size_t size);
int weir_ib_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
void weir_ib_dealloc_ucontext(struct ib_ucontext *ibucontext);
void weir_ib_disassociate_ucontext(struct ib_ucontext *ibucontext);
struct weir_ib_alloc_ucontext_resp weir_ib_describe_context(const struct weir_ib_dev *dev);
int weir_ib_check_bounce(struct ib_device *ibdev, u64 dma);
struct ib_umem *weir_ib_umem_check(struct ib_device *ibdev, struct ib_umem *umem);
struct ib_umem *weir_ib_umem_get(struct ib_device *ibdev, u64 addr, u64 length, int access);
int weir_ib_mmap_doorbell(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);

/* fault.c */
void weir_ib_caller_init(struct weir_ib_caller *caller, bool user, const char *module);
void weir_ib_qp_select_faults(struct weir_ib_dev *dev, struct weir_ib_qp *qp);
int weir_ib_fault_add(struct weir_ib_dev *dev, struct weir_ib_faults *faults,
		      const struct weir_ib_fault *fault);
int weir_ib_faults_list(struct weir_ib_dev *dev, const struct weir_ib_faults *faults,
			struct weir_ib_fault *list);
int weir_ib_faults_clear(struct weir_ib_dev *dev, struct weir_ib_faults *faults);
int weir_ib_verb_fault(struct ib_device *ibdev, enum weir_ib_verb verb, struct ib_udata *udata,
		       const char *module);
void weir_ib_fail_all_qps(struct weir_ib_dev *dev);

/* NULL in the kernel. */
static inline struct weir_ib_ucontext *weir_ib_udata_context(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct weir_ib_ucontext, ibucontext);
}

static inline struct weir_ib_faults *weir_ib_owners_faults(struct ib_udata *udata)
{
	return udata ? &weir_ib_udata_context(udata)->faults : NULL;
}

/* The same as weir_ib_verb_fault(), for a verb on a QP, and for one within a PD. */
static inline int weir_ib_qp_verb_fault(struct ib_qp *qp, enum weir_ib_verb verb,
					struct ib_udata *udata)
{
	return weir_ib_verb_fault(qp->device, verb, udata, qp->pd ? qp->pd->res.kern_name : NULL);
}

static inline int weir_ib_pd_verb_fault(struct ib_pd *pd, enum weir_ib_verb verb,
					struct ib_udata *udata)
{
	return weir_ib_verb_fault(pd->device, verb, udata, pd->res.kern_name);
}

/* methods.c */
extern const struct uapi_definition weir_ib_methods[];
int weir_ib_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs);

/* notify.c */
void weir_ib_qp_log_reason(struct weir_ib_qp *qp);
void weir_ib_poll_work(struct weir_bh *work);
void weir_ib_cq_call_handler(struct weir_ib_cq *cq);
void weir_ib_cq_notify(struct weir_ib_cq *cq);
void weir_ib_qp_notify(struct weir_ib_qp *qp, enum ib_event_type type);

/* eq.c */
int weir_ib_eqs_create(struct weir_ib_dev *dev, const char *name);
void weir_ib_eqs_destroy(struct weir_ib_dev *dev);

/* query.c */
int weir_ib_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			 struct ib_udata *udata);
void weir_ib_get_dev_fw_str(struct ib_device *ibdev, char *str);

/* quota.c */
void weir_ib_quotas_init(struct weir_ib_dev *dev);
int weir_ib_quota_take_many(struct ib_device *ibdev, enum weir_ib_kind kind, u32 n, bool user);
void weir_ib_quota_put_many(struct ib_device *ibdev, enum weir_ib_kind kind, u32 n);
int weir_ib_charge(void **charge, size_t size, bool user);
int weir_ib_object_add(struct ib_device *ibdev, enum weir_ib_kind kind, void **charge,
		       size_t size, bool user);
void weir_ib_object_del(struct ib_device *ibdev, enum weir_ib_kind kind, void *charge);

static inline int weir_ib_quota_take(struct ib_device *ibdev, enum weir_ib_kind kind, bool user)
{
	return weir_ib_quota_take_many(ibdev, kind, 1, user);
}

static inline void weir_ib_quota_put(struct ib_device *ibdev, enum weir_ib_kind kind)
{
	weir_ib_quota_put_many(ibdev, kind, 1);
}

/* pd.c */
int weir_ib_alloc_pd(struct ib_pd *pd, struct ib_udata *udata);
int weir_ib_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata);
int weir_ib_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata);
int weir_ib_dealloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata);

/* port.c */
void weir_ib_event_work(struct work_struct *work);
void weir_ib_report_port_event(struct ib_device *ibdev, struct net_device *netdev,
			       unsigned long event);
extern const struct attribute_group weir_ib_attr_group;
struct net_device *weir_ib_own_netdev(struct ib_device *ibdev);
struct net_device *weir_ib_get_netdev(struct ib_device *ibdev, u32 port);
int weir_ib_query_port(struct ib_device *ibdev, u32 port,
		       struct ib_port_attr *attr);
int weir_ib_get_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable);
enum rdma_link_layer weir_ib_get_link_layer(struct ib_device *ibdev, u32 port);
int weir_ib_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);
int weir_ib_add_gid(const struct ib_gid_attr *attr, void **context);
int weir_ib_del_gid(const struct ib_gid_attr *attr, void **context);

static inline enum ib_mtu weir_ib_mtu(u8 log_mtu)
{
	return IB_MTU_256 - WEIR_MIN_LOG_MTU +
	       clamp_t(u8, log_mtu, WEIR_MIN_LOG_MTU, WEIR_MAX_LOG_MTU);
}

/* stats.c */
void weir_ib_stats_init(void);
int weir_ib_query_counters(struct weir_ib_dev *dev, u64 *values);
struct rdma_hw_stats *weir_ib_alloc_hw_port_stats(struct ib_device *ibdev,
						  u32 port);
int weir_ib_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			 u32 port, int index);

/* pma.c */
int weir_ib_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			size_t *out_size, u16 *out_pkey_index);

/* restrack.c */
int weir_ib_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp);
int weir_ib_fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq);

/* mcast.c */
int weir_ib_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int weir_ib_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* ah.c */
int weir_ib_av_encode(struct ib_device *ibdev, struct weir_av *av,
		      const struct rdma_ah_attr *attr, u16 udp_sport, bool user);
void weir_ib_av_decode(struct rdma_ah_attr *attr, const struct weir_av *av);
int weir_ib_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		      struct ib_udata *udata);
int weir_ib_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int weir_ib_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cq.c */
int weir_ib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs);
int weir_ib_pre_destroy_cq(struct ib_cq *ibcq);
void weir_ib_post_destroy_cq(struct ib_cq *ibcq);
int weir_ib_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int weir_ib_resize_cq(struct ib_cq *ibcq, unsigned int cqe, struct ib_udata *udata);
int weir_ib_modify_cq(struct ib_cq *ibcq, u16 count, u16 period);

static inline void weir_ib_wc_init(struct ib_wc *wc, struct weir_ib_qp *qp,
				   const struct weir_ib_slot *slot, enum ib_wc_status status)
{
	*wc = (struct ib_wc) {
		.wr_id = slot->wr_id,
		.status = status,
		.opcode = slot->opcode,
		.qp = &qp->ibqp,
		.port_num = WEIR_IB_PORT,
	};
}

static inline bool weir_ib_cq_has_flush(const struct weir_ib_cq *cq)
{
	return !list_empty(&cq->markers) || !list_empty(&cq->flushing);
}

static inline bool weir_ib_cq_has_work(struct weir_ib_cq *cq)
{
	lockdep_assert_held(&cq->lock);

	return weir_ib_ring_peek(&cq->ring, cq->index) || weir_ib_cq_has_flush(cq);
}

/* poll.c */
int weir_ib_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
int weir_ib_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
u32 weir_ib_cq_end(struct weir_ib_cq *cq);
void weir_ib_cq_purge(struct weir_ib_cq *cq, struct weir_ib_qp *qp);

/* flush.c */
void weir_ib_markers_move(struct weir_ib_cq *cq, u32 end);
bool weir_ib_flush_poll(struct weir_ib_cq *cq, struct ib_wc *wc);
void weir_ib_flush_work(struct work_struct *work);
void weir_ib_last_wqe_work(struct work_struct *work);
void weir_ib_wq_flush(struct weir_ib_wq *wq);
void weir_ib_qp_flush(struct weir_ib_qp *qp);
void weir_ib_cq_abandon(struct weir_ib_cq *cq);
void weir_ib_flush_all(struct weir_ib_dev *dev);

/* drain.c */
void weir_ib_drain_sq(struct ib_qp *ibqp);
void weir_ib_drain_rq(struct ib_qp *ibqp);

/* page_list.c */
struct weir_ib_page_list *weir_ib_page_list_alloc(struct ib_device *ibdev, u32 capacity, gfp_t gfp);
void weir_ib_page_list_put(struct weir_ib_page_list *list);

static inline size_t weir_ib_page_list_size(const struct weir_ib_page_list *list)
{
	return list->capacity * sizeof(*list->pages);
}

/* mr.c */
int weir_ib_key_create(struct ib_pd *pd, struct weir_cmd *cmd, u32 *key);
bool weir_ib_key_destroy(struct ib_device *ibdev, u32 key);
int weir_ib_mr_create(struct weir_ib_mr *mr, struct ib_pd *pd, struct weir_cmd *cmd);
struct ib_mr *weir_ib_mr_finish(struct weir_ib_mr *mr, int err);
u32 weir_ib_access_encode(int flags);
int weir_ib_access_decode(u32 access);
bool weir_ib_access_supported(int flags);
struct ib_mr *weir_ib_get_dma_mr(struct ib_pd *pd, int access);
int weir_ib_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* user_mr.c */
int weir_ib_mr_set_pages(struct weir_ib_mr *mr, struct ib_pd *pd, const struct weir_ib_chain *chain,
			 u8 page_shift, u64 iova, u64 length, int access);
int weir_ib_mr_set_umem(struct weir_ib_mr *mr, struct ib_umem *umem, struct ib_pd *pd, u64 iova,
			int access);
struct weir_ib_mr *weir_ib_user_mr_alloc(struct ib_pd *pd, u64 length, int access,
					 struct ib_udata *udata);
struct ib_mr *weir_ib_reg_user_mr(struct ib_pd *pd, u64 start, u64 length,
				  u64 iova, int access, struct ib_dmah *dmah,
				  struct ib_udata *udata);
struct ib_mr *weir_ib_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start,
				    u64 length, u64 iova, int access,
				    struct ib_pd *pd, struct ib_udata *udata);

/* dmabuf.c */
struct ib_mr *weir_ib_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				    int access, struct ib_dmah *dmah,
				    struct uverbs_attr_bundle *attrs);

/* dm.c */
struct ib_dm *weir_ib_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			       struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs);
int weir_ib_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs);
struct ib_mr *weir_ib_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
				struct uverbs_attr_bundle *attrs);
u64 weir_ib_dm_offset(struct ib_dm *ibdm);
int weir_ib_mmap_dm(struct ib_ucontext *context, struct vm_area_struct *vma);
void weir_ib_dm_mmap_free(struct rdma_user_mmap_entry *entry);

/* paging.c and page_fault.c, for weir_ib_has_paging() */
int weir_ib_paging_init(void);
void weir_ib_paging_exit(void);
int weir_ib_mr_set_paged(struct weir_ib_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			 int access);
void weir_ib_page_fault_work(struct work_struct *work);
void weir_ib_qp_page_fault(struct weir_ib_qp *qp);
int weir_ib_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		      struct ib_sge *list, u32 count, struct uverbs_attr_bundle *attrs);

/* fast_mr.c */
int weir_ib_mr_begin_map(struct weir_ib_mr *mr);
void weir_ib_mr_end_map(struct weir_ib_mr *mr, bool mapped);
struct ib_mr *weir_ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type,
			       u32 max_pages);
int weir_ib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset);

/* integrity.c */
struct ib_mr *weir_ib_alloc_mr_integrity(struct ib_pd *pd, u32 max_data, u32 max_meta);
int weir_ib_map_mr_sg_pi(struct ib_mr *ibmr, struct scatterlist *data_sg, int nr_data,
			 unsigned int *data_offset, struct scatterlist *meta_sg, int nr_meta,
			 unsigned int *meta_offset);
int weir_ib_pi_encode(struct weir_desc_pi *desc, const struct weir_ib_mr *mr, u32 access);
int weir_ib_check_mr_status(struct ib_mr *ibmr, u32 check_mask, struct ib_mr_status *status);

/* mw.c */
int weir_ib_alloc_mw(struct ib_mw *mw, struct ib_udata *udata);
int weir_ib_dealloc_mw(struct ib_mw *mw);

/* qp.c and qp_attr.c */
int weir_ib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		      struct ib_udata *udata);
int weir_ib_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void weir_ib_qp_caps(const struct weir_ib_qp *qp, struct ib_qp_cap *cap);
int weir_ib_qp_create_flags(const struct weir_ib_qp *qp);
void weir_ib_qp_reset_queues(struct weir_ib_qp *qp);
int weir_ib_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		      struct ib_udata *udata);
int weir_ib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init);

/* post.c */
int weir_ib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr);
int weir_ib_bind_mw(struct ib_qp *ibqp, const struct ib_bind_mw_wr *wr,
		    const struct ib_send_wr **bad_wr);
int weir_ib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);

/* srq.c */
int weir_ib_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		       struct ib_udata *udata);
int weir_ib_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
int weir_ib_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		       enum ib_srq_attr_mask mask, struct ib_udata *udata);
int weir_ib_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int weir_ib_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);
bool weir_ib_srq_finish(struct weir_ib_srq *srq, u32 tag, struct weir_ib_slot *done);

/* wq.c */
void weir_ib_wq_init(struct weir_ib_wq *wq, struct ib_cq *cq, u32 max_sge);
int weir_ib_wq_alloc(struct weir_ib_dev *dev, struct weir_ib_wq *wq, u32 max_wr,
		     u32 desc_size);
void weir_ib_wq_free(struct weir_ib_dev *dev, struct weir_ib_wq *wq);
void weir_ib_wq_release(struct weir_ib_wq *wq, u32 from, u32 to);
void weir_ib_wq_reclaim(struct weir_ib_wq *wq);
bool weir_ib_wq_publish(struct weir_ib_wq *wq, u32 head);
void weir_ib_wq_reset(struct weir_ib_wq *wq);
int weir_ib_check_sges(struct ib_device *ibdev, const struct weir_ib_wq *wq,
		       const struct ib_sge *list, int count);
void weir_ib_put_recv(struct weir_ib_wq *wq, const struct ib_recv_wr *wr, u32 index,
		      u32 tag);

/* These two return the count for the control word, or an error. */
static inline int weir_ib_put_sges(struct weir_sge *sge, const struct ib_sge *list,
				   int count)
{
	int i;

	for (i = 0; i < count; i++) {
		sge[i].addr = cpu_to_le64(list[i].addr);
		sge[i].length = cpu_to_le32(list[i].length);
		sge[i].key = cpu_to_le32(list[i].lkey);
	}
	return count;
}

static inline u32 weir_ib_recv_size(const struct weir_ib_wq *wq)
{
	return sizeof(struct weir_recv_desc) + wq->max_sge * sizeof(struct weir_sge);
}

static inline struct weir_ib_slot *weir_ib_wq_slot(struct weir_ib_wq *wq,
						   u32 index)
{
	return &wq->slots[index & (weir_ib_ring_depth(&wq->ring) - 1)];
}

#endif /* WEIR_IB_H */
