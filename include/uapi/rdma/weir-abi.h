/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * What the Weir driver and its libibverbs provider add to uverbs commands. The
 * rings themselves are as the device interface has them.
 *
 * Reserved fields and unknown flags must be zero. A request may be longer than
 * the driver knows, if the rest is zero, and a response is padded with zeros.
 */
#ifndef WEIR_ABI_USER_H
#define WEIR_ABI_USER_H

#include <linux/types.h>

#define WEIR_ABI_VERSION	1
/* Private, and far above the IDs that upstream hands out. */
#define WEIR_DRIVER_ID		0x57454952

/*
 * A ring in the process's own memory, which the driver pins. It begins at a
 * multiple of 4096, and takes 128 bytes at least. Its record follows it.
 */
struct weir_ib_user_ring {
	__aligned_u64 addr;
	__u8 log_depth;
	__u8 log_stride;
	__u8 reserved[6];
};

enum weir_ib_context_flags {
	/* Else the doorbell is a POST_SEND command with no work request. */
	WEIR_IB_CONTEXT_DOORBELL_PAGE = 1 << 0,
};

struct weir_ib_alloc_ucontext_resp {
	__aligned_u64 doorbell_offset;	/* for mmap() */
	__u32 flags;
	__u32 features;			/* the device's */
};

struct weir_ib_query_device_resp {
	__aligned_u64 clock;		/* that of timestamps, in nanoseconds */
};

struct weir_ib_create_ah_resp {
	__u8 av[32];			/* for descriptors */
};

struct weir_ib_create_cq {
	struct weir_ib_user_ring ring;
};

struct weir_ib_create_cq_resp {
	__aligned_u64 serial;
	__u32 number;
	__u32 reserved;
};

struct weir_ib_resize_cq {
	struct weir_ib_user_ring ring;
};

enum weir_ib_qp_flags {
	WEIR_IB_QP_CROSS_CHANNEL = 1 << 0,
	WEIR_IB_QP_MANAGED_SEND = 1 << 1,
	WEIR_IB_QP_MANAGED_RECV = 1 << 2,
};

struct weir_ib_create_qp {
	struct weir_ib_user_ring sq;
	struct weir_ib_user_ring rq;	/* ignored with an SRQ */
	__u32 flags;
	__u32 reserved;
};

struct weir_ib_create_qp_resp {
	__aligned_u64 serial;
	__u32 handle;			/* in its completions; below max_qp */
	__u32 reserved;
};

struct weir_ib_create_srq {
	struct weir_ib_user_ring ring;
};

/* Only with IB_SRQ_MAX_WR. */
struct weir_ib_modify_srq {
	struct weir_ib_user_ring ring;
};

/* UVERBS_METHOD_QUERY_CONTEXT returns a struct weir_ib_alloc_ucontext_resp. */
enum weir_ib_query_context_attrs {
	WEIR_IB_ATTR_QUERY_CONTEXT_RESP = 1 << 12,
};

/* A method of UVERBS_OBJECT_DM */

enum weir_ib_dm_methods {
	WEIR_IB_METHOD_DM_QUERY = 1 << 12,	/* handle; resp */
};

enum weir_ib_dm_attrs {
	WEIR_IB_ATTR_DM_HANDLE = 1 << 12,
	WEIR_IB_ATTR_DM_RESP,
};

struct weir_ib_query_dm_resp {
	__aligned_u64 offset;		/* for mmap() */
	__aligned_u64 length;
};

/* Faults on request, as methods of RDMA_VERBS_IOCTL. They need the device's feature. */

enum weir_ib_objects {
	WEIR_IB_OBJECT_FAULT = 1 << 12,
};

enum weir_ib_fault_methods {
	WEIR_IB_METHOD_FAULT_ADD = 1 << 12,	/* scope, fault */
	WEIR_IB_METHOD_FAULT_LIST,		/* scope; 16 faults, with type 0 after the last */
	WEIR_IB_METHOD_FAULT_CLEAR,		/* scope */
};

enum weir_ib_fault_attrs {
	WEIR_IB_ATTR_FAULT_SCOPE = 1 << 12,	/* a __u32 */
	WEIR_IB_ATTR_FAULT,
};

enum weir_ib_fault_scope {
	WEIR_IB_SCOPE_CONTEXT,		/* the caller's objects, until the context is closed */
	WEIR_IB_SCOPE_LINK,		/* everybody's; it needs CAP_NET_ADMIN */
};

/* The value of a WEIR_FAULT_NO_MEMORY */
enum weir_ib_verb {
	WEIR_IB_VERB_ALLOC_PD,
	WEIR_IB_VERB_REG_MR,
	WEIR_IB_VERB_REREG_MR,
	WEIR_IB_VERB_ALLOC_MR,
	WEIR_IB_VERB_ALLOC_MW,
	WEIR_IB_VERB_CREATE_AH,
	WEIR_IB_VERB_CREATE_CQ,
	WEIR_IB_VERB_RESIZE_CQ,
	WEIR_IB_VERB_CREATE_SRQ,
	WEIR_IB_VERB_MODIFY_SRQ,
	WEIR_IB_VERB_CREATE_QP,
	WEIR_IB_VERB_MODIFY_QP,
	WEIR_IB_NR_VERBS
};

/* As struct weir_fault_attr. It is only for @qp, @pid and @comm, unless they are zero. */
struct weir_ib_fault {
	__aligned_u64 value;
	__aligned_u64 after;
	__aligned_u64 count;
	__aligned_u64 seed;
	__aligned_u64 seen;
	__aligned_u64 hits;
	__u32 chance;
	__u32 type;
	__u32 qp;
	__u32 pid;
	char comm[16];
	__aligned_u64 reserved;
};

#endif /* WEIR_ABI_USER_H */
