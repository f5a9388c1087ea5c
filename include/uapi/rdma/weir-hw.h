/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * The Weir device interface: all that a driver and the HCA share.
 * Documentation/develop/device-interface.rst is the programmer's manual.
 *
 * Fields are little-endian unless their type says otherwise, addresses are DMA
 * addresses, and reserved fields and bits are written as zero.
 */
#ifndef _UAPI_RDMA_WEIR_HW_H
#define _UAPI_RDMA_WEIR_HW_H

#include <linux/const.h>
#include <linux/types.h>

#define WEIR_BITS(high, low)		((_AC(2, UL) << (high)) - _BITUL(low))
#define WEIR_ASSERT(fact)		extern int weir_layout_holds[(fact) ? 1 : -1]

/* A driver works with any minor version of the major that it knows. */
#define WEIR_VERSION_MAJOR		1
#define WEIR_VERSION_MINOR		4

/* The unit of rings, page chains and doorbell pages, whatever the host's is. */
#define WEIR_PAGE_SHIFT			12
#define WEIR_PAGE_SIZE			4096U

/* Registers, 32 bits each */

enum weir_reg {
	WEIR_REG_MAGIC		= 0x00,	/* RO: WEIR_MAGIC */
	WEIR_REG_VERSION	= 0x04,	/* RO: WEIR_VERSION_*_MASK */
	WEIR_REG_CONTROL	= 0x08,	/* RW: WEIR_CONTROL_* */
	WEIR_REG_STATUS		= 0x0c,	/* RO: WEIR_STATUS_* */
	WEIR_REG_CMDQ_LO	= 0x10,	/* RW while disabled: command queue */
	WEIR_REG_CMDQ_HI	= 0x14,
	WEIR_REG_CMDQ_KICK	= 0x18,	/* WO: any value; commands wait */
};

#define WEIR_MAGIC			0x52494557	/* "WEIR" */
#define WEIR_VERSION_MINOR_MASK		WEIR_BITS(15, 0)
#define WEIR_VERSION_MAJOR_MASK		WEIR_BITS(31, 16)
#define WEIR_CONTROL_ENABLE		_BITUL(0)	/* clearing it resets */
#define WEIR_STATUS_READY		_BITUL(0)	/* follows ENABLE */
#define WEIR_STATUS_FAILED		_BITUL(1)	/* stopped until reset */

/* Doorbells: a page for each owner, after the page of registers */

#define WEIR_OWNER_KERNEL		0
#define WEIR_DB_PAGE(owner)		(((owner) + 1) * WEIR_PAGE_SIZE)
#define WEIR_DB_QP			0x00	/* write a QP number */
#define WEIR_DB_EQ			0x04	/* write a vector; kernel only */
#define WEIR_DB_SYNC			0x08	/* write a key; kernel only. See page tables */

/* Why a request or a QP has failed. <linux/weir/causes.h> has a sentence for each. */

enum weir_cause {
	WEIR_CAUSE_NONE,
	WEIR_CAUSE_FLUSHED,
	WEIR_CAUSE_DEVICE_STOPPED,	/* a driver's, for what it flushes itself */
	WEIR_CAUSE_INJECTED,
	WEIR_CAUSE_CQ_OVERRUN,
	WEIR_CAUSE_RING_INDEX,

	WEIR_CAUSE_DESCRIPTOR,
	WEIR_CAUSE_OPCODE,
	WEIR_CAUSE_NO_RD_ATOMIC,
	WEIR_CAUSE_REWRITTEN,
	WEIR_CAUSE_ADDRESS,
	WEIR_CAUSE_TARGET,
	WEIR_CAUSE_WAIT_BROKEN,
	WEIR_CAUSE_MESSAGE_LENGTH,
	WEIR_CAUSE_DATAGRAM_LENGTH,
	WEIR_CAUSE_ATOMIC_LENGTH,

	WEIR_CAUSE_LKEY_UNKNOWN,
	WEIR_CAUSE_LKEY_DEAD,
	WEIR_CAUSE_LKEY_PD,
	WEIR_CAUSE_LKEY_RANGE,
	WEIR_CAUSE_LKEY_ACCESS,
	WEIR_CAUSE_LKEY_WINDOW,
	WEIR_CAUSE_LKEY_MEMORY,

	/* The first seven are in the same order. */
	WEIR_CAUSE_RKEY_UNKNOWN,
	WEIR_CAUSE_RKEY_DEAD,
	WEIR_CAUSE_RKEY_PD,
	WEIR_CAUSE_RKEY_RANGE,
	WEIR_CAUSE_RKEY_ACCESS,
	WEIR_CAUSE_RKEY_WINDOW,
	WEIR_CAUSE_RKEY_MEMORY,
	WEIR_CAUSE_RKEY_INVALIDATE,
	WEIR_CAUSE_PEER_ACCESS,

	WEIR_CAUSE_RECEIVE_LENGTH,
	WEIR_CAUSE_QP_ACCESS,
	WEIR_CAUSE_MISALIGNED,
	WEIR_CAUSE_RD_ATOMIC_DEPTH,
	WEIR_CAUSE_REQUEST,
	WEIR_CAUSE_PEER_INVALID,
	WEIR_CAUSE_PEER_RECEIVE,
	WEIR_CAUSE_RESPONSE,
	WEIR_CAUSE_NO_RECEIVE,
	WEIR_CAUSE_NO_ANSWER,
	WEIR_CAUSE_NOT_SENT,
	WEIR_CAUSE_PORT_DOWN,

	WEIR_CAUSE_KEY_KIND,
	WEIR_CAUSE_KEY_LIVE,
	WEIR_CAUSE_KEY_WINDOWS,
	WEIR_CAUSE_PAGE_LIST,
	WEIR_CAUSE_BIND_WINDOW,
	WEIR_CAUSE_BIND_KEY,
	WEIR_CAUSE_BIND_RANGE,
	WEIR_CAUSE_BIND_ACCESS,

	WEIR_CAUSE_XRC_SRQ,
	WEIR_CAUSE_LKEY_TUPLE,
	WEIR_CAUSE_RKEY_TUPLE,
	WEIR_NR_CAUSES
};

