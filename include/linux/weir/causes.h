/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the drivers and the provider say about each enum weir_cause. */
#ifndef _LINUX_WEIR_CAUSES_H
#define _LINUX_WEIR_CAUSES_H

#include <rdma/weir-hw.h>

struct weir_cause_words {
	const char *name;
	const char *text;
};

static const struct weir_cause_words weir_causes[WEIR_NR_CAUSES] = {
	[WEIR_CAUSE_NONE] = { "none",
		"the device gave no cause" },
	[WEIR_CAUSE_FLUSHED] = { "flushed",
		"the QP was in an error state already" },
	[WEIR_CAUSE_DEVICE_STOPPED] = { "device_stopped",
		"the device has failed, or has been removed" },
	[WEIR_CAUSE_INJECTED] = { "injected",
		"a fault was injected on request" },
	[WEIR_CAUSE_CQ_OVERRUN] = { "cq_overrun",
		"a completion found its CQ full" },
	[WEIR_CAUSE_RING_INDEX] = { "ring_index",
		"the index of a work queue or SRQ has been overwritten" },

	[WEIR_CAUSE_DESCRIPTOR] = { "descriptor",
		"the request's flags or its number of SGEs are not valid" },
	[WEIR_CAUSE_OPCODE] = { "opcode",
		"this QP cannot run the request's opcode, or not with such data" },
	[WEIR_CAUSE_NO_RD_ATOMIC] = { "no_rd_atomic",
		"a READ or atomic needs a max_rd_atomic above 0" },
	[WEIR_CAUSE_REWRITTEN] = { "rewritten",
		"the request's descriptor changed while it was in flight" },
	[WEIR_CAUSE_ADDRESS] = { "address",
		"the address handle's source GID is missing, or of another IP version" },
	[WEIR_CAUSE_TARGET] = { "target",
		"the target of a wait or enable is gone, reset or not managed" },
	[WEIR_CAUSE_WAIT_BROKEN] = { "wait_broken",
		"a completion that the wait counts is an error" },
	[WEIR_CAUSE_MESSAGE_LENGTH] = { "message_length",
		"the message is longer than 2 GiB" },
	[WEIR_CAUSE_DATAGRAM_LENGTH] = { "datagram_length",
		"the datagram is longer than the port's MTU" },
	[WEIR_CAUSE_ATOMIC_LENGTH] = { "atomic_length",
		"the SGEs of an atomic do not add up to 8 bytes" },

	[WEIR_CAUSE_LKEY_UNKNOWN] = { "lkey_unknown",
		"the lkey names no memory region" },
	[WEIR_CAUSE_LKEY_DEAD] = { "lkey_dead",
		"the lkey has been invalidated, or is not registered yet" },
	[WEIR_CAUSE_LKEY_PD] = { "lkey_pd",
		"the lkey's region is in another PD than the QP or its SRQ" },
	[WEIR_CAUSE_LKEY_RANGE] = { "lkey_range",
		"the SGE reaches outside the lkey's region" },
	[WEIR_CAUSE_LKEY_ACCESS] = { "lkey_access",
		"the lkey's region does not allow local write" },
	[WEIR_CAUSE_LKEY_WINDOW] = { "lkey_window",
		"the lkey names a memory window, which has only an rkey" },
	[WEIR_CAUSE_LKEY_MEMORY] = { "lkey_memory",
		"the memory behind the lkey is not mapped for this access, or is out of reach" },

	[WEIR_CAUSE_RKEY_UNKNOWN] = { "rkey_unknown",
		"the rkey names no memory region or window" },
	[WEIR_CAUSE_RKEY_DEAD] = { "rkey_dead",
		"the rkey has been invalidated, or is not registered or bound yet" },
	[WEIR_CAUSE_RKEY_PD] = { "rkey_pd",
		"the rkey's region is in another PD than the responder's QP" },
	[WEIR_CAUSE_RKEY_RANGE] = { "rkey_range",
		"the remote range reaches outside the rkey's region" },
	[WEIR_CAUSE_RKEY_ACCESS] = { "rkey_access",
		"the rkey's region does not allow this kind of remote access" },
	[WEIR_CAUSE_RKEY_WINDOW] = { "rkey_window",
		"the rkey's window was bound through another QP" },
	[WEIR_CAUSE_RKEY_MEMORY] = { "rkey_memory",
		"the memory behind the rkey is not mapped for this access, or is out of reach" },
	[WEIR_CAUSE_RKEY_INVALIDATE] = { "rkey_invalidate",
		"a SEND names an rkey that it may not invalidate" },
	[WEIR_CAUSE_PEER_ACCESS] = { "peer_access",
		"the peer refused the rkey, its range or its rights; only the peer knows which" },

	[WEIR_CAUSE_RECEIVE_LENGTH] = { "receive_length",
		"the message is longer than the receive" },
	[WEIR_CAUSE_QP_ACCESS] = { "qp_access",
		"the responder's qp_access_flags do not allow the operation" },
	[WEIR_CAUSE_MISALIGNED] = { "misaligned",
		"the remote word of an atomic is not aligned to 8 bytes" },
	[WEIR_CAUSE_RD_ATOMIC_DEPTH] = { "rd_atomic_depth",
		"more READs and atomics came than the responder's max_dest_rd_atomic" },
	[WEIR_CAUSE_REQUEST] = { "request",
		"a packet does not fit its message, as when the path MTUs differ" },
	[WEIR_CAUSE_PEER_INVALID] = { "peer_invalid",
		"the peer's receive is too short, or its QP refused the operation" },
	[WEIR_CAUSE_PEER_RECEIVE] = { "peer_receive",
		"the peer's receive request has failed" },
	[WEIR_CAUSE_RESPONSE] = { "response",
		"the peer's response does not fit the request" },
	[WEIR_CAUSE_NO_RECEIVE] = { "no_receive",
		"the peer had no receive posted, and rnr_retry has run out" },
	[WEIR_CAUSE_NO_ANSWER] = { "no_answer",
		"the peer did not answer, and retry_cnt has run out" },
	[WEIR_CAUSE_NOT_SENT] = { "not_sent",
		"this host did not send the packets; the link's tx_ counters say why" },
	[WEIR_CAUSE_PORT_DOWN] = { "port_down",
		"the port is down, and retry_cnt has run out" },

	[WEIR_CAUSE_KEY_KIND] = { "key_kind",
		"the key names nothing in this PD that can be registered, bound or invalidated" },
	[WEIR_CAUSE_KEY_LIVE] = { "key_live",
		"the region or window must be invalidated first" },
	[WEIR_CAUSE_KEY_WINDOWS] = { "key_windows",
		"a window is still bound to the region" },
	[WEIR_CAUSE_PAGE_LIST] = { "page_list",
		"the pages, length or rights of a registration are not valid" },
	[WEIR_CAUSE_BIND_WINDOW] = { "bind_window",
		"this type of window cannot have that length or those rights" },
	[WEIR_CAUSE_BIND_KEY] = { "bind_key",
		"a bind names no valid region of the window's PD" },
	[WEIR_CAUSE_BIND_RANGE] = { "bind_range",
		"the window would reach outside its region" },
	[WEIR_CAUSE_BIND_ACCESS] = { "bind_access",
		"the region is zero-based, or lacks the right to bind or local write" },

	[WEIR_CAUSE_XRC_SRQ] = { "xrc_srq",
		"the request names no XRC SRQ of the target QP's domain" },
	[WEIR_CAUSE_LKEY_TUPLE] = { "lkey_tuple",
		"a write by the lkey begins or ends within a tuple of protection information" },
	[WEIR_CAUSE_RKEY_TUPLE] = { "rkey_tuple",
		"a write by the rkey begins or ends within a tuple of protection information" },
};

static inline const struct weir_cause_words *weir_cause_words(unsigned int cause)
{
	static const struct weir_cause_words unknown = {
		"unknown", "the cause is not known to this release of weir"
	};

	return cause < WEIR_NR_CAUSES ? &weir_causes[cause] : &unknown;
}

#define WEIR_RIGHTS_SIZE \
	sizeof("local_write,remote_write,remote_read,remote_atomic,mw_bind,zero_based,flush," \
	       "persist,")

/* WEIR_ACCESS_* in words, which may be put in @buf. */
static inline const char *weir_rights_text(char buf[WEIR_RIGHTS_SIZE], unsigned int access)
{
	static const char *const names[] = {
		"local_write", "remote_write", "remote_read", "remote_atomic", "mw_bind",
		"zero_based", "flush", "persist",
	};
	unsigned int i, len = 0;

	for (i = 0; WEIR_ACCESS_ALL >> i; i++)
		if (access >> i & 1)
			len += snprintf(buf + len, WEIR_RIGHTS_SIZE - len, ",%s", names[i]);
	return len ? buf + 1 : "local_read";
}

#endif /* _LINUX_WEIR_CAUSES_H */
