/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the engine asks of its host. A host binds it at compile time, with a
 * <weir_plat.h> on the include path that gives the following.
 *
 * The kernel's vocabulary, which needs no kernel: u8 to u64, bool, the byte
 * order and unaligned helpers, FIELD_GET() and FIELD_PREP(), READ_ONCE() and
 * WRITE_ONCE(), min() and its kin, container_of(), struct list_head, mem*(),
 * atomic_t, rcu_assign_pointer(), __uninitialized, and smp_load_acquire(),
 * smp_store_release() and smp_mb(), which must hold against the driver too. The engine
 * hands data over with no bare barrier, which ThreadSanitizer could not follow.
 *
 * struct weir_plat		the host's state for one HCA
 * struct weir_lock		weir_lock_init(), weir_{,try,un}lock(),
 *				weir_assert_held()
 * struct weir_rwlock		weir_rwlock_init(), weir_{read,write}_{,un}lock(),
 *				weir_read_trylock(), weir_assert_{read,write}_held()
 * struct weir_rcu		weir_rcu_deref(ptr), weir_free_rcu(obj, member)
 * struct weir_task		deferred work with a timer; see below. It may use heap.h
 * struct weir_route		what the host caches about a destination
 * struct weir_tx_buf		the packets of a burst on its way out
 * struct weir_rx_buf		the packets of a burst that came in
 *
 * void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
 *	The @len bytes at a DMA address, or NULL if the device may not read them,
 *	or with @write also write them. The pointer is good until the engine
 *	returns to the host.
 * void weir_plat_count(struct weir_plat *plat, enum weir_counter id, u32 n)
 * bool weir_cmpxchg(u64 *word, u64 *old, u64 new)
 *	As try_cmpxchg64(), on an aligned word of host memory.
 * u32 weir_crc(u32 crc, const void *data, u32 len)
 *	The Ethernet CRC-32, with no inversion before or after. Data path only.
 * u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len)
 *	A copy, and the CRC of what was written even if @src changes meanwhile.
 * void weir_copy_payload(u8 *dst, const u8 *src, u32 len)
 *	As memcpy(), from or to a packet. Data path only.
 * WEIR_HOST_FEATURES
 *	Those of WEIR_FEATURE_PI and WEIR_FEATURE_PERSIST whose calls it has.
 * u16 weir_crc_t10dif(u16 crc, const u8 *data, u32 len)
 * u16 weir_ip_sum(const u8 *data, u32 len)
 *	For the first: the T10 CRC, and the ones' complement sum of big-endian words.
 * void weir_persist(const void *data, u32 len)
 *	For the second: on return, these bytes of persistent memory outlast a loss of power.
 * trace_weir_*()
 *	The tracepoints of Documentation/run/monitoring.rst, which may do nothing.
 *
 * The engine runs in two kinds of context. The control path is the registers
 * and commands: one call at a time, which may sleep. The data path is doorbells,
 * packets and tasks: on any number of CPUs, never sleeping or nested, and
 * holding weir_free_rcu() off until it returns.
 */
#ifndef WEIR_ENGINE_BASE_PLATFORM_H
#define WEIR_ENGINE_BASE_PLATFORM_H

#include "heap.h"
#include "limits.h"
#include <weir_plat.h>
#include <rdma/weir-hw.h>

/**
 * struct weir_tuning - the fast paths, each of which can be turned off
 * @bursts: packets of one size go to the host together
 * @predict: the middle packets of a message in a burst are placed in one run
 * @batch_sends: sends wait for a task, to go together, and an ACK waits for a reply
 * @same_host: loopback has no ICRC, and long messages go from region to region
 * @adaptive: RC has congestion control, selective repeat and probes, and no fixed window
 * @ecn: RC asks routers to mark its packets, and slows down at a CNP
 */
struct weir_tuning {
	bool bursts;
	bool predict;
	bool batch_sends;
	bool same_host;
	bool adaptive;
	bool ecn;
};

#define WEIR_FULL_TUNING	{ true, true, true, true, true, true }

/* How much of @len lies in the device page that holds @addr. */
static inline u32 weir_page_part(u64 addr, u32 len)
{
	return min_t(u32, len, WEIR_PAGE_SIZE - (addr & (WEIR_PAGE_SIZE - 1)));
}

/* Control path only. Memory comes zeroed, and NULL may be freed. */
void *weir_alloc(size_t size);
void weir_free(void *mem);
u32 weir_random(void);
u64 weir_plat_counter(struct weir_plat *plat, enum weir_counter id);

/* Either path. Memory is not zeroed, is often refused, and NULL may be freed. */
void *weir_alloc_atomic(size_t size);
void weir_free_atomic(const void *mem);

/*
 * Control path only. A GID entry is about to be set, unless the host refuses it, or has
 * been cleared, and no route is from it any more.
 */
enum weir_cmd_status weir_plat_add_gid(struct weir_plat *plat, u32 index,
				       const struct weir_gid_attr *attr);