/* The fields of a struct weir_reason that are valid */
#define WEIR_REASON_KEY			_BITUL(0)	/* key */
#define WEIR_REASON_RANGE		_BITUL(1)	/* addr, length and access */
#define WEIR_REASON_REGION		_BITUL(2)	/* mr_* */
#define WEIR_REASON_RECEIVE		_BITUL(3)	/* length so far; mr_length is its room */
#define WEIR_REASON_PEER		_BITUL(4)	/* peer and peer_qp */
#define WEIR_REASON_RESPONDER		_BITUL(7)	/* no field: it was the peer's request */

/* The cause of a QP's error, with its values. Since 1.3. */
struct weir_reason {
	__u8 cause;		/* enum weir_cause */
	__u8 flags;		/* WEIR_REASON_* */
	__u8 access;		/* WEIR_ACCESS_* that were needed */
	__u8 mr_access;
	__le32 key;
	__le64 addr;
	__le32 length;
	__le32 peer_qp;
	__le64 mr_iova;
	__le64 mr_length;
	__u8 peer[16];		/* its GID */
};

/* Rings */

#define WEIR_CHAIN_ENTRIES		511

/* One link of a list of page addresses that is handed over in a command. */
struct weir_page_chain {
	__le64 pages[WEIR_CHAIN_ENTRIES];
	__le64 next;		/* read only if more pages are due */
};

WEIR_ASSERT(sizeof(struct weir_page_chain) == WEIR_PAGE_SIZE);

/* The alignment of ring pages, records, page chains and the command queue. */
#define WEIR_DMA_ALIGN			64

/* Whether to ring the doorbell after moving host_index */
enum weir_kick {
	WEIR_KICK_NONE,
	WEIR_KICK_NOW,
	WEIR_KICK_OPTIONAL,	/* SQ: the device will look within a short time anyway */
};

/*
 * The indices of a ring, in one cache line for each writer. An index counts
 * entries from 0 and wraps at 2^32.
 */
struct weir_record {
	__le32 host_index;	/* SQ, RQ, SRQ: produced. CQ, EQ: consumed */
	__le32 arm_next;	/* CQ: step it for an event at the next entry */
	__le32 arm_solicited;	/* CQ: at the next solicited or failed one */
	__le32 abandoned;	/* CQ: from a driver to a process; never read */
	__le32 rsvd0[12];

	__le32 dev_index;	/* SQ, RQ: descriptors finished. SRQ: taken */
	__le32 need_kick;	/* SQ, RQ, EQ: enum weir_kick */
	struct weir_reason reason;	/* SQ: the QP's */
};

WEIR_ASSERT(sizeof(struct weir_record) == 128);

struct weir_ring_attr {
	__le64 chain;		/* struct weir_page_chain with the ring's pages */
	__le64 record;		/* struct weir_record, zeroed */
	__u8 log_depth;		/* log2 of the number of entries */
	__u8 log_stride;	/* log2 of the size of an entry */
	__u8 rsvd[6];
};

WEIR_ASSERT(sizeof(struct weir_ring_attr) == 24);

/*
 * Every entry of every ring begins with a control word whose bit 0 is its
 * phase: 1 on the first pass through the ring, 0 on the second, and so on.
 */
#define WEIR_PHASE			_BITUL(0)

static inline __u32 weir_phase(__u32 index, unsigned int log_depth)
{
	return ~(index >> log_depth) & WEIR_PHASE;
}

/* Keys and access rights */

#define WEIR_KEY_BYTE			WEIR_BITS(7, 0)	/* the consumer's */
#define WEIR_KEY_INDEX			WEIR_BITS(31, 8)	/* the device's */

/* As a local key on a kernel QP, it makes the address a DMA address. */
#define WEIR_LOCAL_DMA_KEY		0x100

#define WEIR_ACCESS_LOCAL_WRITE		_BITUL(0)
#define WEIR_ACCESS_REMOTE_WRITE	_BITUL(1)
#define WEIR_ACCESS_REMOTE_READ		_BITUL(2)
#define WEIR_ACCESS_REMOTE_ATOMIC	_BITUL(3)
#define WEIR_ACCESS_MW_BIND		_BITUL(4)
#define WEIR_ACCESS_ZERO_BASED		_BITUL(5)	/* addressed by offset */
#define WEIR_ACCESS_FLUSH		_BITUL(6)	/* for global visibility */
#define WEIR_ACCESS_PERSIST		_BITUL(7)	/* a flush for persistence */
#define WEIR_ACCESS_ALL			WEIR_BITS(7, 0)
#define WEIR_ACCESS_REMOTE		WEIR_BITS(3, 1)

/*
 * Page tables, for a WEIR_MR_PAGED. Each is a page of __le64 entries, which name the next
 * table or, at the last level, a page of the region. The device keeps none that it has read.
 * After WEIR_DB_SYNC and a read of any register, no access by a cleared entry is in flight.
 */

#define WEIR_TABLE_SHIFT		9
#define WEIR_TABLE_ENTRIES		512U
#define WEIR_MAX_TABLE_LEVELS		6
#define WEIR_ENTRY_PRESENT		_BITUL(0)
#define WEIR_ENTRY_WRITABLE		_BITUL(1)	/* at the last level */
#define WEIR_ENTRY_FLAGS		WEIR_BITS(11, 0)	/* the rest is the address */

/* Address vectors */

#define WEIR_GID_SIZE			16
#define WEIR_MULTICAST_QP		0xffffff
#define WEIR_AV_FLOW_LABEL		WEIR_BITS(19, 0)
#define WEIR_AV_TCLASS			WEIR_BITS(27, 20)

struct weir_av {
	__u8 dgid[WEIR_GID_SIZE];	/* IPv6, or IPv4-mapped, address */
	__le32 flow;			/* WEIR_AV_* */
	__le16 gid_index;		/* of the source address */
	__le16 udp_sport;
	__u8 dmac[6];			/* of the next hop */
	__u8 hop_limit;
	__u8 priority;			/* the service level, 0 to 7 */
};

WEIR_ASSERT(sizeof(struct weir_av) == 32);

/* Work descriptors */

#define WEIR_MAX_SGE			32	/* a device may have fewer */
#define WEIR_MAX_LOG_STRIDE		10
#define WEIR_MAX_INLINE			512	/* and may have less */

struct weir_sge {
	__le64 addr;
	__le32 length;		/* an element of length 0 is skipped */
	__le32 key;
};

WEIR_ASSERT(sizeof(struct weir_sge) == 16);

enum weir_opcode {
	WEIR_OP_SEND		= 0x01,
	WEIR_OP_SEND_IMM	= 0x02,
	WEIR_OP_SEND_INV	= 0x03,
	WEIR_OP_WRITE		= 0x04,
	WEIR_OP_WRITE_IMM	= 0x05,
	WEIR_OP_READ		= 0x06,
	WEIR_OP_FLUSH		= 0x07,
	WEIR_OP_REG_MR		= 0x10,
	WEIR_OP_LOCAL_INV	= 0x11,

	/* With WEIR_FEATURE_ATOMICS */
	WEIR_OP_CMP_SWAP	= 0x08,
	WEIR_OP_FETCH_ADD	= 0x09,
	WEIR_OP_MASKED_CMP_SWAP	= 0x0a,
	WEIR_OP_MASKED_FETCH_ADD = 0x0b,
	WEIR_OP_ATOMIC_WRITE	= 0x0c,
	/* With WEIR_FEATURE_WINDOWS */
	WEIR_OP_BIND_MW		= 0x12,
	/* With WEIR_FEATURE_PI */
	WEIR_OP_REG_PI		= 0x13,
	/* With WEIR_FEATURE_CROSS_CHANNEL */
	WEIR_OP_CQE_WAIT	= 0x18,
	WEIR_OP_SEND_ENABLE	= 0x19,
	WEIR_OP_RECV_ENABLE	= 0x1a,
};

/* The control word of a descriptor. A receive has only a phase and a count. */
#define WEIR_DESC_SIGNALED		_BITUL(1)
#define WEIR_DESC_SOLICITED		_BITUL(2)
#define WEIR_DESC_FENCE			_BITUL(3)
#define WEIR_DESC_INLINE		_BITUL(4)
#define WEIR_DESC_OPCODE		WEIR_BITS(15, 8)
#define WEIR_DESC_COUNT			WEIR_BITS(31, 16)	/* SGEs, or inline bytes */

/* WRITE, WRITE_IMM and READ */
struct weir_desc_rdma {
	__le64 addr;
	__le32 rkey;
	__le32 rsvd;
};

/* SEND and SEND_IMM on a UD QP */
struct weir_desc_ud {
	struct weir_av av;
	__le32 dest_qp;
	__le32 qkey;		/* with bit 31 set, the QP's own is sent */
};

struct weir_extent {
	__le64 addr;
	__le64 length;
};

WEIR_ASSERT(sizeof(struct weir_extent) == 16);

/*
 * REG_MR. The region begins at offset iova % page size of the first page. For a
 * WEIR_MR_GAPS, the array is of struct weir_extent, and page_shift is 0.
 */
struct weir_desc_reg {
	__le64 iova;
	__le64 length;
	__le64 pages;		/* a contiguous array of __le64 page addresses */
	__le32 nr_pages;
	__le32 access;		/* WEIR_ACCESS_* */
	__u8 page_shift;
	__u8 rsvd[7];
};

/* T10 protection information: a tuple for each block, of a guard and two tags */
#define WEIR_PI_SIZE			8
#define WEIR_PI_MIN_LOG_INTERVAL	9
#define WEIR_PI_MAX_LOG_INTERVAL	15

#define WEIR_PI_PRESENT			_BITUL(0)	/* else the domain has only data */
#define WEIR_PI_IP_GUARD		_BITUL(1)	/* else a CRC */
#define WEIR_PI_REF_STEPS		_BITUL(2)	/* by one for each block */
#define WEIR_PI_APP_ESCAPE		_BITUL(3)	/* no check if each such tag is all ones */
#define WEIR_PI_REF_ESCAPE		_BITUL(4)
#define WEIR_PI_FLAGS			WEIR_BITS(4, 0)

struct weir_pi_domain {
	__le32 ref_tag;		/* of the first block */
	__le16 app_tag;
	__le16 app_mask;	/* the bits of it that a check compares */
	__le16 seed;		/* of the guard */
	__u8 flags;		/* WEIR_PI_* */
	__u8 rsvd;
};

struct weir_pi_extent {
	__le32 addr_lo;
	__le32 addr_hi;
	__le32 end;		/* the bytes of its list, up to and with this one */
};

/* REG_PI. The region is zero-based, and has the layout of the wire. */
struct weir_desc_pi {
	__le64 extents;		/* an array of struct weir_pi_extent: data, and then tuples */
	__le16 nr_data;
	__le16 nr_tuples;
	__le32 access;		/* WEIR_ACCESS_* to read and write */
	struct weir_pi_domain mem;
	struct weir_pi_domain wire;
	__u8 log_interval;
	__u8 check_mask;	/* a bit for each byte of a tuple; bit 7 is its first */
	__u8 rsvd[6];
};

enum weir_pi_field {
	WEIR_PI_NO_ERROR,
	WEIR_PI_BAD_GUARD,
	WEIR_PI_BAD_APP_TAG,
	WEIR_PI_BAD_REF_TAG,
};

/* The first check that fails while its first two words are zero. REG_PI zeroes them. */
struct weir_pi_error {
	__le32 field;		/* enum weir_pi_field */
	__le32 offset;		/* of the block, counted with a tuple for each before it */
	__le32 expected;
	__le32 actual;
};

/* The masks count for the masked opcodes only. */
struct weir_desc_atomic {
	struct weir_desc_rdma remote;
	__le64 swap_add;
	__le64 compare;
	__le64 swap_add_mask;	/* bits to swap, or bits that end a field */
	__le64 compare_mask;
};

/* ATOMIC_WRITE */
struct weir_desc_store {
	struct weir_desc_rdma remote;
	__u8 data[8];
};