void weir_plat_del_gid(struct weir_plat *plat, u32 index);

/* From the control path, with no lock held: until it leaves, the caller is on the data path. */
void weir_engine_enter(void);
void weir_engine_leave(void);

/* Monotonic nanoseconds, never 0. */
u64 weir_now(void);

/* The handler must run later, not from within this call. */
void weir_plat_interrupt(struct weir_plat *plat, u32 vector);

/*
 * A task runs @fn on the data path. It is bound to a CPU, which lets the engine
 * keep a stream of packets in order where each CPU has its own queue to the wire.
 */
void weir_task_init(struct weir_task *task, void (*fn)(struct weir_task *task));
/* The same with a high-resolution timer. An ordinary one may be milliseconds late. */
void weir_task_init_hres(struct weir_task *task, void (*fn)(struct weir_task *task));
/* Run soon: on its CPU, or this once on the caller's. Both may come from any context. */
void weir_task_schedule(struct weir_task *task);
void weir_task_schedule_here(struct weir_task *task);
/* Run at time @when, unless an earlier time is set already. */
void weir_task_schedule_at(struct weir_task *task, u64 when);
bool weir_task_is_local(const struct weir_task *task);
void weir_task_bind_here(struct weir_task *task);
/* Control path. The task is not running, and weir_task_schedule() will not run it. */
void weir_task_stop(struct weir_task *task);

/**
 * struct weir_burst - packets of one flow that travel together
 * @header: IP and UDP headers. Their lengths and checksums mean nothing. Packet
 *	i has the IPv4 ID of this header, plus i.
 * @header_len: their size
 * @gid_index: the GID entry with the local address
 * @loopback: it goes from the HCA to itself
 * @txq: on its way out, the transmit queue that it counts against, or WEIR_NO_TXQ
 * @src_qp: on its way out, the QP that sends it
 * @dest_qp: on its way out, that QP's peer, or 0 if it has none
 * @segment: the UDP payload of each packet, but for the last, which may be less
 * @len: the UDP payload of all packets together
 */
struct weir_burst {
	const u8 *header;
	u16 header_len;
	u16 gid_index;
	bool loopback;
	u8 txq;
	u32 src_qp;
	u32 dest_qp;
	u32 segment;
	u32 len;
};

#define WEIR_BURST_PACKETS	64
#define WEIR_BURST_BYTES	65000

/*
 * A zeroed weir_tx_buf is empty. Reserving gives contiguous room for one more
 * packet, or NULL, and committing makes it part of the burst. Sending and
 * discarding empty the buffer. One CPU fills one buffer at a time. With @memalloc it
 * may use the memory reserves, since its QP may be writing pages out to free them.
 */
u8 *weir_tx_buf_reserve(struct weir_tx_buf *buf, u32 len, bool memalloc);
void weir_tx_buf_commit(struct weir_tx_buf *buf, u32 len);
void weir_tx_buf_discard(struct weir_tx_buf *buf);

/*
 * The bytes of a transmit queue that have not left the host, with any overhead. After
 * weir_plat_watch(), the host calls weir_hca_txq_drained() when they fall below @level.
 * That returns false if they are below it already.
 */
u32 weir_plat_queued(struct weir_plat *plat, u32 txq);
bool weir_plat_watch(struct weir_plat *plat, u32 txq, u32 level);

/* These return what the burst counts as: sent, looped back, or known to be lost and why. */
enum weir_counter weir_plat_send(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route);
/* Hand the burst to weir_hca_receive() of the same HCA, later. */
enum weir_counter weir_plat_loop(struct weir_plat *plat, struct weir_tx_buf *buf,
				 const struct weir_burst *burst, const struct weir_av *av,
				 struct weir_route *route);
/* Whether a capture would show what loops back at this GID entry. Either path. */
bool weir_plat_is_captured(struct weir_plat *plat, u32 gid_index);

/**
 * struct weir_hint - why a responder has sent its NAK, which the wire does not say
 * @dest_qp: the requester
 * @src_qp: the responder
 * @user: the responder's
 * @cause: of &enum weir_cause
 */
struct weir_hint {
	u32 dest_qp;
	u32 src_qp;
	u32 user;
	u8 cause;
};

/* Call weir_hca_hint() for each of the host's HCAs that has @gid, if the host can. */
void weir_plat_hint(struct weir_plat *plat, const u8 *gid, const struct weir_hint *hint);

/*
 * A zeroed route is empty, and so is a released one. No route outlives the GID
 * entry that it is from.
 */
void weir_route_release(struct weir_route *route);

/* The largest UDP payload: 4096 bytes, transport headers and the ICRC. */
#define WEIR_MAX_PACKET		(4096 + 64)

/*
 * Up to WEIR_MAX_PACKET contiguous bytes of a burst's payload, good until the
 * next call. That has a higher offset, except in a burst of two packets.
 */
const u8 *weir_rx_buf_data(struct weir_rx_buf *buf, u32 offset, u32 len);

#endif /* WEIR_ENGINE_BASE_PLATFORM_H */