#define WEIR_FLUSH_GLOBAL		_BITUL(0)
#define WEIR_FLUSH_PERSISTENT		_BITUL(1)
#define WEIR_FLUSH_WHOLE_MR		_BITUL(4)	/* else the range */

struct weir_desc_flush {
	struct weir_desc_rdma remote;
	__le32 length;
	__le32 flags;		/* WEIR_FLUSH_* */
};

/* BIND_MW. The descriptor's key is the window's, with its new low byte. */
struct weir_desc_bind {
	__le64 addr;
	__le64 length;
	__le32 mr_key;
	__le32 access;		/* WEIR_ACCESS_REMOTE and _ZERO_BASED */
};

/* CQE_WAIT, SEND_ENABLE and RECV_ENABLE */
struct weir_desc_cross {
	__le64 threshold;	/* completions, or descriptors since RESET */
	__le64 serial;		/* of the target, from its creation */
	__le32 target;		/* a CQ or QP number */
	__le32 resets;		/* a QP's moves to RESET so far; 0 for a CQ */
};

/* SGEs or inline data follow it, within the ring's stride. */
struct weir_send_desc {
	__le32 ctrl;
	union {
		__be32 imm;	/* *_IMM: sent as it stands */
		__le32 key;	/* to invalidate, register or bind */
	};
	__le32 xrc_srq;		/* the number of the peer's XRC SRQ */
	__le32 rsvd;
	union {
		struct weir_desc_rdma rdma;
		struct weir_desc_ud ud;
		struct weir_desc_reg reg;
		struct weir_desc_pi pi;
		struct weir_desc_atomic atomic;
		struct weir_desc_store store;
		struct weir_desc_flush flush;
		struct weir_desc_bind bind;
		struct weir_desc_cross cross;
	};
};

WEIR_ASSERT(sizeof(struct weir_send_desc) == 64);
WEIR_ASSERT(sizeof(struct weir_send_desc) + WEIR_MAX_SGE * sizeof(struct weir_sge) <=
	    1 << WEIR_MAX_LOG_STRIDE);

/* SGEs follow it, within the ring's stride. */
struct weir_recv_desc {
	__le32 ctrl;
	__le32 tag;		/* SRQ: comes back as the completion's index */
	__le32 rsvd[2];
};

WEIR_ASSERT(sizeof(struct weir_recv_desc) == 16);

/* Completion entries */

enum weir_wc_status {
	WEIR_WC_SUCCESS,
	WEIR_WC_FLUSHED,
	WEIR_WC_LOCAL_LENGTH,
	WEIR_WC_LOCAL_QP_OP,
	WEIR_WC_LOCAL_PROTECTION,
	WEIR_WC_LOCAL_ACCESS,
	WEIR_WC_MEMORY_OP,
	WEIR_WC_BAD_RESPONSE,
	WEIR_WC_REMOTE_INVALID,
	WEIR_WC_REMOTE_ACCESS,
	WEIR_WC_REMOTE_OP,
	WEIR_WC_RETRY_EXCEEDED,
	WEIR_WC_RNR_EXCEEDED,
	WEIR_WC_WAIT_BROKEN,

	/* Only a fault gives these. */
	WEIR_WC_REMOTE_ABORT,
	WEIR_WC_RESPONSE_TIMEOUT,
	WEIR_WC_FATAL,
	WEIR_WC_GENERAL,
	WEIR_NR_WC_STATUSES
};

/* The control word of a completion */
#define WEIR_CQE_RECV			_BITUL(1)	/* else of the send queue */
#define WEIR_CQE_WRITE			_BITUL(2)	/* a WRITE_IMM took the receive */
#define WEIR_CQE_IMM			_BITUL(3)	/* imm is valid */
#define WEIR_CQE_INV			_BITUL(4)	/* key is valid, and is dead */
#define WEIR_CQE_IPV4			_BITUL(5)	/* UD: the header that came */
#define WEIR_CQE_IPV6			_BITUL(6)
#define WEIR_CQE_VLAN			_BITUL(7)	/* UD: VLAN_ID is valid */
#define WEIR_CQE_STATUS			WEIR_BITS(15, 8)
#define WEIR_CQE_VLAN_ID		WEIR_BITS(27, 16)
#define WEIR_CQE_CAUSE			WEIR_BITS(23, 16)	/* with an error. Since 1.3 */
/* Of an XRC SRQ, whose number is in handle. The target QP's is in src_qp. */
#define WEIR_CQE_XRC			_BITUL(28)

/* The room for the IP header at the start of every UD receive buffer. */
#define WEIR_GRH_SIZE			40

struct weir_cqe {
	__le32 ctrl;
	__le32 handle;		/* of the QP */
	__le32 index;		/* of the descriptor in its ring, or its SRQ tag */
	__le32 length;
	union {
		__be32 imm;
		__le32 key;
	};
	__le32 src_qp;		/* UD */
	__le64 timestamp;	/* with WEIR_CQ_TIMESTAMPS: the clock */
};

#define WEIR_CQE_LOG_SIZE		5
WEIR_ASSERT(sizeof(struct weir_cqe) == 1 << WEIR_CQE_LOG_SIZE);

/* Event entries */

/* It signals commands and failure, and takes all events but completions. */
#define WEIR_ASYNC_VECTOR		0

enum weir_event {
	WEIR_EVENT_COMPLETION,		/* an armed CQ got an entry */
	WEIR_EVENT_CQ_OVERRUN,
	WEIR_EVENT_PORT,		/* WEIR_CMD_QUERY_PORT has news */
	WEIR_EVENT_QP_ESTABLISHED,	/* the first request came in RTR */
	WEIR_EVENT_QP_FATAL,
	WEIR_EVENT_QP_REQUEST,		/* the peer sent an invalid request */
	WEIR_EVENT_QP_ACCESS,		/* the peer broke an access rule */
	WEIR_EVENT_QP_DRAINED,		/* in SQD, nothing is in flight */
	WEIR_EVENT_QP_LAST_RECEIVE,	/* in ERR, it takes no more from its SRQ */
	WEIR_EVENT_SRQ_LIMIT,
	WEIR_EVENT_SRQ_FATAL,
	WEIR_EVENT_QP_PAGE_FAULT,	/* WEIR_CMD_QUERY_PAGE_FAULTS has news */
};

#define WEIR_EQE_TYPE			WEIR_BITS(15, 8)

struct weir_eqe {
	__le32 ctrl;
	__le32 handle;		/* the driver's name for the CQ, QP or SRQ */
	__le32 number;		/* the device's */
	__le32 rsvd;
};

#define WEIR_EQE_LOG_SIZE		4
WEIR_ASSERT(sizeof(struct weir_eqe) == 1 << WEIR_EQE_LOG_SIZE);

/* Commands */

enum weir_cmd_opcode {				/* takes; returns */
	WEIR_CMD_QUERY_DEVICE	= 0x01,		/* ; device */
	WEIR_CMD_QUERY_PORT	= 0x02,		/* ; port */
	WEIR_CMD_QUERY_COUNTERS	= 0x03,		/* counters; */
	WEIR_CMD_SET_GID	= 0x04,		/* number, gid; */
	WEIR_CMD_CLEAR_GID	= 0x05,		/* number; */
	WEIR_CMD_QUERY_CLOCK	= 0x06,		/* ; clock */
	WEIR_CMD_CREATE_EQ	= 0x10,		/* number, eq; */
	WEIR_CMD_CREATE_CQ	= 0x20,		/* cq; number, serial */
	WEIR_CMD_DESTROY_CQ	= 0x21,		/* number; */
	WEIR_CMD_RESIZE_CQ	= 0x22,		/* number, ring; */
	WEIR_CMD_MODERATE_CQ	= 0x23,		/* number, moderation; */
	WEIR_CMD_CREATE_QP	= 0x30,		/* number (its user), qp; number, serial */
	WEIR_CMD_DESTROY_QP	= 0x31,		/* number; */
	WEIR_CMD_MODIFY_QP	= 0x32,		/* number, qp_attr; */
	WEIR_CMD_QUERY_QP	= 0x33,		/* number; qp_attr */
	WEIR_CMD_QUERY_HOLD	= 0x34,		/* number; hold */
	WEIR_CMD_ATTACH_GROUP	= 0x35,		/* number, group; */
	WEIR_CMD_DETACH_GROUP	= 0x36,		/* number, group; */
	WEIR_CMD_QUERY_TRANSPORT = 0x37,	/* number; transport. Since 1.2 */
	WEIR_CMD_QUERY_REASON	= 0x38,		/* number; reason. Since 1.3 */
	WEIR_CMD_QUERY_PAGE_FAULTS = 0x39,	/* number; page_faults */
	WEIR_CMD_RESUME_QP	= 0x3a,		/* number, page_fault; */
	WEIR_CMD_CREATE_MR	= 0x40,		/* mr; number (the key) */
	WEIR_CMD_DESTROY_MR	= 0x41,		/* number (any key byte); */
	WEIR_CMD_MODIFY_MR	= 0x42,		/* number (any key byte), mr; */
	WEIR_CMD_CREATE_SRQ	= 0x50,		/* srq; number */
	WEIR_CMD_DESTROY_SRQ	= 0x51,		/* number; */
	WEIR_CMD_RESIZE_SRQ	= 0x52,		/* number, ring; */
	WEIR_CMD_ARM_SRQ	= 0x53,		/* number, limit; */
	WEIR_CMD_QUERY_SRQ	= 0x54,		/* number; limit */

	/* With WEIR_FEATURE_FAULTS */
	WEIR_CMD_ADD_FAULT	= 0x60,		/* number (an owner), fault; number (its index) */
	WEIR_CMD_CLEAR_FAULTS	= 0x61,		/* number (an owner); */
	WEIR_CMD_QUERY_FAULT	= 0x62,		/* number (an owner), which; fault */
	WEIR_CMD_RUN_FAULT	= 0x63,		/* number (an owner), which; number (a hit) */
	WEIR_CMD_SELECT_FAULTS	= 0x64,		/* number (a QP), selection; */
};

enum weir_cmd_status {
	WEIR_CMD_OK,
	WEIR_CMD_BAD_OPCODE,
	WEIR_CMD_BAD_PARAM,
	WEIR_CMD_BAD_ADDRESS,	/* the device cannot reach the memory */
	WEIR_CMD_BAD_STATE,
	WEIR_CMD_NO_OBJECT,
	WEIR_CMD_NO_RESOURCES,
	WEIR_CMD_IN_USE,
};

#define WEIR_FEATURE_ATOMICS		_BITUL(0)
#define WEIR_FEATURE_WINDOWS		_BITUL(1)
#define WEIR_FEATURE_CROSS_CHANNEL	_BITUL(2)
#define WEIR_FEATURE_FAULTS		_BITUL(3)
#define WEIR_FEATURE_PAGING		_BITUL(4)
#define WEIR_FEATURE_XRC		_BITUL(5)
#define WEIR_FEATURE_PI			_BITUL(6)
#define WEIR_FEATURE_PERSIST		_BITUL(7)	/* WEIR_ACCESS_PERSIST */

struct weir_device_attr {
	__le64 guid;
	__le32 features;	/* WEIR_FEATURE_* */
	__le32 nr_vectors;
	__le32 nr_owners;
	__le32 nr_gids;
	__le32 max_qp;
	__le32 max_cq;
	__le32 max_mr;
	__le32 max_wq_depth;
	__le32 max_cq_depth;	/* for event queues too */
	__le32 max_mr_pages;
	__le32 max_fast_pages;
	__le32 max_rd_atomic;
	__le32 max_message;
	__le32 max_srq;
	__le32 max_attachments;	/* of QPs to multicast groups, in all */
	__le32 max_group_qps;
	__le32 max_sge;		/* 0 means 16 */
	__le32 max_inline;	/* 0 means 448 */
};

#define WEIR_MIN_LOG_MTU		8
#define WEIR_MAX_LOG_MTU		12

struct weir_port_attr {
	__u8 up;
	__u8 log_mtu;		/* of the largest payload that the link carries */
	__u8 fatal;		/* a WEIR_FAULT_DEVICE_FATAL holds it down */
	__u8 rsvd;
	__le32 bad_pkeys;	/* the two counters of these drops, up to 2^32 - 1 */
	__le32 bad_qkeys;
};

/* The device writes @count __le64 values, with zero for those that it lacks. */
struct weir_counters_attr {
	__le64 addr;
	__le32 count;		/* a page's worth at most */
	__le32 rsvd;
};

enum weir_counter {
	WEIR_CNT_TX_PACKETS,
	WEIR_CNT_TX_BYTES,
	WEIR_CNT_RX_PACKETS,
	WEIR_CNT_RX_BYTES,
	WEIR_CNT_LOOPBACK_PACKETS,
	WEIR_CNT_TX_ERRORS,
	WEIR_CNT_TX_NO_BUFFER,
	WEIR_CNT_RX_TRUNCATED,
	WEIR_CNT_RX_BAD_LENGTH,
	WEIR_CNT_RX_BAD_ICRC,
	WEIR_CNT_RX_BAD_HEADER,
	WEIR_CNT_RX_BAD_PKEY,
	WEIR_CNT_RX_BAD_OPCODE,
	WEIR_CNT_RX_UNKNOWN_QP,
	WEIR_CNT_RX_BAD_QP_STATE,
	WEIR_CNT_RX_BAD_SOURCE,
	WEIR_CNT_RX_BAD_QKEY,
	WEIR_CNT_RX_NO_RECEIVE,
	WEIR_CNT_RX_DUPLICATE,
	WEIR_CNT_RX_OUT_OF_SEQUENCE,
	WEIR_CNT_RX_STALE_RESPONSE,
	WEIR_CNT_RETRANSMITS,
	WEIR_CNT_ACK_TIMEOUTS,
	WEIR_CNT_RNR_NAKS_SENT,
	WEIR_CNT_RNR_NAKS_RECEIVED,
	WEIR_CNT_SEQ_NAKS_SENT,
	WEIR_CNT_SEQ_NAKS_RECEIVED,
	WEIR_CNT_ERROR_NAKS_SENT,
	WEIR_CNT_ERROR_NAKS_RECEIVED,
	WEIR_CNT_REPLAYS_REFUSED,
	WEIR_CNT_FAST_REGISTRATIONS,
	WEIR_CNT_LOCAL_INVALIDATIONS,
	WEIR_CNT_REMOTE_INVALIDATIONS,
	WEIR_CNT_ERROR_COMPLETIONS,
	WEIR_CNT_FLUSHED_COMPLETIONS,
	WEIR_CNT_CQ_OVERRUNS,
	WEIR_CNT_BAD_RING_INDEX,
	WEIR_CNT_BAD_DOORBELLS,
	WEIR_CNT_WINDOW_BINDS,
	WEIR_CNT_ATOMICS,
	WEIR_CNT_RX_UC_REFUSED,
	WEIR_CNT_WAITS,
	WEIR_CNT_ENABLES,
	WEIR_CNT_RX_UNKNOWN_GROUP,
	WEIR_CNT_DIRECT_PACKETS,
	WEIR_CNT_EARLY_RETRIES,
	WEIR_CNT_RX_ECN_MARKED,
	WEIR_CNT_CNPS_SENT,
	WEIR_CNT_CNPS_RECEIVED,
	/* These five count what exists now. */
	WEIR_CNT_ACTIVE_QPS,
	WEIR_CNT_ACTIVE_CQS,
	WEIR_CNT_ACTIVE_SRQS,
	WEIR_CNT_ACTIVE_KEYS,
	WEIR_CNT_ACTIVE_ATTACHMENTS,

	WEIR_CNT_RX_UNKNOWN_ADDRESS,
	WEIR_CNT_RX_WHILE_FAILED,
	WEIR_CNT_QP_ERRORS,
	WEIR_CNT_COMMAND_ERRORS,
	WEIR_CNT_RX_HELD,
	WEIR_CNT_SACKS_SENT,
	WEIR_CNT_SACKS_RECEIVED,
	/* These six add up to WEIR_CNT_TX_ERRORS. */
	WEIR_CNT_TX_NO_ADDRESS,
	WEIR_CNT_TX_NO_ROUTE,
	WEIR_CNT_TX_NO_CARRIER,
	WEIR_CNT_TX_QUEUE_FULL,
	WEIR_CNT_TX_FILTERED,
	WEIR_CNT_TX_TOO_LONG,

	WEIR_CNT_RX_PORT_DOWN,
	WEIR_CNT_FAULTS,
	WEIR_CNT_PAGE_FAULTS,
	WEIR_CNT_PAGE_FAULTS_FAILED,
	WEIR_CNT_PI_ERRORS,
	WEIR_CNT_PERSISTED_BYTES,
	WEIR_CNT_DOORBELLS,
	WEIR_CNT_PREDICTED_PACKETS,
	WEIR_CNT_PIGGYBACKED_ACKS,
	WEIR_NR_COUNTERS
};

#define WEIR_NO_VLAN			0xffff

struct weir_gid_attr {
	__u8 gid[WEIR_GID_SIZE];
	__u8 mac[6];
	__le16 vlan;		/* or WEIR_NO_VLAN */
	__le64 interface;	/* any number; the device only compares it */
};

#define WEIR_CQ_COUNTER			_BITUL(0)	/* when full, it only counts */
#define WEIR_CQ_TIMESTAMPS		_BITUL(1)

struct weir_cq_init {
	struct weir_ring_attr ring;
	__le32 handle;
	__le32 owner;
	__le32 vector;
	__le32 flags;		/* WEIR_CQ_* */
};

/* Hold an event back for so many entries or, at most, microseconds. */
struct weir_cq_moderation {
	__le16 count;		/* 0 for any number */
	__le16 period;		/* 0 turns it off */
};

struct weir_srq_init {
	struct weir_ring_attr ring;
	__le32 handle;
	__le32 owner;
	__le32 pd;
	__le32 xrc_cq;		/* 0, unless it is an XRC SRQ */
	__le32 xrc_domain;	/* any number; the device only compares it */
	__le32 rsvd;
};

enum weir_qp_type {
	WEIR_QPT_RC,
	WEIR_QPT_UD,
	WEIR_QPT_GSI,		/* the UD QP with number 1; kernel only */
	WEIR_QPT_UC,
	/* With WEIR_FEATURE_XRC. They take no WEIR_QP_* flag and no SRQ. */
	WEIR_QPT_XRC_INI,	/* it has no receive queue */
	WEIR_QPT_XRC_TGT,	/* it has no queue, and its pd is its XRC domain */
};

/* With WEIR_FEATURE_CROSS_CHANNEL */
#define WEIR_QP_CROSS_CHANNEL		_BITUL(0)	/* it may post waits and enables */
#define WEIR_QP_MANAGED_SEND		_BITUL(1)	/* the queue runs only as enabled */
#define WEIR_QP_MANAGED_RECV		_BITUL(2)
#define WEIR_QP_FLAGS			WEIR_BITS(2, 0)

struct weir_qp_init {
	struct weir_ring_attr sq;
	struct weir_ring_attr rq;	/* ignored with an SRQ */
	__le32 handle;
	__le32 owner;
	__le32 pd;		/* any number; the device only compares it */
	__le32 send_cq;
	__le32 recv_cq;
	__le32 type;		/* enum weir_qp_type */
	__le32 flags;		/* WEIR_QP_* */
	__le32 srq;		/* or 0 */
};

enum weir_qp_state {
	WEIR_QPS_RESET,
	WEIR_QPS_INIT,
	WEIR_QPS_RTR,
	WEIR_QPS_RTS,
	WEIR_QPS_SQD,
	WEIR_QPS_SQE,
	WEIR_QPS_ERR,
};

/* The fields of struct weir_qp_attr that MODIFY_QP applies */
#define WEIR_QPA_STATE			_BITUL(0)
#define WEIR_QPA_ACCESS			_BITUL(1)
#define WEIR_QPA_QKEY			_BITUL(2)
#define WEIR_QPA_AV			_BITUL(3)
#define WEIR_QPA_MTU			_BITUL(4)
#define WEIR_QPA_DEST_QP		_BITUL(5)
#define WEIR_QPA_RQ_PSN			_BITUL(6)
#define WEIR_QPA_MAX_DEST_RD_ATOMIC	_BITUL(7)
#define WEIR_QPA_MIN_RNR_TIMER		_BITUL(8)
#define WEIR_QPA_SQ_PSN			_BITUL(9)
#define WEIR_QPA_MAX_RD_ATOMIC		_BITUL(10)
#define WEIR_QPA_TIMEOUT		_BITUL(11)
#define WEIR_QPA_RETRY_COUNT		_BITUL(12)
#define WEIR_QPA_RNR_RETRY		_BITUL(13)
#define WEIR_QPA_DRAINED_EVENT		_BITUL(14)	/* no field: ask for the event */

struct weir_qp_attr {
	struct weir_av av;
	__le32 mask;		/* WEIR_QPA_* */
	__le32 access;		/* WEIR_ACCESS_REMOTE_* that the peer may use */
	__le32 qkey;
	__le32 dest_qp;
	__le32 rq_psn;
	__le32 sq_psn;
	__u8 state;		/* enum weir_qp_state */
	__u8 log_mtu;
	__u8 max_rd_atomic;	/* READs and atomics outstanding to the peer */
	__u8 max_dest_rd_atomic; /* and from it */
	__u8 min_rnr_timer;	/* these four in InfiniBand's encodings */
	__u8 timeout;
	__u8 retry_count;
	__u8 rnr_retry;
	__u8 draining;		/* QUERY_QP: in SQD, with sends in flight */
	__u8 rsvd[7];
};

/* Descriptors of a managed queue since RESET. */
struct weir_gate_attr {
	__le64 enabled;
	__le64 posted;
};

/* Why the queues of a QP stand still. */
struct weir_hold_attr {
	struct weir_gate_attr sq;
	struct weir_gate_attr rq;
	__le64 threshold;	/* of the CQE_WAIT that holds the send queue */
	__le64 count;		/* of its CQ */
	__le32 cq;		/* that CQ's number, or 0 if no wait holds */
	__le32 cq_handle;
};

/* The congestion control of the data that goes one way. QPs to one peer share it. */
struct weir_flow_attr {
	__le32 window;		/* in packets */
	__le32 rtt;		/* in nanoseconds, smoothed; 0 until it is measured */
	__le32 min_rtt;
	__le32 rsvd;
};

#define WEIR_TRANSPORT_SELECTIVE	_BITUL(0)	/* the peer is known to have SACKs */

struct weir_transport_attr {
	struct weir_flow_attr send;	/* SEND and WRITE */
	struct weir_flow_attr read;	/* responses to our READs and atomics */
	__le64 retransmits;		/* packets of the requester, since RESET */
	__le32 unacked;			/* PSNs */
	__le32 flags;			/* WEIR_TRANSPORT_* */
};

#define WEIR_PAGE_FAULT_PENDING		_BITUL(0)	/* else there is none */
#define WEIR_PAGE_FAULT_WRITE		_BITUL(1)
#define WEIR_PAGE_FAULT_RESPONDER	_BITUL(2)
#define WEIR_PAGE_FAULT_FAILED		_BITUL(3)	/* RESUME_QP: the page is not to be had */

/* The requester or the responder of a QP waits for a page, and will need those after it. */
struct weir_page_fault_attr {
	__le64 page;		/* its number in the region's tables */
	__le32 key;		/* of the region, with any key byte */
	__le32 nr_pages;	/* they are all in one table */
	__le32 flags;		/* WEIR_PAGE_FAULT_* */
	__le32 rsvd;
};

enum weir_mr_type {
	WEIR_MR_DMA,		/* all memory, by DMA address; local and kernel only */
	WEIR_MR_USER,		/* fixed pages, valid until destroyed */
	WEIR_MR_FAST,		/* free until a REG_MR maps up to nr_pages */
	WEIR_MR_GAPS,		/* likewise, with extents in place of pages */
	WEIR_MR_WINDOW_1,	/* these two with WEIR_FEATURE_WINDOWS */
	WEIR_MR_WINDOW_2,
	WEIR_MR_PAGED,		/* by page tables. With WEIR_FEATURE_PAGING */
	WEIR_MR_PI,		/* free until a REG_PI maps up to nr_pages extents */
};

struct weir_mr_init {
	__le64 iova;		/* USER and PAGED, as in struct weir_desc_reg */
	__le64 length;		/* USER and PAGED */
	/* USER: struct weir_page_chain. PAGED: the first table. PI: struct weir_pi_error */
	__le64 chain;
	__le32 nr_pages;	/* USER, FAST, GAPS and PI */
	__le32 access;		/* USER, DMA and PAGED */
	__le32 pd;
	__u8 type;		/* enum weir_mr_type */
	__u8 page_shift;	/* USER. PAGED: only to place the first byte */
	__u8 levels;		/* PAGED: of its tables */
	__u8 rsvd;
};

enum weir_fault_type {
	WEIR_FAULT_NONE,

	/* For each packet that a QP sends */
	WEIR_FAULT_DROP,
	WEIR_FAULT_DUPLICATE,
	WEIR_FAULT_REORDER,
	WEIR_FAULT_CORRUPT,
	WEIR_FAULT_DELAY,		/* value: nanoseconds */

	/* For each work request */
	WEIR_FAULT_SEND_STATUS,		/* value: enum weir_wc_status */
	WEIR_FAULT_RECV_STATUS,		/* likewise */
	WEIR_FAULT_RNR,
	WEIR_FAULT_QP_FATAL,
	WEIR_FAULT_CQ_OVERRUN,
	WEIR_FAULT_PORT_DOWN,		/* these two only for WEIR_OWNER_KERNEL */
	WEIR_FAULT_DEVICE_FATAL,

	/* The device only decides when; value: the driver's */
	WEIR_FAULT_NO_MEMORY,
	WEIR_NR_FAULT_TYPES
};

#define WEIR_MAX_FAULTS			16	/* of one owner */
#define WEIR_FAULT_CERTAIN		1000000
#define WEIR_MAX_DELAY_NS		10000000000ULL

struct weir_fault_attr {
	__le64 value;
	__le64 after;		/* it lets so many occasions pass */
	__le64 count;		/* and ends after so many hits, unless this is 0 */
	__le64 seed;
	__le64 seen;		/* QUERY_FAULT: the occasions so far */
	__le64 hits;
	__le32 chance;		/* of a hit, in WEIR_FAULT_CERTAIN */
	__le32 type;		/* enum weir_fault_type */
};

struct weir_fault_ref {
	__le32 index;
	__le32 qp;		/* RUN_FAULT: whom it is to hit, or 0 */
};

/* The faults that act on a QP, with a bit for each index */
#define WEIR_SELECT_KERNELS		WEIR_BITS(15, 0)
#define WEIR_SELECT_OWNERS		WEIR_BITS(31, 16)

#define WEIR_CMD_OPCODE			WEIR_BITS(15, 8)

struct weir_cmd {
	__le32 ctrl;		/* phase and WEIR_CMD_OPCODE */
	__le32 number;		/* of the object, vector or GID entry */
	union {
		struct weir_counters_attr counters;
		struct weir_gid_attr gid;
		struct weir_ring_attr eq;
		struct weir_ring_attr ring;
		struct weir_cq_init cq;
		struct weir_cq_moderation moderation;
		struct weir_srq_init srq;
		__le32 limit;
		__u8 group[WEIR_GID_SIZE];
		struct weir_qp_init qp;
		struct weir_qp_attr qp_attr;
		struct weir_mr_init mr;
		struct weir_fault_attr fault;
		struct weir_fault_ref which;
		struct weir_page_fault_attr page_fault;
		__le32 selection;	/* WEIR_SELECT_* */
		__u8 raw[120];
	};
};

#define WEIR_REPLY_STATUS		WEIR_BITS(15, 8)

struct weir_reply {
	__le32 ctrl;		/* phase and WEIR_REPLY_STATUS */
	__le32 number;		/* of the new object */
	union {
		struct weir_device_attr device;
		struct weir_port_attr port;
		struct weir_hold_attr hold;
		struct weir_transport_attr transport;
		struct weir_reason reason;
		struct weir_fault_attr fault;
		struct weir_page_fault_attr page_faults[2];	/* requester, responder */
		__le64 serial;	/* no other CQ or QP ever has it */
		__le64 clock;	/* in nanoseconds */
		__le32 limit;
		struct weir_qp_attr qp_attr;
		__u8 raw[120];
	};
};

/* The command queue is one zeroed page of these. */
struct weir_cmd_slot {
	struct weir_cmd cmd;
	struct weir_reply reply;
};

#define WEIR_CMDQ_LOG_DEPTH		4
WEIR_ASSERT(sizeof(struct weir_cmd_slot) << WEIR_CMDQ_LOG_DEPTH ==
	    WEIR_PAGE_SIZE);
WEIR_ASSERT(sizeof(struct weir_device_attr) == 80);
WEIR_ASSERT(sizeof(struct weir_port_attr) == 12);
WEIR_ASSERT(sizeof(struct weir_gid_attr) == 32);
WEIR_ASSERT(sizeof(struct weir_cq_init) == 40);
WEIR_ASSERT(sizeof(struct weir_qp_init) == 80);
WEIR_ASSERT(sizeof(struct weir_srq_init) == 48);
WEIR_ASSERT(sizeof(struct weir_qp_attr) == 72);
WEIR_ASSERT(sizeof(struct weir_hold_attr) == 56);
WEIR_ASSERT(sizeof(struct weir_transport_attr) == 48);
WEIR_ASSERT(sizeof(struct weir_page_fault_attr) == 24);
WEIR_ASSERT(sizeof(struct weir_mr_init) == 40);
WEIR_ASSERT(sizeof(struct weir_fault_attr) == 56);

#endif /* _UAPI_RDMA_WEIR_HW_H */
